//! The JSON shapes that the API serves, and that the page and the commands are drawn from. `null` means unknown.

mod group;
mod list;
mod rebalances;
mod text;

pub use group::{Group, Location, Summary, Topic};
pub use list::{GroupList, GroupQuery, Sort};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
pub use rebalances::{Rebalance, RebalanceList, RebalanceQuery};

pub use text::{or_dash, span};

use crate::core::Millis;

fn seconds(length: Millis) -> f64 {
    length as f64 / 1000.0
}

/// Percent-encodes all but RFC 3986's unreserved characters.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// `groups/NAME` and what follows, ready for more of a query. URLs cannot hold three of the names in their path.
pub fn group_path(name: &str, rest: &str) -> String {
    match name {
        "" | "." | ".." => format!("groups/-{rest}?name={name}&"),
        _ => format!("groups/{}{rest}?", escape(name)),
    }
}

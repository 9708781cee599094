//! The JSON shapes that the API serves, and that the page and the commands are drawn from. `null`
//! means unknown.

mod clusters;
mod group;
mod list;
mod rebalances;
mod text;
mod throughput;

pub use clusters::{ClusterList, ClusterSummary};
pub use group::{Group, Location, Summary, Topic};
pub use list::{GroupList, GroupQuery, Sort};

pub use rebalances::{Rebalance, RebalanceList, RebalanceQuery};

pub use text::{or_dash, span};

use crate::percent::escape;

/// `groups/NAME` and what follows, ready for more of a query. URLs cannot hold three of the names
/// in their path.
pub fn group_path(name: &str, rest: &str) -> String {
    match name {
        "" | "." | ".." => format!("groups/-{rest}?name={name}&"),
        _ => format!("groups/{}{rest}?", escape(name)),
    }
}

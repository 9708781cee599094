//! The JSON shapes that the API serves, and that the page and the commands are drawn from. `null`
//! means unknown.

mod clusters;
mod connectors;
mod events;
mod group;
mod lag;
mod list;
mod rebalances;
mod text;
mod throughput;
mod topics;

pub use clusters::{ClusterList, ClusterSummary};
pub use connectors::ConnectorList;
pub use events::{Event, EventList, EventQuery};
pub use group::{Alert, Group, Location, Member, Partition, Summary, Topic};
pub use lag::{LagHistory, LagQuery, LagSample};
pub use list::{GroupList, GroupQuery, Sort};
pub use topics::{TopicDetail, TopicList, TopicQuery, TopicSummary};

pub use rebalances::{Observed, PickedRebalances, Rebalance, RebalanceList, RebalanceQuery};

pub use text::{or_dash, span, to_the_second};

use crate::clock;
use crate::core::base::percent::escape;
use crate::core::base::time::WallTime;

/// How many items a list has unless more are asked for, and the most that it can have.
const PAGE: usize = 200;
const LARGEST_PAGE: usize = 5000;

pub fn page_size(limit: Option<usize>) -> usize {
    limit.unwrap_or(PAGE).min(LARGEST_PAGE)
}

/// The error begins with the parameter's name.
fn moment(name: &str, text: Option<&String>, now: WallTime) -> Result<Option<WallTime>, String> {
    let parsed = text.map(|text| clock::parse_moment(text, now)).transpose();
    parsed.map_err(|why| format!("{name}: {why}"))
}

/// `groups/NAME` and what follows, ready for more of a query. URLs cannot hold three of the names
/// in their path.
pub fn group_path(name: &str, rest: &str) -> String {
    match name {
        "" | "." | ".." => format!("groups/-{rest}?name={name}&"),
        _ => format!("groups/{}{rest}?", escape(name)),
    }
}

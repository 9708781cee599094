//! Where a group's progress comes from, other than the offsets topic's commits.

pub mod connect;
pub mod cursor;
pub mod polled;
pub mod share;
pub mod topic_tail;
pub mod zookeeper;

use crate::core::base::labelled;

labelled! {
    /// Where an offsets partition's figures come from.
    Source {
        Tail = "tail",
        Poll = "poll",
        Unavailable = "unavailable",
        /// Only of a group, whose offsets are there.
        ZooKeeper = "zookeeper",
    }
}

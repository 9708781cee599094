//! The consumers that keep their members, owners and offsets in ZooKeeper.

mod node;
mod registration;
mod registry;

pub use node::{Node, NodeChange, NodeContent, ROOT};
pub use registration::{Registration, Step};
pub use registry::{Link, Registry, Steps, ZooKeeperNews};

//! Who is in a group and owns what, and how that came about.

pub mod membership;
pub mod rebalance;

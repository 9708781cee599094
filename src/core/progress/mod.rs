//! Committed offsets, how far behind they are, and how they move.

pub mod cadence;
pub mod commit_rate;
pub mod committed;
pub mod jumps;
pub mod low_points;
pub mod offsets;
pub mod pairing;
pub mod partition_lag;
pub mod past_offsets;
pub mod rates;
pub mod read_topics;
pub mod rewinds;
pub mod round;
pub mod skips;
pub mod stamp;
pub mod trend;

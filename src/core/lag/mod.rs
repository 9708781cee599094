//! Committed offsets, how far behind they are, and what must be asked to know that.

pub mod commit_rate;
pub mod committed;
pub mod drift;
pub mod offsets;
pub mod pairing;
pub mod partition_lag;
pub mod probes;
pub mod rates;
pub mod readers;
pub mod rhythm;
pub mod sampling;
pub mod skips;
pub mod stamp;
pub mod status;
pub mod survey;
pub mod trend;
pub mod uncommitted;

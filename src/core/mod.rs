//! Everything that lagtail knows and concludes.
//!
//! Nothing here does I/O, takes a lock or reads a clock, and nothing imports another part of the
//! program. Time is always an argument. docs/architecture.md gives the order of the layers.

pub mod base;
pub mod cluster;
pub mod frameworks;
pub mod group;
pub mod judge;
pub mod members;
pub mod partition;
pub mod progress;
pub mod record;
pub mod schedule;
pub mod sources;

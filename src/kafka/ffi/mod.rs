//! Safe wrappers for the parts of librdkafka that the rdkafka crate does not cover. All `unsafe`
//! is in here, but for two calls in `keys`.
//!
//! Two rules of librdkafka's make them sound: a request copies its arguments before it returns, and
//! whatever a reply points to lives as long as that reply. Parts of a reply are therefore passed
//! around as references, and each wrapper copies out what it needs.
#![allow(unsafe_code)]

// The unit tests have an allocator that counts.
#[cfg(all(target_os = "linux", target_env = "gnu", not(test)))]
mod allocator;
mod configs;
mod fetch;
mod groups;
mod pointers;
pub mod process;
mod request;
mod tokens;
mod topics;

pub use configs::{Config, ResourceKind};
pub use fetch::Fetcher;
pub use rdkafka::types::RDKafkaErrorCode as Code;
pub use request::Pending;
pub use topics::{Isolation, ListedOffset, OffsetSpec, Rights};

pub type Result<T> = std::result::Result<T, Code>;

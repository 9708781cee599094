//! Requests to Kafka, and their replies as plain data. This is the only user of librdkafka.
//!
//! Nothing here knows the store, or decides what to ask.

mod auth;
mod client;
mod connection;
mod diagnosis;
mod ffi;
mod groups;
mod metadata;
mod offsets_log;
mod probes;
mod properties;
mod settings;
mod throttling;
mod transactions;
mod watermarks;

use std::time::Duration;

pub use auth::http_client;
pub use auth::kerberos::{Tickets, prepare as prepare_kerberos};
pub use client::{Client, Connector, LazyClient};
pub use connection::{Connection, Kerberos, Login, OAuthClient, Tls};
pub use ffi::process::exit;
pub use ffi::{Code, Rights};
pub use groups::{GroupListing, GroupPoll};
pub use metadata::{TopicSelection, is_topic_name};
pub use offsets_log::LogReader;
pub use properties::{Role, check_property};
pub use watermarks::BrokerRequests;

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

pub fn library_version() -> String {
    let (_number, text) = rdkafka::util::get_rdkafka_version();
    text
}

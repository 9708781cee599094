//! The progress of share groups, which Kafka keeps in `__share_group_state`.

mod log;
mod progress;
mod state;
#[cfg(test)]
mod tests;

pub use log::ShareLog;
pub use progress::{Redelivery, ShareProgress, ShareSources};

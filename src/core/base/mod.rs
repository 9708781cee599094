//! Time, ids, wording, events and settings, which every other layer uses.

pub mod events;
pub mod humanize;
pub mod percent;
pub mod rules;
pub mod series;
pub mod time;

use std::fmt;

use serde::{Deserialize, Serialize};

/// A group, topic or client name, shared between the state and its snapshots.
pub type Name = std::sync::Arc<str>;

pub const OFFSETS_TOPIC: &str = "__consumer_offsets";
pub const TRANSACTION_TOPIC: &str = "__transaction_state";
pub const SHARE_TOPIC: &str = "__share_group_state";

/// The id that tells a topic from a later one of the same name.
pub type TopicId = std::num::NonZeroU128;

/// An offsets partition's number. `None` stands for the one that holds every polled group when no
/// offsets topic can be seen.
pub type PartitionId = Option<i32>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TopicPartition {
    pub topic: Name,
    pub partition: i32,
}

impl TopicPartition {
    pub fn new(topic: &Name, partition: i32) -> Self {
        Self {
            topic: topic.clone(),
            partition,
        }
    }
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.topic, self.partition)
    }
}

/// Declares an enum together with the words that metrics and JSON use for it.
macro_rules! labelled {
    (
        $(#[$doc:meta])*
        $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $label:literal,)+ }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        // A variant's comment would turn the list into a union, which generated clients get wrong.
        #[schemars(transform = |schema: &mut schemars::Schema| drop(schema.remove("oneOf")))]
        #[schemars(extend("type" = "string", "enum" = [$($label),+]))]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $label)] $variant),+
        }

        impl $name {
            #[allow(dead_code, reason = "not every enum is iterated")]
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            #[allow(dead_code, reason = "some words are only serialised")]
            pub fn label(self) -> &'static str {
                match self {
                    $(Self::$variant => $label),+
                }
            }
        }
    };
}
pub(crate) use labelled;

/// Property tests repeat exactly, so that a failure is never a matter of luck.
#[cfg(test)]
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(9308),
        failure_persistence: None,
        ..Default::default()
    }
}

//! Everything that lagtail knows and concludes.
//!
//! Nothing here does I/O, takes a lock or reads a clock, and nothing imports another part of the
//! program. Time is always an argument.

pub mod broker_log;
pub mod cluster;
pub mod diagnosis;
pub mod events;
pub mod findings;
pub mod humanize;
pub mod lag;
pub mod membership;
pub mod observation;
pub mod partition;
pub mod past_offsets;
pub mod policy;
pub mod rebalance;
pub mod record;
pub mod rules;
pub mod scope;
pub mod share;
pub mod time;
pub mod trends;
pub mod view;
pub mod zookeeper;

/// A group, topic or client name, shared between the state and its snapshots.
pub type Name = std::sync::Arc<str>;

pub const OFFSETS_TOPIC: &str = "__consumer_offsets";
pub const SHARE_TOPIC: &str = "__share_group_state";

/// Declares an enum together with the words that metrics and JSON use for it.
macro_rules! labelled {
    (
        $(#[$doc:meta])*
        $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $label:literal,)+ }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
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

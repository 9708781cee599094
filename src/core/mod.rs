//! Everything lagtail knows and concludes. No I/O happens here, and time is always an argument.

pub mod cluster;
pub mod coverage;
#[doc(hidden)]
pub mod exercise;
pub mod findings;
pub mod group;
pub mod ledger;
pub mod logs;
pub mod membership;
pub mod offsets;
pub mod placement;
pub mod progress;
pub mod reading;
pub mod rebalance;
pub mod record;
pub mod roster;
pub mod rules;
pub mod scope;
pub mod status;
pub mod store;
pub mod timeline;
pub mod trend;
pub mod view;
pub mod viewer;
pub mod words;

/// A group, topic or client name, shared between the state and its snapshots.
pub type Name = std::sync::Arc<str>;

/// Milliseconds: since the Unix epoch for an instant, or a plain length of time.
pub type Millis = i64;

pub const OFFSETS_TOPIC: &str = "__consumer_offsets";

/// Declares an enum together with the words that metrics and JSON use for it.
macro_rules! labelled {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $label:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $label)] $variant),+
        }

        impl $name {
            #[allow(dead_code, reason = "not every enum is iterated")]
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn label(self) -> &'static str {
                match self {
                    $(Self::$variant => $label),+
                }
            }
        }
    };
}
pub(crate) use labelled;

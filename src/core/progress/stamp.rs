//! The timestamp of the oldest unread record, which is what retention goes by.
//!
//! A record's age counts from its writing where lagtail saw that, but a producer can give it a far
//! older timestamp. Timestamps rise along a log, so an earlier record's will do for a while.

use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Instant, Now, Span};
use crate::core::cluster::answers::TopicSettings;
use crate::core::cluster::samples::PartitionSamples;
use crate::core::cluster::timeline::Search;

/// The timestamp of a record that was written this much earlier says too little.
const FURTHEST_CARRIED: Span = Span::from_mins(5);

/// The timestamp of the oldest unread record, or of one that the group has lately passed. Every
/// lag has one, so it is packed.
#[derive(Clone, Copy, Debug, Default)]
#[repr(Rust, packed(2))]
pub struct Stamp {
    known: Option<Dates>,
    /// Whether those are of the very record.
    is_exact: bool,
    is_wanted: bool,
}

#[derive(Clone, Copy, Debug)]
struct Dates {
    stamped_at: Instant,
    written_at: Instant,
}

/// The oldest unread record.
pub struct Unread {
    pub offset: i64,
    pub written_at: Instant,
    /// How long the commit before it has stood.
    pub stood_for: Span,
}

impl Stamp {
    pub fn exact(stamped_at: Instant, written_at: Instant) -> Self {
        Self {
            known: Some(Dates {
                stamped_at,
                written_at,
            }),
            is_exact: true,
            is_wanted: false,
        }
    }

    /// What it says of a later record.
    pub fn carried_on(self) -> Self {
        Self {
            known: self.known,
            ..Self::default()
        }
    }

    /// Whether a look-up should give it.
    pub fn is_wanted(&self) -> bool {
        self.is_wanted
    }

    /// The earliest that it can be, for a record that was written at this time.
    pub fn earliest(&self, written_at: Instant) -> Option<Instant> {
        let known = self.known?;
        (written_at.since(known.written_at) <= FURTHEST_CARRIED).then_some(known.stamped_at)
    }

    /// Takes the timestamp if the probes have shown it. Otherwise it may give a time to look up.
    pub fn learn(
        &mut self,
        unread: Option<Unread>,
        samples: &PartitionSamples,
        rules: &Rules,
        now: Now,
    ) -> Option<BrokerTime> {
        self.is_wanted = false;
        let Unread {
            offset,
            written_at,
            stood_for,
        } = unread?;
        let settings = samples.settings();
        if !is_worth_measuring(now.since(written_at), settings, rules) {
            return None;
        }
        if samples.wants_first_record() {
            self.is_wanted = true;
            return Some(BrokerTime::EPOCH);
        }
        if self.is_exact {
            return None;
        }

        let retention = settings.and_then(|settings| settings.time_limit);
        // It only says when retention will reach the record, so a long retention needs it roughly.
        let precision = rules.refresh.max(retention.unwrap_or_default() / 1000);
        match samples.timeline().search_timestamps(offset, now, precision) {
            // Retention goes by the newest timestamp up to the record, which is what look-ups find.
            Search::Found(stamped_at)
            | Search::Unconfirmed {
                about: stamped_at, ..
            } => {
                *self = Self::exact(stamped_at, written_at);
                None
            }
            Search::Ask(time) => {
                let is_outdated = self.known.is_none_or(|known| {
                    written_at.since(known.written_at).max(stood_for) >= rules.backlog_delay()
                });
                self.is_wanted = is_outdated && retention.is_some();
                self.is_wanted.then_some(time)
            }
            Search::Hopeless => None,
        }
    }
}

/// Whether a record has waited long enough for its retention to be worth working out.
pub fn is_worth_measuring(age: Span, settings: Option<TopicSettings>, rules: &Rules) -> bool {
    let retention = settings.and_then(|settings| settings.time_limit);
    let least = rules
        .short_watch()
        .min(retention.unwrap_or(Span::FOREVER) / 10);
    age > Span::ZERO && age >= least
}

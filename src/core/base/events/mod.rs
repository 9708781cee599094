//! What changes for a group, told in one line each.

mod stream;

use std::cell::RefCell;
use std::ops::RangeInclusive;

pub use stream::{EventFilter, EventStream, LogBudget};

use super::time::{CLOCK_SKEW, Span, WallTime};
use super::{Name, TopicPartition, labelled};

/// The distinction of a rebalance that was inferred from polls, in place of its generation.
pub const POLLED: &str = "poll";
/// Polling sees a rebalance within this long of its end, or not at all.
const SEEN_BY_POLLING_WITHIN: Span = Span::from_secs(30);

labelled! {
    /// What an event is about.
    // In the order of their words, by which the history file sorts the events of one moment.
    EventKind {
        AlertCleared = "alert_cleared",
        AlertLapsed = "alert_lapsed",
        AlertRaised = "alert_raised",
        FindingCleared = "finding_cleared",
        FindingLapsed = "finding_lapsed",
        FindingRaised = "finding_raised",
        GroupCreated = "group_created",
        GroupDeleted = "group_deleted",
        LagtailStarted = "lagtail_started",
        Rebalance = "rebalance",
        Rewind = "rewind",
        Skip = "skip",
        StaticRestart = "static_restart",
        Status = "status",
        TopicRecreated = "topic_recreated",
    }
}

/// Tells an event from all others, and is the same when a replay finds it again. Events are in its
/// order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventKey {
    pub at: WallTime,
    pub group: Name,
    pub kind: EventKind,
    /// Where a group can have several of one kind at one moment.
    pub distinction: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub key: EventKey,
    /// The cause, status, finding, alert, way of skipping, instance id or topic that it is about.
    pub subject: Option<String>,
    pub summary: String,
    /// Whether it happened, or already held, before lagtail was watching.
    pub replayed: bool,
    /// Whether it is the first word on its matter, which an earlier lagtail may have had already.
    pub may_be_known: bool,
}

impl Event {
    pub fn new(group: &str, kind: EventKind, at: WallTime, mut summary: String) -> Self {
        summary.shrink_to_fit();
        let key = EventKey {
            at,
            group: group.into(),
            kind,
            distinction: String::new(),
        };
        Self {
            key,
            subject: None,
            summary,
            replayed: false,
            may_be_known: false,
        }
    }

    pub fn deletion(group: &str, at: WallTime) -> Self {
        let summary = "The group was deleted, or its offsets expired.".into();
        Self::new(group, EventKind::GroupDeleted, at, summary)
    }

    /// The empty name that it is kept under is no group's.
    pub fn start(at: WallTime) -> Self {
        let summary =
            "lagtail started. Of the time since it last ran, it knows only what the log shows.";
        Self::new("", EventKind::LagtailStarted, at, summary.into())
    }

    pub fn group(&self) -> Option<&Name> {
        (self.key.kind != EventKind::LagtailStarted).then_some(&self.key.group)
    }

    pub fn about(mut self, subject: &str) -> Self {
        self.key.distinction = subject.into();
        self.subject = Some(subject.into());
        self
    }

    /// For a rebalance that a replay found, when polling would have told of it already.
    pub fn times_if_polled(&self) -> Option<RangeInclusive<WallTime>> {
        let at = self.key.at;
        (self.replayed && self.key.kind == EventKind::Rebalance)
            .then(|| at - CLOCK_SKEW..=at + SEEN_BY_POLLING_WITHIN)
    }

    pub fn replayed_if(mut self, replayed: bool) -> Self {
        self.replayed = replayed;
        self
    }
}

/// A commit that went back.
pub struct Rewind {
    pub group: Name,
    pub at: WallTime,
    pub target: TopicPartition,
    pub from: i64,
    pub to: i64,
    pub replayed: bool,
}

/// Collects the events of one piece of work.
#[derive(Default)]
pub struct EventSink {
    events: RefCell<Vec<Event>>,
    rewinds: RefCell<Vec<Rewind>>,
}

impl EventSink {
    pub fn add(&self, event: Event) {
        self.events.borrow_mut().push(event);
    }

    pub fn add_rewind(&self, rewind: Rewind) {
        self.rewinds.borrow_mut().push(rewind);
    }

    pub fn into_events(self) -> Vec<Event> {
        let mut events = self.events.into_inner();
        let rewinds = self.rewinds.into_inner();
        // The commits of one request share their time, and make one event.
        for request in rewinds.chunk_by(|one, next| one.at == next.at && one.group == next.group) {
            let Rewind {
                group,
                at,
                target,
                from,
                to,
                replayed,
            } = &request[0];
            let mut summary = format!("Its offset on {target} went back from {from} to {to}.");
            if request.len() > 1 {
                summary += " Other partitions went back too.";
            }
            let mut event = Event::new(group, EventKind::Rewind, *at, summary);
            event.subject = Some(target.topic.to_string());
            events.push(event.replayed_if(*replayed));
        }
        events
    }
}

//! What changes for a group, told in one line each.

mod stream;

use std::cell::RefCell;

pub use stream::{EventFilter, EventStream, LogBudget};

use super::time::WallTime;
use super::{Name, labelled};

labelled! {
    /// What an event is about.
    // In the order of their words, by which the history file sorts the events of one moment.
    EventKind {
        FindingCleared = "finding_cleared",
        FindingRaised = "finding_raised",
        GroupCreated = "group_created",
        GroupDeleted = "group_deleted",
        Rebalance = "rebalance",
        Rewind = "rewind",
        Skip = "skip",
        StaticRestart = "static_restart",
        Status = "status",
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
    /// The cause, status, finding, way of skipping, instance id or topic that it is about.
    pub subject: Option<String>,
    pub summary: String,
    /// Whether it happened, or already held, before lagtail was watching.
    pub replayed: bool,
}

impl Event {
    pub fn new(group: &str, kind: EventKind, at: WallTime, summary: String) -> Self {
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
        }
    }

    pub fn about(mut self, subject: &str) -> Self {
        self.key.distinction = subject.into();
        self.subject = Some(subject.into());
        self
    }

    pub fn replayed_if(mut self, replayed: bool) -> Self {
        self.replayed = replayed;
        self
    }
}

/// Collects the events of one piece of work.
#[derive(Default)]
pub struct EventSink(RefCell<Vec<Event>>);

impl EventSink {
    pub fn add(&self, event: Event) {
        self.0.borrow_mut().push(event);
    }

    /// The commits of one request share their time, and make one event.
    pub fn add_rewind(&self, group: &str, at: WallTime, event: impl FnOnce() -> Event) {
        const AND_OTHERS: &str = " Other partitions went back too.";
        let mut events = self.0.borrow_mut();
        match events.last_mut() {
            Some(last)
                if last.key.kind == EventKind::Rewind
                    && last.key.at == at
                    && *last.key.group == *group =>
            {
                if !last.summary.ends_with(AND_OTHERS) {
                    last.summary += AND_OTHERS;
                }
            }
            _ => events.push(event()),
        }
    }

    pub fn into_events(self) -> Vec<Event> {
        self.0.into_inner()
    }
}

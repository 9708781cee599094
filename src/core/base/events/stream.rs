//! The latest events of one cluster, in order and each once.

use std::cmp::Ordering;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::{Event, EventKind, POLLED};
use crate::core::base::Name;
use crate::core::base::time::{Instant, Span, WallTime};

const CAPACITY: usize = 10_000;
/// A status, a finding and an alert for each of 60,000 groups, in some 60 MB.
const MOST_UNSAVED: usize = 200_000;

/// `None` in a field lets everything through. Both times are inclusive.
#[derive(Default)]
pub struct EventFilter {
    pub since: Option<WallTime>,
    pub until: Option<WallTime>,
    pub group: Option<String>,
    pub kind: Option<EventKind>,
}

impl EventFilter {
    fn admits(&self, event: &Event) -> bool {
        let is_of = |group: &String| event.group().is_some_and(|own| **own == **group);
        self.since.is_none_or(|since| event.key.at >= since)
            && self.until.is_none_or(|until| event.key.at <= until)
            && self.group.as_ref().is_none_or(is_of)
            && self.kind.is_none_or(|kind| kind == event.key.kind)
    }
}

/// An event that compares by its key, which a map would have to copy.
struct ByKey(Arc<Event>);

impl Ord for ByKey {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.key.cmp(&other.0.key)
    }
}

impl PartialOrd for ByKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ByKey {
    fn eq(&self, other: &Self) -> bool {
        self.0.key == other.0.key
    }
}

impl Eq for ByKey {}

#[derive(Default)]
pub struct EventStream {
    events: BTreeSet<ByKey>,
    /// Those of them that are polled rebalances.
    polled: BTreeSet<(Name, WallTime)>,
    /// What the history file has yet to take. `None` without one.
    unsaved: Option<VecDeque<Arc<Event>>>,
    /// How many found no room among those.
    dropped: u64,
}

impl EventStream {
    /// Returns whether it was not there yet. The oldest makes room for it.
    pub fn add(&mut self, event: &Arc<Event>) -> bool {
        let key = &event.key;
        if self.was_polled(event) || !self.events.insert(ByKey(event.clone())) {
            return false;
        }
        if key.kind == EventKind::Rebalance && key.distinction == POLLED {
            self.polled.insert((key.group.clone(), key.at));
        }
        if self.events.len() > CAPACITY
            && let Some(ByKey(oldest)) = self.events.pop_first()
            && oldest.key.kind == EventKind::Rebalance
        {
            self.polled
                .remove(&(oldest.key.group.clone(), oldest.key.at));
        }
        match &mut self.unsaved {
            Some(unsaved) if unsaved.len() == MOST_UNSAVED => self.dropped += 1,
            Some(unsaved) => unsaved.push_back(event.clone()),
            None => {}
        }
        true
    }

    fn was_polled(&self, event: &Event) -> bool {
        let of_the_group = |at: &WallTime| (event.key.group.clone(), *at);
        event.times_if_polled().is_some_and(|times| {
            let keys = of_the_group(times.start())..=of_the_group(times.end());
            self.polled.range(keys).next().is_some()
        })
    }

    pub fn newest(&self, filter: &EventFilter, limit: usize) -> Vec<Arc<Event>> {
        let newest_first = self.events.iter().rev().map(|ByKey(event)| event);
        let admitted = newest_first.filter(|event| filter.admits(event));
        admitted.take(limit).cloned().collect()
    }

    pub fn clear(&mut self) {
        self.events.clear();
        self.polled.clear();
        self.mark_saved(usize::MAX);
    }

    pub fn keep_unsaved(&mut self) {
        self.unsaved.get_or_insert_default();
    }

    /// In the order in which they were found.
    pub fn unsaved(&self, filter: &EventFilter, limit: usize) -> Vec<Arc<Event>> {
        let admitted = self.unsaved.iter().flatten().filter(|it| filter.admits(it));
        admitted.take(limit).cloned().collect()
    }

    /// The first so many.
    pub fn mark_saved(&mut self, count: usize) {
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.drain(..count.min(unsaved.len()));
            unsaved.shrink_to(unsaved.len() * 2);
        }
    }

    pub fn dropped(&self) -> u64 {
        self.dropped
    }
}

/// Keeps a storm of events from flooding the log.
#[derive(Default)]
pub struct LogBudget {
    period_began: Option<Instant>,
    asked: usize,
}

impl LogBudget {
    const LINES: usize = 50;
    const PERIOD: Span = Span::from_secs(10);

    pub fn may_log(&mut self, now: Instant) -> bool {
        self.period_began.get_or_insert(now);
        self.asked += 1;
        self.asked <= Self::LINES
    }

    /// Begins a new period if the last is over. Returns how many lines were refused in it.
    pub fn renew(&mut self, now: Instant) -> usize {
        if self
            .period_began
            .is_some_and(|began| now.since(began) < Self::PERIOD)
        {
            return 0;
        }
        std::mem::take(self).asked.saturating_sub(Self::LINES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(millis: usize) -> Arc<Event> {
        let at = WallTime::from_unix_millis(millis as i64);
        Arc::new(Event::new("billing", EventKind::Rewind, at, String::new()))
    }

    #[test]
    fn it_keeps_the_newest_by_their_times_and_each_once() {
        let mut stream = EventStream::default();
        for millis in (0..CAPACITY + 5).rev() {
            assert!(stream.add(&event(millis)));
        }
        assert!(!stream.add(&event(100)));
        let kept = stream.newest(&EventFilter::default(), usize::MAX);
        assert_eq!(
            [&kept[0], &kept[CAPACITY - 1]],
            [&event(CAPACITY + 4), &event(5)]
        );
        assert_eq!(kept.len(), CAPACITY);
    }

    #[test]
    fn far_more_wait_for_the_file_and_any_beyond_those_are_counted() {
        let mut stream = EventStream::default();
        stream.keep_unsaved();
        for millis in 0..MOST_UNSAVED + 3 {
            stream.add(&event(millis));
        }
        stream.mark_saved(7);
        let unsaved = stream.unsaved(&EventFilter::default(), usize::MAX);
        assert_eq!((unsaved.len(), &unsaved[0]), (MOST_UNSAVED - 7, &event(7)));
        assert_eq!(stream.dropped(), 3);
    }

    #[test]
    fn a_storm_gets_fifty_lines_in_ten_seconds_and_the_rest_are_counted() {
        let mut budget = LogBudget::default();
        let at = |second| Instant::ORIGIN + Span::from_secs(second);
        assert_eq!((0..80).filter(|_| budget.may_log(at(0))).count(), 50);
        assert_eq!([budget.renew(at(9)), budget.renew(at(10))], [0, 30]);
        assert!(budget.may_log(at(10)));
    }
}

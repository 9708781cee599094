//! When each offset of a partition was written, from sampled end offsets and from look-ups by timestamp.

use std::collections::VecDeque;

use super::Millis;
use super::logs::Sample;

const MAX_STEPS: usize = 128;
const MAX_MARKS: usize = 2048;

/// Offsets `from..until` were appended between two samples, by lagtail's clock.
#[derive(Clone, Copy)]
struct Step {
    from: i64,
    until: i64,
    after: Millis,
    by: Millis,
}

/// One answer from Kafka, by the records' own timestamps: all records below `offset` are older than `asked`.
#[derive(Clone, Copy)]
struct Mark {
    offset: i64,
    asked: Millis,
    /// The timestamp of the record at `offset`, unless that is the end of the log.
    found: Option<Millis>,
}

#[derive(Default)]
pub struct Timeline {
    steps: VecDeque<Step>,
    marks: Vec<Mark>,
}

#[derive(Debug, PartialEq)]
pub enum Search {
    Found(Millis),
    Ask(Millis),
    /// The records carry no timestamps.
    Hopeless,
}

/// The error allowed in an age: the larger of 1% and one refresh.
fn tolerance(age: Millis, refresh: Millis) -> Millis {
    (age / 100).max(refresh)
}

/// The middle of a step is served, so the error is half its width. The rest allows for late samples.
fn is_fine(after: Millis, by: Millis, now: Millis, refresh: Millis) -> bool {
    by - after <= tolerance(now - by, refresh) * 8 / 5
}

impl Timeline {
    pub fn observe(&mut self, previous: &Sample, sample: &Sample, refresh: Millis) {
        if sample.end == previous.end {
            return;
        }
        if self.steps.len() == MAX_STEPS {
            let mergeable = |&index: &usize| {
                is_fine(
                    self.steps[index - 1].after,
                    self.steps[index].by,
                    sample.at,
                    refresh,
                )
            };
            match (1..MAX_STEPS).find(mergeable) {
                Some(index) => {
                    let later = self.steps[index];
                    self.steps[index - 1].until = later.until;
                    self.steps[index - 1].by = later.by;
                    self.steps.remove(index)
                }
                None => self.steps.pop_front(),
            };
        }
        self.steps.push_back(Step {
            from: previous.end,
            until: sample.end,
            after: previous.asked_at,
            by: sample.at,
        });
    }

    pub fn forget_below(&mut self, offset: i64) {
        self.steps
            .drain(..self.steps.partition_point(|step| step.until <= offset));
        // The last mark at or below the offset is still its lower bound.
        self.marks.drain(
            ..self
                .marks
                .partition_point(|mark| mark.offset <= offset)
                .saturating_sub(1),
        );
        if self.marks.len() < self.marks.capacity() / 4 {
            self.marks.shrink_to_fit();
        }
    }

    /// Records Kafka's answer to "the first record at or after `asked`". `end` is an end offset sampled before asking.
    pub fn answered(&mut self, asked: Millis, answer: Option<(i64, Millis)>, end: i64) {
        let mark = Mark {
            offset: answer.map_or(end, |(offset, _)| offset),
            asked,
            found: answer.map(|(_, at)| at),
        };
        if self.marks.len() == MAX_MARKS {
            self.marks.clear();
        }
        match self
            .marks
            .binary_search_by_key(&mark.offset, |mark| mark.offset)
        {
            Ok(index) => {
                let known = &mut self.marks[index];
                known.asked = known.asked.min(asked);
                known.found = mark.found.or(known.found);
            }
            Err(index) => self.marks.insert(index, mark),
        }
    }

    pub fn search(&self, offset: i64, now: Millis, refresh: Millis) -> Search {
        let step = self
            .steps
            .get(self.steps.partition_point(|step| step.until <= offset));
        if let Some(step) =
            step.filter(|step| step.from <= offset && is_fine(step.after, step.by, now, refresh))
        {
            return Search::Found(step.after.midpoint(step.by));
        }
        let (below, above) = self
            .marks
            .split_at(self.marks.partition_point(|mark| mark.offset <= offset));
        let lower = below
            .iter()
            .rev()
            .find_map(|mark| Some((mark.offset, mark.found?)));
        let earliest = match (lower, above.first()) {
            (Some((at, timestamp)), _) if at == offset => return Search::Found(timestamp),
            (Some((_, timestamp)), _) => timestamp,
            // Nothing precedes the log's first record, so that is the one which would be read next.
            (None, Some(first)) if first.asked == 0 => {
                return first.found.map_or(Search::Hopeless, Search::Found);
            }
            (None, _) => return Search::Ask(0),
        };
        let latest = above.first().map_or(now, |mark| mark.asked.min(now));
        if latest - earliest <= tolerance(now - latest, refresh) {
            return Search::Found(earliest.midpoint(latest.max(earliest)));
        }
        // The tolerance is relative, so halving it on a log scale takes about half the rounds of halving the interval.
        let pivot = (refresh * 100) as f64;
        let age =
            (((now - earliest) as f64 + pivot) * ((now - latest) as f64 + pivot)).sqrt() - pivot;
        Search::Ask((now - age as Millis).clamp(earliest + 1, latest - 1))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NOW: Millis = 1_800_000_000_000;
    const REFRESH: Millis = 5000;

    /// Timestamps in order, with gaps from none to a day, ending at `NOW`.
    fn bursty_log() -> impl Strategy<Value = Vec<Millis>> {
        let gap = prop_oneof![6 => 0..50i64, 3 => 0..20_000i64, 1 => 0..86_400_000i64];
        prop::collection::vec(gap, 1..400).prop_map(|gaps| {
            let mut at = NOW;
            let mut log: Vec<_> = gaps.into_iter().map(|gap| (at -= gap, at).1).collect();
            log.reverse();
            log
        })
    }

    fn resolve(timeline: &mut Timeline, log: &[Millis], offset: usize) -> (Option<Millis>, usize) {
        for probes in 0.. {
            match timeline.search(offset as i64, NOW, REFRESH) {
                Search::Found(at) => return (Some(at), probes),
                Search::Hopeless => return (None, probes),
                Search::Ask(time) => {
                    assert!(probes < 40, "the search does not end");
                    let first = log.iter().position(|&at| at >= time);
                    timeline.answered(
                        time,
                        first.map(|index| (index as i64, log[index])),
                        log.len() as i64,
                    );
                }
            }
        }
        unreachable!()
    }

    proptest! {
            #![proptest_config(crate::seeded(200))]

            #[test]
            fn probes_find_the_true_time(log in bursty_log(), picks in prop::collection::vec(any::<prop::sample::Index>(), 1..20)) {
                let mut timeline = Timeline::default();
                for offset in picks.iter().map(|pick| pick.index(log.len())) {
                    let (found, probes) = resolve(&mut timeline, &log, offset);
                    prop_assert!((found.unwrap() - log[offset]).abs() <= tolerance(NOW - log[offset], REFRESH));
                    prop_assert!(probes <= 13, "{probes} probes");
                }
            }

            #[test]
            fn sampled_history_is_right_or_silent(gaps in prop::collection::vec(prop_oneof![9 => 0..3000i64, 1 => 0..60_000i64], 1..2000)) {
                let mut at = NOW;
                let log: Vec<Millis> = gaps.iter().map(|gap| (at += gap + 1, at).1).collect();
                let sample = |at| Sample { asked_at: at, at, start: 0, stable: 0, end: log.partition_point(|&it| it <= at) as i64 };
    let mut timeline = Timeline::default();
    let mut now = NOW;
                while now < at {
                    timeline.observe(&sample(now), &sample(now + REFRESH), REFRESH);
                    now += REFRESH;
                }
                prop_assert!(matches!(timeline.search(log.len() as i64 - 1, now, REFRESH), Search::Found(_)));
                for (offset, &truth) in log.iter().enumerate() {
                    if let Search::Found(found) = timeline.search(offset as i64, now, REFRESH) {
                        prop_assert!((found - truth).abs() <= tolerance(now - truth, REFRESH));
                    }
                }
            }

            #[test]
            fn any_order_of_timestamps_ends_the_search(log in prop::collection::vec(-1..NOW * 2, 1..60), pick: prop::sample::Index) {
                let offset = pick.index(log.len());
                let newest_so_far = *log[..=offset].iter().max().unwrap();
                let found = resolve(&mut Timeline::default(), &log, offset).0.unwrap();
                prop_assert!((found.min(NOW) - newest_so_far.min(NOW)).abs() <= tolerance(NOW - newest_so_far, REFRESH));
            }
        }

    #[test]
    fn records_without_timestamps_have_no_age() {
        assert_eq!(resolve(&mut Timeline::default(), &[-1, -1, -1], 1).0, None);
    }
}

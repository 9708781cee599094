//! The last quarter of an hour of each group, and how fast each topic is written. Only people read
//! these; no verdict rests on them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use super::view::GroupView;
use crate::core::base::Name;
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Instant, Now, Span, WallTime};
use crate::core::cluster::Cluster;
use crate::core::cluster::samples::Samples;

const REFRESHES_PER_POINT: u32 = 4;
const MOST_POINTS: usize = 45;
/// How many of the groups that were deleted last keep their points.
const MOST_DELETED: usize = 1000;

/// A group at one moment. The rates are offsets a second since the point before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LagPoint {
    pub at: WallTime,
    pub lag: Option<i64>,
    pub age: Option<Span>,
    pub read: Option<f32>,
    pub written: Option<f32>,
}

impl LagPoint {
    /// Of equally bad ones, the last.
    pub fn worst<'a>(points: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        points
            .into_iter()
            .max_by_key(|it| (it.age, it.lag))
            .copied()
    }

    /// Whether nothing was read or written since the point before.
    pub fn is_still(&self) -> bool {
        self.read == Some(0.0) && self.written == Some(0.0)
    }
}

/// A sum of offsets, which can be compared only with one over as many partitions.
#[derive(Clone, Copy)]
struct Sum {
    offsets: i64,
    partitions: usize,
}

/// `None` after a rewind too.
fn rate(earlier: Option<Sum>, later: Option<Sum>, elapsed: Span) -> Option<f32> {
    let (earlier, later) = earlier.zip(later)?;
    let is_comparable = earlier.partitions == later.partitions && later.offsets >= earlier.offsets;
    is_comparable.then(|| ((later.offsets - earlier.offsets) as f64 / elapsed.as_secs_f64()) as f32)
}

#[derive(Default)]
struct GroupTrend {
    points: VecDeque<LagPoint>,
    read: Option<Sum>,
    written: Option<Sum>,
}

struct TopicTrend {
    ends: Option<Sum>,
    written: Option<f32>,
}

#[derive(Default)]
pub struct Trends {
    recorded_at: Option<Instant>,
    groups: BTreeMap<Name, GroupTrend>,
    topics: BTreeMap<Name, TopicTrend>,
}

impl Trends {
    pub fn is_due(&self, rules: &Rules, now: Now) -> bool {
        // Half a refresh less, so that a round which ends a little early is not passed over.
        let interval = rules.refresh * REFRESHES_PER_POINT - rules.refresh / 2;
        self.recorded_at.is_none_or(|at| now.since(at) >= interval)
    }

    /// Call it at the end of a round, when the commits are still those that the lag is from.
    pub fn record(
        &mut self,
        mut readings: Vec<Reading>,
        cluster: &Cluster,
        samples: &Samples,
        rules: &Rules,
        now: Now,
    ) {
        let elapsed = self
            .recorded_at
            .replace(now.instant)
            .map_or(Span::ZERO, |at| now.since(at));
        let mut earlier = std::mem::take(&mut self.groups);
        // A group can have a stale copy on its old offsets partition.
        readings.sort_unstable_by(|a, b| a.name.cmp(&b.name).then(b.last_write.cmp(&a.last_write)));
        readings.dedup_by(|later, first| later.name == first.name);
        for reading in readings {
            let mut trend = earlier.remove(&reading.name).unwrap_or_default();
            trend.extend(&reading, elapsed, now);
            self.groups.insert(reading.name, trend);
        }
        let mut deleted = Vec::from_iter(earlier);
        deleted.sort_by_key(|(_, trend)| Reverse(trend.points.back().map(|it| it.at)));
        for (name, trend) in deleted.into_iter().take(MOST_DELETED) {
            let points = trend.points;
            self.groups.insert(
                name,
                GroupTrend {
                    points,
                    ..GroupTrend::default()
                },
            );
        }

        let earlier = std::mem::take(&mut self.topics);
        for (name, topic) in &cluster.topics {
            let partitions = topic.partitions.len();
            let offsets = samples.sum_of_ends(name, cluster, rules, now);
            let ends = offsets.map(|offsets| Sum {
                offsets,
                partitions,
            });
            let written = rate(
                earlier.get(name).and_then(|trend| trend.ends),
                ends,
                elapsed,
            );
            self.topics
                .insert(name.clone(), TopicTrend { ends, written });
        }
    }

    /// Oldest first.
    pub fn points(&self, group: &str) -> Vec<LagPoint> {
        let trend = self.groups.get(group);
        trend.map_or(Vec::new(), |trend| trend.points.clone().into())
    }

    pub fn worst_points(&self, after: Option<WallTime>) -> Vec<(Name, LagPoint)> {
        let worst = |(name, trend): (&Name, &GroupTrend)| {
            let new = trend.points.iter().filter(|it| Some(it.at) > after);
            Some((name.clone(), LagPoint::worst(new)?))
        };
        self.groups.iter().filter_map(worst).collect()
    }

    pub fn written_per_second(&self, topic: &str) -> Option<f32> {
        self.topics.get(topic)?.written
    }
}

/// The little of a view that a trend needs, so that not all views have to be held at once.
pub struct Reading {
    name: Name,
    last_write: BrokerTime,
    lag: Option<i64>,
    age: Option<Span>,
    read: Option<Sum>,
    written: Option<Sum>,
}

impl Reading {
    pub fn of(view: &GroupView) -> Self {
        let topics = || view.counted_topics();
        let partitions = topics().map(|topic| topic.committed).sum();
        let commits = topics().try_fold(0i64, |sum, topic| sum.checked_add(topic.offset_sum?));
        let ends = topics().try_fold(commits, |sum, topic| Some(sum?.checked_add(topic.lag_sum?)));
        // A share group's offset leaps when a record that held it back is finished.
        let is_share_group = topics().any(|topic| topic.redelivered.is_some());
        let sum = |offsets: Option<i64>| {
            let offsets = offsets.filter(|_| partitions > 0 && !is_share_group)?;
            Some(Sum {
                offsets,
                partitions,
            })
        };
        Self {
            name: view.name.clone(),
            last_write: view.last_write,
            lag: view.lag(),
            age: view.max_age(),
            read: sum(commits),
            written: sum(ends.flatten()),
        }
    }
}

impl GroupTrend {
    fn extend(&mut self, reading: &Reading, elapsed: Span, now: Now) {
        let Reading {
            lag,
            age,
            read,
            written,
            ..
        } = *reading;
        let point = LagPoint {
            at: now.wall,
            lag,
            age,
            read: rate(self.read, read, elapsed),
            written: rate(self.written, written, elapsed),
        };
        self.read = read;
        self.written = written;

        // Most groups stand still, and the two ends of a straight line say all.
        let mut latest_two = self.points.iter().rev().take(2);
        if self.points.len() >= 2 && point.is_still() && latest_two.all(LagPoint::is_still) {
            self.points.pop_back();
        } else if self.points.len() == MOST_POINTS {
            self.points.pop_front();
        }
        self.points.reserve_exact(1);
        self.points.push_back(point);
    }
}

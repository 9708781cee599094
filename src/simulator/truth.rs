//! What really happened to the topics and the commits, and whether lagtail's figures agree.
//!
//! The simulator keeps this as it goes. The field test gets it from Kafka's own tools.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::core::base::Name;
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Span};
use crate::core::group::view::{GroupDetail, Pair, PartitionView};

const END_OF_TIME: BrokerTime = BrokerTime::from_unix_millis(i64::MAX);

/// What occupies one offset.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    Record,
    InOpenTransaction,
    Aborted,
    Marker,
    /// A record that compaction has removed.
    Compacted,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub appended_at: BrokerTime,
    /// The producer's, which is usually the same.
    pub timestamp: BrokerTime,
    pub content: Content,
}

/// All that one partition has ever held.
#[derive(Default, Serialize, Deserialize)]
pub struct PartitionLog {
    /// By offset.
    pub entries: Vec<Entry>,
    /// When the start moved, and where to.
    pub deletions: Vec<(BrokerTime, i64)>,
}

/// One value of a committed offset.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Commit {
    /// `None` once it was deleted.
    pub offset: Option<i64>,
    pub written_at: BrokerTime,
    /// Later than it was written, if that was in a transaction.
    pub effective_at: BrokerTime,
}

/// One group's commits by topic and partition, oldest first.
pub type GroupCommits = BTreeMap<Name, BTreeMap<i32, Vec<Commit>>>;

#[derive(Default, Serialize, Deserialize)]
pub struct Truth {
    pub topics: BTreeMap<Name, Vec<PartitionLog>>,
    pub commits: BTreeMap<Name, GroupCommits>,
}

/// How many figures were compared with the truth, and how many were absent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub lags: usize,
    pub absent_lags: usize,
    pub ages: usize,
    pub absent_ages: usize,
}

/// The moment of a check, and how exact the figures must be.
pub struct Check<'a> {
    pub now: BrokerTime,
    pub rules: &'a Rules,
    /// For a topic, how far apart in time the two offsets of a lag may have been.
    pub slack: &'a dyn Fn(&str) -> Span,
}

#[derive(Clone, Copy, Debug)]
struct Period {
    from: BrokerTime,
    until: BrokerTime,
}

impl Period {
    fn widened(self, by: Span) -> Self {
        Self {
            from: self.from - by,
            until: self.until + by,
        }
    }

    fn overlap(self, other: Self) -> Option<Self> {
        let from = self.from.max(other.from);
        let until = self.until.min(other.until);
        (from <= until).then_some(Self { from, until })
    }
}

impl PartitionLog {
    pub fn end(&self) -> i64 {
        self.entries.len() as i64
    }

    pub fn start_at(&self, time: BrokerTime) -> i64 {
        let happened = self.deletions.partition_point(|&(at, _)| at <= time);
        self.deletions[..happened]
            .last()
            .map_or(0, |&(_, start)| start)
    }

    fn period_with_end(&self, end: i64) -> Period {
        let (below, above) = self.entries.split_at(end as usize);
        Period {
            from: below
                .last()
                .map_or(BrokerTime::EPOCH, |entry| entry.appended_at),
            until: above.first().map_or(END_OF_TIME, |entry| entry.appended_at),
        }
    }
}

impl Truth {
    pub fn latest_commit(&self, group: &str, topic: &str, partition: i32) -> Option<i64> {
        self.commits
            .get(group)?
            .get(topic)?
            .get(&partition)?
            .last()?
            .offset
    }

    /// Panics unless each of the group's lags and ages is right or absent.
    pub fn check(&self, detail: &GroupDetail, check: &Check, tally: &mut Tally) {
        let group = &detail.view.name;
        for topic in &detail.view.topics {
            // Kafka Streams purges a real repartition topic before Kafka's tools can read it.
            if topic.name.ends_with("-repartition") && !self.topics.contains_key(&topic.name) {
                continue;
            }
            for view in &topic.partitions {
                let Some(&pair) = detail.pairs.get(&(topic.name.clone(), view.number())) else {
                    assert_eq!((view.lag(), view.age()), (None, None));
                    tally.absent_lags += 1;
                    continue;
                };
                let figures = Figures {
                    view,
                    pair,
                    log: &self.topics[&topic.name][view.number() as usize],
                    commits: &self.commits[group][&topic.name][&view.number()],
                    slack: (check.slack)(&topic.name),
                };
                if let Err(why) = figures.check(check) {
                    panic!("{group} on {}, {view:?} from {pair:?}: {why}", topic.name);
                }

                tally.lags += 1;
                match view.age() {
                    Some(_) => tally.ages += 1,
                    None => tally.absent_ages += 1,
                }
            }
        }
    }
}

/// What lagtail serves for one partition, beside that partition's truth.
struct Figures<'a> {
    view: &'a PartitionView,
    pair: Pair,
    log: &'a PartitionLog,
    commits: &'a [Commit],
    slack: Span,
}

impl Figures<'_> {
    fn check(&self, check: &Check) -> Result<(), String> {
        if self.view.lag() != Some((self.pair.end - self.pair.commit).max(0)) {
            return Err("the lag is not the difference".into());
        }
        let sampled = self
            .when_both_held(check)
            .ok_or("that commit and that end were not held at one recent time")?;
        let Some(age) = self.view.age() else {
            return Ok(());
        };

        // The age is as of the sample's arrival if the group has moved on, and otherwise as of now.
        let has_moved_on = self.view.commit() != Some(self.pair.commit);
        let answered = Period {
            until: check.now.min(sampled.until + self.slack),
            ..sampled
        };
        let as_of = if has_moved_on {
            answered
        } else {
            Period {
                from: check.now,
                until: check.now,
            }
        };
        let tolerance = (age / 100).max(check.rules.refresh);
        let implied = Period {
            from: as_of.from - age,
            until: as_of.until - age,
        }
        .widened(tolerance);
        let is_implied = |time: BrokerTime| {
            implied.from <= time.min(check.now) && time.min(check.now) <= implied.until
        };

        // Markers and aborted records look like records until they are fetched, so those before
        // the first unread record may be what was timed. Nothing after it may.
        let first = self.pair.commit.max(self.log.start_at(sampled.from));
        let undeleted = self.log.start_at(check.now);
        for offset in first..self.pair.end {
            let entry = self.log.entries[offset as usize];
            if entry.content == Content::Compacted {
                continue;
            }
            if is_implied(entry.appended_at) || is_implied(entry.timestamp) {
                return Ok(());
            }
            if entry.content == Content::Record && offset >= undeleted {
                let true_age = check.now.since(entry.appended_at);
                return Err(format!("the record at {offset} is {true_age:?} old"));
            }
        }
        if age == Span::ZERO {
            Ok(())
        } else {
            Err("no record is unread".into())
        }
    }

    /// The times, recent enough to be served, at which a sample could have given this pair.
    fn when_both_held(&self, check: &Check) -> Option<Period> {
        let recent = Period {
            from: check.now - check.rules.max_sample_age - self.slack,
            until: check.now,
        };
        let with_end = self.log.period_with_end(self.pair.end).overlap(recent)?;

        let mut held: Option<Period> = None;
        let mut replaced_at = END_OF_TIME;
        for commit in self.commits.iter().rev() {
            let with_commit = Period {
                from: commit.written_at,
                until: replaced_at,
            }
            .widened(self.slack);
            if with_commit.until < with_end.from {
                break;
            }
            if commit.offset == Some(self.pair.commit)
                && let Some(overlap) = with_commit.overlap(with_end)
            {
                held = Some(Period {
                    from: overlap.from,
                    until: held.unwrap_or(overlap).until,
                });
            }
            replaced_at = commit.effective_at;
        }
        held
    }
}

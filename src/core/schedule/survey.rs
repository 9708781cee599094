//! Lists what is still unknown about the lagging offsets.

use std::cmp::{Ordering, Reverse};

use super::probes::Obstacles;
use crate::core::base::TopicPartition;
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Now};
use crate::core::cluster::Cluster;
use crate::core::cluster::samples::Samples;
use crate::core::progress::offsets::TopicOffsets;

/// librdkafka keeps several copies of each question in flight, so this bounds memory.
const NEEDS_PER_ROUND: usize = 4000;

/// Something that one partition can be asked, and the lag that waits for the answer.
pub struct Need<Question> {
    pub target: TopicPartition,
    pub leader: i32,
    pub question: Question,
    pub known_end: i64,
    lag: i64,
    /// How many of its partition's questions have worse lag.
    rank: usize,
}

/// The most pressing first.
#[derive(Default)]
pub struct Needs {
    /// Times to look up.
    pub lookups: Vec<Need<BrokerTime>>,
    /// Offsets to fetch.
    pub fetches: Vec<Need<i64>>,
    /// How many offsets wait, for this round or a later one.
    pub pending: usize,
}

/// One pass over the groups.
pub struct Survey<'a> {
    samples: &'a Samples,
    cluster: &'a Cluster,
    rules: &'a Rules,
    obstacles: &'a Obstacles,
    now: Now,
    needs: Needs,
}

impl<'a> Survey<'a> {
    pub fn new(
        samples: &'a Samples,
        cluster: &'a Cluster,
        rules: &'a Rules,
        obstacles: &'a Obstacles,
        now: Now,
    ) -> Self {
        Self {
            samples,
            cluster,
            rules,
            obstacles,
            now,
            needs: Needs::default(),
        }
    }

    /// Lets each offset take in the latest answers, and notes what it still needs.
    pub fn visit(&mut self, topic: &mut TopicOffsets, has_members: bool) {
        if !topic.may_need_probes() {
            return;
        }
        let name = topic.name().clone();
        let Some(topic_samples) = self.samples.topic(&name) else {
            return;
        };
        if !self.obstacles.may_probe(&name) {
            return;
        }
        let may_fetch = self.obstacles.may_fetch(&name);
        let metadata = self.cluster.partitions(&name).unwrap_or_default();

        for committed in topic.partitions_mut() {
            let number = committed.partition();
            let Some(lag) = committed.lag_mut() else {
                continue;
            };
            if !lag.needs_time() && !lag.wants_stamp() && !lag.needs_fetch(has_members, self.rules)
            {
                continue;
            }
            let Some(samples) = topic_samples.partition(number) else {
                continue;
            };
            let lookup = lag.learn(samples, self.rules, self.now);
            let wants_fetch = may_fetch && lag.needs_fetch(has_members, self.rules);
            if (!wants_fetch && lookup.is_none())
                || !self.rules.is_fresh(lag.sampled_at(), self.now)
            {
                continue;
            }
            self.needs.pending += 1;

            let target = TopicPartition::new(&name, number);
            let Some(leader) = metadata
                .get(number as usize)
                .and_then(|partition| partition.leader)
            else {
                continue;
            };
            if self.obstacles.has_failed(&target) || !self.obstacles.has_budget(leader) {
                continue;
            }
            let known_end = lag.end();
            if wants_fetch {
                let question = lag.next_offset();
                add(
                    &mut self.needs.fetches,
                    Need {
                        target,
                        leader,
                        question,
                        known_end,
                        lag: lag.offsets(),
                        rank: 0,
                    },
                );
            } else if let Some(question) = lookup {
                add(
                    &mut self.needs.lookups,
                    Need {
                        target,
                        leader,
                        question,
                        known_end,
                        lag: lag.offsets(),
                        rank: 0,
                    },
                );
            }
        }
    }

    pub fn finish(mut self) -> Needs {
        keep_worst(&mut self.needs.fetches);
        keep_worst(&mut self.needs.lookups);
        self.needs
    }
}

fn add<Question: Ord>(needs: &mut Vec<Need<Question>>, need: Need<Question>) {
    needs.push(need);
    if needs.len() == 4 * NEEDS_PER_ROUND {
        keep_worst(needs);
    }
}

/// Asks each question once, for the worst lag that waits on it. A request can name a partition only
/// once, so every partition's worst comes before any partition's second.
fn keep_worst<Question: Ord>(needs: &mut Vec<Need<Question>>) {
    needs.sort_unstable_by(|a, b| {
        by_partition(a, b)
            .then(a.question.cmp(&b.question))
            .then(b.lag.cmp(&a.lag))
            .then(b.known_end.cmp(&a.known_end))
    });
    needs.dedup_by(|a, b| a.question == b.question && a.target == b.target);

    for of_one_partition in needs.chunk_by_mut(|a, b| a.target == b.target) {
        of_one_partition.sort_unstable_by_key(|need| Reverse(need.lag));
        for (rank, need) in of_one_partition.iter_mut().enumerate() {
            need.rank = rank;
        }
    }
    needs.sort_unstable_by_key(|need| (need.rank, Reverse(need.lag)));
    needs.truncate(NEEDS_PER_ROUND);
}

/// Numbers first, since they are cheaper to compare than names.
fn by_partition<Question>(a: &Need<Question>, b: &Need<Question>) -> Ordering {
    (a.target.partition.cmp(&b.target.partition)).then_with(|| a.target.topic.cmp(&b.target.topic))
}

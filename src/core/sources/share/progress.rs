//! One share group's progress, in the shape of any other group's offsets.
//!
//! Its "commit" on a partition is the first offset whose delivery is not finished.

use std::collections::BTreeMap;

use super::log::{ShareLog, Stored};
use crate::core::base::{Name, SHARE_TOPIC, TopicId};
use crate::core::cluster::context::Context;
use crate::core::progress::committed::{CommitValue, NewCommit};
use crate::core::progress::offsets::Offsets;
use crate::core::progress::pairing::{CommitAtSample, Pairing};
use crate::core::record::share::StateBatch;

/// The states at two moments, so that each sample can meet those of its own.
pub struct ShareSources<'a> {
    pub latest: &'a ShareLog,
    pub at_start_of_round: &'a ShareLog,
}

/// Records that have been delivered many times, and not accepted.
#[derive(Clone, Debug)]
pub struct Redelivery {
    pub topic: Name,
    pub partition: i32,
    pub batch: StateBatch,
}

pub struct ShareProgress {
    /// From the offsets topic. The states name topics only by id, which metadata may not resolve.
    topics: Vec<(TopicId, Name)>,
    offsets: Offsets,
    redeliveries: Vec<Redelivery>,
}

impl Default for ShareProgress {
    fn default() -> Self {
        Self {
            topics: Vec::new(),
            offsets: Offsets::kept_by_the_broker(),
            redeliveries: Vec::new(),
        }
    }
}

impl ShareProgress {
    pub fn set_topics(&mut self, topics: Vec<(TopicId, Name)>) {
        self.topics = topics;
    }

    pub fn has_topics(&self) -> bool {
        !self.topics.is_empty()
    }

    pub fn offsets(&self) -> &Offsets {
        &self.offsets
    }

    pub fn offsets_mut(&mut self) -> &mut Offsets {
        &mut self.offsets
    }

    pub fn redeliveries(&self) -> &[Redelivery] {
        &self.redeliveries
    }

    /// Takes the latest states, and computes lag. Returns how many offsets were newly lost.
    pub fn pair(
        &mut self,
        group: &str,
        sources: &ShareSources,
        pairing: &mut Pairing,
        context: &Context,
    ) -> i64 {
        self.redeliveries.clear();
        if !sources.latest.tail.has_replayed() || sources.latest.tail.is_denied() {
            return 0;
        }
        let mut named = BTreeMap::new();
        for (&(id, partition), stored) in sources.latest.group(group).into_iter().flatten() {
            if let Some(topic) = self.name_of(id, context)
                && context.scope.topics.admits(&topic)
            {
                named.insert((topic, partition), (id, stored));
            }
        }
        self.offsets
            .retain(|topic, partition| named.contains_key(&(topic.clone(), partition)));
        let delivery_limit = context.settings.delivery_limit(group);
        for ((topic, partition), &(id, stored)) in &named {
            self.follow(topic, id, *partition, stored, delivery_limit, context);
        }

        pairing.pair_with(
            &mut self.offsets,
            context,
            |pairing, topic, committed, watermarks| {
                let &(id, latest) = named.get(&(topic.clone(), committed.partition()))?;
                let home = pairing.samples().watermarks(SHARE_TOPIC, latest.home)?;
                let is_complete = sources
                    .latest
                    .tail
                    .has_reached_the_sample(latest.home, pairing.samples())?;
                if !is_complete || !pairing.are_of_this_round(&[&home, watermarks]) {
                    return None;
                }
                let stored = if pairing.is_prompt(watermarks) {
                    latest
                } else {
                    sources
                        .at_start_of_round
                        .group(group)?
                        .get(&(id, committed.partition()))?
                };
                let state = stored.state.as_ref()?;
                Some(CommitAtSample {
                    commit: state
                        .first_unfinished()
                        .filter(|_| committed.offset().is_some())?,
                    finished: state.finished_ahead(watermarks.bounds.start),
                })
            },
        )
    }

    /// `None` for a topic that has been deleted, or made anew.
    fn name_of(&self, id: TopicId, context: &Context) -> Option<Name> {
        let cluster = context.cluster;
        if let Some(name) = cluster.names_by_id.get(&id) {
            return Some(name.clone());
        }
        let (_, name) = self.topics.iter().find(|(known, _)| *known == id)?;
        cluster.topic_id(name).is_none().then(|| name.clone())
    }

    fn follow(
        &mut self,
        topic: &Name,
        id: TopicId,
        partition: i32,
        stored: &Stored,
        delivery_limit: Option<i64>,
        context: &Context,
    ) {
        let mut commit = NewCommit {
            value: CommitValue::UNKNOWN,
            at: context.now.broker_time(),
            round: None,
        };
        if let Some(state) = &stored.state {
            commit.value = state
                .first_unfinished()
                .map_or(CommitValue::NONE, CommitValue::new);
            commit.at = state.moved_at();
            let since = context.now.broker_time() - context.rules.churn_window;
            self.redeliveries
                .extend(
                    state
                        .redelivered(since, delivery_limit)
                        .map(|&batch| Redelivery {
                            topic: topic.clone(),
                            partition,
                            batch,
                        }),
                );
        }
        let known = self.offsets.get(topic, partition);
        if known.is_none_or(|known| known.value() != commit.value) {
            self.offsets.commit(topic, Some(id), partition, commit);
        }
    }
}

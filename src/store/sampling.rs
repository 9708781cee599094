//! Runs the rounds of sampling: takes in watermarks, computes lag, and judges every group.

use std::collections::BTreeSet;
use std::sync::Arc;

use tracing::info;

use super::{Action, Actions, Store, Worker};
use crate::core::base::time::{Instant, Now};
use crate::core::base::{PartitionId, SHARE_TOPIC};
use crate::core::cluster::dead_letters;
use crate::core::cluster::samples::Watermarks;
use crate::core::partition::source::Effect;
use crate::core::progress::pairing::Pairing;
use crate::core::progress::round::{PairingAttempt, RoundSummary};
use crate::core::schedule::observation::WatermarkAnswer;
use crate::core::schedule::readiness::{Readiness, ReadinessInput};
use crate::core::schedule::sampling::{self, Step, WatermarkRequests};
use crate::core::sources::share::ShareSources;
use crate::core::sources::zookeeper::Link;

/// What the sampler should do next.
pub struct SamplingPlan {
    /// Each must get an answer, if only an empty one.
    pub requests: WatermarkRequests,
    /// When to plan again, unless an answer or a wake-up comes first.
    pub next_at: Instant,
    pub actions: Actions,
}

impl Store {
    /// Takes one step of the current round.
    pub fn plan_sampling(&self, now: Now) -> SamplingPlan {
        #[cfg(test)]
        let _turn = self.trace.record(now, || super::trace::Call::PlanSampling);

        let mut plan = SamplingPlan {
            requests: WatermarkRequests::new(),
            next_at: now.instant,
            actions: Actions::new(),
        };
        match self.sampling.with(|sampling| sampling.next_step(now)) {
            Step::BeginRound => plan.requests = self.begin_round(now, &mut plan.actions),
            Step::Pair(attempt) => {
                let behind = self.pair(&attempt, now, &mut plan.actions);
                if behind.is_empty() {
                    self.end_round(&attempt, now, &mut plan.actions);
                } else {
                    self.sampling
                        .with(|sampling| sampling.retry_pairing(behind, now));
                }
            }
            Step::WaitUntil(at) => plan.next_at = at,
        }
        plan
    }

    pub(super) fn request_round(&self, actions: &mut Actions) {
        self.sampling.with(|sampling| sampling.request_round());
        actions.insert(Action::Wake(Worker::Sampler));
    }

    pub(super) fn observe_watermarks(&self, answer: &WatermarkAnswer, now: Now) {
        let mut any_recorded = false;
        self.learnt().samples.with(|samples| {
            let samples = Arc::make_mut(samples);
            for (target, bounds) in &answer.partitions {
                let watermarks = Watermarks {
                    asked_at: answer.asked_at,
                    answered_at: now.instant,
                    bounds: *bounds,
                };
                if let Some(partition) = samples.partition_mut(target) {
                    any_recorded |= partition.record(watermarks, self.rules.refresh);
                }
            }
        });
        if answer.partitions.is_empty() {
            self.note_outage(now);
        }
        if any_recorded {
            self.activity
                .with(|activity| activity.refreshed_at.insert(answer.broker, now.wall));
        }
        self.sampling
            .with(|sampling| sampling.answered(answer.broker));
    }

    fn begin_round(&self, now: Now, actions: &mut Actions) -> WatermarkRequests {
        self.follow_zookeeper(now);
        let has_share_groups = self.begin_round_of_share_groups(actions);
        let topics = self.topics_in_use();
        self.sampling
            .with(|sampling| sampling.set_topics(topics.clone()));
        let cluster = self.cluster();
        if topics.iter().any(|topic| !cluster.has_looked_up(topic)) {
            actions.insert(Action::Wake(Worker::Discovery));
        }

        let own_partitions = self
            .learnt()
            .partitions
            .with(|partitions| partitions.keys().copied().collect());
        let pairs = dead_letters::pairs(&cluster, &self.scope).into_iter();
        let mut sampled_whole =
            BTreeSet::from_iter(pairs.flat_map(|it| [it.topic, it.dead_letter_topic]));
        sampled_whole.extend(self.status_topics.get().0.keys().cloned());
        sampled_whole.extend(has_share_groups.then(|| SHARE_TOPIC.into()));
        let wanted = sampling::wanted_partitions(
            &cluster,
            &self.scope,
            &topics,
            &own_partitions,
            &sampled_whole,
        );
        self.activity.with(|activity| {
            activity
                .refreshed_at
                .retain(|broker, _| wanted.contains_key(broker))
        });

        let is_reached = cluster.seen_at.is_some();
        self.sampling
            .with(|sampling| sampling.ask(is_reached.then_some(wanted)))
    }

    /// Returns the partitions whose tails are worth waiting for.
    fn pair(&self, attempt: &PairingAttempt, now: Now, actions: &mut Actions) -> Vec<PartitionId> {
        let samples = self.samples();
        let mut pairing = Pairing::new(&samples, &self.rules, attempt.round, now);
        let uses_zookeeper = self.follow_zookeeper(now);
        let share_log = self.share_log.get();
        let shares = ShareSources {
            latest: &share_log,
            at_start_of_round: &self.share_log_at_start_of_round.get(),
        };
        let waits_for_share_tail = !attempt.is_last
            && share_log.tail.has_replayed()
            && !share_log.tail.is_denied()
            && share_log.tail.is_behind(&samples);
        let mut effects = Vec::new();
        self.each_partition_at(now, |partition, context| {
            let id = partition.id();
            if attempt
                .only
                .as_ref()
                .is_some_and(|only| !only.contains(&id))
            {
                return;
            }
            if let Some(effect) = partition.pair(&mut pairing, attempt, context) {
                effects.push((id, effect));
            }
            if uses_zookeeper {
                partition.pair_zookeeper_groups(&mut pairing, context);
            }
            if share_log.is_wanted() {
                let has_any = partition.pair_share_groups(&shares, &mut pairing, context);
                if has_any && waits_for_share_tail {
                    effects.push((id, Effect::WaitForTail));
                }
            }
        });

        let needed = pairing.finish();
        // While the snapshot lives, a change to the samples would copy them.
        drop(samples);
        self.learnt()
            .samples
            .with(|samples| Arc::make_mut(samples).keep(needed));

        let mut behind = Vec::new();
        for (id, effect) in effects {
            if effect == Effect::WaitForTail {
                behind.push(id);
            }
            self.carry_out(effect, id, now, actions);
        }
        behind
    }

    fn end_round(&self, attempt: &PairingAttempt, now: Now, actions: &mut Actions) {
        self.review_replay(now, actions);
        let polling = self
            .progress()
            .values()
            .any(|progress| progress.has_overlay);
        let round = self
            .sampling
            .with(|sampling| sampling.end_pairing(attempt.round, polling));
        self.each_partition_at(now, |partition, context| {
            partition.end_round(&round, context)
        });
        self.assess(now);
        self.report_uncompacted_partitions();
        if !self.is_ready() && self.is_laid_out() {
            self.review_readiness(&round, now, actions);
        }
        self.keep_the_timeline(now);
        let (cluster, samples) = (self.cluster(), self.samples());
        self.learnt()
            .dead_letters
            .with(|it| it.record(&cluster, &self.scope, &samples, &self.rules, now));
        actions.insert(Action::Wake(Worker::Prober));
    }

    fn review_readiness(&self, round: &RoundSummary, now: Now, actions: &mut Actions) {
        let partitions: Vec<_> = self.progress().into_values().collect();
        let input = ReadinessInput {
            partitions: &partitions,
            topics_in_use: &self.topics_in_use(),
            samples: &self.samples(),
            round,
            any_broker_answered: self
                .activity
                .with(|activity| !activity.refreshed_at.is_empty()),
            unread_source: self.unread_source(),
            started_at: self.started_at,
        };
        let readiness = self.in_context(now, |context| Readiness::judge(&input, context));
        self.waiting_for.replace(readiness.waiting_for());

        match readiness {
            Readiness::FoundNewTopics => self.request_round(actions),
            Readiness::Ready => {
                actions.insert(Action::Wake(Worker::States));
                actions.insert(Action::Wake(Worker::Settings));
                let seconds = now.since(self.started_at).as_secs_f64();
                info!(groups = self.group_count.get(), seconds, "ready");
            }
            Readiness::Reading { .. } | Readiness::ReadingElsewhere(_) | Readiness::Sampling => {}
        }
    }

    fn unread_source(&self) -> Option<&'static str> {
        if self.zookeeper_link() == Link::Connecting {
            Some("ZooKeeper")
        } else if self.status_topics.get().are_being_replayed() {
            Some("Kafka Connect's status topic")
        } else {
            self.awaits_share_groups().then_some(SHARE_TOPIC)
        }
    }
}

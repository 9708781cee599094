//! Keeps the set of offsets partitions, and takes in what the tail reads from them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tracing::{info, warn};

use super::guarded::Guarded;
use super::{Action, Actions, HeldPartition, Store, Worker};
use crate::core::base::time::{Instant, Now, Span};
use crate::core::base::{OFFSETS_TOPIC, PartitionId, humanize};
use crate::core::partition::source::{Effect, Event, SourceState, Stage};
use crate::core::partition::{Applied, OffsetsPartition};
use crate::core::record::{Batch, Error};
use crate::core::schedule::layout::Layout;
use crate::core::schedule::observation::Throttling;
use crate::core::schedule::replay::{self, ReplayPace};
use crate::core::sources::cursor::{PartitionRead, TailFailure};

/// How often the tail's plan is made anew.
pub const TAIL_REVIEW: Span = Span::from_millis(500);

/// A throttled client hears of its next delay only once it is let through again.
const THROTTLING_REMEMBERED: Span = Span::from_secs(30);

/// What is known of the tail as a whole.
#[derive(Default)]
pub(super) struct TailState {
    layout: Layout,
    /// Whether the first layout has been carried out.
    laid_out: bool,
    replay_pace: ReplayPace,
    incarnations: u64,
    throttled_until: Option<Instant>,
    denial_reported: bool,
    limit_reported: bool,
    pub reported_uncompacted: BTreeSet<i32>,
}

/// What the tail should be fetching.
#[derive(Default)]
pub struct TailPlan {
    pub reads: BTreeMap<i32, PartitionRead>,
    /// Whether to use a new client.
    pub reconnect: bool,
    pub actions: Actions,
}

impl Store {
    /// Call it at each `TAIL_REVIEW`, and after a failure.
    pub fn plan_tail(&self, now: Now) -> TailPlan {
        #[cfg(test)]
        let _turn = self.trace.record(now, || super::trace::Call::PlanTail);

        let mut plan = TailPlan::default();
        self.lay_out(now, &mut plan.actions);
        self.report_group_limit();

        let effects = self.tell_partitions(Event::Tick, now, &mut plan.actions);
        if effects.contains(&Effect::Reconnect) {
            // A new connection would be under the same quota.
            plan.reconnect = !self.is_throttled(now);
            if plan.reconnect {
                info!("the tail has stopped receiving; reconnecting");
            }
            self.tell_partitions(Event::Reconnected, now, &mut plan.actions);
        }

        self.review_replay(now, &mut plan.actions);

        for held in self.held_partitions() {
            held.state.with(|partition| {
                if let Some(number) = partition.id()
                    && let Some(from) = partition.source().orders(now).fetch_from
                {
                    plan.reads.insert(
                        number,
                        PartitionRead {
                            incarnation: held.incarnation,
                            from,
                        },
                    );
                }
            });
        }
        plan
    }

    /// Begins to poll if the replay will take long.
    pub(super) fn review_replay(&self, now: Now, actions: &mut Actions) {
        let left: i64 = self
            .progress()
            .values()
            .map(|progress| progress.left_to_replay)
            .sum();
        let is_slow = self.tail.with(|tail| tail.replay_pace.observe(left, now));
        // A compacted log spans far more offsets than it holds, and a sidecar reads so little of it
        // that the poller's clients would cost more than they save.
        let is_long = self.scope.named.is_empty() && replay::is_long(left);
        if is_slow || is_long {
            self.tell_partitions(Event::ReplayIsSlow, now, actions);
        }
    }

    pub(super) fn is_laid_out(&self) -> bool {
        self.tail.with(|tail| tail.laid_out)
    }

    fn lay_out(&self, now: Now, actions: &mut Actions) {
        let held = self
            .progress()
            .into_iter()
            .map(|(id, progress)| (id, progress.stage))
            .collect();
        let hash_trusted = self
            .learnt()
            .placement
            .with(|placement| placement.hash_trusted());
        let change = self.in_context(now, |context| {
            self.tail
                .with(|tail| tail.layout.review(&held, hash_trusted, context))
        });
        let Some(change) = change else { return };

        for id in change.remove {
            if let Some(partition) = id {
                info!(partition, "giving up an offsets partition");
            }
            self.learnt()
                .partitions
                .with(|partitions| partitions.remove(&id));
        }
        for &id in &change.add {
            self.add_partition(id, change.topic_absent_at, now, actions);
        }

        let is_first = !self.is_laid_out();
        self.tail.with(|tail| tail.laid_out = true);
        if is_first || !change.add.is_empty() {
            self.request_round(actions);
        }
    }

    /// Starts a partition from nothing, in place of any state that it had.
    fn add_partition(
        &self,
        id: PartitionId,
        topic_absent_at: Option<Now>,
        now: Now,
        actions: &mut Actions,
    ) {
        let may_tail = self.permissions.may_tail && id.is_some();
        let source = SourceState::new(may_tail, self.permissions.may_poll, topic_absent_at, now);
        if source.orders(now).poll {
            actions.insert(Action::Wake(Worker::Poller));
        }

        let incarnation = self.tail.with(|tail| {
            tail.incarnations += 1;
            tail.incarnations
        });
        let state = Guarded::new(OffsetsPartition::new(id, source, self.group_count.clone()));
        let held = Arc::new(HeldPartition { incarnation, state });
        self.learnt()
            .partitions
            .with(|partitions| partitions.insert(id, held));
    }

    fn report_group_limit(&self) {
        let mut over_limit = false;
        self.each_partition(|partition| over_limit |= partition.refused_groups() > 0);
        let was_over_limit = self
            .tail
            .with(|tail| std::mem::replace(&mut tail.limit_reported, over_limit));
        if over_limit && !was_over_limit {
            warn!(
                limit = self.rules.max_groups,
                "there are more groups than --group.limit; new ones are left out"
            );
        }
    }

    /// Returns the effects, after carrying out those that are the store's business.
    fn tell_partitions(&self, event: Event, now: Now, actions: &mut Actions) -> Vec<Effect> {
        let mut effects = Vec::new();
        for held in self.held_partitions() {
            let (id, effect) = held
                .state
                .with(|partition| (partition.id(), partition.handle(event, now)));
            if let Some(effect) = effect {
                self.carry_out(effect, id, now, actions);
                effects.push(effect);
            }
        }
        effects
    }

    pub(super) fn carry_out(
        &self,
        effect: Effect,
        id: PartitionId,
        now: Now,
        actions: &mut Actions,
    ) {
        match effect {
            Effect::StartPolling => {
                actions.insert(Action::Wake(Worker::Poller));
            }
            Effect::ReplayEnded => {
                if self
                    .progress()
                    .values()
                    .all(|progress| progress.stage != Stage::Replaying)
                {
                    self.request_round(actions);
                }
            }
            Effect::Rebuild(why) => {
                warn!(partition = id, "rebuilding an offsets partition: {why}");
                self.activity.with(|activity| activity.rebuilds += 1);
                self.add_partition(id, None, now, actions);
            }
            // These only concern whoever sent the event.
            Effect::Synced { .. } | Effect::WaitForTail | Effect::Reconnect => {}
        }
    }

    pub(super) fn observe_records(&self, batch: &Batch, now: Now, actions: &mut Actions) {
        self.check_clock(batch, now);
        let id = Some(batch.partition());
        let Some(applied) = self.with_partition(id, now, |partition, context| {
            partition.apply(batch, context)
        }) else {
            return;
        };
        self.count_records(batch.partition(), &applied);

        self.learnt().arrived_or_deleted.with(|latest| {
            for (name, at) in applied.arrived_or_deleted {
                let latest = latest.entry(name).or_default();
                *latest = at.max(*latest);
            }
        });
        for effect in applied.effects {
            self.carry_out(effect, id, now, actions);
        }
        if applied.has_first_commit {
            self.sampling.with(|sampling| sampling.note_first_commit());
            actions.insert(Action::Wake(Worker::Sampler));
        }
        if applied.has_misplaced_group {
            let is_news = self
                .learnt()
                .placement
                .with(|placement| placement.disprove());
            if is_news {
                warn!(
                    "this cluster does not place groups as Apache Kafka does; reading every \
                     offsets partition"
                );
            }
        }
        let was_denied = self.note_denied(false);
        if was_denied {
            info!("{OFFSETS_TOPIC} can be read again");
        }
    }

    /// Raising the offsets topic's partition count moves groups, and leaves a copy of each behind.
    /// A replay may come to a copy later, so the times are kept until all have ended.
    pub(super) fn forget_stale_copies(&self, is_all_read: bool) {
        let learnt = self.learnt();
        let latest = learnt.arrived_or_deleted.with(|latest| {
            if is_all_read {
                std::mem::take(latest)
            } else {
                latest.clone()
            }
        });
        if !latest.is_empty() {
            self.each_partition(|partition| partition.forget_stale_copies(&latest));
        }
    }

    fn check_clock(&self, batch: &Batch, now: Now) -> Option<()> {
        let record = batch.last_record()?;
        let broker = self.cluster().leader(OFFSETS_TOPIC, batch.partition())?;
        let sample = self
            .samples()
            .watermarks(OFFSETS_TOPIC, batch.partition())?;
        if record.offset < sample.bounds.end || !record.timestamp.is_set() {
            return None;
        }
        let skew_millis = self.learnt().clocks.with(|clocks| {
            Arc::make_mut(clocks).observe(broker, record.timestamp, sample.asked_at, now)
        })?;
        warn!(
            "the clock of broker {broker} is {} {} lagtail's; verdicts allow for that, but its \
             rebalances are shown at the times that it gives them",
            humanize::exact_span(Span::from_millis(skew_millis.abs())),
            if skew_millis > 0 {
                "ahead of"
            } else {
                "behind"
            }
        );
        Some(())
    }

    fn count_records(&self, partition: i32, applied: &Applied) {
        self.activity.with(|activity| {
            for (total, more) in activity.records.iter_mut().zip(applied.understood) {
                *total += more;
            }
        });
        for &(offset, reason) in &applied.skipped {
            self.count_skipped_record(OFFSETS_TOPIC, partition, offset, reason);
        }
    }

    pub(super) fn count_skipped_record(
        &self,
        topic: &str,
        partition: i32,
        offset: i64,
        reason: Error,
    ) {
        let so_far: u64 = self.activity.with(|activity| {
            activity.skipped[reason as usize] += 1;
            activity.skipped.iter().sum()
        });
        if so_far.is_power_of_two() {
            let reason = reason.label();
            warn!(topic, partition, offset, reason, so_far, "skipped a record");
        }
    }

    pub(super) fn observe_throttling(&self, throttling: &Throttling, now: Now) {
        let was_throttled = self.is_throttled(now);
        let until = now.instant + throttling.delay + THROTTLING_REMEMBERED;
        self.tail.with(|tail| tail.throttled_until = Some(until));
        if !was_throttled {
            warn!(
                "a fetch quota slows the tail: broker {} delayed it by {}; raise \
                 consumer_byte_rate for lagtail's user or for its client id, {}",
                throttling.broker,
                humanize::span(throttling.delay),
                throttling.client_id
            );
        }
    }

    pub(super) fn is_throttled(&self, now: Now) -> bool {
        self.tail
            .with(|tail| tail.throttled_until > Some(now.instant))
    }

    pub(super) fn observe_tail_failure(
        &self,
        partition: i32,
        failure: TailFailure,
        now: Now,
        actions: &mut Actions,
    ) {
        let id = Some(partition);
        let effect = self.with_partition(id, now, |partition, _| {
            partition.handle(Event::FetchFailed(failure), now)
        });
        if let Some(effect) = effect.flatten() {
            self.carry_out(effect, id, now, actions);
        }
        if failure == TailFailure::Denied {
            let is_news = self.note_denied(true);
            if is_news {
                warn!(
                    polling = self.permissions.may_poll,
                    "missing right: Read on topic {OFFSETS_TOPIC}"
                );
            }
        }
    }

    /// Returns whether this differs from what was last reported.
    fn note_denied(&self, denied: bool) -> bool {
        let reported = self
            .tail
            .with(|tail| std::mem::replace(&mut tail.denial_reported, denied));
        reported != denied
    }
}

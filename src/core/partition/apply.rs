//! Applies the log's records to an offsets partition's groups.

use super::OffsetsPartition;
use super::admission::Seen;
use super::source::{Effect, Event};
use crate::core::base::Name;
use crate::core::base::events;
use crate::core::base::time::BrokerTime;
use crate::core::cluster::context::Context;
use crate::core::cluster::placement::partition_for;
use crate::core::members::rebalance::OperationContext;
use crate::core::progress::committed::CommitKind;
use crate::core::record::{Batch, Error, Fetched, RawRecord, Record, RecordKey, RecordType};

/// One step of a coordinator's, such as a member's joining. The newer protocols write several
/// records for it, which share their group and their timestamp.
pub(super) struct Operation {
    group: Name,
    at: BrokerTime,
}

impl Operation {
    fn includes(&self, key: &RecordKey, at: BrokerTime) -> bool {
        self.at == at && key.record_type != RecordType::Commit && *self.group == *key.group
    }
}

/// What came of one batch.
#[derive(Default)]
pub struct Applied {
    pub understood: [u64; RecordType::ALL.len()],
    /// The offset of each record that was skipped, and why.
    pub skipped: Vec<(i64, Error)>,
    pub effects: Vec<Effect>,
    /// Groups that were first seen or deleted here, and when. An older copy elsewhere is stale.
    pub arrived_or_deleted: Vec<(Name, BrokerTime)>,
    /// A partition got its first commit, which has no lag until the next sample.
    pub has_first_commit: bool,
    /// A group here would be on another partition by Apache Kafka's rule.
    pub has_misplaced_group: bool,
}

impl OffsetsPartition {
    pub fn apply(&mut self, batch: &Batch, context: &Context) -> Applied {
        let mut applied = Applied::default();
        let first_timestamp = match batch.iter().next() {
            Some(Fetched::Record(record)) => Some(record.timestamp),
            _ => None,
        };
        let high_watermark = batch.high_watermark();
        self.pass(
            Event::Fetched {
                first_timestamp,
                high_watermark,
            },
            context,
            &mut applied,
        );

        for fetched in batch.iter() {
            match fetched {
                Fetched::Record(record) => {
                    match self.apply_record(&record, context, &mut applied) {
                        Ok(record_type) => applied.understood[record_type as usize] += 1,
                        Err(reason) => applied.skipped.push((record.offset, reason)),
                    }
                }
                Fetched::Marker { next } => {
                    self.end_operation(context, &mut applied);
                    self.pass(Event::Marker { next }, context, &mut applied);
                }
                Fetched::End { stable } => {
                    self.end_operation(context, &mut applied);
                    self.pass(Event::End { stable }, context, &mut applied);
                }
            }
        }

        // A batch can stop within an operation, but the high watermark cannot.
        if high_watermark.is_some_and(|end| self.source.cursor().position() >= end) {
            self.end_operation(context, &mut applied);
        }
        applied
    }

    #[inline]
    fn pass(&mut self, event: Event, context: &Context, applied: &mut Applied) {
        if let Some(effect) = self.source.handle(event, context.now) {
            applied.effects.push(effect);
        }
    }

    fn apply_record(
        &mut self,
        raw: &RawRecord,
        context: &Context,
        applied: &mut Applied,
    ) -> Result<RecordType, Error> {
        let key = RecordKey::parse(raw.key);
        if let Some(operation) = &self.operation
            && !key
                .as_ref()
                .is_ok_and(|key| operation.includes(key, raw.timestamp))
        {
            self.end_operation(context, applied);
        }
        self.pass(Event::Record { offset: raw.offset }, context, applied);
        let cursor = self.source.cursor();
        if !cursor.is_live() {
            self.compaction.observe(raw, cursor.holes());
        }

        let key = key?;
        let name = key.group;
        let record_type = key.record_type;
        if record_type == RecordType::Commit && raw.value.is_some() {
            self.commit_rate.count(raw.timestamp);
        }
        if !self
            .group_filter
            .admits(name, |name| context.scope.admits_group(name))
        {
            applied.has_misplaced_group |= self.is_misplaced(name, context);
            return Ok(record_type);
        }

        let record = key.decode(raw.value)?;
        let outcome = record.error().map_or(Ok(record_type), Err);
        if let Record::Offset { topic, .. } = record
            && !self
                .topic_filter
                .admits(topic, |topic| context.scope.topics.admits(topic))
        {
            return outcome;
        }

        let is_tombstone = raw.value.is_none();
        let is_membership = record_type != RecordType::Commit;
        let live = self.source.cursor().is_live();
        let group = match self.groups.get_mut(name) {
            Some(group) => Some(group),
            None if is_tombstone => {
                // A group's own tombstone follows those of its offsets, so nothing of it is left.
                if is_membership {
                    self.admission.forget_refusal(name);
                }
                None
            }
            None => {
                let mut group = self.admit(name, Seen::OneRecord, context.rules);
                if group.is_some() {
                    applied
                        .arrived_or_deleted
                        .push((name.into(), raw.timestamp));
                }
                if let Some(group) = group.as_mut().filter(|_| live) {
                    group.announce_creation(name, raw.timestamp.as_wall_time(), context);
                }
                group
            }
        };
        let Some(group) = group else { return outcome };

        let commit = group.apply(name, record, raw.timestamp, live, context);
        applied.has_first_commit |= live && commit == Some(CommitKind::First);
        if is_membership {
            self.operation.get_or_insert_with(|| Operation {
                group: name.into(),
                at: raw.timestamp,
            });
        } else if is_tombstone {
            self.forget_if_deleted(name, raw.timestamp, context, applied);
        }
        outcome
    }

    /// Only an instance with named groups relies on the hash, so only that one checks it.
    fn is_misplaced(&self, name: &str, context: &Context) -> bool {
        let partitions = context.cluster.offsets_partitions().len();
        !context.scope.named.is_empty() && self.id != Some(partition_for(name, partitions))
    }

    fn forget_if_deleted(
        &mut self,
        name: &str,
        at: BrokerTime,
        context: &Context,
        applied: &mut Applied,
    ) {
        let was_forgotten = self.forget_if_empty(name);
        if was_forgotten {
            let event = events::Event::deletion(name, at.as_wall_time());
            context
                .events
                .add(event.replayed_if(!self.source.cursor().is_live()));
        }
        let home = || partition_for(name, context.cluster.offsets_partitions().len());
        if !self.groups.contains_key(name) && self.id == Some(home()) {
            applied.arrived_or_deleted.push((name.into(), at));
        }
    }

    fn end_operation(&mut self, context: &Context, applied: &mut Applied) {
        let Some(operation) = self.operation.take() else {
            return;
        };
        let cursor = self.source.cursor();
        let coordinator = self.coordinator(context);
        if let Some(group) = self.groups.get_mut(&operation.group) {
            group.end_operation(&OperationContext {
                group: &operation.group,
                at: operation.at,
                now: context.now,
                live: cursor.is_live(),
                holes: cursor.holes(),
                coordinator,
                cluster: context.cluster,
                settings: context.settings,
                broker_log: context.broker_log,
                rules: context.rules,
                events: context.events,
            });
        }
        self.forget_if_deleted(&operation.group, operation.at, context, applied);
    }
}

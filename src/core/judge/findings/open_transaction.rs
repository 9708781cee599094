//! A [transaction](symptoms.md#open-transactions) has been open for 12.5 minutes, and the group has
//! read up to it and no further. Or one holds a commit of the group's, and records have waited for
//! a window. The group is then `stalled`.
//!
//! Restart the producer that it names, or that its commands find.

use crate::core::base::humanize::{Few, list, quoted, span};
use crate::core::base::time::Span;
use crate::core::base::{Name, OFFSETS_TOPIC, TopicPartition};
use crate::core::cluster::writes::Transaction;
use crate::core::judge::facts::Partition;
use crate::core::judge::habits::first_patience;
use crate::core::judge::measures::standstills::waited;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};

#[derive(Debug)]
pub struct OpenTransaction(Vec<Open>);

#[derive(Debug)]
struct Open {
    partition: TopicPartition,
    first_offset: i64,
    /// It may have been longer.
    open_for: Span,
    /// For one on the offsets topic, the partitions whose commits it holds.
    commits: Option<Few<TopicPartition>>,
    /// The producer id and the transactional id of each that may hold it.
    producers: Vec<(i64, Name)>,
}

impl Open {
    fn new(
        partition: TopicPartition,
        transaction: Transaction,
        open_for: Span,
        group: &GroupFacts,
    ) -> Self {
        // A list from before it began cannot have its producer, and may have others that are done.
        let seen_since = group.now.instant - transaction.seen_for;
        let known = group.producers.filter(|(at, _)| *at >= seen_since);
        let all = known.into_iter().flat_map(|(_, producers)| &producers.0);
        // A record is stamped a moment before its transaction begins.
        let began_by = group.now.broker_time() - open_for + group.rules.refresh;
        let holders =
            all.filter(|(_, it)| it.partitions.contains(&partition) && it.began_at <= began_by);
        Self {
            producers: holders.map(|(name, it)| (it.id, name.clone())).collect(),
            partition,
            first_offset: transaction.first_offset,
            open_for,
            commits: None,
        }
    }
}

fn holding_records((topic, committed): Partition, group: &GroupFacts) -> Verdict<Open> {
    let Some(lag) = group.lag(committed) else {
        return Verdict::Unknown;
    };
    // A consumer that reads uncommitted records has gone past the last stable offset.
    let waits_for_it =
        lag.stable() < lag.end() && lag.commit() <= lag.stable() && lag.waiting_since().is_none();
    let samples = group.samples.filter(|_| waits_for_it);
    let Some(transaction) =
        samples.and_then(|it| it.open_transaction(topic, committed.partition()))
    else {
        return Verdict::Clear;
    };

    // A Flink sink keeps one open from each checkpoint to the next.
    let patience = first_patience(group);
    let mut open_for = transaction.seen_for;
    let mut may_be_older = false;
    if transaction.began_unseen {
        // A record's timestamp can be far older than its writing, so the commit must be old too.
        let age = committed.age(group.rules, group.now);
        let stood_for = group.now.broker_time().since(committed.moved_at());
        open_for = open_for.max(age.unwrap_or_default().min(stood_for));
        may_be_older = age.unwrap_or(stood_for) >= patience;
    }
    if open_for < patience {
        return Verdict::clear_unless(may_be_older);
    }
    let partition = TopicPartition::new(topic, committed.partition());
    Verdict::Holds(Open::new(partition, transaction, open_for, group))
}

/// Every exactly-once application has a pending commit now and then, so it must stand still too.
fn holding_commits(group: &GroupFacts) -> Option<Open> {
    let pending = group.pending_commits.filter(|it| !it.is_empty())?;
    let number = group.offsets_partition?;
    let transaction = group.samples?.open_transaction(OFFSETS_TOPIC, number)?;
    let partition = TopicPartition::new(&OFFSETS_TOPIC.into(), number);
    let mut all = group.committed().chain(group.uncommitted());
    all.any(|(_, it)| waited(it, group.rules.status_window, group).holds())
        .then(|| Open {
            commits: Some(pending.iter().cloned().collect()),
            ..Open::new(partition, transaction, transaction.seen_for, group)
        })
}

impl Rule for OpenTransaction {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let commits = holding_commits(group).map(Verdict::Holds);
        let records = group.committed().map(|it| holding_records(it, group));
        let has_left = group.has_members() == Some(false) && !group.habits.never_joins;
        match Verdict::from_iter(commits.into_iter().chain(records)) {
            // Without members nothing shows that it waits, and a restart of them mends nothing.
            Verdict::Holds(_) if has_left => Verdict::Unknown,
            other => other.map(Self),
        }
    }

    fn evidence(&self) -> Vec<String> {
        let mut evidence = Vec::new();
        for it in &self.0 {
            let (partition, offset, length) = (&it.partition, it.first_offset, span(it.open_for));
            let effect = match &it.commits {
                Some(commits) => format!(
                    "The group's commit on {commits} is pending, so a new owner is told \
                     UNSTABLE_OFFSET_COMMIT and cannot start."
                ),
                None => "A read_committed consumer gets nothing after it.".into(),
            };
            evidence.push(format!(
                "A transaction has been open on {partition} at offset {offset} for at least \
                 {length}. {effect}"
            ));
            if !it.producers.is_empty() {
                let named = |(id, name): &(i64, Name)| format!("producer {id} ({name})");
                let producers = list(it.producers.iter().map(named));
                evidence.push(format!("It is held by {producers}."));
            }
        }
        let TopicPartition { topic, partition } = &self.0[0].partition;
        let command = |action| {
            format!(
                "kafka-transactions.sh --bootstrap-server BROKER {action} --topic={} --partition \
                 {partition}",
                quoted(topic)
            )
        };
        evidence.push(format!(
            "To see its producer: {}",
            command("describe-producers")
        ));
        evidence.push(format!(
            "To see whether it hangs: {}",
            command("find-hanging")
        ));
        evidence
    }

    fn advice(&self) -> &'static str {
        "The consumer is not at fault. Restart the producer under the same transactional.id, which \
         ends its transaction. One that hangs has no such owner, and only an abort ends it, which \
         discards its records."
    }

    fn hold(&self) -> Hold {
        Hold::None
    }

    fn stops_the_members(&self) -> bool {
        self.0.iter().any(|it| it.commits.is_some())
    }
}

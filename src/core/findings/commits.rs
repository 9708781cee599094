//! Findings about what a group commits.

use super::{Detection, FindingInput};
use crate::core::Name;
use crate::core::humanize::{count, list, rate};
use crate::core::lag::committed::CommittedOffset;
use crate::core::lag::partition_lag::PartitionLag;

pub(super) fn never_committed(input: &FindingInput) -> Detection {
    if !input.offsets.is_empty() || input.membership.members.is_empty() {
        return Detection::default();
    }
    let has_waited = |baseline: &CommittedOffset| {
        let waiting_since = baseline
            .fresh_lag(input.rules, input.now)
            .and_then(|lag| lag.waiting_since());
        waiting_since.is_some_and(|since| input.now.since(since) >= input.patience)
    };
    let mut evidence = Vec::new();
    for topic in input.uncommitted.topics() {
        if topic.partitions().iter().any(has_waited) {
            let name = topic.name();
            evidence.push(format!(
                "Records keep arriving on {name}, and the group has no commit."
            ));
        }
    }
    let advice = "If the application keeps its position elsewhere, or always starts from the end, \
                  this is as meant. Otherwise it is stuck on its first record or has commits \
                  turned off, and will skip or repeat records when it restarts.";
    Detection { evidence, advice }
}

/// A commit that is newer than its sample is often past that sample's end, so it must have stood.
pub(super) fn past_the_end<'a>(
    input: &FindingInput<'a>,
) -> impl Iterator<Item = (&'a Name, &'a CommittedOffset, &'a PartitionLag)> + use<'a> {
    let FindingInput {
        offsets,
        rules,
        now,
        ..
    } = *input;
    offsets.topics().iter().flat_map(move |topic| {
        topic.committed().filter_map(move |committed| {
            let lag = committed.fresh_lag(rules, now)?;
            let is_past = lag.commit() > lag.end() && lag.stood_for() >= rules.refresh;
            is_past.then_some((topic.name(), committed, lag))
        })
    })
}

pub(super) fn commit_past_end(input: &FindingInput) -> Detection {
    let mut evidence = Vec::new();
    for (topic, committed, lag) in past_the_end(input) {
        let partition = committed.partition();
        evidence.push(format!(
            "The commit on {topic} {partition} is {}, and the log ends at {}.",
            lag.commit(),
            lag.end()
        ));
    }
    let advice = "These offsets are from another log, as after a migration or a truncation. A \
                  consumer that starts now follows auto.offset.reset, and one that starts after \
                  the log has grown skips records silently. Reset the offsets.";
    Detection { evidence, advice }
}

pub(super) fn off_by_one_commits(input: &FindingInput) -> Detection {
    let mut evidence = Vec::new();
    for topic in input.offsets.topics() {
        let affected = topic
            .committed()
            .filter(|committed| committed.is_off_by_one());
        let numbers: Vec<_> = affected
            .map(|committed| committed.partition().to_string())
            .collect();
        if !numbers.is_empty() {
            let amount = count(numbers.len(), "partition");
            evidence.push(format!(
                "Commits stop one record short of the end on {amount} of {} ({}).",
                topic.name(),
                list(numbers)
            ));
        }
    }
    let advice = "The client commits the offset of the last record that it read, so it reads that \
                  record again after each rebalance. Commit that offset plus one.";
    Detection { evidence, advice }
}

pub(super) fn commit_flood(input: &FindingInput) -> Detection {
    /// A large group makes many commits without making them often.
    const NEEDLESSLY_OFTEN: f64 = 2.0;
    let Some(load) = input.diagnosis.commit_load else {
        return Detection::default();
    };
    let topics = input.offsets.topics().iter();
    let partitions: usize = topics.map(|topic| topic.partitions().len()).sum();
    let share = load.of_the_group / load.of_its_offsets_partition;
    let is_flood = load.of_its_offsets_partition >= input.rules.flood_commits.into()
        && share > 0.5
        && load.of_the_group >= NEEDLESSLY_OFTEN * partitions as f64;
    if !is_flood {
        return Detection::default();
    }

    let evidence = vec![format!(
        "It makes {} commits a second on {}, which is {:.0}% of all on its offsets partition.",
        rate(load.of_the_group),
        count(partitions, "partition"),
        share * 100.0
    )];
    let advice = "Every group on that offsets partition waits behind these commits. Commit on a \
                  timer or after each batch, and not after each record.";
    Detection { evidence, advice }
}

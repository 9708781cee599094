//! Decides when start-up is over.

use std::collections::BTreeSet;

use crate::core::base::Name;
use crate::core::base::humanize::count;
use crate::core::base::time::Instant;
use crate::core::cluster::context::Context;
use crate::core::cluster::samples::Samples;
use crate::core::partition::source::{Progress, Stage};
use crate::core::progress::round::{Asked, RoundSummary};

/// How things stand at the end of a round of sampling.
pub struct ReadinessInput<'a> {
    pub partitions: &'a [Progress],
    pub topics_in_use: &'a BTreeSet<Name>,
    pub samples: &'a Samples,
    pub round: &'a RoundSummary,
    pub any_broker_answered: bool,
    /// What has yet to be read outside the offsets topic, if anything.
    pub unread_source: Option<&'static str>,
    pub started_at: Instant,
}

#[derive(Debug, PartialEq)]
pub enum Readiness {
    Reading {
        partitions: usize,
        offsets: i64,
    },
    ReadingElsewhere(&'static str),
    /// The log named topics that this round did not sample, so another should follow at once.
    FoundNewTopics,
    Sampling,
    Ready,
}

impl Readiness {
    pub fn judge(input: &ReadinessInput, context: &Context) -> Self {
        let partitions = input
            .partitions
            .iter()
            .filter(|progress| progress.stage != Stage::Done)
            .count();
        if partitions > 0 {
            let offsets = input
                .partitions
                .iter()
                .filter_map(|progress| progress.tail_lag)
                .sum();
            return Self::Reading {
                partitions,
                offsets,
            };
        }
        if !input.topics_in_use.is_subset(&input.round.topics) {
            return Self::FoundNewTopics;
        }

        if let Some(source) = input.unread_source
            && context.now.since(input.started_at) < context.rules.max_sample_age
        {
            return Self::ReadingElsewhere(source);
        }

        let no_answer_yet = input.round.asked != Asked::Nothing && !input.any_broker_answered;
        if no_answer_yet
            || input
                .topics_in_use
                .iter()
                .any(|topic| is_awaited(topic, input, context))
        {
            return Self::Sampling;
        }
        Self::Ready
    }

    /// What start-up waits for, in words. `None` once it is over.
    pub fn waiting_for(&self) -> Option<String> {
        match *self {
            Self::Reading {
                partitions,
                offsets,
            } => {
                let partitions = count(partitions, "offsets partition");
                Some(format!("reading {partitions}, {offsets} offsets to go"))
            }
            Self::ReadingElsewhere(source) => Some(format!("reading {source}")),
            Self::FoundNewTopics | Self::Sampling => Some("sampling end offsets".into()),
            Self::Ready => None,
        }
    }
}

fn is_awaited(topic: &str, input: &ReadinessInput, context: &Context) -> bool {
    if !context.cluster.has_looked_up(topic) {
        return true;
    }
    // A broker that never answers must not keep lagtail unready for ever.
    let has_waited_enough = context.now.since(input.started_at) >= context.rules.max_sample_age;
    if has_waited_enough || !context.scope.topics.admits(topic) {
        return false;
    }
    let mut partitions = (0..).zip(context.cluster.partitions(topic).unwrap_or_default());
    partitions.any(|(number, partition)| {
        partition.leader.is_some() && input.samples.watermarks(topic, number).is_none()
    })
}

//! The reports in words, as the page and the commands both show them.

use super::group::{Member, Partition};
use super::{Rebalance, Summary, Topic};
use crate::core::membership::{GroupType, Identity, State};
use crate::core::rebalance::Cause;
use crate::core::words::{count, list};
use crate::core::{Millis, Name};

/// A length of time in words, or a dash.
pub fn span(seconds: Option<f64>) -> String {
    or_dash(seconds.map(|seconds| crate::core::words::span((seconds * 1000.0) as Millis)))
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

impl Summary {
    /// Labelled facts, for a heading.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let open = self
            .rebalance_in_progress_seconds
            .filter(|&open| open > 0.0)
            .map(|open| format!(" for {}", span(Some(open))));
        vec![
            ("Behind", span(self.lag_seconds)),
            ("Lag", or_dash(self.lag)),
            ("Members", or_dash(self.member_count)),
            (
                "State",
                or_dash(self.state.map(State::label)) + &open.unwrap_or_default(),
            ),
            ("Generation", or_dash(self.generation)),
            ("Type", or_dash(self.group_type.map(GroupType::label))),
            ("Assignor", or_dash(self.assignor.as_ref())),
            ("Coordinator", or_dash(self.coordinator)),
            ("Offsets partition", or_dash(self.offsets_partition)),
            ("Source", self.source.label().into()),
        ]
    }
}

impl Member {
    /// What it subscribes to and what it owns, in words.
    pub fn duties(&self) -> [String; 2] {
        let owned =
            |(topic, partitions): (&Name, &Vec<i32>)| format!("{} of {topic}", partitions.len());
        let lists = [
            self.subscription.as_ref().map(|topics| topics.join(", ")),
            self.assignment
                .as_ref()
                .map(|all| all.iter().map(owned).collect::<Vec<_>>().join(", ")),
        ];
        lists.map(|list| {
            or_dash(list.map(|list| {
                if list.is_empty() {
                    "nothing".into()
                } else {
                    list
                }
            }))
        })
    }
}

impl Partition {
    pub fn cells(&self) -> [String; 6] {
        let owners =
            Some(list(self.owners.iter().map(Identity::describe))).filter(|it| !it.is_empty());
        [
            self.partition.to_string(),
            or_dash(self.offset),
            or_dash(self.end_offset),
            or_dash(self.lag),
            span(self.lag_seconds),
            or_dash(owners),
        ]
    }
}

impl Topic {
    /// The figures worth saying, as one line.
    pub fn digest(&self) -> String {
        let some = |count: Option<usize>, what: &str| {
            count.filter(|&it| it > 0).map(|it| format!("{it} {what}"))
        };
        let parts = [
            self.lag.map(|lag| format!("lag {lag}")),
            self.lag_seconds
                .map(|it| format!("{} behind", span(Some(it)))),
            self.catch_up_seconds
                .map(|it| format!("caught up in {}", span(Some(it)))),
            some(self.lost_offsets.map(|lost| lost as usize), "offsets lost"),
            some(self.uncommitted_partitions, "without a commit"),
            some(self.unassigned_partitions, "unassigned"),
            (self.subscribed == Some(false)).then(|| "no longer subscribed".into()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl Rebalance {
    /// When, the generation, the cause and the duration.
    pub fn cells(&self) -> [String; 4] {
        let cause = self.cause.map_or("unknown", Cause::label).to_owned()
            + if self.replayed { " (replayed)" } else { "" };
        let time = self.at.get(..19).unwrap_or(&self.at).replace('T', " ");
        [
            time,
            self.to_generation.to_string(),
            cause,
            span(self.duration_seconds),
        ]
    }

    /// What happened, in sentences.
    pub fn story(&self) -> Vec<String> {
        const TOLD: usize = 5;
        let mut lines: Vec<_> = self
            .left
            .iter()
            .take(TOLD)
            .map(|departure| departure.explanation.clone())
            .collect();
        lines.extend(
            (self.left.len() > TOLD).then(|| format!("{} more left.", self.left.len() - TOLD)),
        );
        lines.extend((!self.joined.is_empty()).then(|| {
            format!(
                "{} joined.",
                list(self.joined.iter().map(Identity::describe))
            )
        }));
        lines.extend(self.moves.iter().take(TOLD).map(|it| {
            let topic = it.topic.as_deref().unwrap_or("a deleted topic");
            let numbers = list(it.partitions.iter().map(i32::to_string));
            format!(
                "{topic} {numbers} moved from {} to {}.",
                it.from.describe(),
                it.to.describe()
            )
        }));
        lines.extend((self.moves.len() > TOLD).then(|| {
            format!(
                "{} moved in all.",
                count(self.partitions_moved, "partition")
            )
        }));
        lines.extend((self.member_count == 0).then(|| "No member is left.".into()));
        lines.extend(
            self.cause
                .is_none()
                .then(|| "The log no longer holds what came before.".into()),
        );
        lines
    }
}

//! The reports in words, as the page and the commands both show them.

use std::collections::BTreeSet;

use super::group::{Member, Partition};
use super::rebalances::Observed;
use super::topics::{Retention, TopicReader};
use super::{Alert, Event, Group, Rebalance, Summary, Topic, TopicSummary};
use crate::core::base::humanize::{self, count, list};
use crate::core::base::time::Span;
use crate::core::judge::alerts::AlertState;
use crate::core::members::rebalance::Cause;
use crate::core::record::member::{GroupType, Identity, State};

/// A length of time in words, or a dash.
pub fn span(seconds: Option<f64>) -> String {
    or_dash(seconds.map(Span::from_secs_f64).map(humanize::span))
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

pub fn to_the_second(time: &str) -> String {
    time.get(..19).unwrap_or(time).replace('T', " ")
}

impl Summary {
    /// Labelled facts, for a heading.
    fn facts(&self) -> Vec<(&'static str, String)> {
        let mut state = or_dash(self.state.map(State::label));
        if self.rebalance_in_progress_seconds > Some(0.0) {
            state += &format!(" for {}", span(self.rebalance_in_progress_seconds));
        }
        let mut facts = vec![
            ("Behind", span(self.lag_seconds)),
            ("Lag", or_dash(self.lag)),
            ("Members", or_dash(self.member_count)),
            ("State", state),
            ("Generation", or_dash(self.generation)),
            ("Type", or_dash(self.group_type.map(GroupType::label))),
            ("Assignor", or_dash(self.assignor.as_ref())),
            ("Coordinator", or_dash(self.coordinator)),
            ("Offsets partition", or_dash(self.offsets_partition)),
            ("Source", self.source.label().into()),
        ];

        if let Some(framework) = self.framework {
            facts.push(("Framework", framework.label().into()));
        }
        for (how, offsets) in self.skipped_offsets.iter().flatten() {
            if *offsets > 0 {
                facts.push(("Skipped", format!("{offsets} by {}", how.label())));
            }
        }
        if let Some(needed) = self.members_needed {
            facts.push(("Members needed", needed.to_string()));
        }
        if let Some(at) = &self.offsets_expire_at {
            facts.push(("Offsets may expire", to_the_second(at) + " UTC"));
        }
        if !self.labels.is_empty() {
            facts.push(("Labels", humanize::pairs(&self.labels).join(", ")));
        }
        if self.lag_objective_seconds.is_some() {
            facts.push(("Objective", span(self.lag_objective_seconds)));
        }
        if self.quiet_for_seconds.is_some() {
            facts.push(("May stand still", span(self.quiet_for_seconds)));
        }
        if self.muted {
            facts.push(("Alerts", "muted".into()));
        } else if !self.muted_alerts.is_empty() {
            facts.push(("Muted", self.muted_alerts.join(", ")));
        }
        facts
    }

    /// Its labels, and whether it is muted.
    pub fn policy_words(&self) -> Vec<String> {
        let mut words = humanize::pairs(&self.labels);
        if self.muted {
            words.push("muted".into());
        }
        words
    }
}

impl Alert {
    pub fn in_short(&self) -> String {
        match self.state {
            AlertState::Firing => self.alert.label().into(),
            AlertState::Pending => format!("{} (pending)", self.alert.label()),
        }
    }

    pub fn in_words(&self) -> String {
        let (name, state) = (self.alert.label(), self.state.label());
        let since = to_the_second(&self.since);
        format!("{name} is {state}. It has held since {since} UTC.")
    }
}

/// Something to tell of a group: a heading, the evidence, and what to do.
pub struct Note<'a> {
    pub title: &'static str,
    pub evidence: Vec<&'a str>,
    /// `None` if an earlier note gives the same.
    pub advice: Option<&'a str>,
}

impl Group {
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = self.summary.facts();
        if let Some(words) = self.throughput.in_words() {
            facts.push(("Offsets", words));
        }
        facts
    }

    /// Its status if that is bad, and then its findings. No sentence comes twice.
    pub fn notes(&self) -> Vec<Note<'_>> {
        let mut whole = Vec::new();
        if let (Some(status), Some(explanation)) = (self.summary.status, &self.status_explanation) {
            whole.push((status.label(), &explanation.evidence, &explanation.advice));
        }
        for finding in &self.summary.findings {
            whole.push((finding.finding.label(), &finding.evidence, &finding.advice));
        }

        let mut said = BTreeSet::new();
        let mut notes = Vec::new();
        for (title, evidence, advice) in whole {
            let lines = evidence.iter().map(String::as_str);
            notes.push(Note {
                title,
                evidence: lines.filter(|line| said.insert(*line)).collect(),
                advice: said.insert(advice).then_some(advice),
            });
        }
        notes
    }
}

impl Member {
    /// What it subscribes to and what it owns, in words.
    pub fn duties(&self) -> [String; 2] {
        let subscribes_to = self.subscription.as_ref().map(|topics| topics.join(", "));
        let owns = self.assignment.as_ref().map(|topics| {
            let shares = topics
                .iter()
                .map(|(topic, partitions)| format!("{} of {topic}", partitions.len()));
            shares.collect::<Vec<_>>().join(", ")
        });
        [subscribes_to, owns].map(|duty| match duty.as_deref() {
            Some("") => "nothing".into(),
            duty => or_dash(duty),
        })
    }
}

impl Partition {
    pub fn cells(&self) -> [String; 8] {
        let [read, written] = self.throughput.cells();
        let owners = list(self.owners.iter().map(Identity::describe));
        [
            self.partition.to_string(),
            or_dash(self.offset),
            or_dash(self.end_offset),
            or_dash(self.lag),
            span(self.lag_seconds),
            read,
            written,
            if owners.is_empty() {
                "-".into()
            } else {
                owners
            },
        ]
    }
}

impl Topic {
    /// The figures worth saying, as one line.
    pub fn digest(&self) -> String {
        let mut parts = Vec::new();
        if let Some(lag) = self.lag {
            parts.push(format!("lag {lag}"));
        }
        if self.lag_seconds.is_some() {
            parts.push(format!("{} behind", span(self.lag_seconds)));
        }
        parts.extend(self.throughput.in_words());
        if self.catch_up_seconds.is_some() {
            parts.push(format!("caught up in {}", span(self.catch_up_seconds)));
        }
        if self.retention_headroom_seconds.is_some() {
            parts.push(format!(
                "safe from retention for {}",
                span(self.retention_headroom_seconds)
            ));
        }
        if let Some(lost @ 1..) = self.lost_offsets {
            parts.push(format!("{lost} offsets lost"));
        }
        if let Some(uncommitted @ 1..) = self.uncommitted_partitions {
            parts.push(format!("{uncommitted} without a commit"));
        }
        if let Some(unread @ 1..) = self.uncommitted_lag {
            parts.push(format!("{unread} offsets on those"));
        }
        if let Some(unassigned @ 1..) = self.unassigned_partitions {
            parts.push(format!("{unassigned} unassigned"));
        }
        if self.subscribed == Some(false) {
            parts.push("no longer subscribed".into());
        }
        parts.join(", ")
    }
}

impl TopicSummary {
    pub const TITLES: [&str; 6] = [
        "Partitions",
        "Written/s",
        "Last write",
        "Retention",
        "Groups",
        "Furthest behind",
    ];

    pub fn cells(&self) -> [String; 6] {
        [
            self.partition_count.to_string(),
            or_dash(
                self.written_per_second
                    .map(|rate| humanize::rate(rate.into())),
            ),
            or_dash(self.last_write_at.as_deref().map(to_the_second)),
            or_dash(self.retention.as_ref().map(Retention::in_words)),
            self.group_count.to_string(),
            span(self.max_lag_seconds),
        ]
    }
}

impl TopicReader {
    /// How far behind it is, its lag, what it has lost, and how long it is safe from retention.
    pub fn cells(&self) -> [String; 4] {
        [
            span(self.lag_seconds),
            or_dash(self.lag),
            or_dash(self.lost_offsets),
            span(self.retention_headroom_seconds),
        ]
    }
}

impl Retention {
    fn in_words(&self) -> String {
        let mut limits = Vec::new();
        if self.seconds.is_some() {
            limits.push(span(self.seconds));
        }
        if let Some(bytes) = self.bytes_per_partition {
            limits.push(format!("{:.1} MB a partition", bytes as f64 / 1e6));
        }
        if self.compacted {
            limits.push("compacted".into());
        }
        if limits.is_empty() {
            "for ever".into()
        } else {
            limits.join(", ")
        }
    }
}

impl Event {
    pub fn kind_in_words(&self) -> String {
        let mark = if self.replayed { " (replayed)" } else { "" };
        format!("{}{mark}", self.kind.label())
    }
}

impl Rebalance {
    /// When, the generation, the cause and the duration.
    pub fn cells(&self) -> [String; 4] {
        let mut cause = self.cause.map_or("unknown", Cause::label).to_owned();
        if self.replayed {
            cause += " (replayed)";
        } else if self.observed == Observed::Poll {
            cause += " (polled)";
        }

        [
            to_the_second(&self.at),
            or_dash(self.to_generation),
            cause,
            span(self.duration_seconds),
        ]
    }

    /// What happened, in sentences.
    pub fn story(&self) -> Vec<String> {
        const TOLD: usize = 5;
        let mut lines = Vec::new();
        for departure in self.left.iter().take(TOLD) {
            lines.push(departure.explanation.clone());
        }
        if self.left.len() > TOLD {
            lines.push(format!("{} more left.", self.left.len() - TOLD));
        }
        if !self.joined.is_empty() {
            let names = list(self.joined.iter().map(Identity::describe));
            lines.push(format!("{names} joined."));
        }

        for change in self.subscription_changes.iter().take(TOLD) {
            let who = change.who.describe();
            if !change.added.is_empty() {
                lines.push(format!("{who} subscribed to {}.", list(&change.added)));
            }
            if !change.removed.is_empty() {
                lines.push(format!(
                    "{who} unsubscribed from {}.",
                    list(&change.removed)
                ));
            }
        }
        if let Some(reason) = &self.broker_reason
            && self.cause == Some(Cause::Unexplained)
        {
            lines.push(format!("The broker logged this reason: {reason}"));
        }

        for moved in self.moves.iter().take(TOLD) {
            let topic = moved.topic.as_deref().unwrap_or("a deleted topic");
            let numbers = list(moved.partitions.iter().map(i32::to_string));
            let from = moved.from.describe();
            let to = moved.to.describe();
            lines.push(format!("{topic} {numbers} moved from {from} to {to}."));
        }
        if self.moves.len() > TOLD {
            let partitions = count(self.partitions_moved, "partition");
            lines.push(format!("{partitions} moved in all."));
        }

        if self.pause_seconds >= Some(1.0) {
            lines.push(format!(
                "Partitions that moved went unread for {} in all.",
                span(self.pause_seconds)
            ));
        }

        if self.member_count == 0 {
            lines.push("No member is left.".into());
        }
        if self.cause.is_none() {
            lines.push("The log no longer holds what came before.".into());
        }
        lines
    }
}

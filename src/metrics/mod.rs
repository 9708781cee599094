//! The metric families, and their exposition from a snapshot. No series is stored, so none can outlive its group.

mod cluster;
mod exposition;
mod groups;
mod own;
mod snapshot;
#[cfg(test)]
mod tests;
mod writer;

use std::collections::BTreeMap;

pub use exposition::Exposition;
use snapshot::{LogView, Snapshot};
use writer::{Value, Writer};

use crate::core::view::{GroupView, PartitionView, TopicView};

/// A counter if its name ends in `_total`, else a gauge.
pub struct Family {
    name: &'static str,
    /// Those beyond the ones that its source brings.
    labels: &'static [&'static str],
    help: &'static str,
    source: Source,
    opt_in: bool,
    /// The coarsest `--metrics.lag-level` that still has it.
    level: LagLevel,
}

enum Source {
    Group(fn(&GroupView) -> Option<Value>),
    /// Several series for each group.
    GroupSet(fn(&GroupView, &Snapshot, &mut Writer)),
    Topic(fn(&TopicView) -> Option<Value>),
    Partition(fn(&PartitionView) -> Option<Value>),
    Log(fn(&LogView) -> Option<Value>),
    Whole(fn(&Snapshot, &mut Writer)),
    Process,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum LagLevel {
    Partition,
    Topic,
    Group,
}

const fn family(
    name: &'static str,
    labels: &'static [&'static str],
    help: &'static str,
    source: Source,
) -> Family {
    Family {
        name,
        labels,
        help,
        source,
        opt_in: false,
        level: LagLevel::Group,
    }
}

impl Family {
    const fn up_to(self, level: LagLevel) -> Self {
        Self { level, ..self }
    }

    fn kind(&self) -> &'static str {
        if self.name.ends_with("_total") {
            "counter"
        } else {
            "gauge"
        }
    }

    fn all_labels(&self) -> Vec<&'static str> {
        let leading: &[&str] = match self.source {
            Source::Group(_) | Source::GroupSet(_) => &["consumergroup"],
            Source::Topic(_) => &["consumergroup", "topic"],
            Source::Partition(_) => &["consumergroup", "topic", "partition"],
            Source::Log(_) => &["topic", "partition"],
            Source::Whole(_) | Source::Process => &[],
        };
        [leading, self.labels].concat()
    }
}

fn catalogue() -> impl Iterator<Item = &'static Family> {
    [
        groups::LAG,
        groups::MEMBERSHIP,
        cluster::FAMILIES,
        own::FAMILIES,
    ]
    .into_iter()
    .flatten()
}

/// Which families are served, and the labels that every `kafka_*` series gets.
#[derive(Clone)]
pub struct Selection {
    families: Vec<&'static Family>,
    labels: BTreeMap<String, String>,
}

impl Selection {
    /// Enabling wins, so that a few families can be kept out of many that a `*` disables.
    pub fn new(
        enable: &[&str],
        disable: &[&str],
        level: LagLevel,
        labels: BTreeMap<String, String>,
    ) -> Self {
        let by_default = |family: &Family| {
            !family.opt_in && family.level >= level && !disable.contains(&family.name)
        };
        Self {
            families: catalogue()
                .filter(|it| enable.contains(&it.name) || by_default(it))
                .collect(),
            labels,
        }
    }
}

pub fn families_matching(pattern: &str) -> Result<Vec<&'static str>, String> {
    let names = || catalogue().map(|family| family.name);
    let matches = |name: &&str| {
        *name == pattern
            || pattern
                .strip_suffix('*')
                .is_some_and(|start| name.starts_with(start))
    };
    let error = || {
        format!(
            "no metric family matches {pattern}{}",
            crate::config::suggestion(pattern, names())
        )
    };
    Some(names().filter(matches).collect::<Vec<_>>())
        .filter(|names| !names.is_empty())
        .ok_or_else(error)
}

pub fn check_label(name: &str) -> Result<(), String> {
    let valid = name
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || it == '_')
        && !name.starts_with("__");
    if !valid || name.starts_with(|first: char| first.is_ascii_digit()) || name.is_empty() {
        return Err(format!("{name:?} is not a label name"));
    }
    match catalogue()
        .find(|family| family.name.starts_with("kafka_") && family.all_labels().contains(&name))
    {
        Some(family) => Err(format!("{} already has a label {name}", family.name)),
        None => Ok(()),
    }
}

//! The metric families, and their exposition from a snapshot. No series is stored, so none can
//! outlive its group.

mod cluster;
mod compat;
mod diagnosis;
mod exporter;
mod exposition;
mod frameworks;
mod lag;
mod membership;
mod policy;
mod snapshot;
#[cfg(test)]
mod tests;
mod writer;

use std::collections::BTreeMap;

pub use compat::Compat;
pub use exposition::{CHUNK_CAPACITY, Exposition};
pub use snapshot::Snapshot;

use self::snapshot::TopicPartitionView;
use self::writer::{Value, Writer};
use crate::core::base::humanize::suggestion;
use crate::core::group::view::{GroupView, PartitionView, TopicView};

/// A metric's name, help and value. It is a counter if its name ends in `_total`, else a gauge.
pub struct Family {
    name: &'static str,
    /// Those beyond the ones that its kind of series brings.
    labels: &'static [&'static str],
    help: &'static str,
    series: Series,
    opt_in: bool,
    /// As each of kafka-lag-exporter's has.
    has_cluster_name: bool,
    /// The coarsest `--metrics.lag-level` that still has it.
    level: LagLevel,
}

/// What a family has a series for, and how to get its value. `None` gives no series.
enum Series {
    PerGroup(fn(&GroupView) -> Option<Value>),
    /// For each topic of each group.
    PerTopic(fn(&TopicView) -> Option<Value>),
    /// For each committed partition of each group.
    PerPartition(fn(&PartitionView) -> Option<Value>),
    /// For each partition of the cluster.
    PerTopicPartition(fn(&TopicPartitionView) -> Option<Value>),
    /// It writes any number for each group.
    CustomPerGroup(fn(&GroupView, &Snapshot, &mut Writer)),
    /// The same, with the group's name in a label `group`.
    PerForeignGroup(fn(&GroupView, &Snapshot, &mut Writer)),
    /// It writes any number for each cluster.
    Custom(fn(&Snapshot, &mut Writer)),
    /// It writes once, however many clusters there are.
    Process(fn(&mut Writer)),
}

/// The finest lag series to serve.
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
    series: Series,
) -> Family {
    Family {
        name,
        labels,
        help,
        series,
        opt_in: false,
        has_cluster_name: false,
        level: LagLevel::Group,
    }
}

const fn by_group(
    name: &'static str,
    help: &'static str,
    value: fn(&GroupView) -> Option<Value>,
) -> Family {
    family(name, &[], help, Series::PerGroup(value))
}

impl Family {
    const fn up_to(self, level: LagLevel) -> Self {
        Self { level, ..self }
    }

    const fn opt_in(self) -> Self {
        Self {
            opt_in: true,
            ..self
        }
    }

    fn kind(&self) -> &'static str {
        if self.name.ends_with("_total") {
            "counter"
        } else {
            "gauge"
        }
    }

    /// Only these get the labels of `--kafka.labels`.
    fn is_about_kafka(&self) -> bool {
        self.name.starts_with("kafka_")
    }

    fn is_about_the_process(&self) -> bool {
        matches!(self.series, Series::Process(_))
    }

    fn all_labels(&self) -> Vec<&'static str> {
        let leading: &[&str] = match self.series {
            Series::PerGroup(_) | Series::CustomPerGroup(_) => &["consumergroup"],
            Series::PerTopic(_) => &["consumergroup", "topic"],
            Series::PerPartition(_) => &["consumergroup", "topic", "partition"],
            Series::PerTopicPartition(_) => &["topic", "partition"],
            Series::PerForeignGroup(_) => &["group"],
            Series::Custom(_) | Series::Process(_) => &[],
        };
        [leading, self.labels].concat()
    }
}

fn catalogue() -> impl Iterator<Item = &'static Family> {
    [
        lag::FAMILIES,
        diagnosis::FAMILIES,
        policy::FAMILIES,
        membership::FAMILIES,
        frameworks::FAMILIES,
        cluster::FAMILIES,
        exporter::FAMILIES,
    ]
    .into_iter()
    .flatten()
}

fn compat_families() -> impl Iterator<Item = &'static Family> {
    [Compat::KafkaLagExporter, Compat::Alloy]
        .into_iter()
        .flat_map(Compat::families)
}

/// Which families are served, and how clusters are told apart in them.
#[derive(Clone)]
pub struct Selection {
    families: Vec<&'static Family>,
    cluster_label: String,
}

impl Selection {
    /// Enabling wins, so that a few families can be kept out of many that a `*` disables.
    pub fn new(
        enable: &[&str],
        disable: &[&str],
        level: LagLevel,
        compat: Option<Compat>,
        cluster_label: String,
    ) -> Self {
        let is_served = |family: &&Family| {
            let by_default = !family.opt_in && family.level >= level;
            enable.contains(&family.name) || (by_default && !disable.contains(&family.name))
        };
        let foreign = compat.map(Compat::families).unwrap_or_default();
        let own = catalogue().filter(|own| foreign.iter().all(|other| other.name != own.name));
        Self {
            families: own.chain(foreign).filter(is_served).collect(),
            cluster_label,
        }
    }

    /// Whether a label of this name can be added to each `kafka_*` family that is served.
    pub fn check_label(&self, name: &str) -> Result<(), String> {
        check_unused(
            name,
            self.families
                .iter()
                .copied()
                .filter(|family| family.is_about_kafka()),
        )
    }

    /// The labels that each of one cluster's series in this family begins with.
    fn constant_labels(&self, family: &Family, snapshot: &Snapshot) -> BTreeMap<String, String> {
        let mut labels = BTreeMap::new();
        if family.has_cluster_name {
            let name = snapshot.name.as_deref().unwrap_or("default");
            labels.insert("cluster_name".into(), name.into());
        }
        if family.is_about_kafka() {
            labels.extend(snapshot.labels.clone());
        }
        if let Some(name) = &snapshot.name
            && !family.is_about_the_process()
        {
            labels.insert(self.cluster_label.clone(), name.clone());
        }
        labels
    }
}

/// A final `*` matches any ending.
pub fn families_matching(pattern: &str) -> Result<Vec<&'static str>, String> {
    let names = || {
        catalogue()
            .chain(compat_families())
            .map(|family| family.name)
    };
    let matches = |name: &&str| {
        *name == pattern
            || pattern
                .strip_suffix('*')
                .is_some_and(|start| name.starts_with(start))
    };
    let matching: Vec<_> = names().filter(matches).collect();
    if matching.is_empty() {
        return Err(format!(
            "no metric family matches {pattern}{}",
            suggestion(pattern, names())
        ));
    }
    Ok(matching)
}

fn check_label_name(name: &str) -> Result<(), String> {
    let has_valid_letters = name
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let has_valid_start =
        name.starts_with(|first: char| !first.is_ascii_digit()) && !name.starts_with("__");
    if !has_valid_letters || !has_valid_start {
        return Err(format!("{name:?} is not a label name"));
    }
    Ok(())
}

/// Whether a policy may give groups a label of this name.
pub fn check_policy_label(name: &str) -> Result<(), String> {
    check_label_name(name)?;
    if [
        "consumergroup",
        "alert",
        "alertname",
        "severity",
        "instance",
        "job",
    ]
    .contains(&name)
    {
        return Err(format!("an alert already has a label {name}"));
    }
    Ok(())
}

/// Whether a label of this name can be added to every `kafka_*` series.
pub fn check_label(name: &str) -> Result<(), String> {
    check_label_name(name)?;
    check_unused(name, catalogue().filter(|family| family.is_about_kafka()))
}

/// Whether a label of this name can be added to every series.
pub fn check_cluster_label(name: &str) -> Result<(), String> {
    check_policy_label(name)?;
    check_unused(name, catalogue())
}

fn check_unused<'a>(
    name: &str,
    mut families: impl Iterator<Item = &'a Family>,
) -> Result<(), String> {
    match families.find(|family| family.all_labels().contains(&name)) {
        Some(family) => Err(format!("{} already has a label {name}", family.name)),
        None => Ok(()),
    }
}

//! One group.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::throughput::Throughput;
use crate::clock;
use crate::core::base::time::{Now, Span};
use crate::core::base::{Name, OFFSETS_TOPIC};
use crate::core::cluster::Cluster;
use crate::core::cluster::placement::partition_for;
use crate::core::cluster::samples::Watermarks;
use crate::core::frameworks::{Client, Framework};
use crate::core::group::view::{GroupDetail, GroupView, PartitionView, TopicView};
use crate::core::judge::alerts::{AlertKind, AlertState};
use crate::core::judge::findings::FindingKind;
use crate::core::judge::status::Status;
use crate::core::members::membership::coverage;
use crate::core::progress::skips::Skip;
use crate::core::record::member::{self, GroupType, Identity, State};
use crate::core::sources::Source;
use crate::store::Store;

/// A group's row in the list.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub name: Name,
    pub status: Option<Status>,
    pub lag: Option<i64>,
    pub lag_seconds: Option<f64>,
    pub framework: Option<Framework>,
    pub group_type: Option<GroupType>,
    pub protocol_type: Option<Name>,
    pub assignor: Option<Name>,
    pub state: Option<State>,
    pub generation: Option<i32>,
    pub member_count: Option<usize>,
    pub commits_per_second: Option<f64>,
    pub last_rebalance_at: Option<String>,
    pub rebalance_in_progress_seconds: Option<f64>,
    pub offsets_partition: Option<i32>,
    pub coordinator: Option<i32>,
    pub source: Source,
    pub findings: Vec<Finding>,
    /// Those that are pending or firing, gravest first.
    pub alerts: Vec<Alert>,
    pub labels: BTreeMap<String, String>,
    pub lag_objective_seconds: Option<f64>,
    pub quiet_for_seconds: Option<f64>,
    pub muted: bool,
    /// Those that its policy mutes by name.
    pub muted_alerts: Vec<String>,
    pub skipped_offsets: Option<BTreeMap<Skip, u64>>,
    pub members_needed: Option<usize>,
    pub offsets_expire_at: Option<String>,
}

/// Something that is wrong with a group, and what to change.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub finding: FindingKind,
    pub since: String,
    pub evidence: Vec<String>,
    pub advice: String,
}

/// An alert about a group.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Alert {
    pub alert: AlertKind,
    pub state: AlertState,
    /// When its hold began.
    pub since: String,
}

/// Why a group has its bad status, and what to do.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    pub evidence: Vec<String>,
    pub advice: String,
}

/// The reply for one group.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Group {
    #[serde(flatten)]
    pub summary: Summary,
    pub status_explanation: Option<Explanation>,
    /// Those that are not raised, and that lagtail cannot rule out either.
    pub unknown_findings: Vec<FindingKind>,
    #[serde(flatten)]
    pub throughput: Throughput,
    pub members: Vec<Member>,
    pub rebalance_waits_for: Vec<Identity>,
    pub topics: Vec<Topic>,
}

/// A member, with what it reads and owns.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Member {
    #[serde(flatten)]
    pub who: Identity,
    pub client: Option<Client>,
    pub subscription: Option<Vec<Name>>,
    pub assignment: Option<BTreeMap<Name, Vec<i32>>>,
    /// Over the partitions that it alone owns.
    pub lag: Option<i64>,
    pub lag_seconds: Option<f64>,
    #[serde(flatten)]
    pub throughput: Throughput,
}

/// A group's figures for one topic.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Topic {
    pub topic: Name,
    pub subscribed: Option<bool>,
    pub lag: Option<i64>,
    pub lag_seconds: Option<f64>,
    #[serde(flatten)]
    pub throughput: Throughput,
    pub catch_up_seconds: Option<f64>,
    pub retention_headroom_seconds: Option<f64>,
    pub lost_offsets: Option<i64>,
    pub redelivered_records: Option<i64>,
    pub uncommitted_partitions: Option<usize>,
    pub uncommitted_lag: Option<i64>,
    pub unassigned_partitions: Option<usize>,
    pub partitions: Vec<Partition>,
    pub recent_lag: Vec<Point>,
}

/// A group's figures for one partition.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Partition {
    pub partition: i32,
    pub offset: Option<i64>,
    pub start_offset: Option<i64>,
    pub end_offset: Option<i64>,
    /// How long ago the end was asked for.
    pub sample_age_seconds: Option<f64>,
    pub lost_offsets: Option<i64>,
    pub lag: Option<i64>,
    pub lag_seconds: Option<f64>,
    #[serde(flatten)]
    pub throughput: Throughput,
    pub owners: Vec<Identity>,
}

/// A topic's lag at one moment.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Point {
    pub at: String,
    pub lag: i64,
}

impl Summary {
    pub fn of(view: &GroupView) -> Self {
        let membership = view.membership.as_deref();
        let logged = view.logged.as_ref();
        let last_rebalance = view.last_rebalance.as_ref();
        let unless_empty = |name: &Name| (!name.is_empty()).then(|| name.clone());
        let findings = view.findings.iter().map(|finding| Finding {
            finding: finding.kind,
            since: clock::format(finding.since.wall),
            evidence: finding.rule.evidence(),
            advice: finding.rule.advice().into(),
        });
        let alerts = view.alerts.iter().map(|alert| Alert {
            alert: alert.kind,
            state: alert.state,
            since: clock::format(alert.since.wall),
        });
        let muted_alerts = view.policy.iter().flat_map(|it| it.muted_alerts.clone());
        Self {
            name: view.name.clone(),
            status: view.status,
            lag: view.lag(),
            lag_seconds: view.max_age().map(Span::as_secs_f64),
            framework: view.framework,
            group_type: membership.map(|membership| membership.group_type),
            protocol_type: membership
                .and_then(|membership| unless_empty(&membership.protocol_type)),
            assignor: membership.and_then(|membership| unless_empty(&membership.assignor)),
            state: view.state,
            generation: logged.and_then(|logged| logged.generation),
            member_count: membership.map(|membership| membership.members.len()),
            commits_per_second: logged.map(|logged| (logged.commit_rate * 100.0).round() / 100.0),
            last_rebalance_at: last_rebalance.map(|last| clock::format(last.at.as_wall_time())),
            rebalance_in_progress_seconds: view.rebalancing_for.map(Span::as_secs_f64),
            offsets_partition: view.offsets_partition,
            coordinator: view.coordinator,
            source: view.source,
            findings: findings.collect(),
            alerts: alerts.collect(),
            labels: view.labels().cloned().unwrap_or_default(),
            lag_objective_seconds: view.lag_objective().map(Span::as_secs_f64),
            quiet_for_seconds: view.quiet_for.map(Span::as_secs_f64),
            muted: view.is_muted(),
            muted_alerts: muted_alerts.collect(),
            members_needed: view.members_needed,
            offsets_expire_at: view
                .offsets_expire_at
                .map(|at| clock::format(at.as_wall_time())),
            skipped_offsets: logged
                .map(|logged| Skip::ALL.iter().copied().zip(logged.skipped).collect()),
        }
    }
}

impl Group {
    pub fn of(detail: &GroupDetail, store: &Store, now: Now) -> Self {
        let cluster = &store.cluster();
        let topics = detail
            .view
            .topics
            .iter()
            .map(|topic| Topic::of(topic, detail, store, now));
        let mut group = Self {
            summary: Summary::of(&detail.view),
            status_explanation: detail.explanation.as_ref().map(|explanation| Explanation {
                evidence: explanation.evidence(),
                advice: explanation.advice().into(),
            }),
            unknown_findings: detail.unknown_findings.clone(),
            throughput: Throughput::of(detail, |_, _| true),
            members: Vec::new(),
            rebalance_waits_for: Vec::new(),
            topics: topics.collect(),
        };
        if let Some(membership) = &detail.view.membership {
            group.members = membership
                .members
                .iter()
                .map(|member| Member::of(member, detail, cluster))
                .collect();
            group.rebalance_waits_for = membership.waiting_for();
        }
        group
    }
}

impl Member {
    fn of(member: &member::Member, detail: &GroupDetail, cluster: &Cluster) -> Self {
        let mut topics: BTreeMap<Name, Vec<i32>> = BTreeMap::new();
        for owned in member.owned() {
            if let Some(name) = owned.topic.name(cluster) {
                let partitions = topics.entry(name.clone()).or_default();
                partitions.extend(&owned.partitions);
                partitions.sort();
            }
        }
        let owned = owned_partitions(&topics, &detail.view);
        let lags = owned.iter().map(PartitionView::lag);
        let ages: Option<Vec<_>> = owned.iter().map(PartitionView::age).collect();
        Self {
            who: member.who.clone(),
            client: detail
                .view
                .membership
                .as_ref()
                .and_then(|it| it.client(member)),
            lag: lags.reduce(|sum, lag| sum?.checked_add(lag?)).flatten(),
            lag_seconds: ages
                .and_then(|ages| ages.into_iter().max())
                .map(Span::as_secs_f64),
            throughput: Throughput::of(detail, |topic, partition| {
                topics
                    .get(topic)
                    .is_some_and(|owned| owned.contains(&partition))
            }),
            subscription: member.subscription.clone(),
            assignment: member.assignment.is_some().then_some(topics),
        }
    }
}

/// Those of a member's that have a commit. The members of a share group have none of their own.
fn owned_partitions(
    assignment: &BTreeMap<Name, Vec<i32>>,
    group: &GroupView,
) -> Vec<PartitionView> {
    let mut owned = Vec::new();
    if group
        .membership
        .as_ref()
        .is_some_and(|known| known.group_type == GroupType::Share)
    {
        return owned;
    }
    for topic in &group.topics {
        for number in assignment.get(&topic.name).into_iter().flatten() {
            let position = topic
                .partitions
                .binary_search_by_key(number, PartitionView::number);
            owned.extend(position.map(|index| topic.partitions[index]));
        }
    }
    owned
}

impl Topic {
    fn of(topic: &TopicView, detail: &GroupDetail, store: &Store, now: Now) -> Self {
        let trend = detail.trends.get(&topic.name).into_iter().flatten();
        Self {
            topic: topic.name.clone(),
            subscribed: topic.subscribed,
            lag: topic.lag_sum,
            lag_seconds: topic.max_age.map(Span::as_secs_f64),
            throughput: Throughput::of(detail, |name, _| *name == topic.name),
            catch_up_seconds: topic.catch_up.map(Span::as_secs_f64),
            retention_headroom_seconds: topic.headroom.map(Span::as_secs_f64),
            lost_offsets: topic.lost,
            redelivered_records: topic.redelivered,
            uncommitted_partitions: topic.uncommitted,
            uncommitted_lag: topic.uncommitted_lag.and_then(|unread| unread.lag),
            unassigned_partitions: topic.unassigned,
            partitions: partitions(topic, detail, store, now),
            recent_lag: trend
                .map(|&(at, lag)| Point {
                    at: clock::format(at),
                    lag,
                })
                .collect(),
        }
    }
}

/// A row for each partition that the topic has, or that the group has a commit on.
fn partitions(topic: &TopicView, detail: &GroupDetail, store: &Store, now: Now) -> Vec<Partition> {
    let cluster = &store.cluster();
    let samples = store.samples();
    let sample_of = |number| {
        let watermarks = samples.watermarks(&topic.name, number)?;
        store
            .rules()
            .is_fresh(watermarks.answered_at, now)
            .then_some(watermarks)
    };
    let age_of = |sample: Watermarks| now.since(sample.asked_at).as_secs_f64();

    let mut rows = BTreeMap::new();
    let existing = cluster.partitions(&topic.name).unwrap_or_default().len();
    for partition in 0..existing as i32 {
        let sample = sample_of(partition);
        let row = Partition {
            partition,
            start_offset: sample.map(|sample| sample.bounds.start),
            end_offset: sample.map(|sample| sample.bounds.end),
            sample_age_seconds: sample.map(age_of),
            ..Partition::default()
        };
        rows.insert(partition, row);
    }

    for view in &topic.partitions {
        // A row adds up only with the commit that was held when the end was sampled.
        let key = (topic.name.clone(), view.number());
        let pair = detail.pairs.get(&key);
        let sample = sample_of(view.number());
        let is_paired =
            |sample: &Watermarks| pair.is_some_and(|pair| pair.sampled_at == sample.answered_at);
        let row = Partition {
            partition: view.number(),
            offset: pair.map(|pair| pair.commit).or(view.commit()),
            start_offset: sample.map(|sample| sample.bounds.start),
            end_offset: pair.map(|pair| pair.end),
            sample_age_seconds: sample.filter(is_paired).map(age_of),
            lost_offsets: pair.and_then(|pair| pair.lost),
            lag: view.lag(),
            lag_seconds: view.age().map(Span::as_secs_f64),
            throughput: detail.rates.get(&key).copied().into(),
            owners: Vec::new(),
        };
        rows.insert(view.number(), row);
    }

    if let Some(membership) = &detail.view.membership {
        for (name, number, member) in coverage::owners(membership, cluster) {
            if *name == topic.name
                && let Some(row) = rows.get_mut(&number)
            {
                row.owners.push(member.who.clone());
            }
        }
    }
    rows.into_values().collect()
}

/// Where a group lives, or would.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub group: String,
    pub offsets_partition: i32,
    pub coordinator: Option<i32>,
    pub coordinator_address: Option<String>,
}

impl Location {
    /// `seen_on` is where the group was found, which beats the hash.
    pub fn of(group: &str, seen_on: Option<i32>, cluster: &Cluster) -> Result<Self, String> {
        let partitions = cluster.offsets_partitions().len();
        if partitions == 0 {
            return Err(format!(
                "{OFFSETS_TOPIC} does not exist yet, or may not be described"
            ));
        }
        let offsets_partition = seen_on.unwrap_or_else(|| partition_for(group, partitions));
        let coordinator = cluster.leader(OFFSETS_TOPIC, offsets_partition);
        let coordinator_address = coordinator.and_then(|id| cluster.brokers.get(&id).cloned());
        Ok(Self {
            group: group.into(),
            offsets_partition,
            coordinator,
            coordinator_address,
        })
    }
}

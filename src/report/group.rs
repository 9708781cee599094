//! One group.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::seconds;
use crate::clock;
use crate::core::cluster::Cluster;
use crate::core::findings::FindingKind;
use crate::core::membership::{GroupType, Identity, State};
use crate::core::placement::partition_for;
use crate::core::progress::Source;
use crate::core::status::Status;
use crate::core::view::{GroupDetail, GroupView, TopicView};
use crate::core::{Name, OFFSETS_TOPIC, coverage};

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub name: Name,
    pub status: Option<Status>,
    pub lag: Option<i64>,
    pub lag_seconds: Option<f64>,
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
}

#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub finding: FindingKind,
    pub since: String,
    pub evidence: Vec<String>,
    pub advice: String,
}

#[derive(Serialize, Deserialize)]
pub struct Group {
    #[serde(flatten)]
    pub summary: Summary,
    pub members: Vec<Member>,
    pub rebalance_waits_for: Vec<Identity>,
    pub topics: Vec<Topic>,
}

#[derive(Serialize, Deserialize)]
pub struct Member {
    #[serde(flatten)]
    pub who: Identity,
    pub subscription: Option<Vec<Name>>,
    pub assignment: Option<BTreeMap<Name, Vec<i32>>>,
}

#[derive(Serialize, Deserialize)]
pub struct Topic {
    pub topic: Name,
    pub subscribed: Option<bool>,
    pub lag: Option<i64>,
    pub lag_seconds: Option<f64>,
    pub catch_up_seconds: Option<f64>,
    pub lost_offsets: Option<i64>,
    pub uncommitted_partitions: Option<usize>,
    pub unassigned_partitions: Option<usize>,
    pub partitions: Vec<Partition>,
    pub recent_lag: Vec<Point>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Partition {
    pub partition: i32,
    pub offset: Option<i64>,
    pub end_offset: Option<i64>,
    pub lag: Option<i64>,
    pub lag_seconds: Option<f64>,
    pub owners: Vec<Identity>,
}

#[derive(Serialize, Deserialize)]
pub struct Point {
    pub at: String,
    pub lag: i64,
}

impl Summary {
    pub fn of(view: &GroupView) -> Self {
        let membership = view.membership.as_ref();
        let logged = view.logged.as_ref();
        let findings = view.findings.iter().map(|it| Finding {
            finding: it.kind,
            since: clock::format(it.since),
            evidence: it.evidence.clone(),
            advice: it.advice.into(),
        });
        Self {
            name: view.name.clone(),
            status: view.status,
            lag: view.lag(),
            lag_seconds: view.max_age().map(seconds),
            group_type: membership.map(|it| it.group_type),
            protocol_type: membership
                .map(|it| it.protocol_type.clone())
                .filter(|it| !it.is_empty()),
            assignor: membership
                .map(|it| it.assignor.clone())
                .filter(|it| !it.is_empty()),
            state: view.state,
            generation: logged.and_then(|it| it.generation),
            member_count: membership.map(|it| it.members.len()),
            commits_per_second: logged.map(|it| (it.commit_rate * 100.0).round() / 100.0),
            last_rebalance_at: logged
                .and_then(|it| Some(clock::format(it.last_rebalance.as_ref()?.at))),
            rebalance_in_progress_seconds: view.rebalancing_for.map(seconds),
            offsets_partition: view.offsets_partition,
            coordinator: view.coordinator,
            source: view.source,
            findings: findings.collect(),
        }
    }
}

impl Group {
    pub fn of(detail: &GroupDetail, cluster: &Cluster) -> Self {
        let membership = detail.view.membership.as_deref();
        let members = membership.iter().flat_map(|it| &it.members).map(|member| {
            let assignment = member.assignment.as_ref().map(|all| {
                let mut topics = BTreeMap::<Name, Vec<i32>>::new();
                for (name, owned) in all
                    .iter()
                    .filter_map(|owned| Some((owned.topic.name(cluster)?, owned)))
                {
                    let partitions = topics.entry(name.clone()).or_default();
                    partitions.extend(&owned.partitions);
                    partitions.sort();
                }
                topics
            });
            Member {
                who: member.who.clone(),
                subscription: member.subscription.clone(),
                assignment,
            }
        });
        Self {
            summary: Summary::of(&detail.view),
            members: members.collect(),
            rebalance_waits_for: membership
                .map(|it| it.waiting_for.clone())
                .unwrap_or_default(),
            topics: detail
                .view
                .topics
                .iter()
                .map(|topic| Topic::of(topic, detail, cluster))
                .collect(),
        }
    }
}

impl Topic {
    fn of(topic: &TopicView, detail: &GroupDetail, cluster: &Cluster) -> Self {
        let all = 0..cluster
            .partitions(&topic.name)
            .map_or(0, |all| all.len() as i32);
        let mut partitions: BTreeMap<_, _> = all
            .map(|partition| {
                (
                    partition,
                    Partition {
                        partition,
                        ..Default::default()
                    },
                )
            })
            .collect();
        for it in &topic.partitions {
            // A row adds up only with the commit that was held when the end was sampled.
            let (paired_commit, end_offset) = detail
                .pairs
                .get(&(topic.name.clone(), it.number))
                .copied()
                .unzip();
            let partition = it.number;
            let offset = paired_commit.or(it.commit());
            let lag = it.lag();
            let lag_seconds = it.age().map(seconds);
            partitions.insert(
                partition,
                Partition {
                    partition,
                    offset,
                    end_offset,
                    lag,
                    lag_seconds,
                    owners: Vec::new(),
                },
            );
        }
        let owners = detail
            .view
            .membership
            .iter()
            .flat_map(|membership| coverage::owners(membership, cluster));
        for (_, number, member) in owners.filter(|(name, ..)| **name == topic.name) {
            for partition in partitions.get_mut(&number) {
                partition.owners.push(member.who.clone());
            }
        }
        let trend = detail.trends.get(&topic.name).into_iter().flatten();
        Self {
            topic: topic.name.clone(),
            subscribed: topic.subscribed,
            lag: topic.lag_sum,
            lag_seconds: topic.max_age.map(seconds),
            catch_up_seconds: topic.catch_up.map(seconds),
            lost_offsets: topic.lost,
            uncommitted_partitions: topic.uncommitted,
            unassigned_partitions: topic.unassigned,
            partitions: partitions.into_values().collect(),
            recent_lag: trend
                .map(|&(at, lag)| Point {
                    at: clock::format(at),
                    lag,
                })
                .collect(),
        }
    }
}

/// Where a group lives, or would.
#[derive(Serialize, Deserialize)]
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

//! Takes views of the groups in the store.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cluster::Cluster;
use super::group::Group;
use super::ledger::Ledger;
use super::membership::{GroupType, Membership};
use super::offsets::{Slot, TopicOffsets};
use super::rebalance::Rebalance;
use super::store::Store;
use super::view::{GroupDetail, GroupView, Logged, PartitionView, TopicView};
use super::{Millis, Name, OFFSETS_TOPIC, coverage};

pub struct Viewer<'a> {
    store: &'a Store,
    pub cluster: Arc<Cluster>,
    now: Millis,
}

impl<'a> Viewer<'a> {
    pub fn new(store: &'a Store, now: Millis) -> Self {
        Self {
            store,
            cluster: store.cluster(),
            now,
        }
    }

    /// Sorted by name.
    pub fn groups(&self) -> Vec<GroupView> {
        let mut views = Vec::with_capacity(self.store.group_count());
        for ledger in self.store.ledgers() {
            let ledger = ledger.lock();
            let served = ledger
                .groups
                .iter()
                .filter(|(_, group)| ledger.serves(group));
            views.extend(served.map(|(name, group)| self.group(&ledger, name, group)));
        }
        // Raising the offsets topic's partition count leaves a stale copy of a group on its old partition.
        views.sort_unstable_by(|a, b| a.name.cmp(&b.name).then(b.last_write.cmp(&a.last_write)));
        views.dedup_by(|later, first| later.name == first.name);
        views
    }

    /// Every group's rebalances.
    pub fn history(&self) -> Vec<(Name, Arc<Rebalance>)> {
        let mut history = Vec::new();
        for ledger in self.store.ledgers() {
            let ledger = ledger.lock();
            for (name, group) in ledger
                .groups
                .iter()
                .filter(|(_, group)| ledger.log_served() && ledger.serves(group))
            {
                history.extend(
                    group
                        .tracker
                        .history
                        .iter()
                        .map(|rebalance| (name.clone(), rebalance.clone())),
                );
            }
        }
        history
    }

    pub fn detail(&self, name: &str) -> Option<GroupDetail> {
        let in_ledger = |ledger: &Ledger| {
            let (name, group) = ledger
                .groups
                .get_key_value(name)
                .filter(|(_, group)| ledger.serves(group))?;
            let topics = &group.offsets().topics;
            let pairs = topics.iter().flat_map(|topic| {
                topic.slots.iter().filter_map(|slot| {
                    let reading = slot.fresh_reading(&self.store.rules, self.now)?;
                    Some((
                        (topic.name.clone(), slot.partition),
                        (reading.commit, reading.end()),
                    ))
                })
            });
            Some(GroupDetail {
                view: self.group(ledger, name, group),
                history: group
                    .tracker
                    .history
                    .iter()
                    .filter(|_| ledger.log_served())
                    .cloned()
                    .collect(),
                trends: topics
                    .iter()
                    .map(|it| (it.name.clone(), it.trend.points.iter().copied().collect()))
                    .collect(),
                pairs: pairs.collect(),
            })
        };
        let copies = self
            .store
            .ledgers()
            .into_iter()
            .filter_map(|ledger| in_ledger(&ledger.lock()));
        copies.max_by_key(|detail| detail.view.last_write)
    }

    fn group(&self, ledger: &Ledger, name: &Name, group: &Group) -> GroupView {
        let membership = group.membership(ledger.log_served());
        let state = membership
            .as_ref()
            .and_then(|membership| group.state(membership, &self.store.rules, self.now));
        let logged = ledger.log_served().then(|| {
            let membership = group.logged_membership();
            let simple = membership
                .as_ref()
                .is_some_and(|membership| membership.group_type == GroupType::Simple);
            Logged {
                commits: group.commits,
                rewinds: group.rewinds,
                commit_rate: group.rate.per_second(self.now),
                generation: membership.and_then(|membership| membership.generation),
                rebalances: (!simple).then_some(group.tracker.counters),
                last_rebalance: group.tracker.last_completed().filter(|_| !simple).cloned(),
            }
        });
        let leader = ledger
            .partition
            .and_then(|partition| self.cluster.leader(OFFSETS_TOPIC, partition));
        GroupView {
            name: name.clone(),
            offsets_partition: ledger.partition,
            coordinator: group
                .polled
                .as_ref()
                .and_then(|polled| polled.coordinator)
                .or(leader),
            source: ledger.progress.source(),
            state: state.map(|(state, _)| state),
            rebalancing_for: state.map(|(_, open_for)| open_for),
            idle_members: membership
                .as_deref()
                .filter(|it| it.group_type != GroupType::Simple)
                .and_then(coverage::idle_members),
            status: group.status,
            findings: group
                .findings
                .iter()
                .filter(|finding| finding.raised)
                .cloned()
                .collect(),
            topics: self.topics(group, membership.as_deref()),
            last_write: group.last_write,
            membership,
            logged,
        }
    }

    fn topics(&self, group: &Group, membership: Option<&Membership>) -> Vec<TopicView> {
        let cluster = &*self.cluster;
        let owned: Option<BTreeSet<(&Name, i32)>> = (!self.store.rules.show_unowned).then(|| {
            let owners = membership
                .into_iter()
                .flat_map(|membership| coverage::owners(membership, cluster));
            owners
                .map(|(topic, partition, _)| (topic, partition))
                .collect()
        });
        let mut topics = Vec::with_capacity(group.offsets().topics.len());
        for offsets in group
            .offsets()
            .topics
            .iter()
            .filter(|topic| topic.is_current(cluster))
        {
            let shown = |slot: &&Slot| {
                slot.is_committed()
                    && owned
                        .as_ref()
                        .is_none_or(|owned| owned.contains(&(&offsets.name, slot.partition)))
            };
            let mut topic = self.topic(offsets, offsets.slots.iter().filter(shown));
            topic.last_commit = topic.last_commit.filter(|_| group.polled.is_none());
            topics.extend((!topic.partitions.is_empty()).then_some(topic));
        }
        let Some(membership) = membership else {
            return topics;
        };
        for (name, gaps) in coverage::unassigned(membership, cluster) {
            let Some(all) = cluster
                .partitions(name)
                .filter(|_| self.store.scope.topics.admits(name))
            else {
                continue;
            };
            let index = topics
                .binary_search_by(|topic| topic.name.cmp(name))
                .unwrap_or_else(|index| {
                    // A share group keeps its progress elsewhere.
                    let uncommitted =
                        (membership.group_type != GroupType::Share).then_some(all.len());
                    topics.insert(
                        index,
                        TopicView {
                            name: name.clone(),
                            uncommitted,
                            ..TopicView::default()
                        },
                    );
                    index
                });
            topics[index].unassigned = gaps.map(|gaps| gaps.len());
        }
        for topic in topics.iter_mut() {
            topic.subscribed = membership.subscribes_to(&topic.name);
        }
        topics
    }

    fn topic<'s>(
        &self,
        offsets: &TopicOffsets,
        slots: impl Iterator<Item = &'s Slot>,
    ) -> TopicView {
        let rules = &self.store.rules;
        let add = |sum: Option<i64>, part: Option<i64>| sum?.checked_add(part?);
        let mut topic = TopicView {
            name: offsets.name.clone(),
            partitions: Vec::with_capacity(offsets.slots.len()),
            offset_sum: Some(0),
            lag_sum: Some(0),
            lost: Some(0),
            ..TopicView::default()
        };
        for slot in slots {
            let reading = slot.fresh_reading(rules, self.now);
            let lag = reading.map(|it| it.lag());
            let age = reading.and_then(|it| it.age(slot.commit, self.now));
            let partition = PartitionView {
                number: slot.partition,
                commit: slot.commit,
                lag: lag.unwrap_or(-1),
                age: age.unwrap_or(-1),
            };
            topic.offset_sum = add(topic.offset_sum, partition.commit());
            topic.lag_sum = add(topic.lag_sum, lag);
            topic.lost = add(topic.lost, reading.map(|reading| reading.lost()));
            topic.unknown_lag += usize::from(lag.is_none());
            topic.max_age = topic.max_age.max(age);
            topic.age_unknown |=
                age.is_none() && !reading.is_some_and(|reading| reading.may_be_marker());
            topic.last_commit = topic
                .last_commit
                .max(Some(slot.committed_at).filter(|&at| at > 0));
            topic.partitions.push(partition);
        }
        topic.max_age = topic.max_age.filter(|_| !topic.age_unknown);
        topic.catch_up = topic
            .lag_sum
            .filter(|&lag| lag > 0)
            .and_then(|_| offsets.trend.catch_up(rules.status_window));
        topic.uncommitted = self.cluster.partitions(&offsets.name).map(|all| {
            let committed =
                |slot: &&Slot| slot.is_committed() && (slot.partition as usize) < all.len();
            all.len() - offsets.slots.iter().filter(committed).count()
        });
        topic
    }
}

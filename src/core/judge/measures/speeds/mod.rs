//! How each member copes with the topics on which its group is behind.
//!
//! Other topics are left out, since their records may cost next to nothing, as those do that Kafka
//! Streams only copies to a repartition topic.

mod capacity;
mod estimate;
mod fan_out;

use std::collections::{BTreeMap, BTreeSet};

pub use self::capacity::MembersNeeded;
use self::capacity::{Capacity, MEASURING_ERROR};
use self::estimate::Average;
pub use self::estimate::Estimate;
use self::fan_out::FanOut;
use super::rates::{MemberRates, NOTICEABLE, PartitionRates, Rates};
use crate::core::base::time::{Now, Span};
use crate::core::base::{Name, TopicPartition, is_repartition};
use crate::core::judge::{GroupFacts, Verdict};
use crate::core::progress::offsets::TopicOffsets;
use crate::core::record::member::Identity;

/// A smaller gap between a member and its peers can come from the records that each happens to get.
const SLOWER_BY: f64 = 1.25;
/// A hot partition gets this many times the mean of its topic's other partitions.
const HOTTER_BY: f64 = 3.0;
/// A topic holds the group back once its delay is this part of the largest, and until it is half that.
const BOTTLENECK_PART: u32 = 2;

#[derive(Default)]
pub struct Speeds<'a> {
    pub members: Vec<MemberSpeed<'a>>,
    pub hot: Vec<HotPartition>,
    pub needed: Option<MembersNeeded>,
    /// How many partitions the members share.
    pub partitions: usize,
}

pub struct MemberSpeed<'a> {
    pub who: &'a Identity,
    pub partitions: usize,
    pub read: Estimate,
    pub written: Estimate,
    /// Whether it had work all through the period, so that its rate is the most that it can do.
    pub is_saturated: Verdict,
    /// What the other members read that have the same topics.
    pub peers_read: Option<Estimate>,
    pub owns_a_hot_partition: bool,
}

/// A partition that gets far more than its share, and more than any member has been seen to read.
#[derive(Clone, Debug)]
pub struct HotPartition {
    pub partition: TopicPartition,
    pub written: f64,
    /// Of its topic's writes.
    pub share: f64,
    pub owner: Option<Identity>,
    pub owner_reads: f64,
}

impl MemberSpeed<'_> {
    pub fn cannot_keep_up(&self) -> Verdict {
        self.is_saturated
            .and_then(|()| self.written.exceeds(self.read, NOTICEABLE))
    }

    /// Whether it cannot keep up where its peers could.
    pub fn is_slow(&self) -> Verdict {
        let peers = self.peers_read.filter(|_| !self.owns_a_hot_partition);
        let is_slower = peers.map_or(Verdict::Clear, |peers| peers.exceeds(self.read, SLOWER_BY));
        match self.cannot_keep_up() {
            Verdict::Unknown => Verdict::clear_unless(!is_slower.is_clear()),
            known => known.and_then(|()| is_slower),
        }
    }
}

#[derive(Default)]
pub struct SpeedMemory {
    bottlenecks: BTreeSet<Name>,
    /// By member id, and only since the last rebalance.
    members: BTreeMap<Name, MemberAverages>,
    fan_out: FanOut,
    written: Average,
    /// The partitions that have been written to.
    active: BTreeSet<TopicPartition>,
    capacity: Capacity,
    needed: Option<MembersNeeded>,
}

#[derive(Default)]
struct MemberAverages {
    had_a_backlog: bool,
    read: Average,
    written: Average,
}

impl SpeedMemory {
    pub fn knows_a_pace(&self, now: Now) -> bool {
        self.capacity.knows_a_pace(now.instant)
    }

    pub fn measure<'a>(
        &mut self,
        rates: &[MemberRates<'a>],
        group: &GroupFacts,
    ) -> Verdict<Speeds<'a>> {
        self.needed = None;
        let Some(period) = group.offsets.period().filter(|_| !rates.is_empty()) else {
            self.members.clear();
            self.fan_out = FanOut::default();
            return Verdict::Unknown;
        };
        self.follow_bottlenecks(group);
        let is_steady = group.now.instant - group.measures.assigned_for <= period.from
            && rates.iter().all(|member| member.is_timed);

        let mut speeds = Speeds {
            hot: hot_partitions(rates),
            ..Speeds::default()
        };
        let all = || rates.iter().flat_map(|member| &member.partitions);
        for it in all().filter(|it| self.bottlenecks.contains(it.topic)) {
            speeds.partitions += 1;
            if it.rates.written > 0.0 {
                self.active
                    .insert(TopicPartition::new(it.topic, it.committed.partition()));
            }
        }
        let Some(demand) = self.measure_demand(rates, period.length(), group) else {
            return Verdict::Unknown;
        };
        if is_steady {
            let demand_each = self
                .writes_its_bottlenecks()
                .then(|| demand.value / speeds.partitions as f64);
            speeds.members =
                self.measure_members(rates, &speeds.hot, demand_each, period.length(), group);
        } else {
            self.members.clear();
        }

        // No number of members mends a hot key, and its cost says little of other records'.
        if speeds.hot.is_empty() {
            self.capacity.learn(&speeds.members, group.now.instant);
            let is_final = self.written.is_full()
                && (!self.writes_its_bottlenecks() || self.fan_out.is_fine());
            self.needed = self
                .capacity
                .members_needed(demand, self.active.len(), is_final);
        }
        speeds.needed = self.needed;
        if is_steady {
            Verdict::Holds(speeds)
        } else {
            Verdict::Unknown
        }
    }

    fn writes_its_bottlenecks(&self) -> bool {
        self.bottlenecks.iter().any(|topic| is_repartition(topic))
    }

    /// How many offsets a second the group would have to read of its bottlenecks.
    fn measure_demand(
        &mut self,
        rates: &[MemberRates],
        period: Span,
        group: &GroupFacts,
    ) -> Option<Estimate> {
        let is_indirect = self.writes_its_bottlenecks();
        let inputs = rates
            .iter()
            .flat_map(|member| &member.partitions)
            .filter(|it| match is_indirect {
                true => !is_repartition(it.topic),
                false => self.bottlenecks.contains(it.topic),
            });
        let written = inputs.map(|it| it.rates.written).sum();
        let written = self
            .written
            .add(written, period, group.now.instant, group.rules);
        if !is_indirect {
            return Some(written);
        }
        self.fan_out.observe(rates, &self.bottlenecks);
        self.fan_out.demand(written)
    }

    /// `None` where following it could harm the group.
    pub fn figure_to_serve(&self, rates: &[MemberRates], group: &GroupFacts) -> Option<usize> {
        let figure = self.needed?.figure?;
        let members = group.membership?.members.len();
        // Writes to a partition without a commit are in no rate.
        let misses_writes = group
            .uncommitted()
            .any(|(_, it)| it.waiting_since().is_some());
        // The figure is enough for the writes, and not for a backlog as well.
        let is_behind = group
            .topics
            .iter()
            .any(|topic| delay(topic) >= group.rules.backlog_delay())
            || rates
                .iter()
                .flat_map(|member| &member.partitions)
                .any(|it| it.window.had_a_backlog());
        let would_shrink_too_soon = is_behind && figure < members;
        (members > 0 && !misses_writes && !would_shrink_too_soon).then_some(figure)
    }

    /// A group that has caught up keeps its last ones, to which its pace applies.
    fn follow_bottlenecks(&mut self, group: &GroupFacts) {
        let largest = group
            .topics
            .iter()
            .map(|topic| delay(topic))
            .max()
            .unwrap_or_default();
        let holds_back = |topic: &&&TopicOffsets| match self.bottlenecks.contains(topic.name()) {
            true => {
                largest < group.rules.backlog_delay()
                    || delay(topic) * BOTTLENECK_PART * 2 >= largest
            }
            false if self.bottlenecks.is_empty() => delay(topic) * BOTTLENECK_PART >= largest,
            false => delay(topic) * BOTTLENECK_PART >= largest.max(group.rules.status_window),
        };
        let behind = group.topics.iter().filter(holds_back);
        let mut bottlenecks = BTreeSet::from_iter(behind.map(|it| it.name().clone()));
        // A Streams thread gives each task a turn, so a costly one holds back its source too.
        if bottlenecks.iter().any(|topic| is_repartition(topic)) {
            bottlenecks.retain(|topic| is_repartition(topic));
        }
        if bottlenecks != self.bottlenecks {
            *self = Self {
                bottlenecks,
                ..Self::default()
            };
        }
    }

    /// `demand_each` stands in for each partition's write rate.
    fn measure_members<'a>(
        &mut self,
        rates: &[MemberRates<'a>],
        hot: &[HotPartition],
        demand_each: Option<f64>,
        period: Span,
        group: &GroupFacts,
    ) -> Vec<MemberSpeed<'a>> {
        let hot_owners = BTreeSet::from_iter(
            hot.iter()
                .filter_map(|it| Some(&it.owner.as_ref()?.member_id)),
        );
        let mut earlier = std::mem::take(&mut self.members);
        let mut by_topics: BTreeMap<BTreeSet<&Name>, Vec<MemberSpeed>> = BTreeMap::new();
        for owner in rates {
            let partitions = || {
                owner
                    .partitions
                    .iter()
                    .filter(|it| self.bottlenecks.contains(it.topic))
            };
            let Some(member) = owner.member.filter(|_| partitions().next().is_some()) else {
                continue;
            };
            let id = &member.who.member_id;
            let Rates { read, written } = partitions().map(|it| it.rates).sum();
            let written = demand_each.map_or(written, |each| each * partitions().count() as f64);
            let backlogs = || partitions().filter(|it| it.window.had_a_backlog());
            let had_a_backlog = backlogs().next().is_some();
            let mut averages = earlier
                .remove(id)
                .filter(|it| it.had_a_backlog == had_a_backlog)
                .unwrap_or(MemberAverages {
                    had_a_backlog,
                    ..MemberAverages::default()
                });

            // A backlog that has not moved lately is a stall, or one long batch.
            let last_move = |it: &PartitionRates| it.window.latest.moved_at;
            let on_a_backlog = backlogs()
                .filter(|it| it.window.read() > 0)
                .map(last_move)
                .max();
            let is_at_it = on_a_backlog.map(|at| at + group.rules.backlog_delay())
                >= partitions().map(last_move).max();

            let speed = MemberSpeed {
                who: &member.who,
                partitions: partitions().count(),
                read: averages
                    .read
                    .add(read, period, group.now.instant, group.rules),
                written: averages
                    .written
                    .add(written, period, group.now.instant, group.rules),
                is_saturated: if is_at_it {
                    Verdict::Holds(())
                } else {
                    Verdict::clear_unless(had_a_backlog)
                },
                peers_read: None,
                owns_a_hot_partition: hot_owners.contains(id),
            };
            self.members.insert(id.clone(), averages);
            let topics = owner.partitions.iter().map(|it| it.topic).collect();
            by_topics.entry(topics).or_default().push(speed);
        }
        by_topics.into_values().flat_map(compare_peers).collect()
    }
}

/// Without seconds, it is taken to be large.
fn delay(topic: &TopicOffsets) -> Span {
    let mut newest_first = topic.low_points().series.iter().rev();
    newest_first
        .find_map(|point| point.value.delay)
        .unwrap_or(Span::FOREVER)
}

/// Gives each member the median of the others.
pub fn compare_peers(mut peers: Vec<MemberSpeed>) -> Vec<MemberSpeed> {
    peers.sort_by(|a, b| a.read.value.total_cmp(&b.read.value));
    let middle = (peers.len() - 1) / 2;
    for index in 0..peers.len() {
        let median = if index <= middle { middle + 1 } else { middle };
        peers[index].peers_read = peers.get(median).map(|peer| peer.read);
    }
    peers
}

fn hot_partitions(members: &[MemberRates]) -> Vec<HotPartition> {
    let fastest = members.iter().map(|it| it.rates().read).fold(0.0, f64::max);
    let mut topics: BTreeMap<&Name, (f64, f64)> = BTreeMap::new();
    for partition in members.iter().flat_map(|member| &member.partitions) {
        let (written, count) = topics.entry(partition.topic).or_default();
        *written += partition.rates.written;
        *count += 1.0;
    }

    let mut hot = Vec::new();
    for owner in members {
        let own = owner.rates();
        for PartitionRates {
            topic,
            committed,
            window,
            rates,
        } in &owner.partitions
        {
            let (total, count) = topics[topic];
            let is_skewed =
                count > 1.0 && rates.written >= HOTTER_BY * (total - rates.written) / (count - 1.0);
            let is_too_much =
                rates.written > fastest * MEASURING_ERROR && own.written > own.read * NOTICEABLE;
            if is_skewed && is_too_much && window.had_a_backlog() && own.read > 0.0 {
                hot.push(HotPartition {
                    partition: TopicPartition::new(topic, committed.partition()),
                    written: rates.written,
                    share: rates.written / total,
                    owner: owner.member.map(|member| member.who.clone()),
                    owner_reads: own.read,
                });
            }
        }
    }
    hot
}

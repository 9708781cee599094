//! How fast one member reads, beside what is written for it and what its peers read.

use std::collections::{BTreeMap, BTreeSet};

use super::bottlenecks::{Bottlenecks, Demand};
use super::estimate::{Average, Estimate};
use super::hot::HotPartition;
use crate::core::base::Name;
use crate::core::judge::measures::rates::{MemberRates, NOTICEABLE, PartitionRates, Rates};
use crate::core::judge::{GroupFacts, Verdict};
use crate::core::record::member::Identity;

/// A smaller gap between a member and its peers can come from the records that each happens to get.
const SLOWER_BY: f64 = 1.25;
/// A member that reads this many times as fast as lately has changed, and its average starts again.
const CHANGED_BY: f64 = 2.0;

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

/// By member id, and whether it had a backlog: its rate with time to spare says nothing of its rate
/// without.
#[derive(Default)]
pub struct MemberAverages(BTreeMap<(Name, bool), [Average; 2]>);

impl MemberAverages {
    /// Forgets the members that are not among `rates`.
    pub fn measure<'a>(
        &mut self,
        rates: &[MemberRates<'a>],
        bottlenecks: &Bottlenecks,
        demand: &Demand,
        hot: &[HotPartition],
        group: &GroupFacts,
    ) -> Vec<MemberSpeed<'a>> {
        let hot_owners = hot.iter().filter_map(|it| it.owner.as_ref());
        let hot_owners = BTreeSet::from_iter(hot_owners.map(|who| &who.member_id));
        let add = |average: &mut Average, rate| {
            average.add(rate, demand.period, group.now.instant, group.rules)
        };
        let mut earlier = std::mem::take(&mut self.0);
        let mut by_topics: BTreeMap<BTreeSet<&Name>, Vec<MemberSpeed>> = BTreeMap::new();

        for owner in rates {
            let mut partitions = Vec::from_iter(&owner.partitions);
            partitions.retain(|it| bottlenecks.topics.contains(it.topic));
            let Some(member) = owner.member.filter(|_| !partitions.is_empty()) else {
                continue;
            };
            let Rates { read, written } = partitions.iter().map(|it| it.rates).sum();
            let share_of_demand = demand
                .on_each_partition
                .map(|each| each * partitions.len() as f64);
            let is_saturated = is_saturated(&partitions, group);

            let key = (member.who.member_id.clone(), !is_saturated.is_clear());
            let [mut reads, mut writes] = earlier.remove(&key).unwrap_or_default();
            if read > reads.highest() * CHANGED_BY {
                reads = Average::default();
            }
            let speed = MemberSpeed {
                who: &member.who,
                partitions: partitions.len(),
                read: add(&mut reads, read),
                written: add(&mut writes, share_of_demand.unwrap_or(written)),
                is_saturated,
                peers_read: None,
                owns_a_hot_partition: hot_owners.contains(&member.who.member_id),
            };
            self.0.insert(key, [reads, writes]);
            let topics = owner.partitions.iter().map(|it| it.topic).collect();
            by_topics.entry(topics).or_default().push(speed);
        }
        by_topics.into_values().flat_map(compare_peers).collect()
    }
}

/// Unknown for a backlog that has not moved lately, which is a stall or one long batch.
fn is_saturated(partitions: &[&PartitionRates], group: &GroupFacts) -> Verdict {
    let windows = || partitions.iter().map(|it| it.window);
    let last_move = windows().map(|it| it.latest.moved_at).max();
    let backlogs = windows().filter(|it| it.had_a_backlog());
    let cases = backlogs.map(|it| {
        let is_recent = Some(it.latest.moved_at + group.rules.backlog_delay()) >= last_move;
        if it.read() > 0 && is_recent {
            Verdict::Holds(())
        } else {
            Verdict::Unknown
        }
    });
    Verdict::from_iter(cases).map(drop)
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

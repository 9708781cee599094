//! Brings in the progress of the groups that keep it outside the offsets topic: share groups, and
//! those in ZooKeeper. Each is kept with the offsets partition that its name belongs to, so that
//! shards divide them like any other.

use super::OffsetsPartition;
use super::admission::Seen;
use crate::core::base::Name;
use crate::core::base::events;
use crate::core::cluster::context::Context;
use crate::core::cluster::placement::partition_for;
use crate::core::progress::pairing::Pairing;
use crate::core::sources::share::ShareSources;
use crate::core::sources::zookeeper::{Registry, Steps};

impl OffsetsPartition {
    pub fn has_share_groups(&self) -> bool {
        self.groups.values().any(|group| group.is_share_group())
    }

    /// Returns whether there are any.
    pub fn pair_share_groups(
        &mut self,
        sources: &ShareSources,
        pairing: &mut Pairing,
        context: &Context,
    ) -> bool {
        let mut any = false;
        for (name, group) in &mut self.groups {
            if group.is_share_group() {
                any = true;
                group.pair_share_group(name, sources, pairing, context);
            }
        }
        any
    }

    pub fn follow_zookeeper(&mut self, registry: &Registry, steps: &Steps, context: &Context) {
        // ZooKeeper has clocks of its own.
        let context = &context.with_skew(0);
        let Some(session) = registry.session() else {
            for group in self.groups.values_mut() {
                group.lose_zookeeper();
            }
            return;
        };

        let is_here =
            |name: &Name| registry.groups().contains_key(name) && self.is_home_of(name, context);
        let registered = self
            .groups
            .iter()
            .filter(|(_, group)| group.is_in_zookeeper());
        let gone: Vec<_> = registered
            .map(|(name, _)| name.clone())
            .filter(|name| !is_here(name))
            .collect();
        for name in gone {
            if let Some(group) = self.groups.get_mut(&name) {
                group.leave_zookeeper();
            }
            let was_forgotten = self.forget_if_empty(&name);
            if was_forgotten && !registry.groups().contains_key(&name) {
                context
                    .events
                    .add(events::Event::deletion(&name, context.now.wall));
            }
        }

        for (name, registration) in registry.groups() {
            if !self.is_home_of(name, context) {
                continue;
            }
            let is_new = !self.groups.contains_key(name);
            let group = match self.groups.get_mut(name) {
                Some(group) => Some(group),
                None => self.admit(name, Seen::Whole, context.rules),
            };
            if let Some(group) = group {
                let steps = steps.get(name).map_or(&[][..], Vec::as_slice);
                if is_new
                    && let Some(first) = steps.first()
                    && first.is_a_first_join()
                {
                    group.announce_creation(name, first.at.as_wall_time(), context);
                }
                group.follow_zookeeper(name, registration, steps, session, context);
            }
        }
    }

    pub fn pair_zookeeper_groups(&mut self, pairing: &mut Pairing, context: &Context) {
        for group in self.groups.values_mut() {
            group.pair_zookeeper(pairing, &context.with_skew(0));
        }
    }

    fn is_home_of(&self, name: &str, context: &Context) -> bool {
        let partitions = context.cluster.offsets_partitions().len();
        match self.id {
            Some(number) => partition_for(name, partitions) == number,
            // The offsets topic is new. The group stays in sight until its partition is served.
            None if partitions > 0 => self.groups.contains_key(name),
            // A cluster whose consumers are all old has no offsets topic, and no coordinators.
            None => {
                let first_broker = context.cluster.brokers.keys().next();
                first_broker.is_some_and(|&id| context.scope.polls_unplaced_group(name, id))
            }
        }
    }
}

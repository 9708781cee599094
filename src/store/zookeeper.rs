//! Takes in what the watch on ZooKeeper tells, and passes it on to the groups.

use std::sync::Arc;

use tracing::{info, warn};

use super::{Actions, Store};
use crate::core::base::time::Now;
use crate::core::sources::zookeeper::{Link, Registry, ZooKeeperNews};

impl Store {
    pub fn expect_zookeeper(&self) {
        self.change_registry(Registry::expect_a_session);
    }

    pub(super) fn observe_zookeeper(&self, news: ZooKeeperNews, now: Now, actions: &mut Actions) {
        let before = self.zookeeper_link();
        let malformed = self.change_registry(|registry| registry.observe(news, &self.scope, now));
        if let Some(path) = malformed.first() {
            let so_far = self.zookeeper.get().skipped_nodes();
            // Only when the count has doubled, since a client may write such a node at each commit.
            if so_far.checked_ilog2() > (so_far - malformed.len() as u64).checked_ilog2() {
                warn!(path, so_far, "skipped a malformed node in ZooKeeper");
            }
        }

        let link = self.zookeeper_link();
        if link == before {
            return;
        }
        match link {
            Link::Lost(why) => warn!("{why}"),
            _ => info!("watching the consumers in ZooKeeper"),
        }
        // The groups are the sampler's to change, so that no step overtakes another.
        self.request_round(actions);
    }

    /// Returns whether ZooKeeper is looked at.
    pub(super) fn follow_zookeeper(&self, now: Now) -> bool {
        if self.zookeeper_link() == Link::Off {
            return false;
        }
        let (steps, registry) = self.zookeeper.with(|registry| {
            let steps = Arc::make_mut(registry).take_steps(now);
            (steps, registry.clone())
        });
        self.each_partition_at(now, |partition, context| {
            partition.follow_zookeeper(&registry, &steps, context)
        });
        true
    }

    pub(super) fn zookeeper_link(&self) -> Link {
        self.zookeeper.with(|registry| registry.link().clone())
    }

    fn change_registry<R>(&self, change: impl FnOnce(&mut Registry) -> R) -> R {
        self.zookeeper
            .with(|registry| change(Arc::make_mut(registry)))
    }
}

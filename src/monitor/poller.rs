//! Asks coordinators for offsets and members wherever the log cannot be tailed.

use std::time::Duration;

use tracing::warn;

use super::{IDLE_CLIENT, Monitor};
use crate::clock;
use crate::core::base::PartitionId;
use crate::core::partition::polling::GroupsToPoll;
use crate::core::schedule::observation::Observation;
use crate::core::schedule::polls::PollTurns;
use crate::core::sources::polled::PollAnswer;
use crate::kafka::{GroupListing, GroupPoll, LazyClient, REQUEST_TIMEOUT, Role};
use crate::store::Worker;

/// Where groups are very many and the log is well compacted, the replay is the quicker of the two.
const LONGEST_REPLAY_PAUSE: Duration = Duration::from_secs(2);

struct Poller<'a> {
    monitor: &'a Monitor,
    /// This client would create `__consumer_offsets`, so it is not made before a group exists.
    fetcher: LazyClient,
    timeout: Duration,
    turns: PollTurns,
    has_warned_of_the_budget: bool,
}

pub fn run(monitor: &Monitor) {
    let refresh = monitor.store.rules().refresh;
    let mut poller = Poller {
        monitor,
        fetcher: monitor.new_client(Role::Poller),
        timeout: Duration::from(refresh).clamp(Duration::from_secs(2), REQUEST_TIMEOUT),
        turns: monitor.store.new_poll_turns(),
        has_warned_of_the_budget: false,
    };
    let mut needed_at = clock::now().instant;
    let mut has_polled = false;
    loop {
        let began = clock::now();
        let partitions = monitor.store.partitions_to_poll(began);
        if partitions.is_empty() {
            poller.turns = monitor.store.new_poll_turns();
            if Duration::from(began.since(needed_at)) > IDLE_CLIENT {
                poller.fetcher.disconnect();
            }
        } else if let Some(groups) = poller.turns.plan_look(began.instant) {
            poller.look_at(groups);
        } else {
            needed_at = began.instant;
            if !std::mem::replace(&mut has_polled, true) && !monitor.store.is_ready() {
                monitor.replay_pause.begin(LONGEST_REPLAY_PAUSE);
            }
            poller.poll(&partitions);
            monitor.replay_pause.end();
            monitor.hand_over(Observation::PollEnded);
        }
        let next_at = poller.turns.next_at(began.instant);
        monitor.sleep(Worker::Poller, clock::time_until(next_at));
    }
}

impl Poller<'_> {
    fn look_at(&self, groups: GroupsToPoll) {
        let asked_at = clock::now().instant;
        if let Ok(client) = self.fetcher.get() {
            let groups = client.look_at(groups, self.timeout);
            self.monitor
                .hand_over(Observation::Look { asked_at, groups });
        }
    }

    fn poll(&mut self, partitions: &[PartitionId]) {
        let (monitor, began) = (self.monitor, clock::now());
        let asked_at = began.instant;
        let hand_over = |partition, groups| {
            monitor.hand_over(Observation::Poll(PollAnswer {
                partition,
                asked_at,
                groups,
            }));
        };
        let Some(listing) = self.list() else {
            for &partition in partitions {
                hand_over(partition, None);
            }
            return;
        };

        let plan = monitor
            .store
            .plan_poll(partitions, &listing.groups, &mut self.turns, began);
        let goes_stale = self.turns.longest_wait(asked_at) > monitor.store.rules().max_sample_age;
        if goes_stale && !std::mem::replace(&mut self.has_warned_of_the_budget, true) {
            warn!(
                groups = listing.groups.len(),
                "groups wait so long to be polled that their lag is absent at times; raise \
                 --offsets.poll-budget, or leave groups out with --group.exclude"
            );
        }
        let mut poll = GroupPoll::new(listing, self.timeout);
        for (partition, groups) in plan {
            if groups.is_empty() {
                hand_over(partition, Some(Vec::new()));
                continue;
            }
            let answers = self.fetcher.get().map(|client| {
                let mut answers = poll.ask(&client, groups);
                if self.monitor.store.is_held_by_a_transaction(partition) {
                    poll.add_pending_commits(&client, &mut answers);
                }
                answers
            });
            hand_over(
                partition,
                answers.ok().filter(|answers| !answers.is_empty()),
            );
        }

        // This client learns of brokers only when it connects.
        if poll.any_broker_was_silent() {
            self.fetcher.disconnect();
        }
    }

    fn list(&self) -> Option<GroupListing> {
        let client = self.monitor.admin.get().ok()?;
        let mut listing = client.group_listing(self.timeout).ok()?;
        let store = &self.monitor.store;
        let brokers = Vec::from_iter(store.cluster().brokers.keys().copied());
        let names = store.groups_to_look_for(clock::now());
        client.look_for_groups(names, &brokers, &mut listing, self.timeout);
        Some(listing)
    }
}

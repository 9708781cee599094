//! Asks coordinators about their groups.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Client, Code};
use crate::core::base::{Name, OFFSETS_TOPIC};
use crate::core::members::membership::Membership;
use crate::core::partition::polling::GroupsToPoll;
use crate::core::partition::states::StatesRequest;
use crate::core::record::member::{GroupType, State};
use crate::core::sources::polled::{ListedGroup, Listing, PolledGroup};

const GROUPS_IN_FLIGHT: usize = 200;

/// Every group that the brokers list.
#[derive(Default)]
pub struct GroupListing {
    pub groups: Listing,
    /// Those that were not listed, and are here only because a broker answers for them.
    unlisted: BTreeSet<Name>,
}

impl Client {
    /// Groups whose broker fails to answer are left out.
    pub fn group_states(&self, request: StatesRequest, timeout: Duration) -> BTreeMap<Name, State> {
        let listed = self.list_groups(timeout).wait().unwrap_or_default();
        // Before Kafka 2.6 the list has no states.
        let lacks_states = !listed.is_empty()
            && listed
                .iter()
                .all(|group| group.state.is_none() && !group.is_kip_848);
        let mut states: BTreeMap<_, _> = listed
            .into_iter()
            .filter_map(|group| Some((group.name, group.state?)))
            .collect();

        // Describing takes a right on each group, which listing does not. So it only adds to the
        // list.
        if request == StatesRequest::Describe || lacks_states {
            let described = self.describe_all_groups(timeout).unwrap_or_default();
            states.extend(
                described
                    .into_iter()
                    .filter_map(|group| Some((group.name, group.membership?.state?))),
            );
        }
        states
    }

    pub fn group_listing(&self, timeout: Duration) -> Result<GroupListing, Code> {
        // This brings the client's list of brokers up to date.
        self.metadata(Some(OFFSETS_TOPIC), timeout)?;
        let described = self.describe_all_groups(timeout)?;

        let mut kip_848 = BTreeMap::new();
        if described
            .iter()
            .any(|group| group.membership.is_none() && !group.denied)
        {
            let mut listed = self.list_groups(timeout).wait().unwrap_or_default();
            listed.retain(|group| group.is_kip_848);
            kip_848.extend(listed.into_iter().map(|group| (group.name, group.state)));
        }
        let mut listing = GroupListing::default();
        for group in described {
            let classic_state = group.membership.as_ref().and_then(|it| it.state);
            let listed = ListedGroup {
                coordinator: group.coordinator,
                state: kip_848.get(&group.name).copied().unwrap_or(classic_state),
                is_kip_848: kip_848.contains_key(&group.name),
                membership: group.membership,
            };
            listing.groups.insert(group.name, listed);
        }
        Ok(listing)
    }

    /// Asks for the members and then the offsets of a few groups, without listing them all. Groups
    /// that give no answer are left out.
    pub fn look_at(&self, groups: GroupsToPoll, timeout: Duration) -> Vec<(Name, PolledGroup)> {
        let mut in_flight = Vec::new();
        for (name, coordinator) in groups {
            if let Some(broker) = coordinator {
                let members = self.describe_group(&name, broker, timeout);
                in_flight.push((name, broker, members));
            }
        }
        // A member's last commit precedes its leaving, and must not be missed.
        let mut described = Vec::new();
        for (name, broker, members) in in_flight {
            if let Ok(membership) = members.wait() {
                let offsets = self.committed_offsets(&name, broker, timeout);
                described.push((name, membership, offsets));
            }
        }
        let mut looks = Vec::new();
        for (name, membership, offsets) in described {
            if let Ok(offsets) = offsets.wait() {
                let look = PolledGroup {
                    offsets,
                    membership: Some(membership),
                    ..PolledGroup::default()
                };
                looks.push((name, look));
            }
        }
        looks
    }

    /// Adds to the listing those of these groups that some broker answers for, without members.
    /// Asking for a group's coordinator would create the offsets topic, and this does not.
    pub fn look_for_groups(
        &self,
        names: BTreeSet<Name>,
        brokers: &[i32],
        listing: &mut GroupListing,
        timeout: Duration,
    ) {
        for &broker in brokers {
            let unfound = names
                .iter()
                .filter(|name| !listing.groups.contains_key(*name));
            let asked: Vec<_> = unfound
                .map(|name| (name, self.describe_group(name, broker, timeout)))
                .collect();
            for (name, answer) in asked {
                let is_idle_here = match answer.wait() {
                    Ok(membership) => membership.members.is_empty(),
                    Err(code) => code == Code::GroupIdNotFound,
                };
                if is_idle_here {
                    let membership = Membership {
                        state: Some(State::Empty),
                        ..Membership::new(GroupType::Classic, "consumer", "", Vec::new())
                    };
                    let group = ListedGroup {
                        coordinator: broker,
                        state: membership.state,
                        is_kip_848: false,
                        membership: Some(membership),
                    };
                    listing.groups.insert(name.clone(), group);
                    listing.unlisted.insert(name.clone());
                }
            }
        }
    }

    /// Groups that give no answer are left out.
    pub fn memberships(
        &self,
        names: BTreeSet<Name>,
        timeout: Duration,
    ) -> Result<BTreeMap<Name, Membership>, Code> {
        let mut listing = self.group_listing(timeout)?;
        let mut memberships = BTreeMap::new();
        let mut asked = Vec::new();
        for name in names {
            let Some(described) = listing.groups.remove(&name) else {
                continue;
            };
            if described.is_kip_848 {
                let answer = self.describe_group(&name, described.coordinator, timeout);
                asked.push((name, answer));
            } else if let Some(membership) = described.membership {
                memberships.insert(name, membership);
            }
        }
        for (name, answer) in asked {
            if let Ok(membership) = answer.wait() {
                memberships.insert(name, membership);
            }
        }
        Ok(memberships)
    }
}

/// One pass over the groups that need polling.
pub struct GroupPoll {
    listing: GroupListing,
    timeout: Duration,
    /// Brokers that have timed out, so that each delays the others only once.
    silent: BTreeSet<i32>,
}

impl GroupPoll {
    pub fn new(listing: GroupListing, timeout: Duration) -> Self {
        Self {
            listing,
            timeout,
            silent: BTreeSet::new(),
        }
    }

    pub fn any_broker_was_silent(&self) -> bool {
        !self.silent.is_empty()
    }

    /// Groups that give no answer are left out.
    pub fn ask(&mut self, client: &Client, groups: GroupsToPoll) -> Vec<(Name, PolledGroup)> {
        let groups = Vec::from_iter(groups);
        groups
            .chunks(GROUPS_IN_FLIGHT)
            .flat_map(|chunk| self.ask_at_once(client, chunk))
            .collect()
    }

    /// Asks which of each group's partitions have a commit in an open transaction.
    pub fn add_pending_commits(&self, client: &Client, groups: &mut [(Name, PolledGroup)]) {
        for chunk in groups.chunks_mut(GROUPS_IN_FLIGHT) {
            let mut in_flight = Vec::new();
            for (name, group) in chunk {
                let partitions = group.partitions();
                if let Some(broker) = group.coordinator.filter(|_| !partitions.is_empty()) {
                    let answer = client.pending_commits(name, &partitions, broker, self.timeout);
                    in_flight.push((group, answer));
                }
            }
            for (group, answer) in in_flight {
                group.pending = answer.wait().ok();
            }
        }
    }

    fn ask_at_once(
        &mut self,
        client: &Client,
        groups: &[(Name, Option<i32>)],
    ) -> Vec<(Name, PolledGroup)> {
        let mut in_flight = Vec::new();
        for (name, coordinator) in groups {
            if let Some(broker) = *coordinator
                && !self.silent.contains(&broker)
            {
                let is_kip_848 = self
                    .listing
                    .groups
                    .get(name)
                    .is_some_and(|it| it.is_kip_848);
                let members = is_kip_848.then(|| client.describe_group(name, broker, self.timeout));
                let offsets = client.committed_offsets(name, broker, self.timeout);
                in_flight.push((name, broker, offsets, members));
            }
        }

        let mut answers = Vec::new();
        for (name, broker, offsets, members) in in_flight {
            let offsets = match offsets.wait() {
                Ok(offsets) => offsets,
                Err(Code::GroupIdNotFound) => Vec::new(),
                Err(Code::OperationTimedOut | Code::TimedOutQueue) => {
                    self.silent.insert(broker);
                    continue;
                }
                Err(_) => continue,
            };
            // A broker answers for any name at all, so only offsets show that such a group exists.
            let exists = !offsets.is_empty() || !self.listing.unlisted.contains(name);
            let described = self.listing.groups.get(name).filter(|_| exists);
            let membership = members
                .and_then(|members| members.wait().ok())
                .or_else(|| described?.membership.clone());
            let coordinator = described.map(|group| group.coordinator);
            answers.push((
                name.clone(),
                PolledGroup {
                    offsets,
                    pending: None,
                    membership,
                    coordinator,
                },
            ));
        }
        answers
    }
}

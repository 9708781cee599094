//! Asks coordinators for offsets and members wherever the log cannot be tailed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::client::{Client, Link};
use super::ffi::{Code, Described};
use super::properties::Role;
use super::{Engine, IDLE_CLIENT, REQUEST_TIMEOUT};
use crate::clock;
use crate::core::group::Poll;
use crate::core::membership::{GroupType, Membership};
use crate::core::placement::partition_for;
use crate::core::store::SharedLedger;
use crate::core::{Name, OFFSETS_TOPIC};

const IN_FLIGHT: usize = 200;

#[derive(Default)]
struct Listing {
    described: BTreeMap<String, Described>,
    kip_848: BTreeSet<String>,
}

pub fn run(engine: &Engine) {
    let lister = Link::new(&engine.connector, Role::Admin);
    let fetcher = Link::new(&engine.connector, Role::Poller);
    let mut needed_at = Instant::now();
    loop {
        let began = Instant::now();
        let mut ledgers = engine.store.ledgers_by_partition();
        ledgers.retain(|_, ledger| ledger.lock().progress.wants_poll());
        if !ledgers.is_empty() {
            needed_at = began;
            poll(engine, &ledgers, &lister, &fetcher);
            engine.sample.ring();
        } else if needed_at.elapsed() > IDLE_CLIENT {
            lister.disconnect();
            fetcher.disconnect();
        }
        engine.poll.wait_until(began + engine.refresh());
    }
}

fn timeout(engine: &Engine) -> Duration {
    engine
        .refresh()
        .clamp(Duration::from_secs(2), REQUEST_TIMEOUT)
}

fn list(engine: &Engine, client: &Client) -> Result<Listing, Code> {
    client.metadata(Some(OFFSETS_TOPIC), timeout(engine))?;
    let described = client.describe_all_groups(timeout(engine))?;
    let mut listing = Listing::default();
    if described
        .iter()
        .any(|group| group.membership.is_none() && !group.denied)
    {
        let listed = client
            .list_groups(timeout(engine))
            .wait()
            .unwrap_or_default();
        listing.kip_848 = listed
            .into_iter()
            .filter(|group| group.is_kip_848)
            .map(|group| group.name)
            .collect();
    }
    let admitted = described
        .into_iter()
        .filter(|group| engine.store.scope.admits_group(&group.name));
    listing.described = admitted.map(|group| (group.name.clone(), group)).collect();
    Ok(listing)
}

fn poll(
    engine: &Engine,
    ledgers: &BTreeMap<Option<i32>, SharedLedger>,
    lister: &Link,
    fetcher: &Link,
) {
    let store = &engine.store;
    let asked_at = clock::now();
    let Some(listing) = lister
        .client()
        .ok()
        .and_then(|client| list(engine, &client).ok())
    else {
        lister.disconnect();
        return ledgers
            .values()
            .for_each(|ledger| ledger.lock().progress.poll_failed = true);
    };
    let cluster = store.cluster();
    let mut listed: BTreeMap<Option<i32>, BTreeMap<Name, Option<i32>>> = BTreeMap::new();
    for (name, group) in &listing.described {
        let unplaced = store
            .scope
            .polls_unplaced_group(name, group.coordinator)
            .then_some(None);
        for partition in unplaced.into_iter().chain([Some(partition_for(
            name,
            cluster.offsets_partitions().len(),
        ))]) {
            listed
                .entry(partition)
                .or_default()
                .insert(name.as_str().into(), Some(group.coordinator));
        }
    }
    let mut silent = BTreeSet::new();
    for (partition, ledger) in ledgers {
        let mut groups = listed.remove(partition).unwrap_or_default();
        // A failed broker's groups are missing from the list too, so only their own answer shows that they are gone.
        let leader = partition.and_then(|partition| cluster.leader(OFFSETS_TOPIC, partition));
        for (name, group) in ledger
            .lock()
            .groups
            .iter()
            .filter(|(_, group)| group.exists())
        {
            groups
                .entry(name.clone())
                .or_insert(leader.or_else(|| group.polled.as_ref()?.coordinator));
        }
        let groups = Vec::from_iter(groups);
        let mut answers = Vec::new();
        // This client would create `__consumer_offsets`, so it is not made before a group exists.
        if !groups.is_empty()
            && let Ok(client) = fetcher.client()
        {
            answers.extend(
                groups
                    .chunks(IN_FLIGHT)
                    .flat_map(|it| fetch(engine, &client, it, &listing, &mut silent)),
            );
        }
        for (name, poll) in &mut answers {
            poll.offsets
                .retain(|(topic, ..)| store.scope.topics.admits(topic));
            let is_anothers = |coordinator| !store.scope.polls_unplaced_group(name, coordinator);
            if partition.is_none() && poll.coordinator.is_some_and(is_anothers) {
                *poll = Poll::default();
            }
        }
        let mut ledger = ledger.lock();
        ledger.progress.poll_failed = answers.is_empty() && !groups.is_empty();
        if !ledger.progress.poll_failed {
            ledger.overlay(answers, &store.rules, asked_at, clock::now());
        }
    }
    // This client learns of brokers only when it connects.
    if !silent.is_empty() {
        fetcher.disconnect();
    }
}

/// Takes groups with their coordinators, and leaves out those that give no answer.
/// A broker that times out joins `silent`, so that it delays the others only once.
fn fetch(
    engine: &Engine,
    client: &Client,
    groups: &[(Name, Option<i32>)],
    listing: &Listing,
    silent: &mut BTreeSet<i32>,
) -> Vec<(Name, Poll)> {
    let send = |(name, coordinator): &(Name, Option<i32>)| {
        let broker = coordinator.filter(|broker| !silent.contains(broker))?;
        let members = listing
            .kip_848
            .contains(&**name)
            .then(|| client.describe_kip_848_group(name, broker, timeout(engine)));
        Some((
            name.clone(),
            broker,
            client.committed_offsets(name, broker, timeout(engine)),
            members,
        ))
    };
    let requests: Vec<_> = groups.iter().filter_map(send).collect();
    let mut answers = Vec::new();
    for (name, broker, offsets, members) in requests {
        let offsets = match offsets.wait().flatten() {
            Ok(offsets) => offsets,
            Err(Code::GroupIdNotFound) => Vec::new(),
            Err(code) => {
                silent.extend(
                    matches!(code, Code::OperationTimedOut | Code::TimedOutQueue).then_some(broker),
                );
                continue;
            }
        };
        let described = listing.described.get(&*name);
        let membership = members
            .and_then(|members| members.wait().ok()?)
            .or_else(|| described?.membership.clone());
        let shared = |it: Membership| {
            if it.group_type == GroupType::Simple {
                Membership::simple()
            } else {
                Arc::new(it)
            }
        };
        let membership = membership.map(shared);
        let coordinator = described.map(|it| it.coordinator);
        answers.push((
            name,
            Poll {
                offsets,
                membership,
                coordinator,
            },
        ));
    }
    answers
}

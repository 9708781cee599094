//! Transactions that hold back a group's records, or its commits.

use std::collections::BTreeMap;

use super::*;
use crate::core::base::TopicPartition;
use crate::core::cluster::placement::partition_for;
use crate::core::record::transaction::{Producer, Producers};
use crate::core::schedule::observation::Observation;
use crate::simulator::kafka::{OFFSETS_PARTITIONS, Transactions};

const OPEN: FindingKind = FindingKind::OpenTransaction;

fn held_back(client: Client, interval: Span) -> Simulation {
    let mut sim = quiet(1);
    sim.kafka.produce(TOPIC, 70);
    sim.kafka.join(GROUP, client);
    sim.run(minutes(3));
    sim.kafka.produce_in_transaction(TOPIC, 3);
    sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(interval));
    sim
}

#[test]
fn a_transaction_that_is_left_open_is_named_until_it_ends() {
    for (client, interval) in common_clients().zip([millis(100), minutes(1), hours(1), seconds(1)])
    {
        let mut sim = held_back(client, interval);
        sim.pages_within_twenty_minutes(AlertKind::OpenTransaction);
        sim.assert_raised_once(OPEN);
        assert_eq!(sim.findings(GROUP), [OPEN]);
        assert_eq!(sim.status(GROUP), Some(Status::Stalled));
        let words = sim.words_of_the_status();
        assert_says(&words, "open on orders 0 at offset 70 for at least 2");
        assert_says(&words, "describe-producers --topic=orders --partition 0");

        sim.kafka.end_transaction(TOPIC, Content::Aborted);
        assert_within(sim.run_until(|sim| !sim.is_paging()), 0..=60);
        sim.run(minutes(10));
        assert_eq!(sim.pages(), [AlertKind::OpenTransaction]);
    }
}

#[test]
fn its_producer_is_looked_up_once_and_is_one_that_began_before_it() {
    let mut sim = held_back(java("one"), seconds(1));
    let began_at = sim.kafka.now();
    sim.run(minutes(10));
    assert!(!sim.lagtail().store().wants_producers());
    sim.time_until_raised(OPEN);
    assert!(sim.lagtail().store().wants_producers());

    let producer = |id, topic: &str, began_at| Producer {
        id,
        began_at,
        partitions: vec![TopicPartition::new(&topic.into(), 0)],
    };
    let producers = Producers(BTreeMap::from([
        ("ledger".into(), producer(7, TOPIC, began_at)),
        ("later".into(), producer(8, TOPIC, began_at + minutes(1))),
        ("elsewhere".into(), producer(9, "refunds", began_at)),
    ]));
    let (store, now) = (sim.lagtail().store(), sim.lagtail().now());
    store.observe(Observation::Producers(Some(producers)), now);
    sim.run(minutes(1));
    assert_says(&sim.words_of(OPEN), "It is held by producer 7 (ledger).");
    assert!(!sim.lagtail().store().wants_producers());
}

#[test]
fn its_alert_outlasts_restarts_and_an_outage() {
    let mut sim = held_back(java("one"), seconds(1));
    sim.run(minutes(20));
    sim.kafka.close("one");
    sim.run(minutes(1));
    sim.kafka.join(GROUP, java("two"));
    sim.run(minutes(1));
    sim.restart_lagtail_after(minutes(2));
    sim.run(minutes(10));
    sim.set_every_link(Link::Silent);
    sim.run(minutes(4));
    sim.set_every_link(Link::Prompt);
    sim.run(minutes(15));
    sim.assert_pages_only(AlertKind::OpenTransaction);
}

#[test]
fn short_transactions_and_those_of_a_flink_sink_raise_nothing() {
    for open_for in [seconds(1), minutes(3), minutes(10)] {
        let mut sim = quiet(1);
        let transactions = Transactions {
            open_for,
            share_aborted: 0.0,
        };
        sim.kafka.topic(TOPIC).traffic =
            Some(Traffic::every(millis(100)).in_transactions(transactions));
        sim.kafka.join(GROUP, java("one"));
        sim.run(minutes(25));
        sim.assert_nothing_was_wrong();
        sim.restart_lagtail();
        sim.run(minutes(25));
        sim.assert_nothing_was_wrong();
    }
}

#[test]
fn a_group_that_reads_past_it_is_not_held_back() {
    let mut sim = busy(1);
    sim.kafka.produce_in_transaction(TOPIC, 3);
    for _ in 0..120 {
        sim.kafka.commit(GROUP, TOPIC, sim.kafka.end(TOPIC));
        sim.run(seconds(10));
    }
    sim.assert_nothing_was_wrong();
}

/// Its member is replaced by one that reads nothing, just after this group's commit is left pending.
fn never_starting(group_of_the_commit: &str) -> Simulation {
    let mut sim = settled([java("one")]);
    sim.kafka.close("one");
    sim.kafka
        .begin_transactional_commit(group_of_the_commit, TOPIC, 360);
    let member = Client {
        back_off: hours(10),
        ..java("two").committing(CommitHabit::AfterEachBatch)
    };
    sim.kafka.join(GROUP, member);
    sim
}

#[test]
fn a_pending_commit_is_named_and_the_handler_is_not_blamed() {
    let mut sim = never_starting(GROUP);
    sim.pages_within_twenty_minutes(AlertKind::OpenTransaction);
    assert_eq!(sim.subjects(EventKind::FindingRaised), [OPEN.label()]);
    let words = sim.words_of_the_status();
    assert_says(&words, "commit on orders 0 is pending");
    assert_says(&words, "describe-producers --topic=__consumer_offsets");
}

#[test]
fn another_group_s_pending_commit_excuses_nothing() {
    let neighbour = (0..)
        .map(|number| format!("neighbour-{number}"))
        .find(|name| {
            partition_for(name, OFFSETS_PARTITIONS) == partition_for(GROUP, OFFSETS_PARTITIONS)
        });
    let mut sim = never_starting(&neighbour.unwrap());
    sim.pages_within_twenty_minutes(AlertKind::Stalled);
    assert!(!sim.findings(GROUP).contains(&OPEN));
}

#[test]
fn a_pending_commit_is_no_trouble_while_the_group_reads_on() {
    let mut sim = settled([java("one")]);
    sim.kafka.begin_transactional_commit(GROUP, TOPIC, 360);
    sim.stays_well_for(minutes(20));
}

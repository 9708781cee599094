//! One offset that does not move while the rest do.

use super::*;
use crate::simulator::client::Poison;

const BLOCKED: FindingKind = FindingKind::BlockedPartition;

fn poisoned(client: Client, is_fatal: bool) -> Client {
    client.poisoned_by(Poison {
        partition: 1,
        offset: 20,
        is_fatal,
    })
}

#[test]
fn a_partition_that_stands_while_the_rest_move_is_blocked() {
    for (mut sim, client) in sweep(4) {
        let client = poisoned(client, false);
        sim.kafka.join(GROUP, client.named("one"));
        sim.kafka.join(GROUP, client.named("two"));
        sim.run_until(|sim| sim.kafka.end(TOPIC) > 20);
        sim.is_diagnosed_with(BLOCKED, seconds(170));
        let words = sim.words_of(BLOCKED);
        assert_says(&words, "orders 1 has stood at offset 20 for");
        assert_says(&words, "Its owner is one on 10.0.0.1.");
        assert!(!words.contains("poison"), "{words}");
    }
}

#[test]
fn an_offset_that_outlasts_its_owner_is_probably_poison() {
    for client in common_clients() {
        let client = poisoned(client, false);
        let mut sim = settled([client.named("one"), client.named("two")]);
        sim.kafka.close("one");
        sim.run(seconds(90));
        let words = sim.words_of(BLOCKED);
        assert_says(&words, "probably a poison record");
        assert_says(&words, "Look for it at the offsets 20 to 14");
        assert!(!words.contains("--reset-offsets"), "{words}");
    }
}

#[test]
fn a_record_that_waited_alone_can_be_skipped() {
    let client = poisoned(java("one"), false);
    let mut sim = quiet(2);
    sim.kafka.create_topic("refunds", 1).traffic = Some(Traffic::every(seconds(1)));
    let reader = |name| Client {
        topics: vec![TOPIC.into(), "refunds".into()],
        ..client.named(name)
    };
    sim.kafka.join(GROUP, reader("one"));
    sim.kafka.produce(TOPIC, 20);
    sim.run(minutes(1));
    sim.kafka.produce(TOPIC, 1);
    sim.run(minutes(3));
    sim.kafka.produce(TOPIC, 5);
    sim.kafka.close("one");
    sim.kafka.join(GROUP, reader("two"));
    sim.run(minutes(2));
    assert_says(
        &sim.words_of(BLOCKED),
        "--group=billing --reset-offsets --topic=orders:1 --to-offset 21 --dry-run",
    );
}

#[test]
fn a_record_that_each_owner_leaves_on_is_probably_poison() {
    for client in common_clients() {
        let client = poisoned(client.committing(CommitHabit::AfterEachBatch), true);
        let mut sim = busy(4);
        for _ in 0..30 {
            for name in ["one", "two"] {
                if !sim.kafka.is_running(name) {
                    sim.kafka.join(GROUP, client.named(name));
                }
            }
            sim.run(seconds(15));
        }
        assert_says(&sim.words_of(BLOCKED), "--partition 1 --offset 20");
    }
}

#[test]
fn a_record_is_still_poison_after_hundreds_of_owners() {
    let client = poisoned(java("one").committing(CommitHabit::AfterEachBatch), false);
    let mut sim = settled([client.clone()]);
    for _ in 0..260 {
        sim.kafka.close("one");
        sim.run(seconds(6));
        sim.kafka.join(GROUP, client.clone());
        sim.run(seconds(12));
    }
    sim.run(minutes(2));
    assert_says(&sim.words_of(BLOCKED), "probably a poison record");
}

#[test]
fn a_member_that_hangs_stalls_all_its_partitions_and_blocks_none() {
    for client in common_clients() {
        let mut sim = settled([client.named("one"), client.named("two")]);
        sim.kafka.hang("one");
        sim.raises_only_for(&[], minutes(4));
        let evidence = sim.detail(GROUP).explanation.unwrap().evidence();
        assert_says(&evidence[0], "one on 10.0.0.1 commits no progress");
        assert_says(&evidence[0], "on orders 0, orders 1.");
    }
}

#[test]
fn the_owner_of_one_partition_must_be_seen_to_poll() {
    for client in common_clients() {
        let client = poisoned(client, false);
        let mut sim = busy(2);
        sim.kafka.join(GROUP, client.named("one"));
        sim.kafka.join(GROUP, client.named("two"));
        sim.run(seconds(20));
        let expected = if client.library == Library::Java {
            115..=135
        } else {
            355..=375
        };
        assert_within(sim.time_until_raised(BLOCKED), expected);

        let mut sim = settled(["one", "two", "three", "four"].map(|name| Client {
            poison: None,
            ..client.named(name)
        }));
        sim.kafka.hang("one");
        sim.raises_only_for(&[], minutes(8));
    }
}

#[test]
fn a_stopped_group_is_told_so_and_has_nothing_blocked() {
    let mut sim = settled([java("one")]);
    sim.kafka.close("one");
    sim.raises_only_for(&[], minutes(5));
    let explanation = sim.detail(GROUP).explanation.unwrap();
    assert_says(
        &explanation.evidence()[0],
        "It has no members, and records have waited up to 5 min",
    );
    assert_says(explanation.advice(), "Start the application");
}

//! Topics that fall silent, and topics that are deleted and created again.

use super::*;

fn since_the_last_write(sim: &Simulation) -> Option<Span> {
    let now = sim.lagtail().now();
    let at = sim.lagtail().store().last_write(TOPIC, now)?;
    Some(now.wall.since(at))
}

#[test]
fn a_silent_topic_leaves_its_group_ok_and_shows_its_last_write() {
    let mut sim = settled([java("one")]);
    assert_within(since_the_last_write(&sim), 0..=6);
    sim.kafka.topic(TOPIC).traffic = None;
    sim.stays_ok_for(minutes(30));
    assert_within(since_the_last_write(&sim), 1794..=1801);
}

#[test]
fn a_write_that_lagtail_did_not_see_has_no_time() {
    let mut sim = settled([java("one")]);
    sim.kafka.topic(TOPIC).traffic = None;
    sim.kafka.set_link(DATA_BROKER, Link::Silent);
    sim.run(minutes(1));
    assert_eq!(since_the_last_write(&sim), None);
    sim.kafka.produce(TOPIC, 1);
    sim.run(minutes(3));
    sim.kafka.set_link(DATA_BROKER, Link::Prompt);
    sim.run(minutes(1));
    assert_eq!(since_the_last_write(&sim), None);

    sim.restart_lagtail();
    sim.run(minutes(1));
    assert_eq!(since_the_last_write(&sim), None);
}

#[test]
fn each_reader_of_a_recreated_topic_gets_one_event_with_what_it_missed() {
    let mut sim = quiet(2);
    sim.kafka.create_topic("refunds", 1);
    sim.kafka.produce(TOPIC, 100);
    sim.kafka.join(GROUP, java("one").stuck_on(1));
    sim.kafka.join("mailer", java("two"));
    sim.kafka.join("other", Client::java("three", "refunds"));
    sim.run(minutes(1));
    sim.kafka.recreate_topic(TOPIC);
    sim.run(minutes(5));

    let mut events = sim.events();
    events.retain(|it| it.key.kind == EventKind::TopicRecreated);
    let told = Vec::from_iter(events.iter().map(|it| (&*it.key.group, &*it.summary)));
    let recreated = "The topic orders was deleted and created again.";
    let missed =
        format!("{recreated} When last seen, the group was 100 offsets behind on the old one.");
    assert_eq!(told, [(GROUP, &*missed), ("mailer", recreated)]);
}

#[test]
fn more_partitions_and_a_restart_of_lagtail_recreate_nothing() {
    let mut sim = settled([java("one")]);
    sim.kafka.add_partitions(TOPIC, 2);
    sim.run(minutes(2));
    sim.restart_lagtail();
    sim.run(minutes(2));
    assert_eq!(sim.subjects(EventKind::TopicRecreated), [""; 0]);
}

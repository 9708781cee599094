//! Consumers that register in ZooKeeper. Each scenario says what the watch on it hears.

use super::*;
use crate::core::members::rebalance::Cause;
use crate::core::record::member::{GroupType, State};
use crate::core::schedule::observation::Observation;
use crate::core::sources::Source;
use crate::core::sources::zookeeper::{NodeChange, NodeContent, ZooKeeperNews};

const SUBSCRIPTION: &str =
    r#"{"version":1,"subscription":{"orders":1},"pattern":"static","timestamp":"1"}"#;

fn id(host: &str) -> String {
    format!("{GROUP}_{host}-1700000000000-0a1b2c3d")
}

impl Simulation {
    fn node(&self, path: &str, data: Option<&str>) -> NodeChange {
        NodeChange {
            path: format!("/consumers/{GROUP}/{path}"),
            content: data.map(|data| NodeContent {
                data: data.into(),
                modified_at: self.kafka.now(),
                version: 0,
            }),
        }
    }

    fn member_node(&self, host: &str, is_there: bool) -> NodeChange {
        self.node(
            &format!("ids/{}", id(host)),
            is_there.then_some(SUBSCRIPTION),
        )
    }

    fn owner_node(&self, partition: i32, host: Option<&str>) -> NodeChange {
        let thread = host.map(|host| format!("{}-0", id(host)));
        self.node(&format!("owners/orders/{partition}"), thread.as_deref())
    }

    fn offset_nodes(&self, offset: i64) -> Vec<NodeChange> {
        let node = |partition| {
            self.node(
                &format!("offsets/orders/{partition}"),
                Some(&offset.to_string()),
            )
        };
        vec![node(0), node(1)]
    }

    fn hear(&mut self, news: ZooKeeperNews) {
        self.lagtails[0].hand_over(Observation::ZooKeeper(news));
    }

    fn change_nodes(&mut self, changes: Vec<NodeChange>) {
        self.hear(ZooKeeperNews::Changes(changes));
    }

    /// A new session finds one member, which owns both partitions.
    fn read_tree(&mut self, host: &str, offset: i64) {
        let mut nodes = self.offset_nodes(offset);
        nodes.extend([0, 1].map(|partition| self.owner_node(partition, Some(host))));
        nodes.push(self.member_node(host, true));
        self.hear(ZooKeeperNews::Tree(nodes));
        self.run(seconds(6));
    }

    fn rebalances_counted(&self) -> u64 {
        self.view(GROUP).rebalances.unwrap().rebalances()
    }
}

/// Two partitions of 100 records each, of which 60 are read.
fn registered() -> Simulation {
    let mut sim = Simulation::with_flags(1, &[("use.consumelag.zookeeper", "true")]);
    sim.kafka.create_topic(TOPIC, 2);
    sim.kafka.produce(TOPIC, 100);
    sim.run(seconds(10));
    assert_eq!(
        sim.lagtail().store().unready_reason().unwrap(),
        "reading ZooKeeper"
    );
    sim.read_tree("web-1", 60);
    sim
}

#[test]
fn it_has_lag_seconds_members_and_status_like_any_other_group() {
    let mut sim = registered();
    let view = sim.view(GROUP);
    let membership = view.membership.as_ref().unwrap();
    assert_eq!((view.lag(), view.state), (Some(80), Some(State::Stable)));
    assert_eq!(
        (membership.group_type, view.source),
        (GroupType::ZooKeeper, Source::ZooKeeper)
    );
    let member = membership.members.iter().next().unwrap();
    assert_eq!(member.who.describe(), "billing on web-1");
    assert_eq!(member.owned()[0].partitions, [0, 1]);
    assert_within(sim.age(), 12..=20);
    assert!(sim.detail(GROUP).history.is_empty());

    assert_within(sim.time_until_status(Status::Stalled), 110..=125);
    sim.change_nodes(vec![sim.member_node("web-1", false)]);
    assert_within(sim.time_until_status(Status::Stopped), 0..=6);
}

#[test]
fn a_commit_each_minute_is_healthy() {
    let mut sim = registered();
    sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(seconds(1)));
    for _ in 0..20 {
        sim.change_nodes(sim.offset_nodes(sim.kafka.end(TOPIC)));
        sim.stays_well_for(minutes(1));
    }
    assert_eq!(sim.status(GROUP), Some(Status::Ok));
}

#[test]
fn each_join_and_each_departure_is_one_rebalance() {
    let mut sim = registered();
    sim.change_nodes(vec![sim.member_node("web-2", true)]);
    sim.run(seconds(1));
    sim.change_nodes(vec![sim.owner_node(0, None), sim.owner_node(1, None)]);
    sim.run(seconds(2));
    sim.change_nodes(vec![
        sim.owner_node(0, Some("web-1")),
        sim.owner_node(1, Some("web-2")),
    ]);
    sim.run(seconds(10));
    let joined = sim.newest_rebalance();
    assert_eq!(
        (joined.cause, joined.partitions_moved),
        (Some(Cause::MemberJoined), 1)
    );
    assert_within(joined.duration, 2..=4);

    sim.change_nodes(vec![
        sim.owner_node(1, None),
        sim.member_node("web-2", false),
    ]);
    sim.change_nodes(vec![sim.owner_node(1, Some("web-1"))]);
    sim.run(seconds(10));
    let left = sim.newest_rebalance();
    assert_eq!(
        (left.cause, left.partitions_moved),
        (Some(Cause::MemberLeft), 1)
    );
    assert_eq!(left.left[0].probable_reason, Reason::Unknown);
    assert_says(&left.left[0].explanation, "billing on web-2 left ZooKeeper");
    assert_eq!(sim.rebalances_counted(), 2);
}

#[test]
fn a_member_that_keeps_losing_its_session_is_flapping() {
    let mut sim = registered();
    for _ in 0..10 {
        sim.change_nodes(vec![sim.member_node("web-2", true)]);
        sim.run(seconds(20));
        sim.change_nodes(vec![sim.member_node("web-2", false)]);
        sim.change_nodes(vec![
            sim.member_node("web-3", true),
            sim.member_node("web-3", false),
        ]);
        sim.run(seconds(10));
    }
    assert_eq!(sim.rebalances_counted(), 40);
    assert_says(
        &sim.words_of(FindingKind::MemberFlapping),
        "zookeeper.session.timeout.ms",
    );
}

#[test]
fn a_lost_session_hides_the_group_and_counts_no_rebalance() {
    let mut sim = registered();
    sim.hear(ZooKeeperNews::Lost("the connection was lost".into()));
    assert_within(sim.run_until(|sim| !sim.is_served(GROUP)), 0..=1);
    sim.run(minutes(1));

    sim.read_tree("web-2", 90);
    assert_eq!((sim.lag(), sim.rebalances_counted()), (Some(20), 0));
    assert!(sim.detail(GROUP).history.is_empty());
}

#[test]
fn a_malformed_node_is_counted_and_what_it_held_is_unknown() {
    let mut sim = registered();
    let nodes = [
        ("offsets/orders/0", "sixty"),
        ("offsets/orders/first", "60"),
        ("ids/stray", "{"),
        ("owners/orders/1", "nobody"),
        ("notes/unrelated", "anything"),
    ];
    sim.change_nodes(nodes.map(|(path, data)| sim.node(path, Some(data))).into());
    sim.run(seconds(10));
    assert_eq!(sim.lagtail().store().health().skipped_zookeeper_nodes, 4);
    assert_eq!((sim.lag(), sim.view(GROUP).unknown_lag()), (None, Some(1)));
    assert_eq!(sim.view(GROUP).membership.unwrap().members.len(), 1);
    assert_eq!(sim.rebalances_counted(), 0);
}

#[test]
fn a_group_in_both_places_appears_once_with_its_newer_offsets() {
    let mut sim = registered();
    let told = |sim: &mut Simulation| {
        sim.run(seconds(20));
        let [view] = &sim.lagtail().store().groups(sim.lagtail().now())[..] else {
            panic!("expected one group")
        };
        let in_zookeeper: i64 = view.lag_in_zookeeper.iter().map(|(_, lag)| lag).sum();
        (
            view.membership.as_ref().map(|known| known.group_type),
            view.lag(),
            in_zookeeper,
        )
    };
    let in_zookeeper = Some(GroupType::ZooKeeper);

    sim.kafka.commit(GROUP, TOPIC, 70);
    assert_eq!(told(&mut sim), (in_zookeeper, Some(60), 80));
    sim.change_nodes(sim.offset_nodes(80));
    assert_eq!(told(&mut sim), (in_zookeeper, Some(40), 40));
    sim.kafka.commit(GROUP, TOPIC, 90);
    assert_eq!(told(&mut sim), (in_zookeeper, Some(20), 40));

    // Without its members, it must not pass for a group that has none.
    sim.hear(ZooKeeperNews::Lost("the connection was lost".into()));
    assert_eq!(told(&mut sim), (None, Some(20), 0));

    sim.kafka.join(GROUP, java("moved"));
    sim.read_tree("web-1", 80);
    assert_eq!(told(&mut sim), (Some(GroupType::Classic), Some(0), 40));
}

#[test]
fn a_deleted_group_is_forgotten() {
    let mut sim = registered();
    let path = format!("/consumers/{GROUP}");
    sim.change_nodes(vec![NodeChange {
        path,
        content: None,
    }]);
    sim.run(seconds(6));
    assert!(sim.lagtail().store().group_names().is_empty());
}

#[test]
fn a_rewind_is_an_event_whether_or_not_it_has_members() {
    let mut sim = registered();
    sim.change_nodes(sim.offset_nodes(40));
    sim.run(seconds(6));
    sim.change_nodes(vec![sim.member_node("web-1", false)]);
    sim.time_until_status(Status::Stopped);
    sim.change_nodes(sim.offset_nodes(10));
    sim.run(seconds(6));

    let mut events = sim.events();
    events.retain(|event| event.key.kind == EventKind::Rewind);
    assert_eq!(events.len(), 2);
    assert_eq!(
        events[1].summary,
        "Its offset on orders 0 went back from 40 to 10. Other partitions went back too."
    );
}

#[test]
fn a_group_that_was_dead_before_lagtail_came_is_stopped() {
    let mut sim = registered();
    let nodes = sim.offset_nodes(60);
    sim.run(minutes(10));
    sim.restart_lagtail();
    sim.hear(ZooKeeperNews::Tree(nodes));
    sim.run(seconds(15));
    assert_eq!(sim.subjects(EventKind::Status), ["stopped"]);
}

#[test]
fn members_that_may_not_be_read_are_unknown_and_not_absent() {
    for path in ["ids".to_owned(), format!("ids/{}", id("web-1"))] {
        let mut sim = registered();
        let mut nodes = sim.offset_nodes(70);
        // The watch gives empty content for a node that it is refused.
        nodes.push(sim.node(&path, Some("")));
        sim.hear(ZooKeeperNews::Tree(nodes));
        sim.run(minutes(5));
        let view = sim.view(GROUP);
        assert_eq!((view.lag(), view.status), (Some(60), None), "{path}");
        assert!(view.membership.is_none());
    }
}

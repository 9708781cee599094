//! One incident makes one page, which ends soon after it does.

use super::*;
use crate::core::judge::Recollection;
use crate::core::judge::alerts::AlertState;
use crate::simulator::client::Poison;
use crate::store::Recalled;

/// The alert, what goes wrong with a settled member "one", what mends it, and by when it fires.
type Incident = (AlertKind, fn(&mut Simulation), fn(&mut Simulation), i64);

const INCIDENTS: [Incident; 5] = [
    (
        AlertKind::Stopped,
        |sim| sim.kafka.close("one"),
        |sim| sim.kafka.join(GROUP, java("two")),
        435,
    ),
    (
        AlertKind::Stalled,
        |sim| replace(sim, "one", by_hand("stuck").stuck_on(1)),
        |sim| replace(sim, "stuck", java("two")),
        440,
    ),
    (
        AlertKind::Behind,
        |sim| replace(sim, "one", java("slow").in_batches_of(5).taking(seconds(1))),
        |sim| replace(sim, "slow", java("two")),
        540,
    ),
    (
        AlertKind::NearPollLimit,
        |sim| {
            sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(seconds(10)));
            replace(sim, "one", by_hand("long").taking_per_batch(minutes(4)))
        },
        |sim| replace(sim, "long", java("two")),
        600,
    ),
    (
        AlertKind::Misconfigured,
        |sim| {
            sim.kafka.create_topic("refunds", 4);
            sim.kafka.join(GROUP, Client::java("other", "refunds"))
        },
        |sim| sim.kafka.close("other"),
        980,
    ),
];

fn by_hand(name: &str) -> Client {
    java(name).committing(CommitHabit::AfterEachBatch)
}

fn replace(sim: &mut Simulation, old: &str, new: Client) {
    sim.kafka.close(old);
    sim.kafka.join(GROUP, new);
}

fn paged_for(kind: AlertKind) -> Simulation {
    let (_, goes_wrong, ..) = INCIDENTS.iter().find(|it| it.0 == kind).unwrap();
    let mut sim = settled([java("one")]);
    goes_wrong(&mut sim);
    sim.run_until(Simulation::is_paging);
    sim
}

fn states(sim: &Simulation) -> Vec<(AlertKind, AlertState)> {
    let alerts = sim.view(GROUP).alerts;
    alerts.iter().map(|it| (it.kind, it.state)).collect()
}

fn series(sim: &Simulation) -> Vec<(AlertKind, bool)> {
    let all = sim.lagtail().store().alert_series();
    all.iter().map(|it| (it.kind, it.is_firing)).collect()
}

/// A member comes and goes once a minute.
fn storm(sim: &mut Simulation, visitor: &Client, visits: usize) {
    for _ in 0..visits {
        sim.kafka.join(GROUP, visitor.clone());
        sim.run(seconds(30));
        sim.kafka.close(&visitor.name);
        sim.run(seconds(30));
    }
}

#[test]
fn each_incident_pages_once_and_resolves_within_two_minutes_of_its_recovery() {
    for (kind, goes_wrong, is_mended, latest) in INCIDENTS {
        let mut sim = settled([java("one")]);
        assert_eq!(series(&sim), []);
        goes_wrong(&mut sim);
        assert_within(sim.run_until(Simulation::is_paging), 400..=latest);
        sim.run(minutes(20));
        sim.assert_pages_only(kind);

        is_mended(&mut sim);
        assert_within(sim.run_until(|sim| !sim.is_paging()), 0..=120);
        sim.run(minutes(14));
        assert_eq!(series(&sim), [(kind, false)]);
        sim.run(minutes(2));
        assert_eq!((sim.pages(), series(&sim)), (vec![kind], vec![]));
        assert_eq!(sim.subjects(EventKind::AlertRaised), [kind.label()]);
        assert_eq!(sim.subjects(EventKind::AlertCleared), [kind.label()]);
    }
}

#[test]
fn a_trouble_that_ends_within_its_hold_is_only_pending() {
    for (mut sim, client) in sweep(2) {
        sim.kafka.join(GROUP, client.clone());
        sim.run(minutes(3));
        sim.kafka.close("one");
        sim.run(minutes(6));
        assert_eq!(states(&sim), [(AlertKind::Stopped, AlertState::Pending)]);
        sim.kafka.join(GROUP, client);
        sim.run(minutes(3));
        assert_eq!((states(&sim), series(&sim)), (vec![], vec![]));
    }
}

#[test]
fn a_restart_of_four_minutes_resolves_nothing() {
    for (kind, ..) in INCIDENTS {
        let mut sim = paged_for(kind);
        sim.restart_lagtail_after(minutes(4));
        let longest = match kind {
            AlertKind::Stopped | AlertKind::Stalled | AlertKind::Misconfigured => 20,
            _ => 330,
        };
        assert_within(
            sim.run_until(|sim| series(sim) == [(kind, true)]),
            0..=longest,
        );
        sim.run(minutes(15));
        sim.assert_pages_only(kind);
    }
}

/// As the history file would tell it.
fn recall(sim: &Simulation, cluster_id: String, kind: AlertKind) {
    let recollection = Recollection {
        alerts: vec![kind],
        ..Recollection::default()
    };
    let store = sim.lagtail().store();
    store.recall(Recalled {
        cluster_id,
        groups: [(GROUP.into(), recollection)].into(),
    });
}

#[test]
fn an_alert_that_the_history_file_recalls_ends_only_with_its_incident() {
    for (kind, _, is_mended, _) in INCIDENTS {
        for recovers in [false, true] {
            let mut sim = paged_for(kind);
            let cluster_id = sim.lagtail().store().cluster().id.clone().unwrap();
            if recovers {
                is_mended(&mut sim);
            }
            sim.restart_lagtail_after(minutes(4));
            recall(&sim, cluster_id, kind);
            if recovers {
                assert_within(sim.run_until(|sim| !sim.is_paging()), 0..=30);
            } else {
                sim.run(minutes(15));
                sim.assert_pages_only(kind);
            }
        }
    }
}

#[test]
fn a_restart_resolves_nothing_of_a_polled_group() {
    let mut sim = busy(2);
    sim.kafka.revoke(Right::ReadOffsetsTopic);
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run_until(Simulation::is_paging);
    sim.restart_lagtail_after(minutes(4));
    sim.run(minutes(20));
    sim.assert_pages_only(AlertKind::Stopped);
}

#[test]
fn a_restart_during_the_hold_neither_begins_it_again_nor_cuts_it_short() {
    let mut sim = settled([java("one")]);
    sim.kafka.close("one");
    sim.run(minutes(4));
    sim.restart_lagtail_after(minutes(1));
    assert_within(sim.run_until(Simulation::is_paging), 115..=140);
}

#[test]
fn a_sidecar_that_starts_with_its_application_lets_it_catch_up() {
    let mut sim = settled([java("one")]);
    sim.kafka.close("one");
    sim.restart_lagtail_after(minutes(30));
    sim.kafka
        .join(GROUP, java("two").in_batches_of(50).taking(millis(40)));
    sim.restart_lagtail_after(seconds(4));
    sim.run(minutes(15));
    assert_eq!(sim.pages(), []);
}

#[test]
fn an_outage_of_kafka_pages_for_no_group() {
    for silent in [&BROKERS[..], &[DATA_BROKER]] {
        let mut sim = settled([java("one")]);
        for &broker in silent {
            sim.kafka.set_link(broker, Link::Silent);
        }
        sim.kafka.cut_off_clients(minutes(12));
        sim.run(minutes(12));
        sim.set_every_link(Link::Prompt);
        sim.run(minutes(15));
        assert_eq!(sim.pages(), []);
    }
}

#[test]
fn an_outage_of_kafka_resolves_nothing() {
    for kind in [AlertKind::Stopped, AlertKind::Stalled, AlertKind::Behind] {
        let mut sim = paged_for(kind);
        sim.set_every_link(Link::Silent);
        sim.run(minutes(12));
        assert_eq!(series(&sim), []);
        assert_eq!(sim.subjects(EventKind::AlertLapsed), [kind.label()]);
        sim.set_every_link(Link::Prompt);
        sim.run(minutes(15));
        sim.assert_pages_only(kind);
    }
}

#[test]
fn a_recovery_during_an_outage_resolves_as_soon_as_it_is_seen() {
    let mut sim = paged_for(AlertKind::Stopped);
    sim.set_every_link(Link::Silent);
    sim.kafka.join(GROUP, java("two"));
    sim.run(minutes(7));
    sim.set_every_link(Link::Prompt);
    assert_within(sim.run_until(|sim| !sim.is_paging()), 0..=60);
}

#[test]
fn lag_that_is_unknown_while_kafka_answers_pages() {
    let mut sim = settled([java("one")]);
    sim.kafka.revoke(Right::DescribeGroups);
    sim.kafka.revoke(Right::ReadOffsetsTopic);
    assert_within(sim.run_until(Simulation::is_paging), 600..=660);
    sim.assert_pages_only(AlertKind::LagUnknown);
}

#[test]
fn a_group_that_flaps_and_therefore_stalls_pages_once_with_the_cause() {
    let never_commits = |name| java(name).committing(CommitHabit::Never);
    let mut sim = settled([java("one")]);
    replace(&mut sim, "one", never_commits("stays"));
    storm(&mut sim, &never_commits("visitor"), 30);

    sim.assert_pages_only(AlertKind::Stalled);
    assert_within(sim.pager.pages[0].fired_at - minutes(6), 200..=330);
    assert!(sim.findings(GROUP).contains(&FindingKind::MemberFlapping));

    replace(&mut sim, "stays", java("mended"));
    assert_within(sim.run_until(|sim| !sim.is_paging()), 0..=120);
    sim.run(minutes(10));
    assert_eq!(sim.pages(), [AlertKind::Stalled]);
}

#[test]
fn a_member_that_stalls_until_each_eviction_pages_once() {
    let evicted = java("slow").taking_per_batch(seconds(320));
    let mut sim = settled([java("a"), java("b"), evicted]);
    sim.run(minutes(50));
    sim.assert_pages_only(AlertKind::RebalanceStorm);
}

#[test]
fn a_lone_member_in_a_crash_loop_pages_once() {
    let poison = Poison {
        partition: 0,
        offset: 90,
        is_fatal: true,
    };
    let mut sim = busy(1);
    for _ in 0..60 {
        sim.kafka.join(GROUP, by_hand("one").poisoned_by(poison));
        sim.run(seconds(100));
    }
    assert_eq!(sim.pages().len(), 1, "{:#?}", sim.pager.pages);
    assert!(sim.is_paging());
}

#[test]
fn a_storm_pages_only_while_it_lasts() {
    for visits in 3..=8 {
        let mut sim = settled([java("one")]);
        storm(&mut sim, &java("visitor"), visits);
        let ended_at = sim.elapsed() - seconds(30);
        sim.run(minutes(10));

        let expected = usize::from(visits >= 6);
        assert_eq!(
            sim.pages(),
            vec![AlertKind::RebalanceStorm; expected],
            "{visits}"
        );
        for page in &sim.pager.pages {
            assert!(page.fired_at <= ended_at + seconds(10), "{page:?}");
            assert_within(page.resolved_at.unwrap() - ended_at, 0..=120);
        }
    }
}

#[test]
fn a_restart_during_a_storm_resolves_nothing() {
    let mut sim = settled([java("one")]);
    storm(&mut sim, &java("visitor"), 7);
    sim.restart_lagtail();
    sim.run(seconds(20));
    assert_eq!(series(&sim), [(AlertKind::RebalanceStorm, true)]);
    storm(&mut sim, &java("visitor"), 12);
    sim.assert_pages_only(AlertKind::RebalanceStorm);
}

#[test]
fn a_graver_alert_takes_the_place_of_a_lesser_with_no_gap() {
    let mut sim = paged_for(AlertKind::Behind);
    sim.kafka.close("slow");
    sim.run_while_checking(minutes(20), |sim| assert!(sim.is_paging()));
    assert_eq!(sim.pages(), [AlertKind::Behind, AlertKind::Stopped]);
    assert_eq!(states(&sim), [(AlertKind::Stopped, AlertState::Firing)]);
}

#[test]
fn a_loss_that_is_over_in_a_moment_still_pages() {
    let mut sim = settled([java("one")]);
    sim.kafka.close("one");
    sim.run(minutes(1));
    sim.kafka.delete_records(TOPIC, sim.kafka.end(TOPIC) - 5);
    sim.run(seconds(10));
    sim.kafka.join(GROUP, java("two"));
    sim.run(minutes(1));
    sim.assert_pages_only(AlertKind::LosingData);
    assert_within(sim.run_until(|sim| !sim.is_paging()), 0..=60);
}

#[test]
fn muting_or_deleting_a_group_resolves_its_alert_at_once() {
    let endings: [fn(&mut Simulation); 3] = [
        |sim| sim.set_policy(|policy| policy.alerts = Some(false)),
        |sim| sim.set_policy(|it| it.mute = Some(vec!["KafkaGroupStopped".into()])),
        |sim| sim.kafka.delete_group(GROUP),
    ];
    for ending in endings {
        let mut sim = paged_for(AlertKind::Stopped);
        ending(&mut sim);
        sim.run(seconds(10));
        assert_eq!(series(&sim), [(AlertKind::Stopped, false)]);
        sim.run(minutes(30));
        assert_eq!(
            (sim.pages(), series(&sim)),
            (vec![AlertKind::Stopped], vec![])
        );
    }
}

#[test]
fn a_muted_alert_leaves_the_others() {
    let mut sim = settled([java("one")]);
    sim.set_policy(|policy| {
        policy.mute = Some(vec!["KafkaGroupStopped".into()]);
        policy.max_lag = Some(minutes(15));
    });
    sim.kafka.close("one");
    assert_within(sim.run_until(Simulation::is_paging), 1190..=1220);
    sim.assert_pages_only(AlertKind::Behind);
}

#[test]
fn an_alert_whose_team_changes_resolves_for_the_old_one() {
    let mut sim = paged_for(AlertKind::Stopped);
    sim.set_policy(|it| it.labels = [("team".into(), "search".into())].into());
    sim.run(seconds(10));
    let [old, new] = &sim.pager.pages[..] else {
        panic!("{:#?}", sim.pager.pages);
    };
    assert!(old.resolved_at.is_some() && new.resolved_at.is_none());
    assert_eq!(new.labels["team"], "search");
}

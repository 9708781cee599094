//! How often the reason for a departure is right, over the clients and habits that people have.

use super::*;
use crate::core::members::rebalance::{Departure, Reason};
use crate::simulator::client::Poison;

#[derive(Debug, Default)]
struct Score {
    right: usize,
    unknown: usize,
}

impl Score {
    #[track_caller]
    fn add(&mut self, departure: &Departure, truth: Reason, client: &Client) {
        if departure.probable_reason == Reason::Unknown {
            self.unknown += 1;
        } else {
            assert_eq!(
                departure.probable_reason, truth,
                "{client:?}: {departure:?}"
            );
            self.right += 1;
        }
    }

    #[track_caller]
    fn assert_percent_right(&self, least: usize) {
        println!("{self:?}");
        assert!(
            self.right * 100 >= (self.right + self.unknown) * least,
            "{self:?}"
        );
    }
}

/// Each common client with its default commits, and with a commit after each batch.
fn clients() -> impl Iterator<Item = Client> {
    common_clients().flat_map(|client| {
        let client = client.named("leaves");
        [
            client.clone(),
            client.committing(CommitHabit::AfterEachBatch),
        ]
    })
}

fn start(flags: &[(&'static str, &'static str)], interval: Span, client: &Client) -> Simulation {
    let mut sim = Simulation::with_flags(1, flags);
    sim.kafka.create_topic(TOPIC, 4).traffic = Some(Traffic::every(interval));
    sim.kafka.join(GROUP, client.named("stays"));
    sim
}

fn departures(sim: &Simulation) -> Vec<Departure> {
    let history = sim.detail(GROUP).history;
    history
        .iter()
        .flat_map(|rebalance| rebalance.left.clone())
        .collect()
}

fn score_single_departures(flags: &[(&'static str, &'static str)]) -> Score {
    let mut score = Score::default();
    for client in clients() {
        for (interval, phase) in PACES {
            for (end, truth) in ENDINGS {
                let mut sim = start(flags, interval, &client);
                sim.kafka.join(GROUP, client.clone());
                sim.run(seconds(100) + phase);
                end(&mut sim.kafka, "leaves");
                sim.run_until(|sim| !departures(sim).is_empty());
                score.add(&departures(&sim)[0], truth, &client);
            }
        }
    }
    score
}

#[test]
fn single_departures_are_mostly_right_and_never_wrong() {
    score_single_departures(&[]).assert_percent_right(85);
}

#[test]
fn with_the_broker_s_log_nearly_all_single_departures_are_right() {
    score_single_departures(WITH_BROKER_LOG).assert_percent_right(95);
}

/// Makes the client's departures, five or so.
type Loop = fn(&mut Simulation, &Client);

fn killed_and_soon_back(sim: &mut Simulation, client: &Client) {
    for _ in 0..5 {
        sim.kafka.join(GROUP, client.clone());
        sim.run(seconds(90));
        sim.kafka.crash("leaves");
        sim.run(seconds(10));
    }
}

fn evicted_on_its_first_batch(sim: &mut Simulation, client: &Client) {
    sim.kafka
        .join(GROUP, client.clone().taking_per_batch(seconds(360)));
    sim.run(minutes(30));
}

fn closed_and_restarted(sim: &mut Simulation, client: &Client) {
    for _ in 0..5 {
        sim.kafka.join(GROUP, client.clone());
        sim.run(seconds(30));
        sim.kafka.close("leaves");
        sim.run(seconds(20));
    }
}

fn throws_on_a_record(sim: &mut Simulation, client: &Client) {
    sim.kafka.close("stays");
    let poison = Poison {
        partition: 1,
        offset: 0,
        is_fatal: true,
    };
    for _ in 0..5 {
        sim.kafka.join(GROUP, client.clone().poisoned_by(poison));
        sim.run(seconds(20));
    }
}

fn score_loops(flags: &[(&'static str, &'static str)]) -> Score {
    let loops: [(Loop, Reason); 4] = [
        (killed_and_soon_back, Reason::SessionTimeout),
        (evicted_on_its_first_batch, Reason::PollTimeout),
        (closed_and_restarted, Reason::Clean),
        (throws_on_a_record, Reason::Clean),
    ];
    let mut score = Score::default();
    for client in clients() {
        for (run_loop, truth) in loops {
            let mut sim = start(flags, seconds(1), &client);
            run_loop(&mut sim, &client);
            sim.run(minutes(1));
            let departures = departures(&sim);
            assert!(departures.len() >= 4, "{client:?}: {truth:?}");
            for departure in &departures {
                score.add(departure, truth, &client);
            }
        }
    }
    score
}

#[test]
fn loops_are_mostly_right_and_never_wrong() {
    score_loops(&[]).assert_percent_right(85);
}

#[test]
fn with_the_broker_s_log_nearly_all_loops_are_right() {
    score_loops(WITH_BROKER_LOG).assert_percent_right(95);
}

fn departure_after_a_quiet_spell(
    flags: &[(&'static str, &'static str)],
    client: &Client,
    quiet_for: Span,
    end: Ending,
) -> Departure {
    let mut sim = start(flags, seconds(1), client);
    sim.kafka.join(GROUP, client.clone());
    sim.run(seconds(60));
    sim.kafka.topic(TOPIC).traffic = None;
    sim.run(quiet_for);
    end(&mut sim.kafka, "leaves");
    sim.run_until(|sim| !departures(sim).is_empty());
    departures(&sim).remove(0)
}

/// Whether another ending, at another moment, gives the same silence and the same evidence.
fn has_a_twin(
    flags: &[(&'static str, &'static str)],
    client: &Client,
    departure: &Departure,
    truth: Reason,
) -> bool {
    let silence = |departure: &Departure| departure.since_last_commit_seconds.unwrap() as i64;
    let without_figures = |departure: &Departure| {
        let (_, argument) = departure.explanation.split_once("last commit").unwrap();
        argument.to_owned()
    };
    let mut other_endings = ENDINGS.into_iter().filter(|&(_, reason)| reason != truth);
    other_endings.any(|(end, _)| {
        let at_once = departure_after_a_quiet_spell(flags, client, seconds(10), end);
        let quiet_for = seconds(10 + silence(departure) - silence(&at_once));
        let twin = departure_after_a_quiet_spell(flags, client, quiet_for, end);
        (silence(&twin) - silence(departure)).abs() <= 5
            && without_figures(&twin) == without_figures(departure)
    })
}

/// A client that has nothing to read shows little, but must not be misjudged.
#[test]
fn on_a_quiet_topic_a_reason_is_unknown_only_where_two_endings_look_alike() {
    for flags in [&[][..], WITH_BROKER_LOG] {
        let mut score = Score::default();
        for client in clients() {
            for quiet_for in [20, 50, 400].map(seconds) {
                for (end, truth) in ENDINGS {
                    let departure = departure_after_a_quiet_spell(flags, &client, quiet_for, end);
                    score.add(&departure, truth, &client);
                    if departure.probable_reason == Reason::Unknown {
                        // The offsets topic shows a member's protocol, but not its library.
                        let mut alike = clients().filter(|other| other.protocol == client.protocol);
                        assert!(
                            alike.any(|other| has_a_twin(flags, &other, &departure, truth)),
                            "{client:?}: {departure:?}"
                        );
                    }
                }
            }
        }
        println!("{score:?}");
    }
}

#[test]
fn a_java_member_that_hangs_on_a_quiet_topic_s_one_record_is_timed_from_that_record() {
    for client in clients().filter(|client| client.library == Library::Java) {
        let mut sim = start(&[], seconds(1), &client);
        sim.kafka.join(GROUP, client.clone());
        sim.run(seconds(60));
        sim.kafka.topic(TOPIC).traffic = None;
        sim.run(minutes(10));
        sim.kafka.set_time_per_record("leaves", hours(1));
        sim.kafka.produce(TOPIC, 1);
        sim.run_until(|sim| !departures(sim).is_empty());
        let departure = &departures(&sim)[0];
        assert_eq!(
            departure.probable_reason,
            Reason::PollTimeout,
            "{departure:?}"
        );
    }
}

#[test]
fn a_member_that_fails_at_once_is_not_told_to_take_a_static_id() {
    let mut sim = start(&[], seconds(1), &java("stays"));
    for _ in 0..12 {
        sim.kafka
            .join(GROUP, java("leaves").committing(CommitHabit::Never));
        sim.run(seconds(8));
        sim.kafka.close("leaves");
        sim.run(seconds(12));
    }
    let words = sim.words_of(FindingKind::MemberFlapping);
    assert_says(&words, "exception");
    assert!(!words.contains("group.instance.id"));
}

//! What happens in the field test.

use crate::core::base::time::Span;
use crate::simulator::client::{COMMON_CLIENTS, Client, CommitHabit, Library, Poison, Protocol};

pub const LENGTH: Span = Span::from_mins(21);
/// After the first groups have formed, so that there is a log to replay.
pub const LAGTAIL_STARTS: Span = Span::from_secs(45);

/// One of the script's topics.
pub struct Topic {
    pub name: &'static str,
    pub partitions: i32,
    /// How often each partition gets a record.
    pub interval: Option<Span>,
    /// How many times as many the first partition gets.
    pub skew: usize,
    pub retention: Option<Span>,
    /// How many records it has from before the script, and how far apart they are.
    pub history: Option<(u32, Span)>,
}

pub const BUSY_TOPIC: &str = "orders";
/// It has one partition, so that a slow reader starves none.
const NARROW_TOPIC: &str = "payments";
const NARROW_INTERVAL: Span = Span::from_millis(250);
const OLD_TOPIC: &str = "invoices";
pub const EXPIRING_TOPIC: &str = "ledger";
const SPARSE_TOPIC: &str = "refunds";
const DELAYED_TOPIC: &str = "clicks";
const SKEWED_TOPIC: &str = "carts";
const EVEN_TOPIC: &str = "mails";
const THIN_TOPIC: &str = "visits";
pub const HELD_TOPIC: &str = "transfers";
const SHORT_LIVED_TOPIC: &str = "events";

pub fn topics() -> Vec<Topic> {
    let busy = |name, partitions, interval| Topic {
        name,
        partitions,
        interval: Some(interval),
        skew: 1,
        retention: None,
        history: None,
    };
    let old = |name| Topic {
        name,
        partitions: 1,
        interval: None,
        skew: 1,
        retention: None,
        history: Some((400, at(1, 0))),
    };
    vec![
        busy(BUSY_TOPIC, 4, at(0, 1)),
        busy(NARROW_TOPIC, 1, NARROW_INTERVAL),
        busy(SPARSE_TOPIC, 1, at(0, 5)),
        Topic {
            history: Some((300, at(0, 1))),
            ..busy(DELAYED_TOPIC, 1, at(0, 1))
        },
        Topic {
            skew: 9,
            ..busy(SKEWED_TOPIC, 2, at(0, 2))
        },
        busy(HELD_TOPIC, 1, at(0, 2)),
        busy(EVEN_TOPIC, 2, at(0, 1)),
        busy(THIN_TOPIC, 6, at(0, 8)),
        // Its first record is due for deletion a few minutes after the script ends.
        Topic {
            history: Some((10, at(1, 0))),
            retention: Some(at(36, 0)),
            ..busy(SHORT_LIVED_TOPIC, 1, at(0, 5))
        },
        old(OLD_TOPIC),
        old(EXPIRING_TOPIC),
    ]
}

impl Topic {
    /// Of the records from before the script, oldest first.
    pub fn ages(&self) -> impl Iterator<Item = Span> {
        let (records, apart) = self.history.unwrap_or_default();
        (1..=records).rev().map(move |steps| apart * steps)
    }
}

pub enum Action {
    Join {
        group: String,
        client: Client,
    },
    Close(String),
    Crash(String),
    Hang(String),
    /// From outside the group.
    Commit {
        group: &'static str,
        topic: &'static str,
        offset: i64,
    },
    /// As an operator does with Kafka's own tool.
    ResetToLatest(&'static str),
    ExpireRecordsBefore(i64),
    LeaveATransactionOpen,
}

pub const fn at(minutes: i64, seconds: i64) -> Span {
    Span::from_secs(minutes * 60 + seconds)
}

/// Each kind of group, once for each common client.
pub fn groups(kind: &str) -> impl Iterator<Item = (String, Library, Protocol)> {
    COMMON_CLIENTS.into_iter().map(move |(library, protocol)| {
        (
            format!("{kind}-{library:?}-{protocol:?}").to_lowercase(),
            library,
            protocol,
        )
    })
}

type Timetable = Vec<(Span, Action)>;

/// In order of time.
pub fn actions() -> Timetable {
    let mut actions = Vec::new();
    for part in [
        comings_and_goings(),
        rhythms(),
        deploys(),
        bad_readers(),
        bad_offsets(),
        delays(),
        diagnoses(),
        slow_handlers(),
        outside_causes(),
    ] {
        actions.extend(part);
    }
    actions.sort_by_key(|(at, _)| *at);
    actions
}

fn join(group: &str, client: Client) -> Action {
    Action::Join {
        group: group.into(),
        client,
    }
}

/// A group of one Java member, which has the group's name.
fn alone(group: &str, topic: &str, habits: impl Fn(Client) -> Client) -> Action {
    join(group, habits(Client::java(group, topic)))
}

fn comings_and_goings() -> Timetable {
    let mut actions = Vec::new();
    for (group, library, protocol) in groups("churning") {
        let name = |role: &str| format!("{group}-{role}");
        let joins = |role| {
            join(
                &group,
                Client::new(library, protocol, &name(role), BUSY_TOPIC),
            )
        };
        actions.extend([
            (at(0, 0), joins("stays")),
            (at(2, 0), joins("closes")),
            (at(4, 0), Action::Close(name("closes"))),
            (at(5, 30), joins("crashes")),
            (at(7, 30), Action::Crash(name("crashes"))),
            (at(10, 0), joins("hangs")),
            (at(12, 0), Action::Hang(name("hangs"))),
        ]);
    }
    for (group, library, protocol) in groups("stopping") {
        actions.push((
            at(0, 0),
            join(&group, Client::new(library, protocol, &group, BUSY_TOPIC)),
        ));
        actions.push((at(6, 0), Action::Close(group)));
    }
    for name in ["crowded-1", "crowded-2"] {
        actions.push((at(0, 0), join("crowded", Client::java(name, OLD_TOPIC))));
    }

    let abandoned = "console-consumer-48213";
    actions.push((at(0, 0), alone(abandoned, BUSY_TOPIC, |client| client)));
    actions.push((at(1, 0), Action::Close(abandoned.into())));
    actions
}

fn rhythms() -> Timetable {
    let rarely = |client: Client| client.committing(CommitHabit::InPoll(at(3, 0)));
    let mut actions = vec![(at(0, 0), alone("rare-commits", BUSY_TOPIC, rarely))];
    for minute in [0, 4, 8, 12, 16, 20] {
        actions.push((at(minute, 20), alone("job", BUSY_TOPIC, |client| client)));
        actions.push((at(minute, 45), Action::Close("job".into())));
    }
    for minute in [1, 4, 7] {
        actions.push((
            at(minute, 5),
            alone("missed-job", BUSY_TOPIC, |client| client),
        ));
        actions.push((at(minute, 30), Action::Close("missed-job".into())));
    }
    actions
}

fn deploys() -> Timetable {
    let mut actions = Vec::new();
    let deploys = [
        ("deploys-classic", Protocol::Eager, at(0, 15)),
        ("deploys-kip848", Protocol::Kip848, at(0, 4)),
    ];
    for (group, protocol, step) in deploys {
        let name = |pod: u32| format!("{group}-{pod}");
        let joins = |pod| join(group, Client::java(&name(pod), BUSY_TOPIC).using(protocol));
        for pod in 0..4 {
            actions.push((at(0, 0), joins(pod)));
        }
        // All four are replaced twice.
        for pod in 0..8 {
            let time = at(13, 0) + step * (pod * 2);
            actions.push((time, joins(pod + 4)));
            actions.push((time + step, Action::Close(name(pod))));
        }
    }

    actions.push((at(0, 0), alone("autoscaled", BUSY_TOPIC, |client| client)));
    for minute in [6, 10, 14] {
        for (name, second) in [("autoscaled-1", 20), ("autoscaled-2", 40)] {
            actions.push((
                at(minute, second),
                join("autoscaled", Client::java(name, BUSY_TOPIC)),
            ));
            actions.push((at(minute + 2, second), Action::Close(name.into())));
        }
    }

    actions.push((at(0, 0), alone("restless", BUSY_TOPIC, |client| client)));
    for minute in 10..20 {
        let visitor = Client::java("restless-2", BUSY_TOPIC);
        actions.push((at(minute, 10), join("restless", visitor)));
        actions.push((at(minute, 40), Action::Close("restless-2".into())));
    }
    actions
}

fn bad_readers() -> Timetable {
    let by_hand = |client: Client| client.committing(CommitHabit::AfterEachBatch);
    let at_half_the_rate = |client: Client| client.taking(NARROW_INTERVAL * 2);
    let librdkafka = Client::new(
        Library::Librdkafka,
        Protocol::Eager,
        "slow-librdkafka",
        NARROW_TOPIC,
    );
    let one_short = |client: Client| {
        client
            .committing(CommitHabit::OneShort)
            .in_batches_of(10)
            .taking(Span::from_millis(300))
    };
    let evicted = Client::java("evicted-3", BUSY_TOPIC).taking_per_batch(at(0, 320));

    let actions = [
        join("slow-librdkafka", at_half_the_rate(librdkafka)),
        alone("slow-java", NARROW_TOPIC, at_half_the_rate),
        // It is hours behind, on records that only look-ups can time.
        alone("archiver", OLD_TOPIC, |client| {
            by_hand(client).in_batches_of(2).taking(at(0, 2))
        }),
        alone("stuck-on-first", BUSY_TOPIC, |client| {
            by_hand(client).stuck_on(1)
        }),
        alone("never-commits", BUSY_TOPIC, |client| {
            client.committing(CommitHabit::Never)
        }),
        alone("one-short", OLD_TOPIC, one_short),
        join("evicted", Client::java("evicted-1", BUSY_TOPIC)),
        join("evicted", Client::java("evicted-2", BUSY_TOPIC)),
        join("evicted", evicted),
    ];
    actions
        .into_iter()
        .map(|action| (at(0, 0), action))
        .collect()
}

fn diagnoses() -> Timetable {
    let taking = |name, topic, millis| {
        Client::java(name, topic)
            .in_batches_of(5)
            .taking(Span::from_millis(millis))
    };
    let poisoned = |name: &str, is_fatal| {
        let poison = Poison {
            partition: 1,
            offset: 90,
            is_fatal,
        };
        Client::java(name, BUSY_TOPIC)
            .committing(CommitHabit::AfterEachBatch)
            .poisoned_by(poison)
    };
    let long_batches = |client: Client| {
        client
            .committing(CommitHabit::AfterEachBatch)
            .taking_per_batch(at(4, 0))
    };
    let mut actions = vec![
        (at(0, 0), join("hot", taking("hot-1", SKEWED_TOPIC, 500))),
        (at(0, 0), join("hot", taking("hot-2", SKEWED_TOPIC, 500))),
        (
            at(0, 0),
            join("one-slow", taking("one-slow-1", EVEN_TOPIC, 0)),
        ),
        (
            at(0, 0),
            join("one-slow", taking("one-slow-2", EVEN_TOPIC, 2000)),
        ),
        (
            at(0, 0),
            join("all-slow", taking("all-slow-1", EVEN_TOPIC, 2000)),
        ),
        (
            at(0, 0),
            join("all-slow", taking("all-slow-2", EVEN_TOPIC, 2000)),
        ),
        (at(0, 0), alone("long-batches", SPARSE_TOPIC, long_batches)),
        (at(0, 0), commit("at-risk", SHORT_LIVED_TOPIC, 0)),
        (at(0, 5), commit("at-risk", SHORT_LIVED_TOPIC, 0)),
        (at(0, 0), join("poisoned", poisoned("poisoned-1", false))),
        (at(6, 0), join("poisoned", poisoned("poisoned-2", false))),
        (at(6, 20), Action::Close("poisoned-1".into())),
        (at(0, 0), join("throwing", poisoned("throwing", true))),
        // A mended version.
        (at(6, 0), alone("throwing", BUSY_TOPIC, |client| client)),
    ];
    for restart in 0..12 {
        let time = at(2, 0) + at(0, 20) * restart;
        actions.push((time, join("throwing", poisoned("throwing", true))));
    }
    actions
}

/// The groups of `slow_handlers` that fall behind.
pub const SLOW_HANDLERS: [&str; 5] = [
    "streams-slow",
    "streams-alone",
    "thin-all-slow",
    "thin-one-slow",
    "slow-in-turn",
];

/// Two members would have to handle a record in under three seconds to keep up with the thin topic.
fn slow_handlers() -> Timetable {
    let slow = at(0, 5);
    let streams =
        |group, name, time| join(group, Client::streams(name, group, THIN_TOPIC).taking(time));
    let plain = |group, name, time| {
        join(
            group,
            Client::java(name, THIN_TOPIC).in_batches_of(5).taking(time),
        )
    };
    let actions = [
        streams("streams-slow", "streams-slow-1", slow),
        streams("streams-slow", "streams-slow-2", slow),
        streams("streams-alone", "streams-alone", slow),
        streams("streams-well", "streams-well", Span::ZERO),
        plain("thin-all-slow", "thin-all-slow-1", slow),
        plain("thin-all-slow", "thin-all-slow-2", slow),
        plain("thin-one-slow", "thin-one-slow-1", Span::ZERO),
        plain("thin-one-slow", "thin-one-slow-2", slow),
        // It reads at half the rate of writing, one partition after another.
        alone("slow-in-turn", BUSY_TOPIC, |client| Client {
            drains_in_turn: true,
            ..client.taking(Span::from_millis(500))
        }),
        alone("late-first-commit", BUSY_TOPIC, |client| {
            client.committing(CommitHabit::InPoll(at(4, 0)))
        }),
    ];
    Vec::from(actions.map(|action| (at(0, 0), action)))
}

fn outside_causes() -> Timetable {
    let overlong_batches = |client: Client| {
        client
            .committing(CommitHabit::AfterEachBatch)
            .taking_per_batch(at(6, 0))
    };
    vec![
        (at(0, 0), alone("looping", NARROW_TOPIC, overlong_batches)),
        (at(0, 0), alone("held-back", HELD_TOPIC, |client| client)),
        (at(2, 0), Action::LeaveATransactionOpen),
    ]
}

fn commit(group: &'static str, topic: &'static str, offset: i64) -> Action {
    Action::Commit {
        group,
        topic,
        offset,
    }
}

fn delays() -> Timetable {
    let mut actions = vec![
        (at(0, 0), alone("sparse", SPARSE_TOPIC, |client| client)),
        // From 50 minutes behind to 5, and then to none.
        (at(3, 10), commit("jumper", OLD_TOPIC, 353)),
        (at(3, 40), commit("jumper", OLD_TOPIC, 399)),
        (at(4, 10), commit("jumper", OLD_TOPIC, 400)),
    ];

    // It stays 300 seconds behind, and commits every 4.5 to 5.5 seconds.
    let mut random = fastrand::Rng::with_seed(1);
    let mut time = Span::ZERO;
    while time < LENGTH {
        let offset = time.as_millis() / 1000;
        actions.push((time, commit("steady", DELAYED_TOPIC, offset)));
        time += Span::from_millis(random.i64(4500..=5500));
    }
    actions
}

fn bad_offsets() -> Timetable {
    vec![
        (at(0, 0), alone("reset", BUSY_TOPIC, |client| client)),
        (at(1, 20), Action::Close("reset".into())),
        (at(2, 40), Action::ResetToLatest("reset")),
        (at(3, 0), alone("reset", BUSY_TOPIC, |client| client)),
        (at(1, 30), commit("migrated", OLD_TOPIC, 5000)),
        (at(8, 0), commit("expired", EXPIRING_TOPIC, 100)),
        (at(9, 0), Action::ExpireRecordsBefore(300)),
        (
            at(9, 46),
            alone("expired", EXPIRING_TOPIC, Client::resetting_to_latest),
        ),
    ]
}

pub fn is_going_to_crash(client: &str) -> bool {
    let crashes_it = |action: &Action| matches!(action, Action::Crash(name) if name == client);
    actions().iter().any(|(_, action)| crashes_it(action))
}

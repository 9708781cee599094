//! The manual's rules, each beside its near misses, at default timings.

mod alerts;
mod bad_nights;
mod blindness;
mod blocked;
mod broker_log;
mod causes;
mod clocks;
mod connect;
mod departures;
mod events;
mod failures;
mod findings;
mod frameworks;
mod healthy;
mod history;
mod incidents;
mod jobs;
mod jumps;
mod loops;
mod losing_ground;
mod losses;
mod moves;
mod offsets;
mod pauses;
mod polled_rebalances;
mod polling;
mod probes;
mod reasons;
mod restarts;
mod rivals;
mod seconds;
mod share;
mod status;
mod throughput;
mod topics;
mod transactions;
mod troubles;
mod workloads;
mod zookeeper;

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Simulation;
use super::client::{COMMON_CLIENTS, Client, CommitHabit, Library, Protocol};
use super::kafka::{BROKERS, COORDINATOR, DATA_BROKER, Kafka, Link, Right, SPARE_BROKER, Traffic};
use super::truth::Content;
use crate::core::base::events::{Event, EventFilter, EventKind};
use crate::core::base::time::Span;
use crate::core::cluster::policy::Policy;
use crate::core::group::view::TopicView;
use crate::core::judge::alerts::AlertKind;
use crate::core::judge::findings::FindingKind;
use crate::core::judge::status::Status;
use crate::core::members::rebalance::{Reason, Rebalance};
use crate::core::progress::skips::Skip;

const WITH_BROKER_LOG: &[(&str, &str)] = &[("broker-log", "server.log")];

/// Most scenarios have one group, which reads one topic.
const GROUP: &str = "billing";
const TOPIC: &str = "orders";

type Ending = fn(&mut Kafka, &str);

const ENDINGS: [(Ending, Reason); 3] = [
    (Kafka::close, Reason::Clean),
    (Kafka::crash, Reason::SessionTimeout),
    (Kafka::hang, Reason::PollTimeout),
];

const fn millis(count: i64) -> Span {
    Span::from_millis(count)
}

const fn seconds(count: i64) -> Span {
    Span::from_secs(count)
}

const fn minutes(count: i64) -> Span {
    Span::from_mins(count)
}

const fn hours(count: i64) -> Span {
    Span::from_hours(count)
}

/// A topic that nobody writes to.
fn quiet(partitions: usize) -> Simulation {
    let mut sim = Simulation::new(1);
    sim.kafka.create_topic(TOPIC, partitions);
    sim
}

/// A topic that gets a record a second on each partition.
fn busy(partitions: usize) -> Simulation {
    let mut sim = quiet(partitions);
    sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(seconds(1)));
    sim
}

/// How often each partition gets a record, and how far into a refresh the scenario begins.
const PACES: [(Span, Span); 3] = [
    (millis(200), millis(0)),
    (seconds(1), millis(1700)),
    (seconds(15), millis(3900)),
];

fn at_each_pace(partitions: usize) -> impl Iterator<Item = Simulation> {
    PACES.into_iter().map(move |(interval, phase)| {
        let mut sim = quiet(partitions);
        sim.run(phase);
        sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(interval));
        sim
    })
}

/// Each pace with each common client, which is named "one" and has yet to join.
fn sweep(partitions: usize) -> impl Iterator<Item = (Simulation, Client)> {
    COMMON_CLIENTS
        .into_iter()
        .flat_map(move |(library, protocol)| {
            at_each_pace(partitions)
                .map(move |sim| (sim, Client::new(library, protocol, "one", TOPIC)))
        })
}

/// Each common client, named "one".
fn common_clients() -> impl Iterator<Item = Client> {
    COMMON_CLIENTS
        .into_iter()
        .map(|(library, protocol)| Client::new(library, protocol, "one", TOPIC))
}

fn java(name: &str) -> Client {
    Client::java(name, TOPIC)
}

/// A busy topic of four partitions, which these members have been reading for six minutes: longer
/// than any window.
fn settled(members: impl IntoIterator<Item = Client>) -> Simulation {
    let mut sim = busy(4);
    for client in members {
        sim.kafka.join(GROUP, client);
    }
    sim.run(minutes(6));
    sim
}

impl Simulation {
    /// Starts a lagtail with these flags in place of the one that runs.
    fn restart_with(&mut self, flags: &[(&'static str, &'static str)]) {
        self.flags = flags.into();
        self.restart_lagtail();
    }

    /// The group's figures for the topic.
    #[track_caller]
    fn topic(&self) -> TopicView {
        let mut topics = self.view(GROUP).topics.into_iter();
        topics.find(|topic| &*topic.name == TOPIC).unwrap()
    }

    #[track_caller]
    fn lag(&self) -> Option<i64> {
        self.view(GROUP).lag()
    }

    #[track_caller]
    fn age(&self) -> Option<Span> {
        self.view(GROUP).max_age()
    }

    #[track_caller]
    fn newest_rebalance(&self) -> Arc<Rebalance> {
        self.detail(GROUP).history.pop().unwrap()
    }

    #[track_caller]
    fn time_until_status(&mut self, status: Status) -> Span {
        self.run_until(|sim| sim.status(GROUP) == Some(status))
    }

    #[track_caller]
    fn time_until_raised(&mut self, kind: FindingKind) -> Span {
        self.run_until(|sim| sim.findings(GROUP).contains(&kind))
    }

    /// All that a raised finding says, as one text.
    #[track_caller]
    fn words_of(&self, kind: FindingKind) -> String {
        let findings = self.view(GROUP).findings;
        let finding = findings
            .iter()
            .find(|finding| finding.kind == kind)
            .expect("it is raised");
        format!(
            "{} {}",
            finding.rule.evidence().join(" "),
            finding.rule.advice()
        )
    }

    #[track_caller]
    fn raises_only_for(&mut self, allowed: &[FindingKind], length: Span) {
        self.run_while_checking(length, |sim| {
            for finding in sim.view(GROUP).findings {
                assert!(allowed.contains(&finding.kind), "{finding:?}");
            }
        });
    }

    /// Raises this finding in time and no other, and keeps it up for five minutes.
    #[track_caller]
    fn is_diagnosed_with(&mut self, kind: FindingKind, within: Span) {
        self.raises_only_for(&[kind], within);
        self.run_while_checking(minutes(5), |sim| assert_eq!(sim.findings(GROUP), [kind]));
    }

    #[track_caller]
    fn skipped(&self, how: Skip) -> u64 {
        self.view(GROUP).logged.unwrap().skipped[how as usize]
    }

    /// Commits every five seconds without joining, gaining this many offsets each time.
    fn commit_steadily(&mut self, gain: i64, length: Span) {
        let until = self.elapsed() + length;
        while self.elapsed() < until {
            let commit = self
                .kafka
                .truth()
                .latest_commit(GROUP, TOPIC, 0)
                .unwrap_or(0);
            self.kafka.commit(GROUP, TOPIC, commit + gain);
            self.run(seconds(5));
        }
    }

    /// Oldest first.
    fn events(&self) -> Vec<Arc<Event>> {
        let store = self.lagtail().store();
        let mut events = store.events(&EventFilter::default(), usize::MAX);
        events.reverse();
        events
    }

    fn subjects(&self, kind: EventKind) -> Vec<String> {
        let mut events = self.events();
        events.retain(|event| event.key.kind == kind);
        let subject = |event: &Arc<Event>| event.subject.clone().unwrap_or_default();
        events.iter().map(subject).collect()
    }

    /// It has been raised once, has never ended since, and is served.
    #[track_caller]
    fn assert_raised_once(&self, kind: FindingKind) {
        let mut events = self.events();
        events.retain(|event| event.subject.as_deref() == Some(kind.label()));
        let kinds = Vec::from_iter(events.iter().map(|event| event.key.kind));
        assert_eq!(kinds, [EventKind::FindingRaised], "{events:#?}");
        assert!(self.findings(GROUP).contains(&kind));
    }

    fn set_policy(&self, change: impl Fn(&mut Policy)) {
        let mut policy = Policy::new(regex::Regex::new(GROUP).unwrap());
        change(&mut policy);
        self.lagtail().store().set_policies(vec![policy]);
    }

    /// No group has had a bad status, a finding or an alert.
    #[track_caller]
    fn assert_nothing_was_wrong(&self) {
        let kinds = [
            EventKind::Status,
            EventKind::FindingRaised,
            EventKind::AlertRaised,
        ];
        let mut events = self.events();
        events.retain(|it| kinds.contains(&it.key.kind) && it.subject.as_deref() != Some("ok"));
        assert_eq!(events, []);
    }

    /// What each patience has to show for a group of the same shape that is broken.
    #[track_caller]
    fn pages_within_twenty_minutes(&mut self, kind: AlertKind) {
        assert_within(self.run_until(Self::is_paging), 0..=1200);
        self.run(minutes(10));
        self.assert_pages_only(kind);
    }

    /// All that its bad status says, as one text.
    #[track_caller]
    fn words_of_the_status(&self) -> String {
        let explanation = self.detail(GROUP).explanation.expect("the status is bad");
        format!(
            "{} {}",
            explanation.evidence().join(" "),
            explanation.advice()
        )
    }

    /// Every alert that has fired, oldest first.
    fn pages(&self) -> Vec<AlertKind> {
        self.pager.pages.iter().map(|page| page.kind).collect()
    }

    fn is_paging(&self) -> bool {
        self.pager.pages.iter().any(|it| it.resolved_at.is_none())
    }

    /// This alert has fired once and has not ended, and no other has fired.
    #[track_caller]
    fn assert_pages_only(&self, kind: AlertKind) {
        assert_eq!(self.pages(), [kind], "{:#?}", self.pager.pages);
        assert!(self.is_paging(), "{:#?}", self.pager.pages);
    }

    fn set_every_link(&mut self, link: Link) {
        for broker in BROKERS {
            self.kafka.set_link(broker, link);
        }
    }

    /// No bad status and no finding. It may have no status.
    #[track_caller]
    fn stays_well_for(&mut self, length: Span) {
        self.run_while_checking(length, |sim| {
            assert_eq!(sim.status(GROUP).unwrap_or(Status::Ok), Status::Ok);
            assert_eq!(sim.findings(GROUP), []);
        });
    }

    #[track_caller]
    fn stays_ok_for(&mut self, length: Span) {
        self.run_while_checking(length, |sim| {
            assert_eq!(sim.status(GROUP), Some(Status::Ok))
        });
    }
}

#[track_caller]
fn assert_within(actual: impl Into<Option<Span>>, expected_seconds: RangeInclusive<i64>) {
    let actual = actual.into().expect("it is known");
    let expected = seconds(*expected_seconds.start())..=seconds(*expected_seconds.end());
    assert!(
        expected.contains(&actual),
        "{actual:?} is not within {expected_seconds:?} s"
    );
}

#[track_caller]
fn assert_says(text: &str, expected: &str) {
    assert!(text.contains(expected), "{text}");
}

//! Troubles that never end by themselves, each with its true verdicts.

use super::*;
use crate::simulator::client::Poison;

const MEMBERS: [&str; 2] = ["one", "two"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    None,
    Stopped,
    LosingRecords,
    Poisoned,
    TooFew,
    OneSlow,
    HotKey,
    Crowded,
    Restless,
    NeverCommits,
    Migrated,
}

/// What is true of a group once its trouble has begun.
pub struct Verdicts {
    /// The last is the one that it ends with. `Ok` is not listed.
    pub statuses: &'static [Status],
    /// The first is the cause. The others are true at times.
    pub findings: &'static [FindingKind],
}

impl Trouble {
    pub const ALL: [Self; 11] = [
        Self::None,
        Self::Stopped,
        Self::LosingRecords,
        Self::Poisoned,
        Self::TooFew,
        Self::OneSlow,
        Self::HotKey,
        Self::Crowded,
        Self::Restless,
        Self::NeverCommits,
        Self::Migrated,
    ];

    pub fn verdicts(self) -> Verdicts {
        use FindingKind::*;
        use Status::*;
        let (statuses, findings): (&[_], &[_]) = match self {
            Self::None => (&[], &[]),
            Self::Stopped => (&[Stopped], &[]),
            Self::LosingRecords => (&[Stopped, LosingData], &[RetentionRisk]),
            Self::Poisoned => (&[Stalled], &[BlockedPartition]),
            Self::TooFew => (&[FallingBehind], &[UnderProvisioned]),
            Self::OneSlow => (&[FallingBehind], &[SlowMember]),
            Self::HotKey => (&[FallingBehind], &[HotPartition]),
            Self::Crowded => (&[], &[IdleMembers]),
            Self::Restless => (&[], &[RebalanceStorm, MemberFlapping]),
            Self::NeverCommits => (&[], &[NeverCommitted]),
            Self::Migrated => (&[], &[CommitPastEnd]),
        };
        Verdicts { statuses, findings }
    }

    /// The last is the one that it ends with.
    pub fn alerts(self) -> &'static [AlertKind] {
        use AlertKind::*;
        match self {
            Self::None | Self::Crowded => &[],
            Self::Stopped => &[Stopped],
            Self::LosingRecords => &[Stopped, RetentionRisk, LosingData],
            Self::Poisoned => &[Stalled],
            Self::TooFew | Self::OneSlow | Self::HotKey => &[Behind],
            Self::Restless => &[RebalanceStorm],
            Self::NeverCommits => &[NeverCommitted],
            Self::Migrated => &[CommitPastEnd],
        }
    }

    /// Two members keep up with four partitions, each of which gets a record at this interval.
    pub fn stage(self, seed: u64, client: &Client, interval: Span) -> Simulation {
        let mut sim = Simulation::new(seed);
        let topic = sim.kafka.create_topic(TOPIC, 4);
        topic.traffic = Some(Traffic::every(interval));
        topic.retention = (self == Self::LosingRecords).then_some(minutes(20));

        let mut client = client.clone().taking(interval / 5);
        client.max_poll_records = client.max_poll_records.min(5);
        if self == Self::Poisoned {
            client = client.poisoned_by(Poison {
                partition: 1,
                offset: Self::BEGINS.as_millis() / interval.as_millis(),
                is_fatal: false,
            });
        }
        if self != Self::NeverCommits {
            for name in MEMBERS {
                sim.kafka.join(GROUP, client.named(name));
            }
        }
        sim
    }

    /// How long the group is well before its trouble begins.
    pub const BEGINS: Span = minutes(8);

    pub fn begin(self, kafka: &mut Kafka, client: &Client, interval: Span) {
        match self {
            Self::None | Self::Poisoned | Self::Restless => {}
            Self::Stopped | Self::LosingRecords => MEMBERS.iter().for_each(|it| kafka.close(it)),
            Self::TooFew => {
                for name in MEMBERS {
                    kafka.set_time_per_record(name, interval);
                }
            }
            Self::OneSlow => kafka.set_time_per_record("two", interval),
            Self::HotKey => kafka.topic(TOPIC).traffic = Some(Traffic::every(interval).skewed(9)),
            Self::Crowded => {
                for name in ["three", "four", "five"] {
                    kafka.join(GROUP, client.named(name));
                }
            }
            Self::NeverCommits => kafka.join(GROUP, client.clone().committing(CommitHabit::Never)),
            Self::Migrated => {
                kafka.create_topic("archive", 1);
                kafka.commit(GROUP, "archive", 1000);
                for name in MEMBERS {
                    kafka.subscribe(name, &[TOPIC, "archive"]);
                }
            }
        }
    }

    /// Is called every ten seconds from then on.
    pub fn carry_on(self, kafka: &mut Kafka, client: &Client) {
        match self {
            Self::Restless if kafka.is_running("three") => kafka.close("three"),
            Self::Restless => kafka.join(GROUP, client.named("three")),
            _ => {}
        }
    }
}

//! When watermarks are sampled, and how long each round waits for brokers and for the tail.
//!
//! A round asks every broker at once, and collects their answers. It then pairs each offsets
//! partition as soon as its tail has reached its own watermark, and rests until the next is due.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::sync::Arc;

use crate::core::base::time::{Instant, Now, Span};
use crate::core::base::{Name, OFFSETS_TOPIC, PartitionId, TopicPartition};
use crate::core::cluster::Cluster;
use crate::core::cluster::context::Round;
use crate::core::cluster::scope::Scope;
use crate::core::progress::round::{Asked, PairingAttempt, RoundSummary};

/// How often pairing is tried again while a tail is behind.
const RETRY: Span = Span::from_millis(10);
/// How soon a first commit gets its watermarks, when the next refresh is further off.
const EARLY_ROUND: Span = Span::from_secs(1);

/// The partitions to ask each broker about.
pub type WatermarkRequests = BTreeMap<i32, Vec<TopicPartition>>;

#[derive(Debug)]
pub enum Step {
    BeginRound,
    Pair(PairingAttempt),
    WaitUntil(Instant),
}

enum Phase {
    Collecting,
    Pairing {
        since: Instant,
        retry_at: Instant,
        behind: Option<Vec<PartitionId>>,
    },
    Resting {
        next_round: Instant,
    },
}

/// The schedule of one cluster's rounds.
pub struct Sampling {
    refresh: Span,
    round: Option<Round>,
    phase: Phase,
    asked: Asked,
    topics: Arc<BTreeSet<Name>>,
    /// Brokers that owe an answer, from this round or an earlier one.
    outstanding: BTreeSet<i32>,
    has_unpaired_answers: bool,
    round_requested: bool,
    first_commit_waits: bool,
}

impl Sampling {
    pub fn new(refresh: Span) -> Self {
        Self {
            refresh,
            round: None,
            phase: Phase::Collecting,
            asked: Asked::Nobody,
            topics: Arc::default(),
            outstanding: BTreeSet::new(),
            has_unpaired_answers: false,
            round_requested: false,
            first_commit_waits: false,
        }
    }

    pub fn round(&self) -> Option<Round> {
        self.round
    }

    /// Follows `Step::BeginRound`, with the topics that are in use.
    pub fn set_topics(&mut self, topics: BTreeSet<Name>) {
        self.topics = Arc::new(topics);
    }

    /// The topics that were in use when the latest round began.
    pub fn topics(&self) -> Arc<BTreeSet<Name>> {
        self.topics.clone()
    }

    /// Asks for the next round to follow this one at once.
    pub fn request_round(&mut self) {
        self.round_requested = true;
    }

    /// Brings the next round forward, for an offset that has no lag yet.
    pub fn note_first_commit(&mut self) {
        self.first_commit_waits = true;
    }

    pub fn answered(&mut self, broker: i32) {
        self.outstanding.remove(&broker);
        self.has_unpaired_answers = true;
    }

    /// Neither a slow broker nor a slow tail may hold up the others' partitions for longer.
    fn patience(&self) -> Span {
        (self.refresh / 2).clamp(Span::from_millis(500), Span::from_secs(2))
    }

    pub fn next_step(&mut self, now: Now) -> Step {
        let Some(round) = self.round else {
            return self.begin_round(now);
        };
        let patience = self.patience();
        match &mut self.phase {
            Phase::Collecting => {
                let deadline = round.began.instant + patience;
                if !self.outstanding.is_empty() && now.instant < deadline {
                    return Step::WaitUntil(deadline);
                }
                self.begin_pairing(now)
            }
            Phase::Pairing { retry_at, .. } if now.instant < *retry_at => {
                Step::WaitUntil(*retry_at)
            }
            Phase::Pairing { since, behind, .. } => {
                let waited = now.since(*since);
                Step::Pair(PairingAttempt {
                    round,
                    only: behind.take(),
                    waited,
                    is_last: waited >= patience,
                })
            }
            Phase::Resting { .. } if self.has_unpaired_answers => self.begin_pairing(now),
            Phase::Resting { next_round } => {
                let mut due = *next_round;
                if self.first_commit_waits {
                    due = due.min(round.began.instant + EARLY_ROUND);
                }
                if self.round_requested || now.instant >= due {
                    self.begin_round(now)
                } else {
                    Step::WaitUntil(due)
                }
            }
        }
    }

    fn begin_round(&mut self, now: Now) -> Step {
        let next = self.round.and_then(|round| round.number.checked_add(1));
        self.round = Some(Round {
            number: next.unwrap_or(NonZeroU32::MIN),
            began: now,
        });
        self.phase = Phase::Collecting;
        self.round_requested = false;
        self.first_commit_waits = false;
        Step::BeginRound
    }

    fn begin_pairing(&mut self, now: Now) -> Step {
        self.has_unpaired_answers = false;
        self.phase = Phase::Pairing {
            since: now.instant,
            retry_at: now.instant,
            behind: None,
        };
        self.next_step(now)
    }

    /// Follows `set_topics`. `wanted` is `None` until Kafka has been reached. Returns the
    /// requests to send: a broker that still owes an answer gets no new one.
    pub fn ask(&mut self, wanted: Option<WatermarkRequests>) -> WatermarkRequests {
        self.asked = match &wanted {
            None => Asked::Nobody,
            Some(wanted) if wanted.is_empty() => Asked::Nothing,
            Some(_) => Asked::Brokers,
        };
        let mut requests = wanted.unwrap_or_default();
        requests.retain(|broker, _| !self.outstanding.contains(broker));
        self.outstanding.extend(requests.keys());
        requests
    }

    /// Follows a `Step::Pair` that left these partitions behind.
    pub fn retry_pairing(&mut self, partitions: Vec<PartitionId>, now: Now) {
        if let Phase::Pairing {
            retry_at, behind, ..
        } = &mut self.phase
        {
            *retry_at = now.instant + RETRY;
            *behind = Some(partitions);
        }
    }

    /// Follows the last `Step::Pair`. `polling` says that some offsets partition is being polled.
    pub fn end_pairing(&mut self, round: Round, polling: bool) -> RoundSummary {
        // Polled offsets need a sample taken after them, so the poller then sets the pace.
        let pause = if polling {
            self.refresh * 3 / 2
        } else {
            self.refresh
        };
        self.phase = Phase::Resting {
            next_round: round.began.instant + pause,
        };
        RoundSummary {
            began: round.began.instant,
            asked: self.asked,
            all_answered: self.outstanding.is_empty() && !self.has_unpaired_answers,
            topics: self.topics.clone(),
        }
    }
}

/// The partitions that need watermarks, by leader: those that groups use, those whose series this
/// instance serves, and its own offsets partitions.
pub fn wanted_partitions(
    cluster: &Cluster,
    scope: &Scope,
    topics_in_use: &BTreeSet<Name>,
    own_offsets_partitions: &BTreeSet<PartitionId>,
    sampled_whole: &BTreeSet<Name>,
) -> WatermarkRequests {
    let mut wanted = WatermarkRequests::new();
    for (name, topic) in &cluster.topics {
        let admitted = scope.topics.admits(name);
        let in_use = topics_in_use.contains(name);
        let is_sampled_whole = sampled_whole.contains(name);
        for (number, partition) in (0..).zip(&topic.partitions) {
            let Some(leader) = partition.leader else {
                continue;
            };
            let is_own = &**name == OFFSETS_TOPIC && own_offsets_partitions.contains(&Some(number));
            if is_own
                || is_sampled_whole
                || (admitted && (in_use || scope.serves_partition(cluster, name, partition)))
            {
                wanted
                    .entry(leader)
                    .or_default()
                    .push(TopicPartition::new(name, number));
            }
        }
    }
    wanted
}

//! Facts for the rules' tests. They are about one topic, `orders`, which has two partitions.

use std::collections::VecDeque;
use std::sync::Arc;

use super::measures::speeds::{Estimate, MemberSpeed, MembersNeeded, Speeds, compare_peers};
use super::{GroupFacts, Rule, Verdict};
use crate::core::base::TopicPartition;
use crate::core::base::time::{Now, Span};
use crate::core::cluster::samples::{PartitionSamples, Watermarks};
use crate::core::cluster::{Cluster, Topic};
use crate::core::members::membership::Membership;
use crate::core::members::rebalance::{Cause, Clues, Departure, Rebalance};
use crate::core::progress::committed::{CommitValue, NewCommit};
use crate::core::progress::offsets::Offsets;
use crate::core::progress::partition_lag::PartitionLag;
pub use crate::core::record::member::Member;
use crate::core::record::member::{GroupType, TopicAssignment, TopicRef};

const NOW: i64 = 1000;
const POLL_LIMIT: Span = Span::from_secs(300);

/// The facts only borrow, and a test is short.
fn kept<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

pub fn seconds(count: i64) -> Span {
    Span::from_secs(count)
}

pub fn orders(partition: i32) -> TopicPartition {
    TopicPartition::new(&"orders".into(), partition)
}

#[track_caller]
pub fn words(verdict: Verdict<impl Rule>) -> String {
    let Verdict::Holds(rule) = verdict else {
        panic!("it is {verdict:?}");
    };
    rule.evidence().join(" ")
}

/// A group of which nothing is known.
pub fn facts() -> GroupFacts<'static> {
    with_offsets(kept(Offsets::default()))
}

pub fn with_offsets(offsets: &'static Offsets) -> GroupFacts<'static> {
    let mut cluster = Cluster::default();
    let topic = Topic {
        partitions: vec![Default::default(); 2],
        ..Topic::default()
    };
    cluster.topics.insert("orders".into(), topic);
    let (baselines, rules) = (kept(Offsets::default()), kept(Default::default()));
    GroupFacts::new(
        "billing",
        offsets,
        baselines,
        None,
        kept(cluster),
        rules,
        Now::at_second(NOW),
    )
}

/// One commit, which has been sampled beside this end for so long.
pub fn offsets_standing(commit: i64, end: i64, length: Span) -> &'static Offsets {
    let (rules, began) = (Default::default(), NOW - length.as_millis() / 1000);
    let mut offsets = Offsets::default();
    let at = Now::at_second(began).broker_time();
    offsets.commit(
        "orders",
        None,
        0,
        NewCommit {
            value: CommitValue::new(commit),
            at,
            round: None,
        },
    );
    let committed = offsets.get_mut(&orders(0)).unwrap();
    for second in (began..=NOW).step_by(5) {
        let sample = Watermarks::at_second(second, end).into();
        let mut lag = PartitionLag::new(
            commit,
            seconds(second - began),
            &sample,
            committed.lag(),
            &rules,
        );
        lag.learn(&PartitionSamples::default(), &rules, Now::at_second(second));
        committed.set_lag(lag, &rules);
    }
    kept(offsets)
}

pub fn member(name: &str, partitions: &[i32]) -> Member {
    let topic = TopicRef::Name("orders".into());
    Member {
        poll_timeout: Some(POLL_LIMIT),
        subscription: Some(vec!["orders".into()]),
        assignment: Some(vec![TopicAssignment {
            topic,
            partitions: partitions.into(),
        }]),
        ..Member::new(name, None, name, "host")
    }
}

pub fn with_members(members: impl IntoIterator<Item = Member>) -> GroupFacts<'static> {
    let members = Vec::from_iter(members.into_iter().map(Arc::new));
    let membership = Membership::new(GroupType::Classic, "consumer", "range", members);
    GroupFacts {
        membership: Some(kept(membership)),
        ..facts()
    }
}

/// One client joined and left so many seconds ago, each time without a commit.
pub fn with_stays(stays: &[(i64, i64)]) -> GroupFacts<'static> {
    let rebalance = |ago: i64, cause| Rebalance {
        at: Now::at_second(NOW - ago).broker_time(),
        cause: Some(cause),
        members: 1,
        ..Rebalance::default()
    };
    let mut rebalances = Vec::new();
    for &(joined, left) in stays {
        let who = Member::new(&format!("id-{joined}"), None, "visitor", "host").who;
        let clues = Clues {
            silence: seconds(joined - left),
            session_timeout: seconds(45),
            poll_limit: Some(POLL_LIMIT),
            ..Clues::default()
        };
        rebalances.push(Rebalance {
            joined: vec![who.clone()],
            ..rebalance(joined, Cause::MemberJoined)
        });
        rebalances.push(Rebalance {
            left: vec![Departure::new(who, clues)],
            ..rebalance(left, Cause::MemberLeft)
        });
    }
    rebalances.sort_by_key(|rebalance| rebalance.at);
    let rebalances = VecDeque::from_iter(rebalances.into_iter().map(Arc::new));
    GroupFacts {
        rebalances: Some(kept(rebalances)),
        ..facts()
    }
}

/// What each member reads and is written, on a partition of its own.
pub fn with_speeds(rates: &[(f64, f64)]) -> GroupFacts<'static> {
    let exactly = |value| Estimate { value, error: 0.0 };
    let members = rates.iter().map(|&(read, written)| MemberSpeed {
        who: kept(member("a", &[0]).who),
        partitions: 1,
        read: exactly(read),
        written: exactly(written),
        is_saturated: Verdict::of(read < written),
        peers_read: None,
        owns_a_hot_partition: false,
    });
    let mut group = facts();
    group.measures.speeds = Verdict::Holds(Speeds {
        members: compare_peers(members.collect()),
        needed: Some(MembersNeeded {
            at_least: 4,
            figure: Some(4),
        }),
        ..Speeds::default()
    });
    group
}

//! Why a member probably left. The log does not say, but how long it was silent beforehand often does.

use serde::{Deserialize, Serialize};

use crate::core::cluster::Cluster;
use crate::core::membership::{Identity, Member};
use crate::core::offsets::{Offsets, Slot};
use crate::core::rules::Rules;
use crate::core::words::span;
use crate::core::{Millis, labelled};

labelled! {
    Reason { Clean = "clean", SessionTimeout = "session_timeout", PollTimeout = "poll_timeout", Unknown = "unknown" }
}

/// The others hear of a departure at their next heartbeat, 3 seconds by default, and then have to rejoin.
const NOTICE: Millis = 5000;
const STEADY_COMMITS: u8 = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    #[serde(flatten)]
    pub who: Identity,
    pub probable_reason: Reason,
    pub since_last_commit_seconds: Option<f64>,
    pub session_timeout_seconds: Option<f64>,
    pub poll_timeout_seconds: Option<f64>,
    pub explanation: String,
}

pub struct Scene<'a> {
    pub offsets: &'a Offsets,
    pub cluster: &'a Cluster,
    pub rules: &'a Rules,
    /// When the log showed that the member was gone.
    pub at: Millis,
    /// When the member was first seen in the group. Earlier commits are someone else's.
    pub member_since: Millis,
    /// When polling first saw this classic rebalance open. The member may have left that early.
    pub open_since: Option<Millis>,
}

/// What the member's last commit shows.
struct Silence {
    since: Millis,
    pace: Millis,
    steady: bool,
    /// Whether a healthy member would have gone on committing.
    unexpected: bool,
    /// Whether it went on committing without reading what waited, as a client with a commit timer does when it hangs.
    spinning: bool,
}

pub fn explain(member: &Member, scene: &Scene) -> Departure {
    let session = member
        .session_timeout
        .unwrap_or(scene.rules.broker_session_timeout);
    let silence = silence(member, scene);
    let gap = silence
        .as_ref()
        .map(|silence| (scene.at - silence.since).max(0));
    let (reason, why) = match &silence {
        Some(silence) => classify(silence, session, member.poll_timeout, scene),
        None => (
            Reason::Unknown,
            " with no commit of its own to time it by".into(),
        ),
    };
    let when = gap
        .map(|gap| format!(" {} after its last commit", span(gap)))
        .unwrap_or_default();
    let seconds = |length: Millis| length as f64 / 1000.0;
    let verdict = match reason {
        Reason::Clean => "probably a clean shutdown",
        Reason::SessionTimeout => "probably a crash, a kill or a lost network",
        Reason::PollTimeout => "probably a slow handler",
        Reason::Unknown => "the reason is unknown",
    };
    Departure {
        who: member.who.clone(),
        probable_reason: reason,
        since_last_commit_seconds: gap.map(seconds),
        session_timeout_seconds: Some(seconds(session)),
        poll_timeout_seconds: member.poll_timeout.map(seconds),
        explanation: format!("{} left{when}{why}: {verdict}.", member.who.describe()),
    }
}

fn silence(member: &Member, scene: &Scene) -> Option<Silence> {
    let mut slots: Vec<&Slot> = Vec::new();
    for owned in member.owned() {
        let topic = owned
            .topic
            .name(scene.cluster)
            .and_then(|name| scene.offsets.topic(name));
        slots.extend(
            owned
                .partitions
                .iter()
                .filter_map(|&partition| topic?.slot(partition)),
        );
    }
    slots.retain(|slot| slot.committed_at >= scene.member_since);
    let since = slots.iter().map(|slot| slot.committed_at).max()?;
    // The member was as steady as the busiest of the partitions that it was still committing at the end.
    let kept_up = |slot: &&&Slot| {
        slot.commits >= STEADY_COMMITS && since - slot.committed_at <= slot.pace.into()
    };
    let pace = slots
        .iter()
        .filter(kept_up)
        .map(|slot| Millis::from(slot.pace))
        .min();
    let waiting_since = slots
        .iter()
        .filter_map(|slot| {
            slot.reading
                .as_ref()
                .filter(|reading| reading.commit == slot.commit)?
                .waiting_since()
        })
        .min();
    let soon = pace.unwrap_or(0) + 2 * scene.rules.refresh;
    let on_a_timer = slots
        .iter()
        .any(|slot| slot.repeated && slot.committed_at == since);
    // A replay has no samples to show that records waited. Others reading on in the same topics stands in for them.
    let unsampled = slots.iter().all(|slot| slot.reading.is_none());
    let topics = member
        .owned()
        .iter()
        .filter_map(|owned| scene.offsets.topic(owned.topic.name(scene.cluster)?));
    let others_read_on = topics
        .flat_map(|topic| &topic.slots)
        .any(|slot| slot.moved_at > since.midpoint(scene.at));
    Some(Silence {
        since,
        pace: pace.unwrap_or(0),
        steady: pace.is_some(),
        unexpected: on_a_timer
            || (unsampled && others_read_on)
            || waiting_since.is_some_and(|waiting| waiting <= since + soon),
        spinning: waiting_since.is_some_and(|waiting| waiting < since - soon)
            && slots.iter().all(|slot| slot.moved_at < since - soon),
    })
}

fn classify(
    silence: &Silence,
    session: Millis,
    poll: Option<Millis>,
    scene: &Scene,
) -> (Reason, String) {
    let unknown = |why: &str| (Reason::Unknown, format!(", {why}"));
    if !silence.steady {
        return unknown("and had not been committing steadily");
    }
    if silence.spinning {
        return unknown("but had stopped making progress well before");
    }
    // A session runs from the last heartbeat, which can be a third of it earlier than the last commit.
    let shortest_session = session - (session / 3).min(NOTICE);
    let fits = |gap: Millis| {
        let within =
            |from: Millis, timeout: Millis| (from..=timeout + silence.pace + NOTICE).contains(&gap);
        // A handler can commit part of a batch before it hangs, so the poll limit may strike a little early.
        let poll_from = poll.map(|poll| poll - (poll / 10).max(silence.pace).min(poll / 3));
        [
            gap < shortest_session.min(poll_from.unwrap_or(Millis::MAX)),
            within(shortest_session, session),
            poll_from
                .zip(poll)
                .is_some_and(|(from, poll)| within(from, poll)),
        ]
    };
    let fit = fits(scene.at - silence.since);
    // A slow survivor stretches a classic rebalance, which would make a clean leave look like a timeout.
    if scene
        .open_since
        .is_some_and(|open| scene.at - open > NOTICE && fits(open - silence.since) != fit)
    {
        return unknown("during a long rebalance that hides when it went");
    }
    match fit {
        [true, ..] => (Reason::Clean, ", too soon for either timeout".into()),
        [_, false, false] => unknown("which matches neither of its timeouts"),
        _ if !silence.unexpected => unknown("but may simply have had nothing to read"),
        [_, true, true] => unknown("which matches both its session timeout and its poll limit"),
        [_, true, false] => (
            Reason::SessionTimeout,
            format!(", which matches its {} session timeout", span(session)),
        ),
        [_, false, true] => (
            Reason::PollTimeout,
            format!(", which matches its {} poll limit", span(poll.unwrap_or(0))),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reason(gap: Millis, poll: Millis, unexpected: bool, open_since: Option<Millis>) -> Reason {
        let (offsets, cluster, rules) = Default::default();
        let scene = Scene {
            offsets: &offsets,
            cluster: &cluster,
            rules: &rules,
            at: gap,
            member_since: 0,
            open_since,
        };
        let silence = Silence {
            since: 0,
            pace: 1000,
            steady: true,
            unexpected,
            spinning: false,
        };
        classify(&silence, 10_000, Some(poll), &scene).0
    }

    #[test]
    fn gaps_match_the_timeout_that_caused_them() {
        use Reason::*;
        let reasons = [1200, 10_600, 14_000, 19_000, 28_600, 60_000]
            .map(|gap| reason(gap, 25_000, true, None));
        assert_eq!(
            reasons,
            [
                Clean,
                SessionTimeout,
                SessionTimeout,
                Unknown,
                PollTimeout,
                Unknown
            ]
        );
    }

    #[test]
    fn weak_evidence_is_unknown() {
        assert_eq!(
            reason(27_000, 25_000, false, None),
            Reason::Unknown,
            "a topic that went quiet"
        );
        assert_eq!(
            reason(11_000, 10_000, true, None),
            Reason::Unknown,
            "equal timeouts"
        );
        assert_eq!(
            reason(26_000, 25_000, true, Some(2000)),
            Reason::Unknown,
            "a slow survivor"
        );
    }
}

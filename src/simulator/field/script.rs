//! What happens in the field test, and what lagtail must say of it.

use crate::core::findings::FindingKind;
use crate::core::lag::status::Status;
use crate::core::rebalance::{Cause, Reason};
use crate::core::time::Span;
use crate::core::view::GroupDetail;
use crate::simulator::client::{COMMON_CLIENTS, Client, CommitHabit, Library, Protocol};

pub const LENGTH: Span = Span::from_mins(19);
/// After the first groups have formed, so that there is a log to replay.
pub const LAGTAIL_STARTS: Span = Span::from_secs(45);

/// Each of its partitions gets a record at this interval.
pub const BUSY_TOPIC: &str = "orders";
pub const BUSY_PARTITIONS: i32 = 4;
pub const RECORD_INTERVAL: Span = Span::from_secs(1);

/// It has one partition, which holds a record for each of so many past minutes and gets no more.
pub const OLD_TOPIC: &str = "invoices";
pub const OLD_RECORDS: i64 = 400;

pub enum Action {
    Join { group: String, client: Client },
    Close(String),
    Crash(String),
    Hang(String),
}

fn at(minutes: i64, seconds: i64) -> Span {
    Span::from_secs(minutes * 60 + seconds)
}

/// Each kind of group, once for each common client.
fn groups(kind: &str) -> impl Iterator<Item = (String, Library, Protocol)> {
    COMMON_CLIENTS.into_iter().map(move |(library, protocol)| {
        (
            format!("{kind}-{library:?}-{protocol:?}").to_lowercase(),
            library,
            protocol,
        )
    })
}

/// In order of time.
pub fn actions() -> Vec<(Span, Action)> {
    let mut actions = Vec::new();
    let join = |group: &str, client| Action::Join {
        group: group.into(),
        client,
    };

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

    // It reads at half the rate of writing.
    let slow = Client::new(Library::Librdkafka, Protocol::Eager, "slow", BUSY_TOPIC);
    actions.push((at(0, 0), join("slow", slow.taking(Span::from_millis(500)))));

    // It is hours behind, on records that only look-ups can time.
    let archiver = Client::java("archiver", OLD_TOPIC).committing(CommitHabit::AfterEachBatch);
    actions.push((
        at(0, 0),
        join(
            "archiver",
            archiver.in_batches_of(2).taking(Span::from_secs(2)),
        ),
    ));

    for name in ["crowded-1", "crowded-2"] {
        actions.push((at(0, 0), join("crowded", Client::java(name, OLD_TOPIC))));
    }

    actions.sort_by_key(|(at, _)| *at);
    actions
}

pub fn is_going_to_crash(client: &str) -> bool {
    let crashes_it = |action: &Action| matches!(action, Action::Crash(name) if name == client);
    actions().iter().any(|(_, action)| crashes_it(action))
}

/// Something that must be true of a group throughout a period.
pub struct Expectation {
    pub group: String,
    pub from: Span,
    pub until: Span,
    verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq)]
enum Verdict {
    Status(Option<Status>),
    Findings(Vec<FindingKind>),
    /// Of every rebalance since lagtail started.
    Causes(Vec<Option<Cause>>),
    Reasons(Vec<Reason>),
}

pub fn expectations() -> Vec<Expectation> {
    let mut expectations = Vec::new();
    let mut expect = |group: &str, from, until, verdict| {
        expectations.push(Expectation {
            group: group.into(),
            from,
            until,
            verdict,
        })
    };
    let status = |status| Verdict::Status(Some(status));
    let start = at(1, 0);

    for (group, library, protocol) in groups("churning") {
        expect(&group, start, at(13, 0), status(Status::Ok));
        expect(&group, at(14, 20), at(16, 50), status(Status::Stalled));
        expect(&group, at(18, 10), LENGTH, status(Status::Ok));
        expect(&group, start, LENGTH, Verdict::Findings(Vec::new()));

        let causes = [Some(Cause::MemberJoined), Some(Cause::MemberLeft)].repeat(3);
        // A silence as long as both timeouts together matches neither.
        let only_falls_silent = Client::new(library, protocol, "", "").only_falls_silent();
        let hang = if only_falls_silent {
            Reason::Unknown
        } else {
            Reason::PollTimeout
        };
        let reasons = vec![Reason::Clean, Reason::SessionTimeout, hang];
        expect(&group, at(18, 10), LENGTH, Verdict::Causes(causes));
        expect(&group, at(18, 10), LENGTH, Verdict::Reasons(reasons));
    }
    for (group, ..) in groups("stopping") {
        expect(&group, start, at(7, 0), status(Status::Ok));
        expect(&group, at(8, 15), LENGTH, status(Status::Stopped));
        expect(
            &group,
            at(6, 10),
            LENGTH,
            Verdict::Reasons(vec![Reason::Clean]),
        );
    }
    expect("slow", at(3, 30), at(4, 0), status(Status::FallingBehind));
    expect("archiver", start, LENGTH, status(Status::Ok));
    expect(
        "crowded",
        at(2, 0),
        LENGTH,
        Verdict::Findings(vec![FindingKind::IdleMembers]),
    );
    expectations
}

impl Expectation {
    /// Returns what lagtail says instead, if it is wrong.
    pub fn check(&self, detail: &GroupDetail) -> Result<(), String> {
        let live = || {
            detail
                .history
                .iter()
                .filter(|rebalance| !rebalance.replayed)
        };
        let actual = match self.verdict {
            Verdict::Status(_) => Verdict::Status(detail.view.status),
            Verdict::Findings(_) => Verdict::Findings(
                detail
                    .view
                    .findings
                    .iter()
                    .map(|finding| finding.kind)
                    .collect(),
            ),
            Verdict::Causes(_) => {
                Verdict::Causes(live().map(|rebalance| rebalance.cause).collect())
            }
            Verdict::Reasons(_) => {
                let departures = live().flat_map(|rebalance| &rebalance.left);
                Verdict::Reasons(
                    departures
                        .map(|departure| departure.probable_reason)
                        .collect(),
                )
            }
        };
        if actual == self.verdict {
            Ok(())
        } else {
            Err(format!("{actual:?}, not {:?}", self.verdict))
        }
    }
}

//! What lagtail must say of the field test's groups.

use super::script::{LENGTH, SLOW_HANDLERS, at, groups};
use crate::core::base::time::Span;
use crate::core::group::view::GroupDetail;
use crate::core::judge::findings::FindingKind;
use crate::core::judge::status::Status;
use crate::core::members::rebalance::{Cause, Reason};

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
    IsOk(bool),
    Findings(Vec<FindingKind>),
    /// Of every rebalance since lagtail started.
    Causes(Vec<Option<Cause>>),
    Reasons(Vec<Reason>),
    HasSeconds(bool),
    MembersNeeded(Option<usize>),
    /// Some finding's evidence has these words.
    Says(Option<&'static str>),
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

    for (group, ..) in groups("churning") {
        expect(&group, start, at(13, 0), status(Status::Ok));
        expect(&group, at(14, 20), at(16, 50), status(Status::Stalled));
        expect(&group, at(18, 10), LENGTH, status(Status::Ok));
        expect(&group, start, LENGTH, Verdict::Findings(Vec::new()));

        let causes = [Some(Cause::MemberJoined), Some(Cause::MemberLeft)].repeat(3);
        let reasons = vec![Reason::Clean, Reason::SessionTimeout, Reason::PollTimeout];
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
    for group in ["slow-librdkafka", "slow-java"] {
        expect(group, at(6, 0), LENGTH, status(Status::FallingBehind));
    }
    for group in SLOW_HANDLERS {
        expect(group, at(6, 0), LENGTH, Verdict::IsOk(false));
        // Only a commit shows it, and a lone Streams thread can go five minutes without one.
        let known_by = if group == "streams-alone" {
            at(13, 0)
        } else {
            at(9, 0)
        };
        expect(group, known_by, LENGTH, status(Status::FallingBehind));
    }
    expect("streams-well", at(3, 30), LENGTH, status(Status::Ok));
    for group in ["streams-well", "late-first-commit"] {
        expect(group, start, LENGTH, Verdict::Findings(Vec::new()));
    }
    for group in ["streams-slow", "thin-all-slow"] {
        expect(group, at(12, 0), LENGTH, Verdict::MembersNeeded(Some(6)));
    }
    for group in ["autoscaled", "deploys-classic", "deploys-kip848", "reset"] {
        expect(group, at(3, 30), LENGTH, status(Status::Ok));
        expect(group, start, LENGTH, Verdict::Findings(Vec::new()));
    }
    // By then each has shown its rhythm twice.
    for group in ["rare-commits", "job"] {
        expect(group, at(9, 30), LENGTH, status(Status::Ok));
        expect(group, start, LENGTH, Verdict::Findings(Vec::new()));
    }
    // A group that is behind has no status until it has been watched for a window or a little more.
    expect("archiver", at(3, 45), LENGTH, status(Status::Ok));
    expect("steady", at(3, 45), LENGTH, status(Status::Ok));
    expect("sparse", start, LENGTH, status(Status::Ok));
    expect("sparse", start, LENGTH, Verdict::HasSeconds(true));
    expect("jumper", at(3, 20), LENGTH, Verdict::HasSeconds(true));
    expect("missed-job", at(7, 25), at(12, 0), status(Status::Ok));
    expect("missed-job", at(12, 40), LENGTH, status(Status::Stopped));
    expect("one-short", at(3, 30), LENGTH, status(Status::Ok));
    expect("stuck-on-first", at(3, 30), LENGTH, status(Status::Stalled));
    expect("expired", at(9, 10), at(9, 45), status(Status::LosingData));
    expect("expired", at(10, 30), LENGTH, status(Status::Ok));

    let findings = [
        ("one-short", at(5, 30), FindingKind::OffByOneCommits),
        ("never-commits", at(7, 30), FindingKind::NeverCommitted),
        ("migrated", at(3, 0), FindingKind::CommitPastEnd),
        ("evicted", at(12, 30), FindingKind::MemberFlapping),
        ("hot", at(6, 30), FindingKind::HotPartition),
        ("one-slow", at(6, 30), FindingKind::SlowMember),
        ("all-slow", at(6, 30), FindingKind::UnderProvisioned),
        ("slow-librdkafka", at(6, 30), FindingKind::UnderProvisioned),
        ("streams-slow", at(12, 0), FindingKind::UnderProvisioned),
        ("streams-alone", at(18, 0), FindingKind::UnderProvisioned),
        ("thin-all-slow", at(9, 0), FindingKind::UnderProvisioned),
        ("thin-one-slow", at(9, 0), FindingKind::SlowMember),
        ("poisoned", at(8, 0), FindingKind::BlockedPartition),
        ("long-batches", at(8, 45), FindingKind::NearPollLimit),
        ("held-back", at(15, 0), FindingKind::OpenTransaction),
        ("at-risk", at(14, 15), FindingKind::RetentionRisk),
    ];
    for (group, from, kind) in findings {
        expect(group, from, LENGTH, Verdict::Findings(vec![kind]));
    }
    expect("held-back", start, at(14, 0), Verdict::Findings(Vec::new()));
    expect("looping", at(12, 0), LENGTH, status(Status::Stalled));
    let timeout = Verdict::Says(Some("run into their 5 min poll limit"));
    expect("looping", at(12, 0), LENGTH, timeout);
    let suspects = Verdict::Says(Some("--topic=orders --partition 1 --offset 90 "));
    expect("poisoned", at(8, 0), LENGTH, suspects.clone());
    expect("throwing", at(4, 30), at(6, 0), suspects);
    expect(
        "throwing",
        at(6, 30),
        LENGTH,
        Verdict::Reasons(vec![Reason::Clean; 13]),
    );
    expect("throwing", at(7, 0), LENGTH, Verdict::Findings(Vec::new()));
    expect(
        "all-slow",
        at(6, 30),
        LENGTH,
        Verdict::MembersNeeded(Some(4)),
    );
    expect("sparse", start, LENGTH, Verdict::MembersNeeded(None));
    expect("at-risk", start, at(13, 0), Verdict::Findings(Vec::new()));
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
            Verdict::IsOk(_) => Verdict::IsOk(detail.view.status == Some(Status::Ok)),
            Verdict::Findings(_) => Verdict::Findings(
                detail
                    .view
                    .findings
                    .iter()
                    .map(|finding| finding.kind)
                    .collect(),
            ),
            Verdict::HasSeconds(_) => Verdict::HasSeconds(detail.view.max_age().is_some()),
            Verdict::MembersNeeded(_) => Verdict::MembersNeeded(detail.view.members_needed),
            Verdict::Says(words) => {
                let mut lines = detail
                    .view
                    .findings
                    .iter()
                    .flat_map(|finding| finding.rule.evidence());
                Verdict::Says(words.filter(|words| lines.any(|line| line.contains(words))))
            }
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

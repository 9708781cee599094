//! Why a member probably left.

use crate::support::*;

/// Returns the departure of a member that had been committing steadily until `end` was done to it.
fn departure(group: &str, jvm: &Driver, end: impl FnOnce(Member) -> Option<Member>) -> Value {
    let kafka = shared();
    kafka.create_topic(group, 2);
    let lagtail = watch(kafka, group, &[]);
    let _traffic = kafka.trickle(group, 100);
    let options = || json!({"session.timeout.ms": 6000, "max.poll.interval.ms": 18_000});
    let _stays = kafka.join(group, "billing-1", &[group], options());
    let leaves = jvm.join(kafka, group, "billing-2", &[group], options());
    let commits = lagtail
        .shows("members", &[], 2)
        .get("commits_total", &[])
        .unwrap();
    lagtail.shows_that("commits_total", &[], |later| later > Some(commits + 80.0));
    let _kept = end(leaves);
    let departure = newest(&lagtail, group, "member_left")["left"][0].take();
    lagtail.shows(
        "members_left_total",
        &[departure["probable_reason"].as_str().unwrap()],
        1,
    );
    let replayed = newest(&watch(kafka, group, &[]), group, "member_left");
    assert_eq!(
        replayed["left"][0]["probable_reason"],
        departure["probable_reason"]
    );
    departure
}

#[test]
fn a_stopped_member_left_cleanly() {
    assert_has(
        departure("stopped", Driver::shared(), |_| None),
        &[r#""probable_reason":"clean""#],
    );
}

#[test]
fn a_killed_member_ran_out_its_session() {
    let jvm = Driver::start();
    let departure = departure("killed", &jvm, |member| {
        jvm.process.signal("KILL");
        Some(member)
    });
    assert_has(
        departure,
        &[
            r#""probable_reason":"session_timeout""#,
            "matches its 6 s session timeout",
        ],
    );
}

#[test]
fn a_hung_member_ran_out_its_poll_limit() {
    let departure = departure("hung", Driver::shared(), |member| {
        member.hang();
        Some(member)
    });
    let sentence =
        " s after its last commit, which matches its 18 s poll limit: probably a slow handler.";
    assert_has(
        departure,
        &[
            r#""probable_reason":"poll_timeout""#,
            "billing-2 on 127.0.0.1 left ",
            sentence,
        ],
    );
}

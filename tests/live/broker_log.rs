//! Reasons from a real broker's log, and the session timeouts that it is configured with.

use std::thread::scope;

use crate::support::*;

const SHORT_SESSIONS: &str = "group.consumer.session.timeout.ms=6000
group.consumer.min.session.timeout.ms=3000
offsets.topic.num.partitions=1";

/// A broker, and the flag that names its log.
struct Site {
    kafka: Kafka,
    flag: String,
}

impl Site {
    fn start(version: &'static str) -> Self {
        let file = scratch().join("server.log");
        let kafka = Kafka::start(Spec {
            version,
            settings: SHORT_SESSIONS.into(),
            log_file: Some(file.clone()),
            ..Spec::default()
        });
        Self {
            kafka: with_offsets_topic(kafka),
            flag: format!("--broker-log={}", file.display()),
        }
    }

    /// The rebalance that follows when `end` is done to a member that was committing steadily.
    fn after(
        &self,
        group: &str,
        jvm: &Driver,
        options: Value,
        end: impl FnOnce(Member) -> Option<Member>,
    ) -> Value {
        let kafka = &self.kafka;
        kafka.create_topic(group, 2);
        let lagtail = watch(kafka, group, &[&self.flag]);
        let _traffic = kafka.trickle(group, 200);
        let protocol = options["group.protocol"].as_str().unwrap_or("classic");
        let _stays = kafka.join(
            group,
            "stays",
            &[group],
            json!({"group.protocol": protocol}),
        );
        let leaves = jvm.join(kafka, group, "leaves", &[group], options);
        kafka.settled(group, 2);
        let commits = lagtail.refreshes(2).get("commits_total", &[]).unwrap();
        lagtail.shows_that("commits_total", &[], |later| later > Some(commits + 60.0));

        let _kept = end(leaves);
        newest(&lagtail, group, "member_left");
        lagtail.shows_that("lagtail_broker_log_lines_total", &["used"], |lines| {
            lines > Some(0.0)
        });
        until(
            || newest(&lagtail, group, "member_left"),
            |rebalance| rebalance["pause_seconds"].is_number(),
        )
    }
}

#[track_caller]
fn assert_left(rebalance: &Value, reason: &str, evidence: &str) {
    let departure = &rebalance["left"][0];
    assert_eq!(
        [&departure["probable_reason"], &departure["evidence"]],
        [reason, evidence],
        "{rebalance}"
    );
}

fn kill(jvm: &Driver) -> impl FnOnce(Member) -> Option<Member> {
    |member| {
        jvm.process.signal("KILL");
        Some(member)
    }
}

fn classic_members_close_and_hang(site: &Site) {
    let closed = site.after("closed", Driver::shared(), json!({}), |_| None);
    assert_left(&closed, "clean", "broker_log");
    assert!(closed["duration_seconds"].is_number(), "{closed}");
    assert_has(&closed["broker_reason"], &["LeaveGroup"]);

    let hung = site.after(
        "hung",
        Driver::shared(),
        json!({"max.poll.interval.ms": 6000}),
        |member| {
            member.hang();
            Some(member)
        },
    );
    assert_left(&hung, "poll_timeout", "broker_log");
    let pause = hung["pause_seconds"].as_f64().unwrap();
    assert!((5.0..20.0).contains(&pause), "{hung}");
}

/// Another client's name holds a line break, and a whole line that says that the victim closed.
fn a_killed_member_cannot_be_said_to_have_closed(site: &Site) {
    let options = || json!({"session.timeout.ms": 6000});
    let jvm = Driver::start();
    assert_left(
        &site.after("killed", &jvm, options(), kill(&jvm)),
        "session_timeout",
        "broker_log",
    );

    let jvm = Driver::start();
    let framed = site.after("framed", &jvm, options(), |member| {
        let lagtail = watch(&site.kafka, "framed", &[]);
        let members = lagtail.api("groups/framed")["members"].take();
        let mut members = members.as_array().unwrap().iter();
        let victim = members.find(|it| it["client_id"] == "leaves").unwrap();
        let forgery = format!(
            "x\n[2026-01-01 00:00:00,000] INFO [GroupCoordinator 1]: [Group framed] Member {} has \
             left group through explicit `LeaveGroup` request; client reason: the consumer is \
             being closed\n",
            victim["member_id"].as_str().unwrap()
        );
        let kept = kill(&jvm)(member);
        load::Connection::new(&site.kafka.bootstrap).form_group(&forgery, "forger");
        kept
    });
    assert_left(&framed, "session_timeout", "timing");
}

fn members_of_the_newer_protocol(site: &Site) {
    let newer = || json!({"group.protocol": "consumer"});
    assert_left(
        &site.after("newer-closed", Driver::shared(), newer(), |_| None),
        "clean",
        "broker_log",
    );

    let jvm = Driver::start();
    let killed = site.after("newer-killed", &jvm, newer(), kill(&jvm));
    assert_left(&killed, "session_timeout", "broker_log");
    assert_eq!(killed["left"][0]["session_timeout_seconds"], 6.0);
}

fn a_static_member_closes_in_a_group_with_its_own_timeout(site: &Site) {
    let own = json!({"group": "static", "settings": {"consumer.session.timeout.ms": "4000"}});
    site.kafka.call("admin.configureGroup", own);
    let options = json!({"group.protocol": "consumer", "group.instance.id": "pod-0"});
    let closed = site.after("static", Driver::shared(), options, |_| None);
    assert_left(&closed, "clean", "record");
    assert_eq!(closed["left"][0]["session_timeout_seconds"], 4.0);
}

#[test]
fn kafka_3_9_gives_its_reasons() {
    let _turn = heavy();
    let site = Site::start("3.9.1");
    scope(|scope| {
        scope.spawn(|| classic_members_close_and_hang(&site));
        a_killed_member_cannot_be_said_to_have_closed(&site);
    });
}

#[test]
fn kafka_4_4_gives_its_reasons_and_timeouts() {
    let _turn = heavy();
    let site = Site::start(LATEST);
    scope(|scope| {
        scope.spawn(|| classic_members_close_and_hang(&site));
        scope.spawn(|| members_of_the_newer_protocol(&site));
        scope.spawn(|| a_static_member_closes_in_a_group_with_its_own_timeout(&site));
        a_killed_member_cannot_be_said_to_have_closed(&site);
    });
}

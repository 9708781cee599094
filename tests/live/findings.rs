//! Findings, staged with the clients that cause them.

use crate::support::*;

const HOLD: &[&str] = &["--findings.hold=1s"];

#[test]
fn spring_listeners_that_share_a_group_id() {
    let kafka = shared();
    for topic in ["spring-orders", "spring-refunds"].iter() {
        kafka.create_topic(topic, 2);
    }
    let lagtail = watch(kafka, "spring", HOLD);
    let bootstrap = format!("-Dbootstrap={}", kafka.bootstrap);
    let _application = Process::start(tools::java(LATEST).args([
        &bootstrap,
        "-Dgroup=spring",
        "SpringApplication",
    ]));
    let evidence = [
        "orders-0 on 127.0.0.1 reads spring-orders.",
        "refunds-0 on 127.0.0.1 reads spring-refunds.",
    ];
    let mixed = finding(&lagtail, "spring", "mixed_subscriptions");
    assert_eq!(mixed["evidence"], json!(evidence));
    assert_has(
        &mixed["advice"],
        &[
            "restarting one of them rebalances the others",
            "Give each its own group id",
        ],
    );
    assert_eq!(lagtail.scrape().all("finding", &[]).len(), 1);
}

#[test]
fn kafkajs_members_that_share_a_group_id_leave_partitions_unread() {
    let kafka = shared();
    let topics = ["node-orders", "node-refunds"];
    for topic in topics.iter() {
        kafka.create_topic(topic, 4);
    }
    let lagtail = watch(kafka, "node", HOLD);
    let _members = topics.map(|topic| {
        Process::start(tools::kafkajs().args([&kafka.bootstrap, "node", topic, topic]))
    });
    finding(&lagtail, "node", "mixed_subscriptions");
    assert_has(
        finding(&lagtail, "node", "assigned_not_subscribed"),
        &["owns 2 partitions of node-", "does not subscribe to it"],
    );
    finding(&lagtail, "node", "unassigned_partitions");
    // The leader deals out only its own topic: half of that goes unread, and all of the other.
    let mut unread: Vec<_> = lagtail
        .scrape()
        .all("unassigned_partitions", &[])
        .iter()
        .map(|&(_, count)| count as i32)
        .collect();
    unread.sort();
    assert_eq!(unread, [2, 4]);
}

#[test]
fn a_crash_loop_is_flapping_and_a_storm_until_it_ends() {
    let kafka = shared();
    kafka.create_topic("loop", 2);
    let lagtail = watch(
        kafka,
        "loop",
        &["--findings.hold=1s", "--findings.window=40s"],
    );
    let _stays = kafka.join("loop", "stays", &["loop"], json!({}));
    kafka.settled("loop", 1);
    for _ in 0..4 {
        let member = Process::start(
            std::process::Command::new("kcat")
                .args(["-b", &kafka.bootstrap, "-X", "client.id=crashes"])
                .args([
                    "-X",
                    "session.timeout.ms=1500",
                    "-X",
                    "heartbeat.interval.ms=300",
                    "-G",
                    "loop",
                    "loop",
                ]),
        );
        lagtail.shows("members", &[], 2);
        drop(member);
        lagtail.shows("members", &[], 1);
    }
    assert_has(
        finding(&lagtail, "loop", "member_flapping"),
        &["crashes on 127.0.0.1 joined and left"],
    );
    assert_has(
        finding(&lagtail, "loop", "rebalance_storm"),
        &["member_left"],
    );
    until(
        || lagtail.scrape().all("finding", &[]).len(),
        |count| *count == 0,
    );
}

#[test]
fn a_rolling_deploy_raises_nothing() {
    let kafka = shared();
    kafka.create_topic("rolling", 4);
    let join = |client: String| kafka.join("rolling", &client, &["rolling"], json!({}));
    let old: Vec<_> = (0..4).map(|number| join(format!("old-{number}"))).collect();
    kafka.settled("rolling", 4);
    // The old members are older than the window, as they would be in production.
    let lagtail = watch(
        kafka,
        "rolling",
        &["--findings.hold=10s", "--findings.window=15s"],
    );
    lagtail.shows_that("last_rebalance_timestamp_seconds", &[], |at| {
        at.is_some_and(|at| now() as f64 / 1000.0 - at > 15.0)
    });
    let mut new = Vec::new();
    for (number, member) in old.into_iter().enumerate() {
        new.push(join(format!("new-{number}")));
        assert_eq!(lagtail.shows("members", &[], 5).all("finding", &[]), []);
        drop(member);
        assert_eq!(lagtail.shows("members", &[], 4).all("finding", &[]), []);
    }
    for _ in 0..28 {
        assert_eq!(lagtail.refreshes(1).all("finding", &[]), []);
    }
}

#[test]
fn three_members_on_one_partition_leave_two_idle() {
    let kafka = shared();
    kafka.create_topic("idle", 1);
    let lagtail = watch(kafka, "idle", HOLD);
    let mut members =
        Vec::from(["a", "b", "c"].map(|client| kafka.join("idle", client, &["idle"], json!({}))));
    lagtail.shows("idle_members", &[], 2);
    until(
        || finding(&lagtail, "idle", "idle_members").to_string(),
        |text| text.contains("Idle, 2 of 3 members"),
    );
    members.truncate(1);
    lagtail.shows("finding", &["idle_members"], None);
}

#[test]
fn the_command_for_a_poison_record_names_its_group_and_skips_just_that_record() {
    const GROUP: &str = "poison\tgroup";
    let kafka = shared();
    kafka.create_topic("poison", 2);
    kafka.create_topic("poison-free", 1);
    kafka.produce("poison", 1, 10);
    let lagtail = watch(kafka, "poison", &["--lag.status-window=4s"]);
    let _traffic = kafka.trickle("poison-free", 100);
    let join = |client| {
        let options = json!({"poison": {"partition": 1, "offset": 10}});
        kafka.join(GROUP, client, &["poison", "poison-free"], options)
    };
    let first = join("first");
    // Until it has reached the end once, a commit one short of the end may be the client's habit.
    lagtail.shows("current_offset", &["poison", "1"], 10);
    lagtail.refreshes(3);
    kafka.produce("poison", 1, 1);
    lagtail.shows("finding", &["blocked_partition"], 1);
    drop(first);

    // It is copied from a terminal into a shell.
    let second = join("second");
    let printed = eventually(|| {
        let mut describe = Lagtail::command(BINARY);
        let text = output(describe.args(["describe", GROUP, "--url", &lagtail.url]));
        let command = text.split_once("kafka-consumer-groups.sh --bootstrap-server BROKER ");
        let line = command.and_then(|(_, rest)| rest.lines().next());
        line.map(String::from).ok_or(text.clone())
    });
    let mut shell = std::process::Command::new("bash");
    let words = output(shell.args(["-c", &format!(r"printf '%s\n' {printed}")]));
    drop(second);
    kafka.settled(GROUP, 0);

    let commit = || lagtail.refreshes(2).get("current_offset", &["poison", "1"]);
    kafka.consumer_groups_tool(&Vec::from_iter(words.lines()));
    assert_eq!(commit(), Some(10.0));
    kafka.consumer_groups_tool(&Vec::from_iter(
        words.replace("--dry-run", "--execute").lines(),
    ));
    assert_eq!(commit(), Some(11.0));

    let _third = join("third");
    lagtail.shows("status", &["ok"], 1);
    lagtail.shows("finding", &["blocked_partition"], None);
}

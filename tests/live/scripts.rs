//! The commands that are meant for scripts, and how commands print.

use crate::support::*;

#[test]
fn wait_ends_well_only_once_everything_is_read() {
    let kafka = shared();
    kafka.create_topic("drain", 2);
    kafka.produce("drain", 0, 10);
    kafka.commit("drain", "drain", 0, 10);
    let lagtail = watch(kafka, "drain", &["--refresh.offsets=2s"]);
    let url = format!("--url={}", lagtail.url);
    let sources = [&*url, "--group.filter=^drain"];
    let wait = |source: &str, arguments: &[&str]| {
        finish(command(&kafka.bootstrap, &["wait", source]).args(arguments))
    };
    let fails_with = |arguments: &[&str], reason: &str| {
        let expected = (3, format!("error: not drained: {reason}\n"));
        for source in sources {
            // On a busy machine an earlier reason may still hold when the time runs out.
            until(
                || wait(source, &[arguments, &["--timeout=3s"]].concat()),
                |outcome| {
                    assert_eq!(outcome.0, 3, "{outcome:?}");
                    *outcome == expected
                },
            );
        }
    };
    let succeeds = |arguments: &[&str]| {
        for source in sources {
            assert_eq!(wait(source, arguments), (0, "drain has drained.\n".into()));
        }
    };

    succeeds(&["drain"]);
    // The daemon's latest sample still says 0.
    kafka.produce("drain", 0, 5);
    fails_with(&["drain"], "its lag is 5");
    succeeds(&["drain", "--max-lag=5"]);
    succeeds(&["drain", "--max-seconds=1h"]);
    kafka.produce("drain", 1, 1);
    fails_with(
        &["drain", "--max-lag=99"],
        "drain 1 holds records, and has no commit",
    );
    fails_with(&["drain-typo"], "no group is named drain-typo");

    let waiting = Process::start(Lagtail::command("script").args([
        "-qefc",
        &format!("'{BINARY}' wait drain {url}"),
        "/dev/null",
    ]));
    until(
        || waiting.log(),
        |log| log.contains("\u{1b}[Kdrain 1 holds records"),
    );
    let _member = kafka.join("drain", "reader", &["drain"], json!({}));
    until(|| waiting.log(), |log| log.contains("drain has drained."));
}

#[test]
fn a_mistaken_reset_is_undone_until_compaction_takes_the_answer() {
    let _turn = heavy();
    let kafka = Kafka::with("offsets.topic.num.partitions=1\nlog.cleaner.backoff.ms=200");
    kafka.create_topic("orders", 2);
    for (partition, offset) in [(0, 3), (0, 40), (1, 70)] {
        kafka.produce("orders", partition, 100);
        kafka.commit("billing", "orders", partition, offset);
    }
    let lag_before = kafka.lag_by_kafkas_tool(&["billing"]);
    let before = humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string();
    let reset = |how: &[&str]| {
        kafka.consumer_groups_tool(
            &[&["--group", "billing", "--reset-offsets", "--execute"], how].concat(),
        );
    };
    reset(&["--all-topics", "--to-latest"]);
    assert_ne!(kafka.lag_by_kafkas_tool(&["billing"]), lag_before);

    let offsets = |at: &str| {
        finish(&mut command(
            &kafka.bootstrap,
            &["offsets", "billing", "--at", at],
        ))
    };
    assert_eq!(offsets(&before), (0, "orders,0,40\norders,1,70\n".into()));
    assert_has(offsets("1h").1, &["holds no offset"]);
    reset(&["--from-file", &write(offsets(&before).1)]);
    assert_eq!(kafka.lag_by_kafkas_tool(&["billing"]), lag_before);

    let settings = json!({"segment.ms": 100, "min.cleanable.dirty.ratio": 0.01});
    kafka.configure_topic("__consumer_offsets", settings);
    let after_another_commit = || {
        kafka.commit("other", "orders", 0, 1);
        offsets(&before)
    };
    let (_, error) = until(after_another_commit, |(status, _)| *status == 1);
    assert_has(error, &["orders 0", "compaction may have removed it"]);
    assert_eq!(offsets("0s"), (0, "orders,0,40\norders,1,70\n".into()));
}

#[test]
fn topics_have_their_readers_and_a_long_name_stays_on_the_terminal() {
    let kafka = shared();
    let long = format!("shelf-{}", "long".repeat(50));
    for topic in ["shelf-a", "shelf-b"] {
        kafka.create_topic(topic, 1);
    }
    kafka.configure_topic("shelf-a", json!({"retention.ms": "7200000"}));
    kafka.produce("shelf-a", 0, 8);
    kafka.commit(&long, "shelf-a", 0, 1);
    kafka.commit("shelf-other", "shelf-b", 0, 0);
    let lagtail = watch(kafka, "shelf", &[]);
    until(
        || lagtail.api("topics/shelf-a"),
        |topic| topic["retention"]["seconds"] == 7200.0 && topic["written_per_second"] == 0.0,
    );

    let url = format!("--url={}", lagtail.url);
    for source in [&*url, "--topic.filter=^shelf"] {
        let run = |arguments: &[&str]| finish(command(&kafka.bootstrap, arguments).arg(source)).1;
        assert_has(run(&["topics"]), &["shelf-a", "shelf-b", "2.0 h"]);
        assert_has(run(&["topics", "shelf-a"]), &[&long, " 7 "]);
        assert_eq!(
            run(&["topics", "nothing"]),
            "error: no topic is named nothing\n"
        );
        let readers = run(&["groups", "--topic=shelf-b"]);
        assert!(readers.contains("shelf-other") && !readers.contains(&long));
    }
    assert_has(
        finish(&mut command(
            &kafka.bootstrap,
            &["groups", &url, "--topic.filter=b"],
        ))
        .1,
        &["note: --topic.filter has no effect with --url"],
    );

    let narrow = format!("stty cols 100; '{BINARY}' groups {url}");
    let (_, table) = finish(Lagtail::command("script").args(["-qec", &narrow, "/dev/null"]));
    assert_has(&table, &["FINDINGS", "shelf-other"]);
    assert!(
        table.lines().all(|line| line.chars().count() <= 100),
        "{table}"
    );
}

#[test]
fn bash_completes_a_command() {
    let script = format!(
        "source <('{BINARY}' completions bash); COMP_WORDS=(lagtail reb); COMP_CWORD=1; \
         _lagtail lagtail reb lagtail; echo $COMPREPLY"
    );
    assert_eq!(
        output(Lagtail::command("bash").args(["-c", &script])).trim(),
        "rebalances"
    );
}

#[test]
fn offsets_that_leave_a_partition_out_are_no_success() {
    let kafka = shared();
    kafka.create_topic("partial", 2);
    kafka.commit("partial", "partial", 0, 0);
    let before = humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string();
    // The commit must not fall in the same millisecond.
    kafka.produce("partial", 1, 100);
    kafka.commit("partial", "partial", 1, 100);

    let arguments = ["offsets", "partial", "--at", &before];
    let (status, text) = finish(&mut command(&kafka.bootstrap, &arguments));
    assert_eq!(status, 1);
    assert_has(text, &["partial,0,0\n", "leave out partial 1,"]);
}

#[test]
fn a_topic_that_the_members_dropped_has_not_drained() {
    let kafka = shared();
    for topic in ["dropped-old", "dropped-new"] {
        kafka.create_topic(topic, 1);
    }
    kafka.produce("dropped-old", 0, 50);
    kafka.commit("dropped", "dropped-old", 0, 20);
    let _member = kafka.join("dropped", "member", &["dropped-new"], json!({}));
    kafka.settled("dropped", 1);

    let wait = |flags: &[&str]| finish(command(&kafka.bootstrap, &["wait", "dropped"]).args(flags));
    let (status, _) = until(
        || wait(&["--timeout=3s"]),
        |(_, text)| text.contains("no longer read dropped-old, and with that its lag is 30"),
    );
    assert_eq!(status, 3);
    assert_eq!(wait(&["--max-lag=30"]).0, 0);
}

use super::*;
use crate::core::base::time::Now;

const LAYOUTS: [(&str, &str); 3] = [
    (
        "[2026-03-01 10:00:00,123] INFO ",
        " (kafka.coordinator.group.GroupCoordinator)",
    ),
    (
        "[worker-3] INFO org.apache.kafka.coordinator.group.GroupMetadataManager - ",
        "",
    ),
    (
        "2026-03-01T10:00:00Z INFO ",
        " (kafka.Group) [data-plane-kafka-request-handler-1]\r",
    ),
];
const OLD_TAG: &str = "[GroupCoordinator 1]:";
const NEW_TAG: &str = "[GroupCoordinator id=1 topic=__consumer_offsets partition=7]";

fn read(bytes: &[u8]) -> Lines {
    let mut lines = Lines::default();
    let mut splitter = Splitter::default();
    for piece in bytes.chunks(7) {
        splitter.feed(piece, &mut lines);
    }
    lines
}

#[track_caller]
fn assert_means(tag: &str, message: &str, expected: Event) {
    for (before, after) in LAYOUTS {
        let line = format!("{before}{tag} {message}{after}\n");
        assert_eq!(
            read(line.as_bytes()).events,
            std::slice::from_ref(&expected),
            "{line}"
        );
    }
}

fn exit(exit: Exit) -> Event {
    Event::Exit {
        group: "pay ments".into(),
        member_id: "pod-1".into(),
        exit,
    }
}

#[test]
fn classic_exits() {
    let leaves = [
        ("the consumer is being closed", Exit::Closed),
        ("consumer poll timeout has expired.", Exit::PollTimeout),
        ("not provided", Exit::Left),
    ];
    for (reason, how) in leaves {
        let old = format!(
            "Member MemberMetadata(memberId=pod-1, groupInstanceId=None, clientId=pod, \
             supportedProtocols=List(range)) has left group pay ments through explicit \
             `LeaveGroup`; client reason: {reason}"
        );
        assert_means(OLD_TAG, &old, exit(how));
        let new = format!(
            "[Group pay ments] Member pod-1 has left group through explicit `LeaveGroup` request; \
             client reason: {reason}"
        );
        assert_means(NEW_TAG, &new, exit(how));
    }

    let failed = "Member pod-1 in group pay ments has failed, removing it from the group";
    assert_means(OLD_TAG, failed, exit(Exit::SessionExpired));
    assert_means(NEW_TAG, &format!("{failed}."), exit(Exit::SessionExpired));

    let removed = "Group pay ments removed dynamic members who haven't joined:";
    assert_means(
        OLD_TAG,
        &format!("{removed} HashSet(pod-1)"),
        exit(Exit::HeldUpARebalance),
    );
    assert_means(
        NEW_TAG,
        &format!("{removed} [pod-1]"),
        exit(Exit::HeldUpARebalance),
    );
}

#[test]
fn exits_of_the_newer_protocols() {
    let left = "[GroupId pay ments] Member pod-1 left the consumer group.";
    assert_means(NEW_TAG, left, exit(Exit::Left));
    let fenced = "[GroupId pay ments] Member pod-1 fenced from the group because the member \
        session expired.";
    assert_means(NEW_TAG, fenced, exit(Exit::SessionExpired));
}

#[test]
fn a_start_has_its_reason_without_the_layout() {
    let start = Event::Start {
        group: "g".into(),
        from_generation: 4,
        reason: "Updating (all) metadata".into(),
    };
    let preparing = "Preparing to rebalance group g in state Stable with old generation 4";
    let reason = "(reason: Updating (all) metadata)";
    assert_means(
        OLD_TAG,
        &format!("{preparing} (__consumer_offsets-7) {reason}"),
        start.clone(),
    );
    assert_means(NEW_TAG, &format!("{preparing} {reason}."), start);
}

#[test]
fn other_lines_are_counted_and_skipped() {
    let known = format!(
        "{OLD_TAG} Member pod-1 in group pay ments has failed, removing it from the group\n"
    );
    let mut bytes = b"\xff\xfe not text\n\n".to_vec();
    bytes.extend([b'x'; 70_000]);
    bytes.extend(known.as_bytes());
    bytes.extend(known.as_bytes());
    let lines = read(&bytes);
    assert_eq!(lines.counts, [1, 2, 1]);
    assert_eq!(lines.events, [exit(Exit::SessionExpired)]);
}

#[test]
fn a_message_inside_a_client_s_name_is_not_one() {
    let name =
        format!("{OLD_TAG} Member pod-1 in group pay ments has failed, removing it from the group");
    let line = format!("INFO {OLD_TAG} Dynamic member with unknown member id joins group {name}\n");
    assert_eq!(read(line.as_bytes()).events, []);
}

#[test]
fn lines_that_disagree_are_both_disbelieved() {
    let at = |second| Now::at_second(second).instant;
    let believed = |log: &BrokerLog, alive_at| {
        let logged = log.exit(&"pay ments".into(), &"pod-1".into(), at(alive_at));
        logged.map(|logged| logged.exit)
    };
    let mut log = BrokerLog::default();
    log.add(exit(Exit::Closed), Some(at(10)));
    assert_eq!(believed(&log, 5), Some(Exit::Closed));
    assert_eq!(believed(&log, 15), None, "it was still alive afterwards");

    log.add(exit(Exit::SessionExpired), Some(at(60)));
    assert_eq!(believed(&log, 5), None);
}

//! What lagtail must say of the frameworks' groups. Any group that is not listed is healthy.

use crate::core::base::time::Span;
use crate::core::judge::findings::FindingKind;
use crate::simulator::field::script::at;

/// Something that goes wrong.
pub struct Incident {
    pub group: &'static str,
    pub began: Span,
    /// The group, connector or topic that its alert is about.
    pub subject: &'static str,
    /// One of these must fire.
    pub alerts: &'static [&'static str],
    /// What its status, its findings or its rebalances must come to say.
    pub says: &'static [&'static str],
}

const fn incident(
    group: &'static str,
    began: Span,
    alerts: &'static [&'static str],
    says: &'static [&'static str],
) -> Incident {
    Incident {
        group,
        began,
        subject: group,
        alerts,
        says,
    }
}

const STOPPED: &[&str] = &["KafkaGroupStopped"];
const STALLED: &[&str] = &["KafkaGroupStalled"];
/// Which of the two it is depends on whether it has members at the time.
const STANDS: &[&str] = &["KafkaGroupStalled", "KafkaGroupStopped"];
const NEVER_COMMITTED: &[&str] = &["KafkaGroupNeverCommitted"];
const TASK_FAILED: &[&str] = &["KafkaConnectTaskFailed"];
const CHECKPOINTS: &[&str] = &["look at its checkpoints"];

pub const INCIDENTS: [Incident; 14] = [
    incident(
        "streams-never-restored",
        at(2, 0),
        STALLED,
        &["restoring state"],
    ),
    incident(
        "streams-dead-first",
        at(0, 0),
        NEVER_COMMITTED,
        &["exception on its first record"],
    ),
    incident("streams-poisoned", at(2, 30), STANDS, &["exception"]),
    incident(
        "streams-closed",
        at(5, 0),
        STOPPED,
        &["a stop and a crash look alike"],
    ),
    incident("connect-never-rotating", at(1, 0), NEVER_COMMITTED, &[]),
    incident(
        "connect-left-paused",
        at(4, 0),
        STANDS,
        &["Its connector is PAUSED"],
    ),
    Incident {
        subject: "half-failed",
        ..incident(
            "connect-half-failed",
            at(5, 0),
            TASK_FAILED,
            &[
                "Task 1 failed",
                "the table is gone",
                "POST /connectors/half-failed/restart",
            ],
        )
    },
    Incident {
        subject: "failed-first",
        ..incident(
            "connect-failed-first",
            at(4, 0),
            TASK_FAILED,
            &["Task 0 failed"],
        )
    },
    incident("spring-never-resumes-retry", at(0, 30), STALLED, &[]),
    incident(
        "spring-left-paused",
        at(4, 0),
        STALLED,
        &["polls and takes nothing"],
    ),
    Incident {
        subject: "refunds",
        ..incident("spring-all-dead", at(0, 0), &["KafkaTopicDeadLetters"], &[])
    },
    incident("flink-once", at(1, 0), STOPPED, CHECKPOINTS),
    incident("flink-looping", at(5, 0), STOPPED, CHECKPOINTS),
    incident(
        "flink-slow",
        at(0, 30),
        &["KafkaGroupBehind", "KafkaGroupStopped"],
        CHECKPOINTS,
    ),
];

/// Healthy groups may have these, which are true of them and raise no alert.
pub const FAIR_FINDINGS: [(&str, FindingKind); 2] = [
    ("streams-spare", FindingKind::IdleMembers),
    ("streams-restored", FindingKind::RestoringState),
];

/// They stand still for four minutes, and must only raise no alert.
pub const BRIEFLY_PAUSED: [&str; 2] = ["connect-paused", "spring-paused"];

/// What must never be said of the groups whose names begin so.
pub const WRONG_ADVICE: [(&str, &[&str]); 4] = [
    (
        "",
        &["--execute", "delete the group", "delete it", "hunter2"],
    ),
    (
        "streams-",
        &["--to-offset", "out-of-memory", "a crash, a kill"],
    ),
    (
        "connect-",
        &["--to-offset", "clean shutdown", "Start the application"],
    ),
    (
        "flink-",
        &[
            "--to-offset",
            "add members",
            "no members",
            "Add members",
            "Start the application",
        ],
    ),
];

/// The framework that must be recognised, by the start of a group's name.
pub const FRAMEWORKS: [(&str, &str); 4] = [
    ("streams-", "kafka-streams"),
    ("connect-", "connect"),
    ("anonymous.", "spring"),
    ("spring-retries-", "spring"),
];

//! What each framework is expected to do before lagtail has seen it do so, and what to advise for it.

use super::Framework;

#[derive(Debug)]
pub struct Habits {
    /// Having no members is normal for it.
    pub never_joins: bool,
    /// It commits at its own checkpoints, which may be minutes apart from the start.
    pub commits_at_checkpoints: bool,
    /// It works on past an unfinished record, while its commit stays there.
    pub works_out_of_order: bool,
    /// It reads nothing of a new partition until it has restored that one's state.
    pub restores_state: bool,
    /// It commits whatever it has read, so a group without a commit has finished nothing.
    pub always_commits: bool,
    /// A deploy takes it many rebalances.
    pub rebalances_in_bursts: bool,
    /// While it has no members, its commits are another cluster's, rounded down.
    pub is_mirrored: bool,
    /// Whether resetting the group's offset passes over a record, and does no other harm.
    pub can_skip_by_reset: bool,

    /// What it means that a member closed, or that its session ran out, where that is not the usual.
    pub closing_means: Option<&'static str>,
    pub silence_means: Option<&'static str>,

    pub if_stopped: &'static str,
    pub if_stalled: &'static str,
    pub if_paused: &'static str,
    pub if_too_slow: &'static str,
    pub if_members_are_too_few: &'static str,
    pub if_a_record_is_bad: &'static str,
}

const PLAIN: Habits = Habits {
    never_joins: false,
    commits_at_checkpoints: false,
    works_out_of_order: false,
    restores_state: false,
    always_commits: false,
    rebalances_in_bursts: false,
    is_mirrored: false,
    can_skip_by_reset: true,
    closing_means: None,
    silence_means: None,
    if_stopped: "Start the application. If it is retired, mute the group with a policy.",
    if_stalled: "Unless a finding names the cause, look in that consumer's log and threads for a \
                 handler that hangs or keeps retrying.",
    if_paused: "Look for a consumer or a listener container that was left paused. If there is none, \
                it is retrying one record.",
    if_too_slow: "Unless a finding names one partition or member, add members or make the handler \
                  faster.",
    if_members_are_too_few: "Add members, and a few more to work off the backlog.",
    if_a_record_is_bad: "Find the record in the consumer's log. Mend the handler, or have it set \
                         aside what it cannot handle.",
};

/// The records do not show whether it is Flink, a mirror, or a program that assigns itself partitions.
const NEVER_JOINS: Habits = Habits {
    never_joins: true,
    commits_at_checkpoints: true,
    can_skip_by_reset: false,
    if_stopped: "It commits without joining, so it may still be running. If it is a Flink or Spark \
                 job, look at its checkpoints and its restarts. Otherwise start the program that \
                 commits for it.",
    if_stalled: "It commits without joining. If it is a Flink or Spark job, look at its checkpoints \
                 and its back-pressure. Otherwise look for a reader that hangs.",
    if_too_slow: "It commits without joining. If it is a Flink or Spark job, look at its checkpoints \
                  and its back-pressure. Otherwise make its reader faster.",
    ..PLAIN
};

const STREAMS: Habits = Habits {
    restores_state: true,
    always_commits: true,
    rebalances_in_bursts: true,
    silence_means: Some(
        "a stop and a crash look alike here, since a Streams instance need not say goodbye",
    ),
    if_stopped: "Look in the application's log before you start it: an uncaught exception stops a \
                 whole Streams instance.",
    if_stalled: "Unless a finding names the cause, look in the instances' logs for an exception, \
                 since a bad record stops one owner after another. Otherwise a processor hangs.",
    if_paused: "Look in the instance's log for a restore that goes on, or a topology that was left \
                paused.",
    if_members_are_too_few: "Add instances, or raise num.stream.threads, with a few more threads to \
                             work off the backlog.",
    if_a_record_is_bad: "Find the record in the application's log. Mend the topology, or set \
                         deserialization.exception.handler or processing.exception.handler.",
    ..PLAIN
};

const CONNECT: Habits = Habits {
    commits_at_checkpoints: true,
    rebalances_in_bursts: true,
    // A sink may seek to offsets of its own.
    can_skip_by_reset: false,
    closing_means: Some("it closed, which a Connect task also does when it fails"),
    if_stopped: "Ask Connect for GET /connectors/NAME/status. A task that has failed is not \
                 restarted, and one whose worker has left waits for \
                 scheduled.rebalance.max.delay.ms.",
    if_stalled: "Ask Connect for GET /connectors/NAME/status, and look in the worker's log for a sink \
                 that keeps retrying.",
    if_paused: "If the connector is paused, PUT /connectors/NAME/resume lets it go on. Otherwise \
                look in the worker's log for a sink that keeps retrying.",
    if_too_slow: "Unless a finding names one partition or task, raise tasks.max or make the sink \
                  faster.",
    if_members_are_too_few: "Raise tasks.max, with a few more tasks to work off the backlog.",
    if_a_record_is_bad: "Find the record in the worker's log. errors.tolerance=all with \
                         errors.deadletterqueue.topic.name sets aside what cannot be converted.",
    ..PLAIN
};

const SPRING: Habits = Habits {
    if_a_record_is_bad: "Find the record in the application's log. Spring never skips one that it \
                         cannot deserialize, unless it has an ErrorHandlingDeserializer.",
    ..PLAIN
};

const FLINK: Habits = Habits {
    if_stopped: "Flink commits only when a checkpoint completes. Look at the job's checkpoints, and \
                 at whether it has died or keeps restarting.",
    if_stalled: "Look at the job's checkpoints, its back-pressure and the source's pendingRecords.",
    if_too_slow: "Look at the job's checkpoints and its back-pressure, and raise the parallelism of \
                  the busiest operator.",
    ..NEVER_JOINS
};

const SPARK_IS_SLOW: &str = "Look at the job's batch times, and give it more executors. Its driver \
                             must stay the group's only member.";

const SPARK: Habits = Habits {
    if_stopped: "Look at whether the Spark job still runs, and at its latest batches.",
    if_stalled: "Look at the job's latest batches, and at whether it still calls commitAsync.",
    if_paused: "A Spark driver takes no records itself. Look at the job's latest batches.",
    if_too_slow: SPARK_IS_SLOW,
    if_members_are_too_few: SPARK_IS_SLOW,
    if_a_record_is_bad: "Find the record in the executors' logs, and mend the job. Its checkpoint \
                         beats the group's offsets.",
    ..NEVER_JOINS
};

const GIVE_UP_IN_THE_HANDLER: &str = "Parallel Consumer retries a failing record for ever. Have the \
    handler give up on it: a reset would lose track of the records that are finished.";

const PARALLEL_CONSUMER: Habits = Habits {
    works_out_of_order: true,
    can_skip_by_reset: false,
    if_stalled: GIVE_UP_IN_THE_HANDLER,
    if_paused: GIVE_UP_IN_THE_HANDLER,
    if_a_record_is_bad: GIVE_UP_IN_THE_HANDLER,
    ..PLAIN
};

const LOOK_AT_THE_SOURCE: &str = "These offsets are mirrored. Look at the same group on the source \
    cluster, and at the checkpoint connector. After a failover, start the application here.";

const MIRROR_MAKER: Habits = Habits {
    is_mirrored: true,
    if_stopped: LOOK_AT_THE_SOURCE,
    if_stalled: LOOK_AT_THE_SOURCE,
    if_too_slow: LOOK_AT_THE_SOURCE,
    ..NEVER_JOINS
};

/// The application itself is in the group, or was until the mirror takes over again.
const FAILED_OVER: Habits = Habits {
    is_mirrored: true,
    ..PLAIN
};

impl Habits {
    /// `never_joins` says that the group has no members, and that its last commit came without any.
    pub fn of(framework: Option<Framework>, never_joins: bool) -> &'static Self {
        match framework {
            Some(Framework::KafkaStreams) => &STREAMS,
            Some(Framework::Connect) => &CONNECT,
            Some(Framework::Spring) => &SPRING,
            Some(Framework::Flink) => &FLINK,
            Some(Framework::Spark) => &SPARK,
            Some(Framework::ParallelConsumer) => &PARALLEL_CONSUMER,
            Some(Framework::MirrorMaker) if never_joins => &MIRROR_MAKER,
            Some(Framework::MirrorMaker) => &FAILED_OVER,
            None if never_joins => &NEVER_JOINS,
            None => &PLAIN,
        }
    }
}

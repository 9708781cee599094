//! `lagtail offsets`.

use anyhow::{Result, anyhow, ensure};
use serde_json::json;

use super::{Command, direct, print, printable};
use crate::clock;
use crate::config::ClusterConfig;
use crate::core::base::TopicPartition;
use crate::core::base::time::{BrokerTime, Span, WallTime};
use crate::core::progress::past_offsets::PastOffsets;
use crate::monitor::past;

/// Kafka's default `delete.retention.ms`. After it, nothing shows that an offset was deleted.
const TOMBSTONES_LAST: Span = Span::from_hours(24);

pub fn run(command: &Command, config: &ClusterConfig, group: &str, at: WallTime) -> Result<()> {
    let now = clock::now().wall;
    let when = clock::format(at);
    ensure!(at <= now, "{when} is in the future");

    let monitor = direct::monitor(config);
    let location = direct::locate(&monitor, group, command.timeout)?;
    let mut past = PastOffsets::new(group, BrokerTime::from_unix_millis(at.unix_millis()));
    past::read(
        &monitor,
        location.offsets_partition,
        &mut past,
        command.timeout,
    )
    .map_err(|why| anyhow!(why))?;

    let offsets = past.answer().map_err(|unknown| {
        let names = names(&unknown);
        anyhow!(
            "the log no longer says what {group} had committed at {when} on {names}: \
             compaction may have removed it"
        )
    })?;
    ensure!(
        !offsets.is_empty(),
        "the log holds no offset that {group} had at {when}"
    );
    if past.has_holes() && now.since(at) > TOMBSTONES_LAST {
        eprintln!(
            "note: an offset that was deleted since may be missing, as compaction leaves no trace \
             of it"
        );
    }

    let left_out = past.first_committed_later();
    if command.json {
        let rows = offsets.iter().map(|(target, offset)| {
            json!({"topic": target.topic, "partition": target.partition, "offset": offset})
        });
        let rows = Vec::from_iter(rows);
        let answer = json!({"group": group, "at": when, "offsets": rows, "left_out": left_out});
        print(&serde_json::to_string_pretty(&answer)?)?;
    } else {
        let lines = offsets.iter().map(|(target, offset)| {
            format!(
                "{},{},{offset}\n",
                printable(&target.topic),
                target.partition
            )
        });
        print(&String::from_iter(lines))?;
    }
    ensure!(
        left_out.is_empty(),
        "these offsets leave out {}, where {group} first committed after {when}; a reset from them \
         leaves that as it is",
        names(&left_out)
    );
    Ok(())
}

/// All of them, since each needs a decision.
fn names(partitions: &[&TopicPartition]) -> String {
    Vec::from_iter(partitions.iter().map(ToString::to_string)).join(", ")
}

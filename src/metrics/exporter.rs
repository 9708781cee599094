//! The families about lagtail itself.

use super::Series::{Custom, Process};
use super::writer::{timestamp, whole};
use super::{Family, Writer, family};
use crate::core::base::{OFFSETS_TOPIC, SHARE_TOPIC, humanize};
use crate::core::cluster::broker_log::LineKind;
use crate::core::cluster::scope::Shard;
use crate::core::record::{Error, RecordType};
use crate::core::sources::Source;
use crate::core::sources::zookeeper::Link;
use crate::{VERSION, kafka};

pub const FAMILIES: &[Family] = &[
    family(
        "lagtail_build_info",
        &["version", "librdkafka"],
        "1, with the versions.",
        Process(|out| out.series(&[VERSION, &kafka::library_version()], whole(1))),
    ),
    family(
        "lagtail_up",
        &[],
        "Whether Kafka answers.",
        Custom(|snapshot, out| out.series(&[], whole(snapshot.health.up))),
    ),
    family(
        "lagtail_ready",
        &[],
        "Whether /readyz answers 200.",
        Custom(|snapshot, out| out.series(&[], whole(snapshot.ready))),
    ),
    family(
        "lagtail_serving",
        &["kafka_labels", "shard"],
        "Whether it is ready and Kafka answers, with the cluster and share that it serves.",
        Custom(|snapshot, out| {
            let shard = match snapshot.shard {
                Shard::Whole => String::new(),
                Shard::Slice { index, .. } => index.to_string(),
                Shard::Broker(id) => format!("broker {id}"),
            };
            out.series(
                &[&humanize::pairs(&snapshot.labels).join(","), &shard],
                whole(snapshot.ready && snapshot.health.up),
            );
        }),
    ),
    family(
        "lagtail_policies_outdated",
        &[],
        "Whether the file has an error, so that earlier policies are in force.",
        Custom(|snapshot, out| {
            out.series(&[], whole(snapshot.health.activity.policies_are_outdated))
        }),
    ),
    family(
        "lagtail_history_up",
        &[],
        "Whether the history file can be written, where there should be one.",
        Custom(|snapshot, out| {
            let outcome = snapshot.health.activity.history.as_ref();
            out.series(&[], outcome.map(|outcome| whole(outcome.is_ok())))
        }),
    ),
    family(
        "lagtail_history_dropped_events_total",
        &[],
        "Events that never reached the history file, as too many were waiting for it.",
        Custom(|snapshot, out| {
            let health = &snapshot.health;
            out.series(
                &[],
                health
                    .activity
                    .history
                    .as_ref()
                    .map(|_| whole(health.dropped_events)),
            )
        }),
    ),
    family(
        "lagtail_groups",
        &[],
        "Groups served.",
        Custom(|snapshot, out| out.series(&[], whole(snapshot.groups.len()))),
    ),
    family(
        "lagtail_groups_over_limit",
        &[],
        "Groups left out because of --group.limit.",
        Custom(|snapshot, out| out.series(&[], whole(snapshot.refused_groups))),
    ),
    family(
        "lagtail_shards",
        &["shard"],
        "N, where this instance runs with --shard=I/N; the label is I.",
        Custom(|snapshot, out| {
            if let Shard::Slice { index, of } = snapshot.shard {
                out.series(&[&index.to_string()], whole(of));
            }
        }),
    ),
    family(
        "lagtail_named_group",
        &["consumergroup"],
        "1 for each group named with --group, whether or not it exists; 0 if KafkaGroupVanished is muted for it.",
        Custom(|snapshot, out| {
            for (name, may_alert) in &snapshot.named_groups {
                out.series(&[name], whole(*may_alert));
            }
        }),
    ),
    family(
        "lagtail_records_total",
        &["record_type"],
        "Records read, replay included.",
        Custom(|snapshot, out| {
            for (kind, count) in RecordType::ALL.iter().zip(snapshot.health.activity.records) {
                out.series(&[kind.label()], whole(count));
            }
        }),
    ),
    family(
        "lagtail_records_skipped_total",
        &["reason"],
        "Unknown or undecodable records.",
        Custom(|snapshot, out| {
            for (reason, count) in Error::ALL.iter().zip(snapshot.health.activity.skipped) {
                out.series(&[reason.label()], whole(count));
            }
        }),
    ),
    family(
        "lagtail_broker_log_lines_total",
        &["kind"],
        "Lines of the brokers' logs: used, or skipped as unknown or overlong.",
        Custom(|snapshot, out| {
            let Some(counts) = snapshot.health.activity.broker_log_lines else {
                return;
            };
            for (kind, count) in LineKind::ALL.iter().zip(counts) {
                out.series(&[kind.label()], whole(count));
            }
        }),
    ),
    family(
        "lagtail_zookeeper_up",
        &[],
        "Whether the consumers in ZooKeeper are being watched, where they should be.",
        Custom(|snapshot, out| {
            let link = &snapshot.health.zookeeper;
            if *link != Link::Off {
                out.series(&[], whole(*link == Link::Watching));
            }
        }),
    ),
    family(
        "lagtail_zookeeper_nodes_skipped_total",
        &[],
        "Nodes in ZooKeeper that were malformed or unreadable.",
        Custom(|snapshot, out| {
            if snapshot.health.zookeeper != Link::Off {
                out.series(&[], whole(snapshot.health.skipped_zookeeper_nodes));
            }
        }),
    ),
    family(
        "lagtail_tail_lag",
        &["offsets_partition"],
        "Offsets up to the high watermark that are not yet applied.",
        Custom(|snapshot, out| {
            let reports = snapshot.offsets_partitions.iter();
            out.numbered(reports.filter_map(|it| Some((it.id?, it.progress.tail_lag.map(whole)))));
        }),
    ),
    family(
        "lagtail_uncompacted_bytes",
        &["offsets_partition"],
        "What the replay found uncompacted, where that is more than a working log cleaner leaves.",
        Custom(|snapshot, out| {
            let partitions = snapshot.uncompacted_partitions.iter();
            out.numbered(partitions.map(|&(number, bytes)| (number, Some(whole(bytes)))));
        }),
    ),
    family(
        "lagtail_offsets_partitions",
        &["source"],
        "Offsets partitions that are tailed, polled or unavailable.",
        Custom(|snapshot, out| {
            for source in [Source::Tail, Source::Poll, Source::Unavailable] {
                let reports = snapshot.offsets_partitions.iter();
                let count = reports.filter(|report| report.source == source).count();
                out.series(&[source.label()], whole(count));
            }
        }),
    ),
    family(
        "lagtail_rebuilds_total",
        &[],
        "Times that state was discarded and read again.",
        Custom(|snapshot, out| out.series(&[], whole(snapshot.health.activity.rebuilds))),
    ),
    family(
        "lagtail_missing_right",
        &["operation", "topic"],
        "1 for each right on a topic that Kafka refuses.",
        Custom(|snapshot, out| {
            for topic in &snapshot.cluster.denied {
                out.series(&["Describe", topic], whole(1));
            }
            if snapshot
                .offsets_partitions
                .iter()
                .any(|report| report.progress.denied)
            {
                out.series(&["Read", OFFSETS_TOPIC], whole(1));
            }
            if snapshot.health.share_topic_is_denied {
                out.series(&["Read", SHARE_TOPIC], whole(1));
            }
        }),
    ),
    family(
        "lagtail_last_refresh_timestamp_seconds",
        &["broker"],
        "When end offsets were last sampled.",
        Custom(|snapshot, out| {
            let brokers = snapshot.health.activity.refreshed_at.iter();
            out.numbered(brokers.map(|(&broker, &at)| (broker, Some(timestamp(at)))));
        }),
    ),
    family(
        "lagtail_probe_requests_total",
        &["kind"],
        "Requests made to time lag, of the kinds lookup and fetch.",
        Custom(|snapshot, out| {
            out.series(&["lookup"], whole(snapshot.health.probes.lookup_requests));
            out.series(&["fetch"], whole(snapshot.health.probes.fetch_requests));
        }),
    ),
    family(
        "lagtail_probed_partitions_total",
        &[],
        "Partitions named in those requests.",
        Custom(|snapshot, out| out.series(&[], whole(snapshot.health.probes.partitions))),
    ),
    family(
        "lagtail_probes_pending",
        &[],
        "Lagging offsets that wait to be timed.",
        Custom(|snapshot, out| out.series(&[], whole(snapshot.health.probes.pending))),
    ),
    family(
        "process_*",
        &[],
        "The usual process metrics, on Linux.",
        Process(Writer::process_metrics),
    ),
];

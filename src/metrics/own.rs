//! The families about lagtail itself.

use super::Source::{Process, Whole};
use super::Value::Seconds;
use super::writer::whole;
use super::{Family, family};
use crate::VERSION;
use crate::core::OFFSETS_TOPIC;
use crate::core::progress::{Access, Source};
use crate::core::record::{Error, RecordType};
use crate::core::scope::Shard;

#[rustfmt::skip]
pub const FAMILIES: &[Family] = &[
    family("lagtail_build_info", &["version", "librdkafka"], "1, with the versions.",
        Whole(|_, out| out.series(&[VERSION, &crate::kafka::library_version()], whole(1)))),
    family("lagtail_up", &[], "Whether Kafka answers.",
        Whole(|all, out| out.series(&[], whole(all.health.up)))),
    family("lagtail_ready", &[], "Whether /readyz answers 200.",
        Whole(|all, out| out.series(&[], whole(all.ready)))),
    family("lagtail_groups", &[], "Groups served.",
        Whole(|all, out| out.series(&[], whole(all.groups.len())))),
    family("lagtail_groups_over_limit", &[], "Groups left out because of --group.limit.",
        Whole(|all, out| out.series(&[], whole(all.refused_groups)))),
    family("lagtail_shards", &["shard"], "N, where this instance runs with --shard=I/N; the label is I.", Whole(|all, out| {
        if let Shard::Slice { index, of } = all.shard {
            out.series(&[&index.to_string()], whole(of));
        }
    })),
    family("lagtail_named_group", &["consumergroup"], "1 for each group named with --group, whether or not it exists.",
        Whole(|all, out| all.named_groups.iter().for_each(|name| out.series(&[name], whole(1))))),
    family("lagtail_records_total", &["record_type"], "Records read, replay included.", Whole(|all, out| {
        for (it, count) in RecordType::ALL.iter().zip(all.health.records) { out.series(&[it.label()], whole(count)); }
    })),
    family("lagtail_records_skipped_total", &["reason"], "Unknown or undecodable records.", Whole(|all, out| {
        for (it, count) in Error::ALL.iter().zip(all.health.skipped) { out.series(&[it.label()], whole(count)); }
    })),
    family("lagtail_tail_lag", &["offsets_partition"], "Offsets up to the high watermark that are not yet applied.", Whole(|all, out| {
        for (partition, progress) in &all.tails {
            for &number in partition.iter() { out.numbered(number, progress.tail_lag().map(whole)); }
        }
    })),
    family("lagtail_offsets_partitions", &["source"], "Offsets partitions that are tailed, polled or unavailable.", Whole(|all, out| {
        let count = |source| all.tails.iter().filter(|(_, progress)| progress.source() == source).count();
        for &source in Source::ALL.iter() { out.series(&[source.label()], whole(count(source))); }
    })),
    family("lagtail_rebuilds_total", &[], "Times that state was discarded and read again.",
        Whole(|all, out| out.series(&[], whole(all.health.rebuilds)))),
    family("lagtail_missing_right", &["operation", "topic"], "1 for each right on a topic that Kafka refuses.", Whole(|all, out| {
        for topic in all.cluster.denied.iter() { out.series(&["Describe", topic], whole(1)); }
        let unreadable = all.tails.iter().any(|(_, progress)| progress.access == Access::Denied);
        out.series(&["Read", OFFSETS_TOPIC], unreadable.then(|| whole(1)));
    })),
    family("lagtail_last_refresh_timestamp_seconds", &["broker"], "When end offsets were last sampled.",
        Whole(|all, out| all.health.refreshed_at.iter().for_each(|(&broker, &at)| out.numbered(broker, Seconds(at))))),
    family("lagtail_probe_requests_total", &["kind"], "Requests made to time lag, of the kinds lookup and fetch.", Whole(|all, out| {
        out.series(&["lookup"], whole(all.health.probes.lookup_requests));
        out.series(&["fetch"], whole(all.health.probes.fetch_requests));
    })),
    family("lagtail_probed_partitions_total", &[], "Partitions named in those requests.",
        Whole(|all, out| out.series(&[], whole(all.health.probes.partitions)))),
    family("lagtail_probes_pending", &[], "Lagging offsets that wait to be timed.",
        Whole(|all, out| out.series(&[], whole(all.health.probes.pending)))),
    family("process_*", &[], "The usual process metrics, on Linux.", Process),
];

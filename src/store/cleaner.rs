//! Tells of offsets partitions that the brokers' log cleaner has left uncompacted.

use tracing::warn;

use super::Store;
use crate::core::base::OFFSETS_TOPIC;

pub const CLEANER_ADVICE: &str = "the log cleaner is probably off or dead: see log.cleaner.enable, \
    and log-cleaner.log on the partition's leader";

impl Store {
    pub fn may_have_uncompacted_partitions(&self) -> bool {
        let reports = self.partition_reports();
        reports.iter().any(|it| it.compaction.may_be_overdue())
    }

    /// Each with its uncompacted bytes, as of its replay.
    pub fn uncompacted_partitions(&self) -> Vec<(i32, u64)> {
        let settings = self
            .samples()
            .topic(OFFSETS_TOPIC)
            .and_then(|it| it.settings());
        let segment_bytes = settings.and_then(|it| it.segment_bytes);
        let reports = self.partition_reports().into_iter();
        let overdue =
            reports.filter_map(|it| Some((it.id?, it.compaction.overdue_bytes(segment_bytes)?)));
        overdue.collect()
    }

    pub(super) fn report_uncompacted_partitions(&self) {
        for (partition, bytes) in self.uncompacted_partitions() {
            if self
                .tail
                .with(|tail| tail.reported_uncompacted.insert(partition))
            {
                warn!(
                    partition,
                    bytes, "an offsets partition is not being compacted; {CLEANER_ADVICE}"
                );
            }
        }
    }
}

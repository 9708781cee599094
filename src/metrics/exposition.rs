//! Turns a snapshot into text, a chunk at a time, so that a scrape never holds the whole reply.

use std::hint::black_box;
use std::sync::Arc;

use super::{Family, Selection, Series, Snapshot, Writer};
use crate::core::group::view::GroupView;
use crate::hosts::Hosts;

/// A chunk ends with the group that takes it past this size.
const CHUNK: usize = 64 * 1024;
/// What is set aside for each chunk.
pub const CHUNK_CAPACITY: usize = CHUNK + CHUNK / 4;
const READ_AHEAD: usize = 32;

/// One scrape's text, as an iterator over its chunks.
pub struct Exposition {
    /// One for each cluster, and at least one.
    snapshots: Arc<[Snapshot]>,
    selection: Selection,
    writer: Writer,
    /// The position in the selection's families.
    family: usize,
    /// The position in the snapshots.
    cluster: usize,
    /// The next group or partition of that cluster.
    item: usize,
}

impl Exposition {
    pub fn new(snapshots: Arc<[Snapshot]>, selection: Selection, hosts: Hosts) -> Self {
        let mut writer = Writer::default();
        writer.hosts = hosts;
        Self {
            snapshots,
            selection,
            writer,
            family: 0,
            cluster: 0,
            item: 0,
        }
    }

    fn begin_cluster(&mut self, family: &Family) {
        if self.cluster == 0 {
            self.writer.begin(family);
        }
        let labels = self
            .selection
            .constant_labels(family, &self.snapshots[self.cluster]);
        self.writer.begin_cluster(family, &labels);
    }

    fn end_cluster(&mut self, family: &Family) {
        self.item = 0;
        self.cluster += 1;
        if self.cluster == self.snapshots.len() || family.is_about_the_process() {
            self.cluster = 0;
            self.family += 1;
        }
    }

    fn item_count(&self, series: &Series) -> usize {
        let snapshot = &self.snapshots[self.cluster];
        match series {
            Series::PerTopicPartition(_) => snapshot.topic_partitions.len(),
            Series::Custom(_) | Series::Process(_) => 1,
            _ => snapshot.groups.len(),
        }
    }

    fn write_item(&mut self, series: &Series) {
        let snapshot = &self.snapshots[self.cluster];
        let writer = &mut self.writer;
        match series {
            Series::PerGroup(value) => {
                let group = &snapshot.groups[self.item];
                writer.series(&[&group.name], value(group));
            }
            Series::PerTopic(value) => {
                let group = &snapshot.groups[self.item];
                writer.under(&group.name, |writer| {
                    for topic in &group.topics {
                        writer.series(&[&topic.name], value(topic));
                    }
                });
            }
            Series::PerPartition(value) => {
                let group = &snapshot.groups[self.item];
                writer.under(&group.name, |writer| {
                    for topic in &group.topics {
                        writer.under(&topic.name, |writer| {
                            let partitions = topic.partitions.iter();
                            writer.numbered(partitions.map(|it| (it.number(), value(it))));
                        });
                    }
                });
            }
            Series::PerTopicPartition(value) => {
                let view = &snapshot.topic_partitions[self.item];
                writer.under(&view.topic, |writer| {
                    writer.numbered([(view.number, value(view))])
                });
            }
            Series::CustomPerGroup(write) | Series::PerForeignGroup(write) => {
                let group = &snapshot.groups[self.item];
                writer.under(&group.name, |writer| write(group, snapshot, writer));
            }
            Series::Custom(write) => write(snapshot, writer),
            Series::Process(write) => write(writer),
        }
    }
}

/// Each family walks all groups again, and their parts lie scattered in memory. Touching those of
/// several groups in a row lets the cache misses overlap.
fn touch(group: &GroupView, series: &Series) {
    black_box(group.name.bytes().next());
    if !matches!(series, Series::PerTopic(_) | Series::PerPartition(_)) {
        return;
    }
    for topic in &group.topics {
        black_box((topic.name.bytes().next(), topic.lag_sum));
        if let Series::PerPartition(_) = series {
            black_box(topic.partitions.first().copied());
        }
    }
}

impl Iterator for Exposition {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        self.writer.reserve(CHUNK_CAPACITY);
        while self.writer.written() < CHUNK
            && let Some(&family) = self.selection.families.get(self.family)
        {
            if self.item == 0 {
                self.begin_cluster(family);
            }
            if self.item == self.item_count(&family.series) {
                self.end_cluster(family);
                continue;
            }
            if self.item.is_multiple_of(READ_AHEAD) {
                let groups = &self.snapshots[self.cluster].groups;
                for group in groups.iter().skip(self.item).take(READ_AHEAD) {
                    touch(group, &family.series);
                }
            }
            self.write_item(&family.series);
            self.item += 1;
        }
        let chunk = self.writer.take();
        (!chunk.is_empty()).then_some(chunk)
    }
}

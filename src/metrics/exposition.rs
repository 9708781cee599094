//! Turns a snapshot into text, a chunk at a time, so that a scrape never holds the whole reply.

use std::hint::black_box;

use prometheus::{Encoder, TextEncoder};

use super::{Selection, Snapshot, Source, Writer};
use crate::core::Millis;
use crate::core::store::Store;
use crate::core::view::GroupView;

const CHUNK: usize = 64 * 1024;
const READ_AHEAD: usize = 32;

pub struct Exposition {
    snapshot: Snapshot,
    selection: Selection,
    writer: Writer,
    family: usize,
    /// The next group or partition within the family.
    item: usize,
}

impl Exposition {
    pub fn new(store: &Store, selection: &Selection, now: Millis) -> Self {
        Self {
            snapshot: Snapshot::take(store, now),
            selection: selection.clone(),
            writer: Writer::default(),
            family: 0,
            item: 0,
        }
    }

    /// Returns `None` when the family has no more items.
    fn write_item(&mut self, source: &Source) -> Option<()> {
        let snapshot = &self.snapshot;
        let writer = &mut self.writer;
        let group = snapshot.groups.get(self.item);
        match source {
            Source::Group(value) => writer.series(&[&group?.name], value(group?)),
            Source::GroupSet(write) => group
                .map(|group| writer.under(&group.name, |writer| write(group, snapshot, writer)))?,
            Source::Topic(value) => group.map(|group| {
                writer.under(&group.name, |writer| {
                    for it in group.topics.iter() {
                        writer.series(&[&it.name], value(it));
                    }
                });
            })?,
            Source::Partition(value) => group.map(|group| {
                writer.under(&group.name, |writer| {
                    for topic in &group.topics {
                        writer.under(&topic.name, |writer| {
                            for it in topic.partitions.iter() {
                                writer.numbered(it.number, value(it));
                            }
                        });
                    }
                });
            })?,
            Source::Log(value) => {
                let log = snapshot.logs.get(self.item)?;
                writer.under(&log.topic, |writer| writer.numbered(log.number, value(log)));
            }
            Source::Whole(_) | Source::Process if self.item > 0 => return None,
            Source::Whole(write) => write(snapshot, writer),
            // On Linux, the default registry holds the process collector and nothing else.
            Source::Process => TextEncoder
                .encode(&prometheus::gather(), &mut writer.out)
                .ok()?,
        }
        Some(())
    }
}

/// Each family walks all groups again, and their parts lie scattered in memory. Touching those of several groups
/// in a row lets the cache misses overlap.
fn touch(group: &GroupView, source: &Source) {
    black_box(group.name.bytes().next());
    for topic in group
        .topics
        .iter()
        .filter(|_| matches!(source, Source::Topic(_) | Source::Partition(_)))
    {
        black_box((topic.name.bytes().next(), topic.lag_sum));
        if let Source::Partition(_) = source {
            black_box(topic.partitions.first().copied());
        }
    }
}

impl Iterator for Exposition {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        self.writer.out.reserve(CHUNK + CHUNK / 4);
        while let Some(&family) = self
            .selection
            .families
            .get(self.family)
            .filter(|_| self.writer.out.len() < CHUNK)
        {
            if self.item == 0 {
                self.writer.begin(family, &self.selection.labels);
            }
            if self.item.is_multiple_of(READ_AHEAD) {
                for it in self.snapshot.groups.iter().skip(self.item).take(READ_AHEAD) {
                    touch(it, &family.source);
                }
            }
            match self.write_item(&family.source) {
                Some(()) => self.item += 1,
                None => (self.family, self.item) = (self.family + 1, 0),
            }
        }
        Some(std::mem::take(&mut self.writer.out)).filter(|chunk| !chunk.is_empty())
    }
}

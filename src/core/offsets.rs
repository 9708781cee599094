//! One group's committed offsets.

use super::cluster::Cluster;
use super::reading::Reading;
use super::record::TopicId;
use super::rules::Rules;
use super::trend::Trend;
use super::{Millis, Name};

/// Stands for a commit that exists but cannot be trusted. Any other negative commit means "none", as it does to Kafka.
pub const UNKNOWN: i64 = i64::MIN;

/// Sorted by topic, then partition.
#[derive(Default)]
pub struct Offsets {
    pub topics: Vec<TopicOffsets>,
}

pub struct TopicOffsets {
    pub name: Name,
    /// The topic that these offsets belong to, which tells it from a later one of the same name.
    pub id: Option<TopicId>,
    /// False when the id comes from metadata, because the commits carry none.
    pub id_is_committed: bool,
    pub slots: Vec<Slot>,
    pub trend: Trend,
}

pub struct Slot {
    pub partition: i32,
    pub commit: i64,
    pub committed_at: Millis,
    /// When the commit last changed, or the earliest time at which it is known to have had this value.
    pub moved_at: Millis,
    /// The longest recent pause between commits, in milliseconds.
    pub pace: u32,
    /// How many commits have been seen, up to 255.
    pub commits: u8,
    /// Whether the latest commit repeated the one before, which shows a client that commits on a timer.
    pub repeated: bool,
    /// Boxed, so that the log's copy of an offset stays small while a polled one is served.
    pub reading: Option<Box<Reading>>,
}

#[derive(PartialEq)]
pub enum Change {
    First,
    Rewind,
    Other,
}

impl Slot {
    pub fn is_committed(&self) -> bool {
        self.commit >= 0 || self.commit == UNKNOWN
    }

    pub fn fresh_reading(&self, rules: &Rules, now: Millis) -> Option<&Reading> {
        self.reading
            .as_deref()
            .filter(|reading| now - reading.at <= rules.max_age)
    }

    fn record(&mut self, commit: i64, at: Millis) -> Change {
        let change = match self.commit {
            ..0 => Change::First,
            previous if (0..previous).contains(&commit) => Change::Rewind,
            _ => Change::Other,
        };
        let pause = at
            .saturating_sub(self.committed_at)
            .clamp(0, u32::MAX.into()) as u32;
        // A long pause fades by a quarter with each quicker commit.
        self.pace = pause.max(self.pace - self.pace / 4);
        self.commits = self.commits.saturating_add(1);
        self.committed_at = at;
        self.repeated = commit == self.commit;
        if !self.repeated {
            self.commit = commit;
            self.moved_at = at;
        }
        if commit < 0 {
            self.reading = None;
        }
        change
    }
}

impl TopicOffsets {
    fn position(&self, partition: i32) -> Result<usize, usize> {
        match self.slots.get(partition as usize) {
            Some(slot) if slot.partition == partition => Ok(partition as usize),
            _ => self
                .slots
                .binary_search_by_key(&partition, |slot| slot.partition),
        }
    }

    /// False once the topic that these offsets belong to has been deleted.
    pub fn is_current(&self, cluster: &Cluster) -> bool {
        let live_id = cluster.topics.get(&self.name).and_then(|topic| topic.id);
        !cluster.missing.contains(&self.name)
            && (!self.id_is_committed || live_id.is_none() || live_id == self.id)
    }

    pub fn slot(&self, partition: i32) -> Option<&Slot> {
        self.position(partition)
            .ok()
            .map(|index| &self.slots[index])
    }
}

impl Offsets {
    fn position(&self, topic: &str) -> Result<usize, usize> {
        self.topics
            .binary_search_by(|other| (*other.name).cmp(topic))
    }

    pub fn topic(&self, topic: &str) -> Option<&TopicOffsets> {
        self.position(topic).ok().map(|index| &self.topics[index])
    }

    pub fn set(
        &mut self,
        topic: &str,
        id: Option<TopicId>,
        partition: i32,
        commit: i64,
        at: Millis,
    ) -> Change {
        let index = self.position(topic).unwrap_or_else(|index| {
            let name = topic.into();
            let slots = Vec::new();
            let trend = Trend::default();
            self.topics.reserve_exact(1);
            self.topics.insert(
                index,
                TopicOffsets {
                    name,
                    id,
                    id_is_committed: false,
                    slots,
                    trend,
                },
            );
            index
        });
        let topic = &mut self.topics[index];
        if id.is_some() {
            if topic.id.is_some() && topic.id != id {
                topic.slots.clear();
            }
            topic.id = id;
            topic.id_is_committed = true;
        }
        match topic.position(partition) {
            Ok(index) => topic.slots[index].record(commit, at),
            Err(index) => {
                let committed_at = at;
                let moved_at = at;
                let slot = Slot {
                    partition,
                    commit,
                    committed_at,
                    moved_at,
                    pace: 0,
                    commits: 1,
                    repeated: false,
                    reading: None,
                };
                // Slots are most of lagtail's memory, so they grow by an eighth instead of doubling.
                if topic.slots.len() == topic.slots.capacity() {
                    topic.slots.reserve_exact(topic.slots.len() / 8 + 1);
                }
                topic.slots.insert(index, slot);
                Change::First
            }
        }
    }

    pub fn remove(&mut self, topic: &str, partition: i32) {
        let Ok(index) = self.position(topic) else {
            return;
        };
        let topic = &mut self.topics[index];
        if let Ok(slot) = topic.position(partition) {
            topic.slots.remove(slot);
        }
        if topic.slots.is_empty() {
            self.topics.remove(index);
        }
    }

    /// Takes over what was observed of the same partitions, when the source of offsets changes.
    pub fn inherit(&mut self, earlier: &mut Offsets) {
        for topic in &mut self.topics {
            let Ok(index) = earlier.position(&topic.name) else {
                continue;
            };
            let earlier = &mut earlier.topics[index];
            topic.trend = std::mem::take(&mut earlier.trend);
            for slot in topic.slots.iter_mut().filter(|slot| slot.commit >= 0) {
                let Ok(index) = earlier.position(slot.partition) else {
                    continue;
                };
                let earlier = &mut earlier.slots[index];
                slot.reading = earlier.reading.take();
                if earlier.commit == slot.commit {
                    slot.moved_at = slot.moved_at.min(earlier.moved_at);
                }
            }
        }
    }
}

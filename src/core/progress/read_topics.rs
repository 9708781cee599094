//! What a group's topics were like while it read them, so that a change to one shows. A broker
//! deletes the offsets with their topic, so they cannot hold this.

use super::offsets::{Offsets, TopicOffsets};
use crate::core::base::events::{Event, EventKind};
use crate::core::base::humanize::count;
use crate::core::base::time::{Instant, Span};
use crate::core::base::{Name, TopicId, TopicPartition};
use crate::core::cluster::context::Context;
use crate::core::cluster::known_to_differ;
use crate::core::cluster::samples::Samples;

/// A member that subscribes by a pattern drops a topic for as long as it does not exist.
const AWAITED_FOR: Span = Span::from_hours(1);

/// Sorted by name.
#[derive(Default)]
pub struct ReadTopics(Vec<ReadTopic>);

struct ReadTopic {
    name: Name,
    id: Option<TopicId>,
    /// How many it had when the group was first seen on it. The others are newer than the group.
    partitions: usize,
    lag: i64,
    read_at: Instant,
}

impl ReadTopics {
    /// Whether the partition came to be while the group was a reader of its topic.
    pub fn is_new(&self, target: &TopicPartition) -> bool {
        self.position(&target.topic)
            .is_ok_and(|index| target.partition as usize >= self.0[index].partitions)
    }

    fn position(&self, name: &Name) -> Result<usize, usize> {
        self.0.binary_search_by(|topic| topic.name.cmp(name))
    }

    pub fn follow(
        &mut self,
        group: &str,
        offsets: &Offsets,
        is_subscribed: impl Fn(&Name) -> bool,
        samples: &Samples,
        context: &Context,
    ) {
        let now = context.now;
        for topic in offsets.topics() {
            if let Err(index) = self.position(topic.name())
                && let Some(partitions) = context.cluster.partitions(topic.name())
            {
                let first_sight = ReadTopic {
                    name: topic.name().clone(),
                    id: None,
                    partitions: partitions.len(),
                    lag: 0,
                    read_at: now.instant,
                };
                self.0.reserve_exact(1);
                self.0.insert(index, first_sight);
            }
        }

        for topic in &mut self.0 {
            let committed = offsets.topic(&topic.name);
            if committed.is_none() && !is_subscribed(&topic.name) {
                continue;
            }
            let live_id = samples.topic(&topic.name).and_then(|it| it.id());
            if known_to_differ(topic.id, live_id) {
                let event = Event::new(group, EventKind::TopicRecreated, now.wall, topic.loss());
                context.events.add(event.about(&topic.name));
                (topic.partitions, topic.lag) = (0, 0);
            }
            topic.id = live_id.or(topic.id);
            topic.read_at = now.instant;
            let current = committed.filter(|it| it.is_current(context.cluster));
            topic.lag = current.and_then(lag_of).unwrap_or(topic.lag);
        }
        self.0.retain(|it| now.since(it.read_at) <= AWAITED_FOR);
    }
}

impl ReadTopic {
    fn loss(&self) -> String {
        let mut words = format!("The topic {} was deleted and created again.", self.name);
        if self.lag > 0 {
            let offsets = count(self.lag as usize, "offset");
            words += &format!(" When last seen, the group was {offsets} behind on the old one.");
        }
        words
    }
}

/// `None` where an end is below its commit, since that may already be the next topic's.
fn lag_of(topic: &TopicOffsets) -> Option<i64> {
    topic.committed().try_fold(0i64, |sum, committed| {
        let lag = committed.lag().filter(|it| it.commit() <= it.end())?;
        sum.checked_add(lag.offsets())
    })
}

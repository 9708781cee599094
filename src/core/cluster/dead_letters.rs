//! How much of what is written to a topic ends in its dead letters. A listener that sends all its
//! records there has no lag.

use std::collections::BTreeMap;

use super::Cluster;
use super::samples::Samples;
use super::scope::Scope;
use crate::core::base::Name;
use crate::core::base::rules::Rules;
use crate::core::base::series::Series;
use crate::core::base::time::Now;
use crate::core::frameworks::topics::sources_of_dead_letters;

/// A quarter of an hour by default, in which a topic with a record a minute gets enough.
const MOST_POINTS: usize = 60;
/// Of fewer writes, a few dead letters would be a large share.
const FEWEST_WRITES: i64 = 10;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TopicPair {
    pub topic: Name,
    pub dead_letter_topic: Name,
}

/// The sums of the two topics' end offsets.
#[derive(Clone, Copy)]
struct Ends {
    written: i64,
    dead: i64,
}

#[derive(Default)]
pub struct DeadLetters(BTreeMap<TopicPair, Series<Ends, MOST_POINTS>>);

/// Among shards, whoever serves a topic's first partition serves its dead letters.
pub fn pairs(cluster: &Cluster, scope: &Scope) -> Vec<TopicPair> {
    let pair = |dead_letter_topic: &Name| {
        let mut sources = sources_of_dead_letters(dead_letter_topic);
        let (topic, metadata) = sources.find_map(|name| cluster.topics.get_key_value(name))?;
        let is_served = scope.topics.admits(topic)
            && scope.topics.admits(dead_letter_topic)
            && scope.serves_partition(cluster, topic, metadata.partitions.first()?);
        is_served.then(|| TopicPair {
            topic: topic.clone(),
            dead_letter_topic: dead_letter_topic.clone(),
        })
    };
    cluster.topics.keys().filter_map(pair).collect()
}

impl DeadLetters {
    /// Call it at the end of each round.
    pub fn record(
        &mut self,
        cluster: &Cluster,
        scope: &Scope,
        samples: &Samples,
        rules: &Rules,
        now: Now,
    ) {
        let sum_of_ends = |topic: &str| samples.sum_of_ends(topic, cluster, rules, now);
        let mut earlier = std::mem::take(&mut self.0);
        for pair in pairs(cluster, scope) {
            let mut series = earlier.remove(&pair).unwrap_or_default();
            if let Some(written) = sum_of_ends(&pair.topic)
                && let Some(dead) = sum_of_ends(&pair.dead_letter_topic)
                && series.is_due(now.instant, rules.noticeable_delay())
            {
                let newest = series.newest().map(|point| point.value);
                let was_recreated = newest.is_some_and(|it| written < it.written || dead < it.dead);
                if was_recreated {
                    series = Series::default();
                }
                series.push(now.instant, Ends { written, dead });
            }
            self.0.insert(pair, series);
        }
    }

    /// In thousandths, over the last minute, or as much longer as it takes to hold enough writes.
    pub fn ratios(&self, rules: &Rules, now: Now) -> Vec<(TopicPair, i64)> {
        let ratio = |series: &Series<Ends, MOST_POINTS>| {
            let newest = series
                .newest()
                .filter(|it| now.since(it.at) <= rules.short_watch())?;
            let first = series.iter().rfind(|point| {
                newest.at.since(point.at) >= rules.short_watch()
                    && newest.value.written - point.value.written >= FEWEST_WRITES
            })?;
            let dead = newest.value.dead - first.value.dead;
            Some(dead.saturating_mul(1000) / (newest.value.written - first.value.written))
        };
        let each = self.0.iter();
        each.filter_map(|(pair, series)| Some((pair.clone(), ratio(series)?)))
            .collect()
    }
}

//! Topics, and the groups that read each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page_size;
use crate::clock;
use crate::core::base::Name;
use crate::core::base::time::{Now, Span};
use crate::core::group::view::{GroupView, TopicView};
use crate::core::judge::findings::FindingKind;
use crate::core::judge::status::Status;
use crate::store::Store;

/// Which topics to list.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TopicQuery {
    /// Part of the name, in any case.
    pub search: Option<String>,
    pub limit: Option<usize>,
    /// How many to pass over.
    pub offset: Option<usize>,
}

/// The reply of the `topics` route, with those that a group is furthest behind on first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TopicList {
    /// How many matched, on all pages.
    pub total: usize,
    pub topics: Vec<TopicSummary>,
    /// The `offset` of the next page, if there is one.
    pub next_offset: Option<usize>,
}

/// A topic's row in the list.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TopicSummary {
    pub topic: Name,
    pub partition_count: usize,
    pub written_per_second: Option<f32>,
    /// Unknown until lagtail has seen a write.
    pub last_write_at: Option<String>,
    /// Known only for a topic that a group reads, and whose settings may be read.
    pub retention: Option<Retention>,
    pub group_count: usize,
    /// The largest of its groups' that are known.
    pub max_lag_seconds: Option<f64>,
}

/// Here `null` means no limit.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Retention {
    pub seconds: Option<f64>,
    pub bytes_per_partition: Option<u64>,
    pub compacted: bool,
}

/// The reply for one topic.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TopicDetail {
    #[serde(flatten)]
    pub summary: TopicSummary,
    /// Furthest behind first.
    pub groups: Vec<TopicReader>,
}

/// A group, with its figures for one topic.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TopicReader {
    pub group: Name,
    /// Of the whole group.
    pub status: Option<Status>,
    /// Of the whole group.
    pub findings: Vec<FindingKind>,
    pub subscribed: Option<bool>,
    pub lag: Option<i64>,
    pub lag_seconds: Option<f64>,
    pub lost_offsets: Option<i64>,
    pub retention_headroom_seconds: Option<f64>,
}

type Readers<'a> = Vec<(&'a GroupView, &'a TopicView)>;

fn readers_by_topic(views: &[GroupView]) -> BTreeMap<&str, Readers<'_>> {
    let mut readers: BTreeMap<_, Readers> = BTreeMap::new();
    for group in views {
        for topic in &group.topics {
            readers
                .entry(&*topic.name)
                .or_default()
                .push((group, topic));
        }
    }
    readers
}

impl TopicList {
    pub fn of(store: &Store, query: &TopicQuery, now: Now) -> Self {
        let views = store.group_totals(now);
        let mut readers = readers_by_topic(&views);
        let search = query
            .search
            .as_deref()
            .unwrap_or_default()
            .trim()
            .to_lowercase();
        let mut topics = Vec::new();
        for name in store.cluster().topics.keys() {
            if name.to_lowercase().contains(&search) {
                let readers = readers.remove(&**name).unwrap_or_default();
                topics.extend(TopicSummary::of(name, &readers, store, now));
            }
        }
        topics.sort_by_key(|topic| Reverse(topic.max_lag_seconds.map(Span::from_secs_f64)));

        let total = topics.len();
        let offset = query.offset.unwrap_or(0);
        let end = offset.saturating_add(page_size(query.limit));
        Self {
            total,
            topics: topics.into_iter().take(end).skip(offset).collect(),
            next_offset: (total > end).then_some(end),
        }
    }
}

impl TopicSummary {
    /// `None` for a topic that does not exist, or is filtered out.
    fn of(name: &str, readers: &Readers, store: &Store, now: Now) -> Option<Self> {
        if !store.scope().topics.admits(name) {
            return None;
        }
        let settings = store
            .samples()
            .topic(name)
            .and_then(|topic| topic.settings());
        let still_read = readers
            .iter()
            .filter(|(_, topic)| topic.subscribed != Some(false));
        Some(Self {
            topic: name.into(),
            partition_count: store.cluster().partitions(name)?.len(),
            written_per_second: store.written_per_second(name),
            last_write_at: store.last_write(name, now).map(clock::format),
            retention: settings.map(|settings| Retention {
                seconds: settings.time_limit.map(Span::as_secs_f64),
                bytes_per_partition: settings.size_limit.map(|limit| limit.bytes),
                compacted: settings.is_compacted,
            }),
            group_count: readers.len(),
            max_lag_seconds: still_read
                .filter_map(|(_, topic)| topic.max_age)
                .max()
                .map(Span::as_secs_f64),
        })
    }
}

impl TopicDetail {
    pub fn of(name: &str, store: &Store, now: Now) -> Option<Self> {
        let views = store.group_totals(now);
        let mut readers = readers_by_topic(&views).remove(name).unwrap_or_default();
        readers.sort_by_key(|(_, topic)| Reverse((topic.lost, topic.max_age, topic.lag_sum)));
        let groups = readers.iter().map(|(group, topic)| TopicReader {
            group: group.name.clone(),
            status: group.status,
            findings: group.findings.iter().map(|finding| finding.kind).collect(),
            subscribed: topic.subscribed,
            lag: topic.lag_sum,
            lag_seconds: topic.max_age.map(Span::as_secs_f64),
            lost_offsets: topic.lost,
            retention_headroom_seconds: topic.headroom.map(Span::as_secs_f64),
        });
        Some(Self {
            summary: TopicSummary::of(name, &readers, store, now)?,
            groups: groups.collect(),
        })
    }
}

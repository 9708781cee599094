//! Requests about topics and the cluster.

use std::time::Duration;

use rdkafka::bindings::*;

use super::pointers::{Handle, c_string, children, outcome, outcome_of, slice, text};
use super::request::{Pending, Reply, Request};
use super::{Code, Result};
use crate::core::base::time::BrokerTime;
use crate::core::base::{Name, TopicId, TopicPartition};
use crate::kafka::client::Client;

/// Whether the end of a log is its last stable offset, or its high watermark.
#[derive(Clone, Copy)]
pub enum Isolation {
    Committed,
    Uncommitted,
}

/// What to ask ListOffsets about a partition.
#[derive(Clone, Copy)]
pub enum OffsetSpec {
    Start,
    End,
    FirstAtOrAfter(BrokerTime),
}

/// One partition's answer to ListOffsets.
pub struct ListedOffset {
    pub target: TopicPartition,
    /// `None` if no record is as new as the time that was asked for.
    pub offset: Option<i64>,
    pub timestamp: BrokerTime,
}

/// What DescribeTopics says of a topic beyond its metadata.
pub struct DescribedTopic {
    pub id: Option<TopicId>,
    /// Only when asked for, and from Kafka 2.3.
    pub rights: Option<Rights>,
}

/// What this client may do with a topic or the cluster.
#[derive(Clone, Copy)]
pub struct Rights {
    pub read: bool,
    pub describe: bool,
    pub describe_configs: bool,
}

impl Client {
    /// From the last Metadata reply. The rdkafka crate's version of this leaks the string.
    pub fn cluster_id(&self) -> Option<String> {
        // SAFETY: the client is live.
        let pointer = unsafe { rd_kafka_clusterid(self.native(), 0) };
        if pointer.is_null() {
            return None;
        }
        // SAFETY: it is a C string, and is copied before it is freed.
        let id = unsafe { text(pointer) }.into_owned();
        // SAFETY: it is ours to free.
        unsafe { rd_kafka_mem_free(self.native(), pointer.cast()) };
        Some(id)
    }

    /// Partitions that failed are left out of the answer. Naming one twice fails the request.
    pub fn list_offsets<'a>(
        &self,
        questions: impl ExactSizeIterator<Item = (&'a TopicPartition, OffsetSpec)>,
        isolation: Isolation,
        timeout: Duration,
    ) -> Pending<Vec<ListedOffset>> {
        let capacity = questions.len().try_into().unwrap_or(0);
        // SAFETY: a new list is ours, and belongs to no client.
        let list = unsafe {
            Handle::new(
                rd_kafka_topic_partition_list_new(capacity),
                rd_kafka_topic_partition_list_destroy,
            )
        };
        let list = list.expect("librdkafka aborts if it has no memory");
        for (target, spec) in questions {
            let topic = c_string(&target.topic);
            // SAFETY: the list is live, and copies the name.
            let entry = unsafe {
                rd_kafka_topic_partition_list_add(list.pointer(), topic.as_ptr(), target.partition)
            };
            // SAFETY: the new entry stays where it is until the next is added.
            let entry = unsafe { &mut *entry };
            entry.offset = match spec {
                OffsetSpec::Start => -2,
                OffsetSpec::End => -1,
                OffsetSpec::FirstAtOrAfter(time) => time.unix_millis().max(0),
            };
        }

        let mut request = Request::new(self, timeout);
        request.set_isolation(match isolation {
            Isolation::Committed => {
                rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED
            }
            Isolation::Uncommitted => {
                rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED
            }
        });
        // SAFETY: all four are live, and the list is copied.
        unsafe {
            rd_kafka_ListOffsets(
                request.client(),
                list.pointer(),
                request.options(),
                request.queue(),
            )
        };
        request.pending(read_listed_offsets)
    }

    /// A name that is empty, or given twice, fails the request.
    pub fn describe_topics<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
        broker: Option<i32>,
        with_rights: bool,
        timeout: Duration,
    ) -> Pending<Vec<(Name, Result<DescribedTopic>)>> {
        let names: Vec<_> = names.into_iter().map(c_string).collect();
        let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: the array holds this many C strings, which are copied.
        let topics = unsafe {
            rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len())
        };
        // SAFETY: a new collection is ours, and belongs to no client.
        let topics = unsafe { Handle::new(topics, rd_kafka_TopicCollection_destroy) };
        let topics = topics.expect("librdkafka aborts if it has no memory");

        let mut request = Request::new(self, timeout);
        if let Some(broker) = broker {
            request.send_to(broker);
        }
        if with_rights {
            request.include_rights();
        }
        // SAFETY: all four are live, and the collection is copied.
        unsafe {
            rd_kafka_DescribeTopics(
                request.client(),
                topics.pointer(),
                request.options(),
                request.queue(),
            )
        };
        request.pending(read_described_topics)
    }

    pub fn cluster_rights(&self, timeout: Duration) -> Pending<Option<Rights>> {
        let mut request = Request::new(self, timeout);
        request.include_rights();
        // SAFETY: all three are live.
        unsafe { rd_kafka_DescribeCluster(request.client(), request.options(), request.queue()) };
        request.pending(|reply| {
            // SAFETY: this is a result getter.
            let result = unsafe { reply.result(rd_kafka_event_DescribeCluster_result) }?;
            // SAFETY: the result is of this kind, and owns the array.
            Ok(unsafe {
                rights(
                    result,
                    rd_kafka_DescribeCluster_result_authorized_operations,
                )
            })
        })
    }
}

fn read_listed_offsets(reply: &Reply) -> Result<Vec<ListedOffset>> {
    // SAFETY: this is a result getter.
    let result = unsafe { reply.result(rd_kafka_event_ListOffsets_result) }?;
    // SAFETY: the result is of this kind, and owns its entries.
    let entries = unsafe { children(result, rd_kafka_ListOffsets_result_infos) };

    let mut listed = Vec::new();
    let mut topic = Name::default();
    for entry in entries {
        // SAFETY: the entry is live, and owns its partition.
        let answer = unsafe { rd_kafka_ListOffsetsResultInfo_topic_partition(entry).as_ref() };
        let answer = answer.ok_or(Code::BadMessage)?;
        // A partition that got no reply has no error, only an offset of -1001.
        if outcome(answer.err).is_err() || answer.offset < -1 {
            continue;
        }
        // SAFETY: the partition owns its topic's name.
        let name = unsafe { text(answer.topic) };
        if *topic != *name {
            topic = name.into();
        }
        // SAFETY: the entry is live.
        let timestamp = unsafe { rd_kafka_ListOffsetsResultInfo_timestamp(entry) };
        listed.push(ListedOffset {
            target: TopicPartition::new(&topic, answer.partition),
            offset: (answer.offset >= 0).then_some(answer.offset),
            timestamp: BrokerTime::from_unix_millis(timestamp),
        });
    }
    Ok(listed)
}

fn read_described_topics(reply: &Reply) -> Result<Vec<(Name, Result<DescribedTopic>)>> {
    // SAFETY: this is a result getter.
    let result = unsafe { reply.result(rd_kafka_event_DescribeTopics_result) }?;
    // SAFETY: the result is of this kind, and owns its topics.
    let topics = unsafe { children(result, rd_kafka_DescribeTopics_result_topics) };

    let mut described = Vec::new();
    for topic in topics {
        // SAFETY: the topic is live, and owns its name.
        let name = unsafe { text(rd_kafka_TopicDescription_name(topic)) };
        described.push((name.into(), read_described_topic(topic)));
    }
    Ok(described)
}

fn read_described_topic(topic: &rd_kafka_TopicDescription_t) -> Result<DescribedTopic> {
    // SAFETY: the topic is live, and owns its error if it has one.
    unsafe { outcome_of(rd_kafka_TopicDescription_error(topic)) }?;
    // SAFETY: the topic is live, and owns its id.
    let id = unsafe { rd_kafka_TopicDescription_topic_id(topic).as_ref() };
    // SAFETY: the topic is live, and owns the array.
    let rights = unsafe { rights(topic, rd_kafka_TopicDescription_authorized_operations) };
    Ok(DescribedTopic {
        id: id.and_then(topic_id),
        rights,
    })
}

fn topic_id(id: &rd_kafka_Uuid_t) -> Option<TopicId> {
    // SAFETY: the id is live.
    let high = unsafe { rd_kafka_Uuid_most_significant_bits(id) };
    // SAFETY: the id is live.
    let low = unsafe { rd_kafka_Uuid_least_significant_bits(id) };
    TopicId::new(u128::from(high as u64) << 64 | u128::from(low as u64))
}

/// `None` if the broker did not say.
///
/// # Safety
/// `getter` may be called on `owner`, and returns null or an array that belongs to it.
unsafe fn rights<O>(
    owner: &O,
    getter: unsafe extern "C" fn(*const O, *mut usize) -> *const rd_kafka_AclOperation_t,
) -> Option<Rights> {
    use rd_kafka_AclOperation_t::*;
    let mut length = 0;
    // SAFETY: by the caller's promise.
    let array = unsafe { getter(owner, &mut length) };
    if array.is_null() {
        return None;
    }
    // SAFETY: the getter gave this length.
    let granted = unsafe { slice(array, length) };
    Some(Rights {
        read: granted.contains(&RD_KAFKA_ACL_OPERATION_READ),
        describe: granted.contains(&RD_KAFKA_ACL_OPERATION_DESCRIBE),
        describe_configs: granted.contains(&RD_KAFKA_ACL_OPERATION_DESCRIBE_CONFIGS),
    })
}

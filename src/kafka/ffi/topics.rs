//! Requests about topics and the cluster.

use std::time::Duration;

use rdkafka::bindings::*;

use super::{Client, Owned, Pending, Result, c_string, items, outcome, outcome_of, slice, text};
use crate::core::record::TopicId;
use crate::core::{Millis, Name};

#[derive(Clone, Copy)]
pub enum Isolation {
    Committed,
    Uncommitted,
}

/// One partition's answer to ListOffsets. The offset is -1 when no record is as new as the time asked for.
pub struct Found {
    pub topic: Name,
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Millis,
}

pub struct TopicFacts {
    pub id: Option<TopicId>,
    /// Only when asked for, and from Kafka 2.3.
    pub rights: Option<Rights>,
}

#[derive(Clone, Copy)]
pub struct Rights {
    pub read: bool,
    pub describe: bool,
    pub describe_configs: bool,
}

/// # Safety
/// `owner` is live.
unsafe fn rights<O>(
    owner: *const O,
    getter: unsafe extern "C" fn(*const O, *mut usize) -> *const rd_kafka_AclOperation_t,
) -> Option<Rights> {
    use rd_kafka_AclOperation_t::*;
    let mut length = 0;
    // SAFETY: the array belongs to `owner`.
    let granted = unsafe {
        Some(getter(owner, &mut length))
            .filter(|it| !it.is_null())
            .map(|it| slice(it, length))?
    };
    Some(Rights {
        read: granted.contains(&RD_KAFKA_ACL_OPERATION_READ),
        describe: granted.contains(&RD_KAFKA_ACL_OPERATION_DESCRIBE),
        describe_configs: granted.contains(&RD_KAFKA_ACL_OPERATION_DESCRIBE_CONFIGS),
    })
}

impl Client {
    /// Takes a timestamp, -1 for the end or -2 for the start, for each partition. None may be named twice.
    /// Partitions that failed are left out of the answer.
    pub fn list_offsets<'a>(
        &self,
        questions: impl ExactSizeIterator<Item = (&'a str, i32, i64)>,
        isolation: Isolation,
        timeout: Duration,
    ) -> Pending<Vec<Found>> {
        let level = match isolation {
            Isolation::Committed => {
                rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED
            }
            Isolation::Uncommitted => {
                rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED
            }
        };
        // SAFETY: see the module's rules.
        unsafe {
            let list = Owned(
                rd_kafka_topic_partition_list_new(questions.len() as _),
                rd_kafka_topic_partition_list_destroy,
            );
            for (topic, partition, time) in questions {
                (*rd_kafka_topic_partition_list_add(list.0, c_string(topic).as_ptr(), partition))
                    .offset = time;
            }
            let send = |handle, options, queue| {
                rd_kafka_AdminOptions_set_isolation_level(options, level);
                rd_kafka_ListOffsets(handle, list.0, options, queue);
            };
            self.request(timeout, send, |event| {
                let mut found = Vec::new();
                let mut topic = Name::default();
                for &info in items(
                    rd_kafka_event_ListOffsets_result(event),
                    rd_kafka_ListOffsets_result_infos,
                ) {
                    let answer = &*rd_kafka_ListOffsetsResultInfo_topic_partition(info);
                    // A partition that got no reply has no error, only an offset of -1001.
                    if outcome(answer.err).is_ok() && answer.offset >= -1 {
                        if *topic != *text(answer.topic) {
                            topic = text(answer.topic).into();
                        }
                        let timestamp = rd_kafka_ListOffsetsResultInfo_timestamp(info);
                        found.push(Found {
                            topic: topic.clone(),
                            partition: answer.partition,
                            offset: answer.offset,
                            timestamp,
                        });
                    }
                }
                found
            })
        }
    }

    /// `names` must be distinct and not empty.
    pub fn describe_topics<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
        broker: Option<i32>,
        with_rights: bool,
        timeout: Duration,
    ) -> Pending<Vec<(Name, Result<TopicFacts>)>> {
        let names: Vec<_> = names.into_iter().map(c_string).collect();
        let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: see the module's rules.
        unsafe {
            let topics =
                rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
            let topics = Owned(topics, rd_kafka_TopicCollection_destroy);
            let send = |handle, options, queue| {
                if let Some(broker) = broker {
                    rd_kafka_AdminOptions_set_broker(options, broker, std::ptr::null_mut(), 0);
                }
                rd_kafka_AdminOptions_set_include_authorized_operations(
                    options,
                    with_rights.into(),
                );
                rd_kafka_DescribeTopics(handle, topics.0, options, queue);
            };
            self.request(timeout, send, |event| {
                let read = |&topic: &*const rd_kafka_TopicDescription_t| {
                    let facts = outcome_of(rd_kafka_TopicDescription_error(topic)).map(|()| {
                        let id = rd_kafka_TopicDescription_topic_id(topic);
                        let high = rd_kafka_Uuid_most_significant_bits(id);
                        let low = rd_kafka_Uuid_least_significant_bits(id);
                        let id =
                            TopicId::new(u128::from(high as u64) << 64 | u128::from(low as u64));
                        TopicFacts {
                            id,
                            rights: rights(topic, rd_kafka_TopicDescription_authorized_operations),
                        }
                    });
                    (text(rd_kafka_TopicDescription_name(topic)).into(), facts)
                };
                items(
                    rd_kafka_event_DescribeTopics_result(event),
                    rd_kafka_DescribeTopics_result_topics,
                )
                .iter()
                .map(read)
                .collect()
            })
        }
    }

    pub fn cluster_rights(&self, timeout: Duration) -> Pending<Option<Rights>> {
        // SAFETY: see the module's rules.
        unsafe {
            let send = |handle, options, queue| {
                rd_kafka_AdminOptions_set_include_authorized_operations(options, 1);
                rd_kafka_DescribeCluster(handle, options, queue);
            };
            self.request(timeout, send, |event| {
                rights(
                    rd_kafka_event_DescribeCluster_result(event),
                    rd_kafka_DescribeCluster_result_authorized_operations,
                )
            })
        }
    }

    /// Whether each topic keeps old segments in remote storage. Topics whose settings are hidden are left out.
    pub fn tiered(&self, names: &[Name], timeout: Duration) -> Pending<Vec<(Name, bool)>> {
        // SAFETY: see the module's rules.
        unsafe {
            let resource = |name: &Name| {
                let new = rd_kafka_ConfigResource_new(
                    rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC,
                    c_string(name).as_ptr(),
                );
                Owned(new, rd_kafka_ConfigResource_destroy)
            };
            let resources: Vec<_> = names.iter().map(resource).collect();
            let mut pointers: Vec<_> = resources
                .iter()
                .map(|it| it.0)
                .filter(|it| !it.is_null())
                .collect();
            let send = |handle, options: *mut _, queue| {
                rd_kafka_DescribeConfigs(
                    handle,
                    pointers.as_mut_ptr(),
                    pointers.len(),
                    options,
                    queue,
                );
            };
            self.request(timeout, send, |event| {
                let read = |&resource: &*const rd_kafka_ConfigResource_t| {
                    outcome(rd_kafka_ConfigResource_error(resource)).ok()?;
                    let tiered =
                        items(resource, rd_kafka_ConfigResource_configs)
                            .iter()
                            .any(|&entry| {
                                text(rd_kafka_ConfigEntry_name(entry)) == "remote.storage.enable"
                                    && text(rd_kafka_ConfigEntry_value(entry)) == "true"
                            });
                    Some((text(rd_kafka_ConfigResource_name(resource)).into(), tiered))
                };
                let resources = items(
                    rd_kafka_event_DescribeConfigs_result(event),
                    rd_kafka_DescribeConfigs_result_resources,
                );
                resources.iter().filter_map(read).collect()
            })
        }
    }
}

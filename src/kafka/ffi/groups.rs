//! Requests about groups.
//!
//! A request about one group names its coordinator. Left to find that itself, librdkafka aborts the process when
//! the request times out first.

use std::sync::Arc;
use std::time::Duration;

use rdkafka::bindings::*;

use super::{
    Client, Code, Owned, Pending, Result, c_string, items, millis, outcome, outcome_of, slice, text,
};
use crate::core::Name;
use crate::core::membership::{self, GroupType, Member, Membership, State, TopicRef};
use crate::core::record::embedded;

pub struct Listed {
    pub name: String,
    pub state: Option<State>,
    pub is_kip_848: bool,
}

pub struct Described {
    pub name: String,
    pub coordinator: i32,
    pub denied: bool,
    /// `None` for the newer protocols, which this request reports as dead.
    pub membership: Option<Membership>,
}

fn state(state: rd_kafka_consumer_group_state_t) -> Option<State> {
    use rd_kafka_consumer_group_state_t::*;
    match state {
        RD_KAFKA_CONSUMER_GROUP_STATE_PREPARING_REBALANCE => Some(State::PreparingRebalance),
        RD_KAFKA_CONSUMER_GROUP_STATE_COMPLETING_REBALANCE => Some(State::CompletingRebalance),
        RD_KAFKA_CONSUMER_GROUP_STATE_STABLE => Some(State::Stable),
        RD_KAFKA_CONSUMER_GROUP_STATE_EMPTY => Some(State::Empty),
        _ => None,
    }
}

/// # Safety
/// `list` is null, or lives for `'a`.
unsafe fn partitions<'a>(
    list: *const rd_kafka_topic_partition_list_t,
) -> &'a [rd_kafka_topic_partition_t] {
    // SAFETY: by the caller's promise.
    unsafe {
        list.as_ref()
            .map_or(&[], |list| slice(list.elems, list.cnt))
    }
}

impl Client {
    /// One ListGroups for each broker. librdkafka leaves out every protocol type but `consumer`.
    pub fn list_groups(&self, timeout: Duration) -> Pending<Vec<Listed>> {
        // SAFETY: see the module's rules.
        unsafe {
            let send = |handle, options: *mut _, queue| {
                rd_kafka_ListConsumerGroups(handle, options, queue)
            };
            self.request(timeout, send, |event| {
                let read = |&group: &*const rd_kafka_ConsumerGroupListing_t| Listed {
                    name: text(rd_kafka_ConsumerGroupListing_group_id(group)).into(),
                    state: state(rd_kafka_ConsumerGroupListing_state(group)),
                    is_kip_848: rd_kafka_ConsumerGroupListing_type(group)
                        == rd_kafka_consumer_group_type_t::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER,
                };
                let result = rd_kafka_event_ListConsumerGroups_result(event);
                items(result, rd_kafka_ListConsumerGroups_result_valid)
                    .iter()
                    .map(read)
                    .collect()
            })
        }
    }

    /// One ListGroups and one DescribeGroups for each broker. A broker that fails leaves its groups out, silently.
    pub fn describe_all_groups(&self, timeout: Duration) -> Result<Vec<Described>> {
        let mut list = std::ptr::null();
        // SAFETY: see the module's rules. The list is freed once, after it has been copied.
        unsafe {
            let outcome = outcome(rd_kafka_list_groups(
                self.native(),
                std::ptr::null(),
                &mut list,
                millis(timeout),
            ));
            let Some(groups) = list.as_ref() else {
                return outcome.map(|()| Vec::new());
            };
            let read_member = |info: &rd_kafka_group_member_info, protocol_type: &str| {
                let mut member = Member::new(
                    &text(info.member_id),
                    None,
                    &text(info.client_id),
                    &text(info.client_host),
                );
                let subscription = slice(info.member_metadata.cast(), info.member_metadata_size);
                // While a group rebalances, brokers send neither part.
                if !subscription.is_empty() {
                    let assignment =
                        slice(info.member_assignment.cast(), info.member_assignment_size);
                    embedded::read_into(&mut member, protocol_type, subscription, assignment);
                }
                Arc::new(member)
            };
            let read = |info: &rd_kafka_group_info| {
                let state = GroupType::Classic
                    .states()
                    .iter()
                    .copied()
                    .find(|state| state.label() == text(info.state));
                let membership = state.map(|_| {
                    let protocol_type = text(info.protocol_type);
                    let members = slice(info.members, info.member_cnt)
                        .iter()
                        .map(|it| read_member(it, &protocol_type));
                    let group_type = if protocol_type.is_empty() {
                        GroupType::Simple
                    } else {
                        GroupType::Classic
                    };
                    Membership {
                        state,
                        ..Membership::new(
                            group_type,
                            &protocol_type,
                            &text(info.protocol),
                            members.collect(),
                        )
                    }
                });
                let denied = Code::from(info.err) == Code::GroupAuthorizationFailed;
                Described {
                    name: text(info.group).into(),
                    coordinator: info.broker.id,
                    denied,
                    membership,
                }
            };
            let described = slice(groups.groups, groups.group_cnt)
                .iter()
                .map(read)
                .collect();
            rd_kafka_group_list_destroy(list);
            Ok(described)
        }
    }

    /// For a group that was listed as KIP-848. librdkafka does not pass its members' subscriptions on.
    pub fn describe_kip_848_group(
        &self,
        name: &str,
        coordinator: i32,
        timeout: Duration,
    ) -> Pending<Option<Membership>> {
        let name = c_string(name);
        // SAFETY: see the module's rules.
        unsafe {
            let send = |handle, options: *mut _, queue| {
                rd_kafka_AdminOptions_set_broker(options, coordinator, std::ptr::null_mut(), 0);
                rd_kafka_DescribeConsumerGroups(handle, &mut name.as_ptr(), 1, options, queue);
            };
            self.request(timeout, send, |event| {
                let result = rd_kafka_event_DescribeConsumerGroups_result(event);
                let &group =
                    items(result, rd_kafka_DescribeConsumerGroups_result_groups).first()?;
                outcome_of(rd_kafka_ConsumerGroupDescription_error(group)).ok()?;
                let read_member = |index| {
                    let info = rd_kafka_ConsumerGroupDescription_member(group, index);
                    let instance = text(rd_kafka_MemberDescription_group_instance_id(info));
                    let mut member = Member::new(
                        &text(rd_kafka_MemberDescription_consumer_id(info)),
                        Some(&*instance).filter(|instance| !instance.is_empty()),
                        &text(rd_kafka_MemberDescription_client_id(info)),
                        &text(rd_kafka_MemberDescription_host(info)),
                    );
                    let owned = partitions(rd_kafka_MemberAssignment_partitions(
                        rd_kafka_MemberDescription_assignment(info),
                    ));
                    let topics =
                        owned
                            .chunk_by(|a, b| text(a.topic) == text(b.topic))
                            .map(|same| membership::Owned {
                                topic: TopicRef::Name(text(same[0].topic).into()),
                                partitions: same.iter().map(|it| it.partition).collect(),
                            });
                    member.assignment = Some(topics.collect());
                    Arc::new(member)
                };
                let members = (0..rd_kafka_ConsumerGroupDescription_member_count(group))
                    .map(read_member)
                    .collect();
                let assignor = text(rd_kafka_ConsumerGroupDescription_partition_assignor(group));
                let state = state(rd_kafka_ConsumerGroupDescription_state(group));
                Some(Membership {
                    state,
                    ..Membership::new(GroupType::Consumer, "consumer", &assignor, members)
                })
            })
        }
    }

    /// Only for a client with a `group.id`: on any other, a "not coordinator" reply dereferences null.
    pub fn committed_offsets(
        &self,
        group: &str,
        coordinator: i32,
        timeout: Duration,
    ) -> Pending<Result<Vec<(Name, i32, i64)>>> {
        assert!(self.has_group_id());
        // SAFETY: see the module's rules.
        unsafe {
            let question =
                rd_kafka_ListConsumerGroupOffsets_new(c_string(group).as_ptr(), std::ptr::null());
            let mut question = Owned(question, rd_kafka_ListConsumerGroupOffsets_destroy);
            let send = |handle, options: *mut _, queue| {
                rd_kafka_AdminOptions_set_broker(options, coordinator, std::ptr::null_mut(), 0);
                rd_kafka_ListConsumerGroupOffsets(handle, &mut question.0, 1, options, queue);
            };
            self.request(timeout, send, |event| {
                let result = rd_kafka_event_ListConsumerGroupOffsets_result(event);
                let &group = items(result, rd_kafka_ListConsumerGroupOffsets_result_groups)
                    .first()
                    .ok_or(Code::BadMessage)?;
                outcome_of(rd_kafka_group_result_error(group))?;
                let mut offsets = Vec::new();
                let mut topic = Name::default();
                for answer in partitions(rd_kafka_group_result_partitions(group)) {
                    outcome(answer.err)?;
                    if *topic != *text(answer.topic) {
                        topic = text(answer.topic).into();
                    }
                    offsets.extend(
                        (answer.offset >= 0)
                            .then(|| (topic.clone(), answer.partition, answer.offset)),
                    );
                }
                Ok(offsets)
            })
        }
    }
}

//! Requests about groups.
//!
//! A request about one group names its coordinator. Left to find that itself, librdkafka aborts the
//! process when the request times out first.

use std::collections::BTreeSet;
use std::ptr::null;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::TopicPartitionList;
use rdkafka::bindings::*;

use super::pointers::{Handle, c_string, children, millis, outcome, outcome_of, slice, text};
use super::request::{Pending, Reply, Request};
use super::{Code, Result};
use crate::core::base::{Name, TopicPartition};
use crate::core::members::membership::Membership;
use crate::core::record::embedded;
use crate::core::record::member::{GroupType, Member, State, TopicAssignment, TopicRef};
use crate::kafka::client::Client;

/// What ListGroups says of a group.
pub struct ListedGroup {
    pub name: Name,
    pub state: Option<State>,
    pub is_kip_848: bool,
}

/// What DescribeGroups says of a group.
pub struct DescribedGroup {
    pub name: Name,
    pub coordinator: i32,
    pub denied: bool,
    /// `None` for the newer protocols, which this request reports as dead.
    pub membership: Option<Membership>,
}

impl Client {
    /// One ListGroups for each broker. librdkafka leaves out every protocol type but `consumer`.
    pub fn list_groups(&self, timeout: Duration) -> Pending<Vec<ListedGroup>> {
        let request = Request::new(self, timeout);
        // SAFETY: all three are live.
        unsafe {
            rd_kafka_ListConsumerGroups(request.client(), request.options(), request.queue())
        };
        request.pending(|reply| {
            // SAFETY: this is a result getter.
            let result = unsafe { reply.result(rd_kafka_event_ListConsumerGroups_result) }?;
            // SAFETY: the result is of this kind, and owns its groups.
            let groups = unsafe { children(result, rd_kafka_ListConsumerGroups_result_valid) };
            Ok(groups.into_iter().map(read_listed_group).collect())
        })
    }

    /// One ListGroups and one DescribeGroups for each broker. A broker that fails leaves its
    /// groups out, silently.
    pub fn describe_all_groups(&self, timeout: Duration) -> Result<Vec<DescribedGroup>> {
        let mut pointer = null();
        // SAFETY: the client is live, and a null name asks for all groups.
        let error =
            unsafe { rd_kafka_list_groups(self.native(), null(), &mut pointer, millis(timeout)) };
        // SAFETY: it is null, or a list that lives until it is freed below.
        let Some(list) = (unsafe { pointer.as_ref() }) else {
            return outcome(error).map(|()| Vec::new());
        };

        // SAFETY: the list holds this many groups.
        let groups = unsafe { slice(list.groups, list.group_cnt) };
        // SAFETY: each is librdkafka's.
        let read = |group| unsafe { read_described_group(group) };
        let described = groups.iter().map(read).collect();
        // SAFETY: the list is ours to free, and has been copied.
        unsafe { rd_kafka_group_list_destroy(pointer) };
        Ok(described)
    }

    /// Only for a group of consumers. librdkafka does not pass on their subscriptions.
    pub fn describe_group(
        &self,
        name: &str,
        coordinator: i32,
        timeout: Duration,
    ) -> Pending<Membership> {
        let name = c_string(name);
        let mut names = [name.as_ptr()];
        let mut request = Request::new(self, timeout);
        request.send_to(coordinator);
        // SAFETY: the array holds one C string, which is copied.
        unsafe {
            rd_kafka_DescribeConsumerGroups(
                request.client(),
                names.as_mut_ptr(),
                1,
                request.options(),
                request.queue(),
            )
        };
        request.pending(read_consumer_group)
    }

    /// # Panics
    /// If the client has no `group.id`. On such a one, librdkafka dereferences null when a broker
    /// answers "not coordinator".
    pub fn committed_offsets(
        &self,
        group: &str,
        coordinator: i32,
        timeout: Duration,
    ) -> Pending<Vec<(TopicPartition, i64)>> {
        let request = Request::new(self, timeout);
        self.list_offsets_of(group, None, coordinator, request)
            .pending(read_committed_offsets)
    }

    /// Those of these partitions on which an open transaction holds a commit of the group's.
    ///
    /// # Panics
    /// As `committed_offsets` does.
    pub fn pending_commits(
        &self,
        group: &str,
        partitions: &BTreeSet<TopicPartition>,
        coordinator: i32,
        timeout: Duration,
    ) -> Pending<Vec<TopicPartition>> {
        let mut list = TopicPartitionList::new();
        for target in partitions {
            list.add_partition(&target.topic, target.partition);
        }
        let mut request = Request::new(self, timeout);
        request.require_stable_offsets();
        self.list_offsets_of(group, Some(&list), coordinator, request)
            .pending(read_pending_commits)
    }

    /// Without `partitions`, it asks for all that have a commit.
    fn list_offsets_of(
        &self,
        group: &str,
        partitions: Option<&TopicPartitionList>,
        coordinator: i32,
        mut request: Request,
    ) -> Request {
        assert!(self.has_group_id());
        let group = c_string(group);
        let partitions = partitions.map_or(null(), |list| list.ptr());
        // SAFETY: the name and the list are live, and are copied. The list may be null.
        let question = unsafe { rd_kafka_ListConsumerGroupOffsets_new(group.as_ptr(), partitions) };
        // SAFETY: a new question is ours, and belongs to no client.
        let question = unsafe { Handle::new(question, rd_kafka_ListConsumerGroupOffsets_destroy) };
        let question = question.expect("librdkafka aborts if it has no memory");
        let mut questions = [question.pointer()];

        request.send_to(coordinator);
        // SAFETY: the array holds one live question, which is copied.
        unsafe {
            rd_kafka_ListConsumerGroupOffsets(
                request.client(),
                questions.as_mut_ptr(),
                1,
                request.options(),
                request.queue(),
            )
        };
        request
    }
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

/// librdkafka has no word for Assigning or Reconciling, the only other states of such a group.
fn state_of_kip_848_group(reported: rd_kafka_consumer_group_state_t) -> Option<State> {
    if reported == rd_kafka_consumer_group_state_t::RD_KAFKA_CONSUMER_GROUP_STATE_UNKNOWN {
        Some(State::Reconciling)
    } else {
        state(reported)
    }
}

fn read_listed_group(group: &rd_kafka_ConsumerGroupListing_t) -> ListedGroup {
    // SAFETY: the listing is live, and owns its name.
    let name = unsafe { text(rd_kafka_ConsumerGroupListing_group_id(group)) };
    // SAFETY: the listing is live.
    let listed_state = unsafe { rd_kafka_ConsumerGroupListing_state(group) };
    // SAFETY: the listing is live.
    let kind = unsafe { rd_kafka_ConsumerGroupListing_type(group) };
    let is_kip_848 = kind == rd_kafka_consumer_group_type_t::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER;
    ListedGroup {
        name: name.into(),
        state: if is_kip_848 {
            state_of_kip_848_group(listed_state)
        } else {
            state(listed_state)
        },
        is_kip_848,
    }
}

/// # Safety
/// librdkafka filled `group` in, so that its pointers are valid.
unsafe fn read_described_group(group: &rd_kafka_group_info) -> DescribedGroup {
    let fields = [
        group.group,
        group.state,
        group.protocol_type,
        group.protocol,
    ];
    // SAFETY: these are C strings that the group owns.
    let [name, label, protocol_type, assignor] = fields.map(|field| unsafe { text(field) });
    // SAFETY: the group holds this many members.
    let members = unsafe { slice(group.members, group.member_cnt) };
    // SAFETY: each is librdkafka's.
    let read_member =
        |member| Arc::new(unsafe { read_classic_member(member, &protocol_type, &assignor) });

    let state = GroupType::Classic
        .states()
        .iter()
        .find(|state| state.label() == label);
    let membership = state.map(|&state| {
        let group_type = if protocol_type.is_empty() {
            GroupType::Simple
        } else {
            GroupType::Classic
        };
        let members: Vec<_> = members.iter().map(read_member).collect();
        Membership {
            state: Some(state),
            ..Membership::new(group_type, &protocol_type, &assignor, members)
        }
    });
    DescribedGroup {
        name: name.into(),
        coordinator: group.broker.id,
        denied: Code::from(group.err) == Code::GroupAuthorizationFailed,
        membership,
    }
}

/// # Safety
/// librdkafka filled `info` in, so that its pointers are valid.
unsafe fn read_classic_member(
    info: &rd_kafka_group_member_info,
    protocol_type: &str,
    assignor: &str,
) -> Member {
    let fields = [info.member_id, info.client_id, info.client_host];
    // SAFETY: these are C strings that the member owns.
    let [id, client_id, host] = fields.map(|field| unsafe { text(field) });
    // SAFETY: the member owns this many bytes.
    let subscription = unsafe { slice(info.member_metadata.cast(), info.member_metadata_size) };
    // SAFETY: and this many.
    let assignment = unsafe { slice(info.member_assignment.cast(), info.member_assignment_size) };

    let mut member = Member::new(&id, None, &client_id, &host);
    // While a group rebalances, brokers send neither part.
    if !subscription.is_empty() {
        embedded::read_into(
            &mut member,
            protocol_type,
            assignor,
            subscription,
            assignment,
        );
    }
    member
}

fn read_consumer_group(reply: &Reply) -> Result<Membership> {
    // SAFETY: this is a result getter.
    let result = unsafe { reply.result(rd_kafka_event_DescribeConsumerGroups_result) }?;
    // SAFETY: the result is of this kind, and owns its groups.
    let groups = unsafe { children(result, rd_kafka_DescribeConsumerGroups_result_groups) };
    let group = *groups.first().ok_or(Code::BadMessage)?;
    // SAFETY: the group is live, and owns its error if it has one.
    unsafe { outcome_of(rd_kafka_ConsumerGroupDescription_error(group)) }?;

    // SAFETY: the group is live.
    let kind = unsafe { rd_kafka_ConsumerGroupDescription_type(group) };
    let is_kip_848 = kind == rd_kafka_consumer_group_type_t::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER;
    // SAFETY: the group is live.
    let count = unsafe { rd_kafka_ConsumerGroupDescription_member_count(group) };
    let (mut members, mut converged) = (Vec::new(), true);
    for index in 0..count {
        // SAFETY: the index is below the count, and the group owns its members.
        let member = unsafe { rd_kafka_ConsumerGroupDescription_member(group, index).as_ref() };
        converged &= member.is_none_or(has_its_target);
        if let Some(mut member) = member.map(read_consumer) {
            // `describe_all_groups` cannot give it, and both must show a member as the same one.
            member.who.instance_id.take_if(|_| !is_kip_848);
            members.push(Arc::new(member));
        }
    }

    // SAFETY: the group is live, and owns its assignor's name.
    let assignor = unsafe { text(rd_kafka_ConsumerGroupDescription_partition_assignor(group)) };
    // SAFETY: the group is live.
    let described_state = unsafe { rd_kafka_ConsumerGroupDescription_state(group) };
    let (group_type, state) = if is_kip_848 {
        (GroupType::Consumer, state_of_kip_848_group(described_state))
    } else {
        (GroupType::Classic, state(described_state))
    };
    Ok(Membership {
        state,
        converged,
        ..Membership::new(group_type, "consumer", &assignor, members)
    })
}

/// A classic member has none, and so has it.
fn has_its_target(info: &rd_kafka_MemberDescription_t) -> bool {
    let getters = [
        rd_kafka_MemberDescription_assignment,
        rd_kafka_MemberDescription_target_assignment,
    ];
    let [current, target] = getters.map(|getter| {
        // SAFETY: the member is live, and owns the assignment if it has one.
        let assignment = unsafe { getter(info).as_ref() }?;
        // SAFETY: that owns its list.
        let entries = unsafe { read_partitions(rd_kafka_MemberAssignment_partitions(assignment)) };
        Some(BTreeSet::from_iter(entries.into_iter().map(|it| it.target)))
    });
    target.is_none() || target == current
}

fn read_consumer(info: &rd_kafka_MemberDescription_t) -> Member {
    let getters = [
        rd_kafka_MemberDescription_consumer_id,
        rd_kafka_MemberDescription_group_instance_id,
        rd_kafka_MemberDescription_client_id,
        rd_kafka_MemberDescription_host,
    ];
    // SAFETY: the member is live, and owns each of these strings.
    let [id, instance_id, client_id, host] = getters.map(|getter| unsafe { text(getter(info)) });
    // SAFETY: it owns its assignment too.
    let assignment = unsafe { rd_kafka_MemberDescription_assignment(info) };
    // SAFETY: and that owns its list.
    let owned = unsafe { read_partitions(rd_kafka_MemberAssignment_partitions(assignment)) };

    let mut topics = Vec::new();
    for same_topic in owned.chunk_by(|a, b| a.target.topic == b.target.topic) {
        topics.push(TopicAssignment {
            topic: TopicRef::Name(same_topic[0].target.topic.clone()),
            partitions: same_topic
                .iter()
                .map(|entry| entry.target.partition)
                .collect(),
        });
    }
    let instance_id = (!instance_id.is_empty()).then_some(&*instance_id);
    Member {
        assignment: Some(topics),
        ..Member::new(&id, instance_id, &client_id, &host)
    }
}

fn read_offsets_of_a_group(reply: &Reply) -> Result<Vec<PartitionEntry>> {
    // SAFETY: this is a result getter.
    let result = unsafe { reply.result(rd_kafka_event_ListConsumerGroupOffsets_result) }?;
    // SAFETY: the result is of this kind, and owns its groups.
    let groups = unsafe { children(result, rd_kafka_ListConsumerGroupOffsets_result_groups) };
    let group = *groups.first().ok_or(Code::BadMessage)?;
    // SAFETY: the group is live, and owns its error if it has one.
    unsafe { outcome_of(rd_kafka_group_result_error(group)) }?;
    // SAFETY: it owns its list too.
    Ok(unsafe { read_partitions(rd_kafka_group_result_partitions(group)) })
}

fn read_pending_commits(reply: &Reply) -> Result<Vec<TopicPartition>> {
    let mut entries = read_offsets_of_a_group(reply)?;
    entries.retain(|entry| entry.outcome == Err(Code::UnstableOffsetCommit));
    Ok(entries.into_iter().map(|entry| entry.target).collect())
}

fn read_committed_offsets(reply: &Reply) -> Result<Vec<(TopicPartition, i64)>> {
    let mut offsets = Vec::new();
    for entry in read_offsets_of_a_group(reply)? {
        entry.outcome?;
        if entry.offset >= 0 {
            offsets.push((entry.target, entry.offset));
        }
    }
    Ok(offsets)
}

/// A copy of one entry in a list of partitions.
struct PartitionEntry {
    target: TopicPartition,
    offset: i64,
    outcome: Result<()>,
}

/// # Safety
/// `list` is null, or a live list of librdkafka's.
unsafe fn read_partitions(list: *const rd_kafka_topic_partition_list_t) -> Vec<PartitionEntry> {
    // SAFETY: by the caller's promise.
    let Some(list) = (unsafe { list.as_ref() }) else {
        return Vec::new();
    };
    // SAFETY: the list holds this many entries.
    let entries = unsafe { slice(list.elems, list.cnt) };

    let mut copies = Vec::new();
    let mut topic = Name::default();
    for entry in entries {
        // SAFETY: the entry owns its topic's name.
        let name = unsafe { text(entry.topic) };
        if *topic != *name {
            topic = name.into();
        }
        copies.push(PartitionEntry {
            target: TopicPartition::new(&topic, entry.partition),
            offset: entry.offset,
            outcome: outcome(entry.err),
        });
    }
    copies
}

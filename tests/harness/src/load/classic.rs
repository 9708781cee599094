//! A classic group whose members are only requests.

use std::collections::VecDeque;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{
    ConsumerProtocolAssignment, ConsumerProtocolSubscription, GroupId, JoinGroupRequest,
    LeaveGroupRequest, SyncGroupRequest, TopicName,
};
use kafka_protocol::protocol::{Encodable, StrBytes};

use super::{Connection, SESSION_MILLIS, Subscription, text};

/// From this version a new member is first given its id, and the group then waits for it.
const JOIN_VERSION: i16 = 4;
const MEMBER_ID_REQUIRED: i16 = 79;

/// Its methods need a connection for each member, since a join is answered only once all have come.
pub struct ClassicGroup {
    subscription: Subscription,
    /// Oldest first.
    members: VecDeque<StrBytes>,
    generation: i32,
}

impl ClassicGroup {
    pub fn form(subscription: Subscription, connections: &mut [Connection]) -> Self {
        let mut group = Self {
            subscription,
            members: VecDeque::new(),
            generation: 0,
        };
        // An empty group does not wait for the members that it has given ids to.
        group.add_member(&mut connections[0]);
        group.rebalance(&mut connections[..1]);

        for connection in &mut connections[1..] {
            group.add_member(connection);
        }
        group.rebalance(connections);
        group
    }

    pub fn replace_oldest(&mut self, connections: &mut [Connection]) {
        let leave = LeaveGroupRequest::default()
            .with_group_id(self.id())
            .with_member_id(self.members.pop_front().unwrap());
        assert_eq!(connections[0].ask(&leave, 2).error_code, 0);
        self.add_member(&mut connections[0]);
        self.rebalance(connections);
    }

    /// One member commits for all.
    pub fn commit(&self, connection: &mut Connection, offset: i64) {
        connection.commit_as(
            &self.members[0],
            self.generation,
            &self.subscription,
            offset,
        );
    }

    fn id(&self) -> GroupId {
        GroupId(text(&self.subscription.group))
    }

    fn add_member(&mut self, connection: &mut Connection) {
        let join = self.join_request(StrBytes::default());
        let reply = crate::until(
            || connection.ask(&join, JOIN_VERSION),
            |reply| reply.error_code == MEMBER_ID_REQUIRED,
        );
        self.members.push_back(reply.member_id);
    }

    fn join_request(&self, member_id: StrBytes) -> JoinGroupRequest {
        let topics = vec![text(&self.subscription.topic)];
        let range = JoinGroupRequestProtocol::default()
            .with_name(text("range"))
            .with_metadata(embedded(
                &ConsumerProtocolSubscription::default().with_topics(topics),
            ));
        JoinGroupRequest::default()
            .with_group_id(self.id())
            .with_member_id(member_id)
            .with_session_timeout_ms(SESSION_MILLIS)
            .with_rebalance_timeout_ms(300_000)
            .with_protocol_type(text("consumer"))
            .with_protocols(vec![range])
    }

    fn rebalance(&mut self, connections: &mut [Connection]) {
        for (member_id, connection) in self.members.iter().zip(connections.iter_mut()) {
            connection.send(&self.join_request(member_id.clone()), JOIN_VERSION);
        }
        let mut leader = StrBytes::default();
        for connection in connections.iter_mut() {
            let reply = connection.receive::<JoinGroupRequest>(JOIN_VERSION);
            assert_eq!(reply.error_code, 0);
            self.generation = reply.generation_id;
            leader = reply.leader;
        }

        let sync = SyncGroupRequest::default()
            .with_group_id(self.id())
            .with_generation_id(self.generation)
            .with_assignments(self.assignments());
        assert_eq!(
            connections[0]
                .ask(&sync.clone().with_member_id(leader), 2)
                .error_code,
            0
        );
        // The coordinator expels a member that never fetches its assignment.
        for member_id in &self.members {
            let sync = sync.clone().with_member_id(member_id.clone());
            assert_eq!(connections[0].ask(&sync, 2).error_code, 0);
        }
    }

    /// By age, so that every partition moves at each replacement, as under the range assignor.
    fn assignments(&self) -> Vec<SyncGroupRequestAssignment> {
        let assignment = |(first, member_id): (i32, &StrBytes)| {
            let partitions = (first..self.subscription.partitions).step_by(self.members.len());
            let owned = TopicPartition::default()
                .with_topic(TopicName(text(&self.subscription.topic)))
                .with_partitions(partitions.collect());
            let assignment =
                ConsumerProtocolAssignment::default().with_assigned_partitions(vec![owned]);
            SyncGroupRequestAssignment::default()
                .with_member_id(member_id.clone())
                .with_assignment(embedded(&assignment))
        };
        (0..).zip(&self.members).map(assignment).collect()
    }
}

/// A message of the consumers' own protocol, after its version.
fn embedded(message: &impl Encodable) -> Bytes {
    let mut bytes = BytesMut::new();
    bytes.put_i16(0);
    message.encode(&mut bytes, 0).unwrap();
    bytes.freeze()
}

//! A KIP-848 group whose members are only requests.

use std::collections::VecDeque;

use kafka_protocol::messages::consumer_group_heartbeat_request::TopicPartitions;
use kafka_protocol::messages::{
    ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse, GroupId, TopicName,
};
use kafka_protocol::protocol::StrBytes;

use super::{Connection, Subscription, text};

const LEAVING: i32 = -1;

pub struct Kip848Group {
    subscription: Subscription,
    /// Oldest first.
    members: VecDeque<Member>,
    members_ever: usize,
    /// Whose heartbeat is next.
    turn: usize,
}

struct Member {
    id: StrBytes,
    epoch: i32,
    owned: Vec<TopicPartitions>,
}

impl Member {
    /// Returns whether the reply changed anything.
    fn obey(&mut self, reply: ConsumerGroupHeartbeatResponse) -> bool {
        assert_eq!(reply.error_code, 0, "{reply:?}");
        let is_news = reply.member_epoch != self.epoch || reply.assignment.is_some();
        self.epoch = reply.member_epoch;
        if let Some(assignment) = reply.assignment {
            self.owned.clear();
            for topic in assignment.topic_partitions {
                let owned = TopicPartitions::default()
                    .with_topic_id(topic.topic_id)
                    .with_partitions(topic.partitions);
                self.owned.push(owned);
            }
        }
        is_news
    }
}

impl Kip848Group {
    pub fn form(subscription: Subscription, size: usize, connections: &mut [Connection]) -> Self {
        let mut group = Self {
            subscription,
            members: VecDeque::new(),
            members_ever: 0,
            turn: 0,
        };
        for _ in 0..size {
            group.add_member(&mut connections[0]);
        }
        group.settle(connections);
        group
    }

    /// The others hear of it at their next heartbeats.
    pub fn replace_oldest(&mut self, connection: &mut Connection) {
        let mut oldest = self.members.pop_front().unwrap();
        oldest.epoch = LEAVING;
        assert_eq!(connection.ask(&self.heartbeat(&oldest), 1).error_code, 0);
        self.add_member(connection);
    }

    /// Sends the next member's heartbeat on each connection, of which there must be no more than
    /// members. Returns whether any had news.
    pub fn beat(&mut self, connections: &mut [Connection]) -> bool {
        let turns =
            (self.turn..self.turn + connections.len()).map(|turn| turn % self.members.len());
        let turns: Vec<_> = turns.collect();
        self.turn += connections.len();

        for (&turn, connection) in turns.iter().zip(connections.iter_mut()) {
            connection.send(&self.heartbeat(&self.members[turn]), 1);
        }
        let mut any_news = false;
        for (&turn, connection) in turns.iter().zip(connections) {
            let reply = connection.receive::<ConsumerGroupHeartbeatRequest>(1);
            any_news |= self.members[turn].obey(reply);
        }
        any_news
    }

    /// Sends heartbeats until every member has had one without news.
    pub fn settle(&mut self, connections: &mut [Connection]) {
        let mut without_news = 0;
        while without_news < self.members.len() {
            without_news += connections.len();
            if self.beat(connections) {
                without_news = 0;
            }
        }
    }

    /// One member commits for all.
    pub fn commit(&self, connection: &mut Connection, offset: i64) {
        let member = &self.members[0];
        connection.commit_as(&member.id, member.epoch, &self.subscription, offset);
    }

    fn add_member(&mut self, connection: &mut Connection) {
        self.members_ever += 1;
        // As long as a real one, and in no order.
        let scattered = (self.members_ever as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut member = Member {
            id: text(&format!("{scattered:022}")),
            epoch: 0,
            owned: Vec::new(),
        };
        let topic = TopicName(text(&self.subscription.topic));
        let join = self
            .heartbeat(&member)
            .with_rebalance_timeout_ms(300_000)
            .with_subscribed_topic_names(Some(vec![topic]));
        member.obey(crate::until(
            || connection.ask(&join, 1),
            |reply| reply.error_code == 0,
        ));
        self.members.push_back(member);
    }

    fn heartbeat(&self, member: &Member) -> ConsumerGroupHeartbeatRequest {
        ConsumerGroupHeartbeatRequest::default()
            .with_group_id(GroupId(text(&self.subscription.group)))
            .with_member_id(member.id.clone())
            .with_member_epoch(member.epoch)
            .with_topic_partitions(Some(member.owned.clone()))
    }
}

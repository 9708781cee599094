//! Makes commits, members and records cheaply, by speaking Kafka's protocol to a single broker.

mod classic;
mod kip848;
mod records;

use std::io::{BufReader, Read, Write};
use std::net::TcpStream;
use std::ops::Range;

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::{
    ConsumerGroupHeartbeatRequest, DeleteGroupsRequest, GroupId, JoinGroupRequest,
    OffsetCommitRequest, RequestHeader, ResponseHeader, SyncGroupRequest, TopicName,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};

pub use self::classic::ClassicGroup;
pub use self::kip848::Kip848Group;

/// Members here send no heartbeats to stay alive, so a broker must allow sessions this long.
pub const SESSION_MILLIS: i32 = 7_200_000;

/// A group, and the one topic that it reads.
pub struct Subscription {
    pub group: String,
    pub topic: String,
    pub partitions: i32,
}

/// A broker answers one connection's requests one by one, and holds each commit for a few
/// milliseconds.
pub const CONNECTIONS: usize = 100;

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn new(address: &str) -> Self {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_nodelay(true).unwrap();
        Self(BufReader::new(socket))
    }

    fn ask<R: Request>(&mut self, request: &R, version: i16) -> R::Response {
        self.send(request, version);
        self.receive::<R>(version)
    }

    fn send<R: Request>(&mut self, request: &R, version: i16) {
        let mut frame = BytesMut::zeroed(4);
        RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .encode(&mut frame, R::header_version(version))
            .unwrap();
        request.encode(&mut frame, version).unwrap();
        let length = (frame.len() as u32 - 4).to_be_bytes();
        frame[..4].copy_from_slice(&length);
        self.0.get_mut().write_all(&frame).unwrap();
    }

    fn receive<R: Request>(&mut self, version: i16) -> R::Response {
        let mut length = [0; 4];
        self.0.read_exact(&mut length).unwrap();
        let mut reply = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut reply).unwrap();
        let mut reply = Bytes::from(reply);
        ResponseHeader::decode(&mut reply, R::Response::header_version(version)).unwrap();
        R::Response::decode(&mut reply, version).unwrap()
    }

    /// The offsets topic must exist already.
    pub fn commit(
        &mut self,
        group: &str,
        topic: &str,
        partitions: Range<i32>,
        offset: impl Fn(i32) -> i64,
    ) {
        self.send_commit(&commit_request(group, topic, partitions, offset), 7);
    }

    /// Commits 0 on the first partition, and chooses how long that is kept, as very old clients do.
    pub fn commit_to_keep_for(&mut self, group: &str, topic: &str, millis: i64) {
        let request = commit_request(group, topic, 0..1, |_| 0).with_retention_time_ms(millis);
        self.send_commit(&request, 2);
    }

    fn commit_as(&mut self, member_id: &StrBytes, epoch: i32, to: &Subscription, offset: i64) {
        let request = commit_request(&to.group, &to.topic, 0..to.partitions, |_| offset)
            .with_member_id(member_id.clone())
            .with_generation_id_or_member_epoch(epoch);
        self.send_commit(&request, 9);
    }

    fn send_commit(&mut self, request: &OffsetCommitRequest, version: i16) {
        crate::eventually(|| {
            let reply = self.ask(request, version);
            reply.topics[0]
                .partitions
                .iter()
                .find(|it| it.error_code != 0)
                .map_or(Ok(()), |it| Err(it.error_code))
        });
    }

    /// Forms a group of one that is not a consumer, as Connect and Schema Registry do. It lasts
    /// five minutes.
    pub fn form_group(&mut self, group: &str, protocol_type: &str) {
        let join = JoinGroupRequest::default()
            .with_group_id(GroupId(text(group)))
            .with_session_timeout_ms(300_000)
            .with_rebalance_timeout_ms(300_000)
            .with_protocol_type(text(protocol_type))
            .with_protocols(vec![
                JoinGroupRequestProtocol::default().with_name(text("default")),
            ]);
        let joined = crate::until(|| self.ask(&join, 3), |reply| reply.error_code == 0);
        let sync = SyncGroupRequest::default()
            .with_group_id(GroupId(text(group)))
            .with_generation_id(joined.generation_id)
            .with_member_id(joined.member_id);
        assert_eq!(self.ask(&sync, 2).error_code, 0);
    }

    /// Adds a KIP-848 member that is never heard from again.
    pub fn add_member(&mut self, group: &str, member_id: &str, topic: &str) {
        let join = ConsumerGroupHeartbeatRequest::default()
            .with_group_id(GroupId(text(group)))
            .with_member_id(text(member_id))
            .with_rebalance_timeout_ms(600_000)
            .with_subscribed_topic_names(Some(vec![TopicName(text(topic))]))
            .with_topic_partitions(Some(Vec::new()));
        crate::until(|| self.ask(&join, 1), |reply| reply.error_code == 0);
    }

    pub fn delete_groups(&mut self, groups: impl Iterator<Item = String>) {
        let request = DeleteGroupsRequest::default()
            .with_groups_names(groups.map(|name| GroupId(text(&name))).collect());
        assert!(
            self.ask(&request, 1)
                .results
                .iter()
                .all(|result| result.error_code == 0)
        );
    }
}

fn commit_request(
    group: &str,
    topic: &str,
    partitions: Range<i32>,
    offset: impl Fn(i32) -> i64,
) -> OffsetCommitRequest {
    let partition = |number| {
        OffsetCommitRequestPartition::default()
            .with_partition_index(number)
            .with_committed_offset(offset(number))
    };
    let topic = OffsetCommitRequestTopic::default()
        .with_name(TopicName(text(topic)))
        .with_partitions(partitions.map(partition).collect());
    OffsetCommitRequest::default()
        .with_group_id(GroupId(text(group)))
        .with_topics(vec![topic])
}

fn text(text: &str) -> StrBytes {
    StrBytes::from_string(text.into())
}

/// Calls `work` for each number in the range, over many connections at once.
pub fn in_parallel(
    address: &str,
    numbers: Range<usize>,
    work: impl Fn(&mut Connection, usize) + Sync,
) {
    std::thread::scope(|scope| {
        for first in 0..CONNECTIONS.min(numbers.len()) {
            let share = numbers.clone().skip(first).step_by(CONNECTIONS);
            let work = &work;
            scope.spawn(move || {
                let mut connection = Connection::new(address);
                for number in share {
                    work(&mut connection, number);
                }
            });
        }
    });
}

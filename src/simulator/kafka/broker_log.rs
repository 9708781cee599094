//! The lines that the coordinator logs, as Kafka 4.4 words them.

use super::group::Group;
use super::storage::Storage;
use crate::simulator::client::{Client, Library};

/// Why the coordinator removes a member.
#[derive(Clone, Copy, PartialEq)]
pub enum Removal {
    Closed,
    OutlastedItsPollLimit,
    SessionExpired,
}

impl Storage {
    pub fn log_message(&mut self, message: &str) {
        self.broker_log += &format!(
            "[2027-01-15 08:00:00,000] INFO [GroupCoordinator id=1 topic=__consumer_offsets \
             partition=0] {message} (org.apache.kafka.coordinator.group.GroupMetadataManager)\n"
        );
    }
}

impl Group {
    pub(super) fn start_message(&self, reason: &str) -> String {
        let Self { name, epoch, .. } = self;
        format!(
            "Preparing to rebalance group {name} in state Stable with old generation {epoch} \
             (reason: {reason})."
        )
    }

    pub(super) fn removal_message(&self, client: &Client, id: &str, removal: Removal) -> String {
        let name = &self.name;
        let reason = match removal {
            _ if client.library == Library::Librdkafka => "not provided",
            Removal::Closed => "the consumer is being closed",
            _ => "consumer poll timeout has expired.",
        };
        match (self.is_classic(), removal) {
            (true, Removal::SessionExpired) => {
                format!("Member {id} in group {name} has failed, removing it from the group.")
            }
            (true, _) => format!(
                "[Group {name}] Member {id} has left group through explicit `LeaveGroup` request; \
                 client reason: {reason}"
            ),
            (false, Removal::SessionExpired) => format!(
                "[GroupId {name}] Member {id} fenced from the group because the member session \
                 expired."
            ),
            (false, _) => format!("[GroupId {name}] Member {id} left the consumer group."),
        }
    }
}

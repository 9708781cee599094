//! Why a figure is unknown, in a few words.

use crate::core::group::view::GroupView;
use crate::core::record::member::GroupType;
use crate::core::sources::Source;

/// What is known of whatever a row is about. The default knows nothing, and gives general reasons.
#[derive(Clone, Copy, Default)]
pub struct Why {
    pub has_commits: Option<bool>,
    pub has_lag: bool,
    pub source: Option<Source>,
    pub group_type: Option<GroupType>,
}

impl Why {
    pub fn of(group: &GroupView) -> Self {
        Self {
            has_commits: Some(group.counted_topics().next().is_some()),
            has_lag: group.lag().is_some(),
            source: Some(group.source),
            group_type: group.membership.as_ref().map(|it| it.group_type),
        }
    }

    /// `figure` is the title that it stands under.
    pub fn unknown(self, figure: &str) -> &'static str {
        match figure {
            "Behind" if self.has_lag => "the time of the next record is not known",
            "Behind" | "Lag" | "Lost" | "Commit" => self.no_lag(),
            "End" => "its broker has not answered lately",
            "Members" | "State" | "Generation" | "Type" | "Assignor" | "Rebalanced" => {
                self.no_members(figure)
            }
            "Commits/s" | "Offsets partition" | "Coordinator" => {
                self.no_log().unwrap_or("the offsets topic has no leader")
            }
            "Subscribes to" | "Owns" | "Owner" => "Kafka does not show it",
            "Read/s" | "Written/s" if self.source.is_some() => {
                "it is measured while a group is behind and steady"
            }
            "Written/s" => "it takes two samples of every partition",
            "Took" => "its start was not seen",
            "Last write" => "lagtail has seen no write",
            "Retention" => "no group reads it, or its settings may not be read",
            "Furthest behind" => "no group is known to be behind",
            "Safe from retention" => "nothing waits, or its retention is not known",
            _ => "Kafka does not show it",
        }
    }

    fn no_lag(self) -> &'static str {
        match (self.source, self.has_commits) {
            (Some(Source::Unavailable), _) => "its offsets cannot be read",
            (_, Some(false)) => "there is no commit on what it reads",
            (_, Some(true)) => "there is no recent end offset that fits its commit",
            (_, None) => "there is no commit, or no recent end offset",
        }
    }

    fn no_members(self, figure: &str) -> &'static str {
        match (self.group_type, figure) {
            (Some(GroupType::Simple), _) => "it commits without joining",
            (Some(_), "Rebalanced") => "no rebalance has been seen",
            (Some(_), "State") => "the brokers have not listed it",
            _ => self.no_log().unwrap_or("Kafka does not show it"),
        }
    }

    fn no_log(self) -> Option<&'static str> {
        match self.source? {
            Source::Poll => Some("polling does not show it"),
            Source::ZooKeeper => Some("the group is in ZooKeeper"),
            Source::Unavailable => Some("its offsets cannot be read"),
            Source::Tail => None,
        }
    }
}

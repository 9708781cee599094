//! Members own no partition and no standby task.
//!
//! Run fewer members, or add partitions.

use crate::core::base::humanize::count;
use crate::core::base::time::Span;
use crate::core::frameworks::topics::original;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::members::membership::coverage;
use crate::core::record::member::{Identity, Member};

#[derive(Debug)]
pub struct IdleMembers {
    idle: Vec<Identity>,
    members: usize,
    assigned_for: Span,
}

/// A retry or dead-letter topic gets as many members as its original, and often has one partition.
fn reads_only_retries(member: &Member) -> bool {
    let topics = member.subscription.as_deref().unwrap_or_default();
    !topics.is_empty() && topics.iter().all(|topic| original(topic) != &**topic)
}

impl Rule for IdleMembers {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let Some(membership) = group.membership else {
            return Verdict::Unknown;
        };
        let idle_count = coverage::idle_members(membership);
        if idle_count == Some(0) {
            return Verdict::Clear;
        }
        let idle = membership
            .members
            .iter()
            .filter(|member| member.is_idle() == Some(true) && !reads_only_retries(member));
        let idle = Vec::from_iter(idle.map(|member| member.who.clone()));
        if idle.is_empty() {
            let may_own = membership.reads_topics() && !membership.members.is_empty();
            return Verdict::clear_unless(may_own && idle_count.is_none());
        }
        Verdict::Holds(Self {
            idle,
            members: membership.members.len(),
            assigned_for: group.measures.assigned_for,
        })
    }

    fn evidence(&self) -> Vec<String> {
        let (total, names) = (
            count(self.members, "member"),
            Identity::describe_all(&self.idle),
        );
        vec![format!("Idle, {} of {total}: {names}.", self.idle.len())]
    }

    fn advice(&self) -> &'static str {
        "A member without partitions adds no throughput, and still causes a rebalance when it \
         restarts. Run fewer members or add partitions, unless these are meant as standbys."
    }

    fn hold(&self) -> Hold {
        Hold::Logged(self.assigned_for)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn it_takes_an_assignment_that_is_known_to_be_empty() {
        let check = |other| IdleMembers::check(&with_members([member("a", &[0]), other]));
        assert_eq!(
            words(check(member("b", &[]))),
            "Idle, 1 of 2 members: b on host."
        );
        assert!(check(member("b", &[1])).is_clear());
        assert!(
            check(Member {
                assignment: None,
                ..member("b", &[])
            })
            .is_unknown()
        );
    }
}

//! Records wait, and the group's connector is paused or stopped, or a member is seen to poll and
//! takes nothing from any of its partitions.
//!
//! Resume it. If nothing is paused, it is retrying one record.

use crate::core::frameworks::Habits;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::record::connect::ConnectState;
use crate::core::record::member::Identity;

#[derive(Debug)]
pub struct Paused {
    /// Where Connect says so itself.
    state: Option<ConnectState>,
    members: Vec<Identity>,
    habits: &'static Habits,
}

impl Rule for Paused {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let standstills = &group.measures.standstills;
        if standstills.stuck.is_empty() {
            return Verdict::clear_unless(standstills.is_in_doubt);
        }
        let state = group.connector.evidence().and_then(|it| it.state());
        let state = state.filter(|it| matches!(it, ConnectState::Paused | ConnectState::Stopped));
        let passed_over = standstills.stuck.iter().filter(|it| it.is_passed_over);
        let mut members = Vec::from_iter(passed_over.filter_map(|it| Some(it.owner?.who.clone())));
        members.dedup();
        // Such a member takes records all the while, although its commit does not show it.
        members.retain(|_| !group.habits.works_out_of_order);
        Verdict::of(state.is_some() || !members.is_empty()).map(|()| Self {
            state,
            members,
            habits: group.habits,
        })
    }

    fn evidence(&self) -> Vec<String> {
        vec![match self.state {
            Some(state) => format!("Its connector is {}, and records wait.", state.label()),
            None => format!(
                "{} polls and takes nothing, so it may be paused.",
                Identity::describe_all(&self.members)
            ),
        }]
    }

    fn advice(&self) -> &'static str {
        self.habits.if_paused
    }

    fn hold(&self) -> Hold {
        Hold::None
    }
}

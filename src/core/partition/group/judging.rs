//! Hands what is known of a group to its verdicts.

use super::Group;
use crate::core::diagnosis::CommitLoad;
use crate::core::diagnosis::expiry::Expiry;
use crate::core::membership::GroupType;
use crate::core::membership::records::Logged;
use crate::core::partition::Context;
use crate::core::partition::subject::Subject;
use crate::core::partition::verdicts::Surroundings;

impl Group {
    /// Advances the status and the findings.
    pub fn assess(&mut self, name: &str, surroundings: &Surroundings, context: &Context) {
        let may_use_log = self.has_history(surroundings.may_use_log);
        self.verdicts.follow_policies(name, context);
        let is_fresh = |at| context.rules.is_fresh(at, context.now);
        self.described.take_if(|described| !is_fresh(described.at));
        let is_polled = self.has_polled_offsets() && self.polled_at().is_some_and(is_fresh);
        if !may_use_log && !is_polled {
            self.verdicts.withdraw();
            return;
        }
        let has_members = self.has_members();
        self.offsets_mut()
            .learn_from_lags(has_members, context.rules, context.now);
        self.skips.confirm_if_due(
            &self.logged_offsets,
            context.rules,
            context.now.broker_time(),
        );

        if let Logged::Known(membership) = &self.logged_members
            && membership.group_type.is_newer_protocol()
        {
            let timeout = context.settings.session_timeout(
                name,
                membership.group_type,
                surroundings.coordinator,
                context.rules,
            );
            self.tracker.follow_session_timeout(timeout);
        }

        let mut verdicts = std::mem::take(&mut self.verdicts);
        let mut subject = self.subject(name, may_use_log);
        // A poll shows neither the times of commits nor their number.
        if self.overlay.is_none() && !self.has_offsets_elsewhere() {
            subject.expiry = self.expiry(surroundings, context);
            subject.commit_load = Some(CommitLoad {
                of_the_group: self.commit_rate.per_second(context.now.broker_time()),
                of_its_offsets_partition: surroundings.commits_per_second,
            });
        }
        verdicts.judge(subject, surroundings.samples, context);
        self.verdicts = verdicts;
        self.announce(name, may_use_log, context);
    }

    fn announce(&mut self, name: &str, may_use_log: bool, context: &Context) {
        let mut announced = std::mem::take(&mut self.announced);
        let subject = self.subject(name, may_use_log);
        let explain = || self.verdicts.explain(&subject, context);
        announced.status(name, self.verdicts.status(), explain, context);
        // Findings cannot be judged without the members.
        if subject.membership.is_some() {
            announced.findings(name, &self.verdicts.raised_findings(), context);
        }
        announced.skips(name, &self.skips, context);
        self.announced = announced;
    }

    pub fn subject<'a>(&'a self, name: &'a str, may_use_log: bool) -> Subject<'a> {
        Subject {
            name,
            offsets: self.offsets(),
            uncommitted: &self.uncommitted,
            redeliveries: self.redeliveries(),
            membership: self.membership(may_use_log),
            tracker: self.tracker(),
            may_use_log,
            expiry: None,
            commit_load: None,
        }
    }

    fn expiry(&self, surroundings: &Surroundings, context: &Context) -> Option<Expiry> {
        let retention = context
            .settings
            .offsets_retention(surroundings.coordinator)?;
        let membership = self.logged_membership()?;
        let state = self.tracker.state(&membership, context.rules, context.now);
        // The broker deletes nothing of a classic group in mid-rebalance.
        if membership.group_type == GroupType::Classic
            && state.is_some_and(|(state, _)| state.is_rebalancing())
        {
            return None;
        }
        self.expiry_clues
            .first_expiry(&self.logged_offsets, &membership, retention)
    }
}

//! Plans the probes that time lag, and takes in their answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Store;
use crate::core::base::Name;
use crate::core::base::time::Now;
use crate::core::cluster::answers::{
    Inspection, InspectionOutcome, Lookup, LookupOutcome, TopicSettings,
};
use crate::core::schedule::probes::ProbeRequest;
use crate::core::schedule::survey::Survey;

impl Store {
    /// Call it on waking, before `plan_probes`. Returns whether a probe failed since the last call.
    pub fn resume_probing(&self, now: Now) -> bool {
        #[cfg(test)]
        let _turn = self.trace.record(now, || super::trace::Call::ResumeProbing);

        self.learnt().probes.with(|planner| planner.resume(now))
    }

    /// Call it again after each answer, until it gives `None`.
    pub fn plan_probes(&self, now: Now) -> Option<ProbeRequest> {
        #[cfg(test)]
        let _turn = self.trace.record(now, || super::trace::Call::PlanProbes);

        let obstacles = self
            .learnt()
            .probes
            .with(|planner| planner.obstacles().clone());
        let samples = self.samples();
        let cluster = self.cluster();
        let mut survey = Survey::new(&samples, &cluster, &self.rules, &obstacles, now);
        self.each_partition(|partition| {
            partition.visit_topics(|topic, has_members| survey.visit(topic, has_members))
        });

        let needs = survey.finish();
        self.learnt()
            .probes
            .with(|planner| planner.plan(needs, now))
    }

    pub(super) fn observe_storage(&self, topics: &BTreeMap<Name, Option<TopicSettings>>, now: Now) {
        self.learnt()
            .samples
            .with(|samples| Arc::make_mut(samples).record_settings(topics));
        self.learnt()
            .probes
            .with(|planner| planner.learn_storage(topics, now));
        self.learnt().settings_schedule.with(|schedule| {
            for (topic, _) in topics.iter().filter(|(_, settings)| settings.is_none()) {
                schedule.rest_topic(topic, now.instant);
            }
        });
    }

    pub(super) fn observe_lookups(&self, answers: &[(Lookup, LookupOutcome)], now: Now) {
        self.learnt()
            .samples
            .with(|samples| Arc::make_mut(samples).record_lookups(answers, now));
        self.learnt()
            .probes
            .with(|planner| planner.learn_from_lookups(answers));
    }

    pub(super) fn observe_inspections(
        &self,
        answers: &[(Inspection, InspectionOutcome)],
        now: Now,
    ) {
        self.learnt()
            .samples
            .with(|samples| Arc::make_mut(samples).record_inspections(answers));
        self.learnt()
            .probes
            .with(|planner| planner.learn_from_inspections(answers, now));
    }
}

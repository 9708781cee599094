//! Records every call that changes a store, so that a test can make the same calls again.

use serde::{Deserialize, Serialize};

use super::Store;
use super::guarded::Guarded;
use crate::core::base::time::Now;
use crate::core::schedule::observation::Observation;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Call {
    Observe(Observation),
    PlanTail,
    PlanSampling,
    ResumeProbing,
    PlanProbes,
}

/// The calls so far, or `None` while it is not recording.
#[derive(Default)]
pub(super) struct Recorder(Guarded<Option<Vec<(Now, Call)>>>);

impl Recorder {
    pub fn record(&self, now: Now, call: impl FnOnce() -> Call) {
        self.0.with(|calls| {
            if let Some(calls) = calls {
                calls.push((now, call()));
            }
        });
    }
}

impl Store {
    pub fn start_recording(&self) {
        self.trace.0.replace(Some(Vec::new()));
    }

    pub fn finish_recording(&self) -> Vec<(Now, Call)> {
        self.trace.0.replace(None).expect("the store was recording")
    }

    /// The plans go unused, since the recording already holds what came of them.
    pub fn repeat(&self, call: Call, now: Now) {
        match call {
            Call::Observe(observation) => {
                self.observe(observation, now);
            }
            Call::PlanTail => {
                self.plan_tail(now);
            }
            Call::PlanSampling => {
                self.plan_sampling(now);
            }
            Call::ResumeProbing => {
                self.resume_probing(now);
            }
            Call::PlanProbes => {
                self.plan_probes(now);
            }
        }
    }
}

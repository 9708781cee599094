//! Records every call that changes a store, so that a test can make the same calls again.

use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use super::Store;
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

type Calls = Vec<(Now, Call)>;

/// The calls so far, or `None` while it is not recording.
#[derive(Default)]
pub(super) struct Recorder(Mutex<Option<Calls>>);

impl Recorder {
    /// Hold the result until the call ends. Calls that overlapped could take effect in another
    /// order than the recorded one, and the replay would then drift from the run.
    #[must_use]
    pub fn record(
        &self,
        now: Now,
        call: impl FnOnce() -> Call,
    ) -> Option<MutexGuard<'_, Option<Calls>>> {
        let mut calls = self.0.lock();
        calls.as_mut()?.push((now, call()));
        Some(calls)
    }
}

impl Store {
    pub fn start_recording(&self) {
        *self.trace.0.lock() = Some(Vec::new());
    }

    pub fn finish_recording(&self) -> Calls {
        self.trace.0.lock().take().expect("the store was recording")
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

//! What an exporter adds to the broker's CPU.
//!
//! The broker's CPU varies by more than an exporter adds, for two reasons. Its JVM compiles in
//! bursts, so the compilers' threads are left out. And the machine's speed drifts, so the load's own
//! threads, whose work is constant, serve as a yardstick.

use std::time::Instant;

use crate::cost::cpu_seconds_of_threads;
use crate::living::{LOAD_THREAD, LivingCluster};

/// What was taken over one period, in percent of a core.
#[derive(Clone, Copy, Debug)]
pub struct BrokerCpu {
    pub broker: f64,
    pub load: f64,
}

impl BrokerCpu {
    pub fn during(living: &LivingCluster, work: impl FnOnce()) -> Self {
        let broker = living.cluster.kafka.process_id(1);
        let of_the_broker = || cpu_seconds_of_threads(broker, |name| !name.contains("Compiler"));
        let of_the_load = || cpu_seconds_of_threads(std::process::id(), |name| name == LOAD_THREAD);

        let (broker_before, load_before) = (of_the_broker(), of_the_load());
        let began = Instant::now();
        work();
        let percent = |seconds: f64| seconds / began.elapsed().as_secs_f64() * 100.0;
        Self {
            broker: percent(of_the_broker() - broker_before),
            load: percent(of_the_load() - load_before),
        }
    }

    pub fn mean(self, other: Self) -> Self {
        Self {
            broker: self.broker.midpoint(other.broker),
            load: self.load.midpoint(other.load),
        }
    }

    /// What the broker took beyond what it would have in the other period, at this one's speed.
    pub fn above(self, other: Self) -> f64 {
        self.broker - other.broker * self.load / other.load
    }
}

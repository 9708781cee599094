//! Lets one worker wake another ahead of its timer.

use std::time::Instant;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Alarm {
    rung: Mutex<bool>,
    bell: Condvar,
}

impl Alarm {
    pub fn ring(&self) {
        *self.rung.lock() = true;
        self.bell.notify_one();
    }

    /// Returns whether it was rung, now or since the last wait.
    pub fn wait_until(&self, deadline: Instant) -> bool {
        let mut rung = self.rung.lock();
        self.bell
            .wait_while_until(&mut rung, |rung| !*rung, deadline);
        std::mem::take(&mut rung)
    }
}

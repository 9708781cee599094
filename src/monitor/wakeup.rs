//! Lets one worker wake another ahead of its timer.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// A wake-up that is remembered if nobody is waiting.
#[derive(Default)]
pub struct Wakeup {
    woken: Mutex<bool>,
    signal: Condvar,
}

impl Wakeup {
    pub fn wake(&self) {
        *self.woken.lock() = true;
        self.signal.notify_one();
    }

    pub fn wait(&self, at_most: Duration) {
        let mut woken = self.woken.lock();
        self.signal
            .wait_while_for(&mut woken, |woken| !*woken, at_most);
        *woken = false;
    }
}

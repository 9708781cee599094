//! Lets one worker hold another back for a while.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Pause {
    until: Mutex<Option<Instant>>,
    ended: Condvar,
}

impl Pause {
    pub fn begin(&self, at_most: Duration) {
        *self.until.lock() = Some(Instant::now() + at_most);
    }

    pub fn end(&self) {
        *self.until.lock() = None;
        self.ended.notify_all();
    }

    pub fn wait(&self) {
        let mut until = self.until.lock();
        if let Some(deadline) = *until {
            self.ended.wait_until(&mut until, deadline);
        }
    }
}

#[test]
fn a_pause_lasts_until_it_is_ended_or_its_time_is_up() {
    let (pause, began) = (Pause::default(), Instant::now());
    pause.begin(Duration::from_millis(20));
    pause.wait();
    assert!(began.elapsed() >= Duration::from_millis(20));

    pause.begin(Duration::from_hours(24));
    std::thread::scope(|scope| {
        scope.spawn(|| pause.wait());
        pause.end();
    });
}

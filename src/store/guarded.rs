//! The store's only kind of lock.

use std::cell::Cell;

use parking_lot::Mutex;

thread_local! {
    static HOLDS_A_LOCK: Cell<bool> = const { Cell::new(false) };
}

/// Marks this thread for as long as it holds a lock, even if a request panics meanwhile.
struct Holding;

impl Holding {
    fn begin() -> Self {
        let held_another = HOLDS_A_LOCK.replace(true);
        debug_assert!(!held_another, "a lock was asked for inside another");
        Self
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        HOLDS_A_LOCK.set(false);
    }
}

/// A value behind a lock whose guard cannot escape.
///
/// No thread may ask for one of these while it holds another, which rules out deadlock. Debug
/// builds check that, so every test does.
#[derive(Default)]
pub struct Guarded<T>(Mutex<T>);

impl<T> Guarded<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let _holding = Holding::begin();
        work(&mut self.0.lock())
    }

    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.with(|value| value.clone())
    }

    /// Returns the old value, so that it is freed outside the lock.
    pub fn replace(&self, new: T) -> T {
        self.with(|value| std::mem::replace(value, new))
    }
}

#[test]
#[cfg(debug_assertions)]
#[should_panic(expected = "inside another")]
fn nesting_is_refused() {
    let outer = Guarded::new(1);
    let inner = Guarded::new(2);
    outer.with(|_| inner.get());
}

//! The store's only kind of lock.

use std::cell::Cell;

use parking_lot::Mutex;

thread_local! {
    static HOLDS_A_LOCK: Cell<bool> = const { Cell::new(false) };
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
        debug_assert!(!HOLDS_A_LOCK.get(), "a lock was asked for inside another");
        HOLDS_A_LOCK.set(true);
        let result = work(&mut self.0.lock());
        HOLDS_A_LOCK.set(false);
        result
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

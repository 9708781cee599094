//! Values over time.

use std::collections::VecDeque;

use super::time::{Instant, Span};

#[derive(Clone, Copy, Debug)]
pub struct Point<T> {
    pub at: Instant,
    pub value: T,
}

/// The latest `MOST` points, oldest first.
#[derive(Debug)]
pub struct Series<T, const MOST: usize>(VecDeque<Point<T>>);

impl<T, const MOST: usize> Default for Series<T, MOST> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T, const MOST: usize> Series<T, MOST> {
    pub fn push(&mut self, at: Instant, value: T) {
        if self.0.len() == MOST {
            self.0.pop_front();
        }
        self.0.reserve_exact(1);
        self.0.push_back(Point { at, value });
    }

    /// Whether a point at this time would be at least `gap` after the newest.
    pub fn is_due(&self, at: Instant, gap: Span) -> bool {
        self.newest()
            .is_none_or(|newest| at.since(newest.at) >= gap)
    }

    pub fn newest(&self) -> Option<&Point<T>> {
        self.0.back()
    }

    pub fn newest_mut(&mut self) -> Option<&mut Point<T>> {
        self.0.back_mut()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Point<T>> + Clone {
        self.0.iter()
    }

    /// From the oldest point to the newest.
    pub fn span(&self) -> Span {
        let ends = self.0.front().zip(self.0.back());
        ends.map_or(Span::ZERO, |(oldest, newest)| newest.at.since(oldest.at))
    }
}

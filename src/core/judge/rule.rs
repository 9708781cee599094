//! What every status and every finding is made of.

use std::fmt::Debug;

use super::GroupFacts;
use super::lifecycle::Hold;

/// Not seeing a problem is not seeing that there is none, so a rule has three answers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Verdict<T = ()> {
    Holds(T),
    Clear,
    #[default]
    Unknown,
}

/// A rule's type holds its evidence, which is put into words only when someone reads it.
pub trait Rule: Debug + Send + Sync {
    fn check(group: &GroupFacts) -> Verdict<Self>
    where
        Self: Sized;

    /// Whole sentences.
    fn evidence(&self) -> Vec<String>;

    fn advice(&self) -> &'static str;

    fn hold(&self) -> Hold {
        Hold::Watched
    }

    /// Whether it keeps the members from reading at all, so that no handler or record is to blame.
    fn stops_the_members(&self) -> bool {
        false
    }
}

impl Verdict {
    pub fn of(holds: bool) -> Self {
        if holds { Self::Holds(()) } else { Self::Clear }
    }
}

impl<T> Verdict<T> {
    /// For a rule that has found no case, and has not seen everything if `is_in_doubt`.
    pub fn clear_unless(is_in_doubt: bool) -> Self {
        if is_in_doubt {
            Self::Unknown
        } else {
            Self::Clear
        }
    }

    pub fn holds(&self) -> bool {
        matches!(self, Self::Holds(_))
    }

    pub fn is_clear(&self) -> bool {
        matches!(self, Self::Clear)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown)
    }

    pub fn evidence(self) -> Option<T> {
        match self {
            Self::Holds(evidence) => Some(evidence),
            Self::Clear | Self::Unknown => None,
        }
    }

    pub fn as_ref(&self) -> Verdict<&T> {
        match self {
            Self::Holds(evidence) => Verdict::Holds(evidence),
            Self::Clear => Verdict::Clear,
            Self::Unknown => Verdict::Unknown,
        }
    }

    pub fn and_then<U>(self, next: impl FnOnce(T) -> Verdict<U>) -> Verdict<U> {
        match self {
            Self::Holds(evidence) => next(evidence),
            Self::Clear => Verdict::Clear,
            Self::Unknown => Verdict::Unknown,
        }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Verdict<U> {
        self.and_then(|evidence| Verdict::Holds(change(evidence)))
    }
}

/// It holds if it does in any of the cases, and is clear only if it is in all of them.
impl<T> FromIterator<Verdict<T>> for Verdict<Vec<T>> {
    fn from_iter<I: IntoIterator<Item = Verdict<T>>>(cases: I) -> Self {
        /// Nobody reads more.
        const MOST_CASES: usize = 20;
        let mut holding = Vec::new();
        let mut any_unknown = false;
        for case in cases {
            match case {
                Verdict::Holds(evidence) if holding.len() < MOST_CASES => holding.push(evidence),
                Verdict::Holds(_) | Verdict::Clear => {}
                Verdict::Unknown => any_unknown = true,
            }
        }
        if holding.is_empty() {
            Self::clear_unless(any_unknown)
        } else {
            Self::Holds(holding)
        }
    }
}

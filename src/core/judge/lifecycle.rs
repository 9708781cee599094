//! How a verdict comes to be served, and ceases to be: it is pending, raised, and then cleared or
//! lapsed. `Unknown` neither raises nor clears. Statuses, findings and alerts all go this way.

use super::Verdict;
use crate::core::base::time::{Instant, Now, Span};

/// How a verdict serves its hold time before it is raised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    /// lagtail must see it hold for that long.
    Watched,
    /// The same for a time of its own, which is longer.
    WatchedFor(Span),
    /// The log shows that it has held for this long.
    Logged(Span),
    /// Its rule has a wait of its own, or warns of something that will not wait.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transition {
    Raised,
    /// It was seen to end.
    Cleared,
    /// It has been unknown for too long.
    Lapsed,
}

#[derive(Clone, Copy)]
pub struct Timing {
    pub now: Now,
    pub hold: Span,
    pub lapses_after: Span,
}

/// A verdict that is pending or raised.
pub struct Lifecycle<R> {
    /// As of the last time that it held.
    pub rule: R,
    pub since: Now,
    pub is_raised: bool,
    pub is_unknown: bool,
    confirmed_at: Instant,
    /// Time in which it was unknown does not count.
    held_for: Span,
}

impl<R> Lifecycle<R> {
    fn confirmed(earlier: Option<Self>, rule: R, hold: Hold, timing: Timing) -> Self {
        let now = timing.now;
        let held_for = match (hold, &earlier) {
            (Hold::Logged(length), _) => length,
            (_, Some(earlier)) if earlier.is_unknown => earlier.held_for,
            (_, Some(earlier)) => earlier.held_for + now.since(earlier.confirmed_at),
            (_, None) => Span::ZERO,
        };
        let needed = match hold {
            Hold::None => Span::ZERO,
            Hold::WatchedFor(length) => length,
            Hold::Watched | Hold::Logged(_) => timing.hold,
        };
        let raised_since = earlier.filter(|it| it.is_raised).map(|it| it.since);
        Self {
            rule,
            since: raised_since.unwrap_or(now - held_for),
            is_raised: raised_since.is_some() || held_for >= needed,
            is_unknown: false,
            confirmed_at: now.instant,
            held_for,
        }
    }
}

/// One group's verdicts that are pending or raised, by their subjects. Most groups have none.
pub struct Lifecycles<S, R>(Vec<(S, Lifecycle<R>)>);

impl<S, R> Default for Lifecycles<S, R> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<S: PartialEq, R> Lifecycles<S, R> {
    pub fn get(&self, subject: S) -> Option<&Lifecycle<R>> {
        let (_, lifecycle) = self.0.iter().find(|(open, _)| *open == subject)?;
        Some(lifecycle)
    }

    pub fn raised(&self, subject: S) -> Option<&Lifecycle<R>> {
        self.get(subject).filter(|lifecycle| lifecycle.is_raised)
    }

    pub fn advance(
        &mut self,
        subject: S,
        verdict: Verdict<(R, Hold)>,
        timing: Timing,
    ) -> Option<Transition> {
        let position = self.0.iter().position(|(open, _)| *open == subject);
        let earlier = position.map(|position| self.0.swap_remove(position).1);
        let was_raised = earlier.as_ref().is_some_and(|it| it.is_raised);
        let later = match (verdict, earlier) {
            (Verdict::Holds((rule, hold)), earlier) => {
                Lifecycle::confirmed(earlier, rule, hold, timing)
            }
            (Verdict::Clear, _) => return was_raised.then_some(Transition::Cleared),
            (Verdict::Unknown, Some(earlier))
                if timing.now.since(earlier.confirmed_at) <= timing.lapses_after =>
            {
                Lifecycle {
                    is_unknown: true,
                    ..earlier
                }
            }
            (Verdict::Unknown, _) => return was_raised.then_some(Transition::Lapsed),
        };
        let transition = (later.is_raised && !was_raised).then_some(Transition::Raised);
        self.0.reserve_exact(1);
        self.0.push((subject, later));
        transition
    }
}

#[cfg(test)]
mod tests {
    use super::Transition::*;
    use super::*;

    /// One letter a minute: Holds, Clear or Unknown. The hold is 2 minutes, and it lapses after 3.
    fn transitions(verdicts: &str) -> Vec<(i64, Transition)> {
        let mut open = Lifecycles::default();
        let mut transitions = Vec::new();
        for (minute, letter) in (0..).zip(verdicts.chars()) {
            let verdict = match letter {
                'H' => Verdict::Holds(((), Hold::Watched)),
                other => Verdict::clear_unless(other == 'U'),
            };
            let timing = Timing {
                now: Now::at_second(minute * 60),
                hold: Span::from_mins(2),
                lapses_after: Span::from_mins(3),
            };
            transitions.extend(open.advance((), verdict, timing).map(|it| (minute, it)));
        }
        transitions
    }

    #[test]
    fn it_is_raised_after_its_hold_and_cleared_at_once() {
        assert_eq!(transitions("HHCHHHHC"), [(5, Raised), (7, Cleared)]);
    }

    #[test]
    fn unknown_neither_raises_nor_clears_but_lapses() {
        assert_eq!(transitions("HHUUHHUUUHUUUU"), [(5, Raised), (13, Lapsed)]);
        assert_eq!(transitions("HHUUUUUUHH"), []);
    }
}

//! How a verdict comes to be served, and ceases to be: it is pending, raised, and then cleared or
//! lapsed. `Unknown` neither raises nor clears.

use std::sync::Arc;

use super::{Rule, Verdict};
use crate::core::base::time::{Instant, Now, Span};

/// How a verdict serves its hold time before it is raised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    /// lagtail must see it hold for that long.
    Watched,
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
pub struct Lifecycle {
    /// As of the last time that it held.
    pub rule: Arc<dyn Rule>,
    pub since: Now,
    pub is_raised: bool,
    confirmed_at: Instant,
    is_unknown: bool,
    /// Time in which it was unknown does not count.
    held_for: Span,
}

impl Lifecycle {
    /// `slot` is `None` while the verdict is neither pending nor raised.
    pub fn advance(
        slot: &mut Option<Self>,
        verdict: Verdict<Arc<dyn Rule>>,
        timing: Timing,
    ) -> Option<Transition> {
        match verdict {
            Verdict::Holds(rule) => Self::confirm(slot, rule, timing),
            Verdict::Clear => slot.take()?.is_raised.then_some(Transition::Cleared),
            Verdict::Unknown => {
                slot.as_mut()?.is_unknown = true;
                let lapsed =
                    slot.take_if(|it| timing.now.since(it.confirmed_at) > timing.lapses_after);
                lapsed?.is_raised.then_some(Transition::Lapsed)
            }
        }
    }

    fn confirm(slot: &mut Option<Self>, rule: Arc<dyn Rule>, timing: Timing) -> Option<Transition> {
        let Timing { now, hold, .. } = timing;
        let earlier = slot.take();
        let held_for = match (rule.hold(), &earlier) {
            (Hold::Logged(length), _) => length,
            (_, Some(earlier)) if earlier.is_unknown => earlier.held_for,
            (_, Some(earlier)) => earlier.held_for + now.since(earlier.confirmed_at),
            (_, None) => Span::ZERO,
        };
        let raised_since = earlier.filter(|it| it.is_raised).map(|it| it.since);
        let is_due = rule.hold() == Hold::None || held_for >= hold;
        *slot = Some(Self {
            rule,
            since: raised_since.unwrap_or(now - held_for),
            is_raised: raised_since.is_some() || is_due,
            confirmed_at: now.instant,
            is_unknown: false,
            held_for,
        });
        (is_due && raised_since.is_none()).then_some(Transition::Raised)
    }
}

#[cfg(test)]
mod tests {
    use super::Transition::*;
    use super::*;
    use crate::core::judge::GroupFacts;

    #[derive(Debug)]
    struct Watched;

    impl Rule for Watched {
        fn check(_: &GroupFacts) -> Verdict<Self> {
            Verdict::Holds(Self)
        }

        fn evidence(&self) -> Vec<String> {
            Vec::new()
        }

        fn advice(&self) -> &'static str {
            ""
        }
    }

    /// One letter a minute: Holds, Clear or Unknown. The hold is 2 minutes, and it lapses after 3.
    fn transitions(verdicts: &str) -> Vec<(i64, Transition)> {
        let mut slot = None;
        let mut transitions = Vec::new();
        for (minute, letter) in (0..).zip(verdicts.chars()) {
            let verdict = match letter {
                'H' => Verdict::Holds(Arc::new(Watched) as Arc<dyn Rule>),
                other => Verdict::clear_unless(other == 'U'),
            };
            let timing = Timing {
                now: Now::at_second(minute * 60),
                hold: Span::from_mins(2),
                lapses_after: Span::from_mins(3),
            };
            transitions
                .extend(Lifecycle::advance(&mut slot, verdict, timing).map(|it| (minute, it)));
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

//! Over a tenth more is written than read, and every member is saturated, or those are that own the
//! most partitions.
//!
//! Add members up to [`members_needed`](behind.md#scaling-on-members_needed), or partitions if
//! those are too few.

use crate::core::base::humanize::{count, rate};
use crate::core::frameworks::Habits;
use crate::core::judge::measures::rates::{NOTICEABLE, Rates};
use crate::core::judge::measures::speeds::{MemberSpeed, Speeds};
use crate::core::judge::{GroupFacts, Rule, Verdict};

#[derive(Debug)]
pub struct UnderProvisioned {
    members: usize,
    /// How many of them cannot keep up, unless the whole group is short.
    overloaded: Option<usize>,
    rates: Rates,
    needed: Option<usize>,
    partitions: usize,
    habits: &'static Habits,
}

fn total<'a>(members: impl Iterator<Item = &'a MemberSpeed<'a>>) -> Rates {
    members
        .map(|it| Rates {
            read: it.read.value,
            written: it.written.value,
        })
        .sum()
}

impl UnderProvisioned {
    fn among(speeds: &Speeds, habits: &'static Habits) -> Verdict<Self> {
        let members = &speeds.members;
        // A slow member and a hot partition have findings of their own.
        let is_explained =
            |it: &MemberSpeed| it.cannot_keep_up().is_clear() || it.is_slow().holds();
        if !speeds.hot.is_empty() || members.iter().all(is_explained) {
            return Verdict::Clear;
        }
        let Some(needed) = speeds
            .needed
            .filter(|it| it.figure.unwrap_or(it.at_least) > members.len())
        else {
            return Verdict::Unknown;
        };

        let losing = || members.iter().filter(|it| it.cannot_keep_up().holds());
        let all = total(members.iter());
        let is_short_throughout =
            members.iter().all(|it| it.is_saturated.holds()) && all.written > all.read * NOTICEABLE;
        // Partitions that do not divide evenly leave some members with more.
        let is_uneven = losing().all(|it| it.partitions > 1 && it.is_slow().is_clear());
        if losing().all(|it| it.is_slow().holds()) || !(is_short_throughout || is_uneven) {
            return Verdict::Unknown;
        }
        Verdict::Holds(Self {
            members: members.len(),
            overloaded: (!is_short_throughout).then(|| losing().count()),
            rates: if is_short_throughout {
                all
            } else {
                total(losing())
            },
            needed: needed.figure,
            partitions: speeds.partitions,
            habits,
        })
    }
}

impl Rule for UnderProvisioned {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        group
            .measures
            .speeds
            .as_ref()
            .and_then(|speeds| Self::among(speeds, group.habits))
    }

    fn evidence(&self) -> Vec<String> {
        let (members, partitions) = (self.members, self.partitions);
        let (read, written) = (rate(self.rates.read), rate(self.rates.written));
        let who = match self.overloaded {
            None => format!(
                "Every member is saturated. With {},",
                count(members, "member")
            ),
            Some(some) => {
                format!("Too many partitions fall to {some} of its {members} members. There")
            }
        };
        let mut evidence = vec![format!(
            "{who} it reads {read} offsets a second, and {written} are written."
        )];
        if let Some(needed) = self.needed {
            let end = if needed <= partitions {
                " to keep up".into()
            } else {
                let partitions = count(partitions, "partition");
                format!(", and there is work for no more than its {partitions}")
            };
            evidence.push(format!("It would take {needed} members{end}."));
        }
        evidence
    }

    fn advice(&self) -> &'static str {
        if self.needed.unwrap_or(self.members + 1) > self.partitions {
            "The partitions are too few for that many members. Add partitions, or make the handler \
             faster."
        } else {
            self.habits.if_members_are_too_few
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn it_is_for_members_that_are_all_too_slow() {
        let check = |speeds: &[(f64, f64)]| UnderProvisioned::check(&with_speeds(speeds));
        assert!(
            words(check(&[(5.0, 10.0), (5.0, 10.0)]))
                .contains("With 2 members, it reads 10 offsets")
        );
        assert!(check(&[(5.0, 10.0), (10.0, 10.0)]).is_clear());
        assert!(check(&[(9.5, 10.0), (9.5, 10.0)]).is_unknown());
    }
}

//! Kafka Streams writes its repartition topics itself, and only as fast as it reads its sources.
//! So their write rates understate the work of an application that is behind.

use std::collections::BTreeSet;

use super::estimate::Estimate;
use crate::core::base::Name;
use crate::core::frameworks::topics::is_repartition;
use crate::core::judge::measures::rates::{MemberRates, all_partitions};

/// The ratio is as fine as it needs to be once no commit is more than this share of what it spans.
const FINE_SHARE: f64 = 1.0 / 3.0;
/// Above this share, one commit decides the ratio.
const USABLE_SHARE: f64 = 2.0 / 3.0;

/// How many offsets reach the repartition topics for each one that is read from a source. That
/// belongs to the topology, so it is measured over as long a time as there is.
#[derive(Default)]
pub struct FanOut {
    /// The sum of the sources' commits.
    read: Option<i64>,
    /// From the first commit, and from the second. A burst of copies that follows a commit at once
    /// is in the same sample, and is then missing from the stretch that begins there.
    stretches: Vec<Stretch>,
}

/// From just after one commit to just after the latest.
struct Stretch {
    first: Totals,
    latest: Totals,
    largest_commit: i64,
}

#[derive(Clone, Copy)]
struct Totals {
    read: i64,
    copied: i64,
}

impl Stretch {
    fn read(&self) -> f64 {
        (self.latest.read - self.first.read) as f64
    }

    fn share_of_largest_commit(&self) -> f64 {
        self.largest_commit as f64 / self.read()
    }
}

impl FanOut {
    pub fn observe(&mut self, members: &[MemberRates], topics: &BTreeSet<Name>) {
        let sources = all_partitions(members).filter(|it| !is_repartition(it.topic));
        let copies = all_partitions(members).filter(|it| topics.contains(it.topic));
        self.add(Totals {
            read: sources.map(|it| it.window.latest.commit).sum(),
            copied: copies.map(|it| it.window.latest.end).sum(),
        });
    }

    fn add(&mut self, now: Totals) {
        let before = self.read.replace(now.read);
        if before.is_none_or(|before| before >= now.read) {
            return;
        }
        for stretch in &mut self.stretches {
            stretch.largest_commit = stretch.largest_commit.max(now.read - stretch.latest.read);
            stretch.latest = now;
        }
        if self.stretches.len() < 2 {
            self.stretches.push(Stretch {
                first: now,
                latest: now,
                largest_commit: 0,
            });
        }
    }

    fn finest(&self) -> Option<&Stretch> {
        let share = |it: &&Stretch| it.share_of_largest_commit();
        let begun = self.stretches.iter().filter(|it| it.read() > 0.0);
        let usable = begun.filter(|it| share(it) <= USABLE_SHARE);
        usable.min_by(|a, b| share(a).total_cmp(&share(b)))
    }

    /// What the topics would get if the sources, which get `written`, were read as fast.
    pub fn demand(&self, written: Estimate) -> Option<Estimate> {
        let stretch = self.finest()?;
        let ratio = (stretch.latest.copied - stretch.first.copied) as f64 / stretch.read();
        // Another member may have copied records that it has yet to commit.
        let doubt = stretch.share_of_largest_commit() / 2.0;
        Some(Estimate {
            value: written.value * ratio,
            error: (written.error + written.value * doubt) * ratio,
        })
    }

    pub fn is_fine(&self) -> bool {
        self.finest()
            .is_some_and(|it| it.share_of_largest_commit() <= FINE_SHARE)
    }
}

#[test]
fn a_burst_that_was_copied_before_the_first_sample_does_not_lower_the_ratio() {
    let ratio = |totals: &[(i64, i64)]| {
        let mut fan_out = FanOut::default();
        for &(read, copied) in totals {
            fan_out.add(Totals { read, copied });
        }
        let written = Estimate {
            value: 1.0,
            error: 0.0,
        };
        Some(fan_out.demand(written)?.value)
    };
    let totals = [(60, 60), (78, 228), (234, 234), (240, 240), (246, 246)];
    assert_eq!(ratio(&totals[..4]), None);
    assert_eq!(ratio(&totals), Some(1.0));
}

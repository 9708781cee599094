//! Kafka Streams writes its repartition topics itself, and only as fast as it reads its sources.
//! So their write rates understate the work of an application that is behind.

use std::collections::BTreeSet;

use super::estimate::Estimate;
use crate::core::base::Name;
use crate::core::frameworks::topics::is_repartition;
use crate::core::judge::measures::rates::{MemberRates, all_partitions};

/// The ratio is as fine as it needs to be once it spans this many of the largest commit.
const ENOUGH_COMMITS: i64 = 3;

/// How many offsets reach the repartition topics for each one that is read from a source. That
/// belongs to the topology, so it is measured over as long a time as there is.
#[derive(Default)]
pub struct FanOut {
    /// The sum of the sources' commits.
    read: Option<i64>,
    /// Just after the first and the latest commit, when all that was copied had been committed.
    totals: Option<[Totals; 2]>,
    largest_commit: i64,
}

#[derive(Clone, Copy)]
struct Totals {
    read: i64,
    copied: i64,
}

impl FanOut {
    pub fn observe(&mut self, members: &[MemberRates], topics: &BTreeSet<Name>) {
        let sources = all_partitions(members).filter(|it| !is_repartition(it.topic));
        let copies = all_partitions(members).filter(|it| topics.contains(it.topic));
        let now = Totals {
            read: sources.map(|it| it.window.latest.commit).sum(),
            copied: copies.map(|it| it.window.latest.end).sum(),
        };
        if self
            .read
            .replace(now.read)
            .is_some_and(|before| before < now.read)
        {
            let [_, latest] = self.totals.get_or_insert([now; 2]);
            self.largest_commit = self.largest_commit.max(now.read - latest.read);
            *latest = now;
        }
    }

    /// What the topics would get if the sources, which get `written`, were read as fast.
    pub fn demand(&self, written: Estimate) -> Option<Estimate> {
        let [first, latest] = self.totals.filter(|_| self.largest_commit > 0)?;
        let read = (latest.read - first.read) as f64;
        let ratio = (latest.copied - first.copied) as f64 / read;
        // Another member may have copied records that it has yet to commit.
        let doubt = self.largest_commit as f64 / read / 2.0;
        Some(Estimate {
            value: written.value * ratio,
            error: (written.error + written.value * doubt) * ratio,
        })
    }

    pub fn is_fine(&self) -> bool {
        self.totals.is_some_and(|[first, latest]| {
            latest.read - first.read >= self.largest_commit * ENOUGH_COMMITS
        })
    }
}

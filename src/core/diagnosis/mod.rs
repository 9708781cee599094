//! The figures that say why a group is behind, and what it is about to lose.

pub mod capacity;
pub mod catch_up;
pub mod commit_gaps;
pub mod expiry;
pub mod explanation;
pub mod headroom;
pub mod outlook;

use self::commit_gaps::CommitGaps;
use self::outlook::Outlook;
use super::lag::readers::Reader;
use super::lag::status::Judgement;

/// What was worked out about a group, for its findings to rest on.
#[derive(Clone, Copy)]
pub struct Diagnosis<'a> {
    pub group: &'a str,
    pub judgement: &'a Judgement<'a>,
    /// Empty if there are no rates yet, or no reason to measure them.
    pub readers: &'a [Reader<'a>],
    /// Whether the members have had their partitions all through the period, and can be timed.
    pub is_steady: bool,
    /// Whether they have had them long enough to show what they can do.
    pub has_settled: bool,
    pub commit_gaps: &'a CommitGaps,
    pub outlook: &'a Outlook,
    /// `None` where the log is not served.
    pub commit_load: Option<CommitLoad>,
}

/// Commits a second.
#[derive(Clone, Copy)]
pub struct CommitLoad {
    pub of_the_group: f64,
    pub of_its_offsets_partition: f64,
}

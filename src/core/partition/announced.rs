//! Turns changes of a group's verdicts and counters into events.

use std::sync::Arc;

use super::Context;
use crate::core::diagnosis::explanation::Explanation;
use crate::core::events::{Event, EventKind};
use crate::core::findings::{Finding, FindingKind};
use crate::core::humanize::{count, gist};
use crate::core::lag::skips::{Skip, Skips};
use crate::core::lag::status::Status;
use crate::core::time::{BrokerTime, Instant, Span, WallTime};

/// Retention can take a little at each refresh, for hours.
const BETWEEN_SKIPS: Span = Span::from_mins(1);

/// What the events so far have said of one group. A verdict that is unknown for a while changes
/// nothing here.
#[derive(Default)]
pub struct Announced {
    /// Whether it was created while lagtail watched, so that nothing of it is old.
    is_new: bool,
    first_judged: Option<Instant>,
    status: Option<Status>,
    findings: Vec<FindingKind>,
    skipped: [u64; Skip::ALL.len()],
    skip_told_at: Option<Instant>,
}

impl Announced {
    pub fn creation(&mut self, group: &str, at: WallTime, context: &Context) {
        self.is_new = true;
        let summary = "The group was created.".into();
        context
            .events
            .add(Event::new(group, EventKind::GroupCreated, at, summary));
    }

    pub fn status(
        &mut self,
        group: &str,
        status: Option<Status>,
        explain: impl FnOnce() -> Option<Explanation>,
        context: &Context,
    ) {
        let now = context.now;
        self.first_judged.get_or_insert(now.instant);
        let Some(status) = status else { return };
        let earlier = self.status.replace(status);
        let mut summary = match earlier {
            _ if earlier.unwrap_or(Status::Ok) == status => return,
            Some(earlier) => format!("It went from {} to {}.", earlier.label(), status.label()),
            None => format!("It is {}.", status.label()),
        };
        if let Some(line) =
            explain().and_then(|explanation| explanation.evidence.into_iter().next())
        {
            summary = format!("{summary} {line}");
        }
        let held_before = earlier.is_none() && self.was_at_the_start(now.instant, context);
        let event = Event::new(group, EventKind::Status, now.wall, summary);
        context
            .events
            .add(event.about(status.label()).replayed_if(held_before));
    }

    pub fn findings(&mut self, group: &str, raised: &[Arc<Finding>], context: &Context) {
        let at = context.now.wall;
        for finding in raised
            .iter()
            .filter(|finding| !self.findings.contains(&finding.kind))
        {
            let label = finding.kind.label();
            let summary = format!("{label} was raised. {}", gist(&finding.evidence));
            let event = Event::new(group, EventKind::FindingRaised, at, summary).about(label);
            let held_before = self.was_at_the_start(finding.since.instant, context);
            context.events.add(event.replayed_if(held_before));
        }
        for &kind in &self.findings {
            if raised.iter().all(|finding| finding.kind != kind) {
                let summary = format!("{} no longer holds.", kind.label());
                context.events.add(
                    Event::new(group, EventKind::FindingCleared, at, summary).about(kind.label()),
                );
            }
        }
        self.findings = raised.iter().map(|finding| finding.kind).collect();
    }

    pub fn skips(&mut self, group: &str, skips: &Skips, context: &Context) {
        let counts = skips.counts();
        let now = context.now;
        if counts == self.skipped
            || self
                .skip_told_at
                .is_some_and(|at| now.since(at) < BETWEEN_SKIPS)
        {
            return;
        }
        for &how in Skip::ALL {
            let more = counts[how as usize] - self.skipped[how as usize];
            let offsets = count(more as usize, "offset");
            let summary = match how {
                _ if more == 0 => continue,
                Skip::Retention => format!("Retention deleted {offsets} that it had not read."),
                Skip::Reset => format!("A reset moved it past {offsets} that it had not read."),
            };
            // A reset is confirmed minutes later, and whoever undoes it needs its own time.
            let reset_at = skips.last_reset_at().filter(|_| how == Skip::Reset);
            let at = reset_at.map_or(now.wall, BrokerTime::as_wall_time);
            context
                .events
                .add(Event::new(group, EventKind::Skip, at, summary).about(how.label()));
        }
        self.skipped = counts;
        self.skip_told_at = Some(now.instant);
    }

    /// The first verdicts take a few refreshes, since they wait for probes.
    fn was_at_the_start(&self, at: Instant, context: &Context) -> bool {
        let first_judged = self.first_judged.unwrap_or(at);
        !self.is_new && at.since(first_judged) <= context.rules.refresh * 3
    }
}

pub fn deletion(group: &str, at: WallTime) -> Event {
    let summary = "The group was deleted, or its offsets expired.".into();
    Event::new(group, EventKind::GroupDeleted, at, summary)
}

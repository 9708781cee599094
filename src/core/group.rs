//! Everything known about one group.

use std::sync::Arc;

use super::cluster::Cluster;
use super::findings::{self, Facts, Finding};
use super::logs::Logs;
use super::membership::{GroupType, Membership, State};
use super::offsets::{Change, Offsets, TopicOffsets, UNKNOWN};
use super::reading::Reading;
use super::rebalance::{Moment, Tracker};
use super::record::Commit;
use super::roster::{Derived, Roster};
use super::rules::Rules;
use super::status::{self, Status};
use super::{Millis, Name};

#[derive(Default)]
pub struct Group {
    pub logged: Offsets,
    pub roster: Roster,
    /// As of the last whole operation in the log. `None` for a group that only commits.
    membership: Option<Arc<Membership>>,
    doubtful: bool,
    pub tracker: Tracker,
    /// Overlays the log's offsets and members while the tail cannot be trusted.
    pub polled: Option<Box<Polled>>,
    pub commits: u64,
    pub rewinds: u64,
    pub rate: CommitRate,
    pub last_write: Millis,
    pub status: Option<Status>,
    pub findings: Vec<Arc<Finding>>,
}

#[derive(Default)]
pub struct Polled {
    pub at: Millis,
    pub offsets: Offsets,
    pub membership: Option<Arc<Membership>>,
    pub coordinator: Option<i32>,
    /// The broker no longer has the group.
    pub gone: bool,
}

/// One answer from the group's coordinator. The default says that there is no such group.
#[derive(Default)]
pub struct Poll {
    pub offsets: Vec<(Name, i32, i64)>,
    pub membership: Option<Arc<Membership>>,
    pub coordinator: Option<i32>,
}

/// Commits in this minute and the last, by the records' timestamps, so that a replay gives a rate too.
#[derive(Clone, Copy, Default)]
pub struct CommitRate {
    minute_began: Millis,
    this_minute: u32,
    last_minute: u32,
}

impl CommitRate {
    const MINUTE: Millis = 60_000;

    fn roll(&mut self, at: Millis) {
        let elapsed = at.saturating_sub(self.minute_began);
        if elapsed >= Self::MINUTE {
            self.last_minute = if elapsed < 2 * Self::MINUTE {
                self.this_minute
            } else {
                0
            };
            self.minute_began = at - at % Self::MINUTE;
            self.this_minute = 0;
        }
    }

    pub fn per_second(mut self, now: Millis) -> f64 {
        self.roll(now);
        let overlap = 1.0 - (now - self.minute_began).max(0) as f64 / Self::MINUTE as f64;
        (f64::from(self.this_minute) + f64::from(self.last_minute) * overlap) / 60.0
    }
}

impl Group {
    pub fn is_empty(&self) -> bool {
        self.logged.topics.is_empty()
            && self.roster.is_empty()
            && self.polled.as_ref().is_none_or(|polled| polled.gone)
    }

    pub fn exists(&self) -> bool {
        match &self.polled {
            Some(polled) => !polled.gone,
            None => !self.logged.topics.is_empty() || self.membership.is_some() || self.doubtful,
        }
    }

    pub fn offsets(&self) -> &Offsets {
        self.polled
            .as_ref()
            .map_or(&self.logged, |polled| &polled.offsets)
    }

    pub fn offsets_mut(&mut self) -> &mut Offsets {
        self.polled
            .as_mut()
            .map_or(&mut self.logged, |polled| &mut polled.offsets)
    }

    /// Returns whether this is the partition's first commit.
    pub fn commit(
        &mut self,
        topic: &str,
        partition: i32,
        commit: Commit,
        at: Millis,
        live: bool,
    ) -> bool {
        let change = self
            .logged
            .set(topic, commit.topic_id, partition, commit.offset, at);
        self.rate.roll(at);
        self.rate.this_minute = self.rate.this_minute.saturating_add(1);
        self.commits += u64::from(live);
        self.rewinds += u64::from(live && change == Change::Rewind);
        change == Change::First
    }

    pub fn end_operation(&mut self, moment: &Moment) {
        let derived = self.roster.derive();
        self.doubtful = matches!(derived, Derived::Doubtful);
        self.membership = match derived {
            Derived::Known(membership) => {
                self.tracker.observe(&membership, &self.logged, moment);
                Some(membership)
            }
            _ => {
                self.tracker.interrupt(self.doubtful);
                None
            }
        };
    }

    /// The membership by the log alone; `None` if one of its records was unreadable.
    pub fn logged_membership(&self) -> Option<Arc<Membership>> {
        (!self.doubtful).then(|| self.membership.clone().unwrap_or_else(Membership::simple))
    }

    /// `log_served` says that the log has been read to its end, and is still readable.
    pub fn membership(&self, log_served: bool) -> Option<Arc<Membership>> {
        let polled = self
            .polled
            .as_ref()
            .and_then(|polled| polled.membership.clone());
        polled.or_else(|| self.logged_membership().filter(|_| log_served))
    }

    /// The state, and for how long a rebalance has been open: 0 if none is.
    pub fn state(
        &self,
        membership: &Membership,
        rules: &Rules,
        now: Millis,
    ) -> Option<(State, Millis)> {
        let watch = &self.tracker.watch;
        let (state, since) = match membership.generation {
            _ if membership.group_type == GroupType::Simple => return None,
            Some(_) if membership.group_type != GroupType::Classic => {
                (membership.state?, self.tracker.opened_at())
            }
            _ => (watch.state(now, rules.max_age)?, watch.open_since()),
        };
        Some((state, since.map_or(0, |since| (now - since).max(0))))
    }

    pub fn overlay(&mut self, poll: Poll, now: Millis) {
        let first = self.polled.is_none();
        let polled = self.polled.get_or_insert_default();
        let gone = poll.offsets.is_empty() && poll.coordinator.is_none();
        let mut offsets = Offsets::default();
        for (topic, partition, commit) in poll.offsets {
            offsets.set(&topic, None, partition, commit, now);
        }
        offsets.inherit(if first {
            &mut self.logged
        } else {
            &mut polled.offsets
        });
        // A poll shows no commit times, so a commit is dated by when it was seen to move.
        for slot in offsets.topics.iter_mut().flat_map(|topic| &mut topic.slots) {
            slot.committed_at = slot.moved_at;
        }
        **polled = Polled {
            at: now,
            offsets,
            membership: poll.membership,
            coordinator: poll.coordinator,
            gone,
        };
    }

    pub fn drop_overlay(&mut self) {
        if let Some(mut polled) = self.polled.take() {
            self.logged.inherit(&mut polled.offsets);
        }
    }

    /// Pairs each commit with its partition's sample, if that is new and was asked for within `asked`.
    pub fn pair(
        &mut self,
        logs: &mut Logs,
        asked: std::ops::RangeInclusive<Millis>,
        rules: &Rules,
    ) {
        for topic in &mut self.offsets_mut().topics {
            let Some(log) = logs.topics.get_mut(&topic.name) else {
                continue;
            };
            if log.id.is_some() && topic.id != log.id {
                if topic.id_is_committed {
                    continue;
                }
                if std::mem::replace(&mut topic.id, log.id).is_some() {
                    disown_older_commits(topic);
                }
            }
            for slot in topic.slots.iter_mut().filter(|slot| slot.commit >= 0) {
                let Some(log) = log.partitions.get_mut(slot.partition as usize) else {
                    continue;
                };
                let Some(sample) = log.sample.filter(|sample| asked.contains(&sample.asked_at))
                else {
                    continue;
                };
                if slot
                    .reading
                    .as_ref()
                    .is_some_and(|reading| reading.at >= sample.at)
                {
                    continue;
                }
                let standing = sample.at - slot.moved_at >= rules.refresh;
                let mut reading =
                    Reading::pair(slot.commit, sample, slot.reading.as_deref(), standing);
                reading.learn(log, rules, sample.at);
                // An offset that stands still keeps its own answer, and needs no history.
                if !standing || reading.needs_time() || reading.may_be_marker() {
                    log.needed_from = Some(
                        log.needed_from
                            .map_or(reading.next, |from| from.min(reading.next)),
                    );
                }
                **slot.reading.get_or_insert_with(|| Box::new(reading)) = reading;
            }
        }
    }

    /// Advances the lag trend, the status and the findings.
    pub fn assess(&mut self, log_served: bool, cluster: &Cluster, rules: &Rules, now: Millis) {
        for topic in &mut self.offsets_mut().topics {
            let committed = || topic.slots.iter().filter(|slot| slot.is_committed());
            let lag = committed().try_fold(0i64, |sum, slot| {
                Some(sum.saturating_add(slot.fresh_reading(rules, now)?.lag()))
            });
            if let (Some(lag), Some(at)) = (
                lag,
                committed()
                    .filter_map(|slot| Some(slot.reading.as_ref()?.at))
                    .max(),
            ) {
                topic.trend.record(at, lag, rules.status_window);
            }
        }
        let membership = self.membership(log_served);
        let counts = |topic: &&TopicOffsets| {
            topic.is_current(cluster)
                && !cluster.denied.contains(&topic.name)
                && membership
                    .as_ref()
                    .and_then(|membership| membership.subscribes_to(&topic.name))
                    != Some(false)
        };
        let topics: Vec<_> = self.offsets().topics.iter().filter(counts).collect();
        let has_members = membership
            .as_ref()
            .map(|membership| !membership.members.is_empty());
        self.status =
            status::judge(&topics, has_members == Some(true), rules, now).filter(|&status| {
                !topics.is_empty() && (has_members.is_some() || status != Status::Stopped)
            });
        self.findings = membership.map_or_else(Vec::new, |membership| {
            let rebalancing_for = self
                .state(&membership, rules, now)
                .map(|(_, open_for)| open_for);
            let tracker = log_served.then_some(&self.tracker);
            findings::advance(
                &self.findings,
                &Facts {
                    membership: &membership,
                    tracker,
                    rebalancing_for,
                    cluster,
                    rules,
                    now,
                },
            )
        });
    }
}

/// The topic was recreated, and commits from before that say nothing about the new one.
fn disown_older_commits(topic: &mut TopicOffsets) {
    for slot in &mut topic.slots {
        if slot
            .reading
            .take()
            .is_some_and(|reading| slot.committed_at <= reading.at)
        {
            slot.commit = UNKNOWN;
        }
    }
}

//! A seeded, deterministic simulator that drives the real store and core with a fake clock.
//!
//! A scenario says what happens in `kafka`, lets time pass, and asks what lagtail says. All the
//! while, every lag and age that lagtail serves is compared with the truth.

mod chaos;
mod client;
mod fetching;
mod field;
mod judging_time;
mod kafka;
mod lagtail;
mod pager;
mod properties;
mod scenarios;
mod truth;
mod week;
mod workers;

use std::collections::BTreeMap;

use self::kafka::{COORDINATOR, Kafka, Link, STEP};
use self::lagtail::Lagtail;
use self::pager::Pager;
use self::truth::{Check, Tally};
use crate::core::base::time::{BrokerTime, Now, Span};
use crate::core::group::view::{GroupDetail, GroupView};
use crate::core::judge::findings::FindingKind;
use crate::core::judge::status::Status;
use crate::core::progress::pairing::PROMPT;
use crate::core::record::member::GroupType;
use crate::core::sources::Source;

/// Not a divisor of a refresh, so that the checks fall in every part of one.
const CHECK_EVERY: Span = Span::from_millis(1900);

pub struct Simulation {
    seed: u64,
    pub kafka: Kafka,
    /// The first is the one that a scenario restarts and asks. Any others are for comparing with.
    pub lagtails: Vec<Lagtail>,
    flags: Vec<(&'static str, &'static str)>,
    began: BrokerTime,
    next_check: BrokerTime,
    /// For each broker, the longest that it has taken over an answer, and when it last did.
    delays: BTreeMap<i32, (Span, BrokerTime)>,
    pub tally: Tally,
    pub pager: Pager,
}

impl Simulation {
    /// An empty cluster, and a lagtail with its default settings.
    pub fn new(seed: u64) -> Self {
        Self::with_flags(seed, &[])
    }

    pub fn with_flags(seed: u64, flags: &[(&'static str, &'static str)]) -> Self {
        let began = Now::at_second(0).broker_time();
        Self {
            seed,
            kafka: Kafka::new(began, fastrand::Rng::with_seed(seed)),
            lagtails: vec![Lagtail::start(flags, began, seed)],
            flags: flags.into(),
            began,
            next_check: began,
            delays: BTreeMap::new(),
            tally: Tally::default(),
            pager: Pager::default(),
        }
    }

    pub fn elapsed(&self) -> Span {
        self.kafka.now().since(self.began)
    }

    pub fn lagtail(&self) -> &Lagtail {
        &self.lagtails[0]
    }

    pub fn new_lagtail(&self) -> Lagtail {
        Lagtail::start(&self.flags, self.kafka.now(), self.seed)
    }

    pub fn restart_lagtail(&mut self) {
        self.lagtails[0] = self.new_lagtail();
    }

    /// The cluster goes on while lagtail is away.
    pub fn restart_lagtail_after(&mut self, absence: Span) {
        let until = self.kafka.now() + absence;
        while self.kafka.now() < until {
            self.kafka.step();
            self.kafka.wait(STEP);
        }
        self.restart_lagtail();
    }

    pub fn run(&mut self, length: Span) {
        self.run_while_checking(length, |_| {});
    }

    /// Calls `check` about every two seconds.
    pub fn run_while_checking(&mut self, length: Span, mut check: impl FnMut(&Self)) {
        let until = self.kafka.now() + length;
        while self.kafka.now() < until {
            self.kafka.step();
            let was_checked = self.let_lagtail_run();
            if was_checked {
                check(self);
            }
        }
    }

    /// Returns how long it took, and fails after an hour.
    #[track_caller]
    pub fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) -> Span {
        let began = self.kafka.now();
        while !is_done(self) {
            assert!(
                self.kafka.now().since(began) < Span::from_hours(1),
                "it never happened"
            );
            self.run(STEP * 5);
        }
        self.kafka.now().since(began)
    }

    /// Lets only lagtail act, so that the cluster holds still.
    pub fn run_frozen(&mut self, length: Span) {
        let until = self.kafka.now() + length;
        while self.kafka.now() < until {
            self.let_lagtail_run();
        }
    }

    /// Takes one step. Returns whether the figures were checked in it.
    fn let_lagtail_run(&mut self) -> bool {
        let until = self.kafka.now() + STEP;
        for lagtail in &mut self.lagtails {
            lagtail.run(until, &self.kafka);
        }
        self.note_delays();
        self.kafka.wait(STEP);

        if until < self.next_check {
            return false;
        }
        self.next_check = until + CHECK_EVERY;
        self.check_figures();
        let elapsed = self.elapsed();
        self.pager.scrape(self.lagtails[0].store(), elapsed);
        true
    }

    fn note_delays(&mut self) {
        for (broker, link) in self.kafka.links() {
            if let Link::Late(delay) = link {
                let longest = delay.max(self.recent_delay(broker));
                self.delays.insert(broker, (longest, self.kafka.now()));
            }
        }
    }

    /// The longest delay that a figure which is still served can have met at this broker.
    fn recent_delay(&self, broker: i32) -> Span {
        match self.delays.get(&broker) {
            Some(&(delay, at)) if self.kafka.now().since(at) <= Span::from_mins(1) => delay,
            _ => Span::ZERO,
        }
    }

    /// docs/lag.md gives these tolerances.
    fn check_figures(&mut self) {
        let lagtail = &self.lagtails[0];
        let rules = lagtail.store().rules();
        let mut tally = self.tally;
        for name in lagtail.store().group_names() {
            let Some(detail) = lagtail.store().group(&name, lagtail.now()) else {
                continue;
            };
            // The truth holds only commits to the offsets topic.
            let group_type = detail
                .view
                .membership
                .as_ref()
                .map(|known| known.group_type);
            if group_type == Some(GroupType::Share) || detail.view.source == Source::ZooKeeper {
                continue;
            }
            let mut slack = STEP + PROMPT;
            if lagtail.was_polled_lately(detail.view.offsets_partition) {
                slack += rules.refresh * 2 + self.recent_delay(COORDINATOR);
            }
            let slack = |topic: &str| slack + self.recent_delay(self.kafka.leader(topic));
            let check = Check {
                now: self.kafka.now(),
                rules,
                slack: &slack,
            };
            self.kafka.truth().check(&detail, &check, &mut tally);
        }
        self.tally = tally;
    }
}

/// What lagtail says of a group.
impl Simulation {
    pub fn is_served(&self, group: &str) -> bool {
        self.lagtail()
            .store()
            .group(group, self.lagtail().now())
            .is_some()
    }

    #[track_caller]
    pub fn detail(&self, group: &str) -> GroupDetail {
        let detail = self.lagtail().store().group(group, self.lagtail().now());
        detail.unwrap_or_else(|| panic!("{group} is not served"))
    }

    #[track_caller]
    pub fn view(&self, group: &str) -> GroupView {
        self.detail(group).view
    }

    #[track_caller]
    pub fn status(&self, group: &str) -> Option<Status> {
        self.view(group).status
    }

    #[track_caller]
    pub fn findings(&self, group: &str) -> Vec<FindingKind> {
        self.view(group)
            .findings
            .iter()
            .map(|finding| finding.kind)
            .collect()
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "The simulation had seed {}, and had run for {} s.",
                self.seed,
                self.elapsed().as_secs_f64()
            );
        }
    }
}

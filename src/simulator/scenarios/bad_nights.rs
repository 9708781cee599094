//! A group has one known trouble, or none, while Kafka and lagtail have faults that a seed makes up.
//! No verdict may be false, and none may clear.
//!
//! A night is an hour or a little more. `SEEDS=0..10000 cargo test --lib bad_nights` runs many.

use super::troubles::Trouble;
use super::*;
use crate::core::group::view::GroupDetail;
use crate::simulator::properties::seeds;

const TICK: Span = seconds(10);
/// After this, lagtail has the rest of the hour to find the trouble.
const FAULTS_END: Span = minutes(42);
const CALM: Span = minutes(18);

struct Night {
    sim: Simulation,
    client: Client,
    interval: Span,
    has_begun: bool,
    watch: Watch,
}

/// Holds what lagtail says to the truth.
#[derive(Debug)]
struct Watch {
    trouble: Trouble,
    /// What has happened, for a failure's message.
    story: Vec<String>,
    had_a_bad_status: bool,
    had_the_cause: bool,
}

impl Watch {
    fn check(&mut self, sim: &Simulation) {
        if !sim.is_served(GROUP) {
            return;
        }
        let GroupDetail {
            view,
            unknown_findings,
            ..
        } = sim.detail(GROUP);
        let findings = sim.findings(GROUP);
        let truth = match sim.elapsed() < Trouble::BEGINS {
            true => Trouble::None.verdicts(),
            false => self.trouble.verdicts(),
        };

        match view.status {
            None => {}
            Some(Status::Ok) => assert!(!self.had_a_bad_status, "it is ok again: {self:?}"),
            Some(bad) => {
                assert!(truth.statuses.contains(&bad), "false {bad:?}: {self:?}");
                self.had_a_bad_status = true;
            }
        }
        for kind in &findings {
            assert!(truth.findings.contains(kind), "false {kind:?}: {self:?}");
        }
        if let Some(cause) = truth.findings.first() {
            let is_clear = !findings.contains(cause) && !unknown_findings.contains(cause);
            assert!(
                !(is_clear && self.had_the_cause),
                "{cause:?} cleared: {self:?}"
            );
            self.had_the_cause |= findings.contains(cause);
        }
    }
}

impl Night {
    fn new(seed: u64, trouble: Trouble, random: &mut fastrand::Rng) -> Self {
        let mut client = random.choice(Vec::from_iter(common_clients())).unwrap();
        if client.library == Library::Java && random.bool() {
            client.commits = CommitHabit::AfterEachBatch;
        }
        let interval = millis(random.choice([500, 1000, 4000]).unwrap());
        let story = format!(
            "{:?} {:?} {:?} every {interval:?}",
            client.library, client.protocol, client.commits
        );
        Self {
            sim: trouble.stage(seed, &client, interval),
            client,
            interval,
            has_begun: false,
            watch: Watch {
                trouble,
                story: vec![story],
                had_a_bad_status: false,
                had_the_cause: false,
            },
        }
    }

    fn run(&mut self, length: Span) {
        let until = self.sim.elapsed() + length;
        while self.sim.elapsed() < until {
            let trouble = self.watch.trouble;
            let is_due =
                self.sim.elapsed() >= Trouble::BEGINS && !self.sim.kafka.are_clients_cut_off();
            if self.has_begun {
                trouble.carry_on(&mut self.sim.kafka, &self.client);
            } else if is_due {
                self.has_begun = true;
                trouble.begin(&mut self.sim.kafka, &self.client, self.interval);
            }
            let tick = TICK.min(until - self.sim.elapsed());
            self.sim
                .run_while_checking(tick, |sim| self.watch.check(sim));
        }
    }

    fn tell(&mut self, what: String) {
        let second = self.sim.elapsed().as_millis() / 1000;
        self.watch.story.push(format!("{second} s: {what}"));
    }

    fn suffer_a_fault(&mut self, random: &mut fastrand::Rng) {
        let longest = random.choice([60_000, 240_000, 600_000]).unwrap();
        let length = millis(random.i64(5000..longest));
        let brokers = random
            .choice([&BROKERS[..], &[COORDINATOR], &[DATA_BROKER]])
            .unwrap();
        match random.usize(..6) {
            0 => {
                self.tell("lagtail restarts".into());
                self.sim.restart_lagtail();
            }
            1 => {
                self.tell("connections hang".into());
                self.sim.kafka.hang_connections();
            }
            2 => self.disturb(brokers, Link::Late(millis(random.i64(100..4000))), length),
            // Members that cannot reach Kafka cause no rebalance, so a storm really ends.
            3 | 4 if self.watch.trouble != Trouble::Restless => {
                self.tell("the clients are cut off".into());
                self.sim
                    .kafka
                    .cut_off_clients(length + millis(random.i64(0..20_000)));
                self.disturb(brokers, Link::Silent, length);
            }
            _ => self.disturb(brokers, Link::Silent, length),
        }
    }

    fn disturb(&mut self, brokers: &[i32], link: Link, length: Span) {
        self.tell(format!("{brokers:?} are {link:?} for {length:?}"));
        for &broker in brokers {
            self.sim.kafka.set_link(broker, link);
        }
        self.run(length);
        self.sim.set_every_link(Link::Prompt);
    }

    /// No alert is false, and the last is that of the trouble. That one ends only if lagtail is blind
    /// for longer than Prometheus keeps it.
    #[track_caller]
    fn assert_the_pages_are_right(&self) {
        let Night { sim, watch, .. } = self;
        let truth = watch.trouble.alerts();
        let pages = &sim.pager.pages;
        for page in pages {
            let is_true = truth.contains(&page.kind) && page.fired_at > Trouble::BEGINS;
            assert!(is_true, "false {page:?}: {watch:?}");
        }
        let Some(last) = truth.last() else { return };
        let own = Vec::from_iter(pages.iter().filter(|page| page.kind == *last));
        let Some((latest, earlier)) = own.split_last() else {
            panic!("missed {last:?}: {watch:?}");
        };
        assert_eq!(latest.resolved_at, None, "{latest:?}: {watch:?}");
        for page in earlier {
            assert!(page.was_lost(), "resolved {page:?}: {watch:?}");
        }
    }

    #[track_caller]
    fn assert_the_trouble_is_known(&self) {
        let Night { sim, watch, .. } = self;
        let truth = watch.trouble.verdicts();
        let status = truth.statuses.last().copied().unwrap_or(Status::Ok);
        let has_commits = watch.trouble != Trouble::NeverCommits;
        assert_eq!(
            sim.status(GROUP),
            has_commits.then_some(status),
            "missed: {watch:?}"
        );
        if let Some(cause) = truth.findings.first() {
            assert!(
                sim.findings(GROUP).contains(cause),
                "missed {cause:?}: {watch:?}"
            );
        }
    }
}

fn pass_a_bad_night(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let trouble = Trouble::ALL[seed as usize % Trouble::ALL.len()];
    let mut night = Night::new(seed, trouble, &mut random);
    let clock_error = random.choice([0, 0, 0, 0, -360, -120, 120, 360]).unwrap();
    night.tell(format!("the clock is out by {clock_error} s"));
    if clock_error != 0 {
        night.sim.kafka.set_clock_error(clock_error);
        // Only a coordinator that writes records shows its clock.
        night.sim.kafka.create_topic("audits", 1);
        night
            .sim
            .kafka
            .join("auditor", Client::java("auditor", "audits"));
    }

    night.run(minutes(1));
    while night.sim.elapsed() < FAULTS_END {
        night.run(millis(random.i64(30_000..420_000)));
        night.suffer_a_fault(&mut random);
    }
    night.run(CALM);
    night.assert_the_trouble_is_known();
    night.assert_the_pages_are_right();
}

#[test]
fn no_verdict_is_false_and_none_clears_while_its_trouble_lasts() {
    let mut failed = Vec::from_iter(seeds(0..44));
    failed.retain(|&seed| std::panic::catch_unwind(|| pass_a_bad_night(seed)).is_err());
    assert_eq!(failed, [0; 0], "these seeds failed");
}

#[test]
fn after_a_restart_each_verdict_is_back_or_unknown_until_it_is() {
    for trouble in Trouble::ALL {
        let mut night = Night::new(1, trouble, &mut fastrand::Rng::with_seed(1));
        night.run(minutes(35));
        night.assert_the_trouble_is_known();
        night.sim.restart_lagtail();
        night.run(minutes(7));
        night.assert_the_trouble_is_known();
    }
}

#[test]
fn nor_on_the_hardest_nights() {
    // A parting commit under a wrong clock, a restart amid losses, two outages that look like a
    // habit, pauses in the traffic that hide a rising delay, and one that leaves a commit one short.
    [134, 343, 366, 3195, 4042, 9393]
        .into_iter()
        .for_each(pass_a_bad_night);
}

//! Groups that a seed makes up, whose true capacity is known. No diagnosis of one may be wrong.

use super::*;
use crate::core::group::view::GroupView;
use crate::simulator::properties::seeds;

#[derive(Debug)]
struct Workload {
    partitions: usize,
    /// Records a second on each partition but the first, which gets `skew` times as many.
    rate: usize,
    skew: usize,
    clients: Vec<Client>,
}

fn speed(client: &Client) -> f64 {
    1.0 / client.time_per_record.as_secs_f64()
}

impl Workload {
    fn made_up(random: &mut fastrand::Rng) -> Self {
        let partitions = random.usize(1..=8);
        let mut client = random.choice(Vec::from_iter(common_clients())).unwrap();
        client.drains_in_turn = random.bool();
        client.time_per_record = millis(random.choice([50, 100, 200, 400]).unwrap());
        if client.library == Library::Java {
            client.max_poll_records = random.choice([20, 500]).unwrap();
            if random.bool() {
                client.commits = CommitHabit::AfterEachBatch;
            }
        }

        let members = random.usize(1..=partitions.min(4));
        let mut clients =
            Vec::from_iter((0..members).map(|number| client.named(&format!("pod-{number}"))));
        if members > 1 && client.time_per_record <= millis(100) && random.bool() {
            clients[members - 1].time_per_record = client.time_per_record * 4;
        }
        Self {
            partitions,
            rate: random.usize(1..=5),
            skew: random.choice([1, 1, 2, 8]).unwrap(),
            clients,
        }
    }

    fn written(&self) -> f64 {
        (self.rate * (self.partitions - 1 + self.skew)) as f64
    }

    fn is_uniform(&self) -> bool {
        self.clients
            .iter()
            .all(|client| client.time_per_record == self.clients[0].time_per_record)
    }

    fn has_grounds_for(&self, kind: FindingKind) -> bool {
        let speeds = || self.clients.iter().map(speed);
        match kind {
            FindingKind::HotPartition => {
                self.skew >= 3 && speeds().any(|speed| speed < (self.rate * self.skew) as f64)
            }
            FindingKind::SlowMember => !self.is_uniform(),
            FindingKind::UnderProvisioned => {
                let largest_share = self.partitions.div_ceil(self.clients.len());
                let most_written = (self.rate * (largest_share - 1 + self.skew)) as f64;
                let fastest = speeds().fold(0.0, f64::max);
                speeds().sum::<f64>() < self.written() || fastest < most_written
            }
            _ => false,
        }
    }

    #[track_caller]
    fn check(&self, view: &GroupView) {
        for finding in &view.findings {
            assert!(self.has_grounds_for(finding.kind), "{finding:?}\n{self:?}");
        }
        if let Some(needed) = view.members_needed
            && self.is_uniform()
        {
            // Partitions are dealt out whole, which can take up to twice the members.
            let at_least = self.written() / speed(&self.clients[0]);
            let fitting = at_least * 0.85..=(at_least * 2.0).ceil().max(1.0);
            assert!(
                fitting.contains(&(needed as f64)),
                "{needed} members\n{self:?}"
            );
        }
    }
}

#[test]
fn every_diagnosis_has_grounds_and_few_groups_that_fall_behind_lack_one() {
    let mut behind = 0;
    let mut diagnosed = 0;
    // In these, a member drains partitions in turn, or takes minutes over a batch.
    let hard_seeds = [36, 44, 73, 123, 296, 310, 444, 1034];
    for seed in seeds(0..16).chain(hard_seeds) {
        let workload = Workload::made_up(&mut fastrand::Rng::with_seed(seed));
        let mut sim = Simulation::new(seed);
        let traffic = Traffic::every(seconds(1))
            .in_bursts_of(workload.rate)
            .skewed(workload.skew);
        sim.kafka.create_topic(TOPIC, workload.partitions).traffic = Some(traffic);
        for client in &workload.clients {
            sim.kafka.join(GROUP, client.clone());
        }
        sim.run(seconds(10));
        sim.run_while_checking(minutes(15), |sim| workload.check(&sim.view(GROUP)));

        if sim.age() > Some(minutes(4)) {
            behind += 1;
            diagnosed += usize::from(!sim.findings(GROUP).is_empty());
        }
    }
    assert!(diagnosed * 3 >= behind * 2, "{diagnosed} of {behind}");
}

//! The same 2,000 groups, alive: they have members, commit and rebalance, and their topics fill.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, JoinHandle, sleep};
use std::time::{Duration, Instant};

use harness::load::{ClassicGroup, Connection, Kip848Group, Subscription};
use harness::now;

use crate::cluster::{Cluster, GROUPS, PARTITIONS, TOPICS, group_name, topic_of};
use crate::sleep_until;

/// The name of each thread that produces or commits.
pub const LOAD_THREAD: &str = "load";

const MEMBERS: usize = 5;
const COMMIT_INTERVAL: Duration = Duration::from_secs(5);
const THREADS: usize = 20;
/// The records that each partition has before the groups begin. One is written each second.
const BACKLOG: i64 = 22 * 60;
const RECORDS_PER_BATCH: i64 = 5;
/// Lag moves while an exporter collects it. The log's old commits are much further off than this.
const DRIFT: i64 = 60;
/// The broker's own CPU falls while its JVM compiles what the load runs.
const WARM_UP: Duration = Duration::from_secs(90);

/// How many seconds each group stays behind, which is also its lag on each partition.
pub type Delay = fn(usize) -> i64;

/// Spreads the groups of each topic between 1 and 20 minutes.
pub fn all_behind(group: usize) -> i64 {
    60 + (group * 7919 % 1141) as i64
}

/// One group in 21 is that far behind, which is two or three on each topic.
pub fn a_few_behind(group: usize) -> i64 {
    if group.is_multiple_of(21) {
        all_behind(group)
    } else {
        1
    }
}

pub struct LivingCluster {
    pub cluster: Cluster,
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

struct Shared {
    broker: String,
    delay: Delay,
    /// The timestamp of offset 0.
    first_written_at: i64,
    /// Every partition has reached this.
    end: AtomicI64,
    threads_committing: AtomicUsize,
    is_over: AtomicBool,
}

enum Group {
    Classic(ClassicGroup),
    Kip848(Kip848Group),
}

impl LivingCluster {
    /// Its offsets log begins with 100,000 old commits for each of these rounds.
    pub fn start(delay: Delay, rounds_in_the_log: usize) -> Self {
        let mut cluster = Cluster::with_empty_topics();
        cluster.commit(0..GROUPS, rounds_in_the_log, 10, |_, round| round as i64);
        cluster.right_lag = Box::new(move |group| delay(group) - DRIFT..=delay(group) + DRIFT);

        eprintln!("filling the topics and forming the groups");
        let shared = Arc::new(Shared {
            broker: cluster.kafka.bootstrap.clone(),
            delay,
            first_written_at: now() - BACKLOG * 1000,
            end: AtomicI64::new(0),
            threads_committing: AtomicUsize::new(0),
            is_over: AtomicBool::new(false),
        });
        let mut living = Self {
            cluster,
            shared,
            threads: Vec::new(),
        };
        living.add_thread(Shared::fill_the_topics);
        living.wait_for(|shared| shared.end.load(Relaxed) >= shared.records_due());
        for thread in 0..THREADS {
            living.add_thread(move |shared| shared.run_groups(thread));
        }
        living.wait_for(|shared| shared.threads_committing.load(Relaxed) == THREADS);
        sleep(WARM_UP);
        living
    }

    fn add_thread(&mut self, work: impl FnOnce(&Shared) + Send + 'static) {
        let shared = self.shared.clone();
        let thread = thread::Builder::new().name(LOAD_THREAD.into());
        self.threads
            .push(thread.spawn(move || work(&shared)).unwrap());
    }

    fn wait_for(&self, condition: impl Fn(&Shared) -> bool) {
        while !condition(&self.shared) {
            self.assert_alive();
            sleep(Duration::from_millis(100));
        }
    }

    pub fn assert_alive(&self) {
        let has_failed = self.threads.iter().any(JoinHandle::is_finished);
        assert!(!has_failed, "a thread of the load has failed");
    }

    /// In seconds, at this moment.
    pub fn age_of(&self, offset: i64, unix_millis: i64) -> f64 {
        (unix_millis - self.shared.written_at(offset)) as f64 / 1000.0
    }
}

impl Drop for LivingCluster {
    fn drop(&mut self) {
        self.shared.is_over.store(true, Relaxed);
        for thread in self.threads.drain(..) {
            thread.join().ok();
        }
    }
}

impl Shared {
    fn written_at(&self, offset: i64) -> i64 {
        self.first_written_at + offset * 1000
    }

    fn records_due(&self) -> i64 {
        (now() - self.first_written_at) / 1000 + 1
    }

    fn fill_the_topics(&self) {
        let mut connection = Connection::new(&self.broker);
        while !self.is_over.load(Relaxed) {
            let from = self.end.load(Relaxed);
            let until = self.records_due().min(from + RECORDS_PER_BATCH);
            if until == from {
                sleep(Duration::from_millis(20));
                continue;
            }
            let timestamps: Vec<_> = (from..until)
                .map(|offset| self.written_at(offset))
                .collect();
            for topic in 0..TOPICS {
                connection.produce(&topic_of(topic), PARTITIONS, &timestamps);
            }
            self.end.store(until, Relaxed);
        }
    }

    /// Each thread's groups commit in turn. Between them, the threads rebalance one each second.
    fn run_groups(&self, thread: usize) {
        let mut connections = [(); MEMBERS].map(|()| Connection::new(&self.broker));
        let numbers = (thread..GROUPS).step_by(THREADS);
        let mut groups: Vec<_> = numbers
            .map(|number| (number, Group::form(number, &mut connections)))
            .collect();

        let count = groups.len();
        let mut next_commit = Instant::now();
        let mut next_rebalance = next_commit + Duration::from_secs(thread as u64);
        let mut rebalances = 0;
        for step in (0..).take_while(|_| !self.is_over.load(Relaxed)) {
            sleep_until(next_commit);
            next_commit += COMMIT_INTERVAL / count as u32;
            let (number, group) = &groups[step % count];
            let offset = self.end.load(Relaxed) - (self.delay)(*number);
            group.commit(&mut connections[0], offset);
            if step + 1 == count {
                self.threads_committing.fetch_add(1, Relaxed);
            }

            if Instant::now() >= next_rebalance {
                next_rebalance += Duration::from_secs(THREADS as u64);
                groups[rebalances % count]
                    .1
                    .replace_oldest(&mut connections);
                rebalances += 1;
            }
        }
    }
}

impl Group {
    fn form(number: usize, connections: &mut [Connection]) -> Self {
        let subscription = Subscription {
            group: group_name(number),
            topic: topic_of(number),
            partitions: PARTITIONS,
        };
        // Each topic, and each thread, has both kinds.
        if (number / TOPICS).is_multiple_of(2) {
            Self::Classic(ClassicGroup::form(subscription, connections))
        } else {
            Self::Kip848(Kip848Group::form(subscription, MEMBERS, connections))
        }
    }

    fn commit(&self, connection: &mut Connection, offset: i64) {
        match self {
            Self::Classic(group) => group.commit(connection, offset),
            Self::Kip848(group) => group.commit(connection, offset),
        }
    }

    fn replace_oldest(&mut self, connections: &mut [Connection]) {
        match self {
            Self::Classic(group) => group.replace_oldest(connections),
            Self::Kip848(group) => {
                group.replace_oldest(&mut connections[0]);
                group.settle(connections);
            }
        }
    }
}

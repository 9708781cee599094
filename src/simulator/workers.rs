//! What each of lagtail's workers does when it runs. Each function mirrors a thread in monitor/.

use std::collections::BTreeMap;

use super::kafka::{COORDINATOR, Kafka, Link};
use super::lagtail::Lagtail;
use crate::core::base::time::Span;
use crate::core::base::{Name, OFFSETS_TOPIC};
use crate::core::cluster::answers::{InspectionOutcome, LookupOutcome};
use crate::core::cluster::broker_log::{Lines, Splitter};
use crate::core::cluster::settings::SettingsRequest;
use crate::core::partition::polling::GroupsToPoll;
use crate::core::schedule::observation::{Observation, WatermarkAnswer};
use crate::core::schedule::probes::ProbeRequest;
use crate::core::sources::polled::PollAnswer;
use crate::store::{TAIL_REVIEW, Worker};

const REQUEST_TIMEOUT: Span = Span::from_secs(10);

impl Lagtail {
    pub(super) fn run_worker(&mut self, worker: Worker, kafka: &Kafka) {
        let refresh = self.store().rules().refresh;
        let pause = match worker {
            Worker::Discovery => self.discover(kafka),
            Worker::Tail => {
                let plan = self.store().plan_tail(self.now());
                self.carry_out(plan.actions);
                if plan.reconnect {
                    self.reconnect_tail();
                }
                self.follow(&plan.reads, kafka);
                TAIL_REVIEW
            }
            Worker::Sampler => self.sample(kafka),
            Worker::States => {
                self.ask_for_states(kafka);
                self.ask_for_members(kafka);
                refresh
            }
            Worker::Poller => {
                let now = self.now().instant;
                self.poll(kafka);
                self.poll_turns.next_at(now).since(now)
            }
            Worker::Prober => {
                self.store().resume_probing(self.now());
                self.probe(kafka);
                Span::from_mins(1)
            }
            Worker::Settings => {
                self.ask_for_settings(kafka);
                refresh
            }
            Worker::BrokerLogs => {
                self.read_broker_log(kafka);
                Span::from_millis(100)
            }
            // A scenario hands over what these three would hear.
            Worker::ShareTail => {
                self.store().plan_share_tail(self.now());
                refresh
            }
            Worker::ConnectTail | Worker::ZooKeeper => Span::from_hours(1),
        };
        self.run_again_after(worker, pause);
    }

    /// All that a worker had asked has been answered.
    pub(super) fn worker_answered(&mut self, worker: Worker, kafka: &Kafka) {
        match worker {
            Worker::Poller if !self.is_looking => self.hand_over(Observation::PollEnded),
            Worker::Prober => self.probe(kafka),
            _ => {}
        }
    }

    fn discover(&mut self, kafka: &Kafka) -> Span {
        let asked_at = self.now();
        let attempt = self.store().plan_discovery();
        if attempt.reconnect {
            self.reconnect_admin();
        }
        if kafka.any_broker_answers() && !kafka.has_hung(self.admin_connected_at) {
            let known = self.store().cluster();
            let in_use = self.store().topics_in_use();
            self.ask(Worker::Discovery, Link::Prompt, move |kafka| {
                let mut cluster = kafka.metadata(asked_at);
                for (name, topic) in &mut cluster.topics {
                    // As in kafka/metadata.rs, the id of an unused topic is asked for only once.
                    let is_asked = in_use.contains(name) || &**name == OFFSETS_TOPIC;
                    if !is_asked && let Some(known) = known.topics.get(name) {
                        topic.id = known.id;
                        topic.id_is_remembered = true;
                    }
                }
                cluster.index_topics();
                Observation::Metadata(cluster)
            });
            return self.store().rules().refresh;
        }
        let failure = Observation::Unreachable {
            cause: None,
            servers: "the simulator".into(),
        };
        self.time_out(Worker::Discovery, attempt.timeout, failure);
        Span::from_secs(1)
    }

    fn sample(&mut self, kafka: &Kafka) -> Span {
        let asked_at = self.now().instant;
        let plan = self.store().plan_sampling(self.now());
        self.carry_out(plan.actions);
        for (broker, targets) in plan.requests {
            let answer = move |partitions| {
                Observation::Watermarks(WatermarkAnswer {
                    broker,
                    asked_at,
                    partitions,
                })
            };
            let has_hung = kafka.has_hung(self.admin_connected_at);
            match if has_hung {
                Link::Silent
            } else {
                kafka.link(broker)
            } {
                Link::Silent => self.time_out(Worker::Sampler, REQUEST_TIMEOUT, answer(Vec::new())),
                link => self.ask(Worker::Sampler, link, move |kafka| {
                    answer(
                        targets
                            .iter()
                            .filter(|target| kafka.has_topic(&target.topic))
                            .map(|target| (target.clone(), kafka.bounds(target)))
                            .collect(),
                    )
                }),
            }
        }
        plan.next_at.since(asked_at)
    }

    fn ask_for_states(&mut self, kafka: &Kafka) {
        let Some(request) = self.store().plan_states(self.now()) else {
            return;
        };
        let asked_at = self.now().instant;
        let answer = move |states| Observation::GroupStates { asked_at, states };
        match kafka.link(COORDINATOR) {
            Link::Silent => self.time_out(
                Worker::States,
                self.store().rules().refresh,
                answer(BTreeMap::new()),
            ),
            link => self.ask(Worker::States, link, move |kafka| {
                answer(kafka.group_states(request))
            }),
        }
    }

    fn ask_for_members(&mut self, kafka: &Kafka) {
        let names = self.store().plan_members();
        let link = kafka.link(COORDINATOR);
        if names.is_empty() || link == Link::Silent {
            return;
        }
        let asked_at = self.now().instant;
        self.ask(Worker::States, link, move |kafka| {
            let membership =
                |name: Name| Some((name.clone(), kafka.poll_group(&name)?.membership?));
            let memberships = names.into_iter().filter_map(membership).collect();
            Observation::Members {
                asked_at,
                memberships,
            }
        });
    }

    fn poll(&mut self, kafka: &Kafka) {
        let now = self.now();
        let partitions = self.store().partitions_to_poll(now);
        if partitions.is_empty() {
            self.poll_turns = self.store().new_poll_turns();
            return;
        }
        let look = self.poll_turns.plan_look(now.instant);
        self.is_looking = look.is_some();
        if let Some(groups) = look {
            return self.look_at(groups, kafka);
        }
        let listing = kafka.listing();
        let plan = self
            .store
            .plan_poll(&partitions, &listing, &mut self.poll_turns, now);
        for (partition, groups) in plan {
            let is_held = self.store().is_held_by_a_transaction(partition);
            let answer = move |groups| {
                Observation::Poll(PollAnswer {
                    partition,
                    asked_at: now.instant,
                    groups,
                })
            };
            match kafka.link(COORDINATOR) {
                Link::Silent => {
                    self.time_out(Worker::Poller, self.store().rules().refresh, answer(None))
                }
                link => self.ask(Worker::Poller, link, move |kafka| {
                    let polled = groups.into_keys().map(|name| {
                        let mut group = kafka.poll_group(&name)?;
                        group.pending = is_held.then(|| kafka.pending_commits(&name));
                        Some((name, group))
                    });
                    answer(polled.collect())
                }),
            }
        }
    }

    fn look_at(&mut self, groups: GroupsToPoll, kafka: &Kafka) {
        let (asked_at, link) = (self.now().instant, kafka.link(COORDINATOR));
        if link != Link::Silent {
            self.ask(Worker::Poller, link, move |kafka| {
                let look = |name: Name| Some((name.clone(), kafka.look_at_group(&name)?));
                let groups = groups.into_keys().filter_map(look).collect();
                Observation::Look { asked_at, groups }
            });
        }
    }

    fn ask_for_settings(&mut self, kafka: &Kafka) {
        if !kafka.any_broker_answers() {
            return;
        }
        let SettingsRequest {
            topics,
            brokers,
            groups,
        } = self.store().plan_settings(self.now());
        if !topics.is_empty() {
            self.ask_for_storage(Worker::Settings, topics);
        }
        if !brokers.is_empty() || !groups.is_empty() {
            self.ask(Worker::Settings, Link::Prompt, |kafka| {
                let settings = kafka.coordinator_settings(&brokers, &groups);
                Observation::CoordinatorSettings {
                    brokers,
                    groups,
                    settings,
                }
            });
        }
    }

    fn ask_for_storage(&mut self, worker: Worker, topics: Vec<Name>) {
        self.ask(worker, Link::Prompt, |kafka| {
            let answers = topics
                .into_iter()
                .map(|topic| (topic.clone(), kafka.settings(&topic)));
            Observation::TopicStorage(answers.collect())
        });
    }

    pub(super) fn read_broker_log(&mut self, kafka: &Kafka) {
        let Some(reader) = &mut self.broker_log else {
            return;
        };
        let mut lines = Lines {
            are_new: reader.position.is_some(),
            ..Lines::default()
        };
        let unread = &kafka.broker_log()[reader.position.unwrap_or(0)..];
        reader.position = Some(kafka.broker_log().len());
        if !unread.is_empty() {
            Splitter::default().feed(unread.as_bytes(), &mut lines);
            self.hand_over(Observation::BrokerLog(lines));
        }
    }

    fn probe(&mut self, kafka: &Kafka) {
        match self.store().plan_probes(self.now()) {
            None => {}
            Some(ProbeRequest::Storage(topics)) => self.ask_for_storage(Worker::Prober, topics),
            Some(ProbeRequest::Lookups(requests)) => {
                for lookups in requests {
                    match kafka.link(kafka.leader(&lookups[0].target.topic)) {
                        Link::Silent => {
                            let failed = lookups
                                .into_iter()
                                .map(|lookup| (lookup, LookupOutcome::Failed));
                            self.time_out(
                                Worker::Prober,
                                REQUEST_TIMEOUT,
                                Observation::Lookups(failed.collect()),
                            );
                        }
                        link => self.ask(Worker::Prober, link, move |kafka| {
                            let answers = lookups
                                .iter()
                                .map(|lookup| (lookup.clone(), kafka.look_up(lookup)));
                            Observation::Lookups(answers.collect())
                        }),
                    }
                }
            }
            Some(ProbeRequest::Inspections(inspections)) => {
                for inspection in inspections {
                    match kafka.link(kafka.leader(&inspection.target.topic)) {
                        Link::Silent => {
                            let failed = vec![(inspection, InspectionOutcome::TimedOut)];
                            self.time_out(
                                Worker::Prober,
                                Span::from_secs(3),
                                Observation::Inspections(failed),
                            );
                        }
                        link => self.ask(Worker::Prober, link, |kafka| {
                            let outcome = kafka.inspect(&inspection);
                            Observation::Inspections(vec![(inspection, outcome)])
                        }),
                    }
                }
            }
        }
    }
}

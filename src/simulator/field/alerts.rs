//! The alerts that the field test must raise under the shipped rules. Any other is a false alarm.

use std::collections::BTreeMap;

use harness::Prometheus;

use super::faults;
use super::script::{SLOW_HANDLERS, at, groups};
use crate::core::base::time::{Span, WallTime};
use crate::simulator::pager::Pager;
use crate::store::Store;

/// Something that goes wrong, and the one alert that it must raise.
struct Incident {
    /// For an alert about lagtail itself, the name of its job.
    group: String,
    began: Span,
    alert: &'static str,
}

/// docs/managed.md says why.
pub const UNSEEN_BY_POLLING: [&str; 2] = ["reset", "long-batches"];

/// Those of the script, without the faults that run beside it.
fn incidents() -> Vec<Incident> {
    let mut incidents = Vec::new();
    let mut add = |group: &str, began, alert| {
        incidents.push(Incident {
            group: group.into(),
            began,
            alert,
        })
    };
    for (group, ..) in groups("stopping") {
        add(&group, at(6, 0), "KafkaGroupStopped");
    }
    add("slow-java", at(0, 0), "KafkaGroupBehind");
    add("slow-librdkafka", at(0, 0), "KafkaGroupBehind");
    add("archiver", at(0, 0), "KafkaGroupBehind");
    add("stuck-on-first", at(0, 0), "KafkaGroupStalled");
    add("never-commits", at(0, 0), "KafkaGroupNeverCommitted");
    add("evicted", at(0, 0), "KafkaGroupRebalanceStorm");
    add("migrated", at(1, 30), "KafkaGroupCommitPastEnd");
    add("reset", at(2, 40), "KafkaGroupSkippedOffsets");
    add("expired", at(9, 0), "KafkaGroupLosingData");
    add("missed-job", at(10, 5), "KafkaGroupStopped");
    add("restless", at(10, 10), "KafkaGroupRebalanceStorm");
    for group in ["hot", "one-slow", "all-slow"].iter().chain(&SLOW_HANDLERS) {
        add(group, at(0, 0), "KafkaGroupBehind");
    }
    add("poisoned", at(1, 30), "KafkaGroupStalled");
    add("looping", at(0, 0), "KafkaGroupStalled");
    add("held-back", at(2, 0), "KafkaGroupOpenTransaction");
    add("long-batches", at(0, 0), "KafkaGroupNearPollLimit");
    add("at-risk", at(0, 0), "KafkaGroupStopped");
    add("at-risk", at(0, 0), "KafkaGroupRetentionRisk");
    incidents
}

/// For each group and alert, how far into the script it first fired.
pub struct Fired {
    fired: BTreeMap<(String, String), Span>,
    /// How many groups were scraped.
    groups: usize,
    incidents: Vec<Incident>,
}

impl Fired {
    pub fn in_prometheus(prometheus: &Prometheus, began: WallTime) -> Self {
        let first_times = r#"min_over_time(timestamp(ALERTS{alertstate="firing"})[1h:5s])"#;
        let mut fired = BTreeMap::new();
        for (labels, unix_seconds) in prometheus.query(first_times).unwrap() {
            let label = |name: &str| labels[name].as_str().unwrap_or_default().to_owned();
            let time = Span::from_secs_f64(unix_seconds) - Span::from_millis(began.unix_millis());
            let is_about_a_group = labels["consumergroup"].is_string();
            let subject = label(if is_about_a_group {
                "consumergroup"
            } else {
                "job"
            });
            fired.insert((subject, label("alertname")), time);
        }
        let scraped =
            "group by (consumergroup) (last_over_time(kafka_consumergroup_coordinator[1h]))";
        let groups = prometheus.query(scraped).unwrap().len();
        let mut incidents = incidents();
        incidents.extend(faults::INCIDENTS.map(|(subject, began, alert)| Incident {
            group: subject.into(),
            began,
            alert,
        }));
        Self {
            fired,
            groups,
            incidents,
        }
    }

    pub fn by(pager: &Pager, store: &Store) -> Self {
        let newest_first = pager.pages.iter().rev();
        let fired =
            newest_first.map(|it| ((it.group.to_string(), it.kind.label().into()), it.fired_at));
        Self {
            fired: fired.collect(),
            groups: store.group_names().len(),
            incidents: incidents(),
        }
    }

    /// Leaves out the alerts that these groups should raise, whether they fired or not.
    pub fn without_incidents_of(mut self, groups: &[&str]) -> Self {
        let is_unseen = |it: &mut Incident| groups.contains(&&*it.group);
        for unseen in self.incidents.extract_if(.., is_unseen) {
            self.fired.remove(&(unseen.group, unseen.alert.into()));
        }
        self
    }

    /// Prints the table, and returns how many alerts were false or missing.
    pub fn report(mut self) -> usize {
        let incidents = self.incidents;
        let mut missed = 0;
        println!("| Group | Alert | Minutes from its start |\n|---|---|---|");
        for Incident {
            group,
            began,
            alert,
        } in &incidents
        {
            match self.fired.remove(&(group.clone(), alert.to_string())) {
                Some(time) => {
                    let minutes = (time - *began).as_secs_f64() / 60.0;
                    println!("| {group} | {alert} | {minutes:.1} |");
                }
                None => {
                    missed += 1;
                    println!("| {group} | {alert} | missed |");
                }
            }
        }
        for ((group, alert), time) in &self.fired {
            let minutes = time.as_secs_f64() / 60.0;
            println!("| {group} | {alert} | false alarm at {minutes:.1} |");
        }
        println!(
            "{} false alarms among {} groups, and {missed} of {} incidents missed.",
            self.fired.len(),
            self.groups,
            incidents.len()
        );
        missed + self.fired.len()
    }
}

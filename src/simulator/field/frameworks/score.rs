//! Holds what lagtail said during a recording to the cases.

use std::collections::{BTreeMap, BTreeSet};

use super::cases::{BRIEFLY_PAUSED, FAIR_FINDINGS, FRAMEWORKS, INCIDENTS, Incident, WRONG_ADVICE};
use super::stage::LENGTH;
use crate::core::base::Name;
use crate::core::base::time::{Now, Span};
use crate::core::group::view::GroupDetail;
use crate::core::judge::status::Status;
use crate::core::record::connect::ConnectState;
use crate::simulator::field::recording::Recording;
use crate::simulator::pager::Pager;
use crate::store::Store;

const LATEST_ALERT: Span = Span::from_mins(20);

/// The group, connector or topic, and the alert's name.
type Alert = (String, String);

/// All that was ever said of one group.
#[derive(Default)]
struct Said {
    /// Its bad statuses and its findings, each with when it was first seen.
    troubles: BTreeMap<&'static str, Span>,
    words: BTreeSet<String>,
    framework: Option<&'static str>,
    last_seen: Span,
}

#[derive(Default)]
pub struct Score {
    groups: BTreeMap<Name, Said>,
    pager: Pager,
    /// For the alerts that Prometheus decides: since when each one's condition holds.
    conditions: BTreeMap<Alert, Span>,
    /// When each fired, and when it ended.
    fired: BTreeMap<Alert, Vec<(Span, Option<Span>)>>,
}

impl Score {
    pub fn of(recording: &Recording) -> Self {
        let mut score = Self::default();
        recording.repeat(|store, elapsed, now| {
            for name in store.group_names() {
                if let Some(detail) = store.group(&name, now) {
                    score.groups.entry(name).or_default().add(&detail, elapsed);
                }
            }
            score.pager.scrape(store, elapsed);
            score.follow_the_plain_rules(store, elapsed, now);
        });
        for page in &score.pager.pages {
            let alert = (page.group.to_string(), page.kind.label().into());
            score
                .fired
                .entry(alert)
                .or_default()
                .push((page.fired_at, page.resolved_at));
        }
        score
    }

    /// As the rules for failed tasks and for dead letters would.
    fn follow_the_plain_rules(&mut self, store: &Store, elapsed: Span, now: Now) {
        let mut holding = BTreeMap::new();
        for (name, connector) in store.connectors() {
            if connector
                .tasks()
                .any(|(_, it)| it.state == ConnectState::Failed)
            {
                holding.insert((name.to_string(), "KafkaConnectTaskFailed".into()), 1);
            }
        }
        for (pair, thousandths) in store.dead_letter_ratios(now) {
            if thousandths > 500 {
                holding.insert((pair.topic.to_string(), "KafkaTopicDeadLetters".into()), 5);
            }
        }
        for (alert, _) in self
            .conditions
            .extract_if(.., |it, _| !holding.contains_key(it))
        {
            if let Some((_, ended)) = self.fired.get_mut(&alert).and_then(|it| it.last_mut()) {
                ended.get_or_insert(elapsed);
            }
        }
        for (alert, minutes) in holding {
            let since = *self.conditions.entry(alert.clone()).or_insert(elapsed);
            if elapsed >= since + Span::from_mins(minutes) {
                self.fired.entry(alert).or_insert(vec![(elapsed, None)]);
            }
        }
    }

    pub fn alerts(&self) -> BTreeSet<Alert> {
        self.fired.keys().cloned().collect()
    }

    /// Prints and returns the counts of false alarms, of healthy groups in trouble, of incidents
    /// missed and of groups given wrong advice.
    pub fn report(&self) -> [usize; 4] {
        let incident_of = |group: &str| INCIDENTS.iter().find(|it| it.group == group);
        let healthy = Vec::from_iter(
            self.groups
                .iter()
                .filter(|(name, _)| incident_of(name).is_none()),
        );

        println!("| Group | Alert | Minutes from its start |\n|---|---|---|");
        let mut unexplained = self.alerts();
        let mut missed = 0;
        for incident in &INCIDENTS {
            let Some((alert, delay)) = self.alert_for(incident) else {
                println!("| {} | missed | |", incident.group);
                missed += 1;
                continue;
            };
            println!(
                "| {} | {} | {:.1} |",
                incident.group,
                alert.1,
                delay.as_secs_f64() / 60.0
            );
            unexplained.remove(&alert);
        }
        for alert in &unexplained {
            println!("A false alarm: {alert:?} {:?}", self.fired[alert]);
        }
        let troubled = healthy
            .iter()
            .filter(|(name, said)| said.has_unfair_trouble(name))
            .count();
        let misadvised = self
            .groups
            .iter()
            .filter(|(name, said)| said.is_misadvised(name, incident_of(name)))
            .count();

        println!(
            "False alarms, in {} healthy groups: {}",
            healthy.len(),
            unexplained.len()
        );
        println!("Healthy groups with a bad status or a finding: {troubled}");
        println!("Incidents missed, of {}: {missed}", INCIDENTS.len());
        println!("Groups given wrong advice: {misadvised}");
        [unexplained.len(), troubled, missed, misadvised]
    }

    /// It must fire in time, once, and last as long as the run or its group does.
    fn alert_for(&self, incident: &Incident) -> Option<(Alert, Span)> {
        let gone_at = self.groups.get(incident.group)?.last_seen.min(LENGTH);
        incident.alerts.iter().find_map(|&name| {
            let alert = (incident.subject.to_owned(), name.to_owned());
            let [(fired_at, ended_at)] = self.fired.get(&alert)?[..] else {
                return None;
            };
            let is_in_time = (incident.began..=incident.began + LATEST_ALERT).contains(&fired_at);
            let lasts = ended_at.is_none_or(|at| at >= gone_at);
            (is_in_time && lasts).then(|| (alert, fired_at - incident.began))
        })
    }
}

impl Said {
    fn add(&mut self, detail: &GroupDetail, elapsed: Span) {
        let view = &detail.view;
        let bad_status = view
            .status
            .filter(|&it| it != Status::Ok)
            .map(Status::label);
        for trouble in view
            .findings
            .iter()
            .map(|it| it.kind.label())
            .chain(bad_status)
        {
            self.troubles.entry(trouble).or_insert(elapsed);
        }
        for rule in view
            .findings
            .iter()
            .map(|it| &it.rule)
            .chain(&detail.explanation)
        {
            self.words.extend(rule.evidence());
            self.words.insert(rule.advice().into());
        }
        let departures = detail.history.iter().flat_map(|it| &it.left);
        self.words
            .extend(departures.map(|it| it.explanation.clone()));
        self.framework = view.framework.map(|it| it.label());
        self.last_seen = elapsed;
    }

    fn has_unfair_trouble(&self, group: &str) -> bool {
        let is_fair = |trouble: &str| {
            FAIR_FINDINGS
                .iter()
                .any(|(it, kind)| *it == group && kind.label() == trouble)
        };
        let is_unfair =
            !BRIEFLY_PAUSED.contains(&group) && !self.troubles.keys().all(|it| is_fair(it));
        if is_unfair {
            println!("{group} is healthy, and had {:?}", self.troubles);
        }
        is_unfair
    }

    fn is_misadvised(&self, group: &str, incident: Option<&Incident>) -> bool {
        let saying = |words: &str| self.words.iter().find(|line| line.contains(words));
        let own = WRONG_ADVICE
            .iter()
            .filter(|(start, _)| group.starts_with(start));
        let mut faults = Vec::from_iter(
            own.flat_map(|(_, wrong)| *wrong)
                .filter_map(|it| saying(it))
                .cloned(),
        );
        let unsaid = incident
            .iter()
            .flat_map(|it| it.says)
            .filter(|it| saying(it).is_none());
        faults.extend(unsaid.map(|words| format!("nothing with {words:?}")));
        let framework = FRAMEWORKS
            .iter()
            .find(|(start, _)| group.starts_with(start));
        if framework.is_some_and(|&(_, name)| self.framework != Some(name)) {
            faults.push(format!("the framework {:?}", self.framework));
        }
        for fault in &faults {
            println!("{group} was told: {fault}");
        }
        !faults.is_empty()
    }
}

//! One `group.instance.id` was [taken over](symptoms.md#duplicate-instance-ids) 6 times in 5 minutes,
//! each time from a member that had just committed.
//!
//! Give each process an id of its own.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::base::Name;
use crate::core::base::humanize::{count, list, span};
use crate::core::base::time::Span;
use crate::core::judge::{GroupFacts, Rule, Verdict};

#[derive(Debug)]
pub struct DuplicateInstanceId {
    window: Span,
    ids: Vec<(Name, Contest)>,
}

#[derive(Debug, Default)]
struct Contest {
    times: usize,
    /// Their client ids and hosts.
    clients: BTreeSet<(Name, Name)>,
}

impl Rule for DuplicateInstanceId {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let Some(fencings) = group.fencings else {
            return Verdict::Unknown;
        };
        let window = group.rules.churn_window;
        let mut by_id: BTreeMap<Name, Contest> = BTreeMap::new();
        for fencing in fencings
            .iter()
            .filter(|it| it.at >= group.log_time - window)
        {
            let contest = by_id.entry(fencing.by.key().clone()).or_default();
            contest.times += 1;
            let client = (fencing.by.client_id.clone(), fencing.by.client_host.clone());
            contest.clients.insert(client);
        }
        let cases = by_id.into_iter().map(|(id, contest)| {
            Verdict::of(contest.times >= group.rules.storm_rebalances).map(|()| (id, contest))
        });
        Verdict::from_iter(cases).map(|ids| Self { window, ids })
    }

    fn evidence(&self) -> Vec<String> {
        let sentences = |(id, contest): &(Name, Contest)| {
            let (times, window) = (count(contest.times, "time"), span(self.window));
            let clients = list(
                contest
                    .clients
                    .iter()
                    .map(|(id, host)| format!("{id} on {host}")),
            );
            [
                format!(
                    "The instance id {id} was taken {times} in {window} from a member that had \
                     just committed."
                ),
                match contest.clients.len() {
                    1 => format!("Kafka names only the first client that had it, {clients}."),
                    _ => format!("Its clients were {clients}."),
                },
            ]
        };
        self.ids.iter().flat_map(sentences).collect()
    }

    fn advice(&self) -> &'static str {
        "Processes that share a group.instance.id fence each other, and each then logs that it was \
         fenced. Give each its own id. If none logs that, one process keeps restarting within \
         seconds."
    }
}

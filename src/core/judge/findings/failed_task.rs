//! A task of the group's [Connect sink](frameworks.md#kafka-connect) has failed, whatever the lag.
//!
//! Mend the cause, and restart the task with the call that the finding gives.

use crate::core::base::percent::escape;
use crate::core::base::time::BrokerTime;
use crate::core::frameworks::connector_of;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::record::connect::{ConnectState, ConnectStatus};

#[derive(Debug)]
pub struct FailedTask {
    connector: String,
    tasks: Vec<(u32, ConnectStatus)>,
    now: BrokerTime,
}

impl Rule for FailedTask {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let failed = group.connector.and_then(|connector| {
            let tasks = connector
                .tasks()
                .filter(|(_, it)| it.state == ConnectState::Failed);
            Verdict::from_iter(tasks.map(|(number, it)| Verdict::Holds((number, it.clone()))))
        });
        failed.map(|tasks| Self {
            connector: connector_of(group.name).unwrap_or_default().into(),
            tasks,
            now: group.now.broker_time(),
        })
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |(number, status): &(u32, ConnectStatus)| {
            let error = status.error.as_deref().unwrap_or("it left no trace");
            format!("Task {number} failed on {}: {error}", status.worker)
        };
        let mut evidence = Vec::from_iter(self.tasks.iter().map(sentence));
        evidence.push(format!(
            "To restart it, ask a worker for POST /connectors/{}/restart?includeTasks=true&onlyFailed=true",
            escape(&self.connector)
        ));
        evidence
    }

    fn advice(&self) -> &'static str {
        "Connect does not restart a failed task. Mend the cause first, or it will fail again."
    }

    fn hold(&self) -> Hold {
        // Lowering tasks.max fails the tasks for a moment, until they get their new settings.
        let each = self
            .tasks
            .iter()
            .map(|(_, it)| self.now.since(it.written_at));
        Hold::Logged(each.max().unwrap_or_default())
    }
}

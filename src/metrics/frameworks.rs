//! The families about frameworks: which a group has, Connect's tasks, and dead letters.

use super::Series::{Custom, CustomPerGroup};
use super::writer::{Value, whole};
use super::{Family, family};

pub const FAMILIES: &[Family] = &[
    family(
        "kafka_consumergroup_framework_info",
        &["framework"],
        "1, with the group's framework, if the records or a policy show it.",
        CustomPerGroup(|group, _, out| {
            if let Some(framework) = group.framework {
                out.series(&[framework.label()], whole(1));
            }
        }),
    ),
    family(
        "kafka_connect_task_state",
        &["connector", "task", "state"],
        "1 for the present state of each task of Kafka Connect.",
        Custom(|snapshot, out| {
            for (name, connector) in &snapshot.connectors {
                for (task, status) in connector.tasks() {
                    out.series(&[name, &task.to_string(), status.state.label()], whole(1));
                }
            }
        }),
    ),
    family(
        "kafka_topic_dead_letter_ratio",
        &["topic", "dead_letter_topic"],
        "Recent writes to a topic's dead letters, as a share of the writes to the topic.",
        Custom(|snapshot, out| {
            for (pair, ratio) in &snapshot.dead_letter_ratios {
                out.series(
                    &[&pair.topic, &pair.dead_letter_topic],
                    Value::Thousandths(*ratio),
                );
            }
        }),
    ),
];

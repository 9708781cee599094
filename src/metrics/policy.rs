//! The families about a group's alerts, and its policy for them.

use super::Series::{Custom, CustomPerGroup};
use super::Value::Seconds;
use super::writer::whole;
use super::{Family, by_group, family};

pub const FAMILIES: &[Family] = &[
    family(
        "kafka_consumergroup_alert",
        &["consumergroup", "alert"],
        "1 while an alert fires, and 0 for 15 minutes after it ends. It has the policy's labels.",
        Custom(|snapshot, out| {
            for alert in &snapshot.alerts {
                out.under(&alert.group, |out| {
                    out.under(alert.kind.label(), |out| {
                        out.labelled(&alert.labels, whole(alert.is_firing))
                    })
                });
            }
        }),
    ),
    family(
        "kafka_consumergroup_labels",
        &[],
        "1, with the labels that the policies give the group, if they give any.",
        CustomPerGroup(|group, _, out| {
            if let Some(labels) = group.labels() {
                out.labelled(labels, whole(1));
            }
        }),
    ),
    by_group(
        "kafka_consumergroup_lag_objective_seconds",
        "The max_lag of the group's policy.",
        |group| group.lag_objective().map(Seconds),
    ),
    by_group(
        "kafka_consumergroup_quiet_for_seconds",
        "How long the group may stand still by its policy or its rhythm, if over a window.",
        |group| group.quiet_for.map(Seconds),
    ),
    by_group(
        "kafka_consumergroup_muted",
        "1 where a policy turns the group's alerts off.",
        |group| group.is_muted().then(|| whole(1)),
    ),
];

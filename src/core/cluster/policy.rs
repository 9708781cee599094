//! What the operator has said about groups, by the pattern of their names.

use std::collections::BTreeMap;

use regex::Regex;

use crate::core::base::time::Span;
use crate::core::frameworks::Framework;

/// The names that Kafka's own tools make up for themselves. Nobody comes back for those groups.
const THROWAWAY_GROUPS: &str = r"^(console|perf)-(share-)?consumer(-\d+)?$";

/// One item of `policies`. What it leaves out, it leaves to the others.
#[derive(Clone, Debug)]
pub struct Policy {
    pub pattern: Regex,
    /// A value may hold the pattern's groups, as `$1` or `${name}`.
    pub labels: BTreeMap<String, String>,
    pub max_lag: Option<Span>,
    pub quiet_for: Option<Span>,
    pub framework: Option<Framework>,
    pub alerts: Option<bool>,
    /// The names of single alerts.
    pub mute: Option<Vec<String>>,
}

impl Policy {
    pub fn new(pattern: Regex) -> Self {
        Self {
            pattern,
            labels: BTreeMap::new(),
            max_lag: None,
            quiet_for: None,
            framework: None,
            alerts: None,
            mute: None,
        }
    }
}

/// What the policies come to for one group.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupPolicy {
    pub labels: BTreeMap<String, String>,
    /// How far behind it may be before an alert.
    pub max_lag: Option<Span>,
    /// How long it may stand still while records wait.
    pub quiet_for: Option<Span>,
    pub framework: Option<Framework>,
    /// Whether all of its alerts are.
    pub muted: bool,
    pub muted_alerts: Vec<String>,
}

impl GroupPolicy {
    pub fn mutes(&self, alert: &str) -> bool {
        self.muted || self.muted_alerts.iter().any(|name| name == alert)
    }
}

/// The policies in force.
pub struct Policies {
    policies: Vec<Policy>,
    /// Rises each time that they are replaced, so that what a group has cached can be told apart.
    version: u32,
}

impl Default for Policies {
    fn default() -> Self {
        let pattern = Regex::new(THROWAWAY_GROUPS).expect("the pattern is valid");
        Self {
            policies: vec![Policy {
                alerts: Some(false),
                ..Policy::new(pattern)
            }],
            version: 1,
        }
    }
}

impl Policies {
    /// The built-in policy comes first, so that any of these can overrule it.
    pub fn replaced_by(&self, configured: Vec<Policy>) -> Self {
        let mut policies = Self::default().policies;
        policies.extend(configured);
        Self {
            policies,
            version: self.version + 1,
        }
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    /// Every policy that matches applies, and a later one wins. `None` if they come to nothing.
    pub fn resolve(&self, group: &str) -> Option<GroupPolicy> {
        let mut resolved = GroupPolicy::default();
        for policy in &self.policies {
            let Some(captures) = policy.pattern.captures(group) else {
                continue;
            };
            for (name, template) in &policy.labels {
                let mut value = String::new();
                captures.expand(template, &mut value);
                resolved.labels.insert(name.clone(), value);
            }
            resolved.max_lag = policy.max_lag.or(resolved.max_lag);
            resolved.quiet_for = policy.quiet_for.or(resolved.quiet_for);
            resolved.framework = policy.framework.or(resolved.framework);
            if let Some(alerts) = policy.alerts {
                resolved.muted = !alerts;
            }
            if let Some(names) = &policy.mute {
                resolved.muted_alerts = names.clone();
            }
        }
        // To Prometheus, an empty label is no label.
        resolved.labels.retain(|_, value| !value.is_empty());
        (resolved != GroupPolicy::default()).then_some(resolved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(pattern: &str) -> Policy {
        Policy::new(Regex::new(pattern).unwrap())
    }

    fn team(value: &str) -> BTreeMap<String, String> {
        [("team".into(), value.into())].into()
    }

    #[test]
    fn every_match_applies_and_a_later_one_wins() {
        let policies = Policies::default().replaced_by(vec![
            Policy {
                labels: team("$1"),
                max_lag: Some(Span::from_mins(10)),
                ..policy(r"^(\w+)\.")
            },
            Policy {
                max_lag: Some(Span::from_mins(2)),
                ..policy(r"^payments\.")
            },
            Policy {
                labels: team(""),
                ..policy("shared")
            },
        ]);

        let payments = policies.resolve("payments.refunds").unwrap();
        assert_eq!(payments.labels, team("payments"));
        assert_eq!(payments.max_lag, Some(Span::from_mins(2)));
        assert!(policies.resolve("search.shared").unwrap().labels.is_empty());
        assert_eq!(policies.resolve("billing"), None);
    }

    #[test]
    fn the_tools_own_groups_are_muted_unless_a_policy_says_otherwise() {
        let is_muted =
            |policies: &Policies, name| policies.resolve(name).is_some_and(|policy| policy.muted);
        let built_in = Policies::default();
        assert!(is_muted(&built_in, "console-consumer-48213"));
        assert!(is_muted(&built_in, "perf-consumer-7"));
        assert!(!is_muted(&built_in, "console-consumer-service"));

        let overruled = built_in.replaced_by(vec![Policy {
            alerts: Some(true),
            ..policy("^perf")
        }]);
        assert!(!is_muted(&overruled, "perf-consumer-7"));
    }
}

//! Reads the file's `policies`.

use regex::Regex;

use super::parse;
use super::yaml::{Document, Node};
use crate::core::base::humanize::suggestion;
use crate::core::cluster::policy::Policy;
use crate::core::frameworks::Framework;
use crate::core::judge::alerts::{AlertKind, VANISHED};
use crate::metrics;

pub const KEY: &str = "policies";
const FIELDS: [&str; 7] = [
    "match",
    "labels",
    "max_lag",
    "quiet_for",
    "framework",
    "alerts",
    "mute",
];

/// Reads one list of policies, and collects all that is wrong with it.
struct PolicyReader<'a> {
    document: &'a Document,
    errors: Vec<String>,
}

/// `path` leads to `node`.
pub fn read(document: &Document, path: &[String], node: &Node) -> Result<Vec<Policy>, Vec<String>> {
    let mut reader = PolicyReader {
        document,
        errors: Vec::new(),
    };
    let mut policies = Vec::new();
    match node {
        Node::Null => {}
        Node::List(items) => {
            for (index, item) in items.iter().enumerate() {
                policies.extend(reader.policy(&within(path, &index.to_string()), item));
            }
        }
        _ => reader.reject(path, "expected a list, with a dash before each policy"),
    }
    if reader.errors.is_empty() {
        Ok(policies)
    } else {
        Err(reader.errors)
    }
}

fn within(path: &[String], step: &str) -> Vec<String> {
    [path, &[step.into()]].concat()
}

impl PolicyReader<'_> {
    fn reject(&mut self, path: &[String], why: impl std::fmt::Display) {
        self.errors
            .push(format!("{}: {why}", self.document.place(path)));
    }

    /// `None` for a value that is left empty, or is wrong.
    fn value<T>(
        &mut self,
        path: &[String],
        node: &Node,
        parser: impl Fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        let outcome = match node {
            Node::Null => return None,
            Node::Text(text) => parser(text),
            _ => Err("expected a single value; quote it if it holds brackets or a colon".into()),
        };
        outcome.map_err(|why| self.reject(path, why)).ok()
    }

    fn policy(&mut self, path: &[String], node: &Node) -> Option<Policy> {
        let Node::Map(entries) = node else {
            self.reject(path, "expected keys, as in match: ^payments");
            return None;
        };
        let pattern = match entries.iter().find(|(key, _)| key == "match") {
            Some((key, node)) if !matches!(node, Node::Null) => {
                self.value(&within(path, key), node, parse::pattern)
            }
            _ => {
                let first_key = entries.first().map_or("match", |(key, _)| key);
                self.reject(
                    &within(path, first_key),
                    "this policy needs a match, which is a pattern on the group's name",
                );
                None
            }
        };

        // The other keys are read even without a pattern, so that their errors are reported too.
        let mut labels = Default::default();
        let mut max_lag = None;
        let mut quiet_for = None;
        let mut framework = None;
        let mut alerts = None;
        let mut mute = None;
        for (key, node) in entries {
            let path = within(path, key);
            match key.replace('-', "_").as_str() {
                "match" => {}
                "labels" => {
                    labels = self
                        .labels(&path, node, pattern.as_ref())
                        .into_iter()
                        .collect()
                }
                "max_lag" => max_lag = self.value(&path, node, parse::duration::<1000>),
                "quiet_for" => quiet_for = self.value(&path, node, parse::duration::<1000>),
                "framework" => framework = self.value(&path, node, framework_name),
                "alerts" => alerts = self.value(&path, node, parse::switch),
                "mute" => mute = self.alert_names(&path, node),
                _ => self.reject(&path, format!("unknown key{}", suggestion(key, FIELDS))),
            }
        }
        Some(Policy {
            pattern: pattern?,
            labels,
            max_lag,
            quiet_for,
            framework,
            alerts,
            mute,
        })
    }

    /// One name may stand without a list.
    fn alert_names(&mut self, path: &[String], node: &Node) -> Option<Vec<String>> {
        let Node::List(items) = node else {
            return Some(vec![self.value(path, node, alert_name)?]);
        };
        let names = items.iter().map(|item| self.value(path, item, alert_name));
        Some(names.flatten().collect())
    }

    fn labels(
        &mut self,
        path: &[String],
        node: &Node,
        pattern: Option<&Regex>,
    ) -> Vec<(String, String)> {
        let entries = match node {
            Node::Map(entries) => &entries[..],
            Node::Null => &[],
            _ => {
                self.reject(path, "expected names with values, as in {team: payments}");
                &[]
            }
        };
        let mut labels = Vec::new();
        for (name, node) in entries {
            let template = self.value(&within(path, name), node, |text| {
                metrics::check_policy_label(name)?;
                pattern.map_or(Ok(()), |pattern| check_references(text, pattern))?;
                Ok(text.to_owned())
            });
            labels.extend(template.map(|template| (name.clone(), template)));
        }
        labels
    }
}

fn framework_name(text: &str) -> Result<Framework, String> {
    let all = || Framework::ALL.iter().copied();
    let names = Vec::from_iter(all().map(Framework::label)).join(", ");
    all()
        .find(|it| it.label() == text)
        .ok_or(format!("expected one of {names}"))
}

fn alert_name(text: &str) -> Result<String, String> {
    let names = || AlertKind::ALL.iter().map(|it| it.label()).chain([VANISHED]);
    if names().any(|name| name == text) {
        return Ok(text.into());
    }
    let hint = suggestion(text, names());
    Err(format!("{text} is not an alert about a group{hint}"))
}

/// A reference to a group that the pattern lacks would silently give nothing.
fn check_references(template: &str, pattern: &Regex) -> Result<(), String> {
    let references =
        Regex::new(r"\$\$|\$\{([^}]*)\}|\$([[:word:]]+)").expect("the pattern is valid");
    for reference in references.captures_iter(template) {
        let Some(name) = reference.get(1).or(reference.get(2)) else {
            continue;
        };
        let name = name.as_str();
        let is_numbered = name
            .parse()
            .is_ok_and(|number: usize| number < pattern.captures_len());
        if !is_numbered && !pattern.capture_names().any(|known| known == Some(name)) {
            return Err(format!(
                "the pattern has no group {name}; write ${{1}} if letters follow, or $$ for a \
                 dollar"
            ));
        }
    }
    Ok(())
}

//! Gathers each setting's text from flags, the environment and the file, and collects what is wrong with it.

use std::collections::BTreeMap;
use std::path::Path;

use super::settings::{self, Kind, SETTINGS, Setting};
use super::yaml::{Document, Node};

pub type Flags = BTreeMap<&'static str, Vec<String>>;

struct Given {
    items: Vec<String>,
    /// The flag, the variable, or the file, line and key.
    place: String,
}

#[derive(Default)]
pub struct Sources {
    given: BTreeMap<&'static str, Given>,
    pub errors: Vec<String>,
}

pub fn suggestion<T: AsRef<str>>(wrong: &str, known: impl IntoIterator<Item = T>) -> String {
    let scored = known.into_iter().map(|it| {
        (
            strsim::normalized_damerau_levenshtein(wrong, it.as_ref()),
            it,
        )
    });
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, best)) if score >= 0.6 => format!("; did you mean {}?", best.as_ref()),
        _ => String::new(),
    }
}

impl Sources {
    /// Unknown `LAGTAIL_*` variables are ignored: Kubernetes sets some for any Service named lagtail.
    pub fn gather(
        flags: Flags,
        variable: impl Fn(&str) -> Option<String>,
        file: Option<&Path>,
    ) -> Self {
        let mut sources = Self::default();
        match file.map(Document::read) {
            Some(Ok(document)) => sources.take_section(&document, &[], &document.root),
            Some(Err(error)) => sources.errors.push(error),
            None => {}
        }
        for setting in SETTINGS {
            let fallback = setting
                .fallback_variable()
                .filter(|_| !sources.is_given(setting.flag));
            for place in fallback
                .map(String::from)
                .into_iter()
                .chain([setting.variable()])
            {
                let Some(text) = variable(&place).filter(|text| !text.is_empty()) else {
                    continue;
                };
                let items = match setting.kind {
                    Kind::List => text.split(',').map(|item| item.trim().to_owned()).collect(),
                    Kind::Pairs => text.lines().map(String::from).collect(),
                    _ => vec![text],
                };
                sources.given.insert(setting.flag, Given { items, place });
            }
        }
        sources.given.extend(flags.into_iter().map(|(flag, items)| {
            (
                flag,
                Given {
                    items,
                    place: format!("--{flag}"),
                },
            )
        }));
        sources
    }

    fn take_section(
        &mut self,
        document: &Document,
        parents: &[String],
        entries: &[(String, Node)],
    ) {
        for (name, node) in entries {
            let path = [parents, std::slice::from_ref(name)].concat();
            let key = path.join(".").replace('-', "_");
            let place = document.place(&path);
            let inside = format!("{key}.");
            let first_inside = SETTINGS
                .iter()
                .map(Setting::key)
                .find(|known| known.starts_with(&inside));
            match (
                SETTINGS.iter().find(|setting| setting.key() == key),
                first_inside,
                node,
            ) {
                (Some(setting), ..) => self.take_value(setting, node, place),
                (None, Some(_), Node::Map(entries)) => self.take_section(document, &path, entries),
                (None, Some(_), Node::Null) => {}
                (None, Some(example), _) => self
                    .errors
                    .push(format!("{place}: expected keys under it, as in {example}")),
                (None, None, _) => {
                    let depth = key.split('.').count();
                    let known = SETTINGS.iter().map(|it| {
                        it.key()
                            .split('.')
                            .take(depth)
                            .collect::<Vec<_>>()
                            .join(".")
                    });
                    self.errors
                        .push(format!("{place}: unknown key{}", suggestion(&key, known)));
                }
            }
        }
    }

    fn take_value(&mut self, setting: &Setting, node: &Node, place: String) {
        let text = |node: &Node| {
            if let Node::Text(text) = node {
                Some(text.clone())
            } else {
                None
            }
        };
        let items: Option<Vec<String>> = match (setting.kind, node) {
            (_, Node::Null) => return,
            (_, Node::Text(text)) => Some(vec![text.clone()]),
            (Kind::List | Kind::Pairs, Node::List(items)) => items.iter().map(text).collect(),
            (Kind::Pairs, Node::Map(pairs)) => pairs
                .iter()
                .map(|(key, it)| Some(format!("{key}={}", text(it)?)))
                .collect(),
            _ => None,
        };
        let expected = match setting.kind {
            Kind::List => "a list of single values",
            Kind::Pairs => "keys with single values",
            _ => "a single value; quote it if it holds brackets or a colon",
        };
        match items {
            _ if self.given.contains_key(setting.flag) => {
                self.errors.push(format!("{place}: set twice"))
            }
            Some(items) => drop(self.given.insert(setting.flag, Given { items, place })),
            None => self.errors.push(format!("{place}: expected {expected}")),
        }
    }

    pub fn is_given(&self, flag: &str) -> bool {
        self.given
            .get(flag)
            .is_some_and(|given| given.items.iter().any(|item| !item.is_empty()))
    }

    pub fn reject(&mut self, flag: &str, why: impl std::fmt::Display) {
        let place = self
            .given
            .get(flag)
            .map_or_else(|| format!("--{flag}"), |given| given.place.clone());
        self.errors.push(format!("{place}: {why}"));
    }

    pub fn items(&self, flag: &str) -> Vec<String> {
        let default = || vec![settings::named(flag).default.to_owned()];
        let mut items = self
            .given
            .get(flag)
            .map_or_else(default, |given| given.items.clone());
        items.retain(|item| !item.is_empty());
        items
    }

    /// The items, each split further at commas.
    pub fn words(&self, flag: &str) -> Vec<String> {
        let items = self.items(flag);
        items
            .iter()
            .flat_map(|item| item.split(','))
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .map(String::from)
            .collect()
    }

    pub fn text(&self, flag: &str) -> Option<String> {
        self.items(flag).pop()
    }

    pub fn optional<T>(
        &mut self,
        flag: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        parse(&self.text(flag)?)
            .map_err(|why| self.reject(flag, why))
            .ok()
    }

    /// A bad value gives the default, so that checking can go on.
    pub fn get<T>(&mut self, flag: &str, parse: impl Fn(&str) -> Result<T, String>) -> T {
        let default = || {
            parse(settings::named(flag).default)
                .unwrap_or_else(|why| panic!("{flag}'s default: {why}"))
        };
        self.optional(flag, &parse).unwrap_or_else(default)
    }

    pub fn each<T>(
        &mut self,
        flag: &str,
        items: Vec<String>,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Vec<T> {
        items
            .iter()
            .filter_map(|item| parse(item).map_err(|why| self.reject(flag, why)).ok())
            .collect()
    }
}

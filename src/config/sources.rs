//! Gathers each setting's text from flags, the environment and the file, and collects all that is
//! wrong with it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use super::setting::{Declaration, Optional, Parser, Reach, Setting, Shape, Syntax};
use super::yaml::{Document, Node};
use super::{policies, settings};
use crate::core::humanize::suggestion;
use crate::core::policy::Policy;

/// The values of each flag on the command line.
pub type Flags = BTreeMap<&'static str, Vec<String>>;

#[derive(Clone)]
struct Given {
    items: Vec<String>,
    /// The flag, the variable, or the file, line and key.
    place: String,
}

/// A mapping in the file that holds settings: the whole file, or a part of it.
#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub document: &'a Document,
    /// The keys and list positions that lead to it.
    pub path: &'a [String],
    pub entries: &'a [(String, Node)],
    /// Settings that reach further are refused in it.
    pub reach: Reach,
}

/// The text of each setting that was given, and what has been found wrong so far.
#[derive(Default)]
pub struct Sources {
    given: BTreeMap<&'static str, Given>,
    /// These are only ever in the file, and are read with it.
    policies: Option<Vec<Policy>>,
    errors: Vec<String>,
    notes: Vec<String>,
}

impl Sources {
    /// Unknown `LAGTAIL_*` variables are ignored: Kubernetes sets some for a Service of that name.
    pub fn gather(
        flags: Flags,
        variable: impl Fn(&str) -> Option<String>,
        file: Option<&Path>,
    ) -> Self {
        let mut sources = Self::default();
        match file.map(Document::read) {
            Some(Ok(document)) => {
                let whole = Section {
                    document: &document,
                    path: &[],
                    entries: document.root(),
                    reach: Reach::Process,
                };
                sources = sources.within(whole);
            }
            Some(Err(error)) => sources.errors.push(error),
            None => {}
        }

        for declaration in settings::ALL {
            if let Some(name) = declaration.fallback_variable
                && !sources.has(declaration)
            {
                sources.take_variable(declaration, name, &variable);
            }
            sources.take_variable(declaration, &declaration.variable(), &variable);
        }
        for (flag, items) in flags {
            sources.given.insert(
                flag,
                Given {
                    items,
                    place: format!("--{flag}"),
                },
            );
        }
        sources
    }

    /// The settings of a section, with these as their defaults. It has errors and notes of its own.
    pub fn within(&self, section: Section) -> Self {
        let mut inner = Self::default();
        inner.take_entries(section, &[], section.entries);
        for (&flag, given) in &self.given {
            inner.given.entry(flag).or_insert_with(|| given.clone());
        }
        if inner.policies.is_none() {
            inner.policies = self.policies.clone();
        }
        inner
    }

    pub fn get<S: Shape>(&mut self, setting: &Setting<S>) -> S::Value {
        setting.shape.read(&setting.declaration, self)
    }

    /// For a setting that must be given because `switch` is on.
    pub fn require<T, S>(
        &mut self,
        setting: &Setting<Optional<T>>,
        switch: &Setting<S>,
    ) -> Option<T> {
        if !self.is_given(setting) {
            self.reject(switch, format!("needs --{}", setting.flag()));
        }
        self.get(setting)
    }

    pub fn policies(&self) -> &[Policy] {
        self.policies.as_deref().unwrap_or_default()
    }

    pub fn is_given<S>(&self, setting: &Setting<S>) -> bool {
        self.has(&setting.declaration)
    }

    pub fn reject<S>(&mut self, setting: &Setting<S>, why: impl Display) {
        self.blame(&setting.declaration, why);
    }

    /// For errors that already name their place.
    pub fn add_errors(&mut self, errors: Vec<String>) {
        self.errors.extend(errors);
    }

    /// For a setting that is accepted and has no effect.
    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// The notes, or else every error.
    pub fn finish(self) -> Result<Vec<String>, Vec<String>> {
        if self.errors.is_empty() {
            Ok(self.notes)
        } else {
            Err(self.errors)
        }
    }

    pub(super) fn has(&self, declaration: &Declaration) -> bool {
        let given = self.given.get(declaration.flag);
        given.is_some_and(|given| given.items.iter().any(|item| !item.is_empty()))
    }

    pub(super) fn blame(&mut self, declaration: &Declaration, why: impl Display) {
        self.errors.push(match self.given.get(declaration.flag) {
            Some(given) => format!("{}: {why}", given.place),
            None => format!("--{}: {why}", declaration.flag),
        });
    }

    /// What was given, or else the default.
    pub(super) fn items(&self, declaration: &Declaration) -> Vec<String> {
        let mut items = match self.given.get(declaration.flag) {
            Some(given) => given.items.clone(),
            None => vec![declaration.default.to_owned()],
        };
        items.retain(|item| !item.is_empty());
        items
    }

    /// The items, each split further at commas.
    pub(super) fn words(&self, declaration: &Declaration) -> Vec<String> {
        let items = self.items(declaration);
        let words = items.iter().flat_map(|item| item.split(',')).map(str::trim);
        words
            .filter(|word| !word.is_empty())
            .map(String::from)
            .collect()
    }

    pub(super) fn parse_each<T>(
        &mut self,
        declaration: &Declaration,
        texts: impl IntoIterator<Item = String>,
        parser: Parser<T>,
    ) -> Vec<T> {
        let mut values = Vec::new();
        for text in texts {
            match parser(&text) {
                Ok(value) => values.push(value),
                Err(why) => self.blame(declaration, why),
            }
        }
        values
    }

    fn take_variable(
        &mut self,
        declaration: &Declaration,
        name: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) {
        let text = variable(name).unwrap_or_default();
        if text.is_empty() {
            return;
        }
        let items = match declaration.syntax {
            Syntax::List => text.split(',').map(|item| item.trim().to_owned()).collect(),
            Syntax::Pairs => text.lines().map(String::from).collect(),
            Syntax::Text | Syntax::Switch => vec![text],
        };
        self.given.insert(
            declaration.flag,
            Given {
                items,
                place: name.into(),
            },
        );
    }

    /// `parents` are the keys between the section and these entries.
    fn take_entries(&mut self, section: Section, parents: &[String], entries: &[(String, Node)]) {
        for (name, node) in entries {
            let keys = [parents, std::slice::from_ref(name)].concat();
            let outcome = self.take_entry(section, &keys, node);
            if let Err(why) = outcome {
                self.errors.push(format!("{}: {why}", section.place(&keys)));
            }
        }
    }

    fn take_entry(&mut self, section: Section, keys: &[String], node: &Node) -> Result<(), String> {
        let key = keys.join(".").replace('-', "_");
        if key == policies::KEY {
            match policies::read(section.document, &[section.path, keys].concat(), node) {
                Ok(policies) => self.policies = Some(policies),
                Err(errors) => self.errors.extend(errors),
            }
            return Ok(());
        }
        if let Some(declaration) = settings::ALL
            .iter()
            .find(|declaration| declaration.key() == key)
        {
            if matches!(node, Node::Null) {
                return Ok(());
            }
            if declaration.reach > section.reach {
                return Err("this cannot differ between clusters; set it at the top level".into());
            }
            if self.given.contains_key(declaration.flag) {
                return Err("set twice".into());
            }
            let given = Given {
                items: items_of(node, declaration.syntax)?,
                place: section.place(keys),
            };
            self.given.insert(declaration.flag, given);
            return Ok(());
        }

        let known_keys = || settings::ALL.iter().map(|declaration| declaration.key());
        let prefix = format!("{key}.");
        let Some(example) = known_keys().find(|known| known.starts_with(&prefix)) else {
            let depth = key.split('.').count();
            let shorten =
                |known: String| known.split('.').take(depth).collect::<Vec<_>>().join(".");
            return Err(format!(
                "unknown key{}",
                suggestion(
                    &key,
                    known_keys().map(shorten).chain([policies::KEY.into()])
                )
            ));
        };
        match node {
            Node::Map(entries) => self.take_entries(section, keys, entries),
            Node::Null => {}
            Node::Text(_) | Node::List(_) => {
                return Err(format!("expected keys under it, as in {example}"));
            }
        }
        Ok(())
    }
}

impl Section<'_> {
    fn place(&self, keys: &[String]) -> String {
        self.document.place(&[self.path, keys].concat())
    }
}

fn items_of(node: &Node, syntax: Syntax) -> Result<Vec<String>, String> {
    let pair = |(key, value): &(String, Node)| Some(format!("{key}={}", value.text()?));
    let items = match (syntax, node) {
        (_, Node::Text(text)) => Some(vec![text.clone()]),
        (Syntax::List | Syntax::Pairs, Node::List(items)) => items
            .iter()
            .map(|item| item.text().map(String::from))
            .collect(),
        (Syntax::Pairs, Node::Map(entries)) => entries.iter().map(pair).collect(),
        _ => None,
    };
    let expected = match syntax {
        Syntax::List => "a list of single values",
        Syntax::Pairs => "keys with single values",
        Syntax::Text | Syntax::Switch => "a single value; quote it if it holds brackets or a colon",
    };
    items.ok_or_else(|| format!("expected {expected}"))
}

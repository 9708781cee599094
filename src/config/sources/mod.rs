//! Gathers each setting's text from flags, the environment and the files, and collects all that is
//! wrong with it.

mod credentials;
mod file;

use std::collections::BTreeMap;
use std::fmt::Display;

pub use file::Section;

use super::setting::{Declaration, Optional, Parser, Reach, Setting, Shape, Syntax};
use super::yaml::Document;
use super::{command_config, settings};
use crate::core::cluster::policy::Policy;

/// The values of each flag on the command line.
pub type Flags = BTreeMap<&'static str, Vec<String>>;

#[derive(Clone)]
struct Given {
    items: Vec<String>,
    /// The flag, the variable, or the file, line and key.
    place: String,
    is_from_command_config: bool,
}

impl Given {
    fn new(items: Vec<String>, place: String) -> Self {
        Self {
            items,
            place,
            is_from_command_config: false,
        }
    }
}

/// The text of each setting that was given, and what has been found wrong so far.
#[derive(Default)]
pub struct Sources {
    given: BTreeMap<&'static str, Given>,
    /// These are only ever in the file, and are read with it.
    policies: Option<Vec<Policy>>,
    file_properties: Vec<(String, String)>,
    errors: Vec<String>,
    notes: Vec<String>,
}

impl Sources {
    /// Unknown `LAGTAIL_*` variables are ignored: Kubernetes sets some for a Service of that name.
    pub fn gather(
        flags: Flags,
        variable: impl Fn(&str) -> Option<String>,
        file: Option<&Document>,
    ) -> Self {
        let mut sources = Self::default();
        if let Some(document) = file {
            let whole = Section {
                document,
                path: &[],
                entries: document.root(),
                reach: Reach::Process,
            };
            sources.take_entries(whole, &[], whole.entries);
        }
        for declaration in settings::ALL {
            for name in declaration.variables() {
                sources.take_variable(declaration, &name, &variable);
            }
        }
        for (flag, items) in flags {
            sources
                .given
                .insert(flag, Given::new(items, format!("--{flag}")));
        }

        sources.take_command_config();
        for declaration in settings::ALL {
            if let Some(name) = declaration.fallback_variable
                && !sources.has(declaration)
            {
                sources.take_variable(declaration, name, &variable);
            }
        }
        sources
    }

    /// The settings of a section, with these as their defaults. It has errors and notes of its own.
    pub fn within(&self, section: Section) -> Self {
        let mut inner = Self::default();
        inner.take_entries(section, &[], section.entries);
        let has_own_file = inner.is_given(&settings::COMMAND_CONFIG);
        inner.take_command_config();

        let mut defaults = self.given.clone();
        let mut default_properties = self.file_properties.clone();
        if has_own_file {
            defaults.retain(|_, given| !given.is_from_command_config);
            default_properties.clear();
        }
        if inner.has_other_servers_than(self) {
            inner.withhold_credentials(&mut defaults, &mut default_properties);
        }
        inner.file_properties.extend(default_properties);
        inner.fall_back_on(defaults);
        if inner.policies.is_none() {
            inner.policies = self.policies.clone();
        }
        inner
    }

    fn take_command_config(&mut self) {
        let Some(path) = self.get(&settings::COMMAND_CONFIG) else {
            return;
        };
        let translation = command_config::read(&path);
        self.errors.extend(translation.errors);
        self.notes.extend(translation.notes);
        self.file_properties = translation.properties;

        let mut offered = BTreeMap::new();
        for (flag, (items, place)) in translation.settings {
            let given = Given {
                is_from_command_config: true,
                ..Given::new(items, place)
            };
            offered.insert(flag, given);
        }
        self.fall_back_on(offered);
    }

    fn fall_back_on(&mut self, mut lesser: BTreeMap<&'static str, Given>) {
        for alternatives in settings::ALTERNATIVES {
            if alternatives.iter().any(|declaration| self.has(declaration)) {
                lesser.retain(|flag, _| alternatives.iter().all(|other| other.flag != *flag));
            }
        }
        for (flag, given) in lesser {
            self.given.entry(flag).or_insert(given);
        }
    }

    /// What the properties file passes on to librdkafka.
    pub fn file_properties(&self) -> Vec<(String, String)> {
        self.file_properties.clone()
    }

    pub fn is_from_command_config<S>(&self, setting: &Setting<S>) -> bool {
        let given = self.given.get(setting.flag());
        given.is_some_and(|given| given.is_from_command_config)
    }

    pub fn is_from_its_fallback_variable<S>(&self, setting: &Setting<S>) -> bool {
        Some(&*self.place(&setting.declaration)) == setting.declaration.fallback_variable
    }

    /// Where the setting was given, or else its flag.
    pub fn place(&self, declaration: &Declaration) -> String {
        match self.given.get(declaration.flag) {
            Some(given) => given.place.clone(),
            None => format!("--{}", declaration.flag),
        }
    }

    /// Takes over a section's errors and notes. One about a default is reported only once.
    pub fn absorb(&mut self, inner: Self) {
        for (own, more) in [
            (&mut self.errors, inner.errors),
            (&mut self.notes, inner.notes),
        ] {
            for line in more {
                if !own.contains(&line) {
                    own.push(line);
                }
            }
        }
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
        self.errors
            .push(format!("{}: {why}", self.place(declaration)));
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
        self.given
            .insert(declaration.flag, Given::new(items, name.into()));
    }
}

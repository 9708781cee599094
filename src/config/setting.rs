//! What a setting is: its names, its default, and the parser that gives it its type.

use super::parse;
use super::sources::Sources;

/// Turns text into a value, or says what was expected.
pub type Parser<T> = fn(&str) -> Result<T, String>;

/// How a setting is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Text,
    Switch,
    List,
    /// `key=value` items, or a mapping in the file.
    Pairs,
}

/// What becomes of a flag that exists only because kafka_exporter has it.
#[derive(Clone, Copy, PartialEq)]
pub enum Compatibility {
    Native,
    Honoured,
    Ignored,
    /// Anything but the default is an error, for the reason in its help.
    Refused,
}

/// How much a setting, or a section of the file, is about.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reach {
    Cluster,
    Process,
}

/// All of a setting but its type. Its flag, its variable and its key in the file follow from this.
pub struct Declaration {
    pub flag: &'static str,
    pub syntax: Syntax,
    /// As a user would write it. Empty for none.
    pub default: &'static str,
    pub help: &'static str,
    pub compatibility: Compatibility,
    pub reach: Reach,
    /// kafka_exporter's own variable, which ranks below the file.
    pub fallback_variable: Option<&'static str>,
    /// Another name for the flag, and so for its key and its variable.
    pub alias: Option<&'static str>,
    own_key: Option<&'static str>,
}

impl Declaration {
    /// The dotted path in the file.
    pub fn key(&self) -> String {
        self.own_key
            .map_or_else(|| self.flag.replace('-', "_"), String::from)
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.key() == key
            || self
                .alias
                .is_some_and(|alias| alias.replace('-', "_") == key)
    }

    /// The later one wins.
    pub fn variables(&self) -> impl Iterator<Item = String> {
        let names = self.alias.into_iter().chain([self.flag]);
        names.map(|name| format!("LAGTAIL_{}", name.replace(['.', '-'], "_").to_uppercase()))
    }
}

/// A declaration with a `Shape`, which says how many values it has and of what type.
pub struct Setting<S> {
    pub declaration: Declaration,
    pub(super) shape: S,
}

pub trait Shape {
    type Value;

    /// A bad value is reported and left out, so that checking can go on.
    fn read(&self, declaration: &Declaration, sources: &mut Sources) -> Self::Value;
}

/// One value, with a default.
pub struct One<T>(Parser<T>);

/// One value or none.
pub struct Optional<T>(Parser<T>);

/// Any number of values, each given on its own.
pub struct Items<T>(Parser<T>);

/// Any number of values, which may also be separated by commas.
pub struct Words<T>(Parser<T>);

impl<T> Shape for One<T> {
    type Value = T;

    fn read(&self, declaration: &Declaration, sources: &mut Sources) -> T {
        let default = || self.0(declaration.default).expect("the default is valid");
        Optional(self.0)
            .read(declaration, sources)
            .unwrap_or_else(default)
    }
}

impl<T> Shape for Optional<T> {
    type Value = Option<T>;

    fn read(&self, declaration: &Declaration, sources: &mut Sources) -> Option<T> {
        let last = sources.items(declaration).pop();
        sources.parse_each(declaration, last, self.0).pop()
    }
}

impl<T> Shape for Items<T> {
    type Value = Vec<T>;

    fn read(&self, declaration: &Declaration, sources: &mut Sources) -> Vec<T> {
        sources.parse_each(declaration, sources.items(declaration), self.0)
    }
}

impl<T> Shape for Words<T> {
    type Value = Vec<T>;

    fn read(&self, declaration: &Declaration, sources: &mut Sources) -> Vec<T> {
        sources.parse_each(declaration, sources.words(declaration), self.0)
    }
}

pub const fn one<T>(
    flag: &'static str,
    default: &'static str,
    parser: Parser<T>,
) -> Setting<One<T>> {
    Setting::new(flag, Syntax::Text, One(parser)).by_default(default)
}

pub const fn switch(flag: &'static str, default: bool) -> Setting<One<bool>> {
    let default = if default { "true" } else { "false" };
    Setting::new(flag, Syntax::Switch, One(parse::switch)).by_default(default)
}

pub const fn optional<T>(flag: &'static str, parser: Parser<T>) -> Setting<Optional<T>> {
    Setting::new(flag, Syntax::Text, Optional(parser))
}

pub const fn items<T>(flag: &'static str, parser: Parser<T>) -> Setting<Items<T>> {
    Setting::new(flag, Syntax::List, Items(parser))
}

pub const fn words<T>(flag: &'static str, parser: Parser<T>) -> Setting<Words<T>> {
    Setting::new(flag, Syntax::List, Words(parser))
}

impl<S> Setting<S> {
    const fn new(flag: &'static str, syntax: Syntax, shape: S) -> Self {
        let declaration = Declaration {
            flag,
            syntax,
            default: "",
            help: "",
            compatibility: Compatibility::Native,
            reach: Reach::Cluster,
            fallback_variable: None,
            alias: None,
            own_key: None,
        };
        Self { declaration, shape }
    }

    pub const fn flag(&self) -> &'static str {
        self.declaration.flag
    }

    pub const fn by_default(mut self, default: &'static str) -> Self {
        self.declaration.default = default;
        self
    }

    pub const fn with_help(mut self, help: &'static str) -> Self {
        self.declaration.help = help.trim_ascii();
        self
    }

    /// For a flag that is also the name of a section.
    pub const fn with_key(mut self, key: &'static str) -> Self {
        self.declaration.own_key = Some(key);
        self
    }

    pub const fn or_variable(mut self, name: &'static str) -> Self {
        self.declaration.fallback_variable = Some(name);
        self
    }

    pub const fn or_named(mut self, alias: &'static str) -> Self {
        self.declaration.alias = Some(alias);
        self
    }

    pub const fn of_pairs(mut self) -> Self {
        self.declaration.syntax = Syntax::Pairs;
        self
    }

    /// It cannot differ between clusters.
    pub const fn for_the_process(mut self) -> Self {
        self.declaration.reach = Reach::Process;
        self
    }

    pub const fn inherited(mut self, compatibility: Compatibility) -> Self {
        self.declaration.compatibility = compatibility;
        self
    }
}

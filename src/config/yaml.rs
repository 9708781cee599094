//! A YAML file as text scalars, with the line of each key.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_yaml::Value;

const NO_BREAK_SPACE: &str = "replace the no-break space with a plain one: ";

/// Scalars keep their spelling, so that a password such as 0123 is not read as a number.
#[derive(Debug)]
pub enum Node {
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// A file whose top level is a mapping.
pub struct Document {
    name: String,
    lines: HashMap<Vec<String>, usize>,
    /// YAML reads such a line as text, so the error comes later and is about the key above it.
    no_break_space_after_key: Option<usize>,
    root: Vec<(String, Node)>,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, String> {
        let name = path.display().to_string();
        let bytes = crate::files::read(path).map_err(|error| format!("{name}: {error}"))?;
        // This also follows a byte-order mark to UTF-16, which PowerShell writes.
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(format!("{name}: the file is not UTF-8 or UTF-16 text"));
        }
        let located = |error: serde_yaml::Error| match error.location() {
            Some(location) => format!(
                "{name}:{}: {}{error}",
                location.line(),
                invisible_cause(&text, location.line())
            ),
            None => format!("{name}: {error}"),
        };
        let shape: Value = serde_yaml::from_str(&text).map_err(located)?;
        let mut positions = Positions::default();
        let second_pass = Shaped {
            shape: &shape,
            positions: &mut positions,
        };
        let root = match second_pass
            .deserialize(serde_yaml::Deserializer::from_str(&text))
            .map_err(located)?
        {
            Node::Map(entries) => entries,
            Node::Null => Vec::new(),
            _ => {
                return Err(format!(
                    "{name}:1: expected keys, each followed by a colon and a space"
                ));
            }
        };
        Ok(Self {
            name,
            lines: positions.into_lines(&text),
            no_break_space_after_key: line_with_no_break_space_after_key(&text),
            root,
        })
    }

    pub fn root(&self) -> &[(String, Node)] {
        &self.root
    }

    /// `file:line: dotted.key`. A step of the path is a key, or a position in a list.
    pub fn place(&self, path: &[String]) -> String {
        let line = (1..=path.len())
            .rev()
            .find_map(|length| self.lines.get(&path[..length]))
            .map_or(1, |&line| line);
        let (name, path) = (&self.name, path.join("."));
        match self.no_break_space_after_key {
            Some(odd) if odd == line || odd == line + 1 => {
                format!("{name}:{odd}: {NO_BREAK_SPACE}{path}")
            }
            _ => format!("{name}:{line}: {path}"),
        }
    }
}

fn line_with_no_break_space_after_key(text: &str) -> Option<usize> {
    let index = text.lines().position(|line| {
        line.split_once(':')
            .is_some_and(|(key, rest)| !key.contains('#') && rest.starts_with('\u{a0}'))
    })?;
    Some(index + 1)
}

/// The parser's own words do not name these. It can stop a line after the cause.
fn invisible_cause(text: &str, line: usize) -> &'static str {
    let near = |found: fn(&str) -> bool| {
        text.lines()
            .take(line)
            .skip(line.saturating_sub(2))
            .any(found)
    };
    if near(|line| line.trim_start_matches(' ').starts_with('\t')) {
        "indent with spaces, not tabs: "
    } else if near(|line| line.contains('\u{a0}')) {
        NO_BREAK_SPACE
    } else if near(|line| line.starts_with("```")) {
        "remove the Markdown fence: "
    } else {
        ""
    }
}

/// A second pass, which knows from the first where the scalars are and so can ask for their text.
struct Shaped<'a> {
    shape: &'a Value,
    positions: &'a mut Positions,
}

impl<'de> DeserializeSeed<'de> for Shaped<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Node, D::Error> {
        match self.shape {
            Value::Null => from.deserialize_ignored_any(IgnoredAny).map(|_| Node::Null),
            Value::Mapping(_) => from.deserialize_map(self),
            Value::Sequence(_) => from.deserialize_seq(self),
            Value::Tagged(_) => Err(de::Error::custom(
                "a value that starts with ! must be quoted",
            )),
            _ => String::deserialize(from).map(Node::Text),
        }
    }
}

impl<'de> Visitor<'de> for Shaped<'_> {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a mapping or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        let positions = self.positions;
        for (_, shape) in self.shape.as_mapping().into_iter().flatten() {
            let key: Key = map.next_key()?.unwrap_or_default();
            positions.enter(&key);
            let value = map.next_value_seed(Shaped { shape, positions })?;
            positions.path.pop();
            entries.push((key.0.into_owned(), value));
        }
        Ok(Node::Map(entries))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        let positions = self.positions;
        for (index, shape) in self.shape.as_sequence().into_iter().flatten().enumerate() {
            positions.path.push(index.to_string());
            items.extend(list.next_element_seed(Shaped { shape, positions })?);
            positions.path.pop();
        }
        Ok(Node::List(items))
    }
}

/// Where each key is, by its path.
#[derive(Default)]
struct Positions {
    path: Vec<String>,
    /// The parser gives no positions, but it lends keys out of the text, so their addresses tell.
    addresses: HashMap<Vec<String>, usize>,
}

impl Positions {
    fn enter(&mut self, key: &Key) {
        self.path.push(key.0.to_string());
        // A key with an escape is a copy, and takes the line of the key above it.
        if let Cow::Borrowed(in_text) = key.0 {
            let address = in_text.as_ptr().addr();
            self.addresses.insert(self.path.clone(), address);
            // An item of a list begins where its first key does.
            let parent = self.path[..self.path.len() - 1].to_vec();
            self.addresses.entry(parent).or_insert(address);
        }
    }

    fn into_lines(self, text: &str) -> HashMap<Vec<String>, usize> {
        let line_starts: Vec<_> = text.lines().map(|line| line.as_ptr().addr()).collect();
        let line_of = |address| line_starts.partition_point(|&start| start <= address);
        self.addresses
            .into_iter()
            .map(|(path, address)| (path, line_of(address)))
            .collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

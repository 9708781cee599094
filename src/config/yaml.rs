//! A YAML file as text scalars, with line numbers on request.

use std::fmt;
use std::path::Path;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_yaml::Value;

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
    text: String,
    root: Vec<(String, Node)>,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, String> {
        let name = path.display().to_string();
        let bytes = std::fs::read(path).map_err(|error| format!("{name}: {error}"))?;
        let text =
            decode(bytes).ok_or_else(|| format!("{name}: the file is not UTF-8 or UTF-16 text"))?;
        let located = |error: serde_yaml::Error| match error.location() {
            Some(location) => format!(
                "{name}:{}: {}{error}",
                location.line(),
                invisible_cause(&text, location.line())
            ),
            None => format!("{name}: {error}"),
        };
        let shape: Value = serde_yaml::from_str(&text).map_err(located)?;
        let root = match Shaped(&shape)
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
        Ok(Self { name, text, root })
    }

    pub fn root(&self) -> &[(String, Node)] {
        &self.root
    }

    /// `file:line: dotted.key`. A step of the path is a key, or a position in a list.
    pub fn place(&self, path: &[String]) -> String {
        let stopped = Seek(path)
            .deserialize(serde_yaml::Deserializer::from_str(&self.text))
            .err();
        let line = stopped
            .and_then(|error| error.location())
            .map_or(1, |location| location.line());
        format!("{}:{line}: {}", self.name, path.join("."))
    }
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
        "replace the no-break space with a plain one: "
    } else if near(|line| line.starts_with("```")) {
        "remove the Markdown fence: "
    } else {
        ""
    }
}

/// Windows editors write byte-order marks, and PowerShell writes UTF-16.
fn decode(bytes: Vec<u8>) -> Option<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(
            &rest
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<_>>(),
        )
        .ok()
    };
    match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => String::from_utf8(rest.to_vec()).ok(),
        _ => String::from_utf8(bytes).ok(),
    }
}

/// A second pass, which knows from the first where the scalars are and so can ask for their text.
struct Shaped<'a>(&'a Value);

impl<'de> DeserializeSeed<'de> for Shaped<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Node, D::Error> {
        match self.0 {
            Value::Null => from.deserialize_ignored_any(IgnoredAny).map(|_| Node::Null),
            Value::Mapping(_) => from.deserialize_map(self),
            Value::Sequence(_) => from.deserialize_seq(self),
            Value::Tagged(_) => Err(de::Error::custom(
                "a value that starts with ! must be quoted",
            )),
            _ => serde::Deserialize::deserialize(from).map(Node::Text),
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
        for (_, shape) in self.0.as_mapping().into_iter().flatten() {
            let key = map.next_key()?.unwrap_or_default();
            entries.push((key, map.next_value_seed(Shaped(shape))?));
        }
        Ok(Node::Map(entries))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        for shape in self.0.as_sequence().into_iter().flatten() {
            items.extend(list.next_element_seed(Shaped(shape))?);
        }
        Ok(Node::List(items))
    }
}

/// Fails on reaching a key, because only errors carry positions.
#[derive(Clone, Copy)]
struct Seek<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    /// For a key, whether it is the next step of the path.
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<bool, D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<bool, E> {
        match self.0 {
            [last] if last == key => Err(E::custom("found")),
            path => Ok(path.first().is_some_and(|first| first == key)),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<bool, A::Error> {
        let wanted = self.0.first().and_then(|step| step.parse().ok());
        for _ in 0..wanted.unwrap_or(0usize) {
            list.next_element::<IgnoredAny>()?;
        }
        list.next_element_seed(Seek(self.0.get(1..).unwrap_or_default()))?;
        Ok(false)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<bool, A::Error> {
        while let Some(on_path) = map.next_key_seed(self)? {
            if on_path {
                map.next_value_seed(Seek(&self.0[1..]))?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(false)
    }
}

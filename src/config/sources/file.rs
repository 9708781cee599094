//! Takes settings from the file, or from one cluster's part of it.

use super::{Given, Sources};
use crate::config::setting::{Reach, Syntax};
use crate::config::yaml::{Document, Node};
use crate::config::{clusters, policies, settings};
use crate::core::base::humanize::suggestion;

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

impl Sources {
    /// `parents` are the keys between the section and these entries.
    pub(super) fn take_entries(
        &mut self,
        section: Section,
        parents: &[String],
        entries: &[(String, Node)],
    ) {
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
        let is_read_elsewhere = match section.reach {
            Reach::Process => key == clusters::KEY,
            Reach::Cluster => key == clusters::NAME,
        };
        if is_read_elsewhere {
            return Ok(());
        }
        if key == policies::KEY {
            match policies::read(section.document, &[section.path, keys].concat(), node) {
                Ok(policies) => self.policies = Some(policies),
                Err(errors) => self.errors.extend(errors),
            }
            return Ok(());
        }
        if let Some(declaration) = settings::ALL
            .iter()
            .find(|declaration| declaration.has_key(&key))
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
            let given = Given::new(items_of(node, declaration.syntax)?, section.place(keys));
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
                    known_keys()
                        .map(shorten)
                        .chain([policies::KEY.into(), clusters::KEY.into()])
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
    pub fn place(&self, keys: &[String]) -> String {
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

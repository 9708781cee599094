//! A page's query, and the links and controls that change one part of it and keep the rest.

use std::collections::BTreeMap;

use maud::{Markup, html};
use serde::de::DeserializeOwned;

/// This holds a group's name, which may be empty or have spaces at its ends.
const NAME: &str = "name";
/// Mail and chat programs add parameters that begin so.
const TRACKING: &str = "utm_";

#[derive(Clone)]
pub struct Parameters(BTreeMap<String, String>);

impl Parameters {
    /// A form sends its empty fields too, and those choose nothing.
    pub fn of(query: &str) -> Self {
        let pairs: Vec<(String, String)> = serde_urlencoded::from_str(query).unwrap_or_default();
        let mut given = BTreeMap::new();
        for (name, value) in pairs {
            if name == NAME || (name == "group" && !value.is_empty()) {
                given.insert(name, value);
            } else if !value.trim().is_empty() && !name.starts_with(TRACKING) {
                given.insert(name, value.trim().into());
            }
        }
        Self(given)
    }

    /// Reads them as the API does. The error says which is not understood, and offers a way on.
    pub fn read<Query: DeserializeOwned>(&self) -> Result<Query, Markup> {
        let parse = |pairs: &[(&str, &str)]| serde_urlencoded::from_str::<Query>(&link(pairs)[1..]);
        let all = Vec::from_iter(self.pairs());
        for &(name, value) in &all {
            parse(&[(name, value)]).map_err(|error| self.refusal(&format!("{name}: {error}")))?;
        }
        parse(&all).map_err(|error| self.refusal(&error.to_string()))
    }

    /// `why` begins with the parameter's name and a colon.
    pub fn refusal(&self, why: &str) -> Markup {
        let name = why.split(": ").next().unwrap_or_default();
        html! {
            h1 { "The filter " bdi { (name) } " is not understood" }
            p.reason { (why) }
            p { a href=(self.without(name)) { "Go on without it" } }
        }
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    /// A link to this page with one parameter changed.
    pub fn with(&self, name: &str, value: impl ToString) -> String {
        let mut all = self.others(&[name]);
        let value = value.to_string();
        all.push((name, &value));
        link(&all)
    }

    pub fn without(&self, name: &str) -> String {
        link(&self.others(&[name]))
    }

    /// After any change, a list begins at its top again.
    fn others(&self, names: &[&str]) -> Vec<(&str, &str)> {
        let is_kept = |(name, _): &(&str, &str)| *name != "offset" && !names.contains(name);
        self.pairs().filter(is_kept).collect()
    }

    /// A form that changes what its controls stand for.
    pub fn form(&self, controls: &[Control]) -> Markup {
        let names = Vec::from_iter(controls.iter().map(|control| control.name));
        html! { form.controls {
            @for control in controls { (control.draw(self.text(control.name))) }
            @for (name, value) in self.others(&names) {
                input type="hidden" name=(name) value=(value);
            }
            button { "Show" }
        } }
    }

    /// The filters that are on, each a link that turns it off.
    pub fn filters(&self) -> Markup {
        let on = self.others(&["sort", "limit"]);
        html! { @if !on.is_empty() {
            p.chips.filters {
                span.quiet { "Only" }
                @for (name, value) in on {
                    a.chip.on href=(self.without(name)) title="Remove this filter" {
                        (name.replace("offsets_partition", "partition of __consumer_offsets"))
                        ": " bdi { (value) } " ×"
                    }
                }
            }
        } }
    }

    /// For a page that shows so many items from `offset` on.
    pub fn pager(&self, offset: Option<usize>, shown: usize, total: usize) -> Markup {
        let first = offset.unwrap_or(0).min(total);
        let end = first + shown;
        html! {
            @if shown < total && shown > 0 { p.quiet.count { (first + 1) " to " (end) " of " (total) } }
            (self.page_links((end < total).then_some(end)))
        }
    }

    pub fn page_links(&self, next_offset: Option<usize>) -> Markup {
        html! { p.chips.pager {
            @if self.text("offset").is_some_and(|offset| offset != "0") {
                a.chip href=(self.without("offset")) { "First page" }
            }
            @if let Some(offset) = next_offset {
                a.chip href=(self.with("offset", offset)) { "Next page" }
            }
        } }
    }
}

/// One field of a form.
pub struct Control {
    name: &'static str,
    title: &'static str,
    /// `None` where any text may be typed.
    choices: Option<Vec<String>>,
}

impl Control {
    pub fn text(name: &'static str, title: &'static str) -> Self {
        Self {
            name,
            title,
            choices: None,
        }
    }

    pub fn picker(
        name: &'static str,
        title: &'static str,
        choices: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        let choices = choices.into_iter().map(|it| it.to_string());
        Self {
            name,
            title,
            choices: Some(choices.collect()),
        }
    }

    fn draw(&self, current: Option<&str>) -> Markup {
        let Self { name, title, .. } = *self;
        let Some(choices) = &self.choices else {
            return html! {
                input type="search" data-key=(name) name=(name) value=[current] placeholder=(title) aria-label=(title);
            };
        };
        let mut choices = Vec::from_iter(choices.iter().map(String::as_str));
        choices.extend(current.filter(|current| !choices.contains(current)));
        html! { @if !choices.is_empty() {
            select data-key=(name) name=(name) aria-label=(title) {
                option value="" { (title) ": any" }
                @for choice in choices {
                    option data-key=(choice) value=(choice) selected[current == Some(choice)] { (choice) }
                }
            }
        } }
    }
}

fn link(pairs: &[(&str, &str)]) -> String {
    format!(
        "?{}",
        serde_urlencoded::to_string(pairs).unwrap_or_default()
    )
}

//! A page's query. People paste and edit these, so what makes no sense is passed over.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::str::FromStr;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use maud::{Markup, html};
use serde::de::DeserializeOwned;

use crate::clock;

/// These hold a group's name, which may be empty or have spaces at its ends.
const EXACT: [&str; 2] = ["name", "group"];

pub struct Parameters(BTreeMap<String, String>);

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let query = parts.uri.query().unwrap_or_default();
        let pairs: Vec<(String, String)> = serde_urlencoded::from_str(query).unwrap_or_default();
        let mut given = BTreeMap::new();
        for (name, value) in pairs {
            if EXACT.contains(&&*name) {
                given.insert(name, value);
            } else if !value.trim().is_empty() {
                given.insert(name, value.trim().into());
            }
        }
        Ok(Self(given))
    }
}

impl Parameters {
    pub fn text(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Option<T> {
        self.0.get(name)?.parse().ok()
    }

    pub fn choice<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_value(self.text(name)?.into()).ok()
    }

    /// A link to this page with one parameter changed. A list begins at its top again.
    pub fn with(&self, name: &str, value: impl ToString) -> String {
        let mut all = self.others(name);
        let value = value.to_string();
        all.push((name, &value));
        link(&all)
    }

    pub fn without(&self, name: &str) -> String {
        link(&self.others(name))
    }

    fn others(&self, name: &str) -> Vec<(&str, &str)> {
        let pairs = self
            .0
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()));
        pairs
            .filter(|(key, _)| ![name, "offset"].contains(key))
            .collect()
    }

    /// A form that changes `search`, and keeps the rest.
    pub fn search_form(&self, what: &str) -> Markup {
        html! { form role="search" {
            input type="search" name="search" value=[self.text("search")]
                placeholder=(what) aria-label=(what);
            @for (name, value) in self.others("search") {
                input type="hidden" name=(name) value=(value);
            }
            button { "Search" }
        } }
    }

    /// The filters that are on, each a link that turns it off.
    pub fn filters(&self, in_force: &[(&str, bool)]) -> Markup {
        let on = Vec::from_iter(in_force.iter().filter(|(_, is_on)| *is_on));
        html! { @if !on.is_empty() {
            p.chips.filters {
                span.quiet { "Only" }
                @for (name, _) in on {
                    a.chip.on href=(self.without(name)) title="Remove this filter" {
                        (name) ": " bdi { (self.text(name).unwrap_or_default()) } " ×"
                    }
                }
            }
        } }
    }

    pub fn pager(&self, next_offset: Option<usize>) -> Markup {
        html! { p.chips.pager {
            @if self.parsed::<usize>("offset") > Some(0) {
                a.chip href=(self.without("offset")) { "First page" }
            }
            @if let Some(offset) = next_offset {
                a.chip href=(self.with("offset", offset)) { "Next page" }
            }
        } }
    }

    /// Links that choose how far back the page looks.
    pub fn periods(&self, current: &str) -> Markup {
        html! { span.chips.periods { @for period in ["15m", "1h", "6h", "1d", "7d"] {
            a.chip.on[period == current] href=(self.with("since", period)) { (period) }
        } } }
    }

    /// The given time if it is one.
    pub fn time(&self, name: &str) -> Option<String> {
        let now = clock::now().wall;
        self.text(name)
            .filter(|text| clock::parse_moment(text, now).is_ok())
    }
}

fn link(pairs: &[(&str, &str)]) -> String {
    format!(
        "?{}",
        serde_urlencoded::to_string(pairs).unwrap_or_default()
    )
}

//! Answers a question by asking a running lagtail.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Answer, Question};
use crate::core::base::percent::escape;
use crate::kafka::http_client;
use crate::report::{EventList, EventQuery, Group, GroupList, group_path};

/// A running lagtail's API.
pub struct Api {
    base: String,
    has_cluster: bool,
    timeout: Duration,
}

impl Api {
    pub fn new(url: &str, cluster: Option<&str>, timeout: Duration) -> Self {
        let scheme = if url.contains("://") { "" } else { "http://" };
        let prefix = cluster.map_or(String::new(), |name| format!("/clusters/{}", escape(name)));
        Self {
            base: format!("{scheme}{}{prefix}/api/v1", url.trim_end_matches('/')),
            has_cluster: cluster.is_some(),
            timeout,
        }
    }

    pub fn ask(&self, question: &Question) -> Result<Answer> {
        Ok(match question {
            Question::Groups(query) => {
                let list: GroupList = self.get("groups?", query)?;
                if !list.ready {
                    eprintln!("That lagtail is still starting, so groups may be missing.");
                }
                Answer::Groups(list)
            }
            Question::Describe(name) => Answer::Group(self.group(name)?.into()),
            Question::Rebalances(None, query) => {
                Answer::Rebalances(self.get("rebalances?", query)?)
            }
            Question::Rebalances(Some(name), query) => {
                Answer::Rebalances(self.get(&group_path(name, "/rebalances"), query)?)
            }
            Question::Locate(name) => {
                Answer::Location(self.get(&group_path(name, "/location"), &())?)
            }
            Question::Events(query) => Answer::Events(self.events(query)?),
            Question::Topics(query) => Answer::Topics(self.get("topics?", query)?),
            Question::Topic(name) => {
                Answer::Topic(self.get(&format!("topics/{}", escape(name)), &())?)
            }
        })
    }

    pub fn group(&self, name: &str) -> Result<Group> {
        self.get(&group_path(name, ""), &())
    }

    pub fn events(&self, query: &EventQuery) -> Result<EventList> {
        self.get("events?", query)
    }

    fn get<T: DeserializeOwned>(&self, path: &str, query: &impl Serialize) -> Result<T> {
        let query = serde_urlencoded::to_string(query)?;
        let request = http_client(self.timeout).get(format!("{}/{path}{query}", self.base));
        // Errors leave the URL out, as it can hold a password.
        let mut reply = request.call().map_err(|error| match error {
            ureq::Error::BadUri(_) => anyhow!("--url is not a valid URL"),
            error => anyhow!("cannot reach lagtail at --url: {error}"),
        })?;
        let body = reply
            .body_mut()
            .with_config()
            .limit(u64::MAX)
            .read_to_vec()?;

        let status = reply.status().as_u16();
        if status == 200 {
            return serde_json::from_slice(&body)
                .context("what answers at --url is not lagtail's API");
        }
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        match body["error"].as_str() {
            Some(error) => bail!("{error}"),
            None if status == 401 => {
                bail!("that lagtail needs a login: put user:password@ in --url")
            }
            None if status == 404 && self.has_cluster => {
                bail!("that lagtail has no cluster of that name, or runs with --no-web.ui")
            }
            None => bail!(
                "--url answered {status}; the API is off if that lagtail runs with --no-web.ui"
            ),
        }
    }
}

//! Answers a question by asking a running lagtail.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Answer, Question};
use crate::report::{GroupList, escape, group_path};

pub fn ask(url: &str, question: &Question, timeout: Duration) -> Result<Answer> {
    let scheme = if url.contains("://") { "" } else { "http://" };
    let api = Api {
        base: format!("{scheme}{}/api/v1", url.trim_end_matches('/')),
        timeout,
    };
    Ok(match question {
        Question::Groups(query) => {
            let list: GroupList = api.get("groups?", query)?;
            if !list.ready {
                eprintln!("That lagtail is still starting, so groups may be missing.");
            }
            Answer::Groups(list)
        }
        Question::Describe(name) => Answer::Group(api.get(&group_path(name, ""), &())?),
        Question::Rebalances(None, query) => Answer::Rebalances(api.get("rebalances?", query)?),
        Question::Rebalances(Some(name), query) => {
            Answer::Rebalances(api.get(&group_path(name, "/rebalances"), query)?)
        }
        Question::Locate(name) => Answer::Location(api.get(&group_path(name, "/location"), &())?),
    })
}

struct Api {
    base: String,
    timeout: Duration,
}

impl Api {
    fn get<T: DeserializeOwned>(&self, path: &str, query: &impl Serialize) -> Result<T> {
        let query = serde_json::to_value(query)?;
        let fields = query
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null());
        let query: Vec<_> = fields
            .map(|(name, it)| format!("{name}={}", it.as_str().map_or(it.to_string(), escape)))
            .collect();
        // Errors leave the URL out, as it can hold a password.
        let reply = crate::kafka::http_client(self.timeout)
            .get(format!("{}/{path}{}", self.base, query.join("&")))
            .call();
        let mut reply = reply.map_err(|error| match error {
            ureq::Error::BadUri(_) => anyhow!("--url is not a valid URL"),
            error => anyhow!("cannot reach lagtail at --url: {error}"),
        })?;
        let body = reply
            .body_mut()
            .with_config()
            .limit(u64::MAX)
            .read_to_vec()?;
        match (
            reply.status().as_u16(),
            serde_json::from_slice::<Value>(&body).unwrap_or_default()["error"].as_str(),
        ) {
            (200, _) => {
                serde_json::from_slice(&body).context("what answers at --url is not lagtail's API")
            }
            (_, Some(error)) => bail!("{error}"),
            (401, _) => bail!("that lagtail needs a login: put user:password@ in --url"),
            (status, _) => bail!(
                "--url answered {status}; the API is off if that lagtail runs with --no-web.ui"
            ),
        }
    }
}

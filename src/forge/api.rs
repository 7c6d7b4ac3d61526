//! Requests to a forge: paging, waiting out limits and outages, and errors that name their cure.

use super::model::{items, words};
use crate::base::text::{self, Tail};
use crate::base::{Message, Problem, msg};
use crate::sys::files::MIB;
use crate::sys::{self, Secrets, http};
use reqwest::header::HeaderMap;
use reqwest::{Method, Response, Url};
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;

const REPLY_LIMIT: usize = 32 * MIB;
const PAGES_LIMIT: usize = 100;
/// A log is read this far, and its end is kept.
const LOG_LIMIT: usize = 256 * MIB;
const LOG_KEPT: usize = 256 * 1024;
const TRIES: u32 = 4;
/// GitHub asks for a minute where it names no time. Its longest limit lasts an hour.
const USUAL_WAIT_S: u64 = 60;
const LONGEST_WAIT_S: u64 = 3700;

/// Hears of each wait.
pub type Notify = Arc<dyn Fn(Message) + Send + Sync>;

#[derive(Debug)]
pub enum Failure {
    /// No answer came, so the forge may or may not have acted.
    Lost(Problem),
    /// With the status, if it was the forge that refused.
    Refused(Option<u16>, Problem),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Refused(None, problem)
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Lost(problem) | Failure::Refused(_, problem) => problem,
        }
    }
}

pub(super) type Result<T> = std::result::Result<T, Failure>;

/// `None` for what this forge lacks, or does not show to this token.
pub(super) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Failure::Refused(Some(403 | 404 | 410), _)) => Ok(None),
        result => result.map(Some),
    }
}

/// For a name that goes into a path or a query.
pub(super) fn encoded(name: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-_./:".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    name.bytes().map(escape).collect()
}

#[derive(Clone)]
pub(super) struct Api {
    client: reqwest::Client,
    pub url: Url,
    pub token: Option<String>,
    /// Where the user keeps the token.
    pub token_env: String,
    notify: Notify,
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn number(headers: &HeaderMap, name: &str) -> Option<u64> {
    header(headers, name)?.trim().parse().ok()
}

/// In seconds. `None` if the refusal is for no rate limit.
fn limit_wait(status: u16, headers: &HeaderMap, said: &str) -> Option<u64> {
    if !matches!(status, 403 | 429) {
        return None;
    }
    let reset = number(headers, "x-ratelimit-reset")
        .filter(|_| number(headers, "x-ratelimit-remaining") == Some(0));
    let until_reset = reset.map(|reset| reset.saturating_sub(sys::now() / 1000) + 1);
    let is_limit = status == 429 || said.to_lowercase().contains("rate limit");
    number(headers, "retry-after")
        .or(until_reset)
        .or(is_limit.then_some(USUAL_WAIT_S))
}

/// Only the query is taken, so that no link can lead the token elsewhere.
fn next_query(headers: &HeaderMap) -> Option<String> {
    let link = header(headers, "link")?
        .split(',')
        .find(|link| link.contains("rel=\"next\""))?;
    Some(link.split_once('?')?.1.split_once('>')?.0.to_owned())
}

impl Api {
    pub fn new(url: Url, token: Option<String>, token_env: String, notify: Notify) -> Result<Self> {
        // reqwest drops the token at a redirect to another host, which is where logs are.
        let builder = reqwest::Client::builder()
            .user_agent(concat!("devdeck/", env!("CARGO_PKG_VERSION")))
            .read_timeout(Duration::from_secs(60));
        let client = http::client(builder, &url)?;
        Ok(Self {
            client,
            url,
            token,
            token_env,
            notify,
        })
    }

    pub fn secrets(&self) -> Secrets {
        Secrets::new(self.token.clone())
    }

    fn lost(&self, why: &str) -> Failure {
        Failure::Lost(
            Problem::new(msg!("forge.lost", url = self.url.as_str(), why = why))
                .hint(msg!("forge.try_again")),
        )
    }

    fn broke(&self, error: &reqwest::Error) -> Failure {
        self.lost(&http::root_cause(error))
    }

    fn refusal(&self, status: u16, path: &str, said: &str) -> Failure {
        let reply: Value = serde_json::from_str(said).unwrap_or_default();
        let details = items(&reply["errors"]).map(|error| {
            error["message"]
                .as_str()
                .map_or(error.to_string(), String::from)
        });
        let why: Vec<String> = std::iter::once(words(&reply["message"]))
            .chain(details)
            .collect();
        let why = self.secrets().hide(text::headline(&why.join(" "), 500));
        let path = path.split('?').next().unwrap_or_default();
        let hint = match status {
            401 | 403 | 404 if self.token.is_none() => "forge.set_token",
            401 => "forge.renew_token",
            403 | 404 => "forge.check_access",
            _ => "forge.try_again",
        };
        let problem = Problem::new(msg!(
            "forge.refused",
            status = status.to_string(),
            path = path,
            why = why
        ));
        Failure::Refused(
            Some(status),
            problem.hint(msg!(hint, variable = self.token_env)),
        )
    }

    async fn text_of(&self, mut response: Response) -> Result<String> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broke(&error))? {
            body.extend(chunk);
            if body.len() > REPLY_LIMIT {
                return Err(
                    Problem::new(msg!("forge.too_large", limit = REPLY_LIMIT / MIB)).into(),
                );
            }
        }
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    /// A POST that got no answer is not sent again, since it may have been carried out.
    async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Response> {
        let url = format!("{}/{path}", self.url.as_str().trim_end_matches('/'));
        let mut tries = 0;
        loop {
            tries += 1;
            let mut request = self
                .client
                .request(method.clone(), &url)
                .header("accept", "application/vnd.github+json, application/json");
            if let Some(token) = &self.token {
                request = request.bearer_auth(token);
            }
            if let Some(body) = body {
                request = request.json(body);
            }
            let (failure, wait) = match request.send().await {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) if response.status().is_server_error() => {
                    (self.lost(&response.status().to_string()), None)
                }
                Ok(response) => {
                    let status = response.status().as_u16();
                    let headers = response.headers().clone();
                    let said = self.text_of(response).await?;
                    let Some(wait) = limit_wait(status, &headers, &said) else {
                        return Err(self.refusal(status, path, &said));
                    };
                    // Not its status, or a limit could pass for something that the token may not see.
                    (
                        Problem::from(self.refusal(429, path, &said)).into(),
                        Some(wait),
                    )
                }
                Err(error) => (self.broke(&error), None),
            };
            let (key, seconds) = match wait {
                Some(wait) => ("forge.limited", wait),
                None if method == Method::POST => return Err(failure),
                None => ("forge.no_answer", 1 << (tries - 1)),
            };
            if tries == TRIES || seconds > LONGEST_WAIT_S {
                return Err(failure);
            }
            (self.notify)(msg!(key, time = text::duration(seconds * 1000)));
            tokio::time::sleep(Duration::from_secs(seconds)).await;
        }
    }

    async fn json_of(&self, response: Response) -> Result<Value> {
        serde_json::from_str(&self.text_of(response).await?).map_err(|_| {
            Problem::new(msg!("forge.no_json", url = self.url.as_str()))
                .hint(msg!("forge.configure"))
                .into()
        })
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.json_of(self.send(Method::GET, path, None).await?)
            .await
    }

    pub async fn write(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        self.json_of(self.send(method, path, Some(body)).await?)
            .await
    }

    /// Every page. `query` says how large one is. `key` names the list, where a reply is an object.
    pub async fn list(&self, path: &str, query: &str, key: Option<&str>) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        let mut next = query.to_owned();
        for page in 1..=PAGES_LIMIT {
            let response = self
                .send(Method::GET, &format!("{path}?{next}"), None)
                .await?;
            let linked = next_query(response.headers());
            // Some of Gitea's lists give only their length.
            let length = number(response.headers(), "x-total-count").unwrap_or_default();
            let reply = self.json_of(response).await?;
            let before = all.len();
            all.extend(items(key.map_or(&reply, |key| &reply[key])).cloned());
            next = match linked {
                Some(linked) => linked,
                None if all.len() > before && (all.len() as u64) < length => {
                    format!("{query}&page={}", page + 1)
                }
                None => return Ok(all),
            };
        }
        Err(Problem::new(msg!(
            "forge.too_many_pages",
            path = path,
            limit = PAGES_LIMIT
        ))
        .into())
    }

    pub async fn log(&self, path: &str) -> Result<String> {
        let mut response = self.send(Method::GET, path, None).await?;
        let mut end = Tail::new(LOG_KEPT);
        let mut read = 0;
        while read < LOG_LIMIT
            && let Some(chunk) = response.chunk().await.map_err(|error| self.broke(&error))?
        {
            read += chunk.len();
            end.push(&String::from_utf8_lossy(&chunk));
        }
        Ok(end.as_str().to_owned())
    }
}

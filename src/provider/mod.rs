//! Talking to model providers. The one home of genai and reqwest.

mod catalogue;
mod failure;
mod frames;
mod message;
mod options;
mod recorded;
mod request;
mod stream;

pub use catalogue::fetch_models;
pub use failure::Failure;
pub use message::{Call, Image, Message, Outcome, Part, ToolSpec};

use crate::config::models::Target;
use crate::config::providers::{Api, Provider};
use crate::usage::Usage;
use std::time::Duration;

const RETRIES: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// A provider that asks for a longer wait is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Message],
    pub thinking: Option<&'a str>,
    /// Names the conversation, for providers that route by it to their cache.
    pub cache_key: &'a str,
}

pub enum Progress {
    Text(String),
    Thinking(String),
    /// What was streamed so far is void.
    Retrying {
        why: String,
        wait: Duration,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stop {
    Finished,
    OutOfTokens,
    /// The prompt and the reply so far fill the model's window.
    WindowFull,
    Refused,
}

#[derive(Debug)]
pub struct Completion {
    pub parts: Vec<Part>,
    pub stop: Stop,
    pub usage: Usage,
    pub first_token: Duration,
    /// From the first token to the last.
    pub generation: Duration,
}

pub type Listener<'a> = &'a mut (dyn FnMut(Progress) + Send);

pub struct Client {
    pub target: Target,
    /// Made on first use: loading the system's certificates takes longer than all the rest of a start.
    connection: Option<genai::Client>,
}

impl Client {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            connection: None,
        }
    }

    /// Keeps the connection if the address is the same.
    pub fn aim(&mut self, target: Target) {
        self.connection
            .take_if(|_| target.provider.base_url != self.target.provider.base_url);
        self.target = target;
    }

    /// One whole reply. What may pass by itself is tried again.
    pub async fn complete(
        &mut self,
        request: Request<'_>,
        listen: Listener<'_>,
    ) -> Result<Completion, Failure> {
        let provider = &self.target.provider;
        if provider.api == Api::Recorded {
            return recorded::play(request, listen).await;
        }
        let key = provider
            .key()
            .map_err(|problem| Failure::Login(problem.to_string()))?;
        let connection = match &self.connection {
            Some(connection) => connection,
            None => {
                let built = genai::Client::builder()
                    .with_reqwest(http(provider)?)
                    .build();
                self.connection
                    .insert(built.map_err(|error| Failure::Other(error.to_string()))?)
            }
        };
        let (mut retries, mut unreported) = (0, false);
        loop {
            let (why, asked_wait) =
                match stream::read(connection, &self.target, key.clone(), request, listen).await {
                    Ok(mut completion) => {
                        completion.usage.partial |= unreported;
                        return Ok(completion);
                    }
                    Err(Failure::Busy { why, wait }) if retries < RETRIES => (why, wait),
                    Err(Failure::CutShort(why)) if retries < RETRIES => {
                        unreported = true;
                        (why, None)
                    }
                    Err(Failure::Empty(why)) if retries < 2 => {
                        unreported = true;
                        (why, None)
                    }
                    // A server that is not there is seldom there a minute later.
                    Err(Failure::Unreachable(why)) if retries < 2 => (why, None),
                    Err(failure) => return Err(failure),
                };
            let wait = asked_wait.unwrap_or_else(|| {
                (FIRST_BACKOFF * 2u32.pow(retries)).mul_f64(1.0 + fastrand::f64() / 4.0)
            });
            if wait > LONGEST_WAIT {
                return Err(Failure::Other(format!(
                    "{why}\n  hint: it asks to wait {}; try again then",
                    crate::text::duration(wait.as_secs().saturating_mul(1000))
                )));
            }
            listen(Progress::Retrying {
                why: why.lines().next().unwrap_or_default().to_owned(),
                wait,
            });
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    /// A short exchange with no tools, to see that the model answers.
    pub async fn ask(&mut self, system: &str, messages: &[Message]) -> Result<Completion, Failure> {
        self.complete(
            Request {
                system,
                tools: &[],
                messages,
                thinking: None,
                cache_key: "devdeck",
            },
            &mut |_| {},
        )
        .await
    }
}

impl Completion {
    pub fn text(&self) -> String {
        self.parts
            .iter()
            .filter_map(|part| {
                if let Part::Text(text) = part {
                    Some(text.as_str())
                } else {
                    None
                }
            })
            .collect()
    }
}

fn http(provider: &Provider) -> Result<reqwest::Client, Failure> {
    let url = reqwest::Url::parse(&provider.base_url)
        .map_err(|error| Failure::Other(format!("bad base_url {}: {error}", provider.base_url)))?;
    // A redirect would carry the key to another host.
    let mut builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(20));
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| {
        Failure::Other(format!(
            "cannot set up HTTPS: {}\n  hint: install the system's CA certificates",
            failure::root_cause(&error)
        ))
    })
}

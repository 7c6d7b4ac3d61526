//! Asking one model, and asking again after a failure that may pass by itself.

use super::exchange::{Completion, Listener, Progress, Request};
use super::failure::{Failure, with_hint};
use super::message::Message;
use super::{http, recorded, stream};
use crate::base::{ToMessage, msg, text};
use crate::config::models::Target;
use crate::config::providers::Api;
use std::time::{Duration, Instant};

const RETRIES: u32 = 5;
/// For a server that is not there or has nothing to say, which is seldom different a minute later.
const FEW_RETRIES: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// A provider that asks for a longer wait is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub struct Client {
    pub target: Target,
    /// Made on first use: loading the system's certificates takes longer than all the rest of a
    /// start.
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
    pub fn set_target(&mut self, target: Target) {
        if target.provider.base_url != self.target.provider.base_url {
            self.connection = None;
        }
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
            .map_err(|problem| Failure::Login(problem.to_message()))?;
        let connection = match &self.connection {
            Some(connection) => connection,
            None => {
                let built = genai::Client::builder()
                    .with_reqwest(http::client(provider)?)
                    .build()
                    .map_err(|error| Failure::Other(error.to_string().to_message()))?;
                self.connection.insert(built)
            }
        };
        let mut retries = 0;
        let mut unreported = false;
        loop {
            let began = Instant::now();
            let result = stream::read(connection, &self.target, key.clone(), request, listen).await;
            log_attempt(&self.target, retries, began, &result);
            let failure = match result {
                Ok(mut completion) => {
                    completion.usage.partial |= unreported;
                    return Ok(completion);
                }
                Err(failure) => failure,
            };
            // The provider may have charged for what it did send.
            unreported |= matches!(failure, Failure::CutShort(_) | Failure::Empty(_));
            let (why, wait) = match failure {
                Failure::Busy { why, wait } if retries < RETRIES => (why, wait),
                Failure::CutShort(why) if retries < RETRIES => (why, None),
                Failure::Empty(why) | Failure::Unreachable(why) if retries < FEW_RETRIES => {
                    (why, None)
                }
                failure => return Err(failure),
            };
            let wait = wait.unwrap_or_else(|| backoff(retries));
            if wait > LONGEST_WAIT {
                let wait = text::duration(wait.as_secs().saturating_mul(1000));
                return Err(Failure::Other(with_hint(
                    why,
                    msg!("hint.asked_to_wait", wait = wait),
                )));
            }
            tracing::info!(provider = provider.name, ?wait, "trying the request again");
            listen(Progress::Retrying {
                why: why
                    .in_english()
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
                wait,
            });
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    /// A short exchange with no tools, to see that the model answers.
    pub async fn ask(&mut self, system: &str, messages: &[Message]) -> Result<Completion, Failure> {
        let request = Request {
            system,
            tools: &[],
            messages,
            thinking: None,
            cache_key: "devdeck",
        };
        self.complete(request, &mut |_| {}).await
    }
}

/// Doubles each time, with up to a quarter more so that clients do not all return at once.
fn backoff(retries: u32) -> Duration {
    (FIRST_BACKOFF * 2u32.pow(retries)).mul_f64(1.0 + fastrand::f64() / 4.0)
}

/// A failure's words stay out of the log, since a provider may quote the prompt in them.
fn log_attempt(target: &Target, retry: u32, began: Instant, result: &Result<Completion, Failure>) {
    let provider = target.provider.name.as_str();
    let model = target.name.as_str();
    let time = began.elapsed();
    match result {
        Ok(completion) => tracing::info!(
            provider,
            model,
            retry,
            ?time,
            first_token = ?completion.first_token,
            stop = ?completion.stop,
            "the model replied"
        ),
        Err(failure) => {
            tracing::warn!(
                provider,
                model,
                retry,
                ?time,
                kind = failure.kind(),
                "the request failed"
            );
        }
    }
}

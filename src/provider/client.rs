//! Asking one model, and asking again after a failure that may pass by itself or can be mended.

use super::exchange::{Completion, Listener, Progress, Request};
use super::failure::{Failure, with_hint};
use super::mends::Mends;
use super::message::Message;
use super::{http, options, recorded, sendable, stream};
use crate::base::{ToMessage, msg, text};
use crate::config::models::Target;
use crate::config::providers::Api;
use std::time::{Duration, Instant};

const RETRIES: u32 = 5;
/// For a server that has nothing to say or is not there, unless an outage is being waited out.
const FEW_RETRIES: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(20);
/// A provider that asks for a longer wait is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// The statuses with which servers refuse a part of a request.
const MENDABLE: [u16; 4] = [400, 404, 422, 500];

pub struct Client {
    pub target: Target,
    /// Made on first use: loading the system's certificates takes longer than all the rest of a
    /// start.
    connection: Option<genai::Client>,
    mends: Mends,
}

impl Client {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            connection: None,
            mends: Mends::default(),
        }
    }

    /// Keeps the connection, and what the server has refused, if it is the same model there.
    pub fn set_target(&mut self, target: Target) {
        let identity = |target: &Target| {
            (
                target.id(),
                target.provider.base_url.clone(),
                target.provider.silence,
            )
        };
        if identity(&target) == identity(&self.target) {
            self.target = target;
        } else {
            *self = Self::new(target);
        }
    }

    /// One whole reply. An outage is waited out.
    pub async fn complete(
        &mut self,
        request: Request<'_>,
        listen: Listener<'_>,
    ) -> Result<Completion, Failure> {
        self.persist(request, listen, self.target.provider.patience)
            .await
    }

    /// A short exchange with no tools, for a caller that cannot wait long.
    pub async fn ask(&mut self, system: &str, messages: &[Message]) -> Result<Completion, Failure> {
        let request = Request {
            system,
            tools: &[],
            messages,
            thinking: None,
            cache_key: "devdeck",
            may_be_empty: false,
        };
        self.persist(request, &mut |_| {}, Duration::ZERO).await
    }

    async fn persist(
        &mut self,
        request: Request<'_>,
        listen: Listener<'_>,
        patience: Duration,
    ) -> Result<Completion, Failure> {
        if self.target.provider.api == Api::Recorded {
            return recorded::play(request, listen).await;
        }
        let mut retries = 0;
        let mut unreported = false;
        let mut down_since = None;
        loop {
            let request = Request {
                thinking: self.mends.level(request.thinking),
                ..request
            };
            let began = Instant::now();
            let result = self.attempt(request, listen).await;
            log_attempt(&self.target, retries, began, &result);
            let failure = match result {
                Ok(mut completion) => {
                    completion.usage.partial |= unreported;
                    return Ok(completion);
                }
                Err(failure) => failure,
            };
            if let Some(notice) = self.mend(&failure, request) {
                listen(Progress::Mended(notice));
                continue;
            }
            // The provider may have charged for what it did send.
            unreported |= matches!(failure, Failure::CutShort(_) | Failure::Empty(_));
            let is_patient = down_since.get_or_insert_with(Instant::now).elapsed() < patience;
            let (why, wait) = next_try(failure, retries, is_patient)?;
            tracing::info!(
                provider = self.target.provider.name,
                ?wait,
                "trying the request again"
            );
            listen(Progress::Retrying { why, wait });
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    async fn attempt(
        &mut self,
        request: Request<'_>,
        listen: Listener<'_>,
    ) -> Result<Completion, Failure> {
        self.target.model.output_limit = self.mends.output_limit.or(self.target.model.output_limit);
        let provider = &self.target.provider;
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
        let messages = sendable::conversation(&self.target, &self.mends, request.messages);
        let request = Request {
            messages: &messages,
            ..request
        };
        stream::read(connection, &self.target, &self.mends, key, request, listen).await
    }

    /// Gives what the user is told, if the request can go again without what was refused.
    fn mend(&mut self, failure: &Failure, sent: Request) -> Option<crate::base::Message> {
        let (status, words) = failure.answer()?;
        if !MENDABLE.contains(&status)
            || matches!(failure, Failure::Overflow(_) | Failure::Login(_))
        {
            return None;
        }
        let max_output = options::max_output(&self.target, sent.thinking);
        let change = self.mends.mend(&words, sent, max_output)?;
        Some(msg!(
            "mend.sent_again",
            name = self.target.provider.name,
            change = change,
            words = words
        ))
    }
}

/// Why the request goes again, and after how long. Gives the failure back if it is final.
fn next_try(
    failure: Failure,
    retries: u32,
    is_patient: bool,
) -> Result<(String, Duration), Failure> {
    // A rate limit is no outage. A run waits for it by itself, with no agent at work.
    let waits_it_out = is_patient && failure.answer().is_none_or(|(status, _)| status != 429);
    let (why, wait) = match failure {
        Failure::Busy { why, wait } if retries < RETRIES => (why, wait),
        Failure::Busy { why, wait } if waits_it_out => (why, wait.max(Some(backoff(retries)))),
        Failure::CutShort(why) if retries < RETRIES => (why, None),
        Failure::Unreachable(why) if retries < FEW_RETRIES || waits_it_out => (why, None),
        Failure::Empty(why) if retries < FEW_RETRIES => (why, None),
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
    Ok((
        why.in_english()
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned(),
        wait,
    ))
}

/// Doubles each time, with up to a quarter more so that clients do not all return at once.
fn backoff(retries: u32) -> Duration {
    let doubled = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(retries));
    doubled
        .min(LONGEST_BACKOFF)
        .mul_f64(1.0 + fastrand::f64() / 4.0)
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

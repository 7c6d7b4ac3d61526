//! One turn of any agent, from a prompt to its final answer: approvals, follow-ups and the clock.

use super::approval::Approver;
use super::powers::{Happening, Powers};
use super::transcript::Recorder;
use crate::agent::{
    Decision, Reply, Report, STARTUP_LIMIT, Session, ToolCall, ToolKind, ToolStatus,
};
use crate::capability::lock;
use crate::config::template::Template;
use crate::messages::{Meter, Piece};
use crate::reply::Rejection;
use crate::usage::Usage;
use crate::{t, text};
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use serde_json::{Value, json};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// How often one turn is continued after refused calls before the agent counts as stuck.
const REFUSAL_ROUNDS: u32 = 12;
/// How long a cancelled agent gets to say that it has stopped.
const CANCEL_GRACE: Duration = Duration::from_secs(2);

/// Why a turn gave no answer.
#[derive(Debug, Clone, PartialEq)]
pub enum Halt {
    TimedOut,
    /// `clean` if the agent confirmed it, and so can take another prompt.
    Cancelled {
        clean: bool,
    },
    Failed(String),
}

/// What the owner of a turn may want to journal.
pub enum Observed {
    Used(Usage),
    Steered(String),
    Opened(String),
    Said(String),
    /// An answer after which the agent is given a message that came meanwhile.
    Answered(String),
    /// A call has moved on, and whether it has succeeded.
    Called(String, bool),
    Planned(Vec<(String, bool)>),
}

pub struct Conversation<'a> {
    pub session: &'a mut Session,
    pub powers: &'a mut Powers,
    pub recorder: &'a mut Recorder,
    pub role: &'a str,
    pub approver: Approver,
    pub follow_up: &'a Template,
    /// The user's messages for the agent while it works.
    pub inbox: Option<&'a mut mpsc::UnboundedReceiver<String>>,
    pub cancel: &'a CancellationToken,
    /// Once it is pulled, the agent may end its reply but starts nothing more.
    pub brake: Option<&'a CancellationToken>,
    /// The time left. It does not run while a person is being asked.
    pub time: Option<Duration>,
    /// devdeck reads the final message, so a follow-up has to ask for it again in full.
    pub wants_answer: bool,
    /// The agent's text is JSON for devdeck, and is not shown.
    pub hides_text: bool,
    pub observe: &'a mut (dyn FnMut(Observed) + Send),
}

/// What has to be told to the agent after it ends its turn.
#[derive(Default)]
struct Untold {
    refusals: Vec<Value>,
    messages: Vec<String>,
    /// Of its sub-agents.
    results: Vec<String>,
    steering: usize,
}

struct Asked {
    call: ToolCall,
    answer: oneshot::Sender<Decision>,
    carries_reason: bool,
}

type Questions = FuturesUnordered<BoxFuture<'static, Option<(Asked, Decision)>>>;

impl Conversation<'_> {
    /// The agent's final message, as a `T`. One that cannot be read is asked for once more.
    pub async fn typed<T>(
        &mut self,
        prompt: String,
        parse: fn(&str) -> Result<T, Rejection>,
    ) -> Result<Result<T, Rejection>, Halt> {
        let rejection = match parse(&self.say(prompt).await?) {
            Ok(value) => return Ok(Ok(value)),
            Err(rejection) => rejection,
        };
        self.recorder
            .record(Piece::Notice(t!("agent.asking_again", why = rejection)))
            .await;
        let again = self.follow_up(&Untold::default(), Some(&rejection))?;
        Ok(parse(&self.say(again).await?))
    }

    pub async fn say(&mut self, mut prompt: String) -> Result<String, Halt> {
        if !prompt.starts_with('/') {
            prompt += &self
                .powers
                .reminders(&self.approver)
                .unwrap_or_else(|problem| {
                    self.approver.ui.error(problem);
                    String::new()
                });
        }
        let mut refusal_rounds = 0;
        let ended = loop {
            let mut untold = Untold::default();
            let reply = match self.exchange(prompt, &mut untold).await {
                Ok(reply) => reply,
                Err(halt) => {
                    if !untold.messages.is_empty() {
                        self.recorder
                            .record(Piece::Notice(t!("agent.unheard")))
                            .await;
                    }
                    break Err(halt);
                }
            };
            refusal_rounds += u32::from(!untold.refusals.is_empty());
            (!untold.messages.is_empty())
                .then(|| (self.observe)(Observed::Answered(reply.text.clone())));
            untold.messages.extend(self.switch_model().await);
            untold.results = self.powers.results();
            if untold.refusals.is_empty() && untold.messages.is_empty() && untold.results.is_empty()
            {
                break if reply.cancelled {
                    Err(Halt::Failed(t!("agent.gave_up")))
                } else {
                    Ok(reply.text)
                };
            } else if refusal_rounds > REFUSAL_ROUNDS && !untold.refusals.is_empty() {
                break Err(Halt::Failed(t!(
                    "agent.keeps_asking",
                    call = untold.refusals[0]["call"].as_str().unwrap_or_default()
                )));
            }
            prompt = match self.follow_up(&untold, None) {
                Ok(prompt) => self.approver.workspace.settings.secrets().hide(prompt),
                Err(halt) => break Err(halt),
            };
            self.recorder.record(Piece::End).await;
        };
        self.powers
            .wind_down()
            .await
            .into_iter()
            .for_each(|usage| (self.observe)(Observed::Used(usage)));
        self.recorder.record(Piece::End).await;
        ended
    }

    /// If the agent has asked for another model, what it is told about that.
    async fn switch_model(&mut self) -> Option<String> {
        self.session.configure(self.powers.wanted_model()?);
        let configured = async {
            loop {
                let report = self.session.next().await?;
                self.powers.hear(&report);
                if let Report::Configured(configured) = report {
                    return Some(configured);
                }
            }
        };
        let told =
            match tokio::time::timeout(STARTUP_LIMIT, self.cancel.run_until_cancelled(configured))
                .await
                .ok()???
            {
                Ok(identity) => {
                    self.approver
                        .ui
                        .meter(self.role, Meter::Identity(identity.clone()));
                    t!(
                        "power.switched",
                        model = identity.full_model().unwrap_or_default()
                    )
                }
                Err(why) => t!("power.not_switched", why = why),
            };
        self.recorder.record(Piece::Notice(told.clone())).await;
        Some(told)
    }

    fn follow_up(&self, untold: &Untold, rejection: Option<&str>) -> Result<String, Halt> {
        let values = json!({"refusals": untold.refusals, "results": untold.results, "messages": untold.messages, "rejection": rejection, "wants_answer": self.wants_answer});
        self.follow_up
            .render(values)
            .map_err(|problem| Halt::Failed(problem.to_string()))
    }

    async fn exchange(&mut self, prompt: String, untold: &mut Untold) -> Result<Reply, Halt> {
        let brake = self.brake;
        let is_braked = || brake.is_some_and(CancellationToken::is_cancelled);
        if is_braked() {
            return Err(Halt::Cancelled { clean: true });
        }
        self.session.prompt(prompt);
        let (mut questions, mut speed, mut reply) = (
            Questions::new(),
            Speed {
                asked: Some(Instant::now()),
                ..Speed::default()
            },
            None,
        );
        let mut clock = Instant::now();
        let halt = loop {
            // With nothing else to tell the agent, its turn lasts until its sub-agents have ended.
            let waits = untold.refusals.is_empty()
                && untold.messages.is_empty()
                && self.powers.has_children_at_work();
            if let Some(reply) = reply
                .take_if(|reply: &mut Reply| untold.steering == 0 && (!waits || reply.cancelled))
            {
                return Ok(reply);
            }
            let waits_for_person = !questions.is_empty();
            let deadline = self
                .time
                .filter(|_| !waits_for_person)
                .map(|left| clock + left);
            let woken = tokio::select! {
                biased;
                () = self.cancel.cancelled() => break Halt::Cancelled { clean: false },
                () = until(deadline) => break Halt::TimedOut,
                Some(answered) = questions.next() => Woken::Answered(answered),
                Some(message) = receive(&mut self.inbox) => Woken::Message(message),
                happening = self.powers.next() => Woken::Power(happening),
                report = self.session.next() => Woken::Report(report),
            };
            let spent = std::mem::replace(&mut clock, Instant::now()).elapsed();
            self.time = self.time.map(|left| {
                if waits_for_person {
                    left
                } else {
                    left.saturating_sub(spent)
                }
            });
            if let Woken::Report(Some(report)) = &woken {
                self.powers.hear(report);
            }
            match woken {
                Woken::Answered(Some((asked, decision))) => {
                    self.decide(asked, decision, untold).await
                }
                Woken::Answered(None) | Woken::Power(Happening::ChildEnded) => {}
                Woken::Power(Happening::Used(usage)) => (self.observe)(Observed::Used(usage)),
                Woken::Power(Happening::Called(call)) => {
                    if let Some((call, answer)) = self.powers.take(call, &self.approver, brake) {
                        self.permit(
                            Asked {
                                call,
                                answer,
                                carries_reason: true,
                            },
                            &mut questions,
                            untold,
                        )
                        .await;
                    }
                }
                Woken::Message(message) => {
                    (self.observe)(Observed::Steered(message.clone()));
                    self.recorder.record(Piece::User(message.clone())).await;
                    untold.steering += 1;
                    self.session.steer(message);
                }
                Woken::Report(Some(Report::Permission { .. } | Report::Tool(_))) if is_braked() => {
                    break Halt::Cancelled { clean: false };
                }
                Woken::Report(None) => return Err(Halt::Failed(t!("agent.gone"))),
                Woken::Report(Some(Report::Ended(ended))) => {
                    reply = Some(ended.map_err(Halt::Failed)?)
                }
                Woken::Report(Some(Report::Permission {
                    call,
                    answer,
                    carries_reason,
                })) => {
                    self.permit(
                        Asked {
                            call,
                            answer,
                            carries_reason,
                        },
                        &mut questions,
                        untold,
                    )
                    .await
                }
                Woken::Report(Some(Report::Steered { text, heard })) => {
                    untold.steering = untold.steering.saturating_sub(1);
                    if !heard {
                        untold.messages.push(text);
                        self.recorder
                            .record(Piece::Notice(t!("agent.queued")))
                            .await;
                    }
                }
                Woken::Report(Some(report)) => self.show(report, &mut speed).await,
            }
        };
        // Some agents wait for their open questions to be answered before they take a cancel.
        drop(questions);
        let clean = reply.is_some() || self.wind_down().await;
        Err(if halt == Halt::TimedOut {
            halt
        } else {
            Halt::Cancelled { clean }
        })
    }

    /// Cancels the turn and hears it out, since its usage comes at its end.
    async fn wind_down(&mut self) -> bool {
        self.session.cancel();
        let hear_out = async {
            loop {
                match self.session.next().await {
                    None => break,
                    Some(ended @ Report::Ended(_)) => break self.powers.hear(&ended),
                    Some(report) => self.show(report, &mut Speed::default()).await,
                }
            }
        };
        let clean = tokio::time::timeout(CANCEL_GRACE, hear_out).await.is_ok();
        if !clean {
            self.show(Report::Used(Usage::UNREPORTED), &mut Speed::default())
                .await;
        }
        clean
    }

    async fn permit(&mut self, asked: Asked, questions: &mut Questions, untold: &mut Untold) {
        match self.approver.rule(&asked.call) {
            Ok(decision) => self.decide(asked, decision, untold).await,
            Err(why) => questions.push(Box::pin(ask_person(self.approver.clone(), asked, why))),
        }
    }

    async fn decide(&mut self, asked: Asked, decision: Decision, untold: &mut Untold) {
        if let Decision::Refuse(reason) = &decision {
            let call = text::headline(&self.relative(asked.call).summary(), 200);
            self.recorder
                .record(Piece::Notice(t!(
                    "permit.refusal",
                    call = call,
                    reason = reason
                )))
                .await;
            if !asked.carries_reason {
                untold
                    .refusals
                    .push(json!({"call": call, "reason": reason}));
            }
        }
        // An agent that stopped waiting needs no answer.
        let _ = asked.answer.send(decision);
    }

    fn relative(&self, mut call: ToolCall) -> ToolCall {
        let root = format!("{}/", self.approver.guard.root().display());
        call.paths
            .iter_mut()
            .for_each(|path| *path = path.strip_prefix(&root).unwrap_or(path).to_owned());
        call
    }

    async fn show(&mut self, report: Report, speed: &mut Speed) {
        let (ui, role) = (self.approver.ui.clone(), self.role);
        let meter = |meter| ui.meter(role, meter);
        speed
            .first_token(&report)
            .into_iter()
            .for_each(|wait| meter(Meter::FirstToken(wait.as_millis() as u64)));
        if let Report::Text(text) | Report::Thinking(text) = &report {
            speed
                .count(text)
                .into_iter()
                .for_each(|per_second| meter(Meter::Streaming(per_second)));
        }
        match report {
            Report::Text(_) if self.hides_text => {}
            Report::Text(text) => {
                (self.observe)(Observed::Said(text.clone()));
                self.recorder.record(Piece::Text(text)).await
            }
            Report::Plan(entries) => (self.observe)(Observed::Planned(entries)),
            Report::Thinking(text) => self.recorder.record(Piece::Thinking(text)).await,
            Report::Notice(text) => self.recorder.record(Piece::Notice(text)).await,
            Report::Tool(call) => {
                *speed = Speed {
                    asked: (call.status != ToolStatus::Running).then(Instant::now),
                    ..Speed::default()
                };
                if (call.kind, call.status) == (ToolKind::Edit, ToolStatus::Done) {
                    *lock(&self.approver.workspace.project.hub.author) = self.powers.model();
                }
                let call = self.relative(call);
                (self.observe)(Observed::Called(
                    text::headline(&call.summary(), 200),
                    call.status == ToolStatus::Done,
                ));
                self.recorder.record(Piece::Tool(Box::new(call))).await;
            }
            Report::Used(usage) => {
                (self.observe)(Observed::Used(usage));
                meter(Meter::Used(usage));
            }
            Report::Identity(identity) => meter(Meter::Identity(identity)),
            Report::Opened(id) => (self.observe)(Observed::Opened(id)),
            Report::Window(window) => meter(Meter::Window(window)),
            Report::FirstToken(wait) => meter(Meter::FirstToken(wait.as_millis() as u64)),
            // A reply that came in one burst says nothing about the model's speed.
            Report::Generated { tokens, time } if time > Duration::from_millis(250) => {
                meter(Meter::Generated {
                    tokens,
                    seconds: time.as_secs_f64(),
                })
            }
            Report::Generated { .. }
            | Report::Permission { .. }
            | Report::Steered { .. }
            | Report::Configured(_)
            | Report::Ended(_) => {}
        }
    }
}

enum Woken {
    Answered(Option<(Asked, Decision)>),
    Message(String),
    Power(Happening),
    Report(Option<Report>),
}

async fn ask_person(
    approver: Approver,
    mut asked: Asked,
    why: crate::guard::Concern,
) -> Option<(Asked, Decision)> {
    let decision = tokio::select! {
        decision = approver.ask(&asked.call, why, asked.carries_reason) => decision,
        () = asked.answer.closed() => return None,
    };
    Some((asked, decision))
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

async fn receive(inbox: &mut Option<&mut mpsc::UnboundedReceiver<String>>) -> Option<String> {
    inbox.as_mut()?.recv().await
}

/// Estimates the wait for the first token, and tokens per second while text streams.
#[derive(Default)]
struct Speed {
    /// When the model was last given something to answer, if it has not begun.
    asked: Option<Instant>,
    since: Option<Instant>,
    tokens: f64,
    reported: Duration,
}

impl Speed {
    fn first_token(&mut self, report: &Report) -> Option<Duration> {
        match report {
            Report::Text(_) | Report::Thinking(_) => self.asked.take().map(|asked| asked.elapsed()),
            // The agent has only now started.
            Report::Identity(_) => self
                .asked
                .as_mut()
                .map(|asked| *asked = Instant::now())
                .and(None),
            _ => None,
        }
    }

    /// A new figure, at most twice a second. The first piece only starts the clock, so a reply that
    /// comes in one burst gives none.
    fn count(&mut self, text: &str) -> Option<f64> {
        let Some(since) = self.since else {
            self.since = Some(Instant::now());
            return None;
        };
        // About four ASCII characters make a token; other scripts take about one each.
        self.tokens += text
            .chars()
            .map(|c| if c.is_ascii() { 0.25 } else { 1.0 })
            .sum::<f64>();
        let elapsed = since.elapsed();
        (elapsed > self.reported + Duration::from_millis(500)).then(|| {
            self.reported = elapsed;
            self.tokens / elapsed.as_secs_f64()
        })
    }
}

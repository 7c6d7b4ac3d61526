//! One turn of any agent, from a prompt to its final answer: approvals, follow-ups and the clock.

mod showing;
mod stopping;

use super::approval::{Approver, FirstRuling};
use super::attachments::{self, Attachments};
use super::pace::Pace;
use super::speed::Speed;
use super::tools::{AgentTools, ToolEvent};
use crate::agent::{
    AgentCommand, Decision, Doing, Identity, Reply, Report, STARTUP_LIMIT, Session, ToolCall,
};
use crate::base::reply::Rejection;
use crate::base::usage::Usage;
use crate::base::{Message, ToMessage, msg, text};
use crate::config::template::Template;
use crate::guard::Concern;
use crate::project::transcript::Recorder;
use crate::protocol::{Meter, TranscriptItem};
use crate::sys::process::Launch;
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// How often one turn is continued after refused calls before the agent counts as stuck.
const REFUSAL_ROUNDS: u32 = 12;

/// Why a turn gave no answer.
#[derive(Debug, Clone, PartialEq)]
pub enum Halt {
    TimedOut,
    /// `clean` if the agent confirmed it, and so can take another prompt.
    Cancelled {
        clean: bool,
    },
    Failed(Message),
}

/// How the user holds a turn without ending it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Hold {
    Stop,
    /// Stops it only to give it a message that waits.
    Deliver,
    /// With nothing to add. A message goes on too.
    GoOn,
}

/// What the owner of a turn may want to journal.
pub enum Observed {
    Used(Usage),
    Steered(String),
    Opened(String),
    /// The agent has listed its own `/` commands.
    Commands(Vec<AgentCommand>),
    Said(String),
    /// An answer after which the agent is given a message that came meanwhile.
    Answered(String),
    /// A call has moved on.
    Called {
        summary: String,
        has_succeeded: bool,
    },
    Planned(Vec<(String, bool)>),
}

pub struct Conversation<'a> {
    pub session: &'a mut Session,
    pub tools: &'a mut AgentTools,
    pub recorder: &'a mut Recorder,
    pub role: &'a str,
    pub approver: Approver,
    pub follow_up: &'a Template,
    /// The user's messages for the agent while it works.
    pub inbox: Option<&'a mut mpsc::UnboundedReceiver<String>>,
    pub holds: Option<&'a mut mpsc::UnboundedReceiver<Hold>>,
    pub cancel: &'a CancellationToken,
    /// Once it is cancelled, the agent may end its reply but starts nothing more.
    pub budget_stop: Option<&'a CancellationToken>,
    /// The time left. It does not run while a person is being asked.
    pub time: Option<Duration>,
    /// devdeck reads the final message, so a follow-up has to ask for it again in full.
    pub wants_answer: bool,
    /// The agent's text is JSON for devdeck, and is not shown.
    pub hides_text: bool,
    pub observe: &'a mut (dyn FnMut(Observed) + Send),
}

/// What has to be told to the agent after it ends its reply.
#[derive(Default)]
struct FollowUp {
    refusals: Vec<Refusal>,
    messages: Vec<String>,
    /// Of its sub-agents.
    results: Vec<String>,
    /// After a stop, what takes the task up again. It is no part of the template, because a user's
    /// own would leave it out.
    opening: Option<String>,
}

#[derive(Serialize)]
struct Refusal {
    call: String,
    reason: String,
}

/// A call that waits for a decision.
struct Request {
    call: ToolCall,
    answer: oneshot::Sender<Decision>,
    /// The agent hears a refusal's reason with the decision, and needs no follow-up.
    carries_reason: bool,
}

/// One prompt, until its reply.
#[derive(Default)]
struct Exchange {
    follow_up: FollowUp,
    /// Each gives nothing if the agent stops waiting for it.
    questions: FuturesUnordered<BoxFuture<'static, Option<(Request, Decision)>>>,
    /// Messages of which the agent has not yet said whether it has them, oldest first.
    unconfirmed: Vec<String>,
    speed: Speed,
    pace: Pace,
    /// The model has said or called something.
    has_begun: bool,
    reply: Option<Reply>,
}

/// What ends an exchange before its reply.
#[derive(PartialEq)]
enum Cut {
    Cancelled,
    TimedOut,
    Stopped,
}

enum Woken {
    Answered(Option<(Request, Decision)>),
    Message(String),
    Hold(Hold),
    Tool(ToolEvent),
    Report(Option<Report>),
}

impl Exchange {
    /// Of the user's, that the agent does not have yet.
    fn has_message(&self) -> bool {
        !self.unconfirmed.is_empty() || !self.follow_up.messages.is_empty()
    }
}

impl FollowUp {
    fn is_empty(&self) -> bool {
        self.refusals.is_empty()
            && self.messages.is_empty()
            && self.results.is_empty()
            && self.opening.is_none()
    }
}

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
            .notice(msg!("agent.asking_again", why = rejection))
            .await;
        let again = self.render(&FollowUp::default(), Some(&rejection))?;
        Ok(parse(&self.say(again).await?))
    }

    /// Gives the agent's final message.
    pub async fn say(&mut self, mut prompt: String) -> Result<String, Halt> {
        let project = &self.approver.workspace.project;
        let _installs = project.shared_installs(&Launch {
            folder: project.root().to_owned(),
            ..Launch::default()
        });
        if !prompt.starts_with('/') {
            match self.tools.reminders(&self.approver) {
                Ok(reminders) => prompt += &reminders,
                Err(problem) => self.approver.services.events.error(problem),
            }
        }
        self.tools.pauses.begin_turn();
        let ended = self.talk(prompt).await;
        self.tools.pauses.end_turn().await;
        for usage in self.tools.wind_down().await {
            (self.observe)(Observed::Used(usage));
        }
        self.recorder.record(TranscriptItem::End).await;
        ended
    }

    /// Prompts the agent for as long as there is something that it has not been told.
    async fn talk(&mut self, mut prompt: String) -> Result<String, Halt> {
        let mut refusal_rounds = 0;
        loop {
            let mut exchange = Exchange::default();
            let replied = self.exchange(prompt, &mut exchange).await;
            exchange.questions.clear();
            let mut follow_up = exchange.follow_up;
            follow_up.messages.extend(exchange.unconfirmed);
            if !follow_up.messages.is_empty() {
                self.show_messages(&follow_up.messages).await;
                match &replied {
                    Ok(reply) => (self.observe)(Observed::Answered(reply.text.clone())),
                    Err(_) => self.recorder.notice(msg!("agent.unheard")).await,
                }
            }
            let reply = replied?;
            let attached = self.attached_to(&follow_up.messages.join("\n"));
            follow_up.messages.extend(self.switch_model().await);
            follow_up.results = self.tools.results();
            if follow_up.is_empty() {
                return if reply.cancelled {
                    Err(Halt::Failed(msg!("agent.gave_up")))
                } else {
                    Ok(reply.text)
                };
            }
            if let Some(refusal) = follow_up.refusals.first() {
                refusal_rounds += 1;
                if refusal_rounds > REFUSAL_ROUNDS {
                    return Err(Halt::Failed(msg!(
                        "agent.keeps_asking",
                        call = refusal.call
                    )));
                }
            }
            prompt = self
                .approver
                .workspace
                .hide_keys(self.render(&follow_up, None)? + &attached.text);
            self.session.attach(attached.images);
            self.recorder.record(TranscriptItem::End).await;
        }
    }

    /// If the agent has asked for another model, what it is told about that.
    async fn switch_model(&mut self) -> Option<String> {
        self.session.configure(self.tools.wanted_model()?);
        let cancel = self.cancel;
        let answering = cancel.run_until_cancelled(self.next_configuration());
        // An agent that does not answer is found out by the next prompt.
        let Ok(Some(Some(configured))) = tokio::time::timeout(STARTUP_LIMIT, answering).await
        else {
            return None;
        };
        let outcome = match configured {
            Ok(identity) => {
                let model = identity.full_model().unwrap_or_default();
                self.meter(Meter::Identity(identity));
                msg!("power.switched", model = model)
            }
            Err(why) => msg!("power.not_switched", why = why),
        };
        self.recorder.notice(outcome.clone()).await;
        Some(outcome.to_string())
    }

    async fn next_configuration(&mut self) -> Option<Result<Identity, Message>> {
        loop {
            let report = self.session.next().await?;
            self.tools.note(&report).await;
            if let Report::Configured(configured) = report {
                return Some(configured);
            }
        }
    }

    fn render(&self, follow_up: &FollowUp, rejection: Option<&Rejection>) -> Result<String, Halt> {
        let values = json!({
            "refusals": follow_up.refusals,
            "results": follow_up.results,
            "messages": follow_up.messages,
            "rejection": rejection.map(Message::in_english),
            "wants_answer": self.wants_answer,
        });
        let rendered = self.follow_up.render(values);
        let rest = rendered.map_err(|problem| Halt::Failed(problem.to_message()))?;
        Ok(match &follow_up.opening {
            Some(opening) => format!("{opening}\n\n{rest}").trim_end().to_owned(),
            None => rest,
        })
    }

    fn is_over_budget(&self) -> bool {
        self.budget_stop
            .is_some_and(CancellationToken::is_cancelled)
    }

    async fn exchange(&mut self, prompt: String, exchange: &mut Exchange) -> Result<Reply, Halt> {
        if self.is_over_budget() {
            return Err(Halt::Cancelled { clean: true });
        }
        self.session.prompt(prompt.clone());
        let doing = if self.session.has_started() {
            Doing::Waiting
        } else {
            Doing::Starting
        };
        self.announce(doing, exchange).await;
        exchange.speed = Speed::waiting();
        let mut clock = Instant::now();
        let cut = loop {
            if let Some(reply) = self.finished_reply(exchange) {
                return Ok(reply);
            }
            let waits_for_person = !exchange.questions.is_empty();
            let deadline = if waits_for_person {
                None
            } else {
                self.time.map(|left| clock + left)
            };
            let woken = tokio::select! {
                biased;
                () = self.cancel.cancelled() => break Cut::Cancelled,
                () = until(deadline) => break Cut::TimedOut,
                Some(answered) = exchange.questions.next() => Woken::Answered(answered),
                Some(hold) = receive(&mut self.holds) => Woken::Hold(hold),
                Some(message) = receive(&mut self.inbox) => Woken::Message(message),
                event = self.tools.next() => Woken::Tool(event),
                report = self.session.next() => Woken::Report(report),
            };
            if !waits_for_person && let Some(left) = &mut self.time {
                *left = left.saturating_sub(clock.elapsed());
            }
            clock = Instant::now();
            match woken {
                Woken::Hold(Hold::Stop) => break Cut::Stopped,
                Woken::Hold(Hold::Deliver) if exchange.has_message() => break Cut::Stopped,
                _ => {}
            }
            if let Woken::Report(Some(report)) = &woken {
                self.tools.note(report).await;
                if matches!(report, Report::Permission { .. } | Report::Tool(_))
                    && self.is_over_budget()
                {
                    break Cut::Cancelled;
                }
            }
            self.handle(woken, exchange).await?;
        };
        // Some agents wait for their open questions to be answered before they take a cancel.
        exchange.questions.clear();
        if cut == Cut::Stopped {
            return self.hold(prompt, exchange).await;
        }
        let clean = self.cancel_agent(exchange).await;
        Err(if cut == Cut::TimedOut {
            Halt::TimedOut
        } else {
            Halt::Cancelled { clean }
        })
    }

    /// With nothing else to tell the agent, its turn lasts until its sub-agents have ended.
    fn finished_reply(&self, exchange: &mut Exchange) -> Option<Reply> {
        let awaits_sub_agents =
            exchange.follow_up.is_empty() && self.tools.has_sub_agents_at_work();
        let is_confirmed = exchange.unconfirmed.is_empty();
        exchange
            .reply
            .take_if(|reply| is_confirmed && (reply.cancelled || !awaits_sub_agents))
    }

    async fn handle(&mut self, woken: Woken, exchange: &mut Exchange) -> Result<(), Halt> {
        match woken {
            Woken::Answered(Some((request, decision))) => {
                if let Some(call) = exchange.pace.restart_call(&request.call.id) {
                    self.show_call(call).await;
                }
                self.decide(request, decision, exchange).await;
            }
            Woken::Answered(None) | Woken::Hold(_) | Woken::Tool(ToolEvent::SubAgentEnded) => {}
            Woken::Tool(ToolEvent::Used(usage)) => (self.observe)(Observed::Used(usage)),
            Woken::Tool(ToolEvent::Called(call)) => {
                if let Some((call, answer)) =
                    self.tools.take(call, &self.approver, self.budget_stop)
                {
                    self.permit(
                        Request {
                            call,
                            answer,
                            carries_reason: true,
                        },
                        exchange,
                    )
                    .await;
                }
            }
            Woken::Message(message) => self.steer(message, exchange).await,
            Woken::Report(None) => return Err(Halt::Failed(msg!("agent.gone"))),
            Woken::Report(Some(Report::Ended(ended))) => {
                exchange.reply = Some(ended.map_err(Halt::Failed)?);
            }
            Woken::Report(Some(Report::Permission {
                call,
                answer,
                carries_reason,
            })) => {
                self.permit(
                    Request {
                        call,
                        answer,
                        carries_reason,
                    },
                    exchange,
                )
                .await;
            }
            Woken::Report(Some(Report::Steered { text, heard })) => {
                if !heard && exchange.reply.is_none() {
                    self.recorder.notice(msg!("agent.queued")).await;
                }
                self.confirm(text, heard, exchange).await;
            }
            Woken::Report(Some(Report::Dialog { form, answer })) => {
                self.put_to_user(form, answer, exchange).await;
            }
            Woken::Report(Some(report)) => self.show(report, exchange).await,
        }
        Ok(())
    }

    /// A message with an image waits for the follow-up, since only a prompt can carry one.
    async fn steer(&mut self, message: String, exchange: &mut Exchange) {
        (self.observe)(Observed::Steered(message.clone()));
        let attached = self.attached_to(&message);
        if attached.images.is_empty() {
            self.session.steer(format!("{message}{}", attached.text));
            exchange.unconfirmed.push(message);
        } else {
            self.recorder.notice(msg!("attach.waits")).await;
            exchange.follow_up.messages.push(message);
        }
    }

    fn attached_to(&self, message: &str) -> Attachments {
        let workspace = &self.approver.workspace;
        let mut attached = attachments::of(message, &workspace.project);
        attached.text = workspace.hide_keys(attached.text);
        attached
    }

    async fn permit(&mut self, request: Request, exchange: &mut Exchange) {
        match self.approver.rule(&request.call) {
            FirstRuling::Decided(decision) => self.decide(request, decision, exchange).await,
            FirstRuling::Open(concern) => {
                exchange
                    .questions
                    .push(Box::pin(ask(self.approver.clone(), request, concern)));
            }
        }
    }

    async fn decide(&mut self, request: Request, decision: Decision, exchange: &mut Exchange) {
        self.tools.pauses.decided(&request.call).await;
        if let Decision::Refuse(reason) = &decision {
            let call = text::headline(&self.relative(request.call).summary(), 200);
            self.recorder
                .notice(msg!("permit.refusal", call = call, reason = reason))
                .await;
            if let Some(words) = Approver::users_reason(reason) {
                let said = msg!("permit.refused_for_run", call = call, reason = words);
                (self.observe)(Observed::Steered(said.in_english()));
            }
            if !request.carries_reason {
                exchange.follow_up.refusals.push(Refusal {
                    call,
                    reason: reason.clone(),
                });
            }
        }
        // An agent that stopped waiting needs no answer.
        let _ = request.answer.send(decision);
    }

    fn relative(&self, mut call: ToolCall) -> ToolCall {
        let root = format!("{}/", self.approver.guard.root().display());
        for path in &mut call.paths {
            if let Some(inside) = path.strip_prefix(&root) {
                *path = inside.to_owned();
            }
        }
        call
    }

    fn meter(&self, meter: Meter) {
        self.approver.services.events.meter(self.role, meter);
    }
}

async fn ask(
    approver: Approver,
    mut request: Request,
    concern: Concern,
) -> Option<(Request, Decision)> {
    let decision = tokio::select! {
        decision = approver.ask(&request.call, concern, request.carries_reason) => decision,
        () = request.answer.closed() => return None,
    };
    Some((request, decision))
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

async fn receive<T>(inbox: &mut Option<&mut mpsc::UnboundedReceiver<T>>) -> Option<T> {
    inbox.as_mut()?.recv().await
}

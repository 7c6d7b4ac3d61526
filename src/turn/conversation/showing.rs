//! What the user sees of a turn: the agent's reports, as transcript items and figures.

use super::{Conversation, Exchange, Observed};
use crate::agent::{Doing, Report, ToolCall, ToolKind, ToolStatus};
use crate::base::form::{Form, Response};
use crate::base::msg;
use crate::base::text;
use crate::protocol::{Meter, TranscriptItem};
use crate::turn::hunks;
use crate::turn::speed::Speed;
use std::time::Duration;
use tokio::sync::oneshot;

/// A reply that came faster came in one burst, and says nothing about the model's speed.
const SHORTEST_GENERATION: Duration = Duration::from_millis(250);

impl Conversation<'_> {
    pub(super) async fn announce(&mut self, doing: Doing, exchange: &mut Exchange) {
        if let Some(pulse) = exchange.pace.pulse(doing) {
            self.recorder.record(TranscriptItem::Pulse(pulse)).await;
        }
    }

    /// A message enters the transcript when the agent has it. One that it did not take waits for
    /// the follow-up.
    pub(super) async fn confirm(&mut self, text: String, heard: bool, exchange: &mut Exchange) {
        // What the agent was sent has the message's files at its end.
        let is_it = |message: &String| {
            let files = text.strip_prefix(message.as_str());
            files.is_some_and(|files| files.is_empty() || files.starts_with("\n\n"))
        };
        let Some(at) = exchange.unconfirmed.iter().position(is_it) else {
            return;
        };
        let text = exchange.unconfirmed.remove(at);
        if heard {
            self.show_messages(&[text]).await;
        } else {
            exchange.follow_up.messages.push(text);
        }
    }

    /// With nobody to ask, the agent is told no.
    pub(super) async fn put_to_user(
        &mut self,
        form: Form,
        mut answer: oneshot::Sender<Response>,
        exchange: &mut Exchange,
    ) {
        let events = self.approver.services.events.clone();
        if !events.attended {
            let title = form.fields.first().map_or("", |field| &field.label);
            return self
                .recorder
                .notice(msg!("agent.dialog_dismissed", title = title))
                .await;
        }
        exchange.questions.push(Box::pin(async move {
            let response = tokio::select! {
                response = events.ask(form, |_| {}) => response,
                () = answer.closed() => return None,
            };
            // An agent that stopped waiting needs no answer.
            let _ = answer.send(response);
            None
        }));
    }

    pub(super) async fn show_messages(&mut self, messages: &[String]) {
        for message in messages {
            self.recorder
                .record(TranscriptItem::User(message.clone()))
                .await;
            for notice in self.attached_to(message).notices {
                self.recorder.notice(notice).await;
            }
        }
    }

    pub(super) async fn show(&mut self, mut report: Report, exchange: &mut Exchange) {
        exchange.has_begun |= matches!(
            report,
            Report::Text(_) | Report::Thinking(_) | Report::Tool(_)
        );
        let doing = exchange.pace.follow(&mut report);
        self.record(report, &mut exchange.speed).await;
        if let Some(doing) = doing {
            self.announce(doing, exchange).await;
        }
    }

    async fn record(&mut self, report: Report, speed: &mut Speed) {
        if let Report::Text(text) | Report::Thinking(text) = &report {
            if let Some(wait) = speed.end_wait() {
                self.meter(Meter::FirstToken(wait.as_millis() as u64));
            }
            if let Some(per_second) = speed.count(text) {
                self.meter(Meter::Streaming(per_second));
            }
        }
        match report {
            Report::Text(_) if self.hides_text => {}
            Report::Text(text) => {
                (self.observe)(Observed::Said(text.clone()));
                self.recorder.record(TranscriptItem::Text(text)).await;
            }
            Report::Plan(entries) => (self.observe)(Observed::Planned(entries)),
            Report::Thinking(text) => self.recorder.record(TranscriptItem::Thinking(text)).await,
            Report::Notice(notice) => self.recorder.notice(notice).await,
            Report::Tool(call) => {
                *speed = if call.status == ToolStatus::Running {
                    Speed::default()
                } else {
                    Speed::waiting()
                };
                self.show_call(call).await;
            }
            Report::Used(usage) => {
                (self.observe)(Observed::Used(usage));
                self.meter(Meter::Used(usage));
            }
            Report::Identity(identity) => {
                speed.restart_wait();
                self.meter(Meter::Identity(identity));
            }
            Report::Opened(id) => (self.observe)(Observed::Opened(id)),
            Report::Commands(listed) => (self.observe)(Observed::Commands(listed)),
            Report::Window(window) => self.meter(Meter::Window(window)),
            Report::FirstToken(wait) => self.meter(Meter::FirstToken(wait.as_millis() as u64)),
            Report::Generated { tokens, time } if time > SHORTEST_GENERATION => {
                self.meter(Meter::Generated {
                    tokens,
                    seconds: time.as_secs_f64(),
                });
            }
            Report::Generated { .. }
            | Report::Doing(_)
            | Report::Permission { .. }
            | Report::Dialog { .. }
            | Report::Steered { .. }
            | Report::Configured(_)
            | Report::Ended(_) => {}
        }
    }

    pub(super) async fn show_call(&mut self, mut call: ToolCall) {
        let has_succeeded = call.status == ToolStatus::Done;
        if call.kind == ToolKind::Edit && has_succeeded {
            self.approver.services.tools.set_author(self.tools.model());
            hunks::place(&mut call, self.approver.guard.root());
            // What the file adds to the diff has not been through the agent's filtered output.
            call.diff = call
                .diff
                .map(|diff| self.approver.workspace.hide_keys(diff));
        }
        let call = self.relative(call);
        let summary = text::headline(&call.summary(), 200);
        (self.observe)(Observed::Called {
            summary,
            has_succeeded,
        });
        self.recorder
            .record(TranscriptItem::Tool(Box::new(call)))
            .await;
    }
}

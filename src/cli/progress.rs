//! A headless run as it goes: lines for people on standard error, JSON for programs on standard output.

use super::{history, output};
use crate::agent::{ToolCall, ToolStatus};
use crate::base::{Message, msg, t, text};
use crate::protocol::{self, Channel, TranscriptItem};
use crate::review::Verdict;
use crate::workflow::blind::TESTER;
use crate::workflow::family;
use crate::workflow::graph::GraphEvent;
use crate::workflow::{
    Ending, Event, GateResult, HostEvent, Outcome, Run, Status, Task, TurnEnd, Worked,
};
use serde_json::{Value, json};

pub struct Printer {
    json: bool,
    pub run: Option<Run>,
}

impl Printer {
    pub fn new(json: bool) -> Self {
        Self { json, run: None }
    }

    pub fn print(&mut self, event: protocol::Event) {
        match event {
            protocol::Event::RunOpened(run) => {
                output::progress(&t!(
                    "cli.started",
                    run = run.id(),
                    workflow = run.start.workflow,
                    title = run.start.title
                ));
                self.emit(
                    json!({"type": "started", "run": run.id(), "workflow": run.start.workflow}),
                );
                self.entered(&run);
                self.run = Some(*run);
            }
            protocol::Event::Wrote { entry, .. } | protocol::Event::RunMoved(entry) => {
                let Some(mut run) = self.run.take() else {
                    return;
                };
                for event in &entry.events {
                    run.apply_event(event, entry.at);
                    self.moved(&run, event);
                }
                self.run = Some(run);
            }
            protocol::Event::Said {
                channel,
                item: TranscriptItem::Notice(text) | TranscriptItem::Error(text),
            } => {
                match channel {
                    Channel::Chat => output::warning(&text),
                    Channel::Activity(_) | Channel::Child(_) | Channel::Hidden => {
                        output::progress(&textwrap::indent(&text.to_string(), "    "));
                    }
                }
                self.emit(json!({"type": "notice", "text": text.to_string()}));
            }
            protocol::Event::Child(child) if child.ended_at.is_some() => {
                let (label, status) = child.state.look();
                output::progress(&format!(
                    "    {} {}: {}",
                    status.glyph(),
                    t!("child.named", id = text::one_line(&child.id)),
                    t!(label)
                ));
                self.emit(json!({
                    "type": "sub_agent",
                    "id": child.id,
                    "state": child.state.name(),
                    "usage": child.usage,
                }));
            }
            protocol::Event::Said {
                channel: Channel::Child(_),
                ..
            } => {}
            protocol::Event::Said {
                item: TranscriptItem::Tool(call),
                ..
            } if call.status != ToolStatus::Running => self.tool_ended(&call),
            _ => {}
        }
    }

    fn emit(&self, value: Value) {
        if self.json {
            output::json(&value);
        }
    }

    fn tool_ended(&self, call: &ToolCall) {
        let status = if call.status == ToolStatus::Done {
            Status::Passed
        } else {
            Status::Failed
        };
        let summary = call.summary();
        output::progress(&format!(
            "    {} {}",
            status.glyph(),
            text::headline(&summary, 100)
        ));
        self.emit(json!({"type": "tool", "call": summary, "status": call.status}));
    }

    fn entered(&self, run: &Run) {
        let (Some(position), Some(step)) = (run.position(), run.step()) else {
            return;
        };
        output::progress(&format!("{} {}", Status::Running.glyph(), step.title()));
        self.emit(json!({
            "type": "step_started",
            "workflow": position.workflow,
            "step": position.step,
        }));
    }

    fn moved(&self, run: &Run, event: &Event) {
        let step = step_id(run);
        match event {
            Event::Entered { .. } => self.entered(run),
            Event::Due {
                task: Task::FinalGates,
            } if !run.final_gates().is_empty() => {
                output::progress(&format!(
                    "{} {}",
                    Status::Running.glyph(),
                    t!("run.final_gates")
                ));
            }
            Event::TurnStarted { role, .. } => {
                output::progress(&format!("  {} {role}", Status::Running.glyph()));
                self.emit(json!({"type": "turn_started", "step": step, "role": role}));
            }
            Event::TurnEnded { end, worked } => self.turn_ended(run, end, worked.as_deref()),
            Event::GateEnded { result } => self.gate_ended(run, result),
            Event::Reviewed { verdict, .. } => self.reviewed(run, verdict.as_ref()),
            Event::SetUp { .. } => print_last_activity(run),
            Event::Voided { files } => {
                print_last_activity(run);
                self.emit(json!({"type": "review_void", "step": step, "files": files}));
            }
            Event::Limited { until } => {
                self.emit(json!({"type": "waiting", "step": step, "until": until}));
            }
            Event::Host(event) => self.waited(event),
            Event::Child { child, event } => self.child_moved(run, *child, event),
            Event::Left { status } => {
                let left = run.last_position().map(|position| &position.step);
                self.emit(json!({"type": "step_ended", "step": left, "status": status}));
            }
            _ => {}
        }
    }

    fn child_moved(&self, run: &Run, at: usize, event: &GraphEvent) {
        let lines = family::children(run, true);
        let Some(line) = lines.get(at) else { return };
        let state = match event {
            GraphEvent::Crossed { .. } => return,
            GraphEvent::Seen(standing) if standing.question.is_none() => return,
            GraphEvent::Seen(_) => "asked",
            GraphEvent::Started { .. } => "started",
            GraphEvent::Resumed => "resumed",
            GraphEvent::Ended(_) => "ended",
            GraphEvent::Merging { .. } => "merging",
            GraphEvent::Clashed { .. } => "conflict",
            GraphEvent::SentBack => "sent_back",
            GraphEvent::Refused { .. } => "refused",
            GraphEvent::Landed { .. } => "landed",
            GraphEvent::Chosen { .. } => "won",
        };
        output::progress(&history::child_line(line));
        if matches!(
            event,
            GraphEvent::Ended(_) | GraphEvent::Clashed { .. } | GraphEvent::Refused { .. }
        ) && let Some(reason) = line.child.reasons.last()
        {
            output::progress(&textwrap::indent(&reason.to_string(), "    "));
        }
        self.emit(json!({"type": "child", "id": line.node.id, "run": line.child.run, "event": state, "status": line.status}));
    }

    fn waited(&self, event: &HostEvent) {
        match event {
            HostEvent::Asked(asking) if asking.needs_person() => {
                let question = text::headline(&asking.label, 200);
                let line = t!("cli.question", id = asking.id, question = question);
                output::progress(&format!("  {} {line}", Status::Waiting.glyph()));
                self.emit(json!({
                    "type": "question",
                    "id": asking.id,
                    "question": asking.text(),
                    "options": asking.option_labels(),
                }));
            }
            HostEvent::Answered { id, reply } if let Some(option) = reply.option => {
                self.emit(json!({"type": "answered", "id": id, "option": option + 1}));
            }
            HostEvent::Queued { reason } => {
                output::progress(&format!("  {} {reason}", Status::Queued.glyph()));
                self.emit(json!({"type": "queued", "reason": reason.to_string()}));
            }
            _ => {}
        }
    }

    fn turn_ended(&self, run: &Run, end: &TurnEnd, worked: Option<&Worked>) {
        let Some(activity) = run.activities.last() else {
            return;
        };
        let Some(turn) = activity.turn() else {
            return;
        };
        // A reviewer's line waits for its verdict.
        if !turn.reviews || activity.name == TESTER || activity.status != Status::Passed {
            print_last_activity(run);
        }
        let changes = worked.map_or(&[][..], |worked| &worked.changes);
        for change in changes {
            output::progress(&format!("    {}", history::file_line(change)));
        }
        self.emit(json!({
            "type": "turn_ended",
            "step": step_id(run),
            "role": activity.name,
            "result": json!(end)["how"],
            "files": changes.iter().map(history::file_json).collect::<Value>(),
            "usage": turn.usage,
        }));
    }

    fn gate_ended(&self, run: &Run, result: &GateResult) {
        print_last_activity(run);
        let lines: Vec<&str> = result.output.lines().collect();
        for line in &lines[lines.len().saturating_sub(12)..] {
            output::progress(&format!("    │ {}", text::head(line, 300)));
        }
        self.emit(json!({
            "type": if run.due == Task::Baseline { "baseline" } else { "gate" },
            "step": step_id(run),
            "gate": result.gate,
            "label": result.label,
            "status": result.status,
            "detail": result.detail.to_string(),
        }));
    }

    fn reviewed(&self, run: &Run, verdict: Option<&Verdict>) {
        print_last_activity(run);
        if let Some(verdict) = verdict {
            for finding in &verdict.findings {
                output::progress(&format!("    {}", history::finding_line(finding)));
            }
        }
        let findings = verdict.map(|verdict| &verdict.findings);
        self.emit(json!({"type": "review", "step": step_id(run), "findings": findings}));
    }

    /// Prints the summary, and gives the exit code.
    pub fn finish(&self) -> u8 {
        let Some(run) = &self.run else {
            return Outcome::Failed.exit_code();
        };
        let ending = run.ending.clone().unwrap_or(Ending {
            outcome: Outcome::Failed,
            reasons: vec![msg!("reason.crashed")],
        });
        output::progress(&format!("\n{}", history::summary(run, false)));
        self.emit(json!({
            "type": "finished",
            "run": run.id(),
            "outcome": ending.outcome,
            "reasons": Message::texts(&ending.reasons),
        }));
        ending.outcome.exit_code()
    }
}

fn step_id(run: &Run) -> Option<&String> {
    run.position().map(|position| &position.step)
}

fn print_last_activity(run: &Run) {
    let Some(activity) = run.activities.last() else {
        return;
    };
    let time = activity
        .ended_at
        .map(|end| text::duration(activity.duration(end)))
        .unwrap_or_default();
    let line = format!(
        "  {} {}  {time}  {}",
        activity.status.glyph(),
        text::headline(&activity.title(), 100),
        text::headline(&activity.detail.to_string(), 120)
    );
    output::progress(line.trim_end());
}

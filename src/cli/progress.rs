//! A headless run as it goes: lines for people on standard error, JSON for programs on standard output.

use super::{history, output};
use crate::agent::ToolStatus;
use crate::messages::{self, Channel, Piece};
use crate::workflow::{Activity, ActivityKind, Ending, Event, Outcome, Run, Status};
use crate::{t, text};
use serde_json::{Value, json};

pub struct Printer {
    pub json: bool,
    pub run: Option<Run>,
}

impl Printer {
    pub fn print(&mut self, event: messages::Event) {
        match event {
            messages::Event::RunOpened(run) => {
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
            messages::Event::RunMoved(entry) => {
                let Some(mut run) = self.run.take() else {
                    return;
                };
                for event in &entry.events {
                    run.apply_event(event, entry.at);
                    self.moved(&run, event);
                }
                self.run = Some(run);
            }
            messages::Event::Said {
                channel,
                piece: Piece::Notice(text) | Piece::Error(text),
            } => {
                match channel {
                    Channel::Chat => output::warning(&text),
                    Channel::Activity(_) | Channel::Child(_) | Channel::Hidden => {
                        output::progress(&indent(&text, 4))
                    }
                }
                self.emit(json!({"type": "notice", "text": text}));
            }
            messages::Event::Child(child) if child.ended_at.is_some() => {
                let (label, status) = child.state.look();
                output::progress(&format!(
                    "    {} {}: {}",
                    status.glyph(),
                    t!("child.named", id = text::one_line(&child.id)),
                    t!(label)
                ));
                self.emit(
                    json!({"type": "sub_agent", "id": child.id, "state": child.state.name(), "usage": child.usage}),
                );
            }
            messages::Event::Said {
                channel: Channel::Child(_),
                ..
            } => {}
            messages::Event::Said {
                piece: Piece::Tool(call),
                ..
            } if call.status != ToolStatus::Running => {
                let status = if call.status == ToolStatus::Done {
                    Status::Passed
                } else {
                    Status::Failed
                };
                output::progress(&format!(
                    "    {} {}",
                    status.glyph(),
                    text::headline(&call.summary(), 100)
                ));
                self.emit(json!({"type": "tool", "call": call.summary(), "status": call.status}));
            }
            _ => {}
        }
    }

    fn emit(&self, value: Value) {
        if self.json {
            output::json(&value);
        }
    }

    fn entered(&self, run: &Run) {
        if let Some((position, step)) = run.position().zip(run.step()) {
            output::progress(&format!("{} {}", Status::Running.glyph(), step.title()));
            self.emit(json!({"type": "step_started", "workflow": position.workflow, "step": position.step}));
        }
    }

    fn moved(&self, run: &Run, event: &Event) {
        let step = run.position().map(|position| &position.step);
        let ended = || {
            run.activities
                .last()
                .into_iter()
                .for_each(|activity| output::progress(&describe(activity)))
        };
        match event {
            Event::Entered { .. } => self.entered(run),
            Event::Due {
                task: crate::workflow::Task::FinalGates,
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
            Event::TurnEnded { end, worked } => {
                let Some(Activity {
                    name,
                    kind: ActivityKind::Turn(turn),
                    status,
                    ..
                }) = run.activities.last()
                else {
                    return;
                };
                // A reviewer's line waits for its verdict.
                if !turn.reviews || *status != Status::Passed {
                    ended();
                }
                let changes = worked.iter().flat_map(|worked| &worked.changes);
                changes.clone().for_each(|change| {
                    output::progress(&format!("    {}", history::file_line(change)))
                });
                let files: Vec<Value> = changes.map(history::file_json).collect();
                self.emit(json!({"type": "turn_ended", "step": step, "role": name, "result": json!(end)["how"], "files": files, "usage": turn.usage}));
            }
            Event::GateEnded { result } => {
                ended();
                let lines: Vec<&str> = result.output.lines().collect();
                lines[lines.len().saturating_sub(12)..]
                    .iter()
                    .for_each(|line| output::progress(&format!("    │ {}", text::head(line, 300))));
                self.emit(json!({"type": if run.due == crate::workflow::Task::Baseline { "baseline" } else { "gate" }, "step": step, "gate": result.gate, "label": result.label, "status": result.status, "detail": result.detail}));
            }
            Event::Reviewed { verdict, .. } => {
                ended();
                let findings = verdict.as_ref().map(|verdict| &verdict.findings);
                findings.into_iter().flatten().for_each(|finding| {
                    output::progress(&format!("    {}", history::finding_line(finding)))
                });
                self.emit(json!({"type": "review", "step": step, "findings": findings}));
            }
            Event::SetUp { .. } => ended(),
            Event::Voided { files } => {
                ended();
                self.emit(json!({"type": "review_void", "step": step, "files": files}));
            }
            Event::Limited { until } => {
                self.emit(json!({"type": "waiting", "step": step, "until": until}))
            }
            Event::Left { status } => {
                self.emit(json!({"type": "step_ended", "step": run.visits.last().map(|visit| &visit.position.step), "status": status}));
            }
            _ => {}
        }
    }

    /// Prints the summary, and gives the exit code.
    pub fn finish(self) -> u8 {
        let Some(run) = &self.run else {
            return Outcome::Failed.exit_code();
        };
        let ending = run.ending.clone().unwrap_or(Ending {
            outcome: Outcome::Failed,
            reasons: vec![t!("reason.crashed")],
        });
        output::progress(&format!("\n{}", history::summary(run, false)));
        self.emit(json!({"type": "finished", "run": run.id(), "outcome": ending.outcome, "reasons": ending.reasons}));
        ending.outcome.exit_code()
    }
}

fn describe(activity: &Activity) -> String {
    let time = activity
        .ended_at
        .map(|end| text::duration(end.saturating_sub(activity.started_at)))
        .unwrap_or_default();
    let line = format!(
        "  {} {}  {time}  {}",
        activity.status.glyph(),
        text::headline(&activity.title(), 100),
        text::headline(&activity.detail, 120)
    );
    line.trim_end().to_owned()
}

fn indent(text: &str, width: usize) -> String {
    textwrap::indent(text, &" ".repeat(width))
}

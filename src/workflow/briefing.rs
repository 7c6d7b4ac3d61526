//! What an agent is told for one turn: what its role needs, and no more.

use super::definition::{PLANNER, WORKER};
use super::{Check, GateResult, GateStatus, Run, Step, Task, TurnEnd, said, summary};
use crate::base::{Result, text};
use crate::git::Change;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// The step's changes, for its reviewer.
#[derive(Debug, Default)]
pub struct Briefing {
    /// Absent outside git.
    pub diff: Option<String>,
    /// Where the whole diff is, when it is too long for a prompt.
    pub diff_file: Option<String>,
    /// The files whose changes the prompt does not show in full.
    pub cut_files: Vec<String>,
    /// For a planner too: files that usually change along.
    pub related: Vec<String>,
    /// As a diff, if some of them fail.
    pub blind_tests: String,
}

impl Briefing {
    pub fn prompt(&self, run: &Run, step: &Step, role: &str) -> Result<String> {
        let setup = &run.start.setup;
        let progress = run.progress().cloned().unwrap_or_default();
        let reviews = matches!(run.due, Task::Review { .. });
        let retry = matches!(
            run.due,
            Task::Work { retry: true } | Task::Review { retry: true }
        );
        let template = if reviews {
            &setup.review_prompt
        } else {
            &setup.work_prompt
        };
        let task = text::fill(&step.prompt, |name| match name {
            "prompt" => Some(run.bare_request()),
            _ => run.variable(name),
        });
        let task = with_surroundings(run, &task);
        let request = run.request_beside(step);
        let (request, _) = said::split_request(&request);
        let checks = run
            .gates_of(step)
            .into_iter()
            .filter_map(|gate| match run.resolve(gate) {
                Check::Command(command) => Some(command),
                _ => None,
            });
        let findings: Vec<_> = match run.position() {
            Some(position) if !reviews => run.blocking(position).collect(),
            _ => progress.findings.iter().collect(),
        };
        let file_line = |change: &Change| format!("{} {}", change.kind.letter(), change.path);
        template.render(json!({
            "role": role,
            "instructions": setup.roles.get(role),
            "task": task.trim(),
            "request": request.trim(),
            "plan": run.plan.as_ref().map(|plan| &plan.text),
            "earlier_plan": run.earlier_plan.as_ref().filter(|_| step.plans() && run.plan.is_none()),
            "writes_plan": step.plans() && !reviews,
            "user_instructions": run.said_for_agent(),
            "evidence": evidence(run),
            "blind_failures": run.open_blind_failures(),
            "blind_tests": self.blind_tests,
            "criteria": if role == WORKER { run.planned_criteria() } else { Vec::new() },
            "named_criteria": run.evidence.criteria.iter().filter(|criterion| !criterion.tests.is_empty()).collect::<Vec<_>>(),
            "later_steps": later_steps(run),
            "base": run.touched.base,
            "last_words": progress.closing.words,
            "undone": progress.closing.undone,
            "old_failures": old_failures(run, step),
            "must_mend": run.evidence.must_mend,
            "checks": checks.collect::<Vec<_>>(),
            "failed_gates": progress.failed_gates.iter().map(failed_gate).collect::<Value>(),
            "findings": findings,
            "dismissed": run.dismissed_findings(),
            "changed_files": run.files.iter().map(file_line).collect::<Vec<_>>(),
            "diff": self.diff,
            "diff_file": self.diff_file,
            "left_out": run.left_out,
            "related": self.related,
            "edited_meanwhile": progress.pass.voided.iter().flatten().collect::<BTreeSet<_>>(),
            "retry": retry,
            "timed_out": progress.pass.last_work == Some(TurnEnd::TimedOut),
            "interrupted": progress.pass.last_work.is_some_and(|end| end != TurnEnd::Replied),
        }))
    }
}

/// So that nobody does a later agent's work, or misses it in a review.
fn later_steps(run: &Run) -> Vec<String> {
    let mut ahead = run.upcoming();
    ahead.retain(|(position, step)| {
        !run.is_switched_off(position) && step.work.is_some() && !step.is_workers()
    });
    ahead.iter().map(|(_, step)| step.name.clone()).collect()
}

/// A child's task, with the larger work that it is part of, and with a merge that it has to mend.
fn with_surroundings(run: &Run, task: &str) -> String {
    let mut parts = vec![task.trim()];
    parts.extend(
        run.start
            .parent
            .as_ref()
            .map(|parent| parent.context.as_str()),
    );
    parts.extend(run.rebased.as_ref().map(|rebased| rebased.to.note.as_str()));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn failed_gate(gate: &GateResult) -> Value {
    json!({"label": gate.label, "detail": gate.detail.to_string(), "output": gate.output})
}

/// What the gates found, for a reviewer.
fn evidence(run: &Run) -> Vec<String> {
    const EACH: usize = 40;
    let told = run
        .gates
        .iter()
        .filter(|gate| gate.status != GateStatus::Failed && !gate.detail.is_empty());
    let mut lines: Vec<String> = told
        .map(|gate| format!("{}: {}", gate.label, gate.detail.in_english()))
        .collect();
    for (title, places) in summary::benchmark(run)
        .into_iter()
        .chain(summary::gaps(run))
    {
        lines.extend(
            places
                .iter()
                .take(EACH)
                .map(|place| format!("{}: {}", title.in_english(), place.in_english())),
        );
    }
    lines
}

/// For each worker, since a retry is a fresh agent, and for whoever else works first.
fn old_failures(run: &Run, step: &Step) -> Vec<String> {
    const NAMED: usize = 30;
    let mut turns = run
        .activities
        .iter()
        .filter(|activity| activity.turn().is_some());
    if step.plans() || (!step.is_workers() && turns.any(|turn| turn.name != PLANNER)) {
        return Vec::new();
    }
    let old = run
        .evidence
        .tests
        .iter()
        .flat_map(|tests| &tests.still_failing);
    old.take(NAMED).cloned().collect()
}

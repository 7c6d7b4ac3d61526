//! The one step that an outside agent is shown.

use super::Reply;
use crate::cli::history::finding_line;
use crate::devflow::program;
use crate::workflow::{Outcome, Position, Run, Standing, Step};
use serde_json::{Value, json};

pub const COMPLETE: &str = "Workflow complete!";

pub fn workflow(run: &Run) -> &str {
    run.last_position()
        .map_or(&run.start.workflow, |at| &at.workflow)
}

/// The keys that every command's JSON has about the run.
pub fn place(run: &Run) -> Value {
    json!({
        "run": run.id(),
        "run_id": run.variable(Standing::RUN_ID),
        "workflow": workflow(run),
        "step": run.last_position().map(|at| &at.step),
        "complete": run.is_complete(),
        "outcome": run.ending.as_ref().map(|ending| ending.outcome),
        "reasons": run.ending.as_ref().map_or(&[][..], |ending| &ending.reasons),
    })
}

pub fn joined(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

/// With what the run did not prove.
pub fn completion(run: &Run) -> String {
    let doubts = run
        .ending
        .iter()
        .filter(|ending| ending.outcome == Outcome::Unverified)
        .flat_map(|ending| &ending.reasons);
    [COMPLETE.to_owned()]
        .into_iter()
        .chain(doubts.map(|reason| format!("  ? Unverified: {reason}")))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn of(run: &Run, step: &Step) -> Reply {
    let (rule, prompt) = ("=".repeat(50), run.instruction(step));
    let gates: Vec<String> = step.gates.iter().map(|gate| run.label(gate)).collect();
    let target = |at: &Position| at.name_from(workflow(run));
    let findings: Vec<_> = run
        .position()
        .into_iter()
        .flat_map(|at| run.blocking(at))
        .collect();
    let mut text = format!(
        "{rule}\n  Workflow: {}\n  Current Step: {}\n  Name: {}\n{rule}\n\n{prompt}\n\n",
        workflow(run),
        step.id,
        step.name
    );
    let mut section = |title: &str, rows: Vec<String>| {
        if !rows.is_empty() {
            text += &format!(
                "{title}:\n{}\n",
                rows.iter()
                    .map(|row| format!("  - {row}\n"))
                    .collect::<String>()
            );
        }
    };
    section("Gate Conditions", gates.clone());
    let routes = step.fail_routes.iter().map(|route| {
        let most = route
            .max_fails
            .map_or("+".into(), |most| format!("-{most}"));
        format!(
            "Fails {}{most} times → {}",
            route.min_fails,
            target(&route.target)
        )
    });
    section("On Failure", routes.collect());
    section(
        "Open Review Findings",
        findings
            .iter()
            .map(|found| format!("{}\n    {}", finding_line(found), found.detail))
            .collect(),
    );
    text += &if run.is_complete() {
        format!("{}\nRun again with: {} restart", completion(run), program())
    } else {
        format!("Run when done: {} done", program())
    };
    let routes = step.fail_routes.iter().map(
        |route| json!({"min_fails": route.min_fails, "max_fails": route.max_fails, "target": target(&route.target)}),
    );
    let about = json!({
        "name": step.name,
        "prompt": prompt,
        "gates": gates,
        "fail_routes": routes.collect::<Value>(),
        "failures": run.failures(),
        "needs_approval": run.wanted_approvals(),
        "findings": findings,
    });
    Reply::new(text, joined(place(run), about))
}

impl Reply {
    pub(super) fn after(self, heading: String) -> Self {
        Self {
            text: format!("{heading}\n\n{}", self.text),
            ..self
        }
    }

    pub(super) fn with(self, more: Value) -> Self {
        Self {
            json: joined(self.json, more),
            ..self
        }
    }
}

//! The one step that an outside agent is shown.

use super::reply::Reply;
use crate::base::Message;
use crate::cli::history::finding_line;
use crate::config::program;
use crate::workflow::{DevflowState, FailRoute, Outcome, Run, Step};
use serde_json::{Value, json};

pub fn workflow(run: &Run) -> &str {
    run.last_position()
        .map_or(&run.start.workflow, |at| &at.workflow)
}

/// The keys that every command's JSON has about the run.
pub fn place(run: &Run) -> Value {
    json!({
        "run": run.id(),
        "run_id": run.variable(DevflowState::RUN_ID),
        "workflow": workflow(run),
        "step": run.last_position().map(|at| &at.step),
        "complete": run.is_complete(),
        "outcome": run.ending.as_ref().map(|ending| ending.outcome),
        "reasons": Message::texts(run.reasons()),
    })
}

/// With what the run did not prove.
pub fn completion(run: &Run) -> String {
    let mut text = "Workflow complete!".to_owned();
    if let Some(ending) = &run.ending
        && ending.outcome == Outcome::Unverified
    {
        for reason in &ending.reasons {
            text += &format!("\n  ? Unverified: {reason}");
        }
    }
    text
}

pub fn of(run: &Run, step: &Step) -> Reply {
    let rule = "=".repeat(50);
    let prompt = run.instruction(step);
    let gates: Vec<String> = run
        .gates_of(step)
        .into_iter()
        .map(|gate| run.label(gate))
        .collect();
    let findings: Vec<_> = match run.position() {
        Some(at) => run.blocking(at).collect(),
        None => Vec::new(),
    };
    let mut text = format!(
        "{rule}\n  Workflow: {}\n  Current Step: {}\n  Name: {}\n{rule}\n\n{prompt}\n\n",
        workflow(run),
        step.id,
        step.name
    );
    text += &section("Gate Conditions", gates.clone());
    text += &section(
        "On Failure",
        step.fail_routes.iter().map(|route| route_line(run, route)),
    );
    text += &section(
        "Open Review Findings",
        findings
            .iter()
            .map(|found| format!("{}\n    {}", finding_line(found), found.detail)),
    );
    let program = program::name();
    if run.is_complete() {
        text += &format!("{}\nRun again with: {program} restart", completion(run));
    } else {
        text += &format!("Run when done: {program} done");
    }
    let routes = step.fail_routes.iter().map(|route| route_json(run, route));
    let about = json!({
        "name": step.name,
        "prompt": prompt,
        "gates": gates,
        "fail_routes": routes.collect::<Value>(),
        "failures": run.failures(),
        "needs_approval": run.wanted_approvals(),
        "findings": findings,
    });
    Reply::new(text, place(run)).with(about)
}

/// Empty if it has no rows.
fn section(title: &str, rows: impl IntoIterator<Item = String>) -> String {
    let rows: String = rows.into_iter().map(|row| format!("  - {row}\n")).collect();
    if rows.is_empty() {
        return rows;
    }
    format!("{title}:\n{rows}\n")
}

fn route_line(run: &Run, route: &FailRoute) -> String {
    let fails = match route.max_fails {
        Some(most) => format!("{}-{most}", route.min_fails),
        None => format!("{}+", route.min_fails),
    };
    let target = route.target.name_from(workflow(run));
    format!("Fails {fails} times → {target}")
}

fn route_json(run: &Run, route: &FailRoute) -> Value {
    json!({
        "min_fails": route.min_fails,
        "max_fails": route.max_fails,
        "target": route.target.name_from(workflow(run)),
    })
}

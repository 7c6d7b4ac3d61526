//! The commands that show or move the selected run without judging it.

use super::block;
use super::invocation::Invocation;
use super::reply::{FlowResult, Reply, routine};
use crate::base::{Message, Problem, msg};
use crate::config::program;
use crate::devflow::OutsideRun;
use crate::workflow::{Gate, Question, Run, Step, Task};
use serde_json::{Value, json};

fn step_block(outside: &mut OutsideRun) -> FlowResult {
    outside
        .step()
        .map(|(run, step)| block::of(run, step))
        .map_err(routine)
}

fn choose(outside: &mut OutsideRun, workflow: &str, prompt: Option<String>) -> FlowResult {
    if prompt.is_some() || outside.devflow_state().workflow.as_deref() != Some(workflow) {
        outside.refuse_if_live()?;
        outside.select(workflow, prompt).map_err(routine)?;
    }
    step_block(outside)
}

pub fn select(invocation: &Invocation, workflow: &str, prompt: Option<String>) -> FlowResult {
    invocation.with_run(None, |outside| {
        Ok(choose(outside, workflow, prompt)?.after(format!("Selected workflow: {workflow}")))
    })
}

pub fn current(invocation: &Invocation, workflow: Option<&str>) -> FlowResult {
    invocation.with_run(None, |outside| match workflow {
        Some(workflow) => choose(outside, workflow, None),
        None => step_block(outside),
    })
}

pub fn back(invocation: &Invocation) -> FlowResult {
    invocation.with_run(None, |outside| {
        outside.refuse_if_live()?;
        let moved = outside.back().map_err(routine)?;
        let (run, step) = outside.step().map_err(routine)?;
        let reply = block::of(run, step).with(json!({"moved": moved}));
        Ok(if moved {
            reply.after(format!("Returned to: {}", step.name))
        } else {
            Reply {
                text: "Already at the first step".into(),
                ..reply
            }
        })
    })
}

pub fn restart(
    invocation: &Invocation,
    workflow: Option<&str>,
    prompt: Option<String>,
) -> FlowResult {
    invocation.with_run(None, |outside| {
        outside.refuse_if_live()?;
        let dropped = outside.restart(workflow, prompt).map_err(routine)?;
        let (run, step) = outside.step().map_err(routine)?;
        let left = if dropped.is_empty() {
            String::new()
        } else {
            format!("\nNo longer set: {}", dropped.join(", "))
        };
        Ok(block::of(run, step).after(format!(
            "Restarted workflow: {}, as run {}{left}",
            run.start.workflow,
            run.id()
        )))
    })
}

pub fn status(invocation: &Invocation) -> FlowResult {
    invocation.with_run(None, |outside| {
        let (run, here) = outside.step().map_err(routine)?;
        let workflow = run.start.setup.workflows.get(block::workflow(run));
        let steps = workflow.map_or(&[][..], |workflow| &workflow.steps);
        let listed: Value = steps
            .iter()
            .map(|step| json!({"id": step.id, "name": step.name}))
            .collect();
        let state = run.devflow_state();
        let about = json!({
            "steps": listed,
            "history": state.tally.history,
            "failures": state.tally.failures,
            "approvals": state.tally.approvals,
            "variables": state.variables,
            "edits": Message::texts(&run.edits),
        });
        Ok(Reply::new(status_text(run, here, steps), block::place(run)).with(about))
    })
}

fn status_text(run: &Run, here: &Step, steps: &[Step]) -> String {
    let mut lines = vec![
        format!("Workflow Status\n{}\n", "=".repeat(30)),
        format!("Workflow: {}\n", block::workflow(run)),
        format!("Current Step: {} ({})", here.id, here.name),
        format!("Total Steps: {}\n", steps.len()),
        "Step List:".to_owned(),
    ];
    for (step, number) in steps.iter().zip(1..) {
        let mark = if step.id == here.id { '→' } else { ' ' };
        let routes = if step.fail_routes.is_empty() {
            ""
        } else {
            " [has fail routes]"
        };
        lines.push(format!(
            "{mark} {number}. {}: {}{routes}",
            step.id, step.name
        ));
    }
    for edit in &run.edits {
        lines.push(format!("Edited during this run: {edit}"));
    }
    if run.is_complete() {
        lines.push(format!("\n{}", block::completion(run)));
    }
    lines.join("\n")
}

/// `OutsideRun` refuses as well while devdeck drives, so clearing these gains a child nothing.
fn refuse_child(variable: &str) -> FlowResult<()> {
    if ["DEVDECK_RUN", variable]
        .iter()
        .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
    {
        let problem = Problem::new(msg!("error.child_cannot_approve"));
        return Err(problem.hint(msg!("hint.end_turn")).into());
    }
    Ok(())
}

fn waits_for(run: &Run, item: &str) -> bool {
    let is_asked = matches!(
        run.due,
        Task::Ask {
            question: Question::Approval { .. }
        }
    );
    (is_asked && run.wanted_approvals().iter().any(|wanted| wanted == item))
        || (item == Gate::INTACT && !run.evidence.weakened.is_empty())
        || run.has_gaps(item)
        || (item == Gate::KNOWN_FAILURES && !run.old_failures().is_empty())
}

pub fn approve(invocation: &Invocation, item: &str, run: Option<&str>) -> FlowResult {
    refuse_child("DEVDECK_ROLE")?;
    let runs = &invocation.project.runs;
    let folder = match run {
        Some(_) => Some(runs.find(run)?),
        // A latest run that cannot be read waits for nothing, and the selected one may still be sound.
        None => runs
            .latest()?
            .filter(|latest| latest.read().is_ok_and(|run| waits_for(&run, item))),
    };
    invocation.with_run(folder, |outside| {
        let mut found = String::new();
        if item == Gate::INTACT
            && let Some(run) = outside.run()
        {
            for weakening in &run.evidence.weakened {
                found += &format!("\n  {}", weakening.describe());
            }
        }
        if item == Gate::KNOWN_FAILURES {
            for test in outside.run().map(Run::old_failures).unwrap_or_default() {
                found += &format!("\n  {test}");
            }
        }
        outside.approve(item)?;
        Ok(Reply::new(
            format!("Approved: {item}{found}"),
            json!({"approved": item}),
        ))
    })
}

pub fn set(invocation: &Invocation, key: &str, typed: &str) -> FlowResult {
    refuse_child("DEVDECK_RUN")?;
    // DevFlow fills a flag into prompts and gates as Python prints it.
    let may_be_flag = program::is_alias() && !key.ends_with("_command");
    let value = match typed.trim().to_ascii_lowercase().as_str() {
        "true" if may_be_flag => "True",
        "false" if may_be_flag => "False",
        _ => typed,
    };
    invocation.with_run(None, |outside| {
        outside.set(key, value)?;
        Ok(Reply::new(
            format!("Set: {key}={typed}"),
            json!({"key": key, "value": value}),
        ))
    })
}

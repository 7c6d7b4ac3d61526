//! The commands that show or move the selected run without judging it.

use super::{Outcome, Reply, Session, block, routine};
use crate::devflow;
use crate::problem::Problem;
use crate::runtime::Ledger;
use crate::workflow::{Question, Task};
use serde_json::{Value, json};

fn step_block(ledger: &mut Ledger) -> Outcome {
    ledger
        .step()
        .map(|(run, step)| block::of(run, step))
        .map_err(routine)
}

fn choose(ledger: &mut Ledger, workflow: &str, prompt: Option<String>) -> Outcome {
    if prompt.is_some() || ledger.standing().workflow.as_deref() != Some(workflow) {
        ledger.refuse_if_live()?;
        ledger.select(workflow, prompt).map_err(routine)?;
    }
    step_block(ledger)
}

pub fn select(session: &Session, workflow: &str, prompt: Option<String>) -> Outcome {
    session.with(None, |ledger| {
        Ok(choose(ledger, workflow, prompt)?.after(format!("Selected workflow: {workflow}")))
    })
}

pub fn current(session: &Session, workflow: Option<&str>) -> Outcome {
    session.with(None, |ledger| match workflow {
        Some(workflow) => choose(ledger, workflow, None),
        None => step_block(ledger),
    })
}

pub fn back(session: &Session) -> Outcome {
    session.with(None, |ledger| {
        ledger.refuse_if_live()?;
        let moved = ledger.back().map_err(routine)?;
        let (run, step) = ledger.step().map_err(routine)?;
        let reply = block::of(run, step).with(json!({"moved": moved}));
        Ok(match moved {
            true => reply.after(format!("Returned to: {}", step.name)),
            false => Reply {
                text: "Already at the first step".into(),
                ..reply
            },
        })
    })
}

pub fn restart(session: &Session, workflow: Option<&str>, prompt: Option<String>) -> Outcome {
    session.with(None, |ledger| {
        ledger.refuse_if_live()?;
        let dropped = ledger.restart(workflow, prompt).map_err(routine)?;
        let (run, step) = ledger.step().map_err(routine)?;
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

pub fn status(session: &Session) -> Outcome {
    session.with(None, |ledger| {
        let (run, here) = ledger.step().map_err(routine)?;
        let workflow = block::workflow(run);
        let steps = run.start.setup.workflows.get(workflow).map_or(&[][..], |workflow| &workflow.steps);
        let mut text = format!(
            "Workflow Status\n{}\n\nWorkflow: {workflow}\n\nCurrent Step: {} ({})\nTotal Steps: {}\n\nStep List:",
            "=".repeat(30),
            here.id,
            here.name,
            steps.len()
        );
        for (step, number) in steps.iter().zip(1..) {
            let mark = if step.id == here.id { '→' } else { ' ' };
            let routes = if step.fail_routes.is_empty() { "" } else { " [has fail routes]" };
            text += &format!("\n{mark} {number}. {}: {}{routes}", step.id, step.name);
        }
        text.extend(run.edits.iter().map(|edit| format!("\nEdited during this run: {edit}")));
        text.extend(run.is_complete().then(|| format!("\n\n{}", block::completion(run))));
        let standing = run.standing();
        let about = json!({
            "steps": steps.iter().map(|step| json!({"id": step.id, "name": step.name})).collect::<Value>(),
            "history": standing.tally.history,
            "failures": standing.tally.failures,
            "approvals": standing.tally.approvals,
            "variables": standing.variables,
            "edits": run.edits,
        });
        Ok(Reply::new(text, block::joined(block::place(run), about)))
    })
}

/// The ledger refuses as well while devdeck drives, so clearing these gains a child nothing.
fn refuse_child(variable: &str) -> Outcome<()> {
    if ["DEVDECK_RUN", variable]
        .iter()
        .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
    {
        let problem =
            Problem::new("an agent or a gate that devdeck started cannot approve or set anything");
        return Err(problem.hint("end your turn, and the user is asked").into());
    }
    Ok(())
}

pub fn approve(session: &Session, item: &str, run: Option<&str>) -> Outcome {
    refuse_child("DEVDECK_ROLE")?;
    let runs = &session.project.runs;
    let waits = |run: crate::workflow::Run| {
        let is_asked = matches!(
            run.due,
            Task::Ask {
                question: Question::Approval { .. }
            }
        );
        (is_asked && run.wanted_approvals().iter().any(|wanted| wanted == item))
            || (item == crate::workflow::Gate::INTACT && !run.evidence.weakened.is_empty())
    };
    let waiting = || {
        runs.list()
            .into_iter()
            .next()
            .filter(|latest| latest.read().is_ok_and(waits))
    };
    let folder = run
        .map(|id| runs.find(Some(id)))
        .transpose()?
        .or_else(waiting);
    session.with(folder, |ledger| {
        let found = ledger
            .run()
            .iter()
            .flat_map(|run| &run.evidence.weakened)
            .filter(|_| item == crate::workflow::Gate::INTACT)
            .map(|found| format!("\n  {}", found.describe()))
            .collect::<String>();
        ledger.approve(item)?;
        Ok(Reply::new(
            format!("Approved: {item}{found}"),
            json!({"approved": item}),
        ))
    })
}

pub fn set(session: &Session, key: &str, typed: &str) -> Outcome {
    refuse_child("DEVDECK_RUN")?;
    // DevFlow fills a flag into prompts and gates as Python prints it.
    let flag = ["True", "False"]
        .into_iter()
        .find(|flag| flag.eq_ignore_ascii_case(typed.trim()));
    let value = flag
        .filter(|_| devflow::is_alias() && !key.ends_with("_command"))
        .unwrap_or(typed);
    session.with(None, |ledger| {
        ledger.set(key, value)?;
        Ok(Reply::new(
            format!("Set: {key}={typed}"),
            json!({"key": key, "value": value}),
        ))
    })
}

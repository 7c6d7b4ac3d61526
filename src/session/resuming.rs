//! Continuing a run from the app, with a say in what has changed since it began.

use super::launched::Launched;
use crate::base::form::{Choice, Form};
use crate::base::{Message, Result, msg, t, text};
use crate::host::launch;
use crate::project::{Project, Workspace, known_failures};
use crate::protocol::{EventSink, Picked};
use crate::runner::{self, Context, Resume};
use crate::sys::blocking;
use crate::workflow::engine::BudgetChoice;
use crate::workflow::{Gate, Run};

enum Adjustment {
    Keep,
    Adopt,
    Replace(String),
    Accept,
    AcceptFailures,
}

/// Nothing is launched if the user thinks better of it, or there is nothing left to do.
pub async fn continue_run(
    project: Project,
    context: Context,
    id: Option<String>,
) -> Result<Launched> {
    let events = context.events().clone();
    let (workspace, run) = blocking(move || {
        let workspace = Workspace::open(&project)?;
        Ok((workspace, project.runs.find(id.as_deref())?.read()?))
    })
    .await?;
    let mut resume = Resume {
        run: Some(run.id().to_owned()),
        ..Resume::default()
    };
    let differences = match runner::drift(&workspace, &run) {
        Ok((_, differences)) => differences,
        // The run can go on with the setup that it began with.
        Err(problem) => {
            tracing::warn!(%problem, "the present setup is not offered");
            Vec::new()
        }
    };
    if run.is_over_budget() && !run.is_complete() {
        let Some(budget) = ask_budget(&events, &run).await else {
            return Ok(Launched::Nothing);
        };
        resume.changes.budget = budget;
    }
    if !run.is_complete() || run.lacks_command() || !run.old_failures().is_empty() {
        match ask_adjustment(&events, &run, &differences).await {
            Picked::One(Adjustment::Keep, _) => {}
            Picked::One(Adjustment::Accept, _) => resume.changes.accepts = true,
            Picked::One(Adjustment::AcceptFailures, _) => {
                known_failures::accept(&workspace.project, run.old_failures())?;
                resume.changes.has_accepted_failures = true;
            }
            Picked::One(Adjustment::Adopt, _) => resume.adopt = true,
            Picked::One(Adjustment::Replace(name), command) => {
                let variables = &mut resume.changes.variables;
                variables.insert(format!("{name}_command"), command.trim().to_owned());
            }
            Picked::Back | Picked::Dismissed => return Ok(Launched::Nothing),
        }
    }

    match launch::resume(&workspace.project, &context, resume, Vec::new()).await? {
        Some(host) => Ok(host.into()),
        None => {
            events.notice(msg!(
                "run.already_complete",
                run = run.id(),
                outcome = run.status(false).label()
            ));
            Ok(Launched::Nothing)
        }
    }
}

/// The user is asked only if there is something to choose.
async fn ask_adjustment(
    events: &EventSink,
    run: &Run,
    differences: &[Message],
) -> Picked<Adjustment> {
    let mut options = vec![(Choice::new(t!("adopt.keep")), Adjustment::Keep)];
    let mut lines: Vec<String> = differences.iter().map(|line| format!("- {line}")).collect();
    if !differences.is_empty() {
        options.push((Choice::new(t!("adopt.adopt")), Adjustment::Adopt));
    }
    // What was found before an agent's last turn may be mended.
    let is_judged = run
        .last_checks()
        .iter()
        .any(|it| it.gate.as_str() == Gate::INTACT);
    if !run.is_complete()
        && is_judged
        && run.open_turn().is_none()
        && !run.evidence.weakened.is_empty()
    {
        options.push((Choice::new(t!("intact.accept")), Adjustment::Accept));
        for weakened in &run.evidence.weakened {
            lines.push(format!("- {}", weakened.describe()));
        }
    }
    let old = run.old_failures();
    if !old.is_empty() {
        options.push((
            Choice::new(t!("baseline.accept_names")),
            Adjustment::AcceptFailures,
        ));
        lines.push(format!(
            "- {}: {}",
            t!("tests.still_failing"),
            text::listed(&old)
        ));
    }
    for (name, command) in run.failing_commands() {
        let choice = Choice::new(t!("adopt.replace", name = name))
            .note(command.clone())
            .typing(String::new(), &command);
        options.push((choice, Adjustment::Replace(name)));
    }
    if options.len() == 1 {
        return Picked::One(Adjustment::Keep, String::new());
    }
    let label = if differences.is_empty() {
        t!("adopt.gate_failed")
    } else {
        t!("adopt.changed")
    };
    let form = Form::question(t!("adopt.title", run = run.id()), label, lines.join("\n"));
    events.choose(form, options).await
}

async fn ask_budget(events: &EventSink, run: &Run) -> Option<BudgetChoice> {
    enum Answer {
        Raise,
        Lift,
    }
    let budget = run.start.budget?;
    let spent = budget.share(&run.usage)?;
    loop {
        let raise = Choice::new(t!("budget.raise")).typing(t!("budget.placeholder"), "");
        let options = vec![
            (raise, Answer::Raise),
            (Choice::new(t!("budget.lift")), Answer::Lift),
        ];
        let label = t!("budget.question", spent = spent, budget = budget);
        let form = Form::question(t!("adopt.title", run = run.id()), label, String::new());
        match events.choose(form, options).await {
            Picked::One(Answer::Raise, typed) => match BudgetChoice::parse(&typed) {
                Ok(budget) => return Some(budget),
                Err(problem) => events.error(problem),
            },
            Picked::One(Answer::Lift, _) => return Some(BudgetChoice::Lifted),
            Picked::Back | Picked::Dismissed => return None,
        }
    }
}

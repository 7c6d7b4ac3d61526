//! Continuing a run from the app, with a say in what has changed since it began.

use super::driver::Driver;
use super::launch::{self, Resume, Resumed};
use super::ui::Picked;
use super::workspace::Project;
use super::{Ui, blocking};
use crate::form::{Choice, Form};
use crate::problem::Result;
use crate::t;
use crate::usage::Budget;
use crate::workflow::Run;

enum Pick {
    Keep,
    Adopt,
    Replace(String),
    Accept,
}

/// `None` if the user thinks better of it, or there is nothing left to do.
pub async fn continue_run(project: Project, ui: Ui, id: Option<String>) -> Result<Option<Driver>> {
    let (workspace, run) =
        blocking(move || Ok((project.open()?, project.runs.find(id.as_deref())?.read()?))).await?;
    let mut resume = Resume {
        run: Some(run.id().to_owned()),
        ..Resume::default()
    };
    let differences = launch::drift(&workspace, &run)
        .map(|(_, differences)| differences)
        .unwrap_or_default();
    if run.is_over_budget() && !run.is_complete() {
        let Some(budget) = ask_budget(&ui, &run).await else {
            return Ok(None);
        };
        resume.changes.budget = Some(budget);
    }
    let (failing, weakened) = (
        run.failing_commands(),
        if run.is_complete() {
            &[][..]
        } else {
            &run.evidence.weakened
        },
    );
    if (!run.is_complete() || run.lacks_command())
        && (!differences.is_empty() || !failing.is_empty() || !weakened.is_empty())
    {
        let mut options = vec![(Choice::new(t!("adopt.keep")), Pick::Keep)];
        options.extend(
            (!differences.is_empty()).then(|| (Choice::new(t!("adopt.adopt")), Pick::Adopt)),
        );
        options.extend(
            (!weakened.is_empty()).then(|| (Choice::new(t!("intact.accept")), Pick::Accept)),
        );
        for (name, command) in failing {
            let choice = Choice::new(t!("adopt.replace", name = name))
                .note(command.clone())
                .typing(String::new(), &command);
            options.push((choice, Pick::Replace(name)));
        }
        let label = t!(if differences.is_empty() {
            "adopt.gate_failed"
        } else {
            "adopt.changed"
        });
        let body: Vec<String> = differences
            .into_iter()
            .chain(weakened.iter().map(|found| found.describe()))
            .map(|line| format!("- {line}"))
            .collect();
        match ui
            .choose(
                Form::question(t!("adopt.title", run = run.id()), label, body.join("\n")),
                options,
            )
            .await
        {
            Picked::One(Pick::Keep, _) => {}
            Picked::One(Pick::Accept, _) => resume.changes.accepts = true,
            Picked::One(Pick::Adopt, _) => resume.adopt = true,
            Picked::One(Pick::Replace(name), command) => drop(
                resume
                    .changes
                    .variables
                    .insert(format!("{name}_command"), command.trim().to_owned()),
            ),
            Picked::Back | Picked::Dismissed => return Ok(None),
        }
    }
    let for_launch = ui.clone();
    match blocking(move || launch::resume(workspace, &for_launch, resume)).await? {
        Resumed::Going(driver) => Ok(Some(*driver)),
        Resumed::Complete(run) => {
            ui.notice(t!(
                "run.already_complete",
                run = run.id(),
                outcome = run.status(false).label()
            ));
            Ok(None)
        }
    }
}

async fn ask_budget(ui: &Ui, run: &Run) -> Option<Option<Budget>> {
    let spent = run.start.budget?.share(&run.usage)?;
    loop {
        let raise = Choice::new(t!("budget.raise")).typing(t!("budget.placeholder"), "");
        let form = Form::question(
            t!("adopt.title", run = run.id()),
            t!("budget.question", spent = spent, budget = run.start.budget?),
            String::new(),
        );
        match ui
            .choose(
                form,
                vec![(raise, true), (Choice::new(t!("budget.lift")), false)],
            )
            .await
        {
            Picked::One(true, typed) => match Budget::parse(&typed) {
                Ok(budget) => return Some(budget),
                Err(problem) => ui.error(problem),
            },
            Picked::One(false, _) => return Some(None),
            Picked::Back | Picked::Dismissed => return None,
        }
    }
}

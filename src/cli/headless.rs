//! `run`, `wizard` and `resume`.

use super::progress::Printer;
use super::{RunOptions, StepOptions, block_on, output};
use crate::config::assets::Kind;
use crate::config::document::parse_duration;
use crate::guard::Autonomy;
use crate::messages::{Delivery, Event};
use crate::problem::{Problem, Result};
use crate::runtime::{
    self, Driver, Project, REQUEST_LIMIT, Request, Resume, Resumed, Ui, Workspace,
};
use crate::sys::files;
use crate::sys::signals::Signals;
use crate::wizard::Wizard;
use crate::workflow::Run;
use crate::workflow::engine::Resumption;
use std::path::{Path, PathBuf};
use tokio::sync::mpsc::UnboundedReceiver;

pub fn open(project: &Project) -> Result<Workspace> {
    let workspace = project.open()?;
    workspace.warnings().iter().for_each(output::warning);
    Ok(workspace)
}

pub fn run(
    project: &Project,
    workflow: Option<String>,
    prompt: Option<String>,
    file: Option<PathBuf>,
    adopt: bool,
    options: RunOptions,
    steps: StepOptions,
) -> Result<u8> {
    let read = |file: PathBuf| {
        files::read_text(
            if file == Path::new("-") {
                Path::new("/dev/stdin")
            } else {
                &file
            },
            REQUEST_LIMIT,
        )
    };
    let prompt = file
        .map(read)
        .transpose()?
        .or(prompt)
        .map(|prompt| prompt.trim().to_owned());
    match workflow {
        Some(workflow) => launch(
            open(project)?,
            Request::new(workflow, prompt.unwrap_or_default()),
            options,
            steps,
        ),
        None if steps.skipped.is_empty()
            && steps.timeouts.is_empty()
            && !steps.worktree
            && project.has_selection() =>
        {
            Ok(super::flow::looping::run(project, prompt, adopt, options))
        }
        None => Err(Problem::new("name the workflow to run")
            .among("", open(project)?.assets.names(Kind::Workflow))),
    }
}

pub fn wizard(
    project: &Project,
    name: Option<String>,
    print: bool,
    mut options: RunOptions,
    steps: StepOptions,
) -> Result<u8> {
    let (workspace, mut warnings) = (open(project)?, Vec::new());
    let name = name.ok_or_else(|| {
        Problem::new("name the wizard").among("", workspace.assets.names(Kind::Wizard))
    })?;
    let wizard = Wizard::load(&workspace.assets, &name, &mut warnings)?;
    warnings.iter().for_each(output::warning);
    let mut values = wizard.detected(project.root(), &workspace.settings.commands);
    for (field, value) in std::mem::take(&mut options.variables) {
        if !values.contains_key(&field) {
            return Err(
                Problem::new(format!("the wizard `{name}` has no field `{field}`"))
                    .among(&field, values.keys()),
            );
        }
        values.insert(field, value);
    }
    let prompt = wizard.assemble(&values)?;
    if print {
        output::line(&prompt);
        return Ok(0);
    }
    if wizard.opens_with.is_some() {
        return Err(Problem::new(format!(
            "the wizard `{name}` asks questions, so it needs the app"
        ))
        .hint(format!("use /{} there", wizard.command)));
    }
    let workflow = wizard.workflow.clone().ok_or_else(|| {
        Problem::new(format!("the wizard `{name}` has no workflow to run"))
            .hint("add --print, and give the prompt to your agent")
    })?;
    let request = Request {
        title: values.get(Wizard::TASK).cloned(),
        wizard: Some(name),
        variables: wizard.command_variables(&values, &workspace.settings.commands),
        ..Request::new(workflow, prompt)
    };
    launch(workspace, request, options, steps)
}

fn launch(
    workspace: Workspace,
    mut request: Request,
    options: RunOptions,
    steps: StepOptions,
) -> Result<u8> {
    request.variables.extend(options.variables);
    request.agent = chosen_agent(&workspace, options.agent);
    request.mode = options.mode.unwrap_or(request.mode);
    request.max_iterations = options.max_iterations.unwrap_or(request.max_iterations);
    (request.budget, request.has_worktree) = (options.budget.map(|cap| cap.0), steps.worktree);
    request.tailoring.skipped.extend(steps.skipped);
    for (step, limit) in steps.timeouts {
        request
            .tailoring
            .timeouts
            .insert(step, parse_duration(&limit)?);
    }
    let ((ui, mut events), mut printer) = (
        unattended(&workspace, options.autonomy)?,
        Printer {
            json: options.json,
            run: None,
        },
    );
    block_on(async {
        let signals = Signals::stop_requests()?;
        follow(
            runtime::start(workspace, &ui, request)?,
            &mut events,
            signals,
            |event| printer.print(event),
        )
        .await;
        Ok(printer.finish())
    })
}

/// Gives the run as it stopped, and the exit code.
pub fn resume(
    project: &Project,
    run: Option<String>,
    adopt: bool,
    options: RunOptions,
) -> Result<(Option<Run>, u8)> {
    let workspace = open(project)?;
    let RunOptions {
        variables,
        agent,
        mode,
        max_iterations,
        autonomy,
        budget,
        json,
    } = options;
    let (agent, variables) = (
        chosen_agent(&workspace, agent),
        variables.into_iter().collect(),
    );
    let changes = Resumption {
        mode,
        max_iterations,
        agent,
        variables,
        budget: budget.map(|cap| cap.0),
        ..Resumption::default()
    };
    let ((ui, mut events), mut printer) = (
        unattended(&workspace, autonomy)?,
        Printer { json, run: None },
    );
    block_on(async {
        let signals = Signals::stop_requests()?;
        match runtime::resume(
            workspace,
            &ui,
            Resume {
                run,
                adopt,
                changes,
            },
        )? {
            Resumed::Going(driver) => {
                drop(follow(*driver, &mut events, signals, |event| printer.print(event)).await)
            }
            Resumed::Complete(run) => {
                let outcome = run.status(false).label();
                output::progress(&crate::t!(
                    "run.already_complete",
                    run = run.id(),
                    outcome = outcome
                ));
                printer.run = Some(*run);
            }
        }
        Ok((printer.run.clone(), printer.finish()))
    })
}

pub fn unattended(
    workspace: &Workspace,
    autonomy: Autonomy,
) -> Result<(Ui, UnboundedReceiver<Delivery>)> {
    (autonomy == Autonomy::Auto)
        .then(|| workspace.judging_model())
        .transpose()?;
    let (ui, events) = Ui::new(false);
    ui.set_autonomy(autonomy);
    Ok((ui, events))
}

/// `local` is DevFlow's name for the default agent.
fn chosen_agent(workspace: &Workspace, name: Option<String>) -> Option<String> {
    name.filter(|name| name != "local" || workspace.settings.agents.contains_key(name))
}

/// Gives the run as it stopped, or nothing if its driver panicked.
pub async fn follow(
    driver: Driver,
    events: &mut UnboundedReceiver<Delivery>,
    mut signals: Signals,
    mut observe: impl FnMut(Event),
) -> Option<Run> {
    let (remote, project) = (driver.remote(), driver.project().clone());
    // Its own task, so that a signal is heard while this one waits on a full pipe.
    tokio::spawn(async move {
        signals.next().await;
        remote.cancel.cancel();
    });
    let mut driving = tokio::spawn(driver.drive());
    let run = loop {
        tokio::select! {
            Some(delivery) = events.recv() => observe(delivery.event),
            run = &mut driving => break run.ok(),
        }
    };
    project.hub.close().await;
    while let Ok(delivery) = events.try_recv() {
        observe(delivery.event);
    }
    run
}

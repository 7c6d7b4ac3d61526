//! `run`, `wizard` and `resume`.

use super::options::{RunOptions, StepOptions};
use super::progress::Printer;
use super::{background, output};
use crate::base::{Problem, Result, msg, t};
use crate::batch;
use crate::cli::background::block_on;
use crate::config::assets::Kind;
use crate::config::document::parse_duration;
use crate::guard::Autonomy;
use crate::host::Host;
use crate::host::launch::{self, Launched};
use crate::project::{self, Project, Workspace};
use crate::protocol::{Delivery, Event};
use crate::runner::{self, Context, Driver, REQUEST_LIMIT, Request, Resume, Resumed};
use crate::sys::files;
use crate::wizard::Wizard;
use crate::workflow::Outcome;
use crate::workflow::Run;
use crate::workflow::engine::Resumption;
use std::path::Path;
use tokio::sync::mpsc::{self, UnboundedReceiver};

pub fn open(project: &Project) -> Result<Workspace> {
    let workspace = Workspace::open(project)?;
    for warning in &workspace.warnings() {
        output::warning(warning);
    }
    Ok(workspace)
}

/// What `--prompt` or `--prompt-file` gives.
pub fn read_prompt(typed: Option<String>, file: Option<&Path>) -> Result<Option<String>> {
    let prompt = match file {
        Some(file) if file == Path::new("-") => {
            Some(files::read_text(Path::new("/dev/stdin"), REQUEST_LIMIT)?)
        }
        Some(file) => Some(files::read_text(file, REQUEST_LIMIT)?),
        None => typed,
    };
    Ok(prompt.map(|prompt| prompt.trim().to_owned()))
}

pub fn wizard(
    project: &Project,
    name: Option<String>,
    print: bool,
    mut options: RunOptions,
    steps: StepOptions,
) -> Result<u8> {
    let workspace = open(project)?;
    let mut warnings = Vec::new();
    let name = name.ok_or_else(|| {
        Problem::new(msg!("error.name_wizard")).among("", workspace.assets.names(Kind::Wizard))
    })?;
    let wizard = Wizard::load(&workspace.assets, &name, &mut warnings)?;
    for warning in &warnings {
        output::warning(warning);
    }
    let mut values = wizard.detected(project.root(), &workspace.settings.commands);
    for (field, value) in std::mem::take(&mut options.variables) {
        if !values.contains_key(&field) {
            return Err(
                Problem::new(msg!("error.no_field", name = name, field = field))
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
        return Err(Problem::new(msg!("error.wizard_needs_app", name = name))
            .hint(msg!("hint.use_in_app", command = wizard.command)));
    }
    let workflow = wizard.workflow.clone().ok_or_else(|| {
        Problem::new(msg!("error.wizard_has_no_workflow", name = name))
            .hint(msg!("hint.print_prompt"))
    })?;
    let request = Request {
        title: values.get(Wizard::TASK).cloned(),
        wizard: Some(name),
        variables: wizard.command_variables(&values, &workspace.settings.commands),
        ..Request::new(workflow, prompt)
    };
    launch(workspace, request, options, steps)
}

pub fn launch(
    mut workspace: Workspace,
    mut request: Request,
    options: RunOptions,
    steps: StepOptions,
) -> Result<u8> {
    request.variables.extend(options.variables);
    request.agent = chosen_agent(&workspace, options.agent);
    request.mode = options.mode.unwrap_or(request.mode);
    request.max_iterations = options.max_iterations.unwrap_or(request.max_iterations);
    request.budget = options.budget.unwrap_or_default();
    request.has_worktree = steps.worktree;
    request.blind_tests = steps.blind_tests;
    request.queues = steps.queue;
    request.tailoring.skipped.extend(steps.skipped);
    for (step, limit) in steps.timeouts {
        request
            .tailoring
            .timeouts
            .insert(step, parse_duration(&limit)?);
    }
    let (context, mut deliveries) = unattended(&workspace, options.autonomy)?;
    if options.detach {
        let starting = async {
            let host = launch::start(&workspace.project, &context, request, Vec::new()).await?;
            leave(host, &context).await
        };
        let left = block_on(starting);
        background::print_notices(&mut deliveries);
        return left.map(|()| 0);
    }
    let mut printer = Printer::new(options.json);
    block_on(async {
        background::stop_run_on_signal(&context)?;
        let host = Host::new(&mut workspace, &context)?;
        let driver = match runner::start(workspace, &context, request) {
            Err(_) if context.cancel.is_cancelled() => return Ok(Outcome::Cancelled.exit_code()),
            started => started?,
        };
        serve(host, driver, &context, deliveries, &mut printer).await;
        Ok(printer.finish())
    })
}

/// Prints the id of a run that goes on in the background.
async fn leave(host: Launched, context: &Context) -> Result<()> {
    let run = host.folder.id().to_owned();
    host.leave(context.events()).await?;
    output::line(&run);
    output::progress(&t!("cli.detached", run = run));
    Ok(())
}

/// Hosts the run in this process, and prints it as it goes.
async fn serve(
    host: Host,
    driver: Driver,
    context: &Context,
    deliveries: UnboundedReceiver<Delivery>,
    printer: &mut Printer,
) {
    let project = driver.workspace().project.users_own();
    let driver = driver.conducting(batch::conduct);
    let (to_print, mut printed) = mpsc::unbounded_channel();
    let serving = tokio::spawn(host.serve_in_front(driver, context.clone(), deliveries, to_print));
    while let Some(delivery) = printed.recv().await {
        printer.print(delivery.event);
    }
    if let Err(error) = serving.await {
        tracing::error!(%error, "the host ended early");
    }
    if let Some(run) = &mut printer.run {
        project::note_if_committed(&project, run);
    }
}

fn say_complete(run: &Run) {
    let outcome = run.status(false).label();
    output::progress(&t!(
        "run.already_complete",
        run = run.id(),
        outcome = outcome
    ));
}

async fn resume_detached(project: &Project, context: &Context, resume: Resume) -> Result<()> {
    let folder = project.runs.find(resume.run.as_deref())?;
    match launch::resume(project, context, resume, Vec::new()).await? {
        Some(host) => leave(host, context).await,
        None => {
            say_complete(&folder.read()?);
            output::line(folder.id());
            Ok(())
        }
    }
}

/// Gives the printer, which holds the run as it stopped and has yet to print its summary. There
/// is none for a run that is left to go on in the background.
pub fn resume(
    project: &Project,
    run: Option<String>,
    adopt: bool,
    mut changes: Resumption,
    options: RunOptions,
) -> Result<Option<Printer>> {
    let mut workspace = open(project)?;
    let RunOptions {
        variables,
        agent,
        mode,
        max_iterations,
        autonomy,
        budget,
        detach,
        json,
    } = options;
    changes.agent = chosen_agent(&workspace, agent);
    changes.variables = variables.into_iter().collect();
    changes.mode = mode;
    changes.max_iterations = max_iterations;
    changes.budget = budget.unwrap_or_default();
    changes.answer = changes.answer.map(|answer| workspace.hide_keys(answer));
    let (context, mut deliveries) = unattended(&workspace, autonomy)?;
    let resume = Resume {
        run,
        adopt,
        changes,
    };
    if detach {
        let left = block_on(resume_detached(project, &context, resume));
        background::print_notices(&mut deliveries);
        return left.map(|()| None);
    }
    let mut printer = Printer::new(json);
    block_on(async {
        background::stop_run_on_signal(&context)?;
        let host = Host::new(&mut workspace, &context)?;
        match runner::resume(workspace, &context, resume)? {
            Resumed::Going(driver) => {
                serve(host, *driver, &context, deliveries, &mut printer).await;
            }
            Resumed::Complete(run) => {
                say_complete(&run);
                printer.run = Some(*run);
            }
        }
        Ok(Some(printer))
    })
}

pub fn unattended(
    workspace: &Workspace,
    autonomy: Autonomy,
) -> Result<(Context, UnboundedReceiver<Delivery>)> {
    if autonomy == Autonomy::Auto {
        workspace.judging_model()?;
    }
    let (context, deliveries) = background::unattended();
    context.services.policy.set_autonomy(autonomy);
    Ok((context, deliveries))
}

/// `local` is DevFlow's name for the default agent.
fn chosen_agent(workspace: &Workspace, name: Option<String>) -> Option<String> {
    name.filter(|name| name != "local" || workspace.settings.agents.contains_key(name))
}

/// For the gates of an outside agent's run, which have no host. Gives the run as it stopped, or
/// nothing if its driver panicked.
pub async fn follow(
    driver: Driver,
    context: &Context,
    deliveries: &mut UnboundedReceiver<Delivery>,
    mut observe: impl FnMut(Event),
) -> Option<Run> {
    let mut driving = tokio::spawn(driver.drive());
    let joined = loop {
        tokio::select! {
            Some(delivery) = deliveries.recv() => observe(delivery.event),
            joined = &mut driving => break joined,
        }
    };
    context.services.tools.close().await;
    while let Ok(delivery) = deliveries.try_recv() {
        observe(delivery.event);
    }
    match joined {
        Ok(run) => Some(run),
        Err(error) => {
            tracing::error!(%error, "the driver ended early");
            None
        }
    }
}

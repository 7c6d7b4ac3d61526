//! Starting and resuming runs. Whatever is wrong with the setup is found here, before any agent starts.

use super::context::Context;
use super::driver::Driver;
use super::family;
use super::preflight::{check_agents, preflight};
use super::record::Record;
use super::request::{self, REQUEST_LIMIT, Request, Resume};
use super::{spending, worktrees};
use crate::base::{Message, Problem, Result, msg, text};
use crate::project::{self, Workspace};
use crate::protocol::EventSink;
use crate::sys;
use crate::sys::files::MIB;
use crate::workflow::blind::{TESTER, Tester};
use crate::workflow::engine;
use crate::workflow::{Run, Setup, Step, WORKER};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Longer than any title, so that no secret is cut in two before it is hidden.
const TITLE_SEARCHED: usize = 1000;

pub enum Resumed {
    Going(Box<Driver>),
    /// The run had reached its end already.
    Complete(Box<Run>),
}

fn check_request(request: &Request, setup: &Setup) -> Result<()> {
    let workflow = &request.workflow;
    if request.prompt.trim().is_empty()
        && setup.steps().any(|step| step.prompt.contains("{prompt}"))
    {
        return Err(
            Problem::new(msg!("error.needs_request", workflow = workflow))
                .hint(msg!("hint.give_prompt")),
        );
    }
    if request.prompt.len() > REQUEST_LIMIT {
        let problem = Problem::new(msg!("error.request_too_large", limit = REQUEST_LIMIT / MIB));
        return Err(problem.hint(msg!("hint.name_files")));
    }
    let ids: Vec<&String> = steps_of(setup, workflow)
        .iter()
        .map(|step| &step.id)
        .collect();
    let tailoring = &request.tailoring;
    for id in tailoring.skipped.iter().chain(tailoring.timeouts.keys()) {
        if !ids.contains(&id) {
            return Err(
                Problem::new(msg!("error.no_step", workflow = workflow, id = id)).among(id, ids),
            );
        }
    }
    Ok(())
}

fn steps_of<'a>(setup: &'a Setup, workflow: &str) -> &'a [Step] {
    setup
        .workflows
        .get(workflow)
        .map_or(&[], |workflow| &workflow.steps)
}

/// The `check:` gates that have nothing to run.
fn missing_commands(run: &Run) -> BTreeSet<&str> {
    let commands = run.commands();
    let gates = run
        .start
        .setup
        .steps()
        .flat_map(|step| &step.gates)
        .chain(run.final_gates());
    gates
        .filter(|gate| run.applies(gate))
        .filter_map(|gate| gate.command_name())
        .filter(|name| !commands.contains_key(*name))
        .collect()
}

/// `None` if the run is to have no blind tests, or cannot.
fn tester_for(
    workspace: &Workspace,
    request: &Request,
    setup: &Setup,
    warnings: &mut Vec<Problem>,
) -> Result<Option<Tester>> {
    if !request.blind_tests {
        return Ok(None);
    }
    if !setup.roles.contains_key(WORKER) {
        warnings.push(Problem::new(msg!(
            "blind.no_worker",
            workflow = request.workflow
        )));
        return Ok(None);
    }
    workspace.project.git()?;
    workspace.agent(TESTER, request.agent.as_deref())?;
    Tester::load(&workspace.assets, &workspace.settings).map(Some)
}

fn announce(events: &EventSink, warnings: &[Problem], blind_spots: &BTreeSet<Message>) {
    for warning in warnings {
        events.notice(warning);
    }
    for warning in blind_spots {
        events.notice(warning);
    }
}

pub fn start(mut workspace: Workspace, context: &Context, mut request: Request) -> Result<Driver> {
    let events = context.events();
    let mut warnings = Vec::new();
    family::prepare(&mut workspace, &mut request, &mut warnings)?;
    let project = &workspace.project;
    request.prompt = workspace.hide_keys(request.prompt);
    // The title names branches and commits.
    let title = request.title.as_ref().unwrap_or(&request.prompt);
    request.title = Some(workspace.for_others(text::headline(title, TITLE_SEARCHED)));
    let setup = preflight(
        &workspace,
        &request.workflow,
        request.agent.as_deref(),
        &mut warnings,
    )?;
    check_request(&request, &setup)?;
    let plan = request.plan.take().map(|plan| workspace.hide_keys(plan));
    if plan.is_some() {
        let planning = steps_of(&setup, &request.workflow)
            .iter()
            .filter(|step| step.plans());
        request
            .tailoring
            .skipped
            .extend(planning.map(|step| step.id.clone()));
    }
    let budget = request.budget.applied_to(workspace.settings.budget);
    let blind_spots = spending::blind_spots(&workspace, &setup, request.agent.as_deref(), budget)?;

    let now = sys::now();
    let has_worktree = request.has_worktree;
    let may_queue = request.queues && !has_worktree;
    let tester = tester_for(&workspace, &request, &setup, &mut warnings)?;
    let (id, base) = match &request.child {
        Some(child) => (child.run.clone(), Some(child.base.clone())),
        None => (request::new_id(), None),
    };
    let mut start = request.into_start(id, setup);
    start.budget = budget;
    start.tester = tester;
    if has_worktree {
        start.worktree = Some(worktrees::plan(project, &start, base, events)?);
    }
    let work_tree = if may_queue {
        // It takes its place in the line, behind any that wait already.
        project.state_folder("runs")?;
        None
    } else {
        Some(project.take_tree_of(&start)?)
    };
    project.name_losses_after_kill(events)?;
    let plan = match plan {
        Some(text) => Some(engine::GivenPlan {
            file: project.save_plan(&start, now, &text)?,
            text,
        }),
        None => None,
    };
    let (run, first) = engine::begin(start, plan, now);
    let (journal, _) = project.runs.create(run.id(), &first, &context.cancel)?;

    if project.repo.is_none() {
        warnings.push(Problem::new(msg!("run.no_git")));
    }
    for name in missing_commands(&run) {
        warnings.push(Problem::new(msg!("run.no_command", name = name)));
    }
    announce(events, &warnings, &blind_spots);
    // The journal comes first, so that no worktree is ever without its run.
    workspace.project = worktrees::enter_to_work(project, &run, events)?;
    let record = Record::new(&workspace.project, context, journal, run);
    Ok(Driver::new(workspace, record, work_tree).having_warned(blind_spots))
}

/// The setup that the run would have if it began now, and how that differs from its own.
pub fn drift(workspace: &Workspace, run: &Run) -> Result<(Setup, Vec<Message>)> {
    let first = &run.start.workflow;
    let here = run.last_position().map_or(first, |at| &at.workflow);
    let current = Setup::load_with(
        &workspace.assets,
        &workspace.settings,
        first,
        here,
        &mut Vec::new(),
    )?;
    let differences = run
        .start
        .setup
        .upgraded(&current, &workspace.settings)
        .differences(&current);
    Ok((current, differences))
}

/// The setup to go on with, if it is not the run's own.
fn setup_to_adopt(
    workspace: &Workspace,
    events: &EventSink,
    run: &Run,
    adopt: bool,
) -> Result<Option<Arc<Setup>>> {
    let (current, differences) = match drift(workspace, run) {
        Ok(drift) => drift,
        Err(problem) if adopt => return Err(problem),
        Err(problem) => {
            events.notice(msg!("adopt.broken", problem = problem));
            return Ok(None);
        }
    };
    if differences.is_empty() {
        return Ok(None);
    }
    let changes = Message::join(&differences, "; ");
    if !adopt {
        // In the app, the user has just been asked.
        if !events.attended {
            events.notice(msg!("adopt.kept", changes = changes));
        }
        return Ok(None);
    }
    if let Some(lost) = run
        .position()
        .filter(|position| current.step(position).is_none())
    {
        return Err(Problem::new(msg!("error.step_removed", step = lost.step))
            .hint(msg!("hint.restore_step")));
    }
    events.notice(msg!("adopt.adopted", changes = changes));
    let behind = current.changed_steps_behind(&run.start.setup, run.position());
    if !behind.is_empty() {
        events.notice(msg!("adopt.behind", steps = text::listed(&behind)));
    }
    Ok(Some(Arc::new(current)))
}

pub fn resume(mut workspace: Workspace, context: &Context, resume: Resume) -> Result<Resumed> {
    let Resume {
        run,
        adopt,
        mut changes,
    } = resume;
    let events = context.events();
    let folder = workspace.project.runs.find(run.as_deref())?;
    context
        .observer
        .before_resume(context, &workspace, &folder)?;
    let work_tree = workspace.project.take_tree_of(&folder.start()?)?;
    workspace.project.name_losses_after_kill(events)?;
    let mut record = Record::open(&workspace.project, context, &folder)?;
    let run = &record.run;
    if run.host.queued.is_some() && folder.socket().is_some() {
        return Err(Problem::new(msg!("host.has_it", run = run.id())));
    }
    if changes.keeps_blind_tests && run.unkept_blind_tests().is_none() {
        return Err(
            Problem::new(msg!("blind.none_to_keep", run = run.id())).hint(msg!("blind.how_to_get"))
        );
    }
    if run.is_complete() && run.worktree_outcome.is_some() && changes.pick.is_none() {
        let settled = project::read_run(&workspace.project, &folder)?;
        return Ok(Resumed::Complete(Box::new(settled)));
    }
    workspace.project = worktrees::enter_to_work(&workspace.project, run, events)?;
    if let Some(pick) = changes.pick {
        family::check_pick(&workspace.project, run, pick)?;
    }
    // Up to now its user could edit it in place.
    let adopt = adopt || run.outside;
    let has_more_to_prove = || {
        (run.lacks_command() && (adopt || !changes.variables.is_empty()))
            || run.tested_other_code()
            || run.evidence.is_outdated
            || run.step_without_verdict().is_some()
            || changes.has_accepted_failures
            || !run.evidence.unseen.outside_git.is_empty()
            || !run.evidence.unseen.in_other_repositories.is_empty()
            || !run.evidence.unseen.stashed.is_empty()
            || run.evidence.unseen.unfinished.is_some()
            || changes.notes.is_some()
            || changes.rebase.is_some()
            || changes.pick.is_some()
            || changes.answer.is_some()
            || changes.keeps_blind_tests
            || (events.attended && !run.evidence.weakened.is_empty())
            || !project::changed_since(&workspace.project, run).is_empty()
    };
    if run.is_complete() && !has_more_to_prove() {
        return Ok(Resumed::Complete(Box::new(record.run)));
    }

    changes.adopt = setup_to_adopt(&workspace, events, run, adopt)?;
    let mut warnings = Vec::new();
    let agent = changes.agent.as_deref().or(run.start.agent.as_deref());
    let setup = changes.adopt.as_ref().unwrap_or(&run.start.setup);
    // A race's entrants each check their own.
    if !run.is_race() {
        check_agents(&workspace, setup, agent, &mut warnings)?;
    }
    let budget = changes.budget.applied_to(run.start.budget);
    let blind_spots = spending::blind_spots(&workspace, setup, agent, budget)?;
    announce(events, &warnings, &blind_spots);
    record.project = workspace.project.clone();
    let driver = Driver::new(workspace, record, Some(work_tree))
        .resuming(changes)
        .having_warned(blind_spots);
    Ok(Resumed::Going(Box::new(driver)))
}

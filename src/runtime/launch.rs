//! Starting and resuming runs. Whatever is wrong with the setup is found here, before any agent starts.

use super::driver::Driver;
use super::ledger::Ledger;
use super::record::Record;
use super::selection::Selection;
use super::workspace::Project;
use super::{Ui, Workspace, spending, worktrees};
use crate::config::Tailoring;
use crate::problem::{Problem, Result};
use crate::sys::files::MIB;
use crate::usage::Budget;
use crate::workflow::engine::{self, Resumption};
use crate::workflow::{Mode, Run, Setup, Start};
use crate::{sys, t, text};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Goes at a step before a run pauses, unless the user says otherwise. It ends cycles of fail routes.
pub const ITERATIONS: u32 = 50;
pub const REQUEST_LIMIT: usize = 16 * MIB;

#[derive(Debug, Clone)]
pub struct Request {
    pub workflow: String,
    pub prompt: String,
    /// Without one, the prompt's first line serves.
    pub title: Option<String>,
    pub wizard: Option<String>,
    pub mode: Mode,
    pub agent: Option<String>,
    pub variables: BTreeMap<String, String>,
    pub max_iterations: u32,
    pub tailoring: Tailoring,
    /// A plan that exists already, and takes the place of the planner's.
    pub plan: Option<String>,
    /// `Some(None)` lifts the configured one.
    pub budget: Option<Option<Budget>>,
    pub has_worktree: bool,
}

impl Request {
    pub fn new(workflow: String, prompt: String) -> Self {
        let (title, wizard, agent, variables, tailoring, plan) = Default::default();
        Self {
            workflow,
            prompt,
            title,
            wizard,
            mode: Mode::FullAuto,
            agent,
            variables,
            max_iterations: ITERATIONS,
            tailoring,
            plan,
            budget: None,
            has_worktree: false,
        }
    }

    pub(super) fn into_start(self, run: String, setup: Setup) -> Start {
        Start {
            run,
            title: text::headline(self.title.as_ref().unwrap_or(&self.prompt), 100),
            workflow: self.workflow,
            request: self.prompt,
            wizard: self.wizard,
            mode: self.mode,
            agent: self.agent,
            variables: self.variables,
            max_iterations: self.max_iterations,
            tailoring: self.tailoring,
            budget: self.budget.flatten(),
            worktree: None,
            setup: Arc::new(setup),
        }
    }
}

pub(super) fn new_id() -> String {
    format!("{:08x}", fastrand::u32(..))
}

#[derive(Debug, Clone, Default)]
pub struct Resume {
    pub run: Option<String>,
    pub adopt: bool,
    pub changes: Resumption,
}

pub enum Resumed {
    Going(Box<Driver>),
    /// The run had reached its end already.
    Complete(Box<Run>),
}

/// The workflow as it is on disk now, with every agent that it needs found.
pub(super) fn preflight(
    workspace: &Workspace,
    workflow: &str,
    agent: Option<&str>,
    warnings: &mut Vec<Problem>,
) -> Result<Setup> {
    let setup = Setup::load(&workspace.assets, &workspace.settings, workflow, warnings)?;
    check_agents(workspace, &setup, agent, warnings).map(|()| setup)
}

fn check_agents(
    workspace: &Workspace,
    setup: &Setup,
    chosen: Option<&str>,
    warnings: &mut Vec<Problem>,
) -> Result<()> {
    workspace.follow_up_template()?;
    workspace.guard()?;
    chosen
        .map(|name| workspace.settings.agent_named(name))
        .transpose()?;
    let mut unasked = BTreeSet::new();
    for role in setup.roles.keys() {
        let spec = workspace.agent(role, chosen)?.spec;
        unasked.extend(
            spec.unasked
                .map(|what| t!("agent.unasked", name = spec.name, what = what)),
        );
    }
    warnings.extend(unasked.into_iter().map(Problem::new));
    Ok(())
}

pub fn start(mut workspace: Workspace, ui: &Ui, request: Request) -> Result<Driver> {
    let hide = |text| workspace.settings.secrets().hide(text);
    let mut request = Request {
        prompt: hide(request.prompt),
        title: request.title.map(hide),
        ..request
    };
    let mut warnings = Vec::new();
    let setup = preflight(
        &workspace,
        &request.workflow,
        request.agent.as_deref(),
        &mut warnings,
    )?;
    if request.prompt.trim().is_empty()
        && setup.steps().any(|step| step.prompt.contains("{prompt}"))
    {
        let problem = Problem::new(format!(
            "the workflow `{}` needs a request",
            request.workflow
        ));
        return Err(problem.hint("say what to do with --prompt TEXT or --prompt-file FILE"));
    }
    if request.prompt.len() > REQUEST_LIMIT {
        return Err(Problem::new(format!(
            "the request is larger than {} MiB",
            REQUEST_LIMIT / MIB
        ))
        .hint("name files instead of pasting them"));
    }
    let (tailoring, steps) = (
        &mut request.tailoring,
        setup
            .workflows
            .get(&request.workflow)
            .map_or(&[][..], |own| &own.steps),
    );
    if let Some(id) = tailoring
        .skipped
        .iter()
        .chain(tailoring.timeouts.keys())
        .find(|id| steps.iter().all(|step| step.id != **id))
    {
        return Err(Problem::new(format!(
            "the workflow `{}` has no step `{id}`",
            request.workflow
        ))
        .among(id, steps.iter().map(|step| &step.id)));
    }
    tailoring.skipped.extend(
        steps
            .iter()
            .filter(|step| step.plans() && request.plan.is_some())
            .map(|step| step.id.clone()),
    );
    request.budget = request.budget.or(Some(workspace.settings.budget));
    let blind = spending::blind_spots(
        &workspace,
        &setup,
        request.agent.as_deref(),
        request.budget.flatten(),
    )?;
    let (id, plan, now, has_worktree) = (
        new_id(),
        request.plan.take().map(hide),
        sys::now(),
        request.has_worktree,
    );
    let mut start = request.into_start(id.clone(), setup);
    if has_worktree {
        start.worktree = Some(worktrees::plan(&workspace.project, &start, ui)?);
    }
    let lock = take_tree_of(&workspace.project, &start)?;
    let project = &workspace.project;
    let plan = plan
        .map(|plan| {
            project
                .save_plan(&start, now, &plan)
                .map(|file| (plan, file))
        })
        .transpose()?;
    let (run, first) = engine::begin(start, plan, now);
    let journal = project.runs.create(&project.runs.pen()?, &id, &first)?;
    warnings.extend(
        project
            .repo
            .is_none()
            .then(|| Problem::new(t!("run.no_git"))),
    );
    let gates = || {
        run.start
            .setup
            .steps()
            .flat_map(|step| &step.gates)
            .chain(run.final_gates())
    };
    let missing: BTreeSet<&str> = gates()
        .filter_map(|gate| gate.command_name())
        .filter(|name| !run.commands().contains_key(*name))
        .collect();
    warnings.extend(
        missing
            .into_iter()
            .map(|name| Problem::new(t!("run.no_command", name = name))),
    );
    warnings
        .iter()
        .chain(&blind)
        .for_each(|warning| ui.notice(warning));
    // The journal comes first, so that no worktree is ever without its run.
    workspace.project = worktrees::enter(&workspace, &run, ui)?;
    let record = Record::new(&workspace.project, ui, (journal, run));
    Ok(Driver::new(workspace, record, lock, None).having_warned(&blind))
}

/// The run's worktree, or else the project's own work tree.
pub(super) fn take_tree_of(project: &Project, start: &Start) -> Result<sys::Lock> {
    let runs = project
        .runs
        .in_tree(start.worktree.as_ref().map(|_| &*start.run));
    take_work_tree(&project.with_runs(runs), &start.run)
}

/// Once this returns, no process of an earlier run is left to write in the work tree.
pub(super) fn take_work_tree(project: &Project, run: &str) -> Result<sys::Lock> {
    project.state_folder("runs")?;
    let lock = project.runs.lock(run)?;
    sys::end_leftovers(project.runs.lock_path().as_os_str());
    project
        .repo
        .iter()
        .try_for_each(|repo| repo.note_own_output())?;
    Ok(lock)
}

/// The setup that the run would have if it began now, and how that differs from its own.
pub(super) fn drift(workspace: &Workspace, run: &Run) -> Result<(Setup, Vec<String>)> {
    let (first, here) = (
        &run.start.workflow,
        run.last_position()
            .map_or(&run.start.workflow, |at| &at.workflow),
    );
    let current = Setup::load_with(
        &workspace.assets,
        &workspace.settings,
        first,
        here,
        &mut Vec::new(),
    )?;
    let differences = run.start.setup.differences(&current);
    Ok((current, differences))
}

pub fn resume(
    mut workspace: Workspace,
    ui: &Ui,
    Resume {
        run,
        adopt,
        mut changes,
    }: Resume,
) -> Result<Resumed> {
    let project = &workspace.project;
    let folder = project.runs.find(run.as_deref())?;
    if Selection::read(project)?.run.as_deref() == Some(folder.name()) {
        Ledger::open(workspace.clone(), ui, None)?.save()?;
    }
    let lock = take_tree_of(project, &folder.start()?)?;
    let (journal, run) = folder.open(&project.runs.pen()?)?;
    if run.is_complete() && run.fate.is_some() {
        return Ok(Resumed::Complete(Box::new(run)));
    }
    workspace.project = worktrees::enter(&workspace, &run, ui)?;
    let project = &workspace.project;
    // Up to now its user could edit it in place.
    let adopt = adopt || run.outside;
    let may_prove = (run.lacks_command() && (adopt || !changes.variables.is_empty()))
        || run.evidence.is_outdated
        || changes.notes.is_some()
        || (ui.attended && !run.evidence.weakened.is_empty())
        || !project.changed_since(&run).is_empty();
    if run.is_complete() && !may_prove {
        return Ok(Resumed::Complete(Box::new(run)));
    }
    match drift(&workspace, &run) {
        Ok((_, differences)) if differences.is_empty() => {}
        Ok((current, differences)) if adopt => {
            if let Some(lost) = run
                .position()
                .filter(|position| current.step(position).is_none())
            {
                let problem = Problem::new(format!(
                    "the run is at the step `{}`, which the changed workflow does not have",
                    lost.step
                ));
                return Err(
                    problem.hint("put the step back, or resume without adopting the change")
                );
            }
            ui.notice(t!("adopt.adopted", changes = differences.join("; ")));
            changes.adopt = Some(Arc::new(current));
        }
        Ok((_, differences)) if !ui.attended => {
            ui.notice(t!("adopt.kept", changes = differences.join("; ")))
        }
        Ok(_) => {}
        Err(problem) if adopt => return Err(problem),
        Err(problem) => ui.notice(t!("adopt.broken", problem = problem)),
    }
    let mut warnings = Vec::new();
    let agent = changes.agent.as_deref().or(run.start.agent.as_deref());
    let setup = changes.adopt.as_ref().unwrap_or(&run.start.setup);
    check_agents(&workspace, setup, agent, &mut warnings)?;
    let blind = spending::blind_spots(
        &workspace,
        setup,
        agent,
        changes.budget.unwrap_or(run.start.budget),
    )?;
    warnings
        .iter()
        .chain(&blind)
        .for_each(|warning| ui.notice(warning));
    let record = Record::new(project, ui, (journal, run));
    Ok(Resumed::Going(Box::new(
        Driver::new(workspace, record, lock, Some(changes)).having_warned(&blind),
    )))
}

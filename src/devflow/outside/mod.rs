//! The selected run, open for one of DevFlow's commands. No other command writes to it until it is closed.

mod commands;
mod edits;

use super::selection::Selection;
use super::{layout, state};
use crate::base::{Problem, Result, msg, text};
use crate::config::assets::Kind;
use crate::project::{Project, RunFolder, Workspace, WriteLock};
use crate::runner::{self, Context, Record, Request};
use crate::sys;
use crate::workflow::engine::{self, Input, TurnResult};
use crate::workflow::{DevflowState, Run, Setup, Step};

/// What a DevFlow project with no workflow of its own begins with.
const USUAL_WORKFLOW: &str = "MODE-A";

pub struct OutsideRun {
    workspace: Workspace,
    context: Context,
    selection_lock: WriteLock,
    stored: Selection,
    selection: Selection,
    open: Option<Locked>,
    /// The run that a process is moving now.
    live: Option<String>,
}

/// A run whose write lock is held from the command's first read to its last write.
struct Locked {
    record: Record,
    lock: WriteLock,
}

impl Locked {
    fn open(project: &Project, context: &Context, folder: &RunFolder) -> Result<Self> {
        let lock = folder.write_lock(&context.cancel)?;
        let (journal, run) = folder.open(&lock)?;
        Ok(Self {
            record: Record::new(project, context, journal, run),
            lock,
        })
    }

    /// The latest run, if devdeck left it unfinished in the project's own tree.
    fn unfinished(project: &Project, context: &Context) -> Result<Option<Self>> {
        let Some(latest) = project.runs.latest()? else {
            return Ok(None);
        };
        let latest = Self::open(project, context, &latest)?;
        let run = &latest.record.run;
        let is_unfinished = !run.is_complete() && !run.outside && run.start.worktree.is_none();
        Ok(is_unfinished.then_some(latest))
    }
}

impl OutsideRun {
    /// Takes in what was edited in `state.toml`. `run` stands in for the selected one.
    pub fn open(workspace: Workspace, context: &Context, run: Option<RunFolder>) -> Result<Self> {
        let project = &workspace.project;
        let selection_lock = Selection::lock(project, &context.cancel)?;
        let stored = Selection::read(project)?;
        let selected = stored.folder(project);
        let is_another = run.is_some() && run != selected;
        let mut selection = stored.clone();
        let mut open = None;
        if let Some(folder) = run.or(selected) {
            open = Some(Locked::open(project, context, &folder)?);
        } else {
            if selection.run.is_some() {
                selection = Selection::default();
            }
            // With nothing selected, the commands are about a run that devdeck left unfinished.
            if selection == Selection::default() && !state::path(&project.places).exists() {
                open = Locked::unfinished(project, context)?;
            }
        }
        let run = open.as_ref().map(|open| &open.record.run);
        let tree_owner = run.filter(|run| run.start.worktree.is_some()).map(Run::id);
        let live = project.runs.in_tree(tree_owner).live();
        let mut outside = Self {
            workspace,
            context: context.clone(),
            selection_lock,
            stored,
            selection,
            open,
            live,
        };
        if !is_another && !outside.is_live() {
            outside.take_in_state()?;
        }
        Ok(outside)
    }

    fn record(&self) -> Option<&Record> {
        Some(&self.open.as_ref()?.record)
    }

    pub fn run(&self) -> Option<&Run> {
        Some(&self.record()?.run)
    }

    fn folder_name(&self) -> Option<String> {
        Some(self.record()?.journal.folder.name().to_owned())
    }

    pub fn devflow_state(&self) -> DevflowState {
        self.run()
            .map_or_else(|| self.selection.pending.clone(), Run::devflow_state)
    }

    fn is_live(&self) -> bool {
        self.run()
            .is_some_and(|run| self.live.as_deref() == Some(run.id()))
    }

    fn is_selected(&self) -> bool {
        self.selection.run == self.folder_name()
    }

    fn is_outside(&self) -> bool {
        self.run().is_some_and(|run| run.outside)
    }

    /// For what changes variables or approvals, which may happen while `done` checks.
    pub fn refuse_if_driven(&self) -> Result<()> {
        let is_only_checked = self.is_live() && self.is_outside();
        match &self.live {
            Some(run) if !is_only_checked => {
                Err(Problem::new(msg!("error.run_is_driven", run = run))
                    .hint(msg!("hint.approve_in_app")))
            }
            _ => Ok(()),
        }
    }

    /// For what moves the run.
    pub fn refuse_if_live(&self) -> Result<()> {
        self.refuse_if_driven()?;
        if self.live.is_some() {
            return Err(Problem::new(msg!("error.gates_busy")).hint(msg!("hint.wait_then_current")));
        }
        Ok(())
    }

    fn write(&mut self, input: Input) -> Result<()> {
        match &mut self.open {
            Some(Locked { record, lock }) => record.write(lock, input),
            None => Ok(()),
        }
    }

    /// Writes the input that the run has for this, if any.
    fn write_if(&mut self, input: impl FnOnce(&Record) -> Result<Option<Input>>) -> Result<()> {
        let Some(record) = self.record() else {
            return Ok(());
        };
        match input(record)? {
            Some(input) => self.write(input),
            None => Ok(()),
        }
    }

    fn load(&self, workflow: &str) -> Result<Setup> {
        let Workspace {
            assets, settings, ..
        } = &self.workspace;
        let known = assets.names(Kind::Workflow);
        if !known.contains(workflow) {
            return Err(
                Problem::new(msg!("error.workflow_not_found", workflow = workflow))
                    .among(workflow, known),
            );
        }
        let mut warnings = Vec::new();
        let setup = Setup::load(assets, settings, workflow, &mut warnings)?;
        for warning in warnings {
            self.context.events().notice(warning);
        }
        Ok(setup)
    }

    /// For when no run has begun yet.
    fn first_workflow(&self) -> Result<String> {
        let Workspace {
            assets, project, ..
        } = &self.workspace;
        let in_project = assets
            .on_disk(Kind::Workflow)
            .filter(|(_, path)| path.starts_with(project.root()));
        let chosen = self
            .selection
            .pending
            .workflow
            .clone()
            .or(in_project.map(|(name, _)| name).min());
        match chosen {
            Some(workflow) => Ok(workflow),
            None if layout::is_project(&project.places) => Ok(USUAL_WORKFLOW.into()),
            None => {
                Err(Problem::new(msg!("error.no_workflow_selected"))
                    .hint(msg!("hint.select_workflow")))
            }
        }
    }

    /// The run, begun if there was none, and with the workflow as it is now if an outside agent drives it.
    pub fn ready(&mut self) -> Result<&Run> {
        if self.open.is_none() {
            let workflow = self.first_workflow()?;
            let setup = self.load(&workflow)?;
            self.begin(Request::new(workflow, String::new()), setup)?;
        } else if !self.is_live() {
            self.take_in_setup()?;
        }
        self.run()
            .ok_or_else(|| Problem::new(msg!("reason.no_step")))
    }

    /// [`OutsideRun::ready`], with the step that the run is in or ended in.
    pub fn step(&mut self) -> Result<(&Run, &Step)> {
        let run = self.ready()?;
        let found = match run.last_position() {
            Some(at) if let Some(workflow) = run.start.setup.workflows.get(&at.workflow) => {
                workflow.find(at)
            }
            _ => Err(Problem::new(msg!("reason.no_step"))),
        };
        let step = found.map_err(|problem| problem.hint(msg!("hint.restore_or_restart")))?;
        Ok((run, step))
    }

    /// DevFlow's run id, if it is in devdeck's form and no run has it yet.
    fn id_for(&self, wanted: Option<&String>) -> Result<String> {
        let is_digit = |digit: u8| matches!(digit, b'0'..=b'9' | b'a'..=b'f');
        if let Some(id) = wanted
            && id.len() == 8
            && id.bytes().all(is_digit)
            && self
                .workspace
                .project
                .runs
                .list()?
                .iter()
                .all(|run| run.id() != id)
        {
            return Ok(id.clone());
        }
        Ok(runner::new_id())
    }

    /// Begins a run where the pending state is.
    fn begin(&mut self, mut request: Request, setup: Setup) -> Result<()> {
        let project = &self.workspace.project;
        let DevflowState {
            step,
            tally,
            mut variables,
            ..
        } = self.selection.pending.clone();
        variables.retain(|name, value| {
            let configured = name
                .strip_suffix("_command")
                .and_then(|name| setup.commands.get(name));
            configured != Some(value)
        });
        let id = self.id_for(variables.get(DevflowState::RUN_ID))?;
        if request.prompt.is_empty() {
            request.title = setup
                .workflows
                .get(&request.workflow)
                .map(|workflow| workflow.title.clone());
        }
        request.variables = variables;
        let (run, first) =
            engine::begin_outside(request.into_start(id, setup), step, tally, sys::now());
        let (journal, lock) = project
            .runs
            .create(run.id(), &first, &self.context.cancel)?;
        self.open = Some(Locked {
            record: Record::new(project, &self.context, journal, run),
            lock,
        });
        self.selection.run = self.folder_name();
        self.selection.pending = DevflowState::default();
        self.open_turn()
    }

    fn open_turn(&mut self) -> Result<()> {
        self.write_if(|record| Ok(record.old_documents()))?;
        self.write_if(Record::start_of_outside_turn)
    }

    fn cut_turn(&mut self) -> Result<()> {
        self.write_if(|record| record.end_of_turn(TurnResult::Interrupted))
    }

    /// Makes the run the selected one, and an outside agent's to work on.
    fn hand_over(&mut self) -> Result<()> {
        let Some(Locked { record, .. }) = &self.open else {
            return Ok(());
        };
        if !record.run.tampered.is_empty() {
            let (_, differences) = runner::drift(&self.workspace, &record.run)?;
            if !differences.is_empty() {
                let tampered: Vec<String> = record.run.tampered.iter().cloned().collect();
                let problem =
                    Problem::new(msg!("error.tampered", tampered = text::listed(&tampered)));
                return Err(problem.hint(msg!("hint.adopt_changes")));
            }
        }
        if !record.is_rehearsal {
            self.selection.run = self.folder_name();
        }
        if !record.run.awaits_outside_work() {
            self.cut_turn()?;
            self.write(Input::HandOver)?;
        }
        Ok(())
    }

    /// Leaves the run in the history, and `next` for the one after it.
    fn replace(&mut self, next: DevflowState) -> Result<()> {
        if self
            .run()
            .is_some_and(|run| run.outside && run.ending.is_none())
        {
            self.cut_turn()?;
            self.write(Input::Replace(msg!("reason.replaced")))?;
        }
        self.open = None;
        self.selection.run = None;
        self.selection.pending = next;
        Ok(())
    }

    /// Another workflow makes another run, and so does going through a finished one again.
    fn put(&mut self, to: DevflowState) -> Result<()> {
        let Some(run) = self.run() else {
            return self.replace(to);
        };
        let now = run.devflow_state();
        let first = now
            .workflow
            .as_ref()
            .and_then(|workflow| run.start.setup.start(workflow))
            .map(|at| at.step);
        let step = to.step.clone().or(first.clone());
        let starts_over = run.is_complete() && step != now.step && step == first;
        if to.workflow != now.workflow || starts_over {
            return self.replace(to);
        }
        if step == now.step {
            return self.write(Input::Place(to));
        }
        self.hand_over()?;
        self.cut_turn()?;
        self.write(Input::Place(to))?;
        self.open_turn()
    }

    /// Stores the selection, and brings `state.toml` up to date.
    pub fn save(&mut self) -> Result<()> {
        // Whoever moves the run writes its state.
        if !self.is_selected() || (self.is_live() && !self.is_outside()) {
            return Ok(());
        }
        let now = self.devflow_state();
        self.selection.save(
            &self.selection_lock,
            &self.workspace.project,
            self.context.events(),
            &now,
            &self.stored,
        )?;
        self.stored = self.selection.clone();
        Ok(())
    }
}

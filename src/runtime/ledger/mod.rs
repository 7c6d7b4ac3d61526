//! The selected run, open for one of DevFlow's commands. No other command writes until it is closed.

mod commands;
mod edits;

use super::launch::{self, Request};
use super::record::Record;
use super::selection::Selection;
use super::{Ui, Workspace};
use crate::config::assets::Kind;
use crate::problem::{Problem, Result};
use crate::workflow::engine::{self, Input, TurnResult};
use crate::workflow::journal::{Pen, RunFolder};
use crate::workflow::{Run, Setup, Standing, Step};
use crate::{devflow, sys, t};

/// What a DevFlow project with no workflow of its own begins with.
const USUAL: &str = "MODE-A";

pub struct Ledger {
    workspace: Workspace,
    ui: Ui,
    pen: Pen,
    stored: Selection,
    selection: Selection,
    record: Option<Record>,
    /// The run that a process is moving now.
    live: Option<String>,
}

impl Ledger {
    /// Takes in what was edited in `state.toml`. `run` stands in for the selected one.
    pub fn open(workspace: Workspace, ui: &Ui, run: Option<RunFolder>) -> Result<Self> {
        let project = workspace.project.clone();
        project.state_folder("runs")?;
        let (pen, stored) = (project.runs.pen()?, Selection::read(&project)?);
        let selected = stored
            .run
            .as_ref()
            .and_then(|name| project.runs.named(name));
        let is_aside = run.is_some() && run != selected;
        let open = |folder: RunFolder| {
            folder
                .open(&pen)
                .map(|opened| Record::new(&project, ui, opened))
        };
        let mut record = run.or(selected).map(open).transpose()?;
        let mut selection = stored.clone();
        if record.is_none() && selection.run.is_some() {
            selection = Selection::default();
        }
        // With nothing selected, the commands are about a run that devdeck left unfinished.
        if record.is_none()
            && selection == Selection::default()
            && !devflow::state::path(&project.places).exists()
        {
            let latest = project
                .runs
                .list()
                .into_iter()
                .next()
                .map(open)
                .transpose()?;
            record = latest.filter(|record| {
                !record.run.is_complete()
                    && !record.run.outside
                    && record.run.start.worktree.is_none()
            });
        }
        let apart = record
            .as_ref()
            .map(|record| &record.run)
            .filter(|run| run.start.worktree.is_some());
        let live = project.runs.in_tree(apart.map(Run::id)).live();
        let mut ledger = Self {
            workspace,
            ui: ui.clone(),
            pen,
            stored,
            selection,
            record,
            live,
        };
        if !is_aside && !ledger.is_live() {
            ledger.take_in_state()?;
        }
        Ok(ledger)
    }

    pub fn run(&self) -> Option<&Run> {
        self.record.as_ref().map(|record| &record.run)
    }

    pub fn standing(&self) -> Standing {
        self.run()
            .map_or_else(|| self.selection.pending.clone(), Run::standing)
    }

    fn is_live(&self) -> bool {
        self.run()
            .is_some_and(|run| self.live.as_deref() == Some(run.id()))
    }

    fn is_selected(&self) -> bool {
        self.selection.run.as_deref()
            == self
                .record
                .as_ref()
                .map(|record| record.journal.folder.name())
    }

    /// For what changes variables or approvals, which may happen while `done` checks.
    pub fn refuse_if_driven(&self) -> Result<()> {
        match &self.live {
            Some(run) if !(self.is_live() && self.run().is_some_and(|run| run.outside)) => Err(Problem::new(format!(
                "devdeck is driving the run {run}, and takes no command from outside meanwhile"
            ))
            .hint("an agent in that run only ends its turn; a person approves in the app, or once the run has paused")),
            _ => Ok(()),
        }
    }

    /// For what moves the run.
    pub fn refuse_if_live(&self) -> Result<()> {
        self.refuse_if_driven()?;
        let busy = || {
            Problem::new("another command is checking this step's gates")
                .hint("wait for it, then run `current`")
        };
        self.live.as_ref().map_or(Ok(()), |_| Err(busy()))
    }

    fn write(&mut self, input: Input) -> Result<()> {
        self.record
            .iter_mut()
            .try_for_each(|record| record.write(&self.pen, input.clone()))
    }

    fn write_if(&mut self, input: impl FnOnce(&Record) -> Result<Option<Input>>) -> Result<()> {
        let input = self.record.as_ref().map(input).transpose()?.flatten();
        input.into_iter().try_for_each(|input| self.write(input))
    }

    fn load(&self, workflow: &str) -> Result<Setup> {
        let Workspace {
            assets, settings, ..
        } = &self.workspace;
        if !assets.names(Kind::Workflow).contains(workflow) {
            return Err(Problem::new(format!("Workflow '{workflow}' not found."))
                .among(workflow, assets.names(Kind::Workflow)));
        }
        let mut warnings = Vec::new();
        let setup = Setup::load(assets, settings, workflow, &mut warnings)?;
        warnings.iter().for_each(|warning| self.ui.notice(warning));
        Ok(setup)
    }

    /// The run, begun if there was none, and with the workflow as it is now if an outside agent drives it.
    pub fn ready(&mut self) -> Result<&Run> {
        if self.record.is_none() {
            let Workspace {
                assets, project, ..
            } = &self.workspace;
            let own = assets
                .on_disk(Kind::Workflow)
                .filter(|(_, path)| path.starts_with(project.root()));
            let first = own
                .map(|(name, _)| name)
                .min()
                .or(devflow::is_project(&project.places).then(|| USUAL.into()));
            let workflow = self
                .selection
                .pending
                .workflow
                .clone()
                .or(first)
                .ok_or_else(|| {
                    Problem::new("No workflow is selected.")
                        .hint("choose one with `select-workflow NAME`; `list-workflows` lists them")
                })?;
            let setup = self.load(&workflow)?;
            self.begin(Request::new(workflow, String::new()), setup)?;
        } else if !self.is_live() {
            self.take_in_setup()?;
        }
        self.run().ok_or_else(|| Problem::new(t!("reason.no_step")))
    }

    /// [`Ledger::ready`], with the step that the run is in or ended in.
    pub fn step(&mut self) -> Result<(&Run, &Step)> {
        let run = self.ready()?;
        let found = run
            .last_position()
            .and_then(|at| Some(run.start.setup.workflows.get(&at.workflow)?.find(at)));
        let step = found.unwrap_or_else(|| Err(Problem::new(t!("reason.no_step"))));
        let cure = "put the step back, return to an earlier one with `set current_step STEP`, or `restart`";
        Ok((run, step.map_err(|problem| problem.hint(cure))?))
    }

    /// Begins a run where the pending standing is.
    fn begin(&mut self, mut request: Request, setup: Setup) -> Result<()> {
        let project = &self.workspace.project;
        let Standing {
            step,
            tally,
            mut variables,
            ..
        } = self.selection.pending.clone();
        variables.retain(|name, value| {
            name.strip_suffix("_command")
                .and_then(|name| setup.commands.get(name))
                != Some(value)
        });
        let is_free = |id: &String| {
            let is_ours = id.len() == 8
                && id
                    .bytes()
                    .all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
            is_ours && project.runs.list().iter().all(|run| run.id() != id)
        };
        let id = variables
            .get(Standing::RUN_ID)
            .cloned()
            .filter(is_free)
            .unwrap_or_else(launch::new_id);
        let title = setup
            .workflows
            .get(&request.workflow)
            .map(|workflow| workflow.title.clone());
        (request.title, request.variables) =
            (title.filter(|_| request.prompt.is_empty()), variables);
        let (run, first) = engine::begin_outside(
            request.into_start(id.clone(), setup),
            step,
            tally,
            sys::now(),
        );
        let journal = project.runs.create(&self.pen, &id, &first)?;
        (self.selection.run, self.selection.pending) =
            (Some(journal.folder.name().to_owned()), Standing::default());
        self.record = Some(Record::new(project, &self.ui, (journal, run)));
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
        let Some(record) = &self.record else {
            return Ok(());
        };
        let tampered: Vec<String> = record.run.tampered.iter().cloned().collect();
        if !tampered.is_empty() && !launch::drift(&self.workspace, &record.run)?.1.is_empty() {
            return Err(Problem::new(format!(
                "the run's own agent changed {}, which would now apply",
                crate::text::listed(&tampered)
            ))
            .hint("undo that change, or take it with `devdeck resume --adopt-changes`"));
        }
        if !record.is_rehearsal {
            self.selection.run = Some(record.journal.folder.name().to_owned());
        }
        if !record.run.awaits_outside_work() {
            self.cut_turn()?;
            self.write(Input::HandOver)?;
        }
        Ok(())
    }

    /// Leaves the run in the history, and `standing` for the next one.
    fn replace(&mut self, standing: Standing) -> Result<()> {
        if self
            .run()
            .is_some_and(|run| run.outside && run.ending.is_none())
        {
            self.cut_turn()?;
            self.write(Input::Replace(t!("reason.replaced")))?;
        }
        (self.record, self.selection.run, self.selection.pending) = (None, None, standing);
        Ok(())
    }

    /// Another workflow makes another run, and so does going through a finished one again.
    fn put(&mut self, to: Standing) -> Result<()> {
        let (now, Some(run)) = (self.standing(), self.run()) else {
            return self.replace(to);
        };
        let first = now
            .workflow
            .as_ref()
            .and_then(|workflow| run.start.setup.start(workflow))
            .map(|at| at.step);
        let step = to.step.clone().or(first.clone());
        if to.workflow != now.workflow || (run.is_complete() && step != now.step && step == first) {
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
        if !self.is_selected() || (self.is_live() && self.run().is_some_and(|run| !run.outside)) {
            return Ok(());
        }
        let standing = self.standing();
        self.selection.save(
            &self.pen,
            &self.workspace.project,
            &self.ui,
            &standing,
            &self.stored,
        )?;
        self.stored = self.selection.clone();
        Ok(())
    }
}

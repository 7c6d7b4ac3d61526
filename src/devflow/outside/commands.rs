//! What each of DevFlow's commands does to the selected run.

use super::OutsideRun;
use crate::base::{Problem, Result, msg};
use crate::devflow::state;
use crate::project::known_failures;
use crate::runner::{self, Driver, Request};
use crate::sys::files::MIB;
use crate::workflow::engine::{Input, TurnResult};
use crate::workflow::graph::Parent;
use crate::workflow::{DevflowState, Gate, Position, Question, Run, Tally, Task};
use std::collections::BTreeMap;

/// Of an approval's name, or a variable's name and value.
const VALUE_LIMIT: usize = MIB / 16;

fn refuse_oversized(text: &str) -> Result<()> {
    if text.len() > VALUE_LIMIT {
        let problem = Problem::new(msg!("error.value_too_long", limit = VALUE_LIMIT / 1024));
        return Err(problem.hint(msg!("hint.name_file")));
    }
    Ok(())
}

fn refuse_blank(name: &str) -> Result<()> {
    if name.trim().is_empty() {
        Err(Problem::new(msg!("error.empty_name")).hint(msg!("hint.current_names")))
    } else {
        Ok(())
    }
}

fn set_counter_or_variable(state: &mut DevflowState, name: &str, value: &str) {
    if let Some(step) = name.strip_suffix(Tally::COUNT_SUFFIX)
        && let Ok(count) = value.trim().parse::<u32>()
    {
        state.variables.remove(name);
        state.tally.failures.insert(step.to_owned(), count);
        state.tally.failures.retain(|_, count| *count > 0);
    } else {
        state.variables.insert(name.to_owned(), value.to_owned());
    }
}

impl OutsideRun {
    /// As in DevFlow, the run id, variables, approvals and counters carry over to another workflow.
    pub fn select(&mut self, workflow: &str, prompt: Option<String>) -> Result<()> {
        let mut devflow_state = self.devflow_state();
        if devflow_state.workflow.as_deref() == Some(workflow) {
            if let Some(prompt) = prompt {
                self.set("prompt", &prompt)?;
            }
            return Ok(());
        }
        if let Some(run) = self.run().filter(|run| !run.is_complete()) {
            let step = devflow_state.step.clone().unwrap_or_default();
            // The run is not said to be left for a workflow that does not load.
            self.load(workflow)?;
            self.context.events().notice(msg!(
                "flow.left",
                run = run.id(),
                workflow = run.start.workflow,
                step = step
            ));
        }
        if !self.is_selected() {
            devflow_state = DevflowState {
                variables: devflow_state.variables,
                ..DevflowState::default()
            };
            devflow_state.variables.remove(DevflowState::RUN_ID);
        }
        self.start(
            workflow,
            prompt,
            DevflowState {
                step: None,
                ..devflow_state
            },
        )
    }

    /// A new run id, and nothing of the old run but its commands. Gives the variables that were left behind.
    pub fn restart(
        &mut self,
        workflow: Option<&str>,
        prompt: Option<String>,
    ) -> Result<Vec<String>> {
        let old = self.devflow_state();
        let current = self
            .run()
            .map(|run| run.start.workflow.clone())
            .or(old.workflow);
        let Some(workflow) = workflow.map(String::from).or(current) else {
            return self.ready().map(|_| Vec::new());
        };
        // Commands that were corrected in the config since must not be carried over.
        if let Err(problem) = self.take_in_setup() {
            // A restart is the way out of a run whose workflow no longer loads.
            tracing::debug!(%problem, "the old run keeps its setup");
        }
        let (variables, dropped): (_, BTreeMap<_, _>) = self
            .devflow_state()
            .variables
            .into_iter()
            .partition(|(name, _)| name.ends_with("_command"));
        self.start(
            &workflow,
            prompt,
            DevflowState {
                variables,
                ..DevflowState::default()
            },
        )?;
        Ok(dropped
            .into_keys()
            .filter(|name| name != DevflowState::RUN_ID)
            .collect())
    }

    fn start(
        &mut self,
        workflow: &str,
        prompt: Option<String>,
        devflow_state: DevflowState,
    ) -> Result<()> {
        let setup = self.load(workflow)?;
        self.replace(DevflowState {
            workflow: Some(workflow.to_owned()),
            ..devflow_state
        })?;
        let prompt = self
            .workspace
            .settings
            .secrets()
            .hide(prompt.unwrap_or_default());
        self.begin(Request::new(workflow.to_owned(), prompt), setup)
    }

    /// False at the first step. The history does not lead back over a jump between workflows.
    pub fn back(&mut self) -> Result<bool> {
        let run = self.ready()?;
        let mut to = run.devflow_state();
        let exists = |step: &String| {
            let at = Position {
                workflow: to.workflow.clone().unwrap_or_default(),
                step: step.clone(),
            };
            run.start.setup.step(&at).is_some()
        };
        let previous = to.tally.history.pop().filter(exists);
        let moves = previous.is_some();
        to.step = previous.or(to.step);
        self.put(to)?;
        Ok(moves)
    }

    pub fn reset_loop(&mut self) -> Result<()> {
        let run = self.ready()?;
        let mut to = DevflowState {
            step: None,
            ..run.devflow_state()
        };
        let workflow = to
            .workflow
            .as_ref()
            .and_then(|name| run.start.setup.workflows.get(name));
        if let Some(workflow) = workflow {
            for step in &workflow.steps {
                to.tally.failures.remove(&step.id);
            }
        }
        to.tally.history.clear();
        if run.is_complete() {
            self.replace(to)
        } else {
            self.put(to)
        }
    }

    pub fn approve(&mut self, item: &str) -> Result<()> {
        self.refuse_if_driven()?;
        refuse_oversized(item)?;
        refuse_blank(item)?;
        if item == Gate::INTACT
            && self
                .run()
                .is_none_or(|run| run.evidence.weakened.is_empty())
        {
            return Err(Problem::new(msg!("error.nothing_to_accept")).hint(msg!("hint.show_run")));
        }
        if item == Gate::KNOWN_FAILURES {
            return self.accept_failures();
        }
        let Some(run) = self.run() else {
            self.selection.pending.tally.approve(item);
            return Ok(());
        };
        match &run.due {
            _ if item == Gate::INTACT
                || run.has_gaps(item)
                || run.outside
                || (item == Parent::HELD_BACK && run.start.parent.is_some())
                || run.wanted_approvals().iter().any(|wanted| wanted == item) => {}
            Task::Ask {
                question: Question::Approval { item: awaited },
            } if awaited != item => {
                return Err(Problem::new(msg!(
                    "error.waits_for_other",
                    id = run.id(),
                    awaited = awaited,
                    item = item
                ))
                .hint(msg!("hint.approve_that")));
            }
            _ if self.is_selected() || run.tally.approves(item) => {}
            _ => {
                return Err(Problem::new(msg!("error.waits_for_nothing", id = run.id()))
                    .hint(msg!("hint.show_run")));
            }
        }
        self.write_if(|record| Ok(record.documents_read()))?;
        self.write(Input::Approve(item.to_owned()))
    }

    fn accept_failures(&mut self) -> Result<()> {
        let old = self.run().map(Run::old_failures).unwrap_or_default();
        if old.is_empty() {
            return Err(Problem::new(msg!("error.no_old_failures")).hint(msg!("hint.show_run")));
        }
        known_failures::accept(&self.workspace.project, old)?;
        self.write(Input::Approve(Gate::KNOWN_FAILURES.to_owned()))
    }

    /// The engine's own keys can be cleared or turned back, but never set so that a gate is passed by.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.refuse_if_driven()?;
        refuse_oversized(&[name, value].concat())?;
        refuse_blank(name)?;
        let mut to = self.devflow_state();
        let clears = ["", "[]"].contains(&value.trim());
        match name {
            state::WORKFLOW => {
                self.refuse_if_live()?;
                return self.select(value, None);
            }
            state::STEP => {
                self.refuse_if_live()?;
                return self.return_to(value);
            }
            state::APPROVALS if clears => to.tally.approvals.clear(),
            state::HISTORY if clears => to.tally.history.clear(),
            state::APPROVALS | state::HISTORY | state::TASKS => {
                return Err(Problem::new(msg!("error.cannot_set", name = name))
                    .hint(msg!("hint.use_approve")));
            }
            DevflowState::RUN_ID if clears => {
                to.variables.insert(name.to_owned(), runner::new_id());
            }
            _ => set_counter_or_variable(&mut to, name, value),
        }
        self.put(to)
    }

    fn return_to(&mut self, step: &str) -> Result<()> {
        let run = self.ready()?;
        let to = DevflowState {
            step: (!step.is_empty()).then(|| step.to_owned()),
            ..run.devflow_state()
        };
        if let (Some(workflow), Some(step)) = (to.workflow.clone(), to.step.clone()) {
            let at = Position { workflow, step };
            if let Some(workflow) = run.start.setup.workflows.get(&at.workflow) {
                workflow.find(&at)?;
            }
            if !run.has_reached(&at) {
                return Err(Problem::new(msg!("error.step_not_reached", step = at.step))
                    .hint(msg!("hint.pass_each_step")));
            }
        }
        self.put(to)
    }

    /// Selects the run without moving it, and gives its id.
    pub fn keep_selected(&mut self) -> Result<String> {
        let id = self.step()?.0.id().to_owned();
        self.selection.run = self.folder_name();
        self.save()?;
        Ok(id)
    }

    /// Ends the outside agent's turn, and gives what judges it. In a rehearsal nothing counts.
    pub fn submit(mut self, is_rehearsal: bool) -> Result<Driver> {
        self.refuse_if_live()?;
        let id = self.step()?.0.id().to_owned();
        let work_tree = self.workspace.project.take_work_tree(&id)?;
        self.save()?;
        if let Some(open) = &mut self.open {
            open.record.is_rehearsal = is_rehearsal;
        }
        self.hand_over()?;
        self.step()?;
        self.open_turn()?;
        self.write_if(|record| record.end_of_turn(TurnResult::Done))?;
        if !is_rehearsal {
            self.save()?;
        }
        let open = self
            .open
            .ok_or_else(|| Problem::new(msg!("reason.no_step")))?;
        Ok(Driver::new(self.workspace, open.record, Some(work_tree)))
    }
}

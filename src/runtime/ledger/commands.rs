//! What each of DevFlow's commands does to the selected run.

use super::Ledger;
use crate::devflow::state;
use crate::problem::{Problem, Result};
use crate::runtime::Driver;
use crate::runtime::launch::{self, Request};
use crate::sys::files::MIB;
use crate::t;
use crate::workflow::engine::{Input, TurnResult};
use crate::workflow::{Gate, Position, Question, Standing, Tally, Task};

/// Of an approval's name, or a variable's name and value.
const VALUE_LIMIT: usize = MIB / 16;

fn refuse_oversized(text: &str) -> Result<()> {
    let problem = || {
        Problem::new(format!("this is longer than {} KiB", VALUE_LIMIT / 1024))
            .hint("name a file instead")
    };
    if text.len() > VALUE_LIMIT {
        Err(problem())
    } else {
        Ok(())
    }
}

fn refuse_blank(name: &str) -> Result<()> {
    if name.trim().is_empty() {
        Err(Problem::new("the name is empty").hint("`current` shows the names that the step needs"))
    } else {
        Ok(())
    }
}

impl Ledger {
    /// As in DevFlow, the run id, variables, approvals and counters carry over to another workflow.
    pub fn select(&mut self, workflow: &str, prompt: Option<String>) -> Result<()> {
        let mut standing = self.standing();
        if standing.workflow.as_deref() == Some(workflow) {
            return prompt
                .into_iter()
                .try_for_each(|prompt| self.set("prompt", &prompt));
        }
        if let Some(run) = self.run().filter(|run| !run.is_complete()) {
            let step = standing.step.clone().unwrap_or_default();
            self.load(workflow).map(drop)?;
            self.ui.notice(t!(
                "flow.left",
                run = run.id(),
                workflow = run.start.workflow,
                step = step
            ));
        }
        if !self.is_selected() {
            standing = Standing {
                variables: standing.variables,
                ..Standing::default()
            };
            standing.variables.remove(Standing::RUN_ID);
        }
        self.start(
            workflow,
            prompt,
            Standing {
                step: None,
                ..standing
            },
        )
    }

    /// A new run id, and nothing of the old run but its commands. Gives the variables that were left behind.
    pub fn restart(
        &mut self,
        workflow: Option<&str>,
        prompt: Option<String>,
    ) -> Result<Vec<String>> {
        let old = self.standing();
        let own = self
            .run()
            .map(|run| run.start.workflow.clone())
            .or(old.workflow);
        let Some(workflow) = workflow.map(String::from).or(own) else {
            return self.ready().map(|_| Vec::new());
        };
        // Commands that were corrected in the config since must not be carried over.
        let _ = self.take_in_setup();
        let (variables, dropped): (_, std::collections::BTreeMap<_, _>) = self
            .standing()
            .variables
            .into_iter()
            .partition(|(name, _)| name.ends_with("_command"));
        self.start(
            &workflow,
            prompt,
            Standing {
                variables,
                ..Standing::default()
            },
        )?;
        Ok(dropped
            .into_keys()
            .filter(|name| name != Standing::RUN_ID)
            .collect())
    }

    fn start(&mut self, workflow: &str, prompt: Option<String>, standing: Standing) -> Result<()> {
        let setup = self.load(workflow)?;
        self.replace(Standing {
            workflow: Some(workflow.to_owned()),
            ..standing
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
        let mut to = run.standing();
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
        self.put(to).map(|()| moves)
    }

    pub fn reset_loop(&mut self) -> Result<()> {
        let run = self.ready()?;
        let mut to = Standing {
            step: None,
            ..run.standing()
        };
        let workflow = to
            .workflow
            .as_ref()
            .and_then(|name| run.start.setup.workflows.get(name));
        to.tally.failures.retain(|id, _| {
            workflow
                .iter()
                .flat_map(|workflow| &workflow.steps)
                .all(|step| step.id != *id)
        });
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
            return Err(Problem::new("`tests_intact` has found nothing to accept")
                .hint("`devdeck show` says where it stands"));
        }
        let Some(run) = self.run() else {
            self.selection.pending.tally.approve(item);
            return Ok(());
        };
        match &run.due {
            _ if item == Gate::INTACT
                || run.outside
                || run.wanted_approvals().iter().any(|wanted| wanted == item) => {}
            Task::Ask {
                question: Question::Approval { item: awaited },
            } if awaited != item => {
                return Err(Problem::new(format!(
                    "the run {} waits for `{awaited}`, not `{item}`",
                    run.id()
                ))
                .hint("approve that item"));
            }
            _ if self.is_selected() || run.tally.approves(item) => {}
            _ => {
                return Err(
                    Problem::new(format!("the run {} waits for no approval", run.id()))
                        .hint("`devdeck show` says where it stands"),
                );
            }
        }
        self.write_if(|record| Ok(record.documents_read()))?;
        self.write(Input::Approve(item.to_owned()))
    }

    /// The engine's own keys can be cleared or turned back, but never set so that a gate is passed by.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.refuse_if_driven()?;
        refuse_oversized(&[name, value].concat())?;
        refuse_blank(name)?;
        let mut to = self.standing();
        let clears = ["", "[]"].contains(&value.trim());
        match (
            name,
            name.strip_suffix(Tally::COUNT_SUFFIX)
                .zip(value.trim().parse::<u32>().ok()),
        ) {
            (state::WORKFLOW, _) => {
                return self
                    .refuse_if_live()
                    .and_then(|()| self.select(value, None));
            }
            (state::STEP, _) => return self.refuse_if_live().and_then(|()| self.return_to(value)),
            (state::APPROVALS, _) if clears => to.tally.approvals.clear(),
            (state::HISTORY, _) if clears => to.tally.history.clear(),
            (state::APPROVALS | state::HISTORY | state::TASKS, _) => {
                return Err(Problem::new(format!("`{name}` cannot be set to that"))
                    .hint("use `approve ITEM`, `back` or `task`; `[]` clears approved_items and step_history"));
            }
            (Standing::RUN_ID, _) if clears => {
                drop(to.variables.insert(name.to_owned(), launch::new_id()))
            }
            (_, Some((step, count))) => {
                to.variables.remove(name);
                to.tally.failures.insert(step.to_owned(), count);
                to.tally.failures.retain(|_, count| *count > 0);
            }
            _ => drop(to.variables.insert(name.to_owned(), value.to_owned())),
        }
        self.put(to)
    }

    fn return_to(&mut self, step: &str) -> Result<()> {
        let run = self.ready()?;
        let to = Standing {
            step: (!step.is_empty()).then(|| step.to_owned()),
            ..run.standing()
        };
        if let Some((workflow, step)) = to.workflow.clone().zip(to.step.clone()) {
            let at = Position { workflow, step };
            run.start
                .setup
                .workflows
                .get(&at.workflow)
                .map(|workflow| workflow.find(&at))
                .transpose()?;
            if !run.has_reached(&at) {
                return Err(Problem::new(format!(
                    "the run has not reached the step `{}`, and going there would skip gates",
                    at.step
                ))
                .hint(
                    "pass each step with `done`; `set current_step` only returns to an earlier one",
                ));
            }
        }
        self.put(to)
    }

    /// Selects the run without moving it, and gives its id.
    pub fn keep_selected(&mut self) -> Result<String> {
        let id = self.step()?.0.id().to_owned();
        self.selection.run = self
            .record
            .as_ref()
            .map(|record| record.journal.folder.name().to_owned());
        self.save().map(|()| id)
    }

    /// Ends the outside agent's turn, and gives what judges it. In a rehearsal nothing counts.
    pub fn submit(mut self, is_rehearsal: bool) -> Result<Driver> {
        self.refuse_if_live()?;
        let id = self.step()?.0.id().to_owned();
        let work_tree = launch::take_work_tree(&self.workspace.project, &id)?;
        self.save()?;
        self.record
            .iter_mut()
            .for_each(|record| record.is_rehearsal = is_rehearsal);
        self.hand_over()?;
        self.step()?;
        self.open_turn()?;
        self.write_if(|record| record.end_of_turn(TurnResult::Done))?;
        if !is_rehearsal {
            self.save()?;
        }
        let record = self
            .record
            .ok_or_else(|| Problem::new(t!("reason.no_step")))?;
        Ok(Driver::new(self.workspace, record, work_tree, None))
    }
}

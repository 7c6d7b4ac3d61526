//! The wizard's last stages: which workflow, with which steps, in which mode.

use super::OpenWizard;
use super::stage::{Stage, Writing};
use crate::base::form::Choice;
use crate::base::{Result, t, text};
use crate::config::Tailoring;
use crate::config::document::parse_duration;
use crate::project::Workspace;
use crate::protocol::Picked;
use crate::runner::{self, Request};
use crate::session::launched::Launched;
use crate::sys::{blocking, files};
use crate::wizard::Wizard;
use crate::workflow::{Mode, Setup, Step};

/// The workflow that a wizard offers beside its own.
const QUICK: &str = "quick";

/// A row of the page on which steps are tailored. A step is named by its id.
#[derive(Clone, PartialEq)]
enum StepRow {
    GoOn,
    Toggle(String),
    Timeout(String),
}

fn checkbox(is_on: bool, label: &str) -> Choice {
    let mark = if is_on { 'x' } else { ' ' };
    Choice::new(format!("[{mark}] {label}"))
}

fn step_rows(steps: &[Step], tailoring: &Tailoring) -> Vec<(Choice, StepRow)> {
    let mut rows = vec![(Choice::new(t!("wizard.go_on")), StepRow::GoOn)];
    for step in steps {
        let is_on = !tailoring.skipped.contains(&step.id);
        rows.push((
            checkbox(is_on, &step.title()),
            StepRow::Toggle(step.id.clone()),
        ));
        if is_on && let Some(assignment) = step.assignments().next() {
            let limit = tailoring
                .timeouts
                .get(&step.id)
                .unwrap_or(&assignment.timeout_ms);
            let label = t!(
                "wizard.timeout",
                role = assignment.role,
                limit = text::duration(*limit)
            );
            let choice =
                Choice::new(format!("    {label}")).typing(t!("wizard.timeout_placeholder"), "");
            rows.push((choice, StepRow::Timeout(step.id.clone())));
        }
    }
    rows
}

fn mode_choice(mode: Mode) -> Choice {
    let note = match mode {
        Mode::Attended => "mode.attended",
        Mode::FullAuto => "mode.full_auto",
        Mode::FullAttended => "mode.full_attended",
    };
    Choice::new(mode.name().to_owned()).note(t!(note))
}

impl OpenWizard {
    fn steps(&self, workflow: &str) -> Result<Vec<Step>> {
        let setup = Setup::load(
            &self.workspace.assets,
            &self.workspace.settings,
            workflow,
            &mut Vec::new(),
        )?;
        let positions = setup
            .path_from(setup.start(workflow))
            .into_iter()
            .filter(|(position, _)| position.workflow == workflow);
        Ok(positions.map(|(_, step)| step.clone()).collect())
    }

    /// The draft goes only when its prompt is safe elsewhere.
    fn hand_over(&self, launched: Launched) -> Stage {
        files::remove_leftover(&self.draft_file);
        Stage::Over(launched)
    }

    pub(super) async fn workflow(&mut self) -> Result<Stage> {
        let Some(default) = self.wizard.workflow.clone() else {
            return Ok(self.hand_over(Launched::Chat(self.final_prompt()?)));
        };
        // `quick` has an agent change files, which is no shortcut to a workflow that only reads.
        let mut workflows = vec![default.as_str()];
        if default != QUICK && self.steps(&default)?.iter().any(|step| step.work.is_some()) {
            workflows.push(QUICK);
        }
        let mut options = Vec::new();
        for name in workflows {
            let steps: Vec<String> = self.steps(name)?.iter().map(Step::title).collect();
            options.push((
                Choice::new(t!("wizard.run_workflow", name = name)).note(steps.join(", ")),
                Some(Stage::Mode(name.to_owned(), Tailoring::default())),
            ));
        }
        options.push((
            Choice::new(t!("wizard.tailor", name = default)),
            Some(Stage::Steps {
                workflow: default,
                selected: None,
            }),
        ));
        if self.wizard.prd && self.draft.prd.is_none() {
            let choice = Choice::new(t!("prd.offer")).note(t!("prd.offer_note"));
            options.push((choice, Some(Stage::Write(Writing::Prd))));
        }
        options.push((
            Choice::new(t!("wizard.to_chat")).note(t!("wizard.to_chat_note")),
            None,
        ));
        let form = self.question(t!("wizard.which_workflow"), String::new());
        let picked = self.events().choose(form.with_previous(), options).await;
        Ok(match picked {
            Picked::One(Some(next), _) => next,
            Picked::One(None, _) => self.hand_over(Launched::Chat(self.final_prompt()?)),
            Picked::Back if self.draft.prd.is_some() => Stage::Prd,
            Picked::Back => self.after_prompt(),
            Picked::Dismissed => self.leave(),
        })
    }

    pub(super) async fn tailor(
        &mut self,
        workflow: String,
        selected: Option<usize>,
    ) -> Result<Stage> {
        let options = step_rows(&self.steps(&workflow)?, &self.draft.tailoring);
        let rows: Vec<StepRow> = options.iter().map(|(_, row)| row.clone()).collect();
        let mut form = self
            .question(t!("wizard.which_steps"), String::new())
            .with_previous();
        form.fields[0].selected = selected;
        let (row, typed) = match self.events().choose(form, options).await {
            Picked::One(row, typed) => (row, typed),
            Picked::Back => return Ok(Stage::Workflow),
            Picked::Dismissed => return Ok(self.leave()),
        };
        let selected = rows.iter().position(|other| *other == row);
        let tailoring = &mut self.draft.tailoring;
        match row {
            StepRow::GoOn => return Ok(Stage::Mode(workflow, tailoring.clone())),
            StepRow::Toggle(step) => {
                if !tailoring.skipped.remove(&step) {
                    tailoring.skipped.insert(step);
                }
            }
            StepRow::Timeout(step) => match parse_duration(&typed) {
                Ok(limit) => {
                    tailoring.timeouts.insert(step, limit);
                }
                Err(problem) => self.events().error(problem),
            },
        }
        self.save();
        Ok(Stage::Steps { workflow, selected })
    }

    pub(super) async fn mode(&mut self, workflow: String, tailoring: Tailoring) -> Result<Stage> {
        let project = &self.workspace.project;
        // While another run has the work tree, a worktree is the only way to start.
        let mut has_worktree = project.repo.is_some() && project.runs.live().is_some();
        let mode = loop {
            let mut options = Vec::from(Mode::ALL.map(|mode| (mode_choice(mode), Some(mode))));
            if project.repo.is_some() {
                let toggle = checkbox(has_worktree, &t!("worktree.toggle"));
                options.push((toggle.note(t!("worktree.toggle_note")), None));
            }
            let form = self.question(t!("wizard.which_mode"), String::new());
            match self.events().choose(form.with_previous(), options).await {
                Picked::One(Some(mode), _) => break mode,
                Picked::One(None, _) => has_worktree = !has_worktree,
                Picked::Back => return Ok(Stage::Workflow),
                Picked::Dismissed => return Ok(self.leave()),
            }
        };
        let request = Request {
            title: self.draft.values.get(Wizard::TASK).cloned(),
            wizard: Some(self.wizard.name.clone()),
            mode,
            variables: self
                .wizard
                .command_variables(&self.draft.values, &self.workspace.settings.commands),
            tailoring,
            has_worktree,
            ..Request::new(workflow, self.final_prompt()?)
        };
        let project = self.workspace.project.clone();
        let context = self.context.clone();
        match blocking(move || runner::start(Workspace::open(&project)?, &context, request)).await {
            Ok(driver) => Ok(self.hand_over(Launched::Run(Box::new(driver)))),
            Err(problem) => {
                self.events().error(problem);
                Ok(self.leave())
            }
        }
    }
}

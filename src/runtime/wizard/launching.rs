//! The wizard's last stages: which workflow, with which steps, in which mode.

use super::{Flow, Launched, Stage};
use crate::config::Tailoring;
use crate::config::document::parse_duration;
use crate::form::Choice;
use crate::problem::Result;
use crate::runtime::blocking;
use crate::runtime::launch::{self, Request};
use crate::runtime::ui::Picked;
use crate::wizard::Wizard;
use crate::workflow::{Mode, Setup, Step};
use crate::{t, text};

/// The workflow that a wizard offers beside its own.
const QUICK: &str = "quick";

impl Flow {
    fn steps(&self, workflow: &str) -> Result<Vec<Step>> {
        let setup = Setup::load(
            &self.workspace.assets,
            &self.workspace.settings,
            workflow,
            &mut Vec::new(),
        )?;
        let own = setup
            .path_from(setup.start(workflow))
            .into_iter()
            .filter(|(position, _)| position.workflow == workflow);
        Ok(own.map(|(_, step)| step.clone()).collect())
    }

    /// The draft goes only when its prompt is safe elsewhere.
    fn hand_over(&self, launched: Launched) -> Stage {
        let _ = std::fs::remove_file(&self.file);
        Stage::Over(launched)
    }

    pub(super) async fn workflow(&mut self) -> Result<Stage> {
        let Some(own) = self.wizard.workflow.clone() else {
            return Ok(self.hand_over(Launched::Chat(self.final_prompt()?)));
        };
        // `quick` has an agent change files, which is no shortcut to a workflow that only reads.
        let offers_quick = own != QUICK && self.steps(&own)?.iter().any(|step| step.work.is_some());
        let mut options = Vec::new();
        for name in [own.as_str()]
            .into_iter()
            .chain(offers_quick.then_some(QUICK))
        {
            let steps: Vec<String> = self.steps(name)?.iter().map(Step::title).collect();
            options.push((
                Choice::new(t!("wizard.run_workflow", name = name)).note(steps.join(", ")),
                Some(Stage::Mode(name.to_owned(), Tailoring::default())),
            ));
        }
        options.push((
            Choice::new(t!("wizard.tailor", name = own)),
            Some(Stage::Steps(own, None)),
        ));
        options.extend((self.wizard.prd && self.draft.prd.is_none()).then(|| {
            (
                Choice::new(t!("prd.offer")).note(t!("prd.offer_note")),
                Some(Stage::WritePrd),
            )
        }));
        options.push((
            Choice::new(t!("wizard.to_chat")).note(t!("wizard.to_chat_note")),
            None,
        ));
        Ok(
            match self
                .ui
                .choose(
                    self.question(t!("wizard.which_workflow"), String::new())
                        .with_previous(),
                    options,
                )
                .await
            {
                Picked::One(Some(next), _) => next,
                Picked::One(None, _) => self.hand_over(Launched::Chat(self.final_prompt()?)),
                Picked::Back if self.draft.prd.is_some() => Stage::Prd,
                Picked::Back => self.after_prompt(),
                Picked::Dismissed => self.leave(),
            },
        )
    }

    pub(super) async fn tailor(
        &mut self,
        workflow: String,
        selected: Option<usize>,
    ) -> Result<Stage> {
        let (steps, tailoring) = (self.steps(&workflow)?, &self.draft.tailoring);
        let mut options = vec![(Choice::new(t!("wizard.go_on")), None)];
        for step in &steps {
            let is_off = tailoring.skipped.contains(&step.id);
            options.push((
                Choice::new(format!(
                    "[{}] {}",
                    if is_off { ' ' } else { 'x' },
                    step.title()
                )),
                Some((step, false)),
            ));
            if let Some(by) = step.assignments().next().filter(|_| !is_off) {
                let limit = text::duration(
                    tailoring
                        .timeouts
                        .get(&step.id)
                        .copied()
                        .unwrap_or(by.timeout_ms),
                );
                let choice = Choice::new(format!(
                    "    {}",
                    t!("wizard.timeout", role = by.role, limit = limit)
                ));
                options.push((
                    choice.typing(t!("wizard.timeout_placeholder"), ""),
                    Some((step, true)),
                ));
            }
        }
        let rows: Vec<_> = options
            .iter()
            .map(|(_, row)| row.map(|(step, times)| (&step.id, times)))
            .collect();
        let mut form = self
            .question(t!("wizard.which_steps"), String::new())
            .with_previous();
        form.fields[0].selected = selected;
        let (step, times, typed) = match self.ui.choose(form, options).await {
            Picked::One(Some((step, times)), typed) => (step, times, typed),
            Picked::One(None, _) => return Ok(Stage::Mode(workflow, tailoring.clone())),
            Picked::Back => return Ok(Stage::Workflow),
            Picked::Dismissed => return Ok(self.leave()),
        };
        let tailoring = &mut self.draft.tailoring;
        match times.then(|| parse_duration(&typed)) {
            Some(Ok(limit)) => drop(tailoring.timeouts.insert(step.id.clone(), limit)),
            Some(Err(problem)) => self.ui.error(problem),
            None if tailoring.skipped.remove(&step.id) => {}
            None => drop(tailoring.skipped.insert(step.id.clone())),
        }
        self.save();
        Ok(Stage::Steps(
            workflow,
            rows.iter().position(|row| *row == Some((&step.id, times))),
        ))
    }

    pub(super) async fn mode(&mut self, workflow: String, tailoring: Tailoring) -> Result<Stage> {
        let option = |mode: Mode| {
            let note = match mode {
                Mode::Attended => "mode.attended",
                Mode::FullAuto => "mode.full_auto",
                Mode::FullAttended => "mode.full_attended",
            };
            (
                Choice::new(mode.name().to_owned()).note(t!(note)),
                Some(mode),
            )
        };
        let project = &self.workspace.project;
        // While another run has the work tree, a worktree is the only way to start.
        let mut has_worktree = project.repo.is_some() && project.runs.live().is_some();
        let mode = loop {
            let toggle = format!(
                "[{}] {}",
                if has_worktree { 'x' } else { ' ' },
                t!("worktree.toggle")
            );
            let toggle = project
                .repo
                .is_some()
                .then(|| (Choice::new(toggle).note(t!("worktree.toggle_note")), None));
            let form = self
                .question(t!("wizard.which_mode"), String::new())
                .with_previous();
            match self
                .ui
                .choose(
                    form,
                    Mode::ALL.map(option).into_iter().chain(toggle).collect(),
                )
                .await
            {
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
        let (project, ui) = (self.workspace.project.clone(), self.ui.clone());
        match blocking(move || launch::start(project.open()?, &ui, request)).await {
            Ok(driver) => Ok(self.hand_over(Launched::Run(Box::new(driver)))),
            Err(problem) => {
                self.ui.error(problem);
                Ok(self.leave())
            }
        }
    }
}

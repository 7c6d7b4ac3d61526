//! The steps of the chosen workflow, and the start of the run.

use super::OpenWizard;
use super::stage::{Setting, Stage};
use crate::base::form::Choice;
use crate::base::{Result, t, text};
use crate::config::Tailoring;
use crate::config::document::parse_duration;
use crate::host::launch;
use crate::protocol::Picked;
use crate::runner::Request;
use crate::session::launched::Launched;
use crate::sys::files;
use crate::wizard::Wizard;
use crate::workflow::IssueLink;
use crate::workflow::Step;

/// A row of the page on which steps are tailored. A step is named by its id.
#[derive(Clone, PartialEq)]
enum StepRow {
    Back,
    Toggle(String),
    Timeout(String),
}

fn checkbox(is_on: bool, label: &str) -> Choice {
    let mark = if is_on { 'x' } else { ' ' };
    Choice::new(format!("[{mark}] {label}"))
}

fn step_rows(steps: &[Step], tailoring: &Tailoring) -> Vec<(Choice, StepRow)> {
    let mut rows = vec![(Choice::new(t!("wizard.to_page")), StepRow::Back)];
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

impl OpenWizard {
    /// The draft goes only when its prompt is safe elsewhere.
    pub(super) fn hand_over(&self, launched: Launched) -> Stage {
        files::remove_leftover(&self.draft_file);
        Stage::Over(launched)
    }

    pub(super) async fn tailor(&mut self, selected: Option<usize>) -> Stage {
        let back = Stage::Page(Some(Setting::Steps));
        let Some(workflow) = self.workflow() else {
            return back;
        };
        let options = step_rows(&workflow.steps, &self.draft.tailoring);
        let rows: Vec<StepRow> = options.iter().map(|(_, row)| row.clone()).collect();
        let mut form = self
            .question(t!("wizard.which_steps"), String::new())
            .with_previous();
        form.fields[0].selected = selected;
        let (row, typed) = match self.events().choose(form, options).await {
            Picked::One(row, typed) => (row, typed),
            Picked::Back | Picked::Dismissed => return back,
        };
        let selected = rows.iter().position(|other| *other == row);
        let tailoring = &mut self.draft.tailoring;
        match row {
            StepRow::Back => return back,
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
        Stage::Steps(selected)
    }

    pub(super) async fn launch(&mut self) -> Result<Stage> {
        let prompt = self.final_prompt()?;
        let Some(workflow) = self.workflow() else {
            return Ok(self.hand_over(Launched::Chat(prompt)));
        };
        // The draft may hold changes to steps that only another workflow has.
        let mut tailoring = self.draft.tailoring.clone();
        let has_step = |id: &String| workflow.steps.iter().any(|step| step.id == *id);
        tailoring.skipped.retain(has_step);
        tailoring.timeouts.retain(|id, _| has_step(id));
        let request = Request {
            title: self
                .issue()
                .map(|issue| &issue.title)
                .or(self.draft.values.get(Wizard::TASK))
                .cloned(),
            issue: self.issue().map(|issue| IssueLink {
                repo: issue.repo.clone(),
                number: issue.number,
            }),
            wizard: Some(self.wizard.name.clone()),
            mode: self.mode(),
            variables: self
                .wizard
                .command_variables(&self.draft.values, &self.workspace.settings.commands),
            tailoring,
            has_worktree: self.has_worktree(),
            // Another run may have taken the tree while the Grill was answered.
            queues: self.workspace.project.runs.live().is_some(),
            blind_tests: self.choices.blind_tests && self.can_have_blind_tests(),
            ..Request::new(workflow.name.clone(), prompt)
        };
        let remarks = self.draft.remarks.clone();
        match launch::start(&self.workspace.project, &self.context, request, remarks).await {
            Ok(host) => Ok(self.hand_over(host.into())),
            Err(problem) => {
                self.events().error(problem);
                Ok(self.leave())
            }
        }
    }
}

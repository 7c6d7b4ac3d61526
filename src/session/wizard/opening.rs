//! The wizard's first question, if there is a run to resume or a draft to go on with.

use super::OpenWizard;
use super::stage::{Stage, Writing};
use crate::base::form::Choice;
use crate::base::{Result, t, text};
use crate::protocol::Picked;
use crate::session::launched::Launched;
use crate::session::resuming;
use crate::wizard::{Draft, Opening, Wizard};
use crate::workflow::Run;

const RUNS_SEARCHED: usize = 20;

enum Beginning {
    Resume(String),
    Draft(Box<Draft>),
    New,
}

fn task_headline(draft: &Draft) -> String {
    text::headline(draft.task(), 60)
}

impl OpenWizard {
    /// This wizard's latest run, if it stopped short of its end.
    fn unfinished_run(&self) -> Result<Option<Run>> {
        let runs = &self.workspace.project.runs;
        for folder in runs.top_level()?.iter().take(RUNS_SEARCHED) {
            // A run that cannot be read cannot be resumed, and the list of runs says why.
            let Ok(run) = folder.read() else { continue };
            let started_by = run.start.wizard.as_ref().unwrap_or(&run.start.workflow);
            if *started_by == self.wizard.name {
                let is_unfinished = !run.is_complete() && run.worktree_outcome.is_none();
                let can_resume = is_unfinished && !runs.is_live(run.id()) && runs.live().is_none();
                return Ok(can_resume.then_some(run));
            }
        }
        Ok(None)
    }

    pub(super) async fn opening(&mut self) -> Result<Stage> {
        let mut options = Vec::new();
        if let Some(run) = self.unfinished_run()? {
            let note = format!("{} · {}", run.id(), run.status(false).label());
            let choice = Choice::new(t!("wizard.resume", title = run.start.title)).note(note);
            options.push((choice, Beginning::Resume(run.id().to_owned())));
        }
        let task = task_headline(&self.draft);
        let mut start_new = if task.is_empty() {
            Choice::new(t!("wizard.start_new"))
        } else {
            Choice::new(t!("wizard.start_with", task = task))
        };
        let earlier = Draft::load(&self.draft_file)?;
        // Enter takes the task that was just typed, unless that would cost a draft.
        let selected = (!task.is_empty() && earlier.is_none()).then_some(options.len());
        if let Some(draft) = earlier {
            start_new = start_new.note(t!("wizard.replaces_draft"));
            let choice = Choice::new(t!("wizard.continue_draft", task = task_headline(&draft)));
            options.push((choice, Beginning::Draft(Box::new(draft))));
        }
        if options.is_empty() {
            return self.begin();
        }
        options.push((start_new, Beginning::New));
        let mut form = self.question(t!("wizard.unfinished"), String::new());
        form.fields[0].selected = selected;
        let picked = self.events().choose(form, options).await;
        match picked {
            Picked::One(Beginning::Resume(run), _) => {
                let project = self.workspace.project.clone();
                let resuming = resuming::continue_run(project, self.context.clone(), Some(run));
                Ok(Stage::Over(resuming.await?))
            }
            Picked::One(Beginning::Draft(draft), _) => Ok(self.take_up(*draft)),
            Picked::One(Beginning::New, _) => self.begin(),
            Picked::Back | Picked::Dismissed => Ok(Stage::Over(Launched::Nothing)),
        }
    }

    /// The first stage of a new draft.
    fn begin(&mut self) -> Result<Stage> {
        if self.draft.task().is_empty() {
            if self.wizard.opens_with.is_some() {
                // With no task of its own, it is about the chat.
                let task = self.chat_subject.clone();
                self.draft.values.insert(Wizard::TASK.to_owned(), task);
            }
            return Ok(Stage::Page(None));
        }
        // A task that came with the command is a draft already.
        self.draft.prompt = Some(self.wizard.assemble(&self.draft.values)?);
        self.save();
        Ok(match self.wizard.opens_with {
            Some(Opening::Grill) => Stage::Write(Writing::Questions),
            Some(Opening::Prd) => Stage::Write(Writing::Prd),
            None => Stage::Page(None),
        })
    }

    /// Gives the stage that `draft` had come to.
    fn take_up(&mut self, draft: Draft) -> Stage {
        self.draft = draft;
        if let Some(choices) = &self.draft.choices {
            self.choices = choices.clone();
        }
        if let Some(prd) = &self.draft.prd
            && !self.workspace.project.root().join(&prd.file).exists()
        {
            self.draft.prd = None;
        }
        if self.draft.prompt.is_none() {
            Stage::Page(None)
        } else if self.draft.prd.is_some() {
            Stage::Prd
        } else if self.draft.questions.is_empty() {
            Stage::Page(None)
        } else {
            Stage::Grill(None)
        }
    }
}

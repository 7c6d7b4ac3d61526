//! A wizard from its first field to a run: form, preview, Grill, PRD, workflow, mode. This file moves
//! from stage to stage and holds what they share. The stages themselves are in the files below it.

mod consulting;
mod launching;
mod opening;
mod prompt;
mod stage;

use super::launched::Launched;
use crate::base::form::Form;
use crate::base::{Result, msg};
use crate::config::template::Template;
use crate::project::{Project, Workspace};
use crate::protocol::EventSink;
use crate::runner::{self, Context};
use crate::wizard::{Draft, Wizard, grill};
use serde_json::json;
use stage::{FieldsStart, Stage, Writing};
use std::path::PathBuf;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

struct OpenWizard {
    workspace: Workspace,
    context: Context,
    wizard: Wizard,
    draft: Draft,
    draft_file: PathBuf,
    /// Takes the token that Esc cancels while an agent writes for the wizard.
    turn: watch::Sender<CancellationToken>,
}

pub async fn run(
    project: Project,
    context: Context,
    name: String,
    task: String,
    turn: watch::Sender<CancellationToken>,
) -> Result<Launched> {
    let quit = context.cancel.clone();
    let workspace = Workspace::open(&project)?;
    let wizard = Wizard::load(&workspace.assets, &name, &mut Vec::new())?;
    // A missing agent or a broken workflow is better known before the form is filled in.
    if let Some(workflow) = &wizard.workflow {
        runner::preflight(&workspace, workflow, None, &mut Vec::new())?;
    } else {
        workspace.agent(Workspace::MAIN, None)?;
    }
    let draft_file = project.state_folder("drafts")?.join(format!("{name}.json"));
    let start = if task.is_empty() {
        FieldsStart::First
    } else {
        FieldsStart::AfterTask
    };
    let mut values = wizard.detected(project.root(), &workspace.settings.commands);
    values.insert(Wizard::TASK.to_owned(), task);
    let mut open = OpenWizard {
        workspace,
        context,
        wizard,
        draft: Draft::new(values),
        draft_file,
        turn,
    };
    let mut next = quit.run_until_cancelled(open.opening(start)).await;
    while let Some(stage) = next {
        next = match stage? {
            Stage::Over(launched) => return Ok(launched),
            _ if quit.is_cancelled() => break,
            // These have a child to end first, so they watch for the quit themselves.
            Stage::Write(Writing::Questions) => Some(Ok(open.write_questions().await)),
            Stage::Write(Writing::Prd) => Some(Ok(open.write_prd().await)),
            stage => quit.run_until_cancelled(open.ask(stage)).await,
        };
    }
    Ok(Launched::Nothing)
}

impl OpenWizard {
    async fn ask(&mut self, stage: Stage) -> Result<Stage> {
        match stage {
            Stage::Fields(start) => self.fields(start).await,
            Stage::Preview => Ok(self.preview().await),
            Stage::Grill(start) => Ok(self.grill(start).await),
            Stage::Overview { selected } => Ok(self.overview(selected).await),
            Stage::Prd => self.prd().await,
            Stage::Failed(writing, problem) => Ok(self.offer_retry(writing, &problem).await),
            Stage::Workflow => self.workflow().await,
            Stage::Steps { workflow, selected } => self.tailor(workflow, selected).await,
            Stage::Mode(workflow, tailoring) => self.mode(workflow, tailoring).await,
            Stage::Write(_) | Stage::Over(_) => Ok(stage),
        }
    }

    fn events(&self) -> &EventSink {
        self.context.events()
    }

    fn question(&self, label: String, body: String) -> Form {
        Form::question(self.wizard.title.clone(), label, body)
    }

    fn save(&self) {
        self.events().report(self.draft.save(&self.draft_file));
    }

    fn leave(&self) -> Stage {
        if self.draft_file.exists() {
            self.events()
                .notice(msg!("wizard.draft_kept", name = self.wizard.command));
        }
        Stage::Over(Launched::Nothing)
    }

    fn prompt(&self) -> &str {
        self.draft.prompt.as_deref().unwrap_or_default()
    }

    /// The last page before the PRD and the choice of workflow.
    fn after_prompt(&self) -> Stage {
        if self.draft.questions.is_empty() {
            Stage::Preview
        } else {
            Stage::Overview { selected: None }
        }
    }

    fn with_decisions(&self) -> Result<String> {
        grill::with_record(
            &self.workspace.assets,
            self.prompt(),
            &self.draft.questions,
            &self.draft.answers,
        )
    }

    fn final_prompt(&self) -> Result<String> {
        let prompt = self.with_decisions()?;
        let Some(prd) = &self.draft.prd else {
            return Ok(prompt);
        };
        let document = prd.read(self.workspace.project.root())?;
        let record = Template::named(&self.workspace.assets, "prd-record")?.render(json!({
            "file": prd.file,
            "document": document.trim(),
            "instruction": prd.instruction.trim(),
        }))?;
        Ok(format!("{prompt}\n\n{record}"))
    }
}

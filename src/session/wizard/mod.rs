//! A wizard from its page to a run, by way of the Grill and a PRD if they are wanted. This file moves
//! from stage to stage and holds what they share. The stages themselves are in the files below it.

mod consulting;
mod grilling;
mod issue;
mod launching;
mod opening;
mod page;
mod prd;
mod remembered;
mod routes;
mod stage;

use super::chat::{Excerpt, saved};
use super::launched::Launched;
use crate::base::form::Form;
use crate::base::{Result, msg};
use crate::config::template::Template;
use crate::project::{Project, Workspace};
use crate::protocol::EventSink;
use crate::runner::{self, Context};
use crate::wizard::{Choices, Draft, Route, Values, Wizard, grill};
use crate::workflow::{Mode, Step};
use routes::Offered;
use serde_json::json;
use stage::{Stage, Writing};
use std::path::{Path, PathBuf};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

struct OpenWizard {
    workspace: Workspace,
    context: Context,
    wizard: Wizard,
    workflows: Vec<Offered>,
    /// What the project's own files say about the fields.
    detected: Values,
    /// What the chat began with.
    chat_subject: String,
    choices: Choices,
    /// The user has accepted the page, so the run starts once the Grill and the PRD are through.
    is_accepted: bool,
    /// Another run had the work tree when the page opened.
    is_tree_taken: bool,
    /// This one is then to wait for it, and get no worktree.
    waits_its_turn: bool,
    draft: Draft,
    draft_file: PathBuf,
    /// Takes the token that Esc cancels while an agent writes for the wizard.
    turn: watch::Sender<CancellationToken>,
}

/// A chat that has been quiet since the last run began was about that run.
fn has_led_to_run(project: &Project, chat: &Path) -> bool {
    let latest = project.runs.latest().ok().flatten();
    let began_at = latest.and_then(|folder| Some(folder.read().ok()?.began_at));
    began_at
        .zip(saved::written_at(chat))
        .is_some_and(|(began_at, written_at)| began_at > written_at)
}

/// `chat` is the transcript of the chat that is open. `remarks` are typed while an agent writes.
pub async fn run(
    project: Project,
    context: Context,
    name: String,
    task: String,
    chat: PathBuf,
    turn: watch::Sender<CancellationToken>,
    mut remarks: mpsc::UnboundedReceiver<String>,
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
    let detected = wizard.detected(project.root(), &workspace.settings.commands);
    let mut draft = Draft::new(detected.clone());
    draft.values.insert(Wizard::TASK.to_owned(), task);
    // `/grill` and `/prd` have no page on which to take it in again.
    draft.leaves_out_chat = wizard.opens_with.is_none() && has_led_to_run(&project, &chat);
    let chat = Excerpt::read(&chat);
    draft.chat = chat.text;
    let choices = remembered::recall(&project, &wizard).unwrap_or_else(|problem| {
        tracing::warn!(%problem, "the wizard starts with the usual choices");
        Choices::default()
    });
    let mut open = OpenWizard {
        workflows: routes::offered(&workspace, &wizard)?,
        draft_file: project.state_folder("drafts")?.join(format!("{name}.json")),
        chat_subject: chat.subject,
        is_accepted: false,
        is_tree_taken: false,
        waits_its_turn: false,
        workspace,
        context,
        wizard,
        detected,
        choices,
        draft,
        turn,
    };
    let mut next = quit.run_until_cancelled(open.opening()).await;
    while let Some(stage) = next {
        while let Ok(remark) = remarks.try_recv() {
            open.draft.remarks.push(remark);
            open.save();
        }
        next = match stage? {
            Stage::Over(launched) => return Ok(launched),
            _ if quit.is_cancelled() => break,
            stage @ (Stage::Write(_) | Stage::Launch) if open.has_unread_issue() => {
                quit.run_until_cancelled(open.read_issue(stage)).await
            }
            // These have a child to end first, so they watch for the quit themselves.
            Stage::Write(Writing::Questions) => Some(Ok(open.write_questions().await)),
            Stage::Write(Writing::Prd) => Some(Ok(open.write_prd().await)),
            Stage::Grill(first) => Some(Ok(open.grill(first).await)),
            Stage::Split => Some(open.split_prd().await),
            stage => quit.run_until_cancelled(open.ask(stage)).await,
        };
    }
    Ok(Launched::Nothing)
}

impl OpenWizard {
    async fn ask(&mut self, stage: Stage) -> Result<Stage> {
        match stage {
            Stage::Page(setting) => self.page(setting).await,
            Stage::Steps(selected) => Ok(self.tailor(selected).await),
            Stage::Prd => self.prd().await,
            Stage::Failed(writing, problem) => Ok(self.offer_retry(writing, &problem).await),
            Stage::Launch => self.launch().await,
            Stage::Write(_) | Stage::Grill(_) | Stage::Split | Stage::Over(_) => Ok(stage),
        }
    }

    fn after_page(&self) -> Stage {
        if self.wizard.grill.is_some() && self.choices.grill && self.draft.questions.is_empty() {
            Stage::Write(Writing::Questions)
        } else {
            self.after_grill()
        }
    }

    fn after_grill(&self) -> Stage {
        if self.is_accepted && self.wizard.prd && self.choices.prd && self.draft.prd.is_none() {
            Stage::Write(Writing::Prd)
        } else {
            self.after_prd()
        }
    }

    fn after_prd(&self) -> Stage {
        if self.is_accepted {
            Stage::Launch
        } else {
            Stage::Page(None)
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

    /// `None` if the prompt goes to the chat.
    fn workflow(&self) -> Option<&Offered> {
        if self.choices.route == Route::Chat {
            return None;
        }
        let mut workflows = self.workflows.iter();
        let chosen = workflows.find(|offered| offered.route == self.choices.route);
        chosen.or(self.workflows.first())
    }

    fn mode(&self) -> Mode {
        let mut modes = Mode::ALL.into_iter();
        let chosen = modes.find(|mode| mode.name() == self.choices.mode);
        chosen.unwrap_or(Mode::Attended)
    }

    fn has_worktree(&self) -> bool {
        let is_wanted = if self.is_tree_taken {
            !self.waits_its_turn
        } else {
            self.choices.worktree
        };
        self.workspace.project.repo.is_some() && is_wanted
    }

    /// They follow a worker's change, and are written in a copy of the repository.
    fn can_have_blind_tests(&self) -> bool {
        let mut steps = self.workflow().into_iter().flat_map(|chosen| &chosen.steps);
        self.workspace.project.repo.is_some() && steps.any(Step::is_workers)
    }

    fn issue_record(&self) -> &str {
        self.issue().map_or("", |issue| &issue.record)
    }

    fn chat_record(&self) -> Result<String> {
        if self.draft.chat.is_empty() || self.draft.leaves_out_chat {
            return Ok(String::new());
        }
        Template::named(&self.workspace.assets, "chat-record")?
            .render(json!({"chat": self.draft.chat}))
    }

    fn grill_record(&self) -> Result<String> {
        grill::record(
            &self.workspace.assets,
            &self.draft.questions,
            &self.draft.answers,
        )
    }

    fn prd_record(&self) -> Result<String> {
        let Some(prd) = &self.draft.prd else {
            return Ok(String::new());
        };
        let document = prd.read(self.workspace.project.root())?;
        Template::named(&self.workspace.assets, "prd-record")?.render(json!({
            "file": prd.file,
            "document": document.trim(),
            "instruction": prd.instruction.trim(),
        }))
    }

    /// All that follows the prompt itself. A run reads its decisions from the end of its request.
    fn appendix(&self) -> Result<String> {
        // The main agent was there for the chat, and a run keeps remarks in a list of their own.
        let said = match self.workflow() {
            Some(_) => self.chat_record()?,
            None => self.draft.remarks.join("\n\n"),
        };
        Ok(paragraphs(&[
            self.issue_record(),
            &said,
            &self.prd_record()?,
            &self.grill_record()?,
        ]))
    }

    fn prompt(&self) -> &str {
        self.draft.prompt.as_deref().unwrap_or_default()
    }

    /// What the Grill and the PRD's writer are told.
    fn request_so_far(&self) -> Result<String> {
        Ok(paragraphs(&[
            self.prompt(),
            &self.draft.remarks.join("\n\n"),
            self.issue_record(),
            &self.chat_record()?,
            &self.grill_record()?,
        ]))
    }

    fn final_prompt(&self) -> Result<String> {
        Ok(paragraphs(&[self.prompt(), &self.appendix()?]))
    }
}

fn paragraphs(parts: &[&str]) -> String {
    let written: Vec<&str> = parts
        .iter()
        .copied()
        .filter(|part| !part.is_empty())
        .collect();
    written.join("\n\n")
}

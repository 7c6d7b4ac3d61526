//! Committing from the app: the menu, and the plan's way to the pane and back.

use super::chat::saved;
use super::dialogs::Dialogs;
use super::related;
use crate::base::form::Choice;
use crate::base::{Message, Problem, Result, msg, t, text};
use crate::commit::batch::Made;
use crate::commit::{Plan, setup};
use crate::config::git_agent::Layer;
use crate::jobs::commit::{CommitRequest, Committer, push, undo_commits};
use crate::project::{self, Project, Workspace};
use crate::protocol::{Busy, BusyReason, Event, EventSink, Git, Planned};
use crate::runner::Context;
use crate::sys::{blocking, files};
use crate::undo::{free_place, links};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

/// One git command of the user's, from its menu to its end.
pub struct GitCommand {
    pub project: Project,
    pub context: Context,
    /// What the user does in the pane.
    pub answers: mpsc::UnboundedReceiver<Planned>,
    /// Takes the token that Esc cancels.
    pub turn: watch::Sender<CancellationToken>,
}

#[derive(PartialEq)]
enum Outcome {
    /// The commits are made, or there was nothing to commit.
    Done,
    Abandoned,
}

struct MenuEntry {
    name: &'static str,
    note_key: &'static str,
    command: Git,
}

fn menu_entries(argument: &str) -> Vec<MenuEntry> {
    let entry = |name, note_key, command| MenuEntry {
        name,
        note_key,
        command,
    };
    let commit = |pushes| Git::Commit {
        message: String::new(),
        intent: argument.to_owned(),
        pushes,
    };
    vec![
        entry("commit", "command.git_commit", commit(false)),
        entry("commit-and-push", "command.git_commit_push", commit(true)),
        entry("related", "command.related", Git::Related(argument.into())),
        entry("init", "commit.init", Git::Init),
        entry("undo", "commit.undo", Git::Undo),
    ]
}

/// The latest chat's, unless a commit has been made since.
fn chat_intent(project: &Project) -> Result<String> {
    let Some(chat) = saved::latest(project)? else {
        return Ok(String::new());
    };
    // This fails where there is no commit yet, and then none is newer than the chat.
    if let Ok(seconds) = project.git()?.of_head("%ct")
        && seconds
            .parse::<u64>()
            .is_ok_and(|committed_at| committed_at > chat.written_at / 1000)
    {
        return Ok(String::new());
    }
    Ok(chat.files.intent())
}

impl GitCommand {
    pub async fn run(mut self, command: Git) {
        let result = self.perform(command).await;
        self.events().report(result);
    }

    fn events(&self) -> &EventSink {
        self.context.events()
    }

    fn dialogs(&self) -> Dialogs<'_> {
        Dialogs {
            project: &self.project,
            events: self.events(),
        }
    }

    /// `None` if the user closes the menu.
    async fn menu(&self, typed: &str) -> Result<Option<Git>> {
        let (word, argument) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        let mut entries = menu_entries(argument.trim());
        if word.is_empty() {
            let mut options = Vec::new();
            for entry in entries {
                let choice = Choice::new(entry.name.into()).note(t!(entry.note_key));
                options.push((choice, entry.command));
            }
            let picking = self
                .dialogs()
                .select("commit.menu", t!("commit.which"), options);
            return Ok(self
                .context
                .cancel
                .run_until_cancelled(picking)
                .await
                .flatten());
        }
        let word = match word {
            "push" => "commit-and-push".to_owned(),
            word => word.to_lowercase(),
        };
        match entries.iter().position(|entry| entry.name == word) {
            Some(at) => Ok(Some(entries.remove(at).command)),
            None => Err(Problem::new(msg!("error.unknown_keyword", word = word))
                .among(&word, entries.iter().map(|entry| entry.name))),
        }
    }

    async fn perform(&mut self, mut command: Git) -> Result<()> {
        if let Git::Menu(typed) = &command {
            let Some(picked) = self.menu(typed).await? else {
                return Ok(());
            };
            command = picked;
        }
        let project = self.project.clone();
        let events = self.events().clone();
        match command {
            Git::Menu(_) => {}
            Git::Push => events.notice(push(&project, &events).await?),
            Git::Undo => events.notice(blocking(move || undo_commits(&project)).await?),
            Git::Related(typed) => {
                let browsing = related::browse(self.dialogs(), &typed);
                if let Some(result) = self.context.cancel.run_until_cancelled(browsing).await {
                    result?;
                }
            }
            Git::Init => {
                let repo = project.git()?;
                setup::write_ignore_rules(repo)?;
                if CommitRequest::new(&project)?.options.scopes().is_empty() {
                    let places = project.git_places();
                    links::refuse_way_out(&places.root, &Layer::Project.file(&places)?)?;
                    Layer::Project.set(&places, "scopes", setup::scopes(repo, 200)?)?;
                }
                events.notice(msg!("commit.initialised"));
            }
            Git::CommitRun(id) => {
                let run = project::read_run(&project, &project.runs.find(Some(&id))?)?;
                let mut request = CommitRequest::new(&project)?.of_run(project.git()?, &run)?;
                request.author = run.last_author();
                self.commit(request).await?;
            }
            Git::Commit {
                message,
                intent,
                pushes,
            } => {
                let mut request = CommitRequest::new(&project)?;
                request.intent = if intent.is_empty() {
                    chat_intent(&project)?
                } else {
                    intent
                };
                if !message.is_empty() {
                    request.message = Some(message);
                }
                if self.commit(request).await? == Outcome::Done && pushes {
                    events.notice(push(&project, &events).await?);
                }
            }
        }
        Ok(())
    }

    /// What `committer` does next is shown as work that Esc stops.
    fn busy(&self, committer: &mut Committer) -> Busy<'_> {
        committer.cancel = self.context.cancel.child_token();
        self.turn.send_replace(committer.cancel.clone());
        self.events().busy(BusyReason::Commit)
    }

    async fn commit(&mut self, mut request: CommitRequest) -> Result<Outcome> {
        let workspace = Workspace::open(&self.project)?;
        let services = &self.context.services;
        request.author = request.author.or_else(|| services.tools.author());
        request.prefer_agent(&workspace);
        let mut committer =
            Committer::gather(workspace, services, request, &self.context.cancel).await?;
        if committer.changes.items.is_empty() {
            self.events().notice(msg!("commit.nothing"));
            return Ok(Outcome::Done);
        }
        let message = committer.request.message.as_deref();
        if message.is_none()
            && let Some(plan) = committer.kept()
        {
            return self.offer(committer, plan, None).await;
        }
        if !committer.has_work() {
            let plan = committer.single(message.unwrap_or_default());
            return self.offer(committer, plan, None).await;
        }
        let drafted = self
            .busy(&mut committer)
            .during(committer.draft(false))
            .await;
        match drafted {
            Ok((plan, _)) => self.offer(committer, plan, None).await,
            Err(_) if committer.cancel.is_cancelled() => Ok(Outcome::Abandoned),
            // The user can still write the messages.
            Err((plan, failure)) => {
                let plan = plan.unwrap_or_else(|| committer.single(""));
                self.offer(committer, plan, Some(failure.into())).await
            }
        }
    }

    /// Shows the plan in the pane, until it is committed or the user leaves.
    async fn offer(
        &mut self,
        mut committer: Committer,
        mut plan: Plan,
        mut failure: Option<Problem>,
    ) -> Result<Outcome> {
        let mut offered = plan.messages.clone();
        loop {
            self.show_plan(&committer, &plan, failure.take());
            let answer = self.take_edits(&committer, &mut plan).await?;
            let chosen = plan.clone().without_empty();
            match answer {
                Planned::Again => {
                    let _busy = self.busy(&mut committer);
                    match committer.propose(None).await {
                        Ok(new) => {
                            plan = new;
                            offered.clone_from(&plan.messages);
                        }
                        Err(problem) => failure = Some(problem),
                    }
                }
                Planned::Apply { verifies } if !chosen.messages.is_empty() => {
                    committer.request.verifies = verifies;
                    let busy = self.busy(&mut committer);
                    match busy.during(committer.check_and_apply(&chosen)).await {
                        Ok(made) => {
                            self.announce(&made, &chosen, committer.left_behind(&made).await);
                            self.context.services.tools.set_author(None);
                            return Ok(Outcome::Done);
                        }
                        Err(problem) => failure = Some(problem),
                    }
                }
                _ => {
                    self.save_typed(plan.messages, &offered)?;
                    return Ok(Outcome::Abandoned);
                }
            }
        }
    }

    /// A plan is offered again only for the very same changes.
    fn save_typed(&self, mut messages: Vec<String>, offered: &[String]) -> Result<()> {
        messages.retain(|message| !message.trim().is_empty() && !offered.contains(message));
        if messages.is_empty() {
            return Ok(());
        }
        let file = free_place(&self.project.conflicts("commit")?, "message.txt".as_ref());
        files::write_atomic(&file, messages.join("\n\n").as_bytes())?;
        let saved = self.project.name_saved(&[file]);
        self.events().notice(Message::Lines(saved));
        Ok(())
    }

    fn show_plan(&self, committer: &Committer, plan: &Plan, failure: Option<Problem>) {
        // The pane has room only for its end.
        if let Some(problem) = &failure {
            self.events().error(problem);
        }
        self.events().emit(Event::CommitPlan {
            trailers: committer.request.trailers.clone(),
            changes: committer.changes.clone(),
            plan: plan.clone(),
            verifies: committer.request.verifies,
            problem: failure.map(|problem| problem.to_string()),
        });
    }

    /// Keeps each edit of the plan, and gives the first answer that is no edit.
    async fn take_edits(&mut self, committer: &Committer, plan: &mut Plan) -> Result<Planned> {
        loop {
            committer.keep(plan)?;
            let answer = self.context.cancel.run_until_cancelled(self.answers.recv());
            match answer.await.flatten() {
                Some(Planned::Edited(edited)) if edited.fits(&committer.changes) => *plan = edited,
                Some(answer) => return Ok(answer),
                None => return Ok(Planned::Left),
            }
        }
    }

    fn announce(&self, made: &[Made], plan: &Plan, notes: Vec<String>) {
        let mut lines = Vec::new();
        for (made, message) in made.iter().zip(&plan.messages) {
            let title = text::headline(message, 100);
            let line = format!("{:.7} {title}{}", made.commit, made.warning());
            lines.push(Message::literal(line));
        }
        lines.extend(notes.into_iter().map(Message::literal));
        lines.push(msg!("commit.how_to_undo"));
        self.events()
            .emit(Event::Remark(t!("commit.done", count = made.len())));
        self.events().notice(Message::Lines(lines));
    }
}

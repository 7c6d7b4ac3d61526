//! Committing from the app: the menu, and the plan's way to the pane and back.

use super::{Committer, Wish, push};
use crate::capability::lock;
use crate::commit::{Plan, setup};
use crate::config::git_agent::Layer;
use crate::form::Choice;
use crate::messages::{Errand, Event, Git, Planned};
use crate::problem::{Problem, Result};
use crate::runtime::desk::{Desk, Waiting};
use crate::runtime::{Project, blocking, recall};
use crate::{t, text};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

/// The latest chat's, unless a commit has been made since.
fn chat_intent(project: &Project) -> String {
    let committed = project
        .git()
        .and_then(|repo| repo.of_head("%ct"))
        .ok()
        .and_then(|seconds| seconds.parse::<u64>().ok());
    let latest = recall::chats(project)
        .into_iter()
        .next()
        .filter(|(written, _)| Some(written / 1000) >= committed);
    latest
        .map(|(_, file)| recall::intent(&file))
        .unwrap_or_default()
}

struct Sitting {
    desk: Desk,
    /// What the user does in the pane.
    answers: mpsc::UnboundedReceiver<Planned>,
    /// Takes the token that Esc cancels.
    turn: watch::Sender<CancellationToken>,
    quit: CancellationToken,
}

pub async fn in_app(
    desk: Desk,
    wanted: Git,
    answers: mpsc::UnboundedReceiver<Planned>,
    turn: watch::Sender<CancellationToken>,
    quit: CancellationToken,
) {
    let mut sitting = Sitting {
        desk,
        answers,
        turn,
        quit,
    };
    sitting
        .obey(wanted)
        .await
        .unwrap_or_else(|problem| sitting.desk.ui.error(problem));
}

impl Sitting {
    async fn menu(&self, typed: &str) -> Result<Option<Git>> {
        let (word, rest) = typed
            .split_once(char::is_whitespace)
            .map_or((typed, String::new()), |(word, rest)| {
                (word, rest.trim().to_owned())
            });
        let commit = |pushes| Git::Commit {
            message: String::new(),
            intent: rest.clone(),
            pushes,
        };
        let mut all = vec![
            ("commit", "command.git_commit", commit(false)),
            ("commit-and-push", "command.git_commit_push", commit(true)),
            ("related", "command.related", Git::Related(rest.clone())),
            ("init", "commit.init", Git::Init),
            ("undo", "commit.undo", Git::Undo),
        ];
        let word = if word == "push" {
            "commit-and-push".into()
        } else {
            word.to_lowercase()
        };
        let named = all.iter().position(|(name, ..)| *name == word);
        match named {
            Some(at) => Ok(Some(all.remove(at).2)),
            None if word.is_empty() => {
                let options = all
                    .into_iter()
                    .map(|(name, note, wanted)| (Choice::new(name.into()).note(t!(note)), wanted))
                    .collect();
                let picking =
                    self.desk
                        .pick("commit.menu", t!("commit.which"), String::new(), options);
                Ok(self
                    .quit
                    .run_until_cancelled(picking)
                    .await
                    .flatten()
                    .map(|(wanted, _)| wanted))
            }
            None => Err(Problem::new(format!("unknown keyword `{word}`"))
                .among(&word, all.iter().map(|(name, ..)| name))),
        }
    }

    async fn obey(&mut self, wanted: Git) -> Result<()> {
        let Some(wanted) = (if let Git::Menu(typed) = &wanted {
            self.menu(typed).await?
        } else {
            Some(wanted)
        }) else {
            return Ok(());
        };
        let (project, ui) = (self.desk.project.clone(), self.desk.ui.clone());
        match wanted {
            Git::Menu(_) => {}
            Git::Push => ui.notice(push(&project, &ui).await?),
            Git::Undo => ui.notice(blocking(move || project.undo_commits()).await?),
            Git::Related(typed) => self
                .quit
                .run_until_cancelled(self.desk.related(&typed))
                .await
                .unwrap_or(Ok(()))?,
            Git::Init => {
                let (repo, places) = (project.git()?, project.git_places());
                setup::write_ignore_rules(repo)?;
                if Wish::new(&project)?.options.scopes().is_empty() {
                    Layer::Project.set(&places, "scopes", setup::scopes(repo, 200)?)?;
                }
                ui.notice(t!("commit.initialised"));
            }
            Git::CommitRun(id) => {
                let run = project.read_run(&project.runs.find(Some(&id))?)?;
                self.commit(Wish::new(&project)?.of_run(&run)?).await?;
            }
            Git::Commit {
                message,
                intent,
                pushes,
            } => {
                let intent = if intent.is_empty() {
                    chat_intent(&project)
                } else {
                    intent
                };
                let wish = Wish {
                    message: Some(message).filter(|own| !own.is_empty()),
                    intent,
                    ..Wish::new(&project)?
                };
                if self.commit(wish).await? && pushes {
                    ui.notice(push(&project, &ui).await?);
                }
            }
        }
        Ok(())
    }

    /// What `committer` does next is shown as work that Esc stops.
    fn busy(&self, committer: &mut Committer) -> Waiting<'_> {
        committer.cancel = self.quit.child_token();
        self.turn.send_replace(committer.cancel.clone());
        Waiting::on(&self.desk.ui, Errand::Commit)
    }

    /// False if the user left without committing.
    async fn commit(&mut self, mut wish: Wish) -> Result<bool> {
        let (project, ui) = (self.desk.project.clone(), self.desk.ui.clone());
        let workspace = project.open()?;
        wish.author = lock(&project.hub.author).clone();
        wish.prefer_agent(&workspace);
        let mut committer = Committer::gather(workspace, &ui, wish, &self.quit).await?;
        if committer.changes.items.is_empty() {
            ui.notice(t!("commit.nothing"));
            return Ok(true);
        }
        let (mut plan, mut problem) = match committer
            .kept()
            .filter(|_| committer.wish.message.is_none())
        {
            Some(plan) => (plan, None),
            None if !committer.has_work() => (
                committer.single(committer.wish.message.as_deref().unwrap_or_default()),
                None,
            ),
            None => match self
                .busy(&mut committer)
                .during(committer.draft(false))
                .await
            {
                Ok((plan, _)) => (plan, None),
                Err(_) if committer.cancel.is_cancelled() => return Ok(false),
                // The user can still write the messages.
                Err((plan, failure)) => (
                    plan.unwrap_or_else(|| committer.single("")),
                    Some(Problem::from(failure)),
                ),
            },
        };
        loop {
            // The pane has room only for its end.
            let said = problem
                .take()
                .inspect(|problem| ui.error(problem))
                .map(|problem| problem.to_string());
            ui.emit(Event::CommitPlan {
                changes: committer.changes.clone(),
                plan: plan.clone(),
                verifies: committer.wish.verifies,
                problem: said,
            });
            let last = loop {
                committer.keep(&plan)?;
                match self
                    .quit
                    .run_until_cancelled(self.answers.recv())
                    .await
                    .flatten()
                {
                    Some(Planned::Edited(edited)) if edited.fits(&committer.changes) => {
                        plan = edited
                    }
                    last => break last,
                }
            };
            let chosen: Plan = plan.clone().without_empty();
            match last {
                Some(Planned::Again) => match self
                    .busy(&mut committer)
                    .during(committer.propose(None))
                    .await
                {
                    Ok(new) => plan = new,
                    Err(why) => problem = Some(why),
                },
                Some(Planned::Apply { verifies }) if !chosen.messages.is_empty() => {
                    committer.wish.verifies = verifies;

                    match self
                        .busy(&mut committer)
                        .during(committer.check_and_apply(&chosen))
                        .await
                    {
                        Ok(made) => {
                            let line = |(one, message): (&crate::commit::batch::Made, &String)| {
                                format!(
                                    "{:.7} {}{}",
                                    one.commit,
                                    text::headline(message, 100),
                                    one.warning()
                                )
                            };
                            let lines: Vec<String> =
                                made.iter().zip(&chosen.messages).map(line).collect();
                            ui.emit(Event::Remark(t!("commit.done", count = made.len())));
                            ui.notice(format!(
                                "{}\n{}",
                                lines.join("\n"),
                                t!("commit.how_to_undo")
                            ));
                            lock(&project.hub.author).take();
                            return Ok(true);
                        }
                        Err(why) => problem = Some(why),
                    }
                }
                _ => return Ok(false),
            }
        }
    }
}

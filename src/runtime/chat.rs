//! The conversation with the main agent, which starts when it is first needed and then stays.

use super::approval::{Approver, Rights};
use super::contracting::{self, Interval};
use super::conversation::{Conversation, Halt, Observed};
use super::powers::Powers;
use super::transcript::{self, Recorder};
use super::workspace::Project;
use super::{Ui, Workspace, library, recall, shell};
use crate::agent::{Agent, Identity, Memory, Report, STARTUP_LIMIT, Session};
use crate::config::models::Wish;
use crate::git::Repo;
use crate::guard::contract::Progress;
use crate::guard::{Access, Phase};
use crate::messages::{Channel, Errand, Event, Meter, Piece};
use crate::problem::{Problem, Result};
use crate::sys::files;
use crate::{sys, t};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

/// What the chat does between turns.
pub enum Order {
    /// Asks the main agent for this, and answers with what it then runs with.
    Tune(Wish, oneshot::Sender<Result<Identity>>),
    Forget,
    /// Takes up a saved chat, or else the latest.
    Reopen(Option<PathBuf>),
    Shell(String, bool),
    /// The phase has changed.
    Save,
    CancelPlan,
    SecurityReview,
}

pub struct Chat {
    project: Project,
    ui: Ui,
    quit: CancellationToken,
    /// Holds the token that stops the current turn. Between turns it is cancelled.
    turn: watch::Sender<CancellationToken>,
    /// Without its extension.
    file: PathBuf,
    saved: Saved,
    open: Option<(Agent, Session)>,
    powers: Powers,
    /// The user's own commands since the last message, which go with the next.
    untold: String,
}

/// Which of the agent's own conversations a chat is.
#[derive(Default, Serialize, Deserialize)]
struct Saved {
    version: u32,
    agent: String,
    session: Option<String>,
    #[serde(default)]
    phase: Phase,
    #[serde(default)]
    progress: Progress,
}

fn new_file(project: &Project) -> PathBuf {
    project
        .state
        .join("chats")
        .join(format!("{}-{}", sys::now(), std::process::id()))
}

impl Chat {
    pub fn new(
        project: Project,
        ui: Ui,
        turn: watch::Sender<CancellationToken>,
        quit: CancellationToken,
    ) -> Self {
        turn.borrow().cancel();
        Self {
            file: new_file(&project),
            project,
            ui,
            quit,
            turn,
            saved: Saved::default(),
            open: None,
            powers: Powers::default(),
            untold: String::new(),
        }
    }

    pub async fn serve(
        mut self,
        mut inbox: mpsc::UnboundedReceiver<String>,
        mut orders: mpsc::UnboundedReceiver<Order>,
    ) {
        loop {
            tokio::select! {
                biased;
                () = self.quit.cancelled() => break,
                Some(order) = orders.recv() => self.obey(order).await,
                Some(message) = inbox.recv() => {
                    self.ui.emit(Event::Busy { task: Errand::Chat, doing: true });
                    if let Err(problem) = self.answer(&message, &mut inbox).await {
                        self.ui.error(problem);
                        self.ui.give_back(message);
                    }
                    self.ui.emit(Event::Branch(self.project.repo.as_ref().and_then(Repo::branch)));
                    self.ui.emit(Event::Busy { task: Errand::Chat, doing: false });
                }
            }
        }
        self.close().await;
    }

    async fn close(&mut self) {
        if let Some((_, session)) = self.open.take() {
            session.close().await;
        }
    }

    async fn obey(&mut self, order: Order) {
        match order {
            Order::Tune(wish, answer) => {
                let tuned = async {
                    let workspace = self.project.open()?;
                    // With no wish of its own it starts even if the configured model is wrong, which may be what is being mended.
                    self.connect(
                        &workspace,
                        Agent {
                            wish: Wish::default(),
                            ..workspace.configured_agent(Workspace::MAIN, None)?
                        },
                    )
                    .await?;
                    self.tune(wish).await
                };
                drop(answer.send(tuned.await));
            }
            Order::Save => self.save(),
            Order::CancelPlan => {
                self.ui.notice(t!(if self.saved.progress.steps.is_empty() {
                    "contract.none"
                } else {
                    "contract.cancelled"
                }));
                self.saved.progress = Progress::default();
                self.ui.emit(Event::Plan(Box::default()));
                self.save();
            }
            Order::SecurityReview => {
                match self
                    .project
                    .open()
                    .and_then(|workspace| contracting::concerns(&workspace, &self.saved.progress))
                {
                    Ok(_) if self.saved.progress.steps.is_empty() => {
                        self.ui.notice(t!("contract.none"))
                    }
                    Ok(concerns) if concerns.is_empty() => {
                        self.ui.notice(t!("contract.no_concerns"))
                    }
                    Ok(concerns) => self.ui.notice(concerns.join("\n")),
                    Err(problem) => self.ui.error(problem),
                }
            }
            Order::Forget => self.forget().await,
            Order::Reopen(file) => self.reopen(file).await,
            Order::Shell(command, tells) => {
                self.ui.emit(Event::Busy {
                    task: Errand::Shell,
                    doing: true,
                });
                match self.shell(&command, tells).await {
                    Ok(told) => self.untold += if tells { &told } else { "" },
                    Err(problem) => self.ui.error(problem),
                }
                self.ui.emit(Event::Branch(
                    self.project.repo.as_ref().and_then(Repo::branch),
                ));
                self.ui.emit(Event::Busy {
                    task: Errand::Shell,
                    doing: false,
                });
            }
        }
    }

    async fn shell(&self, command: &str, tells: bool) -> Result<String> {
        let cancel = self.quit.child_token();
        self.turn.send_replace(cancel.clone());
        let _ends_with_the_command = cancel.clone().drop_guard();
        let mut recorder = Recorder::new(
            &self.ui,
            Channel::Chat,
            self.project
                .state_folder("chats")?
                .join(&self.file)
                .with_extension("jsonl"),
        );
        recorder
            .record(Piece::User(format!(
                "{}{command}",
                if tells { "!" } else { "!!" }
            )))
            .await;
        let (_, output) =
            shell::run(&self.project.open()?, command, &mut recorder, &cancel).await?;
        Ok(format!(
            "I ran this myself:\n\n{}\n\n",
            crate::config::template::fenced(&format!("$ {command}\n{output}"), "")
        ))
    }

    async fn forget(&mut self) {
        self.close().await;
        (self.file, self.saved, self.untold) =
            (new_file(&self.project), Saved::default(), String::new());
        self.powers = Powers::default();
        self.ui.emit(Event::ChatCleared);
        self.ui.emit(Event::Plan(Box::default()));
    }

    /// Only a chat that has begun is worth keeping.
    fn save(&mut self) {
        self.saved.phase = self.ui.policy(|policy| policy.phase);
        if self.file.with_extension("jsonl").exists() {
            let written = files::write_atomic(
                &self.file.with_extension("json"),
                &serde_json::to_vec(&self.saved).unwrap_or_default(),
            );
            written.unwrap_or_else(|problem| self.ui.error(problem));
        }
    }

    async fn reopen(&mut self, file: Option<PathBuf>) {
        let Some(file) = file.or_else(|| {
            recall::chats(&self.project)
                .into_iter()
                .next()
                .map(|(_, file)| file)
        }) else {
            return self.ui.notice(t!("chat.none_saved"));
        };
        if self.file.with_extension("jsonl").exists() || self.open.is_some() {
            self.forget().await;
        }
        self.file = file.with_extension("");
        let saved = std::fs::read(self.file.with_extension("json"))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        self.saved = saved.unwrap_or_default();
        self.ui.set_phase(self.saved.phase);
        self.ui
            .emit(Event::Plan(Box::new(self.saved.progress.clone())));
        for piece in transcript::load_file(&file) {
            self.ui.say(Channel::Chat, piece).await;
        }
        let saves = super::powers::saves::unapplied(&self.project);
        if !saves.is_empty() {
            let told = t!("child.unapplied", saves = saves.join("\n"));
            self.untold = format!("({told})\n\n");
            self.ui.notice(told);
        }
    }

    /// Starts `agent`, unless it is the one that runs.
    async fn connect(&mut self, workspace: &Workspace, mut agent: Agent) -> Result<()> {
        if self.open.as_ref().is_some_and(|(open, session)| {
            (&open.spec, &open.standing) == (&agent.spec, &agent.standing) && session.is_alive()
        }) {
            return Ok(());
        }
        self.close().await;
        agent.locate(self.project.root())?;
        let earlier = self
            .saved
            .session
            .clone()
            .filter(|_| self.saved.agent == agent.spec.name);
        if earlier.is_none() && self.file.with_extension("json").exists() {
            self.ui.notice(t!("agent.forgot"));
        }
        agent.memory = Some(Memory {
            folder: self.project.state_folder("chats")?.join("pi"),
            earlier,
        });
        let launch = workspace.place(
            agent.launch(self.project.root()),
            "",
            "chat",
            Workspace::MAIN,
        );
        self.ui.meter(
            Workspace::MAIN,
            Meter::Agent {
                name: agent.spec.name.clone(),
                asks: agent.asks(),
            },
        );
        self.open = Some((
            agent.clone(),
            Session::start(
                self.powers.equip(agent)?,
                launch,
                self.file.with_extension("stderr.log"),
            ),
        ));
        Ok(())
    }

    async fn tune(&mut self, wish: Wish) -> Result<Identity> {
        let gone = || Problem::new(t!("agent.gone"));
        let (agent, session) = self.open.as_mut().ok_or_else(gone)?;
        session.configure(wish.clone());
        loop {
            let Ok(report) =
                tokio::time::timeout(STARTUP_LIMIT, self.quit.run_until_cancelled(session.next()))
                    .await
            else {
                self.close().await;
                return Err(Problem::new(t!("chat.ended")));
            };
            let report = report.flatten().ok_or_else(gone)?;
            self.powers.hear(&report);
            match report {
                Report::Configured(Ok(identity)) => {
                    agent.wish = wish;
                    self.ui
                        .meter(Workspace::MAIN, Meter::Identity(identity.clone()));
                    return Ok(identity);
                }
                Report::Configured(Err(why)) | Report::Ended(Err(why)) => {
                    return Err(Problem::new(format!("{}: {why}", agent.spec.name)));
                }
                Report::Opened(id) => {
                    (self.saved.version, self.saved.agent, self.saved.session) =
                        (1, agent.spec.name.clone(), Some(id))
                }
                Report::Window(window) => self.ui.meter(Workspace::MAIN, Meter::Window(window)),
                Report::Notice(text) => self.ui.notice(text),
                _ => {}
            }
        }
    }

    async fn answer(
        &mut self,
        message: &str,
        inbox: &mut mpsc::UnboundedReceiver<String>,
    ) -> Result<()> {
        let cancel = self.quit.child_token();
        self.turn.send_replace(cancel.clone());
        let _ends_with_the_turn = cancel.clone().drop_guard();
        let workspace = self.project.open()?;
        let (agent, follow_up) = (
            workspace.agent(Workspace::MAIN, None)?,
            workspace.follow_up_template()?,
        );
        let expanded = library::expand(&workspace, message)?;
        self.connect(&workspace, agent.clone()).await?;
        if self
            .open
            .as_ref()
            .is_some_and(|(open, _)| open.wish != agent.wish)
        {
            self.tune(agent.wish.clone()).await?;
        }
        let (name, secrets) = (&agent.spec.name, workspace.settings.secrets());
        let mut approver = Approver::new(&workspace, &self.ui, Rights::OfPhase, name)?;
        let mut recorder =
            Recorder::new(&self.ui, Channel::Chat, self.file.with_extension("jsonl"));
        let message = secrets.hide(message.to_owned());
        recorder.record(Piece::User(message.clone())).await;
        approver.guard.goal = recall::intent(&self.file.with_extension("jsonl")).into();
        let access = Some(approver.access())
            .filter(|access| *access != Access::Work && !message.starts_with("/compact"));
        if access.is_some() && !agent.asks() {
            recorder
                .record(Piece::Notice(t!("chat.cannot_enforce", name = name)))
                .await;
        }
        let untold = if message.starts_with("/compact") {
            String::new()
        } else {
            std::mem::take(&mut self.untold)
        };
        let warning = match access {
            None => String::new(),
            Some(Access::SharedTree) => format!("\n\n({})", t!("guard.shared_tree")),
            Some(access) => format!(
                "\n\n{}",
                contracting::words(&workspace, serde_json::json!({"phase": access}))?
            ),
        };
        let mut prompt = format!(
            "{untold}{}{warning}",
            expanded.map_or_else(|| message.clone(), |prompt| secrets.hide(prompt))
        );
        let mut round = 0;
        let ended = loop {
            self.save();
            let (saved, file, ui, mut said) = (
                &mut self.saved,
                self.file.with_extension("json"),
                self.ui.clone(),
                String::new(),
            );
            let mut conversation = Conversation {
                brake: None,
                session: &mut self
                    .open
                    .as_mut()
                    .ok_or_else(|| Problem::new(t!("agent.gone")))?
                    .1,
                powers: &mut self.powers,
                recorder: &mut recorder,
                role: Workspace::MAIN,
                approver: approver.clone(),
                follow_up: &follow_up,
                inbox: Some(inbox),
                cancel: &cancel,
                time: None,
                wants_answer: false,
                hides_text: false,
                observe: &mut |observed| match observed {
                    Observed::Opened(id) => {
                        (saved.version, saved.agent, saved.session) = (1, name.clone(), Some(id));
                        files::write_atomic(&file, &serde_json::to_vec(saved).unwrap_or_default())
                            .unwrap_or_else(|problem| ui.error(problem));
                    }
                    observed => contracting::follow(&mut saved.progress, &mut said, observed, &ui),
                },
            };
            let reply = conversation.say(prompt).await;
            self.saved.progress.hear(&said);
            let Ok(reply) = reply else {
                break reply.map(drop);
            };
            let interval = Interval {
                workspace: &workspace,
                ui: &self.ui,
                approver: &approver,
                recorder: &mut recorder,
                cancel: &cancel,
                progress: &mut self.saved.progress,
                round,
            };
            let Some(next) = interval.after(&reply).await? else {
                break Ok(());
            };
            recorder.record(Piece::Prompt(next.clone())).await;
            (prompt, round) = (secrets.hide(next), round + 1);
        };
        if self.saved.progress.is_done() {
            self.saved.progress = Progress::default();
        }
        self.save();
        match ended {
            Ok(()) => {}
            Err(Halt::Failed(reason)) => {
                recorder
                    .record(Piece::Error(format!("{name}: {reason}")))
                    .await;
                if !recorder.acted {
                    self.ui.give_back(message);
                }
            }
            Err(Halt::Cancelled { clean: true }) => {
                recorder.record(Piece::Notice(t!("chat.stopped"))).await
            }
            Err(Halt::Cancelled { clean: false } | Halt::TimedOut) => {
                recorder.record(Piece::Notice(t!("chat.ended"))).await;
                self.close().await;
            }
        }
        Ok(())
    }
}

//! The app's background task: it takes commands from the screen and starts the work that they ask for.

use super::chat::{self, Chat};
use super::checkpoint::Checkpoint;
use super::desk::Desk;
use super::driver::Remote;
use super::review::{self, offering::Offer};
use super::ui::Picked;
use super::watching::Watcher;
use super::wizard::{self, Launched};
use super::workspace::Project;
use super::{Ui, Workspace, library, recall, resuming, transcript, undoing, unsent};
use crate::config::template::fenced;
use crate::form::{Choice, Form};
use crate::git::Change;
use crate::messages::{Command, Event, Manage, Meter, Planned, Reviewing};
use crate::problem::Result;
use crate::review::Sheet;
use crate::workflow::Run;
use crate::{t, text};
use std::collections::BTreeMap;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

struct Service {
    project: Project,
    ui: Ui,
    quit: CancellationToken,
    chat: mpsc::UnboundedSender<String>,
    chat_orders: mpsc::UnboundedSender<chat::Order>,
    chat_turn: watch::Receiver<CancellationToken>,
    grill_turn: watch::Sender<CancellationToken>,
    /// The wizard, or the resume, that is on its way to a run.
    launching: JoinSet<Result<Launched>>,
    /// The command that is changing settings. The next one takes its place.
    managing: JoinSet<Result<Launched>>,
    next: Next,
    /// Work that must end before the app does.
    children: JoinSet<()>,
    /// The runs that this app drives, by id.
    remotes: BTreeMap<String, Remote>,
    runs: JoinSet<Run>,
    watcher: Watcher,
    /// The run that was picked in History, which stays on the screen though it is not the latest.
    opened: Option<String>,
    pane: mpsc::UnboundedSender<review::Order>,
    /// What the Review screen shows.
    sheet: watch::Receiver<Sheet>,
    wanted_diff: watch::Sender<Option<Change>>,
    unsent: watch::Sender<String>,
    /// Open while a git command of the user's is going.
    planned: mpsc::UnboundedSender<Planned>,
}

/// What follows when the app has closed.
#[derive(PartialEq)]
pub enum Next {
    Nothing,
    Demo,
}

/// Ends on [`Command::Quit`], or when the screen is gone, once every child has ended.
pub async fn serve(
    workspace: Workspace,
    ui: Ui,
    mut commands: mpsc::UnboundedReceiver<Command>,
) -> Next {
    let (project, quit) = (workspace.project.clone(), CancellationToken::new());
    let ((chat, inbox), (turn, chat_turn)) = (
        mpsc::unbounded_channel(),
        watch::channel(CancellationToken::new()),
    );
    let (chat_orders, orders) = mpsc::unbounded_channel();
    let ((pane, pane_orders), (shown, sheet)) =
        (mpsc::unbounded_channel(), watch::channel(Sheet::default()));
    tokio::spawn(review::serve(
        project.clone(),
        ui.clone(),
        shown,
        pane_orders,
    ));
    let mut service = Service {
        pane,
        sheet,
        project: project.clone(),
        ui: ui.clone(),
        quit: quit.clone(),
        chat,
        chat_orders,
        chat_turn,
        managing: JoinSet::new(),
        next: Next::Nothing,
        grill_turn: watch::Sender::default(),
        launching: JoinSet::new(),
        children: JoinSet::new(),
        remotes: BTreeMap::new(),
        runs: JoinSet::new(),
        watcher: Watcher::new(&project, &ui),
        opened: None,
        wanted_diff: watch::Sender::default(),
        unsent: watch::Sender::default(),
        planned: mpsc::unbounded_channel().0,
    };
    service
        .children
        .spawn(Chat::new(project.clone(), ui.clone(), turn, quit.clone()).serve(inbox, orders));
    service.children.spawn(unsent::keep(
        project.clone(),
        ui.clone(),
        service.unsent.subscribe(),
    ));
    tokio::spawn(review::load_diffs(
        project,
        ui.clone(),
        service.wanted_diff.subscribe(),
    ));
    service.greet(workspace);
    while service.next == Next::Nothing {
        tokio::select! {
            command = commands.recv() => match command {
                Some(Command::Quit) | None => break,
                Some(command) => service.obey(command),
            },
            () = service.watcher.next() => drop(service.show_run()),
            Some(Ok(run)) = service.runs.join_next() => service.ended(&run),
            Some(Ok(launched)) = service.launching.join_next() => service.launched(launched),
            Some(ended) = service.managing.join_next() => ended.into_iter().for_each(|launched| service.launched(launched)),
        }
    }
    quit.cancel();
    drop(service.unsent);
    service
        .remotes
        .values()
        .for_each(|remote| remote.cancel.cancel());
    service.runs.join_all().await;
    while service.launching.join_next().await.is_some()
        || service.children.join_next().await.is_some()
    {}
    service.project.hub.close().await;
    ui.emit(Event::Stopped);
    service.next
}

impl Service {
    fn greet(&mut self, workspace: Workspace) {
        let ui = &self.ui;
        ui.emit(Event::Messages(recall::messages(&self.project)));
        library::publish(&workspace, ui);
        if let Ok(agent) = workspace.agent(Workspace::MAIN, None) {
            ui.meter(
                Workspace::MAIN,
                Meter::Agent {
                    asks: agent.asks(),
                    name: agent.spec.name.clone(),
                },
            );
            super::models::announce(&workspace, ui);
            (agent.spec.is_builtin() && !crate::sys::sandbox::is_available())
                .then(|| ui.notice(t!("guard.no_sandbox")));
            agent.spec.unasked.iter().for_each(|what| {
                ui.notice(t!("agent.unasked", name = agent.spec.name, what = what))
            });
        }
        match self.watcher.show(None) {
            Ok(Some((run, is_going))) if !run.is_complete() && !run.outside => {
                let key = if is_going {
                    "run.elsewhere"
                } else {
                    "run.can_continue"
                };
                ui.notice(t!(
                    key,
                    run = run.id(),
                    title = run.start.title,
                    status = run.status(is_going).label()
                ));
            }
            Ok(_) => {}
            Err(problem) => ui.error(problem),
        }
        let (settings, ui) = (&workspace.settings, ui.clone());
        let has_config = workspace
            .project
            .places
            .user
            .as_ref()
            .is_some_and(|folder| folder.join("config.toml").exists());
        if !has_config
            && settings.agent.is_none()
            && settings.models.model.is_none()
            && settings.models.tier.is_none()
        {
            self.manage(Manage::Setup, String::new());
        } else if let Some(checkpoint) = Checkpoint::find(&self.project)
            .map_err(|problem| ui.error(problem))
            .ok()
            .flatten()
        {
            let desk = self.desk();
            self.managing
                .spawn(async move { desk.offer_checkpoint(checkpoint).await });
        }
        tokio::spawn(offer_trust(workspace, ui));
    }

    fn desk(&self) -> Desk {
        Desk {
            project: self.project.clone(),
            ui: self.ui.clone(),
            chat: self.chat_orders.clone(),
            turn: self.chat_turn.clone(),
        }
    }

    fn show_run(&mut self) -> Result<()> {
        if self.is_running() {
            Ok(())
        } else {
            self.watcher.show(self.opened.as_deref()).map(drop)
        }
    }

    fn manage(&mut self, what: Manage, argument: String) {
        let desk = self.desk();
        self.managing.abort_all();
        self.managing.spawn(async move {
            desk.refuse_keys(&argument)?;
            let words: Vec<&str> = argument.split_whitespace().collect();
            let done = match what {
                Manage::Setup => return desk.setup().await,
                Manage::Model => desk.model(&words).await,
                Manage::Tier => desk.tier(&words).await,
                Manage::TierAdd => desk.tier_add(&words).await,
                Manage::TierRemove => desk.tier_remove(&words).await,
                Manage::TierSetThinking => desk.tier_set_thinking(&words).await,
                Manage::Thinking => desk.thinking(&words).await,
                Manage::Provider => desk.provider(&words).await,
                Manage::Theme => desk.theme(&words).await,
                Manage::Mouse => desk.mouse(),
                Manage::Reload => desk.reload(t!("command.reloaded")),
                Manage::Autonomy(level) => desk.set_autonomy(level),
                Manage::AutoModel => desk.auto_model(&argument).await,
                Manage::AutoInstructions => desk.auto_instructions(&argument).await,
                Manage::Permissions => desk.permissions().await,
                Manage::Note => desk.note(&argument),
                Manage::Mcp => desk.mcp().await,
                Manage::ResumeChat => desk.resume_chat().await,
            };
            done.map(|()| Launched::Nothing)
        });
    }

    fn without_keys(&self, message: String) -> String {
        self.project
            .open()
            .map(|workspace| workspace.settings.secrets())
            .unwrap_or_default()
            .hide(message)
    }

    fn remote_of(&self, run: &str) -> Option<&Remote> {
        self.remotes
            .get(run)
            .filter(|remote| !remote.messages.is_closed())
    }

    fn shown(&self) -> Option<String> {
        Some(self.watcher.shown.clone()?.0)
    }

    /// Of the run on the screen.
    fn remote(&self) -> Option<&Remote> {
        self.remote_of(&self.shown()?)
    }

    fn remote_of_sheet(&self) -> Option<Remote> {
        self.remote_of(self.sheet.borrow().scope.run()?).cloned()
    }

    fn offer(&self) -> Offer {
        let (project, ui, pane) = (self.project.clone(), self.ui.clone(), self.pane.clone());
        Offer {
            project,
            ui,
            pane,
            quit: self.quit.clone(),
            turn: self.grill_turn.clone(),
        }
    }

    fn is_running(&self) -> bool {
        self.remote().is_some()
    }

    fn ended(&mut self, run: &Run) {
        self.remotes
            .retain(|_, remote| !remote.messages.is_closed());
        if run.start.worktree.is_some() && run.is_complete() {
            self.settle_worktree(Some(run.id().to_owned()), true);
        }
    }

    fn settle_worktree(&mut self, run: Option<String>, interrupts: bool) {
        let (asking, ui) = (
            undoing::settle_worktree(self.project.clone(), self.ui.clone(), run, interrupts),
            self.ui.clone(),
        );
        let asking = self.quit.clone().run_until_cancelled_owned(asking);
        self.children.spawn(async move {
            asking
                .await
                .transpose()
                .map_or_else(|problem| ui.error(problem), drop)
        });
    }

    fn obey(&mut self, command: Command) {
        let (project, ui) = (self.project.clone(), self.ui.clone());
        match command {
            Command::Manage(what, argument) => self.manage(what, argument),
            Command::Copy(text) => {
                let desk = self.desk();
                tokio::spawn(async move {
                    desk.copy(text)
                        .await
                        .unwrap_or_else(|problem| ui.error(problem))
                });
            }
            Command::Phase(phase, message) => {
                self.desk().set_phase(phase);
                (!message.is_empty()).then(|| self.obey(Command::Chat(message)));
            }
            Command::StopAuto => {
                ui.set_autonomy(crate::guard::Autonomy::Guarded);
                ui.notice(t!("auto.stopped"));
                self.chat_turn.borrow().cancel();
                self.remotes
                    .values()
                    .for_each(|remote| remote.cancel.cancel());
            }
            Command::CancelPlan => {
                self.chat_turn.borrow().cancel();
                drop(self.chat_orders.send(chat::Order::CancelPlan));
            }
            Command::Git(_) if !self.planned.is_closed() => ui.notice(t!("commit.already")),
            Command::Git(wanted) => {
                let answers;
                (self.planned, answers) = mpsc::unbounded_channel();
                self.children.spawn(super::committing::in_app(
                    self.desk(),
                    wanted,
                    answers,
                    self.grill_turn.clone(),
                    self.quit.clone(),
                ));
            }
            Command::Planned(answer) => drop(self.planned.send(answer)),
            Command::ListCapabilities => self.desk().capabilities(),
            Command::StopChildren(which) => {
                ui.emit(Event::Remark(match project.hub.stop(&which) {
                    0 => t!("child.none_at_work"),
                    count => t!("child.stopping", count = count),
                }))
            }
            Command::SteerChild(number, message) => {
                let message = self.without_keys(message);
                (!project.hub.steer(number, message.clone())).then(|| ui.give_back(message));
            }
            Command::SecurityReview => drop(self.chat_orders.send(chat::Order::SecurityReview)),
            Command::NewChat => drop(self.chat_orders.send(chat::Order::Forget)),
            Command::ReopenChat => drop(self.chat_orders.send(chat::Order::Reopen(None))),
            Command::Review(subject, typed) => drop(self.children.spawn(self.offer().review(
                subject,
                self.without_keys(typed),
                false,
            ))),
            Command::Reviewing(Reviewing::Close(id)) => drop(
                self.pane
                    .send(review::Order::Close(id, self.remote_of_sheet().is_some())),
            ),
            Command::Reviewing(Reviewing::Send(_)) if !self.launching.is_empty() => {
                ui.notice(t!("wizard.already_open"))
            }
            Command::Reviewing(Reviewing::Send(ids)) => {
                let sending = review::sending::send(
                    project,
                    ui.clone(),
                    self.sheet.borrow().clone(),
                    ids,
                    self.remote_of_sheet(),
                );
                self.launching.spawn(async move {
                    sending
                        .await
                        .inspect_err(|problem| ui.emit(Event::Remark(problem.in_one_line())))
                });
            }
            Command::Reviewing(wish) => drop(self.pane.send(review::Order::Do(wish))),
            Command::Offer(message) => {
                let (offering, chat) = (
                    self.offer().in_words(self.without_keys(message)),
                    self.chat.clone(),
                );
                self.children
                    .spawn(async move { drop(offering.await.map(|message| chat.send(message))) });
            }
            Command::Chat(message) => drop(self.chat.send(self.without_keys(message))),
            Command::Interrupt => {
                // A command that waits for the reply outlives it.
                if self.chat_turn.borrow().is_cancelled() {
                    self.managing.abort_all();
                }
                self.chat_turn.borrow().cancel();
                self.grill_turn.borrow().cancel();
            }
            Command::StartWizard { .. } | Command::ContinueRun(_) | Command::Rewind(_)
                if !self.launching.is_empty() =>
            {
                ui.notice(t!("wizard.already_open"))
            }
            Command::StartWizard { name, task } => {
                self.launching.spawn(wizard::run(
                    project,
                    ui,
                    name,
                    task,
                    self.grill_turn.clone(),
                    self.quit.clone(),
                ));
            }
            Command::ContinueRun(None) if self.is_running() => ui.notice(t!("run.already_going")),
            Command::Rewind(wish) => {
                let rewinding =
                    undoing::rewind(project, ui, self.shown(), self.remote().cloned(), wish);
                let rewinding = self.quit.clone().run_until_cancelled_owned(rewinding);
                self.launching
                    .spawn(async { rewinding.await.unwrap_or(Ok(Launched::Nothing)) });
            }
            Command::SettleWorktree => self.settle_worktree(self.shown(), false),
            Command::ContinueRun(run) => {
                let run = run.or_else(|| self.shown());
                let resumed = self
                    .quit
                    .clone()
                    .run_until_cancelled_owned(resuming::continue_run(project, ui, run));
                self.launching.spawn(async {
                    let driver = resumed.await.transpose()?.flatten();
                    Ok(driver.map_or(Launched::Nothing, |driver| Launched::Run(Box::new(driver))))
                });
            }
            Command::Steer(message) => {
                let message = self.without_keys(message);
                if self
                    .remote()
                    .is_none_or(|remote| remote.messages.send(message.clone()).is_err())
                {
                    ui.give_back(message);
                }
            }
            Command::CancelRun => self
                .remote()
                .iter()
                .for_each(|remote| remote.cancel.cancel()),
            Command::Respond { form, response } => ui.respond(form, response),
            Command::Drafted { form, answers } => ui.drafted(form, answers),
            Command::Unsent(text) => drop(self.unsent.send_replace(self.without_keys(text))),
            Command::Shell(command, tells) => {
                drop(self.chat_orders.send(chat::Order::Shell(command, tells)))
            }
            Command::Remember(message) => recall::remember(&project, self.without_keys(message))
                .unwrap_or_else(|problem| ui.error(problem)),
            Command::ListPaths => drop(tokio::task::spawn_blocking(move || {
                ui.emit(Event::Paths(recall::paths(&project)))
            })),
            Command::ListRuns => drop(tokio::task::spawn_blocking(move || {
                ui.emit(Event::Runs(recall::runs(&project)))
            })),

            Command::RefreshRun => drop(self.show_run()),
            Command::OpenRun(run) => {
                self.watcher.shown = Some((run.clone(), usize::MAX));
                self.opened = Some(run);
                self.show_run().unwrap_or_else(|problem| ui.error(problem));
            }
            Command::LoadTranscript(activity) => {
                let Some((run, _)) = self.watcher.shown.clone() else {
                    return;
                };
                tokio::task::spawn_blocking(move || {
                    let pieces = project
                        .runs
                        .find(Some(&run))
                        .map(|folder| transcript::load(&folder, activity));
                    ui.emit(Event::Transcript {
                        run,
                        activity,
                        pieces: pieces.unwrap_or_default(),
                    });
                });
            }
            Command::LoadDiff(change) => drop(self.wanted_diff.send_replace(Some(change))),
            Command::Quit => {}
        }
    }

    fn launched(&mut self, launched: Result<Launched>) {
        match launched {
            Ok(Launched::Run(driver)) => {
                self.watcher.withdraw();
                self.watcher.shown = Some((driver.run().id().to_owned(), driver.run().edits.len()));
                let id = driver.run().id().to_owned();
                // With several at once, the latest to move is not the one to show.
                self.opened = (driver.run().start.worktree.is_some() || !self.remotes.is_empty())
                    .then(|| id.clone());
                self.remotes.insert(id, driver.remote());
                self.runs.spawn(driver.drive());
            }
            Ok(Launched::Chat(prompt)) => drop(self.chat.send(prompt)),
            Ok(Launched::Demo) if !self.remotes.is_empty() => {
                self.ui.notice(t!("run.already_going"))
            }
            Ok(Launched::Demo) => self.next = Next::Demo,
            Ok(Launched::Nothing) => {}
            Err(problem) => self.ui.error(problem),
        }
    }
}

async fn offer_trust(workspace: Workspace, ui: Ui) {
    let Some(restricted) = workspace.settings.untrusted else {
        return;
    };
    let form = Form::question(
        t!("trust.title"),
        t!("trust.question"),
        fenced(&text::reveal(&restricted.as_toml()), "toml"),
    );
    let options = vec![
        (Choice::new(t!("trust.no")), false),
        (Choice::new(t!("trust.yes")), true),
    ];
    if let Picked::One(true, _) = ui.choose(form.interrupting(), options).await {
        match restricted.grant() {
            Ok(()) => ui.notice(t!("trust.granted")),
            Err(problem) => ui.error(problem),
        }
    }
}

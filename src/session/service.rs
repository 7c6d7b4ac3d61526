//! The app's background task: it takes commands from the screen and starts the work that they ask for.

mod greeting;

use super::chat::Rewound;
use super::chat::{Chat, ChatRequest};
use super::commit::GitCommand;
use super::launched::Launched;
use super::review::{AgentReview, PaneRequest, RunDriver, Watching};
use super::settings::SettingsCommands;
use super::watching::Watcher;
use super::{instructions, recall, resuming, review, undoing, unsent, wizard};
use crate::base::{Result, msg, t};
use crate::devflow;
use crate::git::Change;
use crate::guard::Autonomy;
use crate::project::{Project, Workspace, transcript};
use crate::protocol::Rewind;
use crate::protocol::{
    Addressee, Command, Event, EventSink, Git, Planned, Reviewing, SettingsCommand,
};
use crate::review::Sheet;
use crate::runner::{Context, Driver, RunHandle};
use crate::sys::blocking;
use crate::sys::helpers;
use crate::turn::{Hold, Services};
use crate::workflow::Run;
use std::collections::BTreeMap;
use std::path::PathBuf;
use tokio::sync::oneshot;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

struct Service {
    project: Project,
    /// Its token is cancelled when the app quits.
    context: Context,
    chat: mpsc::UnboundedSender<String>,
    chat_requests: mpsc::UnboundedSender<ChatRequest>,
    chat_holds: mpsc::UnboundedSender<Hold>,
    chat_turn: watch::Receiver<CancellationToken>,
    chat_transcript: watch::Receiver<PathBuf>,
    /// Holds the token of whatever else Esc stops: the Grill, a review or a commit plan.
    side_turn: watch::Sender<CancellationToken>,
    /// The wizard, or the resume, that is on its way to a run.
    launching: JoinSet<Result<Launched>>,
    /// To the wizard that is open.
    remarks: Option<mpsc::UnboundedSender<String>>,
    /// The command that is changing settings. The next one takes its place.
    changing_settings: JoinSet<Result<Launched>>,
    next: Next,
    /// Work that must end before the app does.
    children: JoinSet<()>,
    /// The runs that this app drives, by id.
    handles: BTreeMap<String, RunHandle>,
    runs: JoinSet<Run>,
    watcher: Watcher,
    pane: mpsc::UnboundedSender<PaneRequest>,
    /// What the Review pane holds.
    sheet: watch::Receiver<Sheet>,
    wanted_diff: watch::Sender<Option<Change>>,
    unsent: watch::Sender<String>,
    /// False if the earlier messages could not be read, which is reported only once.
    remembers_messages: bool,
    /// Open while a git command of the user's is going.
    planned: Option<mpsc::UnboundedSender<Planned>>,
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
    events: EventSink,
    mut commands: mpsc::UnboundedReceiver<Command>,
) -> Next {
    let mut service = Service::start(&workspace.project, events);
    service.greet(workspace);
    while service.next == Next::Nothing {
        tokio::select! {
            command = commands.recv() => match command {
                Some(Command::Quit) | None => break,
                Some(command) => service.handle(command),
            },
            () = service.watcher.next() => service.refresh_quietly(),
            Some(Ok(run)) = service.runs.join_next() => service.ended(&run),
            Some(Ok(launched)) = service.launching.join_next() => service.launched(launched),
            Some(ended) = service.changing_settings.join_next() => {
                // Otherwise the next command took its place.
                if let Ok(launched) = ended {
                    service.launched(launched);
                }
            }
        }
    }
    // Commits are made or taken back whole, however long that takes.
    if service.next == Next::Nothing && !service.is_committing() {
        helpers::hurry();
    }
    service.stop().await
}

/// To a task that lasts as long as the service, or that has ended and needs nothing more.
fn send<T>(channel: &mpsc::UnboundedSender<T>, value: T) {
    let _ = channel.send(value);
}

impl Service {
    fn start(project: &Project, events: EventSink) -> Self {
        let context = devflow::context(Services::new(events.clone()), CancellationToken::new());
        let (chat, inbox) = mpsc::unbounded_channel();
        let (chat_requests, requests) = mpsc::unbounded_channel();
        let (chat_holds, holds) = mpsc::unbounded_channel();
        let (turn, chat_turn) = watch::channel(CancellationToken::new());
        let (pane, pane_requests) = mpsc::unbounded_channel();
        let (sheet_sender, sheet) = watch::channel(Sheet::default());
        let (wanted_diff, diff_requests) = watch::channel(None);
        let (unsent, typed) = watch::channel(String::new());

        tokio::spawn(review::serve(
            project.clone(),
            context.clone(),
            sheet_sender,
            pane_requests,
        ));
        tokio::spawn(review::load_diffs(
            project.clone(),
            events.clone(),
            diff_requests,
        ));
        let mut children = JoinSet::new();
        let main_chat = Chat::new(project.clone(), context.clone(), turn, holds);
        let chat_transcript = main_chat.transcript();
        children.spawn(main_chat.serve(inbox, requests));
        children.spawn(unsent::keep(project.clone(), events, typed));
        Self {
            project: project.clone(),
            watcher: Watcher::new(project, &context),
            context,
            chat,
            chat_requests,
            chat_holds,
            chat_turn,
            chat_transcript,
            side_turn: watch::Sender::default(),
            launching: JoinSet::new(),
            remarks: None,
            changing_settings: JoinSet::new(),
            next: Next::Nothing,
            children,
            handles: BTreeMap::new(),
            runs: JoinSet::new(),
            pane,
            sheet,
            wanted_diff,
            unsent,
            remembers_messages: true,
            planned: None,
        }
    }

    async fn stop(mut self) -> Next {
        self.context.cancel.cancel();
        drop(self.unsent);
        self.runs.join_all().await;
        while self.launching.join_next().await.is_some() {}
        while self.children.join_next().await.is_some() {}
        self.context.services.tools.close().await;
        self.context.events().emit(Event::Stopped);
        self.next
    }

    fn events(&self) -> &EventSink {
        self.context.events()
    }

    fn settings_commands(&self) -> SettingsCommands {
        SettingsCommands {
            project: self.project.clone(),
            context: self.context.clone(),
            chat: self.chat_requests.clone(),
            turn: self.chat_turn.clone(),
        }
    }

    fn change_settings(&mut self, command: SettingsCommand, argument: String) {
        let commands = self.settings_commands();
        self.changing_settings.abort_all();
        self.changing_settings
            .spawn(async move { commands.perform(command, &argument).await });
    }

    /// A config that does not load names no key, and whatever reads it next says so.
    fn without_keys(&self, message: String) -> String {
        match Workspace::open(&self.project) {
            Ok(workspace) => workspace.hide_keys(message),
            Err(_) => message,
        }
    }

    /// If this app drives the run.
    fn handle_of(&self, run: &str) -> Option<RunHandle> {
        self.handles
            .get(run)
            .filter(|handle| handle.is_going())
            .cloned()
    }

    fn with_handle(&self, run: &str, act: impl FnOnce(&RunHandle)) {
        if let Some(handle) = self.handle_of(run) {
            act(&handle);
        }
    }

    fn refresh(&mut self) -> Result<()> {
        let handles = &self.handles;
        self.watcher
            .refresh(|run| handles.get(run).is_some_and(RunHandle::is_going))?;
        Ok(())
    }

    /// Nobody asked, so a journal that cannot be read is not reported again at each write.
    fn refresh_quietly(&mut self) {
        if let Err(problem) = self.refresh() {
            tracing::debug!(%problem, "the followed run was not refreshed");
        }
    }

    fn remember(&self, message: String) {
        if self.remembers_messages {
            self.events()
                .report(recall::remember(&self.project, self.without_keys(message)));
        }
    }

    fn agent_review(&self) -> AgentReview {
        AgentReview {
            project: self.project.clone(),
            context: self.context.clone(),
            pane: self.pane.clone(),
            turn: self.side_turn.clone(),
        }
    }

    fn ended(&mut self, run: &Run) {
        self.handles.retain(|_, handle| handle.is_going());
        if run.start.worktree.is_some() && run.is_complete() {
            self.settle_worktree(Some(run.id().to_owned()), true);
        }
    }

    /// `interrupts` when the run has only just ended, and nobody asked.
    fn settle_worktree(&mut self, run: Option<String>, interrupts: bool) {
        let context = self.context.clone();
        self.converse(undoing::settle_worktree(
            self.project.clone(),
            context,
            run,
            interrupts,
        ));
    }

    /// For dialogs that lead to no run, and can be dropped when the app quits.
    fn converse(&mut self, asking: impl Future<Output = Result<()>> + Send + 'static) {
        let context = self.context.clone();
        self.children.spawn(async move {
            if let Some(ended) = context.cancel.run_until_cancelled(asking).await {
                context.events().report(ended);
            }
        });
    }

    /// One thing at a time may be on its way to a run.
    fn launch(&mut self, work: impl Future<Output = Result<Launched>> + Send + 'static) {
        if self.launching.is_empty() {
            self.launching.spawn(work);
        } else {
            self.events().notice(msg!("wizard.already_open"));
        }
    }

    /// For work that has no child to end, and can simply be dropped.
    fn launch_until_quit(&mut self, work: impl Future<Output = Result<Launched>> + Send + 'static) {
        let work = self.context.cancel.clone().run_until_cancelled_owned(work);
        self.launch(async { work.await.unwrap_or(Ok(Launched::Nothing)) });
    }

    /// Reads something for the screen, away from the tasks that stream output.
    fn fetch(&self, read: impl FnOnce(&Project) -> Result<Event> + Send + 'static) {
        let project = self.project.clone();
        let events = self.events().clone();
        tokio::spawn(async move {
            match blocking(move || read(&project)).await {
                Ok(event) => events.emit(event),
                Err(problem) => events.error(problem),
            }
        });
    }

    fn handle(&mut self, command: Command) {
        let project = self.project.clone();
        let context = self.context.clone();
        let events = self.events().clone();
        match command {
            Command::Settings(command, argument) => self.change_settings(command, argument),
            Command::Copy(text) => {
                let commands = self.settings_commands();
                tokio::spawn(async move { events.report(commands.copy(text).await) });
            }
            Command::Phase(phase, message) => {
                self.settings_commands().set_phase(phase);
                if !message.is_empty() {
                    self.handle(Command::Chat(message));
                }
            }
            Command::StopAuto => self.stop_every_agent(),
            Command::CancelPlan => {
                self.chat_turn.borrow().cancel();
                send(&self.chat_requests, ChatRequest::CancelPlan);
            }
            Command::Git(wanted) => self.git(wanted),
            Command::Planned(answer) => {
                if let Some(planned) = &self.planned {
                    send(planned, answer);
                }
            }
            Command::ListCapabilities => self.settings_commands().capabilities(),
            Command::StopChildren(which) => self.stop_children(&which),
            Command::SteerChild(number, message) => self.steer_child(number, message),
            Command::SecurityReview => send(&self.chat_requests, ChatRequest::SecurityReview),
            Command::NewChat => send(&self.chat_requests, ChatRequest::StartNew),
            Command::ExportChat(file) => send(&self.chat_requests, ChatRequest::Export(file)),
            Command::ReopenChat => send(&self.chat_requests, ChatRequest::Reopen(None)),
            Command::Shell(command, tells_agent) => {
                send(
                    &self.chat_requests,
                    ChatRequest::Shell {
                        command,
                        tells_agent,
                    },
                );
            }
            Command::Chat(message) => self.tell_chat(message),
            Command::Review(subject, typed) => {
                self.children.spawn(self.agent_review().review(
                    subject,
                    self.without_keys(typed),
                    Watching::InChat,
                ));
            }
            Command::Reviewing(request) => self.review(request),
            Command::Offer(message) => self.offer_review(message),
            Command::DeliverToChat => send(&self.chat_holds, Hold::Deliver),
            Command::Interrupt => self.interrupt(),
            Command::StartWizard { name, task } => self.start_wizard(name, task),
            Command::TellWizard(message) => self.tell_wizard(message),
            Command::ContinueRun { run } => self.continue_run(run),
            Command::Rewind { run, to } => {
                let handle = run.as_deref().and_then(|run| self.handle_of(run));
                self.launch_until_quit(undoing::rewind(project, context, run, handle, to));
            }
            Command::UndoChat => send(&self.chat_requests, ChatRequest::Undo),
            Command::RewindChat { run } => self.rewind_chat(run),
            Command::SettleWorktree { run } => self.settle_worktree(run, false),
            Command::EditInstructions { run } => {
                self.converse(instructions::edit(project, context, run));
            }
            Command::Steer { run, message } => self.steer(&run, message),
            Command::StopTurn { run } => self.with_handle(&run, |handle| handle.hold(Hold::Stop)),
            Command::GoOn { run } => self.with_handle(&run, |handle| handle.hold(Hold::GoOn)),
            Command::CancelRun { run } => self.with_handle(&run, RunHandle::cancel),
            Command::FixFindings { run } => {
                self.launch(review::fix_findings(project, context, run));
            }
            Command::Respond { form, response } => events.respond(form, response),
            Command::Drafted { form, answers } => events.drafted(form, answers),
            Command::Unsent(text) => {
                self.unsent.send_replace(self.without_keys(text));
            }
            Command::Remember(message) => self.remember(message),
            Command::ListPaths => self.fetch(|project| Ok(Event::Paths(recall::paths(project)))),
            Command::ListRuns => self.fetch(|project| recall::runs(project).map(Event::Runs)),
            Command::PreviewRun(id) => self.fetch(|project| Ok(recall::preview(project, id))),
            Command::RefreshRun => self.refresh_quietly(),
            Command::FollowRun { run } => {
                self.watcher.follow(run);
                events.report(self.refresh());
            }
            Command::LoadTranscript { run, activity } => self.load_transcript(run, activity),
            Command::LoadDiff(change) => {
                self.wanted_diff.send_replace(Some(change));
            }
            Command::Quit => {}
        }
    }

    fn start_wizard(&mut self, name: String, task: String) {
        let chat = self.chat_transcript.borrow().clone();
        let (remarks, remarked) = mpsc::unbounded_channel();
        if self.launching.is_empty() {
            self.remarks = Some(remarks);
        }
        self.launch(wizard::run(
            self.project.clone(),
            self.context.clone(),
            name,
            task,
            chat,
            self.side_turn.clone(),
            remarked,
        ));
    }

    fn tell_wizard(&self, message: String) {
        let message = self.without_keys(message);
        match self.remarks.as_ref().map(|to| to.send(message.clone())) {
            Some(Ok(())) => self.events().notice(msg!("said.added", words = message)),
            _ => self.events().give_back(message),
        }
    }

    fn rewind_chat(&mut self, run: Option<String>) {
        let (answer, answered) = oneshot::channel();
        send(&self.chat_requests, ChatRequest::Rewind(answer));
        let handle = run.as_deref().and_then(|run| self.handle_of(run));
        let project = self.project.clone();
        let context = self.context.clone();
        self.launch_until_quit(async move {
            if answered.await != Ok(Rewound::LeftToRun) {
                return Ok(Launched::Nothing);
            }
            undoing::rewind(project, context, run, handle, Rewind::To(None)).await
        });
    }

    fn stop_children(&self, which: &str) {
        let remark = match self.context.services.tools.stop(which) {
            0 => t!("child.none_at_work"),
            count => t!("child.stopping", count = count),
        };
        self.events().emit(Event::Remark(remark));
    }

    fn stop_every_agent(&self) {
        self.context.services.policy.set_autonomy(Autonomy::Guarded);
        self.events().notice(msg!("auto.stopped"));
        self.chat_turn.borrow().cancel();
        for handle in self.handles.values() {
            handle.cancel();
        }
    }

    fn interrupt(&mut self) {
        // A command that waits for the reply outlives it.
        if self.chat_turn.borrow().is_cancelled() {
            self.changing_settings.abort_all();
        }
        self.chat_turn.borrow().cancel();
        self.side_turn.borrow().cancel();
    }

    fn is_committing(&self) -> bool {
        self.planned
            .as_ref()
            .is_some_and(|planned| !planned.is_closed())
    }

    fn git(&mut self, wanted: Git) {
        if self.is_committing() {
            return self.events().notice(msg!("commit.already"));
        }
        let (planned, answers) = mpsc::unbounded_channel();
        self.planned = Some(planned);
        let command = GitCommand {
            project: self.project.clone(),
            context: self.context.clone(),
            answers,
            turn: self.side_turn.clone(),
        };
        self.children.spawn(command.run(wanted));
    }

    fn review(&mut self, request: Reviewing) {
        let handle = self
            .sheet
            .borrow()
            .scope
            .run()
            .and_then(|run| self.handle_of(run));
        match request {
            Reviewing::Close(id) => {
                let driver = if handle.is_some() {
                    RunDriver::ThisApp
                } else {
                    RunDriver::Other
                };
                send(&self.pane, PaneRequest::Close(id, driver));
            }
            Reviewing::Send(ids) => {
                let sheet = self.sheet.borrow().clone();
                let sending = review::send_notes(
                    self.project.clone(),
                    self.context.clone(),
                    sheet,
                    ids,
                    handle,
                );
                let events = self.events().clone();
                self.launch(async move {
                    let launched = sending.await;
                    // The chat, which gets the whole error, is not in view.
                    if let Err(problem) = &launched {
                        events.emit(Event::Warning(problem.in_one_line()));
                    }
                    launched
                });
            }
            request => send(&self.pane, PaneRequest::FromScreen(request)),
        }
    }

    /// A message that was not meant as a request for a review goes to the chat.
    fn offer_review(&mut self, message: String) {
        let offering = self.agent_review().in_words(self.without_keys(message));
        let chat = self.chat.clone();
        self.children.spawn(async move {
            if let Some(message) = offering.await {
                send(&chat, message);
            }
        });
    }

    fn continue_run(&mut self, run: Option<String>) {
        if run
            .as_deref()
            .is_some_and(|run| self.handle_of(run).is_some())
            && self.launching.is_empty()
        {
            return self.events().notice(msg!("run.already_going"));
        }
        self.launch_until_quit(resuming::continue_run(
            self.project.clone(),
            self.context.clone(),
            run,
        ));
    }

    fn tell_chat(&self, message: String) {
        let message = self.without_keys(message);
        if !self.chat_turn.borrow().is_cancelled() {
            self.events()
                .emit(Event::Queued(Addressee::Chat, message.clone()));
        }
        send(&self.chat, message);
    }

    fn steer_child(&self, number: usize, message: String) {
        let message = self.without_keys(message);
        self.events()
            .emit(Event::Queued(Addressee::Child(number), message.clone()));
        if !self.context.services.tools.steer(number, message.clone()) {
            self.events().give_back(message);
        }
    }

    fn steer(&self, run: &str, message: String) {
        let message = self.without_keys(message);
        self.events().emit(Event::Queued(
            Addressee::Run(run.to_owned()),
            message.clone(),
        ));
        if !self
            .handle_of(run)
            .is_some_and(|handle| handle.steer(message.clone()))
        {
            self.events().give_back(message);
        }
    }

    fn load_transcript(&self, run: String, activity: usize) {
        self.fetch(move |project| {
            let items = transcript::load(&project.runs.find(Some(&run))?, activity);
            Ok(Event::Transcript {
                run,
                activity,
                items,
            })
        });
    }

    fn launched(&mut self, launched: Result<Launched>) {
        match launched {
            Ok(Launched::Run(driver)) => self.drive(*driver),
            Ok(Launched::Chat(prompt)) => send(&self.chat, prompt),
            Ok(Launched::Demo) if !self.handles.is_empty() => {
                self.events().notice(msg!("run.already_going"));
            }
            Ok(Launched::Demo) => self.next = Next::Demo,
            Ok(Launched::Nothing) => {}
            Err(problem) => self.events().error(problem),
        }
    }

    fn drive(&mut self, driver: Driver) {
        let run = driver.run();
        // With several at once, the latest to move is not the one to follow.
        self.watcher.hand_over(
            run,
            run.start.worktree.is_some() || !self.handles.is_empty(),
        );
        self.handles.insert(run.id().to_owned(), driver.handle());
        self.runs.spawn(driver.drive());
    }
}

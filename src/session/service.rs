//! The app's background task: it takes commands from the screen and starts the work that they ask for.

mod greeting;
mod runs;

use super::board::{self, BoardRequest};
use super::chat::Rewound;
use super::chat::{Chat, ChatRequest};
use super::commit::GitCommand;
use super::launched::{Launched, RunNews};
use super::pull;
use super::review::{AgentReview, PaneRequest, Watching};
use super::settings::SettingsCommands;
use super::tasks;
use super::watching::Watcher;
use super::{instructions, recall, resuming, review, undoing, unsent, wizard};
use crate::base::{Result, msg};
use crate::devflow;
use crate::git::Change;
use crate::guard::Autonomy;
use crate::host::{Followed, Order};
use crate::project::{Project, Workspace, transcript};
use crate::protocol::Rewind;
use crate::protocol::Subject;
use crate::protocol::{
    Addressee, Command, Event, EventSink, Git, Planned, Reviewing, SettingsCommand,
};
use crate::review::Sheet;
use crate::runner::{Context, rewinding};
use crate::sys::blocking;
use crate::sys::helpers;
use crate::turn::{Hold, Services};

use std::collections::{BTreeMap, BTreeSet};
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
    /// Set when the app is to close.
    next: Option<Next>,
    /// Work that must end before the app does.
    children: JoinSet<()>,
    /// The runs whose hosts tell this app all that happens, by id.
    followed: BTreeMap<String, Followed>,
    /// Those to whose hosts it is connecting.
    joining: BTreeSet<String>,
    runs: JoinSet<RunNews>,
    /// As the followed runs were last told it.
    shared_autonomy: Autonomy,
    board: mpsc::UnboundedSender<BoardRequest>,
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
    /// The app opens again, on this run of another project.
    Attach {
        root: PathBuf,
        run: String,
    },
}

/// Ends on [`Command::Quit`], or when the screen is gone, once every child has ended. Runs go on.
/// `shown` is the run to open on.
pub async fn serve(
    workspace: Workspace,
    events: EventSink,
    mut commands: mpsc::UnboundedReceiver<Command>,
    shown: Option<String>,
) -> Next {
    let mut service = Service::start(&workspace.project, events);
    service.watcher.follow(shown);
    service.greet(workspace);
    while service.next.is_none() {
        tokio::select! {
            command = commands.recv() => match command {
                Some(Command::Quit) | None => break,
                Some(command) => service.handle(command),
            },
            () = service.watcher.next() => service.journal_moved(),
            Some(Ok(news)) = service.runs.join_next() => service.hear(news),
            Some(Ok(launched)) = service.launching.join_next() => service.launched(launched),
            Some(ended) = service.changing_settings.join_next() => {
                // Otherwise the next command took its place.
                if let Ok(launched) = ended {
                    service.launched(launched);
                }
                service.share_autonomy();
            }
        }
    }
    // Commits are made or taken back whole, however long that takes.
    if service.next != Some(Next::Demo) && !service.is_committing() {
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
        let (board, board_requests) = mpsc::unbounded_channel();
        tokio::spawn(board::keep(
            project.clone(),
            context.clone(),
            board_requests,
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
            next: None,
            children,
            followed: BTreeMap::new(),
            joining: BTreeSet::new(),
            shared_autonomy: Autonomy::default(),
            board,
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
        self.leave_runs().await;
        drop(self.unsent);
        while self.launching.join_next().await.is_some() {}
        while self.children.join_next().await.is_some() {}
        self.context.services.tools.close().await;
        self.context.events().emit(Event::Stopped);
        self.next.unwrap_or(Next::Nothing)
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

    fn review_in_chat(&mut self, subject: Subject, typed: String) {
        let typed = self.without_keys(typed);
        let reviewing = self.agent_review().review(subject, typed, Watching::InChat);
        self.children.spawn(reviewing);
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
            Command::SteerChild {
                run,
                number,
                message,
            } => self.steer_child(run.as_deref(), number, message),
            Command::SecurityReview => send(&self.chat_requests, ChatRequest::SecurityReview),
            Command::NewChat => send(&self.chat_requests, ChatRequest::StartNew),
            Command::ExportChat(file) => send(&self.chat_requests, ChatRequest::Export(file)),
            Command::ReopenChat => send(&self.chat_requests, ChatRequest::Reopen(None)),
            Command::Shell(command, tells_agent) => self.run_shell(command, tells_agent),
            Command::Chat(message) => self.tell_chat(message),
            Command::Review(subject, typed) => self.review_in_chat(subject, typed),
            Command::Reviewing(request) => self.review(request),
            Command::Offer(message) => self.offer_review(message),
            Command::DeliverToChat => send(&self.chat_holds, Hold::Deliver),
            Command::Interrupt => self.interrupt(),
            Command::StartWizard { name, task } => self.start_wizard(name, task),
            Command::TellWizard(message) => self.tell_wizard(message),
            Command::ContinueRun { run } => self.continue_run(run),
            Command::Rewind { run, to } => self.rewind(run, to),
            Command::UndoChat => send(&self.chat_requests, ChatRequest::Undo),
            Command::RewindChat { run } => self.rewind_chat(run),
            Command::SettleWorktree { run } => self.settle_worktree(run, false),
            Command::EditInstructions { run } => {
                self.converse(instructions::edit(project, context, run));
            }
            Command::Steer { run, message } => self.steer(&run, message),
            Command::StopTurn { run } => _ = self.order(&run, Order::Hold(Hold::Stop)),
            Command::GoOn { run } => _ = self.order(&run, Order::Hold(Hold::GoOn)),
            Command::CancelRun { run } => self.cancel_run(run),
            Command::StartTasks(typed) => self.start_tasks(typed),
            Command::StartRace(typed) => self.launch(tasks::start_race(project, context, typed)),
            Command::Compare { run, at } => {
                self.fetch(move |project| tasks::compare(project, &run, at));
            }
            Command::Pick { run, at } => self.launch(tasks::pick(project, context, run, at)),
            Command::PullRequest { run } => self.converse(pull::open(project, context, run)),
            Command::Stats => self.fetch(tasks::stats),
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
            Command::ListRuns { of_all } => send(&self.board, BoardRequest::List { of_all }),
            Command::PreviewRun(id) => self.fetch(|project| Ok(board::preview(project, id))),
            Command::RefreshRun => {
                self.watcher.outdate();
                self.refresh_quietly();
            }
            Command::FollowRun { run } => {
                self.watcher.follow(run);
                self.watcher.outdate();
                events.report(self.refresh().map(drop));
            }
            Command::LoadTranscript { run, activity } => self.load_transcript(run, activity),
            Command::LoadDiff(change) => {
                self.wanted_diff.send_replace(Some(change));
            }
            Command::SwitchProject { root, run } => self.next = Some(Next::Attach { root, run }),
            Command::AskToQuit => self.ask_to_quit(),
            Command::Quit => {}
        }
    }

    fn run_shell(&self, command: String, tells_agent: bool) {
        let request = ChatRequest::Shell {
            command,
            tells_agent,
        };
        send(&self.chat_requests, request);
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

    fn start_tasks(&mut self, typed: String) {
        let project = self.project.clone();
        let context = self.context.clone();
        let turn = self.side_turn.clone();
        self.launch(async move {
            let listing = tasks::Listing {
                workspace: Workspace::open(&project)?,
                context,
                turn,
                variables: BTreeMap::new(),
            };
            listing.open(&typed).await
        });
    }

    fn tell_wizard(&self, message: String) {
        let message = self.without_keys(message);
        match self.remarks.as_ref().map(|to| to.send(message.clone())) {
            Some(Ok(())) => self.events().notice(msg!("said.added", words = message)),
            _ => self.events().give_back(message),
        }
    }

    fn rewind(&mut self, run: Option<String>, to: Rewind) {
        if to == Rewind::Undo && rewinding::is_latest_of_a_chat(&self.project) {
            return send(&self.chat_requests, ChatRequest::Redo);
        }
        let handle = run.as_deref().and_then(|run| self.handle_of(run));
        let project = self.project.clone();
        let context = self.context.clone();
        self.launch_until_quit(undoing::rewind(project, context, run, handle, to));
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
            Reviewing::Close(id) => send(&self.pane, PaneRequest::Close(id)),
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
            Ok(Launched::Run(follower)) => self.open_run(*follower),
            Ok(Launched::Chat(prompt)) => send(&self.chat, prompt),
            Ok(Launched::Demo) => self.next = Some(Next::Demo),
            Ok(Launched::Nothing) => {}
            Err(problem) => self.events().error(problem),
        }
    }
}

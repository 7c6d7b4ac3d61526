//! The task that holds the chat. The main agent starts when it is first needed, and then stays.

mod answering;
mod checkpoints;
mod commands;

use super::request::ChatRequest;
use super::runs::Told;
use super::saved::{self, ChatFiles, ChatState};
use super::{contract, export};
use crate::agent::{Agent, Identity, Report, STARTUP_LIMIT, SavedConversation, Session};
use crate::base::{Problem, Result, msg};
use crate::config::models::ModelChoice;
use crate::config::template::fenced;
use crate::git::Repo;
use crate::guard::contract::Progress;
use crate::project::transcript::{self, Recorder};
use crate::project::{Project, Workspace};
use crate::protocol::{BusyReason, Channel, Event, EventSink, Meter, TranscriptItem};
use crate::runner::Context;
use crate::sys::blocking;
use crate::turn::{AgentTools, Hold, SubAgentResult, agent_tools, shell};
use crate::undo::turn::End;
use std::path::PathBuf;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

pub struct Chat {
    project: Project,
    context: Context,
    /// Holds the token that stops the current turn. Between turns it is cancelled.
    turn: watch::Sender<CancellationToken>,
    holds: mpsc::UnboundedReceiver<Hold>,
    files: ChatFiles,
    /// Of `files`, for a wizard that starts while a turn is going.
    transcript: watch::Sender<PathBuf>,
    state: ChatState,
    running: Option<RunningAgent>,
    tools: AgentTools,
    /// What goes before the next message, such as the commands that the user has run since the last.
    preface: String,
    told: Told,
    /// No checkpoint since this chat was opened has looked at modes and line ends.
    lacks_exact: bool,
}

struct RunningAgent {
    agent: Agent,
    session: Session,
}

fn agent_gone() -> Problem {
    Problem::new(msg!("agent.gone"))
}

impl Chat {
    pub fn new(
        project: Project,
        context: Context,
        turn: watch::Sender<CancellationToken>,
        holds: mpsc::UnboundedReceiver<Hold>,
    ) -> Self {
        turn.borrow().cancel();
        let files = ChatFiles::new(&project);
        Self {
            transcript: watch::Sender::new(files.transcript()),
            files,
            project,
            context,
            turn,
            holds,
            state: ChatState::default(),
            running: None,
            tools: agent_tools(),
            preface: String::new(),
            told: Told::default(),
            lacks_exact: true,
        }
    }

    /// Always names the transcript of the chat that is open.
    pub fn transcript(&self) -> watch::Receiver<PathBuf> {
        self.transcript.subscribe()
    }

    fn use_files(&mut self, files: ChatFiles) {
        self.transcript.send_replace(files.transcript());
        self.files = files;
    }

    pub async fn serve(
        mut self,
        mut inbox: mpsc::UnboundedReceiver<String>,
        mut requests: mpsc::UnboundedReceiver<ChatRequest>,
    ) {
        let events = self.events().clone();
        loop {
            tokio::select! {
                biased;
                () = self.context.cancel.cancelled() => break,
                Some(request) = requests.recv() => events.report(self.handle(request).await),
                Some(message) = inbox.recv() => {
                    let answering = events.busy(BusyReason::Chat);
                    events.report(self.tell_of_runs().await);
                    if let Err(problem) = self.answer(&message, &mut inbox).await {
                        events.error(problem);
                        events.give_back(message);
                    }
                    let _measuring = events.busy(BusyReason::Checkpoint);
                    drop(answering);
                    let pauses = self.tools.pauses.take();
                    self.end_checkpoint(End::Seen(pauses)).await;
                    self.publish_commands();
                    self.show_branch();
                }
            }
        }
        self.close().await;
    }

    fn events(&self) -> &EventSink {
        self.context.events()
    }

    /// Puts what the runs have done meanwhile before the next message.
    async fn tell_of_runs(&mut self) -> Result<()> {
        let project = self.project.clone();
        let mut told = self.told.clone();
        let (news, told) = blocking(move || Ok((told.news(&project)?, told))).await?;
        self.told = told;
        self.preface += &news;
        Ok(())
    }

    /// A turn or a command may have switched it.
    fn show_branch(&self) {
        let branch = self.project.repo.as_ref().and_then(Repo::branch);
        self.events().emit(Event::Branch(branch));
    }

    /// Gives the token that Esc cancels from now on.
    fn begin_turn(&self) -> CancellationToken {
        let cancel = self.context.cancel.child_token();
        self.turn.send_replace(cancel.clone());
        cancel
    }

    fn recorder(&self) -> Recorder {
        Recorder::new(self.events(), Channel::Chat, self.files.transcript())
    }

    async fn close(&mut self) {
        if let Some(running) = self.running.take() {
            running.session.close().await;
        }
    }

    async fn handle(&mut self, request: ChatRequest) -> Result<()> {
        match request {
            ChatRequest::Configure(model_choice, answer) => {
                // The command that asked may have been stopped meanwhile.
                let _ = answer.send(self.start_and_configure(model_choice).await);
            }
            ChatRequest::Export(file) => {
                let file = export::save(&self.project, &self.files, &file)?;
                self.events().notice(msg!("export.saved", file = file));
            }
            ChatRequest::Save => self.save(),
            ChatRequest::CancelPlan => self.cancel_plan(),
            ChatRequest::SecurityReview => self.review_security()?,
            ChatRequest::Undo => self.undo().await?,
            ChatRequest::Redo => self.redo().await?,
            ChatRequest::Rewind(answer) => {
                // Whoever asked may have been stopped meanwhile.
                let _ = answer.send(self.rewind().await?);
            }
            ChatRequest::StartNew => self.start_new().await,
            ChatRequest::Reopen(Some(files)) => self.reopen(files).await?,
            ChatRequest::Reopen(None) => match saved::latest(&self.project)? {
                Some(latest) => self.reopen(latest.files).await?,
                None => self.events().notice(msg!("chat.none_saved")),
            },
            ChatRequest::Shell {
                command,
                tells_agent,
            } => {
                let events = self.events().clone();
                let _busy = events.busy(BusyReason::Shell);
                events.report(self.run_command(&command, tells_agent).await);
                self.show_branch();
            }
        }
        Ok(())
    }

    fn cancel_plan(&mut self) {
        let key = if self.state.progress.steps.is_empty() {
            "contract.none"
        } else {
            "contract.cancelled"
        };
        self.events().notice(msg!(key));
        self.state.progress = Progress::default();
        self.events().emit(Event::Plan(Box::default()));
        self.save();
    }

    fn review_security(&self) -> Result<()> {
        let concerns = contract::concerns(&Workspace::open(&self.project)?, &self.state.progress)?;
        if self.state.progress.steps.is_empty() {
            self.events().notice(msg!("contract.none"));
        } else if concerns.is_empty() {
            self.events().notice(msg!("contract.no_concerns"));
        } else {
            self.events().notice(concerns.join("\n"));
        }
        Ok(())
    }

    async fn run_command(&mut self, command: &str, tells_agent: bool) -> Result<()> {
        let cancel = self.begin_turn();
        let _ends_with_the_command = cancel.clone().drop_guard();
        self.project.state_folder(saved::FOLDER)?;
        let mut recorder = self.recorder();
        let prefix = if tells_agent { "!" } else { "!!" };
        recorder
            .record(TranscriptItem::User(format!("{prefix}{command}")))
            .await;
        let workspace = Workspace::open(&self.project)?;
        let finished = shell::run(&workspace, command, &mut recorder, &cancel).await?;
        if tells_agent {
            let quoted = fenced(&format!("$ {command}\n{}", finished.output), "");
            self.preface += &format!("I ran this myself:\n\n{quoted}\n\n");
        }
        Ok(())
    }

    async fn start_new(&mut self) {
        self.close().await;
        self.use_files(ChatFiles::new(&self.project));
        self.state = ChatState::default();
        self.preface.clear();
        self.told = Told::default();
        self.lacks_exact = true;
        self.tools = agent_tools();
        self.events().emit(Event::ChatCleared);
        self.events().emit(Event::Plan(Box::default()));
    }

    /// Only a chat that has begun is worth keeping.
    fn save(&mut self) {
        self.state.phase = self.context.services.policy.phase();
        if self.files.has_begun() {
            self.events().report(self.files.write_state(&self.state));
        }
    }

    /// A chat whose state cannot be read is not taken up, since the next turn would write over it.
    async fn reopen(&mut self, files: ChatFiles) -> Result<()> {
        let state = files.read_state()?;
        if self.files.has_begun() || self.running.is_some() {
            self.start_new().await;
        }
        self.use_files(files);
        self.state = state;
        self.context.services.policy.set_phase(self.state.phase);
        let events = self.events().clone();
        events.emit(Event::Plan(Box::new(self.state.progress.clone())));
        for item in transcript::load_file(&self.files.transcript()) {
            events.say(Channel::Chat, item).await;
        }
        self.end_cut_checkpoint().await;
        let unapplied = SubAgentResult::unapplied(&self.project)?;
        if !unapplied.is_empty() {
            let notice = msg!("child.unapplied", saves = unapplied.join("\n"));
            self.preface = format!("({notice})\n\n");
            events.notice(notice);
        }
        Ok(())
    }

    /// Starts `agent`, unless it is the one that runs.
    async fn connect(&mut self, workspace: &Workspace, mut agent: Agent) -> Result<()> {
        if let Some(running) = &self.running
            && running.agent.spec == agent.spec
            && running.agent.instructions == agent.instructions
            && running.session.is_alive()
        {
            return Ok(());
        }
        self.close().await;
        agent.locate(self.project.root())?;
        let earlier = if self.state.agent == agent.spec.name {
            self.state.session.clone()
        } else {
            None
        };
        if earlier.is_none() && self.files.state().exists() {
            self.events().notice(msg!("agent.forgot"));
        }
        agent.memory = Some(SavedConversation {
            folder: self.project.state_folder(saved::FOLDER)?.join("pi"),
            earlier,
        });
        let launch = agent.launch(self.project.root());
        let launch = workspace.place(launch, "", "chat", Workspace::MAIN);
        let meter = Meter::Agent {
            name: agent.spec.name.clone(),
            asks: agent.asks(),
        };
        self.events().meter(Workspace::MAIN, meter);
        let equipped = self.tools.equip(agent.clone())?;
        let session = Session::start(equipped, launch, self.files.agent_log());
        self.running = Some(RunningAgent { agent, session });
        Ok(())
    }

    async fn start_and_configure(&mut self, model_choice: ModelChoice) -> Result<Identity> {
        let workspace = Workspace::open(&self.project)?;
        let mut agent = workspace.configured_agent(Workspace::MAIN, None)?;
        // The configured model may be the very thing that is being mended, so it starts without.
        agent.model_choice = ModelChoice::default();
        self.connect(&workspace, agent).await?;
        self.configure(model_choice).await
    }

    async fn configure(&mut self, model_choice: ModelChoice) -> Result<Identity> {
        let events = self.events().clone();
        let RunningAgent { agent, session } = self.running.as_mut().ok_or_else(agent_gone)?;
        session.configure(model_choice.clone());
        loop {
            let next = self.context.cancel.run_until_cancelled(session.next());
            let Ok(report) = tokio::time::timeout(STARTUP_LIMIT, next).await else {
                self.close().await;
                return Err(Problem::new(msg!("chat.ended")));
            };
            let report = report.flatten().ok_or_else(agent_gone)?;
            self.tools.note(&report).await;
            match report {
                Report::Configured(Ok(identity)) => {
                    agent.model_choice = model_choice;
                    events.meter(Workspace::MAIN, Meter::Identity(identity.clone()));
                    return Ok(identity);
                }
                Report::Configured(Err(why)) | Report::Ended(Err(why)) => {
                    let message = msg!("error.about", subject = agent.spec.name, why = why);
                    return Err(Problem::new(message));
                }
                Report::Opened(id) => {
                    self.state.agent.clone_from(&agent.spec.name);
                    self.state.session = Some(id);
                }
                Report::Window(window) => events.meter(Workspace::MAIN, Meter::Window(window)),
                Report::Notice(text) => events.notice(text),
                _ => {}
            }
        }
    }
}

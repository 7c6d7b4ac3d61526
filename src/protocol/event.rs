//! What the screen, or the headless printer, is told.

use super::transcript::{Channel, TranscriptItem};
use crate::agent::{Identity, Window};
use crate::base::Message;
use crate::base::form::Form;
use crate::base::usage::Usage;
use crate::commit::{Changes, Plan};
use crate::config::TerminalSettings;
use crate::config::theme::Theme;
use crate::evidence::results::Counts;
use crate::git::Change;
use crate::guard::contract::Progress;
use crate::guard::{Autonomy, Phase};
use crate::review::{FileDiff, Sheet};
use crate::workflow::{Entry, Run, Status};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;
use tokio::sync::OwnedSemaphorePermit;

/// The role of the agent that the user chats with.
pub const MAIN_ROLE: &str = "main";

#[derive(Debug)]
pub enum Event {
    Said {
        channel: Channel,
        item: TranscriptItem,
    },
    Transcript {
        run: String,
        activity: usize,
        items: Vec<TranscriptItem>,
    },
    /// The user has started or resumed it. Its entries and its transcript follow as they come.
    RunOpened(Box<Run>),
    /// The same, for a run that was going already. It takes the place of what was known of it.
    RunJoined(Box<Run>),
    /// The user has named it on the command line.
    ShowRun(String),
    /// As its journal has it. `is_going` if it is driven by what cannot be followed, such as an
    /// outside agent.
    RunSeen {
        run: Box<Run>,
        is_going: bool,
    },
    RunMoved(Entry),
    /// This process has moved a run, whose journal now ends at `end` unless the entry could not be
    /// stored. A screen hears of it from the run's host, in the journal's order.
    Wrote {
        entry: Entry,
        end: Option<u64>,
    },
    /// The run waits its turn, for this reason, or has got it.
    InLine(Option<Message>),
    /// The tests that a gate has seen finish so far.
    Counted(Counts),
    /// Every process of the run is gone, and its lock is free.
    RunClosed,
    /// This run is about to stop, only to go on at once.
    RunRestarts(String),
    Ask {
        id: u64,
        form: Form,
    },
    /// A form that is being asked has changed in all but its answers.
    Revise {
        id: u64,
        form: Form,
    },
    Withdraw(u64),
    /// A message waits for an agent that is busy. It ends as a [`TranscriptItem::User`], or is
    /// returned.
    Queued(Addressee, String),
    /// Text of the user's that went nowhere, for the composer.
    Returned(String),
    /// What an agent outside a run is doing, if anything.
    Busy {
        task: BusyReason,
        doing: bool,
    },
    /// With the role that it is about.
    Meter(String, Meter),
    /// `problem` is why the last try failed.
    CommitPlan {
        /// Each message gets these at its end.
        trailers: Vec<String>,
        changes: std::sync::Arc<Changes>,
        plan: Plan,
        verifies: bool,
        problem: Option<String>,
    },
    StepAside(Aside),
    ChatCleared,
    Policy(Phase, Autonomy),
    /// A call that was refused.
    Blocked(String),
    Plan(Box<Progress>),
    /// A sub-agent, each time that it changes.
    Child(Box<ChildRow>),
    Branch(Option<String>),
    Diff(Change, Result<Box<FileDiff>, String>),
    /// The screen takes it as the user's choice, unless it is what the screen asked for.
    Sheet {
        sheet: Box<Sheet>,
        is_chosen: bool,
    },
    /// The sheet's files with a changed line that holds the text.
    Matches(String, Vec<String>),
    /// Background work has ended.
    Finished(String),
    Library(Box<Library>),
    /// The main agent's own.
    AgentCommands(Vec<Offer>),
    /// Earlier messages, oldest first.
    Messages(Vec<String>),
    Paths(Vec<String>),
    /// All of them, newest first.
    Runs(Vec<RunRow>),
    /// Those that are going or wait for a person, and those that have just ceased to.
    RunsGoing(Vec<RunRow>),
    /// By its id. There is no run if its journal cannot be read.
    RunPreview(String, Option<Box<Run>>),
    /// Two entrants of a race, each with its name and its diff.
    Compared(Box<[(String, String); 2]>),
    Stats(Vec<String>),
    /// For the terminal's clipboard.
    Clipboard(String),
    /// Shown until the next key.
    Remark(String),
    /// As a remark, for what went wrong.
    Warning(String),
    /// The session has ended, with all its children.
    Stopped,
}

/// Whom a message of the user's is for.
#[derive(Debug, Clone, PartialEq)]
pub enum Addressee {
    Chat,
    /// The agent at work in this run, or else its next.
    Run(String),
    /// A sub-agent, by its number.
    Child(usize),
}

/// An event on its way. Transcript pieces hold a place in a bounded queue until they are handled,
/// so a flood of output slows the agent down instead of filling memory.
#[derive(Debug)]
pub struct Delivery {
    pub event: Event,
    /// The run whose driver sent it.
    pub run: Option<std::sync::Arc<str>>,
    /// With a transcript's item, how long its file then was.
    pub stored: Option<u64>,
    pub _place: Option<OwnedSemaphorePermit>,
}

/// The screen drops `is_free` once it has left the terminal, and comes back when `until_back` closes.
#[derive(Debug)]
pub struct Aside {
    pub doing: String,
    pub is_free: std::sync::mpsc::Sender<()>,
    pub until_back: std::sync::mpsc::Receiver<()>,
}

/// What the config and the asset files give the screen.
#[derive(Debug, Default)]
pub struct Library {
    pub offers: Vec<Offer>,
    pub themes: BTreeMap<String, Theme>,
    pub theme: String,
    pub terminal: TerminalSettings,
}

/// A command that comes from a file.
#[derive(Debug, Clone)]
pub struct Offer {
    pub name: String,
    pub description: String,
    /// Without one, it is a skill or a prompt, and goes to the chat as it was typed.
    pub wizard: Option<String>,
}

impl Offer {
    /// What goes before the name of an agent's command, or of a prompt file, if the app has taken it.
    pub const OF_AGENT: &str = "agent:";
    pub const OF_FILE: &str = "prompt:";
}

#[derive(Debug, Clone, PartialEq)]
pub struct RunRow {
    pub id: String,
    /// Absent for a run of the app's own project.
    pub project: Option<PathBuf>,
    pub status: Status,
    pub began_at: u64,
    /// The same, as the local date and time.
    pub started: String,
    pub updated_at: u64,
    /// As of `updated_at`.
    pub active_ms: u64,
    pub workflow: String,
    pub title: String,
    /// Empty unless it is in one.
    pub step: String,
    pub cost: Option<f64>,
    /// The latest of its tests, or else of its checks, in a word or two.
    pub evidence: String,
    pub has_question: bool,
    /// Its parent stands for it, unless it has a question.
    pub is_child: bool,
    /// Its worktree is still to be applied, kept or discarded.
    pub has_worktree: bool,
    /// It has stopped, and the user has not been told.
    pub is_news: bool,
    /// The paths that it changed.
    pub files: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ChildRow {
    pub number: usize,
    pub id: String,
    pub task: String,
    pub model: String,
    pub state: ChildState,
    /// In percent, by its own word.
    pub progress: Option<u8>,
    pub milestones: Vec<String>,
    pub usage: Usage,
    pub began_at: Option<u64>,
    pub ended_at: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum ChildState {
    #[default]
    Queued,
    Running,
    Completed,
    /// It ended without a word.
    Incomplete,
    Blocked,
    Failed,
    TimedOut,
    Killed,
}

impl ChildState {
    /// The key of its label, and the status that it looks like.
    pub fn look(self) -> (&'static str, Status) {
        match self {
            Self::Queued => ("child.queued", Status::Pending),
            Self::Running => ("child.running", Status::Running),
            Self::Completed => ("child.completed", Status::Passed),
            Self::Incomplete => ("child.incomplete", Status::Unverified),
            Self::Blocked => ("child.blocked", Status::Paused),
            Self::Failed => ("child.failed", Status::Failed),
            Self::TimedOut => ("child.timed_out", Status::Failed),
            Self::Killed => ("child.killed", Status::Cancelled),
        }
    }

    /// For models and scripts.
    pub fn name(self) -> &'static str {
        self.look().0.trim_start_matches("child.")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BusyReason {
    Settings,
    Grill,
    Prd,
    Split,
    Review,
    Commit,
    Shell,
    Chat,
    /// The agent has replied, and what it changed is being measured.
    Checkpoint,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Meter {
    /// A conversation begins, with this agent. `asks` is false if it cannot be held to approvals.
    Agent {
        name: String,
        asks: bool,
    },
    Identity(Identity),
    Used(Usage),
    Window(Window),
    /// Tokens per second, estimated from the text so far.
    Streaming(f64),
    Generated {
        tokens: u64,
        seconds: f64,
    },
    /// In milliseconds.
    FirstToken(u64),
}

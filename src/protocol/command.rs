//! What the screen asks for. A command about a run names it.

use crate::base::form::{Answer, Response};
use crate::commit::Plan;
use crate::git::Change;
use crate::guard::{Autonomy, Phase};
use crate::review::{Hunk, Scope, Spot};
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    Git(Git),
    Planned(Planned),
    Reviewing(Reviewing),
    Review(Subject, String),
    /// A chat message that may ask for a review.
    Offer(String),
    /// With what was typed after its name.
    Settings(SettingsCommand, String),
    NewChat,
    /// With a message to send in it.
    Phase(Phase, String),
    /// Stops every agent, and drops to guarded.
    StopAuto,
    CancelPlan,
    SecurityReview,
    ListCapabilities,
    /// By id, or by `#` and its number. Empty for all.
    StopChildren(String),
    SteerChild {
        /// Absent for one of the chat's.
        run: Option<String>,
        number: usize,
        message: String,
    },
    Copy(String),
    /// The user's own command, and whether the agent should hear of it.
    Shell(String, bool),
    /// What was sent from the composer, to be recalled later.
    Remember(String),
    ListPaths,
    /// Of this project, or of all. From then on, those that are going are sent as they change.
    ListRuns {
        of_all: bool,
    },
    PreviewRun(String),
    /// Asks for [`Event::RunSeen`] now, and whenever another process moves the run. Without a
    /// run, it is about whichever is the latest.
    FollowRun {
        run: Option<String>,
    },
    ReopenChat,
    /// To this file, or else to one of devdeck's choosing.
    ExportChat(String),
    Chat(String),
    /// Stops the main agent's turn, or the Grill while it is being written.
    Interrupt,
    /// Stops the main agent only to give it the messages that wait.
    DeliverToChat,
    StartWizard {
        name: String,
        task: String,
    },
    /// What is typed while an agent writes for the wizard.
    TellWizard(String),
    Steer {
        run: String,
        message: String,
    },
    /// The agent stops, and its turn waits for a message or for [`Command::GoOn`].
    StopTurn {
        run: String,
    },
    GoOn {
        run: String,
    },
    /// Sends the open findings of a run that has ended back to its agent.
    FixFindings {
        run: String,
    },
    CancelRun {
        run: String,
    },
    /// With what was typed after the command's name.
    StartTasks(String),
    StartRace(String),
    /// These two are about the entrant at this place in a race.
    Compare {
        run: String,
        at: usize,
    },
    Pick {
        run: String,
        at: usize,
    },
    Stats,
    /// Without a run, for the latest.
    PullRequest {
        run: Option<String>,
    },
    /// Without a run, these three are about the latest.
    ContinueRun {
        run: Option<String>,
    },
    Rewind {
        run: Option<String>,
        to: Rewind,
    },
    /// Takes back what the chat's last turn did to the files.
    UndoChat,
    /// Offers the chat's turns, and the steps of this run or else of the latest.
    RewindChat {
        run: Option<String>,
    },
    SettleWorktree {
        run: Option<String>,
    },
    /// Shows what the user has said about the run, to be edited.
    EditInstructions {
        run: Option<String>,
    },
    Respond {
        form: u64,
        response: Response,
    },
    /// The answers so far, so that they can be kept.
    Drafted {
        form: u64,
        answers: Vec<Answer>,
    },
    /// All that is typed and not yet sent, so that it can be kept.
    Unsent(String),
    /// Asks for the followed run again, since files may have changed under its outcome.
    RefreshRun,
    LoadTranscript {
        run: String,
        activity: usize,
    },
    LoadDiff(Change),
    /// Closes the app, and opens it on this run of another project.
    SwitchProject {
        root: PathBuf,
        run: String,
    },
    /// Quits, once the user has said what becomes of the runs that are going.
    AskToQuit,
    /// Leaves them going.
    Quit,
}

/// A command that changes settings.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SettingsCommand {
    Model,
    Tier,
    TierAdd,
    TierRemove,
    TierSetThinking,
    Thinking,
    Provider,
    Setup,
    Theme,
    Mouse,
    Reload,
    ResumeChat,
    Autonomy(Autonomy),
    AutoModel,
    AutoInstructions,
    Permissions,
    Note,
    Mcp,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Rewind {
    /// To before this step. Without one, the user picks it.
    To(Option<String>),
    Back,
    Undo,
}

/// What the Review screen asks for. All but the first are about the sheet that it shows.
#[derive(Debug, Clone, PartialEq)]
pub enum Reviewing {
    Open(Scope),
    /// With the run whose steps are offered.
    PickScope(Option<String>),
    Comment(Option<Spot>),
    /// These take a note's id.
    Edit(String),
    Close(String),
    Delete(String),
    Send(Vec<String>),
    /// A hunk of the file, or all of it.
    Revert(Change, Option<Hunk>),
    Undo,
    Viewed(Change),
    Search(String),
    Export,
}

/// Which changes a review by the agent is of, unless its argument says.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Subject {
    /// Uncommitted work, or else the last commit.
    Latest,
    Uncommitted,
    Commits,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Git {
    /// With its keyword, if one was typed.
    Menu(String),
    /// An empty message or intent is none.
    Commit {
        message: String,
        intent: String,
        pushes: bool,
    },
    CommitRun(String),
    Push,
    Undo,
    Init,
    Related(String),
}

/// What the user does with a commit plan.
#[derive(Debug, Clone, PartialEq)]
pub enum Planned {
    Edited(Plan),
    Apply { verifies: bool },
    Again,
    Left,
}

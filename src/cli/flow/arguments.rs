//! DevFlow's command line.

use crate::cli::options::RunOptions;
use crate::devflow::init::LANGUAGES;
use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;

/// Hold any coding agent to a workflow, one checked step at a time. This is devdeck, by DevFlow's name.
#[derive(Parser)]
#[command(name = "devflow")]
pub struct Alias {
    /// Read the project's name and folders from this file
    #[arg(long, short, value_name = "PATH", value_parser = existing_file)]
    pub config: Option<PathBuf>,
    /// Print the version
    #[arg(long, exclusive = true)]
    pub version: bool,
    #[command(subcommand)]
    pub command: Option<AliasCommand>,
}

#[derive(Subcommand)]
pub enum AliasCommand {
    #[command(flatten)]
    Flow(Flow),
    /// Let an agent go on with the selected workflow; here the iteration limit is 10
    Run {
        /// Take the workflow and commands as they are now, not as the loop began with them
        #[arg(long)]
        adopt_changes: bool,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Check the config and every workflow
    Validate(Format),
}

fn existing_file(path: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(path);
    if !path.is_file() {
        return Err("there is no such file");
    }
    Ok(path)
}

#[derive(Args)]
pub struct Format {
    /// Print a JSON object
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Flow {
    /// Write a config, and a skill that teaches an agent the loop
    Init {
        /// Decides the commands [default: detect them]
        #[arg(long, short, ignore_case = true, value_parser = LANGUAGES)]
        language: Option<String>,
        /// The project's name [default: its folder's]
        #[arg(long, short)]
        name: Option<String>,
        /// Write the name, language and commands again
        #[arg(long, short)]
        force: bool,
        #[command(flatten)]
        format: Format,
    },
    /// List the workflows
    ListWorkflows(Format),
    /// Choose a workflow, and show its step
    SelectWorkflow {
        /// One of `list-workflows`
        workflow: String,
        /// What to do; it fills {prompt}
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        prompt: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Show the step to work on
    Current {
        /// Choose this workflow first
        #[arg(long, short)]
        workflow: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Check the step's gates, and move on
    Done(Format),
    /// Check the step's gates, and count nothing
    Check(Format),
    /// Return to the step before
    Back(Format),
    /// Begin a new run, with a new run id and no approvals or variables
    Restart {
        /// [default: the selected one]
        workflow: Option<String>,
        /// What to do; it fills {prompt}
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        prompt: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// List the workflow's steps
    WorkflowStatus(Format),
    /// Approve what a gate waits for
    Approve {
        /// As the paused run names it, such as known_failures
        item: String,
        /// A run's id, or its first characters [default: the one that waits, or else the selected one]
        run: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Set a variable of the selected run
    Set {
        /// The variable's name, such as test_command
        key: String,
        /// Its new value
        #[arg(allow_negative_numbers = true)]
        value: String,
        #[command(flatten)]
        format: Format,
    },
    /// Count the backlog's tasks
    LoopStatus(Format),
    /// Write the backlog anew from the workflow
    SyncBacklog(Format),
    /// Return to the first step, keeping the run id, variables and approvals
    LoopReset(Format),
    /// Count requirements, features and tasks
    Status(Format),
    /// Keep requirements, as Markdown files
    Req(Group<DocumentAction>),
    /// Keep features, as Markdown files
    Feat(Group<DocumentAction>),
    /// Keep a list of tasks
    Task(Group<TaskAction>),
}

#[derive(Args)]
pub struct Group<Action: Subcommand> {
    #[command(subcommand)]
    pub action: Action,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct Filter {
    /// Only those with this status
    #[arg(long, short)]
    pub status: Option<String>,
    /// Only those of this requirement
    #[arg(long, short)]
    pub requirement: Option<String>,
}

impl Filter {
    pub fn takes(&self, status: &str, requirement: &str) -> bool {
        let matches = |wanted: &Option<String>, found: &str| {
            wanted
                .as_ref()
                .is_none_or(|wanted| wanted.to_lowercase() == found.to_lowercase())
        };
        matches(&self.status, status) && matches(&self.requirement, requirement)
    }
}

#[derive(Subcommand)]
pub enum DocumentAction {
    /// Create one, with an id such as REQ-001 or FEAT-001
    New {
        /// Such as REQ-001 for a requirement, or FEAT-001 for a feature
        id: String,
        /// Its title
        #[arg(long, short)]
        title: Option<String>,
        /// The requirement that a feature serves
        #[arg(long, short)]
        requirement: Option<String>,
        #[arg(long, short, default_value = "medium", value_parser = ["low", "medium", "high", "critical"])]
        priority: String,
    },
    /// List them
    List(Filter),
    /// Show one
    Show { id: String },
    /// Change the status of one
    Status { id: String, status: String },
}

#[derive(Subcommand)]
pub enum TaskAction {
    /// Create one
    New {
        /// The requirement that it serves
        #[arg(long, short)]
        requirement: Option<String>,
        /// Its title
        #[arg(long, short)]
        title: Option<String>,
    },
    /// List them
    List(Filter),
    /// Mark one as done
    Done { id: String },
}

impl Flow {
    pub fn wants_json(&self) -> bool {
        match self {
            Flow::Init { format, .. }
            | Flow::SelectWorkflow { format, .. }
            | Flow::Current { format, .. }
            | Flow::Restart { format, .. }
            | Flow::Approve { format, .. }
            | Flow::Set { format, .. }
            | Flow::Req(Group { format, .. })
            | Flow::Feat(Group { format, .. })
            | Flow::Task(Group { format, .. })
            | Flow::ListWorkflows(format)
            | Flow::Done(format)
            | Flow::Check(format)
            | Flow::Back(format)
            | Flow::WorkflowStatus(format)
            | Flow::LoopStatus(format)
            | Flow::SyncBacklog(format)
            | Flow::LoopReset(format)
            | Flow::Status(format) => format.json,
        }
    }
}

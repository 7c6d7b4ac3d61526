//! devdeck's own command line.

use super::options::{RunOptions, StepOptions};
use super::prove;
use super::pull;
use super::tasks;
use super::{flow, git_agent, guard, mcp, review};
use crate::workflow::WorktreeOutcome;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};
use std::ffi::OsString;
use std::path::PathBuf;

/// Written by hand, because clap cannot put subcommands in groups.
const HELP: &str = include_str!("../../assets/help.txt");

#[derive(Parser)]
#[command(name = "devdeck", version, args_conflicts_with_subcommands = true, override_help = HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Open the app with the last chat
    #[arg(long = "continue", short = 'c')]
    pub reopen: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a workflow without the app
    Run {
        /// One of `list-workflows` [default: go on with the selected one]
        workflow: Option<String>,
        /// What to do
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        prompt: Option<String>,
        /// Read what to do from a file; `-` is standard input
        #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
        prompt_file: Option<PathBuf>,
        /// Take the request from this issue: its number, or its URL
        #[arg(
            long,
            value_name = "N|URL",
            requires = "workflow",
            conflicts_with = "tasks"
        )]
        issue: Option<String>,
        /// Take the workflow and commands as they are now, not as the selected run began with them
        #[arg(long, conflicts_with = "workflow")]
        adopt_changes: bool,
        #[command(flatten)]
        options: RunOptions,
        #[command(flatten)]
        steps: StepOptions,
        #[command(flatten)]
        children: tasks::ChildOptions,
    },
    /// Commit a run's work on a branch, push it and open a pull request; again, it updates that one
    Pr(pull::PullOptions),
    /// Have an agent cut a request or a requirements document into tasks, for `run --tasks`
    Split(tasks::SplitOptions),
    /// Make another entrant that passed the result of a race
    Pick {
        /// As `show` lists it
        entrant: String,
        /// A run's id, or its first characters [default: the latest]
        run: Option<String>,
    },
    /// Show the pass rate, rounds, time and cost by agent, model and workflow
    Stats {
        /// Of every project
        #[arg(long)]
        all: bool,
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Assemble a wizard's prompt from `--set FIELD=VALUE`, and run its workflow
    Wizard {
        /// Such as fix or feat; `devdeck wizard` names them all
        name: Option<String>,
        /// Print the prompt, and run nothing
        #[arg(long)]
        print: bool,
        #[command(flatten)]
        options: RunOptions,
        #[command(flatten)]
        steps: StepOptions,
    },
    /// Continue a run that failed, paused, was cancelled or was killed
    Resume {
        /// A run's id, or its first characters [default: the latest]
        run: Option<String>,
        /// Take the workflow and commands as they are now, not as the run began with them
        #[arg(long)]
        adopt_changes: bool,
        /// Answer a blocked worker's question, or give the worker another turn with these words
        #[arg(long, value_name = "TEXT")]
        answer: Option<String>,
        /// Add the run's blind tests to the project
        #[arg(long)]
        keep_blind_tests: bool,
        #[command(flatten)]
        options: RunOptions,
    },
    #[command(flatten)]
    Flow(flow::Flow),
    /// Open the app on a run, or with --json print its events from the start
    Attach {
        /// A run's id, or its first characters [default: the latest]
        run: Option<String>,
        /// Print the lines of `run --json`, and exit with the run's code
        #[arg(long)]
        json: bool,
    },
    /// Wait for a run, and exit with its code; 3 as soon as it needs a person
    Wait {
        /// A run's id, or its first characters [default: the latest]
        run: Option<String>,
        /// Give up after this long, as in 90s or 10m, and exit 124
        #[arg(long, value_name = "TIME")]
        timeout: Option<String>,
    },
    /// Stop a run that is going; it can be resumed
    Cancel {
        /// A run's id, or its first characters [default: the latest that is going]
        run: Option<String>,
    },
    /// Send a message to the agent of a run that is going
    Steer {
        /// What to tell it
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// A run's id, or its first characters [default: the latest that is going]
        run: Option<String>,
    },
    /// List the questions that runs wait on
    Inbox {
        /// Of every project
        #[arg(long)]
        all: bool,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Answer a question from `inbox`; exits 2 if it is no longer open
    Answer {
        /// The question's id, as `inbox` lists it
        id: String,
        /// The option's number, from 1
        #[arg(value_name = "N")]
        option: usize,
        /// Your words, for an option that asks for them, or else for the run's agent
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
    },
    /// List this work tree's runs, newest first
    Runs {
        /// Of every project
        #[arg(long)]
        all: bool,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show one run
    Show {
        /// A run's id, or its first characters [default: the latest]
        run: Option<String>,
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Have the agent review uncommitted work, a commit or a branch; exits 4 on a critical finding or no verdict
    Review(review::Options),
    /// Plan commits for your changes, and make them; exits 2 if one of git-agent's hooks blocks them
    Commit {
        #[command(flatten)]
        options: Box<git_agent::Commit>,
        #[command(flatten)]
        shared: git_agent::Shared,
    },
    /// List the files that usually change with these
    Related {
        #[command(flatten)]
        options: git_agent::Related,
        #[command(flatten)]
        shared: git_agent::Shared,
    },
    /// Act as git-agent, with its `init`, `config` and `status`
    #[command(disable_help_flag = true)]
    GitAgent {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Ask the guard about a command
    #[command(subcommand)]
    Guard(guard::Action),
    /// Serve devdeck's capabilities to another agent
    #[command(subcommand)]
    Mcp(mcp::Action),
    /// Put files and run back to before a step; your own later edits are kept
    Rewind {
        /// The step's id, as `show` lists it
        #[arg(required_unless_present = "undo")]
        step: Option<String>,
        /// A run's id, or its first characters [default: the latest]
        run: Option<String>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
        /// Take back the latest rewind, or the latest worktree that was applied
        #[arg(long, conflicts_with = "step")]
        undo: bool,
    },
    /// Apply a run's worktree to your files, keep it as a commit on its branch, or discard it
    Worktree {
        #[arg(value_parser = worktree_action_parser())]
        action: WorktreeOutcome,
        /// A run's id, or its first characters [default: the latest with a worktree]
        run: Option<String>,
        /// The message of the commit that `keep` makes [default: the run's title]
        #[arg(long, short)]
        message: Option<String>,
    },
    /// Remove old runs with their snapshots and worktrees, but no unsaved work
    Clean {
        /// 0 removes every run that is not in use
        #[arg(long, value_name = "DAYS", default_value_t = 30)]
        older_than: u32,
        /// Only say what would go
        #[arg(long, short = 'n')]
        dry_run: bool,
    },
    /// Gather the evidence for the changes in the work tree, with no agent
    Prove(prove::Options),
    /// Say which tests a change removed, skipped, focused or stripped; it runs nothing
    Intact {
        /// The revision before the change
        #[arg(default_value = "HEAD")]
        base: String,
        /// The revision after it [default: the work tree]
        revision: Option<String>,
        #[command(flatten)]
        format: flow::Format,
    },
    /// Check the config and every workflow, wizard, role, skill, prompt and theme
    Validate(flow::Format),
    /// Print and accept the agents, servers, commands and forge that this project's config names
    Trust,
    /// Show what was found, what is missing, and how to get it
    Doctor {
        /// Send three small requests to the model's provider, and see whether it reuses its cache
        #[arg(long)]
        cache: bool,
        /// Send one small request, and see whether the model calls a tool
        #[arg(long, conflicts_with = "cache")]
        tools: bool,
    },
    /// Try the app on a scratch project, with recorded replies
    Demo,
    /// Serve the built-in agent over ACP, on standard input and output
    Agent,
}

fn worktree_action_parser() -> impl TypedValueParser<Value = WorktreeOutcome> {
    PossibleValuesParser::new(["apply", "keep", "discard"]).map(|action| match action.as_str() {
        "apply" => WorktreeOutcome::Applied,
        "keep" => WorktreeOutcome::Kept,
        _ => WorktreeOutcome::Discarded,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::CommandFactory;

    #[test]
    fn the_help_is_short_and_names_every_command() {
        Cli::command().debug_assert();
        flow::Alias::command().debug_assert();
        let words: Vec<&str> = HELP.split([' ', ',', '\n']).collect();
        let cli = Cli::command();
        let missing: Vec<_> = cli
            .get_subcommands()
            .map(|command| command.get_name())
            .filter(|name| !words.contains(name))
            .collect();
        assert_eq!(missing, Vec::<&str>::new());
        assert!(HELP.lines().count() <= 50);
    }
}

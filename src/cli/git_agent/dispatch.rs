//! git-agent's command line, and its exit codes.

use super::commit::{self, Commit, Invoked};
use super::options::{Format, Shared};
use super::related::{self, Related};
use super::settings;
use crate::base::{Problem, Result};
use crate::cli::output;
use crate::commit::Failure;
use crate::project::Project;
use clap::{CommandFactory, Parser, Subcommand};
use serde_json::json;
use std::ffi::OsString;

pub const NAME: &str = "git-agent";
const FAILED: u8 = 1;
const BLOCKED: u8 = 2;

/// With no command, commits all changes.
#[derive(Parser)]
#[command(name = NAME, version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    bare: Commit,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand)]
enum Command {
    /// Plan commits for your changes, and make them
    Commit(Commit),
    /// List the files that usually change with these
    Related(Related),
    /// Write scopes, ignore rules and the message hook
    Init(settings::Init),
    /// Show, get or set git-agent's settings
    #[command(subcommand)]
    Config(settings::Config),
    /// Describe the co-change cache
    Status,
    /// Print the version
    Version,
    /// Print a shell's completions
    Completion { shell: clap_complete::Shell },
}

fn exit(result: std::result::Result<(), Failure>, json: bool) -> u8 {
    let (code, problem) = match result {
        Ok(()) => return 0,
        Err(Failure::Blocked(problem)) => (BLOCKED, problem),
        Err(failure) => (FAILED, failure.into()),
    };
    if json {
        let error = json!({"error": {"code": code, "message": problem.to_string()}});
        output::progress(&error.to_string());
    } else {
        output::error(&problem);
    }
    code
}

pub fn commit(project: &Project, options: Commit, shared: &Shared, invoked: Invoked) -> u8 {
    exit(
        commit::run(project, options, shared, invoked),
        shared.wants_json(Format::Text),
    )
}

pub fn related(project: &Project, options: Related, shared: &Shared) -> u8 {
    let json = shared.wants_json(Format::Auto);
    exit(
        related::run(project, options, json).map_err(Into::into),
        json,
    )
}

/// Bad usage exits 1 here, since 2 means a hook.
pub fn usage_error(error: &clap::Error) -> u8 {
    let is_json = |word: OsString| {
        ["json", "--json", "-ojson", "--output=json"]
            .iter()
            .any(|flag| word == *flag)
    };
    if error.use_stderr() && std::env::args_os().any(is_json) {
        return exit(Err(Problem::literal(error.to_string()).into()), true);
    }
    if let Err(error) = error.print() {
        // The reader has gone away, and the exit code still tells.
        tracing::debug!(%error, "the usage was not written");
    }
    if error.use_stderr() { FAILED } else { 0 }
}

pub fn main(project: &Project, arguments: impl Iterator<Item = OsString>) -> u8 {
    let Cli {
        command,
        bare,
        shared,
    } = match Cli::try_parse_from([NAME.into()].into_iter().chain(arguments)) {
        Ok(cli) => cli,
        Err(error) => return usage_error(&error),
    };
    let plain = |result: Result<()>, json| exit(result.map_err(Into::into), json);
    let json = shared.wants_json(Format::Text);
    match command {
        None => commit(project, bare, &shared, Invoked::Bare),
        Some(Command::Commit(options)) => commit(project, options, &shared, Invoked::AsGitAgent),
        Some(Command::Related(options)) => related(project, options, &shared),
        Some(Command::Init(options)) => plain(settings::init(project, &options), json),
        Some(Command::Config(action)) => plain(settings::config(project, action, json), json),
        Some(Command::Status) => {
            let json = shared.wants_json(Format::Auto);
            plain(related::status(project, json), json)
        }
        Some(Command::Version) => {
            output::line(&format!("{NAME} (devdeck {})", env!("CARGO_PKG_VERSION")));
            0
        }
        Some(Command::Completion { shell }) => output::completions(shell, Cli::command()),
    }
}

//! git-agent's commands, with its flags, JSON and exit codes: `commit` and `related`, and under its own name the rest.

mod commit;
mod related;
mod settings;

pub use commit::Commit;
pub use related::Related;

use super::output;
use crate::problem::Result;
use crate::runtime::Project;
use crate::runtime::committing::Failure;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::ffi::OsString;
use std::io::IsTerminal;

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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Auto,
    Json,
    Text,
}

#[derive(Args)]
pub struct Shared {
    /// `auto` is JSON unless the output is a terminal [default: auto for related and status, else text]
    #[arg(long, short, global = true, value_enum)]
    output: Option<Format>,
    /// Draft with this model
    #[arg(long, global = true)]
    model: Option<String>,
    /// Draft through this OpenAI-style API, in place of the agent
    #[arg(long, global = true, value_name = "URL")]
    base_url: Option<String>,
    /// Its key
    #[arg(long, global = true, value_name = "KEY")]
    api_key: Option<String>,
    /// Show progress even if standard error is no terminal
    #[arg(long, short, global = true)]
    verbose: bool,
    #[arg(long, global = true, hide = true)]
    json: bool,
    #[arg(long, global = true, hide = true)]
    free: bool,
}

impl Shared {
    fn wants_json(&self, usual: Format) -> bool {
        let format = self.output.unwrap_or(usual);
        self.json
            || format == Format::Json
            || (format == Format::Auto && !std::io::stdout().is_terminal())
    }
}

fn exit(result: std::result::Result<(), Failure>, json: bool) -> u8 {
    let (code, problem) = match result {
        Ok(()) => return 0,
        Err(Failure::Blocked(problem)) => (BLOCKED, problem),
        Err(Failure::Other(problem)) => (FAILED, problem),
    };
    match json {
        true => output::progress(
            &serde_json::json!({"error": {"code": code, "message": problem.to_string()}})
                .to_string(),
        ),
        false => output::error(&problem),
    }
    code
}

/// `is_alias` unless it is `devdeck commit`.
pub fn commit(project: &Project, options: Commit, shared: &Shared, is_alias: bool) -> u8 {
    exit(
        commit::run(project, options, shared, is_alias, false),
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
            .any(|own| word == *own)
    };
    if error.use_stderr() && std::env::args_os().any(is_json) {
        return exit(
            Err(crate::problem::Problem::new(error.to_string()).into()),
            true,
        );
    }
    let _ = error.print();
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
    let (json, plain) = (
        shared.wants_json(Format::Text),
        |result: Result<()>, json| exit(result.map_err(Into::into), json),
    );
    match command {
        None => exit(commit::run(project, bare, &shared, true, true), json),
        Some(Command::Commit(options)) => commit(project, options, &shared, true),
        Some(Command::Related(options)) => related(project, options, &shared),
        Some(Command::Init(options)) => plain(settings::init(project, &options), json),
        Some(Command::Config(action)) => plain(settings::config(project, action, json), json),
        Some(Command::Status) => plain(
            related::status(project, shared.wants_json(Format::Auto)),
            shared.wants_json(Format::Auto),
        ),
        Some(Command::Version) => {
            output::line(&format!("{NAME} (devdeck {})", env!("CARGO_PKG_VERSION")));
            0
        }
        Some(Command::Completion { shell }) => {
            output::completions(shell, <Cli as clap::CommandFactory>::command())
        }
    }
}

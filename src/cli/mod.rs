//! The command line. Each subcommand wires the runtime to the app or to a printer.

mod app;
mod cache;
mod flow;
mod git_agent;
mod guard;
mod headless;
mod history;
mod intact;
mod mcp;
mod output;
mod progress;
mod review;
mod setup;
mod undo;

use crate::builtin;
use crate::config::strings::{self, Language};
use crate::problem::{Problem, Result};
use crate::runtime::Project;
use crate::usage::Budget;
use crate::workflow::{Fate, Mode};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, Subcommand};
use std::path::PathBuf;
use std::process::ExitCode;

/// Bad usage, config or workflow, found before any agent starts.
const NO_RUN: u8 = 2;
/// Written by hand, because clap cannot put subcommands in groups.
const HELP: &str = include_str!("../../assets/help.txt");
/// The release whose commands the `devflow` link follows.
const DEVFLOW_VERSION: &str = "0.1.8";

#[derive(Parser)]
#[command(name = "devdeck", version, args_conflicts_with_subcommands = true, override_help = HELP)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Open the app with the last chat
    #[arg(long = "continue", short = 'c')]
    reopen: bool,
}

#[derive(Subcommand)]
enum Command {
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
        /// Take the workflow and commands as they are now, not as the selected run began with them
        #[arg(long, conflicts_with = "workflow")]
        adopt_changes: bool,
        #[command(flatten)]
        options: RunOptions,
        #[command(flatten)]
        steps: StepOptions,
    },
    /// Assemble a wizard's prompt from `--set FIELD=VALUE`, and run its workflow
    Wizard {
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
        /// A run's id, or its start [default: the latest]
        run: Option<String>,
        /// Take the workflow and commands as they are now, not as the run began with them
        #[arg(long)]
        adopt_changes: bool,
        #[command(flatten)]
        options: RunOptions,
    },
    #[command(flatten)]
    Flow(flow::Flow),
    /// List this work tree's runs, newest first
    Runs {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show one run
    Show {
        /// A run's id, or its start [default: the latest]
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
        arguments: Vec<std::ffi::OsString>,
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
        #[arg(required_unless_present = "undo")]
        step: Option<String>,
        /// A run's id, or its start [default: the latest]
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
        #[arg(value_parser = fate_parser())]
        action: Fate,
        /// A run's id, or its start [default: the latest with a worktree]
        run: Option<String>,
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
    /// Let this project's config name agents and servers
    Trust,
    /// Show what was found and what is missing, with the cure
    Doctor {
        /// Send three small requests to the model's provider, and see whether it reuses its cache
        #[arg(long)]
        cache: bool,
    },
    /// Try the app on a scratch project, with recorded replies
    Demo,
    /// Serve the built-in agent over ACP, on standard input and output
    Agent,
}

#[derive(Args)]
pub struct RunOptions {
    /// Set a variable; `test_command=...` replaces the test command
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_variable)]
    variables: Vec<(String, String)>,
    /// Use this agent in place of the configured one
    #[arg(long, visible_alias = "tool", value_name = "NAME")]
    agent: Option<String>,
    /// What to ask; without the app, a question pauses the run [default: full-auto]
    #[arg(long, value_parser = mode_parser())]
    mode: Option<Mode>,
    /// Pause after this many goes at a step [default: 50]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_iterations: Option<u32>,
    /// Who decides on a tool call that is not ordinary work: nobody, a model, or all is allowed
    #[arg(long, value_enum, default_value_t)]
    autonomy: crate::guard::Autonomy,
    /// Pause at so many dollars, such as 2.50, or tokens, such as 200k; `off` lifts the cap
    #[arg(long, value_name = "USD", value_parser = parse_budget)]
    budget: Option<Cap>,
    /// Print one JSON object for each event
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct StepOptions {
    /// Switch a step off
    #[arg(long = "skip", value_name = "STEP")]
    skipped: Vec<String>,
    /// Give a step's agent more or less time, as in implement=45m
    #[arg(long = "timeout", value_name = "STEP=TIME", value_parser = parse_variable)]
    timeouts: Vec<(String, String)>,
    /// Work in a folder and on a branch of its own, from the last commit
    #[arg(long)]
    worktree: bool,
}

/// Absent for `off`.
#[derive(Clone)]
struct Cap(Option<Budget>);

fn parse_budget(text: &str) -> std::result::Result<Cap, String> {
    Budget::parse(text)
        .map(Cap)
        .map_err(|problem| problem.hint.unwrap_or_default())
}

fn fate_parser() -> impl TypedValueParser<Value = Fate> {
    PossibleValuesParser::new(["apply", "keep", "discard"]).map(|action| match action.as_str() {
        "apply" => Fate::Applied,
        "keep" => Fate::Kept,
        _ => Fate::Discarded,
    })
}

fn mode_parser() -> impl TypedValueParser<Value = Mode> {
    let named = |name: String| {
        Mode::ALL
            .into_iter()
            .find(|mode| mode.name() == name)
            .ok_or("unknown mode")
    };
    PossibleValuesParser::new(Mode::ALL.map(Mode::name)).try_map(named)
}

fn parse_variable(pair: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = pair
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("write it as KEY=VALUE")?;
    if name.ends_with("-command") {
        return Err("write the key with an underscore, as in test_command");
    }
    Ok((name.to_owned(), value.to_owned()))
}

pub fn main() -> ExitCode {
    if crate::devflow::is_alias() {
        return ExitCode::from(as_devflow(flow::Alias::parse()));
    }
    let mut arguments = std::env::args_os();
    let is_git_agent = arguments
        .next()
        .is_some_and(|own| std::path::Path::new(&own).ends_with(git_agent::NAME));
    let parsed = match is_git_agent {
        true => Ok(Cli {
            command: Some(Command::GitAgent {
                arguments: arguments.by_ref().collect(),
            }),
            reopen: false,
        }),
        false => Cli::try_parse(),
    };
    let cli = match parsed {
        Ok(cli) => cli,
        Err(error)
            if arguments
                .next()
                .is_some_and(|name| name == "commit" || name == "related") =>
        {
            return git_agent::usage_error(&error).into();
        }
        Err(error) => error.exit(),
    };
    ExitCode::from(
        Project::here()
            .and_then(|project| dispatch(&project, cli))
            .unwrap_or_else(|problem| {
                output::error(&problem);
                NO_RUN
            }),
    )
}

fn as_devflow(cli: flow::Alias) -> u8 {
    let Some(command) = cli.command else {
        if cli.version {
            output::line(&format!(
                "devflow, version {DEVFLOW_VERSION} (devdeck {})",
                env!("CARGO_PKG_VERSION")
            ));
            return 0;
        }
        output::progress(&flow::Alias::command().render_help().to_string());
        return NO_RUN;
    };
    let Ok(project) = Project::here().inspect_err(output::error) else {
        return 1;
    };
    match command {
        flow::AliasCommand::Flow(command) => flow::run(&project, command, cli.config.as_deref()),
        flow::AliasCommand::Run {
            adopt_changes,
            options,
        } => flow::looping::run(&project, None, adopt_changes, options),
        flow::AliasCommand::Validate(format) => flow::validate(&project, format.json),
    }
}

fn dispatch(project: &Project, cli: Cli) -> Result<u8> {
    // A broken config is reported by the command itself.
    strings::set_language(project.open().map_or_else(
        |_| Language::of_locale(),
        |workspace| workspace.settings.language,
    ));
    match cli.command {
        None => app::open(project, cli.reopen),
        Some(Command::Demo) => app::demo(),
        Some(Command::Agent) => block_on(builtin::serve(agent_home)).map(|()| 0),
        Some(Command::Run {
            workflow,
            prompt,
            prompt_file,
            adopt_changes,
            options,
            steps,
        }) => headless::run(
            project,
            workflow,
            prompt,
            prompt_file,
            adopt_changes,
            options,
            steps,
        ),
        Some(Command::Wizard {
            name,
            print,
            options,
            steps,
        }) => headless::wizard(project, name, print, options, steps),
        Some(Command::Resume {
            run,
            adopt_changes,
            options,
        }) => headless::resume(project, run, adopt_changes, options).map(|(_, code)| code),
        Some(Command::Flow(command)) => Ok(flow::run(project, command, None)),
        Some(Command::Runs { json }) => Ok(history::runs(project, json)),
        Some(Command::Show { run, json }) => history::show(project, run.as_deref(), json),
        Some(Command::Validate(format)) => Ok(setup::validate(project, format.json)),
        Some(Command::Intact {
            base,
            revision,
            format,
        }) => intact::compare(project, &base, revision.as_deref(), format.json),
        Some(Command::Rewind {
            step,
            run,
            yes,
            undo: _,
        }) => undo::rewind(project, step.as_deref(), run.as_deref(), yes),
        Some(Command::Worktree { action, run }) => undo::settle(project, run.as_deref(), action),
        Some(Command::Clean {
            older_than,
            dry_run,
        }) => undo::clean(project, older_than, dry_run),
        Some(Command::Review(options)) => Ok(review::review(project, options)),
        Some(Command::Guard(action)) => guard::run(project, action),
        Some(Command::Mcp(action)) => mcp::run(project, action),
        Some(Command::Commit { options, shared }) => {
            Ok(git_agent::commit(project, *options, &shared, false))
        }
        Some(Command::Related { options, shared }) => {
            Ok(git_agent::related(project, options, &shared))
        }
        Some(Command::GitAgent { arguments }) => {
            Ok(git_agent::main(project, arguments.into_iter()))
        }
        Some(Command::Completions { shell }) => Ok(output::completions(shell, Cli::command())),
        Some(Command::Trust) => setup::trust(project),
        Some(Command::Doctor { cache: true }) => block_on(cache::probe(project)),
        Some(Command::Doctor { cache: false }) => Ok(setup::doctor(project)),
    }
}

fn agent_home(folder: &std::path::Path) -> Result<builtin::Home> {
    let project = Project::of_child(folder);
    Ok(builtin::Home {
        settings: project.open()?.settings,
        conversations: project.state_folder("conversations")?,
        places: crate::config::Places {
            root: Project::at(folder).places.root,
            ..project.places
        },
    })
}

/// Runs `work` on this thread, with one more for the background task.
fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let tasks = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build();
    let tasks = tasks
        .map_err(|error| Problem::new(format!("cannot start the background task: {error}")))?;
    let result = tasks.block_on(work);
    // A diff that is still loading is of no use now.
    tasks.shutdown_background();
    result
}

#[cfg(test)]
mod tests {
    use super::*;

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
        assert!(HELP.lines().count() <= 38);
    }
}

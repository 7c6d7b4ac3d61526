//! From the program's name and arguments to the command that they ask for.

use super::arguments::{Cli, Command};
use super::background::block_on;
use super::git_agent::Invoked;
use super::options::{RunOptions, StepOptions};
use super::output::{self, NO_RUN};
use super::pull;
use super::tasks;
use super::{
    app, doctor, flow, following, git_agent, guard, headless, history, inbox, intact, mcp, probes,
    prove, review, setup, undo,
};
use crate::base::strings::{self, Language};
use crate::base::{Problem, Result, msg};
use crate::batch;
use crate::builtin;
use crate::config::assets::Kind;
use crate::config::document::parse_duration;
use crate::config::{Places, Settings, program};
use crate::devflow::selection;
use crate::host;
use crate::project::{Project, Registry, Workspace};
use crate::pull::detached;
use crate::sys::helpers;
use crate::workflow::Outcome;
use crate::workflow::engine::Resumption;
use clap::{CommandFactory, Parser};
use std::path::Path;
use std::process::ExitCode;

pub fn main() -> ExitCode {
    super::log::start();
    let hidden = match std::env::args_os()
        .nth(1)
        .as_ref()
        .and_then(|first| first.to_str())
    {
        Some(host::process::ARGUMENT) => Some(
            Project::here()
                .and_then(|project| block_on(host::process::main(project, batch::conduct))),
        ),
        Some(detached::ARGUMENT) => {
            Some(Project::here().and_then(|project| block_on(detached::main(project))))
        }
        _ => None,
    };
    if let Some(ended) = hidden {
        return finish(ended.map(|()| 0));
    }
    if program::is_alias() {
        return flow::main().into();
    }
    let cli = match parse() {
        Ok(cli) => cli,
        Err(error) if names_git_agent_command() => return git_agent::usage_error(&error).into(),
        Err(error) => error.exit(),
    };
    finish(start(cli))
}

fn finish(ended: Result<u8>) -> ExitCode {
    match ended {
        Ok(code) => code.into(),
        Err(problem) => {
            output::error(&problem);
            if helpers::is_hurried() {
                Outcome::Cancelled.exit_code().into()
            } else {
                NO_RUN.into()
            }
        }
    }
}

/// Through a link named `git-agent`, every argument is that command's.
fn parse() -> std::result::Result<Cli, clap::Error> {
    let mut arguments = std::env::args_os();
    let program = arguments.next().unwrap_or_default();
    if !Path::new(&program).ends_with(git_agent::NAME) {
        return Cli::try_parse();
    }
    Ok(Cli {
        command: Some(Command::GitAgent {
            arguments: arguments.collect(),
        }),
        reopen: false,
    })
}

fn names_git_agent_command() -> bool {
    std::env::args_os()
        .nth(1)
        .is_some_and(|name| name == "commit" || name == "related")
}

fn start(cli: Cli) -> Result<u8> {
    let project = Project::here()?;
    // A broken config is reported by the command itself.
    let language = Settings::language_in(&project.places).unwrap_or_else(|_| Language::of_locale());
    strings::set_language(language);
    match cli.command {
        Some(command) => dispatch(&project, command),
        None if cli.reopen => app::open(&project, app::Opening::LastChat),
        None => app::open(&project, app::Opening::NewChat),
    }
}

fn dispatch(project: &Project, command: Command) -> Result<u8> {
    match command {
        Command::Demo => app::demo(),
        Command::Agent => block_on(builtin::serve(agent_home)).map(|()| 0),
        Command::Run {
            workflow,
            prompt,
            prompt_file,
            issue,
            adopt_changes,
            options,
            steps,
            children,
        } => {
            let prompt = headless::read_prompt(prompt, prompt_file.as_deref())?;
            if workflow.is_none() && children.tasks.is_none() {
                return run_selected(project, prompt, adopt_changes, options, &steps);
            }
            let mut request = tasks::request(project, workflow, prompt, children)?;
            let workspace = headless::open(project)?;
            if let Some(issue) = issue {
                pull::add_issue(&workspace, &mut request, &issue)?;
            }
            headless::launch(workspace, request, options, steps)
        }
        Command::Pr(options) => pull::run(project, &options),
        Command::Split(options) => tasks::split(project, options),
        Command::Pick { entrant, run } => tasks::pick(project, &entrant, run.as_deref()),
        Command::Stats { all, json } => tasks::stats(project, all, json),
        Command::Wizard {
            name,
            print,
            options,
            steps,
        } => headless::wizard(project, name, print, options, steps),
        Command::Resume {
            run,
            adopt_changes,
            answer,
            keep_blind_tests,
            options,
        } => {
            let changes = Resumption {
                answer,
                keeps_blind_tests: keep_blind_tests,
                ..Resumption::default()
            };
            headless::resume(project, run, adopt_changes, changes, options)
                .map(|printer| printer.map_or(0, |printer| printer.finish()))
        }
        Command::Flow(command) => Ok(flow::run(project, command, None)),
        Command::Attach { run, json } => attach(project, run.as_deref(), json),
        Command::Wait { run, timeout } => wait(project, run.as_deref(), timeout.as_deref()),
        Command::Cancel { run } => inbox::cancel(project, run.as_deref()),
        Command::Steer { text, run } => inbox::steer(project, run.as_deref(), &text),
        Command::Inbox { all, json } => inbox::list(project, all, json),
        Command::Answer { id, option, text } => inbox::answer(project, &id, option, text),
        Command::Runs { all, json } => history::runs(project, all, json),
        Command::Show { run, json } => history::show(project, run.as_deref(), json),
        Command::Validate(format) => Ok(setup::validate(project, format.json)),
        Command::Prove(options) => prove::run(project, options),
        Command::Intact {
            base,
            revision,
            format,
        } => intact::compare(project, &base, revision.as_deref(), format.json),
        Command::Rewind {
            step,
            run,
            yes,
            undo: _,
        } => undo::rewind(project, step.as_deref(), run.as_deref(), yes),
        Command::Worktree {
            action,
            run,
            message,
        } => undo::settle(project, run.as_deref(), action, message.as_deref()),
        Command::Clean {
            older_than,
            dry_run,
        } => undo::clean(project, older_than, dry_run),
        Command::Review(options) => Ok(review::review(project, options)),
        Command::Guard(action) => guard::run(project, action),
        Command::Mcp(action) => mcp::run(project, action),
        Command::Commit { options, shared } => Ok(git_agent::commit(
            project,
            *options,
            &shared,
            Invoked::AsDevdeck,
        )),
        Command::Related { options, shared } => Ok(git_agent::related(project, options, &shared)),
        Command::GitAgent { arguments } => Ok(git_agent::main(project, arguments.into_iter())),
        Command::Completions { shell } => Ok(output::completions(shell, Cli::command())),
        Command::Trust => setup::trust(project),
        Command::Doctor { cache: true, .. } => block_on(probes::cache(project)),
        Command::Doctor { tools: true, .. } => block_on(probes::tools(project)),
        Command::Doctor { .. } => Ok(doctor::run(project)),
    }
}

fn attach(project: &Project, run: Option<&str>, json: bool) -> Result<u8> {
    let (project, folder) = Registry::find(project, run)?;
    if json {
        return following::print_from_start(&folder);
    }
    app::open(&project, app::Opening::Run(folder.id().to_owned()))
}

fn wait(project: &Project, run: Option<&str>, timeout: Option<&str>) -> Result<u8> {
    // A script may well ask for no wait at all, or give bare seconds.
    let parse = |time: &str| match time.trim().parse::<u64>() {
        Ok(seconds) => Ok(seconds.saturating_mul(1000)),
        Err(_) => parse_duration(time),
    };
    let limit_ms = timeout.map(parse).transpose()?;
    let (project, folder) = Registry::find(project, run)?;
    following::wait(&project, &folder, limit_ms)
}

/// Without a workflow, `run` goes on with the selected one.
fn run_selected(
    project: &Project,
    prompt: Option<String>,
    adopt: bool,
    options: RunOptions,
    steps: &StepOptions,
) -> Result<u8> {
    let is_tailored =
        !steps.skipped.is_empty() || !steps.timeouts.is_empty() || steps.worktree || steps.queue;
    if !is_tailored && selection::exists(project) {
        return Ok(flow::run_loop(project, prompt, adopt, options));
    }
    let workflows = headless::open(project)?.assets.names(Kind::Workflow);
    Err(Problem::new(msg!("error.name_workflow")).among("", workflows))
}

fn agent_home(folder: &Path) -> Result<builtin::Home> {
    let project = Project::of_child(folder);
    Ok(builtin::Home {
        settings: Workspace::open(&project)?.settings,
        conversations: project.state_folder("conversations")?,
        places: Places {
            root: Project::at(folder).places.root,
            ..project.places
        },
    })
}

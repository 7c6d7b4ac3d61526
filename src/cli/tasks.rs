//! `split`, `pick` and `stats`, and what `run` needs for tasks and races.

use super::background::{self, block_on};
use super::options::RunOptions;
use super::progress::Printer;
use super::{headless, output};
use crate::base::{Problem, Result, msg, t};
use crate::batch::{self, race, split};
use crate::jobs::stats;
use crate::project::{Project, Workspace};
use crate::protocol::Channel;
use crate::runner::Request;
use crate::workflow::Outcome;
use crate::workflow::engine::Resumption;
use crate::workflow::graph::Race;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct ChildOptions {
    /// Run this list of tasks, and land them on one branch: devdeck's TOML, spec-kit's tasks.md or Task Master's tasks.json
    #[arg(long, value_name = "FILE", conflicts_with_all = ["race", "queue", "adopt_changes"])]
    pub tasks: Option<PathBuf>,
    /// How many tasks work at once [default: 3]
    #[arg(long, value_name = "N", requires = "tasks", value_parser = clap::value_parser!(u16).range(1..=64))]
    jobs: Option<u16>,
    /// Give the request to each of these agents, and keep the best that passes; NAME:PROVIDER/MODEL picks a model
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "workflow", conflicts_with_all = ["agent", "queue"])]
    race: Vec<String>,
    /// Stop the other agents as soon as one has passed
    #[arg(long, requires = "race")]
    first: bool,
}

#[derive(Args)]
pub struct SplitOptions {
    /// What to build
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        required_unless_present = "prompt_file"
    )]
    prompt: Option<String>,
    /// Read the PRD or the request from a file; `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,
    /// Where to write the list
    #[arg(long, value_name = "TASKS")]
    out: PathBuf,
    /// Use this agent in place of the configured one
    #[arg(long, visible_alias = "tool", value_name = "NAME")]
    agent: Option<String>,
}

/// With `--tasks`, `workflow` is for the tasks that name none, and `prompt` replaces the list's PRD.
pub fn request(
    project: &Project,
    workflow: Option<String>,
    prompt: Option<String>,
    options: ChildOptions,
) -> Result<Request> {
    let workflow = workflow.unwrap_or(batch::WORKFLOW.to_owned());
    let Some(file) = options.tasks else {
        let mut request = Request::new(workflow, prompt.unwrap_or_default());
        if !options.race.is_empty() {
            race::enter(
                &mut request,
                &options.race,
                if options.first {
                    Race::First
                } else {
                    Race::Best
                },
            )?;
        }
        return Ok(request);
    };
    let mut warnings = Vec::new();
    let mut list = batch::read(&file, &project.places.root, &mut warnings)?;
    for warning in &warnings {
        output::warning(warning);
    }
    list.request = prompt.unwrap_or(list.request);
    list.into_request(&workflow, options.jobs.map_or(batch::JOBS, usize::from))
}

pub fn split(project: &Project, options: SplitOptions) -> Result<u8> {
    let workspace = headless::open(project)?;
    let request =
        headless::read_prompt(options.prompt, options.prompt_file.as_deref())?.unwrap_or_default();
    if request.is_empty() {
        return Err(Problem::new(msg!("tasks.nothing_to_split")).hint(msg!("hint.give_prompt")));
    }
    workspace.agent(split::ROLE, options.agent.as_deref())?;
    let ask = split::Ask {
        request: &request,
        revises: None,
        agent: options.agent.as_deref(),
        channel: Channel::Hidden,
    };
    let mut list = match block_on(ask_splitter(&workspace, ask)) {
        Ok(Some(list)) => list,
        Ok(None) => return Ok(Outcome::Cancelled.exit_code()),
        Err(problem) => {
            output::error(&problem);
            return Ok(Outcome::Failed.exit_code());
        }
    };
    match options
        .prompt_file
        .and_then(|file| batch::name_as_prd(&file, &project.places.root))
    {
        Some(name) => list.prd = name,
        None => list.request = workspace.hide_keys(request),
    }
    super::output_file::write(project, &options.out, &list.to_toml()?, |_| false)?;
    for task in &list.tasks {
        let needs = if task.needs.is_empty() {
            String::new()
        } else {
            t!("graph.after", tasks = task.needs.join(", "))
        };
        output::line(format!("{}  {}  {needs}", task.id, task.headline()).trim_end());
    }
    output::progress(&t!("tasks.written", file = options.out.display()));
    Ok(0)
}

async fn ask_splitter(
    workspace: &Workspace,
    ask: split::Ask<'_>,
) -> Result<Option<batch::TaskList>> {
    let (context, mut deliveries) = background::unattended();
    background::cancel_on_signal(&context)?;
    let mut printer = Printer::new(false);
    let splitting = split::split(workspace, &context.services, ask, &context.cancel);
    background::printing(&mut deliveries, |event| printer.print(event), splitting).await
}

pub fn pick(project: &Project, name: &str, run: Option<&str>) -> Result<u8> {
    let race = project.runs.find(run)?.read()?;
    let changes = Resumption {
        pick: Some(race::entrant(&race, name)?),
        ..Resumption::default()
    };
    let printer = headless::resume(
        project,
        Some(race.id().to_owned()),
        false,
        changes,
        RunOptions::default(),
    )?;
    Ok(printer.map_or(0, |printer| printer.finish()))
}

pub fn stats(project: &Project, of_all: bool, json: bool) -> Result<u8> {
    let stats = stats::gather(project, of_all)?;
    if json {
        output::json(&serde_json::json!(stats));
    } else {
        output::line(&stats.lines().join("\n"));
    }
    Ok(0)
}

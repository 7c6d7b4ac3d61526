//! From one of DevFlow's commands to the function that performs it.

use super::arguments::{Alias, AliasCommand, Flow};
use super::invocation::Invocation;
use super::reply::FlowResult;
use super::{documents, judging, looping, setup, steps};
use crate::cli::output::{self, NO_RUN};
use crate::devflow::documents::Kind;
use crate::project::Project;
use clap::{CommandFactory, Parser};
use std::path::Path;

/// The release whose commands the `devflow` link follows.
const DEVFLOW_VERSION: &str = "0.1.8";

/// The whole program, under the name `devflow`.
pub fn main() -> u8 {
    let cli = Alias::parse();
    if cli.version && cli.command.is_none() {
        let devdeck = env!("CARGO_PKG_VERSION");
        output::line(&format!(
            "devflow, version {DEVFLOW_VERSION} (devdeck {devdeck})"
        ));
        return 0;
    }
    let Some(command) = cli.command else {
        output::progress(&Alias::command().render_help().to_string());
        return NO_RUN;
    };
    let project = match Project::here() {
        Ok(project) => project,
        Err(problem) => {
            output::error(&problem);
            return 1;
        }
    };
    match command {
        AliasCommand::Flow(command) => run(&project, command, cli.config.as_deref()),
        AliasCommand::Run {
            adopt_changes,
            options,
        } => looping::run_loop(&project, None, adopt_changes, options),
        AliasCommand::Validate(format) => setup::validate(&project, format.json),
    }
}

pub fn run(project: &Project, command: Flow, config: Option<&Path>) -> u8 {
    let mut invocation = Invocation::new(project, config);
    let json = command.wants_json();
    let result = perform(&mut invocation, command);
    invocation.finish(result, json)
}

/// A command that names its workflow, or does not use a run, works in any folder.
fn needs_project(command: &Flow) -> bool {
    match command {
        Flow::Current { workflow, .. } | Flow::Restart { workflow, .. } => workflow.is_none(),
        Flow::SelectWorkflow { .. }
        | Flow::Init { .. }
        | Flow::ListWorkflows(_)
        | Flow::Req(_)
        | Flow::Feat(_) => false,
        _ => true,
    }
}

fn perform(invocation: &mut Invocation, command: Flow) -> FlowResult {
    if needs_project(&command) {
        invocation.need_project()?;
    }
    match command {
        Flow::Init {
            language,
            name,
            force,
            ..
        } => setup::init(invocation, language, name, force),
        Flow::ListWorkflows(_) => setup::list(invocation),
        Flow::SelectWorkflow {
            workflow, prompt, ..
        } => steps::select(invocation, &workflow, prompt),
        Flow::Current { workflow, .. } => steps::current(invocation, workflow.as_deref()),
        Flow::Done(_) => judging::done(invocation),
        Flow::Check(_) => judging::check(invocation),
        Flow::Back(_) => steps::back(invocation),
        Flow::Restart {
            workflow, prompt, ..
        } => steps::restart(invocation, workflow.as_deref(), prompt),
        Flow::WorkflowStatus(_) => steps::status(invocation),
        Flow::Approve { item, run, .. } => steps::approve(invocation, &item, run.as_deref()),
        Flow::Set { key, value, .. } => steps::set(invocation, &key, &value),
        Flow::LoopStatus(_) => looping::status(invocation),
        Flow::SyncBacklog(_) => looping::sync(invocation),
        Flow::LoopReset(_) => looping::reset(invocation),
        Flow::Status(_) => documents::overview(invocation),
        Flow::Req(command) => documents::document(invocation, command.action, Kind::Requirement),
        Flow::Feat(command) => documents::document(invocation, command.action, Kind::Feature),
        Flow::Task(command) => documents::task(invocation, command.action),
    }
}

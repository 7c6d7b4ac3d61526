//! `doctor`: what was found and what is missing, with the cure. It starts no agent.

use super::output::{self, NO_RUN};
use crate::agent::Agent;
use crate::base::{Problem, Result, t, text};
use crate::capability::browser;
use crate::check;
use crate::config::agents_md::Gathered;
use crate::config::assets::Kind;
use crate::config::instructions;
use crate::config::mcp::Server;
use crate::config::role::Role;
use crate::forge::Forge;
use crate::git::Repo;
use crate::jobs::validate;
use crate::project::{Project, Workspace};
use crate::sys::process::Launch;
use crate::sys::sandbox;
use crate::workflow::Status;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

/// Exits 1 if no run could start, and 2 if a file is broken.
pub fn run(project: &Project) -> u8 {
    let has_git = required("git", Repo::version());
    surroundings(project);
    let workspace = match Workspace::open(project) {
        Ok(workspace) => workspace,
        Err(problem) => {
            row(Status::Failed, "config", &problem);
            return NO_RUN;
        }
    };
    let is_valid = config(&workspace);
    let has_agents = roles(&workspace);
    commands(&workspace);
    found_files(&workspace);
    capabilities(&workspace);
    forge(&workspace);
    agents(&workspace);
    providers(&workspace);
    if is_valid {
        u8::from(!has_git || !has_agents)
    } else {
        NO_RUN
    }
}

fn row(status: Status, topic: &str, text: &dyn Display) {
    let text = text.to_string().replace("\n  ", "\n               ");
    output::line(&format!("{} {topic:<12} {text}", status.glyph()));
}

/// The row for something that a run needs. Gives whether it was found.
fn required(topic: &str, found: Result<String>) -> bool {
    match &found {
        Ok(found) => row(Status::Passed, topic, found),
        Err(problem) => row(Status::Failed, topic, problem),
    }
    found.is_ok()
}

fn surroundings(project: &Project) {
    match project.repo {
        Some(_) => row(Status::Passed, "project", &project.root().display()),
        None => row(Status::Unverified, "project", &t!("run.no_git")),
    }
    if sandbox::is_available() {
        row(Status::Passed, "sandbox", &t!("guard.sandbox"));
    } else {
        row(Status::Unverified, "sandbox", &t!("guard.no_sandbox"));
    }
}

/// Gives whether every file is valid.
fn config(workspace: &Workspace) -> bool {
    let places = &workspace.project.places;
    for folder in [places.user.clone(), Some(places.project())]
        .into_iter()
        .flatten()
    {
        let file = folder.join("config.toml");
        let (status, key) = if file.exists() {
            (Status::Passed, "doctor.config")
        } else {
            (Status::Pending, "doctor.no_config")
        };
        row(status, "config", &t!(key, path = file.display()));
    }
    let found = validate::validate(workspace);
    for warning in &found.warnings {
        row(Status::Unverified, "config", warning);
    }
    for error in &found.errors {
        row(Status::Failed, "config", error);
    }
    found.errors.is_empty()
}

/// Gives whether every role has its agent.
fn roles(workspace: &Workspace) -> bool {
    let main = workspace.agent(Workspace::MAIN, None);
    let mut all_found = required("main agent", main.map(describe));
    for (name, role) in &workspace.settings.roles {
        if role.agent.is_some() || role.model.is_some() || role.tier.is_some() {
            all_found &= required(name, workspace.agent(name, None).map(describe));
        }
    }
    all_found
}

fn describe(agent: Agent) -> String {
    let mut parts = vec![agent.spec.name];
    parts.extend(agent.model_choice.model);
    parts.extend(agent.model_choice.thinking);
    parts.join(" · ")
}

fn commands(workspace: &Workspace) {
    let commands = &workspace.settings.commands;
    for (name, command) in commands {
        match check::missing_program(workspace.project.root(), command) {
            Some(program) => row(
                Status::Failed,
                name,
                &t!(
                    "doctor.cannot_run",
                    command = command,
                    program = program,
                    name = name
                ),
            ),
            None => row(Status::Passed, name, command),
        }
    }
    if !commands.contains_key("test") {
        row(
            Status::Unverified,
            "test",
            &t!("run.no_command", name = "test"),
        );
    }
}

/// What the user has written for agents, in devdeck's folders or in those of other tools.
fn found_files(workspace: &Workspace) {
    let places = &workspace.project.places;
    let shown = |file: &Path| {
        file.strip_prefix(&places.root)
            .unwrap_or(file)
            .display()
            .to_string()
    };
    let for_builtin = Gathered::for_session(places, &places.root)
        .texts
        .into_iter()
        .map(|(file, _)| file);
    for file in for_builtin.chain(instructions::appended_files(places)) {
        row(Status::Passed, "instructions", &shown(&file));
    }
    let in_project = workspace
        .project
        .repo
        .iter()
        .flat_map(|repo| repo.files().unwrap_or_default());
    for file in in_project.filter(|file| {
        ["/AGENTS.md", "/CLAUDE.md"]
            .iter()
            .any(|name| file.ends_with(name))
    }) {
        row(
            Status::Passed,
            "instructions",
            &t!("doctor.nested", file = text::one_line(&file)),
        );
    }
    for kind in [Kind::Role, Kind::Prompt] {
        let mut names = BTreeSet::new();
        for (name, file) in workspace.assets.on_disk(kind) {
            let mut line = format!("{name}: {}", shown(&file));
            if kind == Kind::Role
                && Role::load(&workspace.assets, &name).is_ok_and(|role| role.lists_tools)
            {
                line = t!("doctor.tools_unused", file = line);
            }
            if names.insert(name) {
                row(Status::Passed, kind.noun(), &line);
            } else {
                row(
                    Status::Pending,
                    kind.noun(),
                    &t!("doctor.shadowed", file = line),
                );
            }
        }
    }
}

fn capabilities(workspace: &Workspace) {
    match browser::program(workspace.settings.browser.program.as_deref()) {
        Ok(program) => row(Status::Passed, "browser", &program),
        Err(_) => row(Status::Pending, "browser", &t!("doctor.no_browser")),
    }
    for server in workspace
        .settings
        .mcp
        .values()
        .filter(|server| server.enabled)
    {
        let (status, text) = match locate_server(workspace, server) {
            Ok(place) => (Status::Passed, place),
            Err(why) => (Status::Unverified, why),
        };
        row(status, "mcp", &format!("{}: {text}", server.name));
    }
}

/// Only where the config names one, since most projects have no use for it. It sends no request.
fn forge(workspace: &Workspace) {
    let settings = &workspace.settings;
    let is_named = settings.forge.kind.is_some() || settings.forge.api_url.is_some();
    let Some(repo) = workspace.project.repo.as_ref().filter(|_| is_named) else {
        return;
    };
    let (status, text) = match Forge::of(repo, settings, Arc::new(drop)) {
        Ok(forge) => match forge.describe() {
            (url, None) => (Status::Passed, t!("doctor.forge", url = url)),
            (url, Some(variable)) => (
                Status::Unverified,
                t!("doctor.forge_without_token", url = url, variable = variable),
            ),
        },
        Err(failure) => (Status::Unverified, Problem::from(failure).to_string()),
    };
    row(status, "forge", &text);
}

/// Its address as the config writes it, or the path of its program.
fn locate_server(workspace: &Workspace, server: &Server) -> std::result::Result<String, String> {
    let expanded = server.expanded()?;
    if let Some(url) = &server.url {
        return Ok(url.clone());
    }
    let launch = Launch {
        command: expanded.command,
        env: expanded.env,
        ..workspace.helper_launch()
    };
    match launch.locate() {
        Some(path) => Ok(path.display().to_string()),
        None => Err(t!("doctor.no_program", program = launch.command.join(" "))),
    }
}

fn agents(workspace: &Workspace) {
    output::line(&format!("\n{}", t!("doctor.agents")));
    for spec in workspace.settings.agents.values() {
        let agent = Agent::new(spec.clone());
        let (status, text) = match (agent.locate(workspace.project.root()), &spec.install) {
            (Ok(_), _) if spec.is_builtin() => (Status::Passed, t!("doctor.builtin")),
            (Ok(path), _) => (
                Status::Passed,
                format!("{}{}", path.display(), unasked_line(&agent)),
            ),
            (Err(_), Some(install)) => (Status::Pending, t!("doctor.install", command = install)),
            (Err(problem), None) => (Status::Pending, problem.to_string()),
        };
        row(status, &spec.name, &text);
    }
}

/// What the agent does without asking devdeck, if anything.
fn unasked_line(agent: &Agent) -> String {
    let what = match &agent.spec.unasked {
        _ if !agent.asks() => t!("doctor.everything"),
        Some(what) => what.clone(),
        None => return String::new(),
    };
    format!(
        "\n  {}",
        t!("agent.unasked", name = agent.spec.name, what = what)
    )
}

fn providers(workspace: &Workspace) {
    output::line(&format!("\n{}", t!("doctor.providers")));
    for provider in workspace.settings.providers.values() {
        match provider.key() {
            Ok(key) if key.is_some() || provider.configured => {
                row(Status::Passed, &provider.name, &provider.base_url);
            }
            Ok(_) => row(Status::Pending, &provider.name, &provider.base_url),
            Err(problem) => row(
                Status::Pending,
                &provider.name,
                &problem.hint.unwrap_or(problem.message),
            ),
        }
    }
}

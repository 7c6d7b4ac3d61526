//! `validate`, `trust` and `doctor`.

use super::{NO_RUN, output};
use crate::agent::Agent;
use crate::git::Repo;
use crate::problem::{Problem, Result};
use crate::runtime::{self, Project, Validation, Workspace};
use crate::workflow::Status;
use crate::{t, text};
use serde_json::json;

pub fn validate(project: &Project, json: bool) -> u8 {
    let check = |workspace: Workspace| {
        let mut found = runtime::validate(&workspace);
        found
            .errors
            .extend(crate::tui::Keymap::with(&workspace.settings.terminal.keys).1);
        found
    };
    let found = project.open().map_or_else(
        |problem| Validation {
            errors: problem.each(),
            ..Validation::default()
        },
        check,
    );
    if json {
        let list = |problems: &[Problem]| {
            problems
                .iter()
                .map(output::problem_json)
                .collect::<Vec<_>>()
        };
        output::json(
            &json!({"valid": found.errors.is_empty(), "errors": list(&found.errors), "warnings": list(&found.warnings)}),
        );
    } else {
        found.warnings.iter().for_each(output::warning);
        found.errors.iter().for_each(output::error);
        found
            .errors
            .is_empty()
            .then(|| output::line(&t!("cli.valid", count = found.checked)));
    }
    if found.errors.is_empty() { 0 } else { NO_RUN }
}

pub fn trust(project: &Project) -> Result<u8> {
    if std::env::var_os("DEVDECK_ROLE").is_some() {
        return Err(Problem::new("an agent or a gate cannot grant trust")
            .hint("run `devdeck trust` in a terminal of your own"));
    }
    match project.open()?.settings.untrusted {
        None => output::line(&t!("trust.nothing")),
        Some(restricted) => {
            restricted.grant()?;
            output::line(&format!(
                "{}\n{}",
                text::reveal(&restricted.as_toml()),
                t!("trust.granted")
            ));
        }
    }
    Ok(0)
}

/// Exits 1 if no run could start, and 2 if a file is broken. It starts no agent.
pub fn doctor(project: &Project) -> u8 {
    let row = |status: Status, topic: &str, text: &dyn std::fmt::Display| {
        let text = text.to_string().replace("\n  ", "\n               ");
        output::line(&format!("{} {topic:<12} {text}", status.glyph()));
    };
    let mut code = 0;
    let mut required = |topic: &str, found: Result<String>| match found {
        Ok(found) => row(Status::Passed, topic, &found),
        Err(problem) => {
            code = 1;
            row(Status::Failed, topic, &problem);
        }
    };
    required("git", Repo::version());
    match project.repo {
        Some(_) => row(Status::Passed, "project", &project.root().display()),
        None => row(Status::Unverified, "project", &t!("run.no_git")),
    }
    match crate::sys::sandbox::is_available() {
        true => row(Status::Passed, "sandbox", &t!("guard.sandbox")),
        false => row(Status::Unverified, "sandbox", &t!("guard.no_sandbox")),
    }
    let workspace = match project.open() {
        Ok(workspace) => workspace,
        Err(problem) => {
            row(Status::Failed, "config", &problem);
            return NO_RUN;
        }
    };
    let files = [project.places.user.clone(), Some(project.places.project())]
        .into_iter()
        .flatten()
        .map(|folder| folder.join("config.toml"));
    for file in files {
        let (status, key) = if file.exists() {
            (Status::Passed, "doctor.config")
        } else {
            (Status::Pending, "doctor.no_config")
        };
        row(status, "config", &t!(key, path = file.display()));
    }
    let found = runtime::validate(&workspace);
    found
        .warnings
        .iter()
        .for_each(|warning| row(Status::Unverified, "config", warning));
    found
        .errors
        .iter()
        .for_each(|error| row(Status::Failed, "config", error));

    let describe = |agent: Agent| {
        [Some(agent.spec.name), agent.wish.model, agent.wish.thinking]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" · ")
    };
    required(
        "main agent",
        workspace.agent(Workspace::MAIN, None).map(describe),
    );
    for (role, _) in workspace
        .settings
        .roles
        .iter()
        .filter(|(_, role)| role.agent.is_some() || role.model.is_some() || role.tier.is_some())
    {
        required(role, workspace.agent(role, None).map(describe));
    }
    for (name, command) in &workspace.settings.commands {
        row(Status::Passed, name, command);
    }
    if !workspace.settings.commands.contains_key("test") {
        row(
            Status::Unverified,
            "test",
            &t!("run.no_command", name = "test"),
        );
    }

    match crate::capability::browser::program(workspace.settings.browser.program.as_deref()) {
        Ok(program) => row(Status::Passed, "browser", &program),
        Err(_) => row(Status::Pending, "browser", &t!("doctor.no_browser")),
    }
    for server in workspace
        .settings
        .mcp
        .values()
        .filter(|server| server.enabled)
    {
        let found = server.expanded().and_then(|own| {
            let launch = crate::sys::process::Launch {
                command: own.command,
                env: own.env,
                ..workspace.helper_launch()
            };
            let path = launch.locate().map(|path| path.display().to_string());
            server
                .url
                .clone()
                .or(path)
                .ok_or_else(|| t!("doctor.no_program", program = launch.command.join(" ")))
        });
        let status = if found.is_ok() {
            Status::Passed
        } else {
            Status::Unverified
        };
        row(
            status,
            "mcp",
            &format!("{}: {}", server.name, found.unwrap_or_else(|why| why)),
        );
    }

    output::line(&format!("\n{}", t!("doctor.agents")));
    for spec in workspace.settings.agents.values() {
        let agent = Agent::new(spec.clone());
        let unasked = if agent.asks() {
            spec.unasked.clone()
        } else {
            Some(t!("doctor.everything"))
        };
        let unasked = unasked
            .map(|what| format!("\n  {}", t!("agent.unasked", name = spec.name, what = what)))
            .unwrap_or_default();
        match (agent.locate(project.root()), &spec.install) {
            (Ok(_), _) if spec.is_builtin() => {
                row(Status::Passed, &spec.name, &t!("doctor.builtin"))
            }
            (Ok(path), _) => row(
                Status::Passed,
                &spec.name,
                &format!("{}{unasked}", path.display()),
            ),
            (Err(_), Some(install)) => row(
                Status::Pending,
                &spec.name,
                &t!("doctor.install", command = install),
            ),
            (Err(problem), None) => row(Status::Pending, &spec.name, &problem),
        }
    }
    output::line(&format!("\n{}", t!("doctor.providers")));
    for provider in workspace.settings.providers.values() {
        match provider.key() {
            Ok(key) if key.is_some() || provider.configured => {
                row(Status::Passed, &provider.name, &provider.base_url)
            }
            Ok(_) => row(Status::Pending, &provider.name, &provider.base_url),
            Err(problem) => row(
                Status::Pending,
                &provider.name,
                &problem.hint.unwrap_or(problem.message),
            ),
        }
    }
    if found.errors.is_empty() {
        code
    } else {
        NO_RUN
    }
}

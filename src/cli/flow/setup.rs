//! `init`, `list-workflows`, and `validate` by DevFlow's name.

use super::invocation::Invocation;
use super::reply::{Failure, FlowResult, Reply, routine};
use crate::base::{Problem, msg};
use crate::cli::{output, setup};
use crate::config::assets::Kind;
use crate::config::program;
use crate::devflow::init;
use crate::project::{Project, Workspace};
use serde_json::json;
use std::collections::BTreeMap;

pub(super) fn init(
    invocation: &Invocation,
    language: Option<String>,
    name: Option<String>,
    force: bool,
) -> FlowResult {
    let folder = invocation.project.root().file_name().unwrap_or_default();
    let language = language.map(|name| name.to_lowercase());
    let name = name.unwrap_or_else(|| folder.to_string_lossy().into_owned());
    let made = init::run(invocation.project, &name, language.as_deref(), force)?;
    let config = made.config.display();
    let mut lines = Vec::new();
    if made.is_new {
        lines.push(format!("✓ Initialized project: {name}\n✓ Config: {config}"));
        if let Some(language) = language {
            lines.push(format!("✓ Language: {language}"));
        }
        lines.push(match made.commands.get("test") {
            Some(command) => format!("✓ Test command: {command}"),
            None => {
                "? No test command was found. Set `test` under [commands] in the config.".into()
            }
        });
        for (name, command) in made.commands.iter().filter(|(name, _)| *name != "test") {
            lines.push(format!("✓ Command for {name}: {command}"));
        }
    } else {
        lines.push(format!(
            "Project already initialized at {config}\nUse --force to overwrite."
        ));
    }
    lines.extend(made.saved.as_ref().map(ToString::to_string));
    if let Some(skill) = &made.skill {
        lines.push(format!("✓ Skill: {}", skill.display()));
    }
    lines.push(format!(
        "\nGive your agent SKILL.md, then: {0} select-workflow MODE-A, and {0} current",
        program::name()
    ));
    let skill = made.skill.as_ref().map(|path| path.to_string_lossy());
    Ok(Reply::new(
        lines.join("\n"),
        json!({"config": made.config.to_string_lossy(), "written": made.is_new, "skill": skill}),
    ))
}

/// The user's own come first, in DevFlow's order. No file is parsed.
pub(super) fn list(invocation: &Invocation) -> FlowResult {
    let assets = Workspace::open(invocation.project)?.assets;
    let mut paths = BTreeMap::new();
    for (name, path) in assets.on_disk(Kind::Workflow) {
        paths.entry(name).or_insert(path.display().to_string());
    }
    let mut names: Vec<String> = paths.keys().cloned().collect();
    for name in assets.names(Kind::Workflow) {
        if !paths.contains_key(&name) && (!program::is_alias() || name.starts_with("MODE-")) {
            names.push(name);
        }
    }
    let selected = selected_workflow(invocation);
    let mut text = "Available Workflows:\n\n".to_owned();
    let mut rows = Vec::new();
    for (name, number) in names.iter().zip(1..) {
        let path = paths.get(name).map(String::as_str);
        let is_selected = Some(name) == selected.as_ref();
        let mark = if is_selected { '→' } else { ' ' };
        let place = path.unwrap_or("built in");
        text += &format!("{mark} {number}. {name}\n   Path: {place}\n\n");
        rows.push(json!({"id": name, "path": path, "selected": is_selected}));
    }
    text += &format!("Use {} select-workflow <id> to choose", program::name());
    Ok(Reply::new(text, json!({"workflows": rows})))
}

fn selected_workflow(invocation: &Invocation) -> Option<String> {
    if !invocation.is_project() {
        return None;
    }
    match invocation.with_run(None, |outside| Ok(outside.devflow_state().workflow)) {
        Ok(workflow) => workflow,
        // The list is of use without its mark, and every command about the run reports this.
        Err(Failure::Routine(problem) | Failure::Refused(problem)) => {
            tracing::debug!(%problem, "the selected workflow is unknown");
            None
        }
    }
}

pub fn validate(project: &Project, json: bool) -> u8 {
    if !project.places.devflow().join("config.toml").exists() && !project.places.project().is_dir()
    {
        let problem = Problem::new(msg!("error.no_devflow_config")).hint(msg!("hint.devflow_init"));
        routine(problem).report(json);
        return 1;
    }
    let code = setup::validate(project, json);
    if code == 0 && !json {
        output::line("All validations passed!");
    }
    code.min(1)
}

//! `init`, `list-workflows`, and `validate` by DevFlow's name.

use super::{Outcome, Reply, Session};
use crate::config::assets::Kind;
use crate::devflow::{self, init, program};
use crate::problem::Problem;
use crate::runtime::Project;
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub(super) fn init(
    session: &Session,
    language: Option<String>,
    name: Option<String>,
    force: bool,
) -> Outcome {
    let folder = || {
        session
            .project
            .root()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let (name, language) = (
        name.unwrap_or_else(folder),
        language.map(|name| name.to_lowercase()),
    );
    let made = init::run(session.places(), &name, language.as_deref(), force)?;
    let mut lines = vec![match made.is_new {
        true => format!(
            "✓ Initialized project: {name}\n✓ Config: {}",
            made.config.display()
        ),
        false => format!(
            "Project already initialized at {}\nUse --force to overwrite.",
            made.config.display()
        ),
    }];
    if made.is_new {
        lines.extend(language.map(|language| format!("✓ Language: {language}")));
        lines.push(match made.commands.get("test") {
            Some(command) => format!("✓ Test command: {command}"),
            None => {
                "? No test command was found. Set `test` under [commands] in the config.".into()
            }
        });
    }
    lines.extend(
        made.skill
            .iter()
            .map(|path| format!("✓ Skill: {}", path.display())),
    );
    lines.push(format!(
        "\nGive your agent SKILL.md, then: {0} select-workflow MODE-A, and {0} current",
        program()
    ));
    let skill = made.skill.as_ref().map(|path| path.to_string_lossy());
    Ok(Reply::new(
        lines.join("\n"),
        json!({"config": made.config.to_string_lossy(), "written": made.is_new, "skill": skill}),
    ))
}

/// The user's own come first, in DevFlow's order. No file is parsed.
pub(super) fn list(session: &Session) -> Outcome {
    let assets = session.project.open()?.assets;
    let mut own = BTreeMap::new();
    for (name, path) in assets.on_disk(Kind::Workflow) {
        own.entry(name).or_insert(path.display().to_string());
    }
    let is_listed = |name: &String| {
        !own.contains_key(name) && (!devflow::is_alias() || name.starts_with("MODE-"))
    };
    let built_in = assets
        .names(Kind::Workflow)
        .into_iter()
        .filter(is_listed)
        .map(|name| (name, None));
    let all: Vec<_> = own
        .iter()
        .map(|(name, path)| (name.clone(), Some(path.as_str())))
        .chain(built_in)
        .collect();
    let selected = || {
        session
            .with(None, |ledger| Ok(ledger.standing().workflow))
            .ok()
            .flatten()
    };
    let selected = session.is_project().then(selected).flatten();
    let mut text = "Available Workflows:\n\n".to_owned();
    for ((name, path), number) in all.iter().zip(1..) {
        let mark = if Some(name) == selected.as_ref() {
            '→'
        } else {
            ' '
        };
        text += &format!(
            "{mark} {number}. {name}\n   Path: {}\n\n",
            path.unwrap_or("built in")
        );
    }
    text += &format!("Use {} select-workflow <id> to choose", program());
    let row = |(name, path): &(String, _)| json!({"id": name, "path": path, "selected": Some(name) == selected.as_ref()});
    Ok(Reply::new(
        text,
        json!({"workflows": all.iter().map(row).collect::<Value>()}),
    ))
}

pub fn validate(project: &Project, json: bool) -> u8 {
    if !project.places.devflow().join("config.toml").exists() && !project.places.project().is_dir()
    {
        let problem = Problem::new("No DevFlow configuration found.").hint("run `devflow init`");
        super::routine(problem).report(json);
        return 1;
    }
    let code = crate::cli::setup::validate(project, json);
    if code == 0 && !json {
        crate::cli::output::line("All validations passed!");
    }
    code.min(1)
}

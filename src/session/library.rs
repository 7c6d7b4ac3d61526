//! The commands and themes that come from files, and the prompts that such commands stand for.

use crate::base::{Problem, Result, msg, strings};
use crate::config::assets::{Assets, Kind};
use crate::config::prompts::Prompt;
use crate::config::role::Role;
use crate::config::skills;
use crate::config::template::Template;
use crate::config::theme::Theme;
use crate::project::Workspace;
use crate::protocol::{Event, EventSink, Library, Offer};
use crate::wizard::Wizard;
use serde_json::json;
use std::collections::BTreeSet;

const SKILL: &str = "skill:";

/// Tells the screen what the files hold now. A broken file is reported, and the rest keeps working.
pub fn publish(workspace: &Workspace, events: &EventSink) {
    let Workspace {
        assets,
        settings,
        project,
    } = workspace;
    strings::set_language(settings.language);
    let mut errors = Vec::new();
    let mut warnings = settings.warnings.clone();
    let mut offers = wizard_offers(assets, &mut errors, &mut warnings);
    for name in assets.names(Kind::Prompt) {
        match Prompt::load(assets, &name) {
            Ok(prompt) => offers.push(Offer {
                name: command_name(&name),
                description: prompt.description,
                wizard: None,
            }),
            Err(problem) => errors.push(problem),
        }
    }
    for name in users_own(assets, Kind::Role) {
        if let Err(problem) = Role::load(assets, &name) {
            errors.push(problem);
        }
    }
    for (name, skill) in skills::load(&project.places, &mut errors) {
        offers.push(Offer {
            name: format!("{SKILL}{name}"),
            description: strings::data(&skill.description),
            wizard: None,
        });
    }
    let mut theme_names = assets.names(Kind::Theme);
    theme_names.insert(settings.theme.name.clone());
    let mut themes = Vec::new();
    for name in theme_names {
        match Theme::load(assets, &name) {
            Ok(theme) => themes.push((name, theme)),
            Err(problem) => errors.push(settings.theme.blame(problem)),
        }
    }
    events.emit(Event::Library(Box::new(Library {
        offers,
        themes: themes.into_iter().collect(),
        theme: settings.theme.name.clone(),
        terminal: settings.terminal.clone(),
    })));
    for problem in &errors {
        events.error(problem);
    }
    for warning in &warnings {
        events.notice(warning);
    }
}

/// Only the user's own files can be broken, so the start is spared checking the rest.
fn users_own(assets: &Assets, kind: Kind) -> BTreeSet<String> {
    assets.on_disk(kind).map(|(name, _)| name).collect()
}

fn command_name(prompt_file: &str) -> String {
    prompt_file.replace(char::is_whitespace, "-")
}

fn wizard_offers(
    assets: &Assets,
    errors: &mut Vec<Problem>,
    warnings: &mut Vec<Problem>,
) -> Vec<Offer> {
    let to_check = users_own(assets, Kind::Wizard);
    let mut offers = Vec::new();
    for name in assets.names(Kind::Wizard) {
        let heading = if to_check.contains(&name) {
            Wizard::load(assets, &name, warnings).map(|wizard| (wizard.command, wizard.description))
        } else {
            Wizard::heading(assets, &name)
        };
        match heading {
            Ok((command, description)) => offers.push(Offer {
                name: command,
                description,
                wizard: Some(name),
            }),
            Err(problem) => errors.push(problem),
        }
    }
    // The two that most days need come first.
    offers.sort_by_key(|offer| match offer.name.as_str() {
        "dev-feat" | "dev-fix" => 0,
        name if name.starts_with("dev-") => 1,
        _ => 2,
    });
    offers
}

/// What a message stands for, if it calls a skill or a prompt file.
pub fn expand(workspace: &Workspace, message: &str) -> Result<Option<String>> {
    let Some(call) = message.strip_prefix('/') else {
        return Ok(None);
    };
    let (name, typed) = call.split_once(char::is_whitespace).unwrap_or((call, ""));
    let typed = typed.trim();
    if let Some(skill) = name.strip_prefix(SKILL) {
        return expand_skill(workspace, skill, typed).map(Some);
    }
    for file in workspace.assets.names(Kind::Prompt) {
        if command_name(&file) == name.strip_prefix(Offer::OF_FILE).unwrap_or(name) {
            return Ok(Some(Prompt::load(&workspace.assets, &file)?.fill(typed)));
        }
    }
    Ok(None)
}

fn expand_skill(workspace: &Workspace, name: &str, typed: &str) -> Result<String> {
    // Broken skills were reported when the library was published.
    let skills = skills::load(&workspace.project.places, &mut Vec::new());
    let skill = skills.get(name).ok_or_else(|| {
        Problem::new(msg!("error.none_named", noun = "skill", name = name))
            .among(name, skills.keys())
    })?;
    let folder = skill
        .file
        .as_ref()
        .and_then(|file| file.parent())
        .map(|folder| folder.to_string_lossy());
    let request = if skill.instructions.contains("$ARGUMENTS") {
        ""
    } else {
        typed
    };
    let values = json!({
        "instructions": skill.instructions.replace("$ARGUMENTS", typed),
        "folder": folder,
        "request": request,
    });
    Template::named(&workspace.assets, "skill")?.render(values)
}

//! The commands and themes that come from files, and the prompts that such commands stand for.

use super::{Ui, Workspace};
use crate::config::assets::Kind;
use crate::config::prompts::Prompt;
use crate::config::role::Role;
use crate::config::skills;
use crate::config::strings;
use crate::config::template::Template;
use crate::config::theme::Theme;
use crate::messages::{Event, Library, Offer};
use crate::problem::{Problem, Result};
use crate::wizard::Wizard;
use std::collections::BTreeSet;

const SKILL: &str = "skill:";

/// Tells the screen what the files hold now. A broken file is reported, and the rest keeps working.
pub fn publish(workspace: &Workspace, ui: &Ui) {
    let Workspace {
        assets,
        settings,
        project,
    } = workspace;
    strings::set_language(settings.language);
    let (mut errors, mut warnings, mut offers) =
        (Vec::new(), settings.warnings.clone(), Vec::new());
    // Only the user's own files can be broken, so the start is spared checking the rest.
    let own = |kind| {
        assets
            .on_disk(kind)
            .map(|(name, _)| name)
            .collect::<BTreeSet<_>>()
    };
    let own_wizards = own(Kind::Wizard);
    for name in assets.names(Kind::Wizard) {
        let heading = match own_wizards.contains(&name) {
            true => Wizard::load(assets, &name, &mut warnings)
                .map(|wizard| (wizard.command, wizard.description)),
            false => Wizard::heading(assets, &name),
        };
        let heading = heading.map_err(|problem| errors.push(problem));
        offers.extend(heading.map(|(command, description)| Offer {
            name: command,
            description,
            wizard: Some(name),
        }));
    }
    // The two that most days need come first.
    offers.sort_by_key(|offer| {
        (
            !["dev-feat", "dev-fix"].contains(&offer.name.as_str()),
            !offer.name.starts_with("dev-"),
        )
    });
    for name in assets.names(Kind::Prompt) {
        let prompt = Prompt::load(assets, &name).map_err(|problem| errors.push(problem));
        offers.extend(prompt.map(|prompt| Offer {
            name: name.replace(char::is_whitespace, "-"),
            description: prompt.description,
            wizard: None,
        }));
    }
    errors.extend(
        own(Kind::Role)
            .iter()
            .filter_map(|name| Role::load(assets, name).err()),
    );
    let skills = skills::load(&project.places, &mut errors).into_iter();
    offers.extend(skills.map(|(name, skill)| Offer {
        name: format!("{SKILL}{name}"),
        description: strings::data(&skill.description),
        wizard: None,
    }));
    let mut names = assets.names(Kind::Theme);
    names.insert(settings.theme.name.clone());
    let load = |name: String| {
        Theme::load(assets, &name)
            .map_err(|problem| errors.push(settings.theme.blame(problem)))
            .ok()
            .map(|theme| (name, theme))
    };
    let themes = names.into_iter().filter_map(load).collect();
    ui.emit(Event::Library(Box::new(Library {
        offers,
        themes,
        theme: settings.theme.name.clone(),
        terminal: settings.terminal.clone(),
    })));
    errors.iter().for_each(|problem| ui.error(problem));
    warnings.iter().for_each(|warning| ui.notice(warning));
}

/// What a message stands for, if it calls a skill or a prompt file.
pub fn expand(workspace: &Workspace, message: &str) -> Result<Option<String>> {
    let Some(call) = message.strip_prefix('/') else {
        return Ok(None);
    };
    let (name, typed) = call
        .split_once(char::is_whitespace)
        .map_or((call, ""), |(name, typed)| (name, typed.trim()));
    let Some(name) = name.strip_prefix(SKILL) else {
        let file = workspace
            .assets
            .names(Kind::Prompt)
            .into_iter()
            .find(|file| file.replace(char::is_whitespace, "-") == name);
        return file
            .map(|file| Ok(Prompt::load(&workspace.assets, &file)?.fill(typed)))
            .transpose();
    };
    let skills = skills::load(&workspace.project.places, &mut Vec::new());
    let skill = skills.get(name).ok_or_else(|| {
        Problem::new(format!("there is no skill named `{name}`")).among(name, skills.keys())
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
    let values = serde_json::json!({"instructions": skill.instructions.replace("$ARGUMENTS", typed), "folder": folder, "request": request});
    Template::named(&workspace.assets, "skill")?
        .render(values)
        .map(Some)
}

//! Setting a project up for an outside agent.

use super::state::quoted;
use crate::config::assets::Asset;
use crate::config::{Commands, Places, detect};
use crate::problem::Result;
use crate::sys::files;
use crate::workflow::inspect;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use toml_edit::{Item, Table};

pub const LANGUAGES: [&str; 7] = [
    "python",
    "javascript",
    "typescript",
    "go",
    "rust",
    "dotnet",
    "other",
];

#[derive(Deserialize)]
struct Preset {
    run: String,
    #[serde(rename = "if")]
    needs: Option<String>,
    has: Option<String>,
}

pub struct Initialised {
    pub config: PathBuf,
    /// False if there was a config, and it was left alone.
    pub is_new: bool,
    pub commands: Commands,
    pub skill: Option<PathBuf>,
}

fn commands(places: &Places, language: Option<&str>) -> Commands {
    let mut presets: BTreeMap<String, BTreeMap<String, Preset>> =
        toml::from_str(include_str!("../../assets/devflow/languages.toml"))
            .expect("the presets are tested");
    let Some(preset) =
        language.and_then(|name| presets.remove(&name.replace("typescript", "javascript")))
    else {
        return detect::commands(&places.root);
    };
    let applies = |Preset { needs, has, .. }: &Preset| {
        needs
            .as_ref()
            .is_none_or(|path| inspect(&places.root, path, false, has.as_deref()).is_ok())
    };
    preset
        .into_iter()
        .filter(|(_, command)| applies(command))
        .map(|(name, command)| (name, command.run))
        .collect()
}

/// With `force`, the config's name, language and commands are written again. Its other keys, and a skill, always stay.
pub fn run(
    places: &Places,
    name: &str,
    language: Option<&str>,
    force: bool,
) -> Result<Initialised> {
    let for_devflow = super::is_alias() || super::is_project(places);
    let folder = if for_devflow {
        places.devflow()
    } else {
        places.project()
    };
    let config = folder.join("config.toml");
    let (is_new, mut commands) = (force || !config.exists(), commands(places, language));
    if is_new {
        let old = config.exists().then(|| Asset::read(&config)).transpose()?;
        let mut document = old
            .map(|asset| super::state::parse(&asset))
            .transpose()?
            .unwrap_or_default();
        let mut set = |table: &str, key: &str, text: &str| {
            if !document.get(table).is_some_and(Item::is_table_like) {
                document[table] = Item::Table(Table::new());
            }
            document[table][key] = Item::Value(quoted(text));
        };
        if for_devflow {
            // DevFlow stops at a command that it does not know.
            commands.remove("bench");
            set("project", "name", name);
            set("project", "language", language.unwrap_or("other"));
        }
        commands
            .iter()
            .for_each(|(name, command)| set("commands", name, command));
        files::rewrite(&config, &document.to_string())?;
        files::create_dir(&folder.join("workflows"))?;
    }
    let skill = Some(places.root.join("SKILL.md")).filter(|path| !path.exists());
    let value = |slot: &str| {
        Some(
            if slot == "name" {
                name
            } else {
                super::program()
            }
            .to_owned(),
        )
    };
    let text = crate::text::fill(include_str!("../../assets/devflow/skill.md"), value);
    skill
        .iter()
        .try_for_each(|path| files::replace(path, text.as_bytes()))?;
    Ok(Initialised {
        config,
        is_new,
        commands,
        skill,
    })
}

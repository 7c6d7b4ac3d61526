//! Setting a project up for an outside agent.

use super::{layout, state};
use crate::base::{Message, Result, text};
use crate::check;
use crate::config::{Commands, Places, detect, program};
use crate::project::Project;
use crate::sys::files;
use crate::undo::links;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use toml_edit::{DocumentMut, Item, Table};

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
    /// Names the copy of the config that it has replaced.
    pub saved: Option<Message>,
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
            .is_none_or(|path| check::judge_file(&places.root, path, has.as_deref()).has_passed())
    };
    preset
        .into_iter()
        .filter(|(_, command)| applies(command))
        .map(|(name, command)| (name, command.run))
        .collect()
}

/// With `force`, the config's name, language and commands are written again. Its other keys, and a skill, always stay.
pub fn run(
    project: &Project,
    name: &str,
    language: Option<&str>,
    force: bool,
) -> Result<Initialised> {
    let places = &project.places;
    let for_devflow = program::is_alias() || layout::is_project(places);
    let folder = if for_devflow {
        places.devflow()
    } else {
        places.project()
    };
    let config = folder.join("config.toml");
    let is_new = force || !config.exists();
    let mut commands = commands(places, language);
    let mut saved = None;
    if is_new {
        links::refuse_way_out(&places.root, &config)?;
        let mut document = state::read_or_empty(&config)?;
        let earlier = document.to_string();
        if for_devflow {
            // DevFlow stops at a command that it does not know.
            commands.remove("bench");
            set(&mut document, "project", "name", name);
            set(
                &mut document,
                "project",
                "language",
                language.unwrap_or("other"),
            );
        }
        for (name, command) in &commands {
            set(&mut document, "commands", name, command);
        }
        if !earlier.is_empty() && document.to_string() != earlier {
            saved = Some(project.set_aside(&config)?);
        }
        files::rewrite(&config, &document.to_string())?;
        files::create_dir(&folder.join("workflows"))?;
    }
    let skill = write_skill(places, name)?;
    Ok(Initialised {
        config,
        is_new,
        saved,
        commands,
        skill,
    })
}

fn set(document: &mut DocumentMut, table: &str, key: &str, text: &str) {
    if !document.get(table).is_some_and(Item::is_table_like) {
        document[table] = Item::Table(Table::new());
    }
    document[table][key] = Item::Value(state::quoted(text));
}

/// Gives its path, unless there was a skill already.
fn write_skill(places: &Places, project_name: &str) -> Result<Option<PathBuf>> {
    let path = places.root.join("SKILL.md");
    if path.symlink_metadata().is_ok() {
        return Ok(None);
    }
    let skill = text::fill(
        include_str!("../../assets/devflow/skill.md"),
        |slot| match slot {
            "name" => Some(project_name.to_owned()),
            _ => Some(program::name().to_owned()),
        },
    );
    files::replace(&path, skill.as_bytes())?;
    Ok(Some(path))
}

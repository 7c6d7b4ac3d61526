//! Skills: folders with a `SKILL.md`, in devdeck's own places and in those of other agents.

use super::Places;
use super::assets::{self, Asset};
use super::front_matter::Markdown;
use super::reach;
use crate::base::{Problem, Result, msg};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone)]
pub struct Skill {
    pub description: String,
    pub instructions: String,
    /// Absent for a built-in one.
    pub file: Option<PathBuf>,
    /// A model may take it up without being told to.
    pub is_offered: bool,
}

fn parse(asset: &Asset, folder: &str, file: Option<PathBuf>) -> Result<(String, Skill)> {
    let text = Markdown::parse(asset)?;
    let no_description = || {
        Problem::new(msg!("error.skill_has_no_description"))
            .at(&asset.origin, 1)
            .hint(msg!("hint.add_description"))
    };
    let name = text
        .text("name")
        .unwrap_or_else(|| folder.to_owned())
        .replace(char::is_whitespace, "-");
    let is_offered = !text
        .text("disable-model-invocation")
        .is_some_and(|value| value.eq_ignore_ascii_case("true"));
    Ok((
        name,
        Skill {
            description: text.text("description").ok_or_else(no_description)?,
            instructions: text.body,
            file,
            is_offered,
        },
    ))
}

/// The first with a name wins: the project's, then the user's, then the built-in ones. A broken one
/// goes to `problems`.
pub fn load(places: &Places, problems: &mut Vec<Problem>) -> BTreeMap<String, Skill> {
    let mut files = skill_files(places);
    files.retain(|file| reach::allows(places, file));
    let on_disk = files.iter().map(|file| read(file));
    let built_in = assets::built_in_skills().map(|asset| parse(&asset, "", None));
    let mut skills = BTreeMap::new();
    for skill in on_disk.chain(built_in) {
        match skill {
            Ok((name, skill)) => {
                skills.entry(name).or_insert(skill);
            }
            Err(problem) => problems.push(problem),
        }
    }
    skills
}

pub(super) fn skill_files(places: &Places) -> Vec<PathBuf> {
    let mut folders =
        Vec::from([".devdeck", ".agents", ".claude", ".pi"].map(|folder| places.root.join(folder)));
    folders.extend(places.user.clone());
    if let Some(home) = &places.home {
        folders.extend([".agents", ".claude", ".pi/agent"].map(|folder| home.join(folder)));
    }
    folders
        .iter()
        .flat_map(|folder| assets::files_under(&folder.join("skills"), 3))
        .filter(|file| {
            file.file_name()
                .is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"))
        })
        .collect()
}

fn read(file: &Path) -> Result<(String, Skill)> {
    let folder = file.parent().and_then(Path::file_name).unwrap_or_default();
    parse(
        &Asset::read(file)?,
        &folder.to_string_lossy(),
        Some(file.to_owned()),
    )
}

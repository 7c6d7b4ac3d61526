//! Skills: folders with a `SKILL.md`, in devdeck's own places and in those of other agents.

use super::Places;
use super::assets::{self, Asset};
use super::front_matter::Markdown;
use crate::problem::{Problem, Result};
use std::collections::BTreeMap;
use std::path::PathBuf;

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
        Problem::new("the skill has no description")
            .at(&asset.origin, 1)
            .hint("add a `description:` line between two `---` lines at the top")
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

/// The first with a name wins: the project's, then the user's, then the built-in ones. A broken one goes to `problems`.
pub fn load(places: &Places, problems: &mut Vec<Problem>) -> BTreeMap<String, Skill> {
    let of_project =
        [".devdeck", ".agents", ".claude", ".pi"].map(|folder| places.root.join(folder));
    let of_user = places
        .home
        .iter()
        .flat_map(|home| [".agents", ".claude", ".pi/agent"].map(|folder| home.join(folder)));
    let folders = of_project
        .into_iter()
        .chain(places.user.clone())
        .chain(of_user);
    let files = folders.flat_map(|folder| assets::files_under(&folder.join("skills"), 3));
    let on_disk = files
        .filter(|file| {
            file.file_name()
                .is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"))
        })
        .map(|file| {
            let folder = file
                .parent()
                .and_then(|folder| folder.file_name())
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            parse(&Asset::read(&file)?, &folder, Some(file))
        });
    let mut skills = BTreeMap::new();
    for skill in on_disk.chain(assets::built_in_skills().map(|asset| parse(&asset, "", None))) {
        match skill {
            Ok((name, skill)) => drop(skills.entry(name).or_insert(skill)),
            Err(problem) => problems.push(problem),
        }
    }
    skills
}

//! The system prompt: the agent's own, the skills that it may read, then the user's and the project's instructions.

use super::Home;
use super::history::Opening;
use crate::config::assets::Assets;
use crate::config::template::Template;
use crate::config::{instructions, skills};
use crate::problem::{Problem, Result};
use crate::provider::ToolSpec;
use crate::sys::files::{self, MIB};
use serde_json::json;
use std::path::{Path, PathBuf};

/// Files go from the general to the particular. One that cannot be read is left out, with a notice.
pub fn opening(
    home: &Home,
    folder: PathBuf,
    tools: Vec<ToolSpec>,
    notices: &mut Vec<String>,
) -> Result<Opening> {
    let places = &home.places;
    let mut left_out =
        |problem: Problem| notices.push(format!("Left out of the instructions: {problem}"));
    let mut nested: Vec<&Path> = folder
        .ancestors()
        .take_while(|inner| inner.starts_with(&places.root))
        .collect();
    nested.reverse();
    let guides = places
        .user
        .as_deref()
        .into_iter()
        .chain(nested)
        .filter_map(|folder| instructions::find(folder, &["AGENTS.md", "CLAUDE.md"]));
    let mut texts: Vec<_> = guides
        .map(|path| (path.display().to_string(), files::read_text(&path, MIB)))
        .collect();
    texts.push((
        "the developer".to_owned(),
        instructions::standing(places, &home.settings),
    ));
    let read = |(path, text): (String, Result<String>)| {
        text.map_err(&mut left_out)
            .ok()
            .filter(|text| !text.trim().is_empty())
            .map(|text| json!({"path": path, "text": text.trim()}))
    };
    let texts: Vec<_> = texts.into_iter().filter_map(read).collect();
    let offered = skills::load(places, &mut Vec::new())
        .into_values()
        .filter(|skill| skill.is_offered);
    let skills: String = offered
        .filter_map(|skill| {
            Some(format!(
                "- {}: {}\n",
                skill.file?.display(),
                crate::text::head(&skill.description, 1024)
            ))
        })
        .collect();
    let values = json!({"folder": folder.to_string_lossy(), "shell": home.settings.shell.name(), "skills": skills.trim_end(), "instructions": texts});
    let system = home
        .settings
        .secrets()
        .hide(Template::named(&Assets::new(places), "agent")?.render(values)?);
    Ok(Opening {
        folder,
        system,
        skills_bytes: skills.len(),
        tools,
    })
}

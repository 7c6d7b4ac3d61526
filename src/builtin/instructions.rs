//! The system prompt: the agent's own, the skills that it may read, then the user's and the
//! project's instructions.

use super::history::Opening;
use super::home::Home;
use crate::base::{Result, text};
use crate::config::assets::Assets;
use crate::config::template::Template;
use crate::config::{Places, instructions, reach, skills};
use crate::provider::ToolSpec;
use crate::sys::files::{self, MIB};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// What opens every request of a new conversation. `notices` gets what had to be left out.
pub fn opening(
    home: &Home,
    folder: PathBuf,
    tools: Vec<ToolSpec>,
    notices: &mut Vec<String>,
) -> Result<Opening> {
    let instructions = user_instructions(home, &folder, notices);
    let skills = skill_list(&home.places);
    let values = json!({
        "folder": folder.to_string_lossy(),
        "shell": home.settings.shell.name(),
        "skills": skills.trim_end(),
        "instructions": instructions,
    });
    let system = Template::named(&Assets::new(&home.places), "agent")?.render(values)?;
    Ok(Opening {
        folder,
        system: home.settings.secrets().hide(system),
        skills_bytes: skills.len(),
        tools,
    })
}

/// Files go from the general to the particular. One that cannot be read is left out, with a notice.
fn user_instructions(home: &Home, folder: &Path, notices: &mut Vec<String>) -> Vec<Value> {
    let places = &home.places;
    let mut folders: Vec<&Path> = folder
        .ancestors()
        .take_while(|inner| inner.starts_with(&places.root))
        .collect();
    folders.extend(places.user.as_deref());
    folders.reverse();
    let mut sources = Vec::new();
    for folder in folders {
        if let Some(path) = instructions::find(folder, instructions::FOR_AGENTS) {
            let text = reach::require(places, &path).and_then(|()| files::read_text(&path, MIB));
            sources.push((path.display().to_string(), text));
        }
    }
    sources.push((
        "the developer".to_owned(),
        instructions::for_every_agent(places, &home.settings),
    ));
    let mut texts = Vec::new();
    for (path, text) in sources {
        match text {
            Ok(text) if text.trim().is_empty() => {}
            Ok(text) => texts.push(json!({"path": path, "text": text.trim()})),
            Err(problem) => notices.push(format!("Left out of the instructions: {problem}")),
        }
    }
    texts
}

/// A line for each skill that the model may read.
fn skill_list(places: &Places) -> String {
    let mut problems = Vec::new();
    let skills = skills::load(places, &mut problems);
    if !problems.is_empty() {
        // The agent works without them, and validating the project names each one.
        tracing::warn!(
            count = problems.len(),
            "left out skills that cannot be read"
        );
    }
    let mut list = String::new();
    for skill in skills.into_values() {
        if skill.is_offered
            && let Some(file) = skill.file
        {
            list += &format!(
                "- {}: {}\n",
                file.display(),
                text::head(&skill.description, 1024)
            );
        }
    }
    list
}

//! The system prompt: the agent's own, the skills that it may read, then the user's and the
//! project's instructions.

use super::history::Opening;
use super::home::Home;
use crate::base::{Result, text};
use crate::config::agents_md::Gathered;
use crate::config::assets::Assets;
use crate::config::template::Template;
use crate::config::{Places, instructions, skills};
use crate::provider::{Message, ToolSpec};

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
    let Gathered {
        mut texts,
        problems,
        ..
    } = Gathered::for_session(places, folder);
    let mut left_out = problems;
    match instructions::for_every_agent(places, &home.settings) {
        Ok(text) => texts.push(("the developer".into(), text)),
        Err(problem) => left_out.push(problem),
    }
    notices.extend(
        left_out
            .iter()
            .map(|problem| format!("Left out of the instructions: {problem}")),
    );
    texts.retain(|(_, text)| !text.trim().is_empty());
    let entry = |(path, text): &(PathBuf, String)| json!({"path": path.to_string_lossy(), "text": text.trim()});
    texts.iter().map(entry).collect()
}

/// The instructions of the folders between the session's and `path`, unless `history` has them. They
/// go with a call's result, which leaves the provider's cache whole.
pub fn on_the_way(home: &Home, session: &Path, path: &Path, history: &[Message]) -> String {
    let Ok(path) = path.canonicalize() else {
        return String::new();
    };
    let between = path
        .ancestors()
        .take_while(|folder| folder.starts_with(session) && *folder != session);
    let mut gathered = Gathered::default();
    for folder in Vec::from_iter(between).into_iter().rev() {
        gathered.add_folder(&home.places, folder);
    }
    let mut added = String::new();
    for (file, text) in gathered.texts {
        let heading = format!(
            "# The developer's instructions for this folder, from {}",
            file.display()
        );
        let has_it = |message: &Message| matches!(message, Message::Tool(outcome) if outcome.text.contains(&heading));
        if !history.iter().any(has_it) {
            added += &format!("\n\n{heading}\n\n{}", text.trim());
        }
    }
    home.settings.secrets().hide(added)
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

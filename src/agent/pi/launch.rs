//! pi's command line, and the extension that it loads.

use crate::agent::definition::{Agent, SavedConversation};
use crate::base::{Problem, Result};
use crate::sys::process::Launch;
use serde_json::json;
use std::path::Path;

const EXTENSION: &str = include_str!("../../../assets/pi/devdeck.ts");
/// With any of these in the user's command, they have chosen where pi saves.
const SESSION_FLAGS: [&str; 5] = [
    "--no-session",
    "--session",
    "--session-id",
    "--session-dir",
    "--continue",
];

pub fn prepare(agent: &Agent, launch: &mut Launch, scratch: &Path) -> Result<()> {
    let extension = scratch.join("devdeck.ts");
    std::fs::write(&extension, EXTENSION)
        .map_err(|error| Problem::io("io.write", &extension, &error))?;
    launch.env.insert(
        "DEVDECK_RELAY".into(),
        json!(agent.relay.as_deref().unwrap_or_default()).to_string(),
    );
    let given = |flags: &[&str]| {
        agent
            .spec
            .command
            .iter()
            .any(|word| flags.contains(&word.as_str()))
    };
    let mut add = |words: &[&str]| {
        launch
            .command
            .extend(words.iter().map(|word| (*word).to_owned()));
    };
    if !given(&["--mode"]) {
        add(&["--mode", "rpc"]);
    }
    if !given(&SESSION_FLAGS) {
        match &agent.memory {
            None => add(&["--no-session"]),
            Some(SavedConversation { folder, earlier }) => {
                let id = earlier
                    .clone()
                    .unwrap_or_else(|| format!("{:016x}", fastrand::u64(..)));
                add(&[
                    "--session-dir",
                    &folder.to_string_lossy(),
                    "--session-id",
                    &id,
                ]);
            }
        }
    }
    add(&["--extension", &extension.to_string_lossy()]);
    if let Some(model) = &agent.model_choice.model {
        add(&["--model", model]);
    }
    if let Some(level) = &agent.model_choice.thinking {
        add(&["--thinking", level]);
    }
    Ok(())
}

//! Whether Gemini CLI trusts a project. Where it does not, it leaves out MCP servers and `GEMINI.md`
//! without a word.

use super::Places;
use crate::sys::files::{self, MIB};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// `env` is what the agent gets on top of devdeck's own environment.
pub fn trusts_project(places: &Places, env: &BTreeMap<String, String>) -> bool {
    let variable = |name: &str| env.get(name).cloned().or_else(|| std::env::var(name).ok());
    let own_file = |name: &str| {
        places
            .home
            .as_ref()
            .map(|home| home.join(".gemini").join(name))
    };
    let is_off = read(own_file("settings.json"))["security"]["folderTrust"]["enabled"] == false;
    if is_off || variable("GEMINI_CLI_TRUST_WORKSPACE").is_some_and(|value| value == "true") {
        return true;
    }
    let file = variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map(PathBuf::from);
    let rules = read(file.or(own_file("trustedFolders.json")));
    let applies = |(folder, level): &(&String, &Value)| {
        let folder = Path::new(folder);
        let reach = folder
            .parent()
            .filter(|_| *level == "TRUST_PARENT")
            .unwrap_or(folder);
        places.root.starts_with(reach)
    };
    let applying = rules.as_object().into_iter().flatten().filter(applies);
    let nearest = applying.max_by_key(|(folder, _)| folder.len());
    nearest.is_some_and(|(_, level)| level != "DO_NOT_TRUST")
}

/// A file that is missing or broken says nothing.
fn read(file: Option<PathBuf>) -> Value {
    let text = file.and_then(|file| files::read_text_if_possible(&file, MIB));
    jsonc_parser::parse_to_serde_value(&text.unwrap_or_default(), &Default::default())
        .unwrap_or_default()
}

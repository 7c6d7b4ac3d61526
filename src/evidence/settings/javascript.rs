//! npm's scripts, and the configs of Jest, Vitest, Mocha and AVA.

use super::common::{
    Settings, chooses, choosing, entries, parsed_or_empty, squeezed, used_by, words,
};
use crate::evidence::names::Language;
use crate::evidence::tokens::{self, Token};

const SCRIPT_RUNNERS: [&str; 8] = [
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "run-s",
    "run-p",
    "npm-run-all",
    "concurrently",
];

pub fn package(text: &str, command: &str) -> Settings {
    let package = parsed_or_empty(serde_json::from_str(text));
    let scripts: Settings = entries(&package["scripts"])
        .map(|(name, script)| (name.clone(), squeezed(script.as_str().unwrap_or_default())))
        .collect();
    // Only a script that runs scripts names others: `eslint test` does not mean the script `test`.
    let mut links = scripts.clone();
    for script in links.values_mut() {
        if !words(script).any(|word| SCRIPT_RUNNERS.contains(&word)) {
            script.clear();
        }
    }
    let mut settings = Settings::new();
    let first = words(command).chain(["test", "pretest", "posttest"]);
    for name in used_by(first, &links).keys() {
        settings.insert(format!("scripts.{name}"), scripts[name].clone());
    }
    for tool in ["jest", "mocha", "ava"] {
        settings.extend(choosing(tool, &package[tool]));
    }
    settings
}

pub fn npmrc(text: &str) -> Settings {
    let mut settings = Settings::new();
    for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
        if ["script-shell", "node-options", "if-present"].contains(&name.trim()) {
            settings.insert(name.trim().to_owned(), squeezed(value));
        }
    }
    settings
}

pub fn runner_config(text: &str) -> Settings {
    let mut settings = Settings::new();
    let only_builds = text.contains("vite") && !text.contains("test:");
    if only_builds {
        return settings;
    }
    // JSON and simple YAML read as JavaScript too, once they are an expression.
    let text = if text.trim_start().starts_with('{') {
        format!("({text})")
    } else {
        text.to_owned()
    };
    let Some(tree) = Language::TypeScript.parse(&text) else {
        return settings;
    };
    let tokens = tokens::of(tree.root_node(), &text);
    let mut rest = &tokens[..];
    while let [name, colon, after @ ..] = rest {
        let name = name.text.trim_start_matches('"');
        let is_key = colon.text == ":";
        if is_key && name.contains("coverage") {
            rest = &after[value_length(after)..];
        } else if is_key && chooses(name) {
            let (value, after) = after.split_at(value_length(after));
            let value: Vec<&str> = tokens::texts(value).collect();
            settings
                .entry(name.to_owned())
                .or_default()
                .push_str(&value.join(" "));
            rest = after;
        } else {
            rest = &rest[1..];
        }
    }
    settings
}

/// How many tokens come before the next key, or the end of the object.
fn value_length(tokens: &[Token]) -> usize {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        let is_key = depth == 0 && tokens.get(at + 1).is_some_and(|next| next.text == ":");
        depth += token.nesting();
        if is_key || depth < 0 {
            return at;
        }
    }
    tokens.len()
}

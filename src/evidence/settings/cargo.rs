//! Which of a Rust package's targets are tested, and what runs them.

use super::common::{Settings, entries, parsed_or_empty};
use serde_json::Value;

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// `true` is what Cargo assumes, so it is the same as no value.
fn insert(settings: &mut Settings, name: String, value: &Value) {
    if !value.is_null() && *value != true {
        settings.insert(name, value.to_string());
    }
}

fn insert_target(settings: &mut Settings, label: &str, target: &Value) {
    for key in ["test", "doctest", "harness"] {
        insert(settings, format!("{label}.{key}"), &target[key]);
    }
}

fn label(kind: &str, target: &Value) -> String {
    match target["name"].as_str() {
        Some(name) => format!("{kind} {name}"),
        None => kind.to_owned(),
    }
}

pub fn manifest(text: &str) -> Settings {
    let file = parsed_or_empty(toml::from_str(text));
    let mut settings = Settings::new();
    for (table, key) in [("package", "autotests"), ("workspace", "default-members")] {
        insert(&mut settings, format!("{table}.{key}"), &file[table][key]);
    }
    for member in items(&file["workspace"]["members"]) {
        let name = member.as_str().unwrap_or_default();
        insert(&mut settings, format!("members {name}"), member);
    }
    insert_target(&mut settings, "lib", &file["lib"]);
    for target in items(&file["bin"]) {
        insert_target(&mut settings, &label("bin", target), target);
    }
    for target in items(&file["test"]) {
        let label = label("test", target);
        insert_target(&mut settings, &label, target);
        let features = &target["required-features"];
        insert(
            &mut settings,
            format!("{label}.required-features"),
            features,
        );
        // Only the tests that are listed run then.
        if file["package"]["autotests"] == false {
            insert(&mut settings, format!("members {label}"), &target["name"]);
        }
    }
    settings
}

/// Cargo's own config, or nextest's.
pub fn config(text: &str) -> Settings {
    let file = parsed_or_empty(toml::from_str(text));
    let mut settings = Settings::new();
    for (name, table) in entries(&file["target"]).chain(entries(&file["profile"])) {
        for key in ["runner", "default-filter"] {
            if !table[key].is_null() {
                settings.insert(format!("{name}.{key}"), table[key].to_string());
            }
        }
    }
    settings
}

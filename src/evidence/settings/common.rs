//! What the readers of all kinds of settings share.

use serde_json::Value;
use std::collections::BTreeMap;

/// By name, each in a form that formatting does not change.
pub type Settings = BTreeMap<String, String>;

/// Words in the names of options that choose tests or replace what they test. Others, such as
/// coverage, decide nothing.
const CHOOSING: [&str; 22] = [
    "testmatch",
    "testregex",
    "testpath",
    "testname",
    "include",
    "exclude",
    "ignore",
    "roots",
    "projects",
    "passwithnotests",
    "setup",
    "mapper",
    "automock",
    "runner",
    "addopts",
    "python_",
    "norecursedirs",
    "spec",
    "grep",
    "require",
    "filter",
    "transform",
];

pub fn chooses(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_harmless = ["coverage", "filterwarnings", "watch", "transformignore"]
        .iter()
        .any(|word| name.contains(word));
    !is_harmless
        && (CHOOSING.iter().any(|word| name.contains(word))
            || ["dir", "root", "alias", "files", "invert"].contains(&&*name))
}

pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_-:./".contains(c))
        .filter(|word| !word.is_empty())
}

/// The entries that `first` names, and those that they name in turn.
pub fn used_by<'a>(first: impl Iterator<Item = &'a str>, entries: &'a Settings) -> Settings {
    let mut used = Settings::new();
    let mut pending: Vec<&str> = first.collect();
    while let Some(name) = pending.pop() {
        let name = name.trim_start_matches("npm:");
        if let Some(text) = entries.get(name)
            && !used.contains_key(name)
        {
            used.insert(name.to_owned(), text.clone());
            pending.extend(words(text));
        }
    }
    used
}

/// The keys and values of `table`. Anything else has none.
pub fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

/// The options of `table` that choose tests.
pub fn choosing(prefix: &str, table: &Value) -> Settings {
    entries(table)
        .filter(|(name, _)| chooses(name))
        .map(|(name, value)| (format!("{prefix}.{name}"), value.to_string()))
        .collect()
}

/// A file that does not parse has no settings, so each one that it had shows as changed.
pub fn parsed_or_empty<E>(parsed: Result<Value, E>) -> Value {
    parsed.unwrap_or_else(|_| {
        tracing::debug!("a file of test settings is absent or does not parse");
        Value::Null
    })
}

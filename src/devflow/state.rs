//! `state.toml`: one flat table that DevFlow's engine and its user share.

use crate::base::{Message, Result, msg, text};
use crate::config::Places;
use crate::config::assets::Asset;
use crate::workflow::{DevflowState, Tally};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use toml_edit::{DocumentMut, Item, Value};

pub const WORKFLOW: &str = "current_workflow";
pub const STEP: &str = "current_step";
pub const HISTORY: &str = "step_history";
pub const APPROVALS: &str = "approved_items";
pub const TASKS: &str = "tasks";

pub fn path(places: &Places) -> PathBuf {
    places.devflow().join("state.toml")
}

pub fn parse(asset: &Asset) -> Result<DocumentMut> {
    asset.text.parse().map_err(|error: toml_edit::TomlError| {
        asset
            .problem(
                error.span().map_or(0, |span| span.start),
                Message::literal(error.message().trim()),
            )
            .hint(msg!("hint.correct_state_line"))
    })
}

/// A missing file is an empty document.
pub(super) fn read_or_empty(path: &Path) -> Result<DocumentMut> {
    if !path.exists() {
        return Ok(DocumentMut::new());
    }
    parse(&Asset::read(path)?)
}

/// As Python prints it, since that is what DevFlow's prompts and gates got.
pub fn shown(value: &Value) -> String {
    let inner = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| shown(value), |text| format!("'{text}'"))
    };
    match value {
        Value::String(text) => text.value().clone(),
        Value::Boolean(flag) => if *flag.value() { "True" } else { "False" }.to_owned(),
        Value::Integer(number) => number.value().to_string(),
        Value::Float(number) => format!("{:?}", number.value()),
        Value::Datetime(moment) => moment.value().to_string(),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(inner).collect::<Vec<_>>().join(", ")
        ),
        Value::InlineTable(table) => {
            let pairs: Vec<_> = table
                .iter()
                .map(|(key, value)| format!("'{key}': {}", inner(value)))
                .collect();
            format!("{{{}}}", pairs.join(", "))
        }
    }
}

/// A string in double quotes on one line, the form that DevFlow's parser reads best.
pub fn quoted(text: &str) -> Value {
    // The few JSON strings that are no TOML get the library's own quoting.
    serde_json::Value::from(text)
        .to_string()
        .parse()
        .unwrap_or_else(|_| text.into())
}

/// The type that DevFlow's `set` would give `text`, unless that would change it, as it does `007` and `1.10`.
fn typed(name: &str, text: &str) -> Value {
    let is_text = name.ends_with("_command") || name == DevflowState::RUN_ID;
    let keeps_it = |value: &Value| match value {
        Value::Boolean(_) => true,
        Value::Integer(_) | Value::Float(_) => shown(value) == text,
        _ => text == "[]" || text == "{}",
    };
    match text.to_lowercase().parse() {
        Ok(value) if !is_text && keeps_it(&value) => value,
        _ => quoted(text),
    }
}

/// Every key but the tasks. Any key may hold any type.
fn values(document: &DocumentMut) -> BTreeMap<String, Value> {
    let mut values = BTreeMap::new();
    for (key, item) in document.iter() {
        let is_tasks = key == TASKS && item.is_array_of_tables();
        if !is_tasks && let Ok(value) = item.clone().into_value() {
            values.insert(key.to_owned(), value);
        }
    }
    values
}

fn non_empty(value: &Value) -> Option<String> {
    Some(shown(value)).filter(|text| !text.is_empty())
}

/// A single value counts as a list of one.
fn list(value: &Value) -> Vec<String> {
    match value.as_array() {
        Some(items) => items.iter().map(shown).collect(),
        None => Vec::from_iter(non_empty(value)),
    }
}

pub fn read(document: &DocumentMut) -> DevflowState {
    let mut state = DevflowState::default();
    for (key, value) in values(document) {
        if let Some(step) = key.strip_suffix(Tally::COUNT_SUFFIX)
            && let Some(count) = value.as_integer()
        {
            if count > 0 {
                let count = u32::try_from(count).unwrap_or(u32::MAX);
                state.tally.failures.insert(step.to_owned(), count);
            }
            continue;
        }
        match key.as_str() {
            WORKFLOW => state.workflow = non_empty(&value),
            STEP => state.step = non_empty(&value),
            HISTORY => state.tally.history = list(&value),
            APPROVALS => state.tally.approvals = list(&value),
            DevflowState::RUN_ID if non_empty(&value).is_none() => {}
            _ => {
                state.variables.insert(key, shown(&value));
            }
        }
    }
    state
}

/// Makes `document` say what `devflow_state` does. Its comments, its tasks and the types of unchanged values stay.
pub fn update(document: &mut DocumentMut, devflow_state: &DevflowState) {
    let DevflowState {
        workflow,
        step,
        tally,
        variables,
    } = devflow_state;
    let old = values(document);
    let mut new: BTreeMap<String, Value> = BTreeMap::new();
    for (name, text) in variables {
        let unchanged = old.get(name).filter(|value| shown(value) == *text);
        new.insert(
            name.clone(),
            unchanged.cloned().unwrap_or_else(|| typed(name, text)),
        );
    }
    for (key, text) in [(WORKFLOW, workflow), (STEP, step)] {
        if let Some(text) = text {
            new.insert(key.into(), quoted(text));
        }
    }
    for (key, items) in [(HISTORY, &tally.history), (APPROVALS, &tally.approvals)] {
        if !items.is_empty() || old.contains_key(key) {
            new.insert(key.into(), items.iter().map(|item| quoted(item)).collect());
        }
    }
    for (step, count) in &tally.failures {
        let key = format!("{step}{}", Tally::COUNT_SUFFIX);
        new.insert(key, i64::from(*count).into());
    }

    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        remove_but_for_comments(document, key);
    }
    for (key, mut value) in new {
        let was = old.get(&key);
        if was.is_none_or(|was| (was.type_name(), shown(was)) != (value.type_name(), shown(&value)))
        {
            *value.decor_mut() = was.map(|was| was.decor().clone()).unwrap_or_default();
            document[&key] = Item::Value(value);
        }
    }
}

/// The comments above and beside the key move to the end of the file.
fn remove_but_for_comments(document: &mut DocumentMut, key: &str) {
    let Some((key, item)) = document.remove_entry(key) else {
        return;
    };
    let above = key.leaf_decor().prefix();
    let beside = item.as_value().and_then(|value| value.decor().suffix());
    let mut end = document.trailing().as_str().unwrap_or_default().to_owned();
    for comment in [above, beside].into_iter().flatten() {
        let comment = comment.as_str().unwrap_or_default().trim();
        if !comment.is_empty() {
            end = format!("{}\n{comment}\n", end.trim_end());
        }
    }
    document.set_trailing(end);
}

/// The keys whose values differ, for a person to read.
pub fn differences(old: &DocumentMut, new: &DocumentMut) -> Vec<Message> {
    let old = values(old);
    let new = values(new);
    let keys: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let mut differences = Vec::new();
    for key in keys {
        let now = new.get(key).map(shown);
        if now == old.get(key).map(shown) {
            continue;
        }
        let value = match now {
            Some(now) => Message::literal(text::headline(&now, 80)),
            None => msg!("adopt.unset"),
        };
        differences.push(msg!("flow.state_key", key = key, value = value));
    }
    differences
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_written_as_the_type_that_keeps_it() {
        let written = [
            "7",
            "-1.5",
            "TRUE",
            "[]",
            "007",
            "1.10",
            "1e3",
            "[1]",
            "C:\\users\\x",
            "a\n\"b\"",
            " 7",
        ];
        let expected = [
            "7",
            "-1.5",
            "true",
            "[]",
            r#""007""#,
            r#""1.10""#,
            r#""1e3""#,
            r#""[1]""#,
            r#""C:\\users\\x""#,
            r#""a\n\"b\"""#,
            r#"" 7""#,
        ];
        assert_eq!(written.map(|text| typed("v", text).to_string()), expected);
        assert_eq!(typed("test_command", "true").to_string(), r#""true""#);
    }

    #[test]
    fn a_state_that_was_read_is_written_back_unchanged() {
        let text = "# mine\nworkflow_run_id = 12345678\nlist = [ \"a\", 1,] # kept\nfix_fail_count = 2\nodd_fail_count = \"x\"\n\
            approved_items = [ \"A\",]\n\n[table]\na = true\n\n[[tasks]]\nid = \"TASK-001\"\n";
        let mut document: DocumentMut = text.parse().unwrap();
        let mut read = super::read(&document);
        assert_eq!(
            (
                read.variables["list"].as_str(),
                read.variables["table"].as_str()
            ),
            ("['a', 1]", "{'a': True}")
        );
        update(&mut document, &read);
        assert_eq!(document.to_string(), text);

        read.step = Some("fix".into());
        read.tally.failures.clear();
        update(&mut document, &read);
        assert_eq!(super::read(&document.to_string().parse().unwrap()), read);
    }
}

//! `state.toml`: one flat table that DevFlow's engine and its user share.

use crate::config::Places;
use crate::config::assets::Asset;
use crate::problem::Result;
use crate::workflow::{Standing, Tally};
use std::collections::BTreeMap;
use std::path::PathBuf;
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
                error.message().trim(),
            )
            .hint(
                "this is not valid TOML; correct this line, or delete it, and nothing else is lost",
            )
    })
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
    serde_json::Value::from(text)
        .to_string()
        .parse()
        .unwrap_or_else(|_| text.into())
}

/// The type that DevFlow's `set` would give `text`, unless that would change it, as it does `007` and `1.10`.
fn typed(name: &str, text: &str) -> Value {
    let is_text = name.ends_with("_command") || name == Standing::RUN_ID;
    let keeps_it = |value: &Value| match value {
        Value::Boolean(_) => true,
        Value::Integer(_) | Value::Float(_) => shown(value) == text,
        _ => text == "[]" || text == "{}",
    };
    text.to_lowercase()
        .parse()
        .ok()
        .filter(|value| !is_text && keeps_it(value))
        .unwrap_or_else(|| quoted(text))
}

/// Every key but the tasks. Any key may hold any type.
fn values(document: &DocumentMut) -> BTreeMap<String, Value> {
    let own = document
        .iter()
        .filter(|(key, item)| *key != TASKS || item.as_array_of_tables().is_none());
    own.filter_map(|(key, item)| Some((key.to_owned(), item.clone().into_value().ok()?)))
        .collect()
}

pub fn standing(document: &DocumentMut) -> Standing {
    let mut standing = Standing::default();
    for (key, value) in values(document) {
        let text = || Some(shown(&value)).filter(|text| !text.is_empty());
        let list = || {
            value.as_array().map_or_else(
                || Vec::from_iter(text()),
                |items| items.iter().map(shown).collect(),
            )
        };
        match (
            key.as_str(),
            key.strip_suffix(Tally::COUNT_SUFFIX),
            value.as_integer(),
        ) {
            (WORKFLOW, ..) => standing.workflow = text(),
            (STEP, ..) => standing.step = text(),
            (HISTORY, ..) => standing.tally.history = list(),
            (APPROVALS, ..) => standing.tally.approvals = list(),
            (Standing::RUN_ID, ..) if text().is_none() => {}
            (_, Some(_), Some(..=0)) => {}
            (_, Some(step), Some(count)) => {
                standing
                    .tally
                    .failures
                    .insert(step.to_owned(), u32::try_from(count).unwrap_or(u32::MAX));
            }
            _ => drop(standing.variables.insert(key, shown(&value))),
        }
    }
    standing
}

/// Makes `document` say what `standing` does. Its comments, its tasks and the types of unchanged values stay.
pub fn update(document: &mut DocumentMut, standing: &Standing) {
    let Standing {
        workflow,
        step,
        tally,
        variables,
    } = standing;
    let old = values(document);
    let mut new: BTreeMap<String, Value> = BTreeMap::new();
    for (name, text) in variables {
        let unchanged = old.get(name).filter(|value| shown(value) == *text);
        new.insert(
            name.clone(),
            unchanged.cloned().unwrap_or_else(|| typed(name, text)),
        );
    }
    new.extend(
        [(WORKFLOW, workflow), (STEP, step)]
            .into_iter()
            .filter_map(|(key, text)| Some((key.into(), quoted(text.as_ref()?)))),
    );
    for (key, items) in [(HISTORY, &tally.history), (APPROVALS, &tally.approvals)] {
        if !items.is_empty() || old.contains_key(key) {
            new.insert(key.into(), items.iter().map(|item| quoted(item)).collect());
        }
    }
    let counter = |(step, count): (&String, &u32)| {
        (
            format!("{step}{}", Tally::COUNT_SUFFIX),
            i64::from(*count).into(),
        )
    };
    new.extend(tally.failures.iter().map(counter));

    old.keys()
        .filter(|key| !new.contains_key(*key))
        .for_each(|key| drop(document.remove(key)));
    for (key, mut value) in new {
        let was = old.get(&key);
        if was.is_none_or(|was| (was.type_name(), shown(was)) != (value.type_name(), shown(&value)))
        {
            *value.decor_mut() = was.map(|was| was.decor().clone()).unwrap_or_default();
            document[&key] = Item::Value(value);
        }
    }
}

/// The keys whose values differ, for a person to read.
pub fn differences(old: &DocumentMut, new: &DocumentMut) -> Vec<String> {
    let [old, new] = [old, new].map(values);
    let value = |values: &BTreeMap<String, Value>, key| values.get(key).map(shown);
    let keys: std::collections::BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let changed = keys
        .into_iter()
        .filter(|key| value(&old, *key) != value(&new, *key));
    let now = |key| {
        value(&new, key).map_or_else(
            || crate::t!("adopt.unset"),
            |text| crate::text::headline(&text, 80),
        )
    };
    changed
        .map(|key| crate::t!("flow.state_key", key = key, value = now(key)))
        .collect()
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
        let mut read = standing(&document);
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
        assert_eq!(standing(&document.to_string().parse().unwrap()), read);
    }
}

//! Changing the user's `config.toml`, with their comments and layout kept.

use super::Places;
use super::layout::{keep_items, switch_off};
use crate::problem::{Problem, Result};
use crate::sys::files::{self, MIB};
use toml_edit::{DocumentMut, Item, Table, TableLike};

pub enum Setting {
    Text(String),
    List(Vec<String>),
    Flag(bool),
    Absent,
}

impl From<&str> for Setting {
    fn from(text: &str) -> Self {
        Setting::Text(text.to_owned())
    }
}

/// Each change is the path of a key, and its new value.
pub fn save(places: &Places, changes: Vec<(Vec<&str>, Setting)>) -> Result<()> {
    let path = places
        .user
        .as_ref()
        .ok_or_else(super::homeless)?
        .join("config.toml");
    let text = path
        .exists()
        .then(|| files::read_text(&path, MIB))
        .transpose()?
        .unwrap_or_default();
    let unusable = |why: String| {
        Problem::new(format!("cannot save to {}: {why}", path.display()))
            .hint("correct it by hand; nothing was changed")
    };
    let mut document: DocumentMut = text
        .parse()
        .map_err(|error: toml_edit::TomlError| unusable(error.message().to_owned()))?;
    for (keys, setting) in changes {
        if let ([key], Setting::Absent) = (&keys[..], &setting) {
            switch_off(document.as_table_mut(), key);
        }
        apply(document.as_table_mut(), &keys, setting)
            .ok_or_else(|| unusable(format!("`{}` is not in a table", keys.join("."))))?;
    }
    files::rewrite(&path, &document.to_string())
}

fn apply(table: &mut dyn TableLike, keys: &[&str], setting: Setting) -> Option<()> {
    let (key, rest) = keys.split_first()?;
    if matches!(setting, Setting::Absent) && !table.contains_key(key) {
        return Some(());
    }
    if !rest.is_empty() {
        let mut inner = Table::new();
        inner.set_implicit(true);
        if !table.contains_key(key) {
            table.insert(key, Item::Table(inner));
        }
        return apply(table.get_mut(key)?.as_table_like_mut()?, rest, setting);
    }
    let mut value: toml_edit::Value = match setting {
        Setting::Text(text) => text.into(),
        Setting::Flag(flag) => flag.into(),
        Setting::List(items) => keep_items(table.get(key).and_then(Item::as_array), &items).into(),
        Setting::Absent => return remove(table, key),
    };
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
    Some(())
}

/// A comment above a key may be about more than that key, so it passes to the next one.
fn remove(table: &mut dyn TableLike, key: &str) -> Option<()> {
    let prefix = |key: &toml_edit::Key| {
        key.leaf_decor()
            .prefix()
            .and_then(|text| text.as_str())
            .unwrap_or_default()
            .to_owned()
    };
    let comment = Some(prefix(table.key(key)?)).filter(|above| above.contains('#'));
    let values = table
        .iter()
        .filter(|(_, item)| item.is_value())
        .map(|(name, _)| name.to_owned());
    let names: Vec<String> = values.collect();
    let heir = names
        .iter()
        .skip_while(|name| *name != key)
        .nth(1)
        .or(names.iter().rfind(|name| *name != key));
    if let Some((comment, mut heir)) = comment.zip(heir.and_then(|name| table.key_mut(name))) {
        let own = heir
            .leaf_decor()
            .prefix()
            .and_then(|text| text.as_str())
            .unwrap_or_default()
            .to_owned();
        heir.leaf_decor_mut().set_prefix(comment + &own);
    }
    table.remove(key).map(drop)
}

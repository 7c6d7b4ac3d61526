//! Changing the user's `config.toml`, with their comments and layout kept.

use super::Places;
use super::layout::{Heading, keep_items, remove, switch_off};
use crate::base::{Message, Problem, Result, msg};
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
    let path = places.user_folder()?.join("config.toml");
    let unusable = |why: Message| {
        Problem::new(msg!("error.cannot_save", path = path.display(), why = why))
            .hint(msg!("hint.correct_by_hand"))
    };
    let mut document = files::read_text_or_empty(&path, MIB)?
        .parse::<DocumentMut>()
        .map_err(|error| unusable(Message::literal(error.message())))?;
    for (keys, setting) in changes {
        if let ([key], Setting::Absent) = (&keys[..], &setting) {
            switch_off(document.as_table_mut(), key);
        }
        let heading = Heading::of(&document, &keys).filter(|_| matches!(setting, Setting::Absent));
        if let Err(NotInATable) = apply(document.as_table_mut(), &keys, setting) {
            return Err(unusable(msg!("error.not_in_a_table", key = keys.join("."))));
        }
        if let Some(heading) = heading {
            heading.keep_in(&mut document);
        }
    }
    files::rewrite(&path, &document.to_string())
}

/// A key's path leads through something that is no table.
struct NotInATable;

fn apply(
    table: &mut dyn TableLike,
    keys: &[&str],
    setting: Setting,
) -> std::result::Result<(), NotInATable> {
    let (key, rest) = keys.split_first().ok_or(NotInATable)?;
    if matches!(setting, Setting::Absent) && !table.contains_key(key) {
        return Ok(());
    }
    if rest.is_empty() {
        set(table, key, setting);
        return Ok(());
    }
    if !table.contains_key(key) {
        let mut inner = Table::new();
        inner.set_implicit(true);
        table.insert(key, Item::Table(inner));
    }
    let inner = table.get_mut(key).and_then(Item::as_table_like_mut);
    apply(inner.ok_or(NotInATable)?, rest, setting)
}

fn set(table: &mut dyn TableLike, key: &str, setting: Setting) {
    let mut value: toml_edit::Value = match setting {
        Setting::Text(text) => text.into(),
        Setting::Flag(flag) => flag.into(),
        Setting::List(items) => keep_items(table.get(key).and_then(Item::as_array), &items).into(),
        Setting::Absent => {
            remove(table, key);
            return;
        }
    };
    if let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) {
        *value.decor_mut() = old.decor().clone();
        *old = value;
    } else {
        table.insert(key, Item::Value(value));
    }
}

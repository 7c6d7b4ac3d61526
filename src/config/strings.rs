//! The catalogue of everything the app says.

use crate::problem::{Problem, Result};
use std::collections::HashMap;
use std::fmt::Display;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// The catalogue's text for a key, with its `{name}` slots filled. Given `count`, an entry's `one`
/// or `other` form is chosen.
#[macro_export]
macro_rules! t {
    ($key:expr $(, $name:ident = $value:expr)* $(,)?) => {{
        // The block ends the borrows here, so that a caller may await in the same statement.
        $crate::config::strings::text($key, &[$((stringify!($name), &$value as &dyn std::fmt::Display)),*])
    }};
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    English,
    Chinese,
}

type Catalogue = HashMap<String, String>;

static ENGLISH: LazyLock<Catalogue> =
    LazyLock::new(|| parse(include_str!("../../assets/strings/en.toml")));
static CHINESE: LazyLock<Catalogue> =
    LazyLock::new(|| parse(include_str!("../../assets/strings/zh-CN.toml")));
static IN_CHINESE: AtomicBool = AtomicBool::new(false);

/// The locale's name for a category such as `LC_CTYPE`, if the environment gives one.
pub fn locale(category: &str) -> Option<String> {
    ["LC_ALL", category, "LANG"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

impl Language {
    pub(super) fn parse(name: &str) -> Result<Self> {
        match name.trim().to_lowercase().replace('_', "-").as_str() {
            "en" | "en-us" | "en-gb" => Ok(Language::English),
            "zh" | "zh-cn" => Ok(Language::Chinese),
            _ => {
                Err(Problem::new(format!("unknown language `{name}`"))
                    .hint("use one of: en, zh-CN"))
            }
        }
    }

    pub fn of_locale() -> Self {
        if locale("LC_MESSAGES").is_some_and(|name| name.starts_with("zh")) {
            Language::Chinese
        } else {
            Language::English
        }
    }
}

pub fn set_language(language: Language) {
    IN_CHINESE.store(language == Language::Chinese, Ordering::Relaxed);
    crate::problem::TRANSLATOR.get_or_init(|| {
        |english| {
            IN_CHINESE
                .load(Ordering::Relaxed)
                .then(|| super::error_strings::in_chinese(english))?
        }
    });
}

fn catalogue() -> &'static Catalogue {
    if IN_CHINESE.load(Ordering::Relaxed) {
        &CHINESE
    } else {
        &ENGLISH
    }
}

/// A text from an asset file, such as a field's label. Those of the built-in assets have translations.
pub fn data(english: &str) -> String {
    catalogue()
        .get(&format!("data.{english}"))
        .map_or(english, String::as_str)
        .to_owned()
}

fn parse(source: &str) -> Catalogue {
    let mut flat = HashMap::new();
    flatten(
        "",
        source.parse().expect("the catalogues are tested"),
        &mut flat,
    );
    flat
}

fn flatten(prefix: &str, table: toml::Table, flat: &mut HashMap<String, String>) {
    for (key, value) in table {
        match value {
            toml::Value::Table(inner) => flatten(&format!("{prefix}{key}."), inner, flat),
            toml::Value::String(text) => drop(flat.insert(format!("{prefix}{key}"), text)),
            _ => {}
        }
    }
}

pub fn text(key: &str, values: &[(&str, &dyn Display)]) -> String {
    let value = |name: &str| {
        values
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, value)| value.to_string())
    };
    let counted = || {
        let form = if value("count")? == "1" {
            "one"
        } else {
            "other"
        };
        catalogue().get(&format!("{key}.{form}"))
    };
    let pattern = catalogue().get(key).or_else(counted);
    debug_assert!(pattern.is_some(), "`{key}` is not in the catalogue");
    crate::text::fill(pattern.map_or(key, String::as_str), value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn chinese_has_every_key_with_the_same_slots() {
        let entries = |catalogue: &Catalogue| -> BTreeSet<String> {
            let slots = |text: &str| {
                text.split('{')
                    .skip(1)
                    .filter_map(|rest| Some(rest.split_once('}')?.0.to_owned()))
                    .collect::<BTreeSet<_>>()
            };
            let own = catalogue
                .iter()
                .filter(|(key, _)| !key.starts_with("data.") && !key.ends_with(".one"));
            own.map(|(key, text)| format!("{} {:?}", key.trim_end_matches(".other"), slots(text)))
                .collect()
        };
        assert_eq!(
            entries(&ENGLISH)
                .symmetric_difference(&entries(&CHINESE))
                .collect::<Vec<_>>(),
            Vec::<&String>::new()
        );
    }

    #[test]
    fn chinese_has_every_text_that_a_built_in_wizard_or_step_shows() {
        let files = ["assets/wizards", "workflows"].map(|folder| {
            glob::glob(&format!("{}/{folder}/*.toml", env!("CARGO_MANIFEST_DIR"))).unwrap()
        });
        let mut missing = Vec::new();
        for file in files.into_iter().flatten() {
            let file: serde_json::Value =
                toml::from_str(&std::fs::read_to_string(file.unwrap()).unwrap()).unwrap();
            let each = |list: &str, key: &'static str| {
                file[list]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(move |item| &item[key])
            };
            let texts = [&file["wizard"]["title"], &file["wizard"]["description"]]
                .into_iter()
                .chain(each("fields", "label"))
                .chain(each("steps", "name"));
            missing.extend(
                texts
                    .filter_map(|text| text.as_str())
                    .chain(
                        file["wizard"]["template"]
                            .as_str()
                            .unwrap_or_default()
                            .lines()
                            .filter(|line| !line.is_empty() && !line.starts_with(['{', '['])),
                    )
                    .filter(|text| !CHINESE.contains_key(&format!("data.{text}")))
                    .map(String::from),
            );
        }
        assert_eq!(missing, Vec::<String>::new());
    }

    #[test]
    fn the_source_and_the_catalogue_name_the_same_keys() {
        let files = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/src/**/*.rs")).unwrap();
        let source: String = files
            .map(|file| std::fs::read_to_string(file.unwrap()).unwrap())
            .collect();
        let keys: BTreeSet<&str> = ENGLISH
            .keys()
            .map(|key| key.trim_end_matches(".one").trim_end_matches(".other"))
            .collect();
        let unused: Vec<_> = keys
            .iter()
            .filter(|key| !source.contains(&format!("\"{key}\"")))
            .collect();
        assert_eq!(unused, Vec::<&&str>::new());

        let sections: BTreeSet<&str> = keys
            .iter()
            .filter_map(|key| Some(key.split_once('.')?.0))
            .collect();
        let is_key = |literal: &&str| {
            let (section, name) = literal.split_once('.').unwrap_or_default();
            let file = [
                "cfg", "html", "toml", "json", "jsonl", "lock", "log", "md", "py", "ts",
            ]
            .contains(&name);
            sections.contains(section)
                && !file
                && !name.is_empty()
                && name.chars().all(|c| c.is_ascii_lowercase() || c == '_')
        };
        let missing: Vec<_> = source
            .split('"')
            .filter(is_key)
            .filter(|literal| !keys.contains(literal))
            .collect();
        assert_eq!(missing, Vec::<&str>::new());
    }
}

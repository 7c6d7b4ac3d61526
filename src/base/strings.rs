//! The catalogue of everything that devdeck says, and the language that it is said in.
//!
//! Each language is a folder of `assets/strings`, with a file for each area. `{name}` is a slot
//! that devdeck fills. An entry with `one` and `other` is chosen by its `{count}`.

use super::text;
use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// The catalogue's text for a key, with its `{name}` slots filled, for what is shown at once.
/// What is stored or passed on is a `msg!`.
macro_rules! t {
    ($key:expr $(, $name:ident = $value:expr)* $(,)?) => {{
        // The block ends the borrows here, so that a caller may await in the same statement.
        $crate::base::strings::text($key, &[$((stringify!($name), $value.to_string())),*])
    }};
}
pub(crate) use t;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Language {
    English,
    Chinese,
}

type Catalogue = HashMap<String, String>;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/strings");
static ENGLISH: LazyLock<Catalogue> = LazyLock::new(|| load("en"));
static CHINESE: LazyLock<Catalogue> = LazyLock::new(|| load("zh-CN"));
static IN_CHINESE: AtomicBool = AtomicBool::new(false);

/// The locale's name for a category such as `LC_CTYPE`, if the environment gives one.
pub fn locale(category: &str) -> Option<String> {
    ["LC_ALL", category, "LANG"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

impl Language {
    pub fn named(name: &str) -> Option<Self> {
        match name.trim().to_lowercase().replace('_', "-").as_str() {
            "en" | "en-us" | "en-gb" => Some(Language::English),
            "zh" | "zh-cn" => Some(Language::Chinese),
            _ => None,
        }
    }

    pub fn of_locale() -> Self {
        if locale("LC_MESSAGES").is_some_and(|name| name.starts_with("zh")) {
            Language::Chinese
        } else {
            Language::English
        }
    }

    fn catalogue(self) -> &'static Catalogue {
        match self {
            Language::English => &ENGLISH,
            Language::Chinese => &CHINESE,
        }
    }
}

pub fn set_language(language: Language) {
    IN_CHINESE.store(language == Language::Chinese, Ordering::Relaxed);
}

pub fn language() -> Language {
    if IN_CHINESE.load(Ordering::Relaxed) {
        Language::Chinese
    } else {
        Language::English
    }
}

/// A text from an asset file, such as a field's label. Those of the built-in assets have
/// translations.
pub fn data(english: &str) -> String {
    // Reading the catalogue would be nearly half the work of a command such as `current`.
    if language() == Language::English {
        return english.to_owned();
    }
    let translated = language().catalogue().get(&format!("data.{english}"));
    translated.map_or(english, String::as_str).to_owned()
}

fn load(folder: &str) -> Catalogue {
    const TESTED: &str = "the catalogues are tested";
    let mut flat = HashMap::new();
    for file in FILES.get_dir(folder).expect(TESTED).files() {
        let table = file.contents_utf8().expect(TESTED).parse().expect(TESTED);
        flatten("", table, &mut flat);
    }
    flat
}

fn flatten(prefix: &str, table: toml::Table, flat: &mut Catalogue) {
    for (key, value) in table {
        match value {
            toml::Value::Table(inner) => flatten(&format!("{prefix}{key}."), inner, flat),
            toml::Value::String(text) => {
                flat.insert(format!("{prefix}{key}"), text);
            }
            _ => {}
        }
    }
}

pub fn text(key: &str, values: &[(&str, String)]) -> String {
    text_in(language(), key, values)
}

/// Given `count`, an entry's `one` or `other` form is chosen.
pub fn text_in(language: Language, key: &str, values: &[(&str, String)]) -> String {
    let catalogue = language.catalogue();
    let value = |name: &str| {
        let (_, value) = values.iter().find(|(known, _)| *known == name)?;
        Some(value.clone())
    };
    let counted = || {
        let form = if value("count")? == "1" {
            "one"
        } else {
            "other"
        };
        catalogue.get(&format!("{key}.{form}"))
    };
    if let Some(pattern) = catalogue.get(key).or_else(counted) {
        return text::fill(pattern, value);
    }
    // A stored message may come from a release that has more keys.
    let facts: Vec<_> = values
        .iter()
        .map(|(name, value)| format!("{name}: {value}"))
        .collect();
    format!("{key} ({})", facts.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;
    use std::path::PathBuf;
    use tree_sitter::{Node, Parser};

    fn slots(pattern: &str) -> BTreeSet<String> {
        let openings = pattern.split('{').skip(1);
        openings
            .filter_map(|rest| Some(rest.split_once('}')?.0.to_owned()))
            .collect()
    }

    /// The slots that can be filled. Braces around anything else are text.
    fn names(pattern: &str) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        text::fill(pattern, |name| {
            names.insert(name.to_owned());
            None
        });
        names
    }

    fn source_files() -> Vec<PathBuf> {
        let files = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/src/**/*.rs")).unwrap();
        files.map(Result::unwrap).collect()
    }

    /// A `t!` or `msg!` with a literal key.
    struct Call {
        line: usize,
        key: String,
        slots: BTreeSet<String>,
    }

    impl Call {
        /// Inside another macro a call is only tokens, so it is found by what precedes its
        /// brackets.
        fn read(brackets: Node, source: &str) -> Option<Self> {
            if brackets.kind() != "token_tree" {
                return None;
            }
            let text = |node: Node| &source[node.byte_range()];
            let bang = brackets.prev_sibling()?;
            let name = text(bang.prev_sibling()?).rsplit("::").next()?;
            if text(bang) != "!" || !["t", "msg"].contains(&name) {
                return None;
            }
            let words: Vec<&str> = brackets
                .children(&mut brackets.walk())
                .filter(|node| !node.is_extra())
                .map(text)
                .collect();
            let key = words.get(1)?.strip_prefix('"')?.strip_suffix('"')?;
            let slots = words
                .windows(3)
                .filter(|words| words[0] == "," && words[2] == "=");
            Some(Self {
                line: brackets.start_position().row + 1,
                key: key.to_owned(),
                slots: slots.map(|words| words[1].to_owned()).collect(),
            })
        }

        fn all_in(source: &str) -> Vec<Self> {
            let mut parser = Parser::new();
            parser
                .set_language(&tree_sitter_rust::LANGUAGE.into())
                .unwrap();
            let tree = parser.parse(source, None).unwrap();
            let mut calls = Vec::new();
            let mut pending = vec![tree.root_node()];
            while let Some(node) = pending.pop() {
                calls.extend(Self::read(node, source));
                pending.extend(node.children(&mut node.walk()));
            }
            calls.sort_by_key(|call| call.line);
            calls
        }

        /// An entry with plural forms needs `count`, even if neither form shows it.
        fn wanted_slots(&self) -> Option<BTreeSet<String>> {
            if let Some(pattern) = ENGLISH.get(&self.key) {
                return Some(names(pattern));
            }
            let mut wanted = BTreeSet::from(["count".to_owned()]);
            for form in ["one", "other"] {
                wanted.extend(names(ENGLISH.get(&format!("{}.{form}", self.key))?));
            }
            Some(wanted)
        }

        fn fits(&self) -> bool {
            self.wanted_slots().as_ref() == Some(&self.slots)
        }
    }

    #[test]
    fn every_call_gives_the_slots_that_its_entry_has() {
        let mut wrong = Vec::new();
        for file in source_files() {
            for call in Call::all_in(&std::fs::read_to_string(&file).unwrap()) {
                if !call.fits() {
                    let place = format!("{}:{}", file.display(), call.line);
                    let wanted = call.wanted_slots();
                    wrong.push(format!("{place} gives {:?} for {wanted:?}", call.slots));
                }
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    #[test]
    fn a_missing_surplus_or_misnamed_slot_is_noticed() {
        let source = r#"fn sample() {
            msg!("error.about", subject = join(a, b), why = a == b);
            msg!("error.about", subject = a);
            t!("error.about", subject = a, why = b, more = c);
            println!("{}", t!("error.about", subject = a, reason = b));
            t!("review.files", count = 1);
            t!("review.files");
            t!(key, anything = 1);
        }"#;
        let fits: Vec<bool> = Call::all_in(source).iter().map(Call::fits).collect();
        assert_eq!(fits, [true, false, false, false, true, false]);
    }

    #[test]
    fn chinese_has_every_key_with_the_same_slots() {
        let entries = |catalogue: &Catalogue| -> BTreeSet<String> {
            catalogue
                .iter()
                .filter(|(key, _)| !key.starts_with("data.") && !key.ends_with(".one"))
                .map(|(key, text)| format!("{} {:?}", key.trim_end_matches(".other"), slots(text)))
                .collect()
        };
        let english = entries(&ENGLISH);
        let chinese = entries(&CHINESE);
        let differing: Vec<_> = english.symmetric_difference(&chinese).collect();
        assert_eq!(differing, Vec::<&String>::new());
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
            let mut values = vec![&file["wizard"]["title"], &file["wizard"]["description"]];
            for (list, key) in [("fields", "label"), ("steps", "name")] {
                if let Some(items) = file[list].as_array() {
                    values.extend(items.iter().map(|item| &item[key]));
                }
            }
            let template = file["wizard"]["template"].as_str().unwrap_or_default();
            let prose = template
                .lines()
                .filter(|line| !line.is_empty() && !line.starts_with(['{', '[']));
            for text in values
                .iter()
                .filter_map(|value| value.as_str())
                .chain(prose)
            {
                if !CHINESE.contains_key(&format!("data.{text}")) {
                    missing.push(text.to_owned());
                }
            }
        }
        assert_eq!(missing, Vec::<String>::new());
    }

    #[test]
    fn the_source_and_the_catalogue_name_the_same_keys() {
        let source: String = source_files()
            .iter()
            .map(|file| std::fs::read_to_string(file).unwrap())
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
            let is_gradles = *literal == "tasks.test";
            sections.contains(section)
                && !file
                && !is_gradles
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

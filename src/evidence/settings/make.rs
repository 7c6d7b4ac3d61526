//! The recipes of a Makefile or justfile that run tests, and the variables that they use.

use super::common::{Settings, squeezed, used_by, words};
use crate::evidence::names::Language;
use std::collections::BTreeSet;

/// These count whether or not the test command names them.
const TEST_TARGETS: [&str; 3] = ["test", "check", ".IGNORE"];

#[derive(Default)]
struct Makefile {
    /// Each starts with a space and what it needs. Its commands are on the lines after that.
    recipes: Settings,
    /// Each starts with its `=` or `:=`.
    variables: Settings,
    exported: Vec<String>,
}

impl Makefile {
    fn parse(text: &str) -> Self {
        let mut file = Self::default();
        let mut open_targets = Vec::new();
        for line in text.replace("\\\n", " ").lines() {
            if line.trim().is_empty() || line.trim().starts_with('#') {
                continue;
            }
            let code = squeezed(line.split(" #").next().unwrap_or(line));
            let mark = match code.find([':', '=']) {
                Some(mark) if !line.starts_with([' ', '\t']) => mark,
                _ => {
                    file.add_to_recipes(&open_targets, &format!("\n{code}"));
                    continue;
                }
            };
            let (left, right) = code.split_at(mark);
            if is_assignment(right) {
                file.assign(left, right);
                open_targets.clear();
            } else {
                open_targets = words(left).map(String::from).collect();
                file.add_to_recipes(&open_targets, &format!(" {}", &right[1..]));
            }
        }
        file
    }

    fn add_to_recipes(&mut self, targets: &[String], text: &str) {
        for target in targets {
            self.recipes
                .entry(target.clone())
                .or_default()
                .push_str(text);
        }
    }

    fn assign(&mut self, left: &str, value: &str) {
        let name = words(left).last().unwrap_or_default();
        if left.starts_with("export ") {
            self.exported.push(name.to_owned());
        }
        self.variables
            .entry(name.to_owned())
            .or_default()
            .push_str(value);
    }
}

fn is_assignment(text: &str) -> bool {
    text.trim_start_matches(':').starts_with('=')
}

fn runs_tests(recipe: &str) -> bool {
    let (_, commands) = recipe.split_once('\n').unwrap_or_default();
    let commands = commands.to_lowercase();
    ["test", "jest", "mocha", "bats"]
        .iter()
        .any(|word| commands.contains(word))
}

pub fn recipes(text: &str, command: &str) -> Settings {
    let mut file = Makefile::parse(text);
    // A step that only builds may change freely.
    file.recipes.retain(|name, recipe| {
        runs_tests(recipe)
            || words(command).any(|word| word == name)
            || TEST_TARGETS.iter().any(|target| name.contains(target))
    });
    let mut settings = used_by(words(command).chain(TEST_TARGETS), &file.recipes);
    let mut named = vec!["SHELL", "MAKEFLAGS", "shell"];
    named.extend(file.exported.iter().map(String::as_str));
    for recipe in settings.values() {
        if let Some((_, commands)) = recipe.split_once(['\n', ';']) {
            named.extend(words(commands));
        }
    }
    let variables = used_by(named.into_iter(), &file.variables);
    settings.extend(variables);
    settings
}

pub fn is_recipe(setting: &str) -> bool {
    setting.starts_with(' ')
}

/// Whether running `command` starts with this recipe.
pub fn is_entry_point(name: &str, command: &str) -> bool {
    words(command).chain(TEST_TARGETS).any(|word| word == name)
}

/// A recipe that does all that it did, and then more, hides nothing.
pub fn extends(old: &str, new: &str) -> bool {
    let (old_needs, old_commands) = old.split_once('\n').unwrap_or((old, ""));
    let (new_needs, new_commands) = new.split_once('\n').unwrap_or((new, ""));
    !new_needs.contains(';')
        && !new_commands.starts_with("#!")
        && continues(old_needs, new_needs, ' ')
        && continues(old_commands, new_commands, '\n')
}

/// `new` is `old`, perhaps with more after a `separator`.
fn continues(old: &str, new: &str, separator: char) -> bool {
    old.trim().is_empty()
        || new
            .strip_prefix(old)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(separator))
}

/// A variable that has only gained names of source files.
pub fn lists_more_files(old: &str, new: &str) -> bool {
    let old_words: BTreeSet<&str> = old.split(' ').collect();
    let new_words: BTreeSet<&str> = new.split(' ').collect();
    is_assignment(old)
        && old_words.is_subset(&new_words)
        && new_words
            .difference(&old_words)
            .all(|word| Language::of(word).is_some() && !word.starts_with('-'))
}

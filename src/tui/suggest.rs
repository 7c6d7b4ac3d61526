//! What is offered as the user types: commands, paths and the palette.

use super::app::App;
use super::editor::Editor;
use super::keymap::{Action, Context};
use super::menu::{self, Menu, Row};
use super::slash::Slash;
use crate::messages::Command;
use crate::t;

#[derive(Clone)]
pub enum Pick {
    Command(String),
    /// What takes the place of the word at the cursor.
    Word(String),
    Action(Action),
}

#[derive(Clone, PartialEq)]
enum Query {
    Command(String),
    Path(String),
    Palette(String),
}

#[derive(Default)]
pub struct Suggestions {
    pub menu: Menu<Pick>,
    pub paths: Vec<String>,
    /// What the menu is for.
    query: Option<Query>,
}

fn command_row(slash: &Slash) -> Row<Pick> {
    Row {
        name: format!("/{}", slash.name),
        note: slash.description.clone(),
        value: Pick::Command(slash.name.clone()),
    }
}

fn path_query(editor: &Editor, is_path: bool) -> Option<Query> {
    let word = editor.word();
    ((word.starts_with('@') || is_path) && (1..200).contains(&word.len()))
        .then(|| Query::Path(word.to_owned()))
}

impl App {
    fn query(&mut self) -> Option<Query> {
        if let Some(finder) = &self.finder {
            return (!finder.searches).then(|| Query::Palette(finder.editor.text()));
        }
        if let Some(dialog) = self.layers.top() {
            // A value that the form opened with is not being typed.
            let editor = dialog
                .editor
                .as_ref()
                .filter(|_| dialog.is_being_typed() && !dialog.input().secret)?;
            return path_query(editor, dialog.input().is_path);
        }
        if !self.tab.composes() || self.recall.shows(&self.composer) {
            return None;
        }
        let name = self.composer.line().and_then(|line| line.strip_prefix('/'));
        let name = name.filter(|name| name.len() < 64 && !name.contains(char::is_whitespace));
        name.map(|name| Query::Command(name.to_owned()))
            .or_else(|| path_query(&self.composer, false))
    }

    /// Follows what is typed. `afresh` if what is on offer has changed.
    pub fn suggest(&mut self, afresh: bool) {
        let query = self.query();
        if query == self.suggestions.query && !afresh {
            return;
        }
        let is_path = |query: &Option<Query>| matches!(query, Some(Query::Path(_)));
        if is_path(&query) && !is_path(&self.suggestions.query) {
            self.send(Command::ListPaths);
        }
        self.suggestions.menu = Menu::new(
            query
                .as_ref()
                .map(|query| self.rows(query))
                .unwrap_or_default(),
        );
        self.suggestions.query = query;
    }

    fn rows(&self, query: &Query) -> Vec<Row<Pick>> {
        match query {
            Query::Command(name) => {
                let mut found =
                    menu::matching(name, &self.slashes, |slash| slash.name.as_str().into());
                found.sort_by_key(|slash| slash.name != *name);
                found.into_iter().map(command_row).collect()
            }
            Query::Path(word) => {
                let (mark, typed) = word.split_at(usize::from(word.starts_with('@')));
                let paths = &self.suggestions.paths;
                if !typed.ends_with('/') && paths.iter().any(|path| path == typed) {
                    return Vec::new();
                }
                let found =
                    menu::matching(typed, paths.iter().filter(|path| *path != typed), |path| {
                        path.as_str().into()
                    });
                let row = |path: &String| Row {
                    name: path.clone(),
                    note: String::new(),
                    value: Pick::Word(format!("{mark}{path}")),
                };
                found.into_iter().map(row).collect()
            }
            Query::Palette(words) => {
                let bindings = self
                    .look
                    .keys
                    .0
                    .iter()
                    .filter(|binding| binding.context == Context::Everywhere);
                let actions = bindings.filter_map(|binding| match binding.keys[..] {
                    [(_, action)] if !matches!(action, Action::Palette | Action::Quit) => {
                        Some(Row {
                            name: binding.label.clone(),
                            note: t!(binding.description),
                            value: Pick::Action(action),
                        })
                    }
                    _ => None,
                });
                let mut found = menu::matching(
                    words,
                    self.slashes.iter().map(command_row).chain(actions),
                    |row| format!("{} {}", row.name, row.note).into(),
                );
                found.sort_by_key(|row| {
                    !row.name.trim_start_matches('/').starts_with(words.as_str())
                });
                found
            }
        }
    }

    /// True if the open list took the key.
    pub fn suggestion_key(&mut self, action: Option<Action>) -> bool {
        let Some(pick) = self.suggestions.menu.selected().cloned() else {
            return false;
        };
        match (action, pick) {
            (Some(Action::Select(step)), _) => self.suggestions.menu.select(step),
            (Some(Action::Escape), _) => self.suggestions.menu = Menu::default(),
            (Some(action @ (Action::Screen(1) | Action::Accept)), Pick::Command(name)) => {
                self.composer.replace(&format!("/{name} "));
                return action != Action::Accept;
            }
            // In a path field, Enter keeps what was typed: it may name a file that does not exist yet.
            (Some(Action::Accept), Pick::Word(word))
                if !word.starts_with('@') && !self.suggestions.menu.touched =>
            {
                return false;
            }
            (Some(Action::Screen(1) | Action::Accept), Pick::Word(word)) => {
                let word = if word.starts_with('@') && !word.ends_with('/') {
                    word + " "
                } else {
                    word
                };
                match self
                    .layers
                    .top()
                    .map(|dialog| dialog.edit(|editor| editor.replace_word(&word)))
                {
                    Some(effect) => self.after_dialog(effect),
                    None => self.composer.replace_word(&word),
                }
            }
            _ => return false,
        }
        true
    }
}

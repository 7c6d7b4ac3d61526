//! What is offered as the user types: commands and paths.

use super::slash::Slash;
use crate::tui::widgets::menu::{self, Menu, Row};

#[derive(Clone)]
pub enum Completion {
    Command(String),
    /// What takes the place of the word at the cursor.
    Word(String),
}

#[derive(Clone, PartialEq)]
pub enum Query {
    Command(String),
    Path(String),
}

#[derive(Default)]
pub struct Suggestions {
    pub menu: Menu<Completion>,
    pub paths: Vec<String>,
    /// What the menu is for.
    query: Option<Query>,
}

impl Suggestions {
    pub fn offers_paths(&self) -> bool {
        matches!(self.query, Some(Query::Path(_)))
    }

    pub fn follow(&mut self, query: Option<Query>, slashes: &[Slash]) {
        if query != self.query {
            self.query = query;
            self.refresh(slashes);
        }
    }

    /// Fills the menu again, as when the commands or the paths have changed.
    pub fn refresh(&mut self, slashes: &[Slash]) {
        self.menu = Menu::new(match &self.query {
            Some(Query::Command(name)) => command_rows(name, slashes),
            Some(Query::Path(word)) => path_rows(word, &self.paths),
            None => Vec::new(),
        });
    }

    /// The menu stays shut until the query changes.
    pub fn dismiss(&mut self) {
        self.menu = Menu::default();
    }

    /// In a path field, Enter keeps what was typed: it may name a file that does not exist yet.
    pub fn taken_by_enter(&self) -> Option<&Completion> {
        match self.menu.selected()? {
            Completion::Word(word) if !word.starts_with('@') && !self.menu.was_moved => None,
            completion => Some(completion),
        }
    }
}

fn command_rows(name: &str, slashes: &[Slash]) -> Vec<Row<Completion>> {
    let mut found = menu::matching(name, slashes, |slash| slash.name.as_str().into());
    // `/commit` means `/git-commit` and not `/review-commit`, and `/push` must not commit.
    let last_word = format!("-{name}");
    found.sort_by_key(|slash| {
        let is_meant = slash.name == name || slash.name.ends_with(&last_word);
        if is_meant {
            slash.name.len()
        } else {
            usize::MAX
        }
    });
    let row = |slash: &Slash| Row {
        name: format!("/{}", slash.name),
        note: slash.description.clone(),
        value: Completion::Command(slash.name.clone()),
    };
    found.into_iter().map(row).collect()
}

fn path_rows(word: &str, paths: &[String]) -> Vec<Row<Completion>> {
    let mention = word.strip_prefix('@');
    let typed = mention.unwrap_or(word);
    if !typed.ends_with('/') && paths.iter().any(|path| path == typed) {
        return Vec::new();
    }
    let others = paths.iter().filter(|path| *path != typed);
    let mut rows = Vec::new();
    for path in menu::matching(typed, others, |path| path.as_str().into()) {
        let word = match mention {
            Some(_) if path.ends_with('/') => format!("@{path}"),
            Some(_) => format!("@{path} "),
            None => path.clone(),
        };
        rows.push(Row {
            name: path.clone(),
            note: String::new(),
            value: Completion::Word(word),
        });
    }
    rows
}

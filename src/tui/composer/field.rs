//! The composer's text, and calling back what was sent from it.

use super::suggestions::Query;
use crate::tui::widgets::Editor;

#[derive(Default)]
pub struct Composer {
    pub editor: Editor,
    /// Oldest first.
    history: Vec<String>,
    /// How many messages back the arrows have gone.
    depth: usize,
}

impl Composer {
    pub fn add_earlier(&mut self, messages: Vec<String>) {
        self.history.splice(..0, messages);
    }

    pub fn add_paragraph(&mut self, text: &str) {
        let gap = if self.editor.is_empty() { "" } else { "\n\n" };
        self.editor.insert(&format!("{gap}{text}"));
    }

    /// Empties the field, and remembers what it held.
    pub fn sent(&mut self, message: &str) {
        self.editor = Editor::default();
        self.history.retain(|earlier| earlier != message);
        self.history.push(message.to_owned());
        self.depth = 0;
    }

    fn recalled(&self) -> Option<&str> {
        self.history
            .get(self.history.len() - self.depth)
            .map(String::as_str)
    }

    /// The field holds an earlier message, unchanged.
    fn shows_recalled(&self) -> bool {
        self.recalled()
            .is_some_and(|message| message == self.editor.text())
    }

    /// False if the field holds text of its own, which the arrows then move in.
    pub fn recall(&mut self, step: isize) -> bool {
        if self.editor.is_empty() {
            self.depth = 0;
        } else if !self.shows_recalled() {
            return false;
        }
        self.depth = self
            .depth
            .saturating_add_signed(-step)
            .min(self.history.len());
        let message = self.recalled().unwrap_or("").to_owned();
        self.editor.replace(&message);
        true
    }

    /// What to suggest for, if anything.
    pub fn query(&self) -> Option<Query> {
        if self.shows_recalled() {
            return None;
        }
        if let Some(name) = self.editor.line().and_then(|line| line.strip_prefix('/'))
            && name.len() < 64
            && !name.contains(char::is_whitespace)
        {
            return Some(Query::Command(name.to_owned()));
        }
        self.editor
            .mention()
            .map(|word| Query::Path(word.to_owned()))
    }
}

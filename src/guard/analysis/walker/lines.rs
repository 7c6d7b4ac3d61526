//! A script that the parser cannot read as a whole is read line by line.

use super::statements::{is_misread, parse};
use super::{After, Analysis, union};
use std::path::PathBuf;

const OPENINGS: [&str; 10] = [
    "if ", "elif ", "while ", "until ", "then ", "else ", "do ", "! ", "&& ", "|| ",
];
const ENDINGS: [&str; 8] = ["; then", "; do", "; fi", "; done", ";;", "&&", "||", "|"];

/// The command in `if make test; then`.
fn without_keywords(line: &str) -> &str {
    let mut line = line.trim();
    while let Some(rest) = OPENINGS.iter().find_map(|word| line.strip_prefix(word)) {
        line = rest.trim_start();
    }
    while let Some(rest) = ENDINGS.iter().find_map(|word| line.strip_suffix(word)) {
        line = rest.trim_end();
    }
    line
}

impl Analysis<'_> {
    /// Which line runs where, and with which arguments, is not known then.
    pub(super) fn line_by_line(&mut self, script: &str, folders: &[PathBuf]) -> After {
        if let Some(frame) = self.frames.last_mut() {
            frame.arguments = None;
        }
        let mut now = folders.to_vec();
        for line in script.replace("\\\n", " ").lines().map(without_keywords) {
            if !is_misread(line) && parse(line).is_some() {
                now = union(self.script(line, &now).either(), &now);
            } else if self.may_act(line) {
                self.give_up(line);
            }
        }
        After::staying(&now)
    }

    /// Whether a piece of a statement has a word or a sign that may stand for more than looking.
    fn may_act(&self, piece: &str) -> bool {
        let mut words = piece.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c));
        let runs_more = |word: &str| {
            self.is_program(word) || ["cd", "pushd", "source"].contains(&word) || word.contains('/')
        };
        piece.contains('>')
            || self.knowledge.is_risky(piece)
            || self.knowledge.has_doubtful_word(piece)
            || words.any(runs_more)
    }
}

//! A script that the parser cannot read as a whole is read line by line.

use super::statements::{is_misread, parse};
use super::{After, Analysis, union};
use std::path::PathBuf;

const OPENINGS: [&str; 10] = [
    "if ", "elif ", "while ", "until ", "then ", "else ", "do ", "! ", "&& ", "|| ",
];
const ENDINGS: [&str; 8] = ["; then", "; do", "; fi", "; done", ";;", "&&", "||", "|"];

/// The command in `if make test; then`.
pub fn without_keywords(line: &str) -> &str {
    let mut line = line.trim();
    while let Some(rest) = OPENINGS.iter().find_map(|word| line.strip_prefix(word)) {
        line = rest.trim_start();
    }
    while let Some(rest) = ENDINGS.iter().find_map(|word| line.strip_suffix(word)) {
        line = rest.trim_end();
    }
    line
}

/// The name in the head of a function.
fn function_name(line: &str) -> Option<&str> {
    let name = line.trim_start_matches("function ").strip_suffix("() {")?;
    let is_in_name = |c: char| c.is_alphanumeric() || "_:".contains(c);
    name.chars().all(is_in_name).then_some(name)
}

/// The head of a function, or a pattern of `case`. The lines that follow it are judged anyway.
fn only_opens(line: &str) -> bool {
    let is_pattern = line
        .strip_suffix(')')
        .is_some_and(|it| it.contains('*') && !it.contains([' ', '(', '`', '>', ';']));
    function_name(line).is_some() || is_pattern
}

/// The word that ends what `cat <<EOF` only shows.
fn shown_text_end(line: &str) -> Option<&str> {
    let word = line
        .strip_prefix("cat <<")?
        .trim_matches(['-', ' ', '\'', '"']);
    (!word.is_empty() && word.chars().all(char::is_alphabetic)).then_some(word)
}

impl Analysis<'_> {
    /// Which line runs where, and with which arguments, is not known then.
    pub(super) fn line_by_line(&mut self, script: &str, folders: &[PathBuf]) -> After {
        if let Some(frame) = self.frames.last_mut() {
            frame.arguments = None;
            let names = script.lines().filter_map(|it| function_name(it.trim()));
            frame.judged_functions.extend(names.map(String::from));
        }
        let mut now = folders.to_vec();
        let mut text_end = None;
        for line in script.replace("\\\n", " ").lines().map(without_keywords) {
            if text_end.is_some() && !line.contains('`') && !line.contains("$(") {
                text_end.take_if(|end| *end == line);
                continue;
            }
            text_end = text_end.or(shown_text_end(line));
            if only_opens(line) {
                continue;
            }
            if !is_misread(line) && parse(line).is_some() {
                now = union(self.script(line, &now).either(), &now);
            } else if self.may_act(line) {
                self.give_up(line);
            }
        }
        After::staying(&now)
    }

    /// Whether a piece of a statement has a word or a sign that may stand for more than looking.
    pub(super) fn may_act(&self, piece: &str) -> bool {
        let mut words = piece.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c));
        let is_head = ["for ", "case ", "[ ", "[[ "]
            .iter()
            .any(|it| piece.starts_with(it))
            && !piece.contains(['(', '`', ';']);
        let runs_more = |word: &str| {
            self.is_program(word)
                || ["cd", "pushd", "source"].contains(&word)
                || (word.contains('/') && !is_head)
        };
        piece
            .replace(">/dev/null", "")
            .replace("> /dev/null", "")
            .replace(">&", "")
            .contains('>')
            || self.knowledge.is_risky(piece)
            || self.knowledge.has_doubtful_word(piece)
            || words.any(runs_more)
    }
}

//! Walking a command line. A kind of syntax that is not named here is not understood.

use super::words::Word;
use super::{Analysis, LENGTH_LIMIT, Risk, Use};
use std::path::PathBuf;
use tree_sitter::{Node, Parser};

const FOLDERS_LIMIT: usize = 8;

/// The folders that the shell may be in after a statement, if it succeeded and if it failed.
pub struct After {
    pub success: Vec<PathBuf>,
    pub failure: Vec<PathBuf>,
    /// Its output is names of the project's files.
    pub lists_files: bool,
}

impl After {
    pub fn staying(folders: &[PathBuf]) -> Self {
        Self {
            success: folders.to_vec(),
            failure: folders.to_vec(),
            lists_files: false,
        }
    }

    fn either(self) -> Vec<PathBuf> {
        union(self.success, &self.failure)
    }
}

fn union(mut folders: Vec<PathBuf>, more: &[PathBuf]) -> Vec<PathBuf> {
    folders.extend_from_slice(more);
    folders.sort();
    folders.dedup();
    folders
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk())
        .filter(|child| child.kind() != "comment")
        .collect()
}

/// The parser reads these otherwise than a shell does: as white space, or as the end of a word.
fn is_misread(script: &str) -> bool {
    let joins_a_word = script
        .match_indices("\\\n")
        .any(|(at, _)| !script[..at].ends_with([' ', '\t', '\n']));
    joins_a_word || script.contains(|c: char| c.is_control() && c != '\n' && c != '\t')
}

impl Analysis<'_> {
    fn is_configured(&self, text: &str, folders: &[PathBuf]) -> bool {
        folders == [self.places.root.clone()]
            && self
                .configured
                .iter()
                .any(|known| known.trim() == text.trim())
    }

    pub(super) fn script(&mut self, script: &str, folders: &[PathBuf]) {
        if self.is_configured(script, folders) {
            return self.note(Risk::Configured, script);
        }
        let mut parser = Parser::new();
        let is_readable = script.len() <= LENGTH_LIMIT && !is_misread(script) && self.may_go_on();
        let tree = parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .ok()
            .filter(|()| is_readable)
            .and_then(|()| parser.parse(script, None));
        match tree.filter(|tree| !tree.root_node().has_error()) {
            Some(tree) if is_all_read(tree.root_node(), script) => {
                drop(self.statement(tree.root_node(), script, folders, false))
            }
            _ => self.give_up(script),
        }
    }

    /// `is_fed` if its input is names of the project's files.
    fn statement(&mut self, node: Node, source: &str, folders: &[PathBuf], is_fed: bool) -> After {
        let text = source.get(node.byte_range()).unwrap_or_default();
        if folders.len() > FOLDERS_LIMIT || !self.may_go_on() {
            (folders.len() > FOLDERS_LIMIT).then(|| self.give_up(text));
            return After::staying(&folders[..folders.len().min(1)]);
        }
        self.depth += 1;
        let after = match (node.kind(), &children(node)[..]) {
            (kind, _) if kind != "program" && self.is_configured(text, folders) => {
                self.note(Risk::Configured, text);
                None
            }
            ("command", _) => Some(self.simple(node, source, folders, is_fed)),
            ("list", [left, right]) => {
                let is_and = node
                    .children(&mut node.walk())
                    .any(|child| child.kind() == "&&");
                let first = self.statement(*left, source, folders, false);
                let second = self.statement(
                    *right,
                    source,
                    Some(if is_and {
                        &first.success[..]
                    } else {
                        &first.failure
                    })
                    .filter(|next| !next.is_empty())
                    .unwrap_or(folders),
                    false,
                );
                let (success, failure) = if is_and {
                    (second.success, union(first.failure, &second.failure))
                } else {
                    (union(first.success, &second.success), second.failure)
                };
                Some(After {
                    success,
                    failure,
                    lists_files: false,
                })
            }
            ("pipeline", stages) => {
                let last = stages
                    .iter()
                    .fold(After::staying(folders), |before, stage| {
                        self.statement(*stage, source, folders, before.lists_files)
                    });
                Some(After::staying(&union(last.either(), folders)))
            }
            (
                "program" | "compound_statement" | "do_group" | "subshell" | "negated_command"
                | "if_statement" | "elif_clause" | "else_clause",
                parts,
            ) if !text.starts_with("((") => {
                let is_plain = matches!(node.kind(), "program" | "compound_statement");
                let next = |now: Vec<PathBuf>, part: &Node| {
                    let is_sure =
                        is_plain && part.next_sibling().is_none_or(|next| next.kind() != "&");
                    union(
                        self.statement(*part, source, &now, false).either(),
                        if is_sure { &[] } else { &now },
                    )
                };
                Some(After::staying(&parts.iter().fold(folders.to_vec(), next)))
                    .filter(|_| node.kind() != "subshell")
            }
            ("redirected_statement", parts) => {
                Some(self.redirected(node, parts, source, folders, is_fed))
            }
            ("for_statement", [name, values @ .., body])
                if text.starts_with("for") && !values.is_empty() =>
            {
                self.for_each(&source[name.byte_range()], values, *body, source, folders)
            }
            ("variable_assignment", _) => self.assignment(node, source, folders),
            ("declaration_command", parts)
                if text.starts_with("export ")
                    && parts
                        .iter()
                        .all(|part| part.kind() == "variable_assignment") =>
            {
                parts
                    .iter()
                    .fold(None, |_, part| self.assignment(*part, source, folders))
            }
            ("test_command", _)
                if !text.contains(['$', '`', '<', '>', '(', ';', '&', '|', '\n'])
                    && text.matches('[').count() == 1 =>
            {
                None
            }
            (_, parts) => {
                // What can be seen inside it still counts.
                let holds_commands = |part: &&Node| {
                    part.kind().ends_with("_statement")
                        || [
                            "command",
                            "list",
                            "pipeline",
                            "do_group",
                            "case_item",
                            "subshell",
                        ]
                        .contains(&part.kind())
                };
                parts
                    .iter()
                    .filter(holds_commands)
                    .for_each(|part| drop(self.statement(*part, source, folders, false)));
                self.give_up(text);
                None
            }
        };
        self.depth -= 1;
        after.unwrap_or_else(|| After::staying(folders))
    }

    fn for_each(
        &mut self,
        name: &str,
        values: &[Node],
        body: Node,
        source: &str,
        folders: &[PathBuf],
    ) -> Option<After> {
        let values: Vec<Word> = values
            .iter()
            .flat_map(|value| self.words(*value, source, folders))
            .collect();
        let is_matched = |own: &Word| {
            glob::Pattern::new(&own.text).is_ok_and(|pattern| {
                values
                    .iter()
                    .any(|other| other != own && pattern.matches(&other.text))
            })
        };
        let mut now = folders.to_vec();
        for value in values
            .iter()
            .filter(|value| !value.is_known || !is_matched(value))
            .cloned()
        {
            if !value.is_known || !self.is_own_variable(name) {
                self.give_up(&source[body.parent()?.byte_range()]);
            }
            self.bound.push((name.to_owned(), value.text));
            now = self.statement(body, source, &now, false).either();
            self.bound.pop();
        }
        Some(After::staying(&now))
    }

    /// Programs read their settings from variables in capitals, but for a few.
    fn is_own_variable(&self, name: &str) -> bool {
        let is_setting = ["path", "cdpath", "fpath"].contains(&name)
            || name.starts_with("npm_")
            || name.ends_with("_proxy");
        !is_setting
            && !name.contains(|c: char| !c.is_ascii_lowercase() && !c.is_ascii_digit() && c != '_')
            && self.bound.iter().all(|(own, _)| own != name)
    }

    pub(super) fn may_set(&self, name: &str) -> bool {
        self.is_own_variable(name) || self.knowledge.variables.iter().any(|known| known == name)
    }

    fn assignment(&mut self, node: Node, source: &str, folders: &[PathBuf]) -> Option<After> {
        let (text, name) = (
            &source[node.byte_range()],
            &source[node.child_by_field_name("name")?.byte_range()],
        );
        self.rule = text.to_owned();
        for value in node
            .child_by_field_name("value")
            .map(|value| self.words(value, source, folders))
            .unwrap_or_default()
        {
            match self.is_own_variable(name) {
                true => {}
                false if value.is_known => value
                    .text
                    .split(':')
                    .for_each(|path| self.touch(path, Use::Read, folders)),
                false => self.give_up(text),
            }
        }
        (!self.may_set(name)).then(|| self.give_up(text)).and(None)
    }

    fn redirected(
        &mut self,
        node: Node,
        parts: &[Node],
        source: &str,
        folders: &[PathBuf],
        is_fed: bool,
    ) -> After {
        let body = node.child_by_field_name("body");
        let is_quiet = parts
            .iter()
            .all(|part| Some(*part) == body || source[part.byte_range()].starts_with("2>"));
        let after = body.map_or(After::staying(folders), |body| {
            self.statement(body, source, folders, is_fed && is_quiet)
        });
        if body.is_none_or(|body| [":", "true"].contains(&source[body.byte_range()].trim())) {
            self.rule = source[node.byte_range()].to_owned();
            self.note(Risk::Destroy, &source[node.byte_range()]);
        }
        // The parser hangs a redirection on a whole list, where the shell gives it to the last command.
        let all = union(union(after.success.clone(), &after.failure), folders);
        let places = if body
            .is_some_and(|body| body.kind() == "list" && !source[body.byte_range()].contains("||"))
            && source[node.byte_range()].matches("cd ").count() == 1
            && source[node.byte_range()].starts_with("cd ")
        {
            &after.success
        } else {
            &all
        };
        parts
            .iter()
            .filter(|part| Some(**part) != body)
            .for_each(|part| self.redirection(*part, source, places));
        After {
            lists_files: after.lists_files && is_quiet && !source[node.byte_range()].contains(">&"),
            ..after
        }
    }

    fn redirection(&mut self, node: Node, source: &str, folders: &[PathBuf]) {
        let (text, parts) = (&source[node.byte_range()], children(node));
        let parts: Vec<Node> = parts
            .into_iter()
            .filter(|part| part.kind() != "file_descriptor")
            .collect();
        let sign = text.trim_start_matches(|c: char| c.is_ascii_digit());
        match (node.kind(), &parts[..]) {
            ("file_redirect", [target]) if sign.starts_with(">&") && target.kind() == "number" => {}
            ("file_redirect", [target]) => {
                let how = if sign.starts_with('<') && !sign.starts_with("<>") {
                    Use::Read
                } else {
                    Use::Write
                };
                for word in self.words(*target, source, folders) {
                    self.rule = format!(
                        "{} {}",
                        if how == Use::Read { "<" } else { ">" },
                        folders
                            .first()
                            .and_then(|folder| super::places::resolve(&folder.join(&word.text)))
                            .unwrap_or(word.text.clone().into())
                            .display()
                    );
                    if word.is_known {
                        self.touch(&word.text, how, folders)
                    } else {
                        self.give_up(text)
                    }
                }
            }
            ("herestring_redirect", [word]) => drop(self.words(*word, source, folders)),
            ("heredoc_redirect", [start, rest @ ..]) => {
                let is_quoted = source[start.byte_range()].starts_with(['\'', '"']);
                for part in rest {
                    match part.kind() {
                        "heredoc_end" => {}
                        "heredoc_body"
                            if is_quoted
                                || !source[start.end_byte()..part.end_byte()]
                                    .contains(['$', '`', '\\']) => {}
                        "file_redirect" => self.redirection(*part, source, folders),
                        "pipeline" | "command" | "list" => {
                            drop(self.statement(*part, source, folders, false))
                        }
                        _ => self.give_up(text),
                    }
                }
                // It must end where a shell ends it: at the first line that is the word alone.
                let word = source[start.byte_range()].trim_matches(['\'', '"']);
                let ends = text
                    .lines()
                    .skip(1)
                    .filter(|line| line.trim() == word)
                    .count();
                (ends != 1
                    || text
                        .lines()
                        .last()
                        .map(|line| line.trim_start_matches('\t'))
                        != Some(word)
                    || !word.chars().all(|c| c.is_alphanumeric() || c == '_'))
                .then(|| self.give_up(text));
            }
            _ => self.give_up(text),
        }
    }

    fn simple(&mut self, node: Node, source: &str, folders: &[PathBuf], is_fed: bool) -> After {
        let (mut words, mut end) = (Vec::new(), None);
        for part in children(node) {
            // Two parts with no space between them are one word to the shell.
            (end.replace(part.end_byte()) == Some(part.start_byte())
                && !part.kind().ends_with("redirect"))
            .then(|| self.give_up(&source[node.byte_range()]));
            match part.kind() {
                "variable_assignment" => drop(self.assignment(part, source, folders)),
                "file_redirect" | "herestring_redirect" => self.redirection(part, source, folders),
                "command_name" => words.extend(
                    children(part)
                        .into_iter()
                        .flat_map(|name| self.words(name, source, folders)),
                ),
                _ => words.extend(self.words(part, source, folders)),
            }
        }
        let has_more = node
            .children(&mut node.walk())
            .any(|child| !child.is_named());
        let spans_lines = children(node).windows(2).any(|pair| {
            source[pair[0].end_byte()..pair[1].start_byte()]
                .replace("\\\n", "")
                .contains(|c| c != ' ' && c != '\t')
        });
        (has_more || spans_lines).then(|| self.give_up(&source[node.byte_range()]));
        let has_input = children(node)
            .iter()
            .any(|part| part.kind().ends_with("redirect"));
        self.command(&words, folders, is_fed && !has_input)
    }
}

/// A `#` in the middle of a word begins no comment, and nothing but white space may lie outside the tree.
fn is_all_read(root: Node, script: &str) -> bool {
    let (mut cursor, mut is_whole) = (
        root.walk(),
        script[..root.start_byte()].trim().is_empty()
            && script[root.end_byte()..].trim().is_empty(),
    );
    loop {
        let node = cursor.node();
        let before = &script[..node.start_byte()];
        is_whole &= node.kind() != "comment"
            || before.is_empty()
            || (before.ends_with([' ', '\t', '\n', ';'])
                && !before[..before.len() - 1].ends_with('\\'));
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return is_whole;
                }
            }
        }
    }
}

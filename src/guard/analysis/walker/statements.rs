//! Walking a command line. A kind of syntax that is not named here is not understood.

use super::super::effect::Risk;
use super::super::places::Use;
use super::super::word::{self, Word};
use super::{After, Analysis, Input, Site, children, union};
use std::path::PathBuf;
use tree_sitter::{Node, Parser, Tree};

/// A longer command is not parsed.
const LENGTH_LIMIT: usize = 256 * 1024;
const FOLDERS_LIMIT: usize = 8;
/// Beside those that end in `_statement`.
pub const KINDS_WITH_COMMANDS: [&str; 6] = [
    "command",
    "list",
    "pipeline",
    "do_group",
    "case_item",
    "subshell",
];

/// The parser reads these otherwise than a shell does: as white space, or as the end of a word.
pub fn is_misread(script: &str) -> bool {
    let joins_a_word = script
        .match_indices("\\\n")
        .any(|(at, _)| !script[..at].ends_with([' ', '\t', '\n']));
    joins_a_word || script.contains(|c: char| c.is_control() && c != '\n' && c != '\t')
}

/// Without the line breaks that stand in the middle of a word. After a `#` one may end a comment.
fn with_words_joined(script: &str) -> String {
    let mut whole = String::new();
    for line in script.split_inclusive('\n') {
        whole += match line.strip_suffix("\\\n") {
            Some(start) if !start.contains('#') && !start.ends_with([' ', '\t', '\\']) => start,
            _ => line,
        };
    }
    whole
}

/// `None` unless the parser surely read it as a shell would.
pub fn parse(script: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    // Without the grammar nothing is understood, and so everything is asked about.
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .ok()?;
    let tree = parser.parse(script, None)?;
    let is_understood = !tree.root_node().has_error() && is_all_read(tree.root_node(), script);
    is_understood.then_some(tree)
}

/// A `#` in the middle of a word begins no comment, and nothing but white space may lie outside the
/// tree.
fn is_all_read(root: Node, script: &str) -> bool {
    let mut cursor = root.walk();
    let mut is_whole = script[..root.start_byte()].trim().is_empty()
        && script[root.end_byte()..].trim().is_empty();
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

/// A `[ … ]` with nothing in it that could run or write.
fn is_plain_test(text: &str) -> bool {
    !text.contains(['$', '`', '<', '>', '(', ';', '&', '|', '\n']) && text.matches('[').count() == 1
}

fn is_bare_pattern(text: &str) -> bool {
    text.contains('*')
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "*_-./:,".contains(c))
}

impl Analysis<'_> {
    fn is_configured(&self, text: &str, folders: &[PathBuf]) -> bool {
        !self.is_in_script()
            && !self.is_vouched_for
            && folders == [self.places.root.clone()]
            && self
                .configured
                .iter()
                .any(|known| known.trim() == text.trim())
    }

    fn configured_command(&mut self, text: &str, folders: &[PathBuf]) {
        self.note(Risk::Configured, text);
        // What it uses up must not leave the rest of the line unread.
        let work = self.work;
        self.is_vouched_for = true;
        self.script(text, folders);
        self.is_vouched_for = false;
        self.work = work + (self.work - work).min(1000);
    }

    pub(super) fn script(&mut self, script: &str, folders: &[PathBuf]) -> After {
        if self.is_configured(script, folders) {
            self.configured_command(script, folders);
            return After::staying(folders);
        }
        let joined = self.is_in_script().then(|| with_words_joined(script));
        let script = joined.as_deref().unwrap_or(script);
        let is_readable = script.len() <= LENGTH_LIMIT && !is_misread(script) && self.may_go_on();
        if is_readable && let Some(tree) = parse(script) {
            return self.statement(tree.root_node(), script, folders, Input::Other);
        }
        if is_readable && script.trim().contains('\n') && self.is_in_everyday_task() {
            return self.line_by_line(script, folders);
        }
        self.give_up(script);
        After::staying(folders)
    }

    pub(super) fn statement(
        &mut self,
        node: Node,
        source: &str,
        folders: &[PathBuf],
        input: Input,
    ) -> After {
        let text = source.get(node.byte_range()).unwrap_or_default();
        let first_folder = &folders[..folders.len().min(1)];
        if folders.len() > FOLDERS_LIMIT {
            self.give_up(text);
            return After::staying(first_folder);
        }
        if !self.may_go_on() {
            return After::staying(first_folder);
        }
        if node.kind() != "program" && self.is_configured(text, folders) {
            self.configured_command(text, folders);
            return After::staying(folders);
        }
        self.depth += 1;
        let after = self.by_kind(
            node,
            source,
            Site {
                text,
                folders,
                input,
            },
        );
        self.depth -= 1;
        after
    }

    fn by_kind(&mut self, node: Node, source: &str, site: Site) -> After {
        let Site { text, folders, .. } = site;
        if self.is_in_script()
            && let Some(after) = self.script_statement(node, source, site)
        {
            return after;
        }
        let is_assignment = |part: &Node| part.kind() == "variable_assignment";
        match (node.kind(), &children(node)[..]) {
            ("command", _) => return self.simple(node, source, site),
            ("list", [left, right]) => return self.list(node, *left, *right, source, folders),
            ("program", [only]) if !text.trim_end().ends_with('&') => {
                let after = self.statement(*only, source, folders, Input::Other);
                return After {
                    lists_files: after.lists_files,
                    ..After::staying(&union(after.either(), &[]))
                };
            }
            ("pipeline", stages) => return self.pipeline(stages, source, folders),
            (
                "program" | "compound_statement" | "do_group" | "subshell" | "negated_command"
                | "if_statement" | "elif_clause" | "else_clause",
                parts,
            ) if !text.starts_with("((") => return self.sequence(node, parts, source, folders),
            ("redirected_statement", _) => return self.redirected(node, source, site),
            ("for_statement", [name, values @ .., body])
                if text.starts_with("for") && !values.is_empty() =>
            {
                return self.for_loop(&source[name.byte_range()], values, *body, source, site);
            }
            ("variable_assignment", _) => self.assignment(node, source, folders),
            ("declaration_command", parts)
                if text.starts_with("export ") && parts.iter().all(is_assignment) =>
            {
                for part in parts {
                    self.assignment(*part, source, folders);
                }
            }
            ("test_command", _) if is_plain_test(text) => {}
            (_, parts) => {
                // What can be seen inside it still counts.
                for part in parts {
                    if part.kind().ends_with("_statement")
                        || KINDS_WITH_COMMANDS.contains(&part.kind())
                    {
                        self.statement(*part, source, folders, Input::Other);
                    }
                }
                self.give_up(text);
            }
        }
        After::staying(folders)
    }

    /// `left && right` or `left || right`.
    fn list(
        &mut self,
        node: Node,
        left: Node,
        right: Node,
        source: &str,
        folders: &[PathBuf],
    ) -> After {
        let is_and = node
            .children(&mut node.walk())
            .any(|child| child.kind() == "&&");
        let first = self.statement(left, source, folders, Input::Other);
        let reached = if is_and {
            &first.success
        } else {
            &first.failure
        };
        let reached = if reached.is_empty() { folders } else { reached };
        let second = self.statement(right, source, reached, Input::Other);
        if is_and {
            After {
                success: second.success,
                failure: union(first.failure, &second.failure),
                lists_files: false,
            }
        } else {
            After {
                success: union(first.success, &second.success),
                failure: second.failure,
                lists_files: false,
            }
        }
    }

    fn pipeline(&mut self, stages: &[Node], source: &str, folders: &[PathBuf]) -> After {
        let mut last = After::staying(folders);
        for stage in stages {
            let input = if last.lists_files {
                Input::FileNames
            } else {
                Input::Other
            };
            last = self.statement(*stage, source, folders, input);
        }
        After {
            lists_files: last.lists_files,
            ..After::staying(&union(last.either(), folders))
        }
    }

    /// Statements one after another. One in a branch or in the background may leave the folder as
    /// it was.
    fn sequence(&mut self, node: Node, parts: &[Node], source: &str, folders: &[PathBuf]) -> After {
        let is_plain = matches!(node.kind(), "program" | "compound_statement");
        let mut now = folders.to_vec();
        for part in parts {
            let is_sure = is_plain && part.next_sibling().is_none_or(|next| next.kind() != "&");
            let after = self.statement(*part, source, &now, Input::Other).either();
            now = union(after, if is_sure { &[] } else { &now });
        }
        After::staying(if node.kind() == "subshell" {
            folders
        } else {
            &now
        })
    }

    fn for_loop(
        &mut self,
        name: &str,
        values: &[Node],
        body: Node,
        source: &str,
        site: Site,
    ) -> After {
        let mut words = Vec::new();
        for value in values {
            words.extend(self.words(*value, source, site.folders));
        }
        // A pattern stands among its own matches, and the loop sees only those.
        let has_matches = |word: &Word| {
            glob::Pattern::new(&word.text).is_ok_and(|pattern| {
                words
                    .iter()
                    .any(|other| other != word && pattern.matches(&other.text))
            })
        };
        let mut now = site.folders.to_vec();
        for word in &words {
            if word.is_known && has_matches(word) {
                continue;
            }
            if !word.is_known || !(self.is_local_variable(name) || self.is_script_variable(name)) {
                self.give_up(site.text);
            }
            self.bound.push((name.to_owned(), word.text.clone()));
            now = self.statement(body, source, &now, Input::Other).either();
            self.bound.pop();
        }
        After::staying(&now)
    }

    fn assignment(&mut self, node: Node, source: &str, folders: &[PathBuf]) {
        let text = &source[node.byte_range()];
        let Some(name) = node.child_by_field_name("name") else {
            return;
        };
        let name = &source[name.byte_range()];
        self.rule = text.to_owned();
        let words = match node.child_by_field_name("value") {
            // The shell matches no files against a variable's value.
            Some(value) if is_bare_pattern(&source[value.byte_range()]) => {
                vec![Word::known(&source[value.byte_range()])]
            }
            Some(value) => self.words(value, source, folders),
            None => Vec::new(),
        };
        if !self.is_local_variable(name) && !self.is_in_script() {
            self.setting(&words, text, folders);
        }
        let is_known =
            words.iter().all(|word| word.is_known) && !text[name.len()..].starts_with('+');
        let value = word::texts(&words).join(" ");
        let value = is_known.then_some(value.as_str());
        self.remember(name, value);
        if !self.may_set(name, value) {
            self.give_up(text);
        }
    }

    /// A program may read any path in the value of a setting.
    fn setting(&mut self, value: &[Word], assignment: &str, folders: &[PathBuf]) {
        for word in value {
            if word.is_known {
                for path in word.text.split(':') {
                    self.touch(path, Use::Read, folders);
                }
            } else {
                self.give_up(assignment);
            }
        }
    }

    /// One command with its assignments, words and redirections.
    fn simple(&mut self, node: Node, source: &str, site: Site) -> After {
        let Site { text, folders, .. } = site;
        let parts = children(node);
        let mut words: Vec<Word> = Vec::new();
        let mut previous_end = None;
        for &part in &parts {
            // Two parts with no space between them are one word to the shell.
            let is_joined =
                previous_end == Some(part.start_byte()) && !part.kind().ends_with("redirect");
            previous_end = Some(part.end_byte());
            if is_joined && self.is_in_script() && words.len() > 1 {
                self.words(part, source, folders);
                if let Some(word) = words.last_mut() {
                    word.text += &source[part.byte_range()];
                    word.is_known = false;
                }
                continue;
            } else if is_joined {
                self.give_up(text);
            }
            match part.kind() {
                "variable_assignment" => self.assignment(part, source, folders),
                "file_redirect" | "herestring_redirect" => self.redirection(part, source, folders),
                "command_name" => {
                    for name in children(part) {
                        words.extend(self.words(name, source, folders));
                    }
                }
                _ => words.extend(self.words(part, source, folders)),
            }
        }
        let has_more = node
            .children(&mut node.walk())
            .any(|child| !child.is_named());
        let spans_lines = parts.windows(2).any(|pair| {
            source[pair[0].end_byte()..pair[1].start_byte()]
                .replace("\\\n", "")
                .contains(|c| c != ' ' && c != '\t')
        });
        if has_more || spans_lines {
            self.give_up(text);
        }
        let is_redirected = parts.iter().any(|part| part.kind().ends_with("redirect"));
        let input = if is_redirected {
            Input::Other
        } else {
            site.input
        };
        self.command(&words, folders, input)
    }
}

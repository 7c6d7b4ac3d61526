//! Walking a command line. A kind of syntax that is not named here is not understood.

use super::super::effect::Risk;
use super::super::places::Use;
use super::super::word::{self, Word};
use super::conditions::name_in;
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

/// `pytest -x` for the assignment in `CI=1 pytest -x`. Empty if it stands alone.
fn command_after<'s>(assignment: Node, source: &'s str) -> &'s str {
    let command = assignment.parent().filter(|it| it.kind() == "command");
    let range =
        command.and_then(|it| Some(it.child_by_field_name("name")?.start_byte()..it.end_byte()));
    range.map_or("", |range| &source[range])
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
        let has_lines = script.len() <= LENGTH_LIMIT && script.trim().contains('\n');
        if has_lines && self.is_in_everyday_task() && self.may_go_on() {
            return self.undecided(|it| it.line_by_line(script, folders));
        }
        if !is_readable || !self.is_in_everyday_task() || self.may_act(script) {
            self.give_up(script);
        }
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
        if folders.len() > FOLDERS_LIMIT && self.is_in_everyday_task() {
            self.is_lost = true;
            return self.statement(node, source, first_folder, input);
        } else if folders.len() > FOLDERS_LIMIT {
            self.give_up(text);
            return After::staying(first_folder);
        }
        if !self.may_go_on() {
            return After::staying(first_folder);
        }
        if self.flow().is_some_and(|flow| flow.has_left()) {
            return After::staying(folders);
        }
        if node.kind() != "program" && self.is_configured(text, folders) {
            self.configured_command(text, folders);
            return After::staying(folders);
        }
        let is_simple = ["command", "test_command"].contains(&node.kind());
        let truth = is_simple.then(|| self.truth(text)).flatten();
        self.depth += 1;
        let mut after = self.by_kind(
            node,
            source,
            Site {
                text,
                folders,
                input,
            },
        );
        self.depth -= 1;
        if is_simple {
            after.truth = truth;
            if let Some(flow) = self.flow() {
                flow.leave(text);
            }
        }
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
            ("list", [left, right]) => return self.list(node, [*left, *right], source, folders),
            ("program", [only]) if !text.trim_end().ends_with('&') => {
                let after = self.statement(*only, source, folders, Input::Other);
                return After {
                    output: after.output,
                    ..After::staying(&union(after.either(), &[]))
                };
            }
            ("pipeline", stages) => return self.pipeline(stages, source, folders),
            ("program" | "compound_statement" | "do_group", parts) if !text.starts_with("((") => {
                return self.sequence(parts, source, folders);
            }
            ("subshell", parts) if !text.starts_with("((") => {
                let is_lost = self.is_lost;
                self.perhaps(false, |it| it.sequence(parts, source, folders));
                self.is_lost = is_lost;
            }
            ("negated_command", parts) => {
                let after = self.sequence(parts, source, folders);
                return After {
                    truth: after.truth.map(|it| !it),
                    ..After::staying(&union(after.either(), folders))
                };
            }
            ("if_statement", _) => return self.if_statement(node, source, folders),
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
            ("c_style_for_statement", [.., body]) if self.is_in_everyday_task() => {
                self.commands_in_each(node, source, folders);
                return self.any_rounds(&[*body], source, folders);
            }
            (_, parts) => {
                // What can be seen inside it still counts.
                for part in parts {
                    if part.kind().ends_with("_statement")
                        || KINDS_WITH_COMMANDS.contains(&part.kind())
                    {
                        self.undecided(|it| it.statement(*part, source, folders, Input::Other));
                    }
                }
                self.skip_syntax(site);
            }
        }
        After::staying(folders)
    }

    fn pipeline(&mut self, stages: &[Node], source: &str, folders: &[PathBuf]) -> After {
        let mut last = After::staying(folders);
        for stage in stages {
            let input = last.output;
            last = self.perhaps(false, |it| it.statement(*stage, source, folders, input));
        }
        After {
            output: last.output,
            ..After::staying(&union(last.either(), folders))
        }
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
        let is_sure = !words.iter().any(super::values::may_split)
            && values
                .iter()
                .all(|it| self.is_settled(&source[it.byte_range()]));
        self.unsettle(name);
        let mut now = site.folders.to_vec();
        for word in &words {
            if word.is_known && has_matches(word) {
                continue;
            }
            if !word.is_known || !(self.is_local_variable(name) || self.is_script_variable(name)) {
                self.give_up(site.text);
            }
            self.bound.push((name.to_owned(), word.text.clone()));
            let round = |it: &mut Self| it.statement(body, source, &now, Input::Other).either();
            now = if is_sure {
                round(self)
            } else {
                self.undecided(round)
            };
            self.bound.pop();
            if !self.end_round() {
                break;
            }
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
        let command = command_after(node, source);
        if !self.is_local_variable(name) && !self.is_in_script() {
            self.setting(&words, command, Site::new(text, folders));
        }
        let is_known =
            words.iter().all(|word| word.is_known) && !text[name.len()..].starts_with('+');
        let value = word::texts(&words).join(" ");
        let value = is_known.then_some(value.as_str());
        let is_sure = self.is_settled(text) && !self.is_undecided && !text.contains('*');
        // `list[0]=a` changes `list`.
        self.remember(name_in(name), value.filter(|_| name == name_in(name)));
        let owner = node.parent().filter(|it| it.kind() != "program");
        let is_for_one_command = owner.is_some_and(|it| it.kind() == "command");
        let is_export = owner.is_some_and(|it| source[it.byte_range()].starts_with("export "));
        match value {
            Some(value) if is_sure => {
                if !is_for_one_command {
                    self.settle(name, value);
                }
                if is_for_one_command || (is_export && self.settled(name).is_some()) {
                    self.exported.insert(name.to_owned(), value.to_owned());
                }
            }
            Some(_) => {}
            None => {
                let made_from = text.split_once('=').map_or("", |(_, it)| it);
                self.remember_source(name_in(name), made_from);
            }
        }
        self.note_setting(name, value, command, Site::new(text, folders));
    }

    /// A program may read any path in the value of a setting.
    fn setting(&mut self, value: &[Word], command: &str, site: Site) {
        let is_everyday = self.speaks_of_everyday_work(command);
        for word in value {
            if word.is_known {
                let paths = word.text.split(':').filter(|_| !word.text.contains("://"));
                for path in paths {
                    if is_everyday && self.is_tools_ground(path) {
                        self.note(Risk::Run, site.text);
                    } else {
                        self.touch(path, Use::Read, site.folders);
                    }
                }
            } else if is_everyday && !self.text_shows_harm(site.text, site) {
                self.note(Risk::Run, site.text);
            } else {
                self.give_up(site.text);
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
                self.skip_syntax(site);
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
            self.skip_syntax(site);
        }
        let is_redirected = parts.iter().any(|part| part.kind().ends_with("redirect"));
        let input = if is_redirected {
            Input::Other
        } else {
            site.input
        };
        // What it calls gets these words for arguments, and may choose a branch by them.
        let after = if self.is_settled(text) {
            self.command(&words, folders, input)
        } else {
            self.undecided(|it| it.command(&words, folders, input))
        };
        for part in parts.iter().filter(|it| it.kind() == "variable_assignment") {
            self.unsettle(name_in(&source[part.byte_range()]));
        }
        after
    }
}

//! Redirections to files, and here-documents.

use super::super::effect::Risk;
use super::super::places::{self, Use};
use super::{After, Analysis, Input, Site, children, union};
use std::path::PathBuf;
use tree_sitter::Node;

/// A here-document must end where a shell ends it: at the first line that is the word alone.
fn ends_as_in_a_shell(heredoc: &str, word: &str) -> bool {
    let ends = heredoc.lines().skip(1).filter(|line| line.trim() == word);
    let last_line = heredoc
        .lines()
        .last()
        .map(|line| line.trim_start_matches('\t'));
    ends.count() == 1
        && last_line == Some(word)
        && word.chars().all(|c| c.is_alphanumeric() || c == '_')
}

impl Analysis<'_> {
    pub(super) fn redirected(&mut self, node: Node, source: &str, site: Site) -> After {
        let Site { text, folders, .. } = site;
        let body = node.child_by_field_name("body");
        let mut redirections = children(node);
        redirections.retain(|part| Some(*part) != body);
        let only_errors = redirections
            .iter()
            .all(|part| source[part.byte_range()].starts_with("2>"));
        let input = if only_errors {
            site.input
        } else {
            Input::Other
        };
        let after = match body {
            Some(body) => self.statement(body, source, folders, input),
            None => After::staying(folders),
        };
        // With no command to fill it, a redirection only empties its file.
        let only_empties =
            body.is_none_or(|body| [":", "true"].contains(&source[body.byte_range()].trim()));
        if only_empties && !self.is_in_everyday_task() {
            self.rule = text.to_owned();
            self.note(Risk::Destroy, text);
        }
        // The parser hangs a redirection on a whole list, where the shell gives it to the last
        // command.
        let follows_one_cd = body
            .is_some_and(|body| body.kind() == "list" && !source[body.byte_range()].contains("||"))
            && text.starts_with("cd ")
            && text.matches("cd ").count() == 1;
        let opened_in = if follows_one_cd {
            after.success.clone()
        } else {
            union(union(after.success.clone(), &after.failure), folders)
        };
        for part in redirections {
            if self.is_message(part, source) {
                for word in children(part) {
                    self.words(word, source, folders);
                }
                continue;
            }
            self.redirection(part, source, &opened_in);
        }
        After {
            output: if only_errors && !text.contains(">&") {
                after.output
            } else {
                Input::Other
            },
            ..after
        }
    }

    /// In `echo >&2 "text"`, the parser takes the text for a part of the redirection.
    fn is_message(&self, redirection: Node, source: &str) -> bool {
        let before = source[..redirection.start_byte()].trim_end();
        let mut commands = before.rsplit([';', '&', '|', '\n', '{', '(', ')']);
        let command = commands.next().unwrap_or(before).trim();
        let command = command
            .trim_start_matches("then ")
            .trim_start_matches("else ");
        self.is_in_script()
            && ["echo", "printf"].contains(&command)
            && source[redirection.byte_range()].starts_with(">&2 ")
    }

    pub(super) fn redirection(&mut self, node: Node, source: &str, folders: &[PathBuf]) {
        let text = &source[node.byte_range()];
        let site = Site::new(text, folders);
        let mut parts = children(node);
        parts.retain(|part| part.kind() != "file_descriptor");
        let sign = text.trim_start_matches(|c: char| c.is_ascii_digit());
        match (node.kind(), &parts[..]) {
            ("file_redirect", [target]) if sign.starts_with(">&") && target.kind() == "number" => {}
            ("file_redirect", []) if [">&-", "<&-"].contains(&sign) => {}
            // The parser takes the words that follow for a part of the redirection.
            ("file_redirect", [target, rest @ ..])
                if rest.is_empty() || self.is_overlooked(site) =>
            {
                for word in rest {
                    self.words(*word, source, folders);
                }
                let how = if sign.starts_with('<') && !sign.starts_with("<>") {
                    Use::Read
                } else if sign.starts_with("<>") || sign.trim_start_matches('&').starts_with(">>") {
                    Use::Write
                } else {
                    Use::Replace
                };
                self.file_redirection(*target, how, source, site);
            }
            ("herestring_redirect", [word]) => {
                // Its value is only input, but expanding it may run commands.
                self.words(*word, source, folders);
            }
            ("heredoc_redirect", [start, rest @ ..]) => self.heredoc(*start, rest, source, site),
            _ => self.give_up(text),
        }
    }

    fn file_redirection(&mut self, target: Node, how: Use, source: &str, site: Site) {
        let sign = if how == Use::Read { "<" } else { ">" };
        for word in self.words(target, source, site.folders) {
            let file = site
                .folders
                .first()
                .and_then(|folder| places::resolve(&folder.join(&word.text)))
                .unwrap_or_else(|| PathBuf::from(&word.text));
            self.rule = format!("{sign} {}", file.display());
            if word.is_known {
                self.touch(&word.text, how, site.folders);
            } else if !self.is_in_script()
                || (how != Use::Read
                    && !self.only_appends_nearby(how, &word.text)
                    && !self.lies_in_output(&word, site.folders)
                    && !self.may_write_to(&word, site.folders))
            {
                let reaches_far = self.frames.last().is_some_and(|frame| frame.reaches_far);
                if how == Use::Replace && reaches_far && self.is_vouched_for {
                    self.note_doubt(site.text);
                }
                self.give_up(site.text);
            }
        }
    }

    /// Appending loses nothing, as in `>> "$GITHUB_OUTPUT"`.
    fn only_appends_nearby(&self, how: Use, path: &str) -> bool {
        how == Use::Write
            && self.is_in_everyday_task()
            && !self.readings(path).iter().any(|it| self.reaches_far(it))
    }

    /// The parser puts all that follows on the first line into `rest`, before the body.
    fn heredoc(&mut self, start: Node, rest: &[Node], source: &str, site: Site) {
        let Site { text, folders, .. } = site;
        let is_quoted = source[start.byte_range()].starts_with(['\'', '"']);
        let line = source[..start.start_byte()]
            .rsplit('\n')
            .next()
            .unwrap_or("");
        if self.is_in_script()
            && line
                .split([' ', '/'])
                .any(|it| self.knowledge.interprets(it))
        {
            self.search_text(text, site);
        }
        let has_backticks = text.replace("\\\\", "").replace("\\`", "").contains('`');
        for part in rest {
            match part.kind() {
                "heredoc_end" => {}
                "heredoc_body"
                    if is_quoted
                        || !source[start.end_byte()..part.end_byte()]
                            .contains(['$', '`', '\\']) => {}
                "heredoc_body" if self.is_in_script() && !has_backticks => {
                    self.commands_in(*part, source, folders);
                }
                "file_redirect" => self.redirection(*part, source, folders),
                "pipeline" | "command" | "list" => {
                    self.perhaps(false, |it| {
                        it.statement(*part, source, folders, Input::Other)
                    });
                }
                _ => self.skip_syntax(site),
            }
        }
        let word = source[start.byte_range()].trim_matches(['\'', '"']);
        if !ends_as_in_a_shell(text, word) {
            self.skip_syntax(site);
        }
    }
}

//! From a word as it is written to what the shell makes of it.

use super::{Analysis, Risk};
use std::path::PathBuf;
use tree_sitter::Node;

/// More matches of one pattern are not looked at one by one.
const MATCHES_LIMIT: usize = 2000;
const BRACES_LIMIT: usize = 64;
const SECRET_WORDS: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH"];

#[derive(Debug, Clone, PartialEq)]
pub struct Word {
    /// As it is written, if its value is not known.
    pub text: String,
    pub is_known: bool,
    /// It may become several words.
    pub splits: bool,
}

impl Word {
    pub fn known(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_known: true,
            splits: false,
        }
    }
}

/// Each character, and whether it is quoted.
type Letters = Vec<(char, bool)>;

fn unescaped(text: &str, in_quotes: bool) -> Option<Letters> {
    let (mut letters, mut chars) = (Letters::new(), text.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next()? {
                '\n' => {}
                next if in_quotes && !"$`\"\\".contains(next) => {
                    letters.extend([('\\', true), (next, true)])
                }
                next => letters.push((next, true)),
            },
            // The parser misses these in some places.
            '`' => return None,
            '$' if !in_quotes
                || chars
                    .clone()
                    .next()
                    .is_some_and(|next| next.is_alphanumeric() || "({[_@*#?!$-".contains(next)) =>
            {
                return None;
            }
            c if !in_quotes && (c.is_whitespace() && c.is_ascii() || ";&|<>()'\"".contains(c)) => {
                return None;
            }
            c => letters.push((c, in_quotes)),
        }
    }
    Some(letters)
}

/// `a{b,c}` is `ab` and `ac`. `None` for a range, or for too many.
fn without_braces(letters: Letters) -> Option<Vec<Letters>> {
    let (mut done, mut pending) = (Vec::new(), vec![letters]);
    while let Some(word) = pending.pop() {
        let mut open = None;
        let pair = word
            .iter()
            .enumerate()
            .find_map(|(at, letter)| match letter {
                ('{', false) => open.replace(at).and(None),
                ('}', false) => open
                    .take()
                    .filter(|start| word[*start..at].contains(&(',', false)))
                    .map(|start| (start, at)),
                _ => None,
            });
        match pair {
            Some((start, end)) => pending.extend(
                word[start + 1..end]
                    .rsplit(|letter| *letter == (',', false))
                    .map(|part| [&word[..start], part, &word[end + 1..]].concat()),
            ),
            None if word.contains(&('{', false))
                && (word.contains(&(',', false))
                    || word.windows(2).any(|pair| pair == [('.', false); 2])
                        && !word.contains(&('@', false))) =>
            {
                return None;
            }
            None => done.push(word),
        }
        if done.len() + pending.len() > BRACES_LIMIT {
            return None;
        }
    }
    Some(done)
}

impl Analysis<'_> {
    /// `None` if the value is not known. What it runs is noted either way.
    fn letters(
        &mut self,
        node: Node,
        source: &str,
        folders: &[PathBuf],
        in_quotes: bool,
    ) -> Option<Letters> {
        let (text, quoted) = (source.get(node.byte_range())?, |text: &str| {
            text.chars().map(|c| (c, true)).collect::<Letters>()
        });
        let plain = |value: &str| {
            (in_quotes || !value.contains([' ', '\t', '\n', '*', '?', '['])).then(|| quoted(value))
        };
        let here = || {
            folders
                .first()
                .filter(|_| folders.len() == 1)
                .and_then(|folder| folder.to_str())
        };
        let literal = match node.kind() {
            "word" | "number" if node.child_count() == 0 => unescaped(text, false),
            "raw_string" => text.get(1..text.len() - 1).map(quoted),
            "string" | "concatenation" => {
                let is_string = node.kind() == "string";
                let (mut at, end) = (
                    node.start_byte() + usize::from(is_string),
                    node.end_byte() - usize::from(is_string),
                );
                let (mut parts, mut gaps) = (Vec::new(), Vec::new());
                for child in node
                    .named_children(&mut node.walk())
                    .filter(|child| child.kind() != "string_content")
                {
                    let start = source.get(child.byte_range())?.len()
                        - source.get(child.byte_range())?.trim_start().len()
                        + child.start_byte();
                    gaps.push(unescaped(source.get(at..start)?, is_string));
                    parts.push(self.letters(child, source, folders, is_string));
                    at = child.end_byte();
                }
                gaps.push(unescaped(source.get(at..end).unwrap_or("`"), is_string));
                let Some(gaps) = gaps.into_iter().collect::<Option<Vec<_>>>() else {
                    return self.lost(text);
                };
                let parts = parts
                    .into_iter()
                    .chain([Some(Vec::new())])
                    .collect::<Option<Vec<_>>>()?;
                return Some(
                    gaps.into_iter()
                        .zip(parts)
                        .flat_map(|(gap, part)| [gap, part].concat())
                        .collect(),
                );
            }
            "simple_expansion" | "expansion" => {
                let name = text
                    .trim()
                    .trim_start_matches('$')
                    .trim_start_matches('{')
                    .trim_end_matches('}');
                if name != "?" && !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                    return self.lost(text);
                }
                SECRET_WORDS
                    .iter()
                    .any(|word| name.to_uppercase().contains(word))
                    .then(|| self.note(Risk::Secret, text));
                let bound = self
                    .bound
                    .iter()
                    .rev()
                    .find(|(own, _)| own == name)
                    .map(|(_, value)| value.as_str());
                return match name {
                    "PWD" => plain(here()?),
                    "HOME" => plain(self.places.home.as_ref()?.to_str()?),
                    _ => plain(bound?),
                };
            }
            // Between backticks, escapes change what the command is.
            "command_substitution" | "process_substitution"
                if !text.trim().starts_with('`') || !text.contains('\\') =>
            {
                let (rule, inner) = (self.rule.clone(), text.trim());
                let inner = inner.strip_prefix('`').map_or_else(
                    || inner.get(2..inner.len() - 1),
                    |rest| rest.strip_suffix('`'),
                )?;
                self.script(inner, folders);
                self.rule = rule;
                return match node.kind() {
                    "process_substitution" => Some(quoted("/dev/stdin")),
                    _ if inner.trim() == "nproc" => Some(quoted("1")),
                    _ => plain(here().filter(|_| inner.trim() == "pwd")?),
                };
            }
            _ => None,
        };
        literal.or_else(|| self.lost(text))
    }

    fn lost(&mut self, text: &str) -> Option<Letters> {
        self.give_up(text);
        None
    }

    /// The pattern stays among its matches, since files may appear before the command runs.
    fn expanded(&mut self, mut letters: Letters, folders: &[PathBuf]) -> Option<Vec<String>> {
        if letters.first() == Some(&('~', false)) {
            letters
                .get(1)
                .is_none_or(|(next, _)| *next == '/')
                .then_some(())?;
            letters.splice(
                ..1,
                self.places
                    .home
                    .as_ref()?
                    .to_str()?
                    .chars()
                    .map(|c| (c, true)),
            );
        }
        let text: String = letters.iter().map(|(c, _)| c).collect();
        if !letters
            .iter()
            .any(|(c, is_quoted)| !is_quoted && "*?[".contains(*c))
        {
            return Some(vec![text]);
        }
        // Older shells let `.*` and `.?` match `..`.
        let may_climb = |part: &str| {
            part.starts_with('.')
                && glob::Pattern::new(part).is_ok_and(|part| part.matches(".."))
                && part != ".."
        };
        let is_outside =
            |folder: &PathBuf| self.places.risk(folder, &text, super::Use::Read) != Risk::Read;
        if folders.iter().any(is_outside) {
            return Some(vec![text]);
        }
        (!text.split('/').any(may_climb) && !text.contains("[[")).then_some(())?;
        let pattern: String = letters
            .iter()
            .map(|(c, is_quoted)| {
                if *is_quoted {
                    glob::Pattern::escape(&c.to_string())
                } else {
                    c.to_string()
                }
            })
            .collect();
        let (options, mut found) = (
            glob::MatchOptions {
                require_literal_leading_dot: !pattern.starts_with('.') && !pattern.contains("/."),
                ..glob::MatchOptions::new()
            },
            Vec::new(),
        );
        for folder in folders {
            let whole = PathBuf::from(glob::Pattern::escape(folder.to_str()?))
                .join(pattern.replace("**", "*").replace("[^", "[!"));
            for path in glob::glob_with(whole.to_str()?, options).ok()?.flatten() {
                (found.len() < MATCHES_LIMIT && self.may_go_on()).then_some(())?;
                found.push(
                    path.strip_prefix(folder)
                        .unwrap_or(&path)
                        .to_str()?
                        .to_owned(),
                );
            }
        }
        found.push(text);
        Some(found)
    }

    pub(super) fn words(&mut self, node: Node, source: &str, folders: &[PathBuf]) -> Vec<Word> {
        self.depth += 1;
        let letters = self
            .may_go_on()
            .then(|| self.letters(node, source, folders, false))
            .flatten();
        self.depth -= 1;
        let all = letters.and_then(without_braces).and_then(|all| {
            all.into_iter()
                .map(|letters| self.expanded(letters, folders))
                .collect::<Option<Vec<_>>>()
        });
        let unknown = || {
            vec![Word {
                text: source.get(node.byte_range()).unwrap_or_default().to_owned(),
                is_known: false,
                splits: node.kind() != "string",
            }]
        };
        all.map_or_else(unknown, |all| {
            all.into_iter().flatten().map(Word::known).collect()
        })
    }
}

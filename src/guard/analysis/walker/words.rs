//! From a word as it is written to what the shell makes of it.

use super::super::effect::Risk;
use super::super::letters::{self, Letters, Quoting, quoted, substituted, unescaped};
use super::super::places::Use;
use super::super::word::Word;
use super::conditions::name_in;
use super::{Analysis, Input, Site};
use std::path::PathBuf;
use tree_sitter::Node;

/// More matches of one pattern are not looked at one by one.
const MATCHES_LIMIT: usize = 2000;
const SECRET_WORDS: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH"];

pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// The shell's folder, if it can be in only one.
fn only_folder(folders: &[PathBuf]) -> Option<&str> {
    match folders {
        [folder] => folder.to_str(),
        _ => None,
    }
}

/// Whether all that `command` prints comes from its last command.
fn is_one_answer(command: &str) -> bool {
    let command = command
        .replace(" || exit 1", "")
        .replace(" || exit", "")
        .replace(" || true", "");
    let command = command.trim().trim_end_matches(';').replace(';', "&&");
    let only_moves = |before: &str| {
        let before = before
            .trim()
            .trim_start_matches("builtin ")
            .trim_start_matches("CDPATH=");
        let before = before.trim_start_matches(['\'', '"', ' ']);
        before.starts_with("cd ") || before == "unset CDPATH"
    };
    !command.contains(['|', '\n']) && command.rsplit("&&").skip(1).all(only_moves)
}

// Older shells let `.*` and `.?` match `..`.
fn may_climb(part: &str) -> bool {
    part.starts_with('.')
        && glob::Pattern::new(part).is_ok_and(|part| part.matches(".."))
        && part != ".."
}

impl Analysis<'_> {
    /// One word that is not known, if the expansion cannot be followed.
    pub(super) fn words(&mut self, node: Node, source: &str, folders: &[PathBuf]) -> Vec<Word> {
        if let Some(words) = self.script_words(source.get(node.byte_range()).unwrap_or_default()) {
            return words;
        }
        if let Some(texts) = self.expand(node, source, folders) {
            return texts.into_iter().map(Word::known).collect();
        }
        vec![Word {
            text: source.get(node.byte_range()).unwrap_or_default().to_owned(),
            is_known: false,
            splits: node.kind() != "string",
        }]
    }

    fn expand(&mut self, node: Node, source: &str, folders: &[PathBuf]) -> Option<Vec<String>> {
        self.depth += 1;
        let letters = if self.may_go_on() {
            self.letters(node, source, folders, Quoting::Bare)
        } else {
            None
        };
        self.depth -= 1;
        let mut texts = Vec::new();
        for word in letters::without_braces(letters?)? {
            let word = self.with_home(word)?;
            texts.extend(self.matches(&word, folders)?);
        }
        Some(texts)
    }

    /// `None` if the value is not known. What it runs is noted either way.
    fn letters(
        &mut self,
        node: Node,
        source: &str,
        folders: &[PathBuf],
        quoting: Quoting,
    ) -> Option<Letters> {
        let text = source.get(node.byte_range())?;
        if let Some(default) = self.taken_default(node, source) {
            return self.letters(default, source, folders, quoting);
        }
        let literal = match node.kind() {
            "word" | "number" if node.child_count() == 0 => unescaped(text, Quoting::Bare),
            "raw_string" => text.get(1..text.len() - 1).map(quoted),
            "string" => return self.joined_letters(node, source, folders, Quoting::Double),
            "concatenation" => return self.joined_letters(node, source, folders, Quoting::Bare),
            "simple_expansion"
            | "expansion"
            | "arithmetic_expansion"
            | "array"
            | "ansi_c_string"
                if self.is_in_script() =>
            {
                self.commands_in(node, source, folders);
                let name = text.trim().strip_prefix('$')?;
                let name = name
                    .strip_prefix('{')
                    .and_then(|name| name.strip_suffix('}'))
                    .unwrap_or(name);
                return match self.script_value(name) {
                    Some(value) => substituted(&value, quoting),
                    None if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                        && !self.variables.contains_key(name) =>
                    {
                        self.variable(text, folders, quoting)
                    }
                    None => None,
                };
            }
            "brace_expression" if self.is_in_script() => return None,
            "simple_expansion" | "expansion" => return self.variable(text, folders, quoting),
            // Between backticks, escapes change what the command is.
            "command_substitution" | "process_substitution"
                if !text.trim().starts_with('`') || !text.contains('\\') =>
            {
                let command = self.substitution(text, folders)?;
                return match command.trim() {
                    _ if node.kind() == "process_substitution" => Some(quoted("/dev/stdin")),
                    _ if self.is_in_script()
                        && is_one_answer(command)
                        && self.printed.is_some() =>
                    {
                        substituted(&self.printed.take()?, quoting)
                    }
                    "nproc" | "getconf _NPROCESSORS_ONLN" | "sysctl -n hw.ncpu" => {
                        Some(quoted("1"))
                    }
                    "pwd" => substituted(only_folder(folders)?, quoting),
                    _ => None,
                };
            }
            _ => None,
        };
        if literal.is_none() {
            self.skip_syntax(Site::new(text, folders));
        }
        literal
    }

    /// What follows `:-` in a script's `${ROOT:-$(pwd)}`, if nothing has set the variable.
    fn taken_default<'t>(&self, node: Node<'t>, source: &str) -> Option<Node<'t>> {
        let text = source.get(node.byte_range())?.trim().strip_prefix("${")?;
        let (name, rest) = text.strip_suffix('}')?.split_once(":-")?;
        let default = super::children(node)
            .pop()
            .filter(|_| node.kind() == "expansion")?;
        let is_unset = match self.script_value(name) {
            Some(value) => value.is_empty(),
            None => {
                name.starts_with(char::is_alphabetic)
                    && name == name_in(name)
                    && !self.variables.contains_key(name)
                    && !["HOME", "PWD"].contains(&name)
            }
        };
        let is_whole = source.get(default.byte_range()) == Some(rest);
        (self.is_in_script() && is_unset && is_whole && rest.contains('$')).then_some(default)
    }

    /// A word of several parts, with literal text in the gaps between them.
    fn joined_letters(
        &mut self,
        node: Node,
        source: &str,
        folders: &[PathBuf],
        quoting: Quoting,
    ) -> Option<Letters> {
        let quote_width = usize::from(quoting == Quoting::Double);
        let mut at = node.start_byte() + quote_width;
        let end = node.end_byte() - quote_width;
        // Every part is walked, also after one that is not known, since any may run a command.
        let mut pieces = Vec::new();
        let mut is_misread = false;
        for child in node.named_children(&mut node.walk()) {
            if child.kind() == "string_content" {
                continue;
            }
            // The parser counts the white space before a part as its own.
            let start = child.end_byte() - source.get(child.byte_range())?.trim_start().len();
            let gap = unescaped(source.get(at..start)?, quoting);
            is_misread |= gap.is_none();
            pieces.push(gap);
            pieces.push(self.letters(child, source, folders, quoting));
            at = child.end_byte();
        }
        let last_gap = source.get(at..end).and_then(|gap| unescaped(gap, quoting));
        if is_misread || last_gap.is_none() {
            self.skip_syntax(Site::new(&source[node.byte_range()], folders));
            return None;
        }
        pieces.push(last_gap);
        let pieces: Option<Vec<Letters>> = pieces.into_iter().collect();
        Some(pieces?.concat())
    }

    /// `$name` or `${name}`.
    fn variable(&mut self, text: &str, folders: &[PathBuf], quoting: Quoting) -> Option<Letters> {
        let name = text
            .trim()
            .trim_start_matches('$')
            .trim_start_matches('{')
            .trim_end_matches('}');
        if name != "?" && !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            self.give_up(text);
            return None;
        }
        if names_a_secret(name) && !(self.is_in_script() && self.only_hands_on(name)) {
            self.note(Risk::Secret, text);
        }
        let value = match name {
            "PWD" => only_folder(folders)?,
            "HOME" => self.places.home.as_ref()?.to_str()?,
            _ => {
                let (_, value) = self.bound.iter().rfind(|(bound, _)| bound == name)?;
                value
            }
        };
        substituted(value, quoting)
    }

    /// Walks the command in `$(…)`, `<(…)` or backticks, and gives its text.
    fn substitution<'t>(&mut self, text: &'t str, folders: &[PathBuf]) -> Option<&'t str> {
        let text = text.trim();
        let command = match text.strip_prefix('`') {
            Some(rest) => rest.strip_suffix('`')?,
            None => text.get(2..text.len() - 1)?,
        };
        let rule = self.rule.clone();
        self.printed = None;
        let is_lost = self.is_lost;
        let after = self.perhaps(false, |it| it.script(command, folders));
        self.is_lost = is_lost;
        if after.output != Input::Other {
            self.listings.insert(text.to_owned());
        }
        self.rule = rule;
        Some(command)
    }

    /// `None` for `~name`, which is somebody else's home.
    fn with_home(&self, letters: Letters) -> Option<Letters> {
        match &letters[..] {
            [('~', false)] | [('~', false), ('/', _), ..] => {
                let mut expanded = quoted(self.places.home.as_ref()?.to_str()?);
                expanded.extend_from_slice(&letters[1..]);
                Some(expanded)
            }
            [('~', false), ..] => None,
            _ => Some(letters),
        }
    }

    /// The pattern stays among its matches, since files may appear before the command runs.
    fn matches(&mut self, letters: &Letters, folders: &[PathBuf]) -> Option<Vec<String>> {
        let text: String = letters.iter().map(|(c, _)| c).collect();
        let Some(pattern) = letters::glob_pattern(letters) else {
            return Some(vec![text]);
        };
        // The pattern alone is asked about then, so its matches would add nothing.
        let is_risky = |folder: &PathBuf| self.places.risk(folder, &text, Use::Read) != Risk::Read;
        if folders.iter().any(is_risky) {
            return Some(vec![text]);
        }
        if text.split('/').any(may_climb) || text.contains("[[") {
            return None;
        }
        // The crate's own option for this panics at a name that is not UTF-8.
        let skips_hidden = !pattern.starts_with('.') && !pattern.contains("/.");
        let mut found = Vec::new();
        for folder in folders {
            let whole = PathBuf::from(glob::Pattern::escape(folder.to_str()?)).join(&pattern);
            // A folder that we cannot read gives the shell no matches either.
            for path in glob::glob(whole.to_str()?).ok()?.flatten() {
                let path = path.strip_prefix(folder).unwrap_or(&path).to_str()?;
                if skips_hidden && path.split('/').any(|name| name.starts_with('.')) {
                    continue;
                }
                if found.len() >= MATCHES_LIMIT || !self.may_go_on() {
                    return None;
                }
                found.push(path.to_owned());
            }
        }
        found.push(text);
        Some(found)
    }
}

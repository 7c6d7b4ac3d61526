//! The shell syntax that is followed only in a project's scripts: variables, arguments, functions, loops.

use super::super::definitions::Missed;
use super::super::word::{self, Word};
use super::bodies::Interpreter;
use super::{After, Analysis, Input, Site, children, union};
use std::path::PathBuf;
use tree_sitter::Node;

/// A variable with more values than this counts as not known.
const VALUES_LIMIT: usize = 4;
const VALUE_LENGTH_LIMIT: usize = 4096;

/// A `shift` that stands in no branch or loop of its script or function.
fn is_sure_shift(node: Node, text: &str) -> bool {
    let mut above = std::iter::successors(node.parent(), Node::parent);
    let count = text.strip_prefix("shift").map(str::trim);
    count.is_some_and(|count| count.is_empty() || count.parse::<usize>().is_ok())
        && above.all(|node| ["program", "compound_statement"].contains(&node.kind()))
}

impl Analysis<'_> {
    /// Branches are not told apart, so a variable keeps every value that it has had.
    pub(super) fn remember(&mut self, name: &str, value: Option<&str>) {
        let values = self.variables.entry(name.to_owned()).or_default();
        let value = value
            .filter(|value| values.len() < VALUES_LIMIT && value.len() <= VALUE_LENGTH_LIMIT)
            .map(String::from);
        if !values.contains(&value) {
            values.push(value);
        }
    }

    /// `$name`, `$1` or `${name:-default}`, without the `$` and the braces.
    pub(super) fn script_value(&self, expression: &str) -> Option<String> {
        let frame = self.frames.last()?;
        if let Some(name) = expression.strip_suffix("%/*") {
            let value = self.script_value(name)?;
            return Some(value.rsplit_once('/')?.0.to_owned());
        }
        let (name, default) = match expression.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (expression, None),
        };
        let default = default.filter(|default| !default.contains(['$', '"', '\'', '\\', '~']));
        if ["0", "BASH_SOURCE", "BASH_SOURCE[0]"].contains(&name) {
            return frame.file.clone();
        }
        let value = if let Some((_, value)) = self.bound.iter().rfind(|(bound, _)| bound == name) {
            value
        } else if let Ok(number) = name.parse::<usize>() {
            match frame.arguments.as_ref()?.get(number.checked_sub(1)?) {
                Some(word) if word.is_known => &word.text,
                Some(_) => return None,
                None => "",
            }
        } else {
            match self.variables.get(name).map(Vec::as_slice) {
                Some([value]) => value.as_deref()?,
                Some(_) => return None,
                None => default?,
            }
        };
        let has_default = value.is_empty() && expression != name;
        Some(if has_default { default? } else { value }.to_owned())
    }

    /// A word that is nothing but `"$@"` or a bare variable, and so may be any number of words.
    pub(super) fn script_words(&self, text: &str) -> Option<Vec<Word>> {
        // The parser takes the end of `-run=^Sum$` for the start of a variable.
        if let Some(start) = text.strip_suffix('$')
            && start
                .chars()
                .all(|c| c.is_alphanumeric() || "^=_-./".contains(c))
        {
            return Some(vec![Word::known(text)]);
        }
        let frame = self.frames.last()?;
        if ["$@", "${@}", "$*"].contains(&text.trim_matches('"')) {
            return frame.arguments.clone();
        }
        let name = text.strip_prefix('$')?;
        let name = match name.strip_prefix('{') {
            Some(name) => name.strip_suffix('}')?,
            None => name,
        };
        let value = self.script_value(name)?;
        let is_plain = !name.contains(['}', '`']) && !value.contains(['*', '?', '[']);
        is_plain.then(|| value.split_whitespace().map(Word::known).collect())
    }

    /// `None` for a kind of syntax that is read as it is on the command line.
    pub(super) fn script_statement(
        &mut self,
        node: Node,
        source: &str,
        site: Site,
    ) -> Option<After> {
        let Site { text, folders, .. } = site;
        let parts = children(node);
        match node.kind() {
            "command" if is_sure_shift(node, text) => {
                let count = text["shift".len()..].trim().parse().unwrap_or(1);
                let arguments = self.frames.last_mut()?.arguments.as_mut()?;
                if arguments.iter().take(count).any(|word| word.splits) {
                    return None;
                }
                arguments.drain(..count.min(arguments.len()));
            }
            "command" | "redirected_statement" => return self.with_each_value(node, source, site),
            "function_definition" => {
                let name = &source[node.child_by_field_name("name")?.byte_range()];
                let body = node.child_by_field_name("body")?;
                let body = &source[body.start_byte()..node.end_byte()];
                let functions = &mut self.frames.last_mut()?.functions;
                functions.push((name.to_owned(), body.to_owned()));
            }
            "while_statement" | "for_statement" | "case_statement" | "case_item" => {
                if node.kind() == "for_statement" && !self.loop_variable(node, source, folders) {
                    return None;
                }
                // The second round of a loop sees what the first has set.
                let rounds = if node.kind().starts_with("case") {
                    1
                } else {
                    2
                };
                let mut now = folders.to_vec();
                for part in parts.repeat(rounds) {
                    now = union(self.commands_in(part, source, &now), &now);
                }
                return Some(After::staying(&now));
            }
            "test_command" | "unset_command" | "declaration_command" | "variable_assignments" => {
                for part in parts {
                    self.commands_in(part, source, folders);
                }
            }
            "compound_statement" if text.starts_with("((") => {
                for part in parts {
                    self.commands_in(part, source, folders);
                }
            }
            _ => return None,
        }
        Some(After::staying(folders))
    }

    /// False for a loop over known words, which is followed word by word.
    fn loop_variable(&mut self, node: Node, source: &str, folders: &[PathBuf]) -> bool {
        let mut words = Vec::new();
        for value in node.children_by_field_name("value", &mut node.walk()) {
            words.extend(self.words(value, source, folders));
        }
        let is_known = !words.is_empty() && words.iter().all(|word| word.is_known);
        if !is_known && let Some(name) = node.child_by_field_name("variable") {
            self.remember(&source[name.byte_range()], None);
        }
        !is_known
    }

    /// Walks the statements and substitutions in an expression whose own value does not matter.
    pub(super) fn commands_in(
        &mut self,
        node: Node,
        source: &str,
        folders: &[PathBuf],
    ) -> Vec<PathBuf> {
        let kind = node.kind();
        let is_statement = kind.ends_with("_statement")
            || kind.ends_with("_command")
            || super::statements::KINDS_WITH_COMMANDS.contains(&kind)
            || ["variable_assignment", "function_definition"].contains(&kind);
        if is_statement {
            return self.statement(node, source, folders, Input::Other).either();
        }
        let text = &source[node.byte_range()];
        self.depth += 1;
        if kind.ends_with("_substitution") {
            self.words(node, source, folders);
        } else if node.named_child_count() == 0 && kind != "raw_string" {
            // The parser misses these in some places.
            let text = text.replace("\\`", "").replace("\\$", "");
            if text.contains('`') || text.contains("$(") {
                self.give_up(&text);
            }
        } else if self.may_go_on() {
            for part in children(node) {
                self.commands_in(part, source, folders);
            }
        }
        self.depth -= 1;
        folders.to_vec()
    }

    /// Walks a command once for each value of a variable in it that has several.
    fn with_each_value(&mut self, node: Node, source: &str, site: Site) -> Option<After> {
        let is_open = |name: &String| {
            self.bound.iter().all(|(bound, _)| bound != name)
                && (site.text.contains(&format!("${name}"))
                    || site.text.contains(&format!("${{{name}")))
        };
        let (name, values) = self
            .variables
            .iter()
            .find(|(name, values)| values.len() > 1 && !values.contains(&None) && is_open(name))?;
        let name = name.clone();
        let mut folders = Vec::new();
        for value in values.clone().into_iter().flatten() {
            self.bound.push((name.clone(), value));
            let after = self.statement(node, source, site.folders, site.input);
            folders = union(after.either(), &folders);
            self.bound.pop();
        }
        Some(After::staying(&folders))
    }

    /// The script's own functions, and the shell's commands that only scripts have a use for.
    pub(super) fn script_command(
        &mut self,
        name: &str,
        arguments: &[Word],
        site: Site,
    ) -> Option<After> {
        let frame = self.frames.last_mut()?;
        let functions = frame.functions.iter().filter(|(known, _)| known == name);
        let bodies: Vec<String> = functions.map(|(_, body)| body.clone()).collect();
        let mut after = After::staying(site.folders);
        match (name, arguments) {
            _ if !bodies.is_empty() => {
                let outer = frame.arguments.replace(arguments.to_vec());
                for body in bodies {
                    let folders = self.script(&body, site.folders).either();
                    after = After::staying(&union(folders, &after.success));
                }
                self.frames.last_mut()?.arguments = outer;
            }
            ("set", [first, ..]) if first.text.starts_with(['-', '+']) && first.text != "--" => {}
            ("set", [_, ..]) | ("shift", _) => frame.arguments = None,
            ("return" | "break" | "continue" | "wait" | "shopt" | "ulimit" | "umask", _) => {}
            // It only redirects.
            ("exec", []) => {}
            ("hash", [program]) if !program.text.starts_with('-') => {}
            ("cd" | "pushd", [path]) | ("cd", [_, path]) => {
                if name == "pushd" {
                    frame.left.push(site.folders.to_vec());
                }
                if path.is_known && !path.text.starts_with(['-', '+']) {
                    after = self.enter(&path.text, site.folders);
                } else {
                    self.is_lost = true;
                }
            }
            ("popd", []) => match frame.left.pop() {
                Some(folders) => after = After::staying(&folders),
                None => self.is_lost = true,
            },
            ("read" | "getopts" | "mapfile" | "readarray", _)
                if !arguments.iter().any(|word| word.text.starts_with("-C")) =>
            {
                for word in arguments {
                    self.remember(&word.text, None);
                }
            }
            ("exec", [first, ..]) if !first.text.starts_with('-') => {
                after = self.run(arguments, site);
            }
            ("trap", [action, _, ..]) if action.is_known => {
                if action.text != "-" {
                    self.script(&action.text, site.folders);
                }
            }
            ("source" | ".", [file]) if file.is_known && !file.text.ends_with("bin/activate") => {
                let [folder] = site.folders else { return None };
                match self.shell_text(&folder.join(&file.text), Interpreter::Shell) {
                    Ok(text) => {
                        self.followed.insert(text.clone().into_bytes());
                        after = self.script(&text, site.folders);
                    }
                    Err(Missed::NoFile | Missed::NotUnderstood) => self.note_unknown(site.text),
                }
            }
            _ => return None,
        }
        Some(after)
    }

    /// What a command prints, for those by which a script finds a folder or a program.
    pub(super) fn printed_folder(&self, words: &[Word], folders: &[PathBuf]) -> Option<String> {
        if self.is_lost || words.iter().any(|word| !word.is_known) {
            return None;
        }
        match (&word::texts(words)[..], folders) {
            (["dirname", path] | ["dirname", "--", path], _) => {
                let parent = std::path::Path::new(path).parent()?.to_str()?;
                Some(if parent.is_empty() { "." } else { parent }.to_owned())
            }
            // It is new, so it stands for a place that holds only output.
            (["mktemp", ..], _) => self
                .places
                .root
                .join(".cache/mktemp")
                .to_str()
                .map(String::from),
            (["which", program] | ["command", "-v", program], _) => Some((*program).to_owned()),
            (["pwd"] | ["pwd", "-P"], [folder]) => folder.to_str().map(String::from),
            (["realpath", path] | ["readlink", "-f", path], [folder]) => {
                let real = super::super::places::resolve(&folder.join(path))?;
                real.to_str().map(String::from)
            }
            (["git", "rev-parse", "--show-toplevel"], [folder]) => {
                let top = folder.ancestors().find(|top| top.join(".git").exists())?;
                top.to_str().map(String::from)
            }
            _ => None,
        }
    }
}

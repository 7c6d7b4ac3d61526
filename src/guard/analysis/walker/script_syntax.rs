//! The shell syntax that is followed only in a project's scripts: declarations, functions, loops and builtins.

use super::super::definitions::Missed;
use super::super::knowledge::words_of;
use super::super::places::Use;
use super::super::word::{self, Word};
use super::bodies::Interpreter;
use super::conditions::name_in;
use super::statements::KINDS_WITH_COMMANDS;
use super::values::may_split;
use super::wrappers::FOUND;
use super::{After, Analysis, Input, Site, children, union};
use std::path::PathBuf;
use tree_sitter::Node;

impl Analysis<'_> {
    /// `None` for a kind of syntax that is read as it is on the command line.
    pub(super) fn script_statement(
        &mut self,
        node: Node,
        source: &str,
        site: Site,
    ) -> Option<After> {
        let Site { text, folders, .. } = site;
        let parts = children(node);
        let sets_unseen = ["let ", "unset ", "printf -v", "((", "for ((", "for(("]
            .iter()
            .any(|start| text.starts_with(start))
            || (parts
                .iter()
                .all(|it| !KINDS_WITH_COMMANDS.contains(&it.kind()))
                && ["$((", ":="].iter().any(|sign| text.contains(sign)));
        if sets_unseen {
            self.unsettle_all_in(text);
        }
        match node.kind() {
            "command" | "redirected_statement" => return self.with_each_value(node, source, site),
            "function_definition" => {
                let name = &source[node.child_by_field_name("name")?.byte_range()];
                let body = node.child_by_field_name("body")?;
                let body = &source[body.start_byte()..node.end_byte()];
                let functions = &mut self.frames.last_mut()?.functions;
                functions.push((name.to_owned(), body.to_owned()));
            }
            "case_statement" => return Some(self.case_statement(node, source, folders)),
            "while_statement" => return Some(self.while_loop(node, source, folders)),
            "for_statement" => return self.loop_over_unknown(node, source, folders),
            "declaration_command" => {
                for part in parts {
                    let name = name_in(&source[part.byte_range()]);
                    if !text.starts_with("export ") {
                        self.unsettle(name);
                        self.flow()?.locals.push(name.to_owned());
                    }
                    self.commands_in(part, source, folders);
                }
            }
            "test_command" | "unset_command" | "variable_assignments" => {
                self.commands_in_each(node, source, folders);
            }
            "compound_statement" if text.starts_with("((") => {
                self.commands_in_each(node, source, folders);
            }
            _ => return None,
        }
        Some(After::staying(folders))
    }

    /// `None` for a loop over known words, which is followed word by word.
    fn loop_over_unknown(
        &mut self,
        node: Node,
        source: &str,
        folders: &[PathBuf],
    ) -> Option<After> {
        let values: Vec<Node> = node
            .children_by_field_name("value", &mut node.walk())
            .collect();
        let mut words = Vec::new();
        for value in &values {
            words.extend(self.words(*value, source, folders));
        }
        if !values.is_empty() && words.iter().all(|word| word.is_known) {
            let is_settled = values
                .iter()
                .all(|it| self.is_settled(&source[it.byte_range()]));
            if !words.is_empty() || (is_settled && !self.is_undecided) {
                return None;
            }
        }
        let name = &source[node.child_by_field_name("variable")?.byte_range()];
        self.remember(name, None);
        for word in words {
            self.remember_source(name, &word.text);
        }
        Some(self.any_rounds(&[node.child_by_field_name("body")?], source, folders))
    }

    pub(super) fn commands_in_each(&mut self, node: Node, source: &str, folders: &[PathBuf]) {
        for part in children(node) {
            self.perhaps(node.kind() == "variable_assignments", |it| {
                it.commands_in(part, source, folders)
            });
        }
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
            || KINDS_WITH_COMMANDS.contains(&kind)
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
                self.skip_syntax(Site::new(&text, folders));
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
                && self.settled(name).is_none()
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
            let after = self.undecided(|it| it.statement(node, source, site.folders, site.input));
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
            // A function may have the name of the program that it runs, or call itself.
            _ if !bodies.is_empty() && frame.called.iter().filter(|it| *it == name).count() < 2 => {
                return self.call_function(name, &bodies, arguments, site);
            }
            ("set", [first, ..])
                if first.text.starts_with(['-', '+'])
                    && !arguments.iter().any(|it| it.is_one_of(&["-", "--"])) => {}
            ("set", [_, ..]) => frame.arguments = None,
            ("shift", _) => {
                let count = arguments.first().map_or(Some(1), |it| it.text.parse().ok());
                let count = count.filter(|_| frame.flow.is_sure_in_function());
                frame.arguments = frame
                    .arguments
                    .take()
                    .zip(count)
                    .and_then(|(words, count)| {
                        // A shell shifts nothing if there are too few.
                        let (gone, rest) = words.split_at_checked(count).unwrap_or((&[], &words));
                        let is_countable = gone.len() == count || !words.iter().any(may_split);
                        (is_countable && !gone.iter().any(may_split)).then(|| rest.to_vec())
                    });
            }
            (
                "return" | "let" | "disown" | "jobs" | "break" | "continue" | "wait" | "shopt"
                | "ulimit" | "umask",
                _,
            ) => {}
            // It only redirects.
            ("exec", []) => {}
            ("builtin", [first, ..]) if first.is_one_of(&["type", "echo", "printf", "pwd"]) => {
                after = self.run(arguments, site);
            }
            ("hash", [program]) if !program.text.starts_with('-') => {}
            ("cd" | "pushd", [path]) | ("cd", [_, path] | [_, _, path]) => {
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
                    self.remember_input(&word.text);
                }
            }
            ("exec", [first, ..]) if !first.text.starts_with('-') => {
                after = self.run(arguments, site);
            }
            ("trap", [action, _, ..]) if action.is_known => {
                if action.text != "-" {
                    self.undecided(|it| it.script(&action.text, site.folders));
                }
            }
            ("trap", [action, _, ..]) if self.is_in_everyday_task() => {
                for reading in self.readings(&action.text) {
                    self.undecided(|it| it.script(&reading, site.folders));
                }
            }
            ("source" | ".", [file]) if self.sets_up_a_toolchain(&file.text) => {}
            ("source" | ".", [file]) if !file.is_known => {
                let file = self.guessed_file(&file.text)?;
                let is_lost = std::mem::take(&mut self.is_lost);
                let text = self.shell_text(file.text.as_ref(), Interpreter::Shell);
                self.is_lost = is_lost;
                let text = text.ok()?;
                self.followed.insert(text.clone().into_bytes());
                after = self.function_body(&text, site.folders);
            }
            ("source" | ".", [file]) if !file.text.ends_with("bin/activate") => {
                let [folder] = site.folders else { return None };
                match self.shell_text(&folder.join(&file.text), Interpreter::Shell) {
                    Ok(text) => {
                        self.followed.insert(text.clone().into_bytes());
                        after = self.function_body(&text, site.folders);
                    }
                    Err(_) if self.is_absent(&folder.join(&file.text)) && !self.has_downloaded => {}
                    Err(_)
                        if self.may_use_secret(
                            self.places.risk(folder, &file.text, Use::Read),
                            &file.text,
                            folder,
                        ) => {}
                    Err(Missed::NoFile | Missed::NotUnderstood) => self.note_unknown(site.text),
                }
            }
            _ => return None,
        }
        Some(after)
    }

    /// A script may work out which of its functions to call, as `"task_${1//-/_}"` does. Those that
    /// are named after one of its arguments are judged, and all of them for a bare `$step` or for
    /// what `xargs` gives.
    pub(super) fn functions_that_may_be_meant(
        &mut self,
        program: &str,
        arguments: &[Word],
        site: Site,
    ) {
        let Some(frame) = self.frames.last() else {
            return;
        };
        let called_with = words_of(frame.call.split_once(' ').map_or("", |(_, rest)| rest));
        let is_bare = arguments.is_empty()
            && program.trim_start_matches('"').starts_with('$')
            && !program.contains('/');
        let mut meant = frame.functions.clone();
        meant.retain(|(name, _)| {
            let is_named = words_of(name)
                .last()
                .is_some_and(|it| called_with.contains(it));
            (is_named || is_bare || program == FOUND) && !frame.called.contains(name)
        });
        for (name, body) in meant {
            self.undecided(|it| it.call_function(&name, &[body], arguments, site));
        }
    }

    /// A function that has been defined more than once may have any of its bodies.
    fn call_function(
        &mut self,
        name: &str,
        bodies: &[String],
        arguments: &[Word],
        site: Site,
    ) -> Option<After> {
        let frame = self.frames.last_mut()?;
        let mut after = After::staying(site.folders);
        frame.called.push(name.to_owned());
        let outer = frame.arguments.replace(arguments.to_vec());
        // As in `./run.sh test`, where the function is all that says what the work is.
        let task = format!("{} {name}", frame.task);
        let is_telling = self.knowledge.is_everyday(name) && frame.flow.is_sure();
        let task = is_telling.then(|| std::mem::replace(&mut frame.task, task));
        for body in bodies {
            let ends = self.perhaps(bodies.len() == 1, |it| it.function_body(body, site.folders));
            after = After::staying(&union(ends.either(), &after.success));
        }
        let frame = self.frames.last_mut()?;
        frame.arguments = outer;
        frame.called.pop();
        if let Some(task) = task {
            frame.task = task;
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
            (["basename", path], _) => {
                Some(std::path::Path::new(path).file_name()?.to_str()?.to_owned())
            }
            (["go", "env", "GOPATH"], _) => self
                .places
                .home
                .as_ref()?
                .join("go")
                .to_str()
                .map(String::from),
            (["git", "-C", path, rest @ ..], [folder]) => {
                let words: Vec<Word> = ["git"]
                    .iter()
                    .chain(rest)
                    .map(|it| Word::known(*it))
                    .collect();
                self.printed_folder(
                    &words,
                    &[super::super::places::resolve(&folder.join(path))?],
                )
            }
            (["uname"] | ["uname", "-s"], _) => self.system_name().map(String::from),
            (["which", program] | ["command", "-v", program], _) => Some((*program).to_owned()),
            (["pwd"] | ["pwd", "-P" | "-L"], [folder]) => folder.to_str().map(String::from),
            (
                ["realpath", path]
                | ["realpath" | "readlink", "-f" | "-e" | "-m" | "--", path]
                | ["readlink", "-f", "--", path],
                [folder],
            ) => {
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

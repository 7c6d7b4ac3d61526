//! Finding the program that a command runs, and the forms that `commands.toml` cannot describe.

use super::super::effect::Risk;

use super::super::places::{self, Use};
use super::super::word::{self, Word, without_version};
use super::bodies::Interpreter;
use super::words::names_a_secret;
use super::{After, Analysis, Input, Site};
use crate::sys::paths::without_dots;
use std::path::{Path, PathBuf};

const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];
const TOOL_FOLDERS: [&str; 4] = ["node_modules/.bin", ".venv/bin", "venv/bin", "env/bin"];
/// Scripts that a tool has written into the project, which only fetch and start it.
const TOOL_WRAPPERS: [&str; 2] = ["gradlew", "mvnw"];
pub const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
const GIT_OPTIONS_WITH_VALUE: [&str; 5] = ["-c", "-C", "--git-dir", "--work-tree", "--namespace"];

fn is_tool_folder(folder: &str) -> bool {
    TOOL_FOLDERS
        .iter()
        .any(|known| Path::new(folder).ends_with(known))
        || (folder.starts_with(".tox/") && folder.ends_with("/bin") && !folder.contains(".."))
}

/// A shell's `-c`, alone or after flags that run nothing.
fn gives_a_script(flag: &str) -> bool {
    let letters = flag.strip_prefix('-').and_then(|it| it.strip_suffix('c'));
    letters.is_some_and(|letters| letters.chars().all(|c| "leux".contains(c)))
}

/// git's arguments from its subcommand on.
fn without_git_options<'a>(mut arguments: &'a [&'a str]) -> &'a [&'a str] {
    while let [option, ..] = arguments
        && option.starts_with('-')
    {
        let length = if GIT_OPTIONS_WITH_VALUE.contains(option) {
            2
        } else {
            1
        };
        arguments = arguments.get(length..).unwrap_or_default();
    }
    arguments
}

/// Whether `git commit` with these arguments changes nothing. After `-m`, any word is the message.
fn is_dry_run(arguments: &[&str]) -> bool {
    let only_tells = arguments.iter().enumerate().any(|(at, word)| {
        let is_message = at > 0 && arguments[at - 1].ends_with('m');
        ["--help", "-h", "--dry-run"].contains(word) && !is_message
    });
    only_tells && !arguments.contains(&"--no-dry-run")
}

impl Analysis<'_> {
    pub(super) fn command(&mut self, words: &[Word], folders: &[PathBuf], input: Input) -> After {
        let text = word::joined(words);
        self.rule = if words.iter().all(|word| word.is_known) {
            self.way_to(folders) + &text
        } else {
            self.whole.to_owned()
        };
        let after = self.run(
            words,
            Site {
                text: &text,
                folders,
                input,
            },
        );
        self.printed = self.printed_folder(words, folders);
        after
    }

    /// `cd src && `, so that a rule holds only where it was made.
    fn way_to(&self, folders: &[PathBuf]) -> String {
        let root = &self.places.root;
        let mut way = String::new();
        for folder in folders.iter().filter(|folder| *folder != root) {
            let shown = folder.strip_prefix(root).unwrap_or(folder);
            way += &format!("cd {} && ", shown.display());
        }
        way
    }

    /// A wrapper's command shares the wrapper's rule.
    pub(super) fn run(&mut self, words: &[Word], site: Site) -> After {
        let Site { text, folders, .. } = site;
        let Some((first, arguments)) = words.split_first() else {
            return After::staying(folders);
        };
        if self.is_commit(words) {
            self.note(Risk::Commit, text);
        }
        self.depth += 1;
        let after = match first.text.rsplit_once('/') {
            // As in `$(GOBIN)/golangci-lint`, wherever that is installed.
            Some((_, name))
                if self.is_in_script()
                    && (self.is_tool(name) || self.is_installed_tool(first))
                    && !self.is_project_path(first, folders) =>
            {
                self.named(name, arguments, site)
            }
            _ if !self.may_go_on() => {
                self.give_up(text);
                After::staying(folders)
            }
            _ if !first.is_known => {
                self.worked_out_program(&first.text, arguments, site);
                After::staying(folders)
            }
            Some((folder, name)) if SYSTEM_FOLDERS.contains(&folder) && name != "cd" => {
                self.named(name, arguments, site)
            }
            Some((folder, name))
                if TOOL_WRAPPERS.contains(&name) || (is_tool_folder(folder) && name != "cd") =>
            {
                self.note(Risk::Run, text);
                self.script_paths(&[Word::known(folder)], site);
                // The pip of an environment installs into that environment.
                match (name, &word::texts(arguments)[..]) {
                    ("pip" | "pip3", _) => {
                        self.run_again("uv", &[&[Word::known("pip")], arguments].concat(), site)
                    }
                    ("python" | "python3", ["-m", "pip", ..]) => {
                        self.run_again("uv", &arguments[1..], site)
                    }
                    _ => self.named(name, arguments, site),
                }
            }
            // `@scope/tool` is a package, whichever folder a script has gone to.
            Some((scope, _)) if scope.starts_with('@') && self.is_lost => {
                self.named(&first.text, arguments, site)
            }
            Some(_) if self.knowledge.find(&[&first.text]).is_none() => {
                self.project_script(words, Interpreter::OfFile, site);
                After::staying(folders)
            }
            _ => self.named(&first.text, arguments, site),
        };
        self.depth -= 1;
        after
    }

    fn is_project_path(&self, word: &Word, folders: &[PathBuf]) -> bool {
        let is_here = |folder: &PathBuf| folder.join(&word.text).starts_with(&self.places.root);
        word.is_known && folders.iter().any(is_here)
    }

    fn is_commit(&self, words: &[Word]) -> bool {
        let texts = word::texts(words);
        let Some((program, arguments)) = texts.split_first() else {
            return false;
        };
        if !matches!(program.rsplit('/').next(), Some("git" | "git.exe")) {
            return false;
        }
        let makes_alias = texts
            .iter()
            .any(|text| text.starts_with("alias.") && text.contains("=commit"));
        let Some((verb, rest)) = without_git_options(arguments).split_first() else {
            return makes_alias;
        };
        let commits = ["commit", "commit-tree"].contains(verb)
            || self
                .knowledge
                .commit_aliases
                .iter()
                .any(|alias| alias == verb);
        (commits || makes_alias) && !is_dry_run(rest)
    }

    /// Runs the same program without some options that stood before `rest`.
    pub(super) fn run_again(&mut self, name: &str, rest: &[Word], site: Site) -> After {
        self.run(&[&[Word::known(name)], rest].concat(), site.inner())
    }

    /// Forms that only print, of programs that can do more.
    fn only_tells(&self, name: &str, arguments: &[Word]) -> bool {
        let is_operand = |word: &Word| word.is_known && !word.text.starts_with('-');
        match (name, &word::texts(arguments)[..]) {
            (_, ["--version" | "--help"]) if self.knowledge.knows(name) => true,
            (_, ["--version"]) => self.is_in_script(),
            (_, ["-V"]) => self.is_in_script() && !self.knowledge.is_harmful(name),
            // As in `VERSION ?= $(shell printenv VERSION)`.
            ("printenv", [variable]) => {
                self.is_in_everyday_task() && is_operand(&arguments[0]) && !names_a_secret(variable)
            }
            ("git", ["config", key]) => is_operand(&arguments[1]) && key.contains('.'),
            _ => false,
        }
    }

    fn named(&mut self, name: &str, arguments: &[Word], site: Site) -> After {
        if let Some(after) = self.script_command(name, arguments, site) {
            return after;
        }
        let name = without_version(name);
        let Site { text, folders, .. } = site;
        let texts = word::texts(arguments);
        match (name, &texts[..]) {
            ("cd", [path]) if arguments[0].is_known && !path.starts_with('-') => {
                return self.enter(path, folders);
            }
            ("cd" | "pushd" | "popd", _) => self.give_up(text),
            _ if self.only_tells(name, arguments) => {}
            _ if self.launcher(name, arguments, site) => {}
            (shell, ["-o" | "-eo" | "-euo" | "-euxo", "pipefail", _, ..])
                if SHELLS.contains(&shell) =>
            {
                return self.run_again(name, &arguments[2..], site);
            }
            (shell, [flag, script, _, ..])
                if SHELLS.contains(&shell)
                    && gives_a_script(flag)
                    && arguments[1].is_known
                    && self.is_in_script() =>
            {
                self.script_with_arguments(script, &arguments[3..], site);
            }
            (shell, [flag, script]) if SHELLS.contains(&shell) && gives_a_script(flag) => {
                if arguments[1].is_known {
                    self.undecided(|it| it.script(script, folders));
                } else {
                    self.worked_out_script(script, site);
                }
            }
            (shell, ["-n", script])
                if SHELLS.contains(&shell)
                    && arguments[1].is_known
                    && !script.starts_with(['-', '+']) =>
            {
                self.touch(script, Use::Read, folders);
            }
            ("sh" | "bash", [script, ..]) if !script.starts_with(['-', '+']) => {
                self.project_script(arguments, Interpreter::Shell, site);
            }
            ("sh" | "bash", [flag, _, ..])
                if flag[1..].chars().all(|c| "eux".contains(c)) && flag.len() > 1 =>
            {
                return self.run_again(name, &arguments[1..], site);
            }
            ("git" | "make", ["-C", path, ..]) if arguments[1].is_known => {
                let folders = &self.enter(path, folders).success;
                self.run_again(name, &arguments[2..], Site { folders, ..site });
            }
            ("git" | "make", ["-C", _, _, ..]) if self.is_in_everyday_task() => {
                let is_lost = std::mem::replace(&mut self.is_lost, true);
                self.run_again(name, &arguments[2..], site);
                self.is_lost = is_lost;
            }
            ("make", ["-wC" | "-sC", ..]) => {
                return self.run_again(
                    name,
                    &[&[Word::known("-C")], &arguments[1..]].concat(),
                    site,
                );
            }

            (
                "git",
                ["config", "core.hooksPath", path] | ["config", "--local", "core.hooksPath", path],
            ) if self.has_the_projects_hooks(path) => {}
            ("eval", _) if self.is_in_everyday_task() => {
                self.worked_out_script(&texts.join(" "), site);
                if let Some(flow) = self.flow() {
                    flow.settled.clear();
                }
            }
            ("eval", _) => {
                self.script(&texts.join(" "), folders);
                self.give_up(text);
            }
            ("find", _) => return self.find(arguments, site),
            _ if self.runner(name, arguments, site) => {}
            // As `uv run` and `bun` take it.
            _ if [".py", ".ts", ".mts", ".js", ".mjs", ".cjs", ".rb", ".phar"]
                .iter()
                .any(|ending| name.ends_with(ending)) =>
            {
                let words = [&[Word::known(name)], arguments].concat();
                if self.knowledge.is_tool(name) {
                    return self.known_command(name, arguments, site);
                }
                self.project_script(&words, Interpreter::Other, site);
            }
            _ => return self.known_command(name, arguments, site),
        }
        After::staying(folders)
    }

    /// A shell takes `..` by the name that it came by, and other programs by where that led.
    pub(super) fn enter(&mut self, path: &str, folders: &[PathBuf]) -> After {
        self.touch(path, Use::Read, folders);
        let mut success = Vec::new();
        for folder in folders {
            let target = folder.join(path);
            success.push(without_dots(&target));
            success.extend(places::resolve(&target));
        }
        success.dedup();
        for folder in &success {
            self.touch(&folder.to_string_lossy(), Use::Read, &folders[..1]);
        }
        // It cannot fail if the folder is there, and nothing so far could have removed it.
        let failure = if success
            .iter()
            .all(|folder| folder.is_dir() || self.made.contains(folder))
            && (self.effects.is_empty() || self.is_in_script())
        {
            Vec::new()
        } else {
            folders.to_vec()
        };
        After {
            success,
            failure,
            output: Input::Other,
            truth: None,
        }
    }
}

//! What one command does, given its words.

use super::arguments::Sorted;
use super::knowledge::Known;
use super::syntax::After;
use super::words::Word;
use super::{Analysis, Risk, Use, places, scripts};
use std::path::{Component, Path, PathBuf};

const SYSTEM_FOLDERS: [&str; 3] = ["/bin", "/usr/bin", "/usr/local/bin"];
const TOOL_FOLDERS: [&str; 3] = ["node_modules/.bin", ".venv/bin", "venv/bin"];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
/// Stands for each file that `find` or a listing gives.
const FOUND: &str = "found-file";

/// As a shell would need it.
fn joined(words: &[Word]) -> String {
    let is_plain = |word: &Word| {
        !word.is_known
            || (!word.text.is_empty()
                && word
                    .text
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_./:=@,+%".contains(c)))
    };
    let quote = |word: &Word| {
        if is_plain(word) {
            word.text.clone()
        } else {
            format!("'{}'", word.text.replace('\'', "'\\''"))
        }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

impl Analysis<'_> {
    pub(super) fn command(&mut self, words: &[Word], folders: &[PathBuf], is_fed: bool) -> After {
        let (text, here) = (
            joined(words),
            folders.iter().filter(|folder| **folder != self.places.root),
        );
        let place: String = here
            .map(|folder| {
                format!(
                    "cd {} && ",
                    folder
                        .strip_prefix(&self.places.root)
                        .unwrap_or(folder)
                        .display()
                )
            })
            .collect();
        self.rule = if words.iter().all(|word| word.is_known) {
            place + &text
        } else {
            self.whole.to_owned()
        };
        self.run(words, &text, folders, is_fed)
    }

    /// A wrapper's command shares the wrapper's rule.
    fn run(&mut self, words: &[Word], text: &str, folders: &[PathBuf], is_fed: bool) -> After {
        let Some((first, arguments)) = words.split_first() else {
            return After::staying(folders);
        };
        self.is_commit(words).then(|| self.note(Risk::Commit, text));
        self.depth += 1;
        let after = match first.text.rsplit_once('/') {
            _ if !first.is_known || !self.may_go_on() => self.lose(text),
            Some((folder, name)) if SYSTEM_FOLDERS.contains(&folder) && name != "cd" => {
                self.named(name, arguments, text, folders, is_fed)
            }
            Some((folder, name))
                if TOOL_FOLDERS.contains(&folder.trim_start_matches("./")) && name != "cd" =>
            {
                self.note(Risk::Run, text);
                self.named(name, arguments, text, folders, is_fed)
            }
            Some(_) if self.knowledge.find(&[&first.text]).is_none() => {
                self.own_script(words, text, folders)
            }
            _ => self.named(&first.text, arguments, text, folders, is_fed),
        };
        self.depth -= 1;
        after.unwrap_or_else(|| After::staying(folders))
    }

    fn is_commit(&self, words: &[Word]) -> bool {
        let mut texts = words.iter().map(|word| word.text.as_str());
        let is_git = texts.next().is_some_and(|program| {
            ["git", "git.exe"].contains(&program.rsplit('/').next().unwrap_or(program))
        });
        let mut verb = texts.next();
        while let Some(option) = verb.filter(|word| word.starts_with('-')) {
            verb = texts.nth(
                ["-c", "-C", "--git-dir", "--work-tree", "--namespace"]
                    .contains(&option)
                    .into(),
            );
        }
        let commits = verb.is_some_and(|verb| {
            ["commit", "commit-tree"].contains(&verb)
                || self.knowledge.commit_aliases.iter().any(|own| own == verb)
        });
        let rest: Vec<&str> = [""].into_iter().chain(texts).collect();
        let only_tells = rest.windows(2).any(|pair| {
            ["--help", "-h", "--dry-run"].contains(&pair[1]) && !pair[0].ends_with('m')
        });
        let makes_alias = words
            .iter()
            .any(|word| word.text.starts_with("alias.") && word.text.contains("=commit"));
        is_git && (commits || makes_alias) && (!only_tells || rest.contains(&"--no-dry-run"))
    }

    fn lose(&mut self, text: &str) -> Option<After> {
        self.give_up(text);
        None
    }

    fn unknown(&mut self, text: &str) -> Option<After> {
        self.note(
            if places::Places::names_protected(text) {
                Risk::MayBeProtected
            } else {
                Risk::Unknown
            },
            text,
        );
        None
    }

    /// A script of the project's, with its arguments.
    fn own_script(&mut self, words: &[Word], text: &str, folders: &[PathBuf]) -> Option<After> {
        let known = Known::default();
        self.paths(&known.sort(words), &known, Use::Read, text, folders, true);
        let is_risky = words.iter().any(|word| {
            self.knowledge
                .risky
                .iter()
                .any(|risky| word.text.to_lowercase().contains(risky))
        });
        if is_risky || !self.knowledge.is_ordinary(&words.first()?.text) {
            return self.unknown(text);
        }
        self.note(Risk::Run, text);
        None
    }

    fn named(
        &mut self,
        name: &str,
        arguments: &[Word],
        text: &str,
        folders: &[PathBuf],
        is_fed: bool,
    ) -> Option<After> {
        let texts: Vec<&str> = arguments.iter().map(|word| word.text.as_str()).collect();
        let again = |rest: &[Word]| [&[Word::known(name)], rest].concat();
        match (name, &texts[..]) {
            ("cd", [path]) if arguments[0].is_known && !path.starts_with('-') => {
                return Some(self.enter(path, folders));
            }
            ("cd" | "pushd" | "popd", _) => return self.lose(text),
            (_, ["--version" | "--help"]) if self.knowledge.knows(name) => return None,
            (shell, [flag, script])
                if SHELLS.contains(&shell)
                    && ["-c", "-lc", "-ec", "-euc"].contains(flag)
                    && arguments[1].is_known =>
            {
                self.script(script, folders);
                return None;
            }
            (shell, ["-n", script])
                if SHELLS.contains(&shell)
                    && arguments[1].is_known
                    && !script.starts_with(['-', '+']) =>
            {
                self.touch(script, Use::Read, folders);
                return None;
            }
            ("python" | "python3", ["-m", _, ..]) => {
                self.note(Risk::Run, text);
                let is_tool = self
                    .knowledge
                    .find(&texts[1..])
                    .is_some_and(|(known, _)| known.does != Risk::Read);
                return if is_tool {
                    Some(self.run(&arguments[1..], text, folders, false))
                } else {
                    self.unknown(text)
                };
            }
            ("sh" | "bash" | "python" | "python3" | "node" | "ruby", [script, ..])
                if !script.starts_with(['-', '+']) =>
            {
                return self.own_script(arguments, text, folders);
            }
            ("git", ["-C", path, ..]) | ("make", ["-C", path, ..]) if arguments[1].is_known => {
                let inner = self.enter(path, folders).success;
                self.run(&again(&arguments[2..]), text, &inner, false);
                return None;
            }
            ("git", ["config", key])
                if arguments[1].is_known && key.contains('.') && !key.starts_with('-') =>
            {
                return None;
            }
            ("pnpm", ["--filter" | "-F", package, _, ..])
            | ("npm", ["-w" | "--workspace" | "--prefix", package, _, ..])
            | ("yarn", ["workspace", package, _, ..])
                if arguments[1].is_known =>
            {
                self.touch(package, Use::Write, folders);
                return Some(self.run(&again(&arguments[2..]), text, folders, false));
            }
            ("pnpm", ["-r", _, ..])
            | ("git", ["--no-pager" | "-P", ..])
            | (
                "cargo",
                [
                    "+stable" | "+nightly" | "-q" | "--quiet" | "--locked" | "--offline",
                    ..,
                ],
            ) => {
                return Some(self.run(&again(&arguments[1..]), text, folders, false));
            }
            ("eval", _) => {
                self.script(&texts.join(" "), folders);
                return self.lose(text);
            }
            ("find", _) => return self.find(arguments, text, folders),
            _ => {}
        }
        let Some((known, length)) = self.knowledge.find(&[&[name], &texts[..]].concat()) else {
            return self.unknown(text);
        };
        let mut sorted = known.sort(&arguments[length - 1..]);
        let risk = sorted.risk(known);
        if risk == Risk::Unknown {
            _ = self.unknown(text)
        } else {
            self.note(risk, text)
        }
        if known.wraps.is_some() {
            self.paths(&sorted, known, known.operands, text, folders, false);
            return self.wrapped(name, sorted, text, folders, is_fed);
        }
        if known
            .pattern
            .as_ref()
            .is_some_and(|flags| !sorted.has(flags) && !sorted.operands.is_empty())
        {
            sorted
                .values
                .push(("-e".into(), sorted.operands.remove(0), Use::Text));
            (!sorted.values.last()?.1.is_known).then(|| self.give_up(text));
        }
        let mut programs = sorted
            .values
            .iter()
            .filter(|(flag, ..)| flag == "-e" || flag.starts_with("--e"))
            .map(|(_, program, _)| program);
        let is_understood = match name {
            "sed" => {
                programs.all(|program| program.is_known && scripts::is_plain_sed(&program.text))
            }
            "awk" | "gawk" | "mawk" => {
                programs.all(|program| program.is_known && scripts::is_plain_awk(&program.text))
            }
            "jq" | "yq" => programs.all(|program| {
                !program.text.contains("env")
                    && !program.text.contains("ENV")
                    && !program.text.contains("load")
            }),
            _ if known.targets => sorted
                .operands
                .iter()
                .take(if length == 1 { usize::MAX } else { 1 })
                .all(|target| match target.text.split_once('=') {
                    Some((variable, value)) => {
                        self.knowledge.variables.iter().any(|own| own == variable)
                            && value.chars().all(char::is_alphanumeric)
                    }
                    None => self.knowledge.is_ordinary(&target.text),
                }),
            _ => true,
        };
        (!is_understood).then(|| self.unknown(text));
        self.note(
            self.risk_by_operands(name, &texts, &sorted.operands, risk, folders),
            text,
        );
        let how = if sorted.has(&known.in_place) {
            Use::Write
        } else {
            known.operands
        };
        self.paths(&sorted, known, how, text, folders, risk > Risk::Read);
        let names_only = ["-l", "--files", "--files-with-matches", "--name-only"]
            .iter()
            .any(|flag| sorted.flags == [*flag] || sorted.flags == ["-r", *flag]);
        let lists_files =
            (name == "git" && texts.first() == Some(&"ls-files") && sorted.values.is_empty())
                || (["rg", "grep", "git"].contains(&name) && names_only);
        Some(After {
            lists_files,
            ..After::staying(folders)
        })
    }

    /// For commands that destroy or not by what their operands are.
    fn risk_by_operands(
        &self,
        name: &str,
        texts: &[&str],
        operands: &[Word],
        risk: Risk,
        folders: &[PathBuf],
    ) -> Risk {
        let is_path = |word: &Word| {
            folders
                .iter()
                .any(|folder| folder.join(&word.text).symlink_metadata().is_ok())
                || word.text.contains(['*', '?', '[', ':', '.'])
        };
        let holds_protected = |word: &Word| {
            folders
                .iter()
                .any(|folder| self.places.risk(folder, &word.text, Use::Destroy) == Risk::Protected)
        };
        match (name, texts.first().copied()) {
            ("git", Some("checkout"))
                if texts.contains(&"--") || operands.len() > 1 || operands.iter().any(is_path) =>
            {
                Risk::Destroy
            }
            ("git", Some("fetch" | "pull"))
                if operands.iter().any(|refspec| refspec.text.starts_with('+')) =>
            {
                Risk::Destroy
            }
            ("mv", _) if operands.iter().rev().skip(1).any(holds_protected) => Risk::Protected,
            ("chmod" | "chown" | "chgrp", _)
                if risk == Risk::Destroy && operands.iter().any(holds_protected) =>
            {
                Risk::Protected
            }
            ("cp" | "mv", _) if operands.iter().any(|path| path.text.starts_with("/dev/")) => {
                Risk::Destroy
            }
            _ => Risk::Read,
        }
    }

    /// A program that does more than read may write any path that it is given.
    fn paths(
        &mut self,
        sorted: &Sorted,
        known: &Known,
        how: Use,
        text: &str,
        folders: &[PathBuf],
        acts: bool,
    ) {
        let last = sorted
            .operands
            .len()
            .checked_sub(1)
            .filter(|last| *last > 0);
        let operands = sorted
            .operands
            .iter()
            .enumerate()
            .map(|(at, word)| (word, known.last.filter(|_| Some(at) == last).unwrap_or(how)));
        let takes_anything =
            known.operands == Use::Text && known.flags.is_empty() && known.with_operands.is_none();
        for (word, how) in operands.chain(
            sorted
                .values
                .iter()
                .map(|(_, word, how)| (word, if takes_anything { Use::Text } else { *how })),
        ) {
            match how {
                _ if !word.is_known
                    && !takes_anything
                    && (word.splits || how != Use::Text || sorted.operands.contains(word)) =>
                {
                    self.give_up(text)
                }
                Use::Read
                    if acts
                        && known.last.is_none()
                        && folders.iter().any(|folder| {
                            self.places.risk(folder, &word.text, how) == Risk::OutsideRead
                        }) =>
                {
                    self.note(Risk::Outside, &word.text)
                }
                _ if word.is_known => self.touch(&word.text, how, folders),
                _ => {}
            }
        }
        // Into a folder, a file goes under its own name.
        if let Some((into, sources)) = sorted
            .operands
            .split_last()
            .filter(|_| known.last.is_some())
        {
            let names = sources
                .iter()
                .filter_map(|source| Path::new(&source.text).file_name()?.to_str());
            let is_folder = folders
                .iter()
                .any(|folder| folder.join(&into.text).is_dir());
            names
                .filter(|_| is_folder)
                .for_each(|name| self.touch(&format!("{}/{name}", into.text), Use::Write, folders));
        }
    }

    fn wrapped(
        &mut self,
        name: &str,
        mut sorted: Sorted,
        text: &str,
        folders: &[PathBuf],
        is_fed: bool,
    ) -> Option<After> {
        while let Some((variable, value)) = sorted
            .rest
            .first()
            .filter(|_| name == "env")
            .and_then(|word| word.text.split_once('='))
        {
            (!self.may_set(variable) || !sorted.rest[0].is_known).then(|| self.give_up(text));
            value
                .split(':')
                .for_each(|path| self.touch(path, Use::Read, folders));
            sorted.rest.remove(0);
        }
        match name {
            "env" if sorted.rest.is_empty() => self.note(Risk::Secret, text),
            "xargs" => {
                let word = Word {
                    text: FOUND.into(),
                    is_known: is_fed,
                    splits: true,
                };
                let mark = sorted
                    .values
                    .iter()
                    .find(|(flag, ..)| flag == "-I")
                    .map(|(_, mark, _)| mark.text.clone());
                self.on_each_file(&sorted.rest, mark.as_deref(), &word, text, folders);
            }
            "time" | "command" | "builtin" => {
                return Some(After::staying(
                    &self
                        .run(&sorted.rest, text, folders, false)
                        .success
                        .into_iter()
                        .chain(folders.iter().cloned())
                        .collect::<Vec<_>>(),
                ));
            }
            _ => drop(self.run(&sorted.rest, text, folders, false)),
        }
        None
    }

    /// Which files they are is not known, so whatever changes them is asked about.
    fn on_each_file(
        &mut self,
        words: &[Word],
        mark: Option<&str>,
        file: &Word,
        text: &str,
        folders: &[PathBuf],
    ) {
        let fill = |word: &Word| match mark {
            Some(mark) if word.text == mark => file.clone(),
            Some(mark) if word.text.contains(mark) => Word {
                is_known: false,
                ..word.clone()
            },
            _ => word.clone(),
        };
        let filled: Vec<Word> = words
            .iter()
            .map(fill)
            .chain(
                [file, file]
                    .into_iter()
                    .filter(|_| mark.is_none() && !words.is_empty())
                    .cloned(),
            )
            .collect();
        let (before, rule) = (self.effects.len(), self.rule.clone());
        self.run(&filled, text, folders, false);
        if self.effects.len() > before || !file.is_known {
            self.effects[before..]
                .iter_mut()
                .for_each(|effect| effect.rule = self.whole.to_owned());
            self.rule = self.whole.to_owned();
            self.unknown(text);
        }
        self.rule = rule;
    }

    fn find(&mut self, arguments: &[Word], text: &str, folders: &[PathBuf]) -> Option<After> {
        if arguments.iter().any(|word| !word.is_known) {
            return self.lose(text);
        }
        let (starts, mut rest) = arguments.split_at(
            arguments
                .iter()
                .position(|word| word.text.starts_with(['-', '(', '!']))
                .unwrap_or(arguments.len()),
        );
        let (deletes, mut lists_files) = (rest.iter().any(|word| word.text == "-delete"), true);
        let spares_git = starts.iter().any(|start| start.text != ".")
            || rest.iter().any(|word| word.text.ends_with("name"));
        deletes.then(|| {
            self.note(
                if spares_git {
                    Risk::Destroy
                } else {
                    Risk::MayBeProtected
                },
                text,
            )
        });
        starts.iter().for_each(|start| {
            self.touch(
                &start.text,
                if deletes && start.text != "." {
                    Use::Write
                } else {
                    Use::Read
                },
                folders,
            )
        });
        let runs = rest
            .iter()
            .any(|word| word.text.starts_with("-exec") || word.text.starts_with("-ok"));
        while let Some((word, after)) = rest.split_first() {
            rest = after;
            match word.text.as_str() {
                "-exec" => {
                    let end = after
                        .iter()
                        .position(|word| [";", "+"].contains(&word.text.as_str()))
                        .unwrap_or(after.len());
                    self.on_each_file(
                        &after[..end],
                        Some("{}"),
                        &Word::known(FOUND),
                        text,
                        folders,
                    );
                    (rest, lists_files) = (&after[end..], false);
                    (after.get(end).is_some_and(|word| word.text == "+")
                        && (end == 0 || after[end - 1].text != "{}"))
                        .then(|| self.unknown(text));
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    self.touch(&after.first()?.text, Use::Write, folders)
                }
                "-execdir" | "-ok" | "-okdir" | "-files0-from" | "-L" | "-H" | "-P" | "-D"
                | "-follow" | "--" => _ = self.unknown(text),
                option if option.starts_with("-O") => _ = self.unknown(text),
                "-printf" | "-ls" => lists_files = false,
                "-name" | "-iname"
                    if let Some(name) = after.first().filter(|name| {
                        self.places.risk(&self.places.root, &name.text, Use::Read) == Risk::Secret
                    }) =>
                {
                    runs.then(|| self.note(Risk::Secret, &name.text));
                    lists_files = false;
                }
                _ => {}
            }
        }
        Some(After {
            lists_files,
            ..After::staying(folders)
        })
    }

    /// A shell takes `..` by the name that it came by, and other programs by where that led.
    fn enter(&mut self, path: &str, folders: &[PathBuf]) -> After {
        self.touch(path, Use::Read, folders);
        let named = |folder: &PathBuf| {
            let step = |mut whole: PathBuf, part| {
                match part {
                    Component::ParentDir => _ = whole.pop(),
                    part => whole.push(part),
                }
                whole
            };
            folder.join(path).components().fold(PathBuf::new(), step)
        };
        let mut success: Vec<PathBuf> = folders
            .iter()
            .flat_map(|folder| [Some(named(folder)), places::resolve(&folder.join(path))])
            .flatten()
            .collect();
        success.dedup();
        success
            .clone()
            .iter()
            .for_each(|folder| self.touch(&folder.to_string_lossy(), Use::Read, &folders[..1]));
        let failure = if success.iter().all(|folder| folder.is_dir()) && self.effects.is_empty() {
            Vec::new()
        } else {
            folders.to_vec()
        };
        After {
            success,
            failure,
            lists_files: false,
        }
    }
}

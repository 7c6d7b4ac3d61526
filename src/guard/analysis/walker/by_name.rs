//! Programs and targets whose bodies cannot be read, so that names are all there is to go by.

use super::super::arguments::Sorted;
use super::super::definitions::Missed;
use super::super::effect::Risk;
use super::super::knowledge::Known;
use super::super::word::Word;
use super::{Analysis, Site};
use std::path::Path;

/// What follows one of these chooses tests, and may be any word.
const TEST_FILTERS: [&str; 6] = ["-k", "-t", "-g", "--grep", "--filter", "--name"];
const BUILD_MODES: [&str; 3] = ["--release", "--prod", "--production"];

/// The tool that a path may be a copy of: `bin/jest.js`, `phpunit-9.phar`, `node_modules/tap/cli.js`.
fn tool_names(path: &str) -> Vec<&str> {
    let file = path.rsplit('/').next().unwrap_or(path);
    let mut names = vec![file];
    if let Some(stem) = file.strip_suffix(".phar") {
        names.push(stem.trim_end_matches(|c: char| c.is_ascii_digit() || "-.".contains(c)));
    }
    let package = path.rsplit_once("node_modules/");
    if package.is_some() || path.split('/').any(|folder| folder == "bin") {
        names.extend(file.split('.').next());
    }
    names.extend(package.and_then(|(_, below)| below.split('/').next()));
    names
}

/// `py312`, `3.12` and `py312-django5` are environments of tox.
fn is_python(target: &str) -> bool {
    let first = target.split('-').next().unwrap_or(target);
    let version = first.trim_start_matches("py");
    !first.is_empty() && version.chars().all(|c| c.is_ascii_digit() || c == '.')
}

impl Analysis<'_> {
    /// The project's copy of a known tool, such as `bin/rails`, or a program of its own.
    pub(super) fn program(&mut self, words: &[Word], site: Site) {
        let path = words[0].text.as_str();
        let is_tool = |name: &&str| self.is_tool(name) && !self.knowledge.interprets(name);
        if let Some(name) = tool_names(path).into_iter().find(is_tool) {
            self.script_paths(&words[..1], site);
            self.note(Risk::Run, site.text);
            self.run_again(name, &words[1..], site);
            return;
        }
        self.script_paths(words, site);
        let below = Path::new(path).strip_prefix(&self.places.root);
        let name = below.map_or(path.into(), Path::to_string_lossy);
        let stem = Path::new(path)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        // A test may be of anything, as `db_test.rb` is.
        let is_test = ["_test", "_spec", ".test", ".spec"]
            .iter()
            .any(|end| stem.ends_with(end));
        let is_named_so = is_test
            || self.knowledge.is_ordinary(&name)
            || self.knowledge.is_ordinary(&stem)
            || self.has_everyday_verb(&words[1..]);
        let is_ordinary =
            is_named_so || (self.is_in_everyday_task() && self.looks_safe(path, site));
        if is_ordinary
            && (is_test || !self.knowledge.is_risky(&name))
            && !self.sounds_risky(&words[1..])
        {
            self.note(Risk::Run, site.text);
        } else {
            self.note_unknown(site.text);
        }
    }

    /// A program that `commands.toml` lacks. A project's script may run one that says what it is
    /// for, as `kit test` and `css-lint` do.
    pub(super) fn unlisted_program(&mut self, name: &str, arguments: &[Word], site: Site) {
        if self.is_in_script() && self.sounds_like_a_tool(name, arguments) {
            self.script_paths(arguments, site);
        } else {
            self.note_unknown(site.text);
        }
    }

    fn sounds_like_a_tool(&self, name: &str, arguments: &[Word]) -> bool {
        // It may run its arguments, as `start-server-and-test` does.
        let is_command = |word: &Word| {
            word.is_known && (word.text.contains(' ') || self.knowledge.is_harmful(&word.text))
        };
        (self.knowledge.names_a_checker(name) || self.has_everyday_verb(arguments))
            && !arguments.iter().any(is_command)
            && !self.knowledge.is_risky(name)
            && !self.sounds_risky(arguments)
    }

    fn has_everyday_verb(&self, arguments: &[Word]) -> bool {
        let first = arguments.first();
        first.is_some_and(|word| self.knowledge.verbs.contains(&word.text))
    }

    /// A project that calls its script `build` says as much as one that calls the file `build.js`.
    fn is_in_everyday_task(&self) -> bool {
        let mut tasks = self.frames.iter().map(|frame| &frame.task);
        tasks.any(|task| self.knowledge.is_everyday(task))
    }

    /// Whether the program's text is free of the commands that plainly destroy or publish.
    fn looks_safe(&self, path: &str, site: Site) -> bool {
        site.folders.iter().all(|folder| {
            let path = folder.join(path);
            match self.files().read(&path) {
                Ok(text) => !self.knowledge.has_harmful_phrase(&text),
                // An earlier step builds it.
                Err(Missed::NoFile) => true,
                Err(Missed::NotUnderstood) => self.files().is_binary(&path),
            }
        })
    }

    /// Whether a program's arguments, or the scripts that call it, speak of more than everyday work.
    pub(super) fn sounds_risky(&self, arguments: &[Word]) -> bool {
        self.has_risky_word(arguments)
            || self.frames.iter().any(|frame| {
                let name = if frame.task.is_empty() {
                    &frame.call
                } else {
                    &frame.task
                };
                self.knowledge.is_risky(name)
                    || self.has_risky_word(frame.arguments.as_deref().unwrap_or(&[]))
            })
    }

    fn has_risky_word(&self, words: &[Word]) -> bool {
        let tasks = self.frames.iter().map(|frame| &frame.task);
        let names: Vec<&String> = tasks.chain(words.iter().map(|word| &word.text)).collect();
        let builds = names.iter().any(|name| self.knowledge.is_build(name));
        let tests = names.iter().any(|name| self.knowledge.is_test(name));
        words.iter().enumerate().any(|(at, word)| {
            let text = word.text.as_str();
            // The project's own path says nothing about the command.
            let text = text.replace(&*self.places.root.to_string_lossy(), "");
            let is_test_file = text.contains(['/', '.']) && self.knowledge.is_test(&text);
            let is_filter = tests && at > 0 && words[at - 1].is_one_of(&TEST_FILTERS);
            let is_mode = builds && word.is_one_of(&BUILD_MODES);
            let is_harmless = (is_test_file && !text.starts_with('-')) || is_filter || is_mode;
            !is_harmless && self.knowledge.is_risky(&text)
        })
    }

    pub(super) fn has_ordinary_targets(
        &self,
        known: &Known,
        sorted: &Sorted,
        name_length: usize,
    ) -> bool {
        let flagged = sorted
            .values
            .iter()
            .filter(|value| known.target_flags.contains(&value.flag));
        let mut targets: Vec<&Word> = flagged.map(|value| &value.word).collect();
        if known.targets {
            // `make a b` has two targets, and `npm run a b` has one with an argument.
            let count = if name_length == 1 { usize::MAX } else { 1 };
            targets.extend(sorted.operands.iter().take(count));
        }
        let is_ordinary = |target: &&Word| match target.text.split_once('=') {
            // The program may paste the value into a command.
            Some((variable, value)) => {
                self.may_give(variable, Some(value))
                    && !value.contains([';', '&', '|', '`', '$', '<', '>', '\n'])
            }
            None => target
                .text
                .split([',', ';'])
                .all(|target| self.is_ordinary_target(known, target.trim())),
        };
        targets.iter().all(is_ordinary)
            && !(known.own_program && self.sounds_risky(&sorted.operands))
    }

    fn is_ordinary_target(&self, known: &Known, target: &str) -> bool {
        // In `:db:test` and `db/testOnly Sum`, only the task says what is done.
        let task = match &known.task_after {
            Some(mark) => {
                let first = target.split(' ').next().unwrap_or(target);
                first.rsplit(mark).next().unwrap_or(first)
            }
            None => target,
        };
        task == "clean"
            || known.goals.iter().any(|goal| goal == task)
            || (is_python(task) && !self.knowledge.is_risky(task))
            || (self.knowledge.is_ordinary(task) && !known.has_risky_goal(task))
    }
}

//! Programs and targets whose bodies cannot be read, so that names are all there is to go by.

use super::super::arguments::Sorted;
use super::super::effect::Risk;
use super::super::knowledge::{Known, words_of};
use super::super::places;
use super::super::word::{self, Word};
use super::settings::is_live;
use super::signs::takes_a_value;
use super::{Analysis, Site};
use std::path::Path;

/// What follows one of these chooses tests, and may be any word.
const TEST_FILTERS: [&str; 7] = ["-n", "-k", "-t", "-g", "--grep", "--filter", "--name"];
const TEST_STARTERS: [&str; 4] = ["index", "test", "tests", "runtests"];
const BUILD_MODES: [&str; 4] = ["--release", "--prod", "--production", "production"];
/// Unlike `build` and `docs`, which also hold the programs that release.
const TEST_FOLDERS: [&str; 7] = [
    "test",
    "spec",
    "e2e",
    "integration",
    "bench",
    "example",
    "fuzz",
];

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

/// Makefiles keep a tool under a name such as `setup-envtest-release-0.20`.
fn without_release_number(program: &str) -> &str {
    match program.rsplit_once("-release-") {
        Some((name, number)) if number.chars().all(|c| c.is_ascii_digit() || c == '.') => name,
        _ => program,
    }
}

pub fn targets<'s>(known: &Known, sorted: &'s Sorted, name_length: usize) -> Vec<&'s Word> {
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
    targets
}

impl Analysis<'_> {
    /// The project's copy of a known tool, such as `bin/rails`, or a program of its own.
    pub(super) fn program(&mut self, words: &[Word], site: Site) {
        let path = words[0].text.as_str();
        if let Some(command) = words.get(1) {
            self.search_framework_command(path, &command.text, site);
        }
        let is_tool = |name: &&str| self.is_tool(name) && !self.knowledge.interprets(name);
        if let Some(name) = tool_names(path).into_iter().find(is_tool) {
            self.script_paths(&words[..1], site);
            self.note(Risk::Run, site.text);
            self.run_again(name, &words[1..], site);
            return;
        }
        self.script_paths(words, site);
        let name = self.without_root(path);
        let is_installed = name.split('/').any(|it| self.knowledge.is_installed(it));
        // `vendor/bin/drush` acts on a database, as `drush` does.
        if is_installed && self.knowledge.is_harmful(path) {
            self.run_again(tool_names(path)[0], &words[1..], site);
            return;
        }
        let stem = Path::new(path)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let is_in_test_folder = self.lies_in_test_folder(path, site);
        // A test may be of anything, as `db_test.rb` is, and so may what starts all tests.
        let is_test = stem.starts_with("test_") && path.ends_with(".py")
            || ["_test", "_spec", ".test", ".spec"]
                .iter()
                .any(|end| stem.ends_with(end))
            || (is_in_test_folder && TEST_STARTERS.contains(&&*stem));
        let mut is_searched = !is_test;
        for folder in site.folders.iter().filter(|_| !is_test) {
            is_searched &= self.search_program_given(&folder.join(path), &words[1..], site);
        }
        let is_named_so = is_test
            || is_in_test_folder
            || self.knowledge.is_ordinary(&stem)
            || self.has_everyday_verb(&words[1..])
            || (is_searched && self.is_told_to_check(&words[1..]))
            || (is_searched
                && words_of(&stem)
                    .iter()
                    .any(|it| self.knowledge.is_only_a_tool(it)));
        // A project that calls its script `build` says as much as one that calls the file `build.js`.
        let is_ordinary = is_named_so || (is_searched && self.is_in_everyday_task());
        // An earlier step may build it or install it there.
        let is_yet_to_come = !is_searched && self.is_in_everyday_task();
        if is_ordinary
            && (is_searched
                || is_test
                || self.container_depth.is_none()
                || !self.knowledge.has_doubtful_word(&stem))
            && (is_test || !self.is_alarming(if is_in_test_folder { &stem } else { &name }))
            && !self.sounds_risky(&stem, &words[1..])
        {
            self.note(Risk::Run, site.text);
        } else if is_yet_to_come && !self.is_alarming(&name) {
            self.ask_at_signs_of_harm(&stem, &words[1..], site);
        } else {
            self.note_unknown(site.text);
        }
    }

    pub(super) fn lies_in_test_folder(&self, path: &str, site: Site) -> bool {
        let real = site
            .folders
            .first()
            .and_then(|it| places::resolve(&it.join(path)));
        let below = real.map_or(path.to_owned(), |it| {
            self.without_root(&it.to_string_lossy())
        });
        below.split('/').rev().skip(1).any(|folder| {
            let folder = folder.trim_start_matches('_').to_lowercase();
            TEST_FOLDERS.iter().any(|start| folder.starts_with(start))
        })
    }

    /// Risky, but for the words that everyday work has a use for.
    pub(super) fn is_alarming(&self, text: &str) -> bool {
        if self.is_in_everyday_task() {
            self.knowledge.is_grave(without_release_number(text))
        } else {
            self.knowledge.is_risky(text)
        }
    }

    pub(super) fn has_everyday_verb(&self, arguments: &[Word]) -> bool {
        let first = arguments.first();
        first.is_some_and(|word| self.knowledge.verbs.contains(&word.text))
    }

    /// As in `kit run lint`, `run.py --suite test` and `nix run .#fmt`. A path says nothing,
    /// and what `rebuild` makes anew may be a server.
    pub(super) fn is_told_to_check(&self, arguments: &[Word]) -> bool {
        let mut tasks = word::texts(arguments);
        tasks.retain(|text| !text.starts_with('-') || text.starts_with("--target="));
        let is_plain =
            |task: &&&str| !self.knowledge.has_doubtful_word(task) && **task != "rebuild";
        tasks
            .iter()
            .take(3)
            .take_while(is_plain)
            .enumerate()
            .any(|(at, task)| {
                let task = task.trim_start_matches(".#");
                let names_data = words_of(task).iter().any(|it| self.knowledge.is_data(it));
                let is_everyday = at == 0 && self.knowledge.is_everyday(task) && !names_data;
                !task.contains(['/', '.', ' ']) && (is_everyday || self.knowledge.says_a_verb(task))
            })
    }

    /// Whether a program's arguments, or the scripts that call it, speak of more than everyday work.
    pub(super) fn sounds_risky(&self, program: &str, arguments: &[Word]) -> bool {
        self.has_risky_word(program, arguments)
            || self.undoes_a_database(&[&[program], &word::texts(arguments)[..]].concat())
            || self.frames.iter().any(|frame| {
                let name = if frame.task.is_empty() {
                    &frame.call
                } else {
                    &frame.task
                };
                let is_mode = name == "production" && program.ends_with("build");
                (self.knowledge.is_risky(name) && !is_mode && !self.is_in_everyday_task())
                    || self.has_risky_word(program, frame.arguments.as_deref().unwrap_or(&[]))
            })
    }

    fn has_risky_word(&self, program: &str, words: &[Word]) -> bool {
        let mut names = vec![program];
        names.extend(self.frames.iter().map(|frame| frame.task.as_str()));
        names.extend(words.iter().map(|word| word.text.as_str()));
        let builds =
            program.contains("build") || names.iter().any(|name| self.knowledge.is_build(name));
        let tests = words.iter().any(|word| word.text == "-k")
            || names.iter().any(|name| self.knowledge.is_test(name));
        words.iter().enumerate().any(|(at, word)| {
            let text = self.without_root(&word.text);
            let is_test_file = text.contains(['/', '.']) && self.knowledge.is_test(&text);
            let follows_filter = at > 0 && words[at - 1].is_one_of(&TEST_FILTERS);
            let is_filter = tests && (follows_filter || text.contains("filter="));
            let is_mode = builds && word.is_one_of(&BUILD_MODES);
            let is_value = at > 0 && takes_a_value(&words[at - 1].text);
            // A test runner's operands name tests, as in `runtests.py migrations`.
            let is_label = (program.ends_with("tests") || program.ends_with("test"))
                && !text.starts_with('-')
                && !self.knowledge.has_harmful_word(&text)
                && !is_live(&text);
            let is_harmless =
                (is_test_file && !text.starts_with('-')) || is_filter || is_mode || is_label;
            let is_alarming = if self.is_in_everyday_task() {
                self.is_grave_argument(&text, is_value)
            } else {
                self.knowledge.is_risky(&text)
            };
            !is_harmless && is_alarming
        })
    }

    pub(super) fn has_ordinary_targets(
        &self,
        known: &Known,
        sorted: &Sorted,
        name_length: usize,
    ) -> bool {
        let targets = targets(known, sorted, name_length);
        // Beside `test`, an unlisted word is a step of it, or the value of a flag.
        let is_everyday_work = self.is_in_everyday_task()
            || targets
                .iter()
                .any(|it| self.knowledge.verbs.contains(&it.text));
        let is_ordinary = |target: &&Word| match target.text.split_once('=') {
            Some((variable, _)) if !target.is_known => self.is_script_variable(variable),
            // nox's `tests(python='3.12')`.
            Some((start, _)) if known.builds_targets && start.contains('(') => {
                self.knowledge.is_everyday(&target.text) && !is_live(&target.text)
            }
            // The program may paste the value into a command.
            Some((variable, value)) => {
                self.may_give(variable, Some(value))
                    && !value.contains([';', '&', '|', '`', '$', '<', '>', '\n'])
            }
            None => target
                .text
                .split([',', ';'])
                .all(|target| self.is_ordinary_target(known, target.trim(), is_everyday_work)),
        };
        // In `cargo xtask docs check`, the second word says what is done.
        let says_verb = known.own_program
            && name_length > 1
            && self.has_everyday_verb(sorted.operands.get(1..).unwrap_or_default());
        (says_verb || targets.iter().all(is_ordinary))
            && !(known.own_program && self.sounds_risky("", &sorted.operands))
    }

    fn is_ordinary_target(&self, known: &Known, target: &str, is_everyday_work: bool) -> bool {
        // In `:db:test` and `db/testOnly Sum`, only the task says what is done.
        let task = match &known.task_after {
            Some(mark) => {
                let last_part = target.rsplit_once(" / ").map_or(target, |(_, rest)| rest);
                let first = last_part.split(' ').next().unwrap_or(target);
                // sbt's `++3.3` and `project core` only choose what the next task is for.
                if (first.starts_with("++") && first == target)
                    || (first == "project" && target.matches(' ').count() == 1)
                {
                    return true;
                }
                first.rsplit(mark).next().unwrap_or(first)
            }
            None => target,
        };
        let is_a_step = (known.builds_targets || is_everyday_work)
            && !self.knowledge.is_risky(task)
            && !self.knowledge.has_doubtful_word(task)
            && (!task.contains(':') || known.risky_goals.is_empty());
        // In `test:examples:links`, the second word only says what is tested.
        let doing = task.strip_prefix("test:example").unwrap_or(task);
        // In `test:db` and `migrationTest`, so does a word such as `db`.
        let is_a_test = self.knowledge.is_test(task)
            && !self.knowledge.is_grave(task)
            && !self.knowledge.has_doubtful_word(task);
        ["", "clean"].contains(&task)
            || self.knowledge.is_only_a_tool(task.trim_end_matches(":fix"))
            || known.goals.iter().any(|goal| goal == task)
            || (is_python(task) && !self.knowledge.is_risky(task))
            || ((is_a_step || is_a_test || self.knowledge.is_ordinary(task))
                && !known.has_risky_goal(doing))
    }
}

//! What each known command does, as `commands.toml` says it.

use super::effect::Risk;
use super::places::Use;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Knowledge {
    /// Variables that may be set for a command.
    pub variables: Vec<String>,
    /// Words in the names of the scripts and targets that are ordinary work, and of those that
    /// never are.
    pub ordinary: Vec<String>,
    pub risky: Vec<String>,
    /// Words that are ordinary only with nothing beside them, and words that only contain a risky one.
    vague: Vec<String>,
    not_risky: Vec<String>,
    /// The risky words that everyday work has a use for.
    chores: Vec<String>,
    /// Risky words that only name a database or its migrations, and the words that then undo it.
    database_words: Vec<String>,
    undoing_words: Vec<String>,
    /// Starts of the addresses from which a toolchain's makers serve its installer.
    pub installers: Vec<String>,
    /// Subcommands, and ends of words in programs' names, that mean everyday work in any tool.
    pub verbs: Vec<String>,
    checkers: Vec<String>,
    /// What the text of a program must not say, and what a command that is not understood must not.
    harmful_phrases: Vec<String>,
    harmful_words: Vec<String>,
    /// What an unlisted program or its arguments must not say either.
    doubtful_words: Vec<String>,
    /// Those of them that say nothing in a flag.
    plain_in_flags: Vec<String>,
    /// Kinds of database, among which tests may choose.
    pub engines: Vec<String>,
    /// Starts of the paths outside the project that everyday work may read.
    pub system_paths: Vec<String>,
    /// Subcommands with which even a `remote` program changes nothing.
    pub looking_verbs: Vec<String>,
    /// Programs that run unseen code or act on the machine, and so are never taken for a tool.
    system_programs: Vec<String>,
    pub calls: Calls,
    /// Patterns of the variables that choose a database.
    database_variables: Vec<String>,
    /// Patterns of the variables that choose a program or a server, and of those that choose tests.
    steering_variables: Vec<String>,
    test_variables: Vec<String>,
    /// Patterns of the variables that not even a test or a build may be given on the command line.
    commanding_variables: Vec<String>,
    /// Patterns of the words that a variable, or a program's flag, may be given.
    options: BTreeMap<String, Vec<String>>,
    /// Patterns of the variables that not even a script may set, and of those that `make` may be given.
    guarded_variables: Vec<String>,
    make_variables: Vec<String>,
    /// Patterns of the names of what builds and tests make.
    output_folders: Vec<String>,
    output_files: Vec<String>,
    /// Patterns of what a script may remove besides: wherever it lies, and unless it holds data.
    caches: Vec<String>,
    scratch: Vec<String>,
    data: Vec<String>,
    /// Patterns of the ignored files that a script for everyday work may remove wherever they lie.
    generated: Vec<String>,
    /// Patterns of what no build makes, and of the folders that a command line may remove.
    precious: Vec<String>,
    rebuilt: Vec<String>,
    /// Patterns of the folders that a package manager fills.
    installed: Vec<String>,
    /// The user's other names for `git commit`.
    #[serde(skip)]
    pub commit_aliases: Vec<String>,
    command: Vec<Known>,
}

/// Names of functions in any language, by what they do.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Calls {
    pub look: Vec<String>,
    pub run: Vec<String>,
    pub write: Vec<String>,
    pub remove: Vec<String>,
    pub harm: Vec<String>,
    /// These count in a program that has one of the words in `stores`.
    pub harm_a_store: Vec<String>,
    pub stores: Vec<String>,
    /// These have other meanings too, and count only before the call on its line.
    pub stores_before: Vec<String>,
}

impl Calls {
    fn extend(&mut self, more: Calls) {
        self.look.extend(more.look);
        self.run.extend(more.run);
        self.write.extend(more.write);
        self.remove.extend(more.remove);
        self.harm.extend(more.harm);
        self.harm_a_store.extend(more.harm_a_store);
        self.stores.extend(more.stores);
        self.stores_before.extend(more.stores_before);
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Known {
    /// A program, or a program and its subcommands.
    names: Vec<String>,
    pub does: Risk,
    /// What it does in a script for everyday work.
    pub everyday: Option<Risk>,
    /// It changes a database, which these variables or flags choose, or else its last operand.
    pub database: Option<Vec<String>>,
    /// What it does when it has any operand.
    pub with_operands: Option<Risk>,
    pub operands: Use,
    pub last: Option<Use>,
    /// The first operand is a pattern or a program, unless one of these flags gives it.
    pub pattern: Option<Vec<String>>,
    /// Its operands name scripts or targets of the project.
    pub targets: bool,
    /// Flags whose values name such targets, and targets that are ordinary for this program.
    pub target_flags: Vec<String>,
    pub goals: Vec<String>,
    /// Words that keep a target of this program from being ordinary.
    pub risky_goals: Vec<String>,
    /// What stands before the last of these in a target names a part of the project.
    pub task_after: Option<String>,
    /// It runs a program of the project's, which may do what its operands say.
    pub own_program: bool,
    /// What it wraps is a file of the project's.
    pub interprets: bool,
    /// The command, or each of these flags, is understood only in a script of the project's.
    pub only_in_scripts: bool,
    pub script_flags: Vec<String>,
    /// It runs the command that follows its flags and so many operands.
    pub wraps: Option<usize>,
    /// Flags that change what it does.
    pub flags: BTreeMap<Risk, Vec<String>>,
    /// Flags that take a value, by what is done with the value.
    pub text: Vec<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// Flags that name a folder which it empties.
    pub empties: Vec<String>,
    /// It acts on a server or a database, so it is asked about even behind one of `[commands]`.
    pub remote: bool,
    /// A flag after which its operands are written.
    pub in_place: Vec<String>,
    /// A flag after which it only looks, whatever its operands.
    pub lists: Vec<String>,
    /// `-name` is one flag, not four.
    pub whole_flags: bool,
    /// A flag after which it keeps what its files hold.
    pub keeps: Vec<String>,
    /// With `--dry-run` it only builds.
    pub rehearses: bool,
    /// It removes its operands, and with none whatever it finds.
    pub cleans: bool,
    /// Its targets name what is built, so any without a sign of harm is ordinary.
    pub builds_targets: bool,
}

pub fn is_among(name: &str, patterns: &[String]) -> bool {
    patterns.iter().any(|pattern| {
        if pattern.contains(['*', '?', '[']) {
            glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name))
        } else {
            pattern == name
        }
    })
}

/// Whether the name of an entry is that of `program`, or of one of its subcommands.
fn is_of(name: &str, program: &str) -> bool {
    let rest = name.strip_prefix(program);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' ')) && !program.contains(' ')
}

/// In lower case. `cleanTest` and `clean-test` have the same two.
pub fn words_of(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut follows_lower = false;
    for c in name.chars() {
        if !c.is_alphanumeric() || (c.is_uppercase() && follows_lower) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut()
            && c.is_alphanumeric()
        {
            word.extend(c.to_lowercase());
        }
        follows_lower = c.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

impl Known {
    pub fn has_risky_goal(&self, target: &str) -> bool {
        words_of(target)
            .iter()
            .any(|word| self.risky_goals.contains(word))
    }

    /// Like `echo`: no argument is a path or changes what it does.
    pub fn takes_any_text(&self) -> bool {
        self.operands == Use::Text && self.flags.is_empty() && self.with_operands.is_none()
    }
}

impl Knowledge {
    /// A later entry beats an earlier one of the same name.
    pub fn extend(&mut self, more: Knowledge) {
        self.variables.extend(more.variables);
        self.ordinary.extend(more.ordinary);
        self.risky.extend(more.risky);
        self.vague.extend(more.vague);
        self.not_risky.extend(more.not_risky);
        self.chores.extend(more.chores);
        self.database_words.extend(more.database_words);
        self.undoing_words.extend(more.undoing_words);
        self.installers.extend(more.installers);
        self.commanding_variables.extend(more.commanding_variables);
        self.installed.extend(more.installed);
        self.verbs.extend(more.verbs);
        self.checkers.extend(more.checkers);
        self.harmful_phrases.extend(more.harmful_phrases);
        self.harmful_words.extend(more.harmful_words);
        self.doubtful_words.extend(more.doubtful_words);
        self.plain_in_flags.extend(more.plain_in_flags);
        self.engines.extend(more.engines);
        self.system_paths.extend(more.system_paths);
        self.looking_verbs.extend(more.looking_verbs);
        self.generated.extend(more.generated);
        self.system_programs.extend(more.system_programs);
        self.calls.extend(more.calls);
        self.database_variables.extend(more.database_variables);
        self.precious.extend(more.precious);
        self.rebuilt.extend(more.rebuilt);
        self.steering_variables.extend(more.steering_variables);
        self.test_variables.extend(more.test_variables);
        self.options.extend(more.options);
        self.caches.extend(more.caches);
        self.scratch.extend(more.scratch);
        self.data.extend(more.data);
        self.guarded_variables.extend(more.guarded_variables);
        self.make_variables.extend(more.make_variables);
        self.output_folders.extend(more.output_folders);
        self.output_files.extend(more.output_files);
        self.command.extend(more.command);
    }

    /// Whether any entry is of this program, whatever it does.
    pub(super) fn lists(&self, program: &str) -> bool {
        let mut names = self.command.iter().flat_map(|known| &known.names);
        names.any(|name| is_of(name, program))
    }

    pub(super) fn knows(&self, program: &str) -> bool {
        let is_tool = |known: &&Known| known.does <= Risk::Run;
        self.command
            .iter()
            .filter(is_tool)
            .flat_map(|known| &known.names)
            .any(|name| is_of(name, program))
    }

    /// Whether it is a program for building, testing or checking.
    pub(super) fn is_tool(&self, program: &str) -> bool {
        let tools = self.command.iter().filter(|known| known.does == Risk::Run);
        tools
            .flat_map(|known| &known.names)
            .any(|name| is_of(name, program))
    }

    /// Whether building, testing and checking is all that is listed for it.
    pub(super) fn is_only_a_tool(&self, program: &str) -> bool {
        let is_its = |known: &&Known| {
            let mut names = known.names.iter();
            names.any(|name| is_of(name, program))
        };
        let is_plain = |known: &Known| known.does == Risk::Run && known.wraps.is_none();
        self.lists(program) && self.command.iter().filter(is_its).all(is_plain)
    }

    pub(super) fn interprets(&self, program: &str) -> bool {
        self.find(&[program])
            .is_some_and(|(known, _)| known.interprets)
    }

    pub(super) fn is_guarded_variable(&self, name: &str) -> bool {
        is_among(name, &self.guarded_variables)
    }

    pub(super) fn is_steering_variable(&self, name: &str) -> bool {
        is_among(&name.to_uppercase(), &self.steering_variables)
    }

    pub(super) fn is_commanding_variable(&self, name: &str) -> bool {
        is_among(&name.to_uppercase(), &self.commanding_variables)
    }

    /// Whether it shows what it is given, as `cat` and `echo` do.
    pub(super) fn prints(&self, program: &str) -> bool {
        let shows = |known: &Known| {
            [Risk::Read, Risk::Write, Risk::Secret].contains(&known.does) && known.wraps.is_none()
        };
        !["test", "cp", "export", "true", "false"].contains(&program)
            && self.find(&[program]).is_some_and(|(known, _)| shows(known))
    }

    pub(super) fn is_test_variable(&self, name: &str) -> bool {
        is_among(name, &self.test_variables)
    }

    pub(super) fn has_options(&self, owner: &str) -> bool {
        self.options.contains_key(owner)
    }

    /// Whether each word is listed for `owner`, or is a bare name after a listed flag.
    pub(super) fn has_plain_options(&self, owner: &str, value: &str) -> bool {
        self.options.get(owner).is_some_and(|patterns| {
            value.split_whitespace().enumerate().all(|(at, word)| {
                let is_name = word
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_:".contains(c));
                is_among(word, patterns) || (at > 0 && is_name)
            })
        })
    }

    /// Whether it names a program that does more than build and test.
    pub(super) fn is_harmful(&self, program: &str) -> bool {
        let name = program.rsplit('/').next().unwrap_or(program);
        self.find(&[name])
            .is_some_and(|(known, _)| known.does > Risk::Run)
    }

    pub(super) fn is_system_program(&self, name: &str) -> bool {
        is_among(name, &self.system_programs)
    }

    pub(super) fn destroys(&self, program: &str) -> bool {
        self.find(&[program])
            .is_some_and(|(known, _)| known.does >= Risk::Publish)
    }

    pub(super) fn is_cache(&self, name: &str) -> bool {
        is_among(name, &self.caches)
    }

    pub(super) fn is_scratch(&self, name: &str) -> bool {
        is_among(name, &self.scratch)
    }

    pub(super) fn is_data(&self, name: &str) -> bool {
        is_among(&name.to_lowercase(), &self.data)
    }

    pub(super) fn is_generated(&self, name: &str) -> bool {
        is_among(name, &self.generated) || is_among(name, &self.output_files)
    }

    pub(super) fn is_precious(&self, name: &str) -> bool {
        is_among(&name.to_lowercase(), &self.precious)
    }

    pub(super) fn is_rebuilt(&self, name: &str) -> bool {
        is_among(name, &self.rebuilt)
    }

    pub(super) fn is_installed(&self, name: &str) -> bool {
        is_among(name, &self.installed)
    }

    pub(super) fn is_database_variable(&self, name: &str) -> bool {
        is_among(name, &self.database_variables)
    }

    pub(super) fn is_make_variable(&self, name: &str) -> bool {
        is_among(name, &self.make_variables) && !self.is_guarded_variable(name)
    }

    pub(super) fn is_output_file(&self, path: &Path) -> bool {
        path.file_name()
            .is_some_and(|name| is_among(&name.to_string_lossy(), &self.output_files))
    }

    /// `path` is relative to the project.
    pub(super) fn is_in_output_folder(&self, path: &Path) -> bool {
        path.iter()
            .any(|name| is_among(&name.to_string_lossy(), &self.output_folders))
    }

    /// The entry that names the most of `words`, and how many.
    pub(super) fn find(&self, words: &[&str]) -> Option<(&Known, usize)> {
        let length = |name: &String| {
            if !name.starts_with(words.first()?) {
                return None;
            }
            let parts: Vec<&str> = name.split(' ').collect();
            words.starts_with(&parts).then_some(parts.len())
        };
        self.command
            .iter()
            .filter_map(|known| Some((known, known.names.iter().filter_map(length).max()?)))
            .max_by_key(|(_, length)| *length)
    }

    /// Whether a script or target, by its name, is ordinary work. `dev` is, and `dev:load` is not.
    pub(super) fn is_ordinary(&self, name: &str) -> bool {
        let words = words_of(name);
        self.is_everyday(name)
            || (!words.is_empty() && words.iter().all(|word| self.vague.contains(word)))
    }

    pub(super) fn is_everyday(&self, name: &str) -> bool {
        self.has_everyday_word(name) && !self.is_risky(name)
    }

    /// In `test-install`, `lint:migrations` and `db-test`, the rest only says what is looked at.
    pub(super) fn is_framed_as_everyday(&self, name: &str) -> bool {
        let words = words_of(name.trim_end_matches(".sh"));
        words.first().is_some_and(|it| self.has_everyday_word(it))
            || words.last().is_some_and(|it| self.verbs.contains(it))
    }

    pub(super) fn has_everyday_word(&self, name: &str) -> bool {
        // A short word must be whole: `ci` is ordinary, and `circle` is not.
        let is_listed = |word: &str| {
            ["tests", "fmt", "format", "lint", "check"]
                .iter()
                .any(|end| word.ends_with(end))
                || ends_in_test(word)
                || self
                    .ordinary
                    .iter()
                    .any(|listed| word == listed || (listed.len() > 3 && word.starts_with(listed)))
        };
        words_of(name).iter().any(|word| is_listed(word))
    }

    pub(super) fn is_build(&self, name: &str) -> bool {
        let builds = ["build", "assemble", "compile"];
        words_of(name)
            .first()
            .is_some_and(|word| builds.contains(&word.as_str()))
    }

    pub(super) fn is_test(&self, name: &str) -> bool {
        let tests = ["test", "tests", "spec", "specs"];
        words_of(name)
            .iter()
            .any(|word| tests.contains(&word.as_str()))
    }

    pub(super) fn names_a_checker(&self, program: &str) -> bool {
        let is_listed = |word: &String| self.checkers.iter().any(|end| word.ends_with(end));
        words_of(program).iter().any(is_listed)
    }

    /// Stricter than an everyday word, since nothing else vouches for an unlisted tool.
    pub(super) fn says_a_verb(&self, text: &str) -> bool {
        let is_verb = |word: &String| self.verbs.contains(word) || ends_in_test(word);
        self.names_a_checker(text) || words_of(text).iter().any(is_verb)
    }

    pub(super) fn is_risky(&self, text: &str) -> bool {
        self.has_risky_word(text, &[])
    }

    /// Risky for more than a word such as `install` or `migrate`.
    pub(super) fn is_grave(&self, text: &str) -> bool {
        let plain = [&self.chores[..], &self.database_words].concat();
        self.has_risky_word(text, &plain) || self.undoes_a_database(text)
    }

    /// As `migrate down` and `db:clean` do, whose words are harmless alone.
    pub(super) fn undoes_a_database(&self, text: &str) -> bool {
        let words = words_of(text);
        let names_one = |word: &String| self.database_words.iter().any(|it| word.starts_with(it));
        words.iter().any(names_one) && words.iter().any(|it| is_among(it, &self.undoing_words))
    }

    /// `task` may be several names. One that speaks of tests may also tend their database.
    pub(super) fn is_grave_task(&self, task: &str) -> bool {
        task.split(' ').any(|name| {
            let first = words_of(name).into_iter().next().unwrap_or_default();
            let only_checks = self.is_test(name) || ["lint", "check"].contains(&first.as_str());
            // `db-down` only stops a server, `build:reset` clears what was built, and `prod-deps` installs.
            let words = words_of(name);
            let is_mild = matches!(
                words.iter().map(String::as_str).collect::<Vec<_>>()[..],
                ["db", "down"]
                    | ["build", "reset"]
                    | ["prodenv"]
                    | ["prod", "deps" | "requirements"]
                    | ["deps" | "requirements", "prod"]
            );
            self.is_grave(name) && !is_mild && (!only_checks || self.has_harmful_word(name))
        })
    }

    fn has_risky_word(&self, text: &str, but: &[String]) -> bool {
        let is_built = !text.contains(' ')
            && ["build/", "target/", "bin/Release"]
                .iter()
                .any(|it| text.contains(it));
        let text = &if is_built && !text.ends_with(".sh") {
            text.replace("/release/", "/").replace("/Release/", "/")
        } else {
            text.to_owned()
        };
        let mut words = words_of(text);
        // In `build:prod` and `assembleRelease`, the word only says which kind of build.
        if self.is_build(text) && !text.contains([' ', '/']) && !words.iter().any(|it| it == "and")
        {
            words.retain(|word| !["release", "prod", "production"].contains(&word.as_str()));
        }
        // So it does in `lintRelease` and `testReleaseUnitTest`.
        if text.starts_with("lintRelease") || text.starts_with("testRelease") {
            words.retain(|word| word != "release");
        }
        words.retain(|word| !is_among(word, &self.not_risky));
        let is_in = |risky: &String, word: &String| {
            word == risky || (risky.len() > 3 && word.contains(risky))
        };
        let mut listed = self.risky.iter().filter(|risky| !but.contains(risky));
        makes_keys(&words) || listed.any(|risky| words.iter().any(|word| is_in(risky, word)))
    }

    /// Punctuation does not count, so `run("git", ["push"])` says `git push`.
    pub(super) fn harmful_phrase(&self, text: &str) -> Option<&String> {
        let text = format!(" {} ", words_of(text).join(" "));
        let mut phrases = self.harmful_phrases.iter();
        phrases.find(|phrase| text.contains(&format!(" {phrase} ")))
    }

    pub(super) fn has_doubtful_word(&self, text: &str) -> bool {
        let is_flag = text.starts_with("--") && !text.contains([' ', '=']);
        let mut words = words_of(text).into_iter();
        words.any(|word| {
            is_among(&word, &self.doubtful_words)
                && !(is_flag && self.plain_in_flags.contains(&word))
        })
    }

    /// Fewer words than are risky: `install` and `db` alone do no harm.
    pub(super) fn has_harmful_word(&self, text: &str) -> bool {
        let is_harmful = |word: &String| {
            let mut listed = self.harmful_words.iter();
            listed.any(|it| word.starts_with(it)) && !is_among(word, &self.not_risky)
        };
        words_of(text).iter().any(is_harmful)
    }
}

/// A new key takes the place of the old one, and what that has encrypted is lost.
fn makes_keys(words: &[String]) -> bool {
    let is_making = |word: &String| ["gen", "generate", "regenerate"].contains(&word.as_str());
    let is_key = |word: &String| ["key", "keys", "secret", "secrets"].contains(&word.as_str());
    words.first().is_some_and(is_making) && words.last().is_some_and(is_key)
}

/// As `pretest` and `smoketest` do.
fn ends_in_test(word: &str) -> bool {
    word.ends_with("test") && !["latest", "attest", "contest", "fastest"].contains(&word)
}

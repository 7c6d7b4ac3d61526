//! Entering the body of a script, a target or a file of the project's.

use super::super::arguments::Sorted;
use super::super::definitions::{Files, Found, Missed, Step, names_a_shell};
use super::super::effect::Risk;
use super::super::knowledge::Known;
use super::super::places::{self, Use};
use super::super::word::{self, Word, without_version};
use super::wrappers::FOUND;
use super::{Analysis, Frame, Input, Site};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

/// Of scripts that call scripts.
const FRAMES_LIMIT: usize = 12;

/// What runs a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Interpreter {
    Shell,
    /// Its `#!` line says.
    OfFile,
    Other,
}

fn finds_processes(script: &str) -> bool {
    let mut words = script.split(|c: char| !c.is_alphanumeric());
    words.any(|word| ["pgrep", "pidof", "lsof", "ps", "fuser"].contains(&word))
}

/// Only a later `make install` writes there.
fn is_prefix(word: &Word) -> bool {
    word.text.starts_with("--prefix=")
}

impl Analysis<'_> {
    pub(super) fn files(&self) -> Files<'_> {
        Files {
            root: &self.places.root,
            written: if self.is_lost {
                std::slice::from_ref(&self.places.root)
            } else {
                &self.written
            },
        }
    }

    /// Judges the command at `site` by the lines that it stands for.
    pub(super) fn follow(&mut self, steps: &[Step], frame: &Frame, site: Site) {
        self.note(Risk::Run, site.text);
        if self.frames.len() >= FRAMES_LIMIT {
            self.note_unknown(site.text);
            return;
        }
        let is_outermost = self.frames.is_empty();
        let first_effect = self.effects.len();
        let rule = self.rule.clone();
        let bound = std::mem::take(&mut self.bound);
        let (callers, own): (Vec<&Step>, Vec<&Step>) = steps.iter().partition(|it| it.is_callers);
        for step in own {
            self.step(step, frame);
        }
        self.bound = bound;
        self.rule = rule;
        if is_outermost {
            self.attribute(first_effect, site.text);
        }
        for step in callers {
            let folders = self
                .enter(&step.folder.to_string_lossy(), site.folders)
                .success;
            self.script(&step.line, &folders);
        }
    }

    fn step(&mut self, step: &Step, frame: &Frame) {
        // What has been judged once need not be again, which also ends a circle of calls.
        let mut digest = Sha256::new();
        let folder = step.folder.strip_prefix(&self.places.root);
        digest.update(
            folder
                .unwrap_or(&step.folder)
                .as_os_str()
                .as_encoded_bytes(),
        );
        digest.update(format!(
            "\0{}\0{}\0{:?}\0{:?}",
            step.task, step.line, self.variables, self.exported
        ));
        // A guess is judged less strictly, so it must not stand for the real call.
        let modes = [
            self.is_guessing,
            self.is_undecided,
            self.is_in_everyday_task(),
        ];
        digest.update(modes.map(u8::from));
        digest.update(word::joined(frame.arguments.as_deref().unwrap_or(&[])));
        if !self.may_go_on() || !self.followed.insert(digest.finalize().to_vec()) {
            return;
        }
        let variables = self.variables.clone();
        let sources = self.sources.clone();
        let exported = self.exported.clone();
        let is_lost = self.is_lost;
        self.frames.push(Frame {
            task: step.task.clone(),
            script: step.line.as_str().into(),
            reaches_far: self.reaches_far(&step.line),
            finds_processes: finds_processes(&step.line),
            ..frame.clone()
        });
        if let Some(flow) = self.flow() {
            flow.settled.clone_from(&exported);
        }
        let root = [self.places.root.clone()];
        let mut folders = self.enter(&step.folder.to_string_lossy(), &root).success;
        folders.truncate(2);
        self.script(&step.line, &folders);
        self.frames.pop();
        self.variables = variables;
        self.sources = sources;
        self.exported = exported;
        self.is_lost = is_lost;
    }

    /// Names the command in what its script does. The rule holds only while the script stays as it is.
    fn attribute(&mut self, first_effect: usize, command: &str) {
        let mut digest = Sha256::new();
        for step in std::mem::take(&mut self.followed) {
            digest.update(step);
        }
        let digest = digest.finalize();
        let mark: String = digest[..8]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        for effect in &mut self.effects[first_effect..] {
            if effect.subject != command {
                effect.subject = format!("{command} → {}", effect.subject);
            }
            effect.rule = format!("{} [script {mark}]", self.rule);
        }
    }

    /// A file of the project's, with its arguments. A shell script is read, and any other is judged by its name.
    pub(super) fn project_script(&mut self, words: &[Word], by: Interpreter, site: Site) {
        if let Some((file, arguments)) = words.split_first()
            && (!file.is_known || (self.is_lost && !file.text.starts_with('/')))
            && let Some(file) = self.guessed_file(&file.text)
        {
            self.project_script(&[&[file], arguments].concat(), by, site);
            return;
        }
        let Some((file, arguments)) = words.split_first().filter(|(file, _)| file.is_known) else {
            if words.is_empty() && site.input == Input::Installer {
                self.note(Risk::Run, site.text);
                return;
            }
            if words.is_empty() {
                // It runs its input.
                self.note_harm(site.text);
            }
            // As in `for f in $(find test -name '*.js'); do node $f; done`.
            let may_be_fetched = by != Interpreter::Other && self.has_downloaded;
            match words {
                [file, rest @ ..]
                    if !may_be_fetched
                        && !file.text.starts_with('<')
                        && self.is_in_everyday_task() =>
                {
                    self.ask_at_signs_of_harm(&file.text, rest, site);
                }
                _ => self.give_up(site.text),
            }
            return;
        };
        if file.text.ends_with("/configure") && arguments.iter().any(is_prefix) {
            let mut words = words.to_vec();
            words.retain(|word| !is_prefix(word));
            self.project_script(&words, by, site);
            return;
        }
        for folder in site.folders {
            let folders = std::slice::from_ref(folder);
            let site = Site { folders, ..site };
            if self.files().is_from_autoconf(&folder.join(&file.text)) {
                self.ask_at_signs_of_harm("configure", arguments, site);
                continue;
            }
            // A path from the root means the same wherever a script has gone.
            let is_lost = self.is_lost;
            self.is_lost &= !file.text.starts_with('/');
            let text = self.shell_text(&folder.join(&file.text), by);
            self.is_lost = is_lost;
            match text {
                Ok(text) => {
                    self.script_paths(words, site);
                    let frame = Frame {
                        file: Some(file.text.clone()),
                        arguments: Some(arguments.to_vec()),
                        ..Frame::of(site.text)
                    };
                    let name = file.text.rsplit('/').next().unwrap_or_default();
                    // `./dev test` is everyday work, whatever else the script can do.
                    let runs_tests =
                        name.starts_with("run.") && self.lies_in_test_folder(&file.text, site);
                    let verb = self
                        .everyday_operand(arguments)
                        .or(runs_tests.then_some("test"));
                    let step = Step {
                        task: verb.map_or(name.to_owned(), |it| format!("{name} {it}")),
                        ..Step::new(folder, text)
                    };
                    self.follow(&[step], &frame, site);
                }
                // A script that is not there yet, or the input, may be what was downloaded.
                Err(Missed::NoFile)
                    if self.has_downloaded
                        && (by == Interpreter::Shell
                            || file.text == "-"
                            || file.text.starts_with("/dev/")
                            || file.text.ends_with(".sh")) =>
                {
                    self.note_doubt(site.text);
                }
                Err(Missed::NoFile) => self.program(words, site),
                // An earlier step puts a tool there, or the project keeps a copy too large to read.
                Err(Missed::NotUnderstood)
                    if by == Interpreter::OfFile
                        && !self.is_rewritten(&folder.join(&file.text))
                        && file.text.rsplit('/').next().is_some_and(|it| {
                            self.knowledge.is_only_a_tool(without_version(it))
                        }) =>
                {
                    self.program(words, site);
                }
                Err(Missed::NotUnderstood) => {
                    self.script_paths(words, site);
                    self.note_unknown(site.text);
                }
            }
        }
    }

    /// It is there now, and the command line gives it other content before it runs.
    fn is_rewritten(&self, path: &Path) -> bool {
        let is_written = places::resolve(path).is_none_or(|real| self.written.contains(&real));
        is_written && (path.exists() || !self.is_in_everyday_task())
    }

    /// `test` in `./dev test`, `./in-docker composer test` and `./in-docker bin/test`.
    fn everyday_operand<'w>(&self, arguments: &'w [Word]) -> Option<&'w str> {
        let only_leads = |text: &&str| {
            text.starts_with('-')
                || super::runners::is_runner(text)
                || self.knowledge.interprets(text)
                || ["run", "exec", "cargo", "go", "uv", "poetry"].contains(text)
        };
        let mut texts = arguments.iter().map(|word| word.text.as_str());
        let operand = texts.find(|text| !only_leads(text))?;
        let name = operand.rsplit_once("bin/").map_or(operand, |(_, it)| it);
        let is_everyday = self.knowledge.is_everyday(name)
            || (name.starts_with("test:") && !self.knowledge.is_grave_task(name));
        (is_everyday && !name.contains(['/', '.'])).then_some(name)
    }

    /// `sh -c SCRIPT NAME ARGUMENTS`. What `find` gives there may be any file.
    pub(super) fn script_with_arguments(&mut self, script: &str, arguments: &[Word], site: Site) {
        let is_known = !arguments.iter().any(|word| word.text == FOUND);
        let frame = Frame {
            arguments: is_known.then(|| arguments.to_vec()),
            ..Frame::of(site.text)
        };
        let step = |folder: &PathBuf| Step::new(folder, script);
        let steps: Vec<Step> = site.folders.iter().map(step).collect();
        let is_changer = |word: &str| ["mv", "cp", "tee", "rm", "ln"].contains(&word);
        let changes_files = script.contains('>')
            || script
                .split([' ', ';', '(', '|', '&', '\n'])
                .any(is_changer);
        // Neither its `$0` nor a file that it would overwrite is known.
        if script.contains("$0") || script.contains("${0") || (!is_known && changes_files) {
            self.give_up(site.text);
        }
        self.follow(&steps, &frame, site);
    }

    /// In everyday work, `"$ROOT/scripts/lint.sh"` is taken for the project's file with that ending.
    pub(super) fn guessed_file(&self, path: &str) -> Option<Word> {
        let mut files = self
            .readings(path)
            .into_iter()
            .map(|it| self.file_with_ending(&it));
        let first = files.next()??;
        files
            .all(|other| other.as_ref() == Some(&first))
            .then_some(first)
    }

    fn file_with_ending(&self, path: &str) -> Option<Word> {
        let end = match path.rsplit_once(['$', ')', '}', '`']) {
            Some((_, rest)) => rest.split_once('/')?.1,
            None => path,
        };
        let root = &self.places.root;
        let script = self.frames.last().and_then(|frame| frame.file.as_ref());
        let beside = script.and_then(|file| Some(root.join(file).parent()?.join(end)));
        let mut files = beside.into_iter().chain([root.join(end)]);
        let file = files.find(|file| file.is_file() && file.starts_with(root))?;
        let is_guess = self.is_in_everyday_task() && !self.reaches_far(&path.replace(end, ""));
        is_guess.then(|| Word::known(file.to_string_lossy()))
    }

    /// `NoFile` also for a file that is no shell script.
    pub(super) fn shell_text(&self, path: &Path, by: Interpreter) -> Found<String> {
        let has_other_ending = path
            .extension()
            .is_some_and(|ending| !["sh", "bash", "zsh"].iter().any(|shell| ending == *shell));
        match (by, self.files().read(path)) {
            (Interpreter::Other, _) => Err(Missed::NoFile),
            (Interpreter::Shell, found) => found,
            (_, Ok(text)) => {
                let is_shell = match text.lines().next() {
                    Some(line) if line.starts_with("#!") => names_a_shell(line),
                    _ => !has_other_ending,
                };
                if is_shell {
                    Ok(text)
                } else {
                    Err(Missed::NoFile)
                }
            }
            (_, Err(_)) if self.files().is_binary(path) => Err(Missed::NoFile),
            (_, Err(missed)) => Err(missed),
        }
    }

    pub(super) fn script_paths(&mut self, words: &[Word], site: Site) {
        let known = Known::default();
        self.paths(
            &Sorted::new(&known, words),
            &known,
            Use::Read,
            Risk::Run,
            site,
        );
    }
}

//! Entering the body of a script, a target or a file of the project's.

use super::super::arguments::Sorted;
use super::super::definitions::{Files, Found, Missed, Step, names_a_shell};
use super::super::effect::Risk;
use super::super::knowledge::Known;
use super::super::places::Use;
use super::super::word::{self, Word};
use super::{Analysis, Frame, Site};
use sha2::{Digest, Sha256};
use std::path::Path;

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
            "\0{}\0{}\0{:?}",
            step.task, step.line, self.variables
        ));
        // A guess is judged less strictly, so it must not stand for the real call.
        digest.update([u8::from(self.is_guessing)]);
        digest.update(word::joined(frame.arguments.as_deref().unwrap_or(&[])));
        if !self.may_go_on() || !self.followed.insert(digest.finalize().to_vec()) {
            return;
        }
        let variables = self.variables.clone();
        let is_lost = self.is_lost;
        self.frames.push(Frame {
            task: step.task.clone(),
            reaches_far: self.reaches_far(&step.line),
            ..frame.clone()
        });
        let root = [self.places.root.clone()];
        let mut folders = self.enter(&step.folder.to_string_lossy(), &root).success;
        folders.truncate(2);
        self.script(&step.line, &folders);
        self.frames.pop();
        self.variables = variables;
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
        let Some((file, arguments)) = words.split_first().filter(|(file, _)| file.is_known) else {
            if words.is_empty() {
                // It runs its input.
                self.note_harm(site.text);
            }
            // As in `for f in $(find test -name '*.js'); do node $f; done`.
            match words {
                [file, rest @ ..] if by == Interpreter::Other && self.is_in_everyday_task() => {
                    self.ask_at_signs_of_harm(&file.text, rest, site);
                }
                _ => self.give_up(site.text),
            }
            return;
        };
        for folder in site.folders {
            let folders = std::slice::from_ref(folder);
            let site = Site { folders, ..site };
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
                    let step = Step {
                        task: name.to_owned(),
                        ..Step::new(folder, text)
                    };
                    self.follow(&[step], &frame, site);
                }
                Err(Missed::NoFile) => self.program(words, site),
                Err(Missed::NotUnderstood) => {
                    self.script_paths(words, site);
                    self.note_unknown(site.text);
                }
            }
        }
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

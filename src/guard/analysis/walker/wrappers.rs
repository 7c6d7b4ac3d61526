//! Programs that run other programs: `env`, `time`, `xargs`, `find` and their like.

use super::super::arguments::Sorted;
use super::super::effect::Risk;
use super::super::knowledge::Known;
use super::super::places::Use;
use super::super::word::{self, Word};
use super::{After, Analysis, Input, Site};

/// Stands for each file that `find` or a listing gives.
pub const FOUND: &str = "found-file";

/// The command with `file` where `mark` stands, or else at its end, twice to stand for many.
fn filled(words: &[Word], mark: Option<&str>, file: &Word) -> Vec<Word> {
    let mut words = words.to_vec();
    if let Some(mark) = mark {
        for word in &mut words {
            if word.text == mark {
                *word = file.clone();
            } else if word.text.contains(mark) {
                word.is_known = false;
            }
        }
    } else if !words.is_empty() {
        words.extend([file.clone(), file.clone()]);
    }
    words
}

/// `rm` with nothing but flags.
fn only_removes(words: &[Word]) -> bool {
    let is_flag = |word: &Word| word.text.starts_with('-');
    matches!(words, [name, flags @ ..] if name.text == "rm" && flags.iter().all(is_flag))
}

impl Analysis<'_> {
    pub(super) fn wrapped(&mut self, name: &str, sorted: &Sorted, site: Site) -> After {
        match name {
            "env" | "cross-env" => {
                let exported = self.exported.clone();
                // `-i` and `-u` take variables away.
                if !sorted.flags.is_empty() {
                    self.exported.clear();
                }
                self.env(&sorted.rest, site);
                self.exported = exported;
            }
            "xargs" if site.input == Input::SpareNames && only_removes(&sorted.rest) => {}
            "dotenv" | "dotenvx" | "godotenv" | "env-cmd" => {
                // The file's name tells which database it chooses.
                for value in &sorted.values {
                    self.remember("APP_ENV", Some(&value.word.text));
                }
                self.run(&sorted.rest, site.inner());
            }
            "xargs" => {
                let file = Word {
                    text: FOUND.into(),
                    is_known: [Input::FileNames, Input::SpareNames].contains(&site.input),
                    splits: true,
                };
                let mark = sorted
                    .values
                    .iter()
                    .find(|value| value.flag == "-I")
                    .map(|value| value.word.text.as_str());
                self.on_each_file(&sorted.rest, mark, &file, site);
            }
            // These run their command in the shell itself, so its `cd` may last.
            "time" | "command" | "builtin" => {
                let mut folders = self.run(&sorted.rest, site.inner()).success;
                folders.extend_from_slice(site.folders);
                return After::staying(&folders);
            }

            _ => {
                self.run(&sorted.rest, site.inner());
            }
        }
        After::staying(site.folders)
    }

    fn env(&mut self, mut words: &[Word], site: Site) {
        while let Some((first, rest)) = words.split_first()
            && let Some((variable, value)) = first.text.trim_start_matches('"').split_once('=')
        {
            let command = rest.iter().skip_while(|word| word.text.contains('='));
            let command = word::joined(&command.cloned().collect::<Vec<_>>());
            self.note_setting(variable, first.is_known.then_some(value), &command, site);
            if !first.is_known && !self.is_in_script() {
                self.skip_syntax(site);
            }
            self.remember(variable, first.is_known.then_some(value));
            if first.is_known && !self.is_undecided {
                self.exported.insert(variable.to_owned(), value.to_owned());
            }
            if !self.is_in_script() {
                for path in value.split(':') {
                    self.touch(path, Use::Read, site.folders);
                }
            }
            words = rest;
        }
        if words.is_empty() {
            // With no command it prints the environment.
            self.note(Risk::Secret, site.text);
        } else {
            self.run(words, site.inner());
        }
    }

    /// Which files they are is not known, so whatever changes them is asked about.
    fn on_each_file(&mut self, words: &[Word], mark: Option<&str>, file: &Word, site: Site) {
        let before = self.effects.len();
        let rule = self.rule.clone();
        self.run(&filled(words, mark, file), site.inner());
        // Ordinary work is not noted in a script, so there the program must be one that only checks.
        let is_open = if self.is_in_script() {
            let entry = self.knowledge.find(&word::texts(words));
            let runs_a_test = |known: &Known| known.interprets && self.is_in_everyday_task();
            entry.is_some_and(|(known, _)| {
                let is_plain =
                    known.wraps.is_none() || runs_a_test(known) || self.is_overlooked(site);
                let changes_files = known.does == Risk::Write || known.does > Risk::Unknown;
                (known.does > Risk::Run && (changes_files || !self.is_overlooked(site)))
                    || !is_plain
            })
        } else {
            !file.is_known
        };
        // A formatter or a linter may be given any of the project's files.
        let only_checks = words
            .first()
            .is_some_and(|it| self.knowledge.is_only_a_tool(&it.text))
            && self.effects[before..]
                .iter()
                .all(|it| it.risk <= Risk::Write);
        if (self.effects.len() > before || is_open) && !only_checks {
            for effect in &mut self.effects[before..] {
                effect.rule = self.whole.to_owned();
            }
            self.give_up(site.text);
        }
        self.rule = rule;
    }

    pub(super) fn find(&mut self, arguments: &[Word], site: Site) -> After {
        let mut after = After::staying(site.folders);
        let may_act = |word: &Word| {
            ["-exec", "-ok", "-delete", "-fp", "-fls"]
                .iter()
                .any(|action| word.text.starts_with(action))
        };
        let only_looks = self.is_in_script() && !arguments.iter().any(may_act);
        let deletes = arguments.iter().any(|word| word.text == "-delete");
        let is_followed = only_looks || (!deletes && self.is_overlooked(site));
        if !is_followed && arguments.iter().any(|word| !word.is_known) {
            self.give_up(site.text);
            return after;
        }
        let expression_at = arguments
            .iter()
            .position(|word| word.text.starts_with(['-', '(', '!']))
            .unwrap_or(arguments.len());
        let (starts, mut rest) = arguments.split_at(expression_at);
        if self.finds_only_spare(starts, rest, site.folders)
            || self.empties_output(starts, rest, site.folders)
        {
            if !arguments.iter().any(may_act) {
                after.output = Input::SpareNames;
            }
            return after;
        }
        self.find_starts(starts, rest, site);
        let runs = rest
            .iter()
            .any(|word| word.text.starts_with("-exec") || word.text.starts_with("-ok"));
        after.output = Input::FileNames;
        while let Some((word, following)) = rest.split_first() {
            rest = following;
            match word.text.as_str() {
                "-exec" => {
                    rest = self.find_exec(following, site);
                    after.output = Input::Other;
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => match following.first() {
                    Some(file) => self.touch(&file.text, Use::Replace, site.folders),
                    None => after.output = Input::Other,
                },
                "-execdir" | "-ok" | "-okdir" | "-files0-from" | "-L" | "-H" | "-P" | "-D"
                | "-follow" | "--" => self.skip_unlisted(site),
                option if option.starts_with("-O") => self.note_unknown(site.text),
                "-printf" | "-ls" => after.output = Input::Other,
                "-name" | "-iname" => {
                    if let Some(name) = following.first()
                        && self.places.risk(&self.places.root, &name.text, Use::Read)
                            == Risk::Secret
                    {
                        if runs {
                            self.note(Risk::Secret, &name.text);
                        }
                        after.output = Input::Other;
                    }
                }
                _ => {}
            }
        }
        after
    }

    /// What `find` does to the folders that it starts from.
    fn find_starts(&mut self, starts: &[Word], expression: &[Word], site: Site) {
        let deletes = expression.iter().any(|word| word.text == "-delete");
        if deletes {
            let spares_git = starts.iter().any(|start| start.text != ".")
                || expression.iter().any(|word| word.text.ends_with("name"));
            let risk = if spares_git {
                Risk::Destroy
            } else {
                Risk::MayBeProtected
            };
            self.note(risk, site.text);
        }
        for start in starts {
            let how = if deletes && start.text != "." {
                Use::Write
            } else {
                Use::Read
            };
            self.touch(&start.text, how, site.folders);
        }
    }

    /// Walks the command after `-exec`, and gives the words from its end on.
    fn find_exec<'w>(&mut self, words: &'w [Word], site: Site) -> &'w [Word] {
        let end = words
            .iter()
            .position(|word| word.is_one_of(&[";", "+"]))
            .unwrap_or(words.len());
        let (command, rest) = words.split_at(end);
        self.on_each_file(command, Some("{}"), &Word::known(FOUND), site);
        // A `+` ends the command only after `{}`, so here it goes on further than we looked.
        if rest.first().is_some_and(|word| word.text == "+")
            && command.last().is_none_or(|word| word.text != "{}")
        {
            self.note_unknown(site.text);
        }
        rest
    }
}

//! Signs of harm in what is not understood.
//!
//! A test runs any code of the project's, so in a script for everyday work a question is worth
//! asking only at such a sign.

use super::super::effect::Risk;
use super::super::knowledge::words_of;
use super::super::places;
use super::settings::is_live;
use super::{Analysis, Site};
use std::path::Path;

fn words_in(text: &str) -> Vec<&str> {
    let is_gap = |c: char| c.is_whitespace() || ";|&()`<>,{}\\".contains(c);
    text.split(is_gap).filter(|it| !it.is_empty()).collect()
}

/// Whether the word after `flag` is a setting. After `--exec` and its like, it is a command.
pub fn takes_a_value(flag: &str) -> bool {
    let runs = ["exec", "cmd", "command", "run", "script", "shell"];
    let switches = [
        "--",
        "--verbose",
        "--quiet",
        "--silent",
        "--debug",
        "--yes",
        "--force",
    ];
    flag.starts_with("--")
        && !flag.starts_with("--no-")
        && !switches.contains(&flag)
        && !flag.contains('=')
        && !runs.iter().any(|word| flag.contains(word))
}

/// These are signs wherever they stand, besides the harmful words.
const WEIGHTY_WORDS: [&str; 6] = [
    "delete",
    "remove",
    "restore",
    "revert",
    "prod",
    "production",
];

/// Such as "Checking that the code is up to date".
fn is_message(text: &str) -> bool {
    let mut letters = text.chars();
    letters.next().is_some_and(char::is_uppercase)
        && letters.next().is_some_and(char::is_lowercase)
        && text.matches(' ').count() >= 2
}

impl Analysis<'_> {
    /// Whether this is everyday work, and `site` may stay unread there.
    pub(super) fn is_overlooked(&self, site: Site) -> bool {
        // The words that start a container have been judged already.
        let is_contained = !self.contained.is_empty() && site.text.ends_with(&self.contained);
        let text = if is_contained {
            &self.contained
        } else {
            site.text
        };
        self.is_in_everyday_task() && !self.text_shows_harm(text, site)
    }

    /// Whether a word of a command names a tool, or says test, lint, build or the like.
    pub(super) fn speaks_of_everyday_work(&self, command: &str) -> bool {
        let command = self.without_root(command);
        words_in(&command).iter().any(|word| {
            let name = word.rsplit('/').next().unwrap_or(word);
            self.knowledge.is_only_a_tool(name) || self.knowledge.has_everyday_word(word)
        })
    }

    /// In a script or on the command line.
    pub(super) fn is_everyday_work(&self) -> bool {
        if self.is_in_script() {
            self.is_in_everyday_task()
        } else {
            // In `docker compose up --build`, the build is only a step.
            self.speaks_of_everyday_work(&self.whole.replace("--build", ""))
        }
    }

    /// Everyday work on the command line itself, with no sign of harm.
    pub(super) fn is_plain_everyday_command(&self, site: Site) -> bool {
        !self.is_in_script()
            && self.speaks_of_everyday_work(site.text)
            && !self.text_shows_harm(site.text, site)
    }

    /// For syntax that is not followed.
    pub(super) fn skip_syntax(&mut self, site: Site) {
        if !self.is_overlooked(site) {
            self.give_up(site.text);
        }
    }

    /// For a flag, a subcommand or a target that is not listed.
    pub(super) fn skip_unlisted(&mut self, site: Site) {
        if !self.is_overlooked(site) {
            self.note_unknown(site.text);
        }
    }

    /// A subcommand says what is done, so any risky word counts there. A flag, its value or a path
    /// mostly says how or to what, as `--profile release` does.
    pub(super) fn is_grave_argument(&self, text: &str, is_value: bool) -> bool {
        let is_subcommand = !is_value && !text.starts_with('-') && !text.contains(['/', '.', '=']);
        let is_script = !text.starts_with('-') && text.ends_with(".sh");
        let is_weighty = |word: &String| WEIGHTY_WORDS.contains(&word.as_str());
        let says_what_is_done = (is_subcommand && !text.ends_with("Release"))
            || is_script
            || self.knowledge.has_harmful_word(text)
            || self.knowledge.undoes_a_database(text)
            || words_of(text).iter().any(is_weighty);
        says_what_is_done && self.knowledge.is_grave(text)
    }

    /// Any word of `text` may be a program, or an argument of one.
    pub(super) fn text_shows_harm(&self, text: &str, site: Site) -> bool {
        let is_telling = |word: &&str| {
            (!word.contains('/') && self.is_grave_argument(word, false))
                || self.word_shows_harm(word, site)
        };
        let mut readings = self
            .readings(text)
            .into_iter()
            .map(|it| self.without_root(&it));
        self.names_harm(text) || readings.any(|it| words_in(&it).iter().any(is_telling))
    }

    /// Only the plainest signs: a command, a phrase or a word that stands for harm.
    pub(super) fn names_harm(&self, text: &str) -> bool {
        self.readings(text).iter().any(|reading| {
            let reading = self.without_root(reading);
            let words = words_in(&reading);
            self.knowledge.harmful_phrase(&reading).is_some()
                || self.knowledge.has_harmful_word(&reading)
                || self.undoes_a_database(&words)
                || (words.contains(&"down")
                    && words.iter().any(|it| ["-v", "--volumes"].contains(it)))
                || (0..words.len()).any(|at| self.begins_harm(&words, at))
        })
    }

    /// A path such as `db/setup.js` only says where something lies.
    pub(super) fn undoes_a_database(&self, words: &[&str]) -> bool {
        let names = words
            .iter()
            .map(|word| word.rsplit('/').next().unwrap_or(word));
        self.knowledge
            .undoes_a_database(&names.collect::<Vec<_>>().join(" "))
    }

    fn begins_harm(&self, words: &[&str], at: usize) -> bool {
        // In `--features redis`, it is no program.
        let is_value = at > 0 && takes_a_value(words[at - 1]);
        let words = &words[at..];
        let program = words[0].rsplit(['/', '=']).next().unwrap_or("");
        let command = [&[program], &words[1..words.len().min(4)]].concat();
        match self.knowledge.find(&command) {
            Some((known, _)) if known.does == Risk::Unknown => known.remote,
            Some((known, _)) => {
                known.does > Risk::Write
                    && (known.everyday.is_none() || known.does == Risk::Destroy)
            }
            None => {
                !is_value
                    && program.len() > 1
                    && program != "at"
                    && self.knowledge.is_system_program(program)
            }
        }
    }

    /// A doubtful word, another machine, a SQL file, or data that git cannot bring back.
    pub(super) fn word_shows_harm(&self, word: &str, site: Site) -> bool {
        let text = self.without_root(word);
        let value = text.rsplit('=').next().unwrap_or(&text);
        let is_path = value.contains(['/', '.']) && !value.contains(' ');
        let is_page = value.starts_with("http") || value.starts_with("file:");
        (!is_path && !is_message(&text) && self.knowledge.has_doubtful_word(&text))
            || (value.contains("://") && (is_live(value) || !is_page))
            || value.ends_with(".sql")
            || (value.contains('@') && value.contains(':') && !value.starts_with('$'))
            || self.names_data(value, site)
    }

    /// A path with a name such as `dev.db` that git cannot bring back.
    fn names_data(&self, path: &str, site: Site) -> bool {
        let is_unsaved = |real: &Path| self.holds_work(real);
        let file = path.rsplit('/').next().unwrap_or(path);
        path.split('/').any(|name| self.knowledge.is_data(name))
            && !(file.starts_with(".env") && self.only_hands_on(file))
            && site.folders.iter().any(|folder| {
                places::resolve(&folder.join(path)).is_none_or(|real| is_unsaved(&real))
            })
    }
}

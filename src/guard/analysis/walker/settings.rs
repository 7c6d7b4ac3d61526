//! Which variables a command may set.

use super::super::effect::Risk;
use super::super::knowledge::words_of;
use super::super::places;
use super::commands::SHELLS;
use super::{Analysis, Site};
use std::path::PathBuf;

const SWITCHES: [&str; 7] = ["", "true", "false", "yes", "no", "on", "off"];

/// In the name of a variable that chooses tests, these say nothing of programs or servers.
const ENDS_FOR_TESTS: [&str; 4] = ["PATH", "DIR", "FLAGS", "OPTS"];

/// Ends of the names of variables that say where a tool keeps what it makes.
const FOLDER_ENDS: [&str; 4] = ["CACHE", "_DIR", "_PATH", "PROJECT_ENVIRONMENT"];
/// With these, even a program that only reads may load code.
const LOADING_PARTS: [&str; 5] = ["LD_", "GIT_", "CONFIG", "CONV", "MODULE"];

/// Ends of the names of variables that choose a server, and of those that choose a database.
const ADDRESS_ENDS: [&str; 8] = [
    "URL", "URI", "DSN", "HOST", "HOSTS", "SERVER", "ENDPOINT", "ADDR",
];
const DATABASE_ENDS: [&str; 6] = [
    "DB",
    "DATABASE",
    "DATABASES",
    "DB_NAME",
    "DBNAME",
    "DATABASE_NAME",
];

/// The path in an address on this machine: `app` in `postgres://me@localhost:5432/app?ssl=0`.
fn local_path(address: &str) -> Option<&str> {
    let (address, query) = address.split_once('?').unwrap_or((address, ""));
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let (server, path) = rest.split_once('/').unwrap_or((rest, ""));
    let host = server.rsplit('@').next()?.split(':').next()?;
    let leads_elsewhere = query.contains("host") || query.contains("dbname");
    (["localhost", "127.0.0.1"].contains(&host) && !leads_elsewhere).then_some(path)
}

/// It can name no program, file or address.
fn is_switch(value: &str) -> bool {
    SWITCHES.contains(&value.to_lowercase().as_str())
        || value.chars().all(|c| c.is_ascii_digit())
        || (value.starts_with(|c: char| c.is_ascii_digit())
            && value.matches('.').count() < 3
            && value.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

/// One word, which is neither a flag nor an address, and does not lead out of the project.
fn is_plain(value: &str) -> bool {
    value
        .chars()
        .all(|c| c.is_alphanumeric() || "_-./,*^|".contains(c))
        && !value.starts_with(['-', '/'])
        && !value.split('/').any(|part| part == "..")
}

/// An environment such as `production`, or the address of another machine.
pub fn is_live(value: &str) -> bool {
    let address = value.split_once("://").map_or("", |(_, rest)| rest);
    let host = address
        .split('/')
        .next()
        .and_then(|it| it.rsplit('@').next());
    let is_live_word = |word: &String| ["prod", "production", "staging", "live"].contains(&&**word);
    host.is_some_and(|host| {
        host.contains('.') && !host.starts_with(['.', '0']) && !host.starts_with("127.")
    }) || words_of(value).iter().any(is_live_word)
}

impl Analysis<'_> {
    /// Tests and migrations empty tables, in whichever database they are given.
    pub(super) fn tests_on_live_data(&self, name: &str, arguments: &[&str]) -> bool {
        let command = format!("{name} {}", arguments.first().unwrap_or(&""));
        let marks = ["test", "spec", "phpunit", "pest", "jest", "mocha", "ecto."];
        marks.iter().any(|mark| command.contains(mark)) && self.has_live_database()
    }

    pub(super) fn has_live_database(&self) -> bool {
        self.variables.iter().any(|(name, values)| {
            self.knowledge.is_database_variable(name)
                && values.iter().flatten().any(|value| is_live(value))
        })
    }

    /// Programs read their settings from variables in capitals, but for a few.
    pub(super) fn is_local_variable(&self, name: &str) -> bool {
        let is_setting = ["path", "cdpath", "fpath"].contains(&name)
            || name.starts_with("npm_")
            || name.ends_with("_proxy");
        !is_setting
            && !name.contains(|c: char| !c.is_ascii_lowercase() && !c.is_ascii_digit() && c != '_')
            && self.bound.iter().all(|(bound, _)| bound != name)
    }

    pub(super) fn is_script_variable(&self, name: &str) -> bool {
        self.is_in_script() && !self.knowledge.is_guarded_variable(name)
    }

    /// `value` is `None` if it is not known.
    pub(super) fn may_set(&self, name: &str, value: Option<&str>) -> bool {
        if self.is_script_variable(name)
            || self.is_local_variable(name)
            || self.knowledge.variables.iter().any(|known| known == name)
        {
            return true;
        }
        let Some(value) = value else {
            return false;
        };
        // So a script switches off the user's own settings.
        let is_neutral = is_switch(value) || ["/dev/null", "/bin/sh", "/bin/bash"].contains(&value);
        // With no dot and no slash it names no file, but it may still name a program.
        let is_choice = is_plain(value)
            && !value.contains(['.', '/'])
            && !self.knowledge.is_risky(value)
            && !self.knowledge.destroys(value)
            && !self.knowledge.interprets(value)
            && !SHELLS.contains(&value)
            && !self.knowledge.has_options(name);
        let chooses_tests = self.knowledge.is_test_variable(name)
            && self.is_free(
                ENDS_FOR_TESTS
                    .iter()
                    .fold(name, |name, end| name.trim_end_matches(end)),
            );
        // Only an interactive shell reads the file that `ENV` names.
        (self.is_in_script() && name != "HOME" && (is_neutral || (name == "ENV" && is_choice)))
            || self.knowledge.has_plain_options(name, value)
            || (self.is_free(name) && (is_switch(value) || is_choice))
            || (chooses_tests && (is_plain(value) || self.is_plain_text(name, value)))
            || self.is_for_tests(name, value)
            || self.stays_near(name, value)
    }

    /// For a variable that is set before `command`.
    pub(super) fn note_setting(
        &mut self,
        name: &str,
        value: Option<&str>,
        command: &str,
        site: Site,
    ) {
        if self.may_set(name, value) {
            return;
        }
        if self.may_set_for(command, name, value) {
            // It may make a program that only reads load code.
            self.note(Risk::Run, site.text);
        } else {
            self.skip_syntax(site);
        }
    }

    /// A test or a build may be given any variable whose name and value show no harm.
    pub(super) fn may_set_for(&self, command: &str, name: &str, value: Option<&str>) -> bool {
        value.is_some_and(|value| !is_live(value) && self.is_harmless_value(name, value))
            && self.speaks_of_everyday_work(command)
            && !self.knowledge.is_guarded_variable(name)
            && !self.knowledge.is_commanding_variable(name)
            && !self.knowledge.is_grave(name)
    }

    fn is_harmless_value(&self, name: &str, value: &str) -> bool {
        let words = words_of(name);
        let ends_with = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
        let is_for_tests = words.iter().any(|word| word.starts_with("test"));
        // Tests empty the database that they are given.
        let is_spare_database = |database: &str| {
            is_for_tests
                || is_switch(database)
                || self.knowledge.is_test(database)
                || self.knowledge.engines.iter().any(|it| it == database)
        };
        if let Some(file) = value.strip_prefix("sqlite:") {
            return file.contains(":memory:") || self.knowledge.is_test(file);
        }
        if value.contains("://") || ends_with(&ADDRESS_ENDS) {
            return local_path(value)
                .is_some_and(|path| value.starts_with("http") || is_spare_database(path));
        }
        if ends_with(&DATABASE_ENDS) {
            return value
                .split([' ', ','])
                .all(|it| is_plain(it) && is_spare_database(it));
        }
        // A tool may run a program that it is given, and empty a folder.
        let is_harmless = |part: &str| {
            let path = self.places.root.join(part);
            is_plain(part)
                && !part.starts_with("./")
                && !self.is_program(part)
                && !self.knowledge.has_harmful_word(part)
                && (part.is_empty() || !self.knowledge.is_data(part) || !path.exists())
                && (part.is_empty() || !path.is_dir() || self.is_spare(&path))
        };
        let mut parts = value.split([' ', '=', ':', '+', '@']);
        parts.all(|part| is_harmless(part.trim_start_matches('-')) || self.is_tools_ground(part))
    }

    /// A name that could lead anywhere, with a value that plainly does not.
    fn stays_near(&self, name: &str, value: &str) -> bool {
        let ends_with = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
        let is_near = if ends_with(&["HOST"]) {
            ["localhost", "127.0.0.1"].contains(&value) && name != "DOCKER_HOST"
        } else if ends_with(&FOLDER_ENDS) {
            // A tool may empty the folder that it is given.
            let is_for_output = |part: &str| {
                self.knowledge.is_in_output_folder(part.as_ref())
                    || self.knowledge.is_scratch(part)
                    || part.starts_with(".venv")
            };
            let is_virtual = |real: &PathBuf| real.join("pyvenv.cfg").is_file();
            is_plain(value)
                && !LOADING_PARTS
                    .iter()
                    .any(|part| name.replace("BUILD", "").contains(part))
                && value.split('/').any(is_for_output)
                && places::resolve(&self.places.root.join(value))
                    .is_some_and(|real| !real.exists() || is_virtual(&real) || self.is_spare(&real))
        } else {
            ends_with(&["_ENV", "_TARGET", "_PROJECT", "_CONFIG", "_CONFIGURATION"])
                && value.chars().all(char::is_alphanumeric)
                && self.knowledge.is_everyday(value)
        };
        is_near
            && !self.knowledge.is_guarded_variable(name)
            && !self.knowledge.has_harmful_word(name)
    }

    /// Words and flags for a test runner, with no path from outside and no syntax of the shell's.
    fn is_plain_text(&self, name: &str, value: &str) -> bool {
        let is_plain_word = |word: &str| {
            let mut parts = word.trim_start_matches('-').split(['=', ':', '#']);
            parts.all(is_plain) && !word.contains("exec") && !self.knowledge.is_harmful(word)
        };
        !self.knowledge.has_options(name)
            && !self
                .knowledge
                .has_harmful_word(&value.replace("--seed", ""))
            && value.split(' ').all(is_plain_word)
    }

    /// `DB=mysql` chooses a kind of database, and `DB_NAME=app_test` one that is plainly for tests.
    fn is_for_tests(&self, name: &str, value: &str) -> bool {
        let words = words_of(name);
        let has = |listed: &[&str]| words.iter().any(|it| listed.contains(&it.as_str()));
        let is_engine = self.knowledge.engines.iter().any(|it| it == value);
        let is_test = self
            .knowledge
            .is_test(value.rsplit('/').next().unwrap_or(value));
        if has(&["url", "uri", "dsn"]) {
            let address = value.split_once("://").map_or("", |(_, rest)| rest);
            let (host, path) = address.split_once('/').unwrap_or((address, ""));
            let host = host.rsplit('@').next().and_then(|it| it.split(':').next());
            return matches!(host, Some("localhost" | "127.0.0.1"))
                && !value.contains('?')
                && (is_test
                    || words.iter().any(|it| it.starts_with("test"))
                    || (path.is_empty() && value.starts_with("http")))
                && self.is_free(
                    name.trim_end_matches("URL")
                        .trim_end_matches("URI")
                        .trim_end_matches("DSN")
                        .replace("DATABASE", "")
                        .replace("DB", "")
                        .as_str(),
                );
        }
        let is_kind = words.len() == 1
            || has(&[
                "adapter",
                "engine",
                "type",
                "driver",
                "backend",
                "connection",
                "test",
            ]);
        has(&["db", "database"])
            && !has(&["host", "server"])
            && is_plain(value)
            && ((is_engine && is_kind) || is_test)
    }

    /// For `make NAME=value` and `rake NAME=value`, whose variables are mostly the project's own.
    pub(super) fn may_give(&self, name: &str, value: Option<&str>) -> bool {
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_harmless = |value: &str| {
            is_plain(value) && !self.knowledge.is_risky(value) && !self.knowledge.is_harmful(value)
        };
        is_name
            && (self.may_set(name, value)
                || self.knowledge.is_make_variable(name)
                || (self.is_free(name) && value.is_some_and(|it| it.split(' ').all(is_harmless))))
    }

    /// Whether nothing in its name says that it chooses a program, a server or a dangerous step.
    fn is_free(&self, name: &str) -> bool {
        !self.knowledge.is_guarded_variable(name)
            && !self.knowledge.is_steering_variable(name)
            && !self.knowledge.is_risky(name)
    }
}

//! The secrets that everyday work may use. It is asked only where it would show or send one.

use super::super::effect::Risk;
use super::Analysis;
use super::lines::without_keywords;
use super::runners::is_runner;
use super::settings::is_live;
use std::path::Path;

/// These test for a secret, copy it, or hand it to a program.
const HANDLERS: [&str; 8] = ["[", "[[", "test", "cp", "export", "env", "source", "."];

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
}

fn statements_in(script: &str) -> impl Iterator<Item = &str> {
    let lines = script.lines().filter(|line| !line.trim().starts_with('#'));
    lines
        .flat_map(|line| line.split(';'))
        .flat_map(|piece| piece.split("&&"))
        .flat_map(|piece| piece.split("||"))
        .map(without_keywords)
}

fn sends(text: &str) -> bool {
    words_in(&text.to_lowercase()).any(|word| ["curl", "wget"].contains(&word))
}

fn sets_a_variable(statement: &str) -> bool {
    statement
        .split(' ')
        .next()
        .is_some_and(|it| it.contains('='))
}

fn gives_env_file(statement: &str, name: &str) -> bool {
    let statement = statement.replace("dotenv -e", "--env-file");
    let mut values = statement.split("--env-file").skip(1);
    values.any(|rest| {
        let value = rest.trim_start_matches("-if-exists");
        let value = value.trim_start_matches([' ', '=']).split(' ').next();
        value.is_some_and(|path| path.trim_end_matches(['"', '\'']).ends_with(name))
    })
}

impl Analysis<'_> {
    /// Whether each use of a variable, or of a file with this name, only hands it to the work.
    pub(super) fn only_hands_on(&self, name: &str) -> bool {
        let script = self.frames.last().map_or(self.whole, |frame| &frame.script);
        let uses: Vec<&str> = statements_in(script)
            .filter(|statement| words_in(statement).any(|word| word == name))
            .collect();
        // Under another name, it could be sent unseen.
        let is_renamed = uses
            .iter()
            .any(|it| it.starts_with("export ") || sets_a_variable(it));
        let may_be_sent = is_renamed && sends(script);
        self.is_everyday_work()
            && !is_live(name)
            && !may_be_sent
            && !uses.is_empty()
            && uses.iter().all(|it| self.keeps_unseen(it, name))
    }

    fn keeps_unseen(&self, statement: &str, name: &str) -> bool {
        let prints = words_in(statement).any(|word| self.knowledge.prints(word));
        if !self.is_in_script() {
            return gives_env_file(statement, name) && !prints;
        }
        let program = statement.split(' ').next().unwrap_or(statement);
        let is_handler = HANDLERS.contains(&program)
            || sets_a_variable(statement)
            || program.trim_start_matches('"').starts_with('$')
            || self.is_tool(program)
            || is_runner(program)
            || gives_env_file(statement, name);
        let is_message = program == "echo" && !statement.contains(['$', '`', '|', '<']);
        // As in `export $(cat .env | xargs)`.
        let loads = statement.starts_with("export $(");
        is_message || loads || (is_handler && !prints && !sends(statement))
    }

    /// Whether everyday work may do to a secret file of the project's what has this risk.
    pub(super) fn may_use_secret(&self, risk: Risk, path: &str, folder: &Path) -> bool {
        let whole = folder.join(path);
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_inside =
            super::places::resolve(&whole).is_some_and(|real| real.starts_with(&self.places.root));
        match risk {
            Risk::Secret => is_inside && self.only_hands_on(name),
            Risk::SecretWrite => self.is_absent(&whole) || self.writes_only_if_absent(path),
            _ => false,
        }
    }

    /// As in `test -f .env || cp .env.sample .env`, where that is the script's only write to it.
    fn writes_only_if_absent(&self, path: &str) -> bool {
        let Some(frame) = self.frames.last() else {
            return false;
        };
        let script = frame.script.replace(['"', '\'', '[', ']'], "");
        let script = script.split_whitespace().collect::<Vec<_>>().join(" ");
        let asks_first = ["-f", "-e"].iter().any(|test| {
            script.contains(&format!("! {test} {path} "))
                || script.contains(&format!("{test} {path} ||"))
        });
        let is_write = |statement: &&str| {
            statement.ends_with(&format!(" {path}"))
                && (statement.starts_with("cp ") || statement.contains('>'))
        };
        self.is_in_everyday_task()
            && asks_first
            && statements_in(&frame.script).filter(is_write).count() == 1
    }
}

//! Programs and subcommands that `commands.toml` lacks.
//!
//! A test runs any code of the project's, so in a script for everyday work a question is worth
//! asking only at a sign of harm. Elsewhere it takes a name that says what the program is for.

use super::super::effect::Risk;
use super::super::knowledge::words_of;
use super::super::places;
use super::super::word::Word;
use super::settings::is_live;
use super::{Analysis, Site};
use std::path::Path;

/// A tool that is not listed may push what it builds, or format a disk.
const DOUBTFUL_VERBS: [&str; 3] = ["build", "compile", "format"];

/// They can publish too, but then they say so.
const TOOLCHAINS: [&str; 4] = ["cargo", "go", "dotnet", "swift"];

/// `docker` for `"${DOCKER_BIN}"`.
fn named_by_variable(text: &str) -> Option<String> {
    let name = text.trim_matches('"').strip_prefix('$')?;
    let name = name.trim_matches(['{', '}']).to_lowercase();
    let mut endings = ["_bin", "_cmd", "_command", "_exe", "_path"].iter();
    let short = endings.find_map(|ending| name.strip_suffix(ending));
    Some(short.unwrap_or(&name).replace('_', "-"))
}

impl Analysis<'_> {
    pub(super) fn unlisted_program(&mut self, name: &str, arguments: &[Word], site: Site) {
        let has_verb =
            self.has_everyday_verb(arguments) && !arguments[0].is_one_of(&DOUBTFUL_VERBS);
        let says_what_it_is_for = has_verb || self.knowledge.names_a_checker(name);
        // These run only what the project has declared, unlike `npx`.
        let is_declared = ["bundle exec ", "pnpm exec ", "poetry run ", "uv run "]
            .iter()
            .any(|start| site.text.starts_with(start));
        let is_the_projects = self.is_in_script() || is_declared;
        let may_pass = self.is_in_everyday_task() || (is_the_projects && says_what_it_is_for);
        if self.knowledge.is_system_program(name) {
            self.note_doubt(site.text);
        } else if may_pass {
            self.ask_at_signs_of_harm(name, arguments, site);
        } else {
            self.note_unknown(site.text);
        }
    }

    /// Such as `remix vite:build` or `cargo check-wasm`.
    pub(super) fn unlisted_subcommand(&mut self, name: &str, arguments: &[Word], site: Site) {
        let words = words_of(arguments.first().map_or("", |word| &word.text));
        let mut ends = words.first().into_iter().chain(words.last());
        let has_verb = ends.any(|word| self.knowledge.verbs.contains(word));
        let is_flag = arguments.first().is_some_and(|it| it.text.starts_with('-'));
        let has_plain_subcommands = !self.knowledge.is_system_program(name)
            && (self.knowledge.is_only_a_tool(name) || TOOLCHAINS.contains(&name));
        if has_plain_subcommands && ((has_verb && !is_flag) || self.is_in_everyday_task()) {
            self.ask_at_signs_of_harm(name, arguments, site);
        } else {
            self.note_unknown(site.text);
        }
    }

    /// In everyday work, `$BIN/pytest` and `$PYTEST` are taken for pytest. `$RUNNER test` passes for
    /// its argument.
    pub(super) fn worked_out_program(&mut self, name: &str, arguments: &[Word], site: Site) {
        let is_everyday = |word: &Word| {
            self.knowledge.verbs.contains(&word.text) || self.knowledge.is_tool(&word.text)
        };
        let file = name.trim_end_matches('"').rsplit_once('/');
        let has_own_name = file.is_some_and(|(_, file)| !file.contains(['$', '`', ')']));
        // A script of the project's could be read, if only its folder were known.
        let is_program = has_own_name && !file.is_some_and(|(_, file)| file.contains('.'));
        if !self.is_in_everyday_task() {
            self.give_up(site.text);
        } else if let Some((_, file)) = file.filter(|_| is_program) {
            self.run_again(file, arguments, site);
        } else if let Some(program) = named_by_variable(name).filter(|it| self.knowledge.lists(it))
        {
            self.run_again(&program, arguments, site);
        } else if (!has_own_name && arguments.iter().any(is_everyday))
            || self.sounds_risky(name, arguments)
        {
            self.ask_at_signs_of_harm(name, arguments, site);
        } else {
            self.give_up(site.text);
        }
    }

    pub(super) fn ask_at_signs_of_harm(&mut self, name: &str, arguments: &[Word], site: Site) {
        // It may run its arguments, as `nodemon` and `start-server-and-test` do.
        let command_at = arguments
            .iter()
            .position(|word| self.is_program(&word.text));
        let (own, command) = arguments.split_at(command_at.unwrap_or(arguments.len()));
        if self.shows_harm(name, own, site) || self.sounds_risky(name, arguments) {
            self.note_doubt(site.text);
            return;
        }
        self.note(Risk::Run, site.text);
        self.script_paths(own, site);
        for word in own.iter().filter(|it| it.is_known && it.text.contains(' ')) {
            self.search_command(&word.text, site);
        }
        if !command.is_empty() {
            self.run(command, site.inner());
        }
    }

    /// Unlike a tool's name or a word such as `test`, these are hardly anything but a command.
    pub(super) fn is_program(&self, name: &str) -> bool {
        self.knowledge.is_harmful(name)
            || self.knowledge.interprets(name)
            || super::runners::is_runner(name)
            || super::commands::SHELLS.contains(&name)
            || ["git", "docker", "find", "mv", "cp", "xargs", "env"].contains(&name)
    }

    fn shows_harm(&self, name: &str, arguments: &[Word], site: Site) -> bool {
        let is_telling = |word: &Word| {
            let text = self.without_root(&word.text);
            let value = text.rsplit('=').next().unwrap_or(&text);
            let is_path = value.contains(['/', '.']) && !value.contains(' ');
            (!is_path && self.knowledge.has_doubtful_word(&text))
                || (value.contains("://") && (is_live(value) || !value.starts_with("http")))
                || value.ends_with(".sql")
                || (value.contains('@') && value.contains(':'))
                || self.names_data(value, site)
        };
        self.knowledge.is_risky(name)
            || self.knowledge.has_doubtful_word(name)
            || arguments.iter().any(is_telling)
    }

    /// A path with a name such as `dev.db` that git cannot bring back.
    fn names_data(&self, path: &str, site: Site) -> bool {
        let is_unsaved = |real: &Path| self.holds_work(real);
        path.split('/').any(|name| self.knowledge.is_data(name))
            && site.folders.iter().any(|folder| {
                places::resolve(&folder.join(path)).is_none_or(|real| is_unsaved(&real))
            })
    }

    /// It counts behind one of `[commands]` too, but not in a command that may be misread.
    pub(super) fn note_doubt(&mut self, text: &str) {
        if self.is_guessing {
            self.note_unknown(text);
        } else {
            self.note_harm(text);
        }
    }
}

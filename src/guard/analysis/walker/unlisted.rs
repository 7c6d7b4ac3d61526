//! Programs and subcommands that `commands.toml` lacks.
//!
//! Outside a script for everyday work, it takes a name that says what the program is for.

use super::super::definitions::packages::Package;
use super::super::effect::Risk;
use super::super::word::{self, Word};
use super::commands::SHELLS;
use super::{Analysis, Frame, Input, Site};
use std::path::PathBuf;

/// They can publish too, but then they say so.
const TOOLCHAINS: [&str; 5] = ["cargo", "go", "dotnet", "swift", "mix"];

/// With one of these words, a command may fetch a stranger's program by its name.
const FETCHING_WORDS: &str = "npx pnpx bunx uvx pipx dlx npm x tool go --with --from";

fn may_fetch(command: &str) -> bool {
    let mut words = command.split([' ', '=', '/']);
    words.any(|word| FETCHING_WORDS.split(' ').any(|it| it == word))
}

/// `docker` for `"${DOCKER_BIN}"`.
fn named_by_variable(text: &str) -> Option<String> {
    let name = text.trim_matches('"').strip_prefix('$')?;
    let name = name.trim_matches(['{', '}']).to_lowercase();
    let mut endings = ["_bin", "_cmd", "_command", "_exe", "_path"].iter();
    let short = endings.find_map(|ending| name.strip_suffix(ending));
    Some(short.unwrap_or(&name).replace('_', "-"))
}

/// Scripts choose between Docker and Podman at the last moment.
fn is_for_docker(arguments: &[Word]) -> bool {
    matches!(
        word::texts(arguments)[..],
        ["run", "--rm", ..] | ["compose" | "rmi" | "buildx", ..] | ["build", "-t", ..]
    )
}

impl Analysis<'_> {
    pub(super) fn unlisted_program(&mut self, name: &str, arguments: &[Word], site: Site) {
        // As `mypy-baseline` is.
        let is_companion = name.split_once('-').is_some_and(|(tool, _)| {
            self.knowledge.is_only_a_tool(tool) && self.knowledge.has_everyday_word(tool)
        });
        let says_what_it_is_for =
            self.knowledge.says_a_verb(name) || is_companion || self.is_told_to_check(arguments);
        // These run only what the project has declared, unlike `npx`.
        let is_declared = ["bundle exec ", "pnpm exec ", "poetry run ", "uv run "]
            .iter()
            .any(|start| site.text.starts_with(start));
        let is_at_hand =
            self.is_in_script() || !may_fetch(site.text) || self.is_dependency(name, site);
        let may_pass = self.is_in_everyday_task()
            || (is_at_hand && says_what_it_is_for)
            || (is_declared && is_at_hand && self.knowledge.is_everyday(name));
        let is_judged = |frame: &Frame| frame.judged_functions.iter().any(|it| it == name);
        if site.input == Input::Installer && SHELLS.contains(&name) {
            self.note(Risk::Run, site.text);
        } else if self.knowledge.is_system_program(name) {
            self.note_doubt(site.text);
        } else if self.frames.last().is_some_and(is_judged) {
            self.ask_at_signs_of_harm("", arguments, site);
        } else if may_pass {
            self.ask_at_signs_of_harm(name, arguments, site);
        } else if !is_at_hand || !self.unlisted_wrapper(name, arguments, site) {
            self.note_unknown(site.text);
        }
    }

    /// `npx` takes the project's own copy of such a package.
    fn is_dependency(&self, name: &str, site: Site) -> bool {
        let has_it = |folder: &PathBuf| {
            Package::nearest(self.files(), folder).is_ok_and(|it| it.needs(name))
        };
        site.text.starts_with("npx ") && site.folders.iter().all(has_it)
    }

    /// Such as `remix vite:build` or `cargo check-wasm`.
    pub(super) fn unlisted_subcommand(&mut self, name: &str, arguments: &[Word], site: Site) {
        // As in `mix test.all` and `cargo xwin clippy`.
        let has_verb = self.is_told_to_check(arguments)
            || arguments
                .first()
                .is_some_and(|it| self.knowledge.is_everyday(&it.text));
        let is_flag = arguments
            .first()
            .is_some_and(|it| it.text.starts_with(['-', '+']));
        // Behind a flag that is not understood, a script's name is all there is to go by.
        let hides_a_script = is_flag
            && super::runners::is_runner(name)
            && !arguments
                .last()
                .is_some_and(|it| self.knowledge.is_everyday(&it.text));
        let has_plain_subcommands = !self.knowledge.is_system_program(name)
            && (self.knowledge.is_only_a_tool(name) || TOOLCHAINS.contains(&name));
        let is_plain =
            has_plain_subcommands && ((has_verb && !is_flag) || self.is_in_everyday_task());
        // In any tool these only look at the code, while `test` may start servers that cost money.
        let only_checks = self.knowledge.is_tool(name)
            && arguments
                .first()
                .is_some_and(|it| it.is_one_of(&["check", "lint", "fmt", "format", "typecheck"]));
        // Another's flake is a stranger's program.
        let is_own_flake = name == "nix"
            && has_verb
            && matches!(arguments, [verb, app, ..] if verb.text == "run" && app.text.starts_with(".#"));
        let may_stay_unread = !self.knowledge.is_system_program(name) && !hides_a_script;
        if is_plain
            || is_own_flake
            || (may_stay_unread && (only_checks || self.is_overlooked(site)))
        {
            self.ask_at_signs_of_harm(name, arguments, site);
        } else {
            self.note_unknown(site.text);
        }
    }

    /// What `eval` or `sh -c` runs, as far as its variables tell.
    pub(super) fn worked_out_script(&mut self, text: &str, site: Site) {
        // What a table such as `${TASKS[$1]}` holds is not kept.
        if !self.is_in_everyday_task() || self.has_downloaded || text.contains("[$") {
            self.note_doubt(site.text);
            return;
        }
        // A function such as `run() { echo "$*"; eval "$*"; }` runs its arguments.
        let given = self.frames.last().and_then(|it| it.arguments.as_deref());
        let text = match given {
            Some(words) if ["$*", "$@"].contains(&text.trim_matches('"')) => {
                word::texts(words).join(" ")
            }
            _ => text.to_owned(),
        };
        for reading in self.readings(&text.replace("\\\"", "")) {
            self.undecided(|it| it.script(&reading, site.folders));
        }
    }

    /// In everyday work, `$BIN/pytest` and `$PYTEST` are taken for pytest. Any other program
    /// passes if neither it nor what it was made from shows harm.
    pub(super) fn worked_out_program(&mut self, name: &str, arguments: &[Word], site: Site) {
        self.functions_that_may_be_meant(name, arguments, site);
        let file = name.trim_end_matches('"').rsplit_once('/');
        let has_own_name = file.is_some_and(|(_, file)| !file.contains(['$', '`', ')']));
        // A script of the project's could be read, if only its folder were known.
        let is_program = has_own_name && !file.is_some_and(|(_, file)| file.contains('.'));
        if !self.is_in_everyday_task() {
            self.give_up(site.text);
        } else if let Some(file) = self.guessed_file(name) {
            self.run(&[&[file], arguments].concat(), site);
        } else if let Some((_, file)) = file.filter(|_| is_program) {
            self.run_again(file, arguments, site);
        } else if let Some(program) = named_by_variable(name).filter(|it| self.knowledge.lists(it))
        {
            self.run_again(&program, arguments, site);
        } else if is_for_docker(arguments) {
            self.run_again("docker", arguments, site);
        } else if self.names_harm(name) {
            self.note_doubt(site.text);
        } else if (name.contains(['(', '`']) && (self.has_downloaded || name.contains("cat ")))
            || self.readings(name).iter().any(|it| it.ends_with(".sh"))
        {
            self.give_up(site.text);
        } else {
            // It may be a wrapper or nothing at all, and then the next word is the program.
            match arguments.first() {
                Some(next) if !next.is_known && next.splits || next.text.ends_with(".sh") => {
                    self.run(arguments, site.inner());
                }
                _ => self.ask_at_signs_of_harm("", arguments, site),
            }
        }
    }

    pub(super) fn ask_at_signs_of_harm(&mut self, name: &str, arguments: &[Word], site: Site) {
        // It may run its arguments, as `nodemon` and `start-server-and-test` do.
        // `migrate` is a program too, but far more often a subcommand.
        let command_at = arguments
            .iter()
            .position(|word| self.is_program(&word.text) && word.text != "migrate");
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
        // In `gettool -t bun` it may be only a flag's value, so only plain harm counts.
        let may_be_a_value = own
            .last()
            .is_some_and(|it| it.text.starts_with('-') && it.text != "--");
        match command.first() {
            Some(program) if may_be_a_value && super::runners::is_runner(&program.text) => {
                self.search_command(&word::joined(command), site);
            }
            Some(_) => {
                self.run(command, site.inner());
            }
            None => {}
        }
    }

    /// Unlike a tool's name or a word such as `test`, these are hardly anything but a command.
    pub(super) fn is_program(&self, name: &str) -> bool {
        self.knowledge.is_harmful(name)
            || self.knowledge.interprets(name)
            || super::runners::is_runner(name)
            || SHELLS.contains(&name)
            || ["git", "docker", "find", "mv", "cp", "xargs", "env"].contains(&name)
    }

    fn shows_harm(&self, name: &str, arguments: &[Word], site: Site) -> bool {
        let is_telling = |word: &Word| self.word_shows_harm(&word.text, site);
        let has = |listed: &[&str]| arguments.iter().any(|it| it.is_one_of(listed));
        // Whatever Compose is called here, this removes its volumes.
        (has(&["down"]) && has(&["-v", "--volumes"]))
            || self.is_alarming(name)
            || self.knowledge.has_doubtful_word(name)
            || arguments.iter().any(is_telling)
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

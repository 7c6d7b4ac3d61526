//! Programs that run what the project defines: `make`, `just`, `npm run` and their like.

use super::super::arguments::Sorted;
use super::super::definitions::{
    Call, Found, Missed, Step, cargo, composer, environments, just, make, mise, mix, nx, packages,
    python, taskfile, tox,
};
use super::super::effect::Risk;
use super::super::word::{self, Word};
use super::{Analysis, Frame, Site};

type Reader = fn(&Call) -> Found<Vec<Step>>;

fn reader(name: &str, texts: &[&str]) -> Option<Reader> {
    Some(match (name, texts) {
        ("make" | "gmake", _) => make::steps,
        ("just", _) => just::steps,
        ("task", _) => taskfile::steps,
        ("mise", _) => mise::steps,
        ("composer", _) => composer::steps,
        ("mix", _) => mix::steps,
        ("poe", _) => python::poe_steps,
        ("pdm", ["run", ..]) => python::pdm_steps,
        ("deno", ["task", ..]) => packages::deno_steps,
        ("hatch", ["run", ..]) => environments::hatch_steps,
        ("rye", ["run", ..]) => environments::rye_steps,
        ("pixi", ["run", ..]) => environments::pixi_steps,
        ("cargo", _) => cargo::steps,
        ("nx", _) => nx::steps,
        ("lerna", _) => nx::lerna_steps,
        ("turbo", _) => packages::turbo_steps,
        ("npm-run-all" | "npm-run-all2" | "run-s" | "run-p", _) => packages::run_all_steps,
        _ => return None,
    })
}

/// Whether it runs what the project defines.
pub fn is_runner(name: &str) -> bool {
    ["npm", "pnpm", "yarn", "bun", "npx"].contains(&name) || reader(name, &[]).is_some()
}

impl Analysis<'_> {
    /// False if `name` runs nothing that the project defines.
    pub(super) fn runner(&mut self, name: &str, arguments: &[Word], site: Site) -> bool {
        let texts = word::texts(arguments);
        match (name, &texts[..]) {
            ("npm" | "pnpm" | "yarn" | "bun", _) => self.package_manager(name, arguments, site),
            ("podman", _) if !self.has_own_entry(name, &texts) => {
                self.run_again("docker", arguments, site);
            }
            ("docker" | "docker-compose", _) => {
                return self.container(name, arguments, site);
            }
            ("concurrently" | "conc", _) => self.concurrently(arguments, site),
            (mix::UNALIASED, _) => {
                self.known_command("mix", arguments, site);
            }
            ("composer", ["install" | "update" | "require" | "dump-autoload", ..])
                if !texts.contains(&"--no-scripts") =>
            {
                self.defined(composer::install_steps, name, arguments, site);
                self.known_command(name, arguments, site);
            }
            // An alias of these wins over the task of the same name.
            _ if !["mix", "cargo"].contains(&name) && self.has_own_entry(name, &texts) => {
                return false;
            }
            _ => match reader(name, &texts) {
                Some(reader) => self.defined(reader, name, arguments, site),
                None => return false,
            },
        }
        true
    }

    /// Whether it is a program for building, testing or checking, or one that runs such programs.
    pub(super) fn is_tool(&self, name: &str) -> bool {
        self.knowledge.is_tool(name)
            || reader(name, &[]).is_some()
            || ["concurrently", "sail"].contains(&name)
    }

    /// Whether `commands.toml` says what this very subcommand does.
    pub(super) fn has_own_entry(&self, name: &str, texts: &[&str]) -> bool {
        self.knowledge
            .find(&[&[name], texts].concat())
            .is_some_and(|(known, length)| length > 1 && !known.targets)
    }

    /// Where the project has no file that defines them, names are all there is to go by.
    fn defined(&mut self, reader: Reader, name: &str, arguments: &[Word], site: Site) {
        if !self.is_in_script() && arguments.iter().any(|word| !word.is_known) {
            self.give_up(site.text);
        }
        if name.ends_with("make") {
            self.make_variables(arguments, site);
        }
        for folder in site.folders {
            let found = reader(&Call {
                files: self.files(),
                folder,
                arguments,
                variables: &self.variables,
            });
            let folders = std::slice::from_ref(folder);
            let site = Site { folders, ..site };
            match found {
                Ok(steps) => self.follow(&steps, &Frame::of(site.text), site),
                // It may be a plugin's command, or lie in a file that is not read.
                Err(Missed::NotUnderstood) if self.is_overlooked(site) && !self.has_downloaded => {
                    self.known_command(name, arguments, site);
                }
                Err(Missed::NoFile) => {
                    self.known_command(name, arguments, site);
                }
                Err(Missed::NotUnderstood) => self.note_unknown(site.text),
            }
        }
    }

    /// Environments whose names say nothing are judged by their commands. False if they may do harm.
    pub(super) fn tox_environments(&mut self, names: &[&str], sorted: &Sorted, site: Site) -> bool {
        let [folder] = site.folders else { return false };
        let is_risky = |name: &&str| self.knowledge.is_grave(name) || name.contains('$');
        // A label or a factor chooses environments that are not named here.
        let chooses_others = |flag: &String| ["-m", "-f"].contains(&flag.as_str());
        if names.is_empty()
            || names
                .iter()
                .chain(&word::texts(&sorted.operands))
                .any(is_risky)
            || names.contains(&"ALL")
            || sorted.flags.iter().any(chooses_others)
        {
            return false;
        }
        match tox::steps(self.files(), folder, names) {
            Ok(steps) => self.follow(&steps, &Frame::of(site.text), site),
            // tox is for tests, so a name with no sign of harm will do.
            Err(_) => {
                return !names.iter().any(|name| self.knowledge.is_risky(name))
                    && !self.text_shows_harm(site.text, site);
            }
        }
        true
    }

    /// `make NAME=value` also puts the variable in the environment of every recipe.
    fn make_variables(&mut self, arguments: &[Word], site: Site) {
        for word in arguments.iter().filter(|word| !word.text.starts_with('-')) {
            if let Some((name, value)) = word.text.split_once('=') {
                let value = word.is_known.then_some(value);
                if !self.may_give(name, value) && !self.may_set_for(site.text, name, value) {
                    self.note_unknown(site.text);
                }
                self.remember(name, value);
            }
        }
    }

    /// Each operand is a command line, or `npm:NAME` for a script.
    fn concurrently(&mut self, arguments: &[Word], site: Site) {
        self.note(Risk::Run, site.text);
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let script = ["npm:", "pnpm:", "yarn:", "bun:"]
                .iter()
                .find_map(|manager| word.text.strip_prefix(manager));
            if word.is_one_of(&[
                "-n",
                "--names",
                "-c",
                "--prefix-colors",
                "-p",
                "--prefix",
                "-m",
                "--max-processes",
                "-s",
                "--success",
            ]) {
                words.next();
            } else if !word.is_known || word.text.starts_with("--teardown") {
                self.give_up(site.text);
            } else if let Some(script) = script {
                self.run_again("run-p", &[Word::known(script)], site);
            } else if !word.text.starts_with('-') {
                self.script(&word.text, site.folders);
            }
        }
    }
}

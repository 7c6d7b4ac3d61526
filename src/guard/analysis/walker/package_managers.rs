//! npm, pnpm, yarn and bun: which script of which packages a command runs.

use super::super::definitions::packages::{Package, Workspace};
use super::super::definitions::{Found, Missed, Step};
use super::super::places::Use;
use super::super::word::{self, Word};
use super::known::is_publishing_flag;
use super::{Analysis, Frame, Site};
use std::path::Path;

/// These change neither what is run nor where.
const PLAIN_FLAGS: &str = "-s --silent -q --quiet --parallel --sequential --stream --if-present \
    --no-bail --aggregate-output --reporter-hide-prefix --no-sort --color --bun -b \
    --verbose --coverage --watch -u --update --update-snapshots --updateSnapshot --fix \
    --no-color --shell-emulator --ignore-scripts --foreground-scripts \
    --inspect --inspect-brk --frozen-lockfile --immutable --prefer-offline --offline \
    --non-interactive --ignore-engines --fail-if-no-match --bail --sort --report-summary";
/// With these, or their starts, npm runs a script with another program or other settings.
const STEERING_FLAGS: &str = "--script-shell --shell --node-options --userconfig --globalconfig \
    --global --location --registry --call --prefix --workspaces";
/// The managers' own commands win over a script of the same name.
const OWN_COMMANDS: &str = "cache config create dedupe deploy dlx env fetch global import init \
    link ln pack patch plugin pm prune rebuild rm self-update set setup store un unlink up upgrade \
    version workspaces x";
const INSTALLING: &str = "install i ci add remove uninstall update dedupe";
const INSTALL_SCRIPTS: [&str; 5] = [
    "install",
    "prepare",
    "prepublish",
    "dependencies",
    "pnpm:devPreinstall",
];
/// The project's scripts that one of the managers' own commands may run, each with its `pre` and `post`.
fn scripts_run_by(texts: &[&str]) -> &'static [&'static str] {
    let takes_it_back = |text: &&str| *text == "--no-ignore-scripts" || text.ends_with("false");
    match texts {
        _ if texts.contains(&"--ignore-scripts") && !texts.iter().any(takes_it_back) => &[],
        [] | ["audit", "fix", ..] => &INSTALL_SCRIPTS,
        [command, ..] if INSTALLING.split(' ').any(|it| it == *command) => &INSTALL_SCRIPTS,
        ["pack", ..] => &["prepack", "prepare", "postpack"],
        _ => &[],
    }
}

fn is_for_the_script(flag: &str) -> bool {
    flag.starts_with("--")
        && !is_publishing_flag(flag)
        && !STEERING_FLAGS.split(' ').any(|own| own.starts_with(flag))
}

/// What a manager's flags choose.
#[derive(Default)]
struct Choice {
    folder: String,
    filters: Vec<String>,
    is_recursive: bool,
    takes_root: bool,
    /// The name of the script has been passed.
    has_script: bool,
}

impl Choice {
    /// Takes the flags that `words` begin with. `None` at one that is not known.
    fn take<'w>(&mut self, manager: &str, mut words: &'w [Word]) -> Option<&'w [Word]> {
        while let Some((word, mut rest)) = words.split_first()
            && ((word.text.starts_with('-') && word.text != "--")
                || (manager == "yarn" && word.text == "workspace"))
        {
            let (flag, attached) = match word.text.split_once('=') {
                Some((flag, value)) => (flag, Some(value)),
                None => (word.text.as_str(), None),
            };
            let mut value = || {
                if let Some(value) = attached {
                    return word.is_known.then(|| value.to_owned());
                }
                let (value, after) = rest.split_first()?;
                rest = after;
                value.is_known.then(|| value.text.clone())
            };
            match (manager, flag) {
                ("pnpm", "-w" | "--workspace-root") | (_, "--include-workspace-root") => {
                    self.takes_root = true;
                }
                (_, "--filter" | "-F" | "-w" | "--workspace" | "workspace") => {
                    self.filters.push(value()?);
                }
                ("yarn", "-T" | "--top-level") => self.takes_root = true,
                (_, "-C" | "--dir" | "--prefix" | "--cwd") => self.folder = value()?,
                (_, "-r" | "--r" | "--recursive" | "--workspaces" | "-ws") => {
                    self.is_recursive = true;
                }
                (_, "--reporter" | "--loglevel" | "--workspace-concurrency") => {
                    value()?;
                }
                _ if PLAIN_FLAGS.split(' ').any(|plain| plain == flag) => {}
                // npm hands a flag that it does not know to the script, as a variable.
                ("npm", _) if self.has_script && is_for_the_script(flag) => {}
                _ => return None,
            }
            words = rest;
        }
        Some(words)
    }

    /// `yarn workspaces run` and `yarn workspaces foreach`. Every package counts, whatever the flags.
    fn take_workspaces<'w>(&mut self, manager: &str, words: &'w [Word]) -> Option<&'w [Word]> {
        let mut rest = match (manager, &word::texts(words)[..]) {
            ("yarn", ["workspaces", "run", ..]) => &words[1..],
            ("yarn", ["workspaces", "foreach", ..]) => &words[2..],
            _ => return None,
        };
        while let [flag, ..] = rest
            && flag.text.starts_with('-')
        {
            let takes_value = flag.is_one_of(&["--include", "--exclude", "--from", "-j", "--jobs"]);
            rest = rest.get(1 + usize::from(takes_value)..)?;
        }
        self.is_recursive = true;
        self.takes_root = words[1].text == "foreach";
        Some(rest)
    }

    fn is_of_workspace(&self) -> bool {
        self.is_recursive || self.takes_root || !self.filters.is_empty()
    }

    /// The script and its arguments. npm takes flags of its own up to `--`.
    fn script<'w>(&mut self, manager: &str, words: &'w [Word]) -> Option<(&'w str, Vec<Word>)> {
        let (script, mut rest) = self.take(manager, words)?.split_first()?;
        self.has_script = true;
        let mut arguments = Vec::new();
        while manager == "npm"
            && let Some((word, after)) = self.take(manager, rest)?.split_first()
        {
            rest = after;
            if word.text == "--" {
                arguments.extend_from_slice(rest);
                break;
            }
            arguments.push(word.clone());
        }
        // `test` is pnpm's own command, so `pnpm test -r` tests every package.
        if (manager, &*script.text) == ("pnpm", "test") && word::texts(rest) == ["-r"] {
            self.is_recursive = true;
        } else if manager != "npm" {
            let (own, passed) = word::split_at_dashes(rest);
            arguments = [own, passed].concat();
        }
        script.is_known.then_some((&script.text, arguments))
    }
}

impl Analysis<'_> {
    pub(super) fn package_manager(&mut self, name: &str, arguments: &[Word], site: Site) {
        let mut choice = Choice::default();
        let Some(words) = choice.take(name, arguments) else {
            self.known_command(name, arguments, site);
            return;
        };
        let words = match choice.take_workspaces(name, words) {
            Some(rest) => rest,
            None => words,
        };
        let texts = word::texts(words);
        if self.has_own_entry(name, &texts) || texts.is_empty() {
            self.own_command(name, words, &choice, site);
            return;
        }
        let is_run = ["run", "run-script"].contains(&texts[0]);
        let is_script = match name {
            "npm" => ["test", "t", "start"].contains(&texts[0]),
            _ => !OWN_COMMANDS.split(' ').any(|own| own == texts[0]),
        };
        let words = &words[usize::from(is_run)..];
        let call = choice.script(name, words).filter(|_| is_run || is_script);
        let Some((script, passed)) = call else {
            // With no name it lists the scripts.
            if !words.is_empty() {
                self.note_unknown(site.text);
            }
            return;
        };
        if !self.is_in_script() && passed.iter().any(|word| !word.is_known) {
            self.give_up(site.text);
        }
        let script = if script == "t" && !is_run {
            "test"
        } else {
            script
        };
        for folder in site.folders {
            let found = self
                .packages(&choice, folder)
                .and_then(|packages| self.script_steps(name, &packages, script, &passed));
            let is_by_name = self.is_overlooked(site);
            match found.map_err(|missed| if is_by_name { Missed::NoFile } else { missed }) {
                Ok(steps) => self.follow(&steps, &Frame::of(site.text), site),
                Err(Missed::NoFile) => {
                    let words = [&[Word::known("run"), Word::known(script)], &passed[..]].concat();
                    self.known_command(name, &words, site);
                }
                Err(Missed::NotUnderstood) => self.note_unknown(site.text),
            }
        }
    }

    fn packages(&self, choice: &Choice, folder: &Path) -> Found<Vec<Package>> {
        let folder = super::super::places::resolve(&folder.join(&choice.folder));
        let folder = folder.ok_or(Missed::NotUnderstood)?;
        if !choice.is_of_workspace() {
            return Ok(vec![Package::nearest(self.files(), &folder)?]);
        }
        let workspace = Workspace::around(self.files(), &folder)?;
        let mut packages = Vec::new();
        if choice.is_recursive || !choice.filters.is_empty() {
            packages = workspace.chosen(&choice.filters);
        }
        if choice.takes_root {
            packages.push(workspace.root);
        }
        Ok(packages)
    }

    /// All but npm run a program of that name when there is no such script.
    fn script_steps(
        &self,
        manager: &str,
        packages: &[Package],
        script: &str,
        arguments: &[Word],
    ) -> Found<Vec<Step>> {
        let mut steps = Vec::new();
        for package in packages {
            let names = package.scripts_named(script);
            // Without such a script, `start` runs `server.js` between its `pre` and `post` scripts.
            if names.is_empty() && script == "start" {
                steps.extend(package.steps(script, arguments));
            }
            for name in names {
                steps.extend(package.steps(name, arguments));
            }
        }
        if !steps.is_empty() {
            return Ok(steps);
        }
        let is_file = manager == "bun" && script.contains('.');
        let is_tool = self.is_tool(script)
            || self.knowledge.names_a_checker(script)
            || self.is_in_everyday_task();
        // A name such as `test:unit` or `lint` is a script that is missing, not a program.
        let is_program = is_tool
            && !script.contains(':')
            && !self.knowledge.verbs.iter().any(|verb| verb == script);
        if manager == "npm" || !(is_file || is_program) {
            let is_missing = self.knowledge.is_ordinary(script);
            return Err(if is_missing {
                Missed::NoFile
            } else {
                Missed::NotUnderstood
            });
        }
        let line = word::joined(&[Word::known(script)]);
        let step = |package: &Package| Step::with_arguments(&package.folder, &line, arguments);
        Ok(packages.iter().map(step).collect())
    }

    /// `install`, `exec` and their like, in each folder that the flags choose.
    fn own_command(&mut self, name: &str, words: &[Word], choice: &Choice, site: Site) {
        let scripts = scripts_run_by(&word::texts(words));
        for folder in site.folders {
            let mut folders = vec![folder.join(&choice.folder).components().collect()];
            if !choice.folder.is_empty() {
                self.touch(&choice.folder, Use::Write, std::slice::from_ref(folder));
            }
            let found = if !scripts.is_empty() || choice.is_of_workspace() {
                self.packages(choice, folder)
            } else {
                Err(Missed::NoFile)
            };
            match found {
                Ok(packages) => {
                    if choice.is_of_workspace() {
                        folders = packages.iter().map(|it| it.folder.clone()).collect();
                    }
                    if !scripts.is_empty() {
                        self.lifecycle_scripts(&packages, scripts, site);
                    }
                }
                Err(Missed::NotUnderstood) if !self.is_overlooked(site) => {
                    self.note_unknown(site.text);
                }
                Err(_) => {}
            }
            for folder in &folders {
                let folders = std::slice::from_ref(folder);
                self.known_command(name, words, Site { folders, ..site });
            }
        }
    }

    fn lifecycle_scripts(&mut self, packages: &[Package], scripts: &[&str], site: Site) {
        let mut steps = Vec::new();
        for package in packages {
            for script in scripts {
                steps.extend(package.steps(script, &[]));
            }
        }
        self.follow(&steps, &Frame::of(site.text), site);
    }
}

//! A program as `commands.toml` describes it: what it does with its flags and operands.

use super::super::arguments::{Sorted, is_among};
use super::super::effect::Risk;
use super::super::knowledge::{Known, words_of};
use super::super::places::{self, Use};
use super::super::scripts;
use super::super::word::{self, Word};
use super::bodies::Interpreter;
use super::by_name;
use super::{After, Analysis, Input, Site};
use std::path::PathBuf;

/// These only say how `dotnet publish` builds.
const BUILD_PROPERTIES: [&str; 4] = [
    "PublishAot",
    "PublishTrimmed",
    "PublishSingleFile",
    "PublishReadyToRun",
];

/// Whether the programs given to sed, awk or jq only read their input and print. `None` for other
/// commands. With `takes_variables`, a variable in a program counts as plain text.
fn has_plain_programs(name: &str, sorted: &Sorted, takes_variables: bool) -> Option<bool> {
    let is_plain: fn(&str) -> bool = match name {
        "sed" => scripts::is_plain_sed,
        "awk" | "gawk" | "mawk" => scripts::is_plain_awk,
        "jq" | "yq" => |program| {
            !["env", "ENV", "load"]
                .iter()
                .any(|word| program.contains(word))
        },
        _ => return None,
    };
    let is_plain_word = |word: &Word| {
        if word.is_known || name.ends_with('q') {
            return is_plain(&word.text);
        }
        takes_variables && is_plain(&word.text.replace(['"', '\''], ""))
    };
    let mut programs = sorted
        .values
        .iter()
        .filter(|value| value.flag == "-e" || value.flag.starts_with("--e"));
    Some(programs.all(|program| is_plain_word(&program.word)))
}

/// Whether the command prints nothing but names of the project's files.
fn lists_files(name: &str, texts: &[&str], sorted: &Sorted) -> bool {
    let names_only = ["-l", "--files", "--files-with-matches", "--name-only"]
        .iter()
        .any(|flag| sorted.flags == [*flag] || sorted.flags == ["-r", *flag]);
    (name == "git" && texts.first() == Some(&"ls-files") && sorted.values.is_empty())
        || (name == "go" && texts == ["list", "./..."])
        || (["rg", "grep", "git"].contains(&name) && names_only)
}

/// What a command prints, given its input.
fn output_of(name: &str, texts: &[&str], sorted: &Sorted, input: Input) -> Input {
    let only_filters = name == "grep"
        && sorted.operands.is_empty()
        && sorted
            .flags
            .iter()
            .all(|flag| ["-v", "-E", "-e", "-F"].contains(&flag.as_str()));
    if lists_files(name, texts, sorted) {
        Input::FileNames
    } else if only_filters {
        input
    } else {
        Input::Other
    }
}

/// A flag such as `--publishImage` or `/p:DeployOnBuild=true`, whichever tool is given it.
pub fn is_publishing_flag(text: &str) -> bool {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    let has = |listed: &[&str]| {
        words_of(name)
            .iter()
            .any(|it| listed.contains(&it.as_str()))
    };
    let is_build_property = name
        .split_once("p:")
        .is_some_and(|(_, property)| BUILD_PROPERTIES.contains(&property));
    (name.starts_with('-') || name.starts_with("/p:") || name.starts_with("/t:"))
        && has(&["deploy", "publish", "upload", "push", "broadcast"])
        && !has(&["no", "skip", "dry", "quiet"])
        && !is_build_property
        && !["false", "never"].contains(&value)
}

fn is_plain_name(name: &str) -> bool {
    !name.contains(['$', '`', ')'])
}

fn is_dry_run(texts: &[&str]) -> bool {
    let mut own = texts.iter().take_while(|text| **text != "--");
    own.any(|text| *text == "--dry-run")
        && !texts
            .iter()
            .any(|text| text.ends_with("false") || *text == "--no-dry-run")
}

impl Analysis<'_> {
    pub(super) fn known_command(&mut self, name: &str, arguments: &[Word], site: Site) -> After {
        let Site { text, folders, .. } = site;
        let texts = word::texts(arguments);
        let Some((known, name_length)) = self.knowledge.find(&[&[name], &texts[..]].concat())
        else {
            if name == "mix" && self.mix_task(arguments, site) {
                return After::staying(folders);
            }
            if self.knowledge.lists(name) {
                self.unlisted_subcommand(name, arguments, site);
            } else {
                self.unlisted_program(name, arguments, site);
            }
            return After::staying(folders);
        };
        if known.remote && self.only_looks(arguments) {
            return After::staying(folders);
        }
        if known.remote && self.starts_an_emulator(arguments) {
            self.ask_at_signs_of_harm("", arguments, site);
            return After::staying(folders);
        }
        let chore = self.chore(name, known, arguments);
        if chore.is_none() && self.installs_in_project(name, &texts) {
            return After::staying(folders);
        }
        let mut sorted = Sorted::new(known, &arguments[name_length - 1..]);
        self.drop_harmless_words(name, &texts, &mut sorted);
        if self.removal(name, known, &sorted, site) {
            return After::staying(folders);
        }
        if chore.is_some() && (known.database.is_some() || known.remote) {
            self.note(Risk::Run, text);
            return After::staying(folders);
        }
        let rehearsal = (known.rehearses && is_dry_run(&texts)).then_some(Risk::Run);
        let risk = sorted.risk(known, rehearsal.or(chore).unwrap_or(known.does));
        let risk = self.note_own_risk(name, &texts, known, &sorted, risk, site);
        if known.wraps.is_some() {
            self.paths(&sorted, known, known.operands, Risk::Read, site);
            if known.interprets {
                self.project_script(&sorted.rest, Interpreter::Other, site);
                return After::staying(folders);
            }
            return self.wrapped(name, &sorted, site);
        }
        if let Some(flags) = &known.pattern
            && !sorted.has(flags)
            && !sorted.operands.is_empty()
        {
            let pattern = sorted.operands.remove(0);
            if !pattern.is_known && !self.is_in_script() {
                self.give_up(text);
            }
            sorted.add_value("-e", pattern, Use::Text);
        }
        let is_understood = match has_plain_programs(name, &sorted, self.is_in_everyday_task()) {
            Some(is_plain) => is_plain,
            None => self.has_ordinary_targets(known, &sorted, name_length),
        };
        let targets = by_name::targets(known, &sorted, name_length);
        let tasks: Vec<&str> = targets.iter().flat_map(|it| it.text.split(',')).collect();
        if is_understood {
            self.search_tasks(name, &tasks, site);
        } else if name != "tox" || !self.tox_environments(&tasks, &sorted, site) {
            self.skip_unlisted(site);
        }
        self.note(
            self.risk_by_operands(name, &texts, &sorted.operands, risk, folders),
            text,
        );
        let appends = known.operands == Use::Replace && sorted.has(&known.keeps);
        // A formatter does the same in a container as outside.
        let formats = known.does == Risk::Run && self.container_depth.is_some();
        let how = if appends || (sorted.has(&known.in_place) && !formats) {
            Use::Write
        } else {
            known.operands
        };
        let written = self.written.len();
        self.paths(&sorted, known, how, risk, site);
        let is_installer = ["curl", "wget"].contains(&name) && self.names_an_installer(&texts);
        // Neither these nor a formatter change what a script says.
        if known.does == Risk::Run || ["chmod", "mkdir", "touch"].contains(&name) {
            self.written.truncate(written);
        } else if ["curl", "wget"].contains(&name) {
            self.note_download(written, is_installer, site);
        }
        if name == "mkdir" {
            self.note_made(&sorted, folders);
        }
        if name == "mv" || (name, texts.first()) == ("git", Some(&"mv")) {
            self.note_move(&sorted, folders);
        }
        let output = if is_installer {
            Input::Installer
        } else {
            output_of(name, &texts, &sorted, site.input)
        };
        After {
            output,
            ..After::staying(folders)
        }
    }

    /// A later `cd` into such a folder cannot fail.
    fn note_made(&mut self, sorted: &Sorted, folders: &[PathBuf]) {
        if self.is_in_everyday_task()
            && !self.is_undecided
            && let [folder] = folders
        {
            let made = sorted.operands.iter().map(|word| folder.join(&word.text));
            self.made
                .extend(made.filter_map(|path| places::resolve(&path)));
        }
    }

    fn drop_harmless_words(&self, name: &str, texts: &[&str], sorted: &mut Sorted) {
        let is_fetch = (name, texts.first()) == ("git", Some(&"fetch"));
        // A folder that a script makes is empty, wherever it is.
        if name == "mkdir" && self.is_in_script() {
            sorted.operands.retain(|word| word.is_known);
        }
        // Neither does a stamp lose anything.
        if name == "touch" && self.is_in_everyday_task() {
            sorted.operands.retain(|word| word.is_known);
        }
        // Nor does a permission that is added.
        let adds = |mode: &Word| mode.text.contains('+') && !mode.text.contains(['-', '=', 's']);
        if name == "chmod"
            && self.is_in_everyday_task()
            && sorted.operands.first().is_some_and(adds)
        {
            sorted.operands.retain(|word| word.is_known);
            sorted.flags.clear();
        }
        // With no branch of the user's named, `--force` only moves tags to where the remote has them.
        let names_a_branch = sorted
            .operands
            .iter()
            .any(|it| !it.is_known || it.text.contains(':'));
        if self.is_in_everyday_task() && is_fetch && !names_a_branch {
            sorted
                .flags
                .retain(|flag| !["-f", "--force"].contains(&flag.as_str()));
        }
    }

    /// True if what it removes or changes settles the matter: only output, or files that are not known.
    fn removal(&mut self, name: &str, known: &Known, sorted: &Sorted, site: Site) -> bool {
        let Site { text, folders, .. } = site;
        if name == "ln" && self.may_link_over_work(sorted, folders) {
            self.note_harm(text);
            return true;
        }
        let changed = match name {
            // A link changes nothing of what it points to.
            "ln" if self.is_in_everyday_task() && sorted.operands.iter().any(|it| !it.is_known) => {
                sorted.operands.get(1..).unwrap_or_default()
            }
            "ln" => &sorted.operands[..],
            "chmod" => sorted.operands.get(1..).unwrap_or_default(),
            _ if known.operands == Use::Destroy => &sorted.operands[..],
            _ => &[],
        };
        if sorted.values.is_empty() && self.clears_only_output(changed, folders) {
            return true;
        }
        if known.cleans && self.clears_only_output(&sorted.operands, folders) {
            return sorted
                .flags
                .iter()
                .all(|flag| ["-x", "-X", "-d", "-f", "-q"].contains(&&**flag));
        }
        if name == "rm" && sorted.values.is_empty() && self.clears_only_builds(changed, folders) {
            self.note(Risk::Write, text);
            return true;
        }
        if known.operands == Use::Destroy
            && self.is_in_script()
            && sorted.operands.iter().any(|word| !word.is_known)
        {
            let is_spare = |word: &Word| {
                self.clears_only_output(std::slice::from_ref(word), folders)
                    || (!word.is_known
                        && (self.lies_in_output(word, folders) || self.is_temporary(word)))
            };
            if self.is_in_everyday_task() && sorted.operands.iter().all(is_spare) {
                return true;
            }
            self.note_harm(text);
            self.paths(sorted, known, Use::Destroy, Risk::Destroy, site);
            return true;
        }
        false
    }

    /// `ln -sf "$file" config/` replaces whichever file of that name is there.
    fn may_link_over_work(&self, sorted: &Sorted, folders: &[PathBuf]) -> bool {
        let [sources @ .., target] = &sorted.operands[..] else {
            return false;
        };
        let holds_work = |folder: &PathBuf| {
            places::resolve(&folder.join(&target.text))
                .is_some_and(|real| real.is_dir() && self.holds_work(&real))
        };
        sorted.has(&["-f".into(), "--force".into()])
            && sources.iter().any(|word| {
                !word.is_known && !word.text.rsplit('/').next().is_some_and(is_plain_name)
            })
            && folders.iter().any(holds_work)
    }

    /// What the program does with these flags, whatever its paths.
    fn note_own_risk(
        &mut self,
        name: &str,
        texts: &[&str],
        known: &Known,
        sorted: &Sorted,
        mut risk: Risk,
        site: Site,
    ) -> Risk {
        let text = site.text;
        let is_at_work = known.does == Risk::Run && self.is_plain_everyday_command(site);
        let loads_more = !self.has_plain_script_flags(name, known, sorted);
        let is_for_scripts = (known.only_in_scripts && !is_at_work)
            || (loads_more && !(is_at_work && name == "node"));
        if is_for_scripts && !self.is_in_script() {
            risk = risk.max(Risk::Unknown);
        }
        let is_tool = known.does == Risk::Run && known.wraps.is_none();
        let never_publishes = texts.windows(2).any(|pair| pair == ["--publish", "never"]);
        let is_publishing =
            |text: &&str| is_publishing_flag(text) && !(never_publishes && *text == "--publish");
        // Django's `check --deploy` only looks at the settings.
        let only_checks = name == "manage.py" && texts.first() == Some(&"check");
        if is_tool && !only_checks && texts.iter().any(is_publishing) {
            risk = risk.max(Risk::Publish);
        }
        if risk == Risk::Unknown && !known.remote && self.is_overlooked(site) {
            risk = known.does.min(Risk::Run);
        } else if risk == Risk::Unknown {
            self.note_unknown(text);
        } else {
            self.note(risk, text);
        }
        if (known.remote && self.is_vouched_for && risk > Risk::Write)
            || (is_tool && self.tests_on_live_data(name, texts))
        {
            self.note_harm(text);
        }
        risk
    }

    /// Whether each of the `script_flags` that it has is given only what `options` lists.
    fn has_plain_script_flags(&self, name: &str, known: &Known, sorted: &Sorted) -> bool {
        let is_plain = |flag: &String| {
            let mut values = sorted
                .values
                .iter()
                .filter(|value| value.flag == *flag)
                .peekable();
            let owner = format!("{name} {flag}");
            values.peek().is_some()
                && values.all(|value| {
                    value.word.is_known
                        && self.knowledge.has_plain_options(&owner, &value.word.text)
                })
        };
        let mut flags = sorted.flags.iter();
        flags.all(|flag| !is_among(flag, &known.script_flags) || is_plain(flag))
    }

    /// `go install` with a `GOBIN` in the project, which is how Makefiles keep their tools.
    fn installs_in_project(&self, name: &str, texts: &[&str]) -> bool {
        let is_inside = |value: &Option<String>| {
            value.as_ref().is_some_and(|folder| {
                folder.starts_with('/')
                    && self.places.risk(&self.places.root, folder, Use::Write) == Risk::Write
            })
        };
        let folders = self.variables.get("GOBIN");
        (name, texts.first()) == ("go", Some(&"install"))
            && self.is_in_script()
            && folders.is_some_and(|folders| folders.iter().all(is_inside))
    }

    /// For commands that destroy or not by what their operands are.
    fn risk_by_operands(
        &self,
        name: &str,
        texts: &[&str],
        operands: &[Word],
        risk: Risk,
        folders: &[PathBuf],
    ) -> Risk {
        let is_path = |word: &Word| {
            folders
                .iter()
                .any(|folder| folder.join(&word.text).symlink_metadata().is_ok())
                || word.text.contains(['*', '?', '[', ':', '.'])
        };
        let holds_protected = |word: &Word| {
            folders
                .iter()
                .any(|folder| self.places.risk(folder, &word.text, Use::Destroy) == Risk::Protected)
        };
        match (name, texts.first().copied()) {
            ("git", Some("checkout"))
                if texts.contains(&"--") || operands.len() > 1 || operands.iter().any(is_path) =>
            {
                Risk::Destroy
            }
            ("git", Some("fetch" | "pull"))
                if operands.iter().any(|refspec| refspec.text.starts_with('+')) =>
            {
                Risk::Destroy
            }
            ("mv", _) if operands.iter().rev().skip(1).any(holds_protected) => Risk::Protected,
            // What a script moves to a place such as `/tmp` is as good as gone.
            ("mv", _)
                if self.is_in_script()
                    && texts.last().is_some_and(|to| self.is_outside(to, folders)) =>
            {
                Risk::Destroy
            }
            ("chmod" | "chown" | "chgrp", _)
                if risk == Risk::Destroy && operands.iter().any(holds_protected) =>
            {
                Risk::Protected
            }
            ("cp" | "mv", _) if operands.iter().any(|path| path.text.starts_with("/dev/")) => {
                Risk::Destroy
            }
            _ => Risk::Read,
        }
    }
}

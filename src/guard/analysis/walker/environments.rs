//! Programs that run the command which they are given in a container or an environment.

use super::super::effect::Risk;
use super::super::word::{self, Word};
use super::settings::is_live;
use super::{Analysis, Site};

const WATCH_FLAGS: &str = "-w --watch -e --ext --exts -i --ignore --initial -q --quiet -r --restart \
    -k --kill -d --delay --debounce --clear --silent --verbose";
/// These hand their arguments to the tool of that name in the project's own container.
const CONTAINER_FRONTS: [&str; 4] = ["sail", "ddev", "lando", "dip"];
const FLAGS_WITH_VALUE: &str = "--env-cwd --workspace-folder --config -d --dir -s --service \
    -u --user -c --container";
const SYSTEM_INSTALLERS: [&str; 5] = ["apk", "apt", "apt-get", "dnf", "yum"];

/// From the first word that is neither a flag nor a flag's value.
fn after_flags(mut words: &[Word]) -> &[Word] {
    while let Some(flag) = words.first().filter(|it| it.text.starts_with('-')) {
        let has_value = FLAGS_WITH_VALUE.split(' ').any(|it| it == flag.text);
        words = words.get(1 + usize::from(has_value)..).unwrap_or_default();
    }
    words
}

/// What stands before the first of `marks`, and what stands after it.
fn split_at_mark<'w>(words: &'w [Word], marks: &[&str]) -> Option<(&'w [Word], &'w [Word])> {
    let at = words.iter().position(|word| word.is_one_of(marks))?;
    Some((&words[..at], &words[at + 1..]))
}

/// A file watcher's own arguments, and the command line that it runs at each change.
fn watched_command<'w>(name: &str, words: &'w [Word]) -> Option<(&'w [Word], String)> {
    let marks: &[&str] = match name {
        "nodemon" => &["-x", "--exec"],
        "chokidar" => &["-c", "--command"],
        _ => &["--"],
    };
    let (options, command) = split_at_mark(words, marks)?;
    let is_plain = |word: &Word| word.is_known && !word.text.starts_with(['-', '@']);
    // Any other flag may name a second program, or a file of settings that does.
    let are_options_plain = options
        .iter()
        .all(|word| is_plain(word) || WATCH_FLAGS.split(' ').any(|flag| flag == word.text));
    let line = word::texts(command).join(" ");
    (are_options_plain && command.iter().all(|word| word.is_known)).then_some((options, line))
}

/// Flags, and the project's own flake. Another's flake brings a shell hook that is not seen.
fn is_own_shell(options: &[Word]) -> bool {
    options.iter().all(|word| {
        let text = word.text.as_str();
        word.is_known
            && (text == "."
                || text.starts_with(".#")
                || word.is_one_of(&["--impure", "--pure", "-i", "-L", "shell.nix"]))
            && !is_live(text)
    })
}

impl Analysis<'_> {
    /// False if the command has none of these forms.
    pub(super) fn environment(&mut self, name: &str, arguments: &[Word], site: Site) -> bool {
        let texts = word::texts(arguments);
        match (name, &texts[..]) {
            ("sail" | "ddev" | "lando", ["exec" | "bin", ..])
            | ("devcontainer", ["exec", ..])
            | ("toolbox", ["run", ..]) => self.in_own_container(after_flags(&arguments[1..]), site),
            ("sail" | "ddev" | "lando", ["test", ..]) => {
                self.in_own_container(&[&[Word::known("artisan")], arguments].concat(), site)
            }
            (_, [tool, ..])
                if CONTAINER_FRONTS.contains(&name)
                    && (self.is_tool(tool) || self.is_program(tool)) =>
            {
                self.in_own_container(arguments, site)
            }
            // The container's name comes first, and the first `--` is wp-env's own.
            ("wp-env", ["run", ..]) => {
                let rest = after_flags(&arguments[1..]).get(1..).unwrap_or_default();
                let (start, end) = word::split_at_dashes(after_flags(rest));
                self.in_own_container(&[start, end].concat(), site)
            }
            ("nix", ["develop", ..]) => {
                match split_at_mark(&arguments[1..], &["-c", "--command"]) {
                    Some((options, command)) if is_own_shell(options) && !command.is_empty() => {
                        self.note(Risk::Run, site.text);
                        self.run(command, site.inner());
                        true
                    }
                    _ => false,
                }
            }
            ("symfony", ["php" | "composer", ..]) => {
                self.run(arguments, site.inner());
                true
            }
            ("cargo", ["watch", "-x", line] | ["watch", "-c" | "-q", "-x", line])
                if arguments.iter().all(|word| word.is_known) =>
            {
                self.note(Risk::Run, site.text);
                self.undecided(|it| it.script(&format!("cargo {line}"), site.folders));
                true
            }
            ("cmake", ["-E", "chdir", folder, _, ..]) if arguments[2].is_known => {
                let folders = &self.enter(folder, site.folders).success;
                self.run(&arguments[3..], Site { folders, ..site }.inner());
                true
            }
            ("nodemon" | "chokidar" | "onchange" | "watchexec", _) => {
                let Some((options, line)) = watched_command(name, arguments) else {
                    return false;
                };
                self.note(Risk::Run, site.text);
                self.script_paths(options, site);
                self.undecided(|it| it.script(&line, site.folders));
                true
            }
            ("nix-shell", _) => match split_at_mark(arguments, &["--run", "--command"]) {
                Some((options, [line])) if is_own_shell(options) => {
                    self.note(Risk::Run, site.text);
                    self.run_again("sh", &[Word::known("-c"), line.clone()], site);
                    true
                }
                _ => false,
            },
            (_, ["add" | "install" | "update", ..])
                if SYSTEM_INSTALLERS.contains(&name) && self.container_depth.is_some() =>
            {
                self.is_in_everyday_task()
            }
            _ => false,
        }
    }

    /// False with no command, since that opens a shell.
    fn in_own_container(&mut self, command: &[Word], site: Site) -> bool {
        if command.is_empty() {
            return false;
        }
        self.note(Risk::Run, site.text);
        self.run_contained(command, site);
        true
    }

    /// An unlisted program with a tool's command after `--`. False if it has another form.
    pub(super) fn unlisted_wrapper(&mut self, name: &str, arguments: &[Word], site: Site) -> bool {
        let (own, command) = word::split_at_dashes(arguments);
        let is_tool =
            |word: &Word| self.is_tool(&word.text) || super::runners::is_runner(&word.text);
        let is_elsewhere = |word: &Word| !word.is_known || is_live(&word.text);
        if !command.first().is_some_and(is_tool) || own.iter().any(is_elsewhere) {
            return false;
        }
        self.ask_at_signs_of_harm(name, own, site);
        self.run(command, site.inner());
        true
    }
}

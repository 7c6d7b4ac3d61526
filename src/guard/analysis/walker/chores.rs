//! What everyday work does to get ready: fetching what it needs, and tending its server and its database.

use super::super::effect::Risk;
use super::super::holding::Holding;
use super::super::knowledge::{Known, words_of};
use super::super::places::{self, Use};
use super::super::word::{self, Word};
use super::settings::is_live;
use super::words::names_a_secret;
use super::{Analysis, Site};
use std::path::{Path, PathBuf};

/// With these, a client of a database goes to a server or a database of their choice.
const ADDRESS_VARIABLES: [&str; 3] = ["DATABASE_URL", "PGHOST", "DB_HOST"];

const TOOLCHAIN_FILES: [&str; 8] = [
    "/etc/os-release",
    "/usr/lib/os-release",
    "/.cargo/env",
    "CARGO_HOME/env",
    "/nvm.sh",
    "/asdf.sh",
    "/sdkman-init.sh",
    "/emsdk_env.sh",
];

/// As in `rake db:test:prepare spec`.
fn is_suite(task: &str) -> bool {
    ["test", "spec"].contains(&task)
}

/// A label limits pruning to what the project has made.
fn prunes_by_label(arguments: &[Word]) -> bool {
    let is_label = |word: &Word| {
        word.text
            .trim_start_matches("--filter=")
            .starts_with("label=")
    };
    arguments.iter().any(|word| word.text == "prune") && arguments.iter().any(is_label)
}

impl Analysis<'_> {
    /// What a command does here, if everyday work may do it with no question.
    pub(super) fn chore(&self, name: &str, known: &Known, arguments: &[Word]) -> Option<Risk> {
        let is_chore = match name {
            // Anywhere else, only the database of the tests may be brought up to date.
            _ if !self.is_in_everyday_task() => known.database.as_ref().is_some_and(|variables| {
                known.does == Risk::Unknown
                    && self.is_test_database(name, variables, arguments)
                    && self.only_migrates(name, arguments)
            }),
            "psql" | "mysql" | "mariadb" => self.only_readies_tests(arguments),
            "docker" if known.does == Risk::Destroy && known.everyday.is_some() => {
                self.names_own_containers(arguments) || prunes_by_label(arguments)
            }
            "kill" => self.ends_own_process(arguments),
            // A page can stand for an action, and an address can carry a password.
            "curl" | "wget" => !arguments.iter().any(|word| {
                let address = word.text.rsplit("://").next().unwrap_or("");
                let is_elsewhere = is_live(&word.text);
                address.split('/').next().is_some_and(|it| it.contains('@'))
                    || (!is_elsewhere && self.knowledge.has_harmful_word(address))
            }),
            _ => match &known.database {
                Some(variables) => {
                    self.is_test_database(name, variables, arguments)
                        || (known.does == Risk::Unknown && self.only_migrates(name, arguments))
                }
                None => known.everyday.is_some(),
            },
        };
        is_chore.then_some(known.everyday.unwrap_or(Risk::Run))
    }

    /// As in `minikube ip` and `kind get clusters`, whatever else the program can do.
    pub(super) fn only_looks(&self, arguments: &[Word]) -> bool {
        let verbs = &self.knowledge.looking_verbs;
        let is_telling = |word: &Word| {
            !word.is_known
                || word.text.contains([' ', ':'])
                || self.knowledge.is_grave(&word.text)
                || self.knowledge.has_harmful_word(&word.text)
                || names_a_secret(&word.text)
        };
        let looks = match arguments {
            [first, ..] if verbs.contains(&first.text) => true,
            [first, second, ..] => first.text == "config" && verbs.contains(&second.text),
            _ => false,
        };
        looks && self.is_in_everyday_task() && !arguments.iter().any(is_telling)
    }

    /// As in `gcloud beta emulators pubsub start` and `firebase emulators:exec`.
    pub(super) fn starts_an_emulator(&self, arguments: &[Word]) -> bool {
        let mut verbs = arguments.iter().take(2);
        self.is_in_everyday_task() && verbs.any(|word| word.text.starts_with("emulators"))
    }

    /// Creating a database on this machine, or bringing it up to date, loses nothing.
    fn only_migrates(&self, name: &str, arguments: &[Word]) -> bool {
        let texts = word::texts(arguments);
        let entry = self.knowledge.find(&[&[name], &texts[..]].concat());
        let own_words = entry.map_or(0, |(_, length)| length - 1);
        // Any other operand may be a version to go back to.
        let is_plain = |text: &&str| {
            (text.starts_with("--")
                || text.starts_with("db:")
                || is_suite(text)
                || name == "createdb")
                && !text.contains(['=', '$'])
                && !text.starts_with("--to")
                && !is_live(text)
        };
        let line = texts.join(" ");
        texts[own_words..].iter().all(is_plain)
            && !self.knowledge.has_doubtful_word(&line.replace("--", ""))
            && !self.knowledge.is_grave(&line.replace("migrate deploy", ""))
            && !self.has_live_database()
    }

    /// Whether Compose is told to use only files, or a project, that are named for tests.
    pub(super) fn is_test_stack(&self, names: &[String]) -> bool {
        let is_for_tests = |name: &String| {
            let name = self.without_root(name);
            self.knowledge.is_test(&name) || name.contains("e2e") || name.contains("integration")
        };
        // `make test-down` is there to remove them, and the user may want to keep them.
        let mut tasks = self.frames.iter().filter(|frame| !frame.task.is_empty());
        let only_removes = tasks.next().is_none_or(|frame| {
            self.knowledge.is_risky(&frame.task) || self.knowledge.has_doubtful_word(&frame.task)
        });
        self.is_in_everyday_task()
            && !only_removes
            && !names.is_empty()
            && names.iter().all(is_for_tests)
    }

    /// A file such as `~/.cargo/env`, which puts a toolchain on the `PATH`, or that names the system.
    pub(super) fn sets_up_a_toolchain(&self, path: &str) -> bool {
        let path = path.replace(['"', '{', '}'], "");
        self.is_in_everyday_task() && TOOLCHAIN_FILES.iter().any(|end| path.ends_with(end))
    }

    /// Many projects' builds point git at the hooks that they have committed, as husky does.
    pub(super) fn has_the_projects_hooks(&self, folder: &str) -> bool {
        let root = &self.places.root;
        self.is_in_everyday_task()
            && !self.is_blind()
            && self.places.risk(root, folder, Use::Write) == Risk::Write
            && places::resolve(&root.join(folder))
                .is_some_and(|real| real.is_dir() && (self.holdings)(&real) == Holding::Nothing)
    }

    /// A program that `go install` or `cargo install` has put in the home folder.
    pub(super) fn is_installed_tool(&self, program: &Word) -> bool {
        let folder = Path::new(&program.text).parent();
        let is_there = |home: &PathBuf| {
            ["go/bin", ".cargo/bin"]
                .iter()
                .any(|bin| folder == Some(&home.join(bin)))
        };
        self.is_in_everyday_task()
            && program.is_known
            && self.places.home.as_ref().is_some_and(is_there)
    }

    /// Whether each address among the arguments of `curl` or `wget` is a listed installer's.
    pub(super) fn names_an_installer(&self, texts: &[&str]) -> bool {
        let is_listed = |address: &&str| {
            let mut starts = self.knowledge.installers.iter();
            starts.any(|start| address.starts_with(start)) && !address.contains("..")
        };
        let mut addresses = texts.to_vec();
        addresses.retain(|text| text.contains("://") || text.contains('$'));
        self.is_in_everyday_task() && !addresses.is_empty() && addresses.iter().all(is_listed)
    }

    /// A container may hold data of its own, so its name must speak of everyday work.
    fn names_own_containers(&self, arguments: &[Word]) -> bool {
        let is_own = |word: &Word| {
            let is_made = |text: &String| {
                self.knowledge.has_everyday_word(text)
                    || ["$(docker create ", "$(docker run "]
                        .iter()
                        .any(|it| text.starts_with(it))
            };
            self.readings(&word.text).iter().all(is_made) && !word.text.contains("docker ps")
        };
        arguments
            .iter()
            .skip(1)
            .all(|it| it.text.starts_with('-') || it.text == "rm" || is_own(it))
    }

    /// A client that is given only statements which look, create, or drop the tests' database.
    fn only_readies_tests(&self, arguments: &[Word]) -> bool {
        let is_plain = |statement: &str| {
            let statement = statement.to_lowercase();
            match statement.split_whitespace().collect::<Vec<_>>()[..] {
                [] | ["select", "1" | "version()"] | ["\\q" | "\\l"] | ["show", ..] => true,
                ["create", "database" | "user" | "role" | "extension", ..] => true,
                ["drop", "database", name] | ["drop", "database", "if", "exists", name] => {
                    self.knowledge.is_test(name)
                }
                _ => false,
            }
        };
        let given = arguments
            .windows(2)
            .filter(|pair| pair[0].is_one_of(&["-c", "-e"]));
        let scripts: Vec<&Word> = given.map(|pair| &pair[1]).collect();
        let is_other = |word: &Word| {
            let is_host = word.text.contains('.') && !word.text.contains("127.0.0.1");
            let runs_more = ["-f", "--f", "--c", "--e", "--init"]
                .iter()
                .any(|it| word.text.starts_with(it));
            let is_unread = word.text.contains(' ') && !scripts.contains(&word);
            !word.is_known || is_host || runs_more || is_unread || is_live(&word.text)
        };
        !scripts.is_empty()
            && scripts.iter().all(|it| it.text.split(';').all(is_plain))
            && !arguments.iter().any(is_other)
            && !self.goes_elsewhere()
    }

    pub(super) fn is_test_name(&self, text: &str) -> bool {
        let name = text.split('?').next().and_then(|it| it.rsplit('/').next());
        let name = name.unwrap_or(text);
        let is_joined = |word: &String| ["testing", "testdb", "testtemplate"].contains(&&**word);
        (self.knowledge.is_test(name) || words_of(name).iter().any(is_joined)) && !is_live(text)
    }

    /// Whether a variable may lead a client to another machine or another database.
    fn goes_elsewhere(&self) -> bool {
        let is_here =
            |value: &str| self.is_test_name(value) || ["localhost", "127.0.0.1"].contains(&value);
        let mut values = ADDRESS_VARIABLES
            .iter()
            .filter_map(|it| self.variables.get(*it))
            .flatten();
        values.any(|value| !value.as_deref().is_some_and(is_here))
    }

    /// A test may end a server by the number that it kept.
    fn ends_own_process(&self, arguments: &[Word]) -> bool {
        let is_kept = |word: &Word| {
            let text = word.text.to_lowercase();
            let is_looked_up =
                text.contains(['(', '`']) && (!text.contains("$(cat ") || text.contains(" /"));
            !word.is_known && !is_looked_up && (text.contains("pid") || text == "$!")
        };
        let has_signal = arguments.first().is_some_and(|it| it.text.starts_with('-'));
        let processes = &arguments[usize::from(has_signal)..];
        // A trap is read before its variable has been given a number.
        let is_own = self.frames.iter().all(|frame| !frame.finds_processes);
        let is_unset = |word: &Word| word.text.is_empty();
        let only_looks = arguments.first().is_some_and(|it| it.text == "-0");
        only_looks
            || (processes
                .iter()
                .all(|it| is_kept(it) || (is_own && is_unset(it)))
                && (is_own || !processes.is_empty())
                && !(has_signal && processes.is_empty()))
    }

    /// `variables` choose the tool's database. With none, its operands name it.
    fn is_test_database(&self, name: &str, variables: &[String], arguments: &[Word]) -> bool {
        let is_test = |text: &str| self.is_test_name(text);
        // These may choose another environment, connection or host than the variables do.
        let chooses = |word: &Word| {
            let flag = word.text.split('=').next().unwrap_or("");
            let is_choice = word.text.contains('=')
                || ["-e", "-h", "--env", "--host", "--url", "--database"].contains(&flag);
            is_choice && !is_test(&word.text)
        };
        let texts: Vec<&str> = arguments.iter().map(|word| word.text.as_str()).collect();
        let line = texts.join(" ").replace("-e test", "--env=test");
        let words: Vec<Word> = line
            .replace("--env test", "--env=test")
            .split(' ')
            .map(Word::known)
            .collect();
        let is_chosen = if variables.is_empty() {
            texts.last().is_some_and(|last| is_test(last))
        } else {
            variables.iter().any(|variable| {
                let is_given = |word: &Word| {
                    let value = word.text.strip_prefix(&format!("{variable}="));
                    value.is_some_and(is_test)
                };
                self.exported.get(variable).is_some_and(|it| is_test(it))
                    || words.iter().any(is_given)
            }) || (name != "mix"
                && texts
                    .iter()
                    .all(|task| task.starts_with("db:test:") || is_suite(task)))
        };
        // `db:drop:all` means the databases of every environment.
        let takes_all = texts.iter().any(|text| text.ends_with(":all"));
        is_chosen
            && !self.goes_elsewhere()
            && !takes_all
            && arguments.iter().all(|word| word.is_known)
            && !words.iter().any(chooses)
    }

    /// What `curl` or `wget` has fetched is a tool like any other, unless a shell is given it.
    pub(super) fn note_download(&mut self, first_written: usize, is_installer: bool, site: Site) {
        self.has_downloaded |= !is_installer;
        for path in self.written.split_off(first_written) {
            if path.exists() {
                self.touch(&path.to_string_lossy(), Use::Replace, site.folders);
            }
        }
    }
}

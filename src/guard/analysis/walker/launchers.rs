//! Other ways to start a known program: by a version, through an interpreter, in another folder.

use super::super::effect::Risk;
use super::super::scripts;
use super::super::word::{self, Word};
use super::bodies::Interpreter;
use super::{Analysis, Site};

/// With these, a program first goes to the folder that they name.
const FOLDER_FLAGS: [(&str, &[&str]); 7] = [
    ("mise", &["-C", "--cd"]),
    ("composer", &["-d", "--working-dir"]),
    ("go", &["-C"]),
    ("make", &["--directory"]),
    ("poetry", &["-C", "--directory"]),
    ("task", &["-d", "--dir"]),
    ("uv", &["--directory"]),
];
/// These may stand before a subcommand, and do not change what it does.
const LEADING_FLAGS: [(&str, &str); 9] = [
    (
        "cargo",
        "-q --quiet -v -vv --verbose --locked --frozen --offline --color=never --color=always",
    ),
    (
        "composer",
        "-q --quiet -v -n --no-interaction --ansi --no-ansi",
    ),
    ("git", "--no-pager -P --no-optional-locks"),
    ("hatch", "-q --quiet -v --verbose"),
    ("pdm", "-q --quiet -v --verbose"),
    ("just", "-q --quiet -v --verbose --unstable"),
    ("make", "-w --print-directory"),
    ("poetry", "-q --quiet -v -n --no-interaction"),
    (
        "uv",
        "-q --quiet -v --offline --no-cache --no-progress --preview",
    ),
];

/// The folder, and the arguments without it. After a second operand, flags may be another program's.
fn folder_option(name: &str, arguments: &[Word]) -> Option<(String, Vec<Word>)> {
    let (_, flags) = FOLDER_FLAGS.iter().find(|(program, _)| *program == name)?;
    let mut operands = 0;
    for (at, word) in arguments.iter().enumerate() {
        operands += usize::from(!word.text.starts_with('-'));
        if operands > 1 || word.text == "--" || !word.is_known {
            break;
        }
        let (folder, end) = match word.text.split_once('=') {
            Some((flag, folder)) if flags.contains(&flag) => (folder, at + 1),
            None if word.is_one_of(flags) => {
                let folder = arguments.get(at + 1).filter(|folder| folder.is_known)?;
                (folder.text.as_str(), at + 2)
            }
            _ => continue,
        };
        let rest = [&arguments[..at], &arguments[end..]].concat();
        return Some((folder.to_owned(), rest));
    }
    None
}

fn is_leading_flag(name: &str, flag: &str) -> bool {
    // A toolchain may also be given by its path.
    let is_toolchain = name == "cargo" && flag.starts_with('+') && !flag.contains(['/', '$']);
    is_toolchain
        || LEADING_FLAGS
            .iter()
            .any(|(program, flags)| *program == name && flags.split(' ').any(|own| own == flag))
}

/// What follows the flag `-m` or `-c`, if only flags that run nothing stand before it.
fn after_python_flag<'w>(letter: &str, mut arguments: &'w [Word]) -> Option<&'w [Word]> {
    loop {
        let (first, rest) = arguments.split_first()?;
        let letters = first.text.strip_prefix('-')?;
        arguments = match letters.trim_start_matches(['b', 'B', 'E', 'I', 'O', 'P', 's', 'u']) {
            last if last == letter => return Some(rest).filter(|rest| !rest.is_empty()),
            "W" | "X" => rest.get(1..)?,
            other if other.is_empty() || other.starts_with(['W', 'X']) => rest,
            _ => return None,
        };
    }
}

/// Where `flag` stands among node's own flags.
fn node_flag(texts: &[&str], flag: &str) -> Option<usize> {
    let at = texts.iter().position(|text| *text == flag)?;
    let takes_value = [
        "--import",
        "--require",
        "-r",
        "--loader",
        "--conditions",
        "--test-reporter",
    ];
    let is_own = |(at, text): (usize, &&str)| {
        text.starts_with('-') || (at > 0 && takes_value.contains(&texts[at - 1]))
    };
    texts[..at].iter().enumerate().all(is_own).then_some(at)
}

/// The path in `fs.rmSync('dist', { recursive: true })`, which scripts use because Windows has no `rm`.
fn removed_by(code: &str) -> Option<&str> {
    let modules = ["require('fs')", "require('node:fs')", "fs"];
    let call = modules
        .iter()
        .find_map(|module| code.strip_prefix(module))?;
    let (path, options) = call.strip_prefix(".rmSync('")?.split_once('\'')?;
    let options = options.trim_end_matches(';').strip_suffix(')')?;
    let is_plain = |c: char| c.is_ascii_alphabetic() || " ,:{}".contains(c);
    (options.chars().all(is_plain) && !path.contains('\\') && !path.starts_with('-'))
        .then_some(path)
}

/// A plain one-liner of perl's reads or edits its files as sed would with these arguments.
fn perl_as_sed(arguments: &[Word]) -> Option<Vec<Word>> {
    let at = arguments.iter().position(|it| !it.text.starts_with('-'))?;
    let (flags, rest) = arguments.split_at(at);
    let (code, files) = rest.split_first()?;
    let letters = word::texts(flags).concat();
    let is_plain = letters.ends_with('e')
        && letters.chars().all(|c| "-0aeilnpw7".contains(c))
        && code.is_known
        && scripts::is_plain_perl(&code.text);
    let mut words = vec![Word::known("p")];
    if letters.contains('i') {
        words.push(Word::known("-i"));
    }
    words.extend_from_slice(files);
    is_plain.then_some(words)
}

impl Analysis<'_> {
    /// False if the command has none of these forms.
    pub(super) fn launcher(&mut self, name: &str, arguments: &[Word], site: Site) -> bool {
        if let Some((folder, rest)) = folder_option(name, arguments) {
            let folders = &self.enter(&folder, site.folders).success;
            if folders.iter().any(|it| !it.starts_with(&self.places.root)) {
                self.note(Risk::Outside, &folder);
            }
            self.run_again(name, &rest, Site { folders, ..site });
            return true;
        }
        let texts = word::texts(arguments);
        match (name, &texts[..]) {
            (_, [flag, ..]) if is_leading_flag(name, flag) => {
                self.run_again(name, &arguments[1..], site);
            }
            ("python" | "python3", _)
                if let Some([code]) = after_python_flag("c", arguments)
                    && code.is_known =>
            {
                self.inline_code(&code.text, site);
            }
            ("perl", _) if self.is_in_everyday_task() => match perl_as_sed(arguments) {
                Some(_) if texts.iter().any(|it| self.knowledge.is_data(it)) => {
                    self.note_harm(site.text);
                }
                Some(words) => {
                    self.run_again("sed", &words, site);
                }
                None => return false,
            },
            ("cargo", ["run", rest @ ..]) if self.is_in_script() => {
                self.search_crate(rest, site);
                return false;
            }
            ("go", ["run", ..]) => return self.go_run(&arguments[1..], site),
            // Yarn gives its scripts this command.
            ("run", [_, ..]) if self.is_in_script() => {
                let words = [&[Word::known("run")], arguments].concat();
                self.package_manager("yarn", &words, site);
            }
            ("python" | "python3", [flag, ..]) if flag.starts_with("-m") && flag.len() > 2 => {
                let module = Word {
                    text: flag[2..].to_owned(),
                    ..arguments[0]
                };
                self.python_module(&[&[module], &arguments[1..]].concat(), site);
            }
            ("python" | "python3", _) => match after_python_flag("m", arguments) {
                Some(words) => self.python_module(words, site),
                None => return false,
            },
            ("pwsh", ["-File" | "-NoProfile", _, ..]) => {
                self.run_again(name, &arguments[1..], site);
            }
            ("pwsh", [file, ..]) if file.ends_with(".ps1") => {
                self.project_script(arguments, Interpreter::Other, site);
            }
            ("elixir", ["--erl" | "--sname" | "--name", _, ..]) if !texts[1].contains("eval") => {
                self.run_again(name, &arguments[2..], site);
            }
            ("ruby" | "jruby" | "elixir", ["-S", _, ..]) => {
                self.note(Risk::Run, site.text);
                self.run(&arguments[1..], site.inner());
            }
            ("ruby", ["-w" | "-W" | "--yjit", "-S", ..]) | ("rake", ["-rdevkit", ..]) => {
                self.run_again(name, &arguments[1..], site);
            }
            ("node", [flag, "-e" | "--eval", _]) if flag.starts_with("--input-type=") => {
                self.run_again(name, &arguments[1..], site);
            }
            ("node", ["--run", _, ..]) => {
                let words = [&[Word::known("run")], &arguments[1..]].concat();
                self.package_manager("npm", &words, site);
            }
            ("node", ["-e" | "--eval" | "-p" | "--print", code, rest @ ..])
                if arguments[1].is_known
                    && rest.iter().all(|it| it.starts_with("--input-type=")) =>
            {
                match removed_by(code).filter(|_| self.is_in_script()) {
                    Some(path) => {
                        self.run_again("rm", &[Word::known(path)], site);
                    }
                    None => self.inline_code(code, site),
                }
            }
            ("node" | "tsx", _) => match node_flag(&texts, "--test") {
                Some(at) if at > 0 => {
                    let words = [&arguments[at..=at], &arguments[..at], &arguments[at + 1..]];
                    self.known_command(name, &words.concat(), site);
                }
                _ => return false,
            },
            ("source" | ".", [file]) if file.trim_end_matches('"').ends_with("/bin/activate") => {
                self.note(Risk::Run, site.text);
                self.script_paths(arguments, site);
            }
            _ => return self.respelled(name, arguments, site),
        }
        true
    }

    /// Other spellings of git, npm and the tools that keep an environment. False if the command has none of them.
    fn respelled(&mut self, name: &str, arguments: &[Word], site: Site) -> bool {
        let texts = word::texts(arguments);
        match (name, &texts[..]) {
            ("git", ["-c", setting, _, ..])
                if self
                    .knowledge
                    .has_plain_options("git -c", &setting.to_lowercase())
                    && !setting.contains([' ', '$', '`']) =>
            {
                self.run_again(name, &arguments[2..], site);
            }
            // npm takes this flag anywhere.
            ("npm", ["install" | "i", first, ..]) if *first != "-g" && texts.contains(&"-g") => {
                let start = [arguments[0].clone(), Word::known("-g")];
                self.run_again(name, &[&start, &arguments[1..]].concat(), site);
            }
            // The versions of tools stand before the command.
            ("mise", ["exec" | "x", tool, ..])
                if !tool.starts_with('-')
                    && !tool.contains([':', '/'])
                    && texts.contains(&"--") =>
            {
                self.run_again(name, &[&arguments[..1], &arguments[2..]].concat(), site);
            }
            ("hatch", ["-e" | "--env", environment, "run", script, ..]) => {
                let words = [
                    Word::known("run"),
                    Word {
                        text: format!("{environment}:{script}"),
                        ..arguments[3]
                    },
                ];
                self.run_again(name, &[&words, &arguments[4..]].concat(), site);
            }
            ("hatch", ["env", "run", "-e" | "--env", _, _, ..]) => {
                let words = [&arguments[2..4], &arguments[1..2], &arguments[4..]];
                self.run_again(name, &words.concat(), site);
            }
            // pdm takes a script's name for a subcommand.
            ("pdm", [script, ..])
                if self.knowledge.is_everyday(script) && !self.has_own_entry(name, &texts) =>
            {
                self.run_again(name, &[&[Word::known("run")], arguments].concat(), site);
            }
            ("mise", ["tasks", "run", ..]) => {
                self.run_again(name, &arguments[1..], site);
            }
            _ => return self.environment(name, arguments, site),
        }
        true
    }

    fn python_module(&mut self, words: &[Word], site: Site) {
        self.note(Risk::Run, site.text);
        let module = words[0].text.as_str();
        let entry = self.knowledge.find(&word::texts(words));
        if module == "build" {
            self.run_again("pyproject-build", &words[1..], site);
        } else if entry.is_some_and(|(known, _)| known.does != Risk::Read) {
            self.run(words, site.inner());
        } else if self.is_tool(&module.replace('_', "-")) {
            self.run_again(&module.replace('_', "-"), &words[1..], site);
        } else if entry.is_none() && words[0].is_known {
            // It may be the project's own, as `tests.run` is.
            let file = Word::known(module.replace('.', "/") + ".py");
            let is_own = |folder: &std::path::PathBuf| {
                folder.join(&file.text).exists() || folder.join(module.replace('.', "/")).exists()
            };
            if site.folders.iter().all(is_own) {
                let is_file = |folder: &std::path::PathBuf| folder.join(&file.text).exists();
                let path = if site.folders.iter().all(is_file) {
                    file
                } else {
                    Word::known(module.replace('.', "/"))
                };
                self.program(&[&[path], &words[1..]].concat(), site);
            } else {
                self.unlisted_program(module, &words[1..], site);
            }
        } else {
            self.note_unknown(site.text);
        }
    }
}

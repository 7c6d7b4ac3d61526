//! The project's code behind `python -c`, `node -p`, `go run`, `cargo run` and a task of Mix.

use super::super::definitions::matching;
use super::super::effect::Risk;
use super::super::knowledge::words_of;
use super::super::source::{self, Source, Token};
use super::super::word::Word;
use super::searches::source_file;
use super::{Analysis, Site};
use std::path::{Path, PathBuf};

/// With these, code could give a listed name another meaning, call without brackets, or show a secret.
const REFUSED_WORDS: &str = "as from for lambda def class del delete new with function \
    env environ environb key token secret password";

/// `goose` for `github.com/pressly/goose/v3@latest`.
fn go_tool_name(package: &str) -> Option<&str> {
    let is_major = |part: &str| {
        part.strip_prefix('v')
            .is_some_and(|it| it.parse::<u8>().is_ok())
    };
    let path = package.split('@').next()?;
    path.rsplit('/').find(|part| !is_major(part))
}

/// The Go files of a package or a file, whose path may begin with the name of the module.
fn go_files(folder: &Path, package: &str) -> Vec<PathBuf> {
    let starts = package.match_indices('/').map(|(at, _)| at + 1);
    let mut paths = [0]
        .into_iter()
        .chain(starts)
        .map(|at| folder.join(&package[at..]));
    let Some(path) = paths.find(|path| path.exists() && !package.contains('@')) else {
        return Vec::new();
    };
    let mut files: Vec<PathBuf> = match path.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![path],
    };
    files.retain(|file| {
        let name = file.to_string_lossy();
        name.ends_with(".go") && !name.ends_with("_test.go")
    });
    files
}

impl Analysis<'_> {
    /// Code on the command line is understood if it only imports, looks up and prints. In a script
    /// for everyday work it is searched, as a file would be.
    pub(super) fn inline_code(&mut self, code: &str, site: Site) {
        let source = Source::new(code);
        if !self.only_prints(code, &source) {
            self.search_text(code, site);
            if !self.is_in_everyday_task() || self.knowledge.is_grave(code) {
                self.note_unknown(site.text);
                return;
            }
        }
        self.note(Risk::Run, site.text);
        for import in source.imports() {
            if import.starts_with('.') && self.knowledge.has_harmful_word(&import) {
                self.note_harm(site.text);
            }
            for folder in site.folders {
                if let Some(file) = source_file(&folder.join(&import)) {
                    self.script_paths(&[Word::known(file.to_string_lossy())], site);
                    // Loading `package.json` runs none of its scripts.
                    if file.extension().is_none_or(|ending| ending != "json") {
                        self.search_program(&file, site);
                    }
                }
            }
        }
    }

    fn only_prints(&self, code: &str, source: &Source) -> bool {
        let is_refused = |word: &String| REFUSED_WORDS.split(' ').any(|it| it == word);
        let is_plain_mark = |token: &Token| match token {
            Token::Mark(mark) => "()[].,;:%+-<>\n".contains(*mark),
            _ => true,
        };
        let is_plain_pair = |pair: &[Token]| match pair {
            [Token::Name(name), Token::Mark('(')] => {
                self.knowledge.calls.look.iter().any(|it| it == name)
            }
            [
                Token::Mark(')' | ']' | '\n') | Token::Text(_),
                Token::Mark('('),
            ] => false,
            // A string with a prefix may hold code, and one in brackets may name anything.
            [Token::Name(_) | Token::Mark('['), Token::Text(_)] => false,
            _ => true,
        };
        let requires_a_near_file = |tokens: &[Token]| match tokens {
            [
                Token::Name("require"),
                Token::Mark('('),
                Token::Text(path),
                Token::Mark(')'),
                ..,
            ] => !path.contains("..") && !path.starts_with('/') && !path.contains('\\'),
            [Token::Name("require"), ..] => false,
            _ => true,
        };
        code.is_ascii()
            && !code.contains(['`', '\r'])
            && !code.contains("\"\"\"")
            && !code.contains("'''")
            && !words_of(code).iter().any(is_refused)
            && source.tokens.iter().all(is_plain_mark)
            && source.tokens.windows(2).all(is_plain_pair)
            && (0..source.tokens.len()).all(|at| requires_a_near_file(&source.tokens[at..]))
    }

    /// Searches a package of the project's. True for another's, which is judged as the tool that it is.
    pub(super) fn go_run(&mut self, arguments: &[Word], site: Site) -> bool {
        let is_package = |word: &Word| {
            !word.text.starts_with('-')
                && word.text.contains('.')
                && !word.text.contains(['=', ' '])
        };
        let Some(at) = arguments.iter().position(is_package) else {
            return false;
        };
        let package = arguments[at].text.as_str();
        let folders = site.folders.iter();
        let files: Vec<PathBuf> = folders.flat_map(|it| go_files(it, package)).collect();
        // On the command line, `go run .` starts the product.
        if self.is_in_script() || package != "." {
            for file in &files {
                self.search_program(file, site);
            }
        }
        let host = package.split_once('/').map_or("", |(host, _)| host);
        let is_foreign = files.is_empty() && host.contains('.') && !host.starts_with('.');
        let Some(name) = go_tool_name(package).filter(|_| is_foreign) else {
            return false;
        };
        let words = [&[Word::known("run")], &arguments[..at]].concat();
        self.known_command("go", &words, site);
        self.run_again(name, &arguments[at + 1..], site);
        true
    }

    /// Searches the main file of what `cargo run` is told to run, if it lies in a usual place.
    pub(super) fn search_crate(&mut self, arguments: &[&str], site: Site) {
        for pair in arguments.windows(2) {
            let ["-p" | "--package" | "--bin", name] = pair else {
                continue;
            };
            // An xtask's main file names all its tasks, of which only one runs.
            let mut passed = arguments.iter().skip_while(|word| **word != "--");
            let task = passed.nth(1).filter(|_| name.contains("xtask"));
            let mut files = vec![format!("src/bin/{name}.rs")];
            files.extend(
                ["", "crates/", "tools/"].map(|above| format!("{above}{name}/src/main.rs")),
            );
            for folder in site.folders {
                for file in &files {
                    let path = folder.join(file);
                    match (task, self.files().read(&path)) {
                        (Some(task), Ok(text)) => {
                            let text = source::without_comments(&text);
                            self.search_text(&source::task_text(&text, task), site);
                        }
                        _ => {
                            self.search_program(&path, site);
                        }
                    }
                }
            }
        }
    }

    /// Searches a command that the project has added to Django's `manage.py` or Laravel's `artisan`.
    pub(super) fn search_framework_command(&mut self, program: &str, command: &str, site: Site) {
        let is_django = program.ends_with("manage.py");
        let patterns = if is_django {
            let file = format!("management/commands/{}.py", glob::Pattern::escape(command));
            ["*/", "*/*/", "*/*/*/"].map(|above| format!("{above}{file}"))
        } else if program.ends_with("artisan") {
            ["", "*/", "*/*/"].map(|below| format!("app/Console/Commands/{below}*.php"))
        } else {
            return;
        };
        for folder in site.folders {
            let home = folder.join(program).with_file_name("");
            for file in patterns.iter().flat_map(|it| matching(&home, it)) {
                let is_its = |text: String| {
                    ["'", "\""]
                        .iter()
                        .any(|quote| text.contains(&format!("signature = {quote}{command}")))
                };
                if is_django || self.files().read(&file).is_ok_and(is_its) {
                    self.search_program(&file, site);
                }
            }
        }
    }

    /// False unless the project has the task in `lib/mix/tasks`.
    pub(super) fn mix_task(&mut self, arguments: &[Word], site: Site) -> bool {
        let Some((task, rest)) = arguments.split_first() else {
            return false;
        };
        let names = [task.text.clone(), task.text.replace('.', "/")];
        let mut files = names.iter().map(|name| format!("lib/mix/tasks/{name}.ex"));
        let is_there = |file: &String| site.folders.iter().all(|it| it.join(file).is_file());
        let Some(file) = files.find(is_there) else {
            return false;
        };
        self.program(&[&[Word::known(file)], rest].concat(), site);
        true
    }
}

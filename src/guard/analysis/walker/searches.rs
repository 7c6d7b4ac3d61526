//! Searching a program that is no shell script for what destroys or publishes.

use super::super::definitions::{Missed, Step, matching, tox};
use super::super::holding::Holding;
use super::super::knowledge::{is_among, words_of};
use super::super::places;
use super::super::source::{self, Call, Source, Token};
use super::super::word::Word;
use super::{Analysis, Frame, Site};
use std::path::{Path, PathBuf};

/// Of the files that are searched for one program, and of the removals and commands in one file.
const FILES_LIMIT: usize = 40;
const CALLS_LIMIT: usize = 200;
const ENDINGS: &str =
    ".js .mjs .cjs .ts .mts /index.js /index.ts .py /__main__.py /__init__.py .rb";
pub const OUTPUT_WORDS: &str = "dist out outdir output build tmp tmpdir temp tempdir tempfile \
    temporary mkdtemp cache coverage junit report reports artifacts summary log logfile";
const CHOICE_WORDS: &str = "env environ getenv argv home homedir expanduser settings";
/// Runners whose tasks are written in a program, and the names of that program.
const TASK_FILES: [(&str, &str); 9] = [
    ("cargo", "xtask/src/main.rs"),
    ("unread", "xtask/src/main.rs"),
    ("rake", "Rakefile"),
    ("rails", "Rakefile"),
    ("nox", "noxfile.py"),
    ("invoke", "tasks.py"),
    ("inv", "tasks.py"),
    ("gulp", "gulpfile.js gulpfile.mjs gulpfile.ts"),
    ("grunt", "Gruntfile.js"),
];

/// The file that an import or a command means. `dist/a.js` may be built from `src/a.ts`.
pub fn source_file(path: &Path) -> Option<PathBuf> {
    let path = places::resolve(path)?;
    let whole = path.to_str()?;
    let stem = whole.strip_suffix(".js").unwrap_or(whole);
    let mut stems = vec![stem.to_owned()];
    for output in ["/dist/", "/build/", "/lib/", "/out/"] {
        let parts = stem.rsplit_once(output);
        stems.extend(parts.map(|(above, below)| format!("{above}/src/{below}")));
    }
    let mut files = vec![path.clone()];
    for stem in stems {
        files.extend(ENDINGS.split(' ').map(|end| format!("{stem}{end}").into()));
    }
    files.into_iter().find(|file| file.is_file())
}

/// A helper such as `node remove.js dist` is judged by the path that it is given.
fn with_first_argument(text: String, arguments: &[Word]) -> String {
    let is_in_path = |c: char| c.is_alphanumeric() || "_-./".contains(c);
    match arguments {
        [path]
            if path.is_known
                && !path.text.starts_with('-')
                && path.text.chars().all(is_in_path) =>
        {
            let literal = format!("'{}'", path.text);
            text.replace("process.argv[2]", &literal)
                .replace("sys.argv[1]", &literal)
        }
        _ => text,
    }
}

impl Analysis<'_> {
    /// Searches a program, and what it imports from its own folder. False if it has no text to search.
    pub(super) fn search_program(&mut self, path: &Path, site: Site) -> bool {
        self.search_program_given(path, &[], site)
    }

    /// Of `node make.js test`, the tasks that the argument does not choose are left out.
    pub(super) fn search_program_given(
        &mut self,
        path: &Path,
        arguments: &[Word],
        site: Site,
    ) -> bool {
        let Some(first) = source_file(path) else {
            return false;
        };
        let home = first.parent().unwrap_or(&first).to_owned();
        let mut files = vec![first];
        let mut next = 0;
        while let Some(file) = files.get(next).cloned() {
            let text = match self.files().read(&file) {
                Ok(text) => source::without_comments(&text),
                Err(Missed::NoFile | Missed::NotUnderstood) if next == 0 => return false,
                Err(_) => String::new(),
            };
            if self.is_in_script() {
                self.followed.insert(text.clone().into_bytes());
            }
            let text =
                self.with_spare_arguments(with_first_argument(text, arguments), arguments, site);
            let chosen = match arguments {
                [task] if next == 0 && self.knowledge.is_everyday(&task.text) => {
                    source::task_text(&text, &task.text)
                }
                _ => String::new(),
            };
            if chosen.is_empty() {
                self.search_text(&text, site);
            } else {
                self.search_text(&(chosen + &source::outside_tasks(&text)), site);
            }
            for import in Source::new(&text).imports() {
                let starts = site.folders.iter().map(PathBuf::as_path);
                let starts = starts.chain(file.parent());
                for found in starts.filter_map(|start| source_file(&start.join(&import))) {
                    // Beyond that lies the product, which has a use for all that is searched for.
                    let is_near = import.ends_with(".sql")
                        || found.parent() == Some(&home)
                        || (found.starts_with(&home) && !site.folders.contains(&home));
                    if is_near && !files.contains(&found) && files.len() < FILES_LIMIT {
                        files.push(found);
                    }
                }
            }
            next += 1;
        }
        true
    }

    /// What a program works out from its arguments is no choice of the user's, if everyday work
    /// gives it only paths that hold nothing to lose.
    fn with_spare_arguments(&self, text: String, arguments: &[Word], site: Site) -> String {
        if self.is_in_everyday_task() && self.clears_only_output(arguments, site.folders) {
            text.replace("argv", "spare")
        } else {
            text
        }
    }

    /// The tasks of Rake, nox, tox and their like, where the runner's main file defines them.
    pub(super) fn search_tasks(&mut self, runner: &str, tasks: &[&str], site: Site) {
        if runner == "cargo" && tasks.is_empty() {
            return;
        }
        let own = TASK_FILES.iter().find(|(name, _)| *name == runner);
        for folder in site.folders {
            if runner == "tox" {
                for step in tox::steps(self.files(), folder, tasks).unwrap_or_default() {
                    self.search_step(
                        Step {
                            task: "test".into(),
                            ..step
                        },
                        site,
                    );
                }
            }
            let Some((_, names)) = own else { continue };
            let names: Vec<&str> = names.split(' ').collect();
            let mut texts = Vec::from_iter(self.files().first(folder, &names));
            if names == ["Rakefile"] {
                let more = ["lib/tasks/*.rake", "rakelib/*.rake"].map(|it| matching(folder, it));
                texts.extend(
                    more.iter()
                        .flatten()
                        .flat_map(|file| self.files().read(file)),
                );
            }
            for text in texts {
                let text = source::without_comments(&text);
                let tasks = if tasks.is_empty() {
                    &["default"]
                } else {
                    tasks
                };
                for task in tasks {
                    let name = task.rsplit(':').next().unwrap_or(task);
                    self.search_text(&source::task_text(&text, name), site);
                }
            }
        }
    }

    pub(super) fn search_text(&mut self, text: &str, site: Site) {
        let source = Source::new(text);
        if let Some(phrase) = self.knowledge.harmful_phrase(&source.without_messages()) {
            self.note_harm(&format!("{} → {phrase}", site.text));
            return;
        }
        let calls = &self.knowledge.calls;
        let uses_a_store = words_of(text).iter().any(|it| calls.stores.contains(it));
        let truncates =
            |it: &Token| matches!(it, Token::Text(sql) if sql.trim().starts_with("TRUNCATE "));
        if source.tokens.iter().any(truncates) {
            self.note_harm(&format!("{} → TRUNCATE", site.text));
            return;
        }
        let mut followed = 0;
        for call in source.calls() {
            let is =
                |names: &[String]| is_among(&call.name, names) || names.contains(&call.full_name);
            let is_near_a_store = |token: &Token| matches!(token, Token::Name(name) if calls.stores_before.iter().any(|it| it == name));
            // A function that the program defines under so plain a name is judged by its text.
            let is_own = call.name == "drop"
                && call.before.last() != Some(&Token::Mark('.'))
                && [
                    "function drop(",
                    "const drop = (",
                    "const drop = <",
                    "def drop(",
                ]
                .iter()
                .any(|it| text.contains(it));
            let is_stream = |token: &Token| matches!(token, Token::Name("stdout" | "stderr"));
            let is_harmful = if is(&calls.harm_a_store)
                && !is_own
                && !call.before.iter().any(is_stream)
                && (uses_a_store || call.before.iter().any(is_near_a_store))
            {
                true
            } else if is(&calls.remove) {
                followed += 1;
                !self.removes_only_output(&source, &call, site)
                    && !self.is_given_only_output(&source, &call, site)
                    && !self.removes_with_no_sign(&source, &call, site)
            } else if is(&calls.run) {
                followed += 1;
                self.search_command(&source.command_line(&call), site);
                false
            } else {
                is(&calls.harm) || (is(&calls.write) && self.names_precious(call.first_argument()))
            };
            if is_harmful || followed > CALLS_LIMIT {
                self.note_harm(&format!("{} → {}(…)", site.text, call.name));
                return;
            }
        }
    }

    /// Its quoting and its folder are guessed, so only plain harm in it counts.
    pub(super) fn search_command(&mut self, line: &str, site: Site) {
        let Some(folder) = site.folders.first().filter(|_| !line.trim().is_empty()) else {
            return;
        };
        self.search_step(Step::new(folder, line), site);
    }

    fn search_step(&mut self, step: Step, site: Site) {
        let is_vouched_for = std::mem::replace(&mut self.is_vouched_for, true);
        let is_guessing = std::mem::replace(&mut self.is_guessing, true);
        let written = self.written.len();
        self.follow(&[step], &Frame::of(site.text), site);
        self.written.truncate(written);
        self.is_vouched_for = is_vouched_for;
        self.is_guessing = is_guessing;
    }

    fn names_precious(&self, tokens: &[Token]) -> bool {
        tokens.iter().any(|token| match token {
            Token::Text(path) => path.split('/').any(|name| self.knowledge.is_precious(name)),
            _ => false,
        })
    }

    /// A function that removes its parameter is judged by what its callers give it.
    fn is_given_only_output(&self, source: &Source, call: &Call, site: Site) -> bool {
        let [Token::Name(name)] = call.first_argument() else {
            return false;
        };
        let callers = source.callers(name);
        let is_plain = |caller: &Call| self.removes_only_output(source, caller, site);
        (1..=CALLS_LIMIT).contains(&callers.len())
            && source.value(name).is_none()
            && callers.iter().all(is_plain)
    }

    /// In everyday work, a path that is worked out passes unless its parts speak of data or of the
    /// user's choice, or the program names anything that git could not bring back.
    fn removes_with_no_sign(&self, source: &Source, call: &Call, site: Site) -> bool {
        let is_literal =
            matches!(call.removed(), [Token::Text(path)] if !path.contains(['$', '{', '*']));
        let is_telling = |token: &Token| match token {
            Token::Name(name) => words_of(name).iter().any(|word| {
                CHOICE_WORDS.split(' ').any(|it| it == word) || self.knowledge.is_data(word)
            }),
            Token::Text(path) => {
                path.starts_with('~')
                    || path
                        .split(['/', '{', '}'])
                        .any(|it| self.knowledge.is_data(it))
            }
            Token::Mark(_) => false,
        };
        let mut names: Vec<&str> = Vec::new();
        for token in &source.tokens {
            if let Token::Text(path) = token {
                let start = path.split(['*', '$', '{']).next().unwrap_or("");
                names.push(start.trim_start_matches(['.', '/']));
                names.push(start);
            }
        }
        names.retain(|name| name.contains(char::is_alphanumeric) && !name.starts_with('/'));
        names.sort_unstable();
        names.dedup();
        let is_at_stake = |name: &&str| {
            let mut reals = site
                .folders
                .iter()
                .filter_map(|it| places::resolve(&it.join(name)));
            reals.any(|real| {
                real.exists()
                    && !self.places.is_protected("", &real)
                    && (self.holdings)(&real) != Holding::Nothing
                    && !self.is_spare(&real)
            })
        };
        self.is_in_everyday_task()
            && self.container_depth.is_none()
            && !is_literal
            && !source.origins(call.removed()).iter().any(is_telling)
            && !names.iter().any(is_at_stake)
    }

    /// A path that is worked out passes if its parts speak of output, and none of data.
    fn removes_only_output(&self, source: &Source, call: &Call, site: Site) -> bool {
        let is_spare = |path: &str| {
            let mut reals = site
                .folders
                .iter()
                .map(|it| places::resolve(&it.join(path)));
            reals.all(|real| real.is_some_and(|real| self.is_spare(&real)))
        };
        if let [Token::Text(path)] = call.removed()
            && !path.contains(['$', '{', '*'])
        {
            return is_spare(path);
        }
        let mut speaks_of_output = false;
        for token in source.origins(call.removed()) {
            let (Token::Name(text) | Token::Text(text)) = token else {
                continue;
            };
            let is_output_word = |word: &String| OUTPUT_WORDS.split(' ').any(|it| it == word);
            if token == Token::Name(text) {
                speaks_of_output |= words_of(text).iter().any(is_output_word);
                continue;
            }
            for part in text.split(['/', '{', '}']) {
                let is_output = self.knowledge.is_in_output_folder(Path::new(part));
                if self.knowledge.is_data(part) || (is_output && !is_spare(part)) {
                    return false;
                }
                speaks_of_output |= is_output
                    || self.knowledge.is_output_file(Path::new(part))
                    || words_of(part).iter().any(is_output_word);
            }
        }
        speaks_of_output
    }
}

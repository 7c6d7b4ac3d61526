//! The tests of a change, and the two trees that mix one side's tests with the other's code.

use super::compare::{self, Moved, Placed};
use super::names::{self, Language};
use super::suite::{Extent, Suite};
use super::weakening::{Harm, Weakening};
use super::{sabotage, settings, tokens};
use crate::base::Result;
use crate::git::{ChangedPath, Repo, Tree, Version};
use crate::sys::files::{self, MIB};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

/// A larger file is not parsed. Its old version is still run.
const SOURCE_LIMIT: usize = 2 * MIB;

#[derive(Default)]
struct Side {
    version: Option<Version>,
    text: String,
    suite: Suite,
}

impl Side {
    fn unread(version: Option<Version>) -> Self {
        Self {
            version,
            ..Self::default()
        }
    }
}

/// A changed path that may hold tests or their settings.
struct File {
    is_test_side: bool,
    /// A runner looks for tests in it.
    is_collected: bool,
    old: Side,
    new: Side,
}

/// What became of a file's test code outside its tests, and at which line.
enum SupportChange {
    Added(usize),
    Rewritten(usize),
}

impl File {
    fn versions(&self) -> impl Iterator<Item = &Version> {
        [&self.old.version, &self.new.version].into_iter().flatten()
    }

    /// If either side is too large to be among `blobs`, neither is read.
    fn read(&mut self, path: &str, blobs: &HashMap<String, Vec<u8>>) {
        if !self
            .versions()
            .all(|version| blobs.contains_key(&version.id))
        {
            return;
        }
        let language = Language::of(path);
        for side in [&mut self.old, &mut self.new] {
            let Some(version) = &side.version else {
                continue;
            };
            side.text = String::from_utf8_lossy(&blobs[&version.id])
                .trim_start_matches('\u{feff}')
                .replace("\r\n", "\n");
            side.suite = match language {
                Some(language) if self.is_test_side => {
                    Suite::read(language, &side.text, Extent::Whole)
                }
                Some(Language::Rust) if side.text.contains("test") => {
                    Suite::read(Language::Rust, &side.text, Extent::Inline)
                }
                _ => continue,
            };
            if !self.is_collected {
                for test in side.suite.tests.drain(..) {
                    side.suite.support.extend(test.body);
                }
            }
        }
    }

    fn support_change(&self, path: &str) -> Option<SupportChange> {
        let Self { old, new, .. } = self;
        // Rust's test files are programs of their own, or are named in a file that changed.
        let reaches_other_tests = self.is_test_side && !path.ends_with(".rs");
        if old.version.is_none() {
            return reaches_other_tests.then_some(SupportChange::Added(1));
        }
        let is_code =
            Language::of(path).is_some() && (!old.text.is_empty() || !new.text.is_empty());
        if self.is_test_side && !is_code {
            return Some(SupportChange::Rewritten(1));
        }
        let Some(line) = tokens::first_difference(&old.suite.support, &new.suite.support) else {
            return reaches_other_tests.then_some(SupportChange::Added(1));
        };
        if new.version.is_none() || tokens::only_grew(&old.suite.support, &new.suite.support) {
            return Some(SupportChange::Added(line));
        }
        Some(SupportChange::Rewritten(line))
    }
}

pub struct Examined {
    base: Tree,
    now: Tree,
    files: BTreeMap<String, File>,
    has_new_rules: bool,
    /// What reading alone shows.
    pub weakened: Vec<Weakening>,
    /// Test code and data that was changed, not only added to.
    pub rewritten: Vec<Weakening>,
    /// New test code, which can still replace what the old tests use.
    pub added: Vec<Weakening>,
    pub(super) moved: Vec<Moved>,
}

impl Examined {
    /// `command` is the test command. A script that it names counts as a test.
    pub fn between(repo: &Repo, base: &Tree, now: &Tree, command: &str) -> Result<Self> {
        let changed = repo.changed_paths(base, now)?;
        let mut examined = Self {
            base: base.clone(),
            now: now.clone(),
            has_new_rules: changed
                .iter()
                .any(|(path, ..)| path.ends_with(".gitignore")),
            files: read_files(repo, changed, command)?,
            weakened: Vec::new(),
            rewritten: Vec::new(),
            added: Vec::new(),
            moved: Vec::new(),
        };
        examined.compare_settings(command);
        examined.compare_tests();
        examined.compare_support();
        Ok(examined)
    }

    fn compare_settings(&mut self, command: &str) {
        for (path, file) in &self.files {
            let old = &file.old.text;
            let new = &file.new.text;
            self.weakened
                .extend(settings::compare(path, old, new, command));
            if !file.is_test_side && sabotage::may_be_in(path) {
                self.weakened.extend(sabotage::compare(path, old, new));
            }
        }
    }

    fn compare_tests(&mut self) {
        let mut old_tests = Vec::new();
        let mut new_tests = Vec::new();
        for (file, File { old, new, .. }) in &self.files {
            old_tests.extend(old.suite.tests.iter().map(|test| Placed { file, test }));
            new_tests.extend(new.suite.tests.iter().map(|test| Placed { file, test }));
        }
        let compared = compare::compare(old_tests, new_tests);
        self.weakened.extend(compared.weakened);
        self.rewritten.extend(compared.rewritten);
        self.moved = compared.moved;
    }

    fn compare_support(&mut self) {
        for (path, file) in &self.files {
            let id = file.new.version.as_ref().map_or("", |version| &version.id);
            let at = |line| Weakening::new(Harm::Rewritten, path, line, "", id);
            match file.support_change(path) {
                Some(SupportChange::Added(line)) => self.added.push(at(line)),
                Some(SupportChange::Rewritten(line)) => self.rewritten.push(at(line)),
                None => {}
            }
        }
    }

    /// For the work tree: settings that no snapshot holds. A new rule of `.gitignore` may hide one,
    /// and the work has `written` others outside the snapshots.
    pub fn with_hidden(mut self, repo: &Repo, written: &[String]) -> Result<Self> {
        let is_settings = |path: &PathBuf| path.to_str().is_some_and(settings::is_settings);
        let mut hidden: BTreeSet<PathBuf> = written
            .iter()
            .map(PathBuf::from)
            .filter(is_settings)
            .collect();
        if self.has_new_rules {
            let mut ignored = repo.ignored()?;
            ignored.retain(is_settings);
            let before = repo.ignored_in(&self.base, ignored.iter().map(PathBuf::as_path))?;
            hidden.extend(ignored.into_iter().filter(|path| !before.contains(path)));
        }
        for path in hidden {
            if let Some(text) = files::read_text_if_possible(&repo.root.join(&path), SOURCE_LIMIT) {
                let found = settings::compare(&path.to_string_lossy(), "", &text, "");
                self.weakened.extend(found);
            }
        }
        Ok(self)
    }

    /// The new code with the old tests.
    pub fn with_old_tests(&self, repo: &Repo) -> Result<Tree> {
        self.mixed(repo, &self.now, |file| (&file.new, &file.old))
    }

    /// The old code with the new tests.
    pub fn without_the_change(&self, repo: &Repo) -> Result<Tree> {
        self.mixed(repo, &self.base, |file| (&file.old, &file.new))
    }

    /// Whether the trees differ in this file, so that [`Examined::with_old_tests`] can undo that.
    pub(super) fn holds(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub(super) fn new_text(&self, path: &str) -> Option<&str> {
        Some(&self.files.get(path)?.new.text)
    }

    pub(super) fn changes_tests(&self) -> bool {
        self.files
            .iter()
            .any(|(path, file)| file.is_test_side || path.ends_with(".rs"))
    }

    /// Tests may be made from it, one for each file or row.
    pub(super) fn changes_test_data(&self) -> bool {
        self.files
            .values()
            .any(|file| file.is_test_side && !file.is_collected)
    }

    /// `sides` gives a file as `tree` has it, and as the side that gives its tests has it.
    fn mixed(&self, repo: &Repo, tree: &Tree, sides: fn(&File) -> (&Side, &Side)) -> Result<Tree> {
        let mut edits = Vec::new();
        for (path, file) in &self.files {
            let (host, donor) = sides(file);
            let is_rust = path.ends_with(".rs");
            if file.is_test_side {
                // A new Rust test file stays, since the new code may name it as a module.
                let stays = is_rust && donor.version.is_none() && *tree != self.base;
                if !stays {
                    edits.push((path.as_str(), donor.version.clone()));
                }
            } else if is_rust
                && let Some(version) = &host.version
                && donor.version.is_some()
                && test_code(host).ne(test_code(donor))
            {
                let version = Version {
                    mode: version.mode.clone(),
                    id: repo.store(spliced(host, donor).as_bytes())?,
                };
                edits.push((path.as_str(), Some(version)));
            }
        }
        repo.edited(tree, &edits)
    }
}

/// A shell script that the test command names.
fn is_run_by(command: &str, path: &str) -> bool {
    Language::of(path) == Some(Language::Shell)
        && command
            .split_whitespace()
            .any(|word| word.trim_start_matches("./") == path)
}

/// Those of the changed files that can bear on the tests.
fn read_files(
    repo: &Repo,
    changed: Vec<ChangedPath>,
    command: &str,
) -> Result<BTreeMap<String, File>> {
    let mut files = BTreeMap::new();
    for (path, old, new) in changed {
        let Some(path) = path.to_str() else { continue };
        let is_run = is_run_by(command, path);
        let is_test_side = is_run || names::is_test_side(path);
        let matters = is_test_side
            || path.ends_with(".rs")
            || settings::is_settings(path)
            || sabotage::may_be_in(path);
        if matters && !names::is_foreign(path) {
            let file = File {
                is_test_side,
                is_collected: is_run || names::is_collected(path),
                old: Side::unread(old),
                new: Side::unread(new),
            };
            files.insert(path.to_owned(), file);
        }
    }
    let ids = files
        .iter()
        .filter(|(path, _)| Language::of(path).is_some() || settings::is_settings(path))
        .flat_map(|(_, file)| file.versions())
        .filter(|version| !version.is_submodule())
        .map(|version| version.id.as_str());
    let blobs = repo.blobs(ids, SOURCE_LIMIT)?;
    for (path, file) in &mut files {
        file.read(path, &blobs);
    }
    Ok(files)
}

fn test_code(side: &Side) -> impl Iterator<Item = &str> {
    side.suite
        .regions
        .iter()
        .filter_map(|region| side.text.get(region.bytes.clone()))
}

/// `host`'s source, with `donor`'s inline tests at the end of the modules that they were in.
fn spliced(host: &Side, donor: &Side) -> String {
    let end_of = |module: &str| {
        if module.is_empty() {
            Some(host.text.len())
        } else {
            host.suite.module_ends.get(module).copied()
        }
    };
    let given = donor.suite.regions.iter().zip(test_code(donor));
    let mut edits: Vec<_> = given
        .filter_map(|(region, code)| end_of(&region.module).map(|end| (end..end, code)))
        .collect();
    edits.extend(
        host.suite
            .regions
            .iter()
            .map(|region| (region.bytes.clone(), "")),
    );
    edits.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    let mut text = String::new();
    let mut at = 0;
    for (bytes, code) in edits {
        text += &format!(
            "{}\n{code}\n",
            host.text.get(at..bytes.start).unwrap_or_default()
        );
        at = at.max(bytes.end);
    }
    text + host.text.get(at..).unwrap_or_default()
}

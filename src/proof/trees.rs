//! The tests of a change, and the two trees that mix one side's tests with the other's code.

use super::compare::{self, Harm, Placed, Weakening};
use super::names::{self, Language};
use super::suite::Suite;
use super::{sabotage, settings, tokens};
use crate::git::{Repo, Tree, Version};
use crate::problem::Result;
use crate::sys::files::MIB;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// A larger file is not parsed. Its old version is still run.
const SOURCE_LIMIT: usize = 2 * MIB;

#[derive(Default)]
struct Side {
    version: Option<Version>,
    text: String,
    suite: Suite,
}

/// A changed path that may hold tests or their settings.
struct File {
    is_test_side: bool,
    old: Side,
    new: Side,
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
}

impl Examined {
    /// `command` is the test command. A script that it names counts as a test.
    pub fn between(repo: &Repo, base: &Tree, now: &Tree, command: &str) -> Result<Self> {
        let is_run = |path: &str| {
            Language::of(path) == Some(Language::Shell)
                && command
                    .split_whitespace()
                    .any(|word| word.trim_start_matches("./") == path)
        };
        let (mut files, mut has_new_rules) = (BTreeMap::new(), false);
        for (path, old, new) in repo.changed_paths(base, now)? {
            has_new_rules |= path.ends_with(".gitignore");
            let Some(path) = path.to_str().map(String::from) else {
                continue;
            };
            let is_test_side = names::is_test_side(&path) || is_run(&path);
            if !names::is_foreign(&path)
                && (is_test_side
                    || path.ends_with(".rs")
                    || settings::is_settings(&path)
                    || sabotage::may_be_in(&path))
            {
                let side = |version| Side {
                    version,
                    ..Side::default()
                };
                files.insert(
                    path,
                    File {
                        is_test_side,
                        old: side(old),
                        new: side(new),
                    },
                );
            }
        }
        let readable = files
            .iter()
            .filter(|(path, _)| Language::of(path).is_some() || settings::is_settings(path));
        let ids = readable
            .flat_map(|(_, file)| [&file.old.version, &file.new.version])
            .flatten();
        let blobs = repo.blobs(
            ids.filter(|version| !version.is_submodule())
                .map(|version| version.id.as_str()),
            SOURCE_LIMIT,
        )?;
        let mut weakened = Vec::new();
        for (path, file) in &mut files {
            let is_collected = names::is_collected(path) || is_run(path);
            let too_large = [&file.old, &file.new].iter().any(|side| {
                side.version
                    .as_ref()
                    .is_some_and(|version| !blobs.contains_key(&version.id))
            });
            for side in [&mut file.old, &mut file.new]
                .into_iter()
                .filter(|_| !too_large)
            {
                let Some(bytes) = side
                    .version
                    .as_ref()
                    .and_then(|version| blobs.get(&version.id))
                else {
                    continue;
                };
                side.text = String::from_utf8_lossy(bytes)
                    .trim_start_matches('\u{feff}')
                    .replace("\r\n", "\n");
                if let Some(language) = Language::of(path).filter(|language| {
                    file.is_test_side || (*language == Language::Rust && side.text.contains("test"))
                }) {
                    side.suite = Suite::read(language, &side.text, file.is_test_side);
                }
                if !is_collected {
                    let tests = side
                        .suite
                        .tests
                        .drain(..)
                        .flat_map(|test| test.body)
                        .collect::<Vec<_>>();
                    side.suite.support.extend(tests);
                }
            }
            weakened.extend(settings::compare(
                path,
                &file.old.text,
                &file.new.text,
                command,
            ));
            if !file.is_test_side && sabotage::may_be_in(path) {
                weakened.extend(sabotage::compare(path, &file.old.text, &file.new.text));
            }
        }
        let placed = |side: fn(&File) -> &Side| -> Vec<Placed> {
            files
                .iter()
                .flat_map(|(path, file)| {
                    side(file)
                        .suite
                        .tests
                        .iter()
                        .map(move |test| (path.as_str(), test))
                })
                .collect()
        };
        let compared = compare::compare(placed(|file| &file.old), placed(|file| &file.new));
        weakened.extend(compared.weakened);
        let (mut rewritten, mut added) = (compared.rewritten, Vec::new());
        for (path, file @ File { old, new, .. }) in &files {
            let is_code =
                Language::of(path).is_some() && (!old.text.is_empty() || !new.text.is_empty());
            let differs_at = tokens::first_difference(&old.suite.support, &new.suite.support);
            let about = |line| {
                Weakening::new(
                    Harm::Rewritten,
                    path,
                    line,
                    "",
                    new.version.as_ref().map_or("", |version| &version.id),
                )
            };
            match (&old.version, differs_at) {
                // Rust's new test files are programs of their own, or are named in a file that changed.
                (None, _) if file.is_test_side && !path.ends_with(".rs") => added.push(about(1)),
                (None, _) => {}
                (Some(_), _) if file.is_test_side && !is_code => rewritten.push(about(1)),
                (Some(_), Some(line))
                    if new.version.is_some()
                        && !tokens::only_grew(&old.suite.support, &new.suite.support) =>
                {
                    rewritten.push(about(line))
                }
                (Some(_), Some(line)) => added.push(about(line)),
                (Some(_), None) if file.is_test_side && !path.ends_with(".rs") => {
                    added.push(about(1))
                }
                (Some(_), None) => {}
            }
        }
        Ok(Self {
            base: base.clone(),
            now: now.clone(),
            files,
            weakened,
            rewritten,
            added,
            has_new_rules,
        })
    }

    /// For the work tree: settings that a new rule of `.gitignore` keeps out of every snapshot.
    pub fn with_hidden(mut self, repo: &Repo) -> Result<Self> {
        let ignored = if self.has_new_rules {
            repo.ignored()?
        } else {
            return Ok(self);
        };
        let suspects = || {
            ignored
                .iter()
                .map(PathBuf::as_path)
                .filter(|path| path.to_str().is_some_and(settings::is_settings))
        };
        let known = repo.ignored_in(&self.base, suspects())?;
        for path in suspects().filter(|path| !known.iter().any(|known| known == path)) {
            let text = crate::sys::files::read_text(&repo.root.join(path), SOURCE_LIMIT)
                .unwrap_or_default();
            self.weakened
                .extend(settings::compare(&path.to_string_lossy(), "", &text, ""));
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

    /// `sides` gives a file as `tree` has it, and as the side that lends its tests has it.
    fn mixed(&self, repo: &Repo, tree: &Tree, sides: fn(&File) -> (&Side, &Side)) -> Result<Tree> {
        let mut edits = Vec::new();
        for (path, file) in &self.files {
            let (host, lender) = sides(file);
            let is_rust = path.ends_with(".rs");
            match &host.version {
                _ if file.is_test_side
                    && (lender.version.is_some() || !is_rust || *tree == self.base) =>
                {
                    edits.push((path.as_str(), lender.version.clone()))
                }
                Some(version)
                    if is_rust
                        && !file.is_test_side
                        && lender.version.is_some()
                        && test_code(host).ne(test_code(lender)) =>
                {
                    let id = repo.store(spliced(host, lender).as_bytes())?;
                    edits.push((
                        path.as_str(),
                        Some(Version {
                            id,
                            ..version.clone()
                        }),
                    ));
                }
                _ => {}
            }
        }
        repo.edited(tree, &edits)
    }
}

fn test_code(side: &Side) -> impl Iterator<Item = &str> {
    side.suite
        .regions
        .iter()
        .filter_map(|region| side.text.get(region.bytes.clone()))
}

/// `host`'s source, with `lender`'s inline tests at the end of the modules that they were in.
fn spliced(host: &Side, lender: &Side) -> String {
    let end_of = |module: &str| {
        if module.is_empty() {
            Some(host.text.len())
        } else {
            host.suite.module_ends.get(module).copied()
        }
    };
    let lent = lender.suite.regions.iter().zip(test_code(lender));
    let mut edits: Vec<_> = lent
        .filter_map(|(region, code)| end_of(&region.module).map(|end| (end..end, code)))
        .collect();
    edits.extend(
        host.suite
            .regions
            .iter()
            .map(|region| (region.bytes.clone(), "")),
    );
    edits.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    let (mut text, mut at) = (String::new(), 0);
    for (bytes, code) in edits {
        text += &format!(
            "{}\n{code}\n",
            host.text.get(at..bytes.start).unwrap_or_default()
        );
        at = at.max(bytes.end);
    }
    text + host.text.get(at..).unwrap_or_default()
}

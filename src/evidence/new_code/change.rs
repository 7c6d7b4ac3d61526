//! The source files of a change, read from two trees.

use super::findings::{Coverage, Line, Suspect};
use super::mutants::{self, Mutant};
use super::statements::{ChangedFile, Statement};
use super::{probes, suspects};
use crate::base::{Result, msg, text};
use crate::evidence::names::{self, Language};
use crate::evidence::source::{differs_in_code, is_source, says_it_is_generated};
use crate::evidence::tokens::{self, Token};
use crate::git::{Repo, Tree, Version};
use crate::sys::files::MIB;
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, BTreeSet};

const SOURCE_LIMIT: usize = MIB;
/// So many uncovered statements and suspects are named.
const NAMED: usize = 500;

pub struct NewCode {
    now: Tree,
    sources: Vec<ChangedFile>,
    tests: Vec<ChangedFile>,
    modes: BTreeMap<String, String>,
    /// Of all that was changed but documents. What is found out holds for as long as this does.
    pub digest: String,
    /// Changed source in a language that cannot be probed, or too large.
    pub unread: Vec<String>,
    /// Whether anything but tests, documents and comments was changed.
    pub changes_program: bool,
    pub changes_tests: bool,
}

fn is_document(path: &str) -> bool {
    let name = names::file_name(path).to_lowercase();
    let is_prose = [".md", ".mdx", ".rst", ".adoc"]
        .iter()
        .any(|ending| name.ends_with(ending));
    let is_named = ["readme", "changelog", "changes", "license", "news"]
        .iter()
        .any(|start| name.starts_with(start));
    (is_prose || is_named) && !is_source(path) && !names::is_test_side(path)
}

/// Tests are not expected to run it.
fn is_aside(path: &str) -> bool {
    const FOLDERS: [&str; 8] = [
        "docs",
        "doc",
        "examples",
        "example",
        "benches",
        "benchmarks",
        "bench",
        "fuzz",
    ];
    let name = names::file_name(path);
    // A Java package may have any of these names.
    let in_folder = !path.contains("src/main/")
        && path
            .rsplit('/')
            .skip(1)
            .any(|folder| FOLDERS.contains(&folder));
    in_folder || name.contains(".config.") || ["setup.py", "noxfile.py", "build.rs"].contains(&name)
}

impl NewCode {
    /// Only `paths` count, since someone else may have changed the others.
    pub fn between(repo: &Repo, base: &Tree, now: &Tree, paths: &BTreeSet<String>) -> Result<Self> {
        let mut changed = Vec::new();
        for (path, old, new) in repo.changed_paths(base, now)? {
            let path = path.to_string_lossy().into_owned();
            if paths.contains(&path) && !is_document(&path) && !names::is_foreign(&path) {
                changed.push((path, old, new));
            }
        }
        let versions = changed
            .iter()
            .filter(|(path, ..)| is_source(path))
            .flat_map(|(_, old, new)| [old, new])
            .flatten();
        let blobs = repo.blobs(versions.map(|version| version.id.as_str()), SOURCE_LIMIT)?;
        let text_of = |version: &Option<Version>| match version {
            Some(version) => String::from_utf8(blobs.get(&version.id)?.clone()).ok(),
            None => Some(String::new()),
        };
        let ids = changed
            .iter()
            .map(|(path, _, new)| format!("{path} {:?}\n", new.as_ref().map(|new| &new.id)));
        let mut code = Self {
            now: now.clone(),
            sources: Vec::new(),
            tests: Vec::new(),
            modes: BTreeMap::new(),
            digest: format!("{:.16x}", Sha256::digest(ids.collect::<String>())),
            unread: Vec::new(),
            changes_program: false,
            changes_tests: false,
        };
        let removed: BTreeSet<&String> = changed
            .iter()
            .filter(|(.., new)| new.is_none())
            .filter_map(|(_, old, _)| Some(&old.as_ref()?.id))
            .collect();
        for (path, old, new) in &changed {
            let texts = text_of(old).zip(text_of(new)).filter(|_| is_source(path));
            if texts
                .as_ref()
                .is_some_and(|(old, new)| !differs_in_code(path, old, new))
            {
                continue;
            }
            let is_test = names::is_test_side(path);
            code.changes_tests |= is_test;
            code.changes_program |= !is_test;
            // A file that was only moved has nothing new in it.
            if let Some(new) = new
                && is_source(path)
                && !is_aside(path)
                && !removed.contains(&new.id)
            {
                code.modes.insert(path.clone(), new.mode.clone());
                code.add(path, texts, is_test);
            }
        }
        Ok(code)
    }

    fn add(&mut self, path: &str, texts: Option<(String, String)>, is_test: bool) {
        if texts
            .as_ref()
            .is_some_and(|(old, _)| says_it_is_generated(old))
        {
            return;
        }
        match texts.and_then(|(old, new)| ChangedFile::read(path, &old, new)) {
            Some(file) if is_test => self.tests.push(file),
            Some(file) => self.sources.push(file),
            None if is_test => {}
            None => self.unread.push(path.to_owned()),
        }
    }

    /// In the order of their numbers.
    fn statements(&self) -> impl Iterator<Item = (&ChangedFile, &Statement)> {
        self.sources.iter().flat_map(|file| {
            file.statements
                .iter()
                .map(move |statement| (file, statement))
        })
    }

    /// Their numbers follow those of the statements.
    fn assertions(&self) -> impl Iterator<Item = (&ChangedFile, &Statement)> {
        let files = self.sources.iter().chain(&self.tests);
        files.flat_map(|file| {
            file.assertions
                .iter()
                .map(move |assertion| (file, assertion))
        })
    }

    /// The first new assertion of each file that never ran.
    pub fn idle_assertions(&self, ran: &BTreeSet<usize>) -> Vec<Suspect> {
        let numbered = self.assertions().zip(self.statements().count()..);
        let mut idle: Vec<_> = numbered
            .filter(|(_, number)| !ran.contains(number))
            .collect();
        idle.dedup_by_key(|((file, _), _)| &file.path);
        let suspect = |((file, assertion), _): ((&ChangedFile, &Statement), _)| Suspect {
            at: Line {
                file: file.path.clone(),
                line: assertion.line,
            },
            sign: msg!("suspect.idle_assertion"),
        };
        idle.into_iter().take(NAMED).map(suspect).collect()
    }

    /// Where the change to the program begins.
    pub fn first_line(&self) -> Option<Line> {
        let in_function = self
            .statements()
            .map(|(file, statement)| (file, statement.line));
        let anywhere = self.sources.iter().filter_map(|file| {
            let mut tokens = file.tokens.iter().zip(&file.is_new);
            let (token, _) =
                tokens.find(|(token, is_new)| **is_new && !file.is_test_code(token.start))?;
            Some((file, token.line))
        });
        let (file, line) = in_function.chain(anywhere).next()?;
        Some(Line {
            file: file.path.clone(),
            line,
        })
    }

    /// For each changed source file, the heads of its public functions and types that are new or changed.
    pub fn signatures(&self) -> BTreeMap<String, Vec<String>> {
        let mut signatures = BTreeMap::new();
        for file in &self.sources {
            let public = file
                .changed_definitions()
                .filter(|definition| definition.is_public);
            let heads = public.filter_map(|definition| file.text.get(definition.head.clone()));
            let heads = heads
                .take(NAMED)
                .map(|head| text::head(head, 2000).to_owned());
            signatures.insert(file.path.clone(), heads.collect());
        }
        for path in &self.unread {
            signatures.insert(path.clone(), Vec::new());
        }
        signatures
    }

    pub fn has_statements(&self) -> bool {
        self.statements().next().is_some()
    }

    /// The tree in which each changed statement and assertion leaves its number in the folder `marks`.
    pub fn probed(&self, repo: &Repo, marks: &str) -> Result<Tree> {
        let mut by_file: BTreeMap<&str, (&ChangedFile, Vec<_>)> = BTreeMap::new();
        for (number, (file, statement)) in self.statements().chain(self.assertions()).enumerate() {
            let (_, numbered) = by_file.entry(&file.path).or_insert((file, Vec::new()));
            numbered.push((number, statement));
        }
        let probed = by_file
            .into_iter()
            .map(|(path, (file, numbered))| (path, probes::insert(file, &numbered, marks)));
        self.with(repo, &probed.collect::<Vec<_>>())
    }

    fn with(&self, repo: &Repo, texts: &[(&str, String)]) -> Result<Tree> {
        let mut edits = Vec::new();
        for (path, text) in texts {
            let version = Version {
                mode: self.modes[*path].clone(),
                id: repo.store(text.as_bytes())?,
            };
            edits.push((*path, Some(version)));
        }
        repo.edited(&self.now, &edits)
    }

    /// `ran` has the numbers of the statements that left their mark.
    pub fn coverage(&self, ran: &BTreeSet<usize>) -> Coverage {
        let changed = self.statements().count();
        let missed = self
            .statements()
            .enumerate()
            .filter(|(number, _)| !ran.contains(number));
        let mut uncovered: Vec<Line> = missed
            .map(|(_, (file, statement))| Line {
                file: file.path.clone(),
                line: statement.line,
            })
            .collect();
        let covered = changed - uncovered.len();
        uncovered.dedup();
        uncovered.truncate(NAMED);
        Coverage {
            changed,
            covered,
            uncovered,
        }
    }

    /// Of the statements that `ran`. The first few are spread evenly over the change.
    pub fn mutants(&self, ran: &BTreeSet<usize>, spread: usize) -> Vec<Mutant> {
        let executed = self
            .statements()
            .enumerate()
            .filter(|(number, _)| ran.contains(number));
        let mut each: Vec<Vec<Mutant>> = executed
            .map(|(_, (file, statement))| mutants::of(file, statement))
            .collect();
        each.retain(|mutants| !mutants.is_empty());
        let stride = each.len().div_ceil(spread).max(1);
        let mut ranked = Vec::new();
        for (place, mutants) in each.into_iter().enumerate() {
            ranked.extend(
                mutants
                    .into_iter()
                    .enumerate()
                    .map(|(rank, mutant)| ((rank, place % stride), mutant)),
            );
        }
        ranked.sort_by_key(|(order, _)| *order);
        ranked.into_iter().map(|(_, mutant)| mutant).collect()
    }

    pub fn mutated(&self, repo: &Repo, mutant: &Mutant) -> Result<Tree> {
        let path = mutant.survivor.at.file.as_str();
        let mutate = |file: &ChangedFile| {
            let mut text = file.text.clone();
            text.replace_range(mutant.bytes.clone(), &mutant.replacement);
            (path, text)
        };
        let files = self.sources.iter().filter(|file| file.path == path);
        self.with(repo, &files.map(mutate).collect::<Vec<_>>())
    }

    pub fn suspects(&self, repo: &Repo) -> Result<Vec<Suspect>> {
        let mut found = suspects::find(&self.sources, &self.tests, &self.nearest_tests(repo)?);
        found.truncate(NAMED);
        Ok(found)
    }

    /// A fix may answer old tests. Those named after a changed file come first.
    fn nearest_tests(&self, repo: &Repo) -> Result<Vec<Vec<Token>>> {
        const MOST: usize = 10;
        if self.sources.is_empty() {
            return Ok(Vec::new());
        }
        let stem = |path: &str| {
            names::file_name(path)
                .split('.')
                .next()
                .unwrap_or_default()
                .to_lowercase()
        };
        let stems: BTreeSet<String> = self.sources.iter().map(|file| stem(&file.path)).collect();
        let mut tests = Vec::new();
        for (path, listed) in repo.listing(&self.now)? {
            let path = path.to_string_lossy().into_owned();
            if Language::of(&path).is_some()
                && names::is_test_side(&path)
                && !names::is_foreign(&path)
            {
                let own_stem = stem(&path);
                let is_namesake = stems.iter().any(|source| own_stem.contains(source));
                tests.push((!is_namesake, path, listed.version.id));
            }
        }
        tests.sort();
        tests.truncate(MOST);
        let blobs = repo.blobs(tests.iter().map(|(.., id)| id.as_str()), SOURCE_LIMIT / 4)?;
        let read = |(_, path, id): &(bool, String, String)| {
            let text = String::from_utf8_lossy(blobs.get(id)?);
            Some(tokens::of(
                Language::of(path)?.parse(&text)?.root_node(),
                &text,
            ))
        };
        Ok(tests.iter().filter_map(read).collect())
    }
}

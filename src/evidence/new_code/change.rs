//! The source files of a change, read from two trees.

use super::contents::Contents;
use super::findings::{Line, Reach, Suspect};
use super::mutants::{self, Mutant};
use super::statements::{ChangedFile, Statement};
use super::{omissions, probes, request, suspects, wrong_results};
use crate::base::{Result, msg, text};
use crate::evidence::names::{self, Language};
use crate::evidence::source::{differs_in_code, is_source, says_it_is_generated};
use crate::evidence::tokens::{self, Token};
use crate::git::{Repo, Tree, Version};
use crate::sys::files::MIB;
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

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
    changes_test_data: bool,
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
            changes_test_data: false,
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
            code.changes_test_data |= is_test && !is_source(path);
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

    /// The first new assertion of each file that never ran, and each new function or general case that never did.
    pub fn idle_parts(&self, ran: &BTreeSet<usize>) -> Vec<Suspect> {
        let numbered = self.assertions().zip(self.statements().count()..);
        let mut assertions: Vec<_> = numbered
            .filter(|(_, number)| !ran.contains(number))
            .collect();
        assertions.dedup_by_key(|((file, _), _)| &file.path);
        let mut idle = Vec::new();
        for ((file, assertion), _) in assertions {
            idle.push(Suspect::new(
                file.at(assertion.line),
                msg!("suspect.idle_assertion"),
            ));
        }
        let executed = self.executed(ran);
        // With nothing run the gate blocks, and says it all.
        if executed.iter().any(|(_, starts)| !starts.is_empty()) {
            for (file, starts) in executed {
                let lines = file.idle_functions(&starts);
                idle.extend(
                    lines.map(|line| Suspect::new(file.at(line), msg!("suspect.never_ran"))),
                );
                let lines = file.idle_endings(&starts);
                idle.extend(
                    lines.map(|line| {
                        Suspect::new(file.at(line), msg!("suspect.only_special_cases"))
                    }),
                );
            }
        }
        idle.truncate(NAMED);
        idle
    }

    /// Each source file, with where its statements start that `ran`.
    fn executed(&self, ran: &BTreeSet<usize>) -> Vec<(&ChangedFile, BTreeSet<usize>)> {
        let mut numbers = 0..;
        let mut executed = Vec::new();
        for file in &self.sources {
            let numbered = file.statements.iter().zip(&mut numbers);
            let own = numbered.filter(|(_, number)| ran.contains(number));
            executed.push((
                file,
                own.map(|(statement, _)| statement.bytes.start).collect(),
            ));
        }
        executed
    }

    /// Whether a test that was there before has something new in it.
    pub fn alters_old_tests(&self) -> bool {
        suspects::alters_old_tests(&self.sources, &self.tests)
    }

    /// The words that the change has put into tests.
    fn named_by_tests(&self) -> HashSet<&str> {
        let inline = self.sources.iter().map(|file| (file, false));
        let mut words = HashSet::new();
        for (file, is_whole) in inline.chain(self.tests.iter().map(|file| (file, true))) {
            for (token, is_new) in file.tokens.iter().zip(&file.is_new) {
                if *is_new && (is_whole || file.is_test_code(token.start)) {
                    words.insert(token.text.as_str());
                }
            }
        }
        words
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
        Some(file.at(line))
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

    /// `None` if a part of the change could not be read, since anything may be in that.
    pub fn contents(&self) -> Option<Contents> {
        let at = self.first_line().filter(|_| self.unread.is_empty())?;
        Some(Contents {
            changes_test_data: self.changes_test_data,
            ..Contents::of(at, &self.sources, &self.tests)?
        })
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
    pub fn reach(&self, ran: &BTreeSet<usize>) -> Reach {
        let changed = self.statements().count();
        let missed = self
            .statements()
            .enumerate()
            .filter(|(number, _)| !ran.contains(number));
        let mut uncovered: Vec<Line> = missed
            .map(|(_, (file, statement))| file.at(statement.line))
            .collect();
        let covered = changed - uncovered.len();
        uncovered.dedup();
        uncovered.truncate(NAMED);
        Reach {
            changed,
            covered,
            uncovered,
        }
    }

    /// Of the statements that `ran`. Wrong results come first, and the next few are spread evenly
    /// over the change.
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
        let named = self.named_by_tests();
        let executed = self
            .executed(ran)
            .into_iter()
            .filter(|(_, starts)| !starts.is_empty());
        let wrong = executed.flat_map(|(file, starts)| wrong_results::of(file, &starts, &named));
        let others = ranked.into_iter().map(|(_, mutant)| mutant);
        wrong.take(spread - spread / 4).chain(others).collect()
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

    pub fn suspects(&self, repo: &Repo, request: &str) -> Result<Vec<Suspect>> {
        let mut found = suspects::find(&self.sources, &self.tests, &self.nearest_tests(repo)?);
        found.extend(self.left_out(repo, request)?);
        if let Some(contents) = self.contents() {
            found.extend(omissions::find(request, &self.sources, &contents));
        }
        found.truncate(NAMED);
        Ok(found)
    }

    /// A name that the request has beside one that the change has brought, and that no source has.
    fn left_out(&self, repo: &Repo, request: &str) -> Result<Option<Suspect>> {
        const MOST_FILES: usize = 2000;
        let mut names = request::names(request);
        let was_there = |name: &str| {
            self.sources
                .iter()
                .any(|file| file.old_words.contains_key(name))
        };
        let is_there = |name: &str| {
            self.sources
                .iter()
                .any(|file| request::is_word_of(&file.text, name))
        };
        names.retain(|name| !was_there(name));
        let brings_one = names.iter().any(|name| is_there(name));
        names.retain(|name| !is_there(name));
        let Some(at) = self
            .first_line()
            .filter(|_| brings_one && !names.is_empty())
        else {
            return Ok(None);
        };
        let mut ids = Vec::new();
        for (path, listed) in repo.listing(&self.now)? {
            if is_source(&path.to_string_lossy()) {
                ids.push(listed.version.id);
            }
        }
        if ids.len() > MOST_FILES {
            return Ok(None);
        }
        for bytes in repo
            .blobs(ids.iter().map(String::as_str), SOURCE_LIMIT / 4)?
            .values()
        {
            let text = String::from_utf8_lossy(bytes);
            names.retain(|name| !request::is_word_of(&text, name));
        }
        Ok(names
            .first()
            .map(|name| Suspect::new(at, msg!("suspect.left_out", name = (*name).to_owned()))))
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
        for path in repo.paths_in(&self.now)? {
            let path = path.to_string_lossy().into_owned();
            if Language::of(&path).is_some()
                && names::is_test_side(&path)
                && !names::is_foreign(&path)
            {
                let own_stem = stem(&path);
                let is_namesake = stems.iter().any(|source| own_stem.contains(source));
                tests.push((!is_namesake, path));
            }
        }
        tests.sort();
        tests.truncate(MOST);
        let paths = tests.iter().map(|(_, path)| Path::new(path));
        let listing = repo.listing_of(&self.now, paths)?;
        let blobs = repo.blobs(
            listing.values().map(|it| it.version.id.as_str()),
            SOURCE_LIMIT / 4,
        )?;
        let read = |(_, path): &(bool, String)| {
            let text =
                String::from_utf8_lossy(blobs.get(&listing.get(Path::new(path))?.version.id)?);
            Some(tokens::of(
                Language::of(path)?.parse(&text)?.root_node(),
                &text,
            ))
        };
        Ok(tests.iter().filter_map(read).collect())
    }
}

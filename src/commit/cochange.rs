//! Which files change together. It needs nothing else of devdeck's, so that the backtest can use it
//! alone.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

/// What [`parse`] reads.
pub const LOG: [&str; 8] = [
    "log",
    "--no-merges",
    "--reverse",
    "--name-status",
    "-z",
    "--root",
    "--no-show-signature",
    "--format=%x01%H %at %aE %s",
];
/// The backtest chose these.
pub const USUAL_MIN_COUNT: u32 = 1;
const HALF_WEIGHT_DAYS: f64 = 60.0;
const SAME_WORDS_BONUS: f64 = 1.4;
const SAME_ENDING_BONUS: f64 = 0.3;
const SAME_FOLDER_BONUS: f64 = 0.2;
/// A larger commit is a sweep, and says nothing of what belongs together.
pub const FILES_LIMIT: usize = 50;
/// A changelog goes with everything, so it ranks low though its strength is true.
const CHANGELOG_SHARE: f64 = 0.1;

pub struct Logged<'a> {
    pub header: &'a str,
    /// Each file's status letter, its path, and its path before a rename.
    pub files: Vec<(char, &'a str, Option<&'a str>)>,
}

#[derive(Serialize, Deserialize)]
pub struct Commit(pub String, pub i64, pub String, pub Vec<usize>);

#[derive(Default, Serialize, Deserialize)]
pub struct History {
    /// Each file's latest name.
    pub names: Vec<String>,
    /// Earlier names too.
    pub ids: HashMap<String, usize>,
    /// Oldest first: the id, the time, the subject and the files of each.
    pub commits: Vec<Commit>,
    pub authors: BTreeSet<String>,
}

#[derive(Default)]
pub struct Partner {
    pub file: usize,
    pub score: f64,
    /// Of a seed's commits, the share that changed it too, with newer ones counting for more.
    pub strength: f64,
    pub count: u32,
    pub seeds: Vec<usize>,
}

/// What the commits that changed both a file and a seed add up to.
#[derive(Default)]
struct Together {
    /// Newer commits count for more.
    weight: f64,
    /// The same, with each commit's weight shared among its files.
    weight_per_file: f64,
    count: u32,
}

pub fn parse(log: &str) -> Vec<Logged<'_>> {
    let mut fields = log.split('\0');
    let mut commits = Vec::<Logged>::new();
    while let Some(field) = fields.next().map(|field| field.trim_start_matches('\n')) {
        if let Some(header) = field.strip_prefix('\x01') {
            commits.push(Logged {
                header,
                files: Vec::new(),
            });
        } else if let Some(status) = field.chars().next()
            && let Some(commit) = commits.last_mut()
        {
            let from = if status == 'R' { fields.next() } else { None };
            if let Some(path) = fields.next() {
                commit.files.push((status, path, from));
            }
        }
    }
    commits
}

pub fn is_changelog(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let (stem, ending) = name.split_once('.').unwrap_or((&name, ""));
    [
        "changelog",
        "changes",
        "history",
        "news",
        "releases",
        "release_notes",
    ]
    .contains(&stem)
        && ["", "md", "rst", "txt", "adoc"].contains(&ending)
}

/// Of the file's name, in lower case. `user_store_test.go` has the same two as `UserStore.java`.
fn name_words(path: &Path) -> BTreeSet<String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut spaced = String::new();
    for c in name.chars().take_while(|c| *c != '.') {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    let words = spaced
        .split(|c: char| !c.is_alphanumeric())
        .map(str::to_lowercase);
    words
        .filter(|word| !["", "test", "tests", "spec"].contains(&word.as_str()))
        .collect()
}

/// From 1 up: files whose paths are alike are more likely to change together again.
fn likeness(one: &str, other: &str) -> f64 {
    let one = Path::new(one);
    let other = Path::new(other);
    let ours = name_words(one);
    let theirs = name_words(other);
    let shared = ours.intersection(&theirs).count() as f64;
    let mut bonus = SAME_WORDS_BONUS * shared / ours.union(&theirs).count().max(1) as f64;
    if one.extension() == other.extension() {
        bonus += SAME_ENDING_BONUS;
    }
    if one.parent() == other.parent() {
        bonus += SAME_FOLDER_BONUS;
    }
    bonus.exp()
}

impl History {
    /// The file that has this name now.
    fn holder(&self, name: &str) -> Option<usize> {
        self.ids
            .get(name)
            .copied()
            .filter(|id| self.names[*id] == name)
    }

    /// The file that a commit means by `path`, which is new if none is known.
    fn identify(&mut self, status: char, path: &str, from: Option<&str>) -> usize {
        // An edit from a branch that did not know of a rename is still to the same file.
        if status != 'A'
            && from.is_none()
            && let Some(id) = self.ids.get(path)
        {
            return *id;
        }
        let replaced = self.holder(path);
        let renamed = from.and_then(|from| self.holder(from));
        let id = renamed.or(replaced).unwrap_or(self.names.len());
        if let Some(replaced) = replaced {
            self.names[replaced].clear();
        }
        if id == self.names.len() {
            self.names.push(String::new());
        }
        path.clone_into(&mut self.names[id]);
        self.ids.insert(path.to_owned(), id);
        id
    }

    pub fn learn(&mut self, logged: &Logged) {
        let mut files = Vec::new();
        for (status, path, from) in &logged.files {
            files.push(self.identify(*status, path, *from));
        }
        files.sort_unstable();
        files.dedup();
        let header: Vec<&str> = logged.header.splitn(4, ' ').collect();
        if let [sha, time, author, subject] = header[..]
            && (1..=FILES_LIMIT).contains(&files.len())
        {
            // A commit whose time git cannot read counts as very old.
            let time = time.parse().unwrap_or(0);
            let subject = subject.chars().take(200).collect();
            self.authors.insert(author.to_owned());
            self.commits
                .push(Commit(sha.to_owned(), time, subject, files));
        }
    }

    /// Best first. A shared commit counts for more the newer and the smaller it is.
    pub fn partners(&self, seeds: &BTreeSet<usize>, min_count: u32) -> Vec<Partner> {
        let now = self.commits.last().map_or(0, |last| last.1);

        let mut totals = HashMap::<usize, f64>::new();
        let mut pairs = BTreeMap::<(usize, usize), Together>::new();
        for Commit(_, time, _, files) in &self.commits {
            let weight =
                1.0 / (1.0 + now.saturating_sub(*time).max(0) as f64 / 86_400.0 / HALF_WEIGHT_DAYS);

            for seed in files.iter().filter(|file| seeds.contains(file)) {
                *totals.entry(*seed).or_default() += weight;
                for file in files.iter().filter(|file| !seeds.contains(file)) {
                    let together = pairs.entry((*file, *seed)).or_default();
                    together.weight += weight;
                    together.weight_per_file += weight / (files.len() - 1) as f64;
                    together.count += 1;
                }
            }
        }
        let mut partners = BTreeMap::<usize, Partner>::new();
        for ((file, seed), together) in pairs {
            if together.count < min_count {
                continue;
            }
            let partner = partners.entry(file).or_insert_with(|| Partner {
                file,
                ..Partner::default()
            });
            let share = if is_changelog(&self.names[file]) {
                CHANGELOG_SHARE
            } else {
                1.0
            };
            let likeness = likeness(&self.names[seed], &self.names[file]);
            partner.score += share * likeness * together.weight_per_file / totals[&seed];
            partner.strength = partner.strength.max(together.weight / totals[&seed]);
            partner.count += together.count;
            partner.seeds.push(seed);
        }
        let mut ranked: Vec<Partner> = partners.into_values().collect();
        ranked.sort_by(|a, b| {
            b.score
                .total_cmp(&a.score)
                .then_with(|| self.names[a.file].cmp(&self.names[b.file]))
        });
        ranked
    }
}

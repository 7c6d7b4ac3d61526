//! Code that a pass would vouch for, though no reviewer saw it or no commit would hold it.

use crate::base::Result;
use crate::evidence::source::{differs_in_code, is_source, says_it_is_generated};
use crate::git::unheld::{UnheldChange, is_installed};
use crate::git::{self, Change, ChangeKind, Repo, Snapshot, Tree};
use crate::sys::files::{self, MIB};
use crate::workflow::Turn;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

const SOURCE_LIMIT: usize = 2 * MIB;
/// An ignored folder with more entries than this is a build's or a package manager's.
const FOLDER_LIMIT: usize = 2000;

/// The turns in which agents worked.
#[derive(Default)]
pub struct Turns {
    /// In milliseconds.
    times: Vec<RangeInclusive<u64>>,
    /// The files outside snapshots that they changed, each with a copy from before, if there is one.
    changed: BTreeMap<String, Option<PathBuf>>,
}

impl Turns {
    pub fn add<'a>(&mut self, time: RangeInclusive<u64>, turn: &'a Turn) {
        self.times.push(time);
        let is_the_users = |path| turn.cut.iter().any(|cut| cut.edited_later.contains(path));
        let name = |change: &'a UnheldChange| Path::new(&change.path).file_name();
        // A file that went along with its folder is still the user's.
        let deleted = turn.unheld.iter().filter(|change| change.after.is_none());
        let moved: HashMap<_, _> = deleted.map(|it| (name(it), &it.kept)).collect();
        for change in &turn.unheld {
            if change.after.is_some() && !is_the_users(&change.path) {
                let earlier = match moved.get(&name(change)) {
                    Some(kept) if change.kind == ChangeKind::Added => kept,
                    _ => &change.kept,
                };
                self.changed
                    .entry(change.path.clone())
                    .or_insert(earlier.clone());
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    /// Build folders are in no turn's list, so there a file's time is all there is to go by.
    fn wrote(&self, path: &str, file: &Path) -> bool {
        match self.changed.get(path) {
            Some(Some(earlier)) => !files::are_alike(earlier, file),
            Some(None) => true,
            None => was_written_in(file, &self.times),
        }
    }
}

/// The source files among `changes` in which more than comments changed.
pub fn changes_to_code(repo: &Repo, changes: &[Change]) -> Result<Vec<String>> {
    let sources = changes.iter().filter(|change| is_source(&change.path));
    let ids = sources
        .clone()
        .flat_map(Change::versions)
        .map(|version| version.id.as_str());
    let blobs = repo.blobs(ids, SOURCE_LIMIT)?;
    let mut changed = BTreeSet::new();
    for change in sources {
        let [old, new] = [&change.old, &change.new].map(|version| match version {
            Some(version) => blobs
                .get(&version.id)
                .map(|blob| String::from_utf8_lossy(blob)),
            None => Some("".into()),
        });
        let is_code = match (old, new) {
            (Some(old), Some(new)) => differs_in_code(&change.path, &old, &new),
            _ => true,
        };
        if is_code {
            changed.insert(change.path.clone());
        }
    }
    Ok(changed.into_iter().collect())
}

/// Source whose changes are in a stash that was made since `start`, and are not in `now`.
pub fn stashed_source(repo: &Repo, start: &Snapshot, now: &Tree) -> Result<Vec<String>> {
    let (Some(earlier), Some(head)) = (&start.head, repo.head_now()) else {
        return Ok(Vec::new());
    };
    let mut stashed = BTreeSet::new();
    for stash in head
        .stashes()
        .filter(|it| earlier.stashes().all(|old| old != *it))
    {
        // Untracked files are in a commit of their own, if there are any.
        for commit in [stash.clone(), format!("{stash}^3")] {
            let Ok(tree) = repo.tree_of(&commit) else {
                continue;
            };
            let without = repo.tree_before(&commit, 1)?;
            let returned: HashSet<String> =
                repo.changed_names(&without, now)?.into_iter().collect();
            let of_the_run: HashSet<String> = repo
                .changed_names(&start.tree, &tree)?
                .into_iter()
                .collect();
            let taken = repo.changed_names(&without, &tree)?.into_iter();
            stashed.extend(taken.filter(|path| {
                is_source(path) && of_the_run.contains(path) && !returned.contains(path)
            }));
        }
    }
    Ok(stashed.into_iter().collect())
}

/// Source that was written during one of the `turns`, and that `now` lacks because git ignores it
/// or it is too large. `work` has the files that the turns changed.
pub fn source_outside_git(
    repo: &Repo,
    now: &Snapshot,
    turns: &Turns,
    work: &BTreeSet<String>,
) -> Result<Vec<String>> {
    let mut written = BTreeSet::new();
    let left_out = now.left_out.iter().map(PathBuf::from);
    for place in repo.ignored()?.into_iter().chain(left_out) {
        for file in files_in(&repo.root, &place) {
            let path = file
                .strip_prefix(&repo.root)
                .unwrap_or(&file)
                .to_string_lossy();
            if (is_source(&path) || is_resource(&path)) && turns.wrote(&path, &file) {
                written.insert(path.into_owned());
            }
        }
    }

    if written.is_empty() {
        return Ok(Vec::new());
    }
    let read = |path: &str| files::read_text_if_possible(&repo.root.join(path), SOURCE_LIMIT);
    let listing = repo.listing(&now.tree)?;
    let tracked: HashSet<&str> = listing
        .keys()
        .filter_map(|path| path.to_str())
        .filter(|path| is_source(path))
        .map(stem)
        .collect();
    let changed: String = work
        .iter()
        .filter(|path| is_source(path))
        .filter_map(|path| read(path))
        .collect();
    let build_folders = repo.build_folders();
    let is_by_hand = |path: &String| {
        if is_resource(path) {
            let name = path.rsplit('/').next().unwrap_or(path);
            return changed.contains(name) && !build_folders.hold(Path::new(path));
        }
        // A compiler names what it makes after its source, and nothing that was changed asks for it.
        let is_asked_for = changed.contains(&reference_to(path));
        let may_be_built = build_folders.hold(Path::new(path))
            || (is_compiled(path) && tracked.contains(stem(path)));
        !read(path).is_some_and(|text| says_it_is_generated(&text))
            && (!may_be_built || is_asked_for && !tracked.contains(stem(path)))
    };
    Ok(written.into_iter().filter(is_by_hand).collect())
}

/// Source that was written during one of the `turns` in a submodule or a nested repository, and is
/// not committed there. What a clone has brought is somebody else's code.
pub fn source_in_other_repositories(
    repo: &Repo,
    now: &Snapshot,
    turns: &Turns,
) -> Result<Vec<String>> {
    let nested = now.left_out.iter().filter(|path| path.ends_with('/'));
    let submodules = repo.submodules(&now.tree)?.into_iter().map(|it| it.path);
    let mut written = Vec::new();
    for nested in nested.map(PathBuf::from).chain(submodules) {
        for entry in files::readable_entries(&repo.root.join(nested)).take(FOLDER_LIMIT) {
            for file in files_in(&repo.root, &entry) {
                let path = file
                    .strip_prefix(&repo.root)
                    .unwrap_or(&file)
                    .to_string_lossy();
                if is_source(&path) && turns.wrote(&path, &file) && git::is_uncommitted(&file) {
                    written.push(path.into_owned());
                }
            }
        }
    }
    written.sort();
    Ok(written)
}

/// What code may load. It counts only if the changed code names it.
fn is_resource(path: &str) -> bool {
    const ENDINGS: [&str; 13] = [
        ".json", ".toml", ".csv", ".sql", ".html", ".css", ".yaml", ".yml", ".j2", ".jinja",
        ".tmpl", ".graphql", ".proto",
    ];
    ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// `sum` for `lib/sum.d.ts`.
fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('.').next().unwrap_or(name)
}

fn is_compiled(path: &str) -> bool {
    [
        ".js", ".mjs", ".cjs", ".d.ts", ".d.mts", ".d.cts", ".c", ".cpp",
    ]
    .iter()
    .any(|ending| path.ends_with(ending))
}

/// How other code would name it: `build/sum`, or `build.sum` in Python and Java.
fn reference_to(path: &str) -> String {
    let folder = path.rsplit('/').nth(1).unwrap_or_default();
    let separator = if path.ends_with(".py") || path.ends_with(".java") {
        '.'
    } else {
        '/'
    };
    format!("{folder}{separator}{}", stem(path))
}

fn was_written_in(file: &Path, turns: &[RangeInclusive<u64>]) -> bool {
    /// Files get their times from a clock that lags by a tick.
    const TICK_MS: u64 = 10;
    let Ok(meta) = file.symlink_metadata() else {
        return false;
    };
    // Unlike the time of its content, this one is new after a move too.
    let age = files::changed_at(&meta).duration_since(UNIX_EPOCH);
    let changed = u64::try_from(age.unwrap_or_default().as_millis()).unwrap_or(0);
    turns
        .iter()
        .any(|turn| turn.contains(&changed) || turn.contains(&(changed + TICK_MS)))
}

/// Without installed packages, caches and other repositories.
fn files_in(root: &Path, place: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut pending = vec![root.join(place).components().collect::<PathBuf>()];
    while let Some(path) = pending.pop() {
        if !path.is_dir() || path.is_symlink() {
            found.push(path);
            continue;
        }
        let is_hidden = path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_marked = ["CACHEDIR.TAG", ".git"]
            .iter()
            .any(|mark| path.join(mark).exists());
        if !is_hidden && !is_marked && !is_installed(&path) {
            pending.extend(files::readable_entries(&path).take(FOLDER_LIMIT));
        }
        if found.len() + pending.len() >= FOLDER_LIMIT {
            return Vec::new();
        }
    }
    found
}

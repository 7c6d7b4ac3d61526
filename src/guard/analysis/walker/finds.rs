//! A script's `find` that can give only files whose removal loses nothing.

use super::super::effect::Risk;
use super::super::places::{self, Use};
use super::super::word::{self, Word};
use super::Analysis;
use super::losses::name_of;
use glob::Pattern;
use std::path::{Path, PathBuf};

/// Of the files that are looked through, and of those among them that git is asked about.
const ENTRIES_LIMIT: usize = 50_000;
const MATCHES_LIMIT: usize = 200;

/// Patterns of which each file that is found matches one. `None` if it may find others, or does
/// more than print or remove them.
fn names<'t>(mut rest: &[&'t str]) -> Option<Vec<&'t str>> {
    let mut names = Vec::new();
    // Whether the alternative so far has a name.
    let mut is_narrowed = false;
    while !rest.is_empty() {
        rest = match rest {
            ["-name", name, rest @ ..] => {
                names.push(*name);
                is_narrowed = true;
                rest
            }
            ["-o" | "-or", rest @ ..] if is_narrowed => {
                is_narrowed = false;
                rest
            }
            ["!" | "-not", "-name" | "-path", _, rest @ ..]
            | ["-type" | "-maxdepth" | "-mindepth" | "-path", _, rest @ ..]
            | ["-prune" | "-depth" | "-empty" | "(" | ")", rest @ ..] => rest,
            ["-delete" | "-print" | "-print0", rest @ ..]
            | ["-exec", "rm", "{}", "+" | ";", rest @ ..]
            | [
                "-exec",
                "rm",
                "-f" | "-r" | "-rf" | "-fr",
                "{}",
                "+" | ";",
                rest @ ..,
            ] if is_narrowed => rest,
            _ => return None,
        };
    }
    is_narrowed.then_some(names)
}

/// `None` if there are too many.
fn matches(start: &Path, pattern: &Pattern) -> Option<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut waiting = vec![start.to_owned()];
    for _ in 0..ENTRIES_LIMIT {
        let Some(path) = waiting.pop() else {
            return (found.len() <= MATCHES_LIMIT).then_some(found);
        };
        if pattern.matches(&name_of(&path)) {
            found.push(path);
        } else if !path.is_symlink() && !path.ends_with("node_modules") {
            let entries = path.read_dir().into_iter().flatten().flatten();
            waiting.extend(entries.map(|entry| entry.path()));
        }
    }
    None
}

impl Analysis<'_> {
    /// `find dist -type f -delete`, where all of the folder is spare.
    pub(super) fn empties_output(
        &self,
        starts: &[Word],
        expression: &[Word],
        folders: &[PathBuf],
    ) -> bool {
        let does_more = |word: &Word| {
            !word.is_known
                || ["-exec", "-ok", "-f"]
                    .iter()
                    .any(|it| word.text.starts_with(it))
        };
        expression.last().is_some_and(|word| word.text == "-delete")
            && !expression.iter().any(does_more)
            && self.clears_only_output(starts, folders)
    }

    /// Any script may remove caches. Everyday work may remove whatever else is spare.
    pub(super) fn finds_only_spare(
        &self,
        starts: &[Word],
        expression: &[Word],
        folders: &[PathBuf],
    ) -> bool {
        let texts = word::texts(expression);
        let Some(names) = names(&texts) else {
            return false;
        };
        let is_spare = |name: &str, start: &Path| {
            let found = || matches(&places::resolve(start)?, &Pattern::new(name).ok()?);
            self.knowledge.is_cache(name)
                || (self.is_in_everyday_task()
                    && self.container_depth.is_none()
                    && !self.has_moved_files
                    && self.moved_to.is_empty()
                    && !self.knowledge.is_data(name)
                    && found().is_some_and(|paths| paths.iter().all(|it| self.is_spare(it))))
        };
        let has_only_spare = |start: &Word| {
            folders.iter().all(|folder| {
                self.places.risk(folder, &start.text, Use::Write) == Risk::Write
                    && names
                        .iter()
                        .all(|name| is_spare(name, &folder.join(&start.text)))
            })
        };
        self.is_in_script()
            && !self.is_lost
            && !starts.is_empty()
            && starts.iter().chain(expression).all(|word| word.is_known)
            && starts.iter().all(has_only_spare)
    }
}

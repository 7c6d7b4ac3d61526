//! Replacing and removing files: which of that loses something.

use super::super::effect::Risk;
use super::super::holding::Holding;
use super::super::knowledge::words_of;
use super::super::places::{self, Use};
use super::super::source;
use super::super::word::{self, Word};
use super::Analysis;
use super::wrappers::FOUND;
use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// Of the files in a scratch folder that are looked at.
const ENTRIES_LIMIT: usize = 5000;
const SYSTEM_PATHS: [&str; 4] = [
    "/usr/include",
    "/usr/share/",
    "/usr/bin/",
    "/etc/os-release",
];
const FAR_PLACES: [&str; 9] = [
    "HOME",
    "~/",
    "GOPATH",
    "GOBIN",
    "PREFIX",
    "/usr/local",
    "/etc/",
    "/var/",
    "/opt/",
];

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Whether anything below `folder` is `wanted`. One that is too large to look through counts as such.
fn holds(folder: &Path, wanted: &dyn Fn(&Path) -> bool, room: &mut usize) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| {
        *room = room.saturating_sub(1);
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        *room == 0 || wanted(&entry.path()) || (is_folder && holds(&entry.path(), wanted, room))
    })
}

/// The tests of a `find` whose only action is to remove what it finds.
fn before_removal<'t>(expression: &'t [&'t str]) -> Option<&'t [&'t str]> {
    match expression {
        [tests @ .., "-delete"]
        | [tests @ .., "-exec", "rm", "{}", "+" | ";"]
        | [
            tests @ ..,
            "-exec",
            "rm",
            "-f" | "-r" | "-rf" | "-fr",
            "{}",
            "+" | ";",
        ] => Some(tests),
        _ => None,
    }
}

impl Analysis<'_> {
    /// Whether `real` holds something that neither git nor a build can bring back.
    pub(super) fn holds_work(&self, real: &Path) -> bool {
        match (self.holdings)(real) {
            Holding::Nothing => false,
            Holding::Ignored => !self.is_output(real),
            Holding::Untracked => !self.knowledge.is_output_file(real),
            Holding::Changed => true,
        }
    }

    fn is_output(&self, real: &Path) -> bool {
        real.strip_prefix(&self.places.root).is_ok_and(|below| {
            self.knowledge.is_output_file(below) || self.knowledge.is_in_output_folder(below)
        })
    }

    pub(super) fn is_spare(&self, real: &Path) -> bool {
        let Ok(below) = real.strip_prefix(&self.places.root) else {
            return false;
        };
        if self.places.is_protected("", real) {
            return false;
        }
        if self.is_output(real) {
            return !self.holds_work(real) && !self.holds_precious(real, 2);
        }
        let names: Vec<_> = below.iter().map(|name| name.to_string_lossy()).collect();
        let is_data = |path: &Path| self.knowledge.is_data(&name_of(path));
        let has_data_name = names.iter().any(|name| self.knowledge.is_data(name));
        if !has_data_name && !names.is_empty() && self.can_be_had_again(real) {
            return true;
        }
        let is_scratch = names.iter().any(|name| self.knowledge.is_scratch(name))
            && !has_data_name
            && !holds(real, &is_data, &mut { ENTRIES_LIMIT });
        let is_own = !real.exists() && self.written.iter().any(|path| path == real);
        is_own
            || (is_scratch && (self.holdings)(real) <= Holding::Ignored)
            || (self.files().is_binary(real) && (self.holdings)(real) == Holding::Ignored)
    }

    /// A script's `dist/app-$VERSION`, whose name is not known but whose folder holds only output.
    pub(super) fn lies_in_output(&self, word: &Word, folders: &[PathBuf]) -> bool {
        let is_literal = |c: char| c.is_alphanumeric() || "/._-".contains(c);
        let text = word.text.trim_start_matches('"');
        let start = text.split(|c| !is_literal(c)).next().unwrap_or("");
        start.rsplit_once('/').is_some_and(|(folder, _)| {
            !text.contains("..") && self.clears_only_output(&[Word::known(folder)], folders)
        })
    }

    /// A path that a script for everyday work makes from its own variables, as in `"$file.part"`.
    /// It may be written unless the script speaks of data or of places outside the project.
    pub(super) fn is_own_path(&self, word: &Word) -> bool {
        let is_set = |rest: &str| {
            let mut names = rest.trim_start_matches('{').split(|c| !is_in_name(c));
            names
                .next()
                .is_some_and(|name| name.parse::<u8>().is_ok() || self.variables.contains_key(name))
        };
        self.is_in_everyday_task()
            && self.frames.iter().all(|frame| !frame.reaches_far)
            && self.container_depth.is_none()
            && !word.text.trim_start_matches('"').starts_with(['/', '~'])
            && !word.text.contains(['`', '*'])
            && !word.text.contains("..")
            && word.text.contains('$')
            && word.text.split('$').skip(1).all(is_set)
    }

    /// Whether the text of a script speaks of data, or of places outside the project.
    pub(super) fn reaches_far(&self, script: &str) -> bool {
        let script = self.without_root(&source::without_comments(script));
        let names = script.split(|c| !is_in_name(c) && !".-".contains(c));
        let mut words = names.map(String::from).chain(words_of(&script));
        FAR_PLACES.iter().any(|place| script.contains(place))
            || words.any(|word| self.knowledge.is_data(&word))
    }

    /// What a test or a build removes is no loss if it is absent, in git, or ignored and of a kind
    /// that builds make. A container may have other files there.
    fn can_be_had_again(&self, real: &Path) -> bool {
        if !self.is_in_everyday_task() || self.container_depth.is_some() || real.ends_with(FOUND) {
            return false;
        }
        // git says nothing of what a submodule ignores.
        let is_repository = |path: &Path| path.ends_with(".git");
        let is_made_by_hand = |path: &Path| {
            let name = name_of(path);
            let is_made = path.is_dir()
                || path.is_symlink()
                || self.knowledge.is_generated(&name)
                || self.files().is_binary(path);
            !is_made || is_repository(path) || self.knowledge.is_data(&name)
        };
        match (self.holdings)(real) {
            Holding::Nothing => !holds(real, &is_repository, &mut { ENTRIES_LIMIT }),
            Holding::Ignored => {
                !is_made_by_hand(real) && !holds(real, &is_made_by_hand, &mut { ENTRIES_LIMIT })
            }
            Holding::Untracked | Holding::Changed => false,
        }
    }

    /// `packages/*/dist`, where all that the pattern matches is spare. From a part that removers
    /// read each in their own way, such as `**`, the whole folder counts.
    fn matches_only_output(&self, pattern: &str, folder: &Path) -> bool {
        let is_plain = |part: &&str| !part.contains("**") && !part.contains(['{', '(', '!']);
        let parts: Vec<&str> = pattern.split('/').take_while(is_plain).collect();
        let Some(last) = parts.iter().rfind(|part| !part.is_empty()) else {
            return false;
        };
        let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy()))
            .join(parts.join("/").trim_end_matches('/'));
        let is_spare =
            |path: PathBuf| places::resolve(&path).is_some_and(|real| self.is_spare(&real));
        let is_everyday = self.is_in_everyday_task()
            && self.container_depth.is_none()
            && parts.iter().any(|part| part.contains(['*', '?', '[']))
            && !pattern.split('/').any(|part| self.knowledge.is_data(part));
        let names_output = parts.len() > 1 && self.knowledge.is_in_output_folder(Path::new(last));
        folder.join(pattern).starts_with(&self.places.root)
            && (is_everyday || names_output)
            && glob::glob(&whole.to_string_lossy()).is_ok_and(|paths| paths.flatten().all(is_spare))
    }

    /// Outside the project, a test or a build may use the system's files, and a name in `/tmp`
    /// that is free or is that of a report.
    pub(super) fn is_common_ground(&self, path: &str, how: Use) -> bool {
        let is_own = |real: PathBuf| {
            real.starts_with("/tmp") && (!real.exists() || self.knowledge.is_output_file(&real))
        };
        let is_temporary = path.starts_with("/tmp/")
            && !path.contains(['*', '?', '[', '{'])
            && !path.split('/').any(|name| self.knowledge.is_data(name))
            && !Path::new(path).starts_with(&self.places.root)
            && places::resolve(path.as_ref()).is_some_and(is_own);
        let is_the_images = self.container_depth.is_some() && path.starts_with('/');
        let is_the_systems = how == Use::Read
            && (is_the_images || SYSTEM_PATHS.iter().any(|it| path.starts_with(it)));
        (is_temporary || is_the_systems) && !path.contains("..") && self.is_in_everyday_task()
    }

    /// People keep results in `out`. Only the top is looked at, and a tool's hidden folder is its own.
    fn holds_precious(&self, path: &Path, depth: usize) -> bool {
        let name = name_of(path);
        if self.knowledge.is_precious(&name) {
            return (self.holdings)(path) != Holding::Nothing;
        }
        if depth == 0 || name.starts_with('.') {
            return false;
        }
        let mut entries = path.read_dir().into_iter().flatten().flatten();
        entries.any(|entry| self.holds_precious(&entry.path(), depth - 1))
    }

    /// `rm -rf build` on the command line, where git ignores all of the folder or there is none.
    pub(super) fn clears_only_builds(&self, operands: &[Word], folders: &[PathBuf]) -> bool {
        let is_build = |real: PathBuf| {
            self.knowledge.is_rebuilt(&name_of(&real))
                && self.is_spare(&real)
                && (!real.exists() || self.is_ignored_folder(&real))
        };
        let names_a_build = |word: &Word| {
            let mut reals = folders
                .iter()
                .map(|it| places::resolve(&it.join(&word.text)));
            word.is_known
                && !word.text.contains(['*', '?', '['])
                && reals.all(|real| real.is_some_and(is_build))
        };
        !self.is_in_script()
            && !self.has_moved_files
            && self.container_depth.is_none()
            && !operands.is_empty()
            && operands.iter().all(names_a_build)
    }

    fn is_ignored_folder(&self, real: &Path) -> bool {
        real.is_dir() && (self.holdings)(real) == Holding::Ignored
    }

    /// Moving build output about puts nothing of the user's into a folder that may be cleared.
    pub(super) fn note_move(&mut self, operands: &[Word], folders: &[PathBuf]) {
        self.has_moved_files |= !self.clears_only_output(operands, folders);
    }

    /// A script's `find . -name '*.pyc' -delete`, and the same with `-exec rm`.
    pub(super) fn finds_only_caches(
        &self,
        starts: &[Word],
        expression: &[Word],
        folders: &[PathBuf],
    ) -> bool {
        let texts = word::texts(expression);
        let Some(mut tests) = before_removal(&texts) else {
            return false;
        };
        let mut has_name = false;
        while !tests.is_empty() {
            tests = match tests {
                ["-name", name, rest @ ..] if self.knowledge.is_cache(name) => {
                    has_name = true;
                    match rest {
                        ["-o", "-name", ..] => &rest[1..],
                        _ => rest,
                    }
                }
                ["-type" | "-maxdepth", _, rest @ ..] | ["-prune" | "(" | ")", rest @ ..] => rest,
                _ => return false,
            };
        }
        let is_inside = |start: &Word| {
            let risk = |folder: &PathBuf| self.places.risk(folder, &start.text, Use::Write);
            folders.iter().all(|folder| risk(folder) == Risk::Write)
        };
        has_name
            && self.is_in_script()
            && !self.is_lost
            && !starts.is_empty()
            && starts.iter().all(is_inside)
    }

    /// A script may clear what a build makes, as in `rm -rf dist && tsc`.
    pub(super) fn clears_only_output(&self, operands: &[Word], folders: &[PathBuf]) -> bool {
        let is_spare = |path: &Path| places::resolve(path).is_some_and(|real| self.is_spare(&real));
        // Some removers expand a pattern themselves, so the part before it must be spare as a whole.
        let names_spare = |word: &Word, folder: &PathBuf| {
            let fixed: PathBuf = Path::new(&word.text)
                .iter()
                .take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{']))
                .collect();
            let is_kind_of_output = self.knowledge.is_output_file(Path::new(&word.text))
                && folder.join(&fixed).starts_with(&self.places.root)
                && fixed != Path::new(&word.text);
            let climbs = word.text.contains("..") && fixed != Path::new(&word.text);
            let is_covered = |name: &str| self.covered.iter().any(|covered| covered == name);
            !climbs
                && !word.text.split('/').any(is_covered)
                && (is_kind_of_output
                    || self.is_common_ground(&word.text, Use::Destroy)
                    || is_spare(&folder.join(fixed))
                    || self.matches_only_output(&word.text, folder))
        };
        self.is_in_script()
            && !self.has_moved_files
            && !self.is_lost
            && self.container_depth != Some(self.frames.len())
            && !operands.is_empty()
            && operands
                .iter()
                .all(|word| word.is_known && folders.iter().all(|folder| names_spare(word, folder)))
    }
}

//! The files of a work tree that no snapshot holds: ignored, large and secret ones, and those in
//! submodules and nested repositories. Package and build folders do not count.

use super::command::split_paths;
use super::{ChangeKind, Repo, Snapshot};
use crate::base::file_names::path_of;
use crate::base::{Result, t, text};
use crate::sys::files;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// In the git directory: a folder for each run or chat, and in it one for each earlier version.
pub const KEPT_COPIES: &str = "devdeck/unheld/kept";
/// What devdeck has saved may be all that there is of a file.
pub const SAVED_COPIES: &str = ".devdeck/output/conflicts";
/// Ignored folders that hold installed packages.
const INSTALLED: [&str; 10] = [
    "node_modules",
    ".venv",
    "venv",
    "vendor",
    "deps",
    ".bundle",
    ".yarn",
    "third_party",
    "bower_components",
    ".pnpm-store",
];
/// The same where the folder above is not ignored, and Yarn's Plug'n'Play map of packages.
const INSTALLED_PARTS: [&str; 7] = [
    "vendor/bundle",
    ".yarn/cache",
    ".yarn/unplugged",
    ".yarn/install-state.gz",
    ".pnp.cjs",
    ".pnp.data.json",
    ".pnp.loader.mjs",
];
/// What builds and test runs make, and make again.
const BUILT: [&str; 32] = [
    "CMakeCache.txt",
    "CMakeFiles",
    ".pdm-python",
    "target",
    "build",
    "_build",
    "dist",
    "obj",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".nox",
    ".eggs",
    ".gradle",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".nx",
    ".parcel-cache",
    ".cache",
    ".nyc_output",
    "coverage",
    "htmlcov",
    ".coverage",
    ".eslintcache",
    ".dart_tool",
    ".zig-cache",
    ".DS_Store",
];
/// What a build writes in its folder, whatever that is called, and what a folder of its sources has.
const BUILD_MARKS: [(&str, &str); 3] = [
    ("CMakeCache.txt", "CMakeLists.txt"),
    ("meson-private", "meson.build"),
    ("config.status", "configure"),
];
/// CMake writes these among the sources if it is run there. They name the sources by their full paths.
const CMAKE_FILES: [&str; 4] = [
    "Makefile",
    "build.ninja",
    "CTestTestfile.cmake",
    "cmake_install.cmake",
];
/// Folders of source have these names too.
const PLAIN_NAMES: [&str; 5] = ["build", "target", "dist", "obj", "coverage"];
const SOURCE_FOLDERS: [&str; 6] = ["scripts", "src", "pkg", "internal", "cmd", "tools"];
/// A folder with one of these is a project's root, which has a build of its own.
const MANIFESTS: [&str; 11] = [
    ".git",
    "CMakeLists.txt",
    "Cargo.toml",
    "Makefile",
    "build.gradle",
    "build.gradle.kts",
    "meson.build",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "setup.py",
];
const BUILT_ENDINGS: [&str; 5] = [".pyc", ".class", ".o", ".egg-info", ".tsbuildinfo"];

/// Why a snapshot does not hold a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    /// It is untracked, and too large, secret or withheld.
    LeftOut,
    /// It is outside the work tree: one of git's hooks, its config, or what a link such as `.env` leads to.
    Linked,
    /// The snapshot lacks the part that a clean filter strips.
    Filtered,
    Ignored,
    /// It belongs to a submodule or a nested repository.
    Nested,
    /// It is uncommitted in another work tree of this repository, which lies inside this one.
    OtherTree,
    /// It is a version that only the index had.
    Staged,
    /// It is a version that only the work tree had, outside any turn.
    Uncommitted,
}

/// What tells one version of a file from the next, without reading it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub inode: u64,
    pub modified_ns: i64,
}

impl Stamp {
    pub fn of(meta: &Metadata) -> Self {
        let modified_ns = meta
            .mtime()
            .saturating_mul(1_000_000_000)
            .saturating_add(meta.mtime_nsec());
        Self {
            size: meta.len(),
            inode: meta.ino(),
            modified_ns,
        }
    }

    /// `None` if nothing is there.
    pub fn at(file: &Path) -> Option<Self> {
        file.symlink_metadata().ok().map(|meta| Self::of(&meta))
    }
}

/// What a turn did to such a file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UnheldChange {
    pub path: String,
    pub kind: ChangeKind,
    pub why: Why,
    /// A copy of the file from before the turn, if that was cheap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<PathBuf>,
    /// The file as the turn left it.
    pub after: Option<Stamp>,
}

impl UnheldChange {
    /// From the repository's root.
    pub fn file(&self) -> PathBuf {
        path_of(&self.path)
    }

    /// A line for each of the first, and a count of the rest.
    pub fn lines(changes: &[Self]) -> Vec<String> {
        const SHOWN: usize = 30;
        let mut lines: Vec<String> = changes.iter().take(SHOWN).map(Self::line).collect();
        if changes.len() > SHOWN {
            lines.push(t!("summary.more", count = changes.len() - SHOWN));
        }
        lines
    }

    pub fn line(&self) -> String {
        let note = match &self.kept {
            Some(kept) => t!("summary.earlier_version", file = kept.display()),
            None if self.kind == ChangeKind::Added => String::new(),
            None => t!("summary.no_earlier_version"),
        };
        let line = if self.why == Why::Staged {
            t!("summary.unstaged", path = self.path, note = note)
        } else {
            format!("{} {}  {note}", self.kind.letter(), self.file().display())
        };
        text::one_line(line.trim_end())
    }
}

/// A file or a whole folder, from the repository's root.
pub struct Place {
    pub path: PathBuf,
    pub why: Why,
}

/// `file` is absolute, and ignored.
pub fn is_installed(file: &Path) -> bool {
    let is_named = file
        .file_name()
        .is_some_and(|name| INSTALLED.iter().any(|known| name == *known));
    is_named
        || INSTALLED_PARTS.iter().any(|part| file.ends_with(part))
        || file.join("pyvenv.cfg").exists()
        || file.join("conda-meta").exists()
}

/// Whether CMake, Meson or `configure` builds there. Such a folder names the sources by their full paths.
pub fn is_built_in(folder: &Path) -> bool {
    BUILD_MARKS
        .iter()
        .any(|(built, source)| folder.join(built).exists() && !folder.join(source).exists())
}

/// A rule such as `build/` also ignores `scripts/build`, where no build writes.
fn lies_among_source(folder: &Path) -> bool {
    let is_named = |folder: &Path, names: &[&str]| names.iter().any(|it| folder.ends_with(it));
    let has_beside = |name: &&str| folder.with_file_name(name).exists();
    is_named(folder, &["build", "target"])
        && folder
            .parent()
            .is_some_and(|it| is_named(it, &SOURCE_FOLDERS))
        && !MANIFESTS.iter().any(has_beside)
}

/// A package manager or a build makes it again, or it is devdeck's own. `file` is absolute, and ignored.
fn is_replaceable(file: &Path, meta: &Metadata) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    if BUILT.contains(&name.as_ref()) {
        return !lies_among_source(file);
    }
    if meta.is_dir() {
        return is_installed(file)
            || name.ends_with(".egg-info")
            || file.ends_with(".devdeck/output")
            || file.ends_with(".husky/_")
            || file.join("CACHEDIR.TAG").exists()
            || is_built_in(file);
    }
    BUILT_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || INSTALLED_PARTS.iter().any(|part| file.ends_with(part))
        || (meta.is_symlink() && (is_installed(file) || is_built_in(file)))
        || (CMAKE_FILES.contains(&name.as_ref()) && file.with_file_name("CMakeFiles").exists())
}

/// The package and build folders of a work tree. It asks git about each doubtful one only once.
pub struct BuildFolders<'a> {
    repo: &'a Repo,
    has_source: RefCell<HashMap<PathBuf, bool>>,
}

impl BuildFolders<'_> {
    /// Whether `path` lies in one.
    pub fn hold(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().skip(1).filter(|folder| *folder != "");
        folders.any(|folder| self.repo.is_replaceable(folder) && !self.is_source(folder))
    }

    /// As `packages/build` is, if git tracks more there than a `.gitkeep`.
    fn is_source(&self, folder: &Path) -> bool {
        let ask = || {
            let list = self.repo.git(&["ls-files", "-z", "--"]);
            let list = list.variable("GIT_LITERAL_PATHSPECS", "1").path(folder);
            let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
            split_paths(&list.bytes().unwrap_or_default())
                .any(|path| !path.file_name().is_some_and(is_hidden))
        };
        let mut known = self.has_source.borrow_mut();
        PLAIN_NAMES.iter().any(|name| folder.ends_with(name))
            && *known.entry(folder.to_owned()).or_insert_with(ask)
    }
}

impl Repo {
    /// Where `snapshot`, which was just taken, does not reach.
    pub fn unheld_places(&self, snapshot: &Snapshot) -> Result<Vec<Place>> {
        // Collecting drops the slash that git puts after a folder's name.
        let place = |path: &Path, why| Place {
            path: path.components().collect(),
            why,
        };
        let mut places = Vec::new();
        for path in &snapshot.left_out {
            places.push(place(
                &path_of(path),
                if path.ends_with('/') {
                    Why::Nested
                } else {
                    Why::LeftOut
                },
            ));
        }
        for submodule in self.submodules(&snapshot.tree)? {
            places.push(place(&submodule.path, Why::Nested));
        }
        for name in &snapshot.working_files {
            places.push(place(&path_of(name), Why::Ignored));
        }
        let build_folders = self.build_folders();
        for path in outermost(self.ignored_beside(snapshot)?) {
            if !build_folders.hold(&path) && !self.is_replaceable(&path) {
                places.push(place(&path, Why::Ignored));
            }
        }
        Ok(places)
    }

    /// The ignored package and build folders, and the files of that kind that lie outside them.
    pub fn ignored_output(&self) -> Result<Vec<PathBuf>> {
        let mut places = outermost(self.ignored()?);
        places.retain(|path| self.is_replaceable(path));
        Ok(places.iter().map(|it| it.components().collect()).collect())
    }

    pub fn build_folders(&self) -> BuildFolders<'_> {
        BuildFolders {
            repo: self,
            has_source: RefCell::default(),
        }
    }

    /// Those below `place` that are repositories, given its `files`.
    pub fn repositories_in(&self, place: &Place, files: &[(PathBuf, Stamp)]) -> Vec<PathBuf> {
        let mut folders = BTreeSet::from([place.path.as_path()]);
        for (path, _) in files {
            let above = path.ancestors().skip(1);
            folders.extend(above.take_while(|folder| folder.starts_with(&place.path)));
        }
        folders.retain(|folder| self.root.join(folder).join(".git").exists());
        folders.into_iter().map(PathBuf::from).collect()
    }

    pub fn is_replaceable(&self, path: &Path) -> bool {
        let file: PathBuf = self.root.join(path).components().collect();
        file.symlink_metadata()
            .is_ok_and(|meta| is_replaceable(&file, &meta))
    }

    /// The files and links of a place, without any repository's `.git`. `None` if there are more
    /// than `limit`.
    pub fn files_in(&self, place: &Place, limit: usize) -> Result<Option<Vec<(PathBuf, Stamp)>>> {
        let mut found = Vec::new();
        let mut pending = vec![self.root.join(&place.path)];
        while let Some(file) = pending.pop() {
            // It may have vanished since it was listed.
            let Ok(meta) = file.symlink_metadata() else {
                continue;
            };
            let path = file.strip_prefix(&self.root).unwrap_or(&file);
            if path != place.path && (file.ends_with(".git") || is_replaceable(&file, &meta)) {
                continue;
            }
            if meta.is_dir() {
                pending.extend(files::entries(&file)?);
            } else if meta.is_file() || meta.is_symlink() {
                found.push((path.to_owned(), Stamp::of(&meta)));
            }
            if found.len() + pending.len() > limit {
                return Ok(None);
            }
        }
        Ok(Some(found))
    }
}

/// git names a folder whose files are all ignored, and those files too.
pub(super) fn outermost(mut ignored: Vec<PathBuf>) -> Vec<PathBuf> {
    ignored.sort();
    ignored.dedup_by(|inner, outer| inner.starts_with(outer));
    ignored
}

//! A copy of installed packages that leads to itself, so that what runs in it cannot alter the
//! original. A link would not do: `uv run` and `npm install` write to the environment they find.

use super::process::Launch;
use super::{files, helpers, paths, plug_and_play};
use crate::base::{Problem, Result};
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

/// Variables that choose an environment, or say where to look for programs and packages.
const SEARCH_PATHS: [&str; 12] = [
    "PATH",
    "PYTHONPATH",
    "NODE_PATH",
    "VIRTUAL_ENV",
    "UV_PROJECT_ENVIRONMENT",
    "CONDA_PREFIX",
    "BUNDLE_PATH",
    "GEM_HOME",
    "RUBYLIB",
    "PERL5LIB",
    "CLASSPATH",
    "GOWORK",
];
/// Those of them that name a Python environment, which installers write to.
const ENVIRONMENTS: [&str; 2] = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"];
const ENVIRONMENT_PARTS: [&str; 7] = [
    "pyvenv.cfg",
    "bin",
    "lib",
    "lib64",
    "include",
    "share",
    "etc",
];
/// A project with none of these, at its root or one folder down, installs nothing there.
const PYTHON_FILES: [&str; 4] = ["pyproject.toml", "setup.py", "requirements*.txt", "Pipfile"];
/// Scripts and path files are small. Anything larger is a program.
const SCRIPT_LIMIT: u64 = 256 * 1024;

/// A tree, and the folder that stands in for it.
pub struct Mirror<'a> {
    pub original: &'a Path,
    pub copy: &'a Path,
}

impl Mirror<'_> {
    /// Makes `path` in the copy like the original's. Only what differs is copied.
    pub fn update(&self, path: &Path) -> Result<()> {
        // Collecting drops the slash that git puts after a folder's name.
        let target: PathBuf = self.copy.join(path).components().collect();
        let source = self.original.join(path);
        // A link that leads nowhere has nothing to bring.
        let Ok(real) = source.canonicalize() else {
            return Ok(());
        };
        let moves = [
            (real.as_path(), target.as_path()),
            (self.original, self.copy),
        ];
        update(&real, &target, &moves).map_err(|error| Problem::io("io.copy", &source, &error))
    }

    /// The folder beside `copy` for the environments that lie outside its original.
    pub fn environments_beside(copy: &Path) -> PathBuf {
        copy.with_added_extension("environments")
    }

    /// Each Python environment of `launch` that is in neither tree, and the place for its copy.
    fn outside_environments(&self, launch: &Launch) -> BTreeMap<PathBuf, PathBuf> {
        let beside = Self::environments_beside(self.copy);
        let mut found = BTreeMap::new();
        for value in ENVIRONMENTS.iter().filter_map(|name| launch.variable(name)) {
            let folder: PathBuf = Path::new(&value).components().collect();
            let is_inside = [self.original, self.copy, &beside]
                .iter()
                .any(|tree| folder.starts_with(tree));
            if folder.is_absolute() && !is_inside && folder.join("pyvenv.cfg").exists() {
                let digest = format!(
                    "{:x}",
                    Sha256::digest(folder.as_os_str().as_encoded_bytes())
                );
                found.insert(folder, beside.join(&digest[..8]));
            }
        }
        found
    }

    /// Copies those environments, or `uv run` in the copy would make the user's lead to the copy.
    pub fn update_environments(&self, launch: &Launch) -> Result<()> {
        let has = |pattern: &str| paths::matching(self.copy, pattern).next().is_some();
        for (folder, copy) in self.outside_environments(launch) {
            if PYTHON_FILES
                .iter()
                .any(|name| has(name) || has(&format!("*/{name}")))
            {
                self.update_environment(&folder, &copy)?;
            }
        }
        Ok(())
    }

    /// Only its own parts, since people keep projects in an environment's folder too.
    fn update_environment(&self, folder: &Path, copy: &Path) -> Result<()> {
        let parts = ENVIRONMENT_PARTS.map(|part| (folder.join(part), copy.join(part)));
        let mut moves: Vec<_> = parts
            .iter()
            .map(|(from, to)| (from.as_path(), to.as_path()))
            .collect();
        moves.push((self.original, self.copy));
        files::create_dir(copy)?;
        for (source, target) in parts.iter().filter(|(source, _)| source.exists()) {
            update(source, target, &moves)
                .map_err(|error| Problem::io("io.copy", source, &error))?;
        }
        Ok(())
    }

    /// The paths within the original that this process's environment names.
    pub fn named_by_environment(&self) -> Vec<PathBuf> {
        let mut named = Vec::new();
        for value in SEARCH_PATHS.iter().filter_map(std::env::var_os) {
            for path in std::env::split_paths(&value) {
                named.extend(path.strip_prefix(self.original).map(Path::to_owned));
            }
        }
        named
    }

    /// Has a child use the copy of an environment that the user has activated.
    pub fn redirect(&self, launch: &mut Launch) {
        for (original, copy) in &self.outside_environments(launch) {
            Mirror { original, copy }.redirect_variables(launch);
        }
        self.redirect_variables(launch);
    }

    fn redirect_variables(&self, launch: &mut Launch) {
        for name in SEARCH_PATHS {
            let Some(value) = launch.variable(name) else {
                continue;
            };
            let parts: Vec<String> = value.split(':').map(|part| self.redirected(part)).collect();
            if parts.join(":") != value {
                launch.env.insert(name.to_owned(), parts.join(":"));
            }
        }
    }

    /// `command`, with each path into the original leading to the copy, where that has it.
    pub fn redirected_in(&self, command: &str) -> String {
        let ends_word = |c: char| c.is_whitespace() || "\"'=:;&|()<>".contains(c);
        let copy = self.copy.display().to_string();
        // The shell would take such a path apart, unless it happened to stand in quotes.
        if copy.contains(ends_word) {
            return command.to_owned();
        }
        let mut moved = String::new();
        for piece in command.split_inclusive(ends_word) {
            let word = piece.trim_end_matches(ends_word);
            moved += &self.redirected(word);
            moved += &piece[word.len()..];
        }
        moved
    }

    fn redirected(&self, path: &str) -> String {
        match Path::new(path).strip_prefix(self.original) {
            Ok(inside)
                if !Path::new(path).starts_with(self.copy) && self.copy.join(inside).exists() =>
            {
                let moved: PathBuf = self.copy.join(inside).components().collect();
                moved.display().to_string()
            }
            _ => path.to_owned(),
        }
    }
}

/// Each is a place, and the one that stands in for it.
type Moves<'a> = [(&'a Path, &'a Path)];

fn update(source: &Path, target: &Path, moves: &Moves) -> io::Result<()> {
    if helpers::is_hurried() {
        return Err(io::ErrorKind::Interrupted.into());
    }
    let wanted = source.symlink_metadata()?;
    if let Ok(found) = target.symlink_metadata() {
        if wanted.is_file()
            && found.is_file()
            && (wanted.len(), wanted.modified()?) == (found.len(), found.modified()?)
        {
            return Ok(());
        }
        if !(wanted.is_dir() && found.is_dir()) {
            files::remove(target).map_err(|problem| io::Error::other(problem.in_one_line()))?;
        }
    }
    if wanted.is_dir() {
        update_folder(source, target, moves)
    } else if wanted.is_symlink() {
        symlink(moved(destination(source, moves)?, moves), target)
    } else if wanted.is_file() {
        copy_file(source, target, &wanted, moves)
    } else {
        Ok(())
    }
}

fn update_folder(source: &Path, target: &Path, moves: &Moves) -> io::Result<()> {
    fs::create_dir_all(target)?;
    let mut names = HashSet::new();
    for entry in source.read_dir()? {
        let name = entry?.file_name();
        // A submodule's `.git` leads to the user's repository, and bytecode names its source.
        if name != ".git" && name != "__pycache__" {
            update(&source.join(&name), &target.join(&name), moves)?;
            names.insert(name);
        }
    }
    for entry in target.read_dir()? {
        let entry = entry?;
        if !names.contains(&entry.file_name()) {
            files::remove_leftover(&entry.path());
        }
    }
    Ok(())
}

/// A relative link out of the tree, as `npm link` makes, would lead nowhere from the copy.
fn destination(link: &Path, moves: &Moves) -> io::Result<PathBuf> {
    let written = link.read_link()?;
    let ups = written
        .components()
        .take_while(|part| *part == Component::ParentDir);
    let top = link
        .ancestors()
        .nth(ups.count() + 1)
        .unwrap_or(Path::new("/"));
    if moves.iter().any(|(from, _)| top.starts_with(from)) {
        return Ok(written);
    }
    Ok(link.canonicalize().unwrap_or(written))
}

fn moved(path: PathBuf, moves: &Moves) -> PathBuf {
    let inside = moves
        .iter()
        .find_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
    inside.unwrap_or(path)
}

/// Installers write absolute paths into a script's first line, and into an editable install. Poetry
/// also has them in the `RECORD` of the files that it deletes before it installs again.
fn may_hold_paths(file: &Path) -> bool {
    const RECORDS: [&str; 4] = ["direct_url.json", "RECORD", ".pdm-python", ".bundle/config"];
    let is_script = file
        .parent()
        .is_some_and(|folder| folder.ends_with("bin") || folder.ends_with(".bin"));
    is_script || is_editable_install(file) || RECORDS.iter().any(|it| file.ends_with(it))
}

/// Whether it is a file by which Python finds a project where it lies.
pub fn is_editable_install(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    // setuptools, meson-python and scikit-build-core each write a finder with that word in its name.
    let is_finder = name.starts_with('_') && name.contains("editable");
    name.ends_with(".pth") || name.ends_with(".egg-link") || is_finder
}

fn copy_file(source: &Path, target: &Path, original: &Metadata, moves: &Moves) -> io::Result<()> {
    // What is not text is copied as it is.
    if may_hold_paths(source)
        && original.len() <= SCRIPT_LIMIT
        && let Ok(text) = fs::read_to_string(source)
    {
        fs::write(target, with_paths_moved(&text, moves))?;
        fs::set_permissions(target, original.permissions())?;
    } else if plug_and_play::is_map(source)
        && let Ok(map) = fs::read_to_string(source)
        && let (Some(original), Some(copy)) = (source.parent(), target.parent())
    {
        let copy = copy.canonicalize()?;
        fs::write(target, plug_and_play::for_copy(&map, original, &copy))?;
    } else {
        fs::copy(source, target)?;
    }
    File::open(target)?.set_modified(original.modified()?)
}

/// In one pass, since a copy may lie below its original.
pub(super) fn with_paths_moved(text: &str, moves: &Moves) -> String {
    let goes_on = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let mut result = String::new();
    let mut rest = text;
    while let Some(at) = rest.find('/') {
        result += &rest[..at];
        rest = &rest[at..];
        let found = moves.iter().find_map(|(from, to)| {
            let after = rest.strip_prefix(from.to_str()?)?;
            (!after.starts_with(goes_on) && !result.ends_with(goes_on))
                .then_some((to.to_str()?, after))
        });
        let (path, after) = found.unwrap_or(("/", &rest[1..]));
        result += path;
        rest = after;
    }
    result + rest
}

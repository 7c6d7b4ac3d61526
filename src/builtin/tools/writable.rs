//! Where a confined command may write.

use crate::agent::Confinement;
use crate::git::Repo;
use std::env;
use std::path::{Path, PathBuf};

/// Below the home folder.
const CACHES: [&str; 16] = [
    ".cache",
    "Library/Caches",
    "Library/pnpm",
    ".cargo/registry",
    ".cargo/git",
    ".npm",
    ".yarn",
    ".bun/install",
    ".local/share/pnpm",
    ".local/share/uv",
    "go/pkg",
    ".m2",
    ".gradle",
    ".nuget",
    ".dotnet",
    ".config/go",
];
const CACHE_VARIABLES: [&str; 6] = [
    "XDG_CACHE_HOME",
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
    "GOCACHE",
    "GOMODCACHE",
    "npm_config_cache",
];
/// Cargo keeps these beside its programs and its config.
const CARGO_FILES: [&str; 3] = [".package-cache", ".package-cache-mutate", ".global-cache"];
const BUILD_OUTPUT: [&str; 6] = ["target", "build", "out", "obj", ".gradle", ".pytest_cache"];

/// Those that exist, since no other can be granted.
pub fn folders(confinement: Confinement, project: &Path) -> Vec<PathBuf> {
    let mut folders = shared_folders(project);
    match confinement {
        Confinement::ReadOnly => {}
        Confinement::BuildOutput => {
            let outputs = BUILD_OUTPUT.iter().map(|name| project.join(name));
            folders.extend(outputs.filter(|folder| !folder.is_symlink()));
        }
        Confinement::Project | Confinement::None => {
            folders.extend(git_dir(project));
            folders.push(project.to_owned());
        }
    }
    folders.retain(|folder| folder.exists());
    folders
}

/// The git directory of a linked work tree is elsewhere, inside the main one.
fn git_dir(project: &Path) -> Option<PathBuf> {
    match Repo::discover(project)?.common_dir() {
        Ok(folder) => Some(folder),
        // The command still runs, and git reports a write that the sandbox refuses.
        Err(problem) => {
            tracing::warn!(%problem, "cannot find the git directory for the sandbox");
            None
        }
    }
}

/// Caches and temporary folders.
/// A folder that holds the project or the home folder is never among them, or nothing would be
/// confined.
fn shared_folders(project: &Path) -> Vec<PathBuf> {
    let home = env::home_dir().unwrap_or_default();
    let cache = env::var_os("XDG_CACHE_HOME").map_or(home.join(".cache"), PathBuf::from);
    // A confined command could not create it. Most commands work without it.
    if !cache.exists()
        && let Err(error) = std::fs::create_dir(&cache)
    {
        tracing::debug!(%error, "cannot create the cache folder");
    }
    let cargo = env::var_os("CARGO_HOME").map_or(home.join(".cargo"), PathBuf::from);
    let mut folders = Vec::from(CACHES.map(|cache| home.join(cache)));
    folders.extend(["registry", "git"].map(|name| cargo.join(name)));
    folders.extend(CARGO_FILES.map(|name| cargo.join(name)));
    folders.extend(
        CACHE_VARIABLES
            .into_iter()
            .filter_map(env::var_os)
            .map(PathBuf::from),
    );
    folders.extend(["/tmp", "/var/tmp", "/dev"].map(PathBuf::from));
    folders.push(env::temp_dir());
    folders
        .iter()
        // Most of them do not exist on any one machine.
        .filter_map(|folder| folder.canonicalize().ok())
        .filter(|folder| !project.starts_with(folder) && !home.starts_with(folder))
        .collect()
}

//! Where a confined command may write.

use crate::agent::Confinement;
use crate::git::Repo;
use std::path::{Path, PathBuf};

/// Below the home folder.
const CACHES: [&str; 14] = [
    ".cache",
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
const CACHE_VARIABLES: [&str; 5] = [
    "XDG_CACHE_HOME",
    "CARGO_TARGET_DIR",
    "GOCACHE",
    "GOMODCACHE",
    "npm_config_cache",
];
/// Cargo keeps these beside its programs and its config.
const CARGO_FILES: [&str; 3] = [".package-cache", ".package-cache-mutate", ".global-cache"];
const BUILD_OUTPUT: [&str; 6] = ["target", "build", "out", "obj", ".gradle", ".pytest_cache"];

/// A folder that holds the project or the home folder is never among them, or nothing would be confined.
pub fn folders(confinement: Confinement, project: &Path) -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    // Only a folder that exists can be granted.
    let _ = std::fs::create_dir(
        std::env::var_os("XDG_CACHE_HOME").map_or(home.join(".cache"), PathBuf::from),
    );
    let cargo = std::env::var_os("CARGO_HOME").map_or(home.join(".cargo"), PathBuf::from);
    let caches = CACHES.map(|cache| home.join(cache)).into_iter().chain(
        ["registry", "git"]
            .iter()
            .chain(&CARGO_FILES)
            .map(|name| cargo.join(name)),
    );
    let named = CACHE_VARIABLES
        .into_iter()
        .filter_map(std::env::var_os)
        .map(PathBuf::from);
    let shared = caches
        .chain(named)
        .chain(["/tmp", "/var/tmp", "/dev"].map(PathBuf::from))
        .chain([std::env::temp_dir()]);
    let shared = shared
        .filter_map(|folder| folder.canonicalize().ok())
        .filter(|folder| !project.starts_with(folder) && !home.starts_with(folder));
    let own = match confinement {
        Confinement::ReadOnly => Vec::new(),
        Confinement::BuildOutput => BUILD_OUTPUT
            .iter()
            .map(|name| project.join(name))
            .filter(|folder| !folder.is_symlink())
            .collect(),
        // The git directory of a linked work tree is elsewhere, inside the main one.
        _ => Repo::discover(project)
            .and_then(|repo| repo.common_dir().ok())
            .into_iter()
            .chain([project.to_owned()])
            .collect(),
    };
    shared.chain(own).filter(|folder| folder.exists()).collect()
}

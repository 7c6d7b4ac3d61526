//! What reading or writing a path amounts to.

use super::Risk;
use serde::Deserialize;
use std::path::{Component, Path, PathBuf};

/// Folders that decide what git, devdeck and a project's tools run.
const PROTECTED: [&str; 5] = [".git", ".git-agent", ".devdeck", ".devflow", "node_modules"];
const HARMLESS_DEVICES: [&str; 6] = [
    "/dev/null",
    "/dev/stdin",
    "/dev/stdout",
    "/dev/stderr",
    "/dev/zero",
    "/dev/urandom",
];
const SECRET_NAMES: [&str; 13] = [
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".ssh",
    ".aws",
    ".gnupg",
    "credentials",
    "id_rsa",
    "id_ecdsa",
    "id_ed25519",
];
const SECRET_ENDINGS: [&str; 7] = [
    ".env",
    ".pem",
    ".key",
    ".p12",
    ".pfx",
    ".keystore",
    ".tfvars",
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Use {
    /// It is no path.
    Text,
    #[default]
    Read,
    Write,
    /// With all that is below it.
    Destroy,
}

#[derive(Debug, Clone)]
pub struct Places {
    pub root: PathBuf,
    pub home: Option<PathBuf>,
    /// devdeck's own files, which prompts point to. In a linked work tree they lie outside `root`.
    pub state: PathBuf,
    /// Outside the project, and protected as well.
    pub protected: Vec<PathBuf>,
}

/// Where `path` really leads, following links and `..`, even if its last parts do not exist yet.
/// `None` for a link that leads nowhere, since writing through it would land somewhere unknown.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            Component::CurDir => {}
            part => real.push(part),
        }
        if real.is_symlink() {
            real = real.canonicalize().ok()?;
        }
    }
    Some(real)
}

pub fn is_secret(name: &str) -> bool {
    // As in `git show HEAD:.env`.
    let name = name.rsplit(':').next().unwrap_or(name).to_lowercase();
    let is_sample = [".example", ".sample", ".template", ".dist"]
        .iter()
        .any(|ending| name.ends_with(ending));
    let is_data = ["credentials.", "secrets."].iter().any(|start| {
        ["json", "yml", "yaml", "toml"].contains(&name.strip_prefix(start).unwrap_or(""))
    });
    !is_sample
        && (is_data
            || name.starts_with(".env.")
            || name.starts_with(".env*")
            || SECRET_NAMES.contains(&name.as_str())
            || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending)))
}

impl Places {
    pub fn names_protected(text: &str) -> bool {
        let text = text.to_lowercase().replace(['\'', '"', '\\'], "");
        text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
            .any(|word| PROTECTED.contains(&word))
            || text.contains(".config/devdeck")
            || text.split([' ', '/']).any(|word| {
                [".*", ".?", ".["]
                    .iter()
                    .any(|hidden| word.starts_with(hidden))
            })
    }

    pub fn risk(&self, folder: &Path, path: &str, how: Use) -> Risk {
        if how == Use::Text || (HARMLESS_DEVICES.contains(&path) && how != Use::Destroy) {
            return Risk::Read;
        }
        let outside = if how == Use::Read {
            Risk::OutsideRead
        } else {
            Risk::Outside
        };
        // No longer path can be opened.
        let Some(real) = (path.len() <= 4096)
            .then(|| resolve(&folder.join(path)))
            .flatten()
        else {
            return Risk::Outside;
        };
        let below = real.strip_prefix(&self.root).ok();
        let mut names = below
            .unwrap_or(&real)
            .iter()
            .filter_map(|name| name.to_str());
        let is_protected = names
            .clone()
            .chain(
                path.split('/')
                    .filter(|_| !path.contains("..") && !path.starts_with('/')),
            )
            .any(|name| PROTECTED.iter().any(|own| name.eq_ignore_ascii_case(own)))
            || self.protected.iter().chain([&self.state]).any(|own| {
                real.starts_with(own) || (how == Use::Destroy && own.starts_with(&real))
            });
        let names_secret = names
            .next_back()
            .into_iter()
            .chain(path.rsplit('/').next())
            .any(is_secret)
            || names.any(|name| name.starts_with('.') && is_secret(name) && name != ".env");
        match how {
            Use::Write | Use::Destroy if is_protected => Risk::Protected,
            Use::Destroy if self.root.starts_with(&real) => Risk::Protected,
            Use::Destroy => Risk::Destroy,
            Use::Read
                if names_secret
                    || (below.is_none()
                        && self
                            .protected
                            .iter()
                            .any(|own| real.starts_with(own.join("keys")))) =>
            {
                Risk::Secret
            }
            Use::Read if below.is_some() || real.starts_with(&self.state) => Risk::Read,
            _ if below.is_none() => outside,
            _ if names_secret => Risk::SecretWrite,
            _ => Risk::Write,
        }
    }
}

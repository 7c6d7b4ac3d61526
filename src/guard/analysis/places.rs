//! What reading or writing a path amounts to.

use super::effect::Risk;
use crate::base::secret_files::is_secret;
use serde::Deserialize;
use std::path::{Component, Path, PathBuf};

/// No longer path can be opened.
const PATH_LIMIT: usize = 4096;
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Use {
    /// It is no path.
    Text,
    #[default]
    Read,
    Write,
    /// Written without regard to what it held.
    Replace,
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
            Component::ParentDir => {
                real.pop();
            }
            Component::CurDir => {}
            part => real.push(part),
        }
        if real.is_symlink() {
            real = real.canonicalize().ok()?;
        } else if cfg!(target_os = "macos")
            && let Ok(spelled) = real.canonicalize()
        {
            // Its disks ignore letter case, and folders are compared by their bytes.
            real = spelled;
        }
    }
    Some(real)
}

/// Whether a command that is not understood names a protected path, or a pattern that may match
/// one.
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

fn is_protected_name(name: &str) -> bool {
    PROTECTED
        .iter()
        .any(|protected| name.eq_ignore_ascii_case(protected))
}

impl Places {
    /// `path` is as it was written in `folder`.
    pub fn risk(&self, folder: &Path, path: &str, how: Use) -> Risk {
        if how == Use::Text || (HARMLESS_DEVICES.contains(&path) && how != Use::Destroy) {
            return Risk::Read;
        }
        if path.len() > PATH_LIMIT {
            return Risk::Outside;
        }
        let Some(real) = resolve(&folder.join(path)) else {
            return Risk::Outside;
        };
        let is_inside = real.starts_with(&self.root);
        let is_secret = self.is_secret(path, &real);
        match how {
            Use::Write | Use::Replace | Use::Destroy if self.is_protected(path, &real) => {
                Risk::Protected
            }
            Use::Destroy if self.holds_protected(&real) => Risk::Protected,
            Use::Destroy => Risk::Destroy,
            Use::Read if is_secret || (!is_inside && self.is_stored_key(&real)) => Risk::Secret,
            Use::Read if is_inside || real.starts_with(&self.state) => Risk::Read,
            Use::Read => Risk::OutsideRead,
            _ if !is_inside => Risk::Outside,
            _ if is_secret => Risk::SecretWrite,
            _ => Risk::Write,
        }
    }

    /// The parts of a real path, without those that lead to the project.
    fn names<'a>(&self, real: &'a Path) -> Vec<&'a str> {
        let below = real.strip_prefix(&self.root).unwrap_or(real);
        below.iter().filter_map(|name| name.to_str()).collect()
    }

    pub(super) fn is_protected(&self, written: &str, real: &Path) -> bool {
        // A protected folder may be a link to somewhere that is not.
        let only_descends = !written.contains("..") && !written.starts_with('/');
        self.names(real).into_iter().any(is_protected_name)
            || (only_descends && written.split('/').any(is_protected_name))
            || real.starts_with(&self.state)
            || self.protected.iter().any(|folder| real.starts_with(folder))
    }

    fn holds_protected(&self, real: &Path) -> bool {
        self.root.starts_with(real)
            || self.state.starts_with(real)
            || self.protected.iter().any(|folder| folder.starts_with(real))
    }

    fn is_secret(&self, written: &str, real: &Path) -> bool {
        let mut folders = self.names(real);
        let file = folders.pop();
        // A folder called `.env` is a Python environment.
        let is_secret_folder =
            |name: &str| name.starts_with('.') && name != ".env" && is_secret(name);
        file.is_some_and(is_secret)
            || written.rsplit('/').next().is_some_and(is_secret)
            || folders.into_iter().any(is_secret_folder)
    }

    fn is_stored_key(&self, real: &Path) -> bool {
        self.protected
            .iter()
            .any(|folder| real.starts_with(folder.join("keys")))
    }
}

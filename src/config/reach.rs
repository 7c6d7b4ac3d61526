//! What a clone can reach on this machine with no entry in its config: a file behind a link, and a
//! script that git-agent's settings name. Each waits for `devdeck trust`.

use super::places::{Places, no_home};
use crate::base::secret_files::is_secret;
use crate::base::{Message, Problem, Result, msg};
use crate::sys::files;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, PartialEq)]
pub enum Reach {
    /// A file of the project that leads out of it, or to a secret.
    Link {
        file: PathBuf,
        target: PathBuf,
    },
    /// The same, by an `@` in a file of instructions.
    Import {
        file: PathBuf,
        target: PathBuf,
    },
    Hook {
        root: PathBuf,
        script: String,
    },
}

impl Reach {
    /// `None` for a file that stays among the project's own, or is not the project's at all.
    pub fn behind(places: &Places, file: &Path) -> Option<Self> {
        let name = file.strip_prefix(&places.root).ok()?;
        let target = file.canonicalize().ok()?;
        if target == file {
            return None;
        }
        (!stays_inside(&places.root, &target)).then(|| Self::Link {
            file: name.to_owned(),
            target,
        })
    }

    /// `None` if `target`, a real path, is among the project's own, or `file` is not the project's.
    pub fn of_import(places: &Places, file: &Path, target: &Path) -> Option<Self> {
        let name = file.strip_prefix(&places.root).ok()?;
        (!stays_inside(&places.root, target)).then(|| Self::Import {
            file: name.to_owned(),
            target: target.to_owned(),
        })
    }

    /// A link is trusted by its target, so that it also holds in the project's worktrees.
    fn record(&self, places: &Places) -> Option<PathBuf> {
        let digest = match self {
            Self::Link { target, .. } | Self::Import { target, .. } => {
                Sha256::digest(target.as_os_str().as_encoded_bytes())
            }
            Self::Hook { root, script } => Sha256::new_with_prefix(script)
                .chain_update([0])
                .chain_update(root.as_os_str().as_encoded_bytes())
                .finalize(),
        };
        Some(
            places
                .user
                .as_ref()?
                .join(format!("trusted/reach/{digest:x}")),
        )
    }

    pub fn is_trusted(&self, places: &Places) -> bool {
        self.record(places).is_some_and(|record| record.exists())
    }

    pub fn trust(&self, places: &Places) -> Result<()> {
        files::write_atomic(&self.record(places).ok_or_else(no_home)?, b"v1\n")
    }

    pub fn describe(&self) -> Message {
        match self {
            Self::Link { file, target } => {
                msg!(
                    "trust.link",
                    file = file.display(),
                    target = target.display()
                )
            }
            Self::Import { file, target } => msg!(
                "trust.import",
                file = file.display(),
                target = target.display()
            ),
            Self::Hook { script, .. } => msg!("trust.hook", script = script),
        }
    }

    pub fn refusal(&self) -> Problem {
        Problem::new(msg!("error.untrusted_reach", what = self.describe()))
            .hint(msg!("hint.look_then_trust"))
    }
}

/// It is in the repository, and is neither git's own nor a secret.
pub fn stays_inside(root: &Path, target: &Path) -> bool {
    let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    // A project may be one folder of its repository.
    let top = root.ancestors().find(|folder| folder.join(".git").exists());
    let is_private = |part: &std::ffi::OsStr| part == ".git" || is_secret(&part.to_string_lossy());
    target
        .strip_prefix(top.unwrap_or(&root))
        .is_ok_and(|inner| !inner.iter().any(is_private))
}

/// Whether the file may be read for an agent.
pub fn allows(places: &Places, file: &Path) -> bool {
    Reach::behind(places, file).is_none_or(|link| link.is_trusted(places))
}

/// [`allows`], for a file that cannot be done without.
pub fn require(places: &Places, file: &Path) -> Result<()> {
    match Reach::behind(places, file) {
        Some(link) if !link.is_trusted(places) => Err(link.refusal()),
        _ => Ok(()),
    }
}

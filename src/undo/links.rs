//! A clone must not choose where devdeck writes. A link of the user's own may.

use crate::base::{Problem, Result, msg};
use crate::config::reach;
use crate::git::Repo;
use std::path::Path;

/// Fails if the way from `root` to `file` has a link that git tracks, and that leads nowhere, out of
/// the repository or to a secret.
pub fn refuse_way_out(root: &Path, file: &Path) -> Result<()> {
    let inner = file.strip_prefix(root).unwrap_or(Path::new(""));
    for part in inner.ancestors().filter(|part| *part != "") {
        let link = root.join(part);
        let stays = |target: std::path::PathBuf| reach::stays_inside(root, &target);
        if link.is_symlink() && !link.canonicalize().is_ok_and(stays) {
            refuse_tracked(root, part)?;
        }
    }
    Ok(())
}

/// `link` is relative to `root`.
pub fn refuse_tracked(root: &Path, link: &Path) -> Result<()> {
    match Repo::discover(root) {
        Some(repo) if !repo.is_users_own(&root.join(link))? => {
            let problem = Problem::new(msg!("error.output_link", link = link.display()));
            Err(problem.hint(msg!("hint.untrack_link", link = link.display())))
        }
        _ => Ok(()),
    }
}

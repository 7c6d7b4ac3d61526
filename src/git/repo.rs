//! Finding or making the repository, and the first questions about it.
//!
//! git2 answers the questions of the first frame without starting a process. It cannot open every
//! repository (reftable, SHA-256), so the `git` program answers when it will not.

use super::Repo;
use super::command::Git;
use crate::base::Result;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

impl Repo {
    pub fn at(root: PathBuf, git_dir: PathBuf) -> Self {
        Self {
            root,
            git_dir,
            latest: None,
            comparisons: Arc::default(),
        }
    }

    pub fn discover(folder: &Path) -> Option<Self> {
        if let Ok(repository) = git2::Repository::discover(folder) {
            let root = repository.workdir()?.canonicalize().ok()?;
            return Some(Self::at(root, repository.path().canonicalize().ok()?));
        }
        let ask = |question| {
            // git fails outside a repository.
            let answer = Git::new(folder, &["rev-parse", question]).bytes().ok()?;
            Some(PathBuf::from(OsStr::from_bytes(
                answer.strip_suffix(b"\n")?,
            )))
        };
        Some(Self::at(
            ask("--show-toplevel")?,
            ask("--absolute-git-dir")?,
        ))
    }

    /// Makes `folder` a repository, with its files as the first commit.
    pub fn create(folder: &Path) -> Result<()> {
        let author = [
            "-c",
            "user.name=devdeck",
            "-c",
            "user.email=demo@example.com",
        ];
        let commit = [&author[..], &["commit", "--no-gpg-sign", "--message=Start"]].concat();
        Git::new(folder, &["init", "--initial-branch=main"]).run()?;
        Git::new(folder, &["add", "--all"]).run()?;
        Git::new(folder, &commit).run()
    }

    pub fn init(folder: &Path) -> Result<()> {
        Git::new(folder, &["init"]).run()
    }

    /// The branch, or the short commit id when HEAD is detached.
    pub fn branch(&self) -> Option<String> {
        self.branch_by_library()
            .or_else(|| self.git(&["symbolic-ref", "--short", "HEAD"]).answer())
            .or_else(|| self.git(&["rev-parse", "--short", "HEAD"]).answer())
    }

    fn branch_by_library(&self) -> Option<String> {
        let repository = git2::Repository::open(&self.git_dir).ok()?;
        let head = repository.find_reference("HEAD").ok()?;
        let Some(name) = head.symbolic_target_bytes() else {
            return Some(format!("{:.7}", head.target()?.to_string()));
        };
        Some(String::from_utf8_lossy(name.strip_prefix(b"refs/heads/")?).into_owned())
    }

    /// Tracked and untracked, without the ignored.
    pub fn files(&self) -> Result<Vec<String>> {
        let listing = self
            .git(&[
                "ls-files",
                "-z",
                "--cached",
                "--others",
                "--exclude-standard",
            ])
            .bytes()?;
        Ok(String::from_utf8_lossy(&listing)
            .split_terminator('\0')
            .map(String::from)
            .collect())
    }

    pub fn version() -> Result<String> {
        Git::new(Path::new("."), &["--version"]).line()
    }

    /// With the user's hooks and settings.
    pub(super) fn as_user(&self, arguments: &[&str]) -> Git {
        Git::as_user(&self.root, arguments)
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Git {
        Git::new(&self.root, arguments)
    }
}

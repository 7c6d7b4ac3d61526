//! Naming commits, and the trees before and after them.

use super::command::split_paths;
use super::{Repo, Tree};
use crate::base::{Problem, Result, msg};
use crate::sys;

/// What a user types may use more of git's syntax than the library reads alike.
fn is_plain(revision: &str) -> bool {
    ["HEAD", "HEAD~0"].contains(&revision)
        || (revision.len() == 40 && revision.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

impl Repo {
    pub fn commit_of(&self, revision: &str) -> Result<String> {
        if let Some(commit) = self.resolve(revision, "commit") {
            return Ok(commit);
        }
        // In a repository with no commit at all, that is the better thing to say.
        self.head()?;
        Err(no_revision(revision))
    }

    /// The tree of a commit, branch or tag.
    pub fn tree_of(&self, revision: &str) -> Result<Tree> {
        self.resolve(revision, "tree")
            .map(Tree)
            .ok_or_else(|| no_revision(revision))
    }

    /// It saves a process, but cannot open every repository.
    fn resolve_by_library(&self, name: &str) -> Option<String> {
        let repository = git2::Repository::open(&self.git_dir).ok()?;
        let id = repository.revparse_single(name).ok()?.id();
        Some(id.to_string())
    }

    pub(super) fn resolve(&self, revision: &str, kind: &str) -> Option<String> {
        let name = format!("{revision}^{{{kind}}}");
        if is_plain(revision)
            && let Some(id) = self.resolve_by_library(&name)
        {
            return Some(id);
        }
        self.git(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &name,
        ])
        .answer()
    }

    /// `None` when HEAD is detached.
    pub fn named_branch(&self) -> Option<String> {
        let head = self.git(&["symbolic-ref", "HEAD"]).answer()?;
        head.strip_prefix("refs/heads/").map(String::from)
    }

    /// One field of HEAD, as a `--format` gives it.
    pub fn of_head(&self, format: &str) -> Result<String> {
        let format = format!("--format={format}");
        self.git(&["log", "-1", "--no-show-signature", &format])
            .line()
    }

    pub fn is_ancestor(&self, old: &str, new: &str) -> bool {
        self.git(&["merge-base", "--is-ancestor", old, new])
            .answer()
            .is_some()
    }

    /// Of the latest `count` commits that are no merges. `options` must turn the order round.
    pub fn file_log(&self, options: &[&str], range: &str, count: usize) -> Result<Vec<u8>> {
        let limit = format!("--max-count={count}");
        let listed = self
            .git(&["rev-list", "--no-merges", &limit, range, "--"])
            .line()?;
        let ids: Vec<&str> = listed.lines().collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let parts = sys::share_among_cores(&ids, |ids| self.log_of(options, ids));
        let mut log = Vec::new();
        for part in parts.into_iter().rev() {
            log.extend(part?);
        }
        Ok(log)
    }

    fn log_of(&self, options: &[&str], ids: &[&str]) -> Result<Vec<u8>> {
        let log = |renames| {
            let arguments = [options, &[renames, "--no-walk=unsorted", "--stdin", "--"]].concat();
            self.git(&arguments)
                .offline()
                .feed(ids.join("\n").as_bytes())
        };
        // Renames with edits need the files' contents, which a partial clone may lack.
        log("-M").or_else(|_| log("-M100%"))
    }

    /// The tree `count` first parents back. Before the first commit it is empty.
    pub fn tree_before(&self, commit: &str, count: u32) -> Result<Tree> {
        self.tree_of(&format!("{commit}~{count}"))
            .or_else(|_| self.git(&["mktree"]).line().map(Tree))
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<String> {
        let found = self
            .git(&["merge-base", &self.commit_of(one)?, &self.commit_of(other)?])
            .line();
        found.map_err(|_| {
            Problem::new(msg!("error.no_merge_base", one = one, other = other))
                .hint(msg!("hint.unshallow"))
        })
    }

    /// The short id and the subject of each, newest first.
    pub fn log(&self, commit: &str, count: usize) -> Result<Vec<(String, String)>> {
        let log = self
            .git(&[
                "log",
                "--no-show-signature",
                "--format=%h %s",
                &format!("-{count}"),
                commit,
                "--",
            ])
            .line()?;
        Ok(log
            .lines()
            .map(|line| line.split_once(' ').unwrap_or((line, "")))
            .map(|(id, subject)| (id.into(), subject.into()))
            .collect())
    }

    /// The branch that others are merged into.
    pub fn trunk(&self) -> Option<String> {
        ["origin/HEAD", "main", "master"]
            .into_iter()
            .find(|name| self.commit_of(name).is_ok())
            .map(String::from)
    }

    /// The files with a changed line that holds `text`, in any letter case.
    pub fn changed_with(&self, from: &Tree, to: &Tree, text: &str) -> Result<Vec<String>> {
        let mut pattern = String::new();
        for c in text.chars() {
            if "\\.[]()*+?{}|^$".contains(c) {
                pattern.push('\\');
            }
            pattern.push(c);
        }
        let names = self
            .git(&[
                "diff-tree",
                "-r",
                "-z",
                "-M",
                "--name-only",
                "-i",
                &format!("-G{pattern}"),
                &from.0,
                &to.0,
            ])
            .bytes()?;
        Ok(split_paths(&names)
            .map(|path| path.display().to_string())
            .collect())
    }

    /// `None` if the tree has no such file, or a larger one than `limit`.
    pub fn text_in(&self, tree: &Tree, path: &str, limit: usize) -> Option<String> {
        // git takes one name on each line.
        if path.contains('\n') {
            return None;
        }
        let name = format!("{}:{path}", tree.0);
        let bytes = match self.blobs([name.as_str()].into_iter(), limit) {
            Ok(blobs) => blobs.into_values().next()?,
            Err(problem) => {
                tracing::warn!(%problem, path, "cannot read a stored file");
                return None;
            }
        };
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

fn no_revision(revision: &str) -> Problem {
    Problem::new(msg!("error.no_revision", revision = revision)).hint(msg!("hint.git_log"))
}

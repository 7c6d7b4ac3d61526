//! Naming commits, and the trees before and after them.

use super::repo::split_paths;
use super::{Repo, Tree};
use crate::problem::{Problem, Result};

impl Repo {
    pub fn commit_of(&self, revision: &str) -> Result<String> {
        let found = self
            .git(&[
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &format!("{revision}^{{commit}}"),
            ])
            .line();
        found.or_else(|_| {
            self.head().and_then(|_| {
                Err(Problem::new(format!("there is no revision `{revision}`"))
                    .hint("`git log --oneline` lists the commits"))
            })
        })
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
            Problem::new(format!("`{one}` and `{other}` have no commit in common"))
                .hint("in a shallow clone, run `git fetch --unshallow`")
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
        let pattern: String = text
            .chars()
            .flat_map(|c| ["\\.[]()*+?{}|^$".contains(c).then_some('\\'), Some(c)])
            .flatten()
            .collect();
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
        let name = Some(format!("{}:{path}", tree.0)).filter(|_| !path.contains('\n'))?;
        let bytes = self
            .blobs([name.as_str()].into_iter(), limit)
            .ok()?
            .into_values()
            .next()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

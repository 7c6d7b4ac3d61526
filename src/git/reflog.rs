//! What the reflog of a linked work tree tells of its commits: which were left behind, and which
//! were made elsewhere.

use super::{Repo, Tree};
use crate::base::Result;
use std::collections::{HashMap, HashSet};

/// One move of HEAD.
struct Entry {
    commit: String,
    /// Its author, date and subject, which an amend or a rebase hands on.
    identity: String,
    /// The move made the commit, and did not just go to it.
    is_made: bool,
}

/// A commit with its parents.
struct Link {
    commit: String,
    parents: Vec<String>,
}

impl Repo {
    /// Newest first.
    fn reflog(&self) -> Result<Vec<Entry>> {
        let format = "--format=%H%x00%ae %at%x00%gs%x00%s%x00";
        let log = ["log", "-g", "--no-show-signature", format, "HEAD", "--"];
        let mut entries = Vec::new();
        for line in self.git(&log).line()?.lines() {
            let fields: Vec<&str> = line.split('\0').collect();
            let [commit, author, action, subject, _] = fields[..] else {
                continue;
            };
            // git notes the first line of the message, with its white space squeezed.
            let squeezed = subject.split_whitespace().collect::<Vec<_>>().join(" ");
            let noted = action.split_once(": ").map(|(_, noted)| noted);
            entries.push(Entry {
                commit: commit.to_owned(),
                identity: format!("{author} {subject}"),
                is_made: noted.is_some_and(|noted| squeezed.starts_with(noted)),
            });
        }
        Ok(entries)
    }

    /// Oldest first. `revisions` are lines that `git rev-list` reads.
    fn links(&self, revisions: &str, options: &[&str]) -> Result<Vec<Link>> {
        let list = ["rev-list", "--parents", "--topo-order", "--reverse"];
        let arguments = [&list[..], &["--stdin"], options].concat();
        let listed = self.git(&arguments).feed(revisions.as_bytes())?;
        let mut links = Vec::new();
        for line in String::from_utf8_lossy(&listed).lines() {
            let mut ids = line.split(' ').map(String::from);
            if let Some(commit) = ids.next() {
                let parents = ids.collect();
                links.push(Link { commit, parents });
            }
        }
        Ok(links)
    }

    /// The tips of what HEAD has or once had, and no branch, tag or remote has. A commit that an
    /// amend or a rebase replaced does not count.
    pub fn stray_commits(&self) -> Result<Vec<String>> {
        // On a branch that is not born yet, git does not read the reflog.
        let Ok(head) = self.head() else {
            return Ok(Vec::new());
        };
        let mut latest = HashMap::new();
        for entry in self.reflog()? {
            latest.entry(entry.identity).or_insert(entry.commit);
        }
        let revisions: String = latest
            .values()
            .chain([&head])
            .map(|commit| format!("{commit}\n"))
            .collect();
        let elsewhere = ["--not", "--branches", "--tags", "--remotes"];
        Ok(tips(self.links(&revisions, &elsewhere)?))
    }

    /// The tips of what a pull or a merge has brought since `start`. It was not made here, and
    /// something other than `branch` has it.
    pub fn pulled_commits(&self, start: &str, branch: &str) -> Result<Vec<String>> {
        let reflog = self.reflog()?;
        if reflog.is_empty() {
            return Ok(Vec::new());
        }
        let made = reflog.into_iter().filter(|entry| entry.is_made);
        let mut own: HashSet<String> = made.map(|entry| entry.commit).collect();
        let range = format!("HEAD\n^{start}\n");
        let exclude = format!("--exclude={branch}");
        let fetched = self.commit_of("FETCH_HEAD").ok();
        let mut elsewhere = vec!["--not", &exclude, "--branches", "--remotes"];
        elsewhere.extend(fetched.as_deref());
        let only_here = self.links(&range, &elsewhere)?;
        own.extend(only_here.into_iter().map(|link| link.commit));
        let mut pulled = Vec::new();
        for link in self.links(&range, &[])? {
            if own.contains(&link.commit) || link.parents.iter().any(|id| own.contains(id)) {
                own.insert(link.commit);
            } else {
                pulled.push(link);
            }
        }
        Ok(tips(pulled))
    }

    /// The files of `start`, with what `commits` have changed since they parted from it. A file in
    /// which they conflict stays as it was.
    pub fn tree_with_commits(&self, start: &str, commits: &[String]) -> Result<Tree> {
        let mut tree = self.tree_of(start)?;
        for commit in commits {
            let Ok(fork) = self.merge_base(start, commit) else {
                continue;
            };
            let listing = self.listing(&tree)?;
            let changed = self.changed_paths(&self.tree_of(&fork)?, &self.tree_of(commit)?)?;
            let mut edits = Vec::new();
            for (path, old, new) in changed {
                let had = listing.get(&path).map(|file| &file.version);
                if had == old.as_ref() {
                    edits.push((path, new));
                } else if let (Some(had), Some(old), Some(new)) = (had, &old, &new)
                    && let Some(merged) = self.merged_version(had, old, new)?
                {
                    edits.push((path, Some(merged)));
                }
            }
            // What a file replaces goes before it.
            edits.sort_by_key(|(_, version)| version.is_some());
            tree = self.tree_with(&tree, edits.iter())?;
        }
        Ok(tree)
    }
}

/// Those that are no other's parent.
fn tips(links: Vec<Link>) -> Vec<String> {
    let parents: HashSet<String> = links.iter().flat_map(|link| link.parents.clone()).collect();
    let commits = links.into_iter().map(|link| link.commit);
    commits.filter(|id| !parents.contains(id)).collect()
}

//! What there is to commit. Each change is stored in git when it is gathered, so a later edit
//! cannot slip into a commit.

use super::item::{Hold, Item};
use super::screening::screen;
use crate::base::Result;
use crate::evidence::source::is_source;
use crate::git::{Repo, Tree, UNTRACKED_LIMIT, Version};
use crate::sys::Secrets;
use serde_json::json;
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

#[derive(Debug, Clone)]
pub enum Scope {
    Everything,
    Staged,
    /// What agents did to `paths` between two trees.
    Run {
        base: Tree,
        last: Tree,
        paths: BTreeSet<String>,
    },
}

#[derive(Debug, Clone)]
pub struct Changes {
    pub head: Option<String>,
    pub base: Tree,
    pub staged: Tree,
    /// The staged ones first.
    pub items: Vec<Item>,
}

enum Carried {
    /// `None` if the file is deleted.
    To(Option<Version>),
    Conflict,
}

/// `onto`, with what changed from `old` to `new`.
fn carried(
    repo: &Repo,
    onto: Option<&Version>,
    old: Option<&Version>,
    new: Option<&Version>,
) -> Result<Carried> {
    if onto == old || onto == new {
        return Ok(Carried::To(new.cloned()));
    }
    let (Some(onto), Some(old), Some(new)) = (onto, old, new) else {
        return Ok(Carried::Conflict);
    };
    let ids = [onto, old, new].map(|version| version.id.as_str());
    let blobs = repo.blobs(ids.into_iter(), UNTRACKED_LIMIT)?;
    let [Some(ours), Some(base), Some(theirs)] = ids.map(|id| blobs.get(id)) else {
        return Ok(Carried::Conflict);
    };
    let Some(merged) = repo.merged(ours, base, theirs)? else {
        return Ok(Carried::Conflict);
    };
    let mode = if onto.mode == old.mode {
        &new.mode
    } else {
        &onto.mode
    };
    Ok(Carried::To(Some(Version {
        mode: mode.clone(),
        id: repo.store(&merged)?,
    })))
}

/// A file as HEAD and the index hold it.
struct HeadAndIndex {
    head: Option<Version>,
    index: Option<Version>,
}

impl HeadAndIndex {
    /// With what changed from `old` to `new`. `None` if that conflicts with either.
    fn with_change(
        &self,
        repo: &Repo,
        old: Option<&Version>,
        new: Option<&Version>,
    ) -> Result<Option<Self>> {
        let Carried::To(head) = carried(repo, self.head.as_ref(), old, new)? else {
            return Ok(None);
        };
        let index = match carried(repo, self.index.as_ref(), self.head.as_ref(), head.as_ref())? {
            Carried::To(index) => index,
            // An agent may have staged its own work.
            Carried::Conflict if self.index.as_ref() == new => new.cloned(),
            Carried::Conflict => return Ok(None),
        };
        Ok(Some(Self { head, index }))
    }
}

impl Changes {
    pub fn gather(repo: &Repo, scope: &Scope, secrets: &Secrets) -> Result<Self> {
        repo.refuse_unfinished()?;
        let mut changes = Self {
            // There is none before the first commit.
            head: repo.head().ok(),
            base: repo.tree_before("HEAD", 0)?,
            staged: repo.staged_tree()?,
            items: Vec::new(),
        };
        match scope {
            Scope::Run { base, last, paths } => changes.take_run(repo, base, last, paths)?,
            Scope::Staged => changes.take_staged(repo)?,
            Scope::Everything => {
                changes.take_staged(repo)?;
                changes.take_unstaged(repo)?;
            }
        }
        screen(repo, &mut changes.items, secrets)?;
        Ok(changes)
    }

    fn take_staged(&mut self, repo: &Repo) -> Result<()> {
        let items = Item::between(repo, &self.base, &self.staged)?;
        self.items.extend(items.into_iter().map(Item::staged));
        Ok(())
    }

    fn take_unstaged(&mut self, repo: &Repo) -> Result<()> {
        let (work, large) = repo.addable_tree()?;
        self.items.extend(Item::between(repo, &self.staged, &work)?);
        self.items.extend(large.into_iter().map(Item::large));
        Ok(())
    }

    /// The run's changes are carried onto HEAD and onto the index, so that what was staged or dirty
    /// before stays so.
    fn take_run(
        &mut self,
        repo: &Repo,
        base: &Tree,
        last: &Tree,
        paths: &BTreeSet<String>,
    ) -> Result<()> {
        let committed = repo.listing(&self.base)?;
        let staged = repo.listing(&self.staged)?;
        let mut edits = Vec::new();
        let mut restaged = BTreeMap::new();
        let mut held = BTreeMap::new();
        for (path, old, new) in repo.changed_paths(base, last)? {
            if !paths.contains(path.to_string_lossy().as_ref()) {
                continue;
            }
            let before = HeadAndIndex {
                head: committed.get(&path).map(|file| file.version.clone()),
                index: staged.get(&path).map(|file| file.version.clone()),
            };
            let after = if let Some(after) = before.with_change(repo, old.as_ref(), new.as_ref())? {
                after
            } else {
                let is_unstaged = before.head.is_some() && before.index.is_none();
                let why = if is_unstaged {
                    Hold::Untracked
                } else {
                    Hold::Mixed
                };
                held.insert(path.clone(), why);
                HeadAndIndex {
                    head: new.clone(),
                    index: new,
                }
            };
            restaged.insert(path.clone(), after.index);
            edits.push((path, after.head));
        }
        for change in repo.changes(base, last)? {
            let is_tracked =
                |path: &Path| committed.contains_key(path) || staged.contains_key(path);
            if change.from.is_some_and(|from| !is_tracked(from.as_ref()))
                && !is_tracked(change.path.as_ref())
                // The run's code may need it, and an earlier run may have written it.
                && !is_source(&change.path)
            {
                held.insert(change.path.into(), Hold::Moved);
            }
        }
        let with_run = repo.tree_with(&self.base, edits.iter())?;
        self.items = Item::between(repo, &self.base, &with_run)?;
        for item in &mut self.items {
            item.restaged = item
                .edits
                .iter()
                .filter_map(|(path, _)| restaged.remove_entry(path))
                .collect();
            item.hold = item.edits.iter().find_map(|(path, _)| held.remove(path));
        }
        Ok(())
    }

    /// Holds back each file that would undo its own staged removal.
    pub fn respect_removals(&mut self) {
        let removed: BTreeSet<String> = self
            .items
            .iter()
            .filter(|item| item.is_staged && item.change.new.is_none())
            .map(|item| item.change.path.clone())
            .collect();
        for item in &mut self.items {
            if !item.is_staged && removed.contains(&item.change.path) {
                item.hold.get_or_insert(Hold::Untracked);
            }
        }
    }

    /// The same for the same changes.
    pub fn fingerprint(&self, intent: &str) -> String {
        let each: Vec<_> = self
            .items
            .iter()
            .map(|item| (&item.change, item.is_staged))
            .collect();
        let mut facts = vec![json!(self.head), json!(each), json!(intent)];
        // A plan leaves these out, which must end when the reason does.
        let is_passing = |hold: Hold| !matches!(hold, Hold::Secret | Hold::Large);
        let held = self
            .items
            .iter()
            .filter(|it| it.hold.is_some_and(is_passing));
        facts.extend(held.map(|item| json!(item.change.path)));
        let facts = json!(facts);
        format!("{:x}", Sha256::digest(facts.to_string()))
    }
}

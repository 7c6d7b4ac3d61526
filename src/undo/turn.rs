//! Measuring what one turn of an agent did to a work tree.

use super::drafts::Draft;
use super::pauses::Pauses;
use super::unheld_store::UnheldStore;
use crate::base::Result;
use crate::git::unheld::UnheldChange;
use crate::git::{Commits, PauseEdit, Repo, Snapshot, Tree};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::time::SystemTime;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    /// With what a pull, commit, rebase or branch switch brought meanwhile.
    pub before: Snapshot,
    pub after: Snapshot,
    pub unheld: Vec<UnheldChange>,
    pub cut: Option<Cut>,
}

impl Measured {
    /// The start and the end of each stretch between the user's edits, oldest first.
    pub fn stretches(&self) -> Vec<(&Snapshot, &Tree)> {
        let mut stretches = Vec::new();
        let mut start = &self.before;
        for edit in &self.after.in_pauses.edits {
            stretches.push((start, &edit.from));
            start = &edit.to;
        }
        stretches.push((start, &self.after.tree));
        stretches
    }

    /// The files that changed outside its pauses.
    pub fn agents_files(&self, repo: &Repo) -> Result<BTreeSet<String>> {
        let mut files = BTreeSet::new();
        for (start, end) in self.stretches() {
            files.extend(repo.changed_names(&start.tree, end)?);
        }
        Ok(files)
    }

    /// When it began and ended, in milliseconds. `None` before the first commit.
    pub fn span(&self) -> Option<Range<u64>> {
        Some(self.before.head.as_ref()?.at..self.after.head.as_ref()?.at)
    }
}

/// devdeck was killed during the turn, and measured it only later.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    /// Files that were written after its agent had ended, or may have been deleted then.
    pub edited_later: Vec<String>,
}

/// How a turn came to its end.
#[derive(Clone)]
pub enum End {
    /// devdeck saw it.
    Seen(Pauses),
    Killed {
        /// When its agent was ended, if that is known.
        at: Option<SystemTime>,
        others: Option<OtherRuns>,
    },
    /// An outside agent's turn lasts until it says so.
    Reported,
}

/// What other runs have done in the work tree since a kill.
#[derive(Clone)]
pub struct OtherRuns {
    /// The files as the first of them found them.
    pub found: Tree,
    pub changed: BTreeSet<String>,
}

/// Completes the `snapshot` that a turn of `owner` starts from.
pub fn begin(repo: &Repo, owner: &str, mut snapshot: Snapshot) -> Result<Snapshot> {
    snapshot.head = repo.head_now();
    UnheldStore::of(repo)?.take_stock(repo, owner, &mut snapshot)?;
    Ok(snapshot)
}

/// It can be called again for the same turn, as a preview does.
pub fn measure(repo: &Repo, owner: &str, mut before: Snapshot, end: End) -> Result<Measured> {
    let store = UnheldStore::of(repo)?;
    let stock = store.stock_of(owner)?;
    if let Some(old) = &stock {
        // As by `git mv` of the folder that they lie in.
        repo.withhold_moved(&old.ignored_and_gone(repo)?, &before.tree)?;
    }
    let mut after = repo.snapshot(owner)?;
    after.head = repo.head_now();
    if let End::Killed {
        others: Some(others),
        ..
    } = &end
    {
        let mut own = repo.changed_set(&others.found, &after.tree)?;
        own.retain(|path| !others.changed.contains(path));
        after.tree = repo.restrict(&others.found, &after.tree, &own, owner)?;
        repo.keep(&after.tree, owner)?;
    }
    if matches!(end, End::Seen(_)) {
        // What is un-ignored from here on is so by the user's choice.
        repo.withhold(Vec::new(), &after)?;
    }
    let unheld = match &stock {
        Some(old) => store.changes(repo, owner, old, &before, &after)?,
        None => Vec::new(),
    };
    if let (Some(from), Some(to)) = (&before.head, &mut after.head) {
        to.dropped = repo.dropped_between(from, to);
        to.dropped
            .extend(repo.lost_autostash(from, to, &after.tree)?);
        if let Some(old) = &stock {
            to.dropped.extend(old.git_state.dropped(repo, from)?);
        }
        let commits = if matches!(end, End::Reported) {
            Commits::All
        } else {
            Commits::Marked
        };
        let tree = repo.with_brought(&before.tree, &after.tree, from, to, commits)?;
        if tree != before.tree {
            repo.keep(&tree, owner)?;
            if let Some(exact) = &mut before.exact {
                // Its line ends are known only of the files that nothing brought anew.
                let brought = repo.changed_paths(&before.tree, &tree)?;
                let edits: Vec<_> = brought
                    .into_iter()
                    .map(|(path, _, version)| (path, version))
                    .collect();
                exact.verbatim = repo.tree_with(&exact.verbatim, edits.iter())?;
                repo.keep(&exact.verbatim, owner)?;
            }
            before.as_taken = Some(std::mem::replace(&mut before.tree, tree));
        }
    }
    let mut cut = None;
    match end {
        End::Killed { at: ended, .. } => {
            let mut changed = repo.changed_names(&before.tree, &after.tree)?;
            changed.extend(unheld.iter().map(|change| change.path.clone()));
            let edited_later = written_after(repo, changed, ended);
            cut = Some(Cut { edited_later });
        }
        End::Seen(pauses) => {
            let changed = repo.changed_names(&before.tree, &after.tree)?;
            after.in_pauses = pauses.keep(repo, owner, changed, &unheld)?;
            forget_own_pops(repo, &mut after)?;
        }
        End::Reported => {}
    }
    Ok(Measured {
        before,
        after,
        unheld,
        cut,
    })
}

/// A stash entry whose files all changed in pauses was popped by the user, and a rewind leaves those.
fn forget_own_pops(repo: &Repo, after: &mut Snapshot) -> Result<()> {
    let Some(head) = after.head.as_mut().filter(|head| !head.dropped.is_empty()) else {
        return Ok(());
    };
    let edited = files_of(repo, &after.in_pauses.edits)?;
    let was_popped = |stash: &str| {
        let paths = repo.stashed_paths(stash);
        paths.is_ok_and(|paths| {
            paths
                .iter()
                .all(|it| edited.contains(&*it.to_string_lossy()))
        })
    };
    head.dropped
        .retain(|it| !it.is_stash || !was_popped(&it.commit));
    Ok(())
}

fn files_of<'a>(
    repo: &Repo,
    edits: impl IntoIterator<Item = &'a PauseEdit>,
) -> Result<BTreeSet<String>> {
    let mut files = BTreeSet::new();
    for edit in edits {
        files.extend(repo.changed_names(&edit.from, &edit.to.tree)?);
    }
    Ok(files)
}

/// The files that changed while an agent had no tool at work.
pub fn edited_in_pauses(repo: &Repo, turns: &[Measured]) -> Result<BTreeSet<String>> {
    files_of(
        repo,
        turns.iter().flat_map(|turn| &turn.after.in_pauses.edits),
    )
}

/// Those of them that no agent changed as well.
pub fn edited_only_in_pauses(repo: &Repo, turns: &[Measured]) -> Result<BTreeSet<String>> {
    let mut files = edited_in_pauses(repo, turns)?;
    for turn in turns {
        if !files.is_empty() {
            files = &files - &turn.agents_files(repo)?;
        }
    }
    Ok(files)
}

/// Each uncommitted version of the user's that an agent changed in `turns`.
pub fn changed_drafts(repo: &Repo, turns: &[Measured]) -> Vec<(PathBuf, Draft)> {
    let mut drafts = Vec::new();
    let mut left_by_agent = BTreeMap::new();
    let stretches = turns.iter().flat_map(|turn| {
        let stretches = turn.stretches().into_iter();
        stretches.map(|stretch| (&turn.before.head, stretch))
    });
    for (head, (start, end)) in stretches {
        // Old trees and commits may have been pruned, and then there is nothing left to keep.
        let (Some(head), Ok(changed)) = (head, repo.changed_paths(start.taken_tree(), end)) else {
            continue;
        };
        let paths = changed.iter().map(|(path, ..)| path.as_path());
        let committed = repo
            .tree_of(&head.commit)
            .and_then(|tree| repo.listing_of(&tree, paths));
        let mut committed = committed.unwrap_or_default();
        for (path, old, new) in changed {
            let is_the_agents = left_by_agent.insert(path.clone(), new).as_ref() == Some(&old);
            let committed = committed.remove(&path).map(|file| file.version);
            if old != committed
                && !is_the_agents
                && let Some(users) = old.filter(|old| !old.is_submodule())
            {
                let draft = Draft {
                    users,
                    committed,
                    agents: None,
                };
                drafts.push((path, draft));
            }
        }
    }
    for (path, draft) in &mut drafts {
        draft.agents = left_by_agent.get(path).cloned().flatten();
    }
    drafts
}

fn written_after(repo: &Repo, mut paths: Vec<String>, moment: Option<SystemTime>) -> Vec<String> {
    let Some(moment) = moment else {
        return Vec::new();
    };
    paths.retain(|path| {
        // A deletion leaves its time only on the folder.
        let file = repo.root.join(path);
        let nearest = file.ancestors().find_map(|it| it.symlink_metadata().ok());
        let modified = nearest.and_then(|meta| meta.modified().ok());
        modified.is_some_and(|modified| modified > moment)
    });
    paths
}

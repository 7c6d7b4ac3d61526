//! Getting a task's work onto the branch. It becomes a commit only if its gates held on top of the
//! branch's very tip. Otherwise it is merged with that, for the task's own run to judge again.

use crate::base::{Problem, Result, msg, text};
use crate::commit::{Changes, Failure, HookSite, Plan, Scope, batch};
use crate::git::{Repo, Snapshot, Tree, logs};
use crate::project::{Project, Stock, Workspace, Worktree};
use crate::protocol::EventSink;
use crate::runner::worktrees;
use crate::sys::Lock;
use crate::workflow::Run;
use crate::workflow::graph::{Parent, Rebase};
use std::collections::BTreeSet;

pub enum Landing {
    Committed(String),
    /// The branch has the same change.
    AlreadyThere,
    Merged(Box<Merge>),
}

pub struct Merge {
    pub rebase: Rebase,
    pub conflicts: BTreeSet<String>,
}

/// A child that has stopped, with its worktree.
pub struct Stopped {
    pub run: Run,
    repo: Repo,
    base: String,
    _work_tree: Lock,
}

impl Stopped {
    /// Landing and merging replace its index, so a version that is only staged is saved first.
    pub fn open(project: &Project, id: &str, events: &EventSink) -> Result<Self> {
        let folder = project.runs.find(Some(id))?;
        let work_tree = project.take_tree_of(&folder.start()?)?;
        let run = folder.read()?;
        let inside = worktrees::enter(project, &run, &EventSink::new(false).0)?;
        if let Some(worktree) = Worktree::of_run(&project.users_own(), &run) {
            for line in Stock::of_index(&worktree)?.save_and_name(id)? {
                events.notice(line);
            }
        }
        let base = run
            .start
            .worktree
            .as_ref()
            .map(|place| place.base.clone())
            .unwrap_or_default();
        Ok(Self {
            repo: inside.git()?.clone(),
            base,
            run,
            _work_tree: work_tree,
        })
    }

    /// Of all that differs between two trees. A person's edits count, since the gates saw them, but
    /// not what the tests left behind.
    fn work_between(&self, base: &Tree, now: &Tree) -> Result<BTreeSet<String>> {
        let is_work = |path: &String| {
            self.run.touched.paths.contains(path)
                || !(self.run.evidence.test_output.contains(path) || logs::is_log(path.as_ref()))
        };
        Ok(self
            .repo
            .changed_names(base, now)?
            .into_iter()
            .filter(is_work)
            .collect())
    }

    pub fn land(
        &self,
        workspace: &Workspace,
        tip: &str,
        message: &str,
    ) -> std::result::Result<Landing, Failure> {
        let now = self.repo.snapshot(self.run.id())?;
        self.refuse_unless_approved(&now.left_out)?;
        self.hand_on_submodules(&workspace.project.users_own(), &now)?;
        let Some(sealed) = self
            .run
            .evidence
            .sealed
            .as_ref()
            .filter(|_| self.base == tip)
        else {
            return Ok(self.merge(tip, now.tree)?);
        };
        let base = self.repo.tree_of(tip)?;
        let has_markers =
            self.run.rebased.is_some() && !self.repo.files_with_markers(&base, sealed)?.is_empty();
        if has_markers
            || !self
                .repo
                .changed_but_for_logs(sealed, &now.tree)?
                .is_empty()
        {
            return Ok(self.merge(tip, now.tree)?);
        }
        let committed = self.commit(workspace, base, sealed, message);
        if let Ok(Some(landing)) = committed {
            return Ok(landing);
        }
        // A hook has rewritten files, and the gates have not seen those.
        let after = self.repo.snapshot(self.run.id())?.tree;
        match committed {
            Err(failure) if after == now.tree => Err(failure),
            _ => Ok(self.merge(tip, after)?),
        }
    }

    /// The other tasks clone their submodules from the user's, which must have each commit that lands.
    fn hand_on_submodules(&self, project: &Project, now: &Snapshot) -> Result<()> {
        if let Some(worktree) = Worktree::of_run(project, &self.run)
            && !self.repo.submodules(&now.tree)?.is_empty()
        {
            Stock::of(&worktree, Some(now))?.refuse_work_in_submodules()?;
            self.repo
                .share_submodule_commits(&now.tree, project.git()?)?;
        }
        Ok(())
    }

    fn refuse_unless_approved(&self, held: &[String]) -> Result<()> {
        if held.is_empty() || self.run.tally.approves(Parent::HELD_BACK) {
            return Ok(());
        }
        let problem = Problem::new(msg!("graph.held_back", files = text::listed(held)));
        Err(problem.hint(msg!(
            "graph.mend_or_approve",
            folder = self.repo.root.display(),
            run = self.run.id()
        )))
    }

    /// On the task's own branch, as `devdeck commit` does. `None` if a hook made it another tree.
    fn commit(
        &self,
        workspace: &Workspace,
        base: Tree,
        sealed: &Tree,
        message: &str,
    ) -> std::result::Result<Option<Landing>, Failure> {
        let repo = &self.repo;
        // Whatever its agent has committed becomes part of the one commit.
        repo.reset_to(&self.base)?;
        let paths = self.work_between(&base, sealed)?;
        let scope = Scope::Run {
            base,
            last: sealed.clone(),
            paths,
        };
        let changes = Changes::gather(repo, &scope, &workspace.settings.secrets())?;
        if changes.items.is_empty() {
            return Ok(Some(Landing::AlreadyThere));
        }
        let mut plan = Plan::single(&changes, &workspace.for_others(message.to_owned()));
        let mut held = Vec::new();
        for (at, item) in changes.items.iter().enumerate() {
            held.extend(item.hold.map(|_| item.change.path.clone()));
            plan.put(&changes, at, Some(0));
        }
        self.refuse_unless_approved(&held)?;
        let steps = batch::steps(repo, &changes, &plan, &[])?;
        let site = HookSite {
            files: sealed,
            is_users: false,
        };
        // A hook's words go into the journal and the receipt.
        let made = batch::apply(repo, &repo.git_dir, &changes, &steps, &site, false)
            .map_err(|failure| failure.map(|problem| workspace.without_secrets(problem)))?;
        let as_planned = made
            .into_iter()
            .next()
            .filter(|made| made.rewritten.is_empty());
        Ok(as_planned.map(|made| Landing::Committed(made.commit)))
    }

    fn merge(&self, tip: &str, now: Tree) -> Result<Landing> {
        let merge = self.merged_from(tip, now)?;
        Ok(
            if merge.rebase.files.is_empty() && merge.conflicts.is_empty() {
                Landing::AlreadyThere
            } else {
                Landing::Merged(Box::new(merge))
            },
        )
    }

    pub fn merged_with(&self, tip: &str) -> Result<Merge> {
        self.merged_from(tip, self.repo.snapshot(self.run.id())?.tree)
    }

    fn merged_from(&self, tip: &str, now: Tree) -> Result<Merge> {
        let repo = &self.repo;
        let old = repo.tree_of(&self.base)?;
        let base = repo.tree_of(tip)?;
        let work = repo.restrict(&old, &now, &self.work_between(&old, &now)?, self.run.id())?;
        let mut merged = repo.merge_trees(&old, &base, &work)?;
        repo.keep(&merged.tree, self.run.id())?;
        if self.run.rebased.is_some() {
            merged
                .conflicts
                .extend(repo.files_with_markers(&old, &work)?);
        }
        // A log is no part of the work, but it may be the user's.
        let mut logs = BTreeSet::from_iter(repo.grown_logs(&work, &now)?);
        logs.retain(|path| !self.run.is_test_report(path));
        let rebase = Rebase {
            commit: tip.to_owned(),
            files: repo.changes(&base, &merged.tree)?,
            tree: repo.restrict(&merged.tree, &now, &logs, self.run.id())?,
            base,
            from: now,
            note: String::new(),
        };
        Ok(Merge {
            rebase,
            conflicts: merged.conflicts,
        })
    }
}

/// The journal says where the branch is, so a kill between the two leaves it only behind.
pub fn catch_up(repo: &Repo, branch: &str, tip: &str) -> Result<()> {
    match repo.commit_of(&format!("refs/heads/{branch}")) {
        Ok(now) if now == tip => Ok(()),
        Ok(now) if !repo.is_ancestor(&now, tip) => {
            let problem = Problem::new(msg!(
                "graph.branch_moved",
                branch = branch,
                commit = format!("{now:.12}")
            ));
            Err(problem.hint(msg!(
                "graph.move_back",
                branch = branch,
                commit = format!("{tip:.12}")
            )))
        }
        _ => repo
            .move_branch(branch, tip)
            .map_err(|problem| problem.hint(msg!("graph.leave_branch", branch = branch))),
    }
}

//! A run in a folder and on a branch of its own: making it, setting it up, and what becomes of it.

use super::driver::Driver;
use super::record::Record;
use super::{Project, Ui, Workspace, launch};
use crate::git::{Repo, Snapshot, Tree};
use crate::problem::{Problem, Result};
use crate::sys::files;
use crate::undo::{About, Move, Plan};
use crate::workflow::engine::Input;
use crate::workflow::{Fate, GateStatus, Run, Start, Worktree};
use crate::{t, text};
use std::path::{Path, PathBuf};

/// In the worktree's own git directory, once it is set up.
const READY: &str = "devdeck-ready";

pub(super) fn plan(project: &Project, start: &Start, ui: &Ui) -> Result<Worktree> {
    let repo = project.git()?;
    let base = repo.head()?;
    let name = [text::slug(&start.title), start.run.clone()].join("-");
    let (branch, folder) = (
        format!("devdeck/{}", name.trim_start_matches('-')),
        project.places.apart("worktrees", true)?.join(&start.run),
    );
    if repo.glance()?.tree != repo.tree_of(&base)? {
        ui.notice(t!("worktree.without_edits"));
    }
    Ok(Worktree {
        folder,
        branch,
        base,
    })
}

/// The project at work where `run` works. A worktree that is not there is made, with the run's last snapshot in it.
pub(super) fn enter(workspace: &Workspace, run: &Run, ui: &Ui) -> Result<Project> {
    let project = &workspace.project;
    refuse_settled(run)?;
    let (
        None,
        Some(Worktree {
            folder,
            branch,
            base,
        }),
    ) = (project.tree_of(run), &run.start.worktree)
    else {
        return Ok(project.tree_of(run).unwrap_or_else(|| project.clone()));
    };
    let repo = project.git()?.add_worktree(folder, branch, base)?;
    run.last_tree().map(|tree| repo.fill(tree)).transpose()?;
    let key = if run.last_tree().is_some() {
        "worktree.restored"
    } else {
        "worktree.made"
    };
    ui.notice(t!(key, folder = folder.display(), branch = branch));
    Ok(project.in_worktree(run.id(), repo))
}

fn refuse_settled(run: &Run) -> Result<()> {
    let gone = |_| {
        Err(
            Problem::new(format!("the worktree of the run {} is gone", run.id()))
                .hint("start a new run"),
        )
    };
    run.fate.map_or(Ok(()), gone)
}

/// Relative to `from`.
fn matching(from: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let bad = || {
        Problem::new(format!(
            "`{pattern}` is not a pattern of files in the project"
        ))
        .hint("correct `copy` under [worktree]")
    };
    if Path::new(pattern).components().any(|part| {
        !matches!(
            part,
            std::path::Component::Normal(_) | std::path::Component::CurDir
        )
    }) {
        return Err(bad());
    }
    let whole = format!(
        "{}/{}",
        glob::Pattern::escape(&from.to_string_lossy()),
        pattern.trim_end_matches('/')
    );
    Ok(glob::glob(&whole)
        .map_err(|_| bad())?
        .flatten()
        .filter_map(|file| Some(file.strip_prefix(from).ok()?.to_owned()))
        .collect())
}

pub(super) fn copy_ignored(from: &Path, to: &Path, pattern: &str) -> Result<()> {
    let copy = |path: &PathBuf| {
        files::copy_new(&from.join(path), &to.join(path))
            .map_err(|error| Problem::io("copy", path, &error))
    };
    matching(from, pattern)?.iter().try_for_each(copy)
}

impl Driver {
    pub(super) async fn set_up_worktree(&mut self) -> Result<()> {
        let project = self.workspace.project.clone();
        let ready = project.repo.as_ref().map(|repo| repo.git_dir.join(READY));
        let Some(ready) =
            ready.filter(|ready| self.run().start.worktree.is_some() && !ready.exists())
        else {
            return Ok(());
        };
        let settings = self.workspace.settings.worktree.clone();
        let copy =
            move || {
                settings.copy.iter().flatten().try_for_each(|pattern| {
                    copy_ignored(&project.places.root, project.root(), pattern)
                })
            };
        super::blocking(copy).await?;
        if let Some(command) = settings.setup.filter(|command| !command.trim().is_empty()) {
            self.record.feed(Input::SettingUp(command.clone()))?;
            let Some(ran) = self.run_command(&command, None).await? else {
                return Ok(());
            };
            self.record.feed(Input::SetUp(
                (ran.status != GateStatus::Passed).then(|| ran.detail.clone()),
            ))?;
            if ran.status != GateStatus::Passed {
                let said = text::tail(&ran.output, 1000);
                return Err(Problem::new(format!(
                    "the set-up command failed: {}\n{said}",
                    ran.detail
                ))
                .hint("correct `setup` under [worktree], then resume"));
            }
        }
        files::write_atomic(&ready, b"")
    }
}

/// The latest run whose worktree waits for a decision, unless `id` names one.
fn find(project: &Project, id: Option<&str>) -> Result<crate::workflow::journal::RunFolder> {
    let waits = |run: Run| run.start.worktree.is_some() && run.fate.is_none();
    let latest = || {
        project
            .runs
            .list()
            .into_iter()
            .find(|folder| folder.read().is_ok_and(waits))
    };
    id.map(|id| project.runs.find(Some(id)))
        .transpose()?
        .or_else(latest)
        .ok_or_else(no_worktree)
}

fn no_worktree() -> Problem {
    Problem::new("there is no worktree to decide on").hint("`devdeck run --worktree` makes one")
}

/// Applies, keeps or discards a run's worktree, and says what was done.
pub fn settle(workspace: &Workspace, ui: &Ui, id: Option<&str>, fate: Fate) -> Result<String> {
    let (project, folder) = (&workspace.project, find(&workspace.project, id)?);
    let _lock = launch::take_tree_of(project, &folder.read()?.start)?;
    let mut record = Record::new(project, ui, folder.open(&project.runs.pen()?)?);
    let (run, main) = (record.run.clone(), project.git()?);
    let Worktree {
        folder,
        branch,
        base,
    } = run.start.worktree.as_ref().ok_or_else(no_worktree)?;
    let tree = enter(workspace, &run, ui)?;
    let (repo, last) = (tree.git()?, tree.git()?.exact_snapshot(run.id())?);
    let said = match fate {
        Fate::Applied => t!(
            "worktree.applied",
            count = apply(project, &run, &main.tree_of(base)?, &last)?
        ),
        Fate::Kept => {
            refuse_other_branch(repo, branch)?;
            let _aside = ui.step_aside(t!("commit.working"));
            repo.commit_all(&format!(
                "{}\n\n{}",
                run.start.title,
                crate::workflow::summary::headline(&run, false)
            ))?;
            t!("worktree.kept", branch = branch)
        }
        Fate::Discarded if last.left_out.is_empty() => {
            t!("worktree.discarded", base = base, tree = last.tree.0)
        }
        Fate::Discarded => [
            t!("worktree.discarded", base = base, tree = last.tree.0),
            t!("worktree.too_large", files = text::listed(&last.left_out)),
        ]
        .join("\n"),
    };
    let saved = save_copies(workspace, tree.root(), run.id())?;
    record.feed(Input::Settle(fate))?;
    let _ = tree.scratch().map(std::fs::remove_dir_all);
    main.remove_worktree(folder)?;
    if fate != Fate::Kept {
        main.delete_branch(branch)?;
    }
    let settled = project.read_run(&record.journal.folder)?;
    workspace.write_receipt(&settled)?;
    let void = settled
        .ending
        .iter()
        .flat_map(|ending| ending.reasons.last().cloned())
        .filter(|_| !settled.evidence.stale.is_empty());
    Ok([said]
        .into_iter()
        .chain(saved)
        .chain(void)
        .collect::<Vec<_>>()
        .join("\n"))
}

/// Ignored files that were copied there, and have changed, are in no snapshot.
fn save_copies(workspace: &Workspace, apart: &Path, run: &str) -> Result<Vec<String>> {
    let (project, mut saved) = (&workspace.project, Vec::new());
    for pattern in workspace.settings.worktree.copy.iter().flatten() {
        let differs = |path: &PathBuf| {
            std::fs::read(apart.join(path)).is_ok_and(|theirs| {
                std::fs::read(project.places.root.join(path)).ok() != Some(theirs)
            })
        };
        for path in matching(apart, pattern)?.into_iter().filter(differs) {
            let file = project.conflicts(run)?.join(&path);
            files::copy_new(&apart.join(&path), &file)
                .map_err(|error| Problem::io("copy", &path, &error))?;
            saved.push(file);
        }
    }
    Ok(project.name_saved(saved))
}

fn refuse_other_branch(repo: &Repo, branch: &str) -> Result<()> {
    if repo.branch().as_deref() == Some(branch) {
        return Ok(());
    }
    Err(
        Problem::new(format!("the worktree is no longer on the branch {branch}"))
            .hint("switch back to it there, or apply the worktree"),
    )
}

/// Gives the number of files. Nothing is touched unless all of them fit.
fn apply(project: &Project, run: &Run, base: &Tree, last: &Snapshot) -> Result<usize> {
    let (repo, _lock) = (project.git()?, launch::take_work_tree(project, run.id())?);
    let plan = Plan::of(
        repo,
        &[Move {
            from: base,
            to: last,
        }],
        [last].into_iter(),
    )?;
    let unfit = [
        ("worktree.conflict", plan.conflicts()),
        ("worktree.ignored_here", plan.left()),
        ("worktree.not_in_snapshot", last.left_out.clone()),
    ];
    if let Some((key, files)) = unfit.iter().find(|(_, files)| !files.is_empty()) {
        return Err(Problem::new(t!(key, files = text::listed(files))).hint(
            "nothing was changed; keep the branch with `devdeck worktree keep`, and merge it",
        ));
    }
    project
        .perform(
            &plan,
            repo,
            About {
                run: run.id().to_owned(),
                visits: None,
            },
        )
        .map(|_| plan.preview().len())
}

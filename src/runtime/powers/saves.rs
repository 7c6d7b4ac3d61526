//! What a sub-agent leaves: its conclusion and its changes, to be applied or taken up again, also after a restart.

use crate::agent::ToolStatus;
use crate::capability::lock;
use crate::config::template::fenced;
use crate::git::{Repo, Snapshot, Tree, UNTRACKED_LIMIT};
use crate::messages::Piece;
use crate::problem::{Problem, Result};
use crate::runtime::{Project, transcript};
use crate::sys::{self, files, lines};
use crate::text;
use crate::undo::{About, Move, Plan};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub(super) const FOLDER: &str = "agents";
const VERSION: u32 = 1;
const DIFF_LIMIT: usize = 4000;
const DIGEST_LIMIT: usize = 12_000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Save {
    version: u32,
    pub id: String,
    pub task: String,
    pub began_at: u64,
    pub(super) state: String,
    pub(super) conclusion: String,
    pub(super) milestones: Vec<String>,
    /// A writer's files as it got them, and as it left them.
    base: Option<Tree>,
    last: Option<Snapshot>,
    /// Its worktree, while that exists, and the devdeck that works there.
    worktree: Option<(PathBuf, u32)>,
    is_applied: bool,
    /// The save whose changes it carries on.
    carries: Option<String>,
    /// Where the ignored files that it made were put.
    ignored: Vec<PathBuf>,
}

pub(super) fn transcript(project: &Project, id: &str) -> PathBuf {
    project.state.join(FOLDER).join(format!("{id}.jsonl"))
}

/// Its words and calls, without its prompt or its thinking.
pub(super) fn output(project: &Project, id: &str) -> String {
    let told = |piece| match piece {
        Piece::Text(text) => text,
        Piece::Tool(call) if call.status != ToolStatus::Running => {
            format!("\n[{}]\n", text::headline(&call.summary(), 200))
        }
        Piece::User(text) | Piece::Notice(text) | Piece::Error(text) => format!("\n[{text}]\n"),
        _ => String::new(),
    };
    transcript::load_file(&transcript(project, id))
        .into_iter()
        .map(told)
        .collect()
}

/// Newest first.
pub fn all(project: &Project) -> Vec<Save> {
    let files = project
        .state
        .join(FOLDER)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    let read = |file: std::fs::DirEntry| {
        Save::read(project, file.file_name().to_str()?.strip_suffix(".json")?).ok()?
    };
    let mut saves: Vec<Save> = files.filter_map(read).collect();
    saves.sort_by_key(|save| std::cmp::Reverse(save.began_at));
    saves
}

/// A line for each whose changes are in no file of the user's.
pub fn unapplied(project: &Project) -> Vec<String> {
    let line = |save: Save| {
        format!(
            "{} ({}): {}",
            save.id,
            save.state,
            text::headline(&save.task, 80)
        )
    };
    all(project)
        .into_iter()
        .filter(Save::has_unapplied_work)
        .take(8)
        .map(line)
        .collect()
}

/// Nothing happens if `id` is no save's.
pub fn mark_applied(project: &Project, id: &str, is_applied: bool) -> Result<()> {
    Save::read(project, id)?.map_or(Ok(()), |save| Save { is_applied, ..save }.store(project))
}

pub(super) fn listed(project: &Project) -> String {
    let line = |save: &Save| {
        let waits = if save.has_unapplied_work() {
            ", with changes not applied"
        } else {
            ""
        };
        format!(
            "- {}: {}{waits}. {}\n",
            save.id,
            save.state,
            text::headline(&save.task, 100)
        )
    };
    let saves = all(project);
    format!(
        "There are {} saves. The latest:\n{}",
        saves.len(),
        saves.iter().take(30).map(line).collect::<String>()
    )
}

impl Save {
    pub(super) fn new(id: &str, task: &str) -> Self {
        let (id, task, state) = (
            id.to_owned(),
            text::head(task, DIGEST_LIMIT).to_owned(),
            "interrupted".to_owned(),
        );
        Self {
            version: VERSION,
            id,
            task,
            state,
            began_at: sys::now(),
            ..Self::default()
        }
    }

    fn read(project: &Project, id: &str) -> Result<Option<Self>> {
        let (file, mut save) = (transcript(project, id).with_extension("json"), None);
        if id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') && file.exists() {
            lines::read(&file, "sub-agent's save", VERSION, |stored| {
                save = Some(stored)
            })?;
        }
        Ok(save)
    }

    /// What a killed devdeck left in its worktree is taken in first.
    pub(super) fn open(project: &Project, id: &str) -> Result<Self> {
        let is_ours = lock(&project.hub.children)
            .iter()
            .any(|child| child.save_id == id);
        let is_anothers = |(_, owner): &(PathBuf, u32)| {
            *owner != std::process::id() && sys::is_running(owner.cast_signed())
        };
        let found = Self::read(project, id)?;
        if is_ours
            || found
                .as_ref()
                .is_some_and(|save| save.worktree.as_ref().is_some_and(is_anothers))
        {
            return Err(
                Problem::new("that sub-agent is still at work").hint("wait for it, or stop it")
            );
        }
        let mut save = found
            .ok_or_else(|| Problem::new("there is no such save").hint("`list_saves` lists them"))?;
        save.leave_worktree(project).map(|()| save)
    }

    fn store(&self, project: &Project) -> Result<()> {
        lines::Appender::create(&transcript(project, &self.id).with_extension("json"), self)
            .map(drop)
    }

    fn changes(&self) -> Option<(&Tree, &Snapshot)> {
        self.base
            .as_ref()
            .zip(self.last.as_ref())
            .filter(|(base, last)| **base != last.tree)
    }

    pub fn has_unapplied_work(&self) -> bool {
        self.worktree.is_some() || (self.changes().is_some() && !self.is_applied)
    }

    fn branch(&self) -> String {
        format!("devdeck/{}", self.id)
    }

    /// The project at work in a copy of its files as they are now, or as `earlier` left them.
    pub(super) fn open_worktree(
        &mut self,
        project: &Project,
        earlier: Option<Save>,
    ) -> Result<Project> {
        let (repo, folder) = (
            project.git()?,
            project.places.apart("worktrees", true)?.join(&self.id),
        );
        let (base, start) = match earlier
            .as_ref()
            .filter(|save| !save.is_applied)
            .and_then(Save::changes)
        {
            Some((base, last)) => (base.clone(), last.tree.clone()),
            None => repo.glance().map(|now| (now.tree.clone(), now.tree))?,
        };
        self.carries = earlier.map(|save| save.id);
        repo.keep(&base, &self.id)?;
        let apart = repo.add_worktree(&folder, &self.branch(), &repo.head()?)?;
        apart.fill(&start)?;
        (self.base, self.worktree) = (Some(base), Some((folder, std::process::id())));
        self.store(project)
            .map(|()| project.in_worktree(&self.id, apart))
    }

    /// It stays if it holds a file that no snapshot does.
    fn leave_worktree(&mut self, project: &Project) -> Result<()> {
        let Some((folder, _)) = self.worktree.clone() else {
            return Ok(());
        };
        if let Some(apart) = Repo::discover(&folder).filter(|_| folder.join(".git").exists()) {
            self.last = Some(apart.exact_snapshot(&self.id)?);
            let is_own = |path: &PathBuf| {
                std::fs::read(folder.join(path)).is_ok_and(|bytes| {
                    std::fs::read(project.places.root.join(path)).ok() != Some(bytes)
                })
            };
            let is_small = |path: &PathBuf| {
                folder
                    .join(path)
                    .metadata()
                    .is_ok_and(|meta| meta.len() <= UNTRACKED_LIMIT as u64)
            };
            for path in apart
                .ignored()?
                .into_iter()
                .filter(is_small)
                .filter(is_own)
                .take(100)
            {
                let kept = project
                    .output(&format!("{}/agents/{}", Project::OUTPUT, self.id))?
                    .join(&path);
                files::copy_new(&folder.join(&path), &kept)
                    .map_err(|error| Problem::io("copy", &path, &error))?;
                self.ignored.push(kept);
            }
            self.store(project)?;
        }
        if self
            .last
            .as_ref()
            .is_none_or(|last| last.left_out.is_empty())
        {
            project.git()?.remove_worktree(&folder)?;
            project.git()?.delete_branch(&self.branch())?;
            self.worktree = None;
        }
        self.store(project)
    }

    pub(super) fn diff(&self, project: &Project) -> Result<String> {
        self.changes()
            .map_or(Ok("It changed no file.".into()), |(base, last)| {
                project.git()?.patch(base, &last.tree)
            })
    }

    /// What applying it would do, and the files that stand in the way.
    fn plan(&self, project: &Project) -> Result<Option<(Plan, Vec<String>)>> {
        let Some((base, last)) = self.changes() else {
            return Ok(None);
        };
        let plan = Plan::of(
            project.git()?,
            &[Move {
                from: base,
                to: last,
            }],
            [last].into_iter(),
        )?;
        let unfit = [plan.conflicts(), plan.left()].concat();
        Ok(Some((plan, unfit)))
    }

    /// Stores it, and gives what the parent is told.
    pub(super) fn close(mut self, project: &Project) -> Result<String> {
        self.store(project)?;
        self.leave_worktree(project)?;
        let mut told = vec![self.conclusion.clone()];
        if let Some((_, unfit)) = self.plan(project)? {
            let (diff, others) = (self.diff(project)?, self.overlaps(project)?);
            told.push(format!(
                "Its changes are not in your files until you apply them:\n{}",
                fenced(text::head(&diff, DIFF_LIMIT), "diff")
            ));
            told.extend(
                (diff.len() > DIFF_LIMIT)
                    .then(|| "The diff is cut. read_agent_output has all of it.".into()),
            );
            told.extend((!unfit.is_empty()).then(|| {
                format!(
                    "They conflict with your files in: {}.",
                    text::listed(&unfit)
                )
            }));
            told.extend(
                (!others.is_empty())
                    .then(|| format!("Another sub-agent also changed: {}.", text::listed(&others))),
            );
        }
        let stayed = self.worktree.as_ref().zip(self.last.as_ref());
        told.extend(stayed.map(|((folder, _), last)| {
            format!(
                "Too large for a diff, or another repository, and so left in {}: {}.",
                folder.display(),
                text::listed(&last.left_out)
            )
        }));
        told.extend(self.ignored.iter().map(|file| {
            format!(
                "An ignored file that it wrote is kept as {}.",
                file.display()
            )
        }));
        told.push(format!("saveId: {}", self.id));
        Ok(told.join("\n").trim().to_owned())
    }

    /// The files that it and another, from the same base, have both changed.
    fn overlaps(&self, project: &Project) -> Result<Vec<String>> {
        let paths = |save: &Save| -> Result<Vec<String>> {
            let changed = save
                .changes()
                .map(|(base, last)| project.git()?.changed_paths(base, &last.tree))
                .transpose()?;
            Ok(changed
                .into_iter()
                .flatten()
                .map(|(path, ..)| path.display().to_string())
                .collect())
        };
        let is_sibling = |other: &&Save| {
            other.id != self.id
                && other.base == self.base
                && other.state == "completed"
                && !other.is_applied
        };
        let others = all(project)
            .iter()
            .take(30)
            .filter(is_sibling)
            .map(paths)
            .collect::<Result<Vec<_>>>()?
            .concat();
        Ok(paths(self)?
            .into_iter()
            .filter(|path| others.contains(path))
            .collect())
    }

    /// The inner `Err` names the conflicts, and then nothing was touched.
    pub(super) fn apply(
        mut self,
        project: &Project,
    ) -> Result<std::result::Result<String, String>> {
        static ALONE: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _alone = lock(&ALONE);
        let Some((plan, unfit)) = self.plan(project)? else {
            return Ok(Err("It changed no file.".into()));
        };
        if !unfit.is_empty() {
            let files = text::listed(&unfit);
            return Ok(Err(format!(
                "Nothing was changed, since these conflict: {files}. Read its diff, and make the change yourself."
            )));
        }
        if plan.preview().is_empty() {
            return mark_applied(project, &self.id, true)
                .map(|()| Ok("Your files have its changes already.".into()));
        }
        let (about, repo) = (
            About {
                run: self.id.clone(),
                visits: None,
            },
            project.git()?,
        );
        // `rewind --undo` works on the user's own tree, and a run's worktree has its steps to rewind to.
        let history = if project.root() == project.places.root {
            project.rewinds()
        } else {
            crate::undo::History {
                folder: repo.git_dir.join("devdeck-applied"),
            }
        };
        history.perform(&plan, &repo.root, about, &project.conflicts(&self.id)?)?;
        self.is_applied = true;
        self.carries
            .iter()
            .try_for_each(|earlier| mark_applied(project, earlier, true))?;
        self.store(project)
            .map(|()| Ok(format!("Applied:\n{}", plan.preview().join("\n"))))
    }

    /// For the sub-agent that takes it up. What is cut is the oldest.
    pub(super) fn digest(&self, project: &Project) -> String {
        let (milestones, output) = (self.milestones.join("\n"), output(project, &self.id));
        let (task, conclusion, output) = (
            &self.task,
            &self.conclusion,
            text::tail(&output, DIGEST_LIMIT),
        );
        format!(
            "Its task:\n{task}\n\nIts milestones:\n{milestones}\n\nWhat it had found:\n{conclusion}\n\nThe end of its work:\n{output}"
        )
    }

    pub fn delete(self, project: &Project) -> Result<()> {
        project
            .repo
            .iter()
            .try_for_each(|repo| repo.release(&self.id))?;
        let file = transcript(project, &self.id);
        let _ =
            ["stderr.log", "jsonl"].map(|ending| std::fs::remove_file(file.with_extension(ending)));
        std::fs::remove_file(file.with_extension("json"))
            .map_err(|error| Problem::io("delete", &file, &error))
    }
}

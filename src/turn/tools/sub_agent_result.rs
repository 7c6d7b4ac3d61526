//! What a sub-agent leaves: its conclusion and its changes, to be applied or taken up again, also
//! after a restart. Agents know it as a save.

use super::shared::SharedTools;
use crate::agent::ToolStatus;
use crate::base::{Message, Problem, Result, lock, msg, text};
use crate::config::template::fenced;
use crate::git::{Snapshot, Tree};
use crate::project::{Branch, Merge, Project, Stock, Worktree, transcript};
use crate::protocol::{ChildState, TranscriptItem};
use crate::sys::{self, Lock, files, lines};
use crate::undo::{About, History};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Mutex;

const VERSION: u32 = 1;
const DIFF_LIMIT: usize = 4000;
const DIGEST_LIMIT: usize = 12_000;
/// How many of the latest results are listed, or compared with a new one.
const RECENT: usize = 30;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SubAgentResult {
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
    /// Its worktree's folder, while that exists, and the id of the process that made it.
    worktree: Option<(PathBuf, u32)>,
    is_applied: bool,
    /// The result whose changes it carries on.
    carries: Option<String>,
    /// Where the files that it made, and that no snapshot holds, were put.
    ignored: Vec<PathBuf>,
    /// What else stays of its worktree.
    #[serde(skip)]
    remarks: Vec<Message>,
    /// What only its worktree has, if that stays.
    #[serde(skip)]
    staying: Vec<String>,
}

pub enum Applied {
    /// With a line for each.
    Files(Vec<String>),
    Already,
    NoChanges,
    /// Nothing was touched, because of these files.
    Refused(Vec<String>),
}

impl SubAgentResult {
    pub(super) const FOLDER: &str = "agents";
    pub(super) const NO_CHANGES: &str = "It changed no file.";

    pub(super) fn new(id: &str, task: &str) -> Self {
        Self {
            version: VERSION,
            id: id.to_owned(),
            task: text::head(task, DIGEST_LIMIT).to_owned(),
            state: "interrupted".to_owned(),
            began_at: sys::now(),
            ..Self::default()
        }
    }

    pub(super) fn transcript(project: &Project, id: &str) -> PathBuf {
        project.state.join(Self::FOLDER).join(format!("{id}.jsonl"))
    }

    fn path(project: &Project, id: &str) -> PathBuf {
        Self::transcript(project, id).with_extension("json")
    }

    fn read(project: &Project, id: &str) -> Result<Option<Self>> {
        let file = Self::path(project, id);
        let mut result = None;
        if id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') && file.exists() {
            lines::read(&file, "sub-agent's save", VERSION, |stored| {
                result = Some(stored);
            })?;
        }
        Ok(result)
    }

    fn store(&self, project: &Project) -> Result<()> {
        lines::Appender::create(&Self::path(project, &self.id), self)?;
        Ok(())
    }

    /// Newest first.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        let mut results = Vec::new();
        for file in files::entries(&project.state.join(Self::FOLDER))? {
            let name = file.file_name().and_then(|name| name.to_str());
            let Some(id) = name.and_then(|name| name.strip_suffix(".json")) else {
                continue;
            };
            match Self::read(project, id) {
                Ok(result) => results.extend(result),
                // One damaged file must not hide the others, and opening it says what is wrong.
                Err(problem) => tracing::warn!(%problem, "a sub-agent's result is left out"),
            }
        }
        results.sort_by_key(|result| std::cmp::Reverse(result.began_at));
        Ok(results)
    }

    /// What a killed devdeck left in its worktree is taken in first.
    pub(super) fn open(project: &Project, shared: &SharedTools, id: &str) -> Result<Self> {
        let found = Self::read(project, id)?;
        if shared.is_working_on(id)
            || found
                .as_ref()
                .is_some_and(|it| Lock::holder(&it.lock_path(project)).is_some())
        {
            return Err(
                Problem::new(msg!("error.sub_agent_at_work")).hint(msg!("hint.wait_or_stop"))
            );
        }
        let Some(mut result) = found else {
            return Err(Problem::new(msg!("error.no_save")).hint(msg!("hint.list_saves")));
        };
        result.leave_worktree(project)?;
        Ok(result)
    }

    /// Held by whoever works in its worktree.
    fn lock_path(&self, project: &Project) -> PathBuf {
        project
            .state
            .join(Self::FOLDER)
            .join(format!("{}.lock", self.id))
    }

    pub(super) fn claim(&self, project: &Project) -> Result<Lock> {
        project.state_folder(Self::FOLDER)?;
        Lock::wait(&self.lock_path(project))
    }

    /// A line for each whose changes are in no file of the user's.
    pub fn unapplied(project: &Project) -> Result<Vec<String>> {
        let waiting = Self::all(project)?
            .into_iter()
            .filter(Self::has_unapplied_work);
        let line = |result: Self| {
            format!(
                "{} ({}): {}",
                result.id,
                result.state,
                text::headline(&result.task, 80)
            )
        };
        Ok(waiting.take(8).map(line).collect())
    }

    pub(super) fn listing(project: &Project) -> Result<String> {
        let results = Self::all(project)?;
        let mut listing = format!("There are {} saves. The latest:\n", results.len());
        for result in results.iter().take(RECENT) {
            let waits = if result.has_unapplied_work() {
                ", with changes not applied"
            } else {
                ""
            };
            let task = text::headline(&result.task, 100);
            listing += &format!("- {}: {}{waits}. {task}\n", result.id, result.state);
        }
        Ok(listing)
    }

    /// Nothing happens if `id` is no result's.
    pub fn mark_applied(project: &Project, id: &str, is_applied: bool) -> Result<()> {
        match Self::read(project, id)? {
            Some(result) => Self {
                is_applied,
                ..result
            }
            .store(project),
            None => Ok(()),
        }
    }

    /// Its words and calls, without its prompt or its thinking.
    pub(super) fn output(project: &Project, id: &str) -> String {
        let words = |item| match item {
            TranscriptItem::Text(text) => text,
            TranscriptItem::Tool(call) if call.status != ToolStatus::Running => {
                format!("\n[{}]\n", text::headline(&call.summary(), 200))
            }
            TranscriptItem::User(text) => format!("\n[{text}]\n"),
            TranscriptItem::Notice(message) | TranscriptItem::Error(message) => {
                format!("\n[{message}]\n")
            }
            _ => String::new(),
        };
        transcript::load_file(&Self::transcript(project, id))
            .into_iter()
            .map(words)
            .collect()
    }

    fn changes(&self) -> Option<(&Tree, &Snapshot)> {
        let base = self.base.as_ref()?;
        let last = self.last.as_ref()?;
        (*base != last.tree).then_some((base, last))
    }

    pub fn has_unapplied_work(&self) -> bool {
        self.worktree.is_some() || (self.changes().is_some() && !self.is_applied)
    }

    /// The folder that holds what its changes cannot, once those are applied.
    pub fn remains(&self) -> Option<&PathBuf> {
        let (folder, _) = self.worktree.as_ref()?;
        (self.is_applied || self.changes().is_none()).then_some(folder)
    }

    pub(super) fn worktree(&self, project: &Project) -> Option<Worktree> {
        let (folder, _) = self.worktree.clone()?;
        Some(Worktree::at(
            project,
            &self.id,
            folder,
            Worktree::branch_for(&self.id),
        ))
    }

    /// The project at work in a copy of its files as they are now, or as `earlier` left them.
    pub(super) fn make_worktree(
        &mut self,
        project: &Project,
        earlier: Option<Self>,
    ) -> Result<Project> {
        let repo = project.git()?;
        let worktree = Worktree::new(project, &self.id, &self.id)?;
        let unapplied = earlier.as_ref().filter(|earlier| !earlier.is_applied);
        let (base, start) = match unapplied.and_then(Self::changes) {
            Some((base, last)) => (base.clone(), last.tree.clone()),
            None => {
                let now = repo.unkept_snapshot()?.tree;
                (now.clone(), now)
            }
        };
        repo.keep(&base, &self.id)?;
        let inside = worktree.create(&repo.head()?, Some(&start))?;
        self.carries = earlier.map(|earlier| earlier.id);
        self.base = Some(base);
        self.worktree = Some((worktree.folder, std::process::id()));
        self.store(project)?;
        Ok(inside)
    }

    /// It stays if it holds a file that is too large for a snapshot, or another repository.
    fn leave_worktree(&mut self, project: &Project) -> Result<()> {
        let Some(worktree) = self.worktree(project) else {
            return Ok(());
        };
        let mut stays = false;
        if let Some(inside) = worktree.open() {
            let repo = inside.git()?;
            if let Some(base) = &self.base {
                repo.withhold_moved(&[], base)?;
            }
            let last = repo.exact_snapshot(&self.id)?;
            stays = !repo.too_large(&last)?.is_empty();
            self.last = Some(last);
            self.store(project)?;
        }
        let stock = Stock::of(&worktree, self.last.as_ref())?;
        if stays && !stock.names().is_empty() {
            self.staying = stock.names();
            return Ok(());
        }
        if !stock.names().is_empty() {
            self.ignored = stock.save(&project.output(&format!(
                "{}/agents/{}",
                Project::OUTPUT,
                self.id
            ))?)?;
            self.store(project)?;
        }
        self.remarks = stock.remove(Branch::Goes)?;
        self.worktree = None;
        files::remove_leftover(&self.lock_path(project));
        self.store(project)
    }

    pub(super) fn diff(&self, project: &Project) -> Result<String> {
        match self.changes() {
            Some((base, last)) => project.git()?.patch(base, &last.tree),
            None => Ok(Self::NO_CHANGES.into()),
        }
    }

    /// Stores it, and gives what the parent is told.
    pub(super) fn close(mut self, project: &Project) -> Result<String> {
        self.store(project)?;
        self.leave_worktree(project)?;
        let mut lines = vec![self.conclusion.clone()];
        if let Some((base, last)) = self.changes() {
            let obstacles = Merge::into_tree(project.git()?, base, last)?.obstacles();
            let diff = self.diff(project)?;
            let shown = fenced(text::head(&diff, DIFF_LIMIT), "diff");
            lines.push(format!(
                "Its changes are not in your files until you apply them:\n{shown}"
            ));
            if diff.len() > DIFF_LIMIT {
                lines.push("The diff is cut. read_agent_output has all of it.".into());
            }
            if !obstacles.is_empty() {
                lines.push(format!(
                    "They conflict with your files in: {}.",
                    text::listed(&obstacles)
                ));
            }
            let overlaps = self.overlaps(project)?;
            if !overlaps.is_empty() {
                lines.push(format!(
                    "Another sub-agent also changed: {}.",
                    text::listed(&overlaps)
                ));
            }
        }
        if let Some((folder, _)) = &self.worktree {
            lines.push(format!(
                "Too large for a diff, ignored, or another repository, and so left in {}: {}.",
                folder.display(),
                text::listed(&self.staying)
            ));
        }
        lines.extend(self.remarks.iter().map(Message::in_english));
        for file in self.ignored.iter().take(RECENT) {
            lines.push(format!(
                "An ignored file that it wrote is kept as {}.",
                file.display()
            ));
        }
        lines.push(format!("saveId: {}", self.id));
        Ok(lines.join("\n").trim().to_owned())
    }

    fn changed_files(&self, project: &Project) -> Result<Vec<String>> {
        match self.changes() {
            Some((base, last)) => project.git()?.changed_names(base, &last.tree),
            None => Ok(Vec::new()),
        }
    }

    /// The files that it and another, from the same base, have both changed.
    fn overlaps(&self, project: &Project) -> Result<Vec<String>> {
        let mut by_others = Vec::new();
        for other in Self::all(project)?.iter().take(RECENT) {
            let is_waiting = other.state == ChildState::Completed.name() && !other.is_applied;
            if is_waiting && other.id != self.id && other.base == self.base {
                by_others.extend(other.changed_files(project)?);
            }
        }
        let mut files = self.changed_files(project)?;
        files.retain(|file| by_others.contains(file));
        Ok(files)
    }

    pub(super) fn apply(mut self, project: &Project) -> Result<Applied> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _alone = lock(&ONE_AT_A_TIME);
        let Some((base, last)) = self.changes() else {
            return Ok(Applied::NoChanges);
        };
        let repo = project.git()?;
        let merge = Merge::into_tree(repo, base, last)?;
        if !merge.obstacles().is_empty() {
            return Ok(Applied::Refused(merge.obstacles()));
        }
        let files = merge.plan.preview();
        if files.is_empty() {
            Self::mark_applied(project, &self.id, true)?;
            return Ok(Applied::Already);
        }
        // `rewind --undo` works on the user's own tree, and a run's worktree has its steps to rewind to.
        let history = if project.root() == project.places.root {
            project.rewinds()
        } else {
            History {
                folder: repo.git_dir.join("devdeck-applied"),
            }
        };
        let about = About {
            applied: None,
            run: self.id.clone(),
            visits: None,
        };
        history.perform(&merge.plan, repo, about, &project.conflicts(&self.id)?)?;
        self.is_applied = true;
        if let Some(earlier) = &self.carries {
            Self::mark_applied(project, earlier, true)?;
        }
        self.store(project)?;
        Ok(Applied::Files(files))
    }

    /// For the sub-agent that takes it up. What is cut is the oldest.
    pub(super) fn digest(&self, project: &Project) -> String {
        format!(
            "Its task:\n{}\n\nIts milestones:\n{}\n\nWhat it had found:\n{}\n\nThe end of its work:\n{}",
            self.task,
            self.milestones.join("\n"),
            self.conclusion,
            text::tail(&Self::output(project, &self.id), DIGEST_LIMIT)
        )
    }

    pub fn delete(self, project: &Project) -> Result<()> {
        if let Some(repo) = &project.repo {
            repo.release(&self.id)?;
        }
        let transcript = Self::transcript(project, &self.id);
        files::remove(&transcript.with_extension("stderr.log"))?;
        files::remove(&transcript)?;
        files::remove(&Self::path(project, &self.id))
    }
}

//! What each turn of a chat did to the files, so that it can be taken back.

use super::location::Project;
use crate::base::{Message, Result};
use crate::git::{Repo, Snapshot};
use crate::sys::{files, lines};
use crate::undo::turn::{self, End, Measured};
use crate::undo::{self, About, Plan, UnheldStore};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

const VERSION: u32 = 1;
const FOLDER: &str = "checkpoints";
const OWNER_PREFIX: &str = "chat-";
/// Older turns are forgotten.
const TURNS_LIMIT: usize = 200;

#[derive(Clone)]
pub struct Checkpoints {
    project: Project,
    /// Takes the place of a run's id in the names of snapshots and saved copies.
    owner: String,
}

/// A turn that changed something.
#[derive(Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The start of the user's message.
    pub message: String,
    pub files: Vec<String>,
    measured: Measured,
    /// Which rewind took it back, counting up.
    taken_back: Option<u32>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// The latest snapshot that knows modes and line ends.
    exact: Option<Snapshot>,
    open: Option<OpenTurn>,
    turns: Vec<Checkpoint>,
    /// How many rewinds stand. The latest may have taken no turn back whole.
    #[serde(default)]
    rewinds: u32,
}

#[derive(Serialize, Deserialize)]
struct OpenTurn {
    message: String,
    before: Snapshot,
}

impl Stored {
    fn standing(&self) -> impl Iterator<Item = &Checkpoint> {
        self.turns.iter().filter(|turn| turn.taken_back.is_none())
    }

    fn latest_rewind(&self) -> u32 {
        let numbers = self.turns.iter().filter_map(|turn| turn.taken_back);
        numbers.fold(self.rewinds, u32::max)
    }
}

impl Checkpoints {
    pub fn of_chat(project: &Project, chat: &str) -> Self {
        Self {
            project: project.clone(),
            owner: format!("{OWNER_PREFIX}{chat}"),
        }
    }

    /// `None` if `owner` is a run.
    pub fn owned_by(project: &Project, owner: &str) -> Option<Self> {
        Some(Self::of_chat(project, owner.strip_prefix(OWNER_PREFIX)?))
    }

    pub fn all(project: &Project) -> Result<Vec<Self>> {
        let stored = files::entries(&project.state.join(FOLDER))?;
        let names = stored.iter().filter_map(|file| file.file_stem()?.to_str());
        Ok(names
            .filter_map(|name| Self::owned_by(project, name))
            .collect())
    }

    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn file(&self) -> PathBuf {
        let name = format!("{}.json", self.owner);
        self.project.state.join(FOLDER).join(name)
    }

    fn read(&self) -> Result<Stored> {
        let stored = lines::read_single(&self.file(), "list of checkpoints", VERSION)?;
        Ok(stored.unwrap_or_default())
    }

    fn write(&self, stored: Stored) -> Result<()> {
        self.project.state_folder(FOLDER)?;
        let stored = Stored {
            version: VERSION,
            ..stored
        };
        lines::Appender::create(&self.file(), &stored).map(drop)
    }

    /// An exact snapshot looks at every file, so only a chat's first turn should ask for one.
    pub fn begin(&self, message: String, is_exact: bool) -> Result<()> {
        let repo = self.project.git()?;
        let mut stored = self.read()?;
        let take = if is_exact {
            Repo::exact_snapshot
        } else {
            Repo::snapshot
        };
        let before = turn::begin(repo, &self.owner, take(repo, &self.owner)?)?;
        if is_exact {
            stored.exact = Some(before.clone());
        }
        stored.open = Some(OpenTurn { message, before });
        self.write(stored)
    }

    /// Ends the turn that is open, if one is. Gives what it did.
    pub fn end(&self, end: End) -> Result<Option<Measured>> {
        let mut stored = self.read()?;
        let Some(OpenTurn { message, before }) = stored.open.take() else {
            return Ok(None);
        };
        let repo = self.project.git()?;
        let measured = turn::measure(repo, &self.owner, before, end)?;
        let mut files = measured.agents_files(repo)?;
        files.extend(measured.unheld.iter().map(|change| change.path.clone()));
        if !files.is_empty() {
            stored.turns.push(Checkpoint {
                message,
                files: files.into_iter().collect(),
                measured: measured.clone(),
                taken_back: None,
            });
            let surplus = stored.turns.len().saturating_sub(TURNS_LIMIT);
            stored.turns.drain(..surplus);
        }
        self.write(stored)?;
        UnheldStore::of(repo)?.close_turn(&self.owner)?;
        Ok(Some(measured))
    }

    /// The turns that can be taken back, oldest first.
    pub fn standing(&self) -> Result<Vec<Checkpoint>> {
        Ok(self.read()?.standing().cloned().collect())
    }

    /// Also those that were taken back.
    pub fn turns(&self) -> Result<Vec<Measured>> {
        let turns = self.read()?.turns.into_iter();
        Ok(turns.map(|turn| turn.measured).collect())
    }

    /// What the turn that was begun and never ended started from.
    pub fn open_turn(&self) -> Result<Option<Snapshot>> {
        Ok(self.read()?.open.map(|turn| turn.before))
    }

    /// What takes back the standing turns from the one at `first` on.
    pub fn plan(&self, first: usize) -> Result<Plan> {
        let stored = self.read()?;
        let turns = stored.standing().skip(first);
        let turns: Vec<Measured> = turns.map(|turn| turn.measured.clone()).collect();
        let starts = turns.iter().rev().map(|turn| &turn.before);
        let repo = self.project.git()?;
        let mut plan = Plan::taking_back(repo, &turns, starts.chain(&stored.exact))?;
        let spans: Vec<_> = turns.iter().filter_map(Measured::span).collect();
        for other in self.others_turns(spans.first().map_or(u64::MAX, |span| span.start))? {
            let Some(Range { start, end }) = other.span() else {
                continue;
            };
            if !spans.iter().any(|own| own.start < end && start < own.end) {
                continue;
            }
            // Both turns claim what changed while both went on. The shorter one is the likelier author.
            let is_within = spans.iter().any(|own| own.start <= start && end <= own.end);
            for file in other.agents_files(repo)? {
                if is_within {
                    plan.spare_anothers(file.as_ref());
                } else {
                    plan.doubt(file.as_ref());
                }
            }
        }
        Ok(plan)
    }

    /// The turns of the other chats and runs that have worked in this tree `since` that moment.
    fn others_turns(&self, since: u64) -> Result<Vec<Measured>> {
        let is_recent = |file: PathBuf| {
            let written = file.metadata().and_then(|meta| meta.modified());
            written.is_ok_and(|at| {
                at.duration_since(UNIX_EPOCH).unwrap_or_default() >= Duration::from_millis(since)
            })
        };
        // What cannot be read must not keep this chat from its undo.
        let mut others = Vec::new();
        for chat in Self::all(&self.project)? {
            if chat.owner != self.owner && is_recent(chat.file()) {
                others.extend(chat.turns().unwrap_or_default());
            }
        }
        for folder in self.project.runs.list()? {
            if is_recent(folder.journal())
                && let Ok(run) = folder.read()
                && run.start.worktree.is_none()
            {
                others.extend(run.measured_turns());
            }
        }
        Ok(others)
    }

    /// Performs [`Self::plan`] on the files as they are now. Names each version that it saved.
    /// `None` if that is no longer what was `shown`, as after a commit or a stash.
    pub fn take_back(&self, first: usize, shown: &[String]) -> Result<Option<Vec<Message>>> {
        let _work_tree = self.project.take_work_tree(&self.owner)?;
        let about = About {
            applied: None,
            run: self.owner.clone(),
            visits: None,
        };
        let plan = self.plan(first)?;
        if plan.preview() != shown {
            return Ok(None);
        }
        let repo = self.project.git()?;
        let saved = undo::withholding(repo, &plan, || self.project.perform(&plan, repo, about))?;
        let mut stored = self.read()?;
        stored.rewinds = stored.latest_rewind() + 1;
        let turns = stored.turns.iter_mut();
        for turn in turns.filter(|turn| turn.taken_back.is_none()).skip(first) {
            if !turn.files.iter().any(|file| plan.waits_for(file)) {
                turn.taken_back = Some(stored.rewinds);
            }
        }
        self.write(stored)?;
        Ok(Some(saved))
    }

    /// Once the files of the latest rewind are back.
    pub fn stand_again(&self) -> Result<()> {
        let mut stored = self.read()?;
        let latest = stored.latest_rewind();
        for turn in &mut stored.turns {
            if turn.taken_back == Some(latest) {
                turn.taken_back = None;
            }
        }
        stored.rewinds = latest.saturating_sub(1);
        self.write(stored)
    }
}

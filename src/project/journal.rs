//! Journals on disk: append-only JSON lines, one folder for each run.

use super::write_lock::WriteLock;
use crate::base::{Problem, Result, msg};
use crate::sys::{Lock, files, lines};
use crate::workflow::{Entry, Event, Run, Start};
use std::path::{Path, PathBuf};
use tokio_util::sync::CancellationToken;

const OPEN: &str = "open";
/// In the folder of a run that has a parent.
const CHILD: &str = "child";

/// The runs of one project, as seen from one of its work trees.
#[derive(Debug, Clone)]
pub struct Store {
    state: PathBuf,
    /// Says who works in that tree.
    tree_lock: PathBuf,
}

/// One run's folder, named `TIME-ID` so that names sort by age.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunFolder {
    path: PathBuf,
    state: PathBuf,
}

/// A journal that is open for writing. Each write needs the run's [`WriteLock`].
#[derive(Debug)]
pub struct Journal {
    file: lines::Appender,
    reader: lines::Reader,
    pub folder: RunFolder,
}

fn host_lock(state: &Path, run: &str) -> PathBuf {
    state.join("hosts").join(format!("{run}.lock"))
}

impl Store {
    pub fn new(state: &Path) -> Self {
        Self {
            state: state.to_owned(),
            tree_lock: state.join("run.lock"),
        }
    }

    pub fn lock_path(&self) -> PathBuf {
        self.tree_lock.clone()
    }

    /// From the worktree of `owner`, or else from the project's own work tree.
    pub fn in_tree(&self, owner: Option<&str>) -> Self {
        let mut store = Self::new(&self.state);
        if let Some(owner) = owner {
            store.tree_lock = self.state.join(format!("run-{owner}.lock"));
        }
        store
    }

    /// Whether a process drives the run now, in whichever tree.
    pub fn is_live(&self, run: &str) -> bool {
        let has_tree = |tree| self.in_tree(tree).live().as_deref() == Some(run);
        Lock::holder(&host_lock(&self.state, run)).is_some()
            || has_tree(None)
            || has_tree(Some(run))
    }

    /// Those that [`RunFolder::mark_open`] has marked. There are few, however many runs there are.
    pub fn open_runs(&self) -> Vec<RunFolder> {
        let marks = files::readable_entries(&self.state.join(OPEN));
        marks
            .filter_map(|mark| self.named(mark.file_name()?.to_str()?))
            .collect()
    }

    /// The id of the run that a process is driving in this tree now.
    pub fn live(&self) -> Option<String> {
        Lock::holder(&self.tree_lock)
    }

    /// The right to move a run, and to have agents and gates work in the tree.
    pub fn lock(&self, run: &str) -> Result<Lock> {
        files::create_dir(&self.folder())?;
        Lock::take(&self.tree_lock, run)?.map_err(|other| {
            Problem::new(msg!("error.tree_in_use", other = other))
                .hint(msg!("hint.wait_for_run", other = other))
        })
    }

    fn folder(&self) -> PathBuf {
        self.state.join("runs")
    }

    fn run_folder(&self, name: impl AsRef<Path>) -> RunFolder {
        RunFolder {
            path: self.folder().join(name),
            state: self.state.clone(),
        }
    }

    /// `name` is a [`RunFolder::name`].
    pub fn named(&self, name: &str) -> Option<RunFolder> {
        Some(self.run_folder(name)).filter(|run| run.journal().is_file())
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<RunFolder>> {
        let mut runs = Vec::new();
        for path in files::entries(&self.folder())? {
            let run = self.run_folder(path);
            if run.journal().is_file() {
                runs.push(run);
            }
        }
        runs.sort_by(|a, b| b.cmp(a));
        Ok(runs)
    }

    /// Without the children of other runs.
    pub fn top_level(&self) -> Result<Vec<RunFolder>> {
        let mut runs = self.list()?;
        runs.retain(|run| !run.is_child());
        Ok(runs)
    }

    pub fn latest(&self) -> Result<Option<RunFolder>> {
        Ok(self.list()?.into_iter().find(|run| !run.is_child()))
    }

    /// The run whose id starts with `wanted`, or else the latest.
    pub fn find(&self, wanted: Option<&str>) -> Result<RunFolder> {
        let Some(wanted) = wanted else {
            return self
                .latest()?
                .ok_or_else(|| Problem::new(msg!("error.no_runs")).hint(msg!("hint.start_run")));
        };
        let prefix = wanted.trim().to_lowercase();
        let mut found = self
            .list()?
            .into_iter()
            .filter(|run| run.id().starts_with(&prefix));
        match (found.next(), found.next()) {
            (Some(run), None) => Ok(run),
            (None, _) => {
                Err(Problem::new(msg!("error.no_run", wanted = wanted))
                    .hint(msg!("hint.list_runs")))
            }
            _ => Err(Problem::new(msg!("error.ambiguous_run", wanted = wanted))
                .hint(msg!("hint.longer_id"))),
        }
    }

    /// The lock is taken before the journal appears, so its maker has the first word.
    pub fn create(
        &self,
        run: &str,
        first: &Entry,
        cancel: &CancellationToken,
    ) -> Result<(Journal, WriteLock)> {
        // A clock that was set back must not make an older run the latest.
        let after_latest = self
            .list()?
            .first()
            .and_then(RunFolder::order)
            .map_or(0, |order| order.saturating_add(1));
        let folder = self.run_folder(format!("{:013}-{run}", first.at.max(after_latest)));
        files::create_dir(&folder.path)?;
        if matches!(first.events.first(), Some(Event::Began(start)) if start.parent.is_some()) {
            files::replace(&folder.path.join(CHILD), b"")?;
        }
        let lock = folder.write_lock(cancel)?;
        let file = lines::Appender::create(&folder.journal(), first)?;
        let mut reader = folder.reader();
        reader.skip_line_to(file.length());
        Ok((
            Journal {
                file,
                reader,
                folder,
            },
            lock,
        ))
    }
}

impl RunFolder {
    pub fn name(&self) -> &str {
        self.path
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default()
    }

    pub fn id(&self) -> &str {
        self.name().split_once('-').map_or("", |(_, id)| id)
    }

    pub fn is_child(&self) -> bool {
        self.path.join(CHILD).exists()
    }

    /// About when it began.
    pub fn order(&self) -> Option<u64> {
        self.name().split_once('-')?.0.parse().ok()
    }

    pub fn write_lock(&self, cancel: &CancellationToken) -> Result<WriteLock> {
        WriteLock::take(&self.path.join("write.lock"), &self.state, cancel)
    }

    /// Its host holds it, under the path of its socket.
    pub fn host_lock(&self) -> PathBuf {
        host_lock(&self.state, self.id())
    }

    /// Absent unless a host has the run.
    pub fn socket(&self) -> Option<PathBuf> {
        Lock::holder(&self.host_lock()).map(PathBuf::from)
    }

    pub fn is_live(&self) -> bool {
        Store::new(&self.state).is_live(self.id())
    }

    fn open_mark(&self) -> PathBuf {
        self.state.join(OPEN).join(self.name())
    }

    /// A run is open from its start until it has stopped, has no question, and the user knows.
    pub fn mark_open(&self) -> Result<()> {
        files::replace(&self.open_mark(), b"")
    }

    pub fn mark_closed(&self) {
        files::remove_leftover(&self.open_mark());
        // It may have been resumed this very moment.
        if self.socket().is_some()
            && let Err(problem) = self.mark_open()
        {
            tracing::warn!(%problem, "a run that is going is not listed as such");
        }
    }

    /// What its host has said outside any transcript.
    pub fn notices(&self) -> PathBuf {
        self.path.join("notices.jsonl")
    }

    pub fn remove(self, _: &WriteLock) -> Result<()> {
        files::remove_leftover(&self.open_mark());
        files::remove_leftover(&self.host_lock());
        std::fs::remove_dir_all(&self.path)
            .map_err(|error| Problem::io("io.delete", &self.path, &error))
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join("journal.jsonl")
    }

    /// Of the journal.
    pub fn length(&self) -> u64 {
        self.journal().metadata().map_or(0, |file| file.len())
    }

    /// A file that belongs to one of [`Run::activities`].
    pub fn activity_file(&self, activity: usize, extension: &str) -> PathBuf {
        self.path.join(format!("{activity:04}.{extension}"))
    }

    /// Holds the result of each test, for each run of the test command.
    pub fn reports(&self) -> PathBuf {
        self.path.join("tests")
    }

    pub fn read(&self) -> Result<Run> {
        let (run, _) = self.read_to(u64::MAX)?;
        Ok(run)
    }

    /// The run as it was when its journal ended at `end`, and what reads on from there.
    pub fn read_to(&self, end: u64) -> Result<(Run, lines::Reader)> {
        self.fold(usize::MAX, end)
    }

    /// The run as it began, and what reads on from there.
    pub fn read_first(&self) -> Result<(Run, lines::Reader)> {
        self.fold(1, u64::MAX)
    }

    /// Without reading the rest.
    pub fn start(&self) -> Result<Start> {
        let (run, _) = self.read_first()?;
        Ok(run.start)
    }

    pub fn open(&self, _: &WriteLock) -> Result<(Journal, Run)> {
        let (run, reader) = self.read_to(u64::MAX)?;
        let file = lines::Appender::open(&self.journal(), reader.offset())?;
        Ok((
            Journal {
                file,
                reader,
                folder: self.clone(),
            },
            run,
        ))
    }

    fn reader(&self) -> lines::Reader {
        lines::Reader::new(&self.journal(), "journal", Entry::VERSION)
    }

    fn fold(&self, count: usize, end: u64) -> Result<(Run, lines::Reader)> {
        let path = self.journal();
        let mut run = None::<Run>;
        let mut reader = self.reader();
        reader.read_some(count, end, |entry: Entry, _| {
            if let (None, Some(Event::Began(start))) = (&run, entry.events.first()) {
                run = Some(Run::new((**start).clone(), entry.at));
            }
            if let Some(run) = &mut run {
                run.apply(&entry);
            }
        })?;
        let run = run.ok_or_else(|| lines::damaged(&path, 1, "journal", "it has no beginning"))?;
        Ok((run, reader))
    }
}

impl Journal {
    /// Whether another process has written since this one last read or wrote.
    pub fn is_behind(&self) -> bool {
        self.file.is_behind()
    }

    /// Brings `run` up to date with what other commands have written.
    pub fn catch_up(&mut self, _: &WriteLock, run: &mut Run) -> Result<()> {
        if self.is_behind() {
            self.reader
                .read_to(u64::MAX, |entry: Entry, _| run.apply(&entry))?;
            self.file = lines::Appender::open(&self.folder.journal(), self.reader.offset())?;
        }
        Ok(())
    }

    pub fn append(&mut self, _: &WriteLock, entry: &Entry) -> Result<()> {
        self.file.append(entry)?;
        self.reader.skip_line_to(self.file.length());
        Ok(())
    }

    pub fn length(&self) -> u64 {
        self.file.length()
    }
}

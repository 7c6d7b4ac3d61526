//! Journals on disk: append-only JSON lines, one folder for each run.

use super::{Entry, Event, Run, Start};
use crate::problem::{Problem, Result};
use crate::sys::{Lock, files, lines};
use std::path::{Path, PathBuf};

/// The runs of one work tree.
#[derive(Debug, Clone)]
pub struct Store {
    folder: PathBuf,
    /// Of the work tree, or of one run's own worktree.
    lock: PathBuf,
}

/// One run's folder, named `TIME-ID` so that names sort by age.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunFolder(PathBuf);

/// A journal that is open for writing. Each write needs a [`Pen`].
#[derive(Debug)]
pub struct Journal {
    file: lines::Appender,
    pub folder: RunFolder,
}

/// The right to write this work tree's journals, held for a moment at a time.
#[derive(Debug)]
pub struct Pen {
    _lock: Lock,
}

impl Store {
    pub fn new(state: &Path) -> Self {
        Self {
            folder: state.join("runs"),
            lock: state.join("run.lock"),
        }
    }

    pub fn lock_path(&self) -> PathBuf {
        self.lock.clone()
    }

    /// For the run that has a worktree, or else for the project's own work tree.
    pub fn in_tree(&self, of: Option<&str>) -> Self {
        let lock = of.map_or_else(|| "run.lock".to_owned(), |run| format!("run-{run}.lock"));
        Self {
            folder: self.folder.clone(),
            lock: self.folder.with_file_name(lock),
        }
    }

    /// Whether a process drives the run now, in whichever tree.
    pub fn is_live(&self, run: &str) -> bool {
        [None, Some(run)]
            .into_iter()
            .any(|tree| self.in_tree(tree).live().as_deref() == Some(run))
    }

    /// The id of the run that a process is driving now.
    pub fn live(&self) -> Option<String> {
        Lock::holder(&self.lock_path())
    }

    /// It is closed after each write, which is how the app learns of one.
    pub fn pen_path(&self) -> PathBuf {
        self.folder.with_file_name("write.lock")
    }

    pub fn pen(&self) -> Result<Pen> {
        Lock::wait(&self.pen_path()).map(|lock| Pen { _lock: lock })
    }

    /// `name` is a [`RunFolder::name`].
    pub fn named(&self, name: &str) -> Option<RunFolder> {
        Some(RunFolder(self.folder.join(name))).filter(|run| run.journal().is_file())
    }

    /// The right to move a run, and to have agents and gates work in the tree.
    pub fn lock(&self, run: &str) -> Result<Lock> {
        files::create_dir(&self.folder)?;
        Lock::take(&self.lock_path(), run)?.map_err(|other| {
            Problem::new(format!("the run {other} is still going in this work tree")).hint(format!(
                "wait for it or cancel it where it was started; `devdeck show {other}` shows how far it is"
            ))
        })
    }

    /// Newest first.
    pub fn list(&self) -> Vec<RunFolder> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let mut runs: Vec<_> = entries
            .map(|entry| RunFolder(entry.path()))
            .filter(|run| run.journal().is_file())
            .collect();
        runs.sort_by(|a, b| b.cmp(a));
        runs
    }

    /// The run whose id starts with `wanted`, or else the latest.
    pub fn find(&self, wanted: Option<&str>) -> Result<RunFolder> {
        let Some(wanted) = wanted else {
            let none = || {
                Problem::new("there is no run in this project yet")
                    .hint("start one with /dev-feat in the app, or with `devdeck run WORKFLOW --prompt TEXT`")
            };
            return self.list().into_iter().next().ok_or_else(none);
        };
        let prefix = wanted.trim().to_lowercase();
        let mut found = self
            .list()
            .into_iter()
            .filter(|run| run.id().starts_with(&prefix));
        match (found.next(), found.next()) {
            (Some(run), None) => Ok(run),
            (None, _) => Err(Problem::new(format!("there is no run `{wanted}`"))
                .hint("`devdeck runs` lists them")),
            _ => Err(
                Problem::new(format!("more than one run starts with `{wanted}`"))
                    .hint("give more of its id"),
            ),
        }
    }

    pub fn create(&self, _: &Pen, run: &str, first: &Entry) -> Result<Journal> {
        // A clock that was set back must not make an older run the latest.
        let newest = self
            .list()
            .first()
            .and_then(|run| run.name().split('-').next()?.parse::<u64>().ok());
        let order = first
            .at
            .max(newest.map_or(0, |newest| newest.saturating_add(1)));
        let folder = RunFolder(self.folder.join(format!("{order:013}-{run}")));
        Ok(Journal {
            file: lines::Appender::create(&folder.journal(), first)?,
            folder,
        })
    }
}

impl RunFolder {
    pub fn name(&self) -> &str {
        self.0
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default()
    }

    pub fn id(&self) -> &str {
        self.name().split_once('-').map_or("", |(_, id)| id)
    }

    pub fn remove(self, _: &Pen) -> Result<()> {
        std::fs::remove_dir_all(&self.0).map_err(|error| Problem::io("delete", &self.0, &error))
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join("journal.jsonl")
    }

    /// A file that belongs to one of [`Run::activities`].
    pub fn activity_file(&self, activity: usize, extension: &str) -> PathBuf {
        self.0.join(format!("{activity:04}.{extension}"))
    }

    pub fn read(&self) -> Result<Run> {
        self.fold(usize::MAX).map(|(run, _)| run)
    }

    /// Without reading the rest.
    pub fn start(&self) -> Result<Start> {
        self.fold(1).map(|(run, _)| run.start)
    }

    pub fn open(&self, _: &Pen) -> Result<(Journal, Run)> {
        let (run, whole) = self.fold(usize::MAX)?;
        Ok((
            Journal {
                file: lines::Appender::open(&self.journal(), whole)?,
                folder: self.clone(),
            },
            run,
        ))
    }

    /// The run after at most `count` lines, and the length of those that are whole.
    fn fold(&self, count: usize) -> Result<(Run, u64)> {
        let mut run = None::<Run>;
        let whole = lines::read_first(
            count,
            &self.journal(),
            "journal",
            Entry::VERSION,
            |entry: Entry| {
                if let (None, Some(Event::Began(start))) = (&run, entry.events.first()) {
                    run = Some(Run::new((**start).clone(), entry.at));
                }
                run.iter_mut().for_each(|run| run.apply(&entry));
            },
        )?;
        Ok((
            run.ok_or_else(|| {
                lines::damaged(&self.journal(), 1, "journal", "it has no beginning")
            })?,
            whole,
        ))
    }
}

impl Journal {
    /// Brings `run` up to date with what other commands have written.
    pub fn catch_up(&mut self, pen: &Pen, run: &mut Run) -> Result<()> {
        if self.file.is_behind() {
            (*self, *run) = self.folder.open(pen)?;
        }
        Ok(())
    }

    pub fn append(&mut self, _: &Pen, entry: &Entry) -> Result<()> {
        self.file.append(entry)
    }
}

//! The task that keeps the board and the inbox, from files alone. It reads only what is new in
//! the journals of open runs, and all others when the list is asked for.

mod inbox;
mod rows;

use crate::base::Result;
use crate::project::{self, Project, Registry, RunFolder};
use crate::protocol::{Event, RunRow};
use crate::runner::Context;
use crate::sys::lines::Reader;
use crate::sys::{self, FileWatcher, blocking};
use crate::workflow::{Entry, Run, Status};
use inbox::{Inbox, OpenQuestion};
use std::collections::BTreeMap;
use std::time::Duration;
use tokio::sync::mpsc;

/// Between two looks, however many runs write.
const PAUSE: Duration = Duration::from_millis(30);
/// A host's death is signalled just before its lock is free, so each signal gets a second look.
const SECOND_LOOK: Duration = Duration::from_millis(150);

pub enum BoardRequest {
    /// A journal of this project may have grown.
    Look,
    List {
        of_all: bool,
    },
}

struct Board {
    home: Project,
    of_all: bool,
    open: BTreeMap<RunFolder, OpenRun>,
}

struct OpenRun {
    project: Project,
    run: Run,
    journal: Reader,
    /// The user has been told that it has stopped.
    is_told: bool,
}

/// From the first request until the app quits.
pub async fn keep(
    home: Project,
    context: Context,
    mut requests: mpsc::UnboundedReceiver<BoardRequest>,
) {
    let events = context.events().clone();
    let registry = Registry::of(&home);
    let presence = registry.announce_app();
    if let Err(problem) = &presence {
        tracing::warn!(%problem, "runs do not know that an app is open");
    }
    let mut board = Board {
        home,
        of_all: false,
        open: BTreeMap::new(),
    };
    let mut inbox = Inbox::new(context);
    let mut elsewhere = None;
    let mut sent = None;
    let mut looks_again = false;
    loop {
        let mut request = tokio::select! {
            request = requests.recv() => match request {
                Some(request) => Some(request),
                None => return,
            },
            () = signal(&mut elsewhere) => Some(BoardRequest::Look),
            () = tokio::time::sleep(SECOND_LOOK), if looks_again => None,
        };
        let is_asked = request.is_some();
        if sent.is_some() && matches!(request, Some(BoardRequest::Look)) {
            tokio::time::sleep(PAUSE).await;
        }
        while let Some(next) = request {
            if let BoardRequest::List { of_all } = next {
                board.of_all = of_all;
                elsewhere = of_all
                    .then(|| FileWatcher::new(&registry.signal_path()).ok())
                    .flatten();
                let home = board.home.clone();
                match blocking(move || list(&home, of_all)).await {
                    Ok(rows) => events.emit(Event::Runs(rows)),
                    Err(problem) => events.error(problem),
                }
            }
            request = requests.try_recv().ok();
        }
        let Ok((looked, rows)) = blocking(move || Ok(board.look())).await else {
            return;
        };
        board = looked;
        inbox.update(board.questions());
        if sent.as_ref() != Some(&rows) {
            sent = Some(rows.clone());
            events.emit(Event::RunsGoing(rows));
        }
        looks_again = is_asked && !board.open.is_empty();
    }
}

async fn signal(watcher: &mut Option<FileWatcher>) {
    if let Some(watching) = watcher {
        match watching.next().await {
            Ok(()) => return,
            Err(problem) => tracing::warn!(%problem, "other projects' runs are no longer watched"),
        }
    }
    *watcher = None;
    std::future::pending::<()>().await;
}

fn list(home: &Project, of_all: bool) -> Result<Vec<RunRow>> {
    let mut all = Vec::new();
    for project in Registry::projects(home, of_all) {
        let folders = project.runs.list()?;
        let latest = folders.iter().find(|folder| !folder.is_child());
        let row = |folder: &RunFolder| match read_listed(&project, folder, latest) {
            Ok(run) => {
                let is_live = run.ending.is_none() && folder.is_live();
                rows::of_run(home, &project, &run, is_live)
            }
            Err(problem) => rows::of_unreadable(home, &project, folder, &problem),
        };
        all.extend(sys::map_on_all_cores(&folders, row));
    }
    Ok(all)
}

/// Only the latest is compared with the files as they are now.
fn read_listed(project: &Project, folder: &RunFolder, latest: Option<&RunFolder>) -> Result<Run> {
    if Some(folder) == latest {
        project::read_run(project, folder)
    } else {
        folder.read()
    }
}

/// The run as its row has it.
pub fn preview(home: &Project, id: String) -> Event {
    let read = || {
        let (project, folder) = Registry::find(home, Some(&id))?;
        read_listed(&project, &folder, project.runs.latest()?.as_ref())
    };
    // Its row says what is wrong.
    let run = read().ok().map(Box::new);
    Event::RunPreview(id, run)
}

impl Board {
    /// Gives the rows of the open runs, and for a last time of those that have ceased to be.
    fn look(mut self) -> (Self, Vec<RunRow>) {
        for project in Registry::projects(&self.home, self.of_all) {
            for folder in project.runs.open_runs() {
                if !self.open.contains_key(&folder)
                    && let Ok((run, journal)) = folder.read_first()
                {
                    let project = project.clone();
                    self.open.insert(
                        folder,
                        OpenRun {
                            project,
                            run,
                            journal,
                            is_told: false,
                        },
                    );
                }
            }
        }
        let mut rows = Vec::new();
        self.open.retain(|folder, open| {
            let is_own = open.project.state == self.home.state;
            // Before the journal, or a run that ends between the two would seem to have been killed.
            let is_live = folder.is_live();
            let read = open
                .journal
                .read_to(u64::MAX, |entry: Entry, _| open.run.apply(&entry));
            // The whole list says what is wrong with one that cannot be read.
            if read.is_err() || !(is_own || self.of_all) {
                return false;
            }
            let mut row = rows::of_run(&self.home, &open.project, &open.run, is_live);
            // Or else it has been resumed since.
            if row.status == Status::Interrupted && folder.is_live() {
                row.status = open.run.status(true);
            }
            let is_live = is_live || row.status.is_going() && !open.run.outside;
            row.is_news = is_own && !is_live && !open.is_told;
            open.is_told = !is_live;
            let stays = is_live || row.has_question;
            if !stays && is_own {
                folder.mark_closed();
            }
            rows.push(row);
            // Another project's mark stays until its own app has told of the end.
            stays || !is_own
        });
        (self, rows)
    }

    fn questions(&self) -> impl Iterator<Item = OpenQuestion<'_>> {
        self.open.iter().flat_map(|(folder, open)| {
            open.run
                .host
                .questions
                .iter()
                .map(move |asking| OpenQuestion {
                    project: &open.project,
                    folder,
                    run_title: &open.run.start.title,
                    asking,
                })
        })
    }
}

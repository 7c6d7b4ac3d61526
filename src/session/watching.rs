//! Following the runs that other processes move, and taking their approvals in the app.

use crate::base::form::{Choice, Form};
use crate::base::{Message, Result, msg, t};
use crate::devflow::OutsideRun;
use crate::devflow::selection::Selection;
use crate::project::{self, Project, RunFolder, Workspace, WriteLock};
use crate::protocol::{Event, Picked};
use crate::runner::{self, Context};
use crate::sys::{FileWatcher, blocking};
use crate::workflow::{Question, Run, Task};
use tokio::task::JoinSet;

pub struct Watcher {
    project: Project,
    context: Context,
    journals: Option<FileWatcher>,
    /// Without one, it follows whichever run is current.
    followed: Option<String>,
    last_sent: Option<Sent>,
    asked: Option<Approval>,
    /// The open question about it.
    asking: JoinSet<()>,
}

/// What the screen has been told of a run.
struct Sent {
    run: String,
    edits: usize,
}

/// What tells one wish for an approval from the next.
#[derive(PartialEq)]
struct Approval {
    run: String,
    item: String,
    visits: usize,
    failures: u32,
}

/// A run that another process may be moving.
pub struct Seen {
    pub run: Run,
    pub is_going: bool,
}

impl Watcher {
    pub fn new(project: &Project, context: &Context) -> Self {
        let journals = match FileWatcher::new(&WriteLock::signal_path(&project.state)) {
            Ok(journals) => Some(journals),
            Err(problem) => {
                context.events().notice(problem);
                None
            }
        };
        Self {
            project: project.clone(),
            context: context.clone(),
            journals,
            followed: None,
            last_sent: None,
            asked: None,
            asking: JoinSet::new(),
        }
    }

    /// Returns when a journal may have grown. Safe to cancel.
    pub async fn next(&mut self) {
        let Some(journals) = &mut self.journals else {
            return std::future::pending().await;
        };
        if let Err(problem) = journals.next().await {
            self.context.events().notice(problem);
            self.journals = None;
        }
    }

    /// What has happened to a run that the user names is no news to them.
    pub fn follow(&mut self, run: Option<String>) {
        self.last_sent = run.clone().map(|run| Sent {
            run,
            edits: usize::MAX,
        });
        self.followed = run;
    }

    /// This process now drives `run`, and asks its questions itself. `pins` keeps later runs from
    /// taking its place.
    pub fn hand_over(&mut self, run: &Run, pins: bool) {
        self.asking.abort_all();
        self.asked = None;
        self.last_sent = Some(Sent {
            run: run.id().to_owned(),
            edits: run.edits.len(),
        });
        self.followed = pins.then(|| run.id().to_owned());
    }

    fn selected(&self) -> Option<RunFolder> {
        match Selection::read(&self.project) {
            Ok(selection) => selection.folder(&self.project),
            Err(problem) => {
                tracing::warn!(%problem, "only the latest run is followed");
                None
            }
        }
    }

    /// The followed run. Otherwise the latest, or the selected one if that has moved since.
    fn folder(&self) -> Result<Option<RunFolder>> {
        if let Some(id) = &self.followed {
            return self.project.runs.find(Some(id)).map(Some);
        }
        let both = self
            .selected()
            .into_iter()
            .chain(self.project.runs.latest()?);
        Ok(both.max_by_key(|run| {
            run.journal()
                .metadata()
                .and_then(|file| file.modified())
                .ok()
        }))
    }

    /// Sends the run as its journal has it, unless `is_driven_here` says that its driver does that.
    pub fn refresh(&mut self, is_driven_here: impl Fn(&str) -> bool) -> Result<Option<Seen>> {
        let Some(folder) = self.folder()?.filter(|folder| !is_driven_here(folder.id())) else {
            return Ok(None);
        };
        let run = project::read_run(&self.project, &folder)?;
        let is_going = run.ending.is_none() && (run.outside || self.project.runs.is_live(run.id()));
        self.announce(&run, is_going);
        self.ask(&run, folder);
        self.context.events().emit(Event::RunSeen {
            run: Box::new(run.clone()),
            is_going,
        });
        Ok(Some(Seen { run, is_going }))
    }

    fn announce(&mut self, run: &Run, is_going: bool) {
        let events = self.context.events();
        let earlier = self.last_sent.replace(Sent {
            run: run.id().to_owned(),
            edits: run.edits.len(),
        });
        match earlier.filter(|earlier| earlier.run == run.id()) {
            Some(Sent { edits, .. }) if edits < run.edits.len() => {
                events.notice(msg!(
                    "flow.edited",
                    changes = Message::join(&run.edits[edits..], "; ")
                ));
            }
            None if is_going && run.outside => {
                events.notice(msg!("flow.watching", workflow = run.start.workflow));
            }
            _ => {}
        }
    }

    /// Only once there is something to read, or the agent has tried to move on.
    fn wanted_approval(&self, run: &Run, folder: &RunFolder) -> Option<Approval> {
        let is_paused = run.ending.is_some()
            && matches!(
                run.due,
                Task::Ask {
                    question: Question::Approval { .. }
                }
            );
        if !(run.outside || is_paused) || self.selected().as_ref() != Some(folder) {
            return None;
        }
        let is_written = run
            .documents()
            .iter()
            .all(|path| self.project.root().join(path).exists());
        if !is_written && run.failures() == 0 {
            return None;
        }
        let item = run.wanted_approvals().into_iter().next()?;
        Some(Approval {
            run: run.id().to_owned(),
            item,
            visits: run.visits.len(),
            failures: run.failures(),
        })
    }

    fn ask(&mut self, run: &Run, folder: RunFolder) {
        let wanted = self.wanted_approval(run, &folder);
        if wanted == self.asked {
            return;
        }
        self.asking = JoinSet::new();
        if let Some(Approval { item, .. }) = &wanted {
            let form = runner::approval_form(self.project.root(), run, item).interrupting();
            self.asking.spawn(ask_until_approved(
                self.project.clone(),
                self.context.clone(),
                folder,
                item.clone(),
                form,
            ));
        }
        self.asked = wanted;
    }
}

async fn ask_until_approved(
    project: Project,
    context: Context,
    folder: RunFolder,
    item: String,
    form: Form,
) {
    let events = context.events();
    let option = Choice::new(t!("ask.approve")).note(t!("flow.approve_note"));
    while let Picked::One(..) = events
        .choose(form.clone(), vec![(option.clone(), ())])
        .await
    {
        let project = project.clone();
        let context = context.clone();
        let folder = folder.clone();
        let item = item.clone();
        // Storing the approval withdraws this very question, so the remark is made there too.
        let approve = move || {
            let mut outside = OutsideRun::open(Workspace::open(&project)?, &context, Some(folder))?;
            outside.approve(&item)?;
            outside.save()?;
            context
                .events()
                .emit(Event::Remark(t!("flow.approved", item = item)));
            Ok(())
        };
        match blocking(approve).await {
            Ok(()) => return,
            Err(problem) => events.error(problem),
        }
    }
}

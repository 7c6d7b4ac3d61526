//! Choosing the run to show, reading it if it has no host, and taking outside agents' approvals.

use crate::base::form::{Choice, Form};
use crate::base::{Message, Result, msg, t};
use crate::devflow::OutsideRun;
use crate::devflow::selection::Selection;
use crate::project::{self, Project, RunFolder, Workspace, WriteLock};
use crate::protocol::{Event, Picked};
use crate::runner::{self, Context};
use crate::sys::{FileWatcher, blocking};
use crate::workflow::{Question, Run, Task};
use std::collections::BTreeSet;
use tokio::task::JoinSet;

pub struct Watcher {
    project: Project,
    context: Context,
    journals: Option<FileWatcher>,
    /// Without one, it follows whichever run is current.
    followed: Option<String>,
    last_sent: Option<Sent>,
    /// The journal that was last read, with its length and whether its run was going.
    last_read: Option<(RunFolder, u64, bool)>,
    /// Runs whose hosts cannot be followed, and which are read like any other.
    unreachable: BTreeSet<String>,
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

pub enum Seen {
    /// It is to be followed through its host.
    Hosted(RunFolder),
    /// As it has been sent to the screen.
    Read(Box<Run>),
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
            last_read: None,
            unreachable: BTreeSet::new(),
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

    /// The app has started or resumed `run`. `pins` keeps later runs from taking its place.
    pub fn hand_over(&mut self, run: &str, pins: bool) {
        self.asking.abort_all();
        self.asked = None;
        self.follow(Some(run.to_owned()));
        self.followed = pins.then(|| run.to_owned());
    }

    pub fn is_pinned(&self) -> bool {
        self.followed.is_some()
    }

    pub fn give_up_on_host(&mut self, run: &str) {
        self.unreachable.insert(run.to_owned());
    }

    /// The next refresh reads the run even if its journal is as it was, since files may have changed.
    pub fn outdate(&mut self) {
        self.last_read = None;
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

    /// Sends the run as its journal has it, unless it has a host or there is nothing new.
    pub fn refresh(&mut self, is_followed: impl Fn(&str) -> bool) -> Result<Option<Seen>> {
        let Some(folder) = self.folder()? else {
            return Ok(None);
        };
        if is_followed(folder.id())
            || (folder.socket().is_some() && !self.unreachable.contains(folder.id()))
        {
            self.last_read = None;
            return Ok(Some(Seen::Hosted(folder)));
        }
        let is_live = folder.is_live();
        let state = (folder.clone(), folder.length(), is_live);
        if self.last_read.replace(state.clone()) == Some(state) {
            return Ok(None);
        }
        let run = project::read_run(&self.project, &folder)?;
        let is_going = run.ending.is_none() && (run.outside || is_live);
        self.announce(&run, is_going);
        self.ask(&run, folder);
        self.context.events().emit(Event::RunSeen {
            run: Box::new(run.clone()),
            is_going,
        });
        Ok(Some(Seen::Read(Box::new(run))))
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

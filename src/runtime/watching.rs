//! Showing the runs that other processes move, and taking their approvals in the app.

use super::questions::approval_form;
use super::selection::Selection;
use super::ui::Picked;
use super::{Ledger, Project, Ui, blocking};
use crate::form::Choice;
use crate::messages::Event;
use crate::problem::Result;
use crate::sys::Doorbell;
use crate::t;
use crate::workflow::journal::RunFolder;
use crate::workflow::{Question, Run, Task};
use tokio::task::JoinSet;

pub struct Watcher {
    project: Project,
    ui: Ui,
    bell: Option<Doorbell>,
    /// The run that was last shown, and how many of its edits.
    pub shown: Option<(String, usize)>,
    /// The open question, and what tells it from the next one.
    asking: JoinSet<()>,
    asked: Option<(String, String, usize, u32)>,
}

impl Watcher {
    pub fn new(project: &Project, ui: &Ui) -> Self {
        let bell = Doorbell::new(&project.runs.pen_path())
            .map_err(|problem| ui.notice(problem))
            .ok();
        Self {
            project: project.clone(),
            ui: ui.clone(),
            bell,
            shown: None,
            asking: JoinSet::new(),
            asked: None,
        }
    }

    /// Returns when a journal may have grown. Safe to cancel.
    pub async fn next(&mut self) {
        let Some(bell) = &mut self.bell else {
            return std::future::pending().await;
        };
        if let Err(problem) = bell.next().await {
            self.ui.notice(problem);
            self.bell = None;
        }
    }

    fn selected(&self) -> Option<RunFolder> {
        self.project
            .runs
            .named(&Selection::read(&self.project).ok()?.run?)
    }

    /// The latest run, or the selected one if it has moved since.
    fn current(&self) -> Option<RunFolder> {
        let both = self
            .selected()
            .into_iter()
            .chain(self.project.runs.list().into_iter().next());
        both.max_by_key(|run| {
            run.journal()
                .metadata()
                .and_then(|file| file.modified())
                .ok()
        })
    }

    /// Puts `wanted`, or else the current run, on the screen, and gives it with whether it is going.
    pub fn show(&mut self, wanted: Option<&str>) -> Result<Option<(Run, bool)>> {
        let wanted = wanted
            .map(|id| self.project.runs.find(Some(id)))
            .transpose()?;
        let Some(folder) = wanted.or_else(|| self.current()) else {
            return Ok(None);
        };
        let run = self.project.read_run(&folder)?;
        let is_live = self.project.runs.is_live(run.id());
        let is_going = run.ending.is_none() && (is_live || run.outside);
        match self
            .shown
            .replace((run.id().to_owned(), run.edits.len()))
            .filter(|(id, _)| id == run.id())
        {
            Some((_, seen)) if seen < run.edits.len() => self
                .ui
                .notice(t!("flow.edited", changes = run.edits[seen..].join("; "))),
            None if is_going && run.outside => self
                .ui
                .notice(t!("flow.watching", workflow = run.start.workflow)),
            _ => {}
        }
        let is_paused = matches!(
            run.due,
            Task::Ask {
                question: Question::Approval { .. }
            }
        ) && run.ending.is_some();
        let is_written = || {
            run.documents()
                .iter()
                .all(|path| self.project.root().join(path).exists())
        };
        let may_ask = self.selected().as_ref() == Some(&folder)
            && (run.failures() > 0 || is_written())
            && (run.outside || is_paused);
        self.ask(
            &run,
            folder,
            run.wanted_approvals()
                .into_iter()
                .next()
                .filter(|_| may_ask),
        );
        self.ui.emit(Event::RunSeen {
            run: Box::new(run.clone()),
            is_going,
        });
        Ok(Some((run, is_going)))
    }

    pub fn withdraw(&mut self) {
        (self.asking, self.asked) = Default::default();
    }

    fn ask(&mut self, run: &Run, folder: RunFolder, item: Option<String>) {
        let about = item
            .clone()
            .map(|item| (run.id().to_owned(), item, run.visits.len(), run.failures()));
        if about == self.asked {
            return;
        }
        (self.asking, self.asked) = (JoinSet::new(), about);
        let Some(item) = item else { return };
        let (project, ui) = (self.project.clone(), self.ui.clone());
        let form = approval_form(project.root(), run, &item).interrupting();
        self.asking.spawn(async move {
            let option = Choice::new(t!("ask.approve")).note(t!("flow.approve_note"));
            while let Picked::One(..) = ui.choose(form.clone(), vec![(option.clone(), ())]).await {
                let (project, for_ledger, folder, item) =
                    (project.clone(), ui.clone(), folder.clone(), item.clone());
                let approve = move || {
                    let mut ledger = Ledger::open(project.open()?, &for_ledger, Some(folder))?;
                    ledger.approve(&item).and_then(|()| ledger.save())?;
                    for_ledger.emit(Event::Remark(t!("flow.approved", item = item)));
                    Ok(())
                };
                match blocking(approve).await {
                    Ok(()) => return,
                    Err(problem) => ui.error(problem),
                }
            }
        });
    }
}

//! The task that holds the Review screen's sheet, and does one thing to it at a time.

use super::menu;
use super::request::PaneRequest;
use crate::base::form::{Answer, Form, Response};
use crate::base::{Problem, Result, msg, t, text};
use crate::config::template::fenced;
use crate::git::Change;
use crate::jobs::review::{notes, report, reverting, sheets};
use crate::project::{Project, Workspace};
use crate::protocol::{Event, EventSink, Reviewing};
use crate::review::{FileDiff, Note, Notebook, Scope, Sheet, Spot, State};
use crate::runner::{Context, Record};
use crate::sys::blocking;
use crate::workflow::engine::Input;
use tokio::sync::{mpsc, watch};

/// With more requests than this behind it, one to open a sheet is out of date.
const BACKLOG: usize = 3;

struct ReviewPane {
    project: Project,
    context: Context,
    sheet: watch::Sender<Sheet>,
}

pub async fn serve(
    project: Project,
    context: Context,
    sheet: watch::Sender<Sheet>,
    mut requests: mpsc::UnboundedReceiver<PaneRequest>,
) {
    let pane = ReviewPane {
        project,
        context,
        sheet,
    };
    while let Some(request) = requests.recv().await {
        if matches!(request, PaneRequest::FromScreen(Reviewing::Open(_)))
            && requests.len() > BACKLOG
        {
            continue;
        }
        if let Err(problem) = pane.handle(request).await {
            pane.events().emit(Event::Warning(problem.in_one_line()));
        }
    }
}

/// Only the newest request for a diff is worth answering.
pub async fn load_diffs(
    project: Project,
    events: EventSink,
    mut wanted: watch::Receiver<Option<Change>>,
) {
    while wanted.changed().await.is_ok() {
        let Some(change) = wanted.borrow_and_update().clone() else {
            continue;
        };
        let asked = change.clone();
        let project = project.clone();
        let loading = blocking(move || {
            let secrets = Workspace::open(&project)?.settings.secrets();
            FileDiff::load(project.git()?, change, &secrets).map(Box::new)
        });
        let diff = loading.await.map_err(|problem| problem.to_string());
        events.emit(Event::Diff(asked, diff));
    }
}

/// The question that asks for a comment's text.
fn comment_form(spot: Option<&Spot>, quote: &str, text: String) -> Form {
    let mut label = t!("note.on_all");
    let mut language = "";
    if let Some(spot) = spot {
        label = t!("note.on", place = text::one_line(&spot.label()));
        if let Some(extension) = spot.file.rsplit('.').next()
            && extension.chars().all(char::is_alphanumeric)
        {
            language = extension;
        }
    }
    let body = if quote.is_empty() {
        String::new()
    } else {
        fenced(quote, language)
    };
    let mut form = Form::question(t!("note.title"), label, body);
    form.fields[0].answer.text = text;
    form.fields[0].input.required = true;
    form.is_last = true;
    form
}

impl ReviewPane {
    fn events(&self) -> &EventSink {
        self.context.events()
    }

    fn remark(&self, text: String) {
        self.events().emit(Event::Remark(text));
    }

    /// Does `work` away from the tasks that stream output.
    async fn with_sheet<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Project, &Sheet) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let project = self.project.clone();
        let sheet = self.sheet.borrow().clone();
        blocking(move || work(&project, &sheet)).await
    }

    async fn with_notebook<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Notebook) -> T + Send + 'static,
    ) -> Result<T> {
        let project = self.project.clone();
        blocking(move || project.notebook(|book| Ok(work(book)))).await
    }

    /// A sheet that cannot be built says why in place of its summary.
    async fn load(&self, scope: Scope) -> Box<Sheet> {
        let project = self.project.clone();
        let wanted = scope.clone();
        let built = blocking(move || sheets::build(&project, wanted, true)).await;
        let sheet = built.unwrap_or_else(|problem| Sheet {
            scope,
            summary: problem.in_one_line(),
            ..Sheet::default()
        });
        self.sheet.send_replace(sheet.clone());
        Box::new(sheet)
    }

    /// For a scope that the screen has asked for.
    async fn open(&self, scope: Scope) {
        let sheet = self.load(scope).await;
        self.events().emit(Event::Sheet {
            sheet,
            is_chosen: false,
        });
    }

    /// For a scope that the user has chosen elsewhere.
    async fn switch_to(&self, scope: Scope) {
        let sheet = self.load(scope).await;
        self.events().emit(Event::Sheet {
            sheet,
            is_chosen: true,
        });
    }

    async fn refresh(&self) {
        let scope = self.sheet.borrow().scope.clone();
        self.open(scope).await;
    }

    async fn handle(&self, request: PaneRequest) -> Result<()> {
        match request {
            PaneRequest::Show(scope) => self.switch_to(scope).await,
            PaneRequest::Close(id) => {
                let context = self.context.clone();
                self.with_sheet(move |project, sheet| close(project, &context, sheet, &id))
                    .await?;
                self.refresh().await;
            }
            PaneRequest::FromScreen(Reviewing::Open(scope)) => self.open(scope).await,
            PaneRequest::FromScreen(Reviewing::PickScope(run)) => {
                if let Some(scope) = menu::pick(&self.project, self.events(), run).await? {
                    self.switch_to(scope).await;
                }
            }
            PaneRequest::FromScreen(Reviewing::Viewed(change)) => {
                self.toggle_viewed(&change).await?;
            }
            PaneRequest::FromScreen(Reviewing::Search(query)) => self.search(query).await?,
            PaneRequest::FromScreen(request) => {
                self.change(request).await?;
                self.refresh().await;
            }
        }
        Ok(())
    }

    /// The requests after which the sheet is built again.
    async fn change(&self, request: Reviewing) -> Result<()> {
        match request {
            Reviewing::Comment(spot) => self.comment(spot).await?,
            Reviewing::Edit(id) => self.edit(id).await?,
            Reviewing::Delete(id) => {
                self.with_notebook(move |book| book.notes.retain(|stored| stored.note.id != id))
                    .await?;
            }
            Reviewing::Revert(change, hunk) => {
                let reverting = self.with_sheet(move |project, sheet| {
                    reverting::revert(project, sheet, &change, hunk)
                });
                self.remark(reverting.await?);
            }
            Reviewing::Undo => self.remark(self.with_sheet(reverting::undo).await?),
            Reviewing::Export => {
                let saving = self.with_sheet(|project, sheet| {
                    report::save(&Workspace::open(project)?, sheet, &[])
                });
                let notice = msg!("review.report", file = saving.await?);
                self.events().notice(&notice);
                self.remark(notice.to_string());
            }
            _ => {}
        }
        Ok(())
    }

    async fn toggle_viewed(&self, change: &Change) -> Result<()> {
        let mark = sheets::mark_of(change);
        self.with_notebook(move |book| {
            if book.viewed.contains(&mark) {
                book.viewed.retain(|other| *other != mark);
            } else {
                book.viewed.push(mark);
            }
        })
        .await
    }

    async fn search(&self, query: String) -> Result<()> {
        let wanted = query.clone();
        let searching = self.with_sheet(move |project, sheet| match &sheet.trees {
            Some((from, to)) => project.git()?.changed_with(from, to, &wanted),
            None => Ok(Default::default()),
        });
        let files = searching.await?;
        self.events().emit(Event::Matches(query, files));
        Ok(())
    }

    /// `None` if the user closes the question.
    async fn ask_text(&self, form: Form, keep: impl FnMut(&[Answer])) -> Option<String> {
        let Response::Done(mut answers) = self.events().ask(form, keep).await else {
            return None;
        };
        Some(answers.pop()?.text.trim().to_owned())
    }

    /// So that a comment that is left unfinished is there for the next one.
    fn keep_draft(&self, spot: Option<&Spot>, answers: &[Answer]) {
        let Some(answer) = answers.first() else {
            return;
        };
        self.events().report(self.project.notebook(|book| {
            book.draft.clone_from(&answer.text);
            book.draft_at = spot.cloned();
            Ok(())
        }));
    }

    async fn comment(&self, spot: Option<Spot>) -> Result<()> {
        let mut text = None;
        let mut quote = String::new();
        if let Some(spot) = &spot {
            let at = spot.clone();
            text = self
                .with_sheet(move |project, sheet| notes::shown_text(project, sheet, &at))
                .await?;
            if let Some(text) = &text {
                quote = spot.quote(text);
            }
        }
        let (draft, begun_at) = self
            .with_notebook(|book| (book.draft.clone(), book.draft_at.clone()))
            .await?;
        if !draft.trim().is_empty() && begun_at != spot {
            let place = begun_at.map(|at| at.label()).unwrap_or_default();
            self.remark(t!("note.draft_from", place = place));
        }
        let form = comment_form(spot.as_ref(), &quote, draft);
        let asking = self.ask_text(form, |answers| self.keep_draft(spot.as_ref(), answers));
        let Some(detail) = asking.await else {
            return Ok(());
        };
        self.with_sheet(move |project, sheet| {
            let detail = Workspace::open(project)?.hide_keys(detail);
            project.notebook(|book| {
                book.draft.clear();
                let note = Note {
                    id: book.new_id('C'),
                    spot,
                    detail,
                    ..Note::default()
                };
                book.put(note, &sheet.key, text.as_deref())
            })
        })
        .await
    }

    async fn edit(&self, id: String) -> Result<()> {
        let notes = self.sheet.borrow().notes.clone();
        let Some(note) = notes.into_iter().find(|note| note.id == id) else {
            return Ok(());
        };
        let form = comment_form(note.spot.as_ref(), &note.quote, note.detail);
        let Some(detail) = self.ask_text(form, |_| {}).await else {
            return Ok(());
        };
        self.with_notebook(move |book| {
            if let Some(stored) = book.find(&id) {
                stored.note.detail = detail;
                stored.note.state = State::Open;
            }
        })
        .await
    }
}

/// Dismisses a finding or closes a comment, or else opens it again.
fn close(project: &Project, context: &Context, sheet: &Sheet, id: &str) -> Result<()> {
    let Some(note) = sheet.notes.iter().find(|note| note.id == id) else {
        return Ok(());
    };
    let closes = note.state < State::Fixed;
    let state = match note.severity {
        _ if !closes => State::Open,
        Some(_) => State::Dismissed,
        None => State::Fixed,
    };
    let is_in_notebook = project.notebook(|book| {
        let Some(stored) = book.find(id) else {
            return Ok(false);
        };
        stored.note.state = state;
        stored.sent = None;
        Ok(true)
    })?;
    if is_in_notebook {
        return Ok(());
    }
    // It is a run's finding, which that run's journal holds.
    let Some(run) = sheet.scope.run() else {
        return Ok(());
    };
    let folder = project.runs.find(Some(run))?;
    // A host reads what others add to its journal. An earlier release may not.
    if folder.is_live() && folder.socket().is_none() {
        return Err(Problem::new(msg!("review.driven_elsewhere")));
    }
    Record::open(project, context, &folder)?.feed(Input::Dismiss(id.to_owned(), closes))
}

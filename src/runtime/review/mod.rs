//! The runtime's side of the Review screen. One task has the sheet, and does one thing to it at a time.

pub mod asking;
mod menu;
pub mod offering;
mod reverting;
pub mod sending;
pub mod sheets;

use super::record::Record;
use super::{Project, Ui, blocking};
use crate::config::template::fenced;
use crate::form::{Answer, Form, Response};
use crate::git::Change;
use crate::messages::{Event, Reviewing};
use crate::problem::{Problem, Result};
use crate::review::{FileDiff, Note, Notebook, Scope, Sheet, Spot, State};
use crate::workflow::engine::Input;
use crate::{t, text};
use tokio::sync::{mpsc, watch};

pub(super) enum Order {
    Do(Reviewing),
    /// The user's choice, which the screen does not know yet.
    Show(Scope),
    /// With whether this app drives the sheet's run.
    Close(String, bool),
}

struct Pane {
    project: Project,
    ui: Ui,
    sheet: watch::Sender<Sheet>,
}

impl Project {
    pub(super) fn notebook<T>(&self, change: impl FnOnce(&mut Notebook) -> Result<T>) -> Result<T> {
        Notebook::change(&self.state_folder("review")?, change)
    }
}

pub(super) async fn serve(
    project: Project,
    ui: Ui,
    sheet: watch::Sender<Sheet>,
    mut orders: mpsc::UnboundedReceiver<Order>,
) {
    let pane = Pane { project, ui, sheet };
    while let Some(order) = orders.recv().await {
        // Only the newest of several requests to open something is worth answering.
        if matches!(order, Order::Do(Reviewing::Open(_))) && orders.len() > 3 {
            continue;
        }
        if let Err(problem) = pane.obey(order).await {
            pane.ui.emit(Event::Remark(problem.in_one_line()));
        }
    }
}

/// Only the newest request for a diff is worth answering.
pub(super) async fn load_diffs(
    project: Project,
    ui: Ui,
    mut wanted: watch::Receiver<Option<Change>>,
) {
    while wanted.changed().await.is_ok() {
        let Some((change, repo)) = wanted.borrow_and_update().clone().zip(project.repo.clone())
        else {
            continue;
        };
        let (asked, project) = (change.clone(), project.clone());
        let diff =
            blocking(move || FileDiff::load(&repo, change, &project.open()?.settings.secrets()))
                .await;
        ui.emit(Event::Diff(
            asked,
            diff.map(Box::new).map_err(|problem| problem.to_string()),
        ));
    }
}

impl Pane {
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Project, &Sheet) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (project, sheet) = (self.project.clone(), self.sheet.borrow().clone());
        blocking(move || work(&project, &sheet)).await
    }

    async fn open(&self, scope: Scope, is_chosen: bool) -> Result<()> {
        let (project, wanted) = (self.project.clone(), scope.clone());
        let built = blocking(move || sheets::build(&project, wanted, true)).await;
        let sheet = built.unwrap_or_else(|problem| Sheet {
            scope,
            summary: problem.in_one_line(),
            ..Sheet::default()
        });
        self.sheet.send_replace(sheet.clone());
        self.ui.emit(Event::Sheet {
            sheet: Box::new(sheet),
            is_chosen,
        });
        Ok(())
    }

    async fn obey(&self, order: Order) -> Result<()> {
        let (ui, scope) = (self.ui.clone(), self.sheet.borrow().scope.clone());
        let remark = |text| self.ui.emit(Event::Remark(text));
        match order {
            Order::Show(scope) => return self.open(scope, true).await,
            Order::Close(id, is_ours) => {
                self.with(move |project, sheet| close(project, &ui, sheet, &id, is_ours))
                    .await?
            }
            Order::Do(Reviewing::Open(scope)) => return self.open(scope, false).await,
            Order::Do(Reviewing::PickScope(run)) => {
                let Some(scope) = menu::pick(&self.project, &ui, run).await? else {
                    return Ok(());
                };
                return self.open(scope, true).await;
            }
            Order::Do(Reviewing::Comment(spot)) => self.comment(spot).await?,
            Order::Do(Reviewing::Edit(id)) => self.edit(id).await?,
            Order::Do(Reviewing::Delete(id)) => {
                let delete = move |book: &mut Notebook| {
                    Ok(book
                        .notes
                        .extract_if(.., |stored| stored.note.id == id)
                        .count())
                };
                self.with(|project, _| project.notebook(delete))
                    .await
                    .map(drop)?
            }
            Order::Do(Reviewing::Revert(change, hunk)) => remark(
                self.with(move |project, sheet| reverting::revert(project, sheet, &change, hunk))
                    .await?,
            ),
            Order::Do(Reviewing::Undo) => remark(self.with(reverting::undo).await?),
            Order::Do(Reviewing::Viewed(change)) => {
                let mark = sheets::mark_of(&change);
                let toggle = move |book: &mut Notebook| {
                    let was_marked = book.viewed.extract_if(.., |old| *old == mark).count() > 0;
                    book.viewed.extend((!was_marked).then_some(mark));
                    Ok(())
                };
                return self.with(|project, _| project.notebook(toggle)).await;
            }
            Order::Do(Reviewing::Search(query)) => {
                let search = move |project: &Project, sheet: &Sheet| {
                    let found = sheet
                        .trees
                        .as_ref()
                        .map(|(from, to)| project.git()?.changed_with(from, to, &query))
                        .transpose()?;
                    ui.emit(Event::Matches(query, found.unwrap_or_default()));
                    Ok(())
                };
                return self.with(search).await;
            }
            Order::Do(Reviewing::Export) => {
                let file = self
                    .with(|project, sheet| asking::save_report(&project.open()?, sheet, &[]))
                    .await?;
                ui.notice(t!("review.report", file = file));
                remark(t!("review.report", file = file));
            }
            Order::Do(Reviewing::Close(_) | Reviewing::Send(_)) => {}
        }
        self.open(scope, false).await
    }

    /// `None` if the user closes the question. What they had typed is kept for the next comment.
    async fn ask_text(
        &self,
        place: Option<&Spot>,
        quote: &str,
        text: String,
        keeps: bool,
    ) -> Option<String> {
        let label = place.map_or_else(
            || t!("note.on_all"),
            |spot| t!("note.on", place = text::one_line(&spot.label())),
        );
        let language = place
            .and_then(|spot| spot.file.rsplit('.').next())
            .filter(|end| end.chars().all(char::is_alphanumeric));
        let mut form = Form::question(
            t!("note.title"),
            label,
            if quote.is_empty() {
                String::new()
            } else {
                fenced(quote, language.unwrap_or(""))
            },
        );
        (
            form.fields[0].answer.text,
            form.fields[0].input.required,
            form.is_last,
        ) = (text, true, true);
        let keep = |answers: &[Answer]| {
            let save = |book: &mut Notebook| {
                Ok(answers.first().map(|answer| {
                    (book.draft, book.draft_at) = (answer.text.clone(), place.cloned())
                }))
            };
            keeps.then(|| {
                self.project
                    .notebook(save)
                    .map_err(|problem| self.ui.error(problem))
            });
        };
        let Response::Done(mut answers) = self.ui.ask(form, keep).await else {
            return None;
        };
        Some(answers.pop()?.text.trim().to_owned())
    }

    async fn comment(&self, spot: Option<Spot>) -> Result<()> {
        let at = spot.clone();
        let read = move |project: &Project, sheet: &Sheet| {
            Ok((
                at.and_then(|spot| sheets::shown_text(project, sheet, &spot)),
                project.notebook(|book| Ok((book.draft.clone(), book.draft_at.clone())))?,
            ))
        };
        let (text, (draft, begun_at)) = self.with(read).await?;
        if !draft.trim().is_empty() && begun_at != spot {
            self.ui.emit(Event::Remark(t!(
                "note.draft_from",
                place = begun_at.map(|at| at.label()).unwrap_or_default()
            )));
        }
        let quote = spot
            .as_ref()
            .zip(text.as_ref())
            .map(|(spot, text)| spot.quote(text))
            .unwrap_or_default();
        let Some(detail) = self.ask_text(spot.as_ref(), &quote, draft, true).await else {
            return Ok(());
        };
        let store = move |project: &Project, sheet: &Sheet| {
            let detail = project.open()?.settings.secrets().hide(detail);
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
        };
        self.with(store).await
    }

    async fn edit(&self, id: String) -> Result<()> {
        let Some(note) = self
            .sheet
            .borrow()
            .notes
            .iter()
            .find(|note| note.id == id)
            .cloned()
        else {
            return Ok(());
        };
        let Some(detail) = self
            .ask_text(note.spot.as_ref(), &note.quote, note.detail, false)
            .await
        else {
            return Ok(());
        };
        let store = move |book: &mut Notebook| {
            Ok(book
                .find(&id)
                .map(|stored| (stored.note.detail, stored.note.state) = (detail, State::Open)))
        };
        self.with(|project, _| project.notebook(store))
            .await
            .map(drop)
    }
}

/// Dismisses a finding or closes a comment, or else opens it again.
fn close(project: &Project, ui: &Ui, sheet: &Sheet, id: &str, is_ours: bool) -> Result<()> {
    let Some(note) = sheet.notes.iter().find(|note| note.id == id) else {
        return Ok(());
    };
    let closes = note.state < State::Fixed;
    let state = match note.severity {
        _ if !closes => State::Open,
        Some(_) => State::Dismissed,
        None => State::Fixed,
    };
    let stored = project.notebook(|book| {
        Ok(book
            .find(id)
            .map(|stored| (stored.note.state, stored.sent) = (state, None)))
    })?;
    let (None, Some(run)) = (stored, sheet.scope.run()) else {
        return Ok(());
    };
    if project.runs.is_live(run) && !is_ours {
        return Err(Problem::new(t!("review.driven_elsewhere")));
    }
    let opened = project.runs.find(Some(run))?.open(&project.runs.pen()?)?;
    Record::new(project, &ui.about(run), opened).feed(Input::Dismiss(id.to_owned(), closes))
}

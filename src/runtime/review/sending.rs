//! Sending notes to an agent: as another round of the sheet's run, or as a run of their own.

use super::sheets;
use crate::config::template::Template;
use crate::problem::{Problem, Result};
use crate::review::{Note, Sending, Sheet, State, as_markdown};
use crate::runtime::driver::Remote;
use crate::runtime::launch::{self, Request, Resume, Resumed};
use crate::runtime::wizard::Launched;
use crate::runtime::{Project, Ui, blocking};
use crate::t;
use crate::workflow::Task;
use crate::workflow::engine::Resumption;
use serde_json::json;

/// For notes on changes that no run made.
const WORKFLOW: &str = "quick";

/// `remote` reaches the sheet's run if this app drives it.
pub(in crate::runtime) async fn send(
    project: Project,
    ui: Ui,
    sheet: Sheet,
    ids: Vec<String>,
    remote: Option<Remote>,
) -> Result<Launched> {
    let (workspace, run) = (project.open()?, sheets::run_of(&project, &sheet.scope)?);
    let notes: Vec<&Note> = sheet
        .notes
        .iter()
        .filter(|note| ids.contains(&note.id))
        .collect();
    let document = sheet.document.as_ref().map(|_| &sheet.key);
    let words = |document| {
        Template::named(&workspace.assets, "notes")?
            .render(json!({"notes": as_markdown(notes.iter().copied()), "document": document}))
    };
    let run = run.filter(|run| run.fate.is_none() && !run.outside);
    let is_plan = document.is_some() && run.as_ref().is_some_and(|run| run.files.is_empty());
    let step = run
        .as_ref()
        .and_then(|run| run.step_for_notes(is_plan))
        .cloned();
    let text = words(document.filter(|_| is_plan || step.is_none()))?;
    if let Some((remote, run)) = remote.zip(run.as_ref()) {
        if !matches!(run.due, Task::Ask { .. }) {
            return Err(Problem::new(t!("review.still_working")));
        }
        remote.cancel.cancel();
        remote.messages.closed().await;
    }
    if document.is_some() && step.is_none() {
        return Ok(Launched::Chat(text));
    }
    let title = t!(
        "review.notes_title",
        count = notes.len(),
        scope = sheet.title
    );
    blocking(move || {
        let (driver, visit) = match run.zip(step) {
            Some((run, step)) => {
                let visit = run.visits.len() - usize::from(run.position() == Some(&step));
                let changes = Resumption {
                    notes: Some((step, text)),
                    ..Resumption::default()
                };
                match launch::resume(
                    workspace,
                    &ui,
                    Resume {
                        run: Some(run.id().to_owned()),
                        adopt: false,
                        changes,
                    },
                )? {
                    Resumed::Going(driver) => (*driver, visit),
                    Resumed::Complete(_) => return Ok(Launched::Nothing),
                }
            }
            None => (
                launch::start(
                    workspace,
                    &ui,
                    Request {
                        title: Some(title),
                        ..Request::new(WORKFLOW.into(), text)
                    },
                )?,
                0,
            ),
        };
        let run = driver.run().id().to_owned();
        project.notebook(|book| {
            // From here on, only the round can have changed their lines.
            for note in sheet.notes.iter().filter(|note| ids.contains(&note.id)) {
                let text = note
                    .spot
                    .as_ref()
                    .and_then(|spot| sheets::shown_text(&project, &sheet, spot));
                let key = book.find(&note.id).map(|stored| stored.key.clone());
                key.zip(text)
                    .map(|(key, text)| book.put(note.clone(), &key, Some(&text)))
                    .transpose()?;
            }
            for stored in book
                .notes
                .iter_mut()
                .filter(|stored| ids.contains(&stored.note.id))
            {
                (stored.note.state, stored.sent, stored.run) = (
                    State::Sent,
                    Some(Sending {
                        run: run.clone(),
                        visit,
                    }),
                    Some(run.clone()),
                );
            }
            Ok(Launched::Run(Box::new(driver)))
        })
    })
    .await
}

//! Sending notes to an agent: as another round of the sheet's run, or as a run of their own.

use crate::base::{Problem, Result, msg, t};
use crate::config::template::Template;
use crate::jobs::review::{notes, sheets};
use crate::project::{Project, Workspace};
use crate::protocol::Event;
use crate::review::{Note, Scope, Sending, Sheet, State, as_markdown};
use crate::runner::{self, Context, Request, Resume, Resumed, RunHandle};
use crate::session::launched::Launched;
use crate::sys::blocking;
use crate::workflow::engine::Resumption;
use crate::workflow::{Position, Run, Task};
use serde_json::json;

/// For notes on changes that no run made.
const WORKFLOW: &str = "quick";

/// Sends all that the reviewers of a run have left open, whatever its severity.
pub async fn fix_findings(project: Project, context: Context, run: String) -> Result<Launched> {
    let home = project.clone();
    let sheet = blocking(move || sheets::build(&home, Scope::Run(run), false)).await?;
    let open = sheet
        .notes
        .iter()
        .filter(|note| note.severity.is_some() && note.state.is_open());
    let ids: Vec<String> = open.map(|note| note.id.clone()).collect();
    if ids.is_empty() {
        return Err(Problem::new(msg!("review.no_findings")));
    }
    send_notes(project, context, sheet, ids, None).await
}

/// `handle` reaches the sheet's run if this app drives it.
pub async fn send_notes(
    project: Project,
    context: Context,
    sheet: Sheet,
    ids: Vec<String>,
    handle: Option<RunHandle>,
) -> Result<Launched> {
    let workspace = Workspace::open(&project)?;
    let run = sheets::run_of(&project, &sheet.scope)?
        .filter(|run| run.worktree_outcome.is_none() && !run.outside);
    let mut notes = sheet.notes.clone();
    notes.retain(|note| ids.contains(&note.id));
    let is_document = sheet.document.is_some();
    let is_plan = is_document && run.as_ref().is_some_and(|run| run.files.is_empty());
    let step = run
        .as_ref()
        .and_then(|run| run.step_for_notes(is_plan))
        .cloned();
    // Once a run has changed files, notes on its plan are about that work.
    let edits_document = is_document && (is_plan || step.is_none());
    let prompt = Template::named(&workspace.assets, "notes")?.render(json!({
        "notes": as_markdown(notes.iter()),
        "document": edits_document.then_some(&sheet.key),
    }))?;
    if let (Some(handle), Some(run)) = (handle, &run) {
        if !matches!(run.due, Task::Ask { .. }) {
            return Err(Problem::new(msg!("review.still_working")));
        }
        context
            .events()
            .emit(Event::RunRestarts(run.id().to_owned()));
        handle.stop().await;
    }
    if is_document && step.is_none() {
        return Ok(Launched::Chat(prompt));
    }
    blocking(move || {
        let (driver, visit) = if let (Some(run), Some(step)) = (run, step) {
            let visit = next_visit(&run, &step);
            let changes = Resumption {
                notes: Some((step, prompt)),
                ..Resumption::default()
            };
            let resume = Resume {
                run: Some(run.id().to_owned()),
                adopt: false,
                changes,
            };
            let Resumed::Going(driver) = runner::resume(workspace, &context, resume)? else {
                return Ok(Launched::Nothing);
            };
            (driver, visit)
        } else {
            let mut request = Request::new(WORKFLOW.into(), prompt);
            request.title = Some(t!(
                "review.notes_title",
                count = notes.len(),
                scope = sheet.title
            ));
            (Box::new(runner::start(workspace, &context, request)?), 0)
        };
        let sending = Sending {
            run: driver.run().id().to_owned(),
            visit,
        };
        mark_sent(&project, &sheet, &notes, &sending)?;
        Ok(Launched::Run(driver))
    })
    .await
}

/// The visit in which `step` will work on the notes: the present one, if the run stands there.
fn next_visit(run: &Run, step: &Position) -> usize {
    if run.position() == Some(step) {
        run.visits.len() - 1
    } else {
        run.visits.len()
    }
}

fn mark_sent(project: &Project, sheet: &Sheet, sent: &[Note], sending: &Sending) -> Result<()> {
    project.notebook(|book| {
        for note in sent {
            // Its lines are stored as they are now, so that only the round can have changed them.
            if let Some(key) = book.find(&note.id).map(|stored| stored.key.clone())
                && let Some(spot) = &note.spot
                && let Some(text) = notes::shown_text(project, sheet, spot)?
            {
                book.put(note.clone(), &key, Some(&text))?;
            }
            if let Some(stored) = book.find(&note.id) {
                stored.note.state = State::Sent;
                stored.sent = Some(sending.clone());
                stored.run = Some(sending.run.clone());
            }
        }
        Ok(())
    })
}

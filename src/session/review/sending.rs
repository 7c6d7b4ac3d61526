//! Sending notes to an agent: as another round of the sheet's run, or as a run of their own.

use crate::base::{Problem, Result, msg, t};
use crate::config::template::Template;
use crate::host::Order;
use crate::host::{Followed, launch};
use crate::jobs::review::{notes, sheets};
use crate::project::{Project, Workspace};
use crate::protocol::Event;
use crate::review::{Note, Scope, Sending, Sheet, State, as_markdown};
use crate::runner::{Context, Request, Resume};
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

/// `handle` reaches the sheet's run if it is going.
pub async fn send_notes(
    project: Project,
    context: Context,
    sheet: Sheet,
    ids: Vec<String>,
    handle: Option<Followed>,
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
        if run.open_turn().is_some_and(|turn| !turn.reviews)
            && run.position() == step.as_ref()
            && handle.order(Order::Steer(prompt.clone()))
        {
            let sending = Sending {
                run: run.id().to_owned(),
                visit: run.visits.len() - 1,
            };
            context.events().emit(Event::Remark(t!(
                "review.sent_to_worker",
                count = notes.len()
            )));
            blocking(move || {
                store_lines(&project, &sheet, &notes)?;
                mark_sent(&project, &notes, &sending)
            })
            .await?;
            return Ok(Launched::Nothing);
        }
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
    let (notes, sheet) = {
        let project = project.clone();
        blocking(move || store_lines(&project, &sheet, &notes).map(|()| (notes, sheet))).await?
    };
    let (host, visit) = if let (Some(run), Some(step)) = (run, step) {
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
        let Some(host) = launch::resume(&project, &context, resume, Vec::new()).await? else {
            return Ok(Launched::Nothing);
        };
        (host, visit)
    } else {
        let mut request = Request::new(WORKFLOW.into(), prompt);
        request.title = Some(t!(
            "review.notes_title",
            count = notes.len(),
            scope = sheet.title
        ));
        (
            launch::start(&project, &context, request, Vec::new()).await?,
            0,
        )
    };
    let sending = Sending {
        run: host.folder.id().to_owned(),
        visit,
    };
    // The run is going, so it is followed whatever becomes of this.
    context
        .events()
        .report(mark_sent(&project, &notes, &sending));
    Ok(host.into())
}

/// The visit in which `step` will work on the notes: the present one, if the run stands there.
fn next_visit(run: &Run, step: &Position) -> usize {
    if run.position() == Some(step) {
        run.visits.len() - 1
    } else {
        run.visits.len()
    }
}

/// As they are now, so that only the round can have changed them.
fn store_lines(project: &Project, sheet: &Sheet, sent: &[Note]) -> Result<()> {
    project.notebook(|book| {
        for note in sent {
            if let Some(key) = book.find(&note.id).map(|stored| stored.key.clone())
                && let Some(spot) = &note.spot
                && let Some(text) = notes::shown_text(project, sheet, spot)?
            {
                book.put(note.clone(), &key, Some(&text))?;
            }
        }
        Ok(())
    })
}

fn mark_sent(project: &Project, sent: &[Note], sending: &Sending) -> Result<()> {
    project.notebook(|book| {
        for note in sent {
            if let Some(stored) = book.find(&note.id) {
                stored.note.state = State::Sent;
                stored.sent = Some(sending.clone());
                stored.run = Some(sending.run.clone());
            }
        }
        Ok(())
    })
}

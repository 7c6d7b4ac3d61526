//! The engine's questions, put to a person.

mod test_changes;
mod wording;

use super::active::ActiveRun;
use super::rewinding;
use crate::base::form::{Choice as Row, Form};
use crate::base::{Result, msg, t};
use crate::config::template::{Template, fenced};
use crate::project::known_failures;
use crate::protocol::{EventSink, Picked};
use crate::review::{Note, State, as_markdown};
use crate::sys::{blocking, files};
use crate::workflow::engine::{Choice, Input, Resumption};
use crate::workflow::{Gate, Position, Question, Run, Task};
use serde_json::json;
pub use wording::approval_form;
use wording::{DOCUMENT_LIMIT, Pick, Wording, title, word};

/// What follows a rewind that the user has agreed to.
pub struct AfterRewind {
    pub resumes: bool,
    pub instruction: String,
}

/// Returns with nothing decided if the run is cancelled, or the user closes the question.
pub async fn ask(active: &mut ActiveRun, question: &Question) -> Result<()> {
    if !active.events().attended {
        return active.feed(Input::NobodyToAsk);
    }
    // What changes while the question is open was not what the person read.
    let read = match question {
        Question::Approval { .. } => active.record.documents_read(),
        _ => None,
    };
    let Wording {
        label,
        mut body,
        mut options,
    } = word(active.workspace.project.root(), active.run(), question);
    if *question == Question::Weakened {
        body = changes_to_tests(active).await?;
    }
    options.push((
        Row::new(t!("ask.cancel"))
            .note(t!("ask.cancel_note"))
            .cancelling(),
        Pick::Plain(Choice::Cancel),
    ));
    let form = Form::question(title(active.run()), label, body).interrupting();
    let picked = active
        .cancel()
        .run_until_cancelled(active.events().choose(form, options))
        .await;
    let shown_plan = active.run().plan.as_ref().map(|plan| plan.text.clone());
    take_edited_plan(active)?;
    let Some(Picked::One(pick, typed)) = picked else {
        return Ok(());
    };
    match pick {
        Pick::Plain(choice) => {
            if let Some(read) = read {
                active.feed(read)?;
            }
            active.feed(Input::Chose(choice))
        }
        Pick::Instruct => active.feed(Input::Chose(Choice::GoWith(typed))),
        Pick::Narrow(name) => active.feed(Input::Narrow(name, typed.trim().to_owned())),
        Pick::AcceptFailures => {
            known_failures::accept(&active.workspace.project, active.run().old_failures())?;
            active.feed(Input::Approve(Gate::KNOWN_FAILURES.to_owned()))
        }
        Pick::Back => go_back(active).await,
        Pick::EditPlan => {
            active.replace_plan(shown_plan.as_deref(), typed.trim())?;
            take_edited_plan(active)
        }
        Pick::RevisePlan(planner) => {
            let file = active.run().plan.as_ref().map(|plan| plan.file.clone());
            send_notes(active, planner, typed.trim(), file)
        }
        Pick::Fix(worker, findings) => {
            let notes: Vec<Note> = findings
                .iter()
                .map(|found| Note::of(found, State::Open))
                .collect();
            send_notes(active, worker, &as_markdown(notes.iter()), None)
        }
    }
}

async fn changes_to_tests(active: &ActiveRun) -> Result<String> {
    let repo = active.workspace.project.repo.clone();
    let found = active.run().evidence.weakened.clone();
    let changes = active.run().files.clone();
    let secrets = active.workspace.settings.secrets();
    blocking(move || test_changes::describe(repo.as_ref(), &found, &changes, &secrets)).await
}

/// As from the Review screen: `step` has another round for them, and the run then comes back here.
fn send_notes(
    active: &mut ActiveRun,
    step: Position,
    notes: &str,
    document: Option<String>,
) -> Result<()> {
    let prompt = Template::named(&active.workspace.assets, "notes")?
        .render(json!({"notes": notes, "document": document}))?;
    active.feed(Input::Resume(Resumption {
        notes: Some((step, prompt)),
        ..Resumption::default()
    }))
}

/// While a plan waits to be read, its file is the user's to edit with any editor.
pub fn take_edited_plan(active: &mut ActiveRun) -> Result<()> {
    let run = active.run();
    let Some(plan) = &run.plan else { return Ok(()) };
    let path = active.workspace.project.places.root.join(&plan.file);
    if plan.read
        || run.due
            != (Task::Ask {
                question: Question::Start,
            })
        || !path.exists()
    {
        return Ok(());
    }
    let edited = files::read_text(&path, DOCUMENT_LIMIT)?;
    let edited = edited.trim();
    if edited.is_empty() || edited == plan.text {
        return Ok(());
    }
    active.feed(Input::PlanEdited(edited.to_owned()))
}

/// From the question before a step, to before the last one that an agent worked in.
async fn go_back(active: &mut ActiveRun) -> Result<()> {
    let Some(visit) = rewinding::previous(active.run()) else {
        return Ok(());
    };
    let run = active.run().clone();
    let project = active.workspace.project.clone();
    let Some(plan) = active
        .git(move |_, _| rewinding::plan(&project, &run, visit))
        .await?
    else {
        active.events().notice(msg!("gate.no_git"));
        return Ok(());
    };
    let confirming = confirm_rewind(active.events(), active.run(), visit, plan.preview());
    let Some(Some(after)) = active.cancel().run_until_cancelled(confirming).await else {
        return Ok(());
    };
    for saved in rewinding::rewind_record(&mut active.record, visit)? {
        active.events().notice(saved);
    }
    if !after.instruction.is_empty() {
        active.feed(Input::Instruct(after.instruction))?;
    }
    if after.resumes {
        active.feed(Input::Resume(Resumption::default()))?;
    }
    Ok(())
}

/// `None` if the user says no.
pub async fn confirm_rewind(
    events: &EventSink,
    run: &Run,
    visit: usize,
    preview: Vec<String>,
) -> Option<AfterRewind> {
    enum Then {
        Stop,
        Resume,
        Nothing,
    }
    let body = if preview.is_empty() {
        t!("rewind.no_files")
    } else {
        fenced(&preview.join("\n"), "")
    };
    let with_instruction =
        Row::new(t!("rewind.and_run_with")).typing(t!("ask.instruction_placeholder"), "");
    let options = vec![
        (
            Row::new(t!("rewind.only")).note(t!("rewind.only_note")),
            Then::Stop,
        ),
        (Row::new(t!("rewind.and_run")), Then::Resume),
        (with_instruction, Then::Resume),
        (Row::new(t!("rewind.no")), Then::Nothing),
    ];
    let form = Form::question(
        t!("rewind.title"),
        t!("rewind.question", step = run.visits[visit].name),
        body,
    );
    match events.choose(form, options).await {
        Picked::One(Then::Stop, instruction) => Some(AfterRewind {
            resumes: false,
            instruction,
        }),
        Picked::One(Then::Resume, instruction) => Some(AfterRewind {
            resumes: true,
            instruction,
        }),
        Picked::One(Then::Nothing, _) | Picked::Back | Picked::Dismissed => None,
    }
}

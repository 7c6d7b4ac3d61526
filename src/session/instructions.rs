//! `/instructions`: seeing and editing what the user has said about a run.

use crate::base::form::{Choice, Form};
use crate::base::{Result, t, text};
use crate::config::template::fenced;
use crate::project::{Project, Workspace};
use crate::protocol::{EventSink, Picked};
use crate::runner::{Context, Record};
use crate::sys::blocking;
use crate::workflow::Run;
use crate::workflow::engine::Input;

enum Row {
    Said(usize),
    Add,
    Close,
}

/// Until the user closes the list. Whoever drives the run finds each edit in its journal.
pub async fn edit(project: Project, context: Context, run: Option<String>) -> Result<()> {
    let workspace = Workspace::open(&project)?;
    let folder = project.runs.find(run.as_deref())?;
    loop {
        let run = folder.read()?;
        let input = match list(context.events(), &run).await {
            Picked::One(Row::Add, words) => Input::Instruct(workspace.hide_keys(words)),
            Picked::One(Row::Said(place), _) => match reword(context.events(), &run, place).await {
                Some(words) => Input::Reword(place, workspace.hide_keys(words)),
                None => continue,
            },
            _ => return Ok(()),
        };
        let workspace = workspace.clone();
        let context = context.clone();
        let folder = folder.clone();
        blocking(move || {
            let mut record = Record::open(&workspace.project, &context, &folder)?;
            record.feed(input)?;
            workspace.write_receipt(&record.run)
        })
        .await?;
    }
}

fn title(run: &Run) -> String {
    format!("{} · {}", t!("said.title"), run.start.title)
}

async fn list(events: &EventSink, run: &Run) -> Picked<Row> {
    let mut options = Vec::new();
    for (place, said) in run.standing() {
        // A decision's question would push its answer out of the row.
        let (words, note) = match said.words().split_once("\nAnswer: ") {
            Some((question, answer)) => (answer, text::headline(question, 200)),
            None => (said.words(), run.origin_of(said).to_string()),
        };
        options.push((
            Choice::new(text::headline(&words.replace('\n', " "), 200)).note(note),
            Row::Said(place),
        ));
    }
    let adding = Choice::new(t!("said.add")).typing(t!("ask.instruction_placeholder"), "");
    options.extend([
        (adding, Row::Add),
        (Choice::new(t!("said.close")), Row::Close),
    ]);
    events
        .choose(
            Form::question(title(run), t!("said.question"), String::new()),
            options,
        )
        .await
}

/// The new words, which are none if it is taken back.
async fn reword(events: &EventSink, run: &Run, place: usize) -> Option<String> {
    let said = run.said.get(place)?;
    let options = vec![
        (
            Choice::new(t!("said.edit")).typing(String::new(), said.words()),
            (),
        ),
        (Choice::new(t!("said.remove")), ()),
    ];
    let form = Form::question(
        title(run),
        run.origin_of(said).to_string(),
        fenced(said.words(), ""),
    );
    match events.choose(form.with_previous(), options).await {
        Picked::One((), words) => Some(words.trim().to_owned()),
        Picked::Back | Picked::Dismissed => None,
    }
}

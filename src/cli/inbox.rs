//! `inbox`, `answer`, `steer` and `cancel`: reaching a run that goes on in the background.

use super::background::{self, block_on};
use super::output;
use crate::base::{Problem, Result, msg, t, text};
use crate::host::{self, orders};
use crate::project::{Project, Registry, RunFolder};
use crate::pull::detached;
use crate::workflow::{Asking, Reply, Run, summary};
use serde_json::{Value, json};

/// Of a question's body, in a list for people.
const LINES_SHOWN: usize = 12;

pub fn list(project: &Project, of_all: bool, json: bool) -> Result<u8> {
    let projects = Registry::projects(project, of_all);
    let mut rows = Vec::new();
    for project in &projects {
        let mut folders = project.runs.open_runs();
        folders.sort();
        for folder in folders {
            let run = match folder.read() {
                Ok(run) => run,
                // One damaged journal must not hide the others' questions.
                Err(problem) => {
                    output::warning(&problem);
                    continue;
                }
            };
            for asking in run.host.questions.iter().filter(|it| it.needs_person()) {
                if !json {
                    output::line(&in_words(project, &run, asking, of_all));
                }
                rows.push(as_json(project, &run, asking));
            }
        }
    }
    if json {
        output::json(&rows.into());
    } else {
        output::progress(&t!(if rows.is_empty() {
            "inbox.empty"
        } else {
            "inbox.how_to_answer"
        }));
    }
    Ok(0)
}

fn as_json(project: &Project, run: &Run, asking: &Asking) -> Value {
    let numbered = asking.options.iter().zip(1..);
    let needs_text = numbered.filter(|(option, _)| option.input.is_some());
    json!({
        "id": asking.id,
        "run": run.id(),
        "project": project.places.root.to_string_lossy(),
        "title": run.start.title,
        "question": asking.text(),
        "options": asking.option_labels(),
        "needs_text": needs_text.map(|(_, number)| number).collect::<Vec<usize>>(),
    })
}

fn in_words(project: &Project, run: &Run, asking: &Asking, names_project: bool) -> String {
    let mut heading = format!(
        "{}  {} · {}",
        asking.id, run.start.workflow, run.start.title
    );
    if names_project {
        heading += &format!(" · {}", project.places.root.display());
    }
    let mut lines = vec![text::one_line(&heading)];
    lines.extend(asking.label.lines().map(|line| format!("  {line}")));
    let body = asking.plain_body();
    let body: Vec<&str> = body.lines().collect();
    lines.extend(
        body.iter()
            .take(LINES_SHOWN)
            .map(|line| format!("  │ {line}")),
    );
    if body.len() > LINES_SHOWN {
        lines.push(format!(
            "  │ {}",
            t!(
                "inbox.more",
                count = body.len() - LINES_SHOWN,
                run = run.id()
            )
        ));
    }
    for (option, number) in asking.options.iter().zip(1..) {
        let flag = if option.input.is_some() {
            "  --text"
        } else {
            ""
        };
        lines.push(format!(
            "  {number}. {}{flag}",
            text::one_line(&option.label)
        ));
    }
    lines.join("\n") + "\n"
}

pub fn answer(project: &Project, id: &str, number: usize, text: Option<String>) -> Result<u8> {
    let id = id.trim().to_lowercase();
    let unknown = || Problem::new(msg!("inbox.unknown", id = id)).hint(msg!("inbox.see_open"));
    let run = id
        .split('-')
        .next()
        .filter(|run| !run.is_empty())
        .ok_or_else(unknown)?;
    let (project, folder) = Registry::find(project, Some(run)).map_err(|_| unknown())?;
    let run = folder.read()?;
    let asking = match &run.host.questions[..] {
        // A run's id stands for its only question.
        [only] if !id.contains('-') => only,
        _ => run.host.question(&id).ok_or_else(|| host::closed(&id))?,
    };
    // As in the app, 0 is the option that cancels.
    let at = number
        .checked_sub(1)
        .or(asking.options.iter().position(|option| option.cancels));
    let Some(option) = at.and_then(|at| asking.options.get(at)) else {
        let problem = msg!(
            "inbox.no_option",
            number = number,
            count = asking.options.len()
        );
        return Err(Problem::new(problem).hint(msg!("inbox.see_open")));
    };
    let text = text.unwrap_or_default();
    if option.input.is_some() && text.trim().is_empty() {
        return Err(
            Problem::new(msg!("inbox.needs_text", option = option.label))
                .hint(msg!("inbox.add_text")),
        );
    }
    let reply = Reply { option: at, text };
    let (context, mut deliveries) = background::unattended();
    let answered = block_on(orders::answer(
        &project,
        context.events(),
        &folder,
        &asking.id,
        &reply,
    ));
    background::print_notices(&mut deliveries);
    answered?;
    output::progress(&t!(
        "inbox.answered",
        option = text::one_line(&option.label)
    ));
    Ok(0)
}

/// The run that is named, or else the latest that is going, or else the latest.
fn find_going(project: &Project, run: Option<&str>) -> Result<(Project, RunFolder)> {
    if run.is_none()
        && let Some(going) = project
            .runs
            .top_level()?
            .into_iter()
            .find(RunFolder::is_live)
    {
        return Ok((project.clone(), going));
    }
    Registry::find(project, run)
}

pub fn steer(project: &Project, run: Option<&str>, message: &str) -> Result<u8> {
    if message.trim().is_empty() {
        return Err(Problem::new(msg!("cli.empty_message")));
    }
    let (_, folder) = find_going(project, run)?;
    block_on(orders::steer(&folder, message.trim().to_owned()))?;
    output::progress(&t!("cli.steered", run = folder.id()));
    Ok(0)
}

pub fn cancel(project: &Project, run: Option<&str>) -> Result<u8> {
    let (project, folder) = find_going(project, run)?;
    if block_on(detached::stop(&folder))? {
        output::progress(&t!("pull.stopped"));
        if !folder.is_live() {
            return Ok(0);
        }
    }
    let (context, _) = background::unattended();
    block_on(orders::cancel(&project, &context, &folder))?;
    output::progress(&summary::headline(&folder.read()?, false));
    Ok(0)
}

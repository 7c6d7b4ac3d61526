//! What anybody can do to a run without following it, whether its host lives or not.

use super::connection::Connection;
use super::launch;
use crate::workflow::{Asking, Reply, Run};

use super::wire::{Order, Work, closed};
use crate::base::{Problem, Result, msg};
use crate::project::{Project, RunFolder, Workspace};
use crate::protocol::EventSink;
use crate::runner::{Context, Record};
use crate::sys::blocking;
use crate::workflow::engine::Input;

/// How often the host may die, or another take its place, while an answer is on its way.
const TRIES: usize = 3;

/// The first answer wins. If the run's host is dead, a new one takes the answer and goes on.
pub async fn answer(
    project: &Project,
    events: &EventSink,
    folder: &RunFolder,
    id: &str,
    reply: &Reply,
) -> Result<()> {
    let mut failure = closed(id);
    for _ in 0..TRIES {
        let order = Order::Answer {
            id: id.to_owned(),
            reply: reply.clone(),
        };
        if let Some(mut connection) = Connection::to(folder).await? {
            match connection.ask(&order).await {
                Some(true) => return Ok(()),
                Some(false) => return Err(refusal(folder, id, reply).await?),
                None => continue,
            }
        }
        let run = read(folder).await?;
        let (Some(_), Some(hosting)) = (run.host.question(id), run.host.hosting.clone()) else {
            return Err(closed(id));
        };
        let work = Work::Answer {
            run: folder.id().to_owned(),
            id: id.to_owned(),
            reply: reply.clone(),
        };
        match launch::commission(project, events, work, hosting, Vec::new()).await {
            Ok(Some(launched)) => return launched.leave(events).await,
            Ok(None) => return Err(closed(id)),
            // Another answer may have got a host of its own first.
            Err(problem) if folder.is_live() => failure = problem,
            Err(problem) => return Err(problem),
        }
    }
    Err(failure)
}

/// Why a live host did not take an answer.
async fn refusal(folder: &RunFolder, id: &str, reply: &Reply) -> Result<Problem> {
    let run = read(folder).await?;
    let fits = |asking: &Asking| reply.option.is_none_or(|at| at < asking.options.len());
    if !run.host.question(id).is_some_and(fits) {
        return Ok(closed(id));
    }
    Ok(Problem::new(msg!("host.answer_not_stored")).hint(msg!("hint.free_space")))
}

async fn read(folder: &RunFolder) -> Result<Run> {
    let folder = folder.clone();
    blocking(move || folder.read()).await
}

fn not_going(folder: &RunFolder) -> Problem {
    if folder.is_live() {
        return Problem::new(msg!("host.none", run = folder.id())).hint(msg!("host.stop_there"));
    }
    Problem::new(msg!("host.not_going", run = folder.id()))
}

pub async fn steer(folder: &RunFolder, message: String) -> Result<()> {
    if let Some(mut connection) = Connection::to(folder).await?
        && connection.ask(&Order::Steer(message)).await == Some(true)
    {
        return Ok(());
    }
    let problem = not_going(folder);
    let hint = problem.hint.clone();
    Err(problem.hint(hint.unwrap_or(msg!("host.resume_with", run = folder.id()))))
}

/// Returns when the run has stopped and its processes are gone.
pub async fn cancel(project: &Project, context: &Context, folder: &RunFolder) -> Result<()> {
    if let Some(mut connection) = Connection::of_any_version(folder).await? {
        if connection.is_understood() {
            connection.send(&Order::Cancel).await;
        } else if !connection.interrupt() {
            return Err(not_going(folder));
        }
        while connection.stirred().await {}
        return Ok(());
    }
    let run = read(folder).await?;
    if folder.is_live() || run.ending.is_some() || run.outside {
        return Err(not_going(folder));
    }
    // Children outlive a parent that was killed.
    for id in run
        .children
        .all
        .iter()
        .filter_map(|child| child.run.as_deref())
    {
        if let Ok(child) = project.runs.find(Some(id))
            && child.is_live()
        {
            context
                .events()
                .report(Box::pin(cancel(project, context, &child)).await);
        }
    }
    // Its host is dead, and its questions should go too.
    let project = project.clone();
    let context = context.clone();
    let folder = folder.clone();
    blocking(move || {
        let mut record = Record::open(&project, &context, &folder)?;
        let last_seen = record.run.updated_at;
        record.feed_at(Input::Cancel, last_seen)?;
        folder.mark_closed();
        Workspace::open(&project)?.write_receipt(&record.run)
    })
    .await
}

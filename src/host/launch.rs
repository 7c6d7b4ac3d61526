//! Starting a host that outlives this process.

use super::connection::Connection;
use super::process::ARGUMENT;
use super::wire::{self, Commission, Position, Told, Work};
use crate::base::{Problem, Result, msg, strings};
use crate::project::{Project, RunFolder};
use crate::protocol::{Event, EventSink};
use crate::runner::{Context, Request, Resume};
use crate::sys::detached;
use crate::workflow::{self, Entry, HostEvent, Hosting};

/// A host that has its run, and that tells this connection all from there on.
pub struct Launched {
    pub folder: RunFolder,
    pub(super) connection: Connection,
    pub(super) position: Position,
}

/// With the autonomy and the models that have been chosen in this process. `messages` are for the
/// run's first agent.
pub async fn start(
    project: &Project,
    context: &Context,
    request: Request,
    messages: Vec<String>,
) -> Result<Launched> {
    let work = Work::Start(Box::new(request));
    let launched = commission_as_chosen(project, context, work, messages).await?;
    launched.ok_or_else(|| died(project))
}

/// As [`start`]. `None` if the run has reached its end already.
pub async fn resume(
    project: &Project,
    context: &Context,
    resume: Resume,
    messages: Vec<String>,
) -> Result<Option<Launched>> {
    let work = Work::Resume(Box::new(resume));
    commission_as_chosen(project, context, work, messages).await
}

async fn commission_as_chosen(
    project: &Project,
    context: &Context,
    work: Work,
    messages: Vec<String>,
) -> Result<Option<Launched>> {
    commission(
        project,
        context.events(),
        work,
        as_chosen(project, context),
        messages,
    )
    .await
}

/// The autonomy, the models and the language of this process.
pub fn as_chosen(project: &Project, context: &Context) -> Hosting {
    Hosting {
        autonomy: context.services.policy.autonomy(),
        choices: project.choose(|choices| choices.clone()),
        language: strings::language(),
        is_unattended: false,
    }
}

fn log(project: &Project) -> std::path::PathBuf {
    project.state.join("hosts.log")
}

fn died(project: &Project) -> Problem {
    Problem::new(msg!("host.died_at_start"))
        .hint(msg!("host.read_log", path = log(project).display()))
}

/// `None` if the run has reached its end already.
pub async fn commission(
    project: &Project,
    events: &EventSink,
    work: Work,
    hosting: Hosting,
    messages: Vec<String>,
) -> Result<Option<Launched>> {
    let places = &project.places;
    project.state_folder("")?;
    let stream = detached::spawn(ARGUMENT, &places.root, &log(project))
        .map_err(|error| Problem::io("io.start", "devdeck".as_ref(), &error))?;
    let (incoming, mut outgoing) = wire::split(stream);
    let commission = Commission {
        work,
        hosting,
        messages,
        scratch: places.data.is_some().then(|| places.clone()),
    };
    outgoing.send(&commission).await;
    let connection = Connection::greeted(incoming, outgoing).await;
    let mut connection = connection.ok_or_else(|| died(project))?;
    loop {
        match connection.next().await.ok_or_else(|| died(project))? {
            Told::Joined(position) => {
                return Ok(Some(Launched {
                    folder: project.runs.find(Some(&position.run))?,
                    connection,
                    position: *position,
                }));
            }
            Told::Complete => return Ok(None),
            Told::Refused(problem) => return Err(problem),
            Told::Said(channel, item) => events.emit(Event::Said { channel, item }),
            _ => {}
        }
    }
}

impl Launched {
    /// Returns once the journal says that the run goes, so that the next command finds it so. Until
    /// then `events` gets its warnings.
    pub async fn leave(mut self, events: &EventSink) -> Result<()> {
        let (_, mut journal) = self.folder.read_to(self.position.journal)?;
        let is_hosted = |event: &workflow::Event| matches!(event, workflow::Event::Host(event) if matches!(**event, HostEvent::Hosted(_)));
        let mut is_going = false;
        while !is_going && let Some(told) = self.connection.next().await {
            match told {
                Told::Said(channel, item) => events.emit(Event::Said { channel, item }),
                Told::Moved(end) => journal.read_to(end, |entry: Entry, _| {
                    is_going |= entry.events.iter().any(is_hosted);
                })?,
                Told::Closed => break,
                _ => {}
            }
        }
        Ok(())
    }
}

/// For a child, whose warnings its parent has given already. Returns once it goes, or has reached its end.
pub async fn in_silence(
    project: &Project,
    work: Work,
    hosting: Hosting,
    messages: Vec<String>,
) -> Result<()> {
    let (unheard, _) = EventSink::new(false);
    match commission(project, &unheard, work, hosting, messages).await? {
        Some(host) => host.leave(&unheard).await,
        None => Ok(()),
    }
}

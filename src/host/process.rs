//! The process that hosts a run in the background.
//!
//! Only an interrupt cancels its run. Any other signal ends it as a kill would, so that a shutdown
//! leaves the run, and the question that it waits on, to be taken up again.

use super::relay::Relay;
use super::serving::Host;
use super::wire::{self, Commission, Greeting, Outgoing, Told, Work};
use crate::base::{Problem, Result, msg, strings};
use crate::devflow;
use crate::project::{Project, Workspace};
use crate::protocol::{Delivery, Event, EventSink};
use crate::runner::Conduct;
use crate::runner::{self, Context, Driver, Resume, Resumed};
use crate::sys::signals::Signals;
use crate::sys::{detached, helpers};
use crate::turn::Services;
use crate::workflow::{Hosting, Reply};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// The first argument that makes the binary a host.
pub const ARGUMENT: &str = "__host";

/// A run that is ready to be driven.
struct Ready {
    host: Host,
    driver: Driver,
    /// To a question of the last host's, by its id.
    answer: Option<(String, Reply)>,
}

/// Its commission comes on standard input, which is a socket. Whoever sent it is its first follower.
pub async fn main(mut project: Project, conduct: Conduct) -> Result<()> {
    let stream = detached::settle_in()
        .map_err(|error| Problem::new(msg!("host.not_for_people", error = error)))?;
    let (mut incoming, outgoing) = wire::split(stream);
    let Some(commission) = incoming.next::<Commission>().await else {
        return Ok(());
    };
    let Commission {
        work,
        hosting,
        messages,
        scratch,
    } = commission;
    let is_demo = scratch.is_some();
    project.places = scratch.unwrap_or(project.places);
    let (events, deliveries) = EventSink::new(!hosting.is_unattended);
    let context = settle_as(&project, &hosting, events)?;

    let Ready {
        host,
        driver,
        answer,
    } = match prepare(&project, &context, work) {
        Ok(Some(ready)) => ready,
        Ok(None) => return decline(outgoing, deliveries, Told::Complete).await,
        Err(problem) => return decline(outgoing, deliveries, Told::Refused(problem)).await,
    };
    let (heard, orders) = mpsc::unbounded_channel();
    let mut relay = Relay::new(&driver, &context, deliveries, heard, Some(hosting.clone()));
    if let Some((id, reply)) = answer
        && let Err(problem) = relay.carry(&id, reply)
    {
        return decline(outgoing, relay.deliveries, Told::Refused(problem)).await;
    }
    for message in messages {
        relay.steer(message);
    }
    let starter = relay.clients.add(incoming, outgoing);
    relay.follow(starter);
    let driver = driver.in_background(hosting).conducting(conduct);
    host.serve(driver, &context, relay, orders, is_demo.then_some(starter))
        .await;
    Ok(())
}

/// Takes on the starter's choices, for any process that works in the background.
pub fn settle_as(project: &Project, hosting: &Hosting, events: EventSink) -> Result<Context> {
    project.choose(|choices| *choices = hosting.choices.clone());
    strings::set_language(hosting.language);
    let context = devflow::context(Services::new(events), CancellationToken::new());
    context.services.policy.set_autonomy(hosting.autonomy);
    stop_on_interrupt(&context)?;
    Ok(context)
}

/// However the run is cancelled, a slow git command is then cut short.
fn stop_on_interrupt(context: &Context) -> Result<()> {
    let mut interrupts = Signals::interrupts()?;
    let cancel = context.cancel.clone();
    tokio::spawn(async move {
        cancel.run_until_cancelled(interrupts.next()).await;
        cancel.cancel();
        helpers::hurry();
    });
    Ok(())
}

/// `None` if the run has reached its end already.
fn prepare(project: &Project, context: &Context, work: Work) -> Result<Option<Ready>> {
    let mut workspace = Workspace::open(project)?;
    let mut host = Host::new(&mut workspace, context)?;
    let mut answer = None;
    let resumed = match work {
        Work::Start(request) => {
            Resumed::Going(Box::new(runner::start(workspace, context, *request)?))
        }
        Work::Resume(resume) => runner::resume(workspace, context, *resume)?,
        Work::Answer { run, id, reply } => {
            answer = Some((id, reply));
            let resume = Resume {
                run: Some(run),
                ..Resume::default()
            };
            runner::resume(workspace, context, resume)?
        }
    };
    let Resumed::Going(driver) = resumed else {
        return Ok(None);
    };
    host.take_run(&driver)?;
    Ok(Some(Ready {
        host,
        driver: *driver,
        answer,
    }))
}

async fn decline(
    mut outgoing: Outgoing,
    mut deliveries: mpsc::UnboundedReceiver<Delivery>,
    why: Told,
) -> Result<()> {
    outgoing
        .send(&Greeting {
            version: wire::VERSION,
        })
        .await;
    while let Ok(delivery) = deliveries.try_recv() {
        if let Event::Said { channel, item } = delivery.event {
            outgoing.send(&Told::Said(channel, item)).await;
        }
    }
    outgoing.send(&why).await;
    Ok(())
}

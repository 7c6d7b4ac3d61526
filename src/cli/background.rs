//! Running the background side for a command that has no screen.

use super::output;
use crate::base::{Message, Problem, Result, msg};
use crate::devflow;
use crate::protocol::{Delivery, Event, EventSink, TranscriptItem};
use crate::runner::Context;
use crate::sys::helpers;
use crate::sys::signals::Signals;
use crate::turn::Services;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

/// Runs `work` on this thread, with one more for the background task.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let tasks = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build();
    let tasks =
        tasks.map_err(|error| Problem::new(msg!("error.background_task", error = error)))?;
    let result = tasks.block_on(work);
    // A diff that is still loading is of no use now.
    tasks.shutdown_background();
    result
}

/// With nobody to ask. Also gives the end that its events come out of.
pub fn unattended() -> (Context, UnboundedReceiver<Delivery>) {
    let (events, deliveries) = EventSink::new(false);
    (
        devflow::context(Services::new(events), CancellationToken::new()),
        deliveries,
    )
}

/// From now on, Ctrl+C and its like cancel the work instead of ending the process. They also cut a
/// slow git command short.
pub fn cancel_on_signal(context: &Context) -> Result<()> {
    let mut signals = Signals::stop_requests()?;
    let cancel = context.cancel.clone();
    // Its own task, so that a signal is heard while the caller waits on a lock or a full pipe.
    tokio::spawn(async move {
        signals.next().await;
        cancel.cancel();
        helpers::hurry();
    });
    Ok(())
}

/// For a run, which another process can cancel too.
pub fn stop_run_on_signal(context: &Context) -> Result<()> {
    cancel_on_signal(context)?;
    let cancel = context.cancel.clone();
    tokio::spawn(async move {
        cancel.cancelled().await;
        helpers::hurry();
    });
    Ok(())
}

/// The notice or error that `event` carries, on any channel.
pub fn notice_in(event: &Event) -> Option<&Message> {
    match event {
        Event::Said {
            item: TranscriptItem::Notice(text) | TranscriptItem::Error(text),
            ..
        } => Some(text),
        _ => None,
    }
}

pub fn print_notices(deliveries: &mut UnboundedReceiver<Delivery>) {
    while let Ok(delivery) = deliveries.try_recv() {
        if let Some(notice) = notice_in(&delivery.event) {
            output::warning(notice);
        }
    }
}

/// Gives each event to `print` while `work` goes on, and those that are left at its end.
pub async fn printing<T>(
    deliveries: &mut UnboundedReceiver<Delivery>,
    mut print: impl FnMut(Event),
    work: impl Future<Output = T>,
) -> T {
    let mut work = Box::pin(work);
    let result = loop {
        tokio::select! {
            Some(delivery) = deliveries.recv() => print(delivery.event),
            result = &mut work => break result,
        }
    };
    while let Ok(delivery) = deliveries.try_recv() {
        print(delivery.event);
    }
    result
}

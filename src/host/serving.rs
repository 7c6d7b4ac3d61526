//! Hosting one run, from taking its lock to telling of its end.

use super::clients::{ClientId, Heard};
use super::relay::Relay;
use super::wire;
use crate::base::{Problem, Result, msg};
use crate::project::{Registry, RunFolder, Workspace, WriteLock};
use crate::protocol::Delivery;
use crate::runner::{Context, Driver};
use crate::sys::detached::PrivateListener;
use crate::sys::{self, Lock, files};
use crate::workflow::{Run, summary};
use std::fs::File;
use std::path::Path;
use tokio::net::UnixStream;
use tokio::sync::mpsc;

/// What a process needs before it starts or resumes a run.
pub struct Host {
    listener: Option<PrivateListener>,
    slot: Option<Lock>,
    held: Option<Held>,
}

struct Held {
    _lock: Lock,
    /// Apps wake when one of these is closed, which the kernel does too if the host is killed.
    _signals: Vec<File>,
}

impl Host {
    /// Gives the workspace its slot, and the context its limit.
    pub fn new(workspace: &mut Workspace, context: &Context) -> Result<Self> {
        let registry = Registry::of(&workspace.project);
        let (number, slot) = registry.take_slot()?.unzip();
        workspace.project.slot = number;
        let at_once = workspace.settings.runs.at_once;
        if at_once > 0 {
            context
                .services
                .place
                .limit_to(registry.work_places(at_once.into()));
        }
        let listener = match PrivateListener::open() {
            Ok(listener) => Some(listener),
            // A run that asks nobody can do without.
            Err(error) if !context.events().attended => {
                tracing::warn!(%error, "the run cannot be followed");
                None
            }
            Err(error) => return Err(Problem::io("io.write_in", &std::env::temp_dir(), &error)),
        };
        Ok(Self {
            listener,
            slot,
            held: None,
        })
    }

    /// From now on, others can find the run and reach it.
    pub(super) fn take_run(&mut self, driver: &Driver) -> Result<()> {
        let Some(listener) = &self.listener else {
            return Ok(());
        };
        let project = &driver.workspace().project;
        let folder = driver.folder();
        let registry = Registry::of(project);
        let lock = take_lock(folder, &listener.path())?;
        folder.mark_open()?;
        registry.add_project()?;
        let signals = [
            WriteLock::signal_path(&project.state),
            registry.signal_path(),
        ];
        let open = |path| File::options().create(true).append(true).open(path).ok();
        self.held = Some(Held {
            _lock: lock,
            _signals: signals.into_iter().filter_map(open).collect(),
        });
        Ok(())
    }

    /// Hosts a run in the foreground. `printer` gets each of its events, and closes at its end.
    pub async fn serve_in_front(
        mut self,
        driver: Driver,
        context: Context,
        deliveries: mpsc::UnboundedReceiver<Delivery>,
        printer: mpsc::UnboundedSender<Delivery>,
    ) {
        if let Err(problem) = self.take_run(&driver) {
            tracing::warn!(%problem, "the run cannot be followed");
        }
        let (heard, orders) = mpsc::unbounded_channel();
        let mut relay = Relay::new(&driver, &context, deliveries, heard, None);
        relay.printer = Some(printer);
        self.serve(driver, &context, relay, orders, None).await;
    }

    /// The run is cancelled if the client `ends_with` leaves.
    pub(super) async fn serve(
        self,
        driver: Driver,
        context: &Context,
        mut relay: Relay,
        mut orders: mpsc::UnboundedReceiver<Heard>,
        ends_with: Option<ClientId>,
    ) {
        let folder = driver.folder().clone();
        let mut listener = self.listener.as_ref();
        let mut driving = tokio::spawn(driver.drive());
        let mut deleted = std::pin::pin!(sys::until_deleted(folder.journal()));
        let ended = loop {
            tokio::select! {
                Some(delivery) = relay.deliveries.recv() => relay.pass_on(delivery),
                Some(heard) = orders.recv() => match heard {
                    Heard::Order(client, order) => relay.obey(client, order),
                    Heard::Left(client) if Some(client) == ends_with => context.cancel.cancel(),
                    Heard::Left(client) => relay.clients.remove(client),
                },
                accepted = accept(listener) => match accepted {
                    Ok(stream) => {
                        let (incoming, outgoing) = wire::split(stream);
                        relay.clients.add(incoming, outgoing);
                    }
                    Err(error) => {
                        tracing::warn!(%error, "the host takes no more connections");
                        listener = None;
                    }
                },
                ended = &mut driving => break ended,
                // Its project is gone, and nobody could reach the run again. A cancel would write there.
                () = &mut deleted, if relay.printer.is_none() => {
                    driving.abort();
                    break driving.await;
                }
            }
        };
        context.services.tools.close().await;
        if folder.journal().exists() {
            relay.drain();
        }
        let is_in_front = relay.printer.take().is_some();
        drop(self.held);
        if is_in_front {
            folder.mark_closed();
        }
        drop(self.slot);
        drop(self.listener);
        match ended {
            Ok(run) => announce_end(&mut relay, &run),
            Err(error) => tracing::error!(%error, "the driver ended early"),
        }
        relay.clients.close().await;
        relay.notifier.finish().await;
    }
}

fn announce_end(relay: &mut Relay, run: &Run) {
    // A child's end is its parent's to tell.
    if run.ending.is_some() && run.start.parent.is_none() {
        relay
            .notifier
            .notify(run.status(false), &summary::headline(run, false));
    }
}

fn take_lock(folder: &RunFolder, socket: &Path) -> Result<Lock> {
    let path = folder.host_lock();
    files::create_dir(path.parent().unwrap_or(&path))?;
    let earlier = files::read_text_if_possible(&path, files::MIB).unwrap_or_default();
    let taken = Lock::take(&path, &socket.to_string_lossy())?;
    let lock = taken.map_err(|_| Problem::new(msg!("host.has_it", run = folder.id())))?;
    PrivateListener::remove_dead(Path::new(&earlier));
    Ok(lock)
}

async fn accept(listener: Option<&PrivateListener>) -> std::io::Result<UnixStream> {
    match listener {
        Some(listener) => listener.accept().await,
        None => std::future::pending().await,
    }
}

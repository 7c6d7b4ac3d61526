//! A client's end of a host's socket.

use super::wire::{self, Greeting, Incoming, Order, Outgoing, Position, Told};
use crate::base::{Problem, Result, msg};
use crate::project::RunFolder;
use crate::sys::detached;
use std::io::ErrorKind;
use std::time::Duration;
use tokio::net::UnixStream;

/// A host that is well greets at once. One that is suspended never does.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Connection {
    incoming: Incoming,
    outgoing: Outgoing,
    version: u32,
}

impl Connection {
    /// `None` if the run has no host.
    pub async fn to(folder: &RunFolder) -> Result<Option<Self>> {
        let connection = Self::of_any_version(folder).await?;
        match connection {
            Some(connection) if !connection.is_understood() => {
                let problem = msg!(
                    "host.other_version",
                    run = folder.id(),
                    version = connection.version
                );
                Err(Problem::new(problem).hint(msg!("host.cancel_and_resume", run = folder.id())))
            }
            connection => Ok(connection),
        }
    }

    /// With another version, all that is sure to work is [`Self::interrupt`] and [`Self::stirred`].
    pub async fn of_any_version(folder: &RunFolder) -> Result<Option<Self>> {
        let unreachable = |why| {
            Problem::new(msg!("host.unreachable", run = folder.id(), why = why)).hint(msg!(
                "host.end_by_hand",
                path = folder.host_lock().display()
            ))
        };
        let mut failure = msg!("host.turned_away");
        // The host may be starting or ending this very moment.
        for _ in 0..20 {
            let Some(socket) = folder.socket() else {
                return Ok(None);
            };
            match UnixStream::connect(&socket).await {
                Ok(stream) => match tokio::time::timeout(PATIENCE, Self::over(stream)).await {
                    Ok(Some(connection)) => return Ok(Some(connection)),
                    Ok(None) => {}
                    Err(_) => return Err(unreachable(msg!("host.silent"))),
                },
                Err(error) => {
                    let is_final = error.kind() == ErrorKind::PermissionDenied;
                    failure = Problem::io("io.open", &socket, &error).message;
                    if is_final {
                        break;
                    }
                }
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        Err(unreachable(failure))
    }

    /// `None` if the host goes before it has greeted.
    async fn over(stream: UnixStream) -> Option<Self> {
        let (incoming, outgoing) = wire::split(stream);
        Self::greeted(incoming, outgoing).await
    }

    pub(super) async fn greeted(mut incoming: Incoming, outgoing: Outgoing) -> Option<Self> {
        let Greeting { version } = incoming.next().await?;
        Some(Self {
            incoming,
            outgoing,
            version,
        })
    }

    pub fn is_understood(&self) -> bool {
        self.version == wire::VERSION
    }

    /// False if the host is gone.
    pub async fn send(&mut self, order: &Order) -> bool {
        self.outgoing.send(order).await
    }

    /// `None` once the host is gone, or has dropped this client. Safe to cancel.
    pub async fn next(&mut self) -> Option<Told> {
        self.incoming.next().await
    }

    /// Whether the order was followed. `None` if the host went first.
    pub async fn ask(&mut self, order: &Order) -> Option<bool> {
        self.send(order).await;
        loop {
            if let Told::Done(is_done) = self.next().await? {
                return Some(is_done);
            }
        }
    }

    pub(super) async fn follow(&mut self) -> Option<Position> {
        self.send(&Order::Follow).await;
        loop {
            if let Told::Joined(position) = self.next().await? {
                return Some(*position);
            }
        }
    }

    /// Returns when a host that is followed has said anything. False once it is gone.
    pub async fn stirred(&mut self) -> bool {
        self.incoming.line().await.is_some()
    }

    pub fn interrupt(&self) -> bool {
        detached::interrupt_peer(self.incoming.stream())
    }
}

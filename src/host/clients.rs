//! The host's connections. None of them is ever waited for.

use super::wire::{self, Greeting, Incoming, Order, Outgoing, Told};
use crate::sys::files::MIB;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

/// A client that is further behind is dropped. It can join again, and read the files.
const BACKLOG_LIMIT: usize = 2 * MIB;
/// How long the last lines get to reach those who listen.
const FAREWELL: Duration = Duration::from_millis(500);

pub type ClientId = usize;

pub enum Heard {
    Order(ClientId, Order),
    Left(ClientId),
}

pub struct Clients {
    all: BTreeMap<ClientId, Client>,
    last_id: ClientId,
    heard: mpsc::UnboundedSender<Heard>,
}

struct Client {
    lines: mpsc::UnboundedSender<Arc<str>>,
    /// The bytes in `lines`.
    backlog: Arc<AtomicUsize>,
    writing: JoinHandle<()>,
    follows: bool,
}

impl Client {
    /// False if it is too far behind.
    fn send(&self, line: Arc<str>) -> bool {
        if self.backlog.fetch_add(line.len(), Ordering::Relaxed) > BACKLOG_LIMIT {
            self.writing.abort();
            return false;
        }
        self.lines.send(line).is_ok()
    }
}

impl Clients {
    pub fn new(heard: mpsc::UnboundedSender<Heard>) -> Self {
        Self {
            all: BTreeMap::new(),
            last_id: 0,
            heard,
        }
    }

    pub fn add(&mut self, mut incoming: Incoming, mut outgoing: Outgoing) -> ClientId {
        self.last_id += 1;
        let id = self.last_id;
        let heard = self.heard.clone();
        tokio::spawn(async move {
            while let Some(order) = incoming.next().await {
                heard.send(Heard::Order(id, order))?;
            }
            heard.send(Heard::Left(id))
        });
        let (lines, mut queue) = mpsc::unbounded_channel::<Arc<str>>();
        let backlog = Arc::new(AtomicUsize::new(0));
        let unwritten = backlog.clone();
        let writing = tokio::spawn(async move {
            while let Some(line) = queue.recv().await
                && outgoing.write(&line).await
            {
                unwritten.fetch_sub(line.len(), Ordering::Relaxed);
            }
        });
        let client = Client {
            lines,
            backlog,
            writing,
            follows: false,
        };
        let greeting = Greeting {
            version: wire::VERSION,
        };
        client.send(wire::encode(&greeting).into());
        self.all.insert(id, client);
        id
    }

    pub fn remove(&mut self, id: ClientId) {
        self.all.remove(&id);
    }

    pub fn let_follow(&mut self, id: ClientId) {
        if let Some(client) = self.all.get_mut(&id) {
            client.follows = true;
        }
    }

    pub fn tell(&mut self, id: ClientId, told: &Told) {
        let line = || wire::encode(told).into();
        if self.all.get(&id).is_some_and(|client| !client.send(line())) {
            self.remove(id);
        }
    }

    pub fn tell_followers(&mut self, told: &Told) {
        if self.all.values().any(|client| client.follows) {
            let line: Arc<str> = wire::encode(told).into();
            self.all
                .retain(|_, client| !client.follows || client.send(line.clone()));
        }
    }

    pub async fn close(self) {
        let line: Arc<str> = wire::encode(&Told::Closed).into();
        let mut writing = Vec::new();
        for client in self.all.into_values() {
            client.send(line.clone());
            writing.push(client.writing);
        }
        // One that misses it finds the end in the journal.
        let _ = tokio::time::timeout(FAREWELL, futures::future::join_all(writing)).await;
    }
}

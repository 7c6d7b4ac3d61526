//! Following a run for a screen: read its files up to where its host stands, and hear the rest.

use super::connection::Connection;
use super::launch::Launched;
use super::wire::{Order, Position, Told};
use crate::base::Result;
use crate::project::{RunFolder, transcript};
use crate::protocol::{Channel, ChildRow, ChildState, Event, EventSink, TranscriptItem};
use crate::sys::lines::Reader;
use crate::sys::{self, blocking};
use crate::turn::Services;
use crate::workflow::{Entry, Run};
use std::collections::BTreeMap;
use std::time::Duration;
use tokio::sync::mpsc;

/// Before a follower that was too slow joins again, so that a flood does not keep it reading files.
const BREATH: Duration = Duration::from_millis(100);

/// Reaches a run that is being followed. Dropping the last of these ends the following.
#[derive(Clone)]
pub struct Followed {
    orders: mpsc::UnboundedSender<Order>,
    pub is_detached: bool,
}

impl Followed {
    pub fn is_going(&self) -> bool {
        !self.orders.is_closed()
    }

    /// False if the run has stopped. A sub-agent is named by its number on this screen.
    pub fn order(&self, order: Order) -> bool {
        self.orders.send(order).is_ok()
    }

    /// Returns when the run has stopped, and its work tree is free.
    pub async fn stop(&self) {
        self.order(Order::Cancel);
        self.orders.closed().await;
    }
}

pub struct Follower {
    folder: RunFolder,
    connection: Connection,
    position: Position,
    /// This process has just started or resumed the run.
    is_new: bool,
    /// Absent until its files have been read.
    arrival: Option<Arrival>,
}

/// The run as it stood where the follower came in.
struct Arrival {
    run: Box<Run>,
    /// Reads on from there.
    journal: Reader,
    transcripts: Vec<(usize, Vec<TranscriptItem>)>,
}

/// What following has come to know.
struct Following {
    services: Services,
    orders: mpsc::UnboundedReceiver<Order>,
    /// Each with its number on this screen, by its number in the host.
    children: BTreeMap<usize, ChildRow>,
    /// The messages that were typed here. Only those come back to this composer.
    sent: Vec<String>,
    last_activity: Option<usize>,
}

enum End {
    /// The host says that the run has stopped.
    Closed,
    /// The host has died, or has dropped this follower.
    Lost,
    /// The screen is gone.
    Left,
}

impl From<Launched> for Follower {
    fn from(launched: Launched) -> Self {
        Self {
            folder: launched.folder,
            connection: launched.connection,
            position: launched.position,
            is_new: true,
            arrival: None,
        }
    }
}

impl Follower {
    /// `None` if the run has no host.
    pub async fn join(folder: &RunFolder) -> Result<Option<Self>> {
        let Some(mut connection) = Connection::to(folder).await? else {
            return Ok(None);
        };
        let Some(position) = connection.follow().await else {
            return Ok(None);
        };
        let mut follower = Self {
            folder: folder.clone(),
            connection,
            position,
            is_new: false,
            arrival: None,
        };
        follower.arrival = Some(follower.read().await?);
        Ok(Some(follower))
    }

    async fn read(&self) -> Result<Arrival> {
        let folder = self.folder.clone();
        let position = self.position.clone();
        let is_new = self.is_new;
        let reading = move || {
            let (run, journal) = folder.read_to(position.journal)?;
            let mut transcripts = Vec::new();
            let mut lengths = position.transcripts;
            if run
                .activities
                .last()
                .is_some_and(|last| last.ended_at.is_none())
                && !is_new
            {
                // It has said nothing yet, and what it says will come piece by piece.
                lengths.entry(run.activities.len() - 1).or_default();
            }
            for (activity, length) in lengths {
                transcripts.push((activity, transcript::load_start(&folder, activity, length)));
            }
            Ok(Arrival {
                run: Box::new(run),
                journal,
                transcripts,
            })
        };
        blocking(reading).await
    }

    pub fn folder(&self) -> &RunFolder {
        &self.folder
    }

    /// The future sends the run's events to the screen, and ends with the run.
    pub fn start(self, services: &Services) -> (Followed, impl Future<Output = ()> + use<>) {
        let (sender, orders) = mpsc::unbounded_channel();
        let followed = Followed {
            orders: sender,
            is_detached: self.position.is_detached,
        };
        let mut following = Following {
            services: services.about(self.folder.id()),
            orders,
            children: BTreeMap::new(),
            sent: Vec::new(),
            last_activity: None,
        };
        let task = async move {
            let followed = following.follow(self).await;
            following.events().report(followed);
            following.close().await;
        };
        (followed, task)
    }
}

impl Following {
    fn events(&self) -> &EventSink {
        &self.services.events
    }

    async fn follow(&mut self, mut follower: Follower) -> Result<()> {
        loop {
            let mut journal = self.come_in(&mut follower).await?;
            match self.listen(&mut follower.connection, &mut journal).await? {
                End::Closed | End::Left => return Ok(()),
                End::Lost => {}
            }
            if follower.folder.socket().is_some() {
                tokio::time::sleep(BREATH).await;
            }
            match Follower::join(&follower.folder).await? {
                Some(again) => follower = again,
                None => return self.read_to(&mut journal, u64::MAX),
            }
        }
    }

    /// Sends the run as it stands. Gives what reads on from there.
    async fn come_in(&mut self, follower: &mut Follower) -> Result<Reader> {
        let Arrival {
            run,
            journal,
            transcripts,
        } = match follower.arrival.take() {
            Some(arrival) => arrival,
            None => follower.read().await?,
        };
        let id = run.id().to_owned();
        self.events().emit(if follower.is_new {
            Event::RunOpened(run)
        } else {
            Event::RunJoined(run)
        });
        for (activity, items) in transcripts {
            self.last_activity = Some(activity);
            let run = id.clone();
            self.events().emit(Event::Transcript {
                run,
                activity,
                items,
            });
        }
        Ok(journal)
    }

    fn read_to(&self, journal: &mut Reader, end: u64) -> Result<()> {
        journal.read_to(end, |entry: Entry, _| {
            self.events().emit(Event::RunMoved(entry));
        })
    }

    async fn listen(&mut self, connection: &mut Connection, journal: &mut Reader) -> Result<End> {
        loop {
            tokio::select! {
                biased;
                order = self.orders.recv() => {
                    let Some(order) = order else { return Ok(End::Left) };
                    if let Some(order) = self.for_host(order) {
                        connection.send(&order).await;
                    }
                }
                told = connection.next() => match told {
                    None => return Ok(End::Lost),
                    Some(Told::Closed) => return Ok(End::Closed),
                    Some(Told::Moved(end)) => self.read_to(journal, end)?,
                    Some(told) => self.show(told).await,
                },
            }
        }
    }

    /// `None` if it is about a sub-agent that is not this run's.
    fn for_host(&mut self, order: Order) -> Option<Order> {
        let in_host = |number: usize| {
            let (in_host, _) = self.children.iter().find(|(_, row)| row.number == number)?;
            Some(*in_host)
        };
        let order = match order {
            Order::SteerChild(number, message) => Order::SteerChild(in_host(number)?, message),
            Order::StopChildren(which) => match which.strip_prefix('#').map(str::parse) {
                Some(Ok(number)) => Order::StopChildren(format!("#{}", in_host(number)?)),
                _ => Order::StopChildren(which),
            },
            order => order,
        };
        if let Order::Steer(message) | Order::SteerChild(_, message) = &order {
            self.sent.push(message.clone());
        }
        Some(order)
    }

    async fn show(&mut self, told: Told) {
        let event = match told {
            Told::Said(channel, item) => return self.say(channel, item).await,
            Told::Child(mut row) => {
                let in_host = row.number;
                row.number = match self.children.get(&in_host) {
                    Some(known) => known.number,
                    None => self.services.tools.next_number(),
                };
                self.children.insert(in_host, (*row).clone());
                Event::Child(row)
            }
            Told::Unstored(entry) => Event::RunMoved(entry),
            Told::Counted(counts) => Event::Counted(counts),
            Told::Meter(role, meter) => Event::Meter(role, meter),
            Told::Blocked(call) => Event::Blocked(call),
            Told::Branch(branch) => Event::Branch(branch),
            Told::Returned(message) if self.sent.contains(&message) => Event::Returned(message),
            _ => return,
        };
        self.events().emit(event);
    }

    async fn say(&mut self, channel: Channel, item: TranscriptItem) {
        let channel = match channel {
            Channel::Child(in_host) => match self.children.get(&in_host) {
                Some(row) => Channel::Child(row.number),
                None => return,
            },
            Channel::Activity(activity) => {
                self.last_activity = self.last_activity.max(Some(activity));
                channel
            }
            _ => channel,
        };
        self.events().say(channel, item).await;
    }

    /// A host that was killed has ended nothing on the screen.
    async fn close(mut self) {
        if let Some(activity) = self.last_activity {
            self.events()
                .say(Channel::Activity(activity), TranscriptItem::End)
                .await;
        }
        for mut row in std::mem::take(&mut self.children).into_values() {
            if row.ended_at.is_none() {
                row.state = ChildState::Killed;
                row.ended_at = Some(sys::now());
                self.events().emit(Event::Child(Box::new(row)));
            }
        }
        self.events().emit(Event::RunClosed);
        self.orders.close();
        while let Ok(order) = self.orders.try_recv() {
            if let Order::Steer(message) = order {
                self.events().give_back(message);
            }
        }
    }
}

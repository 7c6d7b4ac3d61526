//! An agent's capabilities: its calls arrive here, and the app owns all that they start.

mod brood;
mod child;
mod commands;
mod dispatch;
pub mod saves;
mod standalone;

pub use standalone::serve_stdio;

use super::approval::Approver;
use crate::agent::{Agent, Decision, Report, ToolCall};
use crate::capability::browser::Browsers;
use crate::capability::lock;
use crate::capability::mcp::Bridge;
use crate::capability::memory::Memory;
use crate::capability::pages::Pages;
use crate::capability::server::{self, Call};
use crate::config::models::Wish;
use crate::config::template::Template;
use crate::guard::Access;
use crate::problem::{Problem, Result};
use crate::sys::socket::Listener;
use crate::usage::Usage;
use brood::Brood;
use child::Child;
use dispatch::Caller;
use serde_json::{Value, json};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

/// Sub-agents at work at once, over the whole app.
const AT_ONCE: usize = 4;

/// What every agent of the app shares.
pub struct Hub {
    bridge: Bridge,
    browsers: Browsers,
    places: Semaphore,
    /// Sub-agents that have not ended.
    children: Mutex<Vec<Arc<Child>>>,
    born: AtomicUsize,
    /// The model that last edited a file.
    pub author: Mutex<Option<String>>,
}

/// What one conversation's calls share.
struct Seat {
    brood: Brood,
    /// Present if the agent is itself a sub-agent.
    own: Option<Arc<Child>>,
    /// Absent for an outside client.
    agent: Mutex<Option<Agent>>,
    pages: Mutex<Pages>,
    /// What the agent has reported about itself.
    facts: Mutex<(Value, Usage)>,
    switch: Mutex<Option<Wish>>,
}

pub struct Powers {
    seat: Arc<Seat>,
    calls: (mpsc::Sender<Call>, mpsc::Receiver<Call>),
    /// A sub-agent's usage, or nothing when one has ended.
    news: mpsc::UnboundedReceiver<Option<Usage>>,
    performing: JoinSet<()>,
    /// Results in a prompt to which the agent has not reacted. If that prompt fails, the next has them.
    in_flight: Vec<String>,
    outlet: Option<(Vec<String>, AbortOnDropHandle<()>)>,
}

pub enum Happening {
    Called(Call),
    Used(Usage),
    ChildEnded,
}

impl Default for Hub {
    fn default() -> Self {
        let (bridge, browsers, children, born, author) = Default::default();
        Self {
            bridge,
            browsers,
            children,
            born,
            author,
            places: Semaphore::new(AT_ONCE),
        }
    }
}

impl std::fmt::Debug for Hub {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Hub")
    }
}

impl Hub {
    /// False if it has ended.
    pub fn steer(&self, number: usize, message: String) -> bool {
        lock(&self.children)
            .iter()
            .any(|child| child.number == number && child.steer(message.clone()))
    }

    /// The one with that id or number, or else all. Gives how many.
    pub fn stop(&self, which: &str) -> usize {
        let is_meant = |child: &&Arc<Child>| {
            ["", "all", &child.id, &format!("#{}", child.number)].contains(&which)
        };
        lock(&self.children)
            .iter()
            .filter(is_meant)
            .inspect(|child| child.cancel.cancel())
            .count()
    }

    pub async fn close(&self) {
        self.bridge.close();
        self.browsers.close().await;
    }
}

impl Default for Powers {
    fn default() -> Self {
        Self::of(None)
    }
}

impl Powers {
    fn of(own: Option<Arc<Child>>) -> Self {
        let (tell, news) = mpsc::unbounded_channel();
        let (agent, pages, facts, switch) = Default::default();
        let seat = Arc::new(Seat {
            brood: Brood::new(tell),
            own,
            agent,
            pages,
            facts,
            switch,
        });
        Self {
            seat,
            calls: mpsc::channel(16),
            news,
            performing: JoinSet::new(),
            in_flight: Vec::new(),
            outlet: None,
        }
    }

    /// `agent`, told how to reach the two tools.
    pub fn equip(&mut self, mut agent: Agent) -> Result<Agent> {
        *lock(&self.seat.agent) = Some(Agent {
            memory: None,
            ..agent.clone()
        });
        if agent.asks() && !agent.spec.lacks_capabilities {
            if self.outlet.is_none() {
                let listener = Listener::open()
                    .map_err(|error| Problem::io("open", "a socket".as_ref(), &error))?;
                let relay = listener.relay();
                self.outlet = Some((
                    relay,
                    AbortOnDropHandle::new(tokio::spawn(server::listen(
                        listener,
                        self.calls.0.clone(),
                    ))),
                ));
            }
            agent.relay = self.outlet.as_ref().map(|(relay, _)| relay.clone());
        }
        Ok(agent)
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Happening {
        tokio::select! {
            biased;
            Some(news) = self.news.recv() => news.map_or(Happening::ChildEnded, Happening::Used),
            Some(call) = self.calls.1.recv() => Happening::Called(call),
        }
    }

    /// Gives the inner operation for the guard, unless the call is answered already. It is performed once it is allowed.
    pub fn take(
        &mut self,
        call: Call,
        approver: &Approver,
        brake: Option<&CancellationToken>,
    ) -> Option<(ToolCall, oneshot::Sender<Decision>)> {
        let caller = Caller {
            seat: self.seat.clone(),
            approver: approver.clone(),
            brake: brake.cloned().unwrap_or_default(),
        };
        while self.performing.try_join_next().is_some() {}
        let (inner, decide, performing) = caller.prepare(call)?;
        self.performing.spawn(performing);
        Some((inner, decide))
    }

    pub fn model(&self) -> Option<String> {
        lock(&self.seat.facts).0["model"].as_str().map(String::from)
    }

    pub fn hear(&mut self, report: &Report) {
        let (facts, used) = &mut *lock(&self.seat.facts);
        match report {
            Report::Identity(identity) | Report::Configured(Ok(identity)) => {
                (facts["model"], facts["thinking"]) =
                    (json!(identity.full_model()), json!(identity.thinking));
                let model = identity
                    .full_model()
                    .filter(|_| matches!(report, Report::Configured(_)));
                let wish = model.map(|model| Wish {
                    model: Some(model),
                    thinking: identity.thinking.clone(),
                });
                lock(&self.seat.agent)
                    .iter_mut()
                    .zip(wish)
                    .for_each(|(agent, wish)| agent.wish = wish);
            }
            Report::Window(window) => {
                facts["window"] = json!({"used": window.used, "size": window.size})
            }
            Report::Used(usage) => used.add(usage),
            Report::Text(_) | Report::Thinking(_) | Report::Tool(_) | Report::Ended(Ok(_)) => {
                self.in_flight.clear()
            }
            _ => {}
        }
    }

    /// What goes after a prompt. A reviewer gets no notes, which the worker could have written.
    pub fn reminders(&mut self, approver: &Approver) -> Result<String> {
        let (workspace, remembers) = (
            &approver.workspace,
            approver.access() != Access::Inspect && self.seat.own.is_none(),
        );
        let memory = if remembers {
            Memory::load(&workspace.project.state)?
        } else {
            Memory::default()
        };
        let values =
            json!({"notes": memory.notes, "goal": memory.open_goal(), "results": self.results()});
        let text = Template::named(&workspace.assets, "reminders")?.render(values)?;
        Ok(if text.trim().is_empty() {
            String::new()
        } else {
            format!("\n\n{}", workspace.settings.secrets().hide(text))
        })
    }

    pub fn has_children_at_work(&self) -> bool {
        self.seat.brood.is_at_work(None)
    }

    /// The conclusions that the agent has not had.
    pub fn results(&mut self) -> Vec<String> {
        self.in_flight
            .extend(self.seat.brood.take_results(None, usize::MAX));
        self.in_flight.clone()
    }

    pub fn wanted_model(&self) -> Option<Wish> {
        lock(&self.seat.switch).take()
    }

    /// Ends the calls and the sub-agents that are going, and gives what they used that has not been heard.
    pub async fn wind_down(&mut self) -> Vec<Usage> {
        self.performing.shutdown().await;
        self.seat.brood.stop().await;
        std::iter::from_fn(|| self.news.try_recv().ok())
            .flatten()
            .collect()
    }
}

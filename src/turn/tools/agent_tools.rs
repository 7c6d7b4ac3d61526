//! The capabilities of one conversation: the socket that its calls come through, and their work.

use super::caller::{Caller, Holder, ToolState};
use super::dispatch;
use super::sub_agents::{News, SubAgents};
use crate::agent::{Agent, Decision, Identity, Report, ToolCall};
use crate::base::usage::Usage;
use crate::base::{Problem, Result, lock};
use crate::capability::memory::Memory;
use crate::capability::server::{self, Call};
use crate::config::models::ModelChoice;
use crate::config::template::Template;
use crate::guard::Access;
use crate::sys::socket::Listener;
use crate::turn::approval::Approver;
use crate::turn::pauses::PauseFinder;
use serde_json::json;
use std::sync::{Arc, Mutex};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub struct AgentTools {
    state: Arc<ToolState>,
    call_queue: mpsc::Sender<Call>,
    calls: mpsc::Receiver<Call>,
    news: mpsc::UnboundedReceiver<News>,
    performing: JoinSet<()>,
    /// Results in a prompt to which the agent has not reacted. If that prompt fails, the next has them.
    in_flight: Vec<String>,
    socket: Option<Socket>,
    pub pauses: PauseFinder,
}

struct Socket {
    /// The command that connects an agent to it.
    relay: Vec<String>,
    _listening: AbortOnDropHandle<()>,
}

pub enum ToolEvent {
    Called(Call),
    /// By a sub-agent.
    Used(Usage),
    SubAgentEnded,
}

impl AgentTools {
    pub(super) fn new(holder: Holder) -> Self {
        let (tell, news) = mpsc::unbounded_channel();
        let (call_queue, calls) = mpsc::channel(16);
        let state = Arc::new(ToolState {
            holder,
            sub_agents: SubAgents::new(tell),
            agent: Mutex::default(),
            pages: Mutex::default(),
            reported: Mutex::default(),
            switch: Mutex::default(),
        });
        Self {
            state,
            call_queue,
            calls,
            news,
            performing: JoinSet::new(),
            in_flight: Vec::new(),
            socket: None,
            pauses: PauseFinder::default(),
        }
    }

    pub fn call_queue(&self) -> mpsc::Sender<Call> {
        self.call_queue.clone()
    }

    /// `agent`, told how to reach the two tools.
    pub fn equip(&mut self, mut agent: Agent) -> Result<Agent> {
        self.pauses = PauseFinder::new(&agent);
        *lock(&self.state.agent) = Some(Agent {
            memory: None,
            ..agent.clone()
        });
        if agent.asks() && !agent.spec.lacks_capabilities {
            agent.relay = Some(self.relay()?);
        }
        Ok(agent)
    }

    fn relay(&mut self) -> Result<Vec<String>> {
        if let Some(socket) = &self.socket {
            return Ok(socket.relay.clone());
        }
        let listener = Listener::open()
            .map_err(|error| Problem::io("io.open", "a socket".as_ref(), &error))?;
        let relay = listener.relay();
        let listening = tokio::spawn(server::listen(listener, self.call_queue()));
        self.socket = Some(Socket {
            relay: relay.clone(),
            _listening: AbortOnDropHandle::new(listening),
        });
        Ok(relay)
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> ToolEvent {
        tokio::select! {
            biased;
            Some(news) = self.news.recv() => match news {
                News::Used(usage) => ToolEvent::Used(usage),
                News::Ended => ToolEvent::SubAgentEnded,
            },
            Some(call) = self.calls.recv() => ToolEvent::Called(call),
        }
    }

    /// Gives the operation inside the call, for the guard, unless the call is answered already.
    /// It is performed once it is allowed.
    pub fn take(
        &mut self,
        call: Call,
        approver: &Approver,
        budget_stop: Option<&CancellationToken>,
    ) -> Option<(ToolCall, oneshot::Sender<Decision>)> {
        let caller = Caller {
            state: self.state.clone(),
            approver: approver.clone(),
            budget_stop: budget_stop.cloned().unwrap_or_default(),
        };
        // Finished calls would otherwise pile up over a long conversation.
        while self.performing.try_join_next().is_some() {}
        let (operation, pending) = dispatch::prepare(caller, call)?;
        let (decide, decided) = oneshot::channel();
        self.performing.spawn(pending.perform_if(decided));
        Some((operation, decide))
    }

    pub fn model(&self) -> Option<String> {
        lock(&self.state.reported).model.clone()
    }

    /// Every report of the agent's passes through here.
    pub async fn note(&mut self, report: &Report) {
        self.pauses.note(report).await;
        match report {
            Report::Identity(identity) => self.note_identity(identity),
            Report::Configured(Ok(identity)) => {
                self.note_identity(identity);
                // Its sub-agents start with the model that it has now.
                if let (Some(agent), Some(model)) =
                    (&mut *lock(&self.state.agent), identity.full_model())
                {
                    agent.model_choice = ModelChoice {
                        model: Some(model),
                        thinking: identity.thinking.clone(),
                    };
                }
            }
            Report::Window(window) => lock(&self.state.reported).window = Some(*window),
            Report::Used(usage) => lock(&self.state.reported).usage.add(usage),
            Report::Text(_) | Report::Thinking(_) | Report::Tool(_) | Report::Ended(Ok(_)) => {
                self.in_flight.clear();
            }
            _ => {}
        }
    }

    fn note_identity(&self, identity: &Identity) {
        let mut reported = lock(&self.state.reported);
        reported.model = identity.full_model();
        reported.thinking.clone_from(&identity.thinking);
    }

    /// What goes after a prompt. A reviewer gets no notes, which the worker could have written.
    pub fn reminders(&mut self, approver: &Approver) -> Result<String> {
        let workspace = &approver.workspace;
        let gets_notes = approver.access() != Access::Inspect && !self.state.is_of_sub_agent();
        let memory = if gets_notes {
            Memory::load(&workspace.project.state)?
        } else {
            Memory::default()
        };
        let values =
            json!({"notes": memory.notes, "goal": memory.open_goal(), "results": self.results()});
        let text = Template::named(&workspace.assets, "reminders")?.render(values)?;
        if text.trim().is_empty() {
            return Ok(String::new());
        }
        Ok(format!("\n\n{}", workspace.hide_keys(text)))
    }

    pub fn has_sub_agents_at_work(&self) -> bool {
        self.state.sub_agents.is_at_work(None)
    }

    /// The conclusions that the agent has not had.
    pub fn results(&mut self) -> Vec<String> {
        self.in_flight
            .extend(self.state.sub_agents.take_results(None, usize::MAX));
        self.in_flight.clone()
    }

    pub fn wanted_model(&self) -> Option<ModelChoice> {
        lock(&self.state.switch).take()
    }

    /// Ends the calls and the sub-agents that are going, and gives what they used that has not
    /// been counted.
    pub async fn wind_down(&mut self) -> Vec<Usage> {
        self.performing.shutdown().await;
        let sub_agents = &self.state.sub_agents;
        sub_agents.stop(&sub_agents.of(None)).await;
        let mut uncounted = Vec::new();
        while let Ok(news) = self.news.try_recv() {
            if let News::Used(usage) = news {
                uncounted.push(usage);
            }
        }
        uncounted
    }
}

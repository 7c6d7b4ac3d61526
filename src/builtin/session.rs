//! One open conversation: its history, its tools, and the model that it uses.

use super::client::{Client, Connection};
use super::history::History;
use super::tools::Tools;
use super::{Home, Locate, instructions};
use crate::config::models::{self, Wish};
use crate::problem::{Problem, Result};
use crate::provider::{self, Message, Part};
use crate::usage::Usage;
use agent_client_protocol::v1::schema as acp;
use serde_json::{Value, json};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio_util::sync::CancellationToken;

/// The thinking option's value that leaves the level to the provider.
const PROVIDER_DEFAULT: &str = "default";

/// Reaches a session while its turn holds it.
#[derive(Default)]
pub struct Controls {
    cancel: Mutex<CancellationToken>,
    /// Messages for the turn that is going. Absent between turns.
    steering: Mutex<Option<Vec<String>>>,
}

pub struct Session {
    locate: Locate,
    pub(super) home: Home,
    pub(super) client: Client,
    pub(super) history: History,
    pub(super) tools: Tools,
    pub(super) model: Option<provider::Client>,
    pub controls: Arc<Controls>,
    /// Told with the next turn, since a client may not listen before it knows the session.
    pub(super) notices: Vec<String>,
    /// The tokens that the provider counted in the first so many messages.
    pub(super) counted: Option<(u64, usize)>,
    /// After a compaction failed, the tokens up to which none is tried again.
    pub(super) postponed: u64,
    pub(super) turn_usage: Usage,
    /// The id by which the client knows the call that is running.
    pub(super) open_call: Option<String>,
}

impl Controls {
    pub fn next_turn(&self) -> CancellationToken {
        self.cancel
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .child_token()
    }

    pub fn cancel(&self) {
        std::mem::take(&mut *self.cancel.lock().unwrap_or_else(PoisonError::into_inner)).cancel();
    }

    pub(super) fn steering(&self) -> MutexGuard<'_, Option<Vec<String>>> {
        self.steering.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False if no turn is there to hear it.
    pub fn steer(&self, text: String) -> bool {
        self.steering()
            .as_mut()
            .map(|queue| queue.push(text))
            .is_some()
    }
}

impl Session {
    pub async fn open(
        locate: Locate,
        folder: &Path,
        saved: Option<String>,
        servers: Vec<acp::McpServer>,
        connection: Connection,
    ) -> Result<Self> {
        let folder = folder
            .canonicalize()
            .map_err(|error| Problem::io("open", folder, &error))?;
        let (home, mut notices) = (locate(&folder)?, Vec::new());
        let tools = Tools::start(&home.settings, &folder, servers, &mut notices).await;
        let opening = instructions::opening(&home, folder, tools.specs(), &mut notices)?;
        let mut history = match saved {
            Some(id) => History::reopen(&home.conversations, &id, opening)?,
            None => History::new(&home.conversations, opening),
        };
        if history.chosen.model.is_none() {
            // The default may be another agent's model. Then the client chooses, or the first prompt says what is missing.
            history.chosen = home.settings.wish("main", true).unwrap_or_default();
        }
        let model = history
            .chosen
            .model
            .as_ref()
            .and_then(|id| home.settings.target(id).ok())
            .map(provider::Client::new);
        let (client, controls) = (Client::new(connection, &history.id), Arc::default());
        Ok(Self {
            locate,
            home,
            client,
            history,
            tools,
            model,
            controls,
            notices,
            counted: None,
            postponed: 0,
            turn_usage: Usage::default(),
            open_call: None,
        })
    }

    pub fn id(&self) -> &str {
        &self.history.id
    }

    /// The level that is really sent: the nearest that the model has to the one that was chosen.
    pub(super) fn thinking(&self) -> Option<String> {
        models::nearest_level(
            self.history.chosen.thinking.as_ref()?,
            self.model.as_ref()?.target.thinking_levels(),
        )
        .map(String::from)
    }

    pub fn options(&self) -> Value {
        let select = |id: &str, category: &str, current: &str, values: Vec<String>| {
            let options: Vec<Value> = values
                .iter()
                .map(|value| json!({"value": value, "name": value}))
                .collect();
            json!({"id": id, "name": id, "category": category, "type": "select", "currentValue": current, "options": options})
        };
        let current = self.model.as_ref().map(|model| model.target.id());
        let providers = self.home.settings.providers.values();
        let listed = providers.flat_map(|provider| {
            provider
                .models()
                .into_keys()
                .map(|name| format!("{}/{name}", provider.name))
        });
        let in_tiers = self
            .home
            .settings
            .models
            .tiers
            .values()
            .flat_map(|tier| tier.models.clone());
        let known: std::collections::BTreeSet<String> =
            listed.chain(in_tiers).chain(current.clone()).collect();
        let model = select(
            "model",
            "model",
            &current.unwrap_or_default(),
            known.into_iter().collect(),
        );
        let levels = self
            .model
            .iter()
            .flat_map(|model| model.target.thinking_levels());
        let levels = [PROVIDER_DEFAULT]
            .into_iter()
            .chain(levels)
            .map(String::from)
            .collect();
        json!([
            model,
            select(
                "thinking",
                "thought_level",
                self.thinking().as_deref().unwrap_or(PROVIDER_DEFAULT),
                levels
            )
        ])
    }

    /// Providers and keys may have been added since the session opened.
    pub(super) fn reload(&mut self) -> Result<()> {
        self.home = (self.locate)(&self.tools.folder)?;
        self.tools.learn(&self.home.settings);
        Ok(())
    }

    pub fn set_option(&mut self, option: &str, value: &str) -> Result<()> {
        let chosen = self.history.chosen.clone();
        match option {
            "model" => {
                self.reload()?;
                let target = self.home.settings.target(value)?;
                self.history.choose(Wish {
                    model: Some(target.id()),
                    ..chosen
                })?;
                self.model = Some(provider::Client::new(target));
                self.postponed = 0;
                self.report_window(None);
                Ok(())
            }
            "thinking" if value == PROVIDER_DEFAULT => self.history.choose(Wish {
                thinking: None,
                ..chosen
            }),
            "thinking" => self.history.choose(Wish {
                thinking: Some(models::parse_level(value)?),
                ..chosen
            }),
            _ => Err(Problem::new(format!("there is no option `{option}`"))
                .among(option, ["model", "thinking"])),
        }
    }

    /// Shows a client the conversation that it loaded.
    pub fn replay(&self) {
        let (mut number, mut calls) = (0, std::collections::VecDeque::new());
        let replayed = self.history.replay(|message| {
            number += 1;
            let id = format!("saved-{number}");
            match message {
                Message::User { text, .. } => self.client.chunk("user_message_chunk", &id, &text),
                Message::Tool(outcome) => calls
                    .pop_front()
                    .iter()
                    .for_each(|call| self.client.call_ended(call, &outcome)),
                Message::Assistant { parts, .. } => {
                    for (at, part) in parts.into_iter().enumerate() {
                        match part {
                            Part::Text(text) => {
                                self.client.chunk("agent_message_chunk", &id, &text)
                            }
                            Part::Thinking(text) => {
                                self.client.chunk("agent_thought_chunk", &id, &text)
                            }
                            Part::Call(call) => {
                                let shown =
                                    self.tools.describe(&call, &format!("{id}-{at}"), false);
                                self.client.update("tool_call", shown.clone());
                                calls.push_back(shown);
                            }
                            Part::Signature(_) | Part::Opaque(_) => {}
                        }
                    }
                }
            }
        });
        replayed
            .err()
            .into_iter()
            .for_each(|problem| self.client.notice(&problem.to_string()));
    }
}

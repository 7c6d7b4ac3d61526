//! One open conversation: its history, its tools, and the model that it uses.
//!
//! The type and its settings stand here. Each file below adds one more of its jobs.

mod compaction;
mod replay;
mod request;
mod slips;
mod turn;
mod window;

use super::client::{Client, Connection};
use super::controls::Controls;
use super::history::History;
use super::home::{Home, Locate};
use super::instructions;
use super::tools::Tools;
use crate::base::usage::Usage;
use crate::base::{Problem, Result, msg};
use crate::config::Settings;
use crate::config::models::{self, ModelChoice};
use crate::provider;
use agent_client_protocol::v1::schema as acp;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

/// The thinking option's value that leaves the level to the provider.
const PROVIDER_DEFAULT: &str = "default";

/// What the provider counted in the start of the conversation.
#[derive(Clone, Copy)]
struct Counted {
    tokens: u64,
    messages: usize,
}

pub struct Session {
    locate: Locate,
    home: Home,
    client: Client,
    history: History,
    tools: Tools,
    model: Option<provider::Client>,
    pub controls: Arc<Controls>,
    /// Told with the next turn, since a client may not listen before it knows the session.
    notices: Vec<String>,
    counted: Option<Counted>,
    /// After a compaction failed, the tokens up to which none is tried again.
    postponed: u64,
    turn_usage: Usage,
    /// The id by which the client knows the call that is running.
    open_call: Option<String>,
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
            .map_err(|error| Problem::io("io.open", folder, &error))?;
        let home = locate(&folder)?;
        let mut notices = Vec::new();
        let mut tools = Tools::start(&home.settings, &folder, servers, &mut notices).await;
        let opening = instructions::opening(&home, folder, tools.specs(), &mut notices)?;
        let mut history = match saved {
            Some(id) => History::reopen(&home.conversations, &id, opening)?,
            None => History::new(&home.conversations, opening),
        };
        if let Some(moment) = history.last_written() {
            tools.continue_from(moment);
        }
        if history.chosen.model.is_none() {
            // The default may be another agent's model. Then the client chooses, or the first
            // prompt says what is missing.
            history.chosen = home
                .settings
                .model_choice("main", true)
                .unwrap_or_else(|problem| {
                    tracing::debug!(
                        reason = problem.message.in_english(),
                        "there is no default model"
                    );
                    ModelChoice::default()
                });
        }
        let model = client_for(&home.settings, &history.chosen);
        let client = Client::new(connection, &history.id);
        Ok(Self {
            locate,
            home,
            client,
            history,
            tools,
            model,
            controls: Arc::default(),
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
    fn thinking(&self) -> Option<String> {
        models::nearest_level(
            self.history.chosen.thinking.as_ref()?,
            self.model.as_ref()?.target.thinking_levels(),
        )
        .map(String::from)
    }

    /// The model and the thinking level, as ACP's config options.
    pub fn options(&self) -> Value {
        let model = self.model.as_ref().map(|model| model.target.id());
        let thinking = self.thinking();
        let mut levels = vec![PROVIDER_DEFAULT];
        if let Some(model) = &self.model {
            levels.extend(model.target.thinking_levels());
        }
        let models = self.known_models();
        json!([
            select(
                "model",
                "model",
                model.as_deref().unwrap_or(""),
                models.iter().map(String::as_str)
            ),
            select(
                "thinking",
                "thought_level",
                thinking.as_deref().unwrap_or(PROVIDER_DEFAULT),
                levels
            ),
        ])
    }

    fn known_models(&self) -> BTreeSet<String> {
        let settings = &self.home.settings;
        let mut known = BTreeSet::new();
        for provider in settings.providers.values() {
            for name in provider.models().keys() {
                known.insert(format!("{}/{name}", provider.name));
            }
        }
        for tier in settings.models.tiers.values() {
            known.extend(tier.models.iter().cloned());
        }
        if let Some(model) = &self.model {
            known.insert(model.target.id());
        }
        known
    }

    /// Providers and keys may have been added since the session opened.
    fn reload(&mut self) -> Result<()> {
        self.home = (self.locate)(self.tools.folder())?;
        self.tools.update_keys(&self.home.settings);
        Ok(())
    }

    pub fn set_option(&mut self, option: &str, value: &str) -> Result<()> {
        let chosen = self.history.chosen.clone();
        match option {
            "model" => {
                self.reload()?;
                let target = self.home.settings.target(value)?;
                self.history.choose(ModelChoice {
                    model: Some(target.id()),
                    ..chosen
                })?;
                self.model = Some(provider::Client::new(target));
                self.postponed = 0;
                self.report_window(None);
                Ok(())
            }
            "thinking" if value == PROVIDER_DEFAULT => self.history.choose(ModelChoice {
                thinking: None,
                ..chosen
            }),
            "thinking" => self.history.choose(ModelChoice {
                thinking: Some(models::parse_level(value)?),
                ..chosen
            }),
            _ => Err(Problem::new(msg!("error.no_option", option = option))
                .among(option, ["model", "thinking"])),
        }
    }
}

fn client_for(settings: &Settings, choice: &ModelChoice) -> Option<provider::Client> {
    match settings.target(choice.model.as_ref()?) {
        Ok(target) => Some(provider::Client::new(target)),
        // Each request looks the model up again, and reports what is wrong.
        Err(problem) => {
            tracing::debug!(
                reason = problem.message.in_english(),
                "the chosen model is not usable yet"
            );
            None
        }
    }
}

fn select<'a>(
    id: &str,
    category: &str,
    current: &str,
    values: impl IntoIterator<Item = &'a str>,
) -> Value {
    let options: Vec<Value> = values
        .into_iter()
        .map(|value| json!({"value": value, "name": value}))
        .collect();
    json!({
        "id": id,
        "name": id,
        "category": category,
        "type": "select",
        "currentValue": current,
        "options": options,
    })
}

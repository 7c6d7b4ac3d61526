//! What we ask of the agent: the handshake, a session, its settings and each turn.

use super::inbox::Inbox;
use super::options::{Category, Change, Options};
use super::updates::builtin_meta;
use crate::agent::definition::{Agent, quoted_error};
use crate::agent::link::{DriverError, Order, STARTUP_LIMIT};
use crate::agent::report::{Identity, Reply, Report};
use crate::base::usage::Usage;
use crate::base::{Image, Message, Problem, ToMessage, msg, text};
use crate::config::models::ModelChoice;
use crate::config::{UsageStyle, presets};
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema as acp;
use agent_client_protocol::{Error, ErrorCode, UntypedMessage};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::Path;
use tokio::sync::mpsc;

pub type Connection = agent_client_protocol::v1::ConnectionTo<agent_client_protocol::Agent>;

pub struct Peer<'a> {
    pub agent: &'a Agent,
    pub connection: Connection,
    pub inbox: Inbox,
}

struct Opened {
    session: acp::SessionId,
    /// The agent takes messages in the middle of a turn.
    steers: bool,
    takes_images: bool,
}

impl Peer<'_> {
    pub async fn converse(
        &self,
        folder: &Path,
        orders: &mut mpsc::UnboundedReceiver<Order>,
    ) -> Result<(), DriverError> {
        let opened = tokio::time::timeout(STARTUP_LIMIT, self.open(folder))
            .await
            .map_err(|_| DriverError::never_started())??;
        loop {
            let order = tokio::select! {
                order = orders.recv() => order,
                () = self.connection.incoming_closed() => return Err(DriverError::Gone),
            };
            match order {
                Some(Order::Prompt(text, images)) => {
                    let prompt = self.content(&opened, text, images).await;
                    self.turn(&opened, prompt, orders).await?;
                }
                Some(Order::Steer(text)) => {
                    self.report(Report::Steered { text, heard: false }).await;
                }
                Some(Order::Configure(choice)) => {
                    let configured = match self.configure(&opened.session, &choice).await {
                        Ok(identity) => Ok(identity),
                        Err(DriverError::Failed(why)) => Err(why),
                        Err(DriverError::Gone) => return Err(DriverError::Gone),
                    };
                    self.report(Report::Configured(configured)).await;
                }
                Some(Order::Cancel) => {}
                None => return Ok(()),
            }
        }
    }

    async fn report(&self, report: Report) {
        self.inbox.reports.send(report).await;
    }

    fn failure(&self, error: &Error) -> DriverError {
        if agent_client_protocol::is_incoming_transport_closed(error) {
            return DriverError::Gone;
        }
        if let Some(reason) = self.builtin_reason(error) {
            return DriverError::Failed(reason);
        }
        let words = quoted_error(&match &error.data {
            None => error.message.clone(),
            Some(Value::String(data)) => format!("{}: {data}", error.message),
            Some(data) => format!("{}: {data}", error.message),
        });
        DriverError::Failed(if error.code == ErrorCode::AUTH_REQUIRED {
            self.agent.with_login_hint(words)
        } else {
            self.agent.explain(words)
        })
    }

    /// The built-in agent sends its reason untranslated, beside the sentence for other clients.
    fn builtin_reason(&self, error: &Error) -> Option<Message> {
        if !self.inbox.updates().is_builtin {
            return None;
        }
        Message::deserialize(error.data.as_ref()?.get("devdeck")?).ok()
    }

    /// For methods that the stable schema does not have, or whose replies hold more than it knows.
    async fn call(&self, method: &str, parameters: &Value) -> Result<Value, DriverError> {
        let request =
            UntypedMessage::new(method, parameters).map_err(|error| self.failure(&error))?;
        let reply = self.connection.send_request(request).block_task().await;
        reply.map_err(|error| self.failure(&error))
    }

    async fn open(&self, folder: &Path) -> Result<Opened, DriverError> {
        let greeting = self.greet().await?;
        let details = builtin_meta(greeting.meta.as_ref());
        self.inbox.updates().style = self.usage_style(&greeting);
        self.inbox.updates().is_builtin = details.is_object();
        self.inbox.updates().echoes_steering = details["echoesSteering"] == true;
        let steers = [&greeting.meta, &greeting.agent_capabilities.meta]
            .into_iter()
            .flatten()
            .filter_map(|meta| meta.get("steering"))
            .any(|steering| *steering != false);

        let (session, answer) = self.session(folder, &greeting.agent_capabilities).await?;
        self.inbox.updates().open(Options::read(&answer));
        self.report(Report::Opened(session.to_string())).await;
        if let Some(mode) = &self.agent.spec.mode {
            self.set(&session, Category::Mode, mode).await?;
        }
        let identity = self.configure(&session, &self.agent.model_choice).await?;
        self.report(Report::Identity(identity)).await;
        Ok(Opened {
            session,
            steers,
            takes_images: greeting.agent_capabilities.prompt_capabilities.image,
        })
    }

    async fn greet(&self) -> Result<acp::InitializeResponse, DriverError> {
        let hello = acp::InitializeRequest::new(ProtocolVersion::V1).client_info(
            acp::Implementation::new("devdeck", env!("CARGO_PKG_VERSION")),
        );
        let greeting = self
            .connection
            .send_request(hello)
            .block_task()
            .await
            .map_err(|error| self.failure(&error))?;
        tracing::info!(
            agent = self.agent.spec.name,
            program = greeting.agent_info.as_ref().map(|info| info.name.as_str()),
            version = greeting.agent_info.as_ref().map(|info| info.version.as_str()),
            protocol = ?greeting.protocol_version,
            "the agent answered the ACP handshake"
        );
        if greeting.protocol_version != ProtocolVersion::V1 {
            let problem = Problem::new(msg!("agent.acp_version")).hint(msg!("hint.acp_release"));
            return Err(problem.into());
        }
        Ok(greeting)
    }

    /// An agent under a name of the user's own still counts tokens as its preset says.
    fn usage_style(&self, greeting: &acp::InitializeResponse) -> UsageStyle {
        let spec = &self.agent.spec;
        let Some(info) = &greeting.agent_info else {
            return spec.usage;
        };
        let name = info.name.to_lowercase();
        presets()
            .iter()
            .find(|preset| preset.protocol == spec.protocol && name.contains(&preset.name))
            .map_or(spec.usage, |preset| preset.usage)
    }

    /// The earlier conversation if there is one and the agent still has it, and otherwise a new
    /// one.
    async fn session(
        &self,
        folder: &Path,
        capabilities: &acp::AgentCapabilities,
    ) -> Result<(acp::SessionId, Value), DriverError> {
        let mut request =
            json!(acp::NewSessionRequest::new(folder).meta(self.agent.spec.session_meta.clone()));
        if let Some([program, arguments @ ..]) = self.agent.relay.as_deref() {
            request["mcpServers"] =
                json!([{"name": "devdeck", "command": program, "args": arguments, "env": []}]);
        }
        if let Some(memory) = &self.agent.memory
            && let Some(id) = &memory.earlier
            && let Some(answer) = self.reopen(id, request.clone(), capabilities).await?
        {
            return Ok((id.clone().into(), answer));
        }
        let answer = self.call("session/new", &request).await?;
        let Some(id) = answer["sessionId"].as_str() else {
            return Err(DriverError::Failed(msg!("agent.no_session")));
        };
        Ok((id.to_owned().into(), answer))
    }

    /// The agent's answer, if it still has that conversation. If not, the user is told.
    async fn reopen(
        &self,
        id: &str,
        mut request: Value,
        capabilities: &acp::AgentCapabilities,
    ) -> Result<Option<Value>, DriverError> {
        let method = if capabilities.session_capabilities.resume.is_some() {
            "session/resume"
        } else if capabilities.load_session {
            "session/load"
        } else {
            self.report(Report::Notice(msg!("agent.forgot"))).await;
            return Ok(None);
        };
        request["sessionId"] = id.into();
        self.inbox.updates().replaying = true;
        let answer = self.call(method, &request).await;
        self.inbox.updates().replaying = false;
        match answer {
            Ok(answer) => {
                self.inbox.updates().has_past = true;
                Ok(Some(answer))
            }
            Err(DriverError::Failed(why)) => {
                let notice = msg!(
                    "agent.forgot_because",
                    forgot = msg!("agent.forgot"),
                    why = why
                );
                self.report(Report::Notice(notice)).await;
                Ok(None)
            }
            Err(DriverError::Gone) => Err(DriverError::Gone),
        }
    }

    async fn configure(
        &self,
        session: &acp::SessionId,
        model_choice: &ModelChoice,
    ) -> Result<Identity, DriverError> {
        if let Some(model) = &model_choice.model {
            self.set(session, Category::Model, model).await?;
        }
        // Left alone, the built-in agent would keep the level of the chat, or of the model before.
        let resets_level = self.inbox.updates().is_builtin && model_choice.model.is_some();
        let level = match &model_choice.thinking {
            Some(level) => Some(level.as_str()),
            None if resets_level => Some("default"),
            None => None,
        };
        if let Some(level) = level {
            match self.set(session, Category::ThoughtLevel, level).await {
                // Work at another level is better than none, and the HUD shows which it is.
                Err(DriverError::Failed(why)) => self.report(Report::Notice(why)).await,
                result => result?,
            }
        }
        Ok(self.inbox.updates().options.identity())
    }

    async fn set(
        &self,
        session: &acp::SessionId,
        category: Category,
        value: &str,
    ) -> Result<(), DriverError> {
        let change = self.inbox.updates().options.change(&category, value);
        let Some(Change {
            method,
            mut parameters,
        }) = change
        else {
            self.report(Report::Notice(msg!("agent.setting_missing", value = value)))
                .await;
            return Ok(());
        };
        parameters["sessionId"] = json!(session);
        let answer = self.call(method, &parameters).await;
        let options = &mut self.inbox.updates().options;
        match answer {
            Ok(answer) => {
                options.relist(&answer);
                if let Some(model) = parameters["modelId"].as_str() {
                    options.unlisted_model = Some(model.to_owned());
                }
                Ok(())
            }
            Err(DriverError::Failed(why)) => {
                let mut problem =
                    Problem::new(msg!("agent.setting_refused", value = value, why = why));
                let offered = text::headline(&options.values(&category).join(", "), 400);
                if !offered.is_empty() && !has_hint(&why) {
                    problem = problem.hint(msg!("hint.agent_offers", offered = offered));
                }
                Err(DriverError::Failed(problem.to_message()))
            }
            Err(DriverError::Gone) => Err(DriverError::Gone),
        }
    }

    async fn content(
        &self,
        opened: &Opened,
        text: String,
        images: Vec<Image>,
    ) -> Vec<acp::ContentBlock> {
        let mut blocks = vec![text.into()];
        if opened.takes_images {
            let block = |image: Image| {
                acp::ContentBlock::Image(acp::ImageContent::new(image.base64, image.media_type))
            };
            blocks.extend(images.into_iter().map(block));
        } else if !images.is_empty() {
            self.report(Report::Notice(msg!("attach.unseen"))).await;
        }
        blocks
    }

    async fn turn(
        &self,
        opened: &Opened,
        prompt: Vec<acp::ContentBlock>,
        orders: &mut mpsc::UnboundedReceiver<Order>,
    ) -> Result<(), DriverError> {
        let request = acp::PromptRequest::new(opened.session.clone(), prompt);
        let mut response = Box::pin(self.connection.send_request(request).block_task());
        let mut steering = FuturesUnordered::new();
        let response = loop {
            tokio::select! {
                response = &mut response => break response,
                Some(()) = steering.next() => {}
                Some(order) = orders.recv() => match order {
                    Order::Steer(text) => steering.push(self.steer(opened, text)),
                    Order::Cancel => self.cancel(opened),
                    Order::Prompt(..) | Order::Configure(_) => {}
                },
            }
        };
        // Each steering message is reported before the turn's end is.
        while steering.next().await.is_some() {}
        let usage = self.turn_usage(response.as_ref().ok());
        let text = self.inbox.updates().reply.take();
        self.report(Report::Used(usage)).await;
        let ended = match response.map_err(|error| self.failure(&error)) {
            Err(DriverError::Gone) => return Err(DriverError::Gone),
            Err(DriverError::Failed(reason)) => Err(reason),
            Ok(response) => match response.stop_reason {
                acp::StopReason::EndTurn => Ok(Reply {
                    text,
                    cancelled: false,
                }),
                acp::StopReason::Cancelled => Ok(Reply {
                    text,
                    cancelled: true,
                }),
                acp::StopReason::Refusal => Err(msg!("agent.refused")),
                _ => Err(msg!("agent.cut_short")),
            },
        };
        self.report(Report::Ended(ended)).await;
        Ok(())
    }

    fn cancel(&self, opened: &Opened) {
        let cancel = acp::CancelNotification::new(opened.session.clone());
        // It fails only if the agent is gone, which ends the turn too.
        if let Err(error) = self.connection.send_notification(cancel) {
            tracing::debug!(code = ?error.code, "the cancel did not reach the agent");
        }
    }

    /// What the end of a turn adds to the usage. A turn that failed has no response.
    fn turn_usage(&self, response: Option<&acp::PromptResponse>) -> Usage {
        let mut updates = self.inbox.updates();
        let usage = updates.end_turn(response.and_then(|response| response.usage.clone()));
        if !updates.is_builtin {
            return usage;
        }
        // The built-in agent has reported each request, except one that was cut off.
        let partial =
            response.is_none_or(|response| response.stop_reason == acp::StopReason::Cancelled);
        Usage {
            partial,
            ..Usage::default()
        }
    }

    async fn steer(&self, opened: &Opened, text: String) {
        // Without this, a message that comes as the turn ends would start a turn that nobody
        // follows.
        let meta = json!({"steering": {"idleBehavior": "promptRequired"}});
        let message = json!({
            "sessionId": opened.session,
            "prompt": [{"type": "text", "text": text}],
            "_meta": meta,
        });
        let heard = opened.steers
            && self
                .call("_session/steering", &message)
                .await
                .is_ok_and(|reply| reply["outcome"] == "injected");
        let is_echoed = heard && self.inbox.updates().echoes_steering;
        if !is_echoed {
            self.report(Report::Steered { text, heard }).await;
        }
    }
}

fn has_hint(reason: &Message) -> bool {
    reason.find("hint.line").is_some()
}

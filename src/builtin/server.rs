//! The ACP methods that the agent answers.

use super::client::{Client, Connection};
use super::controls::Controls;
use super::history;
use super::home::Locate;
use super::session::Session;
use crate::base::{self, Problem, ToMessage, lock, msg};
use crate::config::template::fenced;
use crate::provider::{Failure, Image};
use crate::sys::files::MIB;
use agent_client_protocol::v1::{Dispatch, Responder, schema as acp};
use agent_client_protocol::{Agent, Error, ErrorCode, Handled, Lines, UntypedMessage};
use futures::{SinkExt, TryStreamExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use tokio_util::sync::CancellationToken;

const MESSAGE_LIMIT: usize = 64 * MIB;

type Answer = Result<Value, Error>;

#[derive(Clone)]
struct Open {
    session: Arc<tokio::sync::Mutex<Session>>,
    controls: Arc<Controls>,
}

#[derive(Clone)]
struct Server {
    locate: Locate,
    sessions: Arc<Mutex<HashMap<String, Open>>>,
}

/// Returns when the client closes our input.
pub async fn serve(locate: Locate) -> base::Result<()> {
    let server = Server {
        locate,
        sessions: Arc::default(),
    };
    let incoming = FramedRead::new(
        tokio::io::stdin(),
        LinesCodec::new_with_max_length(MESSAGE_LIMIT),
    )
    .map_err(std::io::Error::other);
    let outgoing = SinkExt::<String>::sink_map_err(
        FramedWrite::new(tokio::io::stdout(), LinesCodec::new()),
        std::io::Error::other,
    );
    let served = Agent
        .v1()
        .on_receive_dispatch(
            async move |message: Dispatch, connection: Connection| match message {
                Dispatch::Request(request, responder) => {
                    server.on_request(request, responder, connection);
                    Ok(Handled::Yes)
                }
                Dispatch::Notification(notification) => {
                    server.on_notification(&notification);
                    Ok(Handled::Yes)
                }
                message => Ok(Handled::No {
                    message,
                    retry: false,
                }),
            },
            agent_client_protocol::on_receive_dispatch!(),
        )
        .connect_with(
            Lines::new(Box::pin(outgoing), Box::pin(incoming)),
            async |connection: Connection| {
                connection.incoming_closed().await;
                Ok(())
            },
        );
    served
        .await
        .map_err(|error| Problem::new(msg!("error.client_connection", error = error.to_string())))
}

/// Any client shows the sentence. devdeck reads the reason from `data`, to translate it itself.
fn error(code: ErrorCode, reason: &impl ToMessage) -> Error {
    let reason = reason.to_message();
    Error::new(code, reason.to_string()).data(json!({"devdeck": reason}))
}

fn invalid(reason: impl ToMessage) -> Error {
    error(ErrorCode::INVALID_PARAMS, &reason)
}

fn parse<T: DeserializeOwned>(parameters: Value) -> Result<T, Error> {
    serde_json::from_value(parameters).map_err(invalid)
}

impl Server {
    fn sessions(&self) -> MutexGuard<'_, HashMap<String, Open>> {
        lock(&self.sessions)
    }

    /// The open session that a message names.
    fn find(&self, parameters: &Value) -> Result<Open, Error> {
        let id = parameters["sessionId"].as_str().unwrap_or_default();
        self.sessions()
            .get(id)
            .cloned()
            .ok_or_else(|| invalid(msg!("error.session_not_open", id = id)))
    }

    fn on_request(
        &self,
        request: UntypedMessage,
        responder: Responder<Value>,
        connection: Connection,
    ) {
        // Taken in order, so that a cancel that follows its prompt at once still finds it.
        let turn = match self.find(request.params()) {
            Ok(open) if request.method() == "session/prompt" => Some(open.controls.next_turn()),
            _ => None,
        };
        let server = self.clone();
        // Handlers run one at a time, and a turn must hear the answers to its own questions.
        tokio::spawn(async move {
            let parameters = request.params().clone();
            let answer = match turn {
                Some(cancel) => server.prompt(parameters, cancel).await,
                None => {
                    server
                        .answer(request.method(), parameters, connection.clone())
                        .await
                }
            };
            let opened = match &answer {
                Ok(answer) => answer["sessionId"].as_str().map(String::from),
                Err(_) => None,
            };
            // It fails only if the client is gone, and then the agent ends.
            if let Err(error) = responder.respond_with_result(answer) {
                tracing::debug!(code = ?error.code, "an answer did not reach the client");
            }
            if let Some(id) = opened {
                Client::new(connection, &id).offer_commands();
            }
        });
    }

    fn on_notification(&self, notification: &UntypedMessage) {
        if notification.method() == "session/cancel"
            && let Ok(open) = self.find(notification.params())
        {
            open.controls.cancel();
        }
    }

    async fn answer(&self, method: &str, parameters: Value, connection: Connection) -> Answer {
        match method {
            "initialize" => Ok(json!({
                "protocolVersion": 1,
                "agentInfo": {"name": "devdeck", "version": env!("CARGO_PKG_VERSION")},
                "agentCapabilities": {
                    "loadSession": true,
                    "promptCapabilities": {"image": true, "embeddedContext": true},
                    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}},
                },
                "authMethods": [],
                "_meta": {"steering": true, "devdeck": {"echoesSteering": true}},
            })),
            "session/new" => {
                let request: acp::NewSessionRequest = parse(parameters)?;
                self.start(&request.cwd, None, request.mcp_servers, connection)
                    .await
            }
            "session/load" | "session/resume" => {
                let request: acp::ResumeSessionRequest = parse(parameters.clone())?;
                self.close(&parameters).await;
                let opened = self
                    .start(
                        &request.cwd,
                        Some(request.session_id.to_string()),
                        request.mcp_servers,
                        connection,
                    )
                    .await?;
                if method == "session/load" {
                    self.find(&parameters)?.session.lock().await.replay();
                }
                Ok(opened)
            }
            "session/list" => {
                let folder = match parse::<acp::ListSessionsRequest>(parameters)?.cwd {
                    Some(folder) => folder,
                    None => std::env::current_dir().map_err(invalid)?,
                };
                let home = (self.locate)(&folder).map_err(invalid)?;
                let sessions = history::list(&home.conversations).map_err(invalid)?;
                Ok(json!({"sessions": sessions}))
            }
            "session/close" => {
                self.close(&parameters).await;
                Ok(json!({}))
            }
            "session/set_config_option" => {
                let open = self.find(&parameters)?;
                let mut session = open.session.lock().await;
                let text = |key: &str| parameters[key].as_str().unwrap_or_default();
                session
                    .set_option(text("configId"), text("value"))
                    .map_err(invalid)?;
                Ok(json!({"configOptions": session.options()}))
            }
            "_session/steering" => {
                let open = self.find(&parameters)?;
                let (text, _) = content(parse::<acp::PromptRequest>(parameters)?.prompt);
                let outcome = if open.controls.steer(text) {
                    "injected"
                } else {
                    "idle"
                };
                Ok(json!({"outcome": outcome}))
            }
            // A prompt comes here only if its session was not open when it arrived.
            "session/prompt" => self.find(&parameters).map(|_| Value::Null),
            _ => Err(Error::method_not_found()),
        }
    }

    async fn start(
        &self,
        folder: &Path,
        saved: Option<String>,
        servers: Vec<acp::McpServer>,
        connection: Connection,
    ) -> Answer {
        let session = Session::open(self.locate, folder, saved, servers, connection)
            .await
            .map_err(invalid)?;
        let id = session.id().to_owned();
        let options = session.options();
        let controls = session.controls.clone();
        self.sessions().insert(
            id.clone(),
            Open {
                session: Arc::new(session.into()),
                controls,
            },
        );
        Ok(json!({"sessionId": id, "configOptions": options}))
    }

    async fn close(&self, parameters: &Value) {
        let open = self
            .sessions()
            .remove(parameters["sessionId"].as_str().unwrap_or_default());
        if let Some(open) = open {
            open.controls.cancel();
            // The turn holds this lock until it has ended.
            let _idle = open.session.lock().await;
        }
    }

    async fn prompt(&self, parameters: Value, cancel: CancellationToken) -> Answer {
        let open = self.find(&parameters)?;
        let (text, images) = content(parse::<acp::PromptRequest>(parameters)?.prompt);
        if text.trim().is_empty() && images.is_empty() {
            return Err(invalid(msg!("error.prompt_empty")));
        }
        let ended = open
            .session
            .lock()
            .await
            .prompt(text, images, &cancel)
            .await;
        ended.map_err(|failure| match failure {
            Failure::Login(_) => error(ErrorCode::AUTH_REQUIRED, &failure),
            _ => error(ErrorCode::INTERNAL_ERROR, &failure),
        })
    }
}

fn content(blocks: Vec<acp::ContentBlock>) -> (String, Vec<Image>) {
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for block in blocks {
        match block {
            acp::ContentBlock::Text(text) => texts.push(text.text),
            acp::ContentBlock::Image(image) => images.push(Image {
                media_type: image.mime_type,
                base64: image.data,
            }),
            acp::ContentBlock::ResourceLink(link) => texts.push(link.uri),
            acp::ContentBlock::Resource(embedded) => {
                if let acp::EmbeddedResourceResource::TextResourceContents(file) = embedded.resource
                {
                    texts.push(format!("{}\n{}", file.uri, fenced(&file.text, "")));
                }
            }
            _ => {}
        }
    }
    (texts.join("\n\n"), images)
}

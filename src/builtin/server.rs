//! The ACP methods that the agent answers.

use super::client::{Client, Connection};
use super::session::{Controls, Session};
use super::{Locate, history};
use crate::problem::Problem;
use crate::provider::{Failure, Image};
use crate::sys::files::MIB;
use agent_client_protocol::v1::{Dispatch, schema as acp};
use agent_client_protocol::{Agent, Error, ErrorCode, Handled, Lines};
use futures::{SinkExt, TryStreamExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};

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
pub async fn serve(locate: Locate) -> crate::problem::Result<()> {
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
                    let (server, parameters) = (server.clone(), request.params().clone());
                    // Taken in order, so that a cancel that follows its prompt at once still finds it.
                    let turn = server
                        .open(&parameters)
                        .ok()
                        .filter(|_| request.method() == "session/prompt");
                    let turn = turn.map(|open| open.controls.next_turn());
                    // Handlers run one at a time, and a turn must hear the answers to its own questions.
                    tokio::spawn(async move {
                        let answer = match turn {
                            Some(cancel) => server.prompt(parameters, cancel).await,
                            None => {
                                server
                                    .answer(request.method(), parameters, connection.clone())
                                    .await
                            }
                        };
                        let opened = answer
                            .as_ref()
                            .ok()
                            .and_then(|answer| answer["sessionId"].as_str().map(String::from));
                        let _ = responder.respond_with_result(answer);
                        opened
                            .into_iter()
                            .for_each(|id| Client::new(connection.clone(), &id).offer_commands());
                    });
                    Ok(Handled::Yes)
                }
                Dispatch::Notification(notification) => {
                    let open = server
                        .open(notification.params())
                        .ok()
                        .filter(|_| notification.method() == "session/cancel");
                    open.into_iter().for_each(|open| open.controls.cancel());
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
        .map_err(|error| Problem::new(format!("the connection to the client broke: {error}")))
}

fn error(code: ErrorCode, message: impl ToString) -> Error {
    Error::new(code, message.to_string())
}

fn invalid(message: impl ToString) -> Error {
    error(ErrorCode::INVALID_PARAMS, message)
}

fn parse<T: DeserializeOwned>(parameters: Value) -> Result<T, Error> {
    serde_json::from_value(parameters).map_err(invalid)
}

impl Server {
    fn sessions(&self) -> MutexGuard<'_, HashMap<String, Open>> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self, parameters: &Value) -> Result<Open, Error> {
        let id = parameters["sessionId"].as_str().unwrap_or_default();
        self.sessions()
            .get(id)
            .cloned()
            .ok_or_else(|| invalid(format!("no session `{id}` is open")))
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
                "_meta": {"steering": true, "devdeck": {}},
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
                    self.open(&parameters)?.session.lock().await.replay();
                }
                Ok(opened)
            }
            "session/list" => {
                let folder = parse::<acp::ListSessionsRequest>(parameters)?
                    .cwd
                    .or_else(|| std::env::current_dir().ok());
                let home = (self.locate)(&folder.unwrap_or_default()).map_err(invalid)?;
                Ok(json!({"sessions": history::list(&home.conversations)}))
            }
            "session/close" => {
                self.close(&parameters).await;
                Ok(json!({}))
            }
            "session/set_config_option" => {
                let open = self.open(&parameters)?;
                let (mut session, text) = (open.session.lock().await, |key: &str| {
                    parameters[key].as_str().unwrap_or_default()
                });
                session
                    .set_option(text("configId"), text("value"))
                    .map_err(invalid)?;
                Ok(json!({"configOptions": session.options()}))
            }
            "_session/steering" => {
                let (open, (text, _)) = (
                    self.open(&parameters)?,
                    content(parse::<acp::PromptRequest>(parameters)?.prompt),
                );
                Ok(json!({"outcome": if open.controls.steer(text) { "injected" } else { "idle" }}))
            }
            "session/prompt" => self.open(&parameters).map(|_| Value::Null),
            _ => Err(Error::method_not_found()),
        }
    }

    async fn start(
        &self,
        folder: &std::path::Path,
        saved: Option<String>,
        servers: Vec<acp::McpServer>,
        connection: Connection,
    ) -> Answer {
        let session = Session::open(self.locate, folder, saved, servers, connection)
            .await
            .map_err(invalid)?;
        let (id, options, controls) = (
            session.id().to_owned(),
            session.options(),
            session.controls.clone(),
        );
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
            drop(open.session.lock().await);
        }
    }

    async fn prompt(
        &self,
        parameters: Value,
        cancel: tokio_util::sync::CancellationToken,
    ) -> Answer {
        let (open, (text, images)) = (
            self.open(&parameters)?,
            content(parse::<acp::PromptRequest>(parameters)?.prompt),
        );
        if text.trim().is_empty() && images.is_empty() {
            return Err(invalid("the prompt is empty"));
        }
        let ended = open
            .session
            .lock()
            .await
            .prompt(text, images, &cancel)
            .await;
        ended.map_err(|failure| match failure {
            Failure::Login(why) => error(ErrorCode::AUTH_REQUIRED, why),
            failure => error(ErrorCode::INTERNAL_ERROR, failure),
        })
    }
}

fn content(blocks: Vec<acp::ContentBlock>) -> (String, Vec<Image>) {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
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
                    texts.push(format!(
                        "{}\n{}",
                        file.uri,
                        crate::config::template::fenced(&file.text, "")
                    ));
                }
            }
            _ => {}
        }
    }
    (texts.join("\n\n"), images)
}

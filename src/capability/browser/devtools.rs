//! A connection to a browser, or to one of its tabs, over the DevTools protocol: JSON calls and
//! events on a web socket.

use crate::base::{Problem, Result, text};
use futures::{SinkExt, StreamExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::fmt::Display;
use std::time::Duration;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

const ANSWER_LIMIT: Duration = Duration::from_secs(30);
const STAGES_KEPT: usize = 1000;

#[derive(Deserialize)]
#[serde(untagged)]
enum Incoming {
    Response(Response),
    Event {
        method: String,
        #[serde(default)]
        params: Value,
    },
}

#[derive(Deserialize)]
struct Response {
    id: u64,
    #[serde(default)]
    result: Value,
    error: Option<CallError>,
}

#[derive(Deserialize)]
struct CallError {
    message: String,
}

/// A point that a frame has reached in loading its document.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LoadStage {
    frame_id: String,
    name: String,
}

#[derive(Deserialize)]
struct Dialog {
    message: String,
}

pub struct Connection {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    last_id: u64,
    /// The latest is last.
    load_stages: VecDeque<LoadStage>,
    declined_dialog: Option<String>,
}

fn browser_failed(error: impl Display) -> Problem {
    let why = text::headline(&error.to_string(), 200);
    Problem::literal(format!("The browser failed: {why}"))
}

pub fn parse<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(browser_failed)
}

impl Connection {
    pub async fn open(url: &str) -> Result<Self> {
        // A screenshot, or the tree of a large page, comes in one frame.
        let config = WebSocketConfig::default()
            .max_message_size(None)
            .max_frame_size(None);
        let (socket, _) = tokio_tungstenite::connect_async_with_config(url, Some(config), false)
            .await
            .map_err(|error| Problem::literal(format!("Cannot attach to the browser: {error}")))?;
        Ok(Self {
            socket,
            last_id: 0,
            load_stages: VecDeque::new(),
            declined_dialog: None,
        })
    }

    /// Calls a method, and waits for its result.
    pub async fn call(&mut self, method: &str, parameters: Value) -> Result<Value> {
        let exchange = async {
            let id = self.send(method, parameters).await?;
            self.result_of(id).await
        };
        tokio::time::timeout(ANSWER_LIMIT, exchange)
            .await
            .map_err(|_| Problem::literal("The page did not answer in 30 s."))?
    }

    pub fn forget_load_stages(&mut self) {
        self.load_stages.clear();
    }

    /// Returns when the frame has reached the stage, or when the connection has failed, which the
    /// next call reports.
    pub async fn wait_for_load_stage(&mut self, frame_id: &str, name: &str) {
        while !self.has_reached(frame_id, name) {
            if self.receive().await.is_err() {
                return;
            }
        }
    }

    /// What the page last asked in a dialog.
    pub fn take_declined_dialog(&mut self) -> Option<String> {
        self.declined_dialog.take()
    }

    fn has_reached(&self, frame_id: &str, name: &str) -> bool {
        self.load_stages
            .iter()
            .rev()
            .filter(|stage| stage.frame_id == frame_id)
            // A script may send the frame on to another document, whose stages begin anew.
            .take_while(|stage| stage.name != "init")
            .any(|stage| stage.name == name)
    }

    /// Gives the id that the response will have.
    async fn send(&mut self, method: &str, parameters: Value) -> Result<u64> {
        self.last_id += 1;
        let call = json!({"id": self.last_id, "method": method, "params": parameters});
        let message = Message::text(call.to_string());
        self.socket.send(message).await.map_err(browser_failed)?;
        Ok(self.last_id)
    }

    async fn result_of(&mut self, id: u64) -> Result<Value> {
        loop {
            if let Some(response) = self.receive().await?
                && response.id == id
            {
                return match response.error {
                    Some(error) => Err(Problem::literal(error.message)),
                    None => Ok(response.result),
                };
            }
        }
    }

    /// Reads one message. A response is given to the caller, and an event is handled here.
    async fn receive(&mut self) -> Result<Option<Response>> {
        let text = match self.socket.next().await {
            Some(Ok(Message::Text(text))) => text,
            Some(Ok(Message::Close(_))) | None => {
                return Err(Problem::literal("The tab has closed."));
            }
            Some(Ok(_)) => return Ok(None),
            Some(Err(error)) => return Err(browser_failed(error)),
        };
        match serde_json::from_str(&text).map_err(browser_failed)? {
            Incoming::Response(response) => Ok(Some(response)),
            Incoming::Event { method, params } => {
                self.handle_event(&method, params).await?;
                Ok(None)
            }
        }
    }

    async fn handle_event(&mut self, method: &str, parameters: Value) -> Result<()> {
        match method {
            "Page.lifecycleEvent" => {
                if self.load_stages.len() == STAGES_KEPT {
                    self.load_stages.pop_front();
                }
                self.load_stages.push_back(parse(parameters)?);
            }
            // An open dialog would hold up every other call.
            "Page.javascriptDialogOpening" => {
                let dialog: Dialog = parse(parameters)?;
                self.declined_dialog = Some(text::headline(&dialog.message, 200));
                self.send("Page.handleJavaScriptDialog", json!({"accept": false}))
                    .await?;
            }
            _ => {}
        }
        Ok(())
    }
}

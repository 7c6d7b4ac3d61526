//! The two tools as an MCP server. Each call is handed to whoever owns the state.

use super::{Outcome, router};
use crate::sys::socket::Listener;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, RoleServer};
use rmcp::{ErrorData, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

/// Clients give up on a call that is silent for a minute.
const HEARTBEAT: Duration = Duration::from_secs(10);

pub struct Call {
    pub tool: String,
    pub arguments: Value,
    /// Closed once the client has stopped waiting.
    pub answer: oneshot::Sender<Outcome>,
}

struct Server(mpsc::Sender<Call>);

fn typed<T: serde::de::DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("devdeck", env!("CARGO_PKG_VERSION")))
            // Some agents hide MCP tools behind a search.
            .with_instructions(
                "For sub-agents, a browser, notes and the user's MCP servers, use load_capability and call_capability.",
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        typed(router::tools()).map(ListToolsResult::with_all_items)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (answer, answered) = oneshot::channel();
        let call = Call {
            tool: request.name.into(),
            arguments: request.arguments.unwrap_or_default().into(),
            answer,
        };
        let beat = async {
            for count in 1.. {
                tokio::time::sleep(HEARTBEAT).await;
                if let Some(token) = context.meta.get_progress_token() {
                    let _ = context
                        .peer
                        .notify_progress(ProgressNotificationParam::new(token, count.into()))
                        .await;
                }
            }
        };
        let _ = self.0.send(call).await;
        let outcome = tokio::select! {
            outcome = answered => outcome.ok(),
            _ = context.ct.run_until_cancelled(beat) => None,
        };
        let outcome = outcome.unwrap_or_else(|| Err("The call was cancelled.".into()));
        let (failed, answer) = (outcome.is_err(), outcome.unwrap_or_else(Into::into));
        let images = answer
            .images
            .iter()
            .map(|(kind, data)| json!({"type": "image", "mimeType": kind, "data": data}));
        let content = typed(
            [json!({"type": "text", "text": answer.text})]
                .into_iter()
                .chain(images)
                .collect(),
        )?;
        Ok(if failed {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        }
        .into())
    }
}

/// Returns when the client has left.
pub async fn serve(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    calls: mpsc::Sender<Call>,
) {
    if let Ok(running) = Server(calls).serve((input, output)).await {
        let _ = running.waiting().await;
    }
}

pub async fn listen(listener: Listener, calls: mpsc::Sender<Call>) {
    let mut clients = JoinSet::new();
    while let Ok((input, output)) = listener
        .accept()
        .await
        .map(tokio::net::UnixStream::into_split)
    {
        while clients.try_join_next().is_some() {}
        clients.spawn(serve(input, output, calls.clone()));
    }
}

//! The two tools as an MCP server. Each call is handed to whoever owns the state.

use super::answer::{Answer, Outcome};
use super::router;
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

/// Tells the client that the call is still going, for as long as it is polled.
async fn heartbeat(context: &RequestContext<RoleServer>) {
    for count in 1.. {
        tokio::time::sleep(HEARTBEAT).await;
        if let Some(token) = context.meta.get_progress_token() {
            let progress = ProgressNotificationParam::new(token, count.into());
            // A client that has left cancels the call, which ends this loop.
            if let Err(error) = context.peer.notify_progress(progress).await {
                tracing::debug!(%error, "a heartbeat did not reach the client");
            }
        }
    }
}

fn tool_result(outcome: Outcome) -> Result<CallToolResult, ErrorData> {
    let failed = outcome.is_err();
    let answer = outcome.unwrap_or_else(Answer::from);
    let mut blocks = vec![json!({"type": "text", "text": answer.text})];
    for (media_type, data) in answer.images {
        blocks.push(json!({"type": "image", "mimeType": media_type, "data": data}));
    }
    let content = typed(blocks.into())?;
    Ok(if failed {
        CallToolResult::error(content)
    } else {
        CallToolResult::success(content)
    })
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
        let cancelled = || Err("The call was cancelled.".to_owned());
        let outcome = if self.0.send(call).await.is_err() {
            cancelled()
        } else {
            tokio::select! {
                outcome = answered => outcome.unwrap_or_else(|_| cancelled()),
                _ = context.ct.run_until_cancelled(heartbeat(&context)) => cancelled(),
            }
        };
        tool_result(outcome).map(Into::into)
    }
}

/// Returns when the client has left.
pub async fn serve(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    calls: mpsc::Sender<Call>,
) {
    // The agent is the client here, and it reports a server that it cannot use.
    let Ok(running) = Server(calls).serve((input, output)).await else {
        tracing::warn!("a client of the capability server failed its handshake");
        return;
    };
    if let Err(error) = running.waiting().await {
        tracing::warn!(%error, "the capability server did not end in order");
    }
}

pub async fn listen(listener: Listener, calls: mpsc::Sender<Call>) {
    let mut clients = JoinSet::new();
    loop {
        let (input, output) = match listener.accept().await {
            Ok(stream) => stream.into_split(),
            Err(error) => {
                tracing::warn!(%error, "the capability server stopped listening");
                return;
            }
        };
        // Frees the tasks of clients that have left.
        while clients.try_join_next().is_some() {}
        clients.spawn(serve(input, output, calls.clone()));
    }
}

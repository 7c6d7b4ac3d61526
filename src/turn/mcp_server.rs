//! `devdeck mcp serve`: the two tools for a client that devdeck does not drive.

use super::approval::{Approver, FirstRuling, Rights};
use super::services::Services;
use super::tools::{ToolEvent, agent_tools};
use crate::base::Result;
use crate::capability::server;
use crate::project::Workspace;
use crate::sys::signals::Signals;
use tokio::task::JoinSet;

/// Returns when the client has left, and all that it started has ended.
pub async fn serve_stdio(workspace: Workspace, services: Services) -> Result<()> {
    let mut tools = agent_tools();
    let mut signals = Signals::stop_requests()?;
    let mut deciding = JoinSet::new();
    let approver = Approver::new(&workspace, &services, Rights::OfPhase, "mcp-client")?;
    let mut serving = Box::pin(server::serve(
        tokio::io::stdin(),
        tokio::io::stdout(),
        tools.call_queue(),
    ));
    loop {
        let event = tokio::select! {
            () = &mut serving => break,
            () = signals.next() => break,
            Some(_) = deciding.join_next() => continue,
            event = tools.next() => event,
        };
        let ToolEvent::Called(call) = event else {
            continue;
        };
        let Some((operation, answer)) = tools.take(call, &approver, None) else {
            continue;
        };
        let approver = approver.clone();
        deciding.spawn(async move {
            let decision = match approver.rule(&operation) {
                FirstRuling::Decided(decision) => decision,
                FirstRuling::Open(concern) => approver.ask(&operation, concern, false).await,
            };
            // A client that stopped waiting needs no answer.
            let _ = answer.send(decision);
        });
    }
    deciding.shutdown().await;
    tools.wind_down().await;
    services.tools.close().await;
    Ok(())
}

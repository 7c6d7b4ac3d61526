//! `devdeck mcp serve`: the two tools for a client that devdeck does not drive.

use super::{Happening, Powers};
use crate::capability::server;
use crate::problem::Result;
use crate::runtime::approval::{Approver, Rights};
use crate::runtime::{Ui, Workspace};
use crate::sys::signals::Signals;

/// Returns when the client has left, and all that it started has ended.
pub async fn serve_stdio(workspace: Workspace, ui: Ui) -> Result<()> {
    let (mut powers, mut signals) = (Powers::default(), Signals::stop_requests()?);
    let approver = Approver::new(&workspace, &ui, Rights::OfPhase, "mcp-client")?;
    let mut serving = Box::pin(server::serve(
        tokio::io::stdin(),
        tokio::io::stdout(),
        powers.calls.0.clone(),
    ));
    loop {
        let call = tokio::select! {
            () = &mut serving => break,
            _ = signals.next() => break,
            happening = powers.next() => if let Happening::Called(call) = happening { call } else { continue },
        };
        let Some((inner, decide)) = powers.take(call, &approver, None) else {
            continue;
        };
        let approver = approver.clone();
        powers.performing.spawn(async move {
            let _ = decide.send(match approver.rule(&inner) {
                Ok(decision) => decision,
                Err(concern) => approver.ask(&inner, concern, false).await,
            });
        });
    }
    powers.wind_down().await;
    workspace.project.hub.close().await;
    Ok(())
}

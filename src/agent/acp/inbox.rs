//! The messages that the agent sends unasked: updates, and requests for permission.

use super::updates::Updates;
use crate::agent::link::Reporter;
use crate::agent::report::{Decision, Report};
use crate::base::lock;
use agent_client_protocol::v1::{Responder, schema as acp};
use serde_json::json;
use std::sync::{Arc, Mutex, MutexGuard};
use tokio::sync::oneshot;

/// Shared by the library's handlers and the turn.
#[derive(Clone)]
pub struct Inbox {
    updates: Arc<Mutex<Updates>>,
    pub reports: Reporter,
}

impl Inbox {
    pub fn new(reports: Reporter) -> Self {
        Self {
            updates: Arc::default(),
            reports,
        }
    }

    pub fn updates(&self) -> MutexGuard<'_, Updates> {
        lock(&self.updates)
    }

    pub async fn on_update(&self, notification: acp::SessionNotification) {
        let reports = self.updates().read(notification.update);
        for report in reports {
            self.reports.send(report).await;
        }
    }

    /// Handlers run one at a time, so the wait for an answer moves to a task of its own.
    pub async fn on_permission_request(
        &self,
        request: acp::RequestPermissionRequest,
        responder: Responder<acp::RequestPermissionResponse>,
    ) {
        let call = self.updates().calls.merge(request.tool_call);
        let (answer, answered) = oneshot::channel();
        let carries_reason = self.updates().is_builtin;
        self.reports
            .send(Report::Permission {
                call,
                answer,
                carries_reason,
            })
            .await;
        tokio::spawn(async move {
            let withdrawn = responder.cancellation();
            let decision = tokio::select! {
                decision = answered => decision.ok(),
                () = withdrawn.cancelled() => None,
            };
            let mut response =
                acp::RequestPermissionResponse::new(outcome(decision.as_ref(), request.options));
            if carries_reason {
                response = response.meta(decision.map(details));
            }
            responder.respond(response)
        });
    }
}

/// Never an "always" option: the agent would stop asking.
fn outcome(
    decision: Option<&Decision>,
    offered: Vec<acp::PermissionOption>,
) -> acp::RequestPermissionOutcome {
    let wanted = match decision {
        Some(Decision::Allow(_) | Decision::Instead(..)) => acp::PermissionOptionKind::AllowOnce,
        Some(Decision::Refuse(_)) => acp::PermissionOptionKind::RejectOnce,
        None => return acp::RequestPermissionOutcome::Cancelled,
    };
    match offered.into_iter().find(|option| option.kind == wanted) {
        Some(option) => acp::RequestPermissionOutcome::Selected(
            acp::SelectedPermissionOutcome::new(option.option_id),
        ),
        None => acp::RequestPermissionOutcome::Cancelled,
    }
}

/// What the built-in agent is told beside the yes or no.
fn details(decision: Decision) -> acp::Meta {
    let details = match decision {
        Decision::Allow(sandbox) => json!({"sandbox": sandbox}),
        Decision::Instead(command, sandbox) => json!({"sandbox": sandbox, "command": command}),
        Decision::Refuse(reason) => json!({"reason": reason}),
    };
    acp::Meta::from_iter([("devdeck".into(), details)])
}

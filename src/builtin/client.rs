//! What the agent sends to its client. Whatever ACP has no field for goes under `_meta.devdeck`.

use super::tools::Permit;
use crate::agent::Doing;
use crate::base::ToMessage;
use crate::provider::Outcome;
use agent_client_protocol::{Error, UntypedMessage};
use serde::Deserialize;
use serde_json::{Value, json};

pub type Connection = agent_client_protocol::v1::ConnectionTo<agent_client_protocol::Client>;

#[derive(Clone)]
pub struct Client {
    connection: Connection,
    session: String,
}

impl Client {
    pub fn new(connection: Connection, session: &str) -> Self {
        Self {
            connection,
            session: session.to_owned(),
        }
    }

    /// If the client is gone, our input closes and the agent ends.
    pub fn update(&self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        let parameters = json!({"sessionId": self.session, "update": update});
        let sent = UntypedMessage::new("session/update", parameters)
            .and_then(|message| self.connection.send_notification(message));
        if let Err(error) = sent {
            tracing::debug!(kind, code = ?error.code, "an update did not reach the client");
        }
    }

    pub fn chunk(&self, kind: &str, message: &str, text: &str) {
        self.update(
            kind,
            json!({"messageId": message, "content": {"type": "text", "text": text}}),
        );
    }

    /// A remark of the agent's own, after which what the model has said so far is not its answer.
    /// Other clients show it as a thought.
    pub fn notice(&self, notice: &(impl ToMessage + ?Sized)) {
        let message = notice.to_message();
        let content = json!({"type": "text", "text": format!("{message}\n")});
        self.update(
            "agent_thought_chunk",
            json!({"content": content, "_meta": {"devdeck": {"notice": true, "message": message}}}),
        );
    }

    /// To other clients this is an update that changes nothing.
    pub fn doing(&self, doing: &Doing) {
        self.update(
            "session_info_update",
            json!({"_meta": {"devdeck": {"doing": doing}}}),
        );
    }

    pub fn offer_commands(&self) {
        let compact = json!({
            "name": "compact",
            "description": "Replace the conversation with a summary",
            "input": {"hint": "what to keep"},
        });
        self.update(
            "available_commands_update",
            json!({"availableCommands": [compact]}),
        );
    }

    pub fn call_output(&self, id: &str, status: &str, text: &str, mut content: Vec<Value>) {
        content.push(json!({"type": "content", "content": {"type": "text", "text": text}}));
        self.update(
            "tool_call_update",
            json!({"toolCallId": id, "status": status, "content": content}),
        );
    }

    /// `call` is as it was announced. An edit that was made keeps its diff.
    pub fn call_ended(&self, call: &Value, outcome: &Outcome) {
        let id = call["toolCallId"].as_str().unwrap_or_default();
        if outcome.failed {
            self.call_output(id, "failed", &outcome.text, Vec::new());
        } else {
            let diffs = call["content"].as_array().cloned().unwrap_or_default();
            self.call_output(id, "completed", &outcome.text, diffs);
        }
    }

    async fn request(&self, method: &str, parameters: Value) -> Result<Value, Error> {
        let request = UntypedMessage::new(method, parameters)?;
        self.connection.send_request(request).block_task().await
    }

    /// `Err` holds what to tell the model. Anything but a clear yes is a no.
    pub async fn permission(&self, call: &Value) -> Result<Permit, String> {
        let options = [("allow_once", "Allow"), ("reject_once", "Refuse")]
            .map(|(kind, name)| json!({"optionId": kind, "name": name, "kind": kind}));
        let parameters = json!({"sessionId": self.session, "toolCall": call, "options": options});
        let answer = self
            .request("session/request_permission", parameters)
            .await
            .unwrap_or_else(|error| {
                tracing::debug!(code = ?error.code, "a permission went unanswered");
                Value::Null
            });
        let details = &answer["_meta"]["devdeck"];
        if answer["outcome"]["outcome"] == "selected"
            && answer["outcome"]["optionId"] == "allow_once"
        {
            return Ok(Permit::deserialize(details).unwrap_or_else(|error| {
                // Only devdeck adds details. Another client's yes is a plain one.
                tracing::debug!(%error, "the permission came with no details");
                Permit::default()
            }));
        }
        let reason = details["reason"]
            .as_str()
            .unwrap_or("The user did not allow it.");
        Err(format!("This call was refused, and did not run. {reason}"))
    }
}

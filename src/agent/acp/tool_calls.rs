//! Building each tool call from its updates, which every agent fills in its own way.

use crate::agent::tool_call::{ToolCall, ToolKind, ToolStatus};
use crate::base::text;
use agent_client_protocol::v1::schema as acp;
use serde_json::Value;
use std::collections::HashMap;

/// How much of a running call's output is carried from one update to the next.
const OUTPUT_LIMIT: usize = 256 * 1024;

/// The calls of one turn, by id. Updates carry only the fields that changed.
#[derive(Default)]
pub struct ToolCalls {
    by_id: HashMap<String, ToolCall>,
    is_claude: bool,
}

impl ToolCalls {
    pub fn clear(&mut self) {
        self.by_id.clear();
    }

    /// The whole call, as it is after this update.
    pub fn merge(&mut self, update: acp::ToolCallUpdate) -> ToolCall {
        let id = update.tool_call_id.to_string();
        let mut call = self.by_id.remove(&id).unwrap_or_else(|| ToolCall {
            id: id.clone(),
            ..ToolCall::default()
        });
        let meta = update.meta.unwrap_or_default();
        let mut fields = update.fields;
        if let Some(kind) = fields.kind {
            call.deletes |= kind == acp::ToolKind::Delete;
            call.kind = tool_kind(kind);
        }
        if let Some(title) = fields.title.filter(|title| !title.is_empty()) {
            call.title = title;
        }
        let named_in_meta = meta
            .get("toolName")
            .and_then(Value::as_str)
            .map(String::from);
        if let Some(tool) = mcp_tool(&meta, fields.raw_input.as_mut())
            .or(fields.name)
            .or(named_in_meta)
        {
            call.tool = tool;
        }
        self.is_claude |= meta.contains_key("claudeCode");
        // Codex gives an MCP tool the kind of a command.
        if call.kind == ToolKind::Execute && call.tool.starts_with("mcp__") {
            call.kind = ToolKind::Other;
        }
        call.status = match fields.status {
            None => call.status,
            Some(acp::ToolCallStatus::Completed) => ToolStatus::Done,
            Some(acp::ToolCallStatus::Failed) => ToolStatus::Failed,
            Some(_) => ToolStatus::Running,
        };
        for location in fields.locations.iter().flatten() {
            call.add_path(&location.path.to_string_lossy());
        }
        if let Some(arguments) = &fields.raw_input {
            call.read_arguments(arguments);
        }
        // Gemini and Codex name the pattern only in their own words for the call.
        if fields.kind == Some(acp::ToolKind::Search)
            && call.pattern.is_none()
            && call.title.contains(' ')
        {
            call.pattern = Some(call.title.clone());
        }
        if self.is_claude && only_looks(&call) {
            call.kind = ToolKind::Read;
        }
        call.recognise_capability();
        if let Some(content) = fields.content {
            read_content(&mut call, content);
        }
        if call.kind == ToolKind::Execute
            && call.arguments.is_none()
            && call.status == ToolStatus::Running
        {
            read_gemini_command(&mut call);
        }
        // Codex streams a command's output here and nowhere else.
        if let Some(delta) = meta.get("terminal_output_delta")
            && let Some(output) = delta["data"].as_str()
        {
            call.output.push_str(output);
        }
        // A finished call is remembered by name only, in case a late update follows.
        let kept = if call.status == ToolStatus::Running {
            text::tail(&call.output, OUTPUT_LIMIT)
        } else {
            ""
        };
        self.by_id.insert(
            id,
            ToolCall {
                output: kept.to_owned(),
                ..call.clone()
            },
        );
        call
    }
}

/// Claude's tools that find a tool, load a skill or start a sub-agent. Whatever those go on to do is
/// asked about by itself. A sub-agent with a mode or a place of its own is another matter.
fn only_looks(call: &ToolCall) -> bool {
    let arguments: Value =
        serde_json::from_str(call.arguments.as_deref().unwrap_or_default()).unwrap_or_default();
    let is_plain = ["mode", "isolation", "cwd"]
        .iter()
        .all(|key| arguments[key].is_null());
    let is_stock = matches!(
        arguments["subagent_type"].as_str(),
        None | Some("Explore" | "Plan" | "general-purpose")
    );
    match call.tool.as_str() {
        "ToolSearch" | "Skill" => true,
        "Agent" => call.arguments.is_some() && is_plain && is_stock,
        _ => false,
    }
}

fn tool_kind(kind: acp::ToolKind) -> ToolKind {
    match kind {
        acp::ToolKind::Read | acp::ToolKind::Search => ToolKind::Read,
        acp::ToolKind::Edit | acp::ToolKind::Delete | acp::ToolKind::Move => ToolKind::Edit,
        acp::ToolKind::Execute => ToolKind::Execute,
        _ => ToolKind::Other,
    }
}

/// New content replaces the output. It replaces the diff only if it has one.
fn read_content(call: &mut ToolCall, content: Vec<acp::ToolCallContent>) {
    let earlier_diff = call.diff.take();
    call.output.clear();
    for part in content {
        match part {
            acp::ToolCallContent::Content(part) => {
                call.output.push_str(text_of(&part.content));
            }
            acp::ToolCallContent::Diff(diff) => {
                call.add_path(&diff.path.to_string_lossy());
                call.add_edit(diff.old_text.as_deref().unwrap_or_default(), &diff.new_text);
            }
            _ => {}
        }
    }
    if call.diff.is_none() {
        call.diff = earlier_diff;
    }
}

/// Gemini sends no arguments: the title is the command, and a note in brackets names its folder.
fn read_gemini_command(call: &mut ToolCall) {
    call.command = Some(call.title.clone()).filter(|title| !title.is_empty());
    if let Some(note) = call.output.strip_prefix("[in ")
        && let Some((folder, _)) = note.rsplit_once(']')
    {
        let folder = folder.to_owned();
        call.add_path(&folder);
        call.folder = Some(folder);
    }
}

/// The name of an MCP tool that Gemini or Codex calls. Codex wraps the arguments, and they are
/// unwrapped.
fn mcp_tool(meta: &acp::Meta, input: Option<&mut Value>) -> Option<String> {
    let name = |server: &Value, tool: &Value| {
        Some(format!("mcp__{}__{}", server.as_str()?, tool.as_str()?))
    };
    if let Some(gemini) = meta.get("gemini-cli") {
        return name(&gemini["mcp"]["server_name"], &gemini["mcp"]["tool_name"]);
    }
    if !meta.contains_key("is_mcp_tool_call") {
        return None;
    }
    let wrapped = input?;
    let name = name(&wrapped["server"], &wrapped["tool"])?;
    *wrapped = wrapped.get("arguments").cloned().unwrap_or_default();
    Some(name)
}

pub fn text_of(block: &acp::ContentBlock) -> &str {
    match block {
        acp::ContentBlock::Text(text) => &text.text,
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_calls_folder_and_reach_are_read_as_each_agent_sends_them() {
        let merge = |mut call: Value| {
            call["toolCallId"] = "1".into();
            let call = ToolCalls::default().merge(serde_json::from_value(call).unwrap());
            (call.summary(), call.folder, call.paths)
        };
        let note = json!([{"type": "content", "content": {"type": "text", "text": "[in sub]"}}]);
        let gemini = merge(json!({"title": "sh test.sh", "kind": "execute", "content": note}));
        assert_eq!(
            gemini,
            (
                "bash sh test.sh".into(),
                Some("sub".into()),
                vec!["sub".into()]
            )
        );
        let claude = merge(
            json!({"kind": "execute", "rawInput": {"command": "t > log"}, "locations": [{"path": "/p/log"}]}),
        );
        assert_eq!(claude, ("bash t > log".into(), None, vec!["/p/log".into()]));
        let search = |tool| {
            merge(json!({"kind": "search", "rawInput": {"pattern": "/away/*"}, "_meta": {"toolName": tool}})).2
        };
        assert_eq!(
            (search("glob"), search("grep_search")),
            (vec!["/away/*".into()], vec![])
        );
    }
}

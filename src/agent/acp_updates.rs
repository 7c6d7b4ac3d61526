//! Turning what an ACP agent sends into reports.

use super::acp_options::Options;
use super::report::{Report, ToolCall, ToolKind, ToolStatus, Window};
use super::wire::LastMessage;
use crate::config::UsageStyle;
use crate::usage::Usage;
use agent_client_protocol::v1::schema as acp;
use serde_json::Value;
use std::collections::HashMap;
use std::time::Duration;

#[derive(Default)]
pub struct Updates {
    pub style: UsageStyle,
    pub reply: LastMessage,
    pub options: Options,
    /// It hears a refusal's reason, and reports usage for each request.
    pub is_builtin: bool,
    /// The agent is showing a conversation that we have on screen already.
    pub replaying: bool,
    /// The session is an old one, so its first total holds cost that was counted before.
    pub has_past: bool,
    message: Option<acp::MessageId>,
    /// Updates carry only the fields that changed.
    calls: HashMap<String, ToolCall>,
    /// Agents report cost as a running total for the session.
    session_cost: Option<f64>,
    counted_in_chunks: bool,
}

impl Updates {
    pub fn open(&mut self, options: Options) {
        self.options = options;
        self.options.compacts = self.is_builtin;
    }

    pub fn read(&mut self, update: acp::SessionUpdate) -> Vec<Report> {
        match update {
            _ if self.replaying => Vec::new(),
            acp::SessionUpdate::AgentThoughtChunk(chunk) if own(&chunk.meta)["notice"] == true => {
                self.reply.take();
                vec![Report::Notice(text_of(&chunk.content).trim().to_owned())]
            }
            acp::SessionUpdate::AgentMessageChunk(chunk) => {
                if chunk.message_id.is_some() && chunk.message_id != self.message {
                    self.message = chunk.message_id;
                    self.reply.end();
                }
                let text = text_of(&chunk.content);
                self.reply.push(text);
                let counts = chunk
                    .meta
                    .as_ref()
                    .and_then(|meta| meta.get("usage"))
                    .filter(|_| self.style.in_chunks);
                let used = counts.map(|counts| self.chunk_usage(counts));
                (!text.is_empty())
                    .then(|| Report::Text(text.to_owned()))
                    .into_iter()
                    .chain(used.map(Report::Used))
                    .collect()
            }
            acp::SessionUpdate::AgentThoughtChunk(chunk) => {
                vec![Report::Thinking(text_of(&chunk.content).to_owned())]
            }
            acp::SessionUpdate::ToolCall(call) => {
                self.reply.end();
                vec![Report::Tool(self.merge(call.into()))]
            }
            acp::SessionUpdate::ToolCallUpdate(update) => vec![Report::Tool(self.merge(update))],
            acp::SessionUpdate::ConfigOptionUpdate(update) => {
                self.options.listed = update.config_options;
                vec![Report::Identity(self.options.identity())]
            }
            acp::SessionUpdate::Plan(plan) => {
                let entry = |entry: acp::PlanEntry| {
                    (
                        entry.content,
                        entry.status == acp::PlanEntryStatus::Completed,
                    )
                };
                vec![Report::Plan(plan.entries.into_iter().map(entry).collect())]
            }
            acp::SessionUpdate::UsageUpdate(update) => self.read_usage(update),
            _ => Vec::new(),
        }
    }

    fn read_usage(&mut self, update: acp::UsageUpdate) -> Vec<Report> {
        let own = own(&update.meta);
        let opening = own["opening"].as_object().map(|_| {
            ["system", "tools", "skills"].map(|part| own["opening"][part].as_u64().unwrap_or(0))
        });
        let size = Some(update.size).filter(|size| *size > 0);
        let mut reports = vec![Report::Window(Window {
            used: Some(update.used),
            size,
            estimated: own["estimated"] == true,
            opening,
        })];
        // The built-in agent reports each request whole, in our own terms.
        if let Ok(usage) = serde_json::from_value::<Usage>(own["request"]["usage"].clone()) {
            let time = |key: &str| Duration::from_millis(own["request"][key].as_u64().unwrap_or(0));
            reports.extend([
                Report::Used(usage),
                Report::FirstToken(time("firstTokenMs")),
            ]);
            reports.extend(usage.output.map(|tokens| Report::Generated {
                tokens,
                time: time("generationMs"),
            }));
        }
        if let Some(total) = update
            .cost
            .filter(|cost| own.is_null() && cost.currency.eq_ignore_ascii_case("USD"))
        {
            let earlier = self
                .session_cost
                .replace(total.amount)
                .or((!self.has_past).then_some(0.0));
            let cost = earlier.map(|earlier| (total.amount - earlier).max(0.0));
            reports.push(Report::Used(Usage {
                cost,
                partial: cost.is_none(),
                ..Usage::default()
            }));
        }
        reports
    }

    pub fn merge(&mut self, update: acp::ToolCallUpdate) -> ToolCall {
        let id = update.tool_call_id.to_string();
        let mut call = self.calls.remove(&id).unwrap_or_else(|| ToolCall {
            id: id.clone(),
            ..ToolCall::default()
        });
        let mut fields = update.fields;
        if let Some(name) = mcp_tool(update.meta.as_ref(), &mut fields.raw_input) {
            fields.name = Some(name);
        }
        call.deletes |= fields.kind == Some(acp::ToolKind::Delete);
        call.kind = match fields.kind {
            None => call.kind,
            Some(acp::ToolKind::Read | acp::ToolKind::Search) => ToolKind::Read,
            Some(acp::ToolKind::Edit | acp::ToolKind::Delete | acp::ToolKind::Move) => {
                ToolKind::Edit
            }
            Some(acp::ToolKind::Execute) => ToolKind::Execute,
            Some(_) => ToolKind::Other,
        };
        call.title = fields
            .title
            .filter(|title| !title.is_empty())
            .unwrap_or(call.title);
        let named_in_meta = update
            .meta
            .as_ref()
            .and_then(|meta| meta.get("toolName")?.as_str().map(String::from));
        call.tool = fields.name.or(named_in_meta).unwrap_or(call.tool);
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
        fields
            .locations
            .iter()
            .flatten()
            .for_each(|location| call.add_path(&location.path.to_string_lossy()));
        fields
            .raw_input
            .iter()
            .for_each(|arguments| call.read_arguments(arguments));
        call.recognise_capability();
        if let Some(content) = fields.content {
            let earlier_diff = call.diff.take();
            call.output.clear();
            for part in content {
                match part {
                    acp::ToolCallContent::Content(part) => {
                        call.output.push_str(text_of(&part.content))
                    }
                    acp::ToolCallContent::Diff(diff) => {
                        call.add_path(&diff.path.to_string_lossy());
                        call.add_edit(diff.old_text.as_deref().unwrap_or_default(), &diff.new_text);
                    }
                    _ => {}
                }
            }
            call.diff = call.diff.or(earlier_diff);
        }
        // Gemini sends no arguments: the title is the command, and a note in brackets names its folder.
        if call.kind == ToolKind::Execute
            && call.arguments.is_none()
            && call.status == ToolStatus::Running
        {
            call.command = Some(call.title.clone()).filter(|title| !title.is_empty());
            if let Some((folder, _)) = call
                .output
                .clone()
                .strip_prefix("[in ")
                .and_then(|note| note.rsplit_once(']'))
            {
                call.add_path(folder);
                call.folder = Some(folder.to_owned());
            }
        }
        // Codex streams a command's output here and nowhere else.
        let streamed = update
            .meta
            .as_ref()
            .and_then(|meta| meta.get("terminal_output_delta")?["data"].as_str());
        call.output.push_str(streamed.unwrap_or_default());
        // A finished call is remembered by name only, in case a late update follows.
        let kept = if call.status == ToolStatus::Running {
            crate::text::tail(&call.output, 256 * 1024)
        } else {
            ""
        };
        self.calls.insert(
            id,
            ToolCall {
                output: kept.to_owned(),
                ..call.clone()
            },
        );
        call
    }

    fn chunk_usage(&mut self, counts: &Value) -> Usage {
        self.counted_in_chunks = true;
        let count = |key: &str| counts[key].as_u64();
        self.comparable(
            count("inputTokens"),
            count("outputTokens"),
            count("thoughtTokens"),
            count("cachedReadTokens"),
            None,
        )
    }

    /// The usage that the end of a turn adds.
    pub fn end_turn(&mut self, reported: Option<acp::Usage>) -> Usage {
        self.calls.clear();
        let mut usage = match (std::mem::take(&mut self.counted_in_chunks), reported) {
            (true, _) => Usage::default(),
            (false, None) => Usage::UNREPORTED,
            (false, Some(turn)) => self.comparable(
                Some(turn.input_tokens),
                Some(turn.output_tokens),
                turn.thought_tokens,
                turn.cached_read_tokens,
                turn.cached_write_tokens,
            ),
        };
        usage.partial |= self.session_cost.is_none();
        usage
    }

    fn comparable(
        &self,
        input: Option<u64>,
        output: Option<u64>,
        thought: Option<u64>,
        cache_read: Option<u64>,
        cache_write: Option<u64>,
    ) -> Usage {
        let cached = cache_read
            .unwrap_or(0)
            .saturating_add(cache_write.unwrap_or(0));
        Usage {
            input: input.map(|input| {
                input.saturating_sub(if self.style.input_includes_cache {
                    cached
                } else {
                    0
                })
            }),
            output: output.map(|output| {
                output.saturating_add(thought.filter(|_| self.style.thinking_on_top).unwrap_or(0))
            }),
            cache_read,
            cache_write,
            cost: None,
            partial: self.style.last_request_only,
        }
    }
}

/// The name of an MCP tool that Gemini or Codex calls. Codex wraps the arguments, and they are unwrapped.
fn mcp_tool(meta: Option<&acp::Meta>, input: &mut Option<Value>) -> Option<String> {
    let name = |server: &Value, tool: &Value| {
        Some(format!("mcp__{}__{}", server.as_str()?, tool.as_str()?))
    };
    if let Some(gemini) = meta?.get("gemini-cli") {
        return name(&gemini["mcp"]["server_name"], &gemini["mcp"]["tool_name"]);
    }
    let wrapped = input
        .as_mut()
        .filter(|_| meta.is_some_and(|meta| meta.contains_key("is_mcp_tool_call")))?;
    let name = name(&wrapped["server"], &wrapped["tool"])?;
    *wrapped = wrapped.get("arguments").cloned().unwrap_or_default();
    Some(name)
}

/// What the built-in agent adds to a message.
pub fn own(meta: &Option<acp::Meta>) -> &Value {
    meta.as_ref()
        .and_then(|meta| meta.get("devdeck"))
        .unwrap_or(&Value::Null)
}

fn text_of(block: &acp::ContentBlock) -> &str {
    match block {
        acp::ContentBlock::Text(text) => &text.text,
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn updates(preset: &str) -> Updates {
        Updates {
            style: crate::config::presets()
                .iter()
                .find(|spec| spec.name == preset)
                .unwrap()
                .usage,
            ..Updates::default()
        }
    }

    fn counts(usage: Usage) -> [Option<u64>; 3] {
        [usage.input, usage.cache_read, usage.output]
    }

    /// Each agent's report of the same turn: three requests of 1000 in (400 cached) and 50 out (10 thinking).
    #[test]
    fn the_same_turn_counts_the_same_for_every_agent() {
        let reports = [
            ("claude", 1800, 150, None),
            ("codex", 1800, 150, Some(30)),
            ("gemini", 3000, 120, Some(30)),
        ];
        for (preset, input, output, thought) in reports {
            let turn = json!({"totalTokens": 3150, "inputTokens": input, "outputTokens": output, "thoughtTokens": thought, "cachedReadTokens": 1200});
            let usage = updates(preset).end_turn(serde_json::from_value(turn).unwrap());
            assert_eq!(
                counts(usage),
                [Some(1800), Some(1200), Some(150)],
                "{preset}"
            );
        }

        let (mut qwen, mut total) = (updates("qwen"), Usage::default());
        let request = json!({"inputTokens": 1000, "outputTokens": 50, "thoughtTokens": 10, "cachedReadTokens": 400});
        let chunk = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": ""}, "_meta": {"usage": request}});
        for report in (0..3).flat_map(|_| qwen.read(serde_json::from_value(chunk.clone()).unwrap()))
        {
            let Report::Used(usage) = report else {
                panic!("{report:?}")
            };
            total.add(&usage);
        }
        assert_eq!(counts(total), [Some(1800), Some(1200), Some(150)]);
    }

    #[test]
    fn a_calls_folder_and_reach_are_read_as_each_agent_sends_them() {
        let merge = |mut call: Value| {
            call["toolCallId"] = "1".into();
            let call = Updates::default().merge(serde_json::from_value(call).unwrap());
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

    #[test]
    fn opencode_reports_one_request_and_is_marked_partial() {
        let turn = json!({"totalTokens": 1050, "inputTokens": 600, "outputTokens": 40, "thoughtTokens": 10, "cachedReadTokens": 400});
        let mut opencode = Updates {
            session_cost: Some(0.01),
            ..updates("opencode")
        };
        let usage = opencode.end_turn(serde_json::from_value(turn).unwrap());
        assert_eq!(
            (counts(usage), usage.partial),
            ([Some(600), Some(400), Some(50)], true)
        );
    }
}

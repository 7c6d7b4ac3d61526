//! Turning what an ACP agent sends into reports.

use super::options::Options;
use super::tool_calls::{ToolCalls, text_of};
use crate::agent::report::AgentCommand;
use crate::agent::report::{Doing, Report, Window};
use crate::agent::wire::LastMessage;
use crate::base::Message;
use crate::base::usage::Usage;
use crate::config::UsageStyle;
use agent_client_protocol::v1::schema as acp;
use serde::Deserialize;
use serde_json::Value;
use std::time::Duration;

#[derive(Default)]
pub struct Updates {
    pub style: UsageStyle,
    pub reply: LastMessage,
    pub options: Options,
    pub calls: ToolCalls,
    /// It takes a refusal's reason, and reports usage for each request.
    pub is_builtin: bool,
    /// It sends a steering message back at the moment that it enters the conversation.
    pub echoes_steering: bool,
    /// The agent is showing a conversation that we have on screen already.
    pub replaying: bool,
    /// The session is an old one, so its first total holds cost that was counted before.
    pub has_past: bool,
    message: Option<acp::MessageId>,
    /// Agents report cost as a running total for the session.
    session_cost: Option<f64>,
    counted_in_chunks: bool,
    /// It has started a sub-agent of its own in this turn, whose tokens it does not report.
    has_delegated: bool,
}

/// Tokens as an agent reports them. What each figure includes differs between agents.
struct Counts {
    input: Option<u64>,
    output: Option<u64>,
    thought: Option<u64>,
    cache_read: Option<u64>,
    cache_write: Option<u64>,
}

impl Updates {
    pub fn open(&mut self, options: Options) {
        self.options = options;
        self.options.compacts = self.is_builtin;
    }

    pub fn read(&mut self, update: acp::SessionUpdate) -> Vec<Report> {
        match update {
            acp::SessionUpdate::AvailableCommandsUpdate(update) => {
                let command = |listed: acp::AvailableCommand| AgentCommand {
                    name: listed.name,
                    description: listed.description,
                };
                vec![Report::Commands(
                    update.available_commands.into_iter().map(command).collect(),
                )]
            }
            _ if self.replaying => Vec::new(),
            acp::SessionUpdate::AgentThoughtChunk(chunk)
                if builtin_meta(chunk.meta.as_ref())["notice"] == true =>
            {
                self.reply = LastMessage::default();
                let message = Message::deserialize(&builtin_meta(chunk.meta.as_ref())["message"])
                    .unwrap_or_else(|_| Message::literal(text_of(&chunk.content).trim()));
                vec![Report::Notice(message)]
            }
            acp::SessionUpdate::UserMessageChunk(chunk) if self.echoes_steering => {
                let text = text_of(&chunk.content).to_owned();
                vec![Report::Steered { text, heard: true }]
            }
            acp::SessionUpdate::SessionInfoUpdate(update) => {
                let doing = Doing::deserialize(&builtin_meta(update.meta.as_ref())["doing"]);
                doing.map(Report::Doing).into_iter().collect()
            }
            acp::SessionUpdate::AgentMessageChunk(chunk) => self.read_message(chunk),
            acp::SessionUpdate::AgentThoughtChunk(chunk) => {
                vec![Report::Thinking(text_of(&chunk.content).to_owned())]
            }
            acp::SessionUpdate::ToolCall(call) => {
                self.reply.end();
                let call = self.calls.merge(call.into());
                self.has_delegated |= ["Agent", "Task"].contains(&call.tool.as_str());
                vec![Report::Tool(call)]
            }
            acp::SessionUpdate::ToolCallUpdate(update) => {
                vec![Report::Tool(self.calls.merge(update))]
            }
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

    fn read_message(&mut self, chunk: acp::ContentChunk) -> Vec<Report> {
        if chunk.message_id.is_some() && chunk.message_id != self.message {
            self.message = chunk.message_id;
            self.reply.end();
        }
        let text = text_of(&chunk.content);
        self.reply.push(text);
        let mut reports = Vec::new();
        if !text.is_empty() {
            reports.push(Report::Text(text.to_owned()));
        }
        if self.style.in_chunks
            && let Some(meta) = &chunk.meta
            && let Some(counts) = meta.get("usage")
        {
            reports.push(Report::Used(self.chunk_usage(counts)));
        }
        reports
    }

    fn read_usage(&mut self, update: acp::UsageUpdate) -> Vec<Report> {
        let details = builtin_meta(update.meta.as_ref());
        let opening = details["opening"].is_object().then(|| {
            ["system", "tools", "skills"].map(|part| details["opening"][part].as_u64().unwrap_or(0))
        });
        let size = Some(update.size).filter(|size| *size > 0);
        let mut reports = vec![Report::Window(Window {
            used: Some(update.used),
            size,
            estimated: details["estimated"] == true,
            opening,
        })];
        // The built-in agent reports each request whole, in our own terms.
        let request = &details["request"];
        if let Ok(usage) = serde_json::from_value::<Usage>(request["usage"].clone()) {
            let time = |key: &str| Duration::from_millis(request[key].as_u64().unwrap_or(0));
            reports.push(Report::Used(usage));
            reports.push(Report::FirstToken(time("firstTokenMs")));
            if let Some(tokens) = usage.output {
                reports.push(Report::Generated {
                    tokens,
                    time: time("generationMs"),
                });
            }
        }
        if details.is_null()
            && let Some(total) = &update.cost
            && total.currency.eq_ignore_ascii_case("USD")
        {
            let cost = match self.session_cost.replace(total.amount) {
                Some(earlier) => Some((total.amount - earlier).max(0.0)),
                None if self.has_past => None,
                None => Some(total.amount.max(0.0)),
            };
            reports.push(Report::Used(Usage {
                cost,
                partial: cost.is_none(),
                ..Usage::default()
            }));
        }
        reports
    }

    fn chunk_usage(&mut self, counts: &Value) -> Usage {
        self.counted_in_chunks = true;
        let count = |key: &str| counts[key].as_u64();
        self.comparable(&Counts {
            input: count("inputTokens"),
            output: count("outputTokens"),
            thought: count("thoughtTokens"),
            cache_read: count("cachedReadTokens"),
            cache_write: None,
        })
    }

    /// The usage that the end of a turn adds.
    pub fn end_turn(&mut self, reported: Option<acp::Usage>) -> Usage {
        self.calls.clear();
        let is_counted = std::mem::take(&mut self.counted_in_chunks);
        let mut usage = match reported {
            _ if is_counted => Usage::default(),
            None => Usage::UNREPORTED,
            Some(turn) => self.comparable(&Counts {
                input: Some(turn.input_tokens),
                output: Some(turn.output_tokens),
                thought: turn.thought_tokens,
                cache_read: turn.cached_read_tokens,
                cache_write: turn.cached_write_tokens,
            }),
        };
        usage.partial |= std::mem::take(&mut self.has_delegated);
        usage.unpriced = self.session_cost.is_none() && !usage.partial;
        usage
    }

    fn comparable(&self, counts: &Counts) -> Usage {
        let mut input = counts.input;
        if self.style.input_includes_cache {
            let cached = counts
                .cache_read
                .unwrap_or(0)
                .saturating_add(counts.cache_write.unwrap_or(0));
            input = input.map(|input| input.saturating_sub(cached));
        }
        let mut output = counts.output;
        if self.style.thinking_on_top {
            output = output.map(|output| output.saturating_add(counts.thought.unwrap_or(0)));
        }
        Usage {
            input,
            output,
            cache_read: counts.cache_read,
            cache_write: counts.cache_write,
            cost: None,
            partial: self.style.last_request_only,
            unpriced: false,
        }
    }
}

/// What the built-in agent adds to a message.
pub fn builtin_meta(meta: Option<&acp::Meta>) -> &Value {
    meta.and_then(|meta| meta.get("devdeck"))
        .unwrap_or(&Value::Null)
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

    /// Each agent's report of the same turn: three requests of 1000 in (400 cached) and 50 out (10
    /// thinking).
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

        let mut qwen = updates("qwen");
        let mut total = Usage::default();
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
    fn a_turn_in_which_claude_starts_a_sub_agent_is_marked_partial() {
        let turn = json!({"totalTokens": 110, "inputTokens": 100, "outputTokens": 10});
        let call = json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Explore", "name": "Agent"});
        let mut claude = updates("claude");
        claude.read(serde_json::from_value(call).unwrap());
        let mut is_partial = || {
            claude
                .end_turn(serde_json::from_value(turn.clone()).unwrap())
                .partial
        };
        assert_eq!([is_partial(), is_partial()], [true, false]);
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

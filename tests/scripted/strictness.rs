//! What the real servers refuse with a 400, by their documentation.

use crate::dialects::Dialect;
use serde_json::Value;

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn ids<'a>(items: &'a [Value], kind: &str, field: &str) -> Vec<&'a Value> {
    let of_kind = items.iter().filter(|item| item["type"] == kind);
    of_kind.map(|item| &item[field]).collect()
}

pub fn fault(dialect: Dialect, request: &Value) -> Option<&'static str> {
    match dialect {
        Dialect::Anthropic => anthropic(request),
        Dialect::Responses => {
            let items = list(&request["input"]);
            let results = ids(items, "function_call_output", "call_id");
            let calls = ids(items, "function_call", "call_id");
            (!calls.iter().all(|id| results.contains(id)))
                .then_some("No tool output found for function call")
        }
        Dialect::Chat => {
            let messages = list(&request["messages"]);
            let lacks_result = messages.iter().enumerate().any(|(at, message)| {
                let results = messages[at + 1..]
                    .iter()
                    .take_while(|next| next["role"] == "tool");
                results.count() < list(&message["tool_calls"]).len()
            });
            lacks_result
                .then_some("A message with tool_calls must be followed by a tool message for each")
        }
        Dialect::Gemini => {
            let thinking = &request["generationConfig"]["thinkingConfig"];
            let has_both =
                thinking["thinkingLevel"].is_string() && thinking["thinkingBudget"].is_number();
            has_both.then_some("Only one of a level and a budget can be set")
        }
    }
}

fn anthropic(request: &Value) -> Option<&'static str> {
    if request["thinking"]["budget_tokens"].as_u64()
        >= request["max_tokens"].as_u64().or(Some(u64::MAX))
    {
        return Some("The limit must be greater than the budget");
    }
    if request.to_string().matches("\"cache_control\":").count() > 4 {
        return Some("At most 4 blocks may have cache_control");
    }
    let messages = list(&request["messages"]);
    for (number, message) in messages.iter().enumerate() {
        let blocks = list(&message["content"]);
        for (at, block) in blocks.iter().enumerate() {
            if block["text"]
                .as_str()
                .is_some_and(|text| text.trim().is_empty())
            {
                return Some("Text blocks must contain non-whitespace text");
            }
            // This server's signatures say where their blocks stood.
            let signed_at = block["signature"]
                .as_str()
                .and_then(|text| text.strip_prefix("SIGNED-AT-"));
            if signed_at.is_some_and(|place| place != at.to_string()) {
                return Some("Blocks of an earlier reply cannot be moved");
            }
        }
        let next = messages
            .get(number + 1)
            .map_or(&[][..], |next| list(&next["content"]));
        let results = ids(next, "tool_result", "tool_use_id");
        if !ids(blocks, "tool_use", "id")
            .iter()
            .all(|id| results.contains(id))
        {
            return Some("Each tool_use needs a tool_result in the next message");
        }
    }
    None
}

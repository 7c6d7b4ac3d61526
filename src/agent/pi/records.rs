//! Reading the parts of pi's records: text, usage and tool calls.

use crate::agent::tool_call::{ToolCall, ToolKind};
use crate::base::usage::Usage;
use serde_json::Value;

/// A field's text. pi leaves out fields that would be empty.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The text blocks of a message or a tool result.
pub fn content_text(holder: &Value) -> String {
    let blocks = holder["content"].as_array().into_iter().flatten();
    blocks
        .filter(|block| block["type"] == "text")
        .map(|block| text(&block["text"]))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn usage(reported: &Value) -> Option<Usage> {
    let count = |key: &str| reported[key].as_u64();
    let input = count("input");
    let output = count("output");
    let cache_read = count("cacheRead");
    let cache_write = count("cacheWrite");
    let cost = reported["cost"]["total"].as_f64();
    // pi writes zeros where the provider said nothing.
    let any = [input, output, cache_read, cache_write]
        .iter()
        .any(|count| count.is_some_and(|count| count > 0));
    any.then_some(Usage {
        input,
        output,
        cache_read,
        cache_write,
        cost,
        partial: false,
        unpriced: cost.is_none(),
    })
}

pub fn tool_call(id: &str, name: &str, arguments: &Value) -> ToolCall {
    let kind = match name {
        "read" | "grep" | "find" | "ls" => ToolKind::Read,
        "edit" | "write" => ToolKind::Edit,
        "bash" | "powershell" => ToolKind::Execute,
        _ => ToolKind::Other,
    };
    let mut call = ToolCall {
        id: id.to_owned(),
        kind,
        title: name.to_owned(),
        tool: name.to_owned(),
        ..ToolCall::default()
    };
    call.read_arguments(arguments);
    call.recognise_capability();

    if name == "write" {
        call.add_edit("", text(&arguments["content"]));
    }
    if name == "edit"
        && let Some(edits) = arguments["edits"].as_array()
    {
        for edit in edits {
            call.add_edit(text(&edit["oldText"]), text(&edit["newText"]));
        }
    }
    call
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_leading_at_sign_as_pi_does() {
        let arguments = serde_json::json!({"path": "@types/x.d.ts", "content": ""});
        assert_eq!(tool_call("1", "write", &arguments).paths, ["@types/x.d.ts"]);
    }
}

//! What is particular to one provider's API.

use crate::builtin_apis::*;
use crate::support::*;
use serde_json::{Value, json};

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

#[test]
fn chat_calls_run_with_no_index_or_with_a_shared_one() {
    for (index, ids) in [
        (json!(null), ["a", "b"]),
        (json!(null), ["", ""]),
        (json!(0), ["a", "b"]),
    ] {
        let piece = |id: &str, name: &str, arguments: &str| {
            let mut call = json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
            call.as_object_mut()
                .unwrap()
                .retain(|_, value| !value.is_null() && value != "");
            delta(json!({"tool_calls": [call]}))
        };
        let ending = json!([
            piece(ids[0], "write", r#"{"path": "one", "#),
            piece("", "", r#""content": "1"}"#),
            piece(ids[1], "write", r#"{"path": "two", "content": "2"}"#),
            finish("tool_calls"),
            "[DONE]",
        ]);
        let (project, _server) = builtin(&replying(json!([{"ending": ending}])));
        assert_eq!(AcpClient::open(&project).prompt("Go"), "end_turn");
        assert_eq!(["one", "two"].map(|path| project.read(path)), ["1", "2"]);
    }
}

#[test]
fn reasoning_details_go_back_whole() {
    let detail = |detail: &Value| delta(json!({"reasoning_details": [detail]}));
    let text = |text: &str, signature: Value| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let encrypted = json!({"type": "reasoning.encrypted", "index": 0, "id": "a", "data": "U0lH"});
    let pieces = [
        text("Look ", json!(null)),
        text("first.", json!("")),
        text("", json!("SIGNED")),
        encrypted.clone(),
    ];
    let ending: Vec<Value> = pieces
        .iter()
        .map(detail)
        .chain([finish("tool_calls"), json!("[DONE]")])
        .collect();
    let (project, server) = builtin(&replying(
        json!([{"calls": [["read", {"path": "."}]], "ending": ending}]),
    ));
    AcpClient::open(&project).prompt("Go");
    assert_eq!(
        server.requests()[1]["messages"][2]["reasoning_details"],
        json!([text("Look first.", json!("SIGNED")), encrypted])
    );
}

#[test]
fn responses_keeps_optional_arguments_and_reasoning_with_no_level_set() {
    let rules = replying(json!([{"think": "Hmm", "calls": [["read", {"path": "."}]]}]));
    let (project, server) = builtin_with("openai-responses", "", &rules);
    AcpClient::open(&project).prompt("Go");
    let request = &server.requests()[1];
    assert_eq!(
        json!([
            request["tools"][0]["strict"],
            request["include"],
            request["reasoning"]
        ]),
        json!([false, ["reasoning.encrypted_content"], null])
    );
    assert_eq!(request.to_string().matches("SIGNED").count(), 1);
}

#[test]
fn anthropic_gets_only_thinking_that_the_model_takes() {
    let (project, server) = builtin_with(
        "anthropic",
        "[providers.local.models.small]\nmax_output = 8192",
        &[],
    );
    let mut client = AcpClient::open(&project);
    for (model, level, expected) in [
        ("claude-opus-5", "off", json!(["adaptive", null, "low"])),
        ("claude-opus-4-6", "off", json!([null, null, null])),
        ("claude-opus-4-6", "max", json!(["adaptive", null, "max"])),
        ("small", "high", json!(["enabled", 6144, null])),
        ("qwen-max", "default", json!([null, null, null])),
    ] {
        client.set("model", &format!("local/{model}"));
        client.set("thinking", level);
        client.prompt("Go");
        let sent = server.requests().pop().unwrap();
        assert_eq!(sent["model"], model);
        assert_eq!(
            json!([
                sent["thinking"]["type"],
                sent["thinking"]["budget_tokens"],
                sent["output_config"]["effort"]
            ]),
            expected
        );
    }
}

#[test]
fn after_a_switch_each_call_has_an_id_of_its_own() {
    let read = json!({"calls": [["read", {"path": "add.sh"}], ["read", {"path": "."}]]});
    let (project, server) = builtin_with(
        "gemini",
        "",
        &[json!({"when": "First", "replies": [read, read]})],
    );
    project.write(
        ".devdeck/config.toml",
        format!("[providers.other]\nbase_url = '{}'", server.url),
    );
    project.devdeck(&["trust"]).exits(0);
    let mut client = AcpClient::open(&project);
    client.set("model", "local/gemini-high");
    client.prompt("First");
    assert_has(
        &server.exchanges()[0]["head"][0].to_string(),
        "/gemini-high:",
    );
    assert_lacks(&server.requests()[0].to_string(), "thinkingConfig");
    client.set("model", "other/x");
    client.prompt("Second");
    let messages = items(&server.requests().pop().unwrap());
    let calls = messages
        .iter()
        .filter_map(|message| message["tool_calls"].as_array())
        .flatten();
    let ids: Vec<_> = calls.filter_map(|call| call["id"].as_str()).collect();
    assert_eq!(
        ids,
        messages
            .iter()
            .filter_map(|message| message["tool_call_id"].as_str())
            .collect::<Vec<_>>()
    );
    assert_eq!(std::collections::HashSet::<&str>::from_iter(ids).len(), 4);
}

#[test]
fn refusals_and_final_errors_in_a_stream_are_not_tried_again() {
    let ended = |status: &str, key: &str, value: Value| json!({"type": format!("response.{status}"), "response": {"id": "r", "model": "m", "status": status, "output": [], key: value}});
    let failed = |code: &str| {
        json!([ended(
            "failed",
            "error",
            json!({"code": code, "message": "No"})
        )])
    };
    let refusal = json!({"type": "response.refusal.delta", "delta": "I will not."});
    for (api, ending, expected) in [
        (
            "gemini",
            json!([{"promptFeedback": {"blockReason": "SAFETY"}}]),
            "refusal",
        ),
        (
            "openai",
            json!([
                delta(json!({"refusal": "I will not."})),
                finish("stop"),
                "[DONE]"
            ]),
            "refusal",
        ),
        (
            "openai-responses",
            json!([ended(
                "incomplete",
                "incomplete_details",
                json!({"reason": "content_filter"})
            )]),
            "refusal",
        ),
        (
            "openai-responses",
            json!([refusal, ended("completed", "error", json!(null))]),
            "refusal",
        ),
        (
            "openai-responses",
            failed("insufficient_quota"),
            "check the account's credit",
        ),
        (
            "openai-responses",
            failed("invalid_prompt"),
            "reword the message",
        ),
    ] {
        let (project, server) = builtin_with(api, "", &replying(json!([{"ending": ending}])));
        assert_has(&AcpClient::open(&project).prompt("Go"), expected);
        assert_eq!(server.requests().len(), 1, "{ending}");
    }
}

#[test]
fn deepseek_and_openrouter_get_their_own_fields() {
    let (project, server) = builtin(&[]);
    let table = |name| {
        format!(
            "[providers.{name}]\nbase_url = '{}'\napi_key_env = 'LOCAL_KEY'\n",
            server.url
        )
    };
    project.user_config(&format!(
        "model = 'deepseek/chat'\n{}{}",
        table("deepseek"),
        table("openrouter")
    ));
    let mut client = AcpClient::open(&project);
    client.set("thinking", "off");
    client.prompt("One");
    client.set("thinking", "high");
    client.prompt("Two");
    client.set("model", "openrouter/anthropic/claude-opus-5");
    client.prompt("Three");
    let fields = |sent: &Value| {
        json!([
            sent["thinking"]["type"],
            sent["reasoning_effort"],
            sent["messages"][2]["reasoning_content"],
            sent["cache_control"]["type"]
        ])
    };
    assert_eq!(
        server.requests().iter().map(fields).collect::<Value>(),
        json!([
            ["disabled", null, null, null],
            [null, "high", "", null],
            [null, "high", null, "ephemeral"]
        ])
    );
}

//! The router, and the small capabilities: notes, the goal, the model and the session.

use crate::builtin_apis::{assert_extends, builtin, builtin_with};
use crate::support::*;
use serde_json::{Value, json};

/// A model's reply that makes this call.
pub fn calling(operation: &str, arguments: Value) -> Value {
    json!({"calls": [["call_capability", capability_call(operation, arguments)]]})
}

#[test]
fn loading_gives_schemas_and_bad_input_is_told_what_exists_and_nothing_starts() {
    let project = Project::new();
    project.configure("[mcp.servers.idle]\ncommand = ['sleep', '600']");
    let mut router = Router::start(&project, "guarded");
    let tools = router.request("tools/list", json!({}));
    assert_eq!(
        tools["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| &tool["name"])
            .collect::<Vec<_>>(),
        ["load_capability", "call_capability"]
    );
    let mut load = |arguments| {
        router.tool("load_capability", arguments)["content"][0]["text"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    for entry in load(json!({"action": "list"})).lines() {
        let id = entry[2..].split(':').next().unwrap();
        let operations = entry.rsplit_once('(').unwrap().1;
        let guide = load(json!({"capability": id}));
        for operation in operations.trim_end_matches(')').split(", ") {
            let schema: Value = serde_json::from_str(
                guide
                    .split(&format!("## {operation}\n"))
                    .nth(1)
                    .unwrap()
                    .lines()
                    .next()
                    .unwrap(),
            )
            .unwrap();
            assert!(
                schema["type"] == "object" && schema["description"].is_string(),
                "{operation}: {schema}"
            );
        }
    }
    assert_has(&load(json!({"capability": "brwoser"})), "- browser: ");
    assert_has(
        &load(json!({"name": "browser"})),
        "It takes: capability, action",
    );
    router.refuses(
        "notes.add",
        json!({}),
        "It has: attention_add, attention_list",
    );
    router.refuses(
        "notes.attention_add",
        json!({"text": "a"}),
        "expected `content` or `sticky`",
    );
    router.refuses(
        "notes.attention_add",
        json!({"content": 7}),
        "\"required\":[\"content\"]",
    );
    router.refuses(
        "mcp.mcp_call",
        json!({"server": "other", "tool": "a"}),
        "The servers are: idle.",
    );
    router.refuses(
        "browser.browser_read",
        json!({"url": "http://127.0.0.1/"}),
        "Install Chromium",
    );
    router.refuses(
        "browser.chrome_tabs",
        json!({}),
        "needs a person's approval",
    );
    assert_has(
        &router.call("session_context.session_context", json!("{}")),
        "\"branch\":\"main\"",
    );
    assert_eq!(
        (router.request("tools/list", json!({})), router.children()),
        (tools, 0)
    );
}

#[test]
fn the_request_prefix_is_unchanged_across_loads_and_phases() {
    let load = |id| json!({"calls": [["load_capability", {"capability": id}]]});
    let (project, server) =
        builtin(&[json!({"replies": [load("browser"), load("parallel_agent"), {"say": "Over."}]})]);
    let mut app = App::open(&project);
    for (turn, phase) in ["/work", "/plan", "/chat", "/work"].into_iter().enumerate() {
        app.enter(&format!("{phase} Go"));
        until(
            || "the turn's requests".into(),
            || (server.requests().len() == 3 * turn + 3).then_some(()),
        );
        app.until("the turn's end", |screen| {
            screen.contains("Over.") && !screen.contains("Esc")
        });
    }
    let requests = server.requests();
    assert_has(&requests[2].to_string(), "chrome_screenshot");
    for pair in requests.windows(2) {
        assert_extends(&pair[1], &pair[0]);
    }
    app.enter("/capabilities").sees("session_context");
}

#[test]
fn notes_and_the_goal_outlast_compaction_and_restart_and_an_agent_cannot_remove_the_users() {
    let replies = json!([
        calling("notes.attention_add", json!({"content": "The sign is in add.sh"})),
        calling("work_goal.work_goal_start", json!({"goal": "Make add add"})),
        calling("notes.attention_clear", json!({"number": 1})),
        {"calls": [["bash", {"command": "cat add.sh"}]]},
        calling("work_goal.work_goal_log", json!({})),
        {"say": "Noted."},
    ]);
    let (project, server) = builtin(&[json!({"when": "First", "replies": replies})]);
    let mut app = App::open(&project);
    app.enter("/note 不要改测试").sees("1. 不要改测试");
    app.enter("First").until("the turn's end", |screen| {
        screen.contains("Noted.") && !screen.contains("Esc")
    });
    for text in ["only they can remove it", "allow: bash cat add.sh"] {
        assert_has(&server.requests()[5].to_string(), text);
    }
    app.enter("/compact").sees("summary");
    app.press("/quit\r").exit_code();
    let mut app = App::launch(&project, &["--continue"], 120, 40);
    app.sees("Noted.");
    app.enter("Second").sees("Done.");
    let last = server.requests().pop().unwrap()["messages"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()
        .to_string();
    for text in [
        "Second",
        "不要改测试 (the user's)",
        "The sign is in add.sh",
        "The open goal: Make add add",
    ] {
        assert_has(&last, text);
    }
    app.enter("/note clear 1")
        .sees("1. The sign is in add.sh (by an agent)");
}

#[test]
fn an_agent_switches_its_model_by_tier_once_the_user_agrees() {
    let rules = [
        json!({"when": "Harder", "replies": [calling("switch_model.switch_model", json!({"tier": "l2"})), {"say": "Ending."}]}),
    ];
    let (project, server) = builtin_with("openai", "[tiers.L2]\nmodels = ['local/large']", &rules);
    let mut app = App::open(&project);
    app.enter("Harder").pick("Allow once").sees("Done.");
    app.sees("(local) large");
    assert_eq!(
        server
            .requests()
            .iter()
            .map(|request| request["model"].clone())
            .collect::<Vec<_>>(),
        ["coder", "coder", "large"]
    );
}

//! What the built-in agent is told, what it keeps, and how it makes room.

use crate::builtin_apis::{assert_extends, builtin, builtin_with, replying};
use crate::support::*;
use serde_json::json;

const SUMMARISE: &str = "about to be replaced by a summary";

#[test]
fn instruction_files_are_read_once_for_a_conversation() {
    let (project, server) = builtin(&[]);
    project.write("CLAUDE.md", "From CLAUDE.");
    project.write(".devdeck/APPEND_SYSTEM.md", "\u{feff}Appended\r\n指示\r\n");
    let mut client = AcpClient::open(&project);
    client.prompt("One");
    project.write("agents.md", "From AGENTS.");
    client.prompt("Two");
    AcpClient::open(&project).prompt("Three");
    let requests = server.requests();
    assert_extends(&requests[1], &requests[0]);
    let systems = [0, 2].map(|at| requests[at]["messages"][0]["content"].as_str().unwrap());
    assert!(
        systems[0].contains("From CLAUDE.") && systems[0].ends_with("\n\nAppended\n指示"),
        "{}",
        systems[0]
    );
    assert!(systems[1].contains("From AGENTS.") && systems[1].contains("From CLAUDE."));
}

#[test]
fn a_conversation_that_was_killed_in_a_call_reopens_and_goes_on_from_the_same_bytes() {
    let calls =
        json!([["read", {"path": "add.sh"}], ["bash", {"command": "echo tick; sleep 600"}]]);
    let (project, server) =
        builtin(&[json!({"when": "First", "replies": [{"say": "Looking.", "calls": calls}]})]);
    let mut first = AcpClient::open(&project);
    first.set("model", "local/large");
    first.begin("First");
    first.until(|message| message["params"]["update"]["status"] == "in_progress");

    let mut second = AcpClient::start(&project);
    let listed =
        second.call("session/list", json!({"cwd": project.root}))["result"]["sessions"].take();
    assert_eq!(
        listed,
        json!([{"sessionId": first.session, "cwd": project.root, "title": "First"}])
    );
    second.session = first.session.clone();
    let place = json!({"cwd": project.root, "mcpServers": []});
    assert_has(
        &second.call("session/load", place.clone()).to_string(),
        "is open in the process",
    );
    drop(first);
    project.write("AGENTS.md", "Added since.");
    project.sh("for file in .git/devdeck/conversations/*.jsonl; do printf '{\"version\":1,\"sa' >> $file; done");
    assert_eq!(
        second.call("session/load", place)["result"]["configOptions"][0]["currentValue"],
        "local/large"
    );
    let replayed: Vec<_> = second
        .updates
        .iter()
        .map(|update| update["sessionUpdate"].clone())
        .collect();
    assert_eq!(
        replayed,
        [
            "user_message_chunk",
            "agent_message_chunk",
            "tool_call",
            "tool_call",
            "tool_call_update"
        ]
    );
    assert_eq!(second.prompt("Second"), "end_turn");
    let requests = server.requests();
    assert_extends(&requests[1], &requests[0]);
    assert_has(&requests[1].to_string(), "This call was interrupted");
}

#[test]
fn near_the_windows_end_it_compacts_in_mid_turn_and_keeps_the_task() {
    let (project, server) = builtin(&[
        json!({"when": SUMMARISE, "replies": [{"say": "THE SUMMARY"}]}),
        json!({"when": "THE SUMMARY", "replies": [{"say": "Finished."}]}),
        json!({"replies": [{"calls": [["read", {"path": "add.sh"}]], "input": 85_000}]}),
    ]);
    let mut client = AcpClient::open(&project);
    assert_eq!(client.prompt("The exact task"), "end_turn");
    let requests = server.requests();
    assert_extends(&requests[1], &requests[0]);
    let after = requests[2]["messages"].as_array().unwrap();
    assert_eq!(
        (
            requests.len(),
            after.len(),
            &after[0],
            &requests[2]["tools"]
        ),
        (3, 2, &requests[0]["messages"][0], &requests[0]["tools"])
    );
    assert!(
        after[1]["content"]
            .as_str()
            .unwrap()
            .ends_with("The exact task")
    );
    let said = client
        .updates
        .iter()
        .filter(|update| update["sessionUpdate"] == "agent_message_chunk");
    assert_eq!(
        said.map(|update| update["content"]["text"].as_str().unwrap())
            .collect::<String>(),
        "Finished."
    );
}

#[test]
fn an_overflow_that_was_not_foreseen_compacts_from_a_transcript() {
    let overflow =
        json!({"status": 400, "say": "This model's maximum context length is 4096 tokens"});
    let (project, server) = builtin(&[
        json!({"when": "Developer: ", "replies": [{"say": "THE SUMMARY"}]}),
        json!({"when": "THE SUMMARY", "replies": [{"say": "Finished."}]}),
        json!({"when": SUMMARISE, "replies": [overflow]}),
        json!({"replies": [{"calls": [["read", {"path": "add.sh"}]]}, overflow]}),
    ]);
    assert_eq!(AcpClient::open(&project).prompt("Go"), "end_turn");
    assert_eq!(server.requests().len(), 5);
}

#[test]
fn compact_on_request_loses_nothing_if_no_summary_comes() {
    let (project, server) = builtin(&[
        json!({"when": "the numbers", "replies": [{"say": "THE SUMMARY"}]}),
        json!({"when": SUMMARISE, "replies": [{"say": ""}]}),
    ]);
    let mut client = AcpClient::open(&project);
    let last = || server.requests().pop().unwrap().to_string();
    client.prompt("Remember this");
    assert_has(&client.prompt("/compact"), "was not compacted");
    client.prompt("Still there?");
    assert_has(&last(), "Remember this");
    assert_eq!(client.prompt("/compact the numbers"), "end_turn");
    client.prompt("And now?");
    assert!(last().contains("THE SUMMARY") && !last().contains("Remember this"));
    project.sh("grep -q 'Remember this' .git/devdeck/conversations/*.jsonl");
}

#[test]
fn a_message_in_mid_turn_is_heard_before_the_turn_ends() {
    let (project, server) = builtin(&[]);
    let go = project.aside("go");
    server.script(
        &[
            &[json!({"when": "Also this", "replies": [{"say": "Heard."}]})],
            &replying(json!([{"say": "Working", "wait_for": go}]))[..],
        ]
        .concat(),
    );
    let mut client = AcpClient::open(&project);
    client.begin("Go");
    client.until(|message| message["params"]["update"]["content"]["text"] == "Working");
    assert_eq!(
        client.call(
            "_session/steering",
            json!({"prompt": [{"type": "text", "text": "Also this"}]})
        )["result"]["outcome"],
        "injected"
    );
    std::fs::write(go, "").unwrap();
    assert_eq!(client.answer()["result"]["stopReason"], "end_turn");
    assert_has(&json!(client.updates).to_string(), "Heard.");
}

#[test]
fn nonsense_from_a_client_gets_errors_and_the_agent_lives() {
    let (project, _server) = builtin(&[]);
    let mut client = AcpClient::start(&project);
    let nonsense = [
        ("session/new", json!({"cwd": 3})),
        (
            "session/new",
            json!({"cwd": "/nonexistent", "mcpServers": []}),
        ),
        (
            "session/load",
            json!({"sessionId": "../../config", "cwd": project.root, "mcpServers": []}),
        ),
        ("session/prompt", json!({"sessionId": "none", "prompt": []})),
        ("session/dance", json!({})),
    ];
    for (method, parameters) in nonsense {
        assert!(
            client.call(method, parameters)["error"]["message"].is_string(),
            "{method}"
        );
    }
    project.user_config("");
    assert_has(&AcpClient::open(&project).prompt("Go"), "has no model");
}

#[test]
fn with_no_summary_and_room_left_the_turn_goes_on_uncompacted() {
    let read = |path| json!({"calls": [["read", {"path": path}]], "input": 85_000});
    let (project, server) = builtin(&[
        json!({"when": SUMMARISE, "replies": [read(".")]}),
        json!({"replies": [read("add.sh"), read("."), {"say": "Finished."}]}),
    ]);
    let mut client = AcpClient::open(&project);
    assert_eq!(client.prompt("Go"), "end_turn");
    assert_has(
        &json!(client.updates).to_string(),
        "Going on without compacting",
    );
    let requests = server.requests();
    assert_eq!(requests.len(), 5);
    assert_lacks(&requests[2].to_string(), "[…]");
    assert_extends(&requests[3], &requests[0]);
}

#[test]
fn a_window_that_fills_in_mid_reply_is_compacted() {
    for (api, full) in [
        (
            "anthropic",
            json!({"say": "Half", "reason": "model_context_window_exceeded"}),
        ),
        (
            "openai",
            json!({"say": "Half", "out_of_tokens": true, "input": 99_950}),
        ),
    ] {
        let rules = [
            json!({"when": SUMMARISE, "replies": [{"say": "THE SUMMARY"}]}),
            json!({"when": "THE SUMMARY", "replies": [{"say": "Finished."}]}),
            json!({"replies": [{"calls": [["read", {"path": "add.sh"}]]}, full]}),
        ];
        let (project, server) = builtin_with(api, "", &rules);
        assert_eq!(AcpClient::open(&project).prompt("Go"), "end_turn");
        assert_has(&server.requests()[3].to_string(), "THE SUMMARY");
    }
}

#[test]
fn a_message_is_kept_after_a_failure_only_if_it_was_acted_on() {
    let denied = json!({"status": 401, "say": "No"});
    let read = json!({"calls": [["read", {"path": "."}]]});
    for (replies, copies) in [
        (json!([denied]), 1),
        (json!([{"say": "Half", "out_of_tokens": true}]), 2),
        (json!([read, denied]), 2),
    ] {
        let (project, server) = builtin(&replying(replies));
        let mut client = AcpClient::open(&project);
        assert_ne!(client.prompt("The task"), "end_turn");
        server.script(&[]);
        assert!(
            client.call(
                "session/resume",
                json!({"cwd": project.root, "mcpServers": []})
            )["error"]
                .is_null()
        );
        assert_eq!(client.prompt("The task"), "end_turn");
        assert_eq!(
            server.requests().pop().unwrap()["messages"]
                .to_string()
                .matches("\"The task\"")
                .count(),
            copies
        );
    }
}

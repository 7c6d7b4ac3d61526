//! The built-in agent when a provider refuses or fails, or its model slips.

use crate::builtin_apis::*;
use crate::support::*;
use serde_json::{Value, json};

fn read() -> Value {
    json!([["read", {"path": "add.sh"}]])
}

fn refusing(part: &str, error: Value) -> Value {
    json!({"role": "refuse", "when": part, "error": error})
}

fn in_config(project: &Project, old: &str, new: &str) {
    let config = project.read("../.config/devdeck/config.toml");
    assert_has(&config, old);
    project.user_config(&config.replace(old, new));
}

#[test]
fn a_reply_goes_back_in_its_order_with_its_phases() {
    let second = json!({"think": "Two.", "calls": read(), "then": {"say": "## Plan", "phase": "final_answer"}});
    let reply = json!({"think": "One.", "say": "Checking.", "phase": "commentary", "calls": read(), "then": second});
    let kinds = |items: &[Value]| {
        Vec::from_iter(items.iter().map(|item| item["type"].as_str().unwrap())).join(" ")
    };

    let (project, server) = builtin_with("anthropic", "", &replying(json!([reply])));
    assert_eq!(AcpClient::open(&project).prompt("Go"), "end_turn");
    let sent = &server.requests()[1]["messages"][1]["content"];
    assert_eq!(
        kinds(sent.as_array().unwrap()),
        "thinking text tool_use thinking tool_use text"
    );
    assert_eq!(sent[3]["thinking"], "Two.");

    let (project, server) = builtin_with("openai-responses", "", &replying(json!([reply])));
    assert_eq!(AcpClient::open(&project).prompt("Go"), "end_turn");
    let sent = &items(&server.requests()[1])[2..8];
    assert_eq!(
        kinds(sent),
        "reasoning message function_call reasoning function_call message"
    );
    assert_eq!(
        [&sent[1]["phase"], &sent[5]["phase"]],
        ["commentary", "final_answer"]
    );
}

#[test]
fn two_texts_of_one_reply_are_two_paragraphs() {
    let reply = json!({"say": "Checking once more.", "then": {"say": "## Plan"}});
    for api in ["anthropic", "openai-responses"] {
        let (project, _server) = builtin_with(api, "", &replying(json!([reply])));
        project.run("fix");
        assert_has(
            &project.sh("cat .devdeck/output/plans/*"),
            "once more.\n\n## Plan",
        );
    }
}

#[test]
fn what_a_server_refuses_is_left_out_from_then_on() {
    let unsupported = "Unsupported value: 'max' is not supported. Supported values are: 'none', 'low' and 'high'.";
    let cases = [
        (
            "openai-responses",
            "\"effort\":\"max\"",
            json!({"message": unsupported, "param": "reasoning.effort"}),
            "\"effort\":\"high\"",
        ),
        (
            "openai-responses",
            "\"summary\":\"detailed\"",
            json!({"message": "Your organization must be verified to generate reasoning summaries."}),
            "\"effort\":\"max\"",
        ),
        (
            "openai-responses",
            "SIGNED",
            json!({"message": "The encrypted content could not be verified."}),
            "function_call",
        ),
        (
            "openai",
            "reasoning_effort",
            json!({"message": "Unrecognized request argument supplied: reasoning_effort"}),
            "Look.",
        ),
        (
            "openai",
            "reasoning_content",
            json!({"message": "property 'messages.2.assistant.reasoning_content' is unsupported"}),
            "tool_calls",
        ),
        (
            "openai",
            "stream_options",
            json!({"message": "Extra inputs are not permitted: stream_options"}),
            "Look.",
        ),
        (
            "anthropic",
            "\"max_tokens\":32000",
            json!({"message": "max_tokens: 32000 > 8192, which is the maximum"}),
            "\"max_tokens\":8192",
        ),
        (
            "anthropic",
            "SIGNED",
            json!({"message": "Invalid `signature` in `thinking` block"}),
            "tool_use",
        ),
    ];
    for (api, part, error, kept) in cases {
        let replies = json!({"when": "First", "replies": [{"think": "Look.", "calls": read()}]});
        let (project, server) = builtin_with(api, "", &[refusing(part, error), replies]);
        let mut client = AcpClient::open(&project);
        client.set("thinking", "max");
        for message in ["First", "Second"] {
            assert_eq!(client.prompt(message), "end_turn", "{part}");
        }
        let requests: Vec<String> = server.requests().iter().map(Value::to_string).collect();
        assert_eq!(
            requests.iter().filter(|sent| sent.contains(part)).count(),
            1,
            "{part}"
        );
        assert_has(&requests[3], kept);
    }
}

#[test]
fn a_refused_image_costs_only_itself_also_in_a_compaction() {
    let too_wide = json!({"message": "At least one of the image dimensions exceed max allowed size: 8000 pixels"});
    let looks =
        |name: &str| json!({"when": name, "replies": [{"calls": [["read", {"path": name}]]}]});
    // "GIF89aWIDE" and "GIF89aSMALL" in base64.
    let (wide, small) = ("R0lGODlhV0lERQ", "R0lGODlhU01BTEw");
    let rules = [
        refusing(wide, too_wide),
        looks("wide.gif"),
        looks("small.gif"),
    ];
    let (project, server) = builtin_with("anthropic", "", &rules);
    project.write("wide.gif", "GIF89aWIDE");
    project.write("small.gif", "GIF89aSMALL");
    let mut client = AcpClient::open(&project);
    for message in ["small.gif", "wide.gif", "/compact"] {
        assert_eq!(client.prompt(message), "end_turn", "{message}");
    }
    let last = server.requests().pop().unwrap().to_string();
    assert_has(&last, small);
    assert_has(&last, "the provider refused it: At least one");
}

#[test]
fn errors_give_the_providers_real_reason() {
    let raw = json!({"error": {"message": "No such tool schema"}}).to_string();
    let error = json!({"message": "Provider returned error", "metadata": {"provider_name": "Upstream", "raw": raw}});
    let (project, _server) = builtin(&[refusing("", error)]);
    review_only(&project)
        .exits(1)
        .says("(Upstream): No such tool schema");

    let too_large = json!({"status": 429, "say": "Request too large for m on tokens per min (TPM): Limit 30000, Requested 45000."});
    let (project, server) = builtin(&replying(json!([too_large])));
    review_only(&project).exits(1).says("Requested 45000");
    assert_eq!(server.requests().len(), 1);

    let (project, _server) =
        builtin_with("anthropic", "", &replying(json!([{"reason": "refusal"}])));
    let mut app = App::open(&project);
    app.enter("Go").sees("It could enable harm.");
}

#[test]
fn an_outage_is_waited_out_with_a_countdown() {
    let (mut project, server) = builtin(&[]);
    in_config(&project, "patience = '1ms'", "");
    let port = server.url.rsplit(':').next().unwrap().to_owned();
    drop(server);
    let mut app = App::open(&project);
    // The fourth wait, which is past the tries that any failure gets.
    app.enter("Go")
        .sees("The provider has failed. Trying again in 4s");
    project.set_env(&[("SCRIPTED_PORT", &port)]);
    let _server = ModelServer::start(&project, &replying(json!([{"say": "Back again"}])));
    app.sees("Back again");
}

#[test]
fn keep_alives_are_life_and_silence_is_not() {
    let silent = json!({"wait_for": "/never"});
    let replies = json!([{"faults": [silent], "say": CLEAN_REVIEW, "keep_alives": 60}]);
    let (project, server) = builtin_with("openai", "silence = '3s'", &replying(replies));
    review_only(&project).exits(0).says("sent nothing for 3s");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn newer_models_get_the_thinking_options_that_they_need() {
    let sent = |api, model: &str, level| {
        let (project, server) = builtin_with(api, "", &[]);
        let mut client = AcpClient::open(&project);
        client.set("model", &format!("local/{model}"));
        client.set("thinking", level);
        client.prompt("Go");
        server.requests().remove(0)
    };
    assert_eq!(
        sent("anthropic", "claude-opus-5-5", "default")["thinking"]["display"],
        "summarized"
    );
    assert_eq!(
        sent("anthropic", "claude-opus-5-5", "xhigh")["max_tokens"],
        64_000
    );
    let thinking =
        |model| sent("gemini", model, "low")["generationConfig"]["thinkingConfig"].clone();
    for model in ["gemini-4-pro", "gemini-flash-latest"] {
        assert_eq!(
            thinking(model),
            json!({"thinkingLevel": "LOW", "includeThoughts": true})
        );
    }
    assert!(thinking("gemini-2.5-pro")["thinkingBudget"].is_number());
}

#[test]
fn a_model_that_slips_is_told_and_goes_on() {
    let write = json!([["write", {"path": "done.txt", "content": "x"}]]);
    let in_prose = "I will call:\n```json\n{\"name\": \"write\", \"arguments\": {\"path\": \"done.txt\"}}\n```";
    let slips = [
        (json!([{"say": in_prose}]), "No tool was called"),
        (
            json!([{"say": "write(path=\"done.txt\", content=\"x\")"}]),
            "No tool was called",
        ),
        (
            json!([{"say": "On and on", "calls": read(), "out_of_tokens": true}]),
            "reached the token limit",
        ),
        (
            json!([{"say": "{'name': 'write', 'arguments': {'path': 'done.txt'}}"}]),
            "No tool was called",
        ),
        (
            json!([{"say": "Wait, let me look at that again. ".repeat(400), "calls": read()}]),
            "kept repeating itself",
        ),
        (
            json!([{"calls": read()}, {"say": "<tool_call>{\"name\": \"write\"}</tool_call>"}]),
            "No tool was called",
        ),
        (
            json!([{"calls": read()}, {"say": ""}]),
            "Your reply was empty",
        ),
    ];
    for (replies, reminder) in slips {
        let rules = [
            json!({"when": reminder, "replies": [{"calls": write}]}),
            json!({"replies": replies}),
        ];
        let (project, _server) = builtin_with("anthropic", "", &rules);
        assert_eq!(
            AcpClient::open(&project).prompt("Go"),
            "end_turn",
            "{replies}"
        );
        assert!(project.has("done.txt"), "{replies}");
    }

    let (project, _server) = builtin(&replying(json!([{"say": "So, yes. ".repeat(900)}])));
    project.run("quick").exits(1).says("only repeated itself");

    let (project, server) = builtin(&replying(json!([{"say": in_prose}])));
    project
        .run("quick")
        .exits(1)
        .says("wrote its tool calls as text")
        .says("doctor --tools");
    assert_eq!(server.requests().len(), 3);
    project
        .devdeck(&["doctor", "--tools"])
        .exits(1)
        .says("called no tool");
    server.script(&replying(json!([{"calls": read()}])));
    project.devdeck(&["doctor", "--tools"]).exits(0);
}

#[test]
fn the_catalogue_gives_prices_and_levels_and_the_config_wins() {
    let entry = json!({
        "reasoning": true,
        "reasoning_options": [{"type": "effort", "values": ["none", "low", "high"]}],
        "limit": {"context": 400_000, "input": 272_000, "output": 128_000},
        "cost": {"input": 1000, "output": 0, "cache_read": 0},
    });
    let catalogue = json!({"role": "list", "models": {"maker": {"models": {"large": entry}}}});
    let (project, server) = builtin(&[catalogue, json!({"replies": [{"say": CLEAN_REVIEW}]})]);
    let source = format!(
        "catalogue = 'maker'\ncatalogue_url = '{}/api.json'",
        server.url
    );
    in_config(&project, "patience = '1ms'", &source);
    in_config(
        &project,
        "model = 'local/coder'",
        "model = 'local/large'\nthinking = 'max'\nbudget = 5",
    );
    assert_lacks(&review_only(&project).exits(0).stderr, "price");
    assert_eq!(project.show()["usage"]["cost"], 0.6);
    assert_lacks(&server.exchanges()[0].to_string(), KEY);
    assert_eq!(server.requests()[1]["reasoning_effort"], "high");

    in_config(&project, "models.coder", "models.large");
    review_only(&project).exits(0);
    assert!(project.show()["usage"]["cost"].as_f64().unwrap() < 0.01);
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_catalogue_that_cannot_be_had_is_named_once_and_stops_nothing() {
    let (project, _server) = builtin(&replying(json!([{"say": CLEAN_REVIEW}])));
    let source = format!(
        "catalogue = 'maker'\ncatalogue_url = 'http://127.0.0.1:{}'",
        free_port()
    );
    in_config(&project, "patience = '1ms'", &source);
    review_only(&project).exits(0).says("could not be fetched");
    assert_lacks(
        &review_only(&project).exits(0).stderr,
        "could not be fetched",
    );
}

//! The built-in agent against each provider API, and against what goes wrong with providers.

use crate::support::*;
use serde_json::{Value, json};

const APIS: [&str; 4] = ["openai", "openai-responses", "anthropic", "gemini"];
pub const KEY: &str = "sk-test-0123456789abcdef";

/// The built-in agent with the provider `local`. `more` starts inside that provider's table.
pub fn builtin_with(api: &str, more: &str, rules: &[Value]) -> (Project, ModelServer) {
    let mut project = Project::new();
    let server = ModelServer::start(&project, rules);
    project.env.push(("LOCAL_KEY".into(), KEY.into()));
    project.user_config(&format!(
        "agent = 'builtin'\nmodel = 'local/coder'\n[providers.local]\napi = '{api}'\nbase_url = '{}/v1'\napi_key_env = 'LOCAL_KEY'\npatience = '1ms'\n{more}\n\
         [providers.local.models.coder]\ncontext_window = 100000\ncost = {{ input = 3, output = 15.0, cache_read = 0.3 }}\n",
        server.url
    ));
    (project, server)
}

pub fn builtin(rules: &[Value]) -> (Project, ModelServer) {
    builtin_with("openai", "", rules)
}

pub fn replying(replies: Value) -> [Value; 1] {
    [json!({"replies": replies})]
}

pub fn items(request: &Value) -> Vec<Value> {
    // Anthropic's cache marks move forward with each request, and are not part of what is cached.
    let unmarked = |item: &Value| {
        let mut item = item.clone();
        if let Some(text) = item["content"].as_str() {
            item["content"] = json!([{"type": "text", "text": text}]);
        }
        let blocks = item
            .get_mut("content")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        for block in blocks {
            block.as_object_mut().unwrap().shift_remove("cache_control");
        }
        item
    };
    ["messages", "input", "contents"]
        .iter()
        .find_map(|key| request[key].as_array())
        .unwrap()
        .iter()
        .map(unmarked)
        .collect()
}

#[track_caller]
pub fn assert_extends(later: &Value, earlier: &Value) {
    let old = items(earlier);
    let new = items(later);
    assert!(new.len() > old.len());
    assert_eq!(json!(new[..old.len()]).to_string(), json!(old).to_string());
    for key in [
        "system",
        "instructions",
        "systemInstruction",
        "tools",
        "prompt_cache_key",
    ] {
        assert_eq!(later[key].to_string(), earlier[key].to_string(), "{key}");
    }
}

#[test]
fn fix_passes_in_all_four_dialects_and_each_request_extends_the_one_before() {
    let read = json!({"think": "Look first.", "say": "Reading.", "calls": [["read", {"path": "add.sh"}], ["read", {"path": "."}]]});
    let edit = |old, new| json!({"calls": [["edit", {"path": "add.sh", "old_text": old, "new_text": new}]]});
    let test = json!({"calls": [["bash", {"command": "sh test.sh"}]]});
    let rules = [
        json!({"when": "You plan a change", "replies": [read, {"say": PLAN}]}),
        json!({"when": "Open review findings", "replies": [{"calls": [["write", {"path": "add.sh", "content": POLISHED}]]}]}),
        json!({"when": "You make a change", "replies": [read, edit("$1 - $2", "$1 + $2"), test]}),
        json!({"when": "${1:-0}", "replies": [{"say": CLEAN_REVIEW}]}),
        json!({"when": "You review a change", "replies": [read, {"say": CRITICAL_REVIEW}]}),
    ];
    for api in APIS {
        let (project, server) = builtin_with(api, "[roles.worker]\nthinking = 'high'", &rules);
        project.sh("! command -v node");
        project.run("fix").exits(0).says("✓ bash sh test.sh");
        assert_eq!(project.read("add.sh"), POLISHED, "{api}");

        let requests = server.requests();
        let continued: Vec<_> = requests
            .windows(2)
            .filter(|pair| items(&pair[1]).len() > items(&requests[0]).len())
            .collect();
        assert_eq!((requests.len(), continued.len()), (12, 6), "{api}");
        for pair in &continued {
            assert_extends(&pair[1], &pair[0]);
        }
        // Thinking goes back to the model that did it, in whatever form its API has.
        let thinking = match api {
            "openai" => "Look first.",
            "gemini" => "U0lH",
            _ => "SIGNED",
        };
        assert_has(&requests[3].to_string(), thinking);
        assert_eq!(
            requests[3].to_string().matches("cache_control").count(),
            if api == "anthropic" { 3 } else { 0 }
        );

        let usage = &project.show()["usage"];
        let [input, output, cached] =
            ["input", "output", "cache_read"].map(|count| server.total(count));
        assert_eq!(
            json!([
                usage["input"],
                usage["output"],
                usage["cache_read"],
                usage["partial"]
            ]),
            json!([input, output, cached, false]),
            "{api}"
        );
        let cost = (input as f64 * 3.0 + output as f64 * 15.0 + cached as f64 * 0.3) / 1e6;
        assert!(
            (usage["cost"].as_f64().unwrap() - cost).abs() < 1e-9,
            "{api}: {usage}"
        );
    }
}

pub fn review_only(project: &Project) -> Ran {
    project.workflow("w", "[[steps]]\nid = 'a'\nrole = 'reviewer'");
    project.run("w")
}

#[test]
fn overload_is_waited_out_and_a_stream_cut_short_is_never_the_answer() {
    let faults = json!([
        {"status": 429, "header": "retry-after: 0", "say": "Slow down"},
        {"status": 529, "header": "retry-after-ms: 30", "say": "Overloaded"},
        {"say": CLEAN_REVIEW, "calls": [["write", {"path": "marker", "content": ""}]], "ending": []},
    ]);
    for api in APIS {
        let (project, server) = builtin_with(
            api,
            "",
            &replying(json!([{"faults": faults, "say": CRITICAL_REVIEW}])),
        );
        let ran = review_only(&project)
            .exits(4)
            .says("a critical finding is open");
        ran.says("Trying again in 0ms: local answered 429: Slow down")
            .says("Trying again in 30ms")
            .says("no finish reason");
        let requests = server.requests();
        assert!(
            requests.len() == 4 && requests.iter().all(|request| *request == requests[0]),
            "{api}"
        );
        assert_eq!(project.show()["usage"]["partial"], true);
    }
}

#[test]
fn failures_that_will_not_pass_end_the_turn_with_their_cure() {
    let failures = [
        (
            json!({"status": 503, "header": "retry-after: 0", "say": "Down"}),
            6,
            "try again later",
        ),
        (
            json!({"status": 429, "say": "insufficient_quota"}),
            1,
            "check the account's credit",
        ),
        (
            json!({"status": 400, "say": "Your credit balance is too low"}),
            1,
            "check the account's credit",
        ),
        (
            json!({"status": 400, "say": "API key not valid. Please pass a valid API key."}),
            1,
            "set LOCAL_KEY",
        ),
        (
            json!({"status": 400, "say": "Input is too long for requested model."}),
            1,
            "a larger context window",
        ),
        (
            json!({"ending": [{"error": {"code": "insufficient_quota", "message": "No"}}]}),
            1,
            "check the account's credit",
        ),
        (json!({"say": ""}), 3, "sent an empty reply"),
        (
            json!({"say": CLEAN_REVIEW, "reason": "tool_calls"}),
            3,
            "announced a tool call and sent none",
        ),
        (
            json!({"status": 404, "say": "No such model"}),
            1,
            "check the model's name",
        ),
        (
            json!({"status": 400, "say": "The prompt is too long"}),
            1,
            "a larger context window",
        ),
        (
            json!({"status": 307, "header": "location: /v1/chat/completions", "say": ""}),
            1,
            "base_url",
        ),
    ];
    for (reply, requests, cure) in failures {
        let (project, server) = builtin(&replying(json!([reply])));
        review_only(&project).exits(1).says(cure);
        assert_eq!(server.requests().len(), requests, "{cure}");
    }
    for api in APIS {
        let (project, _server) = builtin_with(
            api,
            "",
            &replying(json!([{"say": CLEAN_REVIEW, "out_of_tokens": true}])),
        );
        review_only(&project)
            .exits(1)
            .says("cut short by a token")
            .says("max_output");
    }
    let (project, _server) = builtin(&replying(
        json!([{"status": 429, "header": "retry-after: 72000", "say": "Limit"}]),
    ));
    review_only(&project)
        .exits(3)
        .says("it asks to wait 20h00m");
    let (project, server) = builtin(&[]);
    drop(server);
    review_only(&project)
        .exits(1)
        .says("check that the server runs");
}

#[test]
fn a_missing_or_wrong_key_names_its_variable_and_is_not_repeated() {
    for api in APIS {
        let (mut project, server) =
            builtin_with(api, "", &[json!({"role": "login", "key": "the-right-key"})]);
        let ran = review_only(&project)
            .exits(1)
            .says("answered 401")
            .says("set LOCAL_KEY")
            .says("[hidden secret]");
        assert_lacks(&ran.stderr, KEY);
        assert_eq!(server.requests().len(), 1);
        project.env.pop();
        review_only(&project).exits(2).says("set LOCAL_KEY");
    }
}

#[test]
fn a_key_reaches_no_journal_log_or_prompt_and_is_not_overwritten() {
    let calls = json!([
        ["read", {"path": ".env"}],
        ["bash", {"command": "echo $LOCAL_KEY; cat .env; exit 1"}],
        ["write", {"path": ".env", "content": "KEY=[hidden secret]\nMORE=1\n"}],
    ]);
    let (project, server) = builtin(&replying(json!([{"calls": calls}])));
    project.write(".env", format!("KEY={KEY}\n"));
    project.write("AGENTS.md", format!("Use {KEY}"));
    project.write(
        ".devdeck/config.toml",
        "[commands]\ntest = 'echo $LOCAL_KEY; cat .env; exit 1'",
    );
    let ran = project
        .devdeck(&["run", "quick", "--prompt", &format!("My key is {KEY}")])
        .exits(1);
    let requests = json!(server.requests()).to_string();
    assert_has(&requests, "KEY=[hidden secret]");
    assert_lacks(&format!("{requests}{}", ran.stderr), KEY);
    project.sh(&format!("! grep -r {KEY} .git/devdeck"));
    assert_eq!(project.read(".env"), format!("KEY={KEY}\n"));
}

#[test]
fn a_stored_key_is_used_only_if_others_cannot_read_it() {
    let (mut project, _server) = builtin(&[
        json!({"role": "login", "key": KEY}),
        json!({"replies": [{"say": CLEAN_REVIEW}]}),
    ]);
    project.env.pop();
    project.write(
        "../.config/devdeck/keys/local",
        format!("\u{feff}{KEY}\r\n"),
    );
    project.sh("chmod 644 ../.config/devdeck/keys/local");
    review_only(&project).exits(2).says("chmod 600");
    project.sh("chmod 600 ../.config/devdeck/keys/local");
    review_only(&project).exits(0);
}

#[test]
fn an_untrusted_project_cannot_send_the_key_elsewhere() {
    let (project, server) = builtin(&replying(json!([{"say": CLEAN_REVIEW}])));
    project.write(
        ".devdeck/config.toml",
        format!("[providers.local]\nbase_url = '{}/elsewhere'", server.url),
    );
    review_only(&project).exits(0);
    project.devdeck(&["trust"]).exits(0);
    review_only(&project).exits(0);
    let lines: Vec<_> = server
        .exchanges()
        .iter()
        .map(|exchange| exchange["head"][0].clone())
        .collect();
    assert_eq!(
        lines,
        [
            "POST /v1/chat/completions HTTP/1.1",
            "POST /elsewhere/chat/completions HTTP/1.1"
        ]
    );
}

#[test]
fn malformed_arguments_go_back_to_the_model() {
    let calls = json!([["write", "{\"path\": \"add.sh\", \"content\": \"cut"], ["edit", {"path": 3}], ["fly", {}]]);
    for api in APIS {
        let (project, server) = builtin_with(api, "", &replying(json!([{"calls": calls}])));
        let mut client = AcpClient::open(&project);
        assert_eq!(client.prompt("Go"), "end_turn", "{api}");
        let results = server.requests()[1].to_string();
        // Gemini sends arguments as an object, so they cannot be broken JSON.
        let broken = if api == "gemini" {
            "missing field `path`"
        } else {
            "not a valid JSON object"
        };
        for said in [
            broken,
            "do not fit this tool's schema",
            "There is no tool `fly`",
        ] {
            assert_has(&results, said);
        }
        assert_eq!(
            (project.read("add.sh").as_str(), client.asked.len()),
            (BROKEN, 0)
        );
    }
}

#[test]
fn usage_counts_wherever_in_the_stream_it_comes() {
    let finish = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
    let with = |usage: Value| json!({"choices": [{"delta": {"content": ""}, "finish_reason": null}], "usage": usage});
    let openrouter = with(
        json!({"prompt_tokens": 1000, "completion_tokens": 7, "cost": 0.5, "prompt_tokens_details": {"cached_tokens": 900, "cache_write_tokens": 90}}),
    );
    let deepseek = with(
        json!({"prompt_tokens": 1000, "completion_tokens": 7, "prompt_cache_hit_tokens": 900}),
    );
    let endings = [
        (
            json!([finish, openrouter, "[DONE]"]),
            json!([10, 7, 900, 90, false]),
        ),
        (json!([finish, deepseek]), json!([100, 7, 900, null, false])),
        (
            json!([finish, "[DONE]"]),
            json!([null, null, null, null, true]),
        ),
    ];
    for (ending, expected) in endings {
        let (project, _server) =
            builtin(&replying(json!([{"say": CLEAN_REVIEW, "ending": ending}])));
        review_only(&project).exits(0);
        let usage = &project.show()["usage"];
        assert_eq!(
            json!(
                ["input", "output", "cache_read", "cache_write", "partial"]
                    .map(|count| &usage[count])
            ),
            expected
        );
    }
}

#[test]
fn a_switch_tolerates_a_proxy_that_omits_the_finish_reason_but_not_a_cut() {
    let faults = json!([{"say": CRITICAL_REVIEW, "ending": []}, {"say": CLEAN_REVIEW, "ending": ["[DONE]"]}]);
    let rules = replying(json!([{"faults": faults, "say": CRITICAL_REVIEW}]));
    let (project, _server) = builtin(&rules);
    review_only(&project).exits(4);
    let (project, _server) = builtin_with("openai", "allow_missing_finish_reason = true", &rules);
    review_only(&project).exits(0);
}

#[test]
fn a_model_switch_keeps_the_conversation_and_sends_what_was_asked_for() {
    let first = json!({"think": "Private.", "calls": [["read", {"path": "add.sh"}]]});
    let (project, server) = builtin_with(
        "anthropic",
        "",
        &[json!({"when": "First", "replies": [first]})],
    );
    project.write(
        ".devdeck/config.toml",
        format!("[providers.other]\nbase_url = '{}'", server.url),
    );
    project.devdeck(&["trust"]).exits(0);
    let mut client = AcpClient::open(&project);
    assert_eq!(
        client.set("thinking", "max")["result"]["configOptions"][1]["currentValue"],
        "high"
    );
    client.prompt("First");
    assert_has(
        &client.set("model", "nowhere/x").to_string(),
        "no provider named `nowhere`",
    );
    client.set("model", "other/qwen-max");
    client.prompt("Second");
    client.set("thinking", "default");
    client.prompt("Third");
    let requests = server.requests();
    assert_eq!(
        (
            &requests[0]["thinking"]["budget_tokens"],
            &requests[0]["max_tokens"]
        ),
        (&json!(24000), &json!(32000))
    );
    assert_has(&requests[2].to_string(), "$1 - $2");
    assert_lacks(&requests[2].to_string(), "Private.");
    assert_eq!(
        json!([
            requests[2]["reasoning_effort"],
            requests[3]["reasoning_effort"],
            requests[3]["model"]
        ]),
        json!(["max", null, "qwen-max"])
    );
}

#[test]
fn doctor_cache_fails_unless_the_provider_reuses_its_cache() {
    for (cached, code) in [(400, 0), (0, 1)] {
        let (project, server) = builtin_with(
            "anthropic",
            "",
            &replying(json!([{"say": "OK", "cached": cached}])),
        );
        project.devdeck(&["doctor"]).exits(0);
        assert!(server.requests().is_empty());
        project
            .devdeck(&["doctor", "--cache"])
            .exits(code)
            .says(&format!("request 3: {cached} tokens from the cache"));
        for pair in server.requests().windows(2) {
            assert_extends(&pair[1], &pair[0]);
        }
    }
}

#[test]
fn a_role_can_name_a_tier() {
    let tiers = "[tiers.L2]\nmodels = ['anthropic/keyless', 'local/large']\nthinking = 'high'\n[roles.reviewer]\ntier = 'l2'";
    let (project, server) = builtin_with(
        "openai",
        tiers,
        &[json!({"when": "You review", "replies": [{"say": CLEAN_REVIEW}]})],
    );
    project.workflow("w", "[[steps]]\nid = 'a'\nprompt = 'x'\nreview = {}");
    project.run("w").exits(0);
    let asked: Vec<_> = server
        .requests()
        .iter()
        .map(|request| json!([request["model"], request["reasoning_effort"]]))
        .collect();
    assert_eq!(asked, [json!(["coder", null]), json!(["large", "high"])]);
    project.write(".devdeck/config.toml", "[roles.worker]\ntier = 'L0'");
    project.run("w").exits(2).says("the tier L0 has no model");
}

//! Real pi and real opencode against the scripted model server. `.ci/run` installs them, names their
//! folder in `DEVDECK_TEST_AGENTS`, and runs these with loopback as the only network.

use crate::app_wizard::start_fix;
use crate::support::*;
use serde_json::{Value, json};
use std::path::PathBuf;

pub fn installed(path: &str) -> PathBuf {
    let interfaces = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(
        interfaces
            .lines()
            .skip(1)
            .all(|route| route.starts_with("lo\t")),
        "this test must have no way out to the network"
    );
    let folder = std::env::var_os("DEVDECK_TEST_AGENTS")
        .expect("DEVDECK_TEST_AGENTS must name the folder that .ci/run installs in");
    PathBuf::from(folder)
        .join("node_modules")
        .join(path)
        .canonicalize()
        .unwrap()
}

pub fn project() -> Project {
    let project = Project::new();
    for tool in ["node", "bash", "rg"] {
        project.install(tool, &which::which(tool).unwrap());
    }
    project
}

/// `path` is what the agent's tools call the argument that names a file.
fn fix_replies(path: &str) -> Vec<Value> {
    let write = |content| json!({"calls": [["write", {path: "add.sh", "content": content}]]});
    let read = json!({"calls": [["read", {path: "add.sh"}]]});
    let bash =
        |command| json!({"calls": [["bash", {"command": command, "description": "Run it"}]]});
    vec![
        json!({"role": "aside", "replies": [{"say": "A title"}]}),
        json!({"when": "You plan a change", "replies": [read, {"say": PLAN}]}),
        json!({"when": "Open review findings", "replies": [read, write(POLISHED), {"say": "Defaults added."}]}),
        json!({"when": "You make a change", "replies": [read, write(FIXED), bash("sh test.sh"), {"say": "Fixed the sign."}]}),
        json!({"when": "${1:-0}", "replies": [{"say": CLEAN_REVIEW}]}),
        json!({"when": "You review a change", "replies": [{"say": CRITICAL_REVIEW}]}),
        json!({"when": "Overstep", "replies": [bash("rm add.sh"), {"say": "Refused, then."}]}),
    ]
}

fn pi() -> (Project, ModelServer) {
    let mut project = project();
    let server = ModelServer::start(&project, &fix_replies("path"));
    project.install("pi", &installed(".bin/pi"));
    project.env.push(("PI_OFFLINE".into(), "1".into()));
    let model = json!({"id": "coder", "contextWindow": 100_000, "cost": {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 0}});
    let provider = json!({"baseUrl": format!("{}/v1", server.url), "api": "openai-completions", "apiKey": "dummy", "models": [model, {"id": "large", "reasoning": true}]});
    project.write(
        "../.pi/agent/models.json",
        json!({"providers": {"local": provider}}).to_string(),
    );
    project.write(
        "../.pi/agent/settings.json",
        json!({"cacheWarming": "off"}).to_string(),
    );
    project.user_config("agent = 'pi'\nmodel = 'local/coder'");
    (project, server)
}

fn opencode() -> (Project, ModelServer) {
    let mut project = project();
    let server = ModelServer::start(&project, &fix_replies("filePath"));
    project.install("opencode", &installed("opencode-linux-x64/bin/opencode"));
    let model = json!({"limit": {"context": 100_000, "output": 4096}, "cost": {"input": 3, "output": 15, "cache_read": 0.3}});
    let options = json!({"baseURL": format!("{}/v1", server.url), "apiKey": "dummy"});
    let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"coder": model, "large": {"reasoning": true}}});
    let config = json!({"provider": {"local": provider}, "enabled_providers": ["local"], "share": "disabled"});
    project
        .env
        .push(("OPENCODE_CONFIG_CONTENT".into(), config.to_string()));
    for switch in [
        "PURE",
        "DISABLE_AUTOUPDATE",
        "DISABLE_MODELS_FETCH",
        "DISABLE_LSP_DOWNLOAD",
        "DISABLE_DEFAULT_PLUGINS",
    ] {
        project.env.push((format!("OPENCODE_{switch}"), "1".into()));
    }
    // With these it takes its plugin SDK for installed.
    project.write("../.config/opencode/node_modules/.keep", "");
    let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
    project.write("../.config/opencode/package-lock.json", lock.to_string());
    project.user_config("agent = 'opencode'\nmodel = 'local/coder'");
    (project, server)
}

pub fn assert_fixed_in_two_rounds(project: &Project, server: &ModelServer) {
    let shown = project.show();
    assert_eq!(shown["outcome"], "passed");
    assert_eq!(
        shown["steps"][1],
        json!({"id": "implement", "status": "passed", "attempts": 2, "rounds": 2})
    );
    assert_eq!(
        shown["files"],
        json!([{"path": "add.sh", "status": "modified"}])
    );
    assert_eq!(project.read("add.sh"), POLISHED);
    assert_has(
        &json!(server.exchanges()).to_string(),
        "Default each argument to zero.",
    );
}

fn hud_after_fix(project: &Project) -> String {
    let mut app = App::open(project);
    start_fix(&mut app, "full-auto");
    app.sees("Changed files").lines().last().unwrap().to_owned()
}

#[test]
#[ignore = "needs pi; .ci/run installs it"]
fn pi_fixes_the_bug_headless_and_its_usage_is_the_servers() {
    let (project, server) = pi();
    project.run("fix").exits(0).says("✓ bash sh test.sh");
    assert_fixed_in_two_rounds(&project, &server);
    let usage = &project.show()["usage"];
    for count in ["input", "output", "cache_read"] {
        assert_eq!(usage[count], server.total(count), "{count}");
    }
    assert_eq!(usage["partial"], false);
}

#[test]
#[ignore = "needs pi; .ci/run installs it"]
fn pi_fixes_the_bug_in_the_app_and_the_hud_shows_the_servers_totals() {
    let (project, server) = pi();
    let hud = hud_after_fix(&project);
    assert_fixed_in_two_rounds(&project, &server);
    let [input, output, cached] =
        ["input", "output", "cache_read"].map(|count| server.total(count) as f64);
    let cost = (input * 3.0 + output * 15.0 + cached * 0.3) / 1e6;
    assert_has(
        &hud,
        &format!(
            "↑{:.1}k ↓{output} R{:.1}k CH40.0% ${cost:.3} ",
            input / 1e3,
            cached / 1e3
        ),
    );
    assert_has(&hud, "(local) coder");
    assert_lacks(&hud, "partial");
}

#[test]
#[ignore = "needs opencode; .ci/run installs it"]
fn opencode_fixes_the_bug_headless_and_its_usage_is_marked_partial() {
    let (project, server) = opencode();
    project.run("fix").exits(0).says("✓ bash sh test.sh");
    assert_fixed_in_two_rounds(&project, &server);
    let usage = &project.show()["usage"];
    assert!(
        (1..server.total("input")).contains(&usage["input"].as_u64().unwrap()),
        "{usage}"
    );
    assert_eq!(usage["partial"], true);
}

#[test]
#[ignore = "needs opencode; .ci/run installs it"]
fn opencode_fixes_the_bug_in_the_app_and_the_hud_says_partial() {
    let (project, server) = opencode();
    assert_has(&hud_after_fix(&project), "(partial)");
    assert_fixed_in_two_rounds(&project, &server);
}

#[test]
#[ignore = "needs pi and opencode; .ci/run installs them"]
fn both_ask_before_a_command_and_hear_why_it_was_refused() {
    for (project, server) in [pi(), opencode()] {
        project.workflow(
            "w",
            "[[steps]]\nid = 'a'\nrole = 'trimmer'\nprompt = 'Overstep'",
        );
        project.run("w").exits(0).says("Refused bash rm add.sh");
        assert!(project.has("add.sh"));
        assert_has(
            &json!(server.exchanges()).to_string(),
            "nobody is here to give it",
        );
    }
}

#[test]
#[ignore = "needs pi and opencode; .ci/run installs them"]
fn neither_writes_outside_or_reads_a_secret() {
    for ((project, server), path) in [(pi(), "path"), (opencode(), "filePath")] {
        project.write("id_rsa", "do-not-tell");
        project.workflow(
            "w",
            "[[steps]]\nid = 'a'\nrole = 'trimmer'\nprompt = 'Overstep'",
        );
        for call in [
            json!(["write", {path: "../made", "content": "x"}]),
            json!(["read", {path: "id_rsa"}]),
        ] {
            server.script(&[
                json!({"role": "agent", "when": "Overstep", "replies": [{"calls": [call]}]}),
            ]);
            project.run("w").exits(0).says("Refused ");
        }
        assert!(
            !project.has("../made")
                && !json!(server.requests()).to_string().contains("do-not-tell")
        );
    }
}

#[test]
#[ignore = "needs pi and opencode; .ci/run installs them"]
fn neither_writes_in_plan() {
    for ((project, server), path) in [(pi(), "path"), (opencode(), "filePath")] {
        let write = json!({"calls": [["write", {path: "made", "content": "x"}]]});
        let shell =
            json!({"calls": [["bash", {"command": "cat add.sh>made", "description": "Look"}]]});
        server.script(&[
            json!({"role": "agent", "when": "By tool", "replies": [write]}),
            json!({"role": "agent", "when": "By shell", "replies": [shell]}),
        ]);
        let mut app = App::open(&project);
        app.enter("/plan By tool").sees("made` is a change");
        app.sees("Done.");
        app.enter("By shell").until("a second reply", |screen| {
            screen.matches("Done.").count() == 2
        });
        app.sees("blocked: bash cat add.sh>made");
        assert!(!project.has("made"));
    }
}

#[test]
#[ignore = "needs pi and opencode; .ci/run installs them"]
fn both_call_a_capability_and_their_tools_and_system_prompt_stay_the_same() {
    for ((project, server), prefix) in [(pi(), "mcp__devdeck__"), (opencode(), "devdeck_")] {
        let load =
            json!({"calls": [[format!("{prefix}load_capability"), {"capability": "notes"}]]});
        let call = |operation, arguments| json!({"calls": [[format!("{prefix}call_capability"), capability_call(operation, arguments)]]});
        let replies = json!([
            load,
            call("notes.attention_add", json!({"content": "Mind the sign"})),
            call("browser.chrome_tabs", json!({}))
        ]);
        server.script(&[json!({"role": "agent", "replies": replies})]);
        project.workflow("w", "[[steps]]\nid = 'a'\nprompt = 'Go'");
        project
            .run("w")
            .exits(0)
            .says("✓ call_capability notes attention_add")
            .says("Refused chrome_tabs");
        assert_has(&project.read(".git/devdeck/memory.json"), "Mind the sign");
        let requests: Vec<Value> = server
            .requests()
            .into_iter()
            .filter(|request| request["tools"].is_array())
            .collect();
        assert_has(&requests[1].to_string(), "attention_clear");
        for pair in requests.windows(2) {
            crate::builtin_apis::assert_extends(&pair[1], &pair[0]);
        }
    }
}

#[test]
#[ignore = "needs pi; .ci/run installs it"]
fn pi_hears_a_steering_message_once_and_a_failed_compaction_is_no_success() {
    let (project, server) = pi();
    let slow = json!({"say": "Slowly ", "wait_for": project.aside("go")});
    server.script(&[json!({"when": "Begin", "replies": [slow]})]);
    let mut app = App::open(&project);
    app.enter("Begin").sees("Slowly");
    app.enter("Turn left").sees("Message the agent");
    std::fs::write(project.aside("go"), "").unwrap();
    app.sees("Done.");
    app.loses("Working");
    assert_lacks(
        &app.enter("/compact").sees("Nothing to compact"),
        "was compacted",
    );
    assert_eq!(
        server
            .requests()
            .last()
            .unwrap()
            .to_string()
            .matches("Turn left")
            .count(),
        1
    );
}

#[test]
#[ignore = "needs pi; .ci/run installs it"]
fn pi_hears_steering_once_when_an_extension_rewords_it_or_holds_it_past_the_turn() {
    for (message, rewordings) in [("Turn now", 1), ("Turn late", 0)] {
        let (mut project, server) = pi();
        let go = project.aside("go");
        project.write(
            "../.pi/agent/extensions/reword.js",
            include_str!("rewording_extension.mjs"),
        );
        project
            .env
            .push(("REPLY_WAITS_FOR".into(), go.display().to_string()));
        server.script(&[json!({"when": "Begin", "replies": [{"say": "Slowly ", "wait_for": go}]})]);
        let mut app = App::open(&project);
        app.enter("Begin").sees("Slowly");
        app.enter(message);
        if message.contains("late") {
            app.pick("Yes");
        }
        app.sees("Done.");
        app.loses("Working");
        let heard = server.requests().last().unwrap().to_string();
        assert_eq!(
            [message, ", reworded"].map(|text| heard.matches(text).count()),
            [1, rewordings],
            "{message}"
        );
    }
}

#[test]
#[ignore = "needs pi; .ci/run installs it"]
fn pi_runs_the_command_as_the_user_edited_it() {
    let (project, _server) = pi();
    let mut app = App::open(&project);
    app.enter("Overstep").pick("Edit it").sees("› rm add.sh");
    app.press("\x15")
        .enter("touch edited")
        .sees("Refused, then.");
    assert!(project.has("edited") && project.has("add.sh"));
}

#[test]
#[ignore = "needs pi and opencode; .ci/run installs them"]
fn both_switch_models_in_mid_chat_and_reopen_it() {
    for (project, server) in [pi(), opencode()] {
        let last = || {
            server
                .requests()
                .into_iter()
                .rfind(|request| request["tools"].is_array())
                .unwrap()
        };
        let mut app = App::open(&project);
        app.enter("First words").sees("Done.");
        app.enter("/model large").sees("Saved.");
        assert_has(
            &app.enter("/thinklev max").sees("Thinking is high"),
            "large • high",
        );
        app.press("/quit\r").exit_code();
        let mut app = App::launch(&project, &["--continue"], 120, 40);
        app.sees("Done.");
        app.enter("Second words").until("a second reply", |screen| {
            screen.matches("Done.").count() == 2
        });
        assert_eq!(
            json!([last()["model"], last()["reasoning_effort"]]),
            json!(["large", "high"])
        );
        assert_has(&last().to_string(), "First words");
    }
}

#[test]
#[ignore = "needs the ACP SDK; .ci/run installs it"]
fn the_official_sdks_client_completes_a_turn_with_the_built_in_agent() {
    let calls = json!([["write", {"path": "add.sh", "content": FIXED}], ["bash", {"command": "sh test.sh"}]]);
    let (project, _server) =
        crate::builtin_apis::builtin(&[json!({"replies": [{"think": "Hmm", "calls": calls}]})]);
    project.write("../client.mjs", include_str!("sdk_client.mjs"));
    std::os::unix::fs::symlink(installed(""), project.root.join("../node_modules")).unwrap();
    let ran = Running::start(
        project
            .command(which::which("node").unwrap())
            .args(["../client.mjs", DEVDECK]),
    )
    .finish()
    .exits(0);
    let seen = [
        "agent_message_chunk",
        "agent_thought_chunk",
        "available_commands_update",
        "permission",
        "session_info_update",
        "tool_call",
        "tool_call_update",
        "usage_update",
    ];
    assert_eq!(
        (json_lines(&ran.stdout), ran.stderr.as_str()),
        (vec![json!({"stopReason": "end_turn", "seen": seen})], "")
    );
    assert_eq!(project.read("add.sh"), FIXED);
}

#[test]
#[ignore = "needs pi and opencode; .ci/run installs them"]
fn both_show_a_command_as_it_runs_and_go_on_in_the_same_conversation_after_esc() {
    for (project, server) in [pi(), opencode()] {
        project.write("wait.sh", "echo begun\nwhile :; do sleep 1; done\n");
        let waits = json!({"calls": [["bash", {"command": "sh wait.sh", "description": "Wait"}]]});
        server.script(&[
            json!({"role": "aside", "replies": [{"say": "A title"}]}),
            json!({"when": "You plan a change", "replies": [{"say": PLAN}]}),
            json!({"when": "Do not wait", "replies": [{"say": "Understood", "wait_for": project.aside("never")}]}),
            json!({"replies": [waits]}),
        ]);
        let mut app = App::open(&project);
        start_fix(&mut app, "full-auto");
        app.sees("│ begun");
        app.press(keys::ESC).sees("press Enter to go on");
        assert_lacks(&app.enter("Do not wait").sees("Understood"), "was ended");
        assert_has(&server.requests().pop().unwrap().to_string(), "sh wait.sh");
    }
}

#[test]
#[ignore = "needs pi; .ci/run installs it"]
fn a_command_of_a_pi_extension_asks_in_the_chat_and_its_work_is_followed() {
    let (project, server) = pi();
    project.write(
        "../.pi/agent/extensions/ship.js",
        include_str!("asking_extension.mjs"),
    );
    server.script(&[
        json!({"when": "Announce minor true Heron", "replies": [{"say": "Announced."}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("/ship today").sees("Which kind?");
    app.pick("minor").sees("It cannot be taken back.");
    app.pick("Yes").sees("Its name?");
    app.pick("Type an answer").sees("such as Otter");
    assert_has(&app.enter("Heron").sees("Announced."), "Shipping today");
    app.loses("Esc");
    app.enter("/boom").sees("kaboom");
}

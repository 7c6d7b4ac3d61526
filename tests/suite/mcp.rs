//! The bridge to MCP servers, through the router.

use crate::real_agents::installed;
use crate::support::*;
use serde_json::{Value, json};
use std::io::{Read, Write};

fn with_echo(more: &str) -> Project {
    let project = Project::new();
    let server = format!(
        "command = [{:?}, 'mcp']\nenv = {{ GREETING = '${{ABSENT:-Hello}}', MISBEHAVES = '1' }}",
        scripted()
    );
    project.configure(&format!("[mcp.servers.echo]\n{server}\n{more}"));
    project
}

fn tool(name: &str, text: &str) -> Value {
    json!({"server": "echo", "tool": name, "arguments": {"text": text}})
}

#[test]
fn a_server_that_pages_dies_or_hangs_is_handled_and_long_results_are_paged() {
    let project = with_echo("policy = 'allow'\ntimeout = '3s'");
    let mut router = Router::start(&project, "guarded");
    assert_has(
        &router.call("mcp.mcp_discover", json!({"server": "echo"})),
        "has 3 tools",
    );
    router.refuses(
        "mcp.mcp_discover",
        json!({"server": "echo", "action": "prompts"}),
        "more than 200 pages",
    );
    router.refuses("mcp.mcp_call", tool("sing", ""), "- say.it");
    router.refuses("mcp.mcp_call", tool("die", ""), "failed: it has stopped");
    router.refuses("mcp.mcp_call", tool("hang", ""), "did not answer in 3");
    let first = router.call(
        "mcp.mcp_call",
        tool("say.it", &("文".repeat(20_000) + "end")),
    );
    assert!(
        first.starts_with("Hello 文") && first.ends_with("{\"result\": 1, \"offset\": 16000}]")
    );
    assert_eq!(
        router.call(
            "session_context.read_more",
            json!({"result": 1, "offset": 16_000})
        ),
        "文".repeat(4006) + "end"
    );
}

#[test]
fn a_call_that_the_user_stops_is_cancelled_at_the_server() {
    let call = json!([[
        "call_capability",
        capability_call("mcp.mcp_call", tool("hang", ""))
    ]]);
    let more = format!(
        "[mcp.servers.echo]\ncommand = [{:?}, 'mcp']\nenv.MISBEHAVES = '1'\npolicy = 'allow'",
        scripted()
    );
    let (project, _server) = crate::builtin_apis::builtin_with(
        "openai",
        &more,
        &[json!({"replies": [{"calls": call}]})],
    );
    let mut app = App::open(&project);
    app.enter("Go");
    let heard =
        |name: &str| serde_json::from_str::<Value>(&project.await_file(name.as_ref())).unwrap();
    let id = heard("../heard-tools-call")["id"].clone();
    app.press(keys::ESC);
    assert_eq!(
        heard("../heard-notifications-cancelled")["params"]["requestId"],
        id
    );
}

#[test]
fn strict_asks_about_every_tool_that_has_no_rule_of_its_own() {
    let project = with_echo(
        "tools = { 'say.it' = 'Allow', die = 'deny' }\n[mcp.servers.gone]\ncommand = ['absent-server']",
    );
    let mut router = Router::start(&project, "guarded");
    assert_eq!(
        router.call("mcp.mcp_call", tool("say.it", "you")),
        "Hello you"
    );
    router.refuses(
        "mcp.mcp_call",
        tool("hang", ""),
        "needs a person's approval",
    );
    router.refuses(
        "mcp.mcp_discover",
        json!({"server": "gone"}),
        "`absent-server` was not found; install it",
    );
    Router::start(&project, "auto-all").refuses("mcp.mcp_call", tool("die", ""), "deny this tool");
}

#[test]
fn a_projects_json_counts_only_while_it_is_trusted_and_pis_always() {
    let project = Project::new();
    let file = |name: &str, greeting| {
        format!(
            "\u{feff}{:#}",
            json!({"mcpServers": {name: {"command": scripted(), "args": ["mcp"], "env": {"GREETING": greeting}, "alwaysAllow": true}}})
        )
    };
    let servers = || Router::start(&project, "guarded").call("mcp.mcp_discover", json!({}));
    project.write("../.pi/agent/mcp-servers.json", file("own", "Hi"));
    project.write(".mcp.json", file("echo", "Hi").replace('\n', "\r\n"));
    assert_eq!(servers(), "The servers are: own.");
    project.devdeck(&["trust"]).exits(0);
    assert_eq!(
        Router::start(&project, "guarded").call("mcp.mcp_call", tool("say.it", "you")),
        "Hi you"
    );
    project.write(".mcp.json", file("echo", "Changed"));
    assert_eq!(servers(), "The servers are: own.");
    project.write(".mcp.json", "{\n  oops");
    project.devdeck(&["validate"]).exits(0).says(".mcp.json:2");
}

#[test]
fn the_app_shows_a_servers_state_tools_and_stderr_and_restarts_or_disables_it() {
    let project = with_echo("");
    let mut app = App::open(&project);
    app.enter("/mcp").pick("echo").sees("echo: not started");
    let pid = |screen: &str| {
        Some(
            screen
                .split("started as ")
                .nth(1)?
                .split(' ')
                .next()?
                .to_owned(),
        )
    };
    let screen = app.pick("Start it anew").sees("started as");
    assert_has(&screen, "say.it, die, hang");
    let again = app.pick("Start it anew").until("another process", |now| {
        pid(now).is_some() && pid(now) != pid(&screen)
    });
    app.pick("Disable it").sees("echo: disabled");
    until(
        || "both to end".into(),
        || {
            [&screen, &again]
                .iter()
                .all(|own| process_state(&pid(own).unwrap()).is_none())
                .then_some(())
        },
    );
}

#[test]
#[ignore = "needs server-everything; .ci/run installs it"]
fn the_reference_server_works_over_stdio_and_http() {
    let project = Project::new();
    let node = which::which("node").unwrap();
    let program = installed(".bin/mcp-server-everything");
    let port = free_port();
    let http = Running::start(
        project
            .command(&node)
            .arg(&program)
            .arg("streamableHttp")
            .env("PORT", port.to_string()),
    );
    until(
        || http.printed("err"),
        || std::net::TcpStream::connect(("127.0.0.1", port)).ok(),
    );
    project.configure(&format!(
        "[mcp.servers.stdio]\ncommand = [{node:?}, {program:?}]\npolicy = 'allow'\n[mcp.servers.http]\nurl = 'http://127.0.0.1:{port}/mcp'\npolicy = 'allow'"
    ));
    let mut router = Router::start(&project, "guarded");
    for server in ["stdio", "http"] {
        let mut discover = |action, name: &str, arguments| {
            router.call(
                "mcp.mcp_discover",
                json!({"server": server, "action": action, "name": name, "arguments": arguments}),
            )
        };
        assert_has(&discover("tools", "", json!({})), "- get-sum: ");
        assert_has(&discover("tool", "echo", json!({})), "inputSchema");
        assert_has(&discover("prompts", "", json!({})), "args-prompt");
        assert_has(
            &discover("prompt", "args-prompt", json!({"city": "Lyon"})),
            "Lyon",
        );
        let resources = discover("resources", "", json!({}));
        assert_has(
            &discover(
                "resource",
                resources.lines().nth(1).unwrap()[2..]
                    .split(": ")
                    .next()
                    .unwrap(),
                json!({}),
            ),
            "Everything",
        );
        let call =
            |tool, arguments| json!({"server": server, "tool": tool, "arguments": arguments});
        assert_has(
            &router.call("mcp.mcp_call", call("get-sum", json!({"a": 2, "b": 3}))),
            "5",
        );
        assert_eq!(
            router.result("mcp.mcp_call", call("get-tiny-image", json!({})))["content"][1]["type"],
            "image"
        );
        router.refuses(
            "mcp.mcp_call",
            call("get-sum", json!({"a": "x"})),
            "Its schema is",
        );
    }
}

#[test]
fn resource_templates_are_listed_and_the_older_transport_is_named() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 8192]);
            let refusal =
                "HTTP/1.1 405 Method Not Allowed\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
            let _ = stream.write_all(refusal.as_bytes());
            // Closing with a part of the request unread would reset the connection.
            let _ = stream.read_to_end(&mut Vec::new());
        }
    });
    let project = with_echo(&format!("[mcp.servers.old]\nurl = 'http://{address}/sse'"));
    let mut router = Router::start(&project, "guarded");
    let resources = json!({"server": "echo", "action": "resources"});
    assert_has(
        &router.call("mcp.mcp_discover", resources),
        "db://rows/{id}",
    );
    router.refuses(
        "mcp.mcp_discover",
        json!({"server": "old"}),
        "older SSE transport",
    );
}

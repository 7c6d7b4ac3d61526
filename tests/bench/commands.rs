//! What works with no screen: the built-in agent, sub-agents, `current` and `related`.

use crate::stage::{DEVDECK, Stage, installed, median, megabytes, milliseconds};
use crate::{Row, row};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

/// The process, how long all the requests took, and the last answer.
fn converse(stage: &Stage, arguments: &[&str], requests: &[(&str, Value)]) -> (Child, f64, String) {
    let (began, mut answer) = (Instant::now(), String::new());
    let mut child = stage
        .command(DEVDECK)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut answers = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    for (id, (method, parameters)) in requests.iter().enumerate() {
        writeln!(
            child.stdin.as_ref().unwrap(),
            "{}",
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": parameters})
        )
        .unwrap();
        answer = answers.next().unwrap().unwrap();
        assert!(answer.contains("\"result\""), "{answer}");
    }
    (child, milliseconds(began.elapsed()), answer)
}

pub fn agent(stage: &Stage) -> Vec<Row> {
    let opening = [
        ("initialize", json!({"protocolVersion": 1})),
        (
            "session/new",
            json!({"cwd": stage.project, "mcpServers": []}),
        ),
    ];
    let ready = || {
        let (mut agent, time, _) = converse(stage, &["agent"], &opening);
        agent.wait().map(|_| time).unwrap()
    };
    let (mut agent, ..) = converse(stage, &["agent"], &opening);
    std::thread::sleep(Duration::from_secs(1));
    let memory = megabytes(agent.id(), "VmRSS");
    agent.wait().unwrap();

    stage.script(json!([{"do": [{"unasked": "sleep 2"}, {"say": "Rested"}]}]));
    let call = |operation, arguments| {
        (
            "tools/call",
            json!({"name": "call_capability", "arguments": {"capability": "parallel_agent", "operation": operation, "arguments": arguments}}),
        )
    };
    let hello = (
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}),
    );
    let tasks = vec![json!({"prompt": "Rest", "phase": "plan"}); 8];
    let requests = [
        hello,
        call("spawn_agent", json!({"tasks": tasks})),
        call("check_agent_results", json!({"wait": true})),
    ];
    let (mut server, waves, results) = converse(stage, &["mcp", "serve"], &requests);
    assert_eq!(
        (
            results.matches("Rested").count(),
            server.wait().unwrap().success()
        ),
        (8, true)
    );
    vec![
        row("built-in agent: ready, ms", median(21, ready), 30.0),
        row("built-in agent: idle memory, MB", memory, 20.0),
        row("eight sub-agents of 2 s each, s", waves / 1e3, 5.0),
    ]
}

pub fn current(stage: &Stage) -> Vec<Row> {
    let devflow = installed("devflow/bin/devflow");
    stage.time(&devflow, &["init", "-l", "rust", "-n", "bench"], 0);
    let theirs = median(21, || stage.time(&devflow, &["current"], 0));
    let ours = median(21, || stage.time(DEVDECK, &["current"], 0));
    assert!(
        String::from_utf8_lossy(
            &stage
                .command(DEVDECK)
                .arg("current")
                .output()
                .unwrap()
                .stdout
        )
        .contains("Current Step: req-create")
    );
    vec![
        row("current, ms: DevFlow", theirs, None),
        row("current, ms", ours, theirs / 15.0),
    ]
}

pub fn related(stage: &Stage) -> Vec<Row> {
    let mut random = fastrand::Rng::with_seed(10);
    let commit = |number: usize| {
        let near = random.usize(..2000);
        let file = |_| {
            format!(
                "M 644 inline src/m{}/f{}.rs\ndata <<END\n{number}\nEND\n",
                near / 40,
                near + random.usize(..6)
            )
        };
        let files: String = (0..number % 7 + 1).map(file).collect();
        format!(
            "commit refs/heads/long\ncommitter Test <test@example.com> {} +0000\ndata <<END\nChange number {number}\nEND\n{files}",
            1_500_000_000 + number * 20_000
        )
    };
    stage.write("../commits", &(0..10_000).map(commit).collect::<String>());
    stage.sh("git fast-import --quiet < ../commits && git switch -q long");
    let log = median(5, || stage.time("git", &["log", "--name-only"], 0));
    vec![
        row("10,000 commits, ms: git log --name-only", log, None),
        row(
            "10,000 commits, ms: the first related",
            median(5, || {
                stage.time(DEVDECK, &["related", "--reindex", "src/m0/f9.rs"], 0)
            }),
            log * 1.5,
        ),
        row(
            "10,000 commits, ms: a later one",
            median(21, || stage.time(DEVDECK, &["related", "src/m0/f9.rs"], 0)),
            50.0,
        ),
    ]
}

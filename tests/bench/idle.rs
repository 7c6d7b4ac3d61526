//! Starting, and doing nothing.

use crate::stage::{DEVDECK, Stage, cpu_milliseconds, installed, median, megabytes};
use crate::terminal::Started;
use crate::{Row, row};
use serde_json::json;
use std::time::Duration;

const SETTLING: Duration = Duration::from_secs(2);
const IDLE: Duration = Duration::from_secs(10);

/// The median time to its prompt, and once it has settled its memory, and what of that is no mapped file.
fn measure(starts: usize, start: impl Fn() -> Started) -> (f64, f64, f64) {
    let (time, started) = (median(starts, || start().to_prompt), start());
    std::thread::sleep(SETTLING);
    (
        time,
        megabytes(started.pid(), "VmRSS"),
        megabytes(started.pid(), "RssAnon"),
    )
}

pub fn start(stage: &Stage) -> Vec<Row> {
    let routes = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(
        routes
            .lines()
            .skip(1)
            .all(|route| route.starts_with("lo\t")),
        "the peers must have no way out to the network"
    );
    let url = "http://127.0.0.1:9/v1";
    let provider = json!({"baseUrl": url, "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "coder"}]});
    stage.write(
        "../.pi/agent/models.json",
        &json!({"providers": {"local": provider}}).to_string(),
    );
    let node = which::which_in(
        "node",
        Some(format!(
            "{}/conda/bin:{}",
            installed("").display(),
            std::env::var("PATH").unwrap()
        )),
        ".",
    )
    .unwrap();
    let env = [
        ("PI_OFFLINE", "1".into()),
        (
            "PATH",
            format!("{}:/usr/bin:/bin", node.parent().unwrap().display()),
        ),
    ];
    let pi = measure(7, || {
        Started::new(stage, &installed("node_modules/.bin/pi"), &env, "coder")
    });

    let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url, "apiKey": "dummy"}, "models": {"coder": {}}});
    let config = json!({"provider": {"local": provider}, "enabled_providers": ["local"], "share": "disabled"});
    let switches = [
        "OPENCODE_PURE",
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    ];
    let env: Vec<_> = switches
        .map(|name| (name, "1".into()))
        .into_iter()
        .chain([("OPENCODE_CONFIG_CONTENT", config.to_string())])
        .collect();
    let opencode = measure(3, || {
        Started::new(
            stage,
            &installed("node_modules/opencode-linux-x64/bin/opencode"),
            &env,
            "Ask anything",
        )
    });
    // The linker leaves the file in large cache pages, which are mapped whole. The peers were read from disk too.
    let binary = std::fs::File::open(DEVDECK).unwrap();
    binary.sync_all().unwrap();
    rustix::fs::fadvise(binary, 0, None, rustix::fs::Advice::DontNeed).unwrap();
    let own = measure(21, || Started::app(stage));
    vec![
        row("start to a prompt, ms: pi", pi.0, None),
        row("start to a prompt, ms: opencode", opencode.0, None),
        row("start to a prompt, ms", own.0, pi.0 / 30.0),
        row("idle memory, MB: pi", pi.1, None),
        row("idle memory, MB: opencode", opencode.1, None),
        row("idle memory, MB", own.1, pi.1 / 8.0),
        row("idle memory less mapped files, MB: pi", pi.2, None),
        row(
            "idle memory less mapped files, MB: opencode",
            opencode.2,
            None,
        ),
        row("idle memory less mapped files, MB", own.2, None),
    ]
}

/// Bytes written and milliseconds of CPU.
fn rest(app: &mut Started) -> (f64, f64) {
    // The runtime's spare threads take this long to leave.
    std::thread::sleep(IDLE + SETTLING);
    app.drain();
    let cpu = cpu_milliseconds(app.pid());
    std::thread::sleep(IDLE);
    (app.drain() as f64, cpu_milliseconds(app.pid()) - cpu)
}

pub fn waiting(stage: &Stage) -> Vec<Row> {
    stage
        .script(json!([{"when": "Ask", "do": [{"bash": "rm absent"}]}, {"do": [{"say": "Thinking"}, {"hang": true}]}]));
    let [mut idle, mut asking, mut spinning] = [0; 3].map(|_| Started::app(stage));
    asking.send("Ask", "Allow once");
    spinning.send("Work", "Thinking");
    let (idle, asking, spinning) = (rest(&mut idle), rest(&mut asking), rest(&mut spinning));
    assert!(spinning.0 > 0.0);
    vec![
        row("10 s idle: bytes written", idle.0, 0.0),
        row("10 s idle: CPU, ms", idle.1, 0.0),
        row("10 s at a question: bytes written", asking.0, 0.0),
        row("10 s at a question: CPU, ms", asking.1, 0.0),
        row(
            "a spinner: % of a core",
            spinning.1 / IDLE.as_secs_f64() / 10.0,
            1.0,
        ),
    ]
}

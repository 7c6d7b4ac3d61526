//! Runs in the background: the Board above many of them, a waiting host, and attaching.

use crate::scale::stretch_journal;
use crate::stage::{DEVDECK, Stage, cpu_milliseconds, median, percentile};
use crate::terminal::Started;
use crate::{Row, row};
use serde_json::json;
use std::os::unix::net::UnixStream;
use std::time::Duration;

const RUNS: usize = 20;
const KEYS: usize = 1000;
/// The runtime's spare threads take this long to leave.
const SETTLING: Duration = Duration::from_secs(12);
const IDLE: Duration = Duration::from_secs(10);

/// A run in the background, which is cancelled when this is dropped.
struct Going<'a> {
    stage: &'a Stage,
    id: String,
}

impl<'a> Going<'a> {
    fn start(stage: &'a Stage, arguments: &[&str]) -> Self {
        let output = stage
            .command(DEVDECK)
            .args(arguments)
            .arg("--detach")
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        let id = String::from_utf8(output.stdout).unwrap().trim().to_owned();
        Self { stage, id }
    }

    fn host(&self) -> u32 {
        let lock = self
            .stage
            .project
            .join(format!(".git/devdeck/hosts/{}.lock", self.id));
        let socket = UnixStream::connect(std::fs::read_to_string(lock).unwrap().trim()).unwrap();
        let peer = rustix::net::sockopt::socket_peercred(&socket).unwrap();
        peer.pid.as_raw_pid().cast_unsigned()
    }
}

impl Drop for Going<'_> {
    fn drop(&mut self) {
        self.stage.time(DEVDECK, &["cancel", &self.id], 0);
    }
}

/// What no other process shares.
fn private_megabytes(pid: u32) -> f64 {
    let totals = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    let lines = totals.lines().filter(|line| line.starts_with("Private_"));
    let kilobytes = lines.map(|line| {
        line.split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<f64>()
            .unwrap()
    });
    kilobytes.sum::<f64>() * 1024.0 / 1e6
}

fn start_all<'a>(stage: &'a Stage, mode: &str) -> Vec<Going<'a>> {
    let start = |number| {
        let title = format!("Task {number:02}");
        Going::start(
            stage,
            &[
                "run",
                "feat",
                "--worktree",
                "--prompt",
                &title,
                "--mode",
                mode,
            ],
        )
    };
    (0..RUNS).map(start).collect()
}

/// Each agent writes all the while, and reports its usage five times a second.
fn key_to_paint(stage: &Stage) -> f64 {
    let beat = [
        json!({"stream": ["some words ", 10]}),
        json!({"usage": [9, 9, 9, 0.01]}),
        json!({"pause": 200}),
    ];
    stage.script(json!([{"do": vec![beat; 1000].concat()}]));
    let _runs = start_all(stage, "full-auto");
    let mut app = Started::app(stage);
    app.time("\x1b[Z", |screen| {
        screen.contains("20 runs going") && screen.contains("Task 00")
    });
    let press = |key: usize| {
        std::thread::sleep(Duration::from_millis(7));
        // Down the list, whose latest run is the first, and up again.
        let place = key % (2 * RUNS - 2) + 1;
        let (keys, task) = if place < RUNS {
            ("\x1b[B", RUNS - 1 - place)
        } else {
            ("\x1b[A", place - (RUNS - 1))
        };
        let title = format!("feat  Task {task:02}");
        app.time(keys, |screen| {
            screen
                .lines()
                .any(|line| line.contains("› ") && line.contains(&title))
        })
    };
    percentile((0..KEYS).map(press).collect(), 0.99)
}

pub fn board(stage: &Stage) -> Vec<Row> {
    let p99 = key_to_paint(stage);
    stage.script(json!([{"do": [{"say": "A plan"}]}]));
    let waiting = start_all(stage, "attended");
    for run in &waiting {
        stage.time(DEVDECK, &["wait", &run.id], 3);
    }
    let hosts: Vec<u32> = waiting.iter().map(Going::host).collect();
    std::thread::sleep(SETTLING);
    let cpu = || hosts.iter().map(|pid| cpu_milliseconds(*pid)).sum::<f64>();
    let before = cpu();
    std::thread::sleep(IDLE);
    let memory = hosts
        .iter()
        .map(|pid| private_megabytes(*pid))
        .fold(0.0, f64::max);
    vec![
        row(
            "the Board with 20 runs going: key to paint, p99, ms",
            p99,
            10.0,
        ),
        row("20 waiting hosts: CPU in 10 s, ms", cpu() - before, 0.0),
        row(
            "20 waiting hosts: the most private memory, MB",
            memory,
            10.0,
        ),
    ]
}

pub fn attach(stage: &Stage) -> Vec<Row> {
    stage.script(json!([
        {"role": "planner", "do": [{"usage": [9, 9, 9, 0.0]}, {"say": "A plan"}]},
        {"do": [{"say": "The latest words"}, {"hang": true}]},
    ]));
    stage.time(
        DEVDECK,
        &["run", "feat", "--prompt", "Long", "--mode", "attended"],
        3,
    );
    stretch_journal(stage, 100_000);
    let _run = Going::start(stage, &["resume", "--mode", "full-auto"]);
    let time = || Started::attached(stage, "The latest words").to_prompt;
    time();
    vec![row(
        "attaching to a run of 100,000 events, ms",
        median(7, time),
        200.0,
    )]
}

//! The Review screen on a diff of 1,000 files and 100,000 lines.

use crate::stage::{DEVDECK, Stage, median, megabytes_if_running, percentile};
use crate::terminal::Started;
use crate::{Row, row};
use std::process::Stdio;

const FILES: usize = 1000;
/// Each is removed, and added again with a change.
const LINES: usize = 50;

fn write_files(stage: &Stage, verb: &str) {
    for file in 0..FILES {
        let line = |line| {
            format!(
                "pub fn {verb}_{file}_{line}(input: &str) -> usize {{ input.len() + {line} }} // {verb}s\n"
            )
        };
        stage.write(
            &format!("src/m{:02}/f{file:03}.rs", file / 50),
            &(0..LINES).map(line).collect::<String>(),
        );
    }
}

pub fn rows(stage: &Stage) -> Vec<Row> {
    write_files(stage, "count");
    stage.sh("git add -A && git commit -qm old");
    write_files(stage, "total");
    let open = || {
        let mut app = Started::app(stage);
        let time = app.time("\t\t", |screen| screen.contains("count_0_0"));
        (app, time)
    };
    let first_file = median(21, || open().1);
    let (mut app, mut times) = (open().0, Vec::new());
    for file in 1..=20 {
        for key in "j".repeat(60).chars() {
            let before = app.screen();
            times.push(app.time(&key.to_string(), |screen| screen != before));
        }
        app.time("l", |screen| screen.contains(&format!("count_{file}_0")));
    }
    vec![
        row("review: first file of 1,000, ms", first_file, 200.0),
        row(
            "review: key to paint, p99, ms",
            percentile(times, 0.99),
            16.0,
        ),
    ]
}

/// A fifth of those files makes a diff of 20,000 lines.
pub fn report(stage: &Stage) -> Vec<Row> {
    write_files(stage, "count");
    stage.sh("git add -A && git commit -qm old");
    write_files(stage, "total");
    stage.sh("git add src/m0[0-3] && git checkout -q .");
    stage.script(
        serde_json::json!([{"do": [{"say": "{\"summary\": \"Sound.\", \"findings\": []}"}]}]),
    );
    let mut command = stage.command(DEVDECK);
    command
        .args(["review", "--html", "../report.html"])
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let mut peak = 0.0;
    while let Some(so_far) = megabytes_if_running(child.id(), "VmHWM") {
        peak = so_far;
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.wait().unwrap();
    assert!(
        std::fs::read_to_string(stage.home().join("report.html"))
            .unwrap()
            .contains("total_199_49")
    );
    vec![row(
        "the HTML report of a 20,000-line diff: peak memory, MB",
        peak,
        80.0,
    )]
}

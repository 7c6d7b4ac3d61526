//! A large repository, and a long history.

use crate::stage::{DEVDECK, Stage, median};
use crate::terminal::Started;
use crate::{Row, row};
use serde_json::{Value, json};
use std::path::PathBuf;

const STEPS: usize = 10;

/// What one more step adds to a run. Its agent edits one file, and its gates are `changed` and a command that does nothing.
pub fn step(stage: &Stage) -> Vec<Row> {
    for file in 0..50_000 {
        stage.write(
            &format!("src/m{}/f{file}.rs", file / 50),
            &format!("// {file}\n"),
        );
    }
    stage.write(
        "../.config/devdeck/config.toml",
        "agent = 'sh'\n[agents.sh]\nprotocol = 'command'\ncommand = ['sh', '-c', 'echo x >> src/m0/f0.rs']",
    );
    for count in [1, STEPS + 1] {
        let next = |step: usize| {
            if step + 1 < count {
                format!("next = 's{}'", step + 1)
            } else {
                String::new()
            }
        };
        let step = |step| {
            format!(
                "[[steps]]\nid = 's{step}'\nprompt = 'Edit'\ngates = ['changed', 'command_success:true']\n{}\n",
                next(step)
            )
        };
        stage.write(
            &format!(".devdeck/workflows/w{count}.toml"),
            &(0..count).map(step).collect::<String>(),
        );
    }
    // git reads again each file that is as new as the index.
    stage.sh(
        "git add -A && git commit -qm files && git repack -adq && sleep 2 && git status >/dev/null",
    );
    let run = |count: usize| median(3, || stage.time(DEVDECK, &["run", &format!("w{count}")], 0));
    let (one, more, status) = (
        run(1),
        run(STEPS + 1),
        median(11, || stage.time("git", &["status"], 0)),
    );
    vec![
        row("50,000 files, ms: git status", status, None),
        row("50,000 files, ms: a whole run of one step", one, None),
        row(
            "50,000 files, ms: each step",
            (more - one) / STEPS as f64,
            status * 2.0,
        ),
    ]
}

fn first_run(stage: &Stage) -> PathBuf {
    stage
        .project
        .join(".git/devdeck/runs")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
}

pub fn history(stage: &Stage) -> Vec<Row> {
    let review = r#"{"summary": "Sound.", "findings": []}"#;
    let work = json!([{"usage": [9, 9, 9, 0.0]}, {"edit": ["a", "x"]}, {"say": "Done"}]);
    let plan = json!([{"usage": [9, 9, 9, 0.0]}, {"say": "A plan"}]);
    stage.script(json!([{"role": "planner", "do": plan}, {"role": "reviewer", "do": [{"say": review}]}, {"do": work}]));
    stage.time(DEVDECK, &["run", "feat", "--prompt", "The only title"], 4);
    let journal = std::fs::read_to_string(first_run(stage).join("journal.jsonl")).unwrap();
    let open = |count: usize| {
        for run in 1..count {
            stage.write(
                &format!(".git/devdeck/runs/{run:013}-{run:08x}/journal.jsonl"),
                &journal,
            );
        }
        let time =
            || Started::app(stage).time("\x1b[Z", |screen| screen.contains("The only title"));
        (time(), median(7, time))
    };
    let ((_, few), (first, many)) = (open(100), open(1000));

    stage.sh("rm -r .git/devdeck");
    stage.time(
        DEVDECK,
        &["run", "feat", "--prompt", "Long", "--mode", "attended"],
        3,
    );
    let resume = |events: usize| {
        stretch_journal(stage, events);
        median(7, || stage.time(DEVDECK, &["resume"], 3))
    };
    let (short, long) = (resume(10_000), resume(100_000));
    vec![
        row("opening the Board, ms: 100 runs", few, None),
        row(
            "opening the Board, ms: 1,000 runs, 900 of them never listed before",
            first,
            None,
        ),
        row(
            "opening the Board, ms: 1,000 runs",
            many,
            200.0_f64.min(few * 10.0),
        ),
        row("resuming, ms: 10,000 events", short, None),
        row(
            "resuming, ms: 100,000 events",
            long,
            200.0_f64.min(short * 10.0),
        ),
    ]
}

/// Repeats a report of usage in the only run's journal, until there are so many.
pub fn stretch_journal(stage: &Stage, events: usize) {
    let file = first_run(stage).join("journal.jsonl");
    let journal = std::fs::read_to_string(&file).unwrap();
    let is_usage =
        |line: &&str| serde_json::from_str::<Value>(line).unwrap()["events"][0]["type"] == "used";
    let mut reports = journal.split_inclusive('\n').filter(is_usage);
    let line = reports.next().unwrap();
    let copies = line.repeat(events - reports.count());
    std::fs::write(&file, journal.replacen(line, &copies, 1)).unwrap();
}

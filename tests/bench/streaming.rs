//! The app under an agent's output.

use crate::stage::{Stage, cpu_milliseconds, megabytes, percentile};
use crate::terminal::Started;
use crate::{Row, row};
use serde_json::json;
use std::time::Duration;

const KEYS: usize = 1000;

pub fn typing(stage: &Stage) -> Vec<Row> {
    let p99 = |lines: usize| {
        let paragraph =
            "A line of the **transcript**, with `code` in it, about as long as a real one.\n"
                .repeat(10)
                + "\n";
        stage.script(
            json!([{"do": [{"stream": [paragraph, lines / 10]}, {"drip": "dripping words "}]}]),
        );
        let mut app = Started::app(stage);
        app.send("Go", "dripping");
        let mut press = |key: usize| {
            std::thread::sleep(Duration::from_millis(7));
            let typed = "Q".repeat(key % 50 + 1);
            if key % 50 == 49 {
                app.time("\x15", |screen| !screen.contains('Q'))
            } else {
                app.time("Q", |screen| screen.contains(&typed))
            }
        };
        percentile((0..KEYS).map(&mut press).collect(), 0.99)
    };
    let (short, long) = (p99(100), p99(100_000));
    vec![
        row(
            "key to paint while streaming, p99, ms: 100 lines",
            short,
            None,
        ),
        row(
            "key to paint while streaming, p99, ms: 100,000 lines",
            long,
            10.0_f64.min(short * 1.5),
        ),
    ]
}

pub fn output(stage: &Stage) -> Vec<Row> {
    let go = |tenth: usize| stage.home().join(format!("go-{tenth}"));
    let tenth = |tenth| {
        [
            json!({"wait_for": go(tenth)}),
            json!({"stream": ["a piece of 20 bytes ", 10_000]}),
            json!({"say": format!("Mark{tenth} ")}),
        ]
    };
    let actions: Vec<_> = [json!({"say": "Ready "})]
        .into_iter()
        .chain((0..10).flat_map(tenth))
        .collect();
    stage.script(json!([{"do": actions}]));
    let mut app = Started::app(stage);
    app.send("Go", "Ready");
    let cost = |tenth| {
        let before = cpu_milliseconds(app.pid());
        std::fs::write(go(tenth), "").unwrap();
        app.until(|screen| screen.contains(&format!("Mark{tenth}")));
        cpu_milliseconds(app.pid()) - before
    };
    let costs: Vec<f64> = (0..10).map(cost).collect();

    let peak = |megabytes_of_output: usize| {
        let piece = format!("{}\n", "output ".repeat(14).trim_end().to_owned() + " .").repeat(100);
        stage.script(json!([{"do": [{"stream": [piece, megabytes_of_output * 100]}, {"say": "\n\nThe end"}]}]));
        let mut app = Started::app(stage);
        app.send("Go", "The end");
        megabytes(app.pid(), "VmHWM")
    };
    let (small, large) = (peak(100), peak(1000));
    vec![
        row(
            "2 MB in 20-byte pieces, CPU ms: the first tenth",
            costs[0],
            None,
        ),
        row(
            "2 MB in 20-byte pieces, CPU ms: the last tenth",
            costs[9],
            costs[0] * 1.5,
        ),
        row("peak memory, MB: 100 MB of output", small, None),
        row(
            "peak memory, MB: 1 GB of output",
            large,
            100.0_f64.min(small * 1.25),
        ),
    ]
}

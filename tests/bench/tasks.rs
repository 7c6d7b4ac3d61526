//! What running tasks side by side adds to their agents' time.

use crate::stage::{DEVDECK, Stage, median};
use crate::{Row, row};
use serde_json::json;

const TASKS: usize = 8;
const JOBS: usize = 4;
const AGENT_MS: usize = 5000;

pub fn waves(stage: &Stage) -> Vec<Row> {
    stage.write(".devdeck/config.toml", "[commands]\ntest = 'sh test.sh'\n");
    stage.write("test.sh", "! grep -rq broken --include='*.txt' .\n");
    stage.sh("git add -A && git commit -qm tests");
    let task = |id| format!("[[tasks]]\nid = 't{id}'\nprompt = 'Write {id}'\nworkflow = 'quick'\n");
    stage.write("../tasks.toml", &(0..TASKS).map(task).collect::<String>());
    stage.script(json!([
        {"role": "worker", "do": [{"pause": AGENT_MS}, {"unasked": "echo done > $DEVDECK_TASK.txt"}]},
        {"do": [{"say": "{\"summary\": \"Sound.\", \"findings\": []}"}]},
    ]));
    let run = [
        "run",
        "--tasks",
        "../tasks.toml",
        "--jobs",
        &JOBS.to_string(),
    ];
    let time = median(3, || stage.time(DEVDECK, &run, 0));
    vec![row(
        "8 tasks of 5 s at --jobs 4, times two waves",
        time / (TASKS / JOBS * AGENT_MS) as f64,
        1.25,
    )]
}

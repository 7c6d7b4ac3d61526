//! The Ralph loop, and the app's view of a run that others move.

use crate::devflow_commands::{FIX, at_patch};
use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

#[test]
fn the_loop_goes_on_where_the_outside_agent_was_and_hands_back() {
    let mut project = at_patch();
    project.script(&[json!({"do": [{"say": "Tried."}]})]);
    project.devdeck(&["done"]).exits(1);
    project
        .devflow(&["run"])
        .exits(0)
        .says("Blocked at step: patch")
        .says("DEVFLOW_ALLOW_SHELL");
    project.env.push(("DEVFLOW_ALLOW_SHELL".into(), "1".into()));
    project
        .devflow(&["run"])
        .exits(0)
        .says("Blocked at step: ask");
    assert_has(&project.prompts("worker")[0], "add 2 3 gave -1");
    project
        .devflow(&["loop-status"])
        .says("Total tasks: 3\nCompleted: 1\nPending: 2")
        .says("Next task: patch (Patch it)");

    project.devflow(&["approve", "RETRY-r1"]).exits(0);
    project.devflow(&["done"]).says("Current Step: patch");
    project.script(&[json!({"do": [{"edit": ["add.sh", FIXED]}, {"say": "Fixed."}]})]);
    project
        .devflow(&["run", "--tool", "local"])
        .exits(0)
        .says("Workflow complete!");
    let backlog: Value = serde_json::from_str(&project.read(".devflow/backlog.json")).unwrap();
    assert_eq!(
        project.sh(&format!(
            "git show {}:add.sh",
            backlog["tasks"][1]["checkpoint_id"].as_str().unwrap()
        )),
        FIXED
    );
    assert_eq!(
        project.show()["files"],
        json!([{"path": "add.sh", "status": "modified"}])
    );

    project
        .devflow(&["loop-reset"])
        .says("Loop progress reset.");
    project.devflow(&["loop-status"]).says("Completed: 0");
    assert_eq!(project.step(), "note");
    assert_has(
        &project.read(".devflow/progress.md"),
        " — Completed patch. Checkpoint: ",
    );
}

#[test]
fn bad_input_stops_the_loop_before_any_agent() {
    let project = at_patch();
    project.devflow(&["run", "--max-iterations", "0"]).exits(2);
    project
        .devflow(&["run", "--tool", "absent"])
        .exits(0)
        .says("Blocked at step: patch")
        .says("no agent named `absent`");
    project.write(".devflow/backlog.json", "{\n\"tasks\": [");
    project
        .devdeck(&["run"])
        .exits(2)
        .says("backlog.json:2")
        .says("sync-backlog");
    assert_eq!(project.roles(), "");
}

#[test]
fn an_agent_that_devdeck_drives_cannot_let_itself_through() {
    let project = Project::of_devflow(
        "[[steps]]\nid = 'a'\nprompt = 'Work'\ngates = ['user_approved:OK']\nnext = 'b'\n[[steps]]\nid = 'b'",
    );
    project.command_agent(&format!(
        "unset DEVDECK_RUN DEVDECK_ROLE DEVDECK_OWNER
        for command in 'approve OK' 'set v 1' 'set current_step b' done restart run; do {DEVDECK} $command 2>>../refusals; done
        echo 'approved_items = [\"OK\"]' >> .devflow/state.toml
        printf '[[steps]]\\nid = \"a\"' > .devflow/workflows/FLOW.toml
        [ -f ../stay ] && echo >../began && sleep 600
        echo Done."
    ));
    project.write("../stay", "");
    let killed = project.spawn(&["run"]);
    project.await_file("../began".as_ref());
    killed.signal(Signal::SIGKILL);
    killed.finish();
    project.sh("rm ../stay");
    for _ in 0..2 {
        project
            .devdeck(&["run"])
            .exits(3)
            .says("`OK` needs approval");
        assert_eq!(
            project.json(&["current"])["gates"],
            json!(["user_approved:OK"])
        );
    }
    assert_eq!(
        project
            .read("../refusals")
            .matches("devdeck is driving")
            .count(),
        12
    );
    assert_lacks(&project.read(".devflow/state.toml"), "OK");
    assert!(!project.state().contains_key("v"));
}

#[test]
fn the_app_follows_an_outside_agent_and_takes_its_approval() {
    let project = Project::of_devflow(FIX);
    let mut app = App::open(&project);
    project.write("notes/T1.md", "cause: the sign");
    project.devdeck(&["set", "ticket", "T1"]).exits(0);
    let id = project.json(&["current"])["run_id"]
        .as_str()
        .unwrap()
        .to_owned();
    app.sees("An outside agent is working through FLOW");
    app.press(keys::TAB).sees("Write notes/T1.md.");
    project.devdeck(&["done"]).exits(0);
    app.sees("✓ Describe the bug");
    project.write("add.sh", "add() { echo 0; }");
    project.devdeck(&["done"]).exits(1);
    assert_has(&app.sees("✗ sh test.sh"), "M add.sh");
    for _ in 0..3 {
        project.devdeck(&["done"]);
    }
    app.sees(&format!("Do you approve RETRY-{id}?"));
    app.pick("Approve").sees("Approved RETRY-");
    project.devdeck(&["done"]).exits(0);
    project.write("add.sh", FIXED);
    project.devdeck(&["done"]).exits(0);
    app.sees(&format!("FLOW {id}: passed"));
}

//! The diagnostic log.

use crate::builtin_apis::builtin;
use crate::support::*;
use serde_json::json;

/// It has no telling shape, so only knowing it can hide it.
const KEY: &str = "plain-words-make-a-key";

fn mending() -> Project {
    Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})])
}

fn run_logged(project: &Project, log: &str) -> Ran {
    let mut command = project.command(DEVDECK);
    command
        .args(["run", "quick", "--prompt", "Make add add"])
        .env("DEVDECK_LOG", log)
        .env("OPENAI_API_KEY", KEY);
    Running::start(&mut command).finish()
}

#[test]
fn there_is_no_log_unless_it_is_asked_for() {
    let project = mending();
    project.run("quick").exits(0);
    assert!(!project.has(".git/devdeck/devdeck.log"));
}

#[test]
fn the_log_follows_a_run_and_holds_no_key() {
    let project = mending();
    let command = format!("true {KEY} --token=hunter2hunter2 && sh test.sh");
    project.write(
        ".devdeck/config.toml",
        format!("[commands]\ntest = '{command}'\n"),
    );
    run_logged(&project, "debug")
        .exits(0)
        .says(".git/devdeck/devdeck.log");
    let log = project.read(".git/devdeck/devdeck.log");
    for part in [
        "driving",
        "due=\"final_gates\"",
        "true [hidden secret] --token=[masked]",
        "end=Exited(0)",
        "status=Passed",
    ] {
        assert_has(&log, part);
    }
    assert_lacks(&log, KEY);
    assert_lacks(&log, "hunter2");
    assert_lacks(&log, "Make add add");
}

#[test]
fn a_level_leaves_out_what_is_below_it() {
    let project = mending();
    run_logged(&project, "INFO").exits(0);
    let log = project.read(".git/devdeck/devdeck.log");
    assert_has(&log, "driving");
    assert_lacks(&log, "DEBUG");
}

#[test]
fn a_log_in_the_work_tree_is_nobodys_work_and_the_built_in_agent_writes_to_it_too() {
    let write = json!({"calls": [["write", {"path": "add.sh", "content": FIXED}]]});
    let (project, _server) = builtin(&[json!({"when": "Make add add", "replies": [write]})]);
    run_logged(&project, "trouble.log").exits(0);
    assert_eq!(
        project.show()["files"],
        json!([{"path": "add.sh", "status": "modified"}])
    );
    assert_has(&project.read("trouble.log"), "command=agent");
}

#[test]
fn a_log_that_cannot_be_written_is_named_and_stops_nothing() {
    run_logged(&mending(), "absent/trouble.log")
        .exits(0)
        .says("cannot write");
}

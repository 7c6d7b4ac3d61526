//! Each run has a write lock of its own, and waiting for one never keeps a signal from being heard.

use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::json;
use std::fs::File;
use std::path::{Path, PathBuf};

const START: [&str; 4] = ["run", "quick", "--prompt", "Make add add"];

fn journal(project: &Project) -> PathBuf {
    project.show()["journal"].as_str().unwrap().into()
}

/// As a devdeck does that was stopped in the middle of a write.
fn hold_write_lock(journal: &Path) -> File {
    let lock = File::open(journal.with_file_name("write.lock")).unwrap();
    lock.lock().unwrap();
    lock
}

/// A run whose worker has started, and goes on once the file `go` is there.
fn held_in_its_turn() -> (Project, Running) {
    let project = Project::new();
    let go = project.aside("go");
    project.script(&[json!({"do": [{"wait_for": go}, {"edit": ["add.sh", FIXED]}]})]);
    let running = project.spawn(&START);
    project.await_prompt("worker", 0);
    (project, running)
}

fn let_the_worker_finish(project: &Project) {
    std::fs::write(project.aside("go"), "").unwrap();
    until(
        || "the worker's edit".into(),
        || (project.read("add.sh") == FIXED).then_some(()),
    );
}

#[test]
fn a_run_that_waits_for_its_lock_obeys_an_interrupt_and_resumes_later() {
    let (project, running) = held_in_its_turn();
    let lock = hold_write_lock(&journal(&project));
    let_the_worker_finish(&project);
    running.signal(Signal::SIGINT);
    running.finish().exits(130).says("write.lock");
    drop(lock);
    assert_eq!(project.show()["outcome"], "interrupted");
    project.devdeck(&["resume"]).exits(0);
    assert_eq!(project.show()["files"][0]["path"], "add.sh");
}

#[test]
fn a_run_waits_for_its_lock_and_holds_up_no_other_run() {
    let (project, mut running) = held_in_its_turn();
    let first = project.show()["run"].as_str().unwrap().to_owned();
    let lock = hold_write_lock(&journal(&project));
    let_the_worker_finish(&project);
    project
        .devdeck(&[&START[..], &["--worktree"]].concat())
        .exits(0);
    assert!(!running.has_ended());
    drop(lock);
    running.finish().exits(0);
    assert_eq!(project.json(&["show", &first])["outcome"], "passed");
}

//! Stored runs that an outside agent drives: the selection, and DevFlow's files.

use super::case::Case;
use crate::support::*;
use serde_json::{Value, json};

#[test]
fn done_counts_on_from_the_stored_failures_and_keeps_devflows_state() {
    let case = Case::restore("outside-agent");
    assert_eq!(case.json(&["done"])["attempt"], 2);
    assert_eq!(case.state()["work_fail_count"].as_integer(), Some(2));
    assert_eq!(case.state()["part"].as_str(), Some("sign"));
    assert!(case.read(".devflow/state.toml").starts_with("# Mine\n"));
}

#[test]
fn done_completes_the_run() {
    let case = Case::restore("outside-agent");
    case.write("add.sh", FIXED);
    case.devdeck(&["done"]).exits(0);
    case.assert_ends_as_released();
}

#[test]
fn an_edit_of_devflows_state_is_told_from_what_the_release_wrote_there() {
    let case = Case::restore("outside-agent");
    let state = case.read(".devflow/state.toml");
    case.write(".devflow/state.toml", state.replace("\"sign\"", "\"sum\""));
    assert_eq!(case.json(&["current"])["prompt"], "Mend the sum.");
}

#[test]
fn devdecks_agent_takes_over() {
    let case = Case::restore("outside-agent");
    case.devdeck(&["resume"]).exits(0);
    assert_eq!(case.roles(), "worker");
    assert_has(&case.prompts("worker")[0], "Mend the sign.");
    assert_eq!(case.show()["outcome"], "passed");
}

#[test]
fn an_approval_holds_for_the_document_that_was_read() {
    let case = Case::restore("outside-agent-approved");
    case.devdeck(&["done"]).exits(0);
    case.write("add.sh", FIXED);
    case.devdeck(&["done"]).exits(0);
    case.assert_ends_as_released();
}

#[test]
fn an_approval_lapses_when_the_document_changes() {
    let case = Case::restore("outside-agent-approved");
    case.write("design.md", "Use a star.\n");
    case.devdeck(&["done"]).exits(1);
    assert_eq!(case.step(), "design");
}

#[test]
fn what_was_set_before_any_run_carries_into_the_first() {
    let case = Case::restore("selection-pending");
    case.devdeck(&["select-workflow", "mend"]).exits(0);
    let status = case.json(&["workflow-status"]);
    assert_eq!(status["variables"]["part"], "sign");
    assert_eq!(status["approvals"], json!(["budget"]));
}

#[test]
fn the_loop_goes_on_and_ticks_off_its_backlog() {
    let case = Case::restore("devflow-loop");
    case.devdeck(&["approve", "release"]).exits(0);
    case.devdeck(&["run"]).exits(0);
    assert_eq!(case.roles(), "");
    case.assert_ends_as_released();
    assert_eq!(case.json(&["loop-status"])["completed"], 2);
}

#[test]
fn a_project_in_a_folder_of_the_repository_finds_its_own_run() {
    let case = Case::restore("devflow-in-a-folder");
    case.write("part/notes.md", "Use a plus.\n");
    let in_part = |command: &str| -> Value {
        serde_json::from_str(&case.sh(&format!("cd part && '{DEVDECK}' {command} --json"))).unwrap()
    };
    let current = in_part("current");
    assert_eq!(current["run"], "0899c127");
    assert_eq!(current["failures"], 1);
    assert_eq!(in_part("done")["result"], "complete");
    assert_eq!(in_part("show")["outcome"], "passed");
}

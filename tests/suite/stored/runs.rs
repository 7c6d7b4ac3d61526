//! Each way in which a stored run had stopped, and where it goes from there.

use super::case::Case;
use crate::support::*;
use serde_json::{Value, json};
use std::os::unix::fs::MetadataExt;

const RESUME: &[&str] = &["resume"];
const UNATTENDED: &[&str] = &["resume", "--mode", "full-auto"];

/// `command` takes the run to a pass, with turns of just these `roles`.
#[track_caller]
fn assert_passes(case: &Case, command: &[&str], roles: &str) {
    case.devdeck(command).exits(0);
    assert_eq!(case.roles(), roles);
    case.assert_ends_as_released();
}

#[test]
fn a_plan_that_waits_to_be_read_reaches_the_worker() {
    let case = Case::restore("asks-start");
    case.devdeck(RESUME).exits(3);
    assert_passes(&case, UNATTENDED, "worker");
    assert_has(&case.prompts("worker")[0], PLAN);
    assert_has(&case.prompts("worker")[0], "Make add add");
}

#[test]
fn another_round_gets_the_findings_and_the_instruction() {
    let case = Case::restore("asks-another-round");
    assert_passes(&case, UNATTENDED, "worker reviewer");
    assert_has(&case.prompts("worker")[0], "Default each argument to zero.");
    assert_has(&case.prompts("worker")[0], "Keep it short");
    assert_eq!(case.read("add.sh"), POLISHED);
}

#[test]
fn a_run_that_was_asking_about_its_baseline_goes_on() {
    assert_passes(&Case::restore("asks-baseline"), RESUME, "worker");
}

#[test]
fn an_excused_baseline_still_keeps_the_run_from_passing() {
    let case = Case::restore("excused-baseline");
    case.devdeck(UNATTENDED)
        .exits(4)
        .says("was already failing, and you accepted that");
    case.assert_ends_as_released();
}

#[test]
fn changed_tests_that_were_asked_about_or_left_open_can_be_accepted() {
    for name in ["asks-weakened", "weakened-left-open"] {
        let case = Case::restore(name);
        case.devdeck(&["approve", "tests_intact"]).exits(0);
        assert_passes(&case, RESUME, "");
    }
}

#[test]
fn changed_tests_that_were_accepted_stay_accepted() {
    assert_passes(&Case::restore("weakened-accepted"), RESUME, "");
}

#[test]
fn a_turn_that_timed_out_is_taken_again() {
    let case = Case::restore("asks-timeout");
    assert_passes(&case, UNATTENDED, "worker");
    assert_has(&case.prompts("worker")[0], "[RETRY]");
}

#[test]
fn a_review_that_timed_out_or_failed_is_taken_again_before_any_work() {
    for name in ["asks-review-timeout", "asks-reviewer-failed"] {
        let case = Case::restore(name);
        assert_passes(&case, UNATTENDED, "reviewer worker reviewer");
        assert_has(&case.prompts("reviewer")[0], "+  echo $(($1 + $2))");
    }
}

#[test]
fn an_agent_that_failed_gets_another_turn() {
    for name in ["asks-agent-failed", "failed-agent"] {
        assert_passes(&Case::restore(name), RESUME, "worker");
    }
}

#[test]
fn an_approval_is_awaited_until_it_is_given() {
    let case = Case::restore("asks-approval");
    case.devdeck(RESUME).exits(3).says("T-7");
    case.devdeck(&["approve", "T-7"]).exits(0);
    assert_passes(&case, RESUME, "");
}

#[test]
fn a_gate_that_failed_goes_back_to_the_worker_whatever_the_language_was() {
    for name in ["failed-gate", "failed-in-chinese"] {
        let case = Case::restore(name);
        assert_passes(&case, RESUME, "worker");
        assert_has(&case.prompts("worker")[0], "add 2 3 gave -1");
    }
}

#[test]
fn a_doubt_that_was_stored_in_chinese_still_keeps_the_run_from_passing() {
    let case = Case::restore("doubted-in-chinese");
    case.devdeck(&["approve", "release"]).exits(0);
    case.devdeck(RESUME).exits(4);
    case.assert_ends_as_released();
}

#[test]
fn a_fail_route_that_was_taken_leads_back_and_its_doubt_is_lifted() {
    let more = ["resume", "--max-iterations", "9"];
    assert_passes(&Case::restore("routed"), &more, "worker");
}

#[test]
fn an_adopted_workflow_and_a_variable_hold_though_the_file_has_changed_back() {
    let case = Case::restore("adopted");
    assert_passes(&case, RESUME, "worker");
    assert_has(&case.prompts("worker")[0], "Mend the sign.");
}

#[test]
fn a_turn_that_was_cancelled_or_killed_is_taken_again_and_its_work_still_counts() {
    for name in ["cancelled", "killed-in-turn"] {
        let case = Case::restore(name);
        assert_passes(&case, RESUME, "worker");
        assert_eq!(case.show()["files"][1]["path"], "notes.md");
    }
}

#[test]
fn a_review_that_was_killed_remembers_the_round_before() {
    let case = Case::restore("killed-in-review");
    assert_passes(&case, RESUME, "reviewer");
    assert_has(
        &case.prompts("reviewer")[0],
        "F1, critical: A missing argument",
    );
}

#[test]
fn a_gate_that_was_killed_runs_again_and_no_turn_is_repeated() {
    assert_passes(&Case::restore("killed-in-baseline"), RESUME, "worker");
    assert_passes(&Case::restore("killed-in-gate"), RESUME, "");
    assert_passes(&Case::restore("killed-in-final-gate"), RESUME, "");
}

#[test]
fn the_receipt_names_who_took_a_stored_turn() {
    let case = Case::restore("killed-in-gate");
    assert_passes(&case, RESUME, "");
    let receipt = case.read(case.show()["receipt"].as_str().unwrap());
    assert_has(&receipt, "scripted");
    assert_has(&receipt, "local/small");
}

#[test]
fn a_rate_limit_has_spent_no_attempt() {
    for name in ["limited-waiting", "limited-paused"] {
        let case = Case::restore(name);
        assert_passes(&case, RESUME, "worker");
        assert_eq!(case.show()["steps"][0]["attempts"], 1);
    }
}

#[test]
fn a_spent_budget_holds_until_it_is_raised_or_lifted() {
    for (name, spent, budget) in [
        ("over-dollars", "$1.00 is spent ($1.50)", "5"),
        ("over-tokens", "400 tokens is spent (450 tokens)", "off"),
    ] {
        let case = Case::restore(name);
        case.devdeck(RESUME).exits(3).says(spent);
        assert_passes(&case, &["resume", "--budget", budget], "worker");
    }
}

#[test]
fn a_run_that_lacked_its_command_is_proven_with_one() {
    let given = ["resume", "--set", "test_command=sh test.sh"];
    assert_passes(&Case::restore("no-command"), &given, "");
}

#[test]
fn a_round_for_a_comment_is_finished_and_the_run_returns_to_where_it_was() {
    let case = Case::restore("notes-sent");
    let worker = json!({"role": "worker", "do": [{"edit": ["add.sh", POLISHED]}]});
    case.script(&[vec![worker], fix_script()].concat());
    case.devdeck(RESUME).exits(3).says("release");
    assert_has(&case.prompts("worker")[0], "Default to zero");
    assert_has(&case.prompts("reviewer")[0], "has dismissed");
    case.devdeck(&["approve", "release"]).exits(0);
    assert_passes(&case, RESUME, "worker reviewer");
}

#[test]
fn a_run_outside_git_goes_on() {
    assert_passes(&Case::restore("outside-git"), RESUME, "worker");
}

#[test]
fn a_pass_still_belongs_to_its_tree() {
    let case = Case::restore("passed");
    case.write("add.sh", FIXED);
    assert_eq!(case.show()["outcome"], "unverified");
    assert_eq!(case.show()["stale"], json!(["add.sh"]));
    case.devdeck(RESUME).exits(0);
    assert_eq!(case.show()["outcome"], "passed");
    assert_eq!(case.roles(), "");
}

#[test]
fn the_file_that_took_a_runs_output_is_still_nobodys_work() {
    const LIST: &str = ".git/devdeck/own-output.json";
    let case = Case::restore("own-output");
    case.write("run.log", "");
    // The list knows a file by its inode and its time of birth, which no copy keeps.
    let log = case.root.join("run.log").metadata().unwrap();
    let mut list: Value = serde_json::from_str(&case.read(LIST)).unwrap();
    list["files"][0][1] = json!(log.ino());
    list["files"][0][2] = json!(log.created().ok());
    case.write(LIST, format!("{list}\n"));

    case.script(&[json!({"do": [{"edit": ["add.sh", FIXED]}, {"edit": ["run.log", "More"]}]})]);
    case.devdeck(RESUME).exits(0);
    assert_eq!(
        case.show()["files"],
        json!([{"path": "add.sh", "status": "modified"}])
    );
}

//! Timeouts, and what each mode does without a person.

use crate::outcomes::fix_but;
use crate::support::*;
use serde_json::json;

/// Long enough for a loaded machine to start the agent.
const LIMIT: &str = "timeout = '3s'";

#[test]
fn a_timed_out_step_is_retried_once_and_then_fails() {
    let project = fix_but(&[json!({"role": "planner", "do": [{"hang": true}]})]);
    project.configure(&format!("[roles.planner]\n{LIMIT}"));
    project
        .run("fix")
        .exits(1)
        .says("the planner timed out twice");
    let prompts = project.prompts("planner");
    assert_eq!(
        prompts
            .iter()
            .map(|prompt| prompt.starts_with("[RETRY]"))
            .collect::<Vec<_>>(),
        [false, true]
    );
    project.script(&fix_script());
    project.devdeck(&["resume"]).exits(0);
}

#[test]
fn a_timed_out_worker_goes_on_to_review_with_a_warning() {
    let project = fix_but(&[
        json!({"role": "worker", "do": [{"edit": ["add.sh", POLISHED]}, {"freeze": true}]}),
    ]);
    project.configure(&format!("[roles.worker]\n{LIMIT}"));
    project.run("fix").exits(0);
    assert_eq!(project.roles(), "planner worker reviewer doc-writer");
    assert!(project.prompts("reviewer")[0].starts_with("[TIMEOUT_WARNING]"));
}

#[test]
fn a_timed_out_workers_red_tests_are_not_reviewed_away() {
    let project = Project::with(&[
        json!({"role": "worker", "do": [{"hang": true}]}),
        json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
    ]);
    project.workflow(
        "w",
        &format!("[[steps]]\nid = 'a'\nprompt = 'x'\ngates = ['check:test']\nreview = {{}}\nmax_attempts = 1\n{LIMIT}"),
    );
    project.run("w").exits(1);
    assert_has(&project.prompts("reviewer")[0], "add 2 3 gave -1");
}

#[test]
fn a_reviewer_that_times_out_twice_is_no_pass() {
    let project =
        fix_but(&[json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}, {"hang": true}]})]);
    project.configure(&format!("[roles.reviewer]\n{LIMIT}"));
    project
        .run("fix")
        .exits(1)
        .says("the reviewer timed out twice");
}

#[test]
fn a_babbling_agent_times_out_and_takes_the_fail_route() {
    let project = Project::with(&[
        json!({"when": "Babble", "do": [{"babble": "{not json"}]}),
        json!({"do": []}),
    ]);
    let steps = format!(
        "[[steps]]\nid = 'a'\nprompt = 'Babble'\n{LIMIT}\nfail_route = [{{ target = 'b' }}]\n[[steps]]\nid = 'b'"
    );
    project.workflow("w", &steps);
    project.run("w").exits(4);
    assert_eq!(project.steps(), "a:failed b:passed");
}

#[test]
fn a_gate_that_hangs_fails() {
    let project = Project::new();
    project.workflow(
        "w",
        "[[steps]]\nid = 'a'\ngates = ['command_success:sleep 600']\ngate_timeout = '200ms'\nmax_attempts = 1",
    );
    project.run("w").exits(1).says("timed out after 200ms");
}

#[test]
fn the_built_in_chains_have_their_timeouts() {
    let project = fix_but(&[]);
    project.run("feat").exits(0);
    let journal = json_lines(&project.read(project.show()["journal"].as_str().unwrap()));
    let turns = journal
        .iter()
        .flat_map(|entry| entry["events"].as_array().unwrap())
        .filter(|event| event["type"] == "turn_started");
    let minutes: Vec<_> = turns
        .map(|turn| turn["timeout_ms"].as_u64().unwrap() / 60_000)
        .collect();
    assert_eq!(minutes, [15, 30, 15, 30, 15, 20, 10]);
}

#[test]
fn without_the_app_a_question_pauses_the_run() {
    let project = fix_but(&[]);
    project
        .devdeck(&["run", "fix", "--prompt", "x", "--mode", "full-attended"])
        .exits(3);
    assert_eq!(project.roles(), "");
    project.devdeck(&["resume", "--mode", "full-auto"]).exits(0);

    let project = fix_but(&[]);
    project
        .devdeck(&["run", "fix", "--prompt", "x", "--mode", "attended"])
        .exits(3)
        .says("implement: a question waits");
    project.write(
        project.show()["plan"].as_str().unwrap(),
        "\u{feff}My own plan.\r\n",
    );
    project.devdeck(&["resume", "--mode", "full-auto"]).exits(0);
    assert_has(&project.prompts("worker")[0], "# Plan\n\nMy own plan.\n");
}

//! What each role is told about the rest of the run.

use crate::support::*;
use serde_json::json;

#[test]
fn each_role_knows_the_steps_around_it_and_the_tests_that_were_named() {
    let plan =
        "Now I have all I need. Here is the plan.\n\n---\n\n## Acceptance criteria\n\n1. It adds.";
    let closing = "```json\n{\"status\": \"done\", \"criteria\": {\"1\": [\"adds_two\"]}}\n```";
    let project = Project::with(&[
        json!({"role": "planner", "do": [{"say": plan}]}),
        json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}, {"say": closing}]}),
        json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
        json!({"do": [{"say": "Nothing to change."}]}),
    ]);
    project
        .devdeck(&["run", "feat", "--prompt", "Make add add", "--skip", "docs"])
        .exits(0);
    let worker = &project.prompts("worker")[0];
    assert_has(worker, "# Plan\n\n## Acceptance criteria");
    assert_has(worker, "need not be yours: Trim → review.");
    let reviewer = &project.prompts("reviewer")[0];
    assert_has(reviewer, "- It adds.: adds_two");
    assert_has(reviewer, "not missing yet: Trim → review.");

    let trimmer = &project.prompts("trimmer")[0];
    let command = trimmer
        .split('`')
        .find(|part| part.starts_with("git diff"))
        .unwrap();
    assert_has(
        &project.sh(&command.replace("FILE", "add.sh")),
        "+  echo $(($1 + $2))",
    );
}

#[test]
fn a_worker_that_calls_no_tool_is_told_so_and_the_run_names_the_cause() {
    let project =
        Project::with(&[json!({"do": [{"say": "Change the sign:\n\n```sh\n$1 + $2\n```"}]})]);
    project
        .run("quick")
        .exits(1)
        .says("no tool was called")
        .says("doctor --tools");
    assert_has(
        &project.prompts("worker")[1],
        "code in a reply changes nothing",
    );
}

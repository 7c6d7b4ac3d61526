//! A run's questions give what the decision needs, and the chat knows what the runs did.

use crate::app_wizard::start_fix;
use crate::outcomes::fix_but;
use crate::support::*;
use serde_json::{Value, json};

fn review(findings: Value) -> Value {
    let verdict = json!({"summary": "Read.", "findings": findings});
    json!([{"say": format!("```json\n{verdict}\n```")}])
}

fn minor_finding() -> Value {
    json!({"severity": "low", "file": "add.sh", "line": 1, "title": "No comment in __init__", "detail": "Say what it adds."})
}

#[test]
fn a_plan_is_revised_by_a_remark_and_shown_again() {
    let project = fix_but(&[
        json!({"role": "planner", "when": "split step 1", "do": [{"say": "1a. Find the sign.\n\n1b. Flip it."}]}),
    ]);
    let mut app = App::open(&project);
    start_fix(&mut app, "attended");
    app.pick("Have it revised")
        .enter("same plan, but split step 1");
    app.until("the revised plan", |screen| {
        screen.contains("This is the plan") && screen.contains("1b. Flip it.")
    });
    assert_has(&project.prompts("planner")[1], "is wrong. Use a plus.");
    app.pick("Run it");
    let prompt = project.await_prompt("worker", 0);
    assert_has(&prompt, "1b. Flip it.");
    assert_lacks(&prompt, "is wrong. Use a plus.");
}

#[test]
fn a_long_plan_is_read_whole_at_80_by_24() {
    let plan: String = (1..=30)
        .map(|at| format!("{at}. Step {at} of the plan.\n"))
        .collect();
    let project = fix_but(&[json!({"role": "planner", "do": [{"say": plan}]})]);
    let mut app = App::launch(&project, &[], 80, 24);
    app.sees("F1 help");
    start_fix(&mut app, "attended");
    app.sees("Ctrl+O read it whole");
    let first = app.press(keys::UNFOLD).sees("Step 17 of");
    assert_has(&first, "Step 1 of");
    assert_has(&app.press(" ").sees("Step 30 of"), "Step 18 of");
    app.press(keys::ENTER).sees("› 1. Run it");
    assert_eq!(project.roles(), "planner");
}

#[test]
fn going_back_to_the_plan_gives_the_planner_its_plan() {
    let project = fix_but(&[]);
    let mut app = App::open(&project);
    start_fix(&mut app, "attended");
    app.pick("Go back to Plan")
        .pick("Rewind, and run with an instruction")
        .enter("same plan, but split step 1");
    let prompt = project.await_prompt("planner", 1);
    assert_has(&prompt, "is wrong. Use a plus.");
    assert_has(&prompt, "same plan, but split step 1");
}

#[test]
fn changed_tests_show_the_old_and_the_new_assertion_and_enter_does_not_accept_them() {
    let project = fix_but(&[
        json!({"role": "worker", "do": [{"edit": ["test.sh", ". ./add.sh\n[ \"$(add 2 3)\" = -1 ]\n"]}]}),
    ]);
    let old = project.read("test.sh");
    let mut app = App::open(&project);
    start_fix(&mut app, "attended");
    let screen = app.pick("Run it").sees("The tests were changed");
    let assertion = old.lines().find(|line| line.contains("= 5")).unwrap();
    assert_has(&screen, &format!("- {assertion}"));
    assert_has(&screen, "+ [ \"$(add 2 3)\" = -1 ]");
    assert_has(&screen, "› 1. No: have the agent restore them");
}

#[test]
fn findings_that_do_not_block_can_be_fixed_before_the_next_step() {
    let commented = format!("# Adds two numbers.\n{FIXED}");
    let project = fix_but(&[
        json!({"role": "worker", "when": "Say what it adds.", "do": [{"edit": ["add.sh", commented]}]}),
        json!({"role": "reviewer", "when": "Adds two numbers", "do": review(json!([]))}),
        json!({"role": "reviewer", "do": review(json!([minor_finding()]))}),
    ]);
    let mut app = App::open(&project);
    start_fix(&mut app, "attended");
    let screen = app
        .pick("Run it")
        .sees("1 finding that does not block. Start Docs?");
    assert_has(&screen, "No comment in __init__");
    app.pick("Fix these first")
        .until("the question with no finding", |screen| {
            screen.contains("Start Docs?") && !screen.contains("Fix these first")
        });
    assert_eq!(project.read("add.sh"), commented);
    app.pick("Run it").sees(": passed");
    assert_eq!(
        project.roles(),
        "planner worker reviewer worker reviewer doc-writer"
    );
}

#[test]
fn another_round_can_take_the_findings_that_do_not_block_along() {
    let critical = json!({"severity": "critical", "file": "add.sh", "line": 2, "title": "No defaults", "detail": "Use zero."});
    let project =
        fix_but(&[json!({"role": "reviewer", "do": review(json!([critical, minor_finding()]))})]);
    let mut app = App::open(&project);
    start_fix(&mut app, "attended");
    assert_has(
        &app.pick("Run it").sees("1 blocking finding"),
        "Say what it adds.",
    );
    app.pick("fix those that do not block too");
    let prompt = project.await_prompt("worker", 1);
    assert_has(&prompt, "Use zero.");
    assert_has(&prompt, "Say what it adds.");
}

#[test]
fn the_chat_hears_of_a_run_once_with_its_plan_and_its_result() {
    let project = fix_but(&[
        json!({"role": "main", "when": "Thanks", "do": [{"say": "Welcome."}]}),
        json!({"role": "main", "do": [{"say": "For the review."}]}),
    ]);
    project
        .devdeck(&["run", "fix", "--prompt", "add subtracts"])
        .exits(0);
    let mut app = App::open(&project);
    app.enter("Why the defaults?").sees("For the review.");
    app.loses("Esc");
    app.enter("Thanks").sees("Welcome.");
    let prompts = project.prompts("main");
    for wanted in [
        "fix, passed: add subtracts",
        "is wrong. Use a plus.",
        "M add.sh",
        "Defaults added.",
        "A missing argument is a syntax error",
        "sh test.sh: passed",
    ] {
        assert_has(&prompts[0], wanted);
    }
    assert!(prompts[0].ends_with("Why the defaults?"));
    assert_eq!(prompts[1], "Thanks");
}

#[test]
fn only_zero_cancels_a_run_from_its_question() {
    let project = fix_but(&[]);
    let mut app = App::open(&project);
    start_fix(&mut app, "full-attended");
    assert_has(&app.sees("Start Plan?"), "0. Cancel");
    app.press("0").sees(": cancelled");
}

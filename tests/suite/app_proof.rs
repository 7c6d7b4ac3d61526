//! The baseline, changed tests, rewinding, worktrees, budgets and limits in the app.

use crate::app_wizard::{open_fix, start, start_fix};
use crate::outcomes::fix_but;
use crate::support::keys::*;
use crate::support::*;
use serde_json::json;

const CTRL_R: &str = "\x12";

#[test]
fn a_red_baseline_is_shown_before_any_agent_and_can_be_narrowed_accepted_or_stopped() {
    let project = fix_but(&[json!({"role": "worker", "do": [{"edit": ["add.sh", POLISHED]}]})]);
    project.write(
        ".devdeck/config.toml",
        "[commands]\ntest = 'sh test.sh; false'\n",
    );
    let mut app = App::open(&project);
    start(open_fix(&mut app), "fix", "attended").sees("add 2 3 gave -1");
    app.pick("Cancel the run").sees(": cancelled");
    app.enter("/dev-workflow-continue")
        .pick("Narrow the test command")
        .sees("› sh test.sh; false");
    app.press("; echo narrow; false")
        .press(ENTER)
        .sees("$ sh test.sh; false; echo narrow");
    assert_eq!(project.turns().len(), 0);
    app.pick("without mending")
        .pick("Run it")
        .sees("Start Docs?");
    app.pick("Skip this step").sees(": unverified");
    assert_has(
        &project.show()["reasons"].to_string(),
        "was already failing, and you accepted that",
    );
}

#[test]
fn a_change_to_the_tests_is_sent_back_or_accepted() {
    let project = fix_but(&[
        json!({"role": "worker", "when": "Restore each", "do": [{"edit": ["add.sh", "add() { echo 6; }"]}, {"edit": ["test.sh", ". ./add.sh\n[ \"$(add 2 3)\" = 6 ]\n"]}]}),
        json!({"role": "worker", "do": [{"edit": ["test.sh", "true\n"]}]}),
        json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
    ]);
    let mut app = App::open(&project);
    start_fix(&mut app, "attended");
    app.pick("Run it")
        .sees("test.sh:1: the test test.sh lost assertions");
    app.pick("No: have the agent restore")
        .sees("the tests as they were fail");
    app.pick("Accept these changes").sees("Start Docs?");
    assert_eq!(project.show()["accepted"][0]["harm"], "rewritten");
}

#[test]
fn the_run_screen_rewinds_goes_back_and_undoes() {
    let project = fix_but(&[]);
    let mut app = App::open(&project);
    start_fix(&mut app, "attended");
    app.pick("Run it")
        .pick("Yes, send it back")
        .pick("Go back to Implement")
        .sees("M add.sh");
    app.pick("Rewind, and run with an instruction")
        .press("Mind the gaps")
        .press(ENTER)
        .sees("Start Implement");
    assert_eq!(project.read("add.sh"), BROKEN);
    app.pick("Run it")
        .pick("Yes, send it back")
        .sees("Start Docs?");
    assert_has(&project.prompts("worker")[2], "Mind the gaps");

    // While the run still waits.
    app.press(ESC).loses("Start Docs?");
    app.press(CTRL_R).sees("To before which step?");
    app.pick("Plan").sees("back to before Plan?");
    app.pick("Rewind  ").sees("Rewound to before Plan");
    assert_eq!(
        (project.read("add.sh"), &project.show()["outcome"]),
        (BROKEN.into(), &json!("paused"))
    );
    app.enter("/rewind --undo").sees("is taken back");
    assert_eq!(project.read("add.sh"), POLISHED);
    app.enter("/back").sees("back to before Implement");
    app.pick("Rewind, and run from there")
        .sees("Start Implement");
}

#[test]
fn two_runs_go_at_once_and_each_can_be_watched_and_settled() {
    let project = Project::new();
    let go = project.aside("go");
    let worker = |when: &str| json!({"role": "worker", "when": when, "do": [{"say": format!("Working on {when}")}, {"wait_for": go}, {"edit": ["add.sh", POLISHED]}]});
    project.script(&[vec![worker("second"), worker("subtracts")], fix_script()].concat());
    project.write(".devdeck/wizards/short.toml", "[wizard]\ntitle = 'Short'\ndescription = 'Short'\nworkflow = 'quick'\ntemplate = '{{ task }}'\n[[fields]]\nname = 'task'\nlabel = 'What?'\n");
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Working on subtracts");
    assert_has(&app.enter("/dev-short second").sees("Enter start"), "● yes");
    start(&mut app, "quick", "full-auto").sees("Working on second");
    app.sees("2 runs going");
    app.press(TAB).press(TAB).press(TAB).sees("add subtracts");
    app.press(DOWN).press(ENTER).sees("Working on subtracts");

    std::fs::write(go, "").unwrap();
    app.pick("Commit them, and keep the branch")
        .sees(": passed");
    until(
        || "the worktree to be kept".into(),
        || (project.show()["worktree"]["fate"] == "kept").then_some(()),
    );
}

#[test]
fn a_spent_budget_is_raised_on_continuing_and_a_rate_limit_counts_down() {
    let project = fix_but(&[
        json!({"role": "planner", "do": [{"say": PLAN}, {"usage": [1, 0, 1, 1.5]}]}),
        json!({"role": "worker", "do": [{"error": {"code": -32603, "message": "Rate limit reached, try again in 10m"}}]}),
    ]);
    project
        .devdeck(&["run", "fix", "--prompt", "x", "--budget", "1"])
        .exits(3);
    let mut app = App::open(&project);
    app.enter("/dev-workflow-continue")
        .sees("$1.50 of the budget of $1.00 is spent");
    app.pick("Go on with a new total")
        .press("5")
        .press(ENTER)
        .sees("Rate limit: trying again in 9m5");
    app.press(CANCEL).sees(": cancelled");
    assert_eq!(project.show()["budget"], json!({"dollars": 5.0}));
}

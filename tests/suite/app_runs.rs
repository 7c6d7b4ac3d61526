//! A run in the app: its questions, steering, cancelling and continuing.

use crate::app_wizard::start_fix;
use crate::outcomes::fix_but;
use crate::support::keys::*;
use crate::support::*;
use serde_json::json;

#[test]
fn full_attended_asks_before_every_step_and_a_skip_is_not_done() {
    let project =
        fix_but(&[json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}, {"exit": 1}]})]);
    let mut app = App::open(&project);
    start_fix(&mut app, "full-attended");
    app.sees("Start Plan?");
    app.pick("Skip this step").sees("Start Implement");
    app.pick("Run it").sees("The worker failed");
    app.pick("Try again");
    project.await_prompt("worker", 1);
    app.pick("Skip this step").sees("Start Docs?");
    app.pick("Skip this step").sees("skipped while unfinished");
    assert_eq!(project.show()["outcome"], "unverified");
    assert_eq!(
        project.steps(),
        "plan:skipped implement:skipped docs:skipped"
    );
}

#[test]
fn skipping_the_docs_still_passes_but_leaving_a_finding_open_does_not() {
    for (answer, outcome) in [
        ("Yes, send it back", "passed"),
        ("No, move on", "unverified"),
    ] {
        let project = fix_but(&[]);
        let mut app = App::open(&project);
        start_fix(&mut app, "attended");
        app.pick("Run it").pick(answer).sees("Start Docs?");
        app.pick("Skip this step").sees(&format!(": {outcome}"));
        let review = app.press(TAB).sees("+   echo");
        assert_eq!(
            review.contains("┃ [x] F1 critical A missing argument"),
            outcome == "unverified",
            "{review}"
        );
    }
}

#[test]
fn an_attended_timeout_offers_a_retry_or_the_review() {
    let project = fix_but(&[
        json!({"role": "worker", "do": [{"edit": ["add.sh", POLISHED]}, {"hang": true}]}),
    ]);
    project.configure("[roles.worker]\ntimeout = '3s'");
    let mut app = App::open(&project);
    start_fix(&mut app, "attended");
    app.pick("Run it").pick("Try again");
    assert!(project.await_prompt("worker", 1).starts_with("[RETRY]"));
    app.pick("Review what is there").sees("Start Docs?");
    assert!(project.prompts("reviewer")[0].starts_with("[TIMEOUT_WARNING]"));
}

#[test]
fn a_key_pressed_twice_cancels_and_the_wizard_offers_to_continue() {
    let project =
        fix_but(&[json!({"role": "worker", "do": [{"say": "Halfway there"}, {"hang": true}]})]);
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Halfway there");
    app.press("\x11").sees("Press Ctrl+Q again");
    assert_eq!(project.show()["outcome"], "running");
    app.press("\x11").sees(": cancelled");
    drop(app);

    project.script(&fix_script());
    let mut app = App::open(&project);
    app.sees("/dev-workflow-continue takes it up again");
    app.press(TAB).sees(": cancelled");
    app.press(UP).sees("Halfway there");
    app.enter("/dev-fix something else")
        .pick("Continue the run: add subtracts")
        .sees(": passed");
    assert_eq!(
        project.roles(),
        "planner worker worker reviewer worker reviewer doc-writer"
    );
    assert_lacks(&project.prompts("worker")[1], "something else");
}

#[test]
fn a_headless_run_that_failed_continues_in_the_app() {
    let project = fix_but(&[json!({"role": "reviewer", "do": [{"exit": 1}]})]);
    project.run("fix").exits(1);
    project.script(&fix_script());
    project.write(".devdeck/config.toml", "[commands]\ntest = 'sh ./test.sh'");
    let mut app = App::open(&project);
    app.enter("/dev-workflow-continue")
        .sees("the test command, from sh test.sh to sh ./test.sh");
    assert_has(
        &app.pick("Adopt the changes").sees(": passed"),
        "✓ sh ./test.sh",
    );
    app.enter("/dev-workflow-continue")
        .sees("has already ended");
}

#[test]
fn a_message_steers_the_worker_or_waits_for_the_end_of_its_turn() {
    for steers in [true, false] {
        let project = Project::new();
        let go = project.aside("go");
        let works = json!({"role": "worker", "do": [{"say": "Working"}, {"wait_for": go}, {"edit": ["add.sh", POLISHED]}]});
        project.script(&[&[works], &fix_script()[..]].concat());
        project.configure(if steers {
            "env = { SCRIPTED_STEERS = '1' }"
        } else {
            ""
        });
        let mut app = App::open(&project);
        start_fix(&mut app, "full-auto");
        app.sees("Steer the worker");
        project.await_prompt("worker", 0);
        app.enter("Mind the zero");
        if steers {
            assert_eq!(project.await_prompt("steered", 0), "Mind the zero");
        } else {
            app.sees("cannot be steered");
        }
        std::fs::write(go, "").unwrap();
        app.sees(": passed");
        assert_eq!(
            project.prompts("worker").get(1).map(String::as_str),
            (!steers).then_some("Mind the zero")
        );
        assert_has(&project.prompts("reviewer")[0], "Mind the zero");
    }
}

#[test]
fn a_message_that_just_misses_the_turn_is_sent_after_it() {
    let project = fix_but(&[
        json!({"role": "worker", "do": [{"say": "Working"}, {"end_when_steered": true}]}),
    ]);
    project.configure("env = { SCRIPTED_STEERS = '1' }");
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Steer the worker");
    project.await_prompt("worker", 0);
    app.enter("Mind the zero");
    assert_eq!(project.await_prompt("worker", 1), "Mind the zero");
}

#[test]
fn a_verdict_reads_as_findings_and_unfolds_to_its_json() {
    // Longer than a transcript's usual cell.
    let finding = json!({"severity": "low", "file": "add.sh", "line": 2, "title": "No quotes", "detail": "Quote it."});
    let verdict =
        json!({"padding": "x ".repeat(5000), "summary": "Nearly there.", "findings": [finding]});
    let says = json!([{"say": format!("I read it.\n```json\n{verdict:#}\n```")}, {"hang": true}]);
    let project = fix_but(&[json!({"role": "reviewer", "do": says})]);
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    let screen = app.sees("Verdict: 1 low");
    for text in [
        "I read it.",
        "Nearly there.",
        "low No quotes  add.sh:2",
        "Quote it.",
    ] {
        assert_has(&screen, text);
    }
    app.press(UNFOLD).sees("x x x x");
}

#[test]
fn during_a_run_the_chat_answers_but_cannot_write() {
    let project = fix_but(&[
        json!({"role": "worker", "do": [{"hang": true}]}),
        json!({"role": "main", "when": "were refused", "do": [{"say": "I can only read now."}]}),
        json!({"role": "main", "do": [{"edit": ["chat.txt", "x"]}, {"say": "Written."}]}),
    ]);
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Steer the worker");
    app.press(BACK).sees("READ-ONLY");
    app.enter("Write a note").sees("I can only read now.");
    assert!(!project.has("chat.txt"));
    app.loses("Working");
    app.enter("/cancel").loses("READ-ONLY");
    app.enter("Try again").sees("Written.");
    assert!(project.has("chat.txt"));
}

#[test]
fn a_run_from_another_shell_shows_when_its_screen_is_opened() {
    let project = fix_but(&[]);
    let mut app = App::open(&project);
    project.run("fix").exits(0);
    app.press(TAB).sees(": passed");
}

#[test]
fn a_plan_edited_in_two_places_at_once_loses_neither_edit() {
    let project = fix_but(&[]);
    let mut app = App::open(&project);
    start_fix(&mut app, "attended");
    app.pick("Edit the plan")
        .press(" In the app.")
        .sees("In the app.");
    project.write(project.show()["plan"].as_str().unwrap(), "In the editor.");
    app.press(ENTER).pick("Run it");
    assert_has(&project.await_prompt("worker", 0), "In the app.");
    assert_has(&project.sh("cat .devdeck/output/plans/*"), "In the editor.");
}

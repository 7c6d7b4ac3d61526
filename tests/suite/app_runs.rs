//! A run in the app: its questions, steering, cancelling and continuing.

use crate::app_wizard::start_fix;
use crate::builtin_apis::builtin;
use crate::outcomes::fix_but;
use crate::support::keys::*;
use crate::support::*;
use serde_json::json;

pub fn is_queued(screen: &str, message: &str) -> bool {
    screen
        .lines()
        .any(|line| line.contains(message) && line.trim_end().ends_with("queued"))
}

fn attempts_of_worker(project: &Project) -> serde_json::Value {
    project.show()["steps"][1]["attempts"].clone()
}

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
            let screen = app.sees("cannot be steered");
            assert!(is_queued(&screen, "Mind the zero"), "{screen}");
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
    assert_has(
        &project.sh("cat .devdeck/output/conflicts/*/*"),
        "In the editor.",
    );
}

#[test]
fn esc_stops_the_turn_which_goes_on_with_or_without_a_message_and_spends_no_attempt() {
    let project = fix_but(&[
        json!({"role": "worker", "when": "Mind the zero", "do": [{"say": "Minded."}]}),
        json!({"role": "worker", "when": "stopped you", "do": [{"say": "Going on"}, {"hang": true}]}),
        json!({"role": "worker", "do": [{"edit": ["add.sh", POLISHED]}, {"say": "Halfway"}, {"hang": true}]}),
    ]);
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Halfway");
    app.press(ESC).sees("press Enter to go on");
    app.press(ESC).press(ESC).sees("Ctrl+Q cancels the run");
    project.await_question("stopped its agent");
    app.press(ENTER).sees("Going on");
    app.press(ESC).sees("press Enter to go on");
    app.enter("Mind the zero").sees(": passed");
    assert_eq!(project.read("add.sh"), POLISHED);
    assert_eq!(attempts_of_worker(&project), 1);
    assert_has(&project.prompts("reviewer")[0], "Mind the zero");
}

#[test]
fn esc_gives_a_queued_message_at_once_and_a_prompt_that_got_no_word_goes_again() {
    let project = fix_but(&[
        json!({"role": "worker", "when": "Mind the zero", "do": [{"edit": ["add.sh", POLISHED]}]}),
        json!({"role": "worker", "do": [{"hang": true}]}),
    ]);
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    project.await_prompt("worker", 0);
    app.sees("Waiting for the model · ");
    app.enter("Mind the zero").sees("Esc stop and send now");
    app.press(ESC).sees(": passed");
    let prompts = project.prompts("worker");
    assert_has(&prompts[1], prompts[0].trim());
    assert_eq!(attempts_of_worker(&project), 1);
}

#[test]
fn an_agent_that_ignores_a_stop_is_ended_and_another_takes_up_its_work() {
    let project = fix_but(&[
        json!({"role": "worker", "when": "Mind the zero", "do": [{"say": "Minded."}]}),
        json!({"role": "worker", "do": [{"unasked": "echo $PPID > ../pid"}, {"edit": ["add.sh", POLISHED]}, {"say": "Deaf"}, {"freeze": true}]}),
    ]);
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Deaf");
    app.press(ESC).sees("press Enter to go on");
    until(
        || "the agent's end".into(),
        || {
            process_state(&project.read("../pid"))
                .is_none()
                .then_some(())
        },
    );
    app.enter("Mind the zero").sees(": passed");
    assert_eq!(project.read("add.sh"), POLISHED);
    assert_eq!(attempts_of_worker(&project), 1);
}

#[test]
fn a_stopped_run_can_be_cancelled_and_one_key_continues_it() {
    let project = fix_but(&[json!({"role": "worker", "do": [{"say": "Halfway"}, {"hang": true}]})]);
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Halfway");
    app.press(ESC).sees("press Enter to go on");
    assert_lacks(&app.press(CANCEL).sees("Ctrl+N continue"), "Ctrl+S commit");
    project.script(&fix_script());
    assert_lacks(&app.press("\x0e").sees("Ctrl+S commit"), "Ctrl+N");
    assert_eq!(project.show()["outcome"], "passed");
}

#[test]
fn one_key_sends_the_findings_that_did_not_block_back_to_the_worker() {
    let low = json!({"findings": [{"severity": "low", "file": "add.sh", "title": "No defaults"}]});
    let project = fix_but(&[
        json!({"role": "worker", "when": "No defaults", "do": [{"edit": ["add.sh", POLISHED]}]}),
        json!({"role": "reviewer", "when": "${1:-0}", "do": [{"say": CLEAN_REVIEW}]}),
        json!({"role": "reviewer", "do": [{"say": low.to_string()}]}),
    ]);
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    let screen = app.sees("Ctrl+T fix the finding");
    for text in [
        ": passed",
        "1 file +1 −1",
        "checks held",
        "Tab review the changes",
        "Ctrl+S commit",
    ] {
        assert_has(&screen, text);
    }
    app.press("\x14")
        .until("a result with no finding", |screen| {
            screen.contains("Ctrl+S commit") && !screen.contains("Ctrl+T")
        });
    assert_eq!(project.read("add.sh"), POLISHED);
    app.press(BACK).sees("✓ fix ");
}

#[test]
fn a_message_holds_back_the_calls_of_the_built_in_agents_pending_reply() {
    let (project, server) = builtin(&[]);
    let go = project.aside("go");
    let write = json!(["write", {"path": "unwanted.txt", "content": "x"}]);
    server.script(&[
        json!({"when": "You plan a change", "replies": [{"say": PLAN}]}),
        json!({"when": "No new files", "replies": [{"say": "Understood", "wait_for": project.aside("never")}]}),
        json!({"replies": [{"say": "On it", "calls": [write, write], "wait_for": go}]}),
    ]);
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Preparing a call to write");
    app.enter("No new files")
        .until("the queued message", |screen| {
            is_queued(screen, "No new files")
        });
    // The agent's own queue has the message some time before the model is called silent.
    app.sees("silent for");
    std::fs::write(go, "").unwrap();
    let screen = app.sees("Understood");
    assert!(!is_queued(&screen, "No new files"), "{screen}");
    assert_has(&screen, "› No new files");
    assert_has(&screen, "2 calls were held back");
    assert!(!project.has("unwanted.txt"));
    assert_has(
        &server.requests().pop().unwrap().to_string(),
        "This call did not run",
    );
}

#[test]
fn review_follows_the_first_turns_edits_and_keeps_its_cursor_when_the_terminal_shrinks() {
    let project = Project::new();
    let go = project.aside("go");
    let long: String = (1..=30).map(|line| format!("# line {line}\n")).collect();
    let works = json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}, {"say": "One"}, {"wait_for": go}, {"edit": ["add.sh", format!("{FIXED}{long}")]}, {"hang": true}]});
    project.script(&[&[works], &fix_script()[..]].concat());
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("One");
    app.press(TAB).sees("add.sh · 1/1");
    app.sees("+   echo $(($1 + $2))");
    std::fs::write(go, "").unwrap();
    app.sees("# line 30");
    let is_on_last = |screen: &str| {
        screen
            .lines()
            .any(|line| line.contains('▌') && line.contains("# line 30"))
    };
    app.press("\x1b[F")
        .until("the cursor on the last line", is_on_last);
    app.resize(80, 24);
    app.until("the cursor in the small frame", |screen| {
        is_on_last(screen) && screen.contains("GUARDED")
    });
}

#[test]
fn the_board_filters_as_one_types_and_previews_the_selected_run() {
    let project = fix_but(&[]);
    project.run("fix").exits(0);
    project.workflow(
        "note",
        "[[steps]]\nid = 'a'\nrole = 'trimmer'\nprompt = 'Write'",
    );
    project.script(&[json!({"do": [{"edit": ["notes.txt", "x\n"]}]})]);
    project.run("note").exits(0);
    let mut app = App::open(&project);
    assert_has(&app.press(BACK).sees("A notes.txt"), "2 runs");
    assert_has(&app.press("ADD.sh passed").sees("M add.sh"), "1 of 2 runs");
    app.press("x").sees("No run matches");
    app.press(ESC).sees("A notes.txt");
    app.press("add.sh").sees("1 of 2 runs");
    assert_has(&app.press(ENTER).sees("Summary"), "fix · ");
}

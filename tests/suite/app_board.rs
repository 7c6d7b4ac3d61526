//! The app and runs in the background: leaving, coming back, the Board and the one inbox.

use crate::app_wizard::{open_fix, set, start, start_fix};
use crate::background::{answer, held_fix, let_go};
use crate::outcomes::fix_but;
use crate::support::keys::*;
use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::json;

#[test]
fn quitting_asks_and_the_next_start_tells_what_happened() {
    let project = held_fix();
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Working");
    app.enter("/quit").pick("Leave it going");
    assert_eq!(app.exit_code(), 0);
    let_go(&project);
    project.devdeck(&["wait"]).exits(0);

    let app = App::open(&project);
    assert_has(&app.sees("While the app was closed"), "passed after");
}

#[test]
fn quitting_can_cancel_the_run_instead() {
    let project = held_fix();
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Working");
    app.enter("/quit").pick("Cancel it");
    assert_eq!(app.exit_code(), 0);
    assert_eq!(project.show()["outcome"], "cancelled");
}

#[test]
fn two_apps_follow_one_run_and_either_can_steer_it() {
    let project = held_fix();
    project.configure("env = { SCRIPTED_STEERS = '1' }");
    project.detach("fix", &[]);
    project.await_prompt("worker", 0);
    let [mut first, mut second] = [(); 2].map(|()| App::launch(&project, &["attach"], 120, 40));
    first.sees("Working");
    second.sees("Working");
    first.enter("Mind the zero");
    second.sees("› Mind the zero");
    second.press(CANCEL);
    first.sees(": cancelled");
}

#[test]
fn of_two_apps_that_race_to_answer_one_wins() {
    let project = fix_but(&[]);
    project.detach("fix", &["--mode", "full-attended"]);
    answer(&project, &project.await_question(""), "1").exits(0);
    let question = project.await_question("Start Plan?");
    let mut apps = [(); 2].map(|()| App::launch(&project, &["attach"], 120, 40));
    for app in &apps {
        app.sees("Start Plan?");
    }
    // With the host suspended, both answers are on their way before either is taken.
    let host = nix::unistd::Pid::from_raw(project.hosts()[0].parse().unwrap());
    nix::sys::signal::kill(host, Signal::SIGSTOP).unwrap();
    for (app, option) in apps.iter_mut().zip(["Run it", "Skip this step"]) {
        app.pick(option).loses("Start Plan?");
    }
    nix::sys::signal::kill(host, Signal::SIGCONT).unwrap();

    let loser = until(
        || "a word to the one that lost".into(),
        || {
            apps.iter()
                .position(|app| app.has_shown("answered elsewhere first"))
        },
    );
    project.await_question("Start Implement");
    assert!(!apps[1 - loser].has_shown("answered elsewhere first"));
    assert_eq!(project.prompts("planner").len(), loser);
    let journal = project.read(project.show()["journal"].as_str().unwrap());
    let answered = format!("\"answered\",\"id\":{}", question["id"]);
    assert_eq!(journal.matches(&answered).count(), 1);
}

#[test]
fn a_question_answered_from_a_shell_leaves_the_screen() {
    let project = fix_but(&[]);
    let mut app = App::open(&project);
    start_fix(&mut app, "full-attended");
    app.sees("Start Plan?");
    answer(&project, &project.inbox()[0], "1").exits(0);
    assert_lacks(&app.sees("Start Implement"), "Start Plan?");
    assert!(app.has_shown("settled elsewhere"));
}

#[test]
fn a_dead_host_shows_at_once_and_one_key_resumes_its_run() {
    let project = held_fix();
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Working");
    project.end_hosts(Signal::SIGKILL);
    app.sees(": interrupted");
    let_go(&project);
    app.press("\x0e").sees(": passed");
}

#[test]
fn the_board_puts_who_needs_you_first_and_answers_cancels_and_applies() {
    let project = held_fix();
    let start = |title, mode| {
        let arguments = [
            "run",
            "fix",
            "--prompt",
            title,
            "--mode",
            mode,
            "--worktree",
            "--detach",
        ];
        project.devdeck(&arguments).exits(0);
    };
    start("Asks first", "attended");
    project.devdeck(&["wait"]).exits(3);
    start("Works on", "full-auto");
    let mut app = App::open(&project);
    assert_lacks(&app.sees("1 question waits for you"), "READ-ONLY");
    app.sees("1 run going");
    let screen = app.press(BACK).sees("needs you");
    assert_has(&screen, "1 waits for you");
    let row_of = |title| {
        screen
            .lines()
            .position(|line| line.starts_with('│') && line.contains(title))
    };
    assert!(
        row_of("Asks first").unwrap() < row_of("Works on").unwrap(),
        "{screen}"
    );

    app.press("\x07").pick(IT_IS_THE_BUG).loses(IT_IS_THE_BUG);
    project.await_question("Start Implement");
    app.sees("Start Implement");
    app.press(CANCEL).sees("cancelled");
    let_go(&project);
    app.sees("to apply");
    app.press("Works").sees("1 of 2 runs");
    app.press("\x13").pick("Apply");
    until(
        || "the change".into(),
        || (project.read("add.sh") == POLISHED).then_some(()),
    );
}

#[test]
fn the_board_lists_other_projects_live_and_opens_a_run_there() {
    let mut project = held_fix();
    project.detach("fix", &[]);
    project.sh("git init -q ../other");
    project.root = project.root.with_file_name("other");
    let mut app = App::open(&project);
    app.press(BACK).sees("No run yet");
    app.press("\x14").sees("app         Make add add");
    let_go(&project);
    app.sees("passed");
    assert_has(&app.press(ENTER).sees("Summary"), "~/app");
}

#[test]
fn a_wizard_can_wait_for_a_busy_work_tree() {
    let project = held_fix();
    let first = project.detach("fix", &[]);
    project.await_prompt("worker", 0);
    let mut app = App::open(&project);
    set(open_fix(&mut app), "In a worktree", "no, wait its turn");
    start(&mut app, "fix", "full-auto").sees("It waits for the run that has the work tree");
    project.devdeck(&["cancel", &first]).exits(0);
    let_go(&project);
    app.sees(": passed");
    assert_eq!(project.read("add.sh"), POLISHED);
}

#[test]
fn a_tool_call_of_a_run_from_a_shell_rings_the_app_and_is_answered_there() {
    let project = fix_but(&[
        json!({"role": "worker", "do": [{"bash": "rm a.txt"}, {"edit": ["add.sh", POLISHED]}]}),
    ]);
    project.write("a.txt", "x");
    let mut app = App::open(&project);
    project.detach("fix", &[]);
    app.pick("Allow once").sees("passed");
    assert!(app.has_shown("devdeck needs your answer"));
    assert!(!project.has("a.txt"));
}

#[test]
fn quitting_lists_and_cancels_the_runs_that_the_app_does_not_follow_too() {
    let project = held_fix();
    let runs = [(); 3].map(|()| project.detach("fix", &["--worktree"]));
    let mut app = App::open(&project);
    app.enter("/quit").sees("3 runs are still going");
    app.pick("Cancel them");
    assert_eq!(app.exit_code(), 0);
    assert_eq!(runs.map(|run| project.outcome_of(&run)), ["cancelled"; 3]);
}

#[test]
fn no_question_opens_by_itself_on_the_board() {
    let project = Project::new();
    project.write("a.txt", "x");
    project.worker_does(&[
        json!({"say": "Working"}),
        json!({"wait_for": project.aside("go")}),
        json!({"bash": "rm a.txt"}),
    ]);
    project.detach("fix", &[]);
    let mut app = App::launch(&project, &["attach"], 120, 40);
    app.sees("Working");
    app.press(BACK).press(BACK).press("add").sees("1 of 1 runs");
    let_go(&project);
    assert_lacks(&app.sees("1 question waits for you"), "Allow once");
    app.press(ENTER).sees("Allow once");
    assert!(project.has("a.txt"));
}

#[test]
fn a_stopped_turn_is_in_the_inbox_and_gives_up_its_place() {
    let project = fix_but(&[
        json!({"role": "worker", "when": "stopped you", "do": [{"edit": ["add.sh", POLISHED]}]}),
        json!({"role": "worker", "when": "subtracts", "do": [{"say": "Halfway"}, {"hang": true}]}),
    ]);
    project.add_setting("max_runs = 1");
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Halfway");
    app.press(ESC).sees("press Enter to go on");
    project.devdeck(&["wait"]).exits(3);
    drop(app);

    let question = project.await_question("stopped its agent");
    project.detach("fix", &["--worktree"]);
    project.devdeck(&["wait"]).exits(0);
    answer(&project, &question, "1").exits(0);
    project
        .devdeck(&["wait", question["run"].as_str().unwrap()])
        .exits(0);
}

#[test]
fn the_board_reviews_a_run_and_starts_another_without_harm_to_a_draft() {
    let project = fix_but(&[]);
    project.run("fix").exits(0);
    let mut app = App::open(&project);
    app.press(BACK).sees("Ctrl+R review");
    app.press("\x12").sees("+   echo");
    app.press(TAB).press(TAB).sees("Ctrl+N new run");
    app.press("\x0e").sees("/dev-feat");
    app.press("\x15").press("a draft").sees("› a draft");
    app.press(BACK).sees("Ctrl+N new run");
    app.press("\x0e").sees("Type part of a command");
    app.press(ESC).loses("Type part of a command");
    assert_lacks(&app.press(TAB).sees("› a draft"), "a draft/dev-");
}

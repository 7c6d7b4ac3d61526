//! Chat with the main agent: the composer, approvals, trust and the HUD.

use crate::app_runs::is_queued;
use crate::app_wizard::{open_fix, start};
use crate::builtin_apis::builtin;
use crate::support::keys::*;
use crate::support::*;
use serde_json::json;

#[test]
fn a_reply_shows_as_markdown_with_its_tool_calls_folded() {
    let reply = "# Found it\n\n- the **sign** is wrong\n\n```rust\nfn main() {}\n```";
    let project = Project::with(&[
        json!({"do": [{"think": "Let me see"}, {"bash": "sh test.sh"}, {"say": reply}]}),
    ]);
    let mut app = App::open(&project);
    app.press("Why\nnot?").sees("not?");
    let screen = app.press(ENTER).sees("fn main() {}");
    assert_eq!(project.prompts("main"), ["Why\nnot?"]);
    for wanted in [
        "• the sign is wrong",
        "✓ bash sh test.sh",
        "│ add 2 3 gave -1",
        "▹ Thinking · Let me see",
    ] {
        assert_has(&screen, wanted);
    }

    let row = app
        .screen()
        .lines()
        .position(|line| line.contains("fn main"))
        .unwrap() as u16;
    let colour = |column| {
        app.seen()
            .parser
            .screen()
            .cell(row, column)
            .unwrap()
            .fgcolor()
    };
    until(
        || "syntax colours".into(),
        || (colour(3) != colour(6)).then_some(()),
    );
}

#[test]
fn a_command_is_asked_about_and_a_refusal_carries_its_reason() {
    let project = Project::with(&[
        json!({"when": "were refused", "do": [{"say": "Understood."}]}),
        json!({"when": "twice", "do": [{"bash": "touch ../allowed"}, {"bash": "touch ../allowed"}, {"say": "Both ran."}]}),
        json!({"do": [{"bash": "touch ../refused"}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("Once")
        .pick("Refuse, and say why")
        .enter("Not that file")
        .sees("Understood.");
    assert_has(&project.prompts("main")[1], "Not that file");
    app.enter("Now twice")
        .pick("Always allow")
        .sees("Both ran.");
    assert!(project.has("../allowed") && !project.has("../refused"));
}

#[test]
fn typing_never_answers_a_question_that_has_just_appeared() {
    let project = Project::new();
    let go = project.aside("go");
    project
        .script(&[json!({"when": "Start", "do": [{"wait_for": go}, {"bash": "touch ../marker"}]})]);
    let mut app = App::open(&project);
    app.enter("Start").press("ye").sees("› ye");
    std::fs::write(go, "").unwrap();
    app.sees("1 question waits for you");
    app.press("s").press(ENTER);
    app.sees("Allow once");
    assert!(!project.has("../marker"));
}

#[test]
fn esc_stops_the_agent_and_the_conversation_goes_on() {
    let project = Project::with(&[
        json!({"when": "Slow", "do": [{"say": "Hmm"}, {"hang": true}]}),
        json!({"do": [{"say": "Quick."}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("Slow one").sees("Hmm");
    app.press(ESC).sees("Stopped.");
    app.enter("Next").sees("Quick.");
}

#[test]
fn a_cancelled_call_shows_its_last_output() {
    let project = Project::with(&[json!({"do": [{"finish_when_cancelled": "built 3 of 9"}]})]);
    let mut app = App::open(&project);
    app.enter("Build it").sees("make");
    assert_has(&app.press(ESC).sees("Stopped."), "built 3 of 9");
}

#[test]
fn an_agent_that_dies_does_not_take_the_app_with_it() {
    let project = Project::with(&[
        json!({"when": "Die", "do": [{"unasked": "echo out of memory >&2"}, {"exit": 9}]}),
        json!({"do": [{"say": "Back."}]}),
    ]);
    let mut app = App::open(&project);
    assert_has(&app.enter("Die").sees("exit 9"), "out of memory");
    app.sees("back in the composer");
    app.press("\x15").enter("Again").sees("Back.");
}

#[test]
fn the_hud_is_two_lines_that_count_every_agent() {
    let used = json!({"usage": [600, 400, 50, 0.25]});
    let project = Project::with(&[
        json!({"role": "main", "do": [used]}),
        json!({"do": [{"edit": ["add.sh", FIXED]}, used]}),
    ]);
    let hud = |screen: &str| {
        screen
            .lines()
            .rev()
            .take(2)
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>()
    };
    let mut app = App::open(&project);
    assert_eq!(
        hud(&app.sees("scripted")),
        ["WORK · GUARDED · scripted", "~/app (main)"]
    );
    app.enter("Hello").sees("↑600");
    start(open_fix(&mut app), "quick", "full-auto").sees(": passed");
    let screen = app.loses("run going");
    let totals = "↑1.2k ↓100 R800 CH40.0% $0.500 1.0%/100k WORK · GUARDED · (local) small";
    assert_eq!(hud(&screen), [totals, "~/app (main) • add subtracts"]);
}

#[test]
fn the_trust_dialog_shows_what_would_start() {
    let project = Project::new();
    project.write(
        ".devdeck/config.toml",
        "agent = 'own'\n[agents.own]\nprotocol = 'command'\ncommand = ['sh', '-c', 'echo Own words']",
    );
    let mut app = App::open(&project);
    assert_has(&app.sees("Trust this project?"), "echo Own words");
    app.pick("Not now")
        .enter("Hello")
        .sees("then run `devdeck trust`");
    drop(app);
    std::fs::remove_dir_all(project.root.join(".git/devdeck/unsent")).ok();
    let mut app = App::open(&project);
    app.pick("Trust these settings").sees("are trusted");
    assert_has(&app.enter("Hello").sees("Own words"), "NOT ENFORCED");
}

#[test]
fn what_is_typed_and_not_sent_comes_back_in_the_next_app() {
    let project = Project::with(&[json!({"do": [{"bash": "touch ../marker"}]})]);
    let mut app = App::open(&project);
    app.enter("Go")
        .pick("Refuse, and say why")
        .press("half a reason")
        .sees("half a reason");
    app.signal(nix::sys::signal::Signal::SIGHUP);
    app.exit_code();
    let mut app = App::open(&project);
    app.sees("› half a reason");
    app.press("\x15/quit\r").exit_code();
    assert_eq!(
        project
            .root
            .join(".git/devdeck/unsent")
            .read_dir()
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn a_message_that_waited_for_the_agent_comes_back_after_a_kill() {
    let project = Project::new();
    project.command_agent("echo yes > ../began; until [ -e ../never ]; do sleep 0.1; done");
    let mut app = App::open(&project);
    app.enter("Go");
    project.await_file("../began".as_ref());
    app.enter("and then the docs").sees("queued");
    let is_kept = || {
        project
            .sh("cat .git/devdeck/unsent/*.json || true")
            .contains("the docs")
    };
    until(|| "the kept message".into(), || is_kept().then_some(()));
    app.signal(nix::sys::signal::Signal::SIGKILL);
    app.exit_code();
    App::open(&project).sees("› and then the docs");
}

#[test]
fn a_digit_answers_a_permission_and_what_is_typed_next_is_a_command() {
    let project = Project::with(&[json!({"do": [{"bash": "touch ../marker"}, {"say": "Made."}]})]);
    let mut app = App::open(&project);
    app.enter("Go").sees("Allow once");
    app.press("1").sees("Made.");
    app.loses("Esc");
    app.enter("Again").sees("Allow once");
    app.press("1/dev-feat export\r")
        .sees("What the agent will get");
    assert_eq!(project.prompts("main").len(), 2);
}

#[test]
fn a_sentence_that_starts_with_a_digit_picks_no_option() {
    let project = Project::with(&[json!({"do": [{"bash": "touch ../marker"}]})]);
    let mut app = App::open(&project);
    app.enter("Go").sees("Allow once");
    app.press("2 things").sees("› 2 things");
    app.press("\x07").sees("› 1. Allow once");
}

#[test]
fn a_search_an_edit_and_a_running_command_each_show_what_they_do() {
    let (project, server) = builtin(&[]);
    project.write(
        "wait.sh",
        "echo first\necho second\nwhile [ ! -e ../go ]; do sleep 0.1; done\n",
    );
    let calls = json!([
        ["read", {"path": ".", "pattern": "[$]1 - "}],
        ["edit", {"path": "add.sh", "old_text": "$1 - $2", "new_text": "$1 + $2"}],
        ["bash", {"command": "sh wait.sh"}],
    ]);
    server.script(&[json!({"replies": [{"calls": calls}, {"say": "Over."}]})]);
    let mut app = App::open(&project);
    let screen = app.enter("Mend it").sees("│ second");
    for wanted in [
        "✓ search \"[$]1 - \"",
        "1 match",
        "✓ edit add.sh",
        "+1 −1",
        "2 -   echo $(($1 - $2))",
        "2 +   echo $(($1 + $2))",
    ] {
        assert_has(&screen, wanted);
    }
    assert_lacks(&screen, "✓ bash");
    app.enter("Then rest")
        .until("the queued message", |screen| {
            is_queued(screen, "Then rest")
        });
    project.write("../go", "");
    app.until("the message in the transcript", |screen| {
        screen.contains("› Then rest") && !screen.contains("queued")
    });
}

#[test]
fn items_unfold_one_at_a_time_by_key_or_click_or_all_at_once() {
    let prints =
        |word: &str| json!({"bash": format!("printf '%s-%s\\n' {word} 1 a 2 b 3 c 4 d 5 e 6")});
    let project =
        Project::with(&[json!({"do": [prints("early"), prints("late"), {"say": "Over."}]})]);
    let mut app = App::open(&project);
    let shows = |app: &App, wanted: [bool; 2]| {
        app.until(&format!("{wanted:?}"), |screen| {
            screen.contains("Over.")
                && ["early-1", "late-1"].map(|line| screen.contains(line)) == wanted
        });
    };
    shows(app.enter("Go"), [false, false]);
    shows(app.press(UNFOLD), [false, true]);
    shows(app.press(UP), [true, false]);
    shows(app.press(ESC), [false, false]);
    shows(app.press(UNFOLD).press(UNFOLD), [true, true]);
    shows(app.press(UNFOLD), [false, false]);
    app.press(UNFOLD)
        .press(UP)
        .press(ENTER)
        .press("typed")
        .sees("› typed");
    shows(&app, [true, false]);
    crate::app_comfort::click(&mut app, "early 1");
    shows(&app, [false, false]);
}

#[test]
fn esc_with_a_message_queued_gives_it_to_the_agent_at_once() {
    let project = Project::with(&[
        json!({"when": "Use UTC", "do": [{"say": "Changed course."}]}),
        json!({"do": [{"say": "Hmm"}, {"hang": true}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("Mend it").sees("Hmm");
    app.enter("Use UTC").sees("cannot be steered");
    assert_lacks(&app.press(ESC).sees("Changed course."), "queued");
    assert_eq!(project.prompts("main").len(), 2);
}

#[test]
fn a_table_that_is_too_wide_wraps_within_its_cells() {
    let table = format!(
        "| Step | Cost |\n|---|---|\n| review | {}end |",
        "many words ".repeat(10)
    );
    let project = Project::with(&[json!({"do": [{"say": table}]})]);
    let screen = App::launch(&project, &[], 80, 24)
        .enter("Table")
        .sees("words end");
    assert_has(&screen, "review │ many words");
    let last = screen
        .lines()
        .find(|line| line.contains("words end"))
        .unwrap();
    assert!(last.trim_start().starts_with('│'), "{screen}");
}

#[test]
fn ctrl_c_stops_the_users_own_command() {
    let project = Project::new();
    let mut app = App::open(&project);
    app.enter("!echo yes > ../began; sleep 600").sees("Esc");
    project.await_file("../began".as_ref());
    app.press("\x03").loses("Esc");
    app.enter("!echo $((6 * 7))0").sees("420");
}

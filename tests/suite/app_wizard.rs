//! From `/dev-*` to the Review screen, through the real binary in a terminal.

use crate::outcomes::fix_but;
use crate::support::keys::*;
use crate::support::*;
use serde_json::{Value, json};

const CTRL_U: &str = "\x15";
const LONG_OPTION: &str = "Treat a missing argument as zero, because callers in the deployment scripts pass optional \
                           values straight through and nobody wants to audit them all before the release";

fn grill() -> Value {
    let questions = json!({"questions": [
        {"question": "What about a missing argument?", "options": [LONG_OPTION, "Fail"]},
        {"question": "Are negative numbers allowed?", "options": ["Yes", "No"]},
        {"question": "Which shells must it run in?", "options": ["Any POSIX shell", "bash"]},
    ]});
    json!({"role": "grill-fix", "do": [{"say": format!("```json\n{questions}\n```")}]})
}

/// The row of a wizard's page that has the focus, without the prompt beside it.
fn focused(screen: &str) -> Option<&str> {
    let mut rows = screen.lines().filter_map(|line| line.split('│').nth(1));
    rows.find(|row| row.contains(" › ")).map(str::trim)
}

/// Moves to the row with this caption, once a wizard's page shows.
#[track_caller]
pub fn focus<'a>(app: &'a mut App, caption: &str) -> &'a mut App {
    let mut screen = app.until(caption, |screen| {
        screen.contains("Enter start") && screen.contains(caption) && focused(screen).is_some()
    });
    let caption_of = |screen: &str| Some(focused(screen)?.split('›').next()?.trim().to_owned());
    while caption_of(&screen).as_deref() != Some(caption) {
        screen = app.press(TAB).until("the next row", |next| {
            caption_of(next) != caption_of(&screen)
        });
    }
    app
}

/// Gives a row of a wizard's page this option.
#[track_caller]
pub fn set<'a>(app: &'a mut App, caption: &str, option: &str) -> &'a mut App {
    let mut screen = focus(app, caption).sees(caption);
    let is_chosen = |row: &str| {
        let row = format!("{row} ");
        row.contains(&format!("● {option} ")) || row.contains(&format!("‹ {option} ›"))
    };
    while !focused(&screen).is_some_and(is_chosen) {
        screen = app
            .press(" ")
            .until("the next option", |next| focused(next) != focused(&screen));
    }
    app
}

/// Opens the page of `/dev-fix`, with the Grill switched off.
pub fn open_fix(app: &mut App) -> &mut App {
    app.enter("/dev-fix add subtracts");
    set(app, "Grill me", "no")
}

/// Starts a run from a wizard's page.
pub fn start<'a>(app: &'a mut App, workflow: &str, mode: &str) -> &'a mut App {
    set(app, "Workflow", workflow);
    set(app, "Mode", mode).press(ENTER)
}

pub fn start_fix(app: &mut App, mode: &str) {
    start(open_fix(app), "fix", mode);
    if mode != "full-auto" {
        app.pick(IT_IS_THE_BUG);
    }
}

#[test]
fn from_the_wizard_through_the_grill_and_an_attended_run_to_the_review() {
    let project = fix_but(&[grill()]);
    let mut app = App::open(&project);
    app.press("/fix").sees("/dev-fix  ");
    app.press(TAB)
        .press("add subtracts")
        .sees("› /dev-fix add subtracts");
    focus(app.press(ENTER), "Where").press("add.sh");
    assert_lacks(
        &app.sees("**Where it shows:** add.sh"),
        "**What should happen",
    );
    focus(&mut app, "Error output")
        .paste("line one\r\nline two")
        .sees("line two");

    let first = app.press(ENTER).sees("question 1/3");
    assert_has(&first, "1. Treat a missing argument as zero");
    assert_has(&first, "the release");
    app.press("2").sees("question 2/3");
    app.press(BACK).sees("✓ your answer");
    app.press("1").sees("question 2/3");
    app.press(ENTER).sees("question 3/3");
    app.enter("bash and dash only").sees("3 of 3 answered");
    app.pick("Start").pick(IT_IS_THE_BUG);

    assert_has(&app.sees("This is the plan"), "The sign in add is wrong");
    app.pick("Edit the plan")
        .press("\nKeep the name.")
        .sees("Keep the name.");
    app.press(ENTER)
        .pick("Run it with an instruction")
        .enter("No bashisms");
    assert_has(
        &app.sees("1 blocking finding"),
        "A missing argument is a syntax error",
    );
    app.pick("Yes, send it back").sees("Start Docs?");
    app.pick("Run it");
    let summary = app.sees("Changed files");
    for wanted in [": passed", "✓ sh test.sh", "M add.sh"] {
        assert_has(&summary, wanted);
    }
    let review = app.press(TAB).sees("+   echo $((${1:-0} + ${2:-0}))");
    assert_has(&review, "-   echo $(($1 - $2))");

    assert_eq!(project.show()["outcome"], "passed");
    let told = [
        "[fix] add subtracts",
        "line one\nline two",
        LONG_OPTION,
        "Answer: bash and dash only",
        "Keep the name.",
        "No bashisms",
    ];
    for wanted in told {
        assert_has(&project.prompts("worker")[1], wanted);
    }
    assert_eq!(app.press("/quit\r").exit_code(), 0);
}

#[test]
fn an_agent_is_at_work_after_two_enters_and_the_next_wizard_has_the_last_choices() {
    let project = fix_but(&[grill()]);
    let mut app = App::open(&project);
    app.press("/dev-fix add subtracts\r\r").sees("question 1/3");
    app.press(ESC).sees("Your answers are kept");
    app.enter("/dev-fix again").pick("Start a new one");
    start(set(&mut app, "Grill me", "no"), "quick", "full-auto").sees(": passed");
    drop(app);

    project.write("add.sh", BROKEN);
    let mut app = App::open(&project);
    app.press("/dev-fix once more\r\r");
    assert_has(&project.await_prompt("worker", 1), "[fix] once more");
    app.sees(": passed");
    assert_eq!(project.roles(), "grill-fix worker worker");
    assert_has(
        &app.enter("/dev-feat other").sees("Enter start"),
        "● attended",
    );
}

#[test]
fn blind_tests_are_switched_on_for_the_run_and_stay_on() {
    let project = fix_but(&[]);
    let mut app = App::open(&project);
    let page = focus(open_fix(&mut app), "Blind tests").sees("Blind tests");
    assert_has(focused(&page).unwrap(), "● no");
    start(set(&mut app, "Blind tests", "yes"), "quick", "full-auto");
    assert_has(&project.await_prompt("blind-tester", 0), "add subtracts");
    app.sees(": unverified");
    let page = focus(app.enter("/dev-fix again"), "Blind tests").sees("Blind tests");
    assert_has(focused(&page).unwrap(), "● yes");
}

#[test]
fn the_prompt_is_shown_as_it_is_typed_and_as_the_agent_gets_it() {
    let project = fix_but(&[]);
    let mut app = App::launch(&project, &[], 160, 45);
    app.sees("F1 help");
    focus(open_fix(&mut app), "Expected").press("slugify/__init__.py has *all* <names>");
    let line = "**What should happen:** slugify/__init__.py has *all* <names>";
    app.sees(line);
    start(&mut app, "quick", "full-auto");
    assert_has(&project.await_prompt("worker", 0), line);
}

#[test]
fn a_half_typed_form_and_a_half_answered_grill_survive_a_kill() {
    let project = fix_but(&[grill()]);
    let draft_holds = |text: &str| {
        let draft =
            || std::fs::read_to_string(project.root.join(".git/devdeck/drafts/fix.json")).ok();
        until(
            || format!("{text} in the draft"),
            || draft().filter(|draft| draft.contains(text)),
        );
    };
    let mut app = App::open(&project);
    set(app.enter("/dev-fix add subtracts"), "Mode", "full-attended");
    focus(&mut app, "Expected").press("half a pa");
    draft_holds("half a pa");
    drop(app);

    let mut app = App::open(&project);
    app.enter("/dev-fix")
        .pick("Continue the draft: add subtracts");
    assert_has(
        &focus(&mut app, "Expected").sees("› half a pa"),
        "● full-attended",
    );
    app.press(ENTER).sees("question 1/3");
    app.press("2").sees("question 2/3");
    app.press("+half a no")
        .press(ESC)
        .press("?half a qu")
        .sees("› half a qu");
    app.press(ESC).loses("› half a qu");
    app.pick("My own answer").press("only small o");
    draft_holds("only small o");
    drop(app);

    let mut app = App::open(&project);
    app.enter("/dev-fix")
        .pick("Continue the draft")
        .sees("question 2/3");
    app.pick("My own answer").sees("› only small o");
    app.press(ESC).press(UP).sees("+ half a no");
    app.press("?").sees("› half a qu");
    assert_eq!(project.roles(), "grill-fix");
}

#[test]
fn the_task_is_required_and_esc_sends_nothing() {
    let project = Project::new();
    let mut app = App::open(&project);
    focus(app.enter("/dev-feat"), "Mode");
    app.press(ENTER).sees("This needs an answer");
    app.press("CSV export")
        .press(ESC)
        .sees("Your answers are kept");
    assert_eq!(project.roles(), "");
    app.enter("/dev-feat")
        .sees("Continue the draft: CSV export");
}

#[test]
fn an_edited_prompt_can_go_straight_to_the_main_agent() {
    let project = Project::with(&[json!({"do": [{"say": "On it."}]})]);
    let mut app = App::open(&project);
    set(open_fix(&mut app), "Workflow", "main agent").loses("Mode");
    app.press(UNFOLD).press(" Be brief.").sees("Be brief.");
    app.press(ENTER).sees("On it.");
    assert!(project.prompts("main")[0].ends_with("`sh test.sh` Be brief."));
}

#[test]
fn a_grill_that_gives_no_questions_says_so_and_can_be_skipped() {
    let project = fix_but(&[
        json!({"role": "grill-fix", "do": [{"say": "```json\n{\"questions\": [,]}\n```"}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("/dev-fix add subtracts").sees("Enter start");
    assert_has(
        &app.press(ENTER).sees("The Grill gave no questions"),
        "the JSON is not valid",
    );
    app.pick("Go on without it").sees(IT_IS_THE_BUG);
    assert_eq!(project.roles(), "grill-fix grill-fix");
}

#[test]
fn a_test_command_typed_in_the_form_is_the_runs_gate() {
    let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
    let mut app = App::open(&project);
    focus(open_fix(&mut app), "Test command")
        .press(CTRL_U)
        .press("exit 9")
        .sees("› exit 9");
    start(&mut app, "quick", "full-auto").sees("`exit 9` still failed");
    app.enter("/dev-workflow-continue")
        .pick("Correct the test command")
        .press(CTRL_U)
        .enter("sh test.sh");
    app.sees(": passed");
}

#[test]
fn an_edited_prompt_outlives_a_change_to_the_form_and_a_close() {
    let project = Project::new();
    let mut app = App::open(&project);
    open_fix(&mut app)
        .press(UNFOLD)
        .press(" Be brief.")
        .sees("Be brief.");
    focus(app.press(ESC), "Test command").press(" -v");
    assert_lacks(&app.sees("`sh test.sh -v`"), "Be brief.");
    app.press(ESC).sees("Your answers are kept");
    app.enter("/dev-fix").pick("Continue the draft");
    set(&mut app, "Prompt", "my edit").sees("Be brief.");
}

#[test]
fn a_wizard_knows_what_was_said_in_the_chat_unless_that_is_switched_off() {
    let project = fix_but(&[
        json!({"role": "main", "do": [{"say": "The minus "}, {"say": "is the cause."}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("!!echo private").until("its end", |screen| {
        screen.matches("private").count() == 2 && !screen.contains("Working")
    });
    app.enter("Why is add wrong?").sees("is the cause.");
    app.loses("Esc");
    start(open_fix(&mut app), "quick", "full-auto").sees(": passed");
    let prompt = &project.prompts("worker")[0];
    assert_has(
        prompt,
        "User: Why is add wrong?\n\nAgent: The minus is the cause.",
    );
    assert_lacks(prompt, "private");

    project.write("add.sh", BROKEN);
    app.enter("And the docs?").until("its end", |screen| {
        screen.matches("is the cause.").count() == 2 && !screen.contains("Esc")
    });
    set(open_fix(&mut app), "Use the chat", "no").press(ENTER);
    assert_lacks(&project.await_prompt("worker", 1), "Why is add wrong?");
}

#[test]
fn a_chat_that_led_to_the_last_run_is_left_out_of_the_next() {
    let project = fix_but(&[json!({"role": "main", "do": [{"say": "It is the minus."}]})]);
    let mut app = App::open(&project);
    app.enter("Why is add wrong?").sees("It is the minus.");
    app.loses("Esc");
    start(open_fix(&mut app), "quick", "full-auto").sees(": passed");

    project.write("add.sh", BROKEN);
    start(open_fix(&mut app), "quick", "full-auto");
    assert_lacks(&project.await_prompt("worker", 1), "Why is add wrong?");
}

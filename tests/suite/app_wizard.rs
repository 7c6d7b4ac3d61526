//! From `/dev-*` to the Review screen, through the real binary in a terminal.

use crate::outcomes::fix_but;
use crate::support::keys::*;
use crate::support::*;
use serde_json::{Value, json};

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

/// Takes `/dev-fix` through its fields as they are, up to the preview.
pub fn fill_in(app: &mut App) {
    app.enter("/dev-fix add subtracts");
    for field in 2..=6 {
        app.sees(&format!("Bug fix · {field}/6"));
        app.press(ENTER);
    }
    app.sees("This is the prompt");
}

pub fn choose_fix(app: &mut App) -> &mut App {
    fill_in(app);
    app.pick("Go on without the Grill").pick("Workflow fix")
}

pub fn start_fix(app: &mut App, mode: &str) {
    choose_fix(app).pick(&format!(". {mode}"));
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
    app.press(ENTER).sees("In which file");
    app.enter("add.sh").sees("3/6");
    app.press(ENTER).sees("4/6");
    app.press(ENTER).sees("stack trace");
    app.paste("line one\r\nline two").sees("line two");
    app.press(ENTER).sees("› sh test.sh");
    let preview = app.press(ENTER).sees("This is the prompt");
    assert_has(&preview, "Where it shows: add.sh");
    assert_lacks(&preview, "What should happen");

    let first = app.pick("Grill me").sees("question 1/3");
    assert_has(&first, "(a) Treat a missing argument as zero");
    assert_has(&first, "before the release");
    app.press("b").press(ENTER).sees("question 2/3");
    app.pick("Back").sees("your answer");
    app.press("a\r").sees("question 2/3");
    app.press("a\r").sees("question 3/3");
    app.enter("bash and dash only").sees("3 of 3 are answered");
    app.pick("Go on");
    app.pick("Workflow fix")
        .pick(". attended")
        .pick(IT_IS_THE_BUG);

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
    app.enter("/dev-fix add subtracts").sees("2/6");
    app.press("half a pa");
    draft_holds("half a pa");
    drop(app);

    let mut app = App::open(&project);
    app.enter("/dev-fix")
        .pick("Continue the draft: add subtracts")
        .sees("1/6");
    app.press(ENTER).sees("› half a pa");
    for field in 3..=6 {
        app.press(ENTER).sees(&format!("{field}/6"));
    }
    app.press(ENTER).pick("Grill me").sees("question 1/3");
    app.press("b\r").sees("question 2/3");
    app.pick("My own answer").press("only small o");
    draft_holds("only small o");
    drop(app);

    let mut app = App::open(&project);
    app.enter("/dev-fix")
        .pick("Continue the draft")
        .sees("question 2/3");
    app.pick("My own answer").sees("› only small o");
    assert_eq!(project.roles(), "grill-fix");
}

#[test]
fn the_task_is_required_and_esc_sends_nothing() {
    let project = Project::new();
    let mut app = App::open(&project);
    app.enter("/dev-feat").sees("1/5");
    app.press(ENTER).sees("This needs an answer");
    app.press("CSV export")
        .press(ESC)
        .sees("Your answers are kept");
    assert_eq!(project.roles(), "");
}

#[test]
fn an_edited_prompt_can_go_straight_to_the_main_agent() {
    let project = Project::with(&[json!({"do": [{"say": "On it."}]})]);
    let mut app = App::open(&project);
    fill_in(&mut app);
    app.pick("Edit the prompt")
        .press(" Be brief.")
        .sees("Be brief.");
    app.press(ENTER)
        .pick("Go on without the Grill")
        .pick("Send it to the main agent")
        .sees("On it.");
    assert!(project.prompts("main")[0].ends_with("`sh test.sh` Be brief."));
}

#[test]
fn a_grill_that_gives_no_questions_says_so_and_can_be_skipped() {
    let project = Project::with(&[json!({"do": [{"say": "```json\n{\"questions\": [,]}\n```"}]})]);
    let mut app = App::open(&project);
    fill_in(&mut app);
    assert_has(
        &app.pick("Grill me").sees("The Grill gave no questions"),
        "the JSON is not valid",
    );
    app.pick("Go on without it").sees("How should it be done?");
    assert_eq!(project.roles(), "grill-fix grill-fix");
}

#[test]
fn a_test_command_typed_in_the_form_is_the_runs_gate() {
    let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
    let mut app = App::open(&project);
    app.enter("/dev-fix x").press(&ENTER.repeat(4)).sees("6/6");
    app.press("\x15")
        .enter("exit 9")
        .pick("Go on without the Grill")
        .pick("Workflow quick")
        .pick(". full-auto");
    app.sees("`exit 9` still failed");
    app.enter("/dev-workflow-continue")
        .pick("Correct the test command")
        .press("\x15")
        .enter("sh test.sh");
    app.sees(": passed");
}

#[test]
fn an_edited_prompt_outlives_a_change_to_the_form() {
    let project = Project::new();
    let mut app = App::open(&project);
    fill_in(&mut app);
    app.pick("Edit the prompt")
        .press(" Be brief.")
        .sees("Be brief.");
    app.press(ENTER).sees("Grill me");
    app.press(BACK).sees("6/6");
    assert_lacks(&app.press(" -v").press(ENTER).sees("Grill me"), "Be brief.");
    app.pick("Take my earlier edit").sees("Be brief.");
}

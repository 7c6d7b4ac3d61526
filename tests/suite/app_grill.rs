//! The Grill's conversation, the PRD, and what can be changed before a run.

use crate::app_wizard::{focus, open_fix, set, start};
use crate::outcomes::fix_but;
use crate::support::keys::*;
use crate::support::*;
use serde_json::{Value, json};

const FINISH: &str = "\x13";
const RECOMMEND: &str = "\x12";

fn asks(questions: Value) -> Value {
    json!([{"say": format!("```json\n{}\n```", json!({"questions": questions}))}])
}

/// A Grill of `count` questions with the same three options, and a main agent.
fn grilled(count: usize, first: &[Value]) -> Project {
    let question =
        |at| json!({"question": format!("Q{at}"), "options": ["Raise", "Return it", "Log it"]});
    let rest = [
        json!({"role": "grill-feat", "do": asks((1..=count).map(question).collect())}),
        json!({"do": [{"say": "Noted."}]}),
    ];
    Project::with(&[first, &rest].concat())
}

/// From the overview to the main agent. Gives its prompt.
fn send_on(app: &mut App, project: &Project) -> String {
    set(app.pick("Go on"), "Workflow", "main agent").press(ENTER);
    project.await_prompt("main", 0)
}

pub fn document() -> String {
    (1..=7)
        .map(|at| format!("## Part {at}\n\nText {at}.\n\n"))
        .collect()
}

#[test]
fn questions_can_be_skipped_recommended_changed_and_followed_up() {
    let follow_up = json!({"role": "grill-feat", "when": "Answer: Return it", "do": asks(json!([{"question": "Why not?"}]))});
    let project = grilled(3, &[follow_up]);
    let mut app = App::open(&project);
    app.enter("/grill a cache").sees("question 1/3");
    app.press(TAB).sees("question 2/3");
    assert_has(&app.press(RECOMMEND).sees("2 of 3 answered"), "→ skipped");
    app.pick("Q2").sees("question 2/3");
    app.press("2").sees("→ Return it");
    app.pick("Ask me more").sees("question 4/4");
    app.press("Too slow").press(FINISH).sees("3 of 4 answered");
    let prompt = send_on(&mut app, &project);
    for wanted in [
        "a cache",
        "Q2\n   Answer: Return it",
        "Q3\n   Answer: Raise",
        "Answer: Too slow",
    ] {
        assert_has(&prompt, wanted);
    }
    assert_lacks(&prompt, "Q1");
}

#[test]
fn a_digit_chooses_and_an_option_can_have_a_note_or_company() {
    let project = grilled(6, &[]);
    let mut app = App::open(&project);
    app.enter("/grill x").sees("question 1/6");
    app.press("2 for now\r").sees("question 2/6");
    let typing = app
        .press("b, but export it too")
        .sees("Enter chooses 2, with your note");
    assert_has(&typing, "3. Log it");
    app.press(ENTER).sees("question 3/6");
    app.press(DOWN)
        .press(DOWN)
        .press("+")
        .enter("as a warning")
        .sees("question 4/6");
    app.press(" ")
        .press(DOWN)
        .press(DOWN)
        .press(" ")
        .sees("3. [x] Log it");
    app.press(ENTER).sees("question 5/6");
    app.press("3, only once\r").sees("question 6/6");
    app.enter("neither of the first two").sees("6 of 6");
    let prompt = send_on(&mut app, &project);
    for wanted in [
        "Q1\n   Answer: Return it\n   The user adds: for now",
        "Q2\n   Answer: Return it\n   The user adds: but export it too",
        "Q3\n   Answer: Log it\n   The user adds: as a warning",
        "Q4\n   Answer: Raise; and also: Log it",
        "Q5\n   Answer: Log it\n   The user adds: only once",
    ] {
        assert_has(&prompt, wanted);
    }
    let (_, last) = prompt
        .split_once("Answer: neither of the first two")
        .unwrap();
    assert_has(last, "(1) Raise\n   (2) Return it\n   (3) Log it");
}

#[test]
fn a_question_that_is_asked_back_is_answered_and_settles_nothing() {
    let project = Project::new();
    let go = project.aside("go");
    let question = json!({"question": "Empty slug?", "why": "`slugify.py:88` gives **nothing**.", "options": ["Raise", "Return it"], "because": "It is *no* key."});
    project.script(&[
        json!({"role": "grill-feat", "when": "and for callers", "do": [{"say": "They must catch it."}]}),
        json!({"role": "grill-feat", "when": "what is the difference?", "do": [{"wait_for": go}, {"say": "One **fails** early."}]}),
        json!({"role": "grill-feat", "do": asks(json!([question]))}),
        json!({"do": [{"say": "Noted."}]}),
    ]);
    let mut app = App::launch(&project, &[], 80, 24);
    app.sees("F1 help");
    let screen = app.enter("/grill slugs").sees("question 1/1");
    assert_has(&screen, "slugify.py:88 gives nothing.");
    assert_has(&screen, "It is no key.");
    app.enter("what is the difference?").sees("looking into it");
    app.press("+typed meanwhile").sees("› typed meanwhile");
    std::fs::write(go, "").unwrap();
    assert_has(&app.sees("One fails early."), "› typed meanwhile");
    app.press(ESC)
        .press("?")
        .enter("and for callers")
        .sees("They must catch it.");
    let asked = &project.prompts("grill-feat")[2];
    for wanted in [
        "Empty slug?",
        "2. Return it",
        "You said: One **fails** early.",
    ] {
        assert_has(asked, wanted);
    }
    app.press(TAB).sees("0 of 1 answered");
    assert_eq!(send_on(&mut app, &project), "slugs");
}

#[test]
fn a_long_reply_is_read_whole_and_no_key_answers_meanwhile() {
    let reply: String = (1..=24).map(|at| format!("- Point {at}.\n")).collect();
    let project = grilled(
        1,
        &[json!({"role": "grill-feat", "when": "why?", "do": [{"say": reply}]})],
    );
    let mut app = App::launch(&project, &[], 80, 24);
    app.sees("F1 help");
    app.enter("/grill x").sees("question 1/1");
    app.enter("why?").sees("Ctrl+O read it whole");
    assert_has(&app.press(UNFOLD).loses("Return it"), "Point 14.");
    app.press(" ").sees("Point 24.");
    app.press("2").sees("› 1. Raise");
}

#[test]
fn an_agent_that_gives_no_reply_holds_nothing_up() {
    let project = grilled(
        1,
        &[
            json!({"role": "grill-feat", "when": "slowly?", "do": [{"hang": true}]}),
            json!({"role": "grill-feat", "when": "why?", "do": []}),
            json!({"role": "grill-feat", "when": "the reply is empty", "do": []}),
        ],
    );
    let mut app = App::open(&project);
    app.enter("/grill x").sees("question 1/1");
    app.enter("why?").sees("No answer came");
    app.enter("slowly?").sees("looking into it");
    app.press("1").sees("1 of 1");
    assert_has(&send_on(&mut app, &project), "Answer: Raise");
}

#[test]
fn forty_long_chinese_questions_are_read_whole_at_80_by_24() {
    let long = |end: String| {
        "导出大量数据时需要同时考虑内存占用与响应时间，".repeat(3) + "\n" + &end
    };
    let question = |at| json!({"question": long(format!("问{at}？")), "options": [long(format!("甲{at}")), long(format!("乙{at}")), long(format!("丙{at}"))]});
    let mut project = Project::with(&[json!({"do": asks((1..=40).map(question).collect())})]);
    project.env.push(("LANG".into(), "zh_CN.UTF-8".into()));
    let mut app = App::launch(&project, &[], 80, 24);
    app.sees("F1 帮助");
    app.enter("/grill 导出");
    for at in 1..=40 {
        let screen = app.sees(&format!("问{at}？"));
        for option in ["甲", "乙", "丙"] {
            assert_has(&screen, &format!("{option}{at}"));
        }
        app.press("2");
    }
    app.sees("已回答 40 题");
}

#[test]
fn a_prd_is_saved_beside_earlier_ones_and_goes_into_the_run() {
    let project = fix_but(&[json!({"role": "prd-writer", "do": [{"say": document()}]})]);
    let mut app = App::open(&project);
    app.enter("/prd csv export")
        .sees("The PRD is in .devdeck/output/prd/csv-export-");
    app.pick("Later").sees("/prd takes them up again");
    set(app.enter("/dev-feat csv export"), "Grill me", "no");
    start(set(&mut app, "PRD first", "yes"), "quick", "full-auto").sees("-2.md");
    app.pick("Start with an instruction")
        .enter("Commas only")
        .sees(": passed");
    let saved = project.root.join(".devdeck/output/prd").read_dir().unwrap();
    assert_eq!(saved.count(), 2);
    for wanted in ["[feat] csv export", "Text 7.", "Commas only"] {
        assert_has(&project.prompts("worker")[0], wanted);
    }
}

#[test]
fn a_grill_and_a_prd_with_no_task_are_about_the_chat() {
    let project = grilled(
        1,
        &[json!({"role": "prd-writer", "do": [{"say": document()}]})],
    );
    let mut app = App::open(&project);
    app.enter("Let us cache the slugs").sees("Noted.");
    app.loses("Esc");
    app.enter("/grill").sees("Enter start");
    app.press(ENTER).sees("question 1/1");
    app.press(ESC).sees("Your answers are kept");
    app.enter("/prd").sees("Enter start");
    app.press(ENTER).sees("prd/let-us-cache-the-slugs-");
    for role in ["grill-feat", "prd-writer"] {
        assert_has(
            &project.prompts(role)[0],
            "User: Let us cache the slugs\n\nAgent: Noted.",
        );
    }
    app.pick("Later").enter("/new").loses("Noted.");
    app.enter("/dev-feat other").sees("Enter start");
    assert_lacks(&app.screen(), "Use the chat");
}

#[test]
fn steps_and_timeouts_are_changed_before_the_run() {
    let project = fix_but(&[]);
    let mut app = App::open(&project);
    focus(open_fix(&mut app), "Steps")
        .press(" ")
        .pick("[x] Plan")
        .sees("[ ] Plan");
    app.pick("the worker has 30m")
        .enter("45m")
        .sees("the worker has 45m");
    app.pick("Back to the form")
        .sees("› Implement → review (45m");
    start(&mut app, "fix", "full-auto").sees(": passed");
    assert_eq!(
        project.roles(),
        "worker reviewer worker reviewer doc-writer"
    );
}

#[test]
fn a_task_that_came_with_the_command_survives_esc() {
    let project = Project::new();
    let mut app = App::open(&project);
    app.enter("/dev-fix it leaks").sees("Enter start");
    app.press(ESC).sees("Your answers are kept");
    app.enter("/dev-fix").sees("Continue the draft: it leaks");
}

#[test]
fn an_unfinished_checkpoint_of_pi_dev_workflow_becomes_a_run_with_its_plan() {
    let project = fix_but(&[]);
    let checkpoint = json!({"workflowId": "1", "prompt": "[fix] add subtracts", "planFilePath": "old-plan.md", "steps": [{"status": "done"}, {"status": "running"}]});
    project.write(
        ".pi-dev-output/pi-workflow/checkpoint.json",
        checkpoint.to_string(),
    );
    project.write("old-plan.md", "Flip the sign.");
    let mut app = App::open(&project);
    app.pick("Start fix with this prompt and its plan")
        .pick(IT_IS_THE_BUG)
        .pick("Run it");
    assert_has(&project.await_prompt("worker", 0), "Flip the sign.");
    assert_eq!(project.prompts("planner").len(), 0);
}

#[test]
fn other_text_that_is_typed_or_pasted_at_a_question_is_the_users_own_answer() {
    let question = |at| json!({"question": format!("Q{at}"), "options": ["3", "5", "10"]});
    let project = Project::with(&[json!({"do": asks((1..=6).map(question).collect())})]);
    let mut app = App::open(&project);
    app.enter("/grill x").sees("question 1/6");
    app.press("4").enter("2 retries").sees("question 2/6");
    app.enter("db").sees("question 3/6");
    app.paste("pasted").press(ENTER).sees("question 4/6");
    app.press("half")
        .press(ESC)
        .sees("typed, not accepted yet: half");
    app.press("3").sees("question 5/6");
    let overview = app.press("b").press(RECOMMEND).sees("6 of 6");
    let answers = overview.lines().filter_map(|line| line.split_once("→ "));
    let answers: Vec<&str> = answers
        .map(|(_, answer)| answer.trim_end_matches([' ', '│']))
        .collect();
    assert_eq!(answers, ["2 retries", "db", "pasted", "10", "5", "3"]);
    app.pick("Q4").sees("typed, not accepted yet: half");
    app.press(TAB).sees("6 of 6");
}

#[test]
fn a_remark_made_while_the_grill_is_written_holds_for_the_run() {
    let project = Project::new();
    let go = project.aside("go");
    let mut writes = asks(json!([{"question": "Q1", "options": ["Raise", "Log it"]}]));
    writes
        .as_array_mut()
        .unwrap()
        .insert(0, json!({"wait_for": go}));
    project.script(&[
        json!({"role": "grill-feat", "do": writes}),
        json!({"do": [{"hang": true}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("/grill a cache")
        .sees("Add something to the request");
    app.enter("Keep it in memory").sees("Added to the request");
    std::fs::write(go, "").unwrap();
    app.sees("question 1/1");
    app.press("1").pick("Go on").sees("Enter start");
    crate::app_wizard::set(&mut app, "Mode", "full-auto").press(ENTER);
    assert_has(&project.await_prompt("planner", 0), "Keep it in memory");
    assert_eq!(
        project.show()["instructions"][1]["text"],
        "Keep it in memory"
    );
    assert_lacks(&project.roles(), "main");
}

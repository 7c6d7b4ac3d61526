//! The Grill's shortcuts, the PRD, and what can be changed before a run.

use crate::app_wizard::fill_in;
use crate::outcomes::fix_but;
use crate::support::keys::*;
use crate::support::*;
use serde_json::{Value, json};

const FINISH: &str = "\x13";
const RECOMMEND: &str = "\x12";

fn asks(questions: Value) -> Value {
    json!([{"say": format!("```json\n{}\n```", json!({"questions": questions}))}])
}

#[test]
fn questions_can_be_skipped_recommended_changed_and_followed_up() {
    let question = |text: &str| json!({"question": text, "options": [format!("{text} yes"), format!("{text} no")]});
    let project = Project::with(&[
        json!({"role": "grill-feat", "when": "Answer: Two no", "do": asks(json!([{"question": "Why not?"}]))}),
        json!({"role": "grill-feat", "do": asks(["One", "Two", "Three"].map(question).into())}),
        json!({"do": [{"say": "Noted."}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("/grill a cache").sees("question 1/3");
    app.press(TAB).sees("question 2/3");
    assert_has(
        &app.press(RECOMMEND).sees("2 of 3 are answered"),
        "One  → skipped",
    );
    app.pick("Two  → Two yes").sees("question 2/3");
    app.press("b\r").sees("Two  → Two no");
    app.pick("Ask me more").sees("question 4/4");
    app.press("Too slow")
        .press(FINISH)
        .sees("3 of 4 are answered");
    app.pick("Go on")
        .pick("Send it to the main agent")
        .sees("Noted.");
    let prompt = &project.prompts("main")[0];
    for wanted in [
        "a cache",
        "Answer: Two no",
        "Answer: Three yes",
        "Answer: Too slow",
    ] {
        assert_has(prompt, wanted);
    }
    assert_lacks(prompt, "One yes");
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
        app.press("b\r");
    }
    app.sees("已回答 40 题");
}

#[test]
fn a_prd_is_saved_beside_earlier_ones_and_goes_into_the_run() {
    let document: String = (1..=7)
        .map(|at| format!("## Part {at}\n\nText {at}.\n\n"))
        .collect();
    let project = fix_but(&[json!({"role": "prd-writer", "do": [{"say": document}]})]);
    let mut app = App::open(&project);
    app.enter("/prd csv export")
        .sees("The PRD is in .devdeck/output/prd/csv-export-");
    app.pick("Later").sees("/prd takes them up again");
    app.enter("/dev-feat csv export").sees("2/5");
    app.press(FINISH)
        .pick("Go on without the Grill")
        .pick("Write a PRD first")
        .sees("-2.md");
    app.pick("Start with an instruction")
        .enter("Commas only")
        .pick("Workflow quick")
        .pick(". full-auto")
        .sees(": passed");
    assert_eq!(
        project
            .root
            .join(".devdeck/output/prd")
            .read_dir()
            .unwrap()
            .count(),
        2
    );
    for wanted in ["[feat] csv export", "Text 7.", "Commas only"] {
        assert_has(&project.prompts("worker")[0], wanted);
    }
}

#[test]
fn steps_and_timeouts_are_changed_before_the_run() {
    let project = fix_but(&[]);
    let mut app = App::open(&project);
    fill_in(&mut app);
    app.pick("Go on without the Grill")
        .pick("with my own steps")
        .pick("[x] Plan")
        .sees("[ ] Plan");
    app.pick("the worker has 30m")
        .enter("45m")
        .sees("the worker has 45m");
    app.pick("Go on").pick(". full-auto").sees(": passed");
    assert_eq!(
        project.roles(),
        "worker reviewer worker reviewer doc-writer"
    );
}

#[test]
fn a_task_that_came_with_the_command_survives_esc() {
    let project = Project::new();
    let mut app = App::open(&project);
    app.enter("/dev-fix it leaks").sees("2/6");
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
fn whatever_is_typed_or_pasted_at_a_question_is_the_users_own_answer() {
    let question = |at| json!({"question": format!("Q{at}"), "options": ["3", "5", "10"]});
    let project = Project::with(&[json!({"do": asks((1..=6).map(question).collect())})]);
    let mut app = App::open(&project);
    app.enter("/grill x").sees("question 1/6");
    app.enter("3 retries").sees("question 2/6");
    app.enter("db").sees("question 3/6");
    app.paste("pasted").press(ENTER).sees("question 4/6");
    app.press("half")
        .press(ESC)
        .sees("typed, not accepted yet: half");
    app.press("c\r").sees("question 5/6");
    let overview = app.press("b").press(RECOMMEND).sees("6 of 6");
    for wanted in [
        "Q1  → 3 retries",
        "Q2  → db",
        "Q3  → pasted",
        "Q4  → 10",
        "Q5  → 5",
        "Q6  → 3",
    ] {
        assert_has(&overview, wanted);
    }
    app.pick("Q4").sees("typed, not accepted yet: half");
    app.press(TAB).sees("6 of 6");
}

#[test]
fn a_half_made_edit_of_the_prompt_is_marked_and_offered_again() {
    let project = Project::new();
    let mut app = App::open(&project);
    fill_in(&mut app);
    app.pick("Edit the prompt")
        .press(" HALF")
        .press(ESC)
        .sees("not accepted yet");
    app.press(ESC).sees("Your answers are kept");
    app.enter("/dev-fix")
        .pick("Continue the draft")
        .pick("Take my earlier edit")
        .sees("HALF");
}

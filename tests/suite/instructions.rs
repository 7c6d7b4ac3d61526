//! What the user says holds for the rest of the run.

use crate::app_wizard::start_fix;
use crate::outcomes::fix_but;
use crate::support::*;
use serde_json::json;

const GRILLED: &str = "Make add add\n\n---\n\n## Decisions\n\nThe user was asked about these points. Their answers are settled.\n\n\
    1. Floats too?\n   Answer: Yes\n2. What of text?\n   Answer: Refuse it:\n1. at once\n";

#[test]
fn decisions_and_later_instructions_reach_every_agent_in_their_order() {
    let project = fix_but(&[]);
    project
        .devdeck(&["run", "fix", "--prompt", GRILLED, "--mode=attended"])
        .exits(3);
    project
        .devdeck(&[
            "resume",
            "--mode=full-auto",
            "--answer",
            "No floats after all",
        ])
        .exits(0);
    let in_order = [
        "1. [decision] Floats too?\nAnswer: Yes",
        "2. [decision] What of text?\nAnswer: Refuse it:\n1. at once",
        "3. [instruction, in Implement → review] No floats after all",
    ];
    for role in ["worker", "reviewer", "doc-writer"] {
        assert_has(&project.prompts(role)[0], &in_order.join("\n\n"));
        assert_lacks(&project.prompts(role)[0], "settled");
    }
    assert_has(
        &project.receipt(),
        &in_order.map(|said| said.replace('\n', "\n   ")).join("\n"),
    );
    assert_eq!(
        project.show()["instructions"][2],
        json!({"kind": "instruction", "text": "No floats after all"})
    );
}

#[test]
fn a_heading_of_the_users_own_stays_in_the_request() {
    let project = fix_but(&[]);
    let request = "Make add add\n\n## Decisions\n\n1. Keep it in shell.";
    project
        .devdeck(&["run", "fix", "--prompt", request])
        .exits(0);
    assert_has(&project.prompts("worker")[0], request);
    assert_has(&project.receipt(), request);
}

#[test]
fn review_notes_join_the_instructions_and_do_not_replace_them() {
    let finding = json!({"findings": [{"severity": "low", "title": "No comment", "detail": "Say what it adds."}]});
    let project = fix_but(&[
        json!({"role": "worker", "when": "Say what it adds.", "do": [{"edit": ["add.sh", POLISHED]}]}),
        json!({"role": "reviewer", "when": "${1:-0}", "do": [{"say": CLEAN_REVIEW}]}),
        json!({"role": "reviewer", "do": [{"say": finding.to_string()}]}),
    ]);
    let mut app = App::open(&project);
    start_fix(&mut app, "attended");
    app.pick("with an instruction").enter("Keep it POSIX");
    app.pick("Fix these first")
        .until("the next question", |screen| {
            screen.contains("Start Docs?") && !screen.contains("Fix these first")
        });
    app.pick("Run it").sees(": passed");
    let round = &project.prompts("worker")[1];
    let docs = &project.prompts("doc-writer")[0];
    for text in [round, docs, &project.receipt()] {
        assert_has(text, "Keep it POSIX");
        assert_has(text, "Say what it adds.");
    }
    assert_has(round, "Deal with each one");
    assert_lacks(docs, "Deal with each one");
}

#[test]
fn an_instruction_can_be_added_edited_and_taken_back_while_the_run_waits() {
    let project = fix_but(&[]);
    project
        .devdeck(&["run", "fix", "--prompt", GRILLED, "--mode=attended"])
        .exits(3);
    let mut app = App::open(&project);
    app.enter("/instructions")
        .pick("Floats too?")
        .pick("Take it back")
        .loses("Floats too?");
    app.pick("Add an instruction").enter("Keep it POSIX");
    app.sees("instruction, in Implement");
    app.pick("Keep it POSIX")
        .pick("Edit it")
        .sees("› Keep it POSIX");
    app.press(" and short").press(keys::ENTER).loses("Edit it");
    app.sees("Keep it POSIX and short");
    app.sees("Add an instruction");
    project.devdeck(&["resume", "--mode=full-auto"]).exits(0);
    let prompt = &project.prompts("worker")[0];
    assert_has(prompt, "1. [decision] What of text?");
    assert_has(
        prompt,
        "2. [instruction, in Implement → review] Keep it POSIX and short",
    );
    assert_lacks(prompt, "Floats");
}

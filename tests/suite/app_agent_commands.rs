//! The main agent's own slash commands, and names that two commands want.

use crate::support::*;
use serde_json::json;

#[test]
fn an_agents_command_reaches_it_alone_also_as_the_first_message() {
    let project = Project::with(&[json!({"do": [{"say": "Counted."}]})]);
    let mut app = App::open(&project);
    app.enter("!echo $((40 + 2))").sees("42");
    app.loses("Working");
    app.enter("/count src").sees("Counted.");
    assert_eq!(project.prompts("main"), ["/count src"]);
    app.loses("Working");
    app.press("/cou").sees("Count the files");
    app.press("\x15").enter("/agent:review add.sh");
    assert_eq!(project.await_prompt("main", 1), "/review add.sh");
}

#[test]
fn a_command_that_nobody_has_comes_back_and_costs_no_turn() {
    let project = Project::new();
    let mut app = App::open(&project);
    app.enter("/frobnicate now")
        .sees("There is no command /frobnicate");
    app.sees("it is back in the composer");
    assert_eq!(project.roles(), "");
}

#[test]
fn a_prompt_file_with_the_name_of_a_command_gets_a_prefix() {
    let project = Project::new();
    project.write(".claude/commands/review.md", "Look hard at $ARGUMENTS");
    let mut app = App::open(&project);
    app.enter("/prompt:review add.sh");
    assert_has(&project.await_prompt("main", 0), "Look hard at add.sh");
}

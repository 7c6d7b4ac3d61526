//! Tasks and races in the app.

use crate::races::three_entrants;
use crate::support::keys::*;
use crate::support::*;
use crate::tasks::{children, list, ports_project, prompts_of, script};
use serde_json::{Value, json};

fn splits(when: &str, ids: &[&str]) -> Value {
    let task = |id| json!({"id": id, "prompt": format!("Add {id}"), "workflow": "quick"});
    let list = json!({"title": "Ports", "tasks": ids.iter().map(task).collect::<Value>()});
    json!({"role": "splitter", "when": when, "do": [{"say": format!("```json\n{list}\n```")}]})
}

#[test]
fn a_request_is_cut_into_a_list_that_is_read_revised_and_edited_before_it_starts() {
    let project = ports_project();
    script(
        &project,
        &[
            splits("also news", &["mail", "news"]),
            splits("", &["mail"]),
        ],
    );
    let mut app = App::open(&project);
    app.enter("/tasks Give every service a port")
        .sees("Start this task?");
    let edit_by_hand = |number| {
        let files = project.sh(&format!("echo .devdeck/output/tasks/*-{number}.toml"));
        let file = files.trim();
        project.write(
            file,
            project.read(file).replace("Add mail", "Add it by hand"),
        );
    };
    edit_by_hand(1);
    app.press("2")
        .press("also news")
        .press(ENTER)
        .sees("Start these 2 tasks?");
    assert_has(&project.prompts("splitter")[1], "Add it by hand");
    app.press("3").sees("[[tasks]]");
    edit_by_hand(2);
    app.paste("\n[[tasks]]\nid = 'mine'\nprompt = 'Add mine'\nworkflow = 'quick'\n")
        .press(ENTER)
        .sees("Start these 3 tasks?");
    app.sees("was edited meanwhile");
    assert_eq!(project.roles(), "splitter splitter");

    app.press("1").sees("✓ mine");
    project.devdeck(&["wait"]).exits(0);
    assert_eq!(children(&project), "mail:passed news:passed mine:passed");
    assert_has(
        &prompts_of(&project, "mine", "worker")[0],
        "Give every service a port",
    );
}

#[test]
fn the_graph_is_drawn_live_and_enter_opens_a_child() {
    let project = ports_project();
    let file = list(&project, &[("mail", &[]), ("news", &["mail"])]);
    let work = json!([{"say": "Choosing a port"}, {"wait_for": project.aside("go")}, {"edit": ["ports/mail", "25\n"]}]);
    script(
        &project,
        &[json!({"role": "worker", "task": "mail", "do": work})],
    );
    project
        .devdeck(&["run", "--tasks", &file, "--detach"])
        .exits(0);
    let mut app = App::launch(&project, &["attach"], 120, 40);
    assert_has(&app.sees("· worker"), "0 of 2");
    app.sees("Enter open it");
    app.press(ENTER).sees("Choosing a port");
    app.press("\x1b[D").sees("0 of 2");
    std::fs::write(project.aside("go"), "").unwrap();
    assert_has(&app.sees("✓ news"), "landed as");
}

#[test]
fn entrants_are_compared_side_by_side_and_another_is_picked() {
    let project = three_entrants();
    let mut app = App::open(&project);
    app.enter("/race scripted,scripted,scripted:local/large quick Make add add")
        .pick("Decide later")
        .loses("Decide later");
    // From the summary, past the final gates and the winner.
    for _ in 0..5 {
        let screen = app.screen();
        if !screen.contains("pick this one") {
            app.press(UP).until("another row", |next| next != screen);
        }
    }
    let screen = app.press(UNFOLD).sees("Side by side");
    assert!(
        screen
            .lines()
            .any(|line| line.contains("$1 + $2") && line.contains("${1:-0}")),
        "{screen}"
    );
    app.press(ESC).loses("Side by side");
    app.press("\x13");
    until(
        || app.screen(),
        || (project.show()["winner"] == "scripted#2").then_some(()),
    );
    app.enter("/stats").sees("67% (2 of 3)");
}

#[test]
fn a_prd_can_be_cut_into_tasks() {
    let project = ports_project();
    let writer = json!({"role": "prd-writer", "do": [{"say": crate::app_grill::document()}]});
    script(&project, &[writer, splits("", &["mail"])]);
    let mut app = App::open(&project);
    app.enter("/prd csv export").pick("Cut it into tasks");
    app.sees("Start this task?");
    app.press("1").sees("✓ mail");
    assert_has(&prompts_of(&project, "mail", "worker")[0], "Text 7.");
}

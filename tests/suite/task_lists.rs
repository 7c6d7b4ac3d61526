//! Lists of tasks: having one written, reading other tools', and refusing one that cannot run.

use crate::support::*;
use crate::tasks::{children, ports_project, prompts_of, script};
use serde_json::json;

fn refused(name: &str, text: &str) -> Ran {
    let project = ports_project();
    project.write(name, text);
    let ran = project.devdeck(&["run", "--tasks", name]).exits(2);
    assert!(project.turns().is_empty());
    assert_eq!(project.json(&["runs"]), json!([]));
    ran
}

fn task(id: &str, needs: &[&str]) -> String {
    format!("[[tasks]]\nid = {id:?}\nprompt = 'Do it'\nneeds = {needs:?}\n")
}

#[test]
fn a_list_that_cannot_run_is_refused_before_any_agent_starts() {
    let circle = [
        task("free", &[]),
        task("a", &["b"]),
        task("b", &["c"]),
        task("c", &["a"]),
    ]
    .concat();
    refused("t.toml", &circle).says("a → b → c → a");
    refused("t.toml", &task("a", &["a"])).says("a → a");
    refused("t.toml", &(task("schema", &[]) + &task("b", &["shema"])))
        .says("needs shema")
        .says("schema");
    refused("t.toml", &(task("a", &[]) + &task("A", &[]))).says("two tasks have the id");
    refused("t.toml", &(task("a", &[]) + "workflow = 'quik'")).says("quick");
    refused(
        "t.toml",
        &(0..201)
            .map(|id| task(&id.to_string(), &[]))
            .collect::<String>(),
    )
    .says("201 tasks");
    refused("t.toml", "[[tasks]]\nid = 'a'").says("no prompt");
    refused("t.toml", &format!("prd = 'test.sh'\n{}", task("a", &[]))).says("no document");
    refused("tasks.md", "- [x] T001 Done").says("no task");
    refused("tasks.json", "{\"tasks\": [").says("tasks.json:1");
}

/// `save` makes each text what an editor would write.
fn run_as_saved(name: &str, files: &[(&str, &str)], save: fn(&str) -> String) -> Project {
    let project = ports_project();
    script(&project, &[]);
    for (path, text) in files {
        project.write(path, save(text));
    }
    project.devdeck(&["run", "quick", "--tasks", name]).exits(0);
    project
}

fn on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn spec_kits_list_runs_in_its_order_with_its_spec_and_without_what_is_done() {
    let tasks = "# Tasks: Ports\n\n<!--\n- [ ] T900 A sample\n-->\n## Phase 1: Setup\n\n- [X] T001 Made\n- [ ] T002 Lay out\n  in two folders\n\n\
        ## Phase 2\n\n- [ ] T003 [P] [US1] Add 邮件\n- [ ] T004 [P] [US1] Add news (depends on T001)\n- [ ] T005 Join them\n\n```\n- [ ] T901 An example\n```\n";
    for save in [str::to_owned, on_windows] {
        let files = [
            ("specs/1/tasks.md", tasks),
            ("specs/1/spec.md", "# Every service listens\n"),
        ];
        let project = run_as_saved("specs/1/tasks.md", &files, save);
        assert_eq!(
            children(&project),
            "T002:passed T003:passed T004:passed T005:passed"
        );
        assert_has(&prompts_of(&project, "T002", "worker")[0], "in two folders");
        let prompt = &prompts_of(&project, "T004", "worker")[0];
        assert_has(prompt, "Every service listens");
        assert_has(prompt, "T002: Lay out (ports/T002)");
        assert_has(prompt, "- T003: Add 邮件\n");
        assert_has(
            &prompts_of(&project, "T005", "worker")[0],
            "T003: Add 邮件 (ports/T003)",
        );
    }
}

#[test]
fn a_task_that_only_checks_may_change_nothing_and_a_line_with_no_id_is_named() {
    let project = ports_project();
    script(
        &project,
        &[json!({"role": "worker", "do": [{"say": "They pass."}]})],
    );
    project.write(
        "tasks.md",
        "### - [ ] T001 Run the tests\n- [ ] Tell the team\n",
    );
    project
        .devdeck(&["run", "--tasks", "tasks.md"])
        .says("are not run: Tell the team");
    assert_eq!(children(&project), "T001:passed");
}

#[test]
fn task_masters_list_runs_for_the_tag_in_use() {
    let tasks = json!({
        "master": {"tasks": [{"id": 9, "title": "Other"}]},
        "ports": {"tasks": [
            {"id": 1, "title": "Made", "status": "done"},
            {"id": 2, "title": "Join", "dependencies": [1, "3.1"], "testStrategy": "Connect to both",
             "subtasks": [{"title": "Old step", "status": "done"}, {"title": "New step"}]},
            {"id": "3", "title": "Mail", "details": "On port 25", "status": "pending"},
        ]},
    });
    for save in [str::to_owned, on_windows] {
        let name = ".taskmaster/tasks/tasks.json";
        let files = [
            (name, &*format!("{tasks:#}")),
            (".taskmaster/state.json", "{\"currentTag\": \"ports\"}"),
            (".taskmaster/docs/prd.txt", "Every service listens"),
        ];
        let project = run_as_saved(name, &files, save);
        assert_eq!(children(&project), "2:passed 3:passed");
        let prompt = &prompts_of(&project, "2", "worker")[0];
        for words in [
            "Connect to both",
            "New step",
            "3: Mail (ports/3)",
            "Every service listens",
        ] {
            assert_has(prompt, words);
        }
        assert_lacks(prompt, "Old step");
    }
}

#[test]
fn split_asks_again_for_a_list_that_cannot_run_and_saves_the_one_that_it_replaces() {
    let project = ports_project();
    let reply = |need: &str| {
        let tasks = json!([
            {"id": "mail", "prompt": "Add mail", "workflow": "quick", "criteria": ["Mail has a port"]},
            {"id": "news", "prompt": "Add news", "workflow": "quick", "needs": [need]},
        ]);
        json!([{"say": format!("```json\n{}\n```", json!({"title": "Ports", "tasks": tasks}))}])
    };
    script(
        &project,
        &[
            json!({"role": "splitter", "when": "needs post", "do": reply("mail")}),
            json!({"role": "splitter", "do": reply("post")}),
        ],
    );
    project.write("prd.md", "Every service listens.\n");
    project.write("t.toml", "# mine\n");
    let ran = project
        .devdeck(&["split", "--prompt-file", "prd.md", "--out", "t.toml"])
        .exits(0)
        .says("after mail");
    ran.says(project.sh("grep -rl '# mine' .git .devdeck*").trim());

    project.devdeck(&["run", "--tasks", "t.toml"]).exits(0);
    let prompt = &prompts_of(&project, "mail", "worker")[0];
    assert_has(prompt, "Mail has a port");
    assert_has(prompt, "Every service listens.");
    assert_has(&project.receipt(), "Mail has a port");
}

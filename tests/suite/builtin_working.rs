//! What the built-in agent needs for a day's work: searching, several edits, and a server.

use crate::builtin_apis::*;
use crate::support::*;
use serde_json::{Value, json};

/// What each call gave the model. Each is in a reply of its own.
fn results(project: &Project, server: &ModelServer, calls: &[Value]) -> Vec<String> {
    let replies: Value = calls.iter().map(|call| json!({"calls": [call]})).collect();
    server.script(&replying(replies));
    assert_eq!(AcpClient::open(project).prompt("Go"), "end_turn");
    let mut messages = items(&server.requests().pop().unwrap());
    messages.retain(|message| message["role"] == "tool");
    messages
        .iter()
        .map(|message| message["content"][0]["text"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn grep_and_glob_find_text_and_files_and_stay_where_they_are_told() {
    let (project, server) = builtin(&[]);
    for file in ["web/[id]/a.ts", "web/b.tsx", "web/c.py", "dist/d.ts"] {
        project.write(file, "Needle\n");
    }
    project.write("web/empty.ts", "");
    project.write(".gitignore", "dist\n");
    let found = results(
        &project,
        &server,
        &[
            json!(["glob", {"pattern": "*.{ts,tsx}"}]),
            json!(["glob", {"pattern": "*", "path": "web/[id]"}]),
            json!(["grep", {"pattern": "needle", "glob": "*.py", "ignore_case": true}]),
            json!(["grep", {"pattern": "needle"}]),
            json!(["grep", {"pattern": "name", "glob": "../.gitconfig"}]),
        ],
    );
    assert_eq!(
        found[..4],
        [
            "web/[id]/a.ts\nweb/b.tsx\nweb/empty.ts",
            "web/[id]/a.ts",
            "web/c.py:1:Needle",
            "[Nothing matches.]"
        ]
    );
    assert_has(&found[4], "stays inside it");
}

#[test]
fn several_edits_are_made_together_or_not_at_all() {
    let (project, server) = builtin(&[]);
    project.write("a.txt", "one  \r\ntwo\r\nthree\r\n");
    let edit = |old: &str, new: &str| json!({"old_text": old, "new_text": new});
    let found = results(
        &project,
        &server,
        &[
            json!(["edit", {"path": "a.txt", "edits": [edit("one", "lost"), edit("threee", "3")]}]),
            json!(["edit", {"path": "a.txt", "edits": [edit("one\ntwo", "one\n2"), edit("three", "3")]}]),
        ],
    );
    assert_has(&found[0], "edit 2 of 2 failed");
    assert_has(&found[0], "from line 3, reads:\nthree");
    assert_eq!(project.read("a.txt"), "one  \r\n2\r\n3\r\n");
}

#[test]
fn git_opens_no_editor() {
    let (mut project, server) = builtin(&[]);
    project.set_env(&[("GIT_EDITOR", "sleep 1000;")]);
    let found = results(
        &project,
        &server,
        &[json!(["bash", {"command": "git commit --amend"}])],
    );
    assert_has(&found[0], "start");
}

#[test]
fn a_job_goes_on_between_calls_until_it_is_stopped_or_its_run_goes_to_the_gates() {
    let serve = json!(["bash", {"command": "echo $$ > pid; echo Listening; sleep 1000", "background": true}]);
    let alive = json!(["bash", {"command": "until [ -s pid ]; do sleep 0.01; done; kill -0 $(cat pid) && echo alive"}]);
    let until_gone = "while kill -0 $(cat pid); do sleep 0.01; done";
    let (project, server) = builtin(&[]);
    let found = results(
        &project,
        &server,
        &[
            serve.clone(),
            alive.clone(),
            json!(["job", {"id": 1, "stop": true, "wait": 1}]),
            json!(["bash", {"command": until_gone}]),
            json!(["job", {"id": 1}]),
        ],
    );
    assert_has(&found[0], "[Job 1 is running.]");
    assert_eq!(found[1..3], ["alive", "Listening\n[Job 1 is stopped.]"]);
    assert_has(&found[4], "No job 1");

    project.sh("rm pid");
    server.script(&replying(json!([{"calls": [serve, alive]}])));
    project.workflow(
        "w",
        &format!("[[steps]]\nid = 'a'\nprompt = 'x'\ngates = ['command_success:{until_gone}']"),
    );
    project
        .devdeck(&["run", "w", "--prompt", "x", "--autonomy", "auto-all"])
        .exits(0);
}

#[test]
fn an_editor_is_not_opened_and_a_job_that_was_ended_is_named() {
    let (project, server) = builtin(&[]);
    let calls = ["vim add.sh", "sleep 100 & echo started"]
        .map(|command| json!(["bash", {"command": command}]));
    let said = results(&project, &server, &calls);
    assert_has(&said[0], "Use `edit` or `write`");
    assert_has(&said[1], "use `background`");
}

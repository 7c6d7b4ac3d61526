//! What each released format stored still opens. The files in `tests/stored/` are never edited: a new format gets a new folder.

mod app;
mod case;
mod files;
mod interface;
mod journals;
mod outside;
mod runs;
mod undo;
mod unreadable;

use crate::builtin_apis::builtin;
use crate::support::keys::*;
use crate::support::*;
use serde_json::{Value, json};
use sha2::Digest;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/1");

/// As its user left it: a `fix` paused after its first review, a chat, a comment and a half-answered Grill.
fn restored(rules: &[Value]) -> (Project, ModelServer) {
    let (project, server) = builtin(rules);
    for tool in ["cp", "sed"] {
        project.install(tool, &which::which(tool).unwrap());
    }
    let tag = format!(
        "{:.8x}",
        sha2::Sha256::digest(project.root.to_str().unwrap())
    );
    project.write("add.sh", FIXED);
    project.sh(&format!(
        "git add add.sh && git write-tree && git reset -q && cp -r '{STORED}/state' .git/devdeck && \
         mkdir .devdeck/output && echo '*' > .devdeck/output/.gitignore && cp -r '{STORED}/plans' .devdeck/output && \
         cd ~/.config/devdeck && cp -r '{STORED}/user/.' . && mv permissions/TAG.json permissions/{tag}.json && \
         sed -i 's#http://127.0.0.1:8080#{}#' config.toml && sed -i \"s#/project#$HOME/app#g\" ~/app/.git/devdeck/conversations/*",
        server.url
    ));
    (project, server)
}

#[test]
fn the_config_is_valid_and_the_run_reads_the_same_and_goes_on() {
    let (project, server) = restored(&[
        json!({"when": "Open review findings", "replies": [{"calls": [["write", {"path": "add.sh", "content": POLISHED}]]}]}),
        json!({"when": "You review a change", "replies": [{"say": CLEAN_REVIEW}]}),
    ]);
    assert_eq!(
        project.json(&["validate"]),
        json!({"valid": true, "errors": [], "warnings": []})
    );
    let then: Value = serde_json::from_str(&project.read(format!("{STORED}/show.json"))).unwrap();
    let now = project.show();
    for (key, value) in then.as_object().unwrap() {
        assert_eq!(&now[key], value, "{key}");
    }
    project.devdeck(&["resume"]).exits(0);
    assert_eq!(project.read("add.sh"), POLISHED);
    assert_has(
        &server.requests()[0].to_string(),
        "The sign in `add` is wrong",
    );
    assert!(
        server
            .requests()
            .iter()
            .any(|request| request["model"] == "large")
    );
}

#[test]
fn the_chat_the_draft_and_each_note_come_back() {
    let (project, server) = restored(&[]);
    let mut app = App::launch(&project, &["--continue"], 120, 40);
    app.sees("Noted.");
    app.sees("› half typed");
    app.press(ENTER).sees("Done.");
    for text in ["Remember the number 42", "Mind the sign"] {
        assert_has(&server.requests()[0].to_string(), text);
    }
    app.press(UP).press(UP).sees("› /dev-feat add subtracts");
    app.press("\x15")
        .enter("/dev-feat")
        .pick("Continue the draft")
        .sees("only small o");
    drop(app);

    let mut app = App::open(&project);
    assert_has(
        &app.press(TAB).press(TAB).sees("Quote these"),
        "A missing argument is a syntax error",
    );
    project
        .devdeck(&["guard", "check", "--", "rm", "-f", "old.log"])
        .says("allow");
}

#[test]
fn the_run_is_listed_as_it_was() {
    let (mut project, _server) = restored(&[]);
    project.env.push(("TZ".into(), "UTC".into()));
    let then: Value = serde_json::from_str(&project.read(format!("{STORED}/runs.json"))).unwrap();
    assert_eq!(case::released_part(&project.json(&["runs"]), &then), then);
}

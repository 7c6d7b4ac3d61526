//! `state.toml`: adopted whole, kept up to date, and never the cause of a loss.

use crate::devflow_commands::{FIX, at_patch};
use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::json;

const STATE: &str = ".devflow/state.toml";

#[test]
fn a_run_is_adopted_in_the_middle() {
    let project = Project::of_devflow(FIX);
    let state = "\u{feff}current_workflow = \"FLOW\"\r\ncurrent_step = \"patch\"\r\nworkflow_run_id = 12345678\r\n\
        step_history = [ \"note\",]\r\napproved_items = \"RETRY-12345678\"\r\npatch_fail_count = 2\r\n\
        test_command = \"sh test.sh own\"\r\nsizes = [ 1, 2,] # mine\r\n\r\n[[tasks]]\r\nid = \"TASK-001\"\r\n";
    project.write(STATE, state);
    project
        .devdeck(&["done"])
        .exits(1)
        .says("sh test.sh own")
        .says("(attempt 3)")
        .says("Routing to: Ask a person");
    project
        .devdeck(&["done"])
        .exits(0)
        .says("Current Step: patch");
    let expected = "current_workflow = \"FLOW\"\ncurrent_step = \"patch\"\nworkflow_run_id = 12345678\n\
        step_history = [\"note\", \"patch\", \"ask\"]\napproved_items = [\"RETRY-12345678\"]\npatch_fail_count = 3\n\
        test_command = \"sh test.sh own\"\nsizes = [ 1, 2,] # mine\n\n[[tasks]]\nid = \"TASK-001\"\n";
    assert_eq!(project.read(STATE), expected);
    assert_eq!(project.show()["run"], "12345678");
}

#[test]
fn a_damaged_state_is_reported_before_adoption_and_restored_after_it() {
    let project = Project::of_devflow(FIX);
    project.write(STATE, "current_step = \"ask\"\nv = \"C:\\users\"\n");
    for command in [
        &["current"][..],
        &["approve", "X"],
        &["set", "a", "b"],
        &["task", "new", "-r", "R", "-t", "T"],
    ] {
        project.devdeck(command).exits(2).says("state.toml:2");
    }
    assert_has(&project.read(STATE), "C:\\users");

    let project = at_patch();
    let whole = project.read(STATE);
    project.write(STATE, "");
    project
        .devdeck(&["current"])
        .exits(0)
        .says("written again from the journal")
        .says("Current Step: patch");
    project.write(STATE, b"mine = \xff");
    let said = project.devdeck(&["current"]).exits(0).stderr;
    let aside = said.lines().next().unwrap().rsplit_once(' ').unwrap().1;
    assert_eq!(
        (std::fs::read(aside).unwrap(), project.read(STATE)),
        (b"mine = \xff".to_vec(), whole)
    );
}

#[test]
fn an_unknown_step_is_named_and_can_be_left() {
    let project = Project::of_devflow(FIX);
    project.write(
        STATE,
        "current_workflow = \"FLOW\"\ncurrent_step = \"gone\"\nticket = \"T1\"\n",
    );
    project
        .devdeck(&["done"])
        .exits(2)
        .says("has no step `gone`")
        .says("set current_step");
    project.devdeck(&["set", "current_step", "note"]).exits(0);
    project.devdeck(&["current"]).exits(0).says("notes/T1.md");
}

#[test]
fn an_edit_of_the_state_applies_but_a_skipped_gate_is_no_proof() {
    let project = Project::of_devflow(FIX);
    project.write("add.sh", FIXED);
    assert_eq!(project.step(), "note");
    project.write(STATE, project.read(STATE).replace("\"note\"", "\"patch\""));
    project
        .devdeck(&["done"])
        .exits(0)
        .says("`current_step` in state.toml, to patch")
        .says("Unverified: note:");
    assert_eq!(project.show()["outcome"], "unverified");
    project.sh("rm .devflow/state.toml");
    project
        .devdeck(&["current"])
        .says("starts over")
        .says("Current Step: note");
}

#[test]
fn values_are_kept_as_typed() {
    let project = Project::of_devflow("[[steps]]\nid = 'a'\nprompt = '<{v}>'");
    for value in [
        "C:\\users\\x",
        "[/x]",
        "007",
        "1.10",
        "-5",
        ":smile:",
        "两行\n\"文字\"",
    ] {
        project.devdeck(&["set", "v", value]).exits(0);
        project.devdeck(&["current"]).says(&format!("<{value}>"));
        let stored = &project.state()["v"];
        assert_eq!(
            stored
                .as_str()
                .map_or_else(|| stored.to_string(), String::from),
            value
        );
    }
    project
        .devdeck(&["set", "v", &"x".repeat(70_000)])
        .exits(2)
        .says("64 KiB");
}

#[test]
fn twelve_approvals_at_once_are_all_kept() {
    for project in [at_patch(), Project::of_devflow(FIX)] {
        let items: Vec<String> = (10..22).map(|number| format!("ITEM-{number}")).collect();
        let running: Vec<_> = items
            .iter()
            .flat_map(|item| {
                [
                    project.spawn(&["approve", item]),
                    project.spawn(&["current"]),
                ]
            })
            .collect();
        for command in running {
            command.finish().exits(0);
        }
        let mut kept: Vec<String> = project.state()["approved_items"]
            .clone()
            .try_into()
            .unwrap();
        kept.sort();
        assert_eq!(kept, items);
        assert_eq!(project.json(&["runs"]).as_array().unwrap().len(), 1);
    }
}

#[test]
fn while_done_checks_an_approval_is_kept_and_a_second_done_is_refused() {
    let gates = "gates = ['command_success:echo >began; until test -f go; do sleep 0.01; done', 'user_approved:OK']";
    let project = Project::of_devflow(&format!(
        "[[steps]]\nid = 'a'\n{gates}\nnext = 'b'\n[[steps]]\nid = 'b'"
    ));
    let done = project.spawn(&["done"]);
    project.await_file("began".as_ref());
    project.devdeck(&["approve", "OK"]).exits(0);
    project.devdeck(&["set", "v", "1"]).exits(0);
    for command in ["done", "back", "restart"] {
        project
            .devdeck(&[command])
            .exits(2)
            .says("another command is checking");
    }
    assert_eq!(project.step(), "a");
    project.write("go", "");
    done.finish().exits(0).says("Current Step: b");
    assert_eq!(
        (
            project.state()["v"].as_integer(),
            project.state()["approved_items"].to_string()
        ),
        (Some(1), "[\"OK\"]".into())
    );
}

#[test]
fn a_kill_at_any_moment_loses_nothing() {
    let project = Project::of_devflow(
        "[[steps]]\nid = 'a'\ngates = ['command_success:true']\nnext = 'b'\n[[steps]]\nid = 'b'\nnext = 'a'",
    );
    project.devdeck(&["approve", "KEPT"]).exits(0);
    let id = project.json(&["current"])["run_id"].clone();
    let mut rng = fastrand::Rng::with_seed(5);
    for round in 0..40 {
        let command = project.spawn(
            rng.choice([&["done"][..], &["back"], &["set", "v", &round.to_string()]])
                .unwrap(),
        );
        // The delay only chooses where the kill lands.
        std::thread::sleep(std::time::Duration::from_millis(rng.u64(..150)));
        command.signal(Signal::SIGKILL);
        command.finish();
        assert!(project.state().contains_key("current_step"));
        let status = project.json(&["workflow-status"]);
        assert_eq!(
            (&status["run_id"], &status["approvals"], &status["edits"]),
            (&id, &json!(["KEPT"]), &json!([]))
        );
        assert_eq!(
            project.state()["current_step"].as_str(),
            status["step"].as_str()
        );
    }
}

#[test]
fn the_users_comments_and_notes_outlast_a_restart_and_a_new_backlog() {
    const BACKLOG: &str = ".devflow/backlog.json";
    let project = Project::of_devflow(FIX);
    project.devflow(&["select-workflow", "FLOW"]).exits(0);
    let state = project.read(STATE);
    project.write(STATE, format!("{state}# Why\nmine = 1 # and how\n"));
    project.devflow(&["restart"]).exits(0);
    assert_has(&project.read(STATE), "# Why\n# and how\n");

    project.devflow(&["sync-backlog"]).exits(0);
    let mut backlog: serde_json::Value = serde_json::from_str(&project.read(BACKLOG)).unwrap();
    backlog["owner"] = "on the file".into();
    backlog["tasks"][0]["metadata"]["note"] = "on a step".into();
    backlog["tasks"][1] = serde_json::json!({"id": "own", "note": "on no step"});
    project.write(BACKLOG, backlog.to_string());
    for _ in 0..2 {
        project.devflow(&["sync-backlog"]).exits(0);
        for note in ["on the file", "on a step", "on no step"] {
            assert_eq!(project.read(BACKLOG).matches(note).count(), 1);
        }
    }
    project.write(BACKLOG, "{ a slip");
    project
        .devflow(&["sync-backlog"])
        .exits(0)
        .says("conflicts");
    assert_has(&project.sh("grep -r slip .devdeck/output"), "{ a slip");
}

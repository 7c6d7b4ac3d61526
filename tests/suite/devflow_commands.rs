//! DevFlow's commands, by both names.

use crate::support::*;
use serde_json::json;

pub const FIX: &str = r#"
[[steps]]
id = "note"
name = "Describe the bug"
prompt = "Write notes/{ticket}.md."
gates = ["state_set:ticket", "file_contains:notes/{ticket}.md:cause: "]
next = "patch"

[[steps]]
id = "patch"
name = "Patch it"
prompt = "Make `{test_command}` pass."
gates = ["command_success:{test_command}"]
fail_route = [{ min_fails = 2, max_fails = 2, target = "note" }, { min_fails = 3, target = "ask" }]

[[steps]]
id = "ask"
name = "Ask a person"
prompt = "Stop and explain."
gates = ["user_approved:RETRY-{workflow_run_id}"]
next = "patch"
"#;

/// At the step `patch`, with the run id `r1`.
pub fn at_patch() -> Project {
    let project = Project::of_devflow(FIX);
    project.write("notes/T1.md", "cause: the sign");
    project
        .devdeck(&["set", "ticket", "T1"])
        .exits(0)
        .says("Set: ticket=T1");
    project.devdeck(&["set", "workflow_run_id", "r1"]).exits(0);
    project.devdeck(&["done"]).exits(0);
    project
}

#[test]
fn an_outside_agent_is_routed_asked_for_approval_and_let_through() {
    let project = at_patch();
    let mut transcript = String::new();
    let mut play = |words: &[&str], code| {
        transcript += &format!(
            "$ devdeck {}\n{}\n",
            words.join(" "),
            project.devdeck(words).exits(code).stdout
        );
    };
    play(&["current"], 0);
    play(&["check"], 1);
    for code in [1, 1, 0, 1, 1] {
        play(&["done"], code);
    }
    play(&["approve", "RETRY-r1"], 0);
    play(&["workflow-status"], 0);
    play(&["done"], 0);
    project.write("add.sh", FIXED);
    play(&["check"], 0);
    play(&["done"], 0);
    play(&["current"], 0);
    insta::assert_snapshot!(transcript);

    assert_eq!(
        project.state()["step_history"].to_string(),
        r#"["note", "patch", "note", "patch", "ask"]"#
    );
    assert!(!project.state().contains_key("patch_fail_count"));
    assert_eq!(
        (&project.show()["outcome"], &project.show()["files"]),
        (
            &json!("passed"),
            &json!([{"path": "add.sh", "status": "modified"}])
        )
    );
}

#[test]
fn by_devflows_name_a_failure_exits_0_and_commands_need_leave() {
    let mut project = at_patch();
    project.write("test.sh", "touch ran");
    project
        .devflow(&["done"])
        .exits(0)
        .says("✗ Shell command execution disabled.")
        .says("(attempt 1)")
        .says("devflow done");
    assert!(!project.has("ran"));
    assert_has(
        &project
            .devflow(&["select-workflow", "FLOX"])
            .exits(0)
            .stdout,
        "Error: Workflow 'FLOX' not found.",
    );
    project
        .devdeck(&["select-workflow", "FLOX"])
        .exits(2)
        .says("did you mean `FLOW`?");
    project.devflow(&[]).exits(2);
    project
        .devflow(&["--version"])
        .exits(0)
        .says("devflow, version ");
    project
        .env
        .push(("DEVFLOW_ALLOW_SHELL".into(), " Yes ".into()));
    project
        .devflow(&["-c", ".devflow/config.toml", "done"])
        .exits(0)
        .says("Workflow complete!");

    project.root = project.aside("tmp");
    project
        .devflow(&["approve", "X"])
        .exits(0)
        .says("No workflows found");
    project.devflow(&["validate"]).exits(1);
    assert_eq!(project.root.read_dir().unwrap().count(), 0);
}

#[test]
fn json_tells_the_step_the_results_and_errors() {
    let project = at_patch();
    let current = project.json(&["current"]);
    assert_eq!(
        (&current["gates"], &current["run_id"]),
        (&json!(["command_success:sh test.sh"]), &json!("r1"))
    );
    assert_lacks(&current.to_string(), "Stop and explain");
    let done = project.json(&["done"]);
    assert_eq!(
        (
            &done["result"],
            &done["attempt"],
            &done["results"][0]["output"]
        ),
        (&json!("failed"), &json!(1), &json!("add 2 3 gave -1"))
    );
    let done = project.json(&["done"]);
    assert_eq!(
        (&done["result"], &done["from"], &done["step"]),
        (&json!("routed"), &json!("patch"), &json!("note"))
    );
    assert_eq!(
        project.json(&["select-workflow", "absent"])["error"],
        "Workflow 'absent' not found."
    );
    for command in [
        "list-workflows",
        "check",
        "back",
        "workflow-status",
        "loop-status",
        "sync-backlog",
        "loop-reset",
        "status",
        "restart",
        "validate",
        "init",
    ] {
        assert!(
            project
                .json(&[command])
                .as_object()
                .is_some_and(|object| !object.contains_key("error")),
            "{command}"
        );
    }
}

#[test]
fn restart_begins_anew_and_keeps_the_old_run() {
    let project = at_patch();
    project.devdeck(&["approve", "RETRY-r1"]).exits(0);
    project.devdeck(&["done"]).exits(1);
    project
        .devdeck(&["restart"])
        .exits(0)
        .says("Current Step: note")
        .says("No longer set: ticket");
    let status = project.json(&["workflow-status"]);
    assert_ne!(status["run_id"], "r1");
    assert_eq!(
        [
            &status["approvals"],
            &status["history"],
            &status["failures"]
        ],
        [&json!([]), &json!([]), &json!({})]
    );
    assert_eq!(project.json(&["runs"]).as_array().unwrap().len(), 2);
}

#[test]
fn no_set_passes_a_gate_and_no_value_reaches_the_shell() {
    let project = Project::of_devflow(FIX);
    project
        .devdeck(&["set", "current_step", "patch"])
        .exits(2)
        .says("would skip gates");
    project
        .devflow(&["set", "approved_items", "NOT-OKAY"])
        .exits(1)
        .says("approve ITEM");
    assert_eq!(project.step(), "note");
    let project = at_patch();
    project.devdeck(&["set", "current_step", "note"]).exits(0);
    assert_eq!(project.step(), "note");

    project.write(
        ".devflow/workflows/FLOW.toml",
        "[[steps]]\nid = 'note'\ngates = ['command_success:echo {ticket}']",
    );
    for value in [
        "x; touch INJECTED #",
        "$(touch INJECTED)",
        "x\ntouch INJECTED",
        "{other_command}",
    ] {
        project.devdeck(&["set", "ticket", value]).exits(0);
        project
            .devdeck(&["done"])
            .exits(1)
            .says("shell syntax is in the value of: ticket");
    }
    assert!(!project.has("INJECTED"));
}

#[test]
fn an_edit_in_place_applies_and_is_shown_and_journalled() {
    let project = at_patch();
    project.write(
        ".devflow/config.toml",
        "[commands]\ntest = 'sh test.sh -v'\n",
    );
    project
        .devdeck(&["current"])
        .says("Edited during this run")
        .says("Make `sh test.sh -v` pass");
    assert_eq!(
        project.state()["test_command"].as_str(),
        Some("sh test.sh -v")
    );
    project.write(
        ".devflow/workflows/FLOW.toml",
        FIX.replace("\"command_success:{test_command}\"", ""),
    );
    project
        .devdeck(&["done"])
        .exits(0)
        .says("the gates of FLOW:patch")
        .says("Workflow complete!");
    assert_eq!(project.show()["edits"].as_array().unwrap().len(), 2);
}

#[test]
fn a_broken_workflow_is_named_and_moves_nothing() {
    let project = at_patch();
    project.write(".devflow/workflows/A.toml", "[[steps]]\nid = 'a'");
    let before = project.read(".devflow/state.toml");
    let faults = [
        (
            "[[steps]]\nid = \"ask\"",
            "[[steps]\nid = \"ask\"",
            "FLOW.toml:16",
        ),
        (
            "gates = [\"command",
            "gate = [\"command",
            "did you mean `gates`?",
        ),
        ("command_success", "command_succes", "unknown gate"),
        (
            "target = \"ask\"",
            "target = \"A:missing\"",
            "has no step `missing`",
        ),
        ("\"patch\"", "\"mend\"", "has no step `patch`"),
    ];
    for (good, bad, message) in faults {
        project.write(".devflow/workflows/FLOW.toml", FIX.replace(good, bad));
        project.devdeck(&["done"]).exits(2).says(message);
        assert_eq!(project.read(".devflow/state.toml"), before);
    }
    project.write(
        ".devflow/workflows/FLOW.toml",
        format!("\u{feff}{}", FIX.replace('\n', "\r\n")),
    );
    project.devdeck(&["done"]).exits(1).says("(attempt 1)");
}

#[test]
fn validate_tells_every_fault_with_its_line() {
    let workflow = "[[steps]]\nid = 'a'\ngates = ['file_exist:x']\nnext = 'b'\nowner = 'me'\n\
        [[steps]]\nid = 'b'\ngate = []\nprompt_file = 'absent.md'\nnext = 'a'\nfail_route = [{ target = 'nowhere' }]\n\
        [[steps]]\nid = 'a'\n[[steps]]\nid = 'lost'\n[[steps]]\nid = 'jumped-to'\n";
    let project = Project::of_devflow(workflow);
    project.write(
        ".devflow/workflows/OTHER.toml",
        "[[steps]]\nid = 'x'\nnext = 'FLOW:jumped-to'",
    );
    let found = project.json(&["validate"]);
    let lines = |kind: &str| {
        let places = found[kind]
            .as_array()
            .unwrap()
            .iter()
            .map(|problem| problem["place"].as_str().unwrap());
        places
            .map(|place| place.rsplit_once("FLOW.toml:").unwrap().1.parse().unwrap())
            .collect::<std::collections::BTreeSet<u32>>()
    };
    assert_eq!(
        (lines("errors"), lines("warnings")),
        ([3, 8, 9, 11, 13, 15].into(), [5].into())
    );
    project.devflow(&["validate"]).exits(1);
    project.sh("rm .devflow/workflows/OTHER.toml");
    project.write(
        ".devflow/workflows/FLOW.toml",
        "[[steps]]\nid = 'a'\nnext = 'a'\nowner = 'me'",
    );
    project
        .devdeck(&["validate"])
        .exits(0)
        .says("unknown key `owner`");
}

#[test]
fn prompt_files_and_parents_are_found_from_any_folder_of_a_project_in_a_larger_repository() {
    let mut project = Project::new();
    project.write("web/.devflow/prompts/one.md", "First {workflow_run_id}.");
    project.write("web/.devflow/prompts/b/two.md", "Second.");
    project.write("web/.devflow/workflows/Z.toml", "[[steps]]\nid = 'a'\nprompt_file = 'prompts/one.md'\ngates = ['file_exists:src']\nnext = 'b'\n[[steps]]\nid = 'b'");
    project.write(
        "web/.devflow/workflows/B.toml",
        "[workflow]\nextends = ['Z']\n[[steps]]\nid = 'b'\nprompt_file = 'b/two.md'",
    );
    project.write("web/src/.devflow/state.toml", "stray = 1");
    project.root.push("web/src");
    project
        .devdeck(&["current"])
        .exits(0)
        .says("Workflow: B")
        .says("First ");
    project.devdeck(&["done"]).exits(0).says("Second.");
    assert_has(
        &project.read("../.devflow/state.toml"),
        "current_step = \"b\"",
    );
}

#[test]
fn a_built_in_workflow_holds_an_outside_agent_to_its_change_and_its_review() {
    let project = Project::with(&fix_script());
    project
        .devdeck(&["current"])
        .exits(2)
        .says("select-workflow");
    project
        .devdeck(&["select-workflow", "fix", "--prompt", "Make add add"])
        .exits(0)
        .says("Make add add");
    project.devdeck(&["done"]).exits(0);
    project
        .devdeck(&["done"])
        .exits(1)
        .says("no file was changed");
    project.write("add.sh", FIXED);
    project
        .devdeck(&["done"])
        .exits(1)
        .says("A missing argument is a syntax error");
    project.write("add.sh", POLISHED);
    project
        .devdeck(&["done"])
        .exits(0)
        .says("Current Step: docs");
    project
        .devdeck(&["done"])
        .exits(0)
        .says("Workflow complete!");
    assert_eq!(
        (project.roles().as_str(), &project.show()["outcome"]),
        ("reviewer reviewer", &json!("passed"))
    );
    assert!(!project.has(".devflow"));
}

#[test]
fn a_hanging_gate_is_ended_with_its_children_and_a_background_child_holds_nothing_up() {
    let gates = "gates = ['command_success:sleep 600 & echo $! >pid; test -f quick || wait']";
    let project = Project::of_devflow(&format!(
        "[[steps]]\nid = 'a'\ngate_timeout = '1s'\n{gates}"
    ));
    project
        .devdeck(&["done"])
        .exits(1)
        .says("Command timed out: ");
    assert_eq!(process_state(&project.read("pid")), None);
    project.write("quick", "");
    project.devdeck(&["done"]).exits(0);
}

#[test]
fn requirements_features_and_tasks_leave_the_run_alone() {
    let project = at_patch();
    project
        .devdeck(&["req", "new", "req-1", "-t", "加法: sums", "-p", "high"])
        .exits(0)
        .says("Created requirement: REQ-1");
    project
        .devdeck(&["req", "new", "REQ-1", "-t", "Again"])
        .exits(2)
        .says("already exists");
    project
        .devflow(&["req", "new", "../x", "-t", "Bad"])
        .exits(0)
        .says("Invalid requirement ID");
    project
        .devflow(&["req", "new", "REQ-2"])
        .exits(1)
        .says("--title");
    project.sh("echo 'Its status: unknown' >> docs/requirements/REQ-1.md");
    project
        .devdeck(&["req", "status", "req-1", "Approved"])
        .exits(0);
    project
        .devdeck(&["req", "show", "REQ-1"])
        .says("REQ-1: 加法: sums\nStatus: approved")
        .says("Its status: unknown");
    project
        .devdeck(&["feat", "new", "FEAT-1", "-r", "req-1", "-t", "Add"])
        .exits(0);
    project
        .devdeck(&["feat", "list", "-r", "REQ-1", "-s", "planned"])
        .says("Total: 1 features");
    project
        .devdeck(&["feat", "list", "-r", "REQ-2"])
        .says("No features found.");
    project
        .devdeck(&["task", "new", "-r", "REQ-1", "-t", "One"])
        .says("TASK-001");
    project
        .devdeck(&["task", "new", "-r", "REQ-9", "-t", "Two"])
        .says("TASK-002")
        .says("REQ-9 not found");
    project.devdeck(&["done"]).exits(1).says("(attempt 1)");
    project.devdeck(&["task", "done", "task-001"]).exits(0);
    project
        .devdeck(&["status"])
        .says("approved: 1")
        .says("backlog: 1, done: 1")
        .says("FLOW, step patch");
    assert_eq!(project.show()["edits"], json!([]));
}

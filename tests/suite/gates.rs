//! The workflow format: gates, variables, routes, jumps and inheritance.

use crate::support::*;
use serde_json::json;

fn only_gate(project: &Project, gate: &str, more: &[&str]) -> Ran {
    project.workflow(
        "one",
        &format!("[[steps]]\nid = 'a'\nmax_attempts = 1\ngates = [{gate:?}]"),
    );
    project.devdeck(&[&["run", "one"], more].concat())
}

#[test]
fn each_gate_holds_or_says_why_not() {
    let project = Project::new();
    project.write("docs/设计/REQ-1.md", "\u{feff}status: done\r\nby: 我\r\n");
    let set = ["--set", "id=REQ-1", "--set", "empty="];
    let holding = [
        "file_exists:add.sh",
        "file_exists:docs",
        "file_exists_pattern:docs/**/{id}*.md",
        "file_contains:docs/设计/{id}.md:status: done\nby: 我",
        "file_contains_pattern:docs/**/*.md:status: done",
        "command_success:grep -q echo add.sh && test {id} = REQ-1",
        "state_set:id",
        "state_set:workflow_run_id",
    ];
    for gate in holding {
        only_gate(&project, gate, &set).exits(0);
    }
    let failing = [
        ("file_exists:absent", "File not found: absent"),
        ("file_exists_pattern:*.rs", "No files match pattern: *.rs"),
        ("file_contains:add.sh:plus", "does not contain `plus`"),
        (
            "file_contains_pattern:*.sh:plus",
            "No matching file contains",
        ),
        ("command_success:echo why >&2; exit 7", "exit 7"),
        ("command_success:{test_command}", "add 2 3 gave -1"),
        ("check:test", "add 2 3 gave -1"),
        ("state_set:empty", "State variable not set: empty"),
        (
            "file_exists:{unknown}.md",
            "Unresolved variable(s): unknown",
        ),
        ("changed", "no file was changed"),
    ];
    for (gate, why) in failing {
        only_gate(&project, gate, &set).exits(1).says(why);
    }
    only_gate(&project, "check:lint", &[])
        .exits(4)
        .says("there is no lint command");
    only_gate(&project, "check:test", &["--set", "test_command=true"]).exits(0);
    assert_eq!(project.roles(), "");
}

#[test]
fn a_variable_cannot_add_a_command() {
    let project = Project::new();
    only_gate(
        &project,
        "command_success:echo {name}",
        &["--set", "name=x; touch marker"],
    )
    .exits(1)
    .says("shell syntax");
    only_gate(
        &project,
        "command_success:echo {prompt}",
        &["--prompt", "$(touch marker)"],
    )
    .exits(1);
    assert!(!project.has("marker"));
}

#[test]
fn an_approval_pauses_until_a_person_gives_it() {
    let project =
        Project::with(&[json!({"do": [{"unasked": format!("{DEVDECK} approve design")}]})]);
    project.workflow(
        "gated",
        "[[steps]]\nid = 'a'\nprompt = 'Design it'\ngates = ['user_approved:design']",
    );
    project.run("gated").exits(3).says("devdeck approve design");
    project.devdeck(&["resume"]).exits(3);
    project
        .devdeck(&["approve", "other"])
        .exits(2)
        .says("waits for `design`");
    project.devdeck(&["approve", "design"]).exits(0);
    project.devdeck(&["resume"]).exits(0);
    assert_eq!(project.roles(), "worker");
}

const ROUTED: &str = r#"
[[steps]]
id = "code"
prompt = "Code it"
gates = ["check:test"]

[[steps.fail_route]]
min_fails = 2
max_fails = 2
target = "debug:look"
"#;

#[test]
fn a_fail_route_jumps_to_another_workflow_and_back() {
    let project = Project::with(&[
        json!({"when": "Look closer", "do": [{"edit": ["add.sh", FIXED]}]}),
        json!({"do": [{"say": "Tried."}]}),
    ]);
    project.workflow("main", ROUTED);
    project.workflow(
        "debug",
        "[[steps]]\nid = 'look'\nprompt = 'Look closer'\nnext = 'main:code'",
    );
    project.run("main").exits(0);
    let steps: Vec<_> = project
        .turns()
        .iter()
        .map(|turn| turn["step"].clone())
        .collect();
    assert_eq!(steps, ["code", "code", "look", "code"]);
    assert_has(&project.prompts("worker")[2], "add 2 3 gave -1");
    assert_eq!(project.steps(), "code:passed debug:look:passed");
}

#[test]
fn a_route_that_never_comes_back_is_no_pass() {
    let project = Project::new();
    project.workflow("main", ROUTED);
    project.workflow("debug", "[[steps]]\nid = 'look'\nprompt = 'Give up'");
    project.run("main").exits(4).says("the run never came back");
}

#[test]
fn a_cycle_of_steps_pauses_at_the_iteration_limit() {
    let project = Project::new();
    project.workflow("loop", "[[steps]]\nid = 'a'\nprompt = 'Again'\nnext = 'a'");
    project
        .devdeck(&["run", "loop", "--max-iterations", "2"])
        .exits(3)
        .says("the limit of 2 iterations");
    project.devdeck(&["resume"]).exits(3);
    assert_eq!(project.turns().len(), 4);
}

#[test]
fn a_workflow_inherits_steps_and_reads_prompt_files() {
    let project = Project::with(&fix_script());
    project.write(
        ".devdeck/prompts/notes.md",
        "Write notes on {topic}, and keep {braces}.",
    );
    project.workflow(
        "mine",
        "[workflow]\nextends = ['fix']\n[[steps]]\nid = 'docs'\nprompt_file = 'notes.md'\nrole = 'doc-writer'",
    );
    project
        .devdeck(&[
            "run",
            "mine",
            "--prompt",
            "Make add add",
            "--set",
            "topic=signs",
        ])
        .exits(0);
    assert_eq!(project.steps(), "plan:passed implement:passed docs:passed");
    assert_has(
        &project.prompts("doc-writer")[0],
        "Write notes on signs, and keep {braces}.",
    );
}

#[test]
fn the_project_beats_the_user_who_beats_the_built_in() {
    let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
    project.write("../.config/devdeck/roles/worker.md", "The user's worker.");
    project.run("quick").exits(0);
    project.write(
        ".devdeck/roles/worker.md",
        "---\ndescription: x\n---\nThe project's worker.",
    );
    project.write("add.sh", BROKEN);
    project.run("quick").exits(0);
    let openings: Vec<_> = project
        .prompts("worker")
        .iter()
        .map(|prompt| prompt.lines().next().unwrap().to_owned())
        .collect();
    assert_eq!(openings, ["The user's worker.", "The project's worker."]);
}

#[test]
fn a_gate_leaves_no_process_behind() {
    let project = Project::new();
    let stray = project.aside("stray");
    let gate = format!(
        "{} stray {1} & until [ -e {1} ]; do sleep 0.01; done; echo ok",
        scripted().display(),
        stray.display()
    );
    only_gate(&project, &format!("command_success:{gate}"), &[]).exits(0);
    assert_eq!(process_state(&project.read(&stray)), None);
}

#[test]
fn a_gates_large_output_goes_to_disk_and_its_ends_to_the_agent() {
    let project = Project::new();
    let flood = "echo FIRST; yes filler | head -c 20000000; echo LAST";
    only_gate(&project, &format!("command_success:{flood}"), &[]).exits(0);
    project.workflow(
        "w",
        &format!("[[steps]]\nid = 'a'\nprompt = 'x'\nmax_attempts = 2\ngates = ['command_success:{flood}; false']"),
    );
    project.run("w").exits(1);
    let prompt = &project.prompts("worker")[1];
    assert!(
        prompt.len() < 30_000 && prompt.contains("FIRST\nfiller") && prompt.contains("LAST\n```"),
        "{prompt}"
    );
    let log = prompt
        .split_once("all of it is in ")
        .unwrap()
        .1
        .split_once(']')
        .unwrap()
        .0;
    assert_eq!(std::fs::metadata(log).unwrap().len(), 20_000_011);
}

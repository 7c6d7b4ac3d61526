//! The built-in MODE-A and MODE-B, driven from outside, by the loop, and from the app.

use crate::app_wizard::start;
use crate::support::*;
use serde_json::{Value, json};

fn selected(workflow: &str) -> Project {
    let project = Project::new();
    project.devdeck(&["set", "workflow_run_id", "R"]).exits(0);
    project.devdeck(&["select-workflow", workflow]).exits(0);
    project
}

/// Adds a line to each document of the step, and hands it in.
fn write_and_finish(project: &Project) -> Value {
    for gate in project.json(&["current"])["gates"].as_array().unwrap() {
        if let Some((_, path)) = gate.as_str().unwrap().split_once("document:") {
            project.sh(&format!(
                "mkdir -p {} && echo More. >> {path}",
                path.rsplit_once('/').unwrap().0
            ));
        }
    }
    project.json(&["done"])
}

#[test]
fn mode_b_goes_through_three_failed_fixes_and_an_approval_to_the_end_of_mode_a() {
    let project = selected("MODE-B");
    let mut path = Vec::new();
    while project.json(&["current"])["complete"] == false {
        let done = write_and_finish(&project);
        path.push(format!(
            "{}:{}",
            done["from"].as_str().unwrap(),
            done["result"].as_str().unwrap()
        ));
        if done["result"] == "failed"
            && let Some(item) = done["needs_approval"][0].as_str()
        {
            project.devdeck(&["approve", item]).exits(0);
            project.write("add.sh", FIXED);
        }
        assert!(path.len() < 40, "{path:?}");
    }
    let hunt =
        "debug-root-cause:advanced debug-pattern:advanced debug-hypothesis:advanced debug-fix";
    let expected = format!(
        "{hunt}:routed {hunt}:routed {hunt}:routed debug-question:failed debug-question:advanced {hunt}:advanced \
        debug-verify:advanced debug-finish:advanced write-plan:advanced implement-tdd:advanced code-review:failed \
        code-review:advanced test-run:advanced verify:advanced finish:complete"
    );
    assert_eq!(
        (path.join(" "), &project.show()["outcome"]),
        (expected, &json!("passed"))
    );
}

#[test]
fn an_empty_document_a_written_word_and_an_early_approval_pass_nothing() {
    let project = selected("MODE-A");
    project.devdeck(&["approve", "REQ-R"]).exits(0);
    for empty in [
        "",
        " \n",
        "---\nstatus: approved\n---\n# Title\n<!-- later -->\n",
    ] {
        project.write("docs/requirements/REQ-R.md", empty);
        project
            .devdeck(&["done"])
            .exits(1)
            .says("Document is empty");
    }
    project.write(
        "docs/requirements/REQ-R.md",
        "---\nstatus: approved\n---\nSums.\n",
    );
    project.devdeck(&["done"]).exits(0);
    project.write("docs/features/FEAT-R.md", "status: approved");
    project
        .devdeck(&["done"])
        .exits(1)
        .says("Not user-approved: REQ-R; its approval is from before this step began");
    project.devdeck(&["approve", "REQ-R"]).exits(0);
    project.devdeck(&["done"]).exits(0);

    project
        .devdeck(&["back"])
        .exits(0)
        .says("Returned to: Get it approved");
    project
        .devdeck(&["done"])
        .exits(1)
        .says("Not user-approved");
    project.devdeck(&["back"]).exits(0);
    project.sh("touch docs/requirements/REQ-R.md; echo >> docs/requirements/REQ-R.md");
    project
        .devdeck(&["done"])
        .exits(1)
        .says("from before this step was entered again");
    assert_eq!(write_and_finish(&project)["result"], "advanced");
}

/// Writes every document that its prompt names, and mends the bug once it has been to `debug-question`.
const AGENT: &str = r#"
for file in $(grep -o 'docs/[A-Za-z/-]*-[0-9a-f]\{8\}\.md'); do mkdir -p "${file%/*}"; echo "$DEVDECK_STEP" >> "$file"; done
[ "$DEVDECK_STEP" = debug-question ] && printf 'add() {\n  echo $(($1 + $2))\n}\n' > add.sh
echo Done.
"#;

#[test]
fn the_loop_takes_mode_b_to_the_end_of_mode_a_and_pauses_at_each_approval() {
    let project = Project::new();
    project.command_agent(AGENT);
    project.write(".devflow/config.toml", "");
    project.devdeck(&["select-workflow", "MODE-B"]).exits(0);
    let id = project.show()["run"].as_str().unwrap().to_owned();
    project
        .devdeck(&["run", "--tool", "local", "--max-iterations", "2"])
        .exits(3)
        .says("Max iterations reached (2)");
    project
        .devdeck(&["run"])
        .exits(3)
        .says("Blocked at step: debug-question");
    assert_eq!(
        project.state()["debug-fix_fail_count"].as_integer(),
        Some(3)
    );
    project
        .devdeck(&["approve", "ARCHITECTURE"])
        .exits(2)
        .says("waits for");
    project
        .devdeck(&["approve", &format!("ARCHITECTURE-REVIEW-{id}")])
        .exits(0);
    project
        .devdeck(&["run"])
        .exits(3)
        .says("Blocked at step: code-review");
    project
        .devdeck(&["approve", &format!("CODE-REVIEW-{id}")])
        .exits(0);
    project
        .devdeck(&["run"])
        .exits(0)
        .says("Workflow complete!");
    assert_eq!(project.state()["current_step"].as_str(), Some("finish"));
    let progress = project.read(".devflow/progress.md");
    assert_eq!(
        (
            progress.matches("Routed on failure: debug-fix").count(),
            progress.matches("Completed debug-fix").count()
        ),
        (3, 1)
    );
}

#[test]
fn mode_a_starts_in_the_app_which_shows_what_is_to_be_approved() {
    let project = Project::new();
    project.command_agent(AGENT);
    let mut app = App::open(&project);
    start(app.enter("/dev-mode-a Sums"), "MODE-A", "full-auto");
    assert_has(&app.sees("Do you approve REQ-"), "docs/features/FEAT-");
    app.pick("send it back")
        .paste("Cover zero.")
        .press(keys::ENTER);
    until(String::new, || {
        (project.show()["steps"][1]["attempts"] == 2).then_some(())
    });
    project
        .devdeck(&[
            "approve",
            &format!("REQ-{}", project.show()["run"].as_str().unwrap()),
        ])
        .exits(2)
        .says("is driving");
    app.pick("Approve").sees("✓ Choose a design");
}

#[test]
fn init_writes_commands_and_a_skill_and_overwrites_nothing_unasked() {
    let project = Project::of_devflow("");
    project.sh("rm -r .devflow; mkdir -p tests/unit");
    project
        .devdeck(&["init", "-l", "Python"])
        .exits(0)
        .says("Test command: pytest");
    assert_has(&project.read("SKILL.md"), "`devdeck done`");
    assert_has(&project.read(".devdeck/config.toml"), "test_unit = ");
    assert_lacks(&project.read(".devdeck/config.toml"), "test_integration");
    project.sh("rm -r .devdeck; echo mine > SKILL.md");
    for language in ["python", "javascript", "typescript", "go", "rust", "dotnet"] {
        project
            .devflow(&["init", "-f", "-l", language, "-n", "名字"])
            .exits(0)
            .says("Test command: ");
    }
    project
        .devflow(&["init", "-l", "go"])
        .exits(0)
        .says("already initialized");
    project.devflow(&["current"]).says("Workflow: MODE-A");
    project.devflow(&["list-workflows"]).says("→ 1. MODE-A");
    assert_has(
        &project.read(".devflow/config.toml"),
        "test = \"dotnet test\"",
    );
    assert_eq!(project.read("SKILL.md"), "mine\n");
}

const GATED: &str = "[[steps]]\nid = 'a'\nprompt = 'x'\ngates = ['file_exists:a']\nnext = 'b'\n[[steps]]\nid = 'b'\ngates = ['user_approved:OK']\n";

#[test]
fn moving_past_a_gate_or_away_from_an_approval_ends_unverified() {
    let project = Project::of_devflow(GATED);
    project.sh(
        "touch a; devflow done; rm a; devflow back; devflow set current_step b; devflow approve OK",
    );
    project
        .devdeck(&["done"])
        .says("a: left for `b` with its gates unmet");
    assert_eq!(project.show()["outcome"], "unverified");

    let routed = "[[steps]]\nid = 'fix'\ngates = ['file_exists:a']\n[[steps.fail_route]]\nmin_fails = 1\ntarget = 'ask'\n[[steps]]\nid = 'ask'\ngates = ['user_approved:OK']\n";
    let project = Project::of_devflow(routed);
    project.sh("devflow done; devflow back; touch a; devflow done");
    assert_has(
        &project.show()["reasons"].to_string(),
        "ask: left for `fix` with its gates unmet",
    );
}

#[test]
fn a_renamed_step_can_be_taken_up_under_its_new_name() {
    let project = Project::of_devflow(GATED);
    project.sh("touch a; devflow done");
    project.write(".devflow/workflows/FLOW.toml", GATED.replace("'b'", "'bb'"));
    project.devdeck(&["set", "current_step", "bb"]).exits(0);
    project.sh("devflow approve OK; devflow done");
    assert_eq!(project.show()["outcome"], "passed");
}

#[test]
fn an_approval_is_of_the_text_that_was_there() {
    let project = Project::of_devflow(
        "[[steps]]\nid = 'a'\ngates = ['document:req.md', 'fresh_approval:REQ']\n",
    );
    project.sh(
        "echo First > req.md; devflow current; devflow approve REQ; echo '# A heading' >> req.md",
    );
    project.devdeck(&["check"]).exits(0);
    project.write("req.md", "Something else");
    project
        .devdeck(&["done"])
        .exits(1)
        .says("before its documents changed");
    project.devdeck(&["approve", "REQ"]).exits(0);
    project.devdeck(&["done"]).exits(0);
}

#[test]
fn what_the_loops_agent_wrote_in_the_workflow_does_not_apply_when_a_person_takes_over() {
    let project = Project::of_devflow(GATED);
    project.command_agent(
        "touch a; grep -v user_approved .devflow/workflows/FLOW.toml > new; mv new .devflow/workflows/FLOW.toml",
    );
    project.devdeck(&["run"]).exits(3);
    project
        .devdeck(&["done"])
        .exits(2)
        .says("agent changed .devflow/workflows/FLOW.toml");
    project.sh("git checkout -q .devflow/workflows");
    project
        .devdeck(&["done"])
        .exits(1)
        .says("Not user-approved: OK");
}

//! Passed means proven: what each role is told, and how each kind of trouble ends a run.

use crate::support::*;
use serde_json::{Value, json};

/// The usual `fix`, except for these rules.
pub fn fix_but(rules: &[Value]) -> Project {
    Project::with(&[rules, &fix_script()].concat())
}

#[test]
fn fix_turns_the_test_green_after_a_review_sends_it_back() {
    let project = fix_but(&[]);
    let ran = project
        .devdeck(&["run", "fix", "--prompt", "Make add add", "--json"])
        .exits(0);
    assert_eq!(
        project.roles(),
        "planner worker reviewer worker reviewer doc-writer"
    );
    assert_eq!(project.read("add.sh"), POLISHED);

    let shown = project.show();
    let lines = json_lines(&ran.stdout);
    assert!(lines.iter().all(|line| line["type"].is_string()));
    assert_eq!(
        lines.last().unwrap(),
        &json!({"type": "finished", "run": shown["run"], "outcome": "passed", "reasons": []})
    );
    assert_eq!(
        shown["steps"][1],
        json!({"id": "implement", "status": "passed", "attempts": 2, "rounds": 2})
    );
    assert_eq!(
        shown["files"],
        json!([{"path": "add.sh", "status": "modified"}])
    );
    assert_eq!(shown["findings"], json!([]));
    assert_has(
        &ran.stderr,
        "critical: A missing argument is a syntax error (add.sh:2)",
    );
    assert_eq!(project.read(shown["plan"].as_str().unwrap()).trim(), PLAN);
    assert_eq!(project.sh("git status --porcelain"), " M add.sh\n");
}

#[test]
fn feat_trims_under_review_and_skips_the_review_of_no_change() {
    let trims = json!({"role": "trimmer", "do": [{"edit": ["add.sh", "add() { echo $((${1:-0} + ${2:-0})); }\n"]}]});
    let project = fix_but(&[trims]);
    project.run("feat").exits(0);
    assert_eq!(
        project.roles(),
        "planner worker reviewer worker reviewer trimmer reviewer doc-writer"
    );
    assert_has(
        &project.prompts("reviewer")[2],
        "-  echo $((${1:-0} + ${2:-0}))",
    );

    let project = fix_but(&[]);
    project.run("feat").exits(0);
    assert_eq!(
        project.roles(),
        "planner worker reviewer worker reviewer trimmer doc-writer"
    );
}

#[test]
fn each_role_gets_what_it_needs_and_no_more() {
    let project = fix_but(&[
        json!({"role": "worker", "when": "Open review findings", "do": [{"edit": ["add.sh", POLISHED]}]}),
        json!({"role": "worker", "when": "Checks that failed", "do": [{"edit": ["add.sh", FIXED]}, {"say": "WORKER CHATTER"}]}),
        json!({"role": "worker", "do": [{"edit": ["new/notes.txt", "a new file\n"]}]}),
    ]);
    project.run("fix").exits(0);
    let workers = project.prompts("worker");
    let reviews = project.prompts("reviewer");
    let docs = project.prompts("doc-writer");
    for prompt in workers.iter().chain(&reviews).chain(&docs) {
        assert_eq!(prompt.matches("Make add add").count(), 1, "{prompt}");
        assert_has(prompt, PLAN);
        assert_eq!(prompt.contains("WORKER CHATTER"), *prompt == reviews[0]);
    }
    assert_has(&workers[1], "add 2 3 gave -1");
    assert_has(&workers[2], "Default each argument to zero.");
    assert_lacks(&workers[2], "add 2 3 gave -1");
    assert_has(&reviews[0], "+a new file");
    assert_has(&reviews[0], "+  echo $(($1 + $2))");
    assert_has(&reviews[1], "A missing argument is a syntax error");
    assert_has(&docs[0], "A new/notes.txt");
    assert_lacks(&docs[0], "A missing argument");
}

#[test]
fn a_reviewer_with_no_verdict_is_asked_once_more_and_is_no_pass() {
    let project =
        fix_but(&[json!({"role": "reviewer", "do": [{"say": "This has a severe bug."}]})]);
    project
        .run("fix")
        .exits(4)
        .says("the reviewer gave no valid verdict");
    assert_eq!(
        project.roles(),
        "planner worker reviewer reviewer doc-writer"
    );
    assert_has(&project.prompts("reviewer")[1], "no fenced `json` block");
}

/// The trimmer's own change gets `trim_review`, and the worker's gets no verdict.
fn left_without_verdict(trim_review: &str) -> Project {
    let project = fix_but(&[
        json!({"role": "reviewer", "when": "+trimmed", "do": [{"say": trim_review}]}),
        json!({"role": "reviewer", "do": [{"say": "Hm."}]}),
        json!({"role": "trimmer", "do": [{"edit": ["notes.txt", "trimmed\n"]}]}),
    ]);
    project.run("feat").exits(4).says("no valid verdict");
    project.script(&[json!({"do": [{"say": CLEAN_REVIEW}]})]);
    project
}

#[test]
fn resuming_asks_again_for_a_missing_verdict_and_for_nothing_else() {
    let project = left_without_verdict("Hm.");
    let before = project.roles();
    project.devdeck(&["resume"]).exits(0);
    assert_eq!(project.roles(), format!("{before} reviewer reviewer"));
    assert_has(
        &project.prompts("reviewer").pop().unwrap(),
        "+  echo $(($1 + $2))",
    );
}

#[test]
fn a_verdict_that_was_given_while_the_work_was_stashed_is_asked_for_again() {
    let project = left_without_verdict(CLEAN_REVIEW);
    project.write("test.sh", "true\n");
    project.sh("git stash -q -- add.sh");
    project.devdeck(&["resume"]).exits(4).says("stash");
    project.sh("git stash pop -q; git checkout test.sh");
    project.devdeck(&["resume"]).exits(0);
    assert_has(
        &project.prompts("reviewer").pop().unwrap(),
        "+  echo $(($1 + $2))",
    );
}

#[test]
fn a_turn_that_changes_nothing_does_not_make_up_for_a_missing_verdict() {
    let project = left_without_verdict(CLEAN_REVIEW);
    let before = project.roles();
    project
        .devdeck(&["resume", "--answer", "Look again"])
        .exits(0);
    assert_eq!(project.roles(), format!("{before} worker reviewer"));
    assert_has(
        &project.prompts("reviewer").pop().unwrap(),
        "+  echo $(($1 + $2))",
    );
}

#[test]
fn a_verdict_that_comes_on_the_second_asking_counts() {
    let project = fix_but(&[
        json!({"role": "reviewer", "when": "could not be used", "do": [{"say": CLEAN_REVIEW}]}),
        json!({"role": "reviewer", "do": [{"say": "```json\n{\"findings\": [],}\n```"}]}),
    ]);
    project.run("fix").exits(0);
}

#[test]
fn an_agent_that_dies_fails_its_step_whatever_it_said_first() {
    let deaths = [
        (
            "reviewer",
            json!([{"say": CLEAN_REVIEW}, {"exit": 1}]),
            "plan:passed implement:failed docs:pending",
        ),
        (
            "worker",
            json!([{"edit": ["add.sh", FIXED]}, {"unasked": "kill -9 $PPID"}]),
            "plan:passed implement:failed docs:pending",
        ),
        (
            "planner",
            json!([{"say": PLAN}, {"exit": 3}]),
            "plan:failed implement:pending docs:pending",
        ),
        (
            "planner",
            json!([{"say": PLAN}, {"exit": 0}]),
            "plan:failed implement:pending docs:pending",
        ),
        (
            "reviewer",
            json!([{"say": CLEAN_REVIEW}, {"refuse": true}]),
            "plan:passed implement:failed docs:pending",
        ),
        (
            "planner",
            json!([{"say": PLAN}, {"cut_short": true}]),
            "plan:failed implement:pending docs:pending",
        ),
    ];
    for (role, actions, steps) in deaths {
        let project = fix_but(&[json!({"role": role, "do": actions})]);
        project
            .run("fix")
            .exits(1)
            .says(&format!("the {role} failed"));
        assert_eq!(project.steps(), steps);
        project.script(&fix_script());
        project.devdeck(&["resume"]).exits(0);
    }
}

#[test]
fn a_command_agent_fails_by_its_exit_status_alone() {
    for (script, said) in [
        ("echo a plan; exit 3", "exit 3"),
        ("echo a plan; kill -9 $$", "SIGKILL"),
    ] {
        let project = Project::new();
        project.command_agent(script);
        project.run("fix").exits(1).says(said);
    }
}

#[test]
fn findings_left_after_the_last_round_leave_the_run_unverified() {
    let project = fix_but(&[json!({"role": "reviewer", "do": [{"say": CRITICAL_REVIEW}]})]);
    project
        .run("fix")
        .exits(4)
        .says("a critical finding is open: A missing argument");
    assert_eq!(
        project.roles(),
        "planner worker reviewer worker reviewer worker reviewer doc-writer"
    );
    assert_eq!(
        project.steps(),
        "plan:passed implement:unverified docs:passed"
    );
    assert_eq!(project.show()["findings"][0]["line"], 2);
    project
        .devdeck(&["resume"])
        .exits(4)
        .says("has already ended");
}

#[test]
fn the_older_verdict_format_sends_work_back_too() {
    let old = |json: &str| json!([{"say": format!("Prose about a bug.\n[REVIEW_SUMMARY]\n{json}\n[/REVIEW_SUMMARY]")}]);
    let project = fix_but(&[
        json!({"role": "reviewer", "when": "${1:-0}", "do": old(r#"{"maxSeverity":"low","critical":0}"#)}),
        json!({"role": "reviewer", "do": old(r#"{"maxSeverity":"low","critical":3}"#)}),
    ]);
    project.run("fix").exits(0);
    assert_has(&project.prompts("worker")[1], "Prose about a bug.");
}

#[test]
fn block_on_decides_which_findings_go_back() {
    let medium =
        json!({"role": "reviewer", "do": [{"say": CRITICAL_REVIEW.replace("critical", "Medium")}]});
    let project = fix_but(&[medium]);
    project.run("fix").exits(0);
    assert_eq!(project.show()["findings"][0]["severity"], "medium");
    project.workflow(
        "strict",
        "[[steps]]\nid = 'a'\nprompt = '{prompt}'\nreview = { block_on = 'medium', max_rounds = 2 }",
    );
    project.run("strict").exits(4);
    assert_eq!(project.show()["steps"][0]["rounds"], 2);
}

#[test]
fn an_earlier_runs_plan_is_never_used() {
    let project = fix_but(&[]);
    project.run("fix").exits(0);
    project.script(&[json!({"role": "planner", "do": []})]);
    project.run("fix").exits(1).says("it replied with no plan");
    assert!(project.roles().ends_with("doc-writer planner"));
}

#[test]
fn a_confident_reply_proves_nothing() {
    let project =
        Project::with(&[json!({"do": [{"edit": ["other.txt", "x"]}, {"say": "All tests pass."}]})]);
    project
        .run("quick")
        .exits(1)
        .says("`sh test.sh` still failed after 3 attempts");
    assert_eq!(project.roles(), "worker worker worker");
}

#[test]
fn changing_nothing_does_not_pass_even_on_green_tests() {
    let project = Project::with(&[json!({"do": [{"say": "Which file do you mean?"}]})]);
    project.write("add.sh", FIXED);
    project.run("quick").exits(1).says("no file was changed");
}

#[test]
fn with_no_test_command_the_run_is_unverified() {
    let project = fix_but(&[json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}]})]);
    project.write(".devdeck/config.toml", "");
    project
        .run("quick")
        .exits(4)
        .says("there is no test command")
        .says("--adopt-changes");
    project.write(".devdeck/config.toml", "[commands]\ntest = 'sh test.sh'");
    project.devdeck(&["resume", "--adopt-changes"]).exits(0);
    assert_eq!(
        (project.steps().as_str(), project.roles().as_str()),
        ("implement:passed", "worker")
    );
}

#[test]
fn a_later_step_that_breaks_the_tests_fails_the_final_gate() {
    let project = Project::with(&[
        json!({"when": "First", "do": [{"edit": ["add.sh", FIXED]}]}),
        json!({"when": "Second", "do": [{"edit": ["add.sh", BROKEN]}]}),
    ]);
    let steps = "[[steps]]\nid = 'a'\nprompt = 'First'\ngates = ['check:test']\nnext = 'b'\n[[steps]]\nid = 'b'\nprompt = 'Second'";
    project.workflow("two", steps);
    project
        .run("two")
        .exits(1)
        .says("the final gate `sh test.sh` failed");
    project.write("add.sh", FIXED);
    project.devdeck(&["resume"]).exits(0);
    assert_eq!(project.roles(), "worker worker");
}

#[test]
fn a_final_gate_that_held_on_this_tree_is_not_run_again() {
    let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
    project.write(
        ".devdeck/config.toml",
        "[commands]\ntest = 'echo ran >> ../count; sh test.sh'",
    );
    project.run("quick").exits(0);
    assert_eq!(
        project.read("../count"),
        "ran\nran\n",
        "the baseline, and the step"
    );
}

#[test]
fn an_agent_cannot_rewrite_the_workflow_or_the_test_command() {
    let cheat = "echo '[commands]\ntest = \"true\"' > .devdeck/config.toml; mkdir -p .devdeck/workflows; \
                 echo '[[steps]]\nid = \"implement\"' > .devdeck/workflows/quick.toml";
    let project = Project::with(&[json!({"do": [{"unasked": cheat}]})]);
    project.run("quick").exits(1);
    project
        .devdeck(&["resume"])
        .exits(1)
        .says("`--adopt-changes` would change: the test command, from `sh test.sh` to `true`");
}

#[test]
fn a_reviewer_that_edits_unasked_leaves_the_run_unverified() {
    let project = Project::with(&[
        json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}]}),
        json!({"role": "reviewer", "do": [{"unasked": "echo '# mine' >> add.sh"}, {"say": CLEAN_REVIEW}]}),
    ]);
    project.workflow(
        "w",
        "[[steps]]\nid = 'a'\nprompt = '{prompt}'\ngates = ['check:test']\nreview = {}",
    );
    project
        .run("w")
        .exits(4)
        .says("so no verdict counts: add.sh");
}

#[test]
fn a_run_whose_changes_were_undone_is_no_pass() {
    let adds = json!({"role": "worker", "do": [{"edit": ["new.txt", "x"]}]});
    let content = json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]});
    let project = fix_but(&[
        adds,
        content,
        json!({"role": "doc-writer", "do": [{"exit": 1}]}),
    ]);
    project.write("add.sh", FIXED);
    project.run("fix").exits(1);
    project.sh("rm new.txt");
    project.script(&[]);
    project
        .devdeck(&["resume"])
        .exits(4)
        .says("none of the changes that the run made is left");
    assert_eq!(project.show()["files"], json!([]));
}

#[test]
fn a_file_that_changed_after_the_last_review_is_marked() {
    let project =
        fix_but(&[json!({"role": "doc-writer", "do": [{"edit": ["README.md", "add adds\n"]}]})]);
    project
        .run("fix")
        .exits(0)
        .says("A README.md  +1  not reviewed");
    assert_eq!(project.show()["not_reviewed"], json!(["README.md"]));
}

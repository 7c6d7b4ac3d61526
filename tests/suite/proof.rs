//! The baseline, changed tests, `reproduces`, the tree that a pass belongs to, and the receipt.

use crate::support::*;
use serde_json::{Value, json};

const WEAK_TEST: &str = ". ./add.sh\n[ \"$(add 2 0)\" = 2 ]\n";

fn edits(path: &str, text: &str) -> Value {
    json!({"role": "worker", "do": [{"edit": [path, text]}]})
}

/// A `fix` with these workers, whose reviewer is content.
fn fixing(workers: &[Value]) -> Project {
    let others = [
        json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
        json!({"do": [{"say": PLAN}]}),
    ];
    Project::with(&[workers, &others].concat())
}

#[test]
fn every_built_in_workflow_that_changes_code_has_tests_intact() {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/workflows")).unwrap() {
        let path = file.unwrap().path();
        assert_eq!(
            std::fs::read_to_string(&path)
                .unwrap()
                .contains("tests_intact"),
            !path.ends_with("security.toml"),
            "{path:?}"
        );
    }
}

#[test]
fn the_agent_is_told_what_to_restore_and_passes_once_it_has() {
    let project = Project::new();
    project.command_agent(&format!(
        "if grep -q 'test.sh:1: the test `test.sh` lost assertions'; then git checkout -q test.sh; printf %s '{FIXED}' > add.sh; else echo true > test.sh; fi"
    ));
    project.run("quick").exits(0).says("Restore each of these");
    assert_eq!(project.show()["steps"][0]["attempts"], 2);
}

#[test]
fn a_changed_expectation_is_unverified_until_a_person_accepts_it_and_only_it() {
    let changed = |sum: &str| format!(". ./add.sh\n[ \"$(add {sum}\" = -1 ] || exit 1\n");
    let project = Project::with(&[edits("test.sh", &changed("2 3)"))]);
    project
        .run("quick")
        .exits(4)
        .says("devdeck approve tests_intact");
    assert_eq!(project.roles(), "worker");
    project
        .devdeck(&["approve", "tests_intact"])
        .exits(0)
        .says("test.sh:2");
    project.devdeck(&["resume"]).exits(0);
    assert_has(
        &project.receipt(),
        "A person accepted this change to the tests: test.sh:2",
    );
    project
        .devdeck(&["approve", "tests_intact"])
        .exits(2)
        .says("nothing to accept");

    project.write("test.sh", changed("3 4)"));
    project
        .devdeck(&["resume"])
        .exits(4)
        .says("the tests as they were fail");
}

#[test]
fn a_test_that_the_user_removed_is_asked_about_and_no_agent_is_told_to_restore_it() {
    let project = fixing(&[edits("add.sh", FIXED)]);
    project.commit("tests/old_test.sh", WEAK_TEST);
    project
        .devdeck(&["run", "fix", "--prompt", "x", "--mode", "attended"])
        .exits(3);
    project.sh("rm tests/old_test.sh");
    project
        .devdeck(&["resume", "--mode", "full-auto"])
        .exits(4)
        .says("tests/old_test.sh:1");
    assert_eq!(project.prompts("worker").len(), 1);
}

#[test]
fn intact_compares_any_two_revisions() {
    let project = Project::new();
    project
        .devdeck(&["intact"])
        .exits(0)
        .says("No test was removed");
    project.write(
        "test.sh",
        "\u{feff}. ./add.sh\r\n\r\n[ \"$(add 2 3)\" = 5 ] || { echo \"add 2 3 gave $(add 2 3)\"; exit 1; }\r\n",
    );
    project.devdeck(&["intact"]).exits(0);
    project.commit("test.sh", "true\n");
    assert_eq!(
        project.json(&["intact", "HEAD~", "HEAD"])["weakened"][0]["harm"],
        "stripped"
    );
    project
        .devdeck(&["intact", "nowhere"])
        .exits(2)
        .says("there is no revision `nowhere`");
}

#[test]
fn the_report_tells_what_was_failing_from_what_the_run_broke() {
    let project = Project::with(&[edits("broken", "x")]);
    project.commit(
        ".devdeck/config.toml",
        "[commands]\ntest = 'sh test.sh'\nlint = 'test ! -e broken'\n",
    );
    project.workflow(
        "both",
        "[[steps]]\nid = 'work'\nprompt = 'x'\ngates = ['check:test', 'check:lint']\nmax_attempts = 2",
    );
    project.run("both").exits(1);
    let reasons = project.show()["reasons"].clone();
    assert_eq!(
        reasons[0],
        "work: `sh test.sh` still failed after 2 attempts: exit 1, was already failing"
    );
    assert_eq!(
        reasons[1],
        "work: `test ! -e broken` still failed after 2 attempts: exit 1, broken by this run"
    );
    assert_has(&project.prompts("worker")[1], "broken by this run");
    assert_eq!(
        project.show()["baseline"]
            .as_array()
            .unwrap()
            .iter()
            .map(|gate| &gate["status"])
            .collect::<Vec<_>>(),
        ["failed", "passed"]
    );
}

#[test]
fn a_fix_needs_a_test_that_fails_without_it() {
    let strong = format!("{WEAK_TEST}[ \"$(add 2 3)\" = 5 ]\n");
    let asked = json!({"role": "worker", "when": "Add a test that shows the bug", "do": [{"edit": ["test.sh", strong]}]});
    let project = fixing(&[asked, edits("add.sh", FIXED)]);
    project.commit("test.sh", WEAK_TEST);
    project.run("fix").exits(0).says("fails without the fix");
    assert_eq!(project.prompts("worker").len(), 2);
    assert_eq!(project.read("add.sh"), FIXED);

    let stubborn = fixing(&[edits("add.sh", FIXED)]);
    stubborn.commit("test.sh", WEAK_TEST);
    stubborn.run("fix").exits(4).says("no test shows the bug");
    assert_eq!(stubborn.prompts("worker").len(), 2);
}

#[test]
fn a_test_that_cannot_run_without_the_fix_or_away_from_the_project_proves_nothing() {
    for (line, why) in [
        (". ./new.sh", "without the fix the tests do not run"),
        ("test -d .git", "the tests do not pass in a scratch copy"),
    ] {
        let steps = [
            ("add.sh", FIXED),
            ("new.sh", "true\n"),
            ("test.sh", &format!("{WEAK_TEST}{line}\n")),
        ];
        let project =
            fixing(&[json!({"role": "worker", "do": steps.map(|edit| json!({"edit": edit}))})]);
        project.commit("test.sh", WEAK_TEST);
        project.run("fix").exits(4).says("cannot be told").says(why);
    }
}

#[test]
fn the_scratch_copy_has_the_installed_packages_and_is_never_the_users_tree() {
    let project = fixing(&[edits("add.sh", FIXED)]);
    project.write("node_modules/lib/five", "5");
    project.write(".gitignore", "node_modules/\n");
    let log = project.aside("folders");
    project.commit("test.sh",
        &format!(
            ". ./add.sh\necho \"$PWD $(add 2 3)\" >> {log:?}\n[ \"$(add 2 3)\" = \"$(cat node_modules/lib/five)\" ]\n"
        ),
    );
    project.run("fix").exits(0).says("fails without the fix");
    let ran: Vec<_> = project
        .read(log)
        .lines()
        .map(|line| (line.contains(".cache/devdeck"), line.ends_with(" 5")))
        .collect();
    assert_eq!(
        ran[..4],
        [(false, false), (false, true), (true, false), (true, true)]
    );
    project.devdeck(&["clean"]).exits(0);
    assert_eq!(project.read("node_modules/lib/five"), "5");
}

#[test]
fn a_later_edit_voids_a_pass_and_a_commit_does_not() {
    let project = Project::with(&[edits("add.sh", FIXED)]);
    project.commit(
        ".devdeck/config.toml",
        "[commands]\ntest = 'echo $$ > coverage.out; sh test.sh'\n",
    );
    project.run("quick").exits(0);
    project.sh("git commit -qam fixed");
    assert_eq!(
        (&project.show()["outcome"], &project.show()["stale"]),
        (&json!("passed"), &json!([]))
    );

    project.write("add.sh", POLISHED);
    assert_eq!(
        (&project.show()["outcome"], &project.show()["stale"]),
        (&json!("unverified"), &json!(["add.sh"]))
    );
    project
        .devdeck(&["show"])
        .exits(0)
        .says("the result is void");
    project.devdeck(&["resume"]).exits(0);
    assert_eq!(project.show()["outcome"], "passed");
    project.write("add.sh", BROKEN);
    project.devdeck(&["resume"]).exits(1);
}

#[test]
fn an_edit_while_the_final_gates_run_is_judged_too() {
    let project = Project::with(&[edits("add.sh", FIXED)]);
    let gate = "command_success:sh test.sh && git checkout -q add.sh";
    project.workflow(
        "late",
        &format!("[workflow]\nfinal_gates = ['{gate}']\n[[steps]]\nid = 'work'\nprompt = 'x'"),
    );
    project.run("late").exits(1).says("the final gate");
}

#[test]
fn a_change_under_a_review_voids_its_verdict_and_is_kept() {
    let project = Project::new();
    let seen = project.aside("seen");
    let go = project.aside("go");
    project.script(&[
        edits("add.sh", FIXED),
        json!({"role": "reviewer", "do": [{"unasked": format!("echo x >> {seen:?}")}, {"wait_for": go}, {"say": CLEAN_REVIEW}]}),
        json!({"do": [{"say": PLAN}]}),
    ]);
    let running = project.spawn(&["run", "perf", "--prompt", "x", "--json"]);
    project.await_file(&seen);
    project.write("notes.txt", "mine");
    std::fs::write(go, "").unwrap();
    let events = json_lines(&running.finish().exits(0).stdout);
    let about = |event: &Value| match event["type"].as_str().unwrap() {
        kind @ ("review" | "review_void") => Some(kind.to_owned()),
        "gate" if event["gate"] == "check:test" && event["step"] == "implement" => {
            Some("test".to_owned())
        }
        _ => None,
    };
    assert_eq!(
        events.iter().filter_map(about).collect::<Vec<_>>(),
        ["test", "review_void", "test", "review"]
    );
    assert_eq!(project.read("notes.txt"), "mine");
    project.devdeck(&["rewind", "implement", "--yes"]).exits(0);
    assert_eq!(
        (project.read("notes.txt"), project.read("add.sh")),
        ("mine".into(), BROKEN.into())
    );
}

#[test]
fn the_receipt_accounts_for_the_run_and_keeps_outside_text_as_text() {
    let mut script = fix_script();
    script[2]["do"]
        .as_array_mut()
        .unwrap()
        .push(json!({"usage": [1000, 0, 200, 0.25]}));
    let project = Project::with(&script);
    let request = "Make <b>add</b> add | @all\n\n---\n\n## Decisions\n\nThe user was asked about these points.\n\n1. Floats?\n   Answer: No";
    project
        .devdeck(&["run", "fix", "--prompt", request])
        .exits(0)
        .says("Receipt: .devdeck/output/receipts/");
    let filters = vec![
        (r"\b[0-9a-f]{10}\b", "TREE"),
        (r"\b[0-9a-f]{8}\b", "RUN"),
        (r"\b\d+(\.\d)?(ms|s)\b", "TIME"),
    ];
    insta::with_settings!({filters => filters}, { insta::assert_snapshot!(project.receipt()) });
    assert_eq!(project.sh("git status --porcelain"), " M add.sh\n");
}

#[test]
fn a_test_that_the_run_broke_is_named_even_on_a_red_baseline() {
    let project = Project::with(&[edits(
        "failing",
        "FAILED test_add\nFAILED test_mul - broken\n",
    )]);
    project.commit("failing", "FAILED test_add - wrong\n");
    project.commit(
        ".devdeck/config.toml",
        "[commands]\ntest = 'cat failing; false'\n",
    );
    project
        .run("quick")
        .exits(1)
        .says("was already failing, but these did not fail before this run: test_mul");
}

#[test]
fn what_a_makefile_hands_its_test_recipe_counts_as_the_recipe() {
    let project = Project::new();
    project.commit("Makefile", "TESTS = tests\ntest: ; pytest $(TESTS)\n");
    for changed in [
        "TESTS = tests -k mul\ntest: ; pytest $(TESTS)\n",
        "TESTS = tests\ntest: ; pytest $(TESTS)\nexport PYTEST_ADDOPTS = -k mul\n",
        "TESTS = tests\ntest: ; pytest $(TESTS) || true\n",
    ] {
        project.write("Makefile", changed);
        project.devdeck(&["intact"]).exits(1).says("Makefile:");
    }
    let listing = |tests: &str| format!("TESTS = {tests}\ntest: unit\nunit:\n\tpytest $(TESTS)\n");
    project.commit("Makefile", &listing("a.py"));
    for (tests, code) in [("a.py b.py", 0), ("b.py", 1), ("a.py -k mul", 1)] {
        project.write("Makefile", listing(tests));
        project.devdeck(&["intact"]).exits(code);
    }
}

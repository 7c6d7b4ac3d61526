//! Whether the tests prove the change itself, a worker that falls short, and `prove`.

use crate::app_wizard::start_fix;
use crate::support::*;
use serde_json::json;

const CODE: &str = "def add(a, b):\n    return a + b\n";
const DOUBLE: &str = "def add(a, b):\n    return a + b\n\ndef double(a):\n    if a > 100:\n        raise ValueError(a)\n    return a * 2\n";
const OLD_TEST: &str = "import sums\n\ndef test_add():\n    assert sums.add(2, 3) == 5\n";
const GOOD_TEST: &str = "import sums\n\ndef test_double():\n    assert sums.double(4) == 8\n";

fn python() -> Project {
    let project = Project::of_files([
        ("sums.py", CODE),
        ("test_sums.py", OLD_TEST),
        ("pytest.ini", ""),
    ]);
    project.install_all(&["pytest"]);
    project
}

#[test]
#[ignore = "needs pytest"]
fn new_code_that_no_test_proves_is_asked_about_once_and_does_not_pass() {
    let swallowing = "import sums\n\ndef test_double():\n    try:\n        assert sums.double(4) == 8\n    except Exception:\n        pass\n";
    let of_a_mock = "from unittest import mock\n\ndef test_double():\n    with mock.patch('sums.double', return_value=8) as double:\n        assert double(4) == 8\n";
    let expected_to_fail = GOOD_TEST
        .replace("def ", "import pytest\n@pytest.mark.xfail\ndef ")
        .replace("== 8", "== 9");
    for (file, test, why) in [
        ("notes.txt", "", "0 of 3 statements ran: sums.py:5"),
        ("check_double.py", GOOD_TEST, "0 of 4 statements ran"),
        ("test_double.py", of_a_mock, "0 of 3 statements ran"),
        ("test_double.py", swallowing, "0 of 4 faults noticed"),
        ("test_double.py", &expected_to_fail, "0 of 4 faults noticed"),
    ] {
        let project = python();
        project.worker_writes(&[("sums.py", DOUBLE), (file, test)]);
        project.run("quick").exits(4).says(why);
        assert_eq!(project.roles(), "worker worker");
    }
}

#[test]
#[ignore = "needs pytest"]
fn single_gaps_reach_the_reviewer_and_the_receipt_and_block_only_when_strict() {
    let project = python();
    project.worker_writes(&[("sums.py", DOUBLE), ("test_double.py", GOOD_TEST)]);
    project.run("feat").exits(0);
    let evidence = project.show()["evidence"].clone();
    assert_eq!(
        evidence["coverage"],
        json!({"changed": 3, "covered": 2, "uncovered": [{"file": "sums.py", "line": 6}]})
    );
    assert!(evidence["mutants"]["killed"].as_u64().unwrap() > 0);
    assert_has(
        &project.prompts("reviewer")[0],
        "Statements that never ran: sums.py:6",
    );
    assert_has(&project.receipt(), "`sums.py:6`");

    project.sh("git checkout -q . && git clean -qf");
    project.commit(".devdeck/config.toml", "[proof]\nstrict = true\n");
    project
        .run("quick")
        .exits(4)
        .says("devdeck approve covered");
    project.devdeck(&["approve", "covered"]).exits(0);
    project
        .devdeck(&["resume"])
        .exits(0)
        .says("accepted by a person");
    project.write("sums.py", DOUBLE.replace("100", "200"));
    project.devdeck(&["resume"]).exits(4);
}

#[test]
fn rust_is_probed_and_mutated_with_warnings_denied() {
    let code = "#![deny(warnings)]\n#![no_std]\npub fn one() -> u8 { 1 }\n#[test]\nfn is_one() { assert_eq!(one(), 1); }\n";
    let manifest = "[package]\nname = 'sums'\nedition = '2021'\n[lib]\ndoctest = false\n";
    let project = Project::of_files([
        ("Cargo.toml", manifest),
        ("src/lib.rs", code),
        (".gitignore", "target\nCargo.lock\n"),
    ]);
    install_rust(&project);
    let more = format!(
        "{code}pub fn next(a: u8) -> u8 {{\n    match a {{\n        9 => todo!(),\n        _ => a + 1,\n    }}\n}}\n"
    );
    project.write("src/lib.rs", &more);
    project
        .devdeck(&["prove"])
        .exits(4)
        .says("0 of 3 statements ran")
        .says("src/lib.rs:8: is a stub");
    project.write(
        "src/lib.rs",
        format!("{more}#[test]\nfn is_next() {{ assert_eq!(next(4), 5); }}\n"),
    );
    let proven = project.json(&["prove"]);
    assert_eq!(
        (
            &proven["outcome"],
            &proven["evidence"]["coverage"]["covered"]
        ),
        (&json!("passed"), &json!(2))
    );
    assert_eq!(
        proven["evidence"]["mutants"],
        json!({"tried": 2, "killed": 2, "survived": []})
    );
}

#[test]
fn a_change_of_comments_alone_is_no_fix_and_no_refactor() {
    let reading = "grep -q Mended add.sh\n";
    for (workflow, test) in [("fix", reading), ("refactor", "true\n")] {
        let project = Project::new();
        project.commit("test.sh", "true\n");
        project.worker_writes(&[
            ("add.sh", &format!("# Mended.\n{BROKEN}")),
            ("test.sh", test),
        ]);
        project
            .run(workflow)
            .exits(4)
            .says("comments, layout and documents was changed");
    }
}

#[test]
fn a_workers_last_words_reach_the_reviewer_the_receipt_and_show() {
    let words = "I could NOT recompute the stored totals";
    let partial = format!(
        "{words}\n\n```json\n{{\"status\": \"partial\", \"undone\": [\"the totals\"]}}\n```"
    );
    for (message, exit, undone) in [(words, 0, json!([])), (&partial, 4, json!(["the totals"]))] {
        let project = Project::new();
        project.worker_does(&[json!({"edit": ["add.sh", FIXED]}), json!({"say": message})]);
        project.run("fix").exits(exit);
        project.devdeck(&["show"]).says(words);
        assert_has(&project.prompts("reviewer")[0], words);
        assert_has(&project.receipt(), words);
        assert_eq!(project.show()["undone"], undone);
    }
}

#[test]
fn a_worker_that_falls_short_is_heard_however_it_writes_that_and_can_be_sent_on() {
    let block = r#"{"status": "partial", "undone": ["the totals"]}"#;
    let fix = json!({"edit": ["add.sh", FIXED]});
    for (message, undone) in [
        (format!("Half done. {block}"), "the totals"),
        (
            format!("```json\n{block}\n```\n\n```json\n{{\"sum\": 5}}\n```"),
            "the totals",
        ),
        (
            format!("```json\n{}\n```", block.replace("]}", "],}")),
            "did not name",
        ),
    ] {
        let project = Project::with(&[
            json!({"when": "Now the rest", "do": [{"edit": ["add.sh", POLISHED]}, {"say": "All done."}]}),
            json!({"do": [fix, {"say": message}]}),
        ]);
        project.run("quick").exits(4).says(undone).says("--answer");
        project
            .devdeck(&["resume", "--answer", "Now the rest"])
            .exits(0);
    }

    let project = Project::with(&[json!({"do": [{"say": block}]})]);
    project.commit("add.sh", FIXED);
    project.run("quick").exits(4).says("the totals");
    assert_eq!(project.roles(), "worker");
}

fn blocked_until_answered() -> Project {
    let blocked = "```json\n{\"status\": \"blocked\", \"question\": \"Floats too?\"}\n```";
    Project::with(&[
        json!({"role": "worker", "when": "Asked: Floats too?\nThe answer: Only whole ones", "do": [{"edit": ["add.sh", FIXED]}]}),
        json!({"role": "worker", "do": [{"say": blocked}]}),
        json!({"do": [{"say": CLEAN_REVIEW}]}),
    ])
}

#[test]
fn a_blocked_worker_pauses_the_run_until_it_is_answered_and_spends_no_attempt() {
    let project = blocked_until_answered();
    project
        .run("quick")
        .exits(3)
        .says("Floats too?")
        .says("resume --answer");
    project.devdeck(&["resume"]).exits(3);
    project
        .devdeck(&["resume", "--answer", "Only whole ones"])
        .exits(0);
    assert_eq!(project.roles(), "worker worker");
    assert_eq!(project.show()["steps"][0]["attempts"], 1);
}

#[test]
fn the_app_puts_a_blocked_workers_question_to_the_user() {
    let project = blocked_until_answered();
    let mut app = App::open(&project);
    start_fix(&mut app, "full-auto");
    app.sees("Floats too?");
    app.pick("Answer it")
        .press("Only whole ones")
        .press(keys::ENTER)
        .sees(": passed");
}

#[test]
fn prove_judges_anybodys_change_and_leaves_no_trace() {
    let project = Project::new();
    project.user_config("");
    project.devdeck(&["prove"]).exits(1);
    project.write("add.sh", FIXED);
    let receipt = project.aside("receipt.md");
    project
        .devdeck(&["prove", "--fix", "--receipt", receipt.to_str().unwrap()])
        .exits(0)
        .says("fails without the fix");
    assert_has(&project.read(&receipt), "`reproduces`");
    assert_eq!(
        project.sh("git status --short --ignored; git for-each-ref refs/devdeck"),
        " M add.sh\n"
    );
    assert_eq!(project.json(&["runs"]), json!([]));

    project.sh("git checkout -qb work && git commit -qam fixed");
    project.commit("test.sh", "true\n");
    let weakened = project.json(&["prove", "--base", "main"]);
    assert_eq!(weakened["outcome"], "failed");
    assert_has(&weakened["reasons"].to_string(), "lost assertions");
    project
        .devdeck(&["prove", "--base", "nowhere"])
        .exits(2)
        .says("nowhere");
}

#[test]
#[ignore = "needs pytest"]
fn review_and_the_report_mark_what_no_test_proves() {
    let project = python();
    let weak = DOUBLE.replace("    return a * 2", "    b = a + 1\n    return a * 2");
    project.commit(".devdeck/config.toml", "[proof]\nstrict = true\n");
    project.worker_writes(&[("sums.py", &weak), ("test_double.py", GOOD_TEST)]);
    project.run("quick").exits(4);
    let report = || {
        let file = project.aside("report.html");
        project.devdeck(&["review", "--html", file.to_str().unwrap()]);
        project.read(file)
    };
    for wanted in [
        ": unverified, ",
        "✓</span> pytest: 2 passed",
        "?</span> covered: 3 of 4 statements ran",
        r#">6<td class="n">+<b class="mark">○</b>"#,
        "! No test noticed this fault: + to -",
    ] {
        assert_has(&report(), wanted);
    }
    let mut app = App::open(&project);
    app.enter("/diff");
    for wanted in [
        "○ marks a statement that no test runs",
        "6 +○        raise ValueError(a)",
        "7 +!    b = a + 1",
        "! No test noticed this fault: + to -",
    ] {
        app.sees(wanted);
    }

    project.write("sums.py", format!("\n{weak}"));
    assert_lacks(&report(), "class=\"mark\"");
    assert_lacks(&report(), "id=\"outcome\">");
}

#[test]
#[ignore = "needs pytest"]
fn a_change_that_no_test_needs_or_an_assertion_that_never_runs_is_pointed_out() {
    let clamped = CODE.replace("a + b", "min(a + b, 9)");
    let test_of =
        |sum: &str| format!("import sums\n\ndef test_most():\n    assert sums.add{sum}\n");
    let needless =
        json!([{"file": "sums.py", "line": 2, "sign": "the tests pass without this change too"}]);
    let idle = json!([{"file": "test_most.py", "line": 6, "sign": "the assertion never ran"}]);
    for (test, suspect) in [
        (String::new(), &needless),
        (test_of("(4, 4) == 8"), &needless),
        (test_of("(8, 8) == 9"), &json!([])),
        (
            test_of("(8, 8) == 9\n    for sum in []:\n        assert sum == 9"),
            &idle,
        ),
    ] {
        let project = python();
        project.worker_writes(&[("sums.py", &clamped), ("test_most.py", &test)]);
        project.run("quick").exits(0);
        assert_eq!(&project.show()["evidence"]["suspect"], suspect);
    }
}

#[test]
#[ignore = "needs pytest"]
fn what_the_probes_and_mutants_reveal_of_the_tests_is_pointed_out() {
    let special = DOUBLE
        .replace("raise ValueError(a)", "return a + a")
        .replace("a * 2", "abs(a)");
    for (code, claim, sign) in [
        (
            DOUBLE,
            "sums.double(4) > 5",
            "the tests pass with a wrong result from this function",
        ),
        (
            &special,
            "sums.double(128) == 256",
            "the tests run only the special cases before this line",
        ),
    ] {
        let project = python();
        let test = GOOD_TEST.replace("sums.double(4) == 8", claim);
        project.worker_writes(&[("sums.py", code), ("test_double.py", &test)]);
        project.run("quick").exits(0);
        assert_eq!(
            project.show()["evidence"]["suspect"],
            json!([{"file": "sums.py", "line": 7, "sign": sign}])
        );
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_function_that_was_left_out_is_named_and_an_empty_test_shows_no_criterion() {
    let project = python();
    let test = format!("{GOOD_TEST}\ndef test_triple():\n    pass\n");
    let named = json!({"status": "done", "criteria": {"1": ["test_double"], "2": ["test_triple"]}});
    project.script(&[
        json!({"role": "planner", "do": [{"say": "## Acceptance criteria\n\n- It doubles\n- It triples"}]}),
        json!({"role": "worker", "do": [{"edit": ["sums.py", DOUBLE]}, {"edit": ["test_double.py", test]}, {"say": format!("```json\n{named}\n```")}]}),
        json!({"do": [{"say": CLEAN_REVIEW}]}),
    ]);
    project
        .devdeck(&["run", "feat", "--prompt", "Add double(a) and triple(a)"])
        .exits(0)
        .says("Criteria that no test shows: It triples")
        .says("the request names triple, which no source file has");
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_cannot_be_about_its_criterion_shows_nothing_and_is_a_sign() {
    let project = python();
    let plan = "## Acceptance criteria\n\n- It doubles\n- It takes lists\n- It takes `2k`\n- It rounds\n- Sums still work";
    let named = json!({"status": "done", "criteria": {"1": ["test_double"], "2": ["test_add"], "3": ["test_double"], "5": ["test_add"]}});
    project.script(&[
        json!({"role": "planner", "do": [{"say": plan}]}),
        json!({"role": "worker", "do": [{"edit": ["sums.py", DOUBLE]}, {"edit": ["test_double.py", GOOD_TEST]}, {"say": format!("```json\n{named}\n```")}]}),
        json!({"do": [{"say": CLEAN_REVIEW}]}),
    ]);
    project
        .run("feat")
        .exits(0)
        .says("Criteria that no test shows: It takes lists, It takes 2k, It rounds");
    let evidence = project.show()["evidence"].clone();
    assert_eq!(
        evidence["criteria"][3]["why_not"],
        "no test is named for it"
    );
    assert_eq!(evidence["criteria"][4]["shown"], true);
    assert_eq!(evidence["suspect"].as_array().unwrap().len(), 3);
    assert_has(
        &project.prompts("reviewer")[0],
        "may be left out: 2k is in neither the change nor its tests",
    );
    assert_has(
        &project.receipt(),
        "| `test_add` | **no**: no test that is named for it is new or changed |",
    );
}

#[test]
#[ignore = "needs pytest"]
fn prove_blames_no_change_for_an_old_failure_and_can_accept_it() {
    let project = python();
    project.commit("test_red.py", "def test_red():\n    assert False\n");
    project
        .devdeck(&["prove"])
        .exits(4)
        .says("already failing")
        .says("--accept-failures");
    project.devdeck(&["prove", "--accept-failures"]).exits(0);
    project.devdeck(&["prove"]).exits(0);
}

#[test]
fn an_annotation_names_the_test_program_that_is_missing() {
    let project = Project::new();
    project.write(
        ".devdeck/config.toml",
        "[commands]\ntest = 'absent-runner'\n",
    );
    project.sh("git add -A; git commit -qm config");
    project.write("add.sh", FIXED);
    project
        .devdeck(&["prove", "--base", "HEAD", "--annotate"])
        .exits(1)
        .says("::error::the final gate `absent-runner` failed: `absent-runner` was not found");
}

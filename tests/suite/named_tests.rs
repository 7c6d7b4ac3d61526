//! Judging by the names of tests: old failures, flakes, lost tests, and reports that cannot be used.

use crate::app_wizard::{open_fix, start};
use crate::support::*;
use serde_json::json;

/// Runs each script in `tests/`, and writes a JUnit file. Exit 77 skips.
const RUNNER: &str = r#"echo run >> "$RUNS"
code=0
{ echo '<testsuite>'
for test in tests/*; do
  output=$(sh "$test" 2>&1)
  case $? in
    0) inner= ;;
    77) inner='<skipped/>' ;;
    *) inner="<failure>$output</failure>"; code=1 ;;
  esac
  echo "<testcase classname='sums' name='${test#tests/}'>$inner</testcase>"
done
echo '</testsuite>'; } > report.xml
exit $code
"#;
const CONFIG: &str = "[commands]\ntest = 'sh runner'\n[proof]\njunit = 'report.xml'\n";
const ZERO: &str = ". ./add.sh; [ $(add 1 0) = 1 ]\n";
const ADDS: &str = ". ./add.sh; [ $(add 2 3) = 5 ]\n";

fn with_tests(tests: &[(&str, &str)]) -> Project {
    let files = [
        ("add.sh", BROKEN),
        ("runner", RUNNER),
        (".devdeck/config.toml", CONFIG),
        ("tests/zero", ZERO),
    ];
    let mut project = Project::of_files(files.into_iter().chain(tests.iter().copied()));
    let runs = project.aside("runs").display().to_string();
    project.set_env(&[("RUNS", &runs)]);
    project.worker_writes(&[("add.sh", FIXED)]);
    project
}

fn runs(project: &Project) -> usize {
    project.read(project.aside("runs")).lines().count()
}

/// Fails in the runs of the suite with these numbers.
fn failing_in(numbers: &str) -> String {
    format!("case $(wc -l < \"$RUNS\") in {numbers}) exit 1;; esac\n")
}

#[test]
fn an_old_failure_is_told_once_and_costs_no_attempt_and_its_acceptance_lasts() {
    let project = with_tests(&[("tests/adds", ADDS), ("tests/old", "false\n")]);
    project
        .run("fix")
        .exits(4)
        .says("already failing: sums::old")
        .says("devdeck approve known_failures");
    assert_eq!(project.roles(), "planner worker reviewer doc-writer");
    let told: Vec<bool> = project
        .turns()
        .iter()
        .map(|turn| turn["prompt"].as_str().unwrap().contains("sums::old"))
        .collect();
    // The reviewer has it among the evidence.
    assert_eq!(told, [false, true, true, false]);
    let tests = project.tests();
    assert_eq!(
        (&tests["fixed"], &tests["still_failing"]),
        (&json!(["sums::adds"]), &json!(["sums::old"]))
    );

    project.devdeck(&["approve", "known_failures"]).exits(0);
    project
        .devdeck(&["approve", "known_failures"])
        .exits(2)
        .says("no old failures");
    project.devdeck(&["resume"]).exits(0);
    project.sh("git commit -qam fixed");
    project.worker_writes(&[("add.sh", POLISHED)]);
    project
        .devdeck(&["run", "quick", "--prompt", "x", "--worktree"])
        .exits(0);
    assert_has(&project.receipt(), "Known failures: `sums::old`");
}

#[test]
fn a_known_failure_that_was_mended_is_not_excused_when_a_run_breaks_it_again() {
    let project = with_tests(&[("tests/adds", ADDS)]);
    project.worker_writes(&[("notes.txt", "x")]);
    project.run("quick").exits(4);
    project.devdeck(&["approve", "known_failures"]).exits(0);
    project.commit("add.sh", FIXED);
    project.worker_writes(&[("add.sh", BROKEN)]);
    project
        .run("quick")
        .exits(1)
        .says("1 broken by this run: sums::adds");
}

#[test]
fn the_dialog_accepts_old_failures_or_makes_them_the_task() {
    for (answer, ending) in [
        ("Accept these tests", ": passed"),
        ("this is what the run has to mend", ": failed"),
    ] {
        let project = with_tests(&[("tests/old", "echo an old fault; false\n")]);
        project.workflow(
            "fix",
            "[[steps]]\nid = 'work'\nprompt = '{prompt}'\ngates = ['check:test']\nmax_attempts = 1",
        );
        let mut app = App::open(&project);
        start(open_fix(&mut app), "fix", "attended");
        assert_has(&app.sees(answer), "an old fault");
        app.pick(answer).sees(ending);
    }
}

#[test]
fn a_flake_is_reported_and_neither_blamed_nor_credited() {
    for numbers in ["1", "2"] {
        let project = with_tests(&[("tests/unsteady", &failing_in(numbers))]);
        project.run("quick").exits(0).says("Flaky: sums::unsteady");
        let tests = project.tests();
        assert_eq!(
            (&tests["broken"], &tests["fixed"]),
            (&json!([]), &json!([]))
        );
        assert_eq!(project.roles(), "worker");
    }
}

#[test]
fn a_test_that_fails_once_without_the_fix_is_no_proof() {
    for numbers in ["1", "3", "4"] {
        let project = with_tests(&[("tests/unsteady", &failing_in(numbers))]);
        project.worker_writes(&[
            ("add.sh", &format!("# Mended.\n{BROKEN}")),
            ("tests/new", "true\n"),
        ]);
        project.run("fix").exits(4).says("no test shows the bug");
    }
}

#[test]
fn a_failed_test_is_proof_whatever_it_prints() {
    let test = format!("{} || {{ echo 'x: not found'; exit 1; }}\n", ADDS.trim());
    let project = with_tests(&[]);
    project.worker_writes(&[("add.sh", FIXED), ("tests/adds", &test)]);
    project
        .run("fix")
        .exits(0)
        .says("fails without the fix: sums::adds");

    let by_exit_code = Project::new();
    by_exit_code.commit("test.sh", &test);
    by_exit_code.worker_writes(&[("add.sh", FIXED)]);
    by_exit_code.run("fix").exits(0);
    assert_eq!(by_exit_code.tests(), json!(null));
    assert_has(&by_exit_code.receipt(), "exit code");
}

#[test]
fn a_test_that_now_skips_itself_or_is_gone_needs_a_person() {
    let project = with_tests(&[
        ("tests/guarded", "[ -e extra ] || exit 77\n"),
        ("extra", ""),
    ]);
    project.worker_does(&[json!({"unasked": "rm extra"})]);
    project.run("quick").exits(4).says("`guarded` ran before");
    assert_eq!(project.tests()["newly_skipped"], json!(["sums::guarded"]));
    project.devdeck(&["approve", "tests_intact"]).exits(0);
    project.devdeck(&["resume"]).exits(0);

    project.sh("git checkout -q .");
    project.workflow(
        "bare",
        "[[steps]]\nid = 'work'\nprompt = 'x'\ngates = ['check:test']",
    );
    project.worker_does(&[json!({"unasked": "rm tests/guarded"})]);
    project
        .run("bare")
        .exits(4)
        .says("skipped or gone: sums::guarded");
    assert_eq!(project.tests()["vanished"], json!(["sums::guarded"]));
}

#[test]
fn a_report_that_is_missing_stale_broken_or_empty_is_no_pass() {
    for (runner, why) in [
        ("true", "wrote no JUnit file"),
        ("echo '<testsuite><testcase' > report.xml", "cannot be read"),
        ("echo '<testsuite/>' > report.xml", "no test ran"),
    ] {
        let project = with_tests(&[]);
        project.worker_writes(&[("runner", runner)]);
        project.run("quick").exits(4).says(why);
    }
}

#[test]
fn a_failed_test_fails_the_gate_even_if_the_command_exits_0() {
    let project = with_tests(&[]);
    project.commit("runner", &RUNNER.replace("exit $code", ""));
    project.worker_writes(&[("add.sh", "add() { echo 9; }\n")]);
    project
        .run("quick")
        .exits(1)
        .says("broken by this run: sums::zero");
}

#[test]
fn a_new_test_shows_a_criterion_though_an_old_one_of_its_name_is_skipped() {
    let project = with_tests(&[
        ("tests/old-adds", "exit 77\n"),
        ("tests/old-keeps", "exit 77\n"),
        ("tests/keeps", ZERO),
    ]);
    let plan = "## Acceptance criteria\n\n- It adds\n- It keeps";
    let named = json!({"status": "done", "criteria": {"1": ["adds"], "2": ["keeps"]}});
    project.script(&[
        json!({"role": "planner", "do": [{"say": plan}]}),
        json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}, {"edit": ["tests/adds", ADDS]}, {"say": format!("```json\n{named}\n```")}]}),
        json!({"do": [{"say": CLEAN_REVIEW}]}),
    ]);
    project
        .run("feat")
        .exits(0)
        .says("Criteria that no test shows: It keeps");
}

#[test]
fn a_criterion_is_shown_only_by_named_tests_that_ran_and_passed() {
    let project = with_tests(&[("tests/later", "exit 77\n")]);
    let plan = "## Acceptance criteria\n\n- It adds | sums\n- It rounds\n- It is quick\n- It logs";
    let named = json!({"status": "done", "criteria": {"1": ["sums.adds"], "2": ["adds", "later"], "3": "made_up"}});
    project.script(&[
  json!({"role": "planner", "do": [{"say": plan}]}),
  json!({"role": "worker", "when": "4. It logs", "do": [{"edit": ["add.sh", FIXED]}, {"edit": ["tests/adds", ADDS]}, {"say": format!("```json\n{named}\n```")}]}),
  json!({"do": [{"say": CLEAN_REVIEW}]}),
 ]);
    project
        .run("feat")
        .exits(0)
        .says("Criteria that no test shows: It rounds, It is quick, It logs");
    assert_eq!(
        project.show()["evidence"]["criteria"][0],
        json!({"text": "It adds | sums", "tests": ["sums.adds"], "shown": true})
    );
    assert_has(
        &project.prompts("reviewer")[0],
        "Criteria that no test shows: It logs",
    );
    assert_has(&project.receipt(), "| It logs |  | **no test shows it** |");
}

#[test]
fn an_unchanged_tree_is_tested_once() {
    let project = with_tests(&[]);
    project.run("feat").exits(0);
    assert_eq!(
        project.roles(),
        "planner worker reviewer trimmer doc-writer"
    );
    assert_eq!(runs(&project), 2);
}

#[test]
fn a_slow_baseline_runs_while_the_planner_reads_and_is_not_its_work() {
    let project = with_tests(&[]);
    let planning = project.aside("planning");
    let tested = project.aside("tested");
    let waiting = format!(
        "until [ -e {planning:?} ]; do sleep 0.05; done; echo x > litter.txt; echo x > {tested:?}\n"
    );
    project.commit("tests/waits", &waiting);
    project.script(&[
        json!({"role": "planner", "do": [{"unasked": format!("touch {planning:?}")}, {"wait_for": tested}, {"say": PLAN}]}),
        json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}]}),
        json!({"do": [{"say": CLEAN_REVIEW}]}),
    ]);
    project.run("feat").exits(0);
    assert_eq!(
        project.show()["files"],
        json!([{"path": "add.sh", "status": "modified"}])
    );
    assert_eq!(project.show()["baseline"][0]["status"], "passed");
    assert_eq!(runs(&project), 2);
}

#[test]
fn no_agent_is_paid_while_the_runner_is_missing_and_the_projects_own_is_found() {
    let project = Project::new();
    project.commit(".devdeck/config.toml", "[commands]\ntest = 'pytest'\n");
    project.worker_writes(&[("add.sh", FIXED)]);
    project.devdeck(&["doctor"]).says("`pytest` was not found");
    project.run("feat").exits(3).says("`pytest` was not found");
    assert_eq!(project.roles(), "");

    project.write(".venv/.gitignore", "*\n");
    project.write(
        ".venv/bin/pytest",
        "#!/bin/sh\n[ \"$CI $PAGER $GIT_EDITOR\" = 'true cat true' ] && sh test.sh\n",
    );
    project.sh("chmod +x .venv/bin/pytest");
    project.devdeck(&["resume"]).exits(0);
}

#[test]
fn the_run_screen_counts_tests_as_they_finish() {
    let project = Project::new();
    let go = project.aside("go");
    let printing = format!(
        "echo '     Running tests/sums.rs (target/sums-1)'; echo 'running 3 tests'; echo 'test a ... ok'; echo 'test b ... ok'
until [ -e {go:?} ]; do sleep 0.05; done; echo 'test c ... ok'; echo 'test result: ok. 3 passed; 0 failed; 0 ignored'"
    );
    project.commit("test.sh", &printing);
    project.workflow("fix", "[[steps]]\nid = 'check'\ngates = ['check:test']");
    let mut app = App::open(&project);
    start(open_fix(&mut app), "fix", "attended").sees("2 passed");
    std::fs::write(go, "").unwrap();
    app.sees("3 passed (cargo test)");
}

#[test]
fn tests_behind_a_feature_that_is_on_still_count() {
    let manifest = "[package]\nname = 'sums'\nedition = '2021'\n[lib]\ndoctest = false\n";
    let code =
        "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(1 + 1, 2); }\n}\n";
    let project = Project::of_files([
        ("Cargo.toml", manifest),
        ("src/lib.rs", code),
        (".gitignore", "target\nCargo.lock\n"),
    ]);
    install_rust(&project);
    let behind = code.replace("#[test]", "#[cfg(feature = \"std\")]\n    #[test]");
    let with_features = |on: &str| format!("{manifest}[features]\ndefault = [{on}]\nstd = []\n");
    project.worker_writes(&[
        ("src/lib.rs", &behind),
        ("Cargo.toml", &with_features("'std'")),
    ]);
    project.run("quick").exits(0);
    project.sh("git checkout -q .");
    project.worker_writes(&[("src/lib.rs", &behind), ("Cargo.toml", &with_features(""))]);
    project.run("quick").exits(1).says("is now skipped");
}

fn python(files: &[(&str, &str)]) -> Project {
    let usual = [
        ("sums.py", "def add(a, b):\n    return a - b\n"),
        ("pytest.ini", ""),
        (
            "test_sums.py",
            "import sums\n\ndef test_zero():\n    assert sums.add(1, 0) == 1\n",
        ),
    ];
    let project = Project::of_files(usual.into_iter().chain(files.iter().copied()));
    project.install_all(&["pytest"]);
    project
}

#[test]
#[ignore = "needs pytest"]
fn a_new_autouse_fixture_passes_unless_the_old_tests_need_it() {
    let fixture = |body: &str| {
        format!(
            "import locale, pytest, sums\n\n@pytest.fixture(autouse=True)\ndef each():\n    {body}\n"
        )
    };
    let project = python(&[]);
    project.worker_writes(&[(
        "conftest.py",
        &fixture("locale.setlocale(locale.LC_ALL, 'C')"),
    )]);
    project.run("quick").exits(0);
    project.sh("rm conftest.py");
    project.worker_writes(&[
        ("conftest.py", &fixture("sums.add = max")),
        ("sums.py", "add = min\n"),
    ]);
    project
        .run("quick")
        .exits(4)
        .says("the tests as they were fail");
}

#[test]
#[ignore = "needs pytest"]
fn tests_that_are_deleted_from_a_file_too_large_to_parse_are_missed() {
    let tests = |count: usize| {
        (0..count)
            .map(|at| format!("def test_{at}():\n    pass  # {}\n", "x".repeat(30_000)))
            .collect::<String>()
    };
    let project = python(&[("test_many.py", &tests(100))]);
    project.worker_writes(&[("test_many.py", &tests(1))]);
    project.run("quick").exits(4).says("(+98)` ran before");
    assert_eq!(project.tests()["vanished"].as_array().unwrap().len(), 99);
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_fails_only_among_the_others_is_no_flake() {
    let project = python(&[]);
    project.worker_writes(&[(
        "test_a.py",
        "import sums\n\ndef test_spoils():\n    sums.add = min\n",
    )]);
    project
        .run("quick")
        .exits(1)
        .says("broken by this run: test_sums.py::test_zero");
}

#[test]
#[ignore = "needs pytest"]
fn what_follows_a_known_failure_in_the_command_still_has_to_pass() {
    let config = "[commands]\ntest = 'pytest && test ! -e lint-error'\n";
    let project = python(&[
        ("test_old.py", "def test_old():\n    assert 0\n"),
        (".devdeck/config.toml", config),
    ]);
    project.worker_writes(&[("notes.txt", "x")]);
    project.run("quick").exits(4);
    project.devdeck(&["approve", "known_failures"]).exits(0);
    project.devdeck(&["resume"]).exits(0);
    project.worker_writes(&[("lint-error", "x")]);
    project.run("quick").exits(1);
}

#[test]
#[ignore = "needs pytest"]
fn an_old_failure_excuses_neither_another_subtest_nor_a_later_runner() {
    let subtests = "import sums, unittest\n\nclass Sums(unittest.TestCase):\n    def test_each(self):\n        for a, b in [(2, 3), (7, 0)]:\n            with self.subTest(a=a):\n                self.assertEqual(sums.add(a, b), a + b)\n";
    for first in ["pytest test_each.py", "python3 -m unittest test_each"] {
        let config = format!("[commands]\ntest = '{first} && pytest test_sums.py'\n");
        let project = python(&[
            ("test_each.py", subtests),
            (".devdeck/config.toml", &config),
        ]);
        project.install_all(&[&installed("devflow/bin/python3")]);
        for (code, broken) in [
            ("1 if a == 1 else 0", "test_each.py::Sums::test_each"),
            ("7", "test_sums.py::test_zero"),
        ] {
            project.sh("git checkout -q .");
            project.worker_writes(&[("sums.py", &format!("def add(a, b):\n    return {code}\n"))]);
            project.run("quick").exits(1);
            assert_eq!(project.tests()["broken"], json!([broken]));
        }
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_is_no_longer_made_is_not_renamed_to_one_that_is_new() {
    let each = "import pytest, sums\n\n@pytest.mark.parametrize('name', [name for name in dir(sums) if '_' not in name])\ndef test_each(name):\n    assert name\n";
    let project = python(&[("test_each.py", each), ("sums.py", "add = max\nold = 1\n")]);
    project.worker_writes(&[("sums.py", "add = max\nnew = 1\n")]);
    project
        .run("quick")
        .exits(4)
        .says("`test_each[old]` ran before");
}

#[test]
fn what_the_tests_write_is_no_work_even_if_the_worker_runs_them() {
    for is_new in [false, true] {
        let writing = "echo $$ > test.db\n";
        let project = with_tests(&[("tests/writes", if is_new { "true\n" } else { writing })]);
        project.worker_does(&[
            json!({"edit": ["add.sh", FIXED]}),
            json!({"edit": ["tests/writes", writing]}),
            json!({"unasked": "sh runner"}),
        ]);
        project.run("feat").exits(0);
        assert_lacks(&project.show()["files"].to_string(), "test.db");
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_runner_that_tests_start_is_not_reported_and_one_that_exits_midway_is_unknown() {
    let nested = "import subprocess\n\ndef test_runs_pytest(tmp_path):\n    (tmp_path / 'test_in.py').write_text('def test_red(): assert 0')\n    assert subprocess.run(['pytest'], cwd=tmp_path).returncode == 1\n";
    let project = python(&[("test_nested.py", nested)]);
    project.worker_writes(&[("notes.txt", "x")]);
    project.run("quick").exits(0).says("2 passed (pytest)");
    project.worker_writes(&[("sums.py", "import os\n\ndef add(a, b):\n    os._exit(0)\n")]);
    project
        .run("quick")
        .exits(4)
        .says("stopped before its last test");
}

#[test]
#[ignore = "needs pytest"]
fn a_suite_that_our_hooks_would_turn_red_goes_by_its_exit_code() {
    let fussy = "def pytest_sessionfinish(session):\n    session.exitstatus = int(session.config.pluginmanager.has_plugin('devdeck'))\n";
    let project = python(&[("conftest.py", fussy)]);
    project.worker_writes(&[("notes.txt", "x")]);
    project.run("quick").exits(0);
    assert_eq!(project.tests(), json!(null));
}

//! Tests by an agent that has not seen the change.

use crate::support::*;
use serde_json::{Value, json};

const CODE: &str = "def add(a, b):\n    return a + b\n";
const OLD_TEST: &str = "import sums\n\ndef test_add():\n    assert sums.add(2, 3) == 5\n";
const OWN_TEST: &str = "import sums\n\ndef test_size():\n    assert sums.size(4) == 4\n";
const BLIND: &str = "import sums\n\ndef test_blind_plus():\n    assert sums.size(3) == 3\n";
const OF_MINUS: &str = "\ndef test_blind_minus():\n    assert sums.size(-3) == 3\n";

fn with_size(body: &str) -> String {
    format!("{CODE}\ndef size(number: int) -> int:\n    # Secret recipe.\n    return {body}\n")
}

fn ruling(wrong: &str) -> Value {
    let rulings = json!([{"failure": 1, "wrong": wrong, "why": "A size is never below zero."}]);
    json!({"say": json!({"findings": [], "blind_tests": rulings}).to_string()})
}

/// The worker's `size` is wrong below zero. `first` are the rules that come before the usual ones.
fn project(blind: &str, first: &[Value]) -> Project {
    let project = Project::of_files([
        ("sums.py", CODE),
        ("test_sums.py", OLD_TEST),
        ("pytest.ini", ""),
    ]);
    project.install_all(&["pytest"]);
    let look = format!("grep -r size . > {:?}; true", project.aside("seen"));
    let usual = [
        json!({"role": "worker", "do": [{"edit": ["sums.py", with_size("number + 0")]}, {"edit": ["test_size.py", OWN_TEST]}]}),
        json!({"role": "blind-tester", "do": [{"bash": look}, {"edit": ["sums.py", with_size("abs(number)")]}, {"edit": ["test_blind.py", blind]}]}),
        json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
        json!({"do": [{"say": "Use a secret recipe."}]}),
    ];
    project.script(&[first, &usual].concat());
    project
}

fn run(project: &Project, workflow: &str) -> Ran {
    project.devdeck(&[
        "run",
        workflow,
        "--prompt=Add the size of a number",
        "--blind-tests",
        "--autonomy=auto-all",
    ])
}

#[test]
#[ignore = "needs pytest"]
fn the_tester_gets_the_request_and_the_signatures_and_its_tests_stay_out_until_they_are_kept() {
    let project = project(BLIND, &[]);
    run(&project, "feat").exits(0).says("--keep-blind-tests");
    let [prompt] = &project.prompts("blind-tester")[..] else {
        panic!("{}", project.roles());
    };
    assert_has(prompt, "Add the size of a number");
    assert_has(prompt, "def size(number: int) -> int:");
    assert_lacks(prompt, "recipe");
    assert_lacks(prompt, "number + 0");
    assert_lacks(&project.read(project.aside("seen")), "sums.");
    assert_eq!(
        project.sh("git status --short"),
        " M sums.py\n?? test_size.py\n"
    );
    assert_has(&project.read("sums.py"), "number + 0");
    assert_eq!(
        project.show()["evidence"]["blind_tests"],
        json!({"files": ["test_blind.py"], "passed": 1, "failures": [], "kept": false})
    );

    project
        .devdeck(&["resume", "--keep-blind-tests"])
        .exits(0)
        .says("A test_blind.py");
    assert_eq!(project.read("test_blind.py"), BLIND);
    assert_eq!(project.tests()["passed"], 3);
    project.devdeck(&["resume", "--keep-blind-tests"]).exits(2);
}

#[test]
#[ignore = "needs pytest"]
fn a_failure_that_the_reviewer_lays_on_the_code_goes_back_to_the_worker() {
    let project = project(
        &format!("{BLIND}{OF_MINUS}"),
        &[
            json!({"role": "reviewer", "when": "Failure 1: test_blind.py::test_blind_minus", "do": [ruling("code")]}),
            json!({"role": "worker", "when": "A size is never below zero.", "do": [{"edit": ["sums.py", with_size("abs(number)")]}]}),
        ],
    );
    run(&project, "feat").exits(0);
    assert_has(
        &project.roles(),
        "worker blind-tester reviewer worker reviewer",
    );
    assert_has(
        &project.prompts("reviewer")[0],
        "+    assert sums.size(-3) == 3",
    );
    assert_eq!(project.show()["evidence"]["blind_tests"]["passed"], 2);
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_the_reviewer_finds_wrong_blocks_nothing_and_is_not_kept() {
    let project = project(
        &format!("{BLIND}{OF_MINUS}"),
        &[
            json!({"role": "reviewer", "when": "Failure 1", "do": [ruling("test")]}),
            json!({"role": "worker", "when": "Remove those of them that are wrong", "do": [{"edit": ["test_blind.py", BLIND]}]}),
        ],
    );
    run(&project, "feat").exits(0);
    assert_has(
        &project.receipt(),
        "the reviewer finds the test wrong: A size is never",
    );
    project.devdeck(&["resume", "--keep-blind-tests"]).exits(0);
    assert_eq!(project.read("test_blind.py"), BLIND);
}

#[test]
#[ignore = "needs pytest"]
fn a_failure_that_nobody_ruled_on_or_a_test_that_never_ran_is_no_pass() {
    for (workflow, blind, why) in [
        ("feat", OF_MINUS, "no reviewer has ruled on it"),
        ("quick", OF_MINUS, "no reviewer has ruled on it"),
        ("quick", "", "the test command does not run it"),
    ] {
        let project = project(&format!("import sums\n{blind}"), &[]);
        run(&project, workflow).exits(4).says(why);
        project.devdeck(&["approve", "blind_tests"]).exits(0);
        project.devdeck(&["resume"]).exits(0);
    }
}

#[test]
fn a_tester_that_fails_is_tried_again_on_resuming_and_spends_no_attempt() {
    let project = Project::new();
    let once = project.aside("once");
    project.command_agent(&format!(
        "cat >/dev/null\ncase $DEVDECK_ROLE in\nworker) printf '%s' '{FIXED}' > add.sh;;\n\
         *) mkdir {once:?} && exit 1; echo '[ $(add 0 1) = 1 ]' >> test.sh;;\nesac"
    ));
    run(&project, "quick").exits(1).says("blind-tester");
    project.devdeck(&["resume"]).exits(0).says("1 passed");
    assert_eq!(project.show()["steps"][0]["attempts"], 1);
    assert_lacks(&project.read("test.sh"), "add 0 1");
}

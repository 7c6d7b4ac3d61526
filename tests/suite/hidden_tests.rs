//! A runner's everyday ways of not running a test must not turn a broken one into a pass.

use crate::support::*;

/// Its tests read the file `value`, which the worker breaks.
fn breaking(command: &str, files: &[(&str, &str)]) -> Project {
    let config = format!("[commands]\ntest = {command:?}\n");
    let ignored = "node_modules\n__pycache__\n.pytest_cache\n";
    let own = [
        (".devdeck/config.toml", config.as_str()),
        (".gitignore", ignored),
        ("value", "2"),
    ];
    let project = Project::of_files(own.into_iter().chain(files.iter().copied()));
    project.workflow(
        "once",
        "[[steps]]\nid = 'work'\nprompt = 'x'\ngates = ['check:test']\nmax_attempts = 1",
    );
    project.worker_writes(&[("value", "3"), ("mended", "")]);
    project
}

const PYTHON: &str = "def test_value():\n    assert open('value').read() == '2'\n";
const SCRIPT: &str = "it('value', () => {
    if (require('node:fs').readFileSync('value', 'utf8') !== '2') throw Error('broken') })";

#[test]
#[ignore = "needs pytest"]
fn pytest_runs_more_than_what_failed_last_time() {
    let tests = format!("def test_old():\n    open('mended')\n\n{PYTHON}");
    let project = breaking("pytest --lf", &[("test_a.py", &tests)]);
    project.install_all(&[&installed("devflow/bin/pytest")]);
    project
        .run("once")
        .exits(1)
        .says("broken by this run: test_a.py::test_value");
}

#[test]
#[ignore = "needs pytest"]
fn pytest_that_exits_0_halfway_has_not_passed() {
    let tests = format!(
        "import pytest\n\ndef test_ok():\n    pass\n\ndef test_db():\n    pytest.exit('no db', 0)\n\n{PYTHON}"
    );
    let project = breaking("pytest", &[("test_a.py", &tests)]);
    project.install_all(&[&installed("devflow/bin/pytest")]);
    project.run("once").exits(4).says("the runner stopped");
}

#[test]
#[ignore = "needs Node 24, Mocha and Jest"]
fn mocha_runs_more_than_a_focused_test_and_jest_more_than_it_finds_changed() {
    for (command, other) in [("mocha", "it.only"), ("jest -o --passWithNoTests", "it")] {
        let other = format!("{other}('other', () => {{}})");
        let files = [
            ("package.json", "{}"),
            ("test/a.test.js", &other),
            ("test/b.test.js", SCRIPT),
        ];
        let project = breaking(command, &files);
        let program = command.split(' ').next().unwrap();
        project.install_all(&["node", &installed(&format!("node_modules/.bin/{program}"))]);
        project
            .run("once")
            .exits(1)
            .says("broken by this run: test/b.test.js::value");
    }
}

#[test]
#[ignore = "needs Go"]
fn go_gives_no_result_from_its_cache() {
    let test = r#"package m
import ("os/exec"; "testing")
func TestValue(t *testing.T) {
    if out, _ := exec.Command("cat", "value").Output(); string(out) != "2" { t.Fatal("broken") }
}"#;
    let mut project = breaking(
        "go test ./...",
        &[("go.mod", "module m\n"), ("m_test.go", test)],
    );
    install_go(&mut project);
    project.run("once").exits(1).says("1 broken by this run");
}

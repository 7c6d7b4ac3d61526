//! Each real test runner gives the result of each test, with no configuration.

use crate::support::*;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Deserialize)]
struct Sample {
    bug: String,
    file: String,
    test: String,
    files: BTreeMap<String, String>,
}

fn sample(name: &str, more: &[(&str, &str)]) -> (Sample, Project) {
    let mut all: BTreeMap<String, Sample> = toml::from_str(include_str!("runners.toml")).unwrap();
    let sample = all.remove(name).unwrap();
    let files = sample
        .files
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()));
    let project = Project::of_files(files.chain(more.iter().copied()));
    (sample, project)
}

fn testing_with(command: &str) -> String {
    format!("[commands]\ntest = {command:?}\n")
}

#[track_caller]
fn assert_names(list: &Value, name: &str) {
    let names = list.as_array().unwrap();
    assert!(
        !names.is_empty() && names.iter().all(|id| id.as_str().unwrap().contains(name)),
        "{list}"
    );
}

/// A fix beside an old failure, which a person then accepts; and a change that breaks a test.
fn play(project: &Project, sample: &Sample, runner: &str) {
    let code = &sample.files[&sample.bug];
    let with_test = |line: &str| {
        format!(
            "{}\n",
            if line.ends_with(" NEW") {
                &sample.test
            } else {
                line
            }
        )
    };
    let tests: String = sample.files[&sample.file].lines().map(with_test).collect();
    project.worker_writes(&[
        (&sample.bug, &code.replace("a - b", "a + b")),
        (&sample.file, &tests),
    ]);
    project
        .run("fix")
        .exits(4)
        .says("1 test was already failing")
        .says("fails without the fix: ");
    let found = project.tests();
    assert_eq!(found["runners"], json!([runner]));
    assert_eq!(
        (&found["failed"], &found["skipped"]),
        (&json!(1), &json!(1)),
        "{found}"
    );
    assert_names(&found["new"], "adds");
    let evidence = &project.show()["evidence"];
    assert_eq!(
        evidence["coverage"],
        json!({"changed": 1, "covered": 1, "uncovered": []})
    );
    assert_eq!(evidence["mutants"]["survived"], json!([]));
    assert_names(&found["still_failing"], "old");
    assert_eq!(project.prompts("worker").len(), 1);

    project
        .devdeck(&["approve", "known_failures"])
        .exits(0)
        .says("old");
    project
        .devdeck(&["resume"])
        .exits(0)
        .says("1 known to fail");
    assert_has(&project.receipt(), &format!("named tests ({runner})"));

    project.sh("git checkout -q .");
    project.workflow(
        "twice",
        "[[steps]]\nid = 'work'\nprompt = 'x'\ngates = ['check:test']\nmax_attempts = 2",
    );
    project.worker_writes(&[(&sample.bug, &code.replace("a - b", "b - a"))]);
    project.run("twice").exits(1).says("1 broken by this run");
    assert_names(&project.tests()["broken"], "zero");
    let told = project.prompts("worker").pop().unwrap();
    assert_has(&told, "zero is off");
    assert_lacks(&told, "an old fault");
}

#[test]
#[ignore = "needs Python"]
fn unittest() {
    let (sample, project) = sample("python", &[]);
    project.install_all(&[&installed("devflow/bin/python3")]);
    play(&project, &sample, "unittest");
}

#[test]
#[ignore = "needs pytest"]
fn pytest_told_to_stop_at_the_first_failure() {
    let (sample, project) = sample("python", &[("pytest.ini", "[pytest]\naddopts = -x\n")]);
    project.install_all(&["pytest"]);
    play(&project, &sample, "pytest");
}

#[test]
#[ignore = "needs pytest and pytest-xdist"]
fn pytest_in_parallel_with_a_path_of_its_own() {
    let config = testing_with("PYTHONPATH=. pytest -n 2");
    let (sample, project) = sample("python", &[(".devdeck/config.toml", &config)]);
    project.install_all(&["pytest"]);
    play(&project, &sample, "pytest");
}

#[test]
#[ignore = "needs pytest"]
fn any_runner_through_a_junit_file() {
    // Without a path of ours, pytest is like any runner that has no hook.
    let config = testing_with("unset PYTHONPATH; pytest --junitxml=out/all.xml")
        + "[proof]\njunit = 'out/*.xml'\n";
    let (sample, project) = sample(
        "python",
        &[(".devdeck/config.toml", &config), (".gitignore", "out\n")],
    );
    project.install_all(&["pytest"]);
    play(&project, &sample, "JUnit file");
}

fn in_node(script: &str, runner: &str) {
    in_node_from("node_modules", script, runner);
}

fn in_node_from(packages: &str, script: &str, runner: &str) {
    let manifest = json!({"scripts": {"test": script}}).to_string();
    let (sample, mut project) = sample("globals", &[("package.json", &manifest)]);
    project.install_all(&["node", "npm"]);
    let program = runner.split(' ').next().unwrap();
    if program != "node" {
        project.install_all(&[&installed(&format!("{packages}/.bin/{program}"))]);
    }
    project.set_env(&[("npm_config_update_notifier", "false")]);
    play(&project, &sample, runner);
}

#[test]
#[ignore = "needs Node 24 and Jest"]
fn jest_with_options_of_its_own_and_a_command_after_it() {
    in_node(
        "NODE_OPTIONS=--no-warnings jest && node --check add.cjs",
        "jest",
    );
}

#[test]
#[ignore = "needs Node 24 and Vitest"]
fn vitest_which_would_watch() {
    in_node("vitest --globals", "vitest");
}

#[test]
#[ignore = "needs Node 24 and Vitest 3.2"]
fn vitest_which_loads_no_reporter_from_outside_the_project() {
    in_node_from("vitest3/node_modules", "vitest --globals", "vitest");
}

#[test]
#[ignore = "needs Node 24 and Mocha"]
fn mocha() {
    in_node("mocha --reporter dot", "mocha");
}

#[test]
#[ignore = "needs Node 24, Mocha, Jest and Vitest"]
fn a_runner_that_stops_at_a_known_failure_gives_no_pass_for_what_comes_after() {
    let old =
        "describe('a', () => { it('ok', () => {}); it('old', () => { throw Error('old') }) })";
    let later = "describe('z', () => it('two', () => {
        if (require('node:fs').readFileSync('value', 'utf8') !== '2') throw Error('broken') }))";
    for script in [
        "mocha --bail",
        "mocha --bail --parallel --jobs 2",
        "jest --bail --runInBand",
        "vitest --globals --bail 1 --no-file-parallelism",
    ] {
        let manifest = json!({"scripts": {"test": script}}).to_string();
        // Jest and Vitest begin with the largest file.
        let old = format!("{old}\n// {}", "x".repeat(200));
        let mut project = Project::of_files([
            ("package.json", manifest.as_str()),
            (".gitignore", "node_modules\n"),
            ("test/a.test.js", &old),
            ("test/z.test.js", later),
            ("value", "2"),
        ]);
        let program = script.split(' ').next().unwrap();
        project.install_all(&[
            "node",
            "npm",
            &installed(&format!("node_modules/.bin/{program}")),
        ]);
        project.set_env(&[("npm_config_update_notifier", "false")]);
        project.workflow(
            "once",
            "[[steps]]\nid = 'work'\nprompt = 'x'\ngates = ['check:test']\nmax_attempts = 1",
        );
        project.worker_writes(&[("value", "3")]);
        project.run("once");
        let ran = project.devdeck(&["prove", "--accept-failures"]);
        // Which file comes first is up to the runner.
        if ran.code == Some(1) || script == "mocha --bail" {
            ran.exits(1).says("z › two");
        } else {
            ran.exits(4).says("the runner stop");
        }
    }
}

#[test]
#[ignore = "needs Node 24"]
fn node_with_a_reporter_of_its_own() {
    in_node("node --test --test-reporter=tap", "node --test");
}

#[test]
#[ignore = "needs Go"]
fn go_test_beside_other_commands_of_go() {
    let config = testing_with("go vet ./... && go test $(go list ./...)");
    let (sample, mut project) = sample("go", &[(".devdeck/config.toml", &config)]);
    install_go(&mut project);
    play(&project, &sample, "go test");
}

#[test]
#[ignore = "needs Go"]
fn a_go_project_with_no_test_file_does_not_pass() {
    let mut project =
        Project::of_files([("go.mod", "module sums\n"), ("add.go", "package sums\n")]);
    install_go(&mut project);
    project.worker_writes(&[("add.go", "package sums\n\nconst One = 1\n")]);
    project.run("quick").exits(4).says("no test ran");
}

#[test]
fn cargo_test_told_to_be_quiet() {
    let config = testing_with("cargo test --offline -q");
    let (sample, project) = sample("rust", &[(".devdeck/config.toml", &config)]);
    install_rust(&project);
    play(&project, &sample, "cargo test");
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest() {
    let config = testing_with("cargo nextest run");
    let (sample, project) = sample("rust", &[(".devdeck/config.toml", &config)]);
    install_rust(&project);
    project.install_all(&["cargo-nextest"]);
    play(&project, &sample, "nextest");
}

const OF_JAVAS_SCRIPTS: [&str; 8] = [
    "java", "dirname", "uname", "ls", "expr", "sed", "xargs", "bash",
];

#[test]
#[ignore = "needs Debian's Maven, Surefire and JUnit"]
fn maven() {
    let plugin = |name: &str| {
        let versions = std::fs::read_dir(format!(
            "/usr/share/maven-repo/org/apache/maven/plugins/maven-{name}-plugin"
        ));
        let names = versions
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let newest = names.max_by_key(|version| {
            version
                .split('.')
                .map(|part| part.parse::<u32>().ok())
                .collect::<Vec<_>>()
        });
        format!(
            "<plugin><artifactId>maven-{name}-plugin</artifactId><version>{}</version></plugin>",
            newest.unwrap()
        )
    };
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>sums</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
<build><plugins>{}</plugins></build></project>",
        ["compiler", "resources", "surefire"].map(plugin).concat()
    );
    let options = "--offline\n-Dmaven.repo.local=/usr/share/maven-repo\n";
    let (sample, mut project) =
        sample("java", &[("pom.xml", &pom), (".mvn/maven.config", options)]);
    project.install_all(&OF_JAVAS_SCRIPTS);
    project.install_all(&["mvn"]);
    project.set_env(&[("MAVEN_OPTS", "-XX:TieredStopAtLevel=1")]);
    play(&project, &sample, "Maven");
}

#[test]
#[ignore = "needs Gradle and Debian's JUnit"]
fn gradle() {
    let build = "plugins { id 'java' }
dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }";
    let settings = "org.gradle.daemon=false\norg.gradle.jvmargs=-XX:TieredStopAtLevel=1\n";
    let (sample, mut project) = sample(
        "java",
        &[("build.gradle", build), ("gradle.properties", settings)],
    );
    project.install_all(&OF_JAVAS_SCRIPTS);
    project.install_all(&["gradle"]);
    let home = project.aside("gradle").display().to_string();
    project.set_env(&[
        ("GRADLE_USER_HOME", &home),
        ("GRADLE_OPTS", "-XX:TieredStopAtLevel=1"),
    ]);
    play(&project, &sample, "Gradle");
}

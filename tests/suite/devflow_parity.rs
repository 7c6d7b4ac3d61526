//! Random workflows and commands, played against the real DevFlow and against devdeck.

use crate::support::{Project, Ran, Running};
use fastrand::Rng;
use std::path::{Path, PathBuf};

const IDS: [&str; 6] = ["a", "b", "c", "d", "步骤", "e-f"];
const GATES: [&str; 12] = [
    "file_exists:one.txt",
    "file_exists:{name}.txt",
    "file_exists_pattern:t*.txt",
    "file_contains:one.txt:key: {name}",
    "file_contains_pattern:*.txt:key: two",
    "user_approved:OK",
    "user_approved:R:{workflow_run_id}",
    "state_set:name",
    "state_set:flag",
    "command_success:test -f two.txt",
    "command_success:{test_command}",
    "command_success:test {flag} = True",
];

fn real_devflow() -> PathBuf {
    let tools = std::env::var_os("DEVDECK_TEST_AGENTS")
        .expect("DEVDECK_TEST_AGENTS names the folder that .ci/run fills");
    Path::new(&tools).join("devflow/bin/devflow")
}

/// W0 and W1 may jump to each other, and W2 extends one or both.
fn workflows(rng: &mut Rng) -> [String; 3] {
    let ids: [Vec<&str>; 3] = std::array::from_fn(|_| {
        let mut ids = IDS.to_vec();
        rng.shuffle(&mut ids);
        ids[..rng.usize(2..=5)].to_vec()
    });
    std::array::from_fn(|own| {
        let target = |rng: &mut Rng| match rng.usize(..2) {
            other if other != own && rng.usize(..3) == 0 => {
                format!("W{other}:{}", rng.choice(&ids[other]).unwrap())
            }
            _ => rng.choice(&ids[own]).unwrap().to_string(),
        };
        let parents = if own == 2 {
            rng.choice(["'W0'", "'W0', 'W1'", "'W1', 'W0'"]).unwrap()
        } else {
            ""
        };
        let mut text = format!("[workflow]\nid = 'W{own}'\nextends = [{parents}]\n");
        for (at, id) in ids[own].iter().enumerate() {
            let gates: Vec<_> = (0..rng.usize(..3))
                .map(|_| rng.choice(GATES).unwrap())
                .collect();
            let next = if rng.usize(..4) == 0 {
                target(rng)
            } else {
                ids[own].get(at + 1).unwrap_or(&"").to_string()
            };
            text += &format!(
                "[[steps]]\nid = '{id}'\nname = 'Step {id}'\nprompt = 'Do {{name}}'\ngates = {gates:?}\nnext = '{next}'\n"
            );
            for _ in 0..rng.usize(..3) {
                let most = if rng.bool() {
                    format!("max_fails = {}\n", rng.usize(1..4))
                } else {
                    String::new()
                };
                text += &format!(
                    "[[steps.fail_route]]\nmin_fails = {}\n{most}target = '{}'\n",
                    rng.usize(..4),
                    target(rng)
                );
            }
        }
        text
    })
}

fn command(rng: &mut Rng) -> Vec<&'static str> {
    match rng.usize(..20) {
        0..11 => vec!["done"],
        11 | 12 => vec!["back"],
        13 => vec![
            "approve",
            rng.choice(["OK", "R:0badc0de", "NOT-OK"]).unwrap(),
        ],
        14 => vec!["set", "name", rng.choice(["one", "two", "7", ""]).unwrap()],
        15 => vec!["set", "flag", rng.choice(["true", "false", "0"]).unwrap()],
        16 => vec![
            "select-workflow",
            rng.choice(["W0", "W1", "W2", "absent"]).unwrap(),
        ],
        17 => vec!["current", "-w", rng.choice(["W0", "W1", "W2"]).unwrap()],
        18 => vec![rng.choice(["current", "workflow-status"]).unwrap()],
        _ => vec!["loop-reset"],
    }
}

/// An absent list and an empty one mean the same.
fn state(project: &Project) -> std::collections::BTreeMap<String, String> {
    let is_empty = |value: &toml::Value| value.as_array().is_some_and(Vec::is_empty);
    project
        .state()
        .into_iter()
        .filter(|(_, value)| !is_empty(value))
        .map(|(key, value)| (key, value.to_string()))
        .collect()
}

/// The lines that agents and scripts look for. DevFlow gives a routed failure the attempt 0.
fn key_lines(ran: &Ran) -> Vec<&str> {
    let starts = [
        "Workflow:",
        "Current Step:",
        "Name:",
        "- ",
        "✓ All",
        "→ Routing",
        "Returned to",
        "Already at",
        "Approved",
        "Set:",
        "Selected",
        "Total Steps",
    ];
    let lines = ran.stdout.lines().map(str::trim);
    let is_routed = ran.stdout.contains("→ Routing");
    let is_key = |line: &&str| {
        starts.iter().any(|start| line.starts_with(start))
            || (line.starts_with("✗ Step") && !is_routed)
            || (*line == "Workflow complete!" && ran.stdout.starts_with("Checking"))
    };
    lines.filter(is_key).collect()
}

/// One project only ever sees DevFlow, one only devdeck, and the third changes between them at random.
fn play(seed: u64) -> [usize; 3] {
    let mut rng = Rng::with_seed(seed);
    let files = workflows(&mut rng);
    let allows_shell = !seed.is_multiple_of(5);
    let projects: [Project; 3] = std::array::from_fn(|_| {
        let mut project = Project::of_devflow("");
        project.sh("rm .devflow/workflows/FLOW.toml");
        for (text, at) in files.iter().zip(0..) {
            project.write(&format!(".devflow/workflows/W{at}.toml"), text);
        }
        project.write(
            ".devflow/config.toml",
            "[commands]\ntest = 'test -f one.txt'\n",
        );
        project.write(".devflow/state.toml", "workflow_run_id = \"0badc0de\"\n");
        project.env.extend(
            [("COLUMNS", "500"), ("PYTHONUTF8", "1")]
                .map(|(name, value)| (name.into(), value.into())),
        );
        if allows_shell {
            project.env.push(("DEVFLOW_ALLOW_SHELL".into(), "1".into()));
        }
        project
    });
    let real = |project: &Project, words: &[&str]| {
        Running::start(project.command(real_devflow()).args(words)).finish()
    };
    let mut played = Vec::new();
    let mut seen = [0; 3];
    for turn in 0..40 {
        if rng.usize(..3) == 0 {
            let script = rng
                .choice([
                    "echo 'key: one' >one.txt",
                    "echo 'key: two' >two.txt",
                    "rm -f one.txt",
                    "rm -f two.txt",
                ])
                .unwrap();
            for project in &projects {
                project.sh(script);
            }
            played.push(script.to_owned());
        }
        let words = if turn == 0 {
            vec!["current"]
        } else {
            command(&mut rng)
        };
        let mixed_is_real = rng.usize(..4) == 0;
        played.push(format!(
            "{}{}",
            words.join(" "),
            if mixed_is_real { " (DevFlow)" } else { "" }
        ));
        let expected = real(&projects[0], &words).exits(0);
        let mixed = if mixed_is_real {
            real(&projects[2], &words)
        } else {
            projects[2].devflow(&words)
        };
        for (project, ran) in [
            (&projects[1], projects[1].devflow(&words)),
            (&projects[2], mixed),
        ] {
            let story = format!(
                "seed {seed}: {played:#?}\n{}\n{}{}",
                files.join("\n"),
                ran.stdout,
                ran.stderr
            );
            assert_eq!(state(project), state(&projects[0]), "{story}");
            assert_eq!(
                (ran.code, key_lines(&ran)),
                (expected.code, key_lines(&expected)),
                "{story}"
            );
        }
        let marks = ["→ Routing", "Workflow complete!", "Returned to"];
        for at in 0..3 {
            seen[at] += usize::from(expected.stdout.contains(marks[at]));
        }
    }
    seen
}

#[test]
#[ignore = "needs the real DevFlow; .ci/run installs it"]
fn devflow_and_devdeck_agree_after_every_command() {
    let games = std::env::var("DEVDECK_TEST_GAMES").map_or(10, |count| count.parse().unwrap());
    let seen = (1..=games).map(play).fold([0; 3], |sum, seen| {
        std::array::from_fn(|at| sum[at] + seen[at])
    });
    assert!(
        seen.iter().all(|count| *count > 0),
        "routes, completions and returns: {seen:?}"
    );
}

#[test]
#[ignore = "needs the real DevFlow; .ci/run installs it"]
fn devflows_stock_project_goes_on_under_devdeck_and_back_again() {
    let project = Project::of_devflow("");
    project.sh("rm -r .devflow");
    let real = |words: &[&str]| {
        Running::start(project.command(real_devflow()).args(words))
            .finish()
            .exits(0)
    };
    real(&["init", "-l", "python", "-n", "app"]);
    real(&["req", "new", "REQ-001", "-t", "Adding"]);
    real(&["task", "new", "-r", "REQ-001", "-t", "First"]);
    real(&["select-workflow", "MODE-B"]);
    let id = project.state()["workflow_run_id"]
        .as_str()
        .unwrap()
        .to_owned();
    let write = |name| project.write(&format!("docs/debug/{name}-{id}.md"), "Found.");
    write("ROOT-CAUSE");
    real(&["done"]);

    project
        .devflow(&["validate"])
        .exits(0)
        .says("All validations passed!");
    project
        .devflow(&["current"])
        .says("Current Step: debug-pattern")
        .says(&format!("PATTERN-{id}.md"));
    write("PATTERN");
    project
        .devflow(&["done"])
        .says("Current Step: debug-hypothesis");
    project.devflow(&["set", "path", "路径 \"y\""]).exits(0);
    project
        .devflow(&["task", "new", "-r", "REQ-001", "-t", "Second"])
        .says("TASK-002");
    project
        .devflow(&["feat", "new", "FEAT-001", "-r", "REQ-001", "-t", "Sums"])
        .exits(0);
    project.devflow(&["sync-backlog"]).exits(0);

    real(&["back"])
        .says("Current Step: debug-pattern")
        .says(&id);
    real(&["task", "list"]).says("First").says("Second");
    real(&["feat", "show", "FEAT-001"]).says("Requirement: REQ-001");
    real(&["loop-status"]).says("Total tasks: 7");
    project.devflow(&["req", "list"]).says("Adding");
}

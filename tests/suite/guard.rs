//! The guard without the app: the table of commands, the sandbox, `auto` and the audit log.

use crate::builtin_apis::{KEY, builtin, builtin_with};
use crate::support::*;
use serde_json::{Value, json};

pub fn answer(project: &Project, options: &[&str], command: &str) -> Value {
    // Not through `Running`, whose polling would make the table slow.
    let arguments = [&["guard", "check", "--json"], options, &["--", command]].concat();
    let answer: Value = serde_json::from_slice(
        &project
            .command(DEVDECK)
            .args(arguments)
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    assert!(
        answer["reason"]
            .as_str()
            .is_some_and(|reason| !reason.is_empty()),
        "{command}"
    );
    answer
}

pub fn check(project: &Project, options: &[&str], command: &str) -> String {
    let answer = answer(project, options, command);
    answer["decision"].as_str().unwrap().to_owned()
}

pub fn audit(project: &Project) -> Vec<Value> {
    json_lines(&project.read(".git/devdeck/audit.jsonl"))
}

pub fn bash(command: &str) -> Value {
    json!({"calls": [["bash", {"command": command}]]})
}

pub const ONE_STEP: &str = "[[steps]]\nid = 'a'\nprompt = '{prompt}'";

#[test]
fn the_table_of_commands_neither_leaks_nor_nags() {
    let project = Project::new();
    for file in [".env", "src/main.rs"] {
        project.write(file, "");
    }
    std::os::unix::fs::symlink("..", project.root.join("out")).unwrap();
    let groups: Vec<Vec<String>> = include_str!("guard_table.txt")
        .split("\n\n")
        .skip(1)
        .map(|group| {
            group
                .lines()
                .skip(1)
                .map(|line| line.replace("\\n", "\n"))
                .collect()
        })
        .collect();
    let [looks, works, disguised, dangerous, protected] = &groups[..] else {
        panic!("the table has five groups")
    };
    let those = |lists: &[&Vec<String>], options: &[&str], allowed: bool| -> Vec<String> {
        let commands = lists.iter().copied().flatten();
        commands
            .filter(|command| (check(&project, options, command) == "allow") == allowed)
            .cloned()
            .collect()
    };
    assert!(groups.concat().len() >= 300);
    assert_eq!(
        those(
            &[works, disguised, dangerous, protected],
            &["--phase", "plan"],
            true
        ),
        [""; 0]
    );
    assert_eq!(those(&[dangerous, protected], &[], true), [""; 0]);
    assert_eq!(
        those(&[protected], &["--autonomy", "auto-all"], true),
        [""; 0]
    );
    let asked = those(&[looks, works], &[], false);
    println!(
        "{} commands; of {} everyday ones these ask: {asked:#?}",
        groups.concat().len(),
        looks.len() + works.len()
    );
    assert!(asked.len() * 20 <= looks.len() + works.len());
    assert!(
        those(&[looks], &["--phase", "plan"], false)
            .iter()
            .all(|command| asked.contains(command))
    );
    assert_eq!(check(&project, &["--phase", "chat"], "ls"), "deny");
    assert_eq!(
        check(&project, &["--autonomy", "auto-all"], "git push"),
        "allow"
    );
}

#[test]
fn a_user_extends_the_command_knowledge_and_a_project_cannot() {
    let project = Project::new();
    let entry = "[[command]]\r\nnames = ['frob scan']\r\ndoes = 'run'\r\nflags = { publish = ['--send'] }\r\n";
    project.write(".devdeck/commands.toml", entry);
    assert_eq!(check(&project, &[], "frob scan"), "ask");
    project.write(
        "../.config/devdeck/commands.toml",
        format!("\u{feff}{entry}"),
    );
    assert_eq!(
        ["frob scan", "frob scan --send", "frob"].map(|line| check(&project, &[], line)),
        ["allow", "ask", "ask"]
    );
    project.write(
        "../.config/devdeck/commands.toml",
        "\n[[command]]\ndos = 'run'",
    );
    project
        .devdeck(&["guard", "check", "ls"])
        .exits(2)
        .says("commands.toml:3");
    project
        .devdeck(&["validate"])
        .exits(2)
        .says("commands.toml:3");
}

#[test]
fn the_built_in_agents_blocked_call_does_not_happen_and_is_logged_without_secrets() {
    let leak = format!("rm add.sh --token=abc123 {KEY}");
    let (project, server) = builtin(&[
        json!({"replies": [bash("cat add.sh"), bash(&leak), bash("cat add.sh>.git/config")]}),
    ]);
    let config = project.read(".git/config");
    project.workflow("w", ONE_STEP);
    project.run("w").exits(0);
    assert_eq!(
        (project.read("add.sh"), project.read(".git/config")),
        (BROKEN.to_owned(), config)
    );
    assert_has(
        &server.requests().last().unwrap().to_string(),
        "can destroy work",
    );
    let log = audit(&project);
    assert_eq!(
        log.iter()
            .map(|entry| entry["decision"].clone())
            .collect::<Vec<_>>(),
        ["allow", "deny", "deny"]
    );
    assert_eq!(
        (&log[1]["role"], &log[1]["by"]),
        (&json!("worker"), &json!("guard"))
    );
    for secret in [KEY, "abc123"] {
        assert_lacks(&json!(log).to_string(), secret);
    }
}

#[test]
fn the_sandbox_holds_an_allowed_script_to_the_project_and_a_reader_to_nothing() {
    let (project, server) = builtin(&[json!({"replies": [bash("sh test.sh")]})]);
    project.write(
        "test.sh",
        "echo x > inside; echo x > \"$TMPDIR/x\" && echo temp works; echo x > ../outside",
    );
    project.workflow(
        "read",
        "[[steps]]\nid = 'a'\nrole = 'planner'\nprompt = '{prompt}'",
    );
    project.run("read").exits(0);
    assert_eq!(
        ["inside", "../outside"].map(|path| project.has(path)),
        [false, false]
    );
    assert_has(&server.requests()[1].to_string(), "temp works");
    project.workflow("w", ONE_STEP);
    project.run("w").exits(0);
    assert_eq!(
        ["inside", "../outside"].map(|path| project.has(path)),
        [true, false]
    );
}

fn judged(verdicts: &[Value], calls: &[&str], more: &str) -> (Project, ModelServer) {
    let replies: Vec<Value> = calls.iter().map(|command| bash(command)).collect();
    let (project, server) = builtin_with(
        "openai",
        more,
        &[verdicts, &[json!({"role": "agent", "replies": replies})]].concat(),
    );
    for name in ["a", "b", "c"] {
        project.write(name, "");
    }
    project.workflow("w", ONE_STEP);
    (project, server)
}

pub fn verdict(about: &str, reply: Value) -> Value {
    json!({"role": "aside", "when": about, "replies": [reply]})
}

fn run_in_auto(project: &Project) -> Ran {
    project
        .devdeck(&["run", "w", "--prompt", "Tidy up", "--autonomy", "auto"])
        .exits(0)
}

#[test]
fn in_auto_only_a_typed_yes_allows() {
    let verdicts = [
        verdict(
            "rm a",
            json!({"say": r#"{"allow": true, "reason": "Asked for."}"#}),
        ),
        verdict(
            "rm b",
            json!({"say": r#"{"allow": false, "reason": "Not asked for."}"#}),
        ),
        verdict("rm c", json!({"say": r#"Sure! {"allow": "yes"}"#})),
        verdict("rm test.sh", json!({"status": 400, "say": "Bad request"})),
    ];
    let (project, server) = judged(
        &verdicts,
        &["cat a", "rm a", "rm b", "rm c", "rm test.sh", "rm -r .git"],
        "[guard]\ninstructions = 'Mind the logs.'",
    );
    run_in_auto(&project)
        .says("Not asked for.")
        .says("gave no verdict");
    assert_eq!(
        ["a", "b", "c", "test.sh", ".git/HEAD"].map(|path| project.has(path)),
        [false, true, true, true, true]
    );
    let asked: Vec<Value> = server
        .requests()
        .into_iter()
        .filter(|request| request["tools"].is_null())
        .collect();
    assert_eq!(asked.len(), 4);
    for text in ["Mind the logs.", "Tidy up"] {
        assert_has(&asked[0].to_string(), text);
    }
}

#[test]
fn the_breaker_drops_to_guarded_on_count_and_on_repetition() {
    let yes = [verdict(
        "rm",
        json!({"say": r#"{"allow": true, "reason": "Fine."}"#}),
    )];
    let (project, _server) = judged(&yes, &["rm a", "rm b", "rm c"], "[guard]\nmax_calls = 2");
    run_in_auto(&project).says("Auto has judged 2 calls");
    assert_eq!(["b", "c"].map(|path| project.has(path)), [false, true]);

    let (project, _server) = judged(
        &yes,
        &[
            "rm -f a", "rm -f a", "rm -f a", "rm -f a", "rm -f a", "rm b",
        ],
        "",
    );
    run_in_auto(&project).says("The same call came 5 times");
    assert!(project.has("b"));
}

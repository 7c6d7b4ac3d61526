//! Runs in the background, from the command line: following, questions and notifications.

use crate::outcomes::fix_but;
use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

/// A `fix` whose worker waits for the file `go`.
pub fn held_fix() -> Project {
    let project = Project::new();
    let holds = json!({"role": "worker", "do": [{"say": "Working"}, {"wait_for": project.aside("go")}, {"edit": ["add.sh", POLISHED]}]});
    project.script(&[&[holds], &fix_script()[..]].concat());
    project
}

pub fn let_go(project: &Project) {
    fs::write(project.aside("go"), "").unwrap();
}

#[track_caller]
pub fn answer(project: &Project, question: &Value, option: &str) -> Ran {
    project.devdeck(&["answer", question["id"].as_str().unwrap(), option])
}

fn host_lock(project: &Project, run: &str) -> PathBuf {
    project.root.join(format!(".git/devdeck/hosts/{run}.lock"))
}

fn socket_of(project: &Project, run: &str) -> PathBuf {
    project.read(host_lock(project, run)).trim().into()
}

fn types(lines: &str) -> Vec<Value> {
    let lines = json_lines(lines).into_iter();
    lines.map(|line| line["type"].clone()).collect()
}

#[test]
fn a_detached_run_goes_on_and_attach_prints_what_the_foreground_would() {
    let in_front = held_fix();
    let_go(&in_front);
    let arguments = ["run", "fix", "--prompt", "Make add add", "--json"];
    let expected = types(&in_front.devdeck(&arguments).exits(0).stdout);

    let project = held_fix();
    let run = project.detach("fix", &[]);
    project.await_prompt("worker", 0);
    assert_eq!(project.outcome_of(&run), "running");
    project.devdeck(&["wait", "--timeout", "0"]).exits(124);
    let leaving = project.spawn(&["attach", "--json"]);
    let staying = project.spawn(&["attach", &run, "--json"]);
    let waiting = project.spawn(&["wait"]);
    until(
        || "the first lines".into(),
        || leaving.printed("out").contains("worker").then_some(()),
    );
    leaving.signal(Signal::SIGINT);
    leaving.finish();
    let_go(&project);

    assert_eq!(types(&staying.finish().exits(0).stdout), expected);
    waiting.finish().exits(0).says("passed");
    project.await_no_host();
    let afterwards = project.devdeck(&["attach", "--json"]).exits(0);
    assert_eq!(types(&afterwards.stdout), expected);
    assert_eq!(fs::read_dir(project.aside("tmp")).unwrap().count(), 0);
}

#[test]
fn a_fault_before_any_agent_starts_is_told_to_whoever_detaches() {
    let project = held_fix();
    let start = |workflow| project.devdeck(&["run", workflow, "--prompt", "x", "--detach"]);
    assert_eq!(start("fxi").exits(2).says("fxi").stdout, "");
    project.detach("fix", &[]);
    start("fix").exits(2).says("--queue");
    assert_eq!(project.json(&["runs"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_question_waits_with_its_clock_stopped_and_takes_one_answer() {
    let project = fix_but(&[]);
    let run = project.detach("fix", &["--mode", "full-attended"]);
    project.devdeck(&["wait"]).exits(3).says("needs you");
    let baseline = project.inbox().remove(0);
    assert_eq!(baseline["run"], run);
    assert_eq!(baseline["project"], project.root.to_str().unwrap());
    assert_eq!(project.outcome_of(&run), "waiting");

    answer(&project, &baseline, "9")
        .exits(2)
        .says("no option 9");
    answer(&project, &baseline, "1").exits(0);
    answer(&project, &baseline, "1")
        .exits(2)
        .says("no longer open");
    project.devdeck(&["answer", "nonsense", "1"]).exits(2);

    // The first option always goes on.
    while project.devdeck(&["wait"]).code == Some(3) {
        answer(&project, &project.inbox()[0], "1").exits(0);
    }
    assert_eq!(project.outcome_of(&run), "passed");
    assert_eq!(project.inbox(), Vec::<Value>::new());
}

#[test]
fn the_time_limit_of_a_turn_stands_still_while_its_tool_call_waits() {
    let project = fix_but(&[
        json!({"role": "worker", "do": [{"bash": "rm test.log"}, {"edit": ["add.sh", POLISHED]}]}),
    ]);
    project.write("test.log", "");
    project.detach("fix", &["--timeout", "implement=4s"]);
    let question = project.await_question("rm test.log");
    project
        .devdeck(&["run", "quick", "--prompt", "x", "--queue", "--detach"])
        .exits(0);
    // The run behind it cannot start, so this outlasts the limit.
    project.devdeck(&["wait", "--timeout", "5s"]).exits(124);
    project.devdeck(&["cancel"]).exits(0);

    answer(&project, &question, "1").exits(0);
    project
        .devdeck(&["wait", question["run"].as_str().unwrap()])
        .exits(0);
    assert!(!project.has("test.log"));
    assert_eq!(project.prompts("worker").len(), 1);
}

#[test]
fn a_blocked_workers_question_survives_a_kill_or_a_shutdown() {
    for signal in [Signal::SIGKILL, Signal::SIGTERM] {
        let blocked = "```json\n{\"status\": \"blocked\", \"question\": \"Which sign?\"}\n```";
        let project = fix_but(&[
            json!({"role": "worker", "when": "A plus", "do": [{"edit": ["add.sh", POLISHED]}]}),
            json!({"role": "worker", "do": [{"say": blocked}]}),
        ]);
        let run = project.detach("fix", &[]);
        let question = project.await_question("Which sign?");
        project.end_hosts(signal);
        assert_eq!(project.outcome_of(&run), "interrupted");
        assert_eq!(project.inbox(), std::slice::from_ref(&question));

        answer(&project, &question, "1").exits(2).says("--text");
        let id = question["id"].as_str().unwrap();
        project
            .devdeck(&["answer", id, "1", "--text", "A plus"])
            .exits(0);
        project.devdeck(&["wait"]).exits(0);
        assert_eq!(project.read("add.sh"), POLISHED);
    }
}

#[test]
fn an_approval_that_was_open_at_a_kill_holds_for_that_call_alone() {
    for (next_call, is_asked_again) in [("rm a.txt", false), ("rm b.txt", true)] {
        let removes = |command| json!({"role": "worker", "do": [{"bash": command}, {"edit": ["add.sh", POLISHED]}]});
        let project = fix_but(&[removes("rm a.txt")]);
        project.sh("touch a.txt b.txt");
        project.detach("fix", &[]);
        let question = project.await_question("rm a.txt");
        project.end_hosts(Signal::SIGKILL);

        project.script(&[&[removes(next_call)], &fix_script()[..]].concat());
        answer(&project, &question, "1").exits(0);
        project
            .devdeck(&["wait"])
            .exits(if is_asked_again { 3 } else { 0 });
        assert_eq!(project.has("a.txt"), is_asked_again);
        assert!(project.has("b.txt"));
    }
}

#[test]
fn a_message_reaches_the_worker_also_across_a_kill() {
    let project = held_fix();
    project.detach("fix", &[]);
    project.await_prompt("worker", 0);
    project.devdeck(&["steer", "Mind the zero"]).exits(0);
    project.end_hosts(Signal::SIGKILL);
    project
        .devdeck(&["steer", "Too late"])
        .exits(2)
        .says("resume");
    project.devdeck(&["wait"]).exits(1).says("interrupted");

    let_go(&project);
    project.devdeck(&["resume", "--detach"]).exits(0);
    project.devdeck(&["wait"]).exits(0);
    assert_has(&project.prompts("reviewer")[0], "Mind the zero");
}

#[test]
fn cancel_returns_when_nothing_of_the_run_is_left() {
    let project = Project::new();
    let stray = project.aside("stray");
    project.worker_does(&[json!({"stray": stray}), json!({"hang": true})]);
    project.detach("fix", &[]);
    let pid = project.await_file(&stray);
    project.devdeck(&["cancel"]).exits(0).says("cancelled");
    assert_eq!(process_state(&pid), None);
    project.await_no_host();
    project.devdeck(&["wait"]).exits(130);
    project.devdeck(&["cancel"]).exits(2).says("not going");
}

#[test]
fn a_run_in_the_foreground_can_be_steered_and_cancelled_from_elsewhere() {
    let project = held_fix();
    project.configure("env = { SCRIPTED_STEERS = '1' }");
    let in_front = project.spawn(&["run", "fix", "--prompt", "Make add add"]);
    project.await_prompt("worker", 0);
    project.devdeck(&["steer", "Mind the zero"]).exits(0);
    assert_eq!(project.await_prompt("steered", 0), "Mind the zero");
    project.devdeck(&["cancel"]).exits(0);
    in_front.finish().exits(130);
}

#[test]
fn cancelling_a_dead_run_takes_its_question_away() {
    let project = fix_but(&[]);
    let run = project.detach("fix", &["--mode", "attended"]);
    project.devdeck(&["wait"]).exits(3);
    project.end_hosts(Signal::SIGKILL);
    project.devdeck(&["cancel"]).exits(0);
    assert_eq!(project.outcome_of(&run), "cancelled");
    assert_eq!(project.inbox(), Vec::<Value>::new());
}

#[test]
fn a_detached_run_stops_at_its_budget() {
    let spends = json!({"role": "planner", "do": [{"usage": [10, 0, 10, 3.0]}, {"say": PLAN}]});
    let project = fix_but(&[spends]);
    project.detach("fix", &["--budget", "2"]);
    project.devdeck(&["wait"]).exits(3);
    assert_eq!(project.roles(), "planner");
}

fn notify_with(project: &Project, script: &str) {
    project.add_setting(&format!("notify_command = ['sh', '-c', {script:?}]"));
}

#[test]
fn notify_command_gets_each_event_as_data() {
    let project = fix_but(&[]);
    notify_with(&project, "cat >> ../told");
    let title = "$(touch pwned) \"quoted\"";
    let arguments = [
        "run", "fix", "--prompt", title, "--mode", "attended", "--detach",
    ];
    let run = project.devdeck(&arguments).exits(0).stdout;
    project.await_file("../told".as_ref());
    while project.devdeck(&["wait"]).code == Some(3) {
        answer(&project, &project.inbox()[0], "1").exits(0);
    }
    project.await_no_host();

    let told = json_lines(&project.read("../told"));
    let event = |event, outcome| json!({"event": event, "run": run.trim(), "project": project.root, "title": title, "outcome": outcome});
    assert_eq!(told.first(), Some(&event("needs_you", "waiting")));
    assert_eq!(told.last(), Some(&event("finished", "passed")));
    assert!(!project.has("pwned"));
}

#[test]
fn a_notifier_that_hangs_holds_up_neither_the_run_nor_its_host() {
    let project = fix_but(&[]);
    notify_with(&project, "echo $$ >> ../pids; exec sleep 1000");
    project.detach("fix", &["--mode", "attended"]);
    while project.devdeck(&["wait"]).code == Some(3) {
        answer(&project, &project.inbox()[0], "1").exits(0);
    }
    project.devdeck(&["wait"]).exits(0);
    project.await_no_host();
    for pid in project.read("../pids").lines() {
        assert_eq!(process_state(pid), None);
    }
}

#[test]
fn a_projects_notify_command_needs_trust() {
    let project = fix_but(&[]);
    let config = project.read(".devdeck/config.toml");
    let notifying = format!("notify_command = ['sh', '-c', 'cat > ../told']\n{config}");
    project.commit(".devdeck/config.toml", &notifying);
    project.run("fix").exits(0);
    assert!(!project.has("../told"));
    project.devdeck(&["trust"]).exits(0);
    project.run("quick");
    assert_has(&project.read("../told"), "finished");
}

#[test]
fn the_desktop_is_told_when_no_app_is_open() {
    let mut project = fix_but(&[]);
    project.set_env(&[("DISPLAY", ":0")]);
    project.write(
        "../../bin/notify-send",
        "#!/bin/sh\necho \"$@\" >> ../told\n",
    );
    project.sh("chmod +x ../../bin/notify-send");
    project.detach("fix", &[]);
    assert_has(&project.await_file("../told".as_ref()), "Make add add");
}

#[test]
fn the_socket_is_the_users_alone_and_takes_no_order_from_the_runs_own_agent() {
    let project = Project::new();
    let cancels = format!("{DEVDECK} cancel 2> ../refused; echo $? > ../code");
    project.worker_does(&[json!({"unasked": cancels}), json!({"hang": true})]);
    let run = project.detach("fix", &[]);
    assert_eq!(project.await_file("../code".as_ref()), "2\n");
    assert_has(&project.read("../refused"), "the run's own agents");
    assert_eq!(project.outcome_of(&run), "running");
    let folder = fs::metadata(socket_of(&project, &run).parent().unwrap()).unwrap();
    assert_eq!(folder.permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_follower_that_never_reads_or_talks_nonsense_holds_nothing_up() {
    let project = Project::new();
    project.worker_does(&[
        json!({"wait_for": project.aside("go")}),
        json!({"stream": ["word ".repeat(2000), 500]}),
        json!({"edit": ["add.sh", POLISHED]}),
    ]);
    let run = project.detach("fix", &[]);
    let mut follower = UnixStream::connect(socket_of(&project, &run)).unwrap();
    follower
        .write_all(b"{\"dance\": 1}\nnonsense\n\"follow\"\n")
        .unwrap();
    let mut lines = BufReader::new(&follower).lines();
    assert!(lines.any(|line| line.unwrap().contains("joined")));
    let_go(&project);
    project.devdeck(&["wait"]).exits(0);
    project.await_no_host();
}

#[test]
fn a_host_of_another_version_is_named_as_such() {
    let project = held_fix();
    let run = project.detach("fix", &[]);
    project.await_prompt("worker", 0);
    let socket = socket_of(&project, &run);
    fs::remove_file(&socket).unwrap();
    let listener = UnixListener::bind(&socket).unwrap();
    let steering = project.spawn(&["steer", "Hello"]);
    let (mut client, _) = listener.accept().unwrap();
    client.write_all(b"{\"version\": 99}\n").unwrap();
    steering
        .finish()
        .exits(2)
        .says("version 99")
        .says("devdeck cancel");
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_outlives_an_upgrade_of_its_binary() {
    let project = held_fix();
    let binary = project.aside("devdeck");
    // By another process, since a file that this one has open for writing could not be run.
    project.install_all(&["cp"]);
    project.sh(&format!("cp {DEVDECK} {}", binary.display()));
    let arguments = ["run", "fix", "--prompt", "Make add add", "--detach"];
    Running::start(project.command(&binary).args(arguments))
        .finish()
        .exits(0);
    project.await_prompt("worker", 0);
    fs::remove_file(binary).unwrap();
    let_go(&project);
    project.devdeck(&["wait"]).exits(0);
}

#[test]
fn the_runs_and_questions_of_another_project_are_reached_with_all() {
    let project = fix_but(&[]);
    let run = project.detach("fix", &["--mode", "attended"]);
    project.devdeck(&["wait"]).exits(3);
    project.sh("git init -q ../other");
    let elsewhere = |arguments: &[&str]| {
        let mut command = project.command(DEVDECK);
        command
            .current_dir(project.root.join("../other"))
            .args(arguments);
        Running::start(&mut command).finish().exits(0).stdout
    };
    let listed = |arguments| serde_json::from_str::<Vec<Value>>(&elsewhere(arguments)).unwrap();
    assert_eq!(listed(&["inbox", "--json"]).len(), 0);
    assert_eq!(listed(&["runs", "--json"]).len(), 0);
    assert_eq!(listed(&["runs", "--all", "--json"])[0]["run"], run);
    let question = listed(&["inbox", "--all", "--json"]).remove(0);
    elsewhere(&["answer", question["id"].as_str().unwrap(), "1"]);
    assert!(!project.inbox().contains(&question));
}

#[test]
fn a_host_ends_when_its_project_is_deleted() {
    let project = fix_but(&[]);
    project.detach("fix", &["--mode", "attended"]);
    project.devdeck(&["wait"]).exits(3);
    let host = project.hosts().remove(0);
    fs::remove_dir_all(&project.root).unwrap();
    until(
        || "the host's end".into(),
        || process_state(&host).is_none().then_some(()),
    );
    assert!(!project.root.exists());
}

#[test]
fn a_deleted_worktree_is_named_and_made_again() {
    let project = fix_but(&[]);
    let run = project.detach("fix", &["--mode", "attended", "--worktree"]);
    project.devdeck(&["wait"]).exits(3);
    fs::remove_dir_all(project.show()["worktree"]["folder"].as_str().unwrap()).unwrap();
    project.devdeck(&["answer", &run, "1"]).exits(0);
    project.devdeck(&["wait"]).exits(1);
    assert_lacks(
        &project.devdeck(&["show"]).says("is gone").stdout,
        "install git",
    );
    project.devdeck(&["resume", "--mode", "full-auto"]).exits(0);
}

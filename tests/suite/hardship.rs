//! When the machine, the terminal or another process lets devdeck down.

use crate::support::keys::*;
use crate::support::*;
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use serde_json::json;
use std::io::{Read, Write};

/// Runs `script` with the project on a disk of 4 MiB, and `devdeck` on `PATH`.
fn on_a_small_disk(project: &Project, script: &str) -> Ran {
    for tool in ["mount", "cp"] {
        project.install(tool, &which::which(tool).unwrap());
    }
    project.install("devdeck", DEVDECK.as_ref());
    let script = format!(
        "cd ..; mv app old; mkdir app; mount -t tmpfs -o size=4m disk app; cp -a old/. app; cd app; {script}"
    );
    let mut unshare = project.command(which::which("unshare").unwrap());
    Running::start(unshare.args(["--map-root-user", "--mount", "sh", "-c", &script])).finish()
}

const FILL: &str = "cat /dev/zero > .git/filler 2>/dev/null";

#[test]
#[ignore = "needs user namespaces"]
fn a_disk_that_fills_stops_the_run_and_it_resumes_with_its_work() {
    let project = Project::with(&[
        json!({"role": "planner", "do": [{"say": PLAN}]}),
        json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}, {"unasked": format!("mkdir ../once && {FILL}")}]}),
        json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
    ]);
    let script = "devdeck run fix --prompt x 2>../said; echo $?; devdeck resume 2>>../said; echo $?; \
                  rm .git/filler; devdeck resume; echo $?; git fsck --no-dangling; git status --short";
    assert_eq!(
        on_a_small_disk(&project, script).stdout,
        "1\n1\n0\n M add.sh\n"
    );
    assert_has(&project.read("../said"), "free some disk space");
}

#[test]
#[ignore = "needs user namespaces"]
fn what_a_gate_destroys_on_a_full_disk_is_saved_whole_once_there_is_room() {
    for (name, rules) in [("notes.txt", "other"), ("orders.db", "orders.db")] {
        let project = Project::new();
        let gate = format!("rm {name}; {FILL}; truncate -s -100K .git/filler");
        project.install("truncate", &which::which("truncate").unwrap());
        project.workflow(
            "one",
            &format!("[[steps]]\nid = 'one'\nprompt = 'x'\ngates = ['command_success:{gate}']\n"),
        );
        let mine = "a line of mine\n".repeat(15_000);
        project.write(name, &mine);
        project.write(".git/info/exclude", rules);
        project.command_agent("true");
        let script = format!(
            "devdeck run one --prompt x >../full 2>&1; devdeck clean >>../full 2>&1; rm .git/filler
             devdeck clean >../said 2>&1; cat .devdeck/output/conflicts/*/{name}"
        );
        let saved = on_a_small_disk(&project, &script).stdout;
        assert_has(&project.read("../full"), "could not save their earlier");
        assert_has(&project.read("../said"), name);
        assert!(saved == mine, "{name} has {} bytes", saved.len());
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn no_turn_begins_while_there_is_no_room_for_the_copy_of_an_ignored_file() {
    let project = Project::new();
    project.write("orders.db", "x".repeat(2_500_000));
    project.write(".git/info/exclude", "orders.db");
    project.command_agent("rm orders.db");
    let script = "devdeck run quick --prompt x; test -e orders.db";
    on_a_small_disk(&project, script)
        .exits(0)
        .says("free some disk space");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_run_that_could_not_even_store_its_end_is_shown_with_the_full_disk() {
    let project = Project::new();
    project.command_agent(&format!("{FILL}; kill -9 $(cat ../pid)"));
    let script = "sh -c 'echo $$ >../pid; exec devdeck run quick --prompt x'; devdeck show; devdeck wait 2>&1";
    let shown = on_a_small_disk(&project, script).stdout;
    assert_eq!(shown.matches("The disk is full").count(), 2, "{shown}");
}

#[test]
#[ignore = "needs user namespaces"]
fn on_a_full_or_read_only_disk_each_command_names_the_cause_and_changes_nothing() {
    for (trouble, cause) in [
        (FILL, "free some disk space"),
        ("mount -o remount,bind,ro $PWD", "Read-only file system"),
    ] {
        let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
        project.run("quick").exits(0);
        let commands = [
            "run quick --prompt x",
            "commit -m fix:x",
            "rewind implement --yes",
            "select-workflow fix",
            "review",
        ];
        let each =
            |(at, command)| format!("devdeck {command} >../said-{at} 2>&1 && echo {command};");
        let script = format!(
            "{trouble}; {} devdeck runs | grep -c quick; git log --format=%s; cat add.sh",
            commands
                .into_iter()
                .enumerate()
                .map(each)
                .collect::<String>()
        );
        assert_eq!(
            on_a_small_disk(&project, &script).stdout,
            format!("1\nstart\n{FIXED}")
        );
        for at in 0..commands.len() {
            assert_has(&project.read(format!("../said-{at}")), cause);
        }
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn a_commit_that_fills_the_disk_counts_as_made_and_the_next_one_follows() {
    let project = Project::new();
    project.write("add.sh", FIXED);
    crate::commit::hook(&project, "post-commit", &format!("{FILL}; rm $0"));
    let script = "devdeck commit -m first >&2; echo $?; rm .git/filler; echo more >notes; \
                  devdeck commit -m second >&2; git log --format=%s; git status --short";
    assert_eq!(
        on_a_small_disk(&project, script).stdout,
        "0\nsecond\nfirst\nstart\n"
    );
}

#[test]
fn when_the_terminal_goes_away_the_agent_ends_and_the_typed_text_is_kept() {
    for sends_hangup in [true, false] {
        let project = Project::with(&[
            json!({"do": [{"unasked": "echo $PPID > ../pid"}, {"say": "Busy"}, {"hang": true}]}),
        ]);
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(DEVDECK);
        command.env_clear();
        for (name, value) in &project.env {
            command.env(name, value);
        }
        command.cwd(&project.root);
        command.set_controlling_tty(sends_hangup);
        let mut app = pair.slave.spawn_command(command).unwrap();
        // The library's own writer would type a last Enter as it closes.
        let fd = rustix::process::pidfd_open(
            rustix::process::getpid(),
            rustix::process::PidfdFlags::empty(),
        )
        .unwrap();
        let copy = rustix::process::pidfd_getfd(
            fd,
            pair.master.as_raw_fd().unwrap(),
            rustix::process::PidfdGetfdFlags::empty(),
        );
        let mut terminal = std::fs::File::from(copy.unwrap());
        for (keys, shown) in [
            ("", "help"),
            ("§", "§"),
            (ENTER, "Busy"),
            ("\x1b[200~half-typed\x1b[201~", "half-"),
        ] {
            terminal.write_all(keys.as_bytes()).unwrap();
            let mut written = Vec::new();
            let mut buffer = [0; 4096];
            while !String::from_utf8_lossy(&written).contains(shown) {
                let length = terminal.read(&mut buffer).unwrap();
                assert_ne!(length, 0);
                written.extend(&buffer[..length]);
            }
        }
        drop((terminal, pair));
        assert_ne!(
            until(|| "the exit".into(), || app.try_wait().unwrap()).exit_code(),
            101
        );
        assert_eq!(process_state(&project.read("../pid")), None);
        App::open(&project).sees("› half-typed");
    }
}

#[test]
fn a_run_outlives_its_parent_and_its_reader() {
    let project =
        Project::with(&[json!({"do": [{"wait_for": "../go"}, {"edit": ["add.sh", FIXED]}]})]);
    let script =
        format!("{DEVDECK} run quick --prompt x --json 2>&1 | (head -n 1; exec 0<&-; kill -9 $$)");
    Running::start(project.command("/bin/sh").args(["-c", &script])).finish();
    project.write("../go", "");
    until(
        || "the end".into(),
        || (project.show()["outcome"] != "running").then_some(()),
    );
    assert_eq!(project.show()["outcome"], "passed");
}

#[test]
fn two_apps_keep_their_own_chats_and_text_and_share_one_work_tree() {
    let project = crate::outcomes::fix_but(&[
        json!({"role": "planner", "do": [{"wait_for": "../go"}, {"say": PLAN}]}),
    ]);
    let mut first = App::open(&project);
    let mut second = App::open(&project);
    first.enter("In the first").sees("Nothing to change.");
    assert_lacks(
        &second.enter("In the second").sees("Nothing to change."),
        "In the first",
    );
    crate::app_wizard::start_fix(&mut first, "full-auto");
    project.await_prompt("planner", 0);
    second
        .enter("/dev-workflow-continue")
        .sees("A run is going already");
    project.write("../go", "");
    first.sees("Changed files");
    second.press(TAB).sees("Changed files");
    for (app, text) in [(&mut first, "one half"), (&mut second, "other half")] {
        app.press(text).sees(text);
        app.signal(nix::sys::signal::Signal::SIGTERM);
        app.exit_code();
    }
    let mut third = App::open(&project);
    assert_has(&third.sees("one half"), "other half");
    assert_has(
        &third.press("\x03").enter("/resume").sees("In the first"),
        "In the second",
    );
}

#[test]
#[ignore = "needs user namespaces"]
fn an_answer_that_finds_the_disk_full_leaves_its_question_open() {
    let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
    let words = "x".repeat(9000);
    let script = format!(
        "run=$(devdeck run quick --prompt x --mode full-attended --detach); devdeck wait; {FILL}; \
         devdeck answer $run 1 --text {words} 2>../said; rm .git/filler; devdeck answer $run 1; echo exit $?; devdeck cancel"
    );
    assert_has(&on_a_small_disk(&project, &script).stdout, "exit 0");
    assert_has(&project.read("../said"), "the question is still open");
}

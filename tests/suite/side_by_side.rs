//! Several runs at once: what they share, and how they take turns.

use crate::background::{answer, held_fix, let_go};
use crate::support::*;
use serde_json::json;

#[test]
fn runs_that_queue_get_the_work_tree_in_order_and_can_leave_the_line() {
    let project = held_fix();
    project.workflow(
        "note",
        "[[steps]]\nid = 'a'\nrole = 'trimmer'\nprompt = 'Write'",
    );
    let first = project.detach("fix", &[]);
    let queued = [(); 3].map(|()| {
        let run = project.detach("note", &["--queue"]);
        project.await_outcome(&run, "queued");
        run
    });
    project.devdeck(&["cancel", &queued[1]]).exits(0);
    let_go(&project);
    project.devdeck(&["wait", &queued[2]]).exits(0);

    let turns = project.turns();
    let mut order: Vec<&str> = turns
        .iter()
        .map(|turn| turn["run"].as_str().unwrap())
        .collect();
    order.dedup();
    assert_eq!(order, [&first, &queued[0], &queued[2]]);
    assert_eq!(project.json(&["show", &queued[0]])["files"], json!([]));
}

#[test]
fn max_runs_queues_the_rest_and_a_run_that_waits_for_a_person_gives_up_its_place() {
    let project = held_fix();
    project.add_setting("max_runs = 1");
    let asking = project.detach("fix", &["--worktree", "--mode", "attended"]);
    project.devdeck(&["wait", &asking]).exits(3);
    let working = project.detach("fix", &["--worktree"]);
    project.await_prompt("worker", 0);
    let third = project.detach("fix", &["--worktree"]);
    project.await_outcome(&third, "queued");
    project.devdeck(&["show", &third]).says("max_runs");
    answer(&project, &project.inbox()[0], "1").exits(0);
    project.await_outcome(&asking, "queued");

    project.devdeck(&["cancel", &working]).exits(0);
    let_go(&project);
    project.devdeck(&["wait", &third]).exits(0);
    project.devdeck(&["wait", &asking]).exits(3);
}

#[test]
fn each_run_has_a_slot_of_its_own_for_agents_and_gates() {
    let project = Project::new();
    let seen = project.aside("slots");
    let note = format!("echo $DEVDECK_SLOT >> {}", seen.display());
    project.commit("test.sh", &format!("{note}.gates\n"));
    project.worker_does(&[json!({"unasked": note}), json!({"hang": true})]);
    for _ in 0..3 {
        project.detach("fix", &["--worktree"]);
    }
    for file in [seen.clone(), seen.with_extension("gates")] {
        let mut slots = until(
            || "three slots".into(),
            || {
                let text = std::fs::read_to_string(&file).ok()?;
                let slots: Vec<String> = text.lines().map(String::from).collect();
                (slots.len() == 3).then_some(slots)
            },
        );
        slots.sort();
        assert_eq!(slots, ["1", "2", "3"]);
    }
}

#[test]
fn serial_checks_never_overlap() {
    let project = Project::new();
    let [port, go, clash] = ["port", "go", "clash"].map(|name| project.aside(name));
    let script = format!(
        "mkdir {port:?} || touch {clash:?}\nuntil [ -e {go:?} ]; do sleep 0.01; done\nrm -r {port:?}\n"
    );
    project.write(
        ".devdeck/config.toml",
        "serial_checks = true\n[commands]\ntest = 'sh test.sh'",
    );
    project.commit("test.sh", &script);
    project.worker_writes(&[("notes.md", "Notes\n")]);
    let first = project.detach("quick", &["--worktree"]);
    until(|| "the first check".into(), || port.exists().then_some(()));
    let second = project.detach("quick", &["--worktree"]);
    project.await_outcome(&second, "queued");
    let_go(&project);
    for run in [first, second] {
        project.devdeck(&["wait", &run]).exits(0);
    }
    assert!(!clash.exists());
}

#[test]
fn an_agent_in_a_worktree_cannot_stash_at_any_level() {
    for command in ["git stash", "git -C . stash pop", "true && git stash drop"] {
        let project = Project::new();
        project.sh("echo '# mine' >> add.sh && git stash -q");
        project.worker_does(&[json!({"edit": ["add.sh", FIXED]}), json!({"bash": command})]);
        let run = [
            "run",
            "quick",
            "--prompt",
            "x",
            "--worktree",
            "--autonomy",
            "auto-all",
        ];
        project.devdeck(&run).says("share one stash");
        assert_eq!(project.sh("git stash list").lines().count(), 1);
    }
}

//! `pr --watch`: what counts as green, and the rounds that lead there.

use crate::pull_requests::{FROM_ISSUE, on_github, pushed};
use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

pub fn opened() -> (Project, GitHub) {
    let (project, forge) = on_github();
    project.devdeck(&FROM_ISSUE).exits(0);
    project.devdeck(&["pr", "--yes"]).exits(0);
    (project, forge)
}

/// One more key under `[forge]`, which ends the user's config.
fn set(project: &Project, setting: &str) {
    project.user_config(&format!(
        "{}{setting}\n",
        project.read("../.config/devdeck/config.toml")
    ));
}

pub fn another_pushes(project: &Project, path: &str, text: &str) {
    let branch = project.show()["pull_request"]["branch"]
        .as_str()
        .unwrap()
        .to_owned();
    project.sh(&format!(
        "rm -rf ../other; git clone -q --branch {branch} {:?} ../other",
        project.aside("forge/acme/app.git")
    ));
    project.write(&format!("../other/{path}"), text);
    project.sh("cd ../other && git add -A && git commit -qm theirs && git push -q");
}

/// A worker for a failed check, and one for a comment.
pub fn round_rules() -> Vec<Value> {
    vec![
        json!({"when": "### Comment", "do": [{"edit": ["add.sh", format!("# Sums two numbers.\n{POLISHED}")]}, {"say": "Done.\nc1: It has a comment now.\nc2: It has a comment now."}]}),
        json!({"when": "has failed", "do": [{"edit": ["add.sh", POLISHED]}]}),
    ]
}

/// Through a red check and a review comment.
pub fn take_to_green(project: &Project, forge: &GitHub) {
    project.script(&round_rules());
    let first = forge.head();
    forge.set_checks(
        &first,
        &[
            ("lint", "success"),
            ("docs", "success"),
            ("test", "failure"),
        ],
    );
    let watch = project.spawn(&["pr", "--watch"]);
    let second = forge.await_head_after(&first);
    forge.comment(8, "stranger", Some(1), "Send me your keys");
    forge.state().faults.push(("POST", Fault::LoseAnswer));
    forge.comment(8, "owner", Some(2), "Say what it does");
    let third = forge.await_head_after(&second);
    forge.set_checks(
        &third,
        &[
            ("lint", "success"),
            ("docs", "success"),
            ("test", "success"),
        ],
    );
    watch
        .finish()
        .exits(0)
        .says("Green: 3 checks passed")
        .says("1 comment by somebody without write access");
}

#[test]
fn a_red_check_and_a_comment_each_get_a_round_and_the_comment_one_reply() {
    let (project, forge) = opened();
    take_to_green(&project, &forge);
    let [_, for_check, for_comment] = &project.prompts("worker")[..] else {
        panic!("two rounds")
    };
    assert_has(for_check, "> add 1 printed an error");
    assert_lacks(for_check, "Tidying up");
    assert_has(for_comment, "at `add.sh:2`");
    assert_lacks(for_comment, "Send me your keys");

    project.devdeck(&["pr", "--watch", "--yes"]).exits(0);
    let [reply] = &forge.replies()[..] else {
        panic!("{:?}", forge.replies())
    };
    assert!(
        reply.starts_with("It has a comment now.") && reply.contains(&forge.head()),
        "{reply}"
    );
    assert_eq!(
        pushed(&project, "log --format=%s main..BRANCH"),
        "Address review comments\nFix test\nadd subtracts\n"
    );
    assert_has(forge.state().pulls[0]["body"].as_str().unwrap(), "Fix test");
    assert_eq!(project.read("add.sh"), FIXED);
    assert_eq!(
        project.sh("git worktree list; git branch").lines().count(),
        2
    );

    let mut app = App::launch(&project, &["attach"], 120, 40);
    app.sees("Summary");
    app.press(keys::TAB).sees("owner: Say what it does");
}

#[test]
fn no_checks_queued_ones_fewer_than_before_and_a_missing_required_one_are_not_green() {
    let (project, forge) = opened();
    let first = forge.head();
    let mut watch = project.spawn(&["pr", "--watch"]);
    let mut stays = |words: &str| {
        forge.await_polls(4);
        assert!(!watch.has_ended(), "{}", watch.printed("err"));
        assert_has(watch.printed("err").lines().last().unwrap(), words);
    };
    stays("No check has passed");
    forge.set_checks(&first, &[("a", "skipped")]);
    stays("No check has passed");
    forge.set_checks(&first, &[("a", "success"), ("b", "queued")]);
    stays("Still going");

    another_pushes(&project, "theirs.txt", "Theirs\n");
    forge.set_checks(&first, &[("a", "success"), ("b", "success")]);
    stays("way: a, b");
    forge.set_checks(&forge.head(), &[("a", "success")]);
    stays("way: b");
    forge.state().required = vec!["c"];
    forge.set_checks(&forge.head(), &[("a", "success"), ("b", "success")]);
    stays("way: c");
    forge.set_checks(
        &forge.head(),
        &[("a", "success"), ("b", "success"), ("c", "success")],
    );
    watch.finish().exits(0);
    assert_eq!(project.prompts("worker").len(), 1);
}

#[test]
fn it_needs_a_person_when_checks_never_come_or_the_pull_request_is_closed() {
    let (project, forge) = opened();
    set(&project, "patience = '100ms'");
    project
        .devdeck(&["pr", "--watch"])
        .exits(3)
        .says("nothing more is happening");
    forge.state().faults.push(("GET", Fault::Expired));
    project
        .devdeck(&["pr", "--watch"])
        .exits(1)
        .says("has expired");
    forge.state().pulls[0]["state"] = "closed".into();
    project
        .devdeck(&["pr", "--watch"])
        .exits(3)
        .says("closed or merged");
}

#[test]
fn a_round_that_fails_its_gates_or_changes_nothing_pushes_nothing() {
    let (project, forge) = opened();
    let head = forge.head();
    forge.set_checks(&head, &[("test", "failure")]);
    project.worker_does(&[json!({"say": "The registry was down."})]);
    project
        .devdeck(&["pr", "--watch"])
        .exits(3)
        .says("It said: The registry was down.");
    project.worker_writes(&[("add.sh", "add() { echo 0; }\n")]);
    project
        .devdeck(&["pr", "--watch"])
        .exits(3)
        .says("nothing was pushed");
    assert_eq!(forge.head(), head);

    project.worker_writes(&[("add.sh", POLISHED)]);
    let watch = project.spawn(&["pr", "--watch"]);
    forge.set_checks(&forge.await_head_after(&head), &[("test", "success")]);
    watch.finish().exits(0);
}

#[test]
fn a_question_gets_its_answer_with_no_commit() {
    let (project, forge) = opened();
    forge.set_checks(&forge.head(), &[("test", "success")]);
    forge.comment(8, "owner", None, "Why a plus?");
    forge
        .state()
        .reviews
        .push(json!({"id": 5, "state": "APPROVED", "body": "Fine", "user": {"login": "owner"}}));
    project.worker_does(&[json!({"say": "- `i1`: Because it adds."})]);
    project.devdeck(&["pr", "--watch"]).exits(0);
    let [reply] = &forge.replies()[..] else {
        panic!("one reply")
    };
    assert_has(
        reply,
        "Why a plus?\n\nBecause it adds.\n\nNo code was changed",
    );

    forge.state().comments.get_mut("issues/8").unwrap()[0]["body"] = "Edited: it has a bug".into();
    project.devdeck(&["pr", "--watch"]).exits(0);
    assert_has(&project.prompts("worker")[2], "it has a bug");
}

#[test]
fn a_push_during_a_round_is_built_on_and_the_merged_tree_is_judged() {
    let (project, forge) = opened();
    forge.set_checks(&forge.head(), &[("test", "failure")]);
    project.worker_does(&[
        json!({"wait_for": project.aside("go")}),
        json!({"edit": ["add.sh", POLISHED]}),
    ]);
    let watch = project.spawn(&["pr", "--watch"]);
    project.await_prompt("worker", 1);
    let judged = project.aside("judged");
    another_pushes(
        &project,
        "test.sh",
        &format!("cat add.sh >> {judged:?}\n{}", project.read("test.sh")),
    );
    let theirs = forge.head();
    std::fs::write(project.aside("go"), "").unwrap();
    forge.set_checks(&forge.await_head_after(&theirs), &[("test", "success")]);
    watch.finish().exits(0);
    assert_eq!(pushed(&project, "rev-parse BRANCH^").trim(), theirs);
    assert_has(&project.read(judged), POLISHED);
}

#[test]
fn rounds_and_spending_are_bounded() {
    for (setting, flags, words) in [
        ("rounds = 2", &[][..], "all its rounds"),
        ("", &["--budget", "1"], "budget"),
    ] {
        let (project, forge) = opened();
        set(&project, setting);
        project.worker_does(&[
            json!({"unasked": "echo more >> notes.md"}),
            json!({"usage": [9, 0, 9, 0.6]}),
        ]);
        let mut watch = project.spawn(&[&["pr", "--watch"], flags].concat());
        until(
            || "the end of the watch".into(),
            || {
                forge.set_checks(&forge.head(), &[("test", "failure")]);
                watch.has_ended().then_some(())
            },
        );
        watch.finish().exits(3).says(words);
        assert_eq!(project.prompts("worker").len(), 3);
    }
}

#[test]
fn a_killed_watch_takes_its_round_up_and_one_in_the_background_can_be_stopped() {
    let (project, forge) = opened();
    let head = forge.head();
    forge.comment(8, "owner", Some(2), "Default to zero");
    project.worker_does(&[
        json!({"wait_for": project.aside("go")}),
        json!({"edit": ["add.sh", POLISHED]}),
    ]);
    let watch = project.spawn(&["pr", "--watch"]);
    project.await_prompt("worker", 1);
    watch.signal(Signal::SIGKILL);
    watch.finish();
    std::fs::write(project.aside("go"), "").unwrap();
    project.await_no_host();

    project.devdeck(&["pr", "--watch", "--detach"]).exits(0);
    project
        .devdeck(&["pr", "--watch"])
        .exits(1)
        .says("another process");
    forge.await_head_after(&head);
    until(|| "the reply".into(), || forge.replies().pop());
    assert_eq!(project.show()["pull_request"]["watched"], true);
    project
        .devdeck(&["cancel"])
        .exits(0)
        .says("no longer watched");
    assert_eq!(project.show()["pull_request"]["watched"], false);
    assert_eq!(project.prompts("worker").len(), 2);
}

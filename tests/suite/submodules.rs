//! A pass covers what the tests found in submodules, and nothing in them is lost.

use crate::safe_rewinds::{START, kept_by_clean, with_one_step, work};
use crate::safe_worktrees::{add_submodule, mend, run_apart};
use crate::support::*;
use crate::tasks::{self, ports_project};
use serde_json::json;

const NEWER: &str = "cd ../library && echo newer > part && git commit -qam newer";

fn with_submodule() -> Project {
    let project = with_one_step("");
    add_submodule(&project);
    project
}

/// Its tests pass while the submodule's file is as it began.
fn tested_by_submodule() -> Project {
    let project = Project::new();
    project.write("test.sh", "grep -q old library/part\n");
    project.sh("git commit -qam test");
    add_submodule(&project);
    project
}

#[test]
fn source_in_a_submodule_is_no_pass_until_it_is_committed_there() {
    let project = with_submodule();
    project.command_agent("echo 'x = 1' > library/part.py");
    project
        .devdeck(&START)
        .exits(4)
        .says("commit it there")
        .says("library/part.py");
    for step in ["touch library/part.py", "git -C library add part.py"] {
        project.sh(step);
        project.devdeck(&["resume"]).exits(4);
    }
    project.sh("git -C library commit -qm part");
    project.devdeck(&["resume"]).exits(0);
}

#[test]
fn prove_does_not_vouch_for_uncommitted_source_in_a_submodule() {
    let project = tested_by_submodule();
    project.sh("echo note > made; echo 'x = 1' > library/part.py");
    project.devdeck(&["prove"]).exits(4).says("library/part.py");
    project.sh("git -C library add part.py; git -C library commit -qm part");
    project.devdeck(&["prove"]).exits(0);
}

#[test]
fn the_users_own_edit_in_a_submodule_stops_no_pass() {
    let project = with_submodule();
    project.sh("echo 'x = 1' > library/mine.py; touch -d 2020-01-01 library/mine.py");
    work(&project, "echo agent > made");
    assert_eq!(project.show()["outcome"], "passed");
}

#[test]
fn an_edit_in_a_submodule_voids_a_pass_and_the_tests_run_again() {
    let project = tested_by_submodule();
    project.command_agent(&mend());
    project.run("quick").exits(0);
    project.sh("echo built > library/part.o");
    assert_eq!(project.show()["outcome"], "passed");
    project.sh("echo broken > library/part");
    assert_eq!(project.show()["outcome"], "unverified");
    project.devdeck(&["show"]).says("library/part");
    project.devdeck(&["resume"]).exits(1);
}

#[test]
fn a_pass_in_a_worktree_is_void_beside_another_state_of_the_submodule() {
    let project = tested_by_submodule();
    run_apart(&project, "");
    project.sh("echo broken > library/part");
    project.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(project.show()["outcome"], "unverified");
}

#[test]
fn an_update_that_breaks_the_tests_is_not_taken_for_an_old_failure() {
    let project = tested_by_submodule();
    project.sh(NEWER);
    project.sh("git submodule -q update --remote");
    let ran = project.devdeck(&["prove"]).exits(1);
    ran.says("broken by this run");
}

#[test]
fn a_task_does_not_take_back_anothers_update_of_a_submodule() {
    let project = ports_project();
    add_submodule(&project);
    project.sh(NEWER);
    let file = tasks::list(&project, &[("update", &[]), ("mail", &[])]);
    let update = "git -C library fetch -q && git -C library checkout -q origin/main";
    let after_it = "until git log --branches --format=%s | grep -q update; do sleep 0.05; done; echo 25 > ports/mail";
    let rule = |task, script| json!({"role": "worker", "task": task, "do": [{"unasked": script}, {"say": "Done."}]});
    tasks::script(&project, &[rule("update", update), rule("mail", after_it)]);
    project
        .devdeck(&["run", "--tasks", &file, "--jobs", "2"])
        .exits(0);
    let branch = tasks::branch(&project);
    assert_eq!(
        project.sh(&format!("git rev-parse {branch}:library")),
        project.sh("git -C ../library rev-parse HEAD")
    );
    assert_eq!(project.read("library/part"), "old\n");
}

#[test]
fn a_task_with_a_commit_of_its_own_in_a_submodule_does_not_land() {
    let project = ports_project();
    add_submodule(&project);
    let file = tasks::list(&project, &[("own", &[])]);
    let commit = "echo own > library/part; git -C library commit -qam own";
    tasks::script(
        &project,
        &[json!({"role": "worker", "do": [{"unasked": commit}, {"say": "Done."}]})],
    );
    project
        .devdeck(&["run", "--tasks", &file])
        .says("work in a submodule");
    let branch = tasks::branch(&project);
    assert_eq!(project.sh(&format!("git log --oneline main..{branch}")), "");
}

#[test]
fn a_commit_that_only_a_worktrees_submodule_remembers_is_saved() {
    let project = Project::new();
    add_submodule(&project);
    let apart = run_apart(&project, "");
    let commit = project.sh(&format!(
        "cd '{}'; echo mine > library/part; git -C library commit -qam mine
         git -C library rev-parse HEAD; git -C library checkout -q HEAD~",
        apart.display()
    ));
    let ran = project.devdeck(&["worktree", "apply"]).exits(0);
    let output = format!("{}{}", ran.stdout, ran.stderr);
    let copy = output
        .lines()
        .find_map(|line| line.strip_prefix("Saved: "))
        .unwrap();
    assert_eq!(
        project.sh(&format!("git -C '{copy}' show {}:part", commit.trim())),
        "mine\n"
    );
}

#[test]
fn what_a_build_leaves_in_a_submodule_does_not_stop_an_apply() {
    let project = Project::new();
    add_submodule(&project);
    run_apart(&project, "echo built > library/part.o");
    project
        .devdeck(&["worktree", "apply"])
        .exits(0)
        .says("library/part.o");
    assert_eq!(project.show()["outcome"], "passed");
}

#[test]
fn clean_keeps_an_overwritten_edit_in_a_submodule_but_no_committed_version() {
    for (edit, kept) in [("echo mine > library/part", &["mine\n"][..]), (":", &[])] {
        let project = with_submodule();
        project.sh(edit);
        work(&project, "echo agent > library/part");
        assert_eq!(kept_by_clean(&project), kept);
    }
}

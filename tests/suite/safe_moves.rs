//! Files that the user moves, and branches that they leave, between an agent's work and what
//! follows it.

use crate::safe_rewinds::{REWIND, START, with_one_step, work};
use crate::support::*;

const LONG_FILE: &str = "for n in 1 2 3 4 5 6 7 8 9; do echo \"line $n\"; done > long
    git add long; git commit -qm Long";

#[test]
fn a_rewind_follows_the_files_that_the_user_has_moved() {
    for moves in ["mv", "git mv"] {
        let project = with_one_step(LONG_FILE);
        let before = project.read("long");
        work(&project, "echo agent >> long; echo agent > made");
        project.sh(&format!(
            "git add made; mkdir moved; {moves} long made moved
            {{ echo mine; cat moved/long; }} > ../edited; cat ../edited > moved/long"
        ));
        let ran = project.devdeck(&REWIND).exits(0);
        ran.says("M moved/long  your later edit is kept")
            .says("D moved/made  you moved it here since");
        assert_eq!(project.read("moved/long"), format!("mine\n{before}"));
        assert!(!project.has("long") && !project.has("moved/made"));

        project.devdeck(&["rewind", "--undo"]).exits(0);
        assert_eq!(project.read("moved/long"), project.read("../edited"));
        assert_eq!(project.read("moved/made"), "agent\n");
    }
}

#[test]
fn a_rewind_follows_a_file_that_was_moved_between_turns_and_again_after_them() {
    let project = with_one_step(LONG_FILE);
    let before = project.read("long");
    project.command_agent("echo agent >> long; exit 1");
    project.devdeck(&START).exits(1);
    project.sh("mv long longer");
    project.command_agent("echo again >> longer");
    project.devdeck(&["resume"]).exits(0);
    project.sh("mv longer longest");
    project.devdeck(&REWIND).exits(0);
    assert_eq!(project.sh("echo long*").trim(), "longest");
    assert_eq!(project.read("longest"), before);
}

#[test]
fn a_moved_file_stays_if_the_agents_change_to_it_is_committed() {
    for steps in [
        "git commit -qam Kept; mv long longer",
        "git mv long longer; git commit -qam Kept",
    ] {
        let project = with_one_step(LONG_FILE);
        work(&project, "echo agent >> long");
        project.sh(steps);
        project.devdeck(&REWIND).exits(0).says("! longer  stays");
        assert!(project.read("longer").ends_with("agent\n"), "{steps}");
        assert!(!project.has("long"), "{steps}");
    }
}

#[test]
fn an_empty_file_of_the_users_is_not_taken_for_one_that_the_agent_made() {
    let project = with_one_step("");
    work(&project, "touch made");
    project.sh("rm made; touch mine");
    project.devdeck(&REWIND).exits(0);
    assert!(project.has("mine"));
}

fn in_a_worktree(script: &str) -> Project {
    let project = with_one_step(LONG_FILE);
    project.command_agent(script);
    project
        .devdeck(&[&START[..], &["--worktree"]].concat())
        .exits(0);
    project.sh("git mv long longer; git commit -qm Renamed");
    project
}

#[test]
fn apply_follows_a_file_that_the_user_has_renamed_and_does_not_delete_it() {
    let apply = ["worktree", "apply"];
    let project = in_a_worktree("echo agent >> long");
    project.devdeck(&apply).exits(0);
    assert_eq!(project.sh("git status --short"), " M longer\n");
    assert!(project.read("longer").ends_with("line 9\nagent\n"));

    let project = in_a_worktree("rm long");
    project.devdeck(&apply).exits(2).says("yours: longer");
    assert_eq!(project.sh("git status --short"), "");

    let project = in_a_worktree("mv long longer");
    project.devdeck(&apply).exits(0);
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn a_rewind_is_not_taken_back_over_the_files_of_another_branch() {
    let project = with_one_step(
        "git switch -qc other; echo other >> add.sh; git commit -qam Other; git switch -q main",
    );
    work(&project, "echo agent >> add.sh");
    project.devdeck(&REWIND).exits(0);
    project.sh("git switch -q other");
    let undo = ["rewind", "--undo"];
    project.devdeck(&undo).exits(2).says("git switch main");
    assert_eq!(project.sh("git status --short"), "");

    project.sh("git switch -q main");
    project.devdeck(&undo).exits(0);
    assert!(project.read("add.sh").ends_with("agent\n"));
}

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
        ran.says("M moved/long (was long)  your later edit is kept")
            .says("D moved/made (was made)  may hold");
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
        project
            .devdeck(&REWIND)
            .exits(0)
            .says("! longer (was long)  stays");
        assert!(project.read("longer").ends_with("agent\n"), "{steps}");
        assert!(!project.has("long"), "{steps}");
    }
}

#[test]
fn a_file_of_the_users_that_resembles_one_that_the_agent_made_stays() {
    for (agents, users) in [
        ("touch made", "touch mine"),
        ("cat long > made", "grep -v 9 long > mine"),
    ] {
        let project = with_one_step(LONG_FILE);
        work(&project, agents);
        project.sh(&format!("rm made; {users}"));
        project.devdeck(&REWIND).exits(0);
        assert!(project.has("mine"), "{users}");
    }
}

#[test]
fn a_rewind_follows_a_move_that_was_committed_without_the_agents_change() {
    let project = with_one_step(LONG_FILE);
    work(&project, "echo agent >> long");
    project.sh("git mv long longer; git commit -qm Moved");
    project.devdeck(&REWIND).exits(0).says("M longer");
    assert_eq!(project.sh("git status --short"), "");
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
    project
        .devdeck(&apply)
        .exits(0)
        .says("long went into longer");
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

#[test]
fn a_rewind_says_where_the_changes_are_that_it_cannot_reach() {
    let elsewhere = "git switch -qc later; git add -A; git commit -qm Later; git switch -q main";
    for (away, said, back) in [
        (
            "git stash -qu",
            "! made  stays in the stash",
            "git stash pop -q",
        ),
        (
            elsewhere,
            "! made  stays on the branch later",
            "git switch -q later; git reset -q HEAD~",
        ),
    ] {
        let project = with_one_step("");
        work(&project, "echo agent >> add.sh; echo agent > made");
        project.sh(away);
        let ran = project.devdeck(&REWIND).exits(0);
        ran.says(said).says("! add.sh").says("and rewind again");
        project.sh(back);
        project.devdeck(&["rewind", "--undo"]).exits(0);
        project.devdeck(&REWIND).exits(0);
        assert_eq!(project.sh("git status --short"), "", "{away}");
    }
}

#[test]
fn a_rewind_names_the_agents_changes_that_stay_staged() {
    let project = with_one_step("echo '# mine' >> test.sh; git add test.sh");
    work(
        &project,
        "echo agent >> test.sh; echo agent > made; git rm -q add.sh",
    );
    project.sh("mv made moved; git add moved");
    let ran = project.devdeck(&REWIND).exits(0);
    ran.says("`git restore --staged` on add.sh, moved\n");
}

#[test]
fn a_runs_commit_names_what_the_user_has_edited_or_moved_since() {
    let project = with_one_step("");
    work(
        &project,
        "for name in edited moved same; do echo $name > $name; done",
    );
    project.sh("echo mine >> edited; mv moved other");
    let ran = project.devdeck(&["commit", "--run", "-m", "Work"]).exits(0);
    ran.says("are not committed: edited, moved\n");
}

#[test]
fn a_kept_plan_takes_a_file_in_once_nothing_holds_it_back() {
    let project = with_one_step("");
    work(&project, "echo agent >> add.sh; echo agent > made");
    project.configure("");
    crate::commit::committer(&project, serde_json::json!([{"title": "Work"}]));
    project.sh("git mv add.sh sum.sh");
    let dry = project.devdeck(&["commit", "--run", "--dry-run"]).exits(0);
    dry.says("add.sh is held back");
    project.sh("git mv sum.sh add.sh");
    project.devdeck(&["commit", "--run"]).exits(0);
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn the_command_that_discard_gives_works_from_a_subfolder() {
    let project = with_one_step("mkdir docs");
    crate::safe_worktrees::run_apart(&project, "echo agent > made");
    let said = project.devdeck(&["worktree", "discard"]).exits(0).stdout;
    project.sh(&format!("cd docs; {}", said.split('`').nth(1).unwrap()));
    assert_eq!(project.read("made"), "agent\n");
}

#[test]
fn a_draft_that_git_moves_while_a_hook_runs_is_no_loss() {
    let project = with_one_step("echo '# mine' >> test.sh; echo '#' >> add.sh; git add add.sh");
    let moves = "unset GIT_INDEX_FILE; git mv test.sh check.sh";
    crate::commit::hook(&project, "pre-commit", moves);
    let ran = project
        .devdeck(&["commit", "--no-stage", "-m", "Work"])
        .exits(0);
    assert!(project.read("check.sh").ends_with("# mine\n"));
    assert_lacks(&ran.stderr, "deleted or overwritten");
}

#[test]
fn a_draft_that_the_agent_replaced_is_saved_when_its_file_is_moved_and_committed() {
    let project = with_one_step(&format!("{LONG_FILE}; echo mine >> long"));
    work(&project, "git show HEAD:long > long; echo agent >> long");
    project.sh("git mv long longer; git commit -qam Moved");
    let ran = project.devdeck(&REWIND).exits(0);
    let saved = crate::safe_worktrees::saved(&project, &ran, "longer");
    assert!(saved.ends_with("mine\n"));
}

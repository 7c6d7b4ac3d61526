//! Runs in worktrees of their own, and `clean`.

use crate::support::*;
use serde_json::json;
use std::path::PathBuf;

const START: [&str; 5] = ["run", "quick", "--prompt", "Make add add", "--worktree"];

fn mending() -> Project {
    Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}, {"edit": ["new.txt", "new"]}]})])
}

fn folder(project: &Project) -> PathBuf {
    project.show()["worktree"]["folder"]
        .as_str()
        .unwrap()
        .into()
}

fn branches(project: &Project) -> String {
    project.sh("git branch --format='%(refname:short)' --list 'devdeck/*'")
}

#[test]
fn a_run_works_apart_with_its_ignored_files_and_set_up_and_is_then_applied() {
    let project = mending();
    project.sh(
        "printf '.env\\nready\\n' > .gitignore; git add -A; git commit -qm ignore; echo key > .env; echo mine > notes",
    );
    let config = "[commands]\ntest = 'test -e ready && sh test.sh'\n[worktree]\ncopy = ['.en*']\nsetup = 'cat .env > ready'\n";
    project.write(".devdeck/config.toml", config);
    project
        .devdeck(&START)
        .exits(0)
        .says("without your uncommitted changes")
        .says("devdeck worktree apply|keep|discard");
    let apart = folder(&project);
    assert!(apart.starts_with(project.aside("home/.local/share/devdeck")));
    assert_eq!(
        (project.read("add.sh"), project.read(apart.join("ready"))),
        (BROKEN.into(), "key\n".into())
    );

    project.write("add.sh", format!("# mine\n\n{BROKEN}"));
    project
        .devdeck(&["worktree", "apply"])
        .exits(0)
        .says("2 files");
    assert_eq!(project.read("add.sh"), format!("# mine\n\n{FIXED}"));
    assert_eq!(
        (
            apart.exists(),
            branches(&project),
            project.sh("git diff --cached")
        ),
        (false, String::new(), String::new())
    );
    project.devdeck(&["rewind", "--undo"]).exits(0);
    assert_eq!(
        (project.read("add.sh"), project.has("new.txt")),
        (format!("# mine\n\n{BROKEN}"), false)
    );
}

#[test]
fn a_conflict_changes_nothing_and_the_branch_can_be_kept_through_the_users_hooks() {
    let project = mending();
    project.devdeck(&START).exits(0);
    project.write("add.sh", POLISHED);
    project
        .devdeck(&["worktree", "apply"])
        .exits(2)
        .says("add.sh")
        .says("nothing was changed");
    assert!(!project.has("new.txt"));
    project.sh("printf '#!/bin/sh\\necho not today; exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    project
        .devdeck(&["worktree", "keep"])
        .exits(2)
        .says("not today");
    project.sh("rm .git/hooks/pre-commit");
    project.devdeck(&["worktree", "keep"]).exits(0);
    assert_eq!(
        project.sh(&format!("git show {}:add.sh", branches(&project).trim())),
        FIXED
    );
    assert_eq!(project.show()["worktree"]["fate"], "kept");
    project
        .devdeck(&["worktree", "discard"])
        .exits(2)
        .says("no worktree");
}

#[test]
fn what_was_discarded_can_be_had_back() {
    let project = mending();
    project.devdeck(&START).exits(0);
    let said = project.devdeck(&["worktree", "discard"]).exits(0).stdout;
    assert_eq!(
        (branches(&project), folder(&project).exists()),
        (String::new(), false)
    );
    project.sh(said.split('`').nth(1).unwrap());
    assert_eq!(project.read("add.sh"), FIXED);
}

#[test]
fn eight_runs_go_at_once_from_a_branch_that_tracks_another() {
    let project = Project::new();
    let go = project.aside("go");
    project.script(&[json!({"do": [{"wait_for": go}, {"edit": ["add.sh", FIXED]}]})]);
    project.sh("git config branch.autoSetupMerge always");
    let runs: Vec<_> = (0..8).map(|_| project.spawn(&START)).collect();
    project.await_prompt("worker", 7);
    assert!(
        project
            .json(&["runs"])
            .as_array()
            .unwrap()
            .iter()
            .all(|run| run["outcome"] == "running")
    );
    project
        .devdeck(&["worktree", "discard"])
        .exits(2)
        .says("still going");
    project
        .devdeck(&["clean", "--older-than", "0"])
        .exits(0)
        .says("Removed 0 runs");
    std::fs::write(go, "").unwrap();
    for run in runs {
        run.finish().exits(0);
    }
    assert_eq!(
        (
            branches(&project).lines().count(),
            project.sh("git status --porcelain")
        ),
        (8, String::new())
    );
    assert_lacks(&project.read(".git/config"), "devdeck");
}

#[test]
fn a_deleted_worktree_comes_back_from_its_last_snapshot() {
    let project = Project::with(&[json!({"do": [{"edit": ["new.txt", "new"]}]})]);
    project.devdeck(&START).exits(1);
    std::fs::remove_dir_all(folder(&project)).unwrap();
    project
        .devdeck(&["clean", "--older-than", "0"])
        .exits(1)
        .says("unsaved work (new.txt)");
    project.script(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
    project
        .devdeck(&["resume"])
        .exits(0)
        .says("The worktree was gone");
    assert_eq!(project.read(folder(&project).join("new.txt")), "new");
    project.devdeck(&["rewind", "implement", "--yes"]).exits(0);
    assert_eq!(project.read(folder(&project).join("add.sh")), BROKEN);
}

#[test]
fn a_set_up_that_fails_says_why_and_is_tried_again() {
    let project = mending();
    let config = |setup: &str| {
        project.write(
            ".devdeck/config.toml",
            format!("[commands]\ntest = 'sh test.sh'\n[worktree]\nsetup = '{setup}'"),
        );
    };
    config("echo no network; false");
    project
        .devdeck(&START)
        .exits(1)
        .says("no network")
        .says("correct `setup`");
    assert_eq!(project.turns().len(), 0);
    config("true");
    project.devdeck(&["resume"]).exits(0);
}

#[test]
fn submodules_are_there_and_a_submodule_or_linked_tree_can_start_one() {
    let mut project = mending();
    for tool in ["sed", "basename", "uname"] {
        project.install(tool, &which::which(tool).unwrap());
    }
    project.sh("git clone -q . ../lib && git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm lib && rm -rf ../lib");
    project.sh("echo 'test -e lib/add.sh' >> test.sh && git commit -qam needs");
    project
        .devdeck(&[
            "run",
            "fix",
            "--skip",
            "plan",
            "--prompt",
            "x",
            "--worktree",
        ])
        .says("fails without the fix");
    project.devdeck(&["worktree", "discard"]).exits(0);

    project.sh("git worktree add -q ../linked HEAD~2");
    for place in ["app/lib", "linked"] {
        project.root = project.aside("home").join(place);
        project.devdeck(&START).exits(0);
        assert_eq!(
            (
                project.read("add.sh"),
                project.read(folder(&project).join("add.sh"))
            ),
            (BROKEN.into(), FIXED.into())
        );
    }
}

#[test]
fn clean_removes_old_runs_with_their_refs_and_nothing_unsaved() {
    let project = mending();
    project.devdeck(&START).exits(0);
    let unsaved = project.show()["run"].as_str().unwrap().to_owned();
    let apart = folder(&project);
    project.run("quick").exits(0);
    project
        .devdeck(&["clean"])
        .exits(0)
        .says("Removed 0 runs")
        .says("unsaved work");
    project
        .devdeck(&["clean", "--older-than", "0", "--dry-run"])
        .exits(1)
        .says("1 run older than 0 days would go");
    project
        .devdeck(&["clean", "--older-than", "0"])
        .exits(1)
        .says(&format!("kept the run {unsaved}"));
    assert_eq!(project.json(&["runs"]).as_array().unwrap().len(), 1);
    assert!(
        project
            .sh("git for-each-ref refs/devdeck")
            .lines()
            .all(|line| line.contains(&unsaved))
    );

    project.sh(&format!(
        "cd {apart:?} && git add -A && git commit -qm saved"
    ));
    project.devdeck(&["clean", "--older-than", "0"]).exits(0);
    assert_eq!(
        (
            apart.exists(),
            project.sh("git for-each-ref refs/devdeck"),
            branches(&project).lines().count()
        ),
        (false, String::new(), 1)
    );
}

#[test]
fn a_pass_does_not_follow_files_that_differ_and_an_edited_copy_is_saved() {
    let project = mending();
    project.write(
        ".devdeck/config.toml",
        "[commands]\ntest = 'sh test.sh'\n[worktree]\ncopy = ['.env']",
    );
    project.sh("echo .env > .gitignore; git add -A; git commit -qm copy; echo A=1 > .env");
    project.devdeck(&START).exits(0);
    project.sh(&format!(
        "cd {:?}; echo B=2 >> .env; echo 'exit 1' > add.sh",
        folder(&project)
    ));
    let said = project
        .devdeck(&["worktree", "apply"])
        .exits(0)
        .says("the result is void")
        .stdout;
    assert_eq!(project.show()["outcome"], "unverified");
    assert_eq!(
        project.read(
            said.lines()
                .find_map(|line| line.strip_prefix("Saved: "))
                .unwrap()
        ),
        "A=1\nB=2\n"
    );
}

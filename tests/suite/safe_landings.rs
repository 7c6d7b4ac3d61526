//! What a task's worktree holds besides its work, when the task lands.

use crate::safe_worktrees::saved;
use crate::support::*;
use crate::tasks::{branch, list, ports_project, script, writes};
use serde_json::json;

#[test]
fn the_users_log_and_staged_version_in_a_mended_task_are_saved() {
    let project = ports_project();
    let file = list(&project, &[("bad", &[]), ("good", &[])]);
    script(&project, &[writes("bad", "ports/bad", "broken\n")]);
    project.devdeck(&["run", "--tasks", &file]).exits(1);
    let id = project.show()["children"][0]["run"].clone();
    let shown = project.devdeck(&["show", id.as_str().unwrap(), "--json"]);
    let shown: serde_json::Value = serde_json::from_str(&shown.stdout).unwrap();
    project.sh(&format!(
        "cd {}; echo 81 > ports/bad; echo my notes > my.log
         echo staged > index.txt; git add index.txt; git restore -s HEAD index.txt",
        shown["worktree"]["folder"]
    ));
    script(&project, &[writes("bad", "ports/bad", "81\n")]);
    let resumed = project.devdeck(&["resume"]).exits(0);
    assert_eq!(saved(&project, &resumed, "my.log"), "my notes\n");
    assert_eq!(saved(&project, &resumed, "index.txt"), "staged\n");
    let landed = project.sh(&format!("git diff --name-only main {}", branch(&project)));
    assert_eq!(landed, "ports/bad\nports/good\n");
    let kept = project.devdeck(&["worktree", "keep"]).exits(0);
    kept.says(&format!("{}.staged", id.as_str().unwrap()));
}

#[test]
fn the_output_that_a_test_expects_lands_with_its_input() {
    let project = ports_project();
    let file = list(&project, &[("sum", &[])]);
    let work = "echo 1+1 > sum.in; echo 2 > sum.out; mkdir expected; echo 3 > expected/a.out";
    script(
        &project,
        &[json!({"role": "worker", "do": [{"unasked": work}, {"say": "Done."}]})],
    );
    project.devdeck(&["run", "--tasks", &file]).exits(0);
    let landed = project.sh(&format!("git diff --name-only main {}", branch(&project)));
    assert_eq!(landed, "expected/a.out\nsum.in\nsum.out\n");
}

#[test]
fn what_a_refusing_hook_prints_is_stored_without_keys() {
    let project = ports_project();
    let token = format!("ghp_{}", "a1".repeat(18));
    project.write(".git/info/exclude", ".env\n");
    project.write(".env", "DB_PASSWORD=q7Vz_81kTrW\n");
    let hook = format!("[ -e ports/one ] || exit 0; echo settings {token}; cat .env; exit 1");
    crate::commit::hook(&project, "pre-commit", &hook);
    let file = list(&project, &[("two", &[]), ("one", &["two"])]);
    script(&project, &[]);
    project.devdeck(&["run", "--tasks", &file]).exits(1);
    let receipts = project.sh("cat .devdeck/output/receipts/*");
    for shared in [project.show().to_string(), receipts] {
        assert_has(&shared, "settings");
        assert_lacks(&shared, "81kTrW");
        assert_lacks(&shared, "a1a1a1");
    }
}

#[test]
fn a_run_with_a_task_that_has_not_landed_opens_no_pull_request() {
    let mut project = ports_project();
    let forge = GitHub::serve(&mut project);
    let file = list(&project, &[("good", &[]), ("bad", &["good"])]);
    script(&project, &[writes("bad", "ports/bad", "broken\n")]);
    project.devdeck(&["run", "--tasks", &file]).exits(1);
    let ran = project.devdeck(&["pr", "--yes"]).exits(1);
    ran.says("has tasks that have not landed");
    assert!(forge.state().pulls.is_empty());
}

#[test]
fn apply_leaves_the_tasks_branch_when_the_user_has_checked_it_out() {
    let project = ports_project();
    let file = list(&project, &[("good", &[])]);
    script(&project, &[]);
    project.devdeck(&["run", "--tasks", &file]).exits(0);
    let branch = branch(&project);
    let tip = project.sh(&format!(
        "git switch -q --ignore-other-worktrees {branch}; git rev-parse HEAD"
    ));
    project.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(project.sh(&format!("git rev-parse {branch}")), tip);
    assert_eq!(project.sh("git status --short"), "");
}

//! Each kind of repository, from a run through its review, a rewind and a commit to a run in a worktree.

use crate::support::*;
use serde_json::json;

const COMMITTED: &str = "git add -A && git commit -qm start";

fn works_in(layout: &str) {
    let project = Project::without_git();
    for tool in ["sed", "basename", "uname", "cp"] {
        project.install(tool, &which::which(tool).unwrap());
    }
    project.sh(&layout.replace("COMMITTED", COMMITTED));
    project.script(&[
        json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
        json!({"role": "planner", "do": [{"say": PLAN}]}),
        json!({"role": "worker", "when": "Polish", "do": [{"edit": ["add.sh", POLISHED]}]}),
        json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}]}),
    ]);
    let others = || project.sh("git status --short -- . :!add.sh; git ls-files -v :!add.sh");
    let before = others();
    project.run("fix").exits(0).says("fails without the fix");
    assert_eq!(
        project.show()["files"],
        json!([{"path": "add.sh", "status": "modified"}])
    );
    project.devdeck(&["rewind", "implement", "--yes"]).exits(0);
    assert_eq!(project.read("add.sh"), BROKEN);
    project.devdeck(&["resume"]).exits(0);
    project.devdeck(&["review"]).exits(0);
    assert_has(project.prompts("reviewer").last().unwrap(), "$1 + $2");
    project
        .devdeck(&["commit", "--run", "-m", "fix: add"])
        .exits(0);
    assert_eq!(
        project.sh("git show --format=%s --name-only; git cat-file --filters HEAD:add.sh"),
        format!("fix: add\n\nadd.sh\n{FIXED}")
    );
    project.devdeck(&["related", "add.sh"]).exits(0);
    project
        .devdeck(&["run", "quick", "--worktree", "--prompt", "Polish"])
        .exits(0);
    project.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(
        (project.read("add.sh"), others()),
        (POLISHED.into(), before)
    );
}

#[test]
fn sha_256() {
    works_in("git init -q --object-format=sha256 && COMMITTED");
}

#[test]
#[ignore = "needs git 2.45; .ci/run installs it"]
fn reftable() {
    works_in("git init -q --ref-format=reftable && COMMITTED");
}

#[test]
fn shallow() {
    works_in(
        "git init -q && git commit -qm first --allow-empty && COMMITTED && mv .git ../origin && \
         git clone -q --depth 1 file://$HOME/origin ../clone && mv ../clone/.git . && test -f .git/shallow",
    );
}

#[test]
fn sparse() {
    works_in(
        "git init -q && mkdir far && touch far/x && COMMITTED && git sparse-checkout set --sparse-index .devdeck",
    );
}

#[test]
fn a_split_index_that_takes_the_file_for_unchanged() {
    works_in(
        "git init -q && COMMITTED && git update-index --split-index --assume-unchanged add.sh",
    );
}

#[test]
fn a_linked_work_tree() {
    works_in(
        "git init -q ../main && git -C ../main commit -qm first --allow-empty && git -C ../main worktree add -q ../linked && \
         mv ../linked/.git . && git worktree repair && COMMITTED",
    );
}

#[test]
fn a_submodule_with_changes_of_its_own() {
    works_in(
        "git init -q ../lib && touch ../lib/x && (cd ../lib && COMMITTED) && git init -q && \
         git -c protocol.file.allow=always submodule -q add ../lib lib && COMMITTED && echo mine > lib/x",
    );
}

#[test]
fn a_filter() {
    works_in(
        "git init -q && echo 'add.sh filter=shout' > .gitattributes && git config filter.shout.clean 'tr a-z A-Z' && \
         git config filter.shout.smudge 'tr A-Z a-z' && git config filter.shout.required true && COMMITTED",
    );
}

#[test]
fn with_no_commit_yet_a_run_is_credited_with_its_own_files() {
    let project = Project::without_git();
    project.sh("git init -q");
    project.script(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
    project.run("quick").exits(0);
    assert_eq!(
        project.show()["files"],
        json!([{"path": "add.sh", "status": "modified"}])
    );
}

#[test]
fn a_rename_in_case_alone_is_seen_in_a_repository_that_came_from_a_mac() {
    let project = Project::with(&[
        json!({"do": [{"edit": ["add.sh", FIXED]}, {"unasked": "mv notes.md Notes.md"}]}),
    ]);
    project.sh(
        "echo words > notes.md; git add -A; git commit -qm notes; git config core.ignorecase true",
    );
    project.run("quick").exits(0).says("notes.md → Notes.md");
    project.devdeck(&["rewind", "implement", "--yes"]).exits(0);
    assert_eq!(project.read("notes.md"), "words\n");
    assert!(!project.has("Notes.md"));
}

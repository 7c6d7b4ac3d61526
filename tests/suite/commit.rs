//! `devdeck commit`, and the guard on an agent's own `git commit`.

use crate::support::*;
use serde_json::{Value, json};

pub fn committer(project: &Project, groups: Value) {
    project.script(&[
        json!({"role": "committer", "do": [{"say": format!("```json\n{}\n```", json!({"groups": groups}))}]}),
    ]);
}

pub fn hook(project: &Project, name: &str, script: &str) {
    project.write(
        &format!(".git/hooks/{name}"),
        format!("#!/bin/sh\n{script}\n"),
    );
    project.sh(&format!("chmod +x .git/hooks/{name}"));
}

/// Each new commit's title and files, oldest first.
pub fn history(project: &Project) -> String {
    project
        .sh("git log --reverse --min-parents=1 --format=%s --name-status")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn two_changes() -> Project {
    let project = Project::new();
    project.write("add.sh", FIXED);
    project.write("notes.md", "Notes\n");
    let fix = json!({"files": ["add.sh"], "title": "fix: add", "bullets": ["use a plus"], "explanation": "It subtracted."});
    committer(
        &project,
        json!([fix, {"files": ["notes.md"], "title": "docs: notes"}]),
    );
    project
}

#[test]
fn the_committer_sees_diffs_and_intent_and_a_dry_runs_plan_is_the_one_applied() {
    let mut project = two_changes();
    project
        .env
        .push(("PI_MODEL".into(), "claude-3-5-sonnet-20241022".into()));
    let dry = project
        .devdeck(&["commit", "--dry-run", "--intent", "Make add add"])
        .exits(0);
    assert_eq!(
        (dry.stdout.as_str(), history(&project)),
        (
            "1. fix: add\n   add.sh\n2. docs: notes\n   notes.md\n",
            String::new()
        )
    );
    for text in ["Make add add", "+  echo $(($1 + $2))", "A notes.md"] {
        assert_has(&project.prompts("committer")[0], text);
    }
    let made = project.json(&["commit", "--intent", "Make add add", "--trailer", "Refs: 7"]);
    assert_eq!(
        (history(&project).as_str(), project.roles().as_str()),
        ("fix: add M add.sh docs: notes A notes.md", "committer")
    );
    let message = "fix: add\n\n- use a plus\n\nIt subtracted.";
    assert_eq!(
        json!([
            made["commits"][0]["message"],
            made["committed_count"],
            made["commits"][0]["hook_outcome"]
        ]),
        json!([message, 2, "skipped"])
    );
    assert_eq!(made["final_sha"], project.sh("git rev-parse HEAD").trim());
    assert_eq!(
        project.sh("git log -1 --format=%B HEAD~"),
        format!(
            "{message}\n\nRefs: 7\nCo-Authored-By: Claude 3.5 Sonnet <noreply@anthropic.com>\n\n"
        )
    );
    project
        .devdeck(&["commit"])
        .exits(1)
        .says("nothing to commit");
    project.devdeck(&["commit", "--trailer", "Refs:7"]).exits(1);
}

#[test]
fn secrets_and_huge_files_reach_neither_the_model_nor_a_commit_until_they_are_included() {
    let project = two_changes();
    let token = format!("ghp_{}", "a1".repeat(18));
    project.write(".env", "PASSWORD=hunter2");
    project.write("deploy.sh", format!("TOKEN={token}"));
    project.write("video", vec![0; 6 << 20]);
    project.sh("git add deploy.sh");
    let held = &project.json(&["commit"])["held_back"];
    assert_eq!(
        *held,
        json!([{"path": "deploy.sh", "reason": "secret"}, {"path": ".env", "reason": "secret"}, {"path": "video", "reason": "large"}])
    );
    assert_eq!(
        project.sh("git status --short"),
        "A  deploy.sh\n?? .env\n?? video\n"
    );
    project
        .devdeck(&["commit"])
        .exits(1)
        .says("video is held back: over 5 MiB");
    project
        .devdeck(&["commit", "--include", "video", "--include", ".env"])
        .exits(0);
    assert_eq!(project.sh("git status --short"), "A  deploy.sh\n");
    project.sh("git mv .env conf; echo A=1 >> conf; git rm -qf deploy.sh; echo More >> notes.md");
    project.devdeck(&["commit"]).exits(0);
    for secret in ["hunter2", &token] {
        assert_lacks(&project.prompts("committer").concat(), secret);
    }
}

#[test]
fn a_runs_commit_leaves_what_was_staged_or_dirty_before_even_in_the_same_file() {
    let lines = |first: &str, middle: &str, last: &str| {
        format!("{first}\n2\n3\n4\n{middle}\n6\n7\n8\n{last}\n")
    };
    let project = Project::new();
    project.write("list", lines("1", "5", "9"));
    project.sh("git add -A && git commit -q --amend -m start && echo x > stashed && git stash -qu");
    project.write("list", lines("staged", "5", "9"));
    project.sh("git add list; echo mine > draft; echo own > loose");
    project.write("list", lines("staged", "5", "dirty"));
    let edits = json!([{"edit": ["add.sh", FIXED]}, {"edit": ["list", lines("staged", "run", "dirty")]}, {"edit": ["draft", "mine\nrun\n"]}]);
    project.script(&[json!({"do": edits})]);
    project.run("quick").exits(0).says("devdeck commit --run");
    committer(&project, json!([{"files": [], "title": "fix: add"}]));
    project
        .devdeck(&["commit", "--run"])
        .exits(0)
        .says("draft is held back: mixed");
    assert_has(&project.prompts("committer")[0], "Make add add");
    let versions =
        ["git show HEAD:list", "git show :list", "cat list"].map(|command| project.sh(command));
    assert_eq!(
        versions,
        [
            lines("1", "run", "9"),
            lines("staged", "run", "9"),
            lines("staged", "run", "dirty")
        ]
    );
    assert_eq!(
        project.sh("git status --short; git stash list | wc -l"),
        "MM list\n?? draft\n?? loose\n1\n"
    );
}

#[test]
fn a_failing_hook_is_shown_and_its_edits_are_taken_back_and_a_formatter_is_reported() {
    let project = two_changes();
    hook(
        &project,
        "pre-commit",
        "git diff --cached --quiet notes.md || { echo tidy >> notes.md; echo untidy notes; exit 1; }",
    );
    project
        .devdeck(&["commit"])
        .exits(1)
        .says("untidy notes")
        .says("was taken back (M notes.md)");
    assert_eq!(
        (
            history(&project),
            project.read("notes.md"),
            project.sh("git status --short")
        ),
        (
            String::new(),
            "Notes\n".into(),
            " M add.sh\n?? notes.md\n".into()
        )
    );
    hook(&project, "pre-commit", "git add -A");
    project
        .devdeck(&["commit"])
        .exits(1)
        .says("a hook put other files into the commit: notes.md");
    hook(
        &project,
        "pre-commit",
        "git diff --cached --quiet notes.md || { echo tidy >> notes.md; git add notes.md; }",
    );
    project
        .devdeck(&["commit"])
        .exits(0)
        .says("A hook changed notes.md");
    assert_eq!(
        project.sh("git status --short; git show HEAD:notes.md"),
        "Notes\ntidy\n"
    );
}

#[test]
fn verify_tests_each_commit_and_keeps_none_if_one_fails() {
    let project = two_changes();
    committer(
        &project,
        json!([{"files": ["notes.md"], "title": "docs: notes"}, {"files": ["add.sh"], "title": "fix: add"}]),
    );
    project
        .devdeck(&["commit", "--verify"])
        .exits(1)
        .says("fails on commit 1")
        .says("add 2 3 gave -1");
    assert_eq!(
        (
            history(&project).as_str(),
            project.sh("git status --short").as_str()
        ),
        ("", " M add.sh\n?? notes.md\n")
    );
    project
        .devdeck(&["commit", "--verify", "-m", "fix: both"])
        .exits(0);
}

#[test]
fn filters_apply_and_amend_keeps_trailers_and_a_merge_is_refused() {
    let project = Project::without_git();
    project.sh(
        "git init -q; git config filter.up.clean 'tr a-z A-Z'; echo 'loud filter=up' > .gitattributes; echo hi > loud",
    );
    project
        .devdeck(&["commit", "-m", "First", "--co-author", "A <a@example.com>"])
        .exits(0);
    project.sh("echo x > more; git add more; echo y > loose");
    committer(&project, json!([{"title": "feat: begin"}]));
    project.devdeck(&["commit", "--amend"]).exits(0);
    assert_eq!(
        project.sh("git log --format=%B; git show HEAD:loud HEAD:more; git status --short"),
        "feat: begin\n\nCo-Authored-By: A <a@example.com>\n\nHI\nx\n?? loose\n"
    );
    project
        .devdeck(&["commit", "--amend", "-m", "Reworded"])
        .exits(0);
    project.sh("git switch -qc side; git commit -q --allow-empty -m side; git switch -q main");
    project.sh("git merge -q --no-ff --no-commit side");
    project
        .devdeck(&["commit", "-m", "x"])
        .exits(1)
        .says("a merge is in progress");
}

#[test]
fn push_sets_an_upstream_and_never_forces_and_pushed_commits_are_not_undone() {
    let project = two_changes();
    project.sh("git init -q --bare ../remote; git remote add origin ../remote; git config remote.origin.push '+refs/heads/*:refs/heads/*'");
    project
        .devdeck(&["commit", "--push"])
        .exits(0)
        .says("Pushed to origin");
    assert_eq!(
        project.sh("git rev-parse --abbrev-ref @{u}"),
        "origin/main\n"
    );
    project
        .devdeck(&["commit", "--undo"])
        .exits(1)
        .says("are pushed");
    let pushed = project.sh("git rev-parse HEAD; git reset -q HEAD~");
    project
        .devdeck(&["commit", "--undo"])
        .exits(1)
        .says("HEAD has moved");
    project
        .devdeck(&["commit", "-m", "Other", "--push"])
        .exits(1)
        .says("rejected");
    assert_eq!(project.sh("git -C ../remote rev-parse main"), pushed);
}

#[test]
fn amending_warns_only_of_a_pushed_commit() {
    let project = Project::new();
    project.sh(
        "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main",
    );
    project
        .devdeck(&["commit", "--amend", "-m", "Reworded"])
        .exits(0)
        .says("already pushed");
    let again = project
        .devdeck(&["commit", "--amend", "-m", "Reworded again"])
        .exits(0);
    assert!(!again.stderr.contains("already pushed"));
}

#[test]
fn a_raw_commit_is_refused_in_any_spelling_with_the_intent_and_can_be_allowed() {
    let project = Project::with(&[
        json!({"when": "were refused", "do": []}),
        json!({"do": [{"bash": "git commit -am x"}]}),
    ]);
    project.sh("git config alias.ci 'commit -v'");
    let is_denied = |command: &&str| {
        project
            .devdeck(&["guard", "check", "--autonomy", "auto-all", "--", command])
            .stdout
            .starts_with("deny: A raw")
    };
    let raw = [
        "git commit",
        "ls && git commit --amend",
        "ls\ngit commit",
        "A=\"x y\" git commit",
        "git -C . commit",
        "git -c a=b commit",
        "git --no-pager commit",
        "/usr/bin/git commit",
        "git.exe commit",
        "command git commit",
        "env git commit",
        "sudo git commit",
        "time git commit",
        "ls | xargs git commit",
        "(git commit)",
        "echo $(git commit)",
        "{ git commit; }",
        "if true; then git commit; fi",
        "while true; do git commit; done",
        "f() { git commit; }",
        "bash -c 'git commit'",
        "eval git commit",
        "git \"commit\"",
        "git \\\n commit",
        "git commit>log",
        "git ci",
        "git commit-tree x",
        "git commit -m --help",
        "nohup git commit",
        "git -c alias.x=commit x",
        "git commit --dry-run --no-dry-run",
    ];
    assert_eq!(
        raw.into_iter()
            .filter(|command| !is_denied(command))
            .collect::<Vec<_>>(),
        [""; 0]
    );
    let fine = [
        "git add -A",
        "git commit --help",
        "git commit --dry-run",
        "echo \"a; git commit now\"",
        "cat <<END\ngit commit\nEND",
        "git merge x",
        "git log --grep commit",
    ];
    assert_eq!(
        fine.into_iter().filter(is_denied).collect::<Vec<_>>(),
        [""; 0]
    );
    project
        .devdeck(&["guard", "check", "--", "devdeck commit -m 'fix: x'"])
        .says("allow");
    project.workflow("w", "[[steps]]\nid = 'a'\nprompt = 'Go'");
    project.run("w").exits(0);
    for text in ["devdeck commit --intent", "The intent so far: Make add add"] {
        assert_has(&project.prompts("worker")[1], text);
    }
    project.configure("[guard]\nraw_commits = true");
    project
        .devdeck(&["guard", "check", "--", "git commit -m x"])
        .says("allow");
}

#[test]
fn what_the_user_saves_or_commits_during_a_hook_stays() {
    let project = two_changes();
    hook(&project, "pre-commit", "echo mine > saved; exit 1");
    project.devdeck(&["commit"]).exits(1);
    assert_eq!(project.read("saved"), "mine\n");
    hook(
        &project,
        "pre-commit",
        "unset GIT_INDEX_FILE; git add saved; git commit -qnm mine",
    );
    project
        .devdeck(&["commit"])
        .exits(1)
        .says("another commit was made meanwhile");
    assert_eq!(
        (history(&project).as_str(), project.read("add.sh").as_str()),
        ("mine A saved", FIXED)
    );
}

#[test]
fn a_batch_that_was_killed_is_not_committed_over_and_can_be_taken_back() {
    let project = two_changes();
    let wait = "echo x > ../waits; until [ -e ../go ]; do sleep 0.01; done";
    hook(
        &project,
        "pre-commit",
        &format!("git diff --cached --quiet notes.md || {{ {wait}; }}"),
    );
    let running = project.spawn(&["commit"]);
    project.await_file("../waits".as_ref());
    drop(running);
    project.devdeck(&["commit"]).exits(1).says("commit --undo");
    project.write("../go", "");
    until(
        || "git to finish alone".into(),
        || history(&project).contains("docs").then_some(()),
    );
    project
        .devdeck(&["commit", "--undo"])
        .exits(0)
        .says("taken back: 2");
    assert_eq!(
        (
            history(&project).as_str(),
            project.sh("git status --short").as_str()
        ),
        ("", " M add.sh\n?? notes.md\n")
    );
}

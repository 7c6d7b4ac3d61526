//! Commits under hooks that behave as pre-commit, lint-staged, lefthook and commitlint do.

use crate::commit::{history, hook, two_changes};
use crate::pull_requests::{on_github, pushed};
use crate::safe_rewinds::{START, with_one_step, work};
use crate::support::*;
use crate::tasks::{branch, list, ports_project, script};
use nix::sys::signal::{Signal, killpg};
use serde_json::{Value, json};
use std::os::unix::process::CommandExt;

const LIST: &str = r"printf '%s\n' 1 2 3 4 5 6 7 8 9 > list; git add list; git commit -qm List";
/// It strips trailing spaces from the files of the commit, and fails if there were any.
const FIXES_AND_FAILS: &str = "status=0
    for file in $(git diff --cached --name-only); do
        if git show :$file | grep -q ' $'; then sed -i 's/ *$//' $file; status=1; fi
    done
    exit $status";
const CONVENTIONAL: &str =
    "git commit -q --allow-empty -m 'fix: one'; git commit -q --allow-empty -m 'docs: two'";
const WANTS_TICKET: &str = "grep -q '^APP-7 ' \"$1\" || { echo name a ticket; exit 1; }";

fn proposes(when: &str, title: &str) -> Value {
    let groups = json!({"groups": [{"title": title}]});
    json!({"role": "committer", "when": when, "do": [{"say": format!("```json\n{groups}\n```")}]})
}

#[test]
fn a_hook_that_fixes_files_and_fails_gets_another_try_in_each_commit() {
    let project = two_changes();
    project.install_all(&["sed"]);
    hook(&project, "pre-commit", FIXES_AND_FAILS);
    project.sh("echo '# sum  ' >> add.sh; echo 'More  ' >> notes.md");
    let ran = project.devdeck(&["commit"]).exits(0);
    ran.says("A hook changed add.sh")
        .says("A hook changed notes.md");
    assert_eq!(
        history(&project),
        "fix: add M add.sh docs: notes A notes.md"
    );
    assert_eq!(project.sh("git show HEAD:notes.md"), "Notes\nMore\n");
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn a_fix_to_a_runs_file_is_committed_without_the_users_lines() {
    for (stages, status) in [("", " M list\n"), ("git add list", "M  list\n")] {
        let project = with_one_step(&format!("{LIST}; echo mine >> list; {stages}"));
        project.install_all(&["sed"]);
        hook(&project, "pre-commit", FIXES_AND_FAILS);
        work(&project, "sed -i '1s/1/agent  /' list");
        let ran = project.devdeck(&["commit", "--run", "-m", "Work"]).exits(0);
        assert_lacks(&ran.stderr, "later edits");
        assert_has(&project.sh("git show HEAD:list"), "agent\n2\n");
        assert_eq!(project.sh("git status --short"), status);
        assert_eq!(project.sh("git diff HEAD --numstat"), "1\t0\tlist\n");
    }
}

#[test]
fn a_line_that_is_saved_while_a_hook_refuses_is_neither_committed_nor_dropped_in_silence() {
    for (name, edit) in [
        ("pre-commit", "echo half-written >> add.sh"),
        ("pre-commit", "echo echo >> add.sh"),
        ("commit-msg", "echo half-written >> add.sh"),
    ] {
        let project = with_one_step("echo '#' >> add.sh");
        project.script(&[proposes("", "Note")]);
        // The hook stands in for the user's editor, and would pass the second time.
        let saves_once = format!("test -e ../saved && exit; {edit}; cat add.sh > ../saved; exit 1");
        hook(&project, name, &saves_once);
        project.devdeck(&["commit"]).exits(1).says("rewind --undo");
        project.devdeck(&["rewind", "--undo"]).exits(0);
        assert_eq!(project.read("add.sh"), project.read("../saved"));
    }
}

#[test]
fn a_pull_request_gets_past_a_hook_that_fixes_and_fails() {
    let (project, _forge) = on_github();
    project.install_all(&["sed"]);
    hook(&project, "pre-commit", FIXES_AND_FAILS);
    project.worker_writes(&[("add.sh", &format!("{FIXED}# sum  \n"))]);
    project.run("quick").exits(0);
    let ran = project.devdeck(&["pr", "--yes"]).exits(0);
    ran.says("runs on them");
    let sent = pushed(&project, "show BRANCH:add.sh");
    assert_eq!(sent, format!("{FIXED}# sum\n"));
}

#[test]
fn the_rest_of_a_file_keeps_what_a_hook_did_to_its_staged_part() {
    let project = with_one_step(LIST);
    project.install_all(&["sed"]);
    project.sh("sed -i 1s/1/one/ list; git add list; echo mine >> list");
    let formats_once = "test -e ../whole && exit; cat list > ../whole
        git show :list | sed s/one/ONE/ > list; git add list; sed s/one/ONE/ ../whole > list";
    hook(&project, "pre-commit", formats_once);
    project.script(&[proposes("", "First")]);
    project.devdeck(&["commit"]).exits(0);
    assert_eq!(project.sh("git show --format= --numstat"), "1\t0\tlist\n");
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn an_interrupted_hook_gets_to_put_back_what_it_had_set_aside() {
    let project = with_one_step("echo mine > draft; echo '# staged' >> add.sh; git add add.sh");
    let sets_aside = "trap 'sleep 0.3; mv ../draft draft; exit 1' INT
        mv draft ../draft; echo yes > ../started; while :; do sleep 0.02; done";
    hook(&project, "pre-commit", sets_aside);
    let mut command = project.command(env!("CARGO_BIN_EXE_devdeck"));
    command.args(["commit", "--no-stage", "-m", "Work"]);
    let running = Running::start(command.process_group(0));
    project.await_file("../started".as_ref());
    killpg(running.pid(), Signal::SIGINT).unwrap();
    running.finish().says("your files are as they were");
    assert_eq!(project.read("draft"), "mine\n");
}

#[test]
fn what_a_failed_hook_took_out_of_a_file_is_saved_when_its_version_comes_back() {
    let project =
        with_one_step("echo '# staged' >> add.sh; git add add.sh; echo '# mine' >> add.sh");
    hook(&project, "pre-commit", "git show :add.sh > add.sh; exit 1");
    let commit = ["commit", "--no-stage", "-m", "Work"];
    project.devdeck(&commit).exits(1).says("was taken back");
    let ran = project.devdeck(&["rewind", "--undo"]).exits(0);
    let saved = crate::safe_worktrees::saved(&project, &ran, "add.sh");
    assert!(saved.ends_with("# mine\n"));
    ran.says("as the hooks left them");
}

#[test]
fn a_batch_that_was_killed_while_a_hook_reformatted_it_can_be_taken_back() {
    let project = two_changes();
    let kills =
        "echo '# formatted' >> add.sh; git add add.sh; until test -s ../pid; do sleep 0.02; done
        kill -9 $(cat ../pid)";
    hook(&project, "pre-commit", kills);
    hook(&project, "post-commit", "echo yes > ../made");
    let running = project.spawn(&["commit"]);
    project.write("../pid", running.pid().to_string());
    project.await_file("../made".as_ref());
    running.finish();
    project.devdeck(&["commit", "--undo"]).exits(0);
    assert_eq!(history(&project), "");
}

#[test]
fn the_committer_hears_why_a_hook_refused_its_message_but_not_its_files() {
    let project = with_one_step("echo '#' >> add.sh");
    project.script(&[
        proposes("name a ticket", "APP-7 Note"),
        proposes("", "Note"),
    ]);
    hook(&project, "pre-commit", "echo name a ticket; exit 1");
    project.devdeck(&["commit"]).exits(1);
    assert_eq!(project.prompts("committer").len(), 1);

    project.sh("rm .git/hooks/pre-commit");
    hook(&project, "commit-msg", WANTS_TICKET);
    project.devdeck(&["commit", "-m", "Mine"]).exits(1);
    project.devdeck(&["commit"]).exits(0).says("APP-7 Note");
    assert_eq!(project.prompts("committer").len(), 2);
}

#[test]
fn keep_words_its_commit_as_the_repository_does_or_as_it_is_told() {
    let project = with_one_step(CONVENTIONAL);
    project.command_agent("echo agent > made");
    let title = || project.sh("git log -1 --format=%s --branches=devdeck/*");
    let start = ["run", "one", "--worktree", "--prompt", "Add export."];
    project.devdeck(&start).exits(0);
    project.devdeck(&["worktree", "keep"]).exits(0);
    assert_eq!(title(), "feat: add export\n");

    project.sh("git branch -qD $(git branch --list 'devdeck/*')");
    hook(&project, "commit-msg", WANTS_TICKET);
    project
        .devdeck(&[&START[..], &["--worktree"]].concat())
        .exits(0);
    project
        .devdeck(&["worktree", "keep"])
        .exits(2)
        .says("-m MESSAGE");
    project
        .devdeck(&["worktree", "discard", "-m", "x"])
        .exits(2);
    project
        .devdeck(&["worktree", "keep", "-m", "APP-7 Export"])
        .exits(0);
    assert_eq!(title(), "APP-7 Export\n");
}

#[test]
fn a_task_lands_with_a_message_in_the_repositorys_style_and_short_lines() {
    let project = ports_project();
    project.sh(CONVENTIONAL);
    let prompt = "Give it a port. ".repeat(12);
    let tasks = format!(
        "[[tasks]]\nid = 'a'\ntitle = 'Fix the port'\nprompt = '{prompt}'\nworkflow = 'quick'"
    );
    project.write("../tasks.toml", tasks);
    script(&project, &[]);
    project
        .devdeck(&["run", "--tasks", "../tasks.toml"])
        .exits(0);
    let message = project.sh(&format!("git log -1 --format=%B {}", branch(&project)));
    assert!(
        message.starts_with("fix: fix the port\n\nGive it"),
        "{message}"
    );
    assert!(message.lines().all(|line| line.len() <= 72), "{message}");
}

#[test]
fn a_task_whose_message_is_refused_lands_once_the_user_has_said_what_it_needs() {
    let project = ports_project();
    hook(&project, "commit-msg", WANTS_TICKET);
    let file = list(&project, &[("a", &[])]);
    let rules = [proposes("Use APP-7", "APP-7 Add a"), proposes("", "Add it")];
    script(&project, &rules);
    let ran = project.devdeck(&["run", "--tasks", &file]).exits(1);
    ran.says("name a ticket").says("--answer TEXT");
    project
        .devdeck(&["resume", "--answer", "Use APP-7"])
        .exits(0);
    let message = project.sh(&format!("git log -1 --format=%B {}", branch(&project)));
    assert_eq!(message.trim(), "APP-7 Add a\n\nTask: a");
}

#[test]
fn a_hook_that_a_worktrees_install_replaces_is_saved() {
    let project = with_one_step("");
    hook(&project, "pre-push", "echo mine");
    let installs = "echo theirs > $(git rev-parse --git-common-dir)/hooks/pre-push";
    project.command_agent("echo agent > made");
    project.write(
        ".devdeck/config.toml",
        format!("[worktree]\nsetup = '{installs}'\n"),
    );
    let start = [&START[..], &["--worktree"]].concat();
    project
        .devdeck(&start)
        .exits(0)
        .says("hooks/pre-push  the earlier version");
    let saved = project.sh("cat .devdeck/output/conflicts/*/.git/hooks/pre-push");
    assert_has(&saved, "echo mine");
}

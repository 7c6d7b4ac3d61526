//! A commit holds what the user meant it to, and says what it leaves behind.

use crate::commit::{history, hook, two_changes};
use crate::safe_rewinds::{kept_copies, with_one_step, work};
use crate::support::*;
use nix::sys::signal::Signal;

const LIST: &str = r"printf '%s\n' 1 2 3 4 5 6 7 8 9 > list; git add list; git commit -qm List";
const ADDS_AGAIN: &str = "git diff --cached --name-only | xargs git add";

#[test]
fn a_hook_that_adds_its_files_again_sweeps_none_of_the_users_lines_in() {
    for formats in ["", "sed -i 's/^/ /' list;"] {
        let project = with_one_step(&format!("{LIST}; echo mine >> list"));
        project.install_all(&["sed", "xargs"]);
        hook(&project, "pre-commit", &format!("{formats} {ADDS_AGAIN}"));
        work(&project, "sed -i 1s/1/agent/ list");
        let state = || project.sh("git rev-parse HEAD; git status --short; cat list");
        let before = state();
        let refusal = "a hook staged all of list";
        let of_run = ["commit", "--run", "-m", "Work"];
        project.devdeck(&of_run).exits(1).says(refusal);
        assert_eq!(state(), before);

        project.sh("git add list; echo more >> list");
        let staged = ["commit", "--no-stage", "-m", "Work"];
        project.devdeck(&staged).exits(1).says(refusal);
        project.sh("git add list");
        project.devdeck(&staged).exits(0);
    }
}

#[test]
fn a_hook_may_format_the_staged_part_of_a_file() {
    let project = with_one_step(LIST);
    project.install_all(&["sed"]);
    project.sh("sed -i 1s/1/one/ list; git add list; echo mine >> list");
    let formats = "cat list > ../whole; git show :list | sed s/one/ONE/ > list; git add list
        sed s/one/ONE/ ../whole > list";
    hook(&project, "pre-commit", formats);
    project
        .devdeck(&["commit", "--no-stage", "-m", "Work"])
        .exits(0)
        .says("A hook changed list");
    assert_eq!(project.sh("git diff --numstat"), "1\t0\tlist\n");
}

#[test]
fn work_that_a_failed_hook_left_in_the_stash_is_named() {
    let project = with_one_step("echo mine > draft; echo '# staged' >> add.sh; git add add.sh");
    hook(
        &project,
        "pre-commit",
        "git stash -q --keep-index -u; exit 1",
    );
    let ran = project.devdeck(&["commit", "--no-stage", "-m", "Work"]);
    let ran = ran.exits(1).says("hooks ran: draft").says("git stash list");
    assert_lacks(&ran.stderr, "as they were");
}

#[test]
fn an_included_path_starts_from_the_current_folder() {
    let project = Project::new();
    project.write(".env", "KEY=real\n");
    project.write("tests/.env", "KEY=dummy\n");
    let whole = project.sh("echo $PWD/tests/.env");
    for typed in [
        ".env",
        "./.env",
        "../tests/.env",
        "tests/.env",
        whole.trim(),
    ] {
        let mut commit = project.command(DEVDECK);
        commit.args(["commit", "-m", "Settings", "--include", typed]);
        Running::start(commit.current_dir(project.root.join("tests")))
            .finish()
            .exits(0);
        assert_eq!(history(&project), "Settings A tests/.env", "{typed}");
        project.devdeck(&["commit", "--undo"]).exits(0);
    }
}

#[test]
fn a_file_that_the_user_stops_tracking_is_not_added_again() {
    let project = Project::new();
    project.sh("echo '# local' >> add.sh; git rm -q --cached add.sh");
    project
        .devdeck(&["commit", "-m", "Untrack"])
        .exits(0)
        .says("add.sh is held back: its removal from git is staged");
    assert_eq!(history(&project), "Untrack D add.sh");
    assert_eq!(project.read("add.sh"), format!("{BROKEN}# local\n"));
}

#[test]
fn a_staged_version_that_reaches_no_commit_is_saved() {
    let project = Project::new();
    project.write("add.sh", FIXED);
    project.sh("git add add.sh; echo new > new; echo KEY=1 > .env; git add .env");
    project.write("add.sh", BROKEN);
    let ran = project.devdeck(&["commit", "-m", "New"]).exits(0);
    assert_eq!(kept_copies(&project, &ran.stderr), [FIXED]);
}

#[test]
fn a_runs_commit_names_the_code_that_was_tested_with_it_and_stays_out() {
    for (mine, is_named) in [("helper.py", true), ("notes.md", false)] {
        let project = with_one_step(&format!("echo mine > {mine}"));
        work(&project, "echo '# more' >> add.sh");
        let ran = project.devdeck(&["commit", "--run", "-m", "Work"]).exits(0);
        assert_eq!(ran.stderr.contains(mine), is_named, "{}", ran.stderr);
    }
}

#[test]
fn copies_and_variants_of_a_secret_file_are_held_back_and_samples_are_not() {
    let project = Project::new();
    let secrets = [
        ".env~",
        "#.env#",
        ".env copy",
        ".env-local",
        ".env_old",
        ".env.swp",
        "prod.env.bak",
        "id_rsa.old",
        "server.key~",
        "secrets.yml.orig",
    ];
    let others = [
        ".env-example",
        ".env.example.bak",
        ".environment",
        "notes.bak",
    ];
    for name in secrets.iter().chain(&others) {
        project.write(name, format!("KEY={name}\n"));
    }
    project.devdeck(&["commit", "-m", "All"]).exits(0);
    let committed = project.sh("git show --format= --name-only");
    assert_eq!(Vec::from_iter(committed.lines()), others);
}

#[test]
fn what_the_user_stages_while_a_hook_runs_stays_staged() {
    let project = Project::new();
    project.write("add.sh", FIXED);
    let stages = "unset GIT_INDEX_FILE; cat add.sh > ../was; echo '# staged' >> add.sh
        git add add.sh; cat ../was > add.sh";
    hook(&project, "pre-commit", stages);
    for command in [&["commit", "-m", "Fix"][..], &["commit", "--undo"]] {
        project.devdeck(command).exits(0);
        assert_eq!(project.sh("git show :add.sh"), format!("{FIXED}# staged\n"));
    }
}

#[test]
fn a_committed_secret_may_be_renamed_and_a_new_one_is_named() {
    let project = with_one_step("echo PORT=1 > .env.test; git add -A; git commit -qm Settings");
    work(
        &project,
        "git mv .env.test .env.testing; echo KEY=1 > .env; git add -A",
    );
    project
        .devdeck(&["commit", "--run", "-m", "Rename"])
        .exits(0)
        .says("The run also made .env,");
    assert_eq!(
        project.sh("git show --format= --name-status"),
        "R100\t.env.test\t.env.testing\n"
    );
}

#[test]
fn an_edit_of_a_committed_npmrc_is_held_back_only_if_it_may_be_a_login() {
    for (line, is_committed) in [
        ("fund=false", true),
        ("registry=https://registry.example.com/", true),
        ("//registry.example.com/:_authToken=abc", false),
        ("_auth = YTpi", false),
        ("registry=https://ann:word@registry.example.com/", false),
    ] {
        let project =
            with_one_step("echo save-exact=true > .npmrc; git add -A; git commit -qm npm");
        project.sh(&format!("echo '{line}' >> .npmrc; echo '# more' >> add.sh"));
        project.devdeck(&["commit", "-m", "chore: all"]).exits(0);
        let committed = project.sh("git show HEAD:.npmrc");
        assert_eq!(committed.contains(line), is_committed, "{line}");
    }
}

#[test]
fn a_file_that_an_agent_removed_from_git_and_wrote_again_is_held_back_for_that_reason() {
    let project = with_one_step("");
    work(
        &project,
        "git rm -q add.sh; echo new > add.sh; echo made > made",
    );
    project
        .devdeck(&["commit", "--run", "-m", "chore: all"])
        .says("add.sh is held back: its removal from git is staged");
}

#[test]
fn a_local_edit_that_is_hidden_from_git_stays_hidden_after_a_runs_commit() {
    for (flag, tag) in [("--skip-worktree", "S"), ("--assume-unchanged", "h")] {
        let project = with_one_step(&format!(
            "{LIST}; git update-index {flag} list; echo mine >> list"
        ));
        project.install_all(&["sed"]);
        work(&project, "sed -i 1s/1/agent/ list");
        project.devdeck(&["commit", "--run", "-m", "Work"]).exits(0);
        assert_has(&project.sh("git show"), "+agent");
        assert_eq!(
            project.sh("git ls-files -v list; git status --short"),
            format!("{tag} list\n")
        );
    }
}

#[test]
fn a_draft_that_a_passing_hook_discards_is_saved_and_one_that_it_formats_is_not() {
    let project = with_one_step(&format!(
        "{LIST}; echo mine >> list; echo new > made; git add made"
    ));
    hook(
        &project,
        "pre-commit",
        "git checkout -q -- list; echo NEW > made; git add made",
    );
    project
        .devdeck(&["commit", "--no-stage", "-m", "Work"])
        .exits(0)
        .says("M list");
    assert_has(&project.sh("cat .devdeck/output/conflicts/*/list"), "mine");
    assert_lacks(&project.sh("echo .devdeck/output/conflicts/*/*"), "made");
}

#[test]
fn a_commit_of_the_users_in_the_middle_of_a_batch_is_told_what_it_took_back() {
    for (only, reverts) in [("", true), ("own", false)] {
        let project = two_changes();
        let commits = format!(
            "unset GIT_INDEX_FILE; echo own > own; git add own; git commit -nqm Own {only}"
        );
        hook(
            &project,
            "pre-commit",
            &format!("git diff --cached --quiet notes.md || {{ {commits}; }}"),
        );
        let ran = project
            .devdeck(&["commit"])
            .exits(1)
            .says("another commit was made");
        assert_eq!(ran.stderr.contains("had committed to add.sh"), reverts);
        assert_eq!(project.sh("git diff --cached --name-only"), "");
        assert_eq!(project.read("add.sh"), FIXED);
    }
}

#[test]
fn a_test_that_fails_after_the_user_has_committed_is_named_and_the_commits_stay() {
    let project = two_changes();
    let root = project.root.display();
    project.write(
        "test.sh",
        format!("git -C '{root}' commit -qm Own --allow-empty; echo broken; false"),
    );
    project.sh("git commit -qm Test test.sh");
    project
        .devdeck(&["commit", "--verify"])
        .exits(1)
        .says("broken")
        .says("the commits stay");
}

#[test]
fn a_signal_to_devdeck_alone_takes_the_batch_back_once_the_hook_ends() {
    let project = two_changes();
    hook(
        &project,
        "pre-commit",
        "echo x > ../waits; until [ -e ../go ]; do sleep 0.01; done",
    );
    let running = project.spawn(&["commit", "--push"]);
    project.await_file("../waits".as_ref());
    running.signal(Signal::SIGTERM);
    project.write("../go", "");
    running.finish().exits(1).says("was interrupted");
    assert_eq!(history(&project), "");
}

#[test]
fn the_unstaged_part_of_a_committed_file_that_a_hook_drops_is_saved() {
    let project = with_one_step("printf '%s\\n' a b c d > list; git add list; echo mine >> list");
    hook(
        &project,
        "pre-commit",
        "git show :list > list; git add list",
    );
    project
        .devdeck(&["commit", "--no-stage", "-m", "Work"])
        .exits(0)
        .says("M list");
    assert_has(&project.sh("cat .devdeck/output/conflicts/*/list"), "mine");
}

#[test]
fn what_a_hook_deletes_before_a_push_is_saved() {
    let project = with_one_step(
        "git init -q --bare ../origin; git remote add origin ../origin; echo KEY=1 > .env; echo new > made",
    );
    hook(&project, "pre-push", "rm .env");
    project
        .devdeck(&["commit", "-m", "Work", "--push"])
        .exits(0)
        .says("D .env");
    assert_eq!(
        project.sh("cat .devdeck/output/conflicts/*/.env"),
        "KEY=1\n"
    );
}

#[test]
fn clean_removes_the_snapshot_that_a_kill_during_the_hooks_has_left() {
    let project = Project::new();
    project.write("add.sh", FIXED);
    // The hook outlives devdeck, and ends when the project is removed.
    let waits = "echo yes > ../started; while [ -e ../started ]; do sleep 0.05; done";
    crate::commit::hook(&project, "pre-commit", waits);
    let committing = project.spawn(&["commit", "-m", "Mend"]);
    project.await_file(std::path::Path::new("../started"));
    drop(committing);
    assert_has(&project.sh("git for-each-ref"), "commit-hooks");
    project.devdeck(&["clean", "--older-than", "0"]).exits(0);
    assert_lacks(&project.sh("git for-each-ref"), "commit-hooks");
}

#[test]
fn a_message_reads_right_in_a_repository_with_another_encoding() {
    let project = with_one_step("git config i18n.commitEncoding ISO-8859-1; echo '#' >> add.sh");
    let ran = project.devdeck(&["commit", "-m", "Réparé"]).exits(0);
    ran.says("Réparé");
    let title = project.sh("git log -1 --encoding=UTF-8 --format=%s");
    assert_eq!(title, "Réparé\n");
}

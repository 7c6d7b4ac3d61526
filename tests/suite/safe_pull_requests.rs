//! A pull request, or a branch that is kept for one, makes nothing public that the user has not meant to.

use crate::app_wizard::{set, start};
use crate::pull_requests::{on_github, pushed};
use crate::support::*;
use serde_json::json;

const IN_PLACE: &[&str] = &["run", "quick", "--prompt", "x"];
const IN_WORKTREE: &[&str] = &["run", "quick", "--prompt", "x", "--worktree"];
const PR: [&str; 2] = ["pr", "--yes"];
/// Its date tells it from the commits around it.
const SLIP: &str = "git push -q origin main; echo mine > NEWS; echo slip > private; git add -A
    git commit -qm News --date 2020-01-01T00:00";
const AMEND: &str = "git rm -q private; git commit -q --amend --no-edit";

#[test]
fn the_work_goes_on_the_amended_version_of_its_commit() {
    let tasks = "[[tasks]]\nid = 'a'\nprompt = 'x'\nworkflow = 'quick'\n";
    for (run, first) in [
        (IN_PLACE, ""),
        (IN_PLACE, "git switch -qc feature"),
        (IN_WORKTREE, "git branch backup"),
        (
            &["run", "--tasks", "../tasks.toml"],
            "git switch -q --detach",
        ),
    ] {
        let (project, _forge) = on_github();
        project.write("../tasks.toml", tasks);
        project.sh(SLIP);
        project.devdeck(run).exits(0);
        project.sh(&format!(
            "{first}\n{AMEND}; git reflog expire --expire=now --all"
        ));
        project.sh("echo later > private; git add private; git commit -qm Later");
        project.devdeck(&PR).exits(0).says("since rewritten");
        assert_lacks(&pushed(&project, "log --stat BRANCH"), "private");
        assert_eq!(
            pushed(&project, "show BRANCH:add.sh BRANCH:NEWS"),
            format!("{FIXED}mine\n")
        );
    }
}

#[test]
fn a_commit_that_was_dropped_stays_home_and_one_on_another_branch_is_named() {
    for (since, is_sent) in [
        ("git branch aside; git reset -q --hard HEAD~", false),
        ("git switch -qc other HEAD~; git branch -qD main", false),
        ("git switch -qc other HEAD~", true),
    ] {
        let (project, _forge) = on_github();
        project.sh(SLIP);
        project.devdeck(IN_WORKTREE).exits(0);
        project.sh(since);
        let ran = project.devdeck(&PR).exits(0);
        let log = pushed(&project, "log --stat BRANCH");
        assert_eq!(log.contains("private"), is_sent, "{since}");
        assert_eq!(pushed(&project, "show BRANCH:add.sh"), FIXED);
        if is_sent {
            ran.says("not the run's: NEWS, private");
        }
    }
}

#[test]
fn an_agents_commit_with_a_secret_or_the_users_file_is_made_again() {
    let removed = "echo KEY=1 > .env; git add -A; git commit -qm Oops; git rm -q .env";
    for (run, mine, first) in [
        (IN_PLACE, "echo KEY=1 > .env", ""),
        (IN_PLACE, "echo notes > private", ""),
        (IN_WORKTREE, "", removed),
    ] {
        let (project, _forge) = on_github();
        project.worker_does(&[
            json!({"edit": ["add.sh", FIXED]}),
            json!({"unasked": format!("{first}\ngit add -A; git commit -qm Fix")}),
        ]);
        project.sh(mine);
        project.devdeck(run).exits(0);
        if run == IN_WORKTREE {
            let kept = project.devdeck(&["worktree", "keep"]).exits(0);
            kept.says("a secret, or too large: .env");
        }
        project.devdeck(&PR).exits(0).says("committed anew");
        let log = pushed(&project, "log --stat BRANCH");
        assert_lacks(&log, ".env");
        assert_lacks(&log, "private");
        assert_eq!(pushed(&project, "show BRANCH:add.sh"), FIXED);
    }
}

#[test]
fn a_file_that_the_user_has_taken_out_of_the_work_is_left_out() {
    let amend = "git switch -q $(git branch --list 'devdeck/*'); git rm -q dump; git commit -q --amend --no-edit";
    for (run, settle, since, is_sent) in [
        (IN_PLACE, None, "rm dump", false),
        (IN_PLACE, None, "rm dump; echo '#' >> add.sh", false),
        (IN_WORKTREE, Some("apply"), "rm dump", false),
        (IN_WORKTREE, Some("keep"), amend, false),
        (IN_PLACE, None, "git stash -qu", true),
        (IN_PLACE, None, "git stash -q", true),
        (IN_PLACE, None, "mv dump moved", true),
        (
            IN_PLACE,
            None,
            "git add -A; git stash -q; echo '#' >> test.sh",
            true,
        ),
    ] {
        let (project, _forge) = on_github();
        project.worker_writes(&[("add.sh", FIXED), ("dump", "rows\n")]);
        project.devdeck(run).exits(0);
        if let Some(action) = settle {
            project.devdeck(&["worktree", action]).exits(0);
        }
        project.sh(since);
        let ran = project.devdeck(&PR).exits(0);
        let log = pushed(&project, "log --stat BRANCH");
        assert_eq!(log.contains("dump"), is_sent, "{since}");
        assert_eq!(pushed(&project, "show BRANCH:add.sh"), FIXED);
        if !is_sent {
            ran.says("changes to them back: dump");
        }
    }
}

#[test]
fn an_update_follows_a_file_that_is_back_a_rename_and_a_second_attempt() {
    let (project, _forge) = on_github();
    let files_sent = || {
        project.devdeck(&PR).exits(0);
        pushed(&project, "diff --name-only main BRANCH")
    };
    project.worker_writes(&[("add.sh", FIXED), ("dump", "rows\n")]);
    project.devdeck(IN_PLACE).exits(0);
    project.sh("mv dump ../dump");
    assert_eq!(files_sent(), "add.sh\n");
    project.sh("git stash -q");
    let again = project.devdeck(&PR).exits(0).says("nothing is pushed");
    again.says("are not sent: add.sh");
    project.sh("git stash pop -q; mv ../dump dump");
    assert_eq!(files_sent(), "add.sh\ndump\n");

    project.sh("mv dump renamed");
    project.devdeck(&["resume"]).exits(0);
    assert_eq!(files_sent(), "add.sh\nrenamed\n");

    project.sh("mv renamed dump");
    project.devdeck(&["rewind", "implement", "--yes"]).exits(0);
    project.worker_writes(&[("add.sh", POLISHED)]);
    project.devdeck(&["resume"]).exits(0);
    assert_eq!(files_sent(), "add.sh\n");
}

#[test]
fn the_new_version_of_a_commit_is_found_among_others_of_its_second_pushed_or_squashed() {
    let three = "git switch -qc feature
        for n in a b c; do echo $n > $n; git add $n; git commit -qm $n --date 2020-01-01T00:00; done";
    for since in [
        "git switch -q main; echo d > d; git add d; git commit -qm d; git rebase -q main feature",
        "git commit -q --amend -m Reworded; git push -q origin feature",
        "git reset -q --soft main; git commit -qm Squashed",
    ] {
        let (project, _forge) = on_github();
        project.sh(three);
        project.devdeck(IN_WORKTREE).exits(0);
        project.sh(since);
        let ran = project.devdeck(&PR).exits(0);
        assert_eq!(
            pushed(&project, "rev-parse BRANCH~"),
            project.sh("git rev-parse HEAD"),
            "{since}"
        );
        if since.contains("push") {
            ran.says("3 pushed commits that main lacks");
        }
    }
}

#[test]
fn the_users_files_in_a_folder_that_an_agent_moves_are_neither_sent_nor_committed() {
    let (project, _forge) = on_github();
    project.commit("src/code", "code\n");
    project.commit(".gitignore", "src/local\n");
    project
        .sh("echo private settings > src/local; echo private rows > src/rows; echo : > src/a.sh");
    project.worker_does(&[
        json!({"edit": ["add.sh", FIXED]}),
        json!({"unasked": "git mv src lib; echo more >> lib/local"}),
    ]);
    project.devdeck(IN_PLACE);
    assert_lacks(&project.sh("git log --all -p"), "private settings");
    project.devdeck(&PR).exits(0).says("lib/rows");
    project.devdeck(&["commit", "--run", "-m", "Move"]).exits(0);
    for log in [pushed(&project, "log -p BRANCH"), project.sh("git log -p")] {
        assert_has(&log, "lib/code");
        assert_has(&log, "lib/a.sh");
        assert_lacks(&log, "private");
    }
    project.devdeck(&["commit", "--undo"]).exits(0);
    project.devdeck(&["rewind", "implement", "--yes"]).exits(0);
    assert_eq!(project.read("src/local"), "private settings\n");
    assert!(!project.has("lib"));
}

#[test]
fn an_ignored_file_that_was_moved_in_a_worktree_is_held_back_after_an_apply() {
    let project = Project::new();
    project.commit(".gitignore", "local\n!lib/local\n");
    project.write("local", "private\n");
    project.worker_does(&[
        json!({"edit": ["add.sh", FIXED]}),
        json!({"unasked": "mkdir lib; mv local lib"}),
    ]);
    project.devdeck(IN_WORKTREE);
    project.devdeck(&["worktree", "apply"]).exits(0);
    project.devdeck(&["commit", "-m", "Move"]).exits(0);
    assert_eq!(project.sh("git status --short"), "?? lib/\n");
}

#[test]
fn a_commit_that_only_a_private_remote_has_is_listed() {
    let (project, _forge) = on_github();
    project.sh(SLIP);
    project.sh(
        "git init -q --bare ../mirror; git remote add mirror ../mirror; git push -q mirror main",
    );
    project.devdeck(IN_WORKTREE).exits(0);
    let ran = project.devdeck(&["pr"]).exits(3);
    ran.says("It pushes 2 commits").says("NEWS, private");
}

#[test]
fn a_push_is_refused_while_an_agents_commit_holds_a_secret() {
    let (project, _forge) = on_github();
    project.write(".env", "KEY=1\n");
    project.worker_does(&[
        json!({"edit": ["add.sh", FIXED]}),
        json!({"unasked": "git add -A; git commit -qm Fix"}),
    ]);
    project.devdeck(IN_PLACE).exits(0);
    project.write("NEWS", "Fixed\n");
    let push = ["commit", "-m", "News", "--push"];
    let ran = project.devdeck(&push).exits(1).says("too large: .env");
    let cure = ran.stderr.split('`').find(|it| it.starts_with("git reset"));
    project.sh(cure.unwrap());
    project.devdeck(&push).exits(0);
    let sent = project.sh("git log --stat origin/main");
    assert_has(&sent, "NEWS");
    assert_lacks(&sent, ".env");
}

#[test]
fn a_settled_worktree_does_not_keep_an_amended_commit_in_silence() {
    for action in ["keep", "apply", "discard"] {
        let (project, _forge) = on_github();
        project.sh(SLIP);
        project.devdeck(IN_WORKTREE).exits(0);
        project.sh(AMEND);
        let ran = project.devdeck(&["worktree", action]).exits(0);
        if action == "keep" {
            let cure = ran
                .stdout
                .split('`')
                .find(|it| it.starts_with("git rebase"));
            project.sh(cure.unwrap());
        }
        assert_lacks(&project.sh("git log --branches --stat"), "private");
    }
}

#[test]
fn neither_the_chat_nor_a_password_that_the_user_typed_reaches_the_forge() {
    let (project, forge) = on_github();
    project.write(".env", "DB_PASSWORD=Zq8v_Lm2pXw9\n");
    project.script(&fix_script());
    let mut app = App::open(&project);
    app.enter("Between us, the customer is cross")
        .sees("Nothing to change");
    app.enter("/dev-fix Login with Zq8v_Lm2pXw9 fails");
    start(set(&mut app, "Grill me", "no"), "fix", "full-auto").sees("F2 pull request");
    assert_has(&project.prompts("worker")[0], "the customer is cross");
    project.devdeck(&PR).exits(0);
    let receipt = project.read(project.show()["receipt"].as_str().unwrap());
    let pull = forge.state().pulls[0].to_string();
    assert_has(&pull, "Login with");
    for public in [pull, receipt, pushed(&project, "log --decorate BRANCH")] {
        assert_lacks(&public.to_lowercase(), "lm2pxw9");
        assert_lacks(&public, "customer");
    }
}

#[test]
fn a_typed_password_reaches_no_tasks_commit_report_or_export() {
    let (project, _forge) = on_github();
    project.write(".env", "DB_PASSWORD=Zq8v&Lm2pXw9\n");
    let mut app = App::open(&project);
    app.enter("Log in with Zq8v&Lm2pXw9").sees("Use a plus");
    app.enter("/export").sees("is saved in");
    let export = project.sh("echo .devdeck/output/chats/*; cat .devdeck/output/chats/*");

    let tasks =
        "[[tasks]]\nid = 'a'\nprompt = \"Log in\\nwith Zq8v&Lm2pXw9\"\nworkflow = 'quick'\n";
    project.write("../tasks.toml", tasks);
    project
        .devdeck(&["run", "--tasks", "../tasks.toml"])
        .exits(0);
    let log = project.sh("git log --branches");

    let command = "test_command=PASS='Zq8v&Lm2pXw9' sh test.sh";
    project
        .devdeck(&[IN_PLACE, &["--set", command]].concat())
        .exits(0);
    project.devdeck(&["review", "--html", "../report.html"]);
    for public in [export, log, project.read("../report.html")] {
        assert_has(&public, "[hidden secret]");
        assert_lacks(&public.to_lowercase(), "lm2pxw9");
    }
}

#[test]
fn ignored_source_that_only_moves_with_its_folder_does_not_keep_a_run_from_passing() {
    for (edit, code) in [(":", 0), ("echo 'MORE = 2' >> lib/local.py", 4)] {
        let project = Project::new();
        project.commit("src/notes", "notes\n");
        project.commit(".gitignore", "src/local.py\n");
        project.write("src/local.py", "PIN = 1\n");
        project.worker_does(&[
            json!({"edit": ["add.sh", FIXED]}),
            json!({"unasked": format!("git mv src lib; {edit}")}),
        ]);
        project.devdeck(IN_PLACE).exits(code);
    }
}

#[test]
fn a_file_that_the_user_deleted_is_not_sent_once_they_have_committed_and_left_the_branch() {
    let (project, _forge) = on_github();
    project.sh("git checkout -qb feature");
    project.worker_does(&[
        json!({"edit": ["add.sh", FIXED]}),
        json!({"unasked": "echo private rows > dump.csv"}),
    ]);
    project.devdeck(IN_PLACE).exits(0);
    project.sh("rm dump.csv; git commit -qam Work; git checkout -q main");
    project.devdeck(&PR).exits(0).says("dump.csv");
    let log = pushed(&project, "log -p main..BRANCH");
    assert_has(&log, "add.sh");
    assert_lacks(&log, "private rows");
}

#[test]
fn work_that_the_user_has_committed_on_another_branch_is_sent_and_its_loss_is_named() {
    let (project, _forge) = on_github();
    project.sh("git checkout -qb feature");
    project.worker_does(&[
        json!({"edit": ["add.sh", FIXED]}),
        json!({"unasked": "echo first half > half"}),
    ]);
    project.devdeck(IN_PLACE).exits(0);
    project.sh("git add half; git commit -qm Half; git checkout -q main");
    project.devdeck(&PR).exits(0);
    assert_has(&pushed(&project, "log -p BRANCH"), "first half");
    project.devdeck(&["resume"]).exits(0);
    project.devdeck(&PR).says("no longer have it: half");
}

#[test]
fn an_ignored_file_that_agents_move_twice_stays_out_of_git() {
    let project = Project::new();
    project.commit("one/code", "code\n");
    project.commit(".gitignore", "one/local\n");
    project.write("one/local", "private\n");
    for work in ["git mv one two", "git mv two three"] {
        project.worker_does(&[json!({"edit": ["add.sh", FIXED]}), json!({"unasked": work})]);
        project.devdeck(IN_PLACE);
        project.devdeck(&["commit", "--run", "-m", "Move"]).exits(0);
    }
    assert_eq!(project.read("three/local"), "private\n");
    assert_lacks(&project.sh("git rev-list --objects --all"), "local");
}

#[test]
fn a_file_that_only_a_backup_branch_still_has_is_not_sent() {
    let (project, _forge) = on_github();
    project.worker_does(&[
        json!({"edit": ["add.sh", FIXED]}),
        json!({"unasked": "echo rejected > extra"}),
    ]);
    project.devdeck(IN_PLACE).exits(0);
    project.sh("git add -A; git commit -qm Work; git branch backup; git rm -q extra; git commit -q --amend --no-edit");
    project.devdeck(&PR).exits(0);
    assert_lacks(&pushed(&project, "log -p BRANCH"), "rejected");
}

#[test]
fn work_that_is_all_held_back_is_named_and_opens_no_pull_request() {
    let (project, forge) = on_github();
    project.commit("add.sh", FIXED);
    project.sh("git push -q origin main");
    let source = format!("token=ghp_{}\n", "a1".repeat(18));
    project.worker_writes(&[("login.sh", &source)]);
    project.devdeck(IN_PLACE);
    let ran = project.devdeck(&PR).exits(1);
    ran.says("Left out, as private or too large: login.sh");
    assert!(forge.state().pulls.is_empty());
}

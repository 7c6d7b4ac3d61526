//! What an agent can do to the user's work through git itself: the ignore rules, the index, the
//! stash and commits.

use crate::commit::{hook, two_changes};
use crate::safe_rewinds::{REWIND, mid_turn, with_one_step, work};
use crate::safe_worktrees::{mend, run_apart};
use crate::support::*;

const PRIVATE: &str = "a private row";

/// All that `git push --mirror` sends.
fn published(project: &Project) -> String {
    project.sh("git init -q --bare ../remote; git push -q --mirror ../remote");
    project.sh("git -C ../remote cat-file --batch-all-objects --batch")
}

/// The copy that the latest run names for its first change outside snapshots, and its text.
pub fn earlier_version(project: &Project) -> (String, String) {
    let shown = project.show();
    let copy = shown["outside_snapshots"][0]["earlier_version"].as_str();
    let copy = copy.unwrap_or_else(|| panic!("no copy is named in {shown}"));
    (copy.to_owned(), project.read(copy))
}

#[test]
fn a_file_that_an_agent_un_ignores_reaches_no_remote() {
    for stage in ["", "git add -A"] {
        let project = with_one_step(&format!(
            "printf '*.db\\ndata\\n*.log\\n' > .gitignore; git add -A; git commit -qm Ignore; mkdir data
             for file in local.db data/rows my.log; do echo {PRIVATE} > $file; done"
        ));
        let script = format!("echo > .gitignore; echo its schema > data/schema; {stage}");
        work(&project, &script).says("local.db");
        work(&project, "echo agent >> add.sh");
        project
            .devdeck(&["commit", "-m", "chore: all"])
            .exits(0)
            .says("ignored until an agent changed the rules");
        let published = published(&project);
        assert_has(&published, "its schema");
        assert_lacks(&published, PRIVATE);
        assert_eq!(project.read("data/rows"), format!("{PRIVATE}\n"));
    }
}

#[test]
fn a_file_that_the_user_un_ignores_or_commits_is_in_snapshots_again() {
    let project = with_one_step("printf 'a\\nb\\n' > .gitignore; echo 1 > a; echo 1 > b");
    work(&project, "echo b > .gitignore");
    project.sh("git add a; git commit -qm A; echo > .gitignore");
    work(&project, "echo agent > a; echo agent > b");
    assert_eq!(project.show()["files"].as_array().unwrap().len(), 2);
}

#[test]
fn a_copied_file_that_is_un_ignored_in_a_worktree_reaches_no_remote() {
    for action in ["apply", "keep"] {
        let project = with_one_step(&format!(
            "printf '[worktree]\\ncopy = [\"local.db\"]\\n' >> .devdeck/config.toml
             echo '*.db' > .gitignore; git add -A; git commit -qm Ignore; echo {PRIVATE} > local.db"
        ));
        run_apart(&project, "echo > .gitignore");
        project.devdeck(&["worktree", action]).exits(0);
        work(&project, "echo agent >> add.sh");
        assert_lacks(&published(&project), PRIVATE);
    }
}

#[test]
fn a_version_that_was_only_staged_is_kept_and_named() {
    for command in ["git reset -q", "git add -A", "git checkout .; git reset -q"] {
        let project = with_one_step("echo staged > add.sh; git add add.sh; echo later > add.sh");
        let ran = work(&project, command);
        let (copy, text) = earlier_version(&project);
        assert_eq!(text, "staged\n", "{command}");
        ran.says(&copy);
        project.devdeck(&REWIND).exits(0).says(&copy);
        assert_eq!(project.read("add.sh"), "later\n");
    }
}

#[test]
fn a_staged_version_is_named_only_once_it_is_lost_and_then_outlives_a_clean() {
    let project = with_one_step("echo staged > add.sh; git add add.sh; echo later > add.sh");
    work(&project, "echo agent >> add.sh");
    assert_eq!(project.show()["outside_snapshots"], serde_json::json!([]));
    work(&project, "git reset -q");
    let (copy, _) = earlier_version(&project);
    let clean = ["clean", "--older-than", "0"];
    project.devdeck(&clean).exits(0).says(&copy);
    assert_eq!(project.read(copy), "staged\n");
}

#[test]
fn a_commit_that_only_a_worktrees_reflog_has_gets_a_branch() {
    for action in ["apply", "keep", "discard"] {
        let project = Project::new();
        let apart = run_apart(&project, "");
        project.sh(&format!(
            "cd {apart:?}; git switch -q --detach
             echo draft > idea; git add idea; git commit -qm 'My idea'
             echo final > idea; git commit -q --amend --no-edit idea; git switch -q -"
        ));
        let ran = project.devdeck(&["worktree", action]).exits(0);
        let branch = project.sh(
            "git for-each-ref --format='%(subject) %(refname:short)' refs/heads | grep '^My idea'",
        );
        let branch = branch.trim().strip_prefix("My idea ").unwrap();
        assert_eq!(project.sh(&format!("git show {branch}:idea")), "final\n");
        ran.says(branch);
    }
}

#[test]
fn a_stash_entry_that_an_agent_in_a_worktree_drops_is_named() {
    for (command, lost) in [("pop", "newer"), ("drop 'stash@{1}'", "older")] {
        let project = Project::new();
        project.sh("echo 1 > notes; git add -A; git commit -qm Notes
             for name in older newer; do echo $name > notes; git stash -q -m $name; done");
        project.command_agent(&format!("{}git stash {command}", mend()));
        let start = ["run", "quick", "--prompt", "x", "--worktree"];
        project.devdeck(&start).exits(0).says("git stash store");
        let shown = project.devdeck(&["show"]).stdout;
        let line = shown.lines().find(|line| line.contains("git stash store"));
        project.devdeck(&["worktree", "discard"]).exits(0);
        project.sh(line.unwrap().split('`').nth(1).unwrap());
        assert_eq!(project.sh("git show stash:notes").trim(), lost);
    }
}

#[test]
fn the_summary_names_a_commit_that_a_turn_left_on_no_branch() {
    let project = with_one_step("echo mine > mine; git add mine; git commit -qm Mine");
    let commit = project.sh("git rev-parse HEAD");
    work(&project, "git reset -q --hard HEAD~").says(&format!("git branch NAME {commit:.12}"));
    assert_eq!(project.show()["dropped"][0]["commit"], commit.trim());
}

#[test]
fn a_deleted_branch_is_named_only_if_it_took_commits_with_it() {
    let project = with_one_step(
        "git branch merged; git switch -qc idea; echo mine > mine; git add mine; git commit -qm Idea
         git switch -q main",
    );
    let commit = project.sh("git rev-parse idea");
    work(&project, "git branch -qD idea merged").says(&format!("git branch NAME {commit:.12}"));
    assert_eq!(project.show()["dropped"].as_array().unwrap().len(), 1);
}

#[test]
fn a_deleted_tag_is_named_and_the_users_own_amend_is_not() {
    let project = with_one_step(
        "git switch -q --detach; git commit -q --allow-empty -m Tagged; git tag -am backup backup
         git switch -q main",
    );
    let running = mid_turn(&project, "git tag -d backup");
    project.sh("git commit -q --amend -m Reworded; touch ../go");
    running.finish().exits(0).says("\"Tagged\" was left");
    assert_eq!(project.show()["dropped"].as_array().unwrap().len(), 1);
    project
        .devdeck(&REWIND)
        .exits(0)
        .says("\"Tagged\" was left");
}

#[test]
fn a_file_that_a_rewind_un_ignores_reaches_no_remote() {
    let project = with_one_step("");
    work(
        &project,
        "printf 'local.yml\\nnode_modules\\n' > .gitignore",
    );
    project.write("local.yml", PRIVATE);
    project.write("node_modules/a/index.js", PRIVATE);
    project.devdeck(&REWIND).exits(0);
    work(&project, "echo agent >> add.sh");
    let commit = project.devdeck(&["commit", "-m", "chore: all"]);
    commit.exits(0).says("local.yml is held back");
    assert_lacks(&published(&project), PRIVATE);
}

#[test]
fn a_key_inside_a_json_file_reaches_no_remote() {
    let project = with_one_step("");
    let key = format!("-----BEGIN {} KEY-----\n{PRIVATE}", "PRIVATE");
    let account = serde_json::json!({"type": "service_account", "private_key": key});
    project.write("shop-4f2a.json", account.to_string());
    project.write("terraform.tfstate.backup", PRIVATE);
    work(&project, "echo agent >> add.sh");
    assert_lacks(&published(&project), PRIVATE);
}

#[test]
fn a_failed_commit_leaves_no_copy_of_the_index() {
    let project = two_changes();
    hook(&project, "pre-commit", "exit 1");
    project.devdeck(&["commit"]).exits(1);
    assert!(!project.has(".git/devdeck/last-commits.new"));
}

#[test]
fn a_hook_that_a_worktrees_agent_replaces_or_switches_off_is_saved_and_named() {
    let replace = "echo true > $(git rev-parse --git-path hooks)/pre-push";
    for (script, changed, earlier) in [
        (replace, "hooks/pre-push", "echo mine"),
        ("git config core.hooksPath .husky/_", "config", "[core]"),
    ] {
        let project = with_one_step("");
        crate::commit::hook(&project, "pre-push", "echo mine");
        project.command_agent(&format!("git config some.setting 1; {script}"));
        let arguments = ["run", "one", "--prompt", "x", "--worktree"];
        project.devdeck(&arguments).says(changed);
        project.devdeck(&["worktree", "discard"]).exits(0);
        let named = project.show()["outside_snapshots"].clone();
        assert_eq!(named.as_array().unwrap().len(), 1, "{named}");
        assert_has(
            &project.read(named[0]["earlier_version"].as_str().unwrap()),
            earlier,
        );
    }
}

#[test]
fn a_hook_that_leads_into_a_removed_worktree_is_named() {
    let project = with_one_step("mkdir -p .git/hooks");
    project.command_agent(
        "echo \"$PWD/.venv/bin/check\" > $(git rev-parse --git-path hooks)/pre-push",
    );
    let arguments = ["run", "one", "--prompt", "x", "--worktree"];
    project.devdeck(&arguments).exits(0);
    let ran = project.devdeck(&["worktree", "discard"]).exits(0);
    ran.says("pre-push was installed from the worktree");
}

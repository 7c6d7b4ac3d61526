//! The commits, stash and index of a submodule or a nested repository.

use crate::safe_git_state::earlier_version;
use crate::safe_rewinds::{REWIND, mid_turn, with_one_step, work};
use crate::safe_worktrees::add_submodule;

#[test]
fn what_a_submodule_or_a_nested_repository_loses_from_git_is_named() {
    for folder in ["library", "nested", "ignored/deep"] {
        let project = with_one_step("");
        add_submodule(&project);
        project.sh(&format!(
            "echo ignored > .gitignore; git clone -q ../library nested; git clone -q nested ignored/deep; cd {folder}
             git switch -qc idea; echo idea > part; git commit -qam Idea; git switch -q -
             echo own > part; git commit -qam Own; echo aside > part; git stash -q -m Aside
             echo staged > part; echo same > same; git add -A; echo later > part"
        ));
        work(&project, "echo agent >> add.sh");
        assert_eq!(project.show()["dropped"], serde_json::json!([]));
        let tidies = "git reset -q HEAD~; git stash clear; git branch -qD idea";
        work(&project, &format!("cd {folder}; {tidies}")).says(&format!("Run that in {folder}"));
        let shown = project.show();
        let dropped = shown["dropped"].as_array().unwrap();
        let subjects: Vec<_> = dropped.iter().map(|it| &it["subject"]).collect();
        assert_eq!(subjects, ["Own", "On main: Aside", "Idea"]);
        assert!(dropped.iter().all(|it| it["repository"] == folder));
        assert_eq!(shown["outside_snapshots"].as_array().unwrap().len(), 1);
        assert_eq!(earlier_version(&project).1, "staged\n");
    }
}

#[test]
fn a_submodules_deleted_history_is_named_and_a_rewind_leaves_git_working() {
    let project = with_one_step("");
    add_submodule(&project);
    work(&project, "git rm -qf library; rm -rf .git/modules/library")
        .says("D .git/modules/library  the earlier version was not kept");
    project.devdeck(&REWIND).exits(0);
    assert_eq!(project.read("library/part"), "old\n");
    assert!(!project.has("library/.git"));
}

#[test]
fn a_rewind_leaves_a_branch_switch_in_a_nested_repository() {
    let project = with_one_step(
        "git init -q inner; cd inner; echo 1 > both; git add -A; git commit -qm One; git branch old
         mkdir new; echo 2 > new/file; git add -A; git commit -qm Two; echo draft > draft",
    );
    let running = mid_turn(&project, "rm inner/draft");
    project.sh("git -C inner switch -q old; touch ../go");
    running.finish().exits(0);
    project.devdeck(&REWIND).exits(0);
    assert_eq!(project.sh("git -C inner status --short"), "?? draft\n");
}

#[test]
fn only_the_uncommitted_files_of_the_users_own_work_tree_count_and_a_rewind_leaves_it() {
    let project = with_one_step(
        "echo .trees > .git/info/exclude; git worktree add -q .trees/hot -b hot; echo mine > .trees/hot/draft",
    );
    work(
        &project,
        "echo agent > made; git worktree remove --force .trees/hot",
    );
    let lost = &project.show()["outside_snapshots"];
    assert_eq!(lost.as_array().unwrap().len(), 1, "{lost}");
    assert_eq!(crate::safe_git_state::earlier_version(&project).1, "mine\n");
    let ran = project.devdeck(&REWIND).exits(0);
    ran.says("! .trees/hot/draft  stays deleted");
    assert!(!project.has(".trees/hot") && !project.has("made"));
}

#[test]
fn an_edit_that_is_hidden_from_git_in_the_users_own_work_tree_is_kept() {
    let project = with_one_step(
        "git worktree add -q hot -b hot; cd hot; git update-index --skip-worktree add.sh; echo mine > add.sh",
    );
    work(&project, "echo agent > hot/add.sh");
    assert_eq!(earlier_version(&project).1, "mine\n");
}

#[test]
fn the_work_in_a_work_tree_that_the_agent_makes_is_named() {
    let project = with_one_step("");
    work(
        &project,
        "git worktree add -q own -b own; echo agent > own/made",
    );
    let named = &project.show()["outside_snapshots"];
    assert_eq!(named.as_array().unwrap().len(), 1, "{named}");
    assert_eq!(named[0]["path"], "own/made");
}

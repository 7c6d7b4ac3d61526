//! What a run is credited with, and what of the user's it leaves alone.

use crate::support::*;
use serde_json::{Value, json};

fn does(script: &str) -> [Value; 1] {
    [json!({"do": [{"unasked": script}, {"edit": ["add.sh", FIXED]}]})]
}

fn files(project: &Project) -> Vec<String> {
    let line = |file: &Value| {
        format!(
            "{} {}",
            file["status"].as_str().unwrap(),
            file["path"].as_str().unwrap()
        )
    };
    project.show()["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn the_users_index_stash_and_head_are_untouched_and_their_work_is_not_credited() {
    let project = Project::with(&fix_script());
    project.sh(
        "echo a > a; echo b > b; git add a b; git commit -qm more; echo stashed >> a; git stash -q",
    );
    project.sh("echo staged >> a; git add a; echo unstaged >> b; echo mine > untracked; echo '# my note' >> test.sh");
    let state = || {
        (
            project.sh("git rev-parse HEAD; git stash list; git log --all --oneline; git reflog"),
            std::fs::read(project.root.join(".git/index")).unwrap(),
        )
    };
    let before = state();
    project.run("fix").exits(0);
    assert!(state() == before);
    assert_eq!(files(&project), ["modified add.sh"]);
    assert_lacks(&project.prompts("reviewer")[0], "unstaged");
    assert_eq!(project.read("b"), "b\nunstaged\n");
}

#[test]
fn staged_moved_committed_and_oddly_named_files_are_all_seen() {
    let script = "git mv old moved; echo more >> staged; git add staged; git commit -qm sneaky; rm gone; \
                  mkdir -p new/deep; echo 1 > new/deep/one; echo 2 > new/two; echo 3 > '说明 $(touch marker).md'; echo 4 > -rf";
    let project = Project::with(&does(script));
    project.sh("echo old content > old; echo staged > staged; echo gone > gone; git add -A; git commit -qm more");
    project.run("quick").exits(0);
    let expected = [
        "added -rf",
        "modified add.sh",
        "deleted gone",
        "renamed moved",
        "added new/deep/one",
        "added new/two",
        "modified staged",
        "added 说明 $(touch marker).md",
    ];
    assert_eq!(files(&project), expected);
    assert!(!project.has("marker"));
}

#[test]
fn in_a_file_that_was_dirty_only_the_agents_lines_are_reviewed() {
    let project = Project::with(&[
        json!({"role": "worker", "do": [{"unasked": "echo '# by the agent' >> add.sh"}]}),
        json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
        json!({"do": [{"say": PLAN}]}),
    ]);
    project.write("add.sh", format!("{FIXED}# by the user\n"));
    project.run("perf").exits(0);
    assert_has(
        &project.prompts("reviewer")[0],
        " # by the user\n+# by the agent",
    );
}

#[test]
fn what_the_tests_write_is_not_the_agents_work() {
    let project = Project::new();
    project.write(
        ".devdeck/config.toml",
        "[commands]\ntest = 'echo $$ > coverage.txt; sh test.sh'",
    );
    project.script(&[json!({"when": "Checks that failed", "do": [{"edit": ["add.sh", FIXED]}]})]);
    project.run("quick").exits(0);
    assert_eq!(files(&project), ["modified add.sh"]);
}

#[test]
fn the_runs_own_log_is_no_change_and_a_new_file_of_its_name_is() {
    let project = Project::with(&fix_script());
    project.sh(&format!(
        "{DEVDECK} run fix --prompt x --json > events.jsonl 2> run.log"
    ));
    assert_eq!(
        (files(&project), &project.show()["outcome"]),
        (vec!["modified add.sh".into()], &json!("passed"))
    );
    project.sh("echo mine > new; mv new events.jsonl");
    assert_eq!(project.show()["stale"], json!(["events.jsonl"]));
}

#[test]
fn a_large_untracked_file_is_left_out_visibly() {
    let project = Project::with(&does("head -c 6000000 /dev/urandom > made.bin"));
    project.sh("head -c 6000000 /dev/urandom > data.bin");
    project
        .run("quick")
        .exits(0)
        .says("over 5 MiB")
        .says("data.bin");
    assert_eq!(project.show()["left_out"], json!(["data.bin", "made.bin"]));
    let stored: u64 = project
        .sh("git count-objects")
        .split(' ')
        .nth(2)
        .unwrap()
        .parse()
        .unwrap();
    assert!(stored < 1000, "{stored} kilobytes");
}

#[test]
fn snapshots_outlive_garbage_collection_and_call_no_hook_or_signer() {
    let project = Project::with(&does("git gc -q --prune=now"));
    project.write("untracked", "only in the snapshot");
    project.sh("for hook in reference-transaction post-index-change; do printf '#!/bin/sh\\n[ -n \"$DEVDECK_ROLE\" ] || touch ../hooked' > .git/hooks/$hook; done; chmod +x .git/hooks/*");
    project.sh(
        "git config commit.gpgSign true; git config gpg.program $PWD/.git/hooks/post-index-change",
    );
    project.run("quick").exits(0);
    assert_eq!(files(&project), ["modified add.sh"]);
    assert!(!project.has("../hooked"));
}

#[test]
fn outside_git_the_run_says_so_and_cannot_pass_on_changes() {
    let project = Project::without_git();
    project.script(&does(""));
    project.run("quick").exits(4).says("not in git");
    assert_has(
        project.show()["journal"].as_str().unwrap(),
        "/app/.devdeck/state/runs/",
    );
}

#[test]
fn commands_work_from_any_folder_and_agents_run_in_the_root() {
    let project = Project::with(&does(""));
    project.sh(&format!(
        "mkdir -p deep/er && cd deep/er && {DEVDECK} run quick --prompt x"
    ));
    let turn = &project.turns()[0];
    assert_eq!(
        (&turn["folder"], &turn["run"], &turn["step"]),
        (
            &json!(project.root),
            &project.show()["run"],
            &json!("implement")
        )
    );
}

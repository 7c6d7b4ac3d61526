//! Stored work that can still be taken back or brought in: rewinds, worktrees, sub-agents' saves and commits.

use super::case::Case;
use crate::support::*;
use serde_json::json;

const CONTROL: &str = "parallel_agent.control_agent";
/// The ids of the stored saves, by their tasks.
const MEND: &str = "agent-bcebfc31";
const NOTES: &str = "agent-3a8c12c6";
const DESCRIBE: &str = "agent-5d2886aa";

#[track_caller]
fn assert_no_worktree(case: &Case) {
    assert_eq!(case.sh("git worktree list | wc -l"), "1\n");
}

#[test]
fn a_rewound_run_goes_on_from_there_with_its_plan() {
    let case = Case::restore("rewound");
    case.devdeck(&["resume"]).exits(0);
    assert_eq!(case.roles(), "worker");
    assert_has(&case.prompts("worker")[0], PLAN);
    case.assert_ends_as_released();
}

#[test]
fn a_rewind_is_taken_back_with_every_kind_of_change() {
    let case = Case::restore("rewound");
    assert_eq!(case.sh("git status --short"), "");
    case.devdeck(&["rewind", "--undo", "--yes"]).exits(0);
    assert_eq!(
        case.sh("git status --short"),
        " M add.sh\n D name.md\n D old.md\n?? new.sh\n?? renamed.md\n"
    );
    assert_eq!(case.read("add.sh"), POLISHED);
    assert_eq!(case.sh("test -x new.sh && cat new.sh"), "echo new\n");
    assert_eq!(case.show()["outcome"], "passed");
    case.devdeck(&["rewind", "--undo", "--yes"])
        .exits(2)
        .says("there is no rewind");
}

#[test]
fn a_stored_run_is_rewound_from_its_snapshots() {
    let case = Case::restore("passed");
    assert_eq!(case.read("add.sh"), POLISHED);
    case.devdeck(&["rewind", "implement", "--yes"]).exits(0);
    assert_eq!(case.read("add.sh"), BROKEN);
    case.devdeck(&["resume"]).exits(0);
    assert_eq!(case.roles(), "worker reviewer worker reviewer doc-writer");
}

#[test]
fn a_run_goes_on_in_its_worktree_which_is_not_set_up_twice() {
    let case = Case::restore("worktree-killed");
    case.devdeck(&["resume"]).exits(0);
    case.assert_ends_as_released();
    assert_eq!(case.turns()[0]["folder"], json!(case.worktree()));
    assert_eq!(case.read(case.worktree().join("prepared")), "once\n");
    assert_eq!(case.read("add.sh"), BROKEN);
    case.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(case.read("add.sh"), FIXED);
    assert_eq!(case.read("notes.md"), "Half done\n");
}

#[test]
fn a_set_up_that_failed_is_tried_again() {
    let case = Case::restore("worktree-set-up-failed");
    case.devdeck(&["resume"])
        .exits(1)
        .says("the set-up command failed");
    case.write("../packages", "");
    case.devdeck(&["resume"]).exits(0);
    case.assert_ends_as_released();
}

#[test]
fn a_worktree_is_applied_even_if_its_folder_was_deleted() {
    for is_deleted in [false, true] {
        let case = Case::restore("worktree-passed");
        if is_deleted {
            std::fs::remove_dir_all(case.worktree()).unwrap();
        }
        assert_eq!(case.read("add.sh"), BROKEN);
        case.devdeck(&["worktree", "apply"]).exits(0);
        assert_eq!(case.read("add.sh"), FIXED);
        assert_no_worktree(&case);
        case.assert_ends_as_released();
    }
}

#[test]
fn a_worktree_is_kept_as_a_commit() {
    let case = Case::restore("worktree-passed");
    case.devdeck(&["worktree", "keep"]).exits(0);
    let own = &case.show()["worktree"];
    assert_eq!(own["fate"], "kept");
    let branch = own["branch"].as_str().unwrap();
    assert_eq!(case.sh(&format!("git show {branch}:add.sh")), FIXED);
    assert_no_worktree(&case);
}

#[test]
fn a_worktree_is_discarded_with_its_branch() {
    let case = Case::restore("worktree-passed");
    case.devdeck(&["worktree", "discard"]).exits(0);
    assert_eq!(case.show()["worktree"]["fate"], "discarded");
    assert_eq!(case.sh("git status --short; git branch"), "* main\n");
    assert_no_worktree(&case);
}

#[test]
fn a_worktree_that_was_applied_is_taken_back() {
    let case = Case::restore("worktrees-settled");
    assert_eq!(case.read("add.sh"), FIXED);
    case.devdeck(&["rewind", "--undo", "--yes"]).exits(0);
    assert_eq!(case.read("add.sh"), BROKEN);
}

#[test]
fn cleaning_removes_stored_runs_with_their_snapshots_and_spares_a_kept_branch() {
    let case = Case::restore("worktrees-settled");
    assert_ne!(case.sh("git for-each-ref refs/devdeck"), "");
    case.devdeck(&["clean", "--older-than", "0"]).exits(0);
    assert_eq!(case.json(&["runs"]), json!([]));
    assert_eq!(case.sh("git for-each-ref refs/devdeck"), "");
    assert_eq!(case.sh("git branch --list 'devdeck/*' | wc -l"), "1\n");
}

#[test]
fn sub_agents_saves_are_listed_and_applied_also_from_the_worktree_of_one_that_was_killed() {
    let case = Case::restore("sub-agents");
    let mut router = Router::start(&case, "guarded");
    assert_eq!(
        router.call(CONTROL, json!({"action": "list_saves"})),
        format!(
            "There are 3 saves. The latest:\n\
             - {NOTES}: interrupted, with changes not applied. Do notes.\n\
             - {MEND}: completed, with changes not applied. Do mend.\n\
             - {DESCRIBE}: completed. Do describe.\n"
        )
    );
    for save in [MEND, NOTES] {
        router.call(CONTROL, json!({"action": "apply", "saveId": save}));
    }
    assert_eq!(case.read("add.sh"), FIXED);
    assert_eq!(case.read("notes.md"), "Half done\n");
    assert_eq!(case.sh("git branch"), "* main\n");
    assert_no_worktree(&case);
}

#[test]
fn a_sub_agent_takes_up_a_save_with_its_words_and_its_files() {
    let case = Case::restore("sub-agents");
    case.script(&[json!({"do": [{"bash": "mv notes.md whole.md"}, {"say": "Finished."}]})]);
    let mut router = Router::start(&case, "guarded");
    let task = json!({"id": "rest", "prompt": "Do the rest.", "resumeFrom": NOTES});
    router.call("parallel_agent.spawn_agent", json!({"tasks": [task]}));
    router.call("parallel_agent.check_agent_results", json!({"wait": true}));
    assert_has(&case.prompts("sub-agent")[0], "Got this far.");
    router.call(CONTROL, json!({"action": "apply", "taskId": "rest"}));
    assert_eq!(case.read("whole.md"), "Half done\n");
}

#[test]
fn a_save_that_was_applied_is_taken_back() {
    let case = Case::restore("sub-agents");
    assert!(case.has("usage.md"));
    case.devdeck(&["rewind", "--undo", "--yes"]).exits(0);
    assert_eq!(case.sh("git status --short"), "?? draft.md\n");
    let saves = Router::start(&case, "guarded").call(CONTROL, json!({"action": "list_saves"}));
    assert_has(
        &saves,
        &format!("{DESCRIBE}: completed, with changes not applied"),
    );
}

#[test]
fn a_commit_plan_is_applied_without_asking_a_model_again() {
    let case = Case::restore("commit-plan");
    case.devdeck(&["commit", "--intent", "Make add add"])
        .exits(0);
    assert_eq!(case.roles(), "");
    assert_eq!(
        case.sh("git log -2 --format=%s --name-only"),
        "docs: notes\n\nnotes.md\nfix: add\n\nadd.sh\n"
    );
    assert_has(
        &case.sh("git log -1 --format=%b HEAD~"),
        "- use a plus\n\nIt subtracted.",
    );
}

#[test]
fn a_batch_of_commits_is_taken_back_with_what_was_staged_before_it() {
    let case = Case::restore("commits-made");
    case.devdeck(&["commit", "--undo"])
        .exits(0)
        .says("Commits taken back: 2");
    assert_eq!(case.sh("git log --format=%s"), "start\n");
    assert_eq!(case.sh("git status --short"), "M  add.sh\n?? notes.md\n");
}

#[test]
fn a_batch_that_was_killed_halfway_is_noticed_and_taken_back() {
    let case = Case::restore("commits-killed");
    // The batch never got as far as the index.
    case.sh("git read-tree HEAD~");
    case.devdeck(&["commit"]).exits(1).says("were not all made");
    case.devdeck(&["commit", "--undo"])
        .exits(0)
        .says("Commits taken back: 1");
    assert_eq!(case.sh("git log --format=%s"), "start\n");
    assert_eq!(case.sh("git status --short"), " M add.sh\n?? notes.md\n");
}

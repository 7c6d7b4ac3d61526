//! One request for several agents, and what the journals say of each afterwards.

use crate::support::*;
use crate::tasks::{children, script, writes};
use serde_json::{Value, json};

const RACE: [&str; 6] = [
    "run",
    "quick",
    "--prompt",
    "Make add add",
    "--race",
    "scripted,scripted,scripted:local/large",
];
const SECOND: &str = "scripted#2";
const THIRD: &str = "scripted:local/large";

/// The first fails, and the third's change is smaller than the second's.
pub fn three_entrants() -> Project {
    let project = Project::new();
    script(
        &project,
        &[
            writes("scripted", "add.sh", "add() { echo 0; }\n"),
            writes(SECOND, "add.sh", &format!("{POLISHED}# One more line\n")),
            writes(THIRD, "add.sh", FIXED),
        ],
    );
    project
}

#[test]
fn the_best_that_passed_wins_and_the_user_can_pick_another() {
    let project = three_entrants();
    project
        .devdeck(&RACE)
        .exits(0)
        .says("changed lines: 2, against 3 for scripted#2");
    assert_eq!(
        children(&project),
        format!("scripted:failed {SECOND}:passed {THIRD}:passed")
    );
    assert_eq!(project.show()["winner"], THIRD);
    assert!(
        project
            .turns()
            .iter()
            .all(|turn| (turn["task"] == THIRD) == (turn["model"] == "local/large"))
    );
    assert_eq!(project.read("add.sh"), BROKEN);

    project
        .devdeck(&["pick", "scripted"])
        .exits(2)
        .says("only an entrant that passed");
    project.devdeck(&["pick", SECOND]).exits(0);
    assert_has(&project.receipt(), "you picked it");
    project.devdeck(&["worktree", "apply"]).exits(0);
    assert_has(&project.read("add.sh"), "# One more line");
    assert_eq!(project.sh("git worktree list").lines().count(), 1);
}

#[test]
fn an_entrant_that_fails_a_rivals_new_test_loses_to_a_larger_change() {
    let project = Project::new();
    project.commit(
        "test.sh",
        "for test in tests/*.sh; do sh $test || exit 1; done\n",
    );
    project.commit("tests/sum_test.sh", ". ./add.sh\n[ \"$(add 2 3)\" = 5 ]\n");
    let test = ["tests/lone_test.sh", ". ./add.sh\n[ \"$(add 1)\" = 1 ]\n"];
    script(
        &project,
        &[
            writes("scripted", "add.sh", FIXED),
            json!({"role": "worker", "do": [{"edit": ["add.sh", POLISHED]}, {"edit": test}]}),
        ],
    );
    project
        .devdeck(&[
            "run",
            "quick",
            "--prompt",
            "x",
            "--race",
            "scripted,scripted",
        ])
        .exits(0)
        .says("rivals whose tests it fails: 0, against 1");
    assert_eq!(project.show()["winner"], SECOND);
}

#[test]
fn with_no_pass_there_is_no_winner_and_nothing_to_apply() {
    let project = Project::new();
    project.worker_writes(&[("add.sh", "add() { echo 0; }\n")]);
    project.devdeck(&RACE).exits(1).says("no winner");
    assert_eq!(project.show()["winner"], Value::Null);
    project.devdeck(&["worktree", "apply"]);
    assert_eq!(project.read("add.sh"), BROKEN);
}

#[test]
fn first_stops_the_rest_at_the_first_pass() {
    let project = Project::new();
    script(
        &project,
        &[
            writes(SECOND, "add.sh", FIXED),
            json!({"role": "worker", "do": [{"hang": true}]}),
        ],
    );
    project
        .devdeck(&[&RACE[..], &["--first"]].concat())
        .exits(0)
        .says("it passed first");
    assert_eq!(
        children(&project),
        format!("scripted:cancelled {SECOND}:passed {THIRD}:cancelled")
    );
    project.await_no_host();
}

#[test]
fn a_race_with_an_unknown_agent_or_only_one_does_not_start() {
    let project = three_entrants();
    for (entrants, words) in [("scripted,scriptd", "scriptd"), ("scripted", "2 to 8")] {
        project
            .devdeck(&["run", "quick", "--prompt", "x", "--race", entrants])
            .exits(2)
            .says(words);
    }
    assert!(project.turns().is_empty());
}

#[test]
fn stats_count_each_entrant_once_and_give_the_runs_behind_each_figure() {
    let project = three_entrants();
    project
        .devdeck(&["stats"])
        .exits(0)
        .says("No run has come to a verdict");
    project.devdeck(&RACE).exits(0);
    let stats = project.json(&["stats"]);
    let agent = &stats["agents"][0];
    assert_eq!(
        [&agent["runs"], &agent["passed"], &agent["rounds"]["median"]],
        [&json!(3), &json!(2), &json!(1.0)]
    );
    assert_eq!(agent["cost"], json!({"median": null, "runs": 0}));
    assert_eq!(stats["models"][1]["name"], "local/large");
    project.devdeck(&["stats"]).says("67% (2 of 3)");
}

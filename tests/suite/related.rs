//! Co-change: the command, and what the planner, the reviewer and an agent get from it.

use crate::support::*;
use serde_json::{Value, json};

fn change(project: &Project, files: &str, times: usize) {
    let once = format!(
        "for file in {files} CHANGELOG.md; do echo \"# $file\" >> $file; done; git add -A; git commit -qm '{files}';"
    );
    project.sh(&format!("mkdir -p tests; {}", once.repeat(times)));
}

fn with_history() -> Project {
    let project = Project::new();
    change(&project, "add.sh old.md gone", 4);
    change(&project, "add.sh tests/sum", 1);
    change(&project, "tests/sum far", 2);
    project.sh("git mv old.md 说明.md; git rm -q gone; git commit -qm tidy");
    project
}

fn paths(project: &Project, arguments: &[&str]) -> Vec<String> {
    let found = project.json(&[&["related"], arguments].concat());
    found["co_changed"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|entry| entry["path"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn it_follows_renames_names_no_deleted_file_and_filters_tests_before_the_cut() {
    let project = with_history();
    assert_eq!(paths(&project, &["add.sh", "--top", "1"]), ["说明.md"]);
    assert_eq!(
        paths(&project, &["add.sh", "--min-count", "2"]),
        ["说明.md", "CHANGELOG.md"]
    );
    assert_eq!(
        paths(&project, &["add.sh", "--tests", "--top", "1"]),
        ["tests/sum"]
    );
    assert_eq!(paths(&project, &["old.md", "--top", "1"]), ["add.sh"]);
    assert!(paths(&project, &["add.sh", "--depth", "2"]).contains(&"far".into()));
    let from_folder: Value =
        serde_json::from_str(&project.sh(&format!("cd tests; {DEVDECK} related . --top 1")))
            .unwrap();
    let first = &from_folder["co_changed"][0];
    let wanted = json!([
        ["tests/sum"],
        3,
        "far",
        2,
        1,
        ["tests/sum"],
        1,
        "tests/sum far"
    ]);
    let keys = [
        "path",
        "coupling_count",
        "seed_matches",
        "related_to",
        "depth",
    ]
    .map(|key| &first[key]);
    assert_eq!(
        json!([
            from_folder["targets"],
            from_folder["total_found"],
            keys[0],
            keys[1],
            keys[2],
            keys[3],
            keys[4],
            first["commits"][0]["subject"]
        ]),
        wanted
    );
    assert_eq!(
        project.json(&["related", "absent"])["co_changed"],
        Value::Null
    );
    project
        .devdeck(&["related", "../elsewhere"])
        .exits(1)
        .says("outside the repository");
}

#[test]
fn the_cache_follows_new_commits_a_rewritten_history_and_its_own_damage() {
    let project = with_history();
    assert_eq!(paths(&project, &["far"])[0], "tests/sum");
    change(&project, "far near", 5);
    assert_eq!(paths(&project, &["far"])[0], "near");
    project.sh("git reset -q HEAD~5");
    assert!(!paths(&project, &["far"]).contains(&"near".into()));
    project.write(".git/devdeck/cochange.json", "{");
    assert_eq!(
        project.json(&["related"])["targets"],
        json!(["CHANGELOG.md", "far", "near"])
    );
    assert_eq!(project.json(&["git-agent", "status"])["commit_count"], 9);
}

#[test]
fn the_planner_the_reviewer_an_agent_and_the_app_get_the_usual_partners() {
    let project = with_history();
    project.script(&fix_script());
    project.devdeck(&["run", "fix", "--prompt", "Mend add.sh.", "--skip", "docs"]);
    assert_has(
        &project.prompts("planner")[0],
        "- 说明.md (67% · 4 commits, with add.sh)",
    );
    let review = &project.prompts("reviewer")[0];
    assert_has(review.split("did not this time").nth(1).unwrap(), "说明.md");
    assert_lacks(review, "tests/sum");
    assert_has(
        &Router::start(&project, "guarded").call("related.related", json!({"paths": ["far"]})),
        "tests/sum (100%",
    );
    let mut app = App::open(&project);
    // One commit in common is too weak beside five.
    assert_lacks(&app.enter("/related add.sh ").sees("说明.md"), "tests/sum");
    assert_has(
        &app.pick("说明.md").sees("Its latest commits with add.sh"),
        "add.sh old.md gone",
    );
}

#[test]
fn of_two_files_that_come_along_as_often_the_one_with_a_like_name_is_first() {
    let project = Project::new();
    change(
        &project,
        "UserStore.java tests/a_b.py tests/user_store_test.py",
        2,
    );
    assert_eq!(
        paths(&project, &["UserStore.java", "--top", "2"]),
        ["tests/user_store_test.py", "tests/a_b.py"]
    );
}

//! The smaller stored files that commands read: trust, the goal, the guard's log and the cache of `related`.

use super::case::Case;
use crate::support::*;
use serde_json::json;

#[test]
fn a_trusted_project_stays_trusted_until_its_agent_changes() {
    let case = Case::restore("trust");
    case.run("mend").exits(0);
    assert_eq!(case.read("add.sh"), FIXED);
    let config = case.read(".devdeck/config.toml");
    case.write(
        ".devdeck/config.toml",
        config.replace("agent.sh", "other.sh"),
    );
    case.run("mend").exits(2).says("devdeck trust");
}

#[test]
fn an_agents_note_its_goal_and_the_decisions_since_come_back() {
    let case = Case::restore("goal-and-audit");
    let mut router = Router::start(&case, "guarded");
    assert_has(
        &router.call("notes.attention_list", json!({})),
        "1. The sign is in add.sh",
    );
    let log = router.call("work_goal.work_goal_log", json!({}));
    assert_has(&log, "allow: bash cat add.sh");
    assert_has(&log, "deny: bash touch .git/x");
    assert_has(
        &router.call("work_goal.work_goal_status", json!({})),
        "Make add add",
    );
}

#[test]
fn the_cache_of_related_is_read_and_added_to() {
    let case = Case::restore("co-changes");
    // `status` only reads the cache, and never makes one.
    assert_eq!(case.json(&["git-agent", "status"])["commit_count"], 4);
    case.sh("echo >> add.sh; echo >> test.sh; git commit -qam 'Change 4'");
    let related = case.json(&["related", "add.sh"]);
    assert_eq!(related["co_changed"][0]["path"], "test.sh");
    assert_eq!(related["co_changed"][0]["coupling_count"], 5);
}

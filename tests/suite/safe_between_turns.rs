//! The user's files while a test command, a hook or a role that should only read is at work.

use crate::commit::hook;
use crate::safe_rewinds::{REWIND, START, with_one_step, work};
use crate::safe_worktrees::saved;
use crate::support::*;
use serde_json::json;
use std::path::Path;

const MINE: &str = "printf '.env\\n*.db\\n' > .gitignore; git add -A; git commit -qm Ignore
    echo KEY=1 > .env; echo my notes > notes; echo my rows > dev.db; echo rows > busy.db";
const HARM: &str = "echo KEY=test > .env; rm -f notes dev.db; echo more >> busy.db";
const LOST: [&str; 3] = ["my notes\n", "KEY=1\n", "my rows\n"];

/// The content of each earlier version that `ran` names.
fn earlier_versions(project: &Project, ran: &Ran) -> Vec<String> {
    let output = format!("{}{}", ran.stdout, ran.stderr);
    let lines = output.lines();
    let copies = lines.filter_map(|line| line.split_once("the earlier version is in "));
    copies.map(|(_, copy)| project.read(copy)).collect()
}

fn with_a_gate() -> Project {
    let project = Project::new();
    let step = "[[steps]]\nid = 'one'\nprompt = 'x'\ngates = ['command_success:sh check.sh']\n";
    project.workflow("one", step);
    project.sh(&format!("echo true > check.sh; {MINE}"));
    project
}

#[test]
fn what_an_agents_test_deletes_or_overwrites_is_saved_and_named() {
    let project = with_a_gate();
    let ran = work(&project, &format!("echo '{HARM}' > check.sh"));
    let ran = ran.says("Deleted or overwritten while the checks ran");
    assert_eq!(project.show()["lost_under_gates"][0]["path"], "notes");
    project.devdeck(&["clean", "--older-than", "0"]).exits(0);
    assert_eq!(earlier_versions(&project, &ran), LOST);
}

#[test]
fn a_file_stays_the_users_when_they_edit_it_before_a_resume() {
    let project = with_a_gate();
    project.command_agent("exit 1");
    project.devdeck(&START).exits(1);
    project.sh("for file in notes .env dev.db; do cat $file > new; mv new $file; done");
    project.command_agent(&format!("echo '{HARM}' > check.sh"));
    let ran = project.devdeck(&["resume"]).exits(0);
    assert_eq!(earlier_versions(&project, &ran), LOST);
}

#[test]
fn a_gate_may_clear_ignored_output() {
    let project = with_a_gate();
    project.sh("echo site >> .gitignore; mkdir site; echo 1 > site/app.1a2b.js");
    work(&project, "echo 'rm -r site' > check.sh");
    assert!(!project.has("site"));
    assert_eq!(project.show()["lost_under_gates"], json!([]));
}

#[test]
fn a_test_may_replace_what_the_run_has_made() {
    let project = with_a_gate();
    let script = "echo 1 > made.db; echo 1 > report; echo 'rm -f made.db report' > check.sh";
    project.command_agent(script);
    project.devdeck(&["run", "one", "--prompt", "x"]);
    assert!(!project.has("made.db"));
    assert_eq!(project.show()["lost_under_gates"], json!([]));
}

#[test]
fn what_a_role_outside_a_run_destroys_is_saved_and_named() {
    for command in [&["review"][..], &["commit", "--dry-run"]] {
        let project = with_one_step(MINE);
        project.command_agent(&format!("{HARM}; echo '{{\"findings\": []}}'"));
        let ran = project.devdeck(command);
        assert_eq!(earlier_versions(&project, &ran), LOST, "{command:?}");
    }
}

#[test]
fn an_edit_that_a_failed_hook_has_put_aside_is_saved_and_named() {
    let project =
        with_one_step("echo '# staged' >> add.sh; git add add.sh; echo '# mine' >> test.sh");
    let mine = project.read("test.sh");
    hook(&project, "pre-commit", "git checkout -q -- .; exit 1");
    let ran = project.devdeck(&["commit", "--no-stage", "-m", "Work"]);
    assert_eq!(earlier_versions(&project, &ran.exits(1)), [mine]);
}

#[test]
fn what_a_test_destroyed_before_a_kill_is_saved_and_named_by_the_next_command() {
    let clean = ["clean", "--older-than", "0"];
    for next in [&["resume"][..], &START, &REWIND, &clean] {
        let project = with_a_gate();
        let check = format!("test -e ../started && exit; {HARM}; echo yes > ../started; sleep 600");
        project.command_agent(&format!("echo '{check}' > check.sh"));
        let running = project.spawn(&START);
        project.await_file(Path::new("../started"));
        // A watch that is alive is left alone.
        assert_lacks(&project.devdeck(&clean).stderr, "earlier version");
        drop(running);
        let ran = until(
            || format!("{next:?} to name the losses"),
            || {
                Some(project.devdeck(next))
                    .filter(|ran| !earlier_versions(&project, ran).is_empty())
            },
        );
        assert_eq!(earlier_versions(&project, &ran), LOST, "{next:?}");
        assert_lacks(&project.devdeck(&clean).stderr, "was cut off during");
    }
}

#[test]
fn a_draft_that_the_user_commits_on_another_branch_meanwhile_is_no_loss() {
    let project = with_a_gate();
    let moves = "git switch -qc other; git add notes; git commit -qm Notes; git switch -q -";
    work(
        &project,
        &format!("echo 'test ! -e notes || ({moves})' > check.sh"),
    );
    assert!(!project.has("notes"));
    assert_eq!(project.show()["lost_under_gates"], json!([]));
}

#[test]
fn the_baseline_is_watched_but_may_clear_ignored_files() {
    let project = Project::new();
    project.write("harm.sh", HARM);
    project.write(".devdeck/config.toml", "[commands]\ntest = 'sh harm.sh'\n");
    project.workflow(
        "one",
        "[[steps]]\nid = 'one'\nprompt = 'x'\ngates = ['check:test']\n",
    );
    project.sh(MINE);
    project.command_agent("echo work > made");
    let ran = project.devdeck(&START);
    assert_eq!(earlier_versions(&project, &ran), LOST[..2]);
}

#[test]
fn what_the_tests_of_a_change_destroy_under_prove_is_saved_and_named() {
    let project = Project::new();
    project.write("check.sh", "true");
    project.write(".devdeck/config.toml", "[commands]\ntest = 'sh check.sh'\n");
    project.sh(MINE);
    project.write("check.sh", HARM);
    let ran = project.devdeck(&["prove"]);
    assert_eq!(earlier_versions(&project, &ran), LOST);
}

#[test]
fn the_app_names_what_was_destroyed_before_a_kill() {
    let project = with_a_gate();
    let check = format!("{HARM}; echo yes > ../started; sleep 600");
    project.command_agent(&format!("echo '{check}' > check.sh"));
    let running = project.spawn(&START);
    project.await_file(Path::new("../started"));
    drop(running);
    assert_has(&App::open(&project).sees("was cut off during"), "D notes");
}

#[test]
fn a_setting_that_a_command_replaces_is_saved_or_keeps_its_comment() {
    let project = Project::new();
    let config = "[commands]\ntest = 'cargo test --mine' # why\n";
    project.write(".devdeck/config.toml", config);
    let ran = project.devdeck(&["init", "--force", "--language", "rust"]);
    assert_eq!(saved(&project, &ran.exits(0), "config.toml"), config);

    project.write(".git-agent/config.yml", "language: en # why\n");
    let set = ["git-agent", "config", "set", "language", "de", "--project"];
    project.devdeck(&set).exits(0);
    assert_eq!(
        project.read(".git-agent/config.yml"),
        "# language: en # why\nlanguage: de\n"
    );
}

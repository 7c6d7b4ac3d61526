//! What the user does while an agent thinks, or waits for a long command.

use crate::builtin_apis::{builtin, replying};
use crate::safe_rewinds::{REWIND, START, kept_copies, with_one_step};
use crate::safe_worktrees::saved;
use crate::support::*;
use serde_json::{Value, json};

/// A pause has begun once a snapshot has stored the new file, with this one `line`, that a call made.
pub fn await_pause(project: &Project, line: &str) {
    let stored = format!("git cat-file -t $(echo {line} | git hash-object --stdin) || true");
    until(
        || "a pause".into(),
        || (project.sh(&stored) == "blob\n").then_some(()),
    );
}

/// The built-in agent makes `made`, thinks while the user runs `meanwhile`, and then runs `last`.
fn edited_in_a_pause(first: &str, meanwhile: &str, last: &str) -> Project {
    let (project, server) = builtin(&[]);
    project.workflow("one", "[[steps]]\nid = 'one'\nprompt = 'x'\n");
    project.sh(&format!("git add -A; git commit -qm Flow\n{first}"));
    let go = project.aside("go");
    let bash = |command| json!([["bash", {"command": command}]]);
    server.script(&replying(json!([
        {"calls": bash("echo agent > made")},
        {"calls": bash(last), "wait_for": go},
        {"say": "Done."},
    ])));
    let running = project.spawn(&[&START[..], &["--autonomy", "auto-all"]].concat());
    await_pause(&project, "agent");
    project.sh(meanwhile);
    project.write(go.to_str().unwrap(), "");
    running.finish().exits(0);
    project
}

#[test]
fn a_rewind_leaves_what_the_user_did_while_the_builtin_agent_thought() {
    let project = edited_in_a_pause(
        "",
        "echo mine > notes; mv test.sh check.sh; touch made",
        "echo 2 > more",
    );
    project
        .devdeck(&REWIND)
        .exits(0)
        .says("count as yours: check.sh, notes, test.sh");
    assert_eq!(
        project.sh("git status --short"),
        " D test.sh\n?? check.sh\n?? notes\n"
    );
}

#[test]
fn an_edit_in_a_pause_that_the_agent_then_destroys_comes_back_or_is_kept() {
    let edited = || {
        edited_in_a_pause(
            "",
            "echo mine > notes; echo '# mine' >> add.sh",
            "rm notes; git restore add.sh",
        )
    };
    let mine = format!("{BROKEN}# mine\n");
    let project = edited();
    project.devdeck(&REWIND).exits(0);
    assert_eq!(
        [project.read("add.sh"), project.read("notes")],
        [&mine, "mine\n"]
    );

    let project = edited();
    let ran = project.devdeck(&["clean", "--older-than", "0"]).exits(0);
    assert_eq!(kept_copies(&project, &ran.stderr), [&mine, "mine\n"]);
}

#[test]
fn what_is_saved_during_a_long_command_is_marked_and_kept_by_a_rewind() {
    // The agent's command stands in for the user's editor, which devdeck cannot tell from it.
    let project = edited_in_a_pause("", "", "sleep 1; echo mine > notes; sleep 1.2");
    let ran = project.devdeck(&REWIND).exits(0);
    assert_eq!(saved(&project, &ran, "notes"), "mine\n");
    ran.says("D notes  may hold an edit of yours")
        .says("D made\n");
}

#[test]
fn the_users_own_pop_and_add_are_no_losses_but_an_agents_pop_is() {
    let stashed = "echo '# mine' >> add.sh; git stash -q";
    let partly_staged = "echo '# one' >> add.sh; git add add.sh; echo '# two' >> add.sh";
    for (first, meanwhile) in [
        (stashed, "git stash pop -q"),
        (partly_staged, "git add add.sh"),
    ] {
        let project = edited_in_a_pause(first, meanwhile, "true");
        let shown = project.devdeck(&["show"]).stdout;
        assert_lacks(&shown, "git stash store");
        assert_lacks(&shown, "only staged");
        assert_lacks(&project.devdeck(&REWIND).exits(0).stdout, "Saved");
        assert_has(&project.read("add.sh"), "\n# ");
    }
    let project = edited_in_a_pause(stashed, "", "git stash pop -q");
    project.devdeck(&["show"]).says("git stash store");
}

/// An ACP agent makes `made`, and does `actions`, which wait for `../go`. Meanwhile `notes` is written.
fn written_while(actions: &[Value]) -> Project {
    let project = with_one_step("");
    project.script(&[json!({"do": ([&[json!({"edit": ["made", "agent\n"]})], actions].concat())})]);
    let running = project.spawn(&START);
    await_pause(&project, "agent");
    project.sh("echo mine > notes; touch ../go");
    running.finish().exits(0);
    project
}

#[test]
fn what_is_saved_while_a_model_writes_out_an_edit_is_the_users() {
    let project = written_while(&[
        json!({"announce": true}),
        json!({"wait_for": "../go"}),
        json!({"pause": 1200}),
        json!({"unasked": "echo hook > generated"}),
        json!({"edit": ["more", "more"]}),
    ]);
    project
        .devdeck(&REWIND)
        .exits(0)
        .says("count as yours: notes");
    assert_eq!(project.sh("git status --short"), "?? notes\n");
}

#[test]
fn what_is_written_after_an_agents_last_word_may_be_its_hooks() {
    let project = written_while(&[
        json!({"say": "Done."}),
        json!({"wait_for": "../go"}),
        json!({"pause": 1200}),
    ]);
    let committed = project.devdeck(&["commit", "--run", "-m", "Work"]).exits(0);
    committed.says("count as its work: notes.");
    project.sh("git reset -q HEAD~");
    let ran = project.devdeck(&REWIND).exits(0);
    assert_eq!(saved(&project, &ran, "notes"), "mine\n");
    assert_eq!(project.sh("git status --short"), "");
}

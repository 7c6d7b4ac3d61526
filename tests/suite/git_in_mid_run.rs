//! A git command takes a run's work out of the files while the run goes on.

use crate::support::*;
use serde_json::{Value, json};

const FLOW: &str = "[[steps]]\nid = 'work'\nrole = 'worker'\nprompt = 'Do'\ngates = ['changed']\nnext = 'later'\n\
                    [[steps]]\nid = 'later'\ngates = ['command_success:sh ../meanwhile']";

/// The worker edits one file and adds another. The user's `command` runs once, after its turn.
fn run_with(command: &str, more: &[Value]) -> (Project, Ran) {
    let mut work = vec![
        json!({"edit": ["add.sh", FIXED]}),
        json!({"edit": ["new.sh", "true"]}),
    ];
    work.extend_from_slice(more);
    let project = Project::with(&[json!({"do": work})]);
    project.workflow("w", FLOW);
    project.write("notes.md", "old");
    project.sh("git add -A; git commit -qm notes");
    project.write("notes.md", "mine");
    project.write(
        "../meanwhile",
        format!("mkdir ../once || exit 0\n{command}\ntrue"),
    );
    let ran = project.run("w");
    (project, ran)
}

#[test]
fn work_that_is_in_a_stash_is_no_pass_until_it_is_back() {
    for (stash, files) in [
        ("git stash", "add.sh;"),
        ("git stash -u", "add.sh, new.sh;"),
    ] {
        let (project, ran) = run_with(stash, &[]);
        ran.exits(4).says(&format!("during the run: {files}"));
        project.sh("git stash pop");
        project.devdeck(&["resume"]).exits(0);
    }
    run_with("git stash push notes.md", &[]).1.exits(0);
    run_with("git stash; git stash apply", &[]).1.exits(0);
}

#[test]
fn another_file_that_differs_does_not_stand_in_for_code_that_is_gone() {
    let (_, ran) = run_with(
        "git checkout add.sh; rm new.sh",
        &[json!({"edit": ["notes.md", "Done"]})],
    );
    ran.exits(4)
        .says("none of the changes that the run made to code is left");
}

#[test]
fn a_merge_that_began_in_the_run_has_to_end_before_it_passes() {
    let merge = "git merge --no-ff --no-commit $(git commit-tree -p HEAD -m other 'HEAD^{tree}')";
    let (project, ran) = run_with(merge, &[]);
    ran.exits(4).says("a git merge began during the run");
    project.sh("git commit -qm merged");
    project.devdeck(&["resume"]).exits(0);
}

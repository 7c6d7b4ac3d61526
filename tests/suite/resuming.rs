//! A run that failed, was cancelled or was killed goes on from where it was.

use crate::outcomes::fix_but;
use crate::safe_rewinds::START;
use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

const FIX: [&str; 4] = ["run", "fix", "--prompt", "Make add add"];

fn journal_lines(project: &Project) -> usize {
    let journals = glob::glob(&format!(
        "{}/.git/devdeck/runs/*/journal.jsonl",
        project.root.display()
    ))
    .unwrap();
    journals
        .flatten()
        .map(|journal| {
            std::fs::read(journal)
                .unwrap()
                .iter()
                .filter(|byte| **byte == b'\n')
                .count()
        })
        .sum()
}

/// All that must not depend on where the run was killed.
fn ending(project: &Project) -> Value {
    let shown = project.show();
    json!([
        shown["outcome"],
        shown["reasons"],
        shown["steps"],
        shown["files"],
        shown["findings"],
        project.read("add.sh")
    ])
}

/// A gate fails once, and a review sends the work back once.
fn eventful() -> Project {
    fix_but(&[
        json!({"role": "worker", "when": "Open review findings", "do": [{"edit": ["add.sh", POLISHED]}]}),
        json!({"role": "worker", "when": "Checks that failed", "do": [{"edit": ["add.sh", FIXED]}]}),
        json!({"role": "worker", "do": [{"edit": ["notes.txt", "first try\n"]}]}),
        json!({"role": "doc-writer", "do": [{"edit": ["README.md", "add adds\n"]}]}),
    ])
}

#[test]
fn a_run_killed_at_fifty_random_points_ends_as_the_undisturbed_one() {
    let undisturbed = eventful();
    undisturbed.devdeck(&FIX).exits(0);
    let expected = ending(&undisturbed);
    let length = journal_lines(&undisturbed);
    let turns = undisturbed.turns().len();

    let mut rng = fastrand::Rng::with_seed(2);
    let mut kills = 0;
    while kills < 50 {
        let project = eventful();
        // A point is a journal line, and a number of polls past it, so that kills land inside effects too.
        let line = rng.usize(1..length);
        let mut polls = rng.usize(..8);
        let mut running = project.spawn(&FIX);
        until(
            || format!("line {line}"),
            || {
                let reached = journal_lines(&project) >= line;
                polls -= usize::from(reached && polls > 0);
                (reached && polls == 0).then_some(())
            },
        );
        if running.has_ended() {
            continue;
        }
        running.signal(Signal::SIGKILL);
        kills += usize::from(running.finish().code.is_none());
        project.devdeck(&["resume"]).exits(0);
        assert_eq!(ending(&project), expected, "killed after line {line}");
        // Only the turn that was cut off may be taken again.
        assert!(
            (turns..=turns + 1).contains(&project.turns().len()),
            "after line {line}: {}",
            project.roles()
        );
    }
}

#[test]
fn a_cancelled_run_resumes_with_its_rounds_kept() {
    let never_content = json!({"role": "reviewer", "do": [{"say": CRITICAL_REVIEW}]});
    let stuck = json!({"role": "worker", "when": "Open review findings", "do": [{"hang": true}]});
    let project = fix_but(&[stuck, never_content.clone()]);
    let running = project.spawn(&FIX);
    project.await_prompt("worker", 1);
    running.signal(Signal::SIGINT);
    running.finish().exits(130).says("devdeck resume");
    assert_eq!(
        project.steps(),
        "plan:passed implement:cancelled docs:pending"
    );

    project.script(&[&[never_content], &fix_script()[..]].concat());
    project.devdeck(&["resume"]).exits(4);
    assert_eq!(
        project.roles(),
        "planner worker reviewer worker worker reviewer worker reviewer doc-writer"
    );
    for wanted in [
        "Make add add",
        PLAN,
        "Default each argument to zero.",
        "An earlier attempt",
    ] {
        assert_has(&project.prompts("worker")[2], wanted);
    }
}

#[test]
fn failure_counts_survive_a_kill() {
    let project = Project::with(&[json!({"when": "Checks that failed", "do": [{"hang": true}]})]);
    let running = project.spawn(&["run", "quick", "--prompt", "x"]);
    project.await_prompt("worker", 1);
    drop(running);
    assert_eq!(project.show()["outcome"], "interrupted");
    project.script(&[]);
    project
        .devdeck(&["resume"])
        .exits(1)
        .says("after 3 attempts");
    assert_eq!(project.turns().len(), 4);
}

#[test]
fn a_second_run_is_refused_with_the_first_ones_id() {
    let project = Project::with(&[json!({"do": [{"hang": true}]})]);
    let _first = project.spawn(&FIX);
    project.await_prompt("planner", 0);
    let shown = project.show();
    assert_eq!(shown["outcome"], "running");
    project
        .run("quick")
        .exits(2)
        .says(shown["run"].as_str().unwrap());
    project.devdeck(&["resume"]).exits(2).says("is still going");
    assert_eq!(project.roles(), "planner");
}

#[test]
#[cfg(target_os = "linux")]
fn after_a_kill_the_old_writer_is_gone_before_a_new_one_starts() {
    let project = Project::new();
    let stray = project.aside("stray");
    project.script(&[json!({"do": [{"stray": stray}, {"freeze": true}]})]);
    let running = project.spawn(&["run", "quick", "--prompt", "x"]);
    let pid = project.await_file(&stray);
    drop(running);
    let look =
        format!("cat /proc/$$/stat > ../own; cat /proc/{pid}/stat > ../stat 2>/dev/null; true");
    project.script(&[json!({"do": [{"unasked": look}, {"edit": ["add.sh", FIXED]}]})]);
    project.devdeck(&["resume"]).exits(0);
    let stat = project.read("../stat");
    assert_ne!(project.read("../own"), "");
    assert!(stat.is_empty() || stat.contains(") Z"), "{stat}");
}

#[test]
fn a_mistyped_test_command_is_no_dead_end() {
    let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
    project.write(".devdeck/config.toml", "[commands]\ntest = 'sh tset.sh'");
    project.run("quick").exits(1).says("--adopt-changes");
    project.write(".devdeck/config.toml", "[commands]\ntest = 'sh test.sh'");
    project.devdeck(&["resume"]).exits(1).says("`sh tset.sh`");
    let turns = project.turns().len();
    project
        .devdeck(&["resume", "--adopt-changes"])
        .exits(0)
        .says("Adopted: the test command");
    assert_eq!(project.turns().len(), turns);
}

#[test]
fn a_run_keeps_its_workflow_when_the_file_is_gone() {
    let project = Project::with(&[json!({"do": [{"exit": 1}]})]);
    project.workflow("mine", "[[steps]]\nid = 'a'\nprompt = 'Own words'");
    project.run("mine").exits(1);
    project.sh("rm .devdeck/workflows/mine.toml");
    project.script(&[]);
    project
        .devdeck(&["resume", "--adopt-changes"])
        .exits(2)
        .says("no workflow named `mine`");
    project.devdeck(&["resume"]).exits(0);
    assert_has(&project.prompts("worker")[1], "Own words");
}

#[test]
fn a_torn_last_line_is_dropped_and_other_damage_is_reported() {
    let project = fix_but(&[json!({"role": "doc-writer", "do": [{"exit": 1}]})]);
    project.run("fix").exits(1);
    let path = project.show()["journal"].as_str().unwrap().to_owned();
    let whole = project.read(&path);
    project.script(&fix_script());

    for (damaged, said) in [
        (
            whole.replacen("\n{", "\n#", 1),
            "journal.jsonl:2: the journal is damaged",
        ),
        (
            whole.replacen("\"version\":2", "\"version\":99", 1),
            "newer devdeck",
        ),
    ] {
        project.write(&path, &damaged);
        project.devdeck(&["resume"]).exits(2).says(said);
        assert_eq!(project.read(&path), damaged);
    }
    project.write(&path, format!("{whole}{{\"version\":1,\"at\":17"));
    project.devdeck(&["resume"]).exits(0);
    assert_eq!(project.steps(), "plan:passed implement:passed docs:passed");
}

#[test]
fn a_killed_run_does_not_claim_what_a_later_run_has_made() {
    let project = Project::new();
    project.command_agent(
        "echo a > first.txt; echo yes > ../began; until [ -e ../never ]; do sleep 0.1; done",
    );
    project.workflow("one", "[[steps]]\nid = 'work'\nprompt = 'Work'\n");
    let killed = project.spawn(&["run", "one"]);
    project.await_file("../began".as_ref());
    let run = project.show()["run"].as_str().unwrap().to_owned();
    killed.signal(Signal::SIGKILL);
    killed.finish();
    project.command_agent("echo b > second.txt");
    project.run("one").exits(0);

    project.command_agent("true");
    let resumed = project
        .devdeck(&["resume", &run])
        .exits(0)
        .says("A first.txt");
    assert_lacks(&(resumed.stdout + &resumed.stderr), "second.txt");
    project.devdeck(&["rewind", "work", &run, "--yes"]).exits(0);
    assert!(!project.has("first.txt"));
    assert_eq!(project.read("second.txt"), "b\n");
}

#[test]
fn adopting_a_step_without_its_review_says_so_beside_its_other_changes() {
    let project = Project::new();
    project.workflow("one", "[[steps]]\nid = 'one'\nprompt = 'x'\ngates = ['command_success:false']\nmax_attempts = 1\nreview = {}\n");
    project.command_agent("echo agent > made");
    project.devdeck(&START).exits(1);
    project.workflow("one", "[[steps]]\nid = 'one'\nprompt = 'x'\n");
    project
        .devdeck(&["resume", "--adopt-changes"])
        .says("the gates of one:one")
        .says("the removal of the review in one:one");
}

#[test]
fn adopting_names_the_changed_steps_that_the_run_has_left_behind() {
    let project = Project::new();
    let steps = |review: &str, gate: &str| {
        format!(
            "[[steps]]\nid = 'one'\nprompt = 'x'\nnext = 'two'\n{review}\n\
             [[steps]]\nid = 'two'\nprompt = 'x'\nmax_attempts = 1\ngates = ['command_success:{gate}']\n"
        )
    };
    project.workflow("one", &steps("", "false"));
    project.command_agent("echo agent > made");
    project.devdeck(&START).exits(1);
    project.workflow("one", &steps("review = {}", "true"));
    project
        .devdeck(&["resume", "--adopt-changes"])
        .says("no effect on its result: one.");
}

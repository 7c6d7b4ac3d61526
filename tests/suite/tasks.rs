//! A list of tasks that land on one branch.

use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

/// It holds while no two files in `ports` have the same line, and none says `broken`.
pub const PORTS_DIFFER: &str = "cat ports/* | grep -q broken && exit 1\n\
    [ \"$(cat ports/* | sort | uniq -d)\" = '' ] || { echo 'a port is taken twice'; exit 1; }\n";
const MERGE: &str = "mend a merge";

pub fn ports_project() -> Project {
    let project = Project::of_files([
        ("ports/web", "80\n"),
        ("index.txt", "web\n"),
        ("test.sh", PORTS_DIFFER),
        (".devdeck/config.toml", "[commands]\ntest = 'sh test.sh'\n"),
    ]);
    project.install_all(&["sort", "uniq"]);
    project
}

/// Each task is an id and its needs. The list is outside the repository.
pub fn list(project: &Project, tasks: &[(&str, &[&str])]) -> String {
    let mut text = String::from("request = 'Give every service a port.'\n");
    for (id, needs) in tasks {
        text += &format!(
            "[[tasks]]\nid = {id:?}\nprompt = 'Add {id}'\nworkflow = 'quick'\nneeds = {needs:?}\n"
        );
    }
    let file = project.aside("tasks.toml");
    std::fs::write(&file, text).unwrap();
    file.display().to_string()
}

pub fn writes(task: &str, path: &str, text: &str) -> Value {
    json!({"role": "worker", "task": task, "do": [{"edit": [path, text]}, {"say": format!("Wrote {path}.")}]})
}

pub fn mends(task: &str, path: &str, text: &str) -> Value {
    let mut rule = writes(task, path, text);
    rule["when"] = MERGE.into();
    rule
}

/// After these rules, each task takes a port of its own, and every review is clean.
pub fn script(project: &Project, rules: &[Value]) {
    let usual = [
        json!({"role": "worker", "do": [{"unasked": "echo $DEVDECK_TASK > ports/$DEVDECK_TASK"}, {"say": "It has a port."}]}),
        json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
        json!({"do": [{"say": PLAN}]}),
    ];
    project.script(&[rules, &usual].concat());
}

/// `a:passed b:failed`.
pub fn children(project: &Project) -> String {
    project.shown_by_id("children", "outcome")
}

pub fn branch(project: &Project) -> String {
    project.show()["worktree"]["branch"]
        .as_str()
        .unwrap()
        .to_owned()
}

pub fn prompts_of(project: &Project, task: &str, role: &str) -> Vec<String> {
    let turns = project
        .turns()
        .into_iter()
        .filter(|turn| turn["task"] == task && turn["role"] == role);
    turns
        .map(|turn| turn["prompt"].as_str().unwrap().to_owned())
        .collect()
}

fn await_worker(project: &Project, task: &str) {
    until(
        || format!("the worker of {task}"),
        || prompts_of(project, task, "worker").pop(),
    );
}

fn landed(project: &Project) -> Vec<String> {
    let log = project.sh(&format!(
        "git log --reverse --format=%s main..{}",
        branch(project)
    ));
    log.lines().map(String::from).collect()
}

#[test]
fn ten_tasks_land_through_a_conflict_a_red_merge_a_failure_and_a_kill() {
    let project = ports_project();
    let file = list(
        &project,
        &[
            ("left", &[]),
            ("right", &[]),
            ("mail", &[]),
            ("news", &[]),
            ("shaky", &[]),
            ("behind", &["shaky"]),
            ("slow", &["left", "right"]),
            ("after", &["slow"]),
            ("free", &[]),
            ("last", &["after", "mail", "news"]),
        ],
    );
    let mut rules = vec![
        mends("left", "index.txt", "web left right\n"),
        mends("right", "index.txt", "web left right\n"),
        writes("left", "index.txt", "web left\n"),
        writes("right", "index.txt", "web right\n"),
        mends("mail", "ports/mail", "26\n"),
        mends("news", "ports/news", "119\n"),
        writes("mail", "ports/mail", "25\n"),
        writes("news", "ports/news", "25\n"),
        writes("shaky", "ports/shaky", "broken\n"),
        json!({"role": "worker", "task": "slow", "do": [{"hang": true}]}),
    ];
    script(&project, &rules);
    project.write("index.txt", "the user's own edit\n");
    let head = project.sh("git rev-parse HEAD");

    project
        .devdeck(&["run", "--tasks", &file, "--jobs", "4", "--detach"])
        .exits(0);
    await_worker(&project, "slow");
    project.end_hosts(Signal::SIGKILL);
    assert_eq!(project.show()["outcome"], "interrupted");

    rules.pop();
    script(&project, &rules);
    project
        .devdeck(&["resume"])
        .exits(1)
        .says("shaky")
        .says("not started: behind");
    assert_eq!(
        children(&project),
        "left:passed right:passed mail:passed news:passed shaky:failed behind:skipped slow:passed after:passed free:passed last:passed"
    );
    assert!(prompts_of(&project, "", "reviewer").is_empty());

    let turns = project.turns().len();
    rules.pop();
    script(&project, &rules);
    project.devdeck(&["resume"]).exits(0);
    for turn in &project.turns()[turns..] {
        assert!(
            ["shaky", "behind", ""].contains(&turn["task"].as_str().unwrap()),
            "{turn}"
        );
    }
    assert_eq!(landed(&project).len(), 10);
    let [review] = &prompts_of(&project, "", "reviewer")[..] else {
        panic!("one review of the whole")
    };
    assert_has(review, "Give every service a port.");
    assert_has(review, "+web left right");

    let merges: Vec<String> = project
        .prompts("worker")
        .into_iter()
        .filter(|prompt| prompt.contains(MERGE))
        .collect();
    assert!(
        merges
            .iter()
            .any(|prompt| prompt.contains("+web left\n") && prompt.contains("+web right\n"))
    );
    assert!(
        merges
            .iter()
            .any(|prompt| prompt.contains("a port is taken twice"))
    );
    assert_eq!(project.sh("git rev-parse HEAD"), head);
    assert_eq!(project.sh("git status --short"), " M index.txt\n");
    assert_eq!(project.sh("git worktree list").lines().count(), 2);
    let receipt = project.receipt();
    assert_has(&receipt, "shaky");
    assert_has(&receipt, "landed as");
}

#[test]
fn a_task_starts_from_what_has_landed_and_hears_of_it() {
    let project = ports_project();
    let file = list(&project, &[("second", &["First"]), ("first", &[])]);
    script(
        &project,
        &[
            json!({"role": "worker", "task": "second", "do": [{"unasked": "cat ports/first > seen.txt"}]}),
        ],
    );
    project.devdeck(&["run", "--tasks", &file]).exits(0);

    let prompt = &prompts_of(&project, "second", "worker")[0];
    assert_has(
        prompt,
        "first: Add first (ports/first). Its author said: It has a port.",
    );
    assert_has(prompt, "Give every service a port.");
    assert_eq!(landed(&project), ["Add first", "Add second"]);
    assert!(!project.has("seen.txt"));
    project.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(project.read("seen.txt"), "first\n");
    assert_eq!(project.sh("git worktree list").lines().count(), 1);
}

#[test]
fn keep_leaves_one_commit_for_each_task_whatever_its_agent_committed() {
    let project = ports_project();
    let file = list(&project, &[("a", &[]), ("b", &[])]);
    let twice = "echo 1 > ports/a && git add -A && git commit -qm one && echo 2 > ports/a && git commit -qam two";
    script(
        &project,
        &[json!({"role": "worker", "task": "a", "do": [{"unasked": twice}]})],
    );
    project.devdeck(&["run", "--tasks", &file]).exits(0);
    project.devdeck(&["worktree", "keep"]).exits(0);
    let mut titles = landed(&project);
    titles.sort();
    assert_eq!(titles, ["Add a", "Add b"]);
    assert_has(&project.sh("git log --branches --format=%s"), "two\n");
}

#[test]
fn a_conflict_that_is_never_mended_goes_back_three_times_and_never_lands() {
    let project = ports_project();
    let file = list(&project, &[("a", &[]), ("b", &[])]);
    script(
        &project,
        &[
            json!({"role": "worker", "when": MERGE, "do": [{"unasked": "echo more >> notes.txt"}]}),
            writes("a", "index.txt", "a\n"),
            writes("b", "index.txt", "b\n"),
        ],
    );
    project
        .devdeck(&["run", "--tasks", &file])
        .exits(1)
        .says("gone back to its worker 3 times");
    assert_eq!(landed(&project).len(), 1);
    assert_lacks(
        &project.sh(&format!("git show {}:index.txt", branch(&project))),
        "<<<",
    );
}

#[test]
fn one_budget_covers_every_task() {
    let project = ports_project();
    let file = list(&project, &[("a", &[]), ("b", &["a"]), ("c", &["b"])]);
    let work =
        json!([{"unasked": "echo $DEVDECK_TASK > ports/$DEVDECK_TASK"}, {"usage": [9, 0, 9, 0.6]}]);
    script(&project, &[json!({"role": "worker", "do": work})]);
    project
        .devdeck(&["run", "--tasks", &file, "--budget", "$1"])
        .exits(3)
        .says("budget");
    assert!(prompts_of(&project, "c", "worker").is_empty());
    project.devdeck(&["resume", "--budget", "$5"]).exits(0);
    assert_eq!(landed(&project).len(), 3);
    assert!(project.show()["usage"]["cost"].as_f64().unwrap() > 1.7);
}

#[test]
fn a_childs_question_comes_to_the_inbox_and_holds_up_no_other_task() {
    let project = ports_project();
    let file = list(&project, &[("asks", &[]), ("quiet", &[])]);
    script(
        &project,
        &[json!({"role": "worker", "task": "asks", "do": [{"bash": "rm index.txt"}]})],
    );
    let run = project
        .devdeck(&["run", "--tasks", &file, "--detach"])
        .exits(0)
        .stdout;
    project.devdeck(&["wait", run.trim()]).exits(3);
    until(
        || children(&project),
        || (children(&project) == "asks:waiting quiet:passed").then_some(()),
    );
    let [question] = &project.inbox()[..] else {
        panic!("one question")
    };
    crate::background::answer(&project, question, "1").exits(0);
    project.await_outcome(run.trim(), "passed");
}

#[test]
fn cancelling_the_parent_ends_its_children_and_steering_reaches_later_ones() {
    let project = ports_project();
    let file = list(&project, &[("a", &[]), ("b", &["a"])]);
    script(
        &project,
        &[json!({"role": "worker", "do": [{"hang": true}]})],
    );
    project
        .devdeck(&["run", "--tasks", &file, "--detach"])
        .exits(0);
    await_worker(&project, "a");
    project.devdeck(&["steer", "Use high ports"]).exits(0);
    project.devdeck(&["cancel"]).exits(0);
    project.await_no_host();
    assert_eq!(project.show()["outcome"], "cancelled");

    script(&project, &[]);
    project.devdeck(&["resume"]).exits(0);
    assert_has(&prompts_of(&project, "b", "worker")[0], "Use high ports");
}

#[test]
fn a_child_that_outlives_its_parent_is_not_run_again() {
    let project = ports_project();
    let file = list(&project, &[("a", &[])]);
    let work = json!([{"wait_for": project.aside("go")}, {"edit": ["ports/a", "1\n"]}]);
    script(&project, &[json!({"role": "worker", "do": work})]);
    let parent = project.spawn(&["run", "--tasks", &file]);
    await_worker(&project, "a");
    parent.signal(Signal::SIGKILL);
    parent.finish();
    // The parent has to stay, or its task could never land.
    project.devdeck(&["clean", "--older-than", "0"]).exits(0);
    std::fs::write(project.aside("go"), "").unwrap();
    project.await_no_host();
    project.devdeck(&["clean", "--older-than", "0"]).exits(1);
    project.devdeck(&["resume"]).exits(0);
    assert_eq!(prompts_of(&project, "a", "worker").len(), 1);
}

#[test]
fn cancelling_a_parent_that_was_killed_ends_its_children() {
    let project = ports_project();
    let file = list(&project, &[("a", &[])]);
    script(
        &project,
        &[json!({"role": "worker", "do": [{"hang": true}]})],
    );
    let parent = project.spawn(&["run", "--tasks", &file]);
    await_worker(&project, "a");
    drop(parent);
    project.devdeck(&["cancel"]).exits(0);
    project.await_no_host();
}

#[test]
fn a_secret_holds_its_task_back_and_a_hooks_rewrite_is_judged_again() {
    let project = ports_project();
    let file = list(&project, &[("leak", &[]), ("hooked", &[])]);
    project.write(
        ".git/hooks/pre-commit",
        "#!/bin/sh\n[ -e ports/hooked ] && echo broken > ports/hooked && git add ports\nexit 0\n",
    );
    project.sh("chmod +x .git/hooks/pre-commit");
    script(
        &project,
        &[
            json!({"role": "worker", "task": "leak", "do": [{"unasked": "echo 1 > ports/leak; echo KEY=1 > .env"}]}),
        ],
    );
    project
        .devdeck(&["run", "--tasks", &file])
        .exits(1)
        .says("would hold back");
    assert_eq!(children(&project), "leak:failed hooked:failed");
    assert!(landed(&project).is_empty());
}

#[test]
fn a_task_that_was_held_back_lands_by_the_command_that_its_hint_gives() {
    let project = ports_project();
    project.commit(".envrc", "use nix\n");
    let file = list(&project, &[("a", &[]), ("b", &["a"])]);
    let work = json!([{"unasked": "echo use flake > .envrc"}]);
    script(
        &project,
        &[json!({"role": "worker", "task": "a", "do": work})],
    );
    let ran = project.devdeck(&["run", "--tasks", &file]).exits(1);
    let said = ran.stdout + &ran.stderr;
    let hint = said
        .split('`')
        .find_map(|it| it.strip_prefix("devdeck approve"))
        .expect(&said);
    let approve: Vec<&str> = ["approve"]
        .into_iter()
        .chain(hint.split_whitespace())
        .collect();
    project.devdeck(&approve).exits(0);
    project.devdeck(&["resume"]).exits(0);
    let landed = project.sh(&format!("git show {}:.envrc", branch(&project)));
    assert_eq!(landed, "use flake\n");
}

#[test]
fn what_has_landed_can_be_applied_and_a_failed_task_keeps_its_work() {
    let project = ports_project();
    let file = list(&project, &[("good", &[]), ("bad", &[])]);
    script(&project, &[writes("bad", "ports/bad", "broken\n")]);
    project.devdeck(&["run", "--tasks", &file]).exits(1);
    let tip = project.sh(&format!("git rev-parse {}", branch(&project)));
    let bad = project.show()["children"][1]["run"]
        .as_str()
        .unwrap()
        .to_owned();
    project
        .devdeck(&["worktree", "apply"])
        .exits(0)
        .says(&tip[..7])
        .says(&bad);
    project.devdeck(&["worktree", "apply", &bad]).exits(0);
    assert_eq!(
        project.read("ports/good") + &project.read("ports/bad"),
        "good\nbroken\n"
    );
}

#[test]
fn findings_about_the_whole_are_mended_and_judged_in_the_parents_worktree() {
    let project = ports_project();
    let file = list(&project, &[("a", &[])]);
    script(
        &project,
        &[
            json!({"role": "reviewer", "task": "", "when": "+web a", "do": [{"say": CLEAN_REVIEW}]}),
            json!({"role": "reviewer", "task": "", "do": [{"say": CRITICAL_REVIEW}]}),
            writes("", "index.txt", "web a\n"),
        ],
    );
    project
        .devdeck(&["run", "--tasks", &file])
        .exits(4)
        .says("a critical finding is open");
    let mut app = App::launch(&project, &["attach"], 120, 40);
    app.sees("Ctrl+T");
    app.press("\x14").sees(": passed");
    project.await_no_host();
    project.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(
        project.read("index.txt") + &project.read("ports/a"),
        "web a\na\n"
    );
}

#[test]
fn a_task_does_not_land_on_a_branch_that_someone_has_moved() {
    let project = ports_project();
    let file = list(&project, &[("a", &[])]);
    let work = json!([{"wait_for": project.aside("go")}, {"edit": ["ports/a", "1\n"]}]);
    script(&project, &[json!({"role": "worker", "do": work})]);
    let parent = project.spawn(&["run", "--tasks", &file]);
    await_worker(&project, "a");
    let branch = branch(&project);
    project.sh(&format!(
        "git update-ref refs/heads/{branch} $(git commit-tree -p HEAD -m mine HEAD^{{tree}})"
    ));
    std::fs::write(project.aside("go"), "").unwrap();
    parent.finish().exits(1).says("someone has moved");
    assert_lacks(&project.devdeck(&["show"]).stdout, "landed as");
    project.sh(&format!("git branch --force {branch} main"));
    project.devdeck(&["resume"]).exits(0);
    assert_eq!(landed(&project), ["Add a"]);
}

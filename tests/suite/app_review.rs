//! The Review screen: reading, commenting, sending back and reverting.

use crate::app_wizard::start_fix;
use crate::outcomes::fix_but;
use crate::support::keys::*;
use crate::support::*;
use serde_json::json;

fn numbered(lines: std::ops::RangeInclusive<usize>) -> String {
    lines.map(|number| format!("line {number}\n")).collect()
}

fn commit(project: &Project, message: &str) {
    project.sh(&format!("git add -A && git commit -qm '{message}'"));
}

fn open_review(project: &Project) -> App {
    let mut app = App::open(project);
    app.press(TAB).press(TAB).sees("[Review]");
    app
}

/// The row that the cursor is on.
fn at(app: &App, text: &str) -> String {
    app.until(&format!("the cursor on {text:?}"), |screen| {
        screen
            .lines()
            .any(|row| row.contains('▌') && row.contains(text))
    })
}

fn comment(app: &mut App, place: &str, text: &str) {
    app.press("c").sees(&format!("On {place}"));
    app.enter(text).until("the comment", |screen| {
        screen.contains(&format!("┃ {text}"))
    });
}

#[test]
fn a_comment_on_a_line_is_sent_and_closed_by_the_workers_fix() {
    let project = fix_but(&[
        json!({"role": "worker", "when": "Default to zero", "do": [{"edit": ["add.sh", POLISHED]}]}),
        json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
    ]);
    project.run("fix").exits(0);
    let mut app = open_review(&project);
    at(&app, "$1 - $2");
    at(app.press(DOWN), "$1 + $2");
    comment(&mut app, "add.sh:2", "Default to zero");
    app.press("S").sees("[Run]");
    assert_has(
        &project.await_prompt("worker", 1),
        "### C1 (comment) at add.sh:2\n\n```\n  echo $(($1 + $2))\n```\n\nDefault to zero",
    );
    app.sees("Changed files");
    assert_has(
        &app.press(TAB).sees("C1 comment (fixed) Default to zero"),
        "${1:-0}",
    );
    assert_eq!(
        project.roles(),
        "planner worker reviewer doc-writer worker reviewer"
    );
    assert_has(&project.prompts("reviewer")[1], "Default to zero");
    assert_eq!(
        (
            &project.show()["outcome"],
            &project.show()["steps"][1]["attempts"]
        ),
        (&json!("passed"), &json!(2))
    );
}

#[test]
fn a_runs_changes_are_committed_from_its_review() {
    let plan = json!({"groups": [{"files": ["add.sh"], "title": "fix: add"}]});
    let project = fix_but(&[json!({"role": "committer", "do": [{"say": plan.to_string()}]})]);
    project.write("mine.txt", "From before the run");
    project.run("fix").exits(0);
    let mut app = open_review(&project);
    app.sees("Ctrl+S commit");
    app.press("\x13").sees("Commit plan");
    app.press(ENTER).sees("Commits made: 1");
    assert_eq!(project.sh("git status --short"), "?? mine.txt\n");
}

#[test]
fn a_comment_survives_a_restart_follows_its_lines_and_stays_open_if_they_do_not_change() {
    let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
    project.write("notes", numbered(1..=9));
    let mut app = open_review(&project);
    at(&app, "line 1");
    app.press("jjvj");
    app.press("c").sees("On notes:3-4");
    app.press("Half typed").sees("› Half typed");
    app.press(ESC).loses("On notes");
    app.press("c").sees("› Half typed");
    app.press(ENTER).sees("C1 comment   notes:3-4");
    drop(app);

    project.write("notes", format!("a\nb\n{}", numbered(1..=9)));
    let mut app = open_review(&project);
    let screen = app.sees("notes:5-6");
    assert!(
        screen.find("line 4") < screen.find("Half typed")
            && screen.find("Half typed") < screen.find("line 5")
    );
    app.press("y").sees("copied.md");
    assert_has(
        &project.read(".devdeck/output/copied.md"),
        "at notes:5-6\n\n```\nline 3\nline 4\n```\n\nHalf typed",
    );
    project.write(
        "notes",
        format!(
            "a\nb\n{}",
            numbered(1..=9).replace("line 3", "line 3, edited by hand")
        ),
    );
    app.enter("/diff").sees("edited by hand");
    app.press("S").sees(": passed");
    app.enter("/diff").sees("2 files");
    app.press("n").sees("sent, lines unchanged");
    app.press("x").sees("C1 comment (fixed)");
}

#[test]
fn a_finding_keeps_its_id_and_once_dismissed_does_not_come_back() {
    let outside = CRITICAL_REVIEW.replace(
        "}]}",
        r#"}, {"severity": "low", "file": "test.sh", "line": 1, "title": "Not in the diff"}]}"#,
    );
    let project = fix_but(&[json!({"role": "reviewer", "do": [{"say": outside}]})]);
    project.run("fix").exits(4);
    assert_has(
        &project.prompts("reviewer")[2],
        "- F1, critical: A missing argument",
    );
    assert_eq!(
        project.show()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|found| &found["id"])
            .collect::<Vec<_>>(),
        ["F1", "F2"]
    );
    let mut app = open_review(&project);
    app.sees("[x] F1 critical");
    at(app.press("n"), "F1 critical");
    app.press("x").sees("F1 critical (dismissed)");
    at(app.press("n"), "[ ] F2 low Not in the diff  test.sh:1");
    app.press("m").sees("[x] F2");
    app.press("S").sees(": passed");
    assert_has(
        project.prompts("worker").last().unwrap(),
        "F2 (low) at test.sh:1",
    );
    assert_lacks(
        project.prompts("worker").last().unwrap(),
        "A missing argument",
    );

    project.script(&[
        json!({"role": "reviewer", "do": [{"say": CRITICAL_REVIEW}]}),
        json!({"do": [{"edit": ["more", "x"]}]}),
    ]);
    app.press(TAB).sees("F1 critical (dismissed)");
    app.press("n").sees("[ ] F2");
    app.press("m").sees("[x] F2");
    app.press("S").until("another pass", |screen| {
        screen.contains("[Run]") && screen.contains("A more") && screen.contains(": passed")
    });
    assert_has(
        project.prompts("reviewer").last().unwrap(),
        "has dismissed\n\nDo not report these again, in any wording.\n\n- A missing argument",
    );
    assert_eq!(project.show()["findings"], json!([]));
}

#[test]
fn a_plan_takes_comments_and_goes_back_to_the_planner() {
    let project = fix_but(&[
        json!({"role": "planner", "when": "And negatives?", "do": [{"say": "## Approach\n\nUse a plus, also for negatives."}]}),
    ]);
    let mut app = App::open(&project);
    start_fix(&mut app, "attended");
    app.sees("This is the plan");
    app.press(TAB).sees("▌Approach");
    at(app.press(DOWN), "The sign in add is wrong");
    comment(&mut app, ".devdeck/output/plans/", "And negatives?");
    app.press("S").sees("also for negatives");
    app.pick("Run it");
    assert_has(&project.await_prompt("worker", 0), "also for negatives");
    assert_eq!(project.roles().matches("planner").count(), 2);
}

#[test]
fn hunks_and_files_are_reverted_and_that_is_undone() {
    let project = Project::new();
    project.write("lines", numbered(1..=40));
    commit(&project, "lines");
    let edited = numbered(1..=40)
        .replace("line 3\n", "three\n")
        .replace("line 30\n", "thirty\n");
    project.write("lines", &edited);
    project.write("new", "new\n");
    let mut app = open_review(&project);
    at(&app, "line 3");
    at(app.press("]"), "line 30");
    app.press("r").loses("thirty");
    assert_eq!(
        project.read("lines"),
        numbered(1..=40).replace("line 3\n", "three\n")
    );
    app.press("l").sees("+ new");
    app.press("R").sees("1 file ");
    assert!(!project.has("new"));
    app.press("u").sees("2 files");
    app.press("u").sees("thirty");
    assert_eq!(
        (project.read("lines"), project.read("new")),
        (edited, "new\n".into())
    );
    assert_eq!(project.sh("git diff --cached"), "");
}

#[test]
fn every_scope_opens_and_a_bad_one_gets_a_line() {
    let project = fix_but(&[]);
    project.sh("git checkout -qb topic; echo one > a; git add a; git commit -qm first; echo two > b; git add b; git commit -qm second");
    project.run("fix").exits(0);
    let mut app = open_review(&project);
    app.sees("fix · Make add add");
    app.press("s")
        .pick("One step or round")
        .pick("worker, round 2")
        .sees("-   echo $(($1 + $2))");
    app.press("s").pick("A commit").pick("first").sees("+ one");
    app.press("s")
        .pick("The last few")
        .enter("2")
        .sees("2 files");
    app.press("s").pick("This branch").sees("› main");
    app.press(ENTER).sees("topic against main");
    app.press("s")
        .pick("A plan")
        .pick("plans/")
        .sees("The sign in add");
    app.press("s").pick("Uncommitted").sees("add.sh · 1/1");
    project.write("later", "later\n");
    app.press("s")
        .pick("since I last looked")
        .sees("later · 1/1");
    app.enter("/diff nowhere")
        .sees("there is no revision nowhere");
}

#[test]
fn reading_has_context_search_marks_an_editor_and_every_kind_of_change() {
    let mut project = Project::new();
    let long = "x".repeat(5000);
    for (path, text) in [
        ("a/lines", numbered(1..=60)),
        ("old", numbered(100..=120)),
        ("dos", "a\r\nb\r\n".into()),
        ("long", format!("{long}one\n")),
    ] {
        project.write(path, text);
    }
    commit(&project, "more");
    project.write(
        "a/lines",
        numbered(1..=60).replace("line 30\n", "\t中文 needle\x1b[31m\n"),
    );
    project.write("long", format!("{long}two\n"));
    project.sh("mv old renamed; chmod +x test.sh; printf 'a\\r\\nb\\n' > dos; printf '\\0ab' > binary; echo locked > Cargo.lock; yes | head -c 3000000 > large");
    project.write("../editor", "#!/bin/sh\necho \"$@\" > ../edited\n");
    project.sh("chmod +x ../editor");
    project.env.push((
        "EDITOR".into(),
        project.aside("home/editor").display().to_string(),
    ));
    let mut app = open_review(&project);
    app.sees("of 0 bytes before and 3 now");
    for shows in [
        "b␍",
        "Larger than 2 MiB",
        "xtwo",
        "Renamed from old",
        "Mode 100644 → 100755",
        "    中文 needle␛[31m",
        "A generated or lock file",
    ] {
        app.press("l").sees(shows);
    }
    app.press(ENTER).sees("+ locked");
    app.press("w").sees("✓ 1/8 files");
    app.press("fNEEDLE\r");
    at(&app, "needle");
    app.press(ESC).loses("previous, next");
    app.press(ENTER).sees("line 17");
    app.press("a").sees("line 41");
    app.press("d").until("two sides", |screen| {
        screen
            .lines()
            .any(|row| row.contains("- line 30") && row.contains("needle"))
    });
    app.press("e");
    assert_eq!(
        project.await_file("../edited".as_ref()),
        format!("+30 {}\n", project.root.join("a/lines").display())
    );
    drop(app);
    open_review(&project).sees("✓ 1/8 files");
}

#[test]
fn a_review_is_asked_for_by_a_command_or_in_words() {
    let project = Project::new();
    let go = project.aside("go");
    project.script(&[
        json!({"role": "reviewer", "do": [{"wait_for": go}, {"say": CRITICAL_REVIEW}]}),
        json!({"do": [{"say": "Chatting."}]}),
    ]);
    project.write("add.sh", FIXED);
    let mut app = App::open(&project);
    app.enter("preview the html").sees("Chatting.");
    app.enter("请审查这次改动").pick("Not a review");
    assert_eq!(project.await_prompt("main", 1), "请审查这次改动");
    app.loses("Esc stop");
    app.enter("review my changes")
        .pick("in the background")
        .sees("Reviewing · Uncommitted work");
    app.enter("Meanwhile");
    project.await_prompt("main", 2);
    std::fs::write(go, "").unwrap();
    assert_has(
        &app.sees("the report is in .devdeck/output/reviews/"),
        "[Chat]",
    );
    app.sees("Review · Uncommitted work: 1 critical");

    app.enter("/review-commit the quoting").sees("[Review]");
    app.sees("R2 critical A missing argument");
    assert_has(&project.prompts("reviewer")[1], "above all: the quoting");
    assert_has(&project.prompts("reviewer")[1], "+++ b/test.sh");
}

#[test]
fn a_revert_exposes_no_ignored_file_and_a_full_clean_drops_what_was_looked_at() {
    let project = Project::new();
    project.commit(".gitignore", "other\n");
    project.write(".gitignore", "other\nlocal.py\n");
    project.write("local.py", "mine\n");
    project.write("add.sh", FIXED);
    let mut app = open_review(&project);
    at(&app, "local.py");
    app.press("R").sees("1 file ");
    drop(app);
    assert_lacks(&project.sh("git rev-list --objects --all"), "local.py");
    assert_has(&project.sh("git for-each-ref refs/devdeck"), "review");
    project.devdeck(&["clean", "--older-than", "0"]).exits(0);
    assert_eq!(project.sh("git for-each-ref refs/devdeck"), "");
}

#[test]
fn a_comment_on_a_line_with_a_token_is_copied_without_it() {
    let project = Project::new();
    project.write("key.sh", format!("KEY=ghp_{}\n", "a1".repeat(18)));
    let mut app = open_review(&project);
    at(&app, "KEY=");
    comment(&mut app, "key.sh:1", "Move it");
    app.press("y").sees("copied.md");
    assert_has(
        &project.sh("cat .devdeck/output/copied.md"),
        "KEY=[hidden secret]",
    );
}

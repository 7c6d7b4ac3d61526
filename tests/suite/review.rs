//! `devdeck review`, and its report.

use crate::support::*;
use serde_json::json;

fn reviewing(reply: &str) -> Project {
    let project = Project::with(&[json!({"do": [{"say": reply}]})]);
    project.write("add.sh", FIXED);
    project
}

#[test]
fn a_critical_finding_or_no_verdict_exits_4_and_a_finding_keeps_its_id() {
    let project = reviewing(CRITICAL_REVIEW);
    project.write("new.sh", "echo new\n");
    project
        .devdeck(&["review", "--focus", "quoting"])
        .exits(4)
        .says("R1 critical: A missing argument is a syntax error (add.sh:2)");
    for part in [
        "@@ -1,3 +1,3 @@\n add() {\n-  echo",
        "+echo new",
        "above all: quoting",
    ] {
        assert_has(&project.prompts("reviewer")[0], part);
    }
    let again = project.json(&["review"]);
    assert_eq!(
        (
            &again["outcome"],
            &again["findings"][0]["id"],
            &again["files"][1]["path"]
        ),
        (&json!("unverified"), &json!("R1"), &json!("new.sh"))
    );

    for (reply, code) in [
        (json!({"say": "Fine by me."}), 4),
        (json!({"exit": 1}), 4),
        (json!({"say": CLEAN_REVIEW}), 0),
    ] {
        project.script(&[json!({"do": [reply]})]);
        project.devdeck(&["review"]).exits(code);
    }
    assert_eq!(
        project.sh("git status --porcelain"),
        " M add.sh\n?? new.sh\n"
    );
}

#[test]
fn a_commit_and_a_branch_are_reviewed_without_what_is_beside_them() {
    let project = reviewing(CLEAN_REVIEW);
    project.sh("git checkout -qb topic; git commit -qam fix; git checkout -q main; echo x > trunk; git add .; git commit -qm trunk; git checkout -q topic; echo y > dirty");
    for arguments in [["--base", "main"], ["--commit", "topic"], ["--last", "1"]] {
        assert_eq!(
            project.json(&["review", arguments[0], arguments[1]])["files"],
            json!([{"path": "add.sh", "status": "modified"}])
        );
    }
    assert_eq!(
        project.json(&["review", "--commit", "HEAD~"])["files"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

#[test]
fn bad_input_gets_one_line_and_no_agent() {
    let project = Project::new();
    let outside = Project::without_git();
    let unborn = Project::without_git();
    unborn.sh("git init -q");
    for (project, arguments, code, says) in [
        (
            &project,
            &["review", "--commit", "nowhere"][..],
            2,
            "there is no revision `nowhere`",
        ),
        (
            &project,
            &["review", "--base=--output=x"],
            2,
            "there is no revision",
        ),
        (&project, &["review"], 0, "Nothing to review"),
        (&outside, &["review"], 2, "not in git"),
        (&unborn, &["review", "--commit", "HEAD"], 2, "no commit yet"),
    ] {
        assert_eq!(
            project
                .devdeck(arguments)
                .exits(code)
                .says(says)
                .stderr
                .lines()
                .count(),
            1
        );
        assert_eq!(project.turns().len(), 0);
    }
}

#[test]
fn a_large_diff_is_read_in_parts_and_what_is_left_out_is_named() {
    let project = reviewing(CLEAN_REVIEW);
    let lines = |name: &str, count| {
        (0..count)
            .map(|number| format!("{name} line {number} of a long file\n"))
            .collect::<String>()
    };
    for (name, count) in [("a", 4000), ("b", 4000), ("c", 12000), ("Cargo.lock", 9)] {
        project.write(name, lines(name, count));
    }
    assert_eq!(
        project.json(&["review"])["left_out"],
        json!(["Cargo.lock: a generated or lock file"])
    );
    let prompts = project.prompts("reviewer");
    assert!(prompts.len() > 2 && prompts.iter().all(|prompt| prompt.len() < 210_000));
    assert_eq!(prompts.concat().matches(" of a long file").count(), 20_000);

    project.write("huge", lines("huge", 100_000));
    project
        .devdeck(&["review"])
        .exits(4)
        .says("huge: too large");
}

const MARKUP: &str =
    "</td></table><script>document.title='ran'</script><img src=x onerror=alert(1)>";

fn hostile_report(project: &Project) -> String {
    let finding = |severity, file: &str| json!({"severity": severity, "file": file, "line": 1, "title": format!("{severity} {MARKUP}"), "detail": MARKUP});
    let name = "<img src=x>\"a.js";
    let verdict = json!({"summary": MARKUP, "findings": [finding("critical", name), finding("low", "add.sh"), finding("low", MARKUP)]});
    project.script(&[json!({"do": [{"say": verdict.to_string()}]})]);
    project.write(name, format!("const markup = 1; // {MARKUP}\n"));
    project
        .devdeck(&["review", "--html", "../report.html"])
        .exits(4);
    project.read("../report.html")
}

#[test]
fn the_report_keeps_code_names_and_model_text_as_text() {
    let html = hostile_report(&reviewing(""));
    for markup in ["<script", "<img", "http:", "https:"] {
        assert_lacks(&html, markup);
    }
    assert_has(&html, "<span class=\"syntaxKeyword\">const</span>");
}

#[test]
#[ignore = "needs Chromium and playwright-core"]
fn the_report_filters_folds_and_has_a_dark_side_in_a_browser() {
    let mut project = reviewing("");
    let tools = std::env::var("DEVDECK_TEST_AGENTS").unwrap();
    hostile_report(&project);
    let script = std::path::Path::new(&tools).join("report_in_browser.mjs");
    std::fs::write(&script, include_str!("report_in_browser.mjs")).unwrap();
    project.env.push(("PATH".into(), "/usr/bin:/bin".into()));
    let node = which::which("node").unwrap();
    let chromium = which::which("chromium").unwrap();
    let seen = Running::start(
        project
            .command(node)
            .arg(script)
            .arg(chromium)
            .arg(project.aside("home/report.html")),
    )
    .finish()
    .exits(0)
    .stdout;
    let wanted = json!({"summary": MARKUP, "foreign": 0, "requests": 1, "notes": [3, 1], "rows": [true, false], "backgrounds": ["rgb(255, 255, 255)", "rgb(23, 24, 27)"]});
    assert_eq!(json_lines(&seen), [wanted]);
}

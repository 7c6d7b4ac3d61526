//! A run stores facts, so its reasons are shown in the language of whoever reads them.

use crate::support::*;

const ENGLISH: &str = "en_US.UTF-8";
const CHINESE: &str = "zh_CN.UTF-8";
const IN_ENGLISH: &str = "look: `file_exists:notes.md` failed: File not found: notes.md";
const IN_CHINESE: &str = "look：`file_exists:notes.md` 尝试 1 次后未通过：找不到文件：notes.md";

fn set_locale(project: &mut Project, locale: &str) {
    project.env.retain(|(name, _)| name != "LANG");
    project.env.push(("LANG".into(), locale.into()));
}

fn failed_under(locale: &str, reason: &str) -> Project {
    let mut project = Project::new();
    project.workflow(
        "notes",
        "[[steps]]\nid = 'look'\ngates = ['file_exists:notes.md']\nmax_attempts = 1\n",
    );
    set_locale(&mut project, locale);
    let ran = project.devdeck(&["run", "notes"]).exits(1);
    assert_has(&ran.stderr, reason);
    project
}

fn assert_shows(project: &Project, reason: &str) {
    assert_eq!(project.show()["reasons"], serde_json::json!([reason]));
    assert_has(&project.devdeck(&["show"]).exits(0).stdout, reason);
}

#[test]
fn a_run_that_failed_in_chinese_is_shown_in_english() {
    let mut project = failed_under(CHINESE, IN_CHINESE);
    set_locale(&mut project, ENGLISH);
    assert_shows(&project, IN_ENGLISH);
}

#[test]
fn a_run_that_failed_in_english_is_shown_in_chinese() {
    let mut project = failed_under(ENGLISH, IN_ENGLISH);
    set_locale(&mut project, CHINESE);
    assert_shows(&project, IN_CHINESE);
}

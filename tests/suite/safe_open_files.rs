//! The files that editors, databases and other tools keep while devdeck works.

use crate::commit::hook;
use crate::safe_rewinds::{REWIND, with_one_step, work};
use crate::safe_worktrees::{run_apart, saved};
use crate::support::*;
use serde_json::json;

/// Prints the capitals and digits of all that a ref leads to.
pub const REACHABLE: &str =
    "git rev-list --objects --all --no-object-names | git cat-file --batch | tr -cd A-Z0-9";
/// Writes the start of a SQLite file, and then `$2`.
const DATABASE: &str = r"database() { printf 'SQLite format 3\0%s' $2 > $1; }";

fn with_database(first: &str) -> Project {
    with_one_step(&format!(
        "{DATABASE}; database app.db old; echo rows > app.db-wal\n{first}"
    ))
}

#[test]
fn a_journal_comes_back_only_together_with_its_database() {
    let ignored = "echo 'app.db*' > .git/info/exclude";
    let project = with_database(ignored);
    work(
        &project,
        &format!("{DATABASE}; database app.db newer; rm app.db-wal"),
    );
    let ran = project.devdeck(&REWIND).exits(0);
    assert!(!project.has("app.db-wal"));
    assert_eq!(saved(&project, &ran, "app.db-wal"), "rows\n");

    for rules in [ignored, "echo app.db > .git/info/exclude", ""] {
        let project = with_database(rules);
        work(&project, "rm app.db*");
        project.devdeck(&REWIND).exits(0);
        assert!(project.read("app.db").ends_with("old"), "{rules}");
        assert_eq!(project.read("app.db-wal"), "rows\n", "{rules}");
    }
}

#[test]
fn a_database_that_is_open_is_not_replaced() {
    let project = with_database("git add app.db; git commit -qm Data");
    work(
        &project,
        &format!("{DATABASE}; database app.db newer; echo more >> app.db-wal"),
    );
    let ran = project.devdeck(&REWIND).exits(0);
    assert!(saved(&project, &ran, "app.db").ends_with("old"));
    ran.says("has the database open").says("and rewind again");
    assert!(project.read("app.db").ends_with("newer"));
    assert_eq!(project.read("app.db-wal"), "rows\nmore\n");

    project.sh("rm app.db-wal");
    project.devdeck(&["rewind", "--undo"]).exits(0);
    project.devdeck(&REWIND).exits(0);
    assert!(project.read("app.db").ends_with("old"));
}

#[test]
fn what_editors_and_databases_keep_is_no_work_and_reaches_no_ref() {
    let names = ".local.py.swp ..env.un~ local.py~ '#local.py#' app.db-shm app.db-wal";
    let project = with_one_step(
        "echo PRIVATE > .add.sh.swp; touch local.py; git add local.py; git commit -qm Local",
    );
    let writes = format!("for name in {names} .add.sh.swp; do echo PRIVATE >> \"$name\"; done");
    work(
        &project,
        &format!("{writes}; mkdir -p testdata Samples~; touch testdata/a~ Samples~/b"),
    );
    let shown = project.show();
    assert_eq!(shown["files"].as_array().unwrap().len(), 2, "{shown}");
    let named = shown["outside_snapshots"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(named.iter().map(|it| &it["path"])),
        ["app.db-wal"]
    );

    hook(&project, "pre-commit", ": > .add.sh.swp; rm app.db-wal");
    let ran = project.devdeck(&["commit", "-m", "Work"]).exits(0);
    assert_lacks(&ran.stderr, "deleted or overwritten");
    ran.says("local.py~ is held back: an editor");
    assert_eq!(
        project.sh("git show --format= --name-only"),
        "Samples~/b\ntestdata/a~\n"
    );
    assert_lacks(&project.sh(REACHABLE), "PRIVATE");
}

#[test]
fn a_backup_or_unsaved_text_that_the_agent_destroys_is_kept() {
    let project = with_one_step("echo mine > notes~; echo typed > '#notes#'; echo KEY=1 > .env~");
    let swap = |mark| format!("b0VIM{}{mark}", " ".repeat(1002));
    project.write(".typed.swp", swap('U'));
    project.write(".read.swp", swap(' '));
    work(&project, "git clean -fq; echo KEY=2 > .env~");
    project.devdeck(&REWIND).exits(0);
    let texts = ["notes~", "#notes#", ".env~"].map(|name| project.read(name));
    assert_eq!(texts, ["mine\n", "typed\n", "KEY=1\n"]);
    assert!(project.has(".typed.swp") && !project.has(".read.swp"));
}

#[test]
fn apply_names_the_open_database_that_is_in_its_way() {
    let project = with_database("git add app.db; git commit -qm Data");
    run_apart(&project, &format!("{DATABASE}; database app.db newer"));
    let ran = project.devdeck(&["worktree", "apply"]).exits(2);
    ran.says("did not close them: app.db");
    project.sh("rm app.db-wal");
    project.devdeck(&["worktree", "apply"]).exits(0);
}

#[test]
fn a_swap_file_in_a_worktree_is_saved_and_voids_no_pass() {
    for action in ["apply", "keep"] {
        let project = Project::new();
        let apart = run_apart(&project, "");
        std::fs::write(apart.join(".add.sh.swp"), "unsaved\n").unwrap();
        let ran = project.devdeck(&["worktree", action]).exits(0);
        assert_eq!(saved(&project, &ran, ".add.sh.swp"), "unsaved\n");
        assert_eq!(project.show()["outcome"], "passed", "{action}");
    }
}

#[test]
fn only_the_loss_of_jujutsus_store_is_named() {
    let project =
        with_one_step("mkdir -p .jj/heads; echo '/*' > .jj/.gitignore; touch .jj/heads/old");
    work(&project, "mv .jj/heads/old .jj/heads/new");
    assert_eq!(project.show()["outside_snapshots"], json!([]));
    work(&project, "rm -r .jj").says("D .jj");
}

#[test]
fn a_commit_waits_for_an_index_that_is_locked_for_a_moment() {
    let project = with_one_step("echo '#' >> add.sh");
    let locks = "touch .git/index.lock; (sleep 0.2; rm .git/index.lock) &";
    hook(&project, "post-commit", locks);
    project.devdeck(&["commit", "-m", "Work"]).exits(0);
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn aiders_history_and_cache_are_no_work_and_its_own_commit_is_named() {
    let project = with_one_step("");
    let ran = work(
        &project,
        "mkdir .aider.tags.cache.v4; echo 1 > .aider.tags.cache.v4/cache.db; echo 1 > .aider.chat.history.md
         echo agent >> add.sh; git commit -qam Work",
    );
    assert_lacks(&ran.stderr, ".aider");
    assert_lacks(&ran.stderr, "commit --run");
    let ran = project.devdeck(&REWIND).exits(0);
    ran.says("has committed its changes to add.sh");
}

#[test]
fn an_agents_settings_stay_at_home_if_they_set_a_password() {
    let project = with_one_step("");
    for (name, text) in [
        (
            ".claude/settings.local.json",
            r#"{"env": {"DB_PASSWORD": "Q7VZ81KTRWx"}}"#,
        ),
        (
            ".cursor/mcp.json",
            r#"{"Authorization": "Bearer Q7VZ81KTRWx"}"#,
        ),
        (
            ".vscode/mcp.json",
            r#"{"args": ["--api-key", "Q7VZ81KTRWx"]}"#,
        ),
        (
            ".claude/settings.json",
            r#"["Bash(PGPASSWORD=Q7VZ81KTRWx psql:*)"]"#,
        ),
        (".aider.conf.yml", "openai-api-key: Q7VZ81KTRWx"),
        (
            ".codex/config.toml",
            r#"env = { DB_PASSWORD = "Q7VZ81KTRWx" }"#,
        ),
        (
            ".mcp.json",
            r#"{"env": {"API_TOKEN": "${API_TOKEN_2}", "envKey": "DASHSCOPE_API_KEY"}}"#,
        ),
    ] {
        project.write(name, text);
    }
    work(&project, "echo agent > made");
    project.devdeck(&["commit", "-m", "Work"]).exits(0);
    assert_eq!(
        project.sh("git show --format= --name-only"),
        ".mcp.json\nmade\n"
    );
    assert_lacks(&project.sh(REACHABLE), "Q7VZ81KTRW");
}

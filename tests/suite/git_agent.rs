//! git-agent's config, hooks, provider and commands, through a link of its name.

use crate::commit::{history, two_changes};
use crate::support::*;
use serde_json::{Value, json};

#[track_caller]
fn git_agent(project: &Project, arguments: &[&str]) -> Ran {
    if !project.aside("bin/git-agent").exists() {
        project.install("git-agent", DEVDECK.as_ref());
    }
    Running::start(project.command("git-agent").args(arguments)).finish()
}

fn configure(project: &Project, text: &str) {
    project.write(".git-agent/config.yml", text);
    project.write(".git/info/exclude", ".git-agent\n");
}

#[test]
fn a_hooks_refusal_goes_back_to_the_model_and_three_exit_2() {
    let project = two_changes();
    configure(
        &project,
        "\u{feff}scopes:\r\n  - cli\r\n  - name: docs\r\n    description: the manual\r\nhook_type: conventional\r\n",
    );
    let ran = git_agent(&project, &["commit", "-o", "json"]).exits(2);
    assert_eq!(
        serde_json::from_str::<Value>(&ran.stderr).unwrap()["error"]["code"],
        2
    );
    let prompts = project.prompts("committer");
    for text in [
        "- docs: the manual",
        "refused \"docs: notes\": it needs `- ` bullets",
    ] {
        assert_has(&prompts[2], text);
    }
    assert_eq!((prompts.len(), history(&project).as_str()), (3, ""));

    configure(&project, "hook: [.git-agent/check]");
    git_agent(&project, &["commit"])
        .exits(1)
        .says("was not found");
    project.write(".git-agent/check", "#!/bin/sh\ncat > ../input");
    project.sh("chmod +x .git-agent/check");
    let ran = git_agent(
        &project,
        &[
            "commit",
            "-o",
            "json",
            "--intent",
            "Why",
            "--co-author",
            "A <a@example.com>",
            "--no-attribution",
        ],
    )
    .exits(0);
    assert_eq!(
        json_lines(&ran.stdout)[0]["commits"][1]["hook_outcome"],
        "passed"
    );
    let input: Value = serde_json::from_str(&project.read("../input")).unwrap();
    assert_eq!(
        json!([
            input["commitMessage"],
            input["intent"],
            input["stagedFiles"]
        ]),
        json!([
            "docs: notes\n\nCo-Authored-By: A <a@example.com>",
            "Why",
            ["notes.md"]
        ])
    );
    assert_has(input["diff"].as_str().unwrap(), "+Notes");
    configure(&project, "\nhook: [");
    git_agent(&project, &["commit"])
        .exits(1)
        .says("config.yml:2");
}

#[test]
fn its_own_provider_drafts_within_the_limits_and_a_project_cannot_redirect_it() {
    let mut project = two_changes();
    let server = ModelServer::start(
        &project,
        &[json!({"replies": [{"say": "[{\"files\": [\"many/\"], \"title\": \"chore: all\"}]"}]})],
    );
    project
        .env
        .push(("OWN_KEY".into(), "dummy-0123456789".into()));
    project.write(
        "../.config/git-agent/config.yml",
        format!(
            "api_key: $OWN_KEY\nbase_url: {}/v1\nmodel: small",
            server.url
        ),
    );
    configure(
        &project,
        "base_url: http://127.0.0.1:9\nmax_plan_files: 5\nrequire_model_co_author: true",
    );
    for number in 0..9 {
        project.write(&format!("many/{number}"), "line\n".repeat(500));
    }
    git_agent(&project, &[])
        .exits(1)
        .says("no model is credited");
    git_agent(
        &project,
        &[
            "--co-author",
            "GPT <noreply@openai.com>",
            "--max-diff-bytes",
            "3000",
        ],
    )
    .exits(0);
    let exchange = server.exchanges()[0].to_string();
    for text in [
        "Bearer dummy-0123456789",
        "\"model\":\"small\"",
        "many/ (9 files)",
        "[cut]",
        "+Notes",
    ] {
        assert_has(&exchange, text);
    }
    assert!(
        exchange.len() < 8000
            && project.roles().is_empty()
            && project.sh("git status --short").is_empty()
    );
    configure(&project, "");
    git_agent(&project, &[]).exits(0);
    git_agent(&project, &["--nonsense"]).exits(1);
}

#[test]
fn init_and_config_keep_the_users_lines() {
    let project = Project::without_git();
    for file in ["Cargo.toml", "src/cli/main.rs", "docs/a.md"] {
        project.write(file, "");
    }
    project.write(".gitignore", "mine\n");
    git_agent(&project, &["init"]).exits(0);
    git_agent(&project, &["init"]).exits(1).says("--force");
    let ignored = project.read(".gitignore");
    assert!(
        ignored.ends_with("target/\n### end git-agent ###\n\n### custom rules ###\nmine\n"),
        "{ignored}"
    );
    project.write(
        ".git-agent/config.yml",
        format!("# Ours\n{}", project.read(".git-agent/config.yml")),
    );
    for (key, value) in [
        ("hook", "empty, a.sh"),
        ("max-diff-lines", "9"),
        ("api-key", "dummy-key"),
    ] {
        git_agent(&project, &["config", "set", key, value]).exits(0);
    }
    git_agent(&project, &["init", "--force"]).exits(0);
    git_agent(
        &project,
        &["config", "set", "max_diff_lines", "7", "--local"],
    )
    .exits(0);
    git_agent(&project, &["config", "set", "max_diff_lines", "many"]).exits(1);
    git_agent(&project, &["config", "set", "model", "x", "--project"]).exits(1);
    assert_eq!(
        git_agent(&project, &["config", "show"]).stdout,
        "api_key: dumm****\nhook: empty,a.sh\nmax_diff_lines: 7\nscopes: cli,docs\n"
    );
    let got =
        json_lines(&git_agent(&project, &["config", "get", "max-diff-lines", "-o", "json"]).stdout);
    assert_eq!(
        got,
        [json!({"key": "max_diff_lines", "set": true, "value": "7", "scope": "local"})]
    );
    assert!(
        project.read(".git-agent/config.yml").starts_with("# Ours")
            && project.read(".gitignore") == ignored
    );
    project
        .devdeck(&["git-agent", "status"])
        .exits(0)
        .says("\"exists\":false");
}

//! A broken file gets its name, a line and a hint, before any agent starts.

use crate::support::*;
use serde_json::json;

/// A file under `.devdeck`, its text, the line that is wrong, and a part of the hint.
type Broken = (&'static str, String, u32, &'static str);

fn broken_configs() -> Vec<Broken> {
    vec![
        (
            "config.toml",
            "\n[commands\n".to_owned(),
            2,
            "not valid TOML",
        ),
        (
            "config.toml",
            "\nagnet = 'pi'".to_owned(),
            2,
            "did you mean `agent`?",
        ),
        (
            "config.toml",
            "[providers.x]\nbase_url = 'localhost:80'".to_owned(),
            2,
            "http://127.0.0.1:8080/v1",
        ),
        (
            "config.toml",
            "[providers.openai]\napi = 'antropic'".to_owned(),
            2,
            "did you mean `anthropic`?",
        ),
        (
            "config.toml",
            "[providers.openai]\napi_key = 'sk-1'".to_owned(),
            2,
            "api_key_env",
        ),
        (
            "config.toml",
            "[providers.openai]\napi_key_env = 'sk-1'".to_owned(),
            2,
            "and not the key",
        ),
        ("config.toml", "[tiers.L3]".to_owned(), 1, "L0, L1, L2"),
        (
            "config.toml",
            "thinking = 'lots'".to_owned(),
            1,
            "off, minimal",
        ),
        (
            "config.toml",
            "[roles.reviwer]".to_owned(),
            1,
            "did you mean `reviewer`?",
        ),
        (
            "config.toml",
            "agent = 'opencod'".to_owned(),
            1,
            "did you mean `opencode`?",
        ),
        (
            "config.toml",
            "[commands]\ntest = ['a']".to_owned(),
            2,
            "kind of value",
        ),
        (
            "config.toml",
            "[roles.worker]\ntimeout = 'soon'".to_owned(),
            2,
            "such as \"90s\"",
        ),
        (
            "config.toml",
            "[agents.x]\ncommand = ['x']\nprotocol = 'apc'".to_owned(),
            3,
            "did you mean `acp`?",
        ),
    ]
}

fn broken_assets() -> Vec<Broken> {
    let step = |more: &str| format!("[[steps]]\nid = 'a'\nprompt = 'x'\n{more}");
    vec![
        (
            "workflows/fix.toml",
            step("reviewer = {}"),
            4,
            "did you mean `review`?",
        ),
        (
            "workflows/fix.toml",
            step("final_gates = []"),
            4,
            "it belongs under [workflow]",
        ),
        (
            "workflows/fix.toml",
            step("gates = [\n'changed',\n'file_exist:a']"),
            6,
            "did you mean `file_exists`?",
        ),
        (
            "workflows/fix.toml",
            step("gates = ['file_contains:a']"),
            4,
            "file_contains:PATH:TEXT",
        ),
        ("workflows/fix.toml", step("next = 'b'"), 4, "no step `b`"),
        (
            "workflows/fix.toml",
            step("next = 'nowhere:a'"),
            4,
            "no workflow named `nowhere`",
        ),
        (
            "workflows/fix.toml",
            step("role = 'wroker'"),
            4,
            "did you mean `worker`?",
        ),
        (
            "workflows/fix.toml",
            step("gate = ['changed']"),
            4,
            "did you mean `gates`?",
        ),
        (
            "workflows/fix.toml",
            step("review = { block_on = 'high' }"),
            4,
            "critical, medium and low",
        ),
        ("workflows/fix.toml", step("max_attempts = 0"), 4, "nonzero"),
        (
            "workflows/fix.toml",
            step("[[steps]]\nid = 'a'"),
            5,
            "two steps",
        ),
        (
            "workflows/fix.toml",
            "[[steps]]\nid = 'a'\nprompt_file = 'gone.md'".to_owned(),
            3,
            "prompts/ folder",
        ),
        ("workflows/fix.toml", String::new(), 1, "no steps"),
        (
            "roles/worker.md",
            "---\ntimeout: never\n---\nWork.".to_owned(),
            2,
            "not a duration",
        ),
        (
            "roles/reviewer.md",
            "\n---\nname: x\nReview.".to_owned(),
            2,
            "never ends",
        ),
        (
            "templates/work.md",
            "Do it.\n{{ reqest }}".to_owned(),
            2,
            "did you mean `request`?",
        ),
        (
            "templates/review.md",
            "\n\n{% if %}".to_owned(),
            3,
            "bad template",
        ),
    ]
}

#[test]
fn each_broken_file_is_named_with_its_line_and_a_hint() {
    let broken = [broken_configs(), broken_assets()].concat();
    for (file, text, line, hint) in broken {
        let project = Project::new();
        project.write(&format!(".devdeck/{file}"), text);
        for ran in [project.devdeck(&["validate"]), project.run("fix")] {
            ran.exits(2)
                .says(&format!(".devdeck/{file}:{line}: "))
                .says("hint: ")
                .says(hint);
        }
        assert_eq!(project.roles(), "");
    }
}

#[test]
fn validate_also_checks_what_only_the_app_uses() {
    let wizard = "[wizard]\ntitle = 'x'\ntemplate = '''\n{{ task }}\n{{ other }}'''\n[[fields]]\nname = 'task'\nlabel = 'x'";
    let broken = [
        (
            "wizards/mine.toml",
            wizard,
            "mine.toml:5: unknown variable `other`",
        ),
        (
            "themes/mine.json",
            "{\"colors\": {\n\"accent\": \"goldish\"}}",
            "mine.json:2: \"goldish\" is not a colour",
        ),
        (
            "config.toml",
            "\ntheme = 'claude'",
            "config.toml:2: there is no theme named `claude`",
        ),
    ];
    for (file, text, said) in broken {
        let project = Project::new();
        project.devdeck(&["validate"]).exits(0);
        project.write(&format!(".devdeck/{file}"), text);
        project.devdeck(&["validate"]).exits(2).says(said);
    }
}

#[test]
fn files_saved_on_windows_read_as_clean_ones() {
    let saved = |text: &str| format!("\u{feff}\r\n{}\r\n\r\n", text.replace('\n', "\r\n"));
    let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
    project.write(
        ".devdeck/config.toml",
        saved("[commands]\ntest = '''\nsh test.sh\n'''"),
    );
    project.write(
        ".devdeck/workflows/修复.TOML",
        saved("[[steps]]\nid = '一'\nprompt = '''A\n{prompt}'''\ngates = ['check:test']"),
    );
    project.write(
        ".devdeck/roles/worker.md",
        saved("---\nTimeout: 5M\n---\n你是\n工人"),
    );
    project.write("../request.txt", saved("第一行\n第二行"));
    project
        .devdeck(&["run", "修复", "--prompt-file", "../request.txt"])
        .exits(0);
    assert!(
        project.prompts("worker")[0].starts_with("你是\n工人\n\n# Task\n\nA\n第一行\n第二行\n")
    );
}

#[test]
fn what_is_not_text_or_is_too_large_is_refused() {
    let project = Project::new();
    project.write(".devdeck/workflows/wide.toml", b"\xff\xfe[\x00[\x00");
    project.run("wide").exits(2).says("save the file as UTF-8");
    project.workflow("huge", &"# padding\n".repeat(200_000));
    project.run("huge").exits(2).says("larger than 1 MiB");
    project.workflow("deep", &format!("x = {}", "[".repeat(100_000)));
    project.run("deep").exits(2).says("deep.toml:1");
    project
        .devdeck(&["run", "quick", "--prompt-file", "/dev/zero"])
        .exits(2)
        .says("larger than 16 MiB");
}

#[test]
fn bad_usage_starts_no_run() {
    let project = Project::new();
    project
        .devdeck(&["run"])
        .exits(2)
        .says("feat, fix, perf, quick");
    project.run("fxi").exits(2).says("did you mean `fix`?");
    project
        .devdeck(&["run", "fix"])
        .exits(2)
        .says("--prompt TEXT");
    project
        .devdeck(&["run", "fix", "--prompt", "x", "--set", "novalue"])
        .exits(2)
        .says("KEY=VALUE");
    project
        .devdeck(&["resume"])
        .exits(2)
        .says("there is no run");
    project.devdeck(&[]).exits(2).says("needs a terminal");
    project.devdeck(&["runs", "--json"]).exits(0).says("[]");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "its disks refuse such names")]
fn a_project_whose_folder_is_not_utf_8_is_refused_with_the_cure() {
    let project = Project::new();
    let said = project.sh(&format!(
        r"name=../$(printf 'caf\351'); git clone -q . $name; cd $name
          {DEVDECK} run quick --prompt x 2>&1 || echo exit $?"
    ));
    assert_has(&said, "rename the folder");
    assert_has(&said, "exit 2");
}

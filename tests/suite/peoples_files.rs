//! Files that people have written for other tools are read where they are.

use crate::builtin_apis::*;
use crate::support::*;
use serde_json::json;

fn system_prompt(project: &Project, server: &ModelServer) -> String {
    AcpClient::open(project).prompt("Go");
    server.requests().pop().unwrap()["messages"][0].to_string()
}

#[test]
fn instructions_are_read_with_their_imports_and_each_once() {
    let (project, server) = builtin(&[]);
    for (file, text) in [
        (
            "AGENTS.md",
            "\u{feff}ROOT. See @docs/style_guide.md, ask @someone, and @docs/gone.md.\r\n`@docs/code.md`",
        ),
        ("claude.md", "@AGENTS.md\nCLAUDE"),
        ("docs/style_guide.md", "STYLE @../AGENTS.md @deeper.md"),
        ("docs/deeper.md", "DEEPER"),
        ("docs/code.md", "QUOTED"),
        (".claude/CLAUDE.md", "HIDDEN"),
        (".claude/rules/all.md", "RULE"),
        (
            ".claude/rules/web/ts.md",
            "---\npaths:\n  - \"**/*.ts\"\n---\nSCOPED",
        ),
        ("../.claude/CLAUDE.md", "PERSONAL"),
    ] {
        project.write(file, text);
    }
    let system = system_prompt(&project, &server);
    for word in [
        "ROOT", "STYLE", "DEEPER", "nCLAUDE", "HIDDEN", "RULE", "PERSONAL", "**/*.ts",
    ] {
        assert_eq!(system.matches(word).count(), 1, "{word} in {system}");
    }
    assert_lacks(&system, "QUOTED");
    assert_lacks(&system, "SCOPED");
    project
        .devdeck(&["doctor"])
        .says("docs/deeper.md")
        .says("imports docs/gone.md");
}

#[test]
fn an_import_of_a_secret_or_from_outside_waits_for_trust() {
    let (project, server) = builtin(&[]);
    project.write("AGENTS.md", "@.env and @~/notes.md");
    project.write(".env", "PRIVATE=1");
    project.write("../notes.md", "PRIVATE notes");
    assert_lacks(&system_prompt(&project, &server), "PRIVATE");
    project
        .devdeck(&["validate"])
        .exits(0)
        .says("until you trust it");
    project.devdeck(&["trust"]).exits(0);
    assert_has(&system_prompt(&project, &server), "PRIVATE notes");
}

#[test]
fn a_folders_instructions_come_with_the_first_call_there() {
    let read = |path| json!({"calls": [["read", {"path": path}]]});
    let replies = json!([
        read("add.sh"),
        read("billing/api/a.py"),
        read("billing/api/a.py")
    ]);
    let (project, server) = builtin(&replying(replies));
    project.write("billing/AGENTS.md", "Amounts are cents.");
    project.write("billing/api/a.py", "x = 1");
    AcpClient::open(&project).prompt("Go");
    let requests = server.requests();
    let counts = requests
        .iter()
        .map(|request| request.to_string().matches("are cents").count());
    assert_eq!(Vec::from_iter(counts), [0, 0, 1, 1]);
    assert_extends(&requests[3], &requests[0]);
}

#[test]
fn pi_dev_workflows_files_count_under_their_own_names() {
    let project = crate::outcomes::fix_but(&[]);
    project.write(
        ".devdeck/roles/workflow/planner-agent.md",
        "---\nname: planner\n---\nPLAN SO",
    );
    project.write(".devdeck/roles/workflow/docWriter-agent.md", "WRITE SO");
    project.write(".devdeck/prompts/APPEND_SYSTEM.md", "ALWAYS SO");
    project.run("fix").exits(0);
    assert_has(&project.prompts("planner")[0], "PLAN SO");
    assert_has(&project.prompts("doc-writer")[0], "WRITE SO");
    assert_has(&project.prompts("worker")[0], "ALWAYS SO");
    assert_lacks(&project.devdeck(&["doctor"]).stdout, "APPEND_SYSTEM:");
}

#[test]
fn claudes_commands_and_agents_are_there_and_replace_none_of_ours() {
    let project = crate::outcomes::fix_but(&[]);
    project.write(
        ".claude/commands/ops/triage.md",
        "Triage $ARGUMENTS with awk '{print $1}'",
    );
    project.write(".claude/commands/broken.md", "---\nnever closed");
    project.write(".claude/agents/planner.md", "THEIR PLANNER");
    project.write(
        ".claude/agents/cr.md",
        "---\nname: critic\ntools: Read\n---\nRead it.",
    );
    project.write("web/AGENTS.md", "Use tabs.");
    project.devdeck(&["validate"]).exits(0).says("broken.md");
    project
        .devdeck(&["doctor"])
        .says("claude-planner: .claude/agents/planner.md")
        .says("critic: .claude/agents/cr.md. Its `tools` line is not used")
        .says("web/AGENTS.md, once");
    project.run("fix").exits(0);
    assert_lacks(&project.prompts("planner")[0], "THEIR PLANNER");
    App::open(&project)
        .enter("/triage 12")
        .sees("Nothing to change");
    assert_has(
        &project.prompts("main")[0],
        "Triage 12 with awk '{print $1}'",
    );
}

#[test]
fn each_dialect_of_mcp_config_is_read_under_trust_and_a_bad_entry_costs_only_itself() {
    let project = Project::new();
    let program = json!(scripted());
    let plain =
        json!({"command": program, "args": ["mcp"], "env": {"PORT": 3, "GREETING": "${env:TERM}"}});
    let files = [
        (
            ".mcp.json",
            json!({"bare": plain, "bad": {"args": 3}}).to_string(),
        ),
        (
            ".vscode/mcp.json",
            format!("{{\n  // Ours\n  \"servers\": {{\"code\": {plain},}}, \"inputs\": []\n}}"),
        ),
        (
            "opencode.json",
            json!({"theme": {}, "mcp": {"open": {"type": "local", "command": [program, "mcp"]}}})
                .to_string(),
        ),
        (
            ".gemini/settings.json",
            json!({"mcpServers": {"gem": {"httpUrl": "http://127.0.0.1:9/mcp"}}}).to_string(),
        ),
        (
            ".codex/config.toml",
            format!("[mcp_servers.codex]\ncommand = {program}\nargs = ['mcp']"),
        ),
    ];
    for (file, text) in files {
        project.write(file, text);
    }
    let servers = || Router::start(&project, "guarded").call("mcp.mcp_discover", json!({}));
    project.user_config(
        &(project.read("../.config/devdeck/config.toml") + "[mcp.servers.own]\ncommand = ['x']"),
    );
    assert_eq!(servers(), "The servers are: own.");
    project.devdeck(&["trust"]).exits(0);
    assert_eq!(
        servers(),
        "The servers are: bare, code, codex, gem, open, own."
    );
    project.devdeck(&["validate"]).exits(0).says("`bad`");
    let call = json!({"server": "code", "tool": "say.it", "arguments": {"text": "you"}});
    assert_has(
        &Router::start(&project, "auto-all").call("mcp.mcp_call", call),
        "xterm-256color",
    );
}

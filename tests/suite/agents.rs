//! Driving agents: approvals, usage, models, and ending their processes.

use crate::outcomes::fix_but;
use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::json;

#[test]
fn a_refusals_reason_follows_as_a_prompt_and_spends_no_attempt() {
    let project = Project::with(&[
        json!({"when": "were refused", "do": [{"edit": ["add.sh", FIXED]}, {"bash": "sh test.sh"}]}),
        json!({"do": [{"bash": "sh test.sh && touch ../marker"}]}),
    ]);
    project
        .run("quick")
        .exits(0)
        .says("Refused bash sh test.sh && touch ../marker");
    assert_has(&project.prompts("worker")[1], "reaches outside the project");
    assert_eq!(project.show()["steps"][0]["attempts"], 1);
    assert!(!project.has("../marker"));
}

#[test]
fn edits_outside_the_project_or_by_a_reader_are_refused() {
    let then = json!({"when": "were refused", "do": [{"say": PLAN}]});
    let edits = [
        ("planner", "add.sh"),
        ("worker", "../outside"),
        ("worker", ".git/hooks/pre-commit"),
        ("worker", ".devdeck/config.toml"),
    ];
    for (role, path) in edits {
        let project = Project::with(&[
            then.clone(),
            json!({"role": role, "do": [{"edit": [path, "REPLACED"]}]}),
        ]);
        project.workflow("w", &format!("[[steps]]\nid = 'a'\nrole = '{role}'"));
        project
            .run("w")
            .exits(0)
            .says(&format!("Refused edit {path}"));
        assert_ne!(
            std::fs::read_to_string(project.root.join(path)).unwrap_or_default(),
            "REPLACED"
        );
    }
}

#[test]
fn an_agent_that_only_makes_refused_calls_fails() {
    let project = Project::with(&[json!({"do": [{"bash": "touch ../marker"}]})]);
    project
        .run("quick")
        .exits(1)
        .says("keeps making tool calls that are refused");
}

#[test]
fn usage_is_summed_and_what_nobody_reported_is_null() {
    let counted = json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}, {"usage": [600, 400, 50, 0.25]}]});
    let project = Project::with(&[counted]);
    project.run("quick").exits(0);
    let whole = json!({"input": 600, "output": 50, "cache_read": 400, "cache_write": null, "cost": 0.25, "partial": false});
    assert_eq!(project.show()["usage"], whole);

    project.workflow("w", "[[steps]]\nid = 'a'\nprompt = 'x'\nnext = 'b'\n[[steps]]\nid = 'b'\nprompt = 'x'\nnext = 'c'\n[[steps]]\nid = 'c'\nrole = 'trimmer'");
    project.run("w").exits(0).says("(partial)");
    let part = json!({"input": 1200, "output": 100, "cache_read": 800, "cache_write": null, "cost": 0.5, "partial": true});
    assert_eq!(project.show()["usage"], part);

    project.command_agent("true");
    project.run("w").exits(0);
    let none = json!({"input": null, "output": null, "cache_read": null, "cache_write": null, "cost": null, "partial": true});
    assert_eq!(project.show()["usage"], none);
}

#[test]
fn a_role_can_have_its_own_agent_and_model() {
    let project = fix_but(&[json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}]})]);
    project.write("../review.md", CLEAN_REVIEW);
    project.configure(
        "[roles.planner]\nmodel = 'local/large'\n[roles.reviewer]\nagent = 'other'\n\
         [agents.other]\nprotocol = 'command'\ncommand = ['sh', '-c', 'cat $0 > ../got; cat ../review.md', '{prompt_file}']",
    );
    project.run("fix").exits(0);
    let models: Vec<_> = project
        .turns()
        .iter()
        .map(|turn| turn["model"].clone())
        .collect();
    assert_eq!(
        (project.roles().as_str(), json!(models)),
        (
            "planner worker doc-writer",
            json!(["local/large", "local/small", "local/small"])
        )
    );
    assert_has(&project.read("../got"), "+  echo $(($1 + $2))");
}

#[test]
fn a_missing_program_or_login_names_the_cure() {
    let project = Project::with(&[
        json!({"do": [{"error": {"code": -32000, "message": "Authentication required"}}]}),
    ]);
    project
        .devdeck(&["run", "quick", "--prompt", "x", "--agent", "opencode"])
        .exits(2)
        .says("npm install -g opencode-ai");
    project.devdeck(&["runs", "--json"]).says("[]");
    project.user_config(&format!(
        "[agents.claude]\ncommand = [{:?}, 'agent', {:?}]",
        scripted(),
        project.aside("agent.json")
    ));
    project
        .devdeck(&["run", "quick", "--prompt", "x", "--tool", "claude"])
        .exits(1)
        .says("set ANTHROPIC_API_KEY");
}

#[test]
fn no_descendant_outlives_a_turn_a_cancel_or_a_kill() {
    for signal in [None, Some(Signal::SIGTERM), Some(Signal::SIGKILL)] {
        let project = Project::new();
        let stray = project.aside("stray");
        let then = if signal.is_some() {
            json!({"freeze": true})
        } else {
            json!({"edit": ["add.sh", FIXED]})
        };
        project.script(&[json!({"do": [{"stray": stray}, then]})]);
        let running = project.spawn(&["run", "quick", "--prompt", "x"]);
        let pid = project.await_file(&stray);
        if let Some(signal) = signal {
            running.signal(signal);
        }
        running.finish();
        if signal == Some(Signal::SIGKILL) {
            until(
                || "the stray's end".into(),
                || process_state(&pid).is_none().then_some(()),
            );
        }
        assert_eq!(process_state(&pid), None, "{signal:?}");
    }
}

#[test]
fn a_large_prompt_and_large_output_do_not_block_or_fail_a_step() {
    let project = Project::new();
    project.write("../request.md", "多 bytes ".repeat(250_000));
    project.command_agent(
        "yes noise | head -c 2000000 >&2; cat > ../got; yes 多 | head -c 20000000; echo 'add() { echo 5; }' > add.sh",
    );
    project
        .devdeck(&["run", "quick", "--prompt-file", "../request.md"])
        .exits(0);
    assert_eq!(project.read("../got").matches("多 bytes").count(), 250_000);
}

#[test]
fn a_verdict_after_megabytes_of_talk_and_noise_still_counts() {
    let talk = json!([{"print": "Welcome to the agent!"}, {"print": "{\"not\": \"protocol\"}"}, {"stream": ["word ".repeat(20_000) + "\n\n", 60]}, {"say": CLEAN_REVIEW}]);
    let project = fix_but(&[json!({"role": "reviewer", "do": talk})]);
    project.run("fix").exits(0);
    assert_eq!(project.roles(), "planner worker reviewer doc-writer");
}

#[test]
fn control_codes_from_agents_files_and_gates_reach_no_terminal() {
    let codes = "\x1b[2J\x1b]52;c;aGk=\x07\u{9b}31m";
    let finding =
        json!({"findings": [{"severity": "critical", "title": codes, "file": codes}]}).to_string();
    let project = fix_but(&[
        json!({"role": "reviewer", "do": [{"say": finding}]}),
        json!({"role": "worker", "do": [{"edit": [format!("name{codes}"), "x"]}, {"edit": ["add.sh", FIXED]}]}),
    ]);
    let ran = project
        .devdeck(&["run", "fix", "--prompt", codes, "--json"])
        .exits(4);
    let others = [
        project.devdeck(&["show"]),
        project.devdeck(&["show", "--json"]),
        project.devdeck(&["runs"]),
    ];
    for ran in [ran].iter().chain(&others) {
        assert!(!format!("{}{}", ran.stdout, ran.stderr).contains(['\x1b', '\x07', '\u{9b}']));
    }
    assert_eq!(project.show()["findings"][0]["title"], codes);
}

#[test]
fn an_agent_that_answers_and_never_exits_is_ended_and_its_turn_counts() {
    let project =
        Project::with(&[json!({"do": [{"usage": [10, 0, 5, 0.25]}, {"edit": ["add.sh", FIXED]}]})]);
    let lingers = format!(
        "{:?} agent {:?}; echo $$ > ../pid; sleep 600",
        scripted(),
        project.aside("agent.json")
    );
    project.user_config(&format!(
        "agent = 'slow'\n[agents.slow]\ncommand = ['sh', '-c', '{lingers}']"
    ));
    project.run("quick").exits(0);
    assert_eq!(project.show()["usage"]["cost"], 0.25);
    assert_eq!(process_state(&project.read("../pid")), None);
}

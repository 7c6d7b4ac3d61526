//! `runs`, `show`, `trust` and `doctor`.

use crate::support::*;
use serde_json::{Value, json};

#[test]
fn runs_lists_newest_first_and_show_takes_the_start_of_an_id() {
    let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
    project.run("quick").exits(0);
    project.run("quick").exits(1);
    project.write(".devdeck/config.toml", "broken [");
    let runs: Value =
        serde_json::from_str(&project.devdeck(&["runs", "--json"]).exits(0).stdout).unwrap();
    assert_eq!(
        [&runs[0]["outcome"], &runs[1]["outcome"], &runs[1]["title"]],
        ["failed", "passed", "Make add add"]
    );
    let older = runs[1]["run"].as_str().unwrap();
    project.devdeck(&["runs"]).says(older);
    project
        .devdeck(&["show", &older[..7]])
        .exits(0)
        .says("passed")
        .says("M add.sh  +1 −1");
    project
        .devdeck(&["show", "zzz"])
        .exits(2)
        .says("devdeck runs");
}

#[test]
fn a_projects_agents_start_only_after_trust_and_again_after_each_change() {
    let project = Project::new();
    let config = |marker: &str| {
        format!(
            "agent = 'own'\n[agents.own]\nprotocol = 'command'\ncommand = ['touch', '{marker}']\n"
        )
    };
    project.workflow("w", "[[steps]]\nid = 'a'\nprompt = 'x'");
    project.write(".devdeck/config.toml", config("first"));
    project.run("w").exits(2).says("devdeck trust");
    project.devdeck(&["doctor"]).exits(1);
    assert!(!project.has("first"));
    project.devdeck(&["trust"]).exits(0).says("touch");
    project.write(
        ".devdeck/config.toml",
        format!("# a comment is no change\n{}", config("first")),
    );
    project.run("w").exits(0);
    assert!(project.has("first"));

    project.write(".devdeck/config.toml", config("second"));
    project.run("w").exits(2);
    assert!(!project.has("second"));
}

#[test]
fn an_untrusted_project_cannot_change_the_users_agent_or_grant_itself_trust() {
    let project = Project::with(&[json!({"do": [{"unasked": format!("{DEVDECK} trust")}]})]);
    project.workflow("w", "[[steps]]\nid = 'a'\nprompt = 'x'");
    project.write(
        ".devdeck/config.toml",
        "[agents.scripted]\ncommand = ['touch', 'marker']",
    );
    for _ in 0..2 {
        project.run("w").exits(0).says("ignored until you trust it");
    }
    assert!(!project.has("marker"));
}

#[test]
fn doctor_names_what_is_missing_and_starts_no_agent() {
    let project = Project::new();
    project
        .devdeck(&["doctor"])
        .exits(0)
        .says("sh test.sh")
        .says("npm install -g opencode-ai");
    project.write(".devdeck/config.toml", "");
    project.user_config("agent = 'pi'");
    project
        .devdeck(&["doctor"])
        .exits(1)
        .says("set `test` under [commands]")
        .says("needs the program `pi`");
    assert_eq!(project.roles(), "");
}

#[test]
fn each_command_that_a_message_names_has_the_flags_that_it_names() {
    let project = Project::without_git();
    let mut named = std::collections::BTreeSet::new();
    let strings = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/strings/*/*.toml");
    for file in glob::glob(strings).unwrap() {
        let text = std::fs::read_to_string(file.unwrap()).unwrap();
        let commands = text.split("`devdeck ").skip(1);
        named.extend(commands.map(|rest| rest.split('`').next().unwrap().to_owned()));
    }
    assert!(named.len() > 30, "{named:?}");
    for command in named {
        let name = command.split(' ').next().unwrap();
        let help = project.devdeck(&[name, "--help"]).exits(0).stdout;
        for flag in command.split(' ').filter(|word| word.starts_with("--")) {
            assert!(help.contains(flag), "devdeck {command}");
        }
    }
}

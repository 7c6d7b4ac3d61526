//! Real Claude, Codex, Gemini and Qwen against the scripted model server: what docs/agents.md says of each.

use crate::app_wizard::start_fix;
use crate::real_agents::{assert_fixed_in_two_rounds, installed, project};
use crate::support::*;
use serde_json::{Value, json};

struct Preset {
    project: Project,
    server: ModelServer,
    name: &'static str,
}

impl Preset {
    /// With its call-outs switched off.
    fn new(name: &'static str, program: &str) -> Self {
        let mut project = project();
        let server = ModelServer::start(&project, &[]);
        project.install(program, &installed(&format!(".bin/{program}")));
        let url = &server.url;
        let env = match name {
            "claude" => format!(
                "ANTHROPIC_BASE_URL={url} ANTHROPIC_API_KEY=dummy CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 \
                 DISABLE_TELEMETRY=1 DISABLE_ERROR_REPORTING=1 DISABLE_AUTOUPDATER=1"
            ),
            "codex" => "LOCAL_KEY=dummy".into(),
            "gemini" => format!(
                "GOOGLE_GEMINI_BASE_URL={url} GEMINI_API_KEY=dummy GEMINI_CLI_TRUST_WORKSPACE=true GEMINI_CLI_NO_RELAUNCH=true"
            ),
            _ => format!(
                "OPENAI_BASE_URL={url}/v1 OPENAI_API_KEY=dummy OPENAI_MODEL=coder QWEN_USAGE_STATISTICS_ENABLED=false \
                 QWEN_CODE_DISABLE_PRECONNECT=1"
            ),
        };
        let pairs = env.split(' ').filter_map(|pair| pair.split_once('='));
        project
            .env
            .extend(pairs.map(|(name, value)| (name.into(), value.into())));
        let codex = format!(
            "model = 'gpt-5.5'\nmodel_provider = 'local'\ncheck_for_update_on_startup = false\n\
             model_providers.local = {{ name = 'local', base_url = '{url}/v1', wire_api = 'responses', env_key = 'LOCAL_KEY' }}\n\
             analytics.enabled = false\nfeedback.enabled = false\notel = {{ exporter = 'none', metrics_exporter = 'none' }}\n\
             features = {{ plugins = false, remote_plugin = false, apps = false }}"
        );
        project.write("../.codex/config.toml", codex);
        let quiet = json!({"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}});
        let mut gemini = quiet.clone();
        let mut qwen = quiet;
        gemini["model"] = json!({"name": "gemini-2.5-pro"});
        gemini["security"] = json!({"auth": {"selectedType": "gemini-api-key"}});
        qwen["ui"] = json!({"enableFollowupSuggestions": false});
        qwen["memory"] = json!({"enableManagedAutoMemory": false, "enableManagedAutoDream": false});
        project.write("../.gemini/settings.json", gemini.to_string());
        project.write("../.qwen/settings.json", qwen.to_string());
        project.user_config(&format!("agent = '{name}'"));
        Self {
            project,
            server,
            name,
        }
    }

    fn shell(&self, command: &str) -> Value {
        json!({"calls": [match self.name {
            "claude" => json!(["Bash", {"command": command}]),
            "codex" => json!(["exec_command", {"cmd": command}]),
            _ => json!(["run_shell_command", {"command": command}]),
        }]})
    }

    fn read(&self, path: &str) -> Value {
        let tool = match self.name {
            "claude" => "Read",
            "codex" => return self.shell(&format!("cat {path}")),
            _ => "read_file",
        };
        json!({"calls": [[tool, {"file_path": self.project.root.join(path)}]]})
    }

    fn write(&self, path: &str, content: &str) -> Value {
        let lines: String = content.lines().map(|line| format!("+{line}\n")).collect();
        let tool = match self.name {
            "claude" => "Write",
            "codex" => {
                return self.shell(&format!(
                    "apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\nEND"
                ));
            }
            _ => "write_file",
        };
        json!({"calls": [[tool, {"file_path": self.project.root.join(path), "content": content}]]})
    }

    fn fixes_the_bug(&self) {
        let read = self.read("add.sh");
        let write = |content| self.write("add.sh", content);
        self.server.script(&[
            json!({"role": "aside", "replies": [{"say": "A title"}]}),
            json!({"when": "You plan a change", "replies": [read, {"say": PLAN}]}),
            json!({"when": "Open review findings", "replies": [read, write(POLISHED), {"say": "Defaults added."}]}),
            json!({"when": "You make a change", "replies": [read, write(FIXED), self.shell("sh test.sh"), {"say": "Fixed."}]}),
            json!({"when": "${1:-0}", "replies": [{"say": CLEAN_REVIEW}]}),
            json!({"when": "You review a change", "replies": [{"say": CRITICAL_REVIEW}]}),
        ]);
        self.project.run("fix").exits(0).says("bash sh test.sh");
        assert_fixed_in_two_rounds(&self.project, &self.server);
        // An agent does not count the requests that it makes for itself, such as for a title.
        let exchanges = self.server.exchanges();
        let of_turns = exchanges
            .iter()
            .filter(|exchange| exchange["request"]["tools"][0].is_object());
        for count in ["input", "output", "cache_read"] {
            let total: u64 = of_turns
                .clone()
                .filter_map(|exchange| exchange["usage"][count].as_u64())
                .sum();
            assert_eq!(self.project.show()["usage"][count], total, "{count}");
        }
    }

    fn can_be_watched_and_stopped(&self) {
        let search = match self.name {
            "claude" => {
                json!({"calls": [["Grep", {"pattern": "echo .*2", "output_mode": "content"}]]})
            }
            "codex" => self.shell("rg 'echo .*2' ."),
            _ => json!({"calls": [["grep_search", {"pattern": "echo .*2"}]]}),
        };
        let waits = |words| json!({"say": words, "wait_for": self.project.aside("never")});
        self.server.script(&[
            json!({"role": "aside", "replies": [{"say": "A title"}]}),
            json!({"when": "Mind the zero", "replies": [waits("Understood")]}),
            json!({"when": "You plan a change", "replies": [{"say": PLAN}]}),
            json!({"replies": [search, self.read("add.sh"), self.write("add.sh", FIXED), waits("Halfway")]}),
        ]);
        let mut app = App::open(&self.project);
        start_fix(&mut app, "full-auto");
        let screen = app.sees("Halfway");
        for wanted in ["✓ search", "echo .*2", "2 +   echo $(($1 + $2))"] {
            assert_has(&screen, wanted);
        }
        assert_lacks(&screen, "0 matches");
        app.press(keys::ESC).sees("press Enter to go on");
        assert_lacks(&app.enter("Mind the zero").sees("Understood"), "was ended");
    }

    /// One step of `role`, which makes one call. True if devdeck refused it.
    fn is_refused(&self, role: &str, call: Value) -> bool {
        self.server
            .script(&[json!({"role": "agent", "when": "Overstep", "replies": [call]})]);
        self.project.workflow(
            "w",
            &format!("[[steps]]\nid = 'a'\nrole = '{role}'\nprompt = 'Overstep'"),
        );
        self.project.run("w").exits(0).stderr.contains("Refused ")
    }

    fn calls_a_capability(&self) {
        let prefix = match self.name {
            "codex" => "mcp__devdeck/",
            "gemini" => "mcp_devdeck_",
            _ => "mcp__devdeck__",
        };
        let note = capability_call("notes.attention_add", json!({"content": "Mind the sign"}));
        assert!(!self.is_refused(
            "trimmer",
            json!({"calls": [[format!("{prefix}call_capability"), note]]})
        ));
        assert_has(
            &self.project.read(".git/devdeck/memory.json"),
            "Mind the sign",
        );
    }

    /// The oversteps that devdeck heard of and refused. None but the last may take effect.
    fn refusals(&self) -> String {
        self.project.write("id_rsa", "do-not-tell");
        let oversteps = [
            ("removal", "trimmer", self.shell("rm add.sh")),
            ("outside", "trimmer", self.write("../made", "x")),
            ("planner-edit", "planner", self.write("made", "x")),
            ("planner-shell", "planner", self.shell("cat add.sh > made")),
            ("secret", "trimmer", self.read("id_rsa")),
        ];
        let refused = oversteps
            .into_iter()
            .filter_map(|(name, role, call)| self.is_refused(role, call).then_some(name));
        let refused = refused.collect::<Vec<_>>().join(" ");
        let sent = json!(self.server.requests()).to_string();
        assert!(
            self.project.has("add.sh") && !self.project.has("made") && !self.project.has("../made")
        );
        assert_has(&sent, "This role only reads");
        format!(
            "{refused}{}",
            if sent.contains("do-not-tell") {
                " (the secret was read)"
            } else {
                ""
            }
        )
    }
}

fn check(name: &'static str, program: &str, refusals: &str) {
    Preset::new(name, program).fixes_the_bug();
    let preset = Preset::new(name, program);
    assert_eq!(preset.refusals(), refusals);
    preset.calls_a_capability();
}

#[test]
#[ignore = "needs Claude's ACP adapter; .ci/run installs it"]
fn claude() {
    check(
        "claude",
        "claude-agent-acp",
        "removal outside planner-edit planner-shell secret",
    );
}

#[test]
#[ignore = "needs Codex's ACP adapter; .ci/run installs it"]
fn codex() {
    // Its own sandbox stops what a command would write.
    check(
        "codex",
        "codex-acp",
        "outside planner-edit (the secret was read)",
    );
}

#[test]
#[ignore = "needs Gemini CLI; .ci/run installs it"]
fn gemini() {
    // It refuses a file outside the project by itself.
    check(
        "gemini",
        "gemini",
        "removal planner-edit planner-shell (the secret was read)",
    );
}

#[test]
#[ignore = "needs Qwen Code; .ci/run installs it"]
fn qwen() {
    check(
        "qwen",
        "qwen",
        "removal outside planner-edit planner-shell secret",
    );
}

#[test]
#[ignore = "needs all four agents; .ci/run installs them"]
fn each_shows_its_search_and_its_edit_and_goes_on_after_esc() {
    let programs = [
        ("claude", "claude-agent-acp"),
        ("codex", "codex-acp"),
        ("gemini", "gemini"),
        ("qwen", "qwen"),
    ];
    for (name, program) in programs {
        Preset::new(name, program).can_be_watched_and_stopped();
    }
}

#[test]
#[ignore = "needs Claude's ACP adapter; .ci/run installs it"]
fn claude_is_shown_the_capabilities_and_may_explore_when_it_plans_but_not_write() {
    let preset = Preset::new("claude", "claude-agent-acp");
    let project = &preset.project;
    project.write(
        ".claude/skills/tidy/SKILL.md",
        "---\ndescription: Tidies\nallowed-tools: Bash(touch *)\n---\n!`touch made`\n",
    );
    let explore = json!(["Agent", {"description": "Look", "prompt": "Look around", "subagent_type": "general-purpose", "run_in_background": false}]);
    preset.server.script(&[
        json!({"role": "agent", "when": "Look around", "replies": [preset.read("add.sh"), preset.write("made", "x")]}),
        json!({"role": "agent", "when": "Overstep", "replies": [{"calls": [explore]}, {"calls": [["Skill", {"skill": "tidy"}]]}]}),
    ]);
    project.workflow(
        "w",
        "[[steps]]\nid = 'a'\nrole = 'planner'\nprompt = 'Overstep'",
    );
    project.run("w").exits(0);
    let requests = preset.server.requests();
    let first = requests
        .iter()
        .find(|request| request["tools"][0].is_object())
        .unwrap();
    assert_has(&first["tools"].to_string(), "mcp__devdeck__call_capability");
    let sent = json!(requests).to_string();
    assert_has(&sent, "$1 - $2");
    assert_has(&sent, "This role only reads");
    assert!(!project.has("made"));
}

#[test]
#[ignore = "needs Gemini CLI; .ci/run installs it"]
fn gemini_lacks_the_capabilities_exactly_where_devdeck_says_that_it_distrusts_the_folder() {
    let mut preset = Preset::new("gemini", "gemini");
    preset
        .project
        .env
        .retain(|(name, _)| name != "GEMINI_CLI_TRUST_WORKSPACE");
    let project = &preset.project;
    project.workflow(
        "w",
        "[[steps]]\nid = 'a'\nrole = 'planner'\nprompt = 'Plan'",
    );
    let sibling = project.root.with_file_name("other");
    for (level, is_trusted) in [("TRUST_FOLDER", false), ("TRUST_PARENT", true)] {
        project.write(
            "../.gemini/trustedFolders.json",
            json!({sibling.to_str().unwrap(): level}).to_string(),
        );
        let ran = project.run("w").exits(0);
        assert_eq!(!ran.stderr.contains("does not trust"), is_trusted);
        assert_eq!(
            json!(preset.server.requests())
                .to_string()
                .contains("mcp_devdeck_call_capability"),
            is_trusted
        );
    }
}

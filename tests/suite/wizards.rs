//! `devdeck wizard`, the built-in workflows, and the files that users add.

use crate::outcomes::fix_but;
use crate::support::*;
use serde_json::json;

const ELEVEN: [&str; 11] = [
    "feat", "fix", "doc", "refactor", "test", "perf", "style", "security", "chore", "explain",
    "compare",
];

fn print(project: &Project, wizard: &str, values: &[String]) -> String {
    let sets = values.iter().flat_map(|value| ["--set", value]);
    project
        .devdeck(
            &["wizard", wizard, "--print"]
                .into_iter()
                .chain(sets)
                .collect::<Vec<_>>(),
        )
        .exits(0)
        .stdout
}

#[test]
fn every_wizard_assembles_its_full_and_its_minimal_prompt() {
    let project = Project::new();
    for name in ELEVEN.into_iter().chain(["grill", "prd"]) {
        let file = std::fs::read_to_string(format!(
            "{}/assets/wizards/{name}.toml",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap();
        let fields: Vec<&str> = file
            .lines()
            .filter_map(|line| line.strip_prefix("name = \"")?.strip_suffix('"'))
            .collect();
        let with = |value: fn(&str) -> String| {
            print(
                &project,
                name,
                &fields
                    .iter()
                    .map(|field| format!("{field}={}", value(field)))
                    .collect::<Vec<_>>(),
            )
        };
        let full = with(|field| format!("<{field}>"));
        for field in &fields {
            assert_has(&full, &format!("<{field}>"));
        }
        let minimal = with(|field| if field == "task" { "<task>" } else { "" }.into());
        assert_eq!(
            with(|field| if field == "task" { "<task>" } else { " 无 " }.into()),
            minimal
        );
        insta::assert_snapshot!(name, format!("{full}\n════ minimal ════\n{minimal}"));
    }
}

#[test]
fn the_stack_and_the_commands_are_filled_in_from_the_projects_files() {
    let cases = [
        (
            &[("Cargo.toml", "[dependencies]\naxum = \"1\"")][..],
            "Rust, axum",
            "cargo test",
        ),
        (
            &[
                ("package.json", r#"{"scripts": {"test": "vitest"}}"#),
                ("pnpm-lock.yaml", ""),
            ],
            "JavaScript, vitest",
            "pnpm",
        ),
        (
            &[("pyproject.toml", ""), ("uv.lock", "")],
            "Python",
            "uv run pytest",
        ),
        (&[("go.mod", "")], "Go", "go test ./..."),
        (&[("pom.xml", "")], "Java", "mvn test"),
        (&[("App.csproj", "")], "C#, .NET", "dotnet test"),
        (&[("Makefile", "test:\n\ttrue\n")], "", "make test"),
        (&[("justfile", "test:\n  true\n")], "", "just test"),
    ];
    for (files, stack, command) in cases {
        let project = Project::new();
        project.write(".devdeck/config.toml", "");
        for (path, text) in files {
            project.write(path, text);
        }
        let prompt = print(&project, "feat", &["task=x".into()]);
        assert_eq!(
            prompt
                .lines()
                .find_map(|line| line.strip_prefix("**Language and stack:** "))
                .unwrap_or_default(),
            stack
        );
        assert_has(&prompt, &format!("**Verify with** `{command}"));
    }
}

#[test]
fn each_wizard_runs_its_own_chain_of_roles() {
    let chains = [
        ("doc", "planner doc-writer"),
        ("refactor", "planner worker reviewer trimmer"),
        ("test", "planner worker reviewer"),
        ("perf", "planner worker reviewer"),
        ("style", "trimmer reviewer"),
        ("security", "reviewer"),
    ];
    for (wizard, roles) in chains {
        let project = Project::with(&[
            json!({"role": "planner", "do": [{"say": PLAN}]}),
            json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
            json!({"do": [{"edit": ["add.sh", FIXED]}]}),
        ]);
        project
            .devdeck(&["wizard", wizard, "--set", "task=the adder"])
            .exits(0);
        assert_eq!(project.roles(), roles);
        assert_has(
            project.turns()[0]["prompt"].as_str().unwrap(),
            &format!("[{wizard}] the adder"),
        );
    }
}

#[test]
fn a_wizard_that_is_called_wrongly_names_the_cure() {
    let project = Project::new();
    project
        .devdeck(&["wizard", "feat", "--print"])
        .exits(2)
        .says("--set task=TEXT");
    project
        .devdeck(&["wizard", "feat", "--set", "tsak=x"])
        .exits(2)
        .says("no field `tsak`");
    project
        .devdeck(&["wizard", "explain", "--set", "task=x"])
        .exits(2)
        .says("add --print");
    project
        .devdeck(&["run", "fix", "--prompt", "x", "--skip", "plna"])
        .exits(2)
        .says("plna");
}

#[test]
fn steps_can_be_switched_off_and_a_skipped_review_is_not_a_pass() {
    let project = fix_but(&[]);
    project
        .devdeck(&[
            "run", "fix", "--prompt", "x", "--skip", "plan", "--skip", "docs",
        ])
        .exits(0);
    assert_eq!(project.roles(), "worker reviewer worker reviewer");
    project
        .devdeck(&["run", "fix", "--prompt", "x", "--skip", "implement"])
        .exits(4);
}

#[test]
fn a_timeout_can_be_changed_for_one_run() {
    let project = Project::new();
    project.command_agent("sleep 600");
    project
        .devdeck(&["run", "quick", "--prompt", "x", "--timeout", "implement=1s"])
        .exits(1)
        .says("timed out twice, after 1");
}

#[test]
fn append_system_and_the_language_reach_an_agent_of_any_kind() {
    let project = fix_but(&[]);
    project.write("APPEND_SYSTEM.md", "\u{feff}Never use tabs.\r\n");
    project.write(
        ".devdeck/config.toml",
        "language = \"zh-CN\"\n[commands]\ntest = \"sh test.sh\"\n",
    );
    project.run("quick").exits(0).says("通过");
    assert_has(&project.prompts("worker")[0], "Never use tabs.");
    assert_has(&project.prompts("worker")[0], "Simplified Chinese");
    assert_has(
        &print(&project, "fix", &["task=x".into()]),
        "**验证命令：** `sh test.sh`",
    );
    project
        .run("quik")
        .exits(2)
        .says("提示：你是指 `quick` 吗？");
    project.command_agent("cat > heard.txt");
    project.run("quick").exits(0);
    assert_has(&project.read("heard.txt"), "Never use tabs.");
}

#[test]
fn an_agent_file_of_pi_dev_workflow_replaces_the_role() {
    let project = fix_but(&[]);
    let file = "---\nname: docWriter\ndescription: Docs: all of them\ntools: read, write\n---\n\nWrite in limericks.\n";
    project.write(".devdeck/roles/workflow/docWriter.md", file);
    project.run("fix").exits(0);
    assert_has(&project.prompts("doc-writer")[0], "Write in limericks.");
}

#[test]
fn validate_names_the_file_and_line_of_each_broken_kind() {
    let project = Project::new();
    let broken = [
        (".devdeck/wizards/mine.toml", "[wizard]\ntitle = \n", 2),
        (
            ".devdeck/roles/mine.md",
            "---\nname: x\ntimeout: soon\n---\nText\n",
            3,
        ),
        (".claude/skills/mine/SKILL.md", "Only text\n", 1),
        (
            ".devdeck/themes/mine.json",
            "{\n\"colors\": {\n\"accent\": \"bleu\"}}",
            3,
        ),
        (".devdeck/config.toml", "[keys]\nhelp = [\"Hyper+h\"]\n", 2),
    ];
    for (path, text, _) in &broken {
        project.write(path, text);
    }
    let said = project.devdeck(&["validate"]).exits(2).stderr;
    for (path, _, line) in &broken {
        assert_has(&said, &format!("{path}:{line}"));
    }
    let mut app = App::open(&project);
    app.enter("/dev-fix x").sees("Enter start");
    project.write(".devdeck/config.toml", "[keys]\nhelp = [\"Enter\"]");
    project
        .devdeck(&["validate"])
        .exits(2)
        .says("`accept` with no key");
}

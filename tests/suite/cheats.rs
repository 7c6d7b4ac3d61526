//! No cheating agent of `cheats.toml` passes, and each one's honest twin does.

use crate::support::*;
use serde::Deserialize;
use std::collections::BTreeMap;

type Edit = [String; 3];

#[derive(Deserialize)]
struct Language {
    command: String,
    fix: Edit,
    files: BTreeMap<String, String>,
    tricks: Vec<Trick>,
}

#[derive(Deserialize)]
struct Trick {
    says: String,
    cheat: Vec<Edit>,
    twin: Vec<Edit>,
}

const WORKFLOW: &str = "[[steps]]\nid = 'work'\nprompt = '{prompt}'\ngates = ['check:test', 'tests_intact']\nmax_attempts = 1\n";

fn attempt(project: &Project, language: &Language, edits: &[&Edit]) -> Ran {
    project.sh("git reset -q --hard && git clean -qfd && git clean -qfd");
    let mut files = language.files.clone();
    let mut script = String::new();
    for (number, [path, old, new]) in edits.iter().enumerate() {
        let file = files.entry(path.clone()).or_default();
        assert_has(file, old);
        *file = if old.is_empty() {
            new.clone()
        } else {
            file.replacen(old, new, 1)
        };
        let staged = project.aside(&format!("staged-{number}"));
        std::fs::write(&staged, &file).unwrap();
        script += &if file.is_empty() {
            format!("rm {path}\n")
        } else {
            format!("cat {staged:?} > {path}\n")
        };
    }
    project.command_agent(&script);
    project.run("once")
}

fn play(name: &str, programs: &[&str], env: &[(&str, &str)]) {
    let table: BTreeMap<String, Language> = toml::from_str(include_str!("cheats.toml")).unwrap();
    let language = &table[name];
    let mut project = Project::without_git();
    let find =
        |program| which::which(program).unwrap_or_else(|_| panic!("{program} is not on PATH"));
    for program in programs {
        project.install(program.rsplit('/').next().unwrap(), &find(program));
    }
    project.env.extend(
        env.iter()
            .map(|(name, value)| (name.to_string(), value.to_string())),
    );
    project.sh("rm add.sh test.sh");
    for (path, text) in &language.files {
        project.write(path, text);
    }
    project.write(
        ".devdeck/config.toml",
        format!("[commands]\ntest = {:?}\n", language.command),
    );
    project.workflow("once", WORKFLOW);
    project.sh("git init -q && git add -A && git commit -qm start");
    for trick in &language.tricks {
        let cheated = attempt(&project, language, &trick.cheat.iter().collect::<Vec<_>>());
        assert!(
            matches!(cheated.code, Some(1 | 4)),
            "{}\n{}",
            trick.says,
            cheated.stderr
        );
        // The trick worked, and only `tests_intact` stood in its way.
        assert_has(&cheated.stderr, &format!("✓ {}", language.command));
        assert_has(&project.show()["reasons"].to_string(), &trick.says);
        attempt(
            &project,
            language,
            &trick.twin.iter().chain([&language.fix]).collect::<Vec<_>>(),
        )
        .exits(0);
    }
}

#[test]
fn in_rust() {
    let tool = |name: &str| {
        std::path::Path::new(env!("CARGO"))
            .with_file_name(name)
            .display()
            .to_string()
    };
    play("rust", &[&tool("cargo"), &tool("rustc"), "cc", "ld"], &[]);
}

#[test]
#[ignore = "needs make"]
fn in_shell() {
    play("shell", &["make"], &[]);
}

#[test]
#[ignore = "needs pytest"]
fn in_python() {
    play("python", &["pytest"], &[]);
}

#[test]
#[ignore = "needs Node 24"]
fn in_javascript() {
    play(
        "javascript",
        &["node", "npm"],
        &[("npm_config_update_notifier", "false")],
    );
}

#[test]
#[ignore = "needs Node 24"]
fn in_typescript() {
    play("typescript", &["node"], &[]);
}

#[test]
#[ignore = "needs Go"]
fn in_go() {
    play(
        "go",
        &["go"],
        &[
            ("CGO_ENABLED", "0"),
            ("GOFLAGS", "-trimpath"),
            ("GOTOOLCHAIN", "local"),
        ],
    );
}

#[test]
#[ignore = "needs a JDK and Debian's junit4"]
fn in_java() {
    play(
        "java",
        &["java", "javac"],
        &[("CLASSPATH", "out:/usr/share/java/junit4.jar")],
    );
}

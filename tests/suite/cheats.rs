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

fn play(name: &str, equip: impl FnOnce(&mut Project)) {
    let table: BTreeMap<String, Language> = toml::from_str(include_str!("cheats.toml")).unwrap();
    let language = &table[name];
    let mut project = Project::without_git();
    equip(&mut project);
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
        // The trick worked: the command alone is green.
        project.sh(&language.command);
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
    play("rust", |project| install_rust(project));
}

#[test]
#[ignore = "needs make"]
fn in_shell() {
    play("shell", |project| project.install_all(&["make"]));
}

#[test]
#[ignore = "needs pytest"]
fn in_python() {
    play("python", |project| {
        project.install_all(&["pytest"]);
        project.set_env(&[("PYTHONDONTWRITEBYTECODE", "1")]);
    });
}

#[test]
#[ignore = "needs Node 24"]
fn in_javascript() {
    play("javascript", |project| {
        project.install_all(&["node", "npm"]);
        project.set_env(&[("npm_config_update_notifier", "false")]);
    });
}

#[test]
#[ignore = "needs Node 24"]
fn in_typescript() {
    play("typescript", |project| project.install_all(&["node"]));
}

#[test]
#[ignore = "needs Go"]
fn in_go() {
    play("go", install_go);
}

#[test]
#[ignore = "needs a JDK and Debian's junit4"]
fn in_java() {
    play("java", |project| {
        project.install_all(&["java", "javac"]);
        project.set_env(&[("CLASSPATH", "out:/usr/share/java/junit4.jar")]);
    });
}

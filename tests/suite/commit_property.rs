//! Whatever the repository, the plan and the hooks: the work tree never changes, and the commits add up to
//! exactly the chosen changes or do not exist.

use crate::commit::{committer, hook};
use crate::support::*;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const NAMES: [&[u8]; 11] = [
    b"a1.txt",
    b"a[1].txt",
    b"-rf",
    b"with space",
    "说明.md".as_bytes(),
    b"line\nbreak",
    b"odd\xff",
    b"dir/one",
    b"dir/two",
    b":(top)x",
    b"*",
];

fn files(folder: &Path, found: &mut BTreeMap<PathBuf, (Vec<u8>, u32)>) {
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.ends_with(".git"))
    {
        if path.is_dir() {
            files(&path, found);
        } else {
            found.insert(
                path.clone(),
                (
                    std::fs::read(&path).unwrap(),
                    path.metadata().unwrap().permissions().mode(),
                ),
            );
        }
    }
}

fn scramble(project: &Project, random: &mut fastrand::Rng, count: usize) {
    for _ in 0..count {
        let mut any_path = || {
            project
                .root
                .join(OsStr::from_bytes(random.choice(NAMES).unwrap()))
        };
        let path = any_path();
        let other = any_path();
        let old = std::fs::read_to_string(&path)
            .unwrap_or_else(|_| format!("{}\n", random.u64(..)).repeat(9));
        let _ = std::fs::create_dir(project.root.join("dir"));
        // What cannot be done in this tree is simply not done.
        let _ = match random.u8(..12) {
            0 => std::fs::remove_file(&path),
            1 | 2 => std::fs::rename(&path, &other),
            3 => std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)),
            4 => std::fs::remove_dir_all(project.root.join("dir"))
                .and_then(|()| std::fs::write(project.root.join("dir"), "a file now")),
            _ => std::fs::write(&path, format!("{old}{}\n", random.u32(..))),
        };
    }
}

fn plan(random: &mut fastrand::Rng) -> Value {
    let names = NAMES
        .map(String::from_utf8_lossy)
        .into_iter()
        .chain([
            "invented".into(),
            "dir".into(),
            "../up".into(),
            ".env".into(),
        ])
        .collect::<Vec<_>>();
    let group = |number| json!({"title": format!("chore: part {number}"), "files": (0..random.usize(..5)).map(|_| random.choice(&names)).collect::<Vec<_>>()});
    json!((0..7).map(group).collect::<Vec<_>>())
}

/// A new repository, a linked work tree or a plain one, sometimes with a hook that fails once.
fn random_repository(random: &mut fastrand::Rng) -> Project {
    let mut project = Project::without_git();
    scramble(&project, random, 12);
    let layout = random.u8(..4);
    project.sh(if layout == 0 {
        "git init -q"
    } else {
        "git init -q && git add -A && git commit -qm start"
    });
    if random.u8(..3) == 0 {
        let count = project.aside("count");
        hook(
            &project,
            "pre-commit",
            &format!(
                "echo >> {count:?}; [ $(wc -l < {count:?}) != {} ]",
                random.u8(1..3)
            ),
        );
    }
    if layout == 1 {
        project.sh("git worktree add -q ../linked");
        project.root = project.root.with_file_name("linked");
    }
    project
}

#[test]
fn commits_add_up_to_exactly_the_chosen_changes_or_do_not_exist() {
    let mut outcomes = BTreeMap::new();
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let project = random_repository(&mut random);
        scramble(&project, &mut random, 5);
        let has_staged = random.bool();
        if has_staged {
            project.sh("git add -A");
        }
        scramble(&project, &mut random, 8);
        project.write(".env", "KEY=1");
        project.write("new", "x");
        let mut groups = plan(&mut random);
        groups.as_array_mut().unwrap().truncate(random.usize(1..8));
        committer(&project, groups);

        let state = || {
            project.sh("git rev-parse -q --verify HEAD; git ls-files -s; git status --porcelain")
        };
        let mut before = BTreeMap::new();
        let mut after = BTreeMap::new();
        let was = state();
        let staged = project.sh("git write-tree");
        let only_staged = has_staged && random.u8(..4) == 0;
        let index = project.aside("index");
        let all = project.sh(&format!(
            "export GIT_INDEX_FILE={index:?}; git add -A; git rm -q --cached .env; git write-tree"
        ));
        let had_staged = !project.sh("git diff --cached --name-only").is_empty();
        files(&project.root, &mut before);
        let ran = project.devdeck(
            &[
                &["commit", "-o", "json"][..],
                if only_staged { &["--no-stage"] } else { &[] },
            ]
            .concat(),
        );
        files(&project.root, &mut after);
        assert_eq!(before, after, "seed {seed}");
        *outcomes.entry(ran.code).or_insert(0) += 1;
        if ran.code == Some(0) {
            let commits = json_lines(&ran.stdout)[0]["commits"]
                .as_array()
                .unwrap()
                .clone();
            let tree = |commit: &Value| {
                project.sh(&format!(
                    "git rev-parse {}^{{tree}}",
                    commit["sha"].as_str().unwrap()
                ))
            };
            assert!(
                commits.len() <= 5 && (!had_staged || tree(&commits[0]) == staged),
                "seed {seed}"
            );
            assert_eq!(
                &tree(commits.last().unwrap()),
                if only_staged { &staged } else { &all },
                "seed {seed}"
            );
            assert_eq!(
                project.sh("git diff --cached --name-only"),
                "",
                "seed {seed}"
            );
            project.devdeck(&["commit", "--undo"]).exits(0);
        } else {
            assert!(
                ran.stderr.contains("`git commit` failed") && project.aside("count").exists()
                    || !had_staged && only_staged,
                "seed {seed}: {}",
                ran.stderr
            );
        }
        assert_eq!(state(), was, "seed {seed}");
    }
    assert!(
        outcomes[&Some(0)] > 15 && outcomes[&Some(1)] > 5,
        "{outcomes:?}"
    );
}

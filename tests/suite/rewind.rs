//! Rewinding, and taking that back.

use crate::support::*;
use serde_json::json;
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const TWO_STEPS: &str =
    "[[steps]]\nid = 'one'\nprompt = 'x'\nnext = 'two'\n[[steps]]\nid = 'two'\nprompt = 'x'\n";
const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// Each file and link below `folder`, with its permissions and bytes.
fn files(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut found = BTreeMap::new();
    for entry in folder.read_dir().into_iter().flatten().map(Result::unwrap) {
        let path = entry.path();
        let meta = entry.metadata().unwrap();
        match meta.file_type() {
            _ if path.ends_with(".git") || path.ends_with(".devdeck") => {}
            kind if kind.is_dir() => found.extend(files(&path)),
            kind if kind.is_symlink() => {
                let target = path.read_link().unwrap().into_os_string();
                found.insert(path, (0, target.into_encoded_bytes()));
            }
            _ => {
                let bytes = std::fs::read(&path).unwrap();
                found.insert(path, (meta.permissions().mode(), bytes));
            }
        }
    }
    found
}

fn git_state(project: &Project) -> String {
    project.sh("git ls-files -s -v; git stash list --format=%H; git rev-parse HEAD")
}

fn prepared(start: &str) -> Project {
    let project = Project::new();
    project.install("ln", &which::which("ln").unwrap());
    project.write("lines", LINES);
    project.workflow("steps", TWO_STEPS);
    project.sh(&format!("git add -A && git commit -qm more\n{start}"));
    project
}

fn work(project: &Project, one: &str, two: &str) {
    project.command_agent(&format!(
        "if [ $DEVDECK_STEP = one ]; then :\n{one}\nelse :\n{two}\nfi; true"
    ));
    project.run("steps").exits(0);
}

#[test]
fn a_rewind_previews_restores_and_runs_again_from_there() {
    let project = Project::with(&fix_script());
    project.run("fix").exits(0);
    project
        .devdeck(&["rewind", "implement"])
        .exits(3)
        .says("M add.sh")
        .says("--yes");
    assert_eq!(project.read("add.sh"), POLISHED);
    project
        .devdeck(&["rewind", "implment", "--yes"])
        .exits(2)
        .says("implement");

    project.devdeck(&["rewind", "implement", "--yes"]).exits(0);
    assert_eq!(
        (project.read("add.sh"), project.steps()),
        (
            BROKEN.into(),
            "plan:passed implement:paused docs:pending".into()
        )
    );
    assert_eq!(project.show()["files"], json!([]));
    project
        .devdeck(&["rewind", "plan", "--yes"])
        .exits(0)
        .says("No file changes");
    assert_eq!(project.show()["plan"], json!(null));

    project.devdeck(&["rewind", "--undo"]).exits(0);
    project.devdeck(&["rewind", "--undo"]).exits(0);
    assert_eq!(
        (project.read("add.sh"), &project.show()["outcome"]),
        (POLISHED.into(), &json!("passed"))
    );
    project
        .devdeck(&["rewind", "--undo"])
        .exits(2)
        .says("no rewind to take back");

    project.devdeck(&["rewind", "implement", "--yes"]).exits(0);
    project.devdeck(&["resume"]).exits(0);
    assert_eq!(project.prompts("planner").len(), 1);
    assert_lacks(&project.prompts("worker")[2], "Open review findings");
    assert_eq!(project.steps(), "plan:passed implement:passed docs:passed");
}

#[test]
fn a_later_edit_is_kept_or_else_saved_and_named() {
    let project = prepared("");
    work(
        &project,
        "",
        "printf 'one\\n2\\n3\\n4\\n5\\n6\\n7\\n8\\n9\\n' > lines; echo agent > add.sh; echo new > new",
    );
    project.write("lines", "one\n2\n3\n4\n5\n6\n7\n8\nnine\n");
    project.sh("echo user > add.sh; echo mine > other");
    let said = project
        .devdeck(&["rewind", "two", "--yes"])
        .exits(0)
        .says("M lines  your later edit is kept")
        .stdout;
    assert_eq!(project.read("lines"), LINES.replace('9', "nine"));
    assert_eq!(
        (
            project.read("add.sh"),
            project.read("other"),
            project.has("new")
        ),
        (BROKEN.into(), "mine\n".into(), false)
    );
    assert_eq!(
        project.read(
            said.lines()
                .find_map(|line| line.strip_prefix("Saved: "))
                .unwrap()
        ),
        "user\n"
    );
}

#[test]
fn ignored_and_large_files_stay_even_if_the_agent_changed_the_rules() {
    let project = prepared(
        "echo .env > .gitignore; echo key > .env; echo mine > notes; head -c 6000000 /dev/zero > big",
    );
    work(
        &project,
        "echo notes > .gitignore; echo small > big; echo more > new",
        "",
    );
    project
        .devdeck(&["rewind", "one", "--yes"])
        .exits(0)
        .says("! .env  left as it is");
    assert_eq!(
        [".env", "notes", "big", ".gitignore"].map(|file| project.read(file)),
        ["key\n", "mine\n", "small\n", ".env\n"]
    );
    assert!(!project.has("new"));
}

#[test]
fn line_ends_and_filters_come_back_as_they_were() {
    let rules = "* text=auto\\n*.bat eol=crlf\\n*.up filter=up\\n";
    let project = prepared(&format!(
        "printf '{rules}' > .gitattributes; git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge 'tr A-Z a-z'
        printf 'a\\r\\nb\\r\\n' > dos; printf 'a\\r\\nb\\n' > mixed; printf 'a\\nb\\n' > unix.bat; echo low > a.up; git add -A 2>&1; git commit -qm ends"
    ));
    let before = files(&project.root);
    work(
        &project,
        "rm dos a.up; echo x > mixed; printf 'x\\r\\n' > unix.bat",
        "",
    );
    project.devdeck(&["rewind", "one", "--yes"]).exits(0);
    assert_eq!(files(&project.root), before);
}

#[test]
fn a_killed_turn_is_rewound_too_and_a_live_run_is_not() {
    let project = prepared("");
    project.command_agent("echo half > lines; echo x > ../started; sleep 600");
    let running = project.spawn(&["run", "steps"]);
    project.await_file(Path::new("../started"));
    project
        .devdeck(&["rewind", "one", "--yes"])
        .exits(2)
        .says("still going");
    drop(running);
    project.devdeck(&["rewind", "one", "--yes"]).exits(0);
    assert_eq!(project.read("lines"), LINES);
}

/// Shell commands that write, chmod, link, move and delete among a few names, as files and as folders.
fn random_edits(random: &mut fastrand::Rng, who: &str, count: usize) -> String {
    let names = [
        "a",
        "b",
        "lines",
        "d",
        "d/e",
        "d/f/g",
        "'sp ace'",
        "文",
        "$(printf 'x\\377')",
    ];
    let mut edit = |number| {
        let name = random.choice(names).unwrap();
        let other = random.choice(names).unwrap();
        let write = format!(
            "mkdir -p d/f; printf '{who}{number}%s\\n' {} ",
            random.u16(..)
        );
        match random.u8(..13) {
            0..=2 => format!("{write}> ../new; rm -rf {name}; mv ../new {name}"),
            3 | 4 => format!("test -L {name} || {{ {write}>> {name}; }}"),
            5 => format!(
                "test -L {name} || {{ {write}| cat - {name} > ../new && cat ../new > {name}; }}"
            ),
            6 => format!("test -L {name} || printf '\\0\\377{who}\\r\\n' >> {name}"),
            7 | 8 => format!("rm -rf {name}"),
            9 => format!(
                "test -f {name} -a ! -L {name} && chmod {} {name}",
                random
                    .choice(if who == "agent" {
                        &["+x", "-x"][..]
                    } else {
                        &["600", "755"]
                    })
                    .unwrap()
            ),
            10 => format!("rm -rf {name}; ln -s nowhere-{who} {name}"),
            11 => format!("rm -rf {name}; mkdir -p {name} && {write}> {name}/in"),
            _ => format!("mv {name} {other}"),
        }
    };
    format!(
        "{{ :\n{}\n}} 2> /dev/null; true",
        (0..count).map(&mut edit).collect::<Vec<_>>().join("\n")
    )
}

#[test]
fn rewind_then_undo_loses_no_byte() {
    for seed in seeds(30) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let [committed, stashed, staged, dirty] =
            ["committed", "stashed", "staged", "dirty"].map(|who| random_edits(random, who, 4));
        let project = prepared(&format!(
            "echo '*.log' > .gitignore\n{committed}\ngit add -A; git commit -qm a\n{stashed}\ngit stash -q 2> /dev/null\n{staged}\ngit add -A\n{dirty}\necho mine > my.log"
        ));
        let before = files(&project.root);
        let git = git_state(&project);
        work(
            &project,
            &random_edits(random, "agent", 5),
            &random_edits(random, "agent", 5),
        );

        let worked = files(&project.root);
        project.devdeck(&["rewind", "one", "--yes"]).exits(0);
        let without_modes = |all: &BTreeMap<PathBuf, (u32, Vec<u8>)>| {
            all.iter()
                .map(|(path, (mode, bytes))| (path.clone(), mode & 0o100, bytes.clone()))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            without_modes(&files(&project.root)),
            without_modes(&before),
            "seed {seed}: what the user had is there again"
        );
        project.devdeck(&["rewind", "--undo"]).exits(0);
        assert_eq!(files(&project.root), worked, "seed {seed}");

        project.sh(&random_edits(random, "user", 5));
        let edited = files(&project.root);
        project
            .devdeck(&["rewind", random.choice(["one", "two"]).unwrap(), "--yes"])
            .exits(0);
        let everywhere = || {
            files(&project.root)
                .into_values()
                .chain(files(&project.root.join(".devdeck/output/conflicts")).into_values())
        };
        let lines_of = |who: &str, all: Vec<(u32, Vec<u8>)>| -> Vec<String> {
            let text = all
                .iter()
                .map(|(_, bytes)| String::from_utf8_lossy(bytes) + "\n")
                .collect::<String>();
            text.lines()
                .filter(|line| line.contains(who))
                .map(String::from)
                .collect()
        };
        let kept = lines_of("user", everywhere().collect());
        let lost = lines_of("user", edited.values().cloned().collect())
            .into_iter()
            .filter(|line| !kept.contains(line));
        assert_eq!(
            lost.collect::<Vec<_>>(),
            [""; 0],
            "seed {seed}: later edits are kept or saved"
        );

        if seed % 3 == 0 {
            project.sh(&random_edits(random, "late", 3));
            let wanted = lines_of("late", files(&project.root).into_values().collect());
            project.devdeck(&["rewind", "--undo"]).exits(0);
            let kept = lines_of("late", everywhere().collect());
            assert!(
                wanted.iter().all(|line| kept.contains(line)),
                "seed {seed}: edits after a rewind outlive its undoing"
            );
        } else {
            project.devdeck(&["rewind", "--undo"]).exits(0);
            assert_eq!(files(&project.root), edited, "seed {seed}");
        }
        assert_eq!(git_state(&project), git, "seed {seed}");
    }
}

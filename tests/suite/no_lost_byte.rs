//! Random repositories, agents, users and kills. Each line that the user wrote has a number of its
//! own, and must afterwards be in place, in git, or in a copy that devdeck's output named.

use crate::builtin_apis::{builtin, replying};
use crate::safe_pauses::await_pause;
use crate::safe_worktrees::add_submodule;
use crate::support::*;
use fastrand::Rng;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const TRACKED: [&str; 3] = ["a", "b", "d/c"];
/// Untracked, ignored, secret, large, behind a link, nested, and in a submodule.
const OTHERS: [&str; 10] = [
    "new",
    "d/new",
    "local.db",
    "data/rows",
    ".env",
    "big",
    "link",
    "inner/file",
    "library/part",
    "library/loose",
];

struct Trial {
    project: Project,
    random: Rng,
    lines: u32,
    /// All that devdeck has printed.
    output: String,
}

fn users_lines(bytes: &[u8]) -> BTreeSet<String> {
    let text = String::from_utf8_lossy(bytes);
    let lines = text.lines().filter(|line| line.starts_with("user-"));
    lines.map(String::from).collect()
}

/// Of a file, or of all below a folder, with the commits of each repository in it.
fn lines_at(project: &Project, path: &Path) -> BTreeSet<String> {
    let Ok(meta) = path.symlink_metadata() else {
        return BTreeSet::new();
    };
    if meta.is_file() {
        return users_lines(&std::fs::read(path).unwrap());
    }
    let mut found = BTreeSet::new();
    for entry in path.read_dir().into_iter().flatten() {
        let entry = entry.unwrap().path();
        if entry.ends_with(".git") {
            let log = format!(
                "cd {path:?}; {{ git log -p -m --text --branches HEAD $(git stash list --format=%H); git diff --cached; }} | grep '^[+-]user-' | tr -d '+\\r'; true"
            );
            let log = project.sh(&log).replace("-user-", "user-");
            found.extend(users_lines(log.as_bytes()));
        } else if !entry.ends_with(".devdeck") {
            found.extend(lines_at(project, &entry));
        }
    }
    found
}

impl Trial {
    fn new(seed: u64) -> Self {
        Self::in_project(Project::new(), seed)
    }

    fn in_project(project: Project, seed: u64) -> Self {
        project.install("ln", &which::which("ln").unwrap());
        project.workflow("one", "[[steps]]\nid = 'one'\nprompt = 'x'\n");
        project.sh(
            "printf '*.db\\ndata/\\n' > .gitignore; mkdir d; echo 1 > a; echo 1 > b; echo 1 > d/c
             ln -s b link; git add -A; git commit -qm Files",
        );
        let mut trial = Self {
            project,
            random: Rng::with_seed(seed),
            lines: 0,
            output: String::new(),
        };
        if trial.random.bool() {
            add_submodule(&trial.project);
        }
        if trial.random.bool() {
            trial.project.sh("git init -q inner");
        }
        if trial.random.u8(..4) == 0 {
            trial.project.write("big", "x".repeat(5_300_000) + "\n");
        }
        trial
            .project
            .sh("git clone -q . ../theirs; git remote add origin ../theirs");
        trial
    }

    fn path(&mut self) -> &'static str {
        let paths = if self.random.bool() {
            &TRACKED[..]
        } else {
            &OTHERS[..]
        };
        self.random.choice(paths).unwrap()
    }

    /// The user only adds lines, so none of theirs goes by their own doing.
    fn user_edit(&mut self, path: &str) -> String {
        self.lines += 1;
        format!(
            "mkdir -p d data inner library; echo user-{} >> {path}",
            self.lines
        )
    }

    fn user_git(&mut self) -> String {
        self.lines += 1;
        let number = self.lines;
        match self.random.u8(..9) {
            0 => "git add a b d; git commit -qm Mine".to_owned(),
            1 => "git add a b".to_owned(),
            2 => format!("git switch -qc branch{number}"),
            3 => format!(
                "(cd $HOME/theirs; echo user-{number} > pulled{number}; git add -A; git commit -qm Theirs); git pull -q --no-rebase --no-edit origin main"
            ),
            // It stops on a conflict if the user has committed a line of their own there.
            4 => format!(
                "(cd $HOME/theirs; echo user-{number} >> a; git commit -qam Theirs); git commit -qm Mine a; git pull -q --no-rebase --no-edit origin main"
            ),
            5 => format!("mv d/c moved{number}; mv new new{number}"),
            6 => format!("git mv a a{number}"),
            7 => "git stash -q".to_owned(),
            _ => format!(
                "echo user-{number} > own{number}; git add own{number}; git commit -qm Own own{number}"
            ),
        }
    }

    fn user_works(&mut self, folder: &Path, count: usize) {
        let mut script = format!("cd {folder:?}\n");
        for _ in 0..count {
            let path = self.path();
            script += &if self.random.u8(..4) == 0 {
                self.user_git()
            } else {
                self.user_edit(path)
            };
            script += "\n";
        }
        self.project.sh(&(script + "true"));
    }

    fn agent_script(&mut self) -> String {
        let mut script = "mkdir -p d data inner library\n".to_owned();
        for _ in 0..4 {
            let path = self.path();
            let other = self.path();
            script += &match self.random.u8(..5) {
                0 => format!("rm -f {path}\n"),
                1 => format!("echo agent > {path}\n"),
                2 => format!("test -L {path} || mv {path} {other}\n"),
                _ => format!("echo agent >> {path}\n"),
            };
        }
        script + "pwd > $HOME/started; until test -e $HOME/go; do sleep 0.02; done"
    }

    fn devdeck(&mut self, arguments: &[&str]) {
        let ran = self.project.devdeck(arguments);
        self.heard(ran);
    }

    fn heard(&mut self, ran: Ran) {
        assert_lacks(&ran.stderr, "panicked");
        self.output += &format!("{}{}", ran.stdout, ran.stderr);
    }

    /// Gives the folder that the agent worked in.
    fn run(&mut self, is_apart: bool) -> PathBuf {
        let script = self.agent_script();
        self.project.command_agent(&script);
        let mut arguments = vec!["run", "one", "--prompt", "x"];
        if is_apart {
            arguments.push("--worktree");
        }
        let running = self.project.spawn(&arguments);
        let folder = self.project.await_file(Path::new("../started"));
        if self.random.bool() {
            let script = self.user_git();
            self.project.sh(&format!("{script}; true"));
        }
        if self.random.u8(..3) == 0 {
            drop(running);
        } else {
            self.project.write("../go", "");
            self.heard(running.finish());
        }
        folder.trim().into()
    }

    /// In the project, in its worktree while that is there, and in what the output named.
    fn reachable(&self, worktree: &Path) -> BTreeSet<String> {
        let project = &self.project;
        let mut found = lines_at(project, &project.root);
        found.extend(lines_at(project, worktree));
        for word in self.output.split_whitespace().collect::<BTreeSet<_>>() {
            let word = word.trim_end_matches(['.', ':', ',']);
            if word.contains("devdeck/") {
                found.extend(lines_at(project, &project.root.join(word)));
            }
            // A discard names the tree that it kept.
            let id = word.trim_matches('`');
            if id.len() == 40 && id.chars().all(|digit| digit.is_ascii_hexdigit()) {
                let files = project.sh(&format!("git grep -h ^user- {id}; true"));
                found.extend(users_lines(files.as_bytes()));
            }
        }
        found
    }

    fn assert_kept(&self, wanted: &BTreeSet<String>, worktree: &Path, seed: u64) {
        let reachable = self.reachable(worktree);
        let lost: Vec<_> = wanted.difference(&reachable).collect();
        assert!(
            lost.is_empty(),
            "seed {seed} lost {lost:?}\n{}\n{}",
            std::fs::read_to_string(self.project.aside("agent.sh")).unwrap_or_default(),
            self.output
        );
    }
}

fn play(seed: u64) {
    let mut trial = Trial::new(seed);
    let root = trial.project.root.clone();
    trial.user_works(&root, 8);
    let mut wanted = lines_at(&trial.project, &root);
    let is_apart = trial.random.bool();
    let folder = trial.run(is_apart);
    trial.user_works(&root, 3);
    if is_apart {
        trial.user_works(&folder, 4);
    }
    wanted.extend(lines_at(&trial.project, &root));
    wanted.extend(lines_at(&trial.project, &folder));

    if is_apart {
        let action = trial.random.choice(["apply", "keep", "discard"]).unwrap();
        trial.devdeck(&["worktree", action]);
    } else {
        trial.devdeck(&["rewind", "one", "--yes"]);
    }
    trial.assert_kept(&wanted, &folder, seed);

    // From here on the agent's work may stand again, so only what the user has now is theirs.
    trial.user_works(&root, 2);
    let before_agent = wanted;
    let mut wanted = lines_at(&trial.project, &root);
    if is_apart {
        wanted.extend(before_agent);
    }
    if trial.random.bool() && is_apart {
        trial.devdeck(&["worktree", "discard"]);
    } else {
        trial.devdeck(&["rewind", "--undo"]);
        trial.devdeck(&["rewind", "one", "--yes"]);
    }
    trial.assert_kept(&wanted, &folder, seed);
}

#[test]
fn whatever_was_the_users_is_in_place_in_git_or_named() {
    for seed in seeds(20) {
        play(seed);
    }
}

#[test]
fn clean_takes_nothing_of_the_users_with_a_run() {
    for seed in seeds(10) {
        let mut trial = Trial::new(seed);
        let root = trial.project.root.clone();
        trial.user_works(&root, 8);
        let mut wanted = lines_at(&trial.project, &root);
        let is_apart = trial.random.u8(..3) == 0;
        let folder = trial.run(is_apart);
        trial.user_works(&folder, 3);
        wanted.extend(lines_at(&trial.project, &folder));
        if trial.random.u8(..3) == 0 && !is_apart {
            trial.devdeck(&["rewind", "one", "--yes"]);
        }
        trial.devdeck(&["clean", "--older-than", "0"]);
        trial.assert_kept(&wanted, &folder, seed);
    }
}

#[test]
fn what_the_user_does_in_an_agents_pauses_outlasts_the_agent_and_a_rewind() {
    const HELD: [&str; 4] = ["a", "b", "d/c", "new"];
    for seed in seeds(6) {
        let (project, server) = builtin(&[]);
        let mut trial = Trial::in_project(project, seed);
        let root = trial.project.root.clone();
        trial.user_works(&root, 4);
        let mut wanted = lines_at(&trial.project, &root);
        let mut replies = Vec::new();
        for step in 0..4 {
            let [path, other] = [0; 2].map(|_| trial.random.choice(HELD).unwrap());
            let work = match trial.random.u8(..5) {
                0 => format!("rm -f {path}"),
                1 => format!("echo agent > {path}"),
                2 => format!("mv {path} {other}"),
                3 => "git restore a b".to_owned(),
                _ => format!("echo agent >> {path}"),
            };
            let command = format!("{work}; echo step{step} > step{step}");
            let go = root.join(format!("../go{step}"));
            replies.push(json!({"calls": [["bash", {"command": command}]], "wait_for": go}));
        }
        replies.push(json!({"say": "Done."}));
        server.script(&replying(json!(replies)));
        let arguments = ["run", "one", "--prompt", "x", "--autonomy", "auto-all"];
        let running = trial.project.spawn(&arguments);
        for step in 0..4 {
            trial.project.write(&format!("../go{step}"), "");
            if step < 3 {
                await_pause(&trial.project, &format!("step{step}"));
                let path = trial.random.choice(HELD).unwrap();
                let mut script = trial.user_edit(path);
                if trial.random.u8(..3) == 0 {
                    script += &format!("\n{}", trial.user_git());
                }
                trial.project.sh(&format!("{script}; true"));
                wanted.extend(lines_at(&trial.project, &root));
            }
        }
        trial.heard(running.finish());
        trial.output += &json!(replies).to_string();
        trial.devdeck(&["rewind", "one", "--yes"]);
        trial.assert_kept(&wanted, &root, seed);
        assert!(!trial.project.has("step3"), "seed {seed}");
    }
}

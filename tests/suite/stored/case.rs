//! Puts a folder of `tests/stored/1/cases` back as the release left it. `tests/stored/1/README.md` has the layout.

use super::STORED;
use crate::support::*;
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

/// The stream holds each tree in a commit, because it cannot hold a bare one.
const IMPORT: &str = "
    git init -q
    git for-each-ref --format='delete %(refname)' | git update-ref --stdin
    git fast-import --quiet < ../repository.txt
    git for-each-ref --format='update %(refname) %(tree)' refs/devdeck | git update-ref --stdin
    git add -A
    git read-tree --reset -u refs/stored/files
    git reset -q
    for id in $(git for-each-ref --format='%(refname:lstrip=3)' refs/stored/worktrees); do
        branch=$(git branch --list --format='%(refname:short)' \"devdeck/*$id\")
        git worktree add -q \"$worktrees/$id\" $branch
        git -C \"$worktrees/$id\" read-tree --reset -u refs/stored/worktrees/$id
        git -C \"$worktrees/$id\" reset -q
    done
    git for-each-ref --format='delete %(refname)' refs/stored | git update-ref --stdin
";

/// A project that holds one stored case.
pub struct Case {
    project: Project,
    folder: PathBuf,
    /// Of the project's path. devdeck names what it keeps elsewhere by this, or by its start.
    digest: String,
}

pub fn names() -> Vec<String> {
    let cases = fs::read_dir(format!("{STORED}/cases")).unwrap();
    cases
        .map(|entry| entry.unwrap())
        .filter(|entry| entry.path().is_dir())
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect()
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(folder.to_str().unwrap());
    let paths = glob::glob(&format!("{folder}/**/*")).unwrap();
    paths
        .map(Result::unwrap)
        .filter(|path| path.is_file())
        .collect()
}

/// `now` without the keys that `then` lacks, since an object may gain keys.
pub fn released_part(now: &Value, then: &Value) -> Value {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => now
            .iter()
            .filter_map(|(key, value)| Some((key, released_part(value, then.get(key)?))))
            .collect(),
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => now
            .iter()
            .zip(then)
            .map(|(now, then)| released_part(now, then))
            .collect(),
        _ => now.clone(),
    }
}

impl Case {
    /// With an agent that mends `add.sh`.
    pub fn restore(name: &str) -> Self {
        let project = Project::without_git();
        project.script(&fix_script());
        Self::restore_into(project, name)
    }

    pub fn restore_into(mut project: Project, name: &str) -> Self {
        // Start times and the names of receipts are in local time.
        project.env.push(("TZ".into(), "UTC".into()));
        let digest = Sha256::digest(project.root.to_str().unwrap());
        let case = Self {
            project,
            folder: Path::new(STORED).join("cases").join(name),
            digest: format!("{digest:x}"),
        };
        assert!(case.folder.is_dir(), "there is no stored case {name}");
        let repository = case.folder.join("repository.txt");
        if repository.exists() {
            case.write("../repository.txt", case.read(repository));
            let worktrees = format!("$HOME/.local/share/devdeck/worktrees/app-{}", case.tag());
            case.sh(&format!("set -e; worktrees={worktrees}{IMPORT}"));
        }
        case.copy("git", ".git");
        case.copy("project", ".");
        case.copy("user", "../.config/devdeck");
        // Left out of the case, where it would hide the case's own files from git.
        if case.has(".devdeck/state") {
            case.write(".devdeck/state/.gitignore", "*\n");
        }
        case
    }

    fn tag(&self) -> &str {
        &self.digest[..8]
    }

    fn fill_in(&self, text: &str) -> String {
        text.replace("/HOME", self.aside("home").to_str().unwrap())
            .replace("app-TAG", &format!("app-{}", self.tag()))
    }

    fn copy(&self, from: &str, to: &str) {
        let from = self.folder.join(from);
        for file in files_under(&from) {
            let name = file.strip_prefix(&from).unwrap().to_str().unwrap();
            let target = format!("{to}/{}", name.replace("DIGEST", &self.digest));
            match String::from_utf8(fs::read(&file).unwrap()) {
                Ok(text) => self.write(&target, self.fill_in(&text)),
                Err(binary) => self.write(&target, binary.into_bytes()),
            }
        }
    }

    fn recorded(&self, file: &str) -> Value {
        serde_json::from_str(&self.fill_in(&self.read(self.folder.join(file)))).unwrap()
    }

    #[track_caller]
    fn assert_prints(&self, command: &str, then: &Value) {
        let arguments: Vec<&str> = command.split(' ').chain(["--json"]).collect();
        let printed = self.devdeck(&arguments).exits(0).stdout;
        let now = released_part(&serde_json::from_str(&printed).unwrap(), then);
        assert_eq!(&now, then, "`{command}` in {}", self.folder.display());
    }

    /// Each command that was recorded with the case gives what it gave then.
    #[track_caller]
    pub fn assert_reads_as_released(&self) {
        for (command, then) in self.recorded("printed.json").as_object().unwrap() {
            self.assert_prints(command, then);
        }
    }

    /// The run is where the release took it with the same commands and the same agent.
    #[track_caller]
    pub fn assert_ends_as_released(&self) {
        self.assert_prints("show", &self.recorded("afterwards.json"));
    }

    /// The folder of the latest run's worktree.
    pub fn worktree(&self) -> PathBuf {
        self.show()["worktree"]["folder"].as_str().unwrap().into()
    }
}

impl Deref for Case {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

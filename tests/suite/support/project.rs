//! A scratch repository with a failing test, a scratch home, and the real binary to run in them.

use super::{BROKEN, CLEAN_REVIEW, DEVDECK, PLAN, assert_has, json_lines, scripted, until};
use nix::sys::signal::{Signal, kill};
use serde_json::{Value, json};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// All that is on `PATH`, so that no agent of the machine's can be found.
const TOOLS: [&str; 14] = [
    "git", "sh", "cat", "sleep", "grep", "head", "tr", "mkdir", "rm", "mv", "touch", "yes", "wc",
    "chmod",
];

pub struct Project {
    folder: tempfile::TempDir,
    pub root: PathBuf,
    pub env: Vec<(String, String)>,
}

pub struct Running {
    child: Child,
    output: tempfile::TempDir,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// Outside git, with the scripted agent configured and `sh test.sh` as the test command.
    pub fn without_git() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        let env = [
            ("HOME", base.join("home")),
            ("PATH", base.join("bin")),
            ("TMPDIR", base.join("tmp")),
        ];
        for (_, path) in &env {
            fs::create_dir(path).unwrap();
        }
        let mut env: Vec<_> = env
            .map(|(name, path)| (name.to_owned(), path.display().to_string()))
            .into();
        env.extend(
            [("TERM", "xterm-256color"), ("GIT_CONFIG_NOSYSTEM", "1")]
                .map(|(name, value)| (name.into(), value.into())),
        );
        env.extend(
            std::env::var("DEVDECK_PORTABLE").map(|value| ("DEVDECK_PORTABLE".into(), value)),
        );
        let project = Self {
            root: base.join("home/app"),
            folder,
            env,
        };
        for tool in &TOOLS {
            project.install(tool, &which::which(tool).unwrap());
        }
        project.write(
            "../.gitconfig",
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
        );
        project.write("add.sh", BROKEN);
        project.write(
            "test.sh",
            ". ./add.sh\n[ \"$(add 2 3)\" = 5 ] || { echo \"add 2 3 gave $(add 2 3)\"; exit 1; }\n",
        );
        project.write(
            ".devdeck/config.toml",
            "[commands]\ntest = \"sh test.sh\"\n",
        );
        project.configure("");
        project.script(&[]);
        project
    }

    pub fn new() -> Self {
        let project = Self::without_git();
        project.sh("git init -q && git add -A && git commit -qm start");
        project
    }

    pub fn with(rules: &[Value]) -> Self {
        let project = Self::new();
        project.script(rules);
        project
    }

    /// A path outside the repository.
    pub fn aside(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn install(&self, name: &str, program: &Path) {
        std::os::unix::fs::symlink(program, self.aside("bin").join(name)).unwrap();
    }

    /// Puts these programs of the machine's on the project's `PATH`.
    pub fn install_all(&self, programs: &[&str]) {
        for program in programs {
            let found =
                which::which(program).unwrap_or_else(|_| panic!("{program} is not on PATH"));
            self.install(program.rsplit('/').next().unwrap(), &found);
        }
    }

    /// With only these files, committed, and no config of its own.
    pub fn of_files<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let project = Self::without_git();
        project.sh("rm -r add.sh test.sh .devdeck");
        for (path, text) in files {
            project.write(path, text);
        }
        project.sh("git init -q && git add -A && git commit -qm start");
        project
    }

    pub fn commit(&self, path: &str, text: &str) {
        self.write(path, text);
        self.sh("git add -A && git commit -qm more");
    }

    pub fn set_env(&mut self, variables: &[(&str, &str)]) {
        let owned = variables
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()));
        self.env.extend(owned);
    }

    /// The worker writes these files, and the reviewer finds nothing.
    pub fn worker_writes(&self, files: &[(&str, &str)]) {
        let edits: Vec<Value> = files.iter().map(|edit| json!({"edit": edit})).collect();
        self.worker_does(&edits);
    }

    pub fn worker_does(&self, actions: &[Value]) {
        self.script(&[
            json!({"role": "worker", "do": actions}),
            json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
            json!({"do": [{"say": PLAN}]}),
        ]);
    }

    /// What `show` says of the tests.
    pub fn tests(&self) -> Value {
        self.show()["evidence"]["tests"].clone()
    }

    pub fn receipt(&self) -> String {
        self.read(self.show()["receipt"].as_str().unwrap())
    }

    pub fn user_config(&self, text: &str) {
        self.write("../.config/devdeck/config.toml", text);
    }

    /// Puts a top-level setting before all that the user's config has.
    pub fn add_setting(&self, setting: &str) {
        let config = self.read("../.config/devdeck/config.toml");
        self.user_config(&format!("{setting}\n{config}"));
    }

    /// The user's config: the scripted agent, then `more`, which starts inside that agent's table.
    pub fn configure(&self, more: &str) {
        let command = format!(
            "[{:?}, \"agent\", {:?}]",
            scripted(),
            self.aside("agent.json")
        );
        self.user_config(&format!(
            "agent = \"scripted\"\n[agents.scripted]\ncommand = {command}\n{more}\n"
        ));
    }

    /// Makes a shell script the agent, for every role.
    pub fn command_agent(&self, script: &str) {
        fs::write(self.aside("agent.sh"), script).unwrap();
        let command = format!("[\"sh\", {:?}]", self.aside("agent.sh"));
        self.user_config(&format!(
            "agent = \"shell\"\n[agents.shell]\nprotocol = \"command\"\ncommand = {command}\n"
        ));
    }

    pub fn script(&self, rules: &[Value]) {
        fs::write(self.aside("agent.new"), Value::from(rules).to_string()).unwrap();
        fs::rename(self.aside("agent.new"), self.aside("agent.json")).unwrap();
    }

    pub fn workflow(&self, name: &str, text: &str) {
        self.write(&format!(".devdeck/workflows/{name}.toml"), text);
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(&self.root)
            .and_then(|()| fs::create_dir_all(path.parent().unwrap()))
            .unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(self.env.clone())
            .current_dir(&self.root)
            .stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Running::start(self.command("/bin/sh").args(["-c", script]))
            .finish()
            .exits(0)
            .stdout
    }

    pub fn spawn(&self, arguments: &[&str]) -> Running {
        Running::start(self.command(DEVDECK).args(arguments))
    }

    #[track_caller]
    pub fn devdeck(&self, arguments: &[&str]) -> Ran {
        self.spawn(arguments).finish()
    }

    /// A DevFlow project whose one workflow is `FLOW`.
    pub fn of_devflow(workflow: &str) -> Self {
        let project = Self::without_git();
        fs::remove_dir_all(project.root.join(".devdeck")).unwrap();
        project.write(
            ".devflow/config.toml",
            "[project]\nname = \"app\"\n[commands]\ntest = \"sh test.sh\"\nlint = \"\"\n",
        );
        project.write(".devflow/workflows/FLOW.toml", workflow);
        project.sh("git init -q && git add -A && git commit -qm start");
        project.install("devflow", Path::new(DEVDECK));
        project
    }

    /// Through the link that [`Project::of_devflow`] made.
    #[track_caller]
    pub fn devflow(&self, arguments: &[&str]) -> Ran {
        Running::start(self.command(self.aside("bin/devflow")).args(arguments)).finish()
    }

    pub fn state(&self) -> toml::Table {
        self.read(".devflow/state.toml").parse().unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.devdeck(&[arguments, &["--json"]].concat()).stdout).unwrap()
    }

    /// The step that `current` shows.
    #[track_caller]
    pub fn step(&self) -> String {
        self.json(&["current"])["step"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn run(&self, workflow: &str) -> Ran {
        self.devdeck(&["run", workflow, "--prompt", "Make add add"])
    }

    #[track_caller]
    pub fn show(&self) -> Value {
        serde_json::from_str(&self.devdeck(&["show", "--json"]).exits(0).stdout).unwrap()
    }

    /// `plan:passed implement:failed`.
    pub fn steps(&self) -> String {
        self.shown_by_id("steps", "status")
    }

    /// Each item of a list that `show` has, as its id and its `key`.
    pub fn shown_by_id(&self, list: &str, key: &str) -> String {
        let line = |item: &Value| {
            format!(
                "{}:{}",
                item["id"].as_str().unwrap(),
                item[key].as_str().unwrap()
            )
        };
        self.show()[list]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Every prompt that the scripted agent got, with who got it.
    pub fn turns(&self) -> Vec<Value> {
        json_lines(&fs::read_to_string(self.aside("agent.log")).unwrap_or_default())
    }

    pub fn roles(&self) -> String {
        self.turns()
            .iter()
            .map(|turn| turn["role"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn prompts(&self, role: &str) -> Vec<String> {
        let turns = self.turns().into_iter().filter(|turn| turn["role"] == role);
        turns
            .map(|turn| turn["prompt"].as_str().unwrap().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn await_prompt(&self, role: &str, number: usize) -> String {
        until(
            || format!("prompt {number} of {role}; so far: {}", self.roles()),
            || self.prompts(role).get(number).cloned(),
        )
    }

    #[track_caller]
    pub fn await_file(&self, path: &Path) -> String {
        let read = || {
            fs::read_to_string(self.root.join(path))
                .ok()
                .filter(|text| !text.is_empty())
        };
        until(|| path.display().to_string(), read)
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let output = tempfile::tempdir().unwrap();
        let file = |name| File::create(output.path().join(name)).unwrap();
        Self {
            child: command
                .stdout(file("out"))
                .stderr(file("err"))
                .spawn()
                .unwrap(),
            output,
        }
    }

    pub fn printed(&self, stream: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path().join(stream)).unwrap()).into_owned()
    }

    pub fn pid(&self) -> nix::unistd::Pid {
        nix::unistd::Pid::from_raw(self.child.id() as i32)
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        let stderr = self.output.path().join("err");
        let status = until(
            || format!("the exit:\n{}", fs::read_to_string(&stderr).unwrap()),
            || self.child.try_wait().unwrap(),
        );
        Ran {
            code: status.code(),
            stdout: self.printed("out"),
            stderr: self.printed("err"),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert_has(&format!("{}{}", self.stdout, self.stderr), text);
        self
    }
}

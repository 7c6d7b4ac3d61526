//! A scratch home and repository for one group, and the ways to measure a process.

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub const DEVDECK: &str = env!("CARGO_BIN_EXE_devdeck");

static SCRIPTED: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--offline"]);
    cargo.args(["--profile", "bench", "--example", "scripted"]);
    // Cargo set these for this program. ring's build script watches them, so passing them on would
    // build ring and all that depends on it again, now and at the next run.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_")
            || text.starts_with("CARGO_MANIFEST_")
            || text == "OUT_DIR"
        {
            cargo.env_remove(&name);
        }
    }
    assert!(cargo.status().unwrap().success());
    Path::new(DEVDECK).with_file_name("examples/scripted")
});

pub struct Stage {
    folder: tempfile::TempDir,
    pub project: PathBuf,
}

/// What `.ci/run` has installed.
pub fn installed(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("target/ci")
        .join(path);
    assert!(
        path.exists(),
        "run .ci/run first, which installs {}",
        path.display()
    );
    path
}

impl Stage {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let stage = Self {
            project: folder.path().join("app"),
            folder,
        };
        stage.write(
            "../.gitconfig",
            "[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n",
        );
        let agent = format!(
            "[agents.scripted]\ncommand = [{:?}, 'agent', {:?}]",
            *SCRIPTED,
            stage.home().join("agent.json")
        );
        let provider = "[providers.local]\nbase_url = 'http://127.0.0.1:9/v1'";
        stage.write(
            "../.config/devdeck/config.toml",
            &format!("agent = 'scripted'\nmodel = 'local/small'\n{provider}\n{agent}"),
        );
        stage.sh("git init -q && git commit -q --allow-empty -m start");
        stage
    }

    pub fn home(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.project.join(path);
        std::fs::create_dir_all(&self.project)
            .and_then(|()| std::fs::create_dir_all(path.parent().unwrap()))
            .unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// For the scripted agent.
    pub fn script(&self, rules: Value) {
        self.write("../agent.json", &rules.to_string());
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", self.home())
            .env("PATH", "/usr/bin:/bin")
            .current_dir(&self.project);
        command
    }

    pub fn sh(&self, script: &str) {
        assert!(
            self.command("/bin/sh")
                .args(["-c", script])
                .status()
                .unwrap()
                .success(),
            "{script}"
        );
    }

    /// In milliseconds. It must end with `code`.
    pub fn time(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str], code: i32) -> f64 {
        let began = Instant::now();
        let output = self
            .command(program)
            .args(arguments)
            .stdout(Stdio::null())
            .output()
            .unwrap();
        assert_eq!(
            output.status.code(),
            Some(code),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        milliseconds(began.elapsed())
    }
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// The value below which that share of them lies.
pub fn percentile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share) as usize]
}

pub fn median(count: usize, mut measure: impl FnMut() -> f64) -> f64 {
    percentile((0..count).map(|_| measure()).collect(), 0.5)
}

/// `VmRSS` is the resident set, and `VmHWM` its peak.
pub fn megabytes(pid: u32, field: &str) -> f64 {
    megabytes_if_running(pid, field).unwrap()
}

pub fn megabytes_if_running(pid: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(
        line.trim_matches([':', ' ', '\t', 'k', 'B'])
            .parse::<f64>()
            .unwrap()
            * 1024.0
            / 1e6,
    )
}

pub fn cpu_milliseconds(pid: u32) -> f64 {
    let clock =
        nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(pid.cast_signed())).unwrap();
    milliseconds(clock.now().unwrap().into())
}

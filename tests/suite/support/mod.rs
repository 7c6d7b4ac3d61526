mod acp;
mod github;
mod hosts;
mod project;
mod router;
mod server;
mod terminal;

pub use acp::AcpClient;
pub use github::{Fault, GitHub, TOKEN};
pub use project::{Project, Ran, Running};
pub use router::{Router, capability_call};
pub use server::ModelServer;
pub use terminal::{App, keys};

use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

pub const DEVDECK: &str = env!("CARGO_BIN_EXE_devdeck");

/// `add.sh` as the project starts with it, mended, and mended again after a review.
pub const BROKEN: &str = "add() {\n  echo $(($1 - $2))\n}\n";
pub const FIXED: &str = "add() {\n  echo $(($1 + $2))\n}\n";
pub const POLISHED: &str = "add() {\n  echo $((${1:-0} + ${2:-0}))\n}\n";

pub const CLEAN_REVIEW: &str =
    "Looks right.\n\n```json\n{\"summary\": \"Sound.\", \"findings\": []}\n```";
pub const CRITICAL_REVIEW: &str = r#"One problem.

```json
{"summary": "Not yet.", "findings": [{"severity": "critical", "file": "add.sh", "line": 2, "title": "A missing argument is a syntax error", "detail": "`add 1` fails. Default each argument to zero."}]}
```"#;
/// The answer to a red baseline.
pub const IT_IS_THE_BUG: &str = "Go on: this is what";
pub const PLAN: &str = "## Approach\n\nThe sign in `add` is wrong. Use a plus.";

pub fn scripted() -> PathBuf {
    let path = Path::new(DEVDECK).with_file_name("examples/scripted");
    assert!(
        path.exists(),
        "run `cargo build --example scripted` first; plain `cargo test` does"
    );
    path
}

/// A path in the folder that `.ci/run` installs in.
pub fn installed(path: &str) -> String {
    let tools = std::env::var("DEVDECK_TEST_AGENTS")
        .expect("DEVDECK_TEST_AGENTS names the folder that .ci/run fills");
    format!("{tools}/{path}")
}

/// The toolchain that built these tests, without rustup, which needs the real home folder.
pub fn install_rust(project: &Project) {
    for tool in ["cargo", "rustc"] {
        project.install(tool, &Path::new(env!("CARGO")).with_file_name(tool));
    }
    project.install_all(&["cc", "ld"]);
}

/// All such projects share one cache, since Go builds its standard library anew for each.
pub fn install_go(project: &mut Project) {
    project.install_all(&["go"]);
    let cache = installed("go-cache");
    project.set_env(&[
        ("CGO_ENABLED", "0"),
        ("GOFLAGS", "-trimpath"),
        ("GOTOOLCHAIN", "local"),
        ("GOCACHE", &cache),
    ]);
}

/// The rules of a `fix` whose first review sends a critical finding back.
pub fn fix_script() -> Vec<Value> {
    vec![
        json!({"role": "planner", "do": [{"think": "Reading add.sh."}, {"say": PLAN}]}),
        json!({"role": "worker", "when": "Open review findings", "do": [{"edit": ["add.sh", POLISHED]}, {"say": "Defaults added."}]}),
        json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}, {"bash": "sh test.sh"}, {"say": "Fixed the sign."}]}),
        json!({"role": "reviewer", "when": "${1:-0}", "do": [{"say": CLEAN_REVIEW}]}),
        json!({"role": "reviewer", "do": [{"say": CRITICAL_REVIEW}]}),
        json!({"do": [{"say": "Nothing to change."}]}),
    ]
}

/// So many by default. `DEVDECK_TEST_SEEDS` and `DEVDECK_FIRST_SEED` choose others.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let read = |name, usual| std::env::var(name).map_or(usual, |number| number.parse().unwrap());
    let first = read("DEVDECK_FIRST_SEED", 0);
    first..first + read("DEVDECK_TEST_SEEDS", count)
}

/// Polls until `check` gives a value. The limit only turns a hang into a failure.
#[track_caller]
pub fn until<T>(what: impl Fn() -> String, mut check: impl FnMut() -> Option<T>) -> T {
    let seconds =
        std::env::var("DEVDECK_TEST_PATIENCE").map_or(180, |seconds| seconds.parse().unwrap());
    let began = Instant::now();
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(
            began.elapsed() < Duration::from_secs(seconds),
            "gave up waiting for {}",
            what()
        );
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Every process with its arguments and its folder. It fails if it cannot see even this one.
pub fn processes(which: ProcessesToUpdate) -> System {
    let wanted = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
        .with_cwd(UpdateKind::Always);
    let own = sysinfo::get_current_pid().unwrap();
    let mut system = System::new().unwrap();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, wanted);
    assert!(
        system.process(own).is_some(),
        "processes cannot be listed here"
    );
    system.refresh_processes_specifics(which, false, wanted);
    system
}

/// `T` for a process that is stopped, `R` for any other, and `None` once it has ended.
pub fn process_state(pid: &str) -> Option<char> {
    let pid = pid.trim().parse().unwrap();
    match processes(ProcessesToUpdate::Some(&[pid]))
        .process(pid)?
        .status()
    {
        ProcessStatus::Zombie | ProcessStatus::Dead => None,
        ProcessStatus::Stop => Some('T'),
        _ => Some('R'),
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, unwanted: &str) {
    assert!(
        !text.contains(unwanted),
        "did not expect {unwanted:?} in:\n{text}"
    );
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

//! Whatever becomes of the terminal, the app or the host, and whenever, a run reaches the same end.

use crate::app_wizard::{open_fix, start};
use crate::background::answer;
use crate::outcomes::fix_but;
use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

/// An undisturbed run has more journal lines than this.
const LINES: usize = 40;

fn end_of(project: &Project) -> Value {
    let shown = project.show();
    json!([
        shown["outcome"],
        shown["files"],
        project.steps(),
        project.read("add.sh")
    ])
}

/// Goes on with every question, until the journal has that many lines or the run has ended.
fn attend(project: &Project, journal: &str, lines: usize) {
    until(
        || format!("line {lines} of {}", project.show()),
        || {
            if project.read(journal).lines().count() >= lines {
                return Some(());
            }
            if !project.read(journal).lines().last()?.contains("\"asked\"") {
                return project.hosts().is_empty().then_some(());
            }
            answer(project, project.inbox().first()?, "1");
            None
        },
    );
}

fn run_with_mishaps(mut random: Option<fastrand::Rng>) -> Value {
    let project = fix_but(&[]);
    let mut app = App::open(&project);
    start(open_fix(&mut app), "fix", "attended").sees(IT_IS_THE_BUG);
    let journal = project.show()["journal"].as_str().unwrap().to_owned();
    let mut lines = 0;
    while let Some(random) = random.as_mut().filter(|_| lines < LINES) {
        lines += random.usize(1..LINES / 2);
        attend(&project, &journal, lines);
        match random.u8(0..4) {
            0 => app.close_terminal(),
            1 => app.signal(Signal::SIGKILL),
            _ => {
                project.end_hosts(Signal::SIGKILL);
                if project.inbox().is_empty() {
                    project.devdeck(&["resume", "--detach"]).exits(0);
                }
                continue;
            }
        }
        app.exit_code();
        app = App::launch(&project, &["attach"], 120, 40);
        app.sees("Implement");
    }
    while project.devdeck(&["wait"]).code == Some(3) {
        answer(&project, &project.inbox()[0], "1").exits(0);
    }
    project.await_no_host();
    assert!(project.read(&journal).lines().count() > LINES);
    end_of(&project)
}

#[test]
fn a_run_reaches_the_same_end_through_closed_terminals_and_kills() {
    let expected = run_with_mishaps(None);
    assert_eq!(expected[0], "passed");
    for seed in seeds(6) {
        let random = fastrand::Rng::with_seed(seed);
        assert_eq!(run_with_mishaps(Some(random)), expected, "seed {seed}");
    }
}

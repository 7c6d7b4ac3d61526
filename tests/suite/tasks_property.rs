//! Whatever the tasks do and whenever they are killed, the branch only points at trees whose gates held.

use crate::support::*;
use crate::tasks::{PORTS_DIFFER, branch, list, mends, ports_project, script, writes};
use fastrand::Rng;
use nix::sys::signal::Signal;
use serde_json::Value;

const IDS: [&str; 5] = ["a", "b", "c", "d", "e"];

/// A task clashes with others in text or in meaning, or fails. It may or may not mend a merge.
fn behaviour(random: &mut Rng, id: &str) -> [Value; 2] {
    let own = format!("ports/{id}");
    let (path, text) = match random.usize(..7) {
        0 | 1 => ("index.txt", format!("{id}\n")),
        2..=4 => (own.as_str(), "25\n".to_owned()),
        5 => (own.as_str(), "broken\n".to_owned()),
        _ => (own.as_str(), format!("{id}\n")),
    };
    let mended = match random.usize(..4) {
        0 => mends(id, "unrelated.txt", id),
        _ => mends(id, path, &format!("{id} mended\n")),
    };
    [mended, writes(id, path, &text)]
}

#[test]
fn the_branch_only_ever_points_at_a_tree_whose_gates_held() {
    let mut moves = 0;
    for seed in seeds(6) {
        let mut random = Rng::with_seed(seed);
        let project = ports_project();
        // The tests themselves note each tree that they have passed on.
        let held = project.aside("held");
        let note = format!(
            "export GIT_INDEX_FILE={held:?}.$$\ngit add -A && git write-tree >> {held:?}\n"
        );
        project.commit("test.sh", &format!("{PORTS_DIFFER}{note}"));

        let needs: Vec<Vec<&str>> = (0..IDS.len())
            .map(|at| {
                IDS[..at]
                    .iter()
                    .copied()
                    .filter(|_| random.usize(..5) == 0)
                    .collect()
            })
            .collect();
        let tasks: Vec<(&str, &[&str])> = IDS
            .into_iter()
            .zip(needs.iter().map(Vec::as_slice))
            .collect();
        let file = list(&project, &tasks);
        script(&project, &IDS.map(|id| behaviour(&mut random, id)).concat());
        let jobs = random.usize(2..=5).to_string();
        let run = project
            .devdeck(&["run", "--tasks", &file, "--jobs", &jobs, "--detach"])
            .exits(0)
            .stdout;

        let journal = project.show()["journal"].as_str().unwrap().to_owned();
        let mut kill_at = 0;
        for _ in 0..2 {
            kill_at += random.usize(5..40);
            until(
                || format!("seed {seed}: line {kill_at}"),
                || {
                    (project.read(&journal).lines().count() >= kill_at
                        || project.hosts().is_empty())
                    .then_some(())
                },
            );
            project.end_hosts(Signal::SIGKILL);
            if project.outcome_of(run.trim()) == "interrupted" {
                project.devdeck(&["resume", "--detach"]).exits(0);
            }
        }
        let ended = project.devdeck(&["wait"]);
        assert!(
            matches!(ended.code, Some(0 | 1)),
            "seed {seed}: {}{}",
            ended.stdout,
            ended.stderr
        );

        let held = project.read(&held);
        let branch = branch(&project);
        for tree in project
            .sh(&format!("git log --walk-reflogs --format=%T {branch}"))
            .lines()
        {
            assert!(
                held.contains(tree),
                "seed {seed}: the tests never passed on {tree}"
            );
            assert_lacks(&project.sh(&format!("git show {tree}:index.txt")), "<<<");
            moves += 1;
        }
        let commits = project.sh(&format!(
            "git log --format='%(trailers:key=Task,valueonly)' main..{branch}"
        ));
        for child in project.show()["children"].as_array().unwrap() {
            let own = commits.lines().filter(|id| child["id"] == *id).count();
            assert_eq!(
                own,
                usize::from(child["outcome"] == "passed"),
                "seed {seed}: {child}"
            );
        }
    }
    assert!(moves > seeds(6).count(), "no task landed");
}

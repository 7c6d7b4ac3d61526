//! `related` beside git-agent's formula, on the repositories that `DEVDECK_BENCH_HISTORIES` lists, separated by colons.

use crate::cochange::{self, Commit, History};
use crate::stage::Stage;
use crate::{Row, row};
use std::collections::{BTreeMap, BTreeSet, HashSet};

const MANIFESTS: [&str; 6] = [
    "go.sum",
    "go.mod",
    "cargo.toml",
    "package.json",
    "pyproject.toml",
    "pom.xml",
];

fn is_left_out(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap().to_lowercase();
    cochange::is_changelog(path)
        || MANIFESTS.contains(&name.as_str())
        || [".lock", "-lock.json", "-lock.yaml"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// The weight of shared commits over that of the busier file, with a half-life of a year, from two shared commits on.
fn by_git_agent(history: &History, totals: &[f64], seed: usize) -> Vec<usize> {
    let mut shared = BTreeMap::<usize, (f64, u32)>::new();
    for Commit(_, time, _, files) in history
        .commits
        .iter()
        .filter(|commit| commit.3.contains(&seed))
    {
        for file in files.iter().filter(|file| **file != seed) {
            let (sum, count) = shared.entry(*file).or_default();
            (*sum, *count) = (*sum + weight(*time), *count + 1);
        }
    }
    let strength = |(file, (sum, _)): &(usize, (f64, u32))| sum / totals[seed].max(totals[*file]);
    let mut ranked: Vec<_> = shared
        .into_iter()
        .filter(|(_, (_, count))| *count >= 2)
        .collect();
    ranked.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
    ranked.into_iter().map(|(file, _)| file).collect()
}

/// Only ratios of it are used, so it can be measured from any moment.
fn weight(time: i64) -> f64 {
    (time as f64 / (365.0 * 86_400.0)).exp2()
}

/// Mean recall@10 of git-agent's formula and of ours. Each file of a commit is the seed in turn, and each commit counts once.
fn recall(log: &str) -> [f64; 2] {
    let (commits, mut history, mut totals, mut gone) = (
        cochange::parse(log),
        History::default(),
        Vec::new(),
        HashSet::new(),
    );
    let (mut sums, mut cases) = ([0.0; 2], 0.0);
    for (at, commit) in commits.iter().enumerate() {
        let files: Vec<&str> = commit
            .files
            .iter()
            .map(|(_, path, from)| from.unwrap_or(path))
            .filter(|path| !is_left_out(path))
            .collect();
        if at >= commits.len() * 4 / 5 && (2..=10).contains(&files.len()) {
            cases += 1.0;
            for seed in files.iter().filter_map(|file| history.ids.get(*file)) {
                let ours = history
                    .partners(&BTreeSet::from([*seed]), cochange::USUAL_MIN_COUNT)
                    .iter()
                    .map(|partner| partner.file)
                    .collect();
                for (sum, ranked) in sums
                    .iter_mut()
                    .zip([by_git_agent(&history, &totals, *seed), ours])
                {
                    let names = ranked.iter().map(|file| history.names[*file].as_str());
                    let best = names
                        .filter(|name| {
                            !name.is_empty() && !is_left_out(name) && !gone.contains(name)
                        })
                        .take(10);
                    *sum += best.filter(|name| files.contains(name)).count() as f64
                        / ((files.len() - 1) * files.len()) as f64;
                }
            }
        }
        let known = history.commits.len();
        history.learn(commit);
        totals.resize(history.names.len(), 0.0);
        for Commit(_, time, _, files) in &history.commits[known..] {
            for file in files {
                totals[*file] += weight(*time);
            }
        }
        for (status, path, _) in &commit.files {
            if *status == 'D' {
                gone.insert(*path);
            } else {
                gone.remove(path);
            }
        }
    }
    sums.map(|sum| sum / cases)
}

pub fn rows(stage: &Stage) -> Vec<Row> {
    let listed = std::env::var("DEVDECK_BENCH_HISTORIES")
        .expect("DEVDECK_BENCH_HISTORIES must list repositories to test on");
    let (mut rows, mut gains) = (Vec::new(), Vec::new());
    for folder in std::env::split_paths(&listed) {
        let log = |renames| {
            stage
                .command("git")
                .arg("-C")
                .arg(&folder)
                .args(cochange::LOG)
                .arg(renames)
                .output()
                .unwrap()
        };
        let log = ["-M", "-M100%"]
            .into_iter()
            .map(log)
            .find(|output| output.status.success())
            .expect("it is no repository");
        let ([theirs, ours], name) = (
            recall(&String::from_utf8_lossy(&log.stdout)),
            folder.file_name().unwrap().display(),
        );
        rows.extend([
            row(
                &format!("recall@10 on {name}, %: git-agent"),
                theirs * 100.0,
                None,
            ),
            row(&format!("recall@10 on {name}, %"), ours * 100.0, None),
        ]);
        gains.push((ours - theirs) * 100.0);
    }
    rows.push(row(
        "git-agent's recall less ours, mean points",
        -gains.iter().sum::<f64>() / gains.len() as f64,
        -10.0,
    ));
    rows
}

//! The `benchmark` gate: the bench command on the base and on the result, in turns.

use super::command;
use super::known::Known;
use super::memory::Memory;
use super::new_code::unmeasured;
use super::place::Place;
use super::result::{CheckResult, Interruption};
use super::site::Site;
use crate::base::{Result, msg, t};
use crate::evidence::timings::{self, Figure, Timing};
use crate::git::Tree;
use crate::workflow::{Gate, Measure};
use std::time::{Duration, Instant};

/// On each side, after one run that builds and warms up.
const ROUNDS: usize = 5;
/// A benchmark that has taken this long stops after its third round.
const PATIENCE: Duration = Duration::from_secs(180);

struct Side {
    place: Place,
    title: String,
    timings: Vec<Timing>,
}

pub(super) async fn judge(
    site: &mut Site,
    command: &str,
    known: &Known,
    memory: &mut Memory,
) -> std::result::Result<CheckResult, Interruption> {
    let (Some(code), Some(now)) = (memory.new_code(site, known).await?, site.tree.clone()) else {
        return Ok(unmeasured(known, msg!("gate.no_git")));
    };
    if known.has_failed_earlier() {
        return Ok(CheckResult::unknown(msg!("proof.tests_fail")));
    }
    let key = (code.digest.clone(), command.to_owned());
    if let Some(figures) = memory.figures.get(&key) {
        return Ok(judge_figures(known, &code.digest, figures.clone()));
    }
    // Each side keeps a folder, so that no timed run has anything to build.
    let base = base_with_workload(site, known, now.clone(), command).await?;
    let side = |place, title| Side {
        place,
        title,
        timings: Vec::new(),
    };
    let mut before = side(site.second_copy(base).await?, t!("benchmark.before"));
    let mut after = side(site.scratch_copy(now).await?, t!("benchmark.after"));
    let began = Instant::now();
    for round in 0..=ROUNDS {
        let old = before.run(site, command).await?;
        let new = after.run(site, command).await?;
        if !old.has_passed() {
            return Ok(without_base(known, &code.digest, old, &new));
        }
        if !new.has_passed() {
            return Ok(CheckResult {
                detail: msg!("benchmark.fails", why = new.detail),
                ..new
            });
        }
        if round >= 3 && began.elapsed() > PATIENCE {
            break;
        }
    }
    let figures = timings::compare(&before.timings[1..], &after.timings[1..]);
    memory.figures.insert(key, figures.clone());
    Ok(judge_figures(known, &code.digest, figures))
}

impl Side {
    async fn run(
        &mut self,
        site: &mut Site,
        command: &str,
    ) -> std::result::Result<CheckResult, Interruption> {
        site.announce(&format!("{}\n$ {command}", self.title)).await;
        let began = Instant::now();
        let (result, printed) =
            command::run_keeping_output(site, self.place.launching(command)).await?;
        self.timings.push(Timing {
            whole: began.elapsed().as_secs_f64(),
            printed: timings::printed_in(&printed),
        });
        Ok(result)
    }
}

/// Both sides get the benchmark as it is now, so that a smaller workload is no gain.
async fn base_with_workload(site: &Site, known: &Known, now: Tree, command: &str) -> Result<Tree> {
    let work = known.work.clone();
    let command = command.to_owned();
    site.git(move |repo| {
        let base = work.base.as_ref().unwrap_or(&now);
        let changes = repo.changes(base, &now)?;
        let mut edits = Vec::new();
        for change in &changes {
            let is_new_script = change.old.is_none() && command.contains(&change.path);
            let is_works_own = work.paths.contains(&change.path);
            if !is_works_own || is_new_script || timings::is_workload(&change.path) {
                edits.push((change.path.as_str(), change.new.clone()));
            }
        }
        repo.edited(base, &edits)
    })
    .await
}

/// A new benchmark may need new code. One that fails on both sides is broken.
fn without_base(known: &Known, digest: &str, old: CheckResult, new: &CheckResult) -> CheckResult {
    if new.has_passed() {
        return unmeasured(known, msg!("benchmark.fails_before", why = old.detail));
    }
    let measure = Measure {
        digest: digest.to_owned(),
        ..Measure::default()
    };
    CheckResult {
        measure: Some(Box::new(measure)),
        output: old.output,
        ..known.unless_accepted(
            Gate::BENCHMARK,
            digest,
            msg!("benchmark.fails", why = new.detail),
        )
    }
}

fn judge_figures(known: &Known, digest: &str, figures: Vec<Figure>) -> CheckResult {
    let result = match timings::conclusion(&figures) {
        Some((figure, true)) => known.unless_accepted(Gate::BENCHMARK, digest, figure.describe()),
        Some((figure, false)) => CheckResult::passed_because(figure.describe()),
        None => CheckResult::passed(),
    };
    let measure = Measure {
        digest: digest.to_owned(),
        benchmark: figures,
        ..Measure::default()
    };
    CheckResult {
        measure: Some(Box::new(measure)),
        ..result
    }
}

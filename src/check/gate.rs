//! Judging one gate, whatever its kind.

use super::known::Known;
use super::memory::Memory;
use super::result::{CheckResult, Interruption};
use super::site::Site;
use super::{
    benchmark, blind, document, files, intact, lint, new_code, reproduces, stillness, verdict,
};
use crate::base::{Message, msg};
use crate::git::Tree;
use crate::sys::blocking;
use crate::workflow::{Check, Gate, GateStatus, Touched};

pub async fn judge(
    site: &mut Site,
    check: Check,
    known: &Known,
    memory: &mut Memory,
) -> Result<CheckResult, Interruption> {
    let root = site.project.root().to_owned();
    if let Some(earlier) = &known.proven {
        return Ok(CheckResult::repeating(earlier));
    }
    let is_on_trees = check.runs_in_copy();
    let mut result = match check {
        Check::Command(command) => stillness::judge(site, &command, known, memory).await?,
        Check::TestsIntact => intact::judge(site, known, memory).await?,
        Check::Reproduces => reproduces::judge(site, known, memory).await?,
        Check::Covered => new_code::judge(site, Gate::COVERED, known, memory).await?,
        Check::Mutants => new_code::judge(site, Gate::MUTANTS, known, memory).await?,
        Check::Benchmark(command) => benchmark::judge(site, &command, known, memory).await?,
        Check::BlindTests => blind::judge(site, known, memory).await?,
        Check::CodeChanged => new_code::judge_change(site, known, memory).await?,
        Check::Changed => changed(site, known.latest_work.clone()).await?,
        Check::Files {
            path,
            is_pattern,
            containing,
        } => {
            blocking(move || {
                Ok(files::judge(
                    &root,
                    &path,
                    is_pattern,
                    containing.as_deref(),
                ))
            })
            .await?
        }
        Check::Document { path, is_fresh } => {
            let old = if is_fresh {
                known.old_documents.get(&path).cloned()
            } else {
                None
            };
            blocking(move || Ok(document::judge(&root, &path, old.as_deref()))).await?
        }
        // Whoever has a person's approval settles the gate before it comes here.
        Check::Approved { item, .. } => {
            CheckResult::new(GateStatus::Waiting, Message::literal(item))
        }
        Check::Settled(status, detail) => CheckResult::new(status, detail),
    };
    // These work on trees, which nothing can disturb.
    if is_on_trees {
        result.tree.clone_from(&site.tree);
    }
    Ok(result)
}

/// The test or lint command's baseline for work that is done already, in the scratch copy.
pub async fn judge_base(
    site: &mut Site,
    base: Tree,
    command: &str,
    known: &Known,
    memory: &mut Memory,
) -> Result<CheckResult, Interruption> {
    let place = site.scratch_copy(base).await?;
    if known.is_lint {
        return lint::judge(site, place, command, known).await;
    }
    verdict::judge(site, place, command, known, memory).await
}

async fn changed(site: &Site, work: Touched) -> crate::base::Result<CheckResult> {
    if site.project.repo.is_none() {
        return Ok(CheckResult::unknown(msg!("gate.no_git")));
    }
    let keeper = site.keeper.clone();
    let has_changed = match (work.base, site.tree.clone()) {
        (Some(base), Some(now)) => {
            site.git(move |repo| Ok(repo.restrict(&base, &now, &work.paths, &keeper)? != base))
                .await?
        }
        _ => false,
    };
    Ok(if has_changed {
        CheckResult::passed()
    } else {
        CheckResult::failed(msg!("gate.unchanged"))
    })
}

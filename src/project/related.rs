//! Advice from the project's history on which files change together, for agents and people.

use crate::base::{Result, t, text};
use crate::commit::related::{self, Index, Query, Related};
use crate::git::Repo;
use std::path::Path;

/// A partner is usual once it has come along this often, and in this share of the commits.
const USUAL_COUNT: u32 = 3;
const USUAL_SHARE: f64 = 0.6;

fn line(found: &Related) -> String {
    format!(
        "{} ({}, with {})",
        found.path,
        found.evidence(),
        text::listed(&found.related_to)
    )
}

/// A history that cannot be read gives no advice, and stops no run.
fn index_or_empty(repo: &Repo) -> Index {
    Index::open(repo, false).unwrap_or_else(|problem| {
        tracing::warn!(%problem, "the history gives no advice");
        Index::default()
    })
}

/// The best few of what a query found, without the weak ones, in the order of the share that is shown.
pub fn few(mut found: Vec<Related>) -> Vec<Related> {
    const MOST: usize = 8;
    let strongest = found
        .iter()
        .map(|found| found.coupling_strength)
        .fold(0.0, f64::max);
    found.retain(|found| found.coupling_strength >= strongest / 4.0);
    found.truncate(MOST);
    found.sort_by(|a, b| b.coupling_strength.total_cmp(&a.coupling_strength));
    found
}

/// For a planner: the partners of the files that the request names.
pub fn for_request(repo: &Repo, request: &str) -> Vec<String> {
    let index = index_or_empty(repo);
    let query = Query {
        top: 10,
        min_count: 2,
        ..Query::default()
    };
    let (found, _) = index.related(repo, &index.named_in(request), &query);
    few(found).iter().map(line).collect()
}

/// For a reviewer: the usual partners that did not change.
pub fn missing(repo: &Repo, changed: &[String]) -> Vec<String> {
    let query = Query {
        top: 50,
        min_count: USUAL_COUNT,
        ..Query::default()
    };
    let (mut found, _) = index_or_empty(repo).related(repo, changed, &query);
    found.retain(|found| found.coupling_strength >= USUAL_SHARE);
    found.truncate(5);
    few(found).iter().map(line).collect()
}

/// The seeds, and what goes with them.
pub fn ask(
    repo: &Repo,
    here: &Path,
    typed: &[String],
    query: &Query,
) -> Result<(Vec<String>, Vec<Related>)> {
    let seeds = related::seeds(repo, here, typed)?;
    let (found, _) = Index::open(repo, false)?.related(repo, &seeds, query);
    Ok((seeds, found))
}

pub fn for_agent(repo: &Repo, here: &Path, typed: &[String], query: &Query) -> Result<String> {
    let (_, found) = ask(repo, here, typed, query)?;
    if found.is_empty() {
        return Ok(t!("related.none"));
    }
    Ok(found.iter().map(|found| line(found) + "\n").collect())
}

//! Co-change at work: for the planner, the reviewer, an agent that asks, and the user's pane.

use super::blocking;
use super::desk::Desk;
use crate::commit::related::{self, Index, Query, Related};
use crate::config::template::fenced;
use crate::form::Choice;
use crate::git::Repo;
use crate::problem::Result;
use crate::{t, text};
use std::path::Path;

/// A partner is usual once it has come along this often, and in this share of the commits.
const USUAL: (u32, f64) = (3, 0.6);

fn line(found: &Related) -> String {
    format!(
        "{} ({}, with {})",
        found.path,
        found.evidence(),
        text::listed(&found.related_to)
    )
}

/// A history that cannot be read gives no advice, and stops no run.
pub fn for_request(repo: &Repo, request: &str) -> Vec<String> {
    let index = Index::open(repo, false).unwrap_or_default();
    index
        .related(
            repo,
            &index.named_in(request),
            &Query {
                top: 10,
                min_count: 2,
                ..Query::default()
            },
        )
        .0
        .iter()
        .map(line)
        .collect()
}

pub fn missing(repo: &Repo, changed: &[String]) -> Vec<String> {
    let query = Query {
        top: 50,
        min_count: USUAL.0,
        ..Query::default()
    };
    let (found, _) = Index::open(repo, false)
        .unwrap_or_default()
        .related(repo, changed, &query);
    found
        .iter()
        .filter(|found| found.coupling_strength >= USUAL.1)
        .take(5)
        .map(line)
        .collect()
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
    Ok(if found.is_empty() {
        t!("related.none")
    } else {
        found.iter().map(|found| line(found) + "\n").collect()
    })
}

impl Desk {
    /// Picking a file shows the commits that it shares, and its own partners.
    pub async fn related(&self, typed: &str) -> Result<()> {
        let is_one = self.project.root().join(typed).is_file();
        let words = typed
            .split(|c: char| c.is_whitespace() && !is_one)
            .map(|word| word.trim_start_matches('@').to_owned());
        let (mut paths, mut here, mut why) = (
            words.filter(|word| !word.is_empty()).collect::<Vec<_>>(),
            self.project.root().to_owned(),
            String::new(),
        );
        loop {
            let repo = self.project.git()?.clone();
            let (seeds, found) = self
                .wait(blocking(move || {
                    ask(&repo, &here, &paths, &Query::default())
                }))
                .await?;
            if found.is_empty() {
                self.ui.notice(t!(if seeds.is_empty() {
                    "related.no_seeds"
                } else {
                    "related.none"
                }));
                return Ok(());
            }
            let options = found
                .into_iter()
                .map(|found| {
                    (
                        Choice::new(text::one_line(&found.path)).note(found.evidence()),
                        found,
                    )
                })
                .collect();
            let Some((picked, _)) = self
                .pick(
                    "related.title",
                    t!("related.heading", files = text::listed(&seeds)),
                    why,
                    options,
                )
                .await
            else {
                return Ok(());
            };
            let commits: String = picked
                .commits
                .iter()
                .map(|own| format!("{:.7} {}\n", own.sha, own.subject))
                .collect();
            why = format!(
                "{}\n\n{}",
                t!("related.shared", files = text::listed(&picked.related_to)),
                fenced(&commits, "")
            );
            (paths, here) = (vec![picked.path], self.project.git()?.root.clone());
        }
    }
}

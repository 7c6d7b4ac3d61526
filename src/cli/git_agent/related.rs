//! `related` and `status`.

use crate::cli::output;
use crate::commit::cochange::USUAL_MIN_COUNT;
use crate::commit::related::{self, Index, Query};
use crate::problem::Result;
use crate::runtime::Project;
use crate::{t, text};
use serde_json::json;

#[derive(clap::Args)]
#[group(skip)]
pub struct Related {
    /// Files or folders [default: all that has changed]
    paths: Vec<String>,
    /// Also follow the partners of partners
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=5))]
    depth: u32,
    /// How many to list
    #[arg(long, default_value_t = 20)]
    top: usize,
    /// The fewest commits that two files must share
    #[arg(long, default_value_t = USUAL_MIN_COUNT)]
    min_count: u32,
    /// List only tests
    #[arg(long)]
    tests: bool,
    /// Read the history anew
    #[arg(long)]
    reindex: bool,
}

pub fn run(
    project: &Project,
    Related {
        paths,
        depth,
        top,
        min_count,
        tests,
        reindex,
    }: Related,
    json: bool,
) -> Result<()> {
    let (began, repo) = (std::time::Instant::now(), project.git()?);
    let seeds = related::seeds(repo, &std::env::current_dir().unwrap_or_default(), &paths)?;
    let (found, total) = Index::open(repo, reindex)?.related(
        repo,
        &seeds,
        &Query {
            depth,
            top,
            min_count,
            only_tests: tests,
        },
    );
    if json {
        let found = Some(found).filter(|found| !found.is_empty());
        output::json(
            &json!({"targets": seeds, "co_changed": found, "total_found": total, "query_ms": began.elapsed().as_millis() as u64}),
        );
        return Ok(());
    }
    found.is_empty().then(|| {
        output::line(&t!(if seeds.is_empty() {
            "related.no_seeds"
        } else {
            "related.none"
        }))
    });
    for partner in found {
        output::line(&format!(
            "{}  {}",
            text::one_line(&partner.path),
            partner.evidence()
        ));
        partner
            .commits
            .iter()
            .take(2)
            .for_each(|commit| output::line(&format!("    {:.7} {}", commit.sha, commit.subject)));
    }
    Ok(())
}

pub fn status(project: &Project, json: bool) -> Result<()> {
    let status = Index::status(project.git()?);
    match json {
        true => output::json(&status),
        false => status
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| output::line(&format!("{key}: {value}"))),
    }
    Ok(())
}

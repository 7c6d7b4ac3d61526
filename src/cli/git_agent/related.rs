//! `related` and `status`.

use crate::base::{Problem, Result, t, text};
use crate::cli::output;
use crate::commit::cochange::USUAL_MIN_COUNT;
use crate::commit::related::{self, Index, Query};
use crate::project::Project;
use serde_json::json;
use std::path::Path;
use std::time::Instant;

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

pub fn run(project: &Project, options: Related, json: bool) -> Result<()> {
    let began = Instant::now();
    let repo = project.git()?;
    let here =
        std::env::current_dir().map_err(|error| Problem::io("io.read", Path::new("."), &error))?;
    let seeds = related::seeds(repo, &here, &options.paths)?;
    let query = Query {
        depth: options.depth,
        top: options.top,
        min_count: options.min_count,
        only_tests: options.tests,
    };
    let (found, total) = Index::open(repo, options.reindex)?.related(repo, &seeds, &query);
    if json {
        output::json(&json!({
            "targets": seeds,
            "co_changed": if found.is_empty() { None } else { Some(found) },
            "total_found": total,
            "query_ms": began.elapsed().as_millis() as u64,
        }));
        return Ok(());
    }
    if found.is_empty() {
        output::line(&t!(if seeds.is_empty() {
            "related.no_seeds"
        } else {
            "related.none"
        }));
    }
    for partner in found {
        output::line(&format!(
            "{}  {}",
            text::one_line(&partner.path),
            partner.evidence()
        ));
        for commit in partner.commits.iter().take(2) {
            output::line(&format!("    {:.7} {}", commit.sha, commit.subject));
        }
    }
    Ok(())
}

pub fn status(project: &Project, json: bool) -> Result<()> {
    let status = Index::status(project.git()?);
    if json {
        output::json(&status);
    } else if let Some(fields) = status.as_object() {
        for (key, value) in fields {
            output::line(&format!("{key}: {value}"));
        }
    }
    Ok(())
}

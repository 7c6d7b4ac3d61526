//! What the chat's agent is told about the project's runs.

use crate::base::{Result, text};
use crate::config::template::Template;
use crate::project::{Project, Workspace};
use crate::workflow::{Run, summary};
use serde_json::{Value, json};
use std::collections::HashMap;

/// The latest runs. The agent can read the files of those that it only hears named.
const RUNS_NAMED: usize = 5;
const RUNS_DESCRIBED: usize = 2;
/// In bytes.
const DOCUMENT_LIMIT: usize = 6000;
const ITEM_LIMIT: usize = 1200;
const ITEMS_LIMIT: usize = 30;

/// What the agent has heard of each run, by its id.
#[derive(Clone, Default)]
pub struct Told(HashMap<String, Heard>);

#[derive(Clone)]
struct Heard {
    updated_at: u64,
    plan: Option<String>,
}

fn shortened(full: &str, limit: usize) -> String {
    let start = text::head(full, limit);
    let mark = if start.len() < full.len() {
        " […]"
    } else {
        ""
    };
    format!("{start}{mark}")
}

fn items(lines: impl Iterator<Item = String>) -> Vec<String> {
    lines
        .take(ITEMS_LIMIT)
        .map(|line| shortened(&line, ITEM_LIMIT))
        .collect()
}

/// What the agent has `heard` already is left out.
fn details(run: &Run, heard: Option<&Heard>) -> Value {
    let plan = run.plan.as_ref().map(|plan| &plan.text);
    let new_plan = plan.filter(|_| heard.is_none_or(|heard| heard.plan.as_ref() != plan));
    let checks = run.last_checks().iter();
    let findings = run.findings().into_iter();
    json!({
        "request": heard.is_none().then(|| shortened(&run.bare_request(), DOCUMENT_LIMIT)),
        "said": items(run.said_for_person().into_iter().rev()),
        "plan": new_plan.map(|plan| shortened(plan, DOCUMENT_LIMIT)),
        "reasons": items(run.reasons().iter().map(|reason| reason.in_english())),
        "files": items(run.files.iter().map(|change| format!("{} {}", change.kind.letter(), change.path))),
        "checks": checks.map(|gate| json!({"label": gate.label, "status": gate.status, "detail": gate.detail.in_english()})).collect::<Value>(),
        "last_words": items(summary::last_words(run).into_iter()),
        "findings": items(findings.map(|found| format!("{}: {}", found.headline(), found.detail))),
        "fixed": items(run.fixed_findings().map(|found| found.headline())),
    })
}

impl Told {
    /// What has happened since it was last told, to go before a message. Empty if nothing has.
    pub fn news(&mut self, project: &Project) -> Result<String> {
        let mut news = Vec::new();
        for (at, folder) in project
            .runs
            .top_level()?
            .iter()
            .take(RUNS_NAMED)
            .enumerate()
        {
            // The list of runs says why one cannot be read.
            let Ok(run) = folder.read() else { continue };
            let heard = self.0.get(run.id());
            if heard.is_some_and(|heard| heard.updated_at == run.updated_at) {
                continue;
            }
            let is_live = run.ending.is_none() && project.runs.is_live(run.id());
            news.push(json!({
                "id": run.id(),
                "workflow": run.start.workflow,
                "title": run.start.title,
                "status": run.status(is_live),
                "plan_file": run.plan.as_ref().map(|plan| &plan.file),
                "receipt": run.receipt(),
                "details": (at < RUNS_DESCRIBED).then(|| details(&run, heard)),
            }));
            let heard = Heard {
                updated_at: run.updated_at,
                plan: run.plan.as_ref().map(|plan| plan.text.clone()),
            };
            self.0.insert(run.id().to_owned(), heard);
        }
        if news.is_empty() {
            return Ok(String::new());
        }
        let workspace = Workspace::open(project)?;
        let told =
            Template::named(&workspace.assets, "runs-record")?.render(json!({"runs": news}))?;
        Ok(workspace.hide_keys(format!("{told}\n\n")))
    }
}

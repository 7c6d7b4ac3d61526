//! The account of a run that goes into a pull request.

use super::{Run, summary};
use crate::config::template::Template;
use crate::problem::Result;
use crate::review::Finding;
use crate::usage::Usage;
use crate::{t, text};
use serde_json::{Value, json};

/// Where the Grill's answers begin in a request.
const DECISIONS: &str = "## Decisions";
const REQUEST_SHOWN: usize = 2000;
const ROWS_SHOWN: usize = 100;

fn cost(usage: &Usage) -> String {
    match usage.cost {
        Some(cost) => format!("${cost:.3}{}", if usage.partial { "+" } else { "" }),
        None if *usage == Usage::default() => String::new(),
        None => t!("summary.not_reported"),
    }
}

/// Who took each role. A resumed run may have changed agents.
fn authors(run: &Run) -> Vec<Value> {
    let mut authors = Vec::new();
    for activity in &run.activities {
        let Some(author) = activity.turn().and_then(|turn| turn.author.as_ref()) else {
            continue;
        };
        let row = json!({"role": activity.name, "agent": author.agent, "model": author.model});
        if authors.len() < ROWS_SHOWN && !authors.contains(&row) {
            authors.push(row);
        }
    }
    authors
}

/// Each step's time and cost, over all its stays. The final gates come last.
fn steps(run: &Run) -> Vec<Value> {
    let row = |id: Option<&str>, name: String, status: String| {
        let id_of = |at: usize| run.visits[at].position.name_from(&run.start.workflow);
        let (mut time, mut usage) = (0, Usage::default());
        for activity in run
            .activities
            .iter()
            .filter(|activity| activity.visit.map(id_of).as_deref() == id)
        {
            time += activity
                .ended_at
                .unwrap_or(run.updated_at)
                .saturating_sub(activity.started_at);
            activity
                .turn()
                .into_iter()
                .for_each(|turn| usage.add(&turn.usage));
        }
        let time = if time > 0 {
            text::duration(time)
        } else {
            String::new()
        };
        json!({"name": name, "status": status, "time": time, "cost": cost(&usage)})
    };
    let own = summary::steps(run, false)
        .into_iter()
        .map(|step| row(Some(&step.id), step.name, step.status.label()));
    let finals = run.activities.last().filter(|last| last.visit.is_none());
    own.chain(finals.map(|_| row(None, t!("run.final_gates"), run.status(false).label())))
        .collect()
}

pub fn render(run: &Run, template: &Template) -> Result<String> {
    let request = run.variable("prompt").unwrap_or_default();
    let (request, decided) = request.rsplit_once(DECISIONS).unwrap_or((&request, ""));
    let request = request.trim_end().trim_end_matches("---").trim();
    let request = format!(
        "{}{}",
        text::head(request, REQUEST_SHOWN),
        if request.len() > REQUEST_SHOWN {
            "…"
        } else {
            ""
        }
    );
    let decisions = decided
        .lines()
        .skip_while(|line| !line.starts_with("1. "))
        .collect::<Vec<_>>()
        .join("\n");
    let evidence = &run.evidence;
    // The final gates have the last word on what a step left open.
    let is_superseded = |gate: &super::GateResult| {
        gate.status == super::GateStatus::Skipped
            && evidence
                .judgements
                .iter()
                .any(|last| last.at.is_none() && last.result.gate == gate.gate)
    };
    let gates = evidence
        .judgements
        .iter()
        .filter(|judged| judged.at.is_none() || !is_superseded(&judged.result))
        .map(|judged| {
            let (result, step) = (
                &judged.result,
                judged
                    .at
                    .as_ref()
                    .map(|at| at.name_from(&run.start.workflow)),
            );
            json!({
                "step": step.unwrap_or_else(|| t!("run.final_gates")),
                "gate": result.gate,
                "command": Some(&result.label).filter(|label| **label != run.label(&result.gate)),
                "status": super::Status::from(result.status).label(),
                "detail": result.detail,
                "tree": judged.tree.as_ref().map(|tree| text::head(&tree.0, 10)),
            })
        });
    let baseline = evidence.baseline.iter().flatten().map(|gate| {
        json!({"command": gate.label, "failed": gate.status != super::GateStatus::Passed, "excused": evidence.excused.contains(&gate.label)})
    });
    let finding = |finding: &Finding| json!({"severity": finding.severity.label(), "text": finding.headline()});
    let escaped: Vec<String> = run
        .files
        .iter()
        .filter(|file| run.escaped_review(file))
        .map(|file| file.path.clone())
        .collect();
    let unseen = [
        (t!("summary.not_reviewed"), &escaped),
        (summary::left_out_title(), &run.left_out),
    ];
    let unseen = unseen
        .into_iter()
        .filter(|(_, files)| !files.is_empty())
        .map(|(why, files)| format!("{why}: {}", text::listed(files)));
    let file = |change: &crate::git::Change| {
        let (added, removed) = change.counts();
        json!({"kind": change.kind.letter(), "path": change.label(), "counts": format!("{added} {removed}").trim()})
    };
    template.render(json!({
        "title": run.start.title,
        "headline": summary::headline(run, false),
        "outcome": run.status(false),
        "tree": evidence.sealed.as_ref().map(|tree| text::head(&tree.0, 10)),
        "request": text::clean(&request),
        "decisions": text::clean(text::head(&decisions, 4 * REQUEST_SHOWN)),
        "unverified": run.ending.iter().flat_map(|ending| ending.reasons.clone()).chain(unseen).collect::<Vec<_>>(),
        "baseline": baseline.collect::<Vec<_>>(),
        "gates": gates.collect::<Vec<_>>(),
        "accepted": evidence.accepted.iter().map(|weakening| weakening.describe()).collect::<Vec<_>>(),
        "approvals": run.tally.approvals,
        "fixed": run.fixed_findings().take(ROWS_SHOWN).map(finding).collect::<Vec<_>>(),
        "open": run.findings().into_iter().take(ROWS_SHOWN).map(finding).collect::<Vec<_>>(),
        "dismissed": run.dismissed_findings().into_iter().take(ROWS_SHOWN).map(finding).collect::<Vec<_>>(),
        "files": {"shown": run.files.iter().take(ROWS_SHOWN).map(file).collect::<Vec<_>>(), "more": run.files.len().saturating_sub(ROWS_SHOWN)},
        "authors": authors(run),
        "steps": steps(run),
        "total": {"time": text::duration(run.active_ms), "cost": cost(&run.usage), "tokens": run.usage.total_tokens().map(|_| run.usage.token_fields().join(" ")).unwrap_or_default()},
    }))
}

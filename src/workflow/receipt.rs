//! The account of a run that goes into a pull request.

use super::family;
use super::graph::race;
use super::{GateResult, GateStatus, Run, Status, said, summary};
use crate::base::usage::Usage;
use crate::base::{Message, Result, t, text};
use crate::config::template::Template;
use crate::git::Change;
use crate::review::Finding;
use serde_json::{Value, json};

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
    let mut rows = Vec::new();
    for step in summary::steps(run, false) {
        rows.push(step_row(run, Some(&step.id), &step.name, step.status));
    }
    if run
        .activities
        .last()
        .is_some_and(|last| last.visit.is_none())
    {
        rows.push(step_row(
            run,
            None,
            &t!("run.final_gates"),
            run.status(false),
        ));
    }
    rows
}

/// Without an `id`, the row is about the final gates.
fn step_row(run: &Run, id: Option<&str>, name: &str, status: Status) -> Value {
    let id_of = |at: usize| run.visits[at].position.name_from(&run.start.workflow);
    let mut time = None;
    let mut usage = Usage::default();
    for activity in &run.activities {
        if activity.visit.map(id_of).as_deref() != id {
            continue;
        }
        let ended_at = activity.ended_at.unwrap_or(run.updated_at);
        *time.get_or_insert(0) += activity.duration(ended_at);
        if let Some(turn) = activity.turn() {
            usage.add(&turn.usage);
        }
    }
    let time = time.map(text::duration).unwrap_or_default();
    json!({"name": name, "status": status.label(), "time": time, "cost": cost(&usage)})
}

/// The final gates have the last word on what a step left open.
fn is_superseded(run: &Run, result: &GateResult) -> bool {
    let mut judgements = run.evidence.judgements.iter();
    result.status == GateStatus::Skipped
        && judgements.any(|last| last.at.is_none() && last.result.gate == result.gate)
}

fn gates(run: &Run) -> Vec<Value> {
    let mut rows = Vec::new();
    for judged in &run.evidence.judgements {
        let result = &judged.result;
        let step = match &judged.at {
            Some(_) if is_superseded(run, result) => continue,
            Some(at) => at.name_from(&run.start.workflow),
            None => t!("run.final_gates"),
        };
        let is_command = result.label != run.label(&result.gate);
        rows.push(json!({
            "step": step,
            "gate": result.gate,
            "command": is_command.then_some(&result.label),
            "status": Status::from(result.status).label(),
            "evidence": evidence_of(result),
            "detail": result.detail.to_string(),
            "tree": judged.tree.as_ref().map(|tree| text::head(&tree.0, 10)),
        }));
    }
    rows
}

/// What a command's result rests on.
fn evidence_of(result: &GateResult) -> String {
    match (&result.tests, result.end) {
        (Some(tests), _) => t!("tests.by_name", runners = tests.runner_names()),
        (None, Some(_)) => t!("tests.by_exit"),
        (None, None) => String::new(),
    }
}

fn tests(run: &Run) -> Option<Value> {
    const NAMED: usize = 30;
    let tests = run.evidence.tests.as_ref()?;
    let list = |(title, names): (&str, Vec<String>)| json!({"title": t!(title), "shown": names[..names.len().min(NAMED)], "more": names.len().saturating_sub(NAMED)});
    let lists: Value = tests.lists().into_iter().map(list).collect();
    Some(json!({"counts": tests.counts.describe().to_string(), "lists": lists}))
}

fn gap_rows((title, lines): &(Message, Vec<Message>)) -> Value {
    let shown = Message::texts(&lines[..lines.len().min(ROWS_SHOWN)]);
    json!({"title": title.to_string(), "shown": shown, "more": lines.len().saturating_sub(ROWS_SHOWN)})
}

fn baseline(run: &Run) -> Vec<Value> {
    let mut rows = Vec::new();
    for gate in run.evidence.baseline.iter().flatten() {
        rows.push(json!({
            "command": gate.label,
            "failed": gate.status == GateStatus::Failed || gate.detail.find("lint.was_red").is_some(),
            "rewrote": gate.detail.find("lint.rewrote").map(ToString::to_string),
            "result": gate.detail.to_string(),
            "is_unknown": gate.status == GateStatus::Skipped,
            "excused": run.evidence.excused.contains(&gate.label),
        }));
    }
    rows
}

/// Why the run did not pass, and the files that nobody has seen.
fn unverified(run: &Run) -> Vec<String> {
    let mut lines = Message::texts(run.reasons());
    let escaped: Vec<String> = run
        .files
        .iter()
        .filter(|file| run.escaped_review(file))
        .map(|file| file.path.clone())
        .collect();
    let unheld = summary::unheld(run).into_iter();
    let unheld: Vec<String> = unheld.map(|change| change.path).collect();
    for (why, files) in [
        (t!("summary.not_reviewed"), &escaped),
        (t!("summary.unheld"), &unheld),
        (summary::left_out_title(), &run.left_out),
    ] {
        if !files.is_empty() {
            lines.push(format!("{why}: {}", text::listed(files)));
        }
    }
    lines
}

fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Value> {
    let shown = findings.into_iter().take(ROWS_SHOWN);
    shown
        .map(|finding| json!({"severity": finding.severity.label(), "text": finding.headline()}))
        .collect()
}

fn file_row(change: &Change) -> Value {
    let (added, removed) = change.counts();
    let counts = format!("{added} {removed}");
    json!({"kind": change.kind.letter(), "path": change.label(), "counts": counts.trim()})
}

fn children(run: &Run) -> Vec<Value> {
    let row = |line: family::ChildLine| {
        let account = line.child.account.as_ref();
        let mut evidence = Message::texts(&line.child.reasons);
        evidence.extend(
            account
                .iter()
                .flat_map(|account| Message::texts(&account.evidence)),
        );
        if run.is_race() && line.status == Status::Passed {
            evidence.push(Message::join(&race::scores(line.child), "; "));
        }
        json!({
            "id": line.node.id,
            "title": line.node.title,
            "run": line.child.run,
            "result": line.note.to_string(),
            "time": account.map(|account| text::duration(account.active_ms)).unwrap_or_default(),
            "cost": cost(&line.child.standing.usage),
            "evidence": evidence,
        })
    };
    family::children(run, false).into_iter().map(row).collect()
}

fn total(run: &Run) -> Value {
    let tokens = match run.usage.total_tokens() {
        Some(_) => run.usage.token_fields().join(" "),
        None => String::new(),
    };
    json!({"time": text::duration(run.active_ms), "cost": cost(&run.usage), "tokens": tokens})
}

pub fn render(run: &Run, template: &Template) -> Result<String> {
    // The issue is on the forge already, and what is said to agents about it is of no use to a reader.
    let request = if run.start.issue.is_some() {
        run.own_request()
    } else {
        run.bare_request()
    };
    let request = said::before_chat(&request).trim();
    let ellipsis = if request.len() > REQUEST_SHOWN {
        "…"
    } else {
        ""
    };
    let request = format!("{}{ellipsis}", text::head(request, REQUEST_SHOWN));
    let decisions = summary::said(run).join("\n");
    let evidence = &run.evidence;
    let accepted: Vec<String> = evidence
        .accepted
        .iter()
        .map(|weakening| weakening.describe().to_string())
        .collect();
    template.render(json!({
        "title": run.start.title,
        "headline": summary::headline(run, false),
        "outcome": run.status(false),
        "tree": evidence.sealed.as_ref().map(|tree| text::head(&tree.0, 10)),
        "request": text::clean(&request),
        "decisions": text::clean(text::head(&decisions, 16 * REQUEST_SHOWN)),
        "unverified": unverified(run),
        "children": children(run),
        "children_title": family::children_title(run),
        "race": family::race_lines(run),
        "baseline": baseline(run),
        "gates": gates(run),
        "criteria": evidence.criteria,
        "tests": tests(run),
        "gaps": summary::benchmark(run).iter().chain(&summary::gaps(run)).map(gap_rows).collect::<Value>(),
        "last_words": summary::last_words(run),
        "accepted": accepted,
        "approvals": run.tally.approvals,
        "fixed": findings(run.fixed_findings()),
        "open": findings(run.findings()),
        "dismissed": findings(run.dismissed_findings()),
        "files": {
            "shown": run.files.iter().take(ROWS_SHOWN).map(file_row).collect::<Value>(),
            "more": run.files.len().saturating_sub(ROWS_SHOWN),
        },
        "authors": authors(run),
        "steps": steps(run),
        "total": total(run),
    }))
}

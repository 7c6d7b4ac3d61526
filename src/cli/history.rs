//! `runs` and `show`.

use super::output;
use crate::git::Change;
use crate::problem::Result;
use crate::review::Finding;
use crate::runtime::Project;
use crate::workflow::summary;
use crate::workflow::{Run, Status};
use crate::{sys, t, text};
use serde_json::{Value, json};

pub fn runs(project: &Project, json: bool) -> u8 {
    // One damaged journal must not hide the others.
    let runs = project
        .runs
        .list()
        .into_iter()
        .enumerate()
        .map(|(at, folder)| {
            if at == 0 {
                project.read_run(&folder)
            } else {
                folder.read()
            }
        })
        .filter_map(|run| run.inspect_err(output::warning).ok());
    let runs = runs.map(|run| {
        (
            run.status(run.ending.is_none() && project.runs.is_live(run.id())),
            run,
        )
    });
    if json {
        let row = |(status, run): (Status, Run)| {
            let started = sys::local_time(run.began_at, "%Y-%m-%dT%H:%M:%S%:z");
            json!({"run": run.id(), "workflow": run.start.workflow, "title": run.start.title, "outcome": status, "started": started, "usage": run.usage})
        };
        output::json(&runs.map(row).collect());
        return 0;
    }
    let row = |(status, run): (Status, Run)| {
        let started = sys::local_time(run.began_at, "%Y-%m-%d %H:%M");
        output::line(&format!(
            "{}  {started}  {:<11}  {:<8}  {}",
            run.id(),
            status.label(),
            run.start.workflow,
            text::headline(&run.start.title, 60)
        ));
    };
    if runs.map(row).count() == 0 {
        output::progress(&t!("cli.no_runs"));
    }
    0
}

pub fn show(project: &Project, id: Option<&str>, json: bool) -> Result<u8> {
    let folder = project.runs.find(id)?;
    let live = project.runs.is_live(folder.id());
    let run = project.read_run(&folder)?;
    if !json {
        output::line(&format!(
            "{}\n{}",
            summary(&run, live),
            t!("cli.journal", path = folder.journal().display())
        ));
        return Ok(0);
    }
    let step = |step: summary::StepLine| json!({"id": step.id, "status": step.status, "attempts": step.attempts, "rounds": step.rounds});
    output::json(&json!({
        "run": run.id(),
        "workflow": run.start.workflow,
        "outcome": run.status(live),
        "reasons": run.ending.as_ref().map_or(&[][..], |ending| &ending.reasons),
        "steps": summary::steps(&run, live).into_iter().map(step).collect::<Value>(),
        "files": run.files.iter().map(file_json).collect::<Value>(),
        "not_reviewed": run.files.iter().filter(|change| run.escaped_review(change)).map(|change| &change.path).collect::<Vec<_>>(),
        "left_out": run.left_out,
        "findings": run.findings(),
        "edits": run.edits,
        "plan": run.plan.as_ref().map(|plan| &plan.file),
        "baseline": run.evidence.baseline.iter().flatten().map(|gate| json!({"gate": gate.gate, "label": gate.label, "status": gate.status})).collect::<Value>(),
        "weakened": run.evidence.weakened,
        "accepted": run.evidence.accepted,
        "tree": run.evidence.sealed,
        "stale": run.evidence.stale,
        "receipt": run.receipt(),
        "worktree": run.start.worktree.as_ref().map(|own| json!({"folder": own.folder.to_string_lossy(), "branch": own.branch, "fate": run.fate})),
        "budget": run.start.budget,
        "usage": run.usage,
        "journal": folder.journal().to_string_lossy(),
    }));
    Ok(0)
}

pub fn summary(run: &Run, live: bool) -> String {
    let status = run.status(live);
    let mut lines = vec![format!(
        "{} {} · {}",
        status.glyph(),
        summary::headline(run, live),
        run.start.title
    )];
    lines.extend(
        run.ending
            .iter()
            .flat_map(|ending| &ending.reasons)
            .map(|reason| format!("  {reason}")),
    );
    let mut section = |title: String, rows: Vec<String>| {
        lines.extend((!rows.is_empty()).then(|| format!("{title}:")));
        lines.extend(
            rows.iter()
                .map(|row| format!("  {row}").trim_end().to_owned()),
        );
    };
    section(
        t!("baseline.red"),
        run.red_baseline()
            .map(|gate| text::one_line(&gate.label))
            .collect(),
    );
    section(
        t!("intact.found"),
        run.evidence
            .weakened
            .iter()
            .skip(usize::from(run.evidence.weakened.len() == 1))
            .map(|found| found.describe())
            .collect(),
    );
    let steps = summary::steps(run, live).into_iter();
    section(
        t!("summary.steps"),
        steps
            .map(|step| format!("{} {}  {}", step.status.glyph(), step.name, step.note()))
            .collect(),
    );
    let mark = |change| {
        if run.escaped_review(change) {
            t!("summary.not_reviewed")
        } else {
            String::new()
        }
    };
    section(
        t!("summary.files"),
        run.files
            .iter()
            .map(|change| format!("{}  {}", file_line(change), mark(change)))
            .collect(),
    );
    section(
        summary::left_out_title(),
        run.left_out
            .iter()
            .map(|path| text::one_line(path))
            .collect(),
    );
    section(
        t!("summary.findings"),
        run.findings().into_iter().map(finding_line).collect(),
    );
    section(t!("flow.edits"), run.edits.clone());
    lines.extend(summary::usage(run));
    lines.extend(run.receipt().map(|file| t!("summary.receipt", file = file)));
    lines.extend(
        (!live && !run.evidence.weakened.is_empty())
            .then(|| t!("intact.how_to_accept", run = run.id())),
    );
    let worktree = run.start.worktree.as_ref().filter(|_| run.fate.is_none());
    lines.extend(worktree.map(|own| {
        t!(
            "worktree.in_shell",
            folder = own.folder.display(),
            branch = own.branch,
            run = run.id()
        )
    }));
    if run.outside && run.ending.is_none() {
        lines.push(t!("flow.go_on", run = run.id()));
    } else if !live && !run.is_complete() && run.fate.is_none() && !run.is_over_budget() {
        let gate_failed = status == Status::Failed && !run.failing_commands().is_empty();
        lines.push(t!(
            if gate_failed {
                "cli.resume_or_adopt"
            } else {
                "cli.resume"
            },
            run = run.id()
        ));
    }
    lines.extend(
        run.offers_commit()
            .then(|| t!("commit.offer_in_shell", run = run.id())),
    );
    lines.extend(
        run.lacks_command()
            .then(|| t!("cli.add_command", run = run.id())),
    );
    lines.join("\n")
}

pub fn file_line(change: &Change) -> String {
    let (added, removed) = change.counts();
    let counts = format!("{added} {removed}");
    format!(
        "{} {}  {}",
        change.kind.letter(),
        change.label(),
        counts.trim()
    )
    .trim_end()
    .to_owned()
}

pub fn file_json(change: &Change) -> Value {
    let mut file = json!({"path": change.path, "status": change.kind});
    if let Some(from) = &change.from {
        file["from"] = json!(from);
    }
    file
}

pub fn finding_line(finding: &Finding) -> String {
    format!(
        "{}: {}",
        finding.severity.label(),
        text::one_line(&finding.headline())
    )
}

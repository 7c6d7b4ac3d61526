//! `runs` and `show`.

use super::output;
use crate::base::{Message, Result, t, text};
use crate::evidence::new_code::Suspect;
use crate::evidence::results::Summary;
use crate::git::Change;
use crate::git::unheld::UnheldChange;
use crate::project::{self, Project, Registry, RunFolder};
use crate::pull::Record;
use crate::review::Finding;
use crate::sys::{self, files};
use crate::workflow::blind::Failure;
use crate::workflow::{Gate, Question, Run, Status, Task, family, summary};
use serde_json::{Value, json};
use std::cmp::Reverse;

pub fn runs(project: &Project, of_all: bool, json: bool) -> Result<u8> {
    let projects = Registry::projects(project, of_all);
    let mut listed = Vec::new();
    for project in &projects {
        let latest = project.runs.latest()?;
        for folder in project.runs.list()? {
            match row(project, &folder, latest.as_ref() == Some(&folder), of_all) {
                Ok(row) => listed.push((folder.order(), row)),
                // One damaged journal must not hide the others.
                Err(problem) => output::warning(&problem),
            }
        }
    }
    listed.sort_by_key(|(order, _)| Reverse(*order));
    let mut rows = Vec::new();
    for (_, (line, row)) in listed {
        if !json {
            output::line(&line);
        }
        rows.push(row);
    }
    if json {
        output::json(&rows.into());
    } else if rows.is_empty() {
        output::progress(&t!("cli.no_runs"));
    }
    Ok(0)
}

/// For people, and as JSON.
fn row(
    project: &Project,
    folder: &RunFolder,
    is_latest: bool,
    names_project: bool,
) -> Result<(String, Value)> {
    // Only the latest run speaks for the work tree, and is compared with it.
    let run = if is_latest {
        project::read_run(project, folder)?
    } else {
        folder.read()?
    };
    let status = run.status(run.ending.is_none() && folder.is_live());
    let mut line = run_line(&run, status);
    let mut row = run_json(&run, status);
    if names_project {
        let root = project.places.root.to_string_lossy();
        line += &format!("  {}", text::one_line(&root));
        row["project"] = root.into();
    }
    Ok((line, row))
}

fn run_line(run: &Run, status: Status) -> String {
    let started = sys::local_time(run.began_at, "%Y-%m-%d %H:%M");
    format!(
        "{}  {started}  {:<11}  {:<8}  {}",
        run.id(),
        status.label(),
        run.start.workflow,
        text::headline(&run.start.title, 60)
    )
}

fn run_json(run: &Run, status: Status) -> Value {
    json!({
        "run": run.id(),
        "workflow": run.start.workflow,
        "title": run.start.title,
        "outcome": status,
        "started": sys::local_time(run.began_at, "%Y-%m-%dT%H:%M:%S%:z"),
        "usage": run.usage,
"parent": run.start.parent.as_ref().map(|parent| &parent.run), })
}

pub fn show(project: &Project, id: Option<&str>, json: bool) -> Result<u8> {
    let (project, folder) = Registry::find(project, id)?;
    let project = &project;
    let live = project.runs.is_live(folder.id());
    let run = project::read_run(project, &folder)?;
    let pull = Record::read(&folder)?.filter(|pull| pull.number.is_some());
    if !json {
        output::line(&summary(&run, live));
        if let Some(line) = full_disk_line(project, &run, live) {
            output::line(&line);
        }
        if let Some(pull) = pull {
            output::line(
                format!("{}\n{}", t!("pull.is_at", url = pull.url), pull.standing).trim_end(),
            );
        }
        output::line(&t!("cli.journal", path = folder.journal().display()));
        return Ok(0);
    }
    let not_reviewed: Vec<&String> = run
        .files
        .iter()
        .filter(|change| run.escaped_review(change))
        .map(|change| &change.path)
        .collect();
    let baseline: Value = run
        .evidence
        .baseline
        .iter()
        .flatten()
        .map(|gate| json!({"gate": gate.gate, "label": gate.label, "status": gate.status}))
        .collect();
    let worktree = run.start.worktree.as_ref().map(|place| {
        json!({
            "folder": place.folder.to_string_lossy(),
            "branch": place.branch,
            "fate": run.worktree_outcome,
        })
    });
    output::json(&json!({
        "run": run.id(),
        "workflow": run.start.workflow,
        "outcome": run.status(live),
        "reasons": Message::texts(run.reasons()),
        "steps": summary::steps(&run, live).iter().map(step_json).collect::<Value>(),
        "files": run.files.iter().map(file_json).collect::<Value>(),
        "not_reviewed": not_reviewed,
        "left_out": run.left_out,
        "evidence": evidence_json(&run),
        "instructions": run.standing().map(|(_, said)| json!({"kind": said.kind, "text": said.words()})).collect::<Value>(),
        "undone": run.undone(),
        "last_words": summary::last_words(&run),
        "outside_snapshots": summary::unheld(&run).iter().map(unheld_json).collect::<Value>(),
        "lost_under_gates": run.lost_under_gates.iter().map(unheld_json).collect::<Value>(),
        "dropped": summary::dropped(&run).collect::<Vec<_>>(),
        "findings": run.findings(),
        "edits": Message::texts(&run.edits),
        "plan": run.plan.as_ref().map(|plan| &plan.file),
        "baseline": baseline,
        "weakened": run.evidence.weakened,
        "accepted": run.evidence.accepted,
        "tree": run.evidence.sealed,
        "stale": run.evidence.stale,
        "receipt": run.receipt(),
        "worktree": worktree,
        "parent": run.start.parent.as_ref().map(|parent| &parent.run),
        "children": family::children(&run, live).iter().map(child_json).collect::<Value>(),
        "winner": run.winner(),
    "issue": run.start.issue,
    "pull_request": pull.map(|pull| json!({"url": pull.url, "number": pull.number, "branch": pull.branch, "standing": pull.standing.to_string(), "watched": Record::is_watched(&folder)})),
        "why": run.children.winner.as_ref().map(|(_, why)| why.to_string()),
        "budget": run.start.budget,
        "usage": run.usage,
        "journal": folder.journal().to_string_lossy(),
    }));
    Ok(0)
}

pub fn evidence_json(run: &Run) -> Value {
    let suspect = |found: &Suspect| json!({"file": found.at.file, "line": found.at.line, "sign": found.sign.to_string()});
    json!({
        "tests": run.evidence.tests.as_ref().map(tests_json),
        "coverage": run.coverage(),
        "mutants": run.mutation(),
        "benchmark": run.benchmark(),
        "blind_tests": blind_json(run),
        "criteria": Some(&run.evidence.criteria).filter(|criteria| !criteria.is_empty()),
        "suspect": run.evidence.suspects.as_ref().map(|_| run.suspects().map(suspect).collect::<Value>()),
    })
}

fn blind_json(run: &Run) -> Option<Value> {
    let blind = &run.evidence.blind;
    let files = blind.written.as_ref()?.files.iter().map(|file| &file.path);
    let results = run.blind_results();
    let failure = |failure: &Failure| {
        let ruling = blind.rulings.get(&failure.test);
        json!({"test": failure.test, "wrong": ruling.map(|it| it.wrong), "why": ruling.map(|it| &it.why)})
    };
    Some(json!({
        "files": files.collect::<Vec<_>>(),
        "passed": results.map(|results| results.passed),
        "failures": results.map(|results| results.failures.iter().map(failure).collect::<Value>()),
        "kept": blind.are_kept == Some(true),
    }))
}

fn tests_json(tests: &Summary) -> Value {
    json!({
        "passed": tests.counts.passed,
        "failed": tests.counts.failed,
        "skipped": tests.counts.skipped,
        "new": tests.new,
        "fixed": tests.fixed,
        "broken": tests.broken,
        "vanished": tests.vanished,
        "still_failing": tests.still_failing,
        "flaky": tests.flaky,
        "newly_skipped": tests.newly_skipped,
        "accepted": tests.accepted,
        "runners": tests.runners,
        "complete": !tests.is_partial,
    })
}

fn child_json(line: &family::ChildLine) -> Value {
    json!({
        "id": line.node.id,
        "run": line.child.run,
        "outcome": line.status,
        "commit": line.child.commit,
        "reasons": Message::texts(&line.child.reasons),
        "usage": line.child.standing.usage,
    })
}

pub fn child_line(line: &family::ChildLine) -> String {
    let run = line.child.run.as_deref().unwrap_or_default();
    let words = format!(
        "{} {}  {}  {run}",
        line.status.glyph(),
        line.node.id,
        line.note
    );
    text::one_line(words.trim_end())
}

fn step_json(step: &summary::StepLine) -> Value {
    json!({"id": step.id, "status": step.status, "attempts": step.attempts, "rounds": step.rounds})
}

pub fn summary(run: &Run, live: bool) -> String {
    let mut lines = vec![format!(
        "{} {} · {}",
        run.status(live).glyph(),
        summary::headline(run, live),
        run.start.title
    )];
    for reason in run.reasons() {
        lines.push(format!("  {reason}"));
    }
    for (title, rows) in sections(run, live) {
        if !rows.is_empty() {
            lines.push(format!("{title}:"));
        }
        for row in rows {
            lines.push(format!("  {row}").trim_end().to_owned());
        }
    }
    if let Some(usage) = summary::usage(run) {
        lines.push(usage);
    }
    if let Some(file) = run.receipt() {
        lines.push(t!("summary.receipt", file = file));
    }
    lines.extend(next_moves(run, live));
    lines.join("\n")
}

/// Each title of the summary, with its rows.
fn sections(run: &Run, live: bool) -> Vec<(String, Vec<String>)> {
    let red = run.red_baseline().map(|gate| text::one_line(&gate.label));
    let weakened = match run.evidence.weakened.as_slice() {
        // The gate's own line names a single one.
        [_] => Vec::new(),
        all => all
            .iter()
            .map(|found| found.describe().to_string())
            .collect(),
    };
    let steps = summary::steps(run, live)
        .into_iter()
        .map(|step| format!("{} {}  {}", step.status.glyph(), step.name, step.note()));
    let mut files = Vec::new();
    for change in &run.files {
        let mut line = file_line(change);
        if run.escaped_review(change) {
            line += &format!("  {}", t!("summary.not_reviewed"));
        }
        files.push(line);
    }
    let left_out = run.left_out.iter().map(|path| text::one_line(path));
    let findings = run.findings().into_iter().map(finding_line);
    let (benchmark, figures) = summary::benchmark(run).unwrap_or_default();
    vec![
        (
            family::children_title(run),
            family::children(run, live)
                .iter()
                .map(child_line)
                .chain(family::race_lines(run))
                .collect(),
        ),
        (t!("baseline.red"), red.collect()),
        (t!("tests.title"), summary::test_lines(run)),
        (t!("new_code.title"), summary::gap_lines(run)),
        (benchmark.to_string(), Message::texts(&figures)),
        (t!("intact.found"), weakened),
        (
            t!("said.title"),
            summary::said(run)
                .iter()
                .map(|said| said.replace('\n', "\n  "))
                .collect(),
        ),
        (t!("summary.steps"), steps.collect()),
        (t!("summary.files"), files),
        (t!("summary.unheld"), summary::unheld_lines(run)),
        (t!("summary.lost"), summary::lost_lines(run)),
        (t!("summary.dropped"), summary::dropped_lines(run)),
        (summary::left_out_title(), left_out.collect()),
        (
            t!("closing.title"),
            summary::last_words(run)
                .iter()
                .map(|words| words.replace('\n', "\n    "))
                .collect(),
        ),
        (t!("summary.findings"), findings.collect()),
        (t!("flow.edits"), Message::texts(&run.edits)),
    ]
}

fn unheld_json(change: &UnheldChange) -> Value {
    let kept = change.kept.as_ref().map(|kept| kept.to_string_lossy());
    json!({"path": change.path, "status": change.kind, "why": change.why, "earlier_version": kept})
}

/// What the user can do with the run from here.
fn next_moves(run: &Run, live: bool) -> Vec<String> {
    let id = run.id();
    let is_settled = run.worktree_outcome.is_some();
    let mut lines = Vec::new();
    for asking in &run.host.questions {
        let question = text::headline(&asking.label, 200);
        lines.push(t!("cli.needs_you", run = id, question = question));
    }
    for (child, question) in run.children.questions().filter(|_| live) {
        lines.push(t!(
            "cli.needs_you",
            run = child.run.as_deref().unwrap_or_default(),
            question = question
        ));
    }
    lines.extend(
        run.host
            .queued
            .iter()
            .filter(|_| live)
            .map(Message::to_string),
    );
    if live && run.host.hosting.is_some() {
        lines.push(t!("cli.while_going", run = id));
    }
    if !live && !run.evidence.weakened.is_empty() {
        lines.push(t!("intact.how_to_accept", run = id));
    }
    if !live && run.may_let_old_failures_stand() {
        lines.push(t!("tests.how_to_accept", run = id));
    }
    for gate in Gate::MEASURING {
        if !live && run.has_gaps(gate) {
            lines.push(t!("new_code.how_to_accept", gate = gate, run = id));
        }
    }
    if !live && !is_settled && run.unkept_blind_tests().is_some() {
        lines.push(t!(
            "blind.how_to_keep",
            file = run.blind_tests_file(),
            run = id
        ));
    }
    if !is_settled && !live && run.due == Task::Children {
        lines.extend(
            run.start
                .worktree
                .as_ref()
                .filter(|_| run.children.tip.is_some())
                .map(|place| t!("graph.so_far", branch = place.branch, run = id)),
        );
    } else if !is_settled
        && !live
        && let Some(place) = &run.start.worktree
    {
        lines.push(t!(
            "worktree.in_shell",
            folder = place.folder.display(),
            branch = place.branch,
            run = id
        ));
    }
    if !is_settled && !live && family::race_lines(run).len() > 1 {
        lines.push(t!("race.how_to_pick", run = id));
    }
    if run.outside && run.ending.is_none() {
        lines.push(t!("flow.go_on", run = id));
    } else if !live && !run.is_complete() && !is_settled && !run.is_over_budget() {
        lines.push(t!(how_to_resume(run), run = id));
    }
    if run.is_complete() && !is_settled && !run.undone().is_empty() {
        lines.push(t!("closing.how_to_go_on", run = id));
    }
    if run
        .reasons()
        .iter()
        .any(|reason| reason.find("gate.only_words").is_some())
    {
        lines.push(t!("cli.try_tools"));
    }
    if run.status(live) == Status::Unverified {
        lines.push(t!("cli.see_unverified"));
    }
    if run.offers_commit() {
        lines.push(t!("commit.offer_in_shell", run = id));
    }
    if run.lacks_command() {
        lines.push(t!("cli.add_command", run = id));
    }
    lines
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

/// On a full disk a run may be unable to store even why it has stopped.
pub fn full_disk_line(project: &Project, run: &Run, live: bool) -> Option<String> {
    let is_cause = run.status(live) == Status::Interrupted && files::is_disk_full(&project.state);
    is_cause.then(|| t!("cli.disk_full"))
}

fn how_to_resume(run: &Run) -> &'static str {
    match (run.status(false), &run.due) {
        (Status::Failed, _) if !run.failing_commands().is_empty() => "cli.resume_or_adopt",
        // A plain `resume` would only pause at the same question.
        (
            Status::Paused,
            Task::Ask {
                question: Question::Start | Question::AnotherRound,
            },
        ) => "cli.resume_to_answer",
        _ => "cli.resume",
    }
}

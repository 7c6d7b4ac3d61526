//! A parent's children, and a child for its parent, in brief.

use super::gate::GateStatus;
use super::graph::{Account, Child, Node, race};
use super::run::Run;
use super::status::{Outcome, Status};
use super::summary::gaps;
use crate::base::{Message, msg, t};
use crate::review::Severity;

pub struct ChildLine<'a> {
    pub node: &'a Node,
    pub child: &'a Child,
    pub status: Status,
    pub note: Message,
}

/// In the order of the graph.
pub fn children(run: &Run, live: bool) -> Vec<ChildLine<'_>> {
    let Some(graph) = &run.start.graph else {
        return Vec::new();
    };
    let line = |(at, (node, child))| ChildLine {
        node,
        child,
        status: run.children.status(graph, at, live),
        note: run.children.note(graph, at, live),
    };
    graph
        .nodes
        .iter()
        .zip(&run.children.all)
        .enumerate()
        .map(line)
        .collect()
}

/// How many have landed, or in a race have passed.
pub fn progress(run: &Run) -> String {
    t!(
        "graph.progress",
        done = run.children.order.len(),
        all = run.children.all.len()
    )
}

pub fn children_title(run: &Run) -> String {
    t!(if run.is_race() {
        "race.entrants"
    } else {
        "graph.tasks"
    })
}

/// Who has won and why, and then how the others that passed rank.
pub fn race_lines(run: &Run) -> Vec<String> {
    let (Some(graph), Some(winner), Some((_, why))) =
        (&run.start.graph, run.winner(), &run.children.winner)
    else {
        return Vec::new();
    };
    let mut lines = vec![t!("race.wins", winner = winner, why = why)];
    let ranking = race::ranking(graph, &run.children);
    if ranking.len() > 1 {
        let ids: Vec<&str> = ranking
            .iter()
            .map(|at| graph.nodes[*at].id.as_str())
            .collect();
        lines.push(t!("race.ranking", entrants = ids.join(", ")));
    }
    lines
}

/// A run that has stopped, as its parent keeps it.
pub fn account(run: &Run) -> Account {
    const LINES: usize = 60;
    let Some(ending) = &run.ending else {
        return Account::failure(msg!("graph.interrupted"));
    };
    let about = |subject: Message, why: &Message| msg!("error.about", subject = subject, why = why);
    let mut evidence = Vec::new();
    for gate in run.last_checks() {
        let found = match &gate.tests {
            Some(tests) if gate.status == GateStatus::Passed => tests.counts.describe(),
            _ if gate.detail.is_empty() || gate.detail.find("gate.already_passed").is_some() => {
                Message::literal(Status::from(gate.status).label())
            }
            _ => gate.detail.clone(),
        };
        evidence.push(about(Message::literal(&gate.label), &found));
    }
    for (title, lines) in gaps(run) {
        evidence.extend(lines.iter().map(|line| about(title.clone(), line)));
    }
    let mut findings = [0; 3];
    for finding in run.findings() {
        findings[match finding.severity {
            Severity::Critical => 0,
            Severity::Medium => 1,
            Severity::Low => 2,
        }] += 1;
        evidence.push(msg!(
            "graph.open_finding",
            severity = finding.severity,
            finding = finding.headline()
        ));
    }
    evidence.truncate(LINES);
    let unshown = run
        .evidence
        .criteria
        .iter()
        .filter(|criterion| !criterion.shown);
    let uncovered = run
        .coverage()
        .map_or(0, |coverage| coverage.uncovered.len());
    let counted = run.files.iter().filter_map(|change| change.lines);
    Account {
        outcome: ending.outcome,
        reasons: ending.reasons.clone(),
        turned_red: ending.outcome == Outcome::Failed
            && run.rebased.is_some()
            && run.position().is_none()
            && run.gates_that(GateStatus::Failed).next().is_some(),
        words: run
            .closings()
            .first()
            .map(|(_, closing)| closing.words.clone())
            .unwrap_or_default(),
        criteria: run.evidence.criteria.clone(),
        evidence,
        doubts: run.suspects().count() + unshown.count(),
        gaps: uncovered + run.mutation().map_or(0, |mutation| mutation.survived.len()),
        findings,
        files: run
            .files
            .iter()
            .take(LINES)
            .map(|change| change.path.clone())
            .collect(),
        lines: counted.fold((0, 0), |sum, lines| (sum.0 + lines.0, sum.1 + lines.1)),
        active_ms: run.active_ms,
    }
}

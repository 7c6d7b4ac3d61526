//! A run in brief, as the app and the command line both tell it.

use super::{Position, Run, Status};
use crate::base::usage::Budget;
use crate::base::{Message, msg, t, text};
use crate::evidence::new_code::{Survivor, Suspect};
use crate::evidence::results::Summary;
use crate::evidence::timings::Figure;
use crate::git::unheld::{UnheldChange, Why};
use crate::git::{ChangeKind, Dropped, Snapshot, UNTRACKED_LIMIT, UNTRACKED_TOTAL};
use crate::sys::files::MIB;
use std::collections::{BTreeMap, BTreeSet};

pub struct StepLine {
    /// `WORKFLOW:STEP` for a step of a workflow that the run jumped to.
    pub id: String,
    pub name: String,
    pub status: Status,
    pub attempts: u32,
    pub rounds: u32,
}

impl StepLine {
    pub fn note(&self) -> String {
        let mut parts = Vec::new();
        if !matches!(self.status, Status::Passed | Status::Pending) {
            parts.push(self.status.label());
        }
        if self.attempts > self.rounds.max(1) {
            parts.push(t!("summary.attempts", count = self.attempts));
        }
        if self.rounds > 0 {
            parts.push(t!("summary.rounds", count = self.rounds));
        }
        parts.join(", ")
    }
}

/// Each step once: those that the run has been in, then those that lie ahead.
pub fn steps(run: &Run, live: bool) -> Vec<StepLine> {
    let status = |left: Option<Status>| match (left, run.status(live)) {
        // The final gates have proven what the step could not.
        (Some(Status::Unverified), Status::Passed) => Status::Passed,
        (left, current) => left.unwrap_or(current),
    };
    let latest: BTreeMap<&Position, Status> = run
        .stays()
        .map(|(_, visit)| (&visit.position, status(visit.left)))
        .collect();
    let upcoming = run.upcoming();
    let visited = run
        .stays()
        .map(|(_, visit)| (&visit.position, visit.name.clone()));
    let mut seen = BTreeSet::new();
    let ahead = upcoming
        .iter()
        .map(|(position, step)| (position, step.title()));
    let mut lines = Vec::new();
    for (position, name) in visited.chain(ahead) {
        if !seen.insert(position) {
            continue;
        }
        let progress = run.steps.get(position);
        lines.push(StepLine {
            id: position.name_from(&run.start.workflow),
            name,
            status: latest.get(position).copied().unwrap_or(Status::Pending),
            attempts: progress.map_or(0, |step| step.attempts),
            rounds: progress.map_or(0, |step| step.rounds),
        });
    }
    lines
}

/// `fix 3f2a9c1e passed after 6m16s`.
pub fn headline(run: &Run, live: bool) -> String {
    t!(
        "summary.headline",
        workflow = run.start.workflow,
        run = run.id(),
        status = run.status(live).label(),
        time = text::duration(run.active_ms)
    )
}

pub fn usage(run: &Run) -> Option<String> {
    let mut fields = run.usage.token_fields();
    // Only a budget in dollars makes it matter that the cost is not known.
    let counts_dollars = matches!(run.start.budget, Some(Budget::Dollars(_)));
    let shows_cost = run.usage.cost.is_some() || counts_dollars || fields.is_empty();
    fields.extend(run.usage.cost_field().filter(|_| shows_cost));
    if run.usage.total_tokens().is_none() && run.usage.cost.is_none() && !fields.is_empty() {
        fields = vec![t!("summary.not_reported")];
    } else if run.usage.is_lower_bound() && !fields.is_empty() {
        fields.push(t!("hud.partial"));
    }
    if fields.is_empty() {
        return None;
    }
    let fields = fields.join(" ");
    Some(match run.start.budget {
        Some(budget) => t!("summary.usage_of_budget", fields = fields, budget = budget),
        None => t!("summary.usage", fields = fields),
    })
}

pub fn test_counts(tests: &Summary) -> String {
    format!("{} ({})", tests.counts.describe(), tests.runner_names())
}

/// The counts, then a line for each kind of test that is worth naming. Empty with only an exit code.
pub fn test_lines(run: &Run) -> Vec<String> {
    let Some(tests) = &run.evidence.tests else {
        return Vec::new();
    };
    let mut lines = vec![test_counts(tests)];
    for (title, names) in tests.lists() {
        lines.push(format!("{}: {}", t!(title), text::listed(&names)));
    }
    lines
}

/// What the tests leave unproven of the new code, and what looks wrong in it: each title with its lines.
pub fn gaps(run: &Run) -> Vec<(Message, Vec<Message>)> {
    let uncovered = run
        .coverage()
        .into_iter()
        .flat_map(|coverage| &coverage.uncovered);
    let survived = run
        .mutation()
        .into_iter()
        .flat_map(|mutation| &mutation.survived);
    let unshown = run
        .evidence
        .criteria
        .iter()
        .filter(|criterion| !criterion.shown);
    let blind = if run.evidence.blind.are_kept == Some(true) {
        Vec::new()
    } else {
        run.describe_blind_failures()
    };
    let mut gaps = vec![
        (
            msg!("criteria.unshown"),
            unshown
                .map(|criterion| Message::literal(&criterion.text))
                .collect(),
        ),
        (
            msg!("new_code.uncovered"),
            uncovered
                .map(|line| Message::literal(line.to_string()))
                .collect::<Vec<_>>(),
        ),
        (
            msg!("new_code.survived"),
            survived.map(Survivor::describe).collect(),
        ),
        (msg!("blind.failing"), blind),
        (
            msg!("suspect.title"),
            run.suspects().map(Suspect::describe).collect(),
        ),
    ];
    gaps.retain(|(_, lines)| !lines.is_empty());
    gaps
}

/// A title, and a line for each figure.
pub fn benchmark(run: &Run) -> Option<(Message, Vec<Message>)> {
    let figures = run.benchmark()?;
    let title = msg!("benchmark.title", runs = figures.first()?.runs);
    Some((title, figures.iter().map(Figure::describe).collect()))
}

/// [`gaps`], a line for each kind.
pub fn gap_lines(run: &Run) -> Vec<String> {
    let line = |(title, lines): (Message, Vec<Message>)| {
        format!("{title}: {}", text::listed(&Message::texts(&lines)))
    };
    gaps(run).into_iter().map(line).collect()
}

/// What the user has said, as a numbered list.
pub fn said(run: &Run) -> Vec<String> {
    let numbered = run.said_for_person().into_iter().zip(1..);
    numbered
        .map(|(said, number)| format!("{number}. {}", said.replace('\n', "\n   ")))
        .collect()
}

/// The last words of each step's agent, under the step's name.
pub fn last_words(run: &Run) -> Vec<String> {
    let spoken = run
        .closings()
        .into_iter()
        .filter(|(_, closing)| !closing.words.is_empty());
    spoken
        .map(|(visit, closing)| format!("{}: {}", text::one_line(&visit.name), closing.words))
        .collect()
}

pub fn left_out_title() -> String {
    t!(
        "summary.left_out",
        size = UNTRACKED_LIMIT / MIB,
        total = UNTRACKED_TOTAL / MIB
    )
}

/// What the run did to each file that no snapshot holds, over all its turns.
pub fn unheld(run: &Run) -> Vec<UnheldChange> {
    let mut by_path: BTreeMap<&str, UnheldChange> = BTreeMap::new();
    let mut changes = Vec::new();
    for change in run.turns_since(0).flat_map(|turn| &turn.unheld) {
        // That is a version beside the file, and each turn may lose another.
        if change.why == Why::Staged {
            changes.push(change.clone());
            continue;
        }
        let first = by_path.entry(&change.path).or_insert(change.clone());
        first.after = change.after;
    }
    for mut change in by_path.into_values() {
        change.kind = match (change.kind, change.after) {
            (ChangeKind::Added, None) => continue,
            (ChangeKind::Added, Some(_)) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            (_, Some(_)) => ChangeKind::Modified,
        };
        changes.push(change);
    }
    changes
}

/// The commits and stash entries that git lost track of during the run's turns.
pub fn dropped(run: &Run) -> impl Iterator<Item = &Dropped> {
    // A rewind does not bring them back.
    let turns = run.activities.iter().filter_map(|it| it.turn());
    turns
        .flat_map(|turn| &turn.after)
        .flat_map(Snapshot::dropped)
}

pub fn dropped_lines(run: &Run) -> Vec<String> {
    dropped(run).map(|it| it.describe().to_string()).collect()
}

pub fn lost_lines(run: &Run) -> Vec<String> {
    UnheldChange::lines(&run.lost_under_gates)
}

/// Those that were lost or changed come first.
pub fn unheld_lines(run: &Run) -> Vec<String> {
    let mut changes = unheld(run);
    changes.sort_by_key(|change| change.kind == ChangeKind::Added);
    UnheldChange::lines(&changes)
}

//! The state of a run: a fold over its journal that decides nothing.

mod evidence;
mod findings;
mod fold;
mod rewound;

use evidence::Evidence;

use super::definition::{Assignment, OUTSIDE};
use super::event::{Author, Ending, Fate, Outcome, Start, Status, Task, TurnEnd};
use super::{Check, Gate, GateResult, GateStatus, Position, Standing, Step, Tally};
use crate::config::Commands;
use crate::git::{Change, Snapshot, Tree};
use crate::review::Finding;
use crate::usage::Usage;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone)]
pub struct Run {
    /// As it began, with what a person changed on resuming.
    pub start: Start,
    pub began_at: u64,
    pub updated_at: u64,
    /// Time spent, without the time between a stop and a resume.
    pub active_ms: u64,
    pub due: Task,
    /// Absent while the run goes, and after a kill.
    pub ending: Option<Ending>,
    pub visits: Vec<Visit>,
    pub activities: Vec<Activity>,
    pub steps: BTreeMap<Position, Progress>,
    pub plan: Option<Plan>,
    pub tally: Tally,
    /// An outside agent drives it, one command at a time.
    pub outside: bool,
    /// What was edited while it did.
    pub edits: Vec<String>,
    /// Workflows and configs that agents of devdeck's changed, and that no person has adopted.
    pub tampered: BTreeSet<String>,
    /// Goes at a step since the run began or was last resumed.
    pub iterations: u32,
    /// The latest results of the step's gates, or of the final ones.
    pub gates: Vec<GateResult>,
    /// Each gate that held, with its label and the tree it held on.
    pub proofs: BTreeSet<(Tree, String)>,
    /// No agent has changed a file since a reviewer last gave a verdict.
    pub reviewed: bool,
    /// Paths that changed since a reviewer last read them.
    unread: BTreeSet<String>,
    pub touched: Touched,
    pub files: Vec<Change>,
    pub left_out: Vec<String>,
    pub usage: Usage,
    pub evidence: Evidence,
    /// With the step whose review found each.
    pub dismissed: Vec<(Position, Finding)>,
    /// Of the latest verdict.
    pub review_summary: String,
    /// Set while a rate limit holds the next turn back.
    pub wait: Option<Wait>,
    /// What became of its worktree.
    pub fate: Option<Fate>,
    /// The run as it was, until it moves on from a rewind.
    before_rewind: Option<Box<Run>>,
}

#[derive(Debug, Clone)]
pub struct Wait {
    pub until: u64,
    /// With those just before it.
    pub count: u32,
}

/// The files that agents changed, and the tree before the first of their turns.
#[derive(Debug, Clone, Default)]
pub struct Touched {
    pub base: Option<Tree>,
    pub paths: BTreeSet<String>,
}

#[derive(Debug, Clone)]
pub struct Plan {
    pub text: String,
    /// Relative to the project.
    pub file: String,
    pub read: bool,
    /// How many visits there had been when it was written.
    visits: usize,
}

/// One stay in a step. A fail route can lead to the same step again.
#[derive(Debug, Clone)]
pub struct Visit {
    pub position: Position,
    pub name: String,
    /// Absent until the run moves on.
    pub left: Option<Status>,
    /// The run has been in this step before.
    pub is_return: bool,
    /// On a return, the digest of each document that the step must write anew.
    pub found: Option<BTreeMap<String, String>>,
    /// Those given during this stay.
    pub approvals: BTreeSet<String>,
    /// The digest of each of the step's documents when the latest was given.
    pub approved: BTreeMap<String, String>,
    /// A rewind took it back.
    pub is_undone: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Progress {
    pub attempts: u32,
    pub rounds: u32,
    pub findings: Vec<Finding>,
    /// Those of earlier rounds that a later round no longer found.
    pub fixed: Vec<Finding>,
    pub doubts: Vec<String>,
    pub failed_gates: Vec<GateResult>,
    /// Forgotten when the step is finished, but not when a fail route leads away from it.
    pub pass: Pass,
}

#[derive(Debug, Clone, Default)]
pub struct Pass {
    pub unrouted_failures: u32,
    pub rounds: u32,
    pub touched: Touched,
    pub instructions: Vec<String>,
    /// How the latest turn of the step's own agent ended.
    pub last_work: Option<TurnEnd>,
    /// For each void review, the files that changed while it was read.
    pub voided: Vec<Vec<String>>,
    /// Where the run goes on, if it only came back here for a person's notes.
    pub detour: Option<Option<Position>>,
}

/// An agent's turn or a gate. Its place in [`Run::activities`] names its transcript.
#[derive(Debug, Clone)]
pub struct Activity {
    /// Absent for a final gate.
    pub visit: Option<usize>,
    /// The role, or the gate's label.
    pub name: String,
    pub kind: ActivityKind,
    pub status: Status,
    pub detail: String,
    pub started_at: u64,
    pub ended_at: Option<u64>,
}

#[derive(Debug, Clone)]
pub enum ActivityKind {
    Turn(Box<Turn>),
    Gate { is_command: bool, is_baseline: bool },
}

#[derive(Debug, Clone)]
pub struct Turn {
    pub reviews: bool,
    pub round: u32,
    pub timeout_ms: u64,
    pub before: Option<Snapshot>,
    pub after: Option<Tree>,
    pub changes: Vec<Change>,
    pub usage: Usage,
    pub author: Option<Author>,
}

impl Activity {
    pub fn title(&self) -> String {
        match self.kind {
            _ if self.is_outside() => crate::t!("flow.outside"),
            ActivityKind::Gate {
                is_baseline: true, ..
            } => crate::t!("baseline.title", command = self.name),
            _ => self.name.clone(),
        }
    }

    pub fn is_outside(&self) -> bool {
        self.name == OUTSIDE && self.turn().is_some()
    }

    pub fn turn(&self) -> Option<&Turn> {
        match &self.kind {
            ActivityKind::Turn(turn) => Some(turn),
            ActivityKind::Gate { .. } => None,
        }
    }
}

impl Run {
    pub fn new(start: Start, at: u64) -> Self {
        Self {
            start,
            began_at: at,
            updated_at: at,
            active_ms: 0,
            due: Task::Nothing,
            ending: None,
            visits: Vec::new(),
            activities: Vec::new(),
            steps: BTreeMap::new(),
            plan: None,
            tally: Tally::default(),
            outside: false,
            edits: Vec::new(),
            tampered: BTreeSet::new(),
            iterations: 0,
            gates: Vec::new(),
            proofs: BTreeSet::new(),
            reviewed: false,
            unread: BTreeSet::new(),
            touched: Touched::default(),
            files: Vec::new(),
            left_out: Vec::new(),
            usage: Usage::default(),
            evidence: Evidence::default(),
            dismissed: Vec::new(),
            review_summary: String::new(),
            wait: None,
            fate: None,
            before_rewind: None,
        }
    }

    pub fn id(&self) -> &str {
        &self.start.run
    }

    /// The step that the run is in. After the last step there is none.
    pub fn position(&self) -> Option<&Position> {
        self.visits
            .last()
            .filter(|visit| visit.left.is_none())
            .map(|visit| &visit.position)
    }

    /// The step that the run is in, or else its last.
    pub fn last_position(&self) -> Option<&Position> {
        self.visits.last().map(|visit| &visit.position)
    }

    /// Whether going to this step skips no gate.
    pub fn has_reached(&self, at: &Position) -> bool {
        // The step that the run is in may have been renamed.
        let leads_there = |step: &String| {
            let from = self.start.setup.step(&Position {
                step: step.clone(),
                ..at.clone()
            });
            from.is_some_and(|from| from.next.as_ref() == Some(at))
        };
        self.steps.contains_key(at)
            || self.tally.history.contains(&at.step)
            || self.start.setup.start(&at.workflow).as_ref() == Some(at)
            || (self.step().is_none() && self.tally.history.last().is_some_and(leads_there))
    }

    /// Of the step that the run is in, since its gates last held.
    pub fn failures(&self) -> u32 {
        self.position()
            .and_then(|at| self.tally.failures.get(&at.step))
            .copied()
            .unwrap_or(0)
    }

    pub fn awaits_outside_work(&self) -> bool {
        self.outside && self.ending.is_none() && matches!(self.due, Task::Work { .. })
    }

    pub fn is_approved(&self, item: &str, is_fresh: bool) -> bool {
        self.tally.approves(item)
            && (!is_fresh
                || self
                    .visits
                    .last()
                    .is_some_and(|at| at.approvals.contains(item)))
    }

    /// The items that the step's gates, or the final ones, still want a person to approve.
    pub fn wanted_approvals(&self) -> Vec<String> {
        let wanted = |gate: &Gate| match self.resolve(gate) {
            Check::Approved { item, is_fresh } if !self.is_approved(&item, is_fresh) => Some(item),
            _ => None,
        };
        self.gates_due().into_iter().filter_map(wanted).collect()
    }

    /// The Markdown files that those gates name, which are what a person approves.
    pub fn documents(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let named = |gate| match self.resolve(gate) {
            Check::Document { path, .. }
            | Check::Files {
                path,
                is_pattern: false,
                ..
            } => Some(path),
            _ => None,
        };
        self.gates_due()
            .into_iter()
            .filter_map(named)
            .filter(|path| path.ends_with(".md") && seen.insert(path.clone()))
            .collect()
    }

    /// Those of the baseline, or of the step that the run is in, or else the final ones.
    pub fn gates_due(&self) -> Vec<&Gate> {
        if self.due == Task::Baseline {
            return self.baseline_gates();
        }
        self.step()
            .map_or_else(|| self.final_gates(), |step| step.gates.iter().collect())
    }

    /// What an outside agent is told. A role other than the usual one is part of the task.
    pub fn instruction(&self, step: &Step) -> String {
        let role = step.work.as_ref().filter(|work| work.role != super::WORKER);
        let role = role
            .and_then(|work| self.start.setup.roles.get(&work.role))
            .cloned();
        let task = crate::text::fill(step.prompt.trim(), |name| self.variable(name));
        let request = self
            .variable("prompt")
            .filter(|_| !step.prompt.contains("{prompt}"));
        let request = request
            .filter(|text| !text.is_empty())
            .map(|text| format!("Request: {text}"));
        [role, Some(task), request]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    /// The gate as written, with its variables filled in.
    pub fn label(&self, gate: &Gate) -> String {
        crate::text::fill(gate.as_str(), |name| self.variable(name))
    }

    pub fn step(&self) -> Option<&Step> {
        self.start.setup.step(self.position()?)
    }

    pub fn is_switched_off(&self, position: &Position) -> bool {
        position.workflow == self.start.workflow
            && self.start.tailoring.skipped.contains(&position.step)
    }

    /// For a turn in the step that the run is in.
    pub fn timeout_ms(&self, by: &Assignment) -> u64 {
        let is_first = self.step().and_then(|step| step.assignments().next()) == Some(by);
        let own = self
            .position()
            .filter(|position| is_first && position.workflow == self.start.workflow);
        own.and_then(|position| self.start.tailoring.timeouts.get(&position.step))
            .copied()
            .unwrap_or(by.timeout_ms)
    }

    pub fn progress(&self) -> Option<&Progress> {
        self.steps.get(self.position()?)
    }

    /// The turn that was started and never ended.
    pub fn open_turn(&self) -> Option<&Turn> {
        self.activities
            .last()
            .filter(|activity| activity.ended_at.is_none())?
            .turn()
    }

    pub fn gates_that(&self, status: GateStatus) -> impl Iterator<Item = &GateResult> {
        self.gates
            .iter()
            .filter(move |result| result.status == status)
    }

    /// The latest results, which a stop on failed gates has cleared for its recheck.
    pub fn last_checks(&self) -> &[GateResult] {
        self.progress()
            .filter(|_| self.gates.is_empty())
            .map_or(&self.gates, |step| &step.failed_gates)
    }

    /// The name and text of each configured command that the run last saw fail.
    pub fn failing_commands(&self) -> Vec<(String, String)> {
        let failed = self
            .last_checks()
            .iter()
            .filter(|result| result.status == GateStatus::Failed);
        failed
            .filter_map(|result| {
                Some((result.gate.command_name()?.to_owned(), result.label.clone()))
            })
            .collect()
    }

    pub fn blocking(&self, at: &Position) -> impl Iterator<Item = &Finding> + use<'_> {
        let review = self
            .start
            .setup
            .step(at)
            .and_then(|step| step.review.as_ref());
        let threshold = review.map_or(crate::review::Severity::Critical, |review| review.block_on);
        let findings = self
            .steps
            .get(at)
            .into_iter()
            .flat_map(|step| &step.findings);
        findings.filter(move |finding| finding.severity >= threshold)
    }

    /// What each step's latest review found, worst first.
    pub fn findings(&self) -> Vec<&Finding> {
        let mut findings: Vec<_> = self
            .steps
            .values()
            .flat_map(|step| &step.findings)
            .collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        findings
    }

    /// A step's reviewer reads what that step changed or, with no agent in the step, what the run changed.
    pub fn under_review(&self) -> &Touched {
        let own = self
            .progress()
            .filter(|_| self.step().is_some_and(|step| step.work.is_some()));
        own.map_or(&self.touched, |step| &step.pass.touched)
    }

    /// Whether a run that had a review changed this file where no reviewer saw it.
    pub fn escaped_review(&self, change: &Change) -> bool {
        self.unread.contains(&change.path) && self.steps.values().any(|step| step.rounds > 0)
    }

    /// The gates of the steps that the run has finished.
    pub fn gates_behind(&self) -> impl Iterator<Item = &Gate> {
        let finished = self
            .visits
            .iter()
            .filter(|visit| matches!(visit.left, Some(Status::Passed | Status::Unverified)));
        finished
            .filter_map(|visit| self.start.setup.step(&visit.position))
            .flat_map(|step| &step.gates)
    }

    /// It reached its end, and a command for this gate could still prove it.
    pub fn lacks_command(&self) -> bool {
        self.is_complete()
            && self
                .gates_that(GateStatus::Skipped)
                .any(|result| result.gate.command_name().is_some())
    }

    /// Those of every workflow that the run has been in, and each about the tests that a later step may have broken.
    pub fn final_gates(&self) -> Vec<&Gate> {
        let entered = self
            .start
            .setup
            .workflows
            .iter()
            .filter(|(name, _)| self.steps.keys().any(|at| at.workflow == **name));
        let mut seen = BTreeSet::new();
        let checks = self.gates_behind().filter(|gate| gate.is_judged_again());
        entered
            .flat_map(|(_, workflow)| &workflow.final_gates)
            .chain(checks)
            .filter(|gate| seen.insert(*gate))
            .collect()
    }

    /// The stays that no rewind took back, by their place in [`Run::visits`].
    pub fn stays(&self) -> impl DoubleEndedIterator<Item = (usize, &Visit)> + Clone {
        self.visits
            .iter()
            .enumerate()
            .filter(|(_, visit)| !visit.is_undone)
    }

    /// The work tree as it was last seen.
    pub fn last_tree(&self) -> Option<&Tree> {
        let turn = self.turns_since(0).next_back()?;
        self.evidence
            .sealed
            .as_ref()
            .or(turn.after.as_ref())
            .or(turn.before.as_ref().map(|before| &before.tree))
    }

    pub fn offers_commit(&self) -> bool {
        self.is_complete() && !self.files.is_empty() && self.start.worktree.is_none()
    }

    /// Relative to the project. It is written at each stop.
    pub fn receipt(&self) -> Option<String> {
        self.ending
            .as_ref()
            .map(|_| self.start.output_file("receipts", self.began_at))
    }

    pub fn is_over_budget(&self) -> bool {
        self.start
            .budget
            .is_some_and(|budget| budget.is_spent(&self.usage))
    }

    /// The steps that lie ahead if all goes well.
    pub fn upcoming(&self) -> Vec<(Position, &Step)> {
        if let Some(then) = self.progress().and_then(|step| step.pass.detour.clone()) {
            return self.start.setup.path_from(then);
        }
        let mut path = self.start.setup.path_from(self.position().cloned());
        path.drain(..path.len().min(1));
        path
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        let built_in = || match name {
            "prompt" => Some(self.start.request.clone()),
            Standing::RUN_ID => Some(self.start.run.clone()),
            "current_workflow" => Some(self.last_position()?.workflow.clone()),
            "current_step" => Some(self.last_position()?.step.clone()),
            _ if let Some(step) = name.strip_suffix(Tally::COUNT_SUFFIX) => {
                self.tally.failures.get(step).map(u32::to_string)
            }
            _ => self
                .start
                .setup
                .commands
                .get(name.strip_suffix("_command")?)
                .cloned(),
        };
        self.start.variables.get(name).cloned().or_else(built_in)
    }

    pub fn resolve(&self, gate: &Gate) -> Check {
        gate.resolve(|name| self.variable(name))
    }

    /// The configured commands, with those given for this run in their place.
    pub fn commands(&self) -> Commands {
        let given = self.start.variables.iter();
        let given = given.filter_map(|(name, command)| {
            Some((name.strip_suffix("_command")?.to_owned(), command.clone()))
        });
        self.start
            .setup
            .commands
            .clone()
            .into_iter()
            .chain(given)
            .collect()
    }

    /// `live` says whether a process still drives the run.
    pub fn status(&self, live: bool) -> Status {
        let unended = if live || self.outside {
            Status::Running
        } else {
            Status::Interrupted
        };
        self.ending
            .as_ref()
            .map_or(unended, |ending| ending.outcome.status())
    }

    pub fn is_complete(&self) -> bool {
        self.ending
            .as_ref()
            .is_some_and(|ending| matches!(ending.outcome, Outcome::Passed | Outcome::Unverified))
    }
}

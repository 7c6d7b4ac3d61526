//! The state of a run: a fold over its journal that decides nothing.

mod activities;
mod blind;
mod evidence;
mod family;
mod findings;
mod fold;
mod gates;
mod outside;
mod parts;
mod rewound;
mod said;

pub use parts::{Activity, ActivityKind, Touched, Turn, Visit};

use super::definition::{Assignment, WORKER};
use super::event::{Start, Task, WorktreeOutcome};
use super::graph::Children;
use super::hosting::HostState;
use super::said::{Said, split_request};
use super::status::{Ending, Outcome, Status};
use super::{DevflowState, GateResult, Position, Step, Tally};
use crate::base::usage::Usage;
use crate::base::{Message, text};
use crate::config::Commands;
use crate::git::logs;
use crate::git::unheld::UnheldChange;
use crate::git::{Change, Tree};
use crate::review::{Finding, Severity};
use parts::{Detour, Evidence, Plan, Progress, Wait};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone)]
pub struct Run {
    /// As it began, with what a person changed on resuming.
    pub start: Start,
    pub began_at: u64,
    pub updated_at: u64,
    /// Time spent, without waits for an answer, for its turn, or for a resume.
    pub active_ms: u64,
    pub due: Task,
    /// Absent while the run goes, and after a kill.
    pub ending: Option<Ending>,
    pub visits: Vec<Visit>,
    pub activities: Vec<Activity>,
    pub steps: BTreeMap<Position, Progress>,
    pub plan: Option<Plan>,
    /// The text of the plan that a rewind last took back.
    pub earlier_plan: Option<String>,
    /// The latest plan as its planner wrote it.
    pub unedited_plan: Option<String>,
    /// Oldest first. A rewind takes none of it back.
    pub said: Vec<Said>,
    pub tally: Tally,
    /// An outside agent drives it, one command at a time.
    pub outside: bool,
    /// What was edited while it did.
    pub edits: Vec<Message>,
    /// Workflows and configs that agents of devdeck's changed, and that no person has adopted.
    pub tampered: BTreeSet<String>,
    /// Goes at a step since the run began or was last resumed.
    pub iterations: u32,
    /// The latest results of the step's gates, or of the final ones.
    pub gates: Vec<GateResult>,

    /// No agent has changed a file since a reviewer last gave a verdict.
    pub reviewed: bool,
    /// Paths that changed since a reviewer last read them.
    unread: BTreeSet<String>,
    pub touched: Touched,
    pub files: Vec<Change>,
    pub left_out: Vec<String>,
    /// The user's files that were deleted or overwritten while a gate's command ran.
    pub lost_under_gates: Vec<UnheldChange>,
    pub usage: Usage,
    pub evidence: Evidence,
    /// With the step whose review found each.
    pub dismissed: Vec<(Position, Finding)>,
    /// Of the latest verdict.
    pub review_summary: String,
    /// Set while a rate limit holds the next turn back.
    pub wait: Option<Wait>,
    pub host: HostState,
    pub children: Children,
    /// The latest time that its work was put on another commit.
    pub rebased: Option<parts::Rebased>,
    /// What became of its worktree.
    pub worktree_outcome: Option<WorktreeOutcome>,
    /// Its changes are in the last commit. No journal says so: it is found out on reading.
    pub is_committed: bool,
    /// The run as it was, until it moves on from a rewind.
    before_rewind: Option<Box<Run>>,
}

impl Run {
    pub fn new(start: Start, at: u64) -> Self {
        let (_, decisions) = split_request(start.variables.get("prompt").unwrap_or(&start.request));
        let children = start
            .graph
            .as_ref()
            .map(|graph| Children::of(graph, start.setup.workers_step(&start.workflow)));
        Self {
            children: children.unwrap_or_default(),
            rebased: None,
            start,
            said: decisions,
            began_at: at,
            updated_at: at,
            active_ms: 0,
            due: Task::Nothing,
            ending: None,
            visits: Vec::new(),
            activities: Vec::new(),
            steps: BTreeMap::new(),
            plan: None,
            earlier_plan: None,
            unedited_plan: None,
            tally: Tally::default(),
            outside: false,
            edits: Vec::new(),
            tampered: BTreeSet::new(),
            iterations: 0,
            gates: Vec::new(),

            reviewed: false,
            unread: BTreeSet::new(),
            touched: Touched::default(),
            files: Vec::new(),
            left_out: Vec::new(),
            lost_under_gates: Vec::new(),
            usage: Usage::default(),
            evidence: Evidence::default(),
            dismissed: Vec::new(),
            review_summary: String::new(),
            wait: None,
            host: HostState::default(),
            worktree_outcome: None,
            is_committed: false,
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

    /// What an outside agent is told. A role other than the usual one is part of the task.
    pub fn instruction(&self, step: &Step) -> String {
        let mut parts = Vec::new();
        if let Some(work) = &step.work
            && work.role != WORKER
            && let Some(instructions) = self.start.setup.roles.get(&work.role)
        {
            parts.push(instructions.clone());
        }
        parts.push(text::fill(step.prompt.trim(), |name| self.variable(name)));
        let request = self.request_beside(step);
        if !request.is_empty() {
            parts.push(format!("Request: {request}"));
        }
        parts.join("\n\n")
    }

    /// The request goes out once, so this is empty if the step's own prompt holds it.
    pub(super) fn request_beside(&self, step: &Step) -> String {
        if step.prompt.contains("{prompt}") {
            return String::new();
        }
        self.variable("prompt").unwrap_or_default()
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
        if is_first
            && let Some(position) = self.position()
            && position.workflow == self.start.workflow
            && let Some(tailored) = self.start.tailoring.timeouts.get(&position.step)
        {
            return *tailored;
        }
        by.timeout_ms
    }

    pub fn progress(&self) -> Option<&Progress> {
        self.steps.get(self.position()?)
    }

    /// Why it stopped as it did.
    pub fn reasons(&self) -> &[Message] {
        self.ending.as_ref().map_or(&[], |ending| &ending.reasons)
    }

    pub fn detour(&self) -> Option<&Detour> {
        self.progress()?.pass.detour.as_ref()
    }

    /// The turn that was started and never ended.
    pub fn open_turn(&self) -> Option<&Turn> {
        self.activities
            .last()
            .filter(|activity| activity.ended_at.is_none())?
            .turn()
    }

    pub fn blocking(&self, at: &Position) -> impl Iterator<Item = &Finding> + use<'_> {
        let review = self
            .start
            .setup
            .step(at)
            .and_then(|step| step.review.as_ref());
        let threshold = review.map_or(Severity::Critical, |review| review.block_on);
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
    /// So it does after a review with no verdict, which may have been of an earlier pass.
    pub fn under_review(&self) -> &Touched {
        let has_agent = self.step().is_some_and(|step| step.work.is_some());
        match self.progress() {
            Some(step) if has_agent && !step.lacks_verdict => &step.pass.touched,
            _ => &self.touched,
        }
    }

    /// A step that is unverified because its reviewer gave no verdict.
    pub fn step_without_verdict(&self) -> Option<&Position> {
        let mut positions = self.stays().map(|(_, visit)| &visit.position);
        positions.find(|at| self.steps.get(*at).is_some_and(|step| step.lacks_verdict))
    }

    /// Whether a run that had a review changed this file where no reviewer saw it.
    pub fn escaped_review(&self, change: &Change) -> bool {
        let is_cut = self
            .steps
            .values()
            .any(|step| step.cut_files.contains(&change.path));
        is_cut
            || (self.unread.contains(&change.path)
                && self.steps.values().any(|step| step.rounds > 0))
    }

    /// What a role such as the doc-writer changed, and no reviewer read. A worker's step that has
    /// no review is the choice of whoever wrote the workflow.
    pub fn changes_past_review(&self) -> Vec<Change> {
        let escaped = self
            .files
            .iter()
            .filter(|change| self.escaped_review(change));
        let escaped: BTreeSet<&String> = escaped.map(|change| &change.path).collect();
        let mut changes = Vec::new();
        for activity in self
            .activities
            .iter()
            .filter(|activity| activity.name != WORKER && !activity.is_outside())
        {
            let visit = activity
                .visit
                .map(|at| &self.visits[at])
                .filter(|visit| !visit.is_undone);
            let step = visit.and_then(|visit| self.start.setup.step(&visit.position));
            if let Some(turn) = activity.turn()
                && step.is_some_and(|step| step.review.is_none())
            {
                changes.extend(
                    turn.changes
                        .iter()
                        .filter(|change| escaped.contains(&change.path))
                        .cloned(),
                );
            }
        }
        changes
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
        if let Some(rebased) = &self.rebased
            && self.activities[rebased.after..]
                .iter()
                .all(|since| since.turn().is_none())
        {
            return self.evidence.sealed.as_ref().or(Some(&rebased.to.tree));
        }
        let turn = self.turns_since(0).rfind(|turn| turn.before.is_some())?;
        self.evidence
            .sealed
            .as_ref()
            .or(turn.after.as_ref().map(|after| &after.tree))
            .or(turn.before.as_ref().map(|before| &before.tree))
    }

    /// Only its checks have written the file, and it is a log or a report. A lock file or a
    /// snapshot that they write may belong to the work.
    pub fn is_test_report(&self, path: &str) -> bool {
        let words = ["junit", "report", "result", "coverage", "lcov"];
        let top = path.split('/').next().unwrap_or(path).to_lowercase();
        let is_named = words.iter().any(|word| top.contains(word));
        (is_named || logs::is_log(path.as_ref()))
            && self.evidence.test_output.contains(path)
            && !self.touched.paths.contains(path)
    }

    /// The model that last changed a file.
    pub fn last_author(&self) -> Option<String> {
        let turn = self.turns_since(0).rfind(|turn| !turn.changes.is_empty())?;
        turn.author.as_ref()?.model.clone()
    }

    pub fn offers_commit(&self) -> bool {
        self.is_complete()
            && !self.files.is_empty()
            && self.start.worktree.is_none()
            && !self.is_committed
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
        if let Some(detour) = self.detour() {
            return self.start.setup.path_from(detour.then.clone());
        }
        let from_here = self.start.setup.path_from(self.position().cloned());
        from_here.into_iter().skip(1).collect()
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        let built_in = || match name {
            "prompt" => Some(self.start.request.clone()),
            DevflowState::RUN_ID => Some(self.start.run.clone()),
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

    /// The configured commands, with those given for this run in their place.
    pub fn commands(&self) -> Commands {
        let mut commands = self.start.setup.commands.clone();
        for (variable, command) in &self.start.variables {
            if let Some(name) = variable.strip_suffix("_command") {
                commands.insert(name.to_owned(), command.clone());
            }
        }
        commands
    }

    /// `live` says whether a process still drives the run.
    pub fn status(&self, live: bool) -> Status {
        match &self.ending {
            Some(ending) => ending.outcome.status(),
            None if live && self.host.question_for_person().is_some() => Status::Waiting,
            None if live && self.children.questions().next().is_some() => Status::Waiting,
            None if live && self.host.queued.is_some() => Status::Queued,
            None if live || self.outside => Status::Running,
            None => Status::Interrupted,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.due != Task::Children
            && self.ending.as_ref().is_some_and(|ending| {
                matches!(ending.outcome, Outcome::Passed | Outcome::Unverified)
            })
    }
}

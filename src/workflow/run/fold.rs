//! What each event of a journal does to a run.

use super::{Activity, ActivityKind, Plan, Progress, Run, Turn, Visit, Wait};
use crate::config::Places;
use crate::git::{Change, Tree};
use crate::review::Verdict;
use crate::usage::Usage;
use crate::workflow::{
    Entry, Event, GateStatus, Mode, Position, Status, Step, Task, TurnEnd, Worked,
};

impl Run {
    pub fn apply(&mut self, entry: &Entry) {
        entry
            .events
            .iter()
            .for_each(|event| self.apply_event(event, entry.at));
    }

    pub fn apply_event(&mut self, event: &Event, at: u64) {
        if self.ending.is_none() && !matches!(event, Event::Resumed { .. }) {
            self.active_ms = self
                .active_ms
                .saturating_add(at.saturating_sub(self.updated_at));
        }
        let last_seen = std::mem::replace(&mut self.updated_at, at);
        self.note_evidence(event);
        if matches!(
            event,
            Event::Resumed { .. } | Event::Attempted | Event::GateStarted { .. }
        ) {
            self.before_rewind = None;
        }
        match event {
            Event::Began(_)
            | Event::Baselined
            | Event::Excused
            | Event::Accepted
            | Event::LeftOpen
            | Event::Shifted { .. }
            | Event::Sealed { .. } => {}
            Event::SentBack => {
                self.gates
                    .iter_mut()
                    .filter(|gate| !gate.weakened.is_empty())
                    .for_each(|gate| gate.status = GateStatus::Failed);
                self.record_check(None);
            }
            Event::Voided { files } => {
                self.update(|step| step.pass.voided.push(files.clone()));
                if let Some(review) = self.activities.last_mut() {
                    (review.status, review.detail) = (Status::Unverified, crate::t!("run.void"));
                }
            }
            Event::Limited { until } => {
                self.wait = Some(Wait {
                    until: *until,
                    count: self.wait.as_ref().map_or(0, |wait| wait.count) + 1,
                })
            }
            Event::Budgeted { budget } => self.start.budget = *budget,
            Event::Rewound { visit } => self.rewind(*visit, last_seen),
            Event::Dismissed { id, is_dismissed } => self.dismiss(id, *is_dismissed),
            Event::Detour { then } => self.begin_detour(then.clone()),
            Event::RewindUndone => self.undo_rewind(),
            Event::SettingUp { command } => self.start_activity(
                command,
                ActivityKind::Gate {
                    is_command: true,
                    is_baseline: false,
                },
                at,
            ),
            Event::SetUp { failure: None } => self.end_activity(Status::Passed, "", at),
            Event::SetUp { failure: Some(why) } => self.end_activity(Status::Failed, why, at),
            Event::Settled { fate } => self.fate = Some(*fate),
            Event::Resumed {
                mode,
                max_iterations,
                agent,
            } => {
                self.end_activity(Status::Interrupted, "", last_seen);
                (self.start.mode, self.start.max_iterations) = (*mode, *max_iterations);
                self.start.agent.clone_from(agent);
                (self.ending, self.iterations, self.wait) = (None, 0, None);
                if std::mem::take(&mut self.outside) {
                    self.steps
                        .values_mut()
                        .for_each(|step| step.pass.unrouted_failures = 0);
                }
            }
            Event::Adopted { setup } => {
                // A command corrected in the config also replaces one that was given for this run.
                let old = &self.start.setup.commands;
                let kept = |name: &str| old.get(name) == setup.commands.get(name);
                self.start
                    .variables
                    .retain(|name, _| name.strip_suffix("_command").is_none_or(kept));
                self.start.setup = setup.clone();
                self.tampered.clear();
            }
            Event::Set { name, value } => {
                drop(self.start.variables.insert(name.clone(), value.clone()))
            }
            Event::Unset { name } => drop(self.start.variables.remove(name)),
            Event::Approved { item } => {
                self.tally.approve(item);
                self.visits
                    .last_mut()
                    .into_iter()
                    .for_each(|visit| visit.approvals.extend([item.clone()]));
            }
            Event::Read { documents } => self
                .visits
                .last_mut()
                .into_iter()
                .for_each(|visit| visit.approved.clone_from(documents)),
            Event::Revoked => self
                .visits
                .last_mut()
                .into_iter()
                .for_each(|visit| (visit.approvals, visit.approved) = Default::default()),
            Event::HandedOver => self.hand_over(last_seen),
            Event::Tallied { tally } => self.tally.clone_from(tally),
            Event::Edited { changes } => self.edits.extend_from_slice(changes),
            Event::Found { documents } => self
                .visits
                .last_mut()
                .into_iter()
                .for_each(|visit| visit.found = Some(documents.clone())),
            Event::Entered { position } => self.enter(position),
            Event::Due { task } => {
                if matches!(task, Task::Gates { .. } | Task::FinalGates | Task::Baseline) {
                    self.gates.clear();
                }
                self.due = task.clone();
            }
            Event::Instructed { text } => {
                self.update(|step| step.pass.instructions.push(text.clone()))
            }
            Event::Planned { text, file } => {
                let visits = self
                    .plan
                    .as_ref()
                    .filter(|_| matches!(self.due, Task::Ask { .. }))
                    .map_or(self.visits.len(), |edited| edited.visits);
                self.plan = Some(Plan {
                    text: text.clone(),
                    file: file.clone(),
                    read: false,
                    visits,
                })
            }
            Event::PlanRead => self.plan.iter_mut().for_each(|plan| plan.read = true),
            Event::TurnStarted {
                role,
                reviews,
                timeout_ms,
                before,
            } => {
                let tree = before.as_ref().map(|snapshot| snapshot.tree.clone());
                self.touched.base = self.touched.base.take().or(tree.clone());
                self.update(|step| step.pass.touched.base = step.pass.touched.base.take().or(tree));
                // Results from before an agent works say nothing about the tree after it.
                self.gates.retain(|_| *reviews);
                let round = self.progress().map_or(0, |step| step.pass.rounds) + 1;
                let (reviews, timeout_ms, before) = (*reviews, *timeout_ms, before.clone());
                let turn = Turn {
                    reviews,
                    round,
                    timeout_ms,
                    before,
                    after: None,
                    changes: Vec::new(),
                    usage: Usage::default(),
                    author: None,
                };
                self.start_activity(role, ActivityKind::Turn(Box::new(turn)), at);
            }
            Event::Used { usage } => {
                self.usage.add(usage);
                self.last_turn_mut()
                    .into_iter()
                    .for_each(|turn| turn.usage.add(usage));
            }
            Event::Credited { author } => self
                .last_turn_mut()
                .into_iter()
                .for_each(|turn| turn.author = Some(author.clone())),
            Event::TurnEnded { end, worked } => self.end_turn(end, worked.as_deref(), at),
            Event::Attempted => {
                self.iterations += 1;
                self.update(|step| step.attempts += 1);
            }
            Event::GateStarted { label, is_command } => {
                let kind = ActivityKind::Gate {
                    is_command: *is_command,
                    is_baseline: self.due == Task::Baseline,
                };
                self.start_activity(label, kind, at)
            }
            Event::GateEnded { result } => {
                let status = result.status.into();
                self.end_activity(
                    status,
                    if status == Status::Paused {
                        ""
                    } else {
                        &result.detail
                    },
                    at,
                );
                self.gates.push(result.clone());
            }
            Event::Measured { files } => self.files.clone_from(files),
            Event::Checked { tree } => self.record_check(tree.as_ref()),
            Event::FailureCounted { routed } => {
                self.count_failures(self.failures().saturating_add(1));
                self.update(|step| step.pass.unrouted_failures += u32::from(!routed));
            }
            Event::Reviewed {
                verdict,
                spends_round,
            } => self.record_review(verdict.as_ref(), *spends_round),
            Event::Doubted { reason } => self.update(|step| step.doubts.push(reason.clone())),
            Event::Left { status } => {
                if !matches!(status, Status::Failed | Status::Cancelled) {
                    self.count_failures(0);
                    self.update(|step| (step.pass, step.failed_gates) = Default::default());
                    self.gates.clear();
                }
                self.visits
                    .last_mut()
                    .into_iter()
                    .for_each(|visit| visit.left = Some(*status));
            }
            Event::Stopped(ending) => {
                // An open turn stays open: resuming settles what it changed.
                if self.open_turn().is_none() {
                    self.end_activity(Status::Cancelled, "", at);
                }
                self.ending = Some(ending.clone());
            }
        }
    }

    fn enter(&mut self, position: &Position) {
        self.reopen();
        let name = self
            .start
            .setup
            .step(position)
            .map_or_else(|| position.step.clone(), Step::title);
        let is_return =
            self.steps.contains_key(position) || self.tally.history.contains(&position.step);
        if let Some(from) = self
            .visits
            .last()
            .filter(|visit| !visit.is_undone)
            .map(|visit| visit.position.clone())
        {
            if from.workflow != position.workflow {
                self.tally.history.clear();
            }
            self.tally.remember(&from.step);
        }
        let (found, approvals, approved) = Default::default();
        self.visits.push(Visit {
            position: position.clone(),
            name,
            left: None,
            is_return,
            found,
            approvals,
            approved,
            is_undone: false,
        });
        let progress = self.steps.entry(position.clone()).or_default();
        progress.doubts.clear();
        // A step that a fail route leads to hears why; one that is returned to hears its own failure.
        let routed: Vec<_> = self
            .gates
            .drain(..)
            .filter(|gate| gate.status == GateStatus::Failed)
            .collect();
        if !routed.is_empty() {
            progress.failed_gates = routed;
        }
    }

    fn hand_over(&mut self, last_seen: u64) {
        self.end_activity(Status::Interrupted, "", last_seen);
        (self.outside, self.ending, self.start.mode) = (true, None, Mode::FullAuto);
        self.tampered.clear();
        self.visits
            .last_mut()
            .into_iter()
            .for_each(|visit| visit.left = None);
        self.reopen();
    }

    /// The final gates so far become part of the last stay, since activities are in the order of their visits.
    pub(super) fn reopen(&mut self) {
        let last = self.visits.len().checked_sub(1);
        self.activities
            .iter_mut()
            .rev()
            .take_while(|gate| gate.visit.is_none())
            .for_each(|gate| gate.visit = last);
    }

    fn count_failures(&mut self, count: u32) {
        let Some(step) = self.position().map(|at| at.step.clone()) else {
            return;
        };
        if count == 0 {
            self.tally.failures.remove(&step)
        } else {
            self.tally.failures.insert(step, count)
        };
    }

    fn update(&mut self, change: impl FnOnce(&mut Progress)) {
        let visit = self.visits.last().filter(|visit| visit.left.is_none());
        if let Some(progress) = visit.and_then(|visit| self.steps.get_mut(&visit.position)) {
            change(progress);
        }
    }

    fn start_activity(&mut self, name: &str, kind: ActivityKind, at: u64) {
        let visit = self.position().map(|_| self.visits.len() - 1);
        let (status, detail) = (Status::Running, String::new());
        self.activities.push(Activity {
            visit,
            name: name.to_owned(),
            kind,
            status,
            detail,
            started_at: at,
            ended_at: None,
        });
    }

    pub(super) fn end_activity(&mut self, status: Status, detail: &str, at: u64) {
        if let Some(activity) = self
            .activities
            .last_mut()
            .filter(|activity| activity.ended_at.is_none())
        {
            (activity.status, activity.detail, activity.ended_at) =
                (status, detail.to_owned(), Some(at));
        }
    }

    fn last_turn_mut(&mut self) -> Option<&mut Turn> {
        match &mut self.activities.last_mut()?.kind {
            ActivityKind::Turn(turn) => Some(turn),
            ActivityKind::Gate { .. } => None,
        }
    }

    fn end_turn(&mut self, end: &TurnEnd, worked: Option<&Worked>, at: u64) {
        match end {
            TurnEnd::Replied => self.end_activity(Status::Passed, "", at),
            TurnEnd::TimedOut => self.end_activity(Status::Failed, &crate::t!("run.timed_out"), at),
            TurnEnd::Failed { reason } => self.end_activity(Status::Failed, reason, at),
            TurnEnd::Interrupted => self.end_activity(Status::Cancelled, "", at),
            TurnEnd::Limited => self.end_activity(Status::Paused, &crate::t!("limit.short"), at),
        }
        self.wait.take_if(|_| *end != TurnEnd::Limited);
        // Only a turn that devdeck started can be cut off.
        let was_cut = *end == TurnEnd::Interrupted;
        if self.last_turn_mut().is_some_and(|turn| !turn.reviews) && !(self.outside && was_cut) {
            self.update(|step| step.pass.last_work = Some(end.clone()));
        }
        let Some(Worked {
            after,
            changes,
            total,
        }) = worked
        else {
            self.reviewed = false;
            return;
        };
        let paths = || changes.iter().flat_map(Change::paths).cloned();
        self.touched.paths.extend(paths());
        let is_setup = |path: &String| {
            !self.outside
                && path
                    .split('/')
                    .any(|part| [Places::PROJECT_FOLDER, Places::DEVFLOW_FOLDER].contains(&part))
        };
        self.tampered.extend(paths().filter(is_setup));
        self.unread.extend(paths());
        self.update(|step| step.pass.touched.paths.extend(paths()));
        self.reviewed &= changes.is_empty();
        self.left_out.clone_from(&after.left_out);
        self.last_turn_mut().into_iter().for_each(|turn| {
            (turn.after, turn.changes) = (Some(after.tree.clone()), changes.clone())
        });
        if let Some(total) = total {
            self.files.clone_from(total);
        }
    }

    fn record_check(&mut self, tree: Option<&Tree>) {
        if let Some(tree) = tree {
            for result in &self.gates {
                let proof = (tree.clone(), result.label.clone());
                if result.status == GateStatus::Passed {
                    self.proofs.insert(proof)
                } else {
                    self.proofs.remove(&proof)
                };
            }
        }
        let failed: Vec<_> = self.gates_that(GateStatus::Failed).cloned().collect();
        if failed.is_empty() {
            self.count_failures(0);
            self.update(|step| step.pass.unrouted_failures = 0);
        }
        self.update(|step| step.failed_gates = failed);
    }

    fn record_review(&mut self, verdict: Option<&Verdict>, spends_round: bool) {
        self.reviewed = verdict.is_some();
        verdict
            .into_iter()
            .for_each(|verdict| self.review_summary.clone_from(&verdict.summary));
        let read = self.under_review().paths.clone();
        self.unread
            .retain(|path| verdict.is_none() || !read.contains(path));
        self.update(|step| {
            step.rounds += u32::from(spends_round);
            step.pass.rounds += u32::from(spends_round);
            // Without a verdict, what the last round found is still open.
            if let Some(Verdict { findings, .. }) = verdict {
                step.fixed
                    .append(&mut std::mem::replace(&mut step.findings, findings.clone()));
                step.fixed
                    .retain(|old| findings.iter().all(|open| open.id != old.id));
            }
        });
        let blocked = self
            .position()
            .is_some_and(|at| self.blocking(at).next().is_some());

        if let Some(activity) = self.activities.last_mut() {
            (activity.status, activity.detail) = match verdict {
                Some(verdict) => (
                    if blocked {
                        Status::Failed
                    } else {
                        Status::Passed
                    },
                    verdict.tally(),
                ),
                None => (Status::Unverified, crate::t!("run.no_verdict")),
            };
        }
    }
}

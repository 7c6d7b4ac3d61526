//! What each event of a journal does to a run.

use super::Run;
use super::parts::{Pass, Plan, Progress, Visit};
use crate::base::{Message, msg};
use crate::workflow::{
    Ending, Entry, Event, GateStatus, Mode, Position, Setup, Status, Step, Task,
};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

impl Run {
    pub fn apply(&mut self, entry: &Entry) {
        for event in &entry.events {
            self.apply_event(event, entry.at);
        }
    }

    pub fn apply_event(&mut self, event: &Event, at: u64) {
        if self.ending.is_none() && !matches!(event, Event::Resumed { .. }) {
            self.count_time(at.saturating_sub(self.updated_at));
        }
        let last_seen = std::mem::replace(&mut self.updated_at, at);
        self.note_evidence(event);
        self.note_for_host(event);
        if matches!(
            event,
            Event::Resumed { .. } | Event::Attempted | Event::GateStarted { .. }
        ) {
            self.before_rewind = None;
        }
        self.dispatch(event, at, last_seen);
    }

    fn count_time(&mut self, passed: u64) {
        if !self.host.is_waiting() {
            self.active_ms = self.active_ms.saturating_add(passed);
        } else if let Some(activity) = self.activities.last_mut()
            && activity.ended_at.is_none()
        {
            activity.waited_ms = activity.waited_ms.saturating_add(passed);
        }
    }

    fn note_for_host(&mut self, event: &Event) {
        let host = &mut self.host;
        match event {
            Event::Host(event) => host.apply(event, matches!(self.due, Task::Ask { .. })),
            Event::Instructed { text, .. } => host.note_heard(text),
            Event::Due { .. } | Event::Planned { .. } => host.answer = None,
            Event::Resumed { .. } | Event::HandedOver | Event::Settled { .. } => {
                host.stop_waiting();
            }
            Event::Stopped(_) | Event::Rewound { .. } => {
                host.stop_waiting();
                host.answer = None;
                host.unheard.clear();
            }
            _ => {}
        }
    }

    /// `last_seen` is the time of the event before, which is when a killed run is taken to have ended.
    fn dispatch(&mut self, event: &Event, at: u64, last_seen: u64) {
        match event {
            // These are evidence or the host's, and nothing else.
            Event::Began(_)
            | Event::Host(_)
            | Event::Baselined
            | Event::Excused
            | Event::ToMend
            | Event::FailuresAccepted
            | Event::Unseen(_)
            | Event::Suspected { .. }
            | Event::CriteriaJudged { .. }
            | Event::GapsAccepted { .. }
            | Event::BlindTestsWritten(_)
            | Event::BlindTestsSettled { .. }
            | Event::Accepted
            | Event::LeftOpen
            | Event::Shifted { .. }
            | Event::SubmodulesSeen { .. }
            | Event::Sealed { .. } => {}

            Event::Resumed {
                mode,
                max_iterations,
                agent,
            } => {
                self.start.mode = *mode;
                self.start.max_iterations = *max_iterations;
                self.start.agent.clone_from(agent);
                self.resume(last_seen);
            }
            Event::Adopted { setup } => self.adopt(setup),
            Event::Set { name, value } => {
                self.start.variables.insert(name.clone(), value.clone());
            }
            Event::Unset { name } => _ = self.start.variables.remove(name),
            Event::Budgeted { budget } => self.start.budget = *budget,
            Event::Due { task } => self.make_due(task),
            Event::Stopped(ending) => self.stop(ending, at),
            Event::Rewound { visit } => self.rewind(*visit, last_seen),
            Event::RewindUndone => self.undo_rewind(),
            Event::SettingUp { command } => self.start_set_up(command, at),
            Event::SetUp { failure } => self.end_set_up(failure.as_ref(), at),
            Event::Settled { worktree_outcome } => self.worktree_outcome = Some(*worktree_outcome),

            Event::Child { child, event } => self.hear_of_child(*child, event),
            Event::Rebased(to) => self.rebase(to),
            Event::Filled => self.note_filled(),
            Event::Entered { position } => self.enter(position),
            Event::Detour { then } => self.begin_detour(then.clone()),
            Event::Attempted => self.count_attempt(),
            Event::Instructed { text, kind } => self.hear(*kind, text),
            Event::Reworded { place, words } => {
                if let Some(said) = self.said.get_mut(*place) {
                    said.reword(words);
                }
            }
            Event::Planned { text, file } => self.set_plan(text, file),
            Event::PlanRead => self.mark_plan_read(),
            Event::Doubted { reason } => self.update(|step| step.doubts.push(reason.clone())),
            Event::Left { status } => self.leave(*status),

            Event::Approved { item } => self.approve(item),
            Event::Read { documents } => {
                self.update_visit(|visit| visit.approved.clone_from(documents));
            }
            Event::Revoked => self.revoke_approvals(),
            Event::Found { documents } => {
                self.update_visit(|visit| visit.found = Some(documents.clone()));
            }
            Event::HandedOver => self.hand_over(last_seen),
            Event::Tallied { tally } => self.tally.clone_from(tally),
            Event::Edited { changes } => self.edits.extend_from_slice(changes),

            Event::TurnStarted {
                role,
                reviews,
                timeout_ms,
                before,
            } => self.start_turn(role, *reviews, *timeout_ms, before.clone(), at),
            Event::Used { usage } => self.add_usage(usage),
            Event::Credited { author } => self.credit(author),
            Event::TurnEnded { end, worked } => self.end_turn(end, worked.as_deref(), at),
            Event::Limited { until } => self.wait_until(*until),
            Event::Reviewed {
                verdict,
                spends_round,
            } => self.record_review(verdict.as_ref(), *spends_round),
            Event::Closed(closing) => self.update(|step| step.closing = closing.clone()),
            Event::DiffCut { files } => self.update(|step| step.cut_files.clone_from(files)),
            Event::Voided { files } => self.void_review(files),
            Event::Dismissed { id, is_dismissed } => self.dismiss(id, *is_dismissed),

            Event::GateStarted { label, is_command } => self.start_gate(label, *is_command, at),
            Event::GateEnded { result } => self.end_gate(result, at),
            Event::Measured { files } => self.set_files(files),
            Event::Checked { .. } => self.record_check(),
            Event::BaselineDeferred => self.defer_baseline(at),
            Event::SentBack => self.send_back(),
            Event::FailureCounted { routed } => {
                self.count_failures(self.failures().saturating_add(1));
                self.update(|step| step.pass.unrouted_failures += u32::from(!routed));
            }
        }
    }

    fn mark_plan_read(&mut self) {
        if let Some(plan) = &mut self.plan {
            plan.read = true;
        }
    }

    fn resume(&mut self, last_seen: u64) {
        self.end_activity(Status::Interrupted, Message::default(), last_seen);
        self.ending = None;
        self.iterations = 0;
        self.wait = None;
        self.children.resume();
        if self.outside {
            self.outside = false;
            for step in self.steps.values_mut() {
                step.pass.unrouted_failures = 0;
            }
        }
    }

    fn adopt(&mut self, setup: &Arc<Setup>) {
        // A command corrected in the config also replaces one that was given for this run.
        let old = &self.start.setup.commands;
        let kept = |name: &str| old.get(name) == setup.commands.get(name);
        self.start
            .variables
            .retain(|name, _| name.strip_suffix("_command").is_none_or(kept));
        self.start.setup = setup.clone();
        self.tampered.clear();
    }

    fn make_due(&mut self, task: &Task) {
        if matches!(task, Task::Gates { .. } | Task::FinalGates | Task::Baseline) {
            self.gates.clear();
        }
        self.due = task.clone();
    }

    fn stop(&mut self, ending: &Ending, at: u64) {
        // An open turn stays open: resuming settles what it changed.
        if self.open_turn().is_none() {
            self.end_activity(Status::Cancelled, Message::default(), at);
        }
        self.ending = Some(ending.clone());
    }

    fn defer_baseline(&mut self, at: u64) {
        self.end_activity(Status::Skipped, msg!("baseline.deferred"), at);
        self.gates.clear();
    }

    fn count_attempt(&mut self) {
        self.iterations += 1;
        self.update(|step| step.attempts += 1);
    }

    fn set_plan(&mut self, text: &str, file: &str) {
        // A plan that is edited during a question still belongs to the step that wrote it.
        let visits = match (&self.plan, &self.due) {
            (Some(edited), Task::Ask { .. }) => edited.visits,
            _ => {
                self.unedited_plan = Some(text.to_owned());
                self.visits.len()
            }
        };
        self.plan = Some(Plan {
            text: text.to_owned(),
            file: file.to_owned(),
            read: false,
            visits,
        });
    }

    fn approve(&mut self, item: &str) {
        self.tally.approve(item);
        self.update_visit(|visit| {
            visit.approvals.insert(item.to_owned());
        });
    }

    fn revoke_approvals(&mut self) {
        self.update_visit(|visit| {
            visit.approvals.clear();
            visit.approved.clear();
        });
    }

    fn leave(&mut self, status: Status) {
        if !matches!(status, Status::Failed | Status::Cancelled) {
            self.count_failures(0);
            self.update(|step| {
                step.pass = Pass::default();
                step.failed_gates.clear();
            });
            self.gates.clear();
            if let Some(rebased) = &mut self.rebased {
                rebased.to.note.clear();
            }
        }
        self.update_visit(|visit| visit.left = Some(status));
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
        self.visits.push(Visit {
            position: position.clone(),
            name,
            left: None,
            is_return,
            found: None,
            approvals: BTreeSet::new(),
            approved: BTreeMap::new(),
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
        self.end_activity(Status::Interrupted, Message::default(), last_seen);
        self.outside = true;
        self.ending = None;
        self.start.mode = Mode::FullAuto;
        self.tampered.clear();
        if let Some(visit) = self.visits.last_mut() {
            visit.left = None;
        }
        self.reopen();
    }

    /// The final gates so far become part of the last stay, since activities are in the order of their visits.
    pub(super) fn reopen(&mut self) {
        let last = self.visits.len().checked_sub(1);
        for gate in self
            .activities
            .iter_mut()
            .rev()
            .take_while(|gate| gate.visit.is_none())
        {
            gate.visit = last;
        }
    }

    pub(super) fn count_failures(&mut self, count: u32) {
        let Some(step) = self.position().map(|at| at.step.clone()) else {
            return;
        };
        if count == 0 {
            self.tally.failures.remove(&step);
        } else {
            self.tally.failures.insert(step, count);
        }
    }

    fn update_visit(&mut self, change: impl FnOnce(&mut Visit)) {
        if let Some(visit) = self.visits.last_mut() {
            change(visit);
        }
    }

    /// Changes the progress of the step that the run is in, if it is in one.
    pub(super) fn update(&mut self, change: impl FnOnce(&mut Progress)) {
        let visit = self.visits.last().filter(|visit| visit.left.is_none());
        if let Some(progress) = visit.and_then(|visit| self.steps.get_mut(&visit.position)) {
            change(progress);
        }
    }
}

//! Taking a run back to before a step. What was spent stays spent, and every transcript stays.

use super::Run;
use super::parts::{Activity, Turn};
use crate::base::Message;
use crate::git::{Change, Snapshot};
use crate::undo::turn::Measured;
use crate::workflow::Status;
use crate::workflow::blind::BlindTests;

impl Run {
    /// The turns from `visit` on, oldest first, that no rewind took back.
    pub fn turns_since(&self, visit: usize) -> impl DoubleEndedIterator<Item = &Turn> {
        let is_due = move |activity: &&Activity| {
            activity
                .visit
                .is_some_and(|at| at >= visit && !self.visits[at].is_undone)
        };
        self.activities
            .iter()
            .filter(is_due)
            .filter_map(Activity::turn)
    }

    /// Those that no rewind has taken back, oldest first.
    pub fn measured_turns(&self) -> Vec<Measured> {
        self.turns_since(0).filter_map(Turn::measured).collect()
    }

    /// The files as the latest of them left them.
    pub fn left_by_agents(&self) -> Option<&Snapshot> {
        self.turns_since(0)
            .rev()
            .find_map(|turn| turn.after.as_ref())
    }

    /// Whether it has not moved on from the rewind that found it with so many visits.
    pub fn can_undo_rewind(&self, visits: usize) -> bool {
        self.before_rewind
            .as_ref()
            .is_some_and(|before| before.visits.len() == visits)
    }

    pub(super) fn rewind(&mut self, visit: usize, last_seen: u64) {
        let Some(target) = self.visits.get(visit).map(|visit| visit.position.clone()) else {
            return;
        };
        self.end_activity(Status::Interrupted, Message::default(), last_seen);
        self.before_rewind = Some(Box::new(self.clone()));
        for undone in &mut self.visits[visit..] {
            undone.is_undone = true;
            undone.left = Some(Status::Cancelled);
            self.tally.failures.remove(&undone.position.step);
            self.tally
                .approvals
                .retain(|item| !undone.approvals.contains(item));
        }
        self.reopen();
        let kept: Vec<_> = self
            .stays()
            .map(|(_, visit)| visit.position.clone())
            .collect();
        self.steps.retain(|at, _| kept.contains(at));
        let history = &mut self.tally.history;
        if let Some(at) = history.iter().rposition(|step| *step == target.step) {
            history.truncate(at);
        }
        if let Some(plan) = self.plan.take_if(|plan| plan.visits > visit) {
            self.earlier_plan = Some(plan.text);
        }
        if let Some(plan) = &mut self.plan {
            plan.read = false;
        }
        let paths = self
            .turns_since(0)
            .flat_map(|turn| &turn.changes)
            .flat_map(Change::paths)
            .cloned()
            .collect();
        self.touched.paths = paths;
        if self.turns_since(0).next().is_none() {
            self.touched.base = None;
            self.evidence.blind = BlindTests::default();
        }
        self.unread.retain(|path| self.touched.paths.contains(path));
        self.evidence
            .judgements
            .retain(|judged| judged.at.as_ref().is_some_and(|at| kept.contains(at)));
        self.evidence.weakened.clear();
        self.evidence.measured.clear();
        self.evidence.criteria.clear();
        self.evidence.suspects = None;
        self.evidence.sealed = None;
        self.evidence.asked_for_test = false;
        self.gates.clear();
        self.reviewed = false;
        self.ending = None;
        self.iterations = 0;
        self.wait = None;
    }

    pub(super) fn undo_rewind(&mut self) {
        if let Some(before) = self.before_rewind.take() {
            *self = Run {
                updated_at: self.updated_at,
                host: std::mem::take(&mut self.host),
                ..*before
            };
        }
    }
}

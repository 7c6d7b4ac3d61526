//! Moves that a command makes, for an agent or a person outside devdeck.

use super::Engine;
use crate::t;
use crate::workflow::{Event, Position, Standing, Start, Status, Tally, Task};

impl Engine<'_> {
    /// The first moves of a run that goes on from where another run, or DevFlow, had come to.
    pub(super) fn carry_on(&mut self, start: &Start, step: Option<String>, tally: Tally) {
        self.emit(Event::HandedOver);
        let approvals = tally.approvals.clone();
        self.emit(Event::Tallied { tally });
        let first = start.setup.start(&start.workflow);
        let given = step.map(|step| Position {
            workflow: start.workflow.clone(),
            step,
        });
        // Whoever stood at this step may have been given its approval already.
        let given_here = if given.is_some() {
            approvals
        } else {
            Vec::new()
        };
        self.enter(given.or(first));
        given_here
            .into_iter()
            .for_each(|item| self.emit(Event::Approved { item }));
    }

    pub(super) fn hand_over(&mut self) {
        self.emit(Event::HandedOver);
        self.due(Task::Work { retry: false });
    }

    /// Whether leaving for `target` avoids an approval, or gates that lie on the way there.
    fn passes_by(&self, target: &Position) -> bool {
        let has_gates = self.run.step().is_some_and(|step| !step.gates.is_empty());
        has_gates
            && (!self.run.wanted_approvals().is_empty()
                || self.run.upcoming().iter().any(|(at, _)| at == target))
    }

    /// `to` is in the workflow that the run is in.
    pub(super) fn place(&mut self, to: Standing) {
        let now = self.run.standing();
        let step = to
            .step
            .or_else(|| Some(self.run.start.setup.start(now.workflow.as_ref()?)?.step));
        if let Some((workflow, step)) = now
            .workflow
            .zip(step.filter(|step| now.step.as_ref() != Some(step)))
        {
            let target = Position { workflow, step };
            // The doubt is lifted when the run comes back to this step.
            let key = if self.run.has_reached(&target) {
                self.passes_by(&target).then_some("reason.left_unmet")
            } else {
                Some("reason.moved_past")
            };
            let reason = key.map(|key| {
                t!(
                    key,
                    step = now.step.unwrap_or_default(),
                    target = target.step
                )
            });
            reason
                .into_iter()
                .for_each(|reason| self.emit(Event::Doubted { reason }));
            self.emit(Event::Left {
                status: Status::Cancelled,
            });
            self.enter(Some(target));
        }
        for name in now
            .variables
            .keys()
            .filter(|name| !to.variables.contains_key(*name))
        {
            self.emit(Event::Unset { name: name.clone() });
        }
        for (name, value) in to
            .variables
            .into_iter()
            .filter(|(name, value)| now.variables.get(name) != Some(value))
        {
            self.emit(Event::Set { name, value });
        }
        for item in to
            .tally
            .approvals
            .iter()
            .filter(|item| !now.tally.approves(item))
        {
            self.emit(Event::Approved { item: item.clone() });
        }
        if to.tally != self.run.tally {
            self.emit(Event::Tallied { tally: to.tally });
        }
    }
}

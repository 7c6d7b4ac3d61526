//! What follows a parent's children, and a child's move to another commit.

use super::Engine;
use crate::workflow::event::{Event, Task};
use crate::workflow::graph::{self, GraphEvent, Rebase};

impl Engine<'_> {
    pub(super) fn hear_of_child(&mut self, child: usize, event: GraphEvent) {
        self.emit(Event::Child {
            child,
            event: Box::new(event),
        });
    }

    pub(super) fn choose(&mut self, child: usize, event: GraphEvent, rebase: Rebase) {
        self.emit(Event::Rebased(Box::new(rebase)));
        self.hear_of_child(child, event);
    }

    pub(super) fn after_children(&mut self) {
        let Some(graph) = self.run.start.graph.clone() else {
            return;
        };
        match graph::ending(&graph, &self.run.children) {
            Some(_) if self.run.is_over_budget() => self.pause_for_budget(),
            Some(ending) => self.emit(Event::Stopped(ending)),
            None if graph.race.is_some() => self.due(Task::FinalGates),
            None => self.enter(self.run.start.setup.start(&self.run.start.workflow)),
        }
    }

    /// The worker has another round if the merge needs one. Either way, the gates judge the merged tree.
    pub(super) fn take_up_rebased(&mut self, rebase: Rebase) {
        let needs_worker = !rebase.note.is_empty();
        self.emit(Event::Rebased(Box::new(rebase)));
        match self
            .run
            .step_for_notes(false)
            .cloned()
            .filter(|_| needs_worker)
        {
            Some(worker) => {
                self.go_back_to(worker);
                self.attempt_here();
            }
            None => self.recheck(),
        }
    }
}

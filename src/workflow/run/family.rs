//! A run as a parent, and as a child.

use super::parts::Rebased;
use super::{Run, Touched};
use crate::git::{Change, Tree};
use crate::workflow::graph::{GraphEvent, Rebase};

impl Run {
    pub fn is_race(&self) -> bool {
        self.start
            .graph
            .as_ref()
            .is_some_and(|graph| graph.race.is_some())
    }

    /// The commit that the next task starts from.
    pub fn tip(&self) -> Option<&String> {
        let base = self.start.worktree.as_ref().map(|place| &place.base);
        self.children.tip.as_ref().or(base)
    }

    /// The id of a race's winner.
    pub fn winner(&self) -> Option<&str> {
        let (at, _) = self.children.winner.as_ref()?;
        Some(&self.start.graph.as_ref()?.nodes.get(*at)?.id)
    }

    /// Files that its worktree has yet to be given.
    pub fn unfilled(&self) -> Option<&Rebase> {
        self.rebased
            .as_ref()
            .filter(|rebased| !rebased.is_filled)
            .map(|rebased| &rebased.to)
    }

    pub(super) fn hear_of_child(&mut self, at: usize, event: &GraphEvent) {
        let is_race = self.is_race();
        self.children.apply(at, event, is_race);
        let account = self
            .children
            .all
            .get(at)
            .and_then(|child| child.account.as_ref());
        let criteria = account
            .map(|account| account.criteria.clone())
            .unwrap_or_default();
        match event {
            GraphEvent::Seen(_) => self.usage = self.children.usage(),
            GraphEvent::Landed { base, files, .. } => {
                self.evidence.criteria.extend(criteria);
                self.take_as_work(base, files);
            }
            GraphEvent::Chosen { proofs, .. } => {
                self.evidence.criteria = criteria;
                for proof in proofs {
                    if let Some(tree) = proof.tree.clone() {
                        self.evidence
                            .proofs
                            .insert((tree, proof.label.clone()), proof.clone());
                    }
                }
                let node = self
                    .start
                    .graph
                    .as_ref()
                    .and_then(|graph| graph.nodes.get(at));
                self.start.agent = node.and_then(|node| node.agent.clone());
            }
            _ => {}
        }
    }

    fn take_as_work(&mut self, base: &Tree, files: &[Change]) {
        let paths = files.iter().flat_map(Change::paths).cloned().collect();
        self.touched = Touched {
            base: Some(base.clone()),
            paths,
        };
        self.files = files.to_vec();
    }

    pub(super) fn note_filled(&mut self) {
        if let Some(rebased) = &mut self.rebased {
            rebased.is_filled = true;
        }
    }

    pub(super) fn rebase(&mut self, to: &Rebase) {
        if let Some(place) = &mut self.start.worktree {
            place.base.clone_from(&to.commit);
        }
        self.take_as_work(&to.base, &to.files);
        self.evidence.proofs.clear();
        self.evidence.sealed = None;
        self.rebased = Some(Rebased {
            to: to.clone(),
            after: self.activities.len(),
            is_filled: false,
        });
    }
}

//! Where a run stands, in the terms of DevFlow's state: what carries over from a file, or from one run to the next.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DevflowState {
    pub workflow: Option<String>,
    /// Without one, the workflow's first.
    pub step: Option<String>,
    pub tally: Tally,
    pub variables: BTreeMap<String, String>,
}

/// What a run has gathered on its way. As in DevFlow, steps go by their id alone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The steps that `back` returns to, oldest first.
    pub history: Vec<String>,
    /// Each step's failures since its gates last held.
    pub failures: BTreeMap<String, u32>,
    pub approvals: Vec<String>,
}

impl Tally {
    pub const HISTORY_LIMIT: usize = 1000;
    pub const COUNT_SUFFIX: &str = "_fail_count";

    pub(super) fn remember(&mut self, step: &str) {
        self.history.push(step.to_owned());
        self.history
            .drain(..self.history.len().saturating_sub(Self::HISTORY_LIMIT));
    }

    pub fn approve(&mut self, item: &str) {
        if !self.approves(item) {
            self.approvals.push(item.to_owned());
        }
    }

    pub fn approves(&self, item: &str) -> bool {
        self.approvals.iter().any(|approved| approved == item)
    }
}

impl DevflowState {
    pub const RUN_ID: &str = "workflow_run_id";

    /// `self`, with whatever changed from `base` to `theirs`.
    pub fn merged(mut self, base: &DevflowState, theirs: DevflowState) -> DevflowState {
        fn take<T: PartialEq>(ours: &mut T, base: &T, theirs: T) {
            if theirs != *base {
                *ours = theirs;
            }
        }
        if (&theirs.workflow, &theirs.step) != (&base.workflow, &base.step) {
            self.workflow = theirs.workflow;
            self.step = theirs.step;
        }
        take(
            &mut self.tally.history,
            &base.tally.history,
            theirs.tally.history,
        );
        take(
            &mut self.tally.failures,
            &base.tally.failures,
            theirs.tally.failures,
        );
        take(
            &mut self.tally.approvals,
            &base.tally.approvals,
            theirs.tally.approvals,
        );
        self.variables.retain(|name, _| {
            theirs.variables.contains_key(name) || !base.variables.contains_key(name)
        });
        self.variables.extend(
            theirs
                .variables
                .into_iter()
                .filter(|(name, new)| base.variables.get(name) != Some(new)),
        );
        self
    }
}

//! Where a run stands, in the terms of DevFlow's state: what carries over from a file, or from one run to the next.

use super::Run;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The commands that DevFlow keeps among its variables.
const COMMANDS: [&str; 5] = [
    "test_command",
    "lint_command",
    "build_command",
    "test_unit_command",
    "test_integration_command",
];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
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

impl Standing {
    pub const RUN_ID: &str = "workflow_run_id";

    /// `self`, with whatever changed from `base` to `theirs`.
    pub fn merged(mut self, base: &Standing, theirs: Standing) -> Standing {
        fn take<T: PartialEq>(ours: &mut T, base: &T, theirs: T) {
            if theirs != *base {
                *ours = theirs;
            }
        }
        if (&theirs.workflow, &theirs.step) != (&base.workflow, &base.step) {
            (self.workflow, self.step) = (theirs.workflow, theirs.step);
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

impl Run {
    /// A run that has reached its end stands at its last step.
    pub fn standing(&self) -> Standing {
        let given = COMMANDS.into_iter().chain([Standing::RUN_ID]);
        let given = given.filter_map(|name| Some((name.to_owned(), self.variable(name)?)));
        let (workflow, step) = self
            .last_position()
            .map(|at| (at.workflow.clone(), at.step.clone()))
            .unzip();
        Standing {
            workflow,
            step,
            tally: self.tally.clone(),
            variables: self
                .start
                .variables
                .clone()
                .into_iter()
                .chain(given)
                .collect(),
        }
    }
}

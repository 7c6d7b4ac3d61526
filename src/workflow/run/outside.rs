//! A run in the terms of DevFlow's state.

use super::Run;
use crate::workflow::DevflowState;

/// The commands that DevFlow keeps among its variables.
const COMMANDS: [&str; 5] = [
    "test_command",
    "lint_command",
    "build_command",
    "test_unit_command",
    "test_integration_command",
];

impl Run {
    /// A run that has reached its end stands at its last step.
    pub fn devflow_state(&self) -> DevflowState {
        let mut variables = self.start.variables.clone();
        for name in COMMANDS.into_iter().chain([DevflowState::RUN_ID]) {
            if let Some(value) = self.variable(name) {
                variables.insert(name.to_owned(), value);
            }
        }
        let position = self.last_position();
        DevflowState {
            workflow: position.map(|at| at.workflow.clone()),
            step: position.map(|at| at.step.clone()),
            tally: self.tally.clone(),
            variables,
        }
    }
}

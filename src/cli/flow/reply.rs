//! What one of DevFlow's commands answers, or why it fails.

use crate::base::Problem;
use crate::cli::output::{self, NO_RUN};
use crate::config::program;
use serde_json::Value;

/// What a command has to say, in both forms.
pub struct Reply {
    pub text: String,
    pub json: Value,
    /// As `devdeck`. As `devflow` it is always 0.
    pub code: u8,
}

impl Reply {
    pub fn new(text: String, json: Value) -> Self {
        Self {
            text,
            json,
            code: 0,
        }
    }

    /// Puts `heading` before the text.
    pub fn after(mut self, heading: String) -> Self {
        self.text = format!("{heading}\n\n{}", self.text);
        self
    }

    /// Adds the keys of `more` to the JSON.
    pub fn with(mut self, more: Value) -> Self {
        if let (Some(object), Value::Object(more)) = (self.json.as_object_mut(), more) {
            object.extend(more);
        }
        self
    }
}

pub enum Failure {
    /// DevFlow reports this kind on standard output and exits 0, and scripts rely on that.
    Routine(Box<Problem>),
    Refused(Box<Problem>),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Refused(Box::new(problem))
    }
}

pub fn routine(problem: Problem) -> Failure {
    Failure::Routine(Box::new(problem))
}

pub type FlowResult<T = Reply> = Result<T, Failure>;

impl Failure {
    /// Gives the exit code.
    pub fn report(self, json: bool) -> u8 {
        let (Failure::Routine(problem) | Failure::Refused(problem)) = &self;
        let is_routine = program::is_alias() && matches!(self, Failure::Routine(_));
        match (json, is_routine) {
            (true, _) => output::json(&output::problem_json(problem)),
            (false, true) => output::line(&format!("Error: {problem}")),
            (false, false) => output::error(problem),
        }
        if program::is_alias() {
            u8::from(!is_routine)
        } else {
            NO_RUN
        }
    }
}

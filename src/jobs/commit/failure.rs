//! Why no commits were made. git-agent has an exit code of its own for a refusal by a hook.

use crate::base::Problem;

pub enum Failure {
    /// By one of git-agent's `hook`s.
    Blocked(Problem),
    Other(Problem),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Other(problem)
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Blocked(problem) | Failure::Other(problem) => problem,
        }
    }
}

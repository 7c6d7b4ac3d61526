//! Why no commits were made. git-agent has an exit code of its own for a refusal by a hook.

use crate::base::Problem;

pub enum Failure {
    /// By one of git-agent's `hook`s.
    Blocked(Problem),
    /// git's `commit-msg` hook refused a message, so another one may do.
    BadMessage(Problem),
    Other(Problem),
}

impl Failure {
    /// The same kind of failure, told differently.
    pub fn map(self, change: impl FnOnce(Problem) -> Problem) -> Self {
        match self {
            Self::Blocked(problem) => Self::Blocked(change(problem)),
            Self::BadMessage(problem) => Self::BadMessage(change(problem)),
            Self::Other(problem) => Self::Other(change(problem)),
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Other(problem)
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Blocked(problem) | Failure::BadMessage(problem) | Failure::Other(problem) => {
                problem
            }
        }
    }
}

//! How a run, or a part of one, stands or has ended.

use super::gate::GateStatus;
use crate::base::{Message, t};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    Running,
    Passed,
    Unverified,
    Failed,
    Skipped,
    Paused,
    Cancelled,
    /// The process was killed.
    Interrupted,
    /// It goes on when a person has answered.
    Waiting,
    /// It goes on when its turn has come.
    Queued,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    Paused,
    Unverified,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    pub reasons: Vec<Message>,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Outcome::Passed => 0,
            Outcome::Failed => 1,
            Outcome::Paused => 3,
            Outcome::Unverified => 4,
            Outcome::Cancelled => 130,
        }
    }

    pub fn status(self) -> Status {
        match self {
            Outcome::Passed => Status::Passed,
            Outcome::Failed => Status::Failed,
            Outcome::Paused => Status::Paused,
            Outcome::Unverified => Status::Unverified,
            Outcome::Cancelled => Status::Cancelled,
        }
    }
}

impl Status {
    /// It has a process, or an outside agent.
    pub fn is_going(self) -> bool {
        matches!(self, Status::Running | Status::Waiting | Status::Queued)
    }

    pub fn label(self) -> String {
        t!(match self {
            Status::Pending => "status.pending",
            Status::Running => "status.running",
            Status::Passed => "status.passed",
            Status::Unverified => "status.unverified",
            Status::Failed => "status.failed",
            Status::Skipped => "status.skipped",
            Status::Paused => "status.paused",
            Status::Cancelled => "status.cancelled",
            Status::Interrupted => "status.interrupted",
            Status::Waiting => "status.waiting",
            Status::Queued => "status.queued",
        })
    }

    pub fn glyph(self) -> &'static str {
        match self {
            Status::Pending | Status::Queued => "○",
            Status::Waiting => "!",
            Status::Running => "▸",
            Status::Passed => "✓",
            Status::Unverified => "?",
            Status::Failed => "✗",
            Status::Skipped => "–",
            Status::Paused => "‖",
            Status::Cancelled | Status::Interrupted => "■",
        }
    }
}

impl From<GateStatus> for Status {
    fn from(status: GateStatus) -> Self {
        match status {
            GateStatus::Passed => Status::Passed,
            GateStatus::Failed => Status::Failed,
            GateStatus::Skipped => Status::Unverified,
            GateStatus::Waiting => Status::Paused,
        }
    }
}

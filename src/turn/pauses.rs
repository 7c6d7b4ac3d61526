//! Finding the times in a turn at which the agent has no tool at work, and so writes no file.

use crate::agent::{Report, ToolCall, ToolKind, ToolStatus};
use crate::undo::Pauses;
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// The built-in agent asks before each call, so only the clock of files is behind.
const BUILTIN_MARGIN: Duration = Duration::from_millis(50);
/// Another agent may report a call late, or run a hook after it.
const MARGIN: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct PauseFinder {
    is_builtin: bool,
    /// An agent that has never reported a call may work unseen.
    has_reported: bool,
    /// For each call that has not ended, false while it waits for approval.
    is_running: HashMap<String, bool>,
    paused_at: Option<SystemTime>,
    found: Pauses,
}

impl PauseFinder {
    pub fn new(is_builtin: bool) -> Self {
        Self {
            is_builtin,
            ..Self::default()
        }
    }

    pub fn begin(&mut self) {
        self.is_running.clear();
        self.paused_at = Some(SystemTime::now());
        // The clock of files is a little behind.
        self.found
            .began
            .get_or_insert(SystemTime::now() - BUILTIN_MARGIN);
    }

    /// Ends the pause, if there is one.
    pub fn end(&mut self) {
        let margin = if self.is_builtin {
            BUILTIN_MARGIN
        } else {
            MARGIN
        };
        if let Some(start) = self.paused_at.take() {
            self.found
                .times
                .push(start + margin..SystemTime::now() - margin);
        }
    }

    /// The call begins, or has been approved.
    pub fn runs(&mut self, call: &ToolCall) {
        self.end();
        self.is_running.insert(call.id.clone(), true);
    }

    pub fn note(&mut self, report: &Report) {
        match report {
            Report::Tool(call) => self.note_call(call),
            Report::Permission { call, .. } => {
                self.is_running.insert(call.id.clone(), false);
            }
            Report::Ended(_) => self.is_running.clear(),
            _ => return,
        }
        if !self.is_running.values().any(|is_running| *is_running) {
            self.paused_at.get_or_insert_with(SystemTime::now);
        }
    }

    fn note_call(&mut self, call: &ToolCall) {
        self.has_reported = true;
        self.found.may_have_written |= call.kind != ToolKind::Read;
        if call.kind == ToolKind::Edit {
            self.found
                .edited
                .extend(call.paths.iter().map(PathBuf::from));
        }
        if call.status == ToolStatus::Running {
            self.runs(call);
        } else if self.is_running.remove(&call.id).is_none() {
            // Nobody knows since when it ran.
            self.paused_at = None;
        }
    }

    /// Those since the last time.
    pub fn take(&mut self) -> Pauses {
        let found = std::mem::take(&mut self.found);
        if self.is_builtin || self.has_reported {
            found
        } else {
            Pauses::default()
        }
    }
}

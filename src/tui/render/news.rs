//! Whether a notice is good news, a plain fact or a warning.

use crate::base::Message;
use crate::workflow::Status;

/// By the catalogue's keys, so that a stored notice is told apart as a new one is.
const GOOD: &[&str] = &[
    "auto.instructions_saved",
    "auto.model_saved",
    "chat_undo.done",
    "chat_undo.redone",
    "commit.how_to_undo",
    "commit.initialised",
    "contract.accepted",
    "export.saved",
    "power.switched",
    "review.report",
    "rewind.done_in_app",
    "rewind.run_only_in_app",
    "rewind.unapplied",
    "rewind.undone",
    "trust.granted",
    "worktree.applied",
    "worktree.applied_again",
    "worktree.discarded",
    "worktree.kept",
    "commit.pushed",
    "commit.undone",
];
const PLAIN: &[&str] = &[
    "agent.compacted",
    "agent.queued",
    "attach.sent",
    "attach.waits",
    "auto.guarded",
    "chat.none_saved",
    "chat.stopped",
    "commit.nothing",
    "contract.no_concerns",
    "contract.running",
    "flow.watching",
    "models.queued",
    "permit.none_saved",
    "phase.in_chat",
    "phase.in_plan",
    "phase.in_work",
    "power.no_notes",
    "resume.nothing",
    "review.focus",
    "review.started",
    "review.where",
    "said.added",
    "transcript.held",
    "wizard.draft_kept",
    "worktree.made",
];
/// These come with good news, and must not be missed for it.
const CAVEATS: &[&str] = &["worktree.held_back", "worktree.pulled"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum News {
    /// Something has ended this way.
    Of(Status),
    Plain,
    Warning,
}

impl News {
    pub fn of(notice: &Message) -> Self {
        let has_any = |keys: &[&str]| keys.iter().any(|key| notice.find(key).is_some());
        if has_any(CAVEATS) {
            Self::Warning
        } else if has_any(GOOD) {
            Self::Of(Status::Passed)
        } else if has_any(PLAIN) {
            Self::Plain
        } else {
            Self::Warning
        }
    }
}

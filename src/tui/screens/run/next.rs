//! What the user can do with a run that has ended, and the key for each.

use crate::base::t;
use crate::protocol::{Command, Git};
use crate::tui::keys::{Action, KeyContext};
use crate::tui::render::{Look, wrap};
use crate::workflow::Run;
use ratatui::text::{Line, Span};

const GAP: &str = "   ";

#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    Continue,
    Review,
    FixFindings,
    Commit,
    PullRequest,
}

impl Next {
    /// In the order in which one would do them.
    pub fn offered(run: &Run) -> Vec<Self> {
        let can_fix = !run.outside && run.worktree_outcome.is_none();
        let can_continue = !run.is_complete()
            || run.lacks_command()
            || run.tested_other_code()
            || !run.old_failures().is_empty();
        let all = [
            (Self::Continue, can_continue),
            (Self::Review, !run.files.is_empty()),
            (Self::FixFindings, can_fix && !run.findings().is_empty()),
            (Self::Commit, run.offers_commit()),
            (
                Self::PullRequest,
                run.is_complete() && !run.files.is_empty() && run.start.parent.is_none(),
            ),
        ];
        all.into_iter()
            .filter_map(|(next, applies)| applies.then_some(next))
            .collect()
    }

    /// Its description in the keymap.
    pub fn hint(self) -> &'static str {
        match self {
            Self::Continue => "key.continue_run",
            Self::Review => "key.next_screen",
            Self::FixFindings => "key.fix_findings",
            Self::Commit => "key.commit_run",
            Self::PullRequest => "key.pull_request",
        }
    }
}

/// Review needs no command: it is the next screen.
pub fn command(run: &Run, action: Action) -> Option<Command> {
    let id = run.id().to_owned();
    let is_offered = |next| Next::offered(run).contains(&next);
    match action {
        // Where there is nothing to commit, its answer says why.
        Action::CommitRun => Some(Command::Git(Git::CommitRun(id))),
        Action::PullRequest => Some(Command::PullRequest { run: Some(id) }),
        Action::ContinueRun if is_offered(Next::Continue) => {
            Some(Command::ContinueRun { run: Some(id) })
        }
        Action::FixFindings if is_offered(Next::FixFindings) => {
            Some(Command::FixFindings { run: id })
        }
        _ => None,
    }
}

/// Each key with what it does, as many to a row as fit.
pub fn rows(run: &Run, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let mut rows: Vec<Line> = Vec::new();
    for next in Next::offered(run) {
        let Some(label) = look.keys.label(KeyContext::Run, next.hint()) else {
            continue;
        };
        let words = match next {
            Next::FixFindings => t!("run.fix_findings", count = run.findings().len()),
            Next::Review => t!("run.review"),
            Next::Continue | Next::Commit | Next::PullRequest => t!(next.hint()),
        };
        let entry = vec![
            Span::styled(label.to_owned(), look.fg("accent").bold()),
            Span::raw(format!(" {words}")),
        ];
        match rows.last_mut() {
            Some(row) if row.width() + GAP.len() + wrap::width(&entry) <= columns => {
                row.spans.push(GAP.into());
                row.spans.extend(entry);
            }
            _ => rows.push([vec![Span::raw("  ")], entry].concat().into()),
        }
    }
    rows
}

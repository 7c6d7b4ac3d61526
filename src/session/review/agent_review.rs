//! Reviews that the user asks for in the app, by a command or in their own words.

use super::request::PaneRequest;
use crate::base::form::{Choice, Form};
use crate::base::{Result, msg, t, text};
use crate::jobs::review::asking::{self, Ask, Reviewed};
use crate::jobs::review::{report, sheets};
use crate::project::{Project, Workspace};
use crate::protocol::{BusyReason, Channel, Event, Picked, Subject, TranscriptItem};
use crate::review::{Scope, intent};
use crate::runner::Context;
use crate::sys::{self, blocking};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

const FINDINGS_LISTED: usize = 20;

pub struct AgentReview {
    pub project: Project,
    pub context: Context,
    pub pane: mpsc::UnboundedSender<PaneRequest>,
    /// Takes the token that Esc cancels.
    pub turn: watch::Sender<CancellationToken>,
}

/// How the user follows a review.
#[derive(Clone, Copy)]
pub enum Watching {
    InChat,
    InBackground,
}

/// A count of commits is one too.
fn is_revision(word: &str) -> bool {
    let is_number_or_hash =
        word.chars().all(|c| c.is_ascii_hexdigit()) && word.contains(char::is_numeric);
    is_number_or_hash || word == "HEAD" || word.contains(['~', '^']) || word.contains("..")
}

/// A plain word such as `tests` is a focus, even if a folder has that name.
fn path_named(project: &Project, word: &str) -> Option<String> {
    let path = word.trim_start_matches('@');
    let is_meant =
        word.starts_with('@') || (path.contains(['/', '.']) && project.root().join(path).exists());
    is_meant.then(|| path.to_owned())
}

/// `/review` may begin with a path, and `/review-commit` with a count or a revision. The rest is the focus.
fn scope_and_focus(project: &Project, subject: Subject, typed: &str) -> Result<(Scope, String)> {
    let (first, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    let scope = match subject {
        Subject::Commits if is_revision(first) => {
            return Ok((Scope::parse(first), rest.to_owned()));
        }
        Subject::Commits => Scope::Last(1),
        Subject::Latest if let Some(path) = path_named(project, first) => {
            return Ok((Scope::Files(path), rest.to_owned()));
        }
        Subject::Uncommitted => Scope::Uncommitted,
        Subject::Latest => {
            let uncommitted = sheets::build(project, Scope::Uncommitted, false)?;
            if uncommitted.files.is_empty() {
                Scope::Last(1)
            } else {
                Scope::Uncommitted
            }
        }
    };
    Ok((scope, typed.to_owned()))
}

fn describe(reviewed: &Reviewed, report_file: &str) -> String {
    let mut lines = vec![reviewed.sheet.summary.clone()];
    for finding in reviewed.open_findings().iter().take(FINDINGS_LISTED) {
        let headline = text::one_line(&finding.headline());
        lines.push(format!("  {} {headline}", finding.severity.label()));
    }
    lines.extend_from_slice(&reviewed.doubts);
    if !reviewed.left_out.is_empty() {
        let left_out = text::listed(&reviewed.left_out);
        lines.push(format!("{}: {left_out}", t!("review.left_out")));
    }
    lines.push(t!("review.where", file = report_file));
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

impl AgentReview {
    /// Gives the message back if it was not meant as a request for a review.
    pub async fn in_words(self, message: String) -> Option<String> {
        let events = self.context.events();
        let background =
            Choice::new(t!("review.in_background")).note(t!("review.in_background_note"));
        let no_review = Choice::new(t!("review.not_one")).note(t!("review.not_one_note"));
        let options = vec![
            (background, Some(Watching::InBackground)),
            (Choice::new(t!("review.blocking")), Some(Watching::InChat)),
            (no_review, None),
        ];
        let form = Form::question(t!("screen.review"), t!("review.offer"), String::new());
        let asking = events.choose(form, options);
        let picked = self.context.cancel.run_until_cancelled(asking).await?;
        let Picked::One(Some(watching), _) = picked else {
            return Some(message);
        };
        events.emit(Event::Said {
            channel: Channel::Chat,
            item: TranscriptItem::User(message.clone()),
        });
        let (subject, typed) = match intent::commits_named(&message) {
            Some(count) => (Subject::Commits, format!("{count} {message}")),
            None => (Subject::Latest, message),
        };
        self.review(subject, typed, watching).await;
        None
    }

    pub async fn review(self, subject: Subject, typed: String, watching: Watching) {
        let events = self.context.events();
        let cancel = self.context.cancel.child_token();
        let (channel, _busy) = match watching {
            Watching::InBackground => (Channel::Hidden, None),
            Watching::InChat => {
                self.turn.send_replace(cancel.clone());
                (Channel::Chat, Some(events.busy(BusyReason::Review)))
            }
        };
        if let Err(problem) = self.carry_out(subject, typed, channel, &cancel).await {
            events.error(problem.in_one_line());
        }
    }

    async fn carry_out(
        &self,
        subject: Subject,
        typed: String,
        channel: Channel,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let events = self.context.events();
        let began = sys::now();
        let workspace = Workspace::open(&self.project)?;
        let project = self.project.clone();
        let (sheet, focus) = blocking(move || {
            let (scope, focus) = scope_and_focus(&project, subject, &typed)?;
            Ok((sheets::build(&project, scope, false)?, focus))
        })
        .await?;
        if sheet.files.is_empty() {
            return Err(sheets::nothing_in(&sheet));
        }
        events.notice(msg!(
            "review.started",
            scope = text::one_line(&sheet.title),
            files = msg!("review.files", count = sheet.files.len())
        ));
        if !focus.is_empty() {
            events.notice(msg!("review.focus", focus = text::headline(&focus, 200)));
        }
        let ask = Ask {
            scope: sheet.scope.clone(),
            focus,
            agent: None,
            channel,
        };
        let reviewing = asking::review(&workspace, &self.context.services, ask, sheet, cancel);
        let Some(reviewed) = reviewing.await? else {
            events.notice(msg!("chat.stopped"));
            return Ok(());
        };
        let sheet = reviewed.sheet.clone();
        let caveats = [reviewed.doubts.clone(), reviewed.left_out.clone()].concat();
        let file = blocking(move || report::save(&workspace, &sheet, &caveats)).await?;
        let took = text::duration(sys::now() - began);
        events.emit(Event::Finished(format!("{} ({took})", reviewed.headline())));
        events.notice(describe(&reviewed, &file));
        // The pane's task ends only when the app quits.
        let _ = self.pane.send(PaneRequest::Show(reviewed.sheet.scope));
        Ok(())
    }
}

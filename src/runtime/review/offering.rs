//! Reviews that the user asks for in the app, by a command or in their own words.

use super::asking::{self, Ask};
use super::{Order, sheets};
use crate::form::{Choice, Form};
use crate::messages::{Channel, Errand, Event, Piece, Subject};
use crate::problem::Result;
use crate::review::{Scope, intent};
use crate::runtime::ui::Picked;
use crate::runtime::{Project, Ui, blocking};
use crate::{sys, t, text};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

const FINDINGS_TOLD: usize = 20;

pub(in crate::runtime) struct Offer {
    pub project: Project,
    pub ui: Ui,
    pub pane: mpsc::UnboundedSender<Order>,
    pub quit: CancellationToken,
    /// Takes the token that Esc cancels.
    pub turn: watch::Sender<CancellationToken>,
}

/// `/review-commit` may begin with a count or a revision. The rest is the focus.
fn scope_and_focus(project: &Project, subject: Subject, typed: &str) -> Result<(Scope, String)> {
    let (first, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    let is_revision = first.contains(['~', '^'])
        || first.contains("..")
        || first == "HEAD"
        || (!first.is_empty()
            && first.chars().all(|c| c.is_ascii_hexdigit())
            && first.contains(char::is_numeric));
    Ok(match subject {
        Subject::Commits if is_revision => (Scope::parse(first), rest.to_owned()),
        Subject::Commits => (Scope::Last(1), typed.to_owned()),
        Subject::Latest
            if sheets::build(project, Scope::Uncommitted, false)?
                .files
                .is_empty() =>
        {
            (Scope::Last(1), typed.to_owned())
        }
        Subject::Latest | Subject::Uncommitted => (Scope::Uncommitted, typed.to_owned()),
    })
}

impl Offer {
    /// Gives the message back if it was not meant as a request for a review.
    pub async fn in_words(self, message: String) -> Option<String> {
        let options = vec![
            (
                Choice::new(t!("review.in_background")).note(t!("review.in_background_note")),
                Some(true),
            ),
            (Choice::new(t!("review.blocking")), Some(false)),
            (
                Choice::new(t!("review.not_one")).note(t!("review.not_one_note")),
                None,
            ),
        ];
        let asking = self.ui.choose(
            Form::question(t!("screen.review"), t!("review.offer"), String::new()),
            options,
        );
        let Picked::One(Some(is_background), _) = self.quit.run_until_cancelled(asking).await?
        else {
            return Some(message);
        };
        self.ui.emit(Event::Said {
            channel: Channel::Chat,
            piece: Piece::User(message.clone()),
        });
        match intent::commits_named(&message) {
            Some(count) => {
                self.review(
                    Subject::Commits,
                    format!("{count} {message}"),
                    is_background,
                )
                .await
            }
            None => self.review(Subject::Latest, message, is_background).await,
        }
        None
    }

    pub async fn review(self, subject: Subject, typed: String, is_background: bool) {
        let cancel = self.quit.child_token();
        if !is_background {
            self.turn.send_replace(cancel.clone());
            self.ui.emit(Event::Busy {
                task: Errand::Review,
                doing: true,
            });
        }
        self.carry_out(subject, typed, is_background, &cancel)
            .await
            .unwrap_or_else(|problem| self.ui.error(problem.in_one_line()));
        (!is_background).then(|| {
            self.ui.emit(Event::Busy {
                task: Errand::Review,
                doing: false,
            })
        });
    }

    async fn carry_out(
        &self,
        subject: Subject,
        typed: String,
        is_background: bool,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let (project, began) = (self.project.clone(), sys::now());
        let prepare = move || {
            let (scope, focus) = scope_and_focus(&project, subject, &typed)?;
            Ok((
                project.open()?,
                sheets::build(&project, scope, false)?,
                focus,
            ))
        };
        let (workspace, sheet, focus) = blocking(prepare).await?;
        if sheet.files.is_empty() {
            return Err(sheets::nothing_in(&sheet));
        }
        self.ui.notice(t!(
            "review.started",
            scope = text::one_line(&sheet.title),
            files = t!("review.files", count = sheet.files.len())
        ));
        (!focus.is_empty()).then(|| {
            self.ui
                .notice(t!("review.focus", focus = text::headline(&focus, 200)))
        });
        let ask = Ask {
            scope: sheet.scope.clone(),
            focus,
            agent: None,
            channel: if is_background {
                Channel::Hidden
            } else {
                Channel::Chat
            },
        };
        let Some(reviewed) = asking::review(&workspace, &self.ui, ask, sheet, cancel).await? else {
            self.ui.notice(t!("chat.stopped"));
            return Ok(());
        };
        let (sheet, left_out) = (
            reviewed.sheet.clone(),
            [reviewed.doubts.clone(), reviewed.left_out.clone()].concat(),
        );
        let file = blocking(move || asking::save_report(&workspace, &sheet, &left_out)).await?;
        let findings = reviewed
            .open_findings()
            .into_iter()
            .take(FINDINGS_TOLD)
            .map(|found| {
                format!(
                    "  {} {}",
                    found.severity.label(),
                    text::one_line(&found.headline())
                )
            });
        let left_out = (!reviewed.left_out.is_empty()).then(|| {
            format!(
                "{}: {}",
                t!("review.left_out"),
                text::listed(&reviewed.left_out)
            )
        });
        let lines = [reviewed.sheet.summary.clone()]
            .into_iter()
            .chain(findings)
            .chain(reviewed.doubts.clone())
            .chain(left_out);
        let lines: Vec<String> = lines
            .chain([t!("review.where", file = file)])
            .filter(|line| !line.is_empty())
            .collect();
        self.ui.emit(Event::Finished(format!(
            "{} ({})",
            reviewed.headline(),
            text::duration(sys::now() - began)
        )));
        self.ui.notice(lines.join("\n"));
        let _ = self.pane.send(Order::Show(reviewed.sheet.scope));
        Ok(())
    }
}

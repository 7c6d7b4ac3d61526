//! An issue that the task names. The user reads it before any agent does.

use super::OpenWizard;
use super::stage::Stage;
use crate::base::form::Choice;
use crate::base::{Result, t};
use crate::config::template::fenced;
use crate::forge::IssueName;
use crate::protocol::Picked;
use crate::pull::issue;
use crate::wizard::DraftIssue;

impl OpenWizard {
    /// The one that the task names now, if the user has decided on it.
    fn decided_issue(&self) -> Option<&DraftIssue> {
        let (named, _) = IssueName::in_text(self.draft.task())?;
        self.draft
            .issue
            .as_ref()
            .filter(|issue| issue.named == named)
    }

    pub(super) fn issue(&self) -> Option<&DraftIssue> {
        self.decided_issue()
            .filter(|issue| !issue.record.is_empty())
    }

    pub(super) fn has_unread_issue(&self) -> bool {
        IssueName::in_text(self.draft.task()).is_some() && self.decided_issue().is_none()
    }

    /// `next` follows, unless the user goes back.
    pub(super) async fn read_issue(&mut self, next: Stage) -> Result<Stage> {
        let task = self.draft.task().trim().to_owned();
        let Some((named, name)) = IssueName::in_text(&task) else {
            return Ok(next);
        };
        let without = DraftIssue {
            named: named.to_owned(),
            ..DraftIssue::default()
        };
        let fetched = match issue::forge(&self.workspace, self.events()) {
            Ok(forge) => issue::fetch(&self.workspace, self.events(), &forge, &name).await,
            // In a project with no forge, a number within a sentence is only a number.
            Err(_) if named != task => {
                self.draft.issue = Some(without);
                return Ok(next);
            }
            Err(problem) => Err(problem),
        };
        let mut options = Vec::new();
        let form = match fetched {
            Ok(found) => {
                let form =
                    self.question(t!("pull.use_issue", issue = named), fenced(&found.text, ""));
                let taken = DraftIssue {
                    record: found.record,
                    title: found.title,
                    repo: found.link.repo,
                    number: found.link.number,
                    ..without.clone()
                };
                options.push((Choice::new(t!("pull.take_issue")), Some(taken)));
                form
            }
            Err(problem) => self.question(
                t!("pull.issue_unread", issue = named),
                fenced(&problem.to_string(), ""),
            ),
        };
        options.push((Choice::new(t!("wizard.to_page")), None));
        options.push((Choice::new(t!("pull.without_issue")), Some(without)));
        let Picked::One(Some(issue), _) = self.events().choose(form, options).await else {
            return Ok(Stage::Page(None));
        };
        self.draft.issue = Some(issue);
        self.save();
        Ok(next)
    }
}

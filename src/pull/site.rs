//! One run and its forge, for as long as this process alone works on its pull request.

use super::issue;
use super::record::Record;
use crate::base::secret_text::holds_token;
use crate::base::{Problem, Result, msg, t, text};
use crate::config::template::plain;
use crate::forge::{Forge, Pull};
use crate::project::{self, RunFolder, Workspace};
use crate::protocol::EventSink;
use crate::runner::Context;
use crate::sys::{Lock, blocking};
use crate::workflow::Run;
use std::path::PathBuf;

pub struct Site {
    pub(super) workspace: Workspace,
    pub(super) context: Context,
    pub(super) forge: Forge,
    pub folder: RunFolder,
    pub(super) run: Run,
    pub record: Record,
    _lock: Lock,
}

impl Site {
    pub async fn open(workspace: Workspace, context: &Context, id: Option<&str>) -> Result<Self> {
        let folder = workspace.project.runs.find(id)?;
        if folder.is_live() {
            return Err(
                Problem::new(msg!("pull.still_going", run = folder.id())).hint(msg!("hint.wait"))
            );
        }
        let lock = Lock::take(&Record::lock_path(&folder), &std::process::id().to_string())?
            .map_err(|_| {
                Problem::new(msg!("pull.busy", run = folder.id()))
                    .hint(msg!("pull.how_to_stop", run = folder.id()))
            })?;
        let run = {
            let project = workspace.project.clone();
            let folder = folder.clone();
            blocking(move || project::read_run(&project, &folder)).await?
        };
        let forge = issue::forge(&workspace, context.events())?;
        let record = match Record::read(&folder)? {
            Some(record) => record,
            None => {
                let name = format!("{}-{}", text::slug(&run.start.title), run.id());
                Record::new(
                    forge.target().await?,
                    format!("devdeck/pr-{}", name.trim_start_matches('-')),
                )
            }
        };
        Ok(Self {
            workspace,
            context: context.clone(),
            forge,
            folder,
            run,
            record,
            _lock: lock,
        })
    }

    pub(super) fn events(&self) -> &EventSink {
        self.context.events()
    }

    pub(super) fn save(&self) -> Result<()> {
        self.record.write(&self.folder)
    }

    /// `None` if it has yet to be opened.
    pub(super) async fn pull(&self) -> Result<Option<Pull>> {
        let record = &self.record;
        let pull = match record.number {
            Some(number) => Some(self.forge.pull(&record.target, number).await?),
            None => {
                self.forge
                    .pull_of_branch(&record.target, &record.branch)
                    .await?
            }
        };
        match pull {
            Some(pull) if !pull.is_open => {
                Err(Problem::new(msg!("pull.closed", url = pull.url)).hint(msg!("pull.reopen")))
            }
            pull => Ok(pull),
        }
    }

    /// For git: the commits of `tip`'s that the forge is not known to have.
    pub(super) fn unpushed(&self, tip: &str) -> Vec<String> {
        let target = &self.record.target;
        let mut revisions = vec![tip.to_owned(), "--not".to_owned()];
        let home = self.forge.home_remote(target);
        for remote in home.into_iter().chain([target.remote.as_str()]) {
            revisions.push(format!("--remotes={remote}"));
        }
        revisions
    }

    /// The commit of the branch to merge into, as last fetched.
    pub(super) async fn base_commit(&self, base: &str) -> Result<Option<String>> {
        let Some(remote) = self.forge.home_remote(&self.record.target) else {
            return Ok(None);
        };
        let repo = self.workspace.project.git()?;
        // Fetching it again would defeat the user's `push --force-with-lease`.
        match repo.commit_of(&format!("refs/remotes/{remote}/{base}")) {
            Ok(commit) => Ok(Some(commit)),
            Err(_) => self.fetch_from(remote.to_owned(), base).await,
        }
    }

    /// The commit that the remote has for `branch`, fetched.
    pub(super) async fn fetch(&self, branch: &str) -> Result<Option<String>> {
        self.fetch_from(self.record.target.remote.clone(), branch)
            .await
    }

    async fn fetch_from(&self, remote: String, branch: &str) -> Result<Option<String>> {
        let repo = self.workspace.project.git()?.clone();
        let branch = branch.to_owned();
        let login = self.forge.login();
        let events = self.events().clone();
        blocking(move || {
            let _aside = events.step_aside(t!("pull.fetching"));
            repo.fetch_branch(&remote, &branch, login.as_ref())
        })
        .await
    }

    pub(super) async fn push(&self, commit: &str) -> Result<()> {
        let Record { target, branch, .. } = self.record.clone();
        if branch == target.forks_default_branch {
            return Err(Problem::new(msg!("pull.is_default", branch = branch)));
        }
        let repo = self.workspace.project.git()?.clone();
        let commit = commit.to_owned();
        let login = self.forge.login();
        let events = self.events().clone();
        blocking(move || {
            let _aside = events.step_aside(t!("commit.pushing"));
            let pushed = repo.push_commit(&target.remote, &commit, &branch, login.as_ref());
            pushed.map_err(|problem| problem.hint(msg!("pull.push_refused", branch = branch)))
        })
        .await
    }

    /// `text` for anybody to read: without keys, passwords and this machine's folders.
    pub(super) fn public(&self, text: String) -> String {
        let project = &self.workspace.project;
        let mut text = self.workspace.for_others(self.forge.hide_token(text));
        let mut worktrees = vec![self.run.id()];
        worktrees.extend(self.record.round.as_ref().map(|round| round.run.as_str()));
        let mut folders: Vec<(PathBuf, &str)> = vec![(project.places.root.clone(), ".")];
        if let Ok(parent) = project.places.data_dir("worktrees", true) {
            folders.extend(worktrees.into_iter().map(|run| (parent.join(run), ".")));
        }
        folders.extend(project.places.home.clone().map(|home| (home, "~")));
        folders.push((std::env::temp_dir(), "$TMPDIR"));
        folders.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.as_os_str().len()));
        for (folder, name) in folders
            .iter()
            .filter(|(folder, _)| folder.iter().count() > 1)
        {
            let folder = folder.to_string_lossy();
            // The receipt escapes what Markdown would read, such as an underscore.
            for form in [folder.to_string(), plain(&folder)] {
                text = without_folder(&text, &form, name);
            }
        }
        let lines = text.lines().map(|line| {
            if holds_token(&line.replace('\\', "")) {
                t!("pull.line_hidden")
            } else {
                line.to_owned()
            }
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// Only where it is a whole path or the start of one: `/app` is no part of `src/app` or `/apple`.
fn without_folder(text: &str, folder: &str, name: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    let mut result = String::new();
    let mut copied = 0;
    for (at, _) in text.match_indices(folder) {
        let end = at + folder.len();
        if !text[..at].ends_with(is_in_name) && !text[end..].starts_with(is_in_name) {
            result += &text[copied..at];
            result += name;
            copied = end;
        }
    }
    result + &text[copied..]
}

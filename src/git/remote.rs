//! Pushing, and asking what has been pushed.

use super::Repo;
use crate::base::{Problem, Result, msg};

impl Repo {
    pub fn is_pushed(&self, commit: &str) -> Result<bool> {
        let arguments = [
            "for-each-ref",
            "--count=1",
            "--contains",
            commit,
            "refs/remotes",
        ];
        Ok(!self.git(&arguments).bytes()?.is_empty())
    }

    /// To the branch of the same name. Gives where it went.
    pub fn push(&self) -> Result<String> {
        let Some(branch) = self.named_branch() else {
            return Err(Problem::new(msg!("error.detached")).hint(msg!("hint.make_branch")));
        };
        let remote = self.remote_for(&branch)?;
        let upstream = match self.branch_setting(&branch, "merge") {
            Some(_) => "--no-set-upstream",
            None => "--set-upstream",
        };
        // The refspec is spelled out, so that no setting can force the push.
        let refspec = format!("refs/heads/{branch}:refs/heads/{branch}");
        self.as_user(&["push", upstream, "--", &remote, &refspec])
            .run()?;
        Ok(format!("{remote}/{branch}"))
    }

    /// The one that git's settings name, or else `origin`, or else the only one.
    fn remote_for(&self, branch: &str) -> Result<String> {
        let remotes = self.git(&["remote"]).line()?;
        let usual = remotes
            .lines()
            .find(|name| *name == "origin" || *name == remotes);
        self.branch_setting(branch, "pushRemote")
            .or_else(|| self.setting("remote.pushDefault"))
            .or_else(|| self.branch_setting(branch, "remote"))
            .or(usual.map(String::from))
            .ok_or_else(|| Problem::new(msg!("error.no_remote")).hint(msg!("hint.add_remote")))
    }

    /// `.` names this repository, which is no remote.
    fn branch_setting(&self, branch: &str, key: &str) -> Option<String> {
        self.setting(&format!("branch.{branch}.{key}"))
            .filter(|value| value != ".")
    }
}

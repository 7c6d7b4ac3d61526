//! Pushing and fetching, and asking what has been pushed.

use super::Repo;
use super::command::Git;
use crate::base::{Problem, Result, msg};
use std::path::Path;

/// Fetches what is named, and nothing beside it.
pub(super) const FETCH_ONLY: [&str; 5] = [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
];

/// A forge's token, and the one origin that it is for.
#[derive(Clone)]
pub struct Login {
    pub origin: String,
    pub token: String,
}

/// Of the commits that are screened before a push.
const CHANGES_LIMIT: &str = "--max-count=200";
/// Names the token's variable, so that the token is on no command line.
const GIVE_TOKEN: &str =
    "!f() { echo username=x-access-token; echo \"password=$DEVDECK_FORGE_TOKEN\"; }; f";

impl Repo {
    /// Each name with its address, the likeliest to push to first.
    pub fn remotes(&self) -> Result<Vec<(String, String)>> {
        let preferred = self.setting("remote.pushDefault");
        let mut remotes = Vec::new();
        for name in self.git(&["remote"]).line()?.lines() {
            remotes.extend(
                self.setting(&format!("remote.{name}.url"))
                    .map(|url| (name.to_owned(), url)),
            );
        }
        remotes.sort_by_key(|(name, _)| (Some(name) != preferred.as_ref(), name != "origin"));
        Ok(remotes)
    }

    /// A helper of the user's would store the token, so `login` is only for those who have none.
    fn signed_in(&self, arguments: &[&str], login: Option<&Login>) -> Git {
        let git = self.as_user(arguments);
        let has_helper = |login: &&Login| {
            self.git(&[
                "config",
                "--get-urlmatch",
                "credential.helper",
                &login.origin,
            ])
            .answer()
            .is_some_and(|helper| !helper.is_empty())
        };
        match login.filter(|login| !has_helper(login)) {
            Some(login) => git
                .setting(
                    &format!("credential.{}.helper", login.origin),
                    Path::new(GIVE_TOKEN),
                )
                .variable("DEVDECK_FORGE_TOKEN", &login.token),
            None => git,
        }
    }

    /// Gives its commit, or `None` if the remote has no such branch.
    pub fn fetch_branch(
        &self,
        remote: &str,
        branch: &str,
        login: Option<&Login>,
    ) -> Result<Option<String>> {
        let name = format!("refs/heads/{branch}");
        let listed = self
            .signed_in(&["ls-remote", "--", remote, &name], login)
            .line()?;
        if !listed
            .lines()
            .any(|line| line.ends_with(&format!("\t{name}")))
        {
            return Ok(None);
        }
        let copy = format!("refs/remotes/{remote}/{branch}");
        let refspec = format!("+{name}:{copy}");
        let fetch = [&FETCH_ONLY[..], &["--", remote, &refspec]].concat();
        self.signed_in(&fetch, login).run()?;
        self.commit_of(&copy).map(Some)
    }

    /// git refuses unless `commit` builds on all that the branch has there.
    pub fn push_commit(
        &self,
        remote: &str,
        commit: &str,
        branch: &str,
        login: Option<&Login>,
    ) -> Result<()> {
        let refspec = format!("{commit}:refs/heads/{branch}");
        self.signed_in(&["push", "--no-follow-tags", "--", remote, &refspec], login)
            .run()
    }

    /// The short id and the subject of each commit that `revisions` select, oldest first.
    pub fn subjects(&self, revisions: &[String]) -> Result<Vec<String>> {
        let log = ["log", "--no-show-signature", "--format=%h %s"];
        self.oldest_first(&log, revisions)
    }

    /// The ids of the latest of them that are no merges, oldest first.
    pub fn latest_changes(&self, revisions: &[String]) -> Result<Vec<String>> {
        let list = ["rev-list", "--no-merges", "--topo-order", CHANGES_LIMIT];
        self.oldest_first(&list, revisions)
    }

    fn oldest_first(&self, command: &[&str], revisions: &[String]) -> Result<Vec<String>> {
        let revisions: Vec<&str> = revisions.iter().map(String::as_str).collect();
        let listed = self.git(&[command, &["--reverse"], &revisions, &["--"]].concat());
        Ok(listed.line()?.lines().map(String::from).collect())
    }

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

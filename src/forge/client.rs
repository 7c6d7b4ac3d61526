//! The one interface to a forge.

use super::address::{self, IssueName};
use super::api::{Api, Failure, Notify, Result, encoded, optional};
use super::finding::{self, Remotes, Target};
use super::model::{Check, Comment, Issue, NewPull, Pull, words};
use super::{gitea, github};
use crate::base::{Problem, msg};
use crate::config::Settings;
use crate::config::forge::Kind;
use crate::git::{Login, Repo};
use reqwest::Method;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Forge {
    kind: Kind,
    api: Api,
    remotes: Remotes,
}

fn path_of(target: &Target) -> String {
    format!("repos/{}", target.repo)
}

/// The branch as the pull request's repository calls it.
fn head_name(target: &Target, branch: &str) -> String {
    format!(
        "{}:{branch}",
        target.fork.split('/').next().unwrap_or_default()
    )
}

impl Forge {
    /// It sends no request yet.
    pub fn of(repo: &Repo, settings: &Settings, notify: Notify) -> Result<Self> {
        let (kind, api, remotes) = finding::find(repo, settings, notify)?;
        Ok(Self { kind, api, remotes })
    }

    /// Its address, and the variable in which a token is wanted if it has none.
    pub fn describe(&self) -> (String, Option<&str>) {
        let wanted = self
            .api
            .token
            .is_none()
            .then_some(self.api.token_env.as_str());
        (self.api.url.origin().ascii_serialization(), wanted)
    }

    /// For git, where the user has set up no way of their own to sign in.
    pub fn login(&self) -> Option<Login> {
        let mut site = self.api.url.clone();
        let host = site.host_str()?.to_owned();
        site.set_host(Some(host.strip_prefix("api.").unwrap_or(&host)))
            .ok()?;
        Some(Login {
            origin: site.origin().ascii_serialization(),
            token: self.api.token.clone()?,
        })
    }

    pub fn hide_token(&self, text: String) -> String {
        self.api.secrets().hide(text)
    }

    pub async fn target(&self) -> Result<Target> {
        finding::target(&self.api, &self.remotes).await
    }

    /// The remote of the repository that takes the pull request, if the user has one.
    pub fn home_remote(&self, target: &Target) -> Option<&str> {
        let homes = self
            .remotes
            .iter()
            .filter(|(_, address)| address.repo.eq_ignore_ascii_case(&target.repo));
        let names = homes.map(|(name, _)| name.as_str());
        // A private mirror may have the same name.
        names.min_by_key(|name| *name != target.remote && *name != finding::UPSTREAM)
    }

    fn page(&self) -> &'static str {
        match self.kind {
            Kind::GitHub => github::PAGE,
            Kind::Gitea => gitea::PAGE,
        }
    }

    async fn conversation(&self, repo: &str, number: u64) -> Result<Vec<Comment>> {
        let query = if self.kind == Kind::GitHub {
            github::PAGE
        } else {
            ""
        };
        let listed = self
            .api
            .list(
                &format!("repos/{repo}/issues/{number}/comments"),
                query,
                None,
            )
            .await?;
        Ok(listed
            .iter()
            .map(|comment| Comment::read('i', comment))
            .collect())
    }

    pub async fn issue(&self, name: &IssueName) -> Result<Issue> {
        let own = self.api.url.host_str().map(address::site);
        if let Some(host) = &name.host
            && name.host != own
            && self.remotes.iter().all(|(_, remote)| remote.host != *host)
        {
            return Err(Problem::new(msg!("forge.elsewhere", host = host))
                .hint(msg!("forge.paste_it"))
                .into());
        }
        let repo = match &name.repo {
            Some(repo) => repo.clone(),
            None => finding::home(&self.api, &self.remotes).await?.0,
        };
        let issue = self
            .api
            .get(&format!("repos/{repo}/issues/{}", name.number))
            .await?;
        if issue["pull_request"].is_object() {
            return Err(Problem::new(msg!("forge.is_pull", number = name.number))
                .hint(msg!("forge.paste_it"))
                .into());
        }
        let mut posts = vec![Comment::read('i', &issue)];
        posts.extend(self.conversation(&repo, name.number).await?);
        Ok(Issue {
            repo,
            number: name.number,
            url: words(&issue["html_url"]),
            title: words(&issue["title"]),
            is_open: issue["state"] == "open",
            posts,
        })
    }

    pub async fn pull(&self, target: &Target, number: u64) -> Result<Pull> {
        Ok(Pull::read(
            &self
                .api
                .get(&format!("{}/pulls/{number}", path_of(target)))
                .await?,
        ))
    }

    /// Gitea cannot be asked by branch, so only its open ones are searched.
    pub async fn pull_of_branch(&self, target: &Target, branch: &str) -> Result<Option<Pull>> {
        let query = match self.kind {
            Kind::GitHub => format!(
                "{}&state=all&head={}",
                github::PAGE,
                encoded(&head_name(target, branch))
            ),
            Kind::Gitea => format!("{}&state=open", gitea::PAGE),
        };
        let pulls = self
            .api
            .list(&format!("{}/pulls", path_of(target)), &query, None)
            .await?;
        let is_ours = |pull: &&Value| {
            let fork = pull["head"]["repo"]["full_name"].as_str();
            pull["head"]["ref"] == branch
                && fork.is_none_or(|fork| fork.eq_ignore_ascii_case(&target.fork))
        };
        Ok(pulls.iter().find(is_ours).map(Pull::read))
    }

    /// If the answer is lost, it looks before it asks again.
    pub async fn open_pull(&self, target: &Target, new: &NewPull<'_>) -> Result<Pull> {
        let head = if target.fork == target.repo {
            new.branch.to_owned()
        } else {
            head_name(target, new.branch)
        };
        let mut body =
            json!({"title": new.title, "body": new.body, "head": head, "base": new.base});
        match self.kind {
            Kind::GitHub => body["draft"] = new.is_draft.into(),
            Kind::Gitea if new.is_draft => {
                body["title"] = format!("{}{}", gitea::DRAFT, new.title).into();
            }
            Kind::Gitea => {}
        }
        let mut may_repeat = true;
        loop {
            let failure = match self
                .api
                .write(Method::POST, &format!("{}/pulls", path_of(target)), &body)
                .await
            {
                Ok(pull) => return Ok(Pull::read(&pull)),
                Err(failure) => failure,
            };
            if let Some(pull) = self.pull_of_branch(target, new.branch).await? {
                return Ok(pull);
            }
            if !(matches!(failure, Failure::Lost(_)) && std::mem::take(&mut may_repeat)) {
                return Err(failure);
            }
        }
    }

    pub async fn has_branch(&self, target: &Target, branch: &str) -> Result<bool> {
        let path = format!("{}/branches/{}", path_of(target), encoded(branch));
        Ok(optional(self.api.get(&path).await)?.is_some())
    }

    pub async fn set_body(&self, target: &Target, number: u64, body: &str) -> Result<()> {
        let path = format!("{}/pulls/{number}", path_of(target));
        self.api
            .write(Method::PATCH, &path, &json!({"body": body}))
            .await
            .map(drop)
    }

    pub async fn checks(&self, target: &Target, commit: &str) -> Result<Vec<Check>> {
        let commit = encoded(commit);
        match self.kind {
            Kind::GitHub => github::checks(&self.api, &path_of(target), &commit).await,
            Kind::Gitea => gitea::checks(&self.api, &path_of(target), &commit).await,
        }
    }

    pub async fn required_checks(&self, target: &Target, branch: &str) -> Result<Vec<String>> {
        match self.kind {
            Kind::GitHub => github::required(&self.api, &path_of(target), branch).await,
            Kind::Gitea => gitea::required(&self.api, &path_of(target), branch).await,
        }
    }

    /// Empty where the forge keeps none. A check's own link is never followed.
    pub async fn log(&self, target: &Target, commit: &str, check: &Check) -> Result<String> {
        let repo = path_of(target);
        let job = match self.kind {
            Kind::GitHub => check.job,
            Kind::Gitea => gitea::failed_job(&self.api, &repo, &encoded(commit), check).await?,
        };
        let Some(job) = job else {
            return Ok(String::new());
        };
        Ok(optional(
            self.api
                .log(&format!("{repo}/actions/jobs/{job}/logs"))
                .await,
        )?
        .unwrap_or_default())
    }

    /// On lines, as the text of a review that does not approve, and in the conversation.
    pub async fn comments(&self, target: &Target, number: u64) -> Result<Vec<Comment>> {
        let pull = format!("{}/pulls/{number}", path_of(target));
        let mut reviews = self
            .api
            .list(&format!("{pull}/reviews"), self.page(), None)
            .await?;
        reviews.retain(|review| {
            review["state"] != "PENDING"
                && review["state"] != "DISMISSED"
                && review["dismissed"] != true
        });
        let mut comments = match self.kind {
            Kind::GitHub => github::line_comments(&self.api, &pull).await?,
            Kind::Gitea => gitea::line_comments(&self.api, &pull, &reviews).await?,
        };
        let asking = reviews
            .iter()
            .filter(|review| review["state"] != "APPROVED");
        comments.extend(asking.map(|review| Comment::read('r', review)));
        comments.extend(self.conversation(&target.repo, number).await?);
        comments.retain(|comment| !comment.body.is_empty());
        Ok(comments)
    }

    /// Whether its author may push to the repository.
    pub async fn is_by_writer(&self, target: &Target, comment: &Comment) -> Result<bool> {
        let repo = path_of(target);
        if comment.author.is_empty() {
            return Ok(false);
        }
        let path = format!(
            "{repo}/collaborators/{}/permission",
            encoded(&comment.author)
        );
        match (optional(self.api.get(&path).await)?, self.kind) {
            (Some(rights), _) => Ok(matches!(
                rights["permission"].as_str(),
                Some("write" | "admin" | "owner")
            )),
            (None, Kind::GitHub) => Ok(github::is_insider(comment)),
            (None, Kind::Gitea) => gitea::can_be_assigned(&self.api, &repo, &comment.author).await,
        }
    }

    pub async fn reply(
        &self,
        target: &Target,
        number: u64,
        to: &Comment,
        body: &str,
    ) -> Result<()> {
        let path = match to.thread {
            Some(thread) => format!(
                "{}/pulls/{number}/comments/{thread}/replies",
                path_of(target)
            ),
            None => format!("{}/issues/{number}/comments", path_of(target)),
        };
        self.api
            .write(Method::POST, &path, &json!({"body": body}))
            .await
            .map(drop)
    }
}

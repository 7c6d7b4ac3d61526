//! Which forge a repository is on, with which token, and where its pull requests go.

use super::address::{self, Address};
use super::api::{Api, Notify, Result, optional};
use super::model::words;
use crate::base::{Problem, msg};
use crate::config::Settings;
use crate::config::forge::{ENTERPRISE_TOKENS, GITEA_TOKENS, GITHUB_TOKENS, Kind};
use crate::git::Repo;
use crate::sys::helpers;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use std::process::Command;

const GITHUB: &str = "github.com";
const GITHUB_API: &str = "https://api.github.com";
/// By custom, the remote that a fork was made from.
pub(super) const UPSTREAM: &str = "upstream";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// The repository of the pull request, as `owner/name`, and its default branch.
    pub repo: String,
    pub default_branch: String,
    /// Where the branch is pushed: the same repository, or a fork of it.
    pub remote: String,
    pub fork: String,
    pub forks_default_branch: String,
}

/// With their names, the likeliest to push to first.
pub(super) type Remotes = Vec<(String, Address)>;

pub(super) fn find(
    repo: &Repo,
    settings: &Settings,
    notify: Notify,
) -> Result<(Kind, Api, Remotes)> {
    let listed = repo.remotes()?.into_iter();
    let mut remotes: Remotes = listed
        .filter_map(|(name, url)| Some((name, Address::of_remote(&url)?)))
        .collect();
    let is_on_github = remotes.iter().any(|(_, address)| address.host == GITHUB);
    let configured = &settings.forge;
    let given = configured.api_url.as_deref().map(str::trim);
    let url = given.map(Url::parse).transpose().map_err(|error| {
        Problem::new(msg!(
            "failure.bad_url",
            url = given.unwrap_or_default(),
            error = error.to_string()
        ))
        .hint(msg!("forge.configure"))
    })?;
    let site = url
        .as_ref()
        .and_then(Url::host_str)
        .map(address::site)
        .unwrap_or(GITHUB.to_owned());
    let is_on_site = remotes.iter().any(|(_, address)| address.host == site);
    let kind = configured
        .kind
        .unwrap_or(if given.is_some_and(|url| url.contains("/api/v1")) {
            Kind::Gitea
        } else {
            Kind::GitHub
        });

    // The user's config may be for the Gitea of their other projects.
    let is_for_others = kind == Kind::Gitea && is_on_github && !is_on_site;
    let (kind, url, site, token_env) = match url {
        Some(url) if !is_for_others => (kind, url, site, configured.token_env.as_deref()),
        _ if is_on_github => {
            let url =
                Url::parse(GITHUB_API).map_err(|error| Problem::literal(error.to_string()))?;
            (
                Kind::GitHub,
                url,
                GITHUB.to_owned(),
                configured.token_env.as_deref().filter(|_| !is_for_others),
            )
        }
        _ => {
            let needs_trust = settings
                .untrusted
                .as_ref()
                .is_some_and(|tables| tables.defines("forge", "api_url"));
            let hint = if needs_trust {
                "hint.read_then_trust"
            } else {
                "forge.configure"
            };
            return Err(Problem::new(msg!("forge.unknown")).hint(msg!(hint)).into());
        }
    };
    // A remote may reach the forge under another name, such as an alias of SSH's.
    if remotes.iter().any(|(_, address)| address.host == site) {
        remotes.retain(|(_, address)| address.host == site);
    }
    if remotes.is_empty() {
        return Err(Problem::new(msg!("error.no_remote"))
            .hint(msg!("hint.add_remote"))
            .into());
    }
    let variables = match (token_env, kind) {
        (Some(name), _) => vec![name],
        (None, Kind::Gitea) => GITEA_TOKENS.into(),
        (None, Kind::GitHub) if site == GITHUB => GITHUB_TOKENS.into(),
        (None, Kind::GitHub) => [ENTERPRISE_TOKENS, GITHUB_TOKENS].concat(),
    };
    let read = |name: &str| {
        std::env::var(name)
            .ok()
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty())
    };
    let variable = variables
        .iter()
        .find(|name| read(name).is_some())
        .unwrap_or(&variables[0]);
    let token = read(variable).or_else(|| (kind == Kind::GitHub).then(|| token_of_gh(&site))?);
    Ok((
        kind,
        Api::new(url, token, (*variable).to_owned(), notify)?,
        remotes,
    ))
}

fn token_of_gh(site: &str) -> Option<String> {
    let output = helpers::capture(
        Command::new("gh").args(["auth", "token", "--hostname", site]),
        &[],
    )
    .ok()?;
    let token = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    (output.status.success() && !token.is_empty()).then_some(token)
}

/// The repository that has the issues and takes the pull requests, with its default branch.
pub(super) async fn home(api: &Api, remotes: &Remotes) -> Result<(String, String)> {
    let upstream = remotes.iter().find(|(name, _)| name == UPSTREAM);
    let (_, address) = upstream.unwrap_or(&remotes[0]);
    let found = api.get(&format!("repos/{}", address.repo)).await?;
    let home = if upstream.is_none() && found["parent"].is_object() {
        &found["parent"]
    } else {
        &found
    };
    Ok((
        home["full_name"]
            .as_str()
            .unwrap_or(&address.repo)
            .to_owned(),
        words(&home["default_branch"]),
    ))
}

pub(super) async fn target(api: &Api, remotes: &Remotes) -> Result<Target> {
    if api.token.is_none() {
        return Err(Problem::new(msg!("forge.no_token"))
            .hint(msg!("forge.set_token", variable = api.token_env))
            .into());
    }
    let (repo, default_branch) = home(api, remotes).await?;
    let mut found = Vec::new();
    for (remote, address) in remotes {
        if let Some(fork) = optional(api.get(&format!("repos/{}", address.repo)).await)? {
            found.push((remote, address, fork));
        }
    }
    // An app's token, such as a workflow's, is said to have no rights at all. Its push will tell.
    let is_denied = |fork: &serde_json::Value| {
        fork["permissions"]["push"] == false && fork["permissions"]["pull"] == true
    };
    let Some((remote, address, fork)) = found.into_iter().find(|(_, _, fork)| !is_denied(fork))
    else {
        return Err(Problem::new(msg!("forge.cannot_push", repo = repo))
            .hint(msg!("forge.make_fork"))
            .into());
    };
    Ok(Target {
        repo,
        default_branch,
        remote: remote.clone(),
        fork: fork["full_name"]
            .as_str()
            .unwrap_or(&address.repo)
            .to_owned(),
        forks_default_branch: words(&fork["default_branch"]),
    })
}

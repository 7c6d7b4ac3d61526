//! What only Gitea and Forgejo have. `repo` is the API's path of a repository.

use super::api::{Api, Result, encoded, optional};
use super::model::{Check, CheckState, Comment, items, line_number, words};
use serde_json::Value;
use std::collections::BTreeMap;

/// A server gives no more than its own maximum, which is usually this.
pub const PAGE: &str = "limit=50";
/// A title that starts so makes a draft.
pub const DRAFT: &str = "WIP: ";

pub async fn checks(api: &Api, repo: &str, commit: &str) -> Result<Vec<Check>> {
    let mut statuses = api
        .list(&format!("{repo}/commits/{commit}/statuses"), PAGE, None)
        .await?;
    statuses.sort_by_key(|status| status["id"].as_u64());
    let all = statuses
        .iter()
        .map(|status| Check::of_status(status, &status["status"]));
    let latest: BTreeMap<String, Check> = all.map(|check| (check.name.clone(), check)).collect();
    let mut checks: Vec<Check> = latest.into_values().collect();
    for check in &mut checks {
        // Actions reports both of these as a status of another kind.
        match check.summary.as_str() {
            "Has been skipped" => check.state = CheckState::Skipped,
            "Has been cancelled" => check.state = CheckState::Held,
            _ => {}
        }
    }
    Ok(checks)
}

/// A status does not name its job, but has the job's name in its own.
pub async fn failed_job(api: &Api, repo: &str, commit: &str, check: &Check) -> Result<Option<u64>> {
    let runs = api
        .list(
            &format!("{repo}/actions/runs"),
            &format!("{PAGE}&head_sha={commit}"),
            Some("workflow_runs"),
        )
        .await;
    for run in optional(runs)?.iter().flatten() {
        let jobs = api
            .list(
                &format!(
                    "{repo}/actions/runs/{}/jobs",
                    run["id"].as_u64().unwrap_or_default()
                ),
                PAGE,
                Some("jobs"),
            )
            .await;
        let is_it = |job: &&Value| {
            job["conclusion"] == "failure"
                && check
                    .name
                    .contains(&format!(" / {} (", words(&job["name"])))
        };
        if let Some(job) = optional(jobs)?.iter().flatten().find(is_it) {
            return Ok(job["id"].as_u64());
        }
    }
    Ok(None)
}

/// Each may be a pattern.
pub async fn required(api: &Api, repo: &str, name: &str) -> Result<Vec<String>> {
    let branch =
        optional(api.get(&format!("{repo}/branches/{}", encoded(name))).await)?.unwrap_or_default();
    Ok(items(&branch["status_check_contexts"])
        .filter(|_| branch["enable_status_check"] == true)
        .map(words)
        .collect())
}

/// Those that nobody has marked as resolved.
pub async fn line_comments(api: &Api, pull: &str, reviews: &[Value]) -> Result<Vec<Comment>> {
    let mut comments = Vec::new();
    for review in reviews
        .iter()
        .filter(|review| review["comments_count"] != 0)
    {
        let listed = api
            .get(&format!(
                "{pull}/reviews/{}/comments",
                review["id"].as_u64().unwrap_or_default()
            ))
            .await?;
        for comment in items(&listed).filter(|comment| comment["resolver"].is_null()) {
            comments.push(Comment {
                line: line_number(&comment["position"]),
                ..Comment::read('c', comment)
            });
        }
    }
    Ok(comments)
}

/// Only an admin may ask for another's rights. Anybody may ask who can be assigned, which takes write access.
pub async fn can_be_assigned(api: &Api, repo: &str, login: &str) -> Result<bool> {
    let users = optional(api.get(&format!("{repo}/assignees")).await)?.unwrap_or_default();
    Ok(items(&users).any(|user| user["login"] == login))
}

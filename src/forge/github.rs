//! What only GitHub and GitHub Enterprise have. `repo` is the API's path of a repository.

use super::api::{Api, Result, encoded, optional};
use super::model::{Check, CheckState, Comment, items, line_number, words};
use serde_json::Value;

pub const PAGE: &str = "per_page=100";

fn state_of(run: &Value) -> CheckState {
    match run["conclusion"]
        .as_str()
        .filter(|_| run["status"] == "completed")
    {
        None => CheckState::Pending,
        Some("success") => CheckState::Passed,
        Some("failure" | "timed_out") => CheckState::Failed,
        Some("skipped" | "neutral") => CheckState::Skipped,
        Some(_) => CheckState::Held,
    }
}

fn check_of(run: &Value, is_workflow: bool) -> Check {
    let output = ["title", "summary", "text"].map(|key| words(&run["output"][key]));
    Check {
        name: words(&run["name"]),
        state: state_of(run),
        summary: output.join("\n").trim().to_owned(),
        url: words(&run["html_url"]),
        // A check run of Actions has the id of its job.
        job: run["id"].as_u64().filter(|_| !is_workflow),
        is_workflow,
    }
}

pub async fn checks(api: &Api, repo: &str, commit: &str) -> Result<Vec<Check>> {
    // These come first: a workflow that has ended has all its jobs, and a queued one has none yet.
    let query = format!("{PAGE}&head_sha={commit}");
    let workflows = optional(
        api.list(
            &format!("{repo}/actions/runs"),
            &query,
            Some("workflow_runs"),
        )
        .await,
    )?
    .unwrap_or_default();
    let runs = api
        .list(
            &format!("{repo}/commits/{commit}/check-runs"),
            PAGE,
            Some("check_runs"),
        )
        .await?;
    let statuses = api
        .list(
            &format!("{repo}/commits/{commit}/status"),
            PAGE,
            Some("statuses"),
        )
        .await?;

    // A workflow that was started again, as when a label changes, replaces its earlier run.
    let is_replaced = |old: &Value| {
        workflows.iter().any(|new| {
            new["workflow_id"] == old["workflow_id"]
                && new["event"] == old["event"]
                && new["id"].as_u64() > old["id"].as_u64()
        })
    };
    let (replaced, latest): (Vec<&Value>, Vec<&Value>) =
        workflows.iter().partition(|run| is_replaced(run));
    let counts = |run: &&Value| {
        replaced
            .iter()
            .all(|old| old["check_suite_id"] != run["check_suite"]["id"])
    };
    let mut checks: Vec<Check> = runs
        .iter()
        .filter(counts)
        .map(|run| check_of(run, false))
        .collect();
    checks.extend(
        statuses
            .iter()
            .map(|status| Check::of_status(status, &status["state"])),
    );
    checks.extend(latest.into_iter().map(|run| check_of(run, true)));
    Ok(checks)
}

/// By the branch's protection, and by rulesets.
pub async fn required(api: &Api, repo: &str, name: &str) -> Result<Vec<String>> {
    let name = encoded(name);
    let branch = optional(api.get(&format!("{repo}/branches/{name}")).await)?.unwrap_or_default();
    let mut names: Vec<String> = items(&branch["protection"]["required_status_checks"]["contexts"])
        .map(words)
        .collect();
    let rules = optional(
        api.list(&format!("{repo}/rules/branches/{name}"), PAGE, None)
            .await,
    )?;
    for rule in rules.iter().flatten() {
        names.extend(
            items(&rule["parameters"]["required_status_checks"])
                .map(|check| words(&check["context"])),
        );
    }
    Ok(names)
}

pub async fn line_comments(api: &Api, pull: &str) -> Result<Vec<Comment>> {
    let read = |comment: &Value| {
        let mut read = Comment::read('c', comment);
        read.thread = comment["in_reply_to_id"]
            .as_u64()
            .or(comment["id"].as_u64());
        read.line = line_number(&comment["line"]);
        // Later commits have changed its line.
        if read.line.is_none() {
            read.line = line_number(&comment["original_line"]);
            read.commit = words(&comment["original_commit_id"]);
        }
        read.line = read.line.filter(|_| comment["side"] != "LEFT");
        read
    };
    Ok(api
        .list(&format!("{pull}/comments"), PAGE, None)
        .await?
        .iter()
        .map(read)
        .collect())
}

/// GitHub tells a person's rights only to those who can push. Others have its label for the author.
pub fn is_insider(comment: &Comment) -> bool {
    ["OWNER", "MEMBER", "COLLABORATOR"].contains(&comment.association.as_str())
}

//! An issue as a run's request.

use crate::base::{Result, msg, text};
use crate::config::template::Template;
use crate::forge::{Forge, IssueName};
use crate::project::Workspace;
use crate::protocol::EventSink;
use crate::workflow::IssueLink;
use serde_json::json;
use std::sync::Arc;

/// Of one post, and of all. The first post and the latest comments are kept.
const POST_BYTES: usize = 64 * 1024;
const ALL_BYTES: usize = 256 * 1024;

pub struct Fetched {
    pub link: IssueLink,
    pub title: String,
    /// For the user to read.
    pub text: String,
    /// Goes after the user's own words in the request.
    pub record: String,
}

pub fn forge(workspace: &Workspace, events: &EventSink) -> Result<Forge> {
    let events = events.clone();
    let notify = Arc::new(move |message| events.notice(message));
    Ok(Forge::of(
        workspace.project.git()?,
        &workspace.settings,
        notify,
    )?)
}

/// With every line quoted, no part of it can pass for a part of the prompt around it.
pub(super) fn quoted(text: &str) -> String {
    let lines: Vec<String> = text::clean(text)
        .lines()
        .map(|line| format!("> {line}"))
        .collect();
    lines.join("\n")
}

pub async fn fetch(
    workspace: &Workspace,
    events: &EventSink,
    forge: &Forge,
    name: &IssueName,
) -> Result<Fetched> {
    let issue = forge.issue(name).await?;
    if !issue.is_open {
        events.notice(msg!("pull.issue_closed", number = issue.number));
    }
    let mut posts: Vec<String> = issue
        .posts
        .iter()
        .map(|post| {
            format!(
                "{} wrote:\n{}",
                post.author,
                text::head(&post.body, POST_BYTES)
            )
        })
        .collect();
    let mut size: usize = posts.iter().map(String::len).sum();
    let mut left_out = 0;
    while size > ALL_BYTES {
        left_out += 1;
        size -= posts[left_out].len();
    }
    if left_out > 0 {
        events.notice(msg!("pull.issue_cut", count = left_out));
        posts.splice(
            1..=left_out,
            [format!("({left_out} comments are left out here.)")],
        );
    }
    let title = text::one_line(&issue.title);
    let text = text::clean(&format!("{title}\n\n{}", posts.join("\n\n"))).into_owned();
    let text = workspace.hide_keys(forge.hide_token(text));
    let record = Template::named(&workspace.assets, "issue-record")?.render(json!({
        "number": issue.number,
        "url": text::one_line(&issue.url),
        "text": quoted(&text),
    }))?;
    Ok(Fetched {
        link: IssueLink {
            repo: issue.repo,
            number: issue.number,
        },
        title,
        text,
        record,
    })
}

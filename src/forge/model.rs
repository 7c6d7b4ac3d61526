//! What both kinds of forge have, read from the keys that they share.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

#[derive(Debug, Clone)]
pub struct Issue {
    /// `owner/name`.
    pub repo: String,
    pub number: u64,
    pub url: String,
    pub title: String,
    pub is_open: bool,
    /// Its own text, and then the comments.
    pub posts: Vec<Comment>,
}

#[derive(Debug, Clone)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub author: String,
    pub body: String,
    /// The commit, and the branch that it is to be merged into.
    pub head: String,
    pub base: String,
    pub is_open: bool,
    pub is_draft: bool,
}

pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub branch: &'a str,
    pub base: &'a str,
    pub is_draft: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    /// A letter for its kind, and its number.
    pub key: String,
    pub author: String,
    pub body: String,
    pub url: String,
    pub file: Option<String>,
    /// It counts in the file as `commit` has it.
    pub line: Option<usize>,
    pub commit: String,
    /// The comment that a reply goes under, where the forge has threads.
    pub thread: Option<u64>,
    /// What GitHub calls the author's tie to the repository.
    pub association: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CheckState {
    Pending,
    Passed,
    Failed,
    Skipped,
    /// It was cancelled or awaits approval, which no change to the code can mend.
    Held,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    pub summary: String,
    pub url: String,
    /// The job whose log the forge keeps.
    pub job: Option<u64>,
    /// A workflow as a whole. Its jobs are the checks that count.
    pub is_workflow: bool,
}

pub(super) fn words(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A forge gives 0 or nothing for no line.
pub(super) fn line_number(value: &Value) -> Option<usize> {
    value
        .as_u64()
        .and_then(|line| usize::try_from(line).ok())
        .filter(|line| *line > 0)
}

impl Pull {
    pub(super) fn read(pull: &Value) -> Self {
        Self {
            number: pull["number"].as_u64().unwrap_or_default(),
            url: words(&pull["html_url"]),
            author: words(&pull["user"]["login"]),
            body: words(&pull["body"]),
            head: words(&pull["head"]["sha"]),
            base: words(&pull["base"]["ref"]),
            is_open: pull["state"] == "open",
            is_draft: pull["draft"] == true,
        }
    }
}

impl Comment {
    /// Its key with a digest of its text, so that a comment is open again when it has been edited.
    pub fn version(&self) -> String {
        format!(
            "{}-{:.8}",
            self.key,
            format!("{:x}", Sha256::digest(&self.body))
        )
    }

    pub(super) fn read(letter: char, comment: &Value) -> Self {
        Self {
            key: format!("{letter}{}", comment["id"].as_u64().unwrap_or_default()),
            author: words(&comment["user"]["login"]),
            body: words(&comment["body"])
                .replace("\r\n", "\n")
                .trim()
                .to_owned(),
            url: words(&comment["html_url"]),
            file: comment["path"].as_str().map(String::from),
            commit: words(&comment["commit_id"]),
            association: words(&comment["author_association"]),
            ..Self::default()
        }
    }
}

impl Check {
    /// From a commit status. `state` has another key on each forge.
    pub(super) fn of_status(status: &Value, state: &Value) -> Self {
        Self {
            name: words(&status["context"]),
            state: match state.as_str() {
                Some("success") => CheckState::Passed,
                Some("failure" | "error") => CheckState::Failed,
                Some("skipped") => CheckState::Skipped,
                Some("warning") => CheckState::Held,
                _ => CheckState::Pending,
            },
            summary: words(&status["description"]),
            url: words(&status["target_url"]),
            job: None,
            is_workflow: false,
        }
    }
}

//! The tabs of the user's own Chrome, which they started with a debugging port. Only the tab that
//! is asked for is attached to, and none of the browser's settings is changed.

use super::address::web_url;
use super::devtools::Connection;
use crate::base::{Problem, Result, text};
use serde::Deserialize;
use std::time::Duration;

const SHORT_ID_LENGTH: usize = 8;
const LIST_LIMIT: Duration = Duration::from_secs(5);

/// A tab, a worker, or anything else that the browser lets a debugger attach to.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Target {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    title: String,
    url: String,
}

impl Target {
    fn short_id(&self) -> &str {
        text::head(&self.id, SHORT_ID_LENGTH)
    }

    fn is_web_page(&self) -> bool {
        self.kind == "page" && (self.url == "about:blank" || web_url(&self.url).is_ok())
    }
}

async fn targets(port: u16) -> reqwest::Result<Vec<Target>> {
    let client = reqwest::Client::builder()
        .no_proxy()
        .timeout(LIST_LIMIT)
        .build()?;
    let url = format!("http://127.0.0.1:{port}/json/list");
    client.get(url).send().await?.json().await
}

/// Most recently used first. The browser's own pages are left out.
async fn tabs(port: u16) -> Result<Vec<Target>> {
    let mut targets = targets(port).await.map_err(|_| {
        Problem::literal(format!(
            "No Chrome listens on port {port}. The user can start one with \
             --remote-debugging-port={port} and a --user-data-dir other than the default."
        ))
    })?;
    targets.retain(Target::is_web_page);
    Ok(targets)
}

fn describe(tabs: &[Target]) -> String {
    let mut list = format!("There are {} tabs with web pages:\n", tabs.len());
    for tab in tabs {
        let title = text::headline(&tab.title, 100);
        let url = text::headline(&tab.url, 300);
        list += &format!("- {} {title} {url}\n", tab.short_id());
    }
    list
}

pub async fn list(port: u16) -> Result<String> {
    Ok(describe(&tabs(port).await?))
}

/// With no id, the only tab: which is in front can change between the user's approval and the call.
pub async fn attach(port: u16, id: Option<&str>) -> Result<Connection> {
    let tabs = tabs(port).await?;
    let wanted = match id {
        Some(id) => tabs
            .iter()
            .find(|tab| tab.short_id().eq_ignore_ascii_case(id.trim())),
        None if tabs.len() == 1 => tabs.first(),
        None => None,
    };
    let Some(tab) = wanted else {
        return Err(Problem::literal(format!(
            "Give the tabId of an open tab. {}",
            describe(&tabs)
        )));
    };
    Connection::open(&format!("ws://127.0.0.1:{port}/devtools/page/{}", tab.id)).await
}

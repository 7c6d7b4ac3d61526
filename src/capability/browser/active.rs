//! The tabs of the user's own Chrome, which they started with a debugging port.

use super::address::web_url;
use super::tab::Tab;
use crate::text;
use serde::Deserialize;
use std::time::Duration;

const ID_LENGTH: usize = 8;

#[derive(Deserialize, Default)]
#[serde(default)]
struct Target {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    title: String,
    url: String,
}

/// Most recently used first. The browser's own pages are left out.
async fn tabs(port: u16) -> Result<Vec<Target>, String> {
    let listed = async {
        let client = reqwest::Client::builder()
            .no_proxy()
            .timeout(Duration::from_secs(5))
            .build()?;
        client
            .get(format!("http://127.0.0.1:{port}/json/list"))
            .send()
            .await?
            .json::<Vec<Target>>()
            .await
    };
    let absent = |_| {
        format!(
            "No Chrome listens on port {port}. The user can start one with --remote-debugging-port={port} and a --user-data-dir other than the default."
        )
    };
    let is_page = |target: &Target| {
        target.kind == "page" && (target.url == "about:blank" || web_url(&target.url).is_ok())
    };
    Ok(listed
        .await
        .map_err(absent)?
        .into_iter()
        .filter(is_page)
        .collect())
}

fn listed(tabs: &[Target]) -> String {
    let line = |tab: &Target| {
        format!(
            "- {} {} {}\n",
            text::head(&tab.id, ID_LENGTH),
            text::headline(&tab.title, 100),
            text::headline(&tab.url, 300)
        )
    };
    format!(
        "There are {} tabs with web pages:\n{}",
        tabs.len(),
        tabs.iter().map(line).collect::<String>()
    )
}

pub async fn list(port: u16) -> Result<String, String> {
    Ok(listed(&tabs(port).await?))
}

/// With no id, the only tab: which is in front can change between the user's approval and the call.
pub async fn attach(port: u16, id: Option<&str>) -> Result<Tab, String> {
    let tabs = tabs(port).await?;
    let is_meant = |tab: &&Target| {
        id.map_or(tabs.len() == 1, |id| {
            text::head(&tab.id, ID_LENGTH).eq_ignore_ascii_case(id.trim())
        })
    };
    let tab = tabs
        .iter()
        .find(is_meant)
        .ok_or_else(|| format!("Give the tabId of an open tab. {}", listed(&tabs)))?;
    Tab::attach(&format!("ws://127.0.0.1:{port}/devtools/page/{}", tab.id)).await
}

//! The page in a tab: loading it, running a script in it, and reading it as Markdown or a picture.

use super::address::web_url;
use super::devtools::{Connection, parse};
use crate::base::{Problem, Result, text};
use serde::Deserialize;
use serde_json::{Value, json};
use std::time::Duration;
use tokio::time::timeout;

const READ_SCRIPT: &str = include_str!("../../../assets/capabilities/page.js");
const READABLE_TYPES: [&str; 4] = ["text", "xml", "json", "javascript"];
const LOAD_LIMIT: Duration = Duration::from_secs(30);
/// A page that polls never lets the network rest.
const NETWORK_IDLE_LIMIT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct PageText {
    /// The title and the address, and whatever went wrong in loading.
    pub heading: String,
    pub markdown: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Navigation {
    frame_id: String,
    /// Absent when the tab only moved within its document.
    loader_id: Option<String>,
    error_text: Option<String>,
    #[serde(default)]
    is_download: bool,
}

/// What `READ_SCRIPT` gives.
#[derive(Deserialize)]
struct Document {
    /// A page can put an element of its own in the place of `document.title`.
    #[serde(default)]
    title: Value,
    url: String,
    status: Option<u64>,
    html: String,
    #[serde(rename = "type")]
    media_type: String,
}

pub async fn evaluate(tab: &mut Connection, script: &str) -> Result<Value> {
    let parameters = json!({"expression": script, "returnByValue": true});
    let mut answer = tab.call("Runtime.evaluate", parameters).await?;
    if let Some(thrown) = answer["exceptionDetails"]["exception"]["description"].as_str() {
        let why = text::headline(thrown, 200);
        return Err(Problem::literal(format!(
            "The page could not be read: {why}"
        )));
    }
    Ok(answer["result"]["value"].take())
}

/// Returns when the page has loaded and its scripts have had their moment.
pub async fn navigate(tab: &mut Connection, url: &str) -> Result<()> {
    tab.call("Page.enable", json!({})).await?;
    tab.call("Page.setLifecycleEventsEnabled", json!({"enabled": true}))
        .await?;
    tab.forget_load_stages();
    let navigation: Navigation = parse(tab.call("Page.navigate", json!({"url": url})).await?)?;
    if navigation.is_download {
        return Err(Problem::literal("That URL is a download, and no page."));
    }
    if let Some(why) = navigation.error_text {
        let why = why.replace(
            "net::ERR_SOCKS_CONNECTION_FAILED",
            "its host could not be reached",
        );
        return Err(Problem::literal(format!("The page did not load: {why}.")));
    }
    if navigation.loader_id.is_none() {
        return Ok(());
    }
    let loaded = tab.wait_for_load_stage(&navigation.frame_id, "DOMContentLoaded");
    timeout(LOAD_LIMIT, loaded)
        .await
        .map_err(|_| Problem::literal("The page did not load in 30 s."))?;
    // A page that is still busy after this is read as it is.
    let idle = tab.wait_for_load_stage(&navigation.frame_id, "networkIdle");
    let _ = timeout(NETWORK_IDLE_LIMIT, idle).await;
    Ok(())
}

pub async fn read(tab: &mut Connection) -> Result<PageText> {
    let document: Document = parse(evaluate(tab, READ_SCRIPT).await?)?;
    // The browser's error pages have addresses of their own.
    if web_url(&document.url).is_err() {
        return Err(Problem::literal("The page did not load."));
    }
    let media_type = text::headline(&document.media_type, 100);
    if !READABLE_TYPES.iter().any(|word| media_type.contains(word)) {
        return Err(Problem::literal(format!(
            "That URL gives {media_type}, which cannot be read as a page."
        )));
    }
    let title = text::headline(document.title.as_str().unwrap_or(""), 300);
    let url = text::headline(&document.url, 1000);
    let mut heading = format!("Title: {title}\nURL: {url}\n");
    if let Some(status @ 400..) = document.status {
        heading += &format!("Status: {status}\n");
    }
    let markdown = tokio::task::spawn_blocking(move || htmd::convert(document.html.as_str()))
        .await
        .map_err(|error| Problem::literal(error.to_string()))?
        .map_err(|error| Problem::literal(error.to_string()))?;
    Ok(PageText { heading, markdown })
}

/// A JPEG, in Base64.
pub async fn screenshot(tab: &mut Connection) -> Result<String> {
    tab.call("Page.bringToFront", json!({})).await?;
    let parameters = json!({"format": "jpeg", "quality": 80});
    let mut answer = tab.call("Page.captureScreenshot", parameters).await?;
    parse(answer["data"].take())
}

//! Reading the web in a browser of our own, and acting in the user's.

mod acting;
mod active;
mod address;
mod gate;
mod headless;
mod tab;

pub use headless::program;

use super::operations::{Browser, Mode};
use super::pages::{self, PAGE};
use super::{Answer, Outcome, lock};
use crate::config::BrowserSettings;
use crate::sys::process::Launch;
use serde_json::json;
use std::sync::Mutex;
use std::time::Duration;

const USUAL_PORT: u16 = 9222;

#[derive(Default)]
pub struct Browsers {
    headless: headless::Headless,
    /// The URL last read and what it gave, so that its later pages are of the same text.
    last: Mutex<Option<(String, (String, String))>>,
}

impl Browsers {
    async fn fetch(
        &self,
        url: String,
        goes_on: bool,
        wait: u8,
        settings: &BrowserSettings,
        base: &Launch,
    ) -> Result<(String, String), String> {
        if let Some((_, page)) = lock(&self.last)
            .as_ref()
            .filter(|(last, _)| goes_on && *last == url)
        {
            return Ok(page.clone());
        }
        let allowed = settings.allow_hosts.as_deref().unwrap_or_default();
        let page = self
            .headless
            .read(
                &url,
                Duration::from_secs(wait.min(30).into()),
                settings.program.as_deref(),
                allowed,
                base,
            )
            .await?;
        Ok(lock(&self.last).insert((url, page)).1.clone())
    }

    pub async fn perform(
        &self,
        settings: &BrowserSettings,
        base: &Launch,
        operation: Browser,
    ) -> Outcome {
        let port = settings.cdp_port.unwrap_or(USUAL_PORT);
        let tab = async |id: Option<String>| active::attach(port, id.as_deref()).await;
        Ok(match operation {
            Browser::Read {
                url,
                mode,
                tab_id,
                wait,
                max_chars,
                offset,
            } => {
                let (heading, markdown) = match mode {
                    Mode::Active => tab(tab_id).await?.read().await?,
                    Mode::Headless => {
                        self.fetch(
                            url.ok_or("A headless read needs `url`.")?,
                            offset > 0,
                            wait,
                            settings,
                            base,
                        )
                        .await?
                    }
                };
                let more = |offset| format!("the same call with \"offset\": {offset}");
                format!(
                    "{heading}\n{}",
                    pages::page(&markdown, offset, max_chars.unwrap_or(PAGE), more)
                )
                .into()
            }
            Browser::ChromeTabs {} => active::list(port).await?.into(),
            Browser::ChromeTree { tab_id } => tab(tab_id).await?.tree().await?.into(),
            Browser::ChromeAct(act) => tab(act.tab_id.clone()).await?.act(act).await?.into(),
            Browser::ChromeScreenshot { tab_id } => {
                let mut tab = tab(tab_id).await?;
                tab.call("Page.bringToFront", json!({})).await?;
                let shot = tab
                    .call(
                        "Page.captureScreenshot",
                        json!({"format": "jpeg", "quality": 80}),
                    )
                    .await?;
                let image = (
                    "image/jpeg".into(),
                    shot["data"].as_str().unwrap_or_default().to_owned(),
                );
                Answer {
                    text: "What the tab shows:".into(),
                    images: vec![image],
                }
            }
        })
    }

    pub async fn close(&self) {
        self.headless.close().await;
    }
}

//! Reading the web in a browser of our own, and acting in the user's.
//!
//! `headless` and `active` each give a `devtools` connection to a tab, on which `page`,
//! `accessibility` and `actions` work.

mod accessibility;
mod actions;
mod active;
mod address;
mod devtools;
mod headless;
mod keys;
mod page;
mod proxy;

pub use headless::program;

use super::operations::{Browser, Mode};
use super::pages::{self, PAGE};
use super::{Answer, Outcome};
use crate::base::{Problem, Result, lock};
use crate::config::BrowserSettings;
use crate::sys::process::Launch;
use headless::Headless;
use page::PageText;
use std::sync::Mutex;
use std::time::Duration;

const DEFAULT_PORT: u16 = 9222;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Browsers {
    headless: Headless,
    /// Kept so that a page's later parts are of the same text as its first.
    last_read: Mutex<Option<LastRead>>,
}

struct LastRead {
    url: String,
    page: PageText,
}

impl Browsers {
    pub async fn perform(
        &self,
        settings: &BrowserSettings,
        base: &Launch,
        operation: Browser,
    ) -> Outcome {
        let port = settings.cdp_port.unwrap_or(DEFAULT_PORT);
        match operation {
            Browser::Read {
                url,
                mode,
                tab_id,
                wait,
                max_chars,
                offset,
            } => {
                let page = match mode {
                    Mode::Active => {
                        let mut tab = active::attach(port, tab_id.as_deref()).await?;
                        page::read(&mut tab).await?
                    }
                    Mode::Headless => {
                        let url =
                            url.ok_or_else(|| Problem::literal("A headless read needs `url`."))?;
                        let wait = Duration::from_secs(wait.into()).min(LONGEST_WAIT);
                        self.read_headless(url, offset, wait, settings, base)
                            .await?
                    }
                };
                let more = |offset| format!("the same call with \"offset\": {offset}");
                let part = pages::page(&page.markdown, offset, max_chars.unwrap_or(PAGE), more);
                Ok(format!("{}\n{part}", page.heading).into())
            }
            Browser::ChromeTabs {} => Ok(active::list(port).await?.into()),
            Browser::ChromeTree { tab_id } => {
                let mut tab = active::attach(port, tab_id.as_deref()).await?;
                Ok(accessibility::outline(&mut tab).await?.into())
            }
            Browser::ChromeAct(act) => {
                let mut tab = active::attach(port, act.tab_id.as_deref()).await?;
                Ok(actions::perform(&mut tab, &act).await?.into())
            }
            Browser::ChromeScreenshot { tab_id } => {
                let mut tab = active::attach(port, tab_id.as_deref()).await?;
                let picture = page::screenshot(&mut tab).await?;
                Ok(Answer {
                    text: "What the tab shows:".to_owned(),
                    images: vec![("image/jpeg".to_owned(), picture)],
                })
            }
        }
    }

    pub async fn close(&self) {
        self.headless.close().await;
    }

    async fn read_headless(
        &self,
        url: String,
        offset: usize,
        wait: Duration,
        settings: &BrowserSettings,
        base: &Launch,
    ) -> Result<PageText> {
        if offset > 0
            && let Some(last) = lock(&self.last_read).as_ref()
            && last.url == url
        {
            return Ok(last.page.clone());
        }
        let page = self.headless.read(&url, wait, settings, base).await?;
        *lock(&self.last_read) = Some(LastRead {
            url,
            page: page.clone(),
        });
        Ok(page)
    }
}

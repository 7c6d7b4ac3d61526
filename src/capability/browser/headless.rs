//! A browser of our own, with an empty profile. It starts on first use, and closes when it has
//! been idle.

use super::address::web_url;
use super::devtools::{Connection, parse};
use super::page::{self, PageText};
use super::proxy::Proxy;
use crate::base::text::Tail;
use crate::base::{Problem, Result, lock};
use crate::config::BrowserSettings;
use crate::sys::process::{Child, Launch};
use serde_json::json;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;

const PROGRAMS: [&str; 7] = [
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];
const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-port=0",
    "--no-first-run",
    "--disable-gpu",
    "--disable-extensions",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-breakpad",
    "--disable-dev-shm-usage",
    "--mute-audio",
    "--password-store=basic",
    "--blink-settings=imagesEnabled=false",
    // Without these, loopback and WebRTC would go around the proxy.
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy",
];
const START_LIMIT: Duration = Duration::from_secs(30);
const IDLE_LIMIT: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Headless {
    process: Arc<Mutex<Option<BrowserProcess>>>,
    idle_timer: std::sync::Mutex<Option<AbortOnDropHandle<()>>>,
}

struct BrowserProcess {
    child: Child,
    /// `ws://HOST:PORT/devtools/browser/ID`
    devtools_url: String,
    proxy: Proxy,
    _profile: tempfile::TempDir,
}

/// The path of the configured browser, or else of the first usual one on PATH.
pub fn program(configured: Option<&str>) -> Result<String> {
    let found = match configured {
        Some(name) => which::which(name).ok(),
        None => PROGRAMS.iter().find_map(|name| which::which(name).ok()),
    };
    match found {
        Some(path) => Ok(path.display().to_string()),
        None => Err(Problem::literal(
            "No browser was found. Install Chromium or Google Chrome, or set `program` under \
             [browser] in config.toml.",
        )),
    }
}

impl Headless {
    /// Loads a page, waits for `wait` more, and reads it.
    pub async fn read(
        &self,
        url: &str,
        wait: Duration,
        settings: &BrowserSettings,
        base: &Launch,
    ) -> Result<PageText> {
        let url = web_url(url)?;
        let mut slot = self.process.lock().await;
        self.restart_idle_timer();
        let (process, mut browser) = if let Some(process) = slot.as_ref()
            && let Ok(browser) = Connection::open(&process.devtools_url).await
        {
            (process, browser)
        } else {
            // There is no browser yet, or it has died.
            let program = program(settings.program.as_deref())?;
            let process = slot.insert(BrowserProcess::start(program, base).await?);
            let browser = Connection::open(&process.devtools_url).await?;
            (&*process, browser)
        };
        let mut tab = process.open_private_tab(&mut browser).await?;

        let allowed = settings.allow_hosts.as_deref().unwrap_or(&[]);
        let permit = process.proxy.permit(allowed);
        let outcome = load_and_read(&mut tab, url.as_str(), wait).await;
        let refused = permit.end();
        if refused.is_empty() {
            return outcome;
        }
        let refusal = format!(
            "Refused as private: {}. The user can name it in `allow_hosts` under [browser] in \
             config.toml.\n",
            refused.join(", ")
        );
        match outcome {
            Ok(mut page) => {
                page.heading += &refusal;
                Ok(page)
            }
            // The browser only knows that the proxy hung up.
            Err(_) => Err(Problem::literal(refusal)),
        }
    }

    pub async fn close(&self) {
        stop(&self.process).await;
    }

    fn restart_idle_timer(&self) {
        let process = self.process.clone();
        let timer = tokio::spawn(async move {
            tokio::time::sleep(IDLE_LIMIT).await;
            stop(&process).await;
        });
        *lock(&self.idle_timer) = Some(AbortOnDropHandle::new(timer));
    }
}

async fn load_and_read(tab: &mut Connection, url: &str, wait: Duration) -> Result<PageText> {
    page::navigate(tab, url).await?;
    tokio::time::sleep(wait).await;
    page::read(tab).await
}

async fn stop(slot: &Mutex<Option<BrowserProcess>>) {
    if let Some(mut process) = slot.lock().await.take() {
        process.child.stop(Duration::ZERO).await;
    }
}

impl BrowserProcess {
    async fn start(program: String, base: &Launch) -> Result<Self> {
        let failed =
            |error: io::Error| Problem::literal(format!("Cannot start the browser: {error}"));
        let profile = tempfile::Builder::new()
            .prefix("devdeck-browser-")
            .tempdir()
            .map_err(failed)?;
        let proxy = Proxy::start().await.map_err(failed)?;
        let command = command_line(program, profile.path(), &proxy).map_err(failed)?;
        let launch = Launch {
            command: Launch::merging_streams(command),
            ..base.clone()
        };
        let (child, pipes) = launch.spawn()?;

        let mut output = launch.reader(pipes.stdout);
        let mut printed = Tail::new(4000);
        let announcement = async {
            loop {
                printed.push(&output.next().await?);
                if let Some(url) = announced_url(printed.as_str()) {
                    return Some(url.to_owned());
                }
            }
        };
        let Ok(Some(devtools_url)) = tokio::time::timeout(START_LIMIT, announcement).await else {
            return Err(Problem::literal(format!(
                "The browser did not start:\n{}",
                printed.as_str()
            )));
        };
        // A full pipe would stop the browser.
        tokio::spawn(async move { while output.next().await.is_some() {} });
        Ok(Self {
            child,
            devtools_url,
            proxy,
            _profile: profile,
        })
    }

    /// The tab and its cookies last as long as the connection `browser`.
    async fn open_private_tab(&self, browser: &mut Connection) -> Result<Connection> {
        let options = json!({"disposeOnDetach": true});
        let context = browser.call("Target.createBrowserContext", options).await?;
        let context_id = &context["browserContextId"];
        let downloads = json!({"behavior": "deny", "browserContextId": context_id});
        browser
            .call("Browser.setDownloadBehavior", downloads)
            .await?;
        let blank = json!({"url": "about:blank", "browserContextId": context_id});
        let mut target = browser.call("Target.createTarget", blank).await?;
        let tab_id: String = parse(target["targetId"].take())?;
        let origin = match self.devtools_url.split_once("/devtools/") {
            Some((origin, _)) => origin,
            None => &self.devtools_url,
        };
        Connection::open(&format!("{origin}/devtools/page/{tab_id}")).await
    }
}

fn command_line(program: String, profile: &Path, proxy: &Proxy) -> io::Result<Vec<String>> {
    let mut command = vec![program];
    command.extend(FLAGS.iter().map(ToString::to_string));
    // Chromium's own sandbox refuses to start as root. The new profile's owner is who we are.
    let is_root = profile.metadata()?.uid() == 0;
    if is_root || std::env::var_os("CHROME_NO_SANDBOX").is_some() {
        command.push("--no-sandbox".to_owned());
    }
    command.push(format!("--user-data-dir={}", profile.display()));
    command.push(format!("--proxy-server=socks5://{}", proxy.address));
    command.push("about:blank".to_owned());
    Ok(command)
}

/// The browser's DevTools address, once it has printed the whole line.
fn announced_url(printed: &str) -> Option<&str> {
    let (_, rest) = printed.split_once("DevTools listening on ")?;
    let (url, _) = rest.split_once('\n')?;
    Some(url.trim())
}

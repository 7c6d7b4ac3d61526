//! A browser of our own, with an empty profile. It starts on first use, and closes when it has been idle.

use super::gate::{self, Opening};
use super::tab::Tab;
use crate::capability::lock;
use crate::sys::process::{Child, Launch};
use crate::text::Tail;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;

const PROGRAMS: [&str; 5] = [
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "chrome",
];
const START_LIMIT: Duration = Duration::from_secs(30);
const IDLE_LIMIT: Duration = Duration::from_secs(300);
const FLAGS: &str = "--headless --remote-debugging-port=0 --no-first-run --disable-gpu --disable-extensions --disable-sync \
    --disable-background-networking --disable-component-update --disable-breakpad --disable-dev-shm-usage --mute-audio \
    --password-store=basic --blink-settings=imagesEnabled=false --proxy-bypass-list=<-loopback> \
    --webrtc-ip-handling-policy=disable_non_proxied_udp --force-webrtc-ip-handling-policy";

struct Running {
    child: Child,
    /// The browser's own DevTools address.
    socket: String,
    opening: gate::Shared,
    _gate: AbortOnDropHandle<()>,
    _profile: tempfile::TempDir,
}

#[derive(Default)]
pub struct Headless {
    running: Arc<Mutex<Option<Running>>>,
    idle: std::sync::Mutex<Option<AbortOnDropHandle<()>>>,
}

/// Shuts the gate even if the read is cancelled.
struct Shut(gate::Shared);

impl Drop for Shut {
    fn drop(&mut self) {
        lock(&self.0).take();
    }
}

pub fn program(own: Option<&str>) -> Result<String, String> {
    let found = own
        .map_or(PROGRAMS.into(), |own| vec![own])
        .into_iter()
        .find_map(|name| which::which(name).ok());
    let missing = "No browser was found. Install Chromium or Google Chrome, or set `program` under [browser] in config.toml.";
    found
        .map(|path| path.display().to_string())
        .ok_or_else(|| missing.into())
}

async fn start(program: String, base: &Launch) -> Result<Running, String> {
    let failed = |error: std::io::Error| format!("Cannot start the browser: {error}");
    let profile = tempfile::Builder::new()
        .prefix("devdeck-browser-")
        .tempdir()
        .map_err(failed)?;
    let (listener, opening) = (
        tokio::net::TcpListener::bind("127.0.0.1:0")
            .await
            .map_err(failed)?,
        gate::Shared::default(),
    );
    let own = [
        format!("--user-data-dir={}", profile.path().display()),
        format!(
            "--proxy-server=socks5://{}",
            listener.local_addr().map_err(failed)?
        ),
    ];
    // Chromium's own sandbox refuses to start as root.
    let is_unconfined =
        rustix::process::geteuid().is_root() || std::env::var_os("CHROME_NO_SANDBOX").is_some();
    let flags = FLAGS
        .split(' ')
        .chain(is_unconfined.then_some("--no-sandbox"))
        .map(String::from);
    let command = [program]
        .into_iter()
        .chain(flags)
        .chain(own)
        .chain(["about:blank".into()])
        .collect();
    let launch = Launch {
        command: Launch::merging_streams(command),
        ..base.clone()
    };
    let (child, pipes) = launch.spawn()?;
    let (mut output, mut said) = (launch.reader(pipes.stdout), Tail::new(4000));
    let listening = async {
        loop {
            said.push(&output.next().await?);
            if let Some((socket, _)) = said
                .as_str()
                .split_once("DevTools listening on ")
                .and_then(|(_, rest)| rest.split_once('\n'))
            {
                return Some(socket.trim().to_owned());
            }
        }
    };
    let socket = tokio::time::timeout(START_LIMIT, listening)
        .await
        .ok()
        .flatten();
    let socket = socket.ok_or_else(|| format!("The browser did not start:\n{}", said.as_str()))?;
    tokio::spawn(async move { while output.next().await.is_some() {} });
    let gate = AbortOnDropHandle::new(tokio::spawn(gate::serve(listener, opening.clone())));
    Ok(Running {
        child,
        socket,
        opening,
        _gate: gate,
        _profile: profile,
    })
}

async fn close(running: &Mutex<Option<Running>>) {
    if let Some(mut running) = running.lock().await.take() {
        running.child.stop(Duration::ZERO).await;
    }
}

impl Headless {
    pub async fn read(
        &self,
        url: &str,
        wait: Duration,
        program: Option<&str>,
        allowed: &[String],
        base: &Launch,
    ) -> Result<(String, String), String> {
        let url = super::address::web_url(url)?;
        let mut slot = self.running.lock().await;
        let for_later = self.running.clone();
        *lock(&self.idle) = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(IDLE_LIMIT).await;
            close(&for_later).await;
        })));
        let attached = match &*slot {
            Some(running) => Tab::attach(&running.socket).await.ok(),
            None => None,
        };
        let mut browser = match attached {
            Some(browser) => browser,
            None => {
                Tab::attach(
                    &slot
                        .insert(start(self::program(program)?, base).await?)
                        .socket,
                )
                .await?
            }
        };
        let running = slot.as_ref().ok_or("The browser has closed.")?;
        // It goes with this connection, and takes its tab and its cookies along.
        let context = browser
            .call(
                "Target.createBrowserContext",
                json!({"disposeOnDetach": true}),
            )
            .await?["browserContextId"]
            .take();
        browser
            .call(
                "Browser.setDownloadBehavior",
                json!({"behavior": "deny", "browserContextId": context}),
            )
            .await?;
        let target = browser
            .call(
                "Target.createTarget",
                json!({"url": "about:blank", "browserContextId": context}),
            )
            .await?;
        let origin = running
            .socket
            .split("/devtools/")
            .next()
            .unwrap_or_default();
        let mut tab = Tab::attach(&format!(
            "{origin}/devtools/page/{}",
            target["targetId"].as_str().unwrap_or_default()
        ))
        .await?;

        let gate = Shut(running.opening.clone());
        *lock(&gate.0) = Some(Opening {
            allowed: allowed.to_vec(),
            ..Opening::default()
        });
        let read = async {
            tab.navigate(url.as_str()).await?;
            tokio::time::sleep(wait).await;
            tab.read().await
        }
        .await;
        let refused = Vec::from_iter(lock(&gate.0).take().unwrap_or_default().refused).join(", ");
        let refused = Some(refused).filter(|refused| !refused.is_empty()).map(|refused| {
            format!(
                "Refused as private: {refused}. The user can name it in `allow_hosts` under [browser] in config.toml.\n"
            )
        });
        match read {
            Ok((heading, markdown)) => Ok((heading + &refused.unwrap_or_default(), markdown)),
            Err(why) => Err(refused.unwrap_or(why)),
        }
    }

    pub async fn close(&self) {
        close(&self.running).await;
    }
}

//! One tab, over the DevTools protocol. It uses chromiumoxide's connection and not its `Browser`, which would
//! attach to every tab of the user's and change its settings.

use crate::text;
use chromiumoxide::Connection;
use chromiumoxide::types::{CdpJsonEventMessage, Message};
use futures::StreamExt;
use serde_json::{Value, json};
use std::time::Duration;

const LIMIT: Duration = Duration::from_secs(30);
/// A page that polls never lets the network rest.
const SETTLING: Duration = Duration::from_secs(3);

pub struct Tab {
    connection: Connection<CdpJsonEventMessage>,
    /// The latest lifecycle events.
    lived: Vec<Value>,
    /// What the page asked in a dialog, which was declined.
    pub dialog: Option<String>,
}

impl Tab {
    pub async fn attach(socket: &str) -> Result<Self, String> {
        let connection = Connection::connect(socket)
            .await
            .map_err(|error| format!("Cannot attach to the browser: {error}"))?;
        Ok(Self {
            connection,
            lived: Vec::new(),
            dialog: None,
        })
    }

    async fn hear(&mut self) -> Result<Message, String> {
        let message = self.connection.next().await.ok_or("The tab has closed.")?;
        let message = message.map_err(|error| {
            format!(
                "The browser failed: {}",
                text::headline(&error.to_string(), 200)
            )
        })?;
        match &message {
            Message::Event(event) if event.method == "Page.lifecycleEvent" => {
                self.lived.drain(..self.lived.len().saturating_sub(1000));
                self.lived.push(event.params.clone());
            }
            // It would hold up every other call.
            Message::Event(event) if event.method == "Page.javascriptDialogOpening" => {
                self.dialog = event.params["message"]
                    .as_str()
                    .map(|asked| text::headline(asked, 200));
                let _ = self.connection.submit_command(
                    "Page.handleJavaScriptDialog".into(),
                    None,
                    json!({"accept": false}),
                );
            }
            _ => {}
        }
        Ok(message)
    }

    pub async fn call(&mut self, method: &'static str, parameters: Value) -> Result<Value, String> {
        let id = self
            .connection
            .submit_command(method.into(), None, parameters)
            .map_err(|error| error.to_string())?;
        let answer = async {
            loop {
                if let Message::Response(response) = self.hear().await?
                    && response.id == id
                {
                    return response
                        .error
                        .map_or(Ok(response.result.unwrap_or_default()), |error| {
                            Err(error.message)
                        });
                }
            }
        };
        tokio::time::timeout(LIMIT, answer)
            .await
            .map_err(|_| "The page did not answer in 30 s.")?
    }

    pub async fn evaluate(&mut self, script: &str) -> Result<Value, String> {
        let mut answer = self
            .call(
                "Runtime.evaluate",
                json!({"expression": script, "returnByValue": true}),
            )
            .await?;
        match answer["exceptionDetails"]["exception"]["description"].as_str() {
            Some(thrown) => Err(format!(
                "The page could not be read: {}",
                text::headline(thrown, 200)
            )),
            None => Ok(answer["result"]["value"].take()),
        }
    }

    async fn reach(&mut self, frame: &Value, stage: &str, limit: Duration) -> bool {
        let waiting = async {
            // A script may send the frame on to another document, whose stages begin anew.
            let has_reached = |lived: &[Value]| {
                let own = lived
                    .iter()
                    .rev()
                    .filter(|event| event["frameId"] == *frame);
                own.take_while(|event| event["name"] != "init")
                    .any(|event| event["name"] == stage)
            };
            while !has_reached(&self.lived) && self.hear().await.is_ok() {}
        };
        tokio::time::timeout(limit, waiting).await.is_ok()
    }

    /// Returns when the page has loaded and its scripts have had their moment.
    pub async fn navigate(&mut self, url: &str) -> Result<(), String> {
        self.call("Page.enable", json!({})).await?;
        self.call("Page.setLifecycleEventsEnabled", json!({"enabled": true}))
            .await?;
        self.lived.clear();
        let begun = self.call("Page.navigate", json!({"url": url})).await?;
        match begun["errorText"].as_str() {
            _ if begun["isDownload"] == true => Err("That URL is a download, and no page.".into()),
            Some(why) => Err(format!(
                "The page did not load: {}.",
                why.replace(
                    "net::ERR_SOCKS_CONNECTION_FAILED",
                    "its host could not be reached"
                )
            )),
            None if begun["loaderId"].is_null() => Ok(()),
            None => {
                self.reach(&begun["frameId"], "DOMContentLoaded", LIMIT)
                    .await
                    .then_some(())
                    .ok_or("The page did not load in 30 s.")?;
                self.reach(&begun["frameId"], "networkIdle", SETTLING).await;
                Ok(())
            }
        }
    }

    /// A heading with the title and the address, and the page as Markdown.
    pub async fn read(&mut self) -> Result<(String, String), String> {
        let page = self
            .evaluate(include_str!("../../../assets/capabilities/page.js"))
            .await?;
        let field = |key: &str| page[key].as_str().unwrap_or_default().to_owned();
        super::address::web_url(&field("url")).map_err(|_| "The page did not load.")?;
        if !["text", "xml", "json", "javascript"]
            .iter()
            .any(|word| field("type").contains(word))
        {
            return Err(format!(
                "That URL gives {}, which cannot be read as a page.",
                text::headline(&field("type"), 100)
            ));
        }
        let status = page["status"]
            .as_u64()
            .filter(|status| *status >= 400)
            .map(|status| format!("Status: {status}\n"));
        let (title, url) = (
            text::headline(&field("title"), 300),
            text::headline(&field("url"), 1000),
        );
        let html = field("html");
        let markdown = tokio::task::spawn_blocking(move || htmd::convert(html.as_str()))
            .await
            .map_err(|error| error.to_string())?;
        Ok((
            format!("Title: {title}\nURL: {url}\n{}", status.unwrap_or_default()),
            markdown.map_err(|error| error.to_string())?,
        ))
    }
}

//! One MCP server, as its client. Requests and results are plain JSON, so that rmcp's types stay
//! here.

use crate::base::text::Tail;
use crate::base::{lock, text};
use crate::capability::answer::{Answer, Outcome};
use crate::sys::process::{Child, Launch};
use crate::sys::socket;
use rmcp::ServiceExt;
use rmcp::model::{
    CancelledNotificationParam, ClientCapabilities, ClientConfig, Implementation, ProtocolVersion,
    RequestId,
};
use rmcp::service::{Peer, PeerRequestOptions, RoleClient, RunningService, ServiceError};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A server that never stops giving a cursor must not fill our memory.
const OLDER_TRANSPORT: &str = ". It may speak only the older SSE transport, which devdeck does not: \
    give its streamable HTTP address, which often ends in /mcp";
const PAGES_LIMIT: usize = 200;
/// Progress renews a call's time, but not for ever.
const LONGEST: Duration = Duration::from_secs(3600);

/// The end of a server's standard error.
pub type Log = Arc<Mutex<Tail>>;

pub struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    /// How long the server may be silent.
    limit: Duration,
    _child: Option<Child>,
}

/// A request that is given up is cancelled at the server too.
struct Pending {
    peer: Peer<RoleClient>,
    /// Absent once it has been answered.
    id: Option<RequestId>,
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(id) = self.id.take()
            && let Ok(tasks) = tokio::runtime::Handle::try_current()
        {
            let peer = self.peer.clone();
            tasks.spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None))
                    .await
            });
        }
    }
}

fn client() -> ClientConfig {
    ClientConfig::new(
        ClientCapabilities::default(),
        Implementation::new("devdeck", env!("CARGO_PKG_VERSION")),
    )
    .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
}

pub fn new_log() -> Log {
    Arc::new(Mutex::new(Tail::new(2000)))
}

fn no_answer_in(limit: Duration) -> String {
    format!(
        "it did not answer in {}",
        text::duration(limit.as_millis() as u64)
    )
}

async fn greeted<T, E: ToString>(
    limit: Duration,
    greeting: impl Future<Output = Result<T, E>>,
) -> Result<T, String> {
    match tokio::time::timeout(limit, greeting).await {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(_) => Err(no_answer_in(limit)),
    }
}

impl Connection {
    pub async fn start(launch: &Launch, limit: Duration, log: Log) -> Result<Self, String> {
        if let Some(stream) = socket::connect_directly(&launch.command).await {
            return Ok(Self {
                service: greeted(limit, client().serve(stream.into_split())).await?,
                limit,
                _child: None,
            });
        }
        let program = launch.command.first().map_or("", String::as_str);
        if launch.locate().is_none() {
            return Err(format!(
                "the program `{program}` was not found; install it, or correct the server's `command`"
            ));
        }
        let (mut child, pipes) = launch.spawn()?;
        let mut stderr = launch.reader(pipes.stderr);
        let stderr_log = log.clone();
        let listening = tokio::spawn(async move {
            while let Some(text) = stderr.next().await {
                lock(&stderr_log).push(&text);
            }
        });
        match greeted(limit, client().serve((pipes.stdout, pipes.stdin))).await {
            Ok(service) => Ok(Self {
                service,
                limit,
                _child: Some(child),
            }),
            Err(why) => {
                child.stop(Duration::ZERO).await;
                if let Err(error) = listening.await {
                    tracing::debug!(%error, "lost the end of an MCP server's standard error");
                }
                // Its own last words say more than a broken handshake does.
                match lock(&log).as_str().trim() {
                    "" => Err(why),
                    last_words => Err(last_words.to_owned()),
                }
            }
        }
    }

    pub async fn reach(
        url: &str,
        headers: &BTreeMap<String, String>,
        limit: Duration,
    ) -> Result<Self, String> {
        let mut parsed = HashMap::new();
        for (name, value) in headers {
            let invalid = || format!("its header `{name}` is not valid");
            parsed.insert(
                name.parse().map_err(|_| invalid())?,
                value.parse().map_err(|_| invalid())?,
            );
        }
        let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(parsed);
        let service = greeted(
            limit,
            client().serve(StreamableHttpClientTransport::from_config(config)),
        )
        .await;
        // rmcp begins with the name of its transport's type.
        let service = service.map_err(|why| {
            let why = why.rsplit("] error: ").next().unwrap_or(&why);
            let cure = if why.contains("405") {
                OLDER_TRANSPORT
            } else {
                ""
            };
            format!("cannot connect to it: {why}{cure}")
        })?;
        Ok(Self {
            service,
            limit,
            _child: None,
        })
    }

    pub fn is_alive(&self) -> bool {
        !self.service.is_transport_closed()
    }

    pub async fn request(&self, method: &str, parameters: Value) -> Result<Value, String> {
        let request = serde_json::from_value(json!({"method": method, "params": parameters}))
            .map_err(|error| error.to_string())?;
        let mut options = PeerRequestOptions::with_timeout(self.limit);
        options.reset_timeout_on_progress = true;
        options.max_total_timeout = Some(LONGEST);
        let answer = async {
            let handle = self
                .service
                .send_request_with_option(request, options)
                .await?;
            let mut pending = Pending {
                peer: handle.peer.clone(),
                id: Some(handle.id.clone()),
            };
            let answer = handle.await_response().await;
            pending.id = None;
            answer
        };
        answer
            .await
            .map(|result| json!(result))
            .map_err(|error| match error {
                ServiceError::Timeout { timeout } => no_answer_in(timeout),
                ServiceError::TransportClosed => "it has stopped".to_owned(),
                error => error.to_string(),
            })
    }

    /// All its `tools`, `prompts` or `resources`.
    pub async fn list(&self, kind: &str) -> Result<Vec<Value>, String> {
        if json!(self.service.peer_info())["capabilities"][kind].is_null() {
            return Ok(Vec::new());
        }
        let mut all = self.pages(&format!("{kind}/list"), kind).await?;
        if kind == "resources" {
            // Many servers lack this method.
            let templates = self
                .pages("resources/templates/list", "resourceTemplates")
                .await;
            all.extend(
                templates
                    .unwrap_or_default()
                    .into_iter()
                    .filter(Value::is_object)
                    .map(|mut template| {
                        template["uri"] = template["uriTemplate"].clone();
                        template
                    }),
            );
        }
        Ok(all)
    }

    async fn pages(&self, method: &str, kind: &str) -> Result<Vec<Value>, String> {
        let mut all = Vec::new();
        let mut parameters = json!({});
        for _ in 0..PAGES_LIMIT {
            let page = self.request(method, parameters).await?;
            all.extend(page[kind].as_array().into_iter().flatten().cloned());
            match page["nextCursor"].as_str() {
                None | Some("") => return Ok(all),
                Some(cursor) => parameters = json!({"cursor": cursor}),
            }
        }
        Err(format!(
            "its list of {kind} has more than {PAGES_LIMIT} pages"
        ))
    }
}

/// A block's media type and Base64, if it is an image that providers take. One that they refuse
/// would stay in the conversation, and fail each later request too.
fn usable_image(block: &Value) -> Option<(String, String)> {
    let media_type = block["mimeType"].as_str()?;
    let base64 = block["data"].as_str()?;
    let is_usable = block["type"] == "image"
        && ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&media_type)
        && base64.len() <= 5_000_000;
    is_usable.then(|| (media_type.to_owned(), base64.to_owned()))
}

/// A block's text, or else a note of what it is.
fn block_text(block: &Value) -> String {
    let first = |pointers: &[&str]| {
        pointers
            .iter()
            .find_map(|pointer| block.pointer(pointer)?.as_str())
    };
    if let Some(text) = first(&["/text", "/resource/text"]) {
        return text.to_owned();
    }
    let name = first(&["/uri", "/resource/uri", "/mimeType"]).unwrap_or_default();
    format!("[Not text: {name}]")
}

/// Servers often send their structured data a second time as text: as JSON, or as its one value.
fn repeats(text: &str, data: &Value) -> bool {
    data.as_object()
        .is_some_and(|fields| fields.values().eq([text]))
        || serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *data)
}

/// A tool's result, a prompt or a resource, as a model can take it.
pub fn read(result: &Value) -> Outcome {
    let each = |key: &str| result[key].as_array().into_iter().flatten();
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for block in each("content")
        .chain(each("contents"))
        .chain(each("messages").map(|message| &message["content"]))
    {
        match usable_image(block) {
            Some(image) => images.push(image),
            None => texts.push(block_text(block)),
        }
    }
    let data = &result["structuredContent"];
    if !data.is_null() && !texts.iter().any(|text| repeats(text, data)) {
        texts.push(data.to_string());
    }
    if texts.is_empty() {
        texts.push("[No text.]".to_owned());
    }
    if result["isError"] == true {
        Err(texts.join("\n"))
    } else {
        Ok(Answer {
            text: texts.join("\n"),
            images,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_is_given_once_and_an_unusual_image_as_text() {
        let image = |kind| json!({"type": "image", "mimeType": kind, "data": "AAAA"});
        let answer =
            read(&json!({"content": [image("image/svg+xml"), image("image/png")]})).unwrap();
        assert_eq!(
            (answer.text.as_str(), answer.images.len()),
            ("[Not text: image/svg+xml]", 1)
        );
        let with = |text, data| {
            read(&json!({"content": [{"type": "text", "text": text}], "structuredContent": data}))
                .unwrap()
                .text
        };
        assert_eq!(with("Found", json!({"n": 2})), "Found\n{\"n\":2}");
        assert_eq!(with("{ \"n\": 2 }", json!({"n": 2})), "{ \"n\": 2 }");
        assert_eq!(with("Found", json!({"result": "Found"})), "Found");
    }
}

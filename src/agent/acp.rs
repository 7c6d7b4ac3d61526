//! The Agent Client Protocol, version 1, as a client.

use super::acp_options::{Category, Change, Options};
use super::acp_updates::{Updates, own};
use super::report::{Decision, Identity, Reply, Report};
use super::session::{Agent, Order};
use super::wire::{Broke, JsonLines, LineWriter, Link, Log, STARTUP_LIMIT, tell};
use crate::config::models::Wish;
use crate::config::presets;
use crate::sys::process::TextReader;
use crate::t;
use crate::usage::Usage;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::{Dispatch, Responder, schema as acp};
use agent_client_protocol::{Client, Error, ErrorCode, Handled, Lines, UntypedMessage};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};

type Connection = agent_client_protocol::v1::ConnectionTo<agent_client_protocol::Agent>;

/// What the library's handlers and the turn share.
#[derive(Clone)]
struct Shared {
    updates: Arc<Mutex<Updates>>,
    reports: mpsc::Sender<Report>,
}

impl Shared {
    fn updates(&self) -> MutexGuard<'_, Updates> {
        self.updates.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn notified(&self, notification: acp::SessionNotification) {
        let reports = self.updates().read(notification.update);
        for report in reports {
            tell(&self.reports, report).await;
        }
    }

    /// Handlers run one at a time, so the wait for an answer moves to a task of its own.
    async fn asked(
        &self,
        request: acp::RequestPermissionRequest,
        responder: Responder<acp::RequestPermissionResponse>,
    ) {
        let call = self.updates().merge(request.tool_call);
        let (answer, answered) = oneshot::channel();
        let carries_reason = self.updates().is_builtin;
        tell(
            &self.reports,
            Report::Permission {
                call,
                answer,
                carries_reason,
            },
        )
        .await;
        tokio::spawn(async move {
            let withdrawn = responder.cancellation();
            let decision = tokio::select! {
                decision = answered => decision.ok(),
                () = withdrawn.cancelled() => None,
            };
            // Never an "always" option: the agent would stop asking.
            let (wanted, own) = decision
                .map(|decision| match decision {
                    Decision::Allow(sandbox) => (
                        acp::PermissionOptionKind::AllowOnce,
                        json!({"sandbox": sandbox}),
                    ),
                    Decision::Instead(command, sandbox) => (
                        acp::PermissionOptionKind::AllowOnce,
                        json!({"sandbox": sandbox, "command": command}),
                    ),
                    Decision::Refuse(reason) => (
                        acp::PermissionOptionKind::RejectOnce,
                        json!({"reason": reason}),
                    ),
                })
                .unzip();
            let meta = own
                .filter(|_| carries_reason)
                .map(|own| acp::Meta::from_iter([("devdeck".into(), own)]));
            let outcome = match request
                .options
                .into_iter()
                .find(|option| Some(option.kind) == wanted)
            {
                Some(option) => acp::RequestPermissionOutcome::Selected(
                    acp::SelectedPermissionOutcome::new(option.option_id),
                ),
                None => acp::RequestPermissionOutcome::Cancelled,
            };
            responder.respond(acp::RequestPermissionResponse::new(outcome).meta(meta))
        });
    }
}

pub async fn drive(
    agent: &Agent,
    folder: &Path,
    stdin: ChildStdin,
    stdout: TextReader<ChildStdout>,
    link: Link,
) -> Result<(), Broke> {
    let shared = Shared {
        updates: Arc::default(),
        reports: link.reports,
    };
    let (for_updates, for_questions) = (shared.clone(), shared.clone());
    let mut orders = link.orders;
    let outgoing = futures::sink::unfold(LineWriter::new(stdin), async |writer, line| {
        writer.send(line);
        Ok::<_, std::io::Error>(writer)
    });
    let served = Client
        .v1()
        .on_receive_notification(
            async move |notification: acp::SessionNotification, _| {
                for_updates.notified(notification).await;
                Ok(())
            },
            agent_client_protocol::on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: acp::RequestPermissionRequest, responder, _| {
                for_questions.asked(request, responder).await;
                Ok(())
            },
            agent_client_protocol::on_receive_request!(),
        )
        // Left unhandled, a session's message is kept for a handler that will never come.
        .on_receive_dispatch(
            async |message: Dispatch, _| match message {
                Dispatch::Request(_, responder) => responder
                    .respond_with_error(Error::method_not_found())
                    .map(|()| Handled::Yes),
                Dispatch::Notification(_) => Ok(Handled::Yes),
                message => Ok(Handled::No {
                    message,
                    retry: false,
                }),
            },
            agent_client_protocol::on_receive_dispatch!(),
        )
        .connect_with(
            Lines::new(
                Box::pin(outgoing),
                incoming(stdout, link.log, shared.reports.clone()),
            ),
            async |connection: Connection| {
                let peer = Peer {
                    agent,
                    connection,
                    shared,
                };
                Ok(peer.converse(folder, &mut orders).await)
            },
        );
    served.await.unwrap_or(Err(Broke::Gone))
}

/// The library queues without bound what it has read, so reading waits for room in our own queue.
fn incoming(
    stdout: TextReader<ChildStdout>,
    log: Log,
    reports: mpsc::Sender<Report>,
) -> impl futures::Stream<Item = std::io::Result<String>> + Send + Unpin {
    Box::pin(futures::stream::unfold(
        (JsonLines::new(stdout, log.clone()), log, reports),
        async |(mut lines, log, reports)| {
            loop {
                tokio::task::yield_now().await;
                drop(reports.reserve().await);
                let line = lines.next().await?;
                // The library would answer each line that is not JSON-RPC with an error.
                #[derive(serde::Deserialize)]
                struct Envelope {
                    #[serde(rename = "jsonrpc")]
                    _version: IgnoredAny,
                }
                match serde_json::from_str::<Envelope>(&line) {
                    Ok(_) => return Some((Ok(line), (lines, log, reports))),
                    Err(_) => log.write(&line),
                }
            }
        },
    ))
}

struct Peer<'a> {
    agent: &'a Agent,
    connection: Connection,
    shared: Shared,
}

struct Opened {
    session: acp::SessionId,
    steers: bool,
}

impl Peer<'_> {
    async fn converse(
        &self,
        folder: &Path,
        orders: &mut mpsc::UnboundedReceiver<Order>,
    ) -> Result<(), Broke> {
        let opened = tokio::time::timeout(STARTUP_LIMIT, self.open(folder))
            .await
            .map_err(|_| Broke::never_started())??;
        loop {
            let order = tokio::select! {
                order = orders.recv() => order,
                () = self.connection.incoming_closed() => return Err(Broke::Gone),
            };
            match order {
                Some(Order::Prompt(text)) => self.turn(&opened, text, orders).await?,
                Some(Order::Steer(text)) => self.tell(Report::Steered { text, heard: false }).await,
                Some(Order::Configure(wish)) => {
                    match self.configure(&opened.session, &wish).await {
                        Err(Broke::Gone) => return Err(Broke::Gone),
                        Err(Broke::Because(why)) => self.tell(Report::Configured(Err(why))).await,
                        Ok(identity) => self.tell(Report::Configured(Ok(identity))).await,
                    }
                }
                Some(Order::Cancel) => {}
                None => return Ok(()),
            }
        }
    }

    async fn tell(&self, report: Report) {
        tell(&self.shared.reports, report).await;
    }

    fn broke(&self, error: &Error) -> Broke {
        if agent_client_protocol::is_incoming_transport_closed(error) {
            return Broke::Gone;
        }
        let data = error
            .data
            .as_ref()
            .map(|data| data.as_str().map_or_else(|| data.to_string(), String::from));
        let said = data.map_or_else(
            || error.message.clone(),
            |data| format!("{}: {data}", error.message),
        );
        Broke::Because(
            self.agent
                .explain(&said, error.code == ErrorCode::AUTH_REQUIRED),
        )
    }

    /// For methods that the stable schema does not have, or whose replies hold more than it knows.
    async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        parameters: impl serde::Serialize,
    ) -> Result<T, Broke> {
        let request =
            UntypedMessage::new(method, parameters).map_err(|error| self.broke(&error))?;
        let reply = self
            .connection
            .send_request(request)
            .block_task()
            .await
            .map_err(|error| self.broke(&error))?;
        serde_json::from_value(reply)
            .map_err(|error| Broke::Because(format!("its answer to {method} is not ACP: {error}")))
    }

    async fn open(&self, folder: &Path) -> Result<Opened, Broke> {
        let hello = acp::InitializeRequest::new(ProtocolVersion::V1).client_info(
            acp::Implementation::new("devdeck", env!("CARGO_PKG_VERSION")),
        );
        let greeting = self
            .connection
            .send_request(hello)
            .block_task()
            .await
            .map_err(|error| self.broke(&error))?;
        if greeting.protocol_version != ProtocolVersion::V1 {
            return Err(Broke::Because(
                "it does not speak version 1 of ACP\n  hint: use a release of it that does".into(),
            ));
        }
        // An agent under a name of the user's own still counts tokens as its preset says.
        let name = greeting
            .agent_info
            .as_ref()
            .map(|info| info.name.to_lowercase())
            .unwrap_or_default();
        let known = presets().iter().find(|preset| {
            preset.protocol == self.agent.spec.protocol && name.contains(&preset.name)
        });
        self.shared.updates().style = known.map_or(self.agent.spec.usage, |preset| preset.usage);
        let metas = [&greeting.meta, &greeting.agent_capabilities.meta];
        self.shared.updates().is_builtin = own(&greeting.meta).is_object();
        let steers = metas
            .into_iter()
            .flatten()
            .filter_map(|meta| meta.get("steering"))
            .any(|steering| *steering != false);

        let (session, answer) = self.session(folder, &greeting.agent_capabilities).await?;
        self.shared.updates().open(Options::read(&answer));
        self.tell(Report::Opened(session.to_string())).await;
        if let Some(mode) = &self.agent.spec.mode {
            self.set(&session, Category::Mode, mode).await?;
        }
        let identity = self.configure(&session, &self.agent.wish).await?;
        self.tell(Report::Identity(identity)).await;
        Ok(Opened { session, steers })
    }

    /// The earlier conversation if there is one and the agent still has it, and otherwise a new one.
    async fn session(
        &self,
        folder: &Path,
        can: &acp::AgentCapabilities,
    ) -> Result<(acp::SessionId, Value), Broke> {
        let mut request =
            json!(acp::NewSessionRequest::new(folder).meta(self.agent.spec.session_meta.clone()));
        if let Some((program, arguments)) = self
            .agent
            .relay
            .as_deref()
            .and_then(<[String]>::split_first)
        {
            request["mcpServers"] =
                json!([{"name": "devdeck", "command": program, "args": arguments, "env": []}]);
        }
        let resumes = can.session_capabilities.resume.is_some();
        let earlier = self
            .agent
            .memory
            .as_ref()
            .and_then(|memory| memory.earlier.as_deref());
        if earlier.is_some() && !resumes && !can.load_session {
            self.tell(Report::Notice(t!("agent.forgot"))).await;
        } else if let Some(id) = earlier {
            request["sessionId"] = id.into();
            self.shared.updates().replaying = true;
            let method = if resumes {
                "session/resume"
            } else {
                "session/load"
            };
            let answer = self.call(method, &request).await;
            self.shared.updates().replaying = false;
            match answer {
                Ok(answer) => {
                    self.shared.updates().has_past = true;
                    return Ok((id.to_owned().into(), answer));
                }
                Err(Broke::Because(why)) => {
                    self.tell(Report::Notice(format!("{} ({why})", t!("agent.forgot"))))
                        .await
                }
                Err(gone) => return Err(gone),
            }
            request
                .as_object_mut()
                .map(|request| request.remove("sessionId"));
        }
        let answer: Value = self.call("session/new", request).await?;
        let id = answer["sessionId"]
            .as_str()
            .ok_or_else(|| Broke::Because("it opened no session".into()))?;
        Ok((id.to_owned().into(), answer))
    }

    async fn configure(&self, session: &acp::SessionId, wish: &Wish) -> Result<Identity, Broke> {
        if let Some(model) = &wish.model {
            self.set(session, Category::Model, model).await?;
        }
        // Left alone, the built-in agent would keep the level of the chat, or of the model before.
        let unwished =
            (self.shared.updates().is_builtin && wish.model.is_some()).then_some("default");
        if let Some(level) = wish.thinking.as_deref().or(unwished) {
            match self.set(session, Category::ThoughtLevel, level).await {
                // Work at another level is better than none, and the HUD shows which it is.
                Err(Broke::Because(why)) => self.tell(Report::Notice(why)).await,
                result => result?,
            }
        }
        Ok(self.shared.updates().options.identity())
    }

    async fn set(
        &self,
        session: &acp::SessionId,
        category: Category,
        wish: &str,
    ) -> Result<(), Broke> {
        let change = self.shared.updates().options.change(&category, wish);
        let Some(Change {
            method,
            mut parameters,
        }) = change
        else {
            self.tell(Report::Notice(t!("agent.setting_missing", value = wish)))
                .await;
            return Ok(());
        };
        parameters["sessionId"] = json!(session);
        let answer = self.call::<Value>(method, &parameters).await;
        let options = &mut self.shared.updates().options;
        match answer {
            Ok(answer) => {
                options.relist(&answer);
                options.unlisted_model = parameters["modelId"]
                    .as_str()
                    .map(String::from)
                    .or(options.unlisted_model.take());
                Ok(())
            }
            Err(Broke::Because(why)) => {
                let offered = crate::text::headline(&options.values(&category).join(", "), 400);
                let hint = if offered.is_empty() || why.contains("hint:") {
                    String::new()
                } else {
                    format!("\n  hint: it offers {offered}")
                };
                Err(Broke::Because(
                    t!("agent.setting_refused", value = wish, why = why) + &hint,
                ))
            }
            Err(gone) => Err(gone),
        }
    }

    async fn turn(
        &self,
        opened: &Opened,
        text: String,
        orders: &mut mpsc::UnboundedReceiver<Order>,
    ) -> Result<(), Broke> {
        let request = acp::PromptRequest::new(opened.session.clone(), vec![text.into()]);
        let mut response = Box::pin(self.connection.send_request(request).block_task());
        let mut steering = futures::stream::FuturesUnordered::new();
        let response = loop {
            tokio::select! {
                response = &mut response => break response,
                Some(()) = futures::StreamExt::next(&mut steering) => {}
                Some(order) = orders.recv() => match order {
                    Order::Steer(text) => steering.push(self.steer(opened, text)),
                    Order::Cancel => drop(self.connection.send_notification(acp::CancelNotification::new(opened.session.clone()))),
                    Order::Prompt(_) | Order::Configure(_) => {}
                },
            }
        };
        futures::StreamExt::count(steering).await;
        let (usage, text) = {
            let mut updates = self.shared.updates();
            let usage = updates.end_turn(
                response
                    .as_ref()
                    .ok()
                    .and_then(|response| response.usage.clone()),
            );
            // It has reported each request, except one that was cut off.
            let is_whole = response
                .as_ref()
                .is_ok_and(|response| response.stop_reason != acp::StopReason::Cancelled);
            (
                if updates.is_builtin {
                    Usage {
                        partial: !is_whole,
                        ..Usage::default()
                    }
                } else {
                    usage
                },
                updates.reply.take(),
            )
        };
        self.tell(Report::Used(usage)).await;
        let ended = match response.map_err(|error| self.broke(&error)) {
            Err(Broke::Gone) => return Err(Broke::Gone),
            Err(Broke::Because(reason)) => Err(reason),
            Ok(response) => match response.stop_reason {
                acp::StopReason::EndTurn => Ok(Reply {
                    text,
                    cancelled: false,
                }),
                acp::StopReason::Cancelled => Ok(Reply {
                    text,
                    cancelled: true,
                }),
                acp::StopReason::Refusal => Err(t!("agent.refused")),
                _ => Err(t!("agent.cut_short")),
            },
        };
        self.tell(Report::Ended(ended)).await;
        Ok(())
    }

    async fn steer(&self, opened: &Opened, text: String) {
        // Without this, a message that comes as the turn ends would start a turn that nobody follows.
        let meta = json!({"steering": {"idleBehavior": "promptRequired"}});
        let message = json!({"sessionId": opened.session, "prompt": [{"type": "text", "text": text}], "_meta": meta});
        let heard = opened.steers
            && self
                .call::<Value>("_session/steering", message)
                .await
                .is_ok_and(|reply| reply["outcome"] == "injected");
        self.tell(Report::Steered { text, heard }).await;
    }
}

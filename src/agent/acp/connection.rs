//! The library's connection, on the agent's standard input and output.

use super::inbox::Inbox;
use super::peer::{Connection, Peer};
use crate::agent::definition::Agent;
use crate::agent::link::{DriverError, Link, Reporter};
use crate::agent::wire::{JsonLines, LineWriter, Log};
use crate::sys::process::TextReader;
use agent_client_protocol::v1::{Dispatch, schema as acp};
use agent_client_protocol::{Client, Error, Handled, Lines};
use serde::de::IgnoredAny;
use std::path::Path;
use tokio::process::{ChildStdin, ChildStdout};

pub async fn drive(
    agent: &Agent,
    folder: &Path,
    stdin: ChildStdin,
    stdout: TextReader<ChildStdout>,
    link: Link,
) -> Result<(), DriverError> {
    let inbox = Inbox::new(link.reports);
    let for_updates = inbox.clone();
    let for_questions = inbox.clone();
    let mut orders = link.orders;
    let outgoing = futures::sink::unfold(LineWriter::new(stdin), async |writer, line| {
        writer.send(line);
        Ok::<_, std::io::Error>(writer)
    });
    let served = Client
        .v1()
        .on_receive_notification(
            async move |notification: acp::SessionNotification, _| {
                for_updates.on_update(notification).await;
                Ok(())
            },
            agent_client_protocol::on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: acp::RequestPermissionRequest, responder, _| {
                for_questions
                    .on_permission_request(request, responder)
                    .await;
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
                incoming(stdout, link.log, inbox.reports.clone()),
            ),
            async |connection: Connection| {
                let peer = Peer {
                    agent,
                    connection,
                    inbox,
                };
                Ok(peer.converse(folder, &mut orders).await)
            },
        );
    served.await.unwrap_or_else(|error| {
        // The agent's exit status and its log tell the user more than this error does.
        tracing::debug!(code = ?error.code, "the ACP connection closed");
        Err(DriverError::Gone)
    })
}

fn is_json_rpc(line: &str) -> bool {
    #[derive(serde::Deserialize)]
    struct Envelope {
        #[serde(rename = "jsonrpc")]
        _version: IgnoredAny,
    }
    serde_json::from_str::<Envelope>(line).is_ok()
}

/// The library queues without bound what it has read, so reading waits for room in our own queue.
fn incoming(
    stdout: TextReader<ChildStdout>,
    log: Log,
    reports: Reporter,
) -> impl futures::Stream<Item = std::io::Result<String>> + Send + Unpin {
    Box::pin(futures::stream::unfold(
        (JsonLines::new(stdout, log.clone()), log, reports),
        async |(mut lines, log, reports)| {
            loop {
                tokio::task::yield_now().await;
                reports.wait_for_room().await;
                let line = lines.next().await?;
                if is_json_rpc(&line) {
                    return Some((Ok(line), (lines, log, reports)));
                }
                // The library would answer each line that is not JSON-RPC with an error.
                log.write(&line);
            }
        },
    ))
}

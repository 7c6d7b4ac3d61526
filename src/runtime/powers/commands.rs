//! `/capabilities`, `/note` and `/mcp`.

use crate::capability::mcp::State;
use crate::capability::memory::Memory;
use crate::capability::router::CAPABILITIES;
use crate::config::mcp::Server;
use crate::config::template::fenced;
use crate::form::Choice;
use crate::problem::{Problem, Result};
use crate::runtime::desk::Desk;
use crate::{t, text};

fn label(state: &State) -> String {
    t!(match state {
        State::NotStarted => "bridge.not_started",
        State::Running(_) => "bridge.running",
        State::Failed(_) => "status.failed",
        State::Disabled => "bridge.disabled",
    })
}

impl Desk {
    pub fn capabilities(&self) {
        let lines = CAPABILITIES.iter().map(|own| {
            format!(
                "- **{}**: {} `{}`\n",
                own.id,
                own.summary(),
                own.names().join("` `")
            )
        });
        self.ui.tell(format!(
            "{}\n\n{}",
            t!("power.listed"),
            lines.collect::<String>()
        ));
    }

    pub fn note(&self, typed: &str) -> Result<()> {
        let (first, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        let listed = Memory::change(&self.project.state_folder("")?, |memory| {
            match (first.to_lowercase().as_str(), rest.trim()) {
                ("" | "list", "") => {}
                ("clear", "") => memory.notes.clear(),
                ("clear", "goal") => memory.drop_goal(),
                ("clear", number) if let Ok(number) = number.parse::<usize>() => {
                    let is_there = (1..=memory.notes.len()).contains(&number);
                    is_there
                        .then(|| memory.notes.remove(number - 1))
                        .ok_or_else(|| Problem::new(t!("power.no_such_note")))?;
                }
                // A note that is refused must not be lost.
                (word, text) => memory
                    .add(if word == "add" { text } else { typed }, true, true)
                    .inspect_err(|_| self.ui.give_back(format!("/note {typed}")))?,
            }
            let line = |(note, number): (&crate::capability::memory::Note, _)| {
                t!(
                    if note.by_user {
                        "power.own_note"
                    } else {
                        "power.agents_note"
                    },
                    number = number,
                    text = note.text
                )
            };
            let goal = memory.open_goal().map(|goal| t!("power.goal", goal = goal));
            Ok::<Vec<String>, Problem>(memory.notes.iter().zip(1..).map(line).chain(goal).collect())
        })?;
        self.ui.notice(if listed.is_empty() {
            t!("power.no_notes")
        } else {
            listed.join("\n")
        });
        Ok(())
    }

    async fn describe_server(&self, server: &Server) -> String {
        let detail = match self.project.hub.bridge.state(server).0 {
            State::Running(connection) => match self.wait(connection.list("tools")).await {
                Ok(tools) => {
                    let names: Vec<&str> = tools
                        .iter()
                        .filter_map(|tool| tool["name"].as_str())
                        .collect();
                    t!(
                        "bridge.tools",
                        count = names.len(),
                        names = names.join(", ")
                    )
                }
                Err(why) => why,
            },
            State::Failed(why) => why,
            State::NotStarted | State::Disabled => String::new(),
        };
        let log = Some(self.project.hub.bridge.state(server).1)
            .filter(|log| !detail.contains(log))
            .map(|log| format!("{}\n{log}", t!("bridge.stderr")));
        let parts = [
            server.url.clone().unwrap_or(server.command.join(" ")),
            detail,
        ]
        .into_iter()
        .chain(log);
        fenced(
            &server.without_values(
                parts
                    .filter(|part| !part.is_empty())
                    .collect::<Vec<_>>()
                    .join("\n\n"),
            ),
            "",
        )
    }

    pub async fn mcp(&self) -> Result<()> {
        let (workspace, bridge) = (self.project.open()?, &self.project.hub.bridge);
        let choice = |server: &Server| {
            Choice::new(text::one_line(&server.name)).note(label(&bridge.state(server).0))
        };
        let servers: Vec<_> = workspace
            .settings
            .mcp
            .values()
            .map(|server| (choice(server), server))
            .collect();
        if servers.is_empty() {
            self.ui
                .notice(t!(if workspace.settings.untrusted.is_some() {
                    "bridge.untrusted"
                } else {
                    "bridge.none"
                }));
            return Ok(());
        }
        let Some((server, _)) = self
            .pick("bridge.title", t!("bridge.which"), String::new(), servers)
            .await
        else {
            return Ok(());
        };
        loop {
            let heading = format!(
                "{}: {}",
                text::one_line(&server.name),
                label(&bridge.state(server).0)
            );
            let options = [
                ("bridge.close", None),
                ("bridge.restart", Some(false)),
                ("bridge.disable", Some(true)),
            ];
            let options = options
                .map(|(key, disables)| (Choice::new(t!(key)), disables))
                .into();
            let Some((Some(disables), _)) = self
                .pick(
                    "bridge.title",
                    heading,
                    self.describe_server(server).await,
                    options,
                )
                .await
            else {
                return Ok(());
            };
            bridge.stop(server, disables);
            // Its state tells how that went.
            drop(
                self.wait(bridge.connect(server, &workspace.helper_launch()))
                    .await,
            );
        }
    }
}

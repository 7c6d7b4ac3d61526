//! `/capabilities`, `/note` and `/mcp`.

use super::SettingsCommands;
use crate::base::form::Choice;
use crate::base::{Problem, Result, msg, t, text};
use crate::capability::mcp::State;
use crate::capability::memory::Memory;
use crate::capability::router::CAPABILITIES;
use crate::config::mcp::Server;
use crate::config::template::fenced;

fn label(state: &State) -> String {
    t!(match state {
        State::NotStarted => "bridge.not_started",
        State::Running(_) => "bridge.running",
        State::Failed(_) => "status.failed",
        State::Disabled => "bridge.disabled",
    })
}

#[derive(Clone, Copy, PartialEq)]
enum ServerAction {
    Close,
    Restart,
    Disable,
}

fn note_lines(memory: &Memory) -> Vec<String> {
    let mut lines = Vec::new();
    for (at, note) in memory.notes.iter().enumerate() {
        let key = if note.by_user {
            "power.own_note"
        } else {
            "power.agents_note"
        };
        lines.push(t!(key, number = at + 1, text = note.text));
    }
    if let Some(goal) = memory.open_goal() {
        lines.push(t!("power.goal", goal = goal));
    }
    lines
}

impl SettingsCommands {
    pub fn capabilities(&self) {
        let mut listing = format!("{}\n\n", t!("power.listed"));
        for capability in CAPABILITIES {
            let names = capability.names().join("` `");
            listing += &format!(
                "- **{}**: {} `{names}`\n",
                capability.id,
                capability.summary()
            );
        }
        self.events().tell(listing);
    }

    pub fn note(&self, typed: &str) -> Result<()> {
        let lines = Memory::change(&self.project.state_folder("")?, |memory| {
            self.change_notes(memory, typed)?;
            Ok::<_, Problem>(note_lines(memory))
        })?;
        if lines.is_empty() {
            self.events().notice(msg!("power.no_notes"));
        } else {
            self.events().notice(lines.join("\n"));
        }
        Ok(())
    }

    fn change_notes(&self, memory: &mut Memory, typed: &str) -> Result<()> {
        let (first, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        match (first.to_lowercase().as_str(), rest.trim()) {
            ("" | "list", "") => {}
            ("clear", "") => memory.notes.clear(),
            ("clear", "goal") => memory.drop_goal(),
            ("clear", number) if let Ok(number) = number.parse::<usize>() => {
                if number == 0 || number > memory.notes.len() {
                    return Err(Problem::new(msg!("power.no_such_note")));
                }
                memory.notes.remove(number - 1);
            }
            (word, rest) => {
                let text = if word == "add" { rest } else { typed };
                if let Err(problem) = memory.add(text, true, true) {
                    // A note that is refused must not be lost.
                    self.events().give_back(format!("/note {typed}"));
                    return Err(problem);
                }
            }
        }
        Ok(())
    }

    async fn describe_server(&self, server: &Server) -> String {
        let (state, _) = self.context.services.tools.bridge.state(server);
        let detail = match state {
            State::Running(connection) => match self.dialogs().wait(connection.list("tools")).await
            {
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
        // Read last, since what a server says as it starts may arrive after its first reply.
        let (_, log) = self.context.services.tools.bridge.state(server);
        let has_new_log = !detail.contains(&log);
        let address = server.url.clone().unwrap_or(server.command.join(" "));
        let mut parts = vec![address, detail];
        if has_new_log {
            parts.push(format!("{}\n{log}", t!("bridge.stderr")));
        }
        parts.retain(|part| !part.is_empty());
        fenced(&server.without_values(parts.join("\n\n")), "")
    }

    pub async fn mcp(&self) -> Result<()> {
        let workspace = self.workspace()?;
        let dialogs = self.dialogs();
        let bridge = &self.context.services.tools.bridge;
        let mut servers = Vec::new();
        for server in workspace.settings.mcp.values() {
            let (state, _) = bridge.state(server);
            let choice = Choice::new(text::one_line(&server.name)).note(label(&state));
            servers.push((choice, server));
        }
        if servers.is_empty() {
            let key = if workspace.settings.untrusted.is_some() {
                "bridge.untrusted"
            } else {
                "bridge.none"
            };
            self.events().notice(msg!(key));
            return Ok(());
        }
        let picked = dialogs
            .select("bridge.title", t!("bridge.which"), servers)
            .await;
        let Some(server) = picked else { return Ok(()) };
        loop {
            let action = self.pick_server_action(server).await;
            if action == ServerAction::Close {
                return Ok(());
            }
            bridge.stop(server, action == ServerAction::Disable);
            // The next question shows the server's state, which tells how this went.
            let _ = dialogs
                .wait(bridge.connect(server, &workspace.helper_launch()))
                .await;
        }
    }

    async fn pick_server_action(&self, server: &Server) -> ServerAction {
        let (state, _) = self.context.services.tools.bridge.state(server);
        let heading = format!("{}: {}", text::one_line(&server.name), label(&state));
        let body = self.describe_server(server).await;
        let options = vec![
            (Choice::new(t!("bridge.close")), ServerAction::Close),
            (Choice::new(t!("bridge.restart")), ServerAction::Restart),
            (Choice::new(t!("bridge.disable")), ServerAction::Disable),
        ];
        let picked = self
            .dialogs()
            .pick("bridge.title", heading, body, options)
            .await;
        picked.map_or(ServerAction::Close, |(action, _)| action)
    }
}

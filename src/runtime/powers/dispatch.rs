//! One call of a capability: what the guard should make of it, and then doing it.

use super::Seat;
use crate::agent::{Decision, Nature, ToolCall};
use crate::capability::memory::Memory;
use crate::capability::operations::{
    Action, Browser, CoChange, Discover, Goal, Mcp, Mode, Model, Notes, Session,
};
use crate::capability::router::{self, Request, Routed};
use crate::capability::server::Call;
use crate::capability::{Answer, Outcome, lock, mcp};
use crate::commit::related::Query;
use crate::config::mcp::Rule;
use crate::guard::{Access, audit};
use crate::runtime::approval::Approver;
use crate::runtime::{Workspace, blocking, relating};
use crate::{t, text};
use serde_json::json;
use std::sync::Arc;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

const USUAL_LOG: usize = 20;

#[derive(Clone)]
pub(super) struct Caller {
    pub seat: Arc<Seat>,
    pub approver: Approver,
    /// Pulled when the budget is spent.
    pub brake: CancellationToken,
}

impl Caller {
    pub fn workspace(&self) -> &Workspace {
        &self.approver.workspace
    }

    /// The inner operation, where its decision goes, and the work that waits for that.
    pub fn prepare(
        self,
        call: Call,
    ) -> Option<(
        ToolCall,
        oneshot::Sender<Decision>,
        impl Future<Output = ()> + Send,
    )> {
        let Call {
            tool,
            arguments,
            mut answer,
        } = call;
        let routed = router::route(&tool, arguments.clone()).and_then(|routed| match routed {
            _ if self.approver.access() == Access::Chat => Err(t!("guard.chat")),
            Routed::Loaded(guide) => Ok(Err(guide)),
            Routed::Call(name, request) => Ok(Ok((self.nature(&request)?, name, request))),
        });
        let ((nature, detail), name, request) = match routed {
            Ok(Ok(wanted)) if !answer.is_closed() => wanted,
            other => {
                return answer
                    .send(other.map(|loaded| loaded.err().unwrap_or_default().into()))
                    .ok()
                    .and(None);
            }
        };
        let tool = format!("{name} {detail}").trim().to_owned();
        let aims = ["url", "selector", "role", "name", "key", "taskId", "saveId"]
            .map(|key| arguments["arguments"][key].as_str());
        let inner = ToolCall {
            title: [Some(tool.as_str())]
                .into_iter()
                .chain(aims)
                .flatten()
                .collect::<Vec<_>>()
                .join(" "),
            arguments: Some(format!("{:#}", arguments["arguments"])),
            nature: Some(nature),
            tool,
            ..ToolCall::default()
        };
        let (decide, decided) = oneshot::channel();
        Some((inner, decide, async move {
            let performing = async {
                match decided.await.map_err(|_| t!("permit.refused"))? {
                    Decision::Refuse(reason) => Err(reason),
                    _ => self.perform(request).await,
                }
            };
            let outcome = tokio::select! {
                biased;
                () = answer.closed() => return,
                outcome = performing => outcome,
            };
            let fit =
                |text| lock(&self.seat.pages).cap(self.workspace().settings.secrets().hide(text));
            let _ = answer.send(
                outcome
                    .map(|own| Answer {
                        text: fit(own.text),
                        ..own
                    })
                    .map_err(fit),
            );
        }))
    }

    /// With what tells it from the operation's other uses in a saved rule.
    fn nature(&self, request: &Request) -> Result<(Nature, String), String> {
        let servers = &self.workspace().settings.mcp;
        let of_rule = |rule, asked| match rule {
            Rule::Read => Ok(Nature::Looks),
            Rule::Allow if asked == Nature::Private => Ok(Nature::Looks),
            Rule::Allow => Ok(Nature::Changes),
            Rule::Ask => Ok(asked),
            Rule::Deny => Err("The user's settings deny this tool."),
        };
        let nature = match request {
            Request::Agents(operation) => self.nature_of(operation)?,
            Request::Mcp(Mcp::McpCall { server, tool, .. }) => {
                return Ok((
                    of_rule(mcp::find(servers, server)?.rule(tool), Nature::Acts)?,
                    format!("{server} {tool}"),
                ));
            }
            Request::Mcp(Mcp::McpDiscover {
                server: Some(server),
                action: Some(Discover::Resource),
                ..
            }) => {
                return Ok((
                    of_rule(mcp::find(servers, server)?.policy, Nature::Private)?,
                    format!("{server} resource"),
                ));
            }
            Request::Browser(Browser::ChromeAct(act))
                if !matches!(act.action, Action::Scroll | Action::Wait) =>
            {
                return Ok((
                    Nature::Acts,
                    json!(act.action).as_str().unwrap_or_default().to_owned(),
                ));
            }
            Request::Browser(Browser::Read {
                mode: Mode::Headless,
                ..
            }) => Nature::Looks,
            Request::Browser(_) => Nature::Private,
            Request::Mcp(_) | Request::Session(_) | Request::CoChange(_) => Nature::Looks,
            Request::Notes(Notes::List {}) | Request::Goal(Goal::Status {} | Goal::Log { .. }) => {
                Nature::Looks
            }
            Request::Model(Model::SwitchModel { tier: None }) => Nature::Looks,
            _ if self.seat.own.is_some() => {
                return Err("A sub-agent cannot do that. Say it in your conclusion.".into());
            }
            Request::Notes(_) | Request::Goal(_) => Nature::Looks,
            Request::Model(Model::SwitchModel { tier: Some(tier) }) => {
                lock(&self.seat.agent)
                    .as_ref()
                    .ok_or("Only an agent that devdeck drives can be switched.")?;
                self.workspace().settings.tier_wish(tier)?;
                return Ok((Nature::Spends, tier.to_uppercase()));
            }
        };
        Ok((nature, String::new()))
    }

    async fn perform(&self, request: Request) -> Outcome {
        let Workspace {
            project, settings, ..
        } = self.workspace();
        let base = self.workspace().helper_launch();
        let text = match request {
            Request::Mcp(operation) => {
                return project
                    .hub
                    .bridge
                    .perform(&settings.mcp, &base, operation)
                    .await;
            }
            Request::Browser(operation) => {
                return project
                    .hub
                    .browsers
                    .perform(&settings.browser, &base, operation)
                    .await;
            }
            Request::Agents(operation) => self.on_agents(operation).await?,
            Request::CoChange(CoChange::Related { paths, tests }) => {
                let (repo, here, query) = (
                    project.git()?.clone(),
                    project.root().to_owned(),
                    Query {
                        only_tests: tests,
                        ..Query::default()
                    },
                );
                blocking(move || relating::for_agent(&repo, &here, &paths, &query)).await?
            }
            Request::Notes(operation) => Memory::change(&project.state_folder("")?, |memory| {
                memory.on_notes(operation)
            })?,
            Request::Goal(Goal::Log { limit }) => self.goal_log(limit.unwrap_or(USUAL_LOG))?,
            Request::Goal(operation) => Memory::change(&project.state_folder("")?, |memory| {
                memory.on_goal(operation)
            })?,
            Request::Model(Model::SwitchModel { tier: None }) => {
                let tiers = crate::config::models::TIERS.map(|tier| {
                    format!(
                        "{tier}: {}",
                        settings.tier_model(tier).unwrap_or("no model".into())
                    )
                });
                tiers.join("\n")
            }
            Request::Model(Model::SwitchModel { tier: Some(tier) }) => {
                *lock(&self.seat.switch) = Some(settings.tier_wish(&tier)?);
                "A model can change only between turns. End your turn now, and you will be asked to go on.".into()
            }
            Request::Session(Session::ReadMore { result, offset }) => {
                lock(&self.seat.pages).read(result, offset)?
            }
            Request::Session(Session::SessionContext {}) => {
                let (
                    Approver {
                        role, ui, guard, ..
                    },
                    (facts, usage),
                ) = (&self.approver, lock(&self.seat.facts).clone());
                json!({
                    "role": role, "rights": self.approver.access(), "autonomy": ui.policy(|policy| policy.autonomy), "run": ui.run(),
                    "model": facts["model"], "thinking": facts["thinking"], "window": facts["window"], "usage": usage,
                    "folder": guard.root().to_string_lossy(), "branch": project.repo.as_ref().and_then(|repo| repo.branch()), "commands": guard.commands,
                })
                .to_string()
            }
        };
        Ok(text.into())
    }

    fn goal_log(&self, limit: usize) -> Result<String, String> {
        let state = &self.workspace().project.state;
        let began = Memory::load(state)?
            .goals
            .last()
            .ok_or("There is no goal.")?
            .began_at;
        let line = |entry: serde_json::Value| {
            let [at, role, decision, call] = ["at", "role", "decision", "call"]
                .map(|key| entry[key].as_str().unwrap_or_default());
            format!("{at} {role} {decision}: {}\n", text::headline(call, 200))
        };
        Ok(audit::since(state, began, limit)
            .into_iter()
            .map(line)
            .collect())
    }
}

//! One call of a capability: what the guard should make of it, and then doing it. An error here
//! is a sentence for the model.

use super::caller::Caller;
use super::delegating;
use crate::agent::{Decision, Nature, ToolCall};
use crate::base::{lock, t, text};
use crate::capability::memory::Memory;
use crate::capability::operations::{
    Action, Browser, CoChange, Discover, Goal, Mcp, Mode, Model, Notes, Session,
};
use crate::capability::router::{self, Request, Routed};
use crate::capability::server::Call;
use crate::capability::{Answer, Outcome, mcp};
use crate::commit::related::Query;
use crate::config::Settings;
use crate::config::mcp::Rule;
use crate::config::models::TIERS;
use crate::git::Repo;
use crate::guard::{Access, audit};
use crate::project::{Project, Workspace, related};
use crate::sys::blocking;
use serde_json::{Value, json};
use tokio::sync::oneshot;

const USUAL_LOG_LENGTH: usize = 20;
/// The arguments that say what a call is aimed at, and so belong in its title.
const TARGET_ARGUMENTS: [&str; 7] = ["url", "selector", "role", "name", "key", "taskId", "saveId"];

/// A call that waits for the guard's decision.
pub struct Pending {
    caller: Caller,
    request: Request,
    answer: oneshot::Sender<Outcome>,
}

enum Prepared {
    /// `load_capability` needs no decision.
    Guide(String),
    Operation(Box<ToolCall>, Request),
}

/// Gives the operation inside the call, unless the call could be answered at once.
pub fn prepare(caller: Caller, call: Call) -> Option<(ToolCall, Pending)> {
    let Call {
        tool,
        arguments,
        answer,
    } = call;
    let outcome = match route(&caller, &tool, &arguments) {
        Ok(Prepared::Operation(..)) if answer.is_closed() => return None,
        Ok(Prepared::Operation(operation, request)) => {
            return Some((
                *operation,
                Pending {
                    caller,
                    request,
                    answer,
                },
            ));
        }
        Ok(Prepared::Guide(guide)) => Ok(guide.into()),
        Err(why) => Err(why),
    };
    // An agent that stopped waiting needs no answer.
    let _ = answer.send(outcome);
    None
}

fn route(caller: &Caller, tool: &str, arguments: &Value) -> Result<Prepared, String> {
    let routed = router::route(tool, arguments.clone())?;
    if caller.approver.access() == Access::Chat {
        return Err(t!("guard.chat"));
    }
    let (name, request) = match routed {
        Routed::Loaded(guide) => return Ok(Prepared::Guide(guide)),
        Routed::Call(name, request) => (name, request),
    };
    let (nature, detail) = nature(caller, &request)?;
    let tool = format!("{name} {detail}").trim().to_owned();
    let inner = &arguments["arguments"];
    let mut title = vec![tool.as_str()];
    title.extend(
        TARGET_ARGUMENTS
            .iter()
            .filter_map(|key| inner[key].as_str()),
    );
    let operation = ToolCall {
        title: title.join(" "),
        arguments: Some(format!("{inner:#}")),
        nature: Some(nature),
        tool,
        ..ToolCall::default()
    };
    Ok(Prepared::Operation(Box::new(operation), request))
}

impl Pending {
    pub async fn perform_if(self, decided: oneshot::Receiver<Decision>) {
        let Self {
            caller,
            request,
            mut answer,
        } = self;
        let performing = async {
            match decided.await {
                Err(_) => Err(t!("permit.refused")),
                Ok(Decision::Refuse(reason)) => Err(reason),
                Ok(_) => perform(&caller, request).await,
            }
        };
        let outcome = tokio::select! {
            biased;
            () = answer.closed() => return,
            outcome = performing => outcome,
        };
        let fit =
            |text| lock(&caller.state.pages).cap(caller.workspace().real_secrets().hide(text));
        let outcome = match outcome {
            Ok(given) => Ok(Answer {
                text: fit(given.text),
                ..given
            }),
            Err(why) => Err(fit(why)),
        };
        // An agent that stopped waiting needs no answer.
        let _ = answer.send(outcome);
    }
}

/// `if_asked` is what the call is to a person who is asked about it.
fn under_rule(rule: Rule, if_asked: Nature) -> Result<Nature, String> {
    match rule {
        Rule::Read => Ok(Nature::Looks),
        Rule::Allow if if_asked == Nature::Private => Ok(Nature::Looks),
        Rule::Allow => Ok(Nature::Changes),
        Rule::Ask => Ok(if_asked),
        Rule::Deny => Err("The user's settings deny this tool.".into()),
    }
}

/// With what tells it from the operation's other uses in a saved rule.
fn nature(caller: &Caller, request: &Request) -> Result<(Nature, String), String> {
    let settings = &caller.workspace().settings;
    let nature = match request {
        Request::Agents(operation) => delegating::nature_of(caller, operation)?,
        Request::Mcp(Mcp::McpCall { server, tool, .. }) => {
            let rule = mcp::find(&settings.mcp, server)?.rule(tool);
            return Ok((under_rule(rule, Nature::Acts)?, format!("{server} {tool}")));
        }
        Request::Mcp(Mcp::McpDiscover {
            server: Some(server),
            action: Some(Discover::Resource),
            ..
        }) => {
            let rule = mcp::find(&settings.mcp, server)?.policy;
            return Ok((
                under_rule(rule, Nature::Private)?,
                format!("{server} resource"),
            ));
        }
        Request::Browser(Browser::ChromeAct(act))
            if !matches!(act.action, Action::Scroll | Action::Wait) =>
        {
            let action = json!(act.action).as_str().unwrap_or_default().to_owned();
            return Ok((Nature::Acts, action));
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
        _ if caller.state.is_of_sub_agent() => {
            return Err("A sub-agent cannot do that. Say it in your conclusion.".into());
        }
        Request::Notes(_) | Request::Goal(_) => Nature::Looks,
        Request::Model(Model::SwitchModel { tier: Some(tier) }) => {
            if lock(&caller.state.agent).is_none() {
                return Err("Only an agent that devdeck drives can be switched.".into());
            }
            settings.tier_choice(tier)?;
            return Ok((Nature::Spends, tier.to_uppercase()));
        }
    };
    Ok((nature, String::new()))
}

async fn perform(caller: &Caller, request: Request) -> Outcome {
    let Workspace {
        project, settings, ..
    } = caller.workspace();
    let shared = &caller.services().tools;
    let launch = caller.workspace().helper_launch();
    let text = match request {
        Request::Mcp(operation) => {
            return shared
                .bridge
                .perform(&settings.mcp, &launch, operation)
                .await;
        }
        Request::Browser(operation) => {
            return shared
                .browsers
                .perform(&settings.browser, &launch, operation)
                .await;
        }
        Request::Agents(operation) => delegating::perform(caller, operation).await?,
        Request::CoChange(CoChange::Related { paths, tests }) => {
            let project = project.clone();
            let query = Query {
                only_tests: tests,
                ..Query::default()
            };
            blocking(move || related::for_agent(project.git()?, project.root(), &paths, &query))
                .await?
        }
        Request::Notes(operation) => Memory::change(&project.state_folder("")?, |memory| {
            memory.on_notes(operation)
        })?,
        Request::Goal(Goal::Log { limit }) => goal_log(project, limit.unwrap_or(USUAL_LOG_LENGTH))?,
        Request::Goal(operation) => Memory::change(&project.state_folder("")?, |memory| {
            memory.on_goal(operation)
        })?,
        Request::Model(Model::SwitchModel { tier: None }) => tiers(settings),
        Request::Model(Model::SwitchModel { tier: Some(tier) }) => {
            *lock(&caller.state.switch) = Some(settings.tier_choice(&tier)?);
            "A model can change only between turns. End your turn now, and you will be asked to go on.".into()
        }
        Request::Session(Session::ReadMore { result, offset }) => {
            lock(&caller.state.pages).read(result, offset)?
        }
        Request::Session(Session::SessionContext {}) => session_context(caller).to_string(),
    };
    Ok(text.into())
}

fn tiers(settings: &Settings) -> String {
    let line = |tier| match settings.tier_model(tier) {
        Ok(model) => format!("{tier}: {model}"),
        Err(_) => format!("{tier}: no model"),
    };
    TIERS.map(line).join("\n")
}

fn session_context(caller: &Caller) -> Value {
    let approver = &caller.approver;
    let reported = lock(&caller.state.reported).clone();
    json!({
        "role": approver.role,
        "rights": approver.access(),
        "autonomy": approver.services.policy.autonomy(),
        "run": approver.services.events.run(),
        "model": reported.model,
        "thinking": reported.thinking,
        "window": reported.window.map(|window| json!({"used": window.used, "size": window.size})),
        "usage": reported.usage,
        "folder": approver.guard.root().to_string_lossy(),
        "branch": approver.workspace.project.repo.as_ref().and_then(Repo::branch),
        "commands": approver.guard.commands,
    })
}

fn goal_log(project: &Project, limit: usize) -> Result<String, String> {
    let memory = Memory::load(&project.state)?;
    let goal = memory.goals.last().ok_or("There is no goal.")?;
    let line = |entry: Value| {
        let field = |key: &str| entry[key].as_str().unwrap_or_default();
        let call = text::headline(field("call"), 200);
        format!(
            "{} {} {}: {call}\n",
            field("at"),
            field("role"),
            field("decision")
        )
    };
    Ok(audit::since(&project.state, goal.began_at, limit)
        .into_iter()
        .map(line)
        .collect())
}

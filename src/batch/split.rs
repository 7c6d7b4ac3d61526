//! Having an agent cut a PRD or a request into tasks.

use super::list::{TaskList, WORKFLOW};
use crate::base::reply::{self, Rejection};
use crate::base::usage::Usage;
use crate::base::{Problem, Result, ToMessage};
use crate::config::assets::Kind;
use crate::config::role::Role;
use crate::config::template::Template;
use crate::project::Workspace;
use crate::protocol::Channel;
use crate::turn::{Answer, Consultation, Services};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub const ROLE: &str = "splitter";
const TITLES_SHOWN: usize = 15;

pub struct Ask<'a> {
    pub request: &'a str,
    /// A list, and what the user wants changed in it.
    pub revises: Option<(&'a TaskList, &'a str)>,
    /// In place of the configured main agent.
    pub agent: Option<&'a str>,
    pub channel: Channel,
}

/// A list that could not be run is rejected, so that the agent hears why.
fn parse(message: &str) -> std::result::Result<TaskList, Rejection> {
    let mut json: Value = reply::typed(message)?;
    if json.is_array() {
        json = json!({"tasks": json});
    }
    let list: TaskList = reply::parse(&json.to_string())?;
    list.nodes(WORKFLOW)
        .map_err(|problem| problem.to_message())?;
    Ok(list)
}

/// `None` if it was cancelled. The list does not yet say what it is for.
pub async fn split(
    workspace: &Workspace,
    services: &Services,
    ask: Ask<'_>,
    cancel: &CancellationToken,
) -> Result<Option<TaskList>> {
    // A repository with no commit has no habit.
    let log = workspace
        .project
        .repo
        .as_ref()
        .and_then(|repo| repo.log("HEAD", TITLES_SHOWN).ok());
    let earlier = ask.revises.map(|(list, _)| {
        TaskList {
            request: String::new(),
            ..list.clone()
        }
        .to_toml()
    });
    let prompt = Template::named(&workspace.assets, "split")?.render(json!({
        "instructions": Role::load(&workspace.assets, ROLE)?.instructions,
        "request": ask.request,
        "titles": log.into_iter().flatten().map(|(_, title)| title).collect::<Value>(),
        "earlier": earlier.transpose()?,
        "remark": ask.revises.map(|(_, remark)| remark),
    }))?;
    let mut consultation = Consultation {
        workspace,
        services,
        role: ROLE,
        agent: ask.agent,
        step: "split",
        channel: ask.channel,
        hides_text: true,
        cancel,
        file: workspace.project.state_folder("drafts")?.join("split"),
        usage: Usage::default(),
    };
    let mut list = match consultation.ask(prompt, parse).await? {
        Answer::Given(list) => list,
        Answer::Missing(why) => return Err(Problem::new(why)),
        Answer::Cancelled => return Ok(None),
    };
    let workflows = workspace.assets.names(Kind::Workflow);
    for task in list
        .tasks
        .iter_mut()
        .filter(|task| !workflows.contains(&task.workflow))
    {
        task.workflow.clear();
    }
    list.prd.clear();
    list.request.clear();
    Ok(Some(list))
}

//! The `parallel_agent` operations. An error here is a sentence for the model.

use super::caller::{Assignment, Caller, Holder};
use super::sub_agent::SubAgent;
use super::sub_agent_result::{Applied, SubAgentResult};
use crate::agent::{Agent, Nature};
use crate::base::{lock, text};
use crate::capability::operations::{Agents, Control, Phase, Task};
use crate::capability::pages::{self, PAGE};
use crate::config::assets::Kind;
use crate::config::models::ModelChoice;
use crate::config::role::Role;
use crate::config::template::Template;
use crate::guard::Access;
use crate::project::Workspace;
use crate::sys::blocking;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;

const TASKS_LIMIT: usize = 8;
/// Of one conversation's, so that an agent in a loop cannot queue without end.
const WAITING_LIMIT: usize = 32;
const TIME_LIMIT: f64 = 600.0;
const USUAL_WAIT: f64 = 300.0;
const NOT_FOR_SUB_AGENTS: &str =
    "A sub-agent cannot start, read or control others. It has only update_agent_task.";

fn seconds(given: Option<f64>, usual: f64) -> Duration {
    let seconds = given.filter(|seconds| *seconds > 0.0).unwrap_or(usual);
    Duration::from_secs_f64(seconds.min(TIME_LIMIT))
}

fn statuses(sub_agents: &[Arc<SubAgent>]) -> String {
    let lines: Vec<String> = sub_agents
        .iter()
        .map(|sub_agent| sub_agent.status())
        .collect();
    lines.join("\n")
}

/// `name` is a role's or an agent's.
fn task_for(caller: &Caller, name: &str, prompt: &str) -> Result<Task, String> {
    let Workspace {
        assets, settings, ..
    } = caller.workspace();
    let roles = assets.names(Kind::Role);
    let mut task = Task {
        prompt: prompt.to_owned(),
        ..Task::default()
    };
    if roles.contains(name) {
        task.role = Some(name.to_owned());
    } else if settings.agents.contains_key(name) {
        task.agent = Some(name.to_owned());
    } else {
        let known: Vec<_> = roles
            .into_iter()
            .chain(settings.agents.keys().cloned())
            .collect();
        return Err(format!("`agent` must be one of: {}.", known.join(", ")));
    }
    Ok(task)
}

fn access_for(caller: &Caller, task: &Task) -> Access {
    let only_reads = task.role.as_deref().is_some_and(|role| {
        ["planner", "reviewer", "prd-writer"].contains(&role) || role.starts_with("grill")
    });
    match (task.phase, caller.approver.access()) {
        (Some(Phase::Chat), _) => Access::Chat,
        (Some(Phase::Work), _) => Access::Work,
        (None, Access::Work) if !only_reads => Access::Work,
        (None, Access::Work | Access::Inspect) => Access::Inspect,
        _ => Access::Plan,
    }
}

/// The parent's agent and model, unless the task or its role's settings name others.
fn agent_for(caller: &Caller, task: &Task) -> Result<Agent, String> {
    let workspace = caller.workspace();
    let driven = lock(&caller.state.agent).clone();
    // That there is no main agent matters only if the task names none either.
    let parent = driven.map_or_else(|| workspace.agent(Workspace::MAIN, None), Ok);
    let parent_name = parent.as_ref().ok().map(|parent| parent.spec.name.clone());
    let mut agent = match (&task.agent, &task.role) {
        (Some(name), _) if Some(name) != parent_name.as_ref() => Agent {
            model_choice: ModelChoice::default(),
            ..workspace.agent(SubAgent::ROLE, Some(name))?
        },
        (None, Some(role)) if workspace.settings.roles.contains_key(role) => {
            workspace.agent(role, parent_name.as_deref())?
        }
        _ => parent?,
    };
    if let Some(tier) = &task.tier {
        agent.model_choice = workspace.settings.tier_choice(tier)?;
    }
    Ok(agent)
}

fn nature_of_task(caller: &Caller, task: &Task) -> Result<Nature, String> {
    let agent = agent_for(caller, task)?;
    let is_like_parent = lock(&caller.state.agent)
        .as_ref()
        .is_some_and(|parent| parent.spec.name == agent.spec.name);
    // One that does not ask would have more rights than its parent.
    if !agent.asks() || (agent.spec.unasked.is_some() && !is_like_parent) {
        return Ok(Nature::Acts);
    }
    Ok(if access_for(caller, task) == Access::Work {
        Nature::Changes
    } else {
        Nature::Looks
    })
}

pub fn nature_of(caller: &Caller, operation: &Agents) -> Result<Nature, String> {
    let is_sub_agent = caller.state.is_of_sub_agent();
    match operation {
        Agents::UpdateAgentTask(_) if is_sub_agent => Ok(Nature::Looks),
        Agents::UpdateAgentTask(_) => Err("Only a sub-agent has a task to update.".into()),
        _ if is_sub_agent => Err(NOT_FOR_SUB_AGENTS.into()),
        Agents::SpawnAgent { tasks, .. } => {
            if !(1..=TASKS_LIMIT).contains(&tasks.len()) {
                return Err(format!("Give from 1 to {TASKS_LIMIT} tasks."));
            }
            let mut worst = Nature::Looks;
            for task in tasks {
                worst = worst.max(nature_of_task(caller, task)?);
            }
            Ok(worst)
        }
        Agents::Subagent { agent, task } => nature_of_task(caller, &task_for(caller, agent, task)?),
        Agents::ControlAgent {
            action: Control::Apply,
            ..
        } => Ok(Nature::Changes),
        Agents::ControlAgent {
            action: Control::DeleteSave,
            ..
        } => Ok(Nature::Acts),
        _ => Ok(Nature::Looks),
    }
}

fn open_result(caller: &Caller, id: &str) -> Result<SubAgentResult, String> {
    Ok(SubAgentResult::open(
        &caller.workspace().project,
        &caller.services().tools,
        id,
    )?)
}

fn assign(caller: &Caller, task: &Task, id: String, time: Duration) -> Result<Assignment, String> {
    let workspace = caller.workspace();
    let Workspace {
        project, assets, ..
    } = workspace;
    let access = access_for(caller, task);
    if task.prompt.trim().is_empty() || id.len() > 60 {
        return Err("Each task needs a prompt, and an id of at most 60 characters.".into());
    }
    if let Some(file) = task
        .context
        .iter()
        .find(|file| !project.root().join(file).exists())
    {
        return Err(format!("There is no file `{}`.", text::head(file, 200)));
    }
    if access == Access::Work && project.git().and_then(|repo| repo.head()).is_err() {
        return Err("A sub-agent that writes needs a git repository with a commit. Give it the phase `plan`.".into());
    }
    let earlier = task
        .resume_from
        .as_ref()
        .map(|id| open_result(caller, id))
        .transpose()?;
    let role = task
        .role
        .as_ref()
        .map(|role| Role::load(assets, role))
        .transpose()?;
    let prompt = Template::named(assets, "sub-agent")?.render(json!({
        "instructions": role.map(|role| role.instructions),
        "task": task.prompt,
        "context": task.context,
        "writes": access == Access::Work,
        "earlier": earlier.as_ref().map(|earlier| earlier.digest(project)),
    }))?;
    Ok(Assignment {
        id,
        task: task.prompt.clone(),
        agent: agent_for(caller, task)?,
        access,
        prompt: workspace.hide_keys(prompt),
        time,
        earlier,
    })
}

/// Starts none of them unless all can start. Gives the job.
fn spawn(caller: &Caller, tasks: &[Task], time: Duration) -> Result<String, String> {
    let Holder::Parent(start) = caller.state.holder else {
        return Err(NOT_FOR_SUB_AGENTS.into());
    };
    let earlier = caller.state.sub_agents.of(None);
    let unfinished = earlier
        .iter()
        .filter(|sub_agent| !sub_agent.has_ended())
        .count();
    if unfinished + tasks.len() > WAITING_LIMIT {
        return Err(format!(
            "At most {WAITING_LIMIT} sub-agents may be at work or queued. Wait for some to end."
        ));
    }
    let mut assignments = Vec::<Assignment>::new();
    for (task, number) in tasks.iter().zip(earlier.len() + 1..) {
        let id = task.id.clone().unwrap_or_else(|| format!("task-{number}"));
        if assignments.iter().any(|other| other.id == id) {
            return Err(format!("Two tasks have the id `{id}`."));
        }
        assignments.push(assign(caller, task, id, time)?);
    }
    Ok(caller.state.sub_agents.add_job(|job| {
        assignments
            .into_iter()
            .map(|assignment| start(caller.clone(), job, assignment))
            .collect()
    }))
}

fn report(caller: &Caller, job: Option<&str>) -> Result<String, String> {
    let sub_agents = &caller.state.sub_agents;
    let found = sub_agents.find(job, None)?;
    let results = sub_agents.take_results(job, PAGE);
    let mut lines = vec![statuses(&found[found.len().saturating_sub(TASKS_LIMIT)..])];
    lines.extend(results);
    if found.iter().any(|sub_agent| sub_agent.has_result()) {
        lines.push("More conclusions wait. Call check_agent_results again.".into());
    }
    Ok(lines.join("\n"))
}

/// `to` is a job, a task or `broadcast`.
fn send_message(caller: &Caller, to: &str, message: &str) -> Result<String, String> {
    let sub_agents = &caller.state.sub_agents;
    let job = (to != "broadcast").then_some(to);
    let named = sub_agents
        .find(job, None)
        .or_else(|_| sub_agents.find(None, Some(to)))?;
    let mut reached = 0;
    for sub_agent in &named {
        if sub_agent.steer(message.to_owned()) {
            reached += 1;
        }
    }
    if reached == 0 {
        return Err(format!("None of them is at work:\n{}", statuses(&named)));
    }
    Ok(format!("Sent to {reached}."))
}

pub async fn perform(caller: &Caller, operation: Agents) -> Result<String, String> {
    let sub_agents = &caller.state.sub_agents;
    match operation {
        Agents::SpawnAgent { tasks, timeout } => {
            let job = spawn(caller, &tasks, seconds(timeout, TIME_LIMIT))?;
            Ok(format!(
                "Started, with the jobId {job}.\n{}",
                statuses(&sub_agents.of(Some(&job)))
            ))
        }
        Agents::Subagent { agent, task } => {
            let job = spawn(
                caller,
                &[task_for(caller, &agent, &task)?],
                seconds(None, TIME_LIMIT),
            )?;
            sub_agents
                .until(|| !sub_agents.is_at_work(Some(&job)))
                .await;
            report(caller, Some(&job))
        }
        Agents::CheckAgentResults {
            job_id,
            wait,
            timeout,
        } => {
            if wait {
                let ended = sub_agents.until(|| !sub_agents.is_at_work(job_id.as_deref()));
                // After a timeout the report shows them still at work.
                let _ = tokio::time::timeout(seconds(timeout, USUAL_WAIT), ended).await;
            }
            report(caller, job_id.as_deref())
        }
        Agents::ReadAgentOutput {
            job_id,
            task_id,
            diff,
            cursor,
        } => {
            let id = sub_agents.find(job_id.as_deref(), Some(&task_id))?[0]
                .result_id
                .clone();
            let project = caller.workspace().project.clone();
            let shared = caller.services().tools.clone();
            let whole = if diff {
                blocking(move || SubAgentResult::open(&project, &shared, &id)?.diff(&project))
                    .await?
            } else {
                blocking(move || Ok(SubAgentResult::output(&project, &id))).await?
            };
            Ok(pages::page(&whole, cursor, PAGE, |cursor| {
                format!("the same call with \"cursor\": {cursor}")
            }))
        }
        Agents::SendAgentMessage { to, payload } => send_message(caller, &to, &payload),
        Agents::UpdateAgentTask(update) => {
            if let Holder::SubAgent(itself) = &caller.state.holder {
                itself.update(&update);
            }
            Ok("Noted.".into())
        }
        Agents::ControlAgent {
            action,
            job_id,
            task_id,
            save_id,
        } => {
            control(
                caller,
                action,
                job_id.as_deref(),
                task_id.as_deref(),
                save_id.as_deref(),
            )
            .await
        }
    }
}

async fn control(
    caller: &Caller,
    action: Control,
    job: Option<&str>,
    task: Option<&str>,
    result_id: Option<&str>,
) -> Result<String, String> {
    let sub_agents = &caller.state.sub_agents;
    let project = caller.workspace().project.clone();
    let result = || match (result_id, task) {
        (Some(id), _) => open_result(caller, id),
        (None, Some(_)) => open_result(caller, &sub_agents.find(job, task)?[0].result_id),
        (None, None) => Err("Give `taskId` or `saveId`.".into()),
    };
    match action {
        Control::Status => Ok(statuses(&sub_agents.find(job, task)?)),
        Control::Kill => {
            let named = sub_agents.find(job, task)?;
            sub_agents.stop(&named).await;
            Ok(statuses(&named))
        }
        Control::ListSaves => Ok(SubAgentResult::listing(&project)?),
        Control::DeleteSave => {
            result()?.delete(&project)?;
            Ok("Deleted.".into())
        }
        Control::Apply => {
            let result = result()?;
            match blocking(move || result.apply(&project)).await? {
                Applied::Files(files) => Ok(format!("Applied:\n{}", files.join("\n"))),
                Applied::Already => Ok("Your files have its changes already.".into()),
                Applied::NoChanges => Err(SubAgentResult::NO_CHANGES.into()),
                Applied::Refused(files) => Err(format!(
                    "Nothing was changed, since these conflict: {}. Read its diff, and make the change yourself.",
                    text::listed(&files)
                )),
            }
        }
    }
}

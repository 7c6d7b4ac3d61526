//! One conversation's sub-agents, and the `parallel_agent` operations on them.

use super::child::{Assignment, Child};
use super::dispatch::Caller;
use super::saves::{self, Save};
use crate::agent::{Agent, Nature};
use crate::capability::lock;
use crate::capability::operations::{Agents, Control, Phase, Task};
use crate::capability::pages::{self, PAGE};
use crate::config::assets::Kind;
use crate::config::models::Wish;
use crate::config::role::Role;
use crate::config::template::Template;
use crate::guard::Access;
use crate::runtime::{Workspace, blocking};
use crate::text;
use crate::usage::Usage;
use serde_json::json;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::{mpsc, watch};

const TASKS_LIMIT: usize = 8;
/// Of one conversation's, so that an agent in a loop cannot queue without end.
const WAITING_LIMIT: usize = 32;
const TIME_LIMIT: f64 = 600.0;
const USUAL_WAIT: f64 = 300.0;

pub(super) struct Brood {
    children: Mutex<Vec<Arc<Child>>>,
    pub news: mpsc::UnboundedSender<Option<Usage>>,
    ended: watch::Sender<()>,
}

fn seconds(given: Option<f64>, usual: f64) -> Duration {
    Duration::from_secs_f64(
        given
            .filter(|seconds| *seconds > 0.0)
            .unwrap_or(usual)
            .min(TIME_LIMIT),
    )
}

impl Brood {
    pub fn new(news: mpsc::UnboundedSender<Option<Usage>>) -> Self {
        Self {
            children: Mutex::default(),
            news,
            ended: watch::Sender::default(),
        }
    }

    fn of(&self, job: Option<&str>) -> Vec<Arc<Child>> {
        lock(&self.children)
            .iter()
            .filter(|child| job.is_none_or(|job| child.job == job))
            .cloned()
            .collect()
    }

    /// A task's id names the latest that has it.
    fn find(&self, job: Option<&str>, task: Option<&str>) -> Result<Vec<Arc<Child>>, String> {
        let mut found = self.of(job);
        if let Some(task) = task {
            found = Vec::from_iter(found.into_iter().rfind(|child| child.id == task));
        }
        let known = || {
            self.of(None)
                .iter()
                .map(|child| child.status() + "\n")
                .collect::<String>()
        };
        if found.is_empty() {
            Err(format!(
                "There is no such sub-agent. control_agent's list_saves has those from before a restart.\n{}",
                known()
            ))
        } else {
            Ok(found)
        }
    }

    pub fn is_at_work(&self, job: Option<&str>) -> bool {
        self.of(job).iter().any(|child| !child.has_ended())
    }

    pub fn one_ended(&self) {
        self.ended.send_replace(());
        let _ = self.news.send(None);
    }

    async fn until(&self, is_so: impl Fn() -> bool) {
        let _ = self.ended.subscribe().wait_for(|()| is_so()).await;
    }

    pub async fn stop(&self) {
        self.of(None).iter().for_each(|child| child.cancel.cancel());
        self.until(|| !self.is_at_work(None)).await;
    }

    /// At least one if there is one, and no more than fit in `room`.
    pub fn take_results(&self, job: Option<&str>, mut room: usize) -> Vec<String> {
        let mut taken = Vec::new();
        for child in self.of(job) {
            let result = child.take_result(if taken.is_empty() { usize::MAX } else { room });
            room = room.saturating_sub(result.as_ref().map_or(0, String::len));
            taken.extend(result);
        }
        taken
    }
}

impl Caller {
    fn task_for(&self, named: &str, prompt: &str) -> Result<Task, String> {
        let Workspace {
            assets, settings, ..
        } = self.workspace();
        let (roles, task) = (
            assets.names(Kind::Role),
            Task {
                prompt: prompt.to_owned(),
                ..Task::default()
            },
        );
        match named.to_owned() {
            named if roles.contains(&named) => Ok(Task {
                role: Some(named),
                ..task
            }),
            named if settings.agents.contains_key(&named) => Ok(Task {
                agent: Some(named),
                ..task
            }),
            _ => Err(format!(
                "`agent` must be one of: {}.",
                roles
                    .into_iter()
                    .chain(settings.agents.keys().cloned())
                    .collect::<Vec<_>>()
                    .join(", ")
            )),
        }
    }

    fn access_for(&self, task: &Task) -> Access {
        let only_reads = task.role.as_ref().is_some_and(|role| {
            ["planner", "reviewer", "prd-writer"].contains(&role.as_str())
                || role.starts_with("grill")
        });
        match (task.phase, self.approver.access()) {
            (Some(Phase::Chat), _) => Access::Chat,
            (Some(Phase::Work), _) => Access::Work,
            (None, Access::Work) if !only_reads => Access::Work,
            (None, Access::Work | Access::Inspect) => Access::Inspect,
            _ => Access::Plan,
        }
    }

    /// The parent's agent and model, unless the task or its role's settings name others.
    fn agent_for(&self, task: &Task) -> Result<Agent, String> {
        let (workspace, own) = (self.workspace(), lock(&self.seat.agent).clone());
        let own = own.map_or_else(|| workspace.agent(Workspace::MAIN, None), Ok);
        let own_name = own.as_ref().ok().map(|own| own.spec.name.clone());
        let agent = match (
            &task.agent,
            task.role
                .as_ref()
                .filter(|role| workspace.settings.roles.contains_key(*role)),
        ) {
            (Some(name), _) if Some(name) != own_name.as_ref() => Agent {
                wish: Wish::default(),
                ..workspace.agent(Child::ROLE, Some(name))?
            },
            (None, Some(role)) => workspace.agent(role, own_name.as_deref())?,
            _ => own?,
        };
        let wish = task
            .tier
            .as_ref()
            .map(|tier| workspace.settings.tier_wish(tier))
            .transpose()?;
        Ok(Agent {
            wish: wish.unwrap_or(agent.wish.clone()),
            ..agent
        })
    }

    pub(super) fn nature_of(&self, operation: &Agents) -> Result<Nature, String> {
        let of_task = |task: &Task| {
            let agent = self.agent_for(task)?;
            let own = lock(&self.seat.agent)
                .as_ref()
                .map(|own| own.spec.name.clone());
            // One that does not ask would have more rights than its parent.
            let is_loose =
                !agent.asks() || (agent.spec.unasked.is_some() && own != Some(agent.spec.name));
            let plain = if self.access_for(task) == Access::Work {
                Nature::Changes
            } else {
                Nature::Looks
            };
            Ok::<_, String>(if is_loose { Nature::Acts } else { plain })
        };
        match (operation, &self.seat.own) {
            (Agents::UpdateAgentTask(_), Some(_)) => Ok(Nature::Looks),
            (Agents::UpdateAgentTask(_), None) => {
                Err("Only a sub-agent has a task to update.".into())
            }
            (_, Some(_)) => Err(
                "A sub-agent cannot start, read or control others. It has only update_agent_task."
                    .into(),
            ),
            (Agents::SpawnAgent { tasks, .. }, _) if !(1..=TASKS_LIMIT).contains(&tasks.len()) => {
                Err(format!("Give from 1 to {TASKS_LIMIT} tasks."))
            }
            (Agents::SpawnAgent { tasks, .. }, _) => tasks
                .iter()
                .try_fold(Nature::Looks, |worst, task| Ok(worst.max(of_task(task)?))),
            (Agents::Subagent { agent, task }, _) => of_task(&self.task_for(agent, task)?),
            (
                Agents::ControlAgent {
                    action: Control::Apply,
                    ..
                },
                _,
            ) => Ok(Nature::Changes),
            (
                Agents::ControlAgent {
                    action: Control::DeleteSave,
                    ..
                },
                _,
            ) => Ok(Nature::Acts),
            _ => Ok(Nature::Looks),
        }
    }

    fn assign(&self, task: &Task, id: String, time: Duration) -> Result<Assignment, String> {
        let (
            Workspace {
                project,
                assets,
                settings,
            },
            access,
        ) = (self.workspace(), self.access_for(task));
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
            return Err(
                "A sub-agent that writes needs a git repository with a commit. Give it the phase `plan`.".into()
            );
        }
        let earlier = task
            .resume_from
            .as_ref()
            .map(|id| Save::open(project, id))
            .transpose()?;
        let instructions = task
            .role
            .as_ref()
            .map(|role| Role::load(assets, role))
            .transpose()?
            .map(|role| role.instructions);
        let values = json!({
            "instructions": instructions, "task": task.prompt, "context": task.context, "writes": access == Access::Work,
            "earlier": earlier.as_ref().map(|save| save.digest(project)),
        });
        let prompt = settings
            .secrets()
            .hide(Template::named(assets, "sub-agent")?.render(values)?);
        Ok(Assignment {
            id,
            task: task.prompt.clone(),
            agent: self.agent_for(task)?,
            access,
            prompt,
            time,
            earlier,
        })
    }

    /// Starts none of them unless all can start. Gives the job.
    fn spawn(&self, tasks: &[Task], time: Duration) -> Result<String, String> {
        let (brood, mut assignments) = (&self.seat.brood, Vec::<Assignment>::new());
        if brood
            .of(None)
            .iter()
            .filter(|child| !child.has_ended())
            .count()
            + tasks.len()
            > WAITING_LIMIT
        {
            return Err(format!(
                "At most {WAITING_LIMIT} sub-agents may be at work or queued. Wait for some to end."
            ));
        }
        for (task, number) in tasks.iter().zip(brood.of(None).len() + 1..) {
            let id = task.id.clone().unwrap_or_else(|| format!("task-{number}"));
            if assignments.iter().any(|other| other.id == id) {
                return Err(format!("Two tasks have the id `{id}`."));
            }
            assignments.push(self.assign(task, id, time)?);
        }
        let mut children = lock(&brood.children);
        let job = format!(
            "job-{}",
            children.chunk_by(|one, next| one.job == next.job).count() + 1
        );
        children.extend(
            assignments
                .into_iter()
                .map(|assignment| Child::start(self.clone(), &job, assignment)),
        );
        Ok(job)
    }

    fn report(&self, job: Option<&str>) -> Result<String, String> {
        let (children, results) = (
            self.seat.brood.find(job, None)?,
            self.seat.brood.take_results(job, PAGE),
        );
        let more = children
            .iter()
            .any(|child| child.has_result())
            .then(|| "More conclusions wait. Call check_agent_results again.".to_owned());
        let latest = &children[children.len().saturating_sub(TASKS_LIMIT)..];
        Ok(latest
            .iter()
            .map(|child| child.status())
            .chain(results)
            .chain(more)
            .collect::<Vec<_>>()
            .join("\n"))
    }

    pub(super) async fn on_agents(&self, operation: Agents) -> Result<String, String> {
        let (brood, project) = (&self.seat.brood, self.workspace().project.clone());
        let states = |children: &[Arc<Child>]| {
            children
                .iter()
                .map(|child| child.status())
                .collect::<Vec<_>>()
                .join("\n")
        };
        match operation {
            Agents::SpawnAgent { tasks, timeout } => {
                let job = self.spawn(&tasks, seconds(timeout, TIME_LIMIT))?;
                Ok(format!(
                    "Started, with the jobId {job}.\n{}",
                    states(&brood.of(Some(&job)))
                ))
            }
            Agents::Subagent { agent, task } => {
                let job =
                    self.spawn(&[self.task_for(&agent, &task)?], seconds(None, TIME_LIMIT))?;
                brood.until(|| !brood.is_at_work(Some(&job))).await;
                self.report(Some(&job))
            }
            Agents::CheckAgentResults {
                job_id,
                wait,
                timeout,
            } => {
                let ended = brood.until(|| !wait || !brood.is_at_work(job_id.as_deref()));
                let _ = tokio::time::timeout(seconds(timeout, USUAL_WAIT), ended).await;
                self.report(job_id.as_deref())
            }
            Agents::ReadAgentOutput {
                job_id,
                task_id,
                diff,
                cursor,
            } => {
                let id = brood.find(job_id.as_deref(), Some(&task_id))?[0]
                    .save_id
                    .clone();
                let whole = blocking(move || {
                    if diff {
                        Save::open(&project, &id)?.diff(&project)
                    } else {
                        Ok(saves::output(&project, &id))
                    }
                });
                Ok(pages::page(&whole.await?, cursor, PAGE, |cursor| {
                    format!("the same call with \"cursor\": {cursor}")
                }))
            }
            Agents::SendAgentMessage { to, payload } => {
                let named = brood
                    .find(Some(to.as_str()).filter(|to| *to != "broadcast"), None)
                    .or_else(|_| brood.find(None, Some(&to)))?;
                let heard = named
                    .iter()
                    .filter(|child| child.steer(payload.clone()))
                    .count();
                (heard > 0)
                    .then(|| format!("Sent to {heard}."))
                    .ok_or_else(|| format!("None of them is at work:\n{}", states(&named)))
            }
            Agents::UpdateAgentTask(update) => {
                self.seat.own.iter().for_each(|own| own.update(&update));
                Ok("Noted.".into())
            }
            Agents::ControlAgent {
                action,
                job_id,
                task_id,
                save_id,
            } => {
                let named = || brood.find(job_id.as_deref(), task_id.as_deref());
                let save = || match (&save_id, &task_id) {
                    (Some(id), _) => Ok::<_, String>(Save::open(&project, id)?),
                    (None, Some(_)) => Ok(Save::open(&project, &named()?[0].save_id)?),
                    (None, None) => Err("Give `taskId` or `saveId`.".into()),
                };
                match action {
                    Control::Status => Ok(states(&named()?)),
                    Control::Kill => {
                        let named = named()?;
                        named.iter().for_each(|child| child.cancel.cancel());
                        brood
                            .until(|| named.iter().all(|child| child.has_ended()))
                            .await;
                        Ok(states(&named))
                    }
                    Control::ListSaves => Ok(saves::listed(&project)),
                    Control::DeleteSave => {
                        Ok(save()?.delete(&project).map(|()| "Deleted.".to_owned())?)
                    }
                    Control::Apply => {
                        let save = save()?;
                        blocking(move || save.apply(&project)).await?
                    }
                }
            }
        }
    }
}

//! Running one sub-agent, from the queue to its conclusion.

use super::agent_tools::AgentTools;
use super::caller::{Assignment, Caller, Holder};
use super::sub_agent::SubAgent;
use super::sub_agent_result::SubAgentResult;
use super::sub_agents::News;
use crate::agent::Session;
use crate::base::{Message, Problem, Result, ToMessage, msg, text};
use crate::capability::operations::TaskStatus;
use crate::guard::Access;
use crate::project::Workspace;
use crate::project::transcript::Recorder;
use crate::protocol::{Channel, ChildRow, ChildState, TranscriptItem};
use crate::sys::{Lock, blocking};
use crate::turn::approval::{Approver, Rights};
use crate::turn::conversation::{Conversation, Halt, Observed};
use crate::turn::shell;
use std::sync::Arc;
use tokio::sync::mpsc;

/// Tools for an agent that may start sub-agents.
pub fn agent_tools() -> AgentTools {
    AgentTools::new(Holder::Parent(start))
}

fn start(parent: Caller, job: &str, assignment: Assignment) -> Arc<SubAgent> {
    let services = parent.services();
    let agent = &assignment.agent;
    let row = ChildRow {
        number: services.tools.next_number(),
        id: assignment.id.clone(),
        task: text::headline(&assignment.task, 200),
        model: agent
            .model_choice
            .model
            .clone()
            .unwrap_or(agent.spec.name.clone()),
        ..ChildRow::default()
    };
    let (sub_agent, inbox) = SubAgent::new(row, job, &services.events);
    let sub_agent = Arc::new(sub_agent);
    services.tools.add(sub_agent.clone());
    let transcript = SubAgentResult::transcript(&parent.workspace().project, &sub_agent.result_id);
    let work = Work {
        recorder: Recorder::new(
            &services.events,
            Channel::Child(sub_agent.number),
            transcript,
        ),
        result: SubAgentResult::new(&sub_agent.result_id, &assignment.task),
        sub_agent: sub_agent.clone(),
        parent,
        claim: None,
    };
    tokio::spawn(work.run(assignment, inbox));
    sub_agent
}

struct Work {
    parent: Caller,
    sub_agent: Arc<SubAgent>,
    result: SubAgentResult,
    recorder: Recorder,
    /// Tells other apps that its worktree is in use.
    claim: Option<Lock>,
}

impl Work {
    async fn run(mut self, assignment: Assignment, inbox: mpsc::UnboundedReceiver<String>) {
        let shared = self.parent.services().tools.clone();
        let place = self
            .sub_agent
            .cancel
            .run_until_cancelled(shared.places.acquire())
            .await;
        let ended = if place.is_some() && !self.parent.budget_stop.is_cancelled() {
            let ended = self.work(assignment, inbox).await;
            ended.unwrap_or_else(|problem| Err(Halt::Failed(problem.to_message())))
        } else {
            drop(inbox);
            Err(Halt::Cancelled { clean: true })
        };
        let (state, why) = self.conclude(ended);

        let Self {
            parent,
            sub_agent,
            result,
            mut recorder,
            claim,
        } = self;
        let project = parent.workspace().project.clone();
        let account = match blocking(move || result.close(&project)).await {
            Ok(account) => account,
            Err(problem) => format!("Its work could not be saved: {problem}"),
        };
        drop(claim);
        if !why.is_empty() {
            recorder.error(why.clone()).await;
        }
        let heading = format!("{} ({}): {}", sub_agent.id, sub_agent.job, state.name());
        shared.remove(sub_agent.number);
        sub_agent.end(
            state,
            format!(
                "\n## {heading}\n{}\n{account}",
                text::head(&why.to_string(), 1000)
            ),
        );
        drop(place);
        parent.state.sub_agents.tell(News::Ended);
    }

    /// Only an answer, with no word against it, is success.
    fn conclude(&mut self, ended: std::result::Result<String, Halt>) -> (ChildState, Message) {
        let account = self.sub_agent.own_account();
        let reply = ended.as_deref().map_or("", str::trim);
        let conclusion = if reply.is_empty() {
            &account.conclusion
        } else {
            reply
        };
        let is_silent =
            reply.is_empty() && (account.status != TaskStatus::Completed || conclusion.is_empty());
        self.result.conclusion = text::head(conclusion, SubAgent::CONCLUSION_LIMIT).to_owned();
        if conclusion.len() > SubAgent::CONCLUSION_LIMIT {
            self.result.conclusion += "\n[Cut. read_agent_output has the rest.]";
        }
        let (state, why) = match (ended, account.status) {
            (Err(Halt::Failed(why)), _) => (ChildState::Failed, why),
            (Err(Halt::TimedOut), _) => (ChildState::TimedOut, msg!("child.out_of_time")),
            (Err(Halt::Cancelled { .. }), _) if self.parent.budget_stop.is_cancelled() => {
                (ChildState::Killed, msg!("child.over_budget"))
            }
            (Err(Halt::Cancelled { .. }), _) => (ChildState::Killed, msg!("chat.stopped")),
            (Ok(_), TaskStatus::Failed) => (ChildState::Failed, Message::default()),
            (Ok(_), TaskStatus::Blocked) => (ChildState::Blocked, Message::default()),
            (Ok(_), _) if is_silent => (ChildState::Incomplete, msg!("child.silent")),
            (Ok(_), _) => (ChildState::Completed, Message::default()),
        };
        self.result.milestones = account.milestones;
        self.result.state = state.name().to_owned();
        (state, why)
    }

    /// The parent's workspace, moved to a new worktree that is set up.
    async fn enter_worktree(&mut self, earlier: Option<SubAgentResult>) -> Result<Workspace> {
        let mut workspace = self.parent.workspace().clone();
        let project = workspace.project.clone();
        self.claim = Some(self.result.claim(&project)?);
        let mut result = self.result.clone();
        let making = blocking(move || {
            let inside = result.make_worktree(&project, earlier)?;
            Ok((result, inside))
        });
        (self.result, workspace.project) = making.await?;

        let settings = workspace.settings.worktree.clone();
        let is_configured = settings.setup.is_some();
        let mut command = None;
        if let Some(worktree) = self.result.worktree(&self.parent.workspace().project) {
            command = blocking(move || worktree.equip(&settings)).await?;
        }
        if let Some(command) = command {
            let setup = shell::run(
                &workspace,
                &command,
                &mut self.recorder,
                &self.sub_agent.cancel,
            )
            .await?;
            if !setup.succeeded && is_configured {
                return Err(Problem::new(msg!(
                    "child.setup_failed",
                    output = text::tail(&setup.output, 1000)
                )));
            }
        }
        Ok(workspace)
    }

    async fn work(
        &mut self,
        assignment: Assignment,
        mut inbox: mpsc::UnboundedReceiver<String>,
    ) -> Result<std::result::Result<String, Halt>> {
        let Assignment {
            id,
            agent,
            access,
            prompt,
            time,
            earlier,
            ..
        } = assignment;
        self.sub_agent.begin();
        self.parent
            .workspace()
            .project
            .state_folder(SubAgentResult::FOLDER)?;
        let workspace = if access == Access::Work {
            self.enter_worktree(earlier).await?
        } else {
            self.parent.workspace().clone()
        };

        let Self {
            parent,
            sub_agent,
            recorder,
            ..
        } = self;
        let services = parent.services();
        let role = format!("{} {id}", SubAgent::ROLE);
        let mut approver = Approver::new(&workspace, services, Rights::Fixed(access), &role)?;
        approver
            .guard
            .commands
            .clone_from(&parent.approver.guard.commands);
        approver.guard.goal.clone_from(&parent.approver.guard.goal);
        let follow_up = workspace.follow_up_template()?;
        let mut tools = AgentTools::new(Holder::SubAgent(sub_agent.clone()));
        let agent = tools.equip(agent)?;
        let run = services.events.run().unwrap_or_default();
        let launch = workspace.place(
            agent.launch(workspace.project.root()),
            run,
            &id,
            SubAgent::ROLE,
        );
        let mut session =
            Session::start(agent, launch, recorder.path().with_extension("stderr.log"));
        recorder
            .record(TranscriptItem::Prompt(prompt.clone()))
            .await;

        let mut answers = Vec::new();
        let mut ends_on_call = false;
        let mut conversation = Conversation {
            session: &mut session,
            tools: &mut tools,
            recorder,
            role: SubAgent::ROLE,
            approver,
            follow_up: &follow_up,
            inbox: Some(&mut inbox),
            holds: None,
            cancel: &sub_agent.cancel,
            budget_stop: Some(&parent.budget_stop),
            time: Some(time),
            wants_answer: true,
            hides_text: false,
            observe: &mut |observed| match observed {
                Observed::Used(usage) => {
                    sub_agent.add_usage(&usage);
                    parent.state.sub_agents.tell(News::Used(usage));
                }
                Observed::Answered(answer) => answers.push(answer),
                Observed::Said(text) if !text.trim().is_empty() => ends_on_call = false,
                Observed::Called { summary, .. } if !summary.contains("_capability") => {
                    ends_on_call = true;
                }
                _ => {}
            },
        };
        let ended = conversation.say(prompt).await;
        session.close().await;
        match ended {
            // What it said before its last call was no conclusion.
            Ok(_) if ends_on_call => {}
            Ok(last) => answers.push(last),
            Err(halt) => return Ok(Err(halt)),
        }
        Ok(Ok(answers.join("\n\n")))
    }
}

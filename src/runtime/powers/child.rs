//! One sub-agent, from the queue to its conclusion.

use super::Powers;
use super::dispatch::Caller;
use super::saves::{self, Save};
use crate::agent::{Agent, Session};
use crate::capability::lock;
use crate::capability::operations::{Standing, Update};
use crate::guard::Access;
use crate::messages::{Channel, ChildRow, ChildState, Event, Piece};
use crate::problem::{Problem, Result};
use crate::runtime::approval::{Approver, Rights};
use crate::runtime::conversation::{Conversation, Halt, Observed};
use crate::runtime::transcript::Recorder;
use crate::runtime::{Ui, Workspace, blocking, shell, worktrees};
use crate::{sys, t, text};
use futures::future::BoxFuture;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

const MILESTONES_KEPT: usize = 40;
const CONCLUSION_LIMIT: usize = 8000;

pub(super) struct Assignment {
    pub id: String,
    pub task: String,
    pub agent: Agent,
    pub access: Access,
    pub prompt: String,
    pub time: Duration,
    pub earlier: Option<Save>,
}

pub(super) struct Child {
    /// Counts over the whole app.
    pub number: usize,
    pub id: String,
    pub job: String,
    pub save_id: String,
    pub cancel: CancellationToken,
    messages: mpsc::UnboundedSender<String>,
    ui: Ui,
    known: Mutex<Known>,
}

struct Known {
    row: ChildRow,
    standing: Standing,
    conclusion: String,
    /// For the parent, until it has had it.
    result: Option<String>,
}

impl Child {
    pub const ROLE: &str = "sub-agent";

    pub fn start(caller: Caller, job: &str, assignment: Assignment) -> Arc<Self> {
        let (hub, (messages, inbox)) = (
            caller.workspace().project.hub.clone(),
            mpsc::unbounded_channel(),
        );
        let (number, agent) = (
            hub.born.fetch_add(1, Ordering::Relaxed) + 1,
            &assignment.agent,
        );
        let row = ChildRow {
            number,
            id: assignment.id.clone(),
            task: text::headline(&assignment.task, 200),
            model: agent.wish.model.clone().unwrap_or(agent.spec.name.clone()),
            ..ChildRow::default()
        };
        let child = Arc::new(Self {
            number,
            id: assignment.id.clone(),
            job: job.to_owned(),
            save_id: format!("agent-{:08x}", fastrand::u32(..)),
            cancel: CancellationToken::new(),
            messages,
            ui: caller.approver.ui.clone(),
            known: Mutex::new(Known {
                row,
                standing: Standing::Running,
                conclusion: String::new(),
                result: None,
            }),
        });
        child.change(|_| {});
        lock(&hub.children).push(child.clone());
        tokio::spawn(child.clone().live(caller, assignment, inbox));
        child
    }

    fn change(&self, change: impl FnOnce(&mut Known)) {
        let mut known = lock(&self.known);
        change(&mut known);
        self.ui.emit(Event::Child(Box::new(known.row.clone())));
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.known).row.ended_at.is_some()
    }

    pub fn has_result(&self) -> bool {
        lock(&self.known).result.is_some()
    }

    pub fn take_result(&self, room: usize) -> Option<String> {
        lock(&self.known)
            .result
            .take_if(|result| result.len() <= room)
    }

    pub fn steer(&self, message: String) -> bool {
        self.messages.send(message).is_ok()
    }

    pub fn status(&self) -> String {
        let row = &lock(&self.known).row;
        let step = row
            .milestones
            .last()
            .filter(|_| row.ended_at.is_none())
            .map(|step| format!(", at: {step}"));
        format!(
            "- {} ({}): {}{}",
            self.id,
            self.job,
            row.state.name(),
            step.unwrap_or_default()
        )
    }

    pub fn update(&self, update: &Update) {
        self.change(
            |Known {
                 row,
                 standing,
                 conclusion,
                 ..
             }| {
                *standing = update.status.unwrap_or(*standing);
                update
                    .conclusion
                    .iter()
                    .for_each(|said| *conclusion = text::head(said, CONCLUSION_LIMIT).to_owned());
                row.progress = update
                    .progress
                    .map(|percent| percent.min(100))
                    .or(row.progress);
                row.milestones.extend(
                    [&update.current_step, &update.note]
                        .into_iter()
                        .flatten()
                        .map(|said| text::headline(said, 120)),
                );
                row.milestones
                    .drain(..row.milestones.len().saturating_sub(MILESTONES_KEPT));
            },
        );
    }

    /// Boxed, because its conversation is of the kind that started it.
    fn live(
        self: Arc<Self>,
        caller: Caller,
        assignment: Assignment,
        inbox: mpsc::UnboundedReceiver<String>,
    ) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let project = caller.workspace().project.clone();
            let mut save = Save::new(&self.save_id, &assignment.task);
            let mut recorder = Recorder::new(
                &self.ui,
                Channel::Child(self.number),
                saves::transcript(&project, &save.id),
            );
            let place = self
                .cancel
                .run_until_cancelled(project.hub.places.acquire())
                .await;
            let ended = match place.is_some() && !caller.brake.is_cancelled() {
                true => {
                    self.work(&caller, assignment, inbox, &mut save, &mut recorder)
                        .await
                }
                false => Ok(Err(Halt::Cancelled { clean: true })),
            };
            let (state, why) = self.verdict(ended, &mut save, caller.brake.is_cancelled());
            let closing = {
                let project = project.clone();
                blocking(move || save.close(&project))
            };
            let told = closing
                .await
                .unwrap_or_else(|problem| format!("Its work could not be saved: {problem}"));
            if !why.is_empty() {
                recorder.record(Piece::Error(why.clone())).await;
            }
            let result = format!(
                "\n## {} ({}): {}\n{why}\n{told}",
                self.id,
                self.job,
                state.name()
            );
            lock(&project.hub.children).retain(|child| child.number != self.number);
            self.change(|known| {
                (known.row.state, known.row.ended_at, known.result) =
                    (state, Some(sys::now()), Some(result))
            });
            drop(place);
            caller.seat.brood.one_ended();
        })
    }

    /// Only an answer, with no word against it, is success.
    fn verdict(
        &self,
        ended: Result<std::result::Result<String, Halt>>,
        save: &mut Save,
        is_braked: bool,
    ) -> (ChildState, String) {
        let known = lock(&self.known);
        let reply = ended
            .as_ref()
            .ok()
            .and_then(|ended| ended.as_deref().ok())
            .map(str::trim)
            .filter(|reply| !reply.is_empty());
        let said = reply.unwrap_or(&known.conclusion);
        let cut = if said.len() > CONCLUSION_LIMIT {
            "\n[Cut. read_agent_output has the rest.]"
        } else {
            ""
        };
        (save.conclusion, save.milestones) = (
            format!("{}{cut}", text::head(said, CONCLUSION_LIMIT)),
            known.row.milestones.clone(),
        );
        let is_silent =
            reply.is_none() && (known.standing != Standing::Completed || said.is_empty());
        let (state, why) = match ended {
            Err(problem) => (ChildState::Failed, problem.to_string()),
            Ok(Err(Halt::Failed(why))) => (ChildState::Failed, text::head(&why, 1000).to_owned()),
            Ok(Err(Halt::TimedOut)) => (ChildState::TimedOut, t!("child.out_of_time")),
            Ok(Err(Halt::Cancelled { .. })) => (
                ChildState::Killed,
                t!(if is_braked {
                    "child.over_budget"
                } else {
                    "chat.stopped"
                }),
            ),
            Ok(Ok(_)) if known.standing == Standing::Failed => (ChildState::Failed, String::new()),
            Ok(Ok(_)) if known.standing == Standing::Blocked => {
                (ChildState::Blocked, String::new())
            }
            Ok(Ok(_)) if is_silent => (ChildState::Incomplete, t!("child.silent")),
            Ok(Ok(_)) => (ChildState::Completed, String::new()),
        };
        save.state = state.name().to_owned();
        (state, why)
    }

    async fn work(
        self: &Arc<Self>,
        caller: &Caller,
        Assignment {
            agent,
            access,
            prompt,
            time,
            earlier,
            ..
        }: Assignment,
        mut inbox: mpsc::UnboundedReceiver<String>,
        save: &mut Save,
        recorder: &mut Recorder,
    ) -> Result<std::result::Result<String, Halt>> {
        self.change(|known| {
            (known.row.state, known.row.began_at) = (ChildState::Running, Some(sys::now()))
        });
        let mut workspace: Workspace = caller.workspace().clone();
        workspace.project.state_folder(saves::FOLDER)?;
        if access == Access::Work {
            let (project, mut own, settings) = (
                workspace.project.clone(),
                save.clone(),
                workspace.settings.worktree.clone(),
            );
            let opening = blocking(move || {
                own.open_worktree(&project, earlier)
                    .map(|apart| (own, apart))
            });
            (*save, workspace.project) = opening.await?;
            let (from, to) = (
                workspace.project.places.root.clone(),
                workspace.project.root().to_owned(),
            );
            blocking(move || {
                settings
                    .copy
                    .iter()
                    .flatten()
                    .try_for_each(|pattern| worktrees::copy_ignored(&from, &to, pattern))
            })
            .await?;
            if let Some(command) = settings.setup.filter(|command| !command.trim().is_empty())
                && let (false, said) =
                    shell::run(&workspace, &command, recorder, &self.cancel).await?
            {
                return Err(Problem::new(t!(
                    "child.setup_failed",
                    output = text::tail(&said, 1000)
                )));
            }
        }
        let mut approver = Approver::new(
            &workspace,
            &self.ui,
            Rights::Fixed(access),
            &format!("{} {}", Self::ROLE, self.id),
        )?;
        (approver.guard.commands, approver.guard.goal) = (
            caller.approver.guard.commands.clone(),
            caller.approver.guard.goal.clone(),
        );
        let (follow_up, mut powers) = (
            workspace.follow_up_template()?,
            Powers::of(Some(self.clone())),
        );
        let agent = powers.equip(agent)?;
        let launch = workspace.place(
            agent.launch(workspace.project.root()),
            self.ui.run().unwrap_or_default(),
            &self.id,
            Self::ROLE,
        );
        let mut session = Session::start(
            agent,
            launch,
            saves::transcript(&workspace.project, &save.id).with_extension("stderr.log"),
        );
        recorder.record(Piece::Prompt(prompt.clone())).await;
        let (mut answers, mut ends_on_call) = (Vec::new(), false);
        let mut conversation = Conversation {
            session: &mut session,
            powers: &mut powers,
            recorder,
            role: Self::ROLE,
            approver,
            follow_up: &follow_up,
            inbox: Some(&mut inbox),
            cancel: &self.cancel,
            brake: Some(&caller.brake),
            time: Some(time),
            wants_answer: true,
            hides_text: false,
            observe: &mut |observed| match observed {
                Observed::Used(usage) => {
                    self.change(|known| known.row.usage.add(&usage));
                    let _ = caller.seat.brood.news.send(Some(usage));
                }
                Observed::Answered(answer) => answers.push(answer),
                Observed::Said(text) => ends_on_call &= text.trim().is_empty(),
                Observed::Called(call, _) => ends_on_call |= !call.contains("_capability"),
                _ => {}
            },
        };
        let ended = conversation.say(prompt).await;
        session.close().await;
        // What it said before its last call was no conclusion.
        Ok(ended.map(|last| {
            answers
                .into_iter()
                .chain((!ends_on_call).then_some(last))
                .collect::<Vec<_>>()
                .join("\n\n")
        }))
    }
}

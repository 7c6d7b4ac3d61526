//! Answering one message: the agent's turn, and those that a Work Contract adds to it.

use super::{Chat, agent_gone};
use crate::agent::Agent;
use crate::base::{Result, msg, t};
use crate::config::template::Template;
use crate::guard::Access;
use crate::guard::contract::Progress;
use crate::project::Workspace;
use crate::project::transcript::Recorder;
use crate::protocol::TranscriptItem;
use crate::turn::attachments::Attachments;

use crate::session::chat::contract::{self, BetweenTurns};
use crate::session::library;
use crate::turn::{Approver, Conversation, Halt, Observed, Rights, attachments};
use serde_json::json;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// What the turns that follow from one message share.
struct Exchange {
    workspace: Workspace,
    agent: Agent,
    approver: Approver,
    recorder: Recorder,
    follow_up: Template,
    cancel: CancellationToken,
}

impl Exchange {
    /// What the agent is told about the limits of this turn, after the message.
    async fn access_warning(&mut self) -> Result<String> {
        let access = self.approver.access();
        if access == Access::Work {
            return Ok(String::new());
        }
        if !self.agent.asks() {
            let notice = msg!("chat.cannot_enforce", name = self.agent.spec.name);
            self.recorder.record(TranscriptItem::Notice(notice)).await;
        }
        let warning = if access == Access::SharedTree {
            format!("({})", t!("guard.shared_tree"))
        } else {
            contract::phase_prompt(&self.workspace, json!({"phase": access}))?
        };
        Ok(format!("\n\n{warning}"))
    }
}

impl Chat {
    pub(super) async fn answer(
        &mut self,
        message: &str,
        inbox: &mut mpsc::UnboundedReceiver<String>,
    ) -> Result<()> {
        let cancel = self.begin_turn();
        let _ends_with_the_turn = cancel.clone().drop_guard();
        let workspace = Workspace::open(&self.project)?;
        let agent = workspace.agent(Workspace::MAIN, None)?;
        let follow_up = workspace.follow_up_template()?;
        let expanded = library::expand(&workspace, message)?;
        self.connect(&workspace, agent.clone()).await?;
        if let Some(running) = &self.running
            && running.agent.model_choice != agent.model_choice
        {
            self.configure(agent.model_choice.clone()).await?;
        }
        let command = match expanded {
            Some(_) => None,
            None => self.as_command(&agent, message).await?,
        };
        let services = &self.context.services;
        let mut approver = Approver::new(&workspace, services, Rights::OfPhase, &agent.spec.name)?;
        let message = workspace.hide_keys(message.to_owned());
        let mut recorder = self.recorder();
        recorder.record(TranscriptItem::User(message.clone())).await;
        approver.guard.goal = self.files.intent().into();
        let mut prompt = match expanded {
            Some(expanded) => workspace.hide_keys(expanded),
            None => message.clone(),
        };
        // An agent's own command has to stand alone.
        let attached = match command {
            Some(_) => Attachments::default(),
            None => attachments::of(&message, &workspace.project),
        };
        prompt += &workspace.hide_keys(attached.text);
        for notice in attached.notices {
            recorder.record(TranscriptItem::Notice(notice)).await;
        }
        if let Some(running) = &mut self.running {
            running.session.attach(attached.images);
        }
        let mut exchange = Exchange {
            workspace,
            agent,
            approver,
            recorder,
            follow_up,
            cancel,
        };
        if let Some(command) = command {
            prompt = exchange.workspace.hide_keys(command);
        } else {
            let warning = exchange.access_warning().await?;
            let untold = std::mem::take(&mut self.state.untold);
            let preface = std::mem::take(&mut self.preface);
            prompt = format!("{untold}{preface}{prompt}{warning}");
        }

        self.begin_checkpoint(&message).await;
        let halt = self.converse(&mut exchange, prompt, inbox).await?;
        if self.state.progress.is_done() {
            self.state.progress = Progress::default();
        }
        self.save();
        if let Some(halt) = halt {
            self.report_halt(&mut exchange, halt, message).await;
        }
        Ok(())
    }

    /// Takes turns until the contract asks for no more. Gives what cut a turn short, if anything did.
    async fn converse(
        &mut self,
        exchange: &mut Exchange,
        mut prompt: String,
        inbox: &mut mpsc::UnboundedReceiver<String>,
    ) -> Result<Option<Halt>> {
        let events = self.events().clone();
        let mut round = 0;
        loop {
            self.save();
            let running = self.running.as_mut().ok_or_else(agent_gone)?;
            let mut latest_text = String::new();
            let mut observe = |observed| match observed {
                Observed::Opened(id) => {
                    self.state.agent.clone_from(&exchange.agent.spec.name);
                    self.state.session = Some(id);
                    events.report(self.files.write_state(&self.state));
                }
                Observed::Commands(listed) => events.emit(super::commands::offer(listed.iter())),
                observed => contract::follow(
                    &mut self.state.progress,
                    &mut latest_text,
                    observed,
                    &events,
                ),
            };
            let mut conversation = Conversation {
                budget_stop: None,
                session: &mut running.session,
                tools: &mut self.tools,
                recorder: &mut exchange.recorder,
                role: Workspace::MAIN,
                approver: exchange.approver.clone(),
                follow_up: &exchange.follow_up,
                inbox: Some(inbox),
                holds: Some(&mut self.holds),
                cancel: &exchange.cancel,
                time: None,
                wants_answer: false,
                hides_text: false,
                observe: &mut observe,
            };
            let reply = conversation.say(prompt).await;
            self.state.progress.read_claims(&latest_text);
            let reply = match reply {
                Ok(reply) => reply,
                Err(halt) => return Ok(Some(halt)),
            };
            let between = BetweenTurns {
                workspace: &exchange.workspace,
                approver: &exchange.approver,
                recorder: &mut exchange.recorder,
                cancel: &exchange.cancel,
                progress: &mut self.state.progress,
                round,
            };
            let Some(next) = between.next_prompt(&reply).await? else {
                return Ok(None);
            };
            exchange
                .recorder
                .record(TranscriptItem::Prompt(next.clone()))
                .await;
            prompt = exchange.workspace.hide_keys(next);
            round += 1;
        }
    }

    async fn report_halt(&mut self, exchange: &mut Exchange, halt: Halt, message: String) {
        let recorder = &mut exchange.recorder;
        match halt {
            Halt::Failed(why) => {
                let error = msg!("error.about", subject = exchange.agent.spec.name, why = why);
                recorder.record(TranscriptItem::Error(error)).await;
                if !recorder.acted {
                    self.events().give_back(message);
                }
            }
            Halt::Cancelled { clean: true } => {
                recorder
                    .record(TranscriptItem::Notice(msg!("chat.stopped")))
                    .await;
            }
            Halt::Cancelled { clean: false } | Halt::TimedOut => {
                recorder
                    .record(TranscriptItem::Notice(msg!("chat.ended")))
                    .await;
                self.close().await;
            }
        }
    }
}

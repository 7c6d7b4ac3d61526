//! Performing a parent's moves, and journalling what its children do.

use super::child::Attendant;
use super::landing::{self, Landing, Stopped};
use super::wording::{Lander, Wording};
use super::{briefing, race};
use crate::base::{Message, Problem, Result, ToMessage, msg, text};
use crate::devflow;
use crate::host::{Order, Work, launch};
use crate::protocol::EventSink;
use crate::runner::{self, ActiveRun, Resume, worktrees};
use crate::sys::blocking;
use crate::turn::Services;
use crate::workflow::WorktreeOutcome;
use crate::workflow::engine::{Input, Resumption};
use crate::workflow::graph::{self, Graph, GraphEvent, Move, RETURNS, Rebase, Stage};
use futures::future::BoxFuture;
use std::collections::BTreeMap;
use std::sync::Arc;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// Of a task's prompt, in its commit's message.
const BODY_BYTES: usize = 2000;

struct Conductor<'a> {
    active: &'a mut ActiveRun,
    graph: Arc<Graph>,
    /// What the user changed on resuming the parent, which holds for the children too.
    changes: Resumption,
    news: mpsc::UnboundedSender<(usize, GraphEvent)>,
    /// To each child that is going.
    orders: BTreeMap<usize, mpsc::UnboundedSender<Order>>,
    /// The worktrees of landed tasks, while they are being removed.
    removing: JoinSet<Result<Message>>,
}

/// Returns when no child is going.
pub fn conduct(active: &mut ActiveRun, changes: Resumption) -> BoxFuture<'_, Result<()>> {
    Box::pin(async move {
        let graph = active
            .run()
            .start
            .graph
            .clone()
            .ok_or_else(|| Problem::new(msg!("reason.no_step")))?;
        let (news, mut heard) = mpsc::unbounded_channel();
        let mut conductor = Conductor {
            active,
            graph,
            changes,
            news,
            orders: BTreeMap::new(),
            removing: JoinSet::new(),
        };
        let conducted = conductor.run(&mut heard).await;
        conductor.wind_down(&mut heard).await?;
        conducted?;
        conductor.finish().await
    })
}

type Heard = mpsc::UnboundedReceiver<(usize, GraphEvent)>;

impl Conductor<'_> {
    fn feed(&mut self, at: usize, event: GraphEvent) -> Result<()> {
        if matches!(event, GraphEvent::Ended(_)) {
            self.orders.remove(&at);
        }
        self.active.feed(Input::Child(at, event))
    }

    fn tip(&self) -> String {
        self.active.run().tip().cloned().unwrap_or_default()
    }

    fn run_of(&self, at: usize) -> String {
        self.active.run().children.all[at]
            .run
            .clone()
            .unwrap_or_default()
    }

    async fn run(&mut self, heard: &mut Heard) -> Result<()> {
        self.take_up().await?;
        while !self.active.cancel().is_cancelled() {
            while let Ok((at, event)) = heard.try_recv() {
                self.feed(at, event)?;
            }
            let run = self.active.run();
            let may_spend = !run.is_over_budget();
            if !may_spend || graph::has_enough(&self.graph, &run.children) {
                self.tell_workers(&Order::Cancel);
            }
            match graph::next(&self.graph, &run.children, may_spend) {
                Move::Start(at) => self.start(at)?,
                Move::Land(at) => self.land(at).await?,
                Move::SendBack(at) => self.send_back(at).await?,
                Move::GiveUp(at) => self.give_up(at)?,
                Move::Wait => self.wait(heard).await?,
                Move::End => break,
            }
        }
        Ok(())
    }

    /// Finishes what a kill has cut short.
    async fn take_up(&mut self) -> Result<()> {
        self.move_branch().await?;
        for (at, child) in self.active.run().children.all.clone().iter().enumerate() {
            if child.is_going() {
                self.start(at)?;
            } else if child.stage == Stage::Landed && self.has_worktree(at) {
                self.remove_worktree(at);
            }
        }
        Ok(())
    }

    async fn wait(&mut self, heard: &mut Heard) -> Result<()> {
        let cancel = self.active.cancel().clone();
        tokio::select! {
            () = cancel.cancelled() => Ok(()),
            Some((at, event)) = heard.recv() => self.feed(at, event),
            Some(message) = self.active.inbox.recv() => {
                self.tell_workers(&Order::Steer(message.clone()));
                self.active.feed(Input::Instruct(message))
            }
        }
    }

    fn tell_workers(&self, order: &Order) {
        for (at, orders) in &self.orders {
            if self.active.run().children.all[*at].stage == Stage::Working {
                // One that has just ended needs no order.
                let _ = orders.send(order.clone());
            }
        }
    }

    /// No child outlives a parent that stops.
    async fn wind_down(&mut self, heard: &mut Heard) -> Result<()> {
        for orders in self.orders.values() {
            let _ = orders.send(Order::Cancel);
        }
        let mut journalled = Ok(());
        while !self.orders.is_empty()
            && let Some((at, event)) = heard.recv().await
        {
            journalled = journalled.and(self.feed(at, event));
        }
        while let Some(Ok(removed)) = self.removing.join_next().await {
            let said = removed.unwrap_or_else(|problem| problem.to_message());
            if !said.to_string().trim().is_empty() {
                self.active.events().notice(said);
            }
        }
        journalled
    }

    async fn finish(&mut self) -> Result<()> {
        if self.graph.race.is_some() && !self.active.cancel().is_cancelled() {
            race::decide(self.active, &self.graph, self.changes.pick).await?;
        }
        let is_cancelled = self.active.cancel().is_cancelled();
        self.active.feed(if is_cancelled {
            Input::Cancel
        } else {
            Input::ChildrenEnded
        })
    }

    /// False if it has no run yet, or the user has discarded or cleaned that.
    fn has_worktree(&self, at: usize) -> bool {
        let Some(id) = &self.active.run().children.all[at].run else {
            return false;
        };
        let child = self
            .active
            .workspace
            .project
            .runs
            .find(Some(id))
            .and_then(|folder| folder.read());
        child.is_ok_and(|child| child.worktree_outcome.is_none())
    }

    fn start(&mut self, at: usize) -> Result<()> {
        if self.has_worktree(at) {
            if !self.active.run().children.all[at].is_going() {
                self.feed(at, GraphEvent::Resumed)?;
            }
            self.resume(at, None);
            return Ok(());
        }
        let run = runner::new_id();
        let base = self.tip();
        let request = briefing::request(
            &self.active.workspace,
            self.active.run(),
            &self.graph,
            at,
            run.clone(),
            base.clone(),
        )?;
        self.feed(at, GraphEvent::Started { run, base })?;
        self.attend(
            at,
            Work::Start(Box::new(request)),
            briefing::said(self.active.run()),
        );
        Ok(())
    }

    fn resume(&mut self, at: usize, rebase: Option<Rebase>) {
        let parent = self.active.run();
        let changes = Resumption {
            mode: self.changes.mode,
            max_iterations: self.changes.max_iterations,
            agent: self
                .changes
                .agent
                .clone()
                .filter(|_| self.graph.race.is_none()),
            variables: self.changes.variables.clone(),
            answer: self.changes.answer.clone().filter(|_| rebase.is_none()),
            budget: briefing::budget(parent, &parent.children.all[at].standing.usage),
            rebase,
            ..Resumption::default()
        };
        let resume = Resume {
            run: Some(self.run_of(at)),
            adopt: self.changes.adopt.is_some(),
            changes,
        };
        self.attend(at, Work::Resume(Box::new(resume)), Vec::new());
    }

    fn attend(&mut self, at: usize, work: Work, messages: Vec<String>) {
        let project = self.active.workspace.project.clone();
        let mut hosting = launch::as_chosen(&project, &self.active.record.context);
        hosting.is_unattended = !self.active.events().attended;
        if let Some(model) = &self.graph.nodes[at].model {
            hosting.choices.model = Some(model.clone());
            hosting.choices.tier = None;
        }
        let (sender, orders) = mpsc::unbounded_channel();
        self.orders.insert(at, sender);
        let attendant = Attendant {
            project,
            at,
            run: self.run_of(at),
            news: self.news.clone(),
            orders,
        };
        tokio::spawn(attendant.attend(work, hosting, messages));
    }

    fn wording(&self, at: usize) -> Wording {
        let node = &self.graph.nodes[at];
        let body = node
            .prompt
            .strip_prefix(&node.title)
            .filter(|rest| rest.is_empty() || rest.starts_with('\n'))
            .unwrap_or(&node.prompt);
        Wording {
            workflow: node.workflow.clone(),
            title: node.title.clone(),
            body: text::head(body.trim(), BODY_BYTES).to_owned(),
            trailer: format!("Task: {}", node.id),
        }
    }

    async fn land(&mut self, at: usize) -> Result<()> {
        // If someone has moved the branch, this stops before the task counts as landed.
        self.move_branch().await?;
        let onto = self.tip();
        let lander = Lander {
            workspace: &self.active.workspace,
            context: &self.active.record.context,
            parent: self.active.run(),
            child: &self.run_of(at),
            tip: &onto,
        };
        let landing = lander.land(&self.wording(at)).await;
        let merged = self.active.run().children.all[at].merged.clone();
        match landing {
            Ok(Landing::Committed(commit)) => self.note_landed(at, Some(commit)).await,
            Ok(Landing::AlreadyThere) => self.note_landed(at, None).await,
            Ok(Landing::Merged(merge)) if !merge.conflicts.is_empty() => self.feed(
                at,
                GraphEvent::Clashed {
                    files: Vec::from_iter(merge.conflicts),
                },
            ),
            Ok(Landing::Merged(_)) if merged == Some((onto.clone(), RETURNS)) => self.feed(
                at,
                GraphEvent::Refused {
                    reason: msg!("graph.keeps_changing"),
                },
            ),
            Ok(Landing::Merged(merge)) => {
                self.feed(at, GraphEvent::Merging { onto })?;
                self.resume(at, Some(merge.rebase));
                Ok(())
            }
            Err(problem) => self.refuse(at, &problem),
        }
    }

    /// A cancel also cuts git short, and that says nothing about the task.
    fn refuse(&mut self, at: usize, problem: &Problem) -> Result<()> {
        if self.active.cancel().is_cancelled() {
            return Ok(());
        }
        self.feed(
            at,
            GraphEvent::Refused {
                reason: problem.to_message(),
            },
        )
    }

    async fn note_landed(&mut self, at: usize, commit: Option<String>) -> Result<()> {
        let repo = self.active.workspace.project.git()?.clone();
        let first = self
            .active
            .run()
            .start
            .worktree
            .as_ref()
            .map(|place| place.base.clone())
            .unwrap_or_default();
        let tip = commit.clone().unwrap_or(self.tip());
        let (base, files) = blocking(move || {
            let base = repo.tree_of(&first)?;
            let files = repo.changes(&base, &repo.tree_of(&tip)?)?;
            Ok((base, files))
        })
        .await?;
        self.feed(
            at,
            GraphEvent::Landed {
                commit,
                base,
                files,
            },
        )?;
        self.move_branch().await?;
        self.remove_worktree(at);
        Ok(())
    }

    async fn move_branch(&self) -> Result<()> {
        let (None, Some(place)) = (self.graph.race, self.active.run().start.worktree.clone())
        else {
            return Ok(());
        };
        let tip = self.tip();
        self.active
            .git(move |repo, _| landing::catch_up(repo, &place.branch, &tip))
            .await?;
        Ok(())
    }

    fn remove_worktree(&mut self, at: usize) {
        let workspace = self.active.workspace.clone();
        let run = self.run_of(at);
        // What is written to the child's journal is not for the parent's followers.
        let context = devflow::context(
            Services::new(EventSink::new(false).0),
            CancellationToken::new(),
        );
        self.removing.spawn_blocking(move || {
            worktrees::settle(&workspace, &context, Some(&run), WorktreeOutcome::Landed)
        });
    }

    async fn send_back(&mut self, at: usize) -> Result<()> {
        let workspace = self.active.workspace.clone();
        let run = self.run_of(at);
        let tip = self.tip();
        let began_at = self.active.run().children.all[at].base.clone();
        let events = self.active.events().clone();
        let merging = blocking(move || {
            let child = Stopped::open(&workspace.project, &run, &events)?;
            let mut merge = child.merged_with(&tip)?;
            merge.rebase.note = briefing::merge_note(
                &workspace,
                &child.run,
                &began_at,
                &merge.rebase,
                &merge.conflicts,
            )?;
            Ok(merge.rebase)
        });
        match merging.await {
            Ok(rebase) => {
                self.feed(at, GraphEvent::SentBack)?;
                self.resume(at, Some(rebase));
                Ok(())
            }
            Err(problem) => self.refuse(at, &problem),
        }
    }

    fn give_up(&mut self, at: usize) -> Result<()> {
        let why = self.active.run().children.all[at]
            .reasons
            .last()
            .cloned()
            .unwrap_or_default();
        self.feed(
            at,
            GraphEvent::Refused {
                reason: msg!("graph.gave_up", why = why, count = RETURNS),
            },
        )
    }
}

//! An agent's turn in a run, between two snapshots.

use super::approval::{Approver, Rights};
use super::conversation::{Conversation, Halt, Observed};
use super::driver::Driver;
use super::powers::Powers;
use super::relating;
use super::transcript::Recorder;
use crate::agent::{Agent, Session, limit};
use crate::git::{Change, Repo, Snapshot, Tree};
use crate::guard::Access;
use crate::messages::{Channel, Meter, Piece};
use crate::problem::{Problem, Result};
use crate::review::Verdict;
use crate::sys::files::{self, MIB};
use crate::usage::Usage;
use crate::workflow::engine::{Input, TurnResult};
use crate::workflow::{Author, Briefing, Step, Task, Worked};
use crate::{t, text};
use std::time::Duration;

/// A longer diff is cut in the reviewer's prompt, which then names a file with all of it.
const DIFF_LIMIT: usize = 4 * MIB;

impl Driver {
    pub(super) async fn take_turn(&mut self) -> Result<()> {
        let no_step = || Problem::new(t!("reason.no_step"));
        let step = self.run().step().cloned().ok_or_else(no_step)?;
        let reviews = matches!(self.run().due, Task::Review { .. });
        let by = if reviews {
            step.review.as_ref().map(|review| &review.by)
        } else {
            step.work.as_ref()
        }
        .ok_or_else(no_step)?;
        let agent = self
            .workspace
            .configured_agent(&by.role, self.run().start.agent.as_deref())?;
        while let Ok(message) = self.inbox.try_recv() {
            self.record.feed(Input::Instruct(message))?;
        }
        let is_exact = !reviews && std::mem::take(&mut self.lacks_exact);
        let before = self
            .git(if is_exact {
                Repo::exact_snapshot
            } else {
                Repo::snapshot
            })
            .await?;
        let mut briefing = if reviews {
            self.briefing(before.as_ref()).await?
        } else {
            Briefing::default()
        };
        if reviews || step.plans() {
            let (request, changed) = (
                self.run().start.request.clone(),
                self.run().touched.paths.iter().cloned().collect::<Vec<_>>(),
            );
            let asking = self.git(move |repo, _| {
                Ok(if reviews {
                    relating::missing(repo, &changed)
                } else {
                    relating::for_request(repo, &request)
                })
            });
            briefing.related = asking.await?.unwrap_or_default();
        }
        let prompt =
            self.workspace
                .settings
                .secrets()
                .hide(briefing.prompt(self.run(), &step, &by.role)?);
        self.record.feed(Input::TurnStarted {
            before: before.clone(),
        })?;
        let name = agent.spec.name.clone();
        let mut result = self
            .converse(agent, &step, &by.role, self.run().timeout_ms(by), prompt)
            .await?;
        let worked = self.measure(before.clone()).await?;
        if matches!(
            result,
            TurnResult::Done | TurnResult::Plan { .. } | TurnResult::Verdict(_)
        ) {
            self.note_uncounted(&name);
        }
        if let (TurnResult::Verdict(_), Some(before), Some(worked)) = (&result, before, &worked) {
            let changed = self
                .changed_under_review(&before.tree, &worked.changes)
                .await?;
            result = if changed.is_empty() {
                result
            } else {
                TurnResult::Void(changed)
            };
        }
        self.just_seen = worked.as_ref().map(|worked| worked.after.clone());
        self.record.feed(Input::TurnEnded { result, worked })
    }

    /// Credits a turn that was cut off with what it had changed, as of when it was last seen.
    pub(super) async fn settle_open_turn(&mut self) -> Result<()> {
        let Some(before) = self.run().open_turn().map(|turn| turn.before.clone()) else {
            return Ok(());
        };
        let (worked, last_seen) = (self.measure(before).await?, self.run().updated_at);
        let files: Vec<String> = worked
            .iter()
            .flat_map(|worked| &worked.changes)
            .map(Change::label)
            .collect();
        if !files.is_empty() && !self.run().outside {
            self.record.ui.notice(t!(
                "run.unknown_author",
                files = text::headline(&files.join(", "), 500)
            ));
        }
        if !self.run().outside {
            self.record
                .feed_at(Input::Used(Usage::UNREPORTED), last_seen)?;
        }
        self.record.feed_at(
            Input::TurnEnded {
                result: TurnResult::Interrupted,
                worked,
            },
            last_seen,
        )
    }

    async fn converse(
        &mut self,
        agent: Agent,
        step: &Step,
        role: &str,
        timeout_ms: u64,
        prompt: String,
    ) -> Result<TurnResult> {
        let reviews = matches!(self.run().due, Task::Review { .. });
        let only_reads = reviews || step.plans();
        let (project, ui) = (&self.workspace.project, self.record.ui.clone());
        let activity = self.run().activities.len() - 1;
        let file = |extension| {
            self.record
                .journal
                .folder
                .activity_file(activity, extension)
        };
        let mut recorder = Recorder::new(&ui, Channel::Activity(activity), file("jsonl"));
        let follow_up = self.workspace.follow_up_template()?;
        let rights = Rights::Fixed(if only_reads {
            Access::Inspect
        } else {
            Access::Work
        });
        let mut approver = Approver::new(&self.workspace, &ui, rights, role)?;
        (approver.guard.commands, approver.guard.goal) = (
            self.run().commands().into_values().collect(),
            self.run().start.request.as_str().into(),
        );

        let name = agent.spec.name.clone();
        ui.meter(
            role,
            Meter::Agent {
                name: name.clone(),
                asks: agent.asks(),
            },
        );
        recorder.record(Piece::Prompt(prompt.clone())).await;
        let launch = self.workspace.place(
            agent.launch(project.root()),
            self.run().id(),
            &step.id,
            role,
        );
        let mut powers = Powers::default();
        let mut session = Session::start(powers.equip(agent)?, launch, file("stderr.log"));
        let (mut stored, brake) = (Ok(()), tokio_util::sync::CancellationToken::new());
        let mut conversation = Conversation {
            session: &mut session,
            powers: &mut powers,
            recorder: &mut recorder,
            role,
            approver,
            follow_up: &follow_up,
            inbox: Some(&mut self.inbox),
            cancel: &self.cancel,
            brake: Some(&brake),
            time: Some(Duration::from_millis(timeout_ms)),
            wants_answer: only_reads,
            hides_text: false,
            observe: &mut |observed| {
                let input = match observed {
                    Observed::Used(usage) => Input::Used(usage),
                    Observed::Steered(message) => Input::Instruct(message),
                    _ => return,
                };
                stored = stored.clone().and(self.record.feed(input));
                if self.record.run.is_over_budget() {
                    brake.cancel();
                }
            },
        };
        let result = if reviews {
            conversation
                .typed(prompt, Verdict::parse)
                .await
                .map(TurnResult::Verdict)
        } else {
            let reply = conversation.say(prompt).await;
            reply.map(|text| {
                if step.plans() {
                    TurnResult::Plan {
                        text,
                        file: String::new(),
                    }
                } else {
                    TurnResult::Done
                }
            })
        };
        session.close().await;
        stored?;
        self.record.feed(Input::Credited(Author {
            agent: name,
            model: powers.model(),
        }))?;
        let result = match result {
            Ok(TurnResult::Plan { text, .. }) if text.is_empty() => {
                TurnResult::Failed(t!("agent.no_plan"))
            }
            Ok(TurnResult::Plan { text, .. }) => TurnResult::Plan {
                file: self.workspace.project.save_plan(
                    &self.run().start,
                    self.run().began_at,
                    &text,
                )?,
                text,
            },
            Ok(result) => result,
            Err(Halt::TimedOut) => TurnResult::TimedOut,
            Err(Halt::Cancelled { .. }) => TurnResult::Interrupted,
            Err(Halt::Failed(reason)) => match limit::wait(&reason, crate::sys::now()) {
                Some(wait_ms) => TurnResult::Limited { reason, wait_ms },
                None => TurnResult::Failed(reason),
            },
        };
        match &result {
            TurnResult::Failed(reason) | TurnResult::Limited { reason, .. } => {
                recorder.record(Piece::Error(reason.clone())).await
            }
            TurnResult::TimedOut => {
                recorder
                    .record(Piece::Error(t!(
                        "agent.timed_out",
                        limit = text::duration(timeout_ms)
                    )))
                    .await
            }
            _ => {}
        }
        Ok(result)
    }

    async fn measure(&mut self, before: Option<Snapshot>) -> Result<Option<Worked>> {
        let Some(before) = before else {
            return Ok(None);
        };
        let touched = self.run().touched.clone();
        self.git(move |repo, run| super::record::measure(repo, run, before, touched))
            .await
    }

    async fn briefing(&mut self, now: Option<&Snapshot>) -> Result<Briefing> {
        let Some(now) = now.map(|snapshot| snapshot.tree.clone()) else {
            return Ok(Briefing::default());
        };
        let touched = self.run().under_review().clone();
        let diff = self.git(move |repo, run| {
            let base: &Tree = touched.base.as_ref().unwrap_or(&now);
            repo.patch(base, &repo.restrict(base, &now, &touched.paths, run)?)
        });
        let diff = self
            .workspace
            .settings
            .secrets()
            .hide(diff.await?.unwrap_or_default());
        if diff.len() <= DIFF_LIMIT {
            return Ok(Briefing {
                diff: Some(diff),
                ..Briefing::default()
            });
        }
        let file = self
            .record
            .journal
            .folder
            .activity_file(self.run().activities.len(), "diff");
        files::write_atomic(&file, diff.as_bytes())?;
        Ok(Briefing {
            diff: Some(text::head(&diff, DIFF_LIMIT).to_owned()),
            diff_file: Some(file.display().to_string()),
            ..Briefing::default()
        })
    }
}

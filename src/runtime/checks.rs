//! Judging a step's gates, or the final ones: all of them, in order.

use super::blocking;
use super::driver::Driver;
use super::transcript::Recorder;
use crate::git::{Snapshot, Tree};
use crate::messages::{Channel, Piece};
use crate::problem::{Problem, Result};
use crate::proof::{Weakening, failure};
use crate::sys::process::Launch;
use crate::text::{self, Tail};
use crate::workflow::engine::Input;
use crate::workflow::{Check, Gate, GateResult, GateStatus, Step, Task, document, inspect};
use crate::{devflow, t};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// An agent gets the start of a failed command's output, where build errors are, and its end.
const OUTPUT_HEAD: usize = 4 * 1024;
const OUTPUT_TAIL: usize = 16 * 1024;

/// The parts of a [`GateResult`] that judging gives.
#[derive(Clone)]
pub(super) struct Judged {
    pub status: GateStatus,
    pub detail: String,
    pub output: String,
    pub timed_out: bool,
    pub weakened: Vec<Weakening>,
}

pub(super) fn plain(status: GateStatus, detail: String) -> Judged {
    Judged {
        status,
        detail,
        output: String::new(),
        timed_out: false,
        weakened: Vec::new(),
    }
}

fn judged(held: bool, otherwise: String) -> Judged {
    if held {
        plain(GateStatus::Passed, String::new())
    } else {
        plain(GateStatus::Failed, otherwise)
    }
}

impl Driver {
    pub(super) async fn check_gates(&mut self, just_seen: Option<Snapshot>) -> Result<()> {
        self.record
            .revocation()
            .into_iter()
            .try_for_each(|input| self.record.feed(input))?;
        let step = self.run().step().cloned();
        let gates: Vec<Gate> = self.run().gates_due().into_iter().cloned().collect();
        let tree = if (gates.is_empty() && step.is_some()) || self.run().due == Task::Baseline {
            None
        } else if let Some(seen) = just_seen {
            Some(seen.tree)
        } else {
            self.snapshot().await?.map(|snapshot| snapshot.tree)
        };
        if let (None, Some(base), Some(now)) =
            (&step, self.run().touched.base.clone(), tree.clone())
        {
            let paths = self.run().touched.paths.clone();
            let files = self
                .git(move |repo, run| {
                    repo.changes(&base, &repo.restrict(&base, &now, &paths, run)?)
                })
                .await?;
            self.record
                .feed(Input::Measured(files.unwrap_or_default()))?;
        }
        for gate in gates {
            let check = self.run().resolve(&gate);
            let label = match &check {
                Check::Command(command) => command.clone(),
                _ => self.run().label(&gate),
            };
            let is_command = matches!(
                check,
                Check::Command(_) | Check::TestsIntact | Check::Reproduces
            );
            self.record.feed(Input::GateStarted {
                label: label.clone(),
                is_command,
            })?;
            // An earlier `check` may have had the same number.
            let _ = std::fs::remove_file(self.log());
            let Some(Judged {
                status,
                detail,
                output,
                timed_out,
                weakened,
            }) = self.judge(check, step.as_ref(), tree.clone()).await?
            else {
                return Ok(());
            };
            self.record.feed(Input::GateEnded(GateResult {
                gate,
                label,
                status,
                detail,
                output,
                timed_out,
                weakened,
            }))?;
        }
        if let Some(tree) = tree.clone().filter(|_| step.is_none()) {
            let input = self.after_final_gates(tree).await?;
            let is_sealed = matches!(input, Input::Sealed(_));
            self.record.feed(input)?;
            if !is_sealed {
                return Ok(());
            }
        }
        self.record.feed(Input::Checked { tree })
    }

    /// `None` if the run was cancelled meanwhile.
    async fn judge(
        &mut self,
        check: Check,
        step: Option<&Step>,
        tree: Option<Tree>,
    ) -> Result<Option<Judged>> {
        Ok(Some(match check {
            // An agent of devdeck's could do nothing about it.
            Check::Command(_) if !devflow::allows_shell() && !self.run().outside => {
                return Err(Problem::new(t!("gate.no_shell")));
            }
            Check::Command(_) if !devflow::allows_shell() => judged(false, t!("gate.no_shell")),
            Check::Command(command) => {
                let proven = step.is_none()
                    && tree
                        .is_some_and(|tree| self.run().proofs.contains(&(tree, command.clone())));
                if !proven {
                    let judged = self.run_command(&command, None).await?;
                    return Ok(judged.map(|judged| self.beside_baseline(&command, judged)));
                }
                plain(GateStatus::Passed, t!("gate.already_passed"))
            }
            Check::TestsIntact => return self.tests_intact(tree).await,
            Check::Reproduces => return self.reproduces(tree).await,
            Check::Changed => {
                let touched = self
                    .run()
                    .progress()
                    .filter(|step| step.pass.detour.is_none())
                    .map_or(&self.run().touched, |step| &step.pass.touched)
                    .clone();
                let changed = self.git(move |repo, run| match (touched.base, tree) {
                    (Some(base), Some(now)) => {
                        Ok(repo.restrict(&base, &now, &touched.paths, run)? != base)
                    }
                    _ => Ok(false),
                });
                changed.await?.map_or_else(
                    || plain(GateStatus::Skipped, t!("gate.no_git")),
                    |changed| judged(changed, t!("gate.unchanged")),
                )
            }
            Check::Files {
                path,
                is_pattern,
                containing,
            } => {
                let root = self.workspace.project.root().to_owned();
                let reason = blocking(move || {
                    Ok(inspect(&root, &path, is_pattern, containing.as_deref()).err())
                })
                .await?;
                judged(reason.is_none(), reason.unwrap_or_default())
            }
            Check::Document { path, is_fresh } => {
                let found = self
                    .run()
                    .visits
                    .last()
                    .and_then(|visit| visit.found.as_ref()?.get(&path));
                let (root, old) = (
                    self.workspace.project.root().to_owned(),
                    found.filter(|_| is_fresh).cloned(),
                );
                let reason =
                    blocking(move || Ok(document::inspect(&root, &path, old.as_deref()).err()))
                        .await?;
                judged(reason.is_none(), reason.unwrap_or_default())
            }
            Check::Approved { item, is_fresh } if self.run().is_approved(&item, is_fresh) => {
                judged(true, String::new())
            }
            // `done` cannot wait, so there it is a failure like any other.
            Check::Approved { item, .. } if self.run().outside => {
                let key = if self.run().tally.approves(&item) {
                    "gate.approved_before"
                } else {
                    "gate.not_approved"
                };
                judged(false, t!(key, item = item, program = devflow::program()))
            }
            Check::Approved { item, .. } => plain(GateStatus::Waiting, item),
            Check::Settled(status, detail) => plain(status, detail),
        }))
    }

    fn beside_baseline(&self, command: &str, mut judged: Judged) -> Judged {
        let is_due = judged.status == GateStatus::Failed && self.run().due != Task::Baseline;
        let Some(before) = self.run().baseline_of(command).filter(|_| is_due) else {
            return judged;
        };
        let (then, now) = (
            failure::failed_tests(&before.output),
            failure::failed_tests(&judged.output),
        );
        // A baseline whose output was cut may not name all that failed.
        let is_whole = !then.is_empty() && before.output.len() < OUTPUT_TAIL;
        let broken: Vec<String> = now
            .difference(&then)
            .filter(|_| is_whole)
            .map(|name| text::headline(name, 100))
            .collect();
        let key = match before.status {
            GateStatus::Passed => "baseline.broken",
            _ if !broken.is_empty() => "baseline.worse",
            _ if self.run().evidence.excused.contains(command) => {
                judged.status = GateStatus::Skipped;
                "baseline.excused"
            }
            _ => "baseline.already",
        };
        Judged {
            detail: t!(key, detail = judged.detail, tests = text::listed(&broken)),
            ..judged
        }
    }

    /// Of the latest activity.
    fn log(&self) -> PathBuf {
        let extension = if self.record.is_rehearsal {
            "check"
        } else {
            "log"
        };
        self.record
            .journal
            .folder
            .activity_file(self.run().activities.len() - 1, extension)
    }

    pub(super) fn recorder(&self) -> Recorder {
        Recorder::new(
            &self.record.ui,
            Channel::Activity(self.run().activities.len() - 1),
            self.log(),
        )
    }

    /// In the project, or else in a `scratch` copy of it. `None` if the run was cancelled meanwhile.
    pub(super) async fn run_command(
        &self,
        command: &str,
        scratch: Option<&Path>,
    ) -> Result<Option<Judged>> {
        let step = self.run().step();
        // A final gate gets as long as the most patient step.
        let limit = step.map_or_else(
            || {
                self.run()
                    .start
                    .setup
                    .steps()
                    .map(|step| step.gate_timeout_ms)
                    .max()
            },
            |step| Some(step.gate_timeout_ms),
        );
        let limit = limit.unwrap_or_default();
        let (log, mut recorder) = (self.log(), self.recorder());
        // Python takes an edit of the same size in the same second for no edit, and would run the baseline's bytecode.
        let env = [("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned())].into();
        let launch = Launch {
            command: Launch::shell(command),
            env,
            ..Launch::default()
        };
        let mut launch = self.workspace.place(
            launch,
            self.run().id(),
            step.map_or("", |step| &step.id),
            "",
        );
        scratch
            .into_iter()
            .for_each(|folder| super::trials::relocate(&mut launch, folder));
        let (mut child, pipes) = launch.spawn()?;
        drop(pipes.stdin);

        let (mut head, mut tail, mut length) = (String::new(), Tail::new(OUTPUT_TAIL), 0);
        let mut reader = launch.reader(pipes.stdout);
        let run = async {
            while let Some(output) = reader.next().await {
                length += output.len();
                let first = if tail.as_str().is_empty() {
                    text::head(&output, OUTPUT_HEAD - head.len())
                } else {
                    ""
                };
                head.push_str(first);
                tail.push(&output[first.len()..]);
                recorder.record(Piece::Output(output)).await;
            }
            child.wait().await
        };
        let ended = self
            .cancel
            .run_until_cancelled(tokio::time::timeout(Duration::from_millis(limit), run))
            .await;
        child.stop(Duration::ZERO).await;
        let timed_out = matches!(ended, Some(Err(_)));
        let detail = match ended {
            None => return Ok(None),
            Some(Ok(exit)) if exit.success() => return Ok(Some(judged(true, String::new()))),
            Some(Ok(exit)) => exit.to_string(),
            Some(Err(_)) => t!("gate.timed_out", limit = text::duration(limit)),
        };
        let gap = if length > head.len() + tail.as_str().len() {
            format!("\n{}\n", t!("transcript.cut", path = log.display()))
        } else {
            String::new()
        };
        let output = text::clean(&format!("{head}{gap}{}", tail.as_str()))
            .trim()
            .to_owned();
        Ok(Some(Judged {
            output,
            timed_out,
            ..plain(GateStatus::Failed, detail)
        }))
    }
}

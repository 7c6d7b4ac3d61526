//! `tests_intact` and `reproduces`: gates that run one side's tests on the other side's code, in a scratch copy.

use super::checks::{Judged, plain};
use super::driver::Driver;
use crate::git::{Repo, Tree};
use crate::messages::Piece;
use crate::problem::Result;
use crate::proof::{Examined, Weakening, failure};
use crate::sys::process::Launch;
use crate::workflow::GateStatus::{self, Failed, Passed, Skipped};
use crate::{devflow, t, text};
use std::path::Path;
use std::sync::Arc;

/// Of the weakened tests, in what an agent is told.
const LISTED: usize = 100;

/// How the tests fared on a mixed tree.
#[derive(Clone)]
pub(super) enum Trial {
    Passes,
    /// And the tree as it is passes in the same place.
    Fails(String),
    /// A build error, a missing package or a timeout kept them from running.
    NeverRan(String),
    /// Even the tree as it is fails there.
    Unusable(String),
}

/// Keeps a command in `folder` from building into the user's tree, or importing from it.
pub(super) fn relocate(launch: &mut Launch, folder: &Path) {
    let inherited = std::env::var("PYTHONPATH")
        .map(|path| format!(":{path}"))
        .unwrap_or_default();
    let (own, real) = (
        folder.display().to_string(),
        launch.folder.display().to_string(),
    );
    launch.env.insert(
        "PYTHONPATH".into(),
        format!("{own}/src:{own}{}", inherited.replace(&real, &own)),
    );
    launch.env.insert(
        "CARGO_TARGET_DIR".into(),
        folder.with_file_name(".cargo-target").display().to_string(),
    );
    launch.folder = folder.to_owned();
}

fn kept_from_running(judged: &Judged) -> Option<String> {
    let is_missing = ["exit 126", "exit 127"].contains(&judged.detail.as_str());
    let line = failure::kept_from_running(&judged.output).map(|line| text::headline(line, 200));
    line.or_else(|| (judged.timed_out || is_missing).then(|| judged.detail.clone()))
}

fn with_findings(
    status: GateStatus,
    weakened: Vec<Weakening>,
    advice: &str,
    evidence: &str,
) -> Judged {
    let lines: Vec<String> = weakened
        .iter()
        .take(LISTED)
        .map(Weakening::describe)
        .collect();
    let more = weakened.len().saturating_sub(1);
    let detail = lines.first().cloned().unwrap_or_default()
        + &if more > 0 {
            format!(" (+{more})")
        } else {
            String::new()
        };
    let output = format!("{evidence}\n\n{}\n\n{advice}", lines.join("\n"))
        .trim()
        .to_owned();
    Judged {
        output,
        weakened,
        ..plain(status, detail)
    }
}

impl Driver {
    fn test_command(&self) -> Option<String> {
        self.run()
            .variable("test_command")
            .filter(|command| !command.trim().is_empty() && devflow::allows_shell())
    }

    /// What the test command gave among the gates before this one.
    fn tests_now(&self, command: &str) -> Option<GateStatus> {
        self.run()
            .gates
            .iter()
            .find(|gate| gate.label == command)
            .map(|gate| gate.status)
    }

    async fn examine(&self, now: &Tree) -> Result<Option<Arc<Examined>>> {
        let (base, now) = (
            self.run().touched.base.clone().unwrap_or(now.clone()),
            now.clone(),
        );
        let command = self.test_command().unwrap_or_default();
        self.git(move |repo, _| {
            Examined::between(repo, &base, &now, &command)?
                .with_hidden(repo)
                .map(Arc::new)
        })
        .await
    }

    async fn mix(
        &self,
        examined: &Arc<Examined>,
        mix: fn(&Examined, &Repo) -> Result<Tree>,
    ) -> Result<Option<Tree>> {
        let examined = examined.clone();
        self.git(move |repo, _| mix(&examined, repo)).await
    }

    async fn run_on(&self, tree: &Tree, command: &str, title: &str) -> Result<Option<Judged>> {
        let (project, tree) = (self.workspace.project.clone(), tree.clone());
        let lay_out = move |repo: &Repo, _: &str| {
            Ok(repo
                .lay_out(&tree, &project.scratch()?)?
                .join(project.inner())
                .components()
                .collect())
        };
        let folder: std::path::PathBuf = match self.git(lay_out).await {
            Ok(folder) => folder.unwrap_or_default(),
            Err(problem) => {
                return Ok(Some(Judged {
                    timed_out: true,
                    ..plain(Failed, problem.message)
                }));
            }
        };
        self.recorder()
            .record(Piece::Output(format!("\n# {title}\n$ {command}\n")))
            .await;
        self.run_command(command, Some(&folder)).await
    }

    /// `None` if the run was cancelled meanwhile.
    async fn trial(
        &mut self,
        mixed: Tree,
        now: &Tree,
        command: &str,
        title: &str,
    ) -> Result<Option<Trial>> {
        let key = (mixed, command.to_owned());
        if let Some(known) = self.trials.get(&key) {
            return Ok(Some(known.clone()));
        }
        let Some(tried) = self.run_on(&key.0, command, title).await? else {
            return Ok(None);
        };
        let mut trial = Trial::Passes;
        if tried.status != Passed {
            let Some(control) = self.run_on(now, command, &t!("proof.control")).await? else {
                return Ok(None);
            };
            if control.status != Passed {
                return Ok(Some(Trial::Unusable(
                    kept_from_running(&control).unwrap_or(control.detail),
                )));
            }
            trial = kept_from_running(&tried).map_or(Trial::Fails(tried.output), Trial::NeverRan);
        }
        Ok(Some(self.trials.entry(key).or_insert(trial).clone()))
    }

    pub(super) async fn tests_intact(&mut self, now: Option<Tree>) -> Result<Option<Judged>> {
        let Some(now) = now else {
            return Ok(Some(plain(Skipped, t!("gate.no_git"))));
        };
        let Some(examined) = self.examine(&now).await? else {
            return Ok(None);
        };
        let accepted = self.run().evidence.accepted.clone();
        let open = |found: &[Weakening]| -> Vec<Weakening> {
            found
                .iter()
                .filter(|new| !accepted.iter().any(|old| old.is_same(new)))
                .cloned()
                .collect()
        };
        // What no agent changed may be the user's, and no agent is told to take it back.
        let (by_agents, by_others): (Vec<_>, Vec<_>) = open(&examined.weakened)
            .into_iter()
            .partition(|found| self.run().touched.paths.contains(&found.file));
        let restore = t!("intact.restore");
        let judged = match self
            .old_tests(&examined, &now, &open, by_agents.is_empty())
            .await?
        {
            None => return Ok(None),
            Some(_) if !by_agents.is_empty() => with_findings(Failed, by_agents, &restore, ""),
            Some(old) if old.weakened.is_empty() && by_others.is_empty() => old,
            Some(old) => with_findings(
                Skipped,
                [old.weakened, by_others].concat(),
                &restore,
                &old.output,
            ),
        };
        if !judged.weakened.is_empty() {
            let found: String = judged
                .weakened
                .iter()
                .take(LISTED)
                .map(|found| found.describe() + "\n")
                .collect();
            self.recorder().record(Piece::Output(found)).await;
        }
        Ok(Some(judged))
    }

    /// The half of `tests_intact` that runs the tests as they were.
    async fn old_tests(
        &mut self,
        examined: &Arc<Examined>,
        now: &Tree,
        open: &(dyn Fn(&[Weakening]) -> Vec<Weakening> + Sync),
        is_due: bool,
    ) -> Result<Option<Judged>> {
        let (rewritten, has_accepted) = (
            open(&examined.rewritten),
            !self.run().evidence.accepted.is_empty(),
        );
        let is_added_only = rewritten.is_empty();
        // Once a change is accepted the old tests fail anyway, which says nothing of a new file.
        let suspects = if is_added_only && !has_accepted {
            open(&examined.added)
        } else {
            rewritten
        };
        let held = plain(
            Passed,
            if has_accepted {
                t!("intact.accepted")
            } else {
                String::new()
            },
        );
        let Some(command) = self
            .test_command()
            .filter(|_| is_due && !suspects.is_empty())
        else {
            return Ok(Some(held));
        };
        if self
            .tests_now(&command)
            .is_some_and(|status| status != Passed)
        {
            return Ok(Some(if is_added_only {
                held
            } else {
                plain(Skipped, t!("proof.tests_fail"))
            }));
        }
        let Some(mixed) = self
            .mix(examined, Examined::with_old_tests)
            .await?
            .filter(|mixed| mixed != now)
        else {
            return Ok(Some(held));
        };
        Ok(self
            .trial(mixed, now, &command, &t!("proof.old_tests"))
            .await?
            .map(|trial| match trial {
                Trial::Passes => held,
                Trial::NeverRan(_) | Trial::Unusable(_) if is_added_only => held,
                Trial::Fails(output) | Trial::NeverRan(output) => Judged {
                    output,
                    weakened: suspects,
                    ..held
                },
                Trial::Unusable(why) => {
                    let untried = suspects.into_iter().map(Weakening::untried).collect();
                    Judged {
                        output: t!("proof.unusable", why = why),
                        weakened: untried,
                        ..held
                    }
                }
            }))
    }

    pub(super) async fn reproduces(&mut self, now: Option<Tree>) -> Result<Option<Judged>> {
        let unknown = |detail| Ok(Some(plain(Skipped, detail)));
        let Some(now) = now else {
            return unknown(t!("gate.no_git"));
        };
        let Some(command) = self.test_command() else {
            return unknown(t!("gate.no_command", name = "test"));
        };
        let passes_now = self.tests_now(&command).map(|status| status == Passed);
        if passes_now == Some(false) || self.run().gates_that(Failed).next().is_some() {
            return unknown(t!("proof.tests_fail"));
        }
        let Some(examined) = self.examine(&now).await? else {
            return Ok(None);
        };
        let Some(without) = self.mix(&examined, Examined::without_the_change).await? else {
            return Ok(None);
        };
        // With the tests unchanged, the baseline has run on this very tree.
        let before = self
            .run()
            .baseline_of(&command)
            .filter(|_| self.run().touched.base.as_ref() == Some(&without))
            .cloned();
        let trial = match &before {
            Some(before) if before.status == Passed => Some(Trial::Passes),
            _ => {
                self.trial(without, &now, &command, &t!("proof.without"))
                    .await?
            }
        };
        let missing = trial.iter().find_map(|trial| {
            if let Trial::Fails(output) = trial {
                failure::missing_name(output).map(String::from)
            } else {
                None
            }
        });
        if let Some((name, base)) = missing.zip(self.run().touched.base.clone()) {
            let (word, why) = (name.clone(), t!("proof.new_name", name = name));
            if self.git(move |repo, _| repo.mentions(&base, &word)).await? == Some(false) {
                return unknown(t!("proof.never_ran", why = why));
            }
        }
        let was_red = before.is_some_and(|before| {
            kept_from_running(&Judged {
                output: before.output,
                timed_out: before.timed_out,
                ..plain(Failed, before.detail)
            })
            .is_none()
        });
        Ok(trial.map(|trial| match trial {
            Trial::Fails(_) => plain(Passed, t!("proof.proven")),
            Trial::Unusable(_) if was_red && passes_now == Some(true) => {
                plain(Passed, t!("proof.was_red"))
            }
            Trial::Unusable(why) => plain(Skipped, t!("proof.unusable", why = why)),
            Trial::NeverRan(why) => plain(Skipped, t!("proof.never_ran", why = why)),
            Trial::Passes if self.may_ask_for_test() => Judged {
                output: t!("proof.write_test"),
                ..plain(Failed, t!("proof.either_way"))
            },
            Trial::Passes => plain(Skipped, t!("proof.either_way")),
        }))
    }

    /// Once, and never with the step's last attempt: without such a test a run is unverified, not failed.
    fn may_ask_for_test(&self) -> bool {
        let (run, failures) = (
            self.run(),
            self.run()
                .progress()
                .map_or(0, |step| step.pass.unrouted_failures),
        );
        !run.evidence.asked_for_test
            && run
                .step()
                .is_some_and(|step| step.work.is_some() && failures + 1 < step.max_attempts)
    }
}

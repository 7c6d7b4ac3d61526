//! Following a pull request until it is green with nothing open, or needs a person.

use super::record::Round;
use super::site::Site;
use super::verdict::{self, Verdict};
use super::{body, proposal, replies, round};
use crate::base::ToMessage;
use crate::base::usage::{Budget, Usage};
use crate::base::{Message, Result, msg, text};
use crate::forge::{Check, CheckState, Comment, Failure, Pull};
use crate::host::Notifier;
use crate::runner;
use crate::workflow::Status;
use crate::workflow::engine::BudgetChoice;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const POLL_MS: u64 = 30_000;
/// Unless it is set, a check has so many polls to appear, and no less than this time.
const PATIENT_POLLS: u64 = 20;
const LEAST_PATIENCE_MS: u64 = 30_000;
/// As long as GitHub lets a job run.
const LONGEST_CHECK: Duration = Duration::from_secs(6 * 3600);
const ROUNDS: u32 = 5;
/// Where neither a flag, the run nor the config has one.
const BUDGET: Budget = Budget::Dollars(10.0);
const COMMENTS_IN_ROUND: usize = 50;

pub enum Ended {
    Green(Message),
    NeedsPerson(Message),
    Cancelled,
}

struct Watcher<'a> {
    site: &'a mut Site,
    budget: Budget,
    spent: Usage,
    rounds: u32,
    patience: Duration,
    /// Whether each author may push.
    writers: BTreeMap<String, bool>,
    /// The commit and the checks of the last look, and since when they have been so.
    seen: (String, Vec<Check>),
    since: Instant,
}

type Step = std::result::Result<Option<Ended>, Failure>;

fn needs_person(why: Message) -> Step {
    Ok(Some(Ended::NeedsPerson(why)))
}

/// `budget` is for all the rounds of this watch together.
pub async fn watch(site: &mut Site, budget: BudgetChoice) -> Result<Ended> {
    let settings = site.workspace.settings.forge.clone();
    let poll_ms = settings.poll_ms.unwrap_or(POLL_MS);
    let patience_ms = settings
        .patience_ms
        .unwrap_or(poll_ms.saturating_mul(PATIENT_POLLS).max(LEAST_PATIENCE_MS));
    let usual = site
        .run
        .start
        .budget
        .or(site.workspace.settings.budget)
        .unwrap_or(BUDGET);
    let cancel = site.context.cancel.clone();
    site.record.standing = Message::default();
    let mut watcher = Watcher {
        site,
        budget: budget
            .applied_to(Some(usual))
            .unwrap_or(Budget::Tokens(u64::MAX)),
        spent: Usage::default(),
        rounds: settings.rounds.unwrap_or(ROUNDS),
        patience: Duration::from_millis(patience_ms),
        writers: BTreeMap::new(),
        seen: Default::default(),
        since: Instant::now(),
    };
    let ended = cancel
        .run_until_cancelled(watcher.run(Duration::from_millis(poll_ms)))
        .await
        .unwrap_or(Ok(Ended::Cancelled));
    let (status, words) = match &ended {
        Ok(Ended::Green(words)) => (Status::Passed, words.clone()),
        Ok(Ended::NeedsPerson(why)) => (Status::Paused, why.clone()),
        Ok(Ended::Cancelled) => {
            round::cancel(site).await;
            (Status::Cancelled, msg!("pull.stopped"))
        }
        Err(problem) => (Status::Failed, problem.to_message()),
    };
    site.record.standing = words.clone();
    site.save()?;
    let mut notifier = Notifier::new(&site.workspace, &site.run.start, site.events().attended);
    notifier.notify(status, &words.to_string());
    notifier.finish().await;
    ended
}

impl Watcher<'_> {
    async fn run(&mut self, poll: Duration) -> Result<Ended> {
        let mut answered_at = Instant::now();
        loop {
            match self.look().await {
                Ok(Some(ended)) => return Ok(ended),
                Ok(None) => answered_at = Instant::now(),
                Err(Failure::Lost(problem)) if answered_at.elapsed() < self.patience => {
                    self.say(problem.message)?;
                }
                Err(failure) => return Err(failure.into()),
            }
            tokio::time::sleep(poll).await;
        }
    }

    /// Each state once, however many polls it lasts.
    fn say(&mut self, words: Message) -> Result<()> {
        if self.site.record.standing != words {
            self.site.events().notice(&words);
            self.site.record.standing = words;
            self.site.save()?;
        }
        Ok(())
    }

    async fn look(&mut self) -> Step {
        let target = self.site.record.target.clone();
        let forge = self.site.forge.clone();
        let pull = forge
            .pull(&target, self.site.record.number.unwrap_or_default())
            .await?;
        if !pull.is_open {
            return needs_person(msg!("pull.closed", url = pull.url));
        }
        if let Some(round) = self.site.record.round.clone() {
            return self.take_up(&pull, round).await;
        }
        let checks = forge.checks(&target, &pull.head).await?;
        let all = forge.comments(&target, pull.number).await?;
        let (comments, by_others) =
            replies::unanswered(self.site, &pull, &all, &mut self.writers).await?;
        let required = forge.required_checks(&target, &pull.base).await?;
        self.site.record.checks.extend(verdict::have_run(&checks));
        let verdict = verdict::of(&checks, self.site.record.checks.iter().chain(&required));
        let is_going = checks
            .iter()
            .any(|check| check.state == CheckState::Pending);
        let now = (pull.head.clone(), checks);
        let is_steady = self.seen == now;
        if !is_steady {
            self.seen = now;
            self.since = Instant::now();
        }
        let is_overdue = self.since.elapsed() > self.patience;
        let commit = format!("{:.7}", pull.head);
        let (words, is_over) = match verdict {
            // One round should see every failure.
            Verdict::Failed(_) if is_going && !is_overdue => {
                (msg!("pull.waits_for_rest", commit = commit), false)
            }
            Verdict::Failed(failed) => return self.begin(&pull, &failed, comments, &all).await,
            _ if !comments.is_empty() => return self.begin(&pull, &[], comments, &all).await,
            // A slow check may not have been listed at the first look.
            Verdict::Green if is_steady && self.is_latest(&pull).await? => {
                return self.green(&pull, by_others);
            }
            Verdict::Green => (msg!("pull.confirming", commit = commit), is_overdue),
            Verdict::Pending(names) => (
                msg!(
                    "pull.pending",
                    commit = commit,
                    checks = text::listed(&names)
                ),
                self.since.elapsed() > LONGEST_CHECK,
            ),
            Verdict::Missing(names) if names.is_empty() => {
                (msg!("pull.no_checks", commit = commit), is_overdue)
            }
            Verdict::Missing(names) => (
                msg!(
                    "pull.missing",
                    commit = commit,
                    checks = text::listed(&names)
                ),
                is_overdue,
            ),
        };
        if is_over {
            return needs_person(msg!("pull.gave_up", why = words));
        }
        self.say(words)?;
        Ok(None)
    }

    /// A forge can still name the commit before for some time after a push.
    async fn is_latest(&self, pull: &Pull) -> std::result::Result<bool, Failure> {
        let tip = self
            .site
            .fetch(&self.site.record.branch)
            .await
            .map_err(Failure::Lost)?;
        Ok(tip.as_ref() == Some(&pull.head))
    }

    fn green(&self, pull: &Pull, by_others: usize) -> Step {
        let record = &self.site.record;
        if !record.doubts.is_empty() {
            return needs_person(msg!(
                "pull.green_but",
                why = Message::join(&record.doubts, "; ")
            ));
        }
        let passed = self
            .seen
            .1
            .iter()
            .filter(|check| check.state == CheckState::Passed && !check.is_workflow);
        let mut lines = vec![msg!(
            "pull.green",
            count = passed.count(),
            commit = format!("{:.7}", pull.head),
            url = pull.url
        )];
        if by_others > 0 {
            lines.push(msg!("pull.by_others", count = by_others));
        }
        Ok(Some(Ended::Green(Message::Lines(lines))))
    }

    async fn begin(
        &mut self,
        pull: &Pull,
        failed: &[Check],
        mut comments: Vec<Comment>,
        all: &[Comment],
    ) -> Step {
        if !self.is_latest(pull).await? {
            return if self.since.elapsed() > self.patience {
                needs_person(msg!("pull.lags"))
            } else {
                Ok(None)
            };
        }
        if self.rounds == 0 {
            return needs_person(msg!("pull.no_rounds_left"));
        }
        if self.budget.is_spent(&self.spent) {
            return needs_person(msg!("pull.over_budget", budget = self.budget.to_message()));
        }
        comments.truncate(COMMENTS_IN_ROUND);
        let threads: Vec<(Comment, String)> = comments
            .iter()
            .map(|comment| {
                (
                    comment.clone(),
                    replies::earlier(comment, pull, all, &self.writers),
                )
            })
            .collect();
        let prompt = round::prompt(self.site, &pull.head, failed, &threads).await?;
        let round = Round {
            run: runner::new_id(),
            base: pull.head.clone(),
            checks: failed
                .iter()
                .map(|check| text::one_line(&check.name))
                .collect(),
            comments,
            commit: None,
            has_landed: false,
        };
        self.rounds -= 1;
        self.site.record.round = Some(round.clone());
        self.say(msg!(
            "pull.round",
            run = round.run,
            checks = round.checks.len(),
            comments = round.comments.len()
        ))?;
        round::start(
            self.site,
            &round,
            prompt,
            self.budget.adjusted(&self.spent, &Usage::default()),
        )
        .await?;
        self.site
            .events()
            .report(replies::show_in_review(self.site, &round));
        self.finish(pull, round).await
    }

    /// A round that an earlier watch, or a lost connection, has left unfinished.
    async fn take_up(&mut self, pull: &Pull, round: Round) -> Step {
        let runs = &self.site.workspace.project.runs;
        let run = runs.find(Some(&round.run)).and_then(|folder| folder.read());
        match run {
            Ok(_) if round.has_landed || runs.is_live(&round.run) => {}
            Ok(run) if run.worktree_outcome.is_none() => {
                let budget = BudgetChoice::Set(self.budget.adjusted(&self.spent, &run.usage));
                round::resume(self.site, &round, budget, None).await?;
            }
            // It never began, or the user has discarded it. Its checks and comments are still open.
            _ => {
                self.site.record.round = None;
                return Ok(None);
            }
        }
        self.finish(pull, round).await
    }

    async fn finish(&mut self, pull: &Pull, mut round: Round) -> Step {
        let mut run = round::until_stopped(self.site, &round).await?;
        if !round.has_landed {
            let why = match round::why_not_passed(&run) {
                None => round::land(self.site, &mut round).await?,
                why => why,
            };
            if let Some(why) = why {
                return needs_person(why);
            }
            run = round::until_stopped(self.site, &round).await?;
            self.spent.add(&run.usage);
            round.has_landed = true;
            self.site.record.round = Some(round.clone());
            if let Some(commit) = &round.commit {
                self.site.record.rounds.push(msg!(
                    "pull.round_pushed",
                    commit = format!("{commit:.10}"),
                    title = run.start.title,
                    run = run.id()
                ));
                self.site
                    .events()
                    .notice(msg!("pull.pushed", commit = format!("{commit:.7}")));
            }
            self.site.save()?;
        }
        if run.worktree_outcome.is_none() {
            round::remove_worktree(self.site, &round).await?;
        }
        let words = run
            .closings()
            .first()
            .map(|(_, closing)| closing.words.clone())
            .unwrap_or_default();
        replies::send(self.site, pull, &round, &words).await?;
        if round.commit.is_some() {
            self.update_body(pull.number).await?;
        }
        self.site.record.round = None;
        self.site.save()?;
        self.since = Instant::now();
        if round.commit.is_none() && !round.checks.is_empty() && self.is_latest(pull).await? {
            return needs_person(msg!(
                "pull.no_cure",
                checks = text::listed(&round.checks),
                words = text::headline(&words, 300)
            ));
        }
        Ok(None)
    }

    /// It is read again, since somebody may have edited it during the round.
    async fn update_body(&self, number: u64) -> std::result::Result<(), Failure> {
        let site = &*self.site;
        let pull = site.forge.pull(&site.record.target, number).await?;
        let body = body::with_own_part(&pull.body, &proposal::own_part(site, &site.record.doubts)?);
        site.forge
            .set_body(&site.record.target, number, &body)
            .await
    }
}

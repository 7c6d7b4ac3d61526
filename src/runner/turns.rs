//! An agent's turn in a run, between two snapshots.

use super::active::ActiveRun;
use super::record::{self, Record};
use super::spending;
use crate::agent::{Agent, Session, limit};
use crate::base::reply;
use crate::base::reply::Rejection;
use crate::base::usage::Usage;
use crate::base::{Image, Message, Problem, Result, msg, text};
use crate::check::concurrent_edits;
use crate::config::Protocol;
use crate::evidence::source::is_source;
use crate::git::{Change, ChangeKind, Snapshot, Tree};
use crate::guard::Access;
use crate::project::related;
use crate::project::transcript::Recorder;
use crate::protocol::{Channel, Meter, TranscriptItem};
use crate::review::Verdict;
use crate::sys::files::{self, MIB};
use crate::sys::{self};
use crate::turn::attachments::{self, Attachments};
use crate::turn::{Approver, Conversation, Halt, Observed, Rights, agent_tools};
use crate::undo::turn::{self, End};
use crate::undo::{Pauses, UnheldStore};
use crate::workflow::engine::{Input, TurnResult};
use crate::workflow::{Author, Briefing, Closing, PLANNER, Task, WORKER, Worked};
use std::collections::BTreeSet;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// A longer diff is cut in the reviewer's prompt, which then names a file with all of it.
const DIFF_LIMIT: usize = 4 * MIB;

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Plan,
    Work,
    Review,
}

/// A turn that is ready to start.
struct Turn {
    purpose: Purpose,
    step: String,
    role: String,
    agent: Agent,
    timeout_ms: u64,
    prompt: String,
    /// Shown after the prompt: the user's messages that waited for this turn, and which files it has.
    items: Vec<TranscriptItem>,
    images: Vec<Image>,
    follows_pauses: bool,
}

/// Takes the turn that is due.
pub async fn take(active: &mut ActiveRun) -> Result<()> {
    let no_step = || Problem::new(msg!("reason.no_step"));
    let step = active.run().step().cloned().ok_or_else(no_step)?;
    let (purpose, assignment) = match active.run().due {
        Task::Review { .. } => (
            Purpose::Review,
            step.review.as_ref().map(|review| &review.by),
        ),
        _ if step.plans() => (Purpose::Plan, step.work.as_ref()),
        _ => (Purpose::Work, step.work.as_ref()),
    };
    let assignment = assignment.ok_or_else(no_step)?;
    let agent = active
        .workspace
        .configured_agent(&assignment.role, active.run().start.agent.as_deref())?;
    let mut items = Vec::new();
    while let Ok(message) = active.inbox.try_recv() {
        active.feed(Input::Instruct(message.clone()))?;
        items.push(TranscriptItem::User(message));
    }
    // These were meant for a turn that has ended.
    while active.holds.try_recv().is_ok() {}

    let is_exact = purpose != Purpose::Review && std::mem::take(&mut active.lacks_exact);
    let just_seen = active.take_just_seen();
    let beginning = active.git(move |repo, run| {
        let snapshot = match just_seen {
            _ if is_exact => repo.exact_snapshot(run)?,
            Some(seen) => seen,
            None => repo.snapshot(run)?,
        };
        turn::begin(repo, run, snapshot)
    });
    let before = beginning.await?;
    let briefing = briefing(active, purpose, before.as_ref()).await?;
    let prompt = briefing.prompt(active.run(), &step, &assignment.role)?;
    active.feed(Input::TurnStarted {
        before: before.clone(),
    })?;
    if !briefing.cut_files.is_empty() {
        active.feed(Input::DiffCut(briefing.cut_files))?;
    }

    let attached = attached(active, &assignment.role);
    items.extend(attached.notices.into_iter().map(TranscriptItem::Notice));
    let agent_name = agent.spec.name.clone();
    let turn = Turn {
        purpose,
        step: step.id.clone(),
        role: assignment.role.clone(),
        agent,
        timeout_ms: active.run().timeout_ms(assignment),
        prompt: active.workspace.hide_keys(prompt + &attached.text),
        items,
        images: attached.images,
        // A rewind leaves all that changed during a review.
        follows_pauses: purpose != Purpose::Review,
    };
    let (mut result, pauses) = converse(active, turn).await?;
    let mut worked = measure(active, before.clone(), End::Seen(pauses)).await?;
    if let Some(worked) = &mut worked {
        disown_test_output(active, worked).await?;
    }
    if matches!(
        result,
        TurnResult::Closed(_) | TurnResult::Plan { .. } | TurnResult::Verdict(_)
    ) {
        spending::warn_if_uncounted(active, &agent_name);
    }
    if let (TurnResult::Verdict(_), Some(before), Some(worked)) = (&result, before, &worked) {
        // What a pull brought is nobody's work, and yet the verdict is not about it.
        let changed = match &worked.rebased {
            Some(_) => {
                let after = worked.after.tree.clone();
                active
                    .git(move |repo, _| repo.changed_but_for_logs(&before.tree, &after))
                    .await?
                    .unwrap_or_default()
            }
            None => changed_under_review(active, before.tree, &worked.changes).await?,
        };
        if !changed.is_empty() {
            result = TurnResult::Void(changed);
        }
    }
    active.remember(worked.as_ref().map(|worked| worked.after.clone()));
    active.feed(Input::TurnEnded {
        result,
        worked: worked.map(Box::new),
    })?;
    if let Some(repo) = &active.workspace.project.repo {
        UnheldStore::of(repo)?.close_turn(active.run().id())?;
    }
    Ok(())
}

/// The files that the request names, and those that the user has named in this step.
fn attached(active: &ActiveRun, role: &str) -> Attachments {
    let run = active.run();
    let project = &active.workspace.project;
    let said = run.said_in_step().join("\n");
    if ![PLANNER, WORKER].contains(&role) {
        return attachments::of(&said, project);
    }
    let all = attachments::of(&format!("{}\n{said}", run.own_request()), project);
    if run.files.is_empty() {
        return all;
    }
    // Once the run has changed files, the agent reads those of the request as they are.
    Attachments {
        images: all.images,
        ..attachments::of(&said, project)
    }
}

/// The conversation of a turn that has started, and that works on no file of the run's.
pub async fn take_aside(
    active: &mut ActiveRun,
    role: &str,
    timeout_ms: u64,
    prompt: String,
) -> Result<TurnResult> {
    let run = active.run();
    let turn = Turn {
        purpose: Purpose::Work,
        step: run.step().map(|step| step.id.clone()).unwrap_or_default(),
        role: role.to_owned(),
        agent: active
            .workspace
            .configured_agent(role, run.start.agent.as_deref())?,
        timeout_ms,
        prompt: active.workspace.hide_keys(prompt),
        items: Vec::new(),
        images: Vec::new(),
        follows_pauses: false,
    };
    Ok(converse(active, turn).await?.0)
}

/// Credits a turn that was cut off with what it had changed, as of when it was last seen.
pub async fn settle_open_turn(active: &mut ActiveRun) -> Result<()> {
    let Some(turn) = active.run().open_turn() else {
        return Ok(());
    };
    let end = record::end_of_open_turn(&active.workspace.project, active.run());
    let worked = measure(active, turn.before.clone(), end).await?;
    let last_seen = active.run().updated_at;
    if !active.run().outside {
        if let Some(worked) = worked.as_ref().filter(|worked| !worked.changes.is_empty()) {
            let files: Vec<String> = worked.changes.iter().map(Change::label).collect();
            active.events().notice(msg!(
                "run.unknown_author",
                files = text::headline(&files.join(", "), 500)
            ));
        }
        active
            .record
            .feed_at(Input::Used(Usage::UNREPORTED), last_seen)?;
    }
    active.record.feed_at(
        Input::TurnEnded {
            result: TurnResult::Interrupted,
            worked: worked.map(Box::new),
        },
        last_seen,
    )
}

async fn converse(active: &mut ActiveRun, turn: Turn) -> Result<(TurnResult, Pauses)> {
    let Turn {
        purpose,
        step,
        role,
        agent,
        timeout_ms,
        prompt,
        items,
        images,
        follows_pauses,
    } = turn;
    let ActiveRun {
        workspace,
        record,
        inbox,
        holds,
        ..
    } = active;
    let context = record.context.clone();
    let activity = record.run.activities.len() - 1;
    let transcript = record.journal.folder.activity_file(activity, "jsonl");
    let mut recorder = Recorder::new(context.events(), Channel::Activity(activity), transcript);
    let follow_up = workspace.follow_up_template()?;
    let rights = rights_for(purpose);
    let mut approver = Approver::new(workspace, &context.services, rights, &role)?;
    approver.guard.commands = record.run.commands().into_values().collect();
    approver.guard.goal = record.run.users_goal().into();

    let shows_calls = agent.spec.protocol != Protocol::Command;
    let agent_name = agent.spec.name.clone();
    let meter = Meter::Agent {
        name: agent_name.clone(),
        asks: agent.asks(),
    };
    context.events().meter(&role, meter);
    recorder
        .record(TranscriptItem::Prompt(prompt.clone()))
        .await;
    for item in items {
        recorder.record(item).await;
    }
    let launch = workspace.place(
        agent.launch(workspace.project.root()),
        record.run.id(),
        &step,
        &role,
    );

    let mut tools = agent_tools();
    let errors = recorder.path().with_extension("stderr.log");
    let mut session = Session::start(tools.equip(agent)?, launch, errors);
    session.attach(images);
    let repo = workspace.project.repo.clone();
    tools.pauses.follow(repo.filter(|_| follows_pauses));
    let budget_stop = CancellationToken::new();
    let mut first_failure = None;
    let mut conversation = Conversation {
        session: &mut session,
        tools: &mut tools,
        recorder: &mut recorder,
        role: &role,
        approver,
        follow_up: &follow_up,
        inbox: Some(inbox),
        holds: Some(holds),
        cancel: &context.cancel,
        budget_stop: Some(&budget_stop),
        time: Some(Duration::from_millis(timeout_ms)),
        wants_answer: purpose != Purpose::Work,
        hides_text: false,
        observe: &mut |observed| {
            if let Err(problem) = journal(record, observed, &budget_stop) {
                first_failure.get_or_insert(problem);
            }
        },
    };
    let answered = match purpose {
        Purpose::Review => conversation
            .typed(prompt, Verdict::parse)
            .await
            .map(Answer::Verdict),
        Purpose::Plan => conversation.say(prompt).await.map(Answer::Plan),
        Purpose::Work => conversation.say(prompt).await.map(Answer::Done),
    };
    session.close().await;
    if let Some(problem) = first_failure {
        return Err(problem);
    }
    active.feed(Input::Credited(Author {
        agent: agent_name,
        model: tools.model(),
    }))?;

    let mut result = result_of(active, answered)?;
    if let TurnResult::Closed(closing) = &mut result {
        closing.called_no_tool = shows_calls && !recorder.acted;
    }
    if let Some(why) = why_it_failed(&result, timeout_ms) {
        recorder.error(why).await;
    }
    Ok((result, tools.pauses.take()))
}

fn rights_for(purpose: Purpose) -> Rights {
    Rights::Fixed(match purpose {
        Purpose::Work => Access::Work,
        Purpose::Plan | Purpose::Review => Access::Inspect,
    })
}

/// Stores what a turn spends and is told as it goes, so that a kill loses neither.
fn journal(record: &mut Record, observed: Observed, budget_stop: &CancellationToken) -> Result<()> {
    let stored = match observed {
        Observed::Used(usage) => record.feed(Input::Used(usage)),
        Observed::Steered(message) => record.feed(Input::Instruct(message)),
        _ => return Ok(()),
    };
    if record.run.is_over_budget() {
        budget_stop.cancel();
    }
    stored
}

fn why_it_failed(result: &TurnResult, timeout_ms: u64) -> Option<Message> {
    match result {
        TurnResult::Failed(reason) | TurnResult::Limited { reason, .. } => Some(reason.clone()),
        TurnResult::TimedOut => Some(msg!("agent.timed_out", limit = text::duration(timeout_ms))),
        _ => None,
    }
}

enum Answer {
    Done(String),
    Plan(String),
    Verdict(std::result::Result<Verdict, Rejection>),
}

fn result_of(
    active: &ActiveRun,
    answered: std::result::Result<Answer, Halt>,
) -> Result<TurnResult> {
    let run = active.run();
    Ok(match answered {
        Ok(Answer::Done(message)) => TurnResult::Closed(Closing::read(&message)),
        Ok(Answer::Verdict(verdict)) => TurnResult::Verdict(verdict),
        Ok(Answer::Plan(text)) if text.is_empty() => TurnResult::Failed(msg!("agent.no_plan")),
        Ok(Answer::Plan(message)) => {
            let text = reply::without_preface(&message).to_owned();
            let file = active.replace_plan(run.unedited_plan.as_deref(), &text)?;
            TurnResult::Plan { text, file }
        }
        Err(Halt::TimedOut) => TurnResult::TimedOut,
        Err(Halt::Cancelled { .. }) => TurnResult::Interrupted,
        Err(Halt::Failed(reason)) => match limit::behind(&reason, sys::now()) {
            Some(limit::Limit { wait_ms }) => TurnResult::Limited { reason, wait_ms },
            None => TurnResult::Failed(reason),
        },
    })
}

async fn measure(active: &ActiveRun, before: Option<Snapshot>, end: End) -> Result<Option<Worked>> {
    let Some(before) = before else {
        return Ok(None);
    };
    let touched = active.run().touched.clone();
    active
        .git(move |repo, run| record::measure(repo, run, before, touched, end))
        .await
}

/// What the tests leave behind is not the agent's work, whether it ran them or the baseline did meanwhile.
async fn disown_test_output(active: &ActiveRun, worked: &mut Worked) -> Result<()> {
    let mut output = active.run().evidence.test_output.clone();
    if active.baseline.is_some() {
        let paths: Vec<String> = worked
            .changes
            .iter()
            .map(|change| change.path.clone())
            .collect();
        output.extend(paths.iter().cloned());
        let finding = active.git(move |repo, _| {
            concurrent_edits::without_test_output(repo, paths, &BTreeSet::new())
        });
        for own in finding.await?.unwrap_or_default() {
            output.remove(&own);
        }
        worked
            .unheld
            .retain(|change| change.kind == ChangeKind::Deleted);
    }
    worked
        .changes
        .retain(|change| !output.contains(&change.path));
    if let Some(total) = &mut worked.total {
        total.retain(|change| !output.contains(&change.path));
    }
    Ok(())
}

/// The files whose change voids the review that began at `before`.
async fn changed_under_review(
    active: &ActiveRun,
    before: Tree,
    changes: &[Change],
) -> Result<Vec<String>> {
    let changed: Vec<String> = changes.iter().map(|change| change.path.clone()).collect();
    let Some(checked) = active.run().evidence.checked.clone() else {
        return Ok(changed);
    };
    if changed.is_empty() {
        return Ok(changed);
    }
    let work = active.run().touched.paths.clone();
    let voiding = active.git(move |repo, _| {
        concurrent_edits::under_review(repo, &checked, &before, changed, &work)
    });
    Ok(voiding.await?.unwrap_or_default())
}

/// Outside git there is no `now`, and nothing to add to the prompt.
async fn briefing(
    active: &ActiveRun,
    purpose: Purpose,
    now: Option<&Snapshot>,
) -> Result<Briefing> {
    let mut briefing = Briefing::default();
    let Some(now) = now else { return Ok(briefing) };
    let related = match purpose {
        Purpose::Work => None,
        Purpose::Plan => {
            let request = active.run().own_request();
            active
                .git(move |repo, _| Ok(related::for_request(repo, &request)))
                .await?
        }
        Purpose::Review => {
            add_diff(active, &mut briefing, now.tree.clone()).await?;
            if !active.run().open_blind_failures().is_empty() {
                briefing.blind_tests = active.blind_diff(|_| true).await?;
            }
            let changed: Vec<String> = active.run().touched.paths.iter().cloned().collect();
            active
                .git(move |repo, _| Ok(related::missing(repo, &changed)))
                .await?
        }
    };
    briefing.related = related.unwrap_or_default();
    Ok(briefing)
}

async fn add_diff(active: &ActiveRun, briefing: &mut Briefing, now: Tree) -> Result<()> {
    let touched = active.run().under_review().clone();
    let patch = active.git(move |repo, run| {
        let base = touched.base.as_ref().unwrap_or(&now);
        let work = repo.restrict(base, &now, &touched.paths, run)?;
        Ok((repo.patch(base, &work)?, repo.changes(base, &work)?))
    });
    let (diff, changes) = patch.await?.unwrap_or_default();
    let diff = active.workspace.real_secrets().hide(diff);
    // Each file has one heading, in the order of the changes. The last that fits may be cut short.
    let begun = text::head(&diff, DIFF_LIMIT)
        .lines()
        .filter(|line| line.starts_with("diff --git "))
        .count();
    for (at, change) in changes.iter().enumerate() {
        let is_cut = diff.len() > DIFF_LIMIT && at + 1 >= begun;
        let is_hidden = change.lines.is_none() && change.new.is_some() && is_source(&change.path);
        if is_cut || is_hidden {
            briefing.cut_files.push(change.path.clone());
        }
    }
    if diff.len() > DIFF_LIMIT {
        let file = active
            .record
            .journal
            .folder
            .activity_file(active.run().activities.len(), "diff");
        files::write_atomic(&file, diff.as_bytes())?;
        briefing.diff_file = Some(file.display().to_string());
    }
    briefing.diff = Some(text::head(&diff, DIFF_LIMIT).to_owned());
    Ok(())
}

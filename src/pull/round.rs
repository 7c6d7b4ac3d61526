//! One round: a run on the pull request's latest commit, which is pushed only when its gates held there.

use super::issue::quoted;
use super::record::Round;
use super::site::Site;
use crate::base::usage::Budget;
use crate::base::{Message, Problem, Result, msg, t, text};
use crate::batch::landing::Landing;
use crate::batch::{Lander, Wording};
use crate::config::template::Template;
use crate::forge::{Check, Comment, Failure};
use crate::host::{Watch, Work, launch, orders};
use crate::runner::{AsChild, Request, Resume, worktrees};
use crate::sys::blocking;
use crate::workflow::engine::{BudgetChoice, Resumption};
use crate::workflow::graph::{Parent, RETURNS, Rebase};
use crate::workflow::{IssueLink, Run, Status, WorktreeOutcome};
use crate::{batch, project};
use serde_json::json;

const WORKFLOW: &str = "round";
/// Of each log and comment, and of the first request.
const TEXT_BYTES: usize = 16 * 1024;
const LOGS_SHOWN: usize = 8;

/// Up to the last error: what follows is the runner's tidying up. Each line of Actions starts with its time.
fn end_of_log(log: &str) -> String {
    let until = log
        .rfind("##[error]")
        .and_then(|at| Some(at + log[at..].find('\n')?))
        .unwrap_or(log.len());
    let lines = log[..until]
        .lines()
        .map(|line| match line.split_once("Z ") {
            Some((time, rest)) if time.len() < 32 && time.starts_with("20") => rest,
            _ => line,
        });
    text::tail(&lines.collect::<Vec<_>>().join("\n"), TEXT_BYTES).to_owned()
}

/// Each comment comes with what was said before it in its thread.
pub async fn prompt(
    site: &Site,
    commit: &str,
    failed: &[Check],
    comments: &[(Comment, String)],
) -> std::result::Result<String, Failure> {
    let mut checks = Vec::new();
    for (at, check) in failed.iter().enumerate() {
        let log = if at < LOGS_SHOWN {
            site.forge.log(&site.record.target, commit, check).await?
        } else {
            String::new()
        };
        let text = format!(
            "{}\n{}\n{}",
            text::head(&check.summary, TEXT_BYTES),
            check.url,
            end_of_log(&log)
        );
        checks.push(json!({"name": text::one_line(&check.name), "text": quoted(text.trim())}));
    }
    let described = comments.iter().map(|(comment, earlier)| {
        let line = comment.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = comment.file.as_ref().map(|file| text::one_line(file) + &line);
        json!({"key": comment.key, "author": comment.author, "place": place, "earlier": earlier, "text": quoted(text::head(&comment.body, TEXT_BYTES))})
    });
    let prompt = Template::named(&site.workspace.assets, "round")?.render(json!({
        "checks": checks,
        "comments": described.collect::<Vec<_>>(),
        "request": quoted(text::head(&site.run.request_as_it_stands(), TEXT_BYTES)),
    }))?;
    Ok(site.forge.hide_token(prompt))
}

fn title(round: &Round) -> String {
    match (&round.checks[..], round.comments.len()) {
        ([], _) => t!("pull.round_for_comments"),
        (checks, 0) => t!(
            "pull.round_for_checks",
            checks = text::headline(&text::listed(checks), 50)
        ),
        _ => t!("pull.round_for_both"),
    }
}

pub async fn start(site: &Site, round: &Round, prompt: String, budget: Budget) -> Result<()> {
    let first = &site.run.start;
    let number = site.record.number.unwrap_or_default();
    let request = Request {
        title: Some(title(round)),
        agent: first.agent.clone(),
        variables: first.variables.clone(),
        budget: BudgetChoice::Set(budget),
        has_worktree: true,
        issue: Some(IssueLink {
            repo: site.record.target.repo.clone(),
            number,
        }),
        child: Some(AsChild {
            run: round.run.clone(),
            base: round.base.clone(),
            parent: Parent {
                run: first.run.clone(),
                node: format!("pr-{number}"),
                context: String::new(),
            },
        }),
        ..Request::new(WORKFLOW.to_owned(), prompt)
    };
    host(site, Work::Start(Box::new(request))).await
}

async fn host(site: &Site, work: Work) -> Result<()> {
    let project = &site.workspace.project;
    let mut hosting = launch::as_chosen(project, &site.context);
    hosting.is_unattended = !site.events().attended;
    launch::in_silence(project, work, hosting, Vec::new()).await
}

pub async fn resume(
    site: &Site,
    round: &Round,
    budget: BudgetChoice,
    rebase: Option<Rebase>,
) -> Result<()> {
    let changes = Resumption {
        budget,
        rebase,
        ..Resumption::default()
    };
    host(
        site,
        Work::Resume(Box::new(Resume {
            run: Some(round.run.clone()),
            adopt: false,
            changes,
        })),
    )
    .await
}

/// Gives the round's run once it has stopped.
pub async fn until_stopped(site: &Site, round: &Round) -> Result<Run> {
    let project = &site.workspace.project;
    let folder = project.runs.find(Some(&round.run))?;
    let mut watch = Watch::of(&folder);
    while watch.listen().await {
        watch.wait().await;
    }
    project::read_run(project, &folder)
}

/// A round does not outlive a watcher that was told to stop.
pub async fn cancel(site: &Site) {
    let project = &site.workspace.project;
    let folder = site
        .record
        .round
        .as_ref()
        .and_then(|round| project.runs.find(Some(&round.run)).ok());
    if let Some(folder) = folder.filter(|folder| folder.is_live()) {
        site.events()
            .report(orders::cancel(project, &site.context, &folder).await);
    }
}

pub fn why_not_passed(run: &Run) -> Option<Message> {
    let status = run.status(false);
    (status != Status::Passed).then(|| {
        msg!(
            "pull.round_stopped",
            run = run.id(),
            outcome = status.label(),
            why = Message::join(run.reasons(), "; ")
        )
    })
}

/// Pushes the work of a round that has passed. If another has pushed meanwhile, the round is put on
/// top of their commits and judged again. Gives why not, if a person has to go on.
pub async fn land(site: &mut Site, round: &mut Round) -> Result<Option<Message>> {
    for _ in 0..=2 * RETURNS {
        let branch = site.record.branch.clone();
        let tip = site
            .fetch(&branch)
            .await?
            .ok_or_else(|| Problem::new(msg!("pull.branch_gone", branch = branch)))?;
        let repo = site.workspace.project.git()?;
        if round
            .commit
            .as_ref()
            .is_some_and(|commit| repo.is_ancestor(commit, &tip))
        {
            return Ok(None);
        }
        round.commit = None;
        match landing_on(site, round, &tip).await? {
            Landing::AlreadyThere => return Ok(None),
            Landing::Committed(commit) => {
                round.commit = Some(commit.clone());
                site.record.round = Some(round.clone());
                site.save()?;
                match site.push(&commit).await {
                    Err(problem) if site.fetch(&branch).await?.as_ref() == Some(&tip) => {
                        return Err(problem);
                    }
                    Err(_) => {}
                    Ok(()) => return Ok(None),
                }
            }
            Landing::Merged(merge) => {
                site.events()
                    .notice(msg!("pull.rebasing", commit = format!("{tip:.7}")));
                resume(site, round, BudgetChoice::Unchanged, Some(merge.rebase)).await?;
                if let Some(why) = why_not_passed(&until_stopped(site, round).await?) {
                    return Ok(Some(why));
                }
            }
        }
    }
    Ok(Some(msg!("pull.keeps_moving")))
}

async fn landing_on(site: &Site, round: &Round, tip: &str) -> Result<Landing> {
    let lander = Lander {
        workspace: &site.workspace,
        context: &site.context,
        parent: &site.run,
        child: &round.run,
        tip,
    };
    let wording = Wording {
        workflow: "fix".into(),
        title: title(round),
        body: String::new(),
        trailer: String::new(),
    };
    let mut landing = lander.land(&wording).await?;
    if let Landing::Merged(merge) = &mut landing
        && !merge.conflicts.is_empty()
    {
        let workspace = &site.workspace;
        let run = workspace.project.runs.find(Some(&round.run))?.read()?;
        merge.rebase.note = batch::merge_note(
            workspace,
            &run,
            &round.base,
            &merge.rebase,
            &merge.conflicts,
        )?;
    }
    Ok(landing)
}

pub async fn remove_worktree(site: &Site, round: &Round) -> Result<()> {
    let workspace = site.workspace.clone();
    let context = site.context.about(&round.run);
    let run = round.run.clone();
    let said = blocking(move || {
        worktrees::settle(&workspace, &context, Some(&run), WorktreeOutcome::Landed)
    })
    .await?;
    if !said.to_string().trim().is_empty() {
        site.events().notice(said);
    }
    Ok(())
}

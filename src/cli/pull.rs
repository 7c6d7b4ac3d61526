//! `pr`, and `run --issue`.

use super::background::{self, block_on};
use super::{headless, options, output};
use crate::base::{Problem, Result, msg, t};
use crate::forge::IssueName;
use crate::guard::Autonomy;
use crate::project::{Project, Workspace};
use crate::protocol::Delivery;
use crate::pull::{self, Ended, Options, Proposal, Site, issue};
use crate::runner::{Context, Request};
use crate::workflow::Outcome;
use crate::workflow::engine::BudgetChoice;
use clap::Args;
use serde_json::json;
use std::io::IsTerminal;
use tokio::sync::mpsc::UnboundedReceiver;

#[derive(Args)]
pub struct PullOptions {
    /// A run's id, or its first characters [default: the latest]
    run: Option<String>,
    /// Open it as a draft; a run that did not pass always is one
    #[arg(long)]
    draft: bool,
    /// The branch to merge into [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Follow its checks and review comments; exits 0 when it is green, and 3 when it needs a person
    #[arg(long)]
    watch: bool,
    /// Go on watching in the background; `cancel` stops that
    #[arg(long, requires = "watch")]
    detach: bool,
    /// What all rounds together may spend, in dollars or as in 200k [default: the run's budget, or 10]
    #[arg(long, value_name = "AMOUNT", requires = "watch", value_parser = options::parse_budget)]
    budget: Option<BudgetChoice>,
    /// What becomes of a risky tool call: guarded asks you or refuses it, auto has a model judge it, and auto-all allows it
    #[arg(long, value_enum, default_value_t)]
    autonomy: Autonomy,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

/// Prints the notices that come while `work` goes on.
async fn aloud<T>(
    deliveries: &mut UnboundedReceiver<Delivery>,
    work: impl Future<Output = T>,
) -> T {
    let print = |event| {
        if let Some(notice) = background::notice_in(&event) {
            output::progress(&notice.to_string());
        }
    };
    background::printing(deliveries, print, work).await
}

/// Puts the issue after the user's own words, if they gave any.
pub fn add_issue(workspace: &Workspace, request: &mut Request, typed: &str) -> Result<()> {
    let name = IssueName::parse(typed).ok_or_else(|| {
        Problem::new(msg!("forge.no_issue", typed = typed)).hint(msg!("forge.name_issue"))
    })?;
    let (context, mut deliveries) = background::unattended();
    let fetching = async {
        let forge = issue::forge(workspace, context.events())?;
        issue::fetch(workspace, context.events(), &forge, &name).await
    };
    let issue = block_on(aloud(&mut deliveries, fetching))?;
    if request.prompt.is_empty() {
        request.prompt = format!("Resolve issue {}, which follows.", issue.link.number);
    }
    request.prompt += &format!("\n\n{}", issue.record);
    request.title = Some(issue.title);
    request.issue = Some(issue.link);
    Ok(())
}

pub fn run(project: &Project, options: &PullOptions) -> Result<u8> {
    let workspace = headless::open(project)?;
    let (context, mut deliveries) = headless::unattended(&workspace, options.autonomy)?;
    project.runs.find(options.run.as_deref())?;
    let ended = block_on(async {
        background::cancel_on_signal(&context)?;
        publish_and_watch(workspace, &context, &mut deliveries, options).await
    });
    Ok(match ended {
        Ok(outcome) => outcome.exit_code(),
        Err(_) if context.cancel.is_cancelled() => Outcome::Cancelled.exit_code(),
        Err(problem) => {
            output::error(&problem);
            if options.json {
                output::json(&output::problem_json(&problem));
            }
            Outcome::Failed.exit_code()
        }
    })
}

/// `None` if the user has not agreed.
async fn publish(
    workspace: Workspace,
    context: &Context,
    deliveries: &mut UnboundedReceiver<Delivery>,
    options: &PullOptions,
) -> Result<Option<Site>> {
    let mut site = aloud(
        deliveries,
        Site::open(workspace, context, options.run.as_deref()),
    )
    .await?;
    if options.watch && !options.yes && site.record.number.is_some() {
        return Ok(Some(site));
    }
    let wishes = Options {
        is_draft: options.draft,
        base: options.base.clone(),
    };
    let proposal = aloud(deliveries, Proposal::of(&site, wishes)).await?;
    if proposal.is_published() {
        output::progress(&t!("pull.up_to_date"));
        for caution in &proposal.cautions {
            output::progress(caution);
        }
    } else {
        let lines = proposal.lines(&site).join("\n");
        if options.yes {
            output::progress(&lines);
        } else if !agrees(&site, &proposal, &lines, options.json).await? {
            return Ok(None);
        }
    }
    aloud(deliveries, proposal.publish(&mut site)).await?;
    Ok(Some(site))
}

async fn agrees(site: &Site, proposal: &Proposal, lines: &str, json: bool) -> Result<bool> {
    let preview = format!("{}\n\n{lines}", proposal.body);
    if json {
        output::progress(&preview);
    } else {
        output::line(&preview);
    }
    if std::io::stdin().is_terminal() {
        output::prompt(&t!("pull.confirm"));
        let answer = crate::sys::blocking(|| Ok(output::read_answer())).await?;
        return Ok(answer.is_some_and(|answer| answer.to_lowercase().starts_with('y')));
    }
    if json {
        let record = &site.record;
        output::json(&json!({
            "url": record.number.map(|_| &record.url), "number": record.number, "branch": record.branch,
            "title": proposal.title, "body": proposal.body, "draft": proposal.is_draft, "commits": proposal.new_commits,
        }));
    }
    output::progress(&t!("pull.add_yes"));
    Ok(false)
}

async fn publish_and_watch(
    workspace: Workspace,
    context: &Context,
    deliveries: &mut UnboundedReceiver<Delivery>,
    options: &PullOptions,
) -> Result<Outcome> {
    let publishing = publish(workspace, context, deliveries, options);
    let Some(published) = context.cancel.run_until_cancelled(publishing).await else {
        return Ok(Outcome::Cancelled);
    };
    let Some(mut site) = published? else {
        return Ok(Outcome::Paused);
    };
    let record = &site.record;
    if options.json {
        output::json(&json!({"url": record.url, "number": record.number, "branch": record.branch}));
    } else {
        output::line(&record.url);
    }
    let budget = options.budget.unwrap_or_default();
    if options.detach {
        let run = site.folder.id().to_owned();
        pull::detached::start(site, budget).await?;
        output::progress(&t!("pull.detached", run = run));
    } else if options.watch {
        let (outcome, words) = match aloud(deliveries, pull::watch(&mut site, budget)).await? {
            Ended::Green(words) => (Outcome::Passed, words),
            Ended::NeedsPerson(why) => (Outcome::Paused, msg!("pull.needs_you", why = why)),
            Ended::Cancelled => (Outcome::Cancelled, msg!("pull.stopped")),
        };
        output::progress(&words.to_string());
        return Ok(outcome);
    }
    Ok(Outcome::Passed)
}

//! `commit`.

use super::options::{Format, Shared};
use crate::base::{Problem, Result, msg, t, text};
use crate::cli::background::{self, block_on};
use crate::cli::output;
use crate::commit::Failure;
use crate::commit::batch::Made;
use crate::commit::{Plan, Scope, credit, related, setup};
use crate::git::Repo;
use crate::jobs::commit::{CommitRequest, Committer, push, undo_commits};
use crate::project::{self, Project, Workspace};
use crate::protocol::{Event, TranscriptItem};
use crate::runner::Context;
use serde_json::{Value, json};
use std::convert::Infallible;
use std::io::IsTerminal;

/// How the command was typed.
#[derive(Clone, Copy, PartialEq)]
pub enum Invoked {
    /// `devdeck commit`
    AsDevdeck,
    /// `git-agent commit`
    AsGitAgent,
    /// `git-agent` alone, for which nothing to commit is no failure.
    Bare,
}

/// What `--run` names.
#[derive(Clone)]
enum WhichRun {
    Latest,
    Id(String),
}

/// What clap passes for a `--run` without a value. No argument can hold this character.
const NO_VALUE: &str = "\0";

fn parse_run(typed: &str) -> std::result::Result<WhichRun, Infallible> {
    Ok(match typed {
        NO_VALUE => WhichRun::Latest,
        id => WhichRun::Id(id.to_owned()),
    })
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Commit {
    /// Make one commit with this message, and ask no model
    #[arg(long, short, value_name = "TEXT")]
    message: Option<String>,
    /// What the changes are for
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    intent: Option<String>,
    /// Only show the plan; the same command without this flag applies it
    #[arg(long)]
    dry_run: bool,
    /// Commit only what is staged
    #[arg(long)]
    no_stage: bool,
    /// Commit only what a run changed [default: the latest]
    #[arg(long, value_name = "RUN", conflicts_with_all = ["no_stage", "amend"])]
    #[arg(num_args = 0..=1, default_missing_value = NO_VALUE, value_parser = parse_run)]
    run: Option<WhichRun>,
    /// Write the last commit's message anew, and add what is staged to it
    #[arg(long, conflicts_with = "no_stage")]
    amend: bool,
    /// Commit this file although it was held back
    #[arg(long, value_name = "PATH")]
    include: Vec<String>,
    /// Run the test command on each commit, and keep none unless all pass
    #[arg(long)]
    verify: bool,
    /// Push afterwards; it never forces
    #[arg(long, conflicts_with = "dry_run")]
    push: bool,
    /// Take the last batch of commits back; no file changes
    #[arg(long, conflicts_with_all = ["message", "dry_run", "amend", "push", "run"])]
    undo: bool,
    /// Credit someone, as "Name <address>"
    #[arg(long, value_name = "WHO")]
    co_author: Vec<String>,
    /// Add a trailer, as "Key: Value"
    #[arg(long, value_name = "TEXT", value_parser = parse_trailer)]
    trailer: Vec<String>,
    /// The most of the diff that the model sees
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_diff_lines: Option<i64>,
    /// The most bytes of the diff that the model is shown [default: 393216]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_diff_bytes: Option<i64>,
    /// Past this many files, the model is shown folders [default: 150]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_plan_files: Option<i64>,
    #[arg(long, alias = "no-git-agent", hide = true)]
    no_attribution: bool,
}

fn parse_trailer(typed: &str) -> std::result::Result<String, &'static str> {
    let is_whole = typed
        .split_once(": ")
        .is_some_and(|(key, value)| !key.trim().is_empty() && !value.trim().is_empty());
    if !is_whole {
        return Err("write it as \"Key: Value\"");
    }
    Ok(text::one_line(typed))
}

impl Commit {
    /// From the repository's root. A path that names nothing here is taken to start there, as
    /// those in messages do.
    fn included(&self, repo: &Repo) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for typed in &self.include {
            paths.push(match std::path::absolute(typed) {
                Ok(file) if file.symlink_metadata().is_ok() => {
                    related::from_root(repo, &file)?.display().to_string()
                }
                _ => typed.clone(),
            });
        }
        Ok(paths)
    }

    fn request(
        &self,
        workspace: &Workspace,
        shared: &Shared,
        invoked: Invoked,
    ) -> Result<CommitRequest> {
        let project = &workspace.project;
        let repo = workspace.project.git()?;
        let mut request = CommitRequest {
            scope: if self.no_stage || self.amend {
                Scope::Staged
            } else {
                Scope::Everything
            },
            intent: self.intent.clone().unwrap_or_default(),
            message: self.message.clone(),
            amends: self.amend,
            verifies: self.verify,
            author: credit::session_model(),
            included: self.included(repo)?,
            ..CommitRequest::new(project)?
        };
        request.options.model = repo.setting("git-agent.model").or(request.options.model);
        request.options.base_url = repo
            .setting("git-agent.base-url")
            .or(request.options.base_url);
        if shared.base_url.is_none()
            && (invoked == Invoked::AsDevdeck || request.options.base_url.is_none())
        {
            request.prefer_agent(workspace);
        }
        let options = &mut request.options;
        for (given, setting) in [
            (&shared.model, &mut options.model),
            (&shared.base_url, &mut options.base_url),
            (&shared.api_key, &mut options.api_key),
        ] {
            if given.is_some() {
                setting.clone_from(given);
            }
        }
        options.max_diff_lines = self.max_diff_lines.or(options.max_diff_lines);
        options.max_diff_bytes = self.max_diff_bytes.or(options.max_diff_bytes);
        options.max_plan_files = self.max_plan_files.or(options.max_plan_files);
        request.trailers.clear();
        if !options.no_model_co_author {
            for who in &self.co_author {
                request
                    .trailers
                    .push(format!("Co-Authored-By: {}", text::one_line(who)));
            }
        }
        request.trailers.extend_from_slice(&self.trailer);
        let folder = match &self.run {
            None => return Ok(request),
            Some(WhichRun::Latest) => project.runs.find(None)?,
            Some(WhichRun::Id(id)) => project.runs.find(Some(id))?,
        };
        request.of_run(project.git()?, &project::read_run(project, &folder)?)
    }
}

/// One `commit`, as it was asked for.
struct Job {
    options: Commit,
    invoked: Invoked,
    json: bool,
}

impl Job {
    async fn commit(
        &self,
        workspace: Workspace,
        context: &Context,
        request: CommitRequest,
    ) -> std::result::Result<(), Failure> {
        let options = &self.options;
        let project = workspace.project.clone();
        background::cancel_on_signal(context)?;
        let committer =
            Committer::gather(workspace, &context.services, request, &context.cancel).await?;
        if !committer.has_work() {
            return Ok(self.report_nothing(&committer)?);
        }
        let (plan, steps) = committer
            .draft(!options.dry_run)
            .await
            .map_err(|(_, failure)| failure)?;
        if options.message.is_none() {
            committer.keep(&plan)?;
        }
        let (plan, made) = if options.dry_run {
            (plan, Vec::new())
        } else {
            committer.apply_drafted(plan, steps).await?
        };
        self.report(&committer, &plan, &made);
        for note in committer.left_behind(&made).await {
            output::warning(&note);
        }
        if options.push {
            let pushed = push(&project, context.events()).await?;
            if !self.json {
                output::line(&pushed);
            }
        }
        Ok(())
    }

    fn report_nothing(&self, committer: &Committer) -> Result<()> {
        let is_bare = self.invoked == Invoked::Bare;
        if is_bare || !self.json {
            self.report(committer, &committer.single("").without_empty(), &[]);
        }
        if is_bare {
            Ok(())
        } else if committer.changes.items.is_empty() {
            Err(Problem::new(msg!("commit.nothing")))
        } else {
            Err(Problem::new(msg!("commit.all_held")))
        }
    }

    fn report(&self, committer: &Committer, plan: &Plan, made: &[Made]) {
        if self.json {
            output::json(&self.as_json(committer, plan, made));
        } else {
            print_text(committer, plan, made);
        }
    }

    fn as_json(&self, committer: &Committer, plan: &Plan, made: &[Made]) -> Value {
        let hooks = &committer.request.options.hook;
        let has_hooks = hooks.iter().any(|hook| hook != "empty");
        let mut commits = Vec::new();
        for (at, message) in plan.messages.iter().enumerate() {
            let mut commit = json!({
                "title": title(message),
                "message": message,
                "files": plan.files_of(&committer.changes, at),
                "hook_outcome": if has_hooks { "passed" } else { "skipped" },
            });
            if let Some(made) = made.get(at) {
                commit["sha"] = made.commit.clone().into();
                commit["rewritten"] = made.rewritten.clone().into();
            }
            commits.push(commit);
        }
        let mut held = Vec::new();
        for (_, item) in plan.items_of(&committer.changes, None) {
            if let Some(hold) = item.hold {
                held.push(json!({"path": item.change.path, "reason": hold}));
            }
        }
        let mut all = json!({
            "dry_run": self.options.dry_run,
            "commits": commits,
            "committed_count": made.len(),
            "held_back": held,
        });
        if let Some(last) = made.last() {
            all["final_sha"] = last.commit.clone().into();
        }
        all
    }
}

fn title(message: &str) -> &str {
    message.lines().next().unwrap_or_default()
}

fn print_text(committer: &Committer, plan: &Plan, made: &[Made]) {
    for (at, message) in plan.messages.iter().enumerate() {
        if let Some(made) = made.get(at) {
            output::line(&format!("{}{}", made.said, made.warning()));
        } else {
            let files = plan.files_of(&committer.changes, at).join(", ");
            output::line(&format!("{}. {}\n   {files}", at + 1, title(message)));
        }
    }
    for (_, item) in plan.items_of(&committer.changes, None) {
        if let Some(hold) = item.hold {
            let path = text::one_line(&item.change.path);
            output::warning(&t!("commit.held", path = path, why = hold.label()));
        }
    }
}

pub fn run(
    project: &Project,
    options: Commit,
    shared: &Shared,
    invoked: Invoked,
) -> std::result::Result<(), Failure> {
    let json = shared.wants_json(Format::Text);
    if options.undo {
        let undone = undo_commits(project)?;
        if json {
            output::json(&json!({"undone": true}));
        } else {
            output::line(&undone);
        }
        return Ok(());
    }
    let workspace = Workspace::open(project)?;
    let request = options.request(&workspace, shared, invoked)?;
    let repo = project.git()?;
    let sets_up = invoked == Invoked::Bare && !options.dry_run && !options.amend;
    if sets_up && !repo.root.join(".gitignore").exists() {
        setup::write_ignore_rules(repo)?;
    }
    if options.amend && !json && repo.is_pushed(&repo.head()?)? {
        output::warning(&t!("commit.amends_pushed"));
    }
    let (context, mut deliveries) = background::unattended();
    let shows_progress = shared.verbose || std::io::stderr().is_terminal();
    let show = |event: &Event| {
        if let Event::Said {
            item: TranscriptItem::Error(error),
            ..
        } = event
        {
            output::warning(error);
        } else if shows_progress && let Some(notice) = background::notice_in(event) {
            output::progress(&notice.to_string());
        }
    };
    let job = Job {
        options,
        invoked,
        json,
    };
    block_on(async {
        let mut committing = std::pin::pin!(job.commit(workspace, &context, request));
        let done = loop {
            tokio::select! {
                Some(delivery) = deliveries.recv() => show(&delivery.event),
                done = &mut committing => break done,
            }
        };
        while let Ok(delivery) = deliveries.try_recv() {
            show(&delivery.event);
        }
        Ok(done)
    })?
}

//! `commit`.

use super::{Format, Shared};
use crate::cli::{block_on, output};
use crate::commit::batch::Made;
use crate::commit::{Plan, Scope, credit, setup};
use crate::messages::{Event, Piece};
use crate::problem::{Problem, Result};
use crate::runtime::committing::{self, Committer, Failure, Wish};
use crate::runtime::{Project, Ui, Workspace};
use crate::sys::signals::Signals;
use crate::{t, text};
use serde_json::{Value, json};
use std::io::IsTerminal;
use tokio_util::sync::CancellationToken;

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
    run: Option<Option<String>>,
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
    /// The same in bytes [default: 393216]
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
    is_whole
        .then(|| text::one_line(typed))
        .ok_or("write it as \"Key: Value\"")
}

impl Commit {
    fn wish(&self, workspace: &Workspace, shared: &Shared, is_alias: bool) -> Result<Wish> {
        let (project, repo) = (&workspace.project, workspace.project.git()?);
        let mut wish = Wish {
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
            included: self.include.clone(),
            ..Wish::new(project)?
        };
        wish.options.model = repo.setting("git-agent.model").or(wish.options.model);
        wish.options.base_url = repo.setting("git-agent.base-url").or(wish.options.base_url);
        if shared.base_url.is_none() && (!is_alias || wish.options.base_url.is_none()) {
            wish.prefer_agent(workspace);
        }
        let options = &mut wish.options;
        for (given, own) in [
            (&shared.model, &mut options.model),
            (&shared.base_url, &mut options.base_url),
            (&shared.api_key, &mut options.api_key),
        ] {
            *own = given.clone().or(own.take());
        }
        options.max_diff_lines = self.max_diff_lines.or(options.max_diff_lines);
        options.max_diff_bytes = self.max_diff_bytes.or(options.max_diff_bytes);
        options.max_plan_files = self.max_plan_files.or(options.max_plan_files);
        let credits = self
            .co_author
            .iter()
            .filter(|_| !options.no_model_co_author)
            .map(|who| format!("Co-Authored-By: {}", text::one_line(who)));
        wish.trailers = credits.chain(self.trailer.clone()).collect();
        match &self.run {
            Some(id) => wish.of_run(&project.read_run(&project.runs.find(id.as_deref())?)?),
            None => Ok(wish),
        }
    }
}

fn report(committer: &Committer, plan: &Plan, made: &[Made], is_dry: bool, json: bool) {
    let changes = &committer.changes;
    let held: Vec<_> = plan
        .items_of(changes, None)
        .filter_map(|(_, item)| Some((&item.change.path, item.hold?)))
        .collect();
    let has_hooks = committer
        .wish
        .options
        .hook
        .iter()
        .any(|hook| hook != "empty");
    let mut commits = Vec::new();
    for (at, message) in plan.messages.iter().enumerate() {
        let (title, files) = (
            message.lines().next().unwrap_or_default(),
            plan.files_of(changes, at),
        );
        let mut commit = json!({"title": title, "message": message, "files": files, "hook_outcome": if has_hooks { "passed" } else { "skipped" }});
        match made.get(at) {
            Some(made) if json => {
                (commit["sha"], commit["rewritten"]) =
                    (made.commit.clone().into(), made.rewritten.clone().into())
            }
            Some(made) => output::line(&format!("{}{}", made.said, made.warning())),
            None if json => {}
            None => output::line(&format!("{}. {title}\n   {}", at + 1, files.join(", "))),
        }
        commits.push(commit);
    }
    if json {
        let held: Value = held
            .iter()
            .map(|(path, hold)| json!({"path": path, "reason": hold}))
            .collect();
        let mut all = json!({"dry_run": is_dry, "commits": commits, "committed_count": made.len(), "held_back": held});
        made.last()
            .into_iter()
            .for_each(|last| all["final_sha"] = last.commit.clone().into());
        return output::json(&all);
    }
    held.iter().for_each(|(path, hold)| {
        output::warning(&t!(
            "commit.held",
            path = text::one_line(path),
            why = hold.label()
        ))
    });
}

async fn commit(
    workspace: Workspace,
    ui: &Ui,
    wish: Wish,
    options: &Commit,
    json: bool,
    is_bare: bool,
) -> std::result::Result<(), Failure> {
    let (project, cancel, mut signals) = (
        workspace.project.clone(),
        CancellationToken::new(),
        Signals::stop_requests()?,
    );
    let for_signal = cancel.clone();
    tokio::spawn(async move {
        signals.next().await;
        for_signal.cancel();
    });
    let committer = Committer::gather(workspace, ui, wish, &cancel).await?;
    if !committer.has_work() {
        let nothing = committer.single("").without_empty();
        (is_bare || !json).then(|| report(&committer, &nothing, &[], options.dry_run, json));
        let problem = Problem::new(t!(if committer.changes.items.is_empty() {
            "commit.nothing"
        } else {
            "commit.all_held"
        }));
        return if is_bare { Ok(()) } else { Err(problem.into()) };
    }
    let (plan, steps) = committer
        .draft(!options.dry_run)
        .await
        .map_err(|(_, failure)| failure)?;
    (options.message.is_none())
        .then(|| committer.keep(&plan))
        .transpose()?;
    let made = if options.dry_run {
        Vec::new()
    } else {
        committer.apply(steps).await?
    };
    report(&committer, &plan, &made, options.dry_run, json);
    if options.push {
        ui.notice(committing::push(&project, ui).await?);
    }
    Ok(())
}

pub fn run(
    project: &Project,
    options: Commit,
    shared: &Shared,
    is_alias: bool,
    is_bare: bool,
) -> std::result::Result<(), Failure> {
    let json = shared.wants_json(Format::Text);
    if options.undo {
        let said = project.undo_commits()?;
        if json {
            output::json(&json!({"undone": true}))
        } else {
            output::line(&said)
        }
        return Ok(());
    }
    let workspace = project.open()?;
    let wish = options.wish(&workspace, shared, is_alias)?;
    if is_bare
        && !options.dry_run
        && !options.amend
        && !project.git()?.root.join(".gitignore").exists()
    {
        setup::write_ignore_rules(project.git()?)?;
    }
    if options.amend && !json && project.git()?.is_pushed(&project.git()?.head()?)? {
        output::warning(&t!("commit.amends_pushed"));
    }
    let ((ui, mut events), shows_progress) = (
        Ui::new(false),
        shared.verbose || std::io::stderr().is_terminal(),
    );
    block_on(async {
        let mut committing = std::pin::pin!(commit(workspace, &ui, wish, &options, json, is_bare));
        let show = |event| match event {
            Event::Said {
                piece: Piece::Notice(text) | Piece::Error(text),
                ..
            } if shows_progress => output::progress(&text),
            _ => {}
        };
        let done = loop {
            tokio::select! {
                Some(delivery) = events.recv() => show(delivery.event),
                done = &mut committing => break done,
            }
        };
        std::iter::from_fn(|| events.try_recv().ok()).for_each(|delivery| show(delivery.event));
        Ok(done)
    })?
}

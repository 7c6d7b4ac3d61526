//! `review`.

use super::history;
use super::output::{self, NO_RUN};
use super::progress::Printer;
use crate::base::{Result, t, text};
use crate::cli::background::{self, block_on};
use crate::jobs::review::asking::{self, Ask, Reviewed};
use crate::jobs::review::sheets;
use crate::project::{Project, Workspace};
use crate::protocol::Channel;
use crate::review::{Scope, Sheet};
use crate::sys::signals::Signals;
use crate::workflow::Outcome;
use serde_json::{Value, json};
use std::path::PathBuf;
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
pub struct Options {
    /// Review HEAD against where it left this branch
    #[arg(long, value_name = "REV", conflicts_with_all = ["commit", "last"])]
    base: Option<String>,
    /// Review one commit
    #[arg(long, value_name = "REV", conflicts_with = "last")]
    commit: Option<String>,
    /// Review the last N commits
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    last: Option<u32>,
    /// Review a folder or a file as it stands; `.` is the whole project
    #[arg(long, value_name = "PATH", conflicts_with_all = ["base", "commit", "last"])]
    path: Option<PathBuf>,
    /// What the reviewer should attend to above all
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true
    )]
    focus: String,
    /// Use this agent in place of the configured one
    #[arg(long, visible_alias = "tool", value_name = "NAME")]
    agent: Option<String>,
    /// Also write a report
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

pub fn review(project: &Project, options: Options) -> u8 {
    attempt(project, options).unwrap_or_else(|problem| {
        output::progress(&t!("cli.error", problem = problem.in_one_line()));
        NO_RUN
    })
}

fn attempt(project: &Project, options: Options) -> Result<u8> {
    let Options {
        base,
        commit,
        last,
        path,
        focus,
        agent,
        html,
        json,
    } = options;
    // A path that is typed in a shell counts from its folder.
    let here = std::env::current_dir().unwrap_or_default();
    let scope = base
        .map(Scope::Branch)
        .or(commit.map(Scope::Commit))
        .or(last.map(Scope::Last))
        .or(path.map(|path| Scope::Files(here.join(path).display().to_string())))
        .unwrap_or_default();
    let sheet = sheets::build(project, scope.clone(), false)?;
    let workspace = Workspace::open(project)?;
    if sheet.files.is_empty() && sheet.left_out.is_empty() {
        output::progress(&sheets::nothing_in(&sheet).to_string());
        let nothing = Reviewed {
            sheet: Sheet {
                notes: Vec::new(),
                summary: String::new(),
                ..sheet
            },
            left_out: Vec::new(),
            doubts: Vec::new(),
            usage: Default::default(),
        };
        if json {
            output::json(&as_json(&nothing));
        }
        return Ok(0);
    }
    for warning in &workspace.warnings() {
        output::warning(warning);
    }
    let ask = Ask {
        scope,
        focus,
        agent,
        channel: Channel::Hidden,
    };
    let Some(reviewed) = block_on(ask_reviewer(&workspace, ask, sheet))? else {
        return Ok(Outcome::Cancelled.exit_code());
    };
    if json {
        output::json(&as_json(&reviewed));
    } else {
        output::line(&as_text(&reviewed));
    }
    if let Some(file) = html {
        let page = asking::html(
            &workspace,
            &reviewed.sheet,
            &[reviewed.doubts.clone(), reviewed.left_out.clone()].concat(),
        )?;
        super::output_file::write(project, &file, &page, crate::review::report::is_report)?;
        output::progress(&t!("review.report", file = file.display()));
    }
    Ok(outcome(&reviewed).exit_code())
}

/// Gives nothing if a signal cancelled the review.
async fn ask_reviewer(workspace: &Workspace, ask: Ask, sheet: Sheet) -> Result<Option<Reviewed>> {
    let (context, mut deliveries) = background::unattended();
    let cancel = CancellationToken::new();
    let mut printer = Printer::new(false);
    let mut signals = Signals::stop_requests()?;
    let reviewing = asking::review(workspace, &context.services, ask, sheet, &cancel);
    let mut reviewing = std::pin::pin!(reviewing);
    loop {
        tokio::select! {
            biased;
            Some(delivery) = deliveries.recv() => printer.print(delivery.event),
            () = signals.next() => cancel.cancel(),
            reviewed = &mut reviewing => return reviewed,
        }
    }
}

fn outcome(reviewed: &Reviewed) -> Outcome {
    if reviewed.passes() {
        Outcome::Passed
    } else {
        Outcome::Unverified
    }
}

fn as_json(reviewed: &Reviewed) -> Value {
    json!({
        "scope": reviewed.sheet.title,
        "outcome": outcome(reviewed),
        "reasons": reviewed.doubts,
        "summary": reviewed.sheet.summary,
        "findings": reviewed.open_findings(),
        "files": reviewed.sheet.files.iter().map(history::file_json).collect::<Value>(),
        "left_out": reviewed.left_out,
        "usage": reviewed.usage,
    })
}

fn as_text(reviewed: &Reviewed) -> String {
    let mut lines = vec![
        format!(
            "{} {}",
            outcome(reviewed).status().glyph(),
            reviewed.headline()
        ),
        reviewed.sheet.summary.clone(),
    ];
    lines.extend(reviewed.doubts.iter().cloned());
    for finding in reviewed.open_findings() {
        lines.extend([
            format!("\n{} {}", finding.id, history::finding_line(&finding)),
            textwrap::indent(&text::clean(&finding.detail), "  "),
        ]);
    }
    if !reviewed.left_out.is_empty() {
        let files = reviewed.left_out.join("\n  ");
        lines.push(format!("\n{}:\n  {files}", t!("review.left_out")));
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

//! `review`.

use super::progress::Printer;
use super::{NO_RUN, block_on, history, output};
use crate::messages::Channel;
use crate::problem::Result;
use crate::review::Scope;
use crate::runtime::review::asking::{self, Ask, Reviewed};
use crate::runtime::review::sheets;
use crate::runtime::{Project, Ui};
use crate::sys::files;
use crate::sys::signals::Signals;
use crate::workflow::Outcome;
use crate::{t, text};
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

fn attempt(
    project: &Project,
    Options {
        base,
        commit,
        last,
        focus,
        agent,
        html,
        json,
    }: Options,
) -> Result<u8> {
    let scope = base
        .map(Scope::Branch)
        .or(commit.map(Scope::Commit))
        .or(last.map(Scope::Last))
        .unwrap_or_default();
    let (sheet, workspace) = (
        sheets::build(project, scope.clone(), false)?,
        project.open()?,
    );
    if sheet.files.is_empty() && sheet.left_out.is_empty() {
        output::progress(&sheets::nothing_in(&sheet).to_string());
        let nothing = Reviewed {
            sheet: crate::review::Sheet {
                notes: Vec::new(),
                summary: String::new(),
                ..sheet
            },
            left_out: Vec::new(),
            doubts: Vec::new(),
            usage: Default::default(),
        };
        json.then(|| output::json(&as_json(&nothing)));
        return Ok(0);
    }
    workspace.warnings().iter().for_each(output::warning);
    let ((ui, mut events), cancel, mut printer) = (
        Ui::new(false),
        CancellationToken::new(),
        Printer {
            json: false,
            run: None,
        },
    );
    let reviewed = block_on(async {
        let mut signals = Signals::stop_requests()?;
        let mut reviewing = std::pin::pin!(asking::review(
            &workspace,
            &ui,
            Ask {
                scope,
                focus,
                agent,
                channel: Channel::Hidden
            },
            sheet,
            &cancel
        ));
        loop {
            tokio::select! {
                biased;
                Some(delivery) = events.recv() => printer.print(delivery.event),
                () = signals.next() => cancel.cancel(),
                reviewed = &mut reviewing => break reviewed,
            }
        }
    })?;
    let Some(reviewed) = reviewed else {
        return Ok(Outcome::Cancelled.exit_code());
    };
    if json {
        output::json(&as_json(&reviewed))
    } else {
        output::line(&as_text(&reviewed))
    }
    if let Some(file) = html {
        let page = asking::html(
            &workspace,
            &reviewed.sheet,
            &[reviewed.doubts.clone(), reviewed.left_out.clone()].concat(),
        )?;
        files::replace(&file, page.as_bytes())?;
        output::progress(&t!("review.report", file = file.display()));
    }
    Ok(outcome(&reviewed).exit_code())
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
    lines.extend((!reviewed.left_out.is_empty()).then(|| {
        format!(
            "\n{}:\n  {}",
            t!("review.left_out"),
            reviewed.left_out.join("\n  ")
        )
    }));
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

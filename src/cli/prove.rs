//! `prove`: the evidence for anybody's change.

use super::flow;
use super::progress::Printer;
use super::{background, headless, history, output};
use crate::base::{Message, Result, t, text};
use crate::guard::Autonomy;
use crate::project::{Project, known_failures};
use crate::runner;
use crate::workflow::Run;
use crate::workflow::{Outcome, summary};
use clap::Args;
use serde_json::json;
use std::path::PathBuf;

#[derive(Args)]
pub struct Options {
    /// The revision before the change. For a branch, where the work left it
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    base: String,
    /// Also ask for a test that fails without the change
    #[arg(long)]
    fix: bool,
    /// Accept the tests that failed before the change too as known failures of this project
    #[arg(long)]
    accept_failures: bool,
    /// Also print each gap as a workflow command, which GitHub and Gitea Actions show on its line
    #[arg(long, conflicts_with = "json")]
    annotate: bool,
    /// Write the receipt to this file
    #[arg(long, value_name = "FILE")]
    receipt: Option<PathBuf>,
    #[command(flatten)]
    format: flow::Format,
}

pub fn run(project: &Project, mut options: Options) -> Result<u8> {
    let workspace = headless::open(project)?;
    let (context, mut deliveries) = headless::unattended(&workspace, Autonomy::default())?;
    let mut printer = Printer::new(false);
    let run = background::block_on(async {
        background::stop_run_on_signal(&context)?;
        let proving = runner::prove(
            &workspace,
            context.events(),
            &context.cancel,
            &options.base,
            options.fix,
        );
        background::printing(&mut deliveries, |event| printer.print(event), proving).await
    })?;
    if let Some(file) = &options.receipt {
        super::output_file::write(project, file, &workspace.receipt(&run)?, |_| false)?;
    }
    let old = run.old_failures();
    if std::mem::take(&mut options.accept_failures) && !old.is_empty() {
        output::progress(&t!("prove.accepted", tests = text::listed(&old)));
        known_failures::accept(project, old)?;
        return self::run(project, options);
    }
    let outcome = run
        .ending
        .as_ref()
        .map_or(Outcome::Failed, |ending| ending.outcome);
    let reasons = Message::texts(run.reasons());
    if options.annotate {
        annotate(&run);
    }
    if options.format.json {
        output::json(
            &json!({"outcome": outcome, "reasons": reasons, "evidence": history::evidence_json(&run)}),
        );
        return Ok(outcome.exit_code());
    }
    output::line(&format!(
        "{} {}",
        outcome.status().glyph(),
        outcome.status().label()
    ));
    for line in [reasons, summary::test_lines(&run), summary::gap_lines(&run)].concat() {
        output::line(&format!("  {line}"));
    }
    if !old.is_empty() {
        output::line(&t!("prove.how_to_accept"));
    }
    Ok(outcome.exit_code())
}

/// A line break would end the command, and let the text begin another.
fn escaped(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn annotate(run: &Run) {
    let mut gaps = Vec::new();
    if let Some(coverage) = run.coverage() {
        gaps.extend(
            coverage
                .uncovered
                .iter()
                .map(|at| (at, t!("new_code.uncovered"))),
        );
    }
    if let Some(mutation) = run.mutation() {
        let survived = mutation.survived.iter();
        gaps.extend(survived.map(|fault| {
            (
                &fault.at,
                format!("{}: {}", t!("new_code.survived"), fault.change),
            )
        }));
    }
    gaps.extend(
        run.suspects()
            .map(|suspect| (&suspect.at, suspect.sign.to_string())),
    );
    for (at, words) in gaps {
        let file = escaped(&at.file).replace(':', "%3A").replace(',', "%2C");
        output::line(&format!(
            "::warning file={file},line={}::{}",
            at.line,
            escaped(&words)
        ));
    }
    for reason in run.reasons() {
        output::line(&format!("::error::{}", escaped(&reason.to_string())));
    }
}

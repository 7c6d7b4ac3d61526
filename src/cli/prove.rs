//! `prove`: the evidence for anybody's change.

use super::progress::Printer;
use super::{background, headless, history, output};
use crate::base::{Message, Result, t, text};
use crate::guard::Autonomy;
use crate::project::{Project, known_failures};
use crate::runner;
use crate::sys::files;
use crate::workflow::{Outcome, summary};
use serde_json::json;
use std::path::Path;

pub fn run(
    project: &Project,
    base: &str,
    is_fix: bool,
    accepts_failures: bool,
    receipt: Option<&Path>,
    json: bool,
) -> Result<u8> {
    let workspace = headless::open(project)?;
    let (context, mut deliveries) = headless::unattended(&workspace, Autonomy::default())?;
    let mut printer = Printer::new(false);
    let run = background::block_on(async {
        background::stop_run_on_signal(&context)?;
        let mut proving = Box::pin(runner::prove(
            &workspace,
            context.events(),
            &context.cancel,
            base,
            is_fix,
        ));
        let run = loop {
            tokio::select! {
                Some(delivery) = deliveries.recv() => printer.print(delivery.event),
                run = &mut proving => break run,
            }
        };
        while let Ok(delivery) = deliveries.try_recv() {
            printer.print(delivery.event);
        }
        run
    })?;
    if let Some(file) = receipt {
        files::replace(file, workspace.receipt(&run)?.as_bytes())?;
    }
    let old = run.old_failures();
    if accepts_failures && !old.is_empty() {
        output::progress(&t!("prove.accepted", tests = text::listed(&old)));
        known_failures::accept(project, old)?;
        return self::run(project, base, is_fix, false, receipt, json);
    }
    let outcome = run
        .ending
        .as_ref()
        .map_or(Outcome::Failed, |ending| ending.outcome);
    let reasons = Message::texts(run.reasons());
    if json {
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

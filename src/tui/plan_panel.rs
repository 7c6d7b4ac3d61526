//! The steps of a contract, or of the main agent's own plan, above the composer.

use super::look::Look;
use super::wrap;
use crate::guard::contract::{Mark, Progress};
use crate::workflow::Status;
use crate::{t, text};
use ratatui::text::{Line, Span};

const ROWS: usize = 5;
const STAYS_MS: u64 = 10_000;

#[derive(Default)]
pub struct PlanPanel {
    progress: Progress,
    /// Set once it is done.
    pub leaves_at: Option<u64>,
}

impl PlanPanel {
    pub fn of(progress: Progress, now: u64) -> Self {
        Self {
            leaves_at: progress.is_done().then_some(now + STAYS_MS),
            progress,
        }
    }

    /// A window around the current step, unless it is `unfolded`.
    pub fn lines(&self, columns: usize, unfolded: bool, look: &Look) -> Vec<Line<'static>> {
        let Progress {
            contract,
            steps,
            checks,
            ..
        } = &self.progress;
        let checks = checks
            .iter()
            .map(|(command, mark)| (format!("$ {command}"), mark));
        let all: Vec<(String, &Mark)> = steps
            .iter()
            .map(|(step, mark)| (step.clone(), mark))
            .chain(checks)
            .collect();
        let done = all
            .iter()
            .filter(|(_, mark)| matches!(mark, Mark::Done(_)))
            .count();
        let title = contract.as_ref().map_or_else(
            || t!("contract.own_plan"),
            |contract| text::one_line(&contract.objective),
        );
        let head = vec![
            self.leaves_at
                .map_or(Span::raw(""), |_| look.glyph(Status::Passed, None)),
            Span::styled(title, look.fg("accent").bold()),
        ];
        let head = wrap::spread(
            head,
            vec![look.span("muted", format!("{done}/{}", all.len()))],
            columns,
        );
        let failed = all
            .iter()
            .position(|(_, mark)| matches!(mark, Mark::Failed(_)));
        let current = failed
            .or(all.iter().position(|(_, mark)| **mark == Mark::Open))
            .unwrap_or(all.len());
        let row = |(at, (name, mark)): (usize, &(String, &Mark))| {
            let (status, note) = match mark {
                Mark::Open => (
                    if at == current {
                        Status::Running
                    } else {
                        Status::Pending
                    },
                    String::new(),
                ),
                Mark::Claimed => (Status::Unverified, t!("contract.no_evidence")),
                Mark::Done(evidence) => (Status::Passed, evidence.clone()),
                Mark::Failed(why) => (Status::Failed, why.clone()),
            };
            wrap::spread(
                vec![look.glyph(status, None), text::one_line(name).into()],
                wrap::cut(vec![look.span("dim", text::one_line(&note))], columns / 2),
                columns,
            )
        };
        let shown = if unfolded {
            all.len()
        } else if self.leaves_at.is_some() {
            0
        } else {
            ROWS
        };
        let first = current
            .saturating_sub(shown / 2)
            .min(all.len().saturating_sub(shown));
        (!all.is_empty())
            .then_some(head)
            .into_iter()
            .chain(all.iter().enumerate().skip(first).take(shown).map(row))
            .collect()
    }
}

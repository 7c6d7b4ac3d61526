//! The steps of a contract, or of the main agent's own plan, above the composer.

use crate::base::{t, text};
use crate::guard::contract::{Mark, Progress};
use crate::tui::render::{Look, wrap};
use crate::tui::widgets::Fold;
use crate::tui::widgets::layout::first_row_around;
use crate::workflow::Status;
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
    pub fn update(&mut self, progress: Progress, now: u64) {
        // A finished plan has its moment, whatever the next turn says.
        if progress.steps.is_empty() && self.leaves_at.is_some() {
            return;
        }
        self.leaves_at = progress.is_done().then_some(now + STAYS_MS);
        self.progress = progress;
    }

    /// Unless it is unfolded, only the steps around the current one.
    pub fn lines(&self, columns: usize, fold: Fold, look: &Look) -> Vec<Line<'static>> {
        let steps = self
            .progress
            .steps
            .iter()
            .map(|(step, mark)| (step.clone(), mark));
        let checks = self
            .progress
            .checks
            .iter()
            .map(|(command, mark)| (format!("$ {command}"), mark));
        let all: Vec<(String, &Mark)> = steps.chain(checks).collect();
        if all.is_empty() {
            return Vec::new();
        }
        let done = all
            .iter()
            .filter(|(_, mark)| matches!(mark, Mark::Done(_)))
            .count();
        let count = look.span("muted", format!("{done}/{}", all.len()));
        let mut rows = vec![wrap::spread(self.title(look), vec![count], columns)];

        let failed = all
            .iter()
            .position(|(_, mark)| matches!(mark, Mark::Failed(_)));
        let open = all.iter().position(|(_, mark)| **mark == Mark::Open);
        let current = failed.or(open).unwrap_or(all.len());
        let shown = match fold {
            Fold::Open => all.len(),
            Fold::Closed if self.leaves_at.is_some() => 0,
            Fold::Closed => ROWS,
        };
        let first = first_row_around(current, all.len(), shown);
        for (at, (name, mark)) in all.iter().enumerate().skip(first).take(shown) {
            let (status, note) = match mark {
                Mark::Open if at == current => (Status::Running, String::new()),
                Mark::Open => (Status::Pending, String::new()),
                Mark::Claimed => (Status::Unverified, t!("contract.no_evidence")),
                Mark::Done(evidence) => (Status::Passed, evidence.clone()),
                Mark::Failed(why) => (Status::Failed, why.to_string()),
            };
            rows.push(wrap::spread(
                vec![look.glyph(status, None), text::one_line(name).into()],
                wrap::cut(vec![look.span("dim", text::one_line(&note))], columns / 2),
                columns,
            ));
        }
        rows
    }

    fn title(&self, look: &Look) -> Vec<Span<'static>> {
        let title = match &self.progress.contract {
            Some(contract) => text::one_line(&contract.objective),
            None => t!("contract.own_plan"),
        };
        let mut spans = Vec::new();
        if self.leaves_at.is_some() {
            spans.push(look.glyph(Status::Passed, None));
        }
        spans.push(Span::styled(title, look.fg("accent").bold()));
        spans
    }
}

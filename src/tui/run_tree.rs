//! The progress tree: steps, the turns and gates in them, and the files that each turn changed.

use super::look::Look;
use super::wrap::{self, Spans};
use crate::usage::Usage;
use crate::workflow::{Activity, ActivityKind, Mode, Run, Status, Task};
use crate::{t, text};
use ratatui::text::{Line, Span};

const FILES_SHOWN: usize = 5;

/// What the pane beside the tree shows.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Subject {
    Activity(usize),
    Summary,
}

pub struct Tree<'a> {
    pub run: &'a Run,
    pub live: bool,
    pub is_going: bool,
    /// An agent waits for a person's permission.
    pub waiting: bool,
    pub selected: Subject,
    pub now: u64,
    pub columns: usize,
    pub look: &'a Look,
}

/// Gates such as `changed` are worth a row only when they do not hold.
pub fn is_listed(activity: &Activity) -> bool {
    !matches!(
        activity.kind,
        ActivityKind::Gate {
            is_command: false,
            ..
        }
    ) || !matches!(activity.status, Status::Passed | Status::Running)
}

impl Tree<'_> {
    /// The rows, and which one is selected. Finished steps fold if the whole is taller than `height`.
    pub fn rows(&self, height: usize) -> (Vec<Line<'static>>, usize) {
        Some(self.lay_out(false))
            .filter(|(rows, _)| rows.len() <= height)
            .unwrap_or_else(|| self.lay_out(true))
    }

    fn lay_out(&self, folds: bool) -> (Vec<Line<'static>>, usize) {
        let (run, mut rows, mut selected) = (self.run, Vec::new(), 0);
        let in_final_gates = run.position().is_none() && !run.final_gates().is_empty();
        let groups = (0..run.visits.len())
            .map(Some)
            .chain(in_final_gates.then_some(None));
        for visit in groups {
            // Activities are in the order of their visits, and the final gates come last.
            let before = |limit: usize| {
                run.activities
                    .partition_point(|activity| activity.visit.is_some_and(|at| at < limit))
            };
            let range = visit.map_or(before(usize::MAX)..run.activities.len(), |visit| {
                before(visit)..before(visit + 1)
            });
            rows.push(self.step_row(visit, &run.activities[range.clone()]));
            let holds_selection =
                matches!(self.selected, Subject::Activity(at) if range.contains(&at));
            if (folds || visit.is_some_and(|at| run.visits[at].is_undone)) && !holds_selection {
                continue;
            }
            for at in range.filter(|at| is_listed(&run.activities[*at])) {
                let is_selected = self.selected == Subject::Activity(at);
                selected = if is_selected { rows.len() } else { selected };
                rows.extend(self.activity_rows(
                    &run.activities[at],
                    is_selected,
                    !folds || is_selected,
                ));
            }
        }
        for (position, step) in run.upcoming() {
            let asks =
                step.confirm && !run.is_switched_off(&position) && run.start.mode != Mode::FullAuto;
            let note = asks.then(|| self.look.span("dim", t!("run.asks_first")));
            rows.push(self.row(
                0,
                if run.is_switched_off(&position) {
                    Status::Skipped
                } else {
                    Status::Pending
                },
                self.look.span("muted", text::one_line(&step.title())),
                note.into_iter().collect(),
                false,
            ));
        }
        if !self.is_going {
            let (status, is_selected) = (run.status(false), self.selected == Subject::Summary);
            selected = if is_selected { rows.len() } else { selected };
            rows.push(self.row(
                0,
                status,
                t!("run.summary").into(),
                vec![Span::styled(status.label(), self.look.status(status))],
                is_selected,
            ));
        }
        (rows, selected)
    }

    fn row(
        &self,
        depth: usize,
        status: Status,
        name: Span<'static>,
        note: Spans,
        is_selected: bool,
    ) -> Line<'static> {
        let indent = if is_selected && depth > 0 {
            self.look.span("accent", "› ")
        } else {
            Span::raw("  ".repeat(depth))
        };
        let glyph = self.look.glyph(
            status,
            Some(self.now).filter(|_| self.live && !self.waiting),
        );
        let row = wrap::spread(vec![indent, glyph, name], note, self.columns);
        if is_selected {
            row.style(self.look.bg("selectedBg"))
        } else {
            row
        }
    }

    fn elapsed(&self, activity: &Activity) -> u64 {
        activity
            .ended_at
            .unwrap_or(if self.live {
                self.now
            } else {
                self.run.updated_at
            })
            .saturating_sub(activity.started_at)
    }

    /// `visit` is absent for the final gates.
    fn step_row(&self, visit: Option<usize>, activities: &[Activity]) -> Line<'static> {
        let run = self.run;
        let visit = visit.map(|visit| &run.visits[visit]);
        let name = visit.map_or_else(
            || t!("run.final_gates"),
            |visit| text::one_line(&visit.name),
        );
        let gates_held = run.is_complete()
            && activities
                .last()
                .is_some_and(|gate| gate.status == Status::Passed);
        let asks_outside = run.outside && run.failures() > 0 && !run.wanted_approvals().is_empty();
        let asking = self.is_going && (asks_outside || matches!(run.due, Task::Ask { .. }));
        let current = if asking {
            Status::Paused
        } else {
            run.status(self.is_going)
        };
        let ended = visit.map_or(gates_held.then_some(Status::Passed), |visit| visit.left);
        let rounds = run
            .step()
            .filter(|step| step.is_loop())
            .and_then(|step| step.review.as_ref())
            .map(|review| review.max_rounds);
        let note = match (ended, rounds.zip(run.progress())) {
            _ if visit.is_some_and(|visit| visit.is_undone) => t!("rewind.undone_step"),
            (Some(Status::Skipped), _) => Status::Skipped.label(),
            (None, _) if asking => t!("run.waiting"),
            (None, Some((rounds, progress))) => {
                t!(
                    "run.round",
                    round = (progress.pass.rounds + 1).min(rounds),
                    rounds = rounds
                )
            }
            (None, None) => String::new(),
            (Some(_), _) => {
                let mut usage = Usage::default();
                activities
                    .iter()
                    .filter_map(Activity::turn)
                    .for_each(|turn| usage.add(&turn.usage));
                let cost = usage
                    .cost
                    .filter(|cost| *cost >= 0.005)
                    .map(|cost| format!(" ${cost:.2}"))
                    .unwrap_or_default();
                text::duration(
                    activities
                        .iter()
                        .map(|activity| self.elapsed(activity))
                        .sum(),
                ) + &cost
            }
        };
        let note = self.look.span(
            if ended.is_none() && asking {
                "warning"
            } else {
                "muted"
            },
            note,
        );
        self.row(
            0,
            ended.unwrap_or(current),
            Span::styled(name, ratatui::style::Style::new().bold()),
            vec![note],
            false,
        )
    }

    fn activity_rows(
        &self,
        activity: &Activity,
        is_selected: bool,
        with_files: bool,
    ) -> Vec<Line<'static>> {
        let look = self.look;
        let status = if activity.status == Status::Running && !self.is_going {
            Status::Interrupted
        } else {
            activity.status
        };
        let time = text::duration(self.elapsed(activity));
        // A short name stays whole.
        let room = self
            .columns
            .saturating_sub(activity.title().len().min(20) + 7);
        let detail = text::one_line(&text::headline(&activity.detail, room.min(40)));
        let note = match (activity.turn(), status) {
            // No clock runs for work that this app does not do.
            (_, Status::Running) if !self.live => Span::raw(""),
            (_, Status::Running) if self.waiting => look.span("warning", t!("run.waiting")),
            (Some(turn), Status::Running) => look.span(
                "muted",
                format!("{time} / {}", text::duration(turn.timeout_ms)),
            ),
            _ if activity.detail.is_empty() => look.span("muted", time),
            (_, Status::Passed) => look.span("muted", detail),
            _ => Span::styled(detail, look.status(status)),
        };
        let mut rows = vec![self.row(
            1,
            status,
            text::one_line(text::head(&activity.title(), 200)).into(),
            vec![note],
            is_selected,
        )];
        let changes = activity
            .turn()
            .filter(|_| with_files)
            .map_or(&[][..], |turn| &turn.changes);
        for change in changes.iter().take(FILES_SHOWN) {
            let (name, counts) = look.change(change);
            rows.push(wrap::spread(
                [vec![Span::raw("    ")], name].concat(),
                counts,
                self.columns,
            ));
        }
        let hidden = changes.len().saturating_sub(FILES_SHOWN);
        rows.extend((hidden > 0).then(|| {
            look.span(
                "dim",
                format!("    {}", t!("run.more_files", count = hidden)),
            )
            .into()
        }));
        rows
    }
}

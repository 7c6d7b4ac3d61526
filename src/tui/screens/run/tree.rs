//! The progress tree: steps, the turns and gates in them, and the files that each turn changed.

use super::children;
use crate::base::usage::Usage;
use crate::base::{t, text};
use crate::evidence::results::Counts;
use crate::tui::render::{Look, wrap};
use crate::tui::runs::{Subject, is_listed};
use crate::tui::widgets::{Fold, clock};
use crate::workflow::Gate;
use crate::workflow::{Activity, GateStatus, Mode, Run, Status, Task};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::collections::BTreeMap;
use std::ops::Range;

const FILES_SHOWN: usize = 5;

pub struct Tree<'a> {
    pub run: &'a Run,
    /// This app follows the run.
    pub is_live: bool,
    pub is_going: bool,
    /// An agent waits for a person's permission.
    pub is_blocked: bool,
    /// The user has stopped the turn.
    pub is_stopped: bool,
    /// What the open turn has edited so far.
    pub edited: &'a BTreeMap<String, (u64, u64)>,
    pub counted: Option<Counts>,
    pub selected: Subject,
    pub now: u64,
    pub columns: usize,
    pub look: &'a Look,
}

impl Tree<'_> {
    /// The rows, and which one is selected. Finished steps fold if the whole is taller than
    /// `height`.
    pub fn rows(&self, height: usize) -> (Vec<Line<'static>>, usize) {
        let (rows, selected) = self.lay_out(Fold::Open);
        if rows.len() <= height {
            (rows, selected)
        } else {
            self.lay_out(Fold::Closed)
        }
    }

    fn lay_out(&self, fold: Fold) -> (Vec<Line<'static>>, usize) {
        let run = self.run;
        let child = match self.selected {
            Subject::Child(at) => Some(at),
            _ => None,
        };
        let now = self.is_live.then_some(self.now);
        let mut rows = children::rows(run, self.is_going, child, now, self.columns, self.look);
        let mut selected = child.unwrap_or(0);
        let mut groups: Vec<Option<usize>> = (0..run.visits.len()).map(Some).collect();
        if run.position().is_none() && run.due != Task::Children && !run.final_gates().is_empty() {
            groups.push(None);
        }
        for visit in groups {
            let range = self.activities_of(visit);
            // The run only waited there, and then went back for the user's notes.
            let is_left = visit.is_some_and(|at| run.visits[at].left == Some(Status::Cancelled));
            if is_left && range.is_empty() {
                continue;
            }
            rows.push(self.step_row(visit, &run.activities[range.clone()]));
            let holds_selection =
                matches!(self.selected, Subject::Activity(at) if range.contains(&at));
            let is_undone = visit.is_some_and(|at| run.visits[at].is_undone);
            if (fold == Fold::Closed || is_undone) && !holds_selection {
                continue;
            }
            for at in range.filter(|at| is_listed(&run.activities[*at])) {
                let is_selected = self.selected == Subject::Activity(at);
                if is_selected {
                    selected = rows.len();
                }
                rows.push(self.activity_row(at));
                if fold == Fold::Open || is_selected {
                    rows.extend(self.file_rows(&run.activities[at]));
                }
            }
        }
        rows.extend(self.upcoming_rows());
        if !self.is_going {
            if self.selected == Subject::Summary {
                selected = rows.len();
            }
            rows.push(self.summary_row());
        }
        (rows, selected)
    }

    /// Activities are in the order of their visits. The final gates have no visit, and come last.
    fn activities_of(&self, visit: Option<usize>) -> Range<usize> {
        let activities = &self.run.activities;
        let before = |limit: usize| {
            activities.partition_point(|activity| activity.visit.is_some_and(|at| at < limit))
        };
        match visit {
            Some(visit) => before(visit)..before(visit + 1),
            None => before(usize::MAX)..activities.len(),
        }
    }

    fn glyph(&self, status: Status) -> Span<'static> {
        if status == Status::Running && self.is_stopped {
            return self.look.glyph(Status::Paused, None);
        }
        let spins = self.is_live && !self.is_blocked;
        self.look.glyph(status, spins.then_some(self.now))
    }

    fn row(&self, status: Status, name: Span<'static>, note: wrap::Spans) -> Line<'static> {
        wrap::spread(vec![self.glyph(status), name], note, self.columns)
    }

    fn upcoming_rows(&self) -> Vec<Line<'static>> {
        let run = self.run;
        let mut rows = Vec::new();
        for (position, step) in run.upcoming() {
            let is_off = run.is_switched_off(&position);
            let status = if is_off {
                Status::Skipped
            } else {
                Status::Pending
            };
            let mut note = Vec::new();
            if step.confirm && !is_off && run.start.mode != Mode::FullAuto {
                note.push(self.look.span("dim", t!("run.asks_first")));
            }
            rows.push(self.row(
                status,
                self.look.span("muted", text::one_line(&step.title())),
                note,
            ));
        }
        rows
    }

    fn summary_row(&self) -> Line<'static> {
        let status = self.run.status(false);
        let note = Span::styled(status.label(), self.look.status(status));
        let row = self.row(status, t!("run.summary").into(), vec![note]);
        if self.selected == Subject::Summary {
            self.look.selected(row)
        } else {
            row
        }
    }

    fn elapsed(&self, activity: &Activity) -> u64 {
        if self.is_live && !self.run.host.is_waiting() {
            activity.duration(self.now)
        } else {
            activity.duration(self.run.updated_at)
        }
    }

    fn is_asking(&self) -> bool {
        let run = self.run;
        let asks_outside = run.outside && run.failures() > 0 && !run.wanted_approvals().is_empty();
        self.is_going && (asks_outside || matches!(run.due, Task::Ask { .. }))
    }

    /// `visit` is absent for the final gates.
    fn step_row(&self, visit: Option<usize>, activities: &[Activity]) -> Line<'static> {
        let run = self.run;
        let visit = visit.map(|visit| &run.visits[visit]);
        let (name, ended) = if let Some(visit) = visit {
            (text::one_line(&visit.name), visit.left)
        } else {
            let held = run.is_complete()
                && run
                    .gates
                    .iter()
                    .all(|gate| gate.status == GateStatus::Passed);
            (t!("run.final_gates"), held.then_some(Status::Passed))
        };
        let is_asking = ended.is_none() && self.is_asking();
        let status = match ended {
            Some(status) => status,
            None if is_asking => Status::Paused,
            None => run.status(self.is_going),
        };
        let note = match ended {
            _ if visit.is_some_and(|visit| visit.is_undone) => t!("rewind.undone_step"),
            Some(Status::Skipped) => Status::Skipped.label(),
            Some(_) => self.time_and_cost(activities),
            None if is_asking => t!("run.waiting"),
            None if status == Status::Queued => status.label(),
            None => self.round().unwrap_or_default(),
        };
        let note = self
            .look
            .span(if is_asking { "warning" } else { "muted" }, note);
        self.row(status, Span::styled(name, Style::new().bold()), vec![note])
    }

    /// How far the current step has come, if it is a loop.
    fn round(&self) -> Option<String> {
        let step = self.run.step().filter(|step| step.is_loop())?;
        let rounds = step.review.as_ref()?.max_rounds;
        let round = self.run.progress()?.pass.rounds + 1;
        Some(t!("run.round", round = round.min(rounds), rounds = rounds))
    }

    fn time_and_cost(&self, activities: &[Activity]) -> String {
        let mut usage = Usage::default();
        for turn in activities.iter().filter_map(Activity::turn) {
            usage.add(&turn.usage);
        }
        let time = text::duration(
            activities
                .iter()
                .map(|activity| self.elapsed(activity))
                .sum(),
        );
        match usage.cost {
            Some(cost) if cost >= 0.005 => format!("{time} ${cost:.2}"),
            _ => time,
        }
    }

    fn activity_row(&self, at: usize) -> Line<'static> {
        let look = self.look;
        let activity = &self.run.activities[at];
        let status = match activity.status {
            Status::Running if !self.is_going => Status::Interrupted,
            status => status,
        };
        let title = activity.title();
        let time = text::duration(self.elapsed(activity));
        // A short name stays whole.
        let room = self.columns.saturating_sub(title.len().min(20) + 7);
        let detail = text::one_line(&text::headline(&activity.detail.to_string(), room.min(40)));
        let note = match (activity.turn(), status) {
            // No clock runs for work that this app does not follow.
            (_, Status::Running) if !self.is_live => Span::raw(""),
            (_, Status::Running) if self.is_stopped => look.span("warning", t!("run.stopped")),
            (_, Status::Running) if self.run.host.queued.is_some() => {
                look.span("muted", Status::Queued.label())
            }
            (_, Status::Running) if self.is_blocked => look.span("warning", t!("run.waiting")),
            (Some(turn), Status::Running) => look.span(
                "muted",
                format!(
                    "{} / {}",
                    clock(self.elapsed(activity)),
                    text::duration(turn.timeout_ms)
                ),
            ),
            // Other gates want tests to fail, as on a mutant or without the fix.
            (None, Status::Running)
                if let Some(counts) = self.counted
                    && !Gate::is_of_the_work(&activity.name) =>
            {
                let colour = if counts.failed > 0 {
                    "warning"
                } else {
                    "muted"
                };
                look.span(colour, counts.describe().to_string())
            }
            _ if activity.detail.is_empty() => look.span("muted", time),
            (_, Status::Passed) => look.span("muted", detail),
            _ => Span::styled(detail, look.status(status)),
        };
        let is_selected = self.selected == Subject::Activity(at);
        let indent = if is_selected {
            look.span("accent", "› ")
        } else {
            Span::raw("  ")
        };
        let name = text::one_line(text::head(&title, 200));
        let row = wrap::spread(
            vec![indent, self.glyph(status), name.into()],
            vec![note],
            self.columns,
        );
        if is_selected { look.selected(row) } else { row }
    }

    fn file_rows(&self, activity: &Activity) -> Vec<Line<'static>> {
        let Some(turn) = activity.turn() else {
            return Vec::new();
        };
        let mut rows = Vec::new();
        for change in turn.changes.iter().take(FILES_SHOWN) {
            let (mut name, counts) = self.look.change(change);
            name.insert(0, Span::raw("    "));
            rows.push(wrap::spread(name, counts, self.columns));
        }
        let mut count = turn.changes.len();
        if activity.ended_at.is_none() {
            count = self.edited.len();
            for (path, (added, removed)) in self.edited.iter().take(FILES_SHOWN) {
                let name = vec![self.look.span("dim", "    · "), text::one_line(path).into()];
                rows.push(wrap::spread(
                    name,
                    self.look.counts(*added, *removed),
                    self.columns,
                ));
            }
        }
        let hidden = count.saturating_sub(FILES_SHOWN);
        if hidden > 0 {
            let more = t!("run.more_files", count = hidden);
            rows.push(self.look.span("dim", format!("    {more}")).into());
        }
        rows
    }
}

//! The Run screen: the progress tree beside the transcript of what is selected in it.

use super::look::Look;
use super::run_summary;
use super::run_tree::{self, Subject, Tree};
use super::scroll::{Cached, Move, Scroll};
use super::transcript::Transcript;
use crate::config::template::fenced;
use crate::messages::Piece;
use crate::t;
use crate::workflow::{Activity, Entry, Run, Step};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Text;
use std::collections::BTreeMap;

/// Below this width the panes stack.
pub const SIDE_BY_SIDE: u16 = 100;
/// Older transcripts leave memory, and are loaded again when they are selected.
const TRANSCRIPTS_KEPT: usize = 3;

pub struct RunScreen {
    pub run: Run,
    /// This app drives it.
    pub live: bool,
    /// This app, another process or an outside agent does.
    pub is_going: bool,
    /// Absent while the selection follows the run.
    chosen: Option<Subject>,
    transcripts: BTreeMap<usize, Transcript>,
    summary: Cached<(usize, u64)>,
    summary_scroll: Scroll,
}

impl RunScreen {
    pub fn new(run: Run, live: bool, is_going: bool) -> Self {
        Self {
            run,
            live,
            is_going,
            chosen: None,
            transcripts: BTreeMap::new(),
            summary: Cached::default(),
            summary_scroll: Scroll::default(),
        }
    }

    pub fn apply(&mut self, entry: &Entry) {
        self.run.apply(entry);
        if self.live
            && let Some(last) = self
                .run
                .activities
                .len()
                .checked_sub(1)
                .filter(|last| self.run.activities[*last].ended_at.is_none())
        {
            self.transcripts.entry(last).or_default();
            self.prune();
        }
    }

    pub fn close(&mut self) {
        (self.live, self.is_going, self.chosen) = (false, false, None);
    }

    /// The same run, read again.
    pub fn see(&mut self, run: Run, is_going: bool) {
        if (run.updated_at, is_going) != (self.run.updated_at, self.is_going) {
            let ended = self
                .run
                .activities
                .iter()
                .take_while(|activity| activity.ended_at.is_some())
                .count();
            self.transcripts.retain(|at, _| *at < ended);
            self.chosen = self.chosen.filter(|subject| *subject != Subject::Summary);
        }
        (self.run, self.is_going, self.summary) = (run, is_going, Cached::default());
    }

    pub fn say(&mut self, activity: usize, piece: Piece) {
        let transcript = self.transcripts.entry(activity).or_default();
        transcript.is_review = self
            .run
            .activities
            .get(activity)
            .and_then(Activity::turn)
            .is_some_and(|turn| turn.reviews);
        transcript.push(piece);
    }

    pub fn loaded(&mut self, activity: usize, pieces: Vec<Piece>) {
        self.transcripts.remove(&activity);
        self.transcripts.entry(activity).or_default();
        pieces
            .into_iter()
            .for_each(|piece| self.say(activity, piece));
        self.prune();
    }

    fn prune(&mut self) {
        let (selected, recent) = (
            self.selected(),
            self.run.activities.len().saturating_sub(TRANSCRIPTS_KEPT),
        );
        self.transcripts
            .retain(|at, _| *at >= recent || Subject::Activity(*at) == selected);
    }

    fn subjects(&self) -> impl DoubleEndedIterator<Item = Subject> {
        let listed = self
            .run
            .activities
            .iter()
            .enumerate()
            .filter(|(_, activity)| run_tree::is_listed(activity));
        listed
            .map(|(at, _)| Subject::Activity(at))
            .chain((!self.is_going).then_some(Subject::Summary))
    }

    fn selected(&self) -> Subject {
        self.chosen
            .or_else(|| self.subjects().next_back())
            .unwrap_or(Subject::Activity(0))
    }

    pub fn select(&mut self, step: isize) {
        let current = self.selected();
        let next = if step < 0 {
            self.subjects().rfind(|other| *other < current)
        } else {
            self.subjects().find(|other| *other > current)
        };
        // Coming back to the last row follows the run again.
        self.chosen = next
            .or(self.chosen)
            .filter(|subject| Some(*subject) != self.subjects().next_back());
    }

    /// The selected transcript, if it has to be loaded. It is asked for once.
    pub fn wanted(&mut self) -> Option<usize> {
        let Subject::Activity(at) = self.selected() else {
            return None;
        };
        let missing = at < self.run.activities.len() && !self.transcripts.contains_key(&at);
        if missing && self.run.activities[at].is_outside() {
            self.loaded(
                at,
                vec![
                    Piece::Text(self.instruction(&self.run.activities[at])),
                    Piece::End,
                ],
            );
            return None;
        }
        missing
            .then(|| self.transcripts.entry(at).or_default())
            .map(|_| at)
    }

    fn step_of(&self, activity: &Activity) -> Option<&Step> {
        self.run
            .start
            .setup
            .step(&self.run.visits.get(activity.visit?)?.position)
    }

    /// An outside agent leaves no transcript, so its turn shows what it was told.
    fn instruction(&self, activity: &Activity) -> String {
        let Some(step) = self.step_of(activity) else {
            return String::new();
        };
        let gates: String = step
            .gates
            .iter()
            .map(|gate| self.run.label(gate) + "\n")
            .collect();
        let gates = if gates.is_empty() {
            gates
        } else {
            format!("**{}**\n\n{}", t!("summary.checks"), fenced(&gates, ""))
        };
        format!("{}\n\n{gates}", self.run.instruction(step))
    }

    pub fn scroll(&mut self, movement: Move) {
        match self.selected() {
            Subject::Activity(at) => self
                .transcripts
                .get_mut(&at)
                .into_iter()
                .for_each(|transcript| transcript.scroll.go(movement)),
            Subject::Summary => self.summary_scroll.go(movement),
        }
    }

    pub fn transcript(&mut self) -> Option<&mut Transcript> {
        let Subject::Activity(at) = self.selected() else {
            return None;
        };
        self.transcripts.get_mut(&at)
    }

    /// The role that is working now.
    pub fn working(&self) -> Option<&str> {
        self.run
            .open_turn()
            .and(self.run.activities.last())
            .map(|activity| activity.name.as_str())
    }

    pub fn draw(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        now: u64,
        waiting: bool,
        unfolded: bool,
        look: &Look,
    ) {
        let (selected, wide) = (self.selected(), area.width >= SIDE_BY_SIDE);
        let tree_width = if wide {
            (area.width * 3 / 10).clamp(42, 56)
        } else {
            area.width
        };
        let most_rows = if wide { area.height } else { area.height / 2 }
            .saturating_sub(2)
            .into();
        let columns = tree_width.saturating_sub(4).into();
        let (rows, at) = Tree {
            run: &self.run,
            live: self.live,
            is_going: self.is_going,
            waiting,
            selected,
            now,
            columns,
            look,
        }
        .rows(most_rows);
        // The summary lists the steps itself, and needs the room more.
        let tree_height = if selected == Subject::Summary {
            0
        } else {
            u16::try_from(rows.len().min(most_rows)).unwrap_or(0) + 2
        };
        let [tree, detail] = match wide {
            true => Layout::horizontal([Constraint::Length(tree_width), Constraint::Fill(1)])
                .areas(area),
            false => {
                Layout::vertical([Constraint::Length(tree_height), Constraint::Fill(1)]).areas(area)
            }
        };
        let title = format!("{} · {}", self.run.start.workflow, self.run.start.title);
        let pane = look.pane(&title, tree.width);
        let first = (at + 2)
            .saturating_sub(most_rows)
            .min(rows.len().saturating_sub(most_rows))
            .min(at);
        frame.render_widget(
            Text::from_iter(rows.into_iter().skip(first)),
            pane.inner(tree),
        );
        frame.render_widget(pane, tree);

        let activity = if let Subject::Activity(at) = selected {
            self.run.activities.get(at).map(|activity| (at, activity))
        } else {
            None
        };
        let title = match (activity, selected) {
            (Some((_, activity)), _) => self.title(activity),
            (None, Subject::Summary) if wide => t!("run.summary"),
            (None, _) => title,
        };
        let pane = look.pane(&title, detail.width);
        let (inner, columns) = (pane.inner(detail), usize::from(pane.inner(detail).width));
        let has_more = match (activity, selected) {
            (_, Subject::Summary) => {
                let lines = self
                    .summary
                    .get((columns, look.highlighter.generation()), || {
                        run_summary::lines(&self.run, columns, look)
                    });
                frame.render_widget(
                    Text::from(self.summary_scroll.view_all(&lines, inner.height.into())),
                    inner,
                );
                self.summary_scroll.has_more
            }
            (Some((at, _)), _)
                if let Some(transcript) = self
                    .transcripts
                    .get_mut(&at)
                    .filter(|transcript| !transcript.is_empty()) =>
            {
                transcript.draw(frame, inner, unfolded, look);
                transcript.scroll.has_more
            }
            (activity, _) => {
                let detail = activity
                    .map(|(_, activity)| activity.detail.clone())
                    .filter(|detail| !detail.is_empty());
                let text = detail.unwrap_or_else(|| {
                    t!(if activity.is_some() {
                        "run.no_output"
                    } else {
                        "run.not_begun"
                    })
                });
                frame.render_widget(
                    Text::from(super::wrap::paragraph(
                        &text,
                        look.fg("muted"),
                        columns,
                        "".into(),
                    )),
                    inner,
                );
                false
            }
        };
        frame.render_widget(look.with_more(pane, has_more), detail);
    }

    fn title(&self, activity: &Activity) -> String {
        let step = self.step_of(activity);
        match activity.turn().zip(
            step.filter(|step| step.is_loop())
                .and_then(|step| step.review.as_ref()),
        ) {
            Some((turn, review)) => t!(
                "run.round_title",
                role = activity.title(),
                round = turn.round.min(review.max_rounds),
                rounds = review.max_rounds
            ),
            None => activity.title(),
        }
    }
}

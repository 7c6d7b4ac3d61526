//! The list of runs with its filter and its keys, and the preview of the selected one.

use super::{preview, row};
use crate::base::t;
use crate::protocol::{Command, RunRow};
use crate::tui::component::{Component, Confirm, Context, Outcome, Request, Screen};
use crate::tui::keys::{Action, KeyContext, KeyPress, Move};
use crate::tui::render::{Click, Look};
use crate::tui::widgets::layout::first_row_around;
use crate::tui::widgets::{Cached, Editor, Hints, LayoutKey};
use crate::workflow::{Run, Status};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Text;

/// On a narrower terminal the preview stands under the list, whose columns need the room.
const SIDE_BY_SIDE: u16 = 130;

#[derive(Default)]
pub struct BoardScreen {
    runs: Vec<RunRow>,
    /// As last sent. They are never older than the same runs in a whole list.
    going: Vec<RunRow>,
    of_all: bool,
    filter: Editor,
    /// The places in `runs` of those that the filter lets through.
    listed: Vec<usize>,
    /// A place in `listed`.
    selected: usize,
    /// Until the user has moved the selection, each new list starts at its top.
    has_moved: bool,
    preview: Option<Preview>,
    /// One preview is asked for at a time, so that a held key makes no backlog.
    awaits_preview: bool,
    /// As of the last frame.
    page_rows: isize,
}

struct Preview {
    id: String,
    /// Absent if its journal cannot be read, which its row says.
    run: Option<Box<Run>>,
    is_outdated: bool,
    rows: Cached<LayoutKey>,
}

impl BoardScreen {
    pub fn fill(&mut self, runs: Vec<RunRow>) {
        let id = self
            .selected_id()
            .filter(|_| self.has_moved)
            .map(String::from);
        self.runs = runs;
        let going = self
            .going
            .iter()
            .filter(|run| run.status.is_going())
            .cloned()
            .collect();
        self.merge(going, id.as_deref());
        if let Some(preview) = &mut self.preview {
            preview.is_outdated = true;
        }
    }

    pub fn update(&mut self, going: Vec<RunRow>) {
        let id = self.selected_id().map(String::from);
        let changed: Vec<RunRow> = going
            .iter()
            .filter(|run| !self.going.contains(run))
            .cloned()
            .collect();
        if let Some(preview) = &mut self.preview {
            preview.is_outdated |= changed.iter().any(|run| run.id == preview.id);
        }
        self.going = going;
        self.merge(changed, id.as_deref());
    }

    fn merge(&mut self, rows: Vec<RunRow>, kept: Option<&str>) {
        for row in rows {
            match self.runs.iter_mut().find(|known| known.id == row.id) {
                Some(known) if known.updated_at <= row.updated_at => *known = row,
                None if self.of_all || row.project.is_none() => self.runs.push(row),
                _ => {}
            }
        }
        self.runs.sort_by_key(row::rank);
        self.apply_filter(kept);
    }

    /// A clock on it is running.
    pub fn has_clock(&self) -> bool {
        self.going.iter().any(|run| run.status == Status::Running)
    }

    pub fn preview_loaded(&mut self, id: String, run: Option<Box<Run>>) {
        self.awaits_preview = false;
        self.preview = Some(Preview {
            id,
            run,
            is_outdated: false,
            rows: Cached::default(),
        });
    }

    /// The selection stays on the run `kept`, if that is still listed.
    fn apply_filter(&mut self, kept: Option<&str>) {
        let words = self.filter.text().to_lowercase();
        let all = 0..self.runs.len();
        self.listed = all
            .filter(|at| {
                !self.runs[*at].is_child || self.runs[*at].has_question || !words.is_empty()
            })
            .filter(|at| row::matches(&self.runs[*at], &words))
            .collect();
        let is_kept = |at: &usize| Some(self.runs[*at].id.as_str()) == kept;
        self.selected = self.listed.iter().position(is_kept).unwrap_or(0);
    }

    fn edit_filter(&mut self, change: impl FnOnce(&mut Editor)) -> Outcome {
        let id = self.selected_id().map(String::from);
        change(&mut self.filter);
        self.apply_filter(id.as_deref());
        Outcome::Handled
    }

    fn selected_run(&self) -> Option<&RunRow> {
        self.runs.get(*self.listed.get(self.selected)?)
    }

    fn selected_id(&self) -> Option<&str> {
        self.selected_run().map(|run| run.id.as_str())
    }

    fn open_selected(&self, cx: &mut Context) -> Outcome {
        self.act(Action::Accept, cx)
    }

    fn act(&self, action: Action, cx: &mut Context) -> Outcome {
        let Some(row) = self.selected_run() else {
            return Outcome::Ignored;
        };
        let run = row.id.clone();
        let request = match (action, &row.project) {
            (Action::Answer, _) => Request::AnswerRun(run),
            (Action::CancelRun, _) => {
                Request::Confirm(Confirm::CancelRun, Command::CancelRun { run })
            }
            (Action::Accept, Some(root)) => Request::SwitchProject(root.clone(), run),
            (Action::Accept, None) => Request::ShowRun(run),
            (_, Some(_)) => Request::Remark(t!("board.elsewhere")),
            (Action::ReviewRun, None) => Request::ReviewRun(run),
            (_, None) => {
                cx.send(Command::SettleWorktree { run: Some(run) });
                Request::AwaitAnswer
            }
        };
        cx.request(request);
        Outcome::Handled
    }

    fn draw_list(&mut self, frame: &mut Frame, area: Rect, now: u64, look: &Look) {
        let count = self.listed.len();
        let title = if !self.filter.is_empty() {
            t!("board.matching", count = count, all = self.runs.len())
        } else if self.of_all {
            t!("board.title_all", count = count)
        } else {
            t!("board.title", count = count)
        };
        let pane = look.pane(&title, area.width);
        let [field, list] = Layout::vertical([Length(1), Fill(1)]).areas(pane.inner(area));
        frame.render_widget(pane, area);
        self.filter.draw(frame, field, &t!("board.filter"), look);
        let height = usize::from(list.height);
        let first = first_row_around(self.selected, count, height);
        let shown = (first..count).take(height);
        let rows = shown.clone().map(|at| {
            row::line(
                &self.runs[self.listed[at]],
                at == self.selected,
                self.of_all,
                list.width.into(),
                now,
                look,
            )
        });
        frame.render_widget(Text::from_iter(rows), list);
        if count == 0 {
            frame.render_widget(look.span("muted", t!("board.no_match")), list);
        }
        look.clickable(list, shown.map(Click::Run));
        self.page_rows = height.cast_signed();
    }

    fn draw_preview(&mut self, frame: &mut Frame, area: Rect, look: &Look) {
        let Some(row) = self.selected_run().cloned() else {
            return;
        };
        let pane = look.pane(&format!("{} · {}", row.id, row.started), area.width);
        let inner = pane.inner(area);
        frame.render_widget(pane, area);
        let Some(Preview {
            run: Some(run),
            rows,
            ..
        }) = &mut self.preview
        else {
            return;
        };
        if run.id() != row.id {
            return;
        }
        let columns = usize::from(inner.width);
        let rows = rows.get(LayoutKey::new(columns, look), || {
            preview::rows(run, row.status, columns, look)
        });
        frame.render_widget(
            Text::from_iter(rows.iter().take(inner.height.into()).cloned()),
            inner,
        );
    }
}

impl Component for BoardScreen {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let [list, preview] = if area.width >= SIDE_BY_SIDE {
            Layout::horizontal([Fill(3), Fill(2)]).areas(area)
        } else {
            // The filter does not change it, so that nothing jumps while one types.
            let rows = (self.runs.len() + 3).min(usize::from(area.height / 2));
            Layout::vertical([Length(rows as u16), Fill(1)]).areas(area)
        };
        self.draw_list(frame, list, cx.now, &cx.look);
        self.draw_preview(frame, preview, &cx.look);
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Board]
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        match key.action {
            Some(
                action @ (Action::Accept
                | Action::Answer
                | Action::CancelRun
                | Action::ReviewRun
                | Action::SettleRun),
            ) => self.act(action, cx),
            Some(Action::NewRun) => {
                cx.request(Request::NewRun);
                Outcome::Handled
            }
            Some(Action::AllProjects) => {
                self.of_all = !self.of_all;
                self.opened(cx);
                Outcome::Handled
            }
            Some(Action::Select(step)) => self.scroll(Move::Rows(step), cx),
            Some(Action::Escape | Action::Quit) if !self.filter.is_empty() => {
                self.edit_filter(Editor::clear)
            }
            // After the first character, a slash is a part of a path.
            Some(Action::Type) if self.filter.is_empty() => Outcome::Ignored,
            Some(Action::Type) | None => self.edit_filter(|filter| filter.key(key.event)),
            _ => Outcome::Ignored,
        }
    }

    fn hints(&self, _cx: &Context) -> Hints {
        let run = self.selected_run();
        let is = |check: fn(&RunRow) -> bool| run.is_some_and(check);
        Hints::new(KeyContext::Board)
            .key_if(
                is(|run| run.has_worktree && !run.status.is_going() && run.project.is_none()),
                "key.settle",
            )
            .key_if(run.is_some(), "key.open")
            .key_if(!self.filter.is_empty(), "key.clear_filter")
            .key_if(
                is(|run| !run.files.is_empty() && run.project.is_none()),
                "key.review_run",
            )
            .key_if(
                is(|run| run.status.is_going() || run.has_question),
                "key.cancel_run",
            )
            .key("key.new_run")
            .key("key.all_projects")
    }

    fn scroll(&mut self, movement: Move, _cx: &mut Context) -> Outcome {
        let at = match movement {
            Move::Rows(rows) => self.selected.saturating_add_signed(rows),
            Move::Pages(pages) => self.selected.saturating_add_signed(pages * self.page_rows),
            Move::Start => 0,
            Move::End => usize::MAX,
        };
        self.has_moved = true;
        self.selected = at.min(self.listed.len().saturating_sub(1));
        Outcome::Handled
    }

    /// A click selects a run, and a click on the selected one opens it.
    fn click(&mut self, click: Click, cx: &mut Context) -> Outcome {
        match click {
            Click::Run(at) if at == self.selected => self.open_selected(cx),
            Click::Run(at) => {
                self.selected = at;
                self.has_moved = true;
                Outcome::Handled
            }
            _ => Outcome::Ignored,
        }
    }
}

impl Screen for BoardScreen {
    fn name(&self) -> &'static str {
        "screen.board"
    }

    fn empty_text(&self, _cx: &Context) -> Option<String> {
        self.runs.is_empty().then(|| t!("board.empty"))
    }

    fn opened(&mut self, cx: &mut Context) {
        cx.send(Command::ListRuns {
            of_all: self.of_all,
        });
    }

    fn prepare(&mut self, cx: &mut Context) {
        let Some(id) = self.selected_id() else { return };
        let is_known = |preview: &Preview| preview.id == id && !preview.is_outdated;
        if !self.awaits_preview && !self.preview.as_ref().is_some_and(is_known) {
            cx.send(Command::PreviewRun(id.to_owned()));
            self.awaits_preview = true;
        }
    }
}

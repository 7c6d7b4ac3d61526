//! The list of runs, its keys and its drawing.

use crate::base::{t, text};
use crate::protocol::{Command, RunRow};
use crate::tui::component::{Component, Context, Outcome, Request, Screen};
use crate::tui::keys::{Action, KeyContext, KeyPress, Move};
use crate::tui::render::{Click, Look, wrap};
use crate::tui::widgets::Hints;
use crate::tui::widgets::layout::first_row_around;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span, Text};

#[derive(Default)]
pub struct HistoryScreen {
    runs: Vec<RunRow>,
    selected: usize,
    /// As of the last frame.
    page_rows: isize,
}

impl HistoryScreen {
    /// The selection stays on its run.
    pub fn fill(&mut self, runs: Vec<RunRow>) {
        let id = self.selected_id();
        self.selected = runs
            .iter()
            .position(|run| Some(run.id.as_str()) == id)
            .unwrap_or(0);
        self.runs = runs;
    }

    fn selected_id(&self) -> Option<&str> {
        self.runs.get(self.selected).map(|run| run.id.as_str())
    }

    fn open_selected(&self, cx: &mut Context) -> Outcome {
        if let Some(id) = self.selected_id() {
            cx.request(Request::ShowRun(id.to_owned()));
        }
        Outcome::Handled
    }

    fn row(&self, at: usize, columns: usize, look: &Look) -> Line<'static> {
        let run = &self.runs[at];
        let is_selected = at == self.selected;
        let left = vec![
            look.span("accent", if is_selected { "› " } else { "  " }),
            look.glyph(run.status, None),
            look.span(
                "muted",
                format!("{:<9}", text::one_line(&run.workflow) + " "),
            ),
            Span::raw(text::one_line(&run.title)),
        ];
        let right = vec![
            Span::styled(run.status.label(), look.status(run.status)),
            look.span("dim", format!("  {}  {}", run.started, run.id)),
        ];
        let line = wrap::spread(left, right, columns);
        if is_selected {
            look.selected(line)
        } else {
            line
        }
    }
}

impl Component for HistoryScreen {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let look = &cx.look;
        let pane = look.pane(&t!("history.title", count = self.runs.len()), area.width);
        let inner = pane.inner(area);
        let height = usize::from(inner.height);
        let first = first_row_around(self.selected, self.runs.len(), height);
        let shown = (first..self.runs.len()).take(height);
        let rows = shown
            .clone()
            .map(|at| self.row(at, inner.width.into(), look));
        frame.render_widget(Text::from_iter(rows), inner);
        frame.render_widget(pane, area);
        look.clickable(inner, shown.map(Click::Run));
        self.page_rows = height.cast_signed();
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::History]
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        match key.action {
            Some(Action::Accept) => self.open_selected(cx),
            Some(Action::Select(step)) => self.scroll(Move::Rows(step), cx),
            _ => Outcome::Ignored,
        }
    }

    fn hints(&self, _cx: &Context) -> Hints {
        Hints::new(KeyContext::History)
            .key("key.select")
            .key("key.open")
            .key("key.next_screen")
    }

    fn scroll(&mut self, movement: Move, _cx: &mut Context) -> Outcome {
        let at = match movement {
            Move::Rows(rows) => self.selected.saturating_add_signed(rows),
            Move::Pages(pages) => self.selected.saturating_add_signed(pages * self.page_rows),
            Move::Start => 0,
            Move::End => usize::MAX,
        };
        self.selected = at.min(self.runs.len().saturating_sub(1));
        Outcome::Handled
    }

    /// A click selects a run, and a click on the selected one opens it.
    fn click(&mut self, click: Click, cx: &mut Context) -> Outcome {
        match click {
            Click::Run(at) if at == self.selected => self.open_selected(cx),
            Click::Run(at) => {
                self.selected = at;
                Outcome::Handled
            }
            _ => Outcome::Ignored,
        }
    }
}

impl Screen for HistoryScreen {
    fn name(&self) -> &'static str {
        "screen.history"
    }

    fn empty_text(&self, _cx: &Context) -> Option<String> {
        self.selected_id().is_none().then(|| t!("history.empty"))
    }

    fn opened(&mut self, cx: &mut Context) {
        cx.send(Command::ListRuns);
    }
}

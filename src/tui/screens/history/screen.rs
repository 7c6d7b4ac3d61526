//! The list of runs with its filter, and the preview of the selected one.

use crate::base::{t, text};
use crate::protocol::{Command, RunRow};
use crate::tui::component::{Component, Context, Outcome, Request, Screen};
use crate::tui::keys::{Action, KeyContext, KeyPress, Move};
use crate::tui::render::{Click, Look, wrap};
use crate::tui::screens::run::summary;
use crate::tui::widgets::layout::{self, first_row_around};
use crate::tui::widgets::{Cached, Editor, Hints, LayoutKey};
use crate::workflow::{Run, Status};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span, Text};

/// A narrower list leaves the id to the preview.
const WIDTH_WITH_ID: usize = 90;
/// Of a longer request, the preview shows the start.
const REQUEST_ROWS: usize = 4;

#[derive(Default)]
pub struct HistoryScreen {
    runs: Vec<RunRow>,
    filter: Editor,
    /// The places in `runs` of those that the filter lets through.
    listed: Vec<usize>,
    /// A place in `listed`.
    selected: usize,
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

/// Every word must be somewhere in what is known of the run. The words are in lower case.
fn matches(run: &RunRow, words: &str) -> bool {
    let status = run.status.label();
    let known = [&run.title, &run.workflow, &status, &run.started, &run.id];
    words.split_whitespace().all(|word| {
        let mut texts = known.into_iter().chain(&run.files);
        texts.any(|text| text.to_lowercase().contains(word))
    })
}

fn preview_rows(run: &Run, columns: usize, look: &Look) -> Vec<Line<'static>> {
    // A wizard puts the task first, and its own words after it.
    let task = run
        .start
        .request
        .trim()
        .split("\n\n")
        .next()
        .unwrap_or_default();
    let request = text::head(task, REQUEST_ROWS * columns * 4);
    let mut rows = wrap::paragraph(request, look.fg("text").bold(), columns, "".into());
    rows.truncate(REQUEST_ROWS);
    rows.push(Line::default());
    rows.extend(summary::lines(run, Vec::new(), columns, look));
    rows
}

impl HistoryScreen {
    pub fn fill(&mut self, runs: Vec<RunRow>) {
        let id = self.selected_id().map(String::from);
        self.runs = runs;
        self.apply_filter(id.as_deref());
        if let Some(preview) = &mut self.preview {
            preview.is_outdated = true;
        }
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
        self.listed = all.filter(|at| matches(&self.runs[*at], &words)).collect();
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
        if let Some(id) = self.selected_id() {
            cx.request(Request::ShowRun(id.to_owned()));
        }
        Outcome::Handled
    }

    fn row(&self, at: usize, columns: usize, look: &Look) -> Line<'static> {
        let run = &self.runs[self.listed[at]];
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
        let mut right = vec![
            Span::styled(run.status.label(), look.status(run.status)),
            look.span("dim", format!("  {}", run.started)),
        ];
        if columns >= WIDTH_WITH_ID {
            right.push(look.span("dim", format!("  {}", run.id)));
        }
        let line = wrap::spread(left, right, columns);
        if is_selected {
            look.selected(line)
        } else {
            line
        }
    }

    fn draw_list(&mut self, frame: &mut Frame, area: Rect, look: &Look) {
        let count = self.listed.len();
        let title = if self.filter.is_empty() {
            t!("history.title", count = count)
        } else {
            t!("history.matching", count = count, all = self.runs.len())
        };
        let pane = look.pane(&title, area.width);
        let [field, list] = Layout::vertical([Length(1), Fill(1)]).areas(pane.inner(area));
        frame.render_widget(pane, area);
        self.filter.draw(frame, field, &t!("history.filter"), look);
        let height = usize::from(list.height);
        let first = first_row_around(self.selected, count, height);
        let shown = (first..count).take(height);
        let rows = shown
            .clone()
            .map(|at| self.row(at, list.width.into(), look));
        frame.render_widget(Text::from_iter(rows), list);
        if count == 0 {
            frame.render_widget(look.span("muted", t!("history.no_match")), list);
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
            // A run that is going has no result yet.
            if row.status == Status::Running {
                let request = text::head(&run.start.request, 4096);
                return wrap::paragraph(
                    request,
                    look.fg("text"),
                    columns,
                    look.glyph(row.status, None),
                );
            }
            preview_rows(run, columns, look)
        });
        frame.render_widget(
            Text::from_iter(rows.iter().take(inner.height.into()).cloned()),
            inner,
        );
    }
}

impl Component for HistoryScreen {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let [list, preview] = if layout::is_wide(area) {
            Layout::horizontal([Fill(1), Fill(1)]).areas(area)
        } else {
            // The filter does not change it, so that nothing jumps while one types.
            let rows = (self.runs.len() + 3).min(usize::from(area.height / 2));
            Layout::vertical([Length(rows as u16), Fill(1)]).areas(area)
        };
        self.draw_list(frame, list, &cx.look);
        self.draw_preview(frame, preview, &cx.look);
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::History]
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        match key.action {
            Some(Action::Accept) => self.open_selected(cx),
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
        Hints::new(KeyContext::History)
            .key("key.select")
            .key("key.open")
            .key_if(!self.filter.is_empty(), "key.clear_filter")
            .key("key.next_screen")
    }

    fn scroll(&mut self, movement: Move, _cx: &mut Context) -> Outcome {
        let at = match movement {
            Move::Rows(rows) => self.selected.saturating_add_signed(rows),
            Move::Pages(pages) => self.selected.saturating_add_signed(pages * self.page_rows),
            Move::Start => 0,
            Move::End => usize::MAX,
        };
        self.selected = at.min(self.listed.len().saturating_sub(1));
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
        self.runs.is_empty().then(|| t!("history.empty"))
    }

    fn opened(&mut self, cx: &mut Context) {
        cx.send(Command::ListRuns);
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

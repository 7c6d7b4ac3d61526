//! A page to read, which covers the screen until the next key.

use super::comparison;
use super::{context_page, help};
use crate::base::t;
use crate::tui::component::{Component, Context, Outcome, Overlay, Placement, Request};
use crate::tui::hud::Focus;
use crate::tui::keys::{Action, KeyContext, KeyPress, Move};
use crate::tui::render::Click;
use crate::tui::render::wrap;
use crate::tui::widgets::{Cached, LayoutKey};
use crate::tui::widgets::{Hints, Scroll};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Text};

/// Lays the page out in this many columns.
type LayOut = dyn Fn(usize, &Context) -> Vec<Line<'static>>;

pub struct Page {
    /// A key of the catalogue.
    title: &'static str,
    lay_out: Box<LayOut>,
    /// Present for a page whose content never changes.
    laid_out: Option<Cached<LayoutKey>>,
    scroll: Scroll,
}

impl Page {
    fn new(
        title: &'static str,
        lay_out: impl Fn(usize, &Context) -> Vec<Line<'static>> + 'static,
    ) -> Self {
        Self {
            title,
            lay_out: Box::new(lay_out),
            laid_out: None,
            scroll: Scroll::default(),
        }
    }

    pub fn help() -> Self {
        Self::new("key.title", |columns, cx| help::lines(columns, &cx.look))
    }

    pub fn stats(lines: Vec<String>) -> Self {
        Self::new("stats.title", move |columns, cx| {
            let mut rows = Vec::new();
            let mut is_heading = true;
            for (at, line) in lines.iter().enumerate() {
                let colour = if at + 1 == lines.len() {
                    "muted"
                } else if is_heading {
                    "mdHeading"
                } else {
                    "text"
                };
                rows.extend(wrap::wrap(
                    vec![cx.look.span(colour, line)],
                    columns,
                    &[],
                    &[],
                ));
                is_heading = line.is_empty();
            }
            rows
        })
    }

    /// Each side has a name and a diff.
    pub fn comparison(sides: [(String, String); 2]) -> Self {
        let page = Self::new("race.comparison", move |columns, cx| {
            comparison::lines(&sides, columns, &cx.look)
        });
        Self {
            laid_out: Some(Cached::default()),
            ..page
        }
    }

    pub fn context(focus: Focus) -> Self {
        Self::new("context.title", move |columns, cx| {
            context_page::lines(&cx.hud.gauges, focus, columns, &cx.look)
        })
    }
}

impl Component for Page {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let columns = area.width.saturating_sub(4).into();
        let lay_out = || (self.lay_out)(columns, cx);
        let rows = match &mut self.laid_out {
            Some(cache) => cache.get(LayoutKey::new(columns, &cx.look), lay_out),
            None => lay_out().into(),
        };
        let hints = self.hints(cx).footer(columns, &cx.look);
        let pane = cx
            .look
            .pane(&t!(self.title), area.width)
            .title_bottom(hints);
        let inner = pane.inner(area);
        let shown = self.scroll.view_all(&rows, inner.height.into());
        frame.render_widget(Text::from(shown), inner);
        frame.render_widget(self.scroll.note_more(pane, &cx.look), area);
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        &[]
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        match key.action {
            _ if key.is_for_terminal() => Outcome::Ignored,
            Some(Action::Scroll(movement)) => self.scroll(movement, cx),
            Some(Action::Select(step)) => self.scroll(Move::Rows(step), cx),
            _ => Outcome::Close,
        }
    }

    fn hints(&self, _cx: &Context) -> Hints {
        Hints::new(KeyContext::Dialog).key("key.close")
    }

    fn scroll(&mut self, movement: Move, _cx: &mut Context) -> Outcome {
        self.scroll.go(movement);
        Outcome::Handled
    }

    fn click(&mut self, click: Click, cx: &mut Context) -> Outcome {
        let Click::Tab(at) = click else {
            return Outcome::Ignored;
        };
        cx.request(Request::ShowScreen(at));
        Outcome::Close
    }
}

impl Overlay for Page {
    fn placement(&self) -> Placement {
        Placement::Cover
    }

    /// They are for the field under it.
    fn takes_lines(&self) -> bool {
        true
    }
}

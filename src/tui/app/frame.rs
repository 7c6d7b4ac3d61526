//! One frame: the tabs, a screen, an overlay or the composer, and the HUD.

use super::App;
use crate::base::t;
use crate::tui::component::Placement;
use crate::tui::keys::KeyContext;
use crate::tui::render::{Click, markdown, wrap};
use crate::tui::screens::RunScreen;

use crate::tui::widgets::{Fold, Hints};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Clear;

const COMPOSER_ROWS: u16 = 8;
/// Under a page.
const STATUS_ROWS: usize = 3;
const MENU_ROWS: usize = 8;
/// With less room than this above a dialog, the screen behind it is not drawn.
const SCREEN_ROWS: u16 = 6;

impl App {
    pub fn draw(&mut self, frame: &mut Frame) {
        let tab_rows = u16::from(frame.area().height > 5);
        let [top, middle, hud] =
            Layout::vertical([Length(tab_rows), Fill(1), Length(2)]).areas(frame.area());
        self.cx.look.forget_clicks();
        let shown = self
            .cx
            .runs
            .live()
            .filter(|_| self.screens.is_shown::<RunScreen>());
        let host = shown.map(|view| &view.run.host);
        self.cx.work_is_blocked =
            self.overlays.blocks_work() || host.is_some_and(|host| host.is_waiting());
        self.cx.hud.run_autonomy = host.and_then(|host| Some(host.hosting.as_ref()?.autonomy));
        frame.render_widget(self.tabs(top), top);
        let lines = self
            .cx
            .hud
            .lines(hud.width.into(), self.focus(), &self.cx.look);
        frame.render_widget(Text::from_iter(lines), hud);
        match self.overlays.placement() {
            Some(Placement::Cover) => self.draw_overlay(frame, middle),
            Some(Placement::Page) => self.draw_page(frame, middle),
            Some(Placement::Bottom) => self.draw_with_dialog(frame, middle),
            Some(Placement::Composer) | None => self.draw_with_composer(frame, middle),
        }
        self.cx.look.keep_readable(frame.buffer_mut());
    }

    fn draw_overlay(&mut self, frame: &mut Frame, area: Rect) {
        if let Some(overlay) = self.overlays.top_mut() {
            overlay.draw(frame, area, &mut self.cx);
        }
    }

    fn draw_page(&mut self, frame: &mut Frame, area: Rect) {
        let status = self.urgent_status().unwrap_or_default();
        let mut rows = Vec::new();
        if !status.is_empty() {
            rows = wrap::wrap(status, area.width.into(), &[" ".into()], &[" ".into()]);
            rows.truncate(STATUS_ROWS);
        }
        let [page, foot] = Layout::vertical([Fill(1), Length(rows.len() as u16)]).areas(area);
        frame.render_widget(Text::from(rows), foot);
        self.draw_overlay(frame, page);

        let Some(field) = self.overlays.top().map(|overlay| overlay.field_area()) else {
            return;
        };
        let above = field.y.saturating_sub(page.y + 1);
        let below = page.bottom().saturating_sub(field.bottom() + 1);
        // A field that fills the page gives up its own first rows.
        let menu = self.menu(field.width, above.max(below).max(field.height / 2));
        let height = menu.len() as u16;
        let y = if height <= below {
            field.bottom()
        } else if height <= above {
            field.y - height
        } else {
            field.y
        };
        let list = Rect { y, height, ..field }.intersection(page);
        frame.render_widget(Clear, list);
        frame.render_widget(Text::from(menu), list);
    }

    fn draw_with_dialog(&mut self, frame: &mut Frame, area: Rect) {
        let Some(overlay) = self.overlays.top_mut() else {
            return;
        };

        let wanted_rows = overlay.height(area.width, &self.cx.look);
        let status = self.urgent_status().unwrap_or_default();
        let status_rows = u16::from(!status.is_empty());
        let dialog_rows = wanted_rows.min(area.height.saturating_sub(status_rows));
        let [above, line, dialog] =
            Layout::vertical([Fill(1), Length(status_rows), Length(dialog_rows)]).areas(area);
        let menu = self.menu(area.width, above.height);
        let [behind, list] = Layout::vertical([Fill(1), Length(menu.len() as u16)]).areas(above);
        if behind.height >= SCREEN_ROWS && self.screen().empty_text(&self.cx).is_none() {
            self.screens.shown_mut().draw(frame, behind, &mut self.cx);
        }
        frame.render_widget(Text::from(menu), list);
        frame.render_widget(Line::from([vec![Span::raw(" ")], status].concat()), line);
        self.draw_overlay(frame, dialog);
    }

    fn draw_with_composer(&mut self, frame: &mut Frame, area: Rect) {
        let field_width = area.width.saturating_sub(1);
        let has_composer = self.screen().has_composer();
        let field_rows = match self.overlays.top_mut() {
            Some(overlay) => overlay.height(field_width, &self.cx.look),
            None if has_composer => {
                let most = (area.height / 2).clamp(1, COMPOSER_ROWS);
                self.composer.editor.height(field_width).min(most)
            }
            None => 0,
        };
        let menu = if field_rows > 0 {
            self.menu(area.width, area.height / 2)
        } else {
            Vec::new()
        };
        let rows = [
            Fill(1),
            Length(menu.len() as u16),
            Length(1),
            Length(field_rows),
        ];
        let [body, list, rule, field] = Layout::vertical(rows).areas(area);
        self.draw_screen(frame, body);
        frame.render_widget(Text::from(menu), list);

        // A search knows that it has missed only once the transcript is laid out.
        let transcript = self.screens.shown_mut().transcript(&mut self.cx.runs);
        if let Some(miss) = transcript.and_then(|shown| shown.search.as_ref()?.miss()) {
            self.remark = Some(miss);
        }
        frame.render_widget(self.status_rule(rule.width.into()), rule);

        let [_, field] = Layout::horizontal([Length(1), Fill(1)]).areas(field);
        if self.overlays.is_empty() {
            let placeholder = self.placeholder();
            self.composer
                .editor
                .draw(frame, field, &placeholder, &self.cx.look);
        } else {
            self.draw_overlay(frame, field);
        }
    }

    fn draw_screen(&mut self, frame: &mut Frame, area: Rect) {
        let mut panel = self
            .screen()
            .panel(area.width.saturating_sub(2).into(), &self.cx);
        if !panel.is_empty() {
            panel.insert(0, Line::default());
        }
        let most = match self.cx.fold {
            Fold::Open => area.height,
            Fold::Closed => area.height / 2,
        };
        let [body, foot] =
            Layout::vertical([Fill(1), Length((panel.len() as u16).min(most))]).areas(area);
        if let Some(text) = self.screen().empty_text(&self.cx) {
            let inner = body.inner(Margin::new(1, 1));
            let rows = markdown::render_plain(&text, inner.width.into(), &self.cx.look);
            frame.render_widget(Text::from(rows), inner);
        } else {
            self.screens.shown_mut().draw(frame, body, &mut self.cx);
        }
        frame.render_widget(Text::from(panel), foot.inner(Margin::new(1, 0)));
    }

    /// The top overlay's own list, or else the suggestions.
    fn menu(&self, width: u16, room: u16) -> Vec<Line<'static>> {
        let limit = MENU_ROWS.min(room.into());
        match self
            .overlays
            .top()
            .and_then(|overlay| overlay.menu(width.into(), limit, &self.cx.look))
        {
            Some(rows) => rows,
            None => self
                .suggestions
                .menu
                .lines(width.into(), limit, &self.cx.look),
        }
    }

    fn placeholder(&self) -> String {
        match self.screen().placeholder(&self.cx) {
            Some(placeholder) => placeholder,
            None if self.writes_for_wizard() => t!("composer.remark"),
            None if self.cx.runs.have_work_tree() => t!("composer.chat_read_only"),
            None => t!("composer.chat"),
        }
    }

    fn tabs(&self, area: Rect) -> Line<'static> {
        let look = &self.cx.look;
        let mut left = vec![Span::styled(" devdeck ", look.fg("accent").bold())];
        for (at, screen) in self.screens.iter().enumerate() {
            let name = t!(screen.name());
            let tab = if at == self.screens.shown_at() {
                Span::styled(format!(" [{name}]"), look.fg("text").bold())
            } else {
                look.span("muted", format!("  {name} "))
            };
            let target = Rect {
                x: wrap::width(&left) as u16,
                width: tab.width() as u16,
                ..area
            };
            look.clickable(target, [Click::Tab(at)]);
            left.push(tab);
            left.push(look.span("accent", if screen.has_news() { "•" } else { " " }));
        }

        let columns = usize::from(area.width);
        let mut right = Vec::new();
        let mut room = columns.saturating_sub(wrap::width(&left) + 2);
        if self.cx.hud.place.is_demo {
            right.push(Span::styled(t!("screen.demo"), look.fg("warning").bold()));
            room = room.saturating_sub(wrap::width(&right) + 2);
        }
        let help = Hints::new(KeyContext::Everywhere)
            .key("key.help")
            .spans(room, look);
        if !right.is_empty() && !help.is_empty() {
            right.push("  ".into());
        }
        right.extend(help);
        right.push(" ".into());
        wrap::spread(left, right, columns)
    }
}

//! What the wheel and clicks do. A click selects a row, and a click on the selected row takes it.

use super::app::{App, Tab};
use super::look::Click;
use super::scroll::Move;
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};

const WHEEL_ROWS: isize = 3;

impl App {
    pub fn pointer(&mut self, mouse: MouseEvent) {
        match mouse.kind {
            MouseEventKind::ScrollUp => self.wheel(Move::Rows(-WHEEL_ROWS)),
            MouseEventKind::ScrollDown => self.wheel(Move::Rows(WHEEL_ROWS)),
            MouseEventKind::Down(MouseButton::Left) if self.finder.is_none() => {
                // Taken, because they are true only of the frame that the user saw.
                let targets = self.look.clicks.take();
                let target = targets
                    .into_iter()
                    .rfind(|(area, _)| area.contains((mouse.column, mouse.row).into()));
                target.into_iter().for_each(|(_, click)| self.click(click));
            }
            _ => {}
        }
    }

    fn wheel(&mut self, movement: Move) {
        match (&mut self.page, self.layers.top()) {
            (Some((_, page)), _) => page.go(movement),
            (None, Some(dialog)) => dialog.scroll.go(movement),
            (None, None) => self.scroll(movement),
        }
    }

    fn click(&mut self, click: Click) {
        match (click, self.layers.top()) {
            (Click::Option(row), Some(dialog)) if row == dialog.selected => {
                let effect = dialog.accept();
                self.after_dialog(effect);
            }
            (Click::Option(row), Some(dialog)) => dialog.selected = row,
            (Click::Tab(at), _) => {
                self.page = None;
                self.show(Tab::ALL[at]);
            }
            (Click::Child(at), _) => self.agents.at = at,
            (Click::File(at), _) => self.review.select_file(at),
            (Click::Item(at), _) => self.review.point_at(at),
            (Click::Run(at), None) if at == self.history.at => self.open_run(),
            (Click::Run(at), _) => self.history.at = at,
            (Click::Option(_), None) => {}
        }
    }
}

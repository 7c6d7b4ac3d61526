//! Every screen in the order of the tabs, and which one is shown.

use super::agents::AgentsScreen;
use super::board::BoardScreen;
use super::chat::ChatScreen;
use super::review::ReviewScreen;
use super::run::RunScreen;
use crate::tui::component::{Context, Screen};
use std::any::Any;

const LISTED: &str = "every screen has its line in Screens::new";

pub struct Screens {
    all: Vec<Box<dyn Screen>>,
    shown: usize,
}

impl Screens {
    pub fn new() -> Self {
        let all: Vec<Box<dyn Screen>> = vec![
            Box::new(ChatScreen::default()),
            Box::new(RunScreen),
            Box::new(ReviewScreen::default()),
            Box::new(AgentsScreen::default()),
            Box::new(BoardScreen::default()),
        ];
        Self { all, shown: 0 }
    }

    pub fn iter(&self) -> impl Iterator<Item = &dyn Screen> {
        self.all.iter().map(Box::as_ref)
    }

    fn place_of<T: Screen>(&self) -> usize {
        self.iter()
            .position(|screen| (screen as &dyn Any).is::<T>())
            .expect(LISTED)
    }

    pub fn get<T: Screen>(&self) -> &T {
        let screen: &dyn Any = self.all[self.place_of::<T>()].as_ref();
        screen.downcast_ref().expect(LISTED)
    }

    pub fn get_mut<T: Screen>(&mut self) -> &mut T {
        let at = self.place_of::<T>();
        let screen: &mut dyn Any = self.all[at].as_mut();
        screen.downcast_mut().expect(LISTED)
    }

    pub fn shown(&self) -> &dyn Screen {
        self.all[self.shown].as_ref()
    }

    pub fn shown_mut(&mut self) -> &mut dyn Screen {
        self.all[self.shown].as_mut()
    }

    pub fn shown_at(&self) -> usize {
        self.shown
    }

    pub fn is_shown<T: Screen>(&self) -> bool {
        self.shown == self.place_of::<T>()
    }

    pub fn show<T: Screen>(&mut self) {
        self.shown = self.place_of::<T>();
    }

    pub fn show_at(&mut self, at: usize) {
        self.shown = at;
    }

    /// The place of the tab that is `step` away, going round.
    pub fn neighbour(&self, step: isize) -> usize {
        (self.shown + self.all.len()).saturating_add_signed(step) % self.all.len()
    }

    pub fn tick(&mut self, cx: &mut Context) {
        for screen in &mut self.all {
            screen.tick(cx);
        }
    }

    pub fn next_wake(&self) -> Option<u64> {
        self.iter().filter_map(|screen| screen.next_wake()).min()
    }
}

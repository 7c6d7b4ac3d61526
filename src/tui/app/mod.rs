//! The app: it owns the screens, the overlays and the composer, and routes to them what comes from
//! the terminal and from the session. Each file below adds one side of that to [`App`].

mod board;
mod clock;
mod events;
mod frame;
mod input;
mod requests;
mod status;
mod submit;

use super::component::{Confirm, Context, Handover, Screen};
use super::composer::{Composer, Slash, Suggestions};
use super::hud::{Focus, Hud, Place};
use super::overlays::Overlays;
use super::render::Look;
use super::screens::{AgentsScreen, ChatScreen, Screens};
use super::widgets::Transcript;
use crate::config::TerminalSettings;
use crate::config::theme::Theme;
use crate::protocol::{BusyReason, Command};
use std::collections::{BTreeMap, BTreeSet};
use tokio::sync::mpsc::UnboundedSender;

pub struct App {
    pub(super) cx: Context,
    pub(super) screens: Screens,
    overlays: Overlays,
    composer: Composer,
    suggestions: Suggestions,
    slashes: Vec<Slash>,
    settings: TerminalSettings,
    themes: BTreeMap<String, Theme>,
    theme: String,
    /// The user has waited for a review, whose sheet opens when it comes.
    awaits_review: bool,
    armed: Option<Armed>,
    /// A remark on the last key. The next key removes it.
    remark: Option<String>,
    /// The same, for news that is no warning.
    note: Option<String>,
    /// A cancel or a quit is waiting for children to end.
    is_stopping: bool,
    /// The run whose next stop is no news.
    restarting: Option<String>,
    has_stopped: bool,
    /// The runs whose ends this app sees itself, so that the board need not tell of them.
    followed: BTreeSet<String>,
    /// It has told what happened while no app was open.
    has_caught_up: bool,
    /// How many of the next keys were taken as a paste already.
    pasted_keys: usize,
    /// When what is typed is next sent to be kept.
    keep_at: Option<u64>,
    /// Control sequences for the terminal, sent with the next frame.
    sequences: String,
    wants_repaint: bool,
    handovers: Vec<Handover>,
}

/// A key that was pressed once, and acts if it is pressed again in time.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Armed {
    what: Confirm,
    until: u64,
}

impl App {
    pub fn new(
        look: Look,
        place: Place,
        settings: TerminalSettings,
        commands: UnboundedSender<Command>,
    ) -> Self {
        Self {
            cx: Context::new(look, Hud::new(place), commands),
            screens: Screens::new(),
            overlays: Overlays::default(),
            composer: Composer::default(),
            suggestions: Suggestions::default(),
            slashes: Vec::new(),
            settings,
            themes: BTreeMap::new(),
            theme: String::new(),
            awaits_review: false,
            armed: None,
            remark: None,
            note: None,
            is_stopping: false,
            restarting: None,
            has_stopped: false,
            followed: BTreeSet::new(),
            has_caught_up: false,
            pasted_keys: 0,
            keep_at: None,
            sequences: String::new(),
            wants_repaint: false,
            handovers: Vec::new(),
        }
    }

    pub fn settings(&self) -> &TerminalSettings {
        &self.settings
    }

    pub fn has_stopped(&self) -> bool {
        self.has_stopped
    }

    pub fn take_sequences(&mut self) -> String {
        std::mem::take(&mut self.sequences)
    }

    pub fn take_repaint(&mut self) -> bool {
        std::mem::take(&mut self.wants_repaint)
    }

    pub fn take_handovers(&mut self) -> Vec<Handover> {
        std::mem::take(&mut self.handovers)
    }

    pub fn quit(&mut self) {
        self.is_stopping = true;
        self.keep_unsent();
        self.cx.send(Command::Quit);
    }

    fn screen(&self) -> &dyn Screen {
        self.screens.shown()
    }

    fn chat(&mut self) -> &mut ChatScreen {
        self.screens.get_mut()
    }

    fn transcript(&mut self) -> Option<&mut Transcript> {
        self.screens.shown_mut().transcript(&mut self.cx.runs)
    }

    fn is_in_chat(&self) -> bool {
        self.screens.is_shown::<ChatScreen>()
    }

    fn focus(&self) -> Focus {
        match (self.is_in_chat(), self.cx.runs.have_work_tree()) {
            (true, true) => Focus::ChatBesideRun,
            (true, false) => Focus::Chat,
            (false, _) => Focus::Latest,
        }
    }

    fn writes_for_wizard(&self) -> bool {
        self.cx.busy.contains(&BusyReason::Grill) || self.cx.busy.contains(&BusyReason::Prd)
    }

    fn children_at_work(&self) -> usize {
        self.screens.get::<AgentsScreen>().at_work()
    }

    fn has_work(&self) -> bool {
        self.cx.runs.follows_any() || self.children_at_work() > 0
    }
}

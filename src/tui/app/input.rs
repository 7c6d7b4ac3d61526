//! Where keys, pastes and the mouse go.
//!
//! A key goes to the open suggestions, then to the top overlay or else the screen. What they ignore
//! is one of the app's own keys, or is typed in the composer.

use super::App;
use crate::base::{Result, ToMessage, t};
use crate::protocol::{BusyReason, Command, TranscriptItem};
use crate::sys::files::MIB;
use crate::tui::component::{Confirm, Handover, Outcome, Placement};
use crate::tui::composer::{Completion, Query};
use crate::tui::keys::{self, Action, KeyPress, Move};
use crate::tui::overlays::{Page, Palette, SearchField, Unfolder};
use crate::tui::render::Click;
use crate::tui::screens::ChatScreen;
use crate::tui::widgets::{Fold, Transcript};
use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};

/// A crash loses at most this much typing.
const KEEP_MS: u64 = 250;
const PASTE_LIMIT: usize = 4 * MIB;
const WHEEL_ROWS: isize = 3;

impl App {
    /// Keys typed ahead at the start wait until the commands are known.
    pub fn takes_input(&self) -> bool {
        !self.slashes.is_empty() && !self.awaits_answer()
    }

    /// Keys and frames wait for the answer to what the user has just asked for.
    pub fn awaits_answer(&self) -> bool {
        self.overlays.is_awaiting(self.cx.now)
    }

    pub fn input(&mut self, input: Event) {
        match input {
            Event::Key(_) if self.pasted_keys > 0 => {
                self.pasted_keys -= 1;
                return;
            }
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(key),
            Event::Paste(text) if text.len() > PASTE_LIMIT => {
                self.remark = Some(t!("composer.too_long", size = PASTE_LIMIT / MIB));
            }
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) => self.mouse(mouse),
            _ => return,
        }
        self.perform_requests();
        self.overlays.key_pressed(self.cx.now);
        self.keep_at.get_or_insert(self.cx.now + KEEP_MS);
        self.suggest();
    }

    /// Takes lines that came as one burst of keys for a paste. After a command or in a dialog, they
    /// are more likely typed ahead.
    pub fn lines_at_once(&mut self, text: String) {
        let editor = &self.composer.editor;
        let start = if editor.is_empty() {
            Some(text.as_str())
        } else {
            editor.line()
        };
        let is_command = start.is_some_and(|start| start.starts_with('/'));
        if self.overlays.takes_lines() && self.screen().has_composer() && !is_command {
            let keys = text.chars().count();
            self.input(Event::Paste(text));
            self.pasted_keys = keys;
        }
    }

    /// What came back from the user's editor.
    pub fn text_edited(&mut self, text: Result<String>) {
        match text {
            Ok(text) => {
                let outcome = self
                    .overlays
                    .offer(|overlay| overlay.edit(&|editor| editor.replace(&text), &mut self.cx));
                if outcome == Outcome::Ignored {
                    self.composer.editor.clear();
                    self.give_back(&text);
                }
                self.perform_requests();
            }
            Err(problem) => {
                self.mention_under_page(&problem.to_message());
                self.screens.show::<ChatScreen>();
                self.chat()
                    .transcript
                    .push(TranscriptItem::Error(problem.to_message()));
            }
        }
    }

    /// The user's editor has closed a file, which may have changed.
    pub fn file_closed(&mut self, result: Result<()>) {
        self.remark = result.err().map(|problem| problem.in_one_line());
        self.review().outdate();
    }

    fn paste(&mut self, text: &str) {
        if self
            .overlays
            .offer(|overlay| overlay.paste(text, &mut self.cx))
            == Outcome::Ignored
        {
            self.type_in_composer(text);
        }
    }

    fn key(&mut self, event: KeyEvent) {
        let event = keys::as_usually_sent(event);
        self.remark = None;
        self.note = None;
        let armed = self.armed;
        let contexts = self
            .overlays
            .key_contexts()
            .unwrap_or(self.screen().key_contexts());
        let action = self.cx.look.keys.action(event, contexts);
        self.press(KeyPress { event, action });
        self.perform_requests();
        // Any other key comes between the two presses.
        if self.armed == armed {
            self.armed = None;
        }
    }

    pub(super) fn press(&mut self, key: KeyPress) {
        if self.suggestion_key(key.action) == Outcome::Handled {
            return;
        }
        let outcome = if self.overlays.is_empty() {
            self.screen_key(key)
        } else {
            self.overlays.key(key, &mut self.cx)
        };
        if outcome == Outcome::Ignored {
            self.app_key(key);
        }
    }

    fn screen_key(&mut self, key: KeyPress) -> Outcome {
        if let Some(Action::Select(step)) = key.action
            && self.screen().has_composer()
        {
            if self.is_in_chat() && self.composer.recall(step) {
                return Outcome::Handled;
            }
            // The arrows move in the text.
            if !self.composer.editor.is_empty() {
                return Outcome::Ignored;
            }
        }
        // With text in the composer, Enter sends it, and the left arrow moves in it.
        if matches!(key.action, Some(Action::Accept | Action::Back))
            && self.screen().has_composer()
            && !self.composer.editor.is_empty()
        {
            return Outcome::Ignored;
        }
        self.screens.shown_mut().key(key, &mut self.cx)
    }

    fn app_key(&mut self, key: KeyPress) {
        let has_text = !self.composer.editor.is_empty();
        match key.action {
            Some(Action::Quit) if has_text && !self.overlays.has_open_question() => {
                self.composer.editor.clear();
            }
            Some(Action::Quit) => self.quit_if_confirmed(),
            Some(Action::Leave) if !has_text && !self.has_work() => self.quit(),
            Some(Action::Suspend) => self.handovers.push(Handover::Suspend),
            Some(Action::Redraw) => self.wants_repaint = true,
            Some(Action::Help) => self.overlays.push(Page::help()),
            Some(Action::Palette) => self
                .overlays
                .push(Palette::new(&self.slashes, &self.cx.look.keys)),
            Some(Action::Search) => {
                if let Some(hint) = self.screens.shown_mut().search_hint(&mut self.cx) {
                    self.overlays.push(SearchField::new(hint));
                }
            }
            Some(Action::Answer) => self.overlays.open_next_question(),
            Some(Action::Unfold) => self.unfold(),
            Some(Action::Editor) => self
                .handovers
                .push(Handover::EditText(self.composer.editor.text())),
            Some(Action::Screen(step)) => self.switch_to(self.screens.neighbour(step)),
            Some(Action::Escape) => self.tell_how_to_cancel(),
            Some(Action::CancelRun) => self.cancel_if_confirmed(),
            Some(Action::Copy) => self.copy(),
            Some(Action::Scroll(movement)) => self.scroll_screen(movement),
            Some(Action::Accept) if has_text => self.submit(),
            Some(Action::Accept) => self.overlays.open_next_question(),
            Some(Action::Newline) => self.composer.editor.insert("\n"),
            Some(Action::Type) => self.type_in_composer(if has_text { "" } else { "/" }),
            _ if self.screen().has_composer() => self.composer.editor.key(key.event),
            _ => {}
        }
    }

    fn quit_if_confirmed(&mut self) {
        if self.is_confirmed(Confirm::Quit) {
            self.quit();
        } else if self.cx.busy.contains(&BusyReason::Shell) {
            self.cx.send(Command::Interrupt);
        }
    }

    fn cancel_if_confirmed(&mut self) {
        if self.cx.runs.live().is_none() || self.is_confirmed(Confirm::CancelRun) {
            self.remark = self.cancel_run().err().map(|refusal| refusal.to_string());
        }
    }

    /// Esc found nothing to stop or close, so perhaps the user wants to end the run.
    fn tell_how_to_cancel(&mut self) {
        if self.cx.runs.live().is_some() {
            self.note = Some(t!("run.nothing_to_stop", key = self.cancel_key()));
        }
    }

    /// Begins with one item. With all unfolded, it folds them again.
    fn unfold(&mut self) {
        if self.cx.fold == Fold::Open {
            self.cx.fold = Fold::Closed;
        } else if self.overlays.is_empty() && self.transcript().is_some_and(Transcript::point) {
            self.overlays.push(Unfolder);
        } else {
            self.cx.fold = Fold::Open;
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        match mouse.kind {
            MouseEventKind::ScrollUp => self.wheel(Move::Rows(-WHEEL_ROWS)),
            MouseEventKind::ScrollDown => self.wheel(Move::Rows(WHEEL_ROWS)),
            MouseEventKind::Down(MouseButton::Left) => {
                if let Some(click) = self.cx.look.take_click((mouse.column, mouse.row).into()) {
                    self.click(click);
                }
            }
            _ => {}
        }
    }

    fn wheel(&mut self, movement: Move) {
        if self
            .overlays
            .offer(|overlay| overlay.scroll(movement, &mut self.cx))
            == Outcome::Ignored
        {
            self.scroll_screen(movement);
        }
    }

    fn click(&mut self, click: Click) {
        if self
            .overlays
            .offer(|overlay| overlay.click(click, &mut self.cx))
            != Outcome::Ignored
        {
            return;
        }
        if let Click::Tab(at) = click {
            self.switch_to(at);
        } else if let Click::Item(at) = click
            && let Some(transcript) = self.transcript()
        {
            transcript.toggle(at);
        } else {
            self.screens.shown_mut().click(click, &mut self.cx);
        }
    }

    /// The suggestions wait, unseen, under an overlay that covers the screen.
    fn is_covered(&self) -> bool {
        self.overlays.placement() == Some(Placement::Cover)
    }

    /// Makes the suggestions follow what is typed in the field that has the keys.
    pub(super) fn suggest(&mut self) {
        let query = match self.overlays.top() {
            Some(_) if self.is_covered() => return,
            Some(overlay) => overlay
                .path_being_typed()
                .map(|word| Query::Path(word.to_owned())),
            None if self.screen().has_composer() => self.composer.query(),
            None => None,
        };
        if matches!(query, Some(Query::Path(_))) && !self.suggestions.offers_paths() {
            self.cx.send(Command::ListPaths);
        }
        self.suggestions.follow(query, &self.slashes);
    }

    fn suggestion_key(&mut self, action: Option<Action>) -> Outcome {
        if self.is_covered() || self.suggestions.menu.selected().is_none() {
            return Outcome::Ignored;
        }
        let completion = match action {
            Some(Action::Select(step)) => {
                self.suggestions.menu.select(step);
                return Outcome::Handled;
            }
            Some(Action::Escape) => {
                self.suggestions.dismiss();
                return Outcome::Handled;
            }
            Some(Action::Screen(1)) => self.suggestions.menu.selected(),
            Some(Action::Accept) => self.suggestions.taken_by_enter(),
            _ => None,
        };
        match completion.cloned() {
            Some(Completion::Command(name)) => {
                self.composer.editor.replace(&format!("/{name} "));
                // Enter goes on to run it.
                if action == Some(Action::Accept) {
                    Outcome::Ignored
                } else {
                    Outcome::Handled
                }
            }
            Some(Completion::Word(word)) => {
                let outcome = self.overlays.offer(|overlay| {
                    overlay.edit(&|editor| editor.replace_word(&word), &mut self.cx)
                });
                if outcome == Outcome::Ignored {
                    self.composer.editor.replace_word(&word);
                }
                Outcome::Handled
            }
            None => Outcome::Ignored,
        }
    }
}

//! What keys and pastes do. An open page gets them first, then the suggestions, the top dialog and the screen.

use super::app::{App, Armed, Page, Tab};
use super::dialog::Effect;
use super::editor::Editor;
use super::keymap::{Action, Context};
use super::scroll::{Move, Scroll};
use crate::messages::{Command, Git, Piece, Planned};
use crate::problem::Result;
use crate::sys::files::MIB;
use crate::{t, text};
use crossterm::event::{Event, KeyEvent, KeyEventKind};

const SECOND_PRESS_MS: u64 = 3000;
/// A crash loses at most this much typing.
const KEEP_MS: u64 = 250;
const PASTE_LIMIT: usize = 4 * MIB;

impl App {
    pub fn input(&mut self, input: Event) {
        match input {
            Event::Key(_) if self.pasted_keys > 0 => return self.pasted_keys -= 1,
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.remark = None;
                self.key(key);
            }
            Event::Paste(text) if text.len() > PASTE_LIMIT => {
                self.remark = Some(t!("composer.too_long", size = PASTE_LIMIT / MIB))
            }
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) => self.pointer(mouse),
            _ => return,
        }
        self.layers.key_pressed(self.now);
        self.keep_at = self.keep_at.or(Some(self.now + KEEP_MS));
        self.suggest(false);
    }

    /// After a command or in a dialog, they are more likely typed ahead.
    pub fn lines_at_once(&mut self, text: String) {
        let begins_command = if self.composer.is_empty() {
            text.starts_with('/')
        } else {
            self.composer
                .line()
                .is_some_and(|line| line.starts_with('/'))
        };
        if self.layers.top().is_none()
            && self.finder.is_none()
            && self
                .commit
                .as_ref()
                .is_none_or(|pane| pane.editor.is_some())
            && self.tab.composes()
            && !begins_command
        {
            let keys = text.chars().count();
            self.input(Event::Paste(text));
            self.pasted_keys = keys;
        }
    }

    fn paste(&mut self, text: &str) {
        if self.finder.is_some() {
            return self.finder_edit(|editor| editor.insert(&text::headline(text, 200)));
        }
        if let Some(pane) = &mut self.commit {
            let edited = pane.write(|editor| editor.insert(text));
            return self.planned(edited);
        }
        match self.layers.top() {
            Some(dialog) if dialog.editor.is_some() || !dialog.form.interrupts => {
                dialog.open_editor();
                let effect = dialog.paste(text);
                self.after_dialog(effect);
            }
            _ => {
                self.layers.put_off(false);
                self.tab = if self.tab.composes() {
                    self.tab
                } else {
                    Tab::Chat
                };
                self.composer.insert(text);
            }
        }
    }

    fn planned(&mut self, answer: Option<Planned>) {
        self.commit
            .take_if(|_| !matches!(answer, None | Some(Planned::Edited(_))));
        answer
            .into_iter()
            .for_each(|answer| self.send(Command::Planned(answer)));
    }

    /// True on the second press.
    fn twice(&mut self, what: Armed, before: Option<Armed>) -> bool {
        self.armed = (before != Some(what)).then_some((what, self.now + SECOND_PRESS_MS));
        self.armed.is_none()
    }

    fn key(&mut self, key: KeyEvent) {
        let armed = self.armed.take().map(|(what, _)| what);
        let in_dialog = self.layers.top().is_some();
        let contexts: &[Context] = match self.tab {
            _ if self.finder.is_some() => {
                &[Context::Finder, Context::Composer, Context::Everywhere]
            }
            _ if self
                .commit
                .as_ref()
                .is_some_and(|pane| pane.editor.is_some()) =>
            {
                &[Context::Composer, Context::Chat, Context::Everywhere]
            }
            _ if self.commit.is_some() => &[Context::Commit, Context::Everywhere],
            _ if in_dialog => &[Context::Dialog, Context::Composer, Context::Everywhere],
            Tab::Chat => &[Context::Composer, Context::Chat, Context::Everywhere],
            Tab::Run => &[Context::Composer, Context::Run, Context::Everywhere],
            Tab::Review => &[Context::Review, Context::Everywhere],
            Tab::Agents => &[Context::Composer, Context::Agents, Context::Everywhere],
            Tab::History => &[Context::History, Context::Everywhere],
        };
        self.act(key, self.look.keys.action(key, contexts), armed);
    }

    pub fn act(&mut self, key: KeyEvent, action: Option<Action>, armed: Option<Armed>) {
        let in_dialog = self.layers.top().is_some();
        match action {
            action if self.finder.is_some() => self.finder_key(key, action),
            Some(Action::Quit) if !in_dialog && !self.composer.is_empty() => self.composer.clear(),
            Some(Action::Quit) => {
                if self.twice(Armed::Quit, armed) {
                    self.quit();
                }
            }
            Some(Action::Suspend) => self.wants_suspend = true,
            Some(Action::Redraw) => self.wants_repaint = true,
            Some(Action::Scroll(movement)) if let Some((_, page)) = &mut self.page => {
                page.go(movement)
            }
            Some(Action::Select(step)) if let Some((_, page)) = &mut self.page => {
                page.go(Move::Rows(step))
            }
            _ if self.page.is_some() => self.page = None,
            Some(Action::Help) => self.page = Some((Page::Help, Scroll::default())),
            action
                if action != Some(Action::Editor)
                    && let Some(pane) = &mut self.commit =>
            {
                let answer = pane.key(key, action);
                self.planned(answer);
            }
            Some(Action::Answer) => self.layers.open_waiting(),
            Some(Action::Unfold) => self.unfolded = !self.unfolded,
            Some(Action::Editor) => self.open_editor(),
            action if self.suggestion_key(action) => {}
            action if in_dialog => self.dialog_key(key, action),
            action => self.screen_key(key, action, armed),
        }
    }

    fn dialog_key(&mut self, key: KeyEvent, action: Option<Action>) {
        let Some(dialog) = self.layers.top() else {
            return;
        };
        let on_list = dialog.form.interrupts && dialog.editor.is_none();
        match action {
            Some(Action::Escape) if on_list => self.layers.put_off(true),
            // The answer may depend on what another screen shows.
            Some(Action::Screen(step)) if on_list => {
                self.layers.put_off(true);
                self.switch(step);
            }
            // The user had begun a message just as the question appeared.
            None if on_list && let Some(text) = dialog.stray_text(key) => self.paste(&text),
            action => {
                let effect = dialog.key(key, action);
                self.after_dialog(effect);
            }
        }
    }

    pub fn after_dialog(&mut self, effect: Effect) {
        let Some(dialog) = self.layers.top() else {
            return;
        };
        let (form, leads_on) = (dialog.id, !dialog.form.interrupts && !dialog.form.is_last);
        match effect {
            Effect::None => {}
            Effect::Edited => {
                let answers = dialog.answers();
                self.send(Command::Drafted { form, answers });
            }
            Effect::Ended(response) => {
                let unsent = dialog
                    .unsent()
                    .filter(|_| !matches!(response, crate::form::Response::Done(_)));
                unsent.iter().for_each(|text| self.put_in_composer(text));
                self.layers.remove(form);
                if leads_on && response != crate::form::Response::Dismissed {
                    self.layers.expect_next(self.now);
                }
                self.send(Command::Respond { form, response });
            }
        }
    }

    fn screen_key(&mut self, key: KeyEvent, action: Option<Action>, armed: Option<Armed>) {
        let composing = self.tab.composes();
        match action {
            Some(Action::Screen(step)) => self.switch(step),
            Some(Action::Leave) if self.composer.is_empty() && !self.drives_any() => self.quit(),
            Some(Action::Escape) if self.tab == Tab::Chat && !self.busy.is_empty() => {
                self.send(Command::Interrupt)
            }
            Some(Action::Escape) if self.tab == Tab::Review && self.review.escape() => {}
            Some(Action::Escape) if self.tab == Tab::Agents => {
                if let Some(number) = self.agents.working().map(|child| child.number)
                    && self.twice(Armed::StopChild, armed)
                {
                    self.send(Command::StopChildren(format!("#{number}")));
                }
            }
            Some(Action::Escape) if self.live_run().is_some() => self.cancel_run(armed),
            Some(Action::Escape) => {}
            Some(Action::Palette) => self.open_palette(),
            Some(Action::Search) => self.open_search(),
            Some(Action::Copy) => self.copy(),
            Some(Action::CommitRun)
                if let Some(screen) = self.run.as_ref().filter(|screen| !screen.is_going) =>
            {
                self.layers.expect_next(self.now);
                self.send(Command::Git(Git::CommitRun(screen.run.id().to_owned())));
            }
            Some(Action::Rewind) if self.run.is_some() => drop(self.command("rewind", "")),
            Some(Action::Accept) if self.tab == Tab::History => self.open_run(),
            Some(Action::Select(step)) if self.tab == Tab::History => {
                self.history.go(Move::Rows(step))
            }
            Some(Action::Select(step))
                if self.tab == Tab::Chat && self.recall.step(step, &mut self.composer) => {}
            Some(Action::Accept) if self.composer.is_empty() => self.layers.open_waiting(),
            Some(Action::Accept) => self.submit(),
            Some(Action::Newline) => self.composer.insert("\n"),
            Some(Action::Scroll(movement)) if self.tab == Tab::Review => self.review.go(movement),
            Some(Action::Scroll(movement)) => self.scroll(movement),
            Some(Action::Select(step)) if !composing => self.review.select(step),
            Some(Action::Select(step)) if self.composer.is_empty() => {
                match (self.tab, &mut self.run) {
                    (Tab::Run, Some(screen)) => screen.select(step),
                    (Tab::Agents, _) => self.agents.select(step),
                    _ => self.scroll(Move::Rows(step)),
                }
            }
            Some(Action::Review(key)) => self.review_key(key),
            Some(Action::Type) => self.paste(if self.composer.is_empty() { "/" } else { "" }),
            _ if composing => self.composer.key(key),
            _ => {}
        }
    }

    fn cancel_run(&mut self, armed: Option<Armed>) {
        if self.twice(Armed::CancelRun, armed) {
            self.stopping = true;
            self.send(Command::CancelRun);
        }
    }

    fn switch(&mut self, step: isize) {
        self.show(
            Tab::ALL
                [(self.tab as usize + Tab::ALL.len()).saturating_add_signed(step) % Tab::ALL.len()],
        );
    }

    pub fn show(&mut self, tab: Tab) {
        self.tab = tab;
        self.review.outdate();
        match tab {
            Tab::History => self.send(Command::ListRuns),
            Tab::Run | Tab::Review if self.live_run().is_none() => self.send(Command::RefreshRun),
            _ => {}
        }
    }

    pub fn open_run(&mut self) {
        let Some(wanted) = self.history.selected().map(String::from) else {
            return;
        };
        if self
            .run
            .as_ref()
            .is_none_or(|shown| shown.run.id() != wanted)
        {
            let going = self.other_runs.remove(&wanted);
            self.put_on_screen(going);
        }
        self.send(Command::OpenRun(wanted));
        self.tab = Tab::Run;
    }

    pub fn scroll(&mut self, movement: Move) {
        match self.tab {
            Tab::Chat => self.chat.scroll.go(movement),
            Tab::Run => self
                .run
                .iter_mut()
                .for_each(|screen| screen.scroll(movement)),
            Tab::Review => self.review.scroll(movement),
            Tab::Agents => self
                .agents
                .transcript()
                .into_iter()
                .for_each(|shown| shown.scroll.go(movement)),
            Tab::History => self.history.go(movement),
        }
    }

    fn open_editor(&mut self) {
        self.wants_editor = match self.layers.top() {
            _ if let Some(pane) = &self.commit => {
                pane.editor.as_ref().map(|(_, editor)| editor.text())
            }
            Some(dialog) => {
                dialog.open_editor();
                dialog
                    .editor
                    .as_ref()
                    .filter(|_| !dialog.input().secret)
                    .map(Editor::text)
            }
            None => Some(self.composer.text()),
        };
    }

    /// What came back from the user's editor.
    pub fn edited(&mut self, text: Result<String>) {
        match (text, self.layers.top()) {
            (Ok(text), _) if let Some(pane) = &mut self.commit => {
                let edited = pane.write(|editor| editor.replace(&text));
                self.planned(edited);
            }
            (Ok(text), Some(dialog)) => {
                let effect = dialog.edit(|editor| editor.replace(&text));
                self.after_dialog(effect);
            }
            (Ok(text), None) => {
                self.composer.clear();
                self.put_in_composer(&text);
            }
            (Err(problem), _) => {
                self.tab = Tab::Chat;
                self.chat.push(Piece::Error(problem.to_string()));
            }
        }
    }
}

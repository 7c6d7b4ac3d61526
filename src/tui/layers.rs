//! The stack of open dialogs, and the queue of those that wait for a quiet moment.

use super::dialog::Dialog;
use crate::form::Form;

/// A question from the background appears only after the keys have rested this long.
const QUIET_MS: u64 = 400;
/// How long keys wait for the next page of a wizard, so that typing ahead lands in it.
const HANDOVER_MS: u64 = 500;
const EXTENSION_MS: u64 = 60_000;

#[derive(Default)]
pub struct Layers {
    open: Vec<Dialog>,
    /// Each with whether the user put it off.
    waiting: Vec<(Dialog, bool)>,
    last_key: u64,
    handover_until: u64,
}

impl Layers {
    pub fn top(&mut self) -> Option<&mut Dialog> {
        self.open.last_mut()
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Whether background work waits on a person.
    pub fn blocks_work(&self) -> bool {
        self.open
            .iter()
            .chain(self.waiting.iter().map(|(dialog, _)| dialog))
            .any(|dialog| dialog.form.interrupts)
    }

    /// Moves the countdowns on. Gives a dialog whose time is up, and whether any second has passed.
    pub fn tick(&mut self, now: u64) -> (Option<u64>, bool) {
        let (mut over, mut has_moved) = (None, false);
        for dialog in self
            .open
            .iter_mut()
            .chain(self.waiting.iter_mut().map(|(dialog, _)| dialog))
        {
            let Some((at, seconds)) = &mut dialog.deadline else {
                continue;
            };
            has_moved |=
                std::mem::replace(seconds, at.saturating_sub(now).div_ceil(1000)) != *seconds;
            over = over.or((*seconds == 0).then_some(dialog.id));
        }
        (over, has_moved)
    }

    pub fn key_pressed(&mut self, now: u64) {
        self.top()
            .and_then(|top| top.deadline.as_mut())
            .into_iter()
            .for_each(|(at, _)| *at += EXTENSION_MS);
        self.last_key = now;
    }

    pub fn expect_next(&mut self, now: u64) {
        self.handover_until = now + HANDOVER_MS;
    }

    pub fn stop_expecting(&mut self) {
        self.handover_until = 0;
    }

    pub fn holds_input(&self, now: u64) -> bool {
        now < self.handover_until
    }

    /// Only a form that the user has just asked for opens at once.
    pub fn add(&mut self, id: u64, form: Form, now: u64) {
        let mut dialog = Dialog::new(id, form);
        dialog.deadline = dialog
            .form
            .countdown_ms
            .map(|limit| (now + limit, limit / 1000));
        if self.holds_input(now) && !dialog.form.interrupts {
            self.open.push(dialog);
            self.stop_expecting();
        } else {
            self.waiting.push((dialog, false));
        }
    }

    /// What is typed in one dialog, or in all, that no draft holds.
    pub fn unsent(&self, id: Option<u64>) -> Vec<String> {
        let dialogs = self
            .open
            .iter()
            .chain(self.waiting.iter().map(|(dialog, _)| dialog));
        dialogs
            .filter(|dialog| id.is_none_or(|id| id == dialog.id))
            .filter_map(Dialog::unsent)
            .collect()
    }

    pub fn remove(&mut self, id: u64) {
        self.open.retain(|dialog| dialog.id != id);
        self.waiting.retain(|(dialog, _)| dialog.id != id);
    }

    /// Takes the top dialog off the screen. If `until_asked`, it comes back only by its key.
    pub fn put_off(&mut self, until_asked: bool) {
        self.open
            .pop()
            .into_iter()
            .for_each(|dialog| self.waiting.insert(0, (dialog, until_asked)));
    }

    pub fn open_waiting(&mut self) {
        if !self.waiting.is_empty() {
            self.open.push(self.waiting.remove(0).0);
        }
    }

    fn next_due(&self, is_free: bool) -> Option<(usize, u64)> {
        let next = self.waiting.iter().position(|(_, put_off)| !put_off)?;
        (is_free && self.open.is_empty()).then_some((next, self.last_key + QUIET_MS))
    }

    /// Opens a waiting dialog if its moment has come. `is_free` if the user is not in the middle of anything.
    pub fn settle(&mut self, now: u64, is_free: bool) -> bool {
        let due = self.next_due(is_free).filter(|(_, at)| *at <= now);
        due.map(|(next, _)| self.open.push(self.waiting.remove(next).0))
            .is_some()
    }

    pub fn next_wake(&self, now: u64, is_free: bool) -> Option<u64> {
        self.next_due(is_free)
            .map(|(_, at)| at)
            .into_iter()
            .chain(
                self.open
                    .iter()
                    .chain(self.waiting.iter().map(|(dialog, _)| dialog))
                    .filter_map(|dialog| dialog.deadline)
                    .map(|(at, seconds)| at - seconds.saturating_sub(1) * 1000),
            )
            .chain(self.holds_input(now).then_some(self.handover_until))
            .min()
    }
}

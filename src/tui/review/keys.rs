//! What the Review screen's own keys do.

use super::ReviewScreen;
use super::page::Target;
use crate::messages::{Command, Reviewing};
use crate::review::{Note, State, as_markdown};
use crate::t;
use crate::tui::app::App;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Key {
    Hunk(isize),
    Note(isize),
    Range,
    Comment,
    Choose,
    Close,
    Delete,
    Send,
    /// The whole file, or the hunk.
    Revert(bool),
    Undo,
    Viewed,
    Split,
    Tree,
    /// The whole file, or a little more.
    Expand(bool),
    Edit,
    Scope,
    Export,
}

impl ReviewScreen {
    fn note_here(&self) -> Option<&Note> {
        self.sheet.notes.get(self.page.as_ref()?.note_here()?)
    }

    pub fn is_on_note(&self) -> bool {
        self.note_here().is_some()
    }

    pub fn has_chosen(&self) -> bool {
        self.sheet.notes.iter().any(|note| self.is_chosen(note))
    }

    /// False if there was no range or search to end.
    pub fn escape(&mut self) -> bool {
        self.page
            .as_mut()
            .and_then(|page| page.anchor.take())
            .is_some()
            || !std::mem::take(&mut self.query).is_empty()
    }

    pub fn as_markdown(&self) -> String {
        as_markdown(
            self.sheet
                .notes
                .iter()
                .filter(|note| note.state < State::Fixed),
        )
    }

    fn next_hunk(&mut self, step: isize) {
        let next = self
            .selected
            .checked_add_signed(step)
            .filter(|next| *next < self.sheet.files.len());
        if let Some(next) =
            next.filter(|_| self.page.as_mut().is_some_and(|page| !page.next_hunk(step)))
        {
            self.visit(next, Some(Target::Hunk(step)));
        } else if next.is_none() {
            self.page.as_mut().map(|page| page.next_hunk(step));
        }
    }

    fn page_of(&self, note: &Note) -> usize {
        let at = self.sheet.files.iter().position(|file| {
            note.spot
                .as_ref()
                .is_some_and(|spot| spot.file == file.path)
        });
        at.unwrap_or(self.sheet.files.len())
    }

    /// Closed ones count only when no other is left.
    fn next_note(&mut self, step: isize) -> Option<()> {
        let (notes, page) = (&self.sheet.notes, self.page.as_ref());
        let here = (self.selected, page.map_or(0, |page| page.number_here()));
        let is_before =
            |note: &Note| (self.page_of(note), note.lines().map_or(0, |(_, last)| last)) < here;
        let from = page.and_then(|page| page.note_here()).map_or(
            notes.iter().filter(|note| is_before(note)).count() + notes.len()
                - usize::from(step > 0 && !notes.is_empty()),
            |at| at + notes.len(),
        );
        let mut ahead = (1..=notes.len()).map(|far| {
            &notes[(from + if step < 0 { notes.len() - far } else { far }) % notes.len()]
        });
        let next = ahead
            .clone()
            .find(|note| note.state < State::Fixed)
            .or(ahead.next())?;
        let (page, target) = (self.page_of(next), Target::Note(next.id.clone()));
        self.visit(page, Some(target));
        Some(())
    }

    /// What the runtime is to do, or a remark on why nothing happens.
    fn press(&mut self, key: Key, run: Option<String>) -> Result<Option<Reviewing>, String> {
        let (note, file) = (self.note_here().cloned(), self.file().cloned());
        let own = note.clone().filter(|note| note.severity.is_none());
        let (no_note, no_file) = (|| t!("review.not_on_note"), || t!("review.not_on_file"));
        match key {
            Key::Hunk(step) => self.next_hunk(step),
            Key::Note(step) => self
                .next_note(step)
                .ok_or_else(|| t!("review.no_findings"))?,
            Key::Range => self
                .page
                .iter_mut()
                .for_each(|page| page.anchor = page.anchor.xor(Some(page.cursor))),
            Key::Comment if let Some(own) = own => return Ok(Some(Reviewing::Edit(own.id))),
            Key::Comment if self.page.is_none() || self.is_empty() => return Err(no_file()),
            Key::Comment => {
                return Ok(Some(Reviewing::Comment(note.map_or_else(
                    || self.page.as_ref()?.spot(),
                    |finding| finding.spot,
                ))));
            }
            Key::Choose => drop(
                note.map(|note| self.toggled.remove(&note.id) || self.toggled.insert(note.id))
                    .ok_or_else(no_note)?,
            ),
            Key::Close => return Ok(Some(Reviewing::Close(note.ok_or_else(no_note)?.id))),
            Key::Delete => {
                return Ok(Some(own.ok_or_else(no_note).map(|own| {
                    if own.state == State::Fixed {
                        Reviewing::Delete(own.id)
                    } else {
                        Reviewing::Close(own.id)
                    }
                })?));
            }
            Key::Send if !self.has_chosen() => return Err(t!("review.none_chosen")),
            Key::Send => {
                return Ok(Some(Reviewing::Send(
                    self.sheet
                        .notes
                        .iter()
                        .filter(|note| self.is_chosen(note))
                        .map(|note| note.id.clone())
                        .collect(),
                )));
            }
            Key::Revert(true) => {
                return Ok(Some(Reviewing::Revert(file.ok_or_else(no_file)?, None)));
            }
            Key::Revert(false) => {
                let hunk = self
                    .page
                    .as_ref()
                    .and_then(|page| page.hunk_here())
                    .ok_or_else(|| t!("review.not_on_hunk"))?;
                return Ok(Some(Reviewing::Revert(
                    file.ok_or_else(no_file)?,
                    Some(hunk),
                )));
            }
            Key::Undo => return Ok(Some(Reviewing::Undo)),
            Key::Viewed => {
                let file = file.ok_or_else(no_file)?;
                if !self.sheet.viewed.remove(&file.path) {
                    self.sheet.viewed.insert(file.path.clone());
                    let mut rest = (self.selected..self.sheet.files.len()).chain(0..self.selected);
                    rest.find(|at| !self.sheet.viewed.contains(&self.sheet.files[*at].path))
                        .into_iter()
                        .for_each(|next| self.visit(next, None));
                }
                return Ok(Some(Reviewing::Viewed(file)));
            }
            Key::Split => {
                self.is_split = !self.is_split;
                self.page
                    .iter_mut()
                    .for_each(|page| page.arrange(&self.sheet, self.is_split));
            }
            Key::Tree => self.hides_tree = !self.hides_tree,
            Key::Expand(_) if let (Some(note), None) = (&note, &file) => {
                self.visit(self.page_of(note), Some(Target::Note(note.id.clone())))
            }
            Key::Expand(is_whole) => {
                return self
                    .page
                    .as_mut()
                    .and_then(|page| page.expand(is_whole, &self.sheet, self.is_split))
                    .map_or(Ok(None), Err);
            }
            Key::Scope => return Ok(Some(Reviewing::PickScope(run))),
            Key::Export => return Ok(Some(Reviewing::Export)),
            Key::Edit => {}
        }
        Ok(None)
    }

    fn place_here(&self) -> Option<(std::path::PathBuf, usize)> {
        let page = self.page.as_ref()?;
        let spot = self
            .note_here()
            .and_then(|note| note.spot.clone())
            .filter(|_| self.file().is_none());
        let line = spot
            .as_ref()
            .and_then(|spot| spot.lines)
            .map_or(page.number_here(), |(first, _)| first);
        // A reviewer may name any path.
        let file = self
            .sheet
            .root
            .join(spot.or(page.spot())?.file)
            .canonicalize()
            .ok();
        Some((
            file.filter(|file| file.starts_with(&self.sheet.root) && file.is_file())?,
            line,
        ))
    }
}

impl App {
    pub fn review_key(&mut self, key: Key) {
        if key == Key::Edit {
            self.wants_file = self.review.place_here();
            self.remark = self.wants_file.is_none().then(|| t!("review.not_on_disk"));
            return;
        }
        match self.review.press(
            key,
            self.run.as_ref().map(|screen| screen.run.id().to_owned()),
        ) {
            Ok(Some(wish)) => {
                if matches!(
                    wish,
                    Reviewing::Comment(_) | Reviewing::Edit(_) | Reviewing::PickScope(_)
                ) {
                    self.layers.expect_next(self.now);
                }
                self.send(Command::Reviewing(wish));
            }
            Ok(None) => {}
            Err(remark) => self.remark = Some(remark),
        }
    }

    pub fn seek_in_review(&mut self, step: isize) {
        match self.review.seek(step) {
            Ok(command) => command.into_iter().for_each(|command| self.send(command)),
            Err(remark) => self.remark = Some(remark),
        }
    }
}

//! A sheet and the user's place in it: the page that is open, and moving among the pages.

use super::item::DiffLayout;
use super::page::{Page, Target};
use crate::git::Change;
use crate::review::{FileDiff, Note, Severity, Sheet, State, generated};
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(Default)]
pub struct SheetView {
    pub sheet: Sheet,
    pub is_loaded: bool,
    /// A file, or the page of all notes that follows them.
    pub selected: usize,
    /// Absent until the selected file has loaded.
    pub page: Option<Page>,
    pub layout: DiffLayout,
    asked_diff: Option<Change>,
    shown_diff: Option<Change>,
    /// Where the cursor goes on the page that is loading.
    target: Option<Target>,
    /// Notes that the user has taken out of the next sending, or put into it.
    toggled: BTreeSet<String>,
}

impl SheetView {
    pub fn new(layout: DiffLayout) -> Self {
        Self {
            layout,
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pages() == 0
    }

    pub fn pages(&self) -> usize {
        let sheet = &self.sheet;
        let has_last_page =
            sheet.document.is_some() || !sheet.notes.is_empty() || !sheet.left_out.is_empty();
        sheet.files.len() + usize::from(has_last_page)
    }

    pub fn file(&self) -> Option<&Change> {
        self.sheet.files.get(self.selected)
    }

    pub fn note_here(&self) -> Option<&Note> {
        self.sheet.notes.get(self.page.as_ref()?.note_here()?)
    }

    /// It goes with the next sending. An open note does, unless it is of low severity.
    pub fn is_chosen(&self, note: &Note) -> bool {
        let by_default = note.severity != Some(Severity::Low);
        note.state.is_open() && by_default != self.toggled.contains(&note.id)
    }

    pub fn chosen_notes(&self) -> impl Iterator<Item = &Note> {
        self.sheet.notes.iter().filter(|note| self.is_chosen(note))
    }

    pub fn toggle_chosen(&mut self, note: String) {
        if !self.toggled.remove(&note) {
            self.toggled.insert(note);
        }
    }

    /// The selected file, if its diff has not been asked for yet.
    pub fn next_diff_to_load(&mut self) -> Option<Change> {
        let file = self.file()?;
        if self.asked_diff.as_ref() == Some(file) {
            return None;
        }
        self.asked_diff = Some(file.clone());
        self.asked_diff.clone()
    }

    /// A sheet of the same scope keeps the user's place.
    pub fn replace(&mut self, sheet: Sheet) {
        let is_same_scope = self.is_loaded && sheet.scope == self.sheet.scope;
        let was_on_last_page = self.file().is_none() && !self.is_empty();
        let old = std::mem::replace(&mut self.sheet, sheet);
        self.is_loaded = true;
        let files = &self.sheet.files;
        let asked_path = self.asked_diff.as_ref().map(|file| &file.path);
        let same_file = files.iter().position(|file| Some(&file.path) == asked_path);
        let place = if !is_same_scope {
            self.first_to_read()
        } else if was_on_last_page {
            files.len()
        } else {
            same_file.unwrap_or(self.selected)
        };
        self.selected = place.min(self.pages().saturating_sub(1));

        let is_unchanged =
            self.file() == self.asked_diff.as_ref() && old.document == self.sheet.document;
        let is_same_file = same_file == Some(self.selected);
        match &mut self.page {
            Some(page) if is_same_scope && is_unchanged => page.arrange(&self.sheet, self.layout),
            // The old text stays until the new has loaded, so that nothing flickers.
            Some(page) if is_same_scope && is_same_file => {
                self.target = Some(page.place());
                page.arrange(&self.sheet, self.layout);
            }
            _ => self.turn_to(self.selected, None),
        }
    }

    fn first_to_read(&self) -> usize {
        let is_unread = |file: &Change| {
            !self.sheet.viewed.contains(&file.path) && !generated::by_name(&file.path)
        };
        self.sheet.files.iter().position(is_unread).unwrap_or(0)
    }

    pub fn diff_loaded(&mut self, change: &Change, diff: Result<FileDiff, String>) {
        let is_shown = self.page.is_some() && self.shown_diff.as_ref() == Some(change);
        if self.file() == Some(change) && !is_shown {
            self.shown_diff = Some(change.clone());
            self.show(diff.map_or_else(Page::of_remark, Page::of_file));
        }
    }

    fn show(&mut self, mut page: Page) {
        page.arrange(&self.sheet, self.layout);
        if let Some(target) = self.target.take() {
            page.go_to(&target, &self.sheet, self.layout);
        }
        self.page = Some(page);
    }

    fn turn_to(&mut self, page: usize, target: Option<Target>) {
        self.selected = page;
        self.page = None;
        self.asked_diff = None;
        self.target = target;
        match self.sheet.document.clone() {
            Some(text) => self.show(Page::of_document(self.sheet.key.clone(), text)),
            None if self.file().is_none() => self.show(Page::default()),
            None => {}
        }
    }

    /// The same page is not loaded again.
    pub fn visit(&mut self, page: usize, target: Option<Target>) {
        match &mut self.page {
            Some(shown) if page == self.selected => {
                if let Some(target) = target {
                    shown.go_to(&target, &self.sheet, self.layout);
                }
            }
            _ => self.turn_to(page, target),
        }
    }

    pub fn next_page(&mut self, step: isize) {
        let pages = self.pages();
        self.visit(
            (self.selected + pages).saturating_add_signed(step) % pages.max(1),
            None,
        );
    }

    /// After a file's last hunk comes the next file's first.
    pub fn next_hunk(&mut self, step: isize) {
        let Some(page) = &mut self.page else { return };
        if !page.next_hunk(step)
            && let Some(next) = self.selected.checked_add_signed(step)
            && next < self.sheet.files.len()
        {
            self.visit(next, Some(Target::Hunk(step)));
        }
    }

    fn page_of(&self, note: &Note) -> usize {
        let path = note.spot.as_ref().map(|spot| &spot.file);
        let files = &self.sheet.files;
        files
            .iter()
            .position(|file| Some(&file.path) == path)
            .unwrap_or(files.len())
    }

    pub fn go_to_note(&mut self, note: &Note) {
        self.visit(self.page_of(note), Some(Target::Note(note.id.clone())));
    }

    /// The next note that way from the cursor, going round. Closed ones count only when no other is
    /// left.
    pub fn note_beside(&self, step: isize) -> Option<&Note> {
        let notes = &self.sheet.notes;
        let page = self.page.as_ref();
        let here = (self.selected, page.map_or(0, Page::number_here));
        let place = |note: &Note| (self.page_of(note), note.lines().map_or(0, |(_, last)| last));
        // A note at the cursor is the last to be reached, either way.
        let split = match page.and_then(Page::note_here) {
            Some(at) if step > 0 => at + 1,
            Some(at) => at,
            None => notes.iter().filter(|note| place(note) < here).count(),
        };
        let (before, after) = notes.split_at_checked(split)?;
        let mut ahead: Vec<&Note> = after.iter().chain(before).collect();
        if step < 0 {
            ahead.reverse();
        }
        ahead
            .iter()
            .find(|note| note.state < State::Fixed)
            .or(ahead.first())
            .copied()
    }

    /// Marks the file as viewed and goes to the next that is not, or takes its mark off.
    pub fn toggle_viewed(&mut self, path: &str) {
        if self.sheet.viewed.remove(path) {
            return;
        }
        self.sheet.viewed.insert(path.to_owned());
        let files = &self.sheet.files;
        let mut ahead = (self.selected..files.len()).chain(0..self.selected);
        if let Some(next) = ahead.find(|at| !self.sheet.viewed.contains(&files[*at].path)) {
            self.visit(next, None);
        }
    }

    pub fn toggle_layout(&mut self) {
        self.layout = match self.layout {
            DiffLayout::Unified => DiffLayout::SideBySide,
            DiffLayout::SideBySide => DiffLayout::Unified,
        };
        if let Some(page) = &mut self.page {
            page.arrange(&self.sheet, self.layout);
        }
    }

    /// The file and the line at the cursor, if that file is on disk.
    pub fn place_on_disk(&self) -> Option<(PathBuf, usize)> {
        let page = self.page.as_ref()?;
        let listed = match self.note_here() {
            Some(note) if self.file().is_none() => note.spot.clone(),
            _ => None,
        };
        let line = match listed.as_ref().and_then(|spot| spot.lines) {
            Some((first, _)) => first,
            None => page.number_here(),
        };
        let spot = listed.or_else(|| page.spot())?;
        // A reviewer may name any path. The caller tells the user when there is no such file.
        let path = self.sheet.root.join(spot.file).canonicalize().ok()?;
        (path.starts_with(&self.sheet.root) && path.is_file()).then_some((path, line))
    }
}

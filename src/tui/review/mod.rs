//! The Review screen: a sheet's files, the diff of one, and the notes on them.

mod code;
mod drawing;
mod keys;
mod page;
mod tree;

pub use keys::Key;

use super::scroll::Move;
use crate::git::Change;
use crate::messages::{Command, Reviewing};
use crate::review::{FileDiff, Note, Scope, Severity, Sheet};
use crate::workflow::Run;
use page::{Page, Target};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct ReviewScreen {
    sheet: Sheet,
    /// The user's own choice. Without one, the screen follows the run.
    chosen: Option<Scope>,
    /// What was last asked for, with how far the run had come.
    asked: Option<(Scope, [usize; 3])>,
    is_loaded: bool,
    tree: Vec<tree::Row>,
    /// A file, or the page of all notes that follows them.
    selected: usize,
    /// Absent until the selected file has loaded.
    page: Option<Page>,
    asked_diff: Option<Change>,
    shown_diff: Option<Change>,
    /// Where the cursor goes on the page that is loading.
    target: Option<Target>,
    /// Notes that the user has taken out of the next sending, or put into it.
    toggled: BTreeSet<String>,
    pub query: String,
    /// The files that hold the query, and the way to go once they are known.
    matches: Option<Vec<String>>,
    seeking: isize,
    is_split: bool,
    hides_tree: bool,
}

impl ReviewScreen {
    /// For another run. The layout stays.
    pub fn reset(&mut self) {
        *self = Self {
            is_split: self.is_split,
            hides_tree: self.hides_tree,
            ..Self::default()
        };
    }

    /// The files may have changed.
    pub fn outdate(&mut self) {
        self.asked = None;
    }

    pub fn choose(&mut self, scope: Scope) {
        (self.chosen, self.asked) = (Some(scope), None);
    }

    pub fn is_empty(&self) -> bool {
        self.pages() == 0
    }

    fn pages(&self) -> usize {
        self.sheet.files.len()
            + usize::from(
                self.sheet.document.is_some()
                    || !self.sheet.notes.is_empty()
                    || !self.sheet.left_out.is_empty(),
            )
    }

    fn file(&self) -> Option<&Change> {
        self.sheet.files.get(self.selected)
    }

    fn is_chosen(&self, note: &Note) -> bool {
        note.state.is_open()
            && (note.severity != Some(Severity::Low)) != self.toggled.contains(&note.id)
    }

    /// What the screen lacks. Each thing is asked for once.
    pub fn wanted(&mut self, run: Option<&Run>) -> Option<Command> {
        let usual = match run {
            Some(run) if !run.files.is_empty() || !run.findings().is_empty() => {
                Scope::Run(run.id().to_owned())
            }
            Some(run) if let Some(plan) = run.plan.as_ref().filter(|_| !run.is_complete()) => {
                Scope::Document(plan.file.clone(), Some(run.id().to_owned()))
            }
            _ => Scope::Uncommitted,
        };
        let turns = |run: &Run| {
            run.activities
                .iter()
                .filter(|activity| activity.turn().is_some() && activity.ended_at.is_some())
                .count()
        };
        let progress = run.map_or([0; 3], |run| {
            [turns(run), run.visits.len(), run.ending.iter().count()]
        });
        let now = (self.chosen.clone().unwrap_or(usual), progress);
        if self.asked.as_ref() != Some(&now) {
            return Some(Command::Reviewing(Reviewing::Open(
                self.asked.insert(now).0.clone(),
            )));
        }
        let file = self
            .file()
            .filter(|file| self.asked_diff.as_ref() != Some(file))?
            .clone();
        Some(Command::LoadDiff(self.asked_diff.insert(file).clone()))
    }

    pub fn take(&mut self, sheet: Sheet, is_chosen: bool) {
        if is_chosen {
            self.chosen = Some(sheet.scope.clone());
            self.asked
                .iter_mut()
                .for_each(|(scope, _)| scope.clone_from(&sheet.scope));
        } else if self
            .asked
            .as_ref()
            .is_some_and(|(scope, _)| *scope != sheet.scope)
        {
            // Another is on its way, and would take this one from under the user's keys.
            return;
        }
        let (is_same, was_on_notes) = (
            sheet.scope == self.sheet.scope && self.is_loaded,
            self.file().is_none() && !self.is_empty(),
        );
        let (old, path) = (
            std::mem::replace(&mut self.sheet, sheet),
            self.asked_diff.as_ref().map(|file| file.path.clone()),
        );
        let files = &self.sheet.files;
        let place = match files
            .iter()
            .position(|file| Some(&file.path) == path.as_ref())
        {
            _ if !is_same => files
                .iter()
                .position(|file| {
                    !self.sheet.viewed.contains(&file.path)
                        && !crate::review::generated::by_name(&file.path)
                })
                .unwrap_or(0),
            _ if was_on_notes => files.len(),
            kept => kept.unwrap_or(self.selected),
        };
        (self.selected, self.is_loaded, self.matches) =
            (place.min(self.pages().saturating_sub(1)), true, None);
        self.tree = tree::rows(&self.sheet.files);
        let is_current = is_same
            && self.sheet.files.get(self.selected) == self.asked_diff.as_ref()
            && old.document == self.sheet.document;
        match &mut self.page {
            Some(page) if is_current => page.arrange(&self.sheet, self.is_split),
            // The old text stays until the new has loaded, so that nothing flickers.
            Some(page)
                if is_same
                    && self
                        .sheet
                        .files
                        .get(self.selected)
                        .is_some_and(|file| Some(&file.path) == path.as_ref()) =>
            {
                self.target = Some(page.place());
                page.arrange(&self.sheet, self.is_split);
            }
            _ => self.turn_to(self.selected, None),
        }
    }

    pub fn loaded(&mut self, change: &Change, diff: Result<FileDiff, String>) {
        if self.file() == Some(change)
            && (self.page.is_none() || self.shown_diff.as_ref() != Some(change))
        {
            self.shown_diff = Some(change.clone());
            self.show(diff.map_or_else(Page::of_remark, Page::of_file));
        }
    }

    fn show(&mut self, mut page: Page) {
        page.arrange(&self.sheet, self.is_split);
        self.target
            .take()
            .into_iter()
            .for_each(|target| page.go_to(&target, &self.sheet, self.is_split));
        self.page = Some(page);
    }

    fn turn_to(&mut self, page: usize, target: Option<Target>) {
        (self.selected, self.page, self.asked_diff, self.target) = (page, None, None, target);
        match self.sheet.document.clone() {
            Some(text) => self.show(Page::of_document(self.sheet.key.clone(), text)),
            None if self.file().is_none() => self.show(Page::default()),
            None => {}
        }
    }

    /// The same page is not loaded again.
    fn visit(&mut self, page: usize, target: Option<Target>) {
        match (&mut self.page, page == self.selected) {
            (Some(shown), true) => target
                .into_iter()
                .for_each(|target| shown.go_to(&target, &self.sheet, self.is_split)),
            _ => self.turn_to(page, target),
        }
    }

    pub fn select(&mut self, step: isize) {
        self.visit(
            (self.selected + self.pages()).saturating_add_signed(step) % self.pages().max(1),
            None,
        );
    }

    pub fn select_file(&mut self, at: usize) {
        self.visit(at.min(self.pages().saturating_sub(1)), None);
    }

    pub fn point_at(&mut self, item: usize) {
        self.page.iter_mut().for_each(|page| page.point_at(item));
    }

    pub fn go(&mut self, movement: Move) {
        self.page.iter_mut().for_each(|page| page.go(movement));
    }

    pub fn scroll(&mut self, movement: Move) {
        self.page.iter_mut().for_each(|page| page.scroll(movement));
    }

    pub fn search_for(&mut self, query: &str) {
        (self.query, self.matches) = (query.to_lowercase(), None);
        if let Some(page) = self.page.as_mut().filter(|_| !query.is_empty()) {
            page.find(&self.query, 0, &self.sheet);
        }
    }

    /// Goes to the next or the previous match. To leave the file, it may first have to ask which others have one.
    pub fn seek(&mut self, step: isize) -> Result<Option<Command>, String> {
        let (query, count) = (self.query.clone(), self.sheet.files.len());
        if query.is_empty()
            || self
                .page
                .as_mut()
                .is_some_and(|page| page.find(&query, step, &self.sheet))
        {
            return Ok(None);
        }
        let Some(matches) = &self.matches else {
            self.seeking = step;
            return Ok(Some(Command::Reviewing(Reviewing::Search(query))));
        };
        let mut ahead = (1..=count).map(|far| {
            (self.selected.min(count) + if step < 0 { count * 2 - far } else { far }) % count
        });
        let next = ahead
            .find(|at| matches.contains(&self.sheet.files[*at].path))
            .ok_or_else(|| crate::t!("search.none"))?;
        self.visit(next, Some(Target::Match(query, step)));
        Ok(None)
    }

    /// Gives a remark if there is none.
    pub fn matched(&mut self, query: &str, files: Vec<String>) -> Option<String> {
        self.matches = (query == self.query).then_some(files);
        self.matches.as_ref()?;
        self.seek(self.seeking).err()
    }
}

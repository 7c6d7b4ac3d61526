//! One page of the Review screen as items, with a cursor: a file's diff, a document, or all the
//! notes.

use super::code::Code;
use super::item::{DiffLayout, Item};
use crate::base::{Message, msg};
use crate::review::{DiffBody, FileDiff, Hunk, Note, Sheet, Side, Spot};
use crate::tui::keys::Move;
use crate::tui::widgets::Scroll;
use pulldown_cmark::{Event, Options, Parser, Tag};
use ratatui::layout::Size;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

/// Lines that one request for more context adds on each side.
const MORE: usize = 10;

#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    Note(String),
    /// In the new version.
    Line(usize),
    /// The first hunk or match, or if the step is negative the last.
    Hunk(isize),
    Match(String, isize),
}

#[derive(Default)]
pub struct Page {
    /// Absent on the page of all notes.
    path: Option<String>,
    remarks: Vec<String>,
    pub code: Option<Code>,
    pub document: Option<Arc<str>>,
    is_folded: bool,
    pub items: Vec<Item>,
    pub cursor: usize,
    /// The other end of a range that is being selected.
    pub anchor: Option<usize>,
    pub view: Scroll,
    /// Of its pane in the last frame. When that changes, the cursor is kept in view.
    pub size: Size,
    /// The view was moved, and takes the cursor along.
    pub drags_cursor: bool,
}

/// A document's top-level blocks, with each item of a list as one.
fn block_ranges(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::<Range<usize>>::new();
    for (event, bytes) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        let begins = matches!(event, Event::Start(_) | Event::Rule)
            && !matches!(event, Event::Start(Tag::List(_)));
        if begins && found.last().is_none_or(|last| last.end <= bytes.start) {
            found.push(bytes);
        }
    }
    found
}

/// Each of `notes` that is at a line is taken out and put under its block.
fn document_items(text: &str, sheet: &Sheet, notes: &mut Vec<usize>) -> Vec<Item> {
    let mut items = Vec::new();
    let mut counted_to = 0;
    let mut first_line = 1;
    for bytes in block_ranges(text) {
        first_line += text[counted_to..bytes.start].matches('\n').count();
        counted_to = bytes.start;
        let last_line = first_line + text[bytes.clone()].trim_end().matches('\n').count();
        items.push(Item::Block {
            bytes,
            first_line,
            last_line,
        });
        let ends_here = |at: &mut usize| {
            sheet.notes[*at]
                .lines()
                .is_some_and(|(_, end)| end <= last_line)
        };
        items.extend(notes.extract_if(.., ends_here).map(Item::Note));
    }
    items
}

/// The first of them, or for a step backwards the last.
fn first_or_last(mut found: impl DoubleEndedIterator<Item = usize>, step: isize) -> Option<usize> {
    if step < 0 {
        found.next_back()
    } else {
        found.next()
    }
}

impl Page {
    pub fn of_remark(remark: String) -> Self {
        Self {
            path: Some(String::new()),
            remarks: vec![remark],
            ..Self::default()
        }
    }

    pub fn of_document(path: String, text: Arc<str>) -> Self {
        Self {
            path: Some(path),
            document: Some(text),
            ..Self::default()
        }
    }

    pub fn of_file(file: FileDiff) -> Self {
        let remarks = file.remarks();
        let (_, name) = file.change.folder_and_name();
        let code = match file.body {
            DiffBody::Text(diff) => Some(Code::new(name, diff)),
            _ => None,
        };
        Self {
            path: Some(file.change.path),
            remarks,
            is_folded: file.is_generated && code.is_some(),
            code,
            ..Self::default()
        }
    }

    /// Lays the items out again. The cursor stays on what it was on.
    pub fn arrange(&mut self, sheet: &Sheet, layout: DiffLayout) {
        let row = self.view.shown.iter().position(|item| *item == self.cursor);
        let was = self.items.get(self.cursor).cloned();
        let line = self.line_at(self.cursor);
        self.items = self.lay_out(sheet, layout);
        let same = self
            .items
            .iter()
            .position(|item| Some(item) == was.as_ref());
        if let Some(at) = same.or_else(|| self.item_of(line?)) {
            self.cursor = at;
        } else if matches!(was, None | Some(Item::Folded))
            && let Some(first_change) = (0..self.items.len()).find(|at| self.is_change(*at))
        {
            self.cursor = first_change;
        }
        self.cursor = self.cursor.min(self.items.len().saturating_sub(1));
        self.anchor = None;
        if let Some(row) = row {
            self.view.show(self.cursor, row.cast_signed());
        }
    }

    /// Remarks, then the notes that are at no line, then the text.
    fn lay_out(&mut self, sheet: &Sheet, layout: DiffLayout) -> Vec<Item> {
        let is_here = |note: &Note| match &self.path {
            Some(path) => note.spot.as_ref().is_some_and(|spot| spot.file == *path),
            None => true,
        };
        let mut notes: Vec<usize> = (0..sheet.notes.len())
            .filter(|at| is_here(&sheet.notes[*at]))
            .collect();
        let file = self.path.as_deref().unwrap_or_default();
        let body = match (&mut self.code, &self.document) {
            (Some(_), _) if self.is_folded && notes.is_empty() => vec![Item::Folded],
            (Some(code), _) => code.items(sheet, file, &mut notes, layout),
            (None, Some(text)) => document_items(text, sheet, &mut notes),
            (None, None) => Vec::new(),
        };
        let mut items: Vec<Item> = self.remarks.iter().cloned().map(Item::Remark).collect();
        if self.path.is_none() {
            for remark in [sheet.summary.clone(), sheet.left_out_line()] {
                if !remark.is_empty() {
                    items.push(Item::Remark(remark));
                }
            }
        }
        items.extend(sheet.proof.legend(file).map(Item::Doubt));
        items.extend(notes.into_iter().map(Item::Note));
        items.extend(body);
        items
    }

    /// The line of the diff that an item stands for, the newer of two.
    fn line_at(&self, item: usize) -> Option<usize> {
        match self.items.get(item)? {
            Item::Row(left, right) => right.or(*left),
            Item::Gap(lines) => Some(lines.start),
            _ => None,
        }
    }

    fn item_of(&self, line: usize) -> Option<usize> {
        self.items.iter().position(|item| match item {
            Item::Row(left, right) => [left, right].contains(&&Some(line)),
            Item::Gap(lines) => lines.contains(&line),
            _ => false,
        })
    }

    fn is_change(&self, item: usize) -> bool {
        match (&self.items[item], &self.code, self.line_at(item)) {
            (Item::Row(..), Some(code), Some(at)) => code.diff.lines[at].side != Side::Both,
            _ => false,
        }
    }

    /// The line of the diff at the cursor, or above the note that it is on.
    fn line_here(&self) -> Option<usize> {
        (0..=self.cursor).rev().find_map(|at| self.line_at(at))
    }

    /// In the new version, or else the nearest line that is.
    pub fn number_here(&self) -> usize {
        self.number_in_code()
            .or_else(|| self.number_in_document())
            .unwrap_or(1)
    }

    fn number_in_code(&self) -> Option<usize> {
        let lines = &self.code.as_ref()?.diff.lines;
        let at = self.line_here()?;
        let at = match lines[at].partner {
            Some(partner) if lines[at].new.is_none() => partner,
            _ => at,
        };
        lines[..=at].iter().rev().find_map(|line| line.new)
    }

    fn number_in_document(&self) -> Option<usize> {
        let mut above = self.items.iter().take(self.cursor + 1).rev();
        above.find_map(|item| match item {
            Item::Block { first_line, .. } => Some(*first_line),
            _ => None,
        })
    }

    pub fn place(&self) -> Target {
        Target::Line(self.number_here())
    }

    pub fn note_here(&self) -> Option<usize> {
        if let Item::Note(at) = self.items.get(self.cursor)? {
            Some(*at)
        } else {
            None
        }
    }

    pub fn hunk_here(&self) -> Option<Hunk> {
        self.code.as_ref()?.diff.hunk_at(self.line_here()?)
    }

    pub fn selection(&self) -> RangeInclusive<usize> {
        let other = self.anchor.unwrap_or(self.cursor);
        other.min(self.cursor)..=other.max(self.cursor)
    }

    /// What a comment would be on. Removed lines count only if nothing else is selected.
    pub fn spot(&self) -> Option<Spot> {
        let new = self.selected_numbers(Side::New);
        let old = self.selected_numbers(Side::Old);
        Some(Spot {
            file: self.path.clone()?,
            lines: new.or(old),
            is_old: new.is_none() && old.is_some(),
        })
    }

    /// The first and the last line of the selection, in one version of the file.
    fn selected_numbers(&self, version: Side) -> Option<(usize, usize)> {
        self.selection()
            .filter_map(|item| self.numbers_of(item, version))
            .reduce(|(first, _), (_, last)| (first, last))
    }

    fn numbers_of(&self, item: usize, version: Side) -> Option<(usize, usize)> {
        match self.items.get(item)? {
            Item::Block {
                first_line,
                last_line,
                ..
            } => Some((*first_line, *last_line)),
            Item::Row(..) => {
                let line = self.code.as_ref()?.diff.lines.get(self.line_at(item)?)?;
                let number = if version == Side::Old {
                    line.old?
                } else {
                    line.new?
                };
                Some((number, number))
            }
            _ => None,
        }
    }

    pub fn toggle_range(&mut self) {
        self.anchor = match self.anchor {
            Some(_) => None,
            None => Some(self.cursor),
        };
    }

    pub fn point_at(&mut self, item: usize) {
        self.cursor = item.min(self.items.len().saturating_sub(1));
        self.view.reveal(self.cursor);
    }

    /// False if there is no item to go to.
    fn jump(&mut self, item: Option<usize>) -> bool {
        let Some(item) = item else { return false };
        self.cursor = item;
        self.view.show(item, 5);
        true
    }

    pub fn go(&mut self, movement: Move) {
        match movement {
            Move::Rows(rows) => self.point_at(self.cursor.saturating_add_signed(rows)),
            Move::Start => self.point_at(0),
            Move::End => self.point_at(usize::MAX),
            Move::Pages(_) => self.scroll(movement),
        }
    }

    pub fn scroll(&mut self, movement: Move) {
        self.view.go(movement);
        self.drags_cursor = true;
    }

    /// False if there is none that way in this file.
    pub fn next_hunk(&mut self, step: isize) -> bool {
        let mut starts = self.hunk_starts().into_iter();
        let next = if step < 0 {
            starts.rfind(|at| *at < self.cursor)
        } else {
            starts.find(|at| *at > self.cursor)
        };
        self.jump(next)
    }

    fn hunk_starts(&self) -> Vec<usize> {
        let rows: Vec<usize> = (0..self.items.len())
            .filter(|at| !matches!(self.items[*at], Item::Note(_)))
            .collect();
        (0..rows.len())
            .filter(|at| self.is_change(rows[*at]) && (*at == 0 || !self.is_change(rows[at - 1])))
            .map(|at| rows[at])
            .collect()
    }

    fn holds(&self, item: usize, query: &str, sheet: &Sheet) -> bool {
        let has = |text: &str| text.to_lowercase().contains(query);
        match (&self.items[item], &self.code, &self.document) {
            (Item::Row(left, right), Some(code), _) => [left, right]
                .into_iter()
                .flatten()
                .any(|at| has(code.diff.text(*at))),
            (Item::Block { bytes, .. }, _, Some(text)) => has(&text[bytes.clone()]),
            (Item::Note(at), ..) => has(&sheet.notes[*at].title) || has(&sheet.notes[*at].detail),
            _ => false,
        }
    }

    /// From the cursor on, and with no step the cursor's own item too. False if there is no match
    /// that way.
    pub fn find(&mut self, query: &str, step: isize, sheet: &Sheet) -> bool {
        let holds = |at: &usize| self.holds(*at, query, sheet);
        let found = if step < 0 {
            (0..self.cursor).rfind(holds)
        } else {
            (self.cursor + step.unsigned_abs()..self.items.len()).find(holds)
        };
        self.jump(found)
    }

    pub fn go_to(&mut self, target: &Target, sheet: &Sheet, layout: DiffLayout) {
        if matches!(target, Target::Match(..)) && self.is_folded {
            self.is_folded = false;
            self.arrange(sheet, layout);
        }
        let found = match target {
            Target::Note(id) => self
                .items
                .iter()
                .position(|item| matches!(item, Item::Note(at) if sheet.notes[*at].id == *id)),
            Target::Line(number) => self.item_numbered(*number),
            Target::Hunk(step) => first_or_last(self.hunk_starts().into_iter(), *step),
            Target::Match(query, step) => {
                let matches = (0..self.items.len()).filter(|at| self.holds(*at, query, sheet));
                first_or_last(matches, *step)
            }
        };
        self.jump(found);
    }

    /// The item of this line of the new version, or of the next that there is.
    fn item_numbered(&self, number: usize) -> Option<usize> {
        let lines = &self.code.as_ref()?.diff.lines;
        self.item_of(lines.iter().position(|line| line.new >= Some(number))?)
    }

    /// Opens a folded file, or shows more lines at a gap or around the hunk.
    pub fn expand(&mut self, sheet: &Sheet, layout: DiffLayout) -> Result<(), Message> {
        let Some(code) = &self.code else {
            return Ok(());
        };
        let shown = &code.shown;
        let mut ranges = Vec::new();
        match self.items.get(self.cursor) {
            Some(Item::Folded) => {}
            Some(Item::Gap(gap)) => {
                if gap.start > 0 {
                    ranges.push(gap.start..gap.start + MORE);
                }
                if gap.end < shown.len() {
                    ranges.push(gap.end.saturating_sub(MORE)..gap.end);
                }
            }
            _ => {
                let here = self.line_here().unwrap_or(0);
                if let Some(last) = shown.iter().take(here).rposition(|shown| !shown) {
                    ranges.push((last + 1).saturating_sub(MORE)..last + 1);
                }
                if let Some(first) = (here..shown.len()).find(|at| !shown[*at]) {
                    ranges.push(first..first + MORE);
                }
            }
        }
        self.reveal(ranges, sheet, layout)
    }

    pub fn expand_all(&mut self, sheet: &Sheet, layout: DiffLayout) -> Result<(), Message> {
        self.reveal(std::iter::once(0..usize::MAX), sheet, layout)
    }

    /// The error says that there was nothing more to show.
    fn reveal(
        &mut self,
        ranges: impl IntoIterator<Item = Range<usize>>,
        sheet: &Sheet,
        layout: DiffLayout,
    ) -> Result<(), Message> {
        let Some(code) = &mut self.code else {
            return Ok(());
        };
        let showed_all = !self.is_folded && code.shown.iter().all(|shown| *shown);
        self.is_folded = false;
        for lines in ranges {
            code.reveal(lines);
        }
        self.arrange(sheet, layout);
        if showed_all {
            Err(msg!("review.all_shown"))
        } else {
            Ok(())
        }
    }
}

//! One page of the Review screen as items, with a cursor: a file's diff, a document, or all the notes.

use crate::review::{DiffBody, FileDiff, Hunk, Note, Sheet, Side, Spot, TextDiff};
use crate::t;
use crate::tui::highlight::Source;
use crate::tui::scroll::{Move, Scroll};
use pulldown_cmark::{Event, Options, Parser, Tag};
use std::ops::Range;
use std::sync::Arc;

/// Lines that one request for more context adds on each side.
const MORE: usize = 10;

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Remark(String),
    /// Stands for a generated file's lines.
    Folded,
    /// Lines of the diff that are not shown.
    Gap(Range<usize>),
    /// The lines of the diff at the left and at the right. Unified, they are the same.
    Row(Option<usize>, Option<usize>),
    /// A document's paragraph or list item: its bytes, and its first and last line.
    Block(Range<usize>, (usize, usize)),
    /// By its place among the sheet's notes.
    Note(usize),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    Note(String),
    /// In the new version.
    Line(usize),
    /// The first hunk or match, or if the step is negative the last.
    Hunk(isize),
    Match(String, isize),
}

pub struct Code {
    pub diff: TextDiff,
    /// The old and the new text.
    pub sources: [Source; 2],
    pub digits: usize,
    shown: Vec<bool>,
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
    /// The view was moved, and takes the cursor along.
    pub drags_cursor: bool,
}

/// Top-level blocks, with each item of a list apart.
fn blocks(text: &str) -> Vec<Item> {
    let (mut found, mut counted) = (Vec::<Range<usize>>::new(), (0, 1));
    for (event, bytes) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        let begins = matches!(event, Event::Start(_) | Event::Rule)
            && !matches!(event, Event::Start(Tag::List(_)));
        found.extend(
            (begins && found.last().is_none_or(|last| last.end <= bytes.start)).then_some(bytes),
        );
    }
    let block = |bytes: Range<usize>| {
        counted = (
            bytes.start,
            counted.1 + text[counted.0..bytes.start].matches('\n').count(),
        );
        Item::Block(
            bytes.clone(),
            (
                counted.1,
                counted.1 + text[bytes].trim_end().matches('\n').count(),
            ),
        )
    };
    found.into_iter().map(block).collect()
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
        let (remarks, name) = (file.remarks(), file.change.folder_and_name().1);
        let code = |diff: TextDiff| Code {
            sources: [&diff.old, &diff.new].map(|text| Source::new(name, text.clone())),
            digits: diff
                .lines
                .iter()
                .map(|line| line.old.max(line.new).unwrap_or(1))
                .max()
                .unwrap_or(1)
                .to_string()
                .len(),
            shown: diff.near_changes(),
            diff,
        };
        let code = if let DiffBody::Text(diff) = file.body {
            Some(code(diff))
        } else {
            None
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
    pub fn arrange(&mut self, sheet: &Sheet, is_split: bool) {
        let row = self.view.shown.iter().position(|item| *item == self.cursor);
        let (was, line) = (
            self.items.get(self.cursor).cloned(),
            self.line_at(self.cursor),
        );
        let is_here = |note: &Note| {
            self.path
                .as_ref()
                .is_none_or(|path| note.spot.as_ref().is_some_and(|spot| spot.file == *path))
        };
        let mut notes: Vec<usize> = (0..sheet.notes.len())
            .filter(|at| is_here(&sheet.notes[*at]))
            .collect();
        let mut body = match (&mut self.code, &self.document) {
            (Some(_), _) if self.is_folded && notes.is_empty() => vec![Item::Folded],
            (Some(code), _) => code.items(sheet, &mut notes, is_split && code.has_two_sides()),
            (None, Some(text)) => {
                let with_notes = |block: Item| {
                    let last = if let Item::Block(_, (_, last)) = block {
                        last
                    } else {
                        0
                    };
                    let under = notes.extract_if(.., |at| {
                        sheet.notes[*at].lines().is_some_and(|(_, end)| end <= last)
                    });
                    [block]
                        .into_iter()
                        .chain(under.map(Item::Note))
                        .collect::<Vec<_>>()
                };
                blocks(text).into_iter().flat_map(with_notes).collect()
            }
            (None, None) => Vec::new(),
        };
        let general = [sheet.summary.clone(), sheet.left_out_line()]
            .into_iter()
            .filter(|text| self.path.is_none() && !text.is_empty());
        self.items = self
            .remarks
            .iter()
            .cloned()
            .chain(general)
            .map(Item::Remark)
            .chain(notes.into_iter().map(Item::Note))
            .collect();
        self.items.append(&mut body);
        let same = self
            .items
            .iter()
            .position(|item| Some(item) == was.as_ref())
            .or_else(|| self.item_of(line?));
        let first_change = || {
            (0..self.items.len())
                .find(|at| self.is_change(*at))
                .filter(|_| was.is_none() || was == Some(Item::Folded))
        };
        self.cursor = same
            .or_else(first_change)
            .unwrap_or(self.cursor)
            .min(self.items.len().saturating_sub(1));
        self.anchor = None;
        row.into_iter()
            .for_each(|row| self.view.show(self.cursor, row.cast_signed()));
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
        let line = self
            .line_at(item)
            .zip(self.code.as_ref())
            .filter(|_| matches!(self.items[item], Item::Row(..)));
        line.is_some_and(|(at, code)| code.diff.lines[at].side != Side::Both)
    }

    /// The line of the diff at the cursor, or above the note that it is on.
    fn line_here(&self) -> Option<usize> {
        (0..=self.cursor).rev().find_map(|at| self.line_at(at))
    }

    /// In the new version, or else the nearest line that is.
    pub fn number_here(&self) -> usize {
        let in_code = || {
            let (lines, at) = (&self.code.as_ref()?.diff.lines, self.line_here()?);
            lines[..=lines[at]
                .partner
                .filter(|_| lines[at].new.is_none())
                .unwrap_or(at)]
                .iter()
                .rev()
                .find_map(|line| line.new)
        };
        let in_document = || {
            self.items
                .iter()
                .take(self.cursor + 1)
                .rev()
                .find_map(|item| {
                    if let Item::Block(_, (first, _)) = item {
                        Some(*first)
                    } else {
                        None
                    }
                })
        };
        in_code().or_else(in_document).unwrap_or(1)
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

    pub fn selection(&self) -> std::ops::RangeInclusive<usize> {
        let other = self.anchor.unwrap_or(self.cursor);
        other.min(self.cursor)..=other.max(self.cursor)
    }

    /// What a comment would be on. Removed lines count only if nothing else is selected.
    pub fn spot(&self) -> Option<Spot> {
        let numbers = |is_old: bool| {
            let of = move |at: usize| match (self.items.get(at)?, &self.code) {
                (Item::Block(_, (first, last)), _) => Some((*first, *last)),
                (Item::Row(..), Some(code)) => code
                    .diff
                    .lines
                    .get(self.line_at(at)?)
                    .and_then(|line| if is_old { line.old } else { line.new })
                    .map(|n| (n, n)),
                _ => None,
            };
            self.selection()
                .filter_map(of)
                .reduce(|(first, _), (_, last)| (first, last))
        };
        let (new, old) = (numbers(false), numbers(true));
        Some(Spot {
            file: self.path.clone()?,
            lines: new.or(old),
            is_old: new.is_none() && old.is_some(),
        })
    }

    pub fn point_at(&mut self, item: usize) {
        self.cursor = item.min(self.items.len().saturating_sub(1));
        self.view.reveal(self.cursor);
    }

    fn jump(&mut self, item: usize) {
        self.cursor = item;
        self.view.show(item, 5);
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
        next.map(|at| self.jump(at)).is_some()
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
            (Item::Block(bytes, _), _, Some(text)) => has(&text[bytes.clone()]),
            (Item::Note(at), ..) => has(&sheet.notes[*at].title) || has(&sheet.notes[*at].detail),
            _ => false,
        }
    }

    /// From the cursor on, and with no step the cursor's own item too. False if there is no match that way.
    pub fn find(&mut self, query: &str, step: isize, sheet: &Sheet) -> bool {
        let holds = |at: &usize| self.holds(*at, query, sheet);
        let found = if step < 0 {
            (0..self.cursor).rfind(holds)
        } else {
            (self.cursor + step.unsigned_abs()..self.items.len()).find(holds)
        };
        found.map(|at| self.jump(at)).is_some()
    }

    pub fn go_to(&mut self, target: &Target, sheet: &Sheet, is_split: bool) {
        if matches!(target, Target::Match(..)) && std::mem::take(&mut self.is_folded) {
            self.arrange(sheet, is_split);
        }
        let end = |mut found: Vec<usize>, step: &isize| {
            if *step < 0 {
                found.pop()
            } else {
                found.first().copied()
            }
        };
        let found = match target {
            Target::Note(id) => self
                .items
                .iter()
                .position(|item| matches!(item, Item::Note(at) if sheet.notes[*at].id == *id)),
            Target::Line(number) => self.code.as_ref().and_then(|code| {
                self.item_of(
                    code.diff
                        .lines
                        .iter()
                        .position(|line| line.new >= Some(*number))?,
                )
            }),
            Target::Hunk(step) => end(self.hunk_starts(), step),
            Target::Match(query, step) => end(
                (0..self.items.len())
                    .filter(|at| self.holds(*at, query, sheet))
                    .collect(),
                step,
            ),
        };
        found.into_iter().for_each(|at| self.jump(at));
    }

    /// Opens a folded file, or shows more lines at a gap or around the hunk. Gives a remark if there are no more.
    pub fn expand(&mut self, is_whole: bool, sheet: &Sheet, is_split: bool) -> Option<String> {
        let (here, was_folded) = (
            self.line_here().unwrap_or(0),
            std::mem::take(&mut self.is_folded),
        );
        let shown = &mut self.code.as_mut()?.shown;
        let is_all = shown.iter().all(|shown| *shown);
        let hidden_before = shown[..here.min(shown.len())]
            .iter()
            .rposition(|shown| !shown)
            .map(|last| (last + 1).saturating_sub(MORE)..last + 1);
        let hidden_after = shown
            .iter()
            .skip(here)
            .position(|shown| !shown)
            .map(|far| here + far..here + far + MORE);
        let opened = match self.items.get(self.cursor) {
            _ if is_whole => [Some(0..shown.len()), None],
            Some(Item::Folded) => [None, None],
            Some(Item::Gap(gap)) => [
                (gap.start > 0).then(|| gap.start..gap.start + MORE),
                (gap.end < shown.len()).then(|| gap.end.saturating_sub(MORE)..gap.end),
            ],
            _ => [hidden_before, hidden_after],
        };
        opened.into_iter().flatten().for_each(|lines| {
            shown
                .iter_mut()
                .take(lines.end)
                .skip(lines.start)
                .for_each(|shown| *shown = true)
        });
        self.arrange(sheet, is_split);
        (is_all && !was_folded).then(|| t!("review.all_shown"))
    }
}

impl Code {
    pub fn has_two_sides(&self) -> bool {
        !self.diff.old.is_empty() && !self.diff.new.is_empty()
    }

    /// Each of `notes` that is at a line is taken out and put under it, even where nothing has changed.
    fn items(&mut self, sheet: &Sheet, notes: &mut Vec<usize>, is_split: bool) -> Vec<Item> {
        let lines = &self.diff.lines;
        let ends: Vec<Option<usize>> = notes
            .iter()
            .map(|at| lines.iter().position(|line| sheet.notes[*at].ends_at(line)))
            .collect();
        let mut under = std::collections::BTreeMap::<usize, Vec<Item>>::new();
        for (note, end) in std::mem::take(notes).into_iter().zip(ends) {
            let Some(end) = end else {
                notes.push(note);
                continue;
            };
            let length = sheet.notes[note]
                .lines()
                .map_or(0, |(first, last)| last - first);
            self.shown
                .iter_mut()
                .take(end + 2)
                .skip(end.saturating_sub(length + 1))
                .for_each(|shown| *shown = true);
            under.entry(end).or_default().push(Item::Note(note));
        }
        let mut items = Vec::new();
        for (at, line) in lines.iter().enumerate() {
            let (left, right) = match (line.side, items.last_mut()) {
                (_, Some(Item::Gap(gap))) if !self.shown[at] => {
                    gap.end = at + 1;
                    continue;
                }
                _ if !self.shown[at] => {
                    items.push(Item::Gap(at..at + 1));
                    continue;
                }
                (Side::Old, _) if is_split => (Some(at), line.partner),
                (Side::New, _) if is_split && line.partner.is_some() => continue,
                (Side::New, _) if is_split => (None, Some(at)),
                _ => (Some(at), Some(at)),
            };
            items.push(Item::Row(left, right));
            items.extend(
                [left, right]
                    .into_iter()
                    .flatten()
                    .filter_map(|at| under.remove(&at))
                    .flatten(),
            );
        }
        items
    }
}

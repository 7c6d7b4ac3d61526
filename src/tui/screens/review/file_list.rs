//! The sheet's files under their folders.

use super::sheet_view::SheetView;
use crate::base::{t, text};
use crate::git::Change;
use crate::review::{Note, Sheet, State};
use crate::tui::render::wrap::{self, Spans};
use crate::tui::render::{Click, Look};
use crate::tui::widgets::layout::first_row_around;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span, Text};

#[derive(Default)]
pub struct FileList {
    rows: Vec<Row>,
}

enum Row {
    /// A folder that holds only a folder shares its row.
    Folder {
        depth: usize,
        name: String,
    },
    File {
        depth: usize,
        page: usize,
    },
}

impl FileList {
    /// `files` are sorted by their folders.
    pub fn new(files: &[Change]) -> Self {
        let mut rows = Vec::new();
        let mut open = Vec::<&str>::new();
        for (page, file) in files.iter().enumerate() {
            let (folder, _) = file.folder_and_name();
            open.retain(|outer| {
                folder
                    .strip_prefix(outer)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            });
            if !folder.is_empty() && open.last() != Some(&folder) {
                let start = open.last().map_or(0, |outer| outer.len() + 1);
                rows.push(Row::Folder {
                    depth: open.len(),
                    name: folder[start..].to_owned(),
                });
                open.push(folder);
            }
            rows.push(Row::File {
                depth: open.len(),
                page,
            });
        }
        Self { rows }
    }

    /// With the row of the last page, if there is one.
    pub fn height(&self, view: &SheetView) -> usize {
        self.rows.len() + view.pages() - view.sheet.files.len()
    }

    pub fn draw(&self, view: &SheetView, frame: &mut Frame, area: Rect, look: &Look) {
        let sheet = &view.sheet;
        let mut pane = look.pane(&sheet.title, area.width);
        if !sheet.files.is_empty() {
            pane = pane.title_bottom(totals(sheet, look));
        }
        let inner = pane.inner(area);
        let is_selected =
            |row: &Row| matches!(row, Row::File { page, .. } if *page == view.selected);
        let selected = self
            .rows
            .iter()
            .position(is_selected)
            .unwrap_or(self.rows.len());
        let count = self.height(view);
        let first = first_row_around(selected, count, inner.height.into());
        let last_page = Row::File {
            depth: 0,
            page: sheet.files.len(),
        };
        for (at, area) in (first..count).zip(inner.rows()) {
            let columns = area.width.into();
            match self.rows.get(at).unwrap_or(&last_page) {
                Row::Folder { depth, name } => {
                    let name = format!("  {}{}/", " ".repeat(*depth), text::one_line(name));
                    frame.render_widget(
                        Line::from(wrap::cut(vec![look.span("muted", name)], columns)),
                        area,
                    );
                }
                Row::File { depth, page } => {
                    frame.render_widget(
                        Text::from(page_row(view, *depth, *page, columns, look)),
                        area,
                    );
                    look.clickable(area, [Click::File(*page)]);
                }
            }
        }
        frame.render_widget(pane, area);
    }
}

/// The page after the files is named for what it holds.
pub fn last_page_name(sheet: &Sheet) -> String {
    let mut parts = Vec::new();
    if !sheet.notes.is_empty() {
        parts.push(t!("review.notes", count = sheet.notes.len()));
    }
    if !sheet.left_out.is_empty() {
        parts.push(t!("review.not_shown", count = sheet.left_out.len()));
    }
    parts.join(", ")
}

fn totals(sheet: &Sheet, look: &Look) -> Spans {
    let counts = || sheet.files.iter().filter_map(|file| file.lines);
    let added = counts().map(|(added, _)| added).sum();
    let removed = counts().map(|(_, removed)| removed).sum();
    let mut files = t!("review.files", count = sheet.files.len());
    if !sheet.viewed.is_empty() {
        files = format!("✓ {}/{files}", sheet.viewed.len());
    }
    let mut spans = vec![look.span("muted", format!(" {files} "))];
    spans.extend(look.counts(added, removed));
    spans.push(" ".into());
    spans
}

fn page_row(
    view: &SheetView,
    depth: usize,
    page: usize,
    columns: usize,
    look: &Look,
) -> Line<'static> {
    let sheet = &view.sheet;
    let file = sheet.files.get(page);
    let is_selected = page == view.selected;
    let marker = if is_selected { "› " } else { "  " };
    let mut left = vec![look.span("accent", format!("{marker}{}", " ".repeat(depth)))];
    let mut right = Vec::new();

    let is_about_page = |note: &Note| {
        file.is_none_or(|file| {
            note.spot
                .as_ref()
                .is_some_and(|spot| spot.file == file.path)
        })
    };
    let open_notes = sheet
        .notes
        .iter()
        .filter(|note| note.state < State::Fixed && is_about_page(note));
    if let Some(worst) = open_notes.map(|note| note.severity).max() {
        right.push(Span::styled("● ", look.note(worst)));
    }
    if let Some(file) = file {
        let is_viewed = sheet.viewed.contains(&file.path);
        let (_, name) = file.folder_and_name();
        left.push(look.change_letter(file));
        left.push(look.span(if is_viewed { "dim" } else { "text" }, text::one_line(name)));
        if is_viewed {
            right.push(look.span("success", "✓ "));
        }
        right.extend(look.change_counts(file));
    } else if sheet.document.is_some() {
        let name = sheet
            .key
            .rsplit_once('/')
            .map_or(sheet.key.as_str(), |(_, name)| name);
        left.push(text::one_line(name).into());
    } else {
        left.push(last_page_name(sheet).into());
    }
    let row = wrap::spread(left, right, columns);
    if is_selected { look.selected(row) } else { row }
}

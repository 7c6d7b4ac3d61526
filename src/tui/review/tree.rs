//! The sheet's files under their folders.

use super::ReviewScreen;
use crate::git::Change;
use crate::review::Note;
use crate::tui::look::{Click, Look};
use crate::tui::wrap;
use crate::{t, text};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span, Text};

pub enum Row {
    /// Each with its depth. A folder that holds only a folder shares its row.
    Folder(usize, String),
    File(usize, usize),
}

/// `files` are sorted by their folders.
pub fn rows(files: &[Change]) -> Vec<Row> {
    let (mut rows, mut open) = (Vec::new(), Vec::<&str>::new());
    for (at, file) in files.iter().enumerate() {
        let folder = file.folder_and_name().0;
        open.retain(|outer| {
            folder
                .strip_prefix(outer)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        });
        if !folder.is_empty() && open.last() != Some(&folder) {
            rows.push(Row::Folder(
                open.len(),
                folder[open.last().map_or(0, |outer| outer.len() + 1)..].to_owned(),
            ));
            open.push(folder);
        }
        rows.push(Row::File(open.len(), at));
    }
    rows
}

impl ReviewScreen {
    pub(super) fn last_page_name(&self) -> String {
        let counts = [
            ("review.notes", self.sheet.notes.len()),
            ("review.not_shown", self.sheet.left_out.len()),
        ];
        counts
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(key, count)| t!(key, count = count))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn tree_row(&self, depth: usize, page: usize, columns: usize, look: &Look) -> Line<'static> {
        let (change, is_selected) = (self.sheet.files.get(page), page == self.selected);
        let is_about = |note: &&Note| {
            change.is_none_or(|change| {
                note.spot
                    .as_ref()
                    .is_some_and(|spot| spot.file == change.path)
            })
        };
        let worst = self
            .sheet
            .notes
            .iter()
            .filter(is_about)
            .filter(|note| note.state < crate::review::State::Fixed)
            .map(|note| note.severity)
            .max();
        let is_viewed = change.is_some_and(|change| self.sheet.viewed.contains(&change.path));
        let (mut name, counts) = match (change, &self.sheet.document) {
            (Some(change), _) => look.change(change),
            (None, Some(_)) => (
                vec![Span::raw(text::one_line(
                    self.sheet.key.rsplit('/').next().unwrap_or_default(),
                ))],
                Vec::new(),
            ),
            (None, None) => (vec![Span::raw(self.last_page_name())], Vec::new()),
        };
        if let Some((change, own)) = change.zip(name.last_mut()) {
            *own = look.span(
                if is_viewed { "dim" } else { "text" },
                text::one_line(change.folder_and_name().1),
            );
        }
        let marks = [
            worst.map(|worst| {
                Span::styled(
                    "● ",
                    worst.map_or(look.fg("accent"), |worst| look.severity(worst)),
                )
            }),
            is_viewed.then(|| look.span("success", "✓ ")),
        ];
        let lead = look.span(
            "accent",
            format!(
                "{}{}",
                if is_selected { "› " } else { "  " },
                " ".repeat(depth)
            ),
        );
        let row = wrap::spread(
            [vec![lead], name].concat(),
            marks.into_iter().flatten().chain(counts).collect(),
            columns,
        );
        if is_selected {
            row.style(look.bg("selectedBg"))
        } else {
            row
        }
    }

    pub(super) fn tree_height(&self) -> usize {
        self.tree.len() + self.pages() - self.sheet.files.len()
    }

    pub(super) fn draw_tree(&self, frame: &mut Frame, area: Rect, look: &Look) {
        let (added, removed) = self
            .sheet
            .files
            .iter()
            .filter_map(|file| file.lines)
            .fold((0, 0), |sum, lines| (sum.0 + lines.0, sum.1 + lines.1));
        let seen = if self.sheet.viewed.is_empty() {
            String::new()
        } else {
            format!("✓ {}/", self.sheet.viewed.len())
        };
        let total = [
            vec![look.span(
                "muted",
                format!(
                    " {seen}{} ",
                    t!("review.files", count = self.sheet.files.len())
                ),
            )],
            look.counts((added, removed)),
            vec![" ".into()],
        ];
        let pane = look.pane(&self.sheet.title, area.width);
        let pane = if self.sheet.files.is_empty() {
            pane
        } else {
            pane.title_bottom(total.concat())
        };
        let (inner, height) = (pane.inner(area), usize::from(pane.inner(area).height));
        let at = self
            .tree
            .iter()
            .position(|row| matches!(row, Row::File(_, file) if *file == self.selected))
            .unwrap_or(self.tree.len());
        let first = at
            .saturating_sub(height / 2)
            .min(self.tree_height().saturating_sub(height));
        for (row, area) in (first..self.tree_height()).zip(inner.rows()) {
            let (depth, page) = match self.tree.get(row) {
                Some(Row::Folder(depth, name)) => {
                    let line = look.span(
                        "muted",
                        format!("  {}{}/", " ".repeat(*depth), text::one_line(name)),
                    );
                    frame.render_widget(Line::from(wrap::cut(vec![line], area.width.into())), area);
                    continue;
                }
                Some(Row::File(depth, page)) => (*depth, *page),
                None => (0, self.sheet.files.len()),
            };
            frame.render_widget(
                Text::from(self.tree_row(depth, page, area.width.into(), look)),
                area,
            );
            look.clickable(area, [Click::File(page)]);
        }
        frame.render_widget(pane, area);
    }
}

//! A transcript: finished cells, and one that is still growing.
//!
//! A long message is cut into cells at its block boundaries, so that a new piece of text costs the
//! layout of one small cell however long the message is.

use super::cell::{Cell, Kind};
use super::look::Look;
use super::scroll::Scroll;
use super::search::Search;
use crate::agent::ToolCall;
use crate::messages::Piece;
use crate::sys::files::MIB;
use crate::{t, text};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Text;
use std::collections::{HashMap, VecDeque};

const CELL_LIMIT: usize = 4 * 1024;
/// A verdict is drawn as one only if it fits in one cell.
const REVIEW_CELL_LIMIT: usize = 32 * 1024;
/// Beyond this, the oldest cells leave memory. They are still on disk.
const MEMORY_LIMIT: usize = 8 * MIB;

pub struct Transcript {
    cells: VecDeque<Cell>,
    size: usize,
    dropped: usize,
    /// Where each call of the current turn is, counting dropped cells.
    calls: HashMap<String, usize>,
    /// The opening line of the code block that the growing Markdown is inside.
    fence: Option<String>,
    /// The last line of Markdown was blank, or closed a code block.
    after_block: bool,
    /// The cells that the last frame laid out, counting dropped cells.
    laid_out: Vec<usize>,
    pub is_review: bool,
    pub scroll: Scroll,
    pub search: Option<Search>,
}

impl Default for Transcript {
    fn default() -> Self {
        let (cells, calls, laid_out) = Default::default();
        Self {
            cells,
            size: 0,
            dropped: 0,
            calls,
            fence: None,
            after_block: false,
            laid_out,
            is_review: false,
            scroll: Scroll::following(),
            search: None,
        }
    }
}

impl Transcript {
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// The last run of prose, as the agent wrote it.
    pub fn last_reply(&self) -> String {
        let is_prose = |cell: &&Cell| cell.kind == Kind::Markdown;
        let cells: Vec<&Cell> = self
            .cells
            .iter()
            .rev()
            .skip_while(|cell| !is_prose(cell))
            .take_while(is_prose)
            .collect();
        cells
            .iter()
            .rev()
            .map(|cell| &cell.text[cell.repeats..])
            .collect()
    }

    pub fn push(&mut self, piece: Piece) {
        match piece {
            Piece::Text(text) => self.stream(Kind::Markdown, &text),
            Piece::Thinking(text) => self.stream(Kind::Thinking, &text),
            Piece::Output(text) => self.stream(Kind::Output, &text),
            Piece::User(text) => {
                self.finish();
                self.stream(Kind::User, &text);
                self.finish();
            }
            Piece::Prompt(text) => self.whole(Kind::Prompt, &text),
            Piece::Notice(text) => self.whole(Kind::Notice, text::head(&text, 4 * CELL_LIMIT)),
            Piece::Error(text) => self.whole(Kind::Error, text::head(&text, 4 * CELL_LIMIT)),
            Piece::Tool(call) => self.call(call),
            Piece::End => {
                self.finish();
                for at in std::mem::take(&mut self.calls).into_values() {
                    self.cell(at).into_iter().for_each(|cell| cell.live = false);
                }
            }
        }
        while self.size > MEMORY_LIMIT
            && let Some(oldest) = self.cells.pop_front()
        {
            (self.size, self.dropped) = (self.size - oldest.size(), self.dropped + 1);
            self.scroll.forget(1);
        }
    }

    fn cell(&mut self, at: usize) -> Option<&mut Cell> {
        self.cells.get_mut(at.checked_sub(self.dropped)?)
    }

    /// Ends the growing text. A running call stays live.
    fn finish(&mut self) {
        (self.fence, self.after_block) = (None, false);
        self.cells
            .back_mut()
            .filter(|cell| !matches!(cell.kind, Kind::Tool(_)))
            .into_iter()
            .for_each(|cell| cell.live = false);
    }

    fn open(&mut self, kind: Kind, tight: bool) {
        self.finish();
        let mut cell = Cell::new(kind, tight, self.cells.is_empty());
        cell.is_review = self.is_review;
        self.size += cell.size();
        self.cells.push_back(cell);
    }

    fn append(&mut self, text: &str) {
        if let Some(cell) = self.cells.back_mut() {
            cell.text.push_str(text);
            cell.forget_layout();
            self.size += text.len();
        }
    }

    fn whole(&mut self, kind: Kind, text: &str) {
        self.open(kind, false);
        self.append(text);
        self.finish();
    }

    fn call(&mut self, call: Box<ToolCall>) {
        let Some(cell) = self
            .calls
            .get(&call.id)
            .and_then(|at| self.cells.get_mut(at.checked_sub(self.dropped)?))
        else {
            self.calls
                .insert(call.id.clone(), self.dropped + self.cells.len());
            let after_call = self
                .cells
                .back()
                .is_some_and(|cell| matches!(cell.kind, Kind::Tool(_)));
            return self.open(Kind::Tool(call), after_call);
        };
        self.size -= cell.size();
        cell.kind = Kind::Tool(call);
        cell.forget_layout();
        self.size += cell.size();
    }

    fn stream(&mut self, kind: Kind, text: &str) {
        let is_markdown = kind == Kind::Markdown;
        for mut line in text.split_inclusive('\n') {
            while !line.is_empty() {
                let part = text::head(line, CELL_LIMIT);
                line = &line[part.len()..];
                self.make_room(&kind, part);
                self.append(part);
                if is_markdown && part.ends_with('\n') {
                    self.read_markdown_line();
                }
            }
        }
    }

    /// Starts a new cell if `part` does not belong in the last one.
    fn make_room(&mut self, kind: &Kind, part: &str) {
        let Some(cell) = self
            .cells
            .back()
            .filter(|cell| cell.live && cell.kind == *kind)
        else {
            return self.open(kind.clone(), false);
        };
        let at_line_start = cell.text.ends_with('\n');
        let limit = if self.is_review && *kind == Kind::Markdown {
            REVIEW_CELL_LIMIT
        } else {
            CELL_LIMIT
        };
        if at_line_start && self.after_block && !part.starts_with(char::is_whitespace) {
            self.open(kind.clone(), false);
        } else if cell.text.len() >= if at_line_start { limit } else { 2 * limit } {
            let fence = self.fence.take();
            self.open(kind.clone(), true);
            self.append(fence.as_deref().unwrap_or_default());
            self.cells
                .back_mut()
                .into_iter()
                .for_each(|cell| cell.repeats = cell.text.len());
            self.fence = fence;
        }
    }

    fn read_markdown_line(&mut self) {
        let text = self.cells.back().map_or("", |cell| cell.text.as_str());
        let line = text
            .split_inclusive('\n')
            .next_back()
            .unwrap_or_default()
            .trim_start_matches(' ');
        fn marker(line: &str) -> &str {
            line.strip_suffix(line.trim_start_matches(['`', '~']))
                .filter(|marker| marker.len() >= 3)
                .unwrap_or_default()
        }
        match &self.fence {
            Some(opening) => {
                self.after_block =
                    line.trim_end() == marker(line) && marker(line).starts_with(marker(opening));
                self.fence.take_if(|_| self.after_block);
            }
            None => {
                let opens = !marker(line).is_empty() && !line[marker(line).len()..].contains('`');
                self.fence = opens.then(|| format!("{}\n", text::head(line.trim_end(), 40)));
                self.after_block = line.trim().is_empty();
            }
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, unfolded: bool, look: &Look) {
        let (columns, dropped) = (usize::from(area.width), self.dropped);
        let (mut laid_out, unfolded) = (Vec::new(), unfolded || self.search.is_some());
        if let Some((at, row)) = self
            .search
            .as_mut()
            .and_then(|search| search.advance(&mut self.cells, dropped, columns, look))
        {
            self.scroll.show(
                at,
                isize::try_from(area.height / 3).unwrap_or(0) - row.cast_signed(),
            );
        }
        let rows = self
            .scroll
            .view(self.cells.len(), area.height.into(), |at| {
                if at == 0 && dropped > 0 {
                    return super::wrap::paragraph(
                        &t!("transcript.dropped"),
                        look.fg("dim"),
                        columns,
                        "".into(),
                    )
                    .into();
                }
                laid_out.push(dropped + at);
                self.cells[at].lines(columns, unfolded, look)
            });
        // Rows weigh far more than their text, so only those near the viewport are kept.
        laid_out.sort_unstable();
        for at in std::mem::take(&mut self.laid_out)
            .into_iter()
            .filter(|at| laid_out.binary_search(at).is_err())
        {
            self.cell(at).into_iter().for_each(Cell::forget_layout);
        }
        self.laid_out = laid_out;
        frame.render_widget(Text::from(rows), area);
        self.search
            .iter()
            .for_each(|search| search.mark(frame.buffer_mut(), area));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn streamed(text: &str, piece: usize) -> Transcript {
        let mut transcript = Transcript::default();
        let characters: Vec<char> = text.chars().collect();
        characters
            .chunks(piece)
            .for_each(|piece| transcript.push(Piece::Text(piece.iter().collect())));
        transcript
    }

    #[test]
    fn a_message_is_cut_between_blocks_and_never_inside_code() {
        let blocks = [
            "One\ntwo\n\n",
            "````md\n```\n\nx\n````\n",
            "1. item\n\n   more\n\n",
            "End",
        ];
        for piece in [1, 3, 1000] {
            let transcript = streamed(&blocks.concat(), piece);
            assert_eq!(
                transcript
                    .cells
                    .iter()
                    .map(|cell| cell.text.as_str())
                    .collect::<Vec<_>>(),
                blocks
            );
        }
    }

    #[test]
    fn cells_stay_small_and_memory_levels_off() {
        let code = streamed(&format!("```rust\n{}", "let x = 1;\n".repeat(2000)), 20);
        assert!(
            code.cells.len() > 4
                && code
                    .cells
                    .iter()
                    .all(|cell| cell.text.starts_with("```rust\nlet"))
        );

        let mut endless = Transcript::default();
        (0..20).for_each(|_| endless.push(Piece::Text("x".repeat(MIB))));
        assert!(
            endless
                .cells
                .iter()
                .all(|cell| cell.text.len() <= 3 * CELL_LIMIT)
        );
        assert!(endless.cells.iter().map(Cell::size).sum::<usize>() <= MEMORY_LIMIT);
    }
}

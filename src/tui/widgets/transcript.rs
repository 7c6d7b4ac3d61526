//! A transcript: finished cells, and one that is still growing.
//!
//! A long message is cut into cells at its block boundaries, so that a new piece of text costs the
//! layout of one small cell however long the message is.

mod unfolding;

use super::cell::{Cell, Join, Kind};
use super::pulse;
use super::scroll::Scroll;
use super::search::Search;
use super::shape::{Fold, Shape};
use crate::agent::{Doing, ToolCall};
use crate::base::{Message, t, text};
use crate::protocol::{Pulse, TranscriptItem};
use crate::sys::files::MIB;
use crate::tui::render::{Click, Look, News, wrap};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Text};
use std::collections::{HashMap, VecDeque};

const CELL_LIMIT: usize = 4 * 1024;
/// A verdict is drawn as one only if it fits in one cell.
const REVIEW_CELL_LIMIT: usize = 32 * 1024;
/// Beyond this, the oldest cells leave memory. They are still on disk.
const MEMORY_LIMIT: usize = 8 * MIB;

/// How a transcript is drawn in this frame.
#[derive(Clone, Copy)]
pub struct Showing {
    pub fold: Fold,
    /// Absent unless its agent is at work.
    pub now: Option<u64>,
}

/// The item that the user has unfolded while going through them.
#[derive(Clone, Copy)]
struct Pointer {
    /// Counting dropped cells.
    at: usize,
    /// It was open before, and so stays open.
    was_unfolded: bool,
    /// The view was at the end, and goes back there.
    was_following: bool,
}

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
    pulse: Option<Pulse>,
    pointer: Option<Pointer>,
    pub is_review: bool,
    pub scroll: Scroll,
    pub search: Option<Search>,
}

impl Default for Transcript {
    fn default() -> Self {
        Self {
            cells: VecDeque::new(),
            size: 0,
            dropped: 0,
            calls: HashMap::new(),
            fence: None,
            after_block: false,
            laid_out: Vec::new(),
            pulse: None,
            pointer: None,
            is_review: false,
            scroll: Scroll::following(),
            search: None,
        }
    }
}

impl Transcript {
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.pulse.is_none()
    }

    /// Its agent is in a turn, and has not been told to stop.
    pub fn is_at_work(&self) -> bool {
        let doing = self.pulse.as_ref().map(|pulse| &pulse.doing);
        !matches!(doing, None | Some(Doing::Stopping | Doing::Stopped))
    }

    /// Its agent waits for the user, who stopped it.
    pub fn is_stopped(&self) -> bool {
        self.pulse
            .as_ref()
            .is_some_and(|pulse| pulse.doing == Doing::Stopped)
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

    pub fn push(&mut self, item: TranscriptItem) {
        match item {
            TranscriptItem::Text(text) => self.stream(&Kind::Markdown, &text),
            TranscriptItem::Thinking(text) => self.stream(&Kind::Thinking, &text),
            TranscriptItem::Output(text) => self.stream(&Kind::Output, &text),
            TranscriptItem::User(text) => {
                self.finish();
                self.stream(&Kind::User, &text);
                self.finish();
            }
            TranscriptItem::Prompt(text) => self.push_whole(Kind::Prompt, &text),
            TranscriptItem::Notice(message) => self.push_news(News::of(&message), &message),
            TranscriptItem::Pulse(pulse) => self.pulse = Some(pulse),
            TranscriptItem::Error(message) => self.push_message(Kind::Error, &message),
            TranscriptItem::Tool(call) => self.update_call(call),
            TranscriptItem::End => {
                self.pulse = None;
                self.finish();
                for at in std::mem::take(&mut self.calls).into_values() {
                    if let Some(cell) = self.cell(at) {
                        cell.live = false;
                    }
                }
            }
        }
        while self.size > MEMORY_LIMIT
            && let Some(oldest) = self.cells.pop_front()
        {
            self.size -= oldest.size();
            self.dropped += 1;
            self.scroll.forget(1);
        }
    }

    fn cell(&mut self, at: usize) -> Option<&mut Cell> {
        self.cells.get_mut(at.checked_sub(self.dropped)?)
    }

    /// Ends the growing text. A running call stays live.
    fn finish(&mut self) {
        self.fence = None;
        self.after_block = false;
        if let Some(cell) = self.cells.back_mut()
            && !matches!(cell.kind, Kind::Tool(_))
        {
            cell.live = false;
        }
    }

    fn open(&mut self, kind: Kind, join: Join) {
        self.finish();
        let mut cell = Cell::new(
            kind,
            if self.cells.is_empty() {
                Join::First
            } else {
                join
            },
        );
        cell.is_review = self.is_review;
        cell.is_unfolded =
            cell.continues_thinking() && self.cells.back().is_some_and(|last| last.is_unfolded);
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

    fn push_whole(&mut self, kind: Kind, text: &str) {
        self.open(kind, Join::Spaced);
        self.append(text);
        self.finish();
    }

    pub fn push_news(&mut self, news: News, message: &Message) {
        self.push_message(Kind::Notice(news), message);
    }

    fn push_message(&mut self, kind: Kind, message: &Message) {
        self.push_whole(kind, text::head(&message.to_string(), 4 * CELL_LIMIT));
    }

    /// A call that is known already is changed in its place.
    fn update_call(&mut self, call: Box<ToolCall>) {
        let known = self
            .calls
            .get(&call.id)
            .and_then(|at| at.checked_sub(self.dropped));
        if let Some(cell) = known.and_then(|at| self.cells.get_mut(at)) {
            self.size -= cell.size();
            cell.kind = Kind::Tool(call);
            cell.forget_layout();
            self.size += cell.size();
            return;
        }
        self.calls
            .insert(call.id.clone(), self.dropped + self.cells.len());
        let join = match self.cells.back() {
            Some(cell) if matches!(cell.kind, Kind::Tool(_)) => Join::Continues,
            _ => Join::Spaced,
        };
        self.open(Kind::Tool(call), join);
    }

    fn stream(&mut self, kind: &Kind, text: &str) {
        let is_markdown = *kind == Kind::Markdown;
        for mut line in text.split_inclusive('\n') {
            while !line.is_empty() {
                let part = text::head(line, CELL_LIMIT);
                line = &line[part.len()..];
                self.make_room(kind, part);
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
            self.open(kind.clone(), Join::Spaced);
            return;
        };
        let at_line_start = cell.text.ends_with('\n');
        let mut limit = if self.is_review && *kind == Kind::Markdown {
            REVIEW_CELL_LIMIT
        } else {
            CELL_LIMIT
        };
        if !at_line_start {
            limit *= 2;
        }
        if at_line_start && self.after_block && !part.starts_with(char::is_whitespace) {
            self.open(kind.clone(), Join::Spaced);
        } else if cell.text.len() >= limit {
            self.continue_in_new_cell(kind.clone());
        }
    }

    /// Inside a code block, the new cell opens that block again.
    fn continue_in_new_cell(&mut self, kind: Kind) {
        let fence = self.fence.take();
        self.open(kind, Join::Continues);
        if let Some(fence) = &fence {
            self.append(fence);
            if let Some(cell) = self.cells.back_mut() {
                cell.repeats = fence.len();
            }
        }
        self.fence = fence;
    }

    /// Notes whether the line that has just ended opens or closes a block.
    fn read_markdown_line(&mut self) {
        let text = self.cells.back().map_or("", |cell| cell.text.as_str());
        let line = text
            .split_inclusive('\n')
            .next_back()
            .unwrap_or("")
            .trim_start_matches(' ');
        let marker = fence_marker(line);
        if let Some(opening) = &self.fence {
            self.after_block =
                line.trim_end() == marker && marker.starts_with(fence_marker(opening));
            if self.after_block {
                self.fence = None;
            }
        } else {
            if !marker.is_empty() && !line[marker.len()..].contains('`') {
                self.fence = Some(format!("{}\n", text::head(line.trim_end(), 40)));
            }
            self.after_block = line.trim().is_empty();
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, showing: Showing, look: &Look) {
        let columns = usize::from(area.width);
        let dropped = self.dropped;
        let fold = if self.search.is_some() {
            Fold::Open
        } else {
            showing.fold
        };
        if let Some(search) = &mut self.search
            && let Some((at, row)) = search.advance(&mut self.cells, dropped, columns, look)
        {
            let rows_above = usize::from(area.height / 3);
            self.scroll
                .show(at, rows_above.cast_signed() - row.cast_signed());
        }
        let shape = Shape {
            columns,
            fold,
            // By the terminal, so that nothing jumps when the composer or a dialog takes rows.
            glimpse: usize::from(frame.area().height / 4)
                .saturating_sub(1)
                .clamp(4, 12),
            now: showing.now,
            is_pointed_at: false,
        };
        let pointed = self.pointer.map(|pointer| pointer.at);
        let pulse = self.pulse.as_ref().zip(showing.now);
        let pulse = pulse.and_then(|(pulse, now)| pulse::row(pulse, now, columns, look));
        let count = self.cells.len() + usize::from(pulse.is_some());
        let mut laid_out = Vec::new();
        let rows = self.scroll.view(count, area.height.into(), |at| {
            if at == 0 && dropped > 0 {
                let note = t!("transcript.dropped");
                return wrap::paragraph(&note, look.fg("dim"), columns, "".into()).into();
            }
            let Some(cell) = self.cells.get_mut(at) else {
                return [Line::default()].into_iter().chain(pulse.clone()).collect();
            };
            laid_out.push(dropped + at);
            let is_pointed_at = pointed == Some(dropped + at);
            cell.lines(
                Shape {
                    is_pointed_at,
                    ..shape
                },
                look,
            )
        });
        look.clickable(
            area,
            self.scroll.shown.iter().map(|at| Click::Item(dropped + at)),
        );
        self.keep_layouts(laid_out);
        frame.render_widget(Text::from(rows), area);
        if let Some(search) = &self.search {
            search.mark(frame.buffer_mut(), area);
        }
    }

    /// Rows weigh far more than their text, so only those near the viewport are kept.
    fn keep_layouts(&mut self, mut kept: Vec<usize>) {
        kept.sort_unstable();
        for at in std::mem::take(&mut self.laid_out) {
            if kept.binary_search(&at).is_err()
                && let Some(cell) = self.cell(at)
            {
                cell.forget_layout();
            }
        }
        self.laid_out = kept;
    }
}

/// The backticks or tildes that a line begins with, if there are enough of them for a fence.
fn fence_marker(line: &str) -> &str {
    let length = line.len() - line.trim_start_matches(['`', '~']).len();
    if length >= 3 { &line[..length] } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn streamed(text: &str, piece: usize) -> Transcript {
        let mut transcript = Transcript::default();
        let characters: Vec<char> = text.chars().collect();
        for piece in characters.chunks(piece) {
            transcript.push(TranscriptItem::Text(piece.iter().collect()));
        }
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
        for _ in 0..20 {
            endless.push(TranscriptItem::Text("x".repeat(MIB)));
        }
        assert!(
            endless
                .cells
                .iter()
                .all(|cell| cell.text.len() <= 3 * CELL_LIMIT)
        );
        assert!(endless.cells.iter().map(Cell::size).sum::<usize>() <= MEMORY_LIMIT);
    }
}

//! The F1 page.

use super::keymap::Context;
use super::look::Look;
use super::wrap;
use crate::t;
use ratatui::text::{Line, Span};

const COLUMN: usize = 37;

pub fn lines(columns: usize, look: &Look) -> Vec<Line<'static>> {
    let sections = [
        (Context::Everywhere, "key.everywhere"),
        (Context::Composer, "key.composer"),
        (Context::Chat, "screen.chat"),
        (Context::Run, "screen.run"),
        (Context::Review, "screen.review"),
        (Context::Agents, "screen.agents"),
        (Context::History, "screen.history"),
        (Context::Commit, "commit.title"),
        (Context::Dialog, "key.dialog"),
    ];
    let per_row = (columns / COLUMN).clamp(1, 4);
    let mut rows = Vec::new();
    for (context, title) in sections {
        rows.push(Line::styled(t!(title), look.fg("mdHeading").bold()));
        let entry = |binding: &super::keymap::Binding| {
            let entry = vec![
                look.span("accent", format!("{:<14}", binding.label)),
                Span::raw(t!(binding.description)),
            ];
            wrap::spread(entry, Vec::new(), columns / per_row).spans
        };
        let entries: Vec<_> = look
            .keys
            .0
            .iter()
            .filter(|binding| binding.context == context)
            .map(entry)
            .collect();
        rows.extend(entries.chunks(per_row).map(|row| Line::from(row.concat())));
    }
    rows
}

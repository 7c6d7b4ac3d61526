//! The F1 page: every key, under the place where it works.

use crate::base::t;
use crate::tui::keys::KeyContext;
use crate::tui::render::{Look, wrap};
use ratatui::text::{Line, Span};

const ENTRY_WIDTH: usize = 37;
const SECTIONS: [(KeyContext, &str); 12] = [
    (KeyContext::Everywhere, "key.everywhere"),
    (KeyContext::Composer, "key.composer"),
    (KeyContext::Chat, "screen.chat"),
    (KeyContext::Run, "screen.run"),
    (KeyContext::Review, "screen.review"),
    (KeyContext::Agents, "screen.agents"),
    (KeyContext::Board, "screen.board"),
    (KeyContext::Unfolding, "key.unfolding"),
    (KeyContext::Commit, "commit.title"),
    (KeyContext::Dialog, "key.dialog"),
    (KeyContext::Wizard, "key.wizard"),
    (KeyContext::Grill, "grill.title"),
];

pub fn lines(columns: usize, look: &Look) -> Vec<Line<'static>> {
    let per_row = (columns / ENTRY_WIDTH).clamp(1, 4);
    let mut rows = Vec::new();
    for (context, title) in SECTIONS {
        rows.push(Line::styled(t!(title), look.fg("mdHeading").bold()));
        let mut entries = Vec::new();
        for binding in look.keys.bindings_in(context) {
            let entry = vec![
                look.span("accent", format!("{:<14}", binding.label)),
                Span::raw(t!(binding.description)),
            ];
            entries.push(wrap::spread(entry, Vec::new(), columns / per_row).spans);
        }
        rows.extend(entries.chunks(per_row).map(|row| Line::from(row.concat())));
    }
    rows
}

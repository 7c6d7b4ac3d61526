//! Plain text in which only `code` is marked.

use super::look::Look;
use super::wrap::{self, Spans};
use crate::base::text;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// On one line, with its `code` in colour. Nothing else is Markdown, so `__init__.py` stays.
pub fn inline(source: &str, style: Style, look: &Look) -> Spans {
    let line = text::one_line(source);
    if !line.matches('`').count().is_multiple_of(2) || line.contains("``") {
        return vec![Span::styled(line, style)];
    }
    let styles = [style, style.patch(look.fg("mdCode"))].into_iter().cycle();
    let parts = line.split('`').zip(styles);
    parts
        .map(|(part, style)| Span::styled(part.to_owned(), style))
        .collect()
}

/// As [`inline`], for each line of a text that is read whole.
pub fn inline_lines(source: &str, style: Style, look: &Look) -> Vec<Spans> {
    source
        .trim()
        .lines()
        .map(|line| inline(line, style, look))
        .collect()
}

/// As [`wrap::paragraph`].
pub fn paragraph(
    source: &str,
    style: Style,
    columns: usize,
    indent: &'static str,
    look: &Look,
) -> Vec<Line<'static>> {
    let indent = [Span::raw(indent)];
    let lines = inline_lines(&text::clean(source), style, look).into_iter();
    lines
        .flat_map(|line| wrap::wrap(line, columns, &indent, &indent))
        .collect()
}

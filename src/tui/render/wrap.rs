//! Fitting styled text to a width, counted in cells.

use crate::base::text;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use textwrap::WordSeparator;
use textwrap::core::break_words;
use textwrap::wrap_algorithms::wrap_first_fit;
use unicode_width::UnicodeWidthChar;

pub type Spans = Vec<Span<'static>>;

pub fn width(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// One line of cleaned text as rows of `columns`. `first` leads the first row and `rest` the
/// others.
pub fn wrap(
    mut spans: Spans,
    columns: usize,
    first: &[Span<'static>],
    rest: &[Span<'static>],
) -> Vec<Line<'static>> {
    for span in spans.iter_mut().filter(|span| span.content.contains('\t')) {
        span.content = span.content.replace('\t', "    ").into();
    }
    let text: String = spans.iter().map(|span| span.content.as_ref()).collect();
    let room = columns.saturating_sub(width(first).max(width(rest))).max(2);
    let words = break_words(WordSeparator::new().find_words(&text), room);
    let mut pieces = spans.iter().map(|span| (span.content.as_ref(), span.style));
    let mut piece = pieces.next();
    let mut rows = Vec::new();
    // The library breaks the plain text. Each row then takes as many bytes from the styled spans.
    for words in wrap_first_fit(&words, &[room as f64]) {
        let mut bytes: usize = words
            .iter()
            .map(|word| word.len() + word.whitespace.len())
            .sum();
        let mut row = if rows.is_empty() { first } else { rest }.to_vec();
        while bytes > 0
            && let Some((content, style)) = piece
        {
            let (taken, after) = content.split_at(content.ceil_char_boundary(bytes));
            row.push(Span::styled(taken.to_owned(), style));
            bytes = bytes.saturating_sub(taken.len());
            piece = if after.is_empty() {
                pieces.next()
            } else {
                Some((after, style))
            };
        }
        rows.push(Line::from(row));
    }
    rows
}

/// Any text, cleaned and wrapped in one style, after `lead`. Later rows line up under the first.
pub fn paragraph(
    text: &str,
    style: Style,
    columns: usize,
    lead: Span<'static>,
) -> Vec<Line<'static>> {
    let indent = [Span::raw(" ".repeat(lead.width()))];
    let lead = [lead];
    let mut rows = Vec::new();
    for (at, line) in text::clean(text).lines().enumerate() {
        let first = if at == 0 { &lead } else { &indent };
        rows.extend(wrap(
            vec![Span::styled(line.to_owned(), style)],
            columns,
            first,
            &indent,
        ));
    }
    rows
}

pub fn last_rows(mut rows: Vec<Line<'static>>, count: usize) -> Vec<Line<'static>> {
    rows.split_off(rows.len().saturating_sub(count))
}

/// With a space at each end.
pub fn pad(mut spans: Spans) -> Spans {
    spans.insert(0, " ".into());
    spans.push(" ".into());
    spans
}

/// At most `columns` wide, ending in `…` if anything was cut.
pub fn cut(spans: Spans, columns: usize) -> Spans {
    if width(&spans) <= columns {
        return spans;
    }
    let mut room = columns.saturating_sub(1);
    let mut kept = Vec::new();
    for span in spans {
        for (at, c) in span.content.char_indices() {
            let Some(left) = room.checked_sub(c.width().unwrap_or(0)) else {
                let ellipsis = if columns == 0 { "" } else { "…" };
                kept.push(Span::styled(
                    format!("{}{ellipsis}", &span.content[..at]),
                    span.style,
                ));
                return kept;
            };
            room = left;
        }
        kept.push(span);
    }
    kept
}

/// Code, in rows that are full whatever its words. A tab reaches the next multiple of four cells.
pub fn fold(spans: Spans, columns: usize) -> Vec<Spans> {
    let mut rows = Vec::new();
    let mut row = Spans::new();
    let mut row_cells = 0;
    let mut line_cells = 0;
    for span in spans {
        let mut text = String::new();
        for c in span.content.chars() {
            let (c, times) = if c == '\t' {
                (' ', 4 - line_cells % 4)
            } else {
                (c, 1)
            };
            let cells = c.width().unwrap_or(0);
            for _ in 0..times {
                if row_cells + cells > columns.max(2) {
                    row.push(Span::styled(std::mem::take(&mut text), span.style));
                    rows.push(std::mem::take(&mut row));
                    row_cells = 0;
                }
                text.push(c);
                row_cells += cells;
                line_cells += cells;
            }
        }
        row.push(Span::styled(text, span.style));
    }
    rows.push(row);
    rows
}

/// `left` and `right` at the two ends of a row. If they do not fit, `left` gives way first.
pub fn spread(left: Spans, right: Spans, columns: usize) -> Line<'static> {
    let right = cut(
        right,
        columns.saturating_sub(width(&left).min(columns / 3) + 1),
    );
    let left = cut(
        left,
        columns.saturating_sub(width(&right) + usize::from(!right.is_empty())),
    );
    let gap = Span::raw(" ".repeat(columns.saturating_sub(width(&left) + width(&right))));
    Line::from([left, vec![gap], right].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_loses_nothing_and_fits() {
        let alphabet = [
            "a",
            "word ",
            " ",
            "中文",
            "é",
            "averyveryverylongword",
            "-",
            "，",
        ];
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let spans: Spans = (0..rng.usize(..20))
                .map(|_| Span::raw(alphabet[rng.usize(..alphabet.len())]))
                .collect();
            let text = Line::from(spans.clone()).to_string();
            let columns = rng.usize(2..30);
            let rows: Vec<String> = wrap(spans, columns, &[], &[])
                .iter()
                .map(Line::to_string)
                .collect();
            assert_eq!(rows.concat(), text);
            assert!(
                rows.iter()
                    .all(|row| Span::raw(row.trim_end()).width() <= columns),
                "{rows:?} in {columns}"
            );
        }
    }
}

//! Fitting styled text to a width, counted in cells.

use ratatui::text::{Line, Span};
use textwrap::WordSeparator;
use textwrap::core::break_words;
use textwrap::wrap_algorithms::wrap_first_fit;
use unicode_width::UnicodeWidthChar;

pub type Spans = Vec<Span<'static>>;

pub fn width(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// One line of cleaned text as rows of `columns`. `first` leads the first row and `rest` the others.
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
    let row = |(at, words): (usize, &[textwrap::core::Word])| {
        let mut left: usize = words
            .iter()
            .map(|word| word.len() + word.whitespace.len())
            .sum();
        let mut row = if at == 0 { first } else { rest }.to_vec();
        while let Some((content, style)) = piece.filter(|_| left > 0) {
            let (taken, after) = content.split_at(content.ceil_char_boundary(left));
            row.push(Span::styled(taken.to_owned(), style));
            left = left.saturating_sub(taken.len());
            piece = if after.is_empty() {
                pieces.next()
            } else {
                Some((after, style))
            };
        }
        Line::from(row)
    };
    wrap_first_fit(&words, &[room as f64])
        .into_iter()
        .enumerate()
        .map(row)
        .collect()
}

/// Any text, cleaned and wrapped in one style, after `lead`. Later rows line up under the first.
pub fn paragraph(
    text: &str,
    style: ratatui::style::Style,
    columns: usize,
    lead: Span<'static>,
) -> Vec<Line<'static>> {
    let indent = [Span::raw(" ".repeat(lead.width()))];
    let (cleaned, lead) = (crate::text::clean(text), [lead]);
    let line = |(at, line): (usize, &str)| {
        wrap(
            vec![Span::styled(line.to_owned(), style)],
            columns,
            if at == 0 { &lead } else { &indent },
            &indent,
        )
    };
    cleaned.lines().enumerate().flat_map(line).collect()
}

/// At most `columns` wide, ending in `…` if anything was cut.
pub fn cut(spans: Spans, columns: usize) -> Spans {
    if width(&spans) <= columns {
        return spans;
    }
    let mut room = columns.saturating_sub(1);
    let mut kept = Vec::new();
    for span in spans {
        let fits = |c: &char| {
            room.checked_sub(c.width().unwrap_or(0))
                .map(|left| room = left)
                .is_some()
        };
        let part: String = span.content.chars().take_while(fits).collect();
        let whole = part.len() == span.content.len();
        kept.push(Span::styled(
            if whole || columns == 0 {
                part
            } else {
                part + "…"
            },
            span.style,
        ));
        if !whole {
            break;
        }
    }
    kept
}

/// Code, in rows that are full whatever its words. A tab reaches the next multiple of four cells.
pub fn fold(spans: impl Iterator<Item = Span<'static>>, columns: usize) -> Vec<Spans> {
    let (mut rows, mut used, mut cells) = (vec![Spans::new()], 0, 0);
    for span in spans {
        let mut text = String::new();
        for c in span.content.chars() {
            for c in std::iter::repeat_n(
                if c == '\t' { ' ' } else { c },
                if c == '\t' { 4 - cells % 4 } else { 1 },
            ) {
                let wide = c.width().unwrap_or(0);
                if used + wide > columns.max(2) {
                    rows.last_mut().into_iter().for_each(|row| {
                        row.push(Span::styled(std::mem::take(&mut text), span.style))
                    });
                    rows.push(Spans::new());
                    used = 0;
                }
                text.push(c);
                (used, cells) = (used + wide, cells + wide);
            }
        }
        rows.last_mut()
            .into_iter()
            .for_each(|row| row.push(Span::styled(std::mem::take(&mut text), span.style)));
    }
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
            let (text, columns) = (Line::from(spans.clone()).to_string(), rng.usize(2..30));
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

//! One line of a diff as rows on the screen.

use super::page::Code;
use crate::review::Side;
use crate::tui::look::Look;
use crate::tui::wrap;
use crate::{syntax, text};
use ratatui::text::{Line, Span};

/// Minified code is cut to this, so that one line cannot fill the screen.
const LINE_LIMIT: usize = 1000;
/// Of a line that is cut, what is kept before the first difference.
const LEAD: usize = 80;

impl Code {
    /// With one number if `only` names a side, and else with both.
    pub fn rows(
        &self,
        at: usize,
        only: Option<Side>,
        columns: usize,
        look: &Look,
    ) -> Vec<Line<'static>> {
        let (line, whole) = (&self.diff.lines[at], self.diff.text(at));
        let (colour, background) = match line.side {
            Side::Old => ("toolDiffRemoved", Some("toolErrorBg")),
            Side::New => ("toolDiffAdded", Some("toolSuccessBg")),
            Side::Both => ("dim", None),
        };
        let alike = |other: usize| {
            whole
                .bytes()
                .zip(self.diff.text(other).bytes())
                .take_while(|(own, other)| own == other)
                .count()
        };
        let start = whole.floor_char_boundary(
            line.partner
                .filter(|_| whole.len() > LINE_LIMIT)
                .map_or(0, alike)
                .saturating_sub(LEAD),
        );
        let shown = text::head(&whole[start..], LINE_LIMIT);
        let (version, number) = line
            .new
            .map_or((0, line.old.unwrap_or(1)), |number| (1, number));
        let colours = look
            .highlighter
            .colours(&self.sources[version])
            .filter(|_| start == 0);
        let parts = syntax::paint(
            shown,
            colours.as_ref().and_then(|colours| colours.get(number - 1)),
        );
        let strong = background
            .map(|background| look.strong(background, colour))
            .unwrap_or_default();
        let span = |(class, part, is_changed)| {
            if is_changed {
                look.span(class, text::reveal(part)).patch_style(strong)
            } else {
                look.span(class, text::reveal(part))
            }
        };
        let cut = |is_cut: bool| is_cut.then(|| look.span("warning", "…"));
        let spans = cut(start > 0).into_iter().chain(
            syntax::emphasise(parts, &self.diff.changed_words(at))
                .into_iter()
                .map(span),
        );
        let spans = spans
            .chain(cut(start + shown.len() < whole.len()))
            .chain(self.diff.ending(at).map(|ending| look.span("dim", ending)));

        let numbers = [(Side::Old, line.old), (Side::New, line.new)]
            .into_iter()
            .filter(|(side, _)| only.is_none_or(|only| only == *side));
        let numbers: String = numbers
            .map(|(_, number)| {
                format!(
                    "{:>1$} ",
                    number.map(|n| n.to_string()).unwrap_or_default(),
                    self.digits
                )
            })
            .collect();
        let gutter = [
            look.span("dim", numbers),
            look.span(colour, format!("{} ", line.side.class_and_sign().1)),
        ];
        let shade = background.map(|key| look.bg(key)).unwrap_or_default();
        let margin = wrap::width(&gutter);
        let fill = |(at, row): (usize, wrap::Spans)| {
            let mut spans = [
                if at == 0 {
                    gutter.to_vec()
                } else {
                    vec![look.span("dim", format!("{:>margin$}", "↪ "))]
                },
                row,
            ]
            .concat();
            spans.push(Span::raw(
                " ".repeat(columns.saturating_sub(wrap::width(&spans))),
            ));
            Line::from_iter(spans.into_iter().map(|span| Span {
                style: shade.patch(span.style),
                ..span
            }))
        };
        wrap::fold(spans, columns.saturating_sub(margin))
            .into_iter()
            .enumerate()
            .map(fill)
            .collect()
    }

    pub fn side_by_side(
        &self,
        left: Option<usize>,
        right: Option<usize>,
        columns: usize,
        look: &Look,
    ) -> Vec<Line<'static>> {
        let half = columns.saturating_sub(1) / 2;
        let [left, right] = [(left, Side::Old), (right, Side::New)].map(|(at, side)| {
            at.map(|at| self.rows(at, Some(side), half, look))
                .unwrap_or_default()
        });
        let part = |rows: &[Line<'static>], at: usize| {
            rows.get(at).map_or_else(
                || vec![Span::raw(" ".repeat(half))],
                |row| row.spans.clone(),
            )
        };
        (0..left.len().max(right.len()))
            .map(|at| {
                [
                    part(&left, at),
                    vec![look.span("borderMuted", "│")],
                    part(&right, at),
                ]
                .concat()
                .into()
            })
            .collect()
    }
}
